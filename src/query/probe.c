/* Walks the instances, nodes and resident groups that a probe reaches, and gets their triangles from the host
 * cache. Groups open by the rule of cut/cut.h, so the surface that a probe sees has no cracks either.
 *
 * A probe ignores joins, so that it can name the true node. A part that is drawn through one may have no resident
 * root, nor the levels above its ports, so those are read too. */
#include "query/probe.h"

#include "base/map.h"
#include "query/host_cache.h"

typedef struct open_group {
    const weir_geometry_page *page;
    const weir_group *group;
    uint32_t target; /* which of its mesh's groups it is */
    double distance; /* none of it is nearer along a ray */
} open_group;

/* The state of a linked group is how many of its parents are open, or else one of these. A group is CLOSED if its
 * simplified form is searched for it. */
enum { CLOSED = 256, OUT_OF_REACH, OPEN };

typedef struct probe_search {
    weir_probe *probe;
    weir_host_cache *cache;
    weir_status status;
    weir_error *error;
    double nearest_unread; /* the least distance of a group that the cache lacks so far, or NaN */
    /* Of the mesh being visited: */
    const weir_instance_state *instance;
    uint32_t node;
    const weir_mesh *mesh;
    weir_transform to_origin;
    WEIR_ARRAY(open_group) groups;
    weir_map states; /* by target */
} probe_search;

static bool reaches(const weir_probe *probe, vec3 centre, double radius) {
    double along = WEIR_CLAMP(vec3_dot(centre, probe->direction), 0, probe->length);
    return vec3_distance(centre, vec3_scale(probe->direction, along)) <= radius + probe->radius;
}

/* A page that cannot be read counts as one that is not resident, unless nothing coarser will do. */
static const weir_geometry_page *read_groups(probe_search *search, uint32_t page, double distance) {
    const void *copy;
    weir_error error;
    weir_status status =
        weir_host_cache_find(search->cache, search->instance->pack, WEIR_FORM_GEOMETRY, page, &copy, &error);
    if (status == WEIR_NOT_READY)
        search->nearest_unread = fmin(search->nearest_unread, distance);
    else if (status == WEIR_NO_MEMORY || (status != WEIR_OK && search->probe->reads_missing))
        search->status = weir_error_copy(search->error, &error);
    return status == WEIR_OK ? &((const weir_page_triangles *)copy)->page : NULL;
}

/* False if it is not at hand. */
static bool try_open(probe_search *search, uint32_t target, double distance) {
    const weir_mesh *mesh = search->mesh;
    const weir_open_pack *pack = search->instance->pack;
    uint32_t number = weir_page_of_target(mesh, target);
    bool in_root = weir_target_kind(target) == WEIR_TARGET_ROOT_GROUP;
    uint32_t group = in_root ? mesh->root_group + mesh->root_groups - 1 - weir_target_number(target) : 0;
    const weir_geometry_page *page = weir_pack_find_geometry(pack, number, &(weir_place){0});
    bool may_read = search->probe->reads_missing || in_root || target >= mesh->first_port_page;
    if (!page && may_read && weir_pack_check_ready(pack, NULL) == WEIR_OK)
        page = read_groups(search, number, distance);
    if (!page || group >= page->group_count)
        return false;
    if (!WEIR_PUSH(weir_stream_heap(search->probe->stream), &search->groups,
                   (open_group){page, &page->groups[group], target, distance}))
        search->status = WEIR_OUT_OF_MEMORY(search->error);
    return true;
}

/* From a group that is open. */
static void follow_link(probe_search *search, uint32_t from, const weir_link *link, double stretch) {
    const weir_probe *probe = search->probe;
    vec3 centre = transform_point(&search->to_origin, VEC3(link->sphere));
    double radius = link->sphere[3] * stretch;
    uint32_t target = weir_target_resolve(link->target, from);
    bool exists = target < search->mesh->page_count;
    uint32_t first_state = 0;
    if (exists && !reaches(probe, centre, radius))
        first_state = OUT_OF_REACH;
    else if (!exists || link->error * stretch < probe->tolerance)
        first_state = CLOSED;
    uint32_t state = weir_map_add(&search->states, target, first_state);
    if (state < CLOSED && ++state == link->parents) {
        double distance = fmax(vec3_dot(centre, probe->direction) - radius, 0);
        state = try_open(search, target, distance) ? OPEN : CLOSED;
    }
    weir_map_probe(&search->states, target)->value = state;
}

static void open_groups(probe_search *search) {
    double stretch = transform_stretch(&search->to_origin);
    search->groups.count = 0;
    weir_map_clear(&search->states);
    /* The finest group of the root is in the same page as the others, so a probe has no use for those. */
    vec3 half = vec3_scale(VEC3(search->mesh->lattice.size), 0.5);
    double nearest =
        vec3_dot(transform_point(&search->to_origin, half), search->probe->direction) - vec3_length(half) * stretch;
    if (nearest <= search->probe->length)
        try_open(search, weir_target(WEIR_TARGET_ROOT_GROUP, 0), fmax(nearest, 0));
    for (size_t i = 0; i < search->groups.count && search->status == WEIR_OK; i++) {
        open_group parent = search->groups.data[i];
        if (!weir_map_reserve(weir_stream_heap(search->probe->stream), &search->states,
                              search->states.count + WEIR_PAGE_LINKS)) {
            search->status = WEIR_OUT_OF_MEMORY(search->error);
            return;
        }
        for (uint32_t link = 0; link < parent.group->link_count; link++)
            follow_link(search, parent.target, &parent.page->links[parent.group->first_link + link], stretch);
    }
}

