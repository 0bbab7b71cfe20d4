/* Each level keeps a ring of its latest rows. A step runs together all that the rows so far allow: decoding the
 * next band, halving rows into the next level, and encoding pages. So decoding, which is serial, overlaps the rest.
 */
#include "bake/tile/tiler.h"

#include "bake/image/decoder.h"
#include "bake/image/kernels.h"

enum {
    BAND = 64,
    /* A row of pages with its borders, the band that completed it, and the band being written. */
    RING_ROWS = WEIR_PAGE_SIDE + 2 * BAND + 8,
    /* Kept to the end: with repeat, the first and last rows of pages each need rows of the other. */
    HEAD_ROWS = WEIR_PAGE_CONTENT + WEIR_PAGE_BORDER,
    TEXELS_PER_TASK = 1 << 17,
    PAGES_PER_TASK = 2
};

typedef struct level {
    uint32_t width, height;
    uint32_t *texels;
    uint32_t rows_done, rows_started;
    uint32_t next_page_row;
} level;

typedef struct task {
    enum { DECODE, HALVE, ENCODE } kind;
    uint32_t level, first, count; /* rows, or pages of the level */
} task;

typedef struct tiler {
    weir_baker *baker;
    const weir_scene_texture *source;
    weir_baked_texture *baked;
    weir_pyramid pyramid;
    weir_decoder decoder;
    level levels[WEIR_MAX_LEVELS];
    WEIR_ARRAY(task) tasks;
} tiler;

static uint32_t rows_held(uint32_t height) {
    return WEIR_MIN(height, HEAD_ROWS + RING_ROWS);
}

static uint32_t *row_of(const level *own, uint32_t y) {
    return own->texels + (size_t)(y < HEAD_ROWS ? y : HEAD_ROWS + (y - HEAD_ROWS) % RING_ROWS) * own->width;
}

uint64_t weir_tiler_memory(const weir_scene_texture *texture) {
    /* Twice the first level's rows covers all levels; the decoder has buffers of its own. */
    return (uint64_t)texture->info.width * (2 * rows_held(texture->info.height) + 128) * 4 + texture->decoder_bytes;
}

void weir_page_paste(weir_format format, const uint8_t *blocks, uint32_t across, uint32_t down, uint32_t x,
                     uint32_t y, uint8_t *page) {
    size_t rows_per_block = weir_block_bytes(format) / 16;
    for (size_t row = 0; row < down * rows_per_block; row++)
        memcpy(page + ((y * rows_per_block + row) * WEIR_PAGE_BLOCKS + x) * 16, blocks + row * across * 16,
               (size_t)across * 16);
}

/* Encodes the blocks of one page or tail level, from its border on. */
static weir_status encode_blocks(const tiler *t, weir_tile tile, uint32_t across, uint32_t down, uint8_t *blocks,
                                 weir_error *error) {
    const level *own = &t->levels[tile.level];
    const weir_texture_info *info = &t->baked->info;
    uint32_t gathered[WEIR_PAGE_SIDE * WEIR_PAGE_SIDE], columns[WEIR_PAGE_SIDE], width = across * 4,
                                                                                 height = down * 4;
    int64_t left = (int64_t)tile.x * WEIR_PAGE_CONTENT - WEIR_PAGE_BORDER,
            top = (int64_t)tile.y * WEIR_PAGE_CONTENT - WEIR_PAGE_BORDER;
    bool inside = left >= 0 && left + width <= own->width;
    for (uint32_t x = 0; !inside && x < width; x++)
        columns[x] =
            weir_wrap_texel(WEIR_MIN(left + x, own->width + WEIR_PAGE_BORDER - 1), own->width, info->wrap[0]);
    for (uint32_t y = 0; y < height; y++) {
        const uint32_t *row = row_of(own, weir_wrap_texel(WEIR_MIN(top + y, own->height + WEIR_PAGE_BORDER - 1),
                                                          own->height, info->wrap[1]));
        if (inside)
            memcpy(gathered + y * width, row + left, width * sizeof *row);
        for (uint32_t x = 0; !inside && x < width; x++)
            gathered[y * width + x] = row[columns[x]];
    }
    if (info->format == WEIR_FORMAT_RGBA8) {
        memcpy(blocks, gathered, (size_t)width * height * sizeof *gathered);
        return WEIR_OK;
    }
    const weir_bake_desc *desc = &t->baker->desc;
    weir_codec_desc codec = {weir_block_format_of(info->format), width, height,
                             .effort = desc->quality == WEIR_QUALITY_HIGH ? WEIR_EFFORT_HIGH : WEIR_EFFORT_DEFAULT,
                             .simd = desc->simd};
    return weir_codec_encode(&codec, (const uint8_t *)gathered, blocks, error);
}

