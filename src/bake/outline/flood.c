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

/* Of eight cells round a point, with a bit set for each outside: one to fill, or -1 if the boundary is a manifold
 * there. It is not where two cells of a kind touch along only an edge or at only the point (Latecki, "3D
 * Well-Composed Pictures", 1997). */
static int cell_to_fill(int outside) {
    for (int a = 0; a < 8; a++) {
        if (outside == (1 << a | 1 << (a ^ 7)))
            return a;
        if (outside == (255 ^ (1 << a | 1 << (a ^ 7))))
            return a ^ 1;
        for (int u = 1; u < 8; u *= 2) {
            int v = u == 4 ? 1 : u * 2;
            if ((outside >> a & outside >> (a ^ u ^ v) & 1) && !((outside >> (a ^ u) | outside >> (a ^ v)) & 1))
                return a;
        }
    }
    return -1;
}

/* Points are visited in order, and those behind again after a fill beside them. */
static bool make_manifold(outline_grid *grid) {
    int8_t fills[256];
    for (int outside = 0; outside < 256; outside++)
        fills[outside] = (int8_t)cell_to_fill(outside);
    WEIR_ARRAY(int32_t) waiting = {0};
    bool done = true;
    uint8_t *outside = grid->outside;
    for (int32_t next = 0, volume = (int32_t)grid_volume(grid); done && next < volume; next++) {
        if (fills[outside[next]] < 0)
            continue;
        done = WEIR_PUSH(grid->memory.heap, &waiting, next);
        while (done && waiting.count) {
            int32_t point = waiting.data[--waiting.count];
            if (fills[outside[point]] < 0)
                continue;
            int32_t cell = point - corner_offset(grid, 7 ^ fills[outside[point]]);
            for (int corner = 0; done && corner < 8; corner++) {
                outside[cell + corner_offset(grid, corner)] &= (uint8_t) ~(128 >> corner);
                done = WEIR_PUSH(grid->memory.heap, &waiting, cell + corner_offset(grid, corner));
            }
        }
    }
    weir_free(grid->memory.heap, waiting.data);
    return done;
}

/* Whether the face of a point's own cell that is lowest on an axis is on the boundary. */
static bool has_face(uint32_t outside, int axis) {
    return (outside >> 7 ^ outside >> (7 ^ 1 << axis)) & 1;
}

static bool find_boundary(outline_grid *grid) {
    size_t volume = grid_volume(grid);
    /* With room for the far corners of the last cells. */
    uint32_t *numbers = grid->anchor_numbers =
        WEIR_NEW(&grid->memory, uint32_t, volume + (size_t)corner_offset(grid, 7));
    uint32_t count = 0, faces = 0;
    if (!numbers)
        return false;
    /* The points are listed here first, and numbered from the last, which overwrites none that is still wanted. */
    for (uint32_t point = 0; point < volume; point++) {
        numbers[count] = point;
        count += (uint8_t)(grid->outside[point] + 1) > 1;
    }
    numbers[count] = 0;
    grid->anchors = WEIR_NEW(&grid->memory, anchor, count);
    if (!grid->anchors)
        return false;
    for (uint32_t i = grid->anchor_count = count; i--;) {
        uint32_t point = numbers[i], row = point / (uint32_t)grid->size[0], layer = row / (uint32_t)grid->size[1];
        numbers[i] = 0;
        numbers[point] = i + 1;
        grid->anchors[i].point = point;
        grid->anchors[i].lattice = (four){(float)(point - row * (uint32_t)grid->size[0]),
                                          (float)(row - layer * (uint32_t)grid->size[1]), (float)layer};
        for (int axis = 0; axis < 3; axis++)
            faces += has_face(grid->outside[point], axis);
    }
    grid->quads = weir_scope_alloc(&grid->memory, faces + 1, sizeof *grid->quads);
    for (uint32_t i = 0; grid->quads && i < count; i++) {
        uint32_t point = grid->anchors[i].point, outside = grid->outside[point];
        for (int axis = 0; axis < 3; axis++) {
            if (!has_face(outside, axis))
                continue;
            int32_t u = grid->stride[(axis + (outside >> 7 ? 1 : 2)) % 3],
                    v = grid->stride[(axis + (outside >> 7 ? 2 : 1)) % 3];
            const uint32_t *at = numbers + point;
            memcpy(grid->quads[grid->quad_count++], (uint32_t[]){i, at[u] - 1, at[u + v] - 1, at[v] - 1},
                   sizeof *grid->quads);
        }
    }
    return grid->quads != NULL;
}

bool weir_grid_flood(outline_grid *grid) {
    size_t volume = grid_volume(grid), margin = 2 * (size_t)grid->stride[2] + BYTES;
    uint8_t *states = WEIR_NEW(&grid->memory, uint8_t, volume + 2 * margin);
    grid->outside = WEIR_NEW(&grid->memory, uint8_t, volume + BYTES);
    if (grid->memory.failed)
        return false;
    memset(states, OUTSIDE, volume + 2 * margin);
    states += margin;
    const uint32_t *numbers = grid->numbers;
    for (size_t cell = 0; cell < volume; cell++)
        states[cell] = numbers[cell] ? MARKED : 0;
    if (!flood(grid, states))
        return false;
    for (size_t point = 0; point < volume; point += BYTES) {
        sixteen outside = {0}, cells;
        for (int corner = 0; corner < 8; corner++) {
            memcpy(&cells, states + point - corner_offset(grid, corner), sizeof cells);
            outside += outside + (cells & OUTSIDE);
        }
        memcpy(grid->outside + point, &outside, sizeof outside);
    }
    return make_manifold(grid) && find_boundary(grid);
}
