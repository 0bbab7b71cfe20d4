/* A SIMD kernel that makes each RGBA8 texel an affine function of the texels at its place in other images. It
 * decodes joint pages, and the baker makes their planes with it. It is exact in integers. */
#ifndef WEIR_PAGE_MIX_H
#define WEIR_PAGE_MIX_H

#include "base/kernel.h"

enum { WEIR_MIX_SOURCES = 6, WEIR_MIX_BITS = 10 };

/* Weights and offsets have WEIR_MIX_BITS bits of fraction. */
typedef struct weir_mix {
    uint32_t source_count;
    const uint32_t *sources[WEIR_MIX_SOURCES];
    int16_t weights[WEIR_MIX_SOURCES][4][4]; /* by source, the channel written, and the channel read */
    int32_t offsets[4];
} weir_mix;

/* Rounds, and clamps to a byte. `count` is a multiple of the lanes of a vector, here and below. */
WEIR_KERNEL_DECLARE(void, weir_mix_texels, (const weir_mix *mix, size_t count, uint32_t *to));

/* The least and the greatest sum of each channel, with their fractions. */
WEIR_KERNEL_DECLARE(void, weir_mix_range, (const weir_mix *mix, size_t count, int32_t low[4], int32_t high[4]));

#endif
