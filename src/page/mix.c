/* Affine mixes of RGBA8 images. A texel splits into two pairs of channels, each of which takes one multiply-add. */
#include "page/mix.h"

#include "base/simd.h"

/* By source and the channel written: red with blue, and green with alpha. */
typedef struct paired_weights {
    int32_t pairs[WEIR_MIX_SOURCES][4][2];
} paired_weights;

static paired_weights pair_weights(const weir_mix *mix) {
    paired_weights paired = {0};
    for (uint32_t source = 0; source < mix->source_count; source++) {
        for (int c = 0; c < 4; c++) {
            const int16_t *from = mix->weights[source][c];
            for (int i = 0; i < 2; i++)
                paired.pairs[source][c][i] = (int32_t)((uint16_t)from[i] | (uint32_t)(uint16_t)from[i + 2] << 16);
        }
    }
    return paired;
}

WIDE_INLINE void sum_at(const weir_mix *mix, const paired_weights *paired, size_t at, wide_int sums[4]) {
    WIDE_UNROLL
    for (int c = 0; c < 4; c++)
        sums[c] = wide_splat(mix->offsets[c]);
    for (uint32_t source = 0; source < mix->source_count; source++) {
        wide_int texels = wide_load(mix->sources[source] + at);
        wide_pair red_blue = (wide_pair)(texels & 0x00ff00ff), green_alpha = (wide_pair)((wide_upair)texels >> 8);
        WIDE_UNROLL
        for (int c = 0; c < 4; c++)
            sums[c] += wide_pair_dot(red_blue, (wide_pair)wide_splat(paired->pairs[source][c][0])) +
                       wide_pair_dot(green_alpha, (wide_pair)wide_splat(paired->pairs[source][c][1]));
    }
}

void WEIR_KERNEL(weir_mix_texels)(const weir_mix *shared, size_t count, uint32_t *to) {
    const weir_mix mix = *shared; /* which `to` cannot alias */
    const paired_weights paired = pair_weights(&mix);
    for (size_t at = 0; at < count; at += WIDE_LANES) {
        wide_int sums[4];
        wide_uint texels = {0};
        sum_at(&mix, &paired, at, sums);
        WIDE_UNROLL
        for (int c = 0; c < 4; c++) {
            wide_int value = wide_min((sums[c] + (1 << (WEIR_MIX_BITS - 1))) >> WEIR_MIX_BITS, wide_splat(255));
            texels |= (wide_uint)(value & ~(value >> 31)) << 8 * c;
        }
        wide_store(to + at, (wide_int)texels);
    }
}

void WEIR_KERNEL(weir_mix_range)(const weir_mix *mix, size_t count, int32_t low[4], int32_t high[4]) {
    const paired_weights paired = pair_weights(mix);
    wide_int least[4], least_negated[4];
    for (int c = 0; c < 4; c++)
        least[c] = least_negated[c] = wide_splat(INT32_MAX);
    for (size_t at = 0; at < count; at += WIDE_LANES) {
        wide_int sums[4];
        sum_at(mix, &paired, at, sums);
        WIDE_UNROLL
        for (int c = 0; c < 4; c++) {
            least[c] = wide_min(least[c], sums[c]);
            least_negated[c] = wide_min(least_negated[c], -sums[c]);
        }
    }
    for (int c = 0; c < 4; c++) {
        low[c] = wide_least(least[c]);
        high[c] = -wide_least(least_negated[c]);
    }
}
