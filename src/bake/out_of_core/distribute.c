/* Sorts a large mesh's triangles into leaves, in the two passes of a sample sort. The first reads the mesh's
 * batches, measures them, and stores them, so that the file is parsed once. A k-d tree is built on a sample of
 * their centroids. The second cuts each batch into one fragment for each leaf that holds some of its centroids. */
#include "bake/cluster/small_parts.h"
#include "bake/core/batches.h"
#include "bake/import/importer.h"
#include "bake/out_of_core/fragments.h"
#include "bake/out_of_core/leaves.h"
#include "base/sort.h"

enum { TRIANGLES_PER_SAMPLE = 256, EDGE_SAMPLES_PER_BATCH = 256, BATCHES_PER_NOTE_BIN = 32 };

typedef struct centroid_sample {
    vec3 centroid;
    uint64_t hash;
} centroid_sample;

typedef struct distributor {
    mesh_leaves *leaves;
    weir_batch_reader reader;
    scratch_bins batches; /* by batch, and then one of samples */
    weir_lock lock;       /* guards the three below, and the leaves' count of infinite triangles */
    box3 bounds;
    edge_histogram edges;
    size_t sample_count;
} distributor;

static vec3 centroid_of(const weir_source_mesh *mesh, size_t triangle) {
    const uint32_t *corners = mesh->indices + 3 * triangle;
    vec3 sum =
        vec3_add(vec3_add(mesh->positions[corners[0]], mesh->positions[corners[1]]), mesh->positions[corners[2]]);
    return vec3_scale(sum, 1.0 / 3);
}

static uint32_t triangle_hash(size_t batch, size_t triangle) {
    uint64_t hash = ((uint64_t)batch << 32 | triangle) * GOLDEN_RATIO_64;
    return (uint32_t)((hash ^ hash >> 29) * GOLDEN_RATIO_64 >> 32);
}

/* The first pass */

/* One at random of each run of triangles, since a fixed stride could fall in step with a grid's rows. */
static size_t add_samples(const distributor *state, size_t batch, const weir_source_mesh *mesh,
                          bin_writer *writer) {
    size_t runs = mesh->triangle_count / TRIANGLES_PER_SAMPLE;
    bool samples_rest =
        triangle_hash(batch, runs) % TRIANGLES_PER_SAMPLE < mesh->triangle_count % TRIANGLES_PER_SAMPLE;
    size_t count = runs + samples_rest;
    centroid_sample *samples = weir_bins_add(writer, state->reader.batch_count, count * sizeof *samples);
    for (size_t run = 0; samples && run < count; run++) {
        size_t triangle = run * TRIANGLES_PER_SAMPLE + triangle_hash(batch, run) % TRIANGLES_PER_SAMPLE;
        samples[run] = (centroid_sample){centroid_of(mesh, triangle), triangle_hash(batch, triangle)};
    }
    return count;
}

static weir_status survey_batch(void *context, size_t batch, weir_source_mesh *mesh, weir_scope *scope,
                                weir_error *error) {
    distributor *state = context;
    box3 bounds;
    size_t listed = mesh->triangle_count;
    WEIR_TRY(
        weir_error_name(error, weir_mesh_keep_finite(scope->heap, mesh, &bounds, error), state->reader.mesh->file));
    edge_histogram edges = {0};
    weir_edges_sample(mesh, EDGE_SAMPLES_PER_BATCH, &edges);
    bin_writer writer = {.bins = &state->batches};
    size_t samples = add_samples(state, batch, mesh, &writer);
    weir_fragment_add(&writer, batch, 0, mesh);

    weir_lock_acquire(&state->lock);
    state->bounds = box3_join(state->bounds, bounds);
    for (size_t octave = 0; octave < EDGE_OCTAVES; octave++)
        state->edges.counts[octave] += edges.counts[octave];
    state->sample_count += samples;
    state->leaves->infinite_triangles += listed - mesh->triangle_count;
    weir_lock_release(&state->lock);
    return weir_bins_flush(&writer, error);
}

/* The tree */

typedef struct sample_loader {
    const kd_tree *tree;
    kd_point *next;
} sample_loader;

static weir_status load_samples(void *context, const void *bytes, size_t size, weir_error *error) {
    (void)error;
    sample_loader *loader = context;
    for (const centroid_sample *sample = bytes, *end = sample + size / sizeof *sample; sample < end; sample++)
        *loader->next++ = kd_point_at(loader->tree, sample->centroid, (uint32_t)sample->hash);
    return WEIR_OK;
}

