/* Blends a tile over interleaved texels at the overlay's own resolution. */
#include "overlay/lanes.h"

typedef struct patch_blend {
    overlay_patch patch;
    overlay_plane planes[WEIR_OVERLAY_MAX_CHANNELS];
    size_t side, row_bytes;
    uint8_t *texels;
    const uint8_t *ahead; /* the next tile's bytes, of which each row fetches `ahead_lines` cache lines */
    size_t ahead_lines;
} patch_blend;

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
                value = wide_bytes_over(base, value, wide_invert(wide_load(plane.veils + at)));
            wide_store_some(to, bytes, wide_pick_bytes(bits >> x, value, base));
        }
    }
}

/* A vector of each plane, from `x` in `row`. `soft` and `whole` are constants where this is inlined. */
WIDE_INLINE void blend_rgba_vectors(const patch_blend *blend, int32_t row, int x, const uint64_t masks[4],
                                    uint64_t any, bool soft, bool whole) {
    size_t at = (size_t)row * blend->side + (size_t)x;
    uint8_t *row_texels = blend->texels + (size_t)row * blend->row_bytes;
    wide_int values[4], coverages[4];
    WIDE_UNROLL
    for (int c = 0; c < 4; c++) {
        values[c] = wide_load(blend->planes[c].values + at);
        wide_int coverage = soft ? wide_invert(wide_load(blend->planes[c].veils + at)) : wide_splat(-1);
        coverages[c] = wide_pick_bytes(masks[c] >> x, coverage, wide_splat(0));
    }
    wide_interleave(values);
    /* Most marks write every channel alike. */
    if (!soft && whole && (masks[0] & masks[1] & masks[2] & masks[3]) == any) {
        WIDE_UNROLL
        for (int i = 0; i < 4; i++, x += WIDE_LANES)
            wide_store_picked(row_texels + 4 * x, any >> x, values[i]);
        return;
    }
    wide_interleave(coverages);
    WIDE_UNROLL
    for (int i = 0; i < 4; i++, x += WIDE_LANES) {
        if (!whole && !(any >> x & LANE_BITS))
            continue;
        uint8_t *to = row_texels + 4 * x;
        size_t bytes = whole ? WIDE_BYTES : 4 * (size_t)(blend->patch.columns - x);
        wide_int base = wide_load_some(to, bytes);
        wide_store_some(to, bytes,
                        soft ? wide_bytes_over(base, values[i], coverages[i])
                             : wide_select(coverages[i], values[i], base));
    }
}

WIDE_INLINE void blend_rgba(const patch_blend *given, uint32_t channels, bool soft, bool whole) {
    /* A copy, which stores to the texels cannot alias. */
    patch_blend blend = *given;
    if (whole)
        blend.patch.columns = PATCH, blend.patch.shift = 0;
    for (int32_t row = 0; row < blend.patch.rows; row++) {
        /* Read once, so fetched without pushing the base out of the cache. */
        for (size_t line = 0; line < blend.ahead_lines; line++)
            __builtin_prefetch(blend.ahead + ((size_t)row * blend.ahead_lines + line) * BLOCK_ALIGN, 0, 0);
        uint64_t masks[4], any = 0;
        WIDE_UNROLL
        for (uint32_t c = 0; c < 4; c++)
            any |= masks[c] = c < channels ? patch_mask(&blend.patch, blend.planes[c], row) : 0;
        for (int x = 0; x < PATCH; x += WIDE_BYTES)
            if (any >> x & low_bits(WIDE_BYTES))
                blend_rgba_vectors(&blend, row, x, masks, any, soft, whole);
    }
}

WIDE_INLINE void blend_rgba_of_width(const patch_blend *blend, uint32_t channels, bool soft) {
    if (blend->patch.columns == PATCH)
        blend_rgba(blend, channels, soft, true);
    else
        blend_rgba(blend, channels, soft, false);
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
                                          const overlay_tile *next, const overlay_target *target) {
    uint32_t channels = overlay->shape.channels;
    bool floats = overlay->shape.type == WEIR_OVERLAY_FLOAT, rgba = !floats && target->channels == 4;
    patch_blend blend = {.side = overlay->shape.tile_size, .row_bytes = target->row_bytes};
    if (next && overlay->strips == 1) {
        blend.ahead = block_bytes(next->block);
        blend.ahead_lines = weir_divide_up(block_size(overlay, next->block.soft), PATCH * BLOCK_ALIGN);
    }
    while (patch_next(&blend.patch, tile_box(overlay, tile->x, tile->y), target->box)) {
        /* A channel that the overlay lacks reads its last, under an empty mask. */
        for (uint32_t c = 0; c < WEIR_MAX(channels, 4); c++)
            blend.planes[c] =
                plane_at(overlay, tile->block, WEIR_MIN(c, channels - 1), blend.patch.x, blend.patch.y);
        blend.texels =
            target->texels + (size_t)(blend.patch.box.low[1] - target->box.low[1]) * target->row_bytes +
            (size_t)(blend.patch.box.low[0] - target->box.low[0]) * target->channels * overlay->value_bytes;
        if (!floats && target->channels == 1)
            blend_grey(&blend);
        else if (rgba && blend.planes[0].veils)
            blend_rgba_of_width(&blend, channels, true);
        else if (rgba)
            blend_rgba_of_width(&blend, channels, false);
        else
            for (uint32_t c = 0; c < channels; c++)
                blend_channel(&blend, c, target->channels, floats);
    }
}
