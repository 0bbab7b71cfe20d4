/* Divides a group into patches as its page loads. Neighbouring triangles with like normals make the first regions.
 * Those are merged in rounds, each with its best neighbour as in Boruvka's algorithm, so that a wall takes in its
 * windows and ledges and stops at its corners (compare Garland et al., "Hierarchical Face Clustering on Polygonal
 * Surfaces", 2001). */
#include "occlusion/patches.h"

#include "base/sort.h"

enum {
    MOST_VERTICES = WEIR_GEOMETRY_BYTES / 8,
    MOST_TRIANGLES = 3584, /* more fit a page only if they form no surface */
    NO_INDEX = UINT16_MAX,
    WELD_BITS = 13,
    MOST_ROUNDS = 8,
    /* A group of the source's own triangles with so few regions may be a whole room, in which each wall counts. */
    FEW_REGIONS = 96,
    MANY_REGIONS = 64,     /* with more, small ones merge even across a right angle */
    LEAST_GROUP_ROOM = 640 /* bytes, which hold a box */
};

/* Two regions merge if the area that they show together, along their mean normal, is this share of the sum. */
static const float LEAST_AREA_KEPT = 0.92f, LEAST_AREA_KEPT_OF_SMALL = 0.6f;
/* Among FEW_REGIONS they merge only if the cosine between their normals is this much. */
static const float LEAST_COSINE = 0.92f;

typedef struct triangle_pair {
    uint16_t a, b;
} triangle_pair;

/* A region goes by the number of one of its triangles. Half-edge 3t + i starts at corner i of triangle t. */
struct weir_patch_scratch {
    uint32_t vertex_count, triangle_count, region_count, pair_count;
    int4 positions[MOST_VERTICES];
    uint16_t welded[MOST_VERTICES]; /* the first vertex in the same place */
    uint16_t weld_table[1 << WELD_BITS];
    uint16_t corners[3 * MOST_TRIANGLES]; /* welded */
    uint16_t twins[3 * MOST_TRIANGLES];   /* the half-edge that runs the other way */
    uint16_t by_vertex[MOST_VERTICES], next_unpaired[3 * MOST_TRIANGLES];
    uint16_t kinds[MOST_TRIANGLES];   /* a triangle's section and direction */
    uint16_t parents[MOST_TRIANGLES]; /* a union-find forest of regions */
    float4 areas[MOST_TRIANGLES];     /* by region: its vector area, and last the length of that */
    uint16_t regions[MOST_TRIANGLES], best[MOST_TRIANGLES], border_edges[MOST_TRIANGLES];
    float scores[MOST_TRIANGLES];
    triangle_pair pairs[3 * MOST_TRIANGLES / 2]; /* neighbours in one section and different regions */
    uint8_t patch_of[MOST_TRIANGLES];            /* by region */
    weir_keyed order[2 * MOST_TRIANGLES];
    weir_border_edge edges[WEIR_OCCLUDER_BYTES / sizeof(weir_border_edge)];
};

size_t weir_patch_scratch_bytes(void) {
    return sizeof(weir_patch_scratch);
}

/* Connectivity */

/* Vertices that differ only in attributes become one. */
static void weld(weir_patch_scratch *work, const void *device, const weir_group *group) {
    int bits = WEIR_MIN(34 - __builtin_clz(group->vertices | 1u), WELD_BITS);
    uint32_t mask = (1u << bits) - 1;
    memset(work->weld_table, 0xff, sizeof *work->weld_table << bits);
    for (uint32_t i = 0; i < group->vertices; i++) {
        int4 at = work->positions[i] = weir_geometry_offset(device, group, i);
        uint32_t cell =
            ((uint32_t)at[0] * 0x9e3779b1u + (uint32_t)at[1] * 0x85ebca77u + (uint32_t)at[2] * 0xc2b2ae3du) >>
            (32 - bits);
        while (work->weld_table[cell] != NO_INDEX && float4_bits(work->positions[work->weld_table[cell]] != at))
            cell = (cell + 1) & mask;
        if (work->weld_table[cell] == NO_INDEX)
            work->weld_table[cell] = (uint16_t)i;
        work->welded[i] = work->weld_table[cell];
    }
    const uint16_t *indices = weir_geometry_indices(device, group);
    for (uint32_t i = 0; i < 3 * work->triangle_count; i++)
        work->corners[i] = work->welded[indices[i]];
}

static uint32_t end_of(const weir_patch_scratch *work, uint32_t edge) {
    return work->corners[edge % 3 == 2 ? edge - 2 : edge + 1];
}

/* Each vertex lists the half-edges that start there and have no twin yet. One that is missed, in a fan of very
 * many, only stays a border. */
