/* Draws the sections of a mesh's open groups that nothing finer replaces. With occlusion, those that may be seen
 * first become occluders, and then are drawn without the runs of triangles that are hidden or face away. */
#include "cut/cut.h"

/* Fewer hidden triangles than this between two runs are not worth another item. */
enum { LEAST_GAP = 40 };
/* Runs are prefetched so many sections ahead, and so many bytes of them for a group. */
enum { SECTIONS_AHEAD = 8, RUN_BYTES = 640 };

static weir_placement make_placement(const weir_cut *cut) {
    weir_placement placement = {.id = cut->mesh->id, .node = cut->mesh->node};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            placement.to_view_origin[row][column] = cut->to_view.columns[column][row];
    return placement;
}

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

static int4 base_of(const weir_cut *cut, const weir_group *group) {
    return (int4){(int32_t)group->base[0] - cut->anchor[0], (int32_t)group->base[1] - cut->anchor[1],
                  (int32_t)group->base[2] - cut->anchor[2]};
}

static size_t number_of(const weir_open_group *open) {
    return (size_t)(open->group - open->page->page.groups);
}

/* Choosing sections */

static_assert((WEIR_NO_LINK & 63) >= WEIR_PAGE_LINKS, "a section with no link is never replaced");

/* Appends those of a group's sections that may be seen. */
static void choose_sections(weir_cut *cut, const weir_open_group *open) {
    const weir_cut_mesh *mesh = cut->mesh;
    const weir_cut_view *view = cut->view;
    const weir_group *group = open->group;
    uint64_t replaced = weir_cut_replaced_links(cut, open);
    int4 base = base_of(cut, group);
    uint32_t first_index = open->place.slot * (WEIR_GEOMETRY_BYTES / 2) + group->first_index;
    weir_chosen_section *first = cut->sections.data + cut->sections.count, *chosen = first;
    const weir_section *section = open->page->page.sections + group->first_section;
    for (uint32_t i = 0; i < group->section_count; i++, first_index += 3u * section++->triangles) {
        if (replaced >> (section->link & 63) & 1 || section->material >= mesh->material_count ||
            !section->triangles)
            continue;
        chosen->number = group->first_section + i;
        chosen->box =
            weir_section_bounds(&open->page->boxes[chosen->number], open->page->shifts[number_of(open)], base);
        chosen->footprint = cut->footprint;
        if (cut->is_culled_in_parts) {
            chosen->footprint = weir_occlusion_footprint(view->occlusion, &cut->projection, chosen->box);
            if (weir_occlusion_hides_footprint(view->occlusion, chosen->footprint))
                continue;
        }
        chosen->open = open;
        chosen->first_index = first_index;
        chosen->occluders = NULL;
        chosen->material = weir_materials_find(&mesh->materials, mesh->material_numbers[section->material],
                                               &chosen->material_order);
        chosen++;
    }
    cut->sections.count += (size_t)(chosen - first);
    if (chosen == first || !cut->is_culled_in_parts)
        return;
    const weir_page_occluders *occluders = view->find_occluders(view->user, weir_cut_page_of(mesh, open->target));
    while (first < chosen)
        first++->occluders = occluders;
    if (occluders)
        weir_prefetch(occluders, 192);
}

/* Takes the chosen sections of one group, and returns the first of the next. */
static const weir_chosen_section *add_occluder(const weir_cut *cut, const weir_chosen_section *section) {
    const weir_open_group *open = section->open;
    const weir_occluder *occluder =
        section->occluders ? weir_group_occluder(section->occluders, number_of(open)) : NULL;
    uint8_t sides[WEIR_PAGE_SECTIONS] = {0}, any_side = 0;
    for (; section < cut->sections.data + cut->sections.count && section->open == open; section++)
        any_side |= sides[section->number - open->group->first_section] =
            opaque_sides(section->material, &cut->view->camera->view);
    if (occluder && any_side)
        weir_occlusion_add_group(cut->view->occlusion, occluder, base_of(cut, open->group), sides,
                                 open->group->section_count);
    return section;
}

/* Drawing them */

/* Where the eye may be, in steps about the anchor. */
typedef struct eye_place {
    bool sees_backs;
    float4 low, high;
    float point_weight; /* 0 if orthographic, when those are a direction */
} eye_place;

static eye_place find_eye(const weir_cut *cut) {
    const weir_camera *camera = cut->view->camera;
    if (camera->view.shadow || cut->mesh->no_occluder || !cut->is_culled_in_parts)
        return (eye_place){.sees_backs = true};
    bool orthographic = camera->view.ortho_height > 0;
    weir_transform turn = cut->mesh->to_view;
    turn.m[0][3] = turn.m[1][3] = turn.m[2][3] = 0;
    float4 eye = float4_of(
        transform_point_inverse(&turn, vec3_scale(orthographic ? camera->forward : cut->anchor_in_view, -1)));
    /* No direction is stretched less than the determinant over the square of the most. */
    float slack = (float)(camera->slack * cut->stretch * cut->stretch / fabs(transform_determinant(&turn)));
    float4 reach = {slack, slack, slack};
    return (eye_place){!vec3_finite(VEC3(eye)), eye - reach, eye + reach, orthographic ? 0 : 1};
}

/* Neighbouring sections of one material share a range, unless they may yet be found hidden one by one. */
static void add_range(weir_cut *cut, weir_draw_range *range, weir_box box) {
    weir_cut_view *view = cut->view;
    weir_draws *draws = view->draws;
    range->box = weir_box_transform(box, &cut->to_view);
    if (cut->is_culled_in_parts
            ? !weir_camera_sees_box(view->camera, range->box.centre, range->box.half_size)
            : draws->ranges.count && weir_range_extend(&draws->ranges.data[draws->ranges.count - 1], range))
        return;
    if (!WEIR_RESERVE_SNUGLY(view->heap, &draws->ranges, 1)) {
        view->out_of_memory = true;
        return;
    }
    draws->ranges.data[draws->ranges.count++] = *range;
    view->item_count++;
}

