/* The baker's default allocator, whose resident memory follows what is in use. malloc keeps what each thread has
 * freed for that thread, so under it a bake holds the sum of its threads' peaks. Here a large block is pages from
 * the system, and freed ones are kept for any thread, within a bound. */
#ifndef WEIR_BAKE_BLOCK_CACHE_H
#define WEIR_BAKE_BLOCK_CACHE_H

#include "base/thread.h"

typedef struct weir_page_run {
    uint8_t *start;
    size_t bytes;
} weir_page_run;

/* The pages in use and those kept are together at most `slack_bytes` over the peak of those in use. */
typedef struct weir_block_cache {
    size_t slack_bytes;
    weir_lock lock; /* guards the rest */
    size_t used_bytes, peak_bytes, kept_bytes;
    weir_page_run kept[64];
    size_t kept_count;
} weir_block_cache;

/* The cache must not move until it is destroyed. */
weir_allocator weir_block_cache_init(weir_block_cache *cache, size_t slack_bytes);
void weir_block_cache_destroy(weir_block_cache *cache);

/* Forgets the peak, and so keeps no more than the slack. */
void weir_block_cache_trim(weir_block_cache *cache);

#endif
