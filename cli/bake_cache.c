/* The cache of baked packs in ~/.cache/weir. All the files of an entry start with a hash of its input's path: the
 * pack, its manifest, a lock that is held while it is baked, and any saved work. The entries that were used longest
 * ago are removed to keep the cache under its cap. */
#include "cli.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEY_DIGITS = 16, FOLDER_BYTES = CLI_PATH_MAX - 64 };

typedef struct cache_entry {
    char folder[FOLDER_BYTES];
    uint64_t key;
    char pack[CLI_PATH_MAX];
    cli_manifest manifest;
} cache_entry;

/* Keys */

static uint64_t hash_text(uint64_t so_far, const char *text) {
    const uint64_t both[] = {so_far, weir_hash_bytes(0, text, strlen(text)).low};
    return weir_hash_bytes(0, both, sizeof both).low;
}

static uint64_t hash_real_path(uint64_t so_far, const char *path) {
    char resolved[CLI_PATH_MAX];
    return hash_text(so_far, realpath(path, resolved) ? resolved : path);
}

/* A link to a model is not resolved, as the model's name and the files that it finds go by where the link is. */
static uint64_t key_of(const char *input) {
    if (cli_is_folder(input))
        return hash_real_path(0, input);
    const char *slash = strrchr(input, '/'), *name = slash ? slash + 1 : input;
    char folder[CLI_PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - input), input);
    return hash_text(hash_real_path(0, folder), name);
}

static weir_status add_to_settings(void *settings, const char *path, weir_error *error) {
    (void)error;
    *(uint64_t *)settings = hash_real_path(*(uint64_t *)settings, path);
    return WEIR_OK;
}

/* A pack that other options let through must not stand for this bake. False for a folder that cannot be listed. */
static bool hash_settings(const weir_bake_desc *desc, uint64_t *settings) {
    *settings = hash_text(desc->skip_missing_images, desc->name_encoding ? desc->name_encoding : "");
    for (size_t i = 0; i < desc->folder_count; i++)
        *settings = hash_real_path(*settings, desc->folders[i]);
    if (!cli_is_folder(desc->inputs[0]))
        return true;
    typedef weir_status (*list_function)(const weir_bake_desc *, weir_file_hook, weir_error *);
    weir_error error;
    list_function list = (list_function)cli_module_function("baker", "weir_bake_list_inputs", &error);
    return list && list(desc, (weir_file_hook){add_to_settings, settings}, &error) == WEIR_OK;
}

/* Folders */

/* False if the user has no home. */
static bool name_home_cache(char folder[FOLDER_BYTES]) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && *cache)
        return snprintf(folder, FOLDER_BYTES, "%s/weir", cache) < FOLDER_BYTES;
    return home && *home && snprintf(folder, FOLDER_BYTES, "%s/.cache/weir", home) < FOLDER_BYTES;
}

static bool make_writable(char *folder) {
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(folder, 0700);
        *slash = '/';
    }
    mkdir(folder, 0700);
    return cli_is_folder(folder) && access(folder, W_OK | X_OK) == 0;
}

/* Others may write beside it, so it must prove to be this user's alone. */
static bool make_temporary_cache(char folder[FOLDER_BYTES]) {
    const char *temporary = getenv("TMPDIR");
    snprintf(folder, FOLDER_BYTES, "%s/weir-%ju", temporary && *temporary ? temporary : "/tmp",
             (uintmax_t)geteuid());
    mkdir(folder, 0700);
    struct stat made;
    return lstat(folder, &made) == 0 && made.st_uid == geteuid() && made.st_mode == (S_IFDIR | 0700);
}

static void name_file(const char *folder, uint64_t key, const char *suffix, char path[CLI_PATH_MAX]) {
    snprintf(path, CLI_PATH_MAX, "%.*s/%016" PRIx64 "%s", FOLDER_BYTES, folder, key, suffix);
}

static void name_entry(cache_entry *entry) {
    name_file(entry->folder, entry->key, ".weir", entry->pack);
    name_file(entry->folder, entry->key, ".weir.files", entry->manifest.path);
}

/* Locks */

/* Returns its descriptor, or -1 with `errno`. Whoever holds a lock removes its file, so one that was won after that
 * is no longer the entry's, and is taken again. A file system without locks leaves the refusal to the bake. */
