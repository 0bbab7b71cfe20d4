/* The camera is a target, a distance and two angles, from which the eye is derived. All of it is in doubles, so
 * that it holds still at map coordinates. */
#include "viewer/camera.h"

#include <math.h>
#include <string.h>

static const double FIELD_OF_VIEW = M_PI / 4;
static const double MOST_PITCH = M_PI / 2 - 1e-3; /* straight up or down, yaw would mean nothing */

/* The limits of zooming: as multiples of the pack's extent, and for an image as the window's height in texels. */
static const double FARTHEST = 20, NEAREST = 1e-7, FEWEST_TEXELS = 8;

typedef struct camera_axes {
    double right[3], up[3], back[3];
} camera_axes;

/* At a yaw of 0 the eye lies along `front`, the world axis after the up axis. */
static camera_axes axes_of(const orbit_camera *camera) {
    uint32_t up = camera->up_axis;
    uint32_t front = (up + 1) % 3;
    uint32_t side = (up + 2) % 3;
    double yaw = camera->yaw;
    double pitch = camera->pitch;
    camera_axes axes = {0};
    axes.right[front] = -sin(yaw);
    axes.right[side] = cos(yaw);
    axes.back[front] = cos(yaw) * cos(pitch);
    axes.back[side] = sin(yaw) * cos(pitch);
    axes.back[up] = sin(pitch);
    axes.up[front] = -cos(yaw) * sin(pitch);
    axes.up[side] = -sin(yaw) * sin(pitch);
    axes.up[up] = cos(pitch);
    return axes;
}

static void move_along_axes(const orbit_camera *camera, double point[3], double right, double up, double back) {
    camera_axes axes = axes_of(camera);
    for (int i = 0; i < 3; i++)
        point[i] += axes.right[i] * right + axes.up[i] * up + axes.back[i] * back;
}

static double clamp_pitch(double pitch) {
    return fmin(fmax(pitch, -MOST_PITCH), MOST_PITCH);
}

void camera_place(orbit_camera *camera, const double eye[3], const double target[3]) {
    double to_eye[3];
    for (int i = 0; i < 3; i++)
        to_eye[i] = eye[i] - target[i];
    double up = to_eye[camera->up_axis];
    double front = to_eye[(camera->up_axis + 1) % 3];
    double side = to_eye[(camera->up_axis + 2) % 3];
    memmove(camera->target, target, sizeof camera->target);
    camera->distance = hypot(up, hypot(front, side));
    camera->yaw = atan2(side, front);
    camera->pitch = clamp_pitch(atan2(up, hypot(front, side)));
    camera->fitted = false;
}

void camera_get(const orbit_camera *camera, double points[6]) {
    memcpy(points, camera->target, sizeof camera->target);
    memcpy(points + 3, camera->target, sizeof camera->target);
    move_along_axes(camera, points, 0, 0,
                    camera->ortho_height > 0 ? camera->ortho_height / (2 * tan(FIELD_OF_VIEW / 2))
                                             : camera->distance);
}

bool camera_set(orbit_camera *camera, const double points[6]) {
    const double *eye = points, *target = points + 3;
    double distance = hypot(eye[0] - target[0], hypot(eye[1] - target[1], eye[2] - target[2]));
    if (!(distance > 0) || !isfinite(distance))
        return false;
    if (camera->ortho_height > 0) {
        memcpy(camera->target, target, 2 * sizeof *target);
        camera->ortho_height = 2 * tan(FIELD_OF_VIEW / 2) * distance;
        camera->fitted = false;
    } else {
        camera_place(camera, eye, target);
    }
    return true;
}

void camera_fit(orbit_camera *camera, const weir_pack_info *pack) {
    weir_view view = weir_view_framing(pack, camera->width, camera->height);
    camera->up_axis = pack->up_axis;
    camera->extent =
        hypot(pack->high[0] - pack->low[0], hypot(pack->high[1] - pack->low[1], pack->high[2] - pack->low[2]));
    camera->ortho_height = view.ortho_height;
    camera_place(camera, view.eye, view.target);
    camera->fitted = true;
}

