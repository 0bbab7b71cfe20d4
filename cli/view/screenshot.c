/* Saves what the window shows as a PNG, at any size, with its measures and its scale bar and without the controls.
 */
#include "../still.h"
#include "viewer.h"

#include <stdio.h>

typedef struct screenshot {
    viewer *app;
    weir_lighting lighting;
} screenshot;

static weir_status settle(void *user, const weir_view *tile, weir_error *error) {
    enum { MOST_FRAMES = 2000 };
    const screenshot *shot = user;
    weir_stream_stats stats = {.state = WEIR_STREAM_LOADING};
    weir_stream_unsettle(shot->app->shown.stream);
    for (int frame = 0; frame < MOST_FRAMES && stats.state == WEIR_STREAM_LOADING; frame++) {
        weir_stream_wait(shot->app->shown.stream);
        TRY(weir_headless_frame(shot->app->headless, tile, &shot->lighting, NULL, error));
        TRY(weir_headless_finish(shot->app->headless, error));
        weir_stream_get_stats(shot->app->shown.stream, &stats);
    }
    return WEIR_OK;
}

void screenshot_save(viewer *app) {
    char path[CLI_PATH_MAX];
    unsigned number = 0;
    do
        snprintf(path, sizeof path, "%.200s-%03u.png", app->name, ++number);
    while (cli_exists(path));

    shown_scene scene = app->shown;
    orbit_camera *camera = &scene.camera;
    const uint32_t height = WEIR_OR(app->screenshot_size[1], WEIR_MIN(2 * camera->height, STILL_MOST_SIDE));
    scene.pixels_per_point *= (double)height / camera->height;
    camera->width = WEIR_OR(app->screenshot_size[0], WEIR_MIN(2 * camera->width, STILL_MOST_SIDE));
    camera->height = height;
    memset(camera->margins, 0, sizeof camera->margins);
    screenshot shot = {app, scene_lighting(&scene)};
    shot.lighting.debug = app->debug;
    still_desc still = {app->headless, &scene, scene_view(&scene), settle, &shot, true, true, &app->notes};
    weir_error error;
    if (still_write(&still, path, &error) == WEIR_OK)
        hud_notify(app, "Saved %s", path);
    else
        hud_notify(app, "%s", error.message);
}
