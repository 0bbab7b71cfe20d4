/* Decodes BC6H, with a block in each lane. Blocks are queued by mode, so that all the lanes of a vector have their
 * bit fields in the same positions. */
#include "codec/bc6h_format.h"
#include "codec/half.h"

WIDE_INLINE wide_int get_bit(const wide_int words[4], int at) {
    return words[at / 32] >> at % 32 & 1;
}

WIDE_INLINE wide_int get_scattered_bits(const wide_int words[4], const uint8_t *positions, int first, int bits) {
    wide_int value = {0};
    for (int bit = first; bit < bits; bit++)
        value |= get_bit(words, positions[bit - first]) << bit;
    return value;
}

WIDE_INLINE wide_int sign_extend(wide_int value, int bits) {
    return (wide_int)((wide_uint)value << (32 - bits)) >> (32 - bits);
}

/* Spreads an endpoint over 16 bits. Unsigned ones come back less 2^15, to suit a signed multiply. */
WIDE_INLINE wide_int unquantize(wide_int code, int precision, bool is_signed) {
    code = is_signed ? sign_extend(code, precision) : code & ((1 << precision) - 1);
    if (precision < 16) {
        wide_int sign = code >> 31;
        wide_int magnitude = (code ^ sign) - sign;
        wide_int spread = (2 * magnitude + 1) << (15 - precision) & (magnitude != 0);
        wide_int is_last = magnitude >= (1 << (precision - is_signed)) - 1;
        code = (wide_select(is_last, wide_splat(0xffff >> is_signed), spread) ^ sign) - sign;
    }
    return is_signed ? code : code - 0x8000;
}

/* Gives each subset's channels, with the two endpoints in the halves. */
WIDE_INLINE void read_endpoints(const bc6h_mode *mode, int subsets, bool is_signed, const wide_int words[4],
                                wide_pair endpoints[2][3]) {
    WIDE_UNROLL
    for (int c = 0; c < 3; c++) {
        const int bits = mode->bits[c], precision = mode->precision;
        wide_int codes[4] = {lanes_get_bits(words, 5 + 10 * c, 10), lanes_get_bits(words, 35 + 10 * c, 10)};
        /* The first endpoint's bits beyond ten follow the second endpoint, from the top down. */
        for (int bit = 10; bit < precision; bit++)
            codes[0] |= get_bit(words, 35 + 10 * c + bits + precision - 1 - bit) << bit;
        if (subsets == 2 && c == 0) {
            codes[2] = lanes_get_bits(words, 65, 6);
            codes[3] = lanes_get_bits(words, 71, 6);
        } else if (subsets == 2 && c == 1) {
            codes[2] = lanes_get_bits(words, 41, 4) | get_scattered_bits(words, mode->green2, 4, bits);
            codes[3] = lanes_get_bits(words, 51, 4) | get_scattered_bits(words, mode->green3, 4, bits);
        } else if (subsets == 2) {
            codes[2] = lanes_get_bits(words, 61, 4) | get_scattered_bits(words, mode->blue2, 4, bits);
            codes[3] = get_scattered_bits(words, mode->blue3, 0, bits);
        }
        WIDE_UNROLL
        for (int i = 1; i < 2 * subsets; i++)
            codes[i] = sign_extend(codes[i], bits) + (codes[0] & (bits == precision ? 0 : -1));
        WIDE_UNROLL
        for (int s = 0; s < subsets; s++)
            endpoints[s][c] = wide_pair_join(unquantize(codes[2 * s], precision, is_signed),
                                             unquantize(codes[2 * s + 1], precision, is_signed));
    }
}

/* Scales two interpolated values to the bits of finite half floats. */
WIDE_INLINE wide_pair finish_unquantize(wide_pair values, bool is_signed) {
    if (!is_signed)
        return wide_pair_scale(values ^ INT16_MIN, wide_pair_splat(31 << 10));
    wide_pair sign = values >> 15;
    wide_pair magnitude =
        wide_pair_scale((wide_pair)((wide_upair)(values ^ sign) - (wide_upair)sign), wide_pair_splat(31 << 11));
    return magnitude | (sign & (magnitude != 0) & INT16_MIN);
}

/* Two half floats as bytes. Clamping up to the smallest normal half avoids subnormals, and still rounds to 0. */
WIDE_INLINE wide_uint to_bytes(wide_pair halves) {
    halves = wide_pair_clamp(halves, HALF_MIN_NORMAL, HALF_ONE);
    wide_float low = (wide_float)((wide_pair_low(halves) << 13) + HALF_REBIAS);
    wide_float high = (wide_float)((wide_pair_high(halves) << 13) + HALF_REBIAS);
    return (wide_uint)(wide_truncate(low * 255.0f + 0.5f) | wide_truncate(high * 255.0f + 0.5f) << 8);
}

