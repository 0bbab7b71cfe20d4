/* Creates the shadow map, and turns the shaders' feedback into wants. Its pages are a source of produced pages
 * in the stream's residency service, so they compete with textures and geometry for the one budget. */
#include "shadow/state.h"

enum { SLOT_BYTES = WEIR_SHADOW_PAGE_SIDE * WEIR_SHADOW_PAGE_SIDE * sizeof(float), DEFAULT_MOVING_ITEMS = 4096 };

/* Against a texture's page, which changes every pixel that it covers, a shadow's changes only those near edges. */
static const float GAIN_PER_PIXEL = 0.5f;

/* What an ancestor gains over its child. Without the top level there would be no shadow at all. */
static const float ANCESTOR_GAIN = 2, TOP_LEVEL_GAIN = 16;

static weir_status create_pool_and_source(weir_shadows *shadows, weir_error *error) {
    /* A back end may give it a buffer of the size of geometry's, which can be less than what a slab is charged. */
    uint64_t slab_bytes = (uint64_t)shadows->desc.layout.shapes[WEIR_FORMAT_GEOMETRY].down *
                          weir_format_page_bytes(WEIR_FORMAT_GEOMETRY);
    if (slab_bytes < SLOT_BYTES)
        return WEIR_FAIL(error, WEIR_INVALID, "shadows need the stream's layout");
    if (!weir_map_reserve(&shadows->heap, &shadows->by_address, MAX_PAGES))
        return WEIR_OUT_OF_MEMORY(error);
    weir_pool_desc pool = {.slot_bytes = SLOT_BYTES, .slots_per_slab = (uint32_t)(slab_bytes / SLOT_BYTES)};
    WEIR_TRY(weir_pool_create(shadows->residency, &pool, &shadows->stats.pool, error));
    return weir_source_open(shadows->residency,
                            &(weir_source_desc){.pool = shadows->stats.pool, .page_count = MAX_PAGES},
                            &shadows->source, error);
}

weir_status weir_shadows_create(weir_stream *stream, const weir_shadows_desc *desc, weir_shadows **created,
                                weir_error *error) {
    weir_shadows *shadows = weir_object_create(desc->allocator, 0, sizeof *shadows);
    if (!shadows)
        return WEIR_OUT_OF_MEMORY(error);
    shadows->desc = *desc;
    shadows->desc.moving_items = WEIR_OR(desc->moving_items, DEFAULT_MOVING_ITEMS);
    shadows->stream = stream;
    shadows->residency = weir_stream_residency(stream);
    shadows->feedback_period = 1;
    for (uint32_t number = MAX_PAGES; number--;)
        shadows->spare[shadows->spare_count++] = number;
    weir_status status = create_pool_and_source(shadows, error);
    if (status == WEIR_OK)
        status = weir_stream_add_change_reader(stream, &shadows->change_reader, error);
    if (status == WEIR_OK)
        *created = shadows;
    else
        weir_shadows_destroy(shadows);
    return status;
}

void weir_shadows_destroy(weir_shadows *shadows) {
    if (!shadows)
        return;
    weir_source_close(shadows->residency, shadows->source);
    weir_free(&shadows->heap, shadows->by_address.cells);
    weir_object_destroy(shadows);
}

weir_shadows_stats weir_shadows_get_stats(const weir_shadows *shadows) {
    return shadows->stats;
}

/* The level, above the low bits of the row and of the column. */
static uint64_t map_key(page_address address) {
    enum { BITS = 29 };
    const uint64_t mask = (1u << BITS) - 1;
    return (uint64_t)address.level << 2 * BITS | ((uint64_t)address.at[1] & mask) << BITS |
           ((uint64_t)address.at[0] & mask);
}

/* Adds the page if it is new. NULL when there are too many. */
static shadow_page *find_or_add_page(weir_shadows *shadows, page_address address) {
    uint32_t number = weir_map_get(&shadows->by_address, map_key(address));
    if (number != WEIR_NONE)
        return &shadows->pages[number];
    if (!shadows->spare_count)
        return NULL;
    number = shadows->spare[--shadows->spare_count];
    shadows->page_end = WEIR_MAX(shadows->page_end, number + 1);
    weir_map_add(&shadows->by_address, map_key(address), number);
    shadows->pages[number] = (shadow_page){.address = address, .pass = WEIR_NONE, .used = true};
    return &shadows->pages[number];
}

