/* Each node is cut across the axis of greatest variance, at the edge of a histogram's bucket that best divides its
 * samples into full leaves. A median would be more even, but would be drawn to small dense parts, and cut them. All
 * sums are of integers, so that their order does not matter. */
#include "bake/out_of_core/kd_tree.h"

enum { BUCKETS = 256 };

typedef struct tree_builder {
    weir_heap *heap;
    kd_tree *tree;
    size_t most_samples;
} tree_builder;

typedef struct sample_range {
    kd_point *samples;
    size_t count;
} sample_range;

kd_tree weir_kd_tree_over(box3 bounds) {
    double extent = box3_empty(bounds) ? 0 : vec3_largest(box3_size(bounds));
    if (!(extent > 1e-200))
        return (kd_tree){.scale = 0};
    return (kd_tree){.origin = bounds.low, .scale = UINT32_MAX / extent};
}

void weir_kd_tree_free(weir_heap *heap, kd_tree *tree) {
    weir_free(heap, tree->nodes.data);
    weir_free(heap, tree->leaves.data);
}

static kd_box bounds_of(sample_range range) {
    kd_box bounds = {range.samples[0], range.samples[0]};
    for (size_t i = 1; i < range.count; i++) {
        for (int axis = 0; axis < KD_AXES; axis++) {
            bounds.low.at[axis] = WEIR_MIN(bounds.low.at[axis], range.samples[i].at[axis]);
            bounds.high.at[axis] = WEIR_MAX(bounds.high.at[axis], range.samples[i].at[axis]);
        }
    }
    return bounds;
}

typedef struct axis_histogram {
    uint32_t axis, low;
    uint64_t bucket_width;
    size_t counts[BUCKETS];
} axis_histogram;

/* Returns the variance, which is 0 only if all samples have one coordinate. */
static double fill_histogram(sample_range range, const kd_box *bounds, uint32_t axis, axis_histogram *histogram) {
    uint32_t low = bounds->low.at[axis], width = (bounds->high.at[axis] - low) / BUCKETS + 1;
    *histogram = (axis_histogram){.axis = axis, .low = low, .bucket_width = width};
    for (size_t i = 0; i < range.count; i++)
        histogram->counts[(range.samples[i].at[axis] - low) / width]++;
    double sum = 0, squares = 0;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++)
        sum += (double)(bucket * histogram->counts[bucket]);
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        double offset = ((double)bucket - sum / (double)range.count) * width;
        squares += offset * offset * (double)histogram->counts[bucket];
    }
    return squares;
}

/* False if all the samples are equal. */
static bool choose_cut(const tree_builder *builder, sample_range range, kd_node *node) {
    kd_box bounds = bounds_of(range);
    axis_histogram best = {.axis = 0}, candidate;
    double best_variance = 0;
    for (uint32_t axis = 0; axis < KD_HASH_AXIS || (axis == KD_HASH_AXIS && best_variance == 0); axis++) {
        double variance = fill_histogram(range, &bounds, axis, &candidate);
        if (variance > best_variance) {
            best_variance = variance;
            best = candidate;
        }
    }
    if (best_variance == 0)
        return false;
    /* Leaves are planned a little short of full, since no cut is exact. */
    size_t leaves = weir_divide_up(range.count, builder->most_samples * 15 / 16);
    size_t wanted = range.count * (leaves / 2) / leaves, least_miss = SIZE_MAX;
    for (size_t bucket = 1, before = best.counts[0]; before < range.count; before += best.counts[bucket++]) {
        size_t miss = WEIR_MAX(before, wanted) - WEIR_MIN(before, wanted);
        if (miss < least_miss) {
            least_miss = miss;
            *node = (kd_node){.axis = best.axis, .plane = (uint32_t)(best.low + bucket * best.bucket_width)};
        }
    }
    return true;
}

/* Returns how many are before the plane. */
static size_t partition_samples(sample_range range, const kd_node *node) {
    size_t before = 0;
    for (size_t i = 0; i < range.count; i++) {
        kd_point sample = range.samples[i];
        range.samples[i] = range.samples[before];
        range.samples[before] = sample;
        before += sample.at[node->axis] < node->plane;
    }
    return before;
}

/* NOLINTNEXTLINE(misc-no-recursion): each cut takes a share of the samples, or of the 32 bits of an axis */
static bool add_subtree(const tree_builder *builder, sample_range range, kd_box box) {
    kd_tree *tree = builder->tree;
    kd_node node = {.axis = KD_AXES, .next = (uint32_t)tree->leaves.count};
    bool is_cut = range.count > builder->most_samples && choose_cut(builder, range, &node);
    size_t number = tree->nodes.count;
    if (!WEIR_PUSH(builder->heap, &tree->nodes, node))
        return false;
    if (!is_cut)
        return WEIR_PUSH(builder->heap, &tree->leaves, box);
    size_t before = partition_samples(range, &node);
    kd_box first = box, second = box;
    first.high.at[node.axis] = node.plane - 1;
    second.low.at[node.axis] = node.plane;
    if (!add_subtree(builder, (sample_range){range.samples, before}, first))
        return false;
    tree->nodes.data[number].next = (uint32_t)tree->nodes.count;
    return add_subtree(builder, (sample_range){range.samples + before, range.count - before}, second);
}

bool weir_kd_tree_build(weir_heap *heap, kd_point *samples, size_t count, size_t most_samples, kd_tree *tree) {
    kd_box everything = {.high = {{UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX}}};
    return add_subtree(&(tree_builder){heap, tree, most_samples}, (sample_range){samples, count}, everything);
}
