/* The transform of a compact page's blocks, and their prediction from the parent. A lane is a block.
 *
 * The transform is a Haar step, and then a 4-point DCT of the sums and a DST of the differences. The sums of 2x2
 * texels are what a parent holds, so a residual's low band is nearly empty, and the levels together have little
 * more to code than the finest alone. Turning each sum with the difference that aliases it makes this the 8-point
 * DCT, which suits any page whose parent does not line up with it, or that has none. */
#ifndef WEIR_PAGE_COMPACT_TRANSFORM_H
#define WEIR_PAGE_COMPACT_TRANSFORM_H

#include "base/simd.h"
#include "page/compact_page.h"

/* By frequency k, the cosine and sine of k pi / 16. */
static const float TURNS[4][2] = {
    {1, 0}, {0.980785280f, 0.195090322f}, {0.923879533f, 0.382683432f}, {0.831469612f, 0.555570234f}};
/* Root 2 times the cosine and sine of pi / 8. Each pass leaves its results root 8 times too large. */
static const float ODD_NEAR = 1.306562965f, ODD_FAR = 0.541196100f;

WIDE_INLINE void inverse_dct4(const wide_float in[4], wide_float out[4]) {
    wide_float sum = in[0] + in[2], difference = in[0] - in[2];
    wide_float outer = in[1] * ODD_NEAR + in[3] * ODD_FAR, inner = in[1] * ODD_FAR - in[3] * ODD_NEAR;
    out[0] = sum + outer;
    out[1] = difference + inner;
    out[2] = difference - inner;
    out[3] = sum - outer;
}

WIDE_INLINE void forward_dct4(const wide_float in[4], wide_float out[4]) {
    wide_float ends = in[0] + in[3], middle = in[1] + in[2], outer = in[0] - in[3], inner = in[1] - in[2];
    out[0] = ends + middle;
    out[1] = outer * ODD_NEAR + inner * ODD_FAR;
    out[2] = ends - middle;
    out[3] = outer * ODD_FAR - inner * ODD_NEAR;
}

/* `way` is 1 for the inverse, and -1 for the forward. */
WIDE_INLINE void turn_aliases(wide_float values[BLOCK_SIDE], float way) {
    WIDE_UNROLL
    for (int k = 1; k < 4; k++) {
        wide_float low = values[k], high = values[BLOCK_SIDE - k];
        values[k] = low * TURNS[k][0] - high * (way * TURNS[k][1]);
        values[BLOCK_SIDE - k] = low * (way * TURNS[k][1]) + high * TURNS[k][0];
    }
}

/* Of eight values that lie `stride` apart. */
WIDE_INLINE void inverse_pass(wide_float *line, size_t stride, bool is_aligned) {
    wide_float values[BLOCK_SIDE], sums[4], differences[4];
    WIDE_UNROLL
    for (size_t i = 0; i < BLOCK_SIDE; i++)
        values[i] = line[i * stride];
    if (!is_aligned)
        turn_aliases(values, 1);
    inverse_dct4(values, sums);
    inverse_dct4(values + 4, differences);
    WIDE_UNROLL
    for (size_t i = 0; i < 4; i++) {
        line[(2 * i + i % 2) * stride] = sums[i] + differences[i];
        line[(2 * i + 1 - i % 2) * stride] = sums[i] - differences[i];
    }
}

WIDE_INLINE void forward_pass(wide_float *line, size_t stride, bool is_aligned) {
    wide_float values[BLOCK_SIDE], sums[4], differences[4];
    WIDE_UNROLL
    for (size_t i = 0; i < 4; i++) {
        wide_float first = line[(2 * i + i % 2) * stride], second = line[(2 * i + 1 - i % 2) * stride];
        sums[i] = first + second;
        differences[i] = first - second;
    }
    forward_dct4(sums, values);
    forward_dct4(differences, values + 4);
    if (!is_aligned)
        turn_aliases(values, -1);
    WIDE_UNROLL
    for (size_t i = 0; i < BLOCK_SIDE; i++)
        line[i * stride] = values[i];
}

/* Blocks */

/* Whether each pair of texels along an axis has a texel of the parent to itself. */
static inline bool is_aligned(const weir_parent_page *parent, int axis) {
    return parent && parent->sides[axis] % 2 == 0;
}

