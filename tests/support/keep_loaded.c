/* Preloaded into the tests and the programs that they run. A driver that is never unloaded can be named in
 * leaks.txt, and is not loaded again for each device, which takes seconds under a sanitizer. */
#include <dlfcn.h>

int dlclose(void *handle) {
    (void)handle;
    return 0;
}
