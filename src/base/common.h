/* What nearly every source file needs: small macros, integer rounding, and reporting errors. */
#ifndef WEIR_BASE_COMMON_H
#define WEIR_BASE_COMMON_H

#include <assert.h>
#include <inttypes.h>
#include <string.h>
#include <weir/base.h>

#define WEIR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WEIR_MAX(a, b) ((a) > (b) ? (a) : (b))
#define WEIR_CLAMP(value, low, high) WEIR_MIN(WEIR_MAX(value, low), high)
#define WEIR_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WEIR_OR(value, fallback) ((value) ? (value) : (fallback)) /* for fields whose zero means a default */
#define WEIR_NONE UINT32_MAX                                      /* no index */

/* Returns from the calling function if the call fails. */
#define WEIR_TRY(call)                                                                                             \
    do {                                                                                                           \
        weir_status tried = (call);                                                                                \
        if (tried != WEIR_OK)                                                                                      \
            return tried;                                                                                          \
    } while (0)

/* Fills the optional error and yields `status`. A macro, so that compilers and analysers see which status that
 * is. */
#define WEIR_FAIL(error, status, ...) (weir_error_set(error, status, __VA_ARGS__), (weir_status)(status))
#define WEIR_OUT_OF_MEMORY(error) WEIR_FAIL(error, WEIR_NO_MEMORY, "out of memory")

static inline uint64_t weir_divide_up(uint64_t value, uint64_t unit) {
    return (value + unit - 1) / unit;
}

static inline uint64_t weir_round_up(uint64_t value, uint64_t unit) {
    return weir_divide_up(value, unit) * unit;
}

/* Has the processor start to fetch some bytes. */
static inline void weir_prefetch(const void *start, size_t bytes) {
    for (size_t i = 0; i < bytes; i += 64)
        __builtin_prefetch((const char *)start + i);
    __builtin_prefetch((const char *)start + bytes - 1);
}

static inline bool weir_hash_equal(weir_hash a, weir_hash b) {
    return a.low == b.low && a.high == b.high;
}

/* Puts "NAME: " before the sentence of a failure. Returns `status`. */
weir_status weir_error_name(weir_error *error, weir_status status, const char *name);

/* Copies a failure to an optional error, and returns its status. */
weir_status weir_error_copy(weir_error *error, const weir_error *from);

/* WEIR_OVER_BUDGET, for `what` such as "the pins". */
weir_status weir_error_budget(weir_error *error, const char *what, uint64_t needed, uint64_t available);

void weir_log_write(const weir_log *log, const char *format, ...) WEIR_PRINTF(2, 3);

#endif
