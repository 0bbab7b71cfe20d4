/* Virtual texture sampling on the CPU, with nearest, bilinear and trilinear filtering and feedback. It follows
 * shaders/weir_texture.glsl for a vector of samples; only the reads of tables and pages go lane by lane. */
#include "texture/filter.h"

#include "base/simd.h"
#include "base/srgb.h"
#include "codec/half.h"
#include "page/formats.h"

enum {
    CACHE_SIDE = 8, /* the cache of decoded blocks is direct-mapped by a block's position, modulo this */
    CACHED_BLOCKS = CACHE_SIDE * CACHE_SIDE,
    CONTENT_BITS = 7, /* from a texel's coordinate to its page's */
    FEEDBACK_PAIRS = WEIR_FEEDBACK_WORDS / 2,
    FEEDBACK_PROBES = 16,
    UNMIPPED_LEVELS = 8,             /* the coarsest ones, which WEIR_MINIFY_NEAREST does without */
    FLOAT_EXPONENT_BITS = 0x7f800000 /* all set in an infinity or a NaN */
};
_Static_assert(1 << CONTENT_BITS == WEIR_PAGE_CONTENT, "a shift divides by a page's side");

/* The sampling of one batch. */
typedef struct batch_state {
    const weir_sampler *sampler;
    const weir_sample_batch *batch;
    const weir_pyramid *pyramid;
    const uint32_t *head; /* the texture's table */
    /* A run of samples that want one page is reported once: the index of its table entry, and the run's length. */
    uint32_t wanted_word, wanted_count;
    /* The batch's filter, or the texture's own. */
    bool nearest_magnified, nearest_minified, blends_levels;
    int32_t coarsest_level;
    const uint8_t *cached[CACHED_BLOCKS]; /* the block that each of `decoded` came from */
    uint32_t decoded[CACHED_BLOCKS][32];  /* as RGBA8, or BC6H as half floats */
} batch_state;

/* Adds the run to the feedback buffer, as the shader does: a lock-free hash table of keys and counts, with
 * quadratic probing. A report that finds no room is dropped. */
static void flush_report(const batch_state *state) {
    _Atomic uint32_t *words = (_Atomic uint32_t *)state->batch->feedback;
    size_t pair = (state->wanted_word * 0x9e3779b1u) >> 18; /* Fibonacci hashing */
    for (uint32_t probe = 0; state->wanted_word && probe < FEEDBACK_PROBES; probe++) {
        pair = (pair + probe) % FEEDBACK_PAIRS;
        uint32_t held = atomic_load_explicit(&words[2 * pair], memory_order_relaxed);
        if ((!held && atomic_compare_exchange_strong(&words[2 * pair], &held, state->wanted_word)) ||
            held == state->wanted_word) {
            atomic_fetch_add_explicit(&words[2 * pair + 1], state->wanted_count, memory_order_relaxed);
            return;
        }
    }
}

WIDE_INLINE void report_page(batch_state *state, uint32_t word) {
    if (word != state->wanted_word) {
        flush_report(state);
        state->wanted_word = word;
        state->wanted_count = 0;
    }
    state->wanted_count++;
}

/* One texel of a page in its form, or decoded if that is compressed. Each `way` has its own part of the cache. */
static const void *find_texel(batch_state *state, const uint8_t *page, weir_format format, uint32_t x, uint32_t y,
                              uint32_t way) {
    const weir_form_row *form = weir_form_describe(weir_pool_form(format));
    if (!form->block_compressed)
        return page + (size_t)(y * WEIR_PAGE_SIDE + x) * (form->block_bytes / 16);
    const uint8_t *block = page + (size_t)(y / 4 * WEIR_PAGE_BLOCKS + x / 4) * form->block_bytes;
    uint32_t line = (y / 4 + way * CACHE_SIDE / 2) % CACHE_SIDE * CACHE_SIDE + x / 4 % CACHE_SIDE;
    if (state->cached[line] != block) {
        weir_codec_desc codec = {form->block_format, 4, 4, .simd = state->sampler->simd,
                                 .texels = form->deep ? WEIR_TEXELS_RGBA16F : WEIR_TEXELS_RGBA8};
        weir_codec_decode(&codec, block, state->decoded[line], NULL);
        state->cached[line] = block;
    }
    return &state->decoded[line][(y % 4 * 4 + x % 4) << form->deep];
}

