/* A thread accepts connections, and each connection gets a thread that answers its requests. The simulated link
 * sends one reply at a time, in the order of the requests, and releases bytes as the test moves its clock on. */
#include "server.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 1024, MOST_HEADER_BYTES = 1024 };

typedef struct server_connection {
    test_server *server;
    int socket;
    weir_thread thread;
    bool on_link;      /* it has a reply waiting for the link, or on it */
    double sent_until; /* the link's time up to which it has sent what is due */
} server_connection;

struct test_server {
    int listener;
    char url[64];
    weir_thread thread;
    weir_lock lock; /* guards the rest */
    server_plan plan;
    server_counts counts;
    double now;
    bool stopping;
    server_connection connections[MOST_CONNECTIONS];
    uint32_t connection_count;
};

static bool send_all(const server_connection *connection, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(connection->socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (sent <= 0)
            return false;
        done += (size_t)sent;
    }
    return true;
}

static bool send_text(const server_connection *connection, const char *text) {
    return send_all(connection, text, strlen(text));
}

static bool send_body(const server_connection *connection, const uint8_t *bytes, size_t size) {
    weir_lock_acquire(&connection->server->lock);
    connection->server->counts.sent_bytes += size;
    weir_lock_release(&connection->server->lock);
    return send_all(connection, bytes, size);
}

static bool send_over_link(server_connection *connection, const server_plan *plan, const char *headers,
                           const uint8_t *bytes, size_t size) {
    test_server *server = connection->server;
    double header_seconds = (double)strlen(headers) / plan->bytes_per_second;
    weir_lock_acquire(&server->lock);
    double start = WEIR_MAX(server->counts.link_free_at, server->now + plan->round_trip_seconds) + header_seconds;
    server->counts.link_free_at = start + (double)size / plan->bytes_per_second;
    server->counts.busy_seconds += server->counts.link_free_at - start + header_seconds;
    connection->on_link = true;
    bool open = true;
    for (size_t sent = 0; open && sent < size && !server->stopping;) {
        double now = server->now;
        size_t due = (size_t)WEIR_CLAMP((now - start) * plan->bytes_per_second + 0.5, 0, (double)size);
        if (due == sent) {
            connection->sent_until = now;
            weir_lock_wait(&server->lock);
            continue;
        }
        weir_lock_release(&server->lock);
        if (!sent)
            open = send_text(connection, headers);
        open = open && send_body(connection, bytes + sent, due - sent);
        weir_lock_acquire(&server->lock);
        sent = due;
    }
    connection->on_link = false;
    weir_lock_release(&server->lock);
    return open;
}

static server_fault fault_of_request(const server_plan *plan, uint32_t number) {
    if (number < plan->fault_after)
        return FAULT_NONE;
    return !plan->fault_count || number - plan->fault_after < plan->fault_count ? plan->fault : FAULT_NONE;
}

/* Leaves `first` and `end` alone if the request has no range. */
static bool parse_range(const char *request, size_t *first, size_t *end) {
    static const char header[] = "Range: bytes=";
    const char *found = strstr(request, header);
    if (!found)
        return false;
    char *dash;
    *first = strtoull(found + strlen(header), &dash, 10);
    *end = strtoull(dash + 1, NULL, 10) + 1;
    return true;
}

static bool send_body_with_fault(const server_connection *connection, server_fault fault, const uint8_t *bytes,
                                 size_t size) {
    if (fault == FAULT_SHORT_BODY || fault == FAULT_STALL)
        return send_body(connection, bytes, size / 2) && fault == FAULT_STALL;
    uint8_t last = bytes[size - 1];
    if (fault == FAULT_GARBLE)
        last ^= 1;
    return send_body(connection, bytes, size - 1) && send_body(connection, &last, 1);
}

static bool send_in_chunks(const server_connection *connection, const server_plan *plan) {
    enum { CHUNK_BYTES = 30000 };
    bool open = send_text(connection, "HTTP/1.1 200 Yes\r\nTransfer-Encoding: chunked\r\n\r\n");
    for (size_t done = 0, size = 1; open && size; done += size) {
        size = WEIR_MIN(plan->size - done, (size_t)CHUNK_BYTES);
        char line[32];
        snprintf(line, sizeof line, "%zx\r\n", size);
        open = send_text(connection, line) && send_body(connection, plan->bytes + done, size) &&
               send_text(connection, "\r\n");
    }
    return open;
}

