#include "bake/tile/mips.h"

#include <png.h>
#include <weir/convert.h>

enum { PNG_BAND = 16, TILE_BLOCKS = WEIR_PAGE_CONTENT / 4 };

typedef struct conversion {
    weir_heap heap;
    const weir_convert_desc *desc;
    weir_recipe recipe;
    weir_team *team;
    weir_output output;
    weir_dds_layout layout;
    /* For a PNG: */
    weir_decoder decoder;
    uint32_t *band;
    uint64_t written;
    weir_error failure;
} conversion;

static weir_status write_at(const conversion *c, uint64_t offset, const void *bytes, size_t size,
                            weir_error *error) {
    return weir_error_name(error, weir_file_write(c->output.file, offset, bytes, size, error), c->desc->output);
}

static weir_status write_tiles(void *user, const weir_mips *mips, weir_tile first, uint32_t count, uint32_t thread,
                               weir_error *error) {
    (void)thread;
    const conversion *c = user;
    uint32_t width = weir_level_side(c->recipe.facts.width, first.level), top = first.y * WEIR_PAGE_CONTENT,
             height = WEIR_MIN(weir_level_side(c->recipe.facts.height, first.level) - top, WEIR_PAGE_CONTENT);
    weir_codec_desc codec = {c->desc->format, 4, 4, .effort = c->desc->effort, .simd = c->recipe.reading.simd};
    size_t block_bytes = weir_codec_block_bytes(&codec), down = weir_divide_up(height, 4), run_bytes = 0;
    uint32_t texels[WEIR_PAGE_CONTENT * WEIR_PAGE_CONTENT];
    uint8_t blocks[TILE_BLOCKS * TILE_BLOCKS * 16], rows[TILE_BLOCKS][WEIR_MIPS_RUN * TILE_BLOCKS * 16];
    for (uint32_t left = first.x * WEIR_PAGE_CONTENT; count; count--, left += WEIR_PAGE_CONTENT) {
        codec.width = WEIR_MIN(width - left, WEIR_PAGE_CONTENT);
        codec.height = height;
        weir_mips_gather(mips, (weir_window){first.level, (int32_t)left, (int32_t)top, codec.width, height},
                         texels);
        WEIR_TRY(weir_codec_encode(&codec, (const uint8_t *)texels, blocks, error));
        size_t bytes = weir_divide_up(codec.width, 4) * block_bytes;
        for (size_t y = 0; y < down; y++)
            memcpy(rows[y] + run_bytes, blocks + y * bytes, bytes);
        run_bytes += bytes;
    }
    for (size_t y = 0; y < down; y++) {
        uint64_t block = (top / 4 + y) * weir_divide_up(width, 4) + first.x * TILE_BLOCKS;
        WEIR_TRY(write_at(c, c->layout.level_at[first.level] + block * block_bytes, rows[y], run_bytes, error));
    }
    return WEIR_OK;
}

/* BC1 and BC3 get the older header, which cannot say sRGB but which every program reads. */
static weir_status write_dds(conversion *c, weir_error *error) {
    const weir_convert_desc *desc = c->desc;
    weir_dds_desc dds = {desc->format, c->recipe.facts.width, c->recipe.facts.height,
                         .srgb = desc->format == WEIR_BLOCK_BC7 && weir_meaning_is_color(c->recipe.meaning)};
    uint8_t header[WEIR_DDS_HEADER_BYTES];
    WEIR_TRY(weir_dds_write_header(&dds, header, &c->layout, error));
    uint64_t free_bytes = weir_file_free_bytes(c->output.file);
    if (free_bytes < c->layout.file_bytes)
        return WEIR_FAIL(error, WEIR_IO, "%s: it needs %" PRIu64 " bytes of disk space, and %" PRIu64 " are free",
                         desc->output, c->layout.file_bytes, free_bytes);
    WEIR_TRY(write_at(c, 0, header, c->layout.level_at[0], error));
    return weir_mips_run(&(weir_mips_desc){&c->recipe, c->team, false, write_tiles, c}, 0, error);
}

static void give_up(png_structp png, const char *message) {
    conversion *c = png_get_error_ptr(png);
    if (c->failure.status == WEIR_OK)
        weir_error_set(&c->failure, WEIR_IO, "%s: cannot make the PNG: %s", c->desc->output, message);
    png_longjmp(png, 1);
}

static void append(png_structp png, png_bytep bytes, size_t size) {
    conversion *c = png_get_io_ptr(png);
    if (write_at(c, c->written, bytes, size, &c->failure) != WEIR_OK)
        png_error(png, "");
    c->written += size;
}

