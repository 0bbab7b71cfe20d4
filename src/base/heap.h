/* Host memory: a counted, capped heap over the caller's allocator, and arrays and scopes on it. */
#ifndef WEIR_BASE_HEAP_H
#define WEIR_BASE_HEAP_H

#include "base/common.h"

#include <stdatomic.h>

/* Safe from any thread. A zeroed heap uses malloc and has no cap. */
typedef struct weir_heap {
    weir_allocator allocator;
    uint64_t cap;
    _Atomic uint64_t used, peak; /* in bytes, as is `cap` */
    atomic_bool has_refused;     /* something has failed for the cap */
} weir_heap;

/* NULL on failure or overflow. weir_alloc zeroes; weir_resize does not, and keeps the old block when it fails. */
void *weir_alloc(weir_heap *heap, size_t count, size_t size);
void *weir_resize(weir_heap *heap, void *memory, size_t count, size_t size);
void weir_free(weir_heap *heap, void *memory);

/* Counts bytes that a library allocated by itself. */
bool weir_heap_charge(weir_heap *heap, uint64_t bytes);
void weir_heap_refund(weir_heap *heap, uint64_t bytes);

/* An allocator that draws on `heap`, so that a nested part shares its cap. */
weir_allocator weir_heap_allocator(weir_heap *heap);

/* Allocates and frees an object whose first member is the heap that it lives on. */
void *weir_object_create(weir_allocator allocator, uint64_t cap, size_t size);
void weir_object_destroy(void *object);

/* A growable array. Zeroed, it is empty; weir_free of its `data` frees it. */
#define WEIR_ARRAY(type)                                                                                           \
    struct {                                                                                                       \
        type *data; /* NOLINT(bugprone-macro-parentheses) */                                                       \
        size_t count, capacity;                                                                                    \
    }

#define WEIR_ARRAY_BYTES(array) ((array)->capacity * sizeof *(array)->data)

/* The new block, or the old one with `*capacity` unchanged. */
void *weir_array_resize(weir_heap *heap, void *data, size_t *capacity, size_t new_capacity, size_t size);
/* The same, to at least `wanted` and twice the size. */
void *weir_array_grow(weir_heap *heap, void *data, size_t *capacity, size_t wanted, size_t size);
void *weir_array_fit(weir_heap *heap, void *data, size_t *capacity, size_t wanted, size_t size);
void *weir_array_trim(weir_heap *heap, void *data, size_t *capacity, size_t needed, size_t size);

/* Makes room for `more` further elements. False when out of memory. */
#define WEIR_RESERVE(heap, array, more)                                                                            \
    ((array)->capacity - (array)->count >= (size_t)(more) ||                                                       \
     ((array)->data = weir_array_grow(heap, (array)->data, &(array)->capacity, (array)->count + (more),            \
                                      sizeof *(array)->data),                                                      \
      (array)->capacity - (array)->count >= (size_t)(more)))
/* Likewise, but leaves little room unused, for an array that may take much of the cap. */
#define WEIR_RESERVE_TIGHTLY(heap, array, more)                                                                    \
    ((array)->capacity - (array)->count >= (size_t)(more) ||                                                       \
     ((array)->data =                                                                                              \
          weir_array_fit(heap, (array)->data, &(array)->capacity, (array)->count + (more), sizeof *(array)->data), \
      (array)->capacity - (array)->count >= (size_t)(more)))
/* Gives back room that is well beyond `needed` elements, which must be at least the count. With none needed, frees
 * the array. */
#define WEIR_TRIM(heap, array, needed)                                                                             \
    ((array)->data = weir_array_trim(heap, (array)->data, &(array)->capacity, needed, sizeof *(array)->data))
/* Appends one element. False when out of memory. */
#define WEIR_PUSH(heap, array, ...)                                                                                \
    (WEIR_RESERVE(heap, array, 1) && ((array)->data[(array)->count++] = (__VA_ARGS__), true))
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` are parts of a declaration */
#define WEIR_EACH(type, item, array)                                                                               \
    for (type *item = (array)->data; item && item < (array)->data + (array)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Workspace that is as large as the most that has been asked of it. weir_free of its `bytes` frees it. */
typedef struct weir_scratch {
    weir_heap *heap;
    void *bytes;
    size_t size;
} weir_scratch;

/* NULL when out of memory. */
void *weir_scratch_take(weir_scratch *scratch, size_t size);

/* Blocks that are freed together, on one thread. Allocate several, then check `failed` once. */
typedef struct weir_scope {
    weir_heap *heap;
    void *last; /* the newest block, which starts with a pointer to the one before */
    bool failed;
} weir_scope;

/* Zeroed. On failure it gives NULL and sets `failed`. */
void *weir_scope_alloc(weir_scope *scope, size_t count, size_t size);
/* A copy of `length` bytes, with a terminating zero. */
char *weir_scope_string(weir_scope *scope, const char *text, size_t length);
void weir_scope_free(weir_scope *scope);
#define WEIR_NEW(scope, type, count) ((type *)weir_scope_alloc(scope, count, sizeof(type)))

#endif