static void pair_edges(weir_patch_scratch *work) {
    enum { MOST_SEARCHED = 16 };
    memset(work->by_vertex, 0xff, work->vertex_count * sizeof *work->by_vertex);
    for (uint32_t edge = 0; edge < 3 * work->triangle_count; edge++) {
        uint32_t from = work->corners[edge];
        uint16_t *link = &work->by_vertex[end_of(work, edge)];
        for (int left = MOST_SEARCHED; left && *link != NO_INDEX && end_of(work, *link) != from; left--)
            link = &work->next_unpaired[*link];
        if (*link != NO_INDEX && end_of(work, *link) == from) {
            work->twins[edge] = *link;
            work->twins[*link] = (uint16_t)edge;
            *link = work->next_unpaired[*link];
        } else {
            work->twins[edge] = NO_INDEX;
            work->next_unpaired[edge] = work->by_vertex[from];
            work->by_vertex[from] = (uint16_t)edge;
        }
    }
}

/* Regions */

static uint32_t region_of(weir_patch_scratch *work, uint32_t triangle) {
    while (work->parents[triangle] != triangle)
        triangle = work->parents[triangle] = work->parents[work->parents[triangle]];
    return triangle;
}

static float4 with_length(float4 area) {
    area[3] = 0;
    area[3] = float4_length(area);
    return area;
}

/* Which of the 26 directions from a cube's centre to its faces, edges and corners is nearest. */
static uint32_t direction_of(float4 normal) {
    float4 size = float4_abs(normal);
    float least = 0.414f * WEIR_MAX(WEIR_MAX(size[0], size[1]), size[2]);
    return (uint32_t)(float4_bits(normal > least) | float4_bits(normal < -least) << 4);
}

static void find_first_regions(weir_patch_scratch *work, const weir_section *sections) {
    work->pair_count = work->region_count = 0;
    uint32_t section = 0, section_end = sections->triangles;
    for (uint32_t triangle = 0; triangle < work->triangle_count; triangle++) {
        while (triangle == section_end)
            section_end += sections[++section].triangles;
        const uint16_t *corners = work->corners + 3 * triangle;
        int4 first = work->positions[corners[0]];
        work->areas[triangle] = 0.5f * float4_cross(float4_of_ints(work->positions[corners[1]] - first),
                                                    float4_of_ints(work->positions[corners[2]] - first));
        work->kinds[triangle] = (uint16_t)(section << 8 | direction_of(work->areas[triangle]));
        work->parents[triangle] = (uint16_t)triangle;
        for (uint32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
            uint32_t other = work->twins[edge] / 3u;
            if (other >= triangle || work->kinds[other] >> 8 != section)
                continue;
            if (work->kinds[other] != work->kinds[triangle]) {
                work->pairs[work->pair_count++] = (triangle_pair){(uint16_t)other, (uint16_t)triangle};
                continue;
            }
            uint32_t a = region_of(work, other), b = region_of(work, triangle);
            work->parents[WEIR_MAX(a, b)] = (uint16_t)WEIR_MIN(a, b);
        }
    }
    /* A parent has the lower number. */
    for (uint32_t triangle = 0; triangle < work->triangle_count; triangle++) {
        uint32_t region = work->parents[triangle] = work->parents[work->parents[triangle]];
        if (region == triangle)
            work->regions[work->region_count++] = (uint16_t)region;
        else
            work->areas[region] += work->areas[triangle];
    }
    for (uint32_t i = 0; i < work->region_count; i++)
        work->areas[work->regions[i]] = with_length(work->areas[work->regions[i]]);
}

typedef struct merge_rule {
    bool by_angle;
    float small_area;
} merge_rule;

/* The higher the better, and 0 for two regions that may not merge. */
static float score_merge(merge_rule rule, float4 a, float4 b) {
    float sum = a[3] + b[3], kept = with_length(a + b)[3];
    if (!(sum > 0))
        return 1;
    if (rule.by_angle)
        return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] >= LEAST_COSINE * a[3] * b[3] ? kept / sum : 0;
    float least = WEIR_MIN(a[3], b[3]) < rule.small_area ? LEAST_AREA_KEPT_OF_SMALL : LEAST_AREA_KEPT;
    return kept >= least * sum ? kept / sum : 0;
}

static void choose_neighbours(weir_patch_scratch *work, merge_rule rule) {
    for (uint32_t i = 0; i < work->region_count; i++)
        work->scores[work->regions[i]] = 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < work->pair_count; i++) {
        uint32_t sides[2] = {region_of(work, work->pairs[i].a), region_of(work, work->pairs[i].b)};
        if (sides[0] == sides[1])
            continue;
        work->pairs[kept++] = (triangle_pair){(uint16_t)sides[0], (uint16_t)sides[1]};
        float score = score_merge(rule, work->areas[sides[0]], work->areas[sides[1]]);
        for (int side = 0; side < 2; side++) {
            if (score > work->scores[sides[side]]) {
                work->scores[sides[side]] = score;
                work->best[sides[side]] = (uint16_t)sides[!side];
            }
        }
    }
    work->pair_count = kept;
}

