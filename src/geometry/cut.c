#include "geometry/cut.h"

/* A visit's low byte: how many of the group's parents are open, or one of these. */
enum { FINE_ENOUGH = 253, OUT_OF_VIEW, OPEN };

/* Of a group's sphere, about this share is its own front faces. */
static const double COVERAGE = 1.0 / 8;

static uint32_t *visit_of(const weir_cut_mesh *mesh, const weir_link *link) {
    return link->page < mesh->page_count ? &mesh->visits->words[mesh->first_page + link->page] : NULL;
}

/* A group's gain goes by the distance to its centre, since the nearest point of a loose sphere says little of what
 * most of it looks like. It is capped by the gain of the group that led to it. */
static uint32_t judge(weir_cut *cut, const weir_cut_mesh *mesh, const weir_link *link, double stretch,
                      float *gain) {
    const weir_camera *camera = cut->camera;
    const weir_view *view = &camera->view;
    vec3 centre = transform_point(&mesh->to_view, VEC3(link->sphere));
    double radius = link->sphere[3] * stretch, error = link->error * stretch / view->error_pixels;
    double scale = weir_camera_scale(camera, centre, radius);
    if (!(scale > 0))
        return OUT_OF_VIEW;
    if (!(error * scale > 1))
        return FINE_ENOUGH;
    if (view->ortho_height == 0)
        scale = camera->focal / WEIR_MAX(vec3_length(centre), radius / 2);
    double area = WEIR_MIN(M_PI * radius * radius * scale * scale, (double)view->width * view->height) * COVERAGE;
    *gain = (float)WEIR_MIN(error * scale * area * view->weight, *gain);
    cut->want(cut->user, mesh->first_page + link->page, *gain);
    return 0;
}

static bool open_group(weir_cut *cut, uint32_t number, uint32_t group, float gain) {
    weir_open_group opened = {.gain = gain};
    opened.page = cut->find(cut->user, number, &opened.place);
    if (!opened.page || group >= opened.page->group_count)
        return false;
    opened.group = &opened.page->groups[group];
    bool pushed = WEIR_PUSH(cut->heap, &cut->open, opened);
    cut->out_of_memory |= !pushed;
    return pushed;
}

static void open_groups(weir_cut *cut, const weir_cut_mesh *mesh) {
    weir_visits *visits = mesh->visits;
    visits->stamp += 256;
    if (!visits->stamp) {
        memset(visits->words, 0, visits->count * sizeof *visits->words);
        visits->stamp = 256;
    }
    double stretch = transform_stretch(&mesh->to_view);
    cut->open.count = 0;
    open_group(cut, mesh->root_page, mesh->root_group, 1e30f);
    for (size_t i = 0; i < cut->open.count; i++) {
        weir_open_group parent = cut->open.data[i];
        const weir_link *link = parent.page->links + parent.group->first_link;
        for (const weir_link *end = link + parent.group->link_count; link < end; link++) {
            uint32_t *visit = visit_of(mesh, link);
            if (!visit)
                continue;
            float gain = parent.gain;
            uint32_t state =
                *visit >> 8 == visits->stamp >> 8 ? *visit & 255 : judge(cut, mesh, link, stretch, &gain);
            if (state < FINE_ENOUGH && ++state == link->parents)
                state = open_group(cut, mesh->first_page + link->page, 0, gain) ? OPEN : FINE_ENOUGH;
            *visit = visits->stamp | state;
        }
    }
}

/* Positions reach the shader as whole steps from the grid point nearest the eye, so they are exact where it shows.
 */
static weir_placement place_near_eye(const weir_cut_mesh *mesh, int32_t anchor[3]) {
    vec3 eye = transform_point_back(&mesh->to_view, (vec3){0, 0, 0});
    for (int axis = 0; axis < 3; axis++) {
        double at = vec3_axis(eye, axis);
        anchor[axis] = at > 0 ? (int32_t)WEIR_MIN(at, mesh->grid_size[axis]) : 0;
    }
    vec3 offset = transform_point(&mesh->to_view, VEC3(anchor));
    weir_placement placement = {.id = mesh->id, .node = mesh->node};
    for (int row = 0; row < 3; row++) {
        vec3_store_float(VEC3(mesh->to_view.m[row]), placement.to_view_origin[row]);
        placement.to_view_origin[row][3] = (float)vec3_axis(offset, row);
    }
    return placement;
}

static void draw_group(weir_cut *cut, const weir_cut_mesh *mesh, const weir_open_group *open, weir_piece piece) {
    const weir_group *group = open->group;
    weir_draws *draws = cut->draws;
    if (!WEIR_RESERVE(cut->heap, &draws->pieces, group->section_count)) {
        cut->out_of_memory = true;
        return;
    }
    for (int axis = 0; axis < 3; axis++)
        piece.item.base[axis] += (int32_t)group->base[axis];
    piece.item.first_word = open->place.slot * (WEIR_GEOMETRY_BYTES / 4) + group->first_word;
    piece.item.layout = group->layout;
    piece.item.slab = open->place.slab;
    piece.first_index = open->place.slot * (WEIR_GEOMETRY_BYTES / 2) + group->first_index;
    weir_piece *previous = NULL;
    const weir_section *section = open->page->sections + group->first_section;
    for (const weir_section *end = section + group->section_count; section < end; section++) {
        const uint32_t *visit = section->link == WEIR_NO_LINK
                                    ? NULL
                                    : visit_of(mesh, &open->page->links[group->first_link + section->link]);
        piece.index_count = section->triangles * 3u;
        if ((visit && (*visit & 255) > FINE_ENOUGH) || section->material >= mesh->material_count) {
            previous = NULL;
        } else if (previous && section->material == section[-1].material) {
            previous->index_count += piece.index_count;
        } else {
            uint32_t number = mesh->material_numbers[section->material];
            piece.material = &mesh->materials[number];
            piece.material_order = mesh->first_material_order + number;
            previous = &draws->pieces.data[draws->pieces.count++];
            *previous = piece;
            cut->item_count++;
        }
        piece.first_index += piece.index_count;
    }
}

void weir_cut_add_mesh(weir_cut *cut, const weir_cut_mesh *mesh) {
    open_groups(cut, mesh);
    cut->item_count += cut->draws ? 0 : cut->open.count;
    if (!cut->draws || !cut->open.count)
        return;
    int32_t anchor[3];
    weir_piece piece = {
        .item.placement = (uint32_t)cut->draws->placements.count,
        .distance = (float)vec3_length(transform_point(&mesh->to_view, vec3_scale(VEC3(mesh->grid_size), 0.5))),
        .mirrored = transform_determinant(&mesh->to_view) < 0};
    weir_placement placement = place_near_eye(mesh, anchor);
    if (!WEIR_PUSH(cut->heap, &cut->draws->placements, placement)) {
        cut->out_of_memory = true;
        return;
    }
    for (int axis = 0; axis < 3; axis++)
        piece.item.base[axis] = -anchor[axis];
    WEIR_EACH (const weir_open_group, open, &cut->open)
        draw_group(cut, mesh, open, piece);
}