/* Some consecutive blocks of a page. Lanes past its last block repeat that one. */
typedef struct block_lanes {
    uint32_t places[2][WIDE_LANES]; /* column and row */
    uint32_t offsets[WIDE_LANES];   /* of its first texel, in bytes */
} block_lanes;

static inline block_lanes place_blocks(const compact_header *header, uint32_t first) {
    block_lanes lanes;
    uint32_t column = first % header->across, row = first / header->across;
    for (int lane = 0; lane < WIDE_LANES; lane++) {
        lanes.places[0][lane] = column;
        lanes.places[1][lane] = row;
        lanes.offsets[lane] = (row * WEIR_PAGE_SIDE + column) * BLOCK_SIDE * (uint32_t)sizeof(uint32_t);
        if (column + 1 < header->across) {
            column++;
        } else if (row + 1 < header->down) {
            column = 0;
            row++;
        }
    }
    return lanes;
}

/* Half a row of a block is one gather. */
WIDE_INLINE size_t half_row_offset(size_t half) {
    return (half / 2 * WEIR_PAGE_SIDE + half % 2 * 4) * sizeof(uint32_t);
}

static inline void gather_blocks(const uint32_t *page, const uint32_t offsets[WIDE_LANES],
                                 wide_int texels[BLOCK_TEXELS]) {
    for (size_t half = 0; half < 2 * BLOCK_SIDE; half++)
        wide_gather_words((const uint8_t *)page + half_row_offset(half), offsets, texels + 4 * half);
}

WIDE_INLINE wide_float channel_of(wide_int texels, int channel) {
    return wide_to_float(texels >> 8 * channel & 255);
}

/* Prediction */

enum { TAPS = 5 };

/* The weights of five texels of the parent, for the first and the second of the two that the middle one covers. */
typedef struct enlarging_weights {
    wide_float at[2][TAPS];
} enlarging_weights;

/* Where a side is odd, the parent drifts by up to half of its texel across the level, and is moved back by Catmull
 * and Rom's cubic. */
static inline void weigh_parent(const weir_parent_page *parent, int axis, const block_lanes *lanes,
                                enlarging_weights *weights) {
    wide_int middle =
        wide_load(lanes->places[axis]) * BLOCK_SIDE + (int32_t)(parent->places[axis] * WEIR_PAGE_CONTENT);
    wide_float drift = wide_float_clamp(wide_to_float(middle) / (float)(2 * parent->sides[axis]), 0, 0.5f);
    for (int second = 0; second < 2; second++) {
        for (int tap = 0; tap < TAPS; tap++) {
            wide_float signed_distance = drift + ((float)(tap - 2) + (second ? -0.25f : 0.25f));
            wide_float t = wide_float_min(wide_float_max(signed_distance, -signed_distance), wide_float_splat(2));
            weights->at[second][tap] =
                wide_float_select(t < 1, (t * 1.5f - 2.5f) * t * t + 1, ((2.5f - t * 0.5f) * t - 4) * t + 2);
        }
    }
}

/* From eight of the parent's values to the eight that its middle four cover, in place. Where they are
 * aligned, the 2/10 wavelet's predictor keeps each pair's mean. */
WIDE_INLINE void enlarge_pass(wide_float *line, size_t stride, const enlarging_weights *weights, bool aligned) {
    wide_float from[BLOCK_SIDE];
    WIDE_UNROLL
    for (size_t i = 0; i < BLOCK_SIDE; i++)
        from[i] = line[i * stride];
    WIDE_UNROLL
    for (size_t i = 0; i < 4; i++) {
        if (aligned) {
            wide_float slope = (from[i + 1] - from[i + 3]) * (22 / 128.0f) - (from[i] - from[i + 4]) * (3 / 128.0f);
            line[2 * i * stride] = from[i + 2] + slope;
            line[(2 * i + 1) * stride] = from[i + 2] - slope;
            continue;
        }
        WIDE_UNROLL
        for (size_t second = 0; second < 2; second++) {
            const wide_float *at = weights->at[second];
            line[(2 * i + second) * stride] = (from[i] * at[0] + from[i + 1] * at[1]) +
                                              (from[i + 2] * at[2] + from[i + 3] * at[3]) + from[i + 4] * at[4];
        }
    }
}

