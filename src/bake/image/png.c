/* The fast path for PNG: non-interlaced files of 8 or 16 bits, inflated by ISA-L a band of scanlines at a time. The
 * layout follows the PNG Specification, third edition. */
#include "bake/image/pixel_convert.h"
#include "bake/image/png_unfilter.h"
#include "bake/image/reader.h"
#include "bake/image/samples.h"
#include "bake/image/tiff.h"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zlib.h>

/* Offsets in IHDR, and the bits of its colour type. */
enum { WIDTH = 0, HEIGHT = 4, DEPTH = 8, TYPE, COMPRESSION, FILTERING, INTERLACE, HEADER_BYTES };
enum { HAS_PALETTE = 1, HAS_COLOR = 2, HAS_ALPHA = 4 };

enum {
    SIGNATURE_BYTES = sizeof WEIR_PNG_SIGNATURE - 1,
    CHUNK_OVERHEAD = 12, /* length, name and CRC */
    BAND_BYTES = 1 << 18,
    MAX_DEFLATE_RATIO = 1032
};

typedef struct png_chunk {
    const uint8_t *name, *data;
    uint32_t size;
} png_chunk;

typedef struct png_reader {
    size_t next_chunk_at;
    uint32_t channels; /* 0 for indexed colour */
    uint32_t pixel_bytes, palette_size;
    uint32_t palette[256];
    size_t line_bytes; /* a filter type byte and a row */
    weir_mapping profile;
    weir_sample_converter samples;
    /* Made by the first read: */
    struct inflate_state *inflater;
    uint8_t *band;      /* the line above, and then those that were last inflated */
    uint8_t *converted; /* a 16-bit row at 8 bits, or little-endian for a profile */
    uint32_t band_lines, lines_held, lines_taken;
} png_reader;

static uint32_t read_big_endian_32(const uint8_t *at) {
    return (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3];
}

static bool next_chunk(weir_mapping file, size_t *at, png_chunk *chunk) {
    if (file.size - *at < CHUNK_OVERHEAD || read_big_endian_32(file.bytes + *at) > file.size - *at - CHUNK_OVERHEAD)
        return false;
    *chunk = (png_chunk){file.bytes + *at + 4, file.bytes + *at + 8, read_big_endian_32(file.bytes + *at)};
    *at += CHUNK_OVERHEAD + (size_t)chunk->size;
    return true;
}

static bool chunk_is(png_chunk chunk, const char *name) {
    return memcmp(chunk.name, name, 4) == 0;
}

static bool recognise(const void *start, size_t size) {
    return WEIR_STARTS_WITH(start, size, WEIR_PNG_SIGNATURE);
}

/* False for a kind of PNG that needs libvips. */
static bool read_header(png_chunk header, png_reader *reader, weir_image_facts *facts) {
    if (header.size != HEADER_BYTES)
        return false;
    uint8_t depth = header.data[DEPTH], type = header.data[TYPE];
    bool indexed = type == (HAS_PALETTE | HAS_COLOR);
    facts->width = read_big_endian_32(header.data + WIDTH);
    facts->height = read_big_endian_32(header.data + HEIGHT);
    facts->has_alpha = type & HAS_ALPHA;
    facts->deep = depth == 16;
    if (indexed) {
        reader->channels = 0;
        reader->pixel_bytes = 1;
    } else {
        reader->channels = (type & HAS_COLOR ? 3 : 1) + (facts->has_alpha ? 1 : 0);
        reader->pixel_bytes = reader->channels * depth / 8;
    }
    reader->line_bytes = 1 + (size_t)facts->width * reader->pixel_bytes;
    bool usual_type = indexed || !(type & ~(HAS_COLOR | HAS_ALPHA));
    bool usual_depth = depth == 8 || (depth == 16 && !indexed);
    bool usual_methods = !header.data[COMPRESSION] && !header.data[FILTERING] && !header.data[INTERLACE];
    return usual_type && usual_depth && usual_methods && facts->width && facts->height;
}

/* The chunk holds a name, a method and a zlib stream. The profile starts with its size. A damaged one is ignored.
 */
