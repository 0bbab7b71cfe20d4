/* Creates the residency service, its pools and its sources, keeps its budget and statistics, and runs the stages
 * of a service call in order. state.h says which file holds each stage. */
#include "residency/state.h"

enum {
    DEFAULT_HOST_BYTES = 32 << 20,
    DEFAULT_MAX_LOADS = 256,
    DEFAULT_MAX_QUEUE = 16384,
    DEFAULT_MAX_ATTEMPTS = 4,
    FRAMES_BETWEEN_WARNINGS = 300
};

static weir_status apply_budget(weir_residency *residency, uint64_t budget, uint64_t reserved, weir_error *error) {
    uint64_t minimum = weir_minimum_bytes(residency, reserved);
    if (budget < minimum)
        return weir_error_budget(error, "the pins and reservations", minimum, budget);
    uint64_t limit = (budget - reserved) / residency->desc.slab_bytes;
    if (limit > WEIR_MAX_SLABS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the budget holds more than %d slabs; make them larger",
                         WEIR_MAX_SLABS);
    WEIR_TRY(weir_slabs_set_limit(residency, (uint32_t)limit, error));
    residency->desc.budget_bytes = budget;
    residency->reserved_bytes = reserved;
    return WEIR_OK;
}

weir_status weir_residency_set_budget(weir_residency *residency, uint64_t budget_bytes, weir_error *error) {
    return apply_budget(residency, budget_bytes, residency->reserved_bytes, error);
}

weir_status weir_residency_reserve(weir_residency *residency, uint64_t bytes, weir_error *error) {
    return apply_budget(residency, residency->desc.budget_bytes, bytes, error);
}

/* Saturates, so that a huge request cannot wrap to a small one. */
static uint64_t add_slab_bytes(const weir_residency *residency, uint64_t bytes, uint64_t slabs) {
    uint64_t slab_bytes;
    if (__builtin_mul_overflow(slabs, residency->desc.slab_bytes, &slab_bytes) || bytes + slab_bytes < slab_bytes)
        return UINT64_MAX;
    return bytes + slab_bytes;
}

uint64_t weir_minimum_bytes(const weir_residency *residency, uint64_t reserved_bytes) {
    uint64_t slabs = 0;
    EACH_POOL (p, residency)
        slabs += minimum_slabs(residency->pools[p]);
    return add_slab_bytes(residency, reserved_bytes, slabs);
}

weir_status weir_residency_create(const weir_residency_desc *desc, weir_residency **created, weir_error *error) {
    if (!desc->slab_bytes || !desc->budget_bytes)
        return WEIR_FAIL(error, WEIR_INVALID, "a residency service needs a budget and a slab size");
    weir_residency *residency = weir_object_create(desc->allocator, 0, sizeof *residency);
    if (!residency)
        return WEIR_OUT_OF_MEMORY(error);
    residency->desc = *desc;
    residency->desc.host_bytes = WEIR_OR(desc->host_bytes, DEFAULT_HOST_BYTES);
    residency->load_buffer_limit = residency->desc.host_bytes;
    residency->desc.max_loads = WEIR_OR(desc->max_loads, DEFAULT_MAX_LOADS);
    residency->desc.max_queue = WEIR_OR(desc->max_queue, DEFAULT_MAX_QUEUE);
    residency->desc.max_attempts = WEIR_MIN(WEIR_OR(desc->max_attempts, DEFAULT_MAX_ATTEMPTS), UINT8_MAX - 1u);
    weir_lock_init(&residency->lock);
    residency->workers = weir_thread_pool_create(&residency->heap, &desc->jobs);
    bool allocated = residency->workers && WEIR_PUSH(&residency->heap, &residency->entries, (page_entry){0});
    weir_status status =
        allocated ? apply_budget(residency, desc->budget_bytes, 0, error) : WEIR_OUT_OF_MEMORY(error);
    if (status == WEIR_OK)
        *created = residency;
    else
        weir_residency_destroy(residency);
    return status;
}

static void free_pool(weir_residency *residency, pool_record *pool) {
    weir_free(&residency->heap, pool->last_used);
    weir_free(&residency->heap, pool->candidates);
    weir_free(&residency->heap, pool);
}