static int lock_entry(const char *folder, uint64_t key, bool wait) {
    char path[CLI_PATH_MAX];
    name_file(folder, key, ".lock", path);
    for (;;) {
        int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
        if (lock < 0)
            return -1;
        bool busy = flock(lock, wait ? LOCK_EX : LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
        struct stat held, named;
        if (!busy && fstat(lock, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino)
            return lock;
        close(lock);
        if (busy) {
            errno = EWOULDBLOCK;
            return -1;
        }
    }
}

static void unlock_entry(const char *folder, uint64_t key, int lock) {
    char path[CLI_PATH_MAX];
    name_file(folder, key, ".lock", path);
    unlink(path);
    close(lock);
}

/* Eviction */

typedef struct entry_use {
    uint64_t key, bytes;
    double last_used; /* in seconds */
    int first, end;   /* among the folder's names */
} entry_use;

static int is_entry_file(const struct dirent *file) {
    return strspn(file->d_name, "0123456789abcdef") == KEY_DIGITS && file->d_name[KEY_DIGITS] == '.';
}

static int compare_uses(const void *a, const void *b) {
    double difference = ((const entry_use *)a)->last_used - ((const entry_use *)b)->last_used;
    return (difference > 0) - (difference < 0);
}

/* The names are sorted, so those of an entry are together. Returns the number of entries. */
static size_t measure_entries(const char *folder, struct dirent **names, int name_count, entry_use *uses) {
    size_t count = 0;
    for (int i = 0; i < name_count; i++) {
        uint64_t key = strtoull(names[i]->d_name, NULL, 16);
        if (!count || uses[count - 1].key != key)
            uses[count++] = (entry_use){.key = key, .first = i};
        entry_use *use = &uses[count - 1];
        use->end = i + 1;
        char path[CLI_PATH_MAX];
        struct stat file;
        name_file(folder, key, names[i]->d_name + KEY_DIGITS, path);
        if (lstat(path, &file) != 0)
            continue;
        use->bytes += (uint64_t)file.st_size;
        use->last_used = fmax(use->last_used, (double)file.st_mtim.tv_sec + (double)file.st_mtim.tv_nsec * 1e-9);
    }
    return count;
}

/* False if it is being baked. A process that has the pack open goes on reading it. */
static bool evict(const char *folder, struct dirent **names, const entry_use *use) {
    int lock = lock_entry(folder, use->key, false);
    if (lock < 0)
        return false;
    for (int i = use->first; i < use->end; i++) {
        char path[CLI_PATH_MAX];
        const char *suffix = names[i]->d_name + KEY_DIGITS;
        name_file(folder, use->key, suffix, path);
        if (strcmp(suffix, ".lock") != 0)
            unlink(path);
    }
    unlock_entry(folder, use->key, lock);
    return true;
}

/* The entry in use stays, whatever its size. */
static void trim(const cache_entry *kept, uint64_t cap_bytes) {
    struct dirent **names;
    int name_count = scandir(kept->folder, &names, is_entry_file, alphasort);
    if (name_count < 0)
        return;
    entry_use *uses = calloc((size_t)name_count + 1, sizeof *uses);
    size_t count = uses ? measure_entries(kept->folder, names, name_count, uses) : 0;
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += uses[i].bytes;
    if (count)
        qsort(uses, count, sizeof *uses, compare_uses);
    for (size_t i = 0; i < count && total > cap_bytes; i++)
        if (uses[i].key != kept->key && evict(kept->folder, names, &uses[i]))
            total -= uses[i].bytes;
    for (int i = 0; i < name_count; i++)
        free(names[i]);
    free(names);
    free(uses);
}

static weir_status read_cap(uint64_t *bytes, weir_error *error) {
    const char *text = getenv("WEIR_BAKE_CACHE_MIB");
    double mebibytes = 8192;
    if (text && *text && !(cli_read_numbers(text, "N", &mebibytes) && mebibytes >= 0 && mebibytes < 0x1p40))
        return weir_error_set(error, WEIR_INVALID, "WEIR_BAKE_CACHE_MIB must be a number of MiB, not \"%s\"", text);
    *bytes = (uint64_t)(mebibytes * (1 << 20));
    return WEIR_OK;
}

/* Hits and misses */

/* The manifest's time is that of the entry's last use. */
static bool open_if_current(const cache_entry *entry, weir_bytes *bytes) {
    if (!cli_manifest_is_current(&entry->manifest) ||
        weir_bytes_open_file(entry->pack, NULL, bytes, NULL) != WEIR_OK)
        return false;
    utimensat(AT_FDCWD, entry->manifest.path, NULL, 0);
    cli_manifest_repeat_notices(&entry->manifest);
    return true;
}

static weir_status bake_and_open(const cache_entry *entry, const weir_bake_desc *desc, bool may_hit,
                                 weir_bytes *bytes, weir_error *error) {
    uint64_t cap_bytes = 0;
    TRY(read_cap(&cap_bytes, error));
    int lock = lock_entry(entry->folder, entry->key, false);
    if (lock < 0 && errno == EWOULDBLOCK) {
        weir_error_set(error, WEIR_NOT_READY, "%s: waiting for another process that is baking it", desc->inputs[0]);
        cli_log().write(NULL, error->message);
        lock = lock_entry(entry->folder, entry->key, true);
    }
    if (lock < 0)
        return weir_error_set(error, WEIR_IO, "%s: cannot keep a cache there: %s", entry->folder, strerror(errno));
    weir_status status = WEIR_OK;
    if (!may_hit || !open_if_current(entry, bytes)) {
        status = cli_manifest_bake(&entry->manifest, *desc, error);
        if (status == WEIR_OK)
            status = weir_bytes_open_file(entry->pack, NULL, bytes, error);
    }
    unlock_entry(entry->folder, entry->key, lock);
    trim(entry, cap_bytes);
    return status;
}

weir_status cli_open_cached(const char *input, const cli_model_files *model_files, const char *output,
                            weir_bytes *bytes, weir_error *error) {
    cache_entry entry = {.key = key_of(input), .manifest.output = output};
    weir_bake_desc desc = {.inputs = &input, .input_count = 1};
    cli_model_files_apply(model_files, &desc);
    /* A folder that cannot be listed goes on to the bake, which fails with its notices as well as the cause. */
    bool may_hit = hash_settings(&desc, &entry.manifest.settings);
    bool has_home = name_home_cache(entry.folder);
    name_entry(&entry);
    if (has_home && may_hit && open_if_current(&entry, bytes))
        return WEIR_OK;
    if (!has_home || !make_writable(entry.folder)) {
        if (!make_temporary_cache(entry.folder))
            return weir_error_set(error, WEIR_IO,
                                  "%s: there is no cache to bake it into; set XDG_CACHE_HOME, or use `weir bake`",
                                  input);
        weir_error_set(error, WEIR_IO, "the cache is in %s, as the home folder's cannot be written", entry.folder);
        cli_log().write(NULL, error->message);
        name_entry(&entry);
    }
    desc.output = entry.pack;
    return bake_and_open(&entry, &desc, may_hit, bytes, error);
}
