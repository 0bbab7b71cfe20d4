/* Appends to a scene's lists for the importers. The limits and checks that hold for every format are here. */
#include "bake/import/importer.h"

#include "bake/core/ram_budget.h"

void *weir_scene_new_importer(weir_scene *scene, size_t size, void (*release)(void *state)) {
    void *state = weir_scope_alloc(&scene->memory, 1, size);
    if (!state || !WEIR_PUSH(scene->memory.heap, &scene->importers, (weir_scene_importer){release, state}))
        return NULL;
    return state;
}

weir_material weir_material_default(void) {
    weir_material material = {.name = "",
                              .base_color = {1, 1, 1, 1},
                              .metallic = 1,
                              .roughness = 1,
                              .normal_scale = 1,
                              .occlusion_strength = 1,
                              .alpha_cutoff = 0.5f};
    for (int map = 0; map < WEIR_ALL_MAPS; map++)
        weir_map_of(&material, map)->transform[0][0] = weir_map_of(&material, map)->transform[1][1] = 1;
    return material;
}

weir_meaning weir_map_meaning(const weir_material *material, weir_map_kind kind) {
    switch (kind) {
    case WEIR_MAP_BASE_COLOR:
        return material->alpha == WEIR_ALPHA_OPAQUE ? WEIR_MEANING_OPAQUE_COLOR : WEIR_MEANING_COLOR;
    case WEIR_MAP_EMISSIVE:
        return WEIR_MEANING_OPAQUE_COLOR;
    case WEIR_MAP_NORMAL:
        return WEIR_MEANING_NORMAL;
    default:
        return WEIR_MEANING_DATA;
    }
}

weir_status weir_scene_use_material(weir_scene *scene, weir_scene_mesh *mesh, uint32_t material, uint32_t *in_mesh,
                                    weir_error *error) {
    enum { MAX_MESH_MATERIALS = 65535 };
    while (scene->material_uses.count <= material)
        if (!WEIR_PUSH(scene->memory.heap, &scene->material_uses, 0))
            return WEIR_OUT_OF_MEMORY(error);
    uint32_t *use = &scene->material_uses.data[material];
    if (*use <= mesh->first_material) {
        if (mesh->material_count++ == MAX_MESH_MATERIALS)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a mesh has more than %d materials", MAX_MESH_MATERIALS);
        if (!WEIR_PUSH(scene->memory.heap, &scene->mesh_materials, material))
            return WEIR_OUT_OF_MEMORY(error);
        *use = (uint32_t)scene->mesh_materials.count;
    }
    *in_mesh = *use - 1 - mesh->first_material;
    return WEIR_OK;
}

