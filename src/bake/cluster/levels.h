/* Builds the levels of a hierarchy, chunk by chunk, and then its root. Meshes and joins both use it. */
#ifndef WEIR_BAKE_LEVELS_H
#define WEIR_BAKE_LEVELS_H

#include "bake/cluster/chunk.h"

/* A triangle takes as long to bake as this many texels. Each advances the progress by that much as it goes. */
enum { WORK_PER_TRIANGLE = 60 };

/* How hard a level needs to have fewer materials. */
typedef enum material_pressure {
    NO_PRESSURE,
    MATERIALS_STALL, /* they keep it from simplifying */
    FEW_PIXELS_WIDE  /* it is one of the root's coarse groups */
} material_pressure;

typedef struct levels_desc {
    weir_baker *baker;
    const weir_hierarchy_desc *hierarchy;
    /* Long open borders stay whole until they dominate, so that a join can weld them to those of other meshes. */
    bool keep_borders;
    /* Optional, and called on any thread before each level is written. It may change materials and attributes, and
     * raise the errors of links to pay for that. */
    weir_status (*recolor)(void *user, mesh_chunk *chunk, material_pressure pressure, weir_error *error);
    void *user;
} levels_desc;

static inline group_encoding encoding_of(const levels_desc *desc) {
    return (group_encoding){desc->baker, weir_hierarchy_is_compact(desc->hierarchy), desc->hierarchy, NULL};
}

/* levels.c */

/* For a chunk that is a part of its mesh. It stops at a sixteenth of CHUNK_TRIANGLES, or sooner if what is locked
 * dominates, but always within weir_chunk_allowance. */
weir_status weir_levels_build_part(const levels_desc *desc, uint32_t thread, mesh_chunk *chunk, weir_error *error);

/* For a chunk that is all of its mesh. It stops at a level that fits a root, or has at most `enough_triangles`. */
weir_status weir_levels_build_whole(const levels_desc *desc, uint32_t thread, mesh_chunk *chunk,
                                    uint64_t enough_triangles, weir_border_level *border, weir_error *error);

/* root.c. Builds all the levels that a whole mesh's chunk lacks, and its root, and moves its pages to `baked`. */
weir_status weir_levels_finish(const levels_desc *desc, uint32_t thread, mesh_chunk *chunk, weir_baked_mesh *baked,
                               weir_error *error);

/* rounds.c */

/* Keeps the results of chunks from one run to the next. The leaves are round 0. Both calls run on any thread. */
typedef struct chunk_store {
    /* `result` has its first and last leaves. */
    weir_status (*restore)(void *user, uint32_t round, uint32_t thread, chunk_remainder *result, bool *found,
                           weir_error *error);
    weir_status (*save)(void *user, uint32_t round, const chunk_remainder *result, weir_error *error);
    void *user;
    bool leaves_only; /* no later round runs, and `whole` stays empty */
} chunk_store;

typedef struct leaf_source {
    uint32_t count; /* leaves with consecutive numbers should be neighbours */
    uint32_t lanes; /* how many chunks may be in memory at once, each of up to weir_chunk_memory */
    /* Fills an empty chunk's mesh, clusters and shared positions, and any links. Runs on any thread. */
    weir_status (*load)(void *user, uint32_t leaf, uint32_t thread, mesh_chunk *chunk, weir_error *error);
    void *user;
    const chunk_store *store; /* optional */
} leaf_source;

/* Builds the fine levels of each leaf, and of their joined remainders, until one chunk holds the whole mesh. That
 * is left in `whole`, which starts empty. */
weir_status weir_rounds_run(const levels_desc *desc, const leaf_source *leaves, uint32_t thread, mesh_chunk *whole,
                            weir_error *error);

#endif
