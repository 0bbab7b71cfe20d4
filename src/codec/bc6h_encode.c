/* Encodes BC6H, with a block in each lane. Every block is fitted with one line (bc6h_fit.h), and then with the
 * partitions into two that are predicted to do best. The least error wins. */
#include "codec/bc6h_fit.h"
#include "codec/half.h"

enum { PARTITIONS = 32, MOST_PREDICTED = 12 };

/* How much a partition's score counts the principal axis, beside the next one. */
#define PRINCIPAL_WEIGHT 0.1f
/* The share of the variance along a subset's line that its indices lose. Both are tuned, not derived. */
#define INDEX_LOSS 0.007f

/* A block that is off by 8 of 65,535 in each value gains nothing from the coarser endpoints of two subsets. */
#define LEAST_ERROR_WORTH_SPLITTING (BC6H_UNIT * BC6H_UNIT * 48 * 64)

typedef struct bc6h_effort {
    int partitions_predicted, partitions_encoded;
    int refinements; /* before the endpoints are rounded */
    int repeats;     /* of refining and rounding, from the rounded ones */
} bc6h_effort;

static const bc6h_effort EFFORTS[] = {[WEIR_EFFORT_FAST] = {0, 0, 1, 0},
                                      [WEIR_EFFORT_DEFAULT] = {6, 1, 1, 0},
                                      [WEIR_EFFORT_HIGH] = {MOST_PREDICTED, 4, 2, 1}};

/* Reading */

/* The middle of the values that decode to a half. NaN is 0, as is a negative number without a sign, and infinity is
 * the largest half. */
WIDE_INLINE wide_float value_of_half(wide_int half, bool is_signed) {
    wide_int magnitude = half & 0x7fff, is_negative = half > 0x7fff;
    magnitude = wide_min(magnitude, wide_splat(HALF_INFINITY - 1)) & (magnitude <= HALF_INFINITY);
    if (!is_signed)
        return (wide_to_float(magnitude & ~is_negative) + 0.5f) * (64.0f / 31 * BC6H_UNIT);
    return (wide_float)((wide_int)((wide_to_float(magnitude) + 0.5f) * (32.0f / 31 * BC6H_UNIT)) |
                        (is_negative & INT32_MIN));
}

WIDE_INLINE void add_moments(bc7_moments *moments, const wide_float texel[3]) {
    WIDE_UNROLL
    for (int a = 0; a < 3; a++) {
        moments->sums[a] += texel[a];
        WIDE_UNROLL
        for (int b = 0; b <= a; b++)
            moments->products[a][b] += texel[a] * texel[b];
    }
}

/* Sums start from the first texel, so that a block of one colour has exactly that for its mean. */
WIDE_INLINE void read_block(const weir_block_batch *batch, const lane_offsets *offsets, bool is_signed,
                            bc6h_block *block) {
    wide_float sums[3] = {{0}};
    for (int y = 0; y < 4; y++) {
        wide_int words[8];
        const uint8_t *row = batch->from + (size_t)y * batch->row_bytes;
        wide_gather_words(row, offsets->texels, words);
        wide_gather_words(row + 16, offsets->texels, words + 4);
        WIDE_UNROLL
        for (int x = 0; x < 4; x++) {
            wide_int halves[3] = {wide_pair_low((wide_pair)words[2 * x]), wide_pair_high((wide_pair)words[2 * x]),
                                  wide_pair_low((wide_pair)words[2 * x + 1])};
            WIDE_UNROLL
            for (int c = 0; c < 3; c++) {
                block->texels[4 * y + x][c] = value_of_half(halves[c], is_signed);
                sums[c] += block->texels[4 * y + x][c] - block->texels[0][c];
            }
        }
    }
    for (int c = 0; c < 3; c++)
        block->mean[c] = block->texels[0][c] + sums[c] * (1.0f / 16);
    bc7_moments moments = {.count = wide_float_splat(16)};
    for (int i = 0; i < 16; i++) {
        WIDE_UNROLL
        for (int c = 0; c < 3; c++)
            block->texels[i][c] -= block->mean[c];
        add_moments(&moments, block->texels[i]);
    }
    block->moments = moments;
    block->is_signed = is_signed;
}

