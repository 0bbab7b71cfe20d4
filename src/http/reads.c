/* The client's settings, and the records of the callers' reads, which are handed back through a thread pool. */
#include "http/client.h"

void weir_http_apply_defaults(weir_http_desc *desc) {
    desc->timeout_ms = WEIR_OR(desc->timeout_ms, 15000);
    desc->attempts = WEIR_OR(desc->attempts, 4);
    desc->backoff_ms = WEIR_OR(desc->backoff_ms, 250);
    desc->requests = WEIR_OR(desc->requests, 16);
    desc->whole_file_bytes = WEIR_OR(desc->whole_file_bytes, 64u << 20);
    desc->cache_bytes = WEIR_OR(desc->cache_bytes, 1u << 30);
}

pending_read *weir_pending_read_create(http_source *source, weir_read *read) {
    pending_read *pending = weir_alloc(&source->http->heap, 1, sizeof *pending);
    if (pending)
        *pending = (pending_read){
            .source = source, .read = read, .offset = read->offset, .end = read->offset + read->size};
    else
        read->finish(read, WEIR_OUT_OF_MEMORY(&read->error));
    return pending;
}

static void run_finish(void *argument) {
    pending_read *pending = argument;
    weir_read *read = pending->read;
    weir_free(&pending->source->http->heap, pending);
    read->finish(read, read->error.status);
}

void weir_pending_read_finish(pending_read *pending, const weir_error *failure) {
    http_source *source = pending->source;
    if (is_for_prefix(pending)) {
        weir_free(&source->http->heap, pending);
        return;
    }
    if (failure)
        pending->read->error = *failure;
    else
        pending->read->error.status = WEIR_OK;
    pending->job = (weir_job){.run = run_finish, .argument = pending};
    weir_thread_pool_submit(source->http->finishers, &pending->job);
}

void weir_read_queue_finish(read_queue *queue, const weir_error *failure) {
    while (queue->first)
        weir_pending_read_finish(read_queue_pop(queue), failure);
}
