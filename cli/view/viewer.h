/* The state of `weir view`, shared by its files:
 *   view.c        the command: options, opening the pack and the window, and the final report
 *   loop.c        the frame loop
 *   input.c       keyboard and mouse events
 *   actions.c     what each key does
 *   hud.c         the toolbar, notices and help, drawn with canvas.c
 *   statistics.c  the engine's panel
 *   annotate.c    measures, pins and the scale bar
 *   notebook.c    typing and saving notes
 *   screenshot.c  saving the picture
 *   paint.c       painting marks on the model
 *   signals.c     closing cleanly on Ctrl-C
 * What it shares with the browser is in viewer/. Positions in the window are in pixels from the top left, and times
 * are in seconds by glfwGetTime. */
#ifndef WEIR_VIEW_VIEWER_H
#define WEIR_VIEW_VIEWER_H

#include "../showing.h"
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
    const key_action *action; /* or NULL for a command of the scene's */
    uint32_t command;
    int layer;
    float left, right; /* in points, within its row */
    bool is_on;
    char label[24], key[8];
} toolbar_button;

enum { MOST_BUTTONS = 32 };

/* The parts of the interface, from the bottom one up. */
enum {
    LAYER_SHAPES,
    LAYER_PANEL,
    LAYER_CARD,
    LAYER_TOOLBAR,
    LAYER_TOOL_ROW,
    LAYER_NOTICE,
    LAYER_HELP,
    LAYER_BRUSH,
    LAYER_COUNT
};

/* A press is a click until the cursor has moved some way. */
typedef enum drag_mode { NOT_DRAGGING, CLICKING, MOVING_CAMERA, PAINTING } drag_mode;

typedef enum typing_field { NOT_TYPING, TYPING_TITLE, TYPING_TEXT } typing_field;

typedef struct notebook_state {
    typing_field field; /* of the open note */
    char typed[8192];
    bool is_unsaved; /* the last save failed */
    uint32_t up;     /* and `unit`, as they were last seen */
    double unit;
} notebook_state;

typedef struct paint_state {
    char path[CLI_PATH_MAX]; /* of the marks' file */
    bool on;                 /* the left button paints */
    bool started;            /* the instance has been set up for marks */
    bool unsaved;
    bool load_tried;
    uint32_t node;       /* that the scene showed then */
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
    const cli_showing *options;
    notes_file notes;
    uint32_t screenshot_size[2]; /* or zeros */
    char path[CLI_PATH_MAX];
    const char *name; /* the last part of `path` */
    char title[256];  /* as the window has it */

    /* What the user has chosen. */
    bool occlusion;  /* what is hidden is neither drawn nor loaded */
    bool frozen;     /* the cut stays that of `frozen_view` while the camera moves */
    bool per_sample; /* texture pages stay compressed, and are decoded as they are sampled */
    weir_debug debug;
    weir_view frozen_view;
    notebook_state notebook;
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
    bool hide_panel, show_help, show_statistics;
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

/* Call them round anything that may change the scene's tools or settings. */
void actions_begin_change(viewer *app);
void actions_end_change(viewer *app);

bool action_applies(const viewer *app, const key_action *action);

/* input.c */

void input_attach(viewer *app);
/* Moves the camera by the keys that are held, and says whether any are. */
bool input_fly(viewer *app, double seconds);

/* paint.c */

/* As 0xRRGGBBAA. */
uint32_t paint_colour(const viewer *app);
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

/* notebook.c */

/* Reads the file of notes. False, with a notice, if it is unsound. */
bool notebook_reload(viewer *app);
/* Gives the scene the file's notes. */
void notebook_show(viewer *app, uint32_t open_note);
/* Both, unless there is something that is not saved yet. */
void notebook_refresh(viewer *app);
/* Carries out what the scene asks for, and saves what has changed. */
void notebook_follow(viewer *app);
/* While a field is being typed: */
void notebook_type(viewer *app, const char *text);
void notebook_type_character(viewer *app, uint32_t code);
void notebook_press_key(viewer *app, int key, int modifiers);
void notebook_end_typing(viewer *app);
/* The card with the open note and the tool's readout. */
void notebook_draw(const viewer *app, hud_canvas *canvas);

/* screenshot.c */

void screenshot_save(viewer *app);

/* statistics.c */

void statistics_draw(const viewer *app, hud_canvas *canvas);

/* A string that can be returned by value. */
typedef struct short_text {
    char text[48];
} short_text;

short_text hud_format_bytes(uint64_t bytes);
const char *hud_state_name(const viewer *app);

/* hud.c */

/* Shows a sentence for a few seconds. */
void hud_notify(viewer *app, const char *format, ...) WEIR_PRINTF(2, 3);
void hud_draw(viewer *app);
/* Whether the cursor is over the interface, where clicks do not reach the model. */
bool hud_is_under_cursor(const viewer *app);
/* NULL if there is none under the cursor. */
const toolbar_button *hud_hovered_button(const viewer *app);
/* What the controls cover, for the camera. */
void hud_find_margins(const viewer *app, double margins[4]);

#endif
