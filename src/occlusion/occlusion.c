/* Sets the depth buffer up for a view, and tests boxes and spheres against it. */
#include "base/simd.h"
#include "occlusion/state.h"

enum {
    MOST_CELLS = 36864, /* 256 by 144 */
    MOST_SHADOW_CELLS = 16384,
    MOST_SIDE = 1024,
    LEAST_CELL_PIXELS = 2,
    MOST_EDGES = 1 << 19 /* of occluders in a view, which bounds the time that they take */
};

/* A footprint is this much nearer, so that what lies on a surface is not hidden by it: as a share of its distance
 * in perspective, and otherwise of the view's range. */
static const float PERSPECTIVE_BIAS = 2e-4f, ORTHOGRAPHIC_BIAS = 2e-5f;

weir_occlusion *weir_occlusion_create(weir_heap *heap, weir_simd simd) {
    weir_occlusion *occlusion = weir_alloc(heap, 1, sizeof *occlusion);
    if (occlusion) {
        weir_simd resolved = weir_simd_resolve(simd);
        occlusion->heap = heap;
        occlusion->kernels = WEIR_KERNEL_PICK(weir_cell_kernels, resolved)();
    }
    return occlusion;
}

void weir_occlusion_destroy(weir_occlusion *occlusion) {
    if (!occlusion)
        return;
    void *blocks[] = {occlusion->cell_memory,     occlusion->groups.data,
                      occlusion->sides.data,      occlusion->patches[0].data,
                      occlusion->patches[1].data, occlusion->order.data,
                      occlusion->sheets.data,     occlusion->edges.data,
                      occlusion->edge_table.data, occlusion};
    weir_heap *heap = occlusion->heap;
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(heap, blocks[i]);
}

/* Between meshes, the sheet's two layers are clear at any size. */
static bool clear_cells(weir_occlusion *occlusion, const weir_view *view) {
    cell_layers *cells = &occlusion->cells;
    double pixels = sqrt((double)view->width * view->height / (view->shadow ? MOST_SHADOW_CELLS : MOST_CELLS));
    pixels = WEIR_MAX(pixels, LEAST_CELL_PIXELS);
    cells->width = (int)WEIR_CLAMP(view->width / pixels, 1, MOST_SIDE);
    cells->height = (int)WEIR_CLAMP(view->height / pixels, 1, MOST_SIDE);
    /* An odd number of vectors, so that a column's cells spread over the cache. */
    cells->stride = (int)(weir_divide_up((uint64_t)cells->width, ROW_ALIGNMENT) | 1) * ROW_ALIGNMENT;
    size_t count = (size_t)cells->stride * (size_t)(cells->height + 1);
    if (count > occlusion->cell_capacity) {
        weir_free(occlusion->heap, occlusion->cell_memory);
        float *memory = occlusion->cell_memory =
            weir_alloc(occlusion->heap, 3 * count + ROW_ALIGNMENT, sizeof *memory);
        occlusion->cell_capacity = memory ? count : 0;
        if (!memory)
            return false;
        cells->depths = memory + (-(uintptr_t)memory / sizeof *memory) % ROW_ALIGNMENT;
        cells->sheet_depths = cells->depths + count;
        cells->steps = (int32_t *)(cells->sheet_depths + count);
        for (size_t i = 0; i < count; i++)
            cells->sheet_depths[i] = HUGE_VALF;
    }
    memset(cells->depths, 0, count * sizeof *cells->depths);
    return true;
}

static void find_projection(weir_occlusion *occlusion, const weir_camera *camera) {
    weir_draw_list list = {0};
    weir_camera_describe(camera, &list);
    const weir_view *view = &camera->view;
    double range = view->far_distance - view->near_distance;
    for (int i = 0; i < 4; i++) {
        const float *column = list.to_clip + 4 * i;
        double depth = i < 3 ? 0 : view->near_distance;
        if (list.orthographic)
            depth = (i < 3 ? -vec3_axis(camera->forward, i) : view->far_distance) / range;
        occlusion->projection.columns[i] =
            (float4){(column[0] + column[3]) * (float)occlusion->cells.width / 2,
                     (column[1] + column[3]) * (float)occlusion->cells.height / 2, (float)depth, column[3]};
    }
    occlusion->orthographic = list.orthographic;
    occlusion->rays =
        (cell_rays){.near_distance = (float)view->near_distance, .range = list.orthographic ? (float)range : 0};
}