/* Choosing partitions */

/* Fits subset `s`, and returns the error that is predicted for it. */
WIDE_INLINE wide_float find_line(const bc7_moments *moments, int s, bc6h_split *split, bc7_scatter *scatter) {
    bc7_find_scatter(moments, 3, scatter);
    wide_float along_axis = bc7_principal_axis(scatter, 3, split->axes[s]), inverse_count = 1.0f / moments->count;
    WIDE_UNROLL
    for (int c = 0; c < 3; c++)
        split->means[s][c] = moments->sums[c] * inverse_count;
    return scatter->at[0][0] + scatter->at[1][1] + scatter->at[2][2] - along_axis * (1 - INDEX_LOSS);
}

static wide_float split_block(const bc6h_block *block, wide_int partition, bc6h_split *split) {
    split->partition = partition;
    split->members = wide_lookup(weir_bc7_partitions[0].members, partition);
    bc7_moments first = block->moments, second = {0};
    WIDE_UNROLL
    for (int i = 1; i < 16; i++) {
        wide_float texel[3];
        WIDE_UNROLL
        for (int c = 0; c < 3; c++)
            texel[c] = bc6h_of_texel(2, split->members, i, (wide_float){0}, block->texels[i][c]);
        second.count += bc6h_of_texel(2, split->members, i, (wide_float){0}, wide_float_splat(1));
        add_moments(&second, texel);
    }
    bc7_subtract_moments(&first, &second, 3);
    bc7_scatter scatter;
    return find_line(&first, 0, split, &scatter) + find_line(&second, 1, split, &scatter);
}

/* Scores each partition by its between-class variance, in which the principal axis counts less, as one line covers
 * that. The best has the least key, whose lowest bits are its number. */
static void score_partitions(const bc6h_block *block, const bc7_scatter *scatter, wide_int keys[PARTITIONS]) {
    wide_float directions[2][4], along_axis = bc7_principal_axis(scatter, 3, directions[0]);
    bc7_second_axis(scatter, 3, directions[0], along_axis, directions[1]);
    wide_float sums[2][4][16]; /* by direction, row and set of its texels */
    for (int k = 0; k < 2; k++) {
        wide_float scale =
            (k ? 1 : PRINCIPAL_WEIGHT) / wide_sqrt(bc7_dot(directions[k], directions[k], 3) + 1e-30f);
        for (int y = 0; y < 4; y++) {
            wide_float *row = sums[k][y];
            row[0] = (wide_float){0};
            WIDE_UNROLL
            for (int x = 0; x < 4; x++) {
                wide_float along = bc7_dot(block->texels[4 * y + x], directions[k], 3) * scale;
                WIDE_UNROLL
                for (int set = 0; set < 1 << x; set++)
                    row[set | 1 << x] = row[set] + along;
            }
        }
    }
    for (int partition = 0; partition < PARTITIONS; partition++) {
        uint32_t members = weir_bc7_partitions[0].members[partition];
        int count = __builtin_popcount(members);
        wide_float score = {0};
        WIDE_UNROLL
        for (int k = 0; k < 2; k++) {
            wide_float sum = sums[k][0][members & 15] + sums[k][1][members >> 4 & 15] +
                             sums[k][2][members >> 8 & 15] + sums[k][3][members >> 12];
            score += sum * sum;
        }
        score *= 1.0f / (float)(count * (16 - count));
        keys[partition] = ((wide_int)score | (PARTITIONS - 1)) ^ (INT32_MAX - partition);
    }
}

/* Fitting */

