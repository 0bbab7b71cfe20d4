/* Spills what remains of a chunk once its levels are built, and joins such remainders into a chunk of the next
 * round. In the spill file, a remainder is its points, attributes, indices, clusters, links and shared positions.
 */
#include "bake/cluster/chunk.h"

typedef struct array_bytes {
    void *bytes;
    size_t size;
} array_bytes;

enum { REMAINDER_ARRAYS = 6 };

/* The parts of a chunk's arrays that follow those counted in `before`, and hold `remainder`. */
static void list_arrays(const mesh_chunk *chunk, const chunk_remainder *before, const chunk_remainder *remainder,
                        array_bytes arrays[REMAINDER_ARRAYS]) {
    const lattice_mesh *mesh = &chunk->mesh;
    arrays[0] = (array_bytes){mesh->points + before->vertex_count, remainder->vertex_count * sizeof *mesh->points};
    arrays[1] =
        (array_bytes){mesh->attributes + before->vertex_count, remainder->vertex_count * sizeof *mesh->attributes};
    arrays[2] = (array_bytes){mesh->indices + (size_t)3 * before->triangle_count,
                              (size_t)3 * remainder->triangle_count * sizeof *mesh->indices};
    arrays[3] =
        (array_bytes){chunk->clusters.data + before->cluster_count, remainder->cluster_count * sizeof(cluster)};
    arrays[4] = (array_bytes){chunk->links.data + before->link_count, remainder->link_count * sizeof(weir_link)};
    arrays[5] =
        (array_bytes){chunk->shared.data + before->shared_count, remainder->shared_count * sizeof(shared_position)};
}

uint64_t weir_remainder_bytes(const chunk_remainder *remainder) {
    return remainder->vertex_count * (sizeof(lattice_point) + sizeof(weir_attributes)) +
           remainder->triangle_count * (3 * sizeof(uint32_t)) + remainder->cluster_count * sizeof(cluster) +
           remainder->link_count * sizeof(weir_link) + remainder->shared_count * sizeof(shared_position);
}

/* Gives no array a null pointer, even if it is empty. False when out of memory. */
static bool reserve_lists(mesh_chunk *chunk, const chunk_remainder *more) {
    weir_heap *heap = chunk->memory.heap;
    return WEIR_RESERVE(heap, &chunk->clusters, more->cluster_count + 1) &&
           WEIR_RESERVE(heap, &chunk->links, more->link_count + 1) &&
           WEIR_RESERVE(heap, &chunk->shared, more->shared_count + 1);
}

/* Saving */

/* Keeps the vertices that the level uses, in their order. `numbers` and `ids` start as zeros, one for each vertex,
 * and end as the new number + 1 of each vertex and position. */
static void compact_vertices(mesh_chunk *chunk, uint32_t *numbers, uint32_t *ids) {
    lattice_mesh *mesh = &chunk->mesh;
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++)
        numbers[mesh->indices[i]] = 1;
    uint32_t kept = 0;
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        if (!numbers[i])
            continue;
        uint32_t *id = &ids[mesh->points[i].position_id];
        *id = WEIR_OR(*id, kept + 1);
        mesh->points[kept] = mesh->points[i];
        mesh->points[kept].position_id = *id - 1;
        mesh->attributes[kept] = mesh->attributes[i];
        numbers[i] = ++kept;
    }
    mesh->vertex_count = kept;
    for (size_t i = 0; i < 3 * mesh->triangle_count; i++)
        mesh->indices[i] = numbers[mesh->indices[i]] - 1;

    size_t still_used = 0;
    for (size_t i = 0; i < chunk->shared.count; i++) {
        shared_position shared = chunk->shared.data[i];
        shared.position_id = ids[shared.position_id] - 1;
        if (shared.position_id != WEIR_NONE)
            chunk->shared.data[still_used++] = shared;
    }
    chunk->shared.count = still_used;
}

/* The links of finer levels come first, and are needed no longer. */
static void compact_links(mesh_chunk *chunk) {
    uint32_t first = (uint32_t)chunk->links.count;
    WEIR_EACH (const cluster, member, &chunk->clusters)
        first = WEIR_MIN(first, member->child);
    WEIR_EACH (cluster, member, &chunk->clusters)
        if (member->child != WEIR_NONE)
            member->child -= first;
    chunk->links.count -= first;
    memmove(chunk->links.data, chunk->links.data + first, chunk->links.count * sizeof *chunk->links.data);
}

