/* Chooses each texture's form, and is the visitor of mips.c that has its tiles encoded, or restores them from saved
 * work. It also keeps what is measured on the way: the thumbnail, the range and the error. */
#include "bake/tile/tiler.h"

#include "bake/saved/saved.h"
#include "bake/tile/deep_pages.h"
#include "bake/tile/tiling.h"

enum { MIN_PAGES_SAVED_IN_RUNS = 1024 };

/* A compact image with more pages is read twice, so that its finest level need not wait on the disk. */
enum { MOST_WAITING_PAGES = 1 << 14 };

/* The form that holds a raw reading exactly. */
static weir_form choose_deep_form(const weir_recipe *recipe) {
    bool words = recipe->facts.samples.type != WEIR_SAMPLE_FLOAT && recipe->facts.samples.bits <= 16;
    if (!recipe->facts.grey || recipe->linear)
        return words ? WEIR_FORM_RGBA16 : WEIR_FORM_RGBA32F;
    if (weir_recipe_has_alpha(recipe))
        return words ? WEIR_FORM_RG16 : WEIR_FORM_RG32F;
    return words ? WEIR_FORM_R16 : WEIR_FORM_R32F;
}

/* A compressed source keeps its form, except that colour cannot stay BC5, which has no sRGB variant. */
static weir_form choose_form(const weir_recipe *recipe) {
    if (recipe->reading.floats)
        return choose_deep_form(recipe);
    bool one_channel = recipe->facts.grey && !weir_recipe_has_alpha(recipe) && !recipe->use.normals &&
                       recipe->meaning != WEIR_MEANING_NORMAL;
    if (recipe->exact)
        return one_channel ? WEIR_FORM_R8 : WEIR_FORM_RGBA8;
    if (one_channel)
        return WEIR_FORM_BC4;
    if (recipe->facts.blocks == WEIR_FORM_BC7 || weir_meaning_is_color(recipe->meaning))
        return WEIR_FORM_BC7;
    return recipe->meaning == WEIR_MEANING_NORMAL ? WEIR_FORM_BC5 : WEIR_OR(recipe->facts.blocks, WEIR_FORM_BC7);
}

/* Light, and a model's floats, which are light if they pass 1. */
static bool may_be_bc6h(const weir_recipe *recipe) {
    return recipe->reading.floats && !recipe->exact && (recipe->linear || !recipe->reading.image.standalone);
}

static uint64_t page_count(const weir_scene_texture *texture) {
    weir_pyramid pyramid = weir_pyramid_of(texture->info.width, texture->info.height);
    return weir_pyramid_pages(&pyramid);
}

uint32_t weir_tiler_maps(const weir_scene *scene, size_t number, uint32_t numbers[WEIR_JOINT_MAPS]) {
    const weir_scene_texture *texture = &scene->textures.data[number];
    uint32_t count = 1;
    numbers[0] = (uint32_t)number;
    for (; count < WEIR_JOINT_MAPS && texture->joint_maps[count]; count++)
        numbers[count] = texture->joint_maps[count] - 1;
    return texture->joint_map ? 0 : count;
}

uint64_t weir_tiler_memory(const weir_scene *scene, size_t number) {
    uint32_t numbers[WEIR_JOINT_MAPS];
    uint64_t bytes = scene->desc->quality == WEIR_QUALITY_COMPACT ? 2 * sizeof(compact_workspace) : 0;
    for (uint32_t i = weir_tiler_maps(scene, number, numbers); i--;) {
        const weir_scene_texture *texture = &scene->textures.data[numbers[i]];
        bytes += weir_mips_memory(texture->recipe) + page_count(texture) * sizeof(weir_extent);
    }
    return bytes;
}

uint64_t weir_tiler_page_bytes(const weir_scene_texture *texture) {
    const weir_recipe *recipe = texture->recipe;
    weir_form form = may_be_bc6h(recipe) ? WEIR_FORM_BC6H : choose_form(recipe);
    return page_count(texture) * weir_form_describe(form)->page_bytes;
}

uint64_t weir_tiler_scratch_bytes(const weir_scene *scene, const weir_scene_texture *texture) {
    uint64_t pages = scene->desc->quality == WEIR_QUALITY_COMPACT ? page_count(texture) : 0;
    return (pages > MOST_WAITING_PAGES ? pages / 3 : pages) * WEIR_RGBA8_PAGE_BYTES;
}

