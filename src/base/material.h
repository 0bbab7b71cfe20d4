/* What Weir's parts share about a weir_material. */
#ifndef WEIR_BASE_MATERIAL_H
#define WEIR_BASE_MATERIAL_H

#include <weir/pack.h>

/* The transmission map lies apart from the others, and is numbered after them. */
enum { WEIR_TRANSMISSION_MAP = WEIR_MAP_COUNT, WEIR_ALL_MAPS };

/* As with strchr, the result may be written to if the material may. */
static inline weir_material_map *weir_map_of(const weir_material *material, size_t kind) {
    return (weir_material_map *)(kind == WEIR_TRANSMISSION_MAP ? &material->transmission_map
                                                               : &material->maps[kind]);
}

/* What the base colour's alpha means, which is glTF's alphaMode. Glass blends whatever this is. */
static inline weir_alpha weir_material_coverage(const weir_material *material) {
    if (material->alpha != WEIR_ALPHA_BLEND)
        return material->alpha;
    if (material->flags & WEIR_MATERIAL_IGNORES_ALPHA)
        return WEIR_ALPHA_OPAQUE;
    return material->flags & WEIR_MATERIAL_TESTS_ALPHA ? WEIR_ALPHA_MASK : WEIR_ALPHA_BLEND;
}

#endif
