/* An orbit camera round a target, or an orthographic one that faces a flat image. Lengths on the screen are in
 * pixels. */
#ifndef WEIR_VIEWER_CAMERA_H
#define WEIR_VIEWER_CAMERA_H

#include <weir/geometry.h>

typedef struct orbit_camera {
    double target[3];
    double distance;     /* from the eye to the target */
    double yaw, pitch;   /* of the eye as seen from the target, in radians */
    double ortho_height; /* not 0 for an image */
    double extent;       /* the diagonal of the pack's bounds */
    uint32_t up_axis;
    uint32_t width, height; /* of the window */
    bool fitted; /* it has not been moved since it showed the whole pack, and so follows the window's shape */
} orbit_camera;

/* Shows the whole pack. */
void camera_fit(orbit_camera *camera, const weir_pack_info *pack);
void camera_resize(orbit_camera *camera, const weir_pack_info *pack, uint32_t width, uint32_t height);
void camera_place(orbit_camera *camera, const double eye[3], const double target[3]);
/* A camera as six numbers, the eye and then the target, as `weir render --camera` takes them. An image is always
 * seen squarely, and the distance gives its scale. Setting fails unless they are finite, and two points. */
void camera_get(const orbit_camera *camera, double points[6]);
bool camera_set(orbit_camera *camera, const double points[6]);
weir_view camera_view(const orbit_camera *camera);

/* How much of the world a pixel spans, that far from the eye. */
double camera_pixel_span(const orbit_camera *camera, double distance);

/* The point under a pixel that is as deep as the target. */
void camera_point(const orbit_camera *camera, double x, double y, double point[3]);

/* For a drag of the mouse: round the target, round the eye, and across the screen. */
void camera_orbit(orbit_camera *camera, double dx, double dy);
void camera_look(orbit_camera *camera, double dx, double dy);
void camera_pan(orbit_camera *camera, double dx, double dy);
/* Along right, up and forward, in multiples of the distance to the target. */
void camera_fly(orbit_camera *camera, const double step[3]);
/* Scales the width of what is seen by `factor`, and leaves `anchor` where it is on the screen. */
void camera_zoom(orbit_camera *camera, double factor, const double anchor[3]);
/* Puts one texel of an image on each pixel. */
void camera_match_pixels(orbit_camera *camera, const weir_pack_info *pack);

#endif
