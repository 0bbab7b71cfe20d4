/* A breadth-first walk down a mesh's graph of groups, which wants each group whose simplified form shows more error
 * than the view allows, and opens it if it can. */
#include "cut/cut.h"

/* A group's visit is a word. Its high bits are the stamp of the cut that last met it, so that nothing need be
 * cleared between cuts. Its low byte is how many of the group's parents are open, or one of these. A group is
 * CLOSED if its simplified form is drawn for it: that is fine enough, or the group is not resident. A
 * list of ports is READY once all its parents are open. */
enum { READY = 252, CLOSED, OUT_OF_VIEW, OPEN };
enum { STATE_BITS = 8, STATE_MASK = (1 << STATE_BITS) - 1 };

/* Of a group's sphere, about this share is its own front faces. */
static const double COVERAGE = 1.0 / 8;

/* NULL for a target that the mesh lacks. The words are for its root's groups, its lists and its pages. */
static inline uint32_t *visit_of(const weir_cut *cut, uint32_t target) {
    const weir_cut_mesh *mesh = cut->mesh;
    uint32_t number = weir_target_number(target), *words = cut->visits.data;
    if (weir_target_kind(target) == WEIR_TARGET_PAGE)
        return number < mesh->page_count ? words + WEIR_ROOT_GROUPS + mesh->port_lists + number : NULL;
    if (weir_target_kind(target) == WEIR_TARGET_ROOT_GROUP)
        return number < mesh->root_groups ? words + number : NULL;
    return number < mesh->port_lists ? words + WEIR_ROOT_GROUPS + number : NULL;
}

static bool begin_visits(weir_cut *cut) {
    size_t needed = (size_t)WEIR_ROOT_GROUPS + cut->mesh->port_lists + cut->mesh->page_count;
    cut->stamp += 1 << STATE_BITS;
    if (needed > cut->visits.capacity || cut->stamp <= 1 << STATE_BITS) {
        if (!WEIR_RESERVE(cut->view->heap, &cut->visits, needed))
            return false;
        memset(cut->visits.data, 0, WEIR_ARRAY_BYTES(&cut->visits));
        cut->stamp = 1 << STATE_BITS;
    }
    return true;
}

/* Returns the first state of a group's visit, and wants its page unless that is CLOSED or OUT_OF_VIEW.
 * A group's gain goes by the distance to its centre, since the nearest point of a loose sphere says little of what
 * most of it looks like. It is capped by the gain of the group that led to it. */
static uint32_t judge_group(weir_cut *cut, const weir_link *link, uint32_t target, float *gain) {
    const weir_cut_mesh *mesh = cut->mesh;
    const weir_camera *camera = cut->view->camera;
    const weir_view *view = &camera->view;
    vec3 centre = transform_point(&mesh->to_view, VEC3(link->sphere));
    double radius = link->sphere[3] * cut->stretch, error = link->error * cut->stretch / view->error_pixels;
    double scale = weir_camera_scale(camera, centre, radius);
    if (!(scale > 0))
        return OUT_OF_VIEW;
    if (mesh->materials.keep && link->target & WEIR_TARGET_RECOLORED)
        error = WEIR_MAX(error, 2 / scale);
    if (!(error * scale > 1))
        return CLOSED;
    float4 sphere = {(float)centre.x, (float)centre.y, (float)centre.z, (float)radius};
    bool is_list = weir_target_kind(target) == WEIR_TARGET_PORTS;
    if (view->ortho_height == 0)
        scale = camera->focal / WEIR_MAX(vec3_length(centre), radius / 2);
    double area = WEIR_MIN(M_PI * radius * radius * scale * scale, (double)view->width * view->height) * COVERAGE;
    *gain = (float)WEIR_MIN(error * scale * area * view->weight, *gain);
    if (is_list)
        cut->view->out_of_memory |=
            !WEIR_PUSH(cut->view->heap, &cut->lists, (weir_wanted_list){sphere, weir_target_number(target), *gain});
    else if (weir_target_kind(target) == WEIR_TARGET_PAGE)
        cut->view->want(cut->view->user, mesh->first_page + target, *gain, sphere);
    return 0;
}

