/* The feedback buffer is a hash table of pairs: the table word of a page that was wanted, and on how many pixels.
 * Each frame a different part of the pixels reports, so a page stays wanted for a whole rotation after its last. */
#include "stream/state.h"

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

static sampled_page *add_page(weir_stream *stream, uint32_t word) {
    const open_pack *pack;
    const weir_texture *texture = weir_tables_find(stream, word, &pack);
    if (!texture || pack->stage != PACK_READY)
        return NULL;
    uint32_t page = word - pack->first_word - texture->first_word - weir_table_first_entry(&texture->pyramid);
    if (page >= weir_pyramid_pages(&texture->pyramid))
        return NULL;
    sampled_page added = {&pack->sets[texture->info.format], texture, weir_pyramid_tile(&texture->pyramid, page),
                          .word = word};
    uint32_t number = (uint32_t)stream->sampled.count;
    if (!weir_map_reserve(&stream->heap, &stream->sampled_by_word, number + 1) ||
        !WEIR_PUSH(&stream->heap, &stream->sampled, added)) {
        stream->out_of_memory = true;
        return NULL;
    }
    weir_map_add(&stream->sampled_by_word, word, number);
    stream->changed = true;
    return &stream->sampled.data[number];
}

/* Removes the pages of a pack, if one is given, and those that no pixel wants. */
void weir_feedback_forget(weir_stream *stream, const open_pack *pack) {
    weir_map_clear(&stream->sampled_by_word);
    uint32_t kept = 0;
    WEIR_EACH (const sampled_page, page, &stream->sampled) {
        if (page->set->pack != pack && (page->pixels || page->earlier_pixels)) {
            weir_map_add(&stream->sampled_by_word, page->word, kept);
            stream->sampled.data[kept++] = *page;
        }
    }
    stream->sampled.count = kept;
}

void weir_stream_feedback(weir_stream *stream, const uint32_t *words, size_t count) {
    for (size_t i = 0; i + 1 < count; i += 2) {
        if (!words[i])
            continue;
        uint32_t number = weir_map_get(&stream->sampled_by_word, words[i]);
        sampled_page *page = number == WEIR_NONE ? add_page(stream, words[i]) : &stream->sampled.data[number];
        if (page)
            page->pixels += WEIR_MIN(words[i + 1], UINT32_MAX - page->pixels);
    }
    if (++stream->feedback_count % stream->desc.feedback_period)
        return;
    WEIR_EACH (sampled_page, page, &stream->sampled) {
        page->earlier_pixels = page->pixels;
        page->pixels = 0;
    }
    weir_feedback_forget(stream, NULL);
}

/* Without a page, its pixels show texels twice as wide; without its parent, four times; and so on up. */
void weir_feedback_want(weir_stream *stream) {
    WEIR_EACH (const sampled_page, page, &stream->sampled) {
        const weir_pyramid *pyramid = &page->texture->pyramid;
        float gain = (float)WEIR_MAX(page->pixels, page->earlier_pixels);
        for (weir_tile tile = page->tile; tile.level < pyramid->paged_levels;
             tile = weir_pyramid_parent(pyramid, tile)) {
            weir_wants_add(stream, page->set->source, page->set->pool,
                           page->texture->first_page + weir_pyramid_page(pyramid, tile), gain);
            gain *= 2;
        }
    }
}
