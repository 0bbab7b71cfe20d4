/* Opens the pack for what the user named: a file, a URL, or a model, image or folder that has to be baked first. */
#include "cli.h"

#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool cli_is_url(const char *name) {
    return strncasecmp(name, "http://", 7) == 0 || strncasecmp(name, "https://", 8) == 0;
}

bool cli_is_folder(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

static weir_status open_pack(const char *name, bool fresh, weir_bytes *bytes, weir_error *error) {
    if (!cli_is_url(name))
        return weir_bytes_open_file(name, NULL, bytes, error);
    typedef weir_status (*opener)(const char *, bool, weir_bytes *, weir_error *);
    opener open_url = (opener)cli_module_function("http", "cli_http_open", error);
    return open_url ? open_url(name, fresh, bytes, error) : WEIR_UNSUPPORTED;
}

weir_status cli_open_pack(const char *name, weir_bytes *bytes, weir_error *error) {
    return open_pack(name, false, bytes, error);
}

weir_status cli_open_fresh_pack(const char *name, weir_bytes *bytes, weir_error *error) {
    return open_pack(name, true, bytes, error);
}

/* A pack whose first bytes are damaged should be reported as a pack, so its name counts too. */
bool cli_is_pack(const char *input) {
    if (cli_is_folder(input))
        return false;
    const char *extension = strrchr(input, '.');
    if (cli_is_url(input) || (extension && strcmp(extension, ".weir") == 0))
        return true;
    char start[8];
    int file = open(input, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = pread(file, start, sizeof start, 0);
    close(file);
    return size > 0 && weir_pack_recognise(start, (size_t)size);
}

weir_status cli_open_shown(const char *input, const cli_model_files *model_files, const char *output,
                           weir_bytes *bytes, weir_error *error) {
    if (output)
        TRY(weir_file_check_spared(input, output, error));
    if (cli_is_pack(input))
        return cli_open_pack(input, bytes, error);
    return cli_open_cached(input, model_files, output, bytes, error);
}
