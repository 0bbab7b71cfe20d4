/* Makes a page's occluders as it loads: stores the borders and bounds of each group's regions, as far as they fit.
 */
#include "occlusion/group_surface.h"

enum { LEAST_GROUP_ROOM = 960 }; /* bytes, which hold a box */

size_t weir_patch_scratch_bytes(void) {
    return sizeof(weir_patch_scratch);
}

static void find_borders(weir_patch_scratch *work) {
    for (uint32_t i = 0; i < work->region_count; i++)
        work->border_sizes[work->regions[i]] = 0;
    work->border_count = 0;
    for (uint32_t i = 0; i < work->kept_count; i++) {
        uint32_t triangle = work->kept[i], region = work->parents[triangle];
        for (uint32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
            if (work->twins[edge] == NO_INDEX || work->parents[work->twins[edge] / 3] != region) {
                work->border_sizes[region]++;
                work->borders[work->border_count++] = (uint16_t)edge;
            }
        }
    }
}

/* Numbers the regions that fit the room, those of the widest pieces first and then the largest, and returns how
 * many. Where they would be a small part of the group, such as a few of its leaves, none is kept. */
static uint32_t choose_patches(weir_patch_scratch *work, size_t room) {
    find_borders(work);
    float all = 0, kept = 0;
    for (uint32_t i = 0; i < work->region_count; i++) {
        uint32_t region = work->regions[i];
        uint64_t key =
            (uint64_t)weir_float_bits(width_of(work, region)) << 8 | weir_float_bits(work->areas[region][3]) >> 23;
        work->patch_of[region] = WEIR_MOST_PATCHES;
        work->order[i] = (weir_keyed){~key, region};
        all += work->areas[region][3];
    }
    weir_sort(work->order, work->region_count);
    /* An edge that two patches share is counted for both, which leaves room for a border and two vertices of its
     * own. An outer border has a vertex for each edge, and one more where a shared one interrupts it. */
    const size_t edge_bytes = sizeof(weir_border_edge) + 4 * sizeof(int32_t) + sizeof(weir_border) / 2;
    size_t used = sizeof(weir_occluder);
    uint32_t count = 0;
    for (uint32_t i = 0; i < work->region_count && count < WEIR_MOST_PATCHES; i++) {
        uint32_t region = work->order[i].value;
        size_t bytes = sizeof(weir_patch) + sizeof(weir_border) + work->border_sizes[region] * edge_bytes;
        if (!work->border_sizes[region] || used + bytes > room)
            continue;
        used += bytes;
        kept += work->areas[region][3];
        work->regions[count] = (uint16_t)region;
        work->patch_of[region] = (uint8_t)count++;
    }
    return kept > all / 4 ? count : 0;
}

static void bound_patches(const weir_patch_scratch *work, weir_occluder *occluder) {
    /* The last lane is the height along the normal. */
    const uint32_t patch_count = occluder->patch_count;
    float4 normals[WEIR_MOST_PATCHES], lows[WEIR_MOST_PATCHES], highs[WEIR_MOST_PATCHES];
    for (uint32_t i = 0; i < patch_count; i++) {
        float4 area = work->areas[work->regions[i]];
        normals[i] = area[3] > 0 ? (float4){area[0], area[1], area[2]} / area[3] : (float4){1};
        lows[i] = float4_splat(HUGE_VALF);
        highs[i] = float4_splat(-HUGE_VALF);
    }
    for (uint32_t i = 0; i < work->kept_count; i++) {
        uint32_t triangle = work->kept[i], patch = work->patch_of[work->parents[triangle]];
        if (patch >= patch_count)
            continue;
        float4 low = lows[patch], high = highs[patch];
        for (uint32_t corner = 3 * triangle; corner < 3 * triangle + 3; corner++) {
            float4 at = float4_of_ints(work->positions[work->corners[corner]]);
            at[3] = float4_dot(at, normals[patch]);
            low = float4_min(low, at);
            high = float4_max(high, at);
        }
        lows[patch] = low;
        highs[patch] = high;
    }
    for (uint32_t i = 0; i < patch_count; i++) {
        float rounding = 4e-7f * (highs[i][0] + highs[i][1] + highs[i][2]);
        weir_patch *patch = &occluder->patches[i];
        *patch = (weir_patch){.back = lows[i][3] - rounding,
                              .front = highs[i][3] + rounding,
                              .width = width_of(work, work->regions[i]),
                              .section = (uint8_t)(work->kinds[work->regions[i]] >> 8)};
        for (int axis = 0; axis < 3; axis++) {
            patch->centre[axis] = (lows[i][axis] + highs[i][axis]) / 2;
            patch->half_size[axis] = (highs[i][axis] - lows[i][axis]) / 2 + rounding;
            patch->normal[axis] = normals[i][axis];
        }
        occluder->area += work->areas[work->regions[i]][3];
    }
    for (uint32_t i = occluder->patch_count, end = i; i--;) {
        if (i + 1 < end && occluder->patches[i].width != occluder->patches[i + 1].width)
            end = i + 1;
        occluder->patches[i].width_end = (uint8_t)end;
    }
}

