/* The residency service: which pages hold which slots of device memory, under one hard budget.
 *
 * A source is a dense range of page numbers. A pool holds slots of one size and format, and grows and shrinks in
 * slabs. All slabs cost the same, and move to the pool that needs them. The service owns no device: it hands back
 * commands. Each frame:
 *
 *     weir_residency_begin(residency, frame, finished_frame);
 *     weir_residency_touch(...);      first every page in use,
 *     weir_residency_request(...);    then those that are missing; or weir_residency_want(...) for both
 *     weir_residency_service(...);    then carry out its commands, in order, before drawing
 *
 * Call it from one thread at a time. Only a source's `load` and weir_load_finish run on others. */
#ifndef WEIR_RESIDENCY_H
#define WEIR_RESIDENCY_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_residency weir_residency;

typedef struct weir_residency_desc {
    uint64_t budget_bytes; /* required: the ceiling on slabs and reservations together */
    uint64_t slab_bytes;   /* required: the device memory that one slab takes */
    uint64_t host_bytes;   /* the cap on the buffers of loads in flight; default 32 MiB */
    uint32_t max_loads;    /* in flight; default 256 */
    uint32_t max_queue;    /* requests that wait; default 16384 */
    uint32_t max_attempts; /* at loading a page before it counts as failed; default 4 */
    weir_allocator allocator;
    weir_jobs jobs;
    weir_log log;
} weir_residency_desc;

WEIR_API weir_status weir_residency_create(const weir_residency_desc *desc, weir_residency **residency,
                                           weir_error *error);

/* Cancels the loads in flight and waits for them. The caller destroys the slabs that remain. */
WEIR_API void weir_residency_destroy(weir_residency *residency);

/* Pools */

enum {
    WEIR_MAX_POOLS = 16,
    WEIR_POOL_NUMBERS = 24, /* a stream has more pools than those, with the numbers of their weir_format */
    WEIR_MAX_SLABS = 65534, /* in the budget */
    WEIR_MAX_SLAB_SLOTS = 1 << 16,
    WEIR_MAX_POOL_SLOTS = 1 << 28 /* were the pool to take the whole budget */
};

typedef struct weir_pool_desc {
    uint32_t slot_bytes;     /* required */
    uint32_t slots_per_slab; /* default: as many as fit, up to the maximum */
    uint32_t fixed_slabs;    /* if not 0, the pool always holds exactly this many slabs */
} weir_pool_desc;

/* Pools are numbered from 0 as they are created, and last as long as the service. */
WEIR_API weir_status weir_pool_create(weir_residency *residency, const weir_pool_desc *desc, uint32_t *pool,
                                      weir_error *error);

/* Sources */

/* One page to load, which the service owns and passes to a source's `load`. */
typedef struct weir_load {
    uint32_t page;
    void *data;       /* the source's `load_bytes`, aligned to 16, to be filled */
    uint32_t bytes;   /* how many were filled; preset to the pool's slot_bytes */
    weir_hash hash;   /* if set, pages of the pool with this hash share one slot */
    weir_error error; /* set this on failure */
} weir_load;

/* Ends a load. Call it once for each, from any thread, inside `load` or later, as the last use of the load and of
 * the source's `user`. */
WEIR_API void weir_load_finish(weir_load *load, weir_status status);

/* True once nobody wants the page, so that slow work may be skipped. The load must still be finished. */
WEIR_API bool weir_load_cancelled(const weir_load *load);

typedef struct weir_source_desc {
    uint32_t pool;
    uint32_t page_count; /* each takes 8 bytes of host memory, resident or not */
    uint32_t load_bytes; /* the size of a load's buffer; default: the pool's slot_bytes */
    /* Runs as a job. NULL for pages that the caller produces on the device, told by WEIR_COMMAND_PRODUCE. */
    void (*load)(void *user, weir_load *load);
    /* Optional. Called on the service's thread once the source is closed and its last load has finished. */
    void (*closed)(void *user);
    void *user;
} weir_source_desc;

/* A handle. All zero is never a valid one. */
typedef struct weir_source {
    uint32_t index, generation;
} weir_source;

/* Adds a source, with none of its pages resident. */
WEIR_API weir_status weir_source_open(weir_residency *residency, const weir_source_desc *desc, weir_source *source,
                                      weir_error *error);

