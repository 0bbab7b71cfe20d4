/* Replies to range requests (RFC 9110, section 14): checks that a reply holds the bytes that were asked for, and
 * copies its body straight into the reads' buffers. */
#include "http/client.h"
#include "pack/format.h"

#include <stdlib.h>
#include <strings.h>

enum {
    HTTP_OK = 200,
    HTTP_PARTIAL_CONTENT = 206,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_REQUEST_TIMEOUT = 408,
    HTTP_GONE = 410,
    HTTP_RANGE_NOT_SATISFIABLE = 416,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_INTERNAL_SERVER_ERROR = 500,
    HTTP_BAD_GATEWAY = 502,
    HTTP_SERVICE_UNAVAILABLE = 503,
    HTTP_GATEWAY_TIMEOUT = 504,
    /* Cloudflare's, for an origin that fails, is down or is slow. */
    FIRST_ORIGIN_FAILURE = 520,
    LAST_ORIGIN_FAILURE = 524
};

/* A whole file is read up to the range that was asked for if that is this near its start. */
enum { MOST_BYTES_PASSED_OVER = 1 << 20 };

/* Steps `*text`, which may be NULL, over `literal` and the decimal number after it. */
static bool parse_number_after(const char **text, const char *literal, uint64_t *number) {
    size_t length = strlen(literal);
    if (!*text || strncasecmp(*text, literal, length) != 0)
        return false;
    const char *digits = *text + length;
    if (*digits < '0' || *digits > '9')
        return false;
    char *end;
    *number = strtoull(digits, &end, 10);
    *text = end;
    return *number < UINT64_MAX;
}

/* A range of another file fails the whole source. */
static weir_status check_same_file(http_source *source, file_version stated, weir_error *error) {
    weir_version_check(source, stated, &source->failure);
    return weir_error_copy(error, &source->failure);
}

/* "Content-Range: bytes FIRST-LAST/SIZE" must hold the first byte that was asked for. It may start sooner, as from
 * a cache that keeps whole blocks, and end sooner or later. SIZE may be an asterisk. */
static weir_status accept_range(http_request *request, weir_error *error) {
    const char *range = weir_reply_header(request, "Content-Range", 0);
    uint64_t first = 0;
    uint64_t last = 0;
    uint64_t size = 0;
    bool parsed = parse_number_after(&range, "bytes ", &first) && parse_number_after(&range, "-", &last);
    bool has_size = parsed && parse_number_after(&range, "/", &size);
    if (!parsed || first > request->offset || last < request->offset || (has_size && size <= last) ||
        request->offset - first > request->source->http->desc.whole_file_bytes)
        return WEIR_FAIL(error, WEIR_IO, "the server sent another range than was asked for");
    request->offset = first;
    request->end = WEIR_MIN(request->end, last + 1);
    return check_same_file(request->source, weir_version_of_reply(request, size), error);
}

static void set_prefix_end(http_request *request, uint64_t end) {
    request->source->prefix_requested = request->reads->end = request->end = end;
}

/* As far as is known. Where no reply has stated a size, a pack's header does. */
static bool is_small_enough_to_keep(const http_source *source) {
    uint64_t size = source->version.size;
    weir_header header;
    if (!size && weir_header_read(source->prefix, source->prefix_received, &header, NULL) == WEIR_OK)
        size = header.info.bytes;
    return size <= source->http->desc.whole_file_bytes;
}

/* Has the prefix take all of the body, whose size may be unknown. */
static weir_status keep_whole_file(http_request *request, uint64_t size, weir_error *error) {
    http_source *source = request->source;
    if (!weir_prefix_reserve(source, size))
        return WEIR_OUT_OF_MEMORY(error);
    if (!is_for_prefix(request->reads)) {
        pending_read *pending = weir_alloc(&source->http->heap, 1, sizeof *pending);
        if (!pending)
            return WEIR_OUT_OF_MEMORY(error);
        *pending = (pending_read){.source = source, .next = request->reads};
        request->reads = pending;
    }
    request->is_unsized = !size;
    request->offset = 0;
    set_prefix_end(request, WEIR_OR(size, source->http->desc.whole_file_bytes));
    return WEIR_OK;
}