static void forget_page(weir_shadows *shadows, shadow_page *page) {
    uint32_t number = (uint32_t)(page - shadows->pages);
    if (weir_residency_drop(shadows->residency, shadows->source, number, NULL) != WEIR_OK)
        return;
    weir_map_remove(&shadows->by_address, map_key(page->address));
    *page = (shadow_page){.pass = WEIR_NONE};
    shadows->spare[shadows->spare_count++] = number;
}

/* Of the pages with a key's low bits, the one nearest the viewer. */
static page_address address_of_key(const weir_shadows *shadows, uint32_t key) {
    const uint64_t side = 1u << KEY_BITS;
    page_address address = {.level = key >> 2 * KEY_BITS & (LEVELS - 1)};
    for (int axis = 0; axis < 2; axis++) {
        int64_t first = (int64_t)floor(viewer_at(shadows, address.level, axis)) - (int64_t)(side / 2);
        address.at[axis] = first + (int64_t)(((key >> axis * KEY_BITS) - (uint64_t)first) % side);
    }
    return address;
}

void weir_shadows_feedback(weir_shadows *shadows, const uint32_t *words, size_t count) {
    /* The buffer holds pairs of a key and a count. Keys without the tag are textures'. */
    for (size_t i = 0; shadows_are_on(shadows) && i + 1 < count; i += 2) {
        shadow_page *page =
            words[i] / KEY_TAG == 1 ? find_or_add_page(shadows, address_of_key(shadows, words[i])) : NULL;
        if (page)
            page->pixels += WEIR_MIN(words[i + 1] / WEIR_FEEDBACK_UNIT + 1, UINT32_MAX - page->pixels);
    }
    shadows->feedback_count++;
    if (shadows->feedback_count % shadows->feedback_period != 0)
        return;
    EACH_PAGE (page, shadows) {
        page->earlier_pixels = page->pixels;
        page->pixels = 0;
    }
}

/* The coordinates are halved, rounding down even when negative. */
static page_address parent_of(page_address address) {
    return (page_address){{(address.at[0] - (address.at[0] & 1)) / 2, (address.at[1] - (address.at[1] & 1)) / 2},
                          address.level + 1};
}

/* Ancestors are the fallback for a page that is missing. Only those at even levels are wanted, which halves the
 * passes that draw nothing to be seen. */
static void want_with_ancestors(weir_shadows *shadows, shadow_page *page, float gain) {
    page->gain += gain;
    for (page_address address = page->address; address.level < shadows->top_level;) {
        address = parent_of(address);
        gain *= address.level == shadows->top_level ? TOP_LEVEL_GAIN : ANCESTOR_GAIN;
        shadow_page *ancestor = address.level % 2 ? NULL : find_or_add_page(shadows, address);
        if (ancestor)
            ancestor->gain += gain;
    }
}

void weir_shadows_want(weir_shadows *shadows) {
    EACH_PAGE (page, shadows)
        page->gain = 0;
    EACH_PAGE (page, shadows)
        if (shadows_are_on(shadows) && (page->pixels || page->earlier_pixels))
            want_with_ancestors(shadows, page,
                                (float)WEIR_MAX(page->pixels, page->earlier_pixels) * GAIN_PER_PIXEL);
    shadows->stats.wanted_pages = 0;
    EACH_PAGE (page, shadows) {
        if (page->gain > 0) {
            /* A want that finds no memory is made again in the next frame. */
            weir_residency_want(shadows->residency, shadows->source,
                                &(weir_want){.page = (uint32_t)(page - shadows->pages), .gain = page->gain}, 1,
                                NULL);
            shadows->stats.wanted_pages++;
        } else if (page->used && (!page->placed || page->stale || shadows->spare_count < MAX_PAGES / 8)) {
            /* A valid page stays cached until records run short. */
            forget_page(shadows, page);
        }
    }
}
