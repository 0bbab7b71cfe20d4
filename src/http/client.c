/* The HTTP client's public calls, and its one thread, which runs libcurl's multi interface as an event loop.
 * Callers' threads try the disk cache and then post their reads to a source's inbox. Finished reads go to a thread
 * pool, so that decompressing a page never holds up the network. */
#include "http/libcurl.h"

#include "base/clock.h"

enum {
    GATHER_MS = 1,     /* lets a frame's burst of reads arrive, so that neighbours share a request */
    BUSY_POLL_MS = 20, /* how soon a time-out, a cancellation or the end of a backoff is noticed */
    IDLE_POLL_MS = 60000,
    MOST_GAP_BYTES = 1024 /* about what another request's headers would cost */
};

static void free_source(http_source *source) {
    source->failure.status = WEIR_CANCELLED;
    while (source->requests)
        weir_request_end(source->requests, "it was closed", false);
    weir_read_queue_finish(&source->waiting, NULL);
    curl_free(source->url);
    curl_free(source->name);
    weir_free(&source->http->heap, source->prefix);
    weir_free(&source->http->heap, source);
}

/* Takes in the reads that other threads have posted, and frees the sources that they have closed. Returns the open
 * sources. That list can be walked without the lock, as other threads only prepend to it. */
static http_source *collect_inboxes(weir_http *http, bool *stop) {
    weir_lock_acquire(&http->lock);
    for (http_source **link = &http->sources; *link;) {
        http_source *source = *link;
        if (source->closed) {
            *link = source->next;
            free_source(source);
            continue;
        }
        read_queue_push_list(&source->waiting, read_queue_take(&source->inbox).first);
        link = &source->next;
    }
    http_source *sources = http->sources;
    *stop = !http->references;
    weir_lock_release(&http->lock);
    return sources;
}

static bool has_new_reads(weir_http *http) {
    weir_lock_acquire(&http->lock);
    bool any = false;
    for (const http_source *source = http->sources; source && !any; source = source->next)
        any = source->inbox.first != NULL;
    weir_lock_release(&http->lock);
    return any;
}

/* Lets libcurl send and receive what it can without blocking, and ends the requests that it has completed. */
static void run_transfers(weir_http *http) {
    int count;
    curl_multi_perform(http->multi, &count);
    const CURLMsg *message;
    while ((message = curl_multi_info_read(http->multi, &count)) != NULL) {
        char *request;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &request);
        weir_transfer_end((http_request *)request, message->data.result);
    }
}

static void *run_event_loop(void *argument) {
    weir_http *http = argument;
    for (bool stop = false; !stop;) {
        if (has_new_reads(http))
            weir_clock_sleep(GATHER_MS);
        http->now_ms = (uint64_t)(weir_clock_seconds() * 1000);
        run_transfers(http);
        bool busy = false;
        for (http_source *source = collect_inboxes(http, &stop); source; source = source->next)
            busy |= weir_schedule_requests(source);
        if (!stop)
            curl_multi_poll(http->multi, NULL, 0, busy ? BUSY_POLL_MS : IDLE_POLL_MS, NULL);
    }
    return NULL;
}

static void free_client(weir_http *http) {
    if (http->thread_started)
        weir_thread_join(http->thread);
    weir_thread_pool_destroy(http->finishers);
    curl_multi_cleanup(http->multi);
    curl_slist_free_all(http->origin_headers);
    curl_slist_free_all(http->foreign_headers);
    weir_disk_cache_close(http->cache);
    weir_free(&http->heap, http->by_age.data);
    weir_free(&http->heap, http->by_offset.data);
    weir_scope_free(&http->strings);
    weir_lock_destroy(&http->lock);
    weir_object_destroy(http);
    curl_global_cleanup();
}

/* Drops a source's reference, or the caller's if `source` is NULL. */
static void release_client(weir_http *http, http_source *source) {
    weir_lock_acquire(&http->lock);
    if (source)
        source->closed = true;
    bool last = --http->references == 0;
    curl_multi_wakeup(http->multi);
    weir_lock_release(&http->lock);
    if (last)
        free_client(http);
}

void weir_http_destroy(weir_http *http) {
    if (http)
        release_client(http, NULL);
}

static weir_status add_origin_header(weir_http *http, const char *line, weir_error *error) {
    /* A header may be a secret, so the sentence does not quote it. */
    if (strpbrk(line, "\r\n") || !strchr(line, ':'))
        return WEIR_FAIL(error, WEIR_INVALID, "an HTTP header must be one line of the form \"Name: value\"");
    struct curl_slist *longer = curl_slist_append(http->origin_headers, line);
    if (!longer)
        return WEIR_OUT_OF_MEMORY(error);
    http->origin_headers = longer;
    return WEIR_OK;
}

