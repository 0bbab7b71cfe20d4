/* Tells a file's format by the end of its name. */
#ifndef WEIR_BAKE_FILE_EXTENSION_H
#define WEIR_BAKE_FILE_EXTENSION_H

#include <stdbool.h>

/* In either letter case; `extension` has no dot. */
bool weir_has_extension(const char *path, const char *extension);

#endif
