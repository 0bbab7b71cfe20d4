#include "bake/outline/grid.h"
#include "base/nearest.h"
#include "base/srgb.h"
#include "texture/pyramid.h"

/* A piece of a triangle: each cut by a plane adds at most one corner. */
typedef struct polygon {
    vec3 corners[10]; /* as barycentric weights */
    int count;
} polygon;

typedef struct marker {
    outline_grid *grid;
    const weir_outline_part *part;
    const uint32_t *indices;
    vec3 points[3];
    double area;
    bool failed;
} marker;

static void apply_paint(const weir_paint *paint, const uint32_t corners[3], vec3 weights, float color[3]) {
    memcpy(color, paint->factor, sizeof paint->factor);
    if (!paint->rgba)
        return;
    uint32_t sides[2] = {paint->width, paint->height}, texel[2];
    for (size_t axis = 0; axis < 2; axis++) {
        vec3 uv = {paint->uvs[2 * corners[0] + axis], paint->uvs[2 * corners[1] + axis],
                   paint->uvs[2 * corners[2] + axis]};
        double at = floor(vec3_dot(uv, weights) * sides[axis]);
        texel[axis] = weir_wrap_texel(fabs(at) < 1e15 ? (int64_t)at : 0, sides[axis], paint->wrap[axis]);
    }
    for (size_t c = 0; c < 3; c++)
        color[c] *= weir_srgb_decode(paint->rgba[((size_t)texel[1] * paint->width + texel[0]) * 4 + c]);
}

void weir_part_paint(const weir_outline_part *part, const uint32_t corners[3], vec3 weights,
                     float paint[PAINT_CHANNELS]) {
    apply_paint(&part->color, corners, weights, paint);
    apply_paint(&part->emissive, corners, weights, paint + 3);
    const float *colors = part->colors;
    for (size_t c = 0; colors && c < 3; c++)
        paint[c] *= (float)vec3_dot(
            (vec3){colors[3 * corners[0] + c], colors[3 * corners[1] + c], colors[3 * corners[2] + c]}, weights);
}

static vec3 point_at(const marker *m, vec3 weights) {
    return vec3_blend(m->points[0], m->points[1], m->points[2], weights);
}

static void offer_point(surface_cell *cell, vec3 at, float distances[8]) {
    static const float CORNERS[3][8] = {
        {0, 1, 0, 1, 0, 1, 0, 1}, {0, 0, 1, 1, 0, 0, 1, 1}, {0, 0, 0, 0, 1, 1, 1, 1}};
    float x = (float)at.x, y = (float)at.y, z = (float)at.z;
    for (int c = 0; c < 8; c++) {
        float dx = x - CORNERS[0][c], dy = y - CORNERS[1][c], dz = z - CORNERS[2][c],
              distance = dx * dx + dy * dy + dz * dz;
        bool nearer = distance < cell->distance[c];
        cell->nearest[0][c] = nearer ? x : cell->nearest[0][c];
        cell->nearest[1][c] = nearer ? y : cell->nearest[1][c];
        cell->nearest[2][c] = nearer ? z : cell->nearest[2][c];
        cell->distance[c] = nearer ? distance : cell->distance[c];
        distances[c] = distance;
    }
}

static void record(marker *m, const polygon *piece, const int at[3]) {
    outline_grid *grid = m->grid;
    uint32_t *number = &grid->numbers[at[0] + at[1] * grid->stride[1] + at[2] * grid->stride[2]];
    if (!*number) {
        surface_cell fresh = {.distance = {9, 9, 9, 9, 9, 9, 9, 9}};
        m->failed |= !WEIR_PUSH(grid->heap, &grid->cells, fresh);
        if (m->failed)
            return;
        *number = (uint32_t)grid->cells.count;
    }
    surface_cell *cell = &grid->cells.data[*number - 1];
    vec3 centre = {0, 0, 0};
    double share = 0;
    float distances[8], paint[PAINT_CHANNELS];
    for (int i = 0; i < piece->count; i++) {
        vec3 a = piece->corners[i], b = piece->corners[(i + 1) % piece->count];
        centre = vec3_step(centre, a, 1.0 / piece->count);
        share += a.y * b.z - a.z * b.y;
        offer_point(cell, vec3_sub(point_at(m, a), VEC3(at)), distances);
    }
    offer_point(cell, vec3_sub(point_at(m, centre), VEC3(at)), distances);
    weir_part_paint(m->part, m->indices, centre, paint);
    /* What is near a corner counts far more, so that a lining does not tint its roof. */
    float area = (float)(fabs(share) * m->area) + 1e-9f;
    for (int c = 0; c < 8; c++) {
        float weight = area / ((distances[c] + 0.1f) * (distances[c] + 0.1f));
        cell->weight[c] += weight;
        for (int channel = 0; channel < PAINT_CHANNELS; channel++)
            cell->paint[channel][c] += weight * paint[channel];
    }
}

