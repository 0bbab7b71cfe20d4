/* A camera that circles a target, or that faces a flat image. Lengths on the screen are in pixels. */
#ifndef WEIR_VIEW_CAMERA_H
#define WEIR_VIEW_CAMERA_H

#include <weir/geometry.h>

typedef struct camera {
    double target[3], distance;
    double yaw, pitch;   /* of the eye as seen from the target, in radians */
    double ortho_height; /* not 0 for an image */
    double extent;       /* the diagonal of the pack's bounds */
    uint32_t up_axis, width, height;
    bool fitted; /* it has not been moved since it showed the whole pack, and so follows the window's shape */
} camera;

void camera_fit(camera *c, const weir_pack_info *pack);
void camera_resize(camera *c, const weir_pack_info *pack, uint32_t width, uint32_t height);
void camera_place(camera *c, const double eye[3], const double target[3]);
weir_view camera_view(const camera *c);

/* How much of the world a pixel spans, that far from the eye. */
double camera_pixel_span(const camera *c, double distance);

/* The point under a pixel that is as deep as the target. */
void camera_point(const camera *c, double x, double y, double point[3]);

void camera_orbit(camera *c, double dx, double dy);
void camera_look(camera *c, double dx, double dy);
void camera_pan(camera *c, double dx, double dy);
/* Along right, up and forward, in multiples of the distance to the target. */
void camera_fly(camera *c, const double step[3]);
/* Shrinks what is seen by `factor`, and leaves `anchor` where it is on the screen. */
void camera_zoom(camera *c, double factor, const double anchor[3]);
/* Puts one texel of an image on each pixel. */
void camera_match_pixels(camera *c, const weir_pack_info *pack);

#endif
