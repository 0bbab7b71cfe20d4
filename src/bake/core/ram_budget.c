/* What is held is the baker's heap, and an allowance for all that is not on it. The heap's count includes what the
 * running stages have so far allocated of their reservations, which errs on the safe side. */
#include "bake/core/ram_budget.h"

#include "base/memory.h"

/* A stage's own estimate covers the workspace of two threads. Each further one has a stack, a compressor, and a
 * group or some tiles in hand. */
enum { INCLUDED_THREADS = 2, THREAD_BYTES = 6 << 20 };

/* A stage that had less of the ceiling leaves too little behind to be worth the time. */
enum { TRIMMED_SHARE = 16 };

uint64_t weir_ram_held(const weir_baker *baker) {
    return baker->uncounted_bytes + baker->heap.used;
}

uint64_t weir_ram_room(const weir_baker *baker) {
    uint64_t held = weir_ram_held(baker);
    return baker->desc.max_ram - WEIR_MIN(held, baker->desc.max_ram);
}

weir_status weir_ram_check_beside(const char *what, uint64_t needed, uint64_t held, uint64_t max_ram,
                                  weir_error *error) {
    if (held + needed <= max_ram)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_NO_MEMORY,
                     "%s needs about %" PRIu64 " bytes of memory beside the %" PRIu64
                     " in use, and --max-ram allows %" PRIu64,
                     what, needed, held, max_ram);
}

weir_status weir_ram_check(const weir_baker *baker, const char *what, uint64_t needed, weir_error *error) {
    return weir_ram_check_beside(what, needed, weir_ram_held(baker), baker->desc.max_ram, error);
}

static uint64_t reserved_bytes(const weir_reservation *reservation) {
    return reservation->base_bytes + reservation->lanes * reservation->lane_bytes;
}

typedef struct pending_reservation {
    weir_baker *baker;
    weir_reservation *wanted;
    weir_status status;
    weir_error *error;
} pending_reservation;

/* Runs on one thread at a time. True once the outcome is known. */
static bool try_to_reserve(void *context) {
    pending_reservation *pending = context;
    weir_baker *baker = pending->baker;
    weir_reservation *wanted = pending->wanted;
    uint64_t others = baker->reserved_bytes, room = weir_ram_room(baker);
    uint64_t least = wanted->base_bytes + wanted->lane_bytes;
    if (others + least > room) {
        if (!others)
            pending->status = weir_ram_check(baker, wanted->what, least, pending->error);
        return pending->status != WEIR_OK;
    }
    uint64_t threads = weir_parallel_threads(baker->parallel);
    uint64_t fitting = 1 + (room - others - least) / WEIR_MAX(wanted->lane_bytes, 1);
    wanted->lanes = (uint32_t)WEIR_MIN(WEIR_MIN(fitting, threads), WEIR_OR(wanted->most_lanes, threads));
    baker->reserved_bytes += reserved_bytes(wanted);
    return true;
}

weir_status weir_ram_reserve(weir_baker *baker, uint32_t thread, weir_reservation *reservation, weir_error *error) {
    pending_reservation pending = {.baker = baker, .wanted = reservation, .error = error};
    weir_parallel_help_until(baker->parallel, thread, try_to_reserve, &pending);
    return pending.status;
}

void weir_ram_return(weir_baker *baker, const weir_reservation *reservation) {
    /* The next stage's memory may be a library's, which cannot use the blocks that this one has freed. */
    weir_block_cache_trim(&baker->blocks);
    /* Nor can the next stage's blocks use what a library has freed. */
    if (reserved_bytes(reservation) > baker->desc.max_ram / TRIMMED_SHARE)
        weir_os_trim_malloc();
    baker->reserved_bytes -= reserved_bytes(reservation);
    weir_parallel_wake(baker->parallel);
}

/* Threads take half of the spare room at most, since the rest lets more stages run at once. */
uint32_t weir_ram_afford_threads(weir_baker *baker, uint64_t largest_bytes) {
    uint32_t wanted = weir_parallel_resolve_threads(baker->desc.threads);
    if (wanted <= INCLUDED_THREADS)
        return wanted;
    uint64_t room = weir_ram_room(baker), spare = room - WEIR_MIN(largest_bytes, room);
    uint32_t further = (uint32_t)WEIR_MIN(wanted - INCLUDED_THREADS, spare / 2 / THREAD_BYTES);
    baker->uncounted_bytes += (uint64_t)further * THREAD_BYTES;
    return INCLUDED_THREADS + further;
}

weir_status weir_ram_explain(const weir_baker *baker, weir_status status, weir_error *error) {
    if (status != WEIR_NO_MEMORY || !baker->heap.has_refused)
        return status;
    weir_error_set(error, status, "%s needs more memory than the %" PRIu64 " bytes that --max-ram allows",
                   baker->desc.input_count > 1 ? "the scene that starts with it" : "it", baker->desc.max_ram);
    return weir_error_name(error, status, baker->desc.inputs[0]);
}
