/* Writes TIFF files through libtiff, in the forms that GDAL and image editors do. */
#ifndef WEIR_TEST_TIFF_FILES_H
#define WEIR_TEST_TIFF_FILES_H

#include "support/files.h"

#include <tiffio.h>

/* Zeros give 48 by 40 texels of uncompressed bytes, in one interleaved strip. */
typedef struct tiff_file { /* NOLINT(clang-analyzer-optin.performance.Padding): tests give these in order */
    uint16_t photometric, samples, bits, type, compression, orientation;
    uint32_t width, height;
    const char *mode;     /* for TIFFOpen */
    const char *extra;    /* a digit for each extra sample: 0 unspecified, 1 associated, 2 unassociated alpha */
    uint32_t tile, strip; /* the side of a tile, or the rows of a strip */
    bool planar, sparse;  /* a sparse file leaves out the blocks that start in the hole */
    uint32_t mask_bits;   /* for a mask, in tiles, that is clear in the hole */
    uint32_t later_pages; /* which follow an overview */
    const char *nodata, *metadata;
    blob profile;
    /* The samples in the top left 16 by 16 texels, and elsewhere. */
    double hole[8], rest[8];
    double (*paint)(uint32_t x, uint32_t y, uint32_t sample); /* if set, gives them instead */
} tiff_file;

enum { TIFF_HOLE = 16 };

/* A palette has red at index 1. */
blob tiff_generate(tiff_file desc);

#endif