static bool send_file(server_connection *connection, const server_plan *plan, server_fault fault,
                      const char *request) {
    size_t first = 0;
    size_t end = plan->size;
    bool ranged = fault != FAULT_IGNORE_RANGE && parse_range(request, &first, &end);
    if (fault == FAULT_WIDE_RANGE && first < plan->size) {
        enum { BLOCK_BYTES = 100000 };
        first -= first % BLOCK_BYTES;
        end = weir_round_up(end, BLOCK_BYTES);
    }
    end = WEIR_MIN(end, plan->size);
    char headers[MOST_HEADER_BYTES];
    if (first >= plan->size) {
        snprintf(headers, sizeof headers,
                 "HTTP/1.1 416 No\r\nContent-Range: bytes */%zu\r\nContent-Length: 0\r\n\r\n", plan->size);
        return send_text(connection, headers);
    }
    if (fault == FAULT_WRONG_RANGE)
        first++;
    if (fault == FAULT_HALF_RANGE)
        end -= (end - first) / 2;
    char validators[96];
    snprintf(validators, sizeof validators, "ETag: \"%u\"\r\n" SERVER_LAST_MODIFIED, plan->version);
    snprintf(headers, sizeof headers, "HTTP/1.1 %d Yes\r\n%s: bytes %zu-%zu/%zu\r\nContent-Length: %zu\r\n%s\r\n",
             ranged && fault != FAULT_RANGE_AS_200 ? 206 : 200, ranged ? "Content-Range" : "X-Whole", first,
             end - 1, plan->size, end - first, fault == FAULT_HEADERS ? plan->extra_headers : validators);
    if (plan->bytes_per_second)
        return send_over_link(connection, plan, headers, plan->bytes + first, end - first);
    return send_text(connection, headers) &&
           send_body_with_fault(connection, fault, plan->bytes + first, end - first);
}

/* False closes the connection. */
static bool answer(server_connection *connection, const char *request) {
    test_server *server = connection->server;
    weir_lock_acquire(&server->lock);
    server_plan plan = server->plan;
    server_fault fault = fault_of_request(&plan, server->counts.requests++);
    snprintf(server->counts.last_request, sizeof server->counts.last_request, "%s", request);
    weir_lock_release(&server->lock);
    if (fault == FAULT_DROP)
        return false;
    if (fault == FAULT_CHUNKED)
        return send_in_chunks(connection, &plan);
    if (fault != FAULT_STATUS)
        return send_file(connection, &plan, fault, request);
    char reply[MOST_HEADER_BYTES];
    snprintf(reply, sizeof reply, "HTTP/1.1 %d No\r\n%sContent-Length: 2\r\n\r\nno", plan.status,
             WEIR_OR(plan.extra_headers, ""));
    return send_text(connection, reply);
}

static void *serve_connection(void *argument) {
    server_connection *connection = argument;
    char request[2048];
    size_t size = 0;
    for (ssize_t got; (got = recv(connection->socket, request + size, sizeof request - 1 - size, 0)) > 0;) {
        size += (size_t)got;
        request[size] = 0;
        if (!strstr(request, "\r\n\r\n"))
            continue;
        if (!answer(connection, request))
            break;
        size = 0;
    }
    shutdown(connection->socket, SHUT_RDWR);
    return NULL;
}

static void *accept_connections(void *argument) {
    test_server *server = argument;
    for (int socket; (socket = accept(server->listener, NULL, NULL)) >= 0;) {
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        weir_lock_acquire(&server->lock);
        if (server->connection_count == MOST_CONNECTIONS)
            abort();
        server_connection *connection = &server->connections[server->connection_count++];
        *connection = (server_connection){.server = server, .socket = socket};
        server->counts.connections++;
        if (!weir_thread_start(&connection->thread, serve_connection, connection))
            abort();
        weir_lock_release(&server->lock);
    }
    return NULL;
}

test_server *server_start(server_plan plan) {
    setenv("no_proxy", "*", 1);
    test_server *server = calloc(1, sizeof *server);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    if (!server)
        abort();
    server->listener = socket(AF_INET, SOCK_STREAM, 0);
    if (server->listener < 0 || bind(server->listener, (struct sockaddr *)&address, size) ||
        listen(server->listener, 128) || getsockname(server->listener, (struct sockaddr *)&address, &size))
        abort();
    snprintf(server->url, sizeof server->url, "http://127.0.0.1:%d/pack.weir", ntohs(address.sin_port));
    server->plan = plan;
    weir_lock_init(&server->lock);
    if (!weir_thread_start(&server->thread, accept_connections, server))
        abort();
    return server;
}

void server_stop(test_server *server) {
    shutdown(server->listener, SHUT_RDWR);
    weir_thread_join(server->thread);
    close(server->listener);
    weir_lock_acquire(&server->lock);
    server->stopping = true;
    weir_lock_wake_all(&server->lock);
    weir_lock_release(&server->lock);
    for (server_connection *connection = server->connections;
         connection < server->connections + server->connection_count; connection++) {
        shutdown(connection->socket, SHUT_RDWR);
        weir_thread_join(connection->thread);
        close(connection->socket);
    }
    weir_lock_destroy(&server->lock);
    free(server);
}

const char *server_url(const test_server *server) {
    return server->url;
}

void server_set_plan(test_server *server, server_plan plan) {
    weir_lock_acquire(&server->lock);
    server->plan = plan;
    server->counts = (server_counts){0};
    weir_lock_release(&server->lock);
}

void server_set_time(test_server *server, double seconds) {
    weir_lock_acquire(&server->lock);
    server->now = seconds;
    weir_lock_wake_all(&server->lock);
    weir_lock_release(&server->lock);
}

server_counts server_get_counts(test_server *server) {
    weir_lock_acquire(&server->lock);
    server_counts counts = server->counts;
    for (const server_connection *connection = server->connections;
         connection < server->connections + server->connection_count; connection++)
        if (connection->on_link && connection->sent_until < server->now)
            counts.sending++;
    weir_lock_release(&server->lock);
    return counts;
}
