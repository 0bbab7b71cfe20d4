/* The request queue, and the public calls on pages: touch, request, pin, drop, invalidate and find. The queue is
 * a bucket queue, with a list for each priority and a bitmap of those that are not empty. A hit only reads the
 * page's hit word and stores the tick for its slot. */
#include "residency/state.h"

static uint32_t priority_of(const page_entry *entry) {
    return entry->pins ? PRIORITY_PINNED : entry->priority;
}

void weir_entry_enqueue(weir_residency *residency, uint32_t number) {
    page_entry *entry = entry_at(residency, number);
    uint32_t priority = priority_of(entry);
    entry->state = ENTRY_QUEUED;
    residency->pools[entry->pool]->counters.pending_pages++;
    list_insert(residency, STATE_LIST, &residency->queue[priority], number, entry->pins ? AT_BACK : AT_FRONT);
    residency->nonempty_queues[priority / 64] |= (uint64_t)1 << priority % 64;
    if (entry->pins)
        return;
    list_insert(residency, AGE_LIST, &residency->by_age, number, AT_BACK);
    if (++residency->queue_length > residency->desc.max_queue) {
        uint32_t oldest = residency->by_age.first;
        residency->pools[entry_at(residency, oldest)->pool]->counters.stale_requests++;
        entry_cancel(residency, oldest);
    }
}

uint32_t weir_queue_first(const weir_residency *residency) {
    for (size_t word = WEIR_COUNT(residency->nonempty_queues); word--;)
        if (residency->nonempty_queues[word])
            return residency->queue[word * 64 + 63 - (size_t)__builtin_clzll(residency->nonempty_queues[word])]
                .first;
    return 0;
}

void weir_entry_set_idle(weir_residency *residency, uint32_t number) {
    page_entry *entry = entry_at(residency, number);
    pool_record *pool = residency->pools[entry->pool];
    uint32_t priority = priority_of(entry);
    switch ((entry_state)entry->state) {
    case ENTRY_QUEUED:
        list_remove(residency, STATE_LIST, &residency->queue[priority], number);
        if (!residency->queue[priority].first)
            residency->nonempty_queues[priority / 64] &= ~((uint64_t)1 << priority % 64);
        if (!entry->pins) {
            list_remove(residency, AGE_LIST, &residency->by_age, number);
            residency->queue_length--;
        }
        pool->counters.pending_pages--;
        break;
    case ENTRY_BACKING_OFF:
        list_remove(residency, STATE_LIST, &residency->backing_off, number);
        pool->counters.pending_pages--;
        break;
    case ENTRY_LOADING:
        residency->loads.data[entry->load - 1]->cancelled = true;
        pool->loading--;
        break;
    case ENTRY_READY:
        list_remove(residency, STATE_LIST, &pool->ready, number);
        pool->ready_count--;
        if (entry->load)
            weir_load_recycle(residency, residency->loads.data[entry->load - 1]);
        break;
    case ENTRY_IDLE:
        break;
    }
    entry->state = ENTRY_IDLE;
}

void weir_entry_free_if_unused(weir_residency *residency, uint32_t number) {
    page_entry *entry = entry_at(residency, number);
    if (!entry_is_unused(entry))
        return;
    *entry_word_of(residency, entry) = 0;
    entry->state_links.next = residency->spare_entry;
    residency->spare_entry = number;
}

void weir_entry_drop(weir_residency *residency, uint32_t number) {
    page_entry *entry = entry_at(residency, number);
    weir_entry_set_idle(residency, number);
    if (entry->slot)
        weir_slot_detach(residency, number);
    if (entry->pins)
        residency->pools[entry->pool]->counters.pinned_pages--;
    entry->pins = 0;
    weir_entry_free_if_unused(residency, number);
}

/* 0 when out of memory. */
static uint32_t create_entry(weir_residency *residency, uint32_t source, uint32_t page) {
    uint32_t number = residency->spare_entry;
    if (number)
        residency->spare_entry = entry_at(residency, number)->state_links.next;
    else if (residency->entries.count < INT32_MAX && WEIR_RESERVE(&residency->heap, &residency->entries, 1))
        number = (uint32_t)residency->entries.count++;
    else
        return 0;
    *entry_at(residency, number) =
        (page_entry){.source = source, .page = page, .pool = (uint8_t)residency->sources.data[source].desc.pool};
    residency->sources.data[source].entry_words[page] = number;
    return number;
}

/* The entry's number in an entry word, or 0. */
static uint32_t entry_in(const uint32_t *entry_word) {
    return *entry_word == PAGE_FAILED ? 0 : *entry_word;
}

