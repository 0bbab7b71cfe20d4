/* weir_convert: writes an image as a DDS file with the baker's mips, or one surface of an image as a PNG. Both
 * stream, so the image need not fit in memory. */
#include "bake/image/saver.h"
#include "bake/image/udim.h"
#include "bake/tile/deep_pages.h"
#include "base/memory.h"
#include "base/thread.h"

#include <weir/convert.h>

enum { TILE_BLOCKS = WEIR_PAGE_CONTENT / 4 };

typedef struct converter {
    weir_heap heap;
    const weir_convert_desc *desc;
    weir_recipe recipe;
    weir_parallel *parallel;
    weir_output output;
    weir_dds_layout layout;
    float bc6h_range[2]; /* the floats that become 0 and 1 */
    /* For a PNG: */
    weir_decoder decoder;
    weir_lock turn; /* guards the decoder and the two fields below */
    uint32_t next_row;
    weir_error failure; /* the first, which every later band repeats */
} converter;

static weir_status write_at(const converter *conversion, uint64_t offset, const void *bytes, size_t size,
                            weir_error *error) {
    return weir_error_name(error, weir_file_write(conversion->output.file, offset, bytes, size, error),
                           conversion->desc->output);
}

/* Encodes a run of tiles, and writes each row of its blocks where that belongs in the file. */
static weir_status write_tiles(void *user, const weir_mips *const *mips, weir_tile first, uint32_t count,
                               uint32_t thread, weir_error *error) {
    (void)thread;
    const converter *conversion = user;
    const weir_recipe *recipe = &conversion->recipe;
    uint32_t level_width = weir_level_side(recipe->facts.width, first.level);
    uint32_t top = first.y * WEIR_PAGE_CONTENT;
    uint32_t height = WEIR_MIN(weir_level_side(recipe->facts.height, first.level) - top, WEIR_PAGE_CONTENT);
    weir_codec_desc codec = {conversion->desc->format,
                             4,
                             4,
                             .effort = conversion->desc->effort,
                             .simd = recipe->reading.simd,
                             .texels = recipe->reading.floats ? WEIR_TEXELS_RGBA16F : WEIR_TEXELS_RGBA8};
    size_t block_bytes = weir_codec_block_bytes(&codec);
    size_t block_rows = weir_divide_up(height, 4);
    /* In bytes along a row of blocks: the whole level, and the start and length of this run. */
    size_t row_bytes = weir_divide_up(level_width, 4) * block_bytes;
    size_t run_start = first.x * TILE_BLOCKS * block_bytes;
    size_t run_bytes = WEIR_MIN(row_bytes - run_start, count * TILE_BLOCKS * block_bytes);

    union {
        uint32_t rgba8[WEIR_PAGE_CONTENT * WEIR_PAGE_CONTENT];
        uint16_t halves[WEIR_PAGE_CONTENT * WEIR_PAGE_CONTENT * 4];
    } texels;
    uint8_t tile_blocks[TILE_BLOCKS * TILE_BLOCKS * 16];
    uint8_t run_blocks[WEIR_TILES_PER_VISIT * sizeof tile_blocks];
    for (uint32_t i = 0; i < count; i++) {
        uint32_t left = (first.x + i) * WEIR_PAGE_CONTENT;
        codec.width = WEIR_MIN(level_width - left, WEIR_PAGE_CONTENT);
        codec.height = height;
        weir_mip_region region = {first.level, (int32_t)left, (int32_t)top, codec.width, height};
        if (recipe->reading.floats)
            weir_deep_gather_halves(mips[0], region, conversion->bc6h_range, recipe->reading.simd, texels.halves);
        else
            weir_mips_gather(mips[0], region, texels.rgba8);
        WEIR_TRY(weir_codec_encode(&codec, &texels, tile_blocks, error));
        size_t tile_row_bytes = weir_divide_up(codec.width, 4) * block_bytes;
        for (size_t y = 0; y < block_rows; y++)
            memcpy(run_blocks + y * run_bytes + i * TILE_BLOCKS * block_bytes, tile_blocks + y * tile_row_bytes,
                   tile_row_bytes);
    }

    uint64_t offset = conversion->layout.level_at[first.level] + top / 4 * row_bytes + run_start;
    if (run_bytes == row_bytes)
        return write_at(conversion, offset, run_blocks, block_rows * run_bytes, error);
    for (size_t y = 0; y < block_rows; y++)
        WEIR_TRY(write_at(conversion, offset + y * row_bytes, run_blocks + y * run_bytes, run_bytes, error));
    return WEIR_OK;
}

