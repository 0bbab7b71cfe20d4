/* Parallel loops that nest, for long calls such as a bake. A weir_parallel is one such call's threads, its progress
 * and its first failure, which stops all of its loops. */
#ifndef WEIR_BASE_PARALLEL_FOR_H
#define WEIR_BASE_PARALLEL_FOR_H

#include "base/heap.h"

typedef struct weir_parallel weir_parallel;

/* `thread` is below weir_parallel_threads and indexes scratch memory, which a task must not hold across a nested
 * loop. */
typedef weir_status (*weir_task)(void *context, size_t index, uint32_t thread, weir_error *error);

/* The count that a caller's `threads` stands for, which may be 0 or WEIR_NO_THREADS. */
uint32_t weir_parallel_resolve_threads(uint32_t threads);

/* `threads` counts the calling thread, whose number is 0; 0 asks for one a core. NULL when out of memory. */
weir_parallel *weir_parallel_create(weir_heap *heap, uint32_t threads, weir_progress progress);
void weir_parallel_destroy(weir_parallel *parallel);
uint32_t weir_parallel_threads(const weir_parallel *parallel);

/* Runs `task` for each index below `count`, starting them in order, and returns when all have ended. */
weir_status weir_parallel_for(weir_parallel *parallel, uint32_t thread, size_t count, weir_task task, void *context,
                              weir_error *error);
/* The same, with at most `lanes` of them under way at once. The other threads help with their nested loops. */
weir_status weir_parallel_for_in_lanes(weir_parallel *parallel, uint32_t thread, size_t count, uint32_t lanes,
                                       weir_task task, void *context, weir_error *error);

/* Runs tasks of all loops but the outermost until `ready` is true. That is called on one thread at a time, and must
 * not use `parallel`'s loops or progress. Whoever may have made it true calls weir_parallel_wake. */
void weir_parallel_help_until(weir_parallel *parallel, uint32_t thread, bool (*ready)(void *context),
                              void *context);
void weir_parallel_wake(weir_parallel *parallel);

/* Progress, in units of the caller's choosing. */
void weir_parallel_expect(weir_parallel *parallel, uint64_t work);
weir_status weir_parallel_advance(weir_parallel *parallel, uint64_t work, weir_error *error);

#endif
