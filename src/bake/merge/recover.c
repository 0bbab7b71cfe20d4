/* Recovers the parts of a mesh or texture that a merge cannot copy page by page: roots and mip tails, which are
 * packed into new shared pages. */
#include "bake/merge/input.h"

static weir_status read_page(merge_input *input, weir_form form, uint32_t page, weir_error *error) {
    if (input->has_page && input->op.form == form && input->op.page == page)
        return WEIR_OK;
    input->has_page = false;
    input->op = (weir_reader_op){
        .form = form, .page = page, .raw = (uint8_t *)input->raw, .scratch = (uint8_t *)input->decoded};
    WEIR_TRY(weir_reader_await(&input->reader, weir_reader_read_page, &input->op, error));
    if (form == WEIR_FORM_GEOMETRY &&
        weir_reader_decode_geometry(&input->op, &input->geometry, input->decoded, &(uint32_t){0}) != WEIR_OK)
        return weir_error_copy(error, &input->op.read.error);
    input->has_page = true;
    return WEIR_OK;
}

static weir_status damaged(const merge_input *input, const char *what, const char *name, weir_error *error) {
    return WEIR_FAIL(error, WEIR_DAMAGED, "%s: the %s \"%s\" is damaged", input->reader.bytes.name, what, name);
}

weir_status weir_merge_root(merge_input *input, weir_baker *baker, const weir_mesh *mesh, weir_baked_root *root,
                            weir_error *error) {
    WEIR_TRY(read_page(input, WEIR_FORM_GEOMETRY, mesh->root_page, error));
    if (mesh->root_group + mesh->root_groups > input->geometry.group_count)
        return damaged(input, "root of the mesh", mesh->name, error);
    const weir_group *first = &input->geometry.groups[mesh->root_group];
    weir_page_usage usage = {0};
    for (const weir_group *group = first; group < first + mesh->root_groups; group++)
        weir_page_usage_add(&usage, &(weir_page_usage){.bytes = group->bytes,
                                                       .device_bytes = weir_group_bytes(
                                                           group->layout, group->vertices, group->triangles),
                                                       .groups = 1,
                                                       .links = group->link_count,
                                                       .sections = group->section_count});
    const uint8_t *stored = input->op.raw + first->first_byte;
    if (!weir_hash_equal(mesh->root_hash, weir_part_hash(WEIR_FORM_GEOMETRY, stored, usage.bytes)))
        return damaged(input, "root of the mesh", mesh->name, error);
    return weir_baked_root_save(baker, stored, &usage, root, error);
}

size_t weir_tail_gather(const weir_texture *texture, const uint8_t *page, uint8_t *tail) {
    const weir_pyramid *pyramid = &texture->pyramid;
    size_t rows_per_block = weir_form_block_rows(texture->info.format);
    size_t bytes = weir_form_describe(texture->info.format)->block_bytes / rows_per_block;
    size_t size = 0;
    for (uint32_t level = pyramid->paged_levels; level < pyramid->levels; level++) {
        const uint8_t *at = texture->tail_blocks[level - pyramid->paged_levels];
        size_t rows = weir_tail_blocks(pyramid->height, level) * rows_per_block;
        size_t row_bytes = (size_t)weir_tail_blocks(pyramid->width, level) * bytes;
        for (size_t row = 0; row < rows; row++) {
            size_t offset = ((at[1] * rows_per_block + row) * WEIR_PAGE_BLOCKS + at[0]) * bytes;
            memcpy(tail + size, page + offset, row_bytes);
            size += row_bytes;
        }
    }
    return size;
}

weir_status weir_merge_tail(merge_input *input, const weir_texture *texture, weir_baked_texture *baked,
                            weir_error *error) {
    weir_form form = texture->info.format;
    WEIR_TRY(read_page(input, form, texture->tail_page, error));
    uint8_t *gathered = (uint8_t *)input->decoded;
    size_t size = weir_tail_gather(texture, input->op.raw, gathered);
    if (!weir_hash_equal(texture->tail_hash, weir_part_hash(form, gathered, size)))
        return damaged(input, "mip tail of", texture->info.name, error);
    if (baked->info.format != form) {
        weir_texture converted = *texture;
        converted.info.format = baked->info.format;
        uint8_t *page = gathered + WEIR_RGBA8_PAGE_BYTES;
        weir_page_convert(&(weir_conversion){form, baked->info.format, .simd = WEIR_SIMD_BEST}, input->op.raw,
                          page);
        size = weir_tail_gather(&converted, page, gathered);
    }
    baked->tail_bytes = size;
    baked->tail = WEIR_NEW(&baked->memory, uint8_t, size);
    if (!baked->tail)
        return WEIR_OUT_OF_MEMORY(error);
    memcpy(baked->tail, gathered, size);
    return WEIR_OK;
}
