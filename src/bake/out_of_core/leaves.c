/* Does for the leaves of a large mesh what quantise.c does for a whole one. Where leaves must agree, on the
 * lattice's step and on the normals and tangents along their borders, a pass over them comes first. */
#include "bake/out_of_core/leaves.h"

#include "bake/out_of_core/fragments.h"

typedef struct leaf_pass {
    weir_heap *heap;
    leaf_visitor visit;
    void *context;
} leaf_pass;

static weir_status visit_leaf(void *context, size_t leaf, uint32_t thread, weir_error *error) {
    (void)thread;
    const leaf_pass *pass = context;
    mesh_chunk chunk = {.memory = {.heap = pass->heap}};
    weir_status status = pass->visit(pass->context, (uint32_t)leaf, &chunk, error);
    weir_chunk_free(&chunk);
    return status;
}

weir_status weir_leaves_visit(const mesh_leaves *leaves, uint32_t thread, leaf_visitor visit, void *context,
                              weir_error *error) {
    return weir_parallel_for_in_lanes(leaves->baker->parallel, thread, leaf_count(leaves), leaves->lanes,
                                      visit_leaf, &(leaf_pass){&leaves->baker->heap, visit, context}, error);
}

/* Detail. A leaf with too few tiny edges for any is not read. */

static weir_status find_detail(void *context, uint32_t leaf, mesh_chunk *chunk, weir_error *error) {
    const mesh_leaves *leaves = context;
    lattice_plan plan = leaves->plan;
    if (3 * leaves->records[leaf].tiny_triangles < DETAIL_EDGES || plan.finest_step == plan.base.step)
        return WEIR_OK;
    weir_source_mesh source;
    WEIR_TRY(weir_fragments_load(&leaves->fragments, leaf, &chunk->memory, &source, error));
    if (!weir_lattice_plan_detail(chunk->memory.heap, &source, &plan))
        return WEIR_OUT_OF_MEMORY(error);
    leaves->records[leaf].extra_bits = plan.extra_bits;
    return WEIR_OK;
}

static weir_status complete_plan(mesh_leaves *leaves, uint32_t thread, weir_error *error) {
    WEIR_TRY(weir_leaves_visit(leaves, thread, find_detail, leaves, error));
    for (uint32_t leaf = 0; leaf < leaf_count(leaves); leaf++)
        leaves->plan.extra_bits = WEIR_MAX(leaves->plan.extra_bits, leaves->records[leaf].extra_bits);
    return WEIR_OK;
}

/* Rounding */

/* Vertices that weld may have been told of different users. False when out of memory. */
static bool list_shared(mesh_chunk *chunk, leaf_sharing sharing) {
    const lattice_mesh *mesh = &chunk->mesh;
    for (size_t i = mesh->vertex_count; i-- > 0;) {
        uint32_t id = mesh->points[i].position_id, *users = sharing.users[i], *all = sharing.users[id];
        if (!sharing.is_shared[i])
            continue;
        all[0] = sharing.is_shared[id] ? WEIR_MIN(all[0], users[0]) : users[0];
        all[1] = WEIR_MAX(all[1], users[1]);
        sharing.is_shared[id] = true;
        if (id == i && !WEIR_PUSH(chunk->memory.heap, &chunk->shared, (shared_position){id, all[0], all[1]}))
            return false;
    }
    return true;
}

/* All but the tangents. `*is_shared` is by position id. */
static weir_status round_leaf(const mesh_leaves *leaves, uint32_t leaf, mesh_chunk *chunk, const bool **is_shared,
                              weir_error *error) {
    weir_source_mesh source;
    leaf_sharing sharing;
    WEIR_TRY(weir_fragments_load(&leaves->fragments, leaf, &chunk->memory, &source, error));
    WEIR_TRY(weir_shared_positions_read(leaves, leaf, &source, &chunk->memory, &sharing, error));
    *is_shared = sharing.is_shared;
    weir_heap *heap = chunk->memory.heap;
    bool derives = leaves->desc->mesh->normals != WEIR_NORMALS_AS_GIVEN;
    shaded_face *faces = derives ? weir_faces_measure(heap, &source, leaves->plan.finest_step) : NULL;
    bool ok = (faces || !derives) &&
              weir_mesh_round(heap, leaves->desc, &source, &leaves->plan, sharing.is_shared, faces, &chunk->mesh);
    weir_status status = ok && list_shared(chunk, sharing) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    if (status == WEIR_OK && derives)
        status = weir_leaf_derive_normals(leaves, leaf, faces, sharing.is_shared, chunk, error);
    weir_free(heap, faces);
    return status;
}

