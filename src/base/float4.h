/* Four floats in one register of any instruction set, for geometry that is too branchy for wider vectors. */
#ifndef WEIR_BASE_FLOAT4_H
#define WEIR_BASE_FLOAT4_H

#include "base/vector.h"

/* A point or a direction, with zero last; or any four numbers. */
typedef float float4 __attribute__((vector_size(16)));
typedef int32_t int4 __attribute__((vector_size(16)));

static inline float float4_sum(float4 a) {
    return (a[0] + a[2]) + (a[1] + a[3]);
}

static inline float float4_dot(float4 a, float4 b) {
    return float4_sum(a * b);
}

/* The sums of four vectors, one a lane. */
static inline float4 float4_sum4(float4 a, float4 b, float4 c, float4 d) {
    float4 ab = (float4){a[0], b[0], a[1], b[1]} + (float4){a[2], b[2], a[3], b[3]};
    float4 cd = (float4){c[0], d[0], c[1], d[1]} + (float4){c[2], d[2], c[3], d[3]};
    return (float4){ab[0], ab[1], cd[0], cd[1]} + (float4){ab[2], ab[3], cd[2], cd[3]};
}

static inline float float4_length(float4 a) {
    return sqrtf(float4_dot(a, a));
}

static inline float4 float4_cross(float4 a, float4 b) {
    return (float4){a[1], a[2], a[0], a[3]} * (float4){b[2], b[0], b[1], b[3]} -
           (float4){a[2], a[0], a[1], a[3]} * (float4){b[1], b[2], b[0], b[3]};
}

static inline float4 float4_of(vec3 a) {
    return (float4){(float)a.x, (float)a.y, (float)a.z};
}

static inline float4 float4_splat(float value) {
    return (float4){value, value, value, value};
}

static inline float4 float4_of_ints(int4 a) {
    return __builtin_convertvector(a, float4);
}

static inline int4 float4_truncate(float4 a) {
    return __builtin_convertvector(a, int4);
}

static inline float4 float4_select(int4 mask, float4 yes, float4 no) {
    return (float4)((mask & (int4)yes) | (~mask & (int4)no));
}

static inline int4 int4_min(int4 a, int4 b) {
    return a ^ ((a ^ b) & (b < a));
}

static inline int4 int4_max(int4 a, int4 b) {
    return a ^ ((a ^ b) & (b > a));
}

static inline float4 float4_abs(float4 a) {
    return (float4)((int4)a & INT32_MAX);
}

/* Both give `b` where either is NaN. `float4_bits` has a bit for each lane that a comparison set. */
#ifdef __SSE2__
#include <xmmintrin.h>
#define float4_min _mm_min_ps
#define float4_max _mm_max_ps
#define float4_bits(mask) _mm_movemask_ps((float4)(mask))
#else
static inline float4 float4_min(float4 a, float4 b) {
    return float4_select(a < b, a, b);
}
static inline float4 float4_max(float4 a, float4 b) {
    return float4_select(a > b, a, b);
}
static inline int float4_bits(int4 mask) {
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
}
#endif

/* Zero for a vector with no direction. */
static inline float4 float4_unit(float4 a) {
    float length_squared = float4_dot(a, a);
    return length_squared > 1e-30f ? a / sqrtf(length_squared) : (float4){0};
}

#endif
