#include <weir/base.h>

static weir_simd highest_level(void) {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return WEIR_SIMD_BASELINE;
    bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512vl");
    return wide ? WEIR_SIMD_AVX512 : WEIR_SIMD_AVX2;
#else
    return WEIR_SIMD_BASELINE;
#endif
}

weir_simd weir_simd_resolve(weir_simd ceiling) {
    weir_simd highest = highest_level();
    return ceiling == WEIR_SIMD_BEST || ceiling > highest ? highest : ceiling;
}

const char *weir_simd_name(weir_simd simd) {
    static const char *const names[] = {"best", "baseline", "avx2", "avx512"};
    return (unsigned)simd <= WEIR_SIMD_AVX512 ? names[simd] : "unknown";
}
