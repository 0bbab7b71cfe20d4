/* The life of one range request: setting up its libcurl transfer, and deciding at its end what becomes of the reads
 * that it did not finish. Failures that may pass are retried with exponential backoff. */
#include "http/client.h"
#include "pack/format.h"

#include <stdio.h>

enum { RECEIVE_BUFFER_BYTES = 1 << 16, MOST_BACKOFF_DOUBLINGS = 16 };

/* Header lines count as signs of life. */
/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl's signature */
static size_t on_header_line(char *line, size_t item_size, size_t item_count, void *user) {
    (void)line;
    const http_request *request = user;
    request->source->last_heard_ms = request->source->http->now_ms;
    return item_size * item_count;
}

/* libcurl has two stores of certificates, a file and a folder, and by default each is the system's. */
static bool trust_only(CURL *curl, const char *ca_file) {
    CURLcode folder = curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    return (folder == CURLE_OK || folder == CURLE_NOT_BUILT_IN) &&
           curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file) == CURLE_OK;
}

static bool configure_transfer(http_request *request) {
    const http_source *source = request->source;
    const weir_http *http = source->http;
    CURL *curl = request->curl;
    if (http->desc.ca_file && !trust_only(curl, http->desc.ca_file))
        return false;
    char range[48];
    snprintf(range, sizeof range, "%" PRIu64 "-%" PRIu64, request->offset, request->end - 1);
    char agent[48];
    snprintf(agent, sizeof agent, "weir/%s", weir_version());
    /* Waiting for a connection to offer HTTP/2 would only queue requests on one that is known not to. */
    long wait_for_http2 = source->is_https && (source->multiplexed || !source->answered);
    return curl_easy_setopt(curl, CURLOPT_URL, source->url) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_RANGE, range) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_USERAGENT, agent) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_HTTPHEADER, http->origin_headers) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_PIPEWAIT, wait_for_http2) == CURLE_OK &&
           /* Signal handlers belong to the host program. */
           curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header_line) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_HEADERDATA, request) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, weir_reply_receive) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_WRITEDATA, request) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_PRIVATE, request) == CURLE_OK;
}

/* Returns NULL when out of memory. */
static http_request *create_request(http_source *source, pending_read *reads, uint64_t end) {
    weir_http *http = source->http;
    http_request *request = weir_alloc(&http->heap, 1, sizeof *request);
    if (!request)
        return NULL;
    *request = (http_request){.source = source,
                              .curl = curl_easy_init(),
                              .reads = reads,
                              .offset = reads->offset,
                              .end = end,
                              .started_ms = http->now_ms};
    if (request->curl && configure_transfer(request) &&
        curl_multi_add_handle(http->multi, request->curl) == CURLM_OK)
        return request;
    curl_easy_cleanup(request->curl);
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
    curl_multi_remove_handle(source->http->multi, request->curl);
    curl_easy_cleanup(request->curl);
    weir_free(&source->http->heap, request);
}

/* libcurl's error buffer would say more, but may quote the URL with its secrets. */
static const char *describe_result(CURLcode result) {
    switch (result) {
    case CURLE_OK:
    case CURLE_PARTIAL_FILE:
        return "the reply ended early";
    case CURLE_OPERATION_TIMEDOUT:
        return "the server fell silent";
    case CURLE_PEER_FAILED_VERIFICATION:
        return "the server's certificate is not trusted";
    default:
        return curl_easy_strerror(result);
    }
}

static void record_transfer_failure(http_request *request, CURLcode result) {
    request->may_retry = result != CURLE_PEER_FAILED_VERIFICATION && result != CURLE_SSL_CACERT_BADFILE &&
                         result != CURLE_URL_MALFORMAT;
    weir_error_set(&request->failure, WEIR_IO, "the request failed: %s", describe_result(result));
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

void weir_request_end(http_request *request, CURLcode result) {
    long connections = 0;
    curl_easy_getinfo(request->curl, CURLINFO_NUM_CONNECTS, &connections);
    request->source->http->connections += (uint64_t)connections;
    /* Headers are checked with the first bytes of a body, so these are of a redirect or of a reply without one. */
    if (result == CURLE_OK && !request->headers_checked) {
        if (!weir_redirect_target(request))
            weir_reply_check_headers(request);
        else if (weir_redirect_follow(request))
            return;
    }
    if (result == CURLE_OK && request->failure.status == WEIR_OK)
        weir_reply_end(request);
    bool complete = request->headers_checked && request->offset >= request->end;
    if (request->failure.status == WEIR_OK && !complete)
        record_transfer_failure(request, result);
    read_queue unfinished = {.first = request->reads};
    while (unfinished.first)
        retry_or_fail(request, read_queue_pop(&unfinished));
    destroy_request(request);
}
