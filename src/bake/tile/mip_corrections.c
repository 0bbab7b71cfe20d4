/* Copies texels out of the mip levels, and corrects them on the way in three respects:
 *
 * - alpha-tested textures keep their coverage (Castaño, "Computing Alpha Mipmaps", 2010);
 * - roughness takes in the variance that averaging removes from the normal map (Han et al., "Frequency Domain
 * Normal Map Filtering", 2007);
 * - UV charts are dilated into their gutters.
 *
 * The levels themselves stay plain averages, so no correction feeds into the next level. Each result depends only
 * on the texel's position in its level, so neighbouring pages agree on their borders. */
#include "bake/tile/mip_levels.h"
#include "base/srgb.h"

enum { MAX_REGION_SIDE = WEIR_PAGE_SIDE + 2 * DILATION };

/* The least alpha that passes. */
static uint32_t alpha_cutoff(const weir_mips *mips) {
    return (uint32_t)WEIR_CLAMP(ceilf(mips->recipe->use.cutoff * 255), 1, 255);
}

void weir_mips_count_alphas(weir_mips *mips, weir_tile first, uint32_t count) {
    mip_level *level = &mips->levels[first.level];
    uint32_t left = first.x * WEIR_PAGE_CONTENT, right = WEIR_MIN(left + count * WEIR_PAGE_CONTENT, level->width);
    uint32_t top = first.y * WEIR_PAGE_CONTENT, bottom = WEIR_MIN(top + WEIR_PAGE_CONTENT, level->height);
    uint32_t histogram[256] = {0};
    for (uint32_t y = top; y < bottom; y++) {
        const uint32_t *row = level_row(level, y);
        const float *coverage = level_plane(level, y, PLANE_COVERAGE);
        for (uint32_t x = left; x < right; x++)
            if (!mips->planes || coverage[x] > 0)
                histogram[row[x] >> 24]++;
    }
    for (int alpha = 0; alpha < 256; alpha++)
        level->alpha_histogram[alpha] += histogram[alpha];
}

static double count_alphas_from(const mip_level *level, uint32_t alpha) {
    uint64_t count = 0;
    for (; alpha < 256; alpha++)
        count += level->alpha_histogram[alpha];
    return (double)count;
}

/* Makes the same fraction of texels pass the alpha test in every level as in the first. */
void weir_mips_choose_alpha_thresholds(weir_mips *mips) {
    const mip_level *finest = &mips->levels[0];
    double passing = count_alphas_from(finest, alpha_cutoff(mips)) / fmax(count_alphas_from(finest, 0), 1);
    if (passing <= 0)
        return;
    for (mip_level *level = mips->levels + 1; level < mips->levels + mips->level_count; level++) {
        double wanted = passing * count_alphas_from(level, 0);
        uint32_t threshold = 255;
        for (; threshold > 1 && (double)level->alpha_histogram[threshold] < wanted; threshold--)
            wanted -= (double)level->alpha_histogram[threshold];
        double ties = fmax((double)level->alpha_histogram[threshold], 1);
        level->alpha_threshold = threshold;
        level->tie_pass_limit = (uint32_t)(fmin(wanted / ties, 1) * UINT32_MAX);
    }
}

/* A low-discrepancy dither over the 32-bit range: Roberts's R2 sequence. */
static uint32_t r2_dither(uint32_t x, uint32_t y) {
    return x * 3242174889u + y * 2447445414u;
}

/* Rescales alpha so that the level's threshold lands on the cutoff, with a clearance for the block encoder's error
 * on either side. A fine pattern averages to a single alpha, so ties are split by a dither. */
