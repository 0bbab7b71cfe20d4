/* The state of the residency service, and the map of its files. In the order of a page's life:
 *
 *   ranking.c       chooses it    ranks the frame's wants by gain per byte, and requests those that fit the budget
 *   requests.c      queues it     the priority queue, and the public calls on pages: touch, request, pin, drop
 *   loads.c         loads it      into host memory, as a job, with retries
 *   slabs.c         makes room    creates a slab, takes one from another pool, or calls for evictions
 *   slots.c         places it     gives it a slot, or shares one that has the same bytes; moves and retires slots
 *   lru_eviction.c  evicts it     finds the least recently used slots, and empties them
 *
 * residency.c creates the service, its pools and its sources, and runs these stages in weir_residency_service.
 * trim.c gives host memory back once sources have closed.
 *
 * A page with an entry steps through  idle -> queued -> loading -> ready -> idle, with a slot.
 * A failed load goes back to the queue by way of backing off. A page that the caller produces skips loading.
 *
 * A slot steps through  free -> resident -> retiring -> free.
 * It is retiring from when its last page leaves until the device has finished the frames that may read it.
 *
 * A slab is "draining" while its pages are moved out, so that it can be destroyed or given to another pool.
 * Time is counted in ticks, one for each weir_residency_begin. Stored ticks wrap, so only differences count. */
#ifndef WEIR_RESIDENCY_STATE_H
#define WEIR_RESIDENCY_STATE_H

#include "base/map.h"
#include "base/sort.h"
#include "base/thread.h"
#include "residency/internal.h"

#include <weir/residency.h>

/* Doubly linked lists of entry or slot numbers. They hold no pointers, as the arrays move. 0 ends a list. */
typedef struct list_links {
    uint32_t previous, next;
} list_links;

typedef struct linked_list {
    uint32_t first, last;
} linked_list;

/* Every page of an open source has two words. Its hit word is all that a touch reads: the index of its slot in the
 * pool's `last_used`, or 0 if it has no slot. Its entry word is its page_entry's number, or 0, or PAGE_FAILED. */
#define HIT_STALE 0x80000000u /* set in the hit word of a resident page that has been invalidated */
#define PAGE_FAILED UINT32_MAX

typedef enum entry_state {
    ENTRY_IDLE,        /* nothing is under way: the page is resident, or is pinned and has failed */
    ENTRY_QUEUED,      /* in the request queue */
    ENTRY_LOADING,     /* its load is running */
    ENTRY_BACKING_OFF, /* its load failed, and will be tried again */
    ENTRY_READY        /* waiting for a slot */
} entry_state;

/* A page that is resident or on its way; an invalidated one is both. Entry 0 is a sentinel that stays idle. */
typedef struct page_entry {
    uint32_t source, page;
    uint32_t slot; /* 0 unless resident */
    uint32_t pins;
    list_links state_links; /* in the list for its state; in a spare entry, `next` is the next spare */
    list_links owner_links; /* among the pages that share its slot */
    union {
        list_links age_links; /* queued and not pinned: in `by_age` */
        struct {
            uint32_t load; /* loading or ready: its load's number, or 0 for a produced page */
            uint32_t tick; /* backing off: when to try again; ready: since when */
        };
    };
    uint16_t priority;
    uint8_t state;    /* an entry_state */
    uint8_t attempts; /* failed loads so far */
    uint8_t pool;
    bool late; /* it was needed before it arrived */
} page_entry;

/* Above the caller's priorities, which are 0 to 255. */
enum { PRIORITY_PINNED = 256, PRIORITIES };

/* A slot's number is its slab's plus one, above SLOT_INDEX_BITS of its index in the slab. So 0 is no slot. */
enum { SLOT_INDEX_BITS = 16 };

typedef struct slot_record {
    list_links links;       /* in the pool's free or retiring list */
    linked_list owners;     /* the pages that it holds: several, if their bytes are the same */
    uint64_t retired_frame; /* the last frame that may read it */
    uint32_t pinned_owners;
    bool retiring;
    bool hashed;       /* it is in `slots_by_hash` */
    bool is_candidate; /* it is in the pool's `candidates` */
} slot_record;

enum { NO_POOL = 255 };

