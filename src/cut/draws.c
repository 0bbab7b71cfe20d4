/* Sorts ranges by the state that they need, and joins equal ones into instanced draws. */
#include "cut/draws.h"

/* A placement's ranges are consecutive, and placements are in their order. */
void weir_draws_cull(weir_draws *draws, const weir_occlusion *occlusion) {
    weir_draw_range *kept = draws->ranges.data;
    size_t count = 0;
    uint32_t last_placement = WEIR_NONE;
    draws->placements.count = 0;
    WEIR_EACH (weir_draw_range, range, &draws->ranges) {
        if (weir_occlusion_hides_footprint(occlusion, range->footprint))
            continue;
        if (range->item.placement != last_placement)
            draws->placements.data[draws->placements.count++] = draws->placements.data[range->item.placement];
        last_placement = range->item.placement;
        range->item.placement = (uint32_t)draws->placements.count - 1;
        if (!count || !weir_range_extend(&kept[count - 1], range))
            kept[count++] = *range;
    }
    draws->ranges.count = count;
}

float weir_draws_clearance(const weir_draws *draws) {
    float least = HUGE_VALF;
    WEIR_EACH (const weir_draw_range, range, &draws->ranges) {
        float4 gap = float4_max(float4_abs(range->box.centre) - range->box.half_size, (float4){0});
        least = WEIR_MIN(least, float4_dot(gap, gap));
    }
    return sqrtf(least);
}

/* Opaque and then masked ranges, by material, winding, slab and indices; then blended ones from back to front. */
static uint64_t key_of(const weir_draw_range *range) {
    if (range->material->alpha == WEIR_ALPHA_BLEND)
        return (uint64_t)1 << 63 | (uint64_t)(~weir_float_bits(range->distance) & 0x7fffffff) << 32 |
               range->material_order;
    /* Masked materials go late, as they cannot test depth early. */
    return (uint64_t)(range->material->alpha == WEIR_ALPHA_MASK) << 62 |
           (uint64_t)(range->material_order & 0xffffff) << 38 | (uint64_t)range->mirrored << 37 |
           (uint64_t)range->item.slab << 23 | range->first_index;
}

static weir_item_bounds bounds_of(weir_box box) {
    return (weir_item_bounds){{box.centre[0], box.centre[1], box.centre[2]},
                              float4_length(box.half_size),
                              {box.half_size[0], box.half_size[1], box.half_size[2]},
                              0};
}

bool weir_draws_finish(weir_heap *heap, weir_draws *draws, weir_draw_list *list) {
    size_t count = draws->ranges.count;
    list->batch_count = list->draw_count = list->item_count = list->placement_count = 0;
    list->triangles = 0;
    draws->bounds.count = 0;
    if (!WEIR_RESERVE_SNUGLY(heap, &draws->order, 2 * count) || !WEIR_RESERVE_SNUGLY(heap, &draws->items, count) ||
        !WEIR_RESERVE_SNUGLY(heap, &draws->bounds, count) || !WEIR_RESERVE_SNUGLY(heap, &draws->draws, count) ||
        !WEIR_RESERVE_SNUGLY(heap, &draws->batches, count))
        return false;
    for (size_t i = 0; i < count; i++)
        draws->order.data[i] = (weir_keyed){key_of(&draws->ranges.data[i]), (uint32_t)i};
    weir_sort(draws->order.data, count);

    weir_batch *batch = NULL;
    weir_draw *draw = NULL;
    for (uint32_t i = 0; i < count; i++) {
        const weir_draw_range *range = &draws->ranges.data[draws->order.data[i].value];
        if (!batch || batch->material != range->material || batch->slab != range->item.slab ||
            batch->mirrored != range->mirrored) {
            batch = &draws->batches.data[list->batch_count++];
            *batch = (weir_batch){range->material, range->item.slab, range->mirrored, list->draw_count, 0};
            draw = NULL;
        }
        if (!draw || draw->first_index != range->first_index || draw->index_count != range->index_count) {
            draw = &draws->draws.data[list->draw_count++];
            *draw =
                (weir_draw){.index_count = range->index_count, .first_index = range->first_index, .first_item = i};
            batch->draw_count++;
        }
        draw->item_count++;
        draws->items.data[i] = range->item;
        draws->bounds.data[draws->bounds.count++] = bounds_of(range->box);
        list->triangles += range->index_count / 3;
    }
    list->batches = draws->batches.data;
    list->draws = draws->draws.data;
    list->items = draws->items.data;
    list->bounds = draws->bounds.data;
    list->item_count = (uint32_t)count;
    list->placements = draws->placements.data;
    list->placement_count = (uint32_t)draws->placements.count;
    return true;
}

void weir_draws_move_eye(weir_draws *draws, vec3 by) {
    float4 step = float4_of(by);
    WEIR_EACH (weir_placement, placement, &draws->placements)
        for (int axis = 0; axis < 3; axis++)
            placement->to_view_origin[axis][3] -= step[axis];
    WEIR_EACH (weir_item_bounds, bounds, &draws->bounds)
        for (int axis = 0; axis < 3; axis++)
            bounds->centre[axis] -= step[axis];
}

size_t weir_draws_bytes(const weir_draws *draws) {
    return WEIR_ARRAY_BYTES(&draws->ranges) + WEIR_ARRAY_BYTES(&draws->placements) +
           WEIR_ARRAY_BYTES(&draws->order) + WEIR_ARRAY_BYTES(&draws->items) + WEIR_ARRAY_BYTES(&draws->bounds) +
           WEIR_ARRAY_BYTES(&draws->draws) + WEIR_ARRAY_BYTES(&draws->batches);
}

void weir_draws_free(weir_heap *heap, weir_draws *draws) {
    void *blocks[] = {draws->ranges.data, draws->placements.data, draws->order.data,  draws->items.data,
                      draws->bounds.data, draws->draws.data,      draws->batches.data};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(heap, blocks[i]);
    *draws = (weir_draws){0};
}
