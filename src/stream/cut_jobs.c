/* Makes a frame's cuts side by side. Helper jobs and the updating thread take them from one queue, so the update
 * waits only for cuts that have begun, however long the workers are busy with other things. */
#include "residency/internal.h"
#include "stream/cuts.h"

enum { MOST_HELPERS = WEIR_MAX_VIEWS - 1 };

typedef struct cut_helper {
    weir_job job;
    weir_stream *stream;
    bool is_submitted; /* perhaps in an earlier frame; it serves the one in which it runs */
} cut_helper;

/* Guarded by the stream's lock. */
struct cut_jobs {
    scene_cut *const *cuts;
    uint32_t count, taken, finished;
    cut_helper helpers[MOST_HELPERS];
};

bool weir_cut_jobs_create(weir_stream *stream) {
    stream->cut_jobs = weir_alloc(&stream->heap, 1, sizeof *stream->cut_jobs);
    return stream->cut_jobs != NULL;
}

/* With the lock held, which is released while one is made. */
static void make_cuts(weir_stream *stream) {
    struct cut_jobs *jobs = stream->cut_jobs;
    while (jobs->taken < jobs->count) {
        scene_cut *cut = jobs->cuts[jobs->taken++];
        weir_lock_release(&stream->lock);
        weir_scene_cut_make(cut);
        weir_lock_acquire(&stream->lock);
        jobs->finished++;
    }
}

static void help(void *argument) {
    cut_helper *helper = argument;
    weir_stream *stream = helper->stream;
    weir_lock_acquire(&stream->lock);
    make_cuts(stream);
    helper->is_submitted = false;
    stream->jobs--;
    weir_lock_wake_all(&stream->lock);
    weir_lock_release(&stream->lock);
}

void weir_cut_jobs_run(weir_stream *stream, scene_cut *const *cuts, uint32_t count) {
    struct cut_jobs *jobs = stream->cut_jobs;
    weir_thread_pool *workers = weir_residency_workers(stream->residency);
    /* Weir's own workers are one a core, and this thread has one of those. */
    uint32_t threads = stream->desc.jobs.submit ? MOST_HELPERS + 1 : weir_thread_pool_size(workers);
    weir_lock_acquire(&stream->lock);
    jobs->cuts = cuts;
    jobs->count = count;
    jobs->taken = jobs->finished = 0;
    for (uint32_t i = 0; i < MOST_HELPERS && i + 1 < WEIR_MIN(count, threads); i++) {
        cut_helper *helper = &jobs->helpers[i];
        if (helper->is_submitted)
            continue;
        *helper = (cut_helper){{.run = help, .argument = helper}, stream, true};
        stream->jobs++;
        weir_lock_release(&stream->lock);
        weir_thread_pool_submit(workers, &helper->job);
        weir_lock_acquire(&stream->lock);
    }
    make_cuts(stream);
    while (jobs->finished < count)
        weir_lock_wait(&stream->lock);
    weir_lock_release(&stream->lock);
}
