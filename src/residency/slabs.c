/* Making room in a pool, and sharing the budget's slabs among the pools. A pool's demand is its pages that need
 * a slot now; its supply is the slots that are free or soon will be. A shortfall is met by a new slab; else by a
 * slab from a pool whose pages are much older; else by evicting (lru_eviction.c). A donor evicts a slab's worth
 * of its oldest pages, and what remains in its emptiest slab moves into the gaps, so no reserve is needed. */
#include "residency/state.h"

static uint64_t demand(const pool_record *pool) {
    return (uint64_t)pool->ready_count + pool->displaced;
}

static uint64_t supply(const pool_record *pool) {
    return (uint64_t)pool->free_count + pool->retiring_count +
           (uint64_t)pool->incoming_slabs * pool->desc.slots_per_slab;
}

static uint32_t fixed_slabs_lacking(const pool_record *pool) {
    uint32_t held = pool->slabs + pool->incoming_slabs;
    return pool->desc.fixed_slabs > held ? pool->desc.fixed_slabs - held : 0;
}

/* Puts a slab's slots at its pool's disposal, or takes them away. */
static void set_available(weir_residency *residency, uint32_t index, bool available) {
    slab_record *slab = &residency->slabs[index];
    pool_record *pool = residency->pools[slab->pool];
    for (uint32_t i = 0; i < pool->desc.slots_per_slab; i++) {
        bool is_free = !slab->slots[i].owners.first && !slab->slots[i].retiring;
        if (is_free && available)
            list_insert(residency, SLOT_LIST, &pool->free, slot_number(index, i), AT_BACK);
        else if (is_free)
            list_remove(residency, SLOT_LIST, &pool->free, slot_number(index, i));
    }
    uint32_t free_count = pool->desc.slots_per_slab - slab->resident - slab->retiring;
    if (available) {
        pool->slabs++;
        pool->free_count += free_count;
        pool->retiring_count += slab->retiring;
        pool->displaced -= slab->resident;
    } else {
        pool->slabs--;
        pool->free_count -= free_count;
        pool->retiring_count -= slab->retiring;
        pool->displaced += slab->resident;
    }
}

static void set_next_pool(weir_residency *residency, slab_record *slab, uint32_t next_pool) {
    if (slab->next_pool != NO_POOL)
        residency->pools[slab->next_pool]->incoming_slabs--;
    slab->next_pool = (uint8_t)next_pool;
    if (next_pool != NO_POOL)
        residency->pools[next_pool]->incoming_slabs++;
}

static void set_draining(weir_residency *residency, uint32_t index, bool draining, uint32_t next_pool) {
    slab_record *slab = &residency->slabs[index];
    set_next_pool(residency, slab, next_pool);
    if (slab->draining == draining)
        return;
    slab->draining = draining;
    if (draining)
        residency->draining_slabs++;
    else
        residency->draining_slabs--;
    set_available(residency, index, !draining);
}

static void slab_command(weir_residency *residency, weir_command_kind kind, uint32_t index) {
    residency->commands.data[residency->commands.count++] =
        (weir_command){.kind = (uint8_t)kind, .pool = residency->slabs[index].pool, .place = {index, 0}};
}

/* Allocates the host memory that one more slab needs. */
static bool allocate_slab_records(weir_residency *residency, slab_record *slab) {
    /* Sized for any pool, so that handing the slab over does not allocate. */
    if (slab->capacity < residency->max_slab_slots) {
        slot_record *slots = weir_resize(&residency->heap, slab->slots, residency->max_slab_slots,
                                         sizeof *slots + sizeof(weir_hash));
        if (!slots)
            return false;
        *slab = (slab_record){.slots = slots,
                              .hashes = (weir_hash *)(slots + residency->max_slab_slots),
                              .capacity = residency->max_slab_slots};
    }
    size_t entries = entries_for_slabs(residency, residency->slab_limit - residency->free_slabs + 1);
    size_t more_entries = entries > residency->entries.count ? entries - residency->entries.count : 0;
    return commands_reserve(residency, 1) && WEIR_RESERVE(&residency->heap, &residency->entries, more_entries);
}

