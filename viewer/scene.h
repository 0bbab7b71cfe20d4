/* The pack that a viewer shows, and the tools that work on it. `weir view`, `weir render` and the browser's element
 * share this folder, which uses only public calls:
 *   camera.c    the orbit camera
 *   scene.c     opening the pack, the settings, and the view and the lighting that follow from them
 *   pick.c      the point under a pixel
 *   measure.c   the source's coordinates and units, lengths and areas
 *   tools.c     what a click and a drag do, and notes
 *   commands.c  the table from which each interface makes its buttons and keys
 *   overlay.c   the lines, pins and labels that each interface draws over the picture
 *   pacing.c    coarser pictures while the camera moves
 * Positions on the screen are in pixels from the top left. */
#ifndef WEIR_VIEWER_SCENE_H
#define WEIR_VIEWER_SCENE_H

#include "viewer/camera.h"
#include "viewer/measure.h"

#include <weir/lighting.h>
#include <weir/marks.h>

/* What the user has chosen. Each is a number, or NAN for its default. web/src/settings.ts has them in this order.
 */
typedef enum scene_setting {
    SETTING_LIT, /* 0 or 1, as are the next three */
    SETTING_COLORS,
    SETTING_SHADOWS,
    SETTING_ORTHOGRAPHIC,
    SETTING_BACKGROUND, /* 0xRRGGBB */
    SETTING_UP,         /* a direction */
    SETTING_UNIT,       /* the metres in one of the source's */
    SETTING_IMAGE,      /* of those that are shown one at a time, from 1 */
    SETTING_AZIMUTH,    /* of the sun, in degrees from the front towards the right */
    SETTING_ELEVATION,
    SETTING_SECTION, /* for each direction: the coordinate beyond which the model is cut away */
    SETTING_COUNT = SETTING_SECTION + DIRECTION_COUNT
} scene_setting;

/* Each has a row of buttons, and most give the pointer another use. */
typedef enum scene_tool { TOOL_NONE, TOOL_VIEW, TOOL_LIGHT, TOOL_SECTION, TOOL_MEASURE, TOOL_NOTES } scene_tool;

/* All of a note but its words, which the interface keeps with its file. Points are in the source's coordinates. */
typedef struct scene_note {
    vec3 position;
    vec3 eye, target; /* of its view; the same point if it has none */
    bool is_orthographic;
    uint32_t node; /* of its asset; 0 for any, and WEIR_NONE if that has left the pack */
    measure measure;
} scene_note;

/* What the interface is to do with the open note. */
typedef enum note_request { NOTE_NO_REQUEST, NOTE_ADD, NOTE_EDIT, NOTE_DELETE } note_request;

typedef struct shown_scene {
    weir_stream *stream;
    weir_pack pack;
    weir_instance instance; /* of images that are shown one at a time, none until their names have come */
    weir_pack_info info;
    orbit_camera camera;
    double settings[SETTING_COUNT];
    double pixels_per_point;
    double sun_turn; /* about the up axis, in radians, as on a turntable */
    bool has_catalog;
    uint32_t node; /* that is shown: 0, or an image's */
    source_frame frame;

    scene_tool tool;
    uint32_t moving_section; /* the direction of the one that a drag moves */
    measure measure;         /* that is being taken */
    uint32_t measured_node;
    scene_note *notes;
    uint32_t note_count, open_note; /* or WEIR_NONE */
    note_request request;           /* the interface clears it */
} shown_scene;

/* scene.c */

/* Gives a zeroed scene its default settings. */
void scene_init(shown_scene *scene);
/* Fits the camera to a screen of that size, once `info` is known. */
void scene_prepare(shown_scene *scene, uint32_t width, uint32_t height);
/* Shows the pack in `stream`, which takes over `bytes`. */
weir_status scene_open(shown_scene *scene, const weir_bytes *bytes, weir_error *error);
/* Call it after each update. True when the catalog has just come. */
bool scene_advance(shown_scene *scene);
/* Leaves the stream. */
void scene_free(shown_scene *scene);

/* A value that is out of range is the default. A change of the image shown replaces `instance`. */
void scene_set(shown_scene *scene, scene_setting setting, double value);
/* Of a setting that is 0 or 1, with its default applied. */
bool scene_is_on(const shown_scene *scene, scene_setting setting);
bool scene_has_section(const shown_scene *scene);

/* It culls what is hidden, unless a section shows that. */
weir_view scene_view(const shown_scene *scene);
weir_lighting scene_lighting(const shown_scene *scene);
/* Sets the sun's azimuth and elevation. */
void scene_aim_sun(shown_scene *scene, vec3 to_sun);

