/* The pixels of BMP and TGA: palette indices, or little-endian words of bit fields. */
#ifndef WEIR_BAKE_IMAGE_PACKED_PIXELS_H
#define WEIR_BAKE_IMAGE_PACKED_PIXELS_H

#include "base/common.h"

typedef struct weir_packed_format {
    uint32_t bits;           /* of a pixel: 1, 2, 4, 8, 16, 24 or 32 */
    uint32_t masks[4];       /* of red, green, blue and alpha; with no alpha mask, texels are opaque */
    const uint32_t *palette; /* if set, a pixel is an index, and this has a texel for every possible one */
    weir_simd simd;          /* resolved */
} weir_packed_format;

/* Pixels smaller than a byte start at its high end. */
static inline uint32_t weir_packed_pixel(const uint8_t *row, size_t x, uint32_t bits) {
    if (bits <= 8)
        return row[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1u << bits) - 1);
    const uint8_t *at = row + x * (bits / 8);
    return at[0] | at[1] << 8 | (bits > 16 ? at[2] << 16 : 0) | (bits > 24 ? (uint32_t)at[3] << 24 : 0);
}

void weir_packed_to_rgba(const weir_packed_format *format, const uint8_t *from, uint32_t count, uint32_t *to);

#endif
