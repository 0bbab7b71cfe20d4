/* Opens the scene of `weir render`, aims its camera, and takes a still, the end of a path, or each frame of one. */
#include "render.h"

#include <stdlib.h>

enum { DEFAULT_PATH_FRAMES = 120 };

/* Writes the name of a frame's file, and returns how many numbers that has; or -1 after a stray %. */
static int number_name(const char *pattern, uint32_t frame, char name[CLI_PATH_MAX]) {
    enum { ROOM = 32, MOST_DIGITS = 16 };
    int numbers = 0;
    char *to = name;
    while (*pattern && to < name + CLI_PATH_MAX - ROOM) {
        if (*pattern != '%' || *++pattern == '%') {
            *to++ = *pattern++;
            continue;
        }
        size_t length = strspn(pattern, "0123456789");
        if (pattern[length] != 'd' || length > 2)
            return -1;
        to += snprintf(to, ROOM, "%0*u", (int)WEIR_MIN(strtol(pattern, NULL, 10), MOST_DIGITS), frame);
        pattern += length + 1;
        numbers++;
    }
    *to = 0;
    return *pattern ? -1 : numbers;
}

bool render_is_numbered(const char *output) {
    char name[CLI_PATH_MAX];
    return number_name(output, 0, name) == 1;
}

static weir_view view_of(const render_run *run) {
    weir_view view = scene_view(&run->scene);
    view.error_pixels *= (float)run->settings->error_pixels;
    view.occlusion &= run->settings->show.occlusion != CLI_OFF;
    return view;
}

/* The camera when `progress`, from 0 to 1, of the path is behind. An orbit goes once round the target. A flight
 * turns a quarter of the way while it closes in to a tenth of the distance. On an image they pan in a circle and
 * zoom. */
static orbit_camera camera_on_path(orbit_camera camera, uint32_t path, double progress) {
    if (path == PATH_STILL)
        return camera;
    const bool orbits = path == PATH_ORBIT;
    const double angle = progress * (orbits ? 2 * M_PI : M_PI / 2);
    if (!orbits)
        camera.distance *= pow(0.1, progress);
    if (!camera.is_flat) {
        camera.yaw += angle;
    } else if (orbits) {
        vec3 size = box3_size(camera.bounds);
        camera.distance /= 4;
        camera.target =
            vec3_add_scaled(camera.target, (vec3){size.x * cos(angle), size.y * sin(angle), 0}, 1.0 / 3);
    }
    return camera;
}

static weir_status report_progress(weir_progress progress, uint64_t done, uint64_t total, weir_error *error) {
    return progress.report(progress.user, (double)done / (double)total)
               ? WEIR_OK
               : WEIR_FAIL(error, WEIR_CANCELLED, "cancelled");
}

/* Draws every frame, as an engine would. */
static weir_status follow_path(render_run *run, weir_error *error) {
    enum { GUESSED_FRAMES_LEFT = 40 }; /* for the progress bar, as settling takes an unknown time */
    const orbit_camera start = run->scene.camera;
    const uint32_t fixed = run->settings->frames, length = WEIR_OR(fixed, DEFAULT_PATH_FRAMES);
    const weir_progress progress = cli_progress("rendering");
    for (uint32_t frame = 1; fixed ? frame <= fixed : !run->settled_frame && frame <= MAX_FRAMES_TO_SETTLE;
         frame++) {
        run->scene.camera = camera_on_path(start, run->settings->path, fmin((double)frame / length, 1));
        weir_view view = view_of(run);
        TRY(render_frame(run, &view, true, error));
        if (run->quiet_frames && !run->settled_frame)
            render_note_settled(run);
        TRY(report_progress(progress, frame, WEIR_OR(fixed, frame + GUESSED_FRAMES_LEFT), error));
    }
    return WEIR_OK;
}

static bool is_timed(const render_settings *settings) {
    return !settings->is_numbered && (settings->path != PATH_STILL || settings->frames);
}

