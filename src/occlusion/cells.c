/* The loops of occlusion culling over cells and vertices. Rows are padded to whole vectors. */
#include "base/simd.h"
#include "occlusion/state.h"

WIDE_INLINE wide_float load_floats(const float *from) {
    return (wide_float)wide_load(from);
}

WIDE_INLINE int first_column(weir_footprint area) {
    return area.left & -WIDE_LANES;
}

WIDE_INLINE wide_int columns_in(weir_footprint area, int x) {
    wide_int columns = wide_ramp() + x;
    return (columns >= area.left) & (columns < area.right);
}

static bool are_nearer(const cell_layers *cells, weir_footprint footprint) {
    /* From the footprint's own edge, so that a narrow one is a single column of vectors. */
    for (int x = footprint.left; x < footprint.right; x += WIDE_LANES) {
        wide_float depth =
            wide_float_select(columns_in(footprint, x), wide_float_splat(footprint.depth), wide_float_splat(-1));
        /* From the top, where the sky is. */
        const float *cell = cells->depths + (footprint.top - 1) * cells->stride + x;
        int rows = footprint.top - footprint.bottom;
        for (; rows > 1; rows -= 2, cell -= 2 * cells->stride)
            if (wide_any(wide_float_min(load_floats(cell), load_floats(cell - cells->stride)) <= depth))
                return false;
        if (rows && wide_any(load_floats(cell) <= depth))
            return false;
    }
    return true;
}

static int count_farther(const cell_layers *cells, weir_footprint footprint) {
    wide_int counts = {0};
    for (int x = footprint.left; x < footprint.right; x += WIDE_LANES) {
        wide_int columns = columns_in(footprint, x);
        for (int y = footprint.bottom; y < footprint.top; y++)
            counts -= columns & (load_floats(cells->depths + y * cells->stride + x) < footprint.depth);
    }
    int count = 0;
    for (int lane = 0; lane < WIDE_LANES; lane++)
        count += counts[lane];
    return count;
}

/* Measures from the sphere's centre to the nearest point of each ray, between the near plane and the occluder. */
static bool rays_miss_sphere(const cell_layers *cells, const cell_rays *rays, weir_footprint footprint,
                             float4 sphere) {
    int rows = footprint.top - footprint.bottom;
    for (int i = 0; i < rows; i++) {
        /* From the middle, where the sphere is most likely seen. */
        int y = footprint.bottom + (i + rows / 2 < rows ? i + rows / 2 : rows - 1 - i);
        float4 to_centre = sphere - rays->start[1] * ((float)y + 0.5f) - rays->start[2];
        float4 direction = rays->direction[1] * ((float)y + 0.5f) + rays->direction[2];
        for (int x = footprint.left; x < footprint.right; x += WIDE_LANES) {
            wide_float depth = load_floats(cells->depths + y * cells->stride + x);
            wide_int open = columns_in(footprint, x) & (depth <= footprint.depth);
            if (!wide_any(open))
                continue;
            wide_float column = wide_to_float(wide_ramp() + x) + 0.5f, along[3], to[3], dot = {0}, length = {0};
            for (int axis = 0; axis < 3; axis++) {
                along[axis] = direction[axis] + column * rays->direction[0][axis];
                to[axis] = to_centre[axis] - column * rays->start[0][axis];
                dot += along[axis] * to[axis];
                length += along[axis] * along[axis];
            }
            wide_float end = rays->range > 0
                                 ? rays->near_distance + (1 - depth) * rays->range
                                 : rays->near_distance / wide_float_max(depth, wide_float_splat(1e-30f));
            wide_float t = wide_float_min(wide_float_max(dot / length, wide_float_splat(0)), end), miss = {0};
            for (int axis = 0; axis < 3; axis++)
                miss += (to[axis] - t * along[axis]) * (to[axis] - t * along[axis]);
            if (wide_any(open & ~(miss > sphere[3] * sphere[3])))
                return false;
        }
    }
    return true;
}

/* A vertex gets the same bits in whichever group it is, so that shared edges cancel. */
static uint32_t project(const weir_occluder *occluder, uint32_t first, uint32_t end, int4 base,
                        const weir_matrix *projection, projected_vertices *projected) {
    const float4 *columns = projection->columns;
    uint32_t i = first;
    for (; i < end; i += WIDE_LANES) {
        wide_int used = wide_ramp() < (int32_t)(occluder->vertex_count - i);
        wide_float at[3], out[4];
        for (uint32_t axis = 0; axis < 3; axis++)
            at[axis] = wide_to_float((wide_load(weir_occluder_axis(occluder, axis) + i) & used) + base[axis]);
        for (int row = 0; row < 4; row++)
            out[row] =
                at[0] * columns[0][row] + at[1] * columns[1][row] + at[2] * columns[2][row] + columns[3][row];
        wide_float ahead = out[3] - out[2];
        wide_store(projected->x + i, (wide_int)(out[0] / out[3]));
        wide_store(projected->y + i, (wide_int)(out[1] / out[3]));
        wide_store(projected->ahead + i, (wide_int)ahead);
    }
    return i;
}

static void stamp_depth(cell_layers *cells, weir_footprint footprint, depth_bound bound) {
    for (int x = first_column(footprint); x < footprint.right; x += WIDE_LANES) {
        wide_float least =
            wide_float_select(columns_in(footprint, x), wide_float_splat(bound.floor), wide_float_splat(HUGE_VALF));
        wide_float plane = wide_to_float(wide_ramp() + x) * bound.by_x + bound.at_origin;
        float *cell = cells->sheet_depths + footprint.bottom * cells->stride + x;
        for (int y = footprint.bottom; y < footprint.top; y++, cell += cells->stride)
            wide_store(cell, (wide_int)wide_float_min(load_floats(cell),
                                                      wide_float_max(plane + (float)y * bound.by_y, least)));
    }
}

static void resolve(cell_layers *cells, weir_footprint area) {
    const cell_layers layers = *cells;
    for (int x = first_column(area); x < area.right; x += WIDE_LANES) {
        wide_int winding = {0};
        int end = area.top * layers.stride + x;
        for (int at = area.bottom * layers.stride + x; at < end; at += layers.stride) {
            winding += wide_load(layers.steps + at);
            wide_store(layers.steps + at, (wide_int){0});
            wide_float depth = load_floats(layers.sheet_depths + at);
            wide_int covered = (winding > 0) & (depth < HUGE_VALF);
            wide_store(layers.depths + at, (wide_int)wide_float_max(load_floats(layers.depths + at),
                                                                    (wide_float)(covered & (wide_int)depth)));
        }
        wide_store(layers.steps + end, (wide_int){0});
    }
}

static void clear_sheet(cell_layers *cells, weir_footprint area) {
    float *depths = cells->sheet_depths;
    int stride = cells->stride;
    for (int y = area.bottom; y < area.top; y++)
        for (int x = first_column(area); x < area.right; x += WIDE_LANES)
            wide_store(depths + y * stride + x, (wide_int)wide_float_splat(HUGE_VALF));
}

const cell_kernels *WEIR_KERNEL(weir_cell_kernels)(void) {
    static const cell_kernels kernels = {are_nearer,  count_farther, rays_miss_sphere, project,
                                         stamp_depth, resolve,       clear_sheet};
    return &kernels;
}
