/* The occupancy grid that an outline is the outside of. Lengths are in cells, and one layer of cells on every side
 * stays empty. */
#ifndef WEIR_BAKE_OUTLINE_GRID_H
#define WEIR_BAKE_OUTLINE_GRID_H

#include "base/heap.h"
#include "base/vector.h"

#include <weir/outline.h>

enum { PAINT_CHANNELS = 6 }; /* colour, then emissive */

/* What the surface in a cell looks like from each of its eight corners; bit n of a corner's number is along axis n.
 */
typedef struct surface_cell {
    float distance[8], nearest[3][8]; /* squared; from the cell's lowest corner */
    float weight[8], paint[PAINT_CHANNELS][8];
} surface_cell;

typedef struct outline_grid {
    weir_heap *heap;
    vec3 origin;
    double cell_size;
    int size[3];
    ptrdiff_t stride[3];
    uint32_t *numbers; /* for each cell, its surface_cell's + 1, or 0 */
    WEIR_ARRAY(surface_cell) cells;
    uint8_t *outside;
} outline_grid;

/* mark.c: sizes the grid, and records every cell that a triangle passes through. */
weir_status weir_grid_mark(const weir_outline_desc *desc, outline_grid *grid, weir_error *error);

/* The paint at a point of a triangle. */
void weir_part_paint(const weir_outline_part *part, const uint32_t corners[3], vec3 weights,
                     float paint[PAINT_CHANNELS]);

/* flood.c: finds the outside, such that its boundary is a 2-manifold. False when out of memory. */
bool weir_grid_flood(outline_grid *grid);

static inline size_t grid_volume(const outline_grid *grid) {
    return (size_t)grid->stride[2] * (size_t)grid->size[2];
}

static inline ptrdiff_t corner_offset(const outline_grid *grid, int corner) {
    return (corner & 1) + (corner >> 1 & 1) * grid->stride[1] + (corner >> 2) * grid->stride[2];
}

#endif
