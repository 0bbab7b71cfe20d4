/* Finds the gutters of a model's textures: the texels that no triangle covers. */
#ifndef WEIR_BAKE_COVER_H
#define WEIR_BAKE_COVER_H

#include "bake/tile/recipe.h"

/* Gives each texture that may be an atlas an empty bitmap. They are in `bitmaps`, which the caller unmaps. */
weir_status weir_cover_open(const weir_scene *scene, weir_mapping *bitmaps, weir_error *error);

/* Loads the mesh if it has such textures. Runs on any thread. */
weir_status weir_cover_add(const weir_scene *scene, const weir_scene_mesh *mesh, weir_error *error);

/* Takes the bitmap from each texture that proved to have no gutters. */
void weir_cover_finish(const weir_scene *scene);

#endif
