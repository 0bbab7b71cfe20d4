/* Principal component analysis of a set of texels, for the BC7 and BC6H encoders: moments, the scatter matrix, and
 * the principal axis by power iteration. A constant channel adds exact zeros at the end of each sum, so leaving out
 * the alpha of an opaque block changes no result. */
#ifndef WEIR_CODEC_BC7_MOMENTS_H
#define WEIR_CODEC_BC7_MOMENTS_H

#include "codec/bc7_encoder.h"

/* Whole numbers below 2^24, so that they and their differences are exact. Products are kept for b <= a only. */
typedef struct bc7_moments {
    wide_float count, sums[4], products[4][4];
} bc7_moments;

/* The scatter matrix: the covariance times the number of texels. */
typedef struct bc7_scatter {
    wide_float at[4][4];
} bc7_scatter;

/* The length of an integer axis. A texel's projection onto it, and the difference of two, then fit 16 signed bits.
 */
#define BC7_AXIS_LENGTH 62.0f

/* `mask` is NULL for the whole block. */
WIDE_INLINE void bc7_gather_moments(const bc7_channel *texels, int channels, const bc7_channel *mask,
                                    bc7_moments *moments) {
    wide_pair count = {0}, sums[4] = {{0}};
    wide_int products[4][4] = {{{0}}};
    for (int j = 0; j < 8; j++) {
        wide_pair inside = mask ? mask->at[j] : wide_pair_splat(-1), values[4];
        count -= inside;
        WIDE_UNROLL
        for (int a = 0; a < channels; a++) {
            values[a] = texels[a].at[j] & inside;
            sums[a] += values[a];
            WIDE_UNROLL
            for (int b = 0; b <= a; b++)
                products[a][b] += wide_pair_dot(values[a], values[b]);
        }
    }
    moments->count = mask ? wide_to_float(wide_pair_sum(count)) : wide_float_splat(16);
    WIDE_UNROLL
    for (int a = 0; a < channels; a++) {
        moments->sums[a] = wide_to_float(wide_pair_sum(sums[a]));
        WIDE_UNROLL
        for (int b = 0; b <= a; b++)
            moments->products[a][b] = wide_to_float(products[a][b]);
    }
}

WIDE_INLINE void bc7_subtract_moments(bc7_moments *whole, const bc7_moments *part, int channels) {
    whole->count -= part->count;
    WIDE_UNROLL
    for (int a = 0; a < channels; a++) {
        whole->sums[a] -= part->sums[a];
        WIDE_UNROLL
        for (int b = 0; b <= a; b++)
            whole->products[a][b] -= part->products[a][b];
    }
}

WIDE_INLINE void bc7_find_scatter(const bc7_moments *moments, int channels, bc7_scatter *scatter) {
    wide_float inverse_count = 1.0f / moments->count;
    WIDE_UNROLL
    for (int a = 0; a < channels; a++) {
        WIDE_UNROLL
        for (int b = 0; b <= a; b++)
            scatter->at[a][b] = scatter->at[b][a] =
                (moments->products[a][b] * moments->count - moments->sums[a] * moments->sums[b]) * inverse_count;
    }
}

WIDE_INLINE wide_float bc7_dot(const wide_float *a, const wide_float *b, int channels) {
    wide_float sum = a[0] * b[0];
    WIDE_UNROLL
    for (int c = 1; c < channels; c++)
        sum += a[c] * b[c];
    return sum;
}

/* The column of the channel that varies most, which is the first step of a power iteration. */
WIDE_INLINE void bc7_widest_column(const bc7_scatter *scatter, int channels, wide_float column[4]) {
    wide_float widest = scatter->at[0][0];
    WIDE_UNROLL
    for (int c = 0; c < channels; c++)
        column[c] = scatter->at[0][c];
    WIDE_UNROLL
    for (int a = 1; a < channels; a++) {
        wide_int wider = scatter->at[a][a] > widest;
        widest = wide_float_max(widest, scatter->at[a][a]);
        WIDE_UNROLL
        for (int c = 0; c < channels; c++)
            column[c] = wide_float_select(wider, scatter->at[a][c], column[c]);
    }
}

