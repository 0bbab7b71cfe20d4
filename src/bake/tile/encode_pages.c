/* Chooses each page's codec, and encodes it. In order, a page of 8 bits is:
 *   - left out, if its parent predicts it
 *   - coded with the same page of its material's other maps, if that is good enough
 *   - kept exact, if BC7 would visibly damage it, as it does coloured line art
 *   - otherwise blocks.
 * A compact texture's pages go to bake/compact instead. */
#include "bake/joint/choose.h"
#include "bake/joint/statistics.h"
#include "bake/tile/deep_pages.h"
#include "bake/tile/tiling.h"
#include "page/delta.h"

/* One map's part of a tile. */
typedef struct map_tile {
    texture_tiler *tiler;
    tiled_map *map;
    const weir_mips *mips;
    uint32_t thread;
    weir_mip_region region;
    weir_extent *extent; /* NULL in the tail */
    uint32_t *texels;    /* gathered, unless it is deep */
} map_tile;

static bool blocks_match(const uint32_t *decoded, const uint32_t *wanted, size_t stride, uint32_t ignored_bits) {
    uint32_t differences = 0;
    for (size_t i = 0; i < 16; i++)
        differences |= (decoded[i / 4 * stride + i % 4] | ignored_bits) ^ wanted[i / 4 * stride + i % 4];
    return !differences;
}

/* Avoids a second generation of loss: a source block is kept wherever it decodes to the texels that belong there,
 * and each run of other blocks is encoded. */
static weir_status reuse_or_encode_blocks(const tiled_map *map, const weir_mips *mips, weir_mip_region region,
                                          weir_codec_desc codec, const uint32_t *texels, uint8_t *blocks,
                                          weir_error *error) {
    uint32_t decoded[WEIR_PAGE_TEXELS];
    /* Encoders leave an opaque texture's alpha a step or two short. */
    uint32_t ignored_bits = map->recipe.reading.drop_alpha ? 3u << 24 : 0;
    weir_mips_source_blocks(mips, region, blocks);
    WEIR_TRY(weir_codec_decode(&codec, blocks, decoded, error));
    size_t width = region.width;
    codec.row_bytes = width * 4;
    codec.height = 4;
    for (size_t y = 0; y < region.height; y += 4, blocks += width * 4) {
        for (size_t x = 0; x < width;) {
            size_t at = y * width + x;
            uint32_t run = 0;
            while (x + run < width && !blocks_match(decoded + at + run, texels + at + run, width, ignored_bits))
                run += 4;
            codec.width = run;
            if (run)
                WEIR_TRY(weir_codec_encode(&codec, (const uint8_t *)(texels + at), blocks + x * 4, error));
            x += run + 4; /* past the block that matched */
        }
    }
    return WEIR_OK;
}

/* Along one axis, the texels of page `index` that are in use: its content and borders, in whole blocks. */
static uint32_t texels_in_page(uint32_t side, uint32_t level, uint32_t index) {
    uint32_t content = WEIR_MIN(weir_level_side(side, level) - index * WEIR_PAGE_CONTENT, WEIR_PAGE_CONTENT);
    return (uint32_t)weir_round_up(content + 2 * WEIR_PAGE_BORDER, 4);
}

static size_t texel_count(const map_tile *part) {
    return (size_t)part->region.width * part->region.height;
}

static weir_form form_of(const map_tile *part) {
    return part->map->baked->info.format;
}

static weir_effort effort_of(const texture_tiler *tiler) {
    return tiler->baker->desc.quality == WEIR_QUALITY_HIGH ? WEIR_EFFORT_HIGH : WEIR_EFFORT_DEFAULT;
}

static weir_codec_desc codec_of(const map_tile *part) {
    return (weir_codec_desc){weir_form_describe(form_of(part))->block_format, part->region.width,
                             part->region.height, .effort = effort_of(part->tiler),
                             .simd = part->tiler->baker->desc.simd};
}

/* Gives texels or blocks without padding the rows of a page. What lies beyond them is never sampled, and is zero.
 */
static const void *pad_to_page(weir_form form, weir_mip_region region, const void *unpadded, void *page) {
    if (region.width * region.height == WEIR_PAGE_TEXELS)
        return unpadded;
    memset(page, 0, weir_form_describe(form)->page_bytes);
    weir_page_paste(form, unpadded, region.width / 4, region.height / 4, 0, 0, page);
    return page;
}

static weir_status spill(const map_tile *part, weir_page_codec codec, const void *bytes, size_t size,
                         weir_error *error) {
    return weir_spill_page(part->tiler->baker, part->thread, codec, bytes, size, part->extent, error);
}

