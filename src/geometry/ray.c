#include "geometry/ray.h"

weir_triangles *weir_triangles_unpack(weir_heap *heap, const weir_geometry_page *page, const void *device) {
    const weir_group *groups = page->groups, *end = groups + page->group_count;
    size_t section_count = 0, corner_count = 0, index_count = 0;
    for (const weir_group *group = groups; group < end; group++) {
        section_count += group->section_count;
        corner_count += group->vertices;
        index_count += (size_t)3 * group->triangles;
    }
    weir_triangles *sections = weir_resize(
        heap, NULL, 1, section_count * sizeof *sections + corner_count * sizeof(weir_corner) + index_count * 2 + 1);
    if (!sections)
        return NULL;
    weir_corner *corners = (weir_corner *)(sections + section_count);
    uint16_t *indices = (uint16_t *)(corners + corner_count);
    for (const weir_group *group = groups; group < end; corners += group++->vertices) {
        for (uint32_t i = 0; i < group->vertices; i++) {
            weir_page_vertex vertex = weir_geometry_vertex(device, group, i);
            memcpy(corners[i].position, vertex.position, sizeof vertex.position);
            memcpy(corners[i].uv, vertex.uv, sizeof vertex.uv);
        }
        memcpy(indices, weir_geometry_indices(device, group), group->triangles * 3u * sizeof *indices);
        for (uint32_t i = group->first_section; i < group->first_section + group->section_count; i++) {
            sections[i] = (weir_triangles){corners, indices, page->sections[i].triangles, BOX3_EMPTY};
            for (uint32_t left = 3 * sections[i].count; left; left--, indices++)
                sections[i].bounds = box3_add(sections[i].bounds, VEC3(corners[*indices].position));
        }
    }
    return sections;
}

/* The box is half a step larger all round, so that a flat one has an inside. */
static bool meets_box(box3 box, const weir_cast *cast) {
    double enter = 0, leave = cast->distance;
    for (int axis = 0; axis < 3; axis++) {
        double from = vec3_axis(cast->origin, axis), rate = 1 / vec3_axis(cast->direction, axis);
        double low = (vec3_axis(box.low, axis) - 0.5 - from) * rate,
               high = (vec3_axis(box.high, axis) + 0.5 - from) * rate;
        enter = fmax(enter, fmin(low, high));
        leave = fmin(leave, fmax(low, high));
    }
    return enter <= leave;
}

/* Möller and Trumbore, "Fast, Minimum Storage Ray/Triangle Intersection", 1997. Triangles overlap by a hair, so
 * that no ray slips between two. */
bool weir_triangles_cast(const weir_triangles *triangles, weir_cast *cast) {
    const double HAIR = 1e-7;
    bool found = false;
    for (uint32_t i = 0, count = meets_box(triangles->bounds, cast) ? triangles->count : 0; i < count; i++) {
        vec3 first = VEC3(weir_triangle_corner(triangles, i, 0)->position);
        vec3 to_second = vec3_sub(VEC3(weir_triangle_corner(triangles, i, 1)->position), first);
        vec3 to_third = vec3_sub(VEC3(weir_triangle_corner(triangles, i, 2)->position), first);
        vec3 across = vec3_cross(cast->direction, to_third), offset = vec3_sub(cast->origin, first);
        double volume = vec3_dot(to_second, across), second = vec3_dot(offset, across) / volume;
        if (!(second >= -HAIR && second <= 1 + HAIR) || (volume < 0 && !cast->two_sided))
            continue;
        vec3 up = vec3_cross(offset, to_second);
        double third = vec3_dot(cast->direction, up) / volume, distance = vec3_dot(to_third, up) / volume;
        if (!(third >= -HAIR && second + third <= 1 + HAIR && distance >= 0 && distance < cast->distance))
            continue;
        *cast = (weir_cast){
            cast->origin, cast->direction, cast->two_sided, distance, i, {1 - second - third, second, third}};
        found = true;
    }
    return found;
}
