/* Interning: a table of reference-counted blocks, each named by a hash of its content, so that equal content is
 * held once. The blocks are the caller's to allocate and free. */
#ifndef WEIR_BASE_INTERN_H
#define WEIR_BASE_INTERN_H

#include "base/heap.h"

/* The first member of a block. */
typedef struct weir_interned {
    struct weir_interned *next; /* in its bucket; the caller's once the block has left the table */
    weir_hash hash;
    size_t users;
} weir_interned;

/* Zeroed, it is empty. An empty one holds no memory. */
typedef struct weir_intern_table {
    weir_interned **buckets;
    size_t bucket_count; /* a power of two */
    size_t count;
} weir_intern_table;

/* The block with that hash, which gains a user, or NULL. */
void *weir_intern_find(const weir_intern_table *table, weir_hash hash);
/* Adds a block with one user. False when out of memory. */
bool weir_intern_add(weir_heap *heap, weir_intern_table *table, weir_interned *block, weir_hash hash);
/* Takes a user away. True if that was the last, and the block has left the table. */
bool weir_intern_release(weir_heap *heap, weir_intern_table *table, weir_interned *block);

#endif
