#include "services.h"
#include "check.h"

#include <unistd.h>

typedef struct job {
    void (*run)(void *argument);
    void *argument;
} job;

static void *work(void *user) {
    services *engine = user;
    for (job next; read(engine->queue[0], &next, sizeof next) == sizeof next; engine->jobs_run++)
        next.run(next.argument);
    return NULL;
}

void services_start(services *engine) {
    require(pipe(engine->queue) == 0, "the job queue could not be made");
    for (int i = 0; i < 2; i++)
        require(pthread_create(&engine->workers[i], NULL, work, engine) == 0, "a worker could not be started");
}

void services_stop(services *engine) {
    close(engine->queue[1]);
    for (int i = 0; i < 2; i++)
        pthread_join(engine->workers[i], NULL);
    close(engine->queue[0]);
}

void services_submit(void *user, void (*run)(void *argument), void *argument) {
    const services *engine = user;
    job next = {run, argument};
    require(write(engine->queue[1], &next, sizeof next) == sizeof next, "a job could not be queued");
}

void *services_reallocate(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    services *engine = user;
    if (!new_bytes) {
        engine->live_bytes -= old_bytes;
        free(memory);
        return NULL;
    }
    memory = realloc(memory, new_bytes);
    engine->live_bytes += memory ? new_bytes - old_bytes : 0;
    engine->allocations++;
    return memory;
}
