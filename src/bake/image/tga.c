/* Reads TGA a row at a time, from the mapped file. The layout follows Truevision's TGA File Format Specification,
 * version 2.0. */
#include "bake/image/packed_pixels.h"
#include "bake/image/pixel_convert.h"
#include "bake/image/reader.h"

/* Offsets in the header. */
enum {
    ID_BYTES,
    HAS_COLOR_MAP,
    TYPE,
    COLOR_MAP_START,
    COLOR_MAP_LENGTH = 5,
    COLOR_MAP_BITS = 7,
    WIDTH = 12,
    HEIGHT = 14,
    PIXEL_BITS = 16,
    DESCRIPTOR,
    HEADER_BYTES
};
/* Image types, to which RUN_LENGTH may be added. */
enum { COLOR_MAPPED = 1, GREY = 3, RUN_LENGTH = 8 };
/* Bits of the descriptor, and of the first byte of a run-length packet. */
enum { ATTRIBUTE_BITS = 0x0f, RIGHT_TO_LEFT = 0x10, TOP_TO_BOTTOM = 0x20, INTERLEAVING = 0xc0 };
enum { PACKET_REPEATS = 0x80, PACKET_COUNT = 0x7f };
/* What the extension area says of the attribute bits. Lower values mean that they are not alpha. */
enum { STRAIGHT_ALPHA = 3, PREMULTIPLIED_ALPHA, UNSTATED };

/* A place in the pixels. A packet may run on from one row into the next. */
typedef struct packet_cursor {
    size_t at;
    uint32_t left; /* pixels of the current packet */
    bool repeats;
} packet_cursor;

typedef struct tga_reader {
    weir_packed_format format;
    bool premultiplied;
    packet_cursor *row_starts; /* for each stored row */
} tga_reader;

static uint32_t read_16(const uint8_t *bytes, size_t at) {
    return weir_packed_pixel(bytes + at, 0, 16);
}

static bool is_color_depth(uint8_t bits) {
    return bits == 15 || bits == 16 || bits == 24 || bits == 32;
}

static bool recognise(const void *start, size_t size) {
    const uint8_t *header = start;
    int type = size > HEADER_BYTES ? header[TYPE] & ~RUN_LENGTH : 0;
    if (type < COLOR_MAPPED || type > GREY || header[HAS_COLOR_MAP] > 1)
        return false;
    /* An image of any type may carry a colour map. */
    bool map_fits = header[HAS_COLOR_MAP] ? is_color_depth(header[COLOR_MAP_BITS]) : type != COLOR_MAPPED;
    uint8_t bits = header[PIXEL_BITS];
    bool depth_fits = type == COLOR_MAPPED || type == GREY ? bits == 8 || bits == 16 : is_color_depth(bits);
    return map_fits && depth_fits && read_16(header, WIDTH) && read_16(header, HEIGHT) &&
           !(header[DESCRIPTOR] & INTERLEAVING);
}

static uint32_t read_attributes_type(weir_mapping file) {
    enum { FOOTER_BYTES = 26, SIGNATURE_AT = 8, ATTRIBUTES_TYPE_AT = 494 };
    if (file.size < HEADER_BYTES + FOOTER_BYTES)
        return UNSTATED;
    const uint8_t *footer = file.bytes + file.size - FOOTER_BYTES;
    uint64_t extension = weir_packed_pixel(footer, 0, 32);
    if (!WEIR_STARTS_WITH(footer + SIGNATURE_AT, FOOTER_BYTES - SIGNATURE_AT, "TRUEVISION-XFILE") || !extension ||
        extension + ATTRIBUTES_TYPE_AT >= file.size)
        return UNSTATED;
    return WEIR_MIN(file.bytes[extension + ATTRIBUTES_TYPE_AT], UNSTATED);
}

