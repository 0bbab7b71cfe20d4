/* Measures a page's sections as it loads, since a pack stores no boxes. */
#include "geometry/bounds.h"

static void bound_group(weir_bounded_page *bounded, uint32_t number, const void *device) {
    const weir_group *group = &bounded->page.groups[number];
    const uint16_t *index = weir_geometry_indices(device, group);
    float4 lows[WEIR_PAGE_SECTIONS], highs[WEIR_PAGE_SECTIONS], highest = {0};
    for (uint32_t section = 0; section < group->section_count; section++) {
        const uint16_t *end = index + 3 * bounded->page.sections[group->first_section + section].triangles;
        float4 low = index < end ? float4_splat(HUGE_VALF) : (float4){0}, high = {0};
        for (; index < end; index++) {
            float4 at = float4_of_ints(weir_geometry_offset(device, group, *index));
            low = float4_min(low, at);
            high = float4_max(high, at);
        }
        lows[section] = low;
        highs[section] = high;
        highest = float4_max(highest, high);
    }
    int shift = 0;
    while (float4_bits(highest > (float)(UINT16_MAX << shift)))
        shift++;
    bounded->shifts[number] = (uint8_t)shift;
    for (uint32_t section = 0; section < group->section_count; section++)
        bounded->boxes[group->first_section + section] = weir_section_box_of(lows[section], highs[section], shift);
}

void weir_page_bound(weir_bounded_page *bounded, const void *device) {
    if (!bounded->page.group_count)
        bounded->page.groups[bounded->page.group_count++] = (weir_group){0};
    for (uint32_t group = 0; group < bounded->page.group_count; group++)
        bound_group(bounded, group, device);
    bounded->occluders = 0;
    bounded->is_sorted = false;
}
