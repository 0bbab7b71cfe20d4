/* The outside is flooded through the empty cells, and then one face further along cracks: faces between two cells
 * that no triangle crosses. A gap too narrow to leave a cell empty still parts its two surfaces that way. */
#include "bake/outline/grid.h"

enum { OUTSIDE = 1, MARKED = 2, BYTES = 16 };

typedef uint8_t sixteen __attribute__((vector_size(BYTES)));

typedef struct run {
    int32_t first, end;
} run;

/* Fills runs of cells along x. A step off one side lands on the far side's empty layer, which is outside too.
 * `states` is 0 for a cell not yet reached, and not 0 for a layer and more beyond each end. */
static bool flood(const outline_grid *grid, uint8_t *states) {
    WEIR_ARRAY(run) waiting = {0};
    bool done = WEIR_PUSH(grid->memory.heap, &waiting, (run){-grid->stride[1], 1 - grid->stride[1]});
    while (done && waiting.count) {
        run from = waiting.data[--waiting.count];
        for (int step = 0; step < 4; step++) {
            int32_t offset = grid->stride[1 + step / 2] * (step % 2 ? 1 : -1);
            uint8_t *at = states + from.first + offset, *end = states + from.end + offset;
            while (done && at < end && (at = memchr(at, 0, (size_t)(end - at)))) {
                uint8_t *first = at;
                while (!first[-1])
                    *--first = OUTSIDE;
                while (!*at)
                    *at++ = OUTSIDE;
                done = WEIR_PUSH(grid->memory.heap, &waiting,
                                 (run){(int32_t)(first - states), (int32_t)(at - states)});
            }
        }
    }
    weir_free(grid->memory.heap, waiting.data);
    return done;
}

static sixteen load(const uint8_t *at) {
    sixteen bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

static void store(uint8_t *at, sixteen bytes) {
    memcpy(at, &bytes, sizeof bytes);
}

/* Opens every face of the cells that are outside. */
static void open_cells(const outline_grid *grid, const uint8_t *states, uint8_t *open) {
    for (size_t cell = 0, volume = grid_volume(grid); cell < volume; cell += BYTES) {
        sixteen faces = load(open + cell);
        for (int axis = 0; axis < 3; axis++)
            faces |= ((load(states + cell) | load(states + cell - grid->stride[axis])) & OUTSIDE) << axis;
        store(open + cell, faces);
    }
}

/* Between the faces and the edges of the lattice, which both have a bit for each axis: those with one of the other
 * kind beside them. `way` is -1 from faces to edges, and 1 back. */
static inline sixteen touched(const uint8_t *at, const int32_t stride[3], int32_t way) {
    sixteen reached = {0};
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        int u = (axis + 1) % 3, v = (axis + 2) % 3;
        int32_t along_u = way * stride[u], along_v = way * stride[v];
        reached |= (((load(at) | load(at + along_v)) >> u | (load(at) | load(at + along_u)) >> v) & 1) << axis;
    }
    return reached;
}

/* Opens each face that no triangle crosses and that shares an edge with an open one. `edges` is scratch. */
static void open_cracks(const outline_grid *grid, uint8_t *open, uint8_t *edges) {
    size_t volume = grid_volume(grid);
    for (size_t point = 0; point < volume; point += BYTES)
        store(edges + point, touched(open + point, grid->stride, -1));
    for (size_t cell = 0; cell < volume; cell += BYTES)
        store(open + cell,
              load(open + cell) | (touched(edges + cell, grid->stride, 1) & ~load(grid->crossed + cell)));
}

static sixteen open_sides(const outline_grid *grid, const uint8_t *open) {
    sixteen sides = load(open);
    for (int axis = 0; axis < 3; axis++)
        sides |= (load(open + grid->stride[axis]) & (uint8_t)(1 << axis)) << 3;
    return sides;
}

bool weir_grid_flood(outline_grid *grid) {
    size_t volume = grid_volume(grid), margin = 2 * (size_t)grid->stride[2] + BYTES;
    uint8_t *states = WEIR_NEW(&grid->memory, uint8_t, volume + 2 * margin),
            *open = WEIR_NEW(&grid->memory, uint8_t, volume + 2 * margin);
    grid->sides = WEIR_NEW(&grid->memory, uint8_t, volume + margin);
    if (grid->memory.failed)
        return false;
    memset(states, OUTSIDE, volume + 2 * margin);
    states += margin;
    open += margin;
    const uint32_t *numbers = grid->numbers;
    for (size_t cell = 0; cell < volume; cell++)
        states[cell] = numbers[cell] ? MARKED : 0;
    if (!flood(grid, states))
        return false;
    open_cells(grid, states, open);
    open_cracks(grid, open, grid->sides);
    /* An empty cell that a crack has reached is outside too. */
    for (size_t cell = 0; cell < volume; cell += BYTES) {
        sixteen own = load(states + cell);
        store(states + cell, own | ((sixteen)((own == 0) & (open_sides(grid, open + cell) != 0)) & OUTSIDE));
    }
    open_cells(grid, states, open);
    for (size_t cell = 0; cell < volume; cell += BYTES)
        store(grid->sides + cell, open_sides(grid, open + cell) & (sixteen)(load(states + cell) != OUTSIDE));
    return true;
}