/* Writes the principal axis, of any length, and returns the scatter along it. */
WIDE_INLINE wide_float bc7_principal_axis(const bc7_scatter *scatter, int channels, wide_float axis[4]) {
    wide_float column[4];
    bc7_widest_column(scatter, channels, column);
    WIDE_UNROLL
    for (int c = 0; c < channels; c++)
        axis[c] = bc7_dot(scatter->at[c], column, channels);
    return bc7_dot(axis, axis, channels) / (bc7_dot(axis, column, channels) + 1e-9f);
}

/* Deflation: without the principal component, the widest column approximates the second axis. */
WIDE_INLINE void bc7_second_axis(const bc7_scatter *scatter, int channels, const wide_float axis[4],
                                 wide_float along_axis, wide_float second[4]) {
    bc7_scatter rest;
    wide_float share = along_axis / (bc7_dot(axis, axis, channels) + 1e-9f);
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
}

/* The least key that is at least `lower_bound`, or a key below it where there is none. The shift makes keys under
 * the bound wrap round to the top of the signed range. */
WIDE_INLINE wide_int bc7_min_key_from(const wide_int *keys, int count, wide_uint lower_bound) {
    wide_uint shift = 0x80000000u - lower_bound;
    wide_int least[2] = {wide_splat(INT32_MAX), wide_splat(INT32_MAX)};
    for (int i = 0; i < count; i += 2) {
        least[0] = wide_min(least[0], (wide_int)((wide_uint)keys[i] + shift));
        least[1] = wide_min(least[1], (wide_int)((wide_uint)keys[i + 1 < count ? i + 1 : i] + shift));
    }
    return (wide_int)((wide_uint)wide_min(least[0], least[1]) - shift);
}

/* Scales an axis to `length` and rounds it into both halves. A zero axis stays zero. */
WIDE_INLINE void bc7_round_axis(const wide_float axis[4], int channels, wide_float length, wide_pair rounded[4]) {
    wide_float scale = length / wide_sqrt(bc7_dot(axis, axis, channels) + 1e-9f);
    WIDE_UNROLL
    for (int c = 0; c < channels; c++) {
        wide_int biased = wide_truncate(axis[c] * scale + 128.5f);
        rounded[c] = wide_pair_both(biased) - 128;
    }
}

/* The least value in the low half, and the greatest in the high half. `mask` is NULL for the whole block. */
WIDE_INLINE wide_pair bc7_find_extent(const bc7_channel *values, const bc7_channel *mask) {
    wide_pair low = wide_pair_splat(INT16_MAX), high = wide_pair_splat(INT16_MIN);
    WIDE_UNROLL
    for (int j = 0; j < 8; j++) {
        wide_pair inside = mask ? mask->at[j] : wide_pair_splat(-1);
        low = wide_pair_min(low, wide_pair_select(inside, values->at[j], wide_pair_splat(INT16_MAX)));
        high = wide_pair_max(high, wide_pair_select(inside, values->at[j], wide_pair_splat(INT16_MIN)));
    }
    return wide_pair_join((wide_int)wide_pair_min(low, wide_pair_swap(low)),
                          (wide_int)wide_pair_max(high, wide_pair_swap(high)));
}

/* The projection of each texel onto an integer axis. */
WIDE_INLINE void bc7_project(const bc7_channel *texels, int channels, const wide_pair axis[4],
                             bc7_channel *projections) {
    WIDE_UNROLL
    for (int j = 0; j < 8; j++) {
        wide_pair projection = texels[0].at[j] * axis[0];
        WIDE_UNROLL
        for (int c = 1; c < channels; c++)
            projection += texels[c].at[j] * axis[c];
        projections->at[j] = projection;
    }
}

#endif