/* BC1 and BC3 get the older header, which cannot say sRGB but which every program reads. */
static weir_status write_dds(converter *conversion, weir_error *error) {
    const weir_convert_desc *desc = conversion->desc;
    weir_dds_desc dds = {desc->format, conversion->recipe.facts.width, conversion->recipe.facts.height,
                         .srgb =
                             desc->format == WEIR_BLOCK_BC7 && weir_meaning_is_color(conversion->recipe.meaning)};
    uint8_t header[WEIR_DDS_HEADER_BYTES];
    WEIR_TRY(weir_dds_write_header(&dds, header, &conversion->layout, error));
    uint64_t free_bytes = weir_file_free_bytes(conversion->output.file);
    if (free_bytes < conversion->layout.file_bytes)
        return WEIR_FAIL(error, WEIR_IO, "%s: it needs %" PRIu64 " bytes of disk space, and %" PRIu64 " are free",
                         desc->output, conversion->layout.file_bytes, free_bytes);
    WEIR_TRY(write_at(conversion, 0, header, conversion->layout.level_at[0], error));
    weir_mips_desc mips = {.recipes = {&conversion->recipe},
                           .parallel = conversion->parallel,
                           .visit = write_tiles,
                           .user = conversion};
    return weir_mips_run(&mips, 0, error);
}

/* The decoder gives its rows in order, so a band waits for the one before. */
static weir_status decode_in_turn(void *user, weir_rows rows, uint32_t thread, weir_error *error) {
    (void)thread;
    converter *conversion = user;
    weir_lock_acquire(&conversion->turn);
    while (conversion->next_row != rows.first)
        weir_lock_wait(&conversion->turn);
    /* A read that succeeds may leave behind the message of a reader that declined the file. */
    if (conversion->failure.status == WEIR_OK)
        conversion->failure.status = weir_error_name(
            &conversion->failure, weir_decoder_read(&conversion->decoder, rows, &conversion->failure),
            conversion->desc->input);
    weir_status status = weir_error_copy(error, &conversion->failure);
    conversion->next_row += rows.count;
    weir_lock_wake_all(&conversion->turn);
    weir_lock_release(&conversion->turn);
    WEIR_TRY(status);
    return weir_parallel_advance(conversion->parallel, (uint64_t)rows.count * conversion->decoder.facts.width,
                                 error);
}

static weir_status write_png(converter *conversion, weir_error *error) {
    const weir_image_facts *facts = &conversion->recipe.facts;
    WEIR_TRY(weir_recipe_open(&conversion->recipe, &conversion->decoder, error));
    weir_save_desc saving = {.heap = &conversion->heap,
                             .parallel = conversion->parallel,
                             .file = conversion->output.file,
                             .name = conversion->desc->output,
                             .width = facts->width,
                             .height = facts->height,
                             .alpha = facts->has_alpha && !conversion->recipe.reading.drop_alpha,
                             .fill = decode_in_turn,
                             .user = conversion};
    return weir_image_save(&saving, 0, error);
}

static weir_status check_output_is_not_input(const weir_convert_desc *desc, weir_error *error) {
    char tile[WEIR_PATH_MAX];
    for (uint32_t index = 0; index < WEIR_UDIM_TILES; index++)
        if (weir_udim_find(desc->input, index, tile))
            WEIR_TRY(weir_file_check_spared(tile, desc->output, error));
    return weir_file_check_spared(desc->input, desc->output, error);
}

static bool is_bc6h(weir_block_format format) {
    return format == WEIR_BLOCK_BC6H || format == WEIR_BLOCK_BC6H_SIGNED;
}

static weir_status prepare_recipe(converter *conversion, weir_error *error) {
    const weir_convert_desc *desc = conversion->desc;
    weir_recipe *recipe = &conversion->recipe;
    weir_image_options options = desc->image;
    bool guess = options.meaning == WEIR_IMAGE_GUESS;
    if (guess && desc->dds && (desc->format == WEIR_BLOCK_BC4 || desc->format == WEIR_BLOCK_BC5))
        options.meaning = desc->format == WEIR_BLOCK_BC4 ? WEIR_IMAGE_DATA : WEIR_IMAGE_NORMAL;
    recipe->reading = (weir_read_options){.image = {.label = desc->input, .path = desc->input, .standalone = true},
                                          .heap = &conversion->heap,
                                          .simd = weir_simd_resolve(desc->simd),
                                          .surface = {desc->level, desc->layer, desc->face, .slice = desc->slice}};
    recipe->reading.floats = desc->dds && is_bc6h(desc->format);
    WEIR_TRY(weir_recipe_take_options(recipe, &options, error));
    if (recipe->reading.floats && (recipe->use.cutoff > 0 || recipe->meaning == WEIR_MEANING_NORMAL))
        return WEIR_FAIL(error, WEIR_INVALID, "BC6H holds colour or data, and no mask or normal map");
    WEIR_TRY(weir_error_name(
        error, weir_recipe_prepare(recipe, &options, options.meaning == WEIR_IMAGE_GUESS, error), desc->input));
    /* A PNG of a DDS or KTX2 file shows the values that it stores, without an sRGB curve on floats. */
    if (guess && !desc->dds && recipe->facts.levels)
        recipe->reading.color = false;
    return WEIR_OK;
}

