/* Keeps a BVH as items come, move and go, with work proportional to its height.
 *
 * Its shape is that of a binary radix tree over extended Morton codes (Vinkler et al., "Extended Morton Codes for
 * High Performance Bounding Volume Hierarchy Construction", 2017): layers first, and then position, with a bit at
 * each level that parts items as large as that level's cells from smaller ones. Each node is thus one cell of a
 * fixed grid, whatever the order of the changes. Up to seven of the binary splits share a node, which splits and
 * merges as in a height-optimised trie (Binna et al., "HOT", 2018).
 *
 * The codes are never formed. All that is needed is the *divergence* of two keys: the rank of the first bit in
 * which their codes would differ. Positions only steer: the boxes are right wherever a leaf is. */
#include "geometry/bvh.h"

#include <float.h>

enum { WAYS = WEIR_BVH_WAYS };
/* A node with this few children merges with its buddy, if the two leave room to grow. */
enum { FEW_CHILDREN = 3, MOST_MERGED = 6 };
/* A node whose children have drawn together into fewer steps than this takes finer ones. */
enum { FEWEST_STEPS = 2048 };

/* Keys tell positions apart down to a quarter of a micrometre, and out to 10^12 metres. */
static const double STEPS_PER_UNIT = 1 << 22, MOST_STEPS = 0x1p62;
/* Puts zero a third of the way across its cell at every level, so that no split runs through a flat world. */
static const uint64_t ZERO_STEPS = 0x5555555555555555;

/* A change of area by less than this share is not passed up the tree. */
static const float AREA_TOLERANCE = 1.0f / 256;

weir_bvh_leaf weir_bvh_leaf_of(box3 bounds, const weir_transform *transform) {
    weir_bvh_leaf leaf = {.centre = transform_column(transform, 3), .layers = UINT32_MAX};
    box3 box = box3_transform(bounds, transform);
    if (box3_empty(box) || !vec3_finite(box3_size(box)) || !vec3_finite(box3_centre(box)))
        return leaf;
    leaf.centre = box3_centre(box);
    leaf.half_size = vec3_scale(box3_size(box), 0.5);
    /* Rounded up, and capped so that sums of squares stay finite. */
    double radius = vec3_length(box3_size(bounds)) / 2 * transform_stretch(transform) * 1.000001;
    leaf.radius = (float)(radius < 1e15 ? radius : 1e15);
    leaf.shown = true;
    return leaf;
}

/* Keys */

static uint32_t bit_length(uint64_t bits) {
    return bits ? 64 - (uint32_t)__builtin_clzll(bits) : 0;
}

static int64_t to_steps(double length) {
    return (int64_t)WEIR_CLAMP(length * STEPS_PER_UNIT, -MOST_STEPS, MOST_STEPS);
}

static weir_bvh_key key_of(const weir_bvh_leaf *leaf) {
    weir_bvh_key key = {.layers = leaf->layers,
                        .no_shadow = leaf->no_shadow,
                        .size = (uint8_t)bit_length((uint64_t)to_steps(2.0 * leaf->radius))};
    for (int axis = 0; axis < 3; axis++)
        key.at[axis] = ZERO_STEPS + (uint64_t)to_steps(vec3_axis(leaf->centre, axis));
    return key;
}

/* 0 for equal keys. Each level of the grid has four ranks: three for the axes, and the highest for size. */
static inline uint32_t divergence(const weir_bvh_key *a, const weir_bvh_key *b) {
    uint64_t views = (uint64_t)(a->layers ^ b->layers) << 1 | (a->no_shadow != b->no_shadow);
    if (views)
        return WEIR_BVH_MIXED_SPAN + bit_length(views);
    uint64_t y = a->at[1] ^ b->at[1], z = a->at[2] ^ b->at[2];
    uint32_t level = bit_length((a->at[0] ^ b->at[0]) | y | z), by_position = 0;
    if (level)
        by_position = 4 * level + (uint32_t)WEIR_MAX(2 * (z >> (level - 1)), y >> (level - 1));
    uint32_t by_size = a->size == b->size ? 0 : 4u * WEIR_MAX(a->size, b->size) + 3;
    return WEIR_MAX(by_position, by_size);
}