/* Gives a pool the lowest free slab, which must exist. False when out of host memory. */
static bool create_slab(weir_residency *residency, uint32_t pool_index) {
    while (residency->slabs[residency->first_free_slab].live)
        residency->first_free_slab++;
    uint32_t index = residency->first_free_slab;
    slab_record *slab = &residency->slabs[index];
    if (!allocate_slab_records(residency, slab))
        return false;
    pool_record *pool = residency->pools[pool_index];
    memset(slab->slots, 0, pool->desc.slots_per_slab * sizeof *slab->slots);
    memset(pool->last_used + last_used_index(pool, slot_number(index, 0)), 0,
           pool->desc.slots_per_slab * sizeof *pool->last_used);
    slab->oldest_use = (uint32_t)residency->tick;
    slab->live = true;
    slab->pool = (uint8_t)pool_index;
    slab->next_pool = NO_POOL;
    residency->free_slabs--;
    pool->counters.slabs++;
    set_available(residency, index, true);
    slab_command(residency, WEIR_COMMAND_CREATE_SLAB, index);
    return true;
}

weir_status weir_slabs_set_limit(weir_residency *residency, uint32_t limit, weir_error *error) {
    if (limit > residency->slab_capacity) {
        EACH_POOL (p, residency)
            WEIR_TRY(weir_lru_resize(residency, residency->pools[p], limit, error));
        slab_record *slabs = weir_resize(&residency->heap, residency->slabs, limit, sizeof *slabs);
        if (!slabs)
            return WEIR_OUT_OF_MEMORY(error);
        memset(slabs + residency->slab_capacity, 0, (limit - residency->slab_capacity) * sizeof *slabs);
        residency->slabs = slabs;
        residency->slab_capacity = limit;
    }
    residency->free_slabs = residency->excess_slabs = 0;
    for (uint32_t i = 0; i < residency->slab_capacity; i++) {
        if (!residency->slabs[i].live) {
            if (i < limit)
                residency->free_slabs++;
        } else if (i >= limit) {
            set_draining(residency, i, true, NO_POOL);
            residency->excess_slabs++;
        } else if (i >= residency->slab_limit) {
            /* It was over the old limit, and may stay after all. */
            set_draining(residency, i, false, NO_POOL);
        }
    }
    residency->slab_limit = limit;
    return WEIR_OK;
}

/* A pool with no pages, and none on their way, gives up its slabs unless they are fixed. */
static void drain_unused_pools(weir_residency *residency) {
    EACH_POOL (p, residency) {
        const pool_record *pool = residency->pools[p];
        bool unused =
            !pool->resident_slots && !pool->loading && !pool->ready_count && !pool->counters.pending_pages;
        if (!unused || pool->desc.fixed_slabs)
            continue;
        for (uint32_t i = 0; pool->slabs; i++)
            if (residency->slabs[i].live && residency->slabs[i].pool == p && !residency->slabs[i].draining)
                set_draining(residency, i, true, NO_POOL);
    }
}

void weir_slabs_release(weir_residency *residency) {
    drain_unused_pools(residency);
    for (uint32_t i = 0; residency->draining_slabs && i < residency->slab_capacity; i++) {
        slab_record *slab = &residency->slabs[i];
        if (!slab->draining || slab->resident || slab->retiring || !commands_reserve(residency, 1))
            continue;
        uint32_t next_pool = slab->next_pool;
        set_next_pool(residency, slab, NO_POOL);
        slab_command(residency, WEIR_COMMAND_DESTROY_SLAB, i);
        weir_lru_clear_candidates(residency, residency->pools[slab->pool]);
        slab->live = slab->draining = false;
        residency->first_free_slab = WEIR_MIN(residency->first_free_slab, i);
        residency->draining_slabs--;
        residency->pools[slab->pool]->counters.slabs--;
        if (i >= residency->slab_limit)
            residency->excess_slabs--;
        else
            residency->free_slabs++;
        if (next_pool != NO_POOL)
            create_slab(residency, next_pool);
    }
}

