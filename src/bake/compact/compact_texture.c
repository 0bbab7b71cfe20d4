/* A page that has children is replaced in the scratch file by what it decodes to. */
#include "bake/compact/compact_texture.h"

#include "bake/joint/choose.h"
#include "bake/joint/statistics.h"

enum { PAGES_PER_TASK = 4 };

/* Finer than this, a busy page would be larger than its blocks. */
enum { LEAST_PARENT_STEP = 15 * STEP_UNITS / 4 };

weir_status weir_compact_open(compact_texture *texture, weir_error *error) {
    weir_baker *baker = texture->baker;
    texture->pyramid = weir_pyramid_of(texture->baked->info.width, texture->baked->info.height);
    texture->is_predicted = weir_alloc(&baker->heap, weir_pyramid_pages(&texture->pyramid), 1);
    if (!texture->is_predicted)
        return WEIR_OUT_OF_MEMORY(error);
    return weir_error_name(error, weir_file_scratch(baker->scratch_beside, &texture->file, error),
                           baker->scratch_beside);
}

void weir_compact_close(compact_texture *texture) {
    weir_free(&texture->baker->heap, texture->is_predicted);
    weir_file_close(&texture->file);
}

/* The scratch file */

static uint64_t offset_of(const compact_texture *texture, weir_tile tile) {
    return (uint64_t)weir_pyramid_page(&texture->pyramid, tile) * WEIR_RGBA8_PAGE_BYTES;
}

static weir_status write_page(const compact_texture *texture, weir_tile tile, const uint32_t *texels,
                              weir_error *error) {
    return weir_error_name(
        error, weir_file_write(texture->file, offset_of(texture, tile), texels, WEIR_RGBA8_PAGE_BYTES, error),
        texture->baker->scratch_beside);
}

weir_status weir_compact_read(const compact_texture *texture, weir_tile tile, uint32_t *texels, weir_error *error) {
    return weir_error_name(
        error, weir_file_read(texture->file, offset_of(texture, tile), texels, WEIR_RGBA8_PAGE_BYTES, error),
        texture->baker->scratch_beside);
}

weir_status weir_compact_put(compact_texture *texture, weir_tile tile, const uint32_t *texels, bool is_predicted,
                             weir_error *error) {
    uint32_t page = weir_pyramid_page(&texture->pyramid, tile);
    texture->is_predicted[page] = is_predicted;
    if (texture->omits_finest && !tile.level && !weir_compact_is_sample(texture, page))
        return WEIR_OK;
    return write_page(texture, tile, texels, error);
}

/* Gives each page the shared blocks of its neighbours to the left and above, in that order. */
static weir_status unify_borders(const compact_texture *texture, weir_error *error) {
    uint32_t *texels = weir_resize(&texture->baker->heap, NULL, 2, WEIR_RGBA8_PAGE_BYTES),
             *other = texels + WEIR_PAGE_TEXELS;
    weir_status status = texels ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    for (uint32_t page = 0; status == WEIR_OK && page < weir_pyramid_pages(&texture->pyramid); page++) {
        weir_tile tile = weir_pyramid_tile(&texture->pyramid, page);
        status = weir_compact_read(texture, tile, texels, error);
        for (size_t y = 0; status == WEIR_OK && tile.x && y < WEIR_PAGE_SIDE; y++)
            memcpy(texels + y * WEIR_PAGE_SIDE, other + y * WEIR_PAGE_SIDE + WEIR_PAGE_CONTENT,
                   BLOCK_SIDE * sizeof *texels);
        if (status == WEIR_OK && tile.y) {
            weir_tile above = {tile.level, tile.x, tile.y - 1};
            const size_t row_bytes = WEIR_PAGE_SIDE * sizeof *texels;
            status = weir_file_read(texture->file, offset_of(texture, above) + WEIR_PAGE_CONTENT * row_bytes,
                                    texels, BLOCK_SIDE * row_bytes, error);
        }
        if (status == WEIR_OK)
            status = write_page(texture, tile, memcpy(other, texels, WEIR_RGBA8_PAGE_BYTES), error);
    }
    weir_free(&texture->baker->heap, texels);
    return status;
}

/* One page */

typedef struct page_coding {
    const compact_texture *texture;
    weir_tile tile;
    compact_workspace *work;
    weir_parent_page parent;
    bool has_parent;
    float color_contrast;
} page_coding;