static uint32_t preserve_alpha_coverage(const mip_level *level, uint32_t cutoff, uint32_t x, uint32_t y,
                                        uint32_t texel) {
    enum { CLEARANCE = 8 };
    uint32_t alpha = texel >> 24;
    uint32_t threshold = level->alpha_threshold;
    uint32_t lowest_passing = WEIR_MIN(cutoff + CLEARANCE, 255);
    uint32_t highest_failing = cutoff - WEIR_MIN(cutoff, CLEARANCE + 1);
    if (alpha > threshold || (alpha == threshold && r2_dither(x, y) <= level->tie_pass_limit))
        alpha = 255 - (255 - alpha) * (255 - lowest_passing) / WEIR_MAX(255 - threshold, 1);
    else
        alpha = alpha * highest_failing / threshold;
    return (texel & 0xffffff) | alpha << 24;
}

/* The length of the mean normal gives a von Mises-Fisher lobe, whose 2 / kappa adds to the square of GGX's alpha.
 * That alpha is roughness squared, and roughness is green times the material's `factor`. */
uint32_t weir_add_normal_variance(const float *coverage, size_t width, float factor, uint32_t texel) {
    if (!(*coverage > 0))
        return texel;
    float x = coverage[width] / *coverage, y = coverage[2 * width] / *coverage, z = coverage[3 * width] / *coverage;
    float length_squared = WEIR_MAX(x * x + y * y + z * z, 1e-6f);
    float shortening = 1 - length_squared - 4e-6f; /* less than the constant is only rounding error */
    if (shortening <= 0)
        return texel;
    float roughness = (float)(texel >> 8 & 255) * (factor / 255);
    float alpha = roughness * roughness;
    roughness = sqrtf(sqrtf(alpha * alpha + 2 * shortening / (sqrtf(length_squared) * (3 - length_squared))));
    return (texel & ~0xff00u) | (uint32_t)weir_unorm8(roughness / factor) << 8;
}

size_t weir_mips_copy_region(const weir_mips *mips, weir_mip_region region, uint32_t *texels, uint8_t *on_chart) {
    const mip_level *level = &mips->levels[region.level];
    const weir_recipe *recipe = mips->recipe;
    bool inside = region.left >= 0 && (uint32_t)region.left + region.width <= level->width;
    uint32_t columns[MAX_REGION_SIDE];
    uint32_t cutoff = alpha_cutoff(mips);
    size_t count = 0;
    for (uint32_t x = 0; x < region.width; x++)
        columns[x] = inside ? (uint32_t)region.left + x
                            : weir_wrap_texel((int64_t)region.left + x, level->width, recipe->wrap[0]);
    for (uint32_t at = 0; at < region.height; at++, texels += region.width) {
        uint32_t y = weir_wrap_texel((int64_t)region.top + at, level->height, recipe->wrap[1]);
        const uint32_t *row = level_row(level, y);
        const float *coverage = level_plane(level, y, PLANE_COVERAGE);
        if (inside) {
            memcpy(texels, row + region.left, region.width * sizeof *row);
        } else {
            for (uint32_t x = 0; x < region.width; x++)
                texels[x] = row[columns[x]];
        }
        if (level->alpha_threshold)
            for (uint32_t x = 0; x < region.width; x++)
                texels[x] = preserve_alpha_coverage(level, cutoff, columns[x], y, texels[x]);
        if (region.level && recipe->use.normals)
            for (uint32_t x = 0; x < region.width; x++)
                texels[x] =
                    weir_add_normal_variance(coverage + columns[x], level->width, recipe->use.roughness, texels[x]);
        if (on_chart) {
            for (uint32_t x = 0; x < region.width; x++) {
                on_chart[x] = coverage[columns[x]] > 0;
                count += on_chart[x];
            }
            on_chart += region.width;
        }
    }
    return count;
}

/* Round number `round` of the dilation, from 1: each empty texel that is at least that far from the region's edge
 * takes the mean of its neighbours that were filled before. `filled` holds 0 for an empty texel, 1 on a chart, and
 * otherwise the round that filled it plus 1. */
