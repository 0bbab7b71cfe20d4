/* A kernel source is compiled once per instruction set, with WEIR_ISA naming it, and chosen at run time:
 *
 *     WEIR_KERNEL_DECLARE(void, weir_scale, (float *values));     in a header
 *     void WEIR_KERNEL(weir_scale)(float *values) { ... }         in the kernel source
 *     WEIR_KERNEL_PICK(weir_scale, simd)(values);                 anywhere else
 */
#ifndef WEIR_BASE_KERNEL_H
#define WEIR_BASE_KERNEL_H

#include <weir/base.h>

#define WEIR_PASTE_NOW(a, b) a##_##b
#define WEIR_PASTE(a, b) WEIR_PASTE_NOW(a, b)
#define WEIR_KERNEL(name) WEIR_PASTE(name, WEIR_ISA)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration */
#define WEIR_KERNEL_DECLARE(result, name, parameters)                                                              \
    result name##_baseline parameters;                                                                             \
    result name##_avx2 parameters;                                                                                 \
    result name##_avx512 parameters
/* NOLINTEND(bugprone-macro-parentheses) */

/* `simd` comes from weir_simd_resolve. */
#if defined(__x86_64__)
#define WEIR_KERNEL_PICK(name, simd)                                                                               \
    ((simd) == WEIR_SIMD_AVX512 ? name##_avx512 : (simd) == WEIR_SIMD_AVX2 ? name##_avx2 : name##_baseline)
#else
#define WEIR_KERNEL_PICK(name, simd) ((void)(simd), name##_baseline)
#endif

#endif
