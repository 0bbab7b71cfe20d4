/* shaders/weir_texture.glsl for a vector of samples. Only the reads of tables and pages go lane by lane. */
#include "texture/filter.h"

#include "base/simd.h"
#include "base/srgb.h"

enum { CACHED_BLOCKS = 64, FEEDBACK_PAIRS = WEIR_FEEDBACK_WORDS / 2, FEEDBACK_PROBES = 16 };

typedef struct lookup {
    const weir_sampler *sampler;
    const weir_sample_batch *batch;
    const weir_pyramid *pyramid;
    const uint32_t *head;
    /* A run of samples that want one page is reported once. */
    uint32_t wanted_word, wanted_count;
    const uint8_t *cached[CACHED_BLOCKS];
    uint32_t decoded[CACHED_BLOCKS][16];
} lookup;

static void flush_report(const lookup *at) {
    _Atomic uint32_t *words = (_Atomic uint32_t *)at->batch->feedback;
    size_t pair = at->wanted_word * 0x9e3779b1u >> 18;
    for (uint32_t probe = 0; at->wanted_word && probe < FEEDBACK_PROBES; probe++) {
        pair = (pair + probe) % FEEDBACK_PAIRS;
        uint32_t held = atomic_load_explicit(&words[2 * pair], memory_order_relaxed);
        if ((!held && atomic_compare_exchange_strong(&words[2 * pair], &held, at->wanted_word)) ||
            held == at->wanted_word) {
            atomic_fetch_add_explicit(&words[2 * pair + 1], at->wanted_count, memory_order_relaxed);
            return;
        }
    }
}

WIDE_INLINE void report(lookup *at, uint32_t word) {
    if (word != at->wanted_word) {
        flush_report(at);
        at->wanted_word = word;
        at->wanted_count = 0;
    }
    at->wanted_count++;
}

static uint32_t block_texel(lookup *at, const uint8_t *page, weir_format format, uint32_t x, uint32_t y) {
    const uint8_t *block = page + (y / 4 * WEIR_PAGE_BLOCKS + x / 4) * 16;
    uint32_t place = y / 4 % 8 * 8 + x / 4 % 8;
    if (at->cached[place] != block) {
        weir_codec_desc codec = {weir_block_format_of(format), 4, 4, .simd = at->sampler->simd};
        weir_codec_decode(&codec, block, at->decoded[place], NULL);
        at->cached[place] = block;
    }
    return at->decoded[place][y % 4 * 4 + x % 4];
}

WIDE_INLINE wide_float round_down(wide_float value) {
    wide_float whole = wide_to_float(wide_truncate(value));
    return whole + wide_to_float(whole > value);
}

/* Floats beyond 2^24 are even whole numbers. */
WIDE_INLINE wide_float wrap(wide_float at, weir_wrap mode) {
    at = wide_float_select(((wide_int)at & 0x7f800000) != 0x7f800000, at, wide_float_splat(0));
    if (mode == WEIR_WRAP_CLAMP)
        return wide_float_clamp(at, 0, 1);
    at = wide_float_clamp(at, -0x1p24f, 0x1p24f) * (mode == WEIR_WRAP_REPEAT ? 1 : 0.5f);
    at -= round_down(at);
    return mode == WEIR_WRAP_REPEAT ? at : wide_float_min(at * 2, 2 - at * 2);
}

WIDE_INLINE wide_int level_side(uint32_t side, wide_int level) {
    wide_int shifted = wide_splat((int32_t)side) >> level;
    return shifted - (shifted == 0);
}

/* Where each sample's texels are: the table's entry, and the position from the page's corner. */
typedef struct spots {
    wide_int entry, resident;
    wide_float texel[2];
} spots;

WIDE_INLINE spots locate(lookup *at, const wide_float uv[2], wide_int level, size_t reported) {
    const weir_pyramid *pyramid = at->pyramid;
    const uint32_t sides[2] = {pyramid->width, pyramid->height};
    wide_int page[2], across = (level_side(sides[0], level) + WEIR_PAGE_CONTENT - 1) >> 7;
    for (int axis = 0; axis < 2; axis++) {
        wide_int side = level_side(sides[axis], level);
        page[axis] = wide_min(wide_truncate(uv[axis] * wide_to_float(side)), side - 1) >> 7;
    }
    int32_t levels[WIDE_LANES], indices[WIDE_LANES];
    uint32_t entries[WIDE_LANES], residents[WIDE_LANES], places[WIDE_LANES];
    wide_store(levels, level);
    wide_store(indices, page[1] * across + page[0]);
    for (size_t i = 0; i < WIDE_LANES; i++) {
        uint32_t own = (uint32_t)levels[i], entry = 0;
        if (own < pyramid->paged_levels) {
            uint32_t word = weir_table_first_entry(pyramid) + pyramid->first_page[own] + (uint32_t)indices[i];
            entry = at->head[word];
            if (i < reported)
                report(at, at->batch->texture + word);
        }
        residents[i] =
            WEIR_CLAMP(entry ? weir_entry_level(entry) : pyramid->paged_levels, own, pyramid->levels - 1);
        places[i] = entry ? UINT32_MAX : at->head[WEIR_TABLE_HEAD + residents[i]];
        entries[i] = entry ? entry : at->head[WEIR_TABLE_TAIL];
    }
    spots found = {.entry = wide_load(entries), .resident = wide_load(residents)};
    wide_int place = wide_load(places);
    for (int axis = 0; axis < 2; axis++) {
        wide_int side = level_side(sides[axis], found.resident);
        wide_int ancestor = wide_min(page[axis] >> (found.resident - level), (side - 1) >> 7);
        wide_int origin = wide_select(place == -1, -ancestor * WEIR_PAGE_CONTENT, place >> 16 * axis & 0xffff);
        wide_float texel = uv[axis] * wide_to_float(side);
        if (at->batch->filter == WEIR_FILTER_NEAREST)
            texel = wide_to_float(wide_min(wide_truncate(texel), side - 1)) + 0.5f;
        found.texel[axis] = texel + wide_to_float(origin) + (WEIR_PAGE_BORDER - 0.5f);
    }
    return found;
}

