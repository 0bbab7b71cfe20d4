/* One mesh's hierarchy: loads and quantises the mesh, and has its levels and its root built (see levels.h). */
#include "bake/cluster/levels.h"

/* For the memory estimate. The first three cover the source's arrays and the larger of what clustering and
 * partitioning add to them. The workspace is that of two threads, of which a small mesh touches little. */
enum {
    BYTES_PER_TRIANGLE = 32,
    BYTES_PER_VERTEX = 78,
    TANGENT_BYTES_PER_VERTEX = 104,
    CREASE_BYTES_PER_CORNER = 72,
    WORKSPACE_BYTES = 12 << 20,
    WORKSPACE_BYTES_PER_TRIANGLE = 6144,
    COMPACT_ENCODER_BYTES = 2 << 20
};

uint64_t weir_hierarchy_memory(const weir_scene *scene, const weir_scene_mesh *mesh) {
    uint64_t bytes_per_vertex = BYTES_PER_VERTEX;
    if (weir_mesh_has_normal_map(&(weir_hierarchy_desc){.scene = scene, .mesh = mesh}))
        bytes_per_vertex += TANGENT_BYTES_PER_VERTEX;
    uint64_t encoder = scene->desc->quality == WEIR_QUALITY_COMPACT ? COMPACT_ENCODER_BYTES : 0;
    uint64_t workspace = WEIR_MIN(encoder + mesh->triangles * WORKSPACE_BYTES_PER_TRIANGLE, WORKSPACE_BYTES);
    uint64_t bytes =
        workspace + mesh->load_bytes + mesh->triangles * BYTES_PER_TRIANGLE + mesh->vertices * bytes_per_vertex;
    /* Creases may give each corner a vertex, in new arrays. */
    if (mesh->normals != WEIR_NORMALS_AS_GIVEN)
        bytes += 3 * mesh->triangles * (CREASE_BYTES_PER_CORNER + bytes_per_vertex - BYTES_PER_VERTEX);
    if (!mesh->has_seams)
        return bytes;
    /* Each corner may become a vertex, in arrays that outgrow others as long in all. */
    uint64_t copies = 3 * mesh->triangles - WEIR_MIN(mesh->vertices, 3 * mesh->triangles);
    return bytes + copies * bytes_per_vertex + 3 * mesh->triangles * (sizeof(vec3) + sizeof(weir_attributes));
}

uint64_t weir_chunk_memory_for(uint64_t vertices, uint64_t triangles) {
    return WORKSPACE_BYTES + triangles * BYTES_PER_TRIANGLE + vertices * BYTES_PER_VERTEX;
}

uint64_t weir_chunk_memory(void) {
    return weir_chunk_memory_for((uint64_t)3 * CHUNK_TRIANGLES, CHUNK_TRIANGLES);
}

uint64_t weir_hierarchy_work(const weir_scene_mesh *mesh) {
    return mesh->triangles * WORK_PER_TRIANGLE;
}

static weir_status load_mesh(weir_baker *baker, const weir_hierarchy_desc *desc, mesh_chunk *chunk,
                             weir_baked_mesh *baked, weir_error *error) {
    const weir_scene_mesh *mesh = desc->mesh;
    if (mesh->vertices > INT32_MAX || mesh->triangles > INT32_MAX / 3)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "a mesh of this format may have at most %d triangles and %d vertices", INT32_MAX / 3,
                         INT32_MAX);
    weir_source_mesh source;
    WEIR_TRY(mesh->load(mesh, &chunk->memory, &source, error));
    return weir_mesh_quantise(baker, desc, &source, &chunk->memory, &chunk->mesh, baked, error);
}

static weir_status build_hierarchy(weir_baker *baker, uint32_t thread, const weir_hierarchy_desc *desc,
                                   mesh_chunk *chunk, weir_baked_mesh *baked, weir_error *error) {
    WEIR_TRY(weir_error_name(error, load_mesh(baker, desc, chunk, baked, error), desc->mesh->file));
    WEIR_TRY(weir_chunk_clusterize(baker, thread, chunk, desc->mesh->material_count, CLUSTER_TRIANGLES, error));
    levels_desc levels = {.baker = baker, .hierarchy = desc, .keep_borders = true};
    return weir_levels_finish(&levels, thread, chunk, baked, error);
}

weir_status weir_hierarchy_build(weir_baker *baker, uint32_t thread, const weir_hierarchy_desc *desc,
                                 weir_baked_mesh *baked, weir_error *error) {
    *baked = (weir_baked_mesh){0};
    mesh_chunk chunk = {.memory = {.heap = &baker->heap}};
    weir_status status = build_hierarchy(baker, thread, desc, &chunk, baked, error);
    weir_chunk_free(&chunk);
    return status;
}

static weir_status simplify_mesh(weir_baker *baker, uint32_t thread, const weir_hierarchy_desc *desc,
                                 uint64_t triangles, mesh_chunk *chunk, weir_baked_mesh *baked, weir_error *error) {
    WEIR_TRY(weir_error_name(error, load_mesh(baker, desc, chunk, baked, error), desc->mesh->file));
    /* If nothing will be simplified, one cluster for each material will do. */
    bool is_small_enough = chunk->mesh.triangle_count <= triangles;
    WEIR_TRY(weir_chunk_clusterize(baker, thread, chunk, desc->mesh->material_count,
                                   is_small_enough ? UINT32_MAX : CLUSTER_TRIANGLES, error));
    levels_desc levels = {.baker = baker, .hierarchy = desc};
    return weir_levels_build_whole(&levels, thread, chunk, triangles, &baked->border, error);
}

weir_status weir_hierarchy_simplify(weir_baker *baker, uint32_t thread, const weir_hierarchy_desc *desc,
                                    uint64_t triangles, weir_baked_mesh *baked, weir_coarse_level *level,
                                    weir_error *error) {
    *baked = (weir_baked_mesh){0};
    mesh_chunk chunk = {.memory = {.heap = &baker->heap}};
    weir_status status = simplify_mesh(baker, thread, desc, triangles, &chunk, baked, error);
    if (status == WEIR_OK && !weir_coarse_level_copy(&baker->heap, &chunk.mesh, &chunk.clusters, level))
        status = WEIR_OUT_OF_MEMORY(error);
    weir_chunk_free(&chunk);
    return status;
}
