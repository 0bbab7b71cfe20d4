/* Codes a compact page's header, coefficients and alpha, in either direction (see entropy/coder.h). Planes go from
 * the highest frequency down. A coefficient's context is the size of those near it: at higher frequencies of its
 * block, in the blocks around, and in the channel before. All but one of those are known before its plane starts,
 * so they are summed for all its blocks at once. */
#ifndef WEIR_PAGE_COMPACT_SYMBOLS_H
#define WEIR_PAGE_COMPACT_SYMBOLS_H

#include "base/simd.h"
#include "page/compact_page.h"

#include <stdlib.h>

enum { LOW_SIDE = BLOCK_SIDE / 2, PAIR_LANES = 2 * WIDE_LANES };

/* The most that a coefficient may be, and that one counts for in a context. */
enum { MOST_MAGNITUDE = 128 + (1 << 14) - 1, MOST_NEIGHBOUR = 60 };

CODER_INLINE void code_header(weir_coder *coder, compact_header *header) {
    header->across = code_bits(coder, 5, header->across - 1) % MOST_BLOCKS_ACROSS + 1;
    header->down = code_bits(coder, 5, header->down - 1) % MOST_BLOCKS_ACROSS + 1;
    header->channels = code_bits(coder, 2, header->channels - 1) % COMPACT_CHANNELS + 1;
    header->has_alpha = code_bits(coder, 1, header->has_alpha);
    header->is_srgb = code_bits(coder, 1, header->is_srgb);
    header->step = code_bits(coder, 12, header->step);
    for (uint32_t channel = 0; channel < header->channels; channel++)
        for (int c = 0; c < 3; c++)
            header->basis[channel][c] =
                (int32_t)code_bits(coder, 8, (uint32_t)(header->basis[channel][c] + 128)) - 128;
}

/* Extents */

/* The diagonal of a frequency is the sum of its two numbers. An extent of 1 reaches this one. */
CODER_INLINE uint32_t first_diagonal(compact_band band) {
    return band == HIGH_BAND ? LOW_SIDE : 0;
}

CODER_INLINE uint32_t most_extent(compact_band band) {
    return band == HIGH_BAND ? 2 * BLOCK_SIDE - 1 - LOW_SIDE : 2 * LOW_SIDE - 1;
}

/* Returns the largest. */
CODER_INLINE uint32_t code_extents(weir_coder *coder, compact_page *page, uint32_t channel, compact_band band) {
    const uint32_t across = page->header.across, count = across * page->header.down;
    uint8_t *extents = page->extents[channel][band];
    const uint8_t *related =
        band == LOW_BAND ? page->extents[channel][HIGH_BAND] : page->extents[channel - (channel > 0)][band];
    uint32_t largest = 0;
    for (uint32_t block = 0; WEIR_ENCODING && block < count; block++)
        largest = WEIR_MAX(largest, extents[block]);
    largest = code_bits(coder, 4, largest);
    largest = WEIR_MIN(largest, most_extent(band));
    if (!WEIR_ENCODING)
        memset(extents, 0, PLANE_LANES);
    for (uint32_t block = 0, left = 0; largest && block < count; block++) {
        uint32_t above = block >= across ? extents[block - across] : left;
        uint32_t hint = (related[block] > 0) + (related[block] > 7u);
        if (band == HIGH_BAND && !channel)
            hint = ((uint32_t)abs((int)left - (int)above) > 1) + ((uint32_t)abs((int)left - (int)above) > 4);
        uint32_t context = CONTEXT_EXTENT + ((2 * band + (channel > 0)) * 12 + (left + above + 1) / 2) * 3 + hint;
        left = code_symbol(coder, context, extents[block]);
        extents[block] = (uint8_t)(left = WEIR_MIN(left, largest));
    }
    return largest;
}

/* Coefficients */

CODER_INLINE wide_pair load_magnitudes(const int16_t *from) {
    wide_pair values = (wide_pair)wide_load(from);
    return wide_pair_min(wide_pair_max(values, -values), wide_pair_splat(MOST_NEIGHBOUR));
}

CODER_INLINE const int16_t *plane_or_zeros(const compact_page *page, uint32_t channel, uint32_t x, uint32_t y) {
    return x < BLOCK_SIDE && y < BLOCK_SIDE ? page->planes[channel][y * BLOCK_SIDE + x] : page->zeros_before[1];
}

/* How many of the thresholds each lane has reached. */
CODER_INLINE wide_pair count_reached(wide_pair sums, const int16_t *thresholds, int count) {
    wide_pair level = {0};
    WIDE_UNROLL
    for (int i = 0; i < count; i++)
        level -= sums >= thresholds[i];
    return level;
}

/* What is known of a plane's blocks before it is coded. */
typedef struct plane_contexts {
    int16_t inner[PLANE_LANES], outer[PLANE_LANES];
    int16_t found[PLANE_LANES]; /* all ones once the band has had a coefficient that is not zero */
} plane_contexts;

