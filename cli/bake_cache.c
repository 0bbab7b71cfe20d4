/* The cache of baked packs in ~/.cache/weir. A pack is named by a hash of its input's path. Beside it is a manifest
 * of the files that it depends on, each with a stamp that changes when the file does. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* An entry of a manifest is a stamp in hexadecimal, an absolute path, and a NUL. */
enum { STAMP_DIGITS = 16 };

typedef struct manifest {
    cli_buffer entries;
    const char *output; /* the command's, which none of the files may be; optional */
    uint64_t listing;   /* a hash of the options, and of the inputs that a folder has */
} manifest;

/* A hash of the listing and the file's inode, size and time of change, or zeros if it is missing. */
static void make_stamp(const manifest *files, const char *path, char stamp[STAMP_DIGITS + 1]) {
    uint64_t hash = 0;
    struct stat file;
    if (stat(path, &file) == 0) {
        int64_t facts[] = {(int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec,
                           (int64_t)files->listing};
        hash = weir_hash_bytes(0, facts, sizeof facts).low;
    }
    snprintf(stamp, STAMP_DIGITS + 1, "%016" PRIx64, hash);
}

static weir_status check_not_output(const char *path, const char *output, weir_error *error) {
    return output ? weir_file_check_spared(path, output, error) : WEIR_OK;
}

static weir_status add_to_manifest(void *user, const char *path, weir_error *error) {
    const manifest *files = user;
    /* A folder changes whenever anything is saved in it, even this command's output. The listing stands for it. */
    if (cli_is_folder(path))
        return WEIR_OK;
    char resolved[CLI_PATH_MAX];
    const char *absolute = realpath(path, resolved) ? resolved : path;
    char stamp[STAMP_DIGITS + 1];
    make_stamp(files, absolute, stamp);
    fprintf(files->entries.file, "%s%s%c", stamp, absolute, 0);
    return check_not_output(path, files->output, error);
}

/* A manifest that lists the output counts as stale, so that the bake runs and refuses it. */
static bool is_up_to_date(const manifest *files, const char *manifest_path) {
    FILE *file = fopen(manifest_path, "rb");
    if (!file)
        return false;
    char *entry = NULL;
    size_t capacity = 0;
    bool up_to_date = false; /* an empty manifest proves nothing */
    while (getdelim(&entry, &capacity, 0, file) > STAMP_DIGITS) {
        const char *path = entry + STAMP_DIGITS;
        char stamp[STAMP_DIGITS + 1];
        make_stamp(files, path, stamp);
        up_to_date =
            memcmp(entry, stamp, STAMP_DIGITS) == 0 && check_not_output(path, files->output, NULL) == WEIR_OK;
        if (!up_to_date)
            break;
    }
    free(entry);
    fclose(file);
    return up_to_date;
}

/* Zero if the file is missing. */
static uint64_t hash_real_path(const char *path) {
    char resolved[CLI_PATH_MAX];
    return realpath(path, resolved) ? weir_hash_bytes(0, resolved, strlen(resolved)).low : 0;
}

/* A UDIM set's key covers the tiles that it has, so that a new tile makes a new bake. */
static uint64_t cache_key(const char *input) {
    enum { FIRST_UDIM = 1001, LAST_UDIM = 2000 };
    const char *token = strstr(input, "<UDIM>");
    uint64_t key = hash_real_path(input);
    for (int number = FIRST_UDIM; token && number <= LAST_UDIM; number++) {
        char tile[CLI_PATH_MAX];
        snprintf(tile, sizeof tile, "%.*s%d%s", (int)(token - input), input, number, token + strlen("<UDIM>"));
        key = key * 31 + hash_real_path(tile);
    }
    return key;
}

static weir_status add_to_listing(void *user, const char *path, weir_error *error) {
    (void)error;
    uint64_t *listing = user;
    const uint64_t chain[] = {*listing, hash_real_path(path)};
    *listing = weir_hash_bytes(0, chain, sizeof chain).low;
    return WEIR_OK;
}

static weir_status hash_listing(const weir_bake_desc *desc, manifest *files, weir_error *error) {
    typedef weir_status (*list_function)(const weir_bake_desc *, weir_file_hook, weir_error *);
    list_function list = (list_function)cli_module_function("baker", "weir_bake_list_inputs", error);
    return list ? list(desc, (weir_file_hook){add_to_listing, &files->listing}, error) : WEIR_UNSUPPORTED;
}

/* A failure shows when the bake cannot write there. */
static void create_parent_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
}

static weir_status name_cached_pack(const char *input, char pack[CLI_PATH_MAX], weir_error *error) {
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (cache && *cache)
        snprintf(pack, CLI_PATH_MAX, "%.4000s/weir/%016" PRIx64 ".weir", cache, cache_key(input));
    else if (home)
        snprintf(pack, CLI_PATH_MAX, "%.4000s/.cache/weir/%016" PRIx64 ".weir", home, cache_key(input));
    else
        return weir_error_set(
            error, WEIR_IO, "%s: there is no cache to bake it into; set XDG_CACHE_HOME, or use `weir bake`", input);
    return WEIR_OK;
}

static weir_status bake_with_manifest(weir_bake_desc desc, manifest files, const char *manifest_path,
                                      weir_error *error) {
    typedef weir_status (*bake_function)(const weir_bake_desc *, weir_pack_info *, weir_error *);
    bake_function bake = (bake_function)cli_module_function("baker", "weir_bake", error);
    if (!bake)
        return WEIR_UNSUPPORTED;
    TRY(cli_buffer_open(&files.entries, error));
    desc.log = cli_log();
    desc.files_read = (weir_file_hook){add_to_manifest, &files};
    desc.progress = cli_progress("baking");
    weir_status status = bake(&desc, NULL, error);
    cli_progress_end();
    /* The bake is also stale once the pack is changed or removed, or the program is replaced. */
    if (status == WEIR_OK)
        status = add_to_manifest(&files, desc.output, error);
    if (status == WEIR_OK)
        status = add_to_manifest(&files, "/proc/self/exe", error);
    return cli_buffer_save(&files.entries, status, manifest_path, error);
}

weir_status cli_bake_cached(const char *input, const cli_model_files *model_files, const char *output,
                            char pack[CLI_PATH_MAX], weir_error *error) {
    TRY(name_cached_pack(input, pack, error));
    create_parent_folders(pack);
    char manifest_path[CLI_PATH_MAX + sizeof ".files"];
    snprintf(manifest_path, sizeof manifest_path, "%s.files", pack);
    weir_bake_desc desc = {.inputs = &input, .input_count = 1, .output = pack};
    cli_model_files_apply(model_files, &desc);
    /* A pack that other options let through must not stand for this bake. */
    const char *encoding = desc.name_encoding ? desc.name_encoding : "";
    manifest files = {.output = output,
                      .listing = weir_hash_bytes(desc.skip_missing_images, encoding, strlen(encoding)).low};
    /* A folder that cannot be listed goes on to the bake, which fails with its notices as well as the cause. */
    bool listed = !cli_is_folder(input) || hash_listing(&desc, &files, error) == WEIR_OK;
    if (listed && is_up_to_date(&files, manifest_path))
        return WEIR_OK;
    return bake_with_manifest(desc, files, manifest_path, error);
}