WIDE_INLINE void keep_better(int subsets, const bc6h_encoding *tried, bc6h_encoding *best) {
    wide_int is_better = tried->error < best->error;
    best->error = wide_float_min(tried->error, best->error);
    best->mode = wide_select(is_better, tried->mode, best->mode);
    best->partition = wide_select(is_better, tried->partition, best->partition);
    for (int i = 0; i < 2; i++)
        best->indices[i] =
            (wide_uint)wide_select(is_better, (wide_int)tried->indices[i], (wide_int)best->indices[i]);
    for (int i = 0; i < 2 * subsets; i++)
        for (int c = 0; c < 3; c++)
            best->codes[i][c] = wide_select(is_better, tried->codes[i][c], best->codes[i][c]);
}

WIDE_INLINE void try_split(const bc6h_block *block, int subsets, const bc6h_split *split, const bc6h_effort *effort,
                           bc6h_encoding *best) {
    bc6h_endpoints ends;
    bc6h_find_extents(block, subsets, split, &ends);
    for (int repeat = 0; repeat <= effort->repeats; repeat++) {
        for (int i = 0; i < (repeat ? 1 : effort->refinements); i++)
            bc6h_refine(block, subsets, split, &ends);
        bc6h_encoding tried;
        bc6h_encode_endpoints(block, subsets, split, effort->partitions_encoded, &ends, &tried);
        keep_better(subsets, &tried, best);
    }
}

static void try_partitions(const bc6h_block *block, const bc7_scatter *scatter, const bc6h_effort *effort,
                           bc6h_encoding *best) {
    wide_int scores[PARTITIONS], predictions[MOST_PREDICTED];
    wide_uint lower_bound = {0};
    bc6h_split split;
    score_partitions(block, scatter, scores);
    for (int i = 0; i < effort->partitions_predicted; i++) {
        wide_int key = bc7_min_key_from(scores, PARTITIONS, lower_bound), partition = key & (PARTITIONS - 1);
        wide_float error = wide_float_max(split_block(block, partition, &split), wide_float_splat(1e-9f));
        predictions[i] = ((wide_int)error & -PARTITIONS) | partition;
        lower_bound = (wide_uint)key + 1;
    }
    lower_bound = (wide_uint){0};
    for (int i = 0; i < effort->partitions_encoded; i++) {
        wide_int key = bc7_min_key_from(predictions, effort->partitions_predicted, lower_bound);
        split_block(block, key & (PARTITIONS - 1), &split);
        try_split(block, 2, &split, effort, best);
        lower_bound = (wide_uint)key + 1;
    }
}

/* Packing */

WIDE_INLINE void put_low_bits(wide_int words[4], int at, int count, wide_int value) {
    lanes_put_bits(words, at, count, value & ((1 << count) - 1));
}

WIDE_INLINE void put_scattered_bits(wide_int words[4], const uint8_t *positions, int first, int bits,
                                    wide_int value) {
    WIDE_UNROLL
    for (int bit = first; bit < bits; bit++)
        put_low_bits(words, positions[bit - first], 1, value >> bit);
}

/* The reverse of the decoder's read_endpoints, in the lanes that have the mode. */
WIDE_INLINE void pack_endpoints(const bc6h_encoding *encoding, int number, wide_int block[4]) {
    const bc6h_mode *mode = &bc6h_modes[number];
    wide_int has_mode = encoding->mode == number, words[4] = {wide_splat(number)};
    if (!wide_any(has_mode))
        return;
    WIDE_UNROLL
    for (int c = 0; c < 3; c++) {
        const int bits = mode->bits[c], precision = mode->precision;
        wide_int first = encoding->codes[0][c], base = bits == precision ? (wide_int){0} : first;
        wide_int third = encoding->codes[2][c] - base, fourth = encoding->codes[3][c] - base;
        put_low_bits(words, 5 + 10 * c, precision < 10 ? precision : 10, first);
        put_low_bits(words, 35 + 10 * c, bits, encoding->codes[1][c] - base);
        WIDE_UNROLL
        for (int bit = 10; bit < precision; bit++)
            put_low_bits(words, 35 + 10 * c + bits + precision - 1 - bit, 1, first >> bit);
        if (mode->subsets == 2 && c == 0) {
            put_low_bits(words, 65, bits, third);
            put_low_bits(words, 71, bits, fourth);
        } else if (mode->subsets == 2 && c == 1) {
            put_low_bits(words, 41, 4, third);
            put_scattered_bits(words, mode->green2, 4, bits, third);
            put_low_bits(words, 51, 4, fourth);
            put_scattered_bits(words, mode->green3, 4, bits, fourth);
        } else if (mode->subsets == 2) {
            put_low_bits(words, 61, 4, third);
            put_scattered_bits(words, mode->blue2, 4, bits, third);
            put_scattered_bits(words, mode->blue3, 0, bits, fourth);
        }
    }
    WIDE_UNROLL
    for (int i = 0; i < 3; i++)
        block[i] |= words[i] & has_mode;
}

