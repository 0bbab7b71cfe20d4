/* Row kernels on RGBA8 texels, with red in the low byte. */
#ifndef WEIR_BAKE_IMAGE_KERNELS_H
#define WEIR_BAKE_IMAGE_KERNELS_H

#include "base/kernel.h"

#include <weir/texture.h>

#define WEIR_OPAQUE 0xff000000u

/* From grey, grey and alpha, RGB, or RGBA and more. `fill` is set in every texel. */
WEIR_KERNEL_DECLARE(void, weir_widen_row,
                    (const uint8_t *from, int bands, uint32_t width, uint32_t fill, uint32_t *to));

/* The source rows or texels that make output number `at` start at 2 * at, and number this many. */
static inline uint32_t weir_halving_taps(uint32_t side) {
    return side == 1 ? 1 : 2 + side % 2;
}

/* Row `y` of the next level of a `width` by `height` one, from the rows that make it. */
WEIR_KERNEL_DECLARE(void, weir_halve_row,
                    (const uint32_t *const *rows, uint32_t width, uint32_t height, uint32_t y, weir_meaning meaning,
                     uint32_t *to));

#endif
