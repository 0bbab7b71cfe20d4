/* Gathers floats a row at a time, and narrows them to a page's form. */
#include "bake/tile/deep_pages.h"

#include "bake/image/pixel_convert.h"

typedef float float_row[WEIR_PAGE_SIDE][4];

static void gather_row(const weir_mips *mips, weir_mip_region region, uint32_t y, float_row row) {
    region.top += (int32_t)y;
    region.height = 1;
    weir_mips_gather_floats(mips, region, row[0]);
}

void weir_deep_gather_halves(const weir_mips *mips, weir_mip_region region, const float range[2], weir_simd simd,
                             uint16_t *halves) {
    float scale = (float)(1 / ((double)range[1] - range[0]));
    for (uint32_t y = 0; y < region.height; y++, halves += 4 * (size_t)region.width) {
        float_row row;
        gather_row(mips, region, y, row);
        for (size_t x = 0; (range[0] != 0 || range[1] != 1) && x < region.width; x++)
            for (int c = 0; c < 3; c++)
                row[x][c] = (row[x][c] - range[0]) * scale;
        WEIR_KERNEL_PICK(weir_floats_to_halves, simd)((const void *)row, 4 * (size_t)region.width, halves);
    }
}

static uint16_t round_to_16_bits(float value) {
    /* NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative */
    return (uint16_t)((value > 0 ? WEIR_MIN(value, UINT16_MAX) : 0) + 0.5f);
}

/* Inlined for each number of channels. Alpha is the last of two or of four. */
static inline __attribute__((always_inline)) void narrow_row(float_row row, size_t width, size_t channels,
                                                             bool floats, float bias, uint8_t *to) {
    for (size_t x = 0; x < width; x++) {
        for (size_t c = 0; c < channels; c++) {
            bool is_alpha = c && c + 1 == channels;
            float value = row[x][is_alpha ? 3 : c];
            if (floats)
                memcpy(to + 4 * (x * channels + c), &value, 4);
            else
                memcpy(to + 2 * (x * channels + c),
                       &(uint16_t){round_to_16_bits(is_alpha ? value * UINT16_MAX : value + bias)}, 2);
        }
    }
}

void weir_deep_gather_samples(const weir_mips *mips, weir_mip_region region, weir_form form,
                              const weir_texture_coding *coding, void *samples) {
    size_t channels = weir_form_describe(form)->channels, texel_bytes = weir_form_describe(form)->block_bytes / 16;
    bool floats = texel_bytes == 4 * channels;
    float bias = coding->flags & WEIR_CODING_SIGNED ? WEIR_SIGNED_BIAS : 0;
    for (uint32_t y = 0; y < region.height; y++) {
        float_row row;
        gather_row(mips, region, y, row);
        uint8_t *to = (uint8_t *)samples + (size_t)y * region.width * texel_bytes;
        if (channels == 1)
            narrow_row(row, region.width, 1, floats, bias, to);
        else if (channels == 2)
            narrow_row(row, region.width, 2, floats, bias, to);
        else
            narrow_row(row, region.width, 4, floats, bias, to);
    }
}

weir_extremes weir_deep_find_extremes(const weir_mips *mips, weir_mip_region region) {
    weir_extremes extremes = WEIR_NO_EXTREMES;
    for (uint32_t y = 0; y < region.height; y++) {
        float_row row;
        gather_row(mips, region, y, row);
        weir_extremes_add(&extremes, row[0], region.width);
    }
    return extremes;
}
