/* The SIMD kernels that decode a compact page: its symbols, and then its texels. */
#include "page/compact_symbols.h"
#include "page/compact_transform.h"

bool WEIR_KERNEL(weir_compact_parse)(const uint8_t *bytes, size_t size, bool is_residual, compact_page *page) {
    weir_coder coder = weir_decoder_start(bytes, size, TEXTURE_PRIORS, page->models);
    code_page(&coder, page, is_residual);
    return weir_decoder_is_spent(&coder);
}

/* Adds a channel's part to the first `count` of red, green and blue. */
static void add_channel(const compact_page *page, const weir_parent_page *parent, uint32_t channel, uint32_t first,
                        int count, wide_float colors[3][BLOCK_TEXELS]) {
    wide_float values[BLOCK_TEXELS];
    wide_int any = {0};
    for (int i = 0; i < BLOCK_TEXELS; i++) {
        wide_int coefficients = load_coefficients(page->planes[channel][i] + first);
        values[i] = wide_to_float(coefficients);
        any |= coefficients;
    }
    if (!wide_any(any != 0))
        return;
    for (size_t y = 0; y < BLOCK_SIDE; y++)
        inverse_pass(values + y * BLOCK_SIDE, 1, is_aligned(parent, 0));
    for (size_t x = 0; x < BLOCK_SIDE; x++)
        inverse_pass(values + x, BLOCK_SIDE, is_aligned(parent, 1));
    for (int c = 0; c < count; c++) {
        float weight = (float)((int32_t)page->header.step * page->header.basis[channel][c]) /
                       (BLOCK_SIDE * STEP_UNITS * BASIS_UNITS);
        for (int i = 0; i < BLOCK_TEXELS; i++)
            colors[c][i] += values[i] * weight;
    }
}

WIDE_INLINE wide_int to_byte(wide_float value) {
    return wide_truncate(wide_float_clamp(value, 0, 255) + 0.5f);
}

void WEIR_KERNEL(weir_compact_reconstruct)(const compact_page *page, const weir_parent_page *parent,
                                           uint32_t *texels) {
    const compact_header *header = &page->header;
    const int count = (int)header->channels, curved = parent && header->is_srgb ? count : 0;
    if (header->across < MOST_BLOCKS_ACROSS || header->down < MOST_BLOCKS_ACROSS)
        memset(texels, 0, WEIR_RGBA8_PAGE_BYTES);
    for (uint32_t first = 0, blocks = header->across * header->down; first < blocks; first += WIDE_LANES) {
        block_lanes lanes = place_blocks(header, first);
        wide_float colors[3][BLOCK_TEXELS];
        predict_blocks(parent, &lanes, count, colors);
        wide_float weights[3][QUADS];
        for (int c = 0; c < curved; c++)
            weigh_contrasts(colors[c], weights[c]);
        for (uint32_t channel = 0; channel < header->channels; channel++)
            add_channel(page, parent, channel, first, count, colors);
        for (int c = 0; c < curved; c++)
            shift_contrasts(colors[c], weights[c], -1);
        uint32_t spare[WIDE_LANES * 4];
        for (size_t half = 0; half < 2 * BLOCK_SIDE; half++) {
            wide_int words[4];
            for (size_t x = 0, i = 4 * half; x < 4; x++, i++) {
                wide_int red = to_byte(colors[0][i]), green = count > 1 ? to_byte(colors[1][i]) : red;
                wide_int blue = count > 2 ? to_byte(colors[2][i]) : count > 1 ? (wide_int){0} : red;
                words[x] = red | green << 8 | blue << 16 | (int32_t)0xff000000;
            }
            uint8_t *to = (uint8_t *)texels + half_row_offset(half);
            if (first + WIDE_LANES <= blocks) {
                wide_scatter_words(to, lanes.offsets, words);
                continue;
            }
            memcpy(spare, words, sizeof spare);
            for (uint32_t lane = 0; lane < blocks - first; lane++)
                for (size_t x = 0; x < 4; x++)
                    memcpy(to + lanes.offsets[lane] + x * sizeof *spare, &spare[x * WIDE_LANES + lane],
                           sizeof *spare);
        }
    }
    for (size_t y = 0; header->has_alpha && y < header->down * BLOCK_SIDE; y++)
        for (size_t x = 0, width = header->across * BLOCK_SIDE; x < width; x++)
            texels[y * WEIR_PAGE_SIDE + x] =
                (texels[y * WEIR_PAGE_SIDE + x] & 0xffffff) | (uint32_t)page->alpha[y + 1][x + 1] << 24;
}
