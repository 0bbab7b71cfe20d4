/* A baked scene as the input of an outline: each mesh's coarse level, once for each instance and material. */
#ifndef WEIR_BAKE_OUTLINE_SCENE_PARTS_H
#define WEIR_BAKE_OUTLINE_SCENE_PARTS_H

#include "bake/core/baked.h"

#include <weir/outline.h>

typedef struct weir_scene_parts {
    weir_scope memory;
    weir_coarse_level *levels; /* by mesh; one that is left empty makes no parts */
    size_t level_count;
    WEIR_ARRAY(weir_outline_part) parts; /* of very many instances, only an even sample */
    box3 bounds;                         /* in the world, of every instance */
    bool any_lit;                        /* whether any material is */
    float max_emissive;                  /* the largest component of any emissive factor */
} weir_scene_parts;

/* The calls go in this order, on a result that is zeroed but for its heap. The first two return false when out of
 * memory. Between them, the caller fills `levels`. The parts point into the thumbnails of `baked`. */
bool weir_scene_parts_start(const weir_baked *baked, weir_scene_parts *result);
bool weir_scene_parts_build(const weir_baked *baked, weir_scene_parts *result);
void weir_scene_parts_free(weir_scene_parts *parts);

#endif
