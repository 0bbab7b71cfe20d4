/* Checks a view and derives its axes and frustum, its projection with reversed depth, and the view that frames a
 * pack. */
#include "geometry/camera.h"

static const float DEFAULT_FOV = (float)(M_PI / 4);

static void fill_defaults(weir_view *view, double distance) {
    view->fov_y = WEIR_OR(view->fov_y, DEFAULT_FOV);
    view->near_distance = WEIR_OR(view->near_distance, distance / 1000);
    view->far_distance = WEIR_OR(view->far_distance, distance * 2);
    view->error_pixels = WEIR_OR(view->error_pixels, 1.0f);
    view->weight = WEIR_OR(view->weight, 1.0f);
    view->layers = WEIR_OR(view->layers, 1u);
    view->pixel_aspect = WEIR_OR(view->pixel_aspect, 1.0f);
}

static weir_status check_view(const weir_view *view, weir_error *error) {
    if (!view->width || !view->height || !(view->fov_y > 0 && view->fov_y < M_PI) || !(view->ortho_height >= 0) ||
        !(view->near_distance > 0) || !(view->error_pixels > 0) || !(view->weight > 0 && view->weight <= 16) ||
        (view->ortho_height > 0 && !(view->far_distance > view->near_distance)))
        return WEIR_FAIL(
            error, WEIR_INVALID,
            "a view's size, angle, distances, error and weight must be positive, and its weight at most 16");
    if (view->draw_distance != 0 && !(view->draw_distance > view->near_distance))
        return WEIR_FAIL(error, WEIR_INVALID, "a view's draw distance must be beyond its near plane");
    if (!vec3_finite((vec3){view->shift[0], view->shift[1], view->pixel_aspect}) || !(view->pixel_aspect > 0))
        return WEIR_FAIL(error, WEIR_INVALID, "a view's shift must be finite, and its pixel aspect positive");
    if (view->clip_plane_count > WEIR_MAX_CLIP_PLANES)
        return WEIR_FAIL(error, WEIR_INVALID, "a view has %u clip planes, and may have at most %d",
                         view->clip_plane_count, WEIR_MAX_CLIP_PLANES);
    return WEIR_OK;
}

static void derive_axes(weir_camera *camera) {
    const weir_view *view = &camera->view;
    camera->forward = vec3_unit(vec3_sub(VEC3(view->target), camera->eye));
    /* Looking straight along the up axis, any other will do. */
    vec3 choices[] = {vec3_unit(VEC3(view->up)), {0, 1, 0}, {0, 0, -1}};
    for (size_t i = 0; i < WEIR_COUNT(choices) && vec3_length(camera->right) < 1e-9; i++)
        camera->right = vec3_cross(camera->forward, choices[i]);
    camera->right = vec3_unit(camera->right);
    camera->up = vec3_cross(camera->right, camera->forward);
    if (view->mirrored)
        camera->right = vec3_scale(camera->right, -1);
}

static void derive_sides(weir_camera *camera) {
    const weir_view *view = &camera->view;
    /* Half the view's width and height: in world units if orthographic, and otherwise at unit depth. */
    double *extent = view->ortho_height > 0 ? camera->half : camera->slope;
    extent[1] = view->ortho_height > 0 ? view->ortho_height / 2 : tan(view->fov_y / 2.0);
    extent[0] = extent[1] * view->width / view->height * view->pixel_aspect;
    /* A picture that lies wholly to one side of the line of sight sees all things at less depth than distance. */
    double least_slope[2];
    for (int axis = 0; axis < 2; axis++) {
        double most_slope = camera->slope[axis] * (fabs(view->shift[axis]) + 1);
        camera->slant[axis] = sqrt(1 + most_slope * most_slope);
        least_slope[axis] = camera->slope[axis] * fmax(fabs(view->shift[axis]) - 1, 0);
    }
    camera->focal = view->height / (2 * extent[1]) / fmin(view->pixel_aspect, 1) *
                    vec3_length((vec3){least_slope[0], least_slope[1], 1});
}

static weir_status derive_clip_planes(weir_camera *camera, weir_error *error) {
    for (uint32_t i = 0; i < camera->view.clip_plane_count; i++) {
        const double *plane = camera->view.clip_planes[i];
        vec3 normal = vec3_unit(VEC3(plane));
        vec3_store(normal, camera->planes[i]);
        camera->planes[i][3] = plane[3] / vec3_length(VEC3(plane)) + vec3_dot(normal, camera->eye);
        if (!(vec3_length(normal) > 0) || !isfinite(camera->planes[i][3]))
            return WEIR_FAIL(error, WEIR_INVALID, "a view's clip plane %u must be finite and have a normal", i);
    }
    return WEIR_OK;
}