static weir_status settle_tile(void *user, const weir_view *tile, weir_error *error) {
    render_run *run = user;
    const orbit_camera *camera = &run->scene.camera;
    if (!is_timed(run->settings) || tile->width != camera->width || tile->height != camera->height)
        TRY(render_settle(run, tile, error));
    run->was_limited |= run->stats.state == WEIR_STREAM_LIMITED;
    return render_check_pack(run, error);
}

static weir_status write_still(render_run *run, const char *input, const char *path, weir_error *error) {
    const render_settings *settings = run->settings;
    TRY(weir_file_check_spared(input, path, error));
    still_desc still = {run->headless,           &run->scene,         view_of(run), settle_tile, run,
                        settings->has_scale_bar, settings->has_notes, &run->notes};
    run->files++;
    return still_write(&still, path, error);
}

/* Each is final. On a turntable it is the model that turns, so the light goes round with the camera. */
static weir_status write_frames(render_run *run, const char *input, weir_error *error) {
    const render_settings *settings = run->settings;
    shown_scene *scene = &run->scene;
    const uint32_t count = WEIR_OR(settings->frames, DEFAULT_PATH_FRAMES),
                   path = WEIR_OR(settings->path, PATH_ORBIT);
    if (path == PATH_ORBIT && scene->camera.fitted && !scene->camera.is_flat)
        camera_fit_for_turning(&scene->camera);
    const orbit_camera start = scene->camera;
    for (uint32_t frame = 0; frame < count; frame++) {
        scene->camera = camera_on_path(start, path, (double)frame / count);
        scene->sun_turn = scene->camera.yaw - start.yaw;
        char name[CLI_PATH_MAX];
        number_name(settings->output, frame, name);
        TRY(write_still(run, input, name, error));
    }
    return WEIR_OK;
}

/* Loads, and draws nothing, until the pack's names and roots have come or never will. */
static weir_status await_catalog(render_run *run, weir_error *error) {
    weir_view view = view_of(run);
    do
        TRY(render_frame(run, &view, false, error));
    while (!run->is_painted && !run->quiet_frames && run->frames < MAX_FRAMES_TO_SETTLE);
    return WEIR_OK;
}

static weir_status open_scene(render_run *run, const char *input, weir_error *error) {
    const render_settings *settings = run->settings;
    shown_scene *scene = &run->scene;
    cli_showing_name_files(&settings->show, input, &run->notes, run->marks);
    TRY(notes_read(&run->notes, error));
    TRY(cli_open_shown(input, &settings->show.files, settings->output, &run->bytes, error));
    TRY(weir_pack_peek(&run->bytes, &scene->info, error));
    cli_showing_prepare(&settings->show, &run->notes, scene);
    /* In a still, --camera may look at an image from any side. */
    if (scene->camera.is_flat && !scene->camera.fitted && !scene_is_on(scene, SETTING_ORTHOGRAPHIC)) {
        scene->camera.is_flat = scene->camera.is_orthographic = false;
        camera_place(&scene->camera, VEC3(settings->show.camera), VEC3(settings->show.camera + 3));
    }
    weir_headless_desc desc = cli_showing_device(&settings->show);
    desc.width = still_tile_side(desc.width);
    desc.height = still_tile_side(desc.height);
    /* A still has no frame rate to keep, so every pixel reports at once and uploads are large. */
    bool moves = settings->path != PATH_STILL && !settings->is_numbered;
    desc.stream.feedback_period = moves ? 4 : 1;
    desc.stream.upload_bytes = moves ? 0 : 64 << 20;
    desc.stream.prefetch_frames =
        settings->is_numbered || desc.width < settings->show.size[0] || desc.height < settings->show.size[1]
            ? WEIR_NO_PREFETCH
            : 0;
    TRY(weir_headless_create(&desc, &run->headless, error));
    scene->stream = weir_headless_stream(run->headless);
    weir_bytes bytes = run->bytes;
    run->bytes.close = NULL;
    return scene_open(scene, &bytes, error);
}

