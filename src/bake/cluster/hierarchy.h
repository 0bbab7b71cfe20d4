/* Builds a mesh's level-of-detail hierarchy: its pages and its root. */
#ifndef WEIR_BAKE_HIERARCHY_H
#define WEIR_BAKE_HIERARCHY_H

#include "bake/core/baked.h"

typedef struct weir_hierarchy_desc {
    const weir_scene *scene;
    const weir_scene_mesh *mesh;
    bool detach_small_parts; /* the caller then bakes them; see small_parts.h */
} weir_hierarchy_desc;

static inline bool weir_hierarchy_is_compact(const weir_hierarchy_desc *desc) {
    return desc->scene->desc->quality == WEIR_QUALITY_COMPACT;
}

/* An upper estimate of the bytes that building a mesh whole holds at once. */
uint64_t weir_hierarchy_memory(const weir_scene *scene, const weir_scene_mesh *mesh);

/* The same for a chunk of that size, and for any of up to CHUNK_TRIANGLES. */
uint64_t weir_chunk_memory_for(uint64_t vertices, uint64_t triangles);
uint64_t weir_chunk_memory(void);

/* How far building a mesh advances the bake's progress, in units of the time that one texel takes. */
uint64_t weir_hierarchy_work(const weir_scene_mesh *mesh);

/* Loads the mesh, and writes its pages to the baker's spill file. The caller frees `baked` whatever the outcome. */
weir_status weir_hierarchy_build(weir_baker *baker, uint32_t thread, const weir_hierarchy_desc *desc,
                                 weir_baked_mesh *baked, weir_error *error);

/* Gives only one level: the finest with no more than that many triangles, or else the first that fits a root.
 * `baked` gets the lattice. */
weir_status weir_hierarchy_simplify(weir_baker *baker, uint32_t thread, const weir_hierarchy_desc *desc,
                                    uint64_t triangles, weir_baked_mesh *baked, weir_coarse_level *level,
                                    weir_error *error);

#endif