/* Drops every page, without waiting. No later command names the source. */
WEIR_API void weir_source_close(weir_residency *residency, weir_source source);

/* Pages */

/* Starts frame number `frame`, counted from 1 and rising. The device has finished all frames up to
 * `finished_frame`, which is lower. A page touched, requested or placed in a frame is not evicted in it. */
WEIR_API weir_status weir_residency_begin(weir_residency *residency, uint64_t frame, uint64_t finished_frame,
                                          weir_error *error);

/* Records that pages are used in this frame. Returns how many are not resident, and lists those in the optional
 * `missing`, which has room for `count` and may be `pages` itself. A page that does not exist counts as missing. */
WEIR_API size_t weir_residency_touch(weir_residency *residency, weir_source source, const uint32_t *pages,
                                     size_t count, uint32_t *missing);

/* Touches pages, and queues those that are neither resident, loading nor failed. Pinned pages are served first,
 * then the highest priority, then the newest request. Asking again makes a request the newest, and may raise its
 * priority. A request waits until it is served, pushed out as the oldest of a full queue, or refused for want of
 * room. */
WEIR_API weir_status weir_residency_request(weir_residency *residency, weir_source source, const uint32_t *pages,
                                            size_t count, uint8_t priority, weir_error *error);

typedef struct weir_want {
    uint32_t page;
    float gain; /* its value when resident; the stream's unit is pixels of error removed times pixels covered */
    bool ahead; /* a prefetch: the page is not needed yet */
} weir_want;

/* Use this in place of touching and requesting when the budget may be too small. Wants last until the next service
 * call, which adds up each page's gains, ranks the pages by gain per byte, and touches and requests as many as fit.
 * Unchanging wants therefore stop causing loads. Give a page no more gain than the pages that it depends on. */
WEIR_API weir_status weir_residency_want(weir_residency *residency, weir_source source, const weir_want *wants,
                                         size_t count, weir_error *error);

/* Empties the queue, as when the camera jumps. Resident pages, loads and pins stay. */
WEIR_API void weir_residency_clear_requests(weir_residency *residency);

/* Loads a page if need be, and keeps it resident until each pin has been undone. WEIR_OVER_BUDGET changes
 * nothing. */
WEIR_API weir_status weir_residency_pin(weir_residency *residency, weir_source source, uint32_t page,
                                        weir_error *error);
WEIR_API weir_status weir_residency_unpin(weir_residency *residency, weir_source source, uint32_t page,
                                          weir_error *error);

/* Unpins, unqueues, cancels and evicts a page, and forgets that it failed. Pages that share its slot stay. */
WEIR_API weir_status weir_residency_drop(weir_residency *residency, weir_source source, uint32_t page,
                                         weir_error *error);

/* Says that a page's content has changed. It keeps its old bytes, and counts as missing, until it has been produced
 * again in place or loaded into a new slot. This call requests that for a page that is resident or on its way. */
WEIR_API weir_status weir_residency_invalidate(weir_residency *residency, weir_source source, uint32_t page,
                                               weir_error *error);

typedef enum weir_page_state {
    WEIR_PAGE_ABSENT,
    WEIR_PAGE_QUEUED,
    WEIR_PAGE_LOADING, /* or waiting to be tried again, or for its slot */
    WEIR_PAGE_FAILED,
    WEIR_PAGE_RESIDENT
} weir_page_state;

typedef struct weir_place {
    uint32_t slab, slot; /* the slab's number, below budget / slab_bytes, and the slot's within it */
} weir_place;

/* The state of a page and, when it is resident, its optional `place`. Does not count as a use. */
WEIR_API weir_page_state weir_residency_find(const weir_residency *residency, weir_source source, uint32_t page,
                                             weir_place *place);

/* Service */

typedef enum weir_command_kind {
    WEIR_COMMAND_CREATE_SLAB,  /* allocate place.slab for the pool */
    WEIR_COMMAND_DESTROY_SLAB, /* free place.slab, which no frame in flight uses */
    WEIR_COMMAND_UPLOAD,       /* copy `data` to `place`; the page is now there */
    WEIR_COMMAND_PRODUCE,      /* fill `place`; the page is now there */
    WEIR_COMMAND_MOVE,         /* copy the slot `from` to `place`; the page is now there */
    WEIR_COMMAND_SHARE,        /* the page is now at `place`, which holds its bytes already */
    WEIR_COMMAND_EVICT         /* the page has left `place`, whose bytes stay until this frame has finished */
} weir_command_kind;

