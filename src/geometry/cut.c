/* The cut: a breadth-first walk down a mesh's graph of groups, which wants each group whose simplified form shows
 * more error than the view allows, opens it if it can, and then draws what no open group replaces. */
#include "geometry/cut.h"

/* A page's visit is a word. Its high bits are the stamp of the cut that last met it, so that nothing need be
 * cleared between cuts. Its low byte is how many of the group's parents are open, or one of these. A group is
 * CLOSED if its simplified form is drawn for it: that is fine enough, or the group is not resident. */
enum { CLOSED = 253, OUT_OF_VIEW, OPEN };
enum { STATE_BITS = 8, STATE_MASK = (1 << STATE_BITS) - 1 };

/* Of a group's sphere, about this share is its own front faces. */
static const double COVERAGE = 1.0 / 8;

/* A join's anchor is a multiple of this many of its steps, so that it is a point of its tiles' lattices too. */
enum { JOIN_ANCHOR_STEPS = 1024 };

/* NULL for a target that the mesh lacks. Root groups and lists count from the end of the words. */
static uint32_t *visit_of(const weir_cut_mesh *mesh, uint32_t target) {
    uint32_t number = weir_target_number(target);
    uint32_t *words = mesh->visits->words, *last = words + mesh->visits->count - 1;
    if (weir_target_kind(target) == WEIR_TARGET_PAGE)
        return number < mesh->page_count ? words + mesh->first_page + number : NULL;
    if (weir_target_kind(target) == WEIR_TARGET_ROOT_GROUP)
        return number < mesh->root_groups ? last - number : NULL;
    return number < mesh->port_lists ? last - WEIR_ROOT_GROUPS - number : NULL;
}

/* Returns the first state of a group's visit, and wants its page unless that is CLOSED or OUT_OF_VIEW.
 * A group's gain goes by the distance to its centre, since the nearest point of a loose sphere says little of what
 * most of it looks like. It is capped by the gain of the group that led to it. */
static uint32_t judge_group(weir_cut *cut, const weir_cut_mesh *mesh, const weir_link *link, uint32_t target,
                            double stretch, float *gain) {
    const weir_camera *camera = cut->camera;
    const weir_view *view = &camera->view;
    vec3 centre = transform_point(&mesh->to_view, VEC3(link->sphere));
    double radius = link->sphere[3] * stretch, error = link->error * stretch / view->error_pixels;
    double scale = weir_camera_scale(camera, centre, radius);
    if (!(scale > 0))
        return OUT_OF_VIEW;
    if (mesh->materials.keep && link->target & WEIR_TARGET_RECOLORED)
        error = WEIR_MAX(error, 2 / scale);
    if (!(error * scale > 1))
        return CLOSED;
    if (view->ortho_height == 0)
        scale = camera->focal / WEIR_MAX(vec3_length(centre), radius / 2);
    double area = WEIR_MIN(M_PI * radius * radius * scale * scale, (double)view->width * view->height) * COVERAGE;
    *gain = (float)WEIR_MIN(error * scale * area * view->weight, *gain);
    if (weir_target_kind(target) == WEIR_TARGET_PORTS)
        return cut->want_ports(cut->user, weir_target_number(target), *gain) ? 0 : CLOSED;
    if (weir_target_kind(target) == WEIR_TARGET_PAGE)
        cut->want(cut->user, mesh->first_page + target, *gain);
    return 0;
}

static bool open_target(weir_cut *cut, const weir_cut_mesh *mesh, uint32_t target, float gain) {
    bool is_list = weir_target_kind(target) == WEIR_TARGET_PORTS;
    if (is_list ? !WEIR_PUSH(cut->heap, &cut->open_lists, (weir_cut_entry){target, gain})
                : !WEIR_RESERVE(cut->heap, &cut->open, 1)) {
        cut->out_of_memory = true;
        return false;
    }
    if (is_list)
        return true;
    bool in_root = weir_target_kind(target) == WEIR_TARGET_ROOT_GROUP;
    uint32_t group = in_root ? mesh->root_group + mesh->root_groups - 1 - weir_target_number(target) : 0;
    weir_open_group *opened = &cut->open.data[cut->open.count];
    opened->page = cut->find(cut->user, in_root ? mesh->root_page : mesh->first_page + target, &opened->place);
    if (!opened->page || group >= opened->page->group_count)
        return false;
    opened->group = &opened->page->groups[group];
    opened->target = target;
    opened->gain = gain;
    cut->open.count++;
    return true;
}

