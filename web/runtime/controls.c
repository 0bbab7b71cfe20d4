/* What the page may ask: of the camera, the settings, the tools and the notes. It calls all but the first three
 * only once the pack has opened. */
#include "base/clock.h"
#include "web/runtime/web.h"

#include <stdlib.h>

/* As ../src/runtime.ts has them. */
typedef enum pick_result { PICK_MISSED, PICK_HIT, PICK_WAITING } pick_result;

void page_add_button(uint32_t command, const char *label, int key, scene_tool row, bool is_on)
    WEB_IMPORT("addButton");
void page_describe_tool(const char *readout, uint32_t open_note, note_request request) WEB_IMPORT("describeTool");
/* `points` are its position, its eye and its target. */
void page_add_note(const vec3 *points, bool is_orthographic, const char *asset, measure_kind kind, uint32_t count,
                   const vec3 *measured) WEB_IMPORT("addNote");
void page_draw_shape(shape_kind kind, uint32_t note, const double *at, const double *to, const char *text,
                     bool is_open) WEB_IMPORT("drawShape");

void web_resize(uint32_t width, uint32_t height, double ratio, double sides, double top, double bottom)
    WEB_EXPORT("resize");
void web_set(scene_setting setting, double value) WEB_EXPORT("set");
const double *web_settings(void) WEB_EXPORT("settings");
void web_drag(drag_kind kind, double x, double y, double dx, double dy) WEB_EXPORT("drag");
void web_zoom(double x, double y, double factor) WEB_EXPORT("zoom");
void web_home(void) WEB_EXPORT("home");
double *web_numbers(void) WEB_EXPORT("numbers");
bool web_get_camera(void) WEB_EXPORT("getCamera");
void web_set_camera(void) WEB_EXPORT("setCamera");
pick_result web_focus(double x, double y) WEB_EXPORT("focus");
surface_pick *web_begin_pick(double x, double y, bool is_click) WEB_EXPORT("beginPick");
pick_result web_pick(surface_pick *pick, bool is_click) WEB_EXPORT("pick");
void web_command(uint32_t command) WEB_EXPORT("command");
void web_key(int key) WEB_EXPORT("key");
bool web_clear_notes(void) WEB_EXPORT("clearNotes");
void web_add_note(char *asset, bool is_orthographic, measure_kind kind) WEB_EXPORT("addNote");
void web_add_note_point(double x, double y, double z) WEB_EXPORT("addNotePoint");
void web_open_note(uint32_t note) WEB_EXPORT("openNote");
void web_describe(void) WEB_EXPORT("describe");
void web_draw_shapes(bool has_scale_bar) WEB_EXPORT("drawShapes");
void web_show_part(uint32_t width, uint32_t height, uint32_t left, uint32_t top) WEB_EXPORT("showPart");

static shown_scene *const scene = &session.shown;

/* The other lengths are what the controls cover, in CSS's pixels. */
void web_resize(uint32_t width, uint32_t height, double ratio, double sides, double top, double bottom) {
    session.width = width;
    session.height = height;
    scene->pixels_per_point = ratio;
    memcpy(scene->camera.margins, (double[]){sides * ratio, top * ratio, sides * ratio, bottom * ratio},
           sizeof scene->camera.margins);
    if (session.is_open)
        camera_resize(&scene->camera, width, height);
    session.has_changed = true;
}

void web_set(scene_setting setting, double value) {
    scene_set(scene, setting, value);
    session.has_changed = true;
}

const double *web_settings(void) {
    return scene->settings;
}

/* The camera */

static void note_motion(void) {
    session.pacing.moved_at = weir_clock_seconds();
    session.has_changed = true;
}

void web_drag(drag_kind kind, double x, double y, double dx, double dy) {
    scene_drag(scene, kind, (double[]){x, y}, (double[]){dx, dy});
    note_motion();
}

void web_zoom(double x, double y, double factor) {
    scene_zoom(scene, x, y, factor);
    note_motion();
}

void web_home(void) {
    camera_fit(&scene->camera);
    session.has_changed = true;
}

/* Where points pass between the page and the calls below. */
double *web_numbers(void) {
    static double numbers[9];
    return numbers;
}

/* Returns whether it is where it began. */
bool web_get_camera(void) {
    vec3_store(camera_eye(&scene->camera), web_numbers());
    vec3_store(scene->camera.target, web_numbers() + 3);
    return scene->camera.fitted && !scene->camera.has_side;
}

