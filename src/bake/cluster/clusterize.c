/* Clusters are the leaves of a k-d tree (Bentley 1975) over the centres of each material's triangles. The count of
 * leaves is fixed first, and each node divides its triangles in proportion to its children's leaves, along its
 * longest axis. So all clusters are nearly full.
 *
 * Connectivity plays no part, except that the triangles of a small separate piece all get one centre. A leaf of a
 * tree that was divided between groups would be locked in both. */
#include "bake/cluster/cell_forest.h"
#include "bake/cluster/cluster.h"

/* A node with more triangles than this builds its two children in parallel. */
enum { PARALLEL_TRIANGLES = 1 << 14 };

/* How many centres are enough to judge a node's longest axis by. */
enum { AXIS_SAMPLES = 128 };

enum { GUESSED_PIVOTS = 5, SMALL_PIECE_TRIANGLES = 32 };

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

/* An axis, and roughly where the centres lie along it. */
typedef struct kd_span {
    int axis;
    float low, high;
} kd_span;

static kd_span longest_span(const kd_item *items, size_t count) {
    float4 low = float4_splat(INFINITY), high = float4_splat(-INFINITY);
    for (size_t i = 0; i < count; i += 1 + count / AXIS_SAMPLES) {
        float4 centre; /* its last lane means nothing */
        memcpy(&centre, &items[i], sizeof centre);
        low = float4_min(low, centre);
        high = float4_max(high, centre);
    }
    vec3 size = vec3_sub(VEC3(high), VEC3(low));
    int axis = size.y >= size.z ? 1 : 2;
    if (size.x >= size.y && size.x >= size.z)
        axis = 0;
    return (kd_span){axis, low[axis], high[axis]};
}

static void swap_items(kd_item *a, kd_item *b) {
    kd_item held = *a;
    *a = *b;
    *b = held;
}

enum { BLOCK = 32 };

static uint32_t bits_below_pivot(const kd_item block[BLOCK], int axis, float pivot) {
    uint32_t bits = 0;
    for (int i = 0; i < BLOCK; i += 4) {
        float4 centres = {block[i].centre[axis], block[i + 1].centre[axis], block[i + 2].centre[axis],
                          block[i + 3].centre[axis]};
        bits |= (uint32_t)float4_bits(centres < pivot) << i;
    }
    return bits;
}

/* Moves the items below `pivot` to the front, and counts them. Neither part branches on an item. Blocks from both
 * ends list their misplaced items, which are then swapped (Edelkamp and Weiss, "BlockQuicksort", 2016). What is
 * left in the middle gets Lomuto's partition. */
