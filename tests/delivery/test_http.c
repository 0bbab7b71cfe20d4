/* weir_http against a server that misbehaves, and over a slow link. */
#include "http/libcurl.h"
#include "link.h"
#include "pack/content.h"
#include "sample.h"
#include "support/sweep.h"

#include <glob.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <weir/stream.h>

static server_plan plan_for(const char *pack) {
    blob file = read_file(pack);
    return (server_plan){.bytes = file.bytes, .size = file.size};
}

/* Serves the sample pack. The arguments are as in server_plan. */
static server_plan plan_with_fault(server_fault fault, uint32_t fault_after, uint32_t fault_count, int status) {
    static server_plan sample;
    if (!sample.bytes)
        sample = plan_for(sample_pack());
    server_plan plan = sample;
    plan.fault = fault;
    plan.fault_after = fault_after;
    plan.fault_count = fault_count;
    plan.status = status;
    return plan;
}

static server_plan faultless_plan(void) {
    return plan_with_fault(FAULT_NONE, 0, 0, 0);
}

static weir_http *create_client(weir_http_desc desc) {
    desc.backoff_ms = WEIR_OR(desc.backoff_ms, 1);
    weir_http *http;
    weir_error error;
    assert_ok(weir_http_create(&desc, &http, &error));
    return http;
}

static weir_bytes open_url(weir_http *http, const char *url) {
    weir_bytes bytes;
    weir_error error;
    assert_ok(weir_http_open(http, url, &bytes, &error));
    return bytes;
}

/* What came of reading and checking a whole pack, as the client and the server saw it. */
typedef struct verify_result {
    weir_status status;
    weir_error error;
    uint64_t bad_pages;
    weir_http_stats stats;
    server_counts counts;
} verify_result;

static verify_result verify_url(const char *url, weir_http_desc desc) {
    weir_http *http = create_client(desc);
    weir_bytes bytes = open_url(http, url);
    verify_result result = {0};
    result.status = weir_pack_verify(&bytes, NULL, &result.bad_pages, &result.error);
    result.stats = weir_http_get_stats(http);
    weir_http_destroy(http);
    return result;
}

static verify_result verify_from(server_plan plan, weir_http_desc desc) {
    test_server *server = server_start(plan);
    verify_result result = verify_url(server_url(server), desc);
    result.counts = server_get_counts(server);
    server_stop(server);
    return result;
}

static verify_result expect_ok(verify_result result) {
    if (result.status != WEIR_OK)
        fail_msg("%s", result.error.message);
    return result;
}

static verify_result expect_refusal(verify_result result, weir_status status, const char *cause) {
    assert_contains(result.error.message, cause);
    assert_contains(result.error.message, "/pack.weir");
    assert_int_equal(result.status, status);
    return result;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

TEST(neighbouring_pages_share_requests_and_requests_share_connections) {
    const char *headers[] = {"X-Token: abc"};
    verify_result result = expect_ok(
        verify_from(faultless_plan(), (weir_http_desc){.headers = headers, .header_count = 1, .requests = 2}));
    assert_in_range(result.counts.requests, 3, inspect(sample_pack()).pages / 3);
    assert_in_range(result.counts.connections, 1, 2);
    assert_contains(result.counts.last_request, "X-Token: abc\r\n");
    assert_contains(result.counts.last_request, "Accept-Encoding: identity\r\n");
}

/* A pack of a few megabytes, whose later pages are too far in to read up to. */
static server_plan large_plan(server_fault fault, uint32_t fault_after, uint32_t fault_count) {
    static server_plan large;
    if (!large.bytes)
        large = plan_for(bake(write_png(scratch("large.png"), picture_generate(1024, 768, 1)),
                              &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS}));
    assert_true(large.size > 2 << 20);
    return (server_plan){large.bytes, large.size, .fault = fault, .fault_after = fault_after,
                         .fault_count = fault_count};
}

TEST(a_server_that_ignores_range_serves_a_small_pack_whole_and_is_refused_for_a_large_one) {
    for (server_fault fault = FAULT_IGNORE_RANGE; fault <= FAULT_CHUNKED; fault++) {
        server_plan plan = large_plan(fault, 0, 0);
        assert_int_equal(expect_ok(verify_from(plan, (weir_http_desc){0})).counts.requests, 1);
        expect_ok(verify_from(plan, (weir_http_desc){.whole_file_bytes = plan.size}));
        expect_ok(verify_from(large_plan(fault, 1, 0), (weir_http_desc){0}));
        expect_refusal(verify_from(plan, (weir_http_desc){.whole_file_bytes = 1 << 20}), WEIR_UNSUPPORTED,
                       "ignores range requests");
        plan.size /= 2;
        expect_refusal(verify_from(plan, (weir_http_desc){0}), WEIR_TRUNCATED, text("has %zu of", plan.size));
    }
}

