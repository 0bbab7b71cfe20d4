/* Best fit among a few runs of pages, which merge when they adjoin. Pages that are kept cost no faults when they
 * are used again. */
#include "bake/core/block_cache.h"

#include "base/memory.h"

#include <stdlib.h>

/* Smaller blocks come from malloc, and under a sanitizer all do, so that it can watch them. */
#ifdef WEIR_SANITIZED
#define LARGE_BYTES SIZE_MAX
#else
#define LARGE_BYTES (64 << 10)
#endif

/* These three are called with the lock held. */

static void forget_run(weir_block_cache *cache, size_t index) {
    cache->kept_bytes -= cache->kept[index].bytes;
    cache->kept[index] = cache->kept[--cache->kept_count];
}

/* The smallest kept run with at least that many bytes, or `kept_count`. */
static size_t smallest_run(const weir_block_cache *cache, size_t bytes) {
    size_t best = cache->kept_count;
    for (size_t i = 0; i < cache->kept_count; i++)
        if (cache->kept[i].bytes >= bytes &&
            (best == cache->kept_count || cache->kept[i].bytes < cache->kept[best].bytes))
            best = i;
    return best;
}

/* Also leaves a place free in the list. */
static void keep_within_bound(weir_block_cache *cache) {
    while (cache->kept_count == WEIR_COUNT(cache->kept) ||
           cache->used_bytes + cache->kept_bytes > cache->peak_bytes + cache->slack_bytes) {
        size_t index = smallest_run(cache, 0);
        weir_os_free_pages(cache->kept[index].start, cache->kept[index].bytes);
        forget_run(cache, index);
    }
}

static void free_pages(weir_block_cache *cache, weir_page_run run) {
    weir_lock_acquire(&cache->lock);
    cache->used_bytes -= run.bytes;
    for (size_t i = cache->kept_count; run.start && i-- > 0;) {
        weir_page_run other = cache->kept[i];
        if (other.start + other.bytes != run.start && run.start + run.bytes != other.start)
            continue;
        run = (weir_page_run){WEIR_MIN(run.start, other.start), run.bytes + other.bytes};
        forget_run(cache, i);
    }
    if (run.start) {
        cache->kept[cache->kept_count++] = run;
        cache->kept_bytes += run.bytes;
    }
    keep_within_bound(cache);
    weir_lock_release(&cache->lock);
}

static void *take_pages(weir_block_cache *cache, size_t bytes) {
    weir_lock_acquire(&cache->lock);
    cache->used_bytes += bytes;
    cache->peak_bytes = WEIR_MAX(cache->peak_bytes, cache->used_bytes);
    size_t index = smallest_run(cache, bytes);
    uint8_t *start = NULL;
    if (index < cache->kept_count) {
        weir_page_run *run = &cache->kept[index];
        start = run->start;
        *run = (weir_page_run){start + bytes, run->bytes - bytes};
        cache->kept_bytes -= bytes;
        if (!run->bytes)
            forget_run(cache, index);
    }
    keep_within_bound(cache);
    weir_lock_release(&cache->lock);
    start = start ? start : weir_os_allocate_pages(bytes);
    if (!start)
        free_pages(cache, (weir_page_run){NULL, bytes});
    return start;
}

static size_t in_pages(size_t bytes) {
    return weir_round_up(bytes, weir_os_page_bytes());
}

static void *reallocate(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    weir_block_cache *cache = user;
    if (new_bytes && old_bytes < LARGE_BYTES && new_bytes < LARGE_BYTES)
        return realloc(memory, new_bytes);
    void *moved = NULL;
    if (new_bytes) {
        moved = new_bytes < LARGE_BYTES ? malloc(new_bytes) : take_pages(cache, in_pages(new_bytes));
        if (!moved || !memory)
            return moved;
        memcpy(moved, memory, WEIR_MIN(old_bytes, new_bytes));
    }
    if (old_bytes < LARGE_BYTES)
        free(memory);
    else
        free_pages(cache, (weir_page_run){memory, in_pages(old_bytes)});
    return moved;
}

weir_allocator weir_block_cache_init(weir_block_cache *cache, size_t slack_bytes) {
    *cache = (weir_block_cache){.slack_bytes = slack_bytes};
    weir_lock_init(&cache->lock);
    return (weir_allocator){reallocate, cache};
}

void weir_block_cache_trim(weir_block_cache *cache) {
    weir_lock_acquire(&cache->lock);
    cache->peak_bytes = cache->used_bytes;
    keep_within_bound(cache);
    weir_lock_release(&cache->lock);
}

void weir_block_cache_destroy(weir_block_cache *cache) {
    cache->slack_bytes = 0;
    weir_block_cache_trim(cache);
    weir_lock_destroy(&cache->lock);
}
