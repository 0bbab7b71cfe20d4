/* Reads a few tags from the first image file directory of a TIFF or BigTIFF. */
#include "bake/image/tiff.h"

#include <stdio.h>

uint64_t weir_tiff_read_number(weir_mapping file, uint64_t at, size_t size) {
    if (at >= file.size || size > file.size - at)
        return 0;
    bool big_endian = file.bytes[0] == 'M';
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | file.bytes[at + (big_endian ? i : size - 1 - i)];
    return value;
}

/* Of an offset, and of a field's count. */
static size_t word_bytes(weir_mapping file) {
    enum { BIG_TIFF = 43 };
    return weir_tiff_read_number(file, 2, 2) == BIG_TIFF ? 8 : 4;
}

/* 0 for an unknown type. */
static size_t type_bytes(uint32_t type) {
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    return type < WEIR_COUNT(sizes) ? sizes[type] : 0;
}

/* Where a directory's entries start and end. An entry is a tag and a type of two bytes each, a count, and the
 * values or, if they do not fit, their offset. */
static void find_entries(weir_mapping file, uint64_t directory, uint64_t *start, uint64_t *end) {
    size_t word = word_bytes(file), count_bytes = word == 8 ? 8 : 2;
    uint64_t count = weir_tiff_read_number(file, directory, count_bytes);
    *start = directory + count_bytes;
    *end = *start + WEIR_MIN(count, UINT16_MAX) * (4 + 2 * word);
}

bool weir_tiff_find_field(weir_mapping file, uint32_t tag, weir_tiff_field *field) {
    size_t word = word_bytes(file);
    uint64_t at, end;
    find_entries(file, weir_tiff_read_number(file, word, word), &at, &end);
    for (; at < end && at < file.size; at += 4 + 2 * word) {
        if (weir_tiff_read_number(file, at, 2) != tag)
            continue;
        *field = (weir_tiff_field){tag, (uint32_t)weir_tiff_read_number(file, at + 2, 2),
                                   weir_tiff_read_number(file, at + 4, word), at + 4 + word};
        if (field->count > word || field->count * type_bytes(field->type) > word)
            field->offset = weir_tiff_read_number(file, field->offset, word);
        return true;
    }
    return false;
}

uint32_t weir_tiff_read_tag(weir_mapping file, uint32_t tag, uint32_t absent) {
    weir_tiff_field field;
    if (!weir_tiff_find_field(file, tag, &field))
        return absent;
    return (uint32_t)weir_tiff_read_number(file, field.offset, type_bytes(field.type));
}

bool weir_tiff_directory_is_cut(weir_mapping file, uint64_t directory) {
    uint64_t start, end;
    find_entries(file, directory, &start, &end);
    return end + word_bytes(file) > file.size;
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

bool weir_tiff_mask_path(const char *image, char path[WEIR_PATH_MAX]) {
    return snprintf(path, WEIR_PATH_MAX, "%s.msk", image) < WEIR_PATH_MAX;
}