static uint32_t blocks_in_page(uint32_t side, uint32_t index) {
    return (WEIR_MIN(side - index * WEIR_PAGE_CONTENT, WEIR_PAGE_CONTENT) + 2 * WEIR_PAGE_BORDER + 3) / 4;
}

/* What lies beyond the border of a partial page is never sampled, and stays zero. */
static weir_status encode_page(const tiler *t, uint32_t number, uint32_t thread, weir_error *error) {
    weir_tile tile = weir_pyramid_tile(&t->pyramid, number);
    weir_format format = t->baked->info.format;
    uint32_t across = blocks_in_page(t->levels[tile.level].width, tile.x),
             down = blocks_in_page(t->levels[tile.level].height, tile.y);
    uint8_t blocks[WEIR_PAGE_SIDE * WEIR_PAGE_SIDE * 4], partial[sizeof blocks];
    WEIR_TRY(encode_blocks(t, tile, across, down, blocks, error));
    bool whole = across == WEIR_PAGE_BLOCKS && down == WEIR_PAGE_BLOCKS;
    if (!whole) {
        memset(partial, 0, weir_format_page_bytes(format));
        weir_page_paste(format, blocks, across, down, 0, 0, partial);
    }
    return weir_spill_add(t->baker, thread, format, whole ? blocks : partial, weir_format_page_bytes(format),
                          &t->baked->pages[number], error);
}

static weir_status run_task(void *context, size_t index, uint32_t thread, weir_error *error) {
    tiler *t = context;
    task own = t->tasks.data[index];
    const level *to = &t->levels[own.level];
    uint32_t *rows[BAND];
    if (own.kind == DECODE) {
        for (uint32_t i = 0; i < own.count; i++)
            rows[i] = row_of(to, own.first + i);
        WEIR_TRY(weir_error_name(error, weir_decoder_read(&t->decoder, own.first, own.count, rows, error),
                                 t->source->image.label));
        return weir_team_advance(t->baker->team, (uint64_t)own.count * to->width, error);
    }
    for (uint32_t at = own.first; at < own.first + own.count; at++) {
        if (own.kind == ENCODE) {
            WEIR_TRY(encode_page(t, t->pyramid.first_page[own.level] + at, thread, error));
            continue;
        }
        const level *from = to - 1;
        for (uint32_t tap = 0; tap < weir_halving_taps(from->height); tap++)
            rows[tap] = row_of(from, 2 * at + tap);
        WEIR_KERNEL_PICK(weir_halve_row, t->baker->desc.simd)
        ((const uint32_t *const *)rows, from->width, from->height, at, t->baked->info.meaning, row_of(to, at));
    }
    return WEIR_OK;
}

static bool add_tasks(tiler *t, task all, uint32_t most) {
    for (uint32_t end = all.first + all.count; all.first < end; all.first += most) {
        all.count = WEIR_MIN(end - all.first, most);
        if (!WEIR_PUSH(&t->baker->heap, &t->tasks, all))
            return false;
    }
    return true;
}

static bool plan_rows(tiler *t, uint32_t number) {
    level *own = &t->levels[number];
    uint32_t end = WEIR_MIN(own->rows_done + BAND, own->height);
    if (number) {
        const level *from = own - 1;
        uint32_t taps = weir_halving_taps(from->height);
        end = from->rows_done < taps ? 0 : (from->rows_done - taps) / 2 + 1;
    }
    own->rows_started = end;
    task rows = {number ? HALVE : DECODE, number, own->rows_done, end - own->rows_done};
    return add_tasks(t, rows, number ? TEXELS_PER_TASK / 4 / own->width + 1 : BAND);
}

/* The first row of pages goes last. */
static bool plan_pages(tiler *t, uint32_t number) {
    level *own = &t->levels[number];
    uint32_t across = weir_level_pages(t->pyramid.width, number),
             down = weir_level_pages(t->pyramid.height, number);
    for (; own->next_page_row <= down; own->next_page_row++) {
        if (own->rows_done < WEIR_MIN((own->next_page_row + 1) * WEIR_PAGE_CONTENT + WEIR_PAGE_BORDER, own->height))
            break;
        if (!add_tasks(t, (task){ENCODE, number, own->next_page_row % down * across, across}, PAGES_PER_TASK))
            return false;
    }
    return true;
}