TEST(a_stray_whole_file_or_page_of_text_fails_no_read_even_of_a_pack_too_large_to_keep) {
    const weir_http_desc desc = {.whole_file_bytes = 1 << 20, .requests = 1};
    uint32_t requests = expect_ok(verify_from(large_plan(FAULT_NONE, 0, 0), desc)).counts.requests;
    for (uint32_t request = 0; request < requests; request += 1 + request / 2) {
        expect_ok(verify_from(large_plan(FAULT_IGNORE_RANGE, request, 1), desc));
        expect_ok(verify_from(large_plan(FAULT_CHUNKED, request, 1), desc));
        server_plan text_page = large_plan(FAULT_STATUS, request + 1, 1);
        text_page.status = 200;
        expect_ok(verify_from(text_page, desc));
    }
}

static verify_result verify_with_headers(const char *headers, uint32_t first_request, uint32_t count) {
    server_plan plan = plan_with_fault(FAULT_HEADERS, first_request, count, 0);
    plan.extra_headers = headers;
    return verify_from(plan, (weir_http_desc){0});
}

TEST(only_a_coding_that_compresses_is_refused) {
    static const char *const plain[] = {"", " identity", " aws-chunked", " aws-chunked, identity"};
    static const char *const compressed[] = {" gzip", " aws-chunked,BR", " aws-chunked\r\nContent-Encoding: zstd"};
    for (size_t i = 0; i < WEIR_COUNT(plain); i++)
        expect_ok(verify_with_headers(text("Content-Encoding:%s\r\n", plain[i]), 0, 0));
    for (size_t i = 0; i < WEIR_COUNT(compressed); i++)
        expect_refusal(verify_with_headers(text("Content-Encoding:%s\r\n", compressed[i]), 0, 0), WEIR_UNSUPPORTED,
                       "compresses");
}

TEST(a_wider_range_is_taken_and_one_that_lacks_the_first_byte_is_refused) {
    assert_int_equal(
        expect_ok(verify_from(plan_with_fault(FAULT_WIDE_RANGE, 0, 0, 0), (weir_http_desc){0})).stats.retries, 0);
    expect_ok(verify_from(plan_with_fault(FAULT_RANGE_AS_200, 0, 0, 0), (weir_http_desc){0}));
    expect_refusal(verify_from(plan_with_fault(FAULT_WRONG_RANGE, 0, 0, 0), (weir_http_desc){0}), WEIR_IO,
                   "another range");
}

TEST(validators_are_compared_weakly_and_each_with_its_own_kind) {
    static const char *const same[] = {"ETag: W/\"0\"\r\n", SERVER_LAST_MODIFIED, "",
                                       "ETag: \"0\"\r\nLast-Modified: Mon, 02 Feb 2026 10:00:00 GMT\r\n"};
    static const char *const other[] = {"ETag: W/\"1\"\r\n", "Last-Modified: Mon, 02 Feb 2026 10:00:00 GMT\r\n"};
    for (uint32_t request = 0; request < 2; request++) {
        for (size_t i = 0; i < WEIR_COUNT(same); i++)
            expect_ok(verify_with_headers(same[i], request, 1));
        for (size_t i = 0; i < WEIR_COUNT(other); i++)
            expect_refusal(verify_with_headers(other[i], request, 1), WEIR_IO, "pack changed");
    }
}

TEST(lasting_refusals_are_not_tried_again) {
    static const struct {
        int code;
        weir_status status;
    } cases[] = {{404, WEIR_NOT_FOUND}, {403, WEIR_IO}, {416, WEIR_TRUNCATED}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        verify_result result =
            expect_refusal(verify_from(plan_with_fault(FAULT_STATUS, 0, 0, cases[i].code), (weir_http_desc){0}),
                           cases[i].status, text("HTTP %d", cases[i].code));
        assert_int_equal(result.counts.requests, 1);
    }
    expect_refusal(verify_from(plan_with_fault(FAULT_STATUS, 1, 0, 416), (weir_http_desc){0}), WEIR_IO, "HTTP 416");
    server_plan prefix = faultless_plan();
    for (prefix.size /= 2; prefix.size > 100000; prefix.size /= 4)
        assert_true(expect_refusal(verify_from(prefix, (weir_http_desc){0}), WEIR_TRUNCATED,
                                   text("has %zu of", prefix.size))
                        .bad_pages > 0);
}