/* The server has ignored Range. One that always does can serve only a file that is small enough to keep. But a
 * cache may do it just while it fetches the file, so later requests are tried again before anything is kept. */
static weir_status accept_whole_file(http_request *request, weir_error *error) {
    http_source *source = request->source;
    const weir_http_desc *desc = &source->http->desc;
    int64_t length = weir_reply_facts(request).length;
    /* What differs from the file may be an error's page. */
    request->may_retry = source->answered;
    if (length == 0)
        return WEIR_FAIL(error, source->answered ? WEIR_IO : WEIR_TRUNCATED, "it is empty");
    uint64_t size = length > 0 ? (uint64_t)length : 0;
    WEIR_TRY(weir_version_check(source, weir_version_of_reply(request, size), error));
    const pending_read *first = request->reads;
    bool is_last_chance = first && first->attempts + 1 >= desc->attempts &&
                          source->prefix_requested < WEIR_OR(source->version.size, desc->whole_file_bytes);
    if (first && (is_for_prefix(first) || is_last_chance) && is_small_enough_to_keep(source))
        return keep_whole_file(request, source->version.size, error);
    if (request->offset > MOST_BYTES_PASSED_OVER)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "the server ignores range requests, which only works for a file of up to %" PRIu64
                         " bytes",
                         desc->whole_file_bytes);
    request->offset = 0;
    request->end = WEIR_MIN(request->end, WEIR_OR(source->version.size, UINT64_MAX));
    return WEIR_OK;
}

static weir_status fail_past_end(const http_request *request, weir_error *error) {
    const char *range = weir_reply_header(request, "Content-Range", 0);
    uint64_t size = 0;
    /* Any validator here is the error page's, not the file's. */
    if (parse_number_after(&range, "bytes */", &size))
        WEIR_TRY(check_same_file(request->source, (file_version){.size = size}, error));
    return WEIR_FAIL(error, request->offset ? WEIR_IO : WEIR_TRUNCATED,
                     "the server has no bytes from %" PRIu64 " (HTTP 416)", request->offset);
}

static weir_status fail_with_code(http_request *request, long code, weir_error *error) {
    request->retry_after_ms = WEIR_MIN(weir_reply_facts(request).retry_after_seconds, UINT32_MAX) * 1000;
    switch (code >= FIRST_ORIGIN_FAILURE && code <= LAST_ORIGIN_FAILURE ? HTTP_BAD_GATEWAY : code) {
    case HTTP_NOT_FOUND:
    case HTTP_GONE:
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "the server has no such file (HTTP %ld)", code);
    case HTTP_UNAUTHORIZED:
    case HTTP_FORBIDDEN:
        return WEIR_FAIL(error, WEIR_IO, "the server denies access (HTTP %ld)", code);
    case HTTP_REQUEST_TIMEOUT:
    case HTTP_TOO_MANY_REQUESTS:
    case HTTP_INTERNAL_SERVER_ERROR:
    case HTTP_BAD_GATEWAY:
    case HTTP_SERVICE_UNAVAILABLE:
    case HTTP_GATEWAY_TIMEOUT:
        request->may_retry = true;
        return WEIR_FAIL(error, WEIR_IO, "the server is busy or failing (HTTP %ld)", code);
    default:
        return WEIR_FAIL(error, WEIR_IO, "the server refused the request (HTTP %ld)", code);
    }
}

/* Object stores repeat whatever Content-Encoding a file was uploaded with, such as none at all or "aws-chunked",
 * over its plain bytes. So only the codings that compress count. */
static bool is_compressed(const http_request *request) {
    static const char *const codings[] = {"gzip", "x-gzip", "deflate", "compress", "x-compress", "br", "zstd"};
    static const char separators[] = ", \t\r";
    const char *list;
    for (size_t line = 0; (list = weir_reply_header(request, "Content-Encoding", line)); line++) {
        for (size_t length; *list; list += length + strspn(list + length, separators)) {
            length = strcspn(list, separators);
            for (size_t i = 0; i < WEIR_COUNT(codings); i++)
                if (length == strlen(codings[i]) && strncasecmp(list, codings[i], length) == 0)
                    return true;
        }
    }
    return false;
}

