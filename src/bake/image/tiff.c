/* Reads a few tags from the first image file directory of a TIFF or BigTIFF. */
#include "bake/image/tiff.h"

enum { BIG_TIFF = 43 };

/* In the file's byte order. 0 if it lies outside the file. */
static uint64_t read_number(weir_mapping file, uint64_t at, size_t size) {
    if (at >= file.size || size > file.size - at)
        return 0;
    bool big_endian = file.bytes[0] == 'M';
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | file.bytes[at + (big_endian ? i : size - 1 - i)];
    return value;
}

static size_t field_type_bytes(uint64_t type) {
    enum { BYTE = 1, SHORT = 3, SIGNED_BYTE = 6, SIGNED_SHORT = 8, LONG8 = 16 };
    if (type == BYTE || type == SIGNED_BYTE)
        return 1;
    if (type == SHORT || type == SIGNED_SHORT)
        return 2;
    return type >= LONG8 ? 8 : 4;
}

/* As in libtiff, the first entry of a tag counts, and any type of whole number will do. */
uint32_t weir_tiff_read_tag(weir_mapping file, uint16_t tag, uint32_t absent) {
    bool big = read_number(file, 2, 2) == BIG_TIFF;
    size_t offset_bytes = big ? 8 : 4;
    size_t count_bytes = big ? 8 : 2;
    uint64_t directory = read_number(file, offset_bytes, offset_bytes);
    uint64_t entries = read_number(file, directory, count_bytes);
    /* An entry is a tag and a type of two bytes each, a count, and the value or, if that does not fit, its offset.
     */
    for (uint64_t at = directory + count_bytes; entries && at < file.size; entries--, at += 4 + 2 * offset_bytes) {
        if (read_number(file, at, 2) != tag)
            continue;
        size_t size = field_type_bytes(read_number(file, at + 2, 2));
        uint64_t value_at = at + 4 + offset_bytes;
        if (size > offset_bytes)
            value_at = read_number(file, value_at, offset_bytes);
        return (uint32_t)read_number(file, value_at, size);
    }
    return absent;
}

bool weir_tiff_directory_is_cut(weir_mapping file, uint64_t directory) {
    bool big = read_number(file, 2, 2) == BIG_TIFF;
    size_t offset_bytes = big ? 8 : 4, count_bytes = big ? 8 : 2;
    uint64_t entries = read_number(file, directory, count_bytes);
    return directory + count_bytes + entries * (4 + 2 * offset_bytes) + offset_bytes > file.size;
}

weir_tiff_layout weir_tiff_read_layout(weir_mapping file) {
    enum { PHOTOMETRIC = 262, ROWS_PER_STRIP = 278, PLANES = 284, TILE_WIDTH = 322, TILE_LENGTH = 323 };
    enum { SEPARATE = 2, YCBCR = 6 };
    uint32_t tile_width = weir_tiff_read_tag(file, TILE_WIDTH, 0);
    if (tile_width)
        return (weir_tiff_layout){tile_width, weir_tiff_read_tag(file, TILE_LENGTH, 0)};
    /* libvips reads strips a scanline at a time, unless they have separate planes or are YCbCr. */
    bool by_rows =
        weir_tiff_read_tag(file, PLANES, 0) != SEPARATE && weir_tiff_read_tag(file, PHOTOMETRIC, 0) != YCBCR;
    return (weir_tiff_layout){0, by_rows ? 1 : weir_tiff_read_tag(file, ROWS_PER_STRIP, UINT32_MAX)};
}
