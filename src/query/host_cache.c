/* The host cache, as an extension of the stream. The least recently used copies go once all of them take an eighth
 * of the stream's host memory. */
#include "query/host_cache.h"

#include "base/map.h"
#include "query/triangles.h"

enum { ATTEMPTS = 4, HOST_SHARE = 8, KEY_PAGE_BITS = 28 };
_Static_assert(WEIR_MAX_PAGES <= 1 << KEY_PAGE_BITS && WEIR_FORM_COUNT <= 16, "a key holds a page and its form");

typedef struct page_copy {
    weir_reader_op op;
    weir_job job;
    weir_host_cache *cache;
    weir_open_pack *pack; /* may be gone once the read has finished */
    uint64_t key;
    uint64_t hold;  /* the cache's, when it was last found */
    uint64_t frame; /* of its last use */
    void *content;
    weir_status status;
    uint32_t attempts;
    uint32_t growth_epoch; /* of its pack, as its last read began */
    atomic_bool reading;   /* while set, the read's thread owns the operation, the content and the status */
} page_copy;

struct weir_host_cache {
    weir_stream *stream;
    weir_heap heap; /* counts the copies, within the stream's */
    WEIR_ARRAY(page_copy *) copies;
    weir_map by_key;
    _Atomic uint32_t reads; /* in flight */
    uint64_t hold;          /* copies found since this last rose are not evicted */
    uint64_t full_frame;    /* the last in which there was no room to prefetch */
};

static uint64_t key_of(const weir_open_pack *pack, weir_form form, uint32_t page) {
    return (uint64_t)weir_pack_serial(pack) << 32 | (uint32_t)form << KEY_PAGE_BITS | page;
}

static weir_status unpack_geometry(weir_heap *heap, page_copy *copy) {
    weir_reader_op *op = &copy->op;
    weir_geometry_page groups;
    WEIR_TRY(weir_reader_decode_geometry(op, &groups, op->scratch, &(uint32_t){0}));
    copy->content = weir_triangles_unpack(heap, &groups, op->scratch);
    return copy->content ? WEIR_OK : WEIR_OUT_OF_MEMORY(&op->read.error);
}

static void copy_arrived(weir_reader_op *op, weir_status status) {
    page_copy *copy = (page_copy *)op;
    weir_open_pack *pack = copy->pack;
    weir_host_cache *cache = copy->cache;
    if (status == WEIR_OK && op->form == WEIR_FORM_GEOMETRY)
        status = unpack_geometry(&cache->heap, copy);
    else if (status == WEIR_OK)
        copy->content = op->raw;
    if (copy->content != op->raw)
        weir_free(&cache->heap, op->raw);
    weir_free(&cache->heap, op->scratch);
    copy->status = op->read.error.status = status;
    copy->reading = false;
    cache->reads--;
    weir_pack_job_finished(pack);
}

static void read_copy(void *argument) {
    page_copy *copy = argument;
    weir_reader_read_page(weir_pack_reader(copy->pack), &copy->op);
}

static size_t buffer_bytes(weir_open_pack *pack, weir_form form, uint32_t page) {
    return weir_form_raw_bytes(weir_reader_page_form(weir_pack_reader(pack), form, page));
}

/* False when out of memory. */
static bool start_read(page_copy *copy, weir_form form, uint32_t page) {
    weir_host_cache *cache = copy->cache;
    size_t size = buffer_bytes(copy->pack, form, page);
    uint8_t *raw = weir_resize(&cache->heap, NULL, 1, size);
    uint8_t *scratch = raw ? weir_resize(&cache->heap, NULL, 1, size) : NULL;
    if (!scratch) {
        weir_free(&cache->heap, raw);
        return false;
    }
    copy->op = (weir_reader_op){.done = copy_arrived, .form = form, .page = page, .raw = raw, .scratch = scratch};
    copy->job = (weir_job){.run = read_copy, .argument = copy};
    copy->attempts++;
    copy->growth_epoch = weir_pack_growth_epoch(copy->pack);
    copy->reading = true;
    cache->reads++;
    weir_pack_submit(copy->pack, &copy->job);
    return true;
}

static void remove_copy(weir_host_cache *cache, size_t number) {
    page_copy *copy = cache->copies.data[number], *last = cache->copies.data[--cache->copies.count];
    cache->copies.data[number] = last;
    weir_map_probe(&cache->by_key, last->key)->value = (uint32_t)number;
    weir_map_remove(&cache->by_key, copy->key);
    weir_free(&cache->heap, copy->content);
    weir_free(&cache->heap, copy);
}

/* Evicts only copies that were last used before `frame`. */
static bool make_room(weir_host_cache *cache, size_t bytes, uint64_t frame) {
    while (cache->heap.used + bytes > weir_stream_settings(cache->stream)->host_bytes / HOST_SHARE) {
        size_t oldest = SIZE_MAX;
        for (size_t i = 0; i < cache->copies.count; i++) {
            const page_copy *copy = cache->copies.data[i];
            bool evictable = copy->frame < frame && copy->hold != cache->hold && !copy->reading;
            if (evictable && (oldest == SIZE_MAX || copy->frame < cache->copies.data[oldest]->frame))
                oldest = i;
        }
        if (oldest == SIZE_MAX)
            return false;
        remove_copy(cache, oldest);
    }
    return true;
}

/* Counts as a use. */
static page_copy *look_up(weir_host_cache *cache, uint64_t key) {
    uint32_t number = weir_map_get(&cache->by_key, key);
    if (number == WEIR_NONE)
        return NULL;
    cache->copies.data[number]->frame = weir_stream_frame(cache->stream);
    return cache->copies.data[number];
}