static void read_profile(png_chunk chunk, png_reader *reader, weir_scope *memory) {
    enum { MAX_PROFILE_BYTES = 16 << 20 };
    const uint8_t *name_end = memchr(chunk.data, 0, chunk.size), *end = chunk.data + chunk.size;
    if (!name_end || end - name_end < 2 || reader->profile.bytes)
        return;
    const uint8_t *stream = name_end + 2;
    uint8_t start[4] = {0};
    uncompress(start, &(uLongf){sizeof start}, stream, (uLong)(end - stream));
    uLongf size = read_big_endian_32(start);
    uint8_t *profile = size <= MAX_PROFILE_BYTES ? WEIR_NEW(memory, uint8_t, size) : NULL;
    reader->profile.bytes = profile;
    if (profile && uncompress(profile, &size, stream, (uLong)(end - stream)) != Z_DATA_ERROR)
        reader->profile.size = size;
}

/* Of any PNG, also one that is left to libvips. */
static void read_frames_and_orientation(weir_decoder *decoder) {
    enum { ORIENTATION = 274 };
    size_t at = SIGNATURE_BYTES;
    uint32_t frames = 0;
    bool image_is_frame = false;
    for (png_chunk chunk; next_chunk(decoder->file, &at, &chunk) && !chunk_is(chunk, "IDAT");) {
        image_is_frame |= chunk_is(chunk, "fcTL");
        if (chunk_is(chunk, "acTL") && chunk.size >= 4)
            frames = read_big_endian_32(chunk.data);
        else if (chunk_is(chunk, "eXIf"))
            decoder->facts.orientation = weir_tiff_read_tag((weir_mapping){chunk.data, chunk.size}, ORIENTATION, 0);
    }
    weir_image_drop_frames(&decoder->facts, frames + !image_is_frame);
}

/* A chunk between the header and the pixels. False if it needs libvips. */
static bool read_metadata_chunk(png_chunk chunk, png_reader *reader, weir_decoder *decoder) {
    if (chunk_is(chunk, "PLTE")) {
        reader->palette_size = WEIR_MIN(chunk.size / 3, 256);
        WEIR_KERNEL_PICK(weir_expand_to_rgba, decoder->reading.simd)
        (chunk.data, 3, reader->palette_size, reader->palette);
    } else if (chunk_is(chunk, "tRNS")) {
        if (reader->channels || chunk.size > reader->palette_size)
            return false;
        for (size_t i = 0; i < chunk.size; i++)
            reader->palette[i] = (reader->palette[i] & ~WEIR_OPAQUE) | (uint32_t)chunk.data[i] << 24;
        decoder->facts.has_alpha = true;
    } else if (chunk_is(chunk, "iCCP")) {
        read_profile(chunk, reader, &decoder->memory);
    }
    /* A lower-case first letter means an ancillary chunk, which a reader may ignore. */
    return (chunk.name[0] & 0x20) || chunk_is(chunk, "PLTE");
}

static bool crc_matches(png_chunk chunk) {
    return crc32_gzip_refl(0, chunk.name, 4 + (uint64_t)chunk.size) == read_big_endian_32(chunk.data + chunk.size);
}

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    png_reader *reader = decoder->state = WEIR_NEW(&decoder->memory, png_reader, 1);
    if (!reader)
        return WEIR_OUT_OF_MEMORY(error);
    weir_image_facts *facts = &decoder->facts;
    memcpy(facts->format, "PNG", 4);
    read_frames_and_orientation(decoder);
    size_t at = SIGNATURE_BYTES;
    png_chunk chunk;
    if (!next_chunk(decoder->file, &at, &chunk) || !crc_matches(chunk) || !chunk_is(chunk, "IHDR") ||
        !read_header(chunk, reader, facts))
        return WEIR_DECLINED;
    for (;;) {
        reader->next_chunk_at = at;
        if (!next_chunk(decoder->file, &at, &chunk))
            return WEIR_DECLINED;
        if (chunk_is(chunk, "IDAT"))
            break;
        if (!crc_matches(chunk) || !read_metadata_chunk(chunk, reader, decoder))
            return WEIR_DECLINED;
    }
    if (reader->line_bytes / MAX_DEFLATE_RATIO > decoder->file.size / facts->height)
        return WEIR_FAIL(error, WEIR_DAMAGED, "the image is truncated: it is too short for its size");
    if (!reader->channels && !reader->palette_size)
        return WEIR_DECLINED;
    bool grey = reader->channels == 1 || reader->channels == 2;
    weir_sample_format format = {grey ? WEIR_COLORS_GREY : WEIR_COLORS_RGB, .bits = facts->deep ? 16 : 8,
                                 .has_alpha = facts->has_alpha, .profile = reader->profile};
    weir_samples_open(decoder, &format, &reader->samples);
    return decoder->memory.failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

