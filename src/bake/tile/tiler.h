/* Turns an image into bordered pages and a mip tail, in one pass from top to bottom. */
#ifndef WEIR_BAKE_TILER_H
#define WEIR_BAKE_TILER_H

#include "bake/core/baked.h"

/* Lists the numbers of the textures that are baked in the turn of this one, and returns their count. Maps that are
 * coded together all take the turn of the first, and the others' is empty. */
uint32_t weir_tiler_maps(const weir_scene *scene, size_t number, uint32_t numbers[WEIR_JOINT_MAPS]);

/* The bytes that weir_tiler_run needs for that turn. */
uint64_t weir_tiler_memory(const weir_scene *scene, size_t number);
/* The bytes of all of a texture's pages, before they are compressed. */
uint64_t weir_tiler_page_bytes(const weir_scene_texture *texture);

/* The scratch space that a texture needs while it is baked. */
uint64_t weir_tiler_scratch_bytes(const weir_scene *scene, const weir_scene_texture *texture);

/* Fills the turn's entries of `baked`, which has one for each of the scene's textures. Advances the baker's
 * progress by the number of texels. The caller frees their `memory` whatever the outcome. */
weir_status weir_tiler_run(weir_baker *baker, uint32_t thread, const weir_scene *scene, size_t number,
                           weir_baked_texture *baked, weir_error *error);

#endif
