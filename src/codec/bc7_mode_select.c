/* Chooses BC7 modes and partitions without encoding them. The error of a line through a subset is predicted as the
 * variance off its principal axis, plus the share of the variance along it that the indices cannot represent, plus
 * a constant for quantising its endpoints. "Variance" here is not divided by the number of texels. */
#include "codec/bc7_moments.h"

/* The share of the variance along a line that indices of each width lose. A subset loses less than a whole block,
 * as it has fewer texels to fit. */
#define INDEX_LOSS_4_BITS 0.0025f
#define INDEX_LOSS_3_BITS 0.01f
#define INDEX_LOSS_2_BITS 0.055f
#define SUBSET_INDEX_LOSS_3_BITS 0.0085f
#define SUBSET_INDEX_LOSS_2_BITS 0.035f

/* The error that each mode's rounded endpoints add to a block. These and the shares are tuned, not derived. */
#define ENDPOINT_ERROR_MODE_0 250.0f
#define ENDPOINT_ERROR_MODE_1 22.0f
#define ENDPOINT_ERROR_MODE_2 150.0f
#define ENDPOINT_ERROR_MODE_3 3.5f
#define ENDPOINT_ERROR_MODE_4 56.0f
#define ENDPOINT_ERROR_MODE_5 5.0f
#define ENDPOINT_ERROR_MODE_6 4.5f
#define ENDPOINT_ERROR_MODE_7 300.0f

/* How much a partition's score counts the principal axis, beside the next one. */
#define PRINCIPAL_WEIGHT 0.18f

/* A solid block, mode 6 twice, three methods for each of four rotations, and five modes with partitions. */
enum {
    MAX_CANDIDATES = 3 + 3 * 4 + 5 * BC7_MAX_PARTITIONS_TRIED,
    NO_CHOICE = BC7_METHOD_COUNT << BC7_VARIANT_BITS
};

/* A key is a predicted error as a float, whose bits sort as integers, with a choice in place of its lowest bits. */
typedef struct candidates {
    wide_int keys[MAX_CANDIDATES];
    int count;
} candidates;

/* The variance along and off the principal axis, summed over one or more subsets. */
typedef struct line_variance {
    wide_float along_axis, off_axis;
} line_variance;

/* Returns the candidate's key, which is INT32_MAX in the lanes outside the mask `allowed`. */
WIDE_INLINE wide_int add_candidate(candidates *list, bc7_method method, wide_int variant, wide_float error,
                                   wide_int allowed) {
    wide_int key = ((wide_int)error & -(1 << BC7_CHOICE_BITS)) | (int)method << BC7_VARIANT_BITS | variant;
    key = wide_select(allowed, key, wide_splat(INT32_MAX));
    list->keys[list->count++] = key;
    return key;
}

WIDE_INLINE line_variance find_line_variance(const bc7_scatter *scatter, int channels, wide_float axis[4]) {
    wide_float along_axis = bc7_principal_axis(scatter, channels, axis);
    wide_float total = scatter->at[0][0];
    WIDE_UNROLL
    for (int c = 1; c < channels; c++)
        total += scatter->at[c][c];
    return (line_variance){along_axis, wide_float_max(total - along_axis, wide_float_splat(0))};
}

/* Adds modes 4 and 5 with `scalar_channel` rotated onto the separate indices, and returns the best of their keys.
 */