void weir_residency_destroy(weir_residency *residency) {
    if (!residency)
        return;
    for (size_t i = 0; i < residency->loads.count; i++)
        residency->loads.data[i]->cancelled = true;
    weir_residency_wait(residency);
    weir_thread_pool_destroy(residency->workers);
    WEIR_EACH (source_record, source, &residency->sources) {
        weir_free(&residency->heap, source->hit_words);
        if (source->desc.closed)
            source->desc.closed(source->desc.user);
    }
    for (size_t i = 0; i < residency->loads.count; i++) {
        weir_free(&residency->heap, residency->loads.data[i]->load.data);
        weir_free(&residency->heap, residency->loads.data[i]);
    }
    for (uint32_t i = 0; i < residency->slab_capacity; i++)
        weir_free(&residency->heap, residency->slabs[i].slots);
    EACH_POOL (p, residency)
        free_pool(residency, residency->pools[p]);
    void *blocks[] = {residency->sources.data,        residency->entries.data, residency->slabs,
                      residency->slots_by_hash.cells, residency->loads.data,   residency->commands.data,
                      residency->wants.data,          residency->ranking.data, residency->want_lookup.cells};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(&residency->heap, blocks[i]);
    weir_lock_destroy(&residency->lock);
    weir_object_destroy(residency);
}

weir_status weir_pool_provide(weir_residency *residency, const weir_pool_desc *desc, uint32_t number,
                              weir_error *error) {
    if (residency->pools[number])
        return WEIR_OK;
    uint64_t slots_that_fit =
        desc->slot_bytes ? WEIR_MIN(residency->desc.slab_bytes / desc->slot_bytes, WEIR_MAX_SLAB_SLOTS) : 0;
    if (!slots_that_fit || desc->slots_per_slab > slots_that_fit)
        return WEIR_FAIL(error, WEIR_INVALID, "the pool's slots do not fit a slab of %" PRIu64 " bytes",
                         residency->desc.slab_bytes);
    uint64_t needed =
        add_slab_bytes(residency, weir_minimum_bytes(residency, residency->reserved_bytes), desc->fixed_slabs);
    if (needed > residency->desc.budget_bytes)
        return weir_error_budget(error, "the fixed pools", needed, residency->desc.budget_bytes);
    pool_record *pool = weir_alloc(&residency->heap, 1, sizeof *pool);
    if (!pool)
        return WEIR_OUT_OF_MEMORY(error);
    pool->desc = *desc;
    pool->desc.slots_per_slab = WEIR_OR(desc->slots_per_slab, (uint32_t)slots_that_fit);
    pool->sweep_cursor = UINT32_MAX; /* no sweep is under way */
    weir_status status = weir_lru_resize(residency, pool, residency->slab_capacity, error);
    if (status != WEIR_OK) {
        free_pool(residency, pool);
        return status;
    }
    residency->max_slab_slots = WEIR_MAX(residency->max_slab_slots, pool->desc.slots_per_slab);
    residency->pools[number] = pool;
    residency->pool_bits |= 1u << number;
    return WEIR_OK;
}

