/* The cut of the whole scene for one camera. Several are made side by side, so each has its own scratch, and reads
 * the stream without changing it. What it wants is handed over afterwards, in this frame and in any that reuse it.
 */
#ifndef WEIR_STREAM_CUTS_H
#define WEIR_STREAM_CUTS_H

#include "cut/cut.h"
#include "stream/state.h"

/* A page that a cut has wanted or looked for, as it was then. */
typedef struct met_page {
    weir_open_pack *pack;
    const weir_bounded_page *resident; /* or NULL */
    uint64_t occluders;                /* the resident page's, if they were looked for */
    weir_place place;
    uint32_t page;
    float gain; /* summed over its instances */
    bool lacks_occluders;
} met_page;

/* A want that stands only if its sphere can be seen once the depth buffer is complete. */
typedef struct pending_want {
    float4 sphere;
    uint32_t met;
    float gain;
} pending_want;

typedef struct page_range {
    weir_open_pack *pack;
    uint32_t first, count;
} page_range;

/* How far a camera may go from the one that was cut for, without the cut missing anything. */
typedef struct cut_slack {
    double distance, angle;
    double clearance; /* in perspective, how far from the eye all that is drawn must be */
} cut_slack;

typedef struct scene_cut {
    weir_stream *stream;

    /* What is asked: */
    weir_camera camera;
    weir_urgency urgency;
    bool makes_list;
    size_t item_limit, item_room; /* of its list, and of what may be gathered for that */
    cut_slack slack;
    uint32_t coarsening_steps; /* to start from, and then those that it took */

    /* What was found: */
    bool is_made, out_of_memory;
    size_t item_count;
    weir_draws draws;
    weir_draw_list list; /* its arrays and their counts */
    vec3 list_eye;       /* that its placements are relative to */
    WEIR_ARRAY(met_page) pages;
    WEIR_ARRAY(page_range) joins_ahead; /* pages to prefetch */
    WEIR_ARRAY(weir_override *) overrides;

    /* Scratch: */
    weir_cut_view view;
    weir_cut mesh_cut, join_cut;
    weir_occlusion *occlusion;
    const weir_instance_state *instance; /* that is being cut */
    weir_map pages_by_key;
    WEIR_ARRAY(pending_want) pending;
    WEIR_ARRAY(weir_keyed) list_order, run_order;
    WEIR_ARRAY(weir_cut_entry) entries;
} scene_cut;

/* scene_cut.c */
void weir_scene_cut_make(scene_cut *cut); /* on any thread */
float weir_scene_cut_coarsening(const scene_cut *cut);
void weir_scene_cut_free(scene_cut *cut); /* it can be used again */
void weir_scene_cut_describe(scene_cut *cut, const weir_mesh *stored, uint32_t node, const weir_transform *to_view,
                             weir_cut_mesh *mesh);
/* Places and refines a mesh from its root, or the stand-in for that. False if it cannot be seen. */
bool weir_scene_cut_from_root(scene_cut *cut, weir_cut *mesh_cut, weir_cut_mesh *mesh);
bool weir_scene_cut_fits(const scene_cut *cut); /* so far */
bool weir_shows_preview(const weir_instance_state *instance);
double weir_radius_in_pixels(const weir_cut *placed);

/* join_cut.c */
void weir_scene_cut_join(scene_cut *cut, uint32_t number, const weir_transform *to_view);

/* cut_pages.c. The first three are the cut's callbacks, for pages of its instance's pack. */
const weir_bounded_page *weir_cut_pages_find(void *cut, uint32_t page, weir_place *place);
void weir_cut_pages_want(void *cut, uint32_t page, float gain, float4 sphere);
const weir_page_occluders *weir_cut_pages_find_occluders(void *cut, uint32_t page);
void weir_cut_pages_clear(scene_cut *cut);
void weir_cut_pages_settle_wants(scene_cut *cut);
/* Whether none has gone or moved, and no more than so many have come. */
bool weir_cut_pages_still_serve(const scene_cut *cut, size_t most_arrivals);
/* Wants the cut's pages from the residency service, and returns how many are missing. */
uint32_t weir_cut_pages_hand_over(const scene_cut *cut);

/* cut_jobs.c. Returns when all are made. */
enum { CUTS_PER_VIEW = 3, MOST_CUTS = CUTS_PER_VIEW * WEIR_MAX_VIEWS };
void weir_cut_jobs_run(weir_stream *stream, scene_cut *const *cuts, uint32_t count);

/* camera_motion.c */
bool weir_camera_extrapolate(const weir_camera *before, const weir_camera *now, uint32_t frames,
                             weir_camera *ahead);
bool weir_camera_has_jumped(const weir_camera *before, const weir_camera *now);
/* `earlier` is the last frame's camera, and then the one before. */
bool weir_camera_moves_steadily(const weir_camera *earlier, const weir_camera *now);
/* What would let a cut serve a camera that keeps on as slowly for several frames, or none. `clearance` is from the
 * eye to the nearest thing drawn. */
cut_slack weir_slack_for(const weir_camera *before, const weir_camera *now, double clearance);
bool weir_slack_covers(cut_slack slack, const weir_camera *cut_for, const weir_camera *now);
/* A camera that sees all that any within the slack does, and as finely. */
weir_camera weir_slack_camera(cut_slack slack, const weir_camera *camera);

#endif