/* With no --size, the picture is as large as the model. */
static weir_status apply_scale(render_run *run, weir_error *error) {
    orbit_camera *camera = &run->scene.camera;
    const source_frame *frame = &run->scene.frame;
    double unit =
        frame->is_image
            ? frame_distance(frame, transform_point(&frame->from_scene, camera->target),
                             transform_point(&frame->from_scene, vec3_add(camera->target, (vec3){1, 0, 0})))
            : frame_scale(frame);
    double span = run->settings->scale / unit;
    if (camera->fitted && !run->settings->has_size) {
        camera_axes axes = camera_get_axes(camera);
        weir_transform to_view = {0};
        vec3_store(axes.right, to_view.m[0]);
        vec3_store(axes.up, to_view.m[1]);
        vec3 size = vec3_scale(box3_size(box3_transform(camera->bounds, &to_view)), 1 / span);
        if (!(vec3_largest(size) <= STILL_MOST_SIDE))
            return WEIR_FAIL(error, WEIR_INVALID,
                             "at that --scale the picture is %.0f by %.0f pixels, and the limit is %d a side",
                             size.x, size.y, STILL_MOST_SIDE);
        camera->width = (uint32_t)fmax(ceil(size.x - 1e-3), 1);
        camera->height = (uint32_t)fmax(ceil(size.y - 1e-3), 1);
    }
    camera_set_pixel_span(camera, span);
    return WEIR_OK;
}

static weir_status aim_camera(render_run *run, weir_error *error) {
    const render_settings *settings = run->settings;
    shown_scene *scene = &run->scene;
    if (settings->scale == 0 && !settings->note && scene->info.image_set != WEIR_IMAGES_STACKED &&
        !settings->show.image)
        return WEIR_OK;
    TRY(await_catalog(run, error));
    if (settings->note > scene->note_count)
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "%s: it has no note %u", run->notes.path, settings->note);
    if (settings->note) {
        weir_instance before = scene->instance;
        scene_open_note(scene, settings->note - 1);
        run->is_painted &= memcmp(&before, &scene->instance, sizeof before) == 0;
    }
    if (settings->scale == 0)
        return WEIR_OK;
    scene_set(scene, SETTING_ORTHOGRAPHIC, 1);
    return apply_scale(run, error);
}

static weir_status pick_points(render_run *run, weir_error *error) {
    for (size_t i = 0; i < run->settings->pick_count; i++) {
        const double *pixel = run->settings->picks[i];
        surface_pick pick = pick_begin(&run->scene, pixel[0], pixel[1]);
        weir_status status = pick_continue(&run->scene, &pick, true, error);
        if (status != WEIR_NOT_FOUND)
            TRY(status);
        vec3_store(status == WEIR_OK ? pick.point : (vec3){NAN, NAN, NAN}, run->picked[i]);
    }
    return WEIR_OK;
}

static weir_status take_pictures(render_run *run, const char *input, weir_error *error) {
    TRY(aim_camera(run, error));
    const orbit_camera *camera = &run->scene.camera;
    run->scene.pixels_per_point = fmax(WEIR_MAX(camera->width, camera->height) / 1400.0, 1);
    if (run->settings->is_numbered)
        return write_frames(run, input, error);
    if (is_timed(run->settings)) {
        TRY(weir_headless_resize(run->headless, still_tile_side(camera->width), still_tile_side(camera->height),
                                 error));
        TRY(follow_path(run, error));
    }
    return write_still(run, input, run->settings->output, error);
}

weir_status render_shoot(render_run *run, const char *input, weir_error *error) {
    TRY(open_scene(run, input, error));
    weir_status status = take_pictures(run, input, error);
    cli_progress_end();
    return status == WEIR_OK ? pick_points(run, error) : status;
}
