/* A hit only stores the tick in its page. A slot stays filed under an older tick until the search for a victim
 * meets it and files it anew, so the order is LRU by frame at no cost to hits. */
#include "residency/state.h"

/* A service call refiles only so many slots. Past that, a victim is the best of a small sample. */
enum { REFILES_PER_VICTIM = 4, SAMPLE = 8 };

static list *bucket_of(pool_record *pool, uint64_t tick) {
    return tick < pool->oldest ? &pool->ancient : &pool->buckets[tick % BUCKETS];
}

static uint64_t last_use(const weir_residency *r, const slot_record *slot) {
    uint32_t age = UINT32_MAX;
    for (uint32_t number = slot->owners.first; number && age; number = entry_at(r, number)->owners.next) {
        uint32_t own = (uint32_t)r->tick - page_of(r, entry_at(r, number))->used;
        age = WEIR_MIN(age, own);
    }
    return r->tick - WEIR_MIN(age, r->tick);
}

static void file(weir_residency *r, pool_record *pool, uint32_t number, uint64_t tick, bool front) {
    slot_record *slot = slot_at(r, number);
    slot->state = SLOT_FILED;
    slot->time = tick;
    list_insert(r, BY_SLOT, bucket_of(pool, tick), number, front);
}

static void unfile(weir_residency *r, pool_record *pool, uint32_t number) {
    slot_record *slot = slot_at(r, number);
    if (slot->state == SLOT_FILED) {
        list_remove(r, BY_SLOT, bucket_of(pool, slot->time), number);
    } else if (slot->state == SLOT_COLD) {
        list_remove(r, BY_SLOT, &pool->cold, number);
        pool->cold_count--;
    }
}

void weir_slots_age(weir_residency *r, pool_record *pool) {
    if (r->tick - pool->oldest < BUCKETS)
        return;
    list *expired = &pool->buckets[pool->oldest++ % BUCKETS];
    if (!expired->first)
        return;
    slot_at(r, expired->first)->order.previous = pool->ancient.last;
    *(pool->ancient.last ? &slot_at(r, pool->ancient.last)->order.next : &pool->ancient.first) = expired->first;
    pool->ancient.last = expired->last;
    *expired = (list){0};
}

/* The least recently used slot, with its `time` up to date, or 0 when all are pinned or used in this frame. */
static uint32_t find_victim(weir_residency *r, pool_record *pool) {
    uint32_t best = 0, sampled = 0;
    uint64_t best_use = r->tick;
    for (;;) {
        list *from = &pool->ancient;
        while (!from->first && pool->oldest < r->tick) {
            from = &pool->buckets[pool->oldest % BUCKETS];
            pool->oldest += !from->first;
        }
        uint32_t number = from->first;
        if (!number)
            return 0;
        slot_record *slot = slot_at(r, number);
        uint64_t use = last_use(r, slot);
        if (use < r->tick && bucket_of(pool, use) == from) {
            slot->time = use;
            return number;
        }
        list_remove(r, BY_SLOT, from, number);
        file(r, pool, number, use, false);
        if (use < best_use) {
            best = number;
            best_use = use;
        }
        if (r->refile_allowance)
            r->refile_allowance--;
        else if (++sampled >= SAMPLE && best)
            return best;
    }
}

bool weir_cold_gather(weir_residency *r, pool_record *pool, uint32_t count) {
    while (pool->cold_count < count) {
        uint32_t number = find_victim(r, pool);
        if (!number)
            return false;
        unfile(r, pool, number);
        slot_at(r, number)->state = SLOT_COLD;
        list_insert(r, BY_SLOT, &pool->cold, number, false);
        pool->cold_count++;
        r->refile_allowance += REFILES_PER_VICTIM;
    }
    return true;
}

void weir_cold_return(weir_residency *r, pool_record *pool) {
    while (pool->cold.last) {
        uint32_t number = pool->cold.last;
        unfile(r, pool, number);
        file(r, pool, number, slot_at(r, number)->time, true);
    }
}

static uint64_t hash_key(uint32_t pool, weir_hash hash) {
    return hash.low + pool;
}

uint32_t weir_slot_with_hash(const weir_residency *r, uint32_t pool, weir_hash hash) {
    uint32_t number = hash.low || hash.high ? weir_map_get(&r->by_hash, hash_key(pool, hash)) : WEIR_NONE;
    if (number == WEIR_NONE)
        return 0;
    const slab_record *slab = slab_of(r, number);
    return slab->pool == pool && weir_hash_equal(slab->hashes[number & 0xffff], hash) ? number : 0;
}

uint32_t weir_slot_take(weir_residency *r, pool_record *pool, weir_hash hash) {
    uint32_t number = pool->free.first;
    slab_record *slab = slab_of(r, number);
    list_remove(r, BY_SLOT, &pool->free, number);
    pool->free_count--;
    pool->resident_slots++;
    slab->resident++;
    file(r, pool, number, r->tick, false);
    if ((hash.low || hash.high) && weir_map_reserve(&r->heap, &r->by_hash, r->by_hash.count + 1)) {
        slab->hashes[number & 0xffff] = hash;
        slot_at(r, number)->hashed = weir_map_add(&r->by_hash, hash_key(slab->pool, hash), number) == number;
    }
    return number;
}

