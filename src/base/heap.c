/* The counted heap. Each block has a prefix that holds its size, since the caller's allocator is told the old
 * size of what it frees. The count is atomic, so no lock is needed. */
#include "base/heap.h"

#include <stdlib.h>

/* The prefix's size keeps the rest of the block aligned to 16. */
enum { PREFIX_BYTES = 16 };

static void *reallocate(const weir_allocator *allocator, void *memory, size_t old_bytes, size_t new_bytes) {
    if (allocator->reallocate)
        return allocator->reallocate(allocator->user, memory, old_bytes, new_bytes);
    if (new_bytes)
        return realloc(memory, new_bytes);
    free(memory);
    return NULL;
}

bool weir_heap_charge(weir_heap *heap, uint64_t bytes) {
    uint64_t used = atomic_fetch_add(&heap->used, bytes) + bytes;
    if (heap->cap && used > heap->cap) {
        weir_heap_refund(heap, bytes);
        heap->has_refused = true;
        return false;
    }
    uint64_t peak = atomic_load(&heap->peak);
    /* An atomic maximum: a failed exchange reloads `peak`. */
    while (used > peak && !atomic_compare_exchange_weak(&heap->peak, &peak, used)) {
    }
    return true;
}

void weir_heap_refund(weir_heap *heap, uint64_t bytes) {
    atomic_fetch_sub(&heap->used, bytes);
}

static void *counted_reallocate(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    weir_heap *heap = user;
    size_t growth = new_bytes > old_bytes ? new_bytes - old_bytes : 0;
    if (growth && !weir_heap_charge(heap, growth))
        return NULL;
    void *block = reallocate(&heap->allocator, memory, old_bytes, new_bytes);
    if (!block && new_bytes)
        weir_heap_refund(heap, growth);
    else if (!growth)
        weir_heap_refund(heap, old_bytes - new_bytes);
    return block;
}

weir_allocator weir_heap_allocator(weir_heap *heap) {
    return (weir_allocator){counted_reallocate, heap};
}

static size_t *block_of(void *memory) {
    return (size_t *)((char *)memory - PREFIX_BYTES);
}

void *weir_resize(weir_heap *heap, void *memory, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX - PREFIX_BYTES)
        return NULL;
    size_t *old = memory ? block_of(memory) : NULL;
    size_t *block = counted_reallocate(heap, old, old ? *old : 0, bytes + PREFIX_BYTES);
    if (!block)
        return NULL;
    *block = bytes + PREFIX_BYTES;
    return (char *)block + PREFIX_BYTES;
}

void *weir_alloc(weir_heap *heap, size_t count, size_t size) {
    void *memory = weir_resize(heap, NULL, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

void weir_free(weir_heap *heap, void *memory) {
    if (memory)
        counted_reallocate(heap, block_of(memory), *block_of(memory), 0);
}

void *weir_object_create(weir_allocator allocator, uint64_t cap, size_t size) {
    /* The heap is inside the object, so a temporary one allocates it and hands over its count. */
    weir_heap bootstrap = {.allocator = allocator, .cap = cap};
    weir_heap *object = weir_alloc(&bootstrap, 1, size);
    if (object) {
        object->allocator = allocator;
        object->cap = cap;
        object->used = object->peak = bootstrap.used;
    }
    return object;
}

void weir_object_destroy(void *object) {
    weir_allocator allocator = ((weir_heap *)object)->allocator;
    reallocate(&allocator, block_of(object), *block_of(object), 0);
}

static void *set_capacity(weir_heap *heap, void *data, size_t *capacity, size_t wanted, size_t size) {
    void *block = weir_resize(heap, data, wanted, size);
    if (!block)
        return data;
    *capacity = wanted;
    return block;
}

void *weir_array_resize(weir_heap *heap, void *data, size_t *capacity, size_t new_capacity, size_t size) {
    void *block = weir_resize(heap, data, new_capacity, size);
    if (!block)
        return data;
    *capacity = new_capacity;
    return block;
}

void *weir_array_grow(weir_heap *heap, void *data, size_t *capacity, size_t wanted, size_t size) {
    return weir_array_resize(heap, data, capacity, WEIR_MAX(wanted, *capacity * 2 + 8), size);
}

/* The room to spare: half again while that is little, and otherwise a small share. */
static size_t slack_for(size_t count, size_t size) {
    enum { LITTLE_BYTES = 1 << 20 };
    return WEIR_MAX(WEIR_MIN(count / 2, LITTLE_BYTES / size), count / 32) + 8;
}

void *weir_array_fit(weir_heap *heap, void *data, size_t *capacity, size_t wanted, size_t size) {
    return set_capacity(heap, data, capacity, wanted + slack_for(wanted, size), size);
}

void *weir_array_trim(weir_heap *heap, void *data, size_t *capacity, size_t needed, size_t size) {
    if (!needed) {
        weir_free(heap, data);
        *capacity = 0;
        return NULL;
    }
    bool oversized = *capacity > needed + needed / 4 + 4 * slack_for(needed, size);
    return oversized ? weir_array_fit(heap, data, capacity, needed, size) : data;
}

void *weir_scope_alloc(weir_scope *scope, size_t count, size_t size) {
    size_t bytes;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX;
    void **block = fits ? weir_alloc(scope->heap, 1, bytes + PREFIX_BYTES) : NULL;
    if (!block) {
        scope->failed = true;
        return NULL;
    }
    *block = scope->last;
    scope->last = block;
    return (char *)block + PREFIX_BYTES;
}

char *weir_scope_string(weir_scope *scope, const char *text, size_t length) {
    char *copy = WEIR_NEW(scope, char, length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void weir_scope_free(weir_scope *scope) {
    while (scope->last) {
        void **block = scope->last;
        scope->last = *block;
        weir_free(scope->heap, block);
    }
}

void *weir_scratch_take(weir_scratch *scratch, size_t size) {
    if (size > scratch->size) {
        weir_free(scratch->heap, scratch->bytes);
        scratch->bytes = weir_resize(scratch->heap, NULL, 1, size);
        scratch->size = scratch->bytes ? size : 0;
    }
    return scratch->bytes;
}
