/* Mip generation with a box filter. Colour is averaged in linear light, weighted by alpha where it has one. Normals
 * are averaged as vectors and renormalised, and data is averaged as it is stored. */
#include "bake/image/downsample.h"

#include "base/simd.h"
#include "base/srgb.h"

typedef struct linear_texels {
    wide_float c[4];
} linear_texels;

/* A transparent texel still weighs this much, so that a wholly transparent area keeps its colour. */
static const float MIN_ALPHA_WEIGHT = 1.0f / 4096;

WIDE_INLINE linear_texels to_linear(wide_int stored, weir_meaning meaning) {
    linear_texels texels;
    WIDE_UNROLL
    for (int i = 0; i < 4; i++)
        texels.c[i] = wide_to_float(stored >> 8 * i & 255) * (1.0f / 255);
    if (meaning == WEIR_MEANING_NORMAL) {
        texels.c[0] = texels.c[0] * 2 - 1;
        texels.c[1] = texels.c[1] * 2 - 1;
        texels.c[2] = wide_sqrt(
            wide_float_max(1 - texels.c[0] * texels.c[0] - texels.c[1] * texels.c[1], wide_float_splat(1e-6f)));
    } else if (meaning != WEIR_MEANING_DATA) {
        texels.c[3] += MIN_ALPHA_WEIGHT;
        WIDE_UNROLL
        for (int i = 0; i < 3; i++) {
            texels.c[i] = wide_float_select(texels.c[i] < SRGB_LINEAR_KNEE * SRGB_SLOPE,
                                            texels.c[i] * (1 / SRGB_SLOPE), SRGB_CURVE_DECODE(texels.c[i]));
            if (meaning == WEIR_MEANING_COLOR)
                texels.c[i] *= texels.c[3];
        }
    }
    return texels;
}

WIDE_INLINE wide_int from_linear(linear_texels texels, weir_meaning meaning) {
    if (meaning == WEIR_MEANING_NORMAL) {
        wide_float scale =
            0.5f / wide_sqrt(texels.c[0] * texels.c[0] + texels.c[1] * texels.c[1] + texels.c[2] * texels.c[2]);
        WIDE_UNROLL
        for (int i = 0; i < 3; i++)
            texels.c[i] = texels.c[i] * scale + 0.5f;
    } else if (meaning != WEIR_MEANING_DATA) {
        wide_float scale = meaning == WEIR_MEANING_COLOR ? 1 / texels.c[3] : wide_float_splat(1);
        texels.c[3] -= MIN_ALPHA_WEIGHT;
        WIDE_UNROLL
        for (int i = 0; i < 3; i++) {
            wide_float linear = texels.c[i] * scale;
            wide_float root = wide_sqrt(wide_sqrt(linear));
            texels.c[i] =
                wide_float_select(linear < SRGB_LINEAR_KNEE, linear * SRGB_SLOPE, SRGB_CURVE_ENCODE(root));
        }
    }
    wide_uint stored = {0};
    WIDE_UNROLL
    for (int i = 0; i < 4; i++)
        stored |= (wide_uint)wide_truncate(wide_float_clamp(texels.c[i], 0, 1) * 255 + 0.5f) << 8 * i;
    return (wide_int)stored;
}

void WEIR_KERNEL(weir_decode_normals)(const uint32_t *row, uint32_t width, float scale, float *const to[3]) {
    for (uint32_t x = 0; x < width; x += WIDE_LANES) {
        linear_texels texels = to_linear(wide_load(row + x), WEIR_MEANING_NORMAL);
        texels.c[0] *= scale;
        texels.c[1] *= scale;
        wide_float inverse_length =
            1 / wide_sqrt(texels.c[0] * texels.c[0] + texels.c[1] * texels.c[1] + texels.c[2] * texels.c[2]);
        WIDE_UNROLL
        for (int i = 0; i < 3; i++)
            wide_store(to[i] + x, (wide_int)(texels.c[i] * inverse_length));
    }
}

/* Each level spans the same UVs, so along an odd side an output covers 2 + 1 / outputs inputs. */
WIDE_INLINE wide_float tap_weight(uint32_t side, uint32_t tap, wide_float at) {
    uint32_t outputs = side / 2;
    if (side == 1 || side % 2 == 0)
        return wide_float_splat(side == 1 ? 1 : 0.5f);
    wide_float overlap;
    if (tap == 0)
        overlap = (float)outputs - at;
    else if (tap == 1)
        overlap = wide_float_splat((float)outputs);
    else
        overlap = at + 1;
    return overlap * (1 / (float)side);
}

