/* `weir bake --depfile`: a rule in the syntax of Make and Ninja, which names the files that a pack was made from.
 * A folder of inputs is named too, with those below it, since its time changes when a tile is added or removed. */
#include "cli.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* Some characters have no escape that both programs read, and would let a file's name add a rule or a command. */
static weir_status put_escaped_path(const cli_depfile *depfile, const char *path, FILE *to, weir_error *error) {
    for (const char *c = path; *c; c++) {
        if ((unsigned char)*c < ' ' || strchr(";|\\\x7f", *c))
            return weir_error_set(error, WEIR_UNSUPPORTED,
                                  "%s cannot list %s, whose name has a control character, ';', '|' or '\\'",
                                  depfile->path, path);
        if (*c == '$')
            fputc('$', to);
        else if (strchr(" #:", *c))
            fputc('\\', to);
        fputc(*c, to);
    }
    return WEIR_OK;
}

/* Make would read some names at the start of a line as a variable, a pattern or a special target. */
static bool may_be_target(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return !strpbrk(path, "=%") && name[0] != '.';
}

static weir_status add_prerequisite(void *user, const char *path, weir_error *error) {
    cli_depfile *depfile = user;
    TRY(weir_file_check_spared(path, depfile->path, error));
    fputs(" \\\n  ", depfile->rule.file);
    TRY(put_escaped_path(depfile, path, depfile->rule.file, error));
    depfile->has_folder = depfile->has_folder || cli_is_folder(path);
    if (!depfile->has_folder || !may_be_target(path))
        return WEIR_OK;
    /* Without a rule for it, Make stops at a tile that has been removed. */
    TRY(put_escaped_path(depfile, path, depfile->empty_rules.file, error));
    fputs(":\n", depfile->empty_rules.file);
    return WEIR_OK;
}

/* A prerequisite that is absent would make the pack stale for ever, so the folders that were searched stand for a
 * missing file. An absent sidecar is the rule, and is not worth a bake whenever its folder changes. */
static weir_status add_lookup(void *depfile, weir_lookup kind, const char *path, weir_error *error) {
    return kind == WEIR_LOOKUP_FOLDER ? add_prerequisite(depfile, path, error) : WEIR_OK;
}

static weir_status check_not_the_pack(const cli_depfile *depfile, weir_error *error) {
    if (strcmp(depfile->path, depfile->target) == 0 ||
        weir_file_check_spared(depfile->target, depfile->path, NULL) != WEIR_OK)
        return weir_error_set(error, WEIR_INVALID, "%s: the depfile would overwrite the pack", depfile->path);
    return WEIR_OK;
}

weir_status cli_depfile_start(cli_depfile *depfile, weir_bake_desc *bake, weir_error *error) {
    if (!depfile->path)
        return WEIR_OK;
    depfile->target = bake->output;
    TRY(check_not_the_pack(depfile, error));
    TRY(cli_buffer_open(&depfile->rule, error));
    TRY(cli_buffer_open(&depfile->empty_rules, error));
    TRY(put_escaped_path(depfile, depfile->target, depfile->rule.file, error));
    fputc(':', depfile->rule.file);
    bake->files_read = (weir_file_hook){add_prerequisite, depfile};
    bake->lookups = (weir_lookup_hook){add_lookup, depfile};
    return WEIR_OK;
}

weir_status cli_depfile_end(cli_depfile *depfile, weir_status status, weir_error *error) {
    if (!depfile->rule.file)
        return status;
    fputc('\n', depfile->rule.file);
    if (depfile->empty_rules.file)
        status = cli_buffer_append(&depfile->empty_rules, status, &depfile->rule, error);
    /* Two spellings of one path can be recognised only once the pack exists. */
    if (status == WEIR_OK)
        status = check_not_the_pack(depfile, error);
    TRY(cli_buffer_save(&depfile->rule, status, depfile->path, error));
    /* A pack that was written into a folder of its inputs would otherwise be older than that, and always stale. */
    if (depfile->has_folder)
        utimensat(AT_FDCWD, depfile->target, NULL, 0);
    return WEIR_OK;
}
