/* Turns a caller's view and projection matrices into a weir_view. Each row of their product is a plane in world
 * space (Gribb and Hartmann, "Fast Extraction of Viewing Frustum Planes from the World-View-Projection Matrix",
 * 2001). The rows for x, y and w give the eye, the axes and the sides, and the row for z the two ends. */
#include "geometry/camera.h"

/* Axes may be this far from perpendicular, as a cosine: a tenth of a pixel at the edge of a 4K picture. */
static const double MOST_SKEW = 5e-5;
/* More than the relative rounding of a matrix that was multiplied in floats. */
static const double FLOAT_ROUNDING = 1e-6;
/* As in a view's default near distance. */
static const double TARGET_PER_NEAR = 1000;

/* It keeps the points where plane_at is not negative. */
typedef struct plane {
    vec3 normal;
    double offset;
} plane;

static double plane_at(plane p, vec3 point) {
    return vec3_dot(p.normal, point) + p.offset;
}

static plane plane_add_scaled(plane a, plane b, double factor) {
    return (plane){vec3_add_scaled(a.normal, b.normal, factor), a.offset + b.offset * factor};
}

/* What the matrices say, whatever their conventions. `y` is up, and in perspective `w` is the depth. */
typedef struct clip_rows {
    plane x, y, w, near_end, far_end;
    double rounding; /* of the ends' normals */
    bool orthographic;
} clip_rows;

static plane product_row(const weir_view_matrices *matrices, int row, double factor) {
    double sums[4] = {0};
    for (int column = 0; column < 4; column++)
        for (int i = 0; i < 4; i++)
            sums[column] += matrices->projection[i * 4 + row] * matrices->view[column * 4 + i];
    return (plane){vec3_scale(VEC3(sums), factor), sums[3] * factor};
}

static weir_status read_rows(const weir_view_matrices *matrices, clip_rows *rows, weir_error *error) {
    for (int i = 0; i < 16; i++)
        if (!isfinite(matrices->view[i]) || !isfinite(matrices->projection[i]))
            return WEIR_FAIL(error, WEIR_INVALID, "a view's matrices must be finite");
    plane w = product_row(matrices, 3, 1);
    rows->orthographic = vec3_length(w.normal) == 0;
    double size = rows->orthographic ? w.offset : vec3_length(w.normal);
    if (!(size > 0))
        return WEIR_FAIL(error, WEIR_INVALID, "a view's matrices give no point a positive w");
    rows->x = product_row(matrices, 0, 1 / size);
    rows->y = product_row(matrices, 1, (matrices->y_down ? -1 : 1) / size);
    rows->w = product_row(matrices, 3, 1 / size);
    plane z = product_row(matrices, 2, 1 / size);
    plane low = plane_add_scaled(z, rows->w, matrices->depth_from_minus_one ? 1 : 0);
    plane high = plane_add_scaled(rows->w, z, -1);
    rows->near_end = matrices->reversed_depth ? high : low;
    rows->far_end = matrices->reversed_depth ? low : high;
    rows->rounding = FLOAT_ROUNDING * (vec3_length(z.normal) + vec3_length(rows->w.normal));
    return WEIR_OK;
}

/* The frustum without its ends. */
typedef struct frustum_sides {
    vec3 origin; /* the eye; or, if orthographic, some point on the middle line */
    vec3 forward;
    vec3 to_edge[2]; /* from the picture's middle to its right and its top; in perspective, at unit depth */
    double shift[2];
} frustum_sides;

static weir_status find_sides(const clip_rows *rows, frustum_sides *sides, weir_error *error) {
    plane depth = rows->w;
    if (rows->orthographic) {
        vec3 along = vec3_unit(vec3_cross(rows->x.normal, rows->y.normal));
        depth = (plane){.normal = vec3_scale(along, vec3_dot(along, rows->near_end.normal) < 0 ? -1 : 1)};
    }
    sides->forward = depth.normal;
    const plane planes[] = {rows->x, rows->y, depth};
    weir_transform to_clip;
    for (int row = 0; row < 3; row++) {
        vec3_store(planes[row].normal, to_clip.m[row]);
        to_clip.m[row][3] = planes[row].offset;
    }
    sides->origin = transform_point_inverse(&to_clip, (vec3){0, 0, 0});
    for (int axis = 0; axis < 2; axis++) {
        double along = vec3_dot(planes[axis].normal, sides->forward);
        vec3 across = vec3_add_scaled(planes[axis].normal, sides->forward, -along);
        sides->to_edge[axis] = vec3_scale(across, 1 / vec3_dot(across, across));
        sides->shift[axis] = rows->orthographic ? 0 : -along;
    }
    if (!vec3_finite(sides->origin) || !vec3_finite(sides->to_edge[0]) || !vec3_finite(sides->to_edge[1]))
        return WEIR_FAIL(error, WEIR_INVALID, "a view's matrices are singular; are they column-major?");
    if (fabs(vec3_dot(vec3_unit(sides->to_edge[0]), vec3_unit(sides->to_edge[1]))) > MOST_SKEW)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "a view's matrices shear the picture, whose axes must be perpendicular in the world");
    return WEIR_OK;
}

