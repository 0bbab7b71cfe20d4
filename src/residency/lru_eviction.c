/* Eviction, in approximate least-recently-used (LRU) order. A hit only stores the tick in `last_used`, so there
 * is no list to keep in order. Instead, when room is needed, a sweep goes over that array a slab at a time, and
 * takes as candidates the slots at least 7/8 as old as the oldest. A bound on each slab's oldest use lets it
 * skip most slabs. A candidate may be used again before its turn, so it is checked once more to become a victim. */
#include "residency/state.h"

enum {
    SWEEP_AGE_PARTS = 8,  /* a sweep takes the oldest of this many equal ranges of age */
    PREFETCH_DISTANCE = 8 /* in victims */
};

weir_status weir_lru_resize(weir_residency *residency, pool_record *pool, uint32_t slabs, weir_error *error) {
    size_t slots = (size_t)slabs * pool->desc.slots_per_slab;
    if (slots > WEIR_MAX_POOL_SLOTS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "the budget holds more than %d of a pool's slots; make them larger", WEIR_MAX_POOL_SLOTS);
    uint32_t *last_used = weir_resize(&residency->heap, pool->last_used, slots + 1, sizeof *last_used);
    if (!last_used)
        return WEIR_OUT_OF_MEMORY(error);
    pool->last_used = last_used;
    /* sweep_slab uses a slab's worth past the end as scratch. */
    uint32_t *candidates =
        weir_resize(&residency->heap, pool->candidates, slots + pool->desc.slots_per_slab, sizeof *candidates);
    if (!candidates)
        return WEIR_OUT_OF_MEMORY(error);
    pool->candidates = candidates;
    return WEIR_OK;
}

void weir_lru_set_last_use(weir_residency *residency, pool_record *pool, uint32_t slot, uint32_t tick) {
    slab_record *slab = slab_of(residency, slot);
    pool->last_used[last_used_index(pool, slot)] = tick;
    slab->oldest_use = age_of(residency, tick) > age_of(residency, slab->oldest_use) ? tick : slab->oldest_use;
}

/* Puts a slot that is no longer a candidate back under its slab's `oldest_use`. */
static void drop_candidate(weir_residency *residency, pool_record *pool, uint32_t slot) {
    slot_at(residency, slot)->is_candidate = false;
    weir_lru_set_last_use(residency, pool, slot, pool->last_used[last_used_index(pool, slot)]);
}

void weir_lru_clear_candidates(weir_residency *residency, pool_record *pool) {
    for (uint32_t i = pool->first_candidate; i < pool->end_candidate; i++)
        drop_candidate(residency, pool, pool->candidates[i]);
    pool->first_candidate = pool->end_candidate = pool->victim_count = 0;
}

static bool is_evictable(const slot_record *slot) {
    return slot->owners.first && !slot->pinned_owners;
}

/* Returns a bit for each of up to 64 slots that is at least `least_age` old, and raises `oldest_left` to the
 * greatest age among the others. It has no branches, so that the compiler vectorises it. */
static uint64_t find_old_slots(const uint32_t *last_used, uint32_t count, uint32_t tick, uint32_t least_age,
                               uint32_t *oldest_left) {
    uint8_t old[64] = {0};
    uint32_t oldest = *oldest_left;
    for (size_t i = 0; i < count; i++) {
        uint32_t age = tick - last_used[i];
        uint32_t left = age & -(uint32_t)(age < least_age);
        old[i] = age >= least_age;
        oldest = WEIR_MAX(oldest, left);
    }
    *oldest_left = oldest;
    /* The multiplication gathers the low bits of eight bytes into the top byte. */
    uint64_t bits = 0;
    uint64_t eight;
    for (size_t i = 0; i < sizeof old; i += sizeof eight) {
        memcpy(&eight, old + i, sizeof eight);
        bits |= ((eight * 0x0102040810204080u) >> 56) << i;
    }
    return bits;
}

/* Adds the slab's old slots to the candidates, and tightens its `oldest_use`. */
static void sweep_slab(weir_residency *residency, pool_record *pool, uint32_t index) {
    slab_record *slab = &residency->slabs[index];
    uint32_t count = pool->desc.slots_per_slab;
    uint32_t tick = (uint32_t)residency->tick;
    uint32_t least_age = tick - pool->sweep_threshold;
    uint32_t *found = pool->candidates + pool->end_candidate;
    uint32_t found_count = 0;
    uint32_t oldest_left = 0;
    const uint32_t *last_used = pool->last_used + last_used_index(pool, slot_number(index, 0));
    for (uint32_t first = 0; first < count; first += 64) {
        uint64_t bits =
            find_old_slots(last_used + first, WEIR_MIN(count - first, 64), tick, least_age, &oldest_left);
        for (; bits; bits &= bits - 1)
            found[found_count++] = first + (uint32_t)__builtin_ctzll(bits);
    }
    slab->oldest_use = tick - oldest_left;
    for (uint32_t i = 0; i < found_count; i++)
        __builtin_prefetch(&slab->slots[found[i]]);
    for (uint32_t i = 0; i < found_count; i++) {
        slot_record *slot = &slab->slots[found[i]];
        if (is_evictable(slot) && !slot->is_candidate) {
            slot->is_candidate = true;
            pool->candidates[pool->end_candidate++] = slot_number(index, found[i]);
        }
    }
}

