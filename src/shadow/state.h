/* The shadow map's state, shared by its files:
 *   shadows.c  creation, feedback, and the pages that are wanted
 *   plan.c     which pages have gone stale, and the views that cover them
 *   follow.c   which pages to draw, and the shaders' table
 *
 * The map is an endless plane that faces the sun, through the world's origin. A texel of level L is
 * 2^(L - UNIT_LEVEL) wide, and page (x, y) starts CONTENT * (x, y) texels along `right` and `down`. */
#ifndef WEIR_SHADOW_STATE_H
#define WEIR_SHADOW_STATE_H

#include "base/map.h"
#include "base/sort.h"
#include "base/vector.h"

#include <weir/shadow.h>

/* As in shaders/weir_shadow.glsl. A page's key there holds the low KEY_BITS of x and y. */
enum { LEVELS = 64, UNIT_LEVEL = 32, CONTENT = WEIR_SHADOW_PAGE_SIDE - 2, KEY_BITS = 12, KEY_MARK = 1 << 30 };
enum { MOST_PAGES = 4096, PASS_PAGES = (WEIR_SHADOW_PASS_SIDE - 2) / CONTENT };

typedef struct page_name {
    int64_t at[2];
    uint32_t level;
} page_name;

typedef struct shadow_page {
    page_name name;
    uint32_t pixels, earlier_pixels; /* in this rotation of feedback and the last */
    float gain;                      /* in this frame; 0 when it is not wanted */
    weir_place place;
    double bottom, range; /* a depth d lies bottom + d * range towards the sun */
    uint64_t arrivals;    /* the stream's, when it was drawn */
    uint32_t pass;        /* in this frame, or WEIR_NONE */
    uint32_t age;         /* frames for which it has waited for a pass */
    uint32_t waited;      /* frames in a pass since it was drawn */
    uint32_t idle;        /* of those, the latest in which nothing was loading */
    bool used;
    bool placed;   /* it has a slot */
    bool shown;    /* which holds depths that shaders may use */
    bool stale;    /* they are not those of the scene as it is */
    bool refining; /* they came from inputs that may get finer */
    bool coarse;   /* or that the budget kept from getting finer */
} shadow_page;

/* A rectangle of pages, with its ends included. */
typedef struct page_block {
    page_name low, high;
} page_block;

struct weir_shadows {
    weir_heap heap;
    weir_shadows_desc desc;
    weir_stream *stream;
    weir_residency *residency;
    weir_source source;
    weir_shadows_stats stats;

    vec3 sun, right, down; /* zero while there are no shadows */
    weir_view viewer;
    weir_sphere bounds;
    uint32_t top_level;

    /* A page's number in the source is its index here. */
    shadow_page pages[MOST_PAGES];
    uint32_t page_end, spare[MOST_PAGES], spare_count;
    weir_map by_name;
    uint32_t feedback_count, feedback_period;

    uint64_t arrivals; /* frames in which pages of other pools have arrived */
    uint64_t budget_bytes;
    uint32_t moving_frames;
    uint32_t level_items[LEVELS]; /* in the last pass at each level */

    weir_keyed order[2 * MOST_PAGES];
    page_block blocks[WEIR_MAX_VIEWS];
    uint32_t first_view, block_count;
    weir_shadow_pass passes[WEIR_MAX_VIEWS];
    weir_shadow_copy copies[WEIR_MAX_VIEWS][PASS_PAGES * PASS_PAGES];
    uint32_t table[WEIR_SHADOW_TABLE_WORDS];
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `page` is declared */
#define EACH_PAGE(page, s) for (shadow_page *page = (s)->pages; page < (s)->pages + (s)->page_end; page++)

static inline double texel_size(uint32_t level) {
    return ldexp(1, (int)level - UNIT_LEVEL);
}

/* Where the viewer is on the map, in a level's pages. */
static inline double viewer_at(const weir_shadows *s, uint32_t level, int axis) {
    double at = vec3_dot(VEC3(s->viewer.eye), axis ? s->down : s->right) / (CONTENT * texel_size(level));
    return WEIR_CLAMP(at, -0x1p60, 0x1p60);
}

/* A pass looks from this far to each side of the bounds' centre. */
static inline double pass_reach(const weir_shadows *s) {
    return s->bounds.radius * 1.01;
}

static inline bool shadows_are_on(const weir_shadows *s) {
    return vec3_length(s->sun) > 0 && s->bounds.radius > 0;
}

void weir_shadows_want(weir_shadows *s);

#endif
