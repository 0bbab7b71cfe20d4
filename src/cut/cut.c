/* Places a mesh in a view, and draws the sections of its open groups that nothing finer replaces and nothing hides.
 * Those then become occluders in their turn. */
#include "cut/cut.h"

/* A join's anchor is a multiple of this many of its steps, so that it is a point of its tiles' lattices too. */
enum { JOIN_ANCHOR_STEPS = 1024 };

/* A mesh that covers fewer cells of the depth buffer is hidden or seen as a whole. */
enum { LEAST_CELLS_CULLED_IN_PARTS = 24 };

/* Placing */

/* The lattice point nearest the eye. */
static void anchor_near_eye(weir_cut *cut, bool is_far) {
    const weir_cut_mesh *mesh = cut->mesh;
    vec3 eye = is_far ? (vec3){0, 0, 0} : transform_point_inverse(&mesh->to_view, (vec3){0, 0, 0});
    for (int axis = 0; axis < 3; axis++) {
        double at = vec3_axis(eye, axis);
        cut->anchor[axis] = at > 0 ? (int32_t)WEIR_MIN(at, mesh->lattice_size[axis]) : 0;
        if (mesh->port_lists)
            cut->anchor[axis] -= cut->anchor[axis] % JOIN_ANCHOR_STEPS;
    }
    cut->anchor_in_view = transform_point(&mesh->to_view, VEC3(cut->anchor));
}

/* A part whose lattice holds its join's anchor takes that one. The shader then gives a vertex that two tiles share
 * the same bits from either, or from the join. A part with far finer steps needs an anchor nearer to itself. */
static bool share_anchor(weir_cut *cut, const weir_cut *join) {
    if (!(cut->stretch * 16 >= join->stretch))
        return false;
    vec3 at = transform_point_inverse(&cut->mesh->to_view, join->anchor_in_view);
    for (int axis = 0; axis < 3; axis++) {
        double steps = vec3_axis(at, axis);
        if (!(fabs(steps) < 1 << 30))
            return false;
        cut->anchor[axis] = (int32_t)(steps + copysign(0.5, steps));
        if (!(fabs(steps - cut->anchor[axis]) < 1e-3))
            return false;
    }
    cut->anchor_in_view = join->anchor_in_view;
    return true;
}

bool weir_cut_place(weir_cut *cut, const weir_cut_mesh *mesh, const weir_cut *join) {
    const weir_cut_view *view = cut->view;
    vec3 size = VEC3(mesh->lattice_size);
    cut->mesh = mesh;
    cut->stretch = transform_stretch(&mesh->to_view);
    vec3 centre = transform_point(&mesh->to_view, vec3_scale(size, 0.5));
    for (int axis = 0; axis < 3; axis++)
        cut->to_view.columns[axis] = float4_of(transform_column(&mesh->to_view, axis));
    cut->to_view.columns[3] = float4_of(centre);
    weir_box box = {.half_size = float4_of(size) * 0.5f + (float4){1, 1, 1}};
    weir_box in_view = weir_box_transform(box, &cut->to_view);
    if (!weir_camera_sees_box(view->camera, in_view.centre, in_view.half_size))
        return false;
    cut->is_culled_in_parts = false;
    if (view->occlusion) {
        weir_matrix projection = weir_occlusion_projection(view->occlusion, &cut->to_view);
        cut->footprint = weir_occlusion_footprint(view->occlusion, &projection, box);
        if (weir_occlusion_hides_footprint(view->occlusion, cut->footprint))
            return false;
        cut->is_culled_in_parts = weir_footprint_cells(cut->footprint) >= LEAST_CELLS_CULLED_IN_PARTS;
    }
    cut->distance = (float)vec3_length(centre);
    if (!join || !share_anchor(cut, join))
        anchor_near_eye(cut, cut->distance > 2 * vec3_largest(size) * cut->stretch);
    cut->to_view.columns[3] = float4_of(cut->anchor_in_view);
    if (cut->is_culled_in_parts)
        cut->projection = weir_occlusion_projection(view->occlusion, &cut->to_view);
    return true;
}

static weir_placement make_placement(const weir_cut *cut) {
    weir_placement placement = {.id = cut->mesh->id, .node = cut->mesh->node};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            placement.to_view_origin[row][column] = cut->to_view.columns[column][row];
    return placement;
}

/* Drawing */

/* For the debug view that colours geometry by its level. Pages do not store that, but the error about doubles with
 * each level, so this is 1 + the binary exponent of the error of a group below. */
static uint32_t level_of(const weir_open_group *open) {
    if (!open->group->link_count)
        return 0;
    enum { MANTISSA_BITS = 23, EXPONENT_OF_ONE = 127 };
    float error = WEIR_CLAMP(open->page->page.links[open->group->first_link].error, 1.0f, 1e9f);
    return (weir_float_bits(error) >> MANTISSA_BITS) - EXPONENT_OF_ONE + 1;
}