static bool belongs_in(const weir_bvh_node *node, const weir_bvh_key *key) {
    return divergence(&node->key, key) <= node->span;
}

vec3 weir_bvh_origin(const weir_bvh_node *node) {
    const uint64_t *at = node->key.at;
    int64_t steps[3] = {(int64_t)(at[0] - ZERO_STEPS), (int64_t)(at[1] - ZERO_STEPS),
                        (int64_t)(at[2] - ZERO_STEPS)};
    return vec3_scale(VEC3(steps), 1 / STEPS_PER_UNIT);
}

/* Boxes */

/* A leaf or a node, on its way into a node. */
typedef struct member {
    weir_bvh_key key;
    uint32_t span;
    uint32_t parent_height; /* the least that a node needs to hold it */
    box3 box;
    float area;
    uint32_t link;
} member;

static member leaf_member(const weir_bvh *tree, uint32_t item) {
    weir_bvh_leaf leaf = tree->describe(tree->user, item);
    return (member){.key = key_of(&leaf),
                    .box = {vec3_sub(leaf.centre, leaf.half_size), vec3_add(leaf.centre, leaf.half_size)},
                    .area = leaf.shown ? WEIR_MAX(leaf.radius * leaf.radius, FLT_MIN) : 0,
                    .link = item};
}

static weir_bvh_entry empty_entry(uint32_t link) {
    return (weir_bvh_entry){{INT16_MAX, INT16_MAX, INT16_MAX}, {INT16_MIN, INT16_MIN, INT16_MIN}, 0, link};
}

weir_bvh_entry weir_bvh_enclose(const weir_bvh *tree, uint32_t node) {
    const weir_bvh_node *parent = &tree->nodes.data[node];
    weir_bvh_entry all = empty_entry(node);
    for (const weir_bvh_entry *entry = parent->entries; entry < parent->entries + parent->count; entry++) {
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; axis++) {
            all.low[axis] = WEIR_MIN(all.low[axis], entry->low[axis]);
            all.high[axis] = WEIR_MAX(all.high[axis], entry->high[axis]);
        }
        all.area += entry->area;
    }
    return all;
}

static member node_member(const weir_bvh *tree, uint32_t index) {
    const weir_bvh_node *node = &tree->nodes.data[index];
    weir_bvh_entry all = weir_bvh_enclose(tree, index);
    vec3 origin = weir_bvh_origin(node);
    return (member){.key = node->key,
                    .span = node->span,
                    .parent_height = node->height + 1u,
                    .box = {vec3_add_scaled(origin, VEC3(all.low), node->step),
                            vec3_add_scaled(origin, VEC3(all.high), node->step)},
                    .area = all.area,
                    .link = index};
}

box3 weir_bvh_bounds(const weir_bvh *tree) {
    return tree->root == WEIR_NONE ? BOX3_EMPTY : node_member(tree, tree->root).box;
}

/* Rounded outwards. False if the box is beyond the reach of the node's steps. */
static bool make_entry(const weir_bvh_node *node, const member *child, weir_bvh_entry *entry) {
    const float reach = INT16_MAX, rounding = 0.03f;
    *entry = empty_entry(child->link);
    if (child->area == 0)
        return true;
    vec3 origin = weir_bvh_origin(node);
    /* From each end of the reach, inwards, so that truncation rounds out. */
    float4 low = reach - rounding + float4_of(vec3_sub(child->box.low, origin)) / node->step;
    float4 high = reach - rounding - float4_of(vec3_sub(child->box.high, origin)) / node->step;
    float4 least = float4_splat(0), most = float4_splat(2 * reach);
    int4 lows = float4_truncate(float4_min(float4_max(low, least), most)) - INT16_MAX;
    int4 highs = INT16_MAX - float4_truncate(float4_min(float4_max(high, least), most));
    *entry = (weir_bvh_entry){{(int16_t)lows[0], (int16_t)lows[1], (int16_t)lows[2]},
                              {(int16_t)highs[0], (int16_t)highs[1], (int16_t)highs[2]},
                              child->area,
                              child->link};
    return !float4_bits((low < 0) | (high < 0));
}

