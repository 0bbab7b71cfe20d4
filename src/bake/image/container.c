/* Reads one surface of a DDS or KTX2 file as an image, through the public weir_container calls. */
#include "bake/image/reader.h"
#include "texture/pyramid.h"

enum { STRIP_ROWS = 4 };

typedef struct surface_reader {
    weir_container *container;
    uint16_t *halves; /* STRIP_ROWS rows of RGBA16F, for HDR colour */
    bool flipped;     /* the file is stored bottom up, and is to be read upright */
    uint32_t *whole;  /* all of a flipped surface, since supercompression can be read only forwards */
} surface_reader;

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    const weir_read_options *reading = &decoder->reading;
    surface_reader *reader = decoder->state = WEIR_NEW(&decoder->memory, surface_reader, 1);
    if (!reader)
        return WEIR_OUT_OF_MEMORY(error);
    weir_container_desc desc = {.bytes = decoder->file.bytes,
                                .size = decoder->file.size,
                                .name = decoder->file.bytes[0] == 'D' ? "DDS" : "KTX",
                                .dxt5nm = reading->dxt5nm,
                                .allocator = weir_heap_allocator(reading->heap),
                                .simd = reading->simd};
    WEIR_TRY(weir_container_open(&desc, &reader->container, error));
    const weir_container_info *info = weir_container_describe(reader->container);
    const weir_container_band *surface = &reading->surface;
    if (surface->level >= info->levels || surface->layer >= info->layers || surface->face >= info->faces ||
        surface->slice >= weir_level_side(info->depth, surface->level))
        return WEIR_FAIL(error, WEIR_INVALID, "there is no such surface: mips %u, layers %u, faces %u, depth %u",
                         info->levels, info->layers, info->faces, info->depth);
    weir_image_facts *facts = &decoder->facts;
    facts->width = weir_level_side(info->width, surface->level);
    facts->height = weir_level_side(info->height, surface->level);
    facts->levels = info->levels;
    facts->surfaces = info->layers * info->faces * info->depth;
    memcpy(facts->format, info->format, sizeof facts->format);
    facts->has_alpha = info->has_alpha;
    facts->deep = info->deep;
    facts->hdr = facts->gives_floats = info->hdr;
    facts->samples = (weir_deep_samples){.bits = info->hdr ? 32 : 0, .type = WEIR_SAMPLE_FLOAT};
    reader->flipped = info->bottom_up && reading->upright;
    facts->extra_bytes =
        reader->flipped ? (uint64_t)facts->width * facts->height * 4 * weir_texel_words(reading) : 0;
    facts->extra_reason = "an image that is stored bottom up";
    if (info->has_blocks && !reader->flipped && !reading->floats && info->block_format <= WEIR_BLOCK_BC5)
        facts->blocks = info->block_format == WEIR_BLOCK_BC7 ? WEIR_FORM_BC7 : WEIR_FORM_BC5;
    return WEIR_OK;
}

static weir_status read_stored_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    surface_reader *reader = decoder->state;
    uint32_t width = decoder->facts.width;
    weir_container_band band = decoder->reading.surface;
    band.first_row = rows.first;
    band.rows = rows.count;
    if (rows.blocks) {
        WEIR_TRY(weir_container_read_blocks(reader->container, &band, rows.blocks, error));
        weir_codec_desc codec = {weir_form_describe(decoder->facts.blocks)->block_format, width, rows.count,
                                 rows.stride * 4, .simd = decoder->reading.simd};
        return weir_codec_decode(&codec, rows.blocks, rows.texels, error);
    }
    if (!decoder->facts.hdr || !(decoder->reading.color || decoder->reading.floats)) {
        band.row_bytes = rows.stride * 4;
        return weir_container_decode(reader->container, &band, rows.texels, error);
    }
    /* HDR colour is linear, and would lose its shadows if it were rounded to 8 bits before the sRGB curve. */
    if (!reader->halves)
        reader->halves = WEIR_NEW(&decoder->memory, uint16_t, (size_t)width * STRIP_ROWS * 4);
    if (!reader->halves)
        return WEIR_OUT_OF_MEMORY(error);
    band.texels = WEIR_TEXELS_RGBA16F;
    for (uint32_t done = 0; done < rows.count; done += STRIP_ROWS) {
        band.first_row = rows.first + done;
        band.rows = WEIR_MIN(rows.count - done, STRIP_ROWS);
        WEIR_TRY(weir_container_decode(reader->container, &band, reader->halves, error));
        for (size_t y = 0; y < band.rows; y++)
            weir_row_from_halves(&decoder->reading, reader->halves + y * width * 4, width,
                                 rows.texels + (done + y) * rows.stride);
    }
    return WEIR_OK;
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    surface_reader *reader = decoder->state;
    if (!reader->flipped)
        return read_stored_rows(decoder, rows, error);
    size_t words = decoder->facts.width * weir_texel_words(&decoder->reading), height = decoder->facts.height;
    if (!reader->whole) {
        reader->whole = WEIR_NEW(&decoder->memory, uint32_t, words * height);
        if (!reader->whole)
            return WEIR_OUT_OF_MEMORY(error);
        WEIR_TRY(read_stored_rows(decoder, (weir_rows){0, (uint32_t)height, reader->whole, words, NULL}, error));
    }
    for (size_t y = 0; y < rows.count; y++)
        memcpy(rows.texels + y * rows.stride, reader->whole + (height - 1 - rows.first - y) * words, words * 4);
    return WEIR_OK;
}

static void close_image(void *state) {
    weir_container_close(((surface_reader *)state)->container);
}

const weir_image_reader weir_container_reader = {weir_container_recognise, open_image, read_rows, close_image};
