/* The CPU sampler: a back end that carries out the stream's commands in host memory, and checks batches of
 * samples before filter.c takes them. */
#include "texture/filter.h"

weir_status weir_sampler_create(const weir_sampler_desc *desc, weir_sampler **sampler, weir_error *error) {
    const weir_layout *layout = &desc->layout;
    if (!layout->slab_bytes)
        return WEIR_FAIL(error, WEIR_INVALID, "a sampler needs the layout of its stream");
    weir_sampler *created = weir_object_create(desc->allocator, 0, sizeof *created);
    if (!created)
        return WEIR_OUT_OF_MEMORY(error);
    created->layout = *layout;
    created->simd = weir_simd_resolve(desc->simd);
    *sampler = created;
    return WEIR_OK;
}

void weir_sampler_destroy(weir_sampler *sampler) {
    if (!sampler)
        return;
    for (uint32_t i = 0; i < sampler->slabs.count; i++)
        weir_free(&sampler->heap, sampler->slabs.data[i].pages);
    weir_free(&sampler->heap, sampler->slabs.data);
    weir_free(&sampler->heap, sampler->table);
    weir_object_destroy(sampler);
}

/* NULL unless the place is in a slab of this format. */
static uint8_t *slot_bytes(const weir_sampler *sampler, weir_place place, uint32_t format) {
    if (place.slab >= sampler->slabs.count)
        return NULL;
    const weir_host_slab *slab = &sampler->slabs.data[place.slab];
    if (slab->format != format || place.slot >= slab->slots)
        return NULL;
    return slab->pages + (size_t)place.slot * slab->page_bytes;
}

static weir_status out_of_step(weir_error *error) {
    return WEIR_FAIL(error, WEIR_INVALID, "the sampler has missed commands, or has another layout than the stream");
}

static weir_status apply_command(weir_sampler *sampler, const weir_command *command, weir_error *error) {
    while (sampler->slabs.count <= command->place.slab)
        if (!WEIR_PUSH(&sampler->heap, &sampler->slabs, (weir_host_slab){0}))
            return WEIR_OUT_OF_MEMORY(error);
    weir_host_slab *slab = &sampler->slabs.data[command->place.slab];
    if (command->kind == WEIR_COMMAND_CREATE_SLAB || command->kind == WEIR_COMMAND_DESTROY_SLAB) {
        weir_free(&sampler->heap, slab->pages);
        *slab = (weir_host_slab){0};
    }
    /* The stream's pools are numbered by their formats, and only textures are kept. */
    if (command->pool == WEIR_FORMAT_GEOMETRY || weir_pool_form(command->pool) == WEIR_FORM_END)
        return WEIR_OK;
    uint32_t page_bytes = weir_format_page_bytes(command->pool);
    if (command->kind == WEIR_COMMAND_CREATE_SLAB) {
        struct weir_slab_shape shape = weir_layout_shape(&sampler->layout, command->pool);
        uint32_t slots = shape.across * shape.down;
        if (!slots)
            return out_of_step(error);
        uint8_t *pages = weir_alloc(&sampler->heap, slots, page_bytes);
        if (!pages)
            return WEIR_OUT_OF_MEMORY(error);
        *slab = (weir_host_slab){.pages = pages,
                                 .format = command->pool,
                                 .page_bytes = page_bytes,
                                 .across = shape.across,
                                 .slots = slots};
    } else if (command->kind == WEIR_COMMAND_UPLOAD || command->kind == WEIR_COMMAND_MOVE) {
        bool moved = command->kind == WEIR_COMMAND_MOVE;
        uint8_t *to = slot_bytes(sampler, command->place, command->pool);
        const void *from = moved ? slot_bytes(sampler, command->from, command->pool) : command->data;
        if (!to || !from)
            return out_of_step(error);
        memcpy(to, from, moved ? page_bytes : WEIR_MIN(command->bytes, page_bytes));
    }
    return WEIR_OK;
}

weir_status weir_sampler_apply(weir_sampler *sampler, const weir_commands *commands, weir_error *error) {
    for (size_t i = 0; i < commands->slab_command_count; i++)
        WEIR_TRY(apply_command(sampler, &commands->slab_commands[i], error));
    if (commands->table_words != sampler->table_words) {
        weir_free(&sampler->heap, sampler->table);
        sampler->table = weir_alloc(&sampler->heap, commands->table_words, sizeof *sampler->table);
        sampler->table_words = sampler->table ? commands->table_words : 0;
        if (!sampler->table)
            return WEIR_OUT_OF_MEMORY(error);
    }
    for (size_t i = 0; i < commands->patch_count; i++) {
        weir_span patch = commands->patches[i];
        memcpy(sampler->table + patch.first, commands->table + patch.first, patch.count * sizeof *sampler->table);
    }
    return WEIR_OK;
}

weir_status weir_sampler_sample(const weir_sampler *sampler, const weir_sample_batch *batch, weir_error *error) {
    if ((unsigned)batch->filter > WEIR_FILTER_NEAREST || !batch->texture ||
        (batch->count && (!batch->uvs || !batch->rgba)))
        return WEIR_FAIL(error, WEIR_INVALID, "a batch needs a texture, a known filter, UVs and room for results");
    weir_format format;
    const uint32_t *head =
        (uint64_t)batch->texture + WEIR_TABLE_HEAD <= sampler->table_words ? sampler->table + batch->texture : NULL;
    if (!head || !head[WEIR_TABLE_TAIL] || !weir_sampler_page(sampler, head[WEIR_TABLE_TAIL], &format))
        return WEIR_FAIL(error, WEIR_NOT_READY, "the texture is not resident");
    /* A wrong handle points at other words of the tables, so the head is checked before the kernel trusts it. */
    weir_pyramid pyramid = {0};
    uint32_t width = head[HEAD_WIDTH], height = head[HEAD_HEIGHT];
    if (width && width <= WEIR_MAX_TEXTURE_SIDE && height && height <= WEIR_MAX_TEXTURE_SIDE)
        pyramid = weir_pyramid_of(width, height);
    /* The first level's word says where the entries start, and so whether a bitmap lies before them. */
    if (pyramid.paged_levels && batch->texture + WEIR_TABLE_HEAD < sampler->table_words &&
        head[WEIR_TABLE_HEAD] != weir_table_first_entry(&pyramid))
        pyramid.predicted_words = (uint32_t)weir_divide_up(weir_pyramid_pages(&pyramid), 32);
    if (!pyramid.levels || head_levels(head) != pyramid.levels ||
        (uint64_t)batch->texture + weir_table_size(&pyramid) > sampler->table_words)
        return WEIR_FAIL(error, WEIR_INVALID, "%u is not the handle of a texture", batch->texture);
    WEIR_KERNEL_PICK(weir_filter_batch, sampler->simd)(sampler, batch, &pyramid);
    return WEIR_OK;
}
