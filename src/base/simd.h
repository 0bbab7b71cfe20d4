/* The widest vector of the instruction set that a kernel is being compiled for. Arithmetic is written with the
 * compiler's vector operators; the primitives here are what those lack. Each gives the same bits on every set. */
#ifndef WEIR_BASE_SIMD_H
#define WEIR_BASE_SIMD_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX512BW__)
#include <immintrin.h>
#define WIDE_LANES 16
#define WIDE_X86(name) _mm512_##name
typedef __m512i wide_native;
#elif defined(__AVX2__)
#include <immintrin.h>
#define WIDE_LANES 8
#define WIDE_X86(name) _mm256_##name
typedef __m256i wide_native;
#elif defined(__SSE2__)
#include <emmintrin.h>
#define WIDE_LANES 4
#define WIDE_X86(name) _mm_##name
typedef __m128i wide_native;
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#include <arm_neon.h>
#define WIDE_LANES 4
#elif defined(__wasm_simd128__)
#include <wasm_simd128.h>
#define WIDE_LANES 4
#define WIDE_WASM
#else
#error "Weir needs SSE2, little-endian 64-bit NEON or WebAssembly's SIMD"
#endif

#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define WIDE_CLANG_SANITIZES
#endif
#endif

/* Unrolling makes shifts constant and keeps arrays in registers. Under a sanitizer it only slows the build. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(WIDE_CLANG_SANITIZES)
#define WIDE_INLINE static inline
#define WIDE_UNROLL
#elif defined(__clang__)
#define WIDE_INLINE static inline __attribute__((always_inline))
#define WIDE_UNROLL /* clang unrolls these loops unasked, and warns about a request that it cannot meet */
#else
#define WIDE_INLINE static inline __attribute__((always_inline))
#define WIDE_UNROLL _Pragma("GCC unroll 16")
#endif

/* A lane is 32 bits: one number, or a pair of 16-bit halves. Casts between these types keep the bits. A mask, which
 * is what a comparison gives, has all the bits of a number set or clear. */
typedef int32_t wide_int __attribute__((vector_size(4 * WIDE_LANES)));
typedef uint32_t wide_uint __attribute__((vector_size(4 * WIDE_LANES)));
typedef float wide_float __attribute__((vector_size(4 * WIDE_LANES)));
typedef int16_t wide_pair __attribute__((vector_size(4 * WIDE_LANES)));
typedef uint16_t wide_upair __attribute__((vector_size(4 * WIDE_LANES)));

WIDE_INLINE wide_int wide_splat(int32_t value) {
    return (wide_int){0} + value;
}

WIDE_INLINE wide_float wide_float_splat(float value) {
    return value - (wide_float){0};
}

WIDE_INLINE wide_pair wide_pair_splat(int value) {
    return (wide_pair){0} + (int16_t)value;
}

WIDE_INLINE wide_int wide_load(const void *from) {
    wide_int value;
    memcpy(&value, from, sizeof value);
    return value;
}

WIDE_INLINE void wide_store(void *to, wide_int value) {
    memcpy(to, &value, sizeof value);
}

