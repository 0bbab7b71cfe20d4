/* The state of `weir render`. render.c has its options and its report, render_frames.c streams one view, and
 * render_shots.c decides which pictures to take. */
#ifndef WEIR_CLI_RENDER_H
#define WEIR_CLI_RENDER_H

#include "showing.h"
#include "still.h"

/* As --path's choices number them. */
enum { PATH_STILL, PATH_ORBIT, PATH_FLY };

typedef struct paint_disc {
    double u, v, radius;
    float color[3];
} paint_disc;

typedef struct render_settings {
    cli_showing show;
    const char *output;
    bool is_numbered; /* the output is a pattern, for a file a frame */
    bool has_size, has_scale_bar, has_notes, has_no_marks;
    uint32_t path;
    uint32_t frames; /* 0: until the stream settles */
    uint32_t note;   /* whose view it takes, from 1 */
    double error_pixels, scale;
    paint_disc discs[CLI_LIST_ITEMS];
    double picks[CLI_LIST_ITEMS][2];
    size_t disc_count, pick_count;
} render_settings;

typedef struct render_run {
    const render_settings *settings;
    weir_bytes bytes; /* until the stream takes them over; their name lasts longer */
    shown_scene scene;
    notes_file notes;
    char marks[CLI_PATH_MAX];
    weir_headless *headless;
    bool is_painted;
    uint32_t quiet_frames;   /* in a row, in which the stream had nothing to load */
    uint32_t undrawn_frames; /* since the last that was drawn */
    weir_error damage;       /* of the first page that failed its check */
    /* For the report: */
    weir_stream_stats stats;
    uint64_t frames, files;
    uint64_t settled_frame; /* from 1; 0 if it has not settled */
    uint64_t loads_when_settled;
    uint64_t first_picture_bytes; /* read before the first frame that had triangles */
    uint64_t peak_used_bytes;
    uint64_t triangles;               /* in the last frame's list, which is what culling has left */
    float coarsening;                 /* likewise */
    bool incomplete;                  /* the pack is cut short */
    bool was_limited;                 /* in any tile or frame that was written */
    float *update_ms;                 /* for each frame */
    double picked[CLI_LIST_ITEMS][3]; /* NAN for a miss */
} render_run;

/* render_frames.c */

/* Without `draw`, the frame only loads. */
weir_status render_frame(render_run *run, const weir_view *view, bool draw, weir_error *error);
/* Runs frames until the picture of a view is final. */
weir_status render_settle(render_run *run, const weir_view *view, weir_error *error);
void render_note_settled(render_run *run);
/* Fails if the pack has given nothing to draw, and warns if it is incomplete. */
weir_status render_check_pack(render_run *run, weir_error *error);

enum { MAX_FRAMES_TO_SETTLE = 5000 };

/* render_shots.c */

/* Whether the name has one %d, %4d or %04d, and no other % but %%. */
bool render_is_numbered(const char *output);
/* Opens the input, and writes the pictures. */
weir_status render_shoot(render_run *run, const char *input, weir_error *error);

#endif
