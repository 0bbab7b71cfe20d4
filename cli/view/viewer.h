/* `weir view`: what its files share. Places in the window are in pixels from the top left. */
#ifndef WEIR_VIEW_VIEWER_H
#define WEIR_VIEW_VIEWER_H

#include "../cli.h"
#include "camera.h"
#include "canvas.h"

#include <GLFW/glfw3.h>

typedef struct viewer viewer;

/* Something that a key does. One table of them makes the keys, the toolbar and the help. */
typedef struct action {
    const char *cap, *help; /* without `run`, it is a line of help alone */
    int kinds;              /* the packs that it applies to */
    void (*run)(viewer *v);
    int key; /* a character, or from GLFW_KEY_ESCAPE up, a key */
    bool control, repeats;
    /* If set, it may have a button. Returns its label or NULL, and says whether it is lit. */
    const char *(*button)(const viewer *v, bool *on);
} action;

enum { FOR_MODELS = 1, FOR_IMAGES = 2, FOR_BOTH = 3 };
enum { PANEL, TOOLBAR, NOTICE, HELP, BRUSH, LAYERS, MOST_BUTTONS = 12 };

typedef enum drag { NO_DRAG, ORBITING, LOOKING, PANNING, PAINTING } drag;

typedef struct painter {
    char path[CLI_PATH_MAX]; /* of the marks */
    bool on, started, unsaved;
    bool loaded, unreadable; /* the file has been tried; it exists and was refused, so must not be replaced */
    bool touched;            /* by this stroke */
    uint32_t colour;
    double radius;  /* in points */
    double last[2]; /* the stroke's latest dab */
} painter;

struct viewer {
    GLFWwindow *window;
    weir_headless *headless;
    weir_stream *stream;
    weir_pack pack;
    weir_instance scene;
    weir_pack_info info;
    char path[CLI_PATH_MAX], title[256];
    const char *name; /* the last part of `path` */

    camera camera;
    weir_lighting lighting;
    weir_view frozen_view;
    bool frozen, per_sample;
    painter painter;

    weir_stream_stats stats;
    weir_stream_state state; /* as shown */
    uint64_t frames, triangles;
    double frame_seconds;
    double shrink;     /* how many times narrower than the window the picture is */
    double coarseness; /* how many of the window's pixels the detail spans in motion */
    double moved_at;
    bool stale_picture, stale_screen;
    bool incomplete; /* the pack has not all arrived, and may grow */

    drag drag;
    int drag_button;
    double cursor[2], clicked_at, clicked[2];
    bool cursor_inside;

    float scale; /* pixels a point */
    typeface *face;
    canvas layers[LAYERS];
    struct button {
        const action *action;
        float left, right; /* in points, within the toolbar */
    } buttons[MOST_BUTTONS];
    size_t button_count;
    bool hide_panel, show_help;
    char notice[512];
    double notice_until;
};

/* actions.c */

extern const action ACTIONS[];
extern const size_t ACTION_COUNT;

bool action_applies(const viewer *v, const action *a);

/* input.c */

void input_attach(viewer *v);
/* Moves the camera by the keys that are held, and says whether any are. */
bool input_fly(viewer *v, double seconds);
void input_moved(viewer *v);

/* paint.c */

uint32_t paint_colour(const viewer *v);
void paint_name_file(viewer *v, const char *input, const char *chosen);
/* Once the pack is ready, loads the marks that were saved for it. */
void paint_load(viewer *v);
void paint_begin(viewer *v);
void paint_continue(viewer *v);
void paint_end(viewer *v);
void paint_undo(viewer *v);
weir_status paint_save(viewer *v, weir_error *error);

/* signals.c */

void signals_watch(GLFWwindow *window);
void signals_stop(void);

/* hud.c */

typedef struct words {
    char text[48];
} words;

words hud_bytes(uint64_t bytes);
const char *hud_state(const viewer *v);
/* Shows a sentence for a few seconds. */
void hud_notify(viewer *v, const char *format, ...) WEIR_PRINTF(2, 3);
void hud_draw(viewer *v);
/* Whether the cursor is over the interface, and the action of the button there, if any. */
bool hud_under_cursor(const viewer *v, const action **button);

#endif
