/* Marks on streamed textures, as an extension of the stream.
 *
 * A *layer* is one instance's overlay on one texture. It has a fork of the texture's page table, and the instance
 * is drawn with materials that sample the fork, so shaders and unmarked instances know nothing of marks. The fork
 * points at the texture's base pages, except at a *marked page*, which a mark reaches. There it points at a
 * *painted page*: the base page's texels with the overlay composited over them, made on the host in a *canvas*.
 *
 *   marks.c          an instance's layers, discs, and undo
 *   marks_file.c     saving and loading them
 *   texture_keys.c   how a file names their textures
 *   sphere_brush.c   marking the surface that lies in a ball
 *   painter.c        the state that all instances share, and the hooks by which an update drives it
 *   marked_pages.c   which pages are marked, and what the forks show for them
 *   painted_pages.c  getting painted pages resident
 *   canvas.c         making their texels */
#ifndef WEIR_PAINT_PAINT_H
#define WEIR_PAINT_PAINT_H

#include "base/map.h"
#include "base/sort.h"
#include "query/host_cache.h"
#include "stream/extension.h"

#include <weir/marks.h>

enum {
    LAYER_TILE = 64, /* texels along the side of an overlay's tile */
    MOST_CANVASES = 64,
    MOST_PAINTED_PAGES = 1 << 15
};

typedef struct weir_painter weir_painter;
typedef struct instance_marks instance_marks;

typedef struct mark_layer {
    instance_marks *marks;
    weir_table_ref table; /* the fork, whose first word is 0 while it waits for room */
    uint64_t forked_frame;
    weir_overlay *overlay;
    bool writing; /* it is a part of the write in progress */
    struct mark_layer *next;
} mark_layer;

struct instance_marks {
    weir_override override;
    weir_painter *painter;
    weir_open_pack *pack;
    mark_layer *layers;
    instance_marks *next;
    uint64_t step;       /* the latest that has not been undone */
    uint32_t undo_steps; /* how many may be remembered */
    uint32_t remembered; /* and how many are */
    bool in_step;        /* further marks join `step` */
    /* Entries of the file that was loaded, whose textures the pack lacks: */
    uint32_t unused_count;
    WEIR_ARRAY(uint8_t) unused_entries;
    weir_material materials[]; /* the instance's, with the forks' handles */
};

/* A rectangle of a page's texels, from its border's corner, as a first and an end for each axis. */
typedef struct page_area {
    uint8_t first[2], end[2];
} page_area;

/* It is kept while it is wanted or shown. The tail counts as one page. */
typedef struct marked_page {
    mark_layer *layer;
    weir_tile tile;
    uint32_t word; /* of its entry in the fork */
    /* Painted pages, by number + 1, or 0 for none: */
    uint32_t shown;    /* the one that the fork points at */
    uint32_t current;  /* the one with today's marks */
    uint32_t canvas;   /* the last that it had */
    page_area changed; /* since that was painted */
    /* Of the update under way: */
    float gain;
    weir_urgency urgency;
} marked_page;

/* A page of the painter's residency source. Marked pages with the same base and marks share one. */
typedef struct painted_page {
    weir_hash key; /* of that base and those marks */
    uint32_t users;
    uint32_t next_unused;  /* with no users, by number + 1 */
    uint64_t unused_frame; /* in which it lost them */
    uint64_t asked_frame;  /* the last in which it was asked for, or 0 */
    uint32_t maker;        /* the marked page to paint it from, in that frame */
    bool painted;          /* if not, a slot that it has holds an earlier key's texels */
} painted_page;

/* The texels of a marked page as last uploaded, so that a further mark repaints only a part. */
typedef struct paint_canvas {
    uint8_t *texels;
    uint32_t word;  /* of its marked page, or 0 */
    uint64_t frame; /* of its last use */
} paint_canvas;

struct weir_painter {
    weir_stream *stream;
    weir_heap *heap;        /* the stream's */
    weir_heap overlay_heap; /* a capped part of it */
    weir_host_cache *cache;
    instance_marks *all;
    instance_marks *destroyed; /* draw lists point at their materials until the next update */

    WEIR_ARRAY(marked_page) marked;
    weir_map marked_by_word;

    weir_source source;
    WEIR_ARRAY(painted_page) painted;
    weir_map painted_by_key;
    uint32_t first_unused, last_unused; /* a queue, by number + 1 */
    WEIR_ARRAY(weir_keyed) missing;     /* scratch, with room for twice the marked pages */
    paint_canvas canvases[MOST_CANVASES];
    uint8_t *base_texels; /* scratch for a decoded base page */

    /* Of the latest update: */
    uint64_t frame, finished_frame;
    bool progressing; /* towards a page that is missing */
    weir_error failure;
};

