/* `weir render`: streams a pack on a headless device, as a still or along a camera path, and writes the last frame
 * as a picture, with a report of what the streaming cost. */
#include "showing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <weir/marks.h>

/* As --path's choices number them. */
enum { PATH_STILL, PATH_ORBIT, PATH_FLY };
enum { DEFAULT_PATH_FRAMES = 120, MAX_FRAMES_TO_SETTLE = 5000, MAX_FRAMES = 1000000 };

static const char DISC_SYNTAX[] = "u,v,radius,r,g,b";

typedef struct paint_disc {
    double u, v, radius;
    float color[3];
} paint_disc;

typedef struct render_settings {
    cli_showing show;
    const char *output;
    uint32_t path;
    uint32_t frames; /* 0: until the stream settles */
    double error_pixels;
    paint_disc discs[CLI_LIST_ITEMS];
    size_t disc_count;
} render_settings;

typedef struct render_run {
    const render_settings *settings;
    weir_bytes bytes; /* until the stream takes them over; their name lasts longer */
    weir_pack_info info;
    weir_view view; /* where a path starts */
    weir_headless *headless;
    weir_pack pack;
    weir_instance instance;
    size_t painted_discs;
    uint32_t quiet_frames;   /* in a row, in which the stream had nothing to load */
    uint32_t undrawn_frames; /* since the last that was drawn */
    weir_error damage;       /* of the first page that failed its check */
    /* For the report: */
    weir_stream_stats stats;
    uint64_t frames;
    uint64_t settled_frame; /* from 1; 0 if it has not settled */
    uint64_t loads_when_settled;
    uint64_t first_picture_bytes; /* read before the first frame that had triangles */
    uint64_t peak_used_bytes;
    uint64_t triangles; /* in the last frame's list, which is what culling has left */
    float coarsening;   /* likewise */
    bool incomplete;    /* the pack is cut short */
    float *update_ms;   /* for each frame */
} render_run;

/* The view when `progress`, from 0 to 1, of the path is behind. An orbit goes once round the target. A flight turns
 * a quarter of the way while it closes in to a tenth of the distance. On a flat image they pan in a circle and
 * zoom. */
static weir_view view_on_path(const render_run *run, double progress) {
    weir_view view = run->view;
    if (run->settings->path == PATH_STILL)
        return view;
    bool orbit = run->settings->path == PATH_ORBIT;
    double angle = progress * (orbit ? 2 * M_PI : M_PI / 2);
    double scale = orbit ? 1 : pow(0.1, progress);
    if (view.ortho_height > 0) {
        view.ortho_height *= orbit ? 0.25 : scale;
        double direction[2] = {cos(angle), sin(angle)};
        for (int axis = 0; orbit && axis < 2; axis++) {
            view.target[axis] += (run->info.high[axis] - run->info.low[axis]) / 3 * direction[axis];
            view.eye[axis] = view.target[axis];
        }
        return view;
    }
    double to_eye[3];
    for (int axis = 0; axis < 3; axis++)
        to_eye[axis] = (view.eye[axis] - view.target[axis]) * scale;
    uint32_t up = run->info.up_axis;
    uint32_t u = (up + 1) % 3, v = (up + 2) % 3;
    view.eye[up] = view.target[up] + to_eye[up];
    view.eye[u] = view.target[u] + to_eye[u] * cos(angle) - to_eye[v] * sin(angle);
    view.eye[v] = view.target[v] + to_eye[u] * sin(angle) + to_eye[v] * cos(angle);
    return view;
}

/* The stream draws the parent of a damaged page, so the render goes on, and fails once it has its picture. */
static weir_status put_off_damage(render_run *run, weir_status status, const weir_error *error) {
    if (status != WEIR_DAMAGED)
        return status;
    if (run->damage.status == WEIR_OK)
        run->damage = *error;
    return WEIR_OK;
}