TEST(passing_faults_are_ridden_out_and_lasting_ones_end_after_a_few_attempts) {
    static const struct {
        server_fault fault;
        int status;
        const char *cause;
    } cases[] = {{FAULT_STATUS, 429, "HTTP 429"},       {FAULT_STATUS, 503, "HTTP 503"},
                 {FAULT_STATUS, 520, "HTTP 520"},       {FAULT_STATUS, 524, "HTTP 524"},
                 {FAULT_DROP, 0, "the request failed"}, {FAULT_SHORT_BODY, 0, "ended early"},
                 {FAULT_STALL, 0, "fell silent"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        weir_http_desc desc = {.timeout_ms = cases[i].fault == FAULT_STALL ? 150 : 0, .attempts = 8};
        for (uint32_t fault_after = 0; fault_after <= 2; fault_after += 2)
            expect_ok(verify_from(plan_with_fault(cases[i].fault, fault_after, 2, cases[i].status), desc));
        desc.attempts = 3;
        verify_result result = expect_refusal(
            verify_from(plan_with_fault(cases[i].fault, 0, 0, cases[i].status), desc), WEIR_IO, cases[i].cause);
        assert_in_range(result.counts.requests, 3, 24);
        assert_int_equal(result.bad_pages, 0);
    }
    assert_int_equal(
        expect_ok(verify_from(plan_with_fault(FAULT_HALF_RANGE, 0, 0, 0), (weir_http_desc){0})).stats.retries, 0);
}

/* Each run has an empty cache, and so makes the same allocations. */
static weir_status verify_with_allocator(weir_allocator allocator, void *url, weir_error *error) {
    static unsigned runs;
    weir_http *http;
    weir_bytes bytes;
    weir_http_desc desc = {
        .cache_folder = scratch(text("swept-%u", runs++)), .cache_bytes = 200000, .allocator = allocator};
    WEIR_TRY(weir_http_create(&desc, &http, error));
    weir_status status = weir_http_open(http, url, &bytes, error);
    weir_http_destroy(http);
    WEIR_TRY(status);
    return weir_pack_verify(&bytes, &(weir_verify_desc){.threads = 1}, &(uint64_t){0}, error);
}

TEST(any_allocation_may_fail) {
    for (int whole = 0; whole < 3; whole++) {
        server_plan plan =
            whole == 1 ? plan_for(IMAGE_FIXTURE)
                       : plan_for(bake(write_png(scratch("swept.png"), picture_generate(384, 256, 1)), NULL));
        plan.fault = (server_fault[]){FAULT_NONE, FAULT_IGNORE_RANGE, FAULT_CHUNKED}[whole];
        test_server *server = server_start(plan);
        assert_true(sweep_allocations(verify_with_allocator, (void *)server_url(server)) > 10);
        server_stop(server);
    }
}

TEST(any_request_may_fail) {
    uint32_t request = 0;
    for (;; request++) {
        verify_result result = verify_from(plan_with_fault(FAULT_STATUS, request, 1, 403), (weir_http_desc){0});
        if (result.status == WEIR_OK)
            break; /* the pack takes fewer requests than that */
        assert_int_equal(expect_refusal(result, WEIR_IO, "HTTP 403").bad_pages, 0);
        expect_ok(verify_from(plan_with_fault(FAULT_SHORT_BODY, request, 1, 0), (weir_http_desc){0}));
    }
    assert_true(request >= 3);
}

TEST(the_file_on_the_server_may_end_anywhere) {
    server_plan plan = plan_for(SCENE_FIXTURE);
    test_server *server = server_start(plan);
    for (size_t whole = plan.size, size = 1; size < whole; size += 1 + size / 8) {
        plan.size = size;
        server_set_plan(server, plan);
        expect_refusal(verify_url(server_url(server), (weir_http_desc){0}), WEIR_TRUNCATED, "truncated");
    }
    server_stop(server);
}

TEST(attempts_back_off_and_wait_as_long_as_the_server_asks_within_the_time_out) {
    double start = seconds_now();
    expect_ok(verify_from(plan_with_fault(FAULT_STATUS, 0, 3, 503), (weir_http_desc){.backoff_ms = 30}));
    assert_true(seconds_now() - start > 0.030 + 0.060 + 0.120 - 0.005);
    server_plan plan = plan_with_fault(FAULT_STATUS, 0, 1, 429);
    plan.extra_headers = "Retry-After: 1\r\n";
    start = seconds_now();
    expect_ok(verify_from(plan, (weir_http_desc){0}));
    assert_true(seconds_now() - start > 0.995);
    plan.extra_headers = "Retry-After: 3600\r\n";
    expect_refusal(verify_from(plan, (weir_http_desc){0}), WEIR_IO, "HTTP 429");
}

TEST(redirects_are_followed_without_credentials_but_not_for_ever_nor_to_files) {
    test_server *target = server_start(faultless_plan());
    server_plan plan = plan_with_fault(FAULT_STATUS, 0, 0, 302);
    plan.extra_headers = text("Location: %s\r\n", server_url(target));
    const char *headers[] = {"Authorization: Bearer secret"};
    verify_result result = expect_ok(verify_from(plan, (weir_http_desc){.headers = headers, .header_count = 1}));
    assert_contains(result.counts.last_request, "secret");
    assert_null(strstr(server_get_counts(target).last_request, "secret"));
    server_stop(target);
    plan.extra_headers = "Location: /pack.weir\r\n";
    expect_refusal(verify_from(plan, (weir_http_desc){0}), WEIR_IO, "redirects");
    plan.extra_headers = text("Location: file://%s\r\n", sample_pack());
    expect_refusal(verify_from(plan, (weir_http_desc){0}), WEIR_IO, "not allowed");
}

static server_plan redirecting(const char *to, uint32_t times) {
    server_plan plan = plan_with_fault(FAULT_STATUS, 0, times, 307);
    plan.extra_headers = text("Location: %s\r\n", to);
    return plan;
}

/* The pack is so small that it takes one request. */
static server_plan redirecting_once(const char *to) {
    server_plan plan = redirecting(to, 1);
    server_plan small = plan_for(IMAGE_FIXTURE);
    plan.bytes = small.bytes;
    plan.size = small.size;
    return plan;
}

static void verify_with_secrets(const test_server *server) {
    const char *headers[] = {"PRIVATE-TOKEN: secret", "X-Api-Key: secret", "Cookie: a=secret"};
    expect_ok(verify_url(text("http://me:secret@%s", server_url(server) + strlen("http://")),
                         (weir_http_desc){.headers = headers, .header_count = WEIR_COUNT(headers)}));
}

static void assert_heard_no_secret(test_server *server) {
    server_counts counts = server_get_counts(server);
    assert_contains(counts.last_request, "Accept-Encoding: identity\r\n");
    assert_null(strstr(counts.last_request, "secret"));
    assert_null(strstr(counts.last_request, "Authorization"));
}

TEST(no_header_or_password_follows_a_redirect_to_another_host_or_port) {
    test_server *first = server_start(plan_for(IMAGE_FIXTURE));
    test_server *second = server_start(plan_for(IMAGE_FIXTURE));
    const char *other_port[] = {server_url(second), server_url(second) + strlen("http:")};
    for (size_t i = 0; i < WEIR_COUNT(other_port); i++) {
        server_set_plan(first, redirecting(other_port[i], 0));
        verify_with_secrets(first);
        assert_contains(server_get_counts(first).last_request, "PRIVATE-TOKEN: secret\r\n");
        assert_heard_no_secret(second);
    }
    server_set_plan(first, redirecting_once(text("http://localhost%s", strrchr(server_url(first), ':'))));
    verify_with_secrets(first);
    assert_heard_no_secret(first);

    /* Nor do they come back with a redirect from there. */
    server_set_plan(first, redirecting_once(server_url(second)));
    server_set_plan(second, redirecting(server_url(first), 0));
    verify_with_secrets(first);
    assert_int_equal(server_get_counts(first).requests, 2);
    assert_heard_no_secret(first);
    server_stop(first);
    server_stop(second);
}

TEST(headers_and_passwords_follow_a_redirect_within_their_server_on_the_same_connection) {
    test_server *server = server_start(plan_for(IMAGE_FIXTURE));
    const char *targets[] = {"/moved a little", text("%s?moved", server_url(server))};
    for (size_t i = 0; i < WEIR_COUNT(targets); i++) {
        server_set_plan(server, redirecting_once(targets[i]));
        verify_with_secrets(server);
        server_counts counts = server_get_counts(server);
        assert_contains(counts.last_request, "moved");
        assert_contains(counts.last_request, "PRIVATE-TOKEN: secret\r\n");
        assert_contains(counts.last_request, "Authorization: Basic bWU6c2VjcmV0");
        assert_int_equal(counts.connections, 1);
    }
    server_stop(server);
}

/* Only compares the addresses; nothing is requested. */
TEST(an_origin_is_a_scheme_a_host_and_a_port_and_may_move_to_https) {
    static const struct {
        const char *from, *to;
        bool kept;
    } cases[] = {{"https://a.test/x", "https://A.TEST:443/y", true},
                 {"http://a.test/", "https://a.test/", true},
                 {"https://a.test/", "http://a.test/", false},
                 {"http://a.test:81/", "https://a.test/", false},
                 {"http://a.test/", "https://a.test:444/", false},
                 {"http://a.test/", "https://b.test/", false},
                 {"https://a.test/", "https://cdn.a.test/", false},
                 {"https://a.test/", "https://a.test@b.test/", false},
                 {"http://[fe80::1%25a]/", "http://[fe80::1%25a]/x", true},
                 {"http://[fe80::1%25a]/", "http://[fe80::1%25b]/", false}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        CURLU *from = curl_url(), *to = curl_url();
        assert_int_equal(curl_url_set(from, CURLUPART_URL, cases[i].from, 0), CURLUE_OK);
        assert_int_equal(curl_url_set(to, CURLUPART_URL, cases[i].to, 0), CURLUE_OK);
        assert_int_equal(weir_redirect_keeps_origin(from, to), cases[i].kept);
        curl_url_cleanup(from);
        curl_url_cleanup(to);
    }
}

TEST(secrets_reach_the_server_and_no_message) {
    test_server *server = server_start(plan_with_fault(FAULT_STATUS, 0, 0, 403));
    verify_result result = verify_url(
        text("http://me:secret@%s?sig=secret#secret", server_url(server) + strlen("http://")), (weir_http_desc){0});
    assert_string_equal(result.error.message, text("%s: the server denies access (HTTP 403)", server_url(server)));
    assert_contains(server_get_counts(server).last_request, "?sig=secret ");
    assert_contains(server_get_counts(server).last_request, "Authorization: Basic bWU6c2VjcmV0");
    server_stop(server);
    weir_http *http = create_client((weir_http_desc){0});
    weir_bytes bytes;
    assert_int_equal(weir_http_open(http, "http://me:secret@127.0.0.1:port/", &bytes, &result.error), WEIR_INVALID);
    assert_null(strstr(result.error.message, "secret"));
    weir_http_destroy(http);
    const char *header = "A: secret\r\nB: 1";
    assert_int_equal(weir_http_create(&(weir_http_desc){&header, .header_count = 1}, &http, &result.error),
                     WEIR_INVALID);
    assert_null(strstr(result.error.message, "secret"));
}

/* Opens the pack as one plan has it, and verifies it as the other has. */
static verify_result verify_across(server_plan before, server_plan after) {
    test_server *server = server_start(before);
    weir_http *http = create_client((weir_http_desc){0});
    weir_bytes bytes = open_url(http, server_url(server));
    weir_http_destroy(http);
    weir_reader *reader = keep(1, sizeof *reader);
    weir_unpacker unpacker = {.heap = keep(1, sizeof(weir_heap))};
    weir_bytes lent = {bytes.read, .user = bytes.user};
    weir_reader_init(reader, &lent, &unpacker, NULL);
    weir_reader_op op = {0};
    weir_error error;
    assert_ok(weir_reader_await(reader, weir_reader_read_header, &op, &error));
    weir_reader_await(reader, weir_reader_measure, &op, NULL);
    weir_reader_destroy(reader);
    while (server_get_counts(server).sent_bytes < WEIR_FIRST_PICTURE_BYTES)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    server_set_plan(server, after);
    verify_result result = {0};
    result.status = weir_pack_verify(&bytes, NULL, &result.bad_pages, &result.error);
    server_stop(server);
    return result;
}

TEST(a_pack_that_is_replaced_is_reported_as_changed_and_one_that_grows_is_not) {
    server_plan before = faultless_plan();
    server_plan other = plan_for(bake(sample_model("other", 2), NULL));
    assert_int_equal(expect_refusal(verify_across(before, other), WEIR_IO, "pack changed").bad_pages, 0);
    server_plan after = before;
    after.version = 1;
    expect_refusal(verify_across(before, after), WEIR_IO, "pack changed");
    before.size /= 2;
    expect_ok(verify_across(before, after));
}

TEST(closing_a_stream_cancels_reads_that_a_server_holds_up) {
    test_server *server = server_start(plan_with_fault(FAULT_STALL, 1, 0, 0));
    weir_http *http = create_client((weir_http_desc){.timeout_ms = 3600000});
    weir_bytes bytes = open_url(http, server_url(server));
    weir_stream *stream;
    weir_pack pack;
    weir_commands commands;
    weir_error error;
    assert_ok(weir_stream_create(&(weir_stream_desc){.layout = weir_layout_plan(WEIR_FETCH_ATLAS, 64 << 20)},
                                 &stream, &error));
    assert_ok(weir_stream_open(stream, &bytes, &pack, &error));
    for (uint64_t frame = 1; server_get_counts(server).requests < 2; frame++) {
        assert_ok(weir_stream_update(stream, &(weir_frame){frame, .finished = frame - 1}, &commands, &error));
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    weir_stream_destroy(stream);
    assert_int_equal(weir_http_get_stats(http).retries, 0);
    weir_http_destroy(http);
    server_stop(server);
}

static uint64_t folder_bytes(const char *folder) {
    glob_t found;
    assert_int_equal(glob(text("%s/*", folder), 0, NULL, &found), 0);
    uint64_t total = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        total += read_file(found.gl_pathv[i]).size;
    globfree(&found);
    return total;
}

static void flip_a_bit_in_every_file(const char *folder) {
    glob_t found;
    assert_int_equal(glob(text("%s/*", folder), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        blob file = read_file(found.gl_pathv[i]);
        file.bytes[0] ^= 1;
        write_file(found.gl_pathv[i], file.bytes, file.size);
    }
    globfree(&found);
}

TEST(with_a_cache_a_rebuilt_pack_costs_only_the_pages_that_changed) {
    picture image = picture_generate(1536, 1024, 3);
    server_plan before = plan_for(bake(write_png(scratch("wall.png"), image), NULL));
    memset(pixel_at(image, 700, 450), 255, 80);
    server_plan after = plan_for(bake(write_png(scratch("wall.png"), image), NULL));
    weir_http_desc desc = {.cache_folder = scratch("pages")};
    assert_true(expect_ok(verify_from(before, desc)).stats.received_bytes >= before.size);
    /* Beyond the first request: the index, and at most one page of each of six levels and the tail. */
    assert_in_range(expect_ok(verify_from(after, desc)).stats.received_bytes - WEIR_FIRST_PICTURE_BYTES, 1000,
                    8 * 18496);
    assert_in_range(expect_ok(verify_from(after, desc)).stats.received_bytes, 1, WEIR_FIRST_PICTURE_BYTES + 1);
    flip_a_bit_in_every_file(desc.cache_folder);
    assert_true(expect_ok(verify_from(after, desc)).stats.received_bytes >= after.size);
}

TEST(the_cache_keeps_to_its_cap_and_keeps_nothing_damaged) {
    weir_http_desc desc = {.cache_folder = scratch("garbled")};
    expect_refusal(verify_from(plan_with_fault(FAULT_GARBLE, 2, 0, 0), desc), WEIR_DAMAGED, "is damaged");
    assert_true(expect_ok(verify_from(faultless_plan(), desc)).stats.cached_bytes > 0);
    desc = (weir_http_desc){.cache_folder = scratch("capped"), .cache_bytes = 200000};
    const char *stranger = write_file(scratch("capped/notes.txt"), "mine", 4);
    expect_ok(verify_from(faultless_plan(), desc));
    assert_in_range(folder_bytes(desc.cache_folder), 50000, 200000);
    assert_string_equal(read_file(stranger).bytes, "mine");
}

static unsigned permissions_of(const char *path) {
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    return facts.st_mode & 0777;
}

TEST(the_cache_is_private_outlasts_a_change_of_directory_and_misses_a_torn_entry) {
    char original[4096];
    assert_non_null(getcwd(original, sizeof original));
    assert_int_equal(chdir(scratch("")), 0);
    weir_heap heap = {0};
    weir_disk_cache *cache;
    weir_error error;
    assert_ok(weir_disk_cache_open(&heap, "relative", 1 << 20, &cache, &error));
    assert_int_equal(chdir(original), 0);

    weir_hash key = {.low = 1, .high = 2};
    weir_disk_cache_put(cache, key, "page", 4);
    const char *entry = scratch("relative/0000000000000002000000000000000100000004.weir-page");
    assert_int_equal(permissions_of(scratch("relative")), 0700);
    assert_int_equal(permissions_of(entry), 0600);
    char bytes[4];
    assert_true(weir_disk_cache_get(cache, key, bytes, sizeof bytes));
    assert_memory_equal(bytes, "page", sizeof bytes);

    assert_int_equal(truncate(entry, sizeof bytes), 0);
    assert_false(weir_disk_cache_get(cache, key, bytes, sizeof bytes));
    assert_int_not_equal(access(entry, F_OK), 0);
    weir_disk_cache_close(cache);

    const char *file = write_file(scratch("in-the-way"), "x", 1);
    assert_int_equal(weir_disk_cache_open(&heap, file, 1 << 20, &cache, &error), WEIR_IO);
    assert_string_equal(error.message, text("%s: cannot keep a cache there: Not a directory", file));
}

TEST(on_a_slow_link_the_car_shows_twenty_times_sooner_than_it_downloads_and_the_link_stays_busy) {
    char model[1024];
    corpus_path(model, "models/car_concept/car_concept.glb");
    struct stat facts;
    assert_int_equal(stat(model, &facts), 0);
    blob pack = read_file(bake(model, NULL));
    link_result result;
    weir_error error;
    assert_ok(link_stream(pack.bytes, pack.size, 512, &result, &error));
    print_message("first picture %.3f s, loaded %.2f s, busy %.3f, used %.3f\n", result.first_picture_seconds,
                  result.loaded_seconds, result.busy, (double)result.used_bytes / (double)result.received_bytes);
    assert_true(20 * result.first_picture_seconds <=
                LINK_ROUND_TRIP_SECONDS + (double)facts.st_size / LINK_BYTES_PER_SECOND);
    assert_true(result.busy >= 0.85);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbouring_pages_share_requests_and_requests_share_connections),
        cmocka_unit_test(a_server_that_ignores_range_serves_a_small_pack_whole_and_is_refused_for_a_large_one),
        cmocka_unit_test(a_stray_whole_file_or_page_of_text_fails_no_read_even_of_a_pack_too_large_to_keep),
        cmocka_unit_test(only_a_coding_that_compresses_is_refused),
        cmocka_unit_test(a_wider_range_is_taken_and_one_that_lacks_the_first_byte_is_refused),
        cmocka_unit_test(validators_are_compared_weakly_and_each_with_its_own_kind),
        cmocka_unit_test(lasting_refusals_are_not_tried_again),
        cmocka_unit_test(passing_faults_are_ridden_out_and_lasting_ones_end_after_a_few_attempts),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(any_request_may_fail),
        cmocka_unit_test(the_file_on_the_server_may_end_anywhere),
        cmocka_unit_test(attempts_back_off_and_wait_as_long_as_the_server_asks_within_the_time_out),
        cmocka_unit_test(redirects_are_followed_without_credentials_but_not_for_ever_nor_to_files),
        cmocka_unit_test(no_header_or_password_follows_a_redirect_to_another_host_or_port),
        cmocka_unit_test(headers_and_passwords_follow_a_redirect_within_their_server_on_the_same_connection),
        cmocka_unit_test(an_origin_is_a_scheme_a_host_and_a_port_and_may_move_to_https),
        cmocka_unit_test(secrets_reach_the_server_and_no_message),
        cmocka_unit_test(a_pack_that_is_replaced_is_reported_as_changed_and_one_that_grows_is_not),
        cmocka_unit_test(closing_a_stream_cancels_reads_that_a_server_holds_up),
        cmocka_unit_test(with_a_cache_a_rebuilt_pack_costs_only_the_pages_that_changed),
        cmocka_unit_test(the_cache_keeps_to_its_cap_and_keeps_nothing_damaged),
        cmocka_unit_test(the_cache_is_private_outlasts_a_change_of_directory_and_misses_a_torn_entry),
        cmocka_unit_test(
            on_a_slow_link_the_car_shows_twenty_times_sooner_than_it_downloads_and_the_link_stays_busy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