/* NULL if it has none. */
static inline instance_marks *marks_of(const weir_instance_state *instance) {
    return (instance_marks *)instance->override;
}

/* The texels of its level that a page holds, with their border. */
static inline weir_rect page_rect(const weir_pyramid *pyramid, weir_tile tile) {
    uint32_t x = tile.x * WEIR_PAGE_CONTENT, y = tile.y * WEIR_PAGE_CONTENT, border = 2 * WEIR_PAGE_BORDER;
    return (weir_rect){(int32_t)x - WEIR_PAGE_BORDER, (int32_t)y - WEIR_PAGE_BORDER,
                       WEIR_MIN(weir_level_side(pyramid->width, tile.level) - x + border, WEIR_PAGE_SIDE),
                       WEIR_MIN(weir_level_side(pyramid->height, tile.level) - y + border, WEIR_PAGE_SIDE)};
}

/* painter.c. The stream's painter, which is made if need be and lasts as long as the stream. */
weir_status weir_painter_get(weir_stream *stream, weir_painter **painter, weir_error *error);

/* marks.c */
weir_status weir_marks_find_instance(weir_stream *stream, weir_instance handle, weir_instance_state **instance,
                                     weir_error *error); /* whose pack is ready */
weir_status weir_marks_create(weir_open_pack *pack, uint32_t undo_steps, instance_marks **created,
                              weir_error *error);
void weir_marks_attach(instance_marks *marks, weir_instance_state *instance);
void weir_marks_destroy(instance_marks *marks);
weir_overlay_desc weir_mark_layer_desc(const instance_marks *marks, const weir_texture *texture);
/* Takes over `overlay` whatever the outcome. */
weir_status weir_mark_layer_add(instance_marks *marks, const weir_texture *texture, weir_overlay *overlay,
                                weir_error *error);
mark_layer *weir_mark_layer_find(const instance_marks *marks, const weir_texture *texture);
void weir_mark_layer_bind(const mark_layer *layer); /* has the materials sample its fork */
/* Checks a paint, and fills in its defaults. */
weir_status weir_paint_complete(const weir_instance_state *instance, weir_paint *paint, weir_error *error);

/* A write to an instance's layers is all or nothing: it is kept only if its end is given WEIR_OK. That returns the
 * status that it was given. */
weir_status weir_marks_begin_write(weir_instance_state *instance, weir_error *error);
weir_status weir_marks_writable(instance_marks *marks, uint32_t handle, weir_overlay **overlay, weir_error *error);
weir_status weir_marks_end_write(instance_marks *marks, weir_status status);

/* texture_keys.c */

typedef struct texture_key {
    uint64_t name;    /* a hash of its content, its name and its asset's */
    uint64_t content; /* of its content alone, which outlasts a renaming; 0 if its pack has that twice */
} texture_key;

typedef struct texture_keys {
    weir_heap *heap;
    texture_key *of_texture;
    weir_map numbers; /* by either hash */
} texture_keys;

/* `stream` is the one that has the pack open, if any. False when out of memory. Free them whatever the outcome. */
bool weir_texture_keys_make(const weir_reader *reader, const weir_stream *stream, weir_heap *heap,
                            texture_keys *made);
/* The texture's number, or WEIR_NONE. */
uint32_t weir_texture_keys_find(const texture_keys *keys, texture_key key);
void weir_texture_keys_free(texture_keys *keys);

/* marked_pages.c */
void weir_marked_pages_take_changes(weir_painter *painter, mark_layer *layer);
void weir_marked_pages_forget(weir_painter *painter, const mark_layer *layer);
void weir_marked_pages_follow_base(weir_painter *painter, const mark_layer *layer, weir_tile tile, uint32_t before);
/* False if no mark reaches the page. */
bool weir_marked_page_want(weir_painter *painter, mark_layer *layer, weir_tile tile, float gain,
                           weir_urgency urgency);
void weir_marked_pages_show(weir_painter *painter);

/* painted_pages.c. Each `number` is a painted page's + 1, and may be 0. */
void weir_painted_pages_request(weir_painter *painter);
weir_page_state weir_painted_page_state(const weir_painter *painter, uint32_t number, weir_place *place);
void weir_painted_page_release(weir_painter *painter, uint32_t *number); /* which becomes 0 */

/* canvas.c */
/* Gives the page its last canvas again, or else the least recently used of the first `count`. False when out of
 * memory. */
bool weir_canvas_take(weir_painter *painter, marked_page *page, uint32_t count);
/* Repaints what has changed of a page in its canvas. `stored` is the base page in its form. */
weir_status weir_canvas_paint(weir_painter *painter, const marked_page *page, const uint8_t *stored,
                              weir_error *error);

#endif