/* Tangents. A shared vertex has the sum over all its leaves, taken in fixed point so that their order is no matter.
 */

static const double TANGENT_UNIT = 1 << 24;

static void add_sums(int64_t so_far[3], const int64_t added[3]) {
    for (int axis = 0; axis < 3; axis++)
        so_far[axis] += added[axis];
}

static uint64_t tangent_key(const lattice_mesh *mesh, size_t vertex, size_t mirrored) {
    uint64_t seed = lattice_point_key(&mesh->points[vertex]) + mirrored;
    return weir_hash_bytes(seed, &mesh->attributes[vertex], sizeof *mesh->attributes).low;
}

/* A leaf's sums, of which each vertex has two. */
typedef struct leaf_tangents {
    const lattice_mesh *mesh;
    const bool *is_shared;
    tangent_sums *sums; /* NULL if the leaf needs no tangents */
    weir_map by_key;    /* the numbers of the shared sums */
} leaf_tangents;

/* Even a sum with no triangles here may have some elsewhere. */
static bool is_shared_sum(const leaf_tangents *tangents, size_t number) {
    return tangents->is_shared[tangents->mesh->points[number / 2].position_id] &&
           !tangents->mesh->attributes[number / 2].tangent;
}

static weir_status sum_tangents(const mesh_leaves *leaves, uint32_t leaf, mesh_chunk *chunk,
                                leaf_tangents *tangents, weir_error *error) {
    *tangents = (leaf_tangents){.mesh = &chunk->mesh};
    WEIR_TRY(round_leaf(leaves, leaf, chunk, &tangents->is_shared, error));
    return weir_tangents_sum(chunk->memory.heap, leaves->desc, &chunk->mesh, &tangents->sums)
               ? WEIR_OK
               : WEIR_OUT_OF_MEMORY(error);
}

static weir_status send_tangents(void *context, uint32_t leaf, mesh_chunk *chunk, weir_error *error) {
    mesh_leaves *leaves = context;
    leaf_tangents tangents;
    weir_status status = sum_tangents(leaves, leaf, chunk, &tangents, error);
    message_sender sender = {.bins = &leaves->tangents.sent};
    for (size_t i = 0; status == WEIR_OK && tangents.sums && i < 2 * chunk->mesh.vertex_count; i++) {
        if (!is_shared_sum(&tangents, i))
            continue;
        leaf_message message = {.key = tangent_key(&chunk->mesh, i / 2, i % 2), .leaf = leaf};
        for (int axis = 0; axis < 3; axis++)
            message.values[axis] = llrint(tangents.sums[i / 2].sum[i % 2][axis] * TANGENT_UNIT);
        status = weir_message_send(&sender, message, error);
    }
    weir_free(chunk->memory.heap, tangents.sums);
    return weir_sender_end(&sender, status, error);
}

static weir_status exchange_tangents(mesh_leaves *leaves, uint32_t thread, weir_error *error) {
    uint64_t messages = 4 * shared_position_count(leaves);
    leaves->tangents.combine = add_sums;
    WEIR_TRY(weir_exchange_open(leaves->baker, leaf_count(leaves), messages, &leaves->tangents, error));
    WEIR_TRY(weir_leaves_visit(leaves, thread, send_tangents, leaves, error));
    return weir_exchange_reply(&leaves->tangents, thread, leaves->lanes, error);
}

