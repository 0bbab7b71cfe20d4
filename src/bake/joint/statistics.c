/* Moments of channels, differences between images, and prediction from the next mip level. A texel is split into
 * two pairs of 16 bits: red with blue, and green with alpha. */
#include "bake/joint/statistics.h"

#include "base/common.h"
#include "base/simd.h"

enum { ROW_ROOM = WEIR_MOST_MEASURED_SIDE + 2 * WIDE_LANES };

WIDE_INLINE wide_pair pair_of(wide_int texels, int which) {
    return (wide_pair)((wide_upair)texels >> 8 * which & 255);
}

/* Zeros past the end. */
WIDE_INLINE wide_int load_part(const uint32_t *from, size_t at, size_t end) {
    if (at + WIDE_LANES <= end)
        return wide_load(from + at);
    uint32_t padded[WIDE_LANES] = {0};
    if (at < end)
        memcpy(padded, from + at, (end - at) * sizeof *from);
    return wide_load(padded);
}

WIDE_INLINE int64_t sum_lanes(wide_int value) {
    int64_t sum = 0;
    for (int lane = 0; lane < WIDE_LANES; lane++)
        sum += value[lane];
    return sum;
}

void WEIR_KERNEL(weir_moments_update)(const uint32_t *const sources[WEIR_MIX_SOURCES], size_t count,
                                      uint32_t changed, uint32_t known, weir_moments *moments) {
    enum { VECTORS = 8, STEP = 2 * WIDE_LANES * VECTORS };
    /* Those that changed come first, and each is multiplied with itself and all that follow. */
    int order[WEIR_VARIABLES] = {0}, rows = __builtin_popcount(changed), columns = 0;
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t left = pass ? known & ~changed : changed; left; left &= left - 1)
            order[columns++] = __builtin_ctz(left);
    wide_int sums[WEIR_VARIABLES] = {0}, products[WEIR_VARIABLES * (WEIR_VARIABLES + 1) / 2];
    memset(products, 0, (size_t)(rows * columns - rows * (rows - 1) / 2) * sizeof *products);
    for (size_t at = 0; at < count; at += STEP) {
        wide_pair values[WEIR_VARIABLES][VECTORS];
        for (int i = 0; i < columns; i++) {
            const uint32_t *source = sources[order[i] / 4];
            int shift = order[i] % 4 * 8;
            WIDE_UNROLL
            for (size_t v = 0; v < VECTORS; v++)
                values[i][v] =
                    wide_pair_join(load_part(source, at + 2 * v * WIDE_LANES, count) >> shift & 255,
                                   load_part(source, at + (2 * v + 1) * WIDE_LANES, count) >> shift & 255);
        }
        wide_int *product = products;
        for (int i = 0; i < rows; i++) {
            WIDE_UNROLL
            for (size_t v = 0; v < VECTORS; v++)
                sums[i] += wide_pair_sum(values[i][v]);
            for (int j = i; j < columns; j++) {
                wide_int sum = *product;
                WIDE_UNROLL
                for (size_t v = 0; v < VECTORS; v++)
                    sum += wide_pair_dot(values[i][v], values[j][v]);
                *product++ = sum;
            }
        }
    }
    const wide_int *product = products;
    for (int i = 0; i < rows; i++) {
        moments->sums[order[i]] = sum_lanes(sums[i]);
        for (int j = i; j < columns; j++)
            moments->products[order[i]][order[j]] = moments->products[order[j]][order[i]] = sum_lanes(*product++);
    }
}

/* `columns` has the sums of 8 rows, for each pair of channels. */
static uint32_t largest_block_sum(int16_t columns[2][2 * ROW_ROOM], uint32_t width) {
    uint32_t largest = 0;
    for (int which = 0; which < 2; which++) {
        for (size_t left = 0; left < width; left += 8) {
            int sums[2] = {0};
            for (size_t x = left; x < left + 8; x++)
                for (size_t half = 0; half < 2; half++)
                    sums[half] += columns[which][2 * x + half];
            largest =
                WEIR_MAX(largest, (uint32_t)WEIR_MAX(WEIR_MAX(sums[0], -sums[0]), WEIR_MAX(sums[1], -sums[1])));
        }
    }
    return largest;
}

