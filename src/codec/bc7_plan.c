/* Chooses modes without encoding them. A line's error is predicted as the scatter off its axis, plus the share of
 * the scatter along it that the indices cannot follow, plus the noise of rounding its endpoints. */
#include "codec/bc7_moments.h"

/* The share of the scatter along a line that indices of each width lose, over a whole block and over a subset,
 * whose fewer texels are easier to meet. */
#define LOSS_4 0.0025f
#define LOSS_3 0.01f
#define LOSS_2 0.055f
#define SUBSET_LOSS_3 0.0085f
#define SUBSET_LOSS_2 0.035f

/* The error that each mode's rounded endpoints add to a block. These and the shares are tuned, not derived. */
#define NOISE_0 250.0f
#define NOISE_1 22.0f
#define NOISE_2 150.0f
#define NOISE_3 3.5f
#define NOISE_4 56.0f
#define NOISE_5 5.0f
#define NOISE_6 4.5f
#define NOISE_7 300.0f

/* How much a partition's score counts the principal axis, beside the next one. */
#define PRINCIPAL_WEIGHT 0.18f

/* A solid block, mode 6 twice, three methods for each of four rotations, and five modes with partitions. */
enum { MOST_CANDIDATES = 3 + 3 * 4 + 5 * BC7_MOST_SHAPES, NO_CHOICE = BC7_METHODS << BC7_VARIANT_BITS };

/* A key is a predicted error as a float, whose bits sort as integers, with a choice in place of its lowest bits. */
typedef struct candidates {
    wide_int keys[MOST_CANDIDATES];
    int count;
} candidates;

/* The scatter of one or more lines. */
typedef struct spread {
    wide_float along, off;
} spread;

WIDE_INLINE wide_int offer(candidates *list, bc7_method method, wide_int variant, wide_float error,
                           wide_int allowed) {
    wide_int key = ((wide_int)error & -(1 << BC7_CHOICE_BITS)) | (int)method << BC7_VARIANT_BITS | variant;
    return list->keys[list->count++] = wide_select(allowed, key, wide_splat(INT32_MAX));
}

/* The least key that is at least `floor`. Where none is, the result is below `floor`. */
WIDE_INLINE wide_int least_from(const wide_int *keys, int count, wide_uint floor) {
    wide_uint shift = 0x80000000u - floor;
    wide_int least[2] = {wide_splat(INT32_MAX), wide_splat(INT32_MAX)};
    for (int i = 0; i < count; i += 2) {
        least[0] = wide_min(least[0], (wide_int)((wide_uint)keys[i] + shift));
        least[1] = wide_min(least[1], (wide_int)((wide_uint)keys[i + 1 < count ? i + 1 : i] + shift));
    }
    return (wide_int)((wide_uint)wide_min(least[0], least[1]) - shift);
}

WIDE_INLINE spread find_spread(const bc7_scatter *scatter, int channels, wide_float axis[4]) {
    wide_float along = bc7_principal_axis(scatter, channels, axis), total = scatter->at[0][0];
    WIDE_UNROLL
    for (int c = 1; c < channels; c++)
        total += scatter->at[c][c];
    return (spread){along, wide_float_max(total - along, wide_float_splat(0))};
}

/* Offers modes 4 and 5 with one channel on indices of its own, and returns the best of their keys. */
WIDE_INLINE wide_int offer_rotation(candidates *list, const bc7_scatter *scatter, int channels, int alone,
                                    wide_int allowed) {
    bc7_scatter others;
    WIDE_UNROLL
    for (int a = 0; a < channels - 1; a++) {
        WIDE_UNROLL
        for (int b = 0; b < channels - 1; b++)
            others.at[a][b] = scatter->at[a + (a >= alone)][b + (b >= alone)];
    }
    wide_float axis[4], scalar = scatter->at[alone][alone];
    spread line = find_spread(&others, channels - 1, axis);
    wide_int rotation = wide_splat((alone + 1) % 4);
    wide_float coarse = line.off + line.along * LOSS_2, fine = line.off + line.along * LOSS_3;
    wide_int best = offer(list, BC7_MODE5, rotation, coarse + scalar * LOSS_2 + NOISE_5, allowed);
    best =
        wide_min(best, offer(list, BC7_MODE4_FINE_SCALAR, rotation, coarse + scalar * LOSS_3 + NOISE_4, allowed));
    return wide_min(best, offer(list, BC7_MODE4_FINE_COLOUR, rotation, fine + scalar * LOSS_2 + NOISE_4, allowed));
}

/* For each row of a block and each set of its texels, the sum of their offsets from the block's mean: along the
 * principal axis in the low half, and along the next axis in the high half. */
typedef struct row_sums {
    wide_pair at[4][16];
} row_sums;

