/* One group copied out of its mesh, with vertices numbered locally, and the steps that take one: encoding it as a
 * page and simplifying it. Groups of one level can go through these steps in parallel. */
#ifndef WEIR_BAKE_GROUP_MESH_H
#define WEIR_BAKE_GROUP_MESH_H

#include "bake/cluster/cluster.h"

/* Too large for the stack. */
typedef struct group_mesh {
    uint32_t vertex_count, triangle_count;
    uint32_t layout;                        /* WEIR_VERTEX_* bits */
    uint32_t mesh_vertices[GROUP_VERTICES]; /* each vertex's number in the whole mesh */
    lattice_point points[GROUP_VERTICES];
    weir_attributes attributes[GROUP_VERTICES]; /* not set for a mesh that has only positions */
    uint32_t indices[GROUP_TRIANGLES * 3];
    uint16_t materials[GROUP_TRIANGLES]; /* by triangle, in rising order when gathered */
    box3 bounds;                         /* in steps of the lattice */
    uint32_t link_count, section_count;
    weir_link links[GROUP_CLUSTERS];       /* to the finer groups that its clusters came from */
    weir_section sections[GROUP_CLUSTERS]; /* runs of triangles with one material and one link */
} group_mesh;

/* A hash table, with linear probing, that numbers up to GROUP_VERTICES keys in order of first appearance. The keys
 * themselves are in an array of the caller's. All zeros is empty. */
typedef struct id_table {
    uint16_t entries[4 * GROUP_VERTICES]; /* a key's number + 1, or 0 */
    uint32_t count;
} id_table;

/* Returns the key's number. A new key is appended to `keys`; WEIR_NONE when there is no room for it. */
static inline uint32_t id_table_add(id_table *table, uint32_t *keys, uint32_t key) {
    const uint32_t golden_ratio = 0x9e3779b1u; /* Fibonacci hashing */
    size_t at = (uint64_t)(key * golden_ratio) * WEIR_COUNT(table->entries) >> 32;
    for (; table->entries[at]; at = (at + 1) % WEIR_COUNT(table->entries))
        if (keys[table->entries[at] - 1] == key)
            return table->entries[at] - 1u;
    if (table->count == GROUP_VERTICES)
        return WEIR_NONE;
    keys[table->count] = key;
    table->entries[at] = (uint16_t)++table->count;
    return table->count - 1;
}

typedef struct group_coverage group_coverage; /* see coverage.h */

/* group_mesh.c */

/* Sorts the clusters by material and copies them into `group`. A link holds only a `child`, as its target. False
 * when they do not fit a page. */
bool weir_group_mesh_gather(const lattice_mesh *mesh, cluster *clusters, size_t count, group_mesh *group);

/* `record->bytes` must have room for WEIR_GEOMETRY_RAW_BYTES. */
weir_status weir_group_mesh_encode(weir_heap *heap, const group_mesh *group, weir_encoded_group *record,
                                   weir_error *error);

/* simplify.c. Leaves about half of the triangles. Positions that are `on_border` stay; any other vertex may be
 * moved to a neighbour's position, in `group->points`. Links and sections are not updated.
 *
 * Errors are lengths in steps of the lattice. Simplifying goes somewhat beyond half while that costs no more than
 * `free_error`, and `*result_error` is never less than that. With `coverage`, which is optional, lost area counts
 * as error and is reported to it. False when out of memory. */
bool weir_simplify(weir_heap *heap, const weir_hierarchy_desc *desc, const bool *on_border, group_mesh *group,
                   group_coverage *coverage, float free_error, float *result_error);

/* simplify_fallbacks.c. Each returns the error that it caused, in steps of the lattice. */

/* Keeps the `kept_count` materials with the most area, and gives all other triangles the largest one. */
float weir_merge_small_materials(group_mesh *group, uint32_t kept_count);

float weir_drop_alternate_triangles(group_mesh *group);

#endif