/* 0, 1, 2 and so on. */
WIDE_INLINE wide_int wide_ramp(void) {
    static const int32_t ramp[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return wide_load(ramp);
}

WIDE_INLINE wide_float wide_to_float(wide_int value) {
    return __builtin_convertvector(value, wide_float);
}

/* Towards zero. The result must fit, since processors disagree on overflow. */
WIDE_INLINE wide_int wide_truncate(wide_float value) {
    return __builtin_convertvector(value, wide_int);
}

WIDE_INLINE wide_int wide_select(wide_int mask, wide_int yes, wide_int no) {
    return (mask & yes) | (~mask & no);
}

WIDE_INLINE wide_float wide_float_select(wide_int mask, wide_float yes, wide_float no) {
    return (wide_float)wide_select(mask, (wide_int)yes, (wide_int)no);
}

WIDE_INLINE wide_pair wide_pair_select(wide_pair mask, wide_pair yes, wide_pair no) {
    return (wide_pair)wide_select((wide_int)mask, (wide_int)yes, (wide_int)no);
}

/* A pair from the low 16 bits of two numbers. */
WIDE_INLINE wide_pair wide_pair_join(wide_int low, wide_int high) {
    return (wide_pair)(((wide_uint)low & 0xffff) | (wide_uint)high << 16);
}

/* A number from 0 to 65535 in both halves. */
WIDE_INLINE wide_pair wide_pair_both(wide_int value) {
    return (wide_pair)((wide_uint)value | (wide_uint)value << 16);
}

/* The halves of a pair, as unsigned numbers. */
WIDE_INLINE wide_int wide_pair_low(wide_pair pair) {
    return (wide_int)pair & 0xffff;
}

WIDE_INLINE wide_int wide_pair_high(wide_pair pair) {
    return (wide_int)((wide_uint)pair >> 16);
}

WIDE_INLINE wide_pair wide_pair_swap(wide_pair pair) {
    return (wide_pair)((wide_uint)pair >> 16 | (wide_uint)pair << 16);
}

/* Calls the x86 intrinsic of the current width, named without its prefix, or else NEON's or WebAssembly's. */
#if defined(WIDE_X86)
#define WIDE_EITHER(x86, neon, wasm, a, b) WIDE_X86(x86)((wide_native)(a), (wide_native)(b))
#define WIDE_FLOAT_EITHER(x86, neon, wasm, ...) WIDE_X86(x86)(__VA_ARGS__)
#elif defined(WIDE_WASM)
#define WIDE_EITHER(x86, neon, wasm, a, b) wasm((v128_t)(a), (v128_t)(b))
#define WIDE_FLOAT_EITHER(x86, neon, wasm, ...) wasm(__VA_ARGS__)
#define WIDE_WASM_ZIP1(a, b) wasm_i32x4_shuffle(a, b, 0, 4, 1, 5)
#define WIDE_WASM_ZIP2(a, b) wasm_i32x4_shuffle(a, b, 2, 6, 3, 7)
#define WIDE_WASM_ZIP1_64(a, b) wasm_i64x2_shuffle(a, b, 0, 2)
#define WIDE_WASM_ZIP2_64(a, b) wasm_i64x2_shuffle(a, b, 1, 3)
#define WIDE_WASM_HIGH(a, b)                                                                                       \
    wasm_i16x8_shuffle(wasm_u32x4_extmul_low_u16x8(a, b), wasm_u32x4_extmul_high_u16x8(a, b), 1, 3, 5, 7, 9, 11,   \
                       13, 15)
#else
#define WIDE_EITHER(x86, neon, wasm, a, b) neon(a, b)
#define WIDE_FLOAT_EITHER(x86, neon, wasm, ...) neon(__VA_ARGS__)
#define WIDE_NEON_ZIP1_64(a, b) vzip1q_s64((int64x2_t)(a), (int64x2_t)(b))
#define WIDE_NEON_ZIP2_64(a, b) vzip2q_s64((int64x2_t)(a), (int64x2_t)(b))
#define WIDE_NEON_TABLE(a, b) vqtbl1q_u8((uint8x16_t)(a), (uint8x16_t)(b))
#define WIDE_NEON_DOT(a, b) vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b))
#define WIDE_NEON_HIGH(a, b)                                                                                       \
    vuzp2q_u16((uint16x8_t)vmull_u16(vget_low_u16(a), vget_low_u16(b)), (uint16x8_t)vmull_high_u16(a, b))
#endif

/* Neither number may be NaN, and the sign of a zero result is not defined. */
WIDE_INLINE wide_float wide_float_min(wide_float a, wide_float b) {
    return WIDE_FLOAT_EITHER(min_ps, vminq_f32, __builtin_wasm_pmin_f32x4, a, b);
}

WIDE_INLINE wide_float wide_float_max(wide_float a, wide_float b) {
    return WIDE_FLOAT_EITHER(max_ps, vmaxq_f32, __builtin_wasm_pmax_f32x4, a, b);
}

WIDE_INLINE wide_float wide_float_clamp(wide_float value, float low, float high) {
    return wide_float_min(wide_float_max(value, wide_float_splat(low)), wide_float_splat(high));
}

WIDE_INLINE wide_float wide_sqrt(wide_float value) {
    return WIDE_FLOAT_EITHER(sqrt_ps, vsqrtq_f32, __builtin_wasm_sqrt_f32x4, value);
}

WIDE_INLINE wide_int wide_min(wide_int a, wide_int b) {
#if defined(WIDE_X86) && WIDE_LANES == 4
    return wide_select(a < b, a, b);
#else
    return (wide_int)WIDE_EITHER(min_epi32, vminq_s32, wasm_i32x4_min, a, b);
#endif
}

/* The least of the lanes. */
WIDE_INLINE int32_t wide_least(wide_int value) {
#if WIDE_LANES == 16
    return _mm512_reduce_min_epi32((wide_native)value);
#elif defined(WIDE_X86)
#if WIDE_LANES == 8
    value = wide_min(value, (wide_int)_mm256_permute4x64_epi64((wide_native)value, 0x4e));
#endif
    value = wide_min(value, (wide_int)WIDE_X86(shuffle_epi32)((wide_native)value, 0x4e));
    return wide_min(value, (wide_int)WIDE_X86(shuffle_epi32)((wide_native)value, 0xb1))[0];
#elif defined(WIDE_WASM)
    value = wide_min(value, (wide_int){value[2], value[3], value[0], value[1]});
    return value[0] < value[1] ? value[0] : value[1];
#else
    return vminvq_s32(value);
#endif
}

WIDE_INLINE wide_pair wide_pair_min(wide_pair a, wide_pair b) {
    return (wide_pair)WIDE_EITHER(min_epi16, vminq_s16, wasm_i16x8_min, a, b);
}

WIDE_INLINE wide_pair wide_pair_max(wide_pair a, wide_pair b) {
    return (wide_pair)WIDE_EITHER(max_epi16, vmaxq_s16, wasm_i16x8_max, a, b);
}

WIDE_INLINE wide_pair wide_pair_clamp(wide_pair value, int low, int high) {
    return wide_pair_min(wide_pair_max(value, wide_pair_splat(low)), wide_pair_splat(high));
}

/* The product of the low halves plus that of the high halves. */
WIDE_INLINE wide_int wide_pair_dot(wide_pair a, wide_pair b) {
    return (wide_int)WIDE_EITHER(madd_epi16, WIDE_NEON_DOT, wasm_i32x4_dot_i16x8, a, b);
}

WIDE_INLINE wide_int wide_pair_sum(wide_pair pair) {
    return wide_pair_dot(pair, wide_pair_splat(1));
}

/* a * b >> 16, with both read as unsigned. */
WIDE_INLINE wide_pair wide_pair_scale(wide_pair a, wide_pair b) {
    return (wide_pair)WIDE_EITHER(mulhi_epu16, WIDE_NEON_HIGH, WIDE_WASM_HIGH, (wide_upair)a, (wide_upair)b);
}

/* (a * b + 2^14) >> 15, for |a| < 2^13. */
WIDE_INLINE wide_pair wide_pair_scale_round(wide_pair a, wide_pair b) {
#if defined(WIDE_X86) && WIDE_LANES == 4
    return ((wide_pair)_mm_mulhi_epi16((wide_native)(a * 4), (wide_native)b) + 1) >> 1;
#else
    return (wide_pair)WIDE_EITHER(mulhrs_epi16, vqrdmulhq_s16, wasm_i16x8_q15mulr_sat, a, b);
#endif
}

/* Whether a mask is set in any lane. */
WIDE_INLINE bool wide_any(wide_int mask) {
#if WIDE_LANES == 16
    return _mm512_movepi32_mask((wide_native)mask) != 0;
#elif defined(WIDE_X86)
    return WIDE_X86(movemask_epi8)((wide_native)mask) != 0;
#elif defined(WIDE_WASM)
    return wasm_v128_any_true((v128_t)mask);
#else
    return vminvq_s32(mask) != 0;
#endif
}

/* `yes` in the lanes where bit number `bit` of `bits` is set. */
WIDE_INLINE wide_pair wide_select_by_bit(wide_int bits, int bit, wide_pair yes, wide_pair no) {
    assert(bit < 32);
#if WIDE_LANES == 16
    __mmask16 set = _mm512_test_epi32_mask((wide_native)bits, _mm512_set1_epi32((int)(1u << bit)));
    return (wide_pair)_mm512_mask_blend_epi32(set, (wide_native)no, (wide_native)yes);
#elif WIDE_LANES == 8
    return (wide_pair)_mm256_blendv_ps((__m256)no, (__m256)yes, (__m256)((wide_uint)bits << (31 - bit)));
#else
    return wide_pair_select((wide_pair)((wide_int)((wide_uint)bits << (31 - bit)) >> 31), yes, no);
#endif
}

/* Each lane takes the element of `table` that its index, from 0 to 63, names. */
WIDE_INLINE wide_int wide_lookup(const uint32_t table[64], wide_int index) {
#if WIDE_LANES == 16
    wide_native half[2];
    for (int i = 0; i < 2; i++)
        half[i] = _mm512_permutex2var_epi32(_mm512_loadu_si512(table + 32 * i), (wide_native)index,
                                            _mm512_loadu_si512(table + 32 * i + 16));
    return (wide_int)wide_select_by_bit(index, 5, (wide_pair)half[1], (wide_pair)half[0]);
#elif WIDE_LANES == 8
    return (wide_int)_mm256_i32gather_epi32((const int *)table, (wide_native)index, 4);
#else
    return (wide_int)(wide_uint){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
#endif
}

/* A quad is four neighbouring lanes, or 16 bytes. */
#define WIDE_QUADS (WIDE_LANES / 4)

/* The same 16 bytes in every quad. */
WIDE_INLINE wide_int wide_quad_splat(const void *from) {
#if WIDE_LANES == 16
    return (wide_int)_mm512_broadcast_i32x4(_mm_loadu_si128(from));
#elif WIDE_LANES == 8
    return (wide_int)_mm256_broadcastsi128_si256(_mm_loadu_si128(from));
#else
    return wide_load(from);
#endif
}

/* Reads 8 bytes for each quad into its first two lanes. The other two are not defined. */
WIDE_INLINE wide_int wide_quad_load_halves(const void *from) {
#if WIDE_LANES == 16
    return (wide_int)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 0, 1, 1, 2, 2, 3, 3),
                                              _mm512_castsi256_si512(_mm256_loadu_si256(from)));
#elif WIDE_LANES == 8
    return (wide_int)_mm256_permute4x64_epi64(_mm256_castsi128_si256(_mm_loadu_si128(from)), 0x50);
#else
    int32_t words[2];
    memcpy(words, from, sizeof words);
    return (wide_int){words[0], words[1]};
#endif
}

