/* Tags that libtiff and libvips do not report as stored, and those of Exif, which has TIFF's structure. */
#ifndef WEIR_BAKE_TIFF_H
#define WEIR_BAKE_TIFF_H

#include "base/file.h"

/* The value of a tag of the first directory that holds one whole number. */
uint32_t weir_tiff_read_tag(weir_mapping file, uint16_t tag, uint32_t absent);

/* Whether the file ends before the directory's link to the next does. libtiff takes that for the last directory. */
bool weir_tiff_directory_is_cut(weir_mapping file, uint64_t directory);

/* The tile or strip size decides how much memory libvips takes. */
typedef struct weir_tiff_layout {
    uint32_t tile_width; /* 0 for strips */
    uint32_t rows;       /* that must be decoded at once, of a tile or a strip; may pass the image's height */
} weir_tiff_layout;

/* A field that cannot be read counts as absent. */
weir_tiff_layout weir_tiff_read_layout(weir_mapping file);

#endif