static weir_status find_entry_word(const weir_residency *residency, weir_source handle, uint32_t page,
                                   uint32_t **entry_word, weir_error *error) {
    const source_record *source = source_find(residency, handle);
    if (!source)
        return WEIR_FAIL(error, WEIR_INVALID, "the source is not open");
    if (page >= source->desc.page_count)
        return WEIR_FAIL(error, WEIR_INVALID, "there is no page %u in a source of %u", page,
                         source->desc.page_count);
    *entry_word = &source->entry_words[page];
    return WEIR_OK;
}

/* The hit path. It has no branch on hit or miss, so the memory reads of many pages overlap: a miss stores its
 * tick at the unused index 0, and a page that does not exist reads the 0 after the last hit word. */
static inline size_t touch(const weir_residency *residency, const source_record *source, const uint32_t *pages,
                           size_t count, uint32_t *missing) {
    uint32_t page_count = source->desc.page_count;
    uint32_t tick = (uint32_t)residency->tick;
    uint32_t *last_used = residency->pools[source->desc.pool]->last_used;
    const uint32_t *hit_words = source->hit_words;
    size_t misses = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint32_t page = pages[i];
        uint32_t hit = hit_words[WEIR_MIN(page, page_count)];
        last_used[hit & ~HIT_STALE] = tick;
        if (missing)
            missing[misses] = page;
        misses += !is_current(hit);
    }
    return misses;
}

size_t weir_residency_touch(weir_residency *residency, weir_source handle, const uint32_t *pages, size_t count,
                            uint32_t *missing) {
    const source_record *source = source_find(residency, handle);
    /* Two inlined copies, so that neither tests `missing` in its loop. */
    if (source)
        return missing ? touch(residency, source, pages, count, missing)
                       : touch(residency, source, pages, count, NULL);
    if (missing && count)
        memmove(missing, pages, count * sizeof *pages);
    return count;
}

/* Queues a page, or moves it to the front of its queue. `number` is 0 if it has no entry. False when out of
 * memory. */
static bool request(weir_residency *residency, uint32_t source, uint32_t page, uint32_t number, uint8_t priority) {
    if (!number)
        number = create_entry(residency, source, page);
    if (!number)
        return false;
    page_entry *entry = entry_at(residency, number);
    if (entry->state == ENTRY_QUEUED)
        weir_entry_set_idle(residency, number);
    entry->priority = WEIR_MAX(entry->priority, priority);
    if (entry->state == ENTRY_IDLE && entry->attempts < residency->desc.max_attempts)
        weir_entry_enqueue(residency, number);
    return true;
}

weir_status weir_residency_request(weir_residency *residency, weir_source handle, const uint32_t *pages,
                                   size_t count, uint8_t priority, weir_error *error) {
    enum { PAGES_AT_ONCE = 128 };
    const source_record *source = source_find(residency, handle);
    uint32_t missing[PAGES_AT_ONCE] = {0};
    uint32_t *entry_word;
    if (!source)
        return find_entry_word(residency, handle, 0, &entry_word, error); /* which reports it */
    for (size_t done = 0; done < count; done += PAGES_AT_ONCE) {
        size_t misses = touch(residency, source, pages + done, WEIR_MIN(count - done, PAGES_AT_ONCE), missing);
        size_t wanted = 0;
        /* Drops the pages that have failed or are past the queue, again with no branch. A page with no entry
         * reads entry 0, which is idle. */
        for (size_t i = 0; i < misses; i++) {
            uint32_t page = missing[i];
            if (page >= source->desc.page_count)
                return find_entry_word(residency, handle, page, &entry_word, error);
            missing[wanted] = page;
            entry_word = &source->entry_words[page];
            wanted +=
                (*entry_word != PAGE_FAILED) & (entry_at(residency, entry_in(entry_word))->state <= ENTRY_QUEUED);
        }
        for (size_t i = 0; i < wanted; i++)
            if (!request(residency, handle.index, missing[i], source->entry_words[missing[i]], priority))
                return WEIR_OUT_OF_MEMORY(error);
    }
    return WEIR_OK;
}

void weir_residency_clear_requests(weir_residency *residency) {
    while (residency->by_age.first)
        entry_cancel(residency, residency->by_age.first);
}

static weir_status check_one_more_pin(weir_residency *residency, pool_record *pool, weir_error *error) {
    /* The pin is counted just long enough to find the budget that it would need. */
    uint64_t pins = ++pool->counters.pinned_pages;
    uint64_t needed = weir_minimum_bytes(residency, residency->reserved_bytes);
    pool->counters.pinned_pages--;
    uint64_t slabs = weir_divide_up(pins, pool->desc.slots_per_slab);
    uint64_t fixed = pool->desc.fixed_slabs;
    if (needed <= residency->desc.budget_bytes && (!fixed || slabs <= fixed))
        return WEIR_OK;
    pool->counters.pin_refusals++;
    if (fixed)
        return weir_error_budget(error, "the fixed pool's pins", slabs * residency->desc.slab_bytes,
                                 fixed * residency->desc.slab_bytes);
    return weir_error_budget(error, "the pins", needed, residency->desc.budget_bytes);
}

