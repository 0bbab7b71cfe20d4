/* SIMD kernels that make a row of one mip level from the rows of the level before, and decode normal maps. */
#ifndef WEIR_BAKE_IMAGE_DOWNSAMPLE_H
#define WEIR_BAKE_IMAGE_DOWNSAMPLE_H

#include "base/kernel.h"

#include <weir/texture.h>

/* How many rows or columns of a level `side` texels long go into one of the next. Those of output n start at 2 * n.
 */
static inline uint32_t weir_downsample_taps(uint32_t side) {
    return side == 1 ? 1 : 2 + side % 2;
}

/* A row is `width` RGBA8 texels followed by `planes` arrays of `width` floats, at most four. The planes are
 * averaged too, and the first also weights the texels. */
typedef struct weir_downsample_input {
    const uint32_t *rows[3]; /* one for each vertical tap */
    uint32_t width, height;  /* of the finer level */
    uint32_t planes;
    uint32_t y; /* of the output row */
    weir_meaning meaning;
    bool floats; /* a texel is instead four floats, and there are no planes */
    /* For floats, whose colour is weighted by alpha if its meaning is that: */
    bool squares;        /* colour has a curve, for which squaring it stands in at any scale */
    bool skips_voids;    /* a texel that is clear, or not finite, or huge, has no weight at all */
    bool counts_gutters; /* texels weigh alike, whatever their first plane */
} weir_downsample_input;

WEIR_KERNEL_DECLARE(void, weir_downsample_row, (const weir_downsample_input *from, uint32_t *to));

/* weir_decode_normals works in whole vectors, so its rows need room for a multiple of this many texels. */
enum { WEIR_NORMAL_ROW_ALIGNMENT = 16 };

/* Decodes a row of a normal map, scales X and Y by `scale`, and writes the unit normals as arrays of X, Y and Z. */
WEIR_KERNEL_DECLARE(void, weir_decode_normals,
                    (const uint32_t *row, uint32_t width, float scale, float *const to[3]));

#endif
