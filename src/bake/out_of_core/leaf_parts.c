/* Detaches a large mesh's small parts; see small_parts.h. Each leaf judges its own pieces. Those that have a shared
 * position go on in other leaves, so they are joined by union-find, and judged again together. */
#include "bake/cluster/small_parts.h"
#include "bake/out_of_core/fragments.h"
#include "bake/out_of_core/leaves.h"
#include "base/sort.h"

/* A piece of a leaf that has a shared position. Pieces are numbered by leaf, and then as they are met. */
typedef struct shared_piece {
    vec3 anchor;
    uint32_t parent; /* a root is its own, and is the lowest of its set */
    uint8_t specks;  /* as mesh_pieces has them; of a root, those of its set */
} shared_piece;

typedef struct leaf_pieces {
    WEIR_ARRAY(shared_piece) shared; /* until all are gathered */
    uint32_t first, count;
    weir_baked_mesh detached; /* only its small parts */
} leaf_pieces;

typedef struct part_detacher {
    mesh_leaves *leaves;
    leaf_pieces *by_leaf;
    leaf_exchange exchange;
    shared_piece *pieces;
    size_t piece_count;
} part_detacher;

/* A leaf with its pieces judged alone. */
typedef struct judged_leaf {
    weir_source_mesh source;
    leaf_sharing sharing;
    mesh_pieces pieces;
    uint32_t *numbers; /* by root: the piece's number among the leaf's shared ones, plus 1; or 0 */
} judged_leaf;

static weir_status judge_leaf(const mesh_leaves *leaves, uint32_t leaf, weir_scope *scope, judged_leaf *judged,
                              weir_error *error) {
    WEIR_TRY(weir_fragments_load(&leaves->fragments, leaf, scope, &judged->source, error));
    WEIR_TRY(weir_shared_positions_read(leaves, leaf, &judged->source, scope, &judged->sharing, error));
    judged->numbers = WEIR_NEW(scope, uint32_t, judged->source.vertex_count);
    if (!weir_small_parts_judge(&judged->source, leaves->plan.bounds, scope, &judged->pieces))
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t i = 0, count = 0; i < judged->source.vertex_count; i++)
        if (judged->sharing.is_shared[i] && !judged->numbers[judged->pieces.roots[i]])
            judged->numbers[judged->pieces.roots[i]] = ++count;
    return WEIR_OK;
}

/* Joining. A message's value is the lowest piece at its position, as a leaf and a number, and its tag is the number
 * of the sender's. */

static void keep_lowest(int64_t so_far[3], const int64_t added[3]) {
    so_far[0] = WEIR_MIN(so_far[0], added[0]);
}

static weir_status send_pieces(void *context, uint32_t leaf, mesh_chunk *chunk, weir_error *error) {
    part_detacher *state = context;
    weir_lattice lattice = weir_planned_lattice(&state->leaves->plan);
    judged_leaf judged;
    WEIR_TRY(judge_leaf(state->leaves, leaf, &chunk->memory, &judged, error));
    leaf_pieces *listed = &state->by_leaf[leaf];
    message_sender sender = {.bins = &state->exchange.sent};
    weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < judged.source.vertex_count; i++) {
        if (!judged.sharing.is_shared[i])
            continue;
        uint32_t root = judged.pieces.roots[i], number = judged.numbers[root] - 1;
        shared_piece piece = {.anchor = judged.source.positions[root], .specks = judged.pieces.specks[root]};
        lattice_point point = round_position(&lattice, judged.source.positions[i], 0);
        leaf_message message = {.key = lattice_point_key(&point),
                                .values = {(int64_t)leaf << 32 | number},
                                .leaf = leaf,
                                .tag = number};
        if (number == listed->shared.count && !WEIR_PUSH(chunk->memory.heap, &listed->shared, piece))
            status = WEIR_OUT_OF_MEMORY(error);
        else
            status = weir_message_send(&sender, message, error);
    }
    return weir_sender_end(&sender, status, error);
}

