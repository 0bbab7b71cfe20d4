/* Fork-join loops on the thread pool. The thread that starts a loop works on it too, and calls on idle helpers. A
 * helper is a job of the pool that runs tasks of any loop until none is left. */
#include "base/parallel_for.h"

#include "base/memory.h"
#include "base/thread.h"
#include "base/thread_pool.h"

enum { PROGRESS_STEPS = 1000 };

/* Lives on the stack of the thread that started it. */
typedef struct loop {
    weir_task task;
    void *context;
    size_t count, started, running; /* tasks */
    size_t lanes;                   /* the most that may be running */
    struct loop *older;
} loop;

/* There is one for each thread of the pool, so a helper never waits in the pool's queue behind a long task. */
typedef struct helper {
    weir_job job;
    weir_parallel *parallel;
    uint32_t thread; /* the number that its tasks are given */
    struct helper *next_idle;
} helper;

struct weir_parallel {
    weir_heap *heap;
    weir_thread_pool *pool;
    weir_progress progress;
    weir_lock lock; /* guards the rest */
    loop *newest;
    helper *idle; /* those that are neither queued nor running */
    weir_error failure;
    uint64_t expected, done, reported; /* units of progress */
    helper helpers[];
};

static bool has_work(const weir_parallel *parallel, const loop *candidate) {
    return candidate->started < candidate->count && parallel->failure.status == WEIR_OK;
}

/* The oldest loop with a task to start, as its tasks are the largest. A thread that awaits a loop looks no further
 * back than that one, since an older loop's task could outlast it. */
static loop *find_work(weir_parallel *parallel, const loop *awaited) {
    loop *found = NULL;
    for (loop *candidate = parallel->newest; candidate; candidate = candidate->older) {
        if (has_work(parallel, candidate) && candidate->running < candidate->lanes)
            found = candidate;
        if (candidate == awaited)
            break;
    }
    return found;
}

/* Called with the lock held. Threads that await an older loop can help too. */
static void call_for_help(weir_parallel *parallel, size_t tasks) {
    for (; tasks && parallel->idle; tasks--) {
        helper *spare = parallel->idle;
        parallel->idle = spare->next_idle;
        weir_thread_pool_submit(parallel->pool, &spare->job);
    }
    weir_lock_wake_all(&parallel->lock);
}

/* Called with the lock held. False if there is no task to run. */
static bool run_one_task(weir_parallel *parallel, const loop *awaited, uint32_t thread) {
    loop *found = find_work(parallel, awaited);
    if (!found)
        return false;
    size_t index = found->started++;
    found->running++;
    weir_lock_release(&parallel->lock);
    weir_error error;
    weir_status status = found->task(found->context, index, thread, &error);
    weir_lock_acquire(&parallel->lock);
    if (status != WEIR_OK && parallel->failure.status == WEIR_OK) {
        parallel->failure = error;
        weir_lock_wake_all(&parallel->lock);
    }
    bool was_full = found->running-- == found->lanes;
    if (was_full && has_work(parallel, found))
        call_for_help(parallel, 1); /* this thread may go on to an older loop */
    else if (!found->running && !has_work(parallel, found))
        weir_lock_wake_all(&parallel->lock);
    return true;
}

static void make_idle(helper *spare) {
    spare->next_idle = spare->parallel->idle;
    spare->parallel->idle = spare;
}

static void help(void *argument) {
    helper *worker = argument;
    weir_lock_acquire(&worker->parallel->lock);
    while (run_one_task(worker->parallel, NULL, worker->thread)) {
    }
    make_idle(worker);
    weir_lock_release(&worker->parallel->lock);
}

uint32_t weir_parallel_resolve_threads(uint32_t threads) {
    return threads == WEIR_NO_THREADS ? 1 : WEIR_MIN(WEIR_OR(threads, weir_os_cores()), WEIR_MAX_THREADS);
}