/* The node of the asset that has a name, as a note holds it. Needs the catalog. */
uint32_t scene_find_asset(const shown_scene *scene, const char *name);
/* "" for node 0. */
const char *scene_asset_name(const shown_scene *scene, uint32_t node);

/* pick.c */

/* A search for the source's surface under a pixel, which may have to wait for pages. */
typedef struct surface_pick {
    weir_ray ray;
    double from, span, end; /* along it: what is searched next, and where the search stops */
    /* Results: */
    vec3 point;    /* in the source's coordinates */
    uint32_t node; /* of the asset */
} surface_pick;

surface_pick pick_begin(const shown_scene *scene, double x, double y);
/* WEIR_OK, WEIR_NOT_FOUND, a failure, or WEIR_NOT_READY for it to be called again after an update. */
weir_status pick_continue(const shown_scene *scene, surface_pick *pick, bool wait, weir_error *error);
/* The same for the surface as it is drawn, in the scene's coordinates, which needs no finer pages. */
weir_status pick_drawn(const shown_scene *scene, double x, double y, bool wait, weir_hit *hit);

/* tools.c */

/* The first is what the tool makes it. An image is panned, whatever is asked for. */
typedef enum drag_kind { DRAG_PRIMARY, DRAG_LOOK, DRAG_PAN, DRAG_ORBIT } drag_kind;

/* `to` is where the pointer has come, by `step`. */
void scene_drag(shown_scene *scene, drag_kind kind, const double to[2], const double step[2]);
/* Scales the width of what is seen by `factor`, about what is under a pixel. */
void scene_zoom(shown_scene *scene, double x, double y, double factor);
/* Orbits round the point under a pixel from now on, or for an image zooms in on it. Fails as pick_drawn does. */
weir_status scene_focus(shown_scene *scene, double x, double y, bool wait);
/* As camera_fly. */
void scene_fly(shown_scene *scene, const double step[3]);

/* Opens or closes a note. True if instead the tool wants the point there, for scene_take_point. */
bool scene_click(shown_scene *scene, double x, double y);
void scene_take_point(shown_scene *scene, const surface_pick *pick);
/* Makes a note of the measure. */
void scene_keep_measure(shown_scene *scene);

/* It takes over the note's points. False when out of memory. */
bool scene_add_note(shown_scene *scene, scene_note note);
void scene_clear_notes(shown_scene *scene);
/* Goes to its view. */
void scene_open_note(shown_scene *scene, uint32_t note);

/* commands.c */

typedef struct scene_button {
    char label[24];
    const char *help;
    int key;        /* a lower-case character, or 0 */
    scene_tool row; /* the tool whose row it is in; TOOL_NONE for the main one */
    bool applies;   /* to this kind of pack */
    bool is_shown;  /* in an interface, at present */
    bool is_on;
} scene_button;

/* False past the last command. */
bool scene_describe_command(const shown_scene *scene, uint32_t command, scene_button *button);
void scene_run_command(shown_scene *scene, uint32_t command);
/* False if it means nothing here. */
bool scene_press_key(shown_scene *scene, int key);
/* What the tool has to say: lines of a name, a tab and a value, or of a hint. */
void scene_write_readout(const shown_scene *scene, text_buffer *text);

/* overlay.c */

typedef enum shape_kind { SHAPE_LINE, SHAPE_RULE, SHAPE_DOT, SHAPE_LABEL, SHAPE_PIN, SHAPE_FAR_PIN } shape_kind;

/* A line is a measure's, and a rule the scale bar's. A far pin is on the side that faces away. */
typedef struct overlay_shape {
    shape_kind kind;
    uint32_t note;    /* of a pin */
    double at[2];     /* its middle, or its start */
    double to[2];     /* the end of a line or a rule */
    const char *text; /* of a label; it lasts only for the call */
} overlay_shape;

typedef struct shape_sink {
    void (*draw)(void *user, const overlay_shape *shape);
    void *user;
} shape_sink;

/* A pin's radius, in points. */
enum { PIN_RADIUS = 11 };

void overlay_draw_notes(const shown_scene *scene, shape_sink sink); /* with the measures */
void overlay_draw_scale_bar(const shown_scene *scene, shape_sink sink);
/* The note whose pin is at a pixel, or WEIR_NONE. */
uint32_t overlay_find_pin(const shown_scene *scene, double x, double y);

#endif