/* Of a page of 8 bits a channel. */
static uint32_t rgba8_texel(batch_state *state, const uint8_t *page, weir_format format, uint32_t x, uint32_t y,
                            uint32_t way) {
    const uint8_t *stored = find_texel(state, page, format, x, y, way);
    uint32_t texel = *stored * 0x010101u | 0xff000000u;
    if (format != WEIR_FORMAT_R8)
        memcpy(&texel, stored, sizeof texel);
    return texel;
}

/* Adds `weight` times a deep texel, which is linear already. */
static void add_deep_texel(const void *stored, weir_format format, float weight, float sum[4]) {
    uint32_t channels = WEIR_OR(weir_form_describe(weir_pool_form(format))->channels, 4);
    uint16_t samples[4] = {0, UINT16_MAX};
    memcpy(samples, stored, channels * sizeof *samples);
    wide_int lanes = channels == 4 ? (wide_int){samples[0], samples[1], samples[2], samples[3]}
                                   : (wide_int){samples[0], samples[0], samples[0], samples[1]};
    bool halves = format == WEIR_FORMAT_BC6H || format == WEIR_FORMAT_RGBA16F;
    wide_float values = halves ? half_to_float(lanes) : wide_to_float(lanes) * (1.0f / UINT16_MAX);
    for (int c = 0; c < 4; c++)
        sum[c] += weight * values[c];
}

/* The 2x2 texels from `x`, `y` of the map that a joint entry names, as they are when decoded on residency. */
static void joint_texels(batch_state *state, uint32_t entry, uint32_t x, uint32_t y, uint32_t texels[WIDE_LANES]) {
    uint32_t at = weir_entry_record(entry), latents[WEIR_JOINT_PLANES][WIDE_LANES] = {0}, planes = 0;
    if (at + WEIR_RECORD_WORDS > state->sampler->table_words)
        return;
    const uint32_t *record = state->sampler->table + at;
    for (; planes < WEIR_JOINT_PLANES && (!planes || record[planes]); planes++) {
        weir_format format;
        const uint8_t *page = weir_sampler_page(state->sampler, record[planes], &format);
        if (!page || (format != WEIR_FORMAT_BC7 && format != WEIR_FORMAT_BC1))
            return;
        for (uint32_t k = 0; k < 4; k++)
            latents[planes][k] = rgba8_texel(state, page, format, x + k % 2, y + k / 2, planes);
    }
    weir_joint_map map = {.shift = WEIR_MIN(record[0] & 31, (uint32_t)WEIR_JOINT_MOST_SHIFT)};
    memcpy(map.offsets, record + WEIR_RECORD_OFFSETS, sizeof map.offsets);
    memcpy(map.weights, record + WEIR_RECORD_WEIGHTS, sizeof map.weights);
    weir_mix mix = weir_joint_mix(&map, planes);
    for (uint32_t plane = 0; plane < planes; plane++)
        mix.sources[plane] = latents[plane];
    WEIR_KERNEL(weir_mix_texels)(&mix, WIDE_LANES, texels);
}

/* Truncates, and takes 1 off where that rounded up: a true comparison is -1. */
WIDE_INLINE wide_float wide_floor(wide_float value) {
    wide_float whole = wide_to_float(wide_truncate(value));
    return whole + wide_to_float(whole > value);
}

/* Maps a coordinate into 0..1; one that is not finite counts as 0. Floats beyond 2^24 are even integers, so
 * clamping there changes nothing. */
