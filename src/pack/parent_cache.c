/* A small table, of which the least recently used page gives way. Texels are copied outside the lock. */
#include "pack/parent_cache.h"

#include "page/formats.h"

/* The pages only save time, so they take no more than this part of a cap. */
enum { CAP_SHARE = 16 };

void weir_parent_cache_init(weir_parent_cache *cache, weir_heap *heap) {
    *cache = (weir_parent_cache){.heap = heap};
    weir_lock_init(&cache->lock);
}

void weir_parent_cache_trim(weir_parent_cache *cache) {
    weir_lock_acquire(&cache->lock);
    for (weir_cached_parent *page = cache->pages; page < cache->pages + WEIR_CACHED_PARENTS; page++) {
        if (!page->holders) {
            weir_free(cache->heap, page->texels);
            *page = (weir_cached_parent){.texels = NULL};
        }
    }
    weir_lock_release(&cache->lock);
}

void weir_parent_cache_destroy(weir_parent_cache *cache) {
    weir_parent_cache_trim(cache);
    weir_lock_destroy(&cache->lock);
}

weir_cached_parent *weir_parent_cache_hold(weir_parent_cache *cache, weir_hash key) {
    weir_cached_parent *found = NULL;
    weir_lock_acquire(&cache->lock);
    for (weir_cached_parent *page = cache->pages; !found && page < cache->pages + WEIR_CACHED_PARENTS; page++)
        found = weir_hash_equal(page->key, key) ? page : NULL;
    if (found) {
        found->holders++;
        found->used = ++cache->clock;
    }
    weir_lock_release(&cache->lock);
    return found;
}

void weir_parent_cache_release(weir_parent_cache *cache, weir_cached_parent *page) {
    weir_lock_acquire(&cache->lock);
    page->holders--;
    weir_lock_release(&cache->lock);
}

/* NULL if the cache has that page already, or every place is held. */
static weir_cached_parent *claim_place(weir_parent_cache *cache, weir_hash key) {
    uint64_t cap = cache->heap->cap;
    size_t places =
        cap ? WEIR_MIN(cap / CAP_SHARE / WEIR_RGBA8_PAGE_BYTES, WEIR_CACHED_PARENTS) : WEIR_CACHED_PARENTS;
    weir_cached_parent *oldest = NULL;
    for (weir_cached_parent *page = cache->pages; page < cache->pages + places; page++) {
        if (weir_hash_equal(page->key, key))
            return NULL;
        if (!page->holders && (!oldest || page->used < oldest->used))
            oldest = page;
    }
    if (oldest)
        *oldest = (weir_cached_parent){.used = ++cache->clock, .holders = 1, .texels = oldest->texels};
    return oldest;
}

void weir_parent_cache_add(weir_parent_cache *cache, weir_hash key, const uint32_t *texels) {
    weir_lock_acquire(&cache->lock);
    weir_cached_parent *page = claim_place(cache, key);
    weir_lock_release(&cache->lock);
    if (!page)
        return;
    if (!page->texels)
        page->texels = weir_resize(cache->heap, NULL, 1, WEIR_RGBA8_PAGE_BYTES);
    if (page->texels)
        memcpy(page->texels, texels, WEIR_RGBA8_PAGE_BYTES);
    weir_lock_acquire(&cache->lock);
    page->key = page->texels ? key : (weir_hash){0};
    page->holders--;
    weir_lock_release(&cache->lock);
}
