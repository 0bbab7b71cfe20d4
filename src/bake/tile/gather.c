/* Finishes texels on their way out of a level: a mask's coverage, roughness and gutters. The levels themselves stay
 * plain averages, so that no correction feeds into the next. Each result depends only on the texel's place in its
 * level, so neighbouring pages agree on their borders. */
#include "bake/tile/levels.h"
#include "base/srgb.h"

enum { WIDEST = WEIR_PAGE_SIDE + 2 * SPREAD };

/* The least alpha that passes. */
static uint32_t cutoff_of(const weir_mips *mips) {
    return (uint32_t)WEIR_CLAMP(ceilf(mips->recipe->use.cutoff * 255), 1, 255);
}

weir_status weir_mask_count(void *user, const weir_mips *mips, weir_tile first, uint32_t count, uint32_t thread,
                            weir_error *error) {
    (void)thread, (void)error;
    mip_level *level = &((weir_mips *)user)->levels[first.level];
    uint32_t alphas[256] = {0}, right = WEIR_MIN((first.x + count) * WEIR_PAGE_CONTENT, level->width);
    for (uint32_t y = first.y * WEIR_PAGE_CONTENT; y < WEIR_MIN((first.y + 1) * WEIR_PAGE_CONTENT, level->height);
         y++) {
        const uint32_t *row = row_of(level, y);
        const float *shares = plane_of(level, y, PLANE_SHARE);
        for (uint32_t x = first.x * WEIR_PAGE_CONTENT; x < right; x++)
            alphas[row[x] >> 24] += !mips->planes || shares[x] > 0;
    }
    for (int alpha = 0; alpha < 256; alpha++)
        level->alphas[alpha] += alphas[alpha];
    return WEIR_OK;
}

static double count_from(const mip_level *level, uint32_t alpha) {
    uint64_t count = 0;
    for (; alpha < 256; alpha++)
        count += level->alphas[alpha];
    return (double)count;
}

/* Each level passes the same share of its texels as the first (Castaño, "Computing Alpha Mipmaps", 2010). */
void weir_mask_choose_thresholds(weir_mips *mips) {
    double coverage = count_from(mips->levels, cutoff_of(mips)) / fmax(count_from(mips->levels, 0), 1);
    for (mip_level *level = mips->levels + 1; coverage > 0 && level < mips->levels + mips->level_count; level++) {
        double wanted = coverage * count_from(level, 0);
        for (level->threshold = 255; level->threshold > 1 && (double)level->alphas[level->threshold] < wanted;)
            wanted -= (double)level->alphas[level->threshold--];
        level->passing_ties =
            (uint32_t)(fmin(wanted / fmax((double)level->alphas[level->threshold], 1), 1) * UINT32_MAX);
    }
}

/* Stretches alpha so that the threshold lands on the cutoff, clear of the encoder's error on either side. A fine
 * pattern averages to one alpha, so ties are split by a low-discrepancy dither (Roberts's R2 sequence). */
static uint32_t keep_coverage(const mip_level *level, uint32_t cutoff, uint32_t x, uint32_t y, uint32_t texel) {
    enum { CLEARANCE = 8 };
    uint32_t alpha = texel >> 24, threshold = level->threshold;
    uint32_t high = WEIR_MIN(cutoff + CLEARANCE, 255), low = cutoff - WEIR_MIN(cutoff, CLEARANCE + 1);
    if (alpha > threshold || (alpha == threshold && x * 3242174889u + y * 2447445414u <= level->passing_ties))
        alpha = 255 - (255 - alpha) * (255 - high) / WEIR_MAX(255 - threshold, 1);
    else
        alpha = alpha * low / threshold;
    return (texel & 0xffffff) | alpha << 24;
}

/* The length of the mean normal gives a von Mises-Fisher lobe, whose 2 / kappa adds to GGX's alpha squared (Han et
 * al., "Frequency Domain Normal Map Filtering", 2007). Alpha is roughness squared. */
static uint32_t roughen(const float *shares, size_t width, float factor, uint32_t texel) {
    if (!(*shares > 0))
        return texel;
    float x = shares[width] / *shares, y = shares[2 * width] / *shares, z = shares[3 * width] / *shares;
    /* Less than this is the rounding of floats. */
    float square = WEIR_MAX(x * x + y * y + z * z, 1e-6f), lost = 1 - square - 4e-6f;
    if (lost <= 0)
        return texel;
    float roughness = (float)(texel >> 8 & 255) * (factor / 255), alpha = roughness * roughness;
    roughness = sqrtf(sqrtf(alpha * alpha + 2 * lost / (sqrtf(square) * (3 - square))));
    return (texel & ~0xff00u) | (uint32_t)weir_unorm8(roughness / factor) << 8;
}