static void draw_runs(weir_cut *cut, const weir_chosen_section *section, const weir_triangle_run *run,
                      const weir_triangle_run *end, const eye_place *eye, weir_draw_range *range) {
    const weir_occlusion *occlusion = cut->view->occlusion;
    bool skips_backs =
        !eye->sees_backs && !(section->material->flags & (WEIR_MATERIAL_TWO_SIDED | WEIR_MATERIAL_NO_OCCLUDER));
    bool tests_boxes = weir_occlusion_hides_some_of(occlusion, section->footprint, section->box, &cut->projection);
    int4 base = base_of(cut, section->open->group);
    int shift = section->open->page->shifts[number_of(section->open)];
    weir_box drawn = {0}, gap = {0};
    range->index_count = 0;
    for (uint32_t at = section->first_index; run < end; at += 3u * run++->triangles) {
        weir_box box = weir_section_bounds(&run->box, shift, base);
        float4 low = (box.centre - box.half_size) * eye->point_weight,
               high = (box.centre + box.half_size) * eye->point_weight;
        uint32_t skipped = at - (range->first_index + range->index_count);
        if ((skips_backs && weir_run_faces_away(run, eye->low - high, eye->high - low)) ||
            (tests_boxes && weir_occlusion_hides_box(occlusion, &cut->projection, box))) {
            gap = skipped ? weir_box_join(gap, box) : box;
            continue;
        }
        if (range->index_count && skipped >= 3 * LEAST_GAP) {
            add_range(cut, range, drawn);
            range->index_count = 0;
        }
        if (range->index_count) {
            drawn = weir_box_join(drawn, skipped ? weir_box_join(gap, box) : box);
        } else {
            drawn = box;
            range->first_index = at;
        }
        range->index_count = at + 3u * run->triangles - range->first_index;
    }
    if (range->index_count)
        add_range(cut, range, drawn);
}

/* `range` has what all of the mesh's share. */
static void draw_section(weir_cut *cut, const weir_chosen_section *section, const eye_place *eye,
                         weir_draw_range *range) {
    const weir_open_group *open = section->open;
    int4 base = base_of(cut, open->group);
    range->item = (weir_item){.base = {base[0], base[1], base[2]},
                              .placement = range->item.placement,
                              .first_word = open->place.slot * (WEIR_GEOMETRY_BYTES / 4) + open->group->first_word,
                              .layout = open->group->layout,
                              .slab = open->place.slab,
                              .level = level_of(open)};
    range->material = section->material;
    range->material_order = section->material_order;
    range->footprint = section->footprint;
    range->first_index = section->first_index;
    range->index_count = 3u * open->page->page.sections[section->number].triangles;
    const weir_page_runs *runs = section->occluders ? weir_page_runs_of(section->occluders) : NULL;
    uint32_t first_run = runs && section->number ? runs->ends[section->number - 1] : 0;
    if (runs && runs->ends[section->number] > first_run)
        draw_runs(cut, section, runs->runs + first_run, runs->runs + runs->ends[section->number], eye, range);
    else
        add_range(cut, range, section->box);
}

static void draw_sections(weir_cut *cut) {
    weir_cut_view *view = cut->view;
    weir_draws *draws = view->draws;
    if (!WEIR_RESERVE_SNUGLY(view->heap, &draws->placements, 1)) {
        view->out_of_memory = true;
        return;
    }
    weir_draw_range range = {.item.placement = (uint32_t)draws->placements.count,
                             .distance = cut->distance,
                             .mirrored =
                                 (transform_determinant(&cut->mesh->to_view) < 0) != view->camera->view.mirrored};
    eye_place eye = find_eye(cut);
    size_t items_before = view->item_count;
    const weir_chosen_section *sections = cut->sections.data;
    for (size_t i = 0, ahead = 0; i < cut->sections.count; i++) {
        for (; ahead < WEIR_MIN(i + SECTIONS_AHEAD, cut->sections.count); ahead++)
            if (sections[ahead].occluders && (!ahead || sections[ahead].open != sections[ahead - 1].open))
                weir_prefetch(weir_page_runs_of(sections[ahead].occluders), RUN_BYTES);
        draw_section(cut, &sections[i], &eye, &range);
    }
    if (view->item_count > items_before)
        draws->placements.data[draws->placements.count++] = make_placement(cut);
}

void weir_cut_draw(weir_cut *cut) {
    weir_cut_view *view = cut->view;
    bool occludes = cut->is_culled_in_parts && !cut->mesh->no_occluder &&
                    weir_occlusion_begin_mesh(view->occlusion, &cut->to_view, cut->footprint);
    view->item_count += view->draws ? 0 : cut->open.count;
    if (!view->draws && !occludes)
        return;
    cut->sections.count = 0;
    WEIR_EACH (const weir_open_group, open, &cut->open) {
        if (WEIR_RESERVE(view->heap, &cut->sections, open->group->section_count + 1))
            choose_sections(cut, open);
        else
            view->out_of_memory = true;
    }
    if (occludes && cut->sections.count) {
        for (const weir_chosen_section *next = cut->sections.data; next < cut->sections.data + cut->sections.count;)
            next = add_occluder(cut, next);
        weir_occlusion_end_mesh(view->occlusion);
    }
    if (view->draws && cut->sections.count)
        draw_sections(cut);
}