/* False when out of memory. */
static bool gather_pieces(part_detacher *state) {
    leaf_pieces *end = state->by_leaf + leaf_count(state->leaves);
    size_t count = 0;
    for (const leaf_pieces *listed = state->by_leaf; listed < end; listed++)
        count += listed->shared.count;
    state->pieces =
        count < WEIR_NONE ? weir_alloc(&state->leaves->baker->heap, count, sizeof *state->pieces) : NULL;
    for (leaf_pieces *listed = state->by_leaf; state->pieces && listed < end; listed++) {
        listed->first = (uint32_t)state->piece_count;
        listed->count = (uint32_t)listed->shared.count;
        WEIR_EACH (shared_piece, piece, &listed->shared) {
            piece->parent = (uint32_t)state->piece_count;
            state->pieces[state->piece_count++] = *piece;
        }
    }
    return state->pieces != NULL;
}

static uint32_t root_of(shared_piece *pieces, uint32_t piece) {
    for (; pieces[piece].parent != piece; piece = pieces[piece].parent)
        pieces[piece].parent = pieces[pieces[piece].parent].parent;
    return piece;
}

static weir_status join_pieces(void *context, const void *bytes, size_t size, weir_error *error) {
    (void)error;
    part_detacher *state = context;
    for (const leaf_message *reply = bytes, *end = reply + size / sizeof *reply; reply < end; reply++) {
        uint32_t sender = root_of(state->pieces, state->by_leaf[reply->leaf].first + reply->tag);
        uint32_t lowest =
            root_of(state->pieces, state->by_leaf[reply->values[0] >> 32].first + (uint32_t)reply->values[0]);
        state->pieces[WEIR_MAX(sender, lowest)].parent = WEIR_MIN(sender, lowest);
    }
    return WEIR_OK;
}

/* Leaves each piece's parent as its root. */
static void judge_sets(part_detacher *state) {
    double reach = weir_region_side(state->leaves->plan.bounds);
    for (uint32_t i = 0; i < state->piece_count; i++) {
        shared_piece *piece = &state->pieces[i];
        piece->parent = root_of(state->pieces, i);
        shared_piece *root = &state->pieces[piece->parent];
        if (piece->specks == TOO_WIDE || vec3_distance(piece->anchor, root->anchor) > reach)
            root->specks = TOO_WIDE;
        else if (piece != root && root->specks != TOO_WIDE)
            root->specks = (uint8_t)WEIR_MIN(root->specks + piece->specks, PART_SPECKS);
    }
}

/* Detaching */

/* The region that a leaf's shared piece leaves for, or WEIR_NONE. */
static uint32_t region_of(const part_detacher *state, uint32_t leaf, uint32_t number) {
    const shared_piece *root = &state->pieces[state->pieces[state->by_leaf[leaf].first + number].parent];
    return root->specks == PART_SPECKS ? weir_region_at(state->leaves->plan.bounds, root->anchor) : WEIR_NONE;
}

/* What stays becomes the leaf's only fragment. */
static weir_status detach_from_leaf(void *context, uint32_t leaf, mesh_chunk *chunk, weir_error *error) {
    part_detacher *state = context;
    mesh_leaves *leaves = state->leaves;
    bool may_have_parts = leaves->records[leaf].specks >= PART_SPECKS;
    for (uint32_t number = 0; number < state->by_leaf[leaf].count; number++)
        may_have_parts |= region_of(state, leaf, number) != WEIR_NONE;
    if (!may_have_parts)
        return WEIR_OK;
    judged_leaf judged;
    WEIR_TRY(judge_leaf(leaves, leaf, &chunk->memory, &judged, error));
    for (size_t root = 0; root < judged.source.vertex_count; root++)
        if (judged.numbers[root])
            judged.pieces.regions[root] = region_of(state, leaf, judged.numbers[root] - 1);
    weir_baked_mesh *detached = &state->by_leaf[leaf].detached;
    WEIR_TRY(weir_small_parts_spill(leaves->baker, &judged.source, &judged.pieces, detached, error));
    if (!detached->small_parts.count)
        return WEIR_OK;
    leaves->fragments.bins[leaf] = (scratch_bin){.bytes = 0};
    bin_writer writer = {.bins = &leaves->fragments};
    weir_fragment_add(&writer, leaf, 0, &judged.source);
    return weir_bins_flush(&writer, error);
}

