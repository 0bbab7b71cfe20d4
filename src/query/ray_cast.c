/* The public ray calls: the nearest hit of a ray, by a probe, and the ray through a pixel. */
#include "query/probe.h"

#include <weir/marks.h>

typedef struct ray_probe {
    weir_probe probe;
    bool back_faces;
    weir_hit hit; /* the nearest so far, if it has a material */
} ray_probe;

static void describe_hit(const weir_probe *probe, const weir_probe_section *section, const weir_cast *cast,
                         weir_hit *hit) {
    *hit = (weir_hit){.instance = weir_instance_handle(section->instance),
                      .id = section->instance->id,
                      .node = section->node,
                      .material = section->material,
                      .distance = cast->distance};
    vec3 corners[3];
    for (uint32_t i = 0; i < 3; i++) {
        const weir_corner *corner = weir_triangle_corner(section->triangles, cast->triangle, i);
        corners[i] = transform_direction(section->to_origin, VEC3(corner->position));
        for (int set = 0; set < 2; set++)
            for (int axis = 0; axis < 2; axis++)
                hit->uv[set][axis] += cast->weights[i] * corner->uv[set][axis];
    }
    vec3 normal = vec3_unit(triangle_normal(corners[0], corners[1], corners[2]));
    vec3_store(vec3_scale(normal, vec3_dot(normal, probe->direction) > 0 ? -1 : 1), hit->normal);
    vec3_store(vec3_add_scaled(probe->origin, probe->direction, cast->distance), hit->position);
    for (int kind = 0; kind < WEIR_MAP_COUNT; kind++) {
        const weir_material_map *map = &section->material->maps[kind];
        const double *uv = hit->uv[map->uv_set != 0];
        for (int axis = 0; axis < 2; axis++)
            hit->map_uv[kind][axis] = vec3_dot(VEC3(map->transform[axis]), (vec3){uv[0], uv[1], 1});
    }
}

/* The ray is taken into the section's lattice. Its direction is not made a unit there, so distances carry over. */
static weir_status cast_at_section(weir_probe *probe, const weir_probe_section *section, weir_error *error) {
    (void)error;
    ray_probe *ray = (ray_probe *)probe;
    weir_transform linear = *section->to_origin;
    linear.m[0][3] = linear.m[1][3] = linear.m[2][3] = 0;
    weir_cast cast = {.origin = transform_point_inverse(section->to_origin, (vec3){0, 0, 0}),
                      .direction = transform_point_inverse(&linear, probe->direction),
                      .two_sided = ray->back_faces || section->material->flags & WEIR_MATERIAL_TWO_SIDED,
                      .distance = probe->length};
    if (weir_triangles_cast(section->triangles, &cast)) {
        probe->length = cast.distance;
        describe_hit(probe, section, &cast, &ray->hit);
    }
    return WEIR_OK;
}

weir_status weir_stream_cast_ray(weir_stream *stream, const weir_ray *ray, weir_hit *hit, weir_error *error) {
    ray_probe search = {.probe = {.stream = stream,
                                  .origin = VEC3(ray->origin),
                                  .direction = vec3_unit(VEC3(ray->direction)),
                                  .length = WEIR_OR(ray->max_distance, HUGE_VAL),
                                  .tolerance = ray->max_error > 0 ? ray->max_error : 0,
                                  .reads_missing = ray->max_error > 0,
                                  .wait = ray->wait,
                                  .visit = cast_at_section},
                        .back_faces = ray->back_faces};
    weir_probe *probe = &search.probe;
    if (!vec3_finite(probe->origin) || !(vec3_length(probe->direction) > 0) || !(probe->length > 0))
        return WEIR_FAIL(error, WEIR_INVALID, "a ray needs a finite origin, a direction, and a positive length");
    WEIR_TRY(weir_probe_run(probe, error));
    if (!search.hit.material || search.hit.distance != probe->length)
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "the ray hits nothing");
    *hit = search.hit;
    return WEIR_OK;
}

weir_ray weir_view_ray(const weir_view *view, double x, double y) {
    weir_ray ray = {0};
    weir_camera camera;
    if (weir_camera_prepare(view, &camera, NULL) != WEIR_OK)
        return ray;
    double across = (2 * x / view->width - 1 + view->shift[0]) * (camera.half[0] + camera.slope[0]);
    double above = (1 - 2 * y / view->height + view->shift[1]) * (camera.half[1] + camera.slope[1]);
    vec3 aside = vec3_add_scaled(vec3_scale(camera.right, across), camera.up, above);
    bool orthographic = view->ortho_height > 0;
    vec3_store(orthographic ? vec3_add(camera.eye, aside) : camera.eye, ray.origin);
    vec3_store(vec3_unit(orthographic ? camera.forward : vec3_add(camera.forward, aside)), ray.direction);
    return ray;
}
