/* Decodes BC1 to BC5, whose texels pick from a small palette. Each quad of a vector holds a block, so a shuffle
 * picks a row of it, and a run of neighbouring blocks gives a whole vector of neighbouring texels to store. */
#include "codec/palette.h"

static_assert(WIDE_QUADS <= WEIR_BATCH_RUN, "a run must fit the narrowest batch");

WIDE_INLINE wide_uint quad_word(wide_int run, int word) {
    return (wide_uint)wide_quad_pick(run, wide_splat(word));
}

/* Brings the field of each texel of a row to the lowest bits of its lane. */
WIDE_INLINE wide_int row_fields(wide_uint word, int row, int bits) {
    return (wide_int)(word >> (wide_uint)(((wide_ramp() & 3) + 4 * row) * bits));
}

/* From a channel's two endpoints, its values for codes 2 and 3: the thirds, or the middle and 0. */
WIDE_INLINE wide_pair colour_between(wide_pair ends, wide_int has_four) {
    wide_pair sum = ends + wide_pair_swap(ends) + 1;
    wide_pair factor = (wide_pair)wide_select(has_four, wide_splat(21846 << 16 | 21846), wide_splat(32768));
    return wide_pair_scale(sum + (ends & (wide_pair)has_four), factor);
}

/* The palettes of four runs. They are worked out with a block in each lane. */
WIDE_INLINE void colour_palettes(weir_block_format format, const wide_int runs[4], wide_int palettes[4]) {
    const bool alone = format == WEIR_BLOCK_BC1;
    wide_int words[4];
    wide_transpose(runs, words);
    wide_pair colours = (wide_pair)words[alone ? 0 : 2], ends[3], between[3];
    wide_int has_four = alone ? wide_pair_low(colours) > wide_pair_high(colours) : wide_splat(-1);
    WIDE_UNROLL
    for (int c = 0; c < 3; c++) {
        ends[c] = colour_channel(colours, c);
        between[c] = colour_between(ends[c], has_four);
    }
    wide_int entries[4];
    WIDE_UNROLL
    for (int i = 0; i < 2; i++) {
        const wide_pair *channels = i ? between : ends;
        wide_upair alpha = (wide_upair)(i ? has_four | 0xffff : wide_splat(-1)) & (uint16_t)(alone ? 0xff00 : 0);
        wide_uint red_green = (wide_uint)((wide_upair)channels[0] | (wide_upair)channels[1] << 8);
        wide_uint blue_alpha = (wide_uint)((wide_upair)channels[2] | alpha);
        entries[2 * i] = (wide_int)((red_green & 0xffff) | blue_alpha << 16);
        entries[2 * i + 1] = (wide_int)(red_green >> 16 | (blue_alpha & 0xffff0000));
    }
    wide_transpose(entries, palettes);
}

typedef struct ramp {
    wide_pair palette;
    wide_uint codes[2]; /* two rows each */
} ramp;

WIDE_INLINE ramp read_ramp(wide_int run, int word, bool is_signed) {
    static const int16_t long_steps[8] = {0, 7, 1, 2, 3, 4, 5, 6}, short_steps[8] = {0, 5, 1, 2, 3, 4, 0, 0};
    static const int16_t extreme[8] = {[6] = -1, [7] = -1}, extremes[8] = {[7] = 255};
    wide_uint low = quad_word(run, word), high = quad_word(run, word + 1);
    wide_upair ends = (wide_upair)wide_pair_both((wide_int)(low & 0xffff)) ^ (uint16_t)(is_signed ? 0x8080 : 0);
    wide_pair first = (wide_pair)(ends & 255), second = (wide_pair)(ends >> 8), is_long = first > second;
    if (is_signed) { /* -128 and -127 both mean -1, so the ends run from 0 to 254 */
        first = wide_pair_max(first - 1, wide_pair_splat(0));
        second = wide_pair_max(second - 1, wide_pair_splat(0));
    }
    wide_pair steps =
        (wide_pair)wide_select((wide_int)is_long, wide_quad_splat(long_steps), wide_quad_splat(short_steps));
    wide_pair values = ramp_value(first, second, steps, is_long);
    if (is_signed)
        values -= values > 126;
    values = wide_pair_select((wide_pair)wide_quad_splat(extreme) & ~is_long, (wide_pair)wide_quad_splat(extremes),
                              values);
    return (ramp){values, {low >> 16 | high << 16, high >> 8}};
}

WIDE_INLINE wide_int ramp_row(const ramp *channel, int y, int byte) {
    return wide_quad_pick_half(channel->palette, row_fields(channel->codes[y / 2], y % 2, 3), byte);
}