weir_differences WEIR_KERNEL(weir_compare_texels)(const weir_comparison *comparison) {
    weir_differences found = {0};
    wide_int squares[4] = {0};
    wide_pair largest = {0};
    size_t width = comparison->width, end = width * comparison->height;
    for (size_t top = 0; top < comparison->height; top += 8) {
        int16_t columns[2][2 * ROW_ROOM] = {0};
        for (size_t x = 0; x < width; x += WIDE_LANES) {
            wide_int within = wide_ramp() < (int32_t)(width - x);
            wide_pair sums[2] = {0};
            for (size_t at = top * width + x; at < WEIR_MIN((top + 8) * width, end); at += width) {
                wide_int source = load_part(comparison->source, at, end);
                wide_int counted = comparison->skips_clear ? (source >> 24 != 0) | ~0xffffff : wide_splat(-1);
                wide_int result = wide_select(within & counted, load_part(comparison->result, at, end), source);
                WIDE_UNROLL
                for (int which = 0; which < 2; which++) {
                    wide_pair difference = pair_of(result, which) - pair_of(source, which);
                    largest = wide_pair_max(largest, wide_pair_max(difference, -difference));
                    sums[which] += difference;
                    squares[which] += wide_pair_low((wide_pair)((wide_upair)difference * (wide_upair)difference));
                    squares[which + 2] +=
                        wide_pair_high((wide_pair)((wide_upair)difference * (wide_upair)difference));
                }
            }
            for (int which = 0; which < 2; which++)
                wide_store(columns[which] + 2 * x, (wide_int)sums[which]);
        }
        if (comparison->sums_blocks)
            found.largest_in_block =
                WEIR_MAX(found.largest_in_block, largest_block_sum(columns, comparison->width));
    }
    for (int c = 0; c < 4; c++)
        found.squares[c] = (uint64_t)sum_lanes(squares[c]);
    found.largest = (uint32_t)-wide_least(wide_min(-wide_pair_low(largest), -wide_pair_high(largest)));
    return found;
}

/* Three parts of the two samples that share a coarse one with this, and one part of the next two on its side. */
WIDE_INLINE wide_pair interpolate(const wide_pair around[5], wide_int is_odd) {
    return wide_pair_select((wide_pair)is_odd, 3 * (around[1] + around[2]) + around[3] + around[4],
                            3 * (around[2] + around[3]) + around[0] + around[1]);
}

void WEIR_KERNEL(weir_halve_and_double)(const uint32_t *from, uint32_t width, uint32_t height, uint32_t *to) {
    size_t end = (size_t)width * height;
    memcpy(to, from, end * sizeof *to);
    for (size_t y = 2; y + 2 < height; y++) {
        uint32_t columns[2][ROW_ROOM], row[ROW_ROOM];
        wide_pair around[5];
        for (size_t x = 0; x < width + WIDE_LANES; x += WIDE_LANES) {
            WIDE_UNROLL
            for (int which = 0; which < 2; which++) {
                WIDE_UNROLL
                for (size_t i = 0; i < 5; i++)
                    around[i] = pair_of(load_part(from, (y + i - 2) * width + x, end), which);
                wide_store(columns[which] + x, (wide_int)interpolate(around, wide_splat(-(int32_t)(y % 2))));
            }
        }
        for (size_t x = 0; x + 4 < width; x += WIDE_LANES) {
            wide_upair texels = {0};
            WIDE_UNROLL
            for (int which = 0; which < 2; which++) {
                WIDE_UNROLL
                for (size_t i = 0; i < 5; i++)
                    around[i] = (wide_pair)wide_load(columns[which] + x + i);
                texels |= (wide_upair)((interpolate(around, -(wide_ramp() & 1)) + 32) >> 6) << 8 * which;
            }
            wide_store(row + x, (wide_int)texels);
        }
        memcpy(to + y * width + 2, row, (width - 4) * sizeof *to);
    }
}
