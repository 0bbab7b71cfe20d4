/* Finds connected pieces of a source mesh, by union-find over the cells of a lattice. A cell is all the space that
 * rounds to one point, so the copies of a vertex along a seam, or in a file that shares no vertices, have one cell.
 */
#ifndef WEIR_BAKE_CELL_FOREST_H
#define WEIR_BAKE_CELL_FOREST_H

#include "bake/cluster/lattice_mesh.h"

/* A cell's number is that of the first of its vertices to be added. */
typedef struct cell_forest {
    weir_lattice lattice;
    const vec3 *positions;
    uint32_t *table;
    size_t table_size;
    uint32_t *parents; /* by cell; a root is its own */
} cell_forest;

/* For a forest that has its lattice and positions. False when out of memory. */
static inline bool cell_forest_allocate(cell_forest *forest, size_t vertex_count, size_t most_cells,
                                        weir_scope *scope) {
    forest->table_size = 2 * most_cells;
    forest->table = WEIR_NEW(scope, uint32_t, forest->table_size);
    forest->parents = WEIR_NEW(scope, uint32_t, vertex_count);
    if (scope->failed)
        return false;
    memset(forest->table, 0xff, forest->table_size * sizeof *forest->table);
    return true;
}

/* The table's entry for a point's cell, which is WEIR_NONE until the cell is added. */
static inline uint32_t *cell_forest_find_point(const cell_forest *forest, const lattice_point *point) {
    size_t entry = hash_to_entry(point->position, sizeof point->position, 0, forest->table_size);
    for (; forest->table[entry] != WEIR_NONE; entry = next_entry(entry, forest->table_size)) {
        lattice_point held = round_position(&forest->lattice, forest->positions[forest->table[entry]], 0);
        if (same_position(&held, point))
            break;
    }
    return &forest->table[entry];
}

static inline uint32_t *cell_forest_find(const cell_forest *forest, uint32_t vertex) {
    lattice_point point = round_position(&forest->lattice, forest->positions[vertex], 0);
    return cell_forest_find_point(forest, &point);
}

/* Returns the vertex's cell. */
static inline uint32_t cell_forest_add(cell_forest *forest, uint32_t vertex) {
    uint32_t *entry = cell_forest_find(forest, vertex);
    if (*entry == WEIR_NONE)
        *entry = forest->parents[vertex] = vertex;
    return *entry;
}

/* Halves the path as it goes. */
static inline uint32_t cell_forest_root(cell_forest *forest, uint32_t cell) {
    uint32_t *parents = forest->parents;
    while (parents[cell] != cell) {
        parents[cell] = parents[parents[cell]];
        cell = parents[cell];
    }
    return cell;
}

#endif