static void open_groups(weir_cut *cut, const weir_cut_mesh *mesh, const weir_cut_entry *entries, size_t count,
                        double stretch) {
    weir_visits *visits = mesh->visits;
    visits->stamp += 1 << STATE_BITS;
    if (!visits->stamp) {
        memset(visits->words, 0, visits->count * sizeof *visits->words);
        visits->stamp = 1 << STATE_BITS;
    }
    cut->open.count = 0;
    for (const weir_cut_entry *entry = entries; entry < entries + count; entry++)
        open_target(cut, mesh, entry->target, entry->gain);
    for (size_t i = 0; i < cut->open.count; i++) {
        const weir_group *parent = cut->open.data[i].group;
        const weir_link *link = cut->open.data[i].page->links + parent->first_link;
        for (const weir_link *end = link + parent->link_count; link < end; link++) {
            uint32_t target = weir_target_resolve(link->target, cut->open.data[i].target);
            uint32_t *visit = visit_of(mesh, target);
            if (!visit)
                continue;
            float gain = cut->open.data[i].gain;
            bool met_before = *visit >> STATE_BITS == visits->stamp >> STATE_BITS;
            uint32_t state =
                met_before ? *visit & STATE_MASK : judge_group(cut, mesh, link, target, stretch, &gain);
            /* With its last parent, the group opens if it is resident. Otherwise its simplified form must do. */
            if (state < CLOSED && ++state == link->parents)
                state = open_target(cut, mesh, target, gain) ? OPEN : CLOSED;
            *visit = visits->stamp | state;
        }
    }
}

/* Positions reach the shader as whole steps from an anchor, the lattice point nearest the eye, so near ones are
 * exact. Returns where that is from the eye. */
static vec3 anchor_near_eye(const weir_cut_mesh *mesh, bool is_far, int32_t anchor[3]) {
    vec3 eye = is_far ? (vec3){0, 0, 0} : transform_point_inverse(&mesh->to_view, (vec3){0, 0, 0});
    for (int axis = 0; axis < 3; axis++) {
        double at = vec3_axis(eye, axis);
        anchor[axis] = at > 0 ? (int32_t)WEIR_MIN(at, mesh->lattice_size[axis]) : 0;
        if (mesh->port_lists)
            anchor[axis] -= anchor[axis] % JOIN_ANCHOR_STEPS;
    }
    return transform_point(&mesh->to_view, VEC3(anchor));
}

/* A part whose lattice holds its join's anchor takes that one. The shader then gives a vertex that two tiles share
 * the same bits from either, or from the join. A part with far finer steps needs an anchor nearer to itself. */
static bool shares_anchor(const weir_cut *cut, const weir_cut_mesh *mesh, double stretch, int32_t anchor[3]) {
    if (!(stretch * 16 >= cut->join_step))
        return false;
    vec3 at = transform_point_inverse(&mesh->to_view, cut->join_anchor);
    for (int axis = 0; axis < 3; axis++) {
        double steps = vec3_axis(at, axis);
        if (!(fabs(steps) < 1 << 30 && fabs(steps - rint(steps)) < 1e-3))
            return false;
        anchor[axis] = (int32_t)rint(steps);
    }
    return true;
}

static weir_placement make_placement(const weir_cut_mesh *mesh, vec3 anchor) {
    weir_placement placement = {.id = mesh->id, .node = mesh->node};
    for (int row = 0; row < 3; row++) {
        vec3_store_float(VEC3(mesh->to_view.m[row]), placement.to_view_origin[row]);
        placement.to_view_origin[row][3] = (float)vec3_axis(anchor, row);
    }
    return placement;
}

/* What all of a mesh's ranges share. */
typedef struct placed_mesh {
    int32_t anchor[3];
    uint32_t placement;
    float distance;
    bool mirrored;
} placed_mesh;

/* For the debug view that colours geometry by its level. Pages do not store that, but the error about doubles with
 * each level, so this is 1 + the binary exponent of the error of a group below. */
static uint32_t level_of(const weir_open_group *open) {
    if (!open->group->link_count)
        return 0;
    enum { MANTISSA_BITS = 23, EXPONENT_OF_ONE = 127 };
    float error = WEIR_CLAMP(open->page->links[open->group->first_link].error, 1.0f, 1e9f);
    return (weir_float_bits(error) >> MANTISSA_BITS) - EXPONENT_OF_ONE + 1;
}

