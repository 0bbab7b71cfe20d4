/* Placing pages in slots, and a slot's life from free to resident to retiring. Pages of a pool whose loads give
 * the same content hash share one slot. A slot that has been emptied is reused only once the device has finished
 * the frames that may read it. */
#include "residency/state.h"

enum {
    MAX_READY_TICKS = 16,    /* how long a loaded page waits for room in a starved pool, holding its buffer */
    LOAD_TIME_SMOOTHING = 16 /* each load moves the average load time by this fraction of the difference */
};

static uint64_t hash_key(uint32_t pool, weir_hash hash) {
    return hash.low + pool;
}

/* The pool's slot that holds these bytes, or 0. The map's key is only part of the hash, so a match is checked. */
static uint32_t find_slot_by_hash(const weir_residency *residency, uint32_t pool, weir_hash hash) {
    if (!hash.low && !hash.high)
        return 0;
    uint32_t slot = weir_map_get(&residency->slots_by_hash, hash_key(pool, hash));
    if (slot == WEIR_NONE)
        return 0;
    const slab_record *slab = slab_of(residency, slot);
    return slab->pool == pool && weir_hash_equal(slab->hashes[index_in_slab(slot)], hash) ? slot : 0;
}

/* Takes a free slot, which must exist. A nonzero `hash` lets later pages share it, memory permitting. */
static uint32_t take_free_slot(weir_residency *residency, pool_record *pool, weir_hash hash) {
    uint32_t slot = pool->free.first;
    slab_record *slab = slab_of(residency, slot);
    list_remove(residency, SLOT_LIST, &pool->free, slot);
    pool->free_count--;
    pool->resident_slots++;
    slab->resident++;
    if ((hash.low || hash.high) &&
        weir_map_reserve(&residency->heap, &residency->slots_by_hash, residency->slots_by_hash.count + 1)) {
        slab->hashes[index_in_slab(slot)] = hash;
        slot_at(residency, slot)->hashed =
            weir_map_add(&residency->slots_by_hash, hash_key(slab->pool, hash), slot) == slot;
    }
    return slot;
}

static void retire_slot(weir_residency *residency, pool_record *pool, uint32_t slot) {
    slab_record *slab = slab_of(residency, slot);
    slot_record *record = slot_at(residency, slot);
    if (record->hashed)
        weir_map_remove(&residency->slots_by_hash, hash_key(slab->pool, slab->hashes[index_in_slab(slot)]));
    *record =
        (slot_record){.retired_frame = residency->frame, .retiring = true, .is_candidate = record->is_candidate};
    list_insert(residency, SLOT_LIST, &pool->retiring, slot, AT_BACK);
    pool->resident_slots--;
    slab->resident--;
    slab->retiring++;
    if (slab->draining)
        pool->displaced--;
    else
        pool->retiring_count++;
}

void weir_slots_free_retired(weir_residency *residency, pool_record *pool) {
    /* Before the first frame has begun, nothing is known to have finished. */
    while (residency->frame && pool->retiring.first &&
           slot_at(residency, pool->retiring.first)->retired_frame <= residency->finished_frame) {
        uint32_t slot = pool->retiring.first;
        slab_record *slab = slab_of(residency, slot);
        list_remove(residency, SLOT_LIST, &pool->retiring, slot);
        slot_at(residency, slot)->retiring = false;
        slab->retiring--;
        if (!slab->draining) {
            list_insert(residency, SLOT_LIST, &pool->free, slot, AT_BACK);
            pool->retiring_count--;
            pool->free_count++;
        }
    }
}

void weir_slot_count_pin(weir_residency *residency, uint32_t slot, bool pinned) {
    pool_record *pool = residency->pools[slab_of(residency, slot)->pool];
    if (pinned) {
        slot_at(residency, slot)->pinned_owners++;
    } else {
        slot_at(residency, slot)->pinned_owners--;
        /* Sweeps left the pinned slot out of its slab's `oldest_use`. */
        weir_lru_set_last_use(residency, pool, slot, pool->last_used[last_used_index(pool, slot)]);
    }
}

void weir_slot_refresh(weir_residency *residency, uint32_t number) {
    page_entry *entry = entry_at(residency, number);
    pool_record *pool = residency->pools[entry->pool];
    uint32_t hit = last_used_index(pool, entry->slot);
    *hit_word_of(residency, entry) = hit;
    pool->last_used[hit] = (uint32_t)residency->tick;
    if (entry->late)
        pool->counters.late_pages++;
    entry->late = false;
    entry->attempts = 0;
    entry->priority = 0;
}

static void attach_page(weir_residency *residency, uint32_t slot, uint32_t number) {
    page_entry *entry = entry_at(residency, number);
    pool_record *pool = residency->pools[entry->pool];
    entry->slot = slot;
    list_insert(residency, OWNER_LIST, &slot_at(residency, slot)->owners, number, AT_FRONT);
    weir_slot_refresh(residency, number);
    pool->counters.resident_pages++;
    if (entry->pins)
        weir_slot_count_pin(residency, slot, true);
}