static weir_bvh_entry *find_entry(weir_bvh_node *node, uint32_t link) {
    weir_bvh_entry *entry = node->entries;
    while (entry->link != link)
        entry++;
    assert(entry < node->entries + node->count);
    return entry;
}

/* Nodes */

/* In a large tree, most of the time of a change goes in waiting for memory. */
static void prefetch_children(const weir_bvh *tree, const weir_bvh_node *node) {
    for (const weir_bvh_entry *entry = node->entries; entry < node->entries + node->count; entry++) {
        if (node->height)
            weir_prefetch(&tree->nodes.data[entry->link], offsetof(weir_bvh_node, entries));
        else if (tree->prefetch)
            tree->prefetch(tree->user, entry->link);
    }
}

static void adopt(weir_bvh *tree, uint32_t node, uint32_t link) {
    if (tree->nodes.data[node].height)
        tree->nodes.data[link].parent = node;
    else if (tree->placed)
        tree->placed(tree->user, link, node);
}

/* Makes a node the smallest cell that holds the members. Its steps reach twice as far as their boxes. */
static void fill(weir_bvh *tree, uint32_t index, const member *members, uint32_t count) {
    const member *largest = members;
    for (const member *child = members; child < members + count; child++)
        largest = child->area > largest->area ? child : largest;
    weir_bvh_node *node = &tree->nodes.data[index];
    node->key = largest->key;
    vec3 origin = weir_bvh_origin(node);
    uint32_t span = 0, height = 0;
    double reach = 0;
    for (const member *child = members; child < members + count; child++) {
        uint32_t apart = divergence(&node->key, &child->key);
        span = WEIR_MAX(span, WEIR_MAX(apart, child->span));
        height = WEIR_MAX(height, child->parent_height);
        double far_side = WEIR_MAX(vec3_largest(vec3_sub(origin, child->box.low)),
                                   vec3_largest(vec3_sub(child->box.high, origin)));
        reach = child->area > 0 ? WEIR_MAX(reach, far_side) : reach;
    }
    node->step = (float)WEIR_CLAMP(2 * reach / INT16_MAX, 1e-30, 1e30);
    node->span = (uint16_t)span;
    node->height = (uint8_t)WEIR_MIN(height, UINT8_MAX);
    node->count = (uint8_t)count;
    tree->work += count;
    for (uint32_t i = 0; i < count; i++) {
        make_entry(node, &members[i], &node->entries[i]);
        adopt(tree, index, members[i].link);
    }
}

/* Returns how many. A leaf that has left the cell, and awaits its update, must not widen the cell. */
static uint32_t list_members(const weir_bvh *tree, uint32_t index, member *members) {
    const weir_bvh_node *node = &tree->nodes.data[index];
    prefetch_children(tree, node);
    for (uint32_t i = 0; i < node->count; i++) {
        uint32_t link = node->entries[i].link;
        members[i] = node->height ? node_member(tree, link) : leaf_member(tree, link);
        if (!node->height && !belongs_in(node, &members[i].key))
            members[i].key = node->key;
    }
    return node->count;
}

/* Gives a node the origin and steps that suit its children now. */
static void refill(weir_bvh *tree, uint32_t index) {
    member members[WAYS];
    uint8_t height = tree->nodes.data[index].height;
    fill(tree, index, members, list_members(tree, index, members));
    tree->nodes.data[index].height = height;
}

static void append(weir_bvh *tree, uint32_t index, const member *child) {
    weir_bvh_node *node = &tree->nodes.data[index];
    adopt(tree, index, child->link);
    if (!make_entry(node, child, &node->entries[node->count++]))
        refill(tree, index);
}

/* False if it is as it was. */
static bool set_entry(weir_bvh *tree, uint32_t index, const member *child) {
    weir_bvh_node *node = &tree->nodes.data[index];
    weir_bvh_entry *entry = find_entry(node, child->link), fitted;
    if (!make_entry(node, child, &fitted)) {
        refill(tree, index);
        return true;
    }
    if (!memcmp(entry->low, fitted.low, sizeof fitted.low) &&
        !memcmp(entry->high, fitted.high, sizeof fitted.high) &&
        fabsf(entry->area - fitted.area) <= fitted.area * AREA_TOLERANCE)
        return false;
    *entry = fitted;
    return true;
}

