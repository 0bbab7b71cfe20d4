/* Where a pack's notes and marks are kept, and taking them along to a pack that is made from it. */
#include "notes.h"

#include <stdlib.h>
#include <sys/stat.h>

void cli_sidecar_path(const char *input, const char *suffix, char path[CLI_PATH_MAX]) {
    /* A folder's go beside it, however it is spelled: "site", "site/" or ".". */
    char folder[CLI_PATH_MAX];
    if (cli_is_folder(input) && realpath(input, folder))
        input = folder;
    /* A URL's go in the working directory. Its query may hold a secret. */
    size_t start = 0, end = cli_is_url(input) ? strcspn(input, "?#") : strlen(input);
    for (size_t i = 0; cli_is_url(input) && i < end; i++)
        start = input[i] == '/' ? i + 1 : start;
    snprintf(path, CLI_PATH_MAX, "%.*s%s", (int)WEIR_MIN(end - start, CLI_PATH_MAX - 32), input + start, suffix);
}

/* Minus infinity if it does not exist. */
static double changed_at(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 ? (double)file.st_mtim.tv_sec + (double)file.st_mtim.tv_nsec / 1e9 : -INFINITY;
}

bool cli_exists(const char *path) {
    return isfinite(changed_at(path));
}

typedef struct sidecar_source {
    const char *input;
    char path[CLI_PATH_MAX];
} sidecar_source;

static weir_status join_notes(const sidecar_source *sources, size_t count, const char *path, weir_error *error) {
    notes_file joined = {0}, next = {0};
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < count && status == WEIR_OK; i++) {
        notes_file *file = i ? &next : &joined;
        memcpy(file->path, sources[i].path, sizeof file->path);
        status = notes_read(file, error);
        if (i && status == WEIR_OK)
            notes_join(&joined, &next);
    }
    snprintf(joined.path, sizeof joined.path, "%s", path);
    if (status == WEIR_OK)
        status = notes_write(&joined, error);
    notes_close(&joined);
    notes_close(&next);
    return status;
}

static weir_status join_marks(const sidecar_source *sources, size_t count, const char *path, weir_error *error) {
    weir_marks_source *files = calloc(count, sizeof *files);
    if (!files)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        files[i] = (weir_marks_source){sources[i].path, sources[i].input};
    weir_status status = weir_marks_join(files, count, path, error);
    free(files);
    return status;
}

static const struct sidecar_kind {
    const char *suffix, *unfinished;
    weir_status (*join)(const sidecar_source *sources, size_t count, const char *path, weir_error *error);
} KINDS[] = {{CLI_NOTES, CLI_NOTES ".weir-new", join_notes}, {CLI_MARKS, CLI_MARKS ".weir-new", join_marks}};

/* The output's own come first. An input's that is older has been taken along before, and what the user has deleted
 * since must not come back. */
static weir_status gather(const cli_carry *carry, const struct sidecar_kind *kind, weir_error *error) {
    sidecar_source next = {.input = carry->output}, *sources = NULL;
    cli_sidecar_path(carry->output, kind->suffix, next.path);
    const double since = carry->replaces ? -INFINITY : changed_at(next.path);
    size_t count = 0;
    for (size_t i = 0; i <= carry->input_count; i++) {
        next.input = i ? carry->inputs[i - 1] : carry->output;
        cli_sidecar_path(next.input, kind->suffix, next.path);
        if (i ? !(changed_at(next.path) > since) : !isfinite(since))
            continue;
        sidecar_source *more = realloc(sources, (count + 1) * sizeof *sources);
        if (!more) {
            free(sources);
            return WEIR_OUT_OF_MEMORY(error);
        }
        sources = more;
        sources[count++] = next;
    }
    /* Marks of version 1 must be written anew while their pack is still there. */
    bool has_work = count > (size_t)(isfinite(since) && kind->join == join_notes);
    cli_sidecar_path(carry->output, kind->unfinished, next.path);
    weir_status status = has_work ? kind->join(sources, count, next.path, error) : WEIR_OK;
    free(sources);
    return status;
}

void cli_carry_begin(cli_carry *carry) {
    for (size_t i = 0; i < CLI_COUNT(KINDS); i++) {
        weir_error error;
        if (gather(carry, &KINDS[i], &error) != WEIR_OK) {
            carry->failure = error;
            cli_log().write(NULL, error.message);
        }
    }
}

void cli_carry_end(const cli_carry *carry, weir_status status) {
    for (size_t i = 0; i < CLI_COUNT(KINDS); i++) {
        char unfinished[CLI_PATH_MAX], path[CLI_PATH_MAX];
        cli_sidecar_path(carry->output, KINDS[i].unfinished, unfinished);
        cli_sidecar_path(carry->output, KINDS[i].suffix, path);
        if (status != WEIR_OK || rename(unfinished, path) != 0)
            remove(unfinished);
    }
}
