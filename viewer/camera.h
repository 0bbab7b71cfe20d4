/* An orbit camera round a target. Lengths on the screen are in pixels. */
#ifndef WEIR_VIEWER_CAMERA_H
#define WEIR_VIEWER_CAMERA_H

#include "base/vector.h"

#include <weir/geometry.h>

/* A direction along an axis is 0, 1 or 2 for +X, +Y or +Z, and three more for the opposite. */
enum { DIRECTION_COUNT = 6 };

vec3 axis_direction(uint32_t direction);

/* In the order of the sides of a box. */
enum { MARGIN_LEFT, MARGIN_TOP, MARGIN_RIGHT, MARGIN_BOTTOM };

typedef enum camera_side { FROM_FRONT, FROM_BACK, FROM_RIGHT, FROM_LEFT, FROM_TOP, FROM_BOTTOM } camera_side;

typedef struct orbit_camera {
    vec3 target;
    double distance;   /* from the eye to the target; if orthographic, at which perspective would see as much */
    double yaw, pitch; /* of the eye as seen from the target, in radians; at zeros it is in front */
    box3 bounds;       /* of what is shown */
    double margins[4]; /* at the window's edges, which controls cover */
    uint32_t up;       /* a direction */
    uint32_t width, height; /* of the window */
    bool is_orthographic;
    bool is_flat;  /* it faces images squarely */
    bool fitted;   /* it has not been moved since it showed all the bounds, and so follows the window's shape */
    bool has_side; /* while fitted, it keeps its angles */
} orbit_camera;

typedef struct camera_axes {
    vec3 right, up, back;
} camera_axes;

/* Those of an eye at these angles. */
camera_axes camera_axes_at(const orbit_camera *camera, double yaw, double pitch);
/* The yaw and the pitch of an eye in that direction. */
void camera_angles_of(const orbit_camera *camera, vec3 back, double angles[2]);

static inline camera_axes camera_get_axes(const orbit_camera *camera) {
    return camera_axes_at(camera, camera->yaw, camera->pitch);
}

/* Shows all the bounds, clear of the margins: a flat site from above, and other models from a corner. */
void camera_fit(orbit_camera *camera);
void camera_fit_from(orbit_camera *camera, camera_side side);
/* So that they stay in view through a whole turn. */
void camera_fit_for_turning(orbit_camera *camera);
/* Call it also after a change of the margins. */
void camera_resize(orbit_camera *camera, uint32_t width, uint32_t height);

vec3 camera_eye(const orbit_camera *camera);
/* Fails unless they are finite, and two points. Of a flat camera it sets only the place and the scale. */
bool camera_place(orbit_camera *camera, vec3 eye, vec3 target);
weir_view camera_view(const orbit_camera *camera);
/* The part of a view that starts at a pixel, as a view of that size. */
weir_view camera_view_part(const weir_view *whole, uint32_t left, uint32_t top, uint32_t width, uint32_t height);

/* How much of the world a pixel spans, that far from the eye. */
double camera_pixel_span(const orbit_camera *camera, double distance);
/* Makes that `span` at the target. */
void camera_set_pixel_span(orbit_camera *camera, double span);
/* The point under a pixel that is as deep as the target. */
vec3 camera_point(const orbit_camera *camera, double x, double y);
/* A point's pixel, times Z. That is its depth in multiples of the target's, or 1 if orthographic. */
vec3 camera_project(const orbit_camera *camera, vec3 point);

/* For a drag of the mouse: round the target, round the eye, and across the screen. */
void camera_orbit(orbit_camera *camera, double dx, double dy);
void camera_look(orbit_camera *camera, double dx, double dy);
void camera_pan(orbit_camera *camera, double dx, double dy);
/* Along right, up and forward, in multiples of the distance to the target. */
void camera_fly(orbit_camera *camera, const double step[3]);
/* Scales the width of what is seen by `factor`, and leaves `anchor` where it is on the screen. */
void camera_zoom(orbit_camera *camera, double factor, vec3 anchor);
/* Puts one texel of an image on each pixel. */
void camera_match_pixels(orbit_camera *camera);

#endif
