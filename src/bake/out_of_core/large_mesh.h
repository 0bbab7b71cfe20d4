/* Builds the hierarchy of a mesh that is too large to hold, through scratch files. This is all that the rest of the
 * baker needs of this folder. */
#ifndef WEIR_BAKE_LARGE_MESH_H
#define WEIR_BAKE_LARGE_MESH_H

#include "bake/cluster/hierarchy.h"
#include "bake/core/ram_budget.h"

/* Whether it is built from leaves. That decides the pack's bytes, so it depends on no setting. */
bool weir_mesh_is_large(const weir_scene *scene, const weir_scene_mesh *mesh);

/* Upper estimates of what building any mesh takes. */
typedef struct weir_mesh_needs {
    weir_reservation memory;
    uint64_t scratch_bytes; /* of disk while it is built, beside its pages */
} weir_mesh_needs;

weir_status weir_mesh_measure(const weir_scene *scene, const weir_scene_mesh *mesh, weir_mesh_needs *needs,
                              weir_error *error);

/* How far building any mesh advances the bake's progress. */
uint64_t weir_mesh_work(const weir_scene *scene, const weir_scene_mesh *mesh);

/* These are as those of hierarchy.h, within that many `lanes` of the mesh's reservation. The second never gives
 * more triangles than a chunk has. */
weir_status weir_large_mesh_build(weir_baker *baker, uint32_t thread, const weir_hierarchy_desc *desc,
                                  uint32_t lanes, weir_baked_mesh *baked, weir_error *error);
weir_status weir_large_mesh_simplify(weir_baker *baker, uint32_t thread, const weir_hierarchy_desc *desc,
                                     uint32_t lanes, uint64_t triangles, weir_baked_mesh *baked,
                                     weir_coarse_level *level, weir_error *error);

/* For a mesh of either size. */
static inline weir_status weir_mesh_build(weir_baker *baker, uint32_t thread, const weir_hierarchy_desc *desc,
                                          uint32_t lanes, weir_baked_mesh *baked, weir_error *error) {
    if (weir_mesh_is_large(desc->scene, desc->mesh))
        return weir_large_mesh_build(baker, thread, desc, lanes, baked, error);
    return weir_hierarchy_build(baker, thread, desc, baked, error);
}

#endif
