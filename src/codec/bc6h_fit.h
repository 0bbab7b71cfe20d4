/* Fits BC6H's endpoints and indices to a block whose partition is given. Each lane may end in another mode.
 *
 * The format interpolates the bit patterns of half floats, which are nearly their logarithms. So the squared error
 * of those patterns is what is minimised. They are scaled as the decoder's endpoints are, to span 16 bits. */
#ifndef WEIR_CODEC_BC6H_FIT_H
#define WEIR_CODEC_BC6H_FIT_H

#include "codec/bc6h_format.h"
#include "codec/bc7_moments.h"

/* Of an endpoint's 16 bits, in the numbers that are fitted. It keeps a power iteration within a float's range. */
#define BC6H_UNIT (1.0f / 16)

/* Texels are relative to their mean. */
typedef struct bc6h_block {
    wide_float texels[16][3], mean[3];
    bc7_moments moments;
    bool is_signed;
} bc6h_block;

/* A partition, with the line through each subset. */
typedef struct bc6h_split {
    wide_int partition, members;
    wide_float means[2][3], axes[2][4]; /* of any length */
} bc6h_split;

typedef struct bc6h_endpoints {
    wide_float at[2][2][3]; /* by subset, end and channel */
} bc6h_endpoints;

/* What is packed. */
typedef struct bc6h_encoding {
    wide_int mode, partition;
    wide_int codes[4][3]; /* whole, and not as deltas */
    wide_uint indices[2]; /* of eight texels each, with the anchors' top bits */
    wide_float error;
} bc6h_encoding;

/* The number of each mode with one subset, and of each with two. */
static const uint8_t bc6h_mode_numbers[2][10] = {{15, 11, 7, 3}, {2, 6, 10, 0, 14, 18, 22, 26, 1, 30}};

static inline int bc6h_mode_count(int subsets) {
    return subsets == 1 ? 4 : 10;
}

static inline int bc6h_index_bits(int subsets) {
    return subsets == 1 ? 4 : 3;
}

WIDE_INLINE wide_float bc6h_abs(wide_float value) {
    return (wide_float)((wide_int)value & INT32_MAX);
}

/* One of two subsets' values, by texel. */
WIDE_INLINE wide_float bc6h_of_texel(int subsets, wide_int members, int texel, wide_float first,
                                     wide_float second) {
    return subsets == 1 ? first
                        : (wide_float)wide_select_by_bit(members, texel, (wide_pair)second, (wide_pair)first);
}

/* The ends of each subset's projection onto its axis. */
WIDE_INLINE void bc6h_find_extents(const bc6h_block *block, int subsets, const bc6h_split *split,
                                   bc6h_endpoints *ends) {
    const wide_float far = wide_float_splat(1e30f);
    wide_float axes[2][4], low[2] = {far, far}, high[2] = {-far, -far};
    WIDE_UNROLL
    for (int s = 0; s < subsets; s++) {
        wide_float scale = 1.0f / wide_sqrt(bc7_dot(split->axes[s], split->axes[s], 3) + 1e-30f);
        WIDE_UNROLL
        for (int c = 0; c < 3; c++)
            axes[s][c] = split->axes[s][c] * scale;
    }
    WIDE_UNROLL
    for (int i = 0; i < 16; i++) {
        WIDE_UNROLL
        for (int s = 0; s < subsets; s++) {
            wide_float along = bc7_dot(block->texels[i], axes[s], 3);
            wide_int outsiders = s ? ~split->members : split->members;
            low[s] = bc6h_of_texel(subsets, outsiders, i, wide_float_min(low[s], along), low[s]);
            high[s] = bc6h_of_texel(subsets, outsiders, i, wide_float_max(high[s], along), high[s]);
        }
    }
    WIDE_UNROLL
    for (int s = 0; s < subsets; s++) {
        wide_float middle = bc7_dot(split->means[s], axes[s], 3);
        WIDE_UNROLL
        for (int c = 0; c < 3; c++) {
            ends->at[s][0][c] = split->means[s][c] + axes[s][c] * (low[s] - middle);
            ends->at[s][1][c] = split->means[s][c] + axes[s][c] * (high[s] - middle);
        }
    }
}

