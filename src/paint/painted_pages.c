/* Painted pages are a source of the residency service, in the RGBA8 pool, and compete for the budget like any
 * other.
 *
 * They are named by content: a new mark makes a new page, and layers with the same marks there share one. They are
 * produced rather than loaded, so that a mark shows in the very next update. One that has lost its users keeps its
 * slot for the next new page, so that painting goes on under a full budget without waiting for evictions. */
#include "paint/paint.h"
#include "residency/internal.h"

static weir_residency *residency_of(const weir_painter *painter) {
    return weir_stream_residency(painter->stream);
}

void weir_painted_page_release(weir_painter *painter, uint32_t *number) {
    painted_page *page = *number ? &painter->painted.data[*number - 1] : NULL;
    if (page && --page->users == 0) {
        weir_map_remove(&painter->painted_by_key, page->key.low);
        page->next_unused = 0;
        page->unused_frame = painter->frame;
        if (painter->first_unused)
            painter->painted.data[painter->last_unused - 1].next_unused = *number;
        else
            painter->first_unused = *number;
        painter->last_unused = *number;
    }
    *number = 0;
}

static weir_hash key_of(const marked_page *page) {
    const weir_table_ref *fork = &page->layer->table;
    const weir_pyramid *pyramid = &fork->texture->pyramid;
    weir_hash marks = weir_overlay_key(page->layer->overlay, page->tile.level, page_rect(pyramid, page->tile));
    uint32_t base_word =
        weir_table_word(weir_base_table(fork->pack, fork->texture).first_word, pyramid, page->tile);
    uint64_t parts[] = {marks.low, marks.high, base_word};
    return weir_hash_bytes(0, parts, sizeof parts);
}

/* Reuses the longest unused page, once no frame in flight shows it. WEIR_NONE if there is no room. */
static uint32_t add_page(weir_painter *painter, weir_hash key) {
    bool reuse = painter->first_unused &&
                 painter->painted.data[painter->first_unused - 1].unused_frame <= painter->finished_frame;
    if (!reuse && painter->painted.count == MOST_PAINTED_PAGES)
        return WEIR_NONE;
    if (!weir_map_reserve(painter->heap, &painter->painted_by_key, painter->painted_by_key.count + 1) ||
        (!reuse && !WEIR_PUSH(painter->heap, &painter->painted, (painted_page){0}))) {
        weir_stream_note_no_memory(painter->stream);
        return WEIR_NONE;
    }
    uint32_t number = (reuse ? painter->first_unused : (uint32_t)painter->painted.count) - 1;
    painted_page *page = &painter->painted.data[number];
    if (reuse)
        painter->first_unused = page->next_unused;
    *page = (painted_page){.key = key, .asked_frame = page->asked_frame};
    weir_map_add(&painter->painted_by_key, key.low, number);
    return number;
}

/* The painted page with a marked page's content, as its number + 1, or 0 if there is no room for it. */
static uint32_t acquire(weir_painter *painter, const marked_page *page) {
    weir_hash key = key_of(page);
    uint32_t number = weir_map_get(&painter->painted_by_key, key.low);
    if (number == WEIR_NONE)
        number = add_page(painter, key);
    if (number == WEIR_NONE || !weir_hash_equal(painter->painted.data[number].key, key))
        return 0;
    painter->painted.data[number].users++;
    return number + 1;
}

/* The service takes a reused page for resident while its slot still holds the earlier texels. */
weir_page_state weir_painted_page_state(const weir_painter *painter, uint32_t number, weir_place *place) {
    if (!number)
        return WEIR_PAGE_ABSENT;
    weir_page_state state = weir_residency_find(residency_of(painter), painter->source, number - 1, place);
    const painted_page *page = &painter->painted.data[number - 1];
    if (state != WEIR_PAGE_RESIDENT || page->painted)
        return state;
    return page->asked_frame == painter->frame ? WEIR_PAGE_LOADING : WEIR_PAGE_ABSENT;
}

static weir_status find_base(const weir_painter *painter, const marked_page *page, const void **stored,
                             weir_error *error) {
    const weir_table_ref *fork = &page->layer->table;
    return weir_host_cache_find(painter->cache, fork->pack, fork->texture->info.format,
                                weir_texture_place(fork->texture, page->tile).page, stored, error);
}

/* Called by the residency service for a page that has got a slot. Returns the texels to upload. */
static const void *produce(void *user, uint32_t number) {
    weir_painter *painter = user;
    painted_page *painted = &painter->painted.data[number];
    assert(painted->asked_frame == painter->frame);
    marked_page *page = &painter->marked.data[painted->maker];
    paint_canvas *canvas = &painter->canvases[page->canvas];
    const void *stored = NULL;
    if (find_base(painter, page, &stored, &painter->failure) != WEIR_OK ||
        weir_canvas_paint(painter, page, stored, &painter->failure) != WEIR_OK)
        canvas->word = 0;
    painted->painted = true;
    page->changed = (page_area){.first = {WEIR_PAGE_SIDE, WEIR_PAGE_SIDE}};
    painter->progressing = true;
    return canvas->texels;
}

static bool slots_may_move(const weir_painter *painter) {
    weir_residency_stats stats;
    weir_residency_get_stats(residency_of(painter), &stats);
    return stats.moving || !stats.within_budget;
}

