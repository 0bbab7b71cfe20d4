/* Decodes a level that fits one page. A level of the tail is first pasted into the corner of an empty page. */
#include "bake/core/stored_texels.h"

#include "pack/unpack.h"

/* Gives the form that it decodes to. */
static weir_status read_page(weir_baker *baker, const weir_baked_texture *texture, const weir_extent *extent,
                             weir_form *form, uint8_t *page, uint8_t *stored, weir_error *error) {
    const weir_page_codec_row *codec = weir_page_codec_find(texture->info.format, extent->codec_tag, extent->raw);
    weir_texture_unpacking how = {codec, texture->info.format, texture->coding.joint_map, .keeps_texels = true};
    *form = codec->gives_texels ? WEIR_FORM_RGBA8 : weir_decoded_form(texture->info.format, extent->codec_tag);
    WEIR_TRY(weir_error_name(error, weir_file_read(baker->spill, extent->offset, stored, extent->stored, error),
                             baker->desc.output));
    weir_unpacker unpacker;
    weir_unpacker_init(&unpacker, &baker->heap);
    weir_status status = weir_unpack(&unpacker, codec->hash_seed, extent, stored, page, error);
    if (status == WEIR_OK)
        status = weir_unpack_texture(&unpacker, &how, page, extent->raw, error);
    weir_unpacker_destroy(&unpacker);
    return status;
}

static void paste_tail_level(const weir_baked_texture *texture, const weir_pyramid *pyramid, uint32_t wanted,
                             uint8_t *page) {
    const uint8_t *blocks = texture->tail;
    for (uint32_t level = pyramid->paged_levels; level <= wanted; level++) {
        uint32_t across = weir_tail_blocks(pyramid->width, level), down = weir_tail_blocks(pyramid->height, level);
        if (level == wanted)
            weir_page_paste(texture->info.format, blocks, across, down, 0, 0, page);
        blocks += (size_t)weir_form_describe(texture->info.format)->block_bytes * across * down;
    }
}

static size_t page_room(const weir_baked_texture *texture) {
    return WEIR_MAX(weir_form_raw_bytes(texture->info.format), WEIR_RGBA8_PAGE_BYTES);
}

/* `work` has room for two pages. */
static weir_status decode_level(weir_baker *baker, const weir_baked_texture *texture, uint32_t level,
                                uint32_t *work, uint32_t *texels, weir_error *error) {
    weir_form form = texture->info.format;
    weir_pyramid pyramid = weir_pyramid_of(texture->info.width, texture->info.height);
    uint32_t *from = work + page_room(texture) / sizeof *work, stored = level;
    while (stored < pyramid.paged_levels &&
           texture->pages[pyramid.first_page[stored]].codec_tag == WEIR_TAG_PREDICTED)
        stored++;
    if (level < pyramid.paged_levels)
        WEIR_TRY(read_page(baker, texture, &texture->pages[pyramid.first_page[stored]], &form, (uint8_t *)work,
                           (uint8_t *)from, error));
    else
        paste_tail_level(texture, &pyramid, level, (uint8_t *)work);
    weir_conversion conversion = weir_conversion_of(&texture->info, &texture->coding, form, WEIR_FORM_RGBA8, NULL);
    weir_page_convert(&conversion, work, from);
    if (stored != level) {
        weir_pyramid_enlarge(&pyramid, (weir_tile){stored, 0, 0}, from, (weir_tile){level, 0, 0}, work);
        from = work;
    }
    from += WEIR_PAGE_BORDER * (WEIR_PAGE_SIDE + 1);
    size_t width = weir_level_side(pyramid.width, level);
    for (size_t y = 0; y < weir_level_side(pyramid.height, level); y++)
        memcpy(texels + y * width, from + y * WEIR_PAGE_SIDE, width * sizeof *from);
    return WEIR_OK;
}

/* The first level that is no larger than that. */
static weir_status read_level(weir_baker *baker, const weir_baked_texture *texture, uint32_t side, uint32_t *texels,
                              weir_error *error) {
    uint32_t level = 0;
    while (WEIR_MAX(texture->info.width, texture->info.height) >> level > side)
        level++;
    uint32_t *work = texels ? weir_alloc(&baker->heap, 2, page_room(texture)) : NULL;
    weir_status status =
        work ? decode_level(baker, texture, level, work, texels, error) : WEIR_OUT_OF_MEMORY(error);
    weir_free(&baker->heap, work);
    return status;
}

weir_status weir_thumbnail_read(weir_baker *baker, weir_baked_texture *texture, size_t scene_textures,
                                weir_error *error) {
    if (!texture->thumbnail)
        weir_thumbnail_prepare(texture, scene_textures);
    return read_level(baker, texture, WEIR_MAX(texture->thumbnail_width, texture->thumbnail_height),
                      texture->thumbnail, error);
}

weir_status weir_mean_texel_read(weir_baker *baker, const weir_baked_texture *texture, uint32_t *texel,
                                 weir_error *error) {
    return read_level(baker, texture, 1, texel, error);
}