/* Paints the discs once, as soon as the pack has opened. Fails if it could not be opened. */
static weir_status paint_when_open(render_run *run, weir_error *error) {
    weir_stream *stream = weir_headless_stream(run->headless);
    weir_status opened = weir_pack_status(stream, run->pack, error);
    if (opened == WEIR_NOT_READY)
        return WEIR_OK;
    if (opened != WEIR_OK)
        return put_off_damage(run, opened, error);
    for (; run->painted_discs < run->settings->disc_count; run->painted_discs++) {
        const paint_disc *disc = &run->settings->discs[run->painted_discs];
        weir_paint paint = {.brush.value = {disc->color[0], disc->color[1], disc->color[2]}};
        TRY(weir_mark_disc(stream, run->instance, &paint, disc->u, disc->v, disc->radius, NULL, error));
    }
    return WEIR_OK;
}

static weir_status check_failures(const weir_stream_stats *stats, weir_error *error) {
    if (stats->state == WEIR_STREAM_FAILED)
        *error = stats->failure;
    else if (stats->residency.total.failures)
        *error = stats->residency.last_failure;
    else
        return WEIR_OK;
    return error->status;
}

/* Without `draw`, the frame only loads. Waiting for the loads and the device at each frame makes a run repeatable.
 */
static weir_status run_frame(render_run *run, const weir_view *view, bool draw, weir_error *error) {
    weir_stream *stream = weir_headless_stream(run->headless);
    const cli_showing *show = &run->settings->show;
    weir_lighting lighting = {.unlit = show->shade == CLI_UNLIT, .shadows = show->shadows != CLI_OFF};
    lighting.up[run->info.up_axis] = 1;
    weir_stream_wait(stream);
    weir_stream_get_stats(stream, &run->stats);
    uint64_t read_before = run->stats.read_bytes;

    weir_commands commands;
    if (draw)
        TRY(weir_headless_frame(run->headless, view, &lighting, &commands, error));
    else
        TRY(weir_headless_load(run->headless, view, &lighting, &commands, error));
    TRY(weir_headless_finish(run->headless, error));
    TRY(paint_when_open(run, error));
    weir_stream_get_stats(stream, &run->stats);
    TRY(put_off_damage(run, check_failures(&run->stats, error), error));

    run->update_ms[run->frames++] = (float)(weir_headless_update_seconds(run->headless) * 1000);
    run->coarsening = commands.lists[0].coarsening;
    run->triangles = commands.lists[0].triangles;
    if (run->triangles && !run->first_picture_bytes)
        run->first_picture_bytes = read_before;
    if (run->stats.residency.used_bytes > run->peak_used_bytes)
        run->peak_used_bytes = run->stats.residency.used_bytes;
    run->quiet_frames = run->stats.state == WEIR_STREAM_LOADING ? 0 : run->quiet_frames + 1;
    run->undrawn_frames = draw ? 0 : run->undrawn_frames + 1;
    return WEIR_OK;
}

static void note_settled(render_run *run) {
    run->settled_frame = run->frames;
    run->loads_when_settled = run->stats.residency.total.loads;
}

static weir_status report_progress(weir_progress progress, uint64_t done, uint64_t total, weir_error *error) {
    if (progress.report(progress.user, (double)done / (double)total))
        return WEIR_OK;
    return weir_error_set(error, WEIR_CANCELLED, "cancelled");
}

static bool needs_more_frames(const render_run *run) {
    if (run->settings->frames)
        return run->frames < run->settings->frames;
    return !run->settled_frame && run->frames < MAX_FRAMES_TO_SETTLE;
}

