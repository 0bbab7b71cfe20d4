#include "shadow/state.h"

/* Frames after which a page is drawn from what has arrived, though loading goes on. */
enum { PATIENCE = 32 };

/* The table, as shaders/weir_shadow.glsl reads it. */
typedef struct shadow_table {
    float right[3], pixel_size; /* at the eye */
    float down[3], pixel_slope; /* and its growth with distance */
    float sun[3], unused;
    uint32_t finest_level, top_level, entry_mask, unused_word;
    struct {
        uint32_t page[2];
        float within[2];
    } eye[LEVELS];
} shadow_table;

typedef struct table_entry {
    uint32_t key, place;
    float bottom, scale;
} table_entry;

enum { HEAD_WORDS = sizeof(shadow_table) / 4, ENTRY_WORDS = sizeof(table_entry) / 4 };
_Static_assert(HEAD_WORDS + 2 * MOST_PAGES * ENTRY_WORDS <= WEIR_SHADOW_TABLE_WORDS,
               "the table is at most half full");

/* Float depths and positions are too coarse for texels smaller than this many levels below the top. */
enum { LEVELS_IN_USE = 14 };

/* Returns whether pages of other pools have arrived. */
static bool follow_slots(weir_shadows *s, const weir_commands *commands) {
    bool arrived = false;
    for (size_t i = 0; i < commands->slab_command_count; i++) {
        const weir_command *command = &commands->slab_commands[i];
        arrived |= command->kind == WEIR_COMMAND_UPLOAD || command->kind == WEIR_COMMAND_SHARE;
        if (command->source.index != s->source.index || command->source.generation != s->source.generation)
            continue;
        shadow_page *page = &s->pages[command->page];
        /* Producing in place answers an invalidation, which is made only for a page that has its pass. */
        if (command->kind == WEIR_COMMAND_EVICT || !page->placed) {
            page->shown = false;
            page->stale = true;
        }
        page->placed = command->kind != WEIR_COMMAND_EVICT;
        page->place = command->place;
    }
    return arrived;
}

static bool has_cutouts(const weir_draw_list *list) {
    for (uint32_t i = 0; i < list->batch_count; i++) {
        const weir_material *material = list->batches[i].material;
        if (material->alpha != WEIR_ALPHA_OPAQUE && material->maps[WEIR_MAP_BASE_COLOR].texture)
            return true;
    }
    return false;
}

/* What a pass has to draw from. */
typedef struct inputs {
    bool lack_geometry;
    bool cutouts; /* whose texture pages are asked for by drawing, and so only after `lag` frames */
    bool loading, limited;
    uint32_t lag;
} inputs;

/* Returns whether to draw the page now. A stale one is drawn at once from whatever there is, and again when its
 * inputs are whole or have stopped coming. */
static bool advance_page(const weir_shadows *s, shadow_page *page, const inputs *in) {
    page->waited = page->stale ? 0 : page->waited + 1;
    page->idle = in->loading ? 0 : page->stale ? 1 : page->idle + 1;
    bool late = page->waited >= PATIENCE;
    bool done = page->idle > (in->cutouts ? in->lag : 0) || (!in->lack_geometry && (!in->cutouts || late));
    page->refining = !done;
    page->coarse = in->lack_geometry || (in->cutouts && in->limited);
    if (done || late)
        page->waited = page->idle = 0;
    return page->stale || ((done || late) && page->arrivals != s->arrivals);
}

static uint32_t fill_pass(weir_shadows *s, uint32_t number, const inputs *in) {
    const page_name *low = &s->blocks[number].low;
    uint32_t count = 0;
    EACH_PAGE (page, s) {
        if (page->pass != number || !page->placed || !advance_page(s, page, in))
            continue;
        page->shown = true;
        page->stale = false;
        page->arrivals = s->arrivals;
        page->bottom = vec3_dot(VEC3(s->bounds.centre), s->sun) - pass_reach(s);
        page->range = 2 * pass_reach(s);
        s->copies[number][count++] =
            (weir_shadow_copy){(uint32_t)(page->name.at[0] - low->at[0]) * CONTENT,
                               (uint32_t)(page->name.at[1] - low->at[1]) * CONTENT, page->place};
    }
    return count;
}

