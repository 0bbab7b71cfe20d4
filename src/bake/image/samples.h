/* Turns the samples that a file stores into RGBA8 or float texels: any depth and colour model, associated alpha,
 * nodata and ICC profiles. A profile applies to colour only, so it never changes alpha. */
#ifndef WEIR_BAKE_IMAGE_SAMPLES_H
#define WEIR_BAKE_IMAGE_SAMPLES_H

#include "bake/image/decoder.h"

typedef enum weir_color_model {
    WEIR_COLORS_GREY,
    WEIR_COLORS_PALETTE,
    WEIR_COLORS_RGB,
    WEIR_COLORS_LAB, /* CIELAB as TIFF stores it, with a and b signed */
    WEIR_COLORS_CMYK
} weir_color_model;

enum { WEIR_MAX_BANDS = 5 }; /* CMYK and alpha */

static inline uint32_t weir_color_bands(weir_color_model model) {
    if (model == WEIR_COLORS_GREY || model == WEIR_COLORS_PALETTE)
        return 1;
    return model == WEIR_COLORS_CMYK ? 4 : 3;
}

typedef struct weir_sample_format {
    weir_color_model model;
    weir_sample_type type;
    /* Up to 32, or 64. Whole bytes are little-endian, and other depths are packed from the high bit down. */
    uint32_t bits;
    bool inverted; /* colour runs the other way: 0 is white, or full ink */
    bool has_alpha, premultiplied;
    bool alpha_to_255; /* alpha is opaque at 255, whatever its depth */
    bool has_nodata;   /* a texel is clear if every colour band holds its value of `nodata` */
    float nodata[4];
    const uint32_t *palette; /* a texel for every possible index */
    weir_mapping profile;    /* optional; it must last until the converter closes */
} weir_sample_format;

/* One band of a row. Texel x has sample `first + x * step`. With no `row`, the file leaves these samples out, and
 * they are nodata or else 0. */
typedef struct weir_band {
    const uint8_t *row;
    size_t first, step;
} weir_band;

typedef struct weir_sample_converter {
    weir_sample_format format;
    weir_simd simd;
    bool color;           /* floats are linear light */
    bool floats;          /* it writes four floats a texel */
    bool raw;             /* and those of colour are the numbers as they are stored */
    bool needs_cms;       /* colours go through Little CMS */
    bool applies_profile; /* it did so at first, which it stops if the profile proves damaged */
    void *transform;      /* a cmsHTRANSFORM */
    uint32_t *table; /* the texel for each index of a palette, or level of grey, once a profile is applied; if raw,
                        a grey of 16 bits */
} weir_sample_converter;

/* Also sets the decoder's facts of depth, alpha and profile. A profile that does not fit the colour model is
 * ignored. */
void weir_samples_open(weir_decoder *decoder, const weir_sample_format *format, weir_sample_converter *converter);
/* Call before converting. The first call does what is too slow for a look at the header. */
weir_status weir_samples_start(weir_decoder *decoder, weir_sample_converter *converter, weir_error *error);
void weir_samples_close(weir_sample_converter *converter);

/* The largest of some samples as they are stored, or 0. */
float weir_samples_largest(const weir_sample_format *format, weir_band band, uint32_t count);

/* `bands` holds those of colour, and then any alpha. */
void weir_samples_to_rgba(const weir_sample_converter *converter, const weir_band *bands, uint32_t count,
                          uint32_t *to);
/* The same, where each texel has `step` samples, with the bands first. */
void weir_samples_interleaved_to_rgba(const weir_sample_converter *converter, const uint8_t *row, size_t step,
                                      uint32_t count, uint32_t *to);
/* For a reader that decodes to four bytes a texel by itself: applies any profile, or converts from CMYK. */
void weir_samples_convert_in_place(const weir_sample_converter *converter, weir_rows rows, uint32_t width);

#endif