/* Closes the gap at a one-bit mask, or at none. */
WIDE_INLINE wide_uint remove_zero(wide_uint bits, wide_uint at_bit) {
    return bits - ((bits & -at_bit) >> 1);
}

WIDE_INLINE void pack(const bc6h_encoding *encoding, int subsets, wide_int block[4]) {
    const int bits = bc6h_index_bits(subsets);
    wide_int has_subsets = ((encoding->mode & 3) == 3) == (subsets == 1 ? -1 : 0), words[4] = {{0}};
    if (!wide_any(has_subsets))
        return;
    WIDE_UNROLL
    for (int i = 0; i < bc6h_mode_count(subsets); i++)
        pack_endpoints(encoding, bc6h_mode_numbers[subsets - 1][i], block);
    wide_uint halves[2] = {encoding->indices[0], encoding->indices[1]};
    int at = 65;
    if (subsets == 2) {
        wide_int anchor = bc6h_second_anchor(encoding->partition);
        halves[0] = remove_zero(halves[0], (wide_uint)(anchor == 2) & 1u << (3 * bits - 1));
        halves[1] = remove_zero(halves[1], (wide_uint)(anchor == 8) & 1u << (bits - 1));
        /* With that anchor, the second half starts a bit sooner. */
        halves[0] |= (halves[1] & 1 & (wide_uint)(anchor == 2)) << (8 * bits - 1);
        halves[1] = (wide_uint)wide_select(anchor == 2, (wide_int)(halves[1] >> 1), (wide_int)halves[1]);
        at = lanes_put_bits(words, 77, 5, encoding->partition);
    }
    at = lanes_put_bits(words, at, 8 * bits - 1,
                        (wide_int)remove_zero(halves[0], (wide_uint)wide_splat(1 << (bits - 1))));
    lanes_put_bits(words, at, 128 - at, (wide_int)halves[1]);
    block[2] |= words[2] & has_subsets;
    block[3] |= words[3] & has_subsets;
}

void WEIR_KERNEL(weir_bc6h_encode)(const weir_block_batch *batch) {
    const bc6h_effort *effort = &EFFORTS[batch->effort];
    for (uint32_t first = 0; first < batch->columns * batch->rows; first += WIDE_LANES) {
        lane_offsets offsets;
        bc6h_block block;
        lanes_locate(batch, lanes_in_order(batch, first), &offsets);
        if (batch->format == WEIR_BLOCK_BC6H_SIGNED)
            read_block(batch, &offsets, true, &block);
        else
            read_block(batch, &offsets, false, &block);
        bc6h_split whole = {0};
        bc7_scatter scatter;
        bc6h_encoding best = {.error = wide_float_splat(1e30f)};
        find_line(&block.moments, 0, &whole, &scatter);
        try_split(&block, 1, &whole, effort, &best);
        /* Such an error counts as none, so that a block does not depend on what the other lanes need. */
        best.error = (wide_float)((wide_int)best.error & (best.error > LEAST_ERROR_WORTH_SPLITTING));
        if (effort->partitions_encoded && wide_any(best.error > 0))
            try_partitions(&block, &scatter, effort, &best);
        wide_int words[4] = {{0}};
        pack(&best, 1, words);
        pack(&best, 2, words);
        wide_scatter_words(batch->to, offsets.block, words);
    }
}
