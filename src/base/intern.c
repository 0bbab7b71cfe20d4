/* The intern table, a hash table with separate chaining. */
#include "base/intern.h"

static weir_interned **bucket_of(const weir_intern_table *table, weir_hash hash) {
    return &table->buckets[hash.low & (table->bucket_count - 1)];
}

static void link_block(const weir_intern_table *table, weir_interned *block) {
    weir_interned **bucket = bucket_of(table, block->hash);
    block->next = *bucket;
    *bucket = block;
}

static bool grow(weir_heap *heap, weir_intern_table *table) {
    weir_intern_table grown = {.bucket_count = WEIR_MAX(2 * table->bucket_count, 16u), .count = table->count};
    grown.buckets = weir_alloc(heap, grown.bucket_count, sizeof(weir_interned *));
    if (!grown.buckets)
        return false;
    for (size_t i = 0; i < table->bucket_count; i++)
        for (weir_interned *block; (block = table->buckets[i]) != NULL;) {
            table->buckets[i] = block->next;
            link_block(&grown, block);
        }
    weir_free(heap, table->buckets);
    *table = grown;
    return true;
}

void *weir_intern_find(const weir_intern_table *table, weir_hash hash) {
    weir_interned *block = table->count ? *bucket_of(table, hash) : NULL;
    while (block && !weir_hash_equal(block->hash, hash))
        block = block->next;
    if (block)
        block->users++;
    return block;
}

bool weir_intern_add(weir_heap *heap, weir_intern_table *table, weir_interned *block, weir_hash hash) {
    if (table->count == table->bucket_count && !grow(heap, table))
        return false;
    *block = (weir_interned){.hash = hash, .users = 1};
    link_block(table, block);
    table->count++;
    return true;
}

bool weir_intern_release(weir_heap *heap, weir_intern_table *table, weir_interned *block) {
    if (--block->users)
        return false;
    weir_interned **link = bucket_of(table, block->hash);
    while (*link != block)
        link = &(*link)->next;
    *link = block->next;
    if (!--table->count) {
        weir_free(heap, table->buckets);
        *table = (weir_intern_table){0};
    }
    return true;
}
