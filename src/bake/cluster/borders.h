/* The open borders of a mesh, where it may adjoin another. */
#ifndef WEIR_BAKE_BORDERS_H
#define WEIR_BAKE_BORDERS_H

#include "bake/cluster/chunk.h"

typedef WEIR_ARRAY(uint32_t) position_array;

/* Lists each edge that no triangle runs back along, as the place in the indices of the corner that it leaves. They
 * are in rising order. False when out of memory. */
bool weir_borders_find_open_edges(weir_heap *heap, const lattice_mesh *mesh, position_array *corners);

/* The corner that the edge from `corner` arrives at. */
static inline size_t next_corner(size_t corner) {
    return corner % 3 == 2 ? corner - 2 : corner + 1;
}

/* Lists the ids of the positions, other than shared ones, on the borders that a tile would have. False when out of
 * memory. */
bool weir_borders_find_long(const mesh_chunk *chunk, position_array *position_ids);

#endif
