/* Clusters are the leaves of a k-d tree (Bentley 1975) over the centres of each material's triangles. The count of
 * leaves is fixed first, and each node divides its triangles in proportion to its children's leaves, along its
 * longest axis. So all clusters are nearly full, and connectivity plays no part. */
#include "bake/cluster/cluster.h"

/* A node with more triangles than this builds its two children in parallel. */
enum { PARALLEL_TRIANGLES = 1 << 14 };

/* How many centres are enough to judge a node's longest axis by. */
enum { AXIS_SAMPLES = 256 };

/* Once a triangle is in its leaf, its corners are stored over its centre, which saves a second array of indices. */
typedef struct kd_item {
    union {
        float centre[3];
        uint32_t corners[3];
    };
    uint32_t triangle;
} kd_item;

typedef struct kd_node {
    const clusterize_desc *desc;
    kd_item *items;      /* of the whole mesh */
    size_t first, count; /* this node's among them */
    cluster *leaves;     /* this node's */
    size_t leaf_count;
} kd_node;

static int longest_axis(const kd_item *items, size_t count) {
    float low[3] = {INFINITY, INFINITY, INFINITY};
    float high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i += 1 + count / AXIS_SAMPLES) {
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = WEIR_MIN(low[axis], items[i].centre[axis]);
            high[axis] = WEIR_MAX(high[axis], items[i].centre[axis]);
        }
    }
    vec3 size = vec3_sub(VEC3(high), VEC3(low));
    if (size.x >= size.y && size.x >= size.z)
        return 0;
    return size.y >= size.z ? 1 : 2;
}

/* Lomuto's partition, without a branch: moves the items below `pivot` to the front, and counts them. */
static size_t partition_below(kd_item *items, size_t count, int axis, float pivot) {
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        kd_item item = items[i];
        items[i] = items[below];
        items[below] = item;
        below += item.centre[axis] < pivot;
    }
    return below;
}

/* The median of three items, drawn by a linear congruential generator so that every run draws the same. */
static float choose_pivot(const kd_item *items, size_t count, int axis, uint64_t *seed) {
    float drawn[3];
    for (int i = 0; i < 3; i++) {
        *seed = *seed * 6364136223846793005u + 1442695040888963407u;
        drawn[i] = items[(*seed >> 32) * count >> 32].centre[axis];
    }
    float lower = WEIR_MIN(drawn[0], drawn[1]);
    float higher = WEIR_MAX(drawn[0], drawn[1]);
    return WEIR_MAX(lower, WEIR_MIN(higher, drawn[2]));
}

/* Quickselect: puts the `wanted` lowest along the axis first. */
static void select_lowest(kd_item *items, size_t count, size_t wanted, int axis) {
    uint64_t seed = count;
    while (wanted && wanted < count) {
        float pivot = choose_pivot(items, count, axis, &seed);
        size_t below = partition_below(items, count, axis, pivot);
        if (below > wanted) {
            count = below;
            continue;
        }
        if (!below) {
            /* The pivot is the lowest value, so progress comes from taking the items that equal it. */
            float above_pivot = nextafterf(pivot, INFINITY);
            size_t equal = partition_below(items, count, axis, above_pivot);
            /* A second pass selects nothing new, but it reorders the rest, and a pack's bytes depend on that order.
             */
            if (equal < wanted)
                partition_below(items, count, axis, above_pivot);
            below = WEIR_MIN(equal, wanted);
        }
        items += below;
        count -= below;
        wanted -= below;
    }
}

static void finish_leaf(const kd_node *node) {
    node->leaves->first_triangle = node->first;
    node->leaves->triangle_count = (uint32_t)node->count;
    kd_item *items = node->items + node->first;
    for (kd_item *item = items; item < items + node->count; item++)
        memcpy(item->corners, node->desc->indices + 3 * (size_t)item->triangle, sizeof item->corners);
}

