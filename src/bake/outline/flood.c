#include "bake/outline/grid.h"

static bool flood(outline_grid *grid) {
    size_t volume = grid_volume(grid), count = 1;
    uint32_t *stack = weir_resize(grid->heap, NULL, volume, sizeof *stack);
    if (!stack)
        return false;
    stack[0] = 0;
    grid->outside[0] = 1;
    /* A step off one side lands on the far side's empty layer, which is outside too. */
    while (count) {
        ptrdiff_t from = stack[--count];
        for (int step = 0; step < 6; step++) {
            size_t to = (size_t)(from + grid->stride[step / 2] * (step % 2 ? 1 : -1));
            if (to < volume && !grid->outside[to] && !grid->numbers[to]) {
                grid->outside[to] = 1;
                stack[count++] = (uint32_t)to;
            }
        }
    }
    weir_free(grid->heap, stack);
    return true;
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

bool weir_grid_flood(outline_grid *grid) {
    grid->outside = weir_alloc(grid->heap, grid_volume(grid), 1);
    if (!grid->outside || !flood(grid))
        return false;
    int fills[256];
    for (int outside = 0; outside < 256; outside++)
        fills[outside] = cell_to_fill(outside);
    uint8_t *end = grid->outside + grid_volume(grid) - corner_offset(grid, 7);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint8_t *cell = grid->outside; cell < end; cell++) {
            int outside = 0;
            for (int corner = 0; corner < 8; corner++)
                outside |= cell[corner_offset(grid, corner)] << corner;
            if (fills[outside] >= 0) {
                cell[corner_offset(grid, fills[outside])] = 0;
                changed = true;
            }
        }
    }
    return true;
}
