/* Builds a hierarchy of any size in bounded memory, in rounds. The first builds the fine levels of each leaf, with
 * the positions that it shares locked. Each later round joins the remainders of consecutive chunks, and continues.
 * A chunk's pages depend only on its content, so they are the same whichever thread builds it, and when. */
#include "bake/cluster/levels.h"

typedef WEIR_ARRAY(chunk_remainder) remainder_array;

typedef struct round_builder {
    const levels_desc *desc;
    const leaf_source *leaves;
    remainder_array inputs; /* empty in the first round */
    remainder_array results;
    WEIR_ARRAY(uint32_t) input_ends; /* by result: the input after its last */
    uint32_t lanes;                  /* fewer than the leaves', in a round whose chunks are oversize */
    uint32_t round;
} round_builder;

static void free_remainders(weir_heap *heap, remainder_array *remainders) {
    WEIR_EACH (chunk_remainder, remainder, remainders)
        weir_page_list_free(heap, &remainder->pages);
    weir_free(heap, remainders->data);
    *remainders = (remainder_array){0};
}

static weir_status load_chunk(const round_builder *builder, size_t number, uint32_t thread, mesh_chunk *chunk,
                              weir_error *error) {
    if (!builder->inputs.count)
        return builder->leaves->load(builder->leaves->user, (uint32_t)number, thread, chunk, error);
    uint32_t first = number ? builder->input_ends.data[number - 1] : 0;
    return weir_remainders_join(builder->desc->baker, builder->inputs.data + first,
                                builder->input_ends.data[number] - first, chunk, error);
}

static weir_status build_chunk(const round_builder *builder, size_t number, uint32_t thread, mesh_chunk *chunk,
                               weir_error *error) {
    const chunk_store *store = builder->leaves->store;
    chunk_remainder *result = &builder->results.data[number];
    bool found = false;
    if (store)
        WEIR_TRY(store->restore(store->user, builder->round, thread, result, &found, error));
    if (found)
        return WEIR_OK;
    WEIR_TRY(load_chunk(builder, number, thread, chunk, error));
    chunk->leaf_count = builder->results.data[number].last_leaf - builder->results.data[number].first_leaf + 1;
    WEIR_TRY(weir_levels_build_part(builder->desc, thread, chunk, error));
    WEIR_TRY(weir_remainder_save(builder->desc->baker, chunk, result, error));
    return store ? store->save(store->user, builder->round, result, error) : WEIR_OK;
}

/* Threads that have no lane help with the groups of those that have. */
static weir_status chunk_task(void *context, size_t number, uint32_t thread, weir_error *error) {
    const round_builder *builder = context;
    mesh_chunk chunk = {.memory = {.heap = &builder->desc->baker->heap}};
    weir_status status = build_chunk(builder, number, thread, &chunk, error);
    weir_chunk_free(&chunk);
    return status;
}

/* Each chunk of the next round takes as many remainders as it can hold, and two at least. False when out of
 * memory. */
static bool plan_next_round(round_builder *builder) {
    weir_heap *heap = &builder->desc->baker->heap;
    free_remainders(heap, &builder->inputs);
    builder->inputs = builder->results;
    builder->results = (remainder_array){0};
    builder->input_ends.count = 0;
    builder->lanes = builder->leaves->lanes;
    const chunk_remainder *inputs = builder->inputs.data;
    for (uint32_t end = 0; end < builder->inputs.count;) {
        chunk_remainder result = {.first_leaf = inputs[end].first_leaf};
        uint64_t vertices = 0, triangles = 0;
        for (uint32_t first = end; end < builder->inputs.count; end++) {
            if (end - first >= 2 && triangles + inputs[end].triangle_count > CHUNK_TRIANGLES)
                break;
            vertices += inputs[end].vertex_count;
            triangles += inputs[end].triangle_count;
        }
        uint64_t fitting =
            builder->leaves->lanes * weir_chunk_memory() / weir_chunk_memory_for(vertices, triangles);
        builder->lanes = (uint32_t)WEIR_MIN(builder->lanes, fitting);
        result.last_leaf = inputs[end - 1].last_leaf;
        if (!WEIR_PUSH(heap, &builder->results, result) || !WEIR_PUSH(heap, &builder->input_ends, end))
            return false;
    }
    return true;
}

static weir_status run_rounds(round_builder *builder, uint32_t thread, mesh_chunk *whole, weir_error *error) {
    weir_baker *baker = builder->desc->baker;
    for (uint32_t leaf = 0; leaf < builder->leaves->count; leaf++)
        if (!WEIR_PUSH(&baker->heap, &builder->results, (chunk_remainder){.first_leaf = leaf, .last_leaf = leaf}))
            return WEIR_OUT_OF_MEMORY(error);
    bool leaves_only = builder->leaves->store && builder->leaves->store->leaves_only;
    for (; builder->results.count > 1; builder->round++) {
        WEIR_TRY(weir_parallel_for_in_lanes(baker->parallel, thread, builder->results.count, builder->lanes,
                                            chunk_task, builder, error));
        if (leaves_only)
            break;
        if (!plan_next_round(builder))
            return WEIR_OUT_OF_MEMORY(error);
    }
    return leaves_only ? WEIR_OK : load_chunk(builder, 0, thread, whole, error);
}

weir_status weir_rounds_run(const levels_desc *desc, const leaf_source *leaves, uint32_t thread, mesh_chunk *whole,
                            weir_error *error) {
    weir_heap *heap = &desc->baker->heap;
    round_builder builder = {.desc = desc, .leaves = leaves, .lanes = leaves->lanes};
    weir_status status = run_rounds(&builder, thread, whole, error);
    free_remainders(heap, &builder.inputs);
    free_remainders(heap, &builder.results);
    weir_free(heap, builder.input_ends.data);
    return status;
}