void weir_slot_detach(weir_residency *residency, uint32_t number) {
    page_entry *entry = entry_at(residency, number);
    pool_record *pool = residency->pools[entry->pool];
    uint32_t slot = entry->slot;
    list_remove(residency, OWNER_LIST, &slot_at(residency, slot)->owners, number);
    *hit_word_of(residency, entry) = 0;
    entry->slot = 0;
    pool->counters.resident_pages--;
    if (!slot_at(residency, slot)->owners.first)
        retire_slot(residency, pool, slot);
    else if (entry->pins)
        weir_slot_count_pin(residency, slot, false);
}

/* Makes a ready page resident in `slot`, and tells the caller by a command of this kind. An invalidated page leaves
 * its old slot, so two commands must have been reserved. */
static weir_command *assign_slot(weir_residency *residency, uint32_t number, uint32_t slot,
                                 weir_command_kind kind) {
    page_entry *entry = entry_at(residency, number);
    weir_entry_set_idle(residency, number);
    if (entry->slot == slot) {
        weir_slot_refresh(residency, number);
    } else {
        if (entry->slot) {
            command_add(residency, WEIR_COMMAND_EVICT, entry);
            weir_slot_detach(residency, number);
        }
        attach_page(residency, slot, number);
    }
    return command_add(residency, kind, entry);
}

bool weir_slot_share(weir_residency *residency, uint32_t number, const load_record *load) {
    uint32_t slot = find_slot_by_hash(residency, entry_at(residency, number)->pool, load->load.hash);
    if (!slot || !commands_reserve(residency, 2))
        return false;
    const slab_record *slab = slab_of(residency, slot);
    if (slab->draining && residency->pools[slab->pool]->cannot_move)
        return false;
    assign_slot(residency, number, slot, WEIR_COMMAND_SHARE)->from = (weir_place){WEIR_NONE, WEIR_NONE};
    return true;
}

/* `load` is NULL for a page that the caller produces. False if the page must wait. */
static bool place_in_free_slot(weir_residency *residency, pool_record *pool, uint32_t number, load_record *load) {
    page_entry *entry = entry_at(residency, number);
    /* Only a pinned page may take a slot that a displaced page is waiting for. */
    bool available = pool->free.first && (entry->pins || pool->free_count + pool->retiring_count > pool->displaced);
    if (!available || !commands_reserve(residency, 2) || !bytes_spend(residency, pool))
        return false;
    entry->load = 0; /* or the load would be recycled before the caller has read its buffer */
    uint32_t slot = take_free_slot(residency, pool, load ? load->load.hash : (weir_hash){0});
    weir_command *command = assign_slot(residency, number, slot, load ? WEIR_COMMAND_UPLOAD : WEIR_COMMAND_PRODUCE);
    if (load) {
        residency->load_frames +=
            ((float)(residency->tick - load->start_tick) - residency->load_frames) / LOAD_TIME_SMOOTHING;
        command->data = load->load.data;
        command->bytes = load->load.bytes;
        load->next = residency->uploaded_loads;
        residency->uploaded_loads = load;
    }
    return true;
}

void weir_slots_place_pages(weir_residency *residency, pool_record *pool, bool starved) {
    for (uint32_t number = pool->ready.first, next; number; number = next) {
        page_entry *entry = entry_at(residency, number);
        load_record *load = entry->load ? residency->loads.data[entry->load - 1] : NULL;
        next = entry->state_links.next;
        if ((load && weir_slot_share(residency, number, load)) || place_in_free_slot(residency, pool, number, load))
            continue;
        if (!starved)
            return; /* slots are on their way */
        if (!entry->pins && (!load || age_of(residency, entry->tick) > MAX_READY_TICKS)) {
            pool->counters.rejections++;
            entry_cancel(residency, number);
        }
    }
}

bool weir_slot_move(weir_residency *residency, pool_record *pool, uint32_t from) {
    if (!pool->free.first || !commands_reserve_for_owners(residency, from) || !bytes_spend(residency, pool))
        return false;
    slot_record old = *slot_at(residency, from);
    weir_hash hash = old.hashed ? slab_of(residency, from)->hashes[index_in_slab(from)] : (weir_hash){0};
    retire_slot(residency, pool, from);
    uint32_t to = take_free_slot(residency, pool, hash);
    slot_record *slot = slot_at(residency, to);
    slot->owners = old.owners;
    slot->pinned_owners = old.pinned_owners;
    weir_lru_set_last_use(residency, pool, to, pool->last_used[last_used_index(pool, from)]);
    for (uint32_t number = old.owners.first; number; number = entry_at(residency, number)->owner_links.next) {
        uint32_t *hit = hit_word_of(residency, entry_at(residency, number));
        *hit = (*hit & HIT_STALE) | last_used_index(pool, to);
        entry_at(residency, number)->slot = to;
        /* The bytes are copied once, and the other pages share the copy. */
        weir_command_kind kind = number == old.owners.first ? WEIR_COMMAND_MOVE : WEIR_COMMAND_SHARE;
        command_add(residency, kind, entry_at(residency, number))->from = place_of(from);
    }
    pool->counters.moves++;
    return true;
}
