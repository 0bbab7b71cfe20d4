/* Canvases: a few pages of RGBA8 texels on the host, in which a base page has its overlay composited over it. They
 * are handed out least recently used first. */
#include "base/srgb.h"
#include "paint/paint.h"

enum { ROW_BYTES = WEIR_PAGE_SIDE * 4 };

/* The lowest is taken first: a free canvas that has its memory, then one that has not, then by last use. */
static uint64_t claim_of(const paint_canvas *canvas) {
    if (canvas->word)
        return canvas->frame + 1;
    return canvas->texels ? 0 : 1;
}

bool weir_canvas_take(weir_painter *painter, marked_page *page, uint32_t count) {
    paint_canvas *canvas = &painter->canvases[page->canvas];
    if (canvas->word != page->word) {
        for (paint_canvas *other = painter->canvases; other < painter->canvases + count; other++)
            if (claim_of(other) < claim_of(canvas))
                canvas = other;
        if (!canvas->texels)
            canvas->texels = weir_alloc(painter->heap, 1, WEIR_RGBA8_PAGE_BYTES);
        if (!canvas->texels) {
            weir_stream_note_no_memory(painter->stream);
            return false;
        }
        canvas->word = page->word;
        page->canvas = (uint32_t)(canvas - painter->canvases);
        page->changed = (page_area){.end = {WEIR_PAGE_SIDE, WEIR_PAGE_SIDE}};
    }
    canvas->frame = painter->frame;
    return true;
}

/* Where a level of the tail starts in its page, in bytes. */
static size_t tail_offset(const weir_texture *texture, uint32_t level) {
    const uint8_t *blocks = texture->tail_blocks[level - texture->pyramid.paged_levels];
    return (size_t)blocks[1] * 4 * ROW_BYTES + (size_t)blocks[0] * 16;
}

static float value_of(uint8_t stored, bool srgb) {
    return srgb ? weir_srgb_decode(stored) : (float)stored * (1.0f / 255);
}

/* What marks add to the texels of a level of the tail, in linear light. */
typedef struct tail_change {
    uint32_t size[2];
    float texels[WEIR_TAIL_SIDE][WEIR_TAIL_SIDE][4];
} tail_change;

/* By a box filter. */
static void shrink(const tail_change *from, tail_change *to) {
    for (uint32_t y = 0; y < to->size[1]; y++) {
        for (uint32_t x = 0; x < to->size[0]; x++) {
            uint32_t left = x * from->size[0] / to->size[0], right = (x + 1) * from->size[0] / to->size[0];
            uint32_t top = y * from->size[1] / to->size[1], bottom = (y + 1) * from->size[1] / to->size[1];
            float sum[4] = {0};
            for (uint32_t row = top; row < bottom; row++)
                for (uint32_t column = left; column < right; column++)
                    for (int c = 0; c < 4; c++)
                        sum[c] += from->texels[row][column][c];
            for (int c = 0; c < 4; c++)
                to->texels[y][x][c] = sum[c] / (float)((right - left) * (bottom - top));
        }
    }
}

static void add_change(const tail_change *change, const weir_texture_info *info, const uint8_t *base,
                       uint8_t *texels) {
    bool color = weir_meaning_is_color(info->meaning);
    uint32_t columns[WEIR_TAIL_SIDE + 2 * WEIR_PAGE_BORDER], width = change->size[0] + 2 * WEIR_PAGE_BORDER;
    for (uint32_t x = 0; x < width; x++)
        columns[x] = weir_wrap_texel((int64_t)x - WEIR_PAGE_BORDER, change->size[0], info->wrap[0]);
    for (uint32_t y = 0; y < change->size[1] + 2 * WEIR_PAGE_BORDER; y++, base += ROW_BYTES, texels += ROW_BYTES) {
        uint32_t row = weir_wrap_texel((int64_t)y - WEIR_PAGE_BORDER, change->size[1], info->wrap[1]);
        for (uint32_t i = 0; i < 4 * width; i++) {
            bool srgb = color && i % 4 < 3;
            float more = change->texels[row][columns[i / 4]][i % 4], value = value_of(base[i], srgb) + more;
            if (more == 0)
                texels[i] = base[i];
            else
                texels[i] = srgb ? weir_srgb_encode(value) : weir_unorm8(value);
        }
    }
}