static weir_status start_client(weir_http *http, weir_error *error) {
    weir_http_desc *desc = &http->desc;
    weir_http_apply_defaults(desc);
    if (desc->ca_file)
        desc->ca_file = weir_scope_string(&http->strings, desc->ca_file, strlen(desc->ca_file));
    /* A range of a compressed reply would count the compressed bytes. */
    static const char no_compression[] = "Accept-Encoding: identity";
    http->foreign_headers = curl_slist_append(NULL, no_compression);
    WEIR_TRY(add_origin_header(http, no_compression, error));
    for (size_t i = 0; i < desc->header_count; i++)
        WEIR_TRY(add_origin_header(http, desc->headers[i], error));
    if (desc->cache_folder)
        WEIR_TRY(weir_disk_cache_open(&http->heap, desc->cache_folder, desc->cache_bytes, &http->cache, error));
    http->multi = curl_multi_init();
    http->finishers = weir_thread_pool_create(&http->heap, &desc->jobs);
    if (http->strings.failed || !http->foreign_headers || !http->multi || !http->finishers)
        return WEIR_OUT_OF_MEMORY(error);
    /* By default the pool of connections shrinks whenever few requests are in flight. */
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, 4L * desc->requests);
    http->thread_started = weir_thread_start(&http->thread, run_event_loop, http);
    return http->thread_started ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_http_create(const weir_http_desc *desc, weir_http **created, weir_error *error) {
    weir_http_desc settings = desc ? *desc : (weir_http_desc){0};
    /* libcurl counts these calls against those of curl_global_cleanup, so a host that makes its own pair is not
     * disturbed. Both are thread-safe where libcurl reports CURL_VERSION_THREADSAFE. */
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return WEIR_FAIL(error, WEIR_IO, "libcurl did not start");
    weir_http *http = weir_object_create(settings.allocator, 0, sizeof *http);
    if (!http) {
        curl_global_cleanup();
        return WEIR_OUT_OF_MEMORY(error);
    }
    http->desc = settings;
    http->strings.heap = &http->heap;
    http->references = 1;
    http->most_gap_bytes = MOST_GAP_BYTES;
    weir_lock_init(&http->lock);
    weir_status status = start_client(http, error);
    if (status == WEIR_OK)
        *created = http;
    else
        free_client(http);
    return status;
}

static bool has_hash(const weir_read *read) {
    return read->hash.low || read->hash.high;
}

static void post_read(void *user, weir_read *read) {
    http_source *source = user;
    weir_http *http = source->http;
    if (!read->size ||
        (http->cache && has_hash(read) && weir_disk_cache_get(http->cache, read->hash, read->to, read->size))) {
        http->cached_bytes += read->size;
        read->finish(read, WEIR_OK);
        return;
    }
    pending_read *pending = weir_pending_read_create(source, read);
    if (!pending)
        return;
    weir_lock_acquire(&http->lock);
    if (!source->inbox.first)
        curl_multi_wakeup(http->multi);
    read_queue_push(&source->inbox, pending);
    weir_lock_release(&http->lock);
}

/* The reader calls this once the bytes have passed their hash, so nothing damaged is cached. */
static void cache_read(void *user, const weir_read *read) {
    const http_source *source = user;
    weir_disk_cache_put(source->http->cache, read->hash, read->to, read->size);
}

static void close_source(void *user) {
    http_source *source = user;
    release_client(source->http, source);
}

/* Sets the source's URL and name. False unless it is a well-formed HTTP or HTTPS URL. */
static bool parse_url(http_source *source, const char *url) {
    static const CURLUPart secret_parts[] = {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY,
                                             CURLUPART_FRAGMENT};
    CURLU *parts = curl_url();
    bool parsed = parts && curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
                  curl_url_get(parts, CURLUPART_URL, &source->url, 0) == CURLUE_OK;
    for (size_t i = 0; parsed && i < WEIR_COUNT(secret_parts); i++)
        curl_url_set(parts, secret_parts[i], NULL, 0);
    parsed = parsed && curl_url_get(parts, CURLUPART_URL, &source->name, 0) == CURLUE_OK;
    curl_url_cleanup(parts);
    if (!parsed)
        return false;
    source->is_https = strncmp(source->name, "https:", strlen("https:")) == 0;
    return source->is_https || strncmp(source->name, "http:", strlen("http:")) == 0;
}

weir_status weir_http_open(weir_http *http, const char *url, weir_bytes *bytes, weir_error *error) {
    http_source *source = weir_alloc(&http->heap, 1, sizeof *source);
    if (!source)
        return WEIR_OUT_OF_MEMORY(error);
    source->http = http;
    if (!parse_url(source, url)) {
        free_source(source);
        /* A URL that does not parse cannot be stripped of its secrets, so the sentence does not quote it. */
        return WEIR_FAIL(error, WEIR_INVALID, "the pack's address is not a well-formed HTTP or HTTPS URL");
    }
    *bytes = (weir_bytes){.read = post_read,
                          .close = close_source,
                          .user = source,
                          .name = source->name,
                          .keep = http->cache ? cache_read : NULL};
    weir_lock_acquire(&http->lock);
    http->references++;
    source->next = http->sources;
    http->sources = source;
    weir_lock_release(&http->lock);
    return WEIR_OK;
}

weir_http_stats weir_http_get_stats(const weir_http *http) {
    return (weir_http_stats){.requests = http->requests,
                             .connections = http->connections,
                             .retries = http->retries,
                             .http2_requests = http->http2_requests,
                             .received_bytes = http->received_bytes,
                             .cached_bytes = http->cached_bytes};
}
