/* Shared libraries on POSIX. */
#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

weir_function weir_find_in_vulkan_loader(const char *name) {
    void *library = dlopen("libvulkan.so.1", RTLD_LAZY | RTLD_LOCAL);
    void *address = library ? dlsym(library, name) : NULL;
    weir_function function;
    memcpy(&function, &address, sizeof function);
    return function;
}