/* To the tail, or as a page in its form's plain codec. `spare` has room for a page. */
static weir_status store_plain(const map_tile *part, const void *unpadded, void *spare, weir_error *error) {
    const weir_form_row *form = weir_form_describe(form_of(part));
    if (part->extent)
        return spill(part, form->plain_codec, pad_to_page(form_of(part), part->region, unpadded, spare),
                     form->page_bytes, error);
    memcpy(part->map->baked->tail + part->map->tail_starts[part->region.level], unpadded,
           texel_count(part) / 16 * form->block_bytes);
    return WEIR_OK;
}

/* This and encode_8_bits each take much stack, so neither is inlined beside the other. */
static __attribute__((noinline)) weir_status encode_deep(const map_tile *part, weir_error *error) {
    const weir_baked_texture *baked = part->map->baked;
    weir_form form = form_of(part);
    uint32_t first[WEIR_MAX_RAW_PAGE_BYTES / 4], second[WEIR_MAX_RAW_PAGE_BYTES / 4];
    if (form == WEIR_FORM_BC6H) {
        weir_codec_desc codec = codec_of(part);
        codec.texels = WEIR_TEXELS_RGBA16F;
        weir_deep_gather_halves(part->mips, part->region, baked->info.range, codec.simd, (uint16_t *)first);
        WEIR_TRY(weir_codec_encode(&codec, first, (uint8_t *)second, error));
        return store_plain(part, second, first, error);
    }
    weir_deep_gather_samples(part->mips, part->region, form, &baked->coding, first);
    if (!part->extent)
        return store_plain(part, first, second, error);
    const void *page = pad_to_page(form, part->region, first, second);
    uint8_t *coded = (uint8_t *)(page == first ? second : first);
    weir_delta_page_encode(form, page, coded);
    return spill(part, WEIR_PAGE_CODEC_DELTA, coded, weir_form_describe(form)->page_bytes, error);
}

/* How many of its first channels count. */
static uint32_t channels_of(const map_tile *part) {
    if (form_of(part) != WEIR_FORM_BC7)
        return form_of(part) == WEIR_FORM_BC4 ? 1 : 2;
    return weir_recipe_has_alpha(&part->map->recipe) ? 4 : 3;
}

static void add_error(const map_tile *part, uint64_t squared_error, tile_errors *errors) {
    size_t map = (size_t)(part->map - part->tiler->maps);
    if (part->region.level == 0) {
        errors->squared_error[map] += squared_error;
        errors->samples[map] += texel_count(part) * channels_of(part);
    }
}

static weir_status encode_alone(const map_tile *part, tile_errors *errors, weir_error *error) {
    weir_form form = form_of(part);
    uint32_t spare[WEIR_PAGE_TEXELS];
    uint8_t blocks[WEIR_PAGE_TEXELS];
    for (size_t i = 0; form == WEIR_FORM_R8 && i < texel_count(part); i++)
        blocks[i] = (uint8_t)part->texels[i];
    if (!weir_form_describe(form)->block_compressed)
        return store_plain(part, form == WEIR_FORM_R8 ? (void *)blocks : part->texels, spare, error);

    const weir_bake_desc *desc = &part->tiler->baker->desc;
    weir_codec_desc codec = codec_of(part);
    if (part->map->keep_blocks && part->region.level == 0)
        WEIR_TRY(reuse_or_encode_blocks(part->map, part->mips, part->region, codec, part->texels, blocks, error));
    else
        WEIR_TRY(weir_codec_encode(&codec, part->texels, blocks, error));
    if (form == WEIR_FORM_BC7 || part->tiler->count > 1) {
        WEIR_TRY(weir_codec_decode(&codec, blocks, spare, error));
        weir_comparison comparison = {part->texels, spare, codec.width, codec.height,
                                      .skips_clear = part->map->recipe.meaning == WEIR_MEANING_COLOR};
        weir_differences found = WEIR_KERNEL_PICK(weir_compare_texels, desc->simd)(&comparison);
        bool damaged = form == WEIR_FORM_BC7 && found.largest > WEIR_MOST_TEXEL_ERROR && !part->map->keep_blocks;
        add_error(part, damaged ? 0 : weir_sum_squares(found, channels_of(part)), errors);
        if (damaged && part->extent)
            return spill(part, WEIR_PAGE_CODEC_EXACT,
                         pad_to_page(WEIR_FORM_RGBA8, part->region, part->texels, spare), WEIR_RGBA8_PAGE_BYTES,
                         error);
        if (damaged && part->region.level == 0)
            part->map->tail_is_damaged = true;
    }
    return store_plain(part, blocks, spare, error);
}

