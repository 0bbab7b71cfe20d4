/* Reads TIFF's tags as they are stored: for what libtiff and libvips do not report, and for Exif, which has the
 * same form. */
#ifndef WEIR_BAKE_TIFF_H
#define WEIR_BAKE_TIFF_H

#include "base/file.h"

/* In the file's byte order. 0 if it lies outside the file. */
uint64_t weir_tiff_read_number(weir_mapping file, uint64_t at, size_t size);

typedef struct weir_tiff_field {
    uint32_t tag, type;
    uint64_t count, offset; /* of its values, which may lie outside the file */
} weir_tiff_field;

/* In the first directory. As in libtiff, the first entry of a tag counts. */
bool weir_tiff_find_field(weir_mapping file, uint32_t tag, weir_tiff_field *field);

/* The first value of a field of any type of whole number. */
uint32_t weir_tiff_read_tag(weir_mapping file, uint32_t tag, uint32_t absent);

/* Whether the file ends before the directory's link to the next does. libtiff takes that for the last directory. */
bool weir_tiff_directory_is_cut(weir_mapping file, uint64_t directory);

/* Where GDAL keeps a mask that is not inside the image. False if that path would be too long. */
bool weir_tiff_mask_path(const char *image, char path[WEIR_PATH_MAX]);

/* The tile or strip size decides how much memory libvips takes. */
typedef struct weir_tiff_layout {
    uint32_t tile_width; /* 0 for strips */
    uint32_t rows;       /* that must be decoded at once, of a tile or a strip; may pass the image's height */
} weir_tiff_layout;

/* A field that cannot be read counts as absent. */
weir_tiff_layout weir_tiff_read_layout(weir_mapping file);

#endif