weir_parallel *weir_parallel_create(weir_heap *heap, uint32_t threads, weir_progress progress) {
    uint32_t room = weir_os_max_threads();
    uint32_t helpers = WEIR_MIN(weir_parallel_resolve_threads(threads) - 1, room);
    weir_parallel *parallel = weir_alloc(heap, 1, sizeof *parallel + helpers * sizeof(helper));
    weir_thread_pool *pool = parallel ? weir_thread_pool_create_up_to(heap, helpers) : NULL;
    if (!pool) {
        weir_free(heap, parallel);
        return NULL;
    }
    parallel->heap = heap;
    parallel->pool = pool;
    parallel->progress = progress;
    weir_lock_init(&parallel->lock);
    for (uint32_t thread = weir_thread_pool_size(pool); thread > 0; thread--) {
        helper *spare = &parallel->helpers[thread - 1];
        *spare = (helper){.job = {.run = help, .argument = spare}, .parallel = parallel, .thread = thread};
        make_idle(spare);
    }
    return parallel;
}

void weir_parallel_destroy(weir_parallel *parallel) {
    if (!parallel)
        return;
    weir_thread_pool_destroy(parallel->pool);
    weir_lock_destroy(&parallel->lock);
    weir_free(parallel->heap, parallel);
}

uint32_t weir_parallel_threads(const weir_parallel *parallel) {
    return 1 + weir_thread_pool_size(parallel->pool);
}

weir_status weir_parallel_for_in_lanes(weir_parallel *parallel, uint32_t thread, size_t count, uint32_t lanes,
                                       weir_task task, void *context, weir_error *error) {
    weir_lock_acquire(&parallel->lock);
    loop awaited = {
        .task = task, .context = context, .count = count, .lanes = WEIR_MAX(lanes, 1), .older = parallel->newest};
    parallel->newest = &awaited;
    if (count > 1)
        call_for_help(parallel, WEIR_MIN(count, awaited.lanes) - 1);
    while (awaited.running || has_work(parallel, &awaited))
        if (!run_one_task(parallel, &awaited, thread))
            weir_lock_wait(&parallel->lock);
    loop **link = &parallel->newest;
    while (*link != &awaited)
        link = &(*link)->older;
    *link = awaited.older;
    weir_status status = weir_error_copy(error, &parallel->failure);
    weir_lock_release(&parallel->lock);
    return status; /* NOLINT(clang-analyzer-core.StackAddressEscape): unlinked above */
}

weir_status weir_parallel_for(weir_parallel *parallel, uint32_t thread, size_t count, weir_task task, void *context,
                              weir_error *error) {
    return weir_parallel_for_in_lanes(parallel, thread, count, UINT32_MAX, task, context, error);
}

/* The oldest loop but the outermost, or NULL. */
static const loop *oldest_nested(const weir_parallel *parallel) {
    const loop *found = NULL;
    for (const loop *candidate = parallel->newest; candidate && candidate->older; candidate = candidate->older)
        found = candidate;
    return found;
}

void weir_parallel_help_until(weir_parallel *parallel, uint32_t thread, bool (*ready)(void *context),
                              void *context) {
    weir_lock_acquire(&parallel->lock);
    while (!ready(context)) {
        const loop *oldest = oldest_nested(parallel);
        if (!oldest || !run_one_task(parallel, oldest, thread))
            weir_lock_wait(&parallel->lock);
    }
    weir_lock_release(&parallel->lock);
}

void weir_parallel_wake(weir_parallel *parallel) {
    weir_lock_acquire(&parallel->lock);
    weir_lock_wake_all(&parallel->lock);
    weir_lock_release(&parallel->lock);
}

void weir_parallel_expect(weir_parallel *parallel, uint64_t work) {
    weir_lock_acquire(&parallel->lock);
    parallel->expected += work;
    weir_lock_release(&parallel->lock);
}

weir_status weir_parallel_advance(weir_parallel *parallel, uint64_t work, weir_error *error) {
    if (!parallel->progress.report)
        return WEIR_OK;
    weir_lock_acquire(&parallel->lock);
    parallel->done = WEIR_MIN(parallel->done + work, parallel->expected);
    bool due = parallel->done - parallel->reported > parallel->expected / PROGRESS_STEPS;
    bool go_on = true;
    if (due) {
        parallel->reported = parallel->done;
        go_on =
            parallel->progress.report(parallel->progress.user, (double)parallel->done / (double)parallel->expected);
    }
    weir_lock_release(&parallel->lock);
    return go_on ? WEIR_OK : WEIR_FAIL(error, WEIR_CANCELLED, "cancelled");
}