/* A joint page cannot keep an alpha of 0 or 255 exact unless all are alike, nor a mask's edges. */
static bool alpha_allows_joint(const map_tile *part) {
    uint32_t least = 255, most = 0;
    for (size_t i = 0; channels_of(part) == 4 && i < texel_count(part); i++) {
        least = WEIR_MIN(least, part->texels[i] >> 24);
        most = WEIR_MAX(most, part->texels[i] >> 24);
    }
    return least >= most || (least > 0 && most < 255 && !(part->map->recipe.use.cutoff > 0));
}

/* A device filters a joint page's colour before the sRGB curve, which darkens sharp contrasts. Near a mean of m
 * steps, that is by 0.7 times the variance over m + 14, as the curve is a power of 2.4 from 14 steps below zero. */
static bool contrast_allows_joint(const map_tile *part) {
    const float MOST_ERROR = 8;
    size_t width = part->region.width, count = 0;
    float squares = 0;
    for (size_t y = 0; part->map->recipe.reading.color && y < part->region.height; y += 4) {
        const uint8_t *top = (const uint8_t *)(part->texels + y * width), *bottom = top + 4 * width;
        for (size_t at = 0; at < 4 * width; at += at % 8 == 2 ? 6 : 1, count++) {
            int a = top[at], b = top[at + 4], c = bottom[at], d = bottom[at + 4], sum = a + b + c + d;
            float darkening =
                0.7f / 4 * (float)(4 * (a * a + b * b + c * c + d * d) - sum * sum) / (float)(sum + 4 * 14);
            squares += darkening * darkening;
        }
    }
    return squares <= MOST_ERROR * (float)count;
}

/* An error in a normal moves a highlight, and shows by the inverse square of its width, which is roughness squared.
 */
static double weight_of_normals(const map_tile *parts) {
    enum { STEP = 37 };
    const float DULL = 0.5f, MOST = 8;
    for (const map_tile *part = parts; part < parts + WEIR_JOINT_MAPS; part++) {
        if (!part->texels || !part->map->recipe.use.normals)
            continue;
        float sum = 0, count = 0;
        for (size_t i = 0; i < texel_count(part); i += STEP, count++) {
            float gloss =
                DULL * 255 / fmaxf(part->map->recipe.use.roughness * (float)(part->texels[i] >> 8 & 255), 1);
            sum += WEIR_CLAMP(gloss * gloss * gloss * gloss, 1, MOST);
        }
        return sum / count;
    }
    return MOST / 2;
}

/* Takes the maps that it codes out of `*left`. */
static weir_status encode_together(const map_tile *parts, uint32_t *left, tile_errors *errors, weir_error *error) {
    const map_tile *first = &parts[__builtin_ctz(*left)];
    weir_joint_desc desc = {.width = first->region.width,
                            .height = first->region.height,
                            .simd = first->tiler->baker->desc.simd,
                            .effort = effort_of(first->tiler)};
    for (uint32_t map = 0; map < WEIR_JOINT_MAPS; map++)
        if (*left >> map & 1 && alpha_allows_joint(&parts[map]) && contrast_allows_joint(&parts[map]))
            desc.maps[map] =
                (weir_joint_source){parts[map].texels, form_of(&parts[map]), channels_of(&parts[map]),
                                    form_of(&parts[map]) == WEIR_FORM_BC5 ? weight_of_normals(parts) : 1};
    weir_joint_result result;
    weir_joint_choose(&desc, &result);
    if (!result.maps)
        return WEIR_OK;

    const weir_page_codec_row *codec = weir_page_codec_describe(result.codec);
    weir_joint_planes planes = weir_joint_planes_of(codec->tag);
    uint8_t page[WEIR_JOINT_HEADER_BYTES + sizeof result.blocks] = {0};
    weir_fields fields = weir_fields_write(page, WEIR_JOINT_HEADER_BYTES);
    weir_joint_header_fields(&fields, result.decoders);
    for (uint32_t plane = 0; plane < planes.count; plane++)
        weir_page_paste(planes.forms[plane], result.blocks[plane], desc.width / 4, desc.height / 4, 0, 0,
                        page + weir_joint_plane_offset(planes, plane));
    first = &parts[__builtin_ctz(result.maps)];
    WEIR_TRY(spill(first, result.codec, page, codec->most_bytes, error));
    for (uint32_t map = 0; map < WEIR_JOINT_MAPS; map++) {
        if (result.maps >> map & 1) {
            *parts[map].extent = *first->extent;
            add_error(&parts[map], result.squared_errors[map], errors);
        }
    }
    *left &= ~result.maps;
    return WEIR_OK;
}

