/* The manifest of a cached pack: the files that its bake read, the paths where it found nothing, the folders that
 * it searched, and its notices. Each path has a stamp, which changes when the bake could give another pack. */
#include "cli.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* An entry is one of these letters, a stamp in hexadecimal, an absolute path or a notice, and a NUL. The folders
 * come after all the missing files. */
enum { ENTRY_FILE = 'f', ENTRY_MISSING = 'm', ENTRY_FOLDER = 'd', ENTRY_NOTICE = 'n' };
enum { ENTRY_TEXT_OFFSET = 17 };

/* A Bloom filter, with one hash, of the names that a search was for. */
enum { SOUGHT_BITS = 1 << 18 };
typedef struct sought_names {
    uint8_t bits[SOUGHT_BITS / 8];
} sought_names;

/* Names that a search could take for each other have one bit: they may differ in case, extension, encoding and the
 * number of a UDIM tile. */
static uint32_t bit_of_name(const char *name) {
    char stem[256];
    size_t length = 0;
    for (; length < sizeof stem && (signed char)name[length] > 0 && !strchr(".<%", name[length]); length++)
        stem[length] = (char)tolower(name[length]);
    while (length && isdigit(stem[length - 1]))
        length--;
    return weir_hash_bytes(0, stem, length).low % SOUGHT_BITS;
}

static void add_sought(sought_names *sought, const char *path) {
    const char *slash = strrchr(path, '/');
    uint32_t bit = bit_of_name(slash ? slash + 1 : path);
    sought->bits[bit / 8] |= (uint8_t)(1 << bit % 8);
}

/* Zero if it is missing. Links are followed each time, so the stamp changes when one is given another target. */
static uint64_t stamp_file(const cli_manifest *manifest, const char *path) {
    struct stat file;
    if (stat(path, &file) != 0)
        return 0;
    int64_t facts[] = {(int64_t)file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec,
                       (int64_t)manifest->settings};
    return weir_hash_bytes(0, facts, sizeof facts).low;
}

/* A folder's time changes whenever anything is saved in it, even this command's output. So its stamp is of the
 * names of its folders, and of the files that a search could take. */
static uint64_t stamp_folder(const sought_names *sought, const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        return 0;
    uint64_t sum = 1;
    for (const struct dirent *entry; (entry = readdir(folder));) { /* NOLINT(concurrency-mt-unsafe) */
        const char *name = entry->d_name;
        uint32_t bit = bit_of_name(name);
        struct stat file;
        if (name[0] == '.' || fstatat(dirfd(folder), name, &file, 0) != 0)
            continue;
        if (S_ISDIR(file.st_mode) || sought->bits[bit / 8] >> bit % 8 & 1)
            sum += weir_hash_bytes(0, name, strlen(name)).low;
    }
    closedir(folder);
    return sum;
}

/* Reading */

/* False if it cannot be read, is empty, or `visit` returns false. */
static bool each_entry(const cli_manifest *manifest, bool (*visit)(const cli_manifest *, const char *, void *),
                       void *user) {
    FILE *file = fopen(manifest->path, "rbe");
    if (!file)
        return false;
    char *entry = NULL;
    size_t capacity = 0;
    bool passed = false;
    while (getdelim(&entry, &capacity, 0, file) > 0) {
        passed = strlen(entry) >= ENTRY_TEXT_OFFSET && visit(manifest, entry, user);
        if (!passed)
            break;
    }
    free(entry);
    fclose(file);
    return passed;
}

static weir_status check_not_output(const cli_manifest *manifest, const char *path, weir_error *error) {
    return manifest->output ? weir_file_check_spared(path, manifest->output, error) : WEIR_OK;
}

/* A manifest that lists the output counts as stale, so that the bake runs and refuses it. */
static bool is_unchanged(const cli_manifest *manifest, const char *entry, void *sought) {
    const char *path = entry + ENTRY_TEXT_OFFSET;
    if (entry[0] == ENTRY_NOTICE)
        return true;
    if (entry[0] == ENTRY_MISSING)
        add_sought(sought, path);
    char stamp[ENTRY_TEXT_OFFSET];
    snprintf(stamp, sizeof stamp, "%016" PRIx64,
             entry[0] == ENTRY_FOLDER ? stamp_folder(sought, path) : stamp_file(manifest, path));
    return memcmp(entry + 1, stamp, sizeof stamp - 1) == 0 && check_not_output(manifest, path, NULL) == WEIR_OK;
}

bool cli_manifest_is_current(const cli_manifest *manifest) {
    sought_names sought = {0};
    return each_entry(manifest, is_unchanged, &sought);
}