WIDE_INLINE void write_colours(weir_block_format format, wide_int run, wide_int palette, uint8_t *to,
                               size_t row_bytes) {
    wide_uint codes = quad_word(run, format == WEIR_BLOCK_BC1 ? 1 : 3);
    ramp alpha = format == WEIR_BLOCK_BC3 ? read_ramp(run, 0, false) : (ramp){0};
    WIDE_UNROLL
    for (int y = 0; y < 4; y++) {
        wide_int texels = wide_quad_pick(palette, row_fields(codes, y, 2));
        if (format == WEIR_BLOCK_BC2) {
            wide_uint nibble = (wide_uint)row_fields(quad_word(run, y / 2), y % 2, 4) << 28;
            texels |= (wide_int)(nibble | nibble >> 4);
        } else if (format == WEIR_BLOCK_BC3) {
            texels |= ramp_row(&alpha, y, 3);
        }
        wide_store(to + y * row_bytes, texels);
    }
}

WIDE_INLINE void write_ramps(bool has_green, bool is_signed, wide_int run, uint8_t *to, size_t row_bytes) {
    ramp red = read_ramp(run, 0, is_signed), green = has_green ? read_ramp(run, 2, is_signed) : red;
    WIDE_UNROLL
    for (int y = 0; y < 4; y++) {
        wide_int texels = ramp_row(&red, y, 0);
        if (has_green)
            texels |= ramp_row(&green, y, 1) | (is_signed ? 128 << 16 : 0);
        else
            texels |= texels << 8 | texels << 16;
        wide_store(to + y * row_bytes, texels | ~0xffffff);
    }
}

WIDE_INLINE void decode_as(weir_block_format format, const weir_batch *shared) {
    const weir_batch batch = *shared; /* a copy, which stores of texels cannot alias */
    const bool is_signed = format == WEIR_BLOCK_BC4_SIGNED || format == WEIR_BLOCK_BC5_SIGNED;
    const bool is_grey = format == WEIR_BLOCK_BC4 || format == WEIR_BLOCK_BC4_SIGNED;
    const bool is_colour = format == WEIR_BLOCK_BC1 || format == WEIR_BLOCK_BC2 || format == WEIR_BLOCK_BC3;
    const bool is_short = is_grey || format == WEIR_BLOCK_BC1;
    const size_t last = batch.columns - WIDE_QUADS;
    for (size_t row = 0; row < batch.rows; row++) {
        const uint8_t *from = batch.from + row * batch.block_row_bytes;
        uint8_t *to = batch.to + 4 * row * batch.row_bytes;
        for (size_t first = 0; first < batch.columns; first += WIDE_LANES) {
            /* A run that would pass the end of the row steps back, and writes some texels twice. */
            size_t columns[4];
            wide_int runs[4], palettes[4];
            WIDE_UNROLL
            for (size_t i = 0; i < 4; i++) {
                columns[i] = first + i * WIDE_QUADS < last ? first + i * WIDE_QUADS : last;
                runs[i] =
                    is_short ? wide_quad_load_halves(from + 8 * columns[i]) : wide_load(from + 16 * columns[i]);
            }
            if (is_colour)
                colour_palettes(format, runs, palettes);
            WIDE_UNROLL
            for (size_t i = 0; i < 4; i++) {
                if (first + i * WIDE_QUADS >= batch.columns)
                    break;
                if (is_colour)
                    write_colours(format, runs[i], palettes[i], to + 16 * columns[i], batch.row_bytes);
                else
                    write_ramps(!is_grey, is_signed, runs[i], to + 16 * columns[i], batch.row_bytes);
            }
        }
    }
}

void WEIR_KERNEL(weir_palette_decode)(const weir_batch *batch) {
    assert(batch->columns >= WIDE_QUADS);
#define DECODE_FORMAT(format)                                                                                      \
    case format:                                                                                                   \
        decode_as(format, batch);                                                                                  \
        break
    switch (batch->format) {
        DECODE_FORMAT(WEIR_BLOCK_BC1);
        DECODE_FORMAT(WEIR_BLOCK_BC2);
        DECODE_FORMAT(WEIR_BLOCK_BC3);
        DECODE_FORMAT(WEIR_BLOCK_BC4);
        DECODE_FORMAT(WEIR_BLOCK_BC4_SIGNED);
        DECODE_FORMAT(WEIR_BLOCK_BC5);
    default:
        decode_as(WEIR_BLOCK_BC5_SIGNED, batch);
    }
}