/* `by_vertex` gives a vertex's latest number in the occluder, and `welded` the reverse. */
static uint16_t keep_vertex(weir_patch_scratch *work, weir_occluder *occluder, uint32_t vertex, uint32_t first) {
    if (work->by_vertex[vertex] == NO_INDEX || work->by_vertex[vertex] < first) {
        work->welded[occluder->vertex_count] = (uint16_t)vertex;
        work->by_vertex[vertex] = occluder->vertex_count++;
    }
    return work->by_vertex[vertex];
}

/* An edge between two patches is stored once, with the earlier. Returns how many there are, in `order`. */
static uint32_t sort_edges(weir_patch_scratch *work, uint32_t none) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < work->border_count; i++) {
        uint32_t edge = work->borders[i], twin = work->twins[edge], left = work->patch_of[work->parents[edge / 3]];
        uint32_t right = twin == NO_INDEX ? none : WEIR_MIN(work->patch_of[work->parents[twin / 3]], none);
        if (left < right && work->corners[edge] != end_of(work, edge))
            work->order[count++] = (weir_keyed){left << 8 | right, edge};
    }
    weir_sort(work->order, count);
    return count;
}

/* Takes the sorted edges from `next` that have its key, and returns the one after them. */
static const weir_keyed *add_border(weir_patch_scratch *work, weir_occluder *occluder, const weir_keyed *next,
                                    const weir_keyed *end) {
    uint32_t first = occluder->vertex_count;
    uint64_t key = next->key;
    for (; next < end && next->key == key; next++) {
        weir_border_edge *edge = &work->edges[occluder->edge_count++];
        edge->from = keep_vertex(work, occluder, work->corners[next->value], first);
        edge->to = keep_vertex(work, occluder, end_of(work, next->value), first);
    }
    work->stored_borders[occluder->border_count++] =
        (weir_border){(uint8_t)(key >> 8), (uint8_t)key, occluder->edge_count, occluder->vertex_count, 0};
    return next;
}

/* Returns the occluder's size. */
static size_t store_borders(weir_patch_scratch *work, weir_occluder *occluder) {
    uint32_t count = sort_edges(work, occluder->patch_count);
    const weir_keyed *next = work->order, *end = next + count;
    memset(work->by_vertex, 0xff, work->vertex_count * sizeof *work->by_vertex);
    for (uint32_t number = 0; number < occluder->patch_count; number++) {
        while (next < end && next->key >> 8 == number)
            next = add_border(work, occluder, next, end);
        occluder->patches[number].border_end = occluder->border_count;
        occluder->patches[number].edge_end = occluder->edge_count;
    }
    int32_t *word = (int32_t *)(occluder->patches + occluder->patch_count);
    for (int axis = 0; axis < 3; axis++)
        for (uint32_t i = 0; i < occluder->vertex_count; i++)
            *word++ = work->positions[work->welded[i]][axis];
    size_t border_bytes = occluder->border_count * sizeof(weir_border),
           edge_bytes = occluder->edge_count * sizeof(weir_border_edge);
    memcpy(word, work->stored_borders, border_bytes);
    memcpy((char *)word + border_bytes, work->edges, edge_bytes);
    return (size_t)((char *)word - (char *)occluder) + border_bytes + edge_bytes;
}

void weir_patches_build(const weir_geometry_page *page, const void *device, weir_patch_scratch *work,
                        weir_page_occluders *occluders) {
    static_assert(WEIR_OCCLUDER_BYTES / (3 * sizeof(int32_t)) <= WEIR_MOST_BORDER_VERTICES, "too many may fit");
    *occluders = (weir_page_occluders){.bytes = sizeof *occluders};
    for (uint32_t number = 0; number < page->group_count; number++) {
        const weir_group *group = &page->groups[number];
        if (!group->triangles || group->triangles > MOST_TRIANGLES)
            continue;
        weir_surface_connect(work, page, group, device);
        weir_surface_divide(work, page, group);
        size_t room = WEIR_OCCLUDER_BYTES - occluders->bytes;
        size_t kept_back = WEIR_MIN((size_t)LEAST_GROUP_ROOM, room / (page->group_count - number));
        uint32_t patches = choose_patches(work, room - kept_back * (page->group_count - number - 1));
        if (!patches)
            continue;
        weir_occluder *occluder = (weir_occluder *)((char *)occluders + occluders->bytes);
        *occluder = (weir_occluder){.patch_count = (uint16_t)patches};
        bound_patches(work, occluder);
        occluders->starts[number] = (uint16_t)occluders->bytes;
        occluders->bytes += (uint32_t)store_borders(work, occluder);
    }
}
