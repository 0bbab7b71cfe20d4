/* One group's step from a level to the next: the link that its parents will store, and its simplified clusters. */
#ifndef WEIR_BAKE_GROUP_STEP_H
#define WEIR_BAKE_GROUP_STEP_H

#include "bake/cluster/chunk.h"
#include "bake/cluster/coverage.h"

/* One group's share of the next level. Indices are of the chunk's vertices. The caller frees both arrays. */
typedef struct simplified_group {
    uint32_t *indices;
    size_t triangle_count;
    cluster_array clusters;
    coverage_loss waiting; /* unless this is NO_LOSS, the step is yet to be taken */
} simplified_group;

typedef struct simplify_rules {
    const weir_hierarchy_desc *desc;
    const bool *on_border; /* by position_id: those that must stay */
    weir_simd simd;
    float reduction; /* of a compact level's bytes; otherwise 0 */
    /* A group of thin things depends on how much of it the rest of the level hides. With `may_wait`, it does
     * nothing at first. Once all groups have been tried, the caller may set `fog`, and gathers and steps those
     * again. */
    bool may_wait;
    const density_grid *fog;
    /* The fallbacks for a mesh that will not simplify: */
    bool merge_materials, drop_triangles;
} simplify_rules;

/* For a gathered group that has its links. The result has no target, and no error but its children's. */
weir_link weir_group_link(const group_mesh *group);

/* Simplifies the group that was gathered from `members`, and adds the error of that to its link. Of the chunk, it
 * changes only vertices off the border, which no other group reads. `result` starts as zeros. */
weir_status weir_group_step(const simplify_rules *rules, mesh_chunk *chunk, cluster_range members,
                            group_mesh *group, weir_link *link, simplified_group *result, weir_error *error);

/* Overwrites the chunk's level with simplified groups, of which the first has the link `first_child`. False when
 * out of memory. */
bool weir_chunk_replace_level(mesh_chunk *chunk, const simplified_group *groups, size_t count,
                              uint32_t first_child);

#endif
