/* The painter, and its hooks. In an update it takes in new marks, hears which pages are sampled, asks for painted
 * pages in place of marked ones, and points the forks at those that are resident. */
#include "paint/paint.h"

/* A tail writes no feedback, so it is wanted whenever its instance is drawn, as if on this many pixels. */
static const float TAIL_PIXELS = WEIR_TAIL_SIDE * WEIR_TAIL_SIDE;

static void free_destroyed(weir_painter *painter) {
    for (instance_marks *marks; (marks = painter->destroyed) != NULL;) {
        painter->destroyed = marks->next;
        weir_free(&painter->overlay_heap, marks);
    }
}

/* Gives a new layer its table, and has the instance's materials sample that. */
static weir_status fork_table(weir_painter *painter, mark_layer *layer) {
    WEIR_TRY(weir_table_fork(&layer->table, &painter->failure));
    layer->forked_frame = painter->frame;
    weir_mark_layer_bind(layer);
    return WEIR_OK;
}

static void begin_update(void *state, uint64_t finished_frame) {
    weir_painter *painter = state;
    painter->frame = weir_stream_frame(painter->stream);
    painter->finished_frame = finished_frame;
    painter->failure.status = WEIR_OK;
    free_destroyed(painter);
    for (instance_marks *marks = painter->all; marks; marks = marks->next) {
        for (mark_layer *layer = marks->layers; layer; layer = layer->next) {
            weir_status status = layer->table.first_word ? WEIR_OK : fork_table(painter, layer);
            if (status == WEIR_OK)
                weir_marked_pages_take_changes(painter, layer);
            else if (status == WEIR_NOT_READY)
                weir_stream_unsettle(painter->stream);
        }
    }
}

/* Any layer's page in view, and any colour page, is copied to the host, so that a mark on it shows at once. */
static bool want_tile(void *state, const weir_table_ref *table, weir_tile tile, float gain, weir_urgency urgency) {
    weir_painter *painter = state;
    const weir_texture *texture = table->texture;
    mark_layer *layer = table->fork_user;
    if (layer || weir_meaning_is_color(texture->info.meaning))
        weir_host_cache_prefetch(painter->cache, table->pack, texture->info.format,
                                 weir_texture_place(texture, tile).page);
    return layer && weir_marked_page_want(painter, layer, tile, gain, urgency);
}

static void before_service(void *state) {
    weir_painter *painter = state;
    for (instance_marks *marks = painter->all; marks; marks = marks->next) {
        if (marks->override.drawn_frame != painter->frame)
            continue;
        for (mark_layer *layer = marks->layers; layer; layer = layer->next)
            if (layer->table.first_word)
                want_tile(painter, &layer->table, weir_pyramid_tail(&layer->table.texture->pyramid), TAIL_PIXELS,
                          WEIR_NEEDED);
    }
    weir_painted_pages_request(painter);
}

static void base_tile_changed(void *state, const weir_texture *texture, weir_tile tile, uint32_t before) {
    weir_painter *painter = state;
    for (const instance_marks *marks = painter->all; marks; marks = marks->next) {
        const mark_layer *layer = weir_mark_layer_find(marks, texture);
        if (layer && layer->table.first_word)
            weir_marked_pages_follow_base(painter, layer, tile, before);
    }
}

static void after_service(void *state) {
    weir_painter *painter = state;
    weir_marked_pages_show(painter);
    if (painter->progressing)
        weir_stream_unsettle(painter->stream);
}

static const weir_error *failure(const void *state) {
    const weir_painter *painter = state;
    return painter->failure.status != WEIR_OK ? &painter->failure : NULL;
}

static void free_canvases(weir_painter *painter) {
    for (size_t i = 0; i < MOST_CANVASES; i++) {
        weir_free(painter->heap, painter->canvases[i].texels);
        painter->canvases[i] = (paint_canvas){0};
    }
}

static void trim(void *state) {
    weir_painter *painter = state;
    if (painter->marked.count)
        return;
    free_canvases(painter);
    WEIR_TRIM(painter->heap, &painter->marked, 0);
    WEIR_TRIM(painter->heap, &painter->missing, 0);
    weir_map_trim(painter->heap, &painter->marked_by_word);
    weir_map_trim(painter->heap, &painter->painted_by_key);
}

static void destroy(void *state) {
    weir_painter *painter = state;
    weir_heap *heap = painter->heap;
    free_destroyed(painter);
    free_canvases(painter);
    void *blocks[] = {painter->marked.data,
                      painter->marked_by_word.cells,
                      painter->painted.data,
                      painter->painted_by_key.cells,
                      painter->missing.data,
                      painter->base_texels,
                      painter};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(heap, blocks[i]);
}

weir_status weir_painter_get(weir_stream *stream, weir_painter **found, weir_error *error) {
    static const weir_extension_hooks hooks = {.trim = trim,
                                               .begin_update = begin_update,
                                               .want_tile = want_tile,
                                               .before_service = before_service,
                                               .base_tile_changed = base_tile_changed,
                                               .after_service = after_service,
                                               .failure = failure,
                                               .destroy = destroy};
    *found = weir_stream_extension(stream, WEIR_EXTENSION_PAINT);
    if (*found)
        return WEIR_OK;
    weir_host_cache *cache;
    WEIR_TRY(weir_host_cache_get(stream, &cache, error));
    weir_painter *painter = weir_alloc(weir_stream_heap(stream), 1, sizeof *painter);
    if (!painter)
        return WEIR_OUT_OF_MEMORY(error);
    painter->stream = stream;
    painter->heap = weir_stream_heap(stream);
    painter->overlay_heap.allocator = weir_heap_allocator(painter->heap);
    painter->overlay_heap.cap = weir_stream_settings(stream)->host_bytes / 2;
    painter->cache = cache;
    painter->frame = weir_stream_frame(stream);
    weir_stream_extend(stream, WEIR_EXTENSION_PAINT, &hooks, painter);
    *found = painter;
    return WEIR_OK;
}
