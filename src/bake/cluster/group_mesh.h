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

/* Both look up the corner's place in its triangle in a table of two-bit entries. */
static inline uint32_t corner_after(uint32_t corner) {
    const uint32_t table = 1 | 2 << 2 | 0 << 4;
    return (corner & ~3u) | (table >> 2 * (corner & 3) & 3);
}

static inline uint32_t corner_before(uint32_t corner) {
    const uint32_t table = 2 | 0 << 2 | 1 << 4;
    return (corner & ~3u) | (table >> 2 * (corner & 3) & 3);
}

static inline uint32_t corner_vertex(const group_mesh *group, uint32_t corner) {
    return group->indices[corner - corner / 4];
}

typedef struct group_coverage group_coverage; /* see coverage.h */

/* group_mesh.c */

/* Sorts the clusters by material and copies them into `group`. A link holds only a `child`, as its target. False
 * when they do not fit a page. */
bool weir_group_mesh_gather(const lattice_mesh *mesh, cluster *clusters, size_t count, group_mesh *group);

/* `record->bytes` must have room for WEIR_GEOMETRY_RAW_BYTES. */
weir_status weir_group_mesh_encode(weir_heap *heap, const group_mesh *group, weir_encoded_group *record,
                                   weir_error *error);

/* adjacency.c. The last step of gathering: sets `twins` and `order`. */
void weir_group_mesh_connect(group_mesh *group);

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