/* Fits the boxes above a node that has changed, as far up as they change. */
static void refit(weir_bvh *tree, uint32_t index) {
    for (;;) {
        const weir_bvh_node *node = &tree->nodes.data[index];
        tree->work++;
        member whole = node_member(tree, index);
        if (whole.area > 0 && vec3_largest(box3_size(whole.box)) < (double)node->step * FEWEST_STEPS) {
            refill(tree, index);
            whole = node_member(tree, index);
        }
        index = node->parent;
        if (index == WEIR_NONE || !set_entry(tree, index, &whole))
            return;
    }
}

static uint32_t create_node(weir_bvh *tree, uint32_t parent, const member *members, uint32_t count) {
    assert(tree->nodes.count < tree->nodes.capacity);
    uint32_t index = (uint32_t)tree->nodes.count++;
    tree->nodes.data[index].parent = parent;
    fill(tree, index, members, count);
    return index;
}

/* Has a parent, or the tree if there is none, point to another node. */
static void relink(weir_bvh *tree, uint32_t parent, uint32_t from, uint32_t to) {
    tree->nodes.data[to].parent = parent;
    if (parent == WEIR_NONE)
        tree->root = to;
    else
        find_entry(&tree->nodes.data[parent], from)->link = to;
}

/* Moves the last node into the place of one that nothing points to. Returns the index that `kept` then has. */
static uint32_t free_node(weir_bvh *tree, uint32_t index, uint32_t kept) {
    uint32_t last = (uint32_t)--tree->nodes.count;
    if (index == last)
        return kept;
    weir_bvh_node *node = &tree->nodes.data[index];
    *node = tree->nodes.data[last];
    relink(tree, node->parent, last, index);
    for (uint32_t i = 0; i < node->count; i++)
        adopt(tree, index, node->entries[i].link);
    return kept == last ? index : kept;
}

/* The child that a key belongs in, or else the only one that is nearest to it, or else WEIR_NONE. */
static uint32_t nearest_child(const weir_bvh *tree, const weir_bvh_node *node, const weir_bvh_key *key,
                              uint32_t except) {
    uint32_t nearest = WEIR_NONE, least = UINT32_MAX;
    prefetch_children(tree, node);
    for (const weir_bvh_entry *entry = node->entries; entry < node->entries + node->count; entry++) {
        if (entry->link == except)
            continue;
        const weir_bvh_node *child = &tree->nodes.data[entry->link];
        uint32_t apart = divergence(&child->key, key);
        if (apart <= child->span)
            return entry->link;
        if (apart <= least)
            nearest = apart < least ? entry->link : WEIR_NONE;
        least = WEIR_MIN(least, apart);
    }
    return nearest;
}

/* Insertion */

/* Parts a full node's members and one more at the first bit in which they differ. The node keeps the larger part.
 * Returns the node that holds the other. */
static uint32_t split(weir_bvh *tree, uint32_t node, const member *added) {
    member all[WAYS + 1], parts[2][WAYS];
    all[list_members(tree, node, all)] = *added;
    uint32_t apart[WAYS + 1], most = 0, counts[2] = {0};
    for (uint32_t i = 0; i <= WAYS; i++) {
        apart[i] = divergence(&all[0].key, &all[i].key);
        most = WEIR_MAX(most, apart[i]);
    }
    for (uint32_t i = 0; i <= WAYS; i++) {
        bool side = most ? apart[i] == most : i > WAYS / 2;
        parts[side][counts[side]++] = all[i];
    }
    bool larger = counts[1] > counts[0];
    fill(tree, node, parts[larger], counts[larger]);
    if (added->parent_height && counts[!larger] == 1)
        return parts[!larger][0].link;
    return create_node(tree, WEIR_NONE, parts[!larger], counts[!larger]);
}