static bool open_group(weir_cut *cut, uint32_t target, float gain) {
    const weir_cut_mesh *mesh = cut->mesh;
    if (!WEIR_RESERVE(cut->view->heap, &cut->open, 1)) {
        cut->view->out_of_memory = true;
        return false;
    }
    bool in_root = weir_target_kind(target) == WEIR_TARGET_ROOT_GROUP;
    uint32_t group = in_root ? mesh->root_group + mesh->root_groups - 1 - weir_target_number(target) : 0;
    weir_open_group *opened = &cut->open.data[cut->open.count];
    opened->page = cut->view->find(cut->view->user, weir_cut_page_of(mesh, target), &opened->place);
    if (!opened->page || (group && group >= opened->page->page.group_count))
        return false;
    if (!in_root)
        weir_page_prefetch(opened->page);
    opened->group = &opened->page->page.groups[group];
    opened->target = target;
    opened->gain = gain;
    cut->open.count++;
    return true;
}

static void follow_link(weir_cut *cut, const weir_link *link, uint32_t from, float gain) {
    uint32_t target = weir_target_resolve(link->target, from), *visit = visit_of(cut, target);
    if (!visit)
        return;
    bool met_before = *visit >> STATE_BITS == cut->stamp >> STATE_BITS;
    uint32_t state = met_before ? *visit & STATE_MASK : judge_group(cut, link, target, &gain);
    /* With its last parent, the group opens if it is resident. Otherwise its simplified form must do. */
    if (state < READY && ++state == link->parents) {
        if (weir_target_kind(target) == WEIR_TARGET_PORTS)
            state = READY;
        else
            state = open_group(cut, target, gain) ? OPEN : CLOSED;
    }
    *visit = cut->stamp | state;
}

void weir_cut_refine(weir_cut *cut, const weir_cut_entry *entries, size_t count) {
    cut->open.count = cut->lists.count = 0;
    if (!begin_visits(cut)) {
        cut->view->out_of_memory = true;
        return;
    }
    if (!count)
        open_group(cut, weir_target(WEIR_TARGET_ROOT_GROUP, cut->mesh->root_groups - 1), 1e30f);
    for (size_t i = 0; i < count; i++)
        open_group(cut, entries[i].target, entries[i].gain);
    for (size_t i = 0; i < cut->open.count; i++) {
        weir_open_group parent = cut->open.data[i];
        const weir_link *link = parent.page->page.links + parent.group->first_link;
        for (const weir_link *end = link + parent.group->link_count; link < end; link++)
            follow_link(cut, link, parent.target, parent.gain);
    }
}

bool weir_cut_open_list(weir_cut *cut, uint32_t list) {
    uint32_t *visit = visit_of(cut, weir_target(WEIR_TARGET_PORTS, list));
    if ((*visit & STATE_MASK) != READY)
        return false;
    *visit = cut->stamp | OPEN;
    return true;
}

uint64_t weir_cut_replaced_links(const weir_cut *cut, const weir_open_group *open) {
    const weir_link *links = open->page->page.links + open->group->first_link;
    uint64_t replaced = 0;
    for (uint32_t i = 0; i < open->group->link_count; i++) {
        const uint32_t *visit = visit_of(cut, weir_target_resolve(links[i].target, open->target));
        replaced |= (uint64_t)(visit && (*visit & STATE_MASK) > CLOSED) << i;
    }
    return replaced;
}

void weir_cut_free(weir_heap *heap, weir_cut *cut) {
    weir_free(heap, cut->open.data);
    weir_free(heap, cut->lists.data);
    weir_free(heap, cut->sections.data);
    weir_free(heap, cut->visits.data);
    *cut = (weir_cut){0};
}
