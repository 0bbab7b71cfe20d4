/* The heads-up display: the panel, the toolbar, notices, the help and the brush's ring. All are laid out and drawn
 * afresh for each presentation. Lengths are in points, and a function that takes and returns `y` draws from there
 * downwards and says where it ended. */
#include "viewer.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const uint32_t CARD_FILL = 0x12161ef0;
static const uint32_t CARD_EDGE = 0xffffff1c;
static const uint32_t SUBTLE_FILL = 0xffffff16;
static const uint32_t BRIGHT_TEXT = 0xeef1f6ff;
static const uint32_t DIM_TEXT = 0x98a2b3ff;
static const uint32_t ACCENT = 0x5aa9ffff;
static const uint32_t ACCENT_FILL = 0x5aa9ff30;

static const float MARGIN = 14;  /* outside a card */
static const float PADDING = 16; /* inside one */
static const float CARD_RADIUS = 10;
static const float ROW_HEIGHT = 20;
static const float PANEL_WIDTH = 256;
static const float TOOLBAR_HEIGHT = 40;
static const float KEYCAP_HEIGHT = 18;

static const struct {
    const char *name;
    uint32_t colour;
} STATES[] = {[WEIR_STREAM_LOADING] = {"Loading", 0x5aa9ffff},
              [WEIR_STREAM_SETTLED] = {"Full detail", 0x4ade80ff},
              [WEIR_STREAM_LIMITED] = {"Limited by the budget", 0xfbbf24ff},
              [WEIR_STREAM_FAILED] = {"Some pages did not load", 0xf87171ff}};

/* The parts of the memory bar: the pools of the page formats, and then these. */
enum { SHARE_SHADOWS = WEIR_FORMAT_COUNT, SHARE_TABLES, SHARE_COUNT };

static const struct {
    const char *name;
    uint32_t colour;
} SHARE_STYLES[SHARE_COUNT] = {
    [WEIR_FORMAT_GEOMETRY] = {"Geometry", 0x60a5faff}, [WEIR_FORMAT_BC7] = {"Textures, BC7", 0xfb923cff},
    [WEIR_FORMAT_BC5] = {"Other blocks", 0xf472b6ff},  [WEIR_FORMAT_RGBA8] = {"Plain texels", 0x2dd4bfff},
    [SHARE_SHADOWS] = {"Shadows", 0xa78bfaff},         [SHARE_TABLES] = {"Page tables", 0x94a3b8ff}};

static uint32_t with_alpha(uint32_t colour, uint8_t alpha) {
    return (colour & 0xffffff00) | alpha;
}

static short_text format_text(const char *format, ...) WEIR_PRINTF(1, 2);

static short_text format_text(const char *format, ...) {
    short_text formatted;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(formatted.text, sizeof formatted.text, format, arguments);
    va_end(arguments);
    return formatted;
}

short_text hud_format_bytes(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes / 1024;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < CLI_COUNT(units); unit++)
        value /= 1024;
    int decimals = value < 100 && value != floor(value) ? 1 : 0;
    return format_text("%.*f %s", decimals, value, units[unit]);
}

static short_text format_count(uint64_t count) {
    if (count >= 1000000000)
        return format_text("%.1f G", (double)count / 1e9);
    if (count >= 1000000)
        return format_text("%.1f M", (double)count / 1e6);
    if (count >= 10000)
        return format_text("%.1f k", (double)count / 1e3);
    return format_text("%" PRIu64, count);
}

const char *hud_state_name(const viewer *app) {
    if (app->incomplete)
        return "Incomplete pack";
    return app->state == WEIR_STREAM_LIMITED && app->coarsened ? "Limited by the draw list"
                                                               : STATES[app->state].name;
}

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

static void begin_card(hud_canvas *canvas, float x, float y, float width, float height) {
    canvas_begin(canvas, x, y, width, height);
    canvas_box(canvas, 0, 0, width, height, CARD_RADIUS, CARD_FILL);
    canvas_outline(canvas, 0, 0, width, height, CARD_RADIUS, 1, CARD_EDGE);
}