void weir_pool_forbid_moves(weir_residency *residency, uint32_t number) {
    residency->pools[number]->cannot_move = true;
}

/* A pinned page keeps its slot until it has been loaded into another. False if that cannot go on for now. */
static bool vacate_slot(weir_residency *residency, pool_record *pool, uint32_t slot) {
    if (!pool->cannot_move)
        return weir_slot_move(residency, pool, slot);
    if (!slot_at(residency, slot)->pinned_owners)
        return weir_slot_evict(residency, pool, slot);
    for (uint32_t number = slot_at(residency, slot)->owners.first; number;) {
        const page_entry *entry = entry_at(residency, number);
        weir_source source = {entry->source, residency->sources.data[entry->source].generation};
        number = entry->owner_links.next;
        if (entry->pins && is_current(*hit_word_of(residency, entry)))
            weir_residency_invalidate(residency, source, entry->page, NULL);
    }
    return true;
}

void weir_slabs_drain(weir_residency *residency) {
    for (uint32_t i = 0; residency->draining_slabs && i < residency->slab_capacity; i++) {
        const slab_record *slab = &residency->slabs[i];
        pool_record *pool = slab->draining ? residency->pools[slab->pool] : NULL;
        for (uint32_t index = 0; pool && slab->resident && index < pool->desc.slots_per_slab; index++)
            if (slab->slots[index].owners.first && !vacate_slot(residency, pool, slot_number(i, index)))
                break;
    }
}

/* How many pages a pool must evict to give a slab away and still take in its own loads. */
static uint32_t evictions_to_donate(const pool_record *pool) {
    uint64_t needed = demand(pool) + pool->loading + pool->lent + pool->desc.slots_per_slab;
    uint64_t spare = (uint64_t)pool->free_count + pool->retiring_count;
    return needed > spare ? (uint32_t)(needed - spare) : 0;
}

/* The other pool that can give a slab by evicting the oldest pages, and none younger than `least_age`; or
 * NO_POOL. */
static uint32_t find_donor(weir_residency *residency, uint32_t taker, uint64_t least_age) {
    uint32_t best = NO_POOL;
    EACH_POOL (p, residency) {
        pool_record *pool = residency->pools[p];
        if (p == taker || !pool->slabs || pool->desc.fixed_slabs)
            continue;
        uint32_t cost = evictions_to_donate(pool);
        if (!cost)
            return p;
        if (!weir_lru_find_victims(residency, pool, 1) || weir_lru_victim_age(residency, pool, 0) < least_age ||
            !weir_lru_find_victims(residency, pool, cost))
            continue;
        if (weir_lru_victim_age(residency, pool, cost - 1) >= least_age) {
            best = p;
            least_age = weir_lru_victim_age(residency, pool, cost - 1) + 1ull;
        }
    }
    return best;
}

/* Starts to drain a donor's emptiest slab for `taker`. False if there is no donor. */
static bool take_slab(weir_residency *residency, uint32_t taker, uint64_t least_age) {
    uint32_t donor = find_donor(residency, taker, least_age);
    if (donor == NO_POOL)
        return false;
    pool_record *pool = residency->pools[donor];
    for (uint32_t cost = evictions_to_donate(pool); cost; cost--)
        if (!weir_lru_evict(residency, pool))
            return false;
    uint32_t emptiest = WEIR_NONE;
    for (uint32_t i = 0; i < residency->slab_limit; i++) {
        const slab_record *slab = &residency->slabs[i];
        if (slab->live && slab->pool == donor && !slab->draining &&
            (emptiest == WEIR_NONE || slab->resident <= residency->slabs[emptiest].resident))
            emptiest = i;
    }
    set_draining(residency, emptiest, true, taker);
    return true;
}

