/* Reads a baked texture's coarse levels back from its stored pages and its tail. A bake and a merge both have
 * those, so they get the same texels. */
#ifndef WEIR_BAKE_STORED_TEXELS_H
#define WEIR_BAKE_STORED_TEXELS_H

#include "bake/core/baked.h"

/* Fills a colour texture's thumbnail, making room for one if it has none. */
weir_status weir_thumbnail_read(weir_baker *baker, weir_baked_texture *texture, size_t scene_textures,
                                weir_error *error);

/* The one texel of the coarsest level. */
weir_status weir_mean_texel_read(weir_baker *baker, const weir_baked_texture *texture, uint32_t *texel,
                                 weir_error *error);

#endif