WIDE_INLINE wide_float wrap(wide_float uv, weir_wrap mode) {
    uv = wide_float_select(((wide_int)uv & FLOAT_EXPONENT_BITS) != FLOAT_EXPONENT_BITS, uv, wide_float_splat(0));
    if (mode == WEIR_WRAP_CLAMP)
        return wide_float_clamp(uv, 0, 1);
    uv = wide_float_clamp(uv, -0x1p24f, 0x1p24f) * (mode == WEIR_WRAP_REPEAT ? 1 : 0.5f);
    uv -= wide_floor(uv);
    return mode == WEIR_WRAP_REPEAT ? uv : wide_float_min(uv * 2, 2 - uv * 2);
}

/* max(1, side >> level). */
WIDE_INLINE wide_int level_side(uint32_t side, wide_int level) {
    wide_int shifted = wide_splat((int32_t)side) >> level;
    return shifted - (shifted == 0);
}

/* Where each sample's texels are. */
typedef struct texel_positions {
    wide_int entry;      /* the table's entry for the page that holds them */
    wide_int resident;   /* that page's level */
    wide_int page[2];    /* the column and row of the page that was asked for */
    wide_float texel[2]; /* the position from its corner, with texel centres at whole numbers */
} texel_positions;

/* Looks up each sample's page, or its nearest resident ancestor, or the mip tail. The first `reported` lanes
 * give feedback, and those in `nearest` move to their texels' centres. */
WIDE_INLINE texel_positions look_up_pages(batch_state *state, const wide_float uv[2], wide_int level,
                                          wide_int nearest, size_t reported) {
    const weir_pyramid *pyramid = state->pyramid;
    const uint32_t sides[2] = {pyramid->width, pyramid->height};
    wide_int page[2];
    wide_int across = (level_side(sides[0], level) + WEIR_PAGE_CONTENT - 1) >> CONTENT_BITS;
    for (int axis = 0; axis < 2; axis++) {
        wide_int side = level_side(sides[axis], level);
        page[axis] = wide_min(wide_truncate(uv[axis] * wide_to_float(side)), side - 1) >> CONTENT_BITS;
    }
    int32_t levels[WIDE_LANES], indices[WIDE_LANES];
    uint32_t entries[WIDE_LANES], residents[WIDE_LANES], tail_places[WIDE_LANES];
    wide_store(levels, level);
    wide_store(indices, page[1] * across + page[0]);
    for (size_t i = 0; i < WIDE_LANES; i++) {
        uint32_t wanted_level = (uint32_t)levels[i];
        uint32_t entry = 0;
        if (wanted_level < pyramid->paged_levels) {
            uint32_t word =
                weir_table_first_entry(pyramid) + pyramid->first_page[wanted_level] + (uint32_t)indices[i];
            entry = state->head[word];
            if (i < reported)
                report_page(state, state->batch->texture + word);
        }
        residents[i] =
            WEIR_CLAMP(entry ? weir_entry_level(entry) : pyramid->paged_levels, wanted_level, pyramid->levels - 1);
        /* A level of the tail starts at x | y << 16 in the tail's page. */
        tail_places[i] = entry ? UINT32_MAX : state->head[WEIR_TABLE_HEAD + residents[i]];
        entries[i] = entry ? entry : state->head[WEIR_TABLE_TAIL];
    }
    texel_positions found = {.entry = wide_load(entries), .resident = wide_load(residents), {page[0], page[1]}};
    wide_int tail_place = wide_load(tail_places);
    for (int axis = 0; axis < 2; axis++) {
        wide_int side = level_side(sides[axis], found.resident);
        wide_int ancestor = wide_min(page[axis] >> (found.resident - level), (side - 1) >> CONTENT_BITS);
        wide_int origin =
            wide_select(tail_place == -1, -ancestor * WEIR_PAGE_CONTENT, tail_place >> 16 * axis & 0xffff);
        wide_float texel = uv[axis] * wide_to_float(side);
        if (state->nearest_magnified || state->nearest_minified)
            texel =
                wide_float_select(nearest, wide_to_float(wide_min(wide_truncate(texel), side - 1)) + 0.5f, texel);
        found.texel[axis] = texel + wide_to_float(origin) + (WEIR_PAGE_BORDER - 0.5f);
    }
    return found;
}

