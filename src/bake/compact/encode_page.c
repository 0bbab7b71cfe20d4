/* Transforms a page, and quantises it for rate and distortion. A block's choices rest on that block alone, since
 * its neighbour across a page's edge must make the same. So the bits that a coefficient would take are estimated
 * from the sizes of those at nearby frequencies. */
#define WEIR_ENCODING 1

#include "bake/compact/encode_page.h"

#include "base/vector.h"
#include "page/compact_symbols.h"
#include "page/compact_transform.h"

/* The squared error, in steps, that a bit is worth. */
static const float ERROR_PER_BIT = 0.09f;

WIDE_INLINE wide_float wide_abs(wide_float value) {
    return (wide_float)((wide_int)value & INT32_MAX);
}

/* By channel, the weights of red, green and blue that give its coefficients in steps. */
static void invert_basis(const compact_header *header, float weights[COMPACT_CHANNELS][3]) {
    vec3 axes[COMPACT_CHANNELS] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    for (uint32_t channel = 0; channel < header->channels; channel++)
        axes[channel] = vec3_scale(VEC3(header->basis[channel]), 1.0 / BASIS_UNITS);
    double scale =
        (double)STEP_UNITS / (BLOCK_SIDE * header->step) / vec3_dot(axes[0], vec3_cross(axes[1], axes[2]));
    for (int channel = 0; channel < COMPACT_CHANNELS; channel++)
        vec3_store_float(vec3_scale(vec3_cross(axes[(channel + 1) % 3], axes[(channel + 2) % 3]), scale),
                         weights[channel]);
}

enum { DIAGONALS = 2 * BLOCK_SIDE - 1 };

WIDE_INLINE compact_band band_of(int frequency) {
    return frequency % BLOCK_SIDE < LOW_SIDE && frequency / BLOCK_SIDE < LOW_SIDE ? LOW_BAND : HIGH_BAND;
}

WIDE_INLINE int diagonal_of(int frequency) {
    return frequency % BLOCK_SIDE + frequency / BLOCK_SIDE;
}

/* Rounds each magnitude, and more readily to zero where its neighbours are small. `gains` gets, by band and
 * diagonal, the error that coding them removes less the worth of their bits. */
static void round_magnitudes(const wide_float values[BLOCK_TEXELS], wide_float rounded[BLOCK_TEXELS],
                             wide_float gains[BANDS][DIAGONALS]) {
    enum { ROW = BLOCK_SIDE + 2 };
    wide_float sizes[ROW * ROW];
    for (int i = 0; i < ROW; i++)
        sizes[i] = sizes[(ROW - 1) * ROW + i] = sizes[i * ROW] = sizes[i * ROW + ROW - 1] = (wide_float){0};
    for (int i = 0; i < BLOCK_TEXELS; i++)
        sizes[(i / BLOCK_SIDE + 1) * ROW + i % BLOCK_SIDE + 1] =
            wide_to_float(wide_truncate(wide_float_min(wide_abs(values[i]) + 0.4f, wide_float_splat(3))));
    memset(gains, 0, BANDS * sizeof *gains);
    for (int i = 0; i < BLOCK_TEXELS; i++) {
        const wide_float *at = sizes + (i / BLOCK_SIDE + 1) * ROW + i % BLOCK_SIDE + 1;
        wide_float around = (at[-1] + at[1]) + (at[-ROW] + at[ROW]) +
                            ((at[-ROW - 1] + at[-ROW + 1]) + (at[ROW - 1] + at[ROW + 1])) * 0.5f;
        wide_float quiet = 1 / (around * 0.6f + 1),
                   size = wide_float_min(wide_abs(values[i]), wide_float_splat(MOST_MAGNITUDE));
        wide_float more_bits = quiet * 3.8f + 0.5f; /* that a 1 takes than a 0 */
        wide_float level =
            wide_to_float(wide_truncate(size + (0.5f - (quiet * 1.5f + 0.5f) * (ERROR_PER_BIT / 2))));
        level = wide_float_select(2 * size - 1 > more_bits * ERROR_PER_BIT,
                                  wide_float_max(level, wide_float_splat(1)), (wide_float){0});
        wide_float bits = wide_float_select(level > 0, more_bits + level, (wide_float){0}) + (1.2f - quiet * 0.95f);
        gains[band_of(i)][diagonal_of(i)] += level * (2 * size - level) - bits * ERROR_PER_BIT;
        rounded[i] = level;
    }
}

/* The diagonal after the last that is worth coding. */
static wide_int choose_end(const wide_float gains[DIAGONALS], compact_band band) {
    wide_float sum = {0}, best = wide_float_splat(1.5f * ERROR_PER_BIT);
    wide_int end = wide_splat((int32_t)first_diagonal(band));
    for (uint32_t diagonal = first_diagonal(band); diagonal < first_diagonal(band) + most_extent(band);
         diagonal++) {
        sum += gains[diagonal];
        end = wide_select(sum > best, wide_splat((int32_t)diagonal + 1), end);
        best = wide_float_max(sum, best);
    }
    return end;
}