/* Each lane takes the lane of its own quad of `table` that the lowest two bits of its index name. */
WIDE_INLINE wide_int wide_quad_pick(wide_int table, wide_int index) {
#if WIDE_LANES > 4
    return (wide_int)WIDE_X86(permutevar_ps)((wide_float)table, (wide_native)index);
#elif defined(WIDE_X86)
    return (wide_int){table[index[0] & 3], table[index[1] & 3], table[index[2] & 3], table[index[3] & 3]};
#else
    return (wide_int)WIDE_EITHER(shuffle_epi8, WIDE_NEON_TABLE, wasm_i8x16_swizzle, table,
                                 (index & 3) * 0x04040404 + 0x03020100);
#endif
}

/* Likewise among a quad's eight halves, which must be under 256, by three bits. The result is shifted left by
 * `byte` bytes. */
WIDE_INLINE wide_int wide_quad_pick_half(wide_pair table, wide_int index, int byte) {
#if defined(WIDE_X86) && WIDE_LANES == 4
    wide_int value = {table[index[0] & 7], table[index[1] & 7], table[index[2] & 7], table[index[3] & 7]};
    return (wide_int)((wide_uint)value << 8 * byte);
#else
    /* A byte shuffle: one byte of each lane picks the low byte of a half, and 0x80 zeroes the others. */
    wide_uint control = ((wide_uint)index << (8 * byte + 1) & 14u << 8 * byte) | (0x80808080 & ~(255u << 8 * byte));
    return (wide_int)WIDE_EITHER(shuffle_epi8, WIDE_NEON_TABLE, wasm_i8x16_swizzle, table, control);
#endif
}