/* Leaves in `rest` what lies above the plane, and returns what lies below. */
static polygon cut(polygon *rest, vec3 heights, double plane) {
    polygon below = {.count = 0}, above = {.count = 0};
    for (int i = 0; i < rest->count && WEIR_MAX(below.count, above.count) + 2 <= (int)WEIR_COUNT(below.corners);
         i++) {
        vec3 a = rest->corners[i], b = rest->corners[(i + 1) % rest->count];
        double from = vec3_dot(a, heights) - plane, to = vec3_dot(b, heights) - plane;
        polygon *side = from < 0 ? &below : &above;
        side->corners[side->count++] = a;
        if ((from < 0) != (to < 0))
            below.corners[below.count++] = above.corners[above.count++] =
                vec3_step(a, vec3_sub(b, a), from / (from - to));
    }
    *rest = above;
    return below;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each axis */
static void slice(marker *m, polygon *piece, int axis, int at[3]) {
    if (axis == 3) {
        record(m, piece, at);
        return;
    }
    vec3 heights = {vec3_axis(m->points[0], axis), vec3_axis(m->points[1], axis), vec3_axis(m->points[2], axis)};
    int first = INT32_MAX, last = 0;
    for (int i = 0; i < piece->count; i++) {
        int cell = WEIR_CLAMP((int)vec3_dot(piece->corners[i], heights), 1, m->grid->size[axis] - 2);
        first = WEIR_MIN(first, cell);
        last = WEIR_MAX(last, cell);
    }
    for (int cell = first; cell < last; cell++) {
        polygon below = cut(piece, heights, cell + 1);
        at[axis] = cell;
        slice(m, &below, axis + 1, at);
    }
    at[axis] = last;
    if (piece->count)
        slice(m, piece, axis + 1, at);
}

/* False for a triangle with no area or a corner that is not finite. */
static bool place_triangle(const weir_outline_part *part, const uint32_t *indices, vec3 points[3]) {
    for (int c = 0; c < 3; c++) {
        points[c] = VEC3(part->positions + 3 * (size_t)indices[c]);
        points[c] = part->transform ? transform_point(part->transform, points[c]) : points[c];
    }
    vec3 normal = triangle_normal(points[0], points[1], points[2]);
    double size = vec3_dot(normal, normal);
    return size > 0 && isfinite(size);
}

static weir_status size_grid(const weir_outline_desc *desc, outline_grid *grid, weir_error *error) {
    box3 bounds = BOX3_EMPTY;
    for (const weir_outline_part *part = desc->parts; part < desc->parts + desc->part_count; part++) {
        for (const uint32_t *indices = part->indices; indices < part->indices + part->triangle_count * 3;
             indices += 3) {
            vec3 points[3];
            if (WEIR_MAX(WEIR_MAX(indices[0], indices[1]), indices[2]) >= part->vertex_count)
                return WEIR_FAIL(error, WEIR_INVALID, "a triangle names a vertex that its part does not have");
            if (place_triangle(part, indices, points))
                bounds = box3_add(box3_add(box3_add(bounds, points[0]), points[1]), points[2]);
        }
    }
    if (box3_empty(bounds))
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "there is nothing to outline");
    grid->cell_size = vec3_largest(box3_size(bounds)) / desc->cells;
    for (int axis = 0; axis < 3; axis++) {
        grid->size[axis] =
            2 + WEIR_CLAMP((int)ceil(vec3_axis(box3_size(bounds), axis) / grid->cell_size), 1, (int)desc->cells);
        grid->stride[axis] = axis ? grid->stride[axis - 1] * grid->size[axis - 1] : 1;
    }
    grid->origin = vec3_step(box3_centre(bounds), VEC3(grid->size), -grid->cell_size / 2);
    return WEIR_OK;
}

weir_status weir_grid_mark(const weir_outline_desc *desc, outline_grid *grid, weir_error *error) {
    WEIR_TRY(size_grid(desc, grid, error));
    grid->numbers = weir_alloc(grid->heap, grid_volume(grid), sizeof *grid->numbers);
    marker m = {.grid = grid, .failed = !grid->numbers};
    for (m.part = desc->parts; m.part < desc->parts + desc->part_count; m.part++) {
        for (m.indices = m.part->indices; !m.failed && m.indices < m.part->indices + m.part->triangle_count * 3;
             m.indices += 3) {
            if (!place_triangle(m.part, m.indices, m.points))
                continue;
            for (int c = 0; c < 3; c++)
                m.points[c] = vec3_scale(vec3_sub(m.points[c], grid->origin), 1 / grid->cell_size);
            m.area = vec3_length(triangle_normal(m.points[0], m.points[1], m.points[2]));
            polygon whole = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, 3};
            int at[3];
            slice(&m, &whole, 0, at);
        }
    }
    return m.failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}