static void pack_plane(weir_camera *camera, uint32_t index, vec3 normal, double offset) {
    weir_plane_packet *packet = &camera->packets[index / 4];
    for (int axis = 0; axis < 3; axis++)
        packet->normal[axis][index % 4] = (float)vec3_axis(normal, axis);
    packet->offset[index % 4] = (float)offset;
    camera->packet_count = index / 4 + 1;
}

void weir_camera_set_depths(weir_camera *camera, double near_depth, double far_depth) {
    camera->view.near_distance = near_depth;
    camera->far_depth = far_depth;
    uint32_t count = 0;
    for (int axis = 0; axis < 2; axis++)
        for (int side = -1; side <= 1; side += 2) {
            double reach = 1 + side * camera->view.shift[axis];
            vec3 inward = vec3_scale(axis ? camera->up : camera->right, -side);
            pack_plane(camera, count++, vec3_add_scaled(inward, camera->forward, reach * camera->slope[axis]),
                       reach * camera->half[axis]);
        }
    pack_plane(camera, count++, camera->forward, -near_depth);
    pack_plane(camera, count++, vec3_scale(camera->forward, -1), far_depth);
    for (uint32_t i = 0; i < camera->view.clip_plane_count; i++)
        pack_plane(camera, count++, VEC3(camera->planes[i]), camera->planes[i][3]);
}

void weir_camera_loosen(weir_camera *camera, double slack) {
    camera->slack = slack;
    for (weir_plane_packet *packet = camera->packets; packet < camera->packets + camera->packet_count; packet++)
        for (int i = 0; i < 4; i++)
            packet->offset[i] += (float)(slack * vec3_length((vec3){packet->normal[0][i], packet->normal[1][i],
                                                                    packet->normal[2][i]}));
}

weir_status weir_camera_prepare(const weir_view *view, weir_camera *camera, weir_error *error) {
    *camera = (weir_camera){.view = *view, .eye = VEC3(view->eye)};
    weir_view *filled = &camera->view;
    double distance = vec3_distance(VEC3(filled->target), camera->eye);
    if (!(distance > 0) || !isfinite(distance))
        return WEIR_FAIL(error, WEIR_INVALID, "a view's eye and target must be finite and apart");
    fill_defaults(filled, distance);
    WEIR_TRY(check_view(filled, error));
    WEIR_TRY(derive_clip_planes(camera, error));
    derive_axes(camera);
    derive_sides(camera);
    double far_depth = filled->ortho_height > 0 ? filled->far_distance : WEIR_OR(filled->draw_distance, HUGE_VAL);
    weir_camera_set_depths(camera, filled->near_distance, far_depth);
    return WEIR_OK;
}