/* A texel of the last levels lies over much of the overlay, which would all be filtered again after each mark. So
 * those levels take the mean of what the marks changed in the tail's first. */
static void paint_rest_of_tail(const weir_texture *texture, const uint8_t *base, uint8_t *texels) {
    const weir_pyramid *pyramid = &texture->pyramid;
    bool color = weir_meaning_is_color(texture->info.meaning);
    uint32_t level = pyramid->paged_levels;
    tail_change first = {.size = {weir_level_side(pyramid->width, level), weir_level_side(pyramid->height, level)}};
    for (uint32_t y = 0; y < first.size[1]; y++) {
        size_t at = tail_offset(texture, level) + (size_t)(y + WEIR_PAGE_BORDER) * ROW_BYTES + WEIR_PAGE_BORDER * 4;
        for (uint32_t i = 0; i < 4 * first.size[0]; i++, at++)
            if (texels[at] != base[at])
                first.texels[y][i / 4][i % 4] =
                    value_of(texels[at], color && i % 4 < 3) - value_of(base[at], color && i % 4 < 3);
    }
    for (tail_change change; ++level < pyramid->levels;) {
        change.size[0] = weir_level_side(pyramid->width, level);
        change.size[1] = weir_level_side(pyramid->height, level);
        shrink(&first, &change);
        add_change(&change, &texture->info, base + tail_offset(texture, level),
                   texels + tail_offset(texture, level));
    }
}

weir_status weir_canvas_paint(weir_painter *painter, const marked_page *page, const uint8_t *stored,
                              weir_error *error) {
    const uint8_t *first = page->changed.first, *end = page->changed.end;
    if (first[0] >= end[0])
        return WEIR_OK;
    const weir_texture *texture = page->layer->table.texture;
    const uint8_t *base = stored;
    weir_form form = weir_reader_page_form(weir_pack_reader(page->layer->table.pack), texture->info.format,
                                           weir_texture_place(texture, page->tile).page);
    if (form != WEIR_FORM_RGBA8) {
        WEIR_TRY(weir_stream_convert_page(painter->stream, texture, form, WEIR_FORM_RGBA8, stored,
                                          painter->base_texels, error));
        base = painter->base_texels;
    }
    uint8_t *texels = painter->canvases[page->canvas].texels;
    weir_rect whole = page_rect(&texture->pyramid, page->tile);
    weir_rect rect = {whole.x + first[0], whole.y + first[1], WEIR_MIN(end[0], whole.width) - first[0],
                      WEIR_MIN(end[1], whole.height) - first[1]};
    bool tail = weir_tile_is_tail(&texture->pyramid, page->tile);
    size_t at =
        (tail ? tail_offset(texture, page->tile.level) : 0) + (size_t)first[1] * ROW_BYTES + (size_t)first[0] * 4;
    if (!first[0] && !first[1] && end[0] == WEIR_PAGE_SIDE && end[1] == WEIR_PAGE_SIDE)
        memcpy(texels, base, WEIR_RGBA8_PAGE_BYTES);
    else
        for (size_t row = 0; row < rect.height; row++)
            memcpy(texels + at + row * ROW_BYTES, base + at + row * ROW_BYTES, (size_t)rect.width * 4);
    WEIR_TRY(weir_overlay_composite_level(page->layer->overlay, page->tile.level, rect,
                                          weir_meaning_is_color(texture->info.meaning), texels + at, ROW_BYTES,
                                          error));
    if (tail)
        paint_rest_of_tail(texture, base, texels);
    return WEIR_OK;
}
