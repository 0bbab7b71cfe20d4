/* Converts a texture's page from the form that it decodes to into that of a pool, or into RGBA8. */
#ifndef WEIR_PAGE_CONVERT_H
#define WEIR_PAGE_CONVERT_H

#include "base/kernel.h"
#include "page/formats.h"

#include <math.h>

enum {
    WEIR_CODING_SIGNED = 1,   /* 16-bit samples have WEIR_SIGNED_BIAS added */
    WEIR_CODING_LINEAR = 2,   /* deep colour is linear light; otherwise it has the sRGB curve over its range */
    WEIR_CODING_ALPHA = 4,    /* the source has alpha, though its meaning may not be colour */
    WEIR_CODING_NODATA = 8,   /* that alpha only says which texels are the source's `nodata` */
    WEIR_CODING_COMPACT = 16, /* it was coded compactly, though some of its pages may be otherwise */
    WEIR_CODING_FLAGS = 31,
    WEIR_SIGNED_BIAS = 32768,
    WEIR_MOST_STOPS = 32 /* of exposure */
};

/* How a texture's pages stand for its source, beyond its weir_texture_info. */
typedef struct weir_texture_coding {
    uint8_t flags;
    uint8_t joint_map;    /* its place among the maps of its joint pages */
    uint32_t joint_group; /* 0, or a number up to the count of textures, which it shares with those maps alone */
    float nodata;
    float error; /* with a group, or if compact: the mean squared error of the stored pages of its finest level */
    uint64_t fingerprint; /* a hash of some of the source's rows; 0 in version 1 */
} weir_texture_coding;

/* The value of a float that is narrower than binary32, and laid out like it. */
static inline float weir_small_float(uint32_t bits, uint32_t exponent_bits, uint32_t fraction_bits) {
    uint32_t sign = 1u << (exponent_bits + fraction_bits), bias = (1u << (exponent_bits - 1)) - 1;
    uint32_t exponent = (bits & (sign - 1)) >> fraction_bits;
    union {
        uint32_t bits;
        float value;
    } wide = {((bits & (sign - 1)) << (23 - fraction_bits)) + ((127 - bias + !exponent) << 23)},
      least_normal = {(128 - bias) << 23};
    if (exponent > 2 * bias)
        wide.bits |= 0xffu << 23; /* infinity or NaN */
    float magnitude = exponent ? wide.value : wide.value - least_normal.value;
    return bits & sign ? -magnitude : magnitude;
}

/* One channel of a texel in a deep form, as it is stored. */
float weir_deep_sample(weir_form form, const uint8_t *texel, size_t channel);

typedef struct weir_conversion {
    weir_form from, to;
    weir_simd simd;
    /* From a deep form: */
    float scale, offset; /* make a stored colour 0 to 1 over the range that is shown */
    bool color, linear;
} weir_conversion;

/* For a page of that texture. `range` is optional, and takes the place of the texture's own. */
weir_conversion weir_conversion_of(const weir_texture_info *info, const weir_texture_coding *coding, weir_form from,
                                   weir_form to, const float range[2]);

/* Multiplies by 2^power, by square roots alone, which every machine rounds alike. */
double weir_scale_by_power_of_two(double value, double power);

/* Refuses a range or an exposure that a caller may not give. */
weir_status weir_range_check(const float range[2], float stops, weir_error *error);
/* The range that shows a texture so many stops brighter. */
void weir_range_expose(float range[2], float stops, bool linear);

/* The pages must not overlap. In the deep pools, colour becomes linear light. */
void weir_page_convert(const weir_conversion *conversion, const void *from, void *to);

/* A conversion works in strips of two rows of blocks. */
enum { WEIR_STRIP_ROWS = 8, WEIR_STRIP_TEXELS = WEIR_STRIP_ROWS * WEIR_PAGE_SIDE };

/* deep_texels.c. Between forms that are not compressed, of which the first is deep. */
WEIR_KERNEL_DECLARE(void, weir_deep_strip_convert, (const weir_conversion *conversion, const void *from, void *to));

#endif