WIDE_INLINE wide_int add_rotation_candidates(candidates *list, const bc7_scatter *scatter, int channels,
                                             int scalar_channel, wide_int allowed) {
    /* The scatter matrix without the row and column of that channel. */
    bc7_scatter others;
    WIDE_UNROLL
    for (int a = 0; a < channels - 1; a++) {
        WIDE_UNROLL
        for (int b = 0; b < channels - 1; b++)
            others.at[a][b] = scatter->at[a + (a >= scalar_channel)][b + (b >= scalar_channel)];
    }
    wide_float axis[4];
    wide_float scalar = scatter->at[scalar_channel][scalar_channel];
    line_variance line = find_line_variance(&others, channels - 1, axis);
    wide_int rotation = wide_splat((scalar_channel + 1) % 4);
    wide_float coarse = line.off_axis + line.along_axis * INDEX_LOSS_2_BITS;
    wide_float fine = line.off_axis + line.along_axis * INDEX_LOSS_3_BITS;
    wide_int best = add_candidate(list, BC7_MODE5, rotation,
                                  coarse + scalar * INDEX_LOSS_2_BITS + ENDPOINT_ERROR_MODE_5, allowed);
    best = wide_min(best, add_candidate(list, BC7_MODE4_FINE_SCALAR, rotation,
                                        coarse + scalar * INDEX_LOSS_3_BITS + ENDPOINT_ERROR_MODE_4, allowed));
    return wide_min(best, add_candidate(list, BC7_MODE4_FINE_COLOR, rotation,
                                        fine + scalar * INDEX_LOSS_2_BITS + ENDPOINT_ERROR_MODE_4, allowed));
}

/* For each row of a block and each set of its texels, the sum of their offsets from the block's mean: along the
 * principal axis in the low half, and along the next axis in the high half. */
typedef struct row_sums {
    wide_pair at[4][16];
} row_sums;

WIDE_INLINE void sum_rows(const bc7_channel texels[4], int channels, const bc7_scatter *scatter,
                          const wide_float axis[4], wide_float along_axis, row_sums *sums) {
    wide_float second[4];
    bc7_second_axis(scatter, channels, axis, along_axis, second);
    bc7_channel projections[2];
    wide_int means[2];
    for (int k = 0; k < 2; k++) {
        wide_pair rounded[4];
        wide_int total = {0};
        bc7_round_axis(k ? second : axis, channels, wide_float_splat(BC7_AXIS_LENGTH * (k ? 1 : PRINCIPAL_WEIGHT)),
                       rounded);
        bc7_project(texels, channels, rounded, &projections[k]);
        WIDE_UNROLL
        for (int j = 0; j < 8; j++)
            total += wide_pair_sum(projections[k].at[j]);
        means[k] = total >> 4;
    }
    wide_pair mean = wide_pair_join(means[0], means[1]);
    for (int y = 0; y < 4; y++) {
        wide_pair *row = sums->at[y];
        row[0] = wide_pair_splat(0);
        WIDE_UNROLL
        for (int x = 0; x < 4; x++) {
            int j = 4 * (y % 2) + x, shift = 16 * (y / 2);
            wide_pair projection =
                wide_pair_join((wide_int)projections[0].at[j] >> shift, (wide_int)projections[1].at[j] >> shift);
            /* Offsets from the mean sum to at most four times their range, so quarters fit 16 bits. */
            wide_pair offset = (projection - mean + 2) >> 2;
            WIDE_UNROLL
            for (int set = 0; set < 1 << x; set++)
                row[set | 1 << x] = row[set] + offset;
        }
    }
}

WIDE_INLINE wide_pair sum_members(const row_sums *sums, uint32_t members) {
    return sums->at[0][members & 15] + sums->at[1][members >> 4 & 15] + sums->at[2][members >> 8 & 15] +
           sums->at[3][members >> 12 & 15];
}

WIDE_INLINE wide_float squared_length(wide_pair pair) {
    return wide_to_float(wide_pair_dot(pair, pair));
}

/* Scores each partition by its between-class variance: the further apart the means of its subsets, the better. The
 * best has the least key, whose lowest bits are its number. */
