/* The viewer's frame loop. It draws only when something has changed, and otherwise sleeps. While the camera moves
 * it uses dynamic resolution to keep frames quick, and it draws a sharp picture once the camera is still. */
#include "viewer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* How far a frame may fly: the first after a rest, and any other. */
static const double FIRST_STEP_SECONDS = 0.01, LONGEST_STEP_SECONDS = 0.25;
/* Only drawing a frame finds out that an incomplete pack has grown. */
static const double GROWTH_POLL_SECONDS = 0.05, OUTAGE_POLL_SECONDS = 0.5;

void viewer_note_motion(viewer *app) {
    app->pacing.moved_at = glfwGetTime();
    app->stale_picture = true;
}

/* Takes up the window's size and density. Returns false while it is minimised. */
static bool follow_window(viewer *app) {
    int width, height;
    float scale;
    glfwGetFramebufferSize(app->window, &width, &height);
    glfwGetWindowContentScale(app->window, &scale, NULL);
    if (width <= 0 || height <= 0 || glfwGetWindowAttrib(app->window, GLFW_ICONIFIED))
        return false;
    scale = fminf(fmaxf(scale, 1), 4);
    if (scale != app->scale)
        app->stale_screen = true;
    app->scale = scale;
    app->shown.pixels_per_point = scale;
    orbit_camera *camera = &app->shown.camera;
    const double covered = camera->margins[MARGIN_LEFT] + camera->margins[MARGIN_BOTTOM];
    hud_find_margins(app, camera->margins);
    if ((uint32_t)width != camera->width || (uint32_t)height != camera->height ||
        covered != camera->margins[MARGIN_LEFT] + camera->margins[MARGIN_BOTTOM]) {
        camera_resize(camera, (uint32_t)width, (uint32_t)height);
        viewer_note_motion(app);
    }
    return true;
}

static weir_status draw_picture(viewer *app, double coarseness, weir_error *error) {
    weir_view view = scene_view(&app->shown);
    app->pacing.downscale = pacing_shrink(&app->pacing, glfwGetTime(), coarseness, &view);
    TRY(weir_headless_resize(app->headless, view.width, view.height, error));
    view.occlusion = app->frozen_view.occlusion = app->occlusion && view.occlusion;
    if (app->frozen)
        view.cut_for = &app->frozen_view;
    weir_lighting lighting = scene_lighting(&app->shown);
    lighting.debug = app->debug;
    /* In software, shadows wait for the camera to stop. */
    if (coarseness != 1 && weir_headless_is_software(app->headless))
        lighting.shadows = false;

    weir_commands commands;
    double began = glfwGetTime();
    TRY(weir_headless_frame(app->headless, &view, &lighting, &commands, error));
    TRY(weir_headless_finish(app->headless, error));
    app->frame_seconds = glfwGetTime() - began;
    pacing_adapt(&app->pacing, coarseness, app->frame_seconds);
    app->frames++;
    app->triangles = commands.lists[0].triangles;
    app->items = commands.lists[0].item_count;
    app->coarsened = commands.lists[0].coarsening > 1;
    app->stale_screen = true;
    return WEIR_OK;
}

/* After a frame, finds how far the stream has come. Fails if the pack cannot be opened. */
static weir_status follow_stream(viewer *app, weir_error *error) {
    weir_stream_get_stats(app->shown.stream, &app->stats);
    uint64_t received;
    app->incomplete = weir_pack_get_received(app->shown.stream, app->shown.pack, &received, NULL) == WEIR_OK &&
                      received < app->shown.info.bytes;
    app->stale_picture = app->stats.state == WEIR_STREAM_LOADING;
    /* The stream may have settled on a coarse picture, but that is not yet full detail. */
    app->state = app->pacing.downscale > 1 ? WEIR_STREAM_LOADING : app->stats.state;
    if (app->state == WEIR_STREAM_FAILED && !app->notice[0])
        hud_notify(app, "%s", app->stats.failure.message);
    if (scene_advance(&app->shown)) {
        notebook_show(app, WEIR_NONE);
        TRY(cli_showing_choose_image(app->options, &app->shown, error));
        app->stale_picture = true;
    }
    weir_status opened = weir_pack_status(app->shown.stream, app->shown.pack, error);
    if (opened == WEIR_OK)
        paint_load(app);
    return opened == WEIR_NOT_READY ? WEIR_OK : opened;
}

