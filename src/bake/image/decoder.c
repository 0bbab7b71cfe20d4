/* Picks the reader for an image by its first bytes, falls back to libvips when a fast path declines, and applies
 * what is the same for every format: the size limits, orientation, dropping alpha and flipping green. */
#include "bake/image/decoder.h"

#include "bake/image/pixel_convert.h"
#include "bake/image/reader.h"
#include "bake/image/udim.h"
#include "base/signatures.h"
#include "base/sort.h"
#include "base/srgb.h"

/* The mapped pages of a larger file are released as it is read. For a smaller one that is not worth a system call.
 */
enum { SMALL_FILE_BYTES = 4 << 20 };

static const weir_image_reader *find_reader(const uint8_t *start, size_t size) {
    /* TGA has no signature, so it goes last. */
    static const weir_image_reader *const readers[] = {
        &weir_png_reader, &weir_jpeg_reader,     &weir_libtiff_reader, &weir_libvips_reader, &weir_container_reader,
        &weir_exr_reader, &weir_radiance_reader, &weir_bmp_reader,     &weir_tga_reader};
    for (size_t i = 0; start && i < WEIR_COUNT(readers); i++)
        if (readers[i]->recognise(start, size))
            return readers[i];
    return NULL;
}

bool weir_image_recognise(const uint8_t *start, size_t size) {
    return find_reader(start, size) != NULL;
}

static void close_reader(weir_decoder *decoder) {
    if (decoder->state && decoder->reader->close)
        decoder->reader->close(decoder->state);
    decoder->state = NULL;
}

static weir_status change_reader(weir_decoder *decoder, const weir_image_reader *reader, weir_error *error) {
    close_reader(decoder);
    decoder->reader = reader;
    decoder->facts.gives_floats = false;
    return decoder->reader->open(decoder, error);
}

/* Refuses decompression bombs, where a few bytes ask for hours of work. Deflate yields at most 8,256 one-bit texels
 * a byte, and other codecs yield more only for a blank image. */
weir_status weir_image_check_size(const weir_image_facts *facts, weir_error *error) {
    enum { TEXELS_ALWAYS_ALLOWED = 8192 * 8192, MAX_TEXELS_PER_BYTE = 32768 };
    uint64_t texels = (uint64_t)facts->width * facts->height;
    if (WEIR_MAX(facts->width, facts->height) > WEIR_MAX_TEXTURE_SIDE)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is %u by %u texels, and the limit is %d a side", facts->width,
                         facts->height, WEIR_MAX_TEXTURE_SIDE);
    if (texels > TEXELS_ALWAYS_ALLOWED && texels / MAX_TEXELS_PER_BYTE > facts->file_bytes)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "it claims %u by %u texels in %" PRIu64 " bytes, and the limit is %d texels a byte",
                         facts->width, facts->height, facts->file_bytes, MAX_TEXELS_PER_BYTE);
    return WEIR_OK;
}

weir_status weir_decoder_open(const weir_read_options *reading, weir_decoder *decoder, weir_error *error) {
    const weir_image *image = &reading->image;
    *decoder = (weir_decoder){.reading = *reading, .memory = {.heap = reading->heap}};
    if (!reading->floats && reading->range[0] != reading->range[1])
        return change_reader(decoder, &weir_range_reader, error);
    char tile[WEIR_PATH_MAX];
    if (image->path && weir_udim_first(image->path, tile) == tile) {
        decoder->reader = &weir_udim_reader;
    } else {
        if (image->path)
            WEIR_TRY(weir_file_map(image->path, &decoder->file, error));
        else
            decoder->file = (weir_mapping){image->bytes, image->size};
        decoder->facts.file_bytes = decoder->file.size;
        decoder->reader = find_reader(decoder->file.bytes, decoder->file.size);
    }
    if (!decoder->reader)
        WEIR_TRY(weir_refuse_other_format(decoder->file.bytes, decoder->file.size, error));
    if (!decoder->reader)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not a " WEIR_IMAGE_FORMATS " image");
    weir_status status = decoder->reader->open(decoder, error);
    WEIR_TRY(status == WEIR_DECLINED ? change_reader(decoder, &weir_libvips_reader, error) : status);
    const weir_image_facts *facts = &decoder->facts;
    if (reading->upright && facts->orientation >= 2 && facts->orientation <= 8)
        WEIR_TRY(change_reader(decoder, &weir_orientation_reader, error));
    const weir_container_band *surface = &reading->surface;
    if (!facts->levels && (surface->level || surface->layer || surface->face || surface->slice))
        return WEIR_FAIL(error, WEIR_INVALID, "only DDS and KTX2 files have mips, layers, faces and slices");
    return weir_image_check_size(facts, error);
}