static bool same_numbers(const double *a, const double *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

static bool same_frustum(const weir_view *a, const weir_view *b) {
    bool same = same_numbers(a->eye, b->eye, 3) && same_numbers(a->target, b->target, 3) &&
                same_numbers(a->up, b->up, 3) && same_numbers(a->shift, b->shift, 2) && a->width == b->width &&
                a->height == b->height && a->fov_y == b->fov_y && a->ortho_height == b->ortho_height &&
                a->near_distance == b->near_distance && a->far_distance == b->far_distance &&
                a->draw_distance == b->draw_distance && a->pixel_aspect == b->pixel_aspect &&
                a->mirrored == b->mirrored && a->clip_plane_count == b->clip_plane_count;
    for (uint32_t i = 0; same && i < WEIR_MIN(a->clip_plane_count, WEIR_MAX_CLIP_PLANES); i++)
        same = same_numbers(a->clip_planes[i], b->clip_planes[i], 4);
    return same;
}

bool weir_views_equal(const weir_view *a, const weir_view *b) {
    return same_frustum(a, b) && a->error_pixels == b->error_pixels && a->weight == b->weight &&
           a->texture_bias == b->texture_bias && a->predicted == b->predicted && a->transient == b->transient &&
           !a->cut_for == !b->cut_for && a->occlusion == b->occlusion && a->shadow == b->shadow &&
           a->no_look_ahead == b->no_look_ahead && a->layers == b->layers;
}

void weir_view_widen(weir_view *view, double factor) {
    view->fov_y = (float)(2 * atan(tan(WEIR_OR(view->fov_y, DEFAULT_FOV) / 2.0) * factor));
    view->ortho_height *= factor;
    view->shift[0] /= factor;
    view->shift[1] /= factor;
}

/* The row of the projection for x or y, without its last column. */
static vec3 side_row(const weir_camera *camera, int axis) {
    if (camera->view.ortho_height > 0)
        return vec3_scale(axis ? camera->up : camera->right, 1 / camera->half[axis]);
    return vec3_add_scaled(vec3_scale(axis ? camera->up : camera->right, 1 / camera->slope[axis]), camera->forward,
                           -camera->view.shift[axis]);
}

void weir_camera_describe(const weir_camera *camera, weir_draw_list *list) {
    const weir_view *view = &camera->view;
    bool orthographic = view->ortho_height > 0;
    /* z is w at the near plane, and 0 at the far one. */
    double range = camera->far_depth - view->near_distance;
    double z_slope = (orthographic ? 1 : view->near_distance) / range;
    vec3 rows[4] = {side_row(camera, 0), side_row(camera, 1), vec3_scale(camera->forward, -z_slope),
                    vec3_scale(camera->forward, orthographic ? 0 : 1)};
    double last_column[4] = {0, 0, (orthographic ? 1 : view->near_distance) + z_slope * view->near_distance, 0};
    if (orthographic) {
        last_column[0] = -view->shift[0];
        last_column[1] = -view->shift[1];
        last_column[3] = 1;
    }
    for (int row = 0; row < 4; row++)
        for (int column = 0; column < 4; column++)
            list->to_clip[column * 4 + row] = (float)(column < 3 ? vec3_axis(rows[row], column) : last_column[row]);
    vec3_store_float(camera->forward, list->forward);
    vec3_store_float(camera->up, list->up);
    vec3_store(camera->eye, list->eye);
    list->weight = view->weight;
    list->texture_bias = view->texture_bias;
    list->orthographic = orthographic;
    list->width = view->width;
    list->height = view->height;
    list->clip_plane_count = view->clip_plane_count;
    for (uint32_t i = 0; i < view->clip_plane_count; i++)
        for (int k = 0; k < 4; k++)
            list->clip_planes[i][k] = (float)camera->planes[i][k];
}

/* How far a box round the origin reaches along a direction. */
static double reach_along(vec3 size, vec3 direction) {
    return vec3_dot(size, (vec3){fabs(direction.x), fabs(direction.y), fabs(direction.z)}) / 2;
}

/* From above and to the right, and more from the side the deeper the box is than wide. */
static vec3 showing_direction(vec3 size, vec3 front, vec3 up) {
    vec3 side = vec3_cross(up, front);
    double depth = reach_along(size, front) / fmax(reach_along(size, side), 1e-300);
    return vec3_unit(vec3_add_scaled(
        vec3_unit(vec3_add_scaled(front, side, 0.62 * WEIR_CLAMP(depth * depth, 1, 3.5))), up, 0.357));
}

weir_view weir_view_framing(const weir_pack_info *pack, uint32_t width, uint32_t height) {
    box3 box = {VEC3(pack->low), VEC3(pack->high)};
    vec3 size = box3_size(box), centre = box3_centre(box);
    weir_view view = {.width = width, .height = height};
    view.up[pack->up_axis] = 1;
    vec3 front = pack->up_axis == 2 ? (vec3){0, -1, 0} : (vec3){0, 0, 1};
    bool is_flat = pack->image || pack->image_set;
    vec3 back = is_flat ? front : showing_direction(size, front, VEC3(view.up));
    double distance = WEIR_MAX(vec3_length(size), 1e-9);
    vec3_store(centre, view.target);
    vec3_store(vec3_add_scaled(centre, back, distance), view.eye);
    weir_camera camera;
    if (is_flat) {
        view.ortho_height = WEIR_MAX(size.y, size.x * height / WEIR_MAX(width, 1u));
    } else if (weir_camera_prepare(&view, &camera, NULL) == WEIR_OK) {
        /* As near as keeps every corner of the bounds in view. Perspective enlarges the nearest, which is low, so
         * the view also drops: by half of what would centre the box, as that corner is often empty. */
        distance = distance / 100 + reach_along(size, back);
        for (int axis = 0; axis < 2; axis++) {
            vec3 aside = axis ? camera.up : camera.right;
            double slope = camera.slope[axis] / 1.02;
            double above = reach_along(size, vec3_add_scaled(aside, back, slope));
            double below = reach_along(size, vec3_add_scaled(aside, back, -slope));
            double shift = axis == 1 ? (above - below) / 4 : 0;
            distance = fmax(distance, fmax(above - shift, below + shift) / slope);
            centre = vec3_add_scaled(centre, aside, shift);
        }
        vec3_store(centre, view.target);
        vec3_store(vec3_add_scaled(centre, back, distance), view.eye);
    }
    return view;
}
