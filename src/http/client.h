/* The HTTP client's state, shared by its files:
 *   reads.c     the callers' reads, and handing them back
 *   schedule.c  which waiting reads to request next, and which of them share a request
 *   request.c   starting one range request, and retrying or failing its reads when it ends
 *   reply.c     checking a reply's headers, and copying its body to the reads
 *   versions.c  noticing that the file has changed on the server
 * Those run in a browser too, where web/runtime/fetch.c takes the place of the rest:
 *   client.c    the public calls, and the thread that runs libcurl's event loop
 *   transfer.c  carrying a request by libcurl
 *   redirect.c  following a redirect without taking the caller's secrets along
 * Other threads only post to a source's inbox. Everything else belongs to the client's thread. */
#ifndef WEIR_HTTP_CLIENT_H
#define WEIR_HTTP_CLIENT_H

#include "base/sort.h"
#include "base/thread.h"
#include "base/thread_pool.h"
#include "http/cache.h"

#include <weir/http.h>

typedef struct http_source http_source;

/* A range of the file that has yet to arrive. It is in one list at a time: a source's inbox, its waiting queue, or
 * a request's reads. */
typedef struct pending_read {
    weir_job job; /* finishes `read`, off the client's thread */
    http_source *source;
    weir_read *read;      /* the caller's, or NULL if the bytes are for the source's `prefix` */
    uint64_t offset, end; /* in the file; `offset` advances as bytes arrive */
    uint32_t attempts;    /* that have failed */
    bool scheduled;       /* this round of scheduling has given it a request */
    struct pending_read *next;
} pending_read;

typedef struct read_queue {
    pending_read *first;
    pending_read *last; /* meaningless while `first` is NULL */
} read_queue;

/* One range request in flight, which may serve several neighbouring reads. */
typedef struct http_request {
    http_source *source;
    void *transfer;       /* libcurl's handle */
    pending_read *reads;  /* by rising offset */
    uint64_t offset, end; /* of the next byte to come, and of those that are of use */
    uint64_t started_ms;
    uint64_t retry_after_ms; /* the wait that the server asked for */
    bool headers_checked;
    bool is_unsized;    /* the body is the whole file, of no stated length, for the prefix */
    bool may_retry;     /* its failure may pass */
    uint32_t redirects; /* followed so far */
    bool left_origin;   /* one of them led away from the pack's server */
    weir_error failure;
    struct http_request *next;
} http_request;

/* What replies say of a file, with 0 for what they do not. The validators are hashes. */
typedef struct file_version {
    uint64_t size, entity_tag, last_modified;
} file_version;

/* One open URL, behind a weir_bytes. */
struct http_source {
    weir_http *http;
    char *url;  /* freed with curl_free, as is `name` */
    char *name; /* the URL without the parts that may be secret */
    bool is_https;

    /* Guarded by the client's lock. */
    read_queue inbox;
    bool closed;
    http_source *next;

    read_queue waiting; /* for a request, oldest first */
    http_request *requests;
    uint32_t request_count;
    uint64_t last_heard_ms;    /* when any reply last showed life */
    uint64_t backoff_until_ms; /* no request starts before this */
    bool answered;             /* a reply has been accepted */
    bool multiplexed;          /* the last reply came over HTTP/2 or later */
    weir_error failure;        /* once set, every read fails with it */

    file_version version; /* as the replies so far have it */

    /* The start of the file stays in memory: the first picture, or everything if the server ignores Range. */
    uint8_t *prefix;
    uint64_t prefix_received, prefix_room;
    uint64_t prefix_requested; /* 0 before its request, and once that has failed */
};

struct weir_http {
    weir_heap heap;
    weir_http_desc desc;
    struct curl_slist *origin_headers;  /* for the server that a pack's URL names: Weir's, and the caller's */
    struct curl_slist *foreign_headers; /* for any other server: Weir's alone */
    weir_scope strings;                 /* copies of those in `desc` */
    weir_disk_cache *cache;             /* optional */
    weir_thread_pool *finishers;        /* where reads are finished */
    void *multi;                        /* libcurl's */
    weir_thread thread;
    bool thread_started;
    uint32_t most_gap_bytes; /* between reads that share a request */
    uint64_t now_ms;         /* read once for each turn of the event loop */

