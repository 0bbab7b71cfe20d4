/* The levels and pages of a texture. Its pages are numbered from the finest level up, row by row. */
#ifndef WEIR_TEXTURE_PYRAMID_H
#define WEIR_TEXTURE_PYRAMID_H

#include "base/common.h"

#include <weir/texture.h>

enum { WEIR_MAX_LEVELS = 21, WEIR_TAIL_LEVELS = 6, WEIR_PAGE_BLOCKS = WEIR_PAGE_SIDE / 4 };

typedef struct weir_pyramid {
    uint32_t width, height;
    uint32_t levels, paged_levels;        /* the rest are the tail */
    uint32_t first_page[WEIR_MAX_LEVELS]; /* of each paged level, and then the number of pages */
    uint32_t predicted_words;             /* of its page table's bitmap of predicted pages, if it has any */
} weir_pyramid;

/* A page by its level, column and row. The whole mip tail counts as the one tile of its first level. */
typedef struct weir_tile {
    uint32_t level, x, y;
} weir_tile;

weir_pyramid weir_pyramid_of(uint32_t width, uint32_t height);
weir_tile weir_pyramid_tile(const weir_pyramid *pyramid, uint32_t page);

/* Makes the RGBA8 page of a tile from that of an ancestor, by bilinear interpolation. */
void weir_pyramid_enlarge(const weir_pyramid *pyramid, weir_tile ancestor, const uint32_t *from, weir_tile tile,
                          uint32_t *to);

/* Whether a texture has the size of a level of another. */
bool weir_pyramid_is_level_of(const weir_pyramid *pyramid, const weir_pyramid *larger);

static inline uint32_t weir_level_side(uint32_t side, uint32_t level) {
    return WEIR_MAX(side >> level, 1u);
}

static inline uint32_t weir_level_pages(uint32_t side, uint32_t level) {
    return (weir_level_side(side, level) + WEIR_PAGE_CONTENT - 1) / WEIR_PAGE_CONTENT;
}

/* The blocks that a tail level takes along one side, with its border. */
static inline uint32_t weir_tail_blocks(uint32_t side, uint32_t level) {
    return (weir_level_side(side, level) + 2 * WEIR_PAGE_BORDER + 3) / 4;
}

static inline weir_tile weir_pyramid_tail(const weir_pyramid *pyramid) {
    return (weir_tile){pyramid->paged_levels, 0, 0};
}

static inline bool weir_tile_is_tail(const weir_pyramid *pyramid, weir_tile tile) {
    return tile.level == pyramid->paged_levels;
}

static inline uint32_t weir_pyramid_pages(const weir_pyramid *pyramid) {
    return pyramid->first_page[pyramid->paged_levels];
}

static inline uint32_t weir_pyramid_page(const weir_pyramid *pyramid, weir_tile tile) {
    return pyramid->first_page[tile.level] + tile.y * weir_level_pages(pyramid->width, tile.level) + tile.x;
}

static inline weir_tile weir_pyramid_parent(const weir_pyramid *pyramid, weir_tile tile) {
    uint32_t level = tile.level + 1;
    return (weir_tile){level, WEIR_MIN(tile.x / 2, weir_level_pages(pyramid->width, level) - 1),
                       WEIR_MIN(tile.y / 2, weir_level_pages(pyramid->height, level) - 1)};
}

/* Whether a compact texture's pages of a level may be coded against their parents. Every third level stands alone,
 * so a page never needs more than two others. So does a level of one page. */
static inline bool weir_level_is_residual(const weir_pyramid *pyramid, uint32_t level) {
    return level % 3 != 2 && WEIR_MAX(pyramid->width, pyramid->height) >> level > WEIR_PAGE_CONTENT;
}

/* Where a texel coordinate outside the texture reads from. */
static inline uint32_t weir_wrap_texel(int64_t at, uint32_t side, weir_wrap wrap) {
    if (wrap == WEIR_WRAP_CLAMP)
        return (uint32_t)WEIR_CLAMP(at, 0, (int64_t)side - 1);
    int64_t period = wrap == WEIR_WRAP_MIRROR ? 2 * (int64_t)side : side, phase = (at % period + period) % period;
    return (uint32_t)(phase < side ? phase : period - 1 - phase);
}

static inline bool weir_meaning_is_color(weir_meaning meaning) {
    return meaning == WEIR_MEANING_COLOR || meaning == WEIR_MEANING_OPAQUE_COLOR;
}

#endif
