/* Parallel loops that nest, for long calls such as a bake. The first failure stops them all. */
#ifndef WEIR_BASE_TEAM_H
#define WEIR_BASE_TEAM_H

#include "base/heap.h"

typedef struct weir_team weir_team;

/* `thread` is below weir_team_size and indexes scratch memory, which a task must not hold across a nested loop. */
typedef weir_status (*weir_task)(void *context, size_t index, uint32_t thread, weir_error *error);

/* `threads` counts the calling thread, whose number is 0; 0 asks for one a core. NULL when out of memory. */
weir_team *weir_team_create(weir_heap *heap, uint32_t threads, weir_progress progress);
void weir_team_destroy(weir_team *team);
uint32_t weir_team_size(const weir_team *team);

/* Runs `task` for each index below `count`, starting them in order, and returns when all have ended. */
weir_status weir_team_run(weir_team *team, uint32_t thread, size_t count, weir_task task, void *context,
                          weir_error *error);

/* Progress, in units of the caller's choosing. */
void weir_team_expect(weir_team *team, uint64_t work);
weir_status weir_team_advance(weir_team *team, uint64_t work, weir_error *error);

#endif
