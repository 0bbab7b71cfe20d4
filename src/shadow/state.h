/* The state of the sun's virtual shadow map, whose pages are drawn on demand and cached, and the map of its files:
 *   shadows.c  creation, reading feedback, and wanting pages from the residency service
 *   plan.c     before the stream's update: which pages are stale, and the views of the passes that cover them
 *   follow.c   after it: which pages those passes draw, and the page table for the shaders
 *
 * The map is an endless plane that faces the sun, through the world's origin. A texel of level L is
 * 2^(L - UNIT_LEVEL) wide, and page (x, y) starts CONTENT * (x, y) texels along `right` and `down`. */
#ifndef WEIR_SHADOW_STATE_H
#define WEIR_SHADOW_STATE_H

#include "base/map.h"
#include "base/sort.h"
#include "base/vector.h"

#include <weir/shadow.h>

/* As in shaders/weir_shadow.glsl. A page's key there is KEY_TAG, its level, and the low KEY_BITS of y and of x. */
enum {
    LEVELS = 64,
    UNIT_LEVEL = 32,                     /* whose texels are one world unit wide */
    CONTENT = WEIR_SHADOW_PAGE_SIDE - 2, /* texels along a page, without its border */
    KEY_BITS = 12,
    KEY_TAG = 1 << 30 /* tells the key from a texture's in the feedback buffer */
};

enum {
    MAX_PAGES = 4096,
    PASS_PAGES = (WEIR_SHADOW_PASS_SIDE - 2) / CONTENT /* along a side of one pass */
};

typedef struct page_address {
    int64_t at[2]; /* its column and row */
    uint32_t level;
} page_address;

typedef struct shadow_page {
    page_address address;
    uint32_t pixels, earlier_pixels; /* in this rotation of feedback and the last */
    float gain;                      /* in this frame; 0 when it is not wanted */
    weir_place place;
    double bottom, range; /* a depth d lies bottom + d * range towards the sun */
    uint64_t arrivals;    /* the map's `arrivals` when it was drawn */
    uint32_t pass;        /* in this frame, or WEIR_NONE */
    uint32_t age;         /* frames for which it has waited for a pass */
    uint32_t waited;      /* frames in a pass since it was drawn */
    uint32_t idle;        /* of those, the latest in which nothing was loading */
    bool used;            /* the record is not spare */
    bool placed;          /* it has a slot */
    bool shown;           /* its slot holds depths that shaders may use */
    bool stale;           /* its depths are not those of the scene as it is */
    bool refining;        /* it was drawn from geometry or textures that may yet get finer */
    bool coarse;          /* it was drawn from inputs that were missing, or limited by the budget */
} shadow_page;

/* The rectangle of pages that a pass covers, with its ends included. */
typedef struct page_block {
    page_address low, high;
} page_block;

struct weir_shadows {
    weir_heap heap;
    weir_shadows_desc desc;
    weir_stream *stream;
    uint32_t change_reader;
    weir_residency *residency;
    weir_source source;
    weir_shadows_stats stats;

    vec3 sun, right, down; /* zero while there are no shadows */
    weir_view viewer;
    weir_sphere bounds; /* of the scene */
    uint32_t top_level; /* the coarsest in use */

    /* A page's number in the source is its index here. */
    shadow_page pages[MAX_PAGES];
    uint32_t page_end; /* none from here on has been used */
    uint32_t spare[MAX_PAGES], spare_count;
    weir_map by_address;
    uint32_t feedback_count;  /* buffers read so far */
    uint32_t feedback_period; /* buffers in one rotation, in which every pixel reports once */

    uint64_t arrivals;            /* frames in which pages of other pools have arrived */
    uint64_t budget_bytes;        /* at the last plan */
    uint32_t moving_frames;       /* for which the scene or the viewer has been in motion */
    uint32_t level_items[LEVELS]; /* draw items in the last pass at each level, as a guess at the next's cost */

    /* This frame's work. */
    weir_keyed order[2 * MAX_PAGES]; /* pages that need a pass, the most urgent first */
    page_block blocks[WEIR_MAX_VIEWS];
    uint32_t first_view; /* the number of the first pass among the stream's views */
    uint32_t block_count;
    weir_shadow_pass passes[WEIR_MAX_VIEWS];
    weir_shadow_copy copies[WEIR_MAX_VIEWS][PASS_PAGES * PASS_PAGES];
    uint32_t table[WEIR_SHADOW_TABLE_WORDS];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `page` is declared */
#define EACH_PAGE(page, shadows)                                                                                   \
    for (shadow_page *page = (shadows)->pages; page < (shadows)->pages + (shadows)->page_end; page++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline double texel_size(uint32_t level) {
    return ldexp(1, (int)level - UNIT_LEVEL);
}

/* Where the viewer is on the map, in a level's pages. */
static inline double viewer_at(const weir_shadows *shadows, uint32_t level, int axis) {
    double at =
        vec3_dot(VEC3(shadows->viewer.eye), axis ? shadows->down : shadows->right) / (CONTENT * texel_size(level));
    return WEIR_CLAMP(at, -0x1p60, 0x1p60);
}

/* A pass looks from this far to each side of the bounds' centre. */
static inline double pass_reach(const weir_shadows *shadows) {
    return shadows->bounds.radius * 1.01;
}

static inline bool shadows_are_on(const weir_shadows *shadows) {
    return vec3_length(shadows->sun) > 0 && shadows->bounds.radius > 0;
}

/* Sets each page's gain from feedback, wants those that have any, and frees the records that are not worth
 * keeping. */
void weir_shadows_want(weir_shadows *shadows);

#endif
