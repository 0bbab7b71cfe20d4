/* Plans a frame's shadow passes. Finds the cached pages that the sun's motion or the scene's changes have made
 * stale, ranks those that need drawing, and groups neighbours into orthographic views for the stream to cut. */
#include "shadow/state.h"

enum {
    MAX_PAIR_TESTS = 1 << 17, /* of a page against a change; beyond that, changes go through a bitmap */
    BITMAP_SIDE = 64,         /* so that a row is one word */
    RETRY_FRAMES = 64,        /* between redrawings of coarse pages during motion */
    PAGE_MARGIN = 3 /* texels: the border, and those by which a proxy or a simplified mesh may pass its bounds */
};

/* A pass's geometry gets only the room that nothing on screen wants. Were it to push a shadow page out, that page
 * would come back when the pass ended, and start another. */
static const float PASS_WEIGHT = 1e-9f;

/* What a page is worth drawing for though no pixel samples it, in pixels. */
static const float FALLBACK_PIXELS = 500;

/* Factors on the urgency of a page that has no depths to show, and of one whose depths are stale. */
static const float NOT_SHOWN_URGENCY = 4, STALE_URGENCY = 4;

/* On the map, in world units. */
typedef struct rectangle {
    double low[2], high[2];
} rectangle;

static rectangle around_sphere(const weir_shadows *shadows, const weir_sphere *sphere) {
    double x = vec3_dot(VEC3(sphere->centre), shadows->right), y = vec3_dot(VEC3(sphere->centre), shadows->down);
    return (rectangle){{x - sphere->radius, y - sphere->radius}, {x + sphere->radius, y + sphere->radius}};
}

static rectangle around_page(page_address address) {
    rectangle rect;
    for (int axis = 0; axis < 2; axis++) {
        rect.low[axis] = ((double)address.at[axis] * CONTENT - PAGE_MARGIN) * texel_size(address.level);
        rect.high[axis] = rect.low[axis] + (CONTENT + 2 * PAGE_MARGIN) * texel_size(address.level);
    }
    return rect;
}

static bool overlap(rectangle a, rectangle b) {
    return a.low[0] <= b.high[0] && b.low[0] <= a.high[0] && a.low[1] <= b.high[1] && b.low[1] <= a.high[1];
}

/* The cells of a bitmap over `area` that a rectangle touches: bits of a row, in rows `first` to `last`. */
typedef struct bitmap_cells {
    uint64_t bits;
    uint32_t first, last;
} bitmap_cells;

static bitmap_cells cells_under(rectangle area, double scale, rectangle rect) {
    uint32_t low[2], high[2];
    for (int axis = 0; axis < 2; axis++) {
        low[axis] = (uint32_t)WEIR_CLAMP((rect.low[axis] - area.low[axis]) * scale, 0, BITMAP_SIDE - 1);
        high[axis] = (uint32_t)WEIR_CLAMP((rect.high[axis] - area.low[axis]) * scale, 0, BITMAP_SIDE - 1);
    }
    return (bitmap_cells){UINT64_MAX << low[0] & UINT64_MAX >> (BITMAP_SIDE - 1 - high[0]), low[1], high[1]};
}

/* For a crowd, whose members are too many to compare with each page: the changes are drawn into a coarse bitmap
 * of the scene. What is out of bounds lands on its edge. */
static void invalidate_by_bitmap(weir_shadows *shadows, const weir_changes *changes) {
    rectangle area = around_sphere(shadows, &shadows->bounds);
    double scale = BITMAP_SIDE / (2 * shadows->bounds.radius);
    uint64_t rows[BITMAP_SIDE] = {0};
    for (size_t i = 0; i < changes->count; i++) {
        bitmap_cells under = cells_under(area, scale, around_sphere(shadows, &changes->spheres[i]));
        for (uint32_t row = under.first; row <= under.last; row++)
            rows[row] |= under.bits;
    }
    EACH_PAGE (page, shadows) {
        bitmap_cells under = cells_under(area, scale, around_page(page->address));
        for (uint32_t row = under.first; row <= under.last; row++)
            page->stale |= (rows[row] & under.bits) != 0;
    }
}