static uint8_t opaque_sides(const weir_material *material, const weir_view *view) {
    if (material->alpha != WEIR_ALPHA_OPAQUE ||
        material->flags & (WEIR_MATERIAL_PREVIEW | WEIR_MATERIAL_NO_OCCLUDER))
        return 0;
    return material->flags & WEIR_MATERIAL_TWO_SIDED || view->shadow ? WEIR_SIDE_FRONT | WEIR_SIDE_BACK
                                                                     : WEIR_SIDE_FRONT;
}

/* Fills a section's box and footprint, and says whether any of it may be seen. */
static bool may_be_seen(const weir_cut *cut, weir_box box, weir_draw_range *range) {
    const weir_cut_view *view = cut->view;
    if (cut->is_culled_in_parts) {
        range->footprint = weir_occlusion_footprint(view->occlusion, &cut->projection, box);
        if (weir_occlusion_hides_footprint(view->occlusion, range->footprint))
            return false;
    }
    range->box = weir_box_transform(box, &cut->to_view);
    return !cut->is_culled_in_parts || weir_camera_sees_box(view->camera, range->box.centre, range->box.half_size);
}

/* Neighbouring sections of one material share a range, unless they may yet be found hidden one by one. */
static void add_range(weir_cut *cut, const weir_draw_range *range) {
    weir_draws *draws = cut->view->draws;
    if (!cut->is_culled_in_parts && draws->ranges.count &&
        weir_range_extend(&draws->ranges.data[draws->ranges.count - 1], range))
        return;
    draws->ranges.data[draws->ranges.count++] = *range;
    cut->view->item_count++;
}

static_assert((WEIR_NO_LINK & 63) >= WEIR_PAGE_LINKS, "a section with no link is never replaced");

/* `range` has what all of the mesh's share. */
static void draw_group(weir_cut *cut, const weir_open_group *open, weir_draw_range *range, bool occludes) {
    const weir_cut_mesh *mesh = cut->mesh;
    const weir_cut_view *view = cut->view;
    const weir_group *group = open->group;
    uint64_t replaced = weir_cut_replaced_links(cut, open);
    size_t number = (size_t)(group - open->page->page.groups);
    int4 base = {0};
    for (int axis = 0; axis < 3; axis++)
        base[axis] = range->item.base[axis] = (int32_t)group->base[axis] - cut->anchor[axis];
    range->item.first_word = open->place.slot * (WEIR_GEOMETRY_BYTES / 4) + group->first_word;
    range->item.layout = group->layout;
    range->item.slab = open->place.slab;
    range->item.level = level_of(open);
    range->first_index = open->place.slot * (WEIR_GEOMETRY_BYTES / 2) + group->first_index;
    uint8_t sides[WEIR_PAGE_SECTIONS], any_side = 0;
    const weir_section *section = open->page->page.sections + group->first_section;
    for (uint32_t i = 0; i < group->section_count; i++, section++, range->first_index += range->index_count) {
        range->index_count = section->triangles * 3u;
        sides[i] = 0;
        if (section->material >= mesh->material_count || !section->triangles ||
            replaced >> (section->link & 63) & 1 ||
            !may_be_seen(cut, weir_section_bounds(open->page, number, group->first_section + i, base), range))
            continue;
        uint32_t material = mesh->material_numbers[section->material];
        range->material = weir_materials_find(&mesh->materials, material, &range->material_order);
        if (view->draws)
            add_range(cut, range);
        if (occludes)
            any_side |= sides[i] = opaque_sides(range->material, &view->camera->view);
    }
    const weir_page_occluders *occluders =
        any_side ? view->find_occluders(view->user, weir_cut_page_of(mesh, open->target)) : NULL;
    if (occluders && weir_group_occluder(occluders, number))
        weir_occlusion_add_group(view->occlusion, weir_group_occluder(occluders, number), base, sides, group->section_count);
}

void weir_cut_draw(weir_cut *cut) {
    weir_cut_view *view = cut->view;
    weir_draws *draws = view->draws;
    bool occludes = cut->is_culled_in_parts && !cut->mesh->no_occluder &&
                    weir_occlusion_begin_mesh(view->occlusion, &cut->to_view, cut->footprint);
    view->item_count += draws ? 0 : cut->open.count;
    if (!draws && !occludes)
        return;
    weir_draw_range range = {.item.placement = draws ? (uint32_t)draws->placements.count : 0,
                             .distance = cut->distance,
                             .footprint = cut->footprint,
                             .mirrored =
                                 (transform_determinant(&cut->mesh->to_view) < 0) != view->camera->view.mirrored};
    size_t items_before = view->item_count;
    WEIR_EACH (const weir_open_group, open, &cut->open) {
        if (draws && !(WEIR_RESERVE_SNUGLY(view->heap, &draws->ranges, open->group->section_count) &&
                       WEIR_RESERVE_SNUGLY(view->heap, &draws->placements, 1))) {
            view->out_of_memory = true;
            break;
        }
        draw_group(cut, open, &range, occludes);
    }
    if (draws && view->item_count > items_before)
        draws->placements.data[draws->placements.count++] = make_placement(cut);
    if (occludes)
        weir_occlusion_end_mesh(view->occlusion);
}