static weir_status quantise(page_coding *coding, const uint32_t *texels, uint32_t step, weir_error *error) {
    const weir_pyramid *pyramid = &coding->texture->pyramid;
    weir_tile tile = coding->tile;
    compact_workspace *work = coding->work;
    if (coding->has_parent) {
        WEIR_TRY(weir_compact_read(coding->texture, weir_pyramid_parent(pyramid, tile), work->parent, error));
        coding->parent = weir_parent_of(pyramid, tile, work->parent);
    }
    compact_header *header = &work->page.header;
    *header = coding->texture->header;
    header->across = (uint32_t)weir_divide_up(content_of_page(pyramid->width, tile.level, tile.x), BLOCK_SIDE) + 1;
    header->down = (uint32_t)weir_divide_up(content_of_page(pyramid->height, tile.level, tile.y), BLOCK_SIDE) + 1;
    header->step = step;
    const weir_parent_page *parent = coding->has_parent ? &coding->parent : NULL;
    weir_simd simd = coding->texture->baker->desc.simd;
    coding->color_contrast = WEIR_KERNEL_PICK(weir_compact_quantise, simd)(texels, parent, &work->page);
    WEIR_KERNEL_PICK(weir_compact_reconstruct, simd)(&work->page, parent, work->decoded);
    return WEIR_OK;
}

/* Between the page's content and what it decodes to, which loses its border. */
static uint64_t measure_error(const page_coding *coding, const uint32_t *texels) {
    const weir_pyramid *pyramid = &coding->texture->pyramid;
    uint32_t *decoded = coding->work->decoded;
    size_t width = content_of_page(pyramid->width, 0, coding->tile.x),
           height = content_of_page(pyramid->height, 0, coding->tile.y);
    for (size_t y = 0, at = 0; y < WEIR_PAGE_SIDE; y++, at += WEIR_PAGE_SIDE) {
        size_t end = y - WEIR_PAGE_BORDER < height ? WEIR_PAGE_BORDER + width : 0;
        memcpy(decoded + at, texels + at, WEIR_PAGE_BORDER * sizeof *texels);
        memcpy(decoded + at + end, texels + at + end, (WEIR_PAGE_SIDE - end) * sizeof *texels);
    }
    weir_comparison comparison = {texels, decoded, WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, .skips_clear = false};
    return weir_sum_squares(WEIR_KERNEL_PICK(weir_compare_texels, coding->texture->baker->desc.simd)(&comparison),
                            coding->texture->header.channels);
}

weir_status weir_compact_try(const compact_texture *texture, weir_tile tile, uint32_t step, bool with_parent,
                             compact_workspace *work, uint64_t *squared_error, weir_error *error) {
    page_coding coding = {texture, tile, work, .has_parent = with_parent};
    WEIR_TRY(weir_compact_read(texture, tile, work->texels, error));
    WEIR_TRY(quantise(&coding, work->texels, step, error));
    *squared_error = measure_error(&coding, work->texels);
    return WEIR_OK;
}

/* Whether BC7 would visibly damage the page as it loads, as it does coloured line art. It overwrites the tokens. */
static bool blocks_would_damage(const page_coding *coding, const uint32_t *texels) {
    const float LEAST_CONTRAST = 40;
    const compact_texture *texture = coding->texture;
    compact_workspace *work = coding->work;
    if (texture->baked->info.format != WEIR_FORM_BC7 ||
        (coding->color_contrast < LEAST_CONTRAST && !work->page.header.has_alpha))
        return false;
    weir_simd simd = texture->baker->desc.simd;
    uint32_t *blocks = work->tokens, *decoded = blocks + WEIR_PAGE_TEXELS;
    weir_page_convert(&(weir_conversion){WEIR_FORM_RGBA8, WEIR_FORM_BC7, .simd = simd}, texels, blocks);
    weir_page_convert(&(weir_conversion){WEIR_FORM_BC7, WEIR_FORM_RGBA8, .simd = simd}, blocks, decoded);
    weir_comparison comparison = {texels, decoded, WEIR_PAGE_SIDE, WEIR_PAGE_SIDE,
                                  .skips_clear = texture->baked->info.meaning == WEIR_MEANING_COLOR};
    return WEIR_KERNEL_PICK(weir_compare_texels, simd)(&comparison).largest > WEIR_MOST_TEXEL_ERROR;
}

static weir_status spill_blocks(const page_coding *coding, const uint32_t *texels, uint32_t thread,
                                weir_extent *extent, weir_error *error) {
    weir_baker *baker = coding->texture->baker;
    weir_form form = coding->texture->baked->info.format;
    uint32_t *blocks = coding->work->tokens;
    weir_page_convert(&(weir_conversion){WEIR_FORM_RGBA8, form, .simd = baker->desc.simd}, texels, blocks);
    return weir_spill_page(baker, thread, weir_form_describe(form)->plain_codec, blocks,
                           weir_form_describe(form)->page_bytes, extent, error);
}

