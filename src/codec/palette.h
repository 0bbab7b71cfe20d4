/* The values that the endpoints of BC1 to BC5 stand for, which their encoders and decoder share. */
#ifndef WEIR_CODEC_PALETTE_H
#define WEIR_CODEC_PALETTE_H

#include "codec/lanes.h"

/* The nearest whole number to the point `step` sevenths of the way from `first` to `second`, or fifths where the
 * mask `is_long` is clear. The factors are 2^16 / steps rounded up, which divide exactly in this range. */
WIDE_INLINE wide_pair ramp_value(wide_pair first, wide_pair second, wide_pair step, wide_pair is_long) {
    wide_pair steps = 5 + (is_long & 2), per_step = 13108 + (is_long & (9363 - 13108));
    return wide_pair_scale(first * steps + (steps >> 1) + (second - first) * step, per_step);
}

WIDE_INLINE int colour_bits(int channel) {
    return channel == 1 ? 6 : 5;
}

WIDE_INLINE int colour_shift(int channel) {
    return channel == 0 ? 11 : channel == 1 ? 5 : 0;
}

/* One channel of 5:6:5 colours, widened to 8 bits by repeating its top bits. */
WIDE_INLINE wide_pair colour_channel(wide_pair colours, int channel) {
    const int bits = colour_bits(channel);
    wide_upair top = (wide_upair)colours << (16 - bits - colour_shift(channel)) & (uint16_t)(0xffff << (16 - bits));
    return wide_pair_scale((wide_pair)top, wide_pair_splat(256 + (256 >> bits)));
}

#endif
