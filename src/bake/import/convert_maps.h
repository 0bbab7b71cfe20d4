/* Makes the maps that a pack's materials need from maps that a model has in another form: colour with a separate
 * mask, separate roughness and metalness, or specular-glossiness. A result is held as a PNG until the scene is
 * freed. */
#ifndef WEIR_BAKE_CONVERT_MAPS_H
#define WEIR_BAKE_CONVERT_MAPS_H

#include "bake/import/importer.h"

/* Adds an image and its wrap modes to a key of the scene's `shared_textures`. `texture` may be NULL. */
uint64_t weir_texture_key(const weir_scene_texture *texture, uint64_t key);

/* Gives a base colour map, which may be NULL, the coverage in `mask`: its alpha if it has one, or else its red. */
weir_status weir_convert_masked_color(weir_scene *scene, const weir_scene_texture *color,
                                      const weir_scene_texture *mask, uint32_t *number, weir_error *error);

/* Lays a colour map over its backdrop. */
weir_status weir_convert_decal(weir_scene *scene, const weir_scene_texture *decal, uint32_t *number,
                               weir_error *error);

/* Roughness into green and metalness into blue, from two grey maps of which one may be NULL. */
weir_status weir_convert_metal_rough(weir_scene *scene, const weir_scene_texture *rough,
                                     const weir_scene_texture *metal, uint32_t *number, weir_error *error);

/* The specular-glossiness model, in linear values. */
typedef struct weir_spec_gloss {
    float diffuse[4], specular[3], glossiness;
} weir_spec_gloss;

/* Sets the material's factors, and makes its base colour and metal-roughness maps if the factors do not suffice.
 * Either source may be NULL. */
weir_status weir_convert_spec_gloss(weir_scene *scene, const weir_spec_gloss *factors,
                                    const weir_scene_texture *diffuse, const weir_scene_texture *specular,
                                    weir_material *material, weir_error *error);

#endif
