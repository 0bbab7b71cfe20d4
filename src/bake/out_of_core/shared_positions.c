/* Finds the lattice points that several leaves use, from the few vertices near the leaves' sides. A leaf that uses
 * a vertex outside its box speaks for the leaf whose box holds it too, which may use it deep inside. */
#include "bake/cluster/cell_forest.h"
#include "bake/out_of_core/leaves.h"

/* What a message's values are. */
enum { FIRST_LEAF, LAST_LEAF };

static void widen_users(int64_t so_far[3], const int64_t added[3]) {
    so_far[FIRST_LEAF] = WEIR_MIN(so_far[FIRST_LEAF], added[FIRST_LEAF]);
    so_far[LAST_LEAF] = WEIR_MAX(so_far[LAST_LEAF], added[LAST_LEAF]);
}

typedef struct note_reader {
    const mesh_leaves *leaves;
    weir_lattice lattice;
    message_sender sender;
} note_reader;

static weir_status send_use(note_reader *reader, const lattice_point *point, uint32_t leaf, weir_error *error) {
    leaf_message message = {
        .key = lattice_point_key(point), .values = {[FIRST_LEAF] = leaf, [LAST_LEAF] = leaf}, .leaf = leaf};
    memcpy(message.position, point->position, sizeof message.position);
    return weir_message_send(&reader->sender, message, error);
}

static weir_status send_notes(void *context, const void *bytes, size_t size, weir_error *error) {
    note_reader *reader = context;
    const kd_tree *tree = &reader->leaves->tree;
    for (const border_note *note = bytes, *end = note + size / sizeof *note; note < end; note++) {
        lattice_point point = round_position(&reader->lattice, note->position, 0);
        uint32_t holder = kd_leaf_of(tree, kd_point_at(tree, note->position, 0));
        WEIR_TRY(send_use(reader, &point, (uint32_t)note->leaf, error));
        if (holder != note->leaf)
            WEIR_TRY(send_use(reader, &point, holder, error));
    }
    return WEIR_OK;
}

static weir_status send_bin(void *context, size_t bin, uint32_t thread, weir_error *error) {
    (void)thread;
    mesh_leaves *leaves = context;
    note_reader reader = {
        .leaves = leaves, .lattice = weir_planned_lattice(&leaves->plan), .sender.bins = &leaves->positions.sent};
    return weir_sender_end(&reader.sender, weir_bins_visit(&leaves->notes, bin, send_notes, &reader, error), error);
}

weir_status weir_shared_positions_find(mesh_leaves *leaves, uint32_t thread, weir_error *error) {
    leaves->positions.combine = widen_users;
    WEIR_TRY(weir_exchange_open(leaves->baker, leaf_count(leaves),
                                2 * leaves->notes.file_size / sizeof(border_note), &leaves->positions, error));
    WEIR_TRY(weir_parallel_for_in_lanes(leaves->baker->parallel, thread, leaves->notes.count, leaves->lanes,
                                        send_bin, leaves, error));
    weir_bins_close(&leaves->notes);
    return weir_exchange_reply(&leaves->positions, thread, leaves->lanes, error);
}

/* A leaf may be told of any number of points that it does not use, so it is its own that go in a table. */
typedef struct reply_reader {
    cell_forest cells;
    leaf_sharing *sharing;
} reply_reader;

static weir_status read_replies(void *context, const void *bytes, size_t size, weir_error *error) {
    (void)error;
    reply_reader *reader = context;
    for (const leaf_message *reply = bytes, *end = reply + size / sizeof *reply; reply < end; reply++) {
        lattice_point point = {.position_id = 0};
        memcpy(point.position, reply->position, sizeof point.position);
        uint32_t cell = *cell_forest_find_point(&reader->cells, &point);
        if (cell == WEIR_NONE)
            continue;
        reader->sharing->is_shared[cell] = true;
        reader->sharing->users[cell][FIRST_LEAF] = (uint32_t)reply->values[FIRST_LEAF];
        reader->sharing->users[cell][LAST_LEAF] = (uint32_t)reply->values[LAST_LEAF];
    }
    return WEIR_OK;
}

weir_status weir_shared_positions_read(const mesh_leaves *leaves, uint32_t leaf, const weir_source_mesh *source,
                                       weir_scope *scope, leaf_sharing *sharing, weir_error *error) {
    size_t count = source->vertex_count;
    sharing->is_shared = WEIR_NEW(scope, bool, count);
    sharing->users = weir_scope_alloc(scope, count, sizeof *sharing->users);
    weir_scope scratch = {.heap = scope->heap};
    reply_reader reader = {{.lattice = weir_planned_lattice(&leaves->plan), .positions = source->positions},
                           sharing};
    if (scope->failed || !cell_forest_allocate(&reader.cells, count, count + 1, &scratch)) {
        weir_scope_free(&scratch);
        return WEIR_OUT_OF_MEMORY(error);
    }
    /* Each vertex's parent is the first in its cell. */
    uint32_t *firsts = reader.cells.parents;
    for (uint32_t i = 0; i < count; i++)
        firsts[i] = cell_forest_add(&reader.cells, i);
    weir_status status = weir_bins_visit(&leaves->positions.replies, leaf, read_replies, &reader, error);
    for (size_t i = 0; i < count; i++) {
        sharing->is_shared[i] = sharing->is_shared[firsts[i]];
        memmove(sharing->users[i], sharing->users[firsts[i]], sizeof *sharing->users);
    }
    weir_scope_free(&scratch);
    return status;
}
