/* Saves and restores the chunks of a large mesh. A chunk's key is its round and its leaves, which depend only on
 * the mesh. Leaves are restored before the rounds begin, since that decides whether the mesh must be read. A mesh
 * that is much of its bake also keeps its fragments, in a side file, so that it is not read and sorted again for
 * the leaves that are left. */
#include "bake/out_of_core/saved_chunks.h"

#include "bake/core/batches.h"

/* Each later round is a small fraction of the work, and its records would list all the mesh's pages again. */
enum { SAVED_ROUNDS = 2 };

typedef struct saved_chunk {
    chunk_remainder remainder;
    /* Of a leaf: */
    uint64_t triangles;
    weir_dropped_triangles dropped;
    bool found;
} saved_chunk;

typedef struct chunk_keeper {
    mesh_leaves *leaves;
    weir_work_item *item;
    weir_baked_mesh *baked;
    saved_chunk *restored; /* by leaf; NULL if nothing was saved */
    uint32_t restored_count;
    char side_path[WEIR_PATH_MAX]; /* empty if it has no side file */
    atomic_bool fragments_damaged;
} chunk_keeper;

/* All that weir_leaves_report needs, but for each leaf's counts. */
static void outset_fields(weir_record *record, void *object) {
    const chunk_keeper *keeper = object;
    mesh_leaves *leaves = keeper->leaves;
    WEIR_RECORD_FIELD(record, leaves->plan);
    WEIR_RECORD_FIELD(record, leaves->infinite_triangles);
    if (WEIR_RECORD_LENGTH(record, &leaves->tree.leaves))
        WEIR_EACH (kd_box, box, &leaves->tree.leaves)
            WEIR_RECORD_FIELD(record, *box);
    weir_record_small_parts(record, keeper->baked);
}

/* Opens the bins when it is read. Those with no `path` are copied to and from the spill file. */
static void bins_fields(weir_record *record, const mesh_leaves *leaves, const char *path, scratch_bins *bins) {
    bool is_open = bins->baker != NULL;
    WEIR_RECORD_FIELD(record, is_open);
    if (!is_open || record->fields.failed)
        return;
    if (weir_record_is_read(record) &&
        !weir_record_check(record,
                           weir_bins_open_named(leaves->baker, leaf_count(leaves), path, bins, record->error)))
        return;
    weir_field_bytes(&record->fields, bins->bins, bins->count * sizeof *bins->bins);
    WEIR_RECORD_FIELD(record, bins->file_size);
    if (!path)
        weir_record_file(record, bins->file, bins->file_size);
}

/* The rest of what weir_leaf_load needs. */
static void sorting_fields(weir_record *record, void *object) {
    const chunk_keeper *keeper = object;
    mesh_leaves *leaves = keeper->leaves;
    bins_fields(record, leaves, keeper->side_path, &leaves->fragments);
    bins_fields(record, leaves, NULL, &leaves->positions.replies);
    bins_fields(record, leaves, NULL, &leaves->faces.replies);
    bins_fields(record, leaves, NULL, &leaves->tangents.replies);
}

static void chunk_fields(weir_record *record, void *object) {
    saved_chunk *chunk = object;
    chunk_remainder *remainder = &chunk->remainder;
    WEIR_RECORD_FIELD(record, chunk->triangles);
    WEIR_RECORD_FIELD(record, chunk->dropped);
    WEIR_RECORD_FIELD(record, remainder->lattice);
    /* Its counts and flags. */
    size_t start = offsetof(chunk_remainder, vertex_count);
    weir_field_bytes(&record->fields, (char *)remainder + start, sizeof *remainder - start);
    weir_record_span(record, &remainder->offset, weir_remainder_bytes(remainder));
    weir_record_page_list(record, &remainder->pages);
}

static weir_work_key chunk_key(const chunk_keeper *keeper, uint32_t round, const chunk_remainder *remainder) {
    return weir_work_key_of_piece(keeper->item->key, "chunk", round,
                                  (uint64_t)remainder->first_leaf << 32 | remainder->last_leaf);
}

/* `chunk` has only its first and last leaves. */
static weir_status find_chunk(const chunk_keeper *keeper, uint32_t round, uint32_t thread, saved_chunk *chunk,
                              weir_error *error) {
    weir_baker *baker = keeper->leaves->baker;
    weir_status status = weir_saved_find(baker->saved, thread, chunk_key(keeper, round, &chunk->remainder),
                                         chunk_fields, chunk, &chunk->found, error);
    if (!chunk->found)
        weir_page_list_free(&baker->heap, &chunk->remainder.pages);
    return status;
}