WIDE_INLINE void sum_rows(const bc7_plane planes[4], int channels, const bc7_scatter *scatter,
                          const wide_float axis[4], wide_float along, row_sums *sums) {
    bc7_scatter rest;
    wide_float share = along / (bc7_dot(axis, axis, channels) + 1e-9f), second[4];
    WIDE_UNROLL
    for (int a = 0; a < channels; a++) {
        WIDE_UNROLL
        for (int b = 0; b <= a; b++)
            rest.at[a][b] = rest.at[b][a] = scatter->at[a][b] - axis[a] * share * axis[b];
    }
    /* Rounding can leave the diagonal negative, which would make a constant alpha the widest channel. */
    WIDE_UNROLL
    for (int c = 0; c < channels; c++)
        rest.at[c][c] = wide_float_max(rest.at[c][c], wide_float_splat(0));
    bc7_widest_column(&rest, channels, second);

    bc7_plane places[2];
    wide_int means[2];
    for (int k = 0; k < 2; k++) {
        wide_pair rounded[4];
        wide_int total = {0};
        bc7_round_axis(k ? second : axis, channels, wide_float_splat(BC7_AXIS_LENGTH * (k ? 1 : PRINCIPAL_WEIGHT)),
                       rounded);
        bc7_project(planes, channels, rounded, &places[k]);
        WIDE_UNROLL
        for (int j = 0; j < 8; j++)
            total += wide_pair_sum(places[k].at[j]);
        means[k] = total >> 4;
    }
    wide_pair mean = wide_pair_join(means[0], means[1]);
    for (int y = 0; y < 4; y++) {
        wide_pair *row = sums->at[y];
        row[0] = wide_pair_splat(0);
        WIDE_UNROLL
        for (int x = 0; x < 4; x++) {
            int j = 4 * (y % 2) + x, shift = 16 * (y / 2);
            wide_pair place =
                wide_pair_join((wide_int)places[0].at[j] >> shift, (wide_int)places[1].at[j] >> shift);
            /* Offsets from the mean sum to at most four times their range, so quarters fit 16 bits. */
            wide_pair offset = (place - mean + 2) >> 2;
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

/* Scores each partition by the scatter between its subsets' means. The best has the least key, whose lowest bits
 * are its number. */
static void score_partitions(const row_sums *sums, int subsets, wide_int keys[64]) {
    static const float per_count[16] = {0,         1.0f,      1.0f / 2,  1.0f / 3, 1.0f / 4,  1.0f / 5,
                                        1.0f / 6,  1.0f / 7,  1.0f / 8,  1.0f / 9, 1.0f / 10, 1.0f / 11,
                                        1.0f / 12, 1.0f / 13, 1.0f / 14, 1.0f / 15};
    for (int partition = 0; partition < 64; partition++) {
        uint32_t members = weir_bc7_partitions[subsets - 2].members[partition];
        int count = __builtin_popcount(members);
        wide_pair first = sum_members(sums, members);
        wide_float score;
        if (subsets == 2) {
            score = squared_length(first) * (per_count[count] + per_count[16 - count]);
        } else {
            int in_second = __builtin_popcount(members >> 16);
            wide_pair second = sum_members(sums, members >> 16);
            score = squared_length(first) * per_count[count - in_second] +
                    squared_length(second) * per_count[in_second] +
                    squared_length(first + second) * per_count[16 - count];
        }
        keys[partition] = ((wide_int)score | 63) ^ (INT32_MAX - partition);
    }
}

WIDE_INLINE spread partition_spread(const bc7_plane planes[4], int channels, const bc7_moments *whole, int subsets,
                                    wide_int partition) {
    wide_int members = wide_lookup(weir_bc7_partitions[subsets - 2].members, partition);
    bc7_moments parts[3];
    parts[0] = *whole;
    for (int s = 1; s < subsets; s++) {
        bc7_plane mask;
        bc7_spread_members(bc7_subset_members(members, s), &mask);
        bc7_gather_moments(planes, channels, &mask, &parts[s]);
        parts[0].count -= parts[s].count;
        WIDE_UNROLL
        for (int a = 0; a < channels; a++) {
            parts[0].sums[a] -= parts[s].sums[a];
            WIDE_UNROLL
            for (int b = 0; b <= a; b++)
                parts[0].products[a][b] -= parts[s].products[a][b];
        }
    }
    spread total = {{0}, {0}};
    for (int s = 0; s < subsets; s++) {
        bc7_scatter scatter;
        wide_float axis[4];
        bc7_find_scatter(&parts[s], channels, &scatter);
        spread line = find_spread(&scatter, channels, axis);
        total.along += line.along;
        total.off += line.off;
    }
    return total;
}

WIDE_INLINE void offer_partitions(candidates *list, const bc7_plane planes[4], int channels,
                                  const bc7_moments *whole, const row_sums *sums, const bc7_effort *effort,
                                  wide_int opaque) {
    for (int subsets = 2; subsets <= 3; subsets++) {
        wide_int scores[64], wants_three = {0};
        wide_uint floor = {0};
        if (subsets == 3) {
            wide_float best = (wide_float)least_from(list->keys, list->count, floor);
            wants_three = opaque & (best > effort->three_above);
            if (!wide_any(wants_three))
                break;
        }
        score_partitions(sums, subsets, scores);
        for (int i = 0; i < effort->shapes[subsets - 2]; i++) {
            wide_int key = least_from(scores, 64, floor), partition = key & 63;
            floor = (wide_uint)key + 1;
            spread lines = partition_spread(planes, channels, whole, subsets, partition);
            wide_float coarse = lines.off + lines.along * SUBSET_LOSS_2,
                       fine = lines.off + lines.along * SUBSET_LOSS_3;
            if (subsets == 3) {
                offer(list, BC7_MODE2, partition, coarse + NOISE_2, wants_three);
                offer(list, BC7_MODE0, partition, fine + NOISE_0, wants_three & (partition < 16));
                continue;
            }
            offer(list, BC7_MODE3, partition, coarse + NOISE_3, opaque);
            offer(list, BC7_MODE1, partition, fine + NOISE_1, opaque);
            if (channels == 4)
                offer(list, BC7_MODE7, partition, coarse + NOISE_7, ~opaque);
        }
    }
}

/* `delicate` marks blocks whose alpha varies and reaches 0 or 255. Returns the best key that is sure to keep it. */
WIDE_INLINE wide_int offer_all(candidates *list, const bc7_plane planes[4], int channels, const bc7_effort *effort,
                               wide_int opaque, wide_int delicate) {
    bc7_moments whole;
    bc7_scatter scatter;
    wide_float axis[4];
    bc7_gather_moments(planes, channels, NULL, &whole);
    bc7_find_scatter(&whole, channels, &scatter);
    spread line = find_spread(&scatter, channels, axis);
    wide_int none = {0}, safe = wide_splat(INT32_MAX);
    wide_float single = line.off + line.along * LOSS_4 + NOISE_6;
    offer(list, BC7_SOLID, none, wide_float_splat(0), line.along == 0);
    offer(list, BC7_MODE6_OPAQUE, none, single, opaque);
    WIDE_UNROLL
    for (int alone = 0; alone < 3; alone++)
        offer_rotation(list, &scatter, channels, alone, ~delicate);
    if (channels == 4) {
        offer(list, BC7_MODE6, none, single, ~opaque);
        safe = offer_rotation(list, &scatter, channels, 3, ~opaque);
    }
    if (effort->shapes[0] && wide_any(line.along != 0)) {
        row_sums sums;
        sum_rows(planes, channels, &scatter, axis, line.along, &sums);
        offer_partitions(list, planes, channels, &whole, &sums, effort, opaque);
    }
    return safe;
}

int WEIR_KERNEL(weir_bc7_plan)(const bc7_plane planes[4], const bc7_effort *effort,
                               uint32_t choices[BC7_MOST_CHOICES][WIDE_LANES]) {
    wide_pair alphas = bc7_find_extent(&planes[3], NULL);
    wide_int low = wide_pair_low(alphas), high = wide_pair_high(alphas);
    wide_int opaque = low == 255, delicate = (low != high) & ((low == 0) | (high == 255));

    candidates list;
    list.count = 0;
    wide_int safe = wide_any(~opaque) ? offer_all(&list, planes, 4, effort, opaque, delicate)
                                      : offer_all(&list, planes, 3, effort, opaque, delicate);

    const int choice_mask = (1 << BC7_CHOICE_BITS) - 1;
    wide_int key = least_from(list.keys, list.count, (wide_uint){0}), wanted = wide_splat(-1);
    wide_int limit = (wide_int)((wide_float)(key & ~choice_mask) * effort->slack) | choice_mask;
    int rows = 0;
    for (;;) {
        wide_store(choices[rows++], wide_select(wanted, key & choice_mask, wide_splat(NO_CHOICE)));
        delicate &= ~(wanted & (key == safe));
        if (rows == effort->tries)
            break;
        wide_int next = least_from(list.keys, list.count, (wide_uint)key + 1);
        wanted &= (next > key) & (next <= limit);
        key = next;
        if (!wide_any(wanted))
            break;
    }
    if (wide_any(delicate))
        wide_store(choices[rows++], wide_select(delicate, safe & choice_mask, wide_splat(NO_CHOICE)));
    return rows;
}