/* `last` is the plane that was coded last in this band. */
CODER_INLINE void sum_neighbours(const compact_page *page, uint32_t channel, uint32_t x, uint32_t y,
                                 const int16_t *last, bool is_parted, plane_contexts *contexts) {
    static const int16_t INNER[INNER_LEVELS - 2] = {1, 3, 5, 8, 13, 21, 36, 70};
    const uint32_t across = page->header.across, count = across * page->header.down;
    const uint32_t bound = is_parted ? LOW_SIDE : BLOCK_SIDE;
    const int16_t *right = plane_or_zeros(page, channel, x + 1 < bound ? x + 1 : BLOCK_SIDE, y),
                  *below = plane_or_zeros(page, channel, x, y + 1 < bound ? y + 1 : BLOCK_SIDE);
    const int16_t *further[4] = {plane_or_zeros(page, channel, x + 1, y + 1),
                                 plane_or_zeros(page, channel, x + 2, y), plane_or_zeros(page, channel, x, y + 2),
                                 plane_or_zeros(page, channel, x + 1, y - 1)};
    if (y == LOW_SIDE && x + 1 < LOW_SIDE)
        further[3] = page->zeros_before[1]; /* it is in the low band, which comes later */
    const int16_t *before = channel ? page->planes[channel - 1][y * BLOCK_SIDE + x] : page->zeros_before[1];
    const int16_t *first = channel > 1 ? page->planes[0][y * BLOCK_SIDE + x] : page->zeros_before[1];
    for (uint32_t lane = 0; lane < count; lane += PAIR_LANES) {
        wide_pair inner = 2 * (load_magnitudes(right + lane) + load_magnitudes(below + lane));
        wide_pair around = {0};
        for (int i = 0; i < 4; i++)
            inner += load_magnitudes(further[i] + lane);
        for (int i = 0; i < 2; i++) {
            const int16_t *plane = (i ? right : below) + lane;
            around += load_magnitudes(plane - 1) + load_magnitudes(plane + 1) + load_magnitudes(plane - across) +
                      load_magnitudes(plane + across);
        }
        wide_pair found = (wide_pair)wide_load(contexts->found + lane) | ((wide_pair)wide_load(last + lane) != 0);
        wide_store(contexts->found + lane, (wide_int)found);
        wide_store(contexts->inner + lane,
                   (wide_int)(((count_reached(inner, INNER, INNER_LEVELS - 2) + 1) & found) * OUTER_LEVELS));
        wide_store(contexts->outer + lane,
                   (wide_int)(around + 2 * load_magnitudes(before + lane) + load_magnitudes(first + lane)));
    }
}

/* A symbol for its magnitude, and then its sign and any bits that the symbol leaves open. */
CODER_INLINE int32_t code_coefficient(weir_coder *coder, int stream, uint32_t context, int32_t value) {
    static const uint8_t FIRSTS[WEIR_SYMBOLS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 64, 128};
    static const uint8_t BITS[WEIR_SYMBOLS] = {0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 4, 6, 7, 15};
    uint32_t magnitude = (uint32_t)abs(value), symbol = WEIR_MIN(magnitude, 8);
    while (WEIR_ENCODING && symbol + 1 < WEIR_SYMBOLS && magnitude >= FIRSTS[symbol + 1])
        symbol++;
    symbol = code_symbol_in(coder, stream, context, symbol);
    uint32_t bits = code_bits_in(coder, stream, BITS[symbol], 2 * (magnitude - FIRSTS[symbol]) + (value < 0));
    int32_t sign = -(int32_t)(bits & 1);
    return ((int32_t)(FIRSTS[symbol] + bits / 2) ^ sign) - sign;
}

CODER_INLINE void code_block(weir_coder *coder, int stream, int16_t *plane, ptrdiff_t across, uint32_t context,
                             const plane_contexts *contexts, ptrdiff_t block) {
    static const uint8_t OUTER[64] = {0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4,
                                      4, 4, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5,
                                      5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 6};
    uint32_t outer = (uint32_t)(contexts->outer[block] + 3 * abs(plane[block - across]));
    context += (uint32_t)contexts->inner[block] + OUTER[WEIR_MIN(outer, WEIR_COUNT(OUTER) - 1)];
    if (WEIR_ENCODING)
        code_coefficient(coder, stream, context, plane[block]);
    else
        plane[block] = (int16_t)code_coefficient(coder, stream, context, 0);
}

/* Its blocks take turns in the two streams. The loop has a copy of the coder, which can stay in registers. */
static __attribute__((noinline)) void code_plane(weir_coder *shared, int16_t *plane, ptrdiff_t across,
                                                 uint32_t context, const plane_contexts *contexts,
                                                 const uint16_t *blocks, const uint16_t *end) {
    weir_coder coder = *shared;
    coder.rate = TEXTURE_PRIORS->rate;
    for (; blocks + 1 < end; blocks += 2) {
        code_block(&coder, 0, plane, across, context, contexts, blocks[0]);
        code_block(&coder, 1, plane, across, context, contexts, blocks[1]);
    }
    if (blocks < end)
        code_block(&coder, 0, plane, across, context, contexts, blocks[0]);
    *shared = coder;
}

