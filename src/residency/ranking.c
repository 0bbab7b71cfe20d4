/* Choosing pages: ranks a frame's wants against the budget. LRU alone thrashes when more is wanted than fits. So
 * wants are sorted by gain per byte and taken greedily, as for a knapsack, and only those that fit are touched
 * and requested. The others age, and are evicted. */
#include "residency/state.h"

#include <math.h>

/* A page that is in, or on its way, keeps its place until another is this much better. */
static const float HYSTERESIS = 1.25f;

static uint64_t page_key(weir_source source, uint32_t page) {
    return (uint64_t)source.index << 32 | page;
}

/* Empties `want_lookup`, whose keys are pages or slots. When they are few they are removed one by one, or one
 * frame of many wants would make every later frame clear a large table. */
static void clear_map(weir_residency *residency, bool keyed_by_slot) {
    enum { CELLS_PER_REMOVAL = 64 }; /* that could be cleared in the same time */
    if (residency->wants.count < residency->want_lookup.capacity / CELLS_PER_REMOVAL) {
        WEIR_EACH (want_record, want, &residency->wants)
            weir_map_remove(&residency->want_lookup,
                            keyed_by_slot ? want->slot : page_key(want->source, want->page));
    }
    if (residency->want_lookup.count)
        weir_map_clear(&residency->want_lookup);
}

static bool reserve_wants(weir_residency *residency, size_t more) {
    size_t count = residency->wants.count + more;
    /* The sort needs room for twice its items. */
    return weir_map_reserve(&residency->heap, &residency->want_lookup, count) &&
           WEIR_RESERVE(&residency->heap, &residency->wants, more) &&
           WEIR_RESERVE(&residency->heap, &residency->ranking, 2 * count);
}

weir_status weir_residency_want(weir_residency *residency, weir_source handle, const weir_want *wants, size_t count,
                                weir_error *error) {
    const source_record *source = source_find(residency, handle);
    if (!source)
        return WEIR_FAIL(error, WEIR_INVALID, "the source is not open");
    if (!reserve_wants(residency, count))
        return WEIR_OUT_OF_MEMORY(error);
    for (const weir_want *want = wants; want < wants + count; want++) {
        if (want->page >= source->desc.page_count || !(want->gain >= 0))
            return WEIR_FAIL(error, WEIR_INVALID, "page %u does not exist, or its gain is not a number from 0 up",
                             want->page);
        uint32_t number =
            weir_map_add(&residency->want_lookup, page_key(handle, want->page), (uint32_t)residency->wants.count);
        want_record *record = &residency->wants.data[number];
        /* A want left by a closed source has the same key and another generation, and is replaced. */
        if (number == residency->wants.count || record->source.generation != handle.generation)
            *record = (want_record){.source = handle, .page = want->page};
        if (number == residency->wants.count)
            residency->wants.count++;
        record->gain += want->gain;
        record->needed |= !want->ahead;
    }
    return WEIR_OK;
}

/* Fills `ranking` with the wants, best first, leaving out pages that failed. Returns how many there are. */
static size_t rank_by_gain_per_byte(weir_residency *residency) {
    size_t count = 0;
    WEIR_EACH (want_record, want, &residency->wants) {
        const source_record *source = source_find(residency, want->source);
        if (!source)
            continue;
        weir_page_state state = weir_residency_find(residency, want->source, want->page, NULL);
        uint32_t entry_word = source->entry_words[want->page];
        if (state == WEIR_PAGE_FAILED) {
            if (want->needed)
                residency->choice.failed_pages++;
            continue;
        }
        want->slot = entry_word ? entry_at(residency, entry_word)->slot : 0;
        want->pinned = entry_word && entry_at(residency, entry_word)->pins;
        float score = want->gain * (state >= WEIR_PAGE_LOADING ? HYSTERESIS : 1) /
                      (float)residency->pools[source->desc.pool]->desc.slot_bytes;
        /* The bits of floats that are not negative sort as their values do; inverted, the best is first. */
        residency->ranking.data[count++] =
            (weir_keyed){~weir_float_bits(fabsf(score)), (uint32_t)(want - residency->wants.data)};
    }
    weir_sort(residency->ranking.data, count);
    return count;
}

