/* The SIMD primitives that the overlay's kernels need beyond base/simd.h: doubles, bytes widened to lanes,
 * selection by mask bits, and loads from a tile's planes. */
#ifndef WEIR_OVERLAY_TEXEL_SIMD_H
#define WEIR_OVERLAY_TEXEL_SIMD_H

#include "base/simd.h"
#include "overlay/state.h"

enum {
    WIDE_BYTES = 4 * WIDE_LANES,
    LONG_LANES = WIDE_LANES / 2,      /* of 64 bits */
    LANE_BITS = (1 << WIDE_LANES) - 1 /* a bit for each lane */
};

typedef double wide_double __attribute__((vector_size(WIDE_BYTES)));
typedef int64_t wide_long __attribute__((vector_size(WIDE_BYTES)));
typedef uint64_t wide_ulong __attribute__((vector_size(WIDE_BYTES)));
typedef int32_t half_int __attribute__((vector_size(WIDE_BYTES / 2)));
typedef uint8_t wide_byte __attribute__((vector_size(WIDE_BYTES)));

WIDE_INLINE wide_double wide_double_clamp(wide_double value, double low, double high) {
    wide_double raised =
        WIDE_FLOAT_EITHER(max_pd, vmaxq_f64, __builtin_wasm_pmax_f64x2, value, low - (wide_double){0});
    return WIDE_FLOAT_EITHER(min_pd, vminq_f64, __builtin_wasm_pmin_f64x2, raised, high - (wide_double){0});
}

WIDE_INLINE wide_double wide_double_sqrt(wide_double value) {
    return WIDE_FLOAT_EITHER(sqrt_pd, vsqrtq_f64, __builtin_wasm_sqrt_f64x2, value);
}

/* For magnitudes below 2^31. Adding 1.5 * 2^52 leaves the nearest integer in the low bits, and a true comparison
 * takes 1 off where that rounded up. */
WIDE_INLINE wide_long wide_double_floor(wide_double value) {
    wide_double magic = 0x1.8p52 - (wide_double){0};
    wide_double moved = value + magic;
    return (wide_long)moved - (wide_long)magic + (moved - magic > value);
}

/* The bits from number `first` up: all for a negative one, and none from 64. */
WIDE_INLINE wide_ulong wide_bits_from(wide_long first) {
#if WIDE_LANES == 16
    return (wide_ulong)_mm512_sllv_epi64(_mm512_set1_epi64(-1),
                                         _mm512_max_epi64((wide_native)first, _mm512_setzero_si512()));
#elif WIDE_LANES == 8
    return (wide_ulong)_mm256_sllv_epi64(_mm256_set1_epi64x(-1), (wide_native)(first & (first > 0)));
#else
    return ~(wide_ulong){0} << (wide_ulong)(first & (first > 0) & 63) & (wide_ulong)(first < 64);
#endif
}

/* Widens a byte to each lane. */
WIDE_INLINE wide_int wide_load_bytes(const uint8_t *from) {
#if WIDE_LANES == 16
    return (wide_int)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
#elif WIDE_LANES == 8
    return (wide_int)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
#elif defined(WIDE_X86)
    __m128i zero = _mm_setzero_si128();
    return (wide_int)_mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_loadu_si32(from), zero), zero);
#else
    return (wide_int){from[0], from[1], from[2], from[3]};
#endif
}

/* Narrows lanes, which are from 0 to 255, to bytes. */
WIDE_INLINE void wide_store_bytes(uint8_t *to, wide_int value) {
#if WIDE_LANES == 16
    _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((wide_native)value));
#elif WIDE_LANES == 8
    __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128((wide_native)value),
                                     _mm256_extracti128_si256((wide_native)value, 1));
    _mm_storel_epi64((void *)to, _mm_packus_epi16(halves, halves));
#else
    for (int i = 0; i < WIDE_LANES; i++)
        to[i] = (uint8_t)value[i];
#endif
}

/* `yes` in the lanes whose bits are set. */
WIDE_INLINE wide_int wide_pick(uint64_t bits, wide_int yes, wide_int no) {
#if WIDE_LANES == 16
    return (wide_int)_mm512_mask_blend_epi32((__mmask16)bits, (wide_native)no, (wide_native)yes);
#else
    wide_int each = wide_splat(1) << wide_ramp();
    return wide_select((wide_splat((int32_t)bits) & each) == each, yes, no);
#endif
}

/* Stores the lanes whose bits are set. The others may be read and written back. */
WIDE_INLINE void wide_store_picked(void *to, uint64_t bits, wide_int value) {
#if WIDE_LANES == 16
    _mm512_mask_storeu_epi32(to, (__mmask16)bits, (wide_native)value);
#else
    wide_store(to, wide_pick(bits, value, wide_load(to)));
#endif
}

