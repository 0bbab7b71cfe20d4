/* The boundary of the grid's outside, with each vertex moved to the nearest point of the real surface and then
 * inset. */
#include "bake/outline/grid.h"
#include "base/map.h"

static const float DEFAULT_INSET = 0.1f;

/* A vertex stays this share of the way back towards its lattice point, so that no two coincide. */
static const double SPREAD = 1.0 / 128;

typedef struct owned_outline {
    weir_heap heap;
    weir_outline outline;
    WEIR_ARRAY(weir_outline_vertex) vertices;
    WEIR_ARRAY(uint32_t) indices;
    weir_map numbers;
} owned_outline;

bool weir_outline_pays(uint64_t outline_triangles, uint64_t source_triangles) {
    return outline_triangles <= source_triangles / 2;
}

static vec3 cell_position(const outline_grid *grid, ptrdiff_t cell) {
    ptrdiff_t x = cell % grid->size[0], y = cell / grid->stride[1] % grid->size[1], z = cell / grid->stride[2];
    return (vec3){(double)x, (double)y, (double)z};
}

/* Looks at the cells within `reach` of a lattice point. False when none has any surface. */
static bool fit_vertex(const outline_grid *grid, ptrdiff_t point, int reach, weir_outline_vertex *vertex) {
    vec3 lattice = cell_position(grid, point), nearest = lattice;
    double least = HUGE_VAL, weight = 0, paint[PAINT_CHANNELS] = {0};
    for (int i = 0, side = 2 * reach; i < side * side * side; i++) {
        int offset[3] = {i % side - reach, i / side % side - reach, i / side / side - reach}, corner = 0;
        vec3 at = vec3_add(lattice, VEC3(offset));
        if (at.x < 0 || at.y < 0 || at.z < 0 || at.x >= grid->size[0] || at.y >= grid->size[1] ||
            at.z >= grid->size[2])
            continue;
        uint32_t number =
            grid->numbers[point + offset[0] + offset[1] * grid->stride[1] + offset[2] * grid->stride[2]];
        if (!number)
            continue;
        const surface_cell *cell = &grid->cells.data[number - 1];
        for (int axis = 0; axis < 3; axis++)
            corner |= (offset[axis] < 0) << axis;
        vec3 found =
            vec3_add(at, (vec3){cell->nearest[0][corner], cell->nearest[1][corner], cell->nearest[2][corner]});
        if (vec3_distance(found, lattice) < least) {
            least = vec3_distance(found, lattice);
            nearest = found;
        }
        weight += cell->weight[corner];
        for (int channel = 0; channel < PAINT_CHANNELS; channel++)
            paint[channel] += cell->paint[channel][corner];
    }
    if (least == HUGE_VAL)
        return false;
    vec3_store_float(vec3_step(nearest, vec3_sub(lattice, nearest), SPREAD), vertex->position);
    vec3_store_float(vec3_scale(VEC3(paint), 1 / weight), vertex->color);
    vec3_store_float(vec3_scale(VEC3(paint + 3), 1 / weight), vertex->emissive);
    return true;
}

static bool add_face(const outline_grid *grid, owned_outline *own, ptrdiff_t point, int axis, bool faces_up) {
    weir_heap *heap = &own->heap;
    if (!weir_map_reserve(heap, &own->numbers, own->numbers.count + 4) || !WEIR_RESERVE(heap, &own->vertices, 4) ||
        !WEIR_RESERVE(heap, &own->indices, 6))
        return false;
    ptrdiff_t u = grid->stride[(axis + (faces_up ? 1 : 2)) % 3], v = grid->stride[(axis + (faces_up ? 2 : 1)) % 3],
              points[4] = {point, point + u, point + u + v, point + v};
    uint32_t quad[4];
    vec3 at[4];
    for (int i = 0; i < 4; i++) {
        quad[i] = weir_map_add(&own->numbers, (uint64_t)points[i], (uint32_t)own->vertices.count);
        weir_outline_vertex *vertex = &own->vertices.data[quad[i]];
        if (quad[i] == own->vertices.count) {
            *vertex = (weir_outline_vertex){0};
            own->vertices.count++;
            for (int reach = 1; !fit_vertex(grid, points[i], reach, vertex);)
                reach++;
        }
        /* The lattice's own normal steadies the fitted one where faces have collapsed. */
        vertex->normal[axis] += faces_up ? 0.1f : -0.1f;
        at[i] = VEC3(vertex->position);
    }
    vec3 normal = vec3_cross(vec3_sub(at[2], at[0]), vec3_sub(at[3], at[1]));
    int turn = vec3_distance(at[1], at[3]) < vec3_distance(at[0], at[2]);
    for (int i = 0; i < 4; i++)
        vec3_store_float(vec3_add(VEC3(own->vertices.data[quad[i]].normal), normal),
                         own->vertices.data[quad[i]].normal);
    static const int order[6] = {0, 1, 2, 0, 2, 3};
    for (int i = 0; i < 6; i++)
        own->indices.data[own->indices.count++] = quad[(order[i] + turn) % 4];
    return true;
}