static weir_packed_format color_format(uint32_t bits, bool grey, weir_simd simd) {
    if (grey)
        return (weir_packed_format){bits, {0xff, 0xff, 0xff, bits == 16 ? 0xff00 : 0}, .simd = simd};
    if (bits <= 16)
        return (weir_packed_format){16, {0x7c00, 0x3e0, 0x1f, bits == 16 ? 0x8000 : 0}, .simd = simd};
    return (weir_packed_format){bits, {0xff0000, 0xff00, 0xff, bits == 32 ? WEIR_OPAQUE : 0}, .simd = simd};
}

/* Moves the cursor over one row, and decodes it if there is a `row`. False if the file ends first. */
static bool follow_row(const weir_decoder *decoder, const weir_packed_format *format, packet_cursor *cursor,
                       uint32_t *row) {
    weir_mapping file = decoder->file;
    size_t pixel_bytes = format->bits / 8;
    for (uint32_t x = 0, count; x < decoder->facts.width; x += count) {
        if (!cursor->left) {
            if (cursor->at >= file.size)
                return false;
            cursor->repeats = file.bytes[cursor->at] & PACKET_REPEATS;
            cursor->left = (file.bytes[cursor->at++] & PACKET_COUNT) + 1u;
        }
        count = WEIR_MIN(cursor->left, decoder->facts.width - x);
        uint32_t stored = cursor->repeats ? 1 : count;
        if (cursor->at + stored * pixel_bytes > file.size)
            return false;
        if (row)
            weir_packed_to_rgba(format, file.bytes + cursor->at, stored, row + x);
        for (uint32_t i = stored; row && i < count; i++)
            row[x + i] = row[x];
        cursor->left -= count;
        cursor->at += cursor->repeats && cursor->left ? 0 : stored * pixel_bytes;
    }
    return true;
}

static weir_status find_row_starts(weir_decoder *decoder, tga_reader *reader, size_t pixels_at, weir_error *error) {
    reader->row_starts = WEIR_NEW(&decoder->memory, packet_cursor, decoder->facts.height);
    if (!reader->row_starts)
        return WEIR_OUT_OF_MEMORY(error);
    /* An uncompressed image is one long literal packet. */
    packet_cursor cursor = {pixels_at, decoder->file.bytes[TYPE] & RUN_LENGTH ? 0 : UINT32_MAX, false};
    size_t released_at = 0;
    for (uint32_t y = 0; y < decoder->facts.height; y++) {
        reader->row_starts[y] = cursor;
        if (!follow_row(decoder, &reader->format, &cursor, NULL))
            return WEIR_FAIL(error, WEIR_TRUNCATED, "the TGA image is truncated");
        weir_decoder_scanned(decoder, cursor.at, &released_at);
    }
    return WEIR_OK;
}

/* Finds whether the attribute bits of every `step`th row differ, and so hold a picture. */
static weir_status attributes_vary(weir_decoder *decoder, const tga_reader *reader, uint32_t step, bool *vary,
                                   weir_error *error) {
    uint32_t width = decoder->facts.width, height = decoder->facts.height, any = 0, all = UINT32_MAX;
    uint32_t *row = WEIR_NEW(&decoder->memory, uint32_t, width);
    if (!row)
        return WEIR_OUT_OF_MEMORY(error);
    size_t released_at = 0;
    for (uint32_t y = 0; y < height && !*vary; y += step) {
        packet_cursor cursor = reader->row_starts[y];
        follow_row(decoder, &reader->format, &cursor, row);
        for (size_t x = 0; x < width; x++) {
            any |= row[x];
            all &= row[x];
        }
        *vary = (any ^ all) & WEIR_OPAQUE;
        weir_decoder_scanned(decoder, cursor.at, &released_at);
    }
    return WEIR_OK;
}

