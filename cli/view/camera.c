#include "camera.h"

#include <math.h>
#include <string.h>

static const double FIELD_OF_VIEW = M_PI / 4, MOST_PITCH = M_PI / 2 - 1e-3, BORDER = 1.06;

/* Zooming stops this many times the pack's size away, and at this share of it. */
static const double FARTHEST = 20, NEAREST = 1e-7, FEWEST_TEXELS = 8;

typedef struct axes {
    double right[3], up[3], back[3];
} axes;

static axes axes_of(const camera *c) {
    uint32_t up = c->up_axis, front = (up + 1) % 3, side = (up + 2) % 3;
    axes a = {0};
    a.right[front] = -sin(c->yaw);
    a.right[side] = cos(c->yaw);
    a.back[front] = cos(c->yaw) * cos(c->pitch);
    a.back[side] = sin(c->yaw) * cos(c->pitch);
    a.back[up] = sin(c->pitch);
    a.up[front] = -cos(c->yaw) * sin(c->pitch);
    a.up[side] = -sin(c->yaw) * sin(c->pitch);
    a.up[up] = cos(c->pitch);
    return a;
}

static void shift(const camera *c, double point[3], double right, double up, double back) {
    axes a = axes_of(c);
    for (int i = 0; i < 3; i++)
        point[i] += a.right[i] * right + a.up[i] * up + a.back[i] * back;
}

void camera_place(camera *c, const double eye[3], const double target[3]) {
    double back[3];
    for (uint32_t i = 0; i < 3; i++)
        back[i] = eye[(c->up_axis + i) % 3] - target[(c->up_axis + i) % 3];
    memmove(c->target, target, sizeof c->target);
    c->distance = hypot(back[0], hypot(back[1], back[2]));
    c->yaw = atan2(back[2], back[1]);
    c->pitch = fmin(fmax(atan2(back[0], hypot(back[1], back[2])), -MOST_PITCH), MOST_PITCH);
    c->fitted = false;
}

void camera_fit(camera *c, const weir_pack_info *pack) {
    weir_view view = weir_view_framing(pack, c->width, c->height);
    c->up_axis = pack->up_axis;
    c->extent =
        hypot(pack->high[0] - pack->low[0], hypot(pack->high[1] - pack->low[1], pack->high[2] - pack->low[2]));
    c->ortho_height = view.ortho_height;
    camera_place(c, view.eye, view.target);
    c->distance *= BORDER;
    c->fitted = true;
}

void camera_resize(camera *c, const weir_pack_info *pack, uint32_t width, uint32_t height) {
    /* An image keeps its scale, and so stays at one texel a pixel. */
    if (c->height)
        c->ortho_height = c->ortho_height * height / c->height;
    c->width = width;
    c->height = height;
    if (c->fitted)
        camera_fit(c, pack);
}

weir_view camera_view(const camera *c) {
    weir_view view = {
        .width = c->width, .height = c->height, .fov_y = (float)FIELD_OF_VIEW, .ortho_height = c->ortho_height};
    view.up[c->up_axis] = 1;
    memcpy(view.target, c->target, sizeof view.target);
    memcpy(view.eye, c->target, sizeof view.eye);
    shift(c, view.eye, 0, 0, c->distance);
    return view;
}

double camera_pixel_span(const camera *c, double distance) {
    return (c->ortho_height > 0 ? c->ortho_height : 2 * tan(FIELD_OF_VIEW / 2) * distance) / c->height;
}

void camera_point(const camera *c, double x, double y, double point[3]) {
    double span = camera_pixel_span(c, c->distance);
    memcpy(point, c->target, sizeof c->target);
    shift(c, point, (x - c->width / 2.0) * span, (c->height / 2.0 - y) * span, 0);
}

/* A drag of the window's height is half a turn. */
void camera_orbit(camera *c, double dx, double dy) {
    c->yaw -= dx * M_PI / c->height;
    c->pitch = fmin(fmax(c->pitch + dy * M_PI / c->height, -MOST_PITCH), MOST_PITCH);
    c->fitted = false;
}

void camera_look(camera *c, double dx, double dy) {
    shift(c, c->target, 0, 0, c->distance);
    camera_orbit(c, dx / 2, dy / 2);
    shift(c, c->target, 0, 0, -c->distance);
}

void camera_pan(camera *c, double dx, double dy) {
    double span = camera_pixel_span(c, c->distance);
    shift(c, c->target, -dx * span, dy * span, 0);
    c->fitted = false;
}

void camera_fly(camera *c, const double step[3]) {
    shift(c, c->target, step[0] * c->distance, 0, -step[2] * c->distance);
    c->target[c->up_axis] += step[1] * c->distance;
    c->fitted = false;
}

void camera_zoom(camera *c, double factor, const double anchor[3]) {
    bool flat = c->ortho_height > 0;
    double *size = flat ? &c->ortho_height : &c->distance;
    factor = factor < 1 ? fmax(factor, fmin((flat ? FEWEST_TEXELS : c->extent * NEAREST) / *size, 1))
                        : fmin(factor, fmax(c->extent * FARTHEST / *size, 1));
    *size *= factor;
    for (int i = 0; i < 3; i++)
        c->target[i] = anchor[i] + (c->target[i] - anchor[i]) * factor;
    c->fitted = false;
}

void camera_match_pixels(camera *c, const weir_pack_info *pack) {
    double half[2] = {c->width / 2.0, c->height / 2.0};
    for (int i = 0; i < 2; i++)
        c->target[i] = pack->low[i] + round(c->target[i] - half[i] - pack->low[i]) + half[i];
    c->ortho_height = c->height;
    c->fitted = false;
}
