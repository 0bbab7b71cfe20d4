/* What the bands of a TIFF image mean: which hold colour, which is alpha, and which value is nodata. */
#ifndef WEIR_BAKE_IMAGE_TIFF_BANDS_H
#define WEIR_BAKE_IMAGE_TIFF_BANDS_H

#include "bake/image/samples.h"

#include <tiffio.h>

typedef struct weir_tiff_bands {
    weir_sample_format format;
    uint16_t samples;                /* in a pixel */
    uint16_t chosen[WEIR_MAX_BANDS]; /* the sample that each band of colour is, and then alpha */
    bool as_rgba; /* only libtiff's RGBA interface decodes it; the rest describes what that gives */
} weir_tiff_bands;

/* Reads the tags of the current directory, which must stay current while `format` is in use, and lists the bands
 * that are dropped. WEIR_DECLINED, with `bands` filled in, for what only libvips decodes. */
weir_status weir_tiff_read_bands(weir_decoder *decoder, TIFF *tiff, weir_tiff_bands *bands, weir_error *error);

static inline uint16_t weir_tiff_short(TIFF *tiff, uint32_t tag, uint16_t absent) {
    TIFFGetField(tiff, tag, &absent);
    return absent;
}

static inline uint32_t weir_tiff_long(TIFF *tiff, uint32_t tag, uint32_t absent) {
    TIFFGetField(tiff, tag, &absent);
    return absent;
}

#endif
