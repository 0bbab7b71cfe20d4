/* A tree of spheres over things that a view may see: instances, or a node's children. It lies in one array: the
 * leaves, in Morton order, then a parent for every four, and so on up. */
#ifndef WEIR_GEOMETRY_TREE_H
#define WEIR_GEOMETRY_TREE_H

#include "base/sort.h"
#include "geometry/camera.h"

typedef struct weir_branch {
    vec3 centre;
    float radius;  /* negative when it is empty */
    float area;    /* the sum of its leaves' squared radii */
    uint32_t leaf; /* the one that stands for it */
    uint32_t item; /* of a leaf: the caller's */
} weir_branch;

static inline weir_branch weir_leaf(box3 bounds, const weir_transform *transform, uint32_t item) {
    if (box3_empty(bounds))
        return (weir_branch){.radius = -1, .item = item};
    float radius = (float)fmin(vec3_length(box3_size(bounds)) / 2 * transform_stretch(transform) * 1.000001, 1e15);
    return (weir_branch){transform_point(transform, box3_centre(bounds)), radius, radius * radius, .item = item};
}

size_t weir_tree_size(size_t leaves);

/* Sorts the leaves, empty ones last, and fits the rest. `order` has room for twice as many. */
void weir_tree_build(weir_branch *tree, size_t leaves, weir_keyed *order);

/* Fits the branches above a range of leaves that have changed. */
void weir_tree_refit(weir_branch *tree, size_t leaves, size_t first, size_t last);

typedef struct weir_walk {
    const weir_camera *camera;
    double proxy_pixels;
    /* Called for each leaf in view, with `growth` 1. A branch narrower than `proxy_pixels` is one call for one of
     * its leaves, to be drawn that much larger about its centre so as to cover what they all would (Cook et al.,
     * "Stochastic Simplification of Aggregate Detail", 2007). Returns false to end the walk. */
    bool (*visit)(void *user, const weir_branch *leaf, double growth);
    void *user;
} weir_walk;

/* False if a visit ended it. */
bool weir_tree_walk(const weir_branch *tree, size_t leaves, const weir_transform *to_view, const weir_walk *walk);

#endif
