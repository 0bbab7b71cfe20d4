/* A dynamic bounding volume hierarchy of axis-aligned boxes, over things that a view may see: instances, or a
 * node's children. bvh.c keeps it, and bvh_walk.c visits what a camera sees of it. */
#ifndef WEIR_GEOMETRY_BVH_H
#define WEIR_GEOMETRY_BVH_H

#include "base/heap.h"
#include "geometry/camera.h"

/* What the tree is told of an item. */
typedef struct weir_bvh_leaf {
    vec3 centre, half_size;
    float radius; /* of a sphere round it, which does not change as it turns */
    bool shown;   /* otherwise it only keeps its place */
    bool no_shadow;
    uint32_t layers;
} weir_bvh_leaf;

/* A leaf round a transformed box, in all layers. It is not shown if the box is empty. */
weir_bvh_leaf weir_bvh_leaf_of(box3 bounds, const weir_transform *transform);

enum { WEIR_BVH_WAYS = 8 };

/* Decides where a leaf belongs. */
typedef struct weir_bvh_key {
    uint64_t at[3]; /* its centre, in fixed point */
    uint32_t layers;
    bool no_shadow;
    uint8_t size; /* how many bits its diameter has, in fixed point */
} weir_bvh_key;

/* A child of a node. Its box is in that node's steps from its origin, which keeps it small, and as tight at map
 * coordinates as anywhere. */
typedef struct weir_bvh_entry {
    int16_t low[3], high[3];
    float area;    /* the sum of its shown leaves' squared radii; 0 only if it has none */
    uint32_t link; /* an item in a bucket, and otherwise a node */
} weir_bvh_entry;

/* A node whose children are leaves is a *bucket*. */
typedef struct weir_bvh_node {
    weir_bvh_key key; /* one that belongs in it; also its origin */
    uint32_t parent;
    float step;
    uint16_t span;  /* the keys that belong in it diverge from `key` by at most this; see bvh.c */
    uint8_t height; /* 0 in a bucket, and more than any child's */
    uint8_t count;
    weir_bvh_entry entries[WEIR_BVH_WAYS];
} weir_bvh_node;

/* Keys that diverge by this much differ in `layers` or `no_shadow`. Below a node of less span, none do. */
enum { WEIR_BVH_MIXED_SPAN = 512 };

/* Fill in the fields down to `user`, and call weir_bvh_start. */
typedef struct weir_bvh {
    weir_heap *heap;
    weir_bvh_leaf (*describe)(void *user, uint32_t item);       /* as it is now */
    void (*placed)(void *user, uint32_t item, uint32_t bucket); /* optional; whenever its bucket changes */
    void (*prefetch)(void *user, uint32_t item);                /* optional; it will soon be described or visited */
    void *user;
    WEIR_ARRAY(weir_bvh_node) nodes; /* with no gaps */
    uint32_t root;                   /* or WEIR_NONE */
    uint32_t recent;                 /* the node from which the next insertion searches */
    uint64_t work;                   /* rises by about the number of nodes and items that each change reads */
} weir_bvh;

/* Starts an empty tree. Earlier ones stay in `nodes` and can be walked, as long as nothing is ever removed. */
void weir_bvh_start(weir_bvh *tree);
/* Makes room for an insertion, and for `more` nodes besides. False when out of memory. */
bool weir_bvh_reserve(weir_bvh *tree, size_t more);
/* After weir_bvh_reserve. */
void weir_bvh_insert(weir_bvh *tree, uint32_t item);
void weir_bvh_remove(weir_bvh *tree, uint32_t item, uint32_t bucket);
void weir_bvh_rename(weir_bvh *tree, uint32_t item, uint32_t bucket, uint32_t renamed);
/* Follows a change to an item. It allocates nothing: without room the item
 * stays in its bucket, which is only slower. */
void weir_bvh_update(weir_bvh *tree, uint32_t item, uint32_t bucket);
/* Has the processor fetch a bucket, or its ancestor that many levels up, ahead of an update. */
void weir_bvh_prefetch(const weir_bvh *tree, uint32_t bucket, uint32_t levels);

vec3 weir_bvh_origin(const weir_bvh_node *node);
/* An entry round all of a node's children, in its own steps. */
weir_bvh_entry weir_bvh_enclose(const weir_bvh *tree, uint32_t node);
/* Of all that is shown. */
box3 weir_bvh_bounds(const weir_bvh *tree);

static inline float4 weir_bvh_corner(const int16_t steps[3]) {
    return float4_of_ints((int4){steps[0], steps[1], steps[2], 0});
}

/* Walking, which only reads the tree */

/* A child that is in view, in world axes with the eye at zero. */
typedef struct weir_bvh_candidate {
    float4 centre, half_size;
    float radius, area; /* in the tree's own space */
    uint32_t link;
    bool is_leaf;
} weir_bvh_candidate;

/* Room for the candidates of walks that go from near to far. A walk within a visit uses what is left. */
enum { WEIR_BVH_QUEUE = 640 };
typedef struct weir_bvh_queue {
    weir_bvh_candidate candidates[WEIR_BVH_QUEUE];
    struct weir_bvh_rank {
        float distance;
        uint32_t candidate;
    } ranks[WEIR_BVH_QUEUE];  /* a binary heap for each walk, and then the free candidates */
    uint32_t count, prepared; /* both start at 0 */
} weir_bvh_queue;

static inline bool weir_view_shows(const weir_view *view, uint32_t layers, bool no_shadow) {
    return layers & WEIR_OR(view->layers, 1) && !(view->shadow && no_shadow);
}

typedef struct weir_bvh_visitor {
    const weir_camera *camera;
    double proxy_pixels;
    /* Skips what the view's `layers` and `shadow` leave out. A leaf of that kind is then never a proxy nor part of
     * one, but it is still visited if weir_bvh_update lacked the room to move it. */
    bool in_view_layers;
    /* Optional, but both or neither. Boxes are then taken by their nearest points, and skipped if hidden. */
    bool (*hides)(void *user, float4 centre, float4 half_size);
    weir_bvh_queue *queue;
    /* Called for each leaf in view, with `scale` 1. A subtree narrower than `proxy_pixels` is one call for a large
     * leaf of it, to be scaled about its centre so as to cover what they all would (Cook et al., "Stochastic
     * Simplification of Aggregate Detail", 2007). Returns false to end the walk. */
    bool (*visit)(void *user, uint32_t item, double scale);
    void *user;
} weir_bvh_visitor;

/* False if a visit ended it. */
bool weir_bvh_walk(const weir_bvh *tree, uint32_t root, const weir_transform *to_view,
                   const weir_bvh_visitor *visitor);

#endif
