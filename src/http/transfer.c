/* Carries one range request by libcurl, as a transfer of the client's multi handle. */
#include "http/libcurl.h"

#include <stdio.h>

enum { RECEIVE_BUFFER_BYTES = 1 << 16 };

reply_facts weir_reply_facts(const http_request *request) {
    long code = 0, version = 0;
    curl_off_t length = -1, seconds = 0;
    curl_easy_getinfo(request->transfer, CURLINFO_RESPONSE_CODE, &code);
    curl_easy_getinfo(request->transfer, CURLINFO_HTTP_VERSION, &version);
    curl_easy_getinfo(request->transfer, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    curl_easy_getinfo(request->transfer, CURLINFO_RETRY_AFTER, &seconds);
    return (reply_facts){code, length, (uint64_t)WEIR_MAX(seconds, 0), version >= CURL_HTTP_VERSION_2_0};
}

const char *weir_reply_header(const http_request *request, const char *name, size_t index) {
    struct curl_header *header;
    return curl_easy_header(request->transfer, name, index, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                                    : NULL;
}

/* A redirect's body is read and dropped, which keeps the connection open. It does not count as a sign of life, as
 * it may never end. */
static size_t on_body(char *bytes, size_t item_size, size_t item_count, void *user) {
    http_request *request = user;
    bool is_redirect = !request->headers_checked && weir_reply_facts(request).code / 100 == 3;
    return is_redirect ? item_size * item_count : weir_reply_receive(request, bytes, item_size * item_count);
}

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
    CURL *curl = request->transfer;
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
           curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_WRITEDATA, request) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_PRIVATE, request) == CURLE_OK;
}

bool weir_transfer_start(http_request *request) {
    request->transfer = curl_easy_init();
    if (request->transfer && configure_transfer(request) &&
        curl_multi_add_handle(request->source->http->multi, request->transfer) == CURLM_OK)
        return true;
    curl_easy_cleanup(request->transfer);
    return false;
}

static void count_connections(const http_request *request) {
    long connections = 0;
    curl_easy_getinfo(request->transfer, CURLINFO_NUM_CONNECTS, &connections);
    request->source->http->connections += (uint64_t)connections;
}

void weir_transfer_stop(http_request *request) {
    count_connections(request);
    curl_multi_remove_handle(request->source->http->multi, request->transfer);
    curl_easy_cleanup(request->transfer);
}

/* libcurl's error buffer would say more, but may quote the URL with its secrets. */
static const char *describe_result(CURLcode result) {
    switch (result) {
    case CURLE_OK:
        return NULL;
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

void weir_transfer_end(http_request *request, CURLcode result) {
    if (result == CURLE_OK && !request->headers_checked && weir_redirect_target(request)) {
        count_connections(request);
        if (weir_redirect_follow(request))
            return;
    }
    weir_request_end(request, describe_result(result),
                     result != CURLE_PEER_FAILED_VERIFICATION && result != CURLE_SSL_CACERT_BADFILE &&
                         result != CURLE_URL_MALFORMAT);
}
