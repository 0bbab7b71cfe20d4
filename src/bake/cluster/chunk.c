/* The steps on a chunk that its levels and its root have in common. */
#include "bake/cluster/chunk.h"

void weir_chunk_free(mesh_chunk *chunk) {
    weir_heap *heap = chunk->memory.heap;
    weir_free(heap, chunk->clusters.data);
    weir_free(heap, chunk->links.data);
    weir_free(heap, chunk->shared.data);
    weir_page_list_free(heap, &chunk->pages);
    weir_scope_free(&chunk->memory);
    *chunk = (mesh_chunk){.memory = {.heap = heap}};
}

/* What is locked keeps its full detail, and grows with the leaves: as their square root on a terrain, and as their
 * power of 2/3 where the surface fills space, as a sponge's does. A chunk that had no room for that would have to
 * drop triangles. */
size_t weir_chunk_allowance(const mesh_chunk *chunk) {
    enum { TRIANGLES_PER_SIDE_OF_LEAF = CHUNK_TRIANGLES / 24 };
    size_t across = 1;
    while (across * across * across < chunk->leaf_count)
        across++;
    return WEIR_MAX(across * across * TRIANGLES_PER_SIDE_OF_LEAF, CHUNK_TRIANGLES / 2);
}

weir_status weir_chunk_clusterize(weir_baker *baker, uint32_t thread, mesh_chunk *chunk, uint32_t material_count,
                                  uint32_t max_cluster_triangles, weir_error *error) {
    weir_heap *heap = &baker->heap;
    const lattice_mesh *mesh = &chunk->mesh;
    uint16_t *materials = NULL;
    if (material_count > 1) {
        materials = weir_resize(heap, NULL, mesh->triangle_count, sizeof *materials);
        if (!materials)
            return WEIR_OUT_OF_MEMORY(error);
        for (size_t t = 0; t < mesh->triangle_count; t++)
            materials[t] = (uint16_t)triangle_material(mesh->attributes, mesh->indices + 3 * t);
    }
    clusterize_desc desc = {.heap = heap,
                            .parallel = baker->parallel,
                            .thread = thread,
                            .points = mesh->points,
                            .vertex_count = mesh->vertex_count,
                            .indices = mesh->indices,
                            .materials = materials,
                            .triangle_count = mesh->triangle_count,
                            .max_cluster_triangles = max_cluster_triangles};
    weir_status status = weir_clusterize(&desc, &chunk->clusters, error);
    weir_free(heap, materials);
    return status;
}

weir_status weir_chunk_add_clusters(mesh_chunk *chunk, size_t first_triangle, size_t count,
                                    const uint16_t *materials, uint32_t child, weir_error *error) {
    size_t first_cluster = chunk->clusters.count;
    clusterize_desc desc = {.heap = chunk->memory.heap,
                            .points = chunk->mesh.points,
                            .indices = chunk->mesh.indices + 3 * first_triangle,
                            .materials = materials,
                            .triangle_count = count,
                            .max_cluster_triangles = CLUSTER_TRIANGLES};
    WEIR_TRY(weir_clusterize(&desc, &chunk->clusters, error));
    for (size_t i = first_cluster; i < chunk->clusters.count; i++) {
        chunk->clusters.data[i].first_triangle += first_triangle;
        chunk->clusters.data[i].child = child;
    }
    return WEIR_OK;
}

void weir_chunk_count_parent(mesh_chunk *chunk, cluster_range members) {
    for (size_t i = 0; i < members.count; i++) {
        uint32_t child = members.clusters[i].child;
        size_t first_use = 0;
        while (members.clusters[first_use].child != child)
            first_use++;
        if (first_use == i && child != WEIR_NONE)
            chunk->links.data[child].parents++;
    }
}

weir_status weir_chunk_encode_group(const group_encoding *encoding, const mesh_chunk *chunk, cluster_range members,
                                    uint32_t page, group_workspace *workspace, weir_encoded_group *record,
                                    weir_error *error) {
    group_mesh *group = &workspace->group;
    if (!weir_group_mesh_gather(&chunk->mesh, members.clusters, members.count, group))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a group does not fit a page");
    for (weir_link *link = group->links; link < group->links + group->link_count; link++) {
        *link = chunk->links.data[link->target];
        /* A page counts back to its children, so its bytes do not depend on what precedes its chunk. */
        if (page != WEIR_NONE && weir_target_kind(link->target) == WEIR_TARGET_PAGE)
            link->target = weir_target(WEIR_TARGET_EARLIER_PAGE, page - weir_target_number(link->target)) |
                           (link->target & WEIR_TARGET_RECOLORED);
    }
    if (encoding->copies_border)
        weir_snap_copies(group, encoding->copies_border);
    record->bytes = workspace->encoded;
    return weir_group_mesh_encode(encoding, group, record, error);
}