/* Interleaves the lanes of `a` and `b`. */
WIDE_INLINE void wide_zip(wide_int a, wide_int b, wide_int out[2]) {
    wide_int low = (wide_int)WIDE_EITHER(unpacklo_epi32, vzip1q_s32, WIDE_WASM_ZIP1, a, b);
    wide_int high = (wide_int)WIDE_EITHER(unpackhi_epi32, vzip2q_s32, WIDE_WASM_ZIP2, a, b);
#if WIDE_LANES == 16
    const __m512i order = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
    out[0] = (wide_int)_mm512_permutex2var_epi64((wide_native)low, order, (wide_native)high);
    out[1] = (wide_int)_mm512_permutex2var_epi64((wide_native)low, order + 4, (wide_native)high);
#elif WIDE_LANES == 8
    out[0] = (wide_int)_mm256_permute2x128_si256((wide_native)low, (wide_native)high, 0x20);
    out[1] = (wide_int)_mm256_permute2x128_si256((wide_native)low, (wide_native)high, 0x31);
#else
    out[0] = low;
    out[1] = high;
#endif
}

/* Transposes each 4x4 square that four neighbouring lanes of the four vectors make. */
WIDE_INLINE void wide_transpose(const wide_int in[4], wide_int out[4]) {
    wide_int a = (wide_int)WIDE_EITHER(unpacklo_epi32, vzip1q_s32, WIDE_WASM_ZIP1, in[0], in[1]);
    wide_int b = (wide_int)WIDE_EITHER(unpacklo_epi32, vzip1q_s32, WIDE_WASM_ZIP1, in[2], in[3]);
    wide_int c = (wide_int)WIDE_EITHER(unpackhi_epi32, vzip2q_s32, WIDE_WASM_ZIP2, in[0], in[1]);
    wide_int d = (wide_int)WIDE_EITHER(unpackhi_epi32, vzip2q_s32, WIDE_WASM_ZIP2, in[2], in[3]);
    out[0] = (wide_int)WIDE_EITHER(unpacklo_epi64, WIDE_NEON_ZIP1_64, WIDE_WASM_ZIP1_64, a, b);
    out[1] = (wide_int)WIDE_EITHER(unpackhi_epi64, WIDE_NEON_ZIP2_64, WIDE_WASM_ZIP2_64, a, b);
    out[2] = (wide_int)WIDE_EITHER(unpacklo_epi64, WIDE_NEON_ZIP1_64, WIDE_WASM_ZIP1_64, c, d);
    out[3] = (wide_int)WIDE_EITHER(unpackhi_epi64, WIDE_NEON_ZIP2_64, WIDE_WASM_ZIP2_64, c, d);
}