/* `used` is optional. Returns the number of texels that it marks. */
static size_t copy_window(const weir_mips *mips, weir_window window, uint32_t *texels, uint8_t *used) {
    const mip_level *level = &mips->levels[window.level];
    const weir_recipe *recipe = mips->recipe;
    bool inside = window.left >= 0 && (uint32_t)window.left + window.width <= level->width;
    uint32_t columns[WIDEST], cutoff = cutoff_of(mips);
    size_t count = 0;
    for (uint32_t x = 0; x < window.width; x++)
        columns[x] = inside ? (uint32_t)window.left + x
                            : weir_wrap_texel((int64_t)window.left + x, level->width, recipe->wrap[0]);
    for (uint32_t at = 0; at < window.height; at++, texels += window.width) {
        uint32_t y = weir_wrap_texel((int64_t)window.top + at, level->height, recipe->wrap[1]);
        const uint32_t *row = row_of(level, y);
        const float *shares = plane_of(level, y, PLANE_SHARE);
        if (inside)
            memcpy(texels, row + window.left, window.width * sizeof *row);
        for (uint32_t x = 0; !inside && x < window.width; x++)
            texels[x] = row[columns[x]];
        for (uint32_t x = 0; level->threshold && x < window.width; x++)
            texels[x] = keep_coverage(level, cutoff, columns[x], y, texels[x]);
        for (uint32_t x = 0; window.level && recipe->use.normals && x < window.width; x++)
            texels[x] = roughen(shares + columns[x], level->width, recipe->use.roughness, texels[x]);
        for (uint32_t x = 0; used && x < window.width; x++)
            count += *used++ = shares[columns[x]] > 0;
    }
    return count;
}

/* Gives each unused texel the mean of its used neighbours, `ring` texels in from the window's edge. Texels in use
 * hold the number of the ring that filled them, plus one. */
static void spread_once(uint32_t *texels, uint8_t *used, weir_window window, uint32_t ring) {
    for (size_t y = ring; y < window.height - ring; y++) {
        for (size_t at = y * window.width + ring; at < (y + 1) * window.width - ring; at++) {
            const uint8_t *above = used + at - window.width, *below = used + at + window.width;
            if (used[at] ||
                !(above[-1] | above[0] | above[1] | used[at - 1] | used[at + 1] | below[-1] | below[0] | below[1]))
                continue;
            uint32_t sums[4] = {0}, count = 0;
            for (size_t i = 0; i < 9; i++) {
                size_t near = at + i / 3 * window.width + i % 3 - window.width - 1;
                if (!used[near] || used[near] > ring)
                    continue;
                count++;
                for (int c = 0; c < 4; c++)
                    sums[c] += texels[near] >> 8 * c & 255;
            }
            if (!count)
                continue;
            used[at] = (uint8_t)(ring + 1);
            texels[at] = 0;
            for (int c = 0; c < 4; c++)
                texels[at] |= (sums[c] + count / 2) / count << 8 * c;
        }
    }
}

void weir_mips_gather(const weir_mips *mips, weir_window window, uint32_t *texels) {
    const weir_recipe *recipe = mips->recipe;
    if (!(recipe->covered && window.level) && !(recipe->facts.sparse && (window.level || !recipe->exact))) {
        copy_window(mips, window, texels, NULL);
        return;
    }
    weir_window wider = {window.level, window.left - SPREAD, window.top - SPREAD, window.width + 2 * SPREAD,
                         window.height + 2 * SPREAD};
    uint32_t around[WIDEST * WIDEST];
    uint8_t used[WIDEST * WIDEST];
    size_t count = copy_window(mips, wider, around, used);
    for (uint32_t ring = 1; count && count < (size_t)wider.width * wider.height && ring <= SPREAD; ring++)
        spread_once(around, used, wider, ring);
    for (size_t y = 0; y < window.height; y++)
        memcpy(texels + y * window.width, around + (y + SPREAD) * wider.width + SPREAD,
               window.width * sizeof *texels);
}

void weir_mips_source_blocks(const weir_mips *mips, weir_window window, uint8_t *blocks) {
    const mip_level *level = mips->levels;
    const weir_wrap *wrap = mips->recipe->wrap;
    for (int64_t y = window.top; y < (int64_t)window.top + window.height; y += 4) {
        const uint8_t *row = block_row_of(mips, weir_wrap_texel(y, level->height, wrap[1]));
        for (int64_t x = window.left; x < (int64_t)window.left + window.width; x += 4, blocks += 16)
            memcpy(blocks, row + (size_t)weir_wrap_texel(x, level->width, wrap[0]) / 4 * 16, 16);
    }
}
