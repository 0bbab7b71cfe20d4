/* Page tables, as shaders/weir_texture.glsl reads them. A texture's table is, in words:
 *
 *     width, height, flags, the entry of its tail's page
 *     a word for each level: where its entries start, from the table's first word; or its place in the tail's page
 *     if it has predicted pages, which never load, a bit for each page that says which, for the CPU sampler
 *     an entry for each page, which points at the page or its nearest resident ancestor, or is 0 for the tail
 *
 * The entry of a joint page points at a *joint record* elsewhere in the buffer, which points at the planes.
 */
#ifndef WEIR_TEXTURE_TABLE_H
#define WEIR_TEXTURE_TABLE_H

#include "base/heap.h"
#include "page/joint.h"
#include "texture/pyramid.h"

#include <weir/stream.h>

enum { WEIR_TABLE_PICTURE = 1 << 15 }; /* of its flags: it is an image that is drawn by itself */
enum { WEIR_TABLE_FLAGS = 2, WEIR_TABLE_TAIL = 3, WEIR_TABLE_HEAD = 4, WEIR_TABLE_MAX_WORDS = 1 << 27 };

/* What an entry can name: slabs, and a slab's columns and rows of slots. */
enum { WEIR_TABLE_MAX_SLABS = 1 << 14, WEIR_TABLE_MAX_ACROSS = 32, WEIR_TABLE_MAX_DOWN = 64 };

/* Bits of an entry, which only a back end that declares more than version 1's formats meets. */
enum {
    WEIR_ENTRY_NO_SRGB = 1 << 16, /* its atlas has no sRGB view, so the shader applies the curve */
    WEIR_ENTRY_JOINT = 1 << 17
};

/* The words of one map's joint record: the entry of each plane or 0, the first with the map's shift for a level,
 * and then its offsets and weights as in weir_joint_map. */
enum { WEIR_RECORD_OFFSETS = WEIR_JOINT_PLANES, WEIR_RECORD_WEIGHTS = 4, WEIR_RECORD_WORDS = 12 };

/* The host's copy of all the tables, and what the device's copy lacks. */
typedef struct weir_table {
    uint32_t *words;
    uint64_t *dirty; /* a bit for every 64 words */
    weir_span *patches;
    uint32_t size;
} weir_table;

static inline uint32_t weir_table_first_entry(const weir_pyramid *pyramid) {
    return WEIR_TABLE_HEAD + pyramid->levels + pyramid->predicted_words;
}

static inline uint32_t weir_table_size(const weir_pyramid *pyramid) {
    return weir_table_first_entry(pyramid) + weir_pyramid_pages(pyramid);
}

/* An entry holds the level plus one in 5 bits, the slot's column in 5 and its row in 6, two flags, and the slab in
 * 14. `across` is the number of slots in a row of the slab. */
static inline uint32_t weir_table_entry(uint32_t level, weir_place place, uint32_t across) {
    return (level + 1) | place.slot % across << 5 | place.slot / across << 10 | place.slab << 18;
}

/* Of an empty entry, it is above every level. */
static inline uint32_t weir_entry_level(uint32_t entry) {
    return (entry & 31) - 1;
}

static inline uint32_t weir_entry_slab(uint32_t entry) {
    return entry >> 18;
}

static inline uint32_t weir_entry_slot(uint32_t entry, uint32_t across) {
    return (entry >> 10 & 63) * across + (across > 1 ? entry >> 5 & 31 : 0);
}

/* A record starts at a multiple of 4 words, which takes the place of the slot and the slab. */
static inline uint32_t weir_joint_entry(uint32_t level, uint32_t record) {
    return (level + 1) | (record >> 2 & 2047) << 5 | WEIR_ENTRY_JOINT | record >> 13 << 18;
}

static inline uint32_t weir_entry_record(uint32_t entry) {
    return (entry >> 5 & 2047) << 2 | entry >> 18 << 13;
}

/* The word of a page's entry, or of the tail's, in the table that starts at `at`. */
static inline uint32_t weir_table_word(uint32_t at, const weir_pyramid *pyramid, weir_tile tile) {
    if (weir_tile_is_tail(pyramid, tile))
        return at + WEIR_TABLE_TAIL;
    return at + weir_table_first_entry(pyramid) + weir_pyramid_page(pyramid, tile);
}

/* The entry that points at that very page or tail, or 0 where it falls back on an ancestor. */
static inline uint32_t weir_table_exact_entry(const weir_table *table, uint32_t at, const weir_pyramid *pyramid,
                                              weir_tile tile) {
    uint32_t entry = table->words[weir_table_word(at, pyramid, tile)];
    return weir_tile_is_tail(pyramid, tile) || weir_entry_level(entry) == tile.level ? entry : 0;
}

/* `size` is a multiple of 4096 words, and no less than before. */
bool weir_table_resize(weir_heap *heap, weir_table *table, uint32_t size);
void weir_table_free(weir_heap *heap, weir_table *table);

/* In all of these, `at` is the first word of the texture's table. */
void weir_table_start(weir_table *table, uint32_t at, const weir_texture_info *info, const weir_pyramid *pyramid,
                      const uint8_t tail_blocks[][2], const uint8_t *tags);
void weir_table_set_words(weir_table *table, uint32_t at, const uint32_t *words, uint32_t count);
void weir_table_map_tail(weir_table *table, uint32_t at, uint32_t entry);
/* Sets the entries of a page and its descendants, except those that a finer page holds. */
void weir_table_map(weir_table *table, uint32_t at, const weir_pyramid *pyramid, weir_tile top, uint32_t entry);
/* Does nothing unless the page is mapped by that entry. */
void weir_table_unmap(weir_table *table, uint32_t at, const weir_pyramid *pyramid, weir_tile tile, uint32_t entry);

/* Lists in `patches` what has changed since the last call. */
size_t weir_table_take_patches(weir_table *table);

#endif
