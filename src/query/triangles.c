/* Unpacks a geometry page's triangles with boxes round them, and casts rays at them. */
#include "query/triangles.h"

/* Returns the end of the boxes that it filled. */
static weir_lattice_box *fit_boxes(weir_triangles *section, weir_lattice_box *box) {
    for (uint32_t first = 0; first < section->count; first += WEIR_BOX_TRIANGLES, box++) {
        *box = (weir_lattice_box){.low = {UINT32_MAX, UINT32_MAX, UINT32_MAX}};
        for (uint32_t i = 3 * first; i < 3 * WEIR_MIN(first + WEIR_BOX_TRIANGLES, section->count); i++) {
            const uint32_t *position = section->corners[section->indices[i]].position;
            for (int axis = 0; axis < 3; axis++) {
                box->low[axis] = WEIR_MIN(box->low[axis], position[axis]);
                box->high[axis] = WEIR_MAX(box->high[axis], position[axis]);
            }
        }
        section->bounds = box3_join(section->bounds, weir_triangle_box(section, first));
    }
    return box;
}

weir_page_triangles *weir_triangles_unpack(weir_heap *heap, const weir_geometry_page *page, const void *device) {
    const weir_group *groups = page->groups, *end = groups + page->group_count;
    size_t section_count = 0, corner_count = 0, index_count = 0;
    for (const weir_group *group = groups; group < end; group++) {
        section_count += group->section_count;
        corner_count += group->vertices;
        index_count += (size_t)3 * group->triangles;
    }
    size_t box_count = index_count / 3 / WEIR_BOX_TRIANGLES + section_count;
    weir_page_triangles *unpacked = weir_resize(
        heap, NULL, 1,
        sizeof *unpacked + section_count * sizeof(weir_triangles) + box_count * sizeof(weir_lattice_box) +
            corner_count * sizeof(weir_corner) + index_count * sizeof(uint16_t));
    if (!unpacked)
        return NULL;
    unpacked->page = *page;
    unpacked->section_count = section_count;
    weir_triangles *sections = unpacked->sections;
    weir_lattice_box *boxes = (weir_lattice_box *)(sections + section_count);
    weir_corner *corners = (weir_corner *)(boxes + box_count);
    uint16_t *indices = (uint16_t *)(corners + corner_count);
    for (const weir_group *group = groups; group < end; corners += group++->vertices) {
        for (uint32_t i = 0; i < group->vertices; i++) {
            weir_page_vertex vertex = weir_geometry_vertex(device, group, i);
            memcpy(corners[i].position, vertex.position, sizeof vertex.position);
            memcpy(corners[i].uv, vertex.uv, sizeof vertex.uv);
        }
        memcpy(indices, weir_geometry_indices(device, group), group->triangles * 3u * sizeof *indices);
        for (uint32_t i = group->first_section; i < group->first_section + group->section_count; i++) {
            sections[i] = (weir_triangles){corners, indices, boxes, page->sections[i].triangles, BOX3_EMPTY};
            boxes = fit_boxes(&sections[i], boxes);
            indices += (size_t)3 * sections[i].count;
        }
    }
    return unpacked;
}

/* The slab test. `rates` are the reciprocals of the direction. The box is half a step larger all round, so that a
 * flat one has an inside. */
static inline bool meets_box(box3 box, const weir_cast *cast, vec3 rates) {
    double enter = 0, leave = cast->distance;
    for (int axis = 0; axis < 3; axis++) {
        double from = vec3_axis(cast->origin, axis), rate = vec3_axis(rates, axis);
        double low = (vec3_axis(box.low, axis) - 0.5 - from) * rate,
               high = (vec3_axis(box.high, axis) + 0.5 - from) * rate;
        enter = WEIR_MAX(WEIR_MIN(low, high), enter);
        leave = WEIR_MIN(WEIR_MAX(low, high), leave);
    }
    return enter <= leave;
}

/* Möller and Trumbore, "Fast, Minimum Storage Ray/Triangle Intersection", 1997. Triangles overlap by a hair, so
 * that no ray slips between two. */
bool weir_triangles_cast(const weir_triangles *triangles, weir_cast *cast) {
    const double OVERLAP = 1e-7;
    bool found = false;
    vec3 rates = {1 / cast->direction.x, 1 / cast->direction.y, 1 / cast->direction.z};
    if (!meets_box(triangles->bounds, cast, rates))
        return false;
    for (uint32_t i = 0; i < triangles->count; i++) {
        if (i % WEIR_BOX_TRIANGLES == 0 && !meets_box(weir_triangle_box(triangles, i), cast, rates)) {
            i += WEIR_BOX_TRIANGLES - 1;
            continue;
        }
        vec3 first = VEC3(weir_triangle_corner(triangles, i, 0)->position);
        vec3 to_second = vec3_sub(VEC3(weir_triangle_corner(triangles, i, 1)->position), first);
        vec3 to_third = vec3_sub(VEC3(weir_triangle_corner(triangles, i, 2)->position), first);
        vec3 across = vec3_cross(cast->direction, to_third), offset = vec3_sub(cast->origin, first);
        double volume = vec3_dot(to_second, across), second = vec3_dot(offset, across) / volume;
        if (!(second >= -OVERLAP && second <= 1 + OVERLAP) || (volume < 0 && !cast->two_sided))
            continue;
        vec3 up = vec3_cross(offset, to_second);
        double third = vec3_dot(cast->direction, up) / volume, distance = vec3_dot(to_third, up) / volume;
        if (!(third >= -OVERLAP && second + third <= 1 + OVERLAP && distance >= 0 && distance < cast->distance))
            continue;
        *cast = (weir_cast){
            cast->origin, cast->direction, cast->two_sided, distance, i, {1 - second - third, second, third}};
        found = true;
    }
    return found;
}
