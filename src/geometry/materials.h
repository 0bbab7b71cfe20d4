/* The materials that one instance is drawn with: its pack's, apart from those that it replaces. Finding one only
 * reads, so cuts on any thread may do it. */
#ifndef WEIR_GEOMETRY_MATERIALS_H
#define WEIR_GEOMETRY_MATERIALS_H

#include "base/common.h"

#include <weir/pack.h>

/* The `number` of a replacement for every material that has none of its own. */
#define WEIR_EVERY_MATERIAL UINT32_MAX

typedef struct weir_replacement {
    uint32_t number; /* of the material that it replaces, in the instance's pack */
    uint32_t order;
    const weir_material *material;
    struct material_copy *copy; /* what holds `material`, or NULL if a pack does */
} weir_replacement;

typedef struct weir_materials {
    const weir_material *originals;       /* by number */
    const weir_replacement *replacements; /* sorted by number */
    uint32_t replacement_count;
    uint32_t first_order; /* of `originals` */
    bool keep;            /* vertex colours may not stand for them */
} weir_materials;

/* `order` is what draws are sorted by, and is the same wherever one material is used. */
static inline const weir_material *weir_materials_find(const weir_materials *materials, uint32_t number,
                                                       uint32_t *order) {
    if (materials->replacement_count) {
        /* A branchless binary search for the first whose number is no lower, or else the last. */
        const weir_replacement *found = materials->replacements;
        for (uint32_t left = materials->replacement_count; left > 1; left -= left / 2)
            found += found[left / 2 - 1].number < number ? left / 2 : 0;
        if (found->number != number)
            found = &materials->replacements[materials->replacement_count - 1];
        if (found->number == number || found->number == WEIR_EVERY_MATERIAL) {
            *order = found->order;
            return found->material;
        }
    }
    *order = materials->first_order + number;
    return &materials->originals[number];
}

#endif
