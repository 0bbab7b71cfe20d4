/* Wraps arrays in a scene of one mesh, with just enough of a baker to run the hierarchy builder on it. */
#include "hierarchy/built.h"

#include "bake/cluster/hierarchy.h"
#include "bake/import/importer.h"
#include "bake/out_of_core/large_mesh.h"

static weir_status load_copy(const weir_scene_mesh *mesh, weir_scope *scope, weir_source_mesh *loaded,
                             weir_error *error) {
    const weir_source_mesh *source = mesh->item;
    WEIR_TRY(weir_source_mesh_allocate(loaded, source->vertex_count, source->triangle_count, scope, error));
    loaded->vertex_count = source->vertex_count;
    loaded->triangle_count = source->triangle_count;
    memcpy(loaded->positions, source->positions, source->vertex_count * sizeof *source->positions);
    memcpy(loaded->indices, source->indices, 3 * source->triangle_count * sizeof *source->indices);
    for (size_t i = 0; i < source->vertex_count; i++)
        loaded->attributes[i] = source->attributes ? source->attributes[i] : WEIR_NO_ATTRIBUTES;
    return WEIR_OK;
}

weir_status built_mesh_open(built_mesh *built, const weir_source_mesh *source, uint32_t materials,
                            const weir_bake_desc *settings, weir_error *error) {
    weir_baker *baker = &built->baker;
    weir_baker_init(settings, baker, &built->baked);
    baker->parallel = weir_parallel_create(&baker->heap, settings->threads, (weir_progress){0});
    built->materials = WEIR_NEW(&built->baked.scene.memory, weir_material, materials);
    built->material_numbers = WEIR_NEW(&built->baked.scene.memory, uint32_t, materials);
    built->material_count = materials;
    if (!baker->parallel || !built->materials || !built->material_numbers)
        return WEIR_OUT_OF_MEMORY(error);
    bool has_normals = source->attributes && source->attributes->normal != WEIR_NO_NORMAL;
    for (uint32_t i = 0; i < materials; i++) {
        built->materials[i] = weir_material_default();
        built->materials[i].maps[WEIR_MAP_BASE_COLOR].texture = 1;
        built->materials[i].maps[WEIR_MAP_NORMAL].texture = has_normals ? 1 : 0;
        built->material_numbers[i] = i;
    }
    weir_scene_texture texture = {.info = {.width = 1024, .height = 1024}};
    weir_scene scene = {.desc = &baker->desc,
                        .materials.data = built->materials,
                        .mesh_materials.data = built->material_numbers,
                        .textures.data = &texture};
    weir_scene_mesh mesh = {.file = settings->output,
                            .triangles = source->triangle_count,
                            .vertices = source->vertex_count,
                            .material_count = materials,
                            .load = load_copy,
                            .item = source};
    built->memory_estimate = weir_hierarchy_memory(&scene, &mesh);
    WEIR_TRY(weir_spill_open(baker, error));
    return weir_hierarchy_build(baker, 0, &(weir_hierarchy_desc){.scene = &scene, .mesh = &mesh}, &built->mesh,
                                error);
}

weir_status built_mesh_open_leaves(built_mesh *built, const char *model, const char *path, weir_allocator allocator,
                                   weir_error *error) {
    weir_baker *baker = &built->baker;
    weir_scene *scene = &built->baked.scene;
    weir_baker_init(&(weir_bake_desc){.inputs = &model, .input_count = 1, .output = path, .allocator = allocator},
                    baker, &built->baked);
    WEIR_TRY(weir_scene_import(scene, error));
    baker->desc.inputs = NULL;
    baker->parallel = weir_parallel_create(&baker->heap, allocator.reallocate ? 1 : 2, (weir_progress){0});
    if (!baker->parallel)
        return WEIR_OUT_OF_MEMORY(error);
    built->materials = scene->materials.data;
    built->material_numbers = scene->mesh_materials.data;
    built->material_count = scene->meshes.data->material_count;
    built->memory_estimate = weir_chunk_memory();
    WEIR_TRY(weir_spill_open(baker, error));
    weir_hierarchy_desc desc = {.scene = scene, .mesh = scene->meshes.data, .detach_small_parts = true};
    return weir_large_mesh_build(baker, 0, &desc, 1, &built->mesh, error);
}

void built_mesh_close(built_mesh *built) {
    weir_baked_mesh_free(&built->baker.heap, &built->mesh);
    weir_baker_free(&built->baker, &built->baked);
}