/* Consecutive tiles of a row of the first map. */
typedef struct tile_run {
    texture_tiler *tiler;
    weir_tile first;
    uint32_t count;
    tile_errors errors;
} tile_run;

static void run_fields(weir_record *record, void *object) {
    tile_run *run = object;
    WEIR_RECORD_FIELD(record, run->errors);
    for (uint32_t number = 0; number < run->tiler->count; number++) {
        const tiled_map *map = &run->tiler->maps[number];
        weir_tile tile = run->first;
        if (tile_of_map(run->tiler, number, &tile))
            weir_record_pages(record, map->baked->info.format,
                              map->baked->pages + weir_pyramid_page(&map->pyramid, tile), run->count);
    }
}

static weir_status encode_run(tile_run *run, const weir_mips *const *mips, uint32_t thread, weir_error *error) {
    run->errors = (tile_errors){0};
    for (weir_tile tile = run->first; tile.x < run->first.x + run->count; tile.x++)
        WEIR_TRY(weir_tile_encode(run->tiler, mips, tile, thread, &run->errors, error));
    return WEIR_OK;
}

/* A bake that resumes within an image must read and filter it from the top, but need not encode it again. */
static weir_status restore_or_encode_run(tile_run *run, const weir_mips *const *mips, uint32_t thread,
                                         weir_error *error) {
    const texture_tiler *tiler = run->tiler;
    uint32_t page = weir_pyramid_page(&tiler->maps[0].pyramid, run->first);
    weir_work_key key = weir_work_key_of_piece(tiler->item->key, "tiles", page, run->count);
    bool found;
    WEIR_TRY(weir_saved_find(tiler->baker->saved, thread, key, run_fields, run, &found, error));
    if (found)
        return WEIR_OK;
    WEIR_TRY(encode_run(run, mips, thread, error));
    return weir_saved_add(tiler->baker->saved, key, run_fields, run, 0,
                          (uint64_t)run->count * tiler->count * WEIR_PAGE_TEXELS, error);
}

static void measure_run(const tile_run *run, uint32_t number, const weir_mips *mips) {
    tiled_map *map = &run->tiler->maps[number];
    const weir_baked_texture *baked = map->baked;
    weir_tile tile = run->first;
    if (!tile_of_map(run->tiler, number, &tile))
        return;
    weir_mip_region whole = {tile.level, 0, 0, baked->thumbnail_width, baked->thumbnail_height};
    if (tile.level == map->thumbnail_level && map->deep_thumbnail)
        weir_mips_gather_floats(mips, whole, map->deep_thumbnail);
    else if (tile.level == map->thumbnail_level)
        weir_mips_gather(mips, whole, baked->thumbnail);
    if (tile.level)
        return;
    weir_extremes extremes = WEIR_NO_EXTREMES;
    for (; map->recipe.reading.floats && !map->recipe.linear && tile.x < run->first.x + run->count; tile.x++) {
        uint32_t left = tile.x * WEIR_PAGE_CONTENT, top = tile.y * WEIR_PAGE_CONTENT;
        weir_mip_region content = {0, (int32_t)left, (int32_t)top,
                                   WEIR_MIN(baked->info.width - left, WEIR_PAGE_CONTENT),
                                   WEIR_MIN(baked->info.height - top, WEIR_PAGE_CONTENT)};
        weir_extremes_join(&extremes, weir_deep_find_extremes(mips, content));
    }
    weir_lock_acquire(&run->tiler->lock);
    weir_extremes_join(&map->extremes, extremes);
    map->squared_error += run->errors.squared_error[number];
    map->samples += run->errors.samples[number];
    weir_lock_release(&run->tiler->lock);
}

static weir_status visit_tiles(void *user, const weir_mips *const *mips, weir_tile first, uint32_t count,
                               uint32_t thread, weir_error *error) {
    tile_run run = {.tiler = user, .first = first, .count = count};
    if (run.tiler->is_second_pass && first.level)
        return WEIR_OK;
    bool spills = !run.tiler->compact || run.tiler->is_second_pass;
    if (run.tiler->item && spills && first.level < run.tiler->maps[0].pyramid.paged_levels)
        WEIR_TRY(restore_or_encode_run(&run, mips, thread, error));
    else
        WEIR_TRY(encode_run(&run, mips, thread, error));
    for (uint32_t map = 0; map < run.tiler->count; map++)
        measure_run(&run, map, mips[map]);
    return WEIR_OK;
}

