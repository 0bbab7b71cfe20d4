/* The panel of the engine's statistics, and the badge of the stream's state. Lengths are in points, and a function
 * that takes and returns `y` draws from there downwards and says where it ended. */
#include "cards.h"
#include "viewer.h"

#include <stdarg.h>
#include <stdio.h>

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

static float draw_row(hud_canvas *canvas, float x, float y, const char *label, const char *value) {
    return draw_row_in(canvas, PANEL_WIDTH, x, y, label, value);
}

static float badge_width(const viewer *app, const hud_canvas *canvas) {
    return canvas_measure(canvas, TEXT_STRONG, hud_state_name(app)) + 34;
}

static void draw_badge(const viewer *app, hud_canvas *canvas, float x, float y) {
    uint32_t colour = STATES[app->incomplete ? WEIR_STREAM_LIMITED : app->state].colour;
    canvas_box(canvas, x, y, badge_width(app, canvas), 24, 12, with_alpha(colour, 0x26));
    canvas_box(canvas, x + 10, y + 8, 8, 8, 4, colour);
    canvas_text(canvas, x + 24, y + 12, INFINITY, TEXT_STRONG, colour, hud_state_name(app));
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
    draw_badge(app, canvas, PADDING, y + 46);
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
    if (app->shown.camera.is_flat) {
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
static void draw_panel(const viewer *app, hud_canvas *canvas) {
    float memory_end = draw_memory(app, canvas, draw_heading(app, canvas, PADDING));
    float end = draw_activity(app, canvas, draw_divider(canvas, memory_end));
    bool all_fits = end + PADDING + 3 * MARGIN + TOOLBAR_HEIGHT <= (float)app->shown.camera.height / app->scale;
    begin_card(canvas, MARGIN, MARGIN, PANEL_WIDTH, (all_fits ? end : memory_end) + PADDING - 4);
    draw_memory(app, canvas, draw_heading(app, canvas, PADDING));
    if (all_fits)
        draw_activity(app, canvas, draw_divider(canvas, memory_end));
}

/* Without the panel, the badge shows alone, unless all is well. */
void statistics_draw(const viewer *app, hud_canvas *canvas) {
    if (app->show_statistics) {
        draw_panel(app, canvas);
    } else if (app->incomplete || app->state != WEIR_STREAM_SETTLED) {
        canvas_begin(canvas, MARGIN,
                     (float)app->shown.camera.height / app->scale - 2 * MARGIN - TOOLBAR_HEIGHT - 24,
                     badge_width(app, canvas), 24);
        canvas_box(canvas, 0, 0, badge_width(app, canvas), 24, 12, CARD_FILL);
        draw_badge(app, canvas, 0, 0);
    }
}