/* In order of region, so that each region's parts become one mesh. False when out of memory. */
static bool list_parts(const part_detacher *state, weir_scope *scratch, weir_baked_mesh *baked) {
    const leaf_pieces *end = state->by_leaf + leaf_count(state->leaves);
    size_t count = 0;
    for (const leaf_pieces *listed = state->by_leaf; listed < end; listed++)
        count += listed->detached.small_parts.count;
    weir_small_part *parts = WEIR_NEW(scratch, weir_small_part, count);
    weir_keyed *by_region = WEIR_NEW(scratch, weir_keyed, 2 * count);
    if (scratch->failed || !WEIR_RESERVE(scratch->heap, &baked->small_parts, count))
        return false;
    uint32_t next = 0;
    for (const leaf_pieces *listed = state->by_leaf; listed < end; listed++) {
        WEIR_EACH (const weir_small_part, part, &listed->detached.small_parts) {
            by_region[next] = (weir_keyed){part->region, next};
            parts[next++] = *part;
        }
    }
    weir_sort(by_region, count);
    for (size_t i = 0; i < count; i++)
        baked->small_parts.data[baked->small_parts.count++] = parts[by_region[i].value];
    return true;
}

static weir_status detach_parts(part_detacher *state, uint32_t thread, weir_error *error) {
    mesh_leaves *leaves = state->leaves;
    WEIR_TRY(weir_exchange_open(leaves->baker, leaf_count(leaves), shared_position_count(leaves), &state->exchange,
                                error));
    WEIR_TRY(weir_leaves_visit(leaves, thread, send_pieces, state, error));
    WEIR_TRY(weir_exchange_reply(&state->exchange, thread, leaves->lanes, error));
    if (!gather_pieces(state))
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t leaf = 0; leaf < leaf_count(leaves); leaf++)
        WEIR_TRY(weir_bins_visit(&state->exchange.replies, leaf, join_pieces, state, error));
    judge_sets(state);
    return weir_leaves_visit(leaves, thread, detach_from_leaf, state, error);
}

weir_status weir_leaves_detach_parts(mesh_leaves *leaves, uint32_t thread, weir_baked_mesh *baked,
                                     weir_error *error) {
    uint64_t specks = 0;
    for (uint32_t leaf = 0; leaf < leaf_count(leaves); leaf++)
        specks += leaves->records[leaf].specks;
    if (specks < PART_SPECKS)
        return WEIR_OK;
    weir_scope scratch = {.heap = &leaves->baker->heap};
    part_detacher state = {.leaves = leaves,
                           .by_leaf = WEIR_NEW(&scratch, leaf_pieces, leaf_count(leaves)),
                           .exchange.combine = keep_lowest};
    if (!state.by_leaf)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status = detach_parts(&state, thread, error);
    if (status == WEIR_OK && !list_parts(&state, &scratch, baked))
        status = WEIR_OUT_OF_MEMORY(error);
    for (uint32_t leaf = 0; leaf < leaf_count(leaves); leaf++) {
        weir_free(scratch.heap, state.by_leaf[leaf].shared.data);
        weir_free(scratch.heap, state.by_leaf[leaf].detached.small_parts.data);
    }
    weir_free(scratch.heap, state.pieces);
    weir_exchange_close(&state.exchange);
    weir_scope_free(&scratch);
    return status;
}