static shadow_table describe_viewer(const weir_shadows *s) {
    const weir_view *view = &s->viewer;
    shadow_table head = {.pixel_size = (float)(view->ortho_height / view->height),
                         .finest_level = s->top_level - WEIR_MIN(s->top_level, LEVELS_IN_USE),
                         .top_level = s->top_level};
    if (view->ortho_height == 0)
        head.pixel_slope = (float)(2 * tan(WEIR_OR(view->fov_y, M_PI / 4) / 2) / view->height);
    vec3_store_float(s->right, head.right);
    vec3_store_float(s->down, head.down);
    vec3_store_float(s->sun, head.sun);
    for (uint32_t level = 0; level < LEVELS; level++) {
        for (int axis = 0; axis < 2; axis++) {
            double at = viewer_at(s, level, axis);
            head.eye[level].page[axis] = (uint32_t)(int64_t)floor(at);
            head.eye[level].within[axis] = (float)(at - floor(at));
        }
    }
    return head;
}

/* 0 for a page so far from the viewer that its key would be a nearer one's. */
static uint32_t key_of(const weir_shadows *s, page_name name) {
    const uint32_t side = 1u << KEY_BITS;
    uint32_t key = KEY_MARK | name.level << 2 * KEY_BITS;
    for (int axis = 0; axis < 2; axis++) {
        if (fabs((double)name.at[axis] - viewer_at(s, name.level, axis)) * 2 >= side - 2)
            return 0;
        key |= (uint32_t)name.at[axis] % side << axis * KEY_BITS;
    }
    return key;
}

static uint32_t write_table(weir_shadows *s) {
    shadow_table head = describe_viewer(s);
    /* A sparse table saves the shaders probes. */
    uint32_t entries = 16;
    while (entries < 8 * (MOST_PAGES - s->spare_count) && entries < 2 * MOST_PAGES)
        entries *= 2;
    head.entry_mask = entries - 1;
    memcpy(s->table, &head, sizeof head);
    uint32_t *words = s->table + HEAD_WORDS;
    memset(words, 0, entries * sizeof(table_entry));
    double eye_height = vec3_dot(VEC3(s->viewer.eye), s->sun);
    EACH_PAGE (page, s) {
        uint32_t key = page->shown ? key_of(s, page->name) : 0;
        if (!key)
            continue;
        size_t at = key * 0x9e3779b1u >> 19 & head.entry_mask;
        while (words[at * ENTRY_WORDS])
            at = (at + 1) & head.entry_mask;
        table_entry entry = {key, page->place.slab << 16 | page->place.slot, (float)(page->bottom - eye_height),
                             (float)(1 / page->range)};
        memcpy(words + at * ENTRY_WORDS, &entry, sizeof entry);
    }
    return HEAD_WORDS + entries * ENTRY_WORDS;
}

void weir_shadows_follow(weir_shadows *s, const weir_commands *commands, weir_shadow_work *work) {
    s->feedback_period = (commands->feedback_mask + 1) * (commands->feedback_mask + 1);
    bool arrived = follow_slots(s, commands);
    weir_residency_stats stats;
    weir_residency_get_stats(s->residency, &stats);
    const weir_counters *own = &stats.pools[s->stats.pool];
    inputs in = {.loading = arrived || stats.moving ||
                            stats.total.loading_pages + stats.total.pending_pages >
                                own->loading_pages + own->pending_pages,
                 .limited = stats.choice.kept_bytes < stats.choice.wanted_bytes,
                 .lag = (uint32_t)(commands->frame - commands->finished)};
    *work = (weir_shadow_work){.passes = s->passes, .table = s->table};
    for (uint32_t i = 0; i < s->block_count && s->first_view + i < commands->list_count; i++) {
        const weir_draw_list *list = &commands->lists[s->first_view + i];
        s->level_items[s->blocks[i].low.level] = list->item_count;
        in.lack_geometry = list->missing_pages != 0;
        in.cutouts = has_cutouts(list);
        uint32_t count = fill_pass(s, i, &in);
        s->passes[work->pass_count] = (weir_shadow_pass){s->first_view + i, s->copies[i], count};
        work->pass_count += count != 0;
        s->stats.drawn_pages += count;
    }
    s->block_count = 0;
    /* Only now, as this frame's cuts were made before its arrivals. */
    s->arrivals += arrived;
    s->stats.stale_pages = 0;
    EACH_PAGE (page, s)
        s->stats.stale_pages += page->gain > 0 && page->placed && page->stale;
    memcpy(work->eye, s->viewer.eye, sizeof work->eye);
    work->table_words = shadows_are_on(s) ? write_table(s) : 0;
}
