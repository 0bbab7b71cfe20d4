#include "residency/state.h"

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
    if ((hash.low || hash.high) && weir_map_reserve(&r->heap, &r->by_hash, r->by_hash.count + 1)) {
        slab->hashes[number & 0xffff] = hash;
        slot_at(r, number)->hashed = weir_map_add(&r->by_hash, hash_key(slab->pool, hash), number) == number;
    }
    return number;
}

static void retire(weir_residency *r, pool_record *pool, uint32_t number) {
    slab_record *slab = slab_of(r, number);
    slot_record *slot = slot_at(r, number);
    if (slot->hashed)
        weir_map_remove(&r->by_hash, hash_key(slab->pool, slab->hashes[number & 0xffff]));
    *slot = (slot_record){.retired = r->frame, .retiring = true, .listed = slot->listed};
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
    while (r->frame && pool->retiring.first && slot_at(r, pool->retiring.first)->retired <= r->finished_frame) {
        uint32_t number = pool->retiring.first;
        slab_record *slab = slab_of(r, number);
        list_remove(r, BY_SLOT, &pool->retiring, number);
        slot_at(r, number)->retiring = false;
        slab->retiring--;
        if (!slab->draining) {
            list_insert(r, BY_SLOT, &pool->free, number, false);
            pool->retiring_count--;
            pool->free_count++;
        }
    }
}

void weir_slot_count_pin(weir_residency *r, uint32_t number, bool pinned) {
    pool_record *pool = r->pools[slab_of(r, number)->pool];
    slot_at(r, number)->pinned_owners += pinned ? 1 : UINT32_MAX;
    /* Sweeps have left it out of its slab's bound. */
    if (!pinned)
        weir_note_use(r, pool, number, pool->uses[use_index(pool, number)]);
}

void weir_slot_refresh(weir_residency *r, uint32_t number) {
    page_entry *entry = entry_at(r, number);
    pool_record *pool = r->pools[entry->pool];
    pool->uses[*hit_of(r, entry) = use_index(pool, entry->slot)] = (uint32_t)r->tick;
    pool->counters.late_pages += entry->late;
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
    *hit_of(r, entry) = 0;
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

bool weir_slot_evict(weir_residency *r, pool_record *pool, uint32_t slot) {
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
    retire(r, pool, from);
    uint32_t to = weir_slot_take(r, pool, hash);
    slot_record *slot = slot_at(r, to);
    slot->owners = old.owners;
    slot->pinned_owners = old.pinned_owners;
    weir_note_use(r, pool, to, pool->uses[use_index(pool, from)]);
    for (uint32_t number = old.owners.first; number; number = entry_at(r, number)->owners.next) {
        uint32_t *hit = hit_of(r, entry_at(r, number));
        *hit = (*hit & HIT_STALE) | use_index(pool, to);
        entry_at(r, number)->slot = to;
        weir_command_kind kind = number == old.owners.first ? WEIR_COMMAND_MOVE : WEIR_COMMAND_SHARE;
        command_add(r, kind, entry_at(r, number))->from = place_of(from);
    }
    pool->counters.moves++;
    return true;
}
