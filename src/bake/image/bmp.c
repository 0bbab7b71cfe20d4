/* Reads Windows and OS/2 bitmaps a row at a time, from the mapped file. stb_image has no run-length coding, and it
 * and gdk-pixbuf hold the whole image. */
#include "bake/image/packed_pixels.h"
#include "bake/image/pixel_convert.h"
#include "bake/image/reader.h"
#include "bake/image/samples.h"
#include "base/fields.h"

/* The size of the info header gives its version. */
enum {
    FILE_HEADER_BYTES = 14,
    CORE = 12,
    OS2_SHORT = 16,
    INFO = 40,
    V2 = 52,
    V3 = 56,
    OS2 = 64,
    V4 = 108,
    V5 = 124
};
enum { UNCOMPRESSED, RLE8, RLE4, BIT_FIELDS, HOLDS_JPEG, HOLDS_PNG, ALPHA_BIT_FIELDS };
/* The second byte of a run-length code whose first is 0. Larger values count literal pixels. */
enum { END_OF_LINE, END_OF_BITMAP, DELTA };

typedef struct bmp_header {
    uint32_t pixels_at, version;
    int32_t width, height; /* a negative height means top down */
    uint16_t bits;
    uint32_t compression, palette_size, masks[4];
} bmp_header;

/* A place in the run-length codes. */
typedef struct run_cursor {
    size_t at;
    uint32_t x, y;
} run_cursor;

typedef struct bmp_reader {
    bmp_header header;
    weir_packed_format format;
    uint32_t palette[256];
    weir_sample_converter samples;
    size_t row_bytes;
    run_cursor *row_starts; /* for each stored row, if run-length coded */
} bmp_reader;

static bool recognise(const void *start, size_t size) {
    if (size < FILE_HEADER_BYTES + 4 || !WEIR_STARTS_WITH(start, size, "BM"))
        return false;
    uint32_t version = weir_packed_pixel((const uint8_t *)start + FILE_HEADER_BYTES, 0, 32);
    return version == CORE || version == OS2_SHORT || version == INFO || version == V2 || version == V3 ||
           version == OS2 || version == V4 || version == V5;
}

static bool is_run_length(const bmp_header *header) {
    return header->compression == RLE8 || header->compression == RLE4;
}

static bool has_bit_fields(const bmp_header *header) {
    return header->compression == BIT_FIELDS || header->compression == ALPHA_BIT_FIELDS;
}

static bool read_header(weir_mapping file, bmp_header *header) {
    weir_fields fields = weir_fields_read(file.bytes, file.size);
    weir_fields_skip(&fields, 10); /* the signature, a file size that is often wrong, and reserved bytes */
    WEIR_FIELD(&fields, header->pixels_at);
    WEIR_FIELD(&fields, header->version);
    size_t side_bytes = header->version == CORE ? 2 : 4;
    weir_field_bytes(&fields, &header->width, side_bytes);
    weir_field_bytes(&fields, &header->height, side_bytes);
    weir_fields_skip(&fields, 2); /* planes */
    WEIR_FIELD(&fields, header->bits);
    if (header->version < INFO)
        return !fields.failed;
    WEIR_FIELD(&fields, header->compression);
    weir_fields_skip(&fields, 12); /* the size of the pixels, and the resolution */
    WEIR_FIELD(&fields, header->palette_size);
    weir_fields_skip(&fields, 4); /* important colours */
    /* The masks end the later headers, and follow the first. */
    if (header->compression == ALPHA_BIT_FIELDS || (header->version >= V3 && header->version != OS2))
        WEIR_FIELD(&fields, header->masks);
    else if (header->compression == BIT_FIELDS)
        weir_field_bytes(&fields, header->masks, 3 * sizeof *header->masks);
    return !fields.failed;
}

static weir_status check_header(const bmp_header *header, weir_error *error) {
    uint32_t bits = header->bits, compression = header->compression;
    if (header->version == OS2 && compression > RLE4)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "OS/2's Huffman and 24-bit run-length bitmaps are not supported");
    if (compression == HOLDS_JPEG || compression == HOLDS_PNG)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a BMP that wraps a JPEG or a PNG is not supported");
    if (compression > ALPHA_BIT_FIELDS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "BMP compression %u is not supported", compression);
    if (bits != 24 && (!bits || bits > 32 || (bits & (bits - 1))))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a BMP of %u bits a pixel is not supported", bits);
    bool fits = compression == UNCOMPRESSED || (compression == RLE8 && bits == 8) ||
                (compression == RLE4 && bits == 4) || (has_bit_fields(header) && bits >= 16);
    if (!fits || header->width <= 0 || !header->height || header->pixels_at < FILE_HEADER_BYTES + header->version)
        return WEIR_FAIL(error, WEIR_DAMAGED, "the BMP image's header is damaged");
    return WEIR_OK;
}

