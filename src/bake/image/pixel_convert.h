/* SIMD kernels that turn decoded rows into RGBA8 texels, which have red in the low byte. */
#ifndef WEIR_BAKE_IMAGE_PIXEL_CONVERT_H
#define WEIR_BAKE_IMAGE_PIXEL_CONVERT_H

#include "base/kernel.h"

#define WEIR_OPAQUE 0xff000000u

/* From 8-bit grey, grey and alpha, RGB or RGBA. Channels after the fourth are dropped. */
WEIR_KERNEL_DECLARE(void, weir_expand_to_rgba, (const uint8_t *from, int channels, uint32_t width, uint32_t *to));

/* Rounds big-endian 16-bit samples to 8 bits. */
WEIR_KERNEL_DECLARE(void, weir_samples_to_8_bits, (const uint8_t *from, size_t count, uint8_t *to));

/* Rounds to the nearest, and a finite number that is too large to the largest. */
WEIR_KERNEL_DECLARE(void, weir_floats_to_halves, (const void *from, size_t count, uint16_t *to));

/* In each texel, sets the bits of `set` and inverts those of `flip`. */
WEIR_KERNEL_DECLARE(void, weir_set_and_flip_bits, (uint32_t * row, uint32_t width, uint32_t set, uint32_t flip));

/* Turns BGRA into RGBA, and sets the bits of `set`. */
WEIR_KERNEL_DECLARE(void, weir_swap_red_and_blue, (uint32_t * row, uint32_t width, uint32_t set));

#endif