/* The least and the greatest depth at which the frustum's four edges cross a plane. One that never does counts as
 * infinitely deep. */
typedef struct depth_range {
    double least, most;
} depth_range;

static depth_range cross_edges(const frustum_sides *sides, bool orthographic, plane end) {
    depth_range range = {HUGE_VAL, -HUGE_VAL};
    for (int corner = 0; corner < 4; corner++) {
        vec3 aside = vec3_scale(sides->to_edge[0], sides->shift[0] + (corner & 1 ? 1 : -1));
        aside = vec3_add_scaled(aside, sides->to_edge[1], sides->shift[1] + (corner & 2 ? 1 : -1));
        vec3 start = orthographic ? vec3_add(sides->origin, aside) : sides->origin;
        vec3 direction = orthographic ? sides->forward : vec3_add(sides->forward, aside);
        double depth = -plane_at(end, start) / vec3_dot(end.normal, direction);
        if (!isfinite(depth) || (!orthographic && depth <= 0))
            depth = HUGE_VAL;
        range = (depth_range){fmin(range.least, depth), fmax(range.most, depth)};
    }
    return range;
}

/* An end that does not face the eye squarely becomes a clip plane. Returns whether it did. */
static bool clip_if_oblique(const clip_rows *rows, plane end, vec3 forward, weir_view *view) {
    if (vec3_length(vec3_cross(end.normal, forward)) <= rows->rounding)
        return false;
    double *added = view->clip_planes[view->clip_plane_count++];
    vec3_store(end.normal, added);
    added[3] = end.offset;
    return true;
}

static weir_status set_perspective(const clip_rows *rows, const frustum_sides *sides, weir_view *view,
                                   weir_error *error) {
    if (!(plane_at(rows->near_end, sides->origin) < 0))
        return WEIR_FAIL(error, WEIR_INVALID,
                         "a view's near plane is not in front of its eye; are the depth conventions right?");
    view->near_distance = cross_edges(sides, false, rows->near_end).least;
    if (isinf(view->near_distance))
        return WEIR_FAIL(error, WEIR_INVALID, "a view's near plane cuts away all of its frustum");
    /* The frustum then starts well before it, which leaves room to look ahead. */
    if (clip_if_oblique(rows, rows->near_end, sides->forward, view))
        view->near_distance /= 2;
    clip_if_oblique(rows, rows->far_end, sides->forward, view);
    double far_depth = cross_edges(sides, false, rows->far_end).most;
    view->draw_distance = isinf(far_depth) ? 0 : far_depth;
    view->fov_y = (float)(2 * atan(vec3_length(sides->to_edge[1])));
    vec3_store(sides->origin, view->eye);
    return WEIR_OK;
}

/* The eye goes just before the near plane, which the matrices may put behind theirs. */
static weir_status set_orthographic(const clip_rows *rows, const frustum_sides *sides, weir_view *view,
                                    weir_error *error) {
    double first = cross_edges(sides, true, rows->near_end).least;
    double range = cross_edges(sides, true, rows->far_end).most - first;
    if (!(range > 0) || isinf(range))
        return WEIR_FAIL(error, WEIR_INVALID, "an orthographic view needs a near and a far plane");
    clip_if_oblique(rows, rows->near_end, sides->forward, view);
    clip_if_oblique(rows, rows->far_end, sides->forward, view);
    view->near_distance = range / TARGET_PER_NEAR;
    view->far_distance = view->near_distance + range;
    view->ortho_height = 2 * vec3_length(sides->to_edge[1]);
    vec3_store(vec3_add_scaled(sides->origin, sides->forward, first - view->near_distance), view->eye);
    return WEIR_OK;
}

weir_status weir_view_set_matrices(weir_view *view, const weir_view_matrices *matrices, weir_error *error) {
    if (!view->width || !view->height)
        return WEIR_FAIL(error, WEIR_INVALID, "a view needs its size before its matrices");
    clip_rows rows;
    frustum_sides sides;
    WEIR_TRY(read_rows(matrices, &rows, error));
    WEIR_TRY(find_sides(&rows, &sides, error));
    weir_view made = *view;
    made.ortho_height = made.far_distance = made.draw_distance = 0;
    made.fov_y = 0;
    made.clip_plane_count = 0;
    WEIR_TRY(rows.orthographic ? set_orthographic(&rows, &sides, &made, error)
                               : set_perspective(&rows, &sides, &made, error));
    double reach = fmin(made.near_distance * TARGET_PER_NEAR, WEIR_OR(made.draw_distance, HUGE_VAL));
    vec3_store(vec3_add_scaled(VEC3(made.eye), sides.forward, reach), made.target);
    vec3_store(vec3_unit(sides.to_edge[1]), made.up);
    memcpy(made.shift, sides.shift, sizeof made.shift);
    made.pixel_aspect =
        (float)(vec3_length(sides.to_edge[0]) / made.width / (vec3_length(sides.to_edge[1]) / made.height));
    made.mirrored = vec3_dot(sides.to_edge[0], vec3_cross(sides.forward, sides.to_edge[1])) < 0;
    WEIR_TRY(weir_camera_prepare(&made, &(weir_camera){0}, error));
    *view = made;
    return WEIR_OK;
}