/* Draws every frame, as an engine would. */
static weir_status draw_every_frame(render_run *run, weir_progress progress, weir_error *error) {
    enum { GUESSED_FRAMES_LEFT = 40 }; /* for the progress bar, as settling takes an unknown time */
    uint32_t fixed_frames = run->settings->frames;
    uint64_t path_frames = fixed_frames ? fixed_frames : DEFAULT_PATH_FRAMES;
    while (needs_more_frames(run)) {
        weir_view view = view_on_path(run, fmin((double)(run->frames + 1) / (double)path_frames, 1));
        TRY(run_frame(run, &view, true, error));
        if (run->quiet_frames && !run->settled_frame)
            note_settled(run);
        TRY(report_progress(progress, run->frames, fixed_frames ? fixed_frames : run->frames + GUESSED_FRAMES_LEFT,
                            error));
    }
    return WEIR_OK;
}

/* Draws only when all that the last picture asked for has arrived. A picture is final if it asks for nothing more,
 * which on a full budget takes two further frames to tell. */
static weir_status settle_still(render_run *run, weir_progress progress, weir_error *error) {
    enum { FRAMES_TO_CONFIRM = 2, GUESSED_FRAMES_LEFT = 16 };
    bool has_drawn = false;
    while (run->frames < MAX_FRAMES_TO_SETTLE) {
        bool nothing_loaded_since_drawing = has_drawn && run->quiet_frames > run->undrawn_frames;
        if (nothing_loaded_since_drawing && run->undrawn_frames == FRAMES_TO_CONFIRM) {
            note_settled(run);
            return WEIR_OK;
        }
        bool draw = run->quiet_frames && !nothing_loaded_since_drawing;
        TRY(run_frame(run, &run->view, draw, error));
        has_drawn |= draw;
        TRY(report_progress(progress, run->frames, run->frames + GUESSED_FRAMES_LEFT, error));
    }
    return run_frame(run, &run->view, true, error);
}

static weir_status stream_scene(render_run *run, weir_error *error) {
    uint32_t most_frames = run->settings->frames ? run->settings->frames : MAX_FRAMES_TO_SETTLE + 1;
    run->update_ms = calloc(most_frames, sizeof *run->update_ms);
    if (!run->update_ms)
        return weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    weir_progress progress = cli_progress("rendering");
    bool still = run->settings->path == PATH_STILL && !run->settings->frames;
    weir_status status = still ? settle_still(run, progress, error) : draw_every_frame(run, progress, error);
    cli_progress_end();
    return status;
}

static weir_view starting_view(const render_settings *settings, const weir_pack_info *info) {
    const cli_showing *show = &settings->show;
    weir_view view = weir_view_framing(info, show->size[0], show->size[1]);
    view.error_pixels = (float)settings->error_pixels;
    view.occlusion = show->occlusion != CLI_OFF;
    if (isnan(show->camera[0]))
        return view;
    for (int axis = 0; axis < 3; axis++) {
        view.eye[axis] = show->camera[axis];
        view.target[axis] = show->camera[3 + axis];
    }
    view.ortho_height = 0;
    return view;
}

static weir_status open_scene(render_run *run, const char *input, weir_error *error) {
    const render_settings *settings = run->settings;
    TRY(cli_open_shown(input, &settings->show.files, settings->output, &run->bytes, error));
    TRY(weir_pack_peek(&run->bytes, &run->info, error));
    run->view = starting_view(settings, &run->info);
    weir_headless_desc desc = cli_showing_device(&settings->show);
    if (settings->path == PATH_STILL) {
        /* A still has no frame rate to keep, so every pixel reports at once and uploads are large. */
        desc.stream.feedback_period = 1;
        desc.stream.upload_bytes = 64 << 20;
    } else {
        desc.stream.feedback_period = 4;
    }
    TRY(weir_headless_create(&desc, &run->headless, error));
    weir_bytes bytes = run->bytes;
    run->bytes.close = NULL;
    TRY(weir_stream_open(weir_headless_stream(run->headless), &bytes, &run->pack, error));
    return weir_instance_create(weir_headless_stream(run->headless),
                                &(weir_instance_desc){.asset = weir_pack_scene(run->pack)}, &run->instance, error);
}

