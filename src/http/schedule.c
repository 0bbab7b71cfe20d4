/* Turns a source's waiting reads into range requests. The oldest read goes first, since callers read in order of
 * importance, and it takes along the reads that lie next to it in the file (read coalescing). A source's first
 * request is always for the file's prefix, and nothing else is asked for until the server has answered it. */
#include "http/client.h"
#include "pack/format.h"

enum {
    MOST_REQUEST_BYTES = 1 << 20,
    HTTP2_REQUEST_FACTOR = 4 /* HTTP/2 needs no connection for each request, so more may be in flight */
};

static const weir_error CANCELLED = {.status = WEIR_CANCELLED, .message = "cancelled"};

static bool is_cancelled(const pending_read *pending) {
    return pending->read && pending->read->cancelled && pending->read->cancelled(pending->read);
}

static void drop_cancelled_reads(http_request *request) {
    for (pending_read **link = &request->reads; *link;) {
        pending_read *pending = *link;
        if (is_cancelled(pending)) {
            *link = pending->next;
            weir_pending_read_finish(pending, &CANCELLED);
        } else {
            link = &pending->next;
        }
    }
}

/* Replies that share a link take turns, so only the silence of all of them counts. */
static bool has_timed_out(const http_request *request) {
    const weir_http *http = request->source->http;
    return http->now_ms - WEIR_MAX(request->source->last_heard_ms, request->started_ms) > http->desc.timeout_ms;
}

/* Ends the requests that nobody wants any more, or that the server has left unanswered. */
static void abort_stale_requests(http_source *source) {
    http_request *request = source->requests;
    while (request) {
        http_request *next = request->next;
        bool had_reads = request->reads != NULL;
        drop_cancelled_reads(request);
        bool abandoned = had_reads && !request->reads;
        if (abandoned || source->failure.status != WEIR_OK || has_timed_out(request))
            weir_request_end(request, "the server fell silent", true);
        request = next;
    }
}

/* Finishes the waiting reads that need no request: failed, cancelled, or within the prefix. */
static void finish_without_request(http_source *source) {
    read_queue waiting = read_queue_take(&source->waiting);
    while (waiting.first) {
        pending_read *pending = read_queue_pop(&waiting);
        if (source->failure.status != WEIR_OK) {
            weir_pending_read_finish(pending, &source->failure);
        } else if (is_cancelled(pending)) {
            weir_pending_read_finish(pending, &CANCELLED);
        } else if (!is_for_prefix(pending) && pending->end <= source->prefix_received) {
            memcpy(pending->read->to, source->prefix + pending->read->offset, pending->read->size);
            weir_pending_read_finish(pending, NULL);
        } else {
            read_queue_push(&source->waiting, pending);
        }
    }
}

bool weir_prefix_reserve(http_source *source, uint64_t bytes) {
    if (bytes <= source->prefix_room)
        return true;
    uint8_t *prefix = weir_resize(&source->http->heap, source->prefix, 1, (size_t)bytes);
    if (prefix) {
        source->prefix = prefix;
        source->prefix_room = bytes;
    }
    return prefix != NULL;
}

/* Whatever is read first, the first request is for all that the first picture needs. */
static void queue_prefix(http_source *source) {
    if (source->answered || source->prefix_requested || !source->waiting.first)
        return;
    pending_read *pending = NULL;
    if (weir_prefix_reserve(source, WEIR_FIRST_PICTURE_BYTES))
        pending = weir_alloc(&source->http->heap, 1, sizeof *pending);
    if (!pending) {
        (void)WEIR_OUT_OF_MEMORY(&source->failure);
        return;
    }
    *pending = (pending_read){.source = source, .end = WEIR_FIRST_PICTURE_BYTES};
    read_queue_push(&source->waiting, pending);
    source->prefix_requested = pending->end;
}

/* A read that the prefix will cover waits for that. */
static bool is_requestable(const pending_read *pending) {
    const http_source *source = pending->source;
    return is_for_prefix(pending) || (source->answered && pending->end > source->prefix_requested);
}

/* The requestable reads of one round of scheduling. A read's rank is its position in the order of offsets. */
typedef struct candidate_reads {
    size_t count;
    pending_read **by_age;
    weir_keyed *by_offset; /* values index `by_age` */
    weir_keyed *ranks;     /* keys are ranks, in the order of `by_age` */
} candidate_reads;

