/* A view, prepared for culling and for measuring error. Points are in world axes with the eye at zero. */
#ifndef WEIR_GEOMETRY_CAMERA_H
#define WEIR_GEOMETRY_CAMERA_H

#include "base/float4.h"

#include <weir/geometry.h>

/* The frustum's four sides, its two ends, and the clip planes. */
enum { WEIR_FRUSTUM_PLANES = 6, WEIR_PLANE_PACKETS = (WEIR_FRUSTUM_PLANES + WEIR_MAX_CLIP_PLANES + 3) / 4 };

/* Four planes, one a lane, with their normals pointing into the view. */
typedef struct weir_plane_packet {
    float normal[3][4], offset[4];
} weir_plane_packet;

typedef struct weir_camera {
    weir_view view;               /* with its defaults filled in */
    vec3 eye, right, up, forward; /* `right` is the picture's, so the axes of a mirrored view are left-handed */
    /* At depth d the view spans half[axis] + slope[axis] * d to each side of its middle, which is view.shift[axis]
     * times that far from the line of sight. A sphere reaches at most slant[axis] radii out. */
    double half[2], slope[2], slant[2];
    double far_depth; /* the far plane or the draw distance; may be infinite */
    double focal;     /* pixels for a unit of length, for measuring error; in perspective, at unit distance */
    double planes[WEIR_MAX_CLIP_PLANES][4]; /* the view's clip planes, with unit normals and the eye at zero */
    weir_plane_packet packets[WEIR_PLANE_PACKETS];
    uint32_t packet_count;
    double slack; /* it also sees what is so far outside its frustum */
} weir_camera;

weir_status weir_camera_prepare(const weir_view *view, weir_camera *camera, weir_error *error);

/* Moves the ends of a prepared camera's frustum. Unlike a view's, they may be behind the eye. */
void weir_camera_set_depths(weir_camera *camera, double near_depth, double far_depth);

/* Gives it slack, and moves its planes out by that. */
void weir_camera_loosen(weir_camera *camera, double slack);

/* Fills what the list says of its view: the matrix, axes, size and clip planes. */
void weir_camera_describe(const weir_camera *camera, weir_draw_list *list);

/* Compares every field but what `cut_for` points to. A zero is not equal to the default that it stands for. */
bool weir_views_equal(const weir_view *a, const weir_view *b);

/* Multiplies the frustum's width and height, about its middle. */
void weir_view_widen(weir_view *view, double factor);

/* Whether a sphere at `depth`, and `aside` from the line of sight along one axis, is beyond one of those sides. */
static inline bool weir_camera_passes_by(const weir_camera *camera, int axis, double aside, double depth,
                                         double radius) {
    double reach = camera->half[axis] + camera->slope[axis] * depth;
    return fabs(aside - camera->view.shift[axis] * reach) > reach + camera->slant[axis] * radius;
}

/* The most pixels that a unit of length takes anywhere in a sphere, or 0 when the sphere is out of view. A sphere
 * inside another never gets more than it. */
static inline double weir_camera_scale(const weir_camera *camera, vec3 centre, double radius) {
    double depth = vec3_dot(centre, camera->forward), reach = radius + camera->slack;
    if (!(depth + reach >= camera->view.near_distance) || depth - reach > camera->far_depth ||
        weir_camera_passes_by(camera, 0, vec3_dot(centre, camera->right), depth, reach) ||
        weir_camera_passes_by(camera, 1, vec3_dot(centre, camera->up), depth, reach))
        return 0;
    for (uint32_t i = 0; i < camera->view.clip_plane_count; i++)
        if (vec3_dot(centre, VEC3(camera->planes[i])) + camera->planes[i][3] < -radius)
            return 0;
    if (camera->view.ortho_height > 0)
        return camera->focal;
    /* Distance, where depth would change the detail as the camera turns. */
    return camera->focal / WEIR_MAX(vec3_length(centre) - radius, camera->view.near_distance);
}

/* False only if the whole of a box in world axes is outside one of the frustum's planes or of the clip planes. */
static inline bool weir_camera_sees_box(const weir_camera *camera, float4 centre, float4 half_size) {
    half_size += (float4_abs(centre) + half_size) * 1e-6f; /* more than the rounding below */
    int4 outside = {0};
    for (uint32_t i = 0; i < camera->packet_count; i++) {
        float4 normal[3], farthest;
        memcpy(normal, camera->packets[i].normal, sizeof normal);
        memcpy(&farthest, camera->packets[i].offset, sizeof farthest);
        farthest += normal[0] * centre[0] + float4_abs(normal[0]) * half_size[0];
        farthest += normal[1] * centre[1] + float4_abs(normal[1]) * half_size[1];
        farthest += normal[2] * centre[2] + float4_abs(normal[2]) * half_size[2];
        outside |= farthest < 0;
    }
    return !float4_bits(outside);
}

#endif