/* A pack that has not all arrived is drawn from what there is, if that is anything. */
static weir_status check_pack_length(render_run *run, weir_error *error) {
    uint64_t received;
    weir_status status = weir_pack_get_received(weir_headless_stream(run->headless), run->pack, &received, error);
    if (status == WEIR_NOT_READY) {
        /* The stream has not opened it, so go by the size that its bytes state, if any. */
        if (!run->bytes.size)
            return WEIR_OK;
        received = run->bytes.size;
    } else {
        TRY(status);
    }
    weir_reach reach = weir_levels_reach(&run->info.levels, received);
    run->incomplete = !reach.complete;
    if (reach.complete)
        return WEIR_OK;
    weir_error_set(error, WEIR_TRUNCATED,
                   "%s: %s: it has %" PRIu64 " of its %" PRIu64 " bytes, and %u of its %u levels", run->bytes.name,
                   reach.level ? "incomplete" : "truncated before anything that can be drawn", received,
                   run->info.bytes, reach.level, run->info.levels.count);
    if (!reach.level)
        return WEIR_TRUNCATED;
    cli_log().write(NULL, error->message);
    return WEIR_OK;
}

static weir_status write_picture(const render_run *run, weir_error *error) {
    const uint32_t *size = run->settings->show.size;
    uint8_t *rgba = malloc((size_t)size[0] * size[1] * 4);
    weir_status status = rgba ? weir_headless_read(run->headless, rgba, error)
                              : weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    if (status == WEIR_OK)
        status = cli_write_picture(run->settings->output, rgba, size[0], size[1], error);
    free(rgba);
    return status;
}

static weir_status render(render_run *run, const char *input, weir_error *error) {
    TRY(open_scene(run, input, error));
    TRY(stream_scene(run, error));
    if (run->damage.status == WEIR_OK) {
        TRY(check_pack_length(run, error));
    } else if (!run->first_picture_bytes) {
        *error = run->damage;
        return error->status;
    }
    return write_picture(run, error);
}

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* To the microsecond. It sorts the times. */
static double median_update_ms(const render_run *run) {
    qsort(run->update_ms, run->frames, sizeof *run->update_ms, compare_floats);
    return round(run->update_ms[run->frames / 2] * 1000.0) / 1000;
}

static const char *state_name(const render_run *run) {
    static const char *const states[] = {"loading", "settled", "limited by the budget", "failed"};
    if (run->damage.status != WEIR_OK)
        return states[WEIR_STREAM_FAILED];
    if (run->incomplete)
        return "incomplete";
    if (run->stats.state == WEIR_STREAM_LIMITED && run->coarsening > 1)
        return "limited by the draw list";
    return states[run->stats.state];
}

static int report_run(const render_run *run, bool json) {
    const weir_counters *total = &run->stats.residency.total;
    cli_report report = {.json = json};
    cli_report_text(&report, "device", weir_headless_device_name(run->headless));
    cli_report_text(&report, "state", state_name(run));
    cli_report_bytes(&report, "budget_bytes", run->settings->show.budget);
    cli_report_bytes(&report, "peak_bytes",
                     weir_vulkan_get_stats(weir_headless_vulkan(run->headless)).peak_device_bytes);
    cli_report_bytes(&report, "peak_used_bytes", run->peak_used_bytes);
    cli_report_bytes(&report, "wanted_bytes", run->stats.residency.choice.wanted_bytes);
    cli_report_bytes(&report, "read_bytes", run->stats.read_bytes);
    cli_report_bytes(&report, "first_picture_bytes", run->first_picture_bytes);
    cli_report_count(&report, "drawn_triangles", run->triangles);
    cli_report_numbers(&report, "update_ms", &(double){median_update_ms(run)}, 1);
    cli_report_count(&report, "loads", total->loads);
    cli_report_count(&report, "evictions", total->evictions);
    cli_report_count(&report, "frames", run->frames);
    if (run->settled_frame)
        cli_report_count(&report, "settled_frame", run->settled_frame);
    else
        cli_report_text(&report, "settled_frame", NULL);
    cli_report_count(&report, "loads_after_settled",
                     run->settled_frame ? total->loads - run->loads_when_settled : 0);
    return cli_report_end(&report);
}