static weir_status accept_reply(http_request *request, weir_error *error) {
    long code = weir_reply_facts(request).code;
    if (code == HTTP_RANGE_NOT_SATISFIABLE)
        return fail_past_end(request, error);
    if (code != HTTP_OK && code != HTTP_PARTIAL_CONTENT)
        return fail_with_code(request, code, error);
    if (is_compressed(request))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "the server compresses its replies though asked not to, so ranges do not work");
    /* Some proxies send a range under the code of a whole file. */
    bool is_range = code == HTTP_PARTIAL_CONTENT || weir_reply_header(request, "Content-Range", 0);
    return is_range ? accept_range(request, error) : accept_whole_file(request, error);
}

bool weir_reply_check_headers(http_request *request) {
    http_source *source = request->source;
    request->headers_checked = true;
    source->multiplexed = weir_reply_facts(request).multiplexed;
    if (source->multiplexed)
        source->http->http2_requests++;
    if (accept_reply(request, &request->failure) != WEIR_OK)
        return false;
    source->answered = true;
    return true;
}

/* Where a read's next byte goes. */
static uint8_t *destination_of(const pending_read *pending) {
    if (is_for_prefix(pending))
        return pending->source->prefix + pending->offset;
    return (uint8_t *)pending->read->to + (pending->offset - pending->read->offset);
}

/* Copies the next part of the body to the reads that it overlaps, and finishes those that it completes. Bytes in
 * the gaps between reads are dropped. */
static void scatter_body(http_request *request, const char *bytes, size_t size) {
    http_source *source = request->source;
    uint64_t end = request->offset + size;
    if (request->reads && is_for_prefix(request->reads))
        source->prefix_received = WEIR_MAX(source->prefix_received, WEIR_MIN(end, request->reads->end));
    for (pending_read **link = &request->reads; *link && (*link)->offset < end;) {
        pending_read *pending = *link;
        uint64_t overlap_end = WEIR_MIN(end, pending->end);
        memcpy(destination_of(pending), bytes + (pending->offset - request->offset), overlap_end - pending->offset);
        pending->offset = overlap_end;
        if (pending->offset == pending->end) {
            *link = pending->next;
            weir_pending_read_finish(pending, NULL);
        } else {
            link = &pending->next;
        }
    }
    request->offset = end;
}

/* The prefix ends with the first picture if that shows the file to be too large to keep. */
static bool make_room_for_unsized(http_request *request, size_t size) {
    http_source *source = request->source;
    if (request->offset < WEIR_FIRST_PICTURE_BYTES && request->offset + size >= WEIR_FIRST_PICTURE_BYTES &&
        !is_small_enough_to_keep(source))
        set_prefix_end(request, WEIR_MIN(request->offset + size, request->end));
    uint64_t needed = WEIR_MIN(request->offset + size, request->end);
    if (needed <= source->prefix_room || weir_prefix_reserve(source, WEIR_MIN(2 * needed, request->end)))
        return true;
    (void)WEIR_OUT_OF_MEMORY(&source->failure);
    return false;
}

size_t weir_reply_receive(http_request *request, const char *bytes, size_t size) {
    http_source *source = request->source;
    source->last_heard_ms = source->http->now_ms;
    if (!request->headers_checked && !weir_reply_check_headers(request))
        return 0;
    if (request->is_unsized && !make_room_for_unsized(request, size))
        return 0;
    size = (size_t)WEIR_MIN(size, request->end - request->offset);
    source->http->received_bytes += size;
    scatter_body(request, bytes, size);
    return size;
}

void weir_reply_end(http_request *request) {
    if (!request->is_unsized || request->offset == request->end)
        return;
    if (!request->offset) {
        weir_error_set(&request->failure, WEIR_TRUNCATED, "it is empty");
        return;
    }
    request->source->version.size = request->offset;
    set_prefix_end(request, request->offset);
    pending_read *pending = request->reads;
    request->reads = pending->next;
    weir_pending_read_finish(pending, NULL);
}
