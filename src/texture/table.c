/* Keeps each entry pointing at the finest resident page over it, and lists the words that the device's copy lacks.
 */
#include "texture/table.h"

enum { CHUNK = 64, CHUNKS_PER_MASK = 64 };

void weir_table_free(weir_heap *heap, weir_table *table) {
    weir_free(heap, table->words);
    weir_free(heap, table->dirty);
    weir_free(heap, table->patches);
}

bool weir_table_resize(weir_heap *heap, weir_table *table, uint32_t size) {
    weir_table grown = {.words = weir_alloc(heap, size, sizeof(uint32_t)),
                        .dirty = weir_alloc(heap, size / CHUNK / CHUNKS_PER_MASK, sizeof(uint64_t)),
                        .patches = weir_alloc(heap, size / CHUNK / 2, sizeof(weir_span)),
                        .size = size};
    if (!grown.words || !grown.dirty || !grown.patches) {
        weir_table_free(heap, &grown);
        return false;
    }
    if (table->size)
        memcpy(grown.words, table->words, WEIR_MIN(table->size, size) * sizeof(uint32_t));
    memset(grown.dirty, 0xff, size / CHUNK / 8);
    weir_table_free(heap, table);
    *table = grown;
    return true;
}

static void set_word(weir_table *table, uint32_t at, uint32_t value) {
    if (table->words[at] == value)
        return;
    table->words[at] = value;
    table->dirty[at / CHUNK / CHUNKS_PER_MASK] |= (uint64_t)1 << at / CHUNK % CHUNKS_PER_MASK;
}

void weir_table_start(weir_table *table, uint32_t at, const weir_texture_info *info, const weir_pyramid *pyramid,
                      const uint8_t tail_blocks[][2], const uint8_t *tags) {
    uint32_t first_entry = weir_table_first_entry(pyramid), paged = pyramid->paged_levels;
    /* Exporters write these minification filters by default, and mean no more by them than mipmapping. */
    bool smooth = info->magnify == WEIR_MAGNIFY_LINEAR && info->minify != WEIR_MINIFY_NEAREST;
    uint32_t filters = smooth ? 0 : (uint32_t)info->magnify | (uint32_t)info->minify << 1;
    set_word(table, at, info->width);
    set_word(table, at + 1, info->height);
    set_word(table, at + WEIR_TABLE_FLAGS,
             info->wrap[0] | info->wrap[1] << 2 | (uint32_t)weir_meaning_is_color(info->meaning) << 4 |
                 filters << 5 | pyramid->levels << 8 | paged << 16);
    set_word(table, at + WEIR_TABLE_TAIL, 0);
    for (uint32_t level = 0; level < pyramid->levels; level++)
        set_word(table, at + WEIR_TABLE_HEAD + level,
                 level < paged ? first_entry + pyramid->first_page[level]
                               : tail_blocks[level - paged][0] * 4u | tail_blocks[level - paged][1] * 4u << 16);
    uint32_t bitmap = at + WEIR_TABLE_HEAD + pyramid->levels;
    for (uint32_t word = bitmap; word < at + weir_table_size(pyramid); word++)
        set_word(table, word, 0);
    for (uint32_t page = 0; pyramid->predicted_words && page < weir_pyramid_pages(pyramid); page++)
        if (tags[page] == WEIR_TAG_PREDICTED)
            set_word(table, bitmap + page / 32, table->words[bitmap + page / 32] | 1u << page % 32);
}

void weir_table_set_words(weir_table *table, uint32_t at, const uint32_t *words, uint32_t count) {
    for (uint32_t word = 0; word < count; word++)
        set_word(table, at + word, words[word]);
}

void weir_table_map_tail(weir_table *table, uint32_t at, uint32_t entry) {
    set_word(table, at + WEIR_TABLE_TAIL, entry);
}

void weir_table_map(weir_table *table, uint32_t at, const weir_pyramid *pyramid, weir_tile top, uint32_t entry) {
    /* A last page can have three children along a side. */
    weir_tile stack[9 * WEIR_MAX_LEVELS] = {top};
    for (size_t depth = 1; depth;) {
        weir_tile tile = stack[--depth];
        uint32_t word = weir_table_word(at, pyramid, tile);
        if (weir_entry_level(table->words[word]) < top.level)
            continue;
        set_word(table, word, entry);
        if (!tile.level)
            continue;
        uint32_t sides[2] = {pyramid->width, pyramid->height}, index[2] = {tile.x, tile.y}, end[2];
        for (int axis = 0; axis < 2; axis++) {
            bool last = index[axis] + 1 == weir_level_pages(sides[axis], tile.level);
            end[axis] = last ? weir_level_pages(sides[axis], tile.level - 1) : 2 * index[axis] + 2;
        }
        for (uint32_t y = 2 * tile.y; y < end[1]; y++)
            for (uint32_t x = 2 * tile.x; x < end[0]; x++)
                stack[depth++] = (weir_tile){tile.level - 1, x, y};
    }
}

void weir_table_unmap(weir_table *table, uint32_t at, const weir_pyramid *pyramid, weir_tile tile, uint32_t entry) {
    const uint32_t *entries = table->words + at + weir_table_first_entry(pyramid);
    if (entries[weir_pyramid_page(pyramid, tile)] != entry)
        return;
    bool has_parent = tile.level + 1 < pyramid->paged_levels;
    weir_table_map(table, at, pyramid, tile,
                   has_parent ? entries[weir_pyramid_page(pyramid, weir_pyramid_parent(pyramid, tile))] : 0);
}

size_t weir_table_take_patches(weir_table *table) {
    size_t count = 0;
    for (uint32_t mask = 0; mask < table->size / CHUNK / CHUNKS_PER_MASK; mask++) {
        for (uint64_t *bits = &table->dirty[mask]; *bits; *bits &= *bits - 1) {
            uint32_t first = (mask * CHUNKS_PER_MASK + (uint32_t)__builtin_ctzll(*bits)) * CHUNK;
            if (count && table->patches[count - 1].first + table->patches[count - 1].count == first)
                table->patches[count - 1].count += CHUNK;
            else
                table->patches[count++] = (weir_span){first, CHUNK};
        }
    }
    return count;
}
