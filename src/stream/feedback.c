/* Virtual texture feedback: which pages the shaders sampled, and on how many pixels.
 *
 * The device fills a hash table of pairs: the table word of a page that a pixel would sample, and a count. Only
 * some pixels report in each frame, and all of them once in a period of frames. So counts are summed over a period,
 * and a page stays wanted for a whole period after its last report. */
#include "stream/state.h"

/* Set in a word that comes from a look ahead. */
#define AHEAD_BIT 0x80000000u

typedef struct sampled_page {
    weir_table_ref table;
    weir_tile tile;
    uint32_t key;            /* its table word, perhaps with AHEAD_BIT */
    uint32_t pixels;         /* in this period so far, in WEIR_FEEDBACK_UNITs */
    uint32_t earlier_pixels; /* in the last period */
    uint32_t frames;         /* of feedback in its first period so far, or 0 after that */
} sampled_page;

struct feedback {
    WEIR_ARRAY(sampled_page) pages;
    weir_map by_key;
    uint32_t frames; /* handed over so far */
};

bool weir_feedback_create(weir_stream *stream) {
    stream->feedback = weir_alloc(&stream->heap, 1, sizeof *stream->feedback);
    return stream->feedback != NULL;
}

void weir_feedback_destroy(weir_stream *stream) {
    if (!stream->feedback)
        return;
    weir_free(&stream->heap, stream->feedback->pages.data);
    weir_free(&stream->heap, stream->feedback->by_key.cells);
    weir_free(&stream->heap, stream->feedback);
}

/* One pixel of each small square reports, in the order of a Bayer matrix, so that any few frames are spread out. */
void weir_feedback_choose_pixels(const weir_stream *stream, weir_commands *commands) {
    uint32_t period = stream->desc.feedback_period, side_bits = (uint32_t)__builtin_ctz(period) / 2;
    uint32_t x = 0, y = 0, turn = (uint32_t)(stream->frame % period);
    for (uint32_t bit = 0; bit < side_bits; bit++, turn /= 4) {
        x = x << 1 | ((turn ^ turn >> 1) & 1);
        y = y << 1 | (turn & 1);
    }
    commands->feedback_mask = (1u << side_bits) - 1;
    commands->feedback_phase[0] = x;
    commands->feedback_phase[1] = y;
}

/* NULL if the key names no page of a texture that is ready, or when out of memory. */
static sampled_page *add_page(weir_stream *stream, uint32_t key) {
    struct feedback *feedback = stream->feedback;
    uint32_t word = key & ~AHEAD_BIT;
    weir_table_ref table = weir_table_at_word(stream, word);
    if (!table.texture || table.pack->stage < LOADING_ROOTS)
        return NULL;
    const weir_pyramid *pyramid = &table.texture->pyramid;
    uint32_t page = word - table.first_word - weir_table_first_entry(pyramid);
    if (page >= weir_pyramid_pages(pyramid))
        return NULL;
    sampled_page added = {.table = table, .tile = weir_pyramid_tile(pyramid, page), .key = key, .frames = 1};
    uint32_t number = (uint32_t)feedback->pages.count;
    if (!weir_map_reserve(&stream->heap, &feedback->by_key, number + 1) ||
        !WEIR_PUSH(&stream->heap, &feedback->pages, added)) {
        stream->out_of_memory = true;
        return NULL;
    }
    weir_map_add(&feedback->by_key, key, number);
    stream->unsettled = true;
    return &feedback->pages.data[number];
}

static sampled_page *find_or_add_page(weir_stream *stream, uint32_t key) {
    uint32_t number = weir_map_get(&stream->feedback->by_key, key);
    return number == WEIR_NONE ? add_page(stream, key) : &stream->feedback->pages.data[number];
}

