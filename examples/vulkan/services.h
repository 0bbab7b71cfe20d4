/* The engine's own job system and allocator, cut down to what Weir's hooks call. */
#ifndef ENGINE_SERVICES_H
#define ENGINE_SERVICES_H

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

typedef struct services {
    pthread_t workers[2];
    int queue[2]; /* a pipe */
    atomic_size_t jobs_run, allocations, live_bytes;
} services;

void services_start(services *engine);
void services_stop(services *engine);

/* `user` is the services. */
void services_submit(void *user, void (*run)(void *argument), void *argument);
void *services_reallocate(void *user, void *memory, size_t old_bytes, size_t new_bytes);

#endif
