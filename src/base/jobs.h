/* Background jobs, on the caller's job system or on Weir's own workers. */
#ifndef WEIR_BASE_JOBS_H
#define WEIR_BASE_JOBS_H

#include "base/heap.h"

/* Lives in the object that it works on, so that submitting never allocates. */
typedef struct weir_job {
    void (*run)(void *argument);
    void *argument;
    struct weir_job *next;
} weir_job;

typedef struct weir_workers weir_workers;

/* NULL when out of memory or threads. */
weir_workers *weir_workers_create(weir_heap *heap, const weir_jobs *jobs);
void weir_workers_submit(weir_workers *workers, weir_job *job);
/* Runs what is queued first. */
void weir_workers_destroy(weir_workers *workers);

#endif
