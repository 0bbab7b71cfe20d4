/* Opens a viewer's scene, and turns gestures into moves of its camera. */
#include "viewer/scene.h"

#include <string.h>

void scene_prepare(shown_scene *scene, uint32_t width, uint32_t height) {
    scene->camera = (orbit_camera){.fitted = true};
    camera_resize(&scene->camera, &scene->info, width, height);
    scene->lighting.up[scene->info.up_axis] = 1;
}

weir_status scene_open(shown_scene *scene, const weir_bytes *bytes, weir_error *error) {
    weir_status status = weir_stream_open(scene->stream, bytes, &scene->pack, error);
    if (status != WEIR_OK)
        return status;
    return weir_instance_create(scene->stream, &(weir_instance_desc){.asset = weir_pack_scene(scene->pack)},
                                &scene->instance, error);
}

static weir_status pick_on_image(const shown_scene *scene, double x, double y, double point[3]) {
    camera_point(&scene->camera, x, y, point);
    for (int axis = 0; axis < 2; axis++)
        if (point[axis] < scene->info.low[axis] || point[axis] > scene->info.high[axis])
            return WEIR_NOT_FOUND;
    point[2] = scene->info.low[2];
    return WEIR_OK;
}

weir_status scene_pick(const shown_scene *scene, double x, double y, bool wait, double point[3]) {
    if (scene->info.image)
        return pick_on_image(scene, x, y, point);
    weir_view view = camera_view(&scene->camera);
    weir_ray ray = weir_view_ray(&view, x, y);
    ray.wait = wait;
    weir_hit hit;
    weir_status status = weir_stream_cast_ray(scene->stream, &ray, &hit, NULL);
    if (status != WEIR_OK)
        return status;
    memcpy(point, hit.position, sizeof hit.position);
    return hit.distance > 0 ? WEIR_OK : WEIR_NOT_FOUND;
}

void scene_drag(shown_scene *scene, drag_kind kind, double dx, double dy) {
    if (kind == DRAG_PAN || scene->info.image)
        camera_pan(&scene->camera, dx, dy);
    else if (kind == DRAG_LOOK)
        camera_look(&scene->camera, dx, dy);
    else
        camera_orbit(&scene->camera, dx, dy);
}

void scene_zoom(shown_scene *scene, double x, double y, double factor) {
    double anchor[3];
    if (scene_pick(scene, x, y, false, anchor) != WEIR_OK)
        camera_point(&scene->camera, x, y, anchor);
    camera_zoom(&scene->camera, factor, anchor);
}

weir_status scene_focus(shown_scene *scene, double x, double y, bool wait) {
    double point[3];
    weir_status status = scene_pick(scene, x, y, wait, point);
    if (status != WEIR_OK)
        return status;
    weir_view view = camera_view(&scene->camera);
    if (scene->info.image)
        camera_zoom(&scene->camera, 0.5, point);
    else
        camera_place(&scene->camera, view.eye, point);
    return WEIR_OK;
}

void scene_fly(shown_scene *scene, const double step[3]) {
    orbit_camera *camera = &scene->camera;
    if (scene->info.image)
        camera_pan(camera, -step[0] * camera->height, (step[1] + step[2]) * camera->height);
    else
        camera_fly(camera, step);
}