/* A section is left out where the finer group that it stands for is open, or out of view. */
static bool is_drawn(const weir_cut_mesh *mesh, const weir_open_group *open, const weir_section *section) {
    if (section->material >= mesh->material_count || !section->triangles)
        return false;
    if (section->link == WEIR_NO_LINK)
        return true;
    const weir_link *link = &open->page->links[open->group->first_link + section->link];
    const uint32_t *visit = visit_of(mesh, weir_target_resolve(link->target, open->target));
    return !visit || (*visit & STATE_MASK) <= CLOSED;
}

/* Neighbouring sections of one material share a range. */
static void draw_group(weir_cut *cut, const weir_cut_mesh *mesh, const weir_open_group *open,
                       const placed_mesh *at) {
    const weir_group *group = open->group;
    weir_draws *draws = cut->draws;
    if (!WEIR_RESERVE(cut->heap, &draws->ranges, group->section_count)) {
        cut->out_of_memory = true;
        return;
    }
    uint32_t first_index = open->place.slot * (WEIR_GEOMETRY_BYTES / 2) + group->first_index;
    weir_draw_range *range = NULL;
    const weir_section *section = open->page->sections + group->first_section;
    for (const weir_section *end = section + group->section_count; section < end;
         first_index += section++->triangles * 3u) {
        if (!is_drawn(mesh, open, section)) {
            range = NULL;
        } else if (range && section->material == section[-1].material) {
            range->index_count += section->triangles * 3u;
        } else {
            uint32_t number = mesh->material_numbers[section->material];
            range = &draws->ranges.data[draws->ranges.count++];
            *range = (weir_draw_range){
                .item = {.placement = at->placement,
                         .first_word = open->place.slot * (WEIR_GEOMETRY_BYTES / 4) + group->first_word,
                         .layout = group->layout,
                         .slab = open->place.slab,
                         .level = level_of(open)},
                .first_index = first_index,
                .index_count = section->triangles * 3u,
                .distance = at->distance,
                .mirrored = at->mirrored};
            range->material = weir_materials_find(&mesh->materials, number, &range->material_order);
            for (int axis = 0; axis < 3; axis++)
                range->item.base[axis] = (int32_t)group->base[axis] - at->anchor[axis];
            cut->item_count++;
        }
    }
}

static void add_from(weir_cut *cut, const weir_cut_mesh *mesh, const weir_cut_entry *entries, size_t count,
                     bool is_part) {
    double stretch = transform_stretch(&mesh->to_view);
    open_groups(cut, mesh, entries, count, stretch);
    weir_draws *draws = cut->draws;
    cut->item_count += draws ? 0 : cut->open.count;
    if (!draws || !cut->open.count)
        return;
    vec3 size = VEC3(mesh->lattice_size);
    placed_mesh at = {.placement = (uint32_t)draws->placements.count,
                      .distance = (float)vec3_length(transform_point(&mesh->to_view, vec3_scale(size, 0.5))),
                      .mirrored = (transform_determinant(&mesh->to_view) < 0) != cut->camera->view.mirrored};
    vec3 anchor = is_part && shares_anchor(cut, mesh, stretch, at.anchor)
                      ? cut->join_anchor
                      : anchor_near_eye(mesh, at.distance > 2 * vec3_largest(size) * stretch, at.anchor);
    if (!is_part) {
        cut->join_anchor = anchor;
        cut->join_step = stretch;
    }
    if (!WEIR_PUSH(cut->heap, &draws->placements, make_placement(mesh, anchor))) {
        cut->out_of_memory = true;
        return;
    }
    WEIR_EACH (const weir_open_group, open, &cut->open)
        draw_group(cut, mesh, open, &at);
}

void weir_cut_add_mesh(weir_cut *cut, const weir_cut_mesh *mesh) {
    cut->open_lists.count = 0;
    add_from(cut, mesh, &(weir_cut_entry){weir_target(WEIR_TARGET_ROOT_GROUP, mesh->root_groups - 1), 1e30f}, 1,
             false);
}

void weir_cut_add_part(weir_cut *cut, const weir_cut_mesh *mesh, const weir_cut_entry *entries, size_t count) {
    add_from(cut, mesh, entries, count, true);
}

void weir_cut_free(weir_cut *cut) {
    weir_free(cut->heap, cut->open.data);
    weir_free(cut->heap, cut->open_lists.data);
}