static weir_status build_tree(distributor *state, weir_error *error) {
    weir_heap *heap = &state->leaves->baker->heap;
    kd_tree *tree = &state->leaves->tree;
    *tree = weir_kd_tree_over(state->bounds);
    kd_point *samples = weir_resize(heap, NULL, state->sample_count, sizeof *samples);
    if (!samples)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status = weir_bins_visit(&state->batches, state->reader.batch_count, load_samples,
                                         &(sample_loader){tree, samples}, error);
    if (status == WEIR_OK &&
        !weir_kd_tree_build(heap, samples, state->sample_count, LEAF_TRIANGLES / TRIANGLES_PER_SAMPLE, tree))
        status = WEIR_OUT_OF_MEMORY(error);
    weir_free(heap, samples);
    return status;
}

/* The second pass */

typedef struct batch_cutter {
    mesh_leaves *leaves;
    size_t batch;
    weir_source_mesh whole, fragment;
    weir_keyed *by_leaf; /* the triangles */
    struct vertex_copy {
        uint32_t leaf_after; /* the last leaf to use the vertex, plus 1 */
        uint32_t number;     /* in that leaf's fragment */
    } * copies;
    bin_writer fragments;
    WEIR_ARRAY(border_note) notes;
} batch_cutter;

static void find_leaves(batch_cutter *cutter) {
    const kd_tree *tree = &cutter->leaves->tree;
    uint32_t leaf = 0;
    for (uint32_t t = 0; t < cutter->whole.triangle_count; t++) {
        kd_point point = kd_point_at(tree, centroid_of(&cutter->whole, t), triangle_hash(cutter->batch, t));
        if (!kd_box_holds(&tree->leaves.data[leaf], point))
            leaf = kd_leaf_of(tree, point);
        cutter->by_leaf[t] = (weir_keyed){leaf, t};
    }
    weir_sort(cutter->by_leaf, cutter->whole.triangle_count);
}

static void copy_fragment(batch_cutter *cutter, const weir_keyed *triangles, size_t count) {
    const weir_source_mesh *whole = &cutter->whole;
    weir_source_mesh *fragment = &cutter->fragment;
    uint32_t leaf_after = (uint32_t)triangles->key + 1, vertices = 0;
    for (size_t t = 0; t < count; t++) {
        for (size_t c = 0; c < 3; c++) {
            uint32_t vertex = whole->indices[(size_t)3 * triangles[t].value + c];
            struct vertex_copy *copy = &cutter->copies[vertex];
            if (copy->leaf_after != leaf_after) {
                *copy = (struct vertex_copy){leaf_after, vertices};
                fragment->positions[vertices] = whole->positions[vertex];
                fragment->attributes[vertices++] = whole->attributes[vertex];
            }
            fragment->indices[3 * t + c] = copy->number;
        }
    }
    fragment->vertex_count = vertices;
    fragment->triangle_count = count;
}

/* Where a vertex is too deep in a leaf to round to a point with one outside. A side of the mesh has nothing beyond
 * it, and a leaf that the hash has parted from another has no such place. */
static box3 interior_of(const mesh_leaves *leaves, uint32_t leaf) {
    const kd_tree *tree = &leaves->tree;
    const kd_box *box = &tree->leaves.data[leaf];
    if (box->low.at[KD_HASH_AXIS] || box->high.at[KD_HASH_AXIS] != UINT32_MAX)
        return BOX3_EMPTY;
    double margin = 2 * leaves->plan.base.step * tree->scale + 2, low[3], high[3];
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = box->low.at[axis] ? box->low.at[axis] + margin : -HUGE_VAL;
        high[axis] = box->high.at[axis] != UINT32_MAX ? box->high.at[axis] - margin : HUGE_VAL;
    }
    return (box3){VEC3(low), VEC3(high)};
}

/* False when out of memory. */
static bool add_notes(batch_cutter *cutter, uint32_t leaf) {
    const kd_tree *tree = &cutter->leaves->tree;
    box3 interior = interior_of(cutter->leaves, leaf);
    for (size_t i = 0; i < cutter->fragment.vertex_count; i++) {
        vec3 position = cutter->fragment.positions[i],
             at = vec3_scale(vec3_sub(position, tree->origin), tree->scale);
        bool is_deep = at.x > interior.low.x && at.y > interior.low.y && at.z > interior.low.z &&
                       at.x < interior.high.x && at.y < interior.high.y && at.z < interior.high.z;
        if (!is_deep && !WEIR_PUSH(&cutter->leaves->baker->heap, &cutter->notes, (border_note){position, leaf}))
            return false;
    }
    return true;
}

static weir_status write_notes(const batch_cutter *cutter, weir_error *error) {
    bin_writer writer = {.bins = &cutter->leaves->notes};
    size_t size = cutter->notes.count * sizeof(border_note);
    void *block = size ? weir_bins_add(&writer, cutter->batch / BATCHES_PER_NOTE_BIN, size) : NULL;
    if (block)
        memcpy(block, cutter->notes.data, size);
    return weir_bins_flush(&writer, error);
}