typedef struct slab_record {
    slot_record *slots;
    weir_hash *hashes;           /* of each slot's bytes; in the same allocation as `slots` */
    uint32_t capacity;           /* of both arrays */
    uint32_t resident, retiring; /* counts of slots */
    uint32_t oldest_use;         /* no evictable slot was last used before this tick, candidates aside */
    uint8_t pool;
    uint8_t next_pool; /* the pool that a draining slab goes to, or NO_POOL */
    bool live;         /* it exists on the device */
    bool draining;
} slab_record;

typedef struct pool_record {
    weir_pool_desc desc;
    bool cannot_move; /* see weir_pool_forbid_moves */
    weir_counters counters;
    linked_list free, retiring; /* slots */
    linked_list ready;          /* entries that wait for a slot, pinned ones first */

    uint32_t slabs;                      /* not counting draining ones */
    uint32_t incoming_slabs;             /* draining in other pools, to be given to this one */
    uint32_t free_count, retiring_count; /* slots, not counting those of draining slabs */
    uint32_t displaced;                  /* resident slots of draining slabs, which need a slot elsewhere */
    uint32_t loading, ready_count;       /* entries in those states */
    uint32_t resident_slots;

    /* Within one service call, the slots of slabs that loads count on gaining, and that other pools' loads count
     * on taking from this one. */
    uint32_t promised, lent;

    /* The state of lru_eviction.c. */
    uint32_t *last_used;  /* a tick for each slot, by last_used_index; misses write to index 0 */
    uint32_t *candidates; /* old slots that sweeps have found, from `first_candidate` up to `end_candidate` */
    uint32_t first_candidate, end_candidate;
    uint32_t victim_count;    /* how many of the first candidates this service call has confirmed as victims */
    uint32_t sweep_threshold; /* the sweep takes slots last used at or before this tick */
    uint32_t sweep_cursor;    /* the slab that it looks at next */
} pool_record;

typedef struct source_record {
    weir_source_desc desc;
    weir_host_producer produce;        /* optional */
    uint32_t *hit_words, *entry_words; /* by page, in one allocation; NULL once closed */
    uint32_t generation;
    uint32_t loads;      /* started and not yet collected; closing ends only when there are none */
    uint32_t next_spare; /* as `spare_source` */
} source_record;

/* One load and its host buffer. Records are reused, and never move. */
typedef struct load_record {
    weir_load load; /* first, so that the pointer given to the source is also the record's */
    weir_residency *residency;
    void (*run)(void *user, weir_load *load); /* copied from the source, whose record may move meanwhile */
    void *user;
    weir_job job;
    struct load_record *next; /* among the idle, finished or uploaded loads */
    uint32_t number;          /* its index in `loads`, plus one */
    uint32_t entry, source;
    uint32_t capacity; /* of the buffer, in bytes */
    uint64_t start_tick;
    weir_status status;
    atomic_bool cancelled;
} load_record;

/* The sum of a frame's wants for one page. */
typedef struct want_record {
    weir_source source;
    uint32_t page;
    uint32_t slot; /* 0 unless resident */
    float gain;
    bool needed; /* now, and not only ahead */
    bool pinned;
    bool queued_by_ranking; /* rather than by the caller, whose requests are never withdrawn */
} want_record;

struct weir_residency {
    weir_heap heap;
    weir_residency_desc desc;
    weir_thread_pool *workers;
    uint64_t tick;
    uint64_t frame, finished_frame; /* as the caller numbers them */

    WEIR_ARRAY(source_record) sources;
    uint32_t spare_source; /* the index of one that has finished closing, plus one; 0 for none */
    WEIR_ARRAY(page_entry) entries;
    uint32_t spare_entry;

    /* Requests. */
    linked_list queue[PRIORITIES]; /* newest first, except that pinned pages are oldest first */
    linked_list by_age;            /* all queued pages that are not pinned, oldest first */
    linked_list backing_off;
    uint64_t nonempty_queues[(PRIORITIES + 63) / 64]; /* a bit for each priority */
    uint32_t queue_length;                            /* of `by_age` */

    /* Ranking. */
    WEIR_ARRAY(want_record) wants;
    WEIR_ARRAY(weir_keyed) ranking; /* indices into `wants`, best first */
    weir_map want_lookup; /* from a page to its index in `wants`; after ranking, the set of slots already counted */
    size_t want_requests; /* how many wants were requested; they are moved to the front of `ranking` */
    weir_choice choice;
    float load_frames; /* a moving average of the ticks from a load's start to its slot */

