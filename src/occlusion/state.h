/* What the files of occlusion culling share.
 *
 *   patches.c     a page's occluders, made as it loads
 *   occlusion.c   the buffer, and the footprints of boxes
 *   facing.c      which of a mesh's patches face the eye, and how deep they lie
 *   borders.c     joining those into sheets, along the edges that they share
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

/* In perspective, an occluder is worth drawing only where the buffer's depth is under this share of its nearest. */
#define LEAST_DEPTH_GAINED 0.85f

/* Rows of `stride` cells, from the bottom. */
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
    int (*count_farther)(const cell_layers *cells, weir_footprint footprint);
    bool (*rays_miss_sphere)(const cell_layers *cells, const cell_rays *rays, weir_footprint footprint,
                             float4 sphere);
    /* Returns the first vertex that it has not done, which may be past `end`. */
    uint32_t (*project)(const weir_occluder *occluder, uint32_t first, uint32_t end, int4 base,
                        const weir_matrix *projection, projected_vertices *projected);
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
    float4 to_slopes[3];            /* takes a normal to what multiplies each in the equation of its plane */
    vec3 origin;                    /* where all are 0, which in perspective is the eye */
    int handedness;                 /* the winding number of a front face */
    float cells_per_step;           /* at unit w, at the most */
    int open_cells;                 /* in which it may hide something that is not hidden yet */
    size_t patch_count, edge_count; /* of its groups so far */
} occluding_mesh;

typedef struct sheet_group {
    const weir_occluder *occluder;
    int4 base;
    const weir_patch *last; /* of those that are worth drawing */
    uint32_t first_side;    /* in `sides` */
    bool is_clipped;
} sheet_group;

typedef struct sheet_patch {
    weir_footprint footprint;
    depth_bound bound;
    uint32_t group;
    uint32_t sheet; /* a union-find forest, in which a parent has the lower number */
    uint32_t next;  /* in its sheet */
    uint8_t number; /* in its group */
    uint8_t slice;
} sheet_patch;

static inline uint32_t sheet_of(sheet_patch *patches, uint32_t patch) {
    while (patches[patch].sheet != patch)
        patch = patches[patch].sheet = patches[patches[patch].sheet].sheet;
    return patch;
}

typedef struct sheet_edge {
    uint64_t from, to;    /* the bits of x and y */
    uint32_t left, right; /* patches; `right` is WEIR_NONE on a sheet's border */
} sheet_edge;

typedef struct sheet {
    weir_footprint footprint;
    uint32_t first_patch, first_edge;
    uint32_t slices;      /* a bit for each that it has */
    double covered_cells; /* an estimate */
} sheet;

typedef WEIR_ARRAY(sheet_patch) sheet_patches;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a cut has one, and it is ordered for the reader */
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
    WEIR_ARRAY(uint8_t) sides; /* of their sections */
    sheet_patches patches[2];  /* seen from the front, and from the back */
    float seen_cells[2];       /* roughly, by those */

    /* Of one side of it: */
    WEIR_ARRAY(weir_keyed) order;
    WEIR_ARRAY(sheet) sheets;
    WEIR_ARRAY(sheet_edge) edges;
    WEIR_ARRAY(uint32_t) edge_table; /* a hash table, and later the next edge of each in its sheet */
    projected_vertices projected;
};

/* Also gives the farthest depth. */
weir_footprint weir_box_footprint(const weir_occlusion *occlusion, const weir_matrix *projection, weir_box box,
                                  float *farthest);

/* borders.c. Fills `edges`, and joins the patches that share one. False when out of memory. */
bool weir_borders_gather(weir_occlusion *occlusion, sheet_patches *patches);

/* sheets.c. `winding` is the winding number of the side that is seen. */
void weir_sheets_draw(weir_occlusion *occlusion, sheet_patches *patches, int winding);

#endif
