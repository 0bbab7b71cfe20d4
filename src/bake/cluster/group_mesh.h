/* One group copied out of its mesh, with vertices numbered locally, and the steps that take one: encoding it as a
 * page and simplifying it. Groups of one level can go through these steps in parallel. */
#ifndef WEIR_BAKE_GROUP_MESH_H
#define WEIR_BAKE_GROUP_MESH_H

#include "bake/cluster/cluster.h"

/* Corner c of triangle t is numbered 4t + c, so that finding the triangle is a shift. That is also the number of
 * the half-edge which leaves the corner. */
enum { NO_TWIN = 4 * GROUP_TRIANGLES };

/* Too large for the stack. */
typedef struct group_mesh {
    uint32_t vertex_count, triangle_count;
    uint32_t layout;                            /* WEIR_VERTEX_* bits */
    uint32_t mesh_vertices[GROUP_VERTICES + 1]; /* each vertex's number in the whole mesh */
    lattice_point points[GROUP_VERTICES];
    weir_attributes attributes[GROUP_VERTICES]; /* not set for a mesh that has only positions */
    uint32_t indices[GROUP_TRIANGLES * 3];
    uint16_t materials[GROUP_TRIANGLES]; /* by triangle, in rising order when gathered */
    box3 bounds;                         /* in steps of the lattice */
    source_grid grids[GRID_SUBJECTS];    /* its mesh's */
    uint32_t link_count, section_count;
    weir_link links[GROUP_CLUSTERS];       /* to the finer groups that its clusters came from */
    weir_section sections[GROUP_CLUSTERS]; /* runs of triangles with one material and one link */

    /* Its distinct positions, numbered in order of first appearance: */
    uint32_t position_count;
    uint16_t position_of_vertex[GROUP_VERTICES];
    uint32_t position_ids[GROUP_VERTICES + 1];

    /* Of its triangles as they were gathered: */
    uint16_t twins[GROUP_TRIANGLES * 4]; /* by half-edge: one between the same vertices the other way, or NO_TWIN */
    uint16_t order[GROUP_TRIANGLES];     /* a first corner of each, in the order in which a page holds them */
} group_mesh;

static inline uint32_t corner_vertex(const group_mesh *group, uint32_t corner) {
    return group->indices[corner - corner / 4];
}

typedef struct group_coverage group_coverage; /* see coverage.h */

/* group_mesh.c */

/* Sorts the clusters by material and copies them into `group`. A link holds only a `child`, as its target. False
 * when they do not fit a page. */
bool weir_group_mesh_gather(const lattice_mesh *mesh, cluster *clusters, size_t count, group_mesh *group);

/* How a group is to be coded. */
typedef struct group_encoding {
    weir_baker *baker;
    bool is_compact;
    const weir_hierarchy_desc *hierarchy; /* whose materials say how fine its normals are; NULL for a preview */
    const bool *copies_border;            /* if set, it is first rounded by weir_snap_copies */
} group_encoding;

/* `record->bytes` must have room for WEIR_GEOMETRY_RAW_BYTES. */
weir_status weir_group_mesh_encode(const group_encoding *encoding, const group_mesh *group,
                                   weir_encoded_group *record, weir_error *error);

/* compact_encode.c. Appends what follows the sections in a compact record.
 * WEIR_UNSUPPORTED, with no sentence, if the group cannot be coded so. */
weir_status weir_compact_group_encode(const group_encoding *encoding, const group_mesh *group,
                                      const weir_group *header, weir_fields *fields, weir_error *error);

/* The fewest bits after the point that hold a UV set of every vertex. False unless that makes each a whole number
 * below 2^25. */
bool weir_group_uv_bits(const group_mesh *group, uint32_t set, uint32_t *bits);

/* adjacency.c */

/* The last step of gathering: sets `twins` and `order`. */
void weir_group_mesh_connect(group_mesh *group);
/* As a group's `twins`, for any numbers at its triangles' corners that are below its count of vertices. */
void weir_find_twins(const group_mesh *group, const uint32_t *indices, uint16_t *twins);

/* snap.c. These round vertices as coarsely as an error hides, and move them by less than that error. */

/* For those that a simplified group may move. Returns how far any can have gone. */
float weir_snap_simplified(group_mesh *group, const weir_lattice *lattice, const bool *on_border, float error);
/* For the finest level of a join, whose links have the errors of its copies. */
void weir_snap_copies(group_mesh *group, const bool *on_border);

/* simplify.c */

/* Errors are lengths in steps of the lattice. */
typedef struct simplify_desc {
    weir_heap *heap;
    weir_simd simd;
    const weir_hierarchy_desc *hierarchy;
    const weir_lattice *lattice;
    const bool *on_border;    /* by position_id: those that stay */
    group_coverage *coverage; /* optional: lost area then counts as error, and is reported to it */
    float free_error;         /* simplifying goes somewhat beyond half while that costs no more than this */
    float reduction;          /* if above 2, it keeps one in so many triangles, and not half */
} simplify_desc;

typedef struct simplify_result {
    float error; /* never less than the free error */
    float moved; /* no remaining vertex is further than this from a position that the group had */
} simplify_result;

/* Leaves about half of a gathered group's triangles, and may change any vertex that is not on the border. Links,
 * sections and bounds are not updated. False when out of memory. */
bool weir_simplify(const simplify_desc *desc, group_mesh *group, simplify_result *result);

/* simplify_fallbacks.c. Each returns the error that it caused, in steps of the lattice. */

/* Keeps the `kept_count` materials with the most area, and gives all other triangles the largest one. */
float weir_merge_small_materials(group_mesh *group, uint32_t kept_count);

float weir_drop_alternate_triangles(group_mesh *group);

#endif
