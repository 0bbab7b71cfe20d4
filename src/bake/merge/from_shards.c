/* Resumes a bake from the saved work of all its shards. They have finished every texture and mesh, except the large
 * meshes that they shared, of which they have the leaves. */
#include "bake/merge/from_shards.h"

#include "bake/cluster/chunk.h"
#include "bake/cluster/small_parts.h"
#include "bake/out_of_core/large_mesh.h"
#include "bake/saved/saved.h"

bool weir_merge_has_shards(const weir_merge_desc *desc) {
    for (size_t i = 0; i < desc->input_count; i++)
        if (weir_shard_recognise(desc->inputs[i]))
            return true;
    return false;
}

static weir_status finish_mesh(void *context, size_t number, uint32_t thread, weir_error *error) {
    weir_saved *saved = context;
    const weir_scene *scene = &saved->baked->scene;
    if (!weir_saved_is_due(saved, number))
        return WEIR_OK;
    weir_hierarchy_desc desc = {.scene = scene, .mesh = &scene->meshes.data[number]};
    weir_reservation memory = {.what = "its largest mesh",
                               .lane_bytes = weir_chunk_memory(),
                               .most_lanes = desc.mesh->triangles / CHUNK_TRIANGLES + 1};
    WEIR_TRY(weir_error_name(error, weir_ram_reserve(saved->baker, thread, &memory, error), desc.mesh->file));
    weir_status status =
        weir_large_mesh_build(saved->baker, thread, &desc, memory.lanes, &saved->baked->meshes[number], error);
    weir_ram_return(saved->baker, &memory);
    return status;
}

static weir_status restore_small_parts(weir_saved *saved, weir_error *error) {
    const weir_scene *scene = &saved->baked->scene;
    for (size_t first = 0, end = scene->meshes.count; first < end; first = end, end = scene->meshes.count) {
        WEIR_TRY(weir_small_parts_add_meshes(saved->baker, saved->baked, first, error));
        WEIR_TRY(weir_saved_restore_parts(saved, end, error));
        for (size_t i = end; i < scene->meshes.count; i++)
            if (weir_saved_is_due(saved, i))
                return weir_shards_lack(scene->meshes.data[i].file, error);
    }
    return weir_small_parts_add_nodes(saved->baked, error);
}

static weir_status finish_bake(weir_saved *saved, weir_error *error) {
    const weir_scene *scene = &saved->baked->scene;
    WEIR_TRY(weir_shards_gather(saved, error));
    for (size_t i = 0; i < scene->meshes.count; i++)
        if (weir_saved_is_due(saved, i))
            weir_parallel_expect(saved->baker->parallel, weir_hierarchy_work(&scene->meshes.data[i]));
    WEIR_TRY(weir_parallel_for(saved->baker->parallel, 0, scene->meshes.count, finish_mesh, saved, error));
    WEIR_TRY(restore_small_parts(saved, error));
    weir_baked_count_triangles(saved->baked, &saved->baker->desc.log);
    return WEIR_OK;
}

weir_status weir_merge_shards(const weir_merge_desc *desc, weir_baker *baker, weir_baked *baked,
                              weir_error *error) {
    if (desc->replace || desc->removed_count)
        return WEIR_FAIL(error, WEIR_INVALID, "%s: --remove and --replace need packs, so merge the shards first",
                         desc->inputs[0]);
    if (desc->quality != WEIR_QUALITY_DEFAULT)
        return WEIR_FAIL(error, WEIR_INVALID,
                         "%s: shards have the quality of their bake, so merge them first to change it",
                         desc->inputs[0]);
    weir_saved saved;
    weir_saved_init(&saved, baker, baked);
    weir_status status = finish_bake(&saved, error);
    weir_saved_end(&saved, status);
    return status;
}