weir_status weir_remainder_save(weir_baker *baker, mesh_chunk *chunk, chunk_remainder *remainder,
                                weir_error *error) {
    const chunk_remainder nothing = {.offset = 0};
    uint32_t *numbers = WEIR_NEW(&chunk->memory, uint32_t, 2 * chunk->mesh.vertex_count);
    if (!numbers || !reserve_lists(chunk, &nothing))
        return WEIR_OUT_OF_MEMORY(error);
    compact_vertices(chunk, numbers, numbers + chunk->mesh.vertex_count);
    compact_links(chunk);
    remainder->pages = chunk->pages;
    chunk->pages = (weir_page_list){0};
    remainder->lattice = chunk->mesh.lattice;
    remainder->vertex_count = (uint32_t)chunk->mesh.vertex_count;
    remainder->triangle_count = (uint32_t)chunk->mesh.triangle_count;
    remainder->cluster_count = (uint32_t)chunk->clusters.count;
    remainder->link_count = (uint32_t)chunk->links.count;
    remainder->shared_count = (uint32_t)chunk->shared.count;
    remainder->layout = chunk->mesh.layout;
    remainder->level = chunk->level;
    remainder->border_lost = chunk->border_lost;

    array_bytes arrays[REMAINDER_ARRAYS];
    list_arrays(chunk, &nothing, remainder, arrays);
    uint64_t at = remainder->offset = atomic_fetch_add(&baker->spill_size, weir_remainder_bytes(remainder));
    for (int i = 0; i < REMAINDER_ARRAYS; at += arrays[i++].size)
        WEIR_TRY(weir_error_name(error, weir_file_write(baker->spill, at, arrays[i].bytes, arrays[i].size, error),
                                 baker->scratch_beside));
    return WEIR_OK;
}

/* Joining */

static void add_counts(chunk_remainder *sum, const chunk_remainder *added) {
    sum->vertex_count += added->vertex_count;
    sum->triangle_count += added->triangle_count;
    sum->cluster_count += added->cluster_count;
    sum->link_count += added->link_count;
    sum->shared_count += added->shared_count;
}

/* Makes a remainder's numbers, which have just been read, count from the start of the chunk's arrays. */
static void renumber(mesh_chunk *chunk, const chunk_remainder *before, const chunk_remainder *added) {
    lattice_mesh *mesh = &chunk->mesh;
    for (size_t i = 0; i < added->vertex_count; i++)
        mesh->points[before->vertex_count + i].position_id += before->vertex_count;
    for (size_t i = 0; i < (size_t)3 * added->triangle_count; i++)
        mesh->indices[(size_t)3 * before->triangle_count + i] += before->vertex_count;
    for (size_t i = 0; i < added->cluster_count; i++) {
        cluster *member = &chunk->clusters.data[chunk->clusters.count++];
        member->first_triangle += before->triangle_count;
        if (member->child != WEIR_NONE)
            member->child += before->link_count;
    }
    for (size_t i = 0; i < added->link_count; i++) {
        weir_link *link = &chunk->links.data[chunk->links.count++];
        if (weir_target_kind(link->target) == WEIR_TARGET_PAGE)
            link->target += (uint32_t)chunk->pages.extents.count;
    }
    for (size_t i = 0; i < added->shared_count; i++)
        chunk->shared.data[chunk->shared.count++].position_id += before->vertex_count;
}

