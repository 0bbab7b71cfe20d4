/* The camera is a target, a distance and two angles, from which the eye is derived. All of it is in doubles, so
 * that it holds still at map coordinates. */
#include "viewer/camera.h"

static const float FIELD_OF_VIEW = (float)(M_PI / 4);
static const double SLOPE = 0.4142135751758648; /* the tangent of half of that */
/* Of an orbit: straight up or down, an eye and a target would not tell the yaw. */
static const double MOST_PITCH = M_PI / 2 - 1e-2;

/* The limits of zooming: as multiples of the bounds' diagonal, and for an image as the window's height in texels.
 */
static const double FARTHEST = 20, NEAREST = 1e-7, FEWEST_TEXELS = 8;
/* A site is flat if it is lower than this share of its narrower side. */
static const double FLAT_HEIGHT = 0.15;

vec3 axis_direction(uint32_t direction) {
    double axes[3] = {0};
    axes[direction % 3] = direction < 3 ? 1 : -1;
    return VEC3(axes);
}

static double diagonal(const orbit_camera *camera) {
    return fmax(vec3_length(box3_size(camera->bounds)), 1e-9);
}

/* With Z up, the front is the south, so that north is up from above. */
camera_axes camera_axes_at(const orbit_camera *camera, double yaw, double pitch) {
    vec3 up = axis_direction(camera->up), front = up.z != 0 ? (vec3){0, -up.z, 0} : (vec3){0, 0, 1};
    vec3 side = vec3_cross(up, front), level = vec3_add_scaled(vec3_scale(front, cos(yaw)), side, sin(yaw));
    return (camera_axes){.right = vec3_cross(up, level),
                         .up = vec3_add_scaled(vec3_scale(up, cos(pitch)), level, -sin(pitch)),
                         .back = vec3_add_scaled(vec3_scale(level, cos(pitch)), up, sin(pitch))};
}

static vec3 along_axes(camera_axes axes, vec3 direction) {
    return (vec3){vec3_dot(direction, axes.right), vec3_dot(direction, axes.up), vec3_dot(direction, axes.back)};
}

static vec3 from_axes(camera_axes axes, vec3 origin, vec3 steps) {
    return vec3_add_scaled(vec3_add_scaled(vec3_add_scaled(origin, axes.right, steps.x), axes.up, steps.y),
                           axes.back, steps.z);
}

void camera_angles_of(const orbit_camera *camera, vec3 back, double angles[2]) {
    vec3 local = along_axes(camera_axes_at(camera, 0, 0), vec3_unit(back));
    double level = vec3_length((vec3){local.x, 0, local.z});
    angles[0] = level > 1e-9 ? atan2(local.x, local.z) : local.y < 0 ? M_PI : 0;
    angles[1] = atan2(local.y, level);
}

static void turn_to(orbit_camera *camera, vec3 back) {
    double angles[2];
    camera_angles_of(camera, back, angles);
    camera->yaw = angles[0];
    camera->pitch = angles[1];
}

vec3 camera_eye(const orbit_camera *camera) {
    return vec3_add_scaled(camera->target, camera_get_axes(camera).back, camera->distance);
}

bool camera_place(orbit_camera *camera, vec3 eye, vec3 target) {
    double distance = vec3_distance(eye, target);
    if (!(distance > 0) || !isfinite(distance))
        return false;
    camera->target = target;
    camera->distance = distance;
    if (!camera->is_flat)
        turn_to(camera, vec3_sub(eye, target));
    camera->fitted = false;
    return true;
}

/* Fitting */

/* The part of the window that the margins leave, which is at least half of it. */
static double clear_side(const orbit_camera *camera, int axis) {
    double side = axis ? camera->height : camera->width;
    return fmax(side - camera->margins[axis] - camera->margins[axis + 2], side / 2);
}

/* Takes a camera that is fitted to a window of the clear part's size. */
static void centre_in_clear_part(orbit_camera *camera) {
    const double *margins = camera->margins;
    camera->distance *= camera->height / clear_side(camera, 1);
    double shifts[2];
    for (int axis = 0; axis < 2; axis++) {
        double most = ((axis ? camera->height : camera->width) - clear_side(camera, axis)) / 2;
        shifts[axis] = WEIR_CLAMP((margins[axis] - margins[axis + 2]) / 2, -most, most);
    }
    camera_pan(camera, shifts[0], shifts[1]);
    camera->fitted = true;
}

