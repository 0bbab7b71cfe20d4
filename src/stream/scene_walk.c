/* Visits the meshes that a camera sees: down the BVH of instances, and then down each instance's nodes, whose
 * children have a BVH too. A view stops at a join, and goes on only to the movable nodes beneath it. Views use it
 * to cut, and queries with a camera that fits round a ray or a ball. */
#include "stream/state.h"

/* Building the nodes' trees */

/* The nodes below `top`, as leaves in its space. */
typedef struct subtree {
    const weir_node *nodes;
    uint32_t top;
} subtree;

static weir_bvh_leaf describe_node(void *user, uint32_t node) {
    const subtree *tree = user;
    weir_transform to_top = weir_node_to_ancestor(tree->nodes, node, tree->top);
    return weir_bvh_leaf_of(tree->nodes[node].bounds, &to_top);
}

/* Over the outermost nodes below `top` that have all of `flags`. False when out of memory. */
static bool build_tree(weir_open_pack *pack, uint32_t top, uint32_t flags, uint32_t *root) {
    const weir_node *nodes = pack->reader.catalog.nodes;
    weir_bvh *trees = &pack->trees;
    trees->user = &(subtree){nodes, top};
    weir_bvh_start(trees);
    bool fits = true;
    for (uint32_t i = top + 1; fits && i <= top + nodes[top].descendants; i++) {
        if ((nodes[i].flags & flags) != flags)
            continue;
        fits = weir_bvh_reserve(trees, 0);
        if (fits)
            weir_bvh_insert(trees, i);
        i += nodes[i].descendants;
    }
    trees->user = NULL;
    *root = trees->root;
    return fits;
}

bool weir_scene_build_node_trees(weir_open_pack *pack) {
    const weir_node *nodes = pack->reader.catalog.nodes;
    uint32_t count = pack->reader.header.info.nodes;
    weir_scope *memory = &pack->reader.memory;
    pack->children = WEIR_NEW(memory, node_children, count);
    pack->movables = WEIR_NEW(memory, uint32_t, pack->reader.header.joins);
    if (memory->failed)
        return false;
    pack->trees.heap = memory->heap;
    pack->trees.describe = describe_node;
    for (uint32_t i = 0; i < count; i++) {
        node_children *children = &pack->children[i];
        *children = (node_children){.root = WEIR_NONE,
                                    .only_child = nodes[i].descendants &&
                                                  nodes[i].descendants == 1 + nodes[i + 1].descendants,
                                    .identity = transform_is_identity(&nodes[i].transform)};
        if (!children->only_child && !build_tree(pack, i, 0, &children->root))
            return false;
        if (nodes[i].join != WEIR_NONE && !build_tree(pack, i, WEIR_NODE_MOVABLE, &pack->movables[nodes[i].join]))
            return false;
    }
    return true;
}

/* Walking */

/* Where a walk is: in an instance, at a node. */
typedef struct walk {
    const weir_stream *stream;
    const weir_scene_visitor *visitor;
    weir_bvh_queue *queue; /* with occlusion culling */
    const weir_instance_state *instance;
    uint32_t node;
    weir_transform to_view;
} walk;

/* Scales a transform about where it puts the centre of some bounds. */
static void enlarge(weir_transform *transform, vec3 centre, double scale) {
    for (int row = 0; row < 3; row++) {
        vec3_store(vec3_scale(VEC3(transform->m[row]), scale), transform->m[row]);
        transform->m[row][3] += (transform->m[row][3] - vec3_axis(centre, row)) * (scale - 1);
    }
}

static bool is_occluded(void *user, float4 centre, float4 half_size) {
    const walk *here = user;
    return weir_occlusion_hides(here->visitor->occlusion, centre, half_size);
}

static weir_bvh_visitor tree_visitor(walk *here, bool (*visit)(void *user, uint32_t item, double scale)) {
    const weir_scene_visitor *visitor = here->visitor;
    return (weir_bvh_visitor){.camera = visitor->camera,
                              .proxy_pixels = visitor->proxy_pixels,
                              .hides = visitor->occlusion ? is_occluded : NULL,
                              .queue = here->queue,
                              .visit = visit,
                              .user = here};
}