static weir_status write_png_rows(conversion *c, png_structp png, png_infop header, weir_error *error) {
    uint32_t width = c->recipe.facts.width, height = c->recipe.facts.height;
    bool alpha = c->recipe.facts.has_alpha && !c->recipe.reading.drop_alpha;
    WEIR_TRY(weir_error_name(error, weir_decoder_open(&c->recipe.reading, &c->decoder, error), c->desc->input));
    if (c->decoder.facts.width != width || c->decoder.facts.height != height)
        return WEIR_FAIL(error, WEIR_IO, "%s: it changed while it was in use", c->desc->input);
    png_set_write_fn(png, c, append, NULL);
    png_set_user_limits(png, WEIR_MAX_TEXTURE_SIDE, WEIR_MAX_TEXTURE_SIDE);
    png_set_IHDR(png, header, width, height, 8, alpha ? PNG_COLOR_TYPE_RGBA : PNG_COLOR_TYPE_RGB, 0, 0, 0);
    png_set_compression_level(png, 2);
    png_set_filter(png, 0, PNG_FILTER_PAETH);
    png_write_info(png, header);
    if (!alpha)
        png_set_filler(png, 0, PNG_FILLER_AFTER);
    for (uint32_t y = 0; y < height; y += PNG_BAND) {
        weir_rows rows = {y, WEIR_MIN(height - y, PNG_BAND), c->band, width, NULL};
        WEIR_TRY(weir_error_name(error, weir_decoder_read(&c->decoder, rows, error), c->desc->input));
        for (size_t i = 0; i < rows.count; i++)
            png_write_row(png, (const uint8_t *)(c->band + i * width));
        WEIR_TRY(weir_team_advance(c->team, (uint64_t)rows.count * width, error));
    }
    png_write_end(png, header);
    return WEIR_OK;
}

static weir_status catch_png_errors(conversion *c, png_structp png, png_infop header, weir_error *error) {
    if (setjmp(png_jmpbuf(png)))
        return weir_error_copy(error, &c->failure);
    return write_png_rows(c, png, header, error);
}

static weir_status write_png(conversion *c, weir_error *error) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, c, give_up, NULL);
    png_infop header = png_create_info_struct(png);
    c->band = weir_alloc(&c->heap, (size_t)c->recipe.facts.width * PNG_BAND, sizeof *c->band);
    weir_status status = header && c->band ? catch_png_errors(c, png, header, error) : WEIR_OUT_OF_MEMORY(error);
    png_destroy_write_struct(&png, &header);
    weir_free(&c->heap, c->band);
    weir_decoder_close(&c->decoder);
    return status;
}

static weir_status run(conversion *c, weir_error *error) {
    const weir_convert_desc *desc = c->desc;
    weir_recipe *recipe = &c->recipe;
    weir_image_options options = desc->image;
    bool guess = options.meaning == WEIR_IMAGE_GUESS;
    if (guess && desc->dds && (desc->format == WEIR_BLOCK_BC4 || desc->format == WEIR_BLOCK_BC5))
        options.meaning = desc->format == WEIR_BLOCK_BC4 ? WEIR_IMAGE_DATA : WEIR_IMAGE_NORMAL;
    recipe->reading = (weir_reading){{desc->input, desc->input, .lone = true},
                                     &c->heap,
                                     weir_simd_resolve(desc->simd),
                                     .surface = {desc->level, desc->layer, desc->face, .slice = desc->slice}};
    if (weir_path_same_file(desc->input, desc->output))
        return WEIR_FAIL(error, WEIR_INVALID, "%s: the output would overwrite this input", desc->input);
    WEIR_TRY(weir_recipe_take_options(recipe, &options, error));
    WEIR_TRY(weir_error_name(
        error, weir_recipe_prepare(recipe, &options, options.meaning == WEIR_IMAGE_GUESS, error), desc->input));
    /* A picture of a texture shows the values that it stores. */
    if (guess && !desc->dds && recipe->facts.levels)
        recipe->reading.color = false;
    WEIR_TRY(weir_recipe_check_memory(recipe, desc->dds ? weir_mips_memory(recipe) : recipe->facts.held_bytes,
                                      WEIR_OR(desc->max_ram, weir_os_memory()), error));
    weir_recipe_warn(recipe, &desc->log);
    WEIR_TRY(weir_error_name(error, weir_output_open(desc->output, &c->output, error), desc->output));
    if (!(c->team = weir_team_create(&c->heap, desc->dds ? desc->threads : 1, desc->progress)))
        return WEIR_OUT_OF_MEMORY(error);
    weir_team_expect(c->team, (uint64_t)recipe->facts.width * recipe->facts.height);
    WEIR_TRY(desc->dds ? write_dds(c, error) : write_png(c, error));
    return weir_error_name(error, weir_output_commit(&c->output, error), desc->output);
}

weir_status weir_convert(const weir_convert_desc *desc, weir_convert_info *info, weir_error *error) {
    if (!desc->input || !desc->output || (unsigned)desc->format > WEIR_BLOCK_BC4)
        return WEIR_FAIL(error, WEIR_INVALID,
                         "a conversion needs an input, an output, and a format with an encoder");
    conversion c = {.heap = {.allocator = desc->allocator}, .desc = desc};
    weir_status status = run(&c, error);
    const weir_image_facts *facts = &c.recipe.facts;
    if (status == WEIR_OK && info) {
        *info = (weir_convert_info){facts->width, facts->height, WEIR_MAX(facts->levels, 1),
                                    WEIR_MAX(facts->surfaces, 1), ""};
        memcpy(info->source_format, facts->format, sizeof info->source_format);
    }
    weir_team_destroy(c.team);
    weir_output_close(&c.output);
    return status;
}
