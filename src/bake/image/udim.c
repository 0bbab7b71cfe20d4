#include "bake/image/udim.h"

#include <stdio.h>

bool weir_udim_find(const char *pattern, uint32_t index, char tile[WEIR_PATH_MAX]) {
    static const char token[] = "<UDIM>";
    const char *at = strstr(pattern, token);
    return at && !strchr(at, '/') &&
           snprintf(tile, WEIR_PATH_MAX, "%.*s%u%s", (int)(at - pattern), pattern, 1001 + index,
                    at + sizeof token - 1) < WEIR_PATH_MAX &&
           weir_path_same_file(tile, tile);
}

const char *weir_udim_first(const char *path, char tile[WEIR_PATH_MAX]) {
    for (uint32_t index = 0; index < WEIR_UDIM_TILES && strchr(path, '<'); index++)
        if (weir_udim_find(path, index, tile))
            return tile;
    return path;
}