/* Whether floats go to BC6H may depend on their values, which then takes a pass of its own. */
static weir_status settle_form(weir_recipe *recipe, weir_form *form, weir_error *error) {
    bool is_map = !recipe->reading.image.standalone;
    weir_extremes extremes = WEIR_NO_EXTREMES;
    if (may_be_bc6h(recipe) && (is_map || weir_recipe_has_alpha(recipe)))
        WEIR_TRY(weir_recipe_find_extremes(recipe, &extremes, error));
    if (may_be_bc6h(recipe) && is_map && !(extremes.high > 1))
        recipe->reading.floats = recipe->reading.raw = recipe->linear = false;
    *form = may_be_bc6h(recipe) && !extremes.translucent ? WEIR_FORM_BC6H : choose_form(recipe);
    return WEIR_OK;
}

static weir_texture_coding describe_coding(const weir_recipe *recipe, weir_form form) {
    weir_texture_coding coding = {0};
    const weir_deep_samples *samples = &recipe->facts.samples;
    if (weir_recipe_has_alpha(recipe) && form != WEIR_FORM_BC5 && form != WEIR_FORM_BC6H)
        coding.flags |= WEIR_CODING_ALPHA;
    if (recipe->linear)
        coding.flags |= WEIR_CODING_LINEAR;
    if (recipe->reading.floats && samples->type == WEIR_SAMPLE_SIGNED && samples->bits <= 16)
        coding.flags |= WEIR_CODING_SIGNED;
    if (recipe->reading.floats && samples->has_nodata && coding.flags & WEIR_CODING_ALPHA) {
        coding.flags |= WEIR_CODING_NODATA;
        coding.nodata = samples->nodata;
    }
    return coding;
}