/* One channel of RGBA8 texels, as linear values from 0 to 1. */
WIDE_INLINE wide_float decode_channel(wide_int stored, int c, bool srgb) {
    wide_float value = wide_to_float(stored >> 8 * c & 255) * (1.0f / 255);
    if (!srgb || c >= 3)
        return value;
    return wide_float_select(value < SRGB_LINEAR_KNEE * SRGB_SLOPE, value * (1 / SRGB_SLOPE),
                             SRGB_CURVE_DECODE(value));
}

/* Adds `weight` times each sample's bilinear value to `sum`. A page's border holds all four texels. */
WIDE_INLINE void add_bilinear(batch_state *state, texel_positions found, wide_float weight, wide_float sum[4]) {
    int32_t whole[2][WIDE_LANES];
    uint32_t entries[WIDE_LANES], corners[4][WIDE_LANES];
    wide_float fraction[2];
    for (int axis = 0; axis < 2; axis++) {
        wide_float texel = wide_float_clamp(found.texel[axis], 0, WEIR_PAGE_SIDE - 1.001f);
        wide_store(whole[axis], wide_truncate(texel));
        fraction[axis] = texel - wide_to_float(wide_truncate(texel));
    }
    wide_store(entries, found.entry);
    for (size_t i = 0; i < WIDE_LANES; i++) {
        weir_format format = WEIR_FORMAT_GEOMETRY;
        bool joint = entries[i] & WEIR_ENTRY_JOINT;
        const uint8_t *page = joint ? NULL : weir_sampler_page(state->sampler, entries[i], &format);
        uint32_t x = (uint32_t)whole[0][i], y = (uint32_t)whole[1][i];
        if (page && format == WEIR_FORMAT_RGBA8) {
            WIDE_UNROLL
            for (uint32_t k = 0; k < 4; k++)
                memcpy(&corners[k][i], page + ((y + k / 2) * WEIR_PAGE_SIDE + x + k % 2) * 4, 4);
            continue;
        }
        uint32_t texels[WIDE_LANES] = {0};
        float deep[4] = {0};
        bool is_deep = page && weir_form_describe(weir_pool_form(format))->deep;
        if (joint)
            joint_texels(state, entries[i], x, y, texels);
        for (uint32_t k = 0; page && k < 4; k++) {
            float share =
                (k % 2 ? fraction[0][i] : 1 - fraction[0][i]) * (k / 2 ? fraction[1][i] : 1 - fraction[1][i]);
            if (is_deep)
                add_deep_texel(find_texel(state, page, format, x + k % 2, y + k / 2, 0), format, share, deep);
            else
                texels[k] = rgba8_texel(state, page, format, x + k % 2, y + k / 2, 0);
        }
        for (uint32_t k = 0; k < 4; k++)
            corners[k][i] = texels[k];
        for (int c = 0; is_deep && c < 4; c++)
            sum[c][i] += weight[i] * deep[c];
    }
    bool srgb = head_is_srgb(state->head);
    for (int k = 0; k < (state->nearest_magnified && state->nearest_minified ? 1 : 4); k++) {
        wide_float corner_weight =
            weight * (k % 2 ? fraction[0] : 1 - fraction[0]) * (k / 2 ? fraction[1] : 1 - fraction[1]);
        WIDE_UNROLL
        for (int c = 0; c < 4; c++)
            sum[c] += corner_weight * decode_channel(wide_load(corners[k]), c, srgb);
    }
}

/* The level of the finest page over a tile that the pack holds. */
static uint32_t finest_stored_level(const batch_state *state, weir_tile tile) {
    const weir_pyramid *pyramid = state->pyramid;
    const uint32_t *predicted = state->head + WEIR_TABLE_HEAD + pyramid->levels;
    for (; pyramid->predicted_words && tile.level < pyramid->paged_levels;
         tile = weir_pyramid_parent(pyramid, tile)) {
        uint32_t page = weir_pyramid_page(pyramid, tile);
        if (!(predicted[page / 32] >> page % 32 & 1))
            break;
    }
    return tile.level;
}

