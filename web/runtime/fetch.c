/* The pack's byte source. src/http decides what to request, retries and checks the replies, and the page carries
 * each request with `fetch`. A request's address is its name there. */
#include "base/clock.h"
#include "http/client.h"
#include "web/runtime/web.h"

#include <stdlib.h>

enum {
    HTTP1_CONNECTIONS = 6,       /* that a browser opens to one host */
    WHOLE_FILE_BYTES = 24 << 20, /* kept from a server that ignores ranges */
    /* With so few requests at once, each must be large to fill the link. */
    MOST_GAP_BYTES = 8 << 10
};

void page_start_request(const http_request *request, double offset, double end) WEB_IMPORT("startRequest");
void page_stop_request(const http_request *request) WEB_IMPORT("stopRequest");
int32_t page_reply_code(const http_request *request) WEB_IMPORT("replyCode");
/* False if there is no such header, or the page may not read it. */
bool page_reply_header(const http_request *request, const char *name, char *value, size_t room)
    WEB_IMPORT("replyHeader");
bool page_is_multiplexed(void) WEB_IMPORT("isMultiplexed");
size_t web_receive(http_request *request, char *bytes, size_t size) WEB_EXPORT("receive");
void web_end_request(http_request *request, bool is_whole) WEB_EXPORT("endRequest");

static weir_http http;
static http_source source = {.http = &http};
static uint64_t finished_reads;

bool weir_transfer_start(http_request *request) {
    page_start_request(request, (double)request->offset, (double)request->end);
    return true;
}

void weir_transfer_stop(http_request *request) {
    page_stop_request(request);
}

const char *weir_reply_header(const http_request *request, const char *name, size_t index) {
    static char value[256];
    return !index && page_reply_header(request, name, value, sizeof value) ? value : NULL;
}

static int64_t number_in_header(const http_request *request, const char *name, int64_t absent) {
    const char *value = weir_reply_header(request, name, 0);
    return value ? (int64_t)strtoull(value, NULL, 10) : absent;
}

reply_facts weir_reply_facts(const http_request *request) {
    return (reply_facts){page_reply_code(request), number_in_header(request, "Content-Length", -1),
                         (uint64_t)number_in_header(request, "Retry-After", 0), page_is_multiplexed()};
}

static void read_clock(void) {
    http.now_ms = (uint64_t)(weir_clock_seconds() * 1000);
}

/* Frees `bytes`. Returns less than `size` once no more is wanted. */
size_t web_receive(http_request *request, char *bytes, size_t size) {
    read_clock();
    size = weir_reply_receive(request, bytes, size);
    free(bytes);
    return size;
}

void web_end_request(http_request *request, bool is_whole) {
    read_clock();
    weir_request_end(request, is_whole ? NULL : "the connection failed", true);
}

static void post_read(void *user, weir_read *read) {
    (void)user;
    if (kept_read(read)) {
        read->finish(read, WEIR_OK);
        return;
    }
    pending_read *pending = weir_pending_read_create(&source, read);
    if (pending)
        read_queue_push(&source.inbox, pending);
}

static void keep_read(void *user, const weir_read *read) {
    (void)user;
    finished_reads++;
    kept_add(read);
}

weir_bytes fetch_open(void) {
    http.desc =
        (weir_http_desc){.attempts = 2, .requests = HTTP1_CONNECTIONS, .whole_file_bytes = WHOLE_FILE_BYTES};
    weir_http_apply_defaults(&http.desc);
    http.most_gap_bytes = MOST_GAP_BYTES;
    http.finishers = weir_thread_pool_create_up_to(&http.heap, 0);
    return (weir_bytes){.read = post_read, .name = "the pack", .keep = keep_read};
}

/* A read that finishes may start another. */
void fetch_advance(void) {
    read_clock();
    do {
        read_queue_push_list(&source.waiting, read_queue_take(&source.inbox).first);
        weir_schedule_requests(&source);
    } while (source.inbox.first);
}

uint64_t fetch_finished_reads(void) {
    return finished_reads;
}

bool fetch_is_busy(void) {
    return source.requests || source.waiting.first || source.inbox.first;
}

bool fetch_found_change(void) {
    return source.failure.status == WEIR_IO;
}
