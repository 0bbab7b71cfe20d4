#include "viewer.h"

#include <math.h>

static const struct {
    const char *name, *about;
} VIEWS[WEIR_DEBUG_COUNT] = {
    [WEIR_DEBUG_OFF] = {"Materials", "Materials"},
    [WEIR_DEBUG_CLUSTERS] = {"Clusters", "A colour for each group of clusters"},
    [WEIR_DEBUG_DETAIL] = {"Detail level", "The geometry's level, from red for the finest to violet"},
    [WEIR_DEBUG_PAGES] = {"Texture pages", "A colour for each texture page, and grey for a mip tail"},
    [WEIR_DEBUG_MIPS] = {"Mip levels", "The texture's level, from red for the finest to violet"}};

static void fit(viewer *v) {
    camera_fit(&v->camera, &v->info);
}

static void match_pixels(viewer *v) {
    camera_match_pixels(&v->camera, &v->info);
}

static void toggle_light(viewer *v) {
    v->lighting.unlit = !v->lighting.unlit;
}

static void toggle_shadows(viewer *v) {
    v->lighting.shadows = !v->lighting.shadows;
}

static void next_view(viewer *v) {
    v->lighting.debug = (v->lighting.debug + 1) % WEIR_DEBUG_COUNT;
    hud_notify(v, "%s", VIEWS[v->lighting.debug].about);
}

static void toggle_freeze(viewer *v) {
    v->frozen = !v->frozen;
    v->frozen_view = camera_view(&v->camera);
    hud_notify(v, v->frozen ? "The cut is frozen: move to see what this view drew" : "The cut follows the camera");
}

static void set_budget(viewer *v, uint64_t bytes) {
    weir_error error;
    weir_status status = weir_headless_set_budget(v->headless, bytes, &error);
    if (status == WEIR_OK)
        hud_notify(v, "Budget: %s", hud_bytes(bytes).text);
    else if (status == WEIR_OVER_BUDGET)
        hud_notify(v, "This pack needs at least %s", hud_bytes(error.needed_bytes).text);
    else
        hud_notify(v, "%s", error.message);
    weir_stream_get_stats(v->stream, &v->stats);
}

static void halve_budget(viewer *v) {
    set_budget(v, v->stats.residency.budget_bytes / 2);
}

static void double_budget(viewer *v) {
    set_budget(v, v->stats.residency.budget_bytes * 2);
}

static void switch_decode(viewer *v) {
    weir_error error;
    if (weir_stream_set_decode(v->stream, v->per_sample ? WEIR_DECODE_ON_RESIDENCY : WEIR_DECODE_PER_SAMPLE,
                               &error) != WEIR_OK) {
        hud_notify(v, "%s", error.message);
        return;
    }
    v->per_sample = !v->per_sample;
    hud_notify(v, v->per_sample ? "Texture pages stay compressed" : "Texture pages are decoded as they load");
}

static void toggle_paint(viewer *v) {
    v->painter.on = v->info.textures && !v->painter.on;
    if (!v->info.textures)
        hud_notify(v, "This pack has no textures to paint on");
}

static void next_colour(viewer *v) {
    v->painter.colour++;
}

static void shrink_brush(viewer *v) {
    v->painter.radius = fmax(v->painter.radius / 1.25, 2);
}

static void grow_brush(viewer *v) {
    v->painter.radius = fmin(v->painter.radius * 1.25, 120);
}

static void save(viewer *v) {
    weir_error error;
    if (!v->painter.unsaved)
        hud_notify(v, "There are no new marks to save");
    else if (paint_save(v, &error) == WEIR_OK)
        hud_notify(v, "Saved %s", v->painter.path);
    else
        hud_notify(v, "%s", error.message);
}

static void toggle_panel(viewer *v) {
    v->hide_panel = !v->hide_panel;
}

static void toggle_help(viewer *v) {
    v->show_help = !v->show_help;
}

static void leave(viewer *v) {
    if (v->show_help)
        v->show_help = false;
    else if (v->painter.on)
        v->painter.on = false;
    else
        glfwSetWindowShouldClose(v->window, GLFW_TRUE);
}

