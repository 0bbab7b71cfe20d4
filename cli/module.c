#include "cli.h"

#include <dlfcn.h>

cli_function cli_baker_function(const char *name, weir_error *error) {
    /* It is never closed, as libvips cannot be unloaded. */
    void *module = dlopen(WEIR_BAKER_MODULE, RTLD_LAZY);
    union {
        void *object;
        cli_function function;
    } found = {module ? dlsym(module, name) : NULL};
    if (!found.object)
        weir_error_set(error, WEIR_UNSUPPORTED, "this needs the baker, which did not load: %s", dlerror());
    return found.function;
}