/* False if none merged. */
static bool merge_round(weir_patch_scratch *work, merge_rule rule) {
    choose_neighbours(work, rule);
    uint32_t before = work->region_count;
    for (uint32_t i = 0; i < before; i++) {
        uint32_t chooser = work->regions[i];
        if (!(work->scores[chooser] > 0))
            continue;
        /* Either may have grown since. */
        uint32_t a = region_of(work, chooser), b = region_of(work, work->best[chooser]);
        if (a != b && score_merge(rule, work->areas[a], work->areas[b]) > 0) {
            work->parents[a] = (uint16_t)b;
            work->areas[b] = with_length(work->areas[a] + work->areas[b]);
        }
    }
    work->region_count = 0;
    for (uint32_t i = 0; i < before; i++)
        if (work->parents[work->regions[i]] == work->regions[i])
            work->regions[work->region_count++] = work->regions[i];
    return work->region_count < before;
}

static float total_area(const weir_patch_scratch *work) {
    float total = 0;
    for (uint32_t i = 0; i < work->region_count; i++)
        total += work->areas[work->regions[i]][3];
    return total;
}

static void merge_regions(weir_patch_scratch *work, const weir_group *group) {
    merge_rule rule = {.by_angle = !group->link_count && work->region_count <= FEW_REGIONS};
    for (int round = 0; round < MOST_ROUNDS; round++) {
        rule.small_area = round && work->region_count > MANY_REGIONS ? total_area(work) / MANY_REGIONS : 0;
        if (!merge_round(work, rule) && round)
            break;
    }
    for (uint32_t triangle = 0; triangle < work->triangle_count; triangle++)
        work->parents[triangle] = (uint16_t)region_of(work, triangle);
}

/* Patches */

static bool is_border(const weir_patch_scratch *work, uint32_t edge) {
    return work->twins[edge] == NO_INDEX || work->parents[work->twins[edge] / 3] != work->parents[edge / 3];
}

/* Numbers the largest regions that fit the room, and returns how many. Their border half-edges are left in
 * `next_unpaired`. Where they would be a small part of the group, such as a few of its leaves, none is kept. */
static uint32_t choose_patches(weir_patch_scratch *work, size_t room, uint32_t *border_count) {
    for (uint32_t i = 0; i < work->region_count; i++) {
        uint32_t region = work->regions[i];
        work->border_edges[region] = 0;
        work->patch_of[region] = WEIR_MOST_PATCHES;
        work->order[i] = (weir_keyed){~weir_float_bits(work->areas[region][3]) >> 15, region};
    }
    for (uint32_t edge = 0; edge < 3 * work->triangle_count; edge++) {
        if (is_border(work, edge)) {
            work->border_edges[work->parents[edge / 3]]++;
            work->next_unpaired[(*border_count)++] = (uint16_t)edge;
        }
    }
    weir_sort(work->order, work->region_count);
    /* A border has no more vertices than edges. */
    const size_t edge_bytes = sizeof(weir_border_edge) + 3 * sizeof(int32_t);
    size_t used = sizeof(weir_occluder) + sizeof(uint32_t);
    uint32_t count = 0;
    float kept = 0;
    for (uint32_t i = 0; i < work->region_count && count < WEIR_MOST_PATCHES; i++) {
        uint32_t region = work->order[i].value;
        size_t bytes = sizeof(weir_patch) + work->border_edges[region] * edge_bytes;
        if (!work->border_edges[region] || used + bytes > room)
            continue;
        used += bytes;
        kept += work->areas[region][3];
        work->regions[count] = (uint16_t)region;
        work->patch_of[region] = (uint8_t)count++;
    }
    float all = 0;
    for (uint32_t i = 0; i < work->region_count; i++)
        all += work->areas[work->order[i].value][3];
    return kept > all / 4 ? count : 0;
}