#if WIDE_LANES == 4
#define EVEN_LANES 0, 2, 4, 6
#elif WIDE_LANES == 8
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#else
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#endif

#if defined(__clang__)
#define PICK_LANES __builtin_shufflevector
#else
#define PICK_LANES(a, b, ...) __builtin_shuffle(a, b, (wide_int){__VA_ARGS__})
#endif

/* Texels first, first + 2, first + 4 and so on, with the last of the row repeated. */
WIDE_INLINE wide_int load_every_other(const uint32_t *row, uint32_t first, uint32_t width) {
    uint32_t picked[WIDE_LANES];
    if (first + 2 * WIDE_LANES <= width)
        return PICK_LANES(wide_load(row + first), wide_load(row + first + WIDE_LANES), EVEN_LANES);
    for (uint32_t i = 0; i < WIDE_LANES; i++)
        picked[i] = row[WEIR_MIN(first + 2 * i, width - 1)];
    return wide_load(picked);
}

WIDE_INLINE void store_part(uint32_t *row, uint32_t x, uint32_t width, wide_int value) {
    if (x + WIDE_LANES <= width)
        wide_store(row + x, value);
    else
        memcpy(row + x, &value, (width - x) * sizeof *row);
}

/* As load_every_other. NaN counts as 0, and infinity as the largest half float, lest one texel spoil every level.
 * `*weights` gets what its colour counts for. */
WIDE_INLINE linear_texels load_every_other_float(const weir_downsample_input *from, const uint32_t *row,
                                                 uint32_t first, wide_float *weights) {
    uint32_t offsets[WIDE_LANES];
    wide_int words[4];
    wide_store(offsets, wide_min(2 * wide_ramp() + (int32_t)first, wide_splat((int32_t)from->width - 1)) * 16);
    wide_gather_words((const uint8_t *)row, offsets, words);
    const wide_int infinity = (wide_int)wide_float_splat(HUGE_VALF), largest = (wide_int)wide_float_splat(65504);
    linear_texels texels;
    WIDE_UNROLL
    for (int i = 0; i < 4; i++) {
        wide_int magnitude = words[i] & INT32_MAX;
        magnitude = wide_select(magnitude < infinity, magnitude, largest & (magnitude == infinity));
        texels.c[i] = (wide_float)(magnitude | (words[i] & INT32_MIN));
    }
    *weights = wide_float_splat(1);
    if (from->meaning == WEIR_MEANING_COLOR)
        *weights = wide_float_max(texels.c[3], wide_float_splat(0)) + MIN_ALPHA_WEIGHT;
    if (from->skips_voids) {
        wide_int counts = (texels.c[3] > 0) & ((words[0] & INT32_MAX) < (wide_int)wide_float_splat(1e30f));
        *weights = (wide_float)((wide_int)*weights & counts);
    }
    return texels;
}

WIDE_INLINE void store_floats(uint32_t *row, uint32_t x, uint32_t width, linear_texels texels) {
    uint32_t offsets[WIDE_LANES];
    uint8_t bytes[16 * WIDE_LANES];
    wide_int words[4];
    memcpy(words, texels.c, sizeof words);
    wide_store(offsets, wide_ramp() * 16);
    wide_scatter_words(bytes, offsets, words);
    memcpy(row + 4 * (size_t)x, bytes, 16 * (size_t)WEIR_MIN(width - x, (uint32_t)WIDE_LANES));
}

