/* Loading pages: starts a job for each queued page, collects the finished ones, and retries failures with
 * exponential back-off. A page is read into host memory first and given a slot afterwards (slots.c), so a failed
 * load evicts nothing. A load starts only if a slot could be found, so a page with no room is not fetched over
 * and over. */
#include "residency/state.h"

enum {
    MAX_BACK_OFF_SHIFT = 10, /* a retry waits 2^attempts ticks, up to 2^10 */
    MAX_PROMISED_SLOTS = 64  /* asked of weir_slabs_promise_room at once */
};

void weir_load_finish(weir_load *load, weir_status status) {
    load_record *record = (load_record *)load;
    weir_residency *residency = record->residency;
    record->status = status;
    weir_lock_acquire(&residency->lock);
    record->next = residency->finished_loads;
    residency->finished_loads = record;
    if (--residency->running_loads == 0 && residency->waiting)
        weir_lock_wake_all(&residency->lock);
    weir_lock_release(&residency->lock);
}

bool weir_load_cancelled(const weir_load *load) {
    return ((const load_record *)load)->cancelled;
}

void weir_residency_wait(weir_residency *residency) {
    weir_lock_acquire(&residency->lock);
    residency->waiting = true;
    while (residency->running_loads)
        weir_lock_wait(&residency->lock);
    residency->waiting = false;
    weir_lock_release(&residency->lock);
}

static void run_load(void *argument) {
    load_record *record = argument;
    if (record->cancelled)
        weir_load_finish(&record->load, WEIR_CANCELLED);
    else
        record->run(record->user, &record->load);
}

void weir_load_recycle(weir_residency *residency, load_record *load) {
    load->next = residency->idle_loads;
    residency->idle_loads = load;
}

/* Gives the record a buffer of the largest size that any source needs, so that a change of demand does not
 * allocate. False at the host cap or when out of memory. */
static bool fit_buffer(weir_residency *residency, load_record *load) {
    if (load->capacity == residency->max_load_bytes)
        return true;
    weir_free(&residency->heap, load->load.data);
    residency->load_buffer_bytes -= load->capacity;
    bool allowed = residency->load_buffer_bytes + residency->max_load_bytes <= residency->load_buffer_limit;
    load->load.data = allowed ? weir_resize(&residency->heap, NULL, 1, residency->max_load_bytes) : NULL;
    load->capacity = load->load.data ? residency->max_load_bytes : 0;
    residency->load_buffer_bytes += load->capacity;
    return load->capacity != 0;
}

/* An idle or new record with a buffer. NULL when no further load can start now. */
static load_record *take_load(weir_residency *residency) {
    for (load_record **next_idle = &residency->idle_loads; *next_idle; next_idle = &(*next_idle)->next) {
        load_record *load = *next_idle;
        if (fit_buffer(residency, load)) {
            *next_idle = load->next;
            return load;
        }
    }
    if (residency->idle_loads || residency->loads.count == residency->desc.max_loads ||
        !WEIR_RESERVE(&residency->heap, &residency->loads, 1))
        return NULL;
    load_record *load = weir_alloc(&residency->heap, 1, sizeof *load);
    if (!load)
        return NULL;
    residency->loads.data[residency->loads.count++] = load;
    load->residency = residency;
    load->number = (uint32_t)residency->loads.count;
    load->job = (weir_job){.run = run_load, .argument = load};
    if (fit_buffer(residency, load))
        return load;
    weir_load_recycle(residency, load);
    return NULL;
}

static void make_ready(weir_residency *residency, uint32_t number, uint32_t load) {
    page_entry *entry = entry_at(residency, number);
    pool_record *pool = residency->pools[entry->pool];
    entry->state = ENTRY_READY;
    entry->load = load;
    entry->tick = (uint32_t)residency->tick;
    list_insert(residency, STATE_LIST, &pool->ready, number, entry->pins ? AT_FRONT : AT_BACK);
    pool->ready_count++;
}

static void start_load(weir_residency *residency, uint32_t number, load_record *load) {
    page_entry *entry = entry_at(residency, number);
    source_record *source = &residency->sources.data[entry->source];
    entry->state = ENTRY_LOADING;
    entry->load = load->number;
    residency->pools[entry->pool]->loading++;
    source->loads++;
    load->load.page = entry->page;
    load->load.bytes = residency->pools[entry->pool]->desc.slot_bytes;
    load->load.hash = (weir_hash){0};
    load->load.error.message[0] = 0;
    load->run = source->desc.load;
    load->user = source->desc.user;
    load->entry = number;
    load->source = entry->source;
    load->start_tick = residency->tick;
    load->cancelled = false;
    weir_lock_acquire(&residency->lock);
    residency->running_loads++;
    weir_lock_release(&residency->lock);
    weir_thread_pool_submit(residency->workers, &load->job);
}