static weir_status start_map(texture_tiler *tiler, tiled_map *map, const weir_scene *scene,
                             const weir_scene_texture *texture, weir_error *error) {
    weir_baked_texture *baked = map->baked;
    weir_scope_free(&baked->memory);
    *baked = (weir_baked_texture){.memory = {.heap = &tiler->baker->heap}, .info = texture->info};
    weir_form form;
    WEIR_TRY(settle_form(&map->recipe, &form, error));
    baked->info.format = form;
    baked->coding = describe_coding(&map->recipe, form);
    map->recipe.fingerprint = &baked->coding.fingerprint;
    baked->coding.joint_group = texture->joint_maps[0];
    baked->coding.joint_map = (uint8_t)texture->joint_map;
    map->pyramid = weir_pyramid_of(baked->info.width, baked->info.height);
    map->keep_blocks = map->recipe.facts.blocks == form;
    map->extremes = WEIR_NO_EXTREMES;
    if (form == WEIR_FORM_BC6H)
        weir_recipe_choose_range(&map->recipe, map->extremes, baked->info.range);
    for (uint32_t level = map->pyramid.paged_levels; level < map->pyramid.levels; level++) {
        map->tail_starts[level] = baked->tail_bytes;
        baked->tail_bytes += (size_t)weir_form_describe(form)->block_bytes *
                             weir_tail_blocks(baked->info.width, level) *
                             weir_tail_blocks(baked->info.height, level);
    }
    map->thumbnail_level = weir_meaning_is_color(map->recipe.meaning)
                               ? weir_thumbnail_prepare(baked, scene->textures.count)
                               : WEIR_NONE;
    baked->pages = WEIR_NEW(&baked->memory, weir_extent, weir_pyramid_pages(&map->pyramid));
    baked->tail = WEIR_NEW(&baked->memory, uint8_t, baked->tail_bytes);
    if (baked->thumbnail && map->recipe.reading.floats) {
        map->deep_thumbnail = weir_alloc(
            &tiler->baker->heap, (size_t)baked->thumbnail_width * baked->thumbnail_height, 4 * sizeof(float));
        baked->memory.failed |= !map->deep_thumbnail;
    }
    return baked->memory.failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

static void finish_map(const tiled_map *map) {
    weir_baked_texture *baked = map->baked;
    if (map->recipe.reading.floats)
        weir_recipe_choose_range(&map->recipe, map->extremes, baked->info.range);
    if (map->deep_thumbnail)
        weir_texels_show(baked->info.range, map->recipe.linear, map->deep_thumbnail,
                         (size_t)baked->thumbnail_width * baked->thumbnail_height, baked->thumbnail);
    if (baked->coding.joint_group && map->samples)
        baked->coding.error = (float)((double)map->squared_error / (double)map->samples);
}

static weir_status tile_compactly(texture_tiler *tiler, const weir_mips_desc *mips, uint32_t thread,
                                  weir_error *error) {
    tiled_map *map = tiler->maps;
    compact_texture *compact = tiler->compact;
    WEIR_TRY(weir_recipe_find_padding(&map->recipe, error));
    WEIR_TRY(weir_compact_open(compact, error));
    WEIR_TRY(weir_mips_run(mips, thread, error));
    WEIR_TRY(weir_compact_encode(compact, thread, error));
    if (!compact->omits_finest)
        return WEIR_OK;
    tiler->is_second_pass = true;
    WEIR_TRY(weir_mips_run(mips, thread, error));
    map->baked->coding.error = weir_compact_mean_error(compact, map->squared_error);
    return WEIR_OK;
}

static weir_status run_mips(texture_tiler *tiler, const weir_mips_desc *mips, uint32_t thread, weir_error *error) {
    const tiled_map *map = tiler->maps;
    uint64_t pages = weir_pyramid_pages(&map->pyramid);
    if (tiler->baker->desc.quality != WEIR_QUALITY_COMPACT || !pages ||
        !weir_form_may_be_compact(map->baked->info.format))
        return weir_mips_run(mips, thread, error);
    compact_texture compact = {.baker = tiler->baker,
                               .baked = map->baked,
                               .source_step = map->recipe.facts.luma_step,
                               .omits_finest = pages > MOST_WAITING_PAGES,
                               .work_per_page = WEIR_PAGE_TEXELS};
    uint64_t texels = (uint64_t)map->pyramid.width * map->pyramid.height;
    weir_parallel_expect(tiler->baker->parallel,
                         compact.omits_finest ? (pages - map->pyramid.first_page[1]) * WEIR_PAGE_TEXELS + texels
                                              : pages * WEIR_PAGE_TEXELS);
    tiler->compact = &compact;
    weir_status status = tile_compactly(tiler, mips, thread, error);
    tiler->compact = NULL;
    weir_compact_close(&compact);
    return status;
}

static weir_status tile_maps(texture_tiler *tiler, const weir_scene *scene, const uint32_t *numbers,
                             uint32_t thread, weir_error *error) {
    weir_mips_desc mips = {.parallel = tiler->baker->parallel, .visit = visit_tiles, .user = tiler};
    for (uint32_t map = 0; map < tiler->count; map++) {
        WEIR_TRY(start_map(tiler, &tiler->maps[map], scene, &scene->textures.data[numbers[map]], error));
        mips.recipes[map] = &tiler->maps[map].recipe;
    }
    mips.keep_blocks = tiler->maps[0].keep_blocks;
    if (tiler->baker->saved && weir_pyramid_pages(&tiler->maps[0].pyramid) >= MIN_PAGES_SAVED_IN_RUNS)
        tiler->item = &tiler->baker->saved->textures.data[numbers[0]];
    WEIR_TRY(run_mips(tiler, &mips, thread, error));
    for (uint32_t map = 0; map < tiler->count; map++)
        finish_map(&tiler->maps[map]);
    return WEIR_OK;
}

weir_status weir_tiler_run(weir_baker *baker, uint32_t thread, const weir_scene *scene, size_t number,
                           weir_baked_texture *baked, weir_error *error) {
    uint32_t numbers[WEIR_JOINT_MAPS] = {0};
    texture_tiler tiler = {.baker = baker, .count = weir_tiler_maps(scene, number, numbers)};
    if (!tiler.count)
        return WEIR_OK;
    for (uint32_t map = 0; map < tiler.count; map++) {
        memcpy(&tiler.maps[map].recipe, scene->textures.data[numbers[map]].recipe, sizeof(weir_recipe));
        tiler.maps[map].baked = &baked[numbers[map]];
    }
    weir_lock_init(&tiler.lock);
    weir_status status = tile_maps(&tiler, scene, numbers, thread, error);
    /* A tail has one form, so a texture that is all tail is kept exact as a whole. */
    if (status == WEIR_OK && tiler.maps[0].tail_is_damaged) {
        tiler.maps[0].recipe.exact = true;
        status = tile_maps(&tiler, scene, numbers, thread, error);
    }
    weir_lock_destroy(&tiler.lock);
    weir_free(&baker->heap, tiler.maps[0].deep_thumbnail);
    return status;
}