/* Inverts the projection's x and y, with the distance ahead as the third variable. */
static void find_rays(weir_occlusion *occlusion, const weir_camera *camera) {
    const float4 *columns = occlusion->projection.columns;
    weir_transform to_cells = {{{0}}};
    for (int i = 0; i < 3; i++) {
        to_cells.m[0][i] = columns[i][0];
        to_cells.m[1][i] = columns[i][1];
        to_cells.m[2][i] = vec3_axis(camera->forward, i);
    }
    float4 by[3];
    for (int i = 0; i < 3; i++)
        by[i] = float4_of(transform_point_inverse(&to_cells, (vec3){i == 0, i == 1, i == 2}));
    cell_rays *rays = &occlusion->rays;
    float cell_size = WEIR_MAX(float4_length(by[0]), float4_length(by[1]));
    /* How far the longest ray goes for each unit of t. */
    float longest = 0;
    for (int corner = 0; corner < 4 && !occlusion->orthographic; corner++)
        longest = fmaxf(longest, float4_length(by[0] * (float)(corner % 2 * occlusion->cells.width) +
                                               by[1] * (float)((corner >= 2) * occlusion->cells.height) + by[2]));
    occlusion->cells_per_unit = 1 / WEIR_MIN(float4_length(by[0]), float4_length(by[1]));
    occlusion->cell_diagonal = cell_size * (float)M_SQRT2;
    occlusion->longest_ray = WEIR_MAX(longest, 1);
    memcpy(occlusion->orthographic ? rays->start : rays->direction, by, sizeof by);
    if (occlusion->orthographic) {
        rays->start[2] = -(by[0] * columns[3][0] + by[1] * columns[3][1]);
        rays->direction[2] = by[2];
    }
}

bool weir_occlusion_begin(weir_occlusion *occlusion, const weir_camera *camera, double slack, double clearance) {
    if (!clear_cells(occlusion, &camera->view))
        return false;
    find_projection(occlusion, camera);
    find_rays(occlusion, camera);
    occlusion->forward = float4_of(camera->forward);
    occlusion->margin = CELL_MARGIN;
    occlusion->clear_depth = HUGE_VALF;
    if (slack > 0 && occlusion->orthographic) {
        /* Such a view sees the same from anywhere, apart from where its near plane cuts. */
        occlusion->clear_depth = (float)(1 - 2 * slack / occlusion->rays.range);
    } else if (slack > 0) {
        clearance /= occlusion->longest_ray;
        occlusion->clear_depth = (float)(camera->view.near_distance / clearance);
        occlusion->margin +=
            (float)(slack / (clearance - slack)) * occlusion->longest_ray * occlusion->cells_per_unit;
    }
    occlusion->plane_count = camera->view.clip_plane_count;
    for (uint32_t i = 0; i < occlusion->plane_count; i++) {
        occlusion->planes[i] = float4_of(VEC3(camera->planes[i]));
        occlusion->planes[i][3] = (float)camera->planes[i][3];
    }
    occlusion->edges_left = MOST_EDGES;
    occlusion->is_empty = true;
    return true;
}

weir_matrix weir_occlusion_projection(const weir_occlusion *occlusion, const weir_matrix *to_view) {
    const float4 *outer = occlusion->projection.columns;
    weir_matrix joined;
    for (int i = 0; i < 4; i++)
        joined.columns[i] = outer[0] * to_view->columns[i][0] + outer[1] * to_view->columns[i][1] +
                            outer[2] * to_view->columns[i][2];
    joined.columns[3] += outer[3];
    return joined;
}

/* Of projected points: x / w, y / w and z / w. */
typedef struct extent {
    float4 low, high;
} extent;

static void extend(extent *so_far, float4 point) {
    point /= point[3];
    so_far->low = float4_min(so_far->low, point);
    so_far->high = float4_max(so_far->high, point);
}

/* Of the part of a box beyond the near plane, whose corners are the box's own and where its edges cross. */
static extent clipped_extent(const float4 corners[8]) {
    extent found = {float4_splat(HUGE_VALF), float4_splat(-HUGE_VALF)};
    for (int i = 0; i < 8; i++) {
        float ahead = corners[i][3] - corners[i][2];
        if (!(ahead >= 0))
            continue;
        extend(&found, corners[i]);
        for (int bit = 1; bit < 8; bit *= 2) {
            float4 other = corners[i ^ bit];
            float other_ahead = other[3] - other[2];
            if (other_ahead >= 0)
                continue;
            float4 crossing = corners[i] + (other - corners[i]) * (ahead / (ahead - other_ahead));
            /* On the plane, w is z, which is either constant or far more exact. */
            crossing[3] = crossing[2];
            float4 rounding = (float4_abs(corners[i]) + float4_abs(other)) * (float4){1e-6f, 1e-6f};
            extend(&found, crossing - rounding);
            extend(&found, crossing + rounding);
        }
    }
    found.high[2] = HUGE_VALF;
    return found;
}

static extent extent_of_corners(float4 centre, const float4 reaches[3]) {
    float4 corners[8] = {centre};
    float nearest = centre[3] - centre[2];
    WIDE_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        nearest -= fabsf(reaches[axis][3] - reaches[axis][2]);
        WIDE_UNROLL
        for (int i = 0; i < 1 << axis; i++) {
            corners[i + (1 << axis)] = corners[i] + reaches[axis];
            corners[i] -= reaches[axis];
        }
    }
    if (!(nearest > 0))
        return clipped_extent(corners);
    extent found = {float4_splat(HUGE_VALF), float4_splat(-HUGE_VALF)};
    WIDE_UNROLL
    for (int i = 0; i < 8; i++)
        extend(&found, corners[i]);
    return found;
}

