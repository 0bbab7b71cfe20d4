/* The scratch in which a group's patches are made, in three steps:
 *
 *   connect.c   welds its vertices, pairs its edges, and finds the pieces that are worth keeping
 *   regions.c   divides those into regions that face one way
 *   patches.c   stores the regions' borders and bounds */
#ifndef WEIR_OCCLUSION_GROUP_SURFACE_H
#define WEIR_OCCLUSION_GROUP_SURFACE_H

#include "base/sort.h"
#include "occlusion/patches.h"

enum {
    MOST_VERTICES = WEIR_GEOMETRY_BYTES / 8,
    MOST_TRIANGLES = 3584, /* more fit a page only if they form no surface */
    NO_INDEX = UINT16_MAX,
    WELD_BITS = 13
};

typedef struct triangle_pair {
    uint16_t a, b;
} triangle_pair;

/* A connected part of a group. */
typedef struct surface_piece {
    float4 low, high;
    float area;
    float width; /* as in weir_patch; 0 if it is left out */
    uint32_t triangles;
    bool is_open;
} surface_piece;

/* A piece or a region goes by the number of one of its triangles. Half-edge 3t + i starts at corner i of triangle
 * t.
 */
struct weir_patch_scratch {
    uint32_t vertex_count, triangle_count;
    int4 positions[MOST_VERTICES];
    uint16_t welded[MOST_VERTICES]; /* the first vertex in the same place */
    uint16_t weld_table[1 << WELD_BITS];
    uint16_t corners[3 * MOST_TRIANGLES]; /* welded */
    uint16_t twins[3 * MOST_TRIANGLES];   /* the half-edge that runs the other way */
    uint16_t by_vertex[MOST_VERTICES], next_unpaired[3 * MOST_TRIANGLES];
    uint16_t piece_of[MOST_TRIANGLES];
    surface_piece pieces[MOST_TRIANGLES];
    uint32_t kept_count;
    uint16_t kept[MOST_TRIANGLES]; /* the triangles of the pieces that are kept */

    uint32_t region_count, pair_count;
    uint16_t kinds[MOST_TRIANGLES];   /* a triangle's section and direction */
    uint16_t parents[MOST_TRIANGLES]; /* a union-find forest of regions; in the end, each triangle's region */
    float4 areas[MOST_TRIANGLES]; /* by triangle and then by region: its vector area, and last the length of that */
    uint16_t regions[MOST_TRIANGLES], best[MOST_TRIANGLES];
    float scores[MOST_TRIANGLES];
    triangle_pair pairs[3 * MOST_TRIANGLES / 2]; /* neighbours in one section and different regions */

    uint16_t border_sizes[MOST_TRIANGLES]; /* by region, in half-edges */
    uint8_t patch_of[MOST_TRIANGLES];      /* by region */
    uint32_t border_count;
    uint16_t borders[3 * MOST_TRIANGLES];
    weir_keyed order[2 * MOST_TRIANGLES];
    weir_border_edge edges[WEIR_MOST_BORDER_VERTICES];
    weir_border stored_borders[WEIR_MOST_BORDER_VERTICES];
};

static inline uint32_t end_of(const weir_patch_scratch *work, uint32_t edge) {
    return work->corners[edge % 3 == 2 ? edge - 2 : edge + 1];
}

/* Union-find, with path halving. */
static inline uint32_t root_of(uint16_t *parents, uint32_t element) {
    while (parents[element] != element)
        element = parents[element] = parents[parents[element]];
    return element;
}

/* The lower number stays the root, so one pass from the lowest flattens the forest. */
static inline void unite(uint16_t *parents, uint32_t a, uint32_t b) {
    a = root_of(parents, a);
    b = root_of(parents, b);
    parents[WEIR_MAX(a, b)] = (uint16_t)WEIR_MIN(a, b);
}

static inline float4 with_length(float4 area) {
    area[3] = 0;
    area[3] = float4_length(area);
    return area;
}

static inline float width_of(const weir_patch_scratch *work, uint32_t triangle) {
    return work->pieces[work->piece_of[triangle]].width;
}

void weir_surface_connect(weir_patch_scratch *work, const weir_geometry_page *page, const weir_group *group,
                          const void *device);
void weir_surface_divide(weir_patch_scratch *work, const weir_geometry_page *page, const weir_group *group);

#endif
