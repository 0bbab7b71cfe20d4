/* The heads-up display: the toolbar with the open tool's row, notices, the help and the brush's ring. All are laid
 * out and drawn afresh for each presentation. Lengths are in points. */
#include "cards.h"
#include "viewer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

static const float KEYCAP_HEIGHT = 18, ROW_GAP = 6;

void hud_notify(viewer *app, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(app->notice, sizeof app->notice, format, arguments);
    va_end(arguments);
    weir_text_make_plain(app->notice);
    /* The library's sentences start in lower case, unless with a file's name. */
    if (app->notice[strcspn(app->notice, " :./")] == ' ')
        app->notice[0] = (char)toupper((uint8_t)app->notice[0]);
    const double least_seconds = 2, characters_per_second = 25;
    app->notice_until = glfwGetTime() + least_seconds + (double)strlen(app->notice) / characters_per_second;
    app->stale_screen = true;
}

static float window_width(const viewer *app) {
    return (float)app->shown.camera.width / app->scale;
}

static float window_height(const viewer *app) {
    return (float)app->shown.camera.height / app->scale;
}

static float keycap_width(const hud_canvas *canvas, const char *key_label) {
    return roundf(fmaxf(canvas_measure(canvas, TEXT_KEY, key_label) + 10, KEYCAP_HEIGHT));
}

static void draw_keycap(hud_canvas *canvas, float x, float y, const char *key_label, uint32_t colour) {
    float width = keycap_width(canvas, key_label);
    canvas_box(canvas, x, y - KEYCAP_HEIGHT / 2, width, KEYCAP_HEIGHT, 4, SUBTLE_FILL);
    canvas_text(canvas, x + (width - canvas_measure(canvas, TEXT_KEY, key_label)) / 2, y, width, TEXT_KEY, colour,
                key_label);
}

static void name_key(int key, char label[8]) {
    if (key == '\b' || key == '\r')
        snprintf(label, 8, "%s", key == '\b' ? "Bksp" : "Enter");
    else
        snprintf(label, 8, "%c", toupper(key));
}

static void add_button(viewer *app, int layer, button_look look, const key_action *action, uint32_t command) {
    if (!look.label || app->button_count == MOST_BUTTONS)
        return;
    toolbar_button *button = &app->buttons[app->button_count++];
    *button = (toolbar_button){action, command, layer, .is_on = look.highlighted};
    snprintf(button->label, sizeof button->label, "%s", look.label);
    if (action)
        snprintf(button->key, sizeof button->key, "%s", action->key_label);
}

/* The tools come after the first of the window's own. While it paints, its painting buttons take their place. */
static void list_buttons(viewer *app) {
    app->button_count = 0;
    for (size_t i = 0, listed = 0; i < ACTION_COUNT; i++) {
        if (!ACTIONS[i].button || !action_applies(app, &ACTIONS[i]))
            continue;
        add_button(app, LAYER_TOOLBAR, ACTIONS[i].button(app), &ACTIONS[i], 0);
        scene_button tool;
        for (uint32_t command = 0;
             !listed && !app->painter.on && scene_describe_command(&app->shown, command, &tool); command++) {
            if (!tool.is_shown)
                continue;
            add_button(app, tool.row ? LAYER_TOOL_ROW : LAYER_TOOLBAR, (button_look){tool.label, tool.is_on}, NULL,
                       command);
            name_key(tool.key, app->buttons[app->button_count - 1].key);
        }
        listed++;
    }
}

/* What a button's keycap adds to its width. */
static float keycap_room(const hud_canvas *canvas, const toolbar_button *button, bool with_keys) {
    return with_keys && *button->key ? keycap_width(canvas, button->key) + 3 : 0;
}