/* The coarsest page's parent is the tail. */
static bool is_predicted(const map_tile *part) {
    const tiled_map *map = part->map;
    return part->region.level + 1 < map->pyramid.paged_levels &&
           weir_form_describe(form_of(part))->block_compressed && !map->recipe.nearest && !map->keep_blocks &&
           weir_mips_parent_predicts(part->mips, part->region, part->texels);
}

static map_tile locate(texture_tiler *tiler, uint32_t number, weir_tile tile) {
    tiled_map *map = &tiler->maps[number];
    map_tile part = {.tiler = tiler,
                     .map = map,
                     .region = {.level = tile.level,
                                .left = (int32_t)tile.x * WEIR_PAGE_CONTENT - WEIR_PAGE_BORDER,
                                .top = (int32_t)tile.y * WEIR_PAGE_CONTENT - WEIR_PAGE_BORDER,
                                .width = texels_in_page(map->pyramid.width, tile.level, tile.x),
                                .height = texels_in_page(map->pyramid.height, tile.level, tile.y)}};
    if (tile.level < map->pyramid.paged_levels)
        part.extent = &map->baked->pages[weir_pyramid_page(&map->pyramid, tile)];
    return part;
}

/* As BC5 decodes, with no blue, so that only what is stored is measured. */
static void gather(const map_tile *part) {
    weir_mips_gather(part->mips, part->region, part->texels);
    for (size_t i = 0; form_of(part) == WEIR_FORM_BC5 && !part->map->keep_blocks && i < texel_count(part); i++)
        part->texels[i] = (part->texels[i] & 0xffff) | 0xff000000u;
}

/* Its region is whole blocks of eight, and the page's other texels are zero. */
static __attribute__((noinline)) weir_status encode_compact(map_tile part, weir_tile tile, tile_errors *errors,
                                                            weir_error *error) {
    uint32_t texels[WEIR_PAGE_TEXELS], spare[WEIR_PAGE_TEXELS];
    part.texels = texels;
    part.region.width = (uint32_t)weir_round_up(part.region.width, BLOCK_SIDE);
    part.region.height = (uint32_t)weir_round_up(part.region.height, BLOCK_SIDE);
    gather(&part);
    const uint32_t *page = pad_to_page(WEIR_FORM_RGBA8, part.region, texels, spare);
    if (!part.tiler->is_second_pass)
        return weir_compact_put(part.tiler->compact, tile, page, is_predicted(&part), error);
    uint64_t squared_error;
    WEIR_TRY(weir_compact_encode_finest(part.tiler->compact, tile, page, part.thread, &squared_error, error));
    errors->squared_error[0] += squared_error;
    return WEIR_OK;
}

static __attribute__((noinline)) weir_status encode_8_bits(const map_tile *located, uint32_t left,
                                                           tile_errors *errors, weir_error *error) {
    uint32_t texels[WEIR_JOINT_MAPS][WEIR_PAGE_TEXELS];
    map_tile parts[WEIR_JOINT_MAPS];
    memcpy(parts, located, sizeof parts);
    for (uint32_t map = 0; map < WEIR_JOINT_MAPS; map++) {
        if (!(left >> map & 1))
            continue;
        parts[map].texels = texels[map];
        gather(&parts[map]);
        if (is_predicted(&parts[map])) {
            WEIR_TRY(spill(&parts[map], WEIR_PAGE_CODEC_PREDICTED, "", 0, error));
            left &= ~(1u << map);
        }
    }
    if (left && parts[0].tiler->count > 1 && parts[0].extent)
        WEIR_TRY(encode_together(parts, &left, errors, error));
    for (uint32_t map = 0; map < WEIR_JOINT_MAPS; map++)
        if (left >> map & 1)
            WEIR_TRY(encode_alone(&parts[map], errors, error));
    return WEIR_OK;
}

weir_status weir_tile_encode(texture_tiler *tiler, const weir_mips *const *mips, weir_tile tile, uint32_t thread,
                             tile_errors *errors, weir_error *error) {
    map_tile parts[WEIR_JOINT_MAPS] = {0};
    uint32_t present = 0;
    for (uint32_t map = 0; map < tiler->count; map++) {
        weir_tile same = tile;
        if (!tile_of_map(tiler, map, &same))
            continue;
        parts[map] = locate(tiler, map, same);
        parts[map].mips = mips[map];
        parts[map].thread = thread;
        present |= 1u << map;
    }
    assert(present & 1);
    if (tiler->compact && parts[0].extent)
        return encode_compact(parts[0], tile, errors, error);
    return tiler->maps[0].recipe.reading.floats ? encode_deep(parts, error)
                                                : encode_8_bits(parts, present, errors, error);
}
