/* How much of the outside can be seen from a point of a mesh. A leaf deep in a crown is hardly seen, so its error
 * hardly counts. */
#ifndef WEIR_BAKE_EXPOSURE_H
#define WEIR_BAKE_EXPOSURE_H

#include "bake/cluster/cluster.h"

/* A mesh as a fog, in cubic cells. Lengths are in steps of the lattice. */
typedef struct density_grid {
    float4 low;
    float cell;
    float area; /* of all the triangles */
    int32_t size[3];
    float *depths; /* by cell: the optical depth of a ray through it, along an axis. The caller frees them. */
} density_grid;

/* For a mesh that has triangles. False when out of memory. */
bool weir_density_grid_build(weir_heap *heap, const weir_hierarchy_desc *desc, const lattice_mesh *mesh,
                             const cluster_array *clusters, density_grid *grid);

/* For each of `count` points, the share of rays from it that travel `range` unstopped, from 0 to 1. */
void weir_density_grid_expose(const density_grid *grid, const lattice_point *points, uint32_t count, float range,
                              float *exposures);

#endif
