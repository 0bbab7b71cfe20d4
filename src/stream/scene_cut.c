/* Cuts every mesh and join that a camera sees (cut/cut.h), and coarsens all alike until the list fits its limit. */
#include "stream/cuts.h"

enum {
    MOST_COARSENINGS = 200,
    /* With occlusion, so many times the limit may be gathered, since more will be found hidden and the rest merge.
     */
    CULLED_OVERRUN = 8
};

/* A subtree narrower than this many times a view's error is drawn as one enlarged leaf. */
static const double PROXY_PIXELS = 2;
/* What a step of coarsening multiplies the error by. */
static const double COARSENING = 1.25;

/* Fills what a mesh and a preview have in common. */
static void place_mesh(weir_cut_mesh *mesh, const weir_instance_state *instance, const weir_transform *to_view,
                       const weir_lattice *lattice) {
    for (int row = 0; row < 3; row++) {
        mesh->to_view.m[row][3] = to_view->m[row][3] + vec3_dot(VEC3(to_view->m[row]), VEC3(lattice->origin));
        vec3_store(vec3_scale(VEC3(to_view->m[row]), lattice->step), mesh->to_view.m[row]);
    }
    mesh->lattice_size = lattice->size;
    mesh->id = instance->id;
}

/* The preview stands for the whole scene, which is node 0, and so for an asset that is all of it. */
bool weir_shows_preview(const weir_instance_state *instance) {
    const weir_open_pack *pack = instance->pack;
    return pack->preview_pins &&
           (instance->node == 0 || (instance->node == 1 && pack->reader.header.info.assets == 1));
}

/* Each of its pages is a root with no links. */
static void cut_preview(scene_cut *cut, const weir_transform *to_view) {
    const weir_instance_state *instance = cut->instance;
    const weir_header *header = &instance->pack->reader.header;
    static const uint32_t only_material = 0;
    weir_cut_mesh mesh = {.root_groups = 1, .no_occluder = true};
    place_mesh(&mesh, instance, to_view, &header->preview_lattice);
    mesh.materials = weir_instance_preview_materials(instance);
    mesh.material_numbers = &only_material;
    mesh.material_count = 1;
    if (!weir_cut_place(&cut->mesh_cut, &mesh, NULL))
        return;
    for (; mesh.root_page < header->preview_pages; mesh.root_page++) {
        weir_cut_refine(&cut->mesh_cut, NULL, 0);
        weir_cut_draw(&cut->mesh_cut);
    }
}

void weir_scene_cut_describe(scene_cut *cut, const weir_mesh *stored, uint32_t node, const weir_transform *to_view,
                             weir_cut_mesh *mesh) {
    const weir_instance_state *instance = cut->instance;
    const weir_catalog *catalog = &instance->pack->reader.catalog;
    place_mesh(mesh, instance, to_view, &stored->lattice);
    mesh->root_page = stored->root_page;
    mesh->root_group = stored->root_group;
    mesh->root_groups = stored->root_groups;
    mesh->first_page = stored->first_page;
    mesh->page_count = stored->page_count;
    mesh->port_lists = 0;
    mesh->no_occluder = instance->no_occluder;
    mesh->materials = weir_instance_materials(instance);
    mesh->material_numbers = catalog->mesh_materials + stored->first_material;
    mesh->material_count = stored->material_count;
    mesh->node = node;
}

/* Turns a mesh into the pack's stand-in, stretched over its bounds. */
static void become_stand_in(weir_cut_mesh *mesh, const weir_header *header) {
    static const uint32_t size[3] = {WEIR_STAND_IN_STEPS, WEIR_STAND_IN_STEPS, WEIR_STAND_IN_STEPS};
    for (int row = 0; row < 3; row++)
        for (int axis = 0; axis < 3; axis++)
            mesh->to_view.m[row][axis] *= WEIR_MAX(mesh->lattice_size[axis], 1u) / (double)WEIR_STAND_IN_STEPS;
    mesh->lattice_size = size;
    mesh->root_page = header->preview_pages;
    mesh->root_group = mesh->page_count = mesh->port_lists = 0;
    mesh->root_groups = 1;
    mesh->no_occluder = true;
}

/* Round its lattice, with the radius last. */
static float4 sphere_of(const weir_cut *placed) {
    vec3 half = vec3_scale(VEC3(placed->mesh->lattice_size), 0.5);
    float4 sphere = float4_of(transform_point(&placed->mesh->to_view, half));
    sphere[3] = (float)((vec3_length(half) + 1) * placed->stretch);
    return sphere;
}

/* Of that sphere, at the most. */
double weir_radius_in_pixels(const weir_cut *placed) {
    float4 sphere = sphere_of(placed);
    return sphere[3] * weir_camera_scale(placed->view->camera, VEC3(sphere), sphere[3]);
}

/* A root that is not pinned is wanted before any refinement, and the larger on the screen the sooner. */
bool weir_scene_cut_from_root(scene_cut *cut, weir_cut *mesh_cut, weir_cut_mesh *mesh) {
    const weir_open_pack *pack = cut->instance->pack;
    const weir_header *header = &pack->reader.header;
    if (!weir_cut_place(mesh_cut, mesh, NULL))
        return false;
    if (mesh->root_page >= header->pinned_pages[WEIR_FORM_GEOMETRY]) {
        const double root_gain = 1e9;
        double pixels = weir_radius_in_pixels(mesh_cut);
        weir_cut_pages_want(cut, mesh->root_page, (float)(root_gain * WEIR_CLAMP(pixels, 1, 1000)),
                            sphere_of(mesh_cut));
        if (pack->stage == PACK_READY && !weir_cut_pages_find(cut, mesh->root_page, &(weir_place){0})) {
            become_stand_in(mesh, header);
            if (!weir_cut_place(mesh_cut, mesh, NULL))
                return false;
        }
    }
    weir_cut_refine(mesh_cut, NULL, 0);
    return true;
}

