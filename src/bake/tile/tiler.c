/* The visitor of mips.c that makes a texture's pages: it gathers each tile with its border, encodes it, and adds it
 * to the spill file or to the mip tail. */
#include "bake/tile/tiler.h"

#include "bake/compact/compact.h"
#include "bake/core/baked.h"
#include "bake/saved/saved.h"
#include "bake/tile/mips.h"

enum { PAGE_TEXELS = WEIR_PAGE_SIDE * WEIR_PAGE_SIDE, MIN_PAGES_SAVED_IN_RUNS = 1024 };

typedef struct texture_tiler {
    weir_baker *baker;
    const weir_recipe *recipe;
    weir_baked_texture *baked;
    weir_pyramid pyramid;
    bool keep_blocks;                    /* the source is already in the pages' form */
    uint32_t thumbnail_level;            /* or WEIR_NONE */
    const weir_work_item *item;          /* if its tiles are saved as they are made */
    size_t tail_starts[WEIR_MAX_LEVELS]; /* the byte offset of each level in the mip tail */
} texture_tiler;

/* A compressed source keeps its form, except that colour cannot stay BC5, which has no sRGB variant. */
static weir_form choose_form(const weir_recipe *recipe) {
    if (recipe->exact)
        return WEIR_FORM_RGBA8;
    if (recipe->facts.blocks == WEIR_FORM_BC7 || weir_meaning_is_color(recipe->meaning))
        return WEIR_FORM_BC7;
    return recipe->meaning == WEIR_MEANING_NORMAL ? WEIR_FORM_BC5 : WEIR_OR(recipe->facts.blocks, WEIR_FORM_BC7);
}

static uint64_t page_count(const weir_scene_texture *texture) {
    weir_pyramid pyramid = weir_pyramid_of(texture->info.width, texture->info.height);
    return weir_pyramid_pages(&pyramid);
}

uint64_t weir_tiler_memory(const weir_scene_texture *texture) {
    return weir_mips_memory(texture->recipe) + page_count(texture) * sizeof(weir_extent);
}

uint64_t weir_tiler_page_bytes(const weir_scene_texture *texture) {
    return page_count(texture) * weir_form_describe(choose_form(texture->recipe))->page_bytes;
}

static bool blocks_match(const uint32_t *decoded, const uint32_t *wanted, size_t stride, uint32_t ignored_bits) {
    uint32_t differences = 0;
    for (size_t i = 0; i < 16; i++)
        differences |= (decoded[i / 4 * stride + i % 4] | ignored_bits) ^ wanted[i / 4 * stride + i % 4];
    return !differences;
}

/* Avoids a second generation of loss: a source block is kept wherever it decodes to the texels that belong there,
 * and each run of other blocks is encoded. */
