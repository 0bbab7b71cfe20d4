/* Turns a polygon with holes into one without, by a cut from each hole to the outline. */
#ifndef WEIR_BAKE_ASSIMP_HOLES_H
#define WEIR_BAKE_ASSIMP_HOLES_H

#include "base/heap.h"
#include "base/vector.h"

/* `ends` has the end of each ring in `points`, and the first ring is the outline. Gives the numbers of the points
 * around the result, from `scope`, or NULL when out of memory. */
size_t *weir_bridge_holes(const vec3 *points, const size_t *ends, size_t rings, weir_scope *scope, size_t *count);

#endif