static void dilate_once(uint32_t *texels, uint8_t *filled, weir_mip_region region, uint32_t round) {
    for (size_t y = round; y < region.height - round; y++) {
        for (size_t at = y * region.width + round; at < (y + 1) * region.width - round; at++) {
            const uint8_t *above = filled + at - region.width, *below = filled + at + region.width;
            if (filled[at] || !(above[-1] | above[0] | above[1] | filled[at - 1] | filled[at + 1] | below[-1] |
                                below[0] | below[1]))
                continue;
            uint32_t sums[4] = {0}, count = 0;
            for (size_t i = 0; i < 9; i++) {
                size_t neighbour = at + i / 3 * region.width + i % 3 - region.width - 1;
                if (!filled[neighbour] || filled[neighbour] > round)
                    continue;
                count++;
                for (int c = 0; c < 4; c++)
                    sums[c] += texels[neighbour] >> 8 * c & 255;
            }
            if (!count)
                continue;
            filled[at] = (uint8_t)(round + 1);
            texels[at] = 0;
            for (int c = 0; c < 4; c++)
                texels[at] |= (sums[c] + count / 2) / count << 8 * c;
        }
    }
}

/* The first level keeps the source's gutters, except where UDIM tiles are missing and it need not be exact. */
static bool needs_dilation(const weir_recipe *recipe, uint32_t level) {
    if (level == 0)
        return recipe->facts.sparse && !recipe->exact;
    return level > recipe->padded_levels && (recipe->covered || recipe->facts.sparse);
}

void weir_mips_gather(const weir_mips *mips, weir_mip_region region, uint32_t *texels) {
    if (!needs_dilation(mips->recipe, region.level)) {
        weir_mips_copy_region(mips, region, texels, NULL);
        return;
    }
    weir_mip_region wider = {region.level, region.left - DILATION, region.top - DILATION,
                             region.width + 2 * DILATION, region.height + 2 * DILATION};
    uint32_t wider_texels[MAX_REGION_SIDE * MAX_REGION_SIDE];
    uint8_t filled[MAX_REGION_SIDE * MAX_REGION_SIDE];
    size_t count = weir_mips_copy_region(mips, wider, wider_texels, filled);
    bool has_chart_and_gutter = count && count < (size_t)wider.width * wider.height;
    if (has_chart_and_gutter)
        for (uint32_t round = 1; round <= DILATION; round++)
            dilate_once(wider_texels, filled, wider, round);
    for (size_t y = 0; y < region.height; y++)
        memcpy(texels + y * region.width, wider_texels + (y + DILATION) * wider.width + DILATION,
               region.width * sizeof *texels);
}

void weir_mips_gather_floats(const weir_mips *mips, weir_mip_region region, float *texels) {
    const mip_level *level = &mips->levels[region.level];
    const weir_wrap *wrap = mips->recipe->wrap;
    for (int64_t y = region.top; y < (int64_t)region.top + region.height; y++) {
        const uint32_t *row = level_row(level, weir_wrap_texel(y, level->height, wrap[1]));
        for (int64_t x = region.left, end = x + region.width; x < end;) {
            size_t run = x >= 0 && x < level->width ? (size_t)(WEIR_MIN(end, (int64_t)level->width) - x) : 1;
            memcpy(texels, row + 4 * (size_t)weir_wrap_texel(x, level->width, wrap[0]), run * 4 * sizeof *texels);
            texels += 4 * run;
            x += (int64_t)run;
        }
    }
}

void weir_mips_source_blocks(const weir_mips *mips, weir_mip_region region, uint8_t *blocks) {
    const mip_level *level = mips->levels;
    const weir_wrap *wrap = mips->recipe->wrap;
    for (int64_t y = region.top; y < (int64_t)region.top + region.height; y += 4) {
        const uint8_t *row = source_block_row(mips, weir_wrap_texel(y, level->height, wrap[1]));
        for (int64_t x = region.left; x < (int64_t)region.left + region.width; x += 4, blocks += 16)
            memcpy(blocks, row + (size_t)weir_wrap_texel(x, level->width, wrap[0]) / 4 * 16, 16);
    }
}
