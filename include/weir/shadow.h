/* A virtual shadow map for the sun: depth pages that are drawn for what is visible, kept while nothing changes, and
 * paid for from a stream's budget. It needs no graphics API, and uses only the stream's public calls. Each frame:
 *
 *     weir_shadows_feedback(shadows, words, count);      the buffer that weir_stream_feedback gets
 *     frame.view_count += weir_shadows_plan(shadows, sun, views, frame.view_count);
 *     weir_stream_update(stream, &frame, &commands, &error);
 *     weir_shadows_follow(shadows, &commands, &work);
 *
 * then carry out the commands, then the work, and shade with shaders/weir_shadow.glsl. Call it from the stream's
 * thread. */
#ifndef WEIR_SHADOW_H
#define WEIR_SHADOW_H

#include <weir/stream.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_shadows weir_shadows;

enum {
    WEIR_SHADOW_PAGE_SIDE = 128,        /* a slot is that many rows of as many 32-bit float depths, top row first */
    WEIR_SHADOW_PASS_SIDE = 1010,       /* the largest width or height of a pass, in texels */
    WEIR_SHADOW_TABLE_WORDS = 33 * 1024 /* the largest size of the shadows' page table */
};

typedef struct weir_shadows_desc {
    weir_layout layout; /* required: the stream's */
    /* While instances change, a frame draws about this many items for shadows, and the pages that cover the fewest
     * pixels wait for a later frame. Default 4096. */
    uint32_t moving_items;
    weir_allocator allocator;
} weir_shadows_desc;

/* Permanently takes one of the stream's pools, and one of its readers of changes. Until a
 * page is wanted it takes none of the budget. Destroy it before the stream. */
WEIR_API weir_status weir_shadows_create(weir_stream *stream, const weir_shadows_desc *desc, weir_shadows **shadows,
                                         weir_error *error);
WEIR_API void weir_shadows_destroy(weir_shadows *shadows);

/* Reads the wanted shadow pages from a finished frame's feedback buffer. */
WEIR_API void weir_shadows_feedback(weir_shadows *shadows, const uint32_t *words, size_t count);

/* Chooses the pages to draw, appends a view from the sun for each pass, and returns how many it appended. Call it
 * after the frame's last change to an instance. `sun` points towards the sun; NULL or zero turns shadows off.
 * `views` has room for WEIR_MAX_VIEWS and holds `count`, of which the first decides the shadows' detail, and
 * whether the passes cull by occlusion. Instances of every layer cast shadows. */
WEIR_API uint32_t weir_shadows_plan(weir_shadows *shadows, const float sun[3], weir_view *views, uint32_t count);

/* Copy the page whose top left texel is at (x, y) in the pass's depth image to `place`. */
typedef struct weir_shadow_copy {
    uint32_t x, y;
    weir_place place;
} weir_shadow_copy;

/* Draw the list's depth alone, on both sides of each face, over a depth cleared to 0. Then make the copies. */
typedef struct weir_shadow_pass {
    uint32_t list; /* an index into the commands' draw lists */
    const weir_shadow_copy *copies;
    uint32_t copy_count;
} weir_shadow_pass;

/* What the renderer must do for shadows in this frame. Valid until the next weir_shadows_plan. */
typedef struct weir_shadow_work {
    const weir_shadow_pass *passes;
    uint32_t pass_count;
    const uint32_t *table; /* for this frame's shaders */
    uint32_t table_words;  /* 0 when there are no shadows */
    double eye[3];         /* the shaders' positions are measured from here */
} weir_shadow_work;

/* Gives the work that follows from the update. Call it after every weir_stream_update. */
WEIR_API void weir_shadows_follow(weir_shadows *shadows, const weir_commands *commands, weir_shadow_work *work);

typedef struct weir_shadows_stats {
    uint32_t pool;         /* among the residency service's */
    uint32_t wanted_pages; /* including the coarser pages that serve as fallbacks */
    uint32_t stale_pages;  /* wanted and resident, and waiting to be drawn */
    uint64_t drawn_pages;  /* since creation */
} weir_shadows_stats;

WEIR_API weir_shadows_stats weir_shadows_get_stats(const weir_shadows *shadows);

#ifdef __cplusplus
}
#endif
#endif
