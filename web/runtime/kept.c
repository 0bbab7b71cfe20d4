/* The stored bytes of the pages that were fetched last, in a ring. Requests bypass the browser's cache, and
 * picking, occlusion and a camera that turns back all read pages again. */
#include "base/map.h"
#include "web/runtime/web.h"

enum { RING_BYTES = 12 << 20, MOST_PAGES = 8192 };

typedef struct kept_page {
    weir_hash hash;
    uint64_t at; /* counting every turn of the ring */
    size_t size;
} kept_page;

static struct {
    weir_heap heap;
    weir_map by_hash;
    uint64_t end, count;
    kept_page pages[MOST_PAGES];
    uint8_t ring[RING_BYTES];
} kept;

static const kept_page *find(const weir_read *read) {
    uint32_t number = weir_map_get(&kept.by_hash, read->hash.low);
    const kept_page *page = number == WEIR_NONE ? NULL : &kept.pages[number];
    return page && weir_hash_equal(page->hash, read->hash) && page->size == read->size &&
                   kept.end - page->at <= RING_BYTES
               ? page
               : NULL;
}

bool kept_read(weir_read *read) {
    const kept_page *page = find(read);
    if (page)
        memcpy(read->to, kept.ring + page->at % RING_BYTES, page->size);
    return page != NULL;
}

static void forget(uint64_t key) {
    if (weir_map_get(&kept.by_hash, key) != WEIR_NONE)
        weir_map_remove(&kept.by_hash, key);
}

void kept_add(const weir_read *read) {
    if (read->size > RING_BYTES / 16 || find(read))
        return;
    uint32_t number = (uint32_t)(kept.count++ % MOST_PAGES);
    kept_page *page = &kept.pages[number];
    forget(page->hash.low);
    forget(read->hash.low);
    if (kept.end % RING_BYTES + read->size > RING_BYTES)
        kept.end = weir_round_up(kept.end, RING_BYTES);
    *page = (kept_page){read->hash, kept.end, read->size};
    memcpy(kept.ring + page->at % RING_BYTES, read->to, read->size);
    kept.end += read->size;
    weir_map_put(&kept.heap, &kept.by_hash, read->hash.low, number);
}