static weir_status run_steps(tiler *t, uint32_t thread, weir_error *error) {
    for (;;) {
        bool planned = true;
        t->tasks.count = 0;
        for (uint32_t number = 0; number < t->pyramid.levels; number++)
            planned &= plan_rows(t, number);
        for (uint32_t number = 0; number < t->pyramid.paged_levels; number++)
            planned &= plan_pages(t, number);
        if (!planned)
            return WEIR_OUT_OF_MEMORY(error);
        if (!t->tasks.count)
            return WEIR_OK;
        WEIR_TRY(weir_team_run(t->baker->team, thread, t->tasks.count, run_task, t, error));
        for (uint32_t number = 0; number < t->pyramid.levels; number++)
            t->levels[number].rows_done = t->levels[number].rows_started;
    }
}

static weir_status keep_small_levels(const tiler *t, weir_error *error) {
    weir_baked_texture *baked = t->baked;
    const weir_pyramid *pyramid = &t->pyramid;
    size_t starts[WEIR_MAX_LEVELS];
    for (uint32_t number = pyramid->paged_levels; number < pyramid->levels; number++) {
        starts[number] = baked->tail_bytes;
        baked->tail_bytes += weir_block_bytes(baked->info.format) * weir_tail_blocks(pyramid->width, number) *
                             weir_tail_blocks(pyramid->height, number);
    }
    const level *small = t->levels;
    while (WEIR_MAX(small->width, small->height) > WEIR_PAGE_CONTENT)
        small++;
    size_t texels = weir_meaning_is_color(baked->info.meaning) ? (size_t)small->width * small->height : 0;
    baked->tail = WEIR_NEW(&baked->memory, uint8_t, baked->tail_bytes);
    baked->thumbnail = WEIR_NEW(&baked->memory, uint32_t, texels);
    if (baked->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    memcpy(baked->thumbnail, small->texels, texels * sizeof(uint32_t));
    baked->thumbnail_width = small->width;
    baked->thumbnail_height = small->height;
    for (uint32_t number = pyramid->paged_levels; number < pyramid->levels; number++)
        WEIR_TRY(encode_blocks(t, (weir_tile){number, 0, 0}, weir_tail_blocks(pyramid->width, number),
                               weir_tail_blocks(pyramid->height, number), baked->tail + starts[number], error));
    return WEIR_OK;
}

static weir_status run(tiler *t, uint32_t thread, weir_error *error) {
    const weir_texture_info *info = &t->baked->info;
    const char *label = t->source->image.label;
    bool allocated =
        (t->baked->pages = WEIR_NEW(&t->baked->memory, weir_extent, weir_pyramid_pages(&t->pyramid))) != NULL;
    for (uint32_t number = 0; number < t->pyramid.levels; number++) {
        level *own = &t->levels[number];
        *own = (level){.width = weir_level_side(info->width, number),
                       .height = weir_level_side(info->height, number),
                       .next_page_row = 1};
        own->texels =
            weir_resize(&t->baker->heap, NULL, (size_t)own->width * rows_held(own->height), sizeof *own->texels);
        allocated &= own->texels != NULL;
    }
    if (!allocated)
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_error_name(error, weir_decoder_open(&t->source->image, &t->decoder, error), label));
    if (t->decoder.width != info->width || t->decoder.height != info->height)
        return WEIR_FAIL(error, WEIR_IO, "%s: it changed during the bake", label);
    t->decoder.simd = t->baker->desc.simd;
    t->decoder.fill = info->meaning == WEIR_MEANING_COLOR ? 0 : WEIR_OPAQUE;
    WEIR_TRY(run_steps(t, thread, error));
    return keep_small_levels(t, error);
}

weir_status weir_tiler_run(weir_baker *baker, uint32_t thread, const weir_scene_texture *texture,
                           weir_baked_texture *baked, weir_error *error) {
    *baked = (weir_baked_texture){.memory = {.heap = &baker->heap}, .info = texture->info};
    baked->info.format = baker->desc.quality == WEIR_QUALITY_LOSSLESS   ? WEIR_FORMAT_RGBA8
                         : texture->info.meaning == WEIR_MEANING_NORMAL ? WEIR_FORMAT_BC5
                                                                        : WEIR_FORMAT_BC7;
    tiler t = {.baker = baker,
               .source = texture,
               .baked = baked,
               .pyramid = weir_pyramid_of(texture->info.width, texture->info.height)};
    weir_status status = run(&t, thread, error);
    weir_decoder_close(&t.decoder);
    for (uint32_t number = 0; number < t.pyramid.levels; number++)
        weir_free(&baker->heap, t.levels[number].texels);
    weir_free(&baker->heap, t.tasks.data);
    return status;
}