/* A label at `x`, and its value against the right edge. */
static float draw_row(hud_canvas *canvas, float x, float y, const char *label, const char *value) {
    canvas_text(canvas, x, y + ROW_HEIGHT / 2, PANEL_WIDTH, TEXT_BODY, DIM_TEXT, label);
    canvas_text(canvas, PANEL_WIDTH - PADDING - canvas_measure(canvas, TEXT_BODY, value), y + ROW_HEIGHT / 2,
                PANEL_WIDTH, TEXT_BODY, BRIGHT_TEXT, value);
    return y + ROW_HEIGHT;
}

static float draw_divider(hud_canvas *canvas, float y) {
    canvas_box(canvas, PADDING, y + 8, PANEL_WIDTH - 2 * PADDING, 1, 0, CARD_EDGE);
    return y + 17;
}

/* The pack's name and size, and a badge for the stream's state. */
static float draw_heading(const viewer *app, hud_canvas *canvas, float y) {
    const weir_pack_info *info = &app->shown.info;
    float room = PANEL_WIDTH - 2 * PADDING;
    short_text size =
        info->image ? format_text("%.0f \u00d7 %.0f", info->high[0] - info->low[0], info->high[1] - info->low[1])
                    : format_text("%s triangles", format_count(info->triangles).text);
    canvas_text(canvas, PADDING, y + 10, room, TEXT_TITLE, BRIGHT_TEXT, app->name);
    canvas_text(canvas, PADDING, y + 30, room, TEXT_SMALL, DIM_TEXT,
                format_text("%s  \u00b7  %s", size.text, hud_format_bytes(info->bytes).text).text);
    uint32_t colour = STATES[app->incomplete ? WEIR_STREAM_LIMITED : app->state].colour;
    canvas_box(canvas, PADDING, y + 46, canvas_measure(canvas, TEXT_STRONG, hud_state_name(app)) + 34, 24, 12,
               with_alpha(colour, 0x26));
    canvas_box(canvas, PADDING + 10, y + 54, 8, 8, 4, colour);
    canvas_text(canvas, PADDING + 24, y + 58, room, TEXT_STRONG, colour, hud_state_name(app));
    return y + 80;
}

static uint32_t share_of_pool(uint32_t pool) {
    if (pool < WEIR_FORMAT_BC1)
        return pool < WEIR_FORMAT_COUNT ? pool : SHARE_SHADOWS;
    return pool <= WEIR_FORMAT_BC6H ? WEIR_FORMAT_BC5 : WEIR_FORMAT_RGBA8;
}

/* Whatever is in no pool's slabs counts as page tables. */
static void measure_shares(const viewer *app, uint64_t shares[SHARE_COUNT]) {
    const weir_residency_stats *stats = &app->stats.residency;
    uint64_t slab_bytes = weir_vulkan_layout(weir_headless_vulkan(app->headless)).slab_bytes;
    uint64_t in_slabs = 0;
    for (uint32_t pool = 0; pool < WEIR_POOL_NUMBERS; pool++) {
        uint64_t bytes = stats->pools[pool].slabs * slab_bytes;
        shares[share_of_pool(pool)] += bytes;
        in_slabs += bytes;
    }
    shares[SHARE_TABLES] = stats->used_bytes > in_slabs ? stats->used_bytes - in_slabs : 0;
}

/* A stacked bar of the budget, and its legend. */
static float draw_memory(const viewer *app, hud_canvas *canvas, float y) {
    const weir_residency_stats *stats = &app->stats.residency;
    uint64_t shares[SHARE_COUNT] = {0};
    measure_shares(app, shares);
    short_text used = format_text("%s of %s", hud_format_bytes(stats->used_bytes).text,
                                  hud_format_bytes(stats->budget_bytes).text);
    y = draw_row(canvas, PADDING, y, "Memory", used.text);
    float room = PANEL_WIDTH - 2 * PADDING;
    float x = PADDING;
    float bar_top = y + 4;
    canvas_box(canvas, PADDING, bar_top, room, 8, 2, SUBTLE_FILL);
    y += 18;
    for (int i = 0; i < SHARE_COUNT; i++) {
        if (!shares[i])
            continue;
        float width = room * (float)shares[i] / fmaxf((float)stats->budget_bytes, (float)stats->used_bytes);
        canvas_box(canvas, x, bar_top, fmaxf(width - 1, 1), 8, 2, SHARE_STYLES[i].colour);
        x += width;
        canvas_box(canvas, PADDING, y + 6, 8, 8, 2, SHARE_STYLES[i].colour);
        y = draw_row(canvas, PADDING + 16, y, SHARE_STYLES[i].name, hud_format_bytes(shares[i]).text);
    }
    return y;
}