static bool repeat_notice(const cli_manifest *manifest, const char *entry, void *user) {
    (void)manifest;
    if (entry[0] == ENTRY_NOTICE)
        cli_log().write(user, entry + ENTRY_TEXT_OFFSET);
    return true;
}

void cli_manifest_repeat_notices(const cli_manifest *manifest) {
    each_entry(manifest, repeat_notice, NULL);
}

/* Writing */

typedef struct recorder {
    const cli_manifest *manifest;
    const char *pack;
    cli_buffer entries;
    cli_buffer folders;   /* their paths, each with its NUL */
    size_t stamped_bytes; /* of those */
    sought_names sought;
    weir_progress progress;
    char working_folder[CLI_PATH_MAX];
} recorder;

static void add_path(const recorder *bake, char kind, uint64_t stamp, const char *path) {
    bool relative = path[0] != '/';
    fprintf(bake->entries.file, "%c%016" PRIx64 "%s%s%s%c", kind, stamp, relative ? bake->working_folder : "",
            relative ? "/" : "", path, 0);
}

/* A folder of inputs is covered by the manifest's settings. */
static weir_status add_file(void *user, const char *path, weir_error *error) {
    const recorder *bake = user;
    if (cli_is_folder(path))
        return WEIR_OK;
    add_path(bake, ENTRY_FILE, stamp_file(bake->manifest, path), path);
    return check_not_output(bake->manifest, path, error);
}

static weir_status add_lookup(void *user, weir_lookup kind, const char *path, weir_error *error) {
    recorder *bake = user;
    if (kind == WEIR_LOOKUP_FOLDER)
        return cli_buffer_write(&bake->folders, path, strlen(path) + 1, error);
    if (kind == WEIR_LOOKUP_MISSING)
        add_sought(&bake->sought, path);
    add_path(bake, kind == WEIR_LOOKUP_MISSING ? ENTRY_MISSING : ENTRY_FILE, stamp_file(bake->manifest, path),
             path);
    return WEIR_OK;
}

/* Those about the pack's own file, such as of saved work, hold only for this run. */
static void add_notice(void *user, const char *message) {
    const recorder *bake = user;
    cli_log().write(NULL, message);
    if (!strstr(message, bake->pack))
        fprintf(bake->entries.file, "%c%016d%s%c", ENTRY_NOTICE, 0, message, 0);
}

static void stamp_folders(recorder *bake) {
    if (fflush(bake->folders.file) != 0)
        return;
    while (bake->stamped_bytes < bake->folders.size) {
        const char *path = bake->folders.bytes + bake->stamped_bytes;
        add_path(bake, ENTRY_FOLDER, stamp_folder(&bake->sought, path), path);
        bake->stamped_bytes += strlen(path) + 1;
    }
}

/* Progress starts when the searches have ended. Stamping the folders then, and not after a bake of hours, shows a
 * file that arrives meanwhile as a change. */
static bool report_progress(void *user, double fraction) {
    recorder *bake = user;
    stamp_folders(bake);
    return bake->progress.report(bake->progress.user, fraction);
}

static weir_status record_bake(recorder *bake, weir_bake_desc desc, weir_error *error) {
    typedef weir_status (*bake_function)(const weir_bake_desc *, weir_pack_info *, weir_error *);
    bake_function run_bake = (bake_function)cli_module_function("baker", "weir_bake", error);
    if (!run_bake)
        return WEIR_UNSUPPORTED;
    TRY(cli_buffer_open(&bake->folders, error));
    bake->progress = cli_progress("baking");
    desc.log = (weir_log){add_notice, bake};
    desc.files_read = (weir_file_hook){add_file, bake};
    desc.lookups = (weir_lookup_hook){add_lookup, bake};
    desc.progress = (weir_progress){report_progress, bake};
    weir_status status = run_bake(&desc, NULL, error);
    cli_progress_end();
    stamp_folders(bake);
    TRY(cli_buffer_append(&bake->folders, status, NULL, error));
    /* The bake is also stale once the pack is changed or removed, or the program is replaced. */
    TRY(add_file(bake, desc.output, error));
    return add_file(bake, "/proc/self/exe", error);
}

weir_status cli_manifest_bake(const cli_manifest *manifest, weir_bake_desc desc, weir_error *error) {
    recorder bake = {.manifest = manifest, .pack = desc.output};
    if (!getcwd(bake.working_folder, sizeof bake.working_folder))
        bake.working_folder[0] = 0;
    TRY(cli_buffer_open(&bake.entries, error));
    weir_status status = record_bake(&bake, desc, error);
    return cli_buffer_save(&bake.entries, status, manifest->path, error);
}