static weir_status reuse_or_encode_blocks(const texture_tiler *tiler, const weir_mips *mips, weir_mip_region region,
                                          weir_codec_desc codec, const uint32_t *texels, uint8_t *blocks,
                                          weir_error *error) {
    uint32_t decoded[PAGE_TEXELS];
    /* Encoders leave an opaque texture's alpha a step or two short. */
    uint32_t ignored_bits = tiler->recipe->reading.drop_alpha ? 3u << 24 : 0;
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

static weir_status encode_region(const texture_tiler *tiler, const weir_mips *mips, weir_mip_region region,
                                 void *blocks, weir_error *error) {
    weir_form form = tiler->baked->info.format;
    uint32_t texels[PAGE_TEXELS];
    weir_mips_gather(mips, region, texels);
    if (form == WEIR_FORM_RGBA8) {
        memcpy(blocks, texels, (size_t)region.width * region.height * sizeof *texels);
        return WEIR_OK;
    }
    const weir_bake_desc *desc = &tiler->baker->desc;
    weir_codec_desc codec = {weir_form_describe(form)->block_format, region.width, region.height,
                             .effort = desc->quality == WEIR_QUALITY_HIGH ? WEIR_EFFORT_HIGH : WEIR_EFFORT_DEFAULT,
                             .simd = desc->simd};
    if (tiler->keep_blocks && region.level == 0)
        return reuse_or_encode_blocks(tiler, mips, region, codec, texels, blocks, error);
    return weir_codec_encode(&codec, (const uint8_t *)texels, blocks, error);
}

/* What lies beyond the border of a partial page is never sampled, and stays zero. */
static weir_status encode_tile(const texture_tiler *tiler, const weir_mips *mips, weir_tile tile, uint32_t thread,
                               weir_error *error) {
    weir_baked_texture *baked = tiler->baked;
    weir_mip_region region = {.level = tile.level,
                              .left = (int32_t)tile.x * WEIR_PAGE_CONTENT - WEIR_PAGE_BORDER,
                              .top = (int32_t)tile.y * WEIR_PAGE_CONTENT - WEIR_PAGE_BORDER,
                              .width = texels_in_page(baked->info.width, tile.level, tile.x),
                              .height = texels_in_page(baked->info.height, tile.level, tile.y)};
    if (tile.level >= tiler->pyramid.paged_levels)
        return encode_region(tiler, mips, region, baked->tail + tiler->tail_starts[tile.level], error);
    weir_form form = baked->info.format;
    uint8_t blocks[PAGE_TEXELS * 4], partial[sizeof blocks];
    weir_extent *extent = &baked->pages[weir_pyramid_page(&tiler->pyramid, tile)];
    if (tiler->baker->desc.quality == WEIR_QUALITY_COMPACT && form != WEIR_FORM_RGBA8) {
        uint32_t texels[PAGE_TEXELS];
        size_t size;
        weir_mips_gather(mips, region, texels);
        WEIR_TRY(weir_compact_encode(&baked->info, texels, region.width, region.height, tiler->baker->desc.simd,
                                     blocks, &size, error));
        weir_page_codec jpeg = form == WEIR_FORM_BC7 ? WEIR_PAGE_CODEC_BC7_JPEG : WEIR_PAGE_CODEC_BC5_JPEG;
        if (size)
            return weir_spill_page(tiler->baker, thread, jpeg, blocks, size, extent, error);
    }
    WEIR_TRY(encode_region(tiler, mips, region, blocks, error));
    bool whole = region.width * region.height == PAGE_TEXELS;
    if (!whole) {
        memset(partial, 0, weir_form_describe(form)->page_bytes);
        weir_page_paste(form, blocks, region.width / 4, region.height / 4, 0, 0, partial);
    }
    return weir_spill_page(tiler->baker, thread, weir_form_describe(form)->plain_codec, whole ? blocks : partial,
                           weir_form_describe(form)->page_bytes, extent, error);
}

/* Consecutive pages of a row. */
typedef struct tile_run {
    weir_form form;
    weir_extent *pages;
    uint32_t count;
} tile_run;

static void run_fields(weir_record *record, void *object) {
    const tile_run *run = object;
    weir_record_pages(record, run->form, run->pages, run->count);
}

static weir_status encode_run(const texture_tiler *tiler, const weir_mips *mips, weir_tile tile, uint32_t count,
                              uint32_t thread, weir_error *error) {
    for (; count; count--, tile.x++)
        WEIR_TRY(encode_tile(tiler, mips, tile, thread, error));
    return WEIR_OK;
}

/* A bake that resumes within an image must read and filter it from the top, but need not encode it again. */
static weir_status restore_or_encode_run(const texture_tiler *tiler, const weir_mips *mips, weir_tile tile,
                                         uint32_t count, uint32_t thread, weir_error *error) {
    uint32_t page = weir_pyramid_page(&tiler->pyramid, tile);
    tile_run run = {tiler->baked->info.format, tiler->baked->pages + page, count};
    weir_work_key key = weir_work_key_of_piece(tiler->item->key, "tiles", page, count);
    bool found;
    WEIR_TRY(weir_saved_find(tiler->baker->saved, thread, key, run_fields, &run, &found, error));
    if (found)
        return WEIR_OK;
    WEIR_TRY(encode_run(tiler, mips, tile, count, thread, error));
    return weir_saved_add(tiler->baker->saved, key, run_fields, &run, 0, (uint64_t)count * PAGE_TEXELS, error);
}

static weir_status encode_tiles(void *user, const weir_mips *mips, weir_tile tile, uint32_t count, uint32_t thread,
                                weir_error *error) {
    const texture_tiler *tiler = user;
    const weir_baked_texture *baked = tiler->baked;
    if (tile.level == tiler->thumbnail_level)
        weir_mips_gather(mips, (weir_mip_region){tile.level, 0, 0, baked->thumbnail_width, baked->thumbnail_height},
                         baked->thumbnail);
    if (tiler->item && tile.level < tiler->pyramid.paged_levels)
        return restore_or_encode_run(tiler, mips, tile, count, thread, error);
    return encode_run(tiler, mips, tile, count, thread, error);
}

weir_status weir_tiler_run(weir_baker *baker, uint32_t thread, const weir_scene *scene, size_t number,
                           weir_baked_texture *baked, weir_error *error) {
    const weir_scene_texture *texture = &scene->textures.data[number];
    const weir_recipe *recipe = texture->recipe;
    uint32_t width = texture->info.width, height = texture->info.height;
    *baked = (weir_baked_texture){.memory = {.heap = &baker->heap}, .info = texture->info};
    baked->info.format = choose_form(recipe);
    texture_tiler tiler = {.baker = baker,
                           .recipe = recipe,
                           .baked = baked,
                           .pyramid = weir_pyramid_of(width, height),
                           .keep_blocks = recipe->facts.blocks == baked->info.format};
    if (baker->saved && weir_pyramid_pages(&tiler.pyramid) >= MIN_PAGES_SAVED_IN_RUNS)
        tiler.item = &baker->saved->textures.data[number];
    for (uint32_t level = tiler.pyramid.paged_levels; level < tiler.pyramid.levels; level++) {
        tiler.tail_starts[level] = baked->tail_bytes;
        baked->tail_bytes += (size_t)weir_form_describe(baked->info.format)->block_bytes *
                             weir_tail_blocks(width, level) * weir_tail_blocks(height, level);
    }
    tiler.thumbnail_level =
        weir_meaning_is_color(recipe->meaning) ? weir_thumbnail_prepare(baked, scene->textures.count) : WEIR_NONE;
    baked->pages = WEIR_NEW(&baked->memory, weir_extent, weir_pyramid_pages(&tiler.pyramid));
    baked->tail = WEIR_NEW(&baked->memory, uint8_t, baked->tail_bytes);
    if (baked->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    weir_mips_desc mips = {.recipe = recipe,
                           .parallel = baker->parallel,
                           .keep_blocks = tiler.keep_blocks,
                           .visit = encode_tiles,
                           .user = &tiler};
    return weir_mips_run(&mips, thread, error);
}
