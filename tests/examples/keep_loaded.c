/* Linked into the examples under a sanitizer. What a driver keeps in its globals would count as leaked once it was
 * unloaded. */
#include <dlfcn.h>

int dlclose(void *handle) {
    (void)handle;
    return 0;
}