static weir_status append(weir_baker *baker, const chunk_remainder *before, const chunk_remainder *added,
                          mesh_chunk *chunk, weir_error *error) {
    array_bytes arrays[REMAINDER_ARRAYS];
    list_arrays(chunk, before, added, arrays);
    uint64_t at = added->offset;
    for (int i = 0; i < REMAINDER_ARRAYS; at += arrays[i++].size)
        WEIR_TRY(weir_error_name(error, weir_file_read(baker->spill, at, arrays[i].bytes, arrays[i].size, error),
                                 baker->scratch_beside));
    renumber(chunk, before, added);
    chunk->mesh.layout |= added->layout;
    chunk->level = WEIR_MAX(chunk->level, added->level);
    chunk->border_lost |= added->border_lost;
    return weir_page_list_append(&baker->heap, &chunk->pages, &added->pages) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* Gives the copies of a shared position the id of the first, in `ids`, which starts as WEIR_NONE for each vertex.
 * Keeps those that leaves outside the chunk use. */
static void weld_positions(mesh_chunk *chunk, uint32_t first_leaf, uint32_t last_leaf, weir_map *firsts,
                           uint32_t *ids) {
    shared_position *list = chunk->shared.data;
    size_t distinct = 0, kept = 0;
    for (size_t i = 0; i < chunk->shared.count; i++) {
        shared_position shared = list[i];
        const lattice_point *point = &chunk->mesh.points[shared.position_id];
        uint64_t key = weir_hash_bytes(0, point->position, sizeof point->position).low;
        shared_position *first = &list[weir_map_add(firsts, key, (uint32_t)distinct)];
        if (first == &list[distinct])
            list[distinct++] = shared;
        first->first_leaf = WEIR_MIN(first->first_leaf, shared.first_leaf);
        first->last_leaf = WEIR_MAX(first->last_leaf, shared.last_leaf);
        ids[shared.position_id] = first->position_id;
    }
    for (size_t i = 0; i < distinct; i++)
        if (list[i].first_leaf < first_leaf || list[i].last_leaf > last_leaf)
            list[kept++] = list[i];
    chunk->shared.count = kept;
}

/* False when out of memory. */
static bool weld(mesh_chunk *chunk, uint32_t first_leaf, uint32_t last_leaf) {
    lattice_mesh *mesh = &chunk->mesh;
    weir_heap *heap = chunk->memory.heap;
    weir_map firsts = {0};
    uint32_t *ids = weir_resize(heap, NULL, 2 * mesh->vertex_count, sizeof *ids);
    bool ok = ids && weir_map_reserve(heap, &firsts, chunk->shared.count + 1);
    if (ok) {
        memset(ids, 0xff, mesh->vertex_count * sizeof *ids);
        weld_positions(chunk, first_leaf, last_leaf, &firsts, ids);
        weir_map_clear(&firsts);
    }
    for (uint32_t i = 0; ok && i < mesh->vertex_count; i++) {
        uint32_t id = ids[mesh->points[i].position_id], first = i;
        if (id != WEIR_NONE) {
            mesh->points[i].position_id = id;
            first = weir_map_put(heap, &firsts,
                                 weir_hash_bytes(id, &mesh->attributes[i], sizeof *mesh->attributes).low, i);
        }
        ids[mesh->vertex_count + i] = first;
        ok = first != WEIR_NONE;
    }
    for (size_t i = 0; ok && i < 3 * mesh->triangle_count; i++)
        mesh->indices[i] = ids[mesh->vertex_count + mesh->indices[i]];
    weir_free(heap, firsts.cells);
    weir_free(heap, ids);
    return ok;
}

weir_status weir_remainders_join(weir_baker *baker, const chunk_remainder *remainders, size_t count,
                                 mesh_chunk *chunk, weir_error *error) {
    chunk_remainder all = {.offset = 0}, before = {.offset = 0};
    for (size_t i = 0; i < count; i++)
        add_counts(&all, &remainders[i]);
    chunk->mesh = (lattice_mesh){.lattice = remainders->lattice,
                                 .points = WEIR_NEW(&chunk->memory, lattice_point, all.vertex_count),
                                 .attributes = WEIR_NEW(&chunk->memory, weir_attributes, all.vertex_count),
                                 .indices = WEIR_NEW(&chunk->memory, uint32_t, (size_t)3 * all.triangle_count),
                                 .vertex_count = all.vertex_count,
                                 .triangle_count = all.triangle_count};
    if (chunk->memory.failed || !reserve_lists(chunk, &all))
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        WEIR_TRY(append(baker, &before, &remainders[i], chunk, error));
        add_counts(&before, &remainders[i]);
    }
    return weld(chunk, remainders->first_leaf, remainders[count - 1].last_leaf) ? WEIR_OK
                                                                                : WEIR_OUT_OF_MEMORY(error);
}
