/* Copies one level of the hierarchy out as a plain indexed mesh, from which the outline is made. Triangles and
 * vertices are both in order of material, so a vertex is copied once for each material that uses it. */
#include "bake/cluster/cluster.h"
#include "base/sort.h"

/* Counts the vertices; also writes them and the indices, if `level` has room for them yet. `remap`
 * starts as a zero for each vertex of the mesh, and holds the number of its latest copy + 1. */
static void copy_clusters(const lattice_mesh *mesh, const cluster_array *clusters, const weir_keyed *by_material,
                          uint32_t *remap, weir_coarse_level *level) {
    uint32_t *coarse_index = level->indices;
    uint32_t copies = 0;
    uint32_t copies_before_material = 0;
    for (size_t i = 0; i < clusters->count; i++) {
        const cluster *source = &clusters->data[by_material[i].value];
        if (i && by_material[i - 1].key != by_material[i].key)
            copies_before_material = copies;
        const uint32_t *indices = mesh->indices + 3 * source->first_triangle;
        for (size_t corner = 0; corner < 3 * (size_t)source->triangle_count; corner++) {
            uint32_t vertex = indices[corner];
            bool needs_copy = remap[vertex] <= copies_before_material;
            if (needs_copy)
                remap[vertex] = ++copies;
            if (!level->vertices)
                continue;
            *coarse_index++ = remap[vertex] - 1;
            if (!needs_copy)
                continue;
            weir_vertex *copy = &level->vertices[copies - 1];
            memcpy(copy->position, mesh->points[vertex].position, sizeof copy->position);
            copy->attributes = mesh->attributes[vertex];
            copy->attributes.material = source->material;
        }
    }
    level->vertex_count = copies;
}

static bool copy_level(const lattice_mesh *mesh, const cluster_array *clusters, weir_scope *scratch,
                       weir_coarse_level *level) {
    *level = (weir_coarse_level){0};
    weir_keyed *by_material = WEIR_NEW(scratch, weir_keyed, 2 * clusters->count); /* with room to sort */
    uint32_t *remap = WEIR_NEW(scratch, uint32_t, mesh->vertex_count);
    if (scratch->failed)
        return false;
    for (uint32_t i = 0; i < clusters->count; i++) {
        by_material[i] = (weir_keyed){clusters->data[i].material, i};
        level->triangle_count += clusters->data[i].triangle_count;
    }
    weir_sort(by_material, clusters->count);

    /* The first pass counts the vertices, and the second fills them in. */
    copy_clusters(mesh, clusters, by_material, remap, level);
    level->vertices = weir_resize(scratch->heap, NULL, 1,
                                  level->vertex_count * sizeof *level->vertices +
                                      (size_t)3 * level->triangle_count * sizeof *level->indices);
    if (!level->vertices)
        return false;
    level->indices = (uint32_t *)(level->vertices + level->vertex_count);
    memset(remap, 0, mesh->vertex_count * sizeof *remap);
    copy_clusters(mesh, clusters, by_material, remap, level);
    return true;
}

bool weir_coarse_level_copy(weir_heap *heap, const lattice_mesh *mesh, const cluster_array *clusters,
                            weir_coarse_level *level) {
    weir_scope scratch = {.heap = heap};
    bool ok = copy_level(mesh, clusters, &scratch, level);
    weir_scope_free(&scratch);
    return ok;
}