    /* Pools and slabs. */
    pool_record *pools[WEIR_POOL_NUMBERS];
    uint32_t pool_bits;      /* one for each that exists */
    uint32_t pool_count;     /* of those that weir_pool_create made, which are the first */
    uint32_t max_slab_slots; /* over all pools */
    uint32_t max_load_bytes; /* over all sources */
    slab_record *slabs;
    uint32_t slab_capacity;  /* of the array */
    uint32_t slab_limit;     /* how many the budget allows */
    uint32_t free_slabs;     /* numbers below the limit that are not live */
    uint32_t promised_slabs; /* of those, the ones that loads started in this service call count on */
    uint32_t draining_slabs;
    uint32_t excess_slabs;    /* live at or above the limit, after the budget has shrunk */
    uint32_t first_free_slab; /* none before it is free */
    uint64_t reserved_bytes;
    weir_map slots_by_hash;

    /* Loads. */
    WEIR_ARRAY(load_record *) loads;
    load_record *idle_loads;
    load_record *uploaded_loads; /* the caller may read their buffers until the next service call */
    uint64_t load_buffer_bytes, load_buffer_limit;
    weir_lock lock; /* guards the next three */
    load_record *finished_loads;
    uint32_t running_loads;
    bool waiting; /* a thread is in weir_residency_wait */

    /* What goes back to the caller. */
    WEIR_ARRAY(weir_command) commands;
    bool commands_handed_out; /* so the next command starts a new list */
    bool commands_outdated;   /* some may name a source that has been closed */
    bool has_host_producers;  /* or once had; saves looking through the commands for them */
    uint64_t bytes_left;      /* of this service call's cap */
    uint64_t logged_refusals, logged_failures;
    uint64_t quiet_until; /* the tick before which no warning is logged */
    weir_error last_failure;
};

static inline uint32_t slab_index(uint32_t slot) {
    return (slot >> SLOT_INDEX_BITS) - 1;
}

static inline uint32_t index_in_slab(uint32_t slot) {
    return slot & ((1u << SLOT_INDEX_BITS) - 1);
}

static inline page_entry *entry_at(const weir_residency *residency, uint32_t number) {
    return &residency->entries.data[number];
}

static inline slab_record *slab_of(const weir_residency *residency, uint32_t slot) {
    return &residency->slabs[slab_index(slot)];
}

static inline slot_record *slot_at(const weir_residency *residency, uint32_t slot) {
    return &slab_of(residency, slot)->slots[index_in_slab(slot)];
}

static inline uint32_t slot_number(uint32_t slab, uint32_t index) {
    return (slab + 1) << SLOT_INDEX_BITS | index;
}

static inline weir_place place_of(uint32_t slot) {
    return (weir_place){slab_index(slot), index_in_slab(slot)};
}

static inline uint32_t *entry_word_of(const weir_residency *residency, const page_entry *entry) {
    return &residency->sources.data[entry->source].entry_words[entry->page];
}

static inline uint32_t *hit_word_of(const weir_residency *residency, const page_entry *entry) {
    return &residency->sources.data[entry->source].hit_words[entry->page];
}

/* Whether a hit word says resident and not stale. HIT_STALE is the sign bit. */
static inline bool is_current(uint32_t hit) {
    return (int32_t)hit > 0;
}

static inline uint32_t last_used_index(const pool_record *pool, uint32_t slot) {
    return 1 + slab_index(slot) * pool->desc.slots_per_slab + index_in_slab(slot);
}

/* In ticks. */
static inline uint32_t age_of(const weir_residency *residency, uint32_t last_use) {
    return (uint32_t)residency->tick - last_use;
}

/* NULL unless the source is open. */
static inline source_record *source_find(const weir_residency *residency, weir_source handle) {
    source_record *source = handle.index < residency->sources.count ? &residency->sources.data[handle.index] : NULL;
    return source && source->hit_words && source->generation == handle.generation ? source : NULL;
}

/* Which links a list runs through. Always a constant, so the choice compiles away. */
typedef enum list_kind { STATE_LIST, AGE_LIST, OWNER_LIST, SLOT_LIST } list_kind;

typedef enum list_end { AT_BACK, AT_FRONT } list_end;

static inline list_links *links_at(const weir_residency *residency, list_kind kind, uint32_t number) {
    if (kind == SLOT_LIST)
        return &slot_at(residency, number)->links;
    page_entry *entry = entry_at(residency, number);
    if (kind == STATE_LIST)
        return &entry->state_links;
    return kind == AGE_LIST ? &entry->age_links : &entry->owner_links;
}