static void bound_patches(const weir_patch_scratch *work, weir_occluder *occluder) {
    /* The last lane is the height along the normal. */
    float4 normals[WEIR_MOST_PATCHES], lows[WEIR_MOST_PATCHES], highs[WEIR_MOST_PATCHES];
    for (uint32_t i = 0; i < occluder->patch_count; i++) {
        float4 area = work->areas[work->regions[i]];
        normals[i] = area[3] > 0 ? (float4){area[0], area[1], area[2]} / area[3] : (float4){1};
        lows[i] = float4_splat(HUGE_VALF);
        highs[i] = float4_splat(-HUGE_VALF);
    }
    for (uint32_t triangle = 0; triangle < work->triangle_count; triangle++) {
        uint32_t patch = work->patch_of[work->parents[triangle]];
        if (patch >= occluder->patch_count)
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
    for (uint32_t i = 0; i < occluder->patch_count; i++) {
        float rounding = 4e-7f * (highs[i][0] + highs[i][1] + highs[i][2]);
        weir_patch *patch = &occluder->patches[i];
        *patch = (weir_patch){.back = lows[i][3] - rounding,
                              .front = highs[i][3] + rounding,
                              .area = work->areas[work->regions[i]][3],
                              .section = work->kinds[work->regions[i]] >> 8};
        for (int axis = 0; axis < 3; axis++) {
            patch->centre[axis] = (lows[i][axis] + highs[i][axis]) / 2;
            patch->half_size[axis] = (highs[i][axis] - lows[i][axis]) / 2 + rounding;
            patch->normal[axis] = normals[i][axis];
        }
        occluder->area += patch->area;
    }
}

/* `by_vertex` gives a vertex's number in the occluder, and `welded` the reverse. */
static uint16_t keep_vertex(weir_patch_scratch *work, weir_occluder *occluder, uint32_t vertex) {
    if (work->by_vertex[vertex] == NO_INDEX) {
        work->welded[occluder->vertex_count] = (uint16_t)vertex;
        work->by_vertex[vertex] = (uint16_t)occluder->vertex_count++;
    }
    return work->by_vertex[vertex];
}

/* An edge between two patches is stored once. Returns the occluder's size. */
static size_t store_borders(weir_patch_scratch *work, uint32_t border_count, weir_occluder *occluder) {
    memset(work->by_vertex, 0xff, work->vertex_count * sizeof *work->by_vertex);
    for (uint32_t i = 0; i < border_count; i++) {
        uint32_t edge = work->next_unpaired[i], twin = work->twins[edge], none = occluder->patch_count;
        uint32_t left = work->patch_of[work->parents[edge / 3]];
        uint32_t right = twin == NO_INDEX ? none : WEIR_MIN(work->patch_of[work->parents[twin / 3]], none);
        if (left < right && work->corners[edge] != end_of(work, edge))
            work->edges[occluder->edge_count++] =
                (weir_border_edge){keep_vertex(work, occluder, work->corners[edge]),
                                   keep_vertex(work, occluder, end_of(work, edge)), (uint8_t)left, (uint8_t)right};
    }
    int32_t *word = (int32_t *)(occluder->patches + occluder->patch_count);
    for (int axis = 0; axis < 3; axis++)
        for (uint32_t i = 0; i < occluder->vertex_count; i++)
            *word++ = work->positions[work->welded[i]][axis];
    size_t edge_bytes = occluder->edge_count * sizeof *work->edges;
    memcpy(word, work->edges, edge_bytes);
    return weir_round_up((size_t)((char *)word - (char *)occluder) + edge_bytes, sizeof *word);
}

void weir_patches_build(const weir_geometry_page *page, const void *device, weir_patch_scratch *work,
                        weir_page_occluders *occluders) {
    static_assert(WEIR_OCCLUDER_BYTES / (3 * sizeof(int32_t)) <= WEIR_MOST_BORDER_VERTICES, "too many may fit");
    *occluders = (weir_page_occluders){.bytes = sizeof *occluders};
    for (uint32_t number = 0; number < page->group_count; number++) {
        const weir_group *group = &page->groups[number];
        if (!group->triangles || group->triangles > MOST_TRIANGLES)
            continue;
        work->vertex_count = group->vertices;
        work->triangle_count = group->triangles;
        weld(work, device, group);
        pair_edges(work);
        find_first_regions(work, page->sections + group->first_section);
        merge_regions(work, group);
        size_t room = WEIR_OCCLUDER_BYTES - occluders->bytes;
        size_t kept_back = WEIR_MIN((size_t)LEAST_GROUP_ROOM, room / (page->group_count - number));
        uint32_t border_count = 0;
        uint32_t patches = choose_patches(work, room - kept_back * (page->group_count - number - 1), &border_count);
        if (!patches)
            continue;
        weir_occluder *occluder = (weir_occluder *)((char *)occluders + occluders->bytes);
        *occluder = (weir_occluder){.patch_count = patches};
        bound_patches(work, occluder);
        occluders->starts[number] = (uint16_t)occluders->bytes;
        occluders->bytes += (uint32_t)store_borders(work, border_count, occluder);
    }
}