static bool visit_descendant(void *user, uint32_t node, double scale);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than WEIR_MAX_NODE_DEPTH */
static bool visit_node(walk *here) {
    const weir_scene_visitor *visitor = here->visitor;
    const weir_open_pack *pack = here->instance->pack;
    const weir_node *node = &pack->reader.catalog.nodes[here->node];
    uint32_t root = pack->children[here->node].root;
    if (visitor->visit_join && node->join != WEIR_NONE) {
        if (!visitor->visit_join(visitor->user, here->instance, node->join, &here->to_view))
            return false;
        root = pack->movables[node->join];
    } else {
        if (node->mesh != WEIR_NONE && !visitor->visit(visitor->user, here->instance, here->node, &here->to_view))
            return false;
        /* An only child is as much in view as its parent. */
        if (pack->children[here->node].only_child)
            return visit_descendant(here, here->node + 1, 1);
    }
    if (root == WEIR_NONE)
        return true;
    weir_bvh_visitor below = tree_visitor(here, visit_descendant);
    return weir_bvh_walk(&pack->trees, root, &here->to_view, &below);
}

/* NOLINTNEXTLINE(misc-no-recursion): as above */
static bool visit_descendant(void *user, uint32_t node, double scale) {
    const walk *above = user;
    const weir_open_pack *pack = above->instance->pack;
    const weir_node *nodes = pack->reader.catalog.nodes;
    walk here = *above;
    here.node = node;
    if (scale != 1 || !pack->children[node].identity || nodes[node].parent != above->node) {
        weir_transform to_above = weir_node_to_ancestor(nodes, node, above->node);
        if (scale != 1)
            enlarge(&to_above, transform_point(&to_above, box3_centre(nodes[node].bounds)), scale);
        here.to_view = transform_multiply(&above->to_view, &to_above);
    }
    return visit_node(&here);
}

static bool visit_instance(walk *here, const weir_instance_state *instance, double scale) {
    const weir_scene_visitor *visitor = here->visitor;
    weir_open_pack *pack = instance->pack;
    if (!geometry_set(pack)->source.generation)
        return true;
    here->instance = instance;
    here->node = instance->node;
    here->to_view = instance->at;
    if (scale != 1)
        enlarge(&here->to_view, weir_instance_leaf(instance).centre, scale);
    for (int row = 0; row < 3; row++)
        here->to_view.m[row][3] -= vec3_axis(visitor->camera->eye, row);
    /* Roots land on the preview one by one, as soon as their materials can be drawn. */
    if (pack->stage != PACK_READY && !visitor->visit(visitor->user, instance, WEIR_NONE, &here->to_view))
        return false;
    return pack->stage < LOADING_ROOTS || visit_node(here);
}

static bool visit_item(void *user, uint32_t item, double scale) {
    walk *here = user;
    const weir_instance_state *instance = weir_instance_at(here->stream, item);
    if (!here->visitor->ignores_layers &&
        !weir_view_shows(&here->visitor->camera->view, instance->layers, instance->no_shadow))
        return true;
    return visit_instance(here, instance, scale);
}

bool weir_scene_walk(const weir_stream *stream, const weir_scene_visitor *visitor) {
    weir_bvh_queue queue;
    queue.count = queue.prepared = 0;
    walk here = {.stream = stream, .visitor = visitor, .queue = visitor->occlusion ? &queue : NULL};
    if (visitor->only)
        return visit_instance(&here, visitor->only, 1);
    const weir_bvh *tree = weir_instances_tree(stream);
    weir_transform to_view = transform_scale_and_move(1, vec3_scale(visitor->camera->eye, -1));
    weir_bvh_visitor instances = tree_visitor(&here, visit_item);
    instances.in_view_layers = !visitor->ignores_layers;
    return weir_bvh_walk(tree, tree->root, &to_view, &instances);
}
