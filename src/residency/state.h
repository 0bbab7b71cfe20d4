/* The residency service's state, shared by its files:
 *   residency.c  creation, pools, sources, the budget and the order of a service call
 *   pages.c      the calls on pages, and the request queue
 *   wants.c      choosing the wants that fit the budget
 *   loads.c      loads in flight, and placing what they bring
 *   slots.c      who owns a slot, and the eviction order
 *   slabs.c      finding room: growing, evicting, and moving slabs between pools */
#ifndef WEIR_RESIDENCY_STATE_H
#define WEIR_RESIDENCY_STATE_H

#include "base/map.h"
#include "base/os.h"
#include "base/sort.h"
#include "residency/workers.h"

#include <weir/residency.h>

/* Lists link by number, since the arrays behind them move. Number 0 is nobody. */
typedef struct links {
    uint32_t previous, next;
} links;

typedef struct list {
    uint32_t first, last;
} list;

/* All that a hit reads and writes. */
typedef struct page_record {
    uint32_t used; /* the low bits of the tick */
    uint32_t link; /* an entry's number with PAGE_CURRENT, 0, or PAGE_FAILED */
} page_record;

#define PAGE_CURRENT 0x80000000u /* resident, and not invalidated since */
#define PAGE_FAILED 0x7fffffffu

typedef enum entry_state { ENTRY_IDLE, ENTRY_QUEUED, ENTRY_LOADING, ENTRY_BACKING_OFF, ENTRY_READY } entry_state;

/* A page that is resident or on its way; an invalidated one is both. */
typedef struct page_entry {
    uint32_t source, page;
    uint32_t slot, pins;
    links wait;   /* in the list of its state */
    links owners; /* among the pages that share its slot */
    union {
        links age; /* queued, unless pinned */
        struct {
            uint32_t load; /* loading or ready: its number, or 0 for a produced page */
            uint32_t tick; /* backing off: when to try again; ready: since when */
        };
    };
    uint16_t priority;
    uint8_t state, attempts, pool;
    bool late;
} page_entry;

enum { PRIORITY_PINNED = 256, PRIORITIES };

/* A slot's number is (slab + 1) << 16 | its index in the slab. */
typedef struct slot_record {
    links order; /* in the free, retiring or eviction lists; in none while pinned, or free in a draining slab */
    list owners;
    uint64_t time; /* resident: the tick that it is filed under; retiring: the last frame that may read it */
    uint32_t pinned_owners;
    uint8_t state;
    bool hashed;
} slot_record;

typedef enum slot_state { SLOT_FREE, SLOT_FILED, SLOT_COLD, SLOT_PINNED, SLOT_RETIRING } slot_state;

enum { NO_POOL = 255, MAX_SLABS = 65534 };

typedef struct slab_record {
    slot_record *slots;
    weir_hash *hashes;
    uint32_t capacity;
    uint32_t resident, retiring;
    uint8_t pool;
    uint8_t heir; /* the pool that a draining slab goes to */
    bool live, draining;
} slab_record;

/* The eviction order is exact for this many frames back. */
enum { BUCKETS = 2048 };

typedef struct pool_record {
    weir_pool_desc desc;
    weir_counters counters;
    list free, retiring, ready;
    /* `slabs`, `free_count` and `retiring_count` leave out draining slabs, whose pages are `displaced`. */
    uint32_t slabs, coming_slabs, free_count, retiring_count, displaced;
    uint32_t loading, ready_count, resident_slots;
    /* Within one service call: the next victims, oldest first, and room promised to loads or to other pools. */
    list cold;
    uint32_t cold_count, promised, lent;
    uint64_t oldest; /* `ancient` holds the slots filed before this tick */
    list ancient, buckets[BUCKETS];
} pool_record;

typedef struct source_record {
    weir_source_desc desc;
    page_record *pages; /* NULL once closed */
    uint32_t generation, loads;
} source_record;