static bool read_disc(const char *text, paint_disc *disc) {
    double values[6];
    if (!cli_read_numbers(text, DISC_SYNTAX, values))
        return false;
    *disc = (paint_disc){.u = values[0], .v = values[1], .radius = values[2]};
    for (int channel = 0; channel < 3; channel++) {
        double value = values[3 + channel];
        if (value < 0 || value > 1)
            return false;
        disc->color[channel] = (float)value;
    }
    return disc->radius > 0;
}

/* Checks what the parser cannot, and reads the discs. Returns the exit status so far. */
static int finish_settings(const char *command, const cli_list *discs, render_settings *settings) {
    if (!cli_showing_check(command, &settings->show))
        return CLI_USAGE;
    if (!(settings->error_pixels > 0))
        return cli_misuse(command, "--error must be above 0");
    settings->disc_count = discs->count;
    for (size_t i = 0; i < discs->count; i++)
        if (!read_disc(discs->items[i], &settings->discs[i]))
            return cli_misuse(command,
                              "--paint takes %s, with a radius above 0 and a colour from 0 to 1, not \"%s\"",
                              DISC_SYNTAX, discs->items[i]);
    return CLI_OK;
}

int cli_render(int argc, char **argv) {
    render_settings settings = {
        .show = {.budget = CLI_DEFAULT_BUDGET, .size = {1280, 720}, .samples = CLI_FOUR_SAMPLES, .camera = {NAN}},
        .error_pixels = 1};
    cli_list discs = {0};
    const cli_option options[] = {
        {"output", "OUT.png|OUT.jpg", "the picture to write; its background is transparent, or white in a JPEG",
         CLI_TEXT, &settings.output, 'o', .required = true},
        CLI_SHOWING_OPTIONS(settings.show, "256M", "1280x720", "on", "4"),
        {"path", "orbit|fly", "move round the target or in towards it, over --frames or 120", CLI_CHOICE,
         .value = &settings.path},
        {"frames", "N", "run just this many frames (default: until settled)", CLI_WHOLE, .value = &settings.frames,
         .max = MAX_FRAMES},
        {"error", "PIXELS", "how far the surface may stray from the source's (default: 1)", CLI_NUMBERS,
         .value = &settings.error_pixels},
        {"paint", DISC_SYNTAX, "mark the base-colour textures with a disc in UV, sRGB from 0 to 1; may be repeated",
         CLI_LIST, .value = &discs}};
    const cli_syntax syntax = {
        "PACK", "Streams a pack under a budget, with no window, and writes the last frame.\n" CLI_SHOWING_ABOUT,
        options, CLI_COUNT(options)};
    cli_arguments arguments;
    if (!cli_parse(argc, argv, &syntax, &arguments))
        return arguments.status;
    if (finish_settings(argv[0], &discs, &settings) != CLI_OK)
        return CLI_USAGE;
    weir_error error;
    if (weir_file_check_spared(arguments.operands[0], settings.output, &error) != WEIR_OK)
        return cli_fail(&error);
    if (!cli_can_write_picture(settings.output))
        return cli_misuse(argv[0], "the output must end in .png, .jpg or .jpeg, and \"%s\" does not",
                          settings.output);

    render_run run = {.settings = &settings};
    bool rendered = render(&run, arguments.operands[0], &error) == WEIR_OK;
    int status = rendered ? report_run(&run, arguments.json) : cli_fail(&error);
    if (rendered && run.damage.status != WEIR_OK)
        status = cli_fail(&run.damage);
    if (run.bytes.close)
        run.bytes.close(run.bytes.user);
    weir_headless_destroy(run.headless);
    free(run.update_ms);
    return status;
}