static bool is_own_leaf(const chunk_keeper *keeper, uint32_t leaf) {
    return weir_work_item_has_piece(keeper->item, leaf, leaf_count(keeper->leaves));
}

static weir_status find_leaf(void *context, size_t number, uint32_t thread, weir_error *error) {
    const chunk_keeper *keeper = context;
    uint32_t leaf = (uint32_t)number;
    keeper->restored[leaf].remainder = (chunk_remainder){.first_leaf = leaf, .last_leaf = leaf};
    return is_own_leaf(keeper, leaf) ? find_chunk(keeper, 0, thread, &keeper->restored[leaf], error) : WEIR_OK;
}

static weir_work_key key_of(const chunk_keeper *keeper, const char *kind) {
    return weir_work_key_of_piece(keeper->item->key, kind, 0, 0);
}

/* `*complete` if none is left to build. */
static weir_status restore_leaves(chunk_keeper *keeper, uint32_t thread, bool *complete, weir_error *error) {
    mesh_leaves *leaves = keeper->leaves;
    weir_baker *baker = leaves->baker;
    WEIR_TRY(
        weir_saved_find(baker->saved, thread, key_of(keeper, "outset"), outset_fields, keeper, complete, error));
    if (!*complete)
        return WEIR_OK;
    keeper->restored = weir_alloc(&baker->heap, leaf_count(leaves), sizeof *keeper->restored);
    leaves->records = weir_alloc(&baker->heap, leaf_count(leaves), sizeof *leaves->records);
    if (!keeper->restored || !leaves->records)
        return WEIR_OUT_OF_MEMORY(error);
    keeper->restored_count = leaf_count(leaves);
    WEIR_TRY(weir_parallel_for(baker->parallel, thread, leaf_count(leaves), find_leaf, keeper, error));
    for (uint32_t leaf = 0; leaf < leaf_count(leaves); leaf++)
        *complete &= keeper->restored[leaf].found || !is_own_leaf(keeper, leaf);
    return WEIR_OK;
}

static weir_status check_fragments(void *context, size_t leaf, uint32_t thread, weir_error *error) {
    (void)thread;
    (void)error;
    chunk_keeper *keeper = context;
    if (!keeper->restored[leaf].found && !weir_bins_check(&keeper->leaves->fragments, leaf))
        keeper->fragments_damaged = true;
    return WEIR_OK;
}

/* `*found` if every leaf that is left can be loaded. */
static weir_status restore_sorting(chunk_keeper *keeper, uint32_t thread, bool *found, weir_error *error) {
    const mesh_leaves *leaves = keeper->leaves;
    WEIR_TRY(weir_saved_find(leaves->baker->saved, thread, key_of(keeper, "sorting"), sorting_fields, keeper, found,
                             error));
    WEIR_TRY(weir_parallel_for_in_lanes(leaves->baker->parallel, thread, *found ? leaf_count(leaves) : 0,
                                        leaves->lanes, check_fragments, keeper, error));
    *found &= !keeper->fragments_damaged;
    return WEIR_OK;
}

static weir_status sort_mesh(chunk_keeper *keeper, uint32_t thread, weir_error *error) {
    mesh_leaves *leaves = keeper->leaves;
    weir_baker *baker = leaves->baker;
    weir_leaves_close(leaves);
    *leaves = (mesh_leaves){.baker = baker,
                            .desc = leaves->desc,
                            .lanes = leaves->lanes,
                            .fragments_path = *keeper->side_path ? keeper->side_path : NULL};
    weir_baked_mesh_free(&baker->heap, keeper->baked);
    *keeper->baked = (weir_baked_mesh){0};
    WEIR_TRY(weir_leaves_open(leaves, thread, keeper->baked, error));
    WEIR_TRY(weir_saved_add(baker->saved, key_of(keeper, "outset"), outset_fields, keeper, 0, 0, error));
    if (!*keeper->side_path)
        return WEIR_OK;
    return weir_saved_add(baker->saved, key_of(keeper, "sorting"), sorting_fields, keeper, 0,
                          leaves->desc->mesh->triangles * WORK_PER_TRIANGLE, error);
}