/* Each subset's line, as what takes a texel to its index. */
typedef struct bc6h_rulers {
    wide_float slopes[2][3], offsets[2];
} bc6h_rulers;

WIDE_INLINE void bc6h_make_rulers(int subsets, const bc6h_endpoints *ends, bc6h_rulers *rulers) {
    const float last = (float)((1 << bc6h_index_bits(subsets)) - 1);
    WIDE_UNROLL
    for (int s = 0; s < subsets; s++) {
        wide_float span[3];
        WIDE_UNROLL
        for (int c = 0; c < 3; c++)
            span[c] = ends->at[s][1][c] - ends->at[s][0][c];
        wide_float scale = last / (bc7_dot(span, span, 3) + 1e-6f);
        WIDE_UNROLL
        for (int c = 0; c < 3; c++)
            rulers->slopes[s][c] = span[c] * scale;
        rulers->offsets[s] = 0.5f - bc7_dot(ends->at[s][0], rulers->slopes[s], 3);
    }
}

/* Before it is rounded down and clamped. */
WIDE_INLINE wide_float bc6h_measure(const bc6h_block *block, int subsets, wide_int members,
                                    const bc6h_rulers *rulers, int texel) {
    wide_float first = bc7_dot(block->texels[texel], rulers->slopes[0], 3) + rulers->offsets[0];
    if (subsets == 1)
        return first;
    return bc6h_of_texel(2, members, texel, first,
                         bc7_dot(block->texels[texel], rulers->slopes[1], 3) + rulers->offsets[1]);
}

/* Gives each texel its nearest index, and solves for the endpoints by least squares. */
WIDE_INLINE void bc6h_refine(const bc6h_block *block, int subsets, const bc6h_split *split, bc6h_endpoints *ends) {
    const float last = (float)((1 << bc6h_index_bits(subsets)) - 1);
    bc6h_rulers rulers;
    bc6h_make_rulers(subsets, ends, &rulers);
    /* Sums of 1, the index, its square and its product with each channel: of all texels, and of the second subset.
     */
    wide_float sums[2][6] = {{wide_float_splat(16)}};
    WIDE_UNROLL
    for (int i = 0; i < 16; i++) {
        wide_float index = wide_to_float(
            wide_truncate(wide_float_clamp(bc6h_measure(block, subsets, split->members, &rulers, i), 0, last)));
        wide_float terms[6] = {wide_float_splat(1),
                               index,
                               index * index,
                               index * block->texels[i][0],
                               index * block->texels[i][1],
                               index * block->texels[i][2]};
        WIDE_UNROLL
        for (int k = 0; k < 6; k++) {
            if (k)
                sums[0][k] += terms[k];
            if (subsets == 2)
                sums[1][k] = bc6h_of_texel(2, split->members, i, sums[1][k], sums[1][k] + terms[k]);
        }
    }
    WIDE_UNROLL
    for (int k = 0; k < 6 && subsets == 2; k++)
        sums[0][k] -= sums[1][k];
    WIDE_UNROLL
    for (int s = 0; s < subsets; s++) {
        wide_float mean_index = sums[s][1] / sums[s][0], spread = sums[s][2] - sums[s][1] * mean_index;
        wide_float inverse =
            (wide_float)((wide_int)(1.0f / wide_float_max(spread, wide_float_splat(0.25f))) & (spread > 0.25f));
        WIDE_UNROLL
        for (int c = 0; c < 3; c++) {
            wide_float slope = (sums[s][3 + c] - sums[s][1] * split->means[s][c]) * inverse;
            ends->at[s][0][c] = split->means[s][c] - slope * mean_index;
            ends->at[s][1][c] = ends->at[s][0][c] + slope * last;
        }
    }
}

WIDE_INLINE wide_int bc6h_second_anchor(wide_int partition) {
    return bc7_anchor(wide_lookup(weir_bc7_partitions[0].anchors, partition), 1);
}

