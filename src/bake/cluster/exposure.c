/* Spreads the triangles' area over a grid, and marches rays through that by the Beer-Lambert law, as if the area
 * were many small flakes at random angles. That suits foliage. It underrates a wall, which stops only about half of
 * the rays, and so errs towards detail. */
#include "bake/cluster/exposure.h"

enum { CELLS_PER_TRIANGLE = 8, MOST_CELLS = 1 << 18, MOST_CELLS_ACROSS = 1024 };

/* A triangle is spread as points, about one for each cell that it could cross. */
enum { MOST_POINTS = 64 };

/* The share of a masked or blended triangle that is taken to be solid, as of a card with a leaf on it. */
static const float CUT_OUT_OPACITY = 0.4f;
/* A ray that has met this optical depth is as good as stopped. */
static const float OPAQUE_DEPTH = 5;

static float4 point_of(const lattice_point *point) {
    return float4_of_ints(point_lanes(point) & (int4){-1, -1, -1, 0});
}

static size_t cell_count(const density_grid *grid) {
    return (size_t)grid->size[0] * (size_t)grid->size[1] * (size_t)grid->size[2];
}

/* The nearest cell, for a point outside. */
static int4 cell_at(const density_grid *grid, float4 point) {
    float4 last = float4_of(VEC3(grid->size)) - (float4){1, 1, 1, 0};
    return float4_truncate(float4_min(float4_max((point - grid->low) / grid->cell, (float4){0}), last));
}

static int32_t index_of(const density_grid *grid, int4 cell) {
    return cell[0] + grid->size[0] * (cell[1] + grid->size[1] * cell[2]);
}

static void choose_cells(const lattice_mesh *mesh, density_grid *grid) {
    point_bounds bounds = NO_POINT_BOUNDS;
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++)
        point_bounds_add(&bounds, &mesh->points[mesh->indices[i]]);
    box3 box = point_bounds_box(bounds);
    float4 extent = float4_of(box3_size(box));
    grid->low = float4_of(box.low);
    grid->cell = (float)(vec3_largest(box3_size(box)) + 1) / MOST_CELLS_ACROSS;
    do {
        grid->cell *= 1.1f;
        for (int axis = 0; axis < 3; axis++)
            grid->size[axis] = (int32_t)(extent[axis] / grid->cell) + 1;
    } while (cell_count(grid) > WEIR_MIN(mesh->triangle_count * CELLS_PER_TRIANGLE, MOST_CELLS));
}

/* The points are a golden-ratio lattice, folded into the triangle. A flake shows half of its area, on average. */
static void spread_triangle(density_grid *grid, float4 first, float4 u, float4 v, float opacity) {
    float area = float4_length(float4_cross(u, v)) / (2 * grid->cell * grid->cell);
    grid->area += area * grid->cell * grid->cell;
    float crossed = area + (float4_length(u) + float4_length(v)) / grid->cell;
    uint32_t count = 1 + (uint32_t)WEIR_MIN(crossed, MOST_POINTS - 1);
    for (uint32_t i = 0; i < count; i++) {
        float along_u = ((float)i + 0.4f) / (float)count,
              along_v = (float)((i * 0x9e37u + 0x5555u) & 0xffff) / 65536;
        float4 point =
            first + (along_u + along_v < 1 ? u * along_u + v * along_v : u * (1 - along_u) + v * (1 - along_v));
        grid->depths[index_of(grid, cell_at(grid, point))] += opacity * area / (float)(2 * count);
    }
}

bool weir_density_grid_build(weir_heap *heap, const weir_hierarchy_desc *desc, const lattice_mesh *mesh,
                             const cluster_array *clusters, density_grid *grid) {
    choose_cells(mesh, grid);
    grid->area = 0;
    grid->depths = weir_alloc(heap, cell_count(grid), sizeof *grid->depths);
    if (!grid->depths)
        return false;
    WEIR_EACH (const cluster, member, clusters) {
        float opacity = mesh_material(desc, member->material)->alpha == WEIR_ALPHA_OPAQUE ? 1 : CUT_OUT_OPACITY;
        const uint32_t *corners = mesh->indices + 3 * member->first_triangle;
        for (uint32_t t = 0; t < member->triangle_count; t++, corners += 3) {
            float4 first = point_of(&mesh->points[corners[0]]);
            spread_triangle(grid, first, point_of(&mesh->points[corners[1]]) - first,
                            point_of(&mesh->points[corners[2]]) - first, opacity);
        }
    }
    return true;
}

/* About e^-depth, and the same on every machine. */
static float transmittance(float depth) {
    return 1 / (1 + depth * (1 + depth * (0.5f + depth / 5)));
}

/* From the middle of a cell, in whole steps of that `length`. */
static float march(const density_grid *grid, int4 cell, int4 step, float length, float range) {
    int32_t steps = (int32_t)WEIR_MIN(range / (length * grid->cell), MOST_CELLS_ACROSS);
    for (int axis = 0; axis < 3; axis++)
        if (step[axis])
            steps = WEIR_MIN(steps, step[axis] < 0 ? cell[axis] : grid->size[axis] - 1 - cell[axis]);
    const float *at = grid->depths + index_of(grid, cell);
    const int32_t stride = index_of(grid, step);
    float depth = *at * WEIR_MIN(range / grid->cell, 0.5f);
    for (; steps > 0 && depth < OPAQUE_DEPTH; steps--) {
        at += stride;
        depth += *at * length;
    }
    return depth < OPAQUE_DEPTH ? transmittance(depth) : 0;
}

/* Both ways along the axes and the diagonals of a cube. */
static float exposure_of_cell(const density_grid *grid, int4 cell, float range) {
    static const int4 STEPS[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 1}, {1, 1, -1}, {1, -1, 1}, {-1, 1, 1}};
    const int count = WEIR_COUNT(STEPS);
    float sum = 0;
    for (int i = 0; i < count; i++) {
        float length = float4_length(float4_of_ints(STEPS[i]));
        sum += march(grid, cell, STEPS[i], length, range) + march(grid, cell, -STEPS[i], length, range);
    }
    return sum / (float)(2 * count);
}

void weir_density_grid_expose(const density_grid *grid, const lattice_point *points, uint32_t count, float range,
                              float *exposures) {
    enum { CACHED_CELLS = 1021 };
    struct {
        int32_t index;
        float exposure;
    } cache[CACHED_CELLS];
    memset(cache, 0xff, sizeof cache);
    for (uint32_t i = 0; i < count; i++) {
        int4 cell = cell_at(grid, point_of(&points[i]));
        int32_t index = index_of(grid, cell), slot = index % CACHED_CELLS;
        if (cache[slot].index != index)
            cache[slot].exposure = exposure_of_cell(grid, cell, range);
        cache[slot].index = index;
        exposures[i] = cache[slot].exposure;
    }
}