/* Makes `other` a sibling of `node`: in its parent if that is just above them, and otherwise in a new one. */
static void add_sibling(weir_bvh *tree, uint32_t node, uint32_t other) {
    for (;;) {
        member pair[2] = {node_member(tree, node), node_member(tree, other)};
        uint32_t parent = tree->nodes.data[node].parent;
        if (parent == WEIR_NONE ||
            tree->nodes.data[parent].height > WEIR_MAX(pair[0].parent_height, pair[1].parent_height)) {
            uint32_t joint = create_node(tree, parent, pair, 2);
            relink(tree, parent, node, joint);
            refit(tree, joint);
            return;
        }
        if (tree->nodes.data[parent].count < WAYS) {
            append(tree, parent, &pair[1]);
            set_entry(tree, parent, &pair[0]);
            refit(tree, parent);
            return;
        }
        other = split(tree, parent, &pair[1]);
        node = parent;
    }
}

static void add_child(weir_bvh *tree, uint32_t node, const member *child) {
    if (tree->nodes.data[node].count == WAYS) {
        add_sibling(tree, node, split(tree, node, child));
    } else {
        append(tree, node, child);
        refit(tree, node);
    }
}

/* A guess at where a leaf belongs, which reads no child: the one whose box is nearest. */
static uint32_t likely_child(const weir_bvh_node *node, vec3 centre) {
    float4 point = float4_of(vec3_sub(centre, weir_bvh_origin(node))) / node->step;
    const weir_bvh_entry *likely = node->entries;
    float least = INFINITY;
    for (const weir_bvh_entry *entry = node->entries; entry < node->entries + node->count; entry++) {
        float4 gap = float4_max(weir_bvh_corner(entry->low) - point, point - weir_bvh_corner(entry->high));
        float distance = float4_sum(float4_max(gap, float4_splat(0)));
        likely = distance < least ? entry : likely;
        least = WEIR_MIN(distance, least);
    }
    return likely->link;
}

/* The lowest node that can take a leaf, by growing if need be, without overlapping another. */
static uint32_t find_place(const weir_bvh *tree, const member *leaf) {
    enum { NEARBY_RANKS = 12 };
    const weir_bvh_node *nodes = tree->nodes.data;
    uint32_t at = tree->recent;
    if (divergence(&nodes[at].key, &leaf->key) > nodes[at].span + (uint32_t)NEARBY_RANKS)
        at = tree->root;
    while (nodes[at].parent != WEIR_NONE && !belongs_in(&nodes[at], &leaf->key))
        at = nodes[at].parent;
    while (nodes[at].height) {
        uint32_t child = likely_child(&nodes[at], box3_centre(leaf->box));
        weir_bvh_prefetch(tree, child, 0);
        if (!belongs_in(&nodes[child], &leaf->key))
            child = nearest_child(tree, &nodes[at], &leaf->key, WEIR_NONE);
        if (child == WEIR_NONE)
            break;
        at = child;
    }
    return at;
}

static void insert(weir_bvh *tree, const member *leaf) {
    if (tree->root == WEIR_NONE) {
        tree->root = tree->recent = create_node(tree, WEIR_NONE, leaf, 1);
        return;
    }
    weir_bvh_node *nodes = tree->nodes.data;
    uint32_t at = find_place(tree, leaf);
    tree->recent = at;
    uint32_t apart = divergence(&nodes[at].key, &leaf->key);
    if (!nodes[at].height && apart >= WEIR_BVH_MIXED_SPAN) {
        add_sibling(tree, at, create_node(tree, WEIR_NONE, leaf, 1));
        return;
    }
    nodes[at].span = (uint16_t)WEIR_MAX(nodes[at].span, apart);
    if (nodes[at].height) {
        member bucket = node_member(tree, create_node(tree, at, leaf, 1));
        add_child(tree, at, &bucket);
    } else {
        add_child(tree, at, leaf);
    }
}

void weir_bvh_start(weir_bvh *tree) {
    tree->root = tree->recent = WEIR_NONE;
}

/* An insertion may make a bucket, split a node at each level, and add a root. */
static size_t nodes_for_insertion(const weir_bvh *tree) {
    return tree->root == WEIR_NONE ? 1 : tree->nodes.data[tree->root].height + 3u;
}

