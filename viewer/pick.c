/* Finds the point under a pixel, among what the sections leave. A measure needs the source's own triangles, so its
 * ray reads the pages along it, in parts that are short enough for the host's cache. */
#include "viewer/scene.h"

/* Of the bounds' diagonal. */
static const double SHORTEST_SPAN = 1e-7;

/* Keeps the part of the ray where `height + slope * distance` is not negative. */
static void clip_pick(surface_pick *pick, double height, double slope) {
    if (slope > 0)
        pick->from = fmax(pick->from, -height / slope);
    else if (slope < 0)
        pick->end = fmin(pick->end, -height / slope);
    else if (height < 0)
        pick->end = 0;
}

surface_pick pick_begin(const shown_scene *scene, double x, double y) {
    weir_view view = scene_view(scene);
    surface_pick pick = {.ray = weir_view_ray(&view, x, y)};
    vec3 origin = VEC3(pick.ray.origin), direction = VEC3(pick.ray.direction);
    box3 bounds = scene->camera.bounds;
    pick.end = vec3_distance(origin, box3_centre(bounds)) + vec3_length(box3_size(bounds));
    for (uint32_t i = 0; i < view.clip_plane_count; i++) {
        const double *plane = view.clip_planes[i];
        clip_pick(&pick, vec3_dot(VEC3(plane), origin) + plane[3], vec3_dot(VEC3(plane), direction));
    }
    pick.ray.back_faces = view.clip_plane_count > 0;
    return pick;
}

static weir_status cast_part(const shown_scene *scene, const surface_pick *pick, weir_ray ray, double length,
                             weir_hit *hit, weir_error *error) {
    if (!(length > 0))
        return WEIR_NOT_FOUND;
    vec3_store(vec3_add_scaled(VEC3(ray.origin), VEC3(ray.direction), pick->from), ray.origin);
    ray.max_distance = length;
    return weir_stream_cast_ray(scene->stream, &ray, hit, error);
}

weir_status pick_drawn(const shown_scene *scene, double x, double y, bool wait, weir_hit *hit) {
    surface_pick pick = pick_begin(scene, x, y);
    pick.ray.wait = wait;
    weir_status status = cast_part(scene, &pick, pick.ray, pick.end - pick.from, hit, NULL);
    if (status != WEIR_OK)
        return status;
    hit->distance += pick.from;
    return hit->distance > 0 ? WEIR_OK : WEIR_NOT_FOUND;
}

static weir_status find_surface(const shown_scene *scene, surface_pick *pick, weir_hit *hit, weir_error *error) {
    const double diagonal = vec3_length(box3_size(scene->camera.bounds));
    /* The first part ends just behind what is drawn, so that the model's far side is not read. */
    if (pick->span == 0) {
        weir_status status = cast_part(scene, pick, pick->ray, pick->end - pick->from, hit, error);
        if (status == WEIR_NOT_READY)
            return status;
        pick->span = status == WEIR_OK ? hit->distance + diagonal / 500 : pick->end;
    }
    weir_ray finest = pick->ray;
    finest.max_error = WEIR_FINEST;
    while (pick->from < pick->end) {
        weir_status status = cast_part(scene, pick, finest, fmin(pick->span, pick->end - pick->from), hit, error);
        if (status == WEIR_NOT_FOUND) {
            pick->from += pick->span;
            pick->span *= 2;
        } else if (status == WEIR_NO_MEMORY && pick->span > SHORTEST_SPAN * diagonal) {
            pick->span /= 4;
        } else {
            return status;
        }
    }
    return WEIR_NOT_FOUND;
}

/* An image that is no elevation model has none. */
static weir_status read_height(const shown_scene *scene, const weir_hit *hit, bool wait, double *height,
                               weir_error *error) {
    const double *uv = hit->map_uv[WEIR_MAP_BASE_COLOR];
    weir_value_query query = {hit->material->maps[WEIR_MAP_BASE_COLOR].texture, WEIR_CLAMP(uv[0], 0, 1),
                              WEIR_CLAMP(uv[1], 0, 1), wait};
    float value = 0;
    weir_status status = weir_stream_read_value(scene->stream, &query, &value, error);
    *height = value;
    return status == WEIR_UNSUPPORTED ? WEIR_OK : status;
}

weir_status pick_continue(const shown_scene *scene, surface_pick *pick, bool wait, weir_error *error) {
    if (!scene->has_catalog)
        return WEIR_FAIL(error, WEIR_NOT_READY, "the pack is still opening");
    pick->ray.wait = wait;
    weir_hit hit;
    for (;;) {
        WEIR_TRY(find_surface(scene, pick, &hit, error));
        pick->point = transform_point(&scene->frame.from_scene, VEC3(hit.position));
        weir_status status =
            scene->frame.is_image ? read_height(scene, &hit, wait, &pick->point.z, error) : WEIR_OK;
        if (status == WEIR_OK)
            break;
        if (status != WEIR_NOT_FOUND)
            return status;
        /* Where one image has no data, another may lie behind it. */
        pick->from += hit.distance + SHORTEST_SPAN * pick->end;
    }
    weir_node_info node;
    for (pick->node = hit.node;
         weir_asset_get_info(scene->stream, (weir_asset){scene->pack, pick->node}, &node, NULL) == WEIR_OK &&
         node.parent && node.parent != WEIR_NONE;)
        pick->node = node.parent;
    return WEIR_OK;
}
