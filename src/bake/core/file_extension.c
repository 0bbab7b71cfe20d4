/* Apart from the importers, so that extracting does not link them and their libraries. */
#include "bake/core/file_extension.h"

#include <glib.h>
#include <string.h>

bool weir_has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && g_ascii_strcasecmp(dot + 1, extension) == 0;
}