static double distance_that_holds_bounds(const orbit_camera *camera, double yaw) {
    const double slack = camera->is_flat ? 1 : 1.02, aspect = clear_side(camera, 0) / clear_side(camera, 1);
    camera_axes axes = camera_axes_at(camera, yaw, camera->pitch);
    vec3 half = vec3_scale(box3_size(camera->bounds), 0.5);
    double distance = diagonal(camera) * 1e-6;
    for (int i = 0; i < 8; i++) {
        vec3 corner =
            along_axes(axes, (vec3){i & 1 ? half.x : -half.x, i & 2 ? half.y : -half.y, i & 4 ? half.z : -half.z});
        double reach = fmax(fabs(corner.x) / aspect, fabs(corner.y)) * slack / SLOPE;
        distance = fmax(distance, camera->is_orthographic ? reach : reach + corner.z);
    }
    return distance;
}

static void fit_at_angles(orbit_camera *camera, int turns) {
    camera->target = box3_centre(camera->bounds);
    camera->distance = 0;
    for (int i = 0; i < turns; i++)
        camera->distance =
            fmax(camera->distance, distance_that_holds_bounds(camera, camera->yaw + 2 * M_PI * i / turns));
    centre_in_clear_part(camera);
}

void camera_fit_for_turning(orbit_camera *camera) {
    fit_at_angles(camera, 72);
}

void camera_fit_from(orbit_camera *camera, camera_side side) {
    static const int8_t QUARTER_TURNS[][2] = {{0, 0}, {2, 0}, {1, 0}, {-1, 0}, {0, 1}, {2, -1}};
    camera->yaw = QUARTER_TURNS[side][0] * M_PI / 2;
    camera->pitch = QUARTER_TURNS[side][1] * M_PI / 2;
    camera->has_side = true;
    fit_at_angles(camera, 1);
}

/* weir_view_framing gets the bounds about their centre, in axes that have Y up. */
void camera_fit(orbit_camera *camera) {
    camera_axes axes = camera_axes_at(camera, 0, 0);
    vec3 size = along_axes(axes, box3_size(camera->bounds));
    vec3 half = {fabs(size.x) / 2, fabs(size.y) / 2, fabs(size.z) / 2};
    if (camera->is_flat || half.y < FLAT_HEIGHT * fmin(half.x, half.z)) {
        camera_fit_from(camera, camera->is_flat ? FROM_FRONT : FROM_TOP);
        camera->has_side = false;
        return;
    }
    weir_pack_info upright = {.up_axis = 1, .low = {-half.x, -half.y, -half.z}, .high = {half.x, half.y, half.z}};
    weir_view view =
        weir_view_framing(&upright, (uint32_t)ceil(clear_side(camera, 0)), (uint32_t)ceil(clear_side(camera, 1)));
    vec3 back = vec3_sub(VEC3(view.eye), VEC3(view.target));
    turn_to(camera, from_axes(axes, (vec3){0, 0, 0}, back));
    camera->target = from_axes(axes, box3_centre(camera->bounds), VEC3(view.target));
    camera->distance = vec3_length(back);
    camera->has_side = false;
    if (camera->is_orthographic)
        fit_at_angles(camera, 1);
    else
        centre_in_clear_part(camera);
}

void camera_resize(orbit_camera *camera, uint32_t width, uint32_t height) {
    /* An image keeps its scale, and so stays at one texel a pixel. */
    if (camera->is_flat && camera->height)
        camera->distance = camera->distance * height / camera->height;
    camera->width = width;
    camera->height = height;
    if (camera->fitted && camera->has_side)
        fit_at_angles(camera, 1);
    else if (camera->fitted)
        camera_fit(camera);
}

/* Views */

/* An orthographic one starts just in front of the bounds, wherever the target is. */
weir_view camera_view(const orbit_camera *camera) {
    camera_axes axes = camera_get_axes(camera);
    weir_view view = {.width = camera->width, .height = camera->height, .fov_y = FIELD_OF_VIEW};
    vec3 target = camera->target;
    double distance = camera->distance;
    if (camera->is_orthographic) {
        view.ortho_height = 2 * SLOPE * distance;
        target =
            vec3_add_scaled(target, axes.back, vec3_dot(vec3_sub(box3_centre(camera->bounds), target), axes.back));
        distance = diagonal(camera);
    }
    vec3_store(fabs(camera->pitch) > MOST_PITCH ? axes.up : axis_direction(camera->up), view.up);
    vec3_store(target, view.target);
    vec3_store(vec3_add_scaled(target, axes.back, distance), view.eye);
    return view;
}

