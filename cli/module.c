#include "cli.h"

#include <dlfcn.h>

static cli_function find_function(const char *file, const char *part, const char *name, weir_error *error) {
    /* It is never closed, as neither libvips nor OpenSSL can be unloaded. */
    void *module = dlopen(file, RTLD_LAZY);
    union {
        void *object;
        cli_function function;
    } found = {module ? dlsym(module, name) : NULL};
    if (!found.object)
        weir_error_set(error, WEIR_UNSUPPORTED, "this needs %s, which did not load: %s", part, dlerror());
    return found.function;
}

cli_function cli_baker_function(const char *name, weir_error *error) {
    return find_function("weir-baker" WEIR_MODULE_SUFFIX, "the baker", name, error);
}

cli_function cli_viewer_function(const char *name, weir_error *error) {
    return find_function("weir-viewer" WEIR_MODULE_SUFFIX, "the viewer", name, error);
}

cli_function cli_http_function(const char *name, weir_error *error) {
    return find_function("weir-http" WEIR_MODULE_SUFFIX, "the HTTP module", name, error);
}
