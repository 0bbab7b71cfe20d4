/* Most codec kernels give each lane a block of its own. Lanes never mix, so the width cannot change a result, and
 * any blocks of a batch can share a vector, so none is left idle at the end of a row. */
#ifndef WEIR_CODEC_LANES_H
#define WEIR_CODEC_LANES_H

#include "base/simd.h"
#include "codec/batch.h"

/* Byte offsets from the start of the batch. */
typedef struct lane_places {
    uint32_t texels[WIDE_LANES], block[WIDE_LANES];
} lane_places;

WIDE_INLINE void lanes_locate(const weir_batch *batch, wide_int numbers, lane_places *places) {
    /* Exact: the half keeps the quotient further from a whole number than rounding can move it. */
    wide_uint row = (wide_uint)wide_truncate((wide_to_float(numbers) + 0.5f) * (1.0f / (float)batch->columns));
    wide_uint column = (wide_uint)numbers - row * batch->columns;
    wide_store(places->texels, (wide_int)(row * (uint32_t)(4 * batch->row_bytes) +
                                          (column << __builtin_ctz(4 * batch->texel_bytes))));
    wide_store(places->block,
               (wide_int)(row * (uint32_t)batch->block_row_bytes + (column << __builtin_ctz(batch->block_bytes))));
}

/* The block numbers from `first` on. Lanes past the end repeat the last. */
WIDE_INLINE wide_int lanes_in_order(const weir_batch *batch, uint32_t first) {
    return wide_min(wide_ramp() + (int32_t)first, wide_splat((int32_t)(batch->columns * batch->rows) - 1));
}

/* Fills the last vector of a list by repeating its last entry. */
WIDE_INLINE void lanes_pad(uint32_t *list, uint32_t count) {
    if (count)
        wide_store(list + count, wide_splat((int32_t)list[count - 1]));
}

WIDE_INLINE void lanes_read_row(const weir_batch *batch, const lane_places *places, int y, wide_int texels[4]) {
    wide_gather_words(batch->from + (size_t)y * batch->row_bytes, places->texels, texels);
}

WIDE_INLINE void lanes_write_row(const weir_batch *batch, const lane_places *places, int y,
                                 const wide_int texels[4]) {
    wide_scatter_words(batch->to + (size_t)y * batch->row_bytes, places->texels, texels);
}

/* Writes 8 bytes of each block, from byte `at` on. */
WIDE_INLINE void lanes_write_half(const weir_batch *batch, const lane_places *places, size_t at,
                                  const wide_int words[2]) {
    wide_int quads[4];
    wide_transpose((const wide_int[4]){words[0], words[1], words[0], words[1]}, quads);
    uint8_t *to = batch->to + at;
    WIDE_UNROLL
    for (int lane = 0; lane < WIDE_LANES; lane++)
        memcpy(to + places->block[lane], (const uint8_t *)&quads[lane % 4] + 16 * (lane / 4), 8);
}

/* The `count` bits, at most 32, that start at bit `at` of a block. */
WIDE_INLINE wide_int lanes_get_bits(const wide_int words[4], int at, int count) {
    if (!count)
        return wide_splat(0);
    wide_uint bits = (wide_uint)words[at / 32] >> at % 32;
    if (at % 32 + count > 32)
        bits |= (wide_uint)words[at / 32 + 1] << (32 - at % 32);
    return (wide_int)(bits & UINT32_MAX >> (32 - count));
}

/* Merges in a value that fits `count` bits, and returns where the next field starts. */
WIDE_INLINE int lanes_put_bits(wide_int words[4], int at, int count, wide_int value) {
    if (count)
        words[at / 32] |= (wide_int)((wide_uint)value << at % 32);
    if (at % 32 + count > 32)
        words[at / 32 + 1] |= (wide_int)((wide_uint)value >> (32 - at % 32));
    return at + count;
}

/* The normal equations of value = start + slope * weight, which all channels with the same weights share. */
typedef struct lane_regression {
    wide_float count, weights, per_count, per_spread;
} lane_regression;

WIDE_INLINE lane_regression lanes_regression(wide_float count, wide_int weights, wide_int squared_weights) {
    lane_regression fit = {.count = count, .weights = wide_to_float(weights), .per_count = 1.0f / count};
    /* Whole numbers below 2^24, so equal weights give a spread of exactly 0, and then a slope of 0. */
    wide_float spread = count * wide_to_float(squared_weights) - fit.weights * fit.weights;
    fit.per_spread = 1.0f / wide_float_max(spread, wide_float_splat(1));
    return fit;
}

/* The least-squares values at weight 0 and at `full_weight`, times `unit`, in the low and the high half. */
WIDE_INLINE wide_pair lanes_regress(const lane_regression *fit, wide_float values, wide_int weighted_values,
                                    float full_weight, float unit) {
    wide_float slope = (fit->count * wide_to_float(weighted_values) - fit->weights * values) * fit->per_spread;
    wide_float start = (values - slope * fit->weights) * fit->per_count, end = start + slope * full_weight;
    return wide_pair_join(wide_truncate(wide_float_clamp(start, 0, 255) * unit + 0.5f),
                          wide_truncate(wide_float_clamp(end, 0, 255) * unit + 0.5f));
}

#endif