weir_view camera_view_part(const weir_view *whole, uint32_t left, uint32_t top, uint32_t width, uint32_t height) {
    weir_view part = *whole;
    double share = (double)height / whole->height;
    part.width = width;
    part.height = height;
    part.fov_y = (float)(2 * atan2(SLOPE * share, 1));
    part.ortho_height *= share;
    part.shift[0] = (2.0 * left + width - whole->width) / width;
    part.shift[1] = (whole->height - 2.0 * top - height) / height;
    return part;
}

double camera_pixel_span(const orbit_camera *camera, double distance) {
    return 2 * SLOPE * (camera->is_orthographic ? camera->distance : distance) / camera->height;
}

void camera_set_pixel_span(orbit_camera *camera, double span) {
    camera->distance = span * camera->height / (2 * SLOPE);
    camera->fitted = false;
}

vec3 camera_point(const orbit_camera *camera, double x, double y) {
    double span = camera_pixel_span(camera, camera->distance);
    return from_axes(camera_get_axes(camera), camera->target,
                     (vec3){(x - camera->width / 2.0) * span, (camera->height / 2.0 - y) * span, 0});
}

vec3 camera_project(const orbit_camera *camera, vec3 point) {
    vec3 local = along_axes(camera_get_axes(camera), vec3_sub(point, camera->target));
    double span = camera_pixel_span(camera, camera->distance);
    double depth = camera->is_orthographic ? 1 : 1 - local.z / camera->distance;
    return (vec3){camera->width / 2.0 * depth + local.x / span, camera->height / 2.0 * depth - local.y / span,
                  depth};
}

/* Moving */

static void move_target(orbit_camera *camera, vec3 steps) {
    camera->target = from_axes(camera_get_axes(camera), camera->target, steps);
    camera->fitted = false;
}

/* A drag of the window's height is half a turn. */
void camera_orbit(orbit_camera *camera, double dx, double dy) {
    camera->yaw -= dx * M_PI / camera->height;
    camera->pitch = WEIR_CLAMP(camera->pitch + dy * M_PI / camera->height, -MOST_PITCH, MOST_PITCH);
    camera->fitted = false;
}

/* Orbits with the target moved to the eye, at half the speed. */
void camera_look(orbit_camera *camera, double dx, double dy) {
    move_target(camera, (vec3){0, 0, camera->distance});
    camera_orbit(camera, dx / 2, dy / 2);
    move_target(camera, (vec3){0, 0, -camera->distance});
}

void camera_pan(orbit_camera *camera, double dx, double dy) {
    double span = camera_pixel_span(camera, camera->distance);
    move_target(camera, (vec3){-dx * span, dy * span, 0});
}

/* Without perspective, only a zoom looks like coming closer. */
void camera_fly(orbit_camera *camera, const double step[3]) {
    move_target(camera,
                (vec3){step[0] * camera->distance, 0, camera->is_orthographic ? 0 : -step[2] * camera->distance});
    camera->target = vec3_add_scaled(camera->target, axis_direction(camera->up), step[1] * camera->distance);
    if (camera->is_orthographic)
        camera_zoom(camera, 1 - step[2], camera->target);
}

/* If it is past a limit already, it only goes no further. */
void camera_zoom(orbit_camera *camera, double factor, vec3 anchor) {
    double least = camera->is_flat ? FEWEST_TEXELS / (2 * SLOPE) : diagonal(camera) * NEAREST;
    if (factor < 1)
        factor = fmax(factor, fmin(least / camera->distance, 1));
    else
        factor = fmin(factor, fmax(diagonal(camera) * FARTHEST / camera->distance, 1));
    camera->distance *= factor;
    camera->target = vec3_add_scaled(anchor, vec3_sub(camera->target, anchor), factor);
    camera->fitted = false;
}

/* The window's corner goes to the nearest corner of a texel. */
void camera_match_pixels(orbit_camera *camera) {
    camera->target.x = round(camera->target.x - camera->width / 2.0) + camera->width / 2.0;
    camera->target.y = round(camera->target.y - camera->height / 2.0) + camera->height / 2.0;
    camera_set_pixel_span(camera, 1);
}