void camera_resize(orbit_camera *camera, const weir_pack_info *pack, uint32_t width, uint32_t height) {
    /* An image keeps its scale, and so stays at one texel a pixel. */
    if (camera->height)
        camera->ortho_height = camera->ortho_height * height / camera->height;
    camera->width = width;
    camera->height = height;
    if (camera->fitted)
        camera_fit(camera, pack);
}

weir_view camera_view(const orbit_camera *camera) {
    weir_view view = {.width = camera->width,
                      .height = camera->height,
                      .fov_y = (float)FIELD_OF_VIEW,
                      .ortho_height = camera->ortho_height};
    view.up[camera->up_axis] = 1;
    memcpy(view.target, camera->target, sizeof view.target);
    memcpy(view.eye, camera->target, sizeof view.eye);
    move_along_axes(camera, view.eye, 0, 0, camera->distance);
    return view;
}

double camera_pixel_span(const orbit_camera *camera, double distance) {
    double visible_height = camera->ortho_height > 0 ? camera->ortho_height : 2 * tan(FIELD_OF_VIEW / 2) * distance;
    return visible_height / camera->height;
}

void camera_point(const orbit_camera *camera, double x, double y, double point[3]) {
    double span = camera_pixel_span(camera, camera->distance);
    memcpy(point, camera->target, sizeof camera->target);
    move_along_axes(camera, point, (x - camera->width / 2.0) * span, (camera->height / 2.0 - y) * span, 0);
}

/* A drag of the window's height is half a turn. */
void camera_orbit(orbit_camera *camera, double dx, double dy) {
    camera->yaw -= dx * M_PI / camera->height;
    camera->pitch = clamp_pitch(camera->pitch + dy * M_PI / camera->height);
    camera->fitted = false;
}

/* Orbits with the target moved to the eye, at half the speed. */
void camera_look(orbit_camera *camera, double dx, double dy) {
    move_along_axes(camera, camera->target, 0, 0, camera->distance);
    camera_orbit(camera, dx / 2, dy / 2);
    move_along_axes(camera, camera->target, 0, 0, -camera->distance);
}

void camera_pan(orbit_camera *camera, double dx, double dy) {
    double span = camera_pixel_span(camera, camera->distance);
    move_along_axes(camera, camera->target, -dx * span, dy * span, 0);
    camera->fitted = false;
}

void camera_fly(orbit_camera *camera, const double step[3]) {
    move_along_axes(camera, camera->target, step[0] * camera->distance, 0, -step[2] * camera->distance);
    camera->target[camera->up_axis] += step[1] * camera->distance;
    camera->fitted = false;
}

/* Lessens a zoom that would take `size` past a limit. If it is past one already, it only goes no further. */
static double limit_zoom(double factor, double size, double least, double most) {
    if (factor < 1)
        return fmax(factor, fmin(least / size, 1));
    return fmin(factor, fmax(most / size, 1));
}

void camera_zoom(orbit_camera *camera, double factor, const double anchor[3]) {
    double farthest = camera->extent * FARTHEST;
    if (camera->ortho_height > 0) {
        factor = limit_zoom(factor, camera->ortho_height, FEWEST_TEXELS, farthest);
        camera->ortho_height *= factor;
    } else {
        factor = limit_zoom(factor, camera->distance, camera->extent * NEAREST, farthest);
        camera->distance *= factor;
    }
    for (int i = 0; i < 3; i++)
        camera->target[i] = anchor[i] + (camera->target[i] - anchor[i]) * factor;
    camera->fitted = false;
}

void camera_match_pixels(orbit_camera *camera, const weir_pack_info *pack) {
    /* The window's corner goes to the nearest corner of a texel. */
    double half[2] = {camera->width / 2.0, camera->height / 2.0};
    for (int i = 0; i < 2; i++)
        camera->target[i] = pack->low[i] + round(camera->target[i] - half[i] - pack->low[i]) + half[i];
    camera->ortho_height = camera->height;
    camera->fitted = false;
}
