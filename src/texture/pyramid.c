/* Numbers the pages of a texture's mip pyramid, and predicts one from another. */
#include "texture/pyramid.h"

weir_pyramid weir_pyramid_of(uint32_t width, uint32_t height) {
    weir_pyramid pyramid = {.width = width, .height = height};
    for (uint32_t side = WEIR_MAX(width, height); side; side /= 2, pyramid.levels++) {
        uint32_t level = pyramid.levels;
        if (side > WEIR_TAIL_SIDE)
            pyramid.first_page[++pyramid.paged_levels] =
                pyramid.first_page[level] + weir_level_pages(width, level) * weir_level_pages(height, level);
    }
    return pyramid;
}

weir_tile weir_pyramid_tile(const weir_pyramid *pyramid, uint32_t page) {
    uint32_t level = 0;
    while (page >= pyramid->first_page[level + 1])
        level++;
    uint32_t across = weir_level_pages(pyramid->width, level), index = page - pyramid->first_page[level];
    return (weir_tile){level, index % across, index / across};
}

bool weir_pyramid_is_level_of(const weir_pyramid *pyramid, const weir_pyramid *larger) {
    uint32_t level = larger->levels - pyramid->levels;
    return larger->levels >= pyramid->levels && weir_level_side(larger->width, level) == pyramid->width &&
           weir_level_side(larger->height, level) == pyramid->height;
}

/* Along one axis, where each texel of a page lies in its ancestor's, in 256ths of a texel. */
static void place_in_ancestor(uint32_t side, uint32_t level, uint32_t index, uint32_t ancestor_level,
                              uint32_t ancestor_index, uint32_t places[WEIR_PAGE_SIDE]) {
    double ratio = (double)weir_level_side(side, ancestor_level) / weir_level_side(side, level);
    for (int i = 0; i < WEIR_PAGE_SIDE; i++) {
        double centre = ((double)index * WEIR_PAGE_CONTENT + i - WEIR_PAGE_BORDER + 0.5) * ratio;
        double place = centre - 0.5 - (double)ancestor_index * WEIR_PAGE_CONTENT + WEIR_PAGE_BORDER;
        places[i] = (uint32_t)WEIR_CLAMP(place * 256, 0, (WEIR_PAGE_SIDE - 1) * 256 - 1);
    }
}

/* Two channels at a time. */
static uint32_t blend(uint32_t a, uint32_t b, uint32_t weight) {
    const uint32_t EVEN = 0x00ff00ff, HALVES = 0x00800080;
    uint32_t even = (a & EVEN) * (256 - weight) + (b & EVEN) * weight + HALVES;
    uint32_t odd = (a >> 8 & EVEN) * (256 - weight) + (b >> 8 & EVEN) * weight + HALVES;
    return (even >> 8 & EVEN) | (odd & ~EVEN);
}

void weir_pyramid_enlarge(const weir_pyramid *pyramid, weir_tile ancestor, const uint32_t *from, weir_tile tile,
                          uint32_t *to) {
    uint32_t columns[WEIR_PAGE_SIDE], rows[WEIR_PAGE_SIDE], between[WEIR_PAGE_SIDE];
    place_in_ancestor(pyramid->width, tile.level, tile.x, ancestor.level, ancestor.x, columns);
    place_in_ancestor(pyramid->height, tile.level, tile.y, ancestor.level, ancestor.y, rows);
    for (size_t y = 0; y < WEIR_PAGE_SIDE; y++) {
        const uint32_t *above = from + (size_t)(rows[y] / 256) * WEIR_PAGE_SIDE;
        for (size_t x = 0; x < WEIR_PAGE_SIDE; x++)
            between[x] = blend(above[x], above[x + WEIR_PAGE_SIDE], rows[y] % 256);
        for (size_t x = 0; x < WEIR_PAGE_SIDE; x++)
            *to++ = blend(between[columns[x] / 256], between[columns[x] / 256 + 1], columns[x] % 256);
    }
}
