/* The occluders of a geometry page: each group's triangles, gathered into patches of which only the borders are
 * kept.
 *
 * The winding number of a patch's border about a point of the screen is the count of its front faces there, less
 * that of its back faces. Where that is positive, a front face covers the point. So a border proves what a patch
 * hides, exactly, with about the square root of its triangles, whatever bumps and folds lie inside it. How the
 * triangles are divided affects only how much is proved. */
#ifndef WEIR_OCCLUSION_PATCHES_H
#define WEIR_OCCLUSION_PATCHES_H

#include "occlusion/runs.h"

enum {
    WEIR_OCCLUDER_BYTES = 32768, /* the most that one page's take, without its runs */
    WEIR_MOST_PATCHES = 255,     /* in one group */
    WEIR_MOST_BORDER_VERTICES = 2736,
    WEIR_OCCLUDER_PADDING = 64 /* bytes after a page's, which must be readable */
};

/* Triangles of one section that face roughly one way. Lengths are in steps, from the group's base. */
typedef struct weir_patch {
    float centre[3], half_size[3]; /* of a box round it */
    float normal[3], back, front;  /* it lies in the slab where back <= dot(normal, p) <= front */
    /* Of the loose piece that it belongs to, or more for the group's surface. Wider ones come first. */
    float width;
    uint8_t width_end;             /* the first patch after it that is narrower */
    uint8_t section;               /* among the group's own */
    uint16_t border_end, edge_end; /* the counts that it and the patches before it use */
} weir_patch;

typedef struct weir_border_edge {
    uint16_t from, to;
} weir_border_edge;

/* The edges between two patches, which run counter-clockwise round `left`, the earlier. If no patch of the group
 * lies across them, `right` is their count. */
typedef struct weir_border {
    uint8_t left, right;
    uint16_t edge_end, vertex_end; /* they start at those of the border before, with which they share none */
    uint16_t unused;
} weir_border;

/* One group's. After the patches come the vertices, as an array for each axis, the borders and the edges. */
typedef struct weir_occluder {
    uint16_t patch_count, vertex_count, border_count, edge_count;
    float area; /* of all its patches */
    weir_patch patches[];
} weir_occluder;

static inline const int32_t *weir_occluder_axis(const weir_occluder *occluder, uint32_t axis) {
    return (const int32_t *)(occluder->patches + occluder->patch_count) + axis * occluder->vertex_count;
}

static inline const weir_border *weir_occluder_borders(const weir_occluder *occluder) {
    return (const weir_border *)weir_occluder_axis(occluder, 3);
}

static inline const weir_border_edge *weir_occluder_edges(const weir_occluder *occluder) {
    return (const weir_border_edge *)(weir_occluder_borders(occluder) + occluder->border_count);
}

/* The start of a page's occluders. */
typedef struct weir_page_occluders {
    uint32_t bytes;                    /* of them all, with this; a multiple of 4 */
    uint32_t runs;                     /* where its weir_page_runs start, after the groups' */
    uint16_t starts[WEIR_PAGE_GROUPS]; /* in bytes; 0 for a group that hides too little, such as leaves */
} weir_page_occluders;

/* NULL if the group has none. */
static inline const weir_occluder *weir_group_occluder(const weir_page_occluders *page, size_t group) {
    return page->starts[group] ? (const weir_occluder *)((const char *)page + page->starts[group]) : NULL;
}

static inline const weir_page_runs *weir_page_runs_of(const weir_page_occluders *page) {
    return (const weir_page_runs *)((const char *)page + page->runs);
}

typedef struct weir_patch_scratch weir_patch_scratch;
size_t weir_patch_scratch_bytes(void);

/* `device` is what weir_geometry_decode filled, and `occluders` has room for WEIR_OCCLUDER_BYTES. */
void weir_patches_build(const weir_geometry_page *page, const void *device, weir_patch_scratch *scratch,
                        weir_page_occluders *occluders);

#endif
