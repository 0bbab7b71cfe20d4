/* The feedback buffer is a hash table of pairs: the table word of a page that was wanted, and on how many pixels.
 * Each frame a different part of the pixels reports, so a page stays wanted for a whole rotation after its last. */
#include "stream/state.h"

/* Set in a word that comes from a look ahead. */
#define AHEAD_BIT 0x80000000u

void weir_feedback_phase(const weir_stream *stream, weir_commands *commands) {
    uint32_t period = stream->desc.feedback_period, bits = (uint32_t)__builtin_ctz(period) / 2, x = 0, y = 0;
    /* In the order of a Bayer matrix, so that any few frames are spread out. */
    for (uint32_t bit = 0, turn = (uint32_t)(stream->frame % period); bit < bits; bit++, turn /= 4) {
        x = x << 1 | ((turn ^ turn >> 1) & 1);
        y = y << 1 | (turn & 1);
    }
    commands->feedback_mask = (1u << bits) - 1;
    commands->feedback_phase[0] = x;
    commands->feedback_phase[1] = y;
}

static sampled_page *add_page(weir_stream *stream, uint32_t key) {
    uint32_t word = key & ~AHEAD_BIT;
    table_owner table = weir_tables_find(stream, word);
    const weir_texture *texture = table.texture;
    if (!texture || table.pack->stage < LOADING_ROOTS)
        return NULL;
    uint32_t page = word - table.first_word - weir_table_first_entry(&texture->pyramid);
    if (page >= weir_pyramid_pages(&texture->pyramid))
        return NULL;
    sampled_page added = {table, weir_pyramid_tile(&texture->pyramid, page), .word = key, .frames = 1};
    uint32_t number = (uint32_t)stream->sampled.count;
    if (!weir_map_reserve(&stream->heap, &stream->sampled_by_word, number + 1) ||
        !WEIR_PUSH(&stream->heap, &stream->sampled, added)) {
        stream->out_of_memory = true;
        return NULL;
    }
    weir_map_add(&stream->sampled_by_word, key, number);
    stream->changed = true;
    return &stream->sampled.data[number];
}

static sampled_page *find_page(weir_stream *stream, uint32_t key) {
    uint32_t number = weir_map_get(&stream->sampled_by_word, key);
    return number == WEIR_NONE ? add_page(stream, key) : &stream->sampled.data[number];
}

void weir_feedback_copy(weir_stream *stream, table_owner from, table_owner to) {
    for (size_t i = 0, count = stream->sampled.count; i < count; i++) {
        sampled_page page = stream->sampled.data[i];
        sampled_page *copy = page.table.first_word == from.first_word
                                 ? find_page(stream, page.word - from.first_word + to.first_word)
                                 : NULL;
        if (copy)
            copy->earlier_pixels = WEIR_MAX(copy->earlier_pixels, WEIR_MAX(page.pixels, page.earlier_pixels));
    }
}

/* Removes the pages of a pack or a layer, if one is given, and those that no pixel wants. */
void weir_feedback_forget(weir_stream *stream, const open_pack *pack, const mark_layer *layer) {
    weir_map_clear(&stream->sampled_by_word);
    uint32_t kept = 0;
    WEIR_EACH (const sampled_page, page, &stream->sampled) {
        if (page->table.pack != pack && (!layer || page->table.layer != layer) &&
            (page->pixels || page->earlier_pixels)) {
            weir_map_add(&stream->sampled_by_word, page->word, kept);
            stream->sampled.data[kept++] = *page;
        }
    }
    stream->sampled.count = kept;
}

/* A page that is new has been counted for only a part of a rotation. */
static uint32_t pixels_in_rotation(const weir_stream *stream, const sampled_page *page) {
    uint64_t pixels =
        page->frames ? (uint64_t)page->pixels * stream->desc.feedback_period / page->frames : page->pixels;
    return (uint32_t)WEIR_MIN(pixels, UINT32_MAX);
}

void weir_feedback_discount(weir_stream *stream) {
    WEIR_EACH (sampled_page, page, &stream->sampled) {
        page->pixels = WEIR_MIN(page->pixels, 1u);
        page->earlier_pixels = WEIR_MIN(page->earlier_pixels, 1u);
    }
}

void weir_stream_feedback(weir_stream *stream, const uint32_t *words, size_t count) {
    WEIR_EACH (sampled_page, page, &stream->sampled)
        page->frames += page->frames != 0;
    for (size_t i = 0; i + 1 < count; i += 2) {
        if (!words[i])
            continue;
        sampled_page *page = find_page(stream, words[i]);
        /* In a look ahead every pixel reports in every frame. */
        if (page)
            page->pixels += WEIR_MIN(words[i + 1] / (words[i] & AHEAD_BIT ? stream->desc.feedback_period : 1) + 1,
                                     UINT32_MAX - page->pixels);
    }
    if (++stream->feedback_count % stream->desc.feedback_period)
        return;
    WEIR_EACH (sampled_page, page, &stream->sampled) {
        page->earlier_pixels = pixels_in_rotation(stream, page);
        page->pixels = page->frames = 0;
    }
    weir_feedback_forget(stream, NULL, NULL);
}

