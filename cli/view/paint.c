/* Painting on the model, and keeping the marks in a file. A stroke is a row of dabs along the cursor's path, and a
 * dab is a sphere brush where the ray under it meets the surface. */
#include "viewer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weir/marks.h>

enum { UNDO_STEPS = 256 };

/* Dabs lie this share of the brush's radius apart. */
static const double DAB_SPACING = 0.4;

uint32_t paint_colour(const viewer *app) {
    static const uint32_t colours[] = {0xf0284bff, 0xffc82dff, 0x2ed573ff, 0x288cffff, 0xffffffff, 0x101010ff};
    return colours[app->painter.colour % CLI_COUNT(colours)];
}

/* Returns whether the status is WEIR_OK. */
static bool notify_unless_ok(viewer *app, weir_status status, const weir_error *error) {
    if (status != WEIR_OK)
        hud_notify(app, "%s", error->message);
    return status == WEIR_OK;
}

static bool start_marks(viewer *app) {
    if (app->painter.started)
        return true;
    weir_error error;
    weir_status status =
        weir_marks_start(app->shown.stream, app->shown.instance, &(weir_marks_desc){UNDO_STEPS}, &error);
    app->painter.started = notify_unless_ok(app, status, &error);
    return app->painter.started;
}

void paint_load(viewer *app) {
    paint_state *painter = &app->painter;
    if (painter->load_tried && painter->node == app->shown.node)
        return;
    painter->node = app->shown.node;
    painter->started = painter->unsaved = false;
    painter->load_tried = true;
    if (access(painter->path, F_OK) != 0)
        return;
    weir_error error;
    painter->unreadable =
        !start_marks(app) ||
        !notify_unless_ok(app, cli_showing_load_marks(&app->shown, painter->path, &error), &error);
    if (painter->unreadable)
        cli_log().write(NULL, app->notice);
    app->stale_picture = true;
}

static void dab(viewer *app) {
    paint_state *painter = &app->painter;
    weir_ray ray = pick_begin(&app->shown, painter->last_dab[0], painter->last_dab[1]).ray;
    weir_hit hit;
    weir_error error;
    if (pick_drawn(&app->shown, painter->last_dab[0], painter->last_dab[1], true, &hit) != WEIR_OK)
        return;
    weir_ball ball = {.radius = painter->radius * app->scale * camera_pixel_span(&app->shown.camera, hit.distance),
                      .wait = true};
    weir_paint paint = {0};
    for (int i = 0; i < 3; i++) {
        ball.centre[i] = hit.position[i];
        ball.facing[i] = -ray.direction[i];
        paint.brush.value[i] = (float)(paint_colour(app) >> (24 - 8 * i) & 255) / 255;
    }
    uint64_t touched = 0;
    if (!notify_unless_ok(
            app, weir_mark_ball(app->shown.stream, app->shown.instance, &paint, &ball, &touched, &error), &error))
        return;
    if (!hit.material->maps[WEIR_MAP_BASE_COLOR].texture)
        hud_notify(app, "This surface has no colour texture to paint on");
    if (touched) {
        painter->stroke_painted = true;
        painter->unsaved = true;
    }
    viewer_note_motion(app);
}

void paint_begin(viewer *app) {
    memcpy(app->painter.last_dab, app->cursor, sizeof app->cursor);
    app->painter.stroke_painted = false;
    if (app->painter.load_tried && start_marks(app))
        dab(app);
}

void paint_continue(viewer *app) {
    paint_state *painter = &app->painter;
    double travel[2] = {app->cursor[0] - painter->last_dab[0], app->cursor[1] - painter->last_dab[1]};
    double steps = hypot(travel[0], travel[1]) / (painter->radius * app->scale * DAB_SPACING);
    for (int i = 0; painter->started && i < (int)steps; i++) {
        painter->last_dab[0] += travel[0] / steps;
        painter->last_dab[1] += travel[1] / steps;
        dab(app);
    }
}

void paint_end(viewer *app) {
    weir_error error;
    if (app->painter.stroke_painted)
        notify_unless_ok(app, weir_marks_end_step(app->shown.stream, app->shown.instance, &error), &error);
}

void paint_undo(viewer *app) {
    weir_error error;
    weir_status status =
        app->painter.started ? weir_marks_undo(app->shown.stream, app->shown.instance, &error) : WEIR_NOT_FOUND;
    if (status == WEIR_NOT_FOUND)
        hud_notify(app, "There is nothing to undo");
    else if (notify_unless_ok(app, status, &error))
        app->painter.unsaved = true;
}

weir_status paint_save(viewer *app, weir_error *error) {
    paint_state *painter = &app->painter;
    if (painter->unreadable && access(painter->path, F_OK) == 0)
        return weir_error_set(error, WEIR_INVALID,
                              "%s: not replaced, as its marks did not load; move it, or name another with --marks",
                              painter->path);
    weir_status status = weir_marks_save(app->shown.stream, app->shown.instance, painter->path, error);
    painter->unsaved = status != WEIR_OK;
    painter->unreadable = false;
    return status;
}
