/* Four floats in one register of any instruction set, for geometry that is too branchy for wider vectors. */
#ifndef WEIR_BASE_FOUR_H
#define WEIR_BASE_FOUR_H

#include "base/vector.h"

/* A point or a direction, with zero last; or any four numbers. */
typedef float four __attribute__((vector_size(16)));
typedef int32_t four_int __attribute__((vector_size(16)));

static inline float four_sum(four a) {
    return (a[0] + a[2]) + (a[1] + a[3]);
}

static inline float four_dot(four a, four b) {
    return four_sum(a * b);
}

static inline four four_cross(four a, four b) {
    return (four){a[1], a[2], a[0], a[3]} * (four){b[2], b[0], b[1], b[3]} -
           (four){a[2], a[0], a[1], a[3]} * (four){b[1], b[2], b[0], b[3]};
}

static inline four four_of(vec3 a) {
    return (four){(float)a.x, (float)a.y, (float)a.z};
}

static inline four four_splat(float value) {
    return (four){value, value, value, value};
}

static inline four four_of_ints(four_int a) {
    return __builtin_convertvector(a, four);
}

static inline four_int four_truncate(four a) {
    return __builtin_convertvector(a, four_int);
}

static inline four four_select(four_int mask, four yes, four no) {
    return (four)((mask & (four_int)yes) | (~mask & (four_int)no));
}

static inline four four_abs(four a) {
    return (four)((four_int)a & INT32_MAX);
}

/* Both give `b` where either is NaN. `four_bits` has a bit for each lane that a comparison set. */
#ifdef __SSE2__
#include <xmmintrin.h>
#define four_min _mm_min_ps
#define four_max _mm_max_ps
#define four_bits(mask) _mm_movemask_ps((four)(mask))
#else
static inline four four_min(four a, four b) {
    return four_select(a < b, a, b);
}
static inline four four_max(four a, four b) {
    return four_select(a > b, a, b);
}
static inline int four_bits(four_int mask) {
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
}
#endif

/* Zero for a vector with no direction. */
static inline four four_unit(four a) {
    float size = four_dot(a, a);
    return size > 1e-30f ? a / sqrtf(size) : (four){0};
}

#endif
