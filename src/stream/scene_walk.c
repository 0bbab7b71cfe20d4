/* Visits the meshes that a camera sees: down the BVH of instances, and then down each instance's nodes, whose
 * children have a BVH too. A view stops at a join, and goes on only to the movable nodes beneath it. Views use it
 * to cut, and queries with a camera that fits round a ray or a ball. */
#include "stream/state.h"

/* Counts the outermost movable nodes below one, and gives each a leaf unless `leaves` is NULL. */
static uint32_t list_movable(const weir_node *nodes, uint32_t top, weir_bvh_node *leaves) {
    uint32_t count = 0;
    for (uint32_t i = top + 1; i <= top + nodes[top].descendants; i++) {
        if (!(nodes[i].flags & WEIR_NODE_MOVABLE))
            continue;
        if (leaves) {
            weir_transform to_top = weir_node_to_ancestor(nodes, i, top);
            leaves[count] = weir_bvh_leaf(nodes[i].bounds, &to_top, i);
        }
        count++;
        i += nodes[i].descendants;
    }
    return count;
}

bool weir_scene_build_node_trees(weir_open_pack *pack) {
    const weir_node *nodes = pack->reader.catalog.nodes;
    uint32_t count = pack->reader.header.info.nodes;
    weir_scope *memory = &pack->reader.memory;
    pack->children = WEIR_NEW(memory, node_children, count);
    pack->movables = WEIR_NEW(memory, movable_nodes, pack->reader.header.joins);
    if (memory->failed)
        return false;
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        node_children *children = &pack->children[i];
        for (uint32_t child = i + 1; child <= i + nodes[i].descendants; child += 1 + nodes[child].descendants)
            children->count++;
        children->identity = transform_is_identity(&nodes[i].transform);
        children->first_bvh_node = (uint32_t)size;
        size += weir_bvh_size(children->count);
        if (nodes[i].join != WEIR_NONE) {
            pack->movables[nodes[i].join] = (movable_nodes){list_movable(nodes, i, NULL), (uint32_t)size};
            size += weir_bvh_size(pack->movables[nodes[i].join].count);
        }
    }
    pack->bvh_nodes = WEIR_NEW(memory, weir_bvh_node, size);
    weir_keyed *order = memory->failed ? NULL : weir_resize(memory->heap, NULL, 2 * (size_t)count, sizeof *order);
    if (!order)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        weir_bvh_node *tree = pack->bvh_nodes + pack->children[i].first_bvh_node, *leaf = tree;
        for (uint32_t child = i + 1; child <= i + nodes[i].descendants; child += 1 + nodes[child].descendants)
            *leaf++ = weir_bvh_leaf(nodes[child].bounds, &nodes[child].transform, child);
        weir_bvh_build(tree, pack->children[i].count, order);
        if (nodes[i].join != WEIR_NONE) {
            tree = pack->bvh_nodes + pack->movables[nodes[i].join].first_bvh_node;
            weir_bvh_build(tree, list_movable(nodes, i, tree), order);
        }
    }
    weir_free(memory->heap, order);
    return true;
}

/* Where a walk is: in an instance, at a node. */
typedef struct walk {
    const weir_stream *stream;
    const weir_scene_visitor *visitor;
    const weir_instance_state *instance;
    weir_transform to_view;
    uint32_t joined_node; /* while its movable nodes are visited */
} walk;

/* Scales a transform about its leaf's centre, and then moves it. */
static void scale_about_leaf(const weir_transform *transform, const weir_bvh_node *leaf, double scale, vec3 move,
                             weir_transform *scaled) {
    for (int row = 0; row < 3; row++) {
        vec3_store(vec3_scale(VEC3(transform->m[row]), scale), scaled->m[row]);
        scaled->m[row][3] =
            transform->m[row][3] * scale + vec3_axis(leaf->centre, row) * (1 - scale) + vec3_axis(move, row);
    }
}

static bool visit_child(void *user, const weir_bvh_node *leaf, double scale);