/* 8 bits show a deep image as a pack would. BC6H has its numbers, unless it is given a range or an exposure. */
static weir_status choose_range(converter *conversion, uint64_t max_ram, weir_error *error) {
    weir_recipe *recipe = &conversion->recipe, raw = *recipe;
    raw.reading.floats = false;
    WEIR_TRY(weir_recipe_keep_depth(&raw, &conversion->desc->image, error));
    float full[2], range[2];
    weir_samples_full_range(raw.facts.samples, full);
    bool has_range = raw.range[0] != raw.range[1];
    for (int i = 0; i < 2; i++)
        conversion->bc6h_range[i] =
            has_range && raw.reading.raw ? (raw.range[i] - full[0]) / (full[1] - full[0]) : (float)i;
    weir_range_expose(conversion->bc6h_range, raw.exposure, true);
    if (recipe->reading.floats)
        return WEIR_OK;
    memcpy(recipe->range, raw.range, sizeof raw.range);
    recipe->exposure = raw.exposure;
    /* A DDS or KTX2 file is shown as it is stored. */
    if (!raw.reading.raw || (raw.facts.levels && !has_range && raw.exposure == 0))
        return WEIR_OK;
    WEIR_TRY(weir_recipe_check_memory(&raw, raw.facts.extra_bytes, 0, max_ram, error));
    weir_extremes extremes = WEIR_NO_EXTREMES;
    if (!has_range && !raw.linear)
        WEIR_TRY(weir_recipe_find_extremes(&raw, &extremes, error));
    weir_recipe_choose_range(&raw, extremes, range);
    if (range[0] == full[0] && range[1] == full[1] && !raw.shows_extremes)
        return WEIR_OK;
    memcpy(recipe->reading.range, range, sizeof range);
    recipe->reading.linear = raw.linear;
    recipe->shows_extremes = raw.shows_extremes;
    recipe->facts.extra_bytes = raw.facts.extra_bytes;
    return WEIR_OK;
}

static weir_status convert(converter *conversion, weir_error *error) {
    const weir_convert_desc *desc = conversion->desc;
    const weir_recipe *recipe = &conversion->recipe;
    WEIR_TRY(check_output_is_not_input(desc, error));
    WEIR_TRY(prepare_recipe(conversion, error));
    uint64_t max_ram = WEIR_OR(desc->max_ram, weir_os_memory());
    WEIR_TRY(choose_range(conversion, max_ram, error));
    uint64_t needed = desc->dds ? weir_mips_memory(recipe) : recipe->facts.extra_bytes;
    WEIR_TRY(weir_recipe_check_memory(recipe, needed, 0, max_ram, error));
    weir_recipe_warn(recipe, &desc->log);
    WEIR_TRY(weir_error_name(error, weir_output_open(desc->output, &conversion->output, error), desc->output));
    conversion->parallel = weir_parallel_create(&conversion->heap, desc->threads, desc->progress);
    if (!conversion->parallel)
        return WEIR_OUT_OF_MEMORY(error);
    weir_parallel_expect(conversion->parallel, (uint64_t)recipe->facts.width * recipe->facts.height);
    WEIR_TRY(desc->dds ? write_dds(conversion, error) : write_png(conversion, error));
    return weir_error_name(error, weir_output_commit(&conversion->output, error), desc->output);
}

weir_status weir_convert(const weir_convert_desc *desc, weir_convert_info *info, weir_error *error) {
    if (!desc->input || !desc->output || ((unsigned)desc->format > WEIR_BLOCK_BC4 && !is_bc6h(desc->format)))
        return WEIR_FAIL(error, WEIR_INVALID,
                         "a conversion needs an input, an output, and a format with an encoder");
    converter conversion = {.heap = {.allocator = desc->allocator}, .desc = desc};
    weir_lock_init(&conversion.turn);
    weir_status status = convert(&conversion, error);
    const weir_image_facts *facts = &conversion.recipe.facts;
    if (status == WEIR_OK && info) {
        *info = (weir_convert_info){facts->width, facts->height, WEIR_MAX(facts->levels, 1),
                                    WEIR_MAX(facts->surfaces, 1), ""};
        memcpy(info->source_format, facts->format, sizeof info->source_format);
    }
    weir_decoder_close(&conversion.decoder);
    weir_lock_destroy(&conversion.turn);
    weir_parallel_destroy(conversion.parallel);
    weir_output_close(&conversion.output);
    return status;
}