/* Text and plans are sharp marks on a plain ground, which suit zstd better than a transform. */
static bool is_drawing(const uint32_t *texels, size_t coded_bytes) {
    enum { LEAST_BYTES = 200 };
    uint32_t changes = 0;
    for (size_t i = 1; i < WEIR_PAGE_TEXELS; i++)
        changes += texels[i] != texels[i - 1];
    return coded_bytes >= LEAST_BYTES && changes < WEIR_MIN(2 * coded_bytes, WEIR_PAGE_TEXELS / 2);
}

/* Leaves what it decodes to in the workspace. A page is kept exact if blocks would damage it, and that costs
 * little. It stays in blocks if those are smaller, as for noise or a drawing. */
static weir_status spill_page(const page_coding *coding, const uint32_t *texels, uint32_t thread,
                              weir_error *error) {
    enum { MOST_GROWTH = 2 };
    const compact_texture *texture = coding->texture;
    weir_baker *baker = texture->baker;
    weir_form form = texture->baked->info.format;
    compact_workspace *work = coding->work;
    weir_extent *extent = &texture->baked->pages[weir_pyramid_page(&texture->pyramid, coding->tile)];
    uint32_t *end =
        WEIR_KERNEL_PICK(weir_compact_list_tokens, baker->desc.simd)(&work->page, coding->has_parent, work->tokens);
    size_t size = weir_form_describe(form)->page_bytes;
    bool fits = weir_tokens_compress(&(weir_tokens){TEXTURE_PRIORS, work->tokens, end, work->page.models},
                                     baker->observer, work->bytes, &size);
    bool blocks_damage = blocks_would_damage(coding, texels);
    if (blocks_damage) {
        WEIR_TRY(
            weir_spill_page(baker, thread, WEIR_PAGE_CODEC_EXACT, texels, WEIR_RGBA8_PAGE_BYTES, extent, error));
        if (extent->stored <= MOST_GROWTH * size) {
            memcpy(work->decoded, texels, WEIR_RGBA8_PAGE_BYTES);
            return WEIR_OK;
        }
    }
    if (!fits || (!blocks_damage && is_drawing(texels, size))) {
        WEIR_TRY(spill_blocks(coding, texels, thread, extent, error));
        if (!fits || extent->stored < size) {
            weir_page_convert(&(weir_conversion){form, WEIR_FORM_RGBA8, .simd = baker->desc.simd}, work->tokens,
                              work->decoded);
            return WEIR_OK;
        }
    }
    return weir_spill_page(baker, thread, coding->has_parent ? WEIR_PAGE_CODEC_RESIDUAL : WEIR_PAGE_CODEC_COMPACT,
                           work->bytes, size, extent, error);
}

/* A level's step, as a share of the finest's. An error in a parent is twice as large among its child's
 * coefficients, so where they line up, the parent is coded as finely as a wavelet's band would be. The levels above
 * the first three are few bytes, but all that a distant view loads. */
static float step_share(const weir_pyramid *pyramid, uint32_t level) {
    const float COARSE = 1, COARSE_PARENT = 0.8f, ALIGNED[2] = {0.46f, 0.66f}, MISALIGNED = 0.9f;
    uint32_t first = level;
    while (first && weir_level_is_residual(pyramid, first - 1))
        first--;
    float share = first ? COARSE : 1;
    for (uint32_t child = first; child < level; child++) {
        bool lines_up = (weir_level_side(pyramid->width, child) | weir_level_side(pyramid->height, child)) % 2 == 0;
        share *= first ? COARSE_PARENT : lines_up ? ALIGNED[child] : MISALIGNED;
    }
    return share;
}