/* Returns the largest size in the high band, in steps. */
static wide_float quantise_blocks(const wide_float values[BLOCK_TEXELS], bool is_residual, uint32_t channel,
                                  uint32_t first, compact_page *page) {
    typedef int16_t narrow __attribute__((vector_size(2 * WIDE_LANES)));
    wide_float rounded[BLOCK_TEXELS], gains[BANDS][DIAGONALS], largest = {0};
    round_magnitudes(values, rounded, gains);
    if (!is_residual) {
        rounded[0] = wide_float_min(wide_abs(values[0]) + 0.5f, wide_float_splat(MOST_MAGNITUDE));
        gains[LOW_BAND][0] = wide_float_splat(1);
    }
    wide_int exists = wide_ramp() + (int32_t)first < (int32_t)(page->header.across * page->header.down),
             ends[BANDS];
    for (compact_band band = 0; band < BANDS; band++) {
        ends[band] = choose_end(gains[band], band) & exists;
        for (int lane = 0; lane < WIDE_LANES; lane++)
            page->extents[channel][band][first + (uint32_t)lane] =
                (uint8_t)(ends[band][lane] - (int32_t)first_diagonal(band));
    }
    for (int i = 0; i < BLOCK_TEXELS; i++) {
        wide_int negative = values[i] < 0, level = wide_truncate(rounded[i]) & (ends[band_of(i)] > diagonal_of(i));
        narrow stored = __builtin_convertvector((level ^ negative) - negative, narrow);
        memcpy(page->planes[channel][i] + first, &stored, sizeof stored);
        if (band_of(i) == HIGH_BAND)
            largest = wide_float_max(largest, rounded[i]);
    }
    return largest;
}

static void take_alpha(const uint32_t *texels, compact_page *page) {
    uint8_t all = UINT8_MAX;
    for (size_t y = 0; y < page->header.down * BLOCK_SIDE; y++)
        for (size_t x = 0, width = page->header.across * BLOCK_SIDE; x < width; x++)
            all &= page->alpha[y + 1][x + 1] = (uint8_t)(texels[y * WEIR_PAGE_SIDE + x] >> 24);
    page->header.has_alpha = all != UINT8_MAX;
}

/* Replaces one of red, green and blue of a prediction by its residual. */
static void subtract_prediction(const wide_int source[BLOCK_TEXELS], int channel, bool is_curved,
                                wide_float predicted[BLOCK_TEXELS]) {
    wide_float values[BLOCK_TEXELS], weights[QUADS];
    for (int i = 0; i < BLOCK_TEXELS; i++)
        values[i] = channel_of(source[i], channel);
    if (is_curved) {
        weigh_contrasts(predicted, weights);
        shift_contrasts(values, weights, 1);
    }
    for (int i = 0; i < BLOCK_TEXELS; i++)
        predicted[i] = values[i] - predicted[i];
}

float WEIR_KERNEL(weir_compact_quantise)(const uint32_t *texels, const weir_parent_page *parent,
                                         compact_page *page) {
    const compact_header *header = &page->header;
    const int count = (int)header->channels;
    float weights[COMPACT_CHANNELS][3];
    invert_basis(header, weights);
    memset(page->planes, 0, sizeof page->planes);
    wide_float largest = {0};
    for (uint32_t first = 0; first < header->across * header->down; first += WIDE_LANES) {
        block_lanes lanes = place_blocks(header, first);
        wide_float colors[3][BLOCK_TEXELS], values[BLOCK_TEXELS];
        wide_int source[BLOCK_TEXELS];
        predict_blocks(parent, &lanes, count, colors);
        gather_blocks(texels, lanes.offsets, source);
        for (int c = 0; c < count; c++)
            subtract_prediction(source, c, parent && header->is_srgb, colors[c]);
        for (int channel = 0; channel < count; channel++) {
            for (int i = 0; i < BLOCK_TEXELS; i++)
                values[i] = colors[0][i] * weights[channel][0];
            for (int c = 1; c < count; c++)
                for (int i = 0; i < BLOCK_TEXELS; i++)
                    values[i] += colors[c][i] * weights[channel][c];
            for (size_t y = 0; y < BLOCK_SIDE; y++)
                forward_pass(values + y * BLOCK_SIDE, 1, is_aligned(parent, 0));
            for (size_t x = 0; x < BLOCK_SIDE; x++)
                forward_pass(values + x, BLOCK_SIDE, is_aligned(parent, 1));
            wide_float sizes = quantise_blocks(values, parent != NULL, (uint32_t)channel, first, page);
            largest = channel ? wide_float_max(largest, sizes) : largest;
        }
    }
    if (header->has_alpha)
        take_alpha(texels, page);
    return (float)-wide_least(-wide_truncate(largest)) * (float)header->step / STEP_UNITS;
}

uint32_t *WEIR_KERNEL(weir_compact_list_tokens)(compact_page *page, bool is_residual, uint32_t *tokens) {
    weir_coder coder = {0};
    coder.token = tokens;
    code_page(&coder, page, is_residual);
    return coder.token;
}