/* Pins decide which queue a waiting page is in, so it leaves the queue while they change. */
static void set_pinned(weir_residency *residency, uint32_t number, bool pinned) {
    page_entry *entry = entry_at(residency, number);
    bool queued = entry->state == ENTRY_QUEUED;
    if (queued)
        weir_entry_set_idle(residency, number);
    entry->pins = pinned;
    if (pinned)
        residency->pools[entry->pool]->counters.pinned_pages++;
    else
        residency->pools[entry->pool]->counters.pinned_pages--;
    if (entry->slot)
        weir_slot_count_pin(residency, entry->slot, pinned);
    if (queued || (pinned && entry->state == ENTRY_IDLE && !is_current(*hit_word_of(residency, entry))))
        weir_entry_enqueue(residency, number);
    weir_entry_free_if_unused(residency, number);
}

weir_status weir_residency_pin(weir_residency *residency, weir_source source, uint32_t page, weir_error *error) {
    uint32_t *entry_word;
    WEIR_TRY(find_entry_word(residency, source, page, &entry_word, error));
    uint32_t number = entry_in(entry_word);
    if (number && entry_at(residency, number)->pins) {
        entry_at(residency, number)->pins++;
        return WEIR_OK;
    }
    WEIR_TRY(
        check_one_more_pin(residency, residency->pools[residency->sources.data[source.index].desc.pool], error));
    if (!number)
        number = create_entry(residency, source.index, page);
    if (!number)
        return WEIR_OUT_OF_MEMORY(error);
    set_pinned(residency, number, true);
    return WEIR_OK;
}

weir_status weir_residency_unpin(weir_residency *residency, weir_source source, uint32_t page, weir_error *error) {
    uint32_t *entry_word;
    WEIR_TRY(find_entry_word(residency, source, page, &entry_word, error));
    uint32_t number = entry_in(entry_word);
    if (!number || !entry_at(residency, number)->pins)
        return WEIR_FAIL(error, WEIR_INVALID, "page %u is not pinned", page);
    if (entry_at(residency, number)->pins > 1)
        entry_at(residency, number)->pins--;
    else
        set_pinned(residency, number, false);
    return WEIR_OK;
}

weir_status weir_residency_drop(weir_residency *residency, weir_source source, uint32_t page, weir_error *error) {
    uint32_t *entry_word;
    WEIR_TRY(find_entry_word(residency, source, page, &entry_word, error));
    uint32_t number = entry_in(entry_word);
    if (number && entry_at(residency, number)->slot) {
        if (!commands_reserve(residency, 1))
            return WEIR_OUT_OF_MEMORY(error);
        command_add(residency, WEIR_COMMAND_EVICT, entry_at(residency, number));
    }
    if (number)
        weir_entry_drop(residency, number);
    *entry_word = 0;
    return WEIR_OK;
}

weir_status weir_residency_invalidate(weir_residency *residency, weir_source source, uint32_t page,
                                      weir_error *error) {
    uint32_t *entry_word;
    WEIR_TRY(find_entry_word(residency, source, page, &entry_word, error));
    uint32_t number = entry_in(entry_word);
    *entry_word = number; /* clears PAGE_FAILED */
    if (!number)
        return WEIR_OK;
    page_entry *entry = entry_at(residency, number);
    if (entry->slot)
        *hit_word_of(residency, entry) |= HIT_STALE;
    weir_entry_set_idle(residency, number);
    entry->attempts = 0;
    entry->priority = UINT8_MAX;
    weir_entry_enqueue(residency, number);
    return WEIR_OK;
}

weir_page_state weir_residency_find(const weir_residency *residency, weir_source source, uint32_t page,
                                    weir_place *place) {
    uint32_t *entry_word;
    if (find_entry_word(residency, source, page, &entry_word, NULL) != WEIR_OK || !*entry_word)
        return WEIR_PAGE_ABSENT;
    if (*entry_word == PAGE_FAILED)
        return WEIR_PAGE_FAILED;
    const page_entry *entry = entry_at(residency, entry_in(entry_word));
    if (!entry->slot) {
        if (entry->state == ENTRY_QUEUED)
            return WEIR_PAGE_QUEUED;
        /* Only a pin keeps an idle entry that has no slot, once its loads have failed. */
        return entry->state == ENTRY_IDLE ? WEIR_PAGE_FAILED : WEIR_PAGE_LOADING;
    }
    if (place)
        *place = place_of(entry->slot);
    return WEIR_PAGE_RESIDENT;
}
