/* Conversions of rows to RGBA8, as plain loops in shapes that compilers vectorise for each instruction set. */
#include "bake/image/pixel_convert.h"

#include "base/common.h"
#include "codec/half.h"

void WEIR_KERNEL(weir_expand_to_rgba)(const uint8_t *restrict from, int channels, uint32_t width,
                                      uint32_t *restrict to) {
    if (channels == 4) {
        memcpy(to, from, width * sizeof *to);
        return;
    }
    if (channels < 3) {
        for (size_t x = 0; x < width; x++)
            to[x] = from[x * (size_t)channels] * 0x010101u |
                    (channels == 2 ? (uint32_t)from[2 * x + 1] << 24 : WEIR_OPAQUE);
        return;
    }
    size_t x = 0;
    /* Compilers turn a loop of this fixed length into byte shuffles. */
    for (; channels == 3 && x + 64 <= width; x += 64) {
        uint8_t *restrict bytes = (uint8_t *)(to + x);
        const uint8_t *restrict packed = from + 3 * x;
        for (size_t i = 0; i < 64; i++) {
            bytes[4 * i] = packed[3 * i];
            bytes[4 * i + 1] = packed[3 * i + 1];
            bytes[4 * i + 2] = packed[3 * i + 2];
            bytes[4 * i + 3] = 255;
        }
    }
    for (; x < width; x++) {
        const uint8_t *texel = from + x * (size_t)channels;
        to[x] = texel[0] | texel[1] << 8 | texel[2] << 16 | (channels > 3 ? (uint32_t)texel[3] << 24 : WEIR_OPAQUE);
    }
}

void WEIR_KERNEL(weir_set_and_flip_bits)(uint32_t *row, uint32_t width, uint32_t set, uint32_t flip) {
    uint32_t x = 0;
    for (; x + WIDE_LANES <= width; x += WIDE_LANES)
        wide_store(row + x, (wide_int)(((wide_uint)wide_load(row + x) | set) ^ flip));
    for (; x < width; x++)
        row[x] = (row[x] | set) ^ flip;
}

#define SWAP_RED_AND_BLUE(texel) (((texel)&0xff00ff00) | ((texel) >> 16 & 0xff) | ((texel)&0xff) << 16)

void WEIR_KERNEL(weir_swap_red_and_blue)(uint32_t *row, uint32_t width, uint32_t set) {
    uint32_t x = 0;
    for (; x + WIDE_LANES <= width; x += WIDE_LANES) {
        wide_uint texels = (wide_uint)wide_load(row + x);
        wide_store(row + x, (wide_int)(SWAP_RED_AND_BLUE(texels) | set));
    }
    for (; x < width; x++)
        row[x] = SWAP_RED_AND_BLUE(row[x]) | set;
}

void WEIR_KERNEL(weir_samples_to_8_bits)(const uint8_t *restrict from, size_t count, uint8_t *restrict to) {
    for (size_t i = 0; i < count; i++)
        to[i] = (uint8_t)(((from[2 * i] << 8 | from[2 * i + 1]) + 128) / 257);
}

void WEIR_KERNEL(weir_floats_to_halves)(const void *from, size_t count, uint16_t *to) {
    typedef uint16_t halves __attribute__((vector_size(2 * WIDE_LANES)));
    const float *floats = from;
    for (size_t i = 0; i < count; i += WIDE_LANES) {
        size_t lanes = WEIR_MIN(count - i, (size_t)WIDE_LANES);
        wide_int bits = {0};
        if (lanes == WIDE_LANES)
            bits = wide_load(floats + i);
        else
            memcpy(&bits, floats + i, lanes * sizeof *floats);
        halves rounded = __builtin_convertvector(half_from_float((wide_float)bits), halves);
        memcpy(to + i, &rounded, lanes == WIDE_LANES ? sizeof rounded : lanes * sizeof *to);
    }
}
