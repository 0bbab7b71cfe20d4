/* Turns what is sampled of a texture into wants of its pages: a page that feedback named, or a region that the
 * caller did. A page's gain is the pixels that show it, doubled for each level up: without it they show texels
 * twice as wide, without its parent four times, and so on. Also tells the caller which page a texel comes from. */
#include "stream/state.h"

static void want_tile(const weir_table_ref *table, weir_tile tile, float gain, weir_urgency urgency) {
    weir_open_pack *pack = table->pack;
    const weir_texture *texture = table->texture;
    if (pack->override_count) {
        EACH_EXTENSION (extension, pack->stream, want_tile) {
            if (extension->hooks->want_tile(extension->state, table, tile, gain, urgency))
                return;
        }
    }
    /* The mip tail is pinned, so it needs no want. */
    if (weir_tile_is_tail(&texture->pyramid, tile))
        return;
    uint32_t page = weir_pyramid_page(&texture->pyramid, tile);
    uint8_t tag = weir_texture_tag(texture, page);
    if (tag == WEIR_TAG_PREDICTED)
        return;
    const page_set *set = weir_page_set_of_tag(pack, texture->info.format, tag);
    weir_joint_tile joint;
    if (set && set->takes_planes && weir_joint_tile_find(texture, tile, &joint))
        weir_joint_pages_want(pack, &joint, gain, urgency);
    else
        weir_page_set_want(set, texture->first_page + page, gain, urgency);
}

void weir_want_tile_and_ancestors(const weir_table_ref *table, weir_tile tile, float pixels, weir_urgency urgency) {
    const weir_pyramid *pyramid = &table->texture->pyramid;
    for (; tile.level <= pyramid->paged_levels; tile = weir_pyramid_parent(pyramid, tile)) {
        want_tile(table, tile, pixels, urgency);
        pixels *= 2;
    }
}

static weir_status find_table(const weir_stream *stream, uint32_t handle, weir_table_ref *table,
                              weir_error *error) {
    *table = weir_table_at_word(stream, handle);
    if (!table->texture || table->first_word != handle || table->pack->stage < LOADING_ROOTS)
        return WEIR_FAIL(error, WEIR_INVALID, "%u is not the handle of a texture that is ready", handle);
    return WEIR_OK;
}

static weir_tile tile_at(const weir_pyramid *pyramid, uint32_t level, const float uv[2]) {
    uint32_t sides[2] = {pyramid->width, pyramid->height}, at[2];
    for (int axis = 0; axis < 2; axis++) {
        uint32_t side = weir_level_side(sides[axis], level);
        at[axis] = uv[axis] > 0 ? (uint32_t)fmin((double)uv[axis] * side, side - 1) / WEIR_PAGE_CONTENT : 0;
    }
    return (weir_tile){level, at[0], at[1]};
}

weir_status weir_stream_want_region(weir_stream *stream, const weir_region *region, weir_error *error) {
    enum { MOST_PIXELS = 1 << 16 };
    weir_table_ref table;
    WEIR_TRY(find_table(stream, region->texture, &table, error));
    double across = region->high[0] - region->low[0], down = region->high[1] - region->low[1];
    if (!(across >= 0 && down >= 0 && across + down <= 2) || !region->width || region->width > MOST_PIXELS ||
        !region->height || region->height > MOST_PIXELS)
        return WEIR_FAIL(error, WEIR_INVALID, "a region lies within UV 0 to 1, over 1 to 65536 pixels a side");
    const weir_pyramid *pyramid = &table.texture->pyramid;
    double texels_per_pixel =
        fmax(across * pyramid->width / region->width, down * pyramid->height / region->height);
    uint32_t level = WEIR_MIN((uint32_t)ilogb(fmax(texels_per_pixel, 1)), pyramid->paged_levels);
    weir_tile first = tile_at(pyramid, level, region->low), last = tile_at(pyramid, level, region->high);
    weir_urgency urgency = region->ahead ? WEIR_WANTED_AHEAD : WEIR_NEEDED;
    float level_gain = (float)region->width * (float)region->height;
    while (first.level <= pyramid->paged_levels) {
        float gain = level_gain / (float)((last.x - first.x + 1) * (last.y - first.y + 1));
        for (uint32_t y = first.y; y <= last.y; y++)
            for (uint32_t x = first.x; x <= last.x; x++)
                want_tile(&table, (weir_tile){first.level, x, y}, gain, urgency);
        first = weir_pyramid_parent(pyramid, first);
        last = weir_pyramid_parent(pyramid, last);
        level_gain *= 2;
    }
    return WEIR_OK;
}

weir_status weir_stream_find_texel(const weir_stream *stream, uint32_t handle, float u, float v, uint32_t level,
                                   weir_texel_source *found, weir_error *error) {
    weir_table_ref table;
    WEIR_TRY(find_table(stream, handle, &table, error));
    const weir_pyramid *pyramid = &table.texture->pyramid;
    const uint32_t *words = weir_page_tables_words(stream);
    uint32_t entry = 0, finest = level;
    if (level < pyramid->paged_levels) {
        weir_tile tile = tile_at(pyramid, level, (float[]){u, v});
        entry = words[weir_table_word(handle, pyramid, tile)];
        finest = weir_texture_stored_tile(table.texture, tile).level;
    }
    if (entry) {
        found->level = weir_entry_level(entry);
    } else {
        found->level = WEIR_CLAMP(level, pyramid->paged_levels, pyramid->levels - 1);
        entry = words[handle + WEIR_TABLE_TAIL];
    }
    if (entry & WEIR_ENTRY_JOINT)
        entry = words[weir_entry_record(entry)];
    weir_format pool = weir_slab_pool(stream, weir_entry_slab(entry));
    found->finest = found->level <= finest;
    found->decoded = pool == WEIR_FORMAT_RGBA8 && table.texture->info.format != WEIR_FORM_RGBA8;
    found->place = (weir_place){weir_entry_slab(entry),
                                weir_entry_slot(entry, weir_layout_shape(&stream->desc.layout, pool).across)};
    return WEIR_OK;
}
