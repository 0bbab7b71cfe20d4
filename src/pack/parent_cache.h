/* The texels of the compact pages that were decoded last, for their children to be predicted from. Safe from any
 * thread. */
#ifndef WEIR_PACK_PARENT_CACHE_H
#define WEIR_PACK_PARENT_CACHE_H

#include "base/heap.h"
#include "base/thread.h"

enum { WEIR_CACHED_PARENTS = 48 };

typedef struct weir_cached_parent {
    weir_hash key;    /* zero while it holds no page */
    uint64_t used;    /* by the clock */
    uint32_t holders; /* who are reading or writing it */
    uint32_t *texels;
} weir_cached_parent;

typedef struct weir_parent_cache {
    weir_heap *heap;
    weir_lock lock; /* guards the rest */
    uint64_t clock;
    weir_cached_parent pages[WEIR_CACHED_PARENTS];
} weir_parent_cache;

void weir_parent_cache_init(weir_parent_cache *cache, weir_heap *heap);
void weir_parent_cache_destroy(weir_parent_cache *cache);
void weir_parent_cache_trim(weir_parent_cache *cache); /* frees the pages that nobody holds */

/* Copies a page of RGBA8, if there is room. */
void weir_parent_cache_add(weir_parent_cache *cache, weir_hash key, const uint32_t *texels);

/* NULL if it has no such page. Otherwise, release the page soon. */
weir_cached_parent *weir_parent_cache_hold(weir_parent_cache *cache, weir_hash key);
void weir_parent_cache_release(weir_parent_cache *cache, weir_cached_parent *page);

#endif