/* What the budget has left: whole slabs, and slots in each pool's last slab. */
typedef struct budget_left {
    uint64_t slabs, slots[WEIR_POOL_NUMBERS];
} budget_left;

static budget_left budget_left_by_pins(const weir_residency *residency) {
    budget_left left = {.slabs = residency->slab_limit};
    EACH_POOL (p, residency) {
        const pool_record *pool = residency->pools[p];
        left.slabs -= minimum_slabs(pool);
        left.slots[p] = minimum_slabs(pool) * pool->desc.slots_per_slab - pool->counters.pinned_pages;
    }
    return left;
}

/* Charges one slot of a pool to what is left of the budget. False if it does not fit. */
static bool charge_slot(const weir_residency *residency, budget_left *left, uint32_t pool) {
    if (!left->slots[pool] && left->slabs && !residency->pools[pool]->desc.fixed_slabs) {
        left->slots[pool] = residency->pools[pool]->desc.slots_per_slab;
        left->slabs--;
    }
    if (!left->slots[pool])
        return false;
    left->slots[pool]--;
    return true;
}

/* Goes down the ranking, and touches each want that fits. Moves those to request to the front of `ranking`. */
static void keep_wants_that_fit(weir_residency *residency, size_t count) {
    budget_left left = budget_left_by_pins(residency);
    weir_keyed *ranking = residency->ranking.data;
    /* From here on the map holds the slots that have been counted, so that pages that share one pay once. */
    clear_map(residency, false);
    for (size_t i = 0; i < count; i++) {
        const want_record *want = &residency->wants.data[ranking[i].value];
        uint32_t pool = residency->sources.data[want->source.index].desc.pool;
        bool counted =
            want->pinned || (want->slot && weir_map_get(&residency->want_lookup, want->slot) != WEIR_NONE);
        uint32_t bytes = counted || !want->needed ? 0 : residency->pools[pool]->desc.slot_bytes;
        residency->choice.wanted_bytes += bytes;
        if (!counted && !charge_slot(residency, &left, pool))
            continue;
        residency->choice.kept_bytes += bytes;
        if (want->slot)
            weir_map_add(&residency->want_lookup, want->slot, 0);
        bool missing = weir_residency_touch(residency, want->source, &want->page, 1, NULL) != 0;
        if (!missing)
            continue;
        residency->choice.missing_pages++;
        /* Up to `max_loads` of them may be loading already, and no more than that many others could start. */
        if (residency->want_requests < 2 * residency->desc.max_loads)
            ranking[residency->want_requests++] = ranking[i];
    }
}

/* Worst first, since the newest request is served first. One that runs out of memory is made in the next frame. */
static void request_missing_wants(weir_residency *residency) {
    for (size_t i = residency->want_requests; i--;) {
        want_record *want = &residency->wants.data[residency->ranking.data[i].value];
        want->queued_by_ranking =
            weir_residency_find(residency, want->source, want->page, NULL) == WEIR_PAGE_ABSENT;
        if (weir_residency_request(residency, want->source, &want->page, 1, 0, NULL) == WEIR_OK)
            entry_at(residency, residency->sources.data[want->source.index].entry_words[want->page])->late |=
                want->needed;
    }
}

void weir_rank_wants(weir_residency *residency) {
    residency->choice = (weir_choice){0};
    residency->want_requests = 0;
    if (!residency->wants.count)
        return;
    size_t count = rank_by_gain_per_byte(residency);
    keep_wants_that_fit(residency, count);
    request_missing_wants(residency);
}

void weir_withdraw_wants(weir_residency *residency) {
    for (size_t i = 0; i < residency->want_requests; i++) {
        const want_record *want = &residency->wants.data[residency->ranking.data[i].value];
        if (want->queued_by_ranking &&
            weir_residency_find(residency, want->source, want->page, NULL) == WEIR_PAGE_QUEUED) {
            uint32_t number = residency->sources.data[want->source.index].entry_words[want->page];
            entry_cancel(residency, number);
        }
    }
    clear_map(residency, true);
    residency->wants.count = 0;
}
