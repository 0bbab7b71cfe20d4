/* What the files of occlusion culling share.
 *
 *   patches.c     a page's occluders, made as it loads
 *   occlusion.c   the buffer, and the footprints of boxes
 *   facing.c      which of a mesh's patches face the eye, and how deep they lie
 *   sheets.c      drawing those into the buffer, by their borders
 *   cells.c       the loops over cells and vertices, for each instruction set
 *
 * A projection gives (x, y, z, w), where x / w and y / w count cells. The depth z / w is 1 at the near plane and
 * falls towards 0, which is what an empty cell holds. */
#ifndef WEIR_OCCLUSION_STATE_H
#define WEIR_OCCLUSION_STATE_H

#include "base/kernel.h"
#include "base/sort.h"
#include "occlusion/occlusion.h"

enum { ROW_ALIGNMENT = 16 }; /* cells, as in the widest vector */

/* Edges and footprints grow by this many cells, for rounding here and on the device. */
#define CELL_MARGIN (1.0f / 16)

/* Rows of `stride` cells, from the bottom. A sheet is a set of patches that are drawn as one surface. */
typedef struct cell_layers {
    int width, height, stride;
    float *depths;
    float *sheet_depths; /* the farthest of the sheet's patches that may touch the cell; HUGE_VALF for none */
    int32_t *steps;      /* by how much the sheet's winding number exceeds that of the cell below */
} cell_layers;

/* A depth that is at most that of a patch in any cell: the greater of `floor` and a plane. */
typedef struct depth_bound {
    float by_x, by_y, at_origin, floor;
} depth_bound;

/* What a cell sees: the points start + t * direction, where each is linear in the cell's x and y. */
typedef struct cell_rays {
    float4 start[3], direction[3]; /* by x, by y and at the origin */
    float near_distance, range;    /* of t, which is the distance ahead; `range` is 0 in perspective */
} cell_rays;

typedef struct projected_vertices {
    float x[WEIR_MOST_BORDER_VERTICES + ROW_ALIGNMENT], y[WEIR_MOST_BORDER_VERTICES + ROW_ALIGNMENT];
    float ahead[WEIR_MOST_BORDER_VERTICES + ROW_ALIGNMENT]; /* w - z, which is negative before the near plane */
} projected_vertices;

typedef struct cell_kernels {
    bool (*are_nearer)(const cell_layers *cells, weir_footprint footprint);
    bool (*rays_miss_sphere)(const cell_layers *cells, const cell_rays *rays, weir_footprint footprint,
                             float4 sphere);
    void (*project)(const weir_occluder *occluder, uint32_t count, int4 base, const weir_matrix *projection,
                    projected_vertices *projected);
    void (*stamp_depth)(cell_layers *cells, weir_footprint footprint, depth_bound bound);
    /* Sums and clears the steps, and gives the sheet's depth to the cells that it covers. */
    void (*resolve)(cell_layers *cells, weir_footprint area);
    void (*clear_sheet)(cell_layers *cells, weir_footprint area);
} cell_kernels;

WEIR_KERNEL_DECLARE(const cell_kernels *, weir_cell_kernels, (void));

/* The mesh whose occluders are being added. */
typedef struct occluding_mesh {
    weir_matrix to_view, projection;
    /* The projection as three variables, (x, y, w) in perspective and otherwise (x, y, z): */
    float4 to_slopes[3];  /* takes a normal to what multiplies each in the equation of its plane */
    vec3 origin;          /* where all are 0, which in perspective is the eye */
    int handedness;       /* the winding number of a front face */
    float cells_per_step; /* at unit w, at the most */
} occluding_mesh;

typedef struct sheet_group {
    const weir_occluder *occluder;
    int4 base;
    uint32_t edge_count, vertex_count; /* of the patches that are worth drawing */
    uint32_t first_mark; /* in `marks`, which has one for each patch and one for none */
    bool is_marked, is_clipped;
} sheet_group;

typedef struct sheet_patch {
    weir_footprint footprint;
    depth_bound bound;
    uint32_t group, number;
} sheet_patch;

typedef struct sheet_edge {
    uint64_t ends[2]; /* the bits of x and y, in order of value */
    int32_t count;    /* how often it runs that way, less how often the other */
} sheet_edge;

typedef WEIR_ARRAY(sheet_patch) sheet_patches;

struct weir_occlusion {
    weir_heap *heap;
    const cell_kernels *kernels;
    cell_layers cells;
    float *cell_memory;
    size_t cell_capacity;

    /* Of the view: */
    weir_matrix projection;
    cell_rays rays;
    bool orthographic, is_empty;
    float4 forward;
    float margin;      /* by which sheets shrink, in cells */
    float clear_depth; /* what is nearer is never hidden */
    /* In world units, and in perspective at unit distance ahead: */
    float cells_per_unit, cell_diagonal, longest_ray;
    uint32_t plane_count;
    float4 planes[WEIR_MAX_CLIP_PLANES];
    size_t edges_left; /* that may still be drawn */

    /* Of the mesh: */
    occluding_mesh mesh;
    WEIR_ARRAY(sheet_group) groups;
    sheet_patches patches[2]; /* seen from the front, and from the back */
    float seen_cells[2];      /* roughly, by those */

    /* Of a sheet: */
    WEIR_ARRAY(weir_keyed) order;
    WEIR_ARRAY(uint8_t) marks;
    WEIR_ARRAY(sheet_edge) edges;
    WEIR_ARRAY(uint32_t) edge_table;
    projected_vertices projected;
};

/* Also gives the farthest depth. */
weir_footprint weir_box_footprint(const weir_occlusion *occlusion, const weir_matrix *projection, weir_box box,
                                  float *farthest);

/* sheets.c. `winding` is the winding number of the side that is seen. */
void weir_sheet_draw(weir_occlusion *occlusion, const sheet_patches *patches, int winding);

#endif
