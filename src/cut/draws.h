/* Gathers what a cut draws, and sorts it into batches of instanced draws. */
#ifndef WEIR_CUT_DRAWS_H
#define WEIR_CUT_DRAWS_H

#include "base/sort.h"
#include "occlusion/occlusion.h"

/* A range of one slab's indices, drawn once. */
typedef struct weir_draw_range {
    weir_box box; /* in world axes with the eye at zero */
    weir_item item;
    const weir_material *material;
    uint32_t material_order; /* the same for the ranges of one material */
    uint32_t first_index, index_count;
    float distance;
    weir_footprint footprint; /* where there is occlusion culling */
    bool mirrored;
} weir_draw_range;

typedef struct weir_draws {
    WEIR_ARRAY(weir_draw_range) ranges;
    WEIR_ARRAY(weir_placement) placements;
    WEIR_ARRAY(weir_keyed) order;
    WEIR_ARRAY(weir_item) items;
    WEIR_ARRAY(weir_item_bounds) bounds;
    WEIR_ARRAY(weir_draw) draws;
    WEIR_ARRAY(weir_batch) batches;
} weir_draws;

/* As WEIR_RESERVE, for arrays that may take much of the host cap, which grow by only a quarter. */
#define WEIR_RESERVE_SNUGLY(heap, array, more)                                                                     \
    ((array)->capacity - (array)->count >= (size_t)(more) ||                                                       \
     ((array)->data = weir_array_resize(heap, (array)->data, &(array)->capacity,                                   \
                                        ((array)->count + (more)) / 4 * 5 + 64, sizeof *(array)->data),            \
      (array)->capacity - (array)->count >= (size_t)(more)))

/* The most host memory that an item takes. */
enum {
    WEIR_BYTES_PER_ITEM = (sizeof(weir_draw_range) + sizeof(weir_placement) + 2 * sizeof(weir_keyed) +
                           sizeof(weir_item) + sizeof(weir_item_bounds) + sizeof(weir_draw) + sizeof(weir_batch)) *
                          5 / 4
};

/* Makes `range` take in `next`, if that has the same state and its indices follow on. */
static inline bool weir_range_extend(weir_draw_range *range, const weir_draw_range *next) {
    if (range->first_index + range->index_count != next->first_index || range->material != next->material ||
        range->item.placement != next->item.placement || range->item.slab != next->item.slab ||
        range->item.first_word != next->item.first_word)
        return false;
    range->index_count += next->index_count;
    range->box = weir_box_join(range->box, next->box);
    return true;
}

/* Removes the ranges that the finished buffer hides, and the placements that are left with none. */
void weir_draws_cull(weir_draws *draws, const weir_occlusion *occlusion);
/* The distance from the eye to the nearest range's box. */
float weir_draws_clearance(const weir_draws *draws);
/* Points the list at arrays that last until the next call. False, with an empty list, when out of memory. */
bool weir_draws_finish(weir_heap *heap, weir_draws *draws, weir_draw_list *list);
/* Makes a finished list relative to an eye that has moved by so much. */
void weir_draws_move_eye(weir_draws *draws, vec3 by);

size_t weir_draws_bytes(const weir_draws *draws);
void weir_draws_free(weir_heap *heap, weir_draws *draws);

#endif
