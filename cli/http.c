/* The module that opens URLs. Its settings come from the environment, which keeps secrets off the command line. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>
#include <weir/http.h>

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

weir_status cli_http_open(const char *url, bool fresh, weir_bytes *bytes, weir_error *error) {
    cli_list headers = {0};
    const char *given = setting("WEIR_HTTP_HEADERS"), *cap = setting("WEIR_HTTP_CACHE_MIB");
    char *end = NULL, *rest;
    uint64_t mebibytes = cap ? strtoull(cap, &end, 10) : 0;
    if (cap && (*end || !mebibytes || mebibytes >> 40))
        return weir_error_set(error, WEIR_INVALID, "WEIR_HTTP_CACHE_MIB must be a whole number from 1");
    char *lines = strdup(given ? given : "");
    if (!lines)
        return weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    char *line = strtok_r(lines, "\r\n", &rest);
    for (; line && headers.count < CLI_COUNT(headers.items); line = strtok_r(NULL, "\r\n", &rest))
        headers.items[headers.count++] = line;
    weir_http_desc desc = {.headers = headers.items,
                           .header_count = headers.count,
                           .ca_file = setting("SSL_CERT_FILE"),
                           .cache_folder = fresh ? NULL : setting("WEIR_HTTP_CACHE"),
                           .cache_bytes = mebibytes << 20};
    weir_http *http = NULL;
    weir_status status = line ? weir_error_set(error, WEIR_INVALID, "WEIR_HTTP_HEADERS has too many lines")
                              : weir_http_create(&desc, &http, error);
    if (status == WEIR_OK)
        status = weir_http_open(http, url, bytes, error);
    weir_http_destroy(http);
    free(lines);
    return status;
}