static void score_partitions(const row_sums *sums, int subsets, wide_int keys[64]) {
    static const float reciprocals[16] = {0,         1.0f,      1.0f / 2,  1.0f / 3, 1.0f / 4,  1.0f / 5,
                                          1.0f / 6,  1.0f / 7,  1.0f / 8,  1.0f / 9, 1.0f / 10, 1.0f / 11,
                                          1.0f / 12, 1.0f / 13, 1.0f / 14, 1.0f / 15};
    for (int partition = 0; partition < 64; partition++) {
        uint32_t members = weir_bc7_partitions[subsets - 2].members[partition];
        int count = __builtin_popcount(members);
        wide_pair first = sum_members(sums, members);
        wide_float score;
        if (subsets == 2) {
            score = squared_length(first) * (reciprocals[count] + reciprocals[16 - count]);
        } else {
            int in_second = __builtin_popcount(members >> 16);
            wide_pair second = sum_members(sums, members >> 16);
            score = squared_length(first) * reciprocals[count - in_second] +
                    squared_length(second) * reciprocals[in_second] +
                    squared_length(first + second) * reciprocals[16 - count];
        }
        keys[partition] = ((wide_int)score | 63) ^ (INT32_MAX - partition);
    }
}

/* The moments of the first subset are those of the whole block less those of the others. */
WIDE_INLINE line_variance partition_variance(const bc7_channel texels[4], int channels, const bc7_moments *whole,
                                             int subsets, wide_int partition) {
    wide_int members = wide_lookup(weir_bc7_partitions[subsets - 2].members, partition);
    bc7_moments parts[3];
    parts[0] = *whole;
    for (int s = 1; s < subsets; s++) {
        bc7_channel mask;
        bc7_spread_members(bc7_subset_members(members, s), &mask);
        bc7_gather_moments(texels, channels, &mask, &parts[s]);
        bc7_subtract_moments(&parts[0], &parts[s], channels);
    }
    line_variance total = {{0}, {0}};
    for (int s = 0; s < subsets; s++) {
        bc7_scatter scatter;
        wide_float axis[4];
        bc7_find_scatter(&parts[s], channels, &scatter);
        line_variance line = find_line_variance(&scatter, channels, axis);
        total.along_axis += line.along_axis;
        total.off_axis += line.off_axis;
    }
    return total;
}

WIDE_INLINE void add_partition_candidates(candidates *list, const bc7_channel texels[4], int channels,
                                          const bc7_moments *whole, const row_sums *sums, const bc7_effort *effort,
                                          wide_int opaque) {
    for (int subsets = 2; subsets <= 3; subsets++) {
        wide_int scores[64], wants_three = {0};
        wide_uint lower_bound = {0};
        if (subsets == 3) {
            wide_float best = (wide_float)bc7_min_key_from(list->keys, list->count, lower_bound);
            wants_three = opaque & (best > effort->three_subset_threshold);
            if (!wide_any(wants_three))
                break;
        }
        score_partitions(sums, subsets, scores);
        for (int i = 0; i < effort->partitions_tried[subsets - 2]; i++) {
            wide_int key = bc7_min_key_from(scores, 64, lower_bound);
            wide_int partition = key & 63;
            lower_bound = (wide_uint)key + 1;
            line_variance lines = partition_variance(texels, channels, whole, subsets, partition);
            wide_float coarse = lines.off_axis + lines.along_axis * SUBSET_INDEX_LOSS_2_BITS;
            wide_float fine = lines.off_axis + lines.along_axis * SUBSET_INDEX_LOSS_3_BITS;
            if (subsets == 3) {
                add_candidate(list, BC7_MODE2, partition, coarse + ENDPOINT_ERROR_MODE_2, wants_three);
                add_candidate(list, BC7_MODE0, partition, fine + ENDPOINT_ERROR_MODE_0,
                              wants_three & (partition < 16)); /* mode 0 has 4 partition bits */
                continue;
            }
            add_candidate(list, BC7_MODE3, partition, coarse + ENDPOINT_ERROR_MODE_3, opaque);
            add_candidate(list, BC7_MODE1, partition, fine + ENDPOINT_ERROR_MODE_1, opaque);
            if (channels == 4)
                add_candidate(list, BC7_MODE7, partition, coarse + ENDPOINT_ERROR_MODE_7, ~opaque);
        }
    }
}

