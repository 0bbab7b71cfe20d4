/* Follows the stream's update: notes which pages have gained or lost slots, decides which of each pass's pages
 * to draw now, and writes the page table that the shaders read, a hash table with linear probing. */
#include "shadow/state.h"

/* Frames after which a page is drawn from what has arrived, though loading goes on. */
enum { MAX_WAIT_FRAMES = 32 };

/* The head of the table, as shaders/weir_shadow.glsl reads it. The entries follow. */
typedef struct table_head {
    float right[3], pixel_size; /* at the eye */
    float down[3], pixel_slope; /* and its growth with distance */
    float sun[3], unused;
    uint32_t finest_level, top_level, entry_mask, unused_word;
    struct {
        uint32_t page[2];
        float within[2];
    } eye[LEVELS]; /* the page that the eye is over, and where in it */
} table_head;

typedef struct table_entry {
    uint32_t key;   /* 0 in an empty entry */
    uint32_t place; /* slab << 16 | slot */
    float bottom;   /* where depth 0 lies towards the sun, from the eye */
    float scale;    /* depth for each world unit */
} table_entry;

enum { HEAD_WORDS = sizeof(table_head) / 4, ENTRY_WORDS = sizeof(table_entry) / 4 };
_Static_assert(HEAD_WORDS + 2 * MAX_PAGES * ENTRY_WORDS <= WEIR_SHADOW_TABLE_WORDS,
               "the table is at most half full");

/* Float depths and positions are too coarse for texels smaller than this many levels below the top. */
enum { LEVELS_IN_USE = 14 };

/* Applies the commands for the map's own pages. Returns whether pages of other pools have arrived. */
static bool follow_slots(weir_shadows *shadows, const weir_commands *commands) {
    bool arrived = false;
    for (size_t i = 0; i < commands->slab_command_count; i++) {
        const weir_command *command = &commands->slab_commands[i];
        arrived |= command->kind == WEIR_COMMAND_UPLOAD || command->kind == WEIR_COMMAND_SHARE;
        if (command->source.index != shadows->source.index ||
            command->source.generation != shadows->source.generation)
            continue;
        shadow_page *page = &shadows->pages[command->page];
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
        bool mapped = material->maps[WEIR_MAP_BASE_COLOR].texture || material->transmission_map.texture;
        if (material->alpha != WEIR_ALPHA_OPAQUE && mapped)
            return true;
    }
    return false;
}

/* What a pass has to draw from. */
typedef struct pass_inputs {
    bool lack_geometry;
    bool cutouts; /* alpha-tested materials, whose texture pages are wanted only `lag` frames after a draw */
    bool loading; /* pages of other pools are on their way */
    bool limited; /* the budget does not hold all that is wanted */
    uint32_t lag; /* frames in flight */
} pass_inputs;

/* Returns whether to draw the page now. A stale one is drawn at once from whatever there is, and again when its
 * inputs are whole or have stopped coming. */
static bool advance_page(const weir_shadows *shadows, shadow_page *page, const pass_inputs *inputs) {
    if (page->stale)
        page->waited = page->idle = 0;
    else
        page->waited++;
    page->idle = inputs->loading ? 0 : page->idle + 1;
    bool late = page->waited >= MAX_WAIT_FRAMES;
    bool stopped_coming = page->idle > (inputs->cutouts ? inputs->lag : 0);
    bool whole = !inputs->lack_geometry && (!inputs->cutouts || late);
    bool done = stopped_coming || whole;
    page->refining = !done;
    page->coarse = inputs->lack_geometry || (inputs->cutouts && inputs->limited);
    if (done || late)
        page->waited = page->idle = 0;
    return page->stale || ((done || late) && page->arrivals != shadows->arrivals);
}

/* Lists the copies from a pass to the slots of the pages that it draws now. Returns how many. */
static uint32_t fill_pass(weir_shadows *shadows, uint32_t number, const pass_inputs *inputs) {
    const page_address *low = &shadows->blocks[number].low;
    uint32_t count = 0;
    EACH_PAGE (page, shadows) {
        if (page->pass != number || !page->placed || !advance_page(shadows, page, inputs))
            continue;
        page->shown = true;
        page->stale = false;
        page->arrivals = shadows->arrivals;
        page->bottom = vec3_dot(VEC3(shadows->bounds.centre), shadows->sun) - pass_reach(shadows);
        page->range = 2 * pass_reach(shadows);
        shadows->copies[number][count++] =
            (weir_shadow_copy){(uint32_t)(page->address.at[0] - low->at[0]) * CONTENT,
                               (uint32_t)(page->address.at[1] - low->at[1]) * CONTENT, page->place};
    }
    return count;
}