bool weir_bvh_reserve(weir_bvh *tree, size_t more) {
    more += nodes_for_insertion(tree);
    return WEIR_RESERVE_TIGHTLY(tree->heap, &tree->nodes, more);
}

void weir_bvh_insert(weir_bvh *tree, uint32_t item) {
    member leaf = leaf_member(tree, item);
    insert(tree, &leaf);
}

/* Removal */

/* Moves a node's few children to the sibling with which it would make one cell. False if it has no such buddy. */
static bool merge_into_buddy(weir_bvh *tree, uint32_t index) {
    const weir_bvh_node *node = &tree->nodes.data[index];
    if (node->count > FEW_CHILDREN || node->parent == WEIR_NONE)
        return false;
    uint32_t nearest = nearest_child(tree, &tree->nodes.data[node->parent], &node->key, index);
    if (nearest == WEIR_NONE)
        return false;
    const weir_bvh_node *buddy = &tree->nodes.data[nearest];
    if (!buddy->height != !node->height || buddy->count + node->count > MOST_MERGED ||
        (!node->height && divergence(&buddy->key, &node->key) >= WEIR_BVH_MIXED_SPAN))
        return false;
    member members[MOST_MERGED];
    uint32_t count = list_members(tree, nearest, members);
    count += list_members(tree, index, members + count);
    fill(tree, nearest, members, count);
    member merged = node_member(tree, nearest);
    set_entry(tree, node->parent, &merged);
    return true;
}

static void drop_entry(weir_bvh_node *node, uint32_t link) {
    weir_bvh_entry *entry = find_entry(node, link);
    *entry = node->entries[--node->count];
}

void weir_bvh_remove(weir_bvh *tree, uint32_t item, uint32_t bucket) {
    weir_bvh_node *nodes = tree->nodes.data;
    uint32_t at = bucket;
    weir_bvh_prefetch(tree, bucket, 1);
    drop_entry(&nodes[at], item);
    while (!nodes[at].count || merge_into_buddy(tree, at)) {
        uint32_t parent = nodes[at].parent;
        if (parent == WEIR_NONE) {
            free_node(tree, at, WEIR_NONE);
            weir_bvh_start(tree);
            return;
        }
        drop_entry(&nodes[parent], at);
        at = free_node(tree, at, parent);
    }
    if (nodes[at].height && nodes[at].count == 1) {
        uint32_t only_child = nodes[at].entries[0].link;
        relink(tree, nodes[at].parent, at, only_child);
        at = free_node(tree, at, only_child);
    }
    refit(tree, at);
    tree->recent = at;
}

void weir_bvh_update(weir_bvh *tree, uint32_t item, uint32_t bucket) {
    member leaf = leaf_member(tree, item);
    weir_bvh_node *node = &tree->nodes.data[bucket];
    uint32_t apart = divergence(&node->key, &leaf.key);
    tree->work += 2;
    if (apart <= node->span || tree->nodes.capacity - tree->nodes.count < nodes_for_insertion(tree)) {
        for (uint32_t at = bucket; apart >= WEIR_BVH_MIXED_SPAN && at != WEIR_NONE;
             at = tree->nodes.data[at].parent)
            tree->nodes.data[at].span = (uint16_t)WEIR_MAX(tree->nodes.data[at].span, apart);
        if (set_entry(tree, bucket, &leaf))
            refit(tree, bucket);
        return;
    }
    weir_bvh_remove(tree, item, bucket);
    insert(tree, &leaf);
    tree->work += 2 * (uint64_t)WAYS;
}

void weir_bvh_rename(weir_bvh *tree, uint32_t item, uint32_t bucket, uint32_t renamed) {
    find_entry(&tree->nodes.data[bucket], item)->link = renamed;
}

void weir_bvh_prefetch(const weir_bvh *tree, uint32_t bucket, uint32_t levels) {
    const weir_bvh_node *node = &tree->nodes.data[bucket];
    for (; levels && node->parent != WEIR_NONE; levels--)
        node = &tree->nodes.data[node->parent];
    weir_prefetch(node, sizeof *node);
}