/* An index outside the map gives black. */
static weir_status read_color_map(weir_decoder *decoder, tga_reader *reader, const weir_packed_format *entries,
                                  weir_error *error) {
    const uint8_t *header = decoder->file.bytes;
    uint32_t start = read_16(header, COLOR_MAP_START), length = read_16(header, COLOR_MAP_LENGTH);
    uint32_t size = WEIR_MAX(1u << reader->format.bits, start + length);
    uint32_t *palette = WEIR_NEW(&decoder->memory, uint32_t, size);
    if (!palette)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < size; i++)
        palette[i] = WEIR_OPAQUE;
    weir_packed_to_rgba(entries, header + HEADER_BYTES + header[ID_BYTES], length, palette + start);
    reader->format.palette = palette;
    return WEIR_OK;
}

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    tga_reader *reader = decoder->state = WEIR_NEW(&decoder->memory, tga_reader, 1);
    if (!reader)
        return WEIR_OUT_OF_MEMORY(error);
    const uint8_t *header = decoder->file.bytes;
    weir_image_facts *facts = &decoder->facts;
    memcpy(facts->format, "TGA", 4);
    facts->width = read_16(header, WIDTH);
    facts->height = read_16(header, HEIGHT);
    int type = header[TYPE] & ~RUN_LENGTH;
    bool mapped = type == COLOR_MAPPED;
    weir_packed_format entries = color_format(header[COLOR_MAP_BITS], false, decoder->reading.simd);
    reader->format = color_format(header[PIXEL_BITS], mapped || type == GREY, decoder->reading.simd);
    size_t map_bytes = header[HAS_COLOR_MAP] ? (size_t)read_16(header, COLOR_MAP_LENGTH) * (entries.bits / 8) : 0;
    WEIR_TRY(find_row_starts(decoder, reader, HEADER_BYTES + header[ID_BYTES] + map_bytes, error));

    /* The descriptor counts the bits of a pixel, so writers leave it 0 when alpha is in a 32-bit map. */
    uint32_t attributes = read_attributes_type(decoder->file);
    bool declared = header[DESCRIPTOR] & ATTRIBUTE_BITS || (mapped && entries.bits == 32);
    if (attributes != UNSTATED)
        declared = attributes >= STRAIGHT_ALPHA;
    weir_packed_format *colors = mapped ? &entries : &reader->format;
    bool vary = false;
    if (!mapped && colors->masks[3] && !declared) {
        WEIR_TRY(attributes_vary(decoder, reader, (uint32_t)weir_divide_up(facts->height, 64), &vary, error));
        if (vary)
            weir_image_drop(facts, "a further channel, which the file does not declare as alpha");
    } else if (!mapped && colors->masks[3] == 0x8000) {
        /* Writers of 16 bits often declare the spare bit and leave it 0. */
        WEIR_TRY(attributes_vary(decoder, reader, 1, &vary, error));
        declared = vary;
    }
    colors->masks[3] = declared ? colors->masks[3] : 0;
    facts->has_alpha = colors->masks[3];
    reader->premultiplied = facts->has_alpha && attributes == PREMULTIPLIED_ALPHA;
    return mapped ? read_color_map(decoder, reader, &entries, error) : WEIR_OK;
}

static uint32_t unpremultiply(uint32_t texel) {
    uint32_t alpha = texel >> 24, straight = texel & WEIR_OPAQUE;
    for (int shift = 0; alpha && shift < 24; shift += 8)
        straight |= WEIR_MIN(((texel >> shift & 0xff) * 255 + alpha / 2) / alpha, 255) << shift;
    return straight;
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    (void)error;
    const tga_reader *reader = decoder->state;
    uint8_t descriptor = decoder->file.bytes[DESCRIPTOR];
    uint32_t width = decoder->facts.width;
    for (uint32_t y = rows.first; y < rows.first + rows.count; y++, rows.texels += rows.stride) {
        packet_cursor cursor = reader->row_starts[descriptor & TOP_TO_BOTTOM ? y : decoder->facts.height - 1 - y];
        follow_row(decoder, &reader->format, &cursor, rows.texels);
        if (descriptor & RIGHT_TO_LEFT)
            weir_row_mirror(rows.texels, width, 1);
        for (size_t x = 0; reader->premultiplied && x < width; x++)
            rows.texels[x] = unpremultiply(rows.texels[x]);
    }
    return WEIR_OK;
}

const weir_image_reader weir_tga_reader = {recognise, open_image, read_rows, NULL};
