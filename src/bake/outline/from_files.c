/* The outline of model files, by a cut-down bake: it keeps one level of each mesh and a thumbnail of each colour
 * texture, and writes no pages. */
#include "bake/outline/from_files.h"
#include "bake/inputs/inputs.h"
#include "bake/out_of_core/large_mesh.h"
#include "bake/tile/tiler.h"
#include "base/clock.h"

/* Simplifying a triangle takes about as long as outlining MANY_INSTANCES, so only a mesh with that many instances
 * is simplified. It then keeps DETAIL_OVER_PREVIEW times the triangles that it would for a pack's preview. A model
 * that does not fit in memory is all simplified, to what a preview has. */
enum { MANY_INSTANCES = 64, DETAIL_OVER_PREVIEW = 32 };

static uint64_t triangles_to_keep(const weir_loaded_model *model, size_t mesh) {
    if (model->instance_counts[mesh] < MANY_INSTANCES && model->fits_whole)
        return UINT64_MAX;
    uint64_t triangles = model->baked.scene.meshes.data[mesh].triangles;
    return weir_coarse_triangles(triangles * (model->fits_whole ? DETAIL_OVER_PREVIEW : 1), model->triangles);
}

/* Whether every mesh can be loaded, kept at full detail, and outlined. */
static bool fits_whole(const weir_loaded_model *model) {
    uint64_t bytes = 0;
    WEIR_EACH (const weir_scene_mesh, mesh, &model->baked.scene.meshes) {
        if (mesh->triangles > INT32_MAX / 3)
            return false;
        bytes += weir_hierarchy_memory(&model->baked.scene, mesh);
    }
    return bytes <= weir_ram_room(&model->baker) / 3;
}

static weir_status load_mesh(weir_loaded_model *model, size_t number, uint32_t thread, weir_error *error) {
    weir_baker *baker = &model->baker;
    weir_hierarchy_desc desc = {.scene = &model->baked.scene, .mesh = &model->baked.scene.meshes.data[number]};
    uint64_t triangles = triangles_to_keep(model, number);
    weir_baked_mesh *baked = &model->baked.meshes[number];
    weir_coarse_level *level = &model->flattened.levels[number];
    if (model->fits_whole)
        return weir_hierarchy_simplify(baker, thread, &desc, triangles, baked, level, error);
    weir_mesh_needs needs;
    WEIR_TRY(weir_mesh_measure(desc.scene, desc.mesh, &needs, error));
    WEIR_TRY(weir_error_name(error, weir_ram_reserve(baker, thread, &needs.memory, error), desc.mesh->file));
    weir_status status;
    if (weir_mesh_is_large(desc.scene, desc.mesh))
        status = weir_large_mesh_simplify(baker, thread, &desc, needs.memory.lanes, triangles, baked, level, error);
    else
        status = weir_hierarchy_simplify(baker, thread, &desc, triangles, baked, level, error);
    weir_ram_return(baker, &needs.memory);
    return status;
}

static weir_status load_texture(weir_loaded_model *model, size_t number, uint32_t thread, weir_error *error) {
    const weir_scene_texture *texture = &model->baked.scene.textures.data[number];
    if (!weir_meaning_is_color(texture->info.meaning))
        return WEIR_OK;
    weir_reservation memory = {.what = "it", .base_bytes = weir_tiler_memory(&model->baked.scene, number)};
    WEIR_TRY(weir_error_name(error, weir_ram_reserve(&model->baker, thread, &memory, error), texture->image.label));
    weir_status status =
        weir_tiler_run(&model->baker, thread, &model->baked.scene, number, model->baked.textures, error);
    weir_ram_return(&model->baker, &memory);
    return status;
}

/* The tasks are the meshes, and then the textures. */
static weir_status load_task(void *context, size_t task, uint32_t thread, weir_error *error) {
    weir_loaded_model *model = context;
    size_t meshes = model->baked.scene.meshes.count;
    return task < meshes ? load_mesh(model, task, thread, error)
                         : load_texture(model, task - meshes, thread, error);
}