typedef struct load_record {
    weir_load load;
    weir_residency *residency;
    void (*run)(void *user, weir_load *load);
    void *user;
    weir_job job;
    struct load_record *next;
    uint32_t number, entry, source, capacity;
    uint64_t started;
    weir_status status;
    atomic_bool cancelled;
} load_record;

typedef struct want_record {
    weir_source source;
    uint32_t page, slot;
    float gain;
    bool needed, pinned;
    bool asked; /* its request is the choice's own, and not the caller's */
} want_record;

struct weir_residency {
    weir_heap heap;
    weir_residency_desc desc;
    weir_workers *workers;
    uint64_t tick, frame, finished_frame;

    WEIR_ARRAY(source_record) sources;
    WEIR_ARRAY(page_entry) entries;
    uint32_t spare_entry;

    list queue[PRIORITIES], by_age, backing_off;
    uint64_t queue_levels[(PRIORITIES + 63) / 64];
    uint32_t queue_length;

    WEIR_ARRAY(want_record) wants;
    WEIR_ARRAY(weir_keyed) ranking;
    weir_map want_numbers;
    size_t want_requests; /* the first of `ranking`, once chosen */
    weir_choice choice;
    float load_frames;

    pool_record *pools[WEIR_MAX_POOLS];
    uint32_t pool_count, most_slots, most_load_bytes;
    slab_record *slabs;
    uint32_t slab_capacity, slab_limit, free_slabs, promised_slabs, draining_slabs, excess_slabs;
    uint64_t reserved_bytes;
    weir_map by_hash;
    uint32_t refile_allowance;

    WEIR_ARRAY(load_record *) loads;
    load_record *idle_loads, *spent_loads;
    uint64_t load_buffer_bytes;
    weir_lock lock; /* guards the next three */
    load_record *finished_loads;
    uint32_t running_loads;
    bool waiting;

    WEIR_ARRAY(weir_command) commands;
    bool commands_handed_out;
    uint64_t bytes_left;
    uint64_t logged_refusals, logged_failures, quiet_until;
    weir_error last_failure;
};

static inline page_entry *entry_at(const weir_residency *r, uint32_t number) {
    return &r->entries.data[number];
}

static inline slab_record *slab_of(const weir_residency *r, uint32_t slot) {
    return &r->slabs[(slot >> 16) - 1];
}

static inline slot_record *slot_at(const weir_residency *r, uint32_t slot) {
    return &slab_of(r, slot)->slots[slot & 0xffff];
}

static inline uint32_t slot_number(uint32_t slab, uint32_t index) {
    return (slab + 1) << 16 | index;
}

static inline weir_place place_of(uint32_t slot) {
    return (weir_place){(slot >> 16) - 1, slot & 0xffff};
}

static inline page_record *page_of(const weir_residency *r, const page_entry *entry) {
    return &r->sources.data[entry->source].pages[entry->page];
}

static inline source_record *source_find(const weir_residency *r, weir_source handle) {
    source_record *source = handle.index < r->sources.count ? &r->sources.data[handle.index] : NULL;
    return source && source->pages && source->generation == handle.generation ? source : NULL;
}

/* Which links a list runs through. Always a constant, so the choice compiles away. */
typedef enum chain { BY_WAIT, BY_AGE, BY_OWNERS, BY_SLOT } chain;

static inline links *links_at(const weir_residency *r, chain by, uint32_t number) {
    if (by == BY_SLOT)
        return &slot_at(r, number)->order;
    page_entry *entry = entry_at(r, number);
    return by == BY_WAIT ? &entry->wait : by == BY_AGE ? &entry->age : &entry->owners;
}

static inline void list_insert(const weir_residency *r, chain by, list *into, uint32_t number, bool front) {
    links *own = links_at(r, by, number);
    *own = front ? (links){0, into->first} : (links){into->last, 0};
    *(own->previous ? &links_at(r, by, own->previous)->next : &into->first) = number;
    *(own->next ? &links_at(r, by, own->next)->previous : &into->last) = number;
}

