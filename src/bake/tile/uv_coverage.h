/* Finds the gutters of a model's texture atlases: the texels that no triangle covers in UV space. Mip generation
 * leaves them out, so that their colour does not bleed into the charts. */
#ifndef WEIR_BAKE_UV_COVERAGE_H
#define WEIR_BAKE_UV_COVERAGE_H

#include "bake/core/baker.h"
#include "bake/tile/recipe.h"

/* Gives each texture that may be an atlas an empty bitmap. They are in `bitmaps`, whose mapping the caller unmaps,
 * and whose `most_windows` it sets. */
weir_status weir_uv_coverage_open(weir_scene *scene, weir_bounded_mapping *bitmaps, weir_error *error);

/* Whether the mesh has such textures. */
bool weir_uv_coverage_wants(const weir_scene *scene, const weir_scene_mesh *mesh);

/* Sets the bits that its triangles cover. It reads the mesh in batches, within `batch_bytes` of memory, or whole if
 * that is 0. Runs on any thread. */
weir_status weir_uv_coverage_add(weir_baker *baker, uint32_t thread, const weir_scene *scene,
                                 const weir_scene_mesh *mesh, uint64_t batch_bytes, weir_error *error);

/* Takes the bitmap from each texture that proved to have no gutters. */
void weir_uv_coverage_finish(const weir_scene *scene);

#endif