/* A section is left out where the finer group that it stands for is open, or out of reach. */
static bool is_on_surface(const probe_search *search, const open_group *opened, const weir_section *section) {
    if (section->material >= search->mesh->material_count)
        return false;
    if (section->link == WEIR_NO_LINK)
        return true;
    const weir_link *link = &opened->page->links[opened->group->first_link + section->link];
    return weir_map_get(&search->states, weir_target_resolve(link->target, opened->target)) <= CLOSED;
}

static weir_status visit_group(probe_search *search, const open_group *opened) {
    weir_open_pack *pack = search->instance->pack;
    const weir_catalog *catalog = &weir_pack_reader(pack)->catalog;
    const weir_group *group = opened->group;
    const void *copy = NULL;
    for (uint32_t i = group->first_section; i < group->first_section + group->section_count; i++) {
        const weir_section *section = &opened->page->sections[i];
        if (!is_on_surface(search, opened, section))
            continue;
        if (!copy)
            WEIR_TRY(weir_host_cache_find(search->cache, pack, WEIR_FORM_GEOMETRY,
                                          weir_page_of_target(search->mesh, opened->target), &copy, search->error));
        /* The slot may hold another page, whose hash was made to equal this one's. */
        const weir_page_triangles *triangles = copy;
        if (i >= triangles->section_count)
            break;
        uint32_t material = catalog->mesh_materials[search->mesh->first_material + section->material];
        weir_probe_section found = {.instance = search->instance,
                                    .node = search->node,
                                    .material = &catalog->materials[material],
                                    .triangles = &triangles->sections[i],
                                    .to_origin = &search->to_origin};
        WEIR_TRY(search->probe->visit(search->probe, &found, search->error));
    }
    return WEIR_OK;
}

/* A group that is still being read does not stop the search: a nearer hit may make it needless. */
static bool visit_mesh(void *user, const weir_instance_state *instance, uint32_t node,
                       const weir_transform *to_view) {
    probe_search *search = user;
    /* Its pack is still opening. */
    if (search->probe->reads_missing && weir_pack_check_ready(instance->pack, NULL) == WEIR_NOT_READY) {
        search->status = WEIR_NOT_READY;
        return false;
    }
    if (node == WEIR_NONE)
        return true;
    const weir_catalog *catalog = &weir_pack_reader(instance->pack)->catalog;
    search->instance = instance;
    search->node = node;
    search->mesh = &catalog->meshes[catalog->nodes[node].mesh];
    weir_transform from_lattice = weir_lattice_transform(&search->mesh->lattice);
    search->to_origin = transform_multiply(to_view, &from_lattice);
    open_groups(search);
    for (size_t i = 0; i < search->groups.count && search->status == WEIR_OK; i++) {
        const open_group *opened = &search->groups.data[i];
        weir_status status = opened->distance <= search->probe->length ? visit_group(search, opened) : WEIR_OK;
        if (status == WEIR_NOT_READY)
            search->nearest_unread = fmin(search->nearest_unread, opened->distance);
        else
            search->status = status;
    }
    return search->status == WEIR_OK;
}

static weir_status search_once(probe_search *search, const weir_camera *camera) {
    const weir_probe *probe = search->probe;
    search->nearest_unread = NAN;
    weir_scene_walk(
        probe->stream,
        &(weir_scene_visitor){
            .camera = camera, .only = probe->only, .ignores_layers = true, .visit = visit_mesh, .user = search});
    return search->status == WEIR_OK && search->nearest_unread <= probe->length ? WEIR_NOT_READY : search->status;
}

/* An orthographic camera whose view is a box round the probe. Unlike a view's, it reaches behind its eye. */
static weir_status fit_camera(const weir_probe *probe, weir_camera *camera, weir_error *error) {
    weir_view view = {.width = 1, .height = 1, .ortho_height = fmax(2 * probe->radius, 1e-12)};
    vec3_store(probe->direction, view.target);
    WEIR_TRY(weir_camera_prepare(&view, camera, error));
    camera->eye = probe->origin;
    weir_camera_set_depths(camera, -probe->radius, probe->length + probe->radius);
    return WEIR_OK;
}

weir_status weir_probe_run(weir_probe *probe, weir_error *error) {
    weir_camera camera;
    probe_search search = {.probe = probe, .error = error};
    WEIR_TRY(fit_camera(probe, &camera, error));
    WEIR_TRY(weir_host_cache_get(probe->stream, &search.cache, error));
    weir_host_cache_release(search.cache);
    weir_instances_refit(probe->stream);
    weir_status status;
    const double length = probe->length;
    while ((status = search_once(&search, &camera)) == WEIR_NOT_READY && probe->wait && search.status == WEIR_OK) {
        weir_stream_wait_for_jobs(probe->stream);
        /* What shortened it may have been a coarse level, in front of the one that has now arrived. */
        probe->length = length;
    }
    weir_free(weir_stream_heap(probe->stream), search.groups.data);
    weir_free(weir_stream_heap(probe->stream), search.states.cells);
    if (status == WEIR_NOT_READY)
        return WEIR_FAIL(error, status, "the triangles there are still being read");
    return status;
}