static weir_status encode_page(compact_texture *texture, weir_tile tile, const uint32_t *texels,
                               compact_workspace *work, uint32_t thread, uint64_t *squared_error,
                               weir_error *error) {
    const weir_pyramid *pyramid = &texture->pyramid;
    uint32_t page = weir_pyramid_page(pyramid, tile), step = texture->header.step;
    *squared_error = 0;
    if (texture->is_predicted[page])
        return weir_spill_page(texture->baker, thread, WEIR_PAGE_CODEC_PREDICTED, "", 0,
                               &texture->baked->pages[page], error);
    bool is_parent = tile.level && weir_level_is_residual(pyramid, tile.level - 1);
    if (tile.level)
        step = WEIR_MAX((uint32_t)((float)texture->rough_step * step_share(pyramid, tile.level)),
                        WEIR_MIN(texture->rough_step, LEAST_PARENT_STEP));
    page_coding coding = {texture, tile, work, .has_parent = weir_level_is_residual(pyramid, tile.level)};
    WEIR_TRY(quantise(&coding, texels, step, error));
    WEIR_TRY(spill_page(&coding, texels, thread, error));
    if (!tile.level)
        *squared_error = measure_error(&coding, texels);
    return is_parent ? write_page(texture, tile, work->decoded, error) : WEIR_OK;
}

weir_status weir_compact_encode_finest(compact_texture *texture, weir_tile tile, const uint32_t *texels,
                                       uint32_t thread, uint64_t *squared_error, weir_error *error) {
    compact_workspace *work = weir_resize(&texture->baker->heap, NULL, 1, sizeof *work);
    if (!work)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status = encode_page(texture, tile, texels, work, thread, squared_error, error);
    weir_free(&texture->baker->heap, work);
    return status;
}

/* All the pages */

typedef struct page_range {
    compact_texture *texture;
    uint32_t first, end;
} page_range;

static weir_status encode_some(void *context, size_t index, uint32_t thread, weir_error *error) {
    const page_range *range = context;
    compact_texture *texture = range->texture;
    compact_workspace *work = weir_resize(&texture->baker->heap, NULL, 1, sizeof *work);
    weir_status status = work ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    uint32_t first = range->first + (uint32_t)index * PAGES_PER_TASK,
             end = WEIR_MIN(first + PAGES_PER_TASK, range->end);
    for (uint32_t page = first; status == WEIR_OK && page < end; page++) {
        weir_tile tile = weir_pyramid_tile(&texture->pyramid, page);
        uint64_t squared_error = 0;
        status = weir_compact_read(texture, tile, work->texels, error);
        if (status == WEIR_OK)
            status = encode_page(texture, tile, work->texels, work, thread, &squared_error, error);
        texture->squared_error += squared_error;
    }
    weir_free(&texture->baker->heap, work);
    WEIR_TRY(status);
    return weir_parallel_advance(texture->baker->parallel, (end - first) * texture->work_per_page, error);
}

static weir_status encode_level(compact_texture *texture, uint32_t level, uint32_t thread, weir_error *error) {
    page_range range = {texture, texture->pyramid.first_page[level], texture->pyramid.first_page[level + 1]};
    texture->squared_error = 0;
    return weir_parallel_for(texture->baker->parallel, thread,
                             weir_divide_up(range.end - range.first, PAGES_PER_TASK), encode_some, &range, error);
}

/* From the finest level up, so that a stored page has all its ancestors. */
static void keep_parents(compact_texture *texture) {
    const weir_pyramid *pyramid = &texture->pyramid;
    for (uint32_t page = 0; page < pyramid->first_page[pyramid->paged_levels - 1]; page++)
        if (!texture->is_predicted[page])
            texture->is_predicted[weir_pyramid_page(
                pyramid, weir_pyramid_parent(pyramid, weir_pyramid_tile(pyramid, page)))] = false;
}

float weir_compact_mean_error(const compact_texture *texture, uint64_t squared_error) {
    return (float)((double)squared_error / texture->pyramid.width / texture->pyramid.height /
                   texture->header.channels);
}

weir_status weir_compact_encode(compact_texture *texture, uint32_t thread, weir_error *error) {
    const weir_pyramid *pyramid = &texture->pyramid;
    if (texture->borders_differ)
        WEIR_TRY(unify_borders(texture, error));
    keep_parents(texture);
    WEIR_TRY(weir_compact_choose_roughly(texture, thread, error));
    for (uint32_t level = pyramid->paged_levels - 1; level; level--)
        WEIR_TRY(encode_level(texture, level, thread, error));
    WEIR_TRY(weir_compact_choose_finest_step(texture, thread, error));
    if (!texture->omits_finest)
        WEIR_TRY(encode_level(texture, 0, thread, error));
    if (!texture->omits_finest && weir_compact_correct_step(texture)) {
        texture->work_per_page = 0;
        WEIR_TRY(encode_level(texture, 0, thread, error));
    }
    texture->baked->coding.error = weir_compact_mean_error(texture, texture->squared_error);
    texture->baked->coding.flags |= WEIR_CODING_COMPACT;
    return WEIR_OK;
}