uint32_t weir_slabs_promise_room(weir_residency *residency, uint32_t pool_index, uint32_t most) {
    pool_record *pool = residency->pools[pool_index];
    bool grows = !pool->desc.fixed_slabs;
    uint64_t taken = demand(pool) + pool->loading + pool->lent;
    for (;;) {
        uint64_t room =
            supply(pool) + (uint64_t)fixed_slabs_lacking(pool) * pool->desc.slots_per_slab + pool->promised;
        bool has_free_slab = grows && residency->promised_slabs < residency->free_slabs;
        if (!has_free_slab && room < taken + most)
            weir_lru_find_victims(residency, pool, (uint32_t)(taken + most - room));
        if (room + pool->victim_count > taken)
            return (uint32_t)WEIR_MIN(room + pool->victim_count - taken, most);
        if (has_free_slab) {
            residency->promised_slabs++;
        } else {
            uint32_t donor = grows ? find_donor(residency, pool_index, 1) : NO_POOL;
            if (donor == NO_POOL)
                return 0;
            residency->pools[donor]->lent += residency->pools[donor]->desc.slots_per_slab;
        }
        pool->promised += pool->desc.slots_per_slab;
    }
}

static bool grow(weir_residency *residency, uint32_t pool, uint64_t least_age) {
    return residency->free_slabs ? create_slab(residency, pool) : take_slab(residency, pool, least_age);
}

/* How old another pool's pages must be for this pool to take their slab rather than evict its first victim. The
 * margin keeps two pools of like ages from passing a slab back and forth. */
static uint64_t least_donor_age(const weir_residency *residency, const pool_record *pool) {
    enum { MARGIN_TICKS = 8 };
    return weir_lru_victim_age(residency, pool, 0) * 3ull / 2 + MARGIN_TICKS;
}

/* Meets the pool's demand as far as it can, with slabs or by evicting, whichever loses the older pages. */
static void grow_or_evict(weir_residency *residency, uint32_t pool_index) {
    pool_record *pool = residency->pools[pool_index];
    bool fixed = pool->desc.fixed_slabs != 0;
    /* Once growing has failed, it is tried again only when the victims run out. */
    bool try_growing = !fixed;
    while (demand(pool) > supply(pool)) {
        if (!try_growing && pool->victim_count && weir_lru_evict(residency, pool))
            continue;
        bool has_victim = (!residency->free_slabs || fixed) && weir_lru_find_victims(residency, pool, 1);
        if (has_victim ? try_growing : !fixed) {
            try_growing = grow(residency, pool_index, has_victim ? least_donor_age(residency, pool) : 1);
            if (try_growing)
                continue;
        }
        if (!has_victim || !weir_lru_evict(residency, pool))
            break;
    }
}

bool weir_slabs_make_room(weir_residency *residency, uint32_t pool_index) {
    pool_record *pool = residency->pools[pool_index];
    while (fixed_slabs_lacking(pool))
        if (!grow(residency, pool_index, 1))
            break;
    /* No page waits for a slot to retire while the budget has a free slab. */
    while (!pool->desc.fixed_slabs && residency->free_slabs && demand(pool) > pool->free_count)
        if (!create_slab(residency, pool_index))
            break;
    /* Victims are found all at once, so that the memory of later ones is prefetched while earlier ones go. */
    if (!residency->free_slabs && demand(pool) > supply(pool))
        weir_lru_find_victims(residency, pool, (uint32_t)(demand(pool) - supply(pool)));
    grow_or_evict(residency, pool_index);
    /* If the pages of a draining slab have nowhere to go, because the pool's pages are in use again, it stays. */
    for (uint32_t i = 0; pool->displaced > supply(pool) && i < residency->slab_limit; i++)
        if (residency->slabs[i].draining && residency->slabs[i].pool == pool_index)
            set_draining(residency, i, false, NO_POOL);
    return demand(pool) <= supply(pool);
}
