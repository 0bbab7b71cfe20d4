/* Converts a texture of a pack to compact pages. Each level is coded from its own stored pages, so it keeps what
 * its bake did for gutters, masks and roughness. */
#include "bake/compact/compact_texture.h"
#include "bake/merge/input.h"

enum { PAGES_PER_TASK = 8 };

/* A bake keeps a small texture exact if it is drawn as squares, or if it is all tail and blocks would damage it. */
weir_form weir_merge_compact_form(const weir_texture *texture) {
    weir_form form = texture->info.format;
    if (!texture->pyramid.paged_levels)
        return WEIR_FORM_END;
    if (weir_form_may_be_compact(form))
        return form;
    if (weir_form_describe(form)->deep || texture->info.magnify == WEIR_MAGNIFY_NEAREST)
        return WEIR_FORM_END;
    if (form == WEIR_FORM_R8)
        return WEIR_FORM_BC4;
    return texture->info.meaning == WEIR_MEANING_NORMAL ? WEIR_FORM_BC5 : WEIR_FORM_BC7;
}

typedef struct texture_conversion {
    weir_reader *reader;
    const weir_texture *texture;
    compact_texture compact;
} texture_conversion;

/* `buffers` are two pages of RGBA8. */
static weir_status put_page(texture_conversion *conversion, uint32_t page, uint32_t *buffers, weir_error *error) {
    const weir_texture *texture = conversion->texture;
    uint32_t *texels = buffers + WEIR_PAGE_TEXELS;
    weir_reader_op op = {.form = texture->info.format,
                         .page = texture->first_page + page,
                         .raw = (uint8_t *)buffers,
                         .scratch = (uint8_t *)texels,
                         .keeps_texels = true};
    WEIR_TRY(weir_reader_await(conversion->reader, weir_reader_read_page, &op, error));
    weir_page_convert(&(weir_conversion){op.decoded_form, WEIR_FORM_RGBA8, .simd = WEIR_SIMD_BEST}, op.raw, texels);
    /* Block encoders leave an opaque texture's alpha a step or two short. */
    uint32_t opaque = weir_compact_has_alpha(conversion->compact.baked) ? 0 : 0xff000000u;
    for (size_t i = 0; i < WEIR_PAGE_TEXELS; i++)
        texels[i] |= opaque;
    return weir_compact_put(&conversion->compact, weir_pyramid_tile(&texture->pyramid, page), texels,
                            weir_texture_tag(texture, page) == WEIR_TAG_PREDICTED, error);
}

static weir_status put_pages(void *context, size_t index, uint32_t thread, weir_error *error) {
    (void)thread;
    texture_conversion *conversion = context;
    weir_heap *heap = &conversion->compact.baker->heap;
    uint32_t *buffers = weir_resize(heap, NULL, 2, WEIR_RGBA8_PAGE_BYTES), first = (uint32_t)index * PAGES_PER_TASK;
    uint32_t end = WEIR_MIN(first + PAGES_PER_TASK, weir_pyramid_pages(&conversion->texture->pyramid));
    weir_status status = buffers ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    for (uint32_t page = first; status == WEIR_OK && page < end; page++)
        status = put_page(conversion, page, buffers, error);
    weir_free(heap, buffers);
    return status;
}

weir_status weir_merge_compact_texture(merge_input *input, weir_baker *baker, const weir_texture *texture,
                                       weir_baked_texture *baked, weir_error *error) {
    enum { WORK_PER_PAGE = 8 }; /* against 1 for a page that is copied */
    uint32_t pages = weir_pyramid_pages(&texture->pyramid);
    texture_conversion conversion = {
        &input->reader,
        texture,
        {.baker = baker, .baked = baked, .borders_differ = texture->tags, .work_per_page = WORK_PER_PAGE}};
    baked->coding.joint_group = baked->coding.joint_map = 0;
    weir_parallel_expect(baker->parallel, (uint64_t)pages * WORK_PER_PAGE);
    weir_status status = weir_compact_open(&conversion.compact, error);
    if (status == WEIR_OK)
        status = weir_parallel_for(baker->parallel, 0, weir_divide_up(pages, PAGES_PER_TASK), put_pages,
                                   &conversion, error);
    if (status == WEIR_OK)
        status = weir_compact_encode(&conversion.compact, 0, error);
    weir_compact_close(&conversion.compact);
    return status;
}
