#include "shadow/state.h"

enum { SLOT_BYTES = WEIR_SHADOW_PAGE_SIDE * WEIR_SHADOW_PAGE_SIDE * 4 };

/* Against a texture's page, which changes every pixel that it covers, a shadow's changes only those near edges. */
static const float GAIN_PER_PIXEL = 0.5f;

static weir_status start(weir_shadows *s, weir_error *error) {
    /* A caller's slab is a buffer of the size of geometry's, which may be less than what it is charged. */
    uint64_t slab_bytes =
        (uint64_t)s->desc.layout.shapes[WEIR_FORMAT_GEOMETRY].down * weir_format_page_bytes(WEIR_FORMAT_GEOMETRY);
    if (slab_bytes < SLOT_BYTES)
        return WEIR_FAIL(error, WEIR_INVALID, "shadows need the stream's layout");
    if (!weir_map_reserve(&s->heap, &s->by_name, MOST_PAGES))
        return WEIR_OUT_OF_MEMORY(error);
    weir_pool_desc pool = {.slot_bytes = SLOT_BYTES, .slots_per_slab = (uint32_t)(slab_bytes / SLOT_BYTES)};
    WEIR_TRY(weir_pool_create(s->residency, &pool, &s->stats.pool, error));
    return weir_source_open(s->residency, &(weir_source_desc){.pool = s->stats.pool, .page_count = MOST_PAGES},
                            &s->source, error);
}

weir_status weir_shadows_create(weir_stream *stream, const weir_shadows_desc *desc, weir_shadows **shadows,
                                weir_error *error) {
    weir_shadows *s = weir_object_create(desc->allocator, 0, sizeof *s);
    if (!s)
        return WEIR_OUT_OF_MEMORY(error);
    s->desc = *desc;
    s->desc.moving_items = WEIR_OR(desc->moving_items, 4096);
    s->stream = stream;
    s->residency = weir_stream_residency(stream);
    s->feedback_period = 1;
    for (uint32_t number = MOST_PAGES; number--;)
        s->spare[s->spare_count++] = number;
    weir_status status = start(s, error);
    if (status == WEIR_OK)
        *shadows = s;
    else
        weir_shadows_destroy(s);
    return status;
}

void weir_shadows_destroy(weir_shadows *s) {
    if (!s)
        return;
    weir_source_close(s->residency, s->source);
    weir_free(&s->heap, s->by_name.cells);
    weir_object_destroy(s);
}

weir_shadows_stats weir_shadows_get_stats(const weir_shadows *s) {
    return s->stats;
}

static uint64_t map_key(page_name name) {
    const uint64_t low_bits = (1u << 29) - 1;
    return (uint64_t)name.level << 58 | ((uint64_t)name.at[1] & low_bits) << 29 | ((uint64_t)name.at[0] & low_bits);
}

/* Adds the page if it is new. NULL when there are too many. */
static shadow_page *find_page(weir_shadows *s, page_name name) {
    uint32_t number = weir_map_get(&s->by_name, map_key(name));
    if (number != WEIR_NONE)
        return &s->pages[number];
    if (!s->spare_count)
        return NULL;
    number = s->spare[--s->spare_count];
    s->page_end = WEIR_MAX(s->page_end, number + 1);
    weir_map_add(&s->by_name, map_key(name), number);
    s->pages[number] = (shadow_page){.name = name, .pass = WEIR_NONE, .used = true};
    return &s->pages[number];
}

static void forget_page(weir_shadows *s, shadow_page *page) {
    uint32_t number = (uint32_t)(page - s->pages);
    if (weir_residency_drop(s->residency, s->source, number, NULL) != WEIR_OK)
        return;
    weir_map_remove(&s->by_name, map_key(page->name));
    *page = (shadow_page){.pass = WEIR_NONE};
    s->spare[s->spare_count++] = number;
}

/* Of the pages with a key's low bits, the one nearest the viewer. */
static page_name name_of_key(const weir_shadows *s, uint32_t key) {
    const uint64_t side = 1u << KEY_BITS;
    page_name name = {.level = key >> 2 * KEY_BITS & (LEVELS - 1)};
    for (int axis = 0; axis < 2; axis++) {
        int64_t first = (int64_t)floor(viewer_at(s, name.level, axis)) - (int64_t)(side / 2);
        name.at[axis] = first + (int64_t)(((key >> axis * KEY_BITS) - (uint64_t)first) % side);
    }
    return name;
}

void weir_shadows_feedback(weir_shadows *s, const uint32_t *words, size_t count) {
    for (size_t i = 0; shadows_are_on(s) && i + 1 < count; i += 2) {
        shadow_page *page = words[i] / KEY_MARK == 1 ? find_page(s, name_of_key(s, words[i])) : NULL;
        if (page)
            page->pixels += WEIR_MIN(words[i + 1] / WEIR_FEEDBACK_UNIT + 1, UINT32_MAX - page->pixels);
    }
    if (++s->feedback_count % s->feedback_period)
        return;
    EACH_PAGE (page, s) {
        page->earlier_pixels = page->pixels;
        page->pixels = 0;
    }
}

/* Only every second level stands in, which halves the passes that draw nothing to be seen. */
static void want_with_ancestors(weir_shadows *s, shadow_page *page, float gain) {
    page->gain += gain;
    for (page_name name = page->name; name.level < s->top_level;) {
        name =
            (page_name){{(name.at[0] - (name.at[0] & 1)) / 2, (name.at[1] - (name.at[1] & 1)) / 2}, name.level + 1};
        /* Without the last, there would be no shadow at all. */
        gain *= name.level == s->top_level ? 16 : 2;
        shadow_page *ancestor = name.level % 2 ? NULL : find_page(s, name);
        if (ancestor)
            ancestor->gain += gain;
    }
}

void weir_shadows_want(weir_shadows *s) {
    EACH_PAGE (page, s)
        page->gain = 0;
    EACH_PAGE (page, s)
        if (shadows_are_on(s) && (page->pixels || page->earlier_pixels))
            want_with_ancestors(s, page, (float)WEIR_MAX(page->pixels, page->earlier_pixels) * GAIN_PER_PIXEL);
    s->stats.wanted_pages = 0;
    EACH_PAGE (page, s) {
        if (page->gain > 0) {
            /* A want that finds no memory is made again in the next frame. */
            weir_residency_want(s->residency, s->source,
                                &(weir_want){.page = (uint32_t)(page - s->pages), .gain = page->gain}, 1, NULL);
            s->stats.wanted_pages++;
        } else if (page->used && (!page->placed || page->stale || s->spare_count < MOST_PAGES / 8)) {
            forget_page(s, page);
        }
    }
}