/* A reused page is painted in the slot that it has, unless that may move in this frame: it cannot be uploaded to as
 * well, so the page gives it up. */
static void ask(weir_painter *painter, const marked_page *maker, bool moving) {
    weir_residency *residency = residency_of(painter);
    uint32_t number = maker->current - 1;
    if (weir_residency_find(residency, painter->source, number, NULL) == WEIR_PAGE_RESIDENT) {
        weir_status status = moving ? weir_residency_drop(residency, painter->source, number, NULL)
                                    : weir_residency_invalidate(residency, painter->source, number, NULL);
        if (status != WEIR_OK)
            return;
    }
    painter->painted.data[number].maker = (uint32_t)(maker - painter->marked.data);
    painter->painted.data[number].asked_frame = painter->frame;
}

static void pass_want_on(weir_painter *painter, const marked_page *page) {
    weir_want want = {.page = page->current - 1, .gain = page->gain, .ahead = page->urgency != WEIR_NEEDED};
    if (weir_residency_want(residency_of(painter), painter->source, &want, 1, NULL) != WEIR_OK)
        weir_stream_note_no_memory(painter->stream);
}

/* Asks for as many of the best missing pages as there are canvases, each once its base is on the host. Nothing can
 * then keep a page that gets a slot from being painted. */
static void ask_for_missing(weir_painter *painter, size_t count) {
    uint64_t canvas_room = weir_stream_settings(painter->stream)->host_bytes / 16;
    uint32_t canvases = (uint32_t)WEIR_CLAMP(canvas_room / WEIR_RGBA8_PAGE_BYTES, 1, MOST_CANVASES), tried = 0;
    bool moving = count && slots_may_move(painter);
    weir_sort(painter->missing.data, count);
    for (size_t i = 0; i < count; i++) {
        marked_page *page = &painter->marked.data[painter->missing.data[i].value];
        const painted_page *painted = &painter->painted.data[page->current - 1];
        if (painted->asked_frame != painter->frame && tried < canvases) {
            const void *stored;
            weir_error error;
            weir_status status = find_base(painter, page, &stored, &error);
            /* A base that the source lacks so far is no failure: the parent shows the mark. */
            if (status == WEIR_TRUNCATED)
                continue;
            /* Nor is a cache that better pages have filled. */
            bool cache_full = status == WEIR_NO_MEMORY && tried > 0;
            tried++;
            if (status == WEIR_NOT_READY)
                painter->progressing = true;
            else if (status != WEIR_OK && !cache_full)
                painter->failure = error;
            else if (status == WEIR_OK && weir_canvas_take(painter, page, canvases))
                ask(painter, page, moving);
        }
        if (painted->asked_frame == painter->frame)
            pass_want_on(painter, page);
    }
}

/* One that was asked for in an earlier frame may still wait for a slot, and now has nothing to be painted from. */
static void withdraw_stale_requests(weir_painter *painter) {
    for (uint32_t i = 0; i < painter->painted.count; i++) {
        painted_page *page = &painter->painted.data[i];
        if (!page->asked_frame || page->asked_frame == painter->frame)
            continue;
        page->asked_frame = 0;
        if (weir_painted_page_state(painter, i + 1, NULL) != WEIR_PAGE_RESIDENT)
            weir_residency_drop(residency_of(painter), painter->source, i, NULL);
    }
}

/* False when out of memory. */
static bool open_source(weir_painter *painter) {
    weir_source_desc desc = {.pool = WEIR_FORMAT_RGBA8, .page_count = MOST_PAINTED_PAGES, .user = painter};
    if (!painter->base_texels)
        painter->base_texels = weir_alloc(painter->heap, 1, WEIR_RGBA8_PAGE_BYTES);
    if (!painter->base_texels || weir_source_open(residency_of(painter), &desc, &painter->source, NULL) != WEIR_OK)
        return false;
    weir_source_produce_on_host(residency_of(painter), painter->source, produce);
    return true;
}

static void close_source(weir_painter *painter) {
    weir_source_close(residency_of(painter), painter->source);
    painter->source = (weir_source){0};
    painter->painted.count = 0;
    painter->first_unused = 0;
}

void weir_painted_pages_request(weir_painter *painter) {
    if (!painter->all && painter->source.generation)
        close_source(painter);
    weir_host_cache_release(painter->cache);
    painter->progressing = false;
    if (painter->marked.count && !painter->source.generation && !open_source(painter)) {
        weir_stream_note_no_memory(painter->stream);
        return;
    }
    size_t missing = 0;
    WEIR_EACH (marked_page, page, &painter->marked) {
        if (page->urgency == WEIR_NOT_WANTED)
            continue;
        if (!page->current)
            page->current = acquire(painter, page);
        if (!page->current)
            continue;
        if (weir_painted_page_state(painter, page->current, NULL) == WEIR_PAGE_RESIDENT)
            pass_want_on(painter, page);
        else /* with a key that sorts by falling gain */
            painter->missing.data[missing++] =
                (weir_keyed){~weir_float_bits(page->gain), (uint32_t)(page - painter->marked.data)};
    }
    ask_for_missing(painter, missing);
    withdraw_stale_requests(painter);
}