static weir_status cut_batch(batch_cutter *cutter, weir_scope *scope, weir_error *error) {
    mesh_leaves *leaves = cutter->leaves;
    size_t count = cutter->whole.triangle_count;
    cutter->by_leaf = WEIR_NEW(scope, weir_keyed, 2 * count);
    cutter->copies = WEIR_NEW(scope, struct vertex_copy, cutter->whole.vertex_count);
    WEIR_TRY(weir_source_mesh_allocate(&cutter->fragment, cutter->whole.vertex_count, count, scope, error));
    find_leaves(cutter);
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t leaf = (uint32_t)cutter->by_leaf[first].key;
        while (end < count && cutter->by_leaf[end].key == leaf)
            end++;
        copy_fragment(cutter, cutter->by_leaf + first, end - first);
        weir_fragment_add(&cutter->fragments, leaf, (uint32_t)cutter->batch, &cutter->fragment);
        cutter->fragments.failed |= !add_notes(cutter, leaf);
        leaves->records[leaf].source_triangles += end - first;
        size_t tiny = weir_count_tiny_triangles(&leaves->plan, &cutter->fragment);
        leaves->records[leaf].tiny_triangles += tiny;
        leaves->records[leaf].specks += tiny ? weir_count_specks(&cutter->fragment, leaves->plan.bounds) : 0;
    }
    WEIR_TRY(weir_bins_flush(&cutter->fragments, error));
    WEIR_TRY(write_notes(cutter, error));
    return weir_parallel_advance(leaves->baker->parallel, count * DISTRIBUTION_WORK, error);
}

static weir_status distribute_batch(void *context, size_t batch, uint32_t thread, weir_error *error) {
    (void)thread;
    distributor *state = context;
    weir_scope scope = {.heap = &state->leaves->baker->heap};
    batch_cutter cutter = {.leaves = state->leaves, .batch = batch, .fragments.bins = &state->leaves->fragments};
    weir_status status = weir_fragments_load(&state->batches, batch, &scope, &cutter.whole, error);
    if (status == WEIR_OK)
        status = cut_batch(&cutter, &scope, error);
    weir_free(scope.heap, cutter.notes.data);
    weir_scope_free(&scope);
    return status;
}

/* Both */

/* Only triangles that were placed to dodge the sample can fail this. */
static weir_status check_leaves(const mesh_leaves *leaves, weir_error *error) {
    for (uint32_t leaf = 0; leaf < leaf_count(leaves); leaf++)
        if (leaves->records[leaf].source_triangles > LEAF_TRIANGLES * 3 / 2)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "%s: its triangles could not be divided evenly",
                             leaves->desc->mesh->file);
    return WEIR_OK;
}

static weir_status run_passes(distributor *state, uint32_t thread, weir_error *error) {
    mesh_leaves *leaves = state->leaves;
    weir_baker *baker = leaves->baker;
    WEIR_TRY(weir_batches_open(leaves->desc->mesh, &baker->heap, &state->reader, error));
    size_t batches = state->reader.batch_count;
    uint64_t bytes = leaves->lanes * WEIR_MAX(weir_chunk_memory(), state->reader.batch_bytes);
    WEIR_TRY(weir_bins_open(baker, batches + 1, &state->batches, error));
    WEIR_TRY(weir_batches_visit(baker, thread, &state->reader, bytes, survey_batch, state, error));

    leaves->plan = weir_lattice_plan(leaves->desc, state->bounds, &state->edges);
    WEIR_TRY(
        weir_error_name(error, weir_lattice_check(&leaves->plan, &state->edges, error), leaves->desc->mesh->file));
    WEIR_TRY(build_tree(state, error));
    leaves->records = weir_alloc(&baker->heap, leaf_count(leaves), sizeof *leaves->records);
    if (!leaves->records)
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_bins_open_named(baker, leaf_count(leaves), leaves->fragments_path, &leaves->fragments, error));
    WEIR_TRY(weir_bins_open(baker, batches / BATCHES_PER_NOTE_BIN + 1, &leaves->notes, error));
    WEIR_TRY(weir_parallel_for_in_lanes(baker->parallel, thread, batches,
                                        weir_batches_that_fit(&state->reader, bytes), distribute_batch, state,
                                        error));
    return check_leaves(leaves, error);
}

weir_status weir_leaves_distribute(mesh_leaves *leaves, uint32_t thread, weir_error *error) {
    distributor state = {.leaves = leaves, .bounds = BOX3_EMPTY};
    weir_lock_init(&state.lock);
    weir_status status = run_passes(&state, thread, error);
    weir_lock_destroy(&state.lock);
    weir_bins_close(&state.batches);
    weir_batches_close(&state.reader);
    return status;
}