static inline void list_remove(const weir_residency *r, chain by, list *from, uint32_t number) {
    links own = *links_at(r, by, number);
    *(own.previous ? &links_at(r, by, own.previous)->next : &from->first) = own.next;
    *(own.next ? &links_at(r, by, own.next)->previous : &from->last) = own.previous;
}

/* Every change that the caller must hear of makes room for its commands first, and waits if there is none. */
static inline bool commands_reserve(weir_residency *r, size_t count) {
    if (r->commands_handed_out) {
        r->commands.count = 0;
        r->commands_handed_out = false;
    }
    return WEIR_RESERVE(&r->heap, &r->commands, count);
}

static inline weir_command *command_add(weir_residency *r, weir_command_kind kind, const page_entry *entry) {
    weir_command *command = &r->commands.data[r->commands.count++];
    *command = (weir_command){.kind = (uint8_t)kind,
                              .pool = entry->pool,
                              .page = entry->page,
                              .source = {entry->source, r->sources.data[entry->source].generation},
                              .place = place_of(entry->slot),
                              .slot_bytes = r->pools[entry->pool]->desc.slot_bytes};
    return command;
}

/* Takes a slot's worth from this call's cap on bytes. */
static inline bool bytes_spend(weir_residency *r, const pool_record *pool) {
    if (pool->desc.slot_bytes > r->bytes_left)
        return false;
    r->bytes_left -= pool->desc.slot_bytes;
    return true;
}

static inline uint64_t least_slabs(const pool_record *pool) {
    return WEIR_OR(pool->desc.fixed_slabs, weir_divide_up(pool->counters.pinned_pages, pool->desc.slots_per_slab));
}

/* wants.c */
void weir_wants_choose(weir_residency *r);
void weir_wants_withdraw(weir_residency *r); /* their requests that did not start, to be ranked anew */

/* residency.c */
uint64_t weir_minimum_bytes(const weir_residency *r, uint64_t reserved_bytes);
void weir_source_finish_closing(weir_residency *r, uint32_t index);

/* pages.c */
void weir_entry_enqueue(weir_residency *r, uint32_t number);
void weir_entry_stop(weir_residency *r, uint32_t number);    /* to idle, cancelling its load */
void weir_entry_release(weir_residency *r, uint32_t number); /* frees it, if idle, unpinned and not resident */
void weir_entry_drop(weir_residency *r, uint32_t number);
uint32_t weir_queue_first(const weir_residency *r);

/* loads.c */
void weir_loads_collect(weir_residency *r);
void weir_loads_start(weir_residency *r, uint32_t cap);
void weir_loads_place(weir_residency *r, pool_record *pool, bool starved);
void weir_load_recycle(weir_residency *r, load_record *load);

/* slots.c */
uint32_t weir_slot_take(weir_residency *r, pool_record *pool, weir_hash hash);
uint32_t weir_slot_with_hash(const weir_residency *r, uint32_t pool, weir_hash hash);
void weir_slot_attach(weir_residency *r, uint32_t slot, uint32_t number);
void weir_slot_refresh(weir_residency *r, uint32_t number); /* its slot now holds its current bytes */
void weir_slot_detach(weir_residency *r, uint32_t number);
void weir_slot_count_pin(weir_residency *r, uint32_t slot, bool pinned);
bool weir_slot_move(weir_residency *r, pool_record *pool, uint32_t from);
void weir_slots_age(weir_residency *r, pool_record *pool);
void weir_slots_release(weir_residency *r, pool_record *pool);
bool weir_cold_gather(weir_residency *r, pool_record *pool, uint32_t count);
bool weir_cold_evict(weir_residency *r, pool_record *pool);
void weir_cold_return(weir_residency *r, pool_record *pool);

/* slabs.c */
bool weir_slabs_set_limit(weir_residency *r, uint32_t limit);
void weir_slabs_release(weir_residency *r);
void weir_slabs_drain(weir_residency *r);
bool weir_room_promise(weir_residency *r, uint32_t pool);
bool weir_room_make(weir_residency *r, uint32_t pool);

#endif
