/* Keeps a bake's resident memory under `max_ram`. A stage reserves the most that it will hold before it allocates
 * any of that, so one that cannot fit is refused at once, and one that fits never waits again. */
#ifndef WEIR_BAKE_RAM_BUDGET_H
#define WEIR_BAKE_RAM_BUDGET_H

#include "bake/core/baker.h"

/* What the process holds now, and the rest of the ceiling, which a stage could reserve if nothing else ran. */
uint64_t weir_ram_held(const weir_baker *baker);
uint64_t weir_ram_room(const weir_baker *baker);

/* Fails unless `needed` bytes fit in that room. The sentence starts with `what`, such as "its largest mesh". */
weir_status weir_ram_check(const weir_baker *baker, const char *what, uint64_t needed, weir_error *error);
/* The same, for a caller that has no baker. */
weir_status weir_ram_check_beside(const char *what, uint64_t needed, uint64_t held, uint64_t max_ram,
                                  weir_error *error);

/* A lane is the room for one of a stage's steps, such as a chunk, of which it runs as many at once as it has. */
typedef struct weir_reservation {
    const char *what;    /* for weir_ram_check */
    uint64_t base_bytes; /* whatever the number of lanes */
    uint64_t lane_bytes; /* may be 0 */
    uint64_t most_lanes; /* that the stage could use; 0 for one a thread */
    uint32_t lanes;      /* the result: 1 at least, and no more than there are threads */
} weir_reservation;

/* Waits until one lane fits, helping the stages that run meanwhile, and then takes as many as fit. Call it outside
 * any parallel loop, or from a task of the outermost, and with nothing reserved. */
weir_status weir_ram_reserve(weir_baker *baker, uint32_t thread, weir_reservation *reservation, weir_error *error);
void weir_ram_return(weir_baker *baker, const weir_reservation *reservation);

/* How many threads to start, so that their own memory leaves room for a stage of `largest_bytes`. It counts that
 * memory as held from now on. */
uint32_t weir_ram_afford_threads(weir_baker *baker, uint64_t largest_bytes);

/* What no stage has reserved is held to the ceiling by the heap's cap. If that is why a bake failed with `status`,
 * this says so in `error`. Returns `status`. */
weir_status weir_ram_explain(const weir_baker *baker, weir_status status, weir_error *error);

#endif
