/* Finds the grid that a mesh's positions or UVs were quantised to before they came to Weir, as by Draco, or by
 * being printed with few digits. A compact group codes points on that grid by their number there. */
#ifndef WEIR_BAKE_SOURCE_GRID_H
#define WEIR_BAKE_SOURCE_GRID_H

#include "bake/core/scene.h"

typedef struct source_grid {
    double step; /* 0 if there is none */
    double origin[3];
} source_grid;

typedef enum grid_subject { GRID_OF_POSITIONS, GRID_OF_UV0, GRID_OF_UV1, GRID_SUBJECTS } grid_subject;

/* Values may have been rounded to `rounded_to` since. A grid finer than `least_step` is ignored. False when out of
 * memory. */
bool weir_source_grid_find(weir_heap *heap, const weir_source_mesh *source, grid_subject subject, double rounded_to,
                           double least_step, source_grid *grid);

#endif