/* Links are written and read one at a time: a wider load that spans two recent stores would stall on them. */
static inline void list_insert(const weir_residency *residency, list_kind kind, linked_list *list, uint32_t number,
                               list_end end) {
    uint32_t previous = end == AT_FRONT ? 0 : list->last;
    uint32_t next = end == AT_FRONT ? list->first : 0;
    list_links *links = links_at(residency, kind, number);
    links->previous = previous;
    links->next = next;
    if (previous)
        links_at(residency, kind, previous)->next = number;
    else
        list->first = number;
    if (next)
        links_at(residency, kind, next)->previous = number;
    else
        list->last = number;
}

static inline void list_remove(const weir_residency *residency, list_kind kind, linked_list *list,
                               uint32_t number) {
    uint32_t previous = links_at(residency, kind, number)->previous;
    uint32_t next = links_at(residency, kind, number)->next;
    if (previous)
        links_at(residency, kind, previous)->next = next;
    else
        list->first = next;
    if (next)
        links_at(residency, kind, next)->previous = previous;
    else
        list->last = previous;
}

/* Every change that the caller must hear of reserves its commands first, and is put off if that fails. */
static inline bool commands_reserve(weir_residency *residency, size_t count) {
    if (residency->commands_handed_out) {
        residency->commands.count = 0;
        residency->commands_handed_out = false;
    }
    return WEIR_RESERVE(&residency->heap, &residency->commands, count);
}

/* Reserves a command for each page that the slot holds. */
static inline bool commands_reserve_for_owners(weir_residency *residency, uint32_t slot) {
    size_t count = 0;
    for (uint32_t number = slot_at(residency, slot)->owners.first; number;
         number = entry_at(residency, number)->owner_links.next)
        count++;
    return commands_reserve(residency, count);
}

static inline weir_command *command_add(weir_residency *residency, weir_command_kind kind,
                                        const page_entry *entry) {
    weir_command *command = &residency->commands.data[residency->commands.count++];
    *command = (weir_command){.kind = (uint8_t)kind,
                              .pool = entry->pool,
                              .page = entry->page,
                              .source = {entry->source, residency->sources.data[entry->source].generation},
                              .place = place_of(entry->slot),
                              .slot_bytes = residency->pools[entry->pool]->desc.slot_bytes};
    return command;
}

/* Takes one slot's bytes from this service call's cap. False if they do not fit. */
static inline bool bytes_spend(weir_residency *residency, const pool_record *pool) {
    if (pool->desc.slot_bytes > residency->bytes_left)
        return false;
    residency->bytes_left -= pool->desc.slot_bytes;
    return true;
}

/* The slabs that a pool cannot give up: its fixed ones, or those that its pins fill. */
static inline uint64_t minimum_slabs(const pool_record *pool) {
    return WEIR_OR(pool->desc.fixed_slabs, weir_divide_up(pool->counters.pinned_pages, pool->desc.slots_per_slab));
}

/* Entries for the pages of that many slabs and for some on their way, so that they need not grow once the budget
 * is full. */
static inline size_t entries_for_slabs(const weir_residency *residency, uint32_t slabs) {
    return (size_t)slabs * residency->max_slab_slots + residency->desc.max_loads +
           WEIR_MIN(residency->desc.max_queue, 4 * residency->max_slab_slots);
}

static inline bool entry_is_unused(const page_entry *entry) {
    return entry->state == ENTRY_IDLE && !entry->slot && !entry->pins;
}

/* In these calls, `number` is an entry's. */

/* residency.c */

