/* A k-d tree (Bentley 1975) that cuts space into leaves, from a sample of the triangles' centroids. */
#ifndef WEIR_BAKE_KD_TREE_H
#define WEIR_BAKE_KD_TREE_H

#include "base/heap.h"
#include "base/vector.h"

/* The tree works in steps of a 32-bit grid across the mesh. The fourth coordinate is a hash, which parts triangles
 * that have one centroid. */
enum { KD_AXES = 4, KD_HASH_AXIS = 3 };

typedef struct kd_point {
    uint32_t at[KD_AXES];
} kd_point;

/* Both ends are inside it. */
typedef struct kd_box {
    kd_point low, high;
} kd_box;

typedef struct kd_node {
    uint32_t axis;  /* KD_AXES in a leaf */
    uint32_t plane; /* the least coordinate of the second child; the first is the next node */
    uint32_t next;  /* the second child, or the leaf's number */
} kd_node;

typedef struct kd_tree {
    vec3 origin;
    double scale; /* from lengths to steps */
    WEIR_ARRAY(kd_node) nodes;
    WEIR_ARRAY(kd_box) leaves; /* in depth-first order, so that consecutive ones are neighbours */
} kd_tree;

/* An empty tree, with a grid across `bounds`. */
kd_tree weir_kd_tree_over(box3 bounds);
/* Gives no leaf more than `most_samples`. The result does not depend on the samples' order, which it changes. False
 * when out of memory. */
bool weir_kd_tree_build(weir_heap *heap, kd_point *samples, size_t count, size_t most_samples, kd_tree *tree);
void weir_kd_tree_free(weir_heap *heap, kd_tree *tree);

static inline uint32_t kd_coordinate(double steps) {
    return (uint32_t)WEIR_CLAMP(steps, 0, (double)UINT32_MAX);
}

static inline kd_point kd_point_at(const kd_tree *tree, vec3 position, uint32_t hash) {
    vec3 steps = vec3_scale(vec3_sub(position, tree->origin), tree->scale);
    return (kd_point){{kd_coordinate(steps.x), kd_coordinate(steps.y), kd_coordinate(steps.z), hash}};
}

static inline bool kd_box_holds(const kd_box *box, kd_point point) {
    bool inside = true;
    for (int axis = 0; axis < KD_AXES; axis++)
        inside &= point.at[axis] - box->low.at[axis] <= box->high.at[axis] - box->low.at[axis];
    return inside;
}

static inline uint32_t kd_leaf_of(const kd_tree *tree, kd_point point) {
    const kd_node *node = tree->nodes.data;
    while (node->axis != KD_AXES)
        node = point.at[node->axis] < node->plane ? node + 1 : &tree->nodes.data[node->next];
    return node->next;
}

#endif