/* `needs_exact_alpha` is a mask of the blocks whose alpha varies and reaches 0 or 255. Returns the best key among
 * the modes that are sure to keep those values. */
WIDE_INLINE wide_int add_all_candidates(candidates *list, const bc7_channel texels[4], int channels,
                                        const bc7_effort *effort, wide_int opaque, wide_int needs_exact_alpha) {
    bc7_moments whole;
    bc7_scatter scatter;
    wide_float axis[4];
    bc7_gather_moments(texels, channels, NULL, &whole);
    bc7_find_scatter(&whole, channels, &scatter);
    line_variance line = find_line_variance(&scatter, channels, axis);
    wide_int none = {0};
    wide_int exact_alpha_key = wide_splat(INT32_MAX);
    wide_float single = line.off_axis + line.along_axis * INDEX_LOSS_4_BITS + ENDPOINT_ERROR_MODE_6;
    add_candidate(list, BC7_SOLID, none, wide_float_splat(0), line.along_axis == 0);
    add_candidate(list, BC7_MODE6_OPAQUE, none, single, opaque);
    WIDE_UNROLL
    for (int scalar_channel = 0; scalar_channel < 3; scalar_channel++)
        add_rotation_candidates(list, &scatter, channels, scalar_channel, ~needs_exact_alpha);
    if (channels == 4) {
        add_candidate(list, BC7_MODE6, none, single, ~opaque);
        exact_alpha_key = add_rotation_candidates(list, &scatter, channels, 3, ~opaque);
    }
    if (effort->partitions_tried[0] && wide_any(line.along_axis != 0)) {
        row_sums sums;
        sum_rows(texels, channels, &scatter, axis, line.along_axis, &sums);
        add_partition_candidates(list, texels, channels, &whole, &sums, effort, opaque);
    }
    return exact_alpha_key;
}

int WEIR_KERNEL(weir_bc7_select_modes)(const bc7_channel texels[4], const bc7_effort *effort,
                                       uint32_t choices[BC7_MAX_CHOICES][WIDE_LANES]) {
    wide_pair alphas = bc7_find_extent(&texels[3], NULL);
    wide_int low = wide_pair_low(alphas), high = wide_pair_high(alphas);
    wide_int opaque = low == 255;
    wide_int needs_exact_alpha = (low != high) & ((low == 0) | (high == 255));

    candidates list;
    list.count = 0;
    wide_int exact_alpha_key = wide_any(~opaque)
                                   ? add_all_candidates(&list, texels, 4, effort, opaque, needs_exact_alpha)
                                   : add_all_candidates(&list, texels, 3, effort, opaque, needs_exact_alpha);

    /* The best candidates in order, and then one that keeps the alpha wherever none of those is sure to. */
    const int choice_mask = (1 << BC7_CHOICE_BITS) - 1;
    wide_int key = bc7_min_key_from(list.keys, list.count, (wide_uint){0});
    wide_int wanted = wide_splat(-1);
    wide_int limit = (wide_int)((wide_float)(key & ~choice_mask) * effort->max_error_ratio) | choice_mask;
    int rows = 0;
    for (;;) {
        wide_store(choices[rows++], wide_select(wanted, key & choice_mask, wide_splat(NO_CHOICE)));
        needs_exact_alpha &= ~(wanted & (key == exact_alpha_key));
        if (rows == effort->encodings_tried)
            break;
        wide_int next = bc7_min_key_from(list.keys, list.count, (wide_uint)key + 1);
        wanted &= (next > key) & (next <= limit);
        key = next;
        if (!wide_any(wanted))
            break;
    }
    if (wide_any(needs_exact_alpha))
        wide_store(choices[rows++],
                   wide_select(needs_exact_alpha, exact_alpha_key & choice_mask, wide_splat(NO_CHOICE)));
    return rows;
}