static void filter_floats(const weir_downsample_input *from, uint32_t *to) {
    uint32_t outputs = WEIR_MAX(from->width / 2, 1u);
    for (uint32_t x = 0; x < outputs; x += WIDE_LANES) {
        wide_float at = wide_to_float(wide_min(wide_ramp() + (int32_t)x, wide_splat((int32_t)outputs - 1)));
        linear_texels sum = {0};
        wide_float total = {0}, color_total = {0};
        for (uint32_t row = 0; row < weir_downsample_taps(from->height); row++) {
            for (uint32_t tap = 0; tap < weir_downsample_taps(from->width); tap++) {
                wide_float weight = tap_weight(from->height, row, wide_float_splat((float)from->y)) *
                                    tap_weight(from->width, tap, at);
                wide_float color_weight;
                linear_texels texels = load_every_other_float(from, from->rows[row], 2 * x + tap, &color_weight);
                color_weight *= weight;
                total += weight;
                color_total += color_weight;
                WIDE_UNROLL
                for (int i = 0; i < 3; i++)
                    sum.c[i] += color_weight * texels.c[i] * (from->squares ? texels.c[i] : wide_float_splat(1));
                sum.c[3] += weight * texels.c[3];
            }
        }
        wide_float scale = 1 / wide_float_max(color_total, wide_float_splat(1e-20f));
        WIDE_UNROLL
        for (int i = 0; i < 3; i++)
            sum.c[i] = from->squares ? wide_sqrt(sum.c[i] * scale) : sum.c[i] * scale;
        sum.c[3] /= total;
        /* What has only voids under it is one too. */
        if (from->skips_voids)
            sum.c[0] = wide_float_select(color_total > 0, sum.c[0], wide_float_splat(-1e31f));
        store_floats(to, x, outputs, sum);
    }
}

/* `even` is the common case of even sides and no planes. As a constant, it unrolls the 2x2 taps and removes their
 * weights. */
WIDE_INLINE void box_filter(const weir_downsample_input *from, weir_meaning meaning, bool even, uint32_t *to) {
    /* The weight of a texel whose first plane is 0: negligible beside any other, but enough to average an area of
     * such texels. */
    const float GUTTER_WEIGHT = 1e-20f;
    uint32_t width = from->width;
    uint32_t outputs = WEIR_MAX(width / 2, 1u);
    uint32_t planes = even ? 0 : from->planes;
    uint32_t taps_down = even ? 2 : weir_downsample_taps(from->height);
    uint32_t taps_across = even ? 2 : weir_downsample_taps(width);
    for (uint32_t x = 0; x < outputs; x += WIDE_LANES) {
        wide_float at = wide_to_float(wide_min(wide_ramp() + (int32_t)x, wide_splat((int32_t)outputs - 1)));
        linear_texels sum = {0}, plane_sums = {0};
        wide_float total = {0};
        for (uint32_t row = 0; row < taps_down; row++) {
            for (uint32_t tap = 0; tap < taps_across; tap++) {
                wide_float weight = even ? wide_float_splat(1)
                                         : tap_weight(from->height, row, wide_float_splat((float)from->y)) *
                                               tap_weight(width, tap, at);
                const uint32_t *source = from->rows[row];
                for (uint32_t plane = planes; plane; plane--) {
                    wide_float value =
                        (wide_float)load_every_other(source + (size_t)plane * width, 2 * x + tap, width);
                    plane_sums.c[plane - 1] += value * weight;
                    if (plane == 1 && !from->counts_gutters)
                        weight *= value + GUTTER_WEIGHT;
                }
                linear_texels texels = to_linear(load_every_other(source, 2 * x + tap, width), meaning);
                total += weight;
                WIDE_UNROLL
                for (int i = 0; i < 4; i++)
                    sum.c[i] += texels.c[i] * weight;
            }
        }
        wide_float scale = even ? wide_float_splat(0.25f) : 1 / total;
        WIDE_UNROLL
        for (int i = 0; i < 4; i++)
            sum.c[i] *= scale;
        store_part(to, x, outputs, from_linear(sum, meaning));
        for (uint32_t plane = 1; plane <= planes; plane++)
            store_part(to + (size_t)plane * outputs, x, outputs, (wide_int)plane_sums.c[plane - 1]);
    }
}

WIDE_INLINE void downsample_as(const weir_downsample_input *from, weir_meaning meaning, uint32_t *to) {
    if ((from->width | from->height) % 2 || from->planes)
        box_filter(from, meaning, false, to);
    else
        box_filter(from, meaning, true, to);
}

void WEIR_KERNEL(weir_downsample_row)(const weir_downsample_input *from, uint32_t *to) {
    /* Each call has a constant meaning, which compiles the others' steps away. */
    if (from->floats)
        filter_floats(from, to);
    else if (from->meaning == WEIR_MEANING_COLOR)
        downsample_as(from, WEIR_MEANING_COLOR, to);
    else if (from->meaning == WEIR_MEANING_OPAQUE_COLOR)
        downsample_as(from, WEIR_MEANING_OPAQUE_COLOR, to);
    else if (from->meaning == WEIR_MEANING_DATA)
        downsample_as(from, WEIR_MEANING_DATA, to);
    else
        downsample_as(from, WEIR_MEANING_NORMAL, to);
}