WIDE_INLINE wide_float channel(wide_int stored, int c, bool srgb) {
    wide_float value = wide_to_float(stored >> 8 * c & 255) * (1.0f / 255);
    return srgb && c < 3 ? wide_float_select(value < SRGB_LINEAR_KNEE * SRGB_SLOPE, value * (1 / SRGB_SLOPE),
                                             SRGB_CURVE_DECODE(value))
                         : value;
}

WIDE_INLINE void fetch(lookup *at, spots found, wide_float weight, wide_float sum[4]) {
    int32_t whole[2][WIDE_LANES];
    uint32_t entries[WIDE_LANES], corners[4][WIDE_LANES];
    wide_float share[2];
    for (int axis = 0; axis < 2; axis++) {
        wide_float texel = wide_float_clamp(found.texel[axis], 0, WEIR_PAGE_SIDE - 1.001f);
        wide_store(whole[axis], wide_truncate(texel));
        share[axis] = texel - wide_to_float(wide_truncate(texel));
    }
    wide_store(entries, found.entry);
    for (size_t i = 0; i < WIDE_LANES; i++) {
        weir_format format = WEIR_FORMAT_GEOMETRY;
        const uint8_t *page = weir_sampler_page(at->sampler, entries[i], &format);
        uint32_t x = (uint32_t)whole[0][i], y = (uint32_t)whole[1][i];
        if (page && format == WEIR_FORMAT_RGBA8) {
            WIDE_UNROLL
            for (uint32_t k = 0; k < 4; k++)
                memcpy(&corners[k][i], page + ((y + k / 2) * WEIR_PAGE_SIDE + x + k % 2) * 4, 4);
            continue;
        }
        for (uint32_t k = 0; k < 4; k++)
            corners[k][i] = page ? block_texel(at, page, format, x + k % 2, y + k / 2) : 0;
    }
    bool srgb = at->head[2] >> 4 & 1;
    for (int k = 0; k < (at->batch->filter == WEIR_FILTER_NEAREST ? 1 : 4); k++) {
        wide_float own = weight * (k % 2 ? share[0] : 1 - share[0]) * (k / 2 ? share[1] : 1 - share[1]);
        WIDE_UNROLL
        for (int c = 0; c < 4; c++)
            sum[c] += own * channel(wide_load(corners[k]), c, srgb);
    }
}

static void sample_lanes(lookup *at, size_t first, size_t count) {
    const weir_sample_batch *batch = at->batch;
    float inputs[3][WIDE_LANES];
    for (size_t i = 0; i < WIDE_LANES; i++) {
        size_t own = first + WEIR_MIN(i, count - 1);
        inputs[0][i] = batch->uvs[2 * own];
        inputs[1][i] = batch->uvs[2 * own + 1];
        inputs[2][i] = batch->lods ? batch->lods[own] : 0;
    }
    wide_float uv[2], lod = (wide_float)wide_load(inputs[2]), sum[4] = {0};
    for (int axis = 0; axis < 2; axis++)
        uv[axis] = wrap((wide_float)wide_load(inputs[axis]), at->head[2] >> 2 * axis & 3);
    int32_t coarsest = (int32_t)at->pyramid->levels - 1;
    lod = wide_float_clamp(wide_float_select(lod > 0, lod, wide_float_splat(0)), 0, (float)coarsest);
    bool blend = batch->filter == WEIR_FILTER_TRILINEAR;
    wide_int level = wide_truncate(blend ? lod : lod + 0.5f);
    wide_float coarser = blend ? lod - wide_to_float(level) : wide_float_splat(0);
    spots found = locate(at, uv, level, batch->feedback ? count : 0);
    for (size_t i = 0; batch->missing_levels && i < count; i++)
        batch->missing_levels[first + i] = (uint8_t)(found.resident[i] - level[i]);
    fetch(at, found, 1 - coarser, sum);
    if (wide_any(coarser > 0))
        fetch(at, locate(at, uv, wide_min(level + 1, wide_splat(coarsest)), 0), coarser, sum);
    uint32_t offsets[WIDE_LANES];
    wide_store(offsets, wide_min(wide_ramp(), wide_splat((int32_t)count - 1)) * 16);
    wide_int words[4] = {(wide_int)sum[0], (wide_int)sum[1], (wide_int)sum[2], (wide_int)sum[3]};
    wide_scatter_words((uint8_t *)(batch->rgba + 4 * first), offsets, words);
}

void WEIR_KERNEL(weir_filter_batch)(const weir_sampler *sampler, const weir_sample_batch *batch,
                                    const weir_pyramid *pyramid) {
    lookup at = {sampler, batch, pyramid, .head = sampler->table + batch->texture};
    for (size_t first = 0; first < batch->count; first += WIDE_LANES)
        sample_lanes(&at, first, WEIR_MIN(batch->count - first, WIDE_LANES));
    flush_report(&at);
}