weir_status weir_scene_add_material(weir_scene *scene, weir_material material, weir_error *error) {
    bool finite =
        vec3_finite(VEC3(material.base_color)) && vec3_finite(VEC3(material.emissive)) &&
        isfinite((double)material.base_color[3] + material.metallic + material.roughness + material.normal_scale +
                 material.occlusion_strength + material.alpha_cutoff + material.transmission);
    for (size_t kind = 0; kind < WEIR_ALL_MAPS; kind++)
        for (int row = 0; row < 2; row++)
            finite &= vec3_finite(VEC3(weir_map_of(&material, kind)->transform[row]));
    if (!finite)
        return WEIR_FAIL(error, WEIR_DAMAGED, "material \"%s\" has a number that is not finite", material.name);
    return WEIR_PUSH(scene->memory.heap, &scene->materials, material) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_scene_charge(weir_scene *scene, uint64_t elements, weir_error *error) {
    if (elements > scene->elements_left)
        return WEIR_FAIL(
            error, WEIR_UNSUPPORTED,
            "it expands too far: a model may have %d vertices and triangles, and %d more for each of its bytes",
            WEIR_FREE_ELEMENTS, WEIR_ELEMENTS_PER_BYTE);
    scene->elements_left -= elements;
    return WEIR_OK;
}

uint64_t weir_scene_memory_room(const weir_scene *scene) {
    const weir_heap *heap = scene->memory.heap;
    uint64_t used = heap->used, limit = WEIR_MIN(heap->cap, scene->desc->max_ram);
    return limit ? limit - WEIR_MIN(used, limit) : UINT64_MAX;
}

weir_status weir_scene_check_memory(const weir_scene *scene, const char *what, uint64_t bytes, weir_error *error) {
    uint64_t room = weir_scene_memory_room(scene), max_ram = scene->desc->max_ram;
    return bytes <= room ? WEIR_OK : weir_ram_check_beside(what, bytes, max_ram - room, max_ram, error);
}

weir_status weir_check_index_range(uint64_t count, weir_error *error) {
    if (count <= UINT32_MAX)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a list may have at most %" PRIu32 " vertices", UINT32_MAX);
}

weir_status weir_source_mesh_allocate(weir_source_mesh *mesh, size_t vertices, size_t triangles, weir_scope *scope,
                                      weir_error *error) {
    *mesh = (weir_source_mesh){.positions = WEIR_NEW(scope, vec3, vertices),
                               .attributes = WEIR_NEW(scope, weir_attributes, vertices),
                               .indices = WEIR_NEW(scope, uint32_t, triangles * 3),
                               .vertex_count = vertices,
                               .triangle_count = triangles};
    return scope->failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

weir_status weir_scene_check_depth(int depth, weir_error *error) {
    /* Room for the scene's node, the asset's, and a node's instances. */
    enum { MAX_DEPTH = WEIR_MAX_NODE_DEPTH - 3 };
    return depth < MAX_DEPTH ? WEIR_OK
                             : WEIR_FAIL(error, WEIR_UNSUPPORTED, "its nodes nest more than %d deep", MAX_DEPTH);
}

weir_status weir_scene_reserve_nodes(weir_scene *scene, size_t count, weir_error *error) {
    /* They fill most of the largest catalog. */
    enum { MAX_NODES = 1 << 23 };
    if (scene->nodes.count + count > MAX_NODES)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a pack may have at most %d nodes and instances", MAX_NODES);
    return WEIR_RESERVE(scene->memory.heap, &scene->nodes, count) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_scene_add_node(weir_scene *scene, weir_node node, weir_error *error) {
    if (!node.name)
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_scene_reserve_nodes(scene, 1, error));
    scene->nodes.data[scene->nodes.count++] = node;
    return WEIR_OK;
}

weir_status weir_scene_add_plain_node(weir_scene *scene, const char *name, uint32_t mesh, weir_error *error) {
    weir_node node = {.name = name, .mesh = mesh, .transform = transform_scale_and_move(1, (vec3){0, 0, 0})};
    return weir_scene_add_node(scene, node, error);
}

void weir_scene_close_node(weir_scene *scene, size_t node) {
    scene->nodes.data[node].descendants = (uint32_t)(scene->nodes.count - node - 1);
}

weir_status weir_scene_add_mesh(weir_scene *scene, weir_scene_mesh mesh, size_t first_material, weir_error *error) {
    mesh.first_material = (uint32_t)scene->mesh_materials.count;
    uint32_t in_mesh;
    for (uint32_t material = (uint32_t)first_material; material < scene->materials.count; material++)
        WEIR_TRY(weir_scene_use_material(scene, &mesh, material, &in_mesh, error));
    WEIR_TRY(weir_scene_add_plain_node(scene, mesh.name, (uint32_t)scene->meshes.count, error));
    return WEIR_PUSH(scene->memory.heap, &scene->meshes, mesh) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_scene_add_only_mesh(weir_scene *scene, weir_scene_mesh mesh, size_t first_material,
                                     weir_error *error) {
    mesh.name = scene->nodes.data[scene->nodes.count - 1].name;
    return weir_scene_add_mesh(scene, mesh, first_material, error);
}

void weir_scene_set_up_axis(weir_scene *scene, uint32_t axis) {
    if (!scene->up_known)
        scene->up_axis = axis;
    scene->up_known = true;
}

/* Projected map coordinates lie far from the origin along both X and Y: farther than the model's size, and than its
 * altitude. */
static bool lies_on_map(box3 bounds) {
    enum { MIN_MAP_OFFSET = 10000 };
    vec3 centre = box3_centre(bounds);
    double offset = fmin(fabs(centre.x), fabs(centre.y));
    return offset > MIN_MAP_OFFSET && offset > vec3_largest(box3_size(bounds)) && offset > 4 * fabs(centre.z);
}

void weir_scene_guess_up_axis(weir_scene *scene, const char *path, box3 sample, uint32_t usual) {
    bool map = scene->is_georeferenced || (!box3_empty(sample) && lies_on_map(sample));
    uint32_t axis = map ? WEIR_AXIS_Z : usual;
    if (!scene->up_known)
        weir_log_write(&scene->desc->log, "%s: taking %c as up, %s; --up changes that", path, "XYZ"[axis],
                       map ? "as these look like map coordinates" : "as the format does not say");
    weir_scene_set_up_axis(scene, axis);
}