static void update_title(viewer *app) {
    char title[sizeof app->title];
    snprintf(title, sizeof title, "%.200s%s - %s - Weir", app->name, app->painter.unsaved ? "*" : "",
             hud_state_name(app));
    if (strcmp(weir_text_make_plain(title), app->title) == 0)
        return;
    memcpy(app->title, title, sizeof title);
    glfwSetWindowTitle(app->window, app->title);
}

static weir_status present(viewer *app, weir_error *error) {
    hud_draw(app);
    weir_layer layers[LAYER_COUNT];
    for (int i = 0; i < LAYER_COUNT; i++)
        layers[i] = app->layers[i].layer;
    weir_screen screen = {.width = app->shown.camera.width,
                          .height = app->shown.camera.height,
                          .backdrop = {{58, 70, 90}, {22, 26, 35}},
                          .layers = layers,
                          .layer_count = LAYER_COUNT};
    const double background = app->shown.settings[SETTING_BACKGROUND];
    for (int i = 0; i < 6 && !isnan(background); i++)
        screen.backdrop[i / 3][i % 3] = (uint8_t)((uint32_t)background >> (16 - 8 * (i % 3)));
    weir_status status = weir_headless_present(app->headless, &screen, error);
    bool window_changed = status == WEIR_NOT_READY;
    app->stale_screen = window_changed;
    update_title(app);
    return window_changed ? WEIR_OK : status;
}

/* The pack may grow, or its server come back, and the stream finds that out only in an update. */
static bool awaits_source(const viewer *app) {
    return app->incomplete || (app->stats.state == WEIR_STREAM_FAILED && app->stats.failure.status != WEIR_DAMAGED);
}

/* When there will be something to draw even without input. */
static double next_draw_time(const viewer *app) {
    if (app->stale_picture || app->stale_screen)
        return 0;
    if (app->pacing.downscale > 1)
        return pacing_still_at(&app->pacing);
    if (awaits_source(app))
        return glfwGetTime() + (app->incomplete ? GROWTH_POLL_SECONDS : OUTAGE_POLL_SECONDS);
    return app->notice[0] ? app->notice_until : INFINITY;
}

static void wait_for_events(const viewer *app) {
    double seconds = next_draw_time(app) - glfwGetTime();
    if (isinf(seconds))
        glfwWaitEvents();
    else if (seconds > 0)
        glfwWaitEventsTimeout(seconds);
    else
        glfwPollEvents();
}

static weir_status draw_what_is_stale(viewer *app, double now, weir_error *error) {
    if (app->notice[0] && now >= app->notice_until) {
        app->notice[0] = 0;
        app->stale_screen = true;
    }
    double coarseness = pacing_coarseness(&app->pacing, now, app->stats.state == WEIR_STREAM_LOADING);
    bool needs_sharpening = app->pacing.downscale > 1 && coarseness == 1;
    if (app->stale_picture || awaits_source(app) || needs_sharpening) {
        TRY(draw_picture(app, coarseness, error));
        TRY(follow_stream(app, error));
    }
    return app->stale_screen ? present(app, error) : WEIR_OK;
}

weir_status viewer_run(viewer *app, weir_error *error) {
    double last_turn = 0;
    viewer_note_motion(app);
    while (!glfwWindowShouldClose(app->window)) {
        if (!follow_window(app)) {
            glfwWaitEvents();
            continue;
        }
        double now = glfwGetTime();
        bool was_moving = app->pacing.moved_at >= last_turn;
        bool flying = input_fly(app, was_moving ? fmin(now - last_turn, LONGEST_STEP_SECONDS) : FIRST_STEP_SECONDS);
        last_turn = now;
        TRY(draw_what_is_stale(app, now, error));
        /* A held key sends no events to wake the loop. */
        if (flying)
            app->stale_picture = true;
        wait_for_events(app);
    }
    return WEIR_OK;
}
