#include "base/jobs.h"

#include "base/os.h"

struct weir_workers {
    weir_heap *heap;
    weir_jobs hook;
    weir_lock lock;
    weir_job *first, *last;
    bool stopping;
    uint32_t thread_count, sleeping;
    weir_thread threads[];
};

static void *work(void *argument) {
    weir_workers *workers = argument;
    weir_lock_take(&workers->lock);
    while (workers->first || !workers->stopping) {
        weir_job *job = workers->first;
        if (!job) {
            workers->sleeping++;
            weir_lock_wait(&workers->lock);
            workers->sleeping--;
            continue;
        }
        workers->first = job->next;
        /* Workers wake each other, which keeps that system call off the submitting frame. */
        if (workers->first && workers->sleeping)
            weir_lock_wake_one(&workers->lock);
        weir_lock_give(&workers->lock);
        job->run(job->argument);
        weir_lock_take(&workers->lock);
    }
    weir_lock_give(&workers->lock);
    return NULL;
}

weir_workers *weir_workers_create(weir_heap *heap, const weir_jobs *jobs) {
    uint32_t count = jobs->submit || jobs->threads == WEIR_NO_THREADS ? 0 : WEIR_OR(jobs->threads, weir_os_cores());
    weir_workers *workers = weir_alloc(heap, 1, sizeof *workers + count * sizeof(weir_thread));
    if (!workers)
        return NULL;
    workers->heap = heap;
    workers->hook = *jobs;
    weir_lock_init(&workers->lock);
    for (; workers->thread_count < count; workers->thread_count++) {
        if (!weir_thread_start(&workers->threads[workers->thread_count], work, workers)) {
            weir_workers_destroy(workers);
            return NULL;
        }
    }
    return workers;
}

void weir_workers_submit(weir_workers *workers, weir_job *job) {
    if (workers->hook.submit) {
        workers->hook.submit(workers->hook.user, job->run, job->argument);
    } else if (!workers->thread_count) {
        job->run(job->argument);
    } else {
        job->next = NULL;
        weir_lock_take(&workers->lock);
        bool was_empty = !workers->first;
        *(was_empty ? &workers->first : &workers->last->next) = job;
        workers->last = job;
        weir_lock_give(&workers->lock);
        if (was_empty)
            weir_lock_wake_one(&workers->lock);
    }
}

void weir_workers_destroy(weir_workers *workers) {
    if (!workers)
        return;
    weir_lock_take(&workers->lock);
    workers->stopping = true;
    weir_lock_wake_all(&workers->lock);
    weir_lock_give(&workers->lock);
    for (uint32_t i = 0; i < workers->thread_count; i++)
        weir_thread_join(workers->threads[i]);
    weir_lock_destroy(&workers->lock);
    weir_free(workers->heap, workers);
}