bool weir_scene_cut_fits(const scene_cut *cut) {
    return cut->view.item_count <= cut->item_room &&
           cut->view.item_count / (cut->view.occlusion ? CULLED_OVERRUN : 1) <= cut->item_limit;
}

static void begin_instance(scene_cut *cut, const weir_instance_state *instance) {
    if (instance != cut->instance && instance->override)
        cut->view.out_of_memory |= !WEIR_PUSH(cut->view.heap, &cut->overrides, instance->override);
    cut->instance = instance;
}

static bool visit_mesh(void *user, const weir_instance_state *instance, uint32_t node,
                       const weir_transform *to_view) {
    scene_cut *cut = user;
    const weir_catalog *catalog = &instance->pack->reader.catalog;
    begin_instance(cut, instance);
    if (node != WEIR_NONE) {
        weir_cut_mesh mesh;
        weir_scene_cut_describe(cut, &catalog->meshes[catalog->nodes[node].mesh], node, to_view, &mesh);
        if (weir_scene_cut_from_root(cut, &cut->mesh_cut, &mesh))
            weir_cut_draw(&cut->mesh_cut);
    } else if (weir_shows_preview(instance)) {
        cut_preview(cut, to_view);
    }
    return weir_scene_cut_fits(cut);
}

static bool visit_join(void *user, const weir_instance_state *instance, uint32_t join,
                       const weir_transform *to_view) {
    begin_instance(user, instance);
    weir_scene_cut_join(user, join, to_view);
    return weir_scene_cut_fits(user);
}

/* NULL if the view has none, or when out of memory. */
static weir_occlusion *begin_occlusion(scene_cut *cut, const weir_camera *camera) {
    if (!camera->view.occlusion)
        return NULL;
    if (!cut->occlusion)
        cut->occlusion = weir_occlusion_create(cut->view.heap, cut->stream->desc.simd);
    if (cut->occlusion && weir_occlusion_begin(cut->occlusion, camera, cut->slack.distance, cut->slack.clearance))
        return cut->occlusion;
    cut->view.out_of_memory = true;
    return NULL;
}

float weir_scene_cut_coarsening(const scene_cut *cut) {
    return (float)pow(COARSENING, cut->coarsening_steps);
}

/* False if the list does not fit. */
static bool cut_once(scene_cut *cut) {
    weir_camera camera = weir_slack_camera(cut->slack, &cut->camera);
    camera.view.error_pixels *= weir_scene_cut_coarsening(cut);
    cut->view = (weir_cut_view){.heap = &cut->stream->heap,
                                .camera = &camera,
                                .draws = cut->makes_list ? &cut->draws : NULL,
                                .find = weir_cut_pages_find,
                                .want = weir_cut_pages_want,
                                .find_occluders = weir_cut_pages_find_occluders,
                                .user = cut};
    cut->view.occlusion = begin_occlusion(cut, &camera);
    cut->mesh_cut.view = cut->join_cut.view = &cut->view;
    cut->instance = NULL;
    cut->draws.ranges.count = cut->draws.placements.count = cut->joins_ahead.count = cut->overrides.count = 0;
    weir_cut_pages_clear(cut);
    bool is_complete =
        weir_scene_walk(cut->stream, &(weir_scene_visitor){.camera = &camera,
                                                           .proxy_pixels = PROXY_PIXELS * camera.view.error_pixels,
                                                           .occlusion = cut->view.occlusion,
                                                           .visit = visit_mesh,
                                                           .visit_join = visit_join,
                                                           .user = cut});
    if (cut->view.occlusion) {
        weir_draws_cull(&cut->draws, cut->view.occlusion);
        weir_cut_pages_settle_wants(cut);
    }
    cut->view.camera = NULL;
    cut->item_count = cut->makes_list ? cut->draws.ranges.count : cut->view.item_count;
    return is_complete && cut->item_count <= cut->item_limit;
}

/* A cut that is only a guess at the future is not worth a second try. A transient view starts afresh each time, so
 * it takes longer strides. */
void weir_scene_cut_make(scene_cut *cut) {
    bool is_guess = cut->urgency == WEIR_NOT_WANTED || !cut->makes_list, fits = cut_once(cut);
    for (; !fits && !is_guess && cut->coarsening_steps < MOST_COARSENINGS; fits = cut_once(cut))
        cut->coarsening_steps += cut->camera.view.transient ? 3 : 1;
    /* What no coarsening can shorten, such as one root of many materials, is cut off. */
    cut->draws.ranges.count = WEIR_MIN(cut->draws.ranges.count, cut->item_limit);
    cut->out_of_memory = !weir_draws_finish(cut->view.heap, &cut->draws, &cut->list) || cut->view.out_of_memory;
    cut->list_eye = cut->camera.eye;
    cut->is_made = true;
}

void weir_scene_cut_free(scene_cut *cut) {
    weir_heap *heap = &cut->stream->heap;
    void *blocks[] = {cut->pages.data,   cut->joins_ahead.data, cut->overrides.data, cut->pages_by_key.cells,
                      cut->pending.data, cut->list_order.data,  cut->run_order.data, cut->entries.data};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(heap, blocks[i]);
    weir_draws_free(heap, &cut->draws);
    weir_cut_free(heap, &cut->mesh_cut);
    weir_cut_free(heap, &cut->join_cut);
    weir_occlusion_destroy(cut->occlusion);
    *cut = (scene_cut){.stream = cut->stream};
}