/* `halves` holds red and green, then blue and alpha, for each texel. */
WIDE_INLINE void write_row(const weir_block_batch *batch, const lane_offsets *offsets, int y,
                           const wide_int halves[8]) {
    uint8_t *to = batch->to + (size_t)y * batch->row_bytes;
    if (batch->texel_bytes == 8) {
        wide_scatter_words(to, offsets->texels, halves);
        wide_scatter_words(to + 16, offsets->texels, halves + 4);
        return;
    }
    wide_int texels[4];
    WIDE_UNROLL
    for (int x = 0; x < 4; x++)
        texels[x] = (wide_int)(to_bytes((wide_pair)halves[2 * x]) | to_bytes((wide_pair)halves[2 * x + 1]) << 16);
    wide_scatter_words(to, offsets->texels, texels);
}

WIDE_INLINE void decode_vector(const weir_block_batch *batch, const bc6h_mode *mode, int subsets, bool is_signed,
                               const lane_offsets *offsets) {
    const int index_bits = subsets == 2 ? 3 : 4;
    wide_int words[4], members = {0}, anchors = {0};
    wide_gather_words(batch->from, offsets->block, words);
    if (subsets == 2) { /* bits 77 to 81 choose one of the first 32 partitions of BC7 */
        members = wide_lookup(weir_bc7_partitions[0].members, lanes_get_bits(words, 77, 5));
        anchors = wide_lookup(weir_bc7_partitions[0].anchors, lanes_get_bits(words, 77, 5));
    }
    wide_pair endpoints[2][3], rows[4];
    read_endpoints(mode, subsets, is_signed, words, endpoints);
    bc7_read_indices(words, subsets == 2 ? 82 : 65, index_bits, subsets, anchors, rows);
    for (int y = 0; y < 4; y++, members >>= 4) {
        wide_int halves[8];
        WIDE_UNROLL
        for (int x = 0; x < 4; x++) {
            wide_pair weights = bc7_weight_at(rows[y], x, index_bits);
            weights = (weights ^ (wide_pair)wide_splat(0xffff)) + (wide_pair)wide_splat(65); /* 64 - w, and w */
            wide_int values[3];
            WIDE_UNROLL
            for (int c = 0; c < 3; c++) {
                wide_pair texel_endpoints = subsets == 2
                                                ? wide_select_by_bit(members, x, endpoints[1][c], endpoints[0][c])
                                                : endpoints[0][c];
                values[c] = (wide_pair_dot(texel_endpoints, weights) + 32) >> 6;
            }
            halves[2 * x] = (wide_int)finish_unquantize(wide_pair_join(values[0], values[1]), is_signed);
            halves[2 * x + 1] = wide_pair_low(finish_unquantize((wide_pair)values[2], is_signed)) | HALF_ONE << 16;
        }
        write_row(batch, offsets, y, halves);
    }
}

static void decode_queue(const weir_block_batch *shared, const bc6h_mode *mode, const uint32_t *queue) {
    const weir_block_batch batch = *shared; /* a copy, which stores of texels cannot alias */
    const bool is_signed = batch.format == WEIR_BLOCK_BC6H_SIGNED;
    lane_offsets offsets;
    lanes_locate(&batch, wide_load(queue), &offsets);
    if (mode->subsets == 2) {
        decode_vector(&batch, mode, 2, is_signed, &offsets);
    } else if (mode->subsets == 1) {
        decode_vector(&batch, mode, 1, is_signed, &offsets);
    } else { /* a reserved mode decodes to opaque black */
        wide_int black[8];
        for (int i = 0; i < 8; i++)
            black[i] = wide_splat(i % 2 * HALF_ONE << 16);
        for (int y = 0; y < 4; y++)
            write_row(&batch, &offsets, y, black);
    }
}

void WEIR_KERNEL(weir_bc6h_decode)(const weir_block_batch *batch) {
    uint32_t queues[32][2 * WIDE_LANES], counts[32] = {0};
    for (uint32_t row = 0, number = 0; row < batch->rows; row++) {
        const uint8_t *block = batch->from + row * batch->block_row_bytes;
        for (uint32_t end = number + batch->columns; number < end; number++, block += 16) {
            int mode = *block & (1 + 15 * (*block & 2)); /* five bits if bit 1 is set, otherwise two */
            queues[mode][counts[mode]++] = number;
            if (counts[mode] == WIDE_LANES) {
                decode_queue(batch, &bc6h_modes[mode], queues[mode]);
                counts[mode] = 0;
            }
        }
    }
    for (int mode = 0; mode < 32; mode++) {
        lanes_pad(queues[mode], counts[mode]);
        if (counts[mode])
            decode_queue(batch, &bc6h_modes[mode], queues[mode]);
    }
}