/* No copy of one service call reads or overwrites a slot that another of them writes, so they need no barriers
 * between them. Produce pages after the copies. */
typedef struct weir_command {
    uint8_t kind; /* a weir_command_kind */
    uint8_t pool;
    uint32_t page;
    weir_source source;
    weir_place place;
    weir_place from;     /* the old place of a move, and of the shares that follow it; all ones in other shares */
    const void *data;    /* of an upload; valid until the next service call */
    uint32_t bytes;      /* the size of `data` */
    uint32_t slot_bytes; /* the pool's */
} weir_command;

/* Limits on one service call. Zero means no limit. One page is always let through, whatever its size. */
typedef struct weir_service_caps {
    uint32_t loads; /* started or produced */
    uint64_t bytes; /* of slots uploaded, produced or moved */
} weir_service_caps;

/* Places finished loads, moves slabs and starts loads. Never waits. Returns the number of commands, which stay
 * valid until the next call that changes the service. `caps` may be NULL. */
WEIR_API size_t weir_residency_service(weir_residency *residency, const weir_service_caps *caps,
                                       const weir_command **commands);

/* Blocks until every load in flight has finished. For tools and loading screens. */
WEIR_API void weir_residency_wait(weir_residency *residency);

/* Budget */

/* A smaller budget takes effect over a few frames: pages leave or move out of the highest slabs once the caller
 * uses no more than fit. `within_budget` in the statistics says when that is done. A budget below their
 * `minimum_bytes` is refused. */
WEIR_API weir_status weir_residency_set_budget(weir_residency *residency, uint64_t budget_bytes, weir_error *error);

/* Reserves `bytes` of the budget, in place of any earlier reservation, for the caller's device memory such as page
 * tables. A larger reservation takes effect as a smaller budget does, so allocate it only once `within_budget`
 * holds. Then every slab's number is below `slab_limit`, so one allocation of the budget's size can hold the slabs
 * first and the reservation last. */
WEIR_API weir_status weir_residency_reserve(weir_residency *residency, uint64_t bytes, weir_error *error);

/* Statistics of one pool, or of all together. */
typedef struct weir_counters {
    uint64_t slabs;
    uint64_t resident_bytes; /* in slots that hold a page */
    uint64_t resident_pages, pinned_pages, loading_pages;
    uint64_t pending_pages; /* queued, or waiting to be tried again */
    /* Since the service was created: */
    uint64_t loads, evictions, moves;
    uint64_t late_pages; /* wants that were needed before they arrived */
    uint64_t rejections; /* requests refused because every slot was pinned or in use */
    uint64_t pin_refusals;
    uint64_t stale_requests; /* pushed out of a full queue */
    uint64_t failures;       /* pages whose every attempt failed */
} weir_counters;

/* How many of its wants the last service call kept. Bytes are of slots, and leave out pins and prefetches. */
typedef struct weir_choice {
    uint64_t wanted_bytes, kept_bytes;
    uint64_t missing_pages; /* kept, and not resident before the call */
    uint64_t failed_pages;
} weir_choice;

typedef struct weir_residency_stats {
    uint64_t budget_bytes;
    uint64_t used_bytes;    /* slabs and the reservation */
    uint64_t minimum_bytes; /* the least budget that holds the pins, the fixed pools and the reservation */
    uint32_t slab_limit;    /* how many slabs the budget allows */
    bool within_budget;     /* false while a smaller budget or a larger reservation is taking effect */
    bool moving;            /* slabs are being emptied or handed over */
    float load_frames;      /* a running mean of the frames from a load's start to its slot */
    weir_choice choice;
    uint32_t pool_count; /* of those below WEIR_MAX_POOLS */
    weir_counters total, pools[WEIR_POOL_NUMBERS];
    weir_error last_failure;
} weir_residency_stats;

/* Cheap enough for every frame. */
WEIR_API void weir_residency_get_stats(const weir_residency *residency, weir_residency_stats *stats);

#ifdef __cplusplus
}
#endif
#endif