static weir_status replace_sums(void *context, const void *bytes, size_t size, weir_error *error) {
    (void)error;
    leaf_tangents *tangents = context;
    for (const leaf_message *reply = bytes, *end = reply + size / sizeof *reply; reply < end; reply++) {
        uint32_t number = weir_map_get(&tangents->by_key, reply->key);
        tangent_sums *sums = &tangents->sums[number / 2];
        vec3_store_float(vec3_scale(VEC3(reply->values), 1 / TANGENT_UNIT), sums->sum[number % 2]);
        sums->used[number % 2] |= reply->values[0] || reply->values[1] || reply->values[2];
    }
    return WEIR_OK;
}

static weir_status add_tangents(const mesh_leaves *leaves, uint32_t leaf, mesh_chunk *chunk,
                                leaf_tangents *tangents, weir_error *error) {
    for (uint32_t i = 0; i < 2 * chunk->mesh.vertex_count; i++)
        if (is_shared_sum(tangents, i) && weir_map_put(chunk->memory.heap, &tangents->by_key,
                                                       tangent_key(&chunk->mesh, i / 2, i % 2), i) == WEIR_NONE)
            return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_bins_visit(&leaves->tangents.replies, leaf, replace_sums, tangents, error));
    return weir_tangents_apply(leaves->desc, &chunk->memory, tangents->sums, &chunk->mesh)
               ? WEIR_OK
               : WEIR_OUT_OF_MEMORY(error);
}

/* The leaves as a whole */

weir_status weir_leaves_open(mesh_leaves *leaves, uint32_t thread, weir_baked_mesh *baked, weir_error *error) {
    WEIR_TRY(weir_leaves_distribute(leaves, thread, error));
    WEIR_TRY(complete_plan(leaves, thread, error));
    WEIR_TRY(weir_shared_positions_find(leaves, thread, error));
    if (leaves->desc->detach_small_parts)
        WEIR_TRY(weir_leaves_detach_parts(leaves, thread, baked, error));
    if (leaves->desc->mesh->normals != WEIR_NORMALS_AS_GIVEN)
        WEIR_TRY(weir_leaves_exchange_faces(leaves, thread, error));
    return weir_mesh_has_normal_map(leaves->desc) ? exchange_tangents(leaves, thread, error) : WEIR_OK;
}

void weir_leaves_close(mesh_leaves *leaves) {
    weir_exchange_close(&leaves->tangents);
    weir_exchange_close(&leaves->faces);
    weir_exchange_close(&leaves->positions);
    weir_bins_close(&leaves->notes);
    weir_bins_close(&leaves->fragments);
    weir_free(&leaves->baker->heap, leaves->records);
    weir_kd_tree_free(&leaves->baker->heap, &leaves->tree);
}

weir_status weir_leaf_load(mesh_leaves *leaves, uint32_t leaf, mesh_chunk *chunk, weir_error *error) {
    leaf_tangents tangents;
    weir_status status = sum_tangents(leaves, leaf, chunk, &tangents, error);
    if (status == WEIR_OK && tangents.sums)
        status = add_tangents(leaves, leaf, chunk, &tangents, error);
    weir_free(chunk->memory.heap, tangents.by_key.cells);
    weir_free(chunk->memory.heap, tangents.sums);
    leaves->records[leaf].triangles = chunk->mesh.triangle_count;
    leaves->records[leaf].dropped = chunk->mesh.dropped;
    return status;
}

void weir_leaves_report(const mesh_leaves *leaves, weir_baked_mesh *baked) {
    baked->lattice = weir_planned_lattice(&leaves->plan);
    baked->base_step = leaves->plan.base.step;
    baked->dropped = (weir_dropped_triangles){.infinite = leaves->infinite_triangles};
    baked->triangles = 0;
    for (uint32_t leaf = 0; leaf < leaf_count(leaves); leaf++) {
        baked->triangles += leaves->records[leaf].triangles;
        baked->dropped.collapsed += leaves->records[leaf].dropped.collapsed;
        baked->dropped.too_small += leaves->records[leaf].dropped.too_small;
    }
}