/* A script that sets it in every frame is moving it. */
void web_set_camera(void) {
    const double MOVING_SECONDS = 0.1;
    static double set_at = -1;
    camera_place(&scene->camera, VEC3(web_numbers()), VEC3(web_numbers() + 3));
    if (weir_clock_seconds() < set_at + MOVING_SECONDS)
        note_motion();
    set_at = weir_clock_seconds();
    session.has_changed = true;
}

static pick_result result_of(weir_status status) {
    return status == WEIR_OK ? PICK_HIT : status == WEIR_NOT_READY ? PICK_WAITING : PICK_MISSED;
}

pick_result web_focus(double x, double y) {
    weir_status status = scene_focus(scene, x, y, false);
    session.has_changed |= status == WEIR_OK;
    return result_of(status);
}

/* Tools */

/* NULL for a click that needs no point. */
surface_pick *web_begin_pick(double x, double y, bool is_click) {
    if (is_click && !scene_click(scene, x, y)) {
        session.has_changed |= scene->open_note != WEIR_NONE;
        return NULL;
    }
    surface_pick *pick = malloc(sizeof *pick);
    if (pick)
        *pick = pick_begin(scene, x, y);
    return pick;
}

/* Frees the pick, unless it is still waiting. */
pick_result web_pick(surface_pick *pick, bool is_click) {
    weir_error error;
    pick_result result = pick ? result_of(pick_continue(scene, pick, false, &error)) : PICK_MISSED;
    fetch_advance();
    if (result == PICK_HIT)
        vec3_store(pick->point, web_numbers());
    if (result == PICK_HIT && is_click)
        scene_take_point(scene, pick);
    if (result != PICK_WAITING)
        free(pick);
    return result;
}

void web_command(uint32_t command) {
    scene_run_command(scene, command);
    session.has_changed = true;
}

void web_key(int key) {
    session.has_changed |= scene_press_key(scene, key);
}

/* False until the pack's names have come. */
bool web_clear_notes(void) {
    scene_clear_notes(scene);
    return scene->has_catalog;
}

/* Its position, eye and target are in the numbers. Frees the name. */
void web_add_note(char *asset, bool is_orthographic, measure_kind kind) {
    const double *numbers = web_numbers();
    if (!scene_add_note(scene, (scene_note){VEC3(numbers), VEC3(numbers + 3), VEC3(numbers + 6), is_orthographic,
                                            scene_find_asset(scene, asset), .measure.kind = kind}))
        __builtin_trap();
    free(asset);
}

void web_add_note_point(double x, double y, double z) {
    measure_add(&scene->notes[scene->note_count - 1].measure, (vec3){x, y, z});
}

void web_open_note(uint32_t note) {
    if (note < scene->note_count)
        scene_open_note(scene, note);
    session.has_changed = true;
}

void web_describe(void) {
    scene_button button;
    for (uint32_t command = 0; scene_describe_command(scene, command, &button); command++)
        if (button.is_shown)
            page_add_button(command, button.label, button.key, button.row, button.is_on);
    if (scene->request == NOTE_ADD) {
        const scene_note *note = &scene->notes[scene->note_count - 1];
        page_add_note((vec3[]){note->position, note->eye, note->target}, note->is_orthographic,
                      scene_asset_name(scene, note->node), note->measure.kind, note->measure.count,
                      note->measure.points);
    }
    text_buffer readout = {0};
    scene_write_readout(scene, &readout);
    page_describe_tool(readout.text, scene->open_note, scene->request);
    scene->request = NOTE_NO_REQUEST;
}

static void draw_shape(void *user, const overlay_shape *shape) {
    (void)user;
    page_draw_shape(shape->kind, shape->note, shape->at, shape->to, shape->text ? shape->text : "",
                    shape->note == scene->open_note);
}

void web_draw_shapes(bool has_scale_bar) {
    shown_scene whole = session_whole_scene();
    overlay_draw_notes(&whole, (shape_sink){draw_shape, NULL});
    if (has_scale_bar)
        overlay_draw_scale_bar(&whole, (shape_sink){draw_shape, NULL});
}

/* Has the canvas show a tile of a screenshot of that size, or with no size itself again. */
void web_show_part(uint32_t width, uint32_t height, uint32_t left, uint32_t top) {
    session.part = (screenshot_part){width, height, left, top};
    session.has_changed = true;
}