static void retire(weir_residency *r, pool_record *pool, uint32_t number) {
    slab_record *slab = slab_of(r, number);
    slot_record *slot = slot_at(r, number);
    unfile(r, pool, number);
    if (slot->hashed)
        weir_map_remove(&r->by_hash, hash_key(slab->pool, slab->hashes[number & 0xffff]));
    *slot = (slot_record){.state = SLOT_RETIRING, .time = r->frame};
    list_insert(r, BY_SLOT, &pool->retiring, number, false);
    pool->resident_slots--;
    slab->resident--;
    slab->retiring++;
    if (slab->draining)
        pool->displaced--;
    else
        pool->retiring_count++;
}

void weir_slots_release(weir_residency *r, pool_record *pool) {
    /* Before the first frame has begun, nothing is known to have finished. */
    while (r->frame && pool->retiring.first && slot_at(r, pool->retiring.first)->time <= r->finished_frame) {
        uint32_t number = pool->retiring.first;
        slab_record *slab = slab_of(r, number);
        list_remove(r, BY_SLOT, &pool->retiring, number);
        slot_at(r, number)->state = SLOT_FREE;
        slab->retiring--;
        if (!slab->draining) {
            list_insert(r, BY_SLOT, &pool->free, number, false);
            pool->retiring_count--;
            pool->free_count++;
        }
    }
}

void weir_slot_count_pin(weir_residency *r, uint32_t number, bool pinned) {
    slot_record *slot = slot_at(r, number);
    pool_record *pool = r->pools[slab_of(r, number)->pool];
    if (pinned && slot->pinned_owners++ == 0) {
        unfile(r, pool, number);
        slot->state = SLOT_PINNED;
    } else if (!pinned && --slot->pinned_owners == 0) {
        file(r, pool, number, last_use(r, slot), false);
    }
}

void weir_slot_refresh(weir_residency *r, uint32_t number) {
    page_entry *entry = entry_at(r, number);
    if (slot_at(r, entry->slot)->state == SLOT_COLD) {
        unfile(r, r->pools[entry->pool], entry->slot);
        file(r, r->pools[entry->pool], entry->slot, r->tick, false);
    }
    *page_of(r, entry) = (page_record){(uint32_t)r->tick, number | PAGE_CURRENT};
    r->pools[entry->pool]->counters.late_pages += entry->late;
    entry->late = false;
    entry->attempts = 0;
    entry->priority = 0;
}

void weir_slot_attach(weir_residency *r, uint32_t slot, uint32_t number) {
    page_entry *entry = entry_at(r, number);
    pool_record *pool = r->pools[entry->pool];
    entry->slot = slot;
    list_insert(r, BY_OWNERS, &slot_at(r, slot)->owners, number, true);
    weir_slot_refresh(r, number);
    pool->counters.resident_pages++;
    if (entry->pins)
        weir_slot_count_pin(r, slot, true);
}

void weir_slot_detach(weir_residency *r, uint32_t number) {
    page_entry *entry = entry_at(r, number);
    pool_record *pool = r->pools[entry->pool];
    uint32_t slot = entry->slot;
    list_remove(r, BY_OWNERS, &slot_at(r, slot)->owners, number);
    page_of(r, entry)->link = number;
    entry->slot = 0;
    pool->counters.resident_pages--;
    if (!slot_at(r, slot)->owners.first)
        retire(r, pool, slot);
    else if (entry->pins)
        weir_slot_count_pin(r, slot, false);
}

static bool reserve_for_owners(weir_residency *r, uint32_t slot) {
    size_t count = 0;
    for (uint32_t number = slot_at(r, slot)->owners.first; number; number = entry_at(r, number)->owners.next)
        count++;
    return commands_reserve(r, count);
}

bool weir_cold_evict(weir_residency *r, pool_record *pool) {
    uint32_t slot = pool->cold.first;
    if (!reserve_for_owners(r, slot))
        return false;
    for (uint32_t number; (number = slot_at(r, slot)->owners.first) != 0;) {
        command_add(r, WEIR_COMMAND_EVICT, entry_at(r, number));
        weir_slot_detach(r, number);
        weir_entry_release(r, number);
        pool->counters.evictions++;
    }
    return true;
}

bool weir_slot_move(weir_residency *r, pool_record *pool, uint32_t from) {
    if (!pool->free.first || !reserve_for_owners(r, from) || !bytes_spend(r, pool))
        return false;
    slot_record old = *slot_at(r, from);
    weir_hash hash = old.hashed ? slab_of(r, from)->hashes[from & 0xffff] : (weir_hash){0};
    uint64_t use = last_use(r, &old);
    retire(r, pool, from);
    uint32_t to = weir_slot_take(r, pool, hash);
    slot_record *slot = slot_at(r, to);
    unfile(r, pool, to);
    slot->owners = old.owners;
    slot->pinned_owners = old.pinned_owners;
    slot->state = SLOT_PINNED;
    if (!old.pinned_owners)
        file(r, pool, to, use, false);
    for (uint32_t number = old.owners.first; number; number = entry_at(r, number)->owners.next) {
        entry_at(r, number)->slot = to;
        weir_command_kind kind = number == old.owners.first ? WEIR_COMMAND_MOVE : WEIR_COMMAND_SHARE;
        command_add(r, kind, entry_at(r, number))->from = place_of(from);
    }
    pool->counters.moves++;
    return true;
}