/* Without a parent, each block's mean is coded against its neighbours'. */
CODER_INLINE void code_means(weir_coder *coder, compact_page *page, uint32_t channel) {
    const uint32_t across = page->header.across, count = across * page->header.down;
    int16_t *means = page->planes[channel][0];
    for (uint32_t block = 0, column = 0; block < count; block++, column = column + 1 < across ? column + 1 : 0) {
        int32_t above = block >= across ? means[block - across] : column ? means[block - 1] : 0;
        int32_t left = column ? means[block - 1] : above;
        int32_t corner = column && block >= across ? means[block - across - 1] : above;
        int32_t predicted = WEIR_CLAMP(left + above - corner, WEIR_MIN(left, above), WEIR_MAX(left, above));
        uint32_t slope =
            (uint32_t)(abs(left - corner) + abs(above - corner) + abs(page->planes[channel][1][block]) +
                       abs(page->planes[channel][BLOCK_SIDE][block]));
        int32_t mean = predicted + code_signed(coder, CONTEXT_MEAN + WEIR_MIN(weir_bit_length(slope), 9),
                                               means[block] - predicted);
        means[block] = (int16_t)WEIR_CLAMP(mean, -MOST_MAGNITUDE, MOST_MAGNITUDE);
    }
}

CODER_INLINE void code_band(weir_coder *coder, compact_page *page, uint32_t channel, compact_band band,
                            bool is_residual) {
    const uint32_t side = band == HIGH_BAND ? BLOCK_SIDE : LOW_SIDE,
                   count = page->header.across * page->header.down;
    const int16_t *last = page->zeros_before[1];
    plane_contexts contexts;
    memset(contexts.found, 0, sizeof contexts.found);
    for (uint32_t extent = code_extents(coder, page, channel, band); extent; extent--) {
        uint32_t diagonal = first_diagonal(band) + extent - 1, listed = 0;
        if (!diagonal && !is_residual)
            break;
        uint16_t blocks[PLANE_LANES];
        for (uint32_t block = 0; block < count; block++) {
            blocks[listed] = (uint16_t)block;
            listed += page->extents[channel][band][block] >= extent;
        }
        for (uint32_t y = diagonal < side ? 0 : diagonal - side + 1; y <= diagonal && y < side; y++) {
            uint32_t x = diagonal - y, kind = band == LOW_BAND ? 2u + is_residual : diagonal >= BLOCK_SIDE;
            if (band == HIGH_BAND && x < LOW_SIDE && y < LOW_SIDE)
                continue;
            int16_t *plane = page->planes[channel][y * BLOCK_SIDE + x];
            sum_neighbours(page, channel, x, y, last, kind == 3, &contexts);
            code_plane(coder, plane, page->header.across,
                       CONTEXT_COEFFICIENT + (2 * kind + (channel > 0)) * INNER_LEVELS * OUTER_LEVELS, &contexts,
                       blocks, blocks + listed);
            last = plane;
        }
    }
}

/* Alpha, without loss, by LOCO-I's median predictor (Weinberger et al., 2000). A row may repeat the one above. */
CODER_INLINE void code_alpha(weir_coder *coder, compact_page *page) {
    const uint32_t width = page->header.across * BLOCK_SIDE;
    memset(page->alpha[0], 0, sizeof page->alpha[0]);
    for (uint32_t y = 0, repeats = 0; y < page->header.down * BLOCK_SIDE; y++) {
        uint8_t *above = page->alpha[y] + 1, *row = page->alpha[y + 1] + 1;
        above[width] = above[width - 1];
        row[-1] = above[-1] = above[0];
        repeats =
            code_symbol(coder, CONTEXT_ALPHA_ROW + repeats, WEIR_ENCODING && memcmp(row, above, width) == 0) != 0;
        if (repeats)
            memcpy(row, above, width);
        for (ptrdiff_t x = 0; !repeats && x < (ptrdiff_t)width; x++) {
            int32_t left = row[x - 1], up = above[x], corner = above[x - 1];
            int32_t predicted = WEIR_CLAMP(left + up - corner, WEIR_MIN(left, up), WEIR_MAX(left, up));
            uint32_t slope = (uint32_t)(abs(left - corner) + abs(up - corner) + abs(above[x + 1] - up));
            int32_t residual = WEIR_ENCODING ? (row[x] - predicted + 384) % 256 - 128 : 0;
            row[x] = (uint8_t)(predicted +
                               code_signed(coder, CONTEXT_ALPHA + WEIR_MIN(weir_bit_length(slope), 9), residual));
        }
    }
}

CODER_INLINE void code_page(weir_coder *coder, compact_page *page, bool is_residual) {
    code_header(coder, &page->header);
    memset(page->zeros_before, 0, sizeof page->zeros_before);
    memset(page->zeros_after, 0, sizeof page->zeros_after);
    if (!WEIR_ENCODING)
        memset(page->planes, 0, sizeof page->planes);
    for (uint32_t channel = 0; channel < page->header.channels; channel++) {
        for (compact_band band = 0; band < BANDS; band++)
            code_band(coder, page, channel, band, is_residual);
        if (!is_residual)
            code_means(coder, page, channel);
    }
    if (page->header.has_alpha)
        code_alpha(coder, page);
}

#endif