    /* Scratch arrays for schedule.c. */
    WEIR_ARRAY(pending_read *) by_age;
    WEIR_ARRAY(weir_keyed) by_offset;

    weir_lock lock; /* guards the next two */
    http_source *sources;
    uint32_t references; /* the caller's, and one for each open source */

    /* As in weir_http_stats. */
    _Atomic uint64_t requests, connections, retries, http2_requests, received_bytes, cached_bytes;
};

static inline bool is_for_prefix(const pending_read *pending) {
    return pending->read == NULL;
}

static inline void read_queue_push(read_queue *queue, pending_read *pending) {
    pending->next = NULL;
    if (queue->first)
        queue->last->next = pending;
    else
        queue->first = pending;
    queue->last = pending;
}

/* Returns NULL if the queue is empty. */
static inline pending_read *read_queue_pop(read_queue *queue) {
    pending_read *first = queue->first;
    if (first)
        queue->first = first->next;
    return first;
}

static inline void read_queue_push_list(read_queue *queue, pending_read *list) {
    while (list) {
        pending_read *next = list->next;
        read_queue_push(queue, list);
        list = next;
    }
}

/* Empties the queue, and returns what it held. */
static inline read_queue read_queue_take(read_queue *queue) {
    read_queue taken = *queue;
    queue->first = NULL;
    return taken;
}

/* reads.c */

void weir_http_apply_defaults(weir_http_desc *desc);
/* NULL if the read has failed for lack of memory. */
pending_read *weir_pending_read_create(http_source *source, weir_read *read);
/* These hand reads back to their callers and free them. `failure` is NULL for success. */
void weir_pending_read_finish(pending_read *pending, const weir_error *failure);
void weir_read_queue_finish(read_queue *queue, const weir_error *failure);

/* schedule.c */

/* Makes room for the prefix to have so many bytes. False when out of memory. */
bool weir_prefix_reserve(http_source *source, uint64_t bytes);
/* Finishes, cancels and requests what waits. Returns false when the source has nothing left to do. */
bool weir_schedule_requests(http_source *source);

/* request.c */

/* Asks for the bytes from the first read's offset up to `end`. */
void weir_request_start(http_source *source, pending_read *reads, uint64_t end);
/* Requeues or fails the unfinished reads, and frees the request. `cause` is NULL if the reply came to its end. */
void weir_request_end(http_request *request, const char *cause, bool may_retry);

/* reply.c */

/* False, with the request's failure set, unless the reply's body is wanted. */
bool weir_reply_check_headers(http_request *request);
/* For a reply that has ended well. */
void weir_reply_end(http_request *request);
/* Takes the next part of the body. Returns less than `size` if the transfer is to stop. */
size_t weir_reply_receive(http_request *request, const char *bytes, size_t size);

/* versions.c */

file_version weir_version_of_reply(const http_request *request, uint64_t size);
/* Records what a reply says of the file. Fails if that contradicts earlier replies. */
weir_status weir_version_check(http_source *source, file_version stated, weir_error *error);

/* What carries a request: transfer.c, or a browser */

typedef struct reply_facts {
    long code;
    int64_t length; /* of the body, or -1 */
    uint64_t retry_after_seconds;
    bool multiplexed; /* it came over HTTP/2 or later */
} reply_facts;

/* False when out of memory. */
bool weir_transfer_start(http_request *request);
void weir_transfer_stop(http_request *request);
reply_facts weir_reply_facts(const http_request *request);
/* NULL if the reply has no such header. `index` counts its lines. The text lasts until the next call. */
const char *weir_reply_header(const http_request *request, const char *name, size_t index);

#endif