/* As wide_pick, for the bytes of a vector. */
WIDE_INLINE wide_int wide_pick_bytes(uint64_t bits, wide_int yes, wide_int no) {
#if WIDE_LANES == 16
    return (wide_int)_mm512_mask_blend_epi8(bits, (wide_native)no, (wide_native)yes);
#else
    wide_byte each = (wide_byte)((wide_ulong){0} + 0x8040201008040201u);
#if WIDE_LANES == 8
    __m256i order = _mm256_setr_epi64x(0, 0x0101010101010101, 0x0202020202020202, 0x0303030303030303);
    wide_byte spread = (wide_byte)_mm256_shuffle_epi8(_mm256_set1_epi32((int)bits), order);
#else
    wide_byte spread =
        (wide_byte)(wide_ulong){(bits & 255) * 0x0101010101010101u, (bits >> 8 & 255) * 0x0101010101010101u};
#endif
    return wide_select((wide_int)((spread & each) == each), yes, no);
#endif
}

/* A bit for each lane of a mask. */
WIDE_INLINE uint64_t wide_bits(wide_int mask) {
#if WIDE_LANES == 16
    return _mm512_movepi32_mask((wide_native)mask);
#elif defined(WIDE_X86)
    return (uint64_t)WIDE_X86(movemask_ps)((wide_float)mask);
#elif defined(__wasm__)
    return (uint64_t)__builtin_wasm_bitmask_i32x4(mask);
#else
    return (uint64_t)vaddvq_s32(mask & (wide_int){1, 2, 4, 8});
#endif
}

WIDE_INLINE uint64_t wide_long_bits(wide_long mask) {
#if WIDE_LANES == 16
    return _mm512_movepi64_mask((wide_native)mask);
#elif defined(WIDE_X86)
    return (uint64_t)WIDE_X86(movemask_pd)((wide_double)mask);
#else
    return (uint64_t)((mask[0] & 1) | (mask[1] & 2));
#endif
}

/* Gathers elements of an array of bytes, or of 32-bit `words`. */
WIDE_INLINE wide_int wide_fetch(const uint8_t *array, wide_int indices, bool words) {
    uint32_t at[WIDE_LANES], values[WIDE_LANES];
    wide_store(at, indices);
    WIDE_UNROLL
    for (int i = 0; i < WIDE_LANES; i++) {
        uint32_t value = 0;
        memcpy(&value, array + (size_t)at[i] * (words ? 4 : 1), words ? 4 : 1);
        values[i] = value;
    }
    return wide_load(values);
}

/* Each lane takes the lane of `value` that it numbers. */
WIDE_INLINE wide_int wide_permute(wide_int value, wide_int order) {
#if WIDE_LANES == 16
    return (wide_int)_mm512_permutexvar_epi32((wide_native)order, (wide_native)value);
#elif WIDE_LANES == 8
    return (wide_int)_mm256_permutevar8x32_epi32((wide_native)value, (wide_native)order);
#else
    return wide_quad_pick(value, order);
#endif
}

#ifndef WIDE_X86
#define WIDE_WASM_ZIP1_8(a, b) wasm_i8x16_shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)
#define WIDE_WASM_ZIP2_8(a, b)                                                                                     \
    wasm_i8x16_shuffle(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31)
#define WIDE_NEON_ZIP1_8(a, b) vzip1q_u8((uint8x16_t)(a), (uint8x16_t)(b))
#define WIDE_NEON_ZIP2_8(a, b) vzip2q_u8((uint8x16_t)(a), (uint8x16_t)(b))
#endif

/* Turns a vector of each of four planes into four vectors of texels. */
WIDE_INLINE void wide_interleave(wide_int vectors[4]) {
    /* Unpacking stays within 16 bytes, so each 16 must first hold the bytes that will end there. */
#if WIDE_LANES > 4
    wide_int order = (wide_ramp() & 3) * (WIDE_LANES / 4) + (wide_ramp() >> 2);
    WIDE_UNROLL
    for (int i = 0; i < 4; i++)
        vectors[i] = wide_permute(vectors[i], order);
#endif
    WIDE_UNROLL
    for (int round = 0; round < 2; round++) {
        wide_int a = vectors[0];
        wide_int b = vectors[1];
        wide_int c = vectors[2];
        wide_int d = vectors[3];
        vectors[0] = (wide_int)WIDE_EITHER(unpacklo_epi8, WIDE_NEON_ZIP1_8, WIDE_WASM_ZIP1_8, a, c);
        vectors[1] = (wide_int)WIDE_EITHER(unpackhi_epi8, WIDE_NEON_ZIP2_8, WIDE_WASM_ZIP2_8, a, c);
        vectors[2] = (wide_int)WIDE_EITHER(unpacklo_epi8, WIDE_NEON_ZIP1_8, WIDE_WASM_ZIP1_8, b, d);
        vectors[3] = (wide_int)WIDE_EITHER(unpackhi_epi8, WIDE_NEON_ZIP2_8, WIDE_WASM_ZIP2_8, b, d);
    }
}

