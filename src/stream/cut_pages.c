/* The geometry pages that a scene's cut has met: whether each was resident, and how much it is wanted. */
#include "stream/cuts.h"

/* NULL when out of memory. */
static met_page *meet(scene_cut *cut, uint32_t page) {
    weir_open_pack *pack = cut->instance->pack;
    uint64_t key = (uint64_t)pack->serial << 32 | page;
    uint32_t number = weir_map_get(&cut->pages_by_key, key);
    if (number != WEIR_NONE)
        return &cut->pages.data[number];
    weir_heap *heap = cut->view.heap;
    if (!WEIR_RESERVE(heap, &cut->pages, 1) ||
        weir_map_put(heap, &cut->pages_by_key, key, (uint32_t)cut->pages.count) == WEIR_NONE) {
        cut->view.out_of_memory = true;
        return NULL;
    }
    met_page *met = &cut->pages.data[cut->pages.count++];
    *met = (met_page){.pack = pack, .page = page};
    met->resident = weir_pack_find_bounded(pack, page, &met->place);
    return met;
}

const weir_bounded_page *weir_cut_pages_find(void *cut, uint32_t page, weir_place *place) {
    const met_page *met = meet(cut, page);
    if (!met)
        return NULL;
    *place = met->place;
    return met->resident;
}

/* Once one instance is known to show a page, the others add to its gain untested. */
void weir_cut_pages_want(void *user, uint32_t page, float gain, float4 sphere) {
    scene_cut *cut = user;
    met_page *met = meet(cut, page);
    if (!met)
        return;
    gain = WEIR_MAX(gain, 1e-9f);
    if (!cut->view.occlusion || met->gain > 0 || !isfinite(sphere[3]))
        met->gain += gain;
    else if (!WEIR_PUSH(cut->view.heap, &cut->pending,
                        (pending_want){sphere, (uint32_t)(met - cut->pages.data), gain}))
        cut->view.out_of_memory = true;
}

const weir_page_occluders *weir_cut_pages_find_occluders(void *user, uint32_t page) {
    scene_cut *cut = user;
    met_page *met = meet(cut, page);
    if (!met)
        return NULL;
    met->occluders = met->resident->occluders;
    return weir_occluders_find(cut->stream, met->occluders, &met->lacks_occluders);
}

void weir_cut_pages_clear(scene_cut *cut) {
    weir_map_clear(&cut->pages_by_key);
    cut->pages.count = cut->pending.count = 0;
}

void weir_cut_pages_settle_wants(scene_cut *cut) {
    WEIR_EACH (const pending_want, want, &cut->pending) {
        met_page *met = &cut->pages.data[want->met];
        if (met->gain > 0 || !weir_occlusion_hides_sphere(cut->view.occlusion, want->sphere))
            met->gain += want->gain;
    }
}

bool weir_cut_pages_still_serve(const scene_cut *cut, size_t most_arrivals) {
    size_t arrivals = 0;
    WEIR_EACH (const met_page, met, &cut->pages) {
        const weir_bounded_page *resident = weir_pack_find_bounded(met->pack, met->page, &(weir_place){0});
        if (met->resident && resident != met->resident)
            return false;
        if (resident)
            arrivals += !met->resident || (met->lacks_occluders && resident->occluders != met->occluders);
    }
    return arrivals <= most_arrivals;
}

uint32_t weir_cut_pages_hand_over(const scene_cut *cut) {
    uint32_t missing = 0;
    WEIR_EACH (const met_page, met, &cut->pages) {
        if (met->lacks_occluders && cut->urgency == WEIR_NEEDED)
            weir_occluders_read(met->pack, met->page, met->resident);
        if (met->gain > 0) {
            missing += !met->resident;
            weir_page_set_want(geometry_set(met->pack), met->page, met->gain, cut->urgency);
        }
    }
    /* A join's coarser levels come later. */
    WEIR_EACH (const page_range, range, &cut->joins_ahead)
        for (uint32_t i = 0; i < range->count; i++)
            weir_page_set_want(geometry_set(range->pack), range->first + i, (float)(i + 1), WEIR_WANTED_AHEAD);
    return missing;
}
