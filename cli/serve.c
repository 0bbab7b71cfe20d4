/* `weir serve`: a folder's files over HTTP on loopback, with ranges, through libmicrohttpd. */
#include "cli.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { USUAL_PORT = 8000 };

static const char *header_of(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Takes over the response. */
static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status,
                                     struct MHD_Response *response) {
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* With one optional header. */
static enum MHD_Result send_status(struct MHD_Connection *connection, unsigned status, const char *name,
                                   const char *value) {
    const char *phrase = MHD_get_reason_phrase_for(status);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(phrase), (void *)phrase, MHD_RESPMEM_PERSISTENT);
    if (response && name)
        MHD_add_response_header(response, name, value);
    return send_response(connection, status, response);
}

/* A page from elsewhere could otherwise read the folder, by pointing its own name at this address. */
static bool names_loopback(const char *host) {
    size_t length = host ? strcspn(host, ":") : 0;
    return !host || (length == 9 && (strncasecmp(host, "localhost", 9) == 0 || strncmp(host, "127.0.0.1", 9) == 0));
}

static const char *type_of(const char *path) {
    static const char *const TYPES[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript"},
                                           {".mjs", "text/javascript"},
                                           {".css", "text/css"},
                                           {".json", "application/json"},
                                           {".txt", "text/plain; charset=utf-8"},
                                           {".png", "image/png"},
                                           {".jpg", "image/jpeg"},
                                           {".jpeg", "image/jpeg"},
                                           {".webp", "image/webp"},
                                           {".svg", "image/svg+xml"},
                                           {".wasm", "application/wasm"}};
    for (size_t i = 0; i < CLI_COUNT(TYPES); i++)
        if (cli_has_extension(path, TYPES[i][0]))
            return TYPES[i][1];
    return "application/octet-stream";
}

/* Reads `bytes=A-B`, `bytes=A-` or `bytes=-N`. False for anything else, which gets the whole file. */
static bool read_range(const char *text, uint64_t size, uint64_t *first, uint64_t *end) {
    static const char DIGITS[] = "0123456789";
    if (!text || strncmp(text, "bytes=", 6) != 0)
        return false;
    const char *from = text + 6, *dash = from + strspn(from, DIGITS), *to = dash + 1;
    if (*dash != '-' || to[strspn(to, DIGITS)] || (dash == from && !*to))
        return false;
    uint64_t low = strtoull(from, NULL, 10), high = *to ? strtoull(to, NULL, 10) : UINT64_MAX;
    if (dash != from && high < low)
        return false;
    *first = dash != from ? low : high < size ? size - high : 0;
    *end = dash != from && high < size ? high + 1 : size;
    return true;
}

