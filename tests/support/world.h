/* A stream on the fake device, for the tests and benchmarks of culling. Its jobs wait until the update has
 * returned, so a load takes one frame, and the updating thread makes every cut. Nothing is fed back. */
#ifndef WEIR_TEST_WORLD_H
#define WEIR_TEST_WORLD_H

#include "support/id_buffer.h"

enum { WORLD_JOBS = 4096 };

typedef struct world {
    weir_stream *stream;
    fake_device device;
    uint64_t frame;
    /* Of the last update: */
    weir_commands commands;
    weir_stream_stats stats;
    double update_seconds;      /* of this thread's CPU time */
    id_buffer culled, unculled; /* of the last comparison */

    struct {
        void (*run)(void *);
        void *argument;
    } jobs[WORLD_JOBS];
    uint32_t job_count;
    bool workers_are_blocked; /* so jobs only queue up */
} world;

double thread_seconds(void);

/* Fills in the layout of `desc`, and its jobs unless it has a hook. */
world *world_create(uint64_t budget_bytes, weir_stream_desc desc);
void world_destroy(world *w);

/* Returns once the pack is ready. */
weir_pack world_open(world *w, const char *path);
/* A NULL name is the whole scene. */
weir_instance world_place(world *w, weir_pack pack, const char *name, weir_transform at, uint64_t id);

void world_update(world *w, const weir_view *views, uint32_t view_count);
void world_run_jobs(world *w);
/* Updates until nothing more loads. */
void world_settle(world *w, const weir_view *views, uint32_t view_count);

/* Updates with the view twice over, first with occlusion and then without. */
void world_update_pair(world *w, weir_view view);
/* Does that, and draws and compares the two lists. Neither may have been coarsened to fit. */
id_difference world_compare(world *w, weir_view view, uint32_t samples_across);

/* A part is one placed mesh, and its width is the narrower side of the rectangle round its samples. */
typedef struct lost_parts {
    uint32_t wide; /* parts that show and are over two pixels wide */
    uint32_t lost; /* those of them that are missing from nearly all their samples */
    double widest; /* of any lost part, in pixels */
} lost_parts;

/* Settles the view beside one with a tenth of its error, and looks for each part that the finer one shows. */
lost_parts world_find_lost_parts(world *w, weir_view view);

/* Geometry pages, without the pinned ones, as the stream counts its wanted bytes. */
typedef struct page_counts {
    uint32_t visible;
    uint32_t with_ancestors; /* and every coarser page on the way from a root to those */
} page_counts;

/* The pages that show in `drawn`, of the last update's first list. Every instance must be of `pack`: all of its
 * whole scene, or else all of its assets. */
page_counts world_visible_pages(const world *w, weir_pack pack, bool whole_scene, const id_buffer *drawn);

#endif