void weir_decoder_scanned(const weir_decoder *decoder, size_t at, size_t *released_at) {
    if (at - *released_at <= SMALL_FILE_BYTES)
        return;
    *released_at = at;
    weir_mapping_release(decoder->reading.image.path ? decoder->file : decoder->reading.image.mapped_in);
}

void weir_samples_full_range(weir_deep_samples samples, float range[2]) {
    float half = ldexpf(1, (int)samples.bits - 1);
    range[0] = samples.type == WEIR_SAMPLE_SIGNED ? -half : 0;
    range[1] = samples.type == WEIR_SAMPLE_FLOAT ? 1 : range[0] + 2 * half - 1;
}

/* In place. Each texel is read before its floats can reach it. */
static void widen_row(uint32_t *row, uint32_t width, bool color) {
    for (size_t x = width; x--;) {
        uint32_t texel = row[x];
        float rgba[4];
        for (int c = 0; c < 4; c++)
            rgba[c] =
                color && c < 3 ? weir_srgb_decode((uint8_t)(texel >> 8 * c)) : (float)(texel >> 8 * c & 255) / 255;
        memcpy(row + 4 * x, rgba, sizeof rgba);
    }
}

static void finish_float_rows(const weir_decoder *decoder, weir_rows rows) {
    const weir_image_facts *facts = &decoder->facts;
    float range[2] = {0, 1};
    if (decoder->reading.raw)
        weir_samples_full_range(facts->samples, range);
    for (uint32_t y = 0; y < rows.count; y++, rows.texels += rows.stride) {
        if (!facts->gives_floats)
            widen_row(rows.texels, facts->width, decoder->reading.color);
        for (size_t x = 0; decoder->reading.drop_alpha && facts->has_alpha && x < facts->width; x++)
            rows.texels[4 * x + 3] = weir_float_bits(1);
        for (size_t x = 0; decoder->reading.flip_green && x < facts->width; x++) {
            float green;
            memcpy(&green, &rows.texels[4 * x + 1], sizeof green);
            rows.texels[4 * x + 1] = weir_float_bits(range[0] + range[1] - green);
        }
    }
}

weir_status weir_decoder_read(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    const weir_read_options *reading = &decoder->reading;
    weir_status status = decoder->reader->read(decoder, rows, error);
    if (status == WEIR_DECLINED) {
        WEIR_TRY(change_reader(decoder, &weir_libvips_reader, error));
        status = decoder->reader->read(decoder, rows, error);
    }
    WEIR_TRY(status);
    weir_decoder_scanned(decoder, decoder->file.size, &(size_t){0});
    if (reading->floats) {
        finish_float_rows(decoder, rows);
        return WEIR_OK;
    }
    uint32_t set = reading->drop_alpha && decoder->facts.has_alpha ? WEIR_OPAQUE : 0;
    uint32_t flip = reading->flip_green ? 0xff00 : 0;
    if (!set && !flip)
        return WEIR_OK;
    for (size_t y = 0; y < rows.count; y++) {
        uint32_t *row = rows.texels + y * rows.stride;
        WEIR_KERNEL_PICK(weir_set_and_flip_bits, reading->simd)(row, decoder->facts.width, set, flip);
    }
    return WEIR_OK;
}

void weir_decoder_close(weir_decoder *decoder) {
    close_reader(decoder);
    if (decoder->reading.image.path)
        weir_file_unmap(&decoder->file);
    weir_mapping_release(decoder->reading.image.mapped_in);
    weir_scope_free(&decoder->memory);
    *decoder = (weir_decoder){0};
}

void weir_image_log_dropped(const weir_image_facts *facts, const char *label, const weir_log *log) {
    if (facts->dropped[0])
        weir_log_write(log, "%s: not kept: %s", label, facts->dropped);
}

weir_status weir_image_probe(const weir_read_options *reading, weir_image_facts *facts, weir_error *error) {
    weir_decoder decoder;
    weir_status status = weir_decoder_open(reading, &decoder, error);
    *facts = decoder.facts;
    weir_decoder_close(&decoder);
    return status;
}