/* Sweeps the next slab that may hold old slots or, after the last, starts a new pass with a later threshold.
 * False when every slot is a candidate, pinned, or used in this tick. */
static bool sweep(weir_residency *residency, pool_record *pool) {
    uint32_t count = pool->end_candidate - pool->first_candidate;
    memmove(pool->candidates, pool->candidates + pool->first_candidate, count * sizeof *pool->candidates);
    pool->first_candidate = 0;
    pool->end_candidate = count;
    while (pool->sweep_cursor < residency->slab_capacity) {
        const slab_record *slab = &residency->slabs[pool->sweep_cursor++];
        if (slab->live && residency->pools[slab->pool] == pool &&
            age_of(residency, slab->oldest_use) >= age_of(residency, pool->sweep_threshold)) {
            sweep_slab(residency, pool, pool->sweep_cursor - 1);
            return true;
        }
    }
    uint32_t oldest = 0;
    for (const slab_record *slab = residency->slabs; slab < residency->slabs + residency->slab_capacity; slab++)
        if (slab->live && residency->pools[slab->pool] == pool)
            oldest = WEIR_MAX(oldest, age_of(residency, slab->oldest_use));
    if (!oldest)
        return false;
    pool->sweep_threshold = (uint32_t)residency->tick - (oldest - oldest / SWEEP_AGE_PARTS);
    pool->sweep_cursor = 0;
    return true;
}

static uint32_t slot_age(const weir_residency *residency, const pool_record *pool, uint32_t slot) {
    return age_of(residency, pool->last_used[last_used_index(pool, slot)]);
}

static bool is_still_victim(const weir_residency *residency, const pool_record *pool, uint32_t slot) {
    return slot_age(residency, pool, slot) >= age_of(residency, pool->sweep_threshold) &&
           is_evictable(slot_at(residency, slot));
}

bool weir_lru_find_victims(weir_residency *residency, pool_record *pool, uint32_t count) {
    while (pool->victim_count < count) {
        uint32_t *next = pool->candidates + pool->first_candidate + pool->victim_count;
        if (next == pool->candidates + pool->end_candidate) {
            if (!sweep(residency, pool))
                return false;
        } else if (is_still_victim(residency, pool, *next)) {
            __builtin_prefetch(entry_at(residency, slot_at(residency, *next)->owners.first));
            pool->victim_count++;
        } else {
            /* Dropped from the middle: the first victim takes its place. */
            drop_candidate(residency, pool, *next);
            *next = pool->candidates[pool->first_candidate++];
        }
    }
    return true;
}

uint32_t weir_lru_victim_age(const weir_residency *residency, const pool_record *pool, uint32_t index) {
    return slot_age(residency, pool, pool->candidates[pool->first_candidate + index]);
}

bool weir_slot_evict(weir_residency *residency, pool_record *pool, uint32_t slot) {
    if (!commands_reserve_for_owners(residency, slot))
        return false;
    while (slot_at(residency, slot)->owners.first) {
        uint32_t number = slot_at(residency, slot)->owners.first;
        command_add(residency, WEIR_COMMAND_EVICT, entry_at(residency, number));
        weir_slot_detach(residency, number);
        weir_entry_free_if_unused(residency, number);
        pool->counters.evictions++;
    }
    return true;
}

bool weir_lru_evict(weir_residency *residency, pool_record *pool) {
    if (pool->victim_count > PREFETCH_DISTANCE) {
        uint32_t later_slot = pool->candidates[pool->first_candidate + PREFETCH_DISTANCE];
        const page_entry *later = entry_at(residency, slot_at(residency, later_slot)->owners.first);
        if (later->slot) {
            __builtin_prefetch(hit_word_of(residency, later));
            __builtin_prefetch(entry_word_of(residency, later));
        }
    }
    uint32_t slot = pool->candidates[pool->first_candidate];
    /* A page may have come to share the slot since it became a victim. Then it is only passed over. */
    if (is_still_victim(residency, pool, slot) && !weir_slot_evict(residency, pool, slot))
        return false;
    slot_at(residency, slot)->is_candidate = false;
    pool->first_candidate++;
    pool->victim_count--;
    return true;
}