/* Whether the outside lies close behind a point too, so that an inset would come out of the other side. */
static bool is_thin(const outline_grid *grid, vec3 at, vec3 normal) {
    vec3 behind = vec3_step(at, normal, -1.1);
    ptrdiff_t cell = 0;
    for (int axis = 0; axis < 3; axis++)
        cell += WEIR_CLAMP((int)vec3_axis(behind, axis), 0, grid->size[axis] - 1) * grid->stride[axis];
    return grid->outside[cell];
}

static bool build(const outline_grid *grid, float inset, owned_outline *own) {
    for (ptrdiff_t cell = grid->stride[2]; cell < (ptrdiff_t)grid_volume(grid); cell++)
        for (int axis = 0; axis < 3; axis++)
            if (grid->outside[cell] != grid->outside[cell - grid->stride[axis]] &&
                !add_face(grid, own, cell, axis, grid->outside[cell]))
                return false;
    WEIR_EACH (weir_outline_vertex, vertex, &own->vertices) {
        vec3 normal = vec3_unit(VEC3(vertex->normal)), at = VEC3(vertex->position);
        vec3_store_float(normal, vertex->normal);
        vec3_store_float(vec3_scale(vec3_step(at, normal, is_thin(grid, at, normal) ? 0 : -inset), grid->cell_size),
                         vertex->position);
    }
    own->outline = (weir_outline){{grid->origin.x, grid->origin.y, grid->origin.z},
                                  own->vertices.data,
                                  own->indices.data,
                                  (uint32_t)own->vertices.count,
                                  (uint32_t)(own->indices.count / 3)};
    return true;
}

weir_status weir_outline_create(const weir_outline_desc *desc, weir_outline **outline, weir_error *error) {
    weir_outline_desc settings = *desc;
    settings.cells = WEIR_OR(desc->cells, WEIR_OUTLINE_DEFAULT_CELLS);
    if (settings.cells < WEIR_OUTLINE_MIN_CELLS || settings.cells > WEIR_OUTLINE_MAX_CELLS ||
        !isfinite(desc->inset))
        return WEIR_FAIL(error, WEIR_INVALID, "an outline takes %d to %d cells and a finite inset",
                         WEIR_OUTLINE_MIN_CELLS, WEIR_OUTLINE_MAX_CELLS);
    owned_outline *own = weir_object_create(desc->allocator, 0, sizeof *own);
    if (!own)
        return WEIR_OUT_OF_MEMORY(error);
    outline_grid grid = {.heap = &own->heap};
    weir_status status = weir_grid_mark(&settings, &grid, error);
    if (status == WEIR_OK &&
        !(weir_grid_flood(&grid) && build(&grid, WEIR_MAX(WEIR_OR(desc->inset, DEFAULT_INSET), 0), own)))
        status = WEIR_OUT_OF_MEMORY(error);
    void *blocks[] = {grid.numbers, grid.cells.data, grid.outside, own->numbers.cells};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(&own->heap, blocks[i]);
    if (status == WEIR_OK)
        *outline = &own->outline;
    else
        weir_outline_destroy(&own->outline);
    return status;
}

void weir_outline_destroy(weir_outline *outline) {
    if (!outline)
        return;
    owned_outline *own = (owned_outline *)((char *)outline - offsetof(owned_outline, outline));
    weir_free(&own->heap, own->vertices.data);
    weir_free(&own->heap, own->indices.data);
    weir_object_destroy(own);
}