/* A task of weir_parallel_for, over an array of nodes. */
/* NOLINTNEXTLINE(misc-no-recursion): each call halves the leaves */
static weir_status build_subtree(void *nodes, size_t index, uint32_t thread, weir_error *error) {
    const kd_node *node = (const kd_node *)nodes + index;
    if (node->leaf_count <= 1) {
        finish_leaf(node);
        return WEIR_OK;
    }
    kd_node children[2] = {*node, *node};
    kd_node *low = &children[0], *high = &children[1];
    low->leaf_count = node->leaf_count / 2;
    low->count = node->count * low->leaf_count / node->leaf_count;
    high->first += low->count;
    high->count -= low->count;
    high->leaves += low->leaf_count;
    high->leaf_count -= low->leaf_count;

    kd_item *items = node->items + node->first;
    select_lowest(items, node->count, low->count, longest_axis(items, node->count));
    if (node->desc->parallel && node->count > PARALLEL_TRIANGLES)
        return weir_parallel_for(node->desc->parallel, thread, 2, build_subtree, children, error);
    WEIR_TRY(build_subtree(children, 0, thread, error));
    return build_subtree(children, 1, thread, error);
}

/* The centre is that of the triangle's bounds, doubled. The two halves of a quad share it, and so stay together. */
static kd_item make_item(const clusterize_desc *desc, size_t triangle) {
    const uint32_t *corners = desc->indices + 3 * triangle;
    const int32_t *a = desc->points[corners[0]].position;
    const int32_t *b = desc->points[corners[1]].position;
    const int32_t *c = desc->points[corners[2]].position;
    kd_item item = {.triangle = (uint32_t)triangle};
    for (int axis = 0; axis < 3; axis++) {
        int32_t low = WEIR_MIN(WEIR_MIN(a[axis], b[axis]), c[axis]);
        int32_t high = WEIR_MAX(WEIR_MAX(a[axis], b[axis]), c[axis]);
        item.centre[axis] = (float)(low + high);
    }
    return item;
}

static uint32_t count_materials(const clusterize_desc *desc) {
    uint32_t count = 1;
    if (desc->materials)
        for (size_t t = 0; t < desc->triangle_count; t++)
            count = WEIR_MAX(count, desc->materials[t] + 1u);
    return count;
}

/* Makes the items in order of material, by a counting sort. `ends` starts as `material_count` + 1 zeros, and is
 * left with the item after each material's last. */
static void make_items(const clusterize_desc *desc, uint32_t material_count, kd_item *items, size_t *ends) {
    const uint16_t *materials = material_count > 1 ? desc->materials : NULL;
    if (materials)
        for (size_t t = 0; t < desc->triangle_count; t++)
            ends[materials[t] + 1]++;
    for (uint32_t material = 1; material < material_count; material++)
        ends[material] += ends[material - 1];
    for (size_t t = 0; t < desc->triangle_count; t++) {
        uint32_t material = materials ? materials[t] : 0;
        items[ends[material]++] = make_item(desc, t);
    }
}

/* Builds the tree of one material, which has the items from `first` to before `end`. */
static weir_status build_tree(const clusterize_desc *desc, kd_item *items, size_t first, size_t end,
                              uint32_t material, cluster_array *clusters, weir_error *error) {
    size_t leaf_count = weir_divide_up(end - first, desc->max_cluster_triangles);
    if (!WEIR_RESERVE(desc->heap, clusters, leaf_count))
        return WEIR_OUT_OF_MEMORY(error);
    kd_node root = {.desc = desc,
                    .items = items,
                    .first = first,
                    .count = end - first,
                    .leaves = clusters->data + clusters->count,
                    .leaf_count = leaf_count};
    for (size_t i = 0; i < leaf_count; i++)
        clusters->data[clusters->count++] = (cluster){.material = material, .child = WEIR_NONE};
    return build_subtree(&root, 0, desc->thread, error);
}

weir_status weir_clusterize(const clusterize_desc *desc, cluster_array *clusters, weir_error *error) {
    uint32_t material_count = count_materials(desc);
    kd_item *items = weir_resize(desc->heap, NULL, desc->triangle_count, sizeof *items);
    size_t *ends = weir_alloc(desc->heap, material_count + 1, sizeof *ends);
    if (!items || !ends) {
        weir_free(desc->heap, items);
        weir_free(desc->heap, ends);
        return WEIR_OUT_OF_MEMORY(error);
    }
    make_items(desc, material_count, items, ends);
    weir_status status = WEIR_OK;
    for (uint32_t material = 0; status == WEIR_OK && material < material_count; material++) {
        size_t first = material ? ends[material - 1] : 0;
        if (first < ends[material])
            status = build_tree(desc, items, first, ends[material], material, clusters, error);
    }
    if (status == WEIR_OK)
        for (size_t t = 0; t < desc->triangle_count; t++)
            memcpy(desc->indices + 3 * t, items[t].corners, sizeof items->corners);
    weir_free(desc->heap, items);
    weir_free(desc->heap, ends);
    return status;
}