/* Takes over the file. */
static enum MHD_Result send_file(struct MHD_Connection *connection, int file, const struct stat *facts,
                                 const char *type) {
    char tag[64], range[80];
    uint64_t size = (uint64_t)facts->st_size, first = 0, end = size;
    snprintf(tag, sizeof tag, "\"%" PRIx64 "-%" PRIx64 ".%lx\"", size, (uint64_t)facts->st_mtim.tv_sec,
             facts->st_mtim.tv_nsec);
    const char *condition = header_of(connection, "If-Range");
    bool is_part = (!condition || strcmp(condition, tag) == 0) &&
                   read_range(header_of(connection, "Range"), size, &first, &end);
    if (is_part && first >= end) {
        close(file);
        snprintf(range, sizeof range, "bytes */%" PRIu64, size);
        return send_status(connection, MHD_HTTP_RANGE_NOT_SATISFIABLE, "Content-Range", range);
    }
    struct MHD_Response *response = MHD_create_response_from_fd_at_offset64(end - first, file, first);
    if (!response) {
        close(file);
        return MHD_NO;
    }
    snprintf(range, sizeof range, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, first, end - 1, size);
    if (is_part)
        MHD_add_response_header(response, "Content-Range", range);
    const char *const headers[][2] = {{"Content-Type", type},
                                      {"Accept-Ranges", "bytes"},
                                      {"ETag", tag},
                                      {"Cache-Control", "no-cache"},
                                      {"X-Content-Type-Options", "nosniff"},
                                      {"Cross-Origin-Resource-Policy", "same-site"}};
    for (size_t i = 0; i < CLI_COUNT(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    return send_response(connection, is_part ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_OK, response);
}

/* False if there is nothing, or if it is hidden, or lies outside `root` once links are followed. */
static bool resolve(const char *root, const char *url, char resolved[CLI_PATH_MAX]) {
    char path[CLI_PATH_MAX];
    if (url[0] != '/' || strstr(url, "/."))
        return false;
    int size = snprintf(path, sizeof path, "%s%s%s", root, url, url[strlen(url) - 1] == '/' ? "index.html" : "");
    size_t length = root[1] ? strlen(root) : 0;
    return size < (int)sizeof path && realpath(path, resolved) && strncmp(resolved, root, length) == 0 &&
           resolved[length] == '/';
}

/* NOLINTBEGIN(readability-non-const-parameter): the library's signature */
static enum MHD_Result answer(void *root, struct MHD_Connection *connection, const char *url, const char *method,
                              const char *version, const char *upload, size_t *upload_size, void **state) {
    /* NOLINTEND(readability-non-const-parameter) */
    (void)version, (void)upload;
    if (!names_loopback(header_of(connection, "Host")))
        return send_status(connection, MHD_HTTP_FORBIDDEN, NULL, NULL);
    if ((strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) || *upload_size)
        return send_status(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Allow", "GET, HEAD");
    /* An answer at the first call would close the connection. */
    if (!*state) {
        *state = root;
        return MHD_YES;
    }
    char path[CLI_PATH_MAX];
    struct stat facts;
    int file = resolve(root, url, path) ? open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC) : -1;
    /* It was opened without blocking only in case it is a pipe. */
    if (file >= 0 && fstat(file, &facts) == 0 && S_ISREG(facts.st_mode) && fcntl(file, F_SETFL, 0) == 0)
        return send_file(connection, file, &facts, type_of(path));
    if (file >= 0)
        close(file);
    return send_status(connection, MHD_HTTP_NOT_FOUND, NULL, NULL);
}

static struct MHD_Daemon *listen_on(uint32_t port, char *root) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    return MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, root, MHD_OPTION_SOCK_ADDR,
                            &address, MHD_OPTION_END);
}

int cli_serve(int argc, char **argv) {
    uint32_t port = UINT32_MAX;
    const cli_option options[] = {{"port", "N", "0 is any that is free (default: 8000, or any if that is taken)",
                                   CLI_INDEX, .value = &port, .max = UINT16_MAX}};
    const cli_syntax syntax = {"DIR",
                               "Shows a folder from `weir publish` to browsers on this computer, until Ctrl-C.\n"
                               "It serves no hidden file, and nothing outside the folder.",
                               options, CLI_COUNT(options)};
    cli_arguments arguments;
    if (!cli_parse(argc, argv, &syntax, &arguments))
        return arguments.status;
    weir_error error;
    char root[CLI_PATH_MAX], url[32];
    if (!cli_is_folder(arguments.operands[0]) || !realpath(arguments.operands[0], root)) {
        weir_error_set(&error, WEIR_NOT_FOUND, "%s: there is no such folder; `weir publish` makes one",
                       arguments.operands[0]);
        return cli_fail(&error);
    }

    /* The server's thread inherits the mask. */
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    struct MHD_Daemon *server = listen_on(port == UINT32_MAX ? USUAL_PORT : port, root);
    if (!server && port == UINT32_MAX)
        server = listen_on(port = 0, root);
    if (!server) {
        weir_error_set(&error, WEIR_IO, "cannot listen on port %u: %s", port, strerror(errno));
        return cli_fail(&error);
    }
    snprintf(url, sizeof url, "http://127.0.0.1:%u/", MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port);
    cli_report report = {.json = arguments.json};
    cli_report_text(&report, "url", url);
    int status = cli_report_end(&report), received;
    if (status == CLI_OK)
        sigwait(&endings, &received);
    MHD_stop_daemon(server);
    return status;
}
