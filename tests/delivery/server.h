/* An HTTP/1.1 server on loopback for one file, with faults on demand and a simulated link. It aborts on a failure
 * in itself, so that benchmarks can use it too. */
#ifndef WEIR_TEST_SERVER_H
#define WEIR_TEST_SERVER_H

#include "base/thread.h"

#include <stdatomic.h>

typedef enum server_fault {
    FAULT_NONE,
    FAULT_STATUS, /* answers with `status` and `extra_headers` */
    FAULT_IGNORE_RANGE,
    FAULT_CHUNKED, /* ignores it too, and states no length */
    FAULT_HEADERS, /* sends `extra_headers` in place of its validators */
    FAULT_RANGE_AS_200,
    FAULT_WIDE_RANGE,  /* sends whole blocks of 100,000 bytes, and says so */
    FAULT_WRONG_RANGE, /* starts a byte late, and says so */
    FAULT_HALF_RANGE,  /* sends half, and says so */
    FAULT_DROP,        /* closes without a word */
    FAULT_SHORT_BODY,  /* closes half way through the body */
    FAULT_STALL,       /* falls silent half way through the body */
    FAULT_GARBLE       /* changes the last byte */
} server_fault;

#define SERVER_LAST_MODIFIED "Last-Modified: Sun, 01 Feb 2026 10:00:00 GMT\r\n"

/* What to serve, and how to misbehave. */
typedef struct server_plan {
    const uint8_t *bytes;
    size_t size;
    uint32_t version; /* its ETag; it has a Last-Modified too, which never changes */
    server_fault fault;
    uint32_t fault_after; /* this many requests go well first */
    uint32_t fault_count; /* and this many then get the fault; 0 is all the rest */
    int status;
    const char *extra_headers; /* whole lines */
    /* With a rate, replies take turns on one link, by the clock that server_set_time moves. */
    double bytes_per_second, round_trip_seconds;
} server_plan;

typedef struct server_counts {
    uint32_t requests, connections;
    uint64_t sent_bytes; /* of bodies */
    uint32_t sending;    /* replies with bytes that are due */
    double busy_seconds; /* in which the link has carried bytes */
    double link_free_at; /* when it will have sent all the replies so far */
    char last_request[2048];
} server_counts;

typedef struct test_server test_server;

test_server *server_start(server_plan plan);
void server_stop(test_server *server);
const char *server_url(const test_server *server);

/* Also zeroes the counts. */
void server_set_plan(test_server *server, server_plan plan);
void server_set_time(test_server *server, double seconds);
server_counts server_get_counts(test_server *server);

#endif
