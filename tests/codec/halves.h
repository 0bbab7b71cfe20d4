/* The value of a half float, from its definition. */
#ifndef WEIR_TESTS_CODEC_HALVES_H
#define WEIR_TESTS_CODEC_HALVES_H

#include <math.h>
#include <stdint.h>

static inline double half_value(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                                 : ldexp(exponent ? 1024 + fraction : 2 * fraction, exponent - 25);
    return half >> 15 ? -size : size;
}

#endif