weir_status weir_loaded_model_open(const weir_bake_desc *source, weir_loaded_model *model, weir_error *error) {
    weir_baker *baker = &model->baker;
    weir_scene *scene = &model->baked.scene;
    weir_baker_init(source, baker, &model->baked);
    baker->desc.quality = WEIR_QUALITY_LOSSLESS; /* so that no time goes on block compression */
    model->flattened = (weir_scene_parts){.memory = {.heap = &baker->heap}};
    if (!source->input_count || (unsigned)source->up > WEIR_UP_Z)
        return WEIR_FAIL(error, WEIR_INVALID, "an outline needs an input and a known up axis");
    WEIR_TRY(weir_inputs_import(baker, scene, error));

    model->fits_whole = fits_whole(model);
    if (!source->output) {
        weir_path_temporary(model->temporary_path);
        baker->scratch_beside = model->temporary_path;
    }
    /* Pages are thrown away, but what remains of a large mesh's chunks waits in the spill file. */
    if (!model->fits_whole)
        WEIR_TRY(weir_error_name(error, weir_file_scratch(baker->scratch_beside, &baker->spill, error),
                                 baker->scratch_beside));
    uint32_t threads = weir_ram_afford_threads(baker, weir_chunk_memory());
    baker->parallel = weir_parallel_create(&baker->heap, threads, (weir_progress){0});
    model->baked.meshes = WEIR_NEW(&scene->memory, weir_baked_mesh, scene->meshes.count);
    model->baked.textures = WEIR_NEW(&scene->memory, weir_baked_texture, scene->textures.count);
    model->instance_counts = WEIR_NEW(&scene->memory, uint32_t, scene->meshes.count);
    if (!baker->parallel || scene->memory.failed || !weir_scene_parts_start(&model->baked, &model->flattened))
        return WEIR_OUT_OF_MEMORY(error);
    model->triangles = weir_scene_pack_info(scene).triangles;
    WEIR_EACH (const weir_node, node, &scene->nodes)
        if (node->mesh != WEIR_NONE)
            model->instance_counts[node->mesh]++;

    size_t tasks = scene->meshes.count + scene->textures.count;
    WEIR_TRY(weir_parallel_for(baker->parallel, 0, tasks, load_task, model, error));
    if (!weir_scene_parts_build(&model->baked, &model->flattened))
        return WEIR_OUT_OF_MEMORY(error);
    return WEIR_OK;
}

void weir_loaded_model_close(weir_loaded_model *model) {
    weir_scene_parts_free(&model->flattened);
    weir_baker_free(&model->baker, &model->baked);
}

static weir_status outline_model(const weir_loaded_model *model, const weir_bake_desc *source,
                                 const weir_outline_desc *desc, weir_outline **outline, weir_outline_report *report,
                                 weir_error *error) {
    weir_outline_desc settings = {.parts = model->flattened.parts.data,
                                  .part_count = model->flattened.parts.count,
                                  .cells = desc->cells,
                                  .inset = desc->inset,
                                  .allocator = source->allocator,
                                  .simd = source->simd};
    double start = weir_clock_seconds();
    WEIR_TRY(weir_error_name(error, weir_outline_create(&settings, outline, error), source->inputs[0]));
    if (report)
        *report = (weir_outline_report){.source_triangles = model->triangles,
                                        .build_seconds = weir_clock_seconds() - start};
    return WEIR_OK;
}

weir_status weir_outline_create_from_files(const weir_bake_desc *source, const weir_outline_desc *desc,
                                           weir_outline **outline, weir_outline_report *report, weir_error *error) {
    weir_loaded_model model;
    weir_status status = weir_ram_explain(&model.baker, weir_loaded_model_open(source, &model, error), error);
    if (status == WEIR_OK)
        status = outline_model(&model, source, desc, outline, report, error);
    weir_loaded_model_close(&model);
    return status;
}
