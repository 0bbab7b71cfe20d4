/* What each key does, and the table of them from which the key bindings, the toolbar and the help are made. */
#include "viewer.h"

#include <math.h>

/* The brush's radius, in points. */
static const double SMALLEST_BRUSH = 2, LARGEST_BRUSH = 120, BRUSH_STEP = 1.25;

static const struct {
    const char *name, *about;
} DEBUG_VIEWS[WEIR_DEBUG_COUNT] = {
    [WEIR_DEBUG_OFF] = {"Materials", "Materials"},
    [WEIR_DEBUG_CLUSTERS] = {"Clusters", "A colour for each group of clusters"},
    [WEIR_DEBUG_DETAIL] = {"Detail level", "The geometry's level, from red for the finest to violet"},
    [WEIR_DEBUG_PAGES] = {"Texture pages", "A colour for each texture page, and grey for a mip tail"},
    [WEIR_DEBUG_MIPS] = {"Mip levels", "The texture's level, from red for the finest to violet"}};

static void fit(viewer *app) {
    camera_fit(&app->shown.camera);
}

static void match_pixels(viewer *app) {
    camera_match_pixels(&app->shown.camera);
}

static void next_debug_view(viewer *app) {
    app->debug = (app->debug + 1) % WEIR_DEBUG_COUNT;
    hud_notify(app, "%s", DEBUG_VIEWS[app->debug].about);
}

static void toggle_freeze(viewer *app) {
    app->frozen = !app->frozen;
    app->frozen_view = scene_view(&app->shown);
    hud_notify(app,
               app->frozen ? "The cut is frozen: move to see what this view drew" : "The cut follows the camera");
}

static void toggle_occlusion(viewer *app) {
    app->occlusion = !app->occlusion;
    hud_notify(app, app->occlusion ? "What is hidden is neither drawn nor loaded" : "What is hidden is drawn too");
}

static void set_budget(viewer *app, uint64_t bytes) {
    weir_error error;
    weir_status status = weir_headless_set_budget(app->headless, bytes, &error);
    if (status == WEIR_OK)
        hud_notify(app, "Budget: %s", hud_format_bytes(bytes).text);
    else if (status == WEIR_OVER_BUDGET)
        hud_notify(app, "This pack needs at least %s", hud_format_bytes(error.needed_bytes).text);
    else
        hud_notify(app, "%s", error.message);
    weir_stream_get_stats(app->shown.stream, &app->stats);
}

static void halve_budget(viewer *app) {
    set_budget(app, app->stats.residency.budget_bytes / 2);
}

static void double_budget(viewer *app) {
    set_budget(app, app->stats.residency.budget_bytes * 2);
}

static void switch_decode(viewer *app) {
    weir_error error;
    weir_decode other = app->per_sample ? WEIR_DECODE_ON_RESIDENCY : WEIR_DECODE_PER_SAMPLE;
    if (weir_stream_set_decode(app->shown.stream, other, &error) != WEIR_OK) {
        hud_notify(app, "%s", error.message);
        return;
    }
    app->per_sample = !app->per_sample;
    hud_notify(app, app->per_sample ? "Texture pages stay compressed" : "Texture pages are decoded as they load");
}

static void toggle_paint(viewer *app) {
    app->shown.tool = TOOL_NONE;
    app->painter.on = app->shown.info.textures && !app->painter.on;
    if (!app->shown.info.textures)
        hud_notify(app, "This pack has no textures to paint on");
}

static void next_colour(viewer *app) {
    app->painter.colour++;
}

static void shrink_brush(viewer *app) {
    app->painter.radius = fmax(app->painter.radius / BRUSH_STEP, SMALLEST_BRUSH);
}

static void grow_brush(viewer *app) {
    app->painter.radius = fmin(app->painter.radius * BRUSH_STEP, LARGEST_BRUSH);
}

static void save(viewer *app) {
    weir_error error;
    if (!app->painter.unsaved)
        hud_notify(app, "There are no new marks to save");
    else if (paint_save(app, &error) == WEIR_OK)
        hud_notify(app, "Saved %s", app->painter.path);
    else
        hud_notify(app, "%s", error.message);
}

static void toggle_panel(viewer *app) {
    app->hide_panel = !app->hide_panel;
}

static void toggle_statistics(viewer *app) {
    app->show_statistics = !app->show_statistics || app->hide_panel;
    app->hide_panel = false;
}

static void toggle_help(viewer *app) {
    app->show_help = !app->show_help;
}

static void leave(viewer *app) {
    if (app->show_help)
        app->show_help = false;
    else if (app->painter.on)
        app->painter.on = false;
    else if (!scene_press_key(&app->shown, '\033'))
        glfwSetWindowShouldClose(app->window, GLFW_TRUE);
}

/* While painting, the painting buttons take the place of most others. */
static const char *unless_painting(const viewer *app, const char *label) {
    return app->painter.on ? NULL : label;
}

static const char *with_statistics(const viewer *app, const char *label) {
    return app->show_statistics ? unless_painting(app, label) : NULL;
}

static const char *while_painting(const viewer *app, const char *label) {
    return app->painter.on ? label : NULL;
}