static bool start_inflating(weir_decoder *decoder, png_reader *reader) {
    reader->band_lines = (uint32_t)WEIR_CLAMP(BAND_BYTES / reader->line_bytes, 1, decoder->facts.height);
    reader->inflater = WEIR_NEW(&decoder->memory, struct inflate_state, 1);
    reader->band = WEIR_NEW(&decoder->memory, uint8_t,
                            (reader->band_lines + 1) * reader->line_bytes + WEIR_PNG_UNFILTER_PADDING);
    reader->converted = WEIR_NEW(&decoder->memory, uint8_t, decoder->facts.deep ? reader->line_bytes : 0);
    if (decoder->memory.failed)
        return false;
    isal_inflate_init(reader->inflater);
    reader->inflater->crc_flag = ISAL_ZLIB;
    return true;
}

/* Keeps the last scanline as the one above, and inflates the next band after it. The stream must end with the last
 * band, so that its checksum is checked. */
static bool inflate_band(weir_mapping file, png_reader *reader, uint32_t lines_left) {
    struct inflate_state *state = reader->inflater;
    memmove(reader->band, reader->band + reader->lines_held * reader->line_bytes, reader->line_bytes);
    reader->lines_held = WEIR_MIN(reader->band_lines, lines_left);
    reader->lines_taken = 0;
    state->next_out = reader->band + reader->line_bytes;
    state->avail_out = (uint32_t)(reader->lines_held * reader->line_bytes);
    for (;;) {
        if (isal_inflate(state) != ISAL_DECOMP_OK)
            return false;
        bool ended = state->block_state == ISAL_BLOCK_FINISH;
        if (!state->avail_out && (ended || reader->lines_held < lines_left))
            return true;
        png_chunk chunk;
        if (ended || state->avail_in || !next_chunk(file, &reader->next_chunk_at, &chunk) ||
            !chunk_is(chunk, "IDAT"))
            return false;
        state->next_in = (uint8_t *)chunk.data;
        state->avail_in = chunk.size;
    }
}

/* False if a palette index is out of range. */
static bool convert_row(const weir_decoder *decoder, const png_reader *reader, const uint8_t *row, uint32_t *to) {
    uint32_t width = decoder->facts.width;
    if (!reader->channels) {
        uint32_t highest = 0;
        for (size_t x = 0; x < width; x++) {
            to[x] = reader->palette[row[x]];
            highest = WEIR_MAX(highest, row[x]);
        }
        return highest < reader->palette_size;
    }
    if (decoder->facts.deep && (reader->samples.transform || reader->samples.floats)) {
        for (size_t i = 0; i < reader->line_bytes - 1; i++)
            reader->converted[i] = row[i ^ 1];
        weir_samples_interleaved_to_rgba(&reader->samples, reader->converted, reader->channels, width, to);
        return true;
    }
    if (decoder->facts.deep) {
        WEIR_KERNEL_PICK(weir_samples_to_8_bits, decoder->reading.simd)
        (row, reader->line_bytes / 2, reader->converted);
        row = reader->converted;
    }
    WEIR_KERNEL_PICK(weir_expand_to_rgba, decoder->reading.simd)(row, (int)reader->channels, width, to);
    return true;
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    png_reader *reader = decoder->state;
    if (!rows.first && !start_inflating(decoder, reader))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_samples_start(decoder, &reader->samples, error));
    for (uint32_t y = 0; y < rows.count; y++) {
        if (reader->lines_taken == reader->lines_held &&
            !inflate_band(decoder->file, reader, decoder->facts.height - rows.first - y))
            return WEIR_DECLINED;
        reader->lines_taken++;
        uint8_t *line = reader->band + reader->lines_taken * reader->line_bytes;
        if (!WEIR_KERNEL_PICK(weir_png_unfilter, decoder->reading.simd)(line, reader->line_bytes,
                                                                        reader->pixel_bytes) ||
            !convert_row(decoder, reader, line + 1, rows.texels + y * rows.stride))
            return WEIR_DECLINED;
    }
    if (!decoder->facts.deep)
        weir_samples_convert_in_place(&reader->samples, rows, decoder->facts.width);
    return WEIR_OK;
}

static void close_image(void *state) {
    weir_samples_close(&((png_reader *)state)->samples);
}

const weir_image_reader weir_png_reader = {recognise, open_image, read_rows, close_image};
