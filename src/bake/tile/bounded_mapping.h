/* A mapped scratch file of which only so much is resident. Its users say which part they are about to touch, and
 * all of it is released when too many parts have been. */
#ifndef WEIR_BAKE_BOUNDED_MAPPING_H
#define WEIR_BAKE_BOUNDED_MAPPING_H

#include "base/file.h"

#include <stdatomic.h>

/* The most that one page fault maps, which is a huge page. */
enum { WEIR_WINDOW_BYTES = 2 << 20 };

typedef struct weir_bounded_mapping {
    weir_mapping mapping;
    atomic_bool *touched; /* by window; see weir_window_count */
    _Atomic size_t touched_count;
    size_t most_windows;
} weir_bounded_mapping;

/* The mapping need not start where a window does. */
static inline size_t weir_window_count(size_t bytes) {
    return bytes / WEIR_WINDOW_BYTES + 2;
}

static inline void weir_bounded_mapping_release(weir_bounded_mapping *bounded) {
    bounded->touched_count = 0;
    for (size_t i = 0; bounded->touched && i < weir_window_count(bounded->mapping.size); i++)
        atomic_store_explicit(&bounded->touched[i], false, memory_order_relaxed);
    weir_mapping_release(bounded->mapping);
}

/* Runs on any thread. Releasing loses no bytes, so a race costs only a window too many or too few. */
static inline void weir_bounded_mapping_touch(weir_bounded_mapping *bounded, const void *at) {
    atomic_bool *touched =
        &bounded
             ->touched[(uintptr_t)at / WEIR_WINDOW_BYTES - (uintptr_t)bounded->mapping.bytes / WEIR_WINDOW_BYTES];
    if (atomic_load_explicit(touched, memory_order_relaxed))
        return;
    if (bounded->touched_count >= bounded->most_windows)
        weir_bounded_mapping_release(bounded);
    bounded->touched_count += !atomic_exchange_explicit(touched, true, memory_order_relaxed);
}

#endif