/* Turns each line so that its anchor is nearer to its start. The second subset's is texel 2, 8 or 15. */
WIDE_INLINE void bc6h_orient(const bc6h_block *block, int subsets, wide_int anchor, bc6h_endpoints *ends) {
    WIDE_UNROLL
    for (int s = 0; s < subsets; s++) {
        wide_float side = {0};
        WIDE_UNROLL
        for (int c = 0; c < 3; c++) {
            wide_float texel = block->texels[0][c];
            if (s)
                texel =
                    wide_float_select(anchor == 2, block->texels[2][c],
                                      wide_float_select(anchor == 8, block->texels[8][c], block->texels[15][c]));
            side += (texel * 2 - ends->at[s][0][c] - ends->at[s][1][c]) * (ends->at[s][1][c] - ends->at[s][0][c]);
        }
        WIDE_UNROLL
        for (int c = 0; c < 3; c++) {
            wide_float start = ends->at[s][0][c];
            ends->at[s][0][c] = wide_float_select(side > 0, ends->at[s][1][c], start);
            ends->at[s][1][c] = wide_float_select(side > 0, start, ends->at[s][1][c]);
        }
    }
}

/* How a mode rounds endpoints. */
typedef struct bc6h_grid {
    wide_float step;
    wide_float reach[3]; /* of a delta, in steps */
} bc6h_grid;

/* A finer mode has shorter deltas. The error of each is predicted from its step and from how far its deltas fall
 * short. */
WIDE_INLINE wide_int bc6h_choose_mode(int subsets, const bc6h_endpoints *ends, bc6h_grid *grid) {
    const float rounding_weight = 0.8f; /* against a shortfall; tuned */
    wide_float needs[3] = {{0}}, least = wide_float_splat(1e30f);
    WIDE_UNROLL
    for (int c = 0; c < 3; c++) {
        WIDE_UNROLL
        for (int i = 1; i < 2 * subsets; i++)
            needs[c] = wide_float_max(needs[c], bc6h_abs(ends->at[i / 2][i % 2][c] - ends->at[0][0][c]));
    }
    wide_int chosen = {0};
    *grid = (bc6h_grid){0};
    WIDE_UNROLL
    for (int i = 0; i < bc6h_mode_count(subsets); i++) {
        const int number = bc6h_mode_numbers[subsets - 1][i];
        const bc6h_mode *mode = &bc6h_modes[number];
        const float step = (float)(1 << (16 - mode->precision)) * BC6H_UNIT;
        float reach[3];
        wide_float error = wide_float_splat(step * step * rounding_weight);
        WIDE_UNROLL
        for (int c = 0; c < 3; c++) {
            reach[c] = (float)(mode->bits[c] == mode->precision ? 1 << 16 : 1 << (mode->bits[c] - 1));
            wide_float shortfall = wide_float_max(needs[c] - (reach[c] - 0.5f) * step, (wide_float){0});
            error += shortfall * shortfall;
        }
        wide_int is_better = error < least;
        least = wide_float_select(is_better, error, least);
        chosen = wide_select(is_better, wide_splat(number), chosen);
        grid->step = wide_float_select(is_better, wide_float_splat(step), grid->step);
        WIDE_UNROLL
        for (int c = 0; c < 3; c++)
            grid->reach[c] = wide_float_select(is_better, wide_float_splat(reach[c]), grid->reach[c]);
    }
    return chosen;
}

/* Rounds the endpoints to their codes, and moves them to what those decode to. A code stands for the middle of its
 * step, but for the first and the last, which reach the ends of the range. A signed one is a sign and a magnitude.
 */
