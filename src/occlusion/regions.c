/* Divides a group's surface into regions. Neighbouring triangles with like normals make the first. Those are merged
 * in rounds, each with its best neighbour as in Boruvka's algorithm, so that a wall takes in its recesses and stops
 * at its corners (compare Garland et al., "Hierarchical Face Clustering on Polygonal Surfaces", 2001). Last,
 * regions that lie in one plane are merged though they do not touch, as a wall's panes do. */
#include "occlusion/group_surface.h"

enum {
    MOST_ROUNDS = 8,
    /* A group of the source's own triangles with so few regions may be a whole room, in which each wall counts. */
    FEW_REGIONS = 96,
    MANY_REGIONS = 64,    /* with more, small ones merge even across a right angle */
    MOST_PLANES_TRIED = 8 /* of those in the same section */
};

/* Two regions merge if the area that they show together, along their mean normal, is this share of the sum. */
static const float LEAST_AREA_KEPT = 0.92f, LEAST_AREA_KEPT_OF_SMALL = 0.6f;
/* Among FEW_REGIONS they merge only if the cosine between their normals is this much. */
static const float LEAST_COSINE = 0.92f;
/* Two regions lie in one plane if the line between them leaves it by no more than this slope. */
static const float MOST_SLOPE = 0.1f;

/* Which of the 26 directions from a cube's centre to its faces, edges and corners is nearest. */
static uint32_t direction_of(float4 normal) {
    float4 size = float4_abs(normal);
    float least = 0.414f * WEIR_MAX(WEIR_MAX(size[0], size[1]), size[2]);
    return (uint32_t)(float4_bits(normal > least) | float4_bits(normal < -least) << 4);
}

static void find_first_regions(weir_patch_scratch *work, const weir_section *sections) {
    work->pair_count = work->region_count = 0;
    uint32_t section = 0, section_end = sections->triangles;
    for (uint32_t i = 0; i < work->kept_count; i++) {
        uint32_t triangle = work->kept[i];
        while (triangle >= section_end)
            section_end += sections[++section].triangles;
        work->kinds[triangle] = (uint16_t)(section << 8 | direction_of(work->areas[triangle]));
        work->parents[triangle] = (uint16_t)triangle;
        for (uint32_t edge = 3 * triangle; edge < 3 * triangle + 3; edge++) {
            uint32_t other = work->twins[edge] / 3u;
            if (other >= triangle || work->kinds[other] >> 8 != section)
                continue;
            if (work->kinds[other] == work->kinds[triangle])
                unite(work->parents, other, triangle);
            else
                work->pairs[work->pair_count++] = (triangle_pair){(uint16_t)other, (uint16_t)triangle};
        }
    }
    for (uint32_t i = 0; i < work->kept_count; i++) {
        uint32_t triangle = work->kept[i],
                 region = work->parents[triangle] = work->parents[work->parents[triangle]];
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
        uint32_t sides[2] = {root_of(work->parents, work->pairs[i].a), root_of(work->parents, work->pairs[i].b)};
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
        uint32_t a = root_of(work->parents, chooser), b = root_of(work->parents, work->best[chooser]);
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

static bool share_a_plane(const weir_patch_scratch *work, uint32_t a, uint32_t b) {
    float4 normal = work->areas[a], other = work->areas[b];
    float4 between = float4_of_ints(work->positions[work->corners[3 * a]] - work->positions[work->corners[3 * b]]);
    float rise = float4_dot(between, normal), most_rise = MOST_SLOPE * normal[3];
    return width_of(work, a) == width_of(work, b) &&
           score_merge((merge_rule){.by_angle = true}, normal, other) > 0 &&
           rise * rise <= most_rise * most_rise * float4_dot(between, between);
}

/* The regions are in order of section. */
static void merge_planes(weir_patch_scratch *work) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < work->region_count; i++) {
        uint32_t region = work->regions[i], into = region;
        for (uint32_t back = 1; into == region && back <= WEIR_MIN(count, MOST_PLANES_TRIED); back++) {
            uint32_t earlier = work->regions[count - back];
            if (work->kinds[earlier] >> 8 == work->kinds[region] >> 8 && share_a_plane(work, earlier, region))
                into = earlier;
        }
        work->parents[region] = (uint16_t)into;
        if (into == region)
            work->regions[count++] = (uint16_t)region;
        else
            work->areas[into] = with_length(work->areas[into] + work->areas[region]);
    }
    work->region_count = count;
}

void weir_surface_divide(weir_patch_scratch *work, const weir_geometry_page *page, const weir_group *group) {
    find_first_regions(work, page->sections + group->first_section);
    merge_rule rule = {.by_angle = !group->link_count && work->region_count <= FEW_REGIONS};
    for (int round = 0; round < MOST_ROUNDS; round++) {
        rule.small_area = round && work->region_count > MANY_REGIONS ? total_area(work) / MANY_REGIONS : 0;
        if (!merge_round(work, rule) && round)
            break;
    }
    merge_planes(work);
    for (uint32_t i = 0; i < work->kept_count; i++)
        work->parents[work->kept[i]] = (uint16_t)root_of(work->parents, work->kept[i]);
}