/* GCC 12 writes AVX-512's `~` so that it waits on its register's old value, which chains the rows of a loop. */
WIDE_INLINE wide_int wide_invert(wide_int value) {
#if WIDE_LANES == 16
    return (wide_int)_mm512_subs_epu8(_mm512_set1_epi8(-1), (wide_native)value);
#else
    return ~value;
#endif
}

/* Rounds down, for 0 to 65534. */
WIDE_INLINE wide_int divide_by_255(wide_int value) {
    return (value + 1 + (value >> 8)) >> 8;
}

/* Divides by 255, to the nearest, a 16-bit sum that has had 128 added. */
WIDE_INLINE wide_upair wide_pair_normalise(wide_upair sum) {
    return (wide_upair)wide_pair_scale((wide_pair)sum, wide_pair_splat(257));
}

/* Blends each byte of `value` over `base` by its byte of `coverage`. */
WIDE_INLINE wide_int wide_bytes_over(wide_int base, wide_int value, wide_int coverage) {
#if WIDE_LANES > 4
    /* The multiply-add takes one side as signed, so the texels go in less 128, and 128 * 255 is put back. */
    wide_native b = (wide_native)((wide_byte)base ^ 128);
    wide_native v = (wide_native)((wide_byte)value ^ 128);
    wide_native c = (wide_native)coverage;
    wide_native rest = (wide_native)wide_invert(coverage);
    wide_upair low =
        (wide_upair)WIDE_X86(maddubs_epi16)(WIDE_X86(unpacklo_epi8)(rest, c), WIDE_X86(unpacklo_epi8)(b, v));
    wide_upair high =
        (wide_upair)WIDE_X86(maddubs_epi16)(WIDE_X86(unpackhi_epi8)(rest, c), WIDE_X86(unpackhi_epi8)(b, v));
    return (wide_int)WIDE_X86(packus_epi16)((wide_native)wide_pair_normalise(low + 32768),
                                            (wide_native)wide_pair_normalise(high + 32768));
#else
    wide_upair b = (wide_upair)base, v = (wide_upair)value, c = (wide_upair)coverage;
    wide_upair even = (b & 255) * (~c & 255) + (v & 255) * (c & 255);
    wide_upair odd = (b >> 8) * (~c >> 8) + (v >> 8) * (c >> 8);
    return (wide_int)(wide_pair_normalise(even + 128) | wide_pair_normalise(odd + 128) << 8);
#endif
}

/* The coverage of texels from `at`, whose mask is `bits`. */
WIDE_INLINE wide_int wide_coverage(overlay_plane plane, size_t at, uint64_t bits) {
    return wide_pick(bits,
                     plane.transparencies ? 255 - wide_load_bytes(plane.transparencies + at) : wide_splat(255),
                     wide_splat(0));
}

/* A plane's values from index `at`: bytes, or the bits of floats. */
WIDE_INLINE wide_int wide_stored(overlay_plane plane, size_t at, bool floats) {
    return floats ? wide_load(plane.values + 4 * at) : wide_load_bytes(plane.values + at);
}

/* The same as floats, in stored units: 0 to 255 for bytes. */
WIDE_INLINE wide_float wide_values(overlay_plane plane, size_t at, bool floats) {
    wide_int stored = wide_stored(plane, at, floats);
    return floats ? (wide_float)stored : wide_to_float(stored);
}

/* Loads at most `bytes`, for the caller's memory, which has no slack after it. */
WIDE_INLINE wide_int wide_load_some(const uint8_t *from, size_t bytes) {
    if (bytes >= WIDE_BYTES)
        return wide_load(from);
#if WIDE_LANES == 16
    return (wide_int)_mm512_maskz_loadu_epi8(low_bits((int32_t)bytes), from);
#else
    wide_int value = {0};
    memcpy(&value, from, bytes);
    return value;
#endif
}

WIDE_INLINE void wide_store_some(uint8_t *to, size_t bytes, wide_int value) {
    if (bytes >= WIDE_BYTES)
        wide_store(to, value);
    else
#if WIDE_LANES == 16
        _mm512_mask_storeu_epi8(to, low_bits((int32_t)bytes), (wide_native)value);
#else
        memcpy(to, &value, bytes);
#endif
}

#endif
