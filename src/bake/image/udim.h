/* A UDIM set is named by a path with <UDIM> in place of each tile's number, 1001 + column + 10 * row. */
#ifndef WEIR_BAKE_UDIM_H
#define WEIR_BAKE_UDIM_H

#include "base/os.h"

enum { WEIR_UDIM_COLUMNS = 10, WEIR_UDIM_TILES = 1000 };

/* Whether `pattern` names a set that has tile 1001 + `index`, whose path is then in `tile`. */
bool weir_udim_find(const char *pattern, uint32_t index, char tile[WEIR_PATH_MAX]);

/* The first tile of a set, in `tile`; any other path comes back as it is. */
const char *weir_udim_first(const char *path, char tile[WEIR_PATH_MAX]);

#endif
