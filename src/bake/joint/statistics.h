/* SIMD kernels that measure RGBA8 images of up to a page with a wide border. They are exact in integers, so every
 * instruction set gives the same result. Sides are multiples of 4. */
#ifndef WEIR_BAKE_JOINT_STATISTICS_H
#define WEIR_BAKE_JOINT_STATISTICS_H

#include "page/mix.h"

#include <weir/texture.h>

enum {
    WEIR_MOST_MEASURED_SIDE = WEIR_PAGE_SIDE + 8,
    WEIR_VARIABLES = 4 * WEIR_MIX_SOURCES /* variable 4s + c is channel c of source s */
};

/* Sums over all texels of each variable, and of the product of each two. */
typedef struct weir_moments {
    int64_t sums[WEIR_VARIABLES], products[WEIR_VARIABLES][WEIR_VARIABLES];
} weir_moments;

/* Updates all that involves a variable of `changed` and one of `known`, which includes those. Both are masks. */
WEIR_KERNEL_DECLARE(void, weir_moments_update,
                    (const uint32_t *const sources[WEIR_MIX_SOURCES], size_t count, uint32_t changed,
                     uint32_t known, weir_moments *moments));

typedef struct weir_differences {
    uint64_t squares[4];       /* summed, by channel */
    uint32_t largest;          /* in any channel of a texel */
    uint32_t largest_in_block; /* of their sum over 8x8 texels, if that was asked for */
} weir_differences;

/* Over the first so many channels. */
static inline uint64_t weir_sum_squares(weir_differences differences, uint32_t channels) {
    uint64_t sum = 0;
    for (uint32_t c = 0; c < channels; c++)
        sum += differences.squares[c];
    return sum;
}

typedef struct weir_comparison {
    const uint32_t *source, *result;
    uint32_t width, height;
    bool skips_clear; /* colour does not count where the source's alpha is 0 */
    bool sums_blocks;
} weir_comparison;

WEIR_KERNEL_DECLARE(weir_differences, weir_compare_texels, (const weir_comparison *comparison));

/* The image as it would be after halving it with a box filter, and doubling that bilinearly. Its outer two texels
 * are copied. */
WEIR_KERNEL_DECLARE(void, weir_halve_and_double,
                    (const uint32_t *from, uint32_t width, uint32_t height, uint32_t *to));

#endif
