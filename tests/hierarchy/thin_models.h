/* Generated models that are made of thin things: leaves, needles, pipes and wires. Each has vertex colours, lies
 * round the origin, and is about two units wide. Their arrays are kept. */
#ifndef WEIR_TEST_THIN_MODELS_H
#define WEIR_TEST_THIN_MODELS_H

#include "bake/core/scene.h"

/* A crown of folded leaves. One in five is a blossom, which is smaller and of another colour. */
weir_source_mesh thin_leaves(uint32_t count);
/* A cone of tufts, whose needles are single triangles from one point. */
weir_source_mesh thin_needles(uint32_t tufts);
/* A plant of eight-sided pipes, each along one axis, in three colours. */
weir_source_mesh thin_pipes(uint32_t count);
/* Bowed cables along Y. Only this model has normals, which are smooth, and tangents, which point along Y. */
weir_source_mesh thin_cables(uint32_t count);
/* Flat pickets on two rails, in the plane Z = 0. */
weir_source_mesh thin_picket_fence(uint32_t pickets);
/* One connected net of flat wires, in the plane Z = 0. */
weir_source_mesh thin_wire_net(uint32_t cells);
/* Bent blades that stand along Y, with no ground. */
weir_source_mesh thin_grass(uint32_t blades);

typedef enum leaf_shape { FOLDED_LEAF, QUAD_LEAF, NEEDLE_LEAF } leaf_shape;

typedef struct tree_desc {
    uint64_t seed;
    uint32_t forks; /* how many times each bough forks in three */
    uint32_t leaves_per_twig;
    leaf_shape leaf;
    double leaf_length, leaf_width;
    double droop; /* how far boughs and leaves bend down, from 0 to 1 */
} tree_desc;

/* A trunk and boughs of tubes, with leaves of several shades along the twigs. */
weir_source_mesh thin_tree(tree_desc tree);
/* Separate boxes of several sizes and colours, in a slab of that `height`. */
weir_source_mesh thin_boxes(uint32_t count, double size, double height);
/* Gives each triangle the normal of its face. */
weir_source_mesh with_face_normals(weir_source_mesh mesh);

#endif