/* A base's tail is pinned, and is wanted only for the sake of marks. */
static void want_page(const table_owner *table, weir_tile tile, float pixels, want_kind wanted) {
    const open_pack *pack = table->pack;
    const weir_texture *texture = table->texture;
    if (!(pack->marked && weir_stand_ins_want(table, tile, pixels, wanted)) &&
        tile.level < texture->pyramid.paged_levels)
        weir_set_want(&pack->sets[current_row(pack, texture->info.format)][texture->info.format],
                      texture->first_page + weir_pyramid_page(&texture->pyramid, tile), pixels, wanted);
}

/* Without a page, its pixels show texels twice as wide; without its parent, four times; and so on up. */
static void want_with_ancestors(const table_owner *table, weir_tile tile, float pixels, want_kind wanted) {
    const weir_pyramid *pyramid = &table->texture->pyramid;
    for (; tile.level <= pyramid->paged_levels; tile = weir_pyramid_parent(pyramid, tile)) {
        want_page(table, tile, pixels, wanted);
        pixels *= 2;
    }
}

void weir_feedback_want(weir_stream *stream) {
    WEIR_EACH (const sampled_page, page, &stream->sampled)
        want_with_ancestors(&page->table, page->tile,
                            (float)WEIR_MAX(pixels_in_rotation(stream, page), page->earlier_pixels) /
                                WEIR_FEEDBACK_UNIT,
                            page->word & AHEAD_BIT ? WANTED_AHEAD : NEEDED);
}

static weir_status find_texture(const weir_stream *stream, uint32_t handle, table_owner *table, weir_error *error) {
    *table = weir_tables_find(stream, handle);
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
    table_owner owner;
    WEIR_TRY(find_texture(stream, region->texture, &owner, error));
    const weir_texture *texture = owner.texture;
    double across = region->high[0] - region->low[0], down = region->high[1] - region->low[1];
    if (!(across >= 0 && down >= 0 && across + down <= 2) || region->width - 1 >= 1u << 16 ||
        region->height - 1 >= 1u << 16)
        return WEIR_FAIL(error, WEIR_INVALID, "a region lies within UV 0 to 1, over 1 to 65536 pixels a side");
    const weir_pyramid *pyramid = &texture->pyramid;
    uint32_t level = (uint32_t)ilogb(
        fmax(fmax(across * pyramid->width / region->width, down * pyramid->height / region->height), 1));
    level = WEIR_MIN(level, pyramid->paged_levels);
    weir_tile first = tile_at(pyramid, level, region->low), last = tile_at(pyramid, level, region->high);
    for (float gain = (float)region->width * (float)region->height; first.level <= pyramid->paged_levels;) {
        float share = gain / (float)((last.x - first.x + 1) * (last.y - first.y + 1));
        for (uint32_t y = first.y; y <= last.y; y++)
            for (uint32_t x = first.x; x <= last.x; x++)
                want_page(&owner, (weir_tile){first.level, x, y}, share, region->ahead ? WANTED_AHEAD : NEEDED);
        first = weir_pyramid_parent(pyramid, first);
        last = weir_pyramid_parent(pyramid, last);
        gain *= 2;
    }
    return WEIR_OK;
}

weir_status weir_stream_find_texel(const weir_stream *stream, uint32_t handle, float u, float v, uint32_t level,
                                   weir_texel_source *found, weir_error *error) {
    table_owner owner;
    WEIR_TRY(find_texture(stream, handle, &owner, error));
    const weir_texture *texture = owner.texture;
    const weir_pyramid *pyramid = &texture->pyramid;
    const uint32_t *table = stream->table.words + handle;
    uint32_t entry = level < pyramid->paged_levels
                         ? table[weir_table_first_entry(pyramid) +
                                 weir_pyramid_page(pyramid, tile_at(pyramid, level, (float[]){u, v}))]
                         : 0;
    found->level = entry ? weir_entry_level(entry) : WEIR_CLAMP(level, pyramid->paged_levels, pyramid->levels - 1);
    entry = WEIR_OR(entry, table[WEIR_TABLE_TAIL]);
    uint32_t pool = stream->slabs.data[weir_entry_slab(entry)].pool;
    found->decoded = pool != texture->info.format;
    found->place =
        (weir_place){weir_entry_slab(entry), weir_entry_slot(entry, stream->desc.layout.shapes[pool].across)};
    return WEIR_OK;
}