/* Places the buttons of a row, and returns its width. */
static float lay_out_row(viewer *app, int layer, bool with_keys) {
    const hud_canvas *canvas = &app->layers[layer];
    float x = 5;
    for (toolbar_button *button = app->buttons; button < app->buttons + app->button_count; button++) {
        if (button->layer != layer)
            continue;
        button->left = x;
        button->right = x + roundf(canvas_measure(canvas, TEXT_BODY, button->label)) + 20 +
                        keycap_room(canvas, button, with_keys);
        x = button->right + 3;
    }
    return x + 2;
}

/* In a narrow window the buttons go without their keycaps. */
static void draw_button_row(viewer *app, int layer, float y) {
    hud_canvas *canvas = &app->layers[layer];
    bool with_keys = lay_out_row(app, layer, true) <= window_width(app) - 2 * MARGIN;
    float width = lay_out_row(app, layer, with_keys);
    if (width < TOOLBAR_HEIGHT)
        return;
    begin_card(canvas, (window_width(app) - width) / 2, y, width, TOOLBAR_HEIGHT);
    const toolbar_button *hovered = hud_hovered_button(app);
    for (const toolbar_button *button = app->buttons; button < app->buttons + app->button_count; button++) {
        if (button->layer != layer)
            continue;
        if (button->is_on || button == hovered)
            canvas_box(canvas, button->left, 5, button->right - button->left, TOOLBAR_HEIGHT - 10, 6,
                       button->is_on ? ACCENT_FILL : SUBTLE_FILL);
        float room = keycap_room(canvas, button, with_keys);
        if (room > 0)
            draw_keycap(canvas, button->left + 6, TOOLBAR_HEIGHT / 2, button->key,
                        button->is_on ? ACCENT : DIM_TEXT);
        canvas_text(canvas, button->left + 10 + room, TOOLBAR_HEIGHT / 2, width, TEXT_BODY,
                    button->is_on ? ACCENT : BRIGHT_TEXT, button->label);
    }
}

static void draw_notice(const viewer *app, hud_canvas *canvas) {
    float room = fminf(canvas_measure(canvas, TEXT_BODY, app->notice), window_width(app) - 2 * (MARGIN + PADDING));
    float height = 34;
    begin_card(canvas, (window_width(app) - room) / 2 - PADDING,
               window_height(app) - MARGIN - (TOOLBAR_HEIGHT + ROW_GAP) * (app->shown.tool ? 2.0f : 1.0f) - height,
               room + 2 * PADDING, height);
    canvas_text(canvas, PADDING, height / 2, room, TEXT_BODY, BRIGHT_TEXT, app->notice);
}

typedef struct help_line {
    char key[16];
    const char *text;
} help_line;

enum { MOST_HELP_LINES = 64 };

static size_t list_help(const viewer *app, help_line lines[MOST_HELP_LINES]) {
    size_t count = 0;
    scene_button tool;
    for (uint32_t command = 0; scene_describe_command(&app->shown, command, &tool); command++) {
        if (tool.applies && *tool.help) {
            name_key(tool.key, lines[count].key);
            lines[count++].text = tool.help;
        }
    }
    for (const key_action *action = ACTIONS; action < ACTIONS + ACTION_COUNT; action++) {
        if (action_applies(app, action)) {
            snprintf(lines[count].key, sizeof lines->key, "%s", action->key_label);
            lines[count++].text = action->help;
        }
    }
    return count;
}

/* In as many columns as fit, up to three. */
static void draw_help(const viewer *app, hud_canvas *canvas) {
    const float column_width = 296, keys_width = 92, line_height = 23, title_height = 52;
    help_line lines[MOST_HELP_LINES];
    const size_t count = list_help(app, lines),
                 columns = window_width(app) >= 3 * column_width + 2 * PADDING ? 3 : 2;
    const size_t rows = weir_divide_up(count, columns);
    float width = (float)columns * column_width + 2 * PADDING;
    float height = title_height + (float)rows * line_height + PADDING - 4;
    begin_card(canvas, (window_width(app) - width) / 2,
               fmaxf((window_height(app) - TOOLBAR_HEIGHT - height) / 2, 0), width, height);
    canvas_box(canvas, 1, 1, width - 2, height - 2, CARD_RADIUS - 1, with_alpha(CARD_FILL, 0xff));
    canvas_text(canvas, PADDING + 4, 28, column_width, TEXT_TITLE, BRIGHT_TEXT, "Controls");
    for (size_t i = 0; i < count; i++) {
        size_t column = i / rows;
        float x = PADDING + (float)column * column_width + keys_width;
        float y = title_height + ((float)(i % rows) + 0.5f) * line_height;
        draw_keycap(canvas, x - 10 - keycap_width(canvas, lines[i].key), y, lines[i].key, BRIGHT_TEXT);
        canvas_text(canvas, x, y, column_width - keys_width, TEXT_BODY, DIM_TEXT, lines[i].text);
    }
}

