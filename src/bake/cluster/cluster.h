/* Clusters, and the steps that take a whole level of them: making them from triangles, partitioning them into
 * groups, and copying them out as the coarse level. */
#ifndef WEIR_BAKE_CLUSTER_H
#define WEIR_BAKE_CLUSTER_H

#include "bake/cluster/lattice_mesh.h"
#include "base/float4.h"

/* The most that a cluster or a group may have. */
enum {
    CLUSTER_TRIANGLES = 128,
    GROUP_CLUSTERS = 32,
    GROUP_TRIANGLES = GROUP_CLUSTERS * CLUSTER_TRIANGLES,
    GROUP_VERTICES = WEIR_GEOMETRY_BYTES / 8 /* the smallest vertex takes 8 bytes */
};

/* A run of nearby triangles with one material. */
typedef struct cluster {
    size_t first_triangle; /* in its level's indices */
    uint32_t triangle_count;
    uint32_t material;
    uint32_t child; /* the link to the finer group that it was simplified from, or WEIR_NONE on the finest level */
} cluster;

typedef WEIR_ARRAY(cluster) cluster_array;

/* A page stores positions as offsets within its bounds, which take the wide layout if 16 bits are too few. */
static inline uint32_t layout_for_bounds(uint32_t layout, box3 bounds) {
    return vec3_largest(box3_size(bounds)) > UINT16_MAX ? layout | WEIR_VERTEX_WIDE : layout;
}

/* Bounds of lattice points, in whole steps. The last lanes mean nothing. */
typedef struct point_bounds {
    int4 low, high;
} point_bounds;

#define NO_POINT_BOUNDS ((point_bounds){{INT32_MAX, INT32_MAX, INT32_MAX}, {0}})

static inline int4 point_lanes(const lattice_point *point) {
    int4 lanes;
    memcpy(&lanes, point, sizeof lanes);
    return lanes;
}

static inline void point_bounds_add(point_bounds *bounds, const lattice_point *point) {
    bounds->low = int4_min(bounds->low, point_lanes(point));
    bounds->high = int4_max(bounds->high, point_lanes(point));
}

static inline box3 point_bounds_box(point_bounds bounds) {
    return (box3){VEC3(bounds.low), VEC3(bounds.high)};
}

/* clusterize.c */

typedef struct clusterize_desc {
    weir_heap *heap;
    weir_parallel *parallel; /* optional */
    uint32_t thread;         /* the caller's number in `parallel` */
    const lattice_point *points;
    size_t vertex_count; /* optional: above every position's id. Small separate pieces are then kept whole. */
    uint32_t *indices;
    const uint16_t *materials; /* optional: one a triangle */
    size_t triangle_count;
    uint32_t max_cluster_triangles;
} clusterize_desc;

/* Reorders `desc->indices` into compact clusters, and appends those to `clusters`. */
weir_status weir_clusterize(const clusterize_desc *desc, cluster_array *clusters, weir_error *error);

/* partition.c */

/* The first and the latest cluster to use a vertex or a position. Clusters are stamped from 1 upwards through all
 * levels, so a stamp from an earlier level reads as "unused" and nothing has to be cleared. */
typedef struct cluster_stamps {
    uint32_t first, latest;
} cluster_stamps;

typedef struct partition {
    /* The result for the latest level: */
    uint32_t *group_ends; /* by group: the cluster after its last */
    size_t group_count;
    bool *on_border; /* by position_id: whether two groups share the position */
    /* Kept from level to level: */
    cluster_stamps *vertex_stamps, *position_stamps;
    uint32_t stamps_used;
} partition;

/* Prepares for all the levels of one mesh. False when out of memory. */
bool weir_partition_init(partition *groups, const lattice_mesh *mesh, weir_scope *scope);

/* Reorders one level's clusters into groups that each fit a page. `group_ends` is allocated from `scope`. */
weir_status weir_partition_clusters(const lattice_mesh *mesh, cluster_array *clusters, weir_scope *scope,
                                    partition *groups, weir_error *error);

/* coarse_level.c. Copies out the clusters' triangles and vertices. False when out of memory. */
bool weir_coarse_level_copy(weir_heap *heap, const lattice_mesh *mesh, const cluster_array *clusters,
                            weir_coarse_level *level);

#endif