/* An index past the palette gives black. */
static void read_palette(weir_mapping file, bmp_reader *reader) {
    const bmp_header *header = &reader->header;
    size_t at = FILE_HEADER_BYTES + header->version, entry_bytes = header->version == CORE ? 3 : 4;
    size_t count = WEIR_MIN(WEIR_OR(header->palette_size, 256), (header->pixels_at - at) / entry_bytes);
    for (size_t i = 0; i < 256; i++, at += entry_bytes) {
        reader->palette[i] = WEIR_OPAQUE;
        if (i < count)
            reader->palette[i] |= file.bytes[at + 2] | file.bytes[at + 1] << 8 | file.bytes[at] << 16;
    }
    reader->format.palette = reader->palette;
}

/* Many writers declare alpha and leave it zero, so such a bitmap is opaque, as in browsers. */
static bool uses_alpha(const weir_decoder *decoder, const bmp_reader *reader) {
    const uint8_t *row = decoder->file.bytes + reader->header.pixels_at;
    uint32_t mask = reader->header.masks[3];
    size_t released_at = 0;
    for (uint32_t y = 0; mask && y < decoder->facts.height; y++, row += reader->row_bytes) {
        for (size_t x = 0; x < decoder->facts.width; x++)
            if (weir_packed_pixel(row, x, reader->format.bits) & mask)
                return true;
        weir_decoder_scanned(decoder, y * reader->row_bytes, &released_at);
    }
    return false;
}

static void choose_masks(weir_decoder *decoder, bmp_reader *reader) {
    static const uint32_t rgb555[3] = {0x7c00, 0x3e0, 0x1f}, rgb888[3] = {0xff0000, 0xff00, 0xff};
    const bmp_header *header = &reader->header;
    uint32_t *masks = reader->format.masks;
    memcpy(masks, header->bits == 16 ? rgb555 : rgb888, sizeof rgb555);
    if (has_bit_fields(header))
        memcpy(masks, header->masks, sizeof rgb555);
    decoder->facts.has_alpha = (has_bit_fields(header) || header->bits == 32) && uses_alpha(decoder, reader);
    masks[3] = decoder->facts.has_alpha ? header->masks[3] : 0;
}

/* The latest header may point to an embedded profile. */
static weir_mapping find_profile(weir_mapping file, const bmp_header *header) {
    enum { COLOR_SPACE_AT = 56, PROFILE_AT = 112 };
    const uint8_t *info = file.bytes + FILE_HEADER_BYTES;
    if (header->version != V5 || memcmp(info + COLOR_SPACE_AT, "DEBM", 4) != 0)
        return (weir_mapping){0};
    uint64_t at = weir_packed_pixel(info + PROFILE_AT, 0, 32), size = weir_packed_pixel(info + PROFILE_AT, 1, 32);
    return at + size <= file.size - FILE_HEADER_BYTES ? (weir_mapping){info + at, size} : (weir_mapping){0};
}

/* Follows the codes to the end of the cursor's row, and draws them if there is a `row`. False if they run out. */
static bool follow_runs(const weir_decoder *decoder, const bmp_reader *reader, run_cursor *cursor, uint32_t *row) {
    weir_fields codes = weir_fields_read(decoder->file.bytes, decoder->file.size);
    uint32_t width = decoder->facts.width, height = decoder->facts.height, bits = reader->format.bits;
    codes.at = cursor->at;
    for (uint32_t y = cursor->y; cursor->y == y && !codes.failed;) {
        if (codes.at == codes.size && cursor->x == width && y == height - 1)
            break; /* only the closing code is missing */
        uint8_t code[2] = {0};
        WEIR_FIELD(&codes, code);
        if (code[0] || code[1] > DELTA) {
            const uint8_t *literals = codes.from + codes.at;
            uint32_t count = WEIR_MIN((uint32_t)WEIR_OR(code[0], code[1]), width - cursor->x);
            if (!code[0] && !weir_fields_skip(&codes, weir_divide_up((uint64_t)code[1] * bits, 16) * 2))
                break;
            if (row && !code[0])
                weir_packed_to_rgba(&reader->format, literals, count, row + cursor->x);
            for (uint32_t i = 0; row && code[0] && i < count; i++)
                row[cursor->x + i] = reader->palette[bits == 8 ? code[1] : weir_packed_pixel(&code[1], i % 2, 4)];
            cursor->x += count;
        } else if (code[1] == DELTA) {
            WEIR_FIELD(&codes, code);
            cursor->x = WEIR_MIN(cursor->x + code[0], width);
            cursor->y += code[1];
        } else {
            cursor->x = 0;
            cursor->y = code[1] == END_OF_LINE ? y + 1 : height;
        }
    }
    cursor->at = codes.at;
    return !codes.failed;
}