static void invalidate_changed_pages(weir_shadows *shadows, const weir_changes *changes) {
    if (changes->everywhere || !shadows_are_on(shadows)) {
        EACH_PAGE (page, shadows)
            page->stale |= changes->everywhere || changes->count;
    } else if (changes->count * shadows->page_end > MAX_PAIR_TESTS) {
        invalidate_by_bitmap(shadows, changes);
    } else if (changes->count) {
        EACH_PAGE (page, shadows) {
            rectangle area = around_page(page->address);
            for (size_t i = 0; !page->stale && i < changes->count; i++)
                page->stale = overlap(area, around_sphere(shadows, &changes->spheres[i]));
        }
    }
}

/* Pages keep their slots when the sun moves, as most are wanted again and can be drawn at once. */
static void turn_to_sun(weir_shadows *shadows, const float direction[3]) {
    vec3 sun = direction && vec3_finite(VEC3(direction)) ? vec3_unit(VEC3(direction)) : (vec3){0, 0, 0};
    if (vec3_distance(sun, shadows->sun) == 0)
        return;
    /* Carrying the old axis along keeps the map from spinning. */
    vec3 down = vec3_cross(shadows->right, sun);
    if (vec3_length(down) < 0.1)
        down = vec3_cross(fabs(sun.x) < 0.9 ? (vec3){1, 0, 0} : (vec3){0, 0, 1}, sun);
    shadows->sun = sun;
    shadows->down = vec3_unit(down);
    shadows->right = vec3_cross(sun, shadows->down);
    EACH_PAGE (page, shadows) {
        page->shown = false;
        page->stale = true;
    }
    weir_stream_unsettle(shadows->stream);
}

/* Room for finer inputs may have come with a new budget, or with motion. Trying again at its end, and seldom during
 * it, lets a still scene settle. */
static void retry_coarse_pages(weir_shadows *shadows, bool moving) {
    weir_residency_stats stats;
    weir_residency_get_stats(shadows->residency, &stats);
    bool motion_ended = !moving && shadows->moving_frames;
    bool interval_passed = moving && shadows->moving_frames % RETRY_FRAMES == RETRY_FRAMES - 1;
    bool due = stats.budget_bytes != shadows->budget_bytes || motion_ended || interval_passed;
    shadows->budget_bytes = stats.budget_bytes;
    shadows->moving_frames = moving ? shadows->moving_frames + 1 : 0;
    EACH_PAGE (page, shadows)
        page->refining |= due && page->coarse;
}

/* Lists the pages that need a pass, the most urgent first. */
static uint32_t rank_pages(weir_shadows *shadows) {
    uint32_t count = 0;
    EACH_PAGE (page, shadows) {
        page->pass = WEIR_NONE;
        if (!(page->gain > 0 && page->placed && (page->stale || page->refining)))
            continue;
        float urgency = page->shown ? (float)WEIR_MAX(page->pixels, page->earlier_pixels) + FALLBACK_PIXELS
                                    : NOT_SHOWN_URGENCY * page->gain + FALLBACK_PIXELS;
        page->age++;
        urgency *= (float)page->age * (page->stale ? STALE_URGENCY : 1.0f);
        shadows->order[count++] = (weir_keyed){~weir_float_bits(urgency), (uint32_t)(page - shadows->pages)};
    }
    weir_sort(shadows->order, count);
    return count;
}

/* Extends the block to hold the page. False, with no change, if one pass could not cover both. */
static bool grow_block(page_block *block, page_address address) {
    page_block grown = *block;
    bool fits = address.level == block->low.level;
    for (int axis = 0; axis < 2; axis++) {
        grown.low.at[axis] = WEIR_MIN(block->low.at[axis], address.at[axis]);
        grown.high.at[axis] = WEIR_MAX(block->high.at[axis], address.at[axis]);
        fits &= grown.high.at[axis] - grown.low.at[axis] < PASS_PAGES;
    }
    if (fits)
        *block = grown;
    return fits;
}

