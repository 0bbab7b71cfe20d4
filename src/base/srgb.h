/* The sRGB curve, to within a fiftieth of an 8-bit step. libm's pow differs between machines, and these
 * least-squares fits do not. The macros take a float or a vector of them. */
#ifndef WEIR_BASE_SRGB_H
#define WEIR_BASE_SRGB_H

#include "base/common.h"

#include <math.h>

/* Below the knee, which is a linear value, the curve is a straight line of this slope. The fits are for above
 * it. */
#define SRGB_SLOPE 12.92f
#define SRGB_LINEAR_KNEE 0.0031308f
#define SRGB_CURVE_DECODE(x)                                                                                       \
    (0.000926371223f +                                                                                             \
     (x) *                                                                                                         \
         (0.0324268966f + (x) * (0.522305906f + (x) * (0.657489541f + (x) * (-0.29467598f + (x)*0.081607745f)))))
/* Takes the fourth root of the linear value. */
#define SRGB_CURVE_ENCODE(r)                                                                                       \
    (-0.0648437802f + (r) * (0.198040777f + (r) * (1.117347f + (r) * (-0.32937187f + (r)*0.0788557998f))))

/* Rounds 0..1 to a byte, clamping; NaN gives 0. */
static inline uint8_t weir_unorm8(float value) {
    float clamped = value > 0 ? WEIR_MIN(value, 1) : 0;
    return (uint8_t)(int)(clamped * 255 + 0.5f); /* NOLINT(bugprone-incorrect-roundings): never negative */
}

static inline float weir_srgb_to_linear(float x) {
    return x < SRGB_LINEAR_KNEE * SRGB_SLOPE ? x / SRGB_SLOPE : SRGB_CURVE_DECODE(x);
}

static inline float weir_srgb_decode(uint8_t stored) {
    return weir_srgb_to_linear((float)stored * (1.0f / 255));
}

static inline uint8_t weir_srgb_encode(float linear) {
    if (!(linear > SRGB_LINEAR_KNEE))
        return weir_unorm8(linear * SRGB_SLOPE);
    float root = sqrtf(sqrtf(WEIR_MIN(linear, 1)));
    return weir_unorm8(SRGB_CURVE_ENCODE(root));
}

/* RGBA8 with red in the low byte. Alpha stays linear. */
static inline uint32_t weir_srgb_pack(const float linear[3], float alpha) {
    return (uint32_t)weir_srgb_encode(linear[0]) | (uint32_t)weir_srgb_encode(linear[1]) << 8 |
           (uint32_t)weir_srgb_encode(linear[2]) << 16 | (uint32_t)weir_unorm8(alpha) << 24;
}

/* Blending multiplied by alpha in linear light, so the division is done there too. */
static inline void weir_srgb_unpremultiply(uint8_t *rgba, size_t pixels) {
    for (uint8_t *pixel = rgba; pixel < rgba + 4 * pixels; pixel += 4) {
        uint8_t alpha = pixel[3];
        if (alpha == 0 || alpha == 255)
            continue;
        for (int channel = 0; channel < 3; channel++)
            pixel[channel] = weir_srgb_encode(weir_srgb_decode(pixel[channel]) * 255 / (float)alpha);
    }
}

#endif
