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
    _Atomic size_t next;             /* the first result that no lane has begun */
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
    WEIR_TRY(load_chunk(builder, number, thread, chunk, error));
    WEIR_TRY(weir_levels_build_part(builder->desc, thread, chunk, error));
    return weir_remainder_save(builder->desc->baker, chunk, &builder->results.data[number], error);
}

/* A lane builds one chunk after another. Threads that have no lane help with the groups of those that have. */
static weir_status run_lane(void *context, size_t lane, uint32_t thread, weir_error *error) {
    (void)lane;
    round_builder *builder = context;
    weir_status status = WEIR_OK;
    for (size_t number; status == WEIR_OK && (number = builder->next++) < builder->results.count;) {
        mesh_chunk chunk = {.memory = {.heap = &builder->desc->baker->heap}};
        status = build_chunk(builder, number, thread, &chunk, error);
        weir_chunk_free(&chunk);
    }
    return status;
}

/* Each chunk of the next round takes as many remainders as it can hold, which is two at least. False when out of
 * memory. */
static bool plan_next_round(round_builder *builder) {
    weir_heap *heap = &builder->desc->baker->heap;
    free_remainders(heap, &builder->inputs);
    builder->inputs = builder->results;
    builder->results = (remainder_array){0};
    builder->input_ends.count = 0;
    const chunk_remainder *inputs = builder->inputs.data;
    for (uint32_t end = 0; end < builder->inputs.count;) {
        chunk_remainder result = {.first_leaf = inputs[end].first_leaf};
        for (size_t held = 0; end < builder->inputs.count && held + inputs[end].triangle_count <= CHUNK_TRIANGLES;)
            held += inputs[end++].triangle_count;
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
    while (builder->results.count > 1) {
        builder->next = 0;
        size_t lanes = WEIR_CLAMP(builder->leaves->lanes, 1, builder->results.count);
        WEIR_TRY(weir_parallel_for(baker->parallel, thread, lanes, run_lane, builder, error));
        if (!plan_next_round(builder))
            return WEIR_OUT_OF_MEMORY(error);
    }
    return load_chunk(builder, 0, thread, whole, error);
}

weir_status weir_rounds_run(const levels_desc *desc, const leaf_source *leaves, uint32_t thread, mesh_chunk *whole,
                            weir_error *error) {
    weir_heap *heap = &desc->baker->heap;
    round_builder builder = {.desc = desc, .leaves = leaves};
    weir_status status = run_rounds(&builder, thread, whole, error);
    free_remainders(heap, &builder.inputs);
    free_remainders(heap, &builder.results);
    weir_free(heap, builder.input_ends.data);
    return status;
}