static table_head describe_viewer(const weir_shadows *shadows) {
    const weir_view *view = &shadows->viewer;
    table_head head = {.pixel_size = (float)(view->ortho_height / view->height),
                       .finest_level = shadows->top_level - WEIR_MIN(shadows->top_level, LEVELS_IN_USE),
                       .top_level = shadows->top_level};
    if (view->ortho_height == 0)
        head.pixel_slope = (float)(2 * tan(WEIR_OR(view->fov_y, M_PI / 4) / 2) / view->height);
    vec3_store_float(shadows->right, head.right);
    vec3_store_float(shadows->down, head.down);
    vec3_store_float(shadows->sun, head.sun);
    for (uint32_t level = 0; level < LEVELS; level++) {
        for (int axis = 0; axis < 2; axis++) {
            double at = viewer_at(shadows, level, axis);
            head.eye[level].page[axis] = (uint32_t)(int64_t)floor(at);
            head.eye[level].within[axis] = (float)(at - floor(at));
        }
    }
    return head;
}

/* 0 for a page so far from the viewer that its key would be a nearer one's. */
static uint32_t key_of(const weir_shadows *shadows, page_address address) {
    const uint32_t side = 1u << KEY_BITS;
    uint32_t key = KEY_TAG | address.level << 2 * KEY_BITS;
    for (int axis = 0; axis < 2; axis++) {
        if (fabs((double)address.at[axis] - viewer_at(shadows, address.level, axis)) * 2 >= side - 2)
            return 0;
        key |= (uint32_t)address.at[axis] % side << axis * KEY_BITS;
    }
    return key;
}

enum {
    MIN_ENTRIES = 16,
    ENTRIES_PER_PAGE = 8 /* where there is room, as a sparse table saves the shaders probes */
};

/* Returns its size in words. */
static uint32_t write_table(weir_shadows *shadows) {
    table_head head = describe_viewer(shadows);

    uint32_t entries = MIN_ENTRIES;
    while (entries < ENTRIES_PER_PAGE * (MAX_PAGES - shadows->spare_count) && entries < 2 * MAX_PAGES)
        entries *= 2;
    head.entry_mask = entries - 1;
    memcpy(shadows->table, &head, sizeof head);
    uint32_t *words = shadows->table + HEAD_WORDS;
    memset(words, 0, entries * sizeof(table_entry));
    double eye_height = vec3_dot(VEC3(shadows->viewer.eye), shadows->sun);
    EACH_PAGE (page, shadows) {
        uint32_t key = page->shown ? key_of(shadows, page->address) : 0;
        if (!key)
            continue;
        /* Fibonacci hashing, as in the shader. */
        size_t at = ((key * 0x9e3779b1u) >> 19) & head.entry_mask;
        while (words[at * ENTRY_WORDS])
            at = (at + 1) & head.entry_mask;
        table_entry entry = {key, page->place.slab << 16 | page->place.slot, (float)(page->bottom - eye_height),
                             (float)(1 / page->range)};
        memcpy(words + at * ENTRY_WORDS, &entry, sizeof entry);
    }
    return HEAD_WORDS + entries * ENTRY_WORDS;
}

void weir_shadows_follow(weir_shadows *shadows, const weir_commands *commands, weir_shadow_work *work) {
    shadows->feedback_period = (commands->feedback_mask + 1) * (commands->feedback_mask + 1);
    bool arrived = follow_slots(shadows, commands);
    weir_residency_stats stats;
    weir_residency_get_stats(shadows->residency, &stats);
    const weir_counters *shadow_pool = &stats.pools[shadows->stats.pool];
    bool others_loading = stats.total.loading_pages + stats.total.pending_pages >
                          shadow_pool->loading_pages + shadow_pool->pending_pages;
    pass_inputs inputs = {.loading = arrived || stats.moving || others_loading,
                          .limited = stats.choice.kept_bytes < stats.choice.wanted_bytes,
                          .lag = (uint32_t)(commands->frame - commands->finished)};
    *work = (weir_shadow_work){.passes = shadows->passes, .table = shadows->table};
    for (uint32_t i = 0; i < shadows->block_count && shadows->first_view + i < commands->list_count; i++) {
        const weir_draw_list *list = &commands->lists[shadows->first_view + i];
        shadows->level_items[shadows->blocks[i].low.level] = list->item_count;
        inputs.lack_geometry = list->missing_pages != 0;
        inputs.cutouts = has_cutouts(list);
        uint32_t count = fill_pass(shadows, i, &inputs);
        shadows->passes[work->pass_count] = (weir_shadow_pass){shadows->first_view + i, shadows->copies[i], count};
        if (count)
            work->pass_count++;
        shadows->stats.drawn_pages += count;
    }
    shadows->block_count = 0;
    /* Counted last, as this frame's cuts were made before its arrivals. */
    if (arrived)
        shadows->arrivals++;
    shadows->stats.stale_pages = 0;
    EACH_PAGE (page, shadows)
        if (page->gain > 0 && page->placed && page->stale)
            shadows->stats.stale_pages++;
    memcpy(work->eye, shadows->viewer.eye, sizeof work->eye);
    work->table_words = shadows_are_on(shadows) ? write_table(shadows) : 0;
}