static bool visit_movable(void *user, const weir_bvh_node *leaf, double scale);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than WEIR_MAX_NODE_DEPTH */
static bool visit_join(walk here, uint32_t node) {
    const weir_scene_visitor *visitor = here.visitor;
    const weir_open_pack *pack = here.instance->pack;
    uint32_t join = pack->reader.catalog.nodes[node].join;
    here.joined_node = node;
    return visitor->visit_join(visitor->user, here.instance, join, &here.to_view) &&
           weir_bvh_walk(pack->bvh_nodes + pack->movables[join].first_bvh_node, pack->movables[join].count,
                         &here.to_view,
                         &(weir_bvh_visitor){visitor->camera, visitor->proxy_pixels, visit_movable, &here});
}

/* NOLINTNEXTLINE(misc-no-recursion): as above */
static bool visit_node(walk *here, uint32_t node) {
    const weir_scene_visitor *visitor = here->visitor;
    const weir_open_pack *pack = here->instance->pack;
    if (visitor->visit_join && pack->reader.catalog.nodes[node].join != WEIR_NONE)
        return visit_join(*here, node);
    if (pack->reader.catalog.nodes[node].mesh != WEIR_NONE &&
        !visitor->visit(visitor->user, here->instance, node, &here->to_view))
        return false;
    const node_children *children = &pack->children[node];
    const weir_bvh_node *tree = pack->bvh_nodes + children->first_bvh_node;
    /* An only child is as much in view as its parent. */
    if (children->count <= 1)
        return !children->count || visit_child(here, tree, 1);
    return weir_bvh_walk(tree, children->count, &here->to_view,
                         &(weir_bvh_visitor){visitor->camera, visitor->proxy_pixels, visit_child, here});
}

/* NOLINTNEXTLINE(misc-no-recursion): as above */
static bool descend(const walk *from, const weir_transform *transform, const weir_bvh_node *leaf, double scale) {
    weir_transform scaled;
    scale_about_leaf(transform, leaf, scale, (vec3){0, 0, 0}, &scaled);
    walk below = {.stream = from->stream,
                  .visitor = from->visitor,
                  .instance = from->instance,
                  .to_view = transform_multiply(&from->to_view, &scaled)};
    return visit_node(&below, leaf->item);
}

/* NOLINTNEXTLINE(misc-no-recursion): as above */
static bool visit_child(void *user, const weir_bvh_node *leaf, double scale) {
    walk *parent = user;
    const weir_open_pack *pack = parent->instance->pack;
    if (scale == 1 && pack->children[leaf->item].identity)
        return visit_node(parent, leaf->item);
    return descend(parent, &pack->reader.catalog.nodes[leaf->item].transform, leaf, scale);
}

/* NOLINTNEXTLINE(misc-no-recursion): as above */
static bool visit_movable(void *user, const weir_bvh_node *leaf, double scale) {
    const walk *joined = user;
    weir_transform to_joined =
        weir_node_to_ancestor(joined->instance->pack->reader.catalog.nodes, leaf->item, joined->joined_node);
    return descend(joined, &to_joined, leaf, scale);
}

static bool visit_instance(void *user, const weir_bvh_node *leaf, double scale) {
    walk *here = user;
    const weir_scene_visitor *visitor = here->visitor;
    here->instance = weir_instance_at(here->stream, leaf->item);
    weir_open_pack *pack = here->instance->pack;
    if (!geometry_set(pack)->source.generation)
        return true;
    scale_about_leaf(&here->instance->at, leaf, scale, vec3_scale(visitor->camera->eye, -1), &here->to_view);
    /* Roots land on the preview one by one, as soon as their materials can be drawn. */
    if (pack->stage != PACK_READY && !visitor->visit(visitor->user, here->instance, WEIR_NONE, &here->to_view))
        return false;
    return pack->stage < LOADING_ROOTS || visit_node(here, here->instance->node);
}

bool weir_scene_walk(weir_stream *stream, const weir_scene_visitor *visitor) {
    walk here = {.stream = stream, .visitor = visitor};
    if (visitor->only)
        return visit_instance(&here, &(weir_bvh_node){.item = weir_instance_handle(stream, visitor->only).index},
                              1);
    size_t leaves;
    const weir_bvh_node *tree = weir_instances_refit(stream, &leaves);
    weir_transform to_view = transform_scale_and_move(1, vec3_scale(visitor->camera->eye, -1));
    return weir_bvh_walk(tree, leaves, &to_view,
                         &(weir_bvh_visitor){visitor->camera, visitor->proxy_pixels, visit_instance, &here});
}