static float draw_activity(const viewer *app, hud_canvas *canvas, float y) {
    const weir_counters *total = &app->stats.residency.total;
    uint64_t waiting = total->loading_pages + total->pending_pages;
    y = draw_row(canvas, PADDING, y, "View wants", hud_format_bytes(app->stats.residency.choice.wanted_bytes).text);
    short_text loads = format_count(total->loads);
    if (waiting)
        loads = format_text("%s, %s waiting", loads.text, format_count(waiting).text);
    y = draw_row(canvas, PADDING, y, "Loads", loads.text);
    y = draw_row(canvas, PADDING, y, "Evictions", format_count(total->evictions).text);
    y = draw_row(canvas, PADDING, y, "Read", hud_format_bytes(app->stats.read_bytes).text);
    y = draw_row(canvas, PADDING, y, "Decoding", app->per_sample ? "per sample" : "on residency");
    y = draw_divider(canvas, y);
    if (app->shown.info.image) {
        y = draw_row(canvas, PADDING, y, "Zoom",
                     format_text("%.1f%%", 100 / camera_pixel_span(&app->shown.camera, 0)).text);
    } else {
        y = draw_row(canvas, PADDING, y, "Triangles drawn", format_count(app->triangles).text);
        y = draw_row(canvas, PADDING, y, "Items drawn", format_count(app->items).text);
    }
    short_text frame = format_text("%.1f ms", app->frame_seconds * 1000);
    if (app->pacing.downscale > 1)
        frame = format_text("%s at %.0f%%", frame.text, 100 / app->pacing.downscale);
    y = draw_row(canvas, PADDING, y, "Frame", frame.text);
    canvas_text(canvas, PADDING, y + ROW_HEIGHT / 2, PANEL_WIDTH - 2 * PADDING, TEXT_SMALL, DIM_TEXT,
                weir_headless_device_name(app->headless));
    return y + ROW_HEIGHT;
}