static void requeue_due_retries(weir_residency *residency) {
    for (uint32_t number = residency->backing_off.first, next; number; number = next) {
        next = entry_at(residency, number)->state_links.next;
        if ((int32_t)((uint32_t)residency->tick - entry_at(residency, number)->tick) >= 0) {
            weir_entry_set_idle(residency, number);
            weir_entry_enqueue(residency, number);
        }
    }
}

/* The room that one pool has promised to loads in this call. */
typedef struct pool_room {
    uint32_t slots; /* not yet claimed */
    bool full;      /* asking for more is no use */
} pool_room;

/* Claims room for one page. False if the pool has none. */
static bool claim_room(weir_residency *residency, uint32_t pool, pool_room *room) {
    if (!room->slots && !room->full) {
        uint64_t pending = residency->pools[pool]->counters.pending_pages;
        room->slots = weir_slabs_promise_room(residency, pool, (uint32_t)WEIR_MIN(pending, MAX_PROMISED_SLOTS));
        room->full = !room->slots;
    }
    if (room->full)
        return false;
    room->slots--;
    return true;
}

void weir_loads_start(weir_residency *residency, uint32_t cap) {
    requeue_due_retries(residency);
    pool_room room[WEIR_POOL_NUMBERS] = {0};
    while (cap) {
        uint32_t number = weir_queue_first(residency);
        if (!number)
            return;
        page_entry *entry = entry_at(residency, number);
        pool_record *pool = residency->pools[entry->pool];
        bool produced = !residency->sources.data[entry->source].desc.load;
        /* An invalidated page is produced again in its slot. That is safe after a move, as the caller produces
         * pages after all copies. */
        if (produced && entry->slot) {
            if (!commands_reserve(residency, 1) || !bytes_spend(residency, pool))
                return;
            weir_entry_set_idle(residency, number);
            weir_slot_refresh(residency, number);
            command_add(residency, WEIR_COMMAND_PRODUCE, entry);
        } else if (!entry->pins && !claim_room(residency, entry->pool, &room[entry->pool])) {
            pool->counters.rejections++;
            entry_cancel(residency, number);
            continue;
        } else if (produced) {
            weir_entry_set_idle(residency, number);
            make_ready(residency, number, 0);
        } else {
            load_record *load = take_load(residency);
            if (!load)
                return;
            weir_entry_set_idle(residency, number);
            start_load(residency, number, load);
        }
        pool->counters.loads++;
        cap--;
    }
}

static void retry_or_fail(weir_residency *residency, uint32_t number, const load_record *load) {
    page_entry *entry = entry_at(residency, number);
    pool_record *pool = residency->pools[entry->pool];
    if (++entry->attempts < residency->desc.max_attempts) {
        entry->state = ENTRY_BACKING_OFF;
        entry->tick = (uint32_t)residency->tick + (1u << WEIR_MIN(entry->attempts, MAX_BACK_OFF_SHIFT));
        list_insert(residency, STATE_LIST, &residency->backing_off, number, AT_BACK);
        pool->counters.pending_pages++;
        return;
    }
    pool->counters.failures++;
    if (load->load.error.message[0])
        weir_error_set(&residency->last_failure, load->status, "%s", load->load.error.message);
    else
        weir_error_set(&residency->last_failure, load->status, "page %u could not be loaded", entry->page);
    /* A pinned or resident page keeps its entry, where the spent attempts show that it failed. */
    uint32_t *entry_word = entry_word_of(residency, entry);
    weir_entry_free_if_unused(residency, number);
    if (!*entry_word)
        *entry_word = PAGE_FAILED;
}

/* Takes the list of finished loads, and reverses it into the order in which they finished. */
static load_record *take_finished_loads(weir_residency *residency) {
    weir_lock_acquire(&residency->lock);
    load_record *newest = residency->finished_loads;
    residency->finished_loads = NULL;
    weir_lock_release(&residency->lock);
    load_record *oldest = NULL;
    while (newest) {
        load_record *load = newest;
        newest = load->next;
        load->next = oldest;
        oldest = load;
    }
    return oldest;
}

void weir_loads_collect(weir_residency *residency) {
    for (load_record *load = take_finished_loads(residency), *next; load; load = next) {
        next = load->next;
        if (--residency->sources.data[load->source].loads == 0)
            weir_source_finish_closing(residency, load->source);
        if (load->cancelled) {
            weir_load_recycle(residency, load);
            continue;
        }
        weir_entry_set_idle(residency, load->entry);
        if (load->status == WEIR_OK) {
            make_ready(residency, load->entry, load->number);
            weir_slot_share(residency, load->entry, load);
        } else {
            retry_or_fail(residency, load->entry, load);
            weir_load_recycle(residency, load);
        }
    }
}