/* Takes `count` samples from number `first`. Spare lanes repeat the last of them. */
static void sample_lanes(batch_state *state, size_t first, size_t count) {
    const weir_sample_batch *batch = state->batch;
    float inputs[3][WIDE_LANES];
    for (size_t i = 0; i < WIDE_LANES; i++) {
        size_t sample = first + WEIR_MIN(i, count - 1);
        inputs[0][i] = batch->uvs[2 * sample];
        inputs[1][i] = batch->uvs[2 * sample + 1];
        inputs[2][i] = batch->lods ? batch->lods[sample] : 0;
    }
    wide_float uv[2];
    wide_float lod = (wide_float)wide_load(inputs[2]);
    wide_float sum[4] = {0};
    for (int axis = 0; axis < 2; axis++)
        uv[axis] = wrap((wide_float)wide_load(inputs[axis]), head_wrap(state->head, axis));
    int32_t coarsest = state->coarsest_level;
    wide_int nearest =
        wide_select(lod > 0, wide_splat(-state->nearest_minified), wide_splat(-state->nearest_magnified));
    lod = wide_float_clamp(wide_float_select(lod > 0, lod, wide_float_splat(0)), 0, (float)coarsest);
    bool trilinear = state->blends_levels;
    wide_int level = wide_truncate(trilinear ? lod : lod + 0.5f);
    wide_float coarser_weight = trilinear ? lod - wide_to_float(level) : wide_float_splat(0);
    texel_positions found = look_up_pages(state, uv, level, nearest, batch->feedback ? count : 0);
    for (size_t i = 0; batch->missing_levels && i < count; i++) {
        weir_tile tile = {(uint32_t)level[i], (uint32_t)found.page[0][i], (uint32_t)found.page[1][i]};
        batch->missing_levels[first + i] =
            (uint8_t)WEIR_MAX(found.resident[i] - (int32_t)finest_stored_level(state, tile), 0);
    }
    add_bilinear(state, found, 1 - coarser_weight, sum);
    if (wide_any(coarser_weight > 0))
        add_bilinear(state, look_up_pages(state, uv, wide_min(level + 1, wide_splat(coarsest)), nearest, 0),
                     coarser_weight, sum);
    uint32_t offsets[WIDE_LANES];
    wide_store(offsets, wide_min(wide_ramp(), wide_splat((int32_t)count - 1)) * 16);
    wide_int words[4] = {(wide_int)sum[0], (wide_int)sum[1], (wide_int)sum[2], (wide_int)sum[3]};
    wide_scatter_words((uint8_t *)(batch->rgba + 4 * first), offsets, words);
}

static void choose_filters(batch_state *state) {
    weir_filter filter = state->batch->filter;
    state->coarsest_level = (int32_t)state->pyramid->levels - 1;
    state->nearest_magnified = state->nearest_minified = filter == WEIR_FILTER_NEAREST;
    if (filter != WEIR_FILTER_TRILINEAR)
        return;
    weir_minify minify = head_minify(state->head);
    state->nearest_magnified = head_magnify(state->head) == WEIR_MAGNIFY_NEAREST;
    state->nearest_minified = minify != WEIR_MINIFY_LINEAR;
    state->blends_levels = minify == WEIR_MINIFY_LINEAR || minify == WEIR_MINIFY_NEAREST_MIPMAP_LINEAR;
    if (minify == WEIR_MINIFY_NEAREST)
        state->coarsest_level = WEIR_MAX(state->coarsest_level - UNMIPPED_LEVELS, 0);
}

void WEIR_KERNEL(weir_filter_batch)(const weir_sampler *sampler, const weir_sample_batch *batch,
                                    const weir_pyramid *pyramid) {
    batch_state state = {
        .sampler = sampler, .batch = batch, .pyramid = pyramid, .head = sampler->table + batch->texture};
    choose_filters(&state);
    for (size_t first = 0; first < batch->count; first += WIDE_LANES)
        sample_lanes(&state, first, WEIR_MIN(batch->count - first, WIDE_LANES));
    flush_report(&state);
}
