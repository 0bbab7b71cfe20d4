/* A rule in the syntax of Make and Ninja that names the files which a pack was made from. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

static void put_path(FILE *to, const char *path) {
    for (; *path; path++) {
        if (strchr(" #$", *path))
            fputc(*path == '$' ? '$' : '\\', to);
        fputc(*path, to);
    }
}

static void add_path(void *to, const char *path) {
    fputs(" \\\n  ", to);
    put_path(to, path);
}

weir_status cli_depfile_start(cli_depfile *own, const char *target, weir_log *files_read, weir_error *error) {
    if (!own->path)
        return WEIR_OK;
    own->rule = open_memstream(&own->text, &own->size);
    if (!own->rule)
        return weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    put_path(own->rule, target);
    fputc(':', own->rule);
    *files_read = (weir_log){add_path, own->rule};
    return WEIR_OK;
}

weir_status cli_depfile_end(cli_depfile *own, weir_status status, weir_error *error) {
    if (!own->rule)
        return status;
    fputc('\n', own->rule);
    if (fclose(own->rule) != 0 && status == WEIR_OK)
        status = weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    if (status == WEIR_OK)
        status = weir_file_replace(own->path, own->text, own->size, error);
    free(own->text);
    return status;
}