/* Reads 16 bytes at base + at[lane] into that lane of the four words. */
WIDE_INLINE void wide_gather_words(const uint8_t *base, const uint32_t at[WIDE_LANES], wide_int words[4]) {
    wide_int quads[4];
    WIDE_UNROLL
    for (int i = 0; i < 4; i++) {
#if WIDE_LANES == 4
        quads[i] = wide_load(base + at[i]);
#else
        __m256i low = _mm256_loadu2_m128i((const void *)(base + at[i + 4]), (const void *)(base + at[i]));
#if WIDE_LANES == 8
        quads[i] = (wide_int)low;
#else
        __m256i high = _mm256_loadu2_m128i((const void *)(base + at[i + 12]), (const void *)(base + at[i + 8]));
        quads[i] = (wide_int)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
#endif
#endif
    }
    wide_transpose(quads, words);
}

/* The reverse of wide_gather_words. Lanes that share an offset must hold the same words. */
WIDE_INLINE void wide_scatter_words(uint8_t *base, const uint32_t at[WIDE_LANES], const wide_int words[4]) {
    wide_int quads[4];
    wide_transpose(words, quads);
    WIDE_UNROLL
    for (int i = 0; i < 4; i++) {
#if WIDE_LANES == 4
        wide_store(base + at[i], quads[i]);
#elif WIDE_LANES == 8
        _mm256_storeu2_m128i((void *)(base + at[i + 4]), (void *)(base + at[i]), (wide_native)quads[i]);
#else
        _mm_storeu_si128((void *)(base + at[i]), _mm512_castsi512_si128((wide_native)quads[i]));
        _mm_storeu_si128((void *)(base + at[i + 4]), _mm512_extracti32x4_epi32((wide_native)quads[i], 1));
        _mm_storeu_si128((void *)(base + at[i + 8]), _mm512_extracti32x4_epi32((wide_native)quads[i], 2));
        _mm_storeu_si128((void *)(base + at[i + 12]), _mm512_extracti32x4_epi32((wide_native)quads[i], 3));
#endif
    }
}

#endif
