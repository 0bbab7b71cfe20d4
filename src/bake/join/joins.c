/* Decides which nodes get a join, and takes each through its steps (see builder.h).
 *
 * Joins do not nest: each starts from the meshes of all its parts, as they lie in the spill file. So a merge makes
 * the same joins as a bake, and an asset that is instanced alone needs nothing of the scene's. */
#include "bake/join/joins.h"

#include "bake/core/ram_budget.h"
#include "bake/join/builder.h"

/* What a chunk of a join holds at most for each triangle, when none share a vertex. */
enum { CHUNK_BYTES_PER_TRIANGLE = 300, WORKSPACE_BYTES = 8 << 20 };

static weir_status build_hierarchy(join_builder *builder, uint32_t lanes, weir_error *error) {
    weir_baker *baker = builder->context->baker;
    weir_baked *baked = builder->context->baked;
    levels_desc desc = {
        .baker = baker, .hierarchy = &builder->hierarchy, .recolor = weir_join_recolor, .user = builder};
    leaf_source leaves = {
        .count = (uint32_t)builder->leaf_ends.count, .lanes = lanes, .load = weir_join_load_leaf, .user = builder};
    mesh_chunk whole = {.memory = {.heap = &baker->heap}};
    weir_status status = weir_rounds_run(&desc, &leaves, 0, &whole, error);
    if (status == WEIR_OK)
        status =
            weir_levels_finish(&desc, 0, &whole, &baked->join_meshes.data[baked->join_meshes.count - 1], error);
    weir_chunk_free(&whole);
    return status;
}

static weir_status build_within_memory(join_builder *builder, weir_error *error) {
    weir_baker *baker = builder->context->baker;
    uint64_t triangles = 0;
    WEIR_EACH (const join_part, part, &builder->parts)
        triangles += part->kind == THINNED_PART && !part->stands_for ? 0 : part->triangles;
    weir_reservation room = {.what = "joining its parts",
                             .lane_bytes =
                                 WEIR_MIN(triangles * WORKSPACE_BYTES / GROUP_TRIANGLES, WORKSPACE_BYTES) +
                                 WEIR_MIN(triangles, CHUNK_TRIANGLES / 2) * CHUNK_BYTES_PER_TRIANGLE,
                             .most_lanes = builder->leaf_ends.count};
    WEIR_TRY(weir_error_name(error, weir_ram_reserve(baker, 0, &room, error), baker->desc.inputs[0]));
    weir_status status = build_hierarchy(builder, room.lanes, error);
    weir_ram_return(baker, &room);
    return status;
}

static bool has_join(const weir_baked *baked, uint32_t node) {
    return baked->scene.nodes.data[node].join != WEIR_NONE;
}

static weir_status run_steps(join_builder *builder, uint32_t node, weir_error *error) {
    weir_baked *baked = builder->context->baked;
    if (!weir_join_list_parts(builder, node))
        return WEIR_OUT_OF_MEMORY(error);
    bool pays = builder->parts.count > 1 || weir_join_has_many_materials(builder);
    if (!pays || has_join(baked, builder->join.node) || !weir_join_place_parts(builder))
        return WEIR_OK;
    baked->scene.nodes.data[builder->join.node].join = (uint32_t)baked->joins.count;
    WEIR_TRY(weir_join_find_ties(builder, error));
    WEIR_TRY(weir_join_choose_levels(builder, error));
    weir_join_choose_lattice(builder);
    if (!weir_join_arrange(builder))
        return WEIR_OUT_OF_MEMORY(error);
    weir_join_span_ties(builder);
    WEIR_TRY(weir_join_add_mesh(builder, error));
    return build_within_memory(builder, error);
}

static weir_status join_node(join_context *context, uint32_t node, weir_error *error) {
    weir_heap *heap = &context->baker->heap;
    join_builder builder = {.context = context, .memory = {.heap = heap}};
    weir_status status = run_steps(&builder, node, error);
    WEIR_EACH (const join_part, part, &builder.parts)
        context->mesh_uses[part_mesh(&builder, part)] = 0;
    void *blocks[] = {
        builder.parts.data, builder.borders.data,   builder.vertices.data,        builder.edges.data,
        builder.lists.data, builder.leaf_ends.data, builder.material_widths.data, builder.material_numbers.cells};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(heap, blocks[i]);
    weir_scope_free(&builder.memory);
    return status;
}

static weir_status join_nodes(join_context *context, weir_error *error) {
    weir_node *nodes = context->baked->scene.nodes.data;
    uint32_t count = (uint32_t)context->baked->scene.nodes.count;
    WEIR_TRY(weir_catalog_check_tree(nodes, count, error));
    weir_nodes_find_parents(nodes, count);
    /* A scene of one asset has that asset's. */
    if (count > 1 && nodes[1].descendants + 2 < count)
        WEIR_TRY(join_node(context, 0, error));
    for (uint32_t node = 1; node < count; node++)
        if (nodes[node].parent == 0 || nodes[node].flags & WEIR_NODE_MOVABLE)
            WEIR_TRY(join_node(context, node, error));
    return WEIR_OK;
}

weir_status weir_joins_build(weir_baker *baker, weir_baked *baked, weir_error *error) {
    /* A join's lattice would round away the slight gaps that put images in order. */
    if (baked->scene.image_set)
        return WEIR_OK;
    weir_scope memory = {.heap = &baker->heap};
    size_t meshes = baked->scene.meshes.count;
    join_context context = {.baker = baker,
                            .baked = baked,
                            .reader = weir_group_reader_create(baker, baked),
                            .root_triangles = weir_scope_alloc(&memory, meshes, sizeof *context.root_triangles),
                            .mesh_uses = WEIR_NEW(&memory, uint32_t, meshes),
                            .mean_texels = WEIR_NEW(&memory, uint32_t, baked->scene.textures.count)};
    weir_status status = context.reader && !memory.failed ? join_nodes(&context, error) : WEIR_OUT_OF_MEMORY(error);
    weir_group_reader_destroy(context.reader);
    weir_scope_free(&memory);
    return status;
}