static pending_read *read_at_rank(const candidate_reads *candidates, size_t rank) {
    return candidates->by_age[candidates->by_offset[rank].value];
}

/* Moves the `count` requestable reads out of the waiting queue, and ranks them. False when out of memory. */
static bool take_candidates(http_source *source, size_t count, candidate_reads *candidates) {
    weir_http *http = source->http;
    if (!WEIR_RESERVE(&http->heap, &http->by_age, count) || !WEIR_RESERVE(&http->heap, &http->by_offset, 2 * count))
        return false;
    /* The second half of `by_offset` is the sort's scratch space, and afterwards holds the ranks. */
    *candidates = (candidate_reads){
        .by_age = http->by_age.data, .by_offset = http->by_offset.data, .ranks = http->by_offset.data + count};
    read_queue waiting = read_queue_take(&source->waiting);
    while (waiting.first) {
        pending_read *pending = read_queue_pop(&waiting);
        if (!is_requestable(pending)) {
            read_queue_push(&source->waiting, pending);
            continue;
        }
        pending->scheduled = false;
        candidates->by_offset[candidates->count] = (weir_keyed){pending->offset, (uint32_t)candidates->count};
        candidates->by_age[candidates->count++] = pending;
    }
    weir_sort(candidates->by_offset, candidates->count);
    for (size_t rank = 0; rank < candidates->count; rank++)
        candidates->ranks[candidates->by_offset[rank].value].key = rank;
    return true;
}

static bool may_coalesce(const pending_read *pending) {
    return !pending->scheduled && !is_for_prefix(pending);
}

/* Starts one request for the read of that rank, grown forwards and then backwards over its neighbours. */
static void request_with_neighbours(http_source *source, const candidate_reads *candidates, size_t rank) {
    const pending_read *seed = read_at_rank(candidates, rank);
    uint64_t offset = seed->offset;
    uint64_t end = seed->end;
    size_t end_rank = rank + 1;
    for (; may_coalesce(seed) && end_rank < candidates->count; end_rank++) {
        const pending_read *after = read_at_rank(candidates, end_rank);
        if (!may_coalesce(after) || after->offset > end + source->http->most_gap_bytes ||
            after->end - offset > MOST_REQUEST_BYTES)
            break;
        end = WEIR_MAX(end, after->end);
    }
    size_t first_rank = rank;
    for (; may_coalesce(seed) && first_rank > 0; first_rank--) {
        const pending_read *before = read_at_rank(candidates, first_rank - 1);
        if (!may_coalesce(before) || before->end + source->http->most_gap_bytes < offset ||
            WEIR_MAX(end, before->end) - before->offset > MOST_REQUEST_BYTES)
            break;
        offset = before->offset;
        end = WEIR_MAX(end, before->end);
    }
    read_queue coalesced = {0};
    for (size_t i = first_rank; i < end_rank; i++) {
        pending_read *pending = read_at_rank(candidates, i);
        pending->scheduled = true;
        read_queue_push(&coalesced, pending);
    }
    weir_request_start(source, coalesced.first, end);
}

static void request_waiting_reads(http_source *source) {
    const weir_http *http = source->http;
    uint32_t most_requests = http->desc.requests * (source->multiplexed ? HTTP2_REQUEST_FACTOR : 1);
    size_t count = 0;
    for (const pending_read *pending = source->waiting.first; pending; pending = pending->next)
        if (is_requestable(pending))
            count++;
    if (!count || source->request_count >= most_requests || http->now_ms < source->backoff_until_ms)
        return;
    candidate_reads candidates;
    if (!take_candidates(source, count, &candidates)) {
        (void)WEIR_OUT_OF_MEMORY(&source->failure);
        return;
    }
    for (size_t i = 0; i < candidates.count && source->request_count < most_requests; i++)
        if (!candidates.by_age[i]->scheduled)
            request_with_neighbours(source, &candidates, candidates.ranks[i].key);
    for (size_t i = 0; i < candidates.count; i++)
        if (!candidates.by_age[i]->scheduled)
            read_queue_push(&source->waiting, candidates.by_age[i]);
}

bool weir_schedule_requests(http_source *source) {
    abort_stale_requests(source);
    finish_without_request(source);
    if (source->failure.status == WEIR_OK) {
        queue_prefix(source);
        request_waiting_reads(source);
    }
    return source->requests || source->waiting.first;
}
