/* Blends a tile over interleaved texels at the overlay's own resolution. */
#include "overlay/lanes.h"

typedef struct patch_blend {
    overlay_patch patch;
    overlay_plane planes[WEIR_OVERLAY_MAX_CHANNELS];
    size_t side, row_bytes;
    uint8_t *texels;
} patch_blend;

WIDE_INLINE wide_upair pairs_over(wide_upair base, wide_upair value, wide_upair coverage) {
    wide_upair sum = base * (255 - coverage) + value * coverage + 128;
    return (wide_upair)wide_pair_scale((wide_pair)sum, wide_pair_splat(257));
}

/* Every byte by its own coverage, rounded to the nearest. */
WIDE_INLINE wide_int bytes_over(wide_int base, wide_int value, wide_int coverage) {
    wide_upair b = (wide_upair)base, v = (wide_upair)value, c = (wide_upair)coverage;
    return (wide_int)(pairs_over(b & 255, v & 255, c & 255) | pairs_over(b >> 8, v >> 8, c >> 8) << 8);
}

static void blend_grey(const patch_blend *blend) {
    const overlay_patch patch = blend->patch;
    overlay_plane plane = blend->planes[0];
    for (int32_t row = 0; row < patch.rows; row++) {
        uint64_t bits = patch_mask(&patch, plane, row);
        for (int x = 0; x < PATCH && bits >> x; x += WIDE_BYTES) {
            size_t at = (size_t)row * blend->side + (size_t)x, bytes = (size_t)(patch.columns - x);
            uint8_t *to = blend->texels + (size_t)row * blend->row_bytes + x;
            wide_int base = wide_load_some(to, bytes), value = wide_load(plane.values + at);
            if (plane.veils)
                value = bytes_over(base, value, ~wide_load(plane.veils + at));
            wide_store_some(to, bytes, wide_pick_bytes(bits >> x, value, base));
        }
    }
}

WIDE_INLINE wide_int to_byte(wide_int value, int channel) {
    return (wide_int)((wide_uint)value << 8 * channel);
}

/* `channels` and `soft` are constants where this is inlined. */
WIDE_INLINE void blend_rgba(const patch_blend *given, int channels, bool soft) {
    const patch_blend blend = *given;
    for (int32_t row = 0; row < blend.patch.rows; row++) {
        uint64_t masks[4], any = 0, all = UINT64_MAX;
        WIDE_UNROLL
        for (int c = 0; c < channels; c++) {
            masks[c] = patch_mask(&blend.patch, blend.planes[c], row);
            any |= masks[c];
            all &= masks[c];
        }
        for (int x = 0; x < PATCH && any >> x; x += WIDE_LANES) {
            if (!(any >> x & LANE_BITS))
                continue;
            size_t at = (size_t)row * blend.side + (size_t)x, bytes = 4 * (size_t)(blend.patch.columns - x);
            uint8_t *to = blend.texels + (size_t)row * blend.row_bytes + 4 * x;
            wide_int value = {0}, veils = {0}, none = {0};
            wide_int written = wide_pick(all >> x, wide_splat((int32_t)low_bits(8 * channels)), none);
            WIDE_UNROLL
            for (int c = 0; c < channels; c++) {
                value |= to_byte(wide_load_bytes(blend.planes[c].values + at), c);
                if (soft)
                    veils |= to_byte(wide_load_bytes(blend.planes[c].veils + at), c);
            }
            for (int c = 0; c < channels && any != all; c++)
                written |= wide_pick(masks[c] >> x, to_byte(wide_splat(255), c), none);
            wide_int base = wide_load_some(to, bytes);
            wide_store_some(to, bytes,
                            soft ? bytes_over(base, value, written & ~veils) : wide_select(written, value, base));
        }
    }
}

WIDE_INLINE void blend_rgba_of(const patch_blend *blend, int channels) {
    if (blend->planes[0].veils)
        blend_rgba(blend, channels, true);
    else
        blend_rgba(blend, channels, false);
}

static void blend_channel(const patch_blend *blend, uint32_t channel, size_t stride, bool floats) {
    overlay_plane plane = blend->planes[channel];
    for (int32_t row = 0; row < blend->patch.rows; row++) {
        uint8_t *texels = blend->texels + (size_t)row * blend->row_bytes;
        for (uint64_t bits = patch_mask(&blend->patch, plane, row); bits; bits &= bits - 1) {
            size_t x = (size_t)__builtin_ctzll(bits), at = (size_t)row * blend->side + x, to = x * stride + channel;
            uint32_t coverage = plane_coverage(plane, at);
            if (floats) {
                float value = float_over(float_at(texels, to), float_at(plane.values, at), coverage);
                memcpy(texels + to * sizeof value, &value, sizeof value);
            } else {
                texels[to] = (uint8_t)((texels[to] * (255 - coverage) + plane.values[at] * coverage + 127) / 255);
            }
        }
    }
}

void WEIR_KERNEL(weir_overlay_blend_tile)(const weir_overlay *overlay, const overlay_tile *tile,
                                          const overlay_target *target) {
    uint32_t channels = overlay->shape.channels;
    bool floats = overlay->shape.type == WEIR_OVERLAY_FLOAT, rgba = !floats && target->channels == 4;
    patch_blend blend = {.side = overlay->shape.tile_size, .row_bytes = target->row_bytes};
    while (patch_next(&blend.patch, tile_box(overlay, tile->x, tile->y), target->box)) {
        for (uint32_t c = 0; c < channels; c++)
            blend.planes[c] = plane_at(overlay, tile->block, c, blend.patch.x, blend.patch.y);
        blend.texels =
            target->texels + (size_t)(blend.patch.box.low[1] - target->box.low[1]) * target->row_bytes +
            (size_t)(blend.patch.box.low[0] - target->box.low[0]) * target->channels * overlay->value_bytes;
        if (!floats && target->channels == 1)
            blend_grey(&blend);
        else if (rgba && channels == 4)
            blend_rgba_of(&blend, 4);
        else if (rgba && channels == 3)
            blend_rgba_of(&blend, 3);
        else
            for (uint32_t c = 0; c < channels; c++)
                blend_channel(&blend, c, target->channels, floats);
    }
}
