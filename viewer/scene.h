/* The pack that a viewer shows, and what a pointer does to it. `weir view` and the browser's element share this
 * folder, which uses only public calls: camera.c      the orbit camera navigation.c  picking, and moving the camera
 * by gestures pacing.c      coarser pictures while the camera moves Positions on the screen are in pixels from the
 * top left. */
#ifndef WEIR_VIEWER_SCENE_H
#define WEIR_VIEWER_SCENE_H

#include "viewer/camera.h"

#include <weir/lighting.h>
#include <weir/marks.h>

typedef struct shown_scene {
    weir_stream *stream;
    weir_pack pack;
    weir_instance instance;
    weir_pack_info info;
    orbit_camera camera;
    weir_lighting lighting;
} shown_scene;

/* Fits the camera to a screen of that size, and sets the lighting's up, once `info` is known. */
void scene_prepare(shown_scene *scene, uint32_t width, uint32_t height);
/* Shows the whole pack in `stream`, which takes over `bytes`. */
weir_status scene_open(shown_scene *scene, const weir_bytes *bytes, weir_error *error);

/* The point of the model under a pixel, or WEIR_NOT_FOUND. `wait` is as in weir_ray. */
weir_status scene_pick(const shown_scene *scene, double x, double y, bool wait, double point[3]);

/* An image is panned, whatever is asked for. */
typedef enum drag_kind { DRAG_ORBIT, DRAG_LOOK, DRAG_PAN } drag_kind;

void scene_drag(shown_scene *scene, drag_kind kind, double dx, double dy);
/* Scales the width of what is seen by `factor`, about what is under a pixel. */
void scene_zoom(shown_scene *scene, double x, double y, double factor);
/* Orbits round the point under a pixel from now on, or for an image zooms in on it. Fails as scene_pick does. */
weir_status scene_focus(shown_scene *scene, double x, double y, bool wait);
/* As camera_fly. */
void scene_fly(shown_scene *scene, const double step[3]);

#endif
