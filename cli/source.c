/* Finds the pack for what the user named. A cached bake has a list beside it, of the files that it was made from
 * and a hash of their sizes and times. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <weir/bake.h>

static bool is_url(const char *name) {
    return strncasecmp(name, "http://", 7) == 0 || strncasecmp(name, "https://", 8) == 0;
}

static weir_status open_pack(const char *name, bool fresh, weir_bytes *bytes, weir_error *error) {
    if (!is_url(name))
        return weir_bytes_open_file(name, NULL, bytes, error);
    typedef weir_status (*opener)(const char *, bool, weir_bytes *, weir_error *);
    opener open_url = (opener)cli_http_function("cli_http_open", error);
    return open_url ? open_url(name, fresh, bytes, error) : WEIR_UNSUPPORTED;
}

weir_status cli_open_pack(const char *name, weir_bytes *bytes, weir_error *error) {
    return open_pack(name, false, bytes, error);
}

weir_status cli_open_fresh_pack(const char *name, weir_bytes *bytes, weir_error *error) {
    return open_pack(name, true, bytes, error);
}

weir_status cli_check_output(const char *input, const char *output, weir_error *error) {
    struct stat a, b;
    if (stat(input, &a) == 0 && stat(output, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino)
        return weir_error_set(error, WEIR_INVALID, "%s: the output would overwrite this input", input);
    return WEIR_OK;
}

static uint64_t stamp_of(const char *path) {
    struct stat about;
    if (stat(path, &about) != 0)
        return 0;
    int64_t facts[] = {(int64_t)about.st_ino, about.st_size, about.st_ctim.tv_sec, about.st_ctim.tv_nsec};
    return weir_hash_bytes(0, facts, sizeof facts).low;
}

/* An entry is the stamp in 16 hexadecimal digits, the absolute path, and a NUL. */
static void list_file(void *list, const char *path) {
    char resolved[CLI_PATH_MAX];
    const char *full = realpath(path, resolved) ? resolved : path;
    fprintf(list, "%016" PRIx64 "%s%c", stamp_of(full), full, 0);
}

static bool is_fresh(const char *list_path) {
    FILE *list = fopen(list_path, "rb");
    if (!list)
        return false;
    char *entry = NULL, stamp[17];
    size_t room = 0, count = 0;
    bool fresh = true;
    for (; fresh && getdelim(&entry, &room, 0, list) > 16; count++) {
        snprintf(stamp, sizeof stamp, "%016" PRIx64, stamp_of(entry + 16));
        fresh = memcmp(entry, stamp, 16) == 0;
    }
    free(entry);
    fclose(list);
    return fresh && count;
}

static weir_status name_cached_pack(const char *input, char pack[CLI_PATH_MAX], weir_error *error) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char resolved[CLI_PATH_MAX];
    if (!(cache && *cache) && !home)
        return weir_error_set(
            error, WEIR_IO, "%s: there is no cache to bake it into; set XDG_CACHE_HOME, or use `weir bake`", input);
    const char *key = realpath(input, resolved) ? resolved : input;
    snprintf(pack, CLI_PATH_MAX, "%.4000s%s/weir/%016" PRIx64 ".weir", cache && *cache ? cache : home,
             cache && *cache ? "" : "/.cache", weir_hash_bytes(0, key, strlen(key)).low);
    for (char *slash = strchr(pack + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(pack, 0700);
        *slash = '/';
    }
    return WEIR_OK;
}

static weir_status bake_into_cache(const char *input, const cli_list *folders, const char *pack,
                                   const char *list_path, weir_error *error) {
    weir_status (*bake)(const weir_bake_desc *, weir_pack_info *, weir_error *);
    bake = (weir_status(*)(const weir_bake_desc *, weir_pack_info *, weir_error *))cli_baker_function("weir_bake",
                                                                                                      error);
    if (!bake)
        return WEIR_UNSUPPORTED;
    char *entries = NULL;
    size_t size = 0;
    FILE *list = open_memstream(&entries, &size);
    if (!list)
        return weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    weir_bake_desc desc = {.inputs = &input,
                           .input_count = 1,
                           .output = pack,
                           .folders = folders->items,
                           .folder_count = folders->count,
                           .log = cli_log(),
                           .files_read = {list_file, list},
                           .progress = cli_progress("baking")};
    weir_status status = bake(&desc, NULL, error);
    cli_progress_end();
    list_file(list, pack);
    list_file(list, "/proc/self/exe");
    if (fclose(list) == 0 && status == WEIR_OK)
        status = weir_file_replace(list_path, entries, size, error);
    free(entries);
    return status;
}

static void keep_status(weir_read *read, weir_status status) {
    read->error.status = status;
}

weir_status cli_find_pack(const char *input, const cli_list *folders, char pack[CLI_PATH_MAX], weir_error *error) {
    if (is_url(input))
        return snprintf(pack, CLI_PATH_MAX, "%s", input) < CLI_PATH_MAX
                   ? WEIR_OK
                   : weir_error_set(error, WEIR_UNSUPPORTED, "the URL is longer than %d bytes", CLI_PATH_MAX - 1);
    weir_bytes bytes;
    weir_status status = weir_bytes_open_file(input, NULL, &bytes, error);
    if (status != WEIR_OK)
        return status;
    char start[8], list_path[CLI_PATH_MAX + 8];
    weir_read read = {
        .size = bytes.size < sizeof start ? bytes.size : sizeof start, .to = start, .finish = keep_status};
    bytes.read(bytes.user, &read);
    bytes.close(bytes.user);
    const char *extension = strrchr(input, '.');
    /* A pack whose first bytes are damaged should be reported as a pack. */
    if (read.error.status != WEIR_OK || weir_pack_recognise(start, read.size) ||
        (extension && strcmp(extension, ".weir") == 0)) {
        snprintf(pack, CLI_PATH_MAX, "%s", input);
        return WEIR_OK;
    }
    status = name_cached_pack(input, pack, error);
    snprintf(list_path, sizeof list_path, "%s.files", pack);
    return status != WEIR_OK || is_fresh(list_path) ? status
                                                    : bake_into_cache(input, folders, pack, list_path, error);
}