/* A ring of the paint's colour on a dark one, so that it shows against anything. */
static void draw_brush(const viewer *app, hud_canvas *canvas) {
    float side = 2 * (float)app->painter.radius + 4;
    canvas_begin(canvas, (float)app->cursor[0] / app->scale - side / 2,
                 (float)app->cursor[1] / app->scale - side / 2, side, side);
    canvas_outline(canvas, 0, 0, side, side, side, 4, 0x000000a0);
    canvas_outline(canvas, 1, 1, side - 2, side - 2, side, 2, paint_colour(app));
}

void hud_draw(viewer *app) {
    for (hud_canvas *canvas = app->layers; canvas < app->layers + LAYER_COUNT; canvas++) {
        canvas->face = app->face;
        canvas->scale = app->scale;
        canvas_free(canvas);
    }
    annotate_window(&app->shown, !app->hide_panel, &app->layers[LAYER_SHAPES]);
    if (!app->hide_panel) {
        const float top = window_height(app) - MARGIN - TOOLBAR_HEIGHT;
        statistics_draw(app, &app->layers[LAYER_PANEL]);
        list_buttons(app);
        draw_button_row(app, LAYER_TOOLBAR, top);
        draw_button_row(app, LAYER_TOOL_ROW, top - ROW_GAP - TOOLBAR_HEIGHT);
    }
    if (!app->hide_panel || app->notebook.field)
        notebook_draw(app, &app->layers[LAYER_CARD]);
    if (app->notice[0])
        draw_notice(app, &app->layers[LAYER_NOTICE]);
    if (app->show_help)
        draw_help(app, &app->layers[LAYER_HELP]);

    if (app->painter.on && app->cursor_inside && !hud_is_under_cursor(app))
        draw_brush(app, &app->layers[LAYER_BRUSH]);
}

static bool is_layer_under_cursor(const viewer *app, int which) {
    const weir_layer *layer = &app->layers[which].layer;
    double x = app->cursor[0] - layer->x;
    double y = app->cursor[1] - layer->y;
    return app->cursor_inside && x >= 0 && y >= 0 && x < layer->width && y < layer->height;
}

bool hud_is_under_cursor(const viewer *app) {
    for (int layer = LAYER_PANEL; layer <= LAYER_HELP; layer++)
        if (layer != LAYER_NOTICE && is_layer_under_cursor(app, layer))
            return true;
    return false;
}

const toolbar_button *hud_hovered_button(const viewer *app) {
    for (const toolbar_button *button = app->buttons; button < app->buttons + app->button_count; button++) {
        double x = (app->cursor[0] - app->layers[button->layer].layer.x) / app->scale;
        if (is_layer_under_cursor(app, button->layer) && x >= button->left && x < button->right)
            return button;
    }
    return NULL;
}

void hud_find_margins(const viewer *app, double margins[4]) {
    const double scale = app->hide_panel ? 0 : app->scale;
    margins[MARGIN_LEFT] = app->show_statistics ? (MARGIN + PANEL_WIDTH) * scale : 0;
    margins[MARGIN_TOP] = margins[MARGIN_RIGHT] = 0;
    margins[MARGIN_BOTTOM] = (MARGIN + TOOLBAR_HEIGHT + ROW_GAP) * scale;
}
