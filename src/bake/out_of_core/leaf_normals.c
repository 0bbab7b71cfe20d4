/* Lets the leaves of a large mesh derive the same normals along their borders. Each sends its faces at the
 * positions that it shares, and gets back those of all the leaves there. */
#include "bake/out_of_core/fragments.h"
#include "bake/out_of_core/leaves.h"

#include <stdlib.h>

/* A leaf with more is no surface, and has only its own faces to go by. This bounds its memory. */
enum { MAX_BORDER_SHARES = 1 << 17 };

static_assert(sizeof(face_share) <= sizeof(int64_t[3]), "a share is a message's values");

static weir_status send_faces(void *context, uint32_t leaf, mesh_chunk *chunk, weir_error *error) {
    mesh_leaves *leaves = context;
    weir_source_mesh source;
    leaf_sharing sharing;
    WEIR_TRY(weir_fragments_load(&leaves->fragments, leaf, &chunk->memory, &source, error));
    WEIR_TRY(weir_shared_positions_read(leaves, leaf, &source, &chunk->memory, &sharing, error));
    /* By position, how many corners it has. The hub of a great fan would overfill its bin. */
    weir_map counts = {0};
    size_t shared_corners = 0;
    for (size_t corner = 0; corner < 3 * source.triangle_count; corner++)
        shared_corners += sharing.is_shared[source.indices[corner]];
    if (shared_corners > MAX_BORDER_SHARES)
        return WEIR_OK;
    if (!weir_map_reserve(chunk->memory.heap, &counts, shared_corners + 1))
        return WEIR_OUT_OF_MEMORY(error);
    weir_lattice lattice = weir_planned_lattice(&leaves->plan);
    message_sender sender = {.bins = &leaves->faces.sent};
    weir_status status = WEIR_OK;
    for (size_t corner = 0; status == WEIR_OK && corner < 3 * source.triangle_count; corner++) {
        uint32_t vertex = source.indices[corner];
        if (!sharing.is_shared[vertex])
            continue;
        shaded_face face = weir_face_measure(&source, corner / 3, leaves->plan.finest_step);
        face_share share = share_of_corner(&face, corner % 3);
        lattice_point point = round_position(&lattice, source.positions[vertex], 0);
        leaf_message message = {.key = lattice_point_key(&point), .leaf = leaf};
        memcpy(message.values, &share, sizeof share);
        weir_map_add(&counts, message.key, 0);
        if (face_is_smoothed(&face) && weir_map_probe(&counts, message.key)->value++ <= MAX_FORWARDED_MESSAGES)
            status = weir_message_send(&sender, message, error);
    }
    weir_free(chunk->memory.heap, counts.cells);
    return weir_sender_end(&sender, status, error);
}

weir_status weir_leaves_exchange_faces(mesh_leaves *leaves, uint32_t thread, weir_error *error) {
    /* A leaf has about three faces at each. */
    uint64_t messages = 4 * shared_position_count(leaves);
    WEIR_TRY(weir_exchange_open(leaves->baker, leaf_count(leaves), messages, &leaves->faces, error));
    WEIR_TRY(weir_leaves_visit(leaves, thread, send_faces, leaves, error));
    return weir_exchange_reply(&leaves->faces, thread, leaves->lanes, error);
}

typedef struct border_reader {
    weir_heap *heap;
    leaf_border *border;
    size_t offered;
} border_reader;

static weir_status read_shares(void *context, const void *bytes, size_t size, weir_error *error) {
    border_reader *reader = context;
    for (const leaf_message *reply = bytes, *end = reply + size / sizeof *reply; reply < end; reply++) {
        border_share added = {.key = reply->key};
        memcpy(&added.share, reply->values, sizeof added.share);
        if (++reader->offered <= MAX_BORDER_SHARES && !WEIR_PUSH(reader->heap, &reader->border->shares, added))
            return WEIR_OUT_OF_MEMORY(error);
    }
    return WEIR_OK;
}

static int compare_shares(const void *a, const void *b) {
    const border_share *first = a, *second = b;
    if (first->key != second->key)
        return first->key < second->key ? -1 : 1;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): any order of the bits will do */
    return memcmp(&first->share, &second->share, sizeof first->share);
}

static weir_status read_border(const mesh_leaves *leaves, uint32_t leaf, weir_heap *heap, leaf_border *border,
                               weir_error *error) {
    border_reader reader = {heap, border, 0};
    WEIR_TRY(weir_bins_visit(&leaves->faces.replies, leaf, read_shares, &reader, error));
    if (reader.offered > MAX_BORDER_SHARES)
        border->shares.count = 0;
    if (border->shares.count)
        qsort(border->shares.data, border->shares.count, sizeof(border_share), compare_shares);
    for (uint32_t i = 0; i < border->shares.count; i++)
        if (weir_map_put(heap, &border->first_shares, border->shares.data[i].key, i) == WEIR_NONE)
            return WEIR_OUT_OF_MEMORY(error);
    return WEIR_OK;
}

weir_status weir_leaf_derive_normals(const mesh_leaves *leaves, uint32_t leaf, const shaded_face *faces,
                                     const bool *is_shared, mesh_chunk *chunk, weir_error *error) {
    weir_heap *heap = chunk->memory.heap;
    leaf_border border = {.is_shared = is_shared};
    weir_status status = read_border(leaves, leaf, heap, &border, error);
    if (status == WEIR_OK && !weir_normals_derive(&chunk->memory, faces, &border, &chunk->mesh))
        status = WEIR_OUT_OF_MEMORY(error);
    weir_free(heap, border.shares.data);
    weir_free(heap, border.first_shares.cells);
    return status;
}