static weir_view view_of_block(const weir_shadows *shadows, const page_block *block) {
    double texel = texel_size(block->low.level);
    double reach = pass_reach(shadows);
    weir_view view = {.width = (uint32_t)(block->high.at[0] - block->low.at[0] + 1) * CONTENT + 2,
                      .height = (uint32_t)(block->high.at[1] - block->low.at[1] + 1) * CONTENT + 2,
                      .weight = PASS_WEIGHT,
                      .transient = true,
                      .occlusion = shadows->viewer.occlusion,
                      .shadow = true,
                      .layers = UINT32_MAX};
    vec3 centre = vec3_scale(shadows->sun, vec3_dot(VEC3(shadows->bounds.centre), shadows->sun));
    for (int axis = 0; axis < 2; axis++)
        centre = vec3_add_scaled(centre, axis ? shadows->down : shadows->right,
                                 (double)(block->low.at[axis] + block->high.at[axis] + 1) / 2 * CONTENT * texel);
    /* The eye stands back by as much again, so that the near plane has a distance. */
    vec3_store(vec3_add_scaled(centre, shadows->sun, 2 * reach), view.eye);
    vec3_store(centre, view.target);
    vec3_store(vec3_scale(shadows->down, -1), view.up);
    view.ortho_height = view.height * texel;
    view.near_distance = reach;
    view.far_distance = 3 * reach;
    return view;
}

/* Starts a pass at the first of these pages, and takes in all that fit. */
static void gather_block(weir_shadows *shadows, const weir_keyed *order, uint32_t count) {
    page_block *block = &shadows->blocks[shadows->block_count];
    block->low = block->high = shadows->pages[order->value].address;
    for (uint32_t i = 0; i < count; i++) {
        shadow_page *page = &shadows->pages[order[i].value];
        if (page->pass != WEIR_NONE || !grow_block(block, page->address))
            continue;
        page->pass = shadows->block_count;
        page->age = 0;
        if (page->stale && page->shown)
            weir_residency_invalidate(shadows->residency, shadows->source, order[i].value, NULL);
    }
    shadows->block_count++;
}

/* The first even level at which a page spans the bounds. */
static uint32_t top_level_for(const weir_sphere *bounds) {
    int spanning = bounds->radius > 0 ? ilogb(2 * bounds->radius / CONTENT) + 1 + UNIT_LEVEL : 0;
    return (uint32_t)WEIR_CLAMP(spanning + 1, 0, LEVELS - 1) / 2 * 2;
}

static bool view_has_moved(const weir_view *before, const weir_view *after) {
    return vec3_distance(VEC3(before->eye), VEC3(after->eye)) > 0 ||
           vec3_distance(VEC3(before->target), VEC3(after->target)) > 0 ||
           before->ortho_height != after->ortho_height || before->shift[0] != after->shift[0] ||
           before->shift[1] != after->shift[1];
}

/* Appends a view for each pass, the most urgent first. While the scene changes, passes after the first must fit in
 * `moving_items`. */
static void plan_passes(weir_shadows *shadows, bool scene_changed, weir_view *views, uint32_t count) {
    shadows->first_view = count;
    shadows->block_count = 0;
    uint32_t due = rank_pages(shadows);
    uint32_t items = 0;
    for (uint32_t i = 0; i < due && count < WEIR_MAX_VIEWS; i++) {
        const shadow_page *page = &shadows->pages[shadows->order[i].value];
        uint32_t more = shadows->level_items[page->address.level];
        if (page->pass != WEIR_NONE ||
            (scene_changed && shadows->block_count && items + more > shadows->desc.moving_items))
            continue;
        items += more;
        gather_block(shadows, shadows->order + i, due - i);
        views[count++] = view_of_block(shadows, &shadows->blocks[shadows->block_count - 1]);
    }
}

uint32_t weir_shadows_plan(weir_shadows *shadows, const float sun[3], weir_view *views, uint32_t count) {
    weir_changes changes = weir_stream_read_changes(shadows->stream, shadows->change_reader);
    bool scene_changed = changes.everywhere || changes.count;
    turn_to_sun(shadows, count ? sun : NULL);
    weir_view before = shadows->viewer;
    if (count)
        shadows->viewer = views[0];
    shadows->bounds = changes.bounds;
    shadows->top_level = top_level_for(&shadows->bounds);
    invalidate_changed_pages(shadows, &changes);
    retry_coarse_pages(shadows, scene_changed || view_has_moved(&before, &shadows->viewer));
    weir_shadows_want(shadows);
    plan_passes(shadows, scene_changed, views, count);
    return shadows->block_count;
}