/* A box that is shallow for its distance is measured from its centre, at the scale of its nearest point. */
WIDE_INLINE extent extent_of_box(const weir_matrix *projection, weir_box box) {
    const float most_depth = 1.0f / 16;
    float4 centre = weir_matrix_point(projection, box.centre), reaches[3];
    for (int axis = 0; axis < 3; axis++)
        reaches[axis] = projection->columns[axis] * box.half_size[axis];
    float depth = (float4_abs(reaches[0]) + float4_abs(reaches[1]) + float4_abs(reaches[2]))[3];
    if (!(depth < most_depth * centre[3]))
        return extent_of_corners(centre, reaches);
    float4 middle = centre / centre[3], reach = {0};
    WIDE_UNROLL
    for (int axis = 0; axis < 3; axis++)
        reach += float4_abs(reaches[axis] - middle * reaches[axis][3]);
    reach /= centre[3] - depth;
    return (extent){middle - reach, middle + reach};
}

weir_footprint weir_box_footprint(const weir_occlusion *occlusion, const weir_matrix *projection, weir_box box,
                                  float *farthest) {
    extent found = extent_of_box(projection, box);
    float4 size = {(float)occlusion->cells.width, (float)occlusion->cells.height, (float)occlusion->cells.width,
                   (float)occlusion->cells.height};
    float4 sides = (float4){found.low[0], found.low[1], found.high[0], found.high[1]} +
                   (float4){-CELL_MARGIN, -CELL_MARGIN, CELL_MARGIN + 1, CELL_MARGIN + 1};
    int4 cells = float4_truncate(float4_min(float4_max(sides, (float4){0}), size));
    *farthest = found.low[2];
    float depth = found.high[2] + (occlusion->orthographic ? ORTHOGRAPHIC_BIAS : found.high[2] * PERSPECTIVE_BIAS);
    if (cells[2] <= cells[0] || cells[3] <= cells[1])
        cells = (int4){0};
    return (weir_footprint){(int16_t)cells[0], (int16_t)cells[1], (int16_t)cells[2], (int16_t)cells[3], depth};
}

weir_footprint weir_occlusion_footprint(const weir_occlusion *occlusion, const weir_matrix *projection,
                                        weir_box box) {
    return weir_box_footprint(occlusion, projection, box, &(float){0});
}

bool weir_occlusion_hides_footprint(const weir_occlusion *occlusion, weir_footprint footprint) {
    if (footprint.depth > occlusion->clear_depth)
        return false;
    return footprint.left == footprint.right ||
           (!occlusion->is_empty && occlusion->kernels->are_nearer(&occlusion->cells, footprint));
}

bool weir_occlusion_hides_box(const weir_occlusion *occlusion, const weir_matrix *projection, weir_box box) {
    return weir_occlusion_hides_footprint(occlusion, weir_occlusion_footprint(occlusion, projection, box));
}

/* A footprint at the buffer's edge may reach far beyond it. */
bool weir_occlusion_hides_some_of(const weir_occlusion *occlusion, weir_footprint footprint, weir_box box,
                                  const weir_matrix *projection) {
    enum { LEAST_SHARE = 4, MOST_CELLS_COUNTED = 1024 };
    const cell_layers *cells = &occlusion->cells;
    int count = weir_footprint_cells(footprint);
    if (count > MOST_CELLS_COUNTED || !footprint.left || !footprint.bottom || footprint.right == cells->width ||
        footprint.top == cells->height)
        return true;
    float4 centre = weir_matrix_point(projection, box.centre);
    footprint.depth = centre[2] / centre[3];
    return (count - occlusion->kernels->count_farther(cells, footprint)) * LEAST_SHARE >= count;
}

bool weir_occlusion_hides(const weir_occlusion *occlusion, float4 centre, float4 half_size) {
    return !occlusion->is_empty &&
           weir_occlusion_hides_box(occlusion, &occlusion->projection, (weir_box){centre, half_size});
}

/* The cube round a sphere is far larger, so where that is seen, the cells' rays decide. */
bool weir_occlusion_hides_sphere(const weir_occlusion *occlusion, float4 sphere) {
    if (occlusion->is_empty)
        return false;
    float radius = sphere[3], ahead = float4_dot(sphere, occlusion->forward);
    weir_footprint footprint =
        weir_occlusion_footprint(occlusion, &occlusion->projection, (weir_box){sphere, float4_splat(radius)});
    const cell_rays *rays = &occlusion->rays;
    if (occlusion->orthographic)
        footprint.depth = 1 - (ahead - radius - rays->near_distance) / rays->range + ORTHOGRAPHIC_BIAS;
    else if (ahead > radius)
        footprint.depth = rays->near_distance / (ahead - radius) * (1 + PERSPECTIVE_BIAS);
    if (footprint.depth > occlusion->clear_depth)
        return false;
    sphere[3] += occlusion->cell_diagonal * (0.5f + CELL_MARGIN) * (occlusion->orthographic ? 1 : ahead + radius);
    return occlusion->kernels->rays_miss_sphere(&occlusion->cells, rays, footprint, sphere);
}