/* The first `count` of red, green and blue. With no parent, they are mid grey. */
static inline void predict_blocks(const weir_parent_page *parent, const block_lanes *lanes, int count,
                                  wide_float predicted[3][BLOCK_TEXELS]) {
    if (!parent) {
        for (int i = 0; i < count * BLOCK_TEXELS; i++)
            predicted[i / BLOCK_TEXELS][i % BLOCK_TEXELS] = wide_float_splat(128);
        return;
    }
    uint32_t offsets[WIDE_LANES];
    for (int lane = 0; lane < WIDE_LANES; lane++) {
        uint32_t corner[2];
        for (int axis = 0; axis < 2; axis++)
            corner[axis] = WEIR_MIN(parent->halves[axis] * (WEIR_PAGE_CONTENT / 2) +
                                        lanes->places[axis][lane] * (BLOCK_SIDE / 2),
                                    WEIR_PAGE_SIDE - BLOCK_SIDE);
        offsets[lane] = (corner[1] * WEIR_PAGE_SIDE + corner[0]) * (uint32_t)sizeof(uint32_t);
    }
    wide_int texels[BLOCK_TEXELS];
    gather_blocks(parent->texels, offsets, texels);
    enlarging_weights weights[2];
    for (int axis = 0; axis < 2; axis++)
        weigh_parent(parent, axis, lanes, &weights[axis]);
    for (int c = 0; c < count; c++) {
        for (int i = 0; i < BLOCK_TEXELS; i++)
            predicted[c][i] = channel_of(texels[i], c);
        for (size_t y = 0; y < BLOCK_SIDE; y++)
            enlarge_pass(predicted[c] + y * BLOCK_SIDE, 1, &weights[0], is_aligned(parent, 0));
        for (size_t x = 0; x < BLOCK_SIDE; x++)
            enlarge_pass(predicted[c] + x, BLOCK_SIDE, &weights[1], is_aligned(parent, 1));
    }
}

/* A mean in linear light is brighter than that of the same sRGB values, by about 0.7 times their variance over
 * their mean plus 14. So a page is coded with that added to each 2x2 texels, which makes its parent a true
 * prediction. */

enum { QUADS = BLOCK_TEXELS / 4 };

WIDE_INLINE size_t quad_corner(size_t quad) {
    return quad / 4 * 2 * BLOCK_SIDE + quad % 4 * 2;
}

/* The mean is taken from the prediction, which the encoder and the decoder share. */
static inline void weigh_contrasts(const wide_float predicted[BLOCK_TEXELS], wide_float weights[QUADS]) {
    for (size_t quad = 0; quad < QUADS; quad++) {
        const wide_float *at = predicted + quad_corner(quad);
        weights[quad] = 0.175f / wide_float_max((at[0] + at[1]) + (at[BLOCK_SIDE] + at[BLOCK_SIDE + 1]) + 56,
                                                wide_float_splat(160));
    }
}

/* `way` is 1 to add it, and -1 to take it away. */
static inline void shift_contrasts(wide_float values[BLOCK_TEXELS], const wide_float weights[QUADS], float way) {
    const float MOST = 32;
    for (size_t quad = 0; quad < QUADS; quad++) {
        wide_float *at = values + quad_corner(quad), a = at[0], b = at[1], c = at[BLOCK_SIDE],
                   d = at[BLOCK_SIDE + 1];
        wide_float twist = (a + d) - (b + c);
        wide_float spread = ((a - d) * (a - d) + (b - c) * (b - c)) * 2 + twist * twist;
        wide_float shift = wide_float_min(spread * weights[quad], wide_float_splat(MOST)) * way;
        at[0] = a + shift;
        at[1] = b + shift;
        at[BLOCK_SIDE] = c + shift;
        at[BLOCK_SIDE + 1] = d + shift;
    }
}

/* A plane's coefficients of some blocks. */
WIDE_INLINE wide_int load_coefficients(const int16_t *from) {
    typedef int16_t narrow __attribute__((vector_size(2 * WIDE_LANES)));
    narrow values;
    memcpy(&values, from, sizeof values);
    return __builtin_convertvector(values, wide_int);
}

#endif
