/* A view, prepared for culling and for measuring error. Points are in world axes with the eye at zero. */
#ifndef WEIR_GEOMETRY_CAMERA_H
#define WEIR_GEOMETRY_CAMERA_H

#include "base/vector.h"

#include <weir/geometry.h>

typedef struct weir_camera {
    weir_view view; /* with its defaults filled in */
    vec3 eye, right, up, forward;
    /* At depth d the view spans half[axis] + slope[axis] * d to each side. A sphere reaches slant[axis] radii
     * out. */
    double half[2], slope[2], slant[2];
    double focal;                           /* pixels for a unit of length; in perspective, at unit depth */
    double planes[WEIR_MAX_CLIP_PLANES][4]; /* the view's clip planes, with unit normals and the eye at zero */
} weir_camera;

weir_status weir_camera_prepare(const weir_view *view, weir_camera *camera, weir_error *error);

/* Fills the list's matrix, axes and size. */
void weir_camera_describe(const weir_camera *camera, weir_draw_list *list);

/* The most pixels that a unit of length takes anywhere in a sphere, or 0 when the sphere is out of view. A sphere
 * inside another never gets more than it. */
static inline double weir_camera_scale(const weir_camera *camera, vec3 centre, double radius) {
    double depth = vec3_dot(centre, camera->forward);
    if (!(depth + radius >= camera->view.near_distance) ||
        fabs(vec3_dot(centre, camera->right)) >
            camera->half[0] + camera->slope[0] * depth + camera->slant[0] * radius ||
        fabs(vec3_dot(centre, camera->up)) > camera->half[1] + camera->slope[1] * depth + camera->slant[1] * radius)
        return 0;
    if (camera->view.ortho_height > 0)
        return depth - radius > camera->view.far_distance ? 0 : camera->focal;
    /* Distance, where depth would change the detail as the camera turns. */
    return camera->focal / WEIR_MAX(vec3_length(centre) - radius, camera->view.near_distance);
}

#endif