static weir_status truncated(weir_error *error) {
    return WEIR_FAIL(error, WEIR_TRUNCATED, "the BMP image is truncated");
}

/* Rows are stored bottom up, and wanted top down. */
static weir_status find_row_starts(weir_decoder *decoder, bmp_reader *reader, weir_error *error) {
    reader->row_starts = WEIR_NEW(&decoder->memory, run_cursor, decoder->facts.height);
    if (!reader->row_starts)
        return WEIR_OUT_OF_MEMORY(error);
    run_cursor cursor = {.at = reader->header.pixels_at};
    size_t released_at = 0;
    for (uint32_t y = 0; y < decoder->facts.height; y++) {
        reader->row_starts[y] = cursor;
        if (cursor.y == y && !follow_runs(decoder, reader, &cursor, NULL))
            return truncated(error);
        weir_decoder_scanned(decoder, cursor.at, &released_at);
    }
    return WEIR_OK;
}

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    bmp_reader *reader = decoder->state = WEIR_NEW(&decoder->memory, bmp_reader, 1);
    if (!reader)
        return WEIR_OUT_OF_MEMORY(error);
    const bmp_header *header = &reader->header;
    if (!read_header(decoder->file, &reader->header) || header->pixels_at >= decoder->file.size)
        return truncated(error);
    WEIR_TRY(check_header(header, error));
    weir_image_facts *facts = &decoder->facts;
    memcpy(facts->format, "BMP", 4);
    facts->width = (uint32_t)header->width;
    facts->height = header->height < 0 ? -(uint32_t)header->height : (uint32_t)header->height;
    WEIR_TRY(weir_image_check_size(facts, error));
    reader->format = (weir_packed_format){.bits = header->bits, .simd = decoder->reading.simd};
    uint64_t unpadded = weir_divide_up((uint64_t)facts->width * header->bits, 8);
    reader->row_bytes = weir_round_up(unpadded, 4);
    if (!is_run_length(header) &&
        (facts->height - 1) * (uint64_t)reader->row_bytes + unpadded > decoder->file.size - header->pixels_at)
        return truncated(error);
    if (header->bits <= 8)
        read_palette(decoder->file, reader);
    else
        choose_masks(decoder, reader);
    weir_sample_format unpacked = {WEIR_COLORS_RGB, .bits = 8, .has_alpha = facts->has_alpha,
                                   .profile = find_profile(decoder->file, header)};
    weir_samples_open(decoder, &unpacked, &reader->samples);
    facts->deep = __builtin_popcount(reader->format.masks[1]) > 8;
    return WEIR_OK;
}

static void read_row(const weir_decoder *decoder, const bmp_reader *reader, uint32_t y, uint32_t *to) {
    uint32_t stored = reader->header.height < 0 ? y : decoder->facts.height - 1 - y;
    if (!reader->row_starts) {
        const uint8_t *from = decoder->file.bytes + reader->header.pixels_at + stored * reader->row_bytes;
        weir_packed_to_rgba(&reader->format, from, decoder->facts.width, to);
        return;
    }
    /* Pixels that the codes skip have the palette's first colour. */
    for (size_t x = 0; x < decoder->facts.width; x++)
        to[x] = reader->palette[0];
    run_cursor cursor = reader->row_starts[stored];
    if (cursor.y == stored)
        follow_runs(decoder, reader, &cursor, to);
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    bmp_reader *reader = decoder->state;
    if (is_run_length(&reader->header) && !reader->row_starts)
        WEIR_TRY(find_row_starts(decoder, reader, error));
    WEIR_TRY(weir_samples_start(decoder, &reader->samples, error));
    for (uint32_t y = 0; y < rows.count; y++)
        read_row(decoder, reader, rows.first + y, rows.texels + y * rows.stride);
    weir_samples_convert_in_place(&reader->samples, rows, decoder->facts.width);
    return WEIR_OK;
}

static void close_image(void *state) {
    weir_samples_close(&((bmp_reader *)state)->samples);
}

const weir_image_reader weir_bmp_reader = {recognise, open_image, read_rows, close_image};