WIDE_INLINE void bc6h_quantize(const bc6h_block *block, int subsets, const bc6h_grid *grid, bc6h_endpoints *ends,
                               wide_int codes[4][3]) {
    const float range = (block->is_signed ? 32768.0f : 65536.0f) * BC6H_UNIT;
    const wide_float inverse = 1.0f / grid->step, last = range * inverse - 1;
    const wide_float middle = (wide_float)((wide_int)wide_float_splat(0.5f) & (grid->step > BC6H_UNIT));
    const wide_float first = block->is_signed ? -last : (wide_float){0};
    WIDE_UNROLL
    for (int c = 0; c < 3; c++) {
        wide_float low = first, high = last;
        WIDE_UNROLL
        for (int i = 0; i < 2 * subsets; i++) {
            wide_float *end = &ends->at[i / 2][i % 2][c], steps = (*end + block->mean[c]) * inverse;
            steps += (wide_float)((wide_int)(0.5f - middle) | ((wide_int)steps & INT32_MIN));
            codes[i][c] = wide_truncate(wide_float_min(wide_float_max(steps, low), high));
            wide_float code = wide_to_float(codes[i][c]), magnitude = bc6h_abs(code);
            wide_float decoded =
                wide_float_select(magnitude == last, wide_float_splat(range), (magnitude + middle) * grid->step);
            *end =
                (wide_float)(((wide_int)decoded & (codes[i][c] != 0)) | (codes[i][c] & INT32_MIN)) - block->mean[c];
            if (i == 0) {
                low = wide_float_max(first, code - grid->reach[c]);
                high = wide_float_min(last, code + grid->reach[c] - 1);
            }
        }
    }
}

/* An anchor's index may not have its top bit. The error is found only if it is to be compared. */
WIDE_INLINE void bc6h_choose_indices(const bc6h_block *block, int subsets, wide_int members, wide_int anchor,
                                     const bc6h_endpoints *ends, bool finds_error, bc6h_encoding *encoding) {
    const int bits = bc6h_index_bits(subsets);
    const float last = (float)((1 << bits) - 1), last_of_anchor = (float)((1 << (bits - 1)) - 1);
    bc6h_rulers rulers;
    bc6h_make_rulers(subsets, ends, &rulers);
    wide_uint indices[2] = {{0}};
    wide_float error = {0};
    WIDE_UNROLL
    for (int i = 0; i < 16; i++) {
        wide_float most = wide_float_splat(i ? last : last_of_anchor);
        if (subsets == 2 && (i == 2 || i == 8 || i == 15))
            most = wide_float_select(anchor == i, wide_float_splat(last_of_anchor), most);
        wide_float measured = bc6h_measure(block, subsets, members, &rulers, i);
        wide_int index = wide_truncate(wide_float_min(wide_float_max(measured, (wide_float){0}), most));
        indices[i / 8] |= (wide_uint)index << i % 8 * bits;
        if (!finds_error)
            continue;
        wide_float weight = wide_to_float((wide_int)bc7_weight((wide_pair)index, bits)) * (1.0f / 64);
        WIDE_UNROLL
        for (int c = 0; c < 3; c++) {
            wide_float start = bc6h_of_texel(subsets, members, i, ends->at[0][0][c], ends->at[subsets - 1][0][c]);
            wide_float end = bc6h_of_texel(subsets, members, i, ends->at[0][1][c], ends->at[subsets - 1][1][c]);
            wide_float miss = start + (end - start) * weight - block->texels[i][c];
            error += miss * miss;
        }
    }
    encoding->indices[0] = indices[0];
    encoding->indices[1] = indices[1];
    encoding->error = error;
}

/* `ends` become those that the block decodes to. */
WIDE_INLINE void bc6h_encode_endpoints(const bc6h_block *block, int subsets, const bc6h_split *split,
                                       bool finds_error, bc6h_endpoints *ends, bc6h_encoding *encoding) {
    wide_int anchor = subsets == 2 ? bc6h_second_anchor(split->partition) : (wide_int){0};
    bc6h_grid grid;
    bc6h_orient(block, subsets, anchor, ends);
    encoding->partition = split->partition;
    encoding->mode = bc6h_choose_mode(subsets, ends, &grid);
    bc6h_quantize(block, subsets, &grid, ends, encoding->codes);
    bc6h_choose_indices(block, subsets, split->members, anchor, ends, finds_error, encoding);
}

#endif