static button_look fit_button(const viewer *app) {
    return (button_look){.label = unless_painting(app, "Fit")};
}

static button_look pixels_button(const viewer *app) {
    return (button_look){.label = "1:1", .highlighted = fabs(camera_pixel_span(&app->shown.camera, 0) - 1) < 1e-9};
}

static button_look debug_button(const viewer *app) {
    return (button_look){.label = with_statistics(app, DEBUG_VIEWS[app->debug].name),
                         .highlighted = app->debug != WEIR_DEBUG_OFF};
}

static button_look occlusion_button(const viewer *app) {
    return (button_look){.label = with_statistics(app, "Cull"), .highlighted = app->occlusion};
}

static button_look freeze_button(const viewer *app) {
    return (button_look){.label = with_statistics(app, "Freeze"), .highlighted = app->frozen};
}

static button_look paint_button(const viewer *app) {
    return (button_look){.label = "Paint", .highlighted = app->painter.on};
}

static button_look colour_button(const viewer *app) {
    return (button_look){.label = while_painting(app, "Colour")};
}

static button_look undo_button(const viewer *app) {
    return (button_look){.label = while_painting(app, "Undo")};
}

static button_look save_button(const viewer *app) {
    return (button_look){.label = while_painting(app, "Save"), .highlighted = app->painter.unsaved};
}

static button_look help_button(const viewer *app) {
    return (button_look){.label = "Help", .highlighted = app->show_help};
}

/* In the order of the help and the toolbar. */
const key_action ACTIONS[] = {
    {"Drag", "Orbit", .kinds = FOR_MODELS},
    {"Shift+Drag", "Pan, as does the middle button", .kinds = FOR_MODELS},
    {"Right drag", "Look around; with a tool, orbit", .kinds = FOR_MODELS},
    {"Double click", "Orbit round that point", .kinds = FOR_MODELS},
    {"Drag", "Pan", .kinds = FOR_IMAGES},
    {"Wheel", "Zoom towards the cursor", .kinds = FOR_BOTH},
    {"W A S D Q E", "Fly; faster with Shift", .kinds = FOR_MODELS},
    {"F", "Fit it all in the window", FOR_BOTH, fit, .key = 'f', .button = fit_button},
    {"1", "One texel a pixel", FOR_IMAGES, match_pixels, .key = '1', .button = pixels_button},
    {"1 to 6", "Look along an axis", .kinds = FOR_MODELS},
    {"F12", "Save a screenshot", FOR_BOTH, screenshot_save, .key = GLFW_KEY_F12},
    {"I", "The engine's statistics", FOR_BOTH, toggle_statistics, .key = 'i'},
    {"V", "Clusters, levels, pages, mips", FOR_BOTH, next_debug_view, .key = 'v', .button = debug_button},
    {"O", "Cull what is hidden", FOR_MODELS, toggle_occlusion, .key = 'o', .button = occlusion_button},
    {"C", "Freeze the cut", FOR_MODELS, toggle_freeze, .key = 'c', .button = freeze_button},
    {"\u2212", "Halve the budget", FOR_BOTH, halve_budget, .key = '-'},
    {"+", "Double the budget", FOR_BOTH, double_budget, .key = '+'},
    {"M", "Switch the decode mode", FOR_BOTH, switch_decode, .key = 'm'},
    {"P", "Paint with the left button", FOR_BOTH, toggle_paint, .key = 'p', .button = paint_button},
    {"X", "Next colour", FOR_BOTH, next_colour, .key = 'x', .button = colour_button},
    {"[", "Smaller brush", FOR_BOTH, shrink_brush, .key = '[', .repeats = true},
    {"]", "Larger brush", FOR_BOTH, grow_brush, .key = ']', .repeats = true},
    {"Ctrl+Z", "Undo a stroke", FOR_BOTH, paint_undo, .key = 'z', .control = true, .repeats = true,
     .button = undo_button},
    {"Ctrl+S", "Save the marks", FOR_BOTH, save, .key = 's', .control = true, .button = save_button},
    {"Tab", "Hide the controls", FOR_BOTH, toggle_panel, .key = GLFW_KEY_TAB},
    {"F1", "This help", FOR_BOTH, toggle_help, .key = GLFW_KEY_F1, .button = help_button},
    {"Esc", "Leave help or a tool; quit", FOR_BOTH, leave, .key = GLFW_KEY_ESCAPE},
};

const size_t ACTION_COUNT = CLI_COUNT(ACTIONS);

bool action_applies(const viewer *app, const key_action *action) {
    return action->kinds & (app->shown.camera.is_flat ? FOR_IMAGES : FOR_MODELS);
}

/* Another image may take the place of the instance that has the marks. */
void actions_begin_change(viewer *app) {
    notebook_end_typing(app);
    if (app->shown.node && app->painter.unsaved)
        save(app);
}

void actions_end_change(viewer *app) {
    app->painter.on &= app->shown.tool == TOOL_NONE;
    notebook_follow(app);
    weir_stream_unsettle(app->shown.stream);
    app->stale_picture = true;
}
