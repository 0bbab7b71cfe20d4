/* The state of `weir view`, shared by its files:
 *   view.c     the command: options, opening the pack and the window, and the final report
 *   loop.c     the frame loop
 *   input.c    keyboard and mouse events
 *   actions.c  what each key does
 *   hud.c      the panel, toolbar, notices and help, drawn with canvas.c
 *   paint.c    painting marks on the model
 *   signals.c  closing cleanly on Ctrl-C
 * What it shares with the browser is in viewer/. Positions in the window are in pixels from the top left, and times
 * are in seconds by glfwGetTime. */
#ifndef WEIR_VIEW_VIEWER_H
#define WEIR_VIEW_VIEWER_H

#include "../cli.h"
#include "canvas.h"
#include "viewer/pacing.h"
#include "viewer/scene.h"

#include <GLFW/glfw3.h>

typedef struct viewer viewer;

enum { FOR_MODELS = 1, FOR_IMAGES = 2, FOR_BOTH = FOR_MODELS | FOR_IMAGES };

/* How a toolbar button looks at present. */
typedef struct button_look {
    const char *label; /* NULL hides it */
    bool highlighted;
} button_look;

/* Something that a key does. One table of them makes the key bindings, the toolbar and the help. */
typedef struct key_action {
    const char *key_label; /* as the help and the toolbar show the key */
    const char *help;
    int kinds;                                /* of pack that it applies to */
    void (*run)(viewer *app);                 /* without it, the entry is only a line of help */
    int key;                                  /* a lower-case character; or, from GLFW_KEY_ESCAPE up, a GLFW key */
    bool control;                             /* with Ctrl held */
    bool repeats;                             /* while the key is held */
    button_look (*button)(const viewer *app); /* optional */
} key_action;

typedef struct toolbar_button {
    const key_action *action;
    float left, right; /* in points, within the toolbar */
} toolbar_button;

enum { MOST_BUTTONS = 12 };

/* The parts of the interface, from the bottom one up. */
enum { LAYER_PANEL, LAYER_TOOLBAR, LAYER_NOTICE, LAYER_HELP, LAYER_BRUSH, LAYER_COUNT };

typedef enum drag_mode { NOT_DRAGGING, MOVING_CAMERA, PAINTING } drag_mode;

typedef struct paint_state {
    char path[CLI_PATH_MAX]; /* of the marks' file */
    bool on;                 /* the left button paints */
    bool started;            /* the instance has been set up for marks */
    bool unsaved;
    bool load_tried;
    bool unreadable;     /* the file exists and was refused, so it must not be replaced */
    bool stroke_painted; /* the current stroke has changed a texel */
    uint32_t colour;     /* counts through the palette */
    double radius;       /* in points */
    double last_dab[2];
} paint_state;

struct viewer {
    GLFWwindow *window;
    weir_headless *headless;
    shown_scene shown;
    char path[CLI_PATH_MAX];
    const char *name; /* the last part of `path` */
    char title[256];  /* as the window has it */

    /* What the user has chosen. */
    bool occlusion;  /* what is hidden is neither drawn nor loaded */
    bool frozen;     /* the cut stays that of `frozen_view` while the camera moves */
    bool per_sample; /* texture pages stay compressed, and are decoded as they are sampled */
    weir_view frozen_view;
    paint_state painter;

    /* Of the last frame. */
    weir_stream_stats stats;
    uint64_t frames, triangles, items;
    bool coarsened; /* so that the draw list fits */
    double frame_seconds;
    weir_stream_state state; /* as shown */
    bool incomplete;         /* the pack has not all arrived, and may grow */

    /* For the next frame. */
    frame_pacing pacing;
    bool stale_picture; /* the model must be drawn again */
    bool stale_screen;  /* the picture and the interface must be presented again */

    /* The mouse. */
    bool cursor_inside;
    drag_mode drag;
    drag_kind camera_drag;
    int drag_button;
    double cursor[2];
    double clicked[2], clicked_at; /* the last click, which may be the first of a double one */

    /* The interface. */
    float scale; /* pixels a point */
    bool hide_panel, show_help;
    typeface *face;
    hud_canvas layers[LAYER_COUNT];
    toolbar_button buttons[MOST_BUTTONS];
    size_t button_count;
    char notice[512];
    double notice_until;
};

/* loop.c */

/* Draws and takes input until the window is closed. */
weir_status viewer_run(viewer *app, weir_error *error);
/* Asks for a new picture, and for quick, coarse ones until things have been still for a while. */
void viewer_note_motion(viewer *app);

/* actions.c */

extern const key_action ACTIONS[];
extern const size_t ACTION_COUNT;

bool action_applies(const viewer *app, const key_action *action);

/* input.c */

void input_attach(viewer *app);
/* Moves the camera by the keys that are held, and says whether any are. */
bool input_fly(viewer *app, double seconds);

/* paint.c */

/* As 0xRRGGBBAA. */
uint32_t paint_colour(const viewer *app);
/* Decides where marks are kept. `chosen` is --marks, or NULL. */
void paint_name_file(viewer *app, const char *input, const char *chosen);
/* Once the pack is ready, loads the marks that were saved for it. */
void paint_load(viewer *app);
/* A stroke follows the cursor, and is one step to undo. */
void paint_begin(viewer *app);
void paint_continue(viewer *app);
void paint_end(viewer *app);
void paint_undo(viewer *app);
weir_status paint_save(viewer *app, weir_error *error);

/* signals.c */

void signals_watch(GLFWwindow *window);
void signals_stop(void);

/* hud.c */

/* A string that can be returned by value. */
typedef struct short_text {
    char text[48];
} short_text;

short_text hud_format_bytes(uint64_t bytes);
const char *hud_state_name(const viewer *app);
/* Shows a sentence for a few seconds. */
void hud_notify(viewer *app, const char *format, ...) WEIR_PRINTF(2, 3);
void hud_draw(viewer *app);
/* Whether the cursor is over the interface, where clicks do not reach the model. */
bool hud_is_under_cursor(const viewer *app);
/* The action of the toolbar button under the cursor, or NULL. */
const key_action *hud_hovered_action(const viewer *app);

#endif
