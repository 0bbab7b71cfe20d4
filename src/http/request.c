/* The life of one range request: starting its transfer, and deciding at its end what becomes of the reads
 * that it did not finish. Failures that may pass are retried with exponential backoff. */
#include "http/client.h"
#include "pack/format.h"

enum { MOST_BACKOFF_DOUBLINGS = 16 };

/* Returns NULL when out of memory. */
static http_request *create_request(http_source *source, pending_read *reads, uint64_t end) {
    weir_http *http = source->http;
    http_request *request = weir_alloc(&http->heap, 1, sizeof *request);
    if (!request)
        return NULL;
    *request = (http_request){
        .source = source, .reads = reads, .offset = reads->offset, .end = end, .started_ms = http->now_ms};
    if (weir_transfer_start(request))
        return request;
    weir_free(&http->heap, request);
    return NULL;
}

void weir_request_start(http_source *source, pending_read *reads, uint64_t end) {
    http_request *request = create_request(source, reads, end);
    if (!request) {
        (void)WEIR_OUT_OF_MEMORY(&source->failure);
        read_queue_push_list(&source->waiting, reads);
        return;
    }
    request->next = source->requests;
    source->requests = request;
    source->request_count++;
    source->http->requests++;
}

static void destroy_request(http_request *request) {
    http_source *source = request->source;
    http_request **link = &source->requests;
    while (*link != request)
        link = &(*link)->next;
    *link = request->next;
    source->request_count--;
    weir_transfer_stop(request);
    weir_free(&source->http->heap, request);
}

/* Fails a read for good. If it was a source's first request, the reads that wait behind it fail too. */
static void give_up(pending_read *pending, const weir_error *failure) {
    http_source *source = pending->source;
    bool for_prefix = is_for_prefix(pending);
    weir_pending_read_finish(pending, failure);
    if (!for_prefix)
        return;
    source->prefix_requested = 0;
    if (!source->answered)
        weir_read_queue_finish(&source->waiting, failure);
}

/* Holds back all of the source's requests, for twice as long with each attempt, and as long as the server asked. */
static void back_off(const http_request *request, uint32_t attempts) {
    http_source *source = request->source;
    const weir_http *http = source->http;
    uint64_t backoff_ms = (uint64_t)http->desc.backoff_ms << WEIR_MIN(attempts - 1, MOST_BACKOFF_DOUBLINGS);
    uint64_t until_ms = http->now_ms + WEIR_CLAMP(backoff_ms, request->retry_after_ms, http->desc.timeout_ms);
    source->backoff_until_ms = WEIR_MAX(source->backoff_until_ms, until_ms);
}

static void retry_or_fail(const http_request *request, pending_read *unfinished) {
    http_source *source = request->source;
    weir_http *http = source->http;
    if (source->failure.status != WEIR_OK) {
        give_up(unfinished, &source->failure);
        return;
    }
    uint64_t last_needed = is_for_prefix(unfinished) ? unfinished->offset : unfinished->end - 1;
    if (source->version.size && last_needed >= source->version.size) {
        weir_error truncated = {0};
        weir_error_short(&truncated, source->version.size);
        give_up(unfinished, &truncated);
        return;
    }
    /* A server may send less than was asked for, if it says so. Asking for the rest costs no attempt, and nor
     * does waiting for a prefix that has been extended over the read. */
    if (request->failure.status != WEIR_OK &&
        (is_for_prefix(unfinished) || unfinished->end > source->prefix_requested)) {
        unfinished->attempts++;
        if (!request->may_retry || unfinished->attempts >= http->desc.attempts ||
            request->retry_after_ms > http->desc.timeout_ms) {
            give_up(unfinished, &request->failure);
            return;
        }
        back_off(request, unfinished->attempts);
        http->retries++;
    }
    read_queue_push(&source->waiting, unfinished);
}

void weir_request_end(http_request *request, const char *cause, bool may_retry) {
    /* Headers are checked with the first bytes of a body, so these are of a reply without one. */
    if (!cause && !request->headers_checked && request->failure.status == WEIR_OK)
        weir_reply_check_headers(request);
    if (!cause && request->failure.status == WEIR_OK)
        weir_reply_end(request);
    bool complete = request->headers_checked && request->offset >= request->end;
    if (request->failure.status == WEIR_OK && !complete) {
        request->may_retry = may_retry;
        weir_error_set(&request->failure, WEIR_IO, "the request failed: %s",
                       WEIR_OR(cause, "the reply ended early"));
    }
    read_queue unfinished = {.first = request->reads};
    while (unfinished.first)
        retry_or_fail(request, read_queue_pop(&unfinished));
    destroy_request(request);
}