static void remove_side_file(const chunk_keeper *keeper) {
    if (*keeper->side_path)
        weir_path_remove(keeper->side_path);
}

static weir_status open_leaves(chunk_keeper *keeper, uint32_t thread, weir_error *error) {
    const weir_scene_mesh *mesh = keeper->leaves->desc->mesh;
    bool ready;
    WEIR_TRY(restore_leaves(keeper, thread, &ready, error));
    if (!ready && keeper->restored && *keeper->side_path)
        WEIR_TRY(restore_sorting(keeper, thread, &ready, error));
    if (ready)
        return weir_parallel_advance(keeper->leaves->baker->parallel,
                                     mesh->triangles * (WEIR_BATCH_WORK + DISTRIBUTION_WORK), error);
    if (!mesh->batches)
        return weir_shards_lack(mesh->file, error);
    remove_side_file(keeper);
    weir_status status = sort_mesh(keeper, thread, error);
    if (status != WEIR_OK)
        remove_side_file(keeper);
    return status;
}

/* The hooks of the rounds */

static weir_status restore_chunk(void *user, uint32_t round, uint32_t thread, chunk_remainder *result, bool *found,
                                 weir_error *error) {
    const chunk_keeper *keeper = user;
    uint32_t leaf = result->first_leaf;
    saved_chunk chunk = {.remainder = *result};
    if (round && round < SAVED_ROUNDS) {
        WEIR_TRY(find_chunk(keeper, round, thread, &chunk, error));
    } else if (!round && leaf < keeper->restored_count) {
        chunk = keeper->restored[leaf];
        keeper->restored[leaf].remainder.pages = (weir_page_list){0};
        keeper->leaves->records[leaf].triangles = chunk.triangles;
        keeper->leaves->records[leaf].dropped = chunk.dropped;
    }
    *found = chunk.found || (!round && !is_own_leaf(keeper, leaf));
    if (!chunk.found)
        return WEIR_OK;
    *result = chunk.remainder;
    uint64_t simplified = chunk.triangles - WEIR_MIN(result->triangle_count, chunk.triangles);
    return weir_parallel_advance(keeper->leaves->baker->parallel, simplified * WORK_PER_TRIANGLE, error);
}

static weir_status save_chunk(void *user, uint32_t round, const chunk_remainder *result, weir_error *error) {
    const chunk_keeper *keeper = user;
    if (round >= SAVED_ROUNDS)
        return WEIR_OK;
    saved_chunk chunk = {.remainder = *result};
    if (!round) {
        chunk.triangles = keeper->leaves->records[result->first_leaf].triangles;
        chunk.dropped = keeper->leaves->records[result->first_leaf].dropped;
    }
    return weir_saved_add(keeper->leaves->baker->saved, chunk_key(keeper, round, result), chunk_fields, &chunk, 0,
                          (uint64_t)LEAF_TRIANGLES * WORK_PER_TRIANGLE, error);
}

weir_status weir_saved_rounds_run(const levels_desc *levels, leaf_source source, mesh_leaves *leaves,
                                  weir_work_item *item, uint32_t thread, mesh_chunk *whole, weir_baked_mesh *baked,
                                  weir_error *error) {
    chunk_keeper keeper = {.leaves = leaves, .item = item, .baked = baked};
    weir_saved_side_path(levels->baker->saved, item, keeper.side_path);
    weir_status status = open_leaves(&keeper, thread, error);
    source.count = leaf_count(leaves);
    /* A mesh of one leaf has no rounds, so the shard that has that leaf finishes it. */
    if (source.count == 1 && is_own_leaf(&keeper, 0))
        *item = (weir_work_item){item->key, 0, WEIR_WHOLE_SHARE};
    source.store =
        &(chunk_store){restore_chunk, save_chunk, &keeper, .leaves_only = !weir_work_item_is_whole(item)};
    if (status == WEIR_OK)
        status = weir_rounds_run(levels, &source, thread, whole, error);
    if (status == WEIR_OK)
        remove_side_file(&keeper);
    for (uint32_t leaf = 0; leaf < keeper.restored_count; leaf++)
        weir_page_list_free(&levels->baker->heap, &keeper.restored[leaf].remainder.pages);
    weir_free(&levels->baker->heap, keeper.restored);
    return status;
}
