/* Converts palette indices and bit fields to RGBA8. */
#include "bake/image/packed_pixels.h"

#include "bake/image/pixel_convert.h"

static bool is_bgr_bytes(const weir_packed_format *format) {
    const uint32_t *masks = format->masks;
    return masks[0] == 0xff0000 && masks[1] == 0xff00 && masks[2] == 0xff && (!masks[3] || masks[3] == WEIR_OPAQUE);
}

/* Each field is scaled so that its largest value gives 255. */
static void unpack_bit_fields(const weir_packed_format *format, const uint8_t *from, uint32_t count, uint32_t *to) {
    float scales[4];
    for (int c = 0; c < 4; c++)
        scales[c] = format->masks[c] ? 255.0f / (float)format->masks[c] : 0;
    for (size_t x = 0; x < count; x++) {
        uint32_t pixel = weir_packed_pixel(from, x, format->bits), texel = format->masks[3] ? 0 : WEIR_OPAQUE;
        for (int c = 0; c < 4; c++) /* NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative */
            texel |= (uint32_t)((float)(pixel & format->masks[c]) * scales[c] + 0.5f) << 8 * c;
        to[x] = texel;
    }
}

void weir_packed_to_rgba(const weir_packed_format *format, const uint8_t *from, uint32_t count, uint32_t *to) {
    if (format->palette) {
        for (size_t x = 0; x < count; x++)
            to[x] = format->palette[weir_packed_pixel(from, x, format->bits)];
    } else if (format->bits >= 24 && is_bgr_bytes(format)) {
        WEIR_KERNEL_PICK(weir_expand_to_rgba, format->simd)(from, (int)format->bits / 8, count, to);
        WEIR_KERNEL_PICK(weir_swap_red_and_blue, format->simd)(to, count, format->masks[3] ? 0 : WEIR_OPAQUE);
    } else {
        unpack_bit_fields(format, from, count, to);
    }
}