/* NULL if there is no room. */
static page_copy *add_copy(weir_host_cache *cache, weir_open_pack *pack, weir_form form, uint32_t page,
                           uint64_t evict_before) {
    weir_heap *stream_heap = weir_stream_heap(cache->stream);
    if (!make_room(cache, sizeof(page_copy) + 2 * buffer_bytes(pack, form, page), evict_before) ||
        !WEIR_RESERVE(stream_heap, &cache->copies, 1) ||
        !weir_map_reserve(stream_heap, &cache->by_key, cache->copies.count + 1))
        return NULL;
    page_copy *copy = weir_alloc(&cache->heap, 1, sizeof *copy);
    if (!copy)
        return NULL;
    copy->cache = cache;
    copy->pack = pack;
    copy->key = key_of(pack, form, page);
    copy->frame = weir_stream_frame(cache->stream);
    if (!start_read(copy, form, page)) {
        weir_free(&cache->heap, copy);
        return NULL;
    }
    weir_map_add(&cache->by_key, copy->key, (uint32_t)cache->copies.count);
    cache->copies.data[cache->copies.count++] = copy;
    return copy;
}

/* Reads a failed copy again, or gives its failure. A page that the source lacks is read again each time that the
 * source may have grown. A lack of memory is reported, and then tried afresh. */
static weir_status retry(page_copy *copy, bool may_read, weir_error *error) {
    if (copy->status == WEIR_TRUNCATED)
        copy->attempts = copy->growth_epoch == weir_pack_growth_epoch(copy->pack) ? ATTEMPTS : 0;
    if (copy->attempts < ATTEMPTS)
        return !may_read || start_read(copy, copy->op.form, copy->op.page) ? WEIR_NOT_READY
                                                                           : WEIR_OUT_OF_MEMORY(error);
    if (copy->status != WEIR_NO_MEMORY)
        return weir_error_copy(error, &copy->op.read.error);
    copy->attempts = 0;
    return WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_host_cache_find(weir_host_cache *cache, weir_open_pack *pack, weir_form form, uint32_t page,
                                 const void **content, weir_error *error) {
    uint32_t reads = cache->reads;
    bool may_read = reads < WEIR_EXTENSION_READS;
    page_copy *copy = look_up(cache, key_of(pack, form, page));
    if (!copy && may_read)
        copy = add_copy(cache, pack, form, page, UINT64_MAX);
    /* A read in flight holds more memory than its copy will, so there may yet be room. */
    if (!copy && reads)
        return WEIR_NOT_READY;
    if (!copy)
        return WEIR_FAIL(error, WEIR_NO_MEMORY,
                         "out of memory: the pages that a mark or a ray needs do not fit in an eighth of the "
                         "stream's host memory");
    copy->hold = cache->hold;
    if (copy->reading)
        return WEIR_NOT_READY;
    if (copy->status != WEIR_OK)
        return retry(copy, may_read, error);
    *content = copy->content;
    return WEIR_OK;
}

void weir_host_cache_release(weir_host_cache *cache) {
    cache->hold++;
}

/* It takes at most half of the reads, and evicts nothing that this frame or the last one used. */
void weir_host_cache_prefetch(weir_host_cache *cache, weir_open_pack *pack, weir_form form, uint32_t page) {
    uint64_t frame = weir_stream_frame(cache->stream);
    if (look_up(cache, key_of(pack, form, page)) || cache->full_frame == frame)
        return;
    if (cache->reads >= WEIR_EXTENSION_READS / 2 || add_copy(cache, pack, form, page, WEIR_MAX(frame, 1) - 1))
        weir_stream_unsettle(cache->stream);
    else
        cache->full_frame = frame;
}

static void after_service(void *state) {
    weir_host_cache *cache = state;
    if (cache->reads)
        weir_stream_unsettle(cache->stream);
}

static void forget_pack(void *state, const weir_open_pack *pack) {
    weir_host_cache *cache = state;
    for (size_t i = cache->copies.count; i--;)
        if (cache->copies.data[i]->key >> 32 == weir_pack_serial(pack))
            remove_copy(cache, i);
}

static void trim(void *state) {
    weir_host_cache *cache = state;
    WEIR_TRIM(weir_stream_heap(cache->stream), &cache->copies, cache->copies.count);
    weir_map_trim(weir_stream_heap(cache->stream), &cache->by_key);
}

static void destroy(void *state) {
    weir_host_cache *cache = state;
    weir_heap *stream_heap = weir_stream_heap(cache->stream);
    assert(!cache->copies.count);
    weir_free(stream_heap, cache->copies.data);
    weir_free(stream_heap, cache->by_key.cells);
    weir_free(stream_heap, cache);
}

weir_status weir_host_cache_get(weir_stream *stream, weir_host_cache **cache, weir_error *error) {
    static const weir_extension_hooks hooks = {
        .trim = trim, .after_service = after_service, .forget_pack = forget_pack, .destroy = destroy};
    *cache = weir_stream_extension(stream, WEIR_EXTENSION_QUERY);
    if (*cache)
        return WEIR_OK;
    *cache = weir_alloc(weir_stream_heap(stream), 1, sizeof **cache);
    if (!*cache)
        return WEIR_OUT_OF_MEMORY(error);
    (*cache)->stream = stream;
    (*cache)->heap.allocator = weir_heap_allocator(weir_stream_heap(stream));
    (*cache)->hold = 1;
    weir_stream_extend(stream, WEIR_EXTENSION_QUERY, &hooks, *cache);
    return WEIR_OK;
}
