/* Decides which meshes are large, and hands their leaves to the rounds of levels.h. */
#include "bake/out_of_core/large_mesh.h"

#include "bake/cluster/levels.h"
#include "bake/core/batches.h"
#include "bake/out_of_core/saved_chunks.h"

bool weir_mesh_is_large(const weir_scene *scene, const weir_scene_mesh *mesh) {
    return mesh->batches && weir_hierarchy_memory(scene, mesh) > weir_chunk_memory();
}

/* What grows with the mesh in memory is its sample, and then its list of pages, which a round holds twice. On disk,
 * the batches lie first beside the tables, and then beside the fragments. The remainders come after both. */
static void measure_large(const weir_batch_reader *reader, weir_mesh_needs *needs) {
    enum { ELEMENTS_PER_HELD_BYTE = 8, INDEX_BYTES = 6, REMAINDER_SHARE = 6, REMAINDER_VERTEX_BYTES = 60 };
    const weir_scene_mesh *mesh = reader->mesh;
    needs->memory.base_bytes = reader->state_bytes + (mesh->triangles + mesh->vertices) / ELEMENTS_PER_HELD_BYTE;
    needs->memory.lane_bytes = WEIR_MAX(weir_chunk_memory(), reader->batch_bytes);
    needs->memory.most_lanes = mesh->triangles / LEAF_TRIANGLES + 1;
    /* A vertex on the border of a batch or a fragment is stored again. */
    uint64_t stored = mesh->triangles * INDEX_BYTES + mesh->vertices * reader->vertex_bytes * 5 / 4;
    uint64_t remainders =
        (2 * mesh->triangles * INDEX_BYTES + mesh->vertices * REMAINDER_VERTEX_BYTES) / REMAINDER_SHARE;
    needs->scratch_bytes = stored + WEIR_MAX(WEIR_MAX(stored, reader->table_bytes), remainders);
}

weir_status weir_mesh_measure(const weir_scene *scene, const weir_scene_mesh *mesh, weir_mesh_needs *needs,
                              weir_error *error) {
    *needs = (weir_mesh_needs){.memory = {.what = "its largest mesh", .most_lanes = 1}};
    if (!weir_mesh_is_large(scene, mesh)) {
        needs->memory.base_bytes = weir_hierarchy_memory(scene, mesh);
        if (!mesh->batches)
            needs->memory.what = "Draco cannot read a mesh in parts, so its largest";
        return WEIR_OK;
    }
    weir_batch_reader reader;
    weir_status status = weir_batches_open(mesh, scene->memory.heap, &reader, error);
    measure_large(&reader, needs);
    if (reader.batch_bytes > weir_chunk_memory())
        needs->memory.what = "a compressed primitive or a polygon of it cannot be read in parts, so it";
    weir_batches_close(&reader);
    return status;
}

uint64_t weir_mesh_work(const weir_scene *scene, const weir_scene_mesh *mesh) {
    uint64_t reading = weir_mesh_is_large(scene, mesh) ? WEIR_BATCH_WORK + DISTRIBUTION_WORK : 0;
    return weir_hierarchy_work(mesh) + mesh->triangles * reading;
}

static weir_status load_leaf(void *user, uint32_t leaf, uint32_t thread, mesh_chunk *chunk, weir_error *error) {
    mesh_leaves *leaves = user;
    WEIR_TRY(weir_leaf_load(leaves, leaf, chunk, error));
    return weir_chunk_clusterize(leaves->baker, thread, chunk, leaves->desc->mesh->material_count,
                                 CLUSTER_TRIANGLES, error);
}

/* NULL unless the baker saves its work. */
static weir_work_item *item_of(const levels_desc *levels) {
    weir_saved *saved = levels->baker->saved;
    return saved ? &saved->meshes.data[levels->hierarchy->mesh - levels->hierarchy->scene->meshes.data] : NULL;
}

/* Leaves `whole` with all of the mesh, at the level that the rounds reached. */
static weir_status build_rounds(const levels_desc *levels, uint32_t thread, uint32_t lanes, mesh_chunk *whole,
                                weir_baked_mesh *baked, weir_error *error) {
    *baked = (weir_baked_mesh){0};
    mesh_leaves leaves = {.baker = levels->baker, .desc = levels->hierarchy, .lanes = lanes};
    leaf_source source = {.lanes = lanes, .load = load_leaf, .user = &leaves};
    weir_status status;
    if (item_of(levels)) {
        status = weir_saved_rounds_run(levels, source, &leaves, item_of(levels), thread, whole, baked, error);
    } else {
        status = weir_leaves_open(&leaves, thread, baked, error);
        source.count = leaf_count(&leaves);
        if (status == WEIR_OK)
            status = weir_rounds_run(levels, &source, thread, whole, error);
    }
    if (status == WEIR_OK)
        weir_leaves_report(&leaves, baked);
    weir_leaves_close(&leaves);
    return status;
}

weir_status weir_large_mesh_build(weir_baker *baker, uint32_t thread, const weir_hierarchy_desc *desc,
                                  uint32_t lanes, weir_baked_mesh *baked, weir_error *error) {
    levels_desc levels = {.baker = baker, .hierarchy = desc, .keep_borders = true};
    mesh_chunk whole = {.memory = {.heap = &baker->heap}};
    weir_status status = build_rounds(&levels, thread, lanes, &whole, baked, error);
    if (status == WEIR_OK && (!item_of(&levels) || weir_work_item_is_whole(item_of(&levels))))
        status = weir_levels_finish(&levels, thread, &whole, baked, error);
    weir_chunk_free(&whole);
    return status;
}

weir_status weir_large_mesh_simplify(weir_baker *baker, uint32_t thread, const weir_hierarchy_desc *desc,
                                     uint32_t lanes, uint64_t triangles, weir_baked_mesh *baked,
                                     weir_coarse_level *level, weir_error *error) {
    levels_desc levels = {.baker = baker, .hierarchy = desc};
    mesh_chunk whole = {.memory = {.heap = &baker->heap}};
    weir_status status = build_rounds(&levels, thread, lanes, &whole, baked, error);
    if (status == WEIR_OK)
        status = weir_levels_build_whole(&levels, thread, &whole, triangles, &baked->border, error);
    if (status == WEIR_OK && !weir_coarse_level_copy(&baker->heap, &whole.mesh, &whole.clusters, level))
        status = WEIR_OUT_OF_MEMORY(error);
    weir_chunk_free(&whole);
    return status;
}
