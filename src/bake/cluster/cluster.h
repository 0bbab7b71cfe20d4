/* The steps of building a hierarchy, one a file. */
#ifndef WEIR_BAKE_CLUSTER_H
#define WEIR_BAKE_CLUSTER_H

#include "bake/cluster/hierarchy.h"
#include "base/map.h"

enum {
    CLUSTER_TRIANGLES = 128,
    GROUP_CLUSTERS = 32,
    GROUP_TRIANGLES = GROUP_CLUSTERS * CLUSTER_TRIANGLES,
    GROUP_VERTICES = WEIR_GEOMETRY_BYTES / 8,
    ROOT_TRIANGLES = 256
};

/* Distinct vertices on the grid, and triangles that do not vanish on it. */
typedef struct grid_mesh {
    weir_grid grid;
    weir_vertex *vertices;
    uint32_t *places; /* for each vertex, a number below `vertex_count` that those at its position share */
    uint32_t *indices;
    size_t vertex_count, triangle_count;
    uint32_t layout; /* the attributes that any vertex has */
} grid_mesh;

/* Triangles of one material, which stand for a part of one finer group. */
typedef struct cluster {
    size_t first; /* triangle, in its level's indices */
    uint32_t triangles, material;
    uint32_t child; /* that group's page, or WEIR_NONE */
} cluster;

typedef WEIR_ARRAY(cluster) cluster_array;

static inline uint32_t triangle_material(const weir_vertex *vertices, const uint32_t corners[3]) {
    uint32_t second = vertices[corners[1]].attributes.material;
    return second == vertices[corners[2]].attributes.material ? second : vertices[corners[0]].attributes.material;
}

/* Positions over this span need more than 16 bits. */
static inline uint32_t layout_for_span(uint32_t layout, double span) {
    return layout | (span > 65535 ? WEIR_VERTEX_WIDE : 0);
}

/* quantise.c */
weir_status weir_mesh_quantise(const weir_source_mesh *source, double texels_per_uv, weir_scope *scope,
                               grid_mesh *mesh, weir_error *error);
uint32_t weir_layout_of(const weir_vertex *vertices, size_t count);

/* split.c. Reorders triangles into compact clusters of at most `most`, and appends those with `first` counted from
 * `indices`. `team` is optional. */
typedef struct split_desc {
    weir_heap *heap;
    weir_team *team;
    uint32_t thread;
    const weir_vertex *vertices;
    uint32_t *indices;
    size_t triangle_count;
    uint32_t most;
} split_desc;

weir_status weir_split(const split_desc *desc, cluster_array *clusters, weir_error *error);

/* partition.c. Reorders clusters into groups that fit a page, and lists the cluster after each group's last. Marks
 * the places that two groups share. */
typedef struct partition {
    uint32_t *ends;
    size_t count;
    bool *shared_places;
} partition;

weir_status weir_partition(const grid_mesh *mesh, const uint32_t *indices, cluster_array *clusters,
                           weir_scope *scope, partition *groups, weir_error *error);

/* patch.c. A group's triangles with their own vertices. Large: keep it off the stack. */
typedef struct patch {
    uint32_t vertex_count, triangle_count;
    uint32_t numbers[GROUP_VERTICES]; /* in the mesh */
    weir_vertex vertices[GROUP_VERTICES];
    uint32_t indices[GROUP_TRIANGLES * 3];
    box3 bounds;
    uint32_t link_count, section_count;
    weir_link links[GROUP_CLUSTERS]; /* gathering sets only their pages */
    weir_section sections[GROUP_CLUSTERS];
} patch;

/* WEIR_UNSUPPORTED, with no sentence, when they have too many vertices. */
weir_status weir_patch_gather(weir_heap *heap, const weir_vertex *vertices, const uint32_t *indices,
                              cluster *clusters, size_t count, patch *own, weir_error *error);
uint32_t weir_patch_device_bytes(const patch *own, uint32_t layout);
/* `record->bytes` has room for WEIR_GEOMETRY_RAW_BYTES. */
weir_status weir_patch_encode(weir_heap *heap, const patch *own, uint32_t layout, weir_record *record,
                              weir_error *error);

/* simplify.c and damage.c */
typedef struct surface {
    const patch *source;
    uint32_t layout;
    float positions[GROUP_VERTICES][3];                             /* from the patch's lowest corner */
    uint32_t first_here[GROUP_VERTICES], next_here[GROUP_VERTICES]; /* the vertices at one place, to WEIR_NONE */
    bool locked[GROUP_VERTICES];
} surface;

typedef struct simplified {
    uint32_t indices[GROUP_TRIANGLES * 3];
    uint32_t triangle_count;
    float error; /* in steps of the grid */
} simplified;

/* `shared_places` is optional. Errors below `least_error` are not told apart. */
weir_status weir_simplify(weir_heap *heap, const grid_mesh *mesh, const patch *source, const bool *shared_places,
                          float least_error, simplified *result, weir_error *error);

/* Raises `result->error` to how far the source's shape and attributes lie from it. False when out of memory. */
bool weir_measure_damage(weir_heap *heap, const surface *source, bool seams_broken, simplified *result);

#endif