/* The content is first drawn on the still empty canvas, to find its height. A low window gets only the top part. */
static void draw_panel(viewer *app, hud_canvas *canvas) {
    float memory_end = draw_memory(app, canvas, draw_heading(app, canvas, PADDING));
    float end = draw_activity(app, canvas, draw_divider(canvas, memory_end));
    bool all_fits = end + PADDING + 3 * MARGIN + TOOLBAR_HEIGHT <= window_height(app);
    begin_card(canvas, MARGIN, MARGIN, PANEL_WIDTH, (all_fits ? end : memory_end) + PADDING - 4);
    draw_memory(app, canvas, draw_heading(app, canvas, PADDING));
    if (all_fits)
        draw_activity(app, canvas, draw_divider(canvas, memory_end));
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

/* What a button's keycap adds to its width. */
static float keycap_room(const hud_canvas *canvas, const key_action *action, bool with_keys) {
    return with_keys ? keycap_width(canvas, action->key_label) + 3 : 0;
}

/* Fills in the viewer's buttons, and returns the toolbar's width. */
static float lay_out_buttons(viewer *app, const hud_canvas *canvas, bool with_keys) {
    float x = 5;
    app->button_count = 0;
    for (size_t i = 0; i < ACTION_COUNT && app->button_count < MOST_BUTTONS; i++) {
        const key_action *action = &ACTIONS[i];
        const char *label = action->button && action_applies(app, action) ? action->button(app).label : NULL;
        if (!label)
            continue;
        float right =
            x + roundf(canvas_measure(canvas, TEXT_BODY, label)) + 20 + keycap_room(canvas, action, with_keys);
        app->buttons[app->button_count++] = (toolbar_button){.action = action, .left = x, .right = right};
        x = right + 3;
    }
    return x + 2;
}

/* In a narrow window the buttons go without their keycaps. */
static void draw_toolbar(viewer *app, hud_canvas *canvas) {
    bool with_keys = lay_out_buttons(app, canvas, true) <= window_width(app) - 2 * MARGIN;
    float width = lay_out_buttons(app, canvas, with_keys);
    begin_card(canvas, (window_width(app) - width) / 2, window_height(app) - MARGIN - TOOLBAR_HEIGHT, width,
               TOOLBAR_HEIGHT);
    const key_action *hovered = hud_hovered_action(app);
    for (size_t i = 0; i < app->button_count; i++) {
        const toolbar_button *button = &app->buttons[i];
        const key_action *action = button->action;
        button_look look = action->button(app);
        if (look.highlighted || action == hovered)
            canvas_box(canvas, button->left, 5, button->right - button->left, TOOLBAR_HEIGHT - 10, 6,
                       look.highlighted ? ACCENT_FILL : SUBTLE_FILL);
        if (with_keys)
            draw_keycap(canvas, button->left + 6, TOOLBAR_HEIGHT / 2, action->key_label,
                        look.highlighted ? ACCENT : DIM_TEXT);
        canvas_text(canvas, button->left + 10 + keycap_room(canvas, action, with_keys), TOOLBAR_HEIGHT / 2, width,
                    TEXT_BODY, look.highlighted ? ACCENT : BRIGHT_TEXT, look.label);
    }
}

static void draw_notice(const viewer *app, hud_canvas *canvas) {
    float room = fminf(canvas_measure(canvas, TEXT_BODY, app->notice), window_width(app) - 2 * (MARGIN + PADDING));
    float height = 34;
    begin_card(canvas, (window_width(app) - room) / 2 - PADDING,
               window_height(app) - MARGIN - TOOLBAR_HEIGHT - 8 - height, room + 2 * PADDING, height);
    canvas_text(canvas, PADDING, height / 2, room, TEXT_BODY, BRIGHT_TEXT, app->notice);
}

/* Two columns, centred beside the panel if there is room, and otherwise in the window. */
static void draw_help(const viewer *app, hud_canvas *canvas) {
    const float column_width = 296, keys_width = 92, line_height = 25, title_height = 52;
    size_t count = 0;
    for (size_t i = 0; i < ACTION_COUNT; i++)
        if (action_applies(app, &ACTIONS[i]))
            count++;
    size_t rows = (count + 1) / 2;
    float width = 2 * column_width + 2 * PADDING;
    float height = title_height + (float)rows * line_height + PADDING - 4;
    bool beside_panel = !app->hide_panel && window_width(app) >= width + PANEL_WIDTH + 3 * MARGIN;
    float left = beside_panel ? PANEL_WIDTH + MARGIN : 0;
    begin_card(canvas, (left + window_width(app) - width) / 2,
               fmaxf((window_height(app) - TOOLBAR_HEIGHT - height) / 2, 0), width, height);
    canvas_box(canvas, 1, 1, width - 2, height - 2, CARD_RADIUS - 1, with_alpha(CARD_FILL, 0xff));
    canvas_text(canvas, PADDING + 4, 28, column_width, TEXT_TITLE, BRIGHT_TEXT, "Controls");
    size_t shown = 0;
    for (const key_action *action = ACTIONS; action < ACTIONS + ACTION_COUNT; action++) {
        if (!action_applies(app, action))
            continue;
        bool in_second_column = shown >= rows;
        size_t row = in_second_column ? shown - rows : shown;
        shown++;
        float x = PADDING + (in_second_column ? column_width : 0) + keys_width;
        float y = title_height + ((float)row + 0.5f) * line_height;
        draw_keycap(canvas, x - 10 - keycap_width(canvas, action->key_label), y, action->key_label, BRIGHT_TEXT);
        canvas_text(canvas, x, y, column_width - keys_width, TEXT_BODY, DIM_TEXT, action->help);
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
    if (!app->hide_panel) {
        draw_panel(app, &app->layers[LAYER_PANEL]);
        draw_toolbar(app, &app->layers[LAYER_TOOLBAR]);
    }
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
    return is_layer_under_cursor(app, LAYER_TOOLBAR) || is_layer_under_cursor(app, LAYER_PANEL) ||
           is_layer_under_cursor(app, LAYER_HELP);
}

const key_action *hud_hovered_action(const viewer *app) {
    if (!is_layer_under_cursor(app, LAYER_TOOLBAR))
        return NULL;
    double x = (app->cursor[0] - app->layers[LAYER_TOOLBAR].layer.x) / app->scale;
    for (size_t i = 0; i < app->button_count; i++)
        if (x >= app->buttons[i].left && x < app->buttons[i].right)
            return app->buttons[i].action;
    return NULL;
}