/* Loops over the numbers of the pools, in order. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `number` is a part of a declaration */
#define EACH_POOL(number, residency)                                                                               \
    for (uint32_t number, pools_left = (residency)->pool_bits;                                                     \
         pools_left && (number = (uint32_t)__builtin_ctz(pools_left), true); pools_left &= pools_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The least budget that holds the pins, the fixed pools and a reservation of this size. */
uint64_t weir_minimum_bytes(const weir_residency *residency, uint64_t reserved_bytes);
/* Does nothing until the source is closed and its last load has been collected. */
void weir_source_finish_closing(weir_residency *residency, uint32_t index);

/* ranking.c */

void weir_rank_wants(weir_residency *residency);
/* Clears the wants, and takes back their requests that did not start, since the next frame ranks anew. */
void weir_withdraw_wants(weir_residency *residency);

/* requests.c */

void weir_entry_enqueue(weir_residency *residency, uint32_t number);
/* Takes the entry off its list, and cancels or recycles its load. */
void weir_entry_set_idle(weir_residency *residency, uint32_t number);
/* Frees the entry if it is idle, not pinned and not resident. */
void weir_entry_free_if_unused(weir_residency *residency, uint32_t number);
/* Also takes away its slot and its pins, so the entry is always freed. Issues no command. */
void weir_entry_drop(weir_residency *residency, uint32_t number);
/* The entry to load next, or 0. */
uint32_t weir_queue_first(const weir_residency *residency);

/* Gives up on a page's request. It keeps any slot and pins that it has. */
static inline void entry_cancel(weir_residency *residency, uint32_t number) {
    weir_entry_set_idle(residency, number);
    weir_entry_free_if_unused(residency, number);
}

/* loads.c */

/* Takes up to `cap` pages off the queue, and starts to load or produce them. */
void weir_loads_start(weir_residency *residency, uint32_t cap);
/* Makes the pages of finished loads ready, or has them back off or fail. */
void weir_loads_collect(weir_residency *residency);
void weir_load_recycle(weir_residency *residency, load_record *load);

/* slabs.c */

weir_status weir_slabs_set_limit(weir_residency *residency, uint32_t limit, weir_error *error);
/* Destroys the draining slabs that are empty, and creates them again in the pools that wait for them. */
void weir_slabs_release(weir_residency *residency);
/* Moves pages out of draining slabs. */
void weir_slabs_drain(weir_residency *residency);
/* How many more pages, up to `most`, could be placed if their loads finished now. Evicts nothing, as loads may
 * fail. */
uint32_t weir_slabs_promise_room(weir_residency *residency, uint32_t pool_index, uint32_t most);
/* Gains slabs or evicts until each ready or displaced page will have a slot. False if some must go without. */
bool weir_slabs_make_room(weir_residency *residency, uint32_t pool_index);

/* slots.c */

/* Gives free slots to the pool's ready pages. If it is `starved` of room, rejects those that cannot wait. */
void weir_slots_place_pages(weir_residency *residency, pool_record *pool, bool starved);
/* Places a ready page in a slot that already holds the bytes of its load. False if there is none. */
bool weir_slot_share(weir_residency *residency, uint32_t number, const load_record *load);
/* Records that the page's slot holds its current bytes, and was used in this tick. */
void weir_slot_refresh(weir_residency *residency, uint32_t number);
/* Takes a page out of its slot, which retires if that was its last. */
void weir_slot_detach(weir_residency *residency, uint32_t number);
/* Counts one more, or one fewer, of the slot's pages as pinned. */
void weir_slot_count_pin(weir_residency *residency, uint32_t slot, bool pinned);
/* Moves a slot's pages to a free one. False if there is none, or if the call's cap on bytes is spent. */
bool weir_slot_move(weir_residency *residency, pool_record *pool, uint32_t from);
/* Frees the retiring slots whose last frame has finished. */
void weir_slots_free_retired(weir_residency *residency, pool_record *pool);

/* lru_eviction.c */

/* Sizes `last_used` and `candidates` for a budget of this many slabs. */
weir_status weir_lru_resize(weir_residency *residency, pool_record *pool, uint32_t slabs, weir_error *error);
/* For a tick that may be in the past, and so may lower the slab's `oldest_use`. */
void weir_lru_set_last_use(weir_residency *residency, pool_record *pool, uint32_t slot, uint32_t tick);
/* Raises `victim_count` to at least `count`. False if there are fewer slots that can be evicted. */
bool weir_lru_find_victims(weir_residency *residency, pool_record *pool, uint32_t count);
/* In ticks. `index` is below `victim_count`. */
uint32_t weir_lru_victim_age(const weir_residency *residency, const pool_record *pool, uint32_t index);
/* Evicts the first victim, which must exist. False when out of memory for the commands. */
bool weir_lru_evict(weir_residency *residency, pool_record *pool);
/* Evicts every page that the slot holds. False likewise. */
bool weir_slot_evict(weir_residency *residency, pool_record *pool, uint32_t slot);
void weir_lru_clear_candidates(weir_residency *residency, pool_record *pool);

#endif