#define BUTTON(name, label, lit)                                                                                   \
    static const char *name(const viewer *v, bool *on) {                                                           \
        *on = (lit);                                                                                               \
        return (label);                                                                                            \
    }

BUTTON(fit_button, v->painter.on ? NULL : "Fit", false)
BUTTON(pixels_button, "1:1", v->camera.ortho_height == v->camera.height)
BUTTON(light_button, v->painter.on ? NULL : "Lit", !v->lighting.unlit)
BUTTON(shadows_button, v->painter.on ? NULL : "Shadows", v->lighting.shadows && !v->lighting.unlit)
BUTTON(view_button, v->painter.on ? NULL : VIEWS[v->lighting.debug].name, v->lighting.debug != WEIR_DEBUG_OFF)
BUTTON(freeze_button, v->painter.on ? NULL : "Freeze", v->frozen)
BUTTON(paint_button, "Paint", v->painter.on)
BUTTON(colour_button, v->painter.on ? "Colour" : NULL, false)
BUTTON(undo_button, v->painter.on ? "Undo" : NULL, false)
BUTTON(save_button, v->painter.on ? "Save" : NULL, v->painter.unsaved)
BUTTON(help_button, "Help", v->show_help)

const action ACTIONS[] = {{"Drag", "Orbit", .kinds = FOR_MODELS},
                          {"Shift+Drag", "Pan, as does the middle button", .kinds = FOR_MODELS},
                          {"Right drag", "Look around", .kinds = FOR_MODELS},
                          {"Double click", "Orbit round that point", .kinds = FOR_MODELS},
                          {"Drag", "Pan", .kinds = FOR_IMAGES},
                          {"Wheel", "Zoom towards the cursor", .kinds = FOR_BOTH},
                          {"W A S D Q E", "Fly; faster with Shift", .kinds = FOR_MODELS},
                          {"F", "Fit it all in the window", FOR_BOTH, fit, 'f', .button = fit_button},
                          {"1", "One texel a pixel", FOR_IMAGES, match_pixels, '1', .button = pixels_button},
                          {"L", "Lit or unlit", FOR_MODELS, toggle_light, 'l', .button = light_button},
                          {"H", "Shadows", FOR_MODELS, toggle_shadows, 'h', .button = shadows_button},
                          {"V", "Clusters, levels, pages, mips", FOR_BOTH, next_view, 'v', .button = view_button},
                          {"C", "Freeze the cut", FOR_MODELS, toggle_freeze, 'c', .button = freeze_button},
                          {"\u2212", "Halve the budget", FOR_BOTH, halve_budget, .key = '-'},
                          {"+", "Double the budget", FOR_BOTH, double_budget, .key = '+'},
                          {"M", "Switch the decode mode", FOR_BOTH, switch_decode, .key = 'm'},
                          {"P", "Paint with the left button", FOR_BOTH, toggle_paint, 'p', .button = paint_button},
                          {"X", "Next colour", FOR_BOTH, next_colour, 'x', .button = colour_button},
                          {"[", "Smaller brush", FOR_BOTH, shrink_brush, '[', .repeats = true},
                          {"]", "Larger brush", FOR_BOTH, grow_brush, ']', .repeats = true},
                          {"Ctrl+Z", "Undo a stroke", FOR_BOTH, paint_undo, 'z', true, true, undo_button},
                          {"Ctrl+S", "Save the marks", FOR_BOTH, save, 's', true, false, save_button},
                          {"Tab", "Hide the panel", FOR_BOTH, toggle_panel, .key = GLFW_KEY_TAB},
                          {"F1", "This help", FOR_BOTH, toggle_help, GLFW_KEY_F1, .button = help_button},
                          {"Esc", "Leave help or painting; quit", FOR_BOTH, leave, .key = GLFW_KEY_ESCAPE}};

const size_t ACTION_COUNT = CLI_COUNT(ACTIONS);

bool action_applies(const viewer *v, const action *a) {
    return a->kinds & (v->info.image ? FOR_IMAGES : FOR_MODELS);
}