weir_status weir_pool_create(weir_residency *residency, const weir_pool_desc *desc, uint32_t *number,
                             weir_error *error) {
    if (residency->pool_count == WEIR_MAX_POOLS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a residency service has at most %d pools", WEIR_MAX_POOLS);
    WEIR_TRY(weir_pool_provide(residency, desc, residency->pool_count, error));
    *number = residency->pool_count++;
    return WEIR_OK;
}

weir_status weir_source_open(weir_residency *residency, const weir_source_desc *desc, weir_source *handle,
                             weir_error *error) {
    if (desc->pool >= WEIR_POOL_NUMBERS || !residency->pools[desc->pool])
        return WEIR_FAIL(error, WEIR_INVALID, "there is no pool %u", desc->pool);
    uint32_t load_bytes = desc->load ? WEIR_OR(desc->load_bytes, residency->pools[desc->pool]->desc.slot_bytes) : 0;
    if (load_bytes > residency->desc.host_bytes)
        return WEIR_FAIL(error, WEIR_NO_MEMORY, "one load of %u bytes passes the host cap", load_bytes);
    if (!residency->spare_source && !WEIR_RESERVE(&residency->heap, &residency->sources, 1))
        return WEIR_OUT_OF_MEMORY(error);
    /* One more than there are pages: a touch reads the last word for any page that does not exist. */
    uint32_t *hit_words = weir_alloc(&residency->heap, desc->page_count + (size_t)1, 2 * sizeof *hit_words);
    if (!hit_words)
        return WEIR_OUT_OF_MEMORY(error);
    if (!residency->spare_source) {
        residency->sources.data[residency->sources.count++] = (source_record){0};
        residency->spare_source = (uint32_t)residency->sources.count;
    }
    uint32_t index = residency->spare_source - 1;
    source_record *source = &residency->sources.data[index];
    residency->spare_source = source->next_spare;
    source->hit_words = hit_words;
    source->entry_words = source->hit_words + desc->page_count + 1;
    source->desc = *desc;
    source->produce = NULL;
    residency->max_load_bytes = WEIR_MAX(residency->max_load_bytes, load_bytes);
    *handle = (weir_source){index, ++source->generation};
    return WEIR_OK;
}

void weir_source_finish_closing(weir_residency *residency, uint32_t index) {
    source_record *source = &residency->sources.data[index];
    if (source->hit_words || source->loads)
        return;
    weir_source_desc desc = source->desc;
    source->desc = (weir_source_desc){0};
    source->next_spare = residency->spare_source;
    residency->spare_source = index + 1;
    if (desc.closed)
        desc.closed(desc.user);
}

void weir_source_produce_on_host(weir_residency *residency, weir_source handle, weir_host_producer produce) {
    source_record *source = source_find(residency, handle);
    assert(source && !source->desc.load);
    source->produce = produce;
    residency->has_host_producers = true;
}

void weir_source_forget_failures(weir_residency *residency, weir_source handle) {
    const source_record *source = source_find(residency, handle);
    for (uint32_t page = 0; source && page < source->desc.page_count; page++)
        if (source->entry_words[page] == PAGE_FAILED)
            source->entry_words[page] = 0;
}

void weir_source_close(weir_residency *residency, weir_source handle) {
    source_record *source = source_find(residency, handle);
    if (!source)
        return;
    for (uint32_t page = 0; page < source->desc.page_count; page++)
        if (source->entry_words[page] && source->entry_words[page] != PAGE_FAILED)
            weir_entry_drop(residency, source->entry_words[page]);
    residency->commands_outdated = true;
    weir_free(&residency->heap, source->hit_words);
    source->hit_words = source->entry_words = NULL;
    weir_source_finish_closing(residency, handle.index);
}

weir_status weir_residency_begin(weir_residency *residency, uint64_t frame, uint64_t finished_frame,
                                 weir_error *error) {
    if (frame <= residency->frame || finished_frame >= frame)
        return WEIR_FAIL(error, WEIR_INVALID,
                         "frame %" PRIu64 " must come after frame %" PRIu64 " and the finished frame %" PRIu64,
                         frame, residency->frame, finished_frame);
    residency->tick++;
    residency->frame = frame;
    residency->finished_frame = WEIR_MAX(residency->finished_frame, finished_frame);
    return WEIR_OK;
}

static void log_refusals_and_failures(weir_residency *residency) {
    if (!residency->desc.log.write || residency->tick < residency->quiet_until)
        return;
    uint64_t refusals = 0, failures = 0;
    EACH_POOL (p, residency) {
        refusals += residency->pools[p]->counters.rejections + residency->pools[p]->counters.pin_refusals;
        failures += residency->pools[p]->counters.failures;
    }
    if (refusals == residency->logged_refusals && failures == residency->logged_failures)
        return;
    if (refusals != residency->logged_refusals)
        weir_log_write(&residency->desc.log, "%" PRIu64 " pages were refused: the budget is full of pages in use",
                       refusals - residency->logged_refusals);
    if (failures != residency->logged_failures)
        weir_log_write(&residency->desc.log, "%" PRIu64 " pages failed, the last with: %s",
                       failures - residency->logged_failures, residency->last_failure.message);
    residency->logged_refusals = refusals;
    residency->logged_failures = failures;
    residency->quiet_until = residency->tick + FRAMES_BETWEEN_WARNINGS;
}

static void drop_outdated_commands(weir_residency *residency) {
    size_t kept = 0;
    WEIR_EACH (weir_command, command, &residency->commands) {
        /* Commands on slabs name no source. */
        if (!command->source.generation || source_find(residency, command->source))
            residency->commands.data[kept++] = *command;
    }
    residency->commands.count = kept;
    residency->commands_outdated = false;
}

/* Takes back the buffers and slots that the caller has finished with. */
static void reclaim(weir_residency *residency) {
    while (residency->uploaded_loads) {
        load_record *load = residency->uploaded_loads;
        residency->uploaded_loads = load->next;
        weir_load_recycle(residency, load);
    }
    EACH_POOL (p, residency)
        weir_slots_free_retired(residency, residency->pools[p]);
}

/* One page of any pool must always fit. */
static uint64_t byte_cap(const weir_residency *residency, const weir_service_caps *caps) {
    uint64_t bytes = caps && caps->bytes ? caps->bytes : UINT64_MAX;
    EACH_POOL (p, residency)
        bytes = WEIR_MAX(bytes, residency->pools[p]->desc.slot_bytes);
    return bytes;
}

static void make_room_and_place(weir_residency *residency, uint32_t pool_index) {
    bool starved = !weir_slabs_make_room(residency, pool_index);
    weir_slots_place_pages(residency, residency->pools[pool_index], starved);
}

static void place_ready_pages(weir_residency *residency) {
    residency->promised_slabs = 0;
    EACH_POOL (p, residency)
        residency->pools[p]->promised = residency->pools[p]->lent = 0;
    /* Fixed pools, and pools with pins to place, get the free slabs first. */
    EACH_POOL (p, residency) {
        const pool_record *pool = residency->pools[p];
        if (pool->desc.fixed_slabs || (pool->ready.first && entry_at(residency, pool->ready.first)->pins))
            make_room_and_place(residency, p);
    }
    EACH_POOL (p, residency)
        make_room_and_place(residency, p);
    /* The caller may touch a victim before the next call, so they will have to be confirmed again. */
    EACH_POOL (p, residency)
        residency->pools[p]->victim_count = 0;
}

static void produce_on_host(weir_residency *residency) {
    WEIR_EACH (weir_command, command, &residency->commands) {
        const source_record *source =
            command->kind == WEIR_COMMAND_PRODUCE ? source_find(residency, command->source) : NULL;
        if (!source || !source->produce)
            continue;
        command->kind = WEIR_COMMAND_UPLOAD;
        command->data = source->produce(source->desc.user, command->page);
        command->bytes = command->slot_bytes;
    }
}

size_t weir_residency_service(weir_residency *residency, const weir_service_caps *caps,
                              const weir_command **commands) {
    commands_reserve(residency, 0); /* drops the commands of the last call */
    reclaim(residency);
    residency->bytes_left = byte_cap(residency, caps);

    weir_rank_wants(residency);
    weir_slabs_release(residency);
    /* Moves go before anything is written, so a slab that starts to drain later waits for the next call. */
    weir_slabs_drain(residency);
    weir_loads_collect(residency);
    weir_loads_start(residency, caps && caps->loads ? caps->loads : UINT32_MAX);
    weir_withdraw_wants(residency);
    /* With no threads, the loads have run already. */
    if (residency->desc.jobs.threads == WEIR_NO_THREADS)
        weir_loads_collect(residency);
    place_ready_pages(residency);

    if (residency->commands_outdated)
        drop_outdated_commands(residency);
    if (residency->has_host_producers)
        produce_on_host(residency);
    log_refusals_and_failures(residency);
    residency->commands_handed_out = true;
    *commands = residency->commands.data;
    return residency->commands.count;
}

/* Every field of weir_counters is a uint64_t. */
static void add_counters(weir_counters *sum, const weir_counters *more) {
    enum { FIELDS = sizeof *sum / sizeof(uint64_t) };
    uint64_t a[FIELDS], b[FIELDS];
    memcpy(a, sum, sizeof a);
    memcpy(b, more, sizeof b);
    for (size_t i = 0; i < FIELDS; i++)
        a[i] += b[i];
    memcpy(sum, a, sizeof a);
}

void weir_residency_get_stats(const weir_residency *residency, weir_residency_stats *stats) {
    *stats = (weir_residency_stats){.budget_bytes = residency->desc.budget_bytes,
                                    .minimum_bytes = weir_minimum_bytes(residency, residency->reserved_bytes),
                                    .slab_limit = residency->slab_limit,
                                    .within_budget = !residency->excess_slabs,
                                    .moving = residency->draining_slabs != 0,
                                    .load_frames = residency->load_frames,
                                    .choice = residency->choice,
                                    .pool_count = residency->pool_count,
                                    .last_failure = residency->last_failure};
    EACH_POOL (p, residency) {
        const pool_record *pool = residency->pools[p];
        stats->pools[p] = pool->counters;
        stats->pools[p].resident_bytes = (uint64_t)pool->resident_slots * pool->desc.slot_bytes;
        stats->pools[p].loading_pages = (uint64_t)pool->loading + pool->ready_count;
        add_counters(&stats->total, &stats->pools[p]);
    }
    stats->used_bytes = stats->total.slabs * residency->desc.slab_bytes + residency->reserved_bytes;
}

weir_thread_pool *weir_residency_workers(const weir_residency *residency) {
    return residency->workers;
}