void weir_feedback_copy(weir_stream *stream, uint32_t from_first_word, uint32_t to_first_word) {
    for (size_t i = 0, count = stream->feedback->pages.count; i < count; i++) {
        sampled_page page = stream->feedback->pages.data[i]; /* adding one may move the array */
        if (page.table.first_word != from_first_word)
            continue;
        sampled_page *copy = find_or_add_page(stream, page.key - from_first_word + to_first_word);
        if (copy)
            copy->earlier_pixels = WEIR_MAX(copy->earlier_pixels, WEIR_MAX(page.pixels, page.earlier_pixels));
    }
}

/* Removes the pages that no pixel wants, and those of a pack or a table if one is given. */
static void remove_pages(struct feedback *feedback, const weir_open_pack *pack, uint32_t first_word) {
    weir_map_clear(&feedback->by_key);
    uint32_t kept = 0;
    WEIR_EACH (const sampled_page, page, &feedback->pages) {
        if (page->table.pack != pack && page->table.first_word != first_word &&
            (page->pixels || page->earlier_pixels)) {
            weir_map_add(&feedback->by_key, page->key, kept);
            feedback->pages.data[kept++] = *page;
        }
    }
    feedback->pages.count = kept;
}

void weir_feedback_forget_pack(weir_stream *stream, const weir_open_pack *pack) {
    remove_pages(stream->feedback, pack, 0);
}

void weir_feedback_forget_table(weir_stream *stream, uint32_t first_word) {
    remove_pages(stream->feedback, NULL, first_word);
}

void weir_feedback_trim(weir_stream *stream) {
    WEIR_TRIM(&stream->heap, &stream->feedback->pages, stream->feedback->pages.count);
    weir_map_trim(&stream->heap, &stream->feedback->by_key);
}

void weir_feedback_discount(weir_stream *stream) {
    WEIR_EACH (sampled_page, page, &stream->feedback->pages) {
        page->pixels = WEIR_MIN(page->pixels, 1u);
        page->earlier_pixels = WEIR_MIN(page->earlier_pixels, 1u);
    }
}

/* A page that is new has been counted for only a part of a period, and is scaled up to a whole one. */
static uint32_t pixels_in_period(const weir_stream *stream, const sampled_page *page) {
    if (!page->frames)
        return page->pixels;
    return (uint32_t)WEIR_MIN((uint64_t)page->pixels * stream->desc.feedback_period / page->frames, UINT32_MAX);
}

static void end_period(weir_stream *stream) {
    WEIR_EACH (sampled_page, page, &stream->feedback->pages) {
        page->earlier_pixels = pixels_in_period(stream, page);
        page->pixels = page->frames = 0;
    }
    remove_pages(stream->feedback, NULL, 0);
}

void weir_stream_feedback(weir_stream *stream, const uint32_t *words, size_t count) {
    uint32_t period = stream->desc.feedback_period;
    WEIR_EACH (sampled_page, page, &stream->feedback->pages) {
        if (page->frames)
            page->frames++;
    }
    for (size_t i = 0; i + 1 < count; i += 2) {
        if (!words[i])
            continue;
        sampled_page *page = find_or_add_page(stream, words[i]);
        if (!page)
            continue;
        /* In a look ahead every pixel reports in every frame. Any report counts for something. */
        uint32_t pixels = (words[i] & AHEAD_BIT ? words[i + 1] / period : words[i + 1]) + 1;
        page->pixels += WEIR_MIN(pixels, UINT32_MAX - page->pixels);
    }
    if (++stream->feedback->frames % period == 0)
        end_period(stream);
}

void weir_feedback_want(weir_stream *stream) {
    WEIR_EACH (const sampled_page, page, &stream->feedback->pages) {
        uint32_t count = WEIR_MAX(pixels_in_period(stream, page), page->earlier_pixels);
        weir_want_tile_and_ancestors(&page->table, page->tile, (float)count / WEIR_FEEDBACK_UNIT,
                                     page->key & AHEAD_BIT ? WEIR_WANTED_AHEAD : WEIR_NEEDED);
    }
}