static size_t partition_below(kd_item *items, size_t count, int axis, float pivot) {
    kd_item *low = items, *high = items + count;
    uint32_t low_misplaced = 0, high_misplaced = 0; /* a bit for each item of the block at that end */
    while (high - low >= 2 * BLOCK) {
        if (!low_misplaced)
            low_misplaced = ~bits_below_pivot(low, axis, pivot);
        if (!high_misplaced)
            high_misplaced = bits_below_pivot(high - BLOCK, axis, pivot);
        for (; low_misplaced && high_misplaced;
             low_misplaced &= low_misplaced - 1, high_misplaced &= high_misplaced - 1)
            swap_items(low + __builtin_ctz(low_misplaced), high - BLOCK + __builtin_ctz(high_misplaced));
        low += low_misplaced ? 0 : BLOCK;
        high -= high_misplaced ? 0 : BLOCK;
    }
    for (kd_item *item = low; item < high; item++) {
        bool is_below = item->centre[axis] < pivot;
        swap_items(item, low);
        low += is_below;
    }
    return (size_t)(low - items);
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

/* Where the pivot would be if the centres were spread evenly over the span. One near an end is moved inwards, so
 * that the short side is likely to be the one left. */
static float guess_pivot(kd_span span, size_t count, size_t wanted) {
    float share = (float)wanted / (float)count, margin = 2 / (float)count;
    if (share < 0.25f)
        share = 1.5f * share + margin;
    else if (share > 0.75f)
        share = 1.5f * share - 0.5f - margin;
    return span.low + (span.high - span.low) * share;
}

/* Quickselect: puts the `wanted` lowest along the axis first. The first few pivots are guessed, which mostly leaves
 * very few items. The rest are drawn, which works for any spread. */
static void select_lowest(kd_item *items, size_t count, size_t wanted, kd_span span) {
    uint64_t seed = count;
    for (int round = 0; wanted && wanted < count; round++) {
        bool guessed = round < GUESSED_PIVOTS && span.low < span.high;
        float pivot = guessed ? guess_pivot(span, count, wanted) : choose_pivot(items, count, span.axis, &seed);
        size_t below = partition_below(items, count, span.axis, pivot);
        if (below > wanted) {
            count = below;
            span.high = pivot;
            continue;
        }
        /* If the pivot is the lowest value, progress comes from taking the items that equal it. */
        if (!below && !guessed) {
            size_t equal = partition_below(items, count, span.axis, nextafterf(pivot, INFINITY));
            below = WEIR_MIN(equal, wanted);
        }
        items += below;
        count -= below;
        wanted -= below;
        span.low = pivot;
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
    select_lowest(items, node->count, low->count, longest_span(items, node->count));
    if (node->desc->parallel && node->count > PARALLEL_TRIANGLES)
        return weir_parallel_for(node->desc->parallel, thread, 2, build_subtree, children, error);
    WEIR_TRY(build_subtree(children, 0, thread, error));
    return build_subtree(children, 1, thread, error);
}

/* The centre is that of the triangle's bounds, doubled. The two halves of a quad share it, and so stay together. */
static kd_item make_item(const clusterize_desc *desc, size_t triangle) {
    const uint32_t *corners = desc->indices + 3 * triangle;
    int4 a = point_lanes(&desc->points[corners[0]]), b = point_lanes(&desc->points[corners[1]]),
         c = point_lanes(&desc->points[corners[2]]);
    const int4 axes = {-1, -1, -1, 0};
    float4 centre = float4_of_ints((int4_min(int4_min(a, b), c) & axes) + (int4_max(int4_max(a, b), c) & axes));
    return (kd_item){.centre = {centre[0], centre[1], centre[2]}, .triangle = (uint32_t)triangle};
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

/* One surface has half as many positions as triangles, and each separate piece adds at least two. Looking for
 * pieces is worth its time only if there are many. A position's id is mostly the number of one of its vertices. */
static bool may_have_small_pieces(const clusterize_desc *desc) {
    size_t positions = 0;
    for (size_t vertex = 0; vertex < desc->vertex_count; vertex++)
        positions += desc->points[vertex].position_id == vertex;
    return desc->triangle_count > desc->max_cluster_triangles &&
           positions > desc->triangle_count / 2 + desc->triangle_count / SMALL_PIECE_TRIANGLES;
}

typedef struct piece_tally {
    uint32_t triangles, last_item;
} piece_tally;

static uint32_t piece_at(const clusterize_desc *desc, cell_forest *forest, size_t corner) {
    return cell_forest_root(forest, desc->points[desc->indices[corner]].position_id);
}

/* False when out of memory. */
static bool share_centres(const clusterize_desc *desc, kd_item *items) {
    weir_scope scope = {.heap = desc->heap};
    cell_forest forest = {.parents = WEIR_NEW(&scope, uint32_t, desc->vertex_count)};
    piece_tally *tallies = WEIR_NEW(&scope, piece_tally, desc->vertex_count);
    bool ok = !scope.failed;
    size_t count = ok ? desc->triangle_count : 0;
    for (uint32_t id = 0; ok && id < desc->vertex_count; id++)
        forest.parents[id] = id;
    for (size_t corner = 0; corner < 3 * count; corner++) {
        uint32_t root = piece_at(desc, &forest, corner - corner % 3);
        forest.parents[piece_at(desc, &forest, corner)] = root;
    }
    for (uint32_t i = 0; i < count; i++) {
        piece_tally *tally = &tallies[piece_at(desc, &forest, (size_t)3 * items[i].triangle)];
        *tally = (piece_tally){tally->triangles + 1, i};
    }
    for (kd_item *item = items; item < items + count; item++) {
        const piece_tally *tally = &tallies[piece_at(desc, &forest, (size_t)3 * item->triangle)];
        if (tally->triangles <= SMALL_PIECE_TRIANGLES)
            memmove(item->centre, items[tally->last_item].centre, sizeof item->centre);
    }
    weir_scope_free(&scope);
    return ok;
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
    if (may_have_small_pieces(desc) && !share_centres(desc, items))
        status = WEIR_OUT_OF_MEMORY(error);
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
