#include "cli.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <weir/headless.h>
#include <weir/marks.h>

enum { STILL, ORBIT, FLY };
enum { PATH_FRAMES = 120, MOST_FRAMES_TO_SETTLE = 5000 };

typedef struct settings {
    const char *output;
    uint64_t budget;
    uint32_t size[2], path, frames, shade, decode, fetch, samples, shadows;
    double camera[6], paint[6], error_pixels;
    cli_list folders;
} settings;

typedef struct run {
    weir_headless *headless;
    weir_pack pack;
    weir_instance instance;
    const double *paint; /* until it has been made */
    weir_bytes bytes;    /* until the stream takes them over; their name lasts longer */
    weir_pack_info info;
    weir_view view;
    weir_stream_stats stats;
    uint64_t frames, settled_frame, loads_when_settled, first_picture_bytes, peak_used_bytes, triangles;
    bool incomplete;
} run;

/* An orbit goes once round the target. A flight turns a quarter of the way while it closes in to a tenth of the
 * distance. On a flat image they pan in a circle and zoom. */
static weir_view view_on_path(const run *r, uint32_t path, double share) {
    weir_view view = r->view;
    double angle = share * (path == ORBIT ? 2 * M_PI : M_PI / 2), scale = path == FLY ? pow(0.1, share) : 1;
    uint32_t u = (r->info.up_axis + 1) % 3, v = (r->info.up_axis + 2) % 3;
    if (view.ortho_height > 0) {
        view.ortho_height *= path == FLY ? scale : 0.25;
        for (int axis = 0; path == ORBIT && axis < 2; axis++)
            view.eye[axis] = view.target[axis] +=
                (r->info.high[axis] - r->info.low[axis]) / 3 * (axis ? sin(angle) : cos(angle));
        return view;
    }
    double back[3];
    for (int axis = 0; axis < 3; axis++)
        back[axis] = (view.eye[axis] - view.target[axis]) * scale;
    view.eye[r->info.up_axis] = view.target[r->info.up_axis] + back[r->info.up_axis];
    view.eye[u] = view.target[u] + back[u] * cos(angle) - back[v] * sin(angle);
    view.eye[v] = view.target[v] + back[u] * sin(angle) + back[v] * cos(angle);
    return view;
}

/* Waiting for the loads and the device after each frame makes a run repeatable. */
static weir_status step(run *r, const weir_view *view, const weir_lighting *lighting, weir_error *error) {
    weir_stream *stream = weir_headless_stream(r->headless);
    weir_stream_wait(stream);
    weir_stream_get_stats(stream, &r->stats);
    uint64_t read_before = r->stats.read_bytes;
    weir_commands commands;
    TRY(weir_headless_frame(r->headless, view, lighting, &commands, error));
    TRY(weir_headless_finish(r->headless, error));
    weir_status opened = weir_pack_status(stream, r->pack, error);
    TRY(opened == WEIR_NOT_READY ? WEIR_OK : opened);
    if (opened == WEIR_OK && r->paint) {
        weir_paint paint = {.brush.value = {(float)r->paint[3], (float)r->paint[4], (float)r->paint[5]}};
        TRY(weir_mark_disc(stream, r->instance, &paint, r->paint[0], r->paint[1], r->paint[2], NULL, error));
        r->paint = NULL;
    }
    weir_stream_get_stats(stream, &r->stats);
    if (r->stats.state == WEIR_STREAM_FAILED)
        return (*error = r->stats.failure).status;
    if (r->stats.residency.total.failures) {
        *error = r->stats.residency.last_failure;
        return error->status;
    }
    r->frames++;
    r->triangles = commands.lists[0].triangles;
    if (r->triangles && !r->first_picture_bytes)
        r->first_picture_bytes = read_before;
    if (r->stats.residency.used_bytes > r->peak_used_bytes)
        r->peak_used_bytes = r->stats.residency.used_bytes;
    if (r->stats.state != WEIR_STREAM_LOADING && !r->settled_frame) {
        r->settled_frame = r->frames;
        r->loads_when_settled = r->stats.residency.total.loads;
    }
    return WEIR_OK;
}

static weir_status run_frames(run *r, const settings *s, weir_error *error) {
    weir_lighting lighting = {.unlit = s->shade == 2, .shadows = s->shadows != 2};
    lighting.up[r->info.up_axis] = 1;
    uint64_t path_frames = s->path == STILL ? 0 : s->frames ? s->frames : PATH_FRAMES;
    weir_progress progress = cli_progress("rendering");
    weir_status status = WEIR_OK;
    while (status == WEIR_OK &&
           (s->frames ? r->frames < s->frames
                      : !r->settled_frame && r->frames < path_frames + MOST_FRAMES_TO_SETTLE)) {
        weir_view view = path_frames
                             ? view_on_path(r, s->path, fmin((double)(r->frames + 1) / (double)path_frames, 1))
                             : r->view;
        status = step(r, &view, &lighting, error);
        /* How long settling takes is not known beforehand. */
        double share = (double)r->frames / (double)(s->frames ? s->frames : r->frames + path_frames / 4 + 8);
        if (status == WEIR_OK && !progress.report(progress.user, share))
            status = weir_error_set(error, WEIR_CANCELLED, "cancelled");
    }
    cli_progress_end();
    return status;
}

static weir_status open_scene(run *r, const settings *s, const char *input, weir_error *error) {
    char pack[CLI_PATH_MAX];
    TRY(cli_check_output(input, s->output, error));
    TRY(cli_find_pack(input, &s->folders, pack, error));
    TRY(cli_open_pack(pack, &r->bytes, error));
    TRY(weir_pack_peek(&r->bytes, &r->info, error));
    r->view = weir_view_framing(&r->info, s->size[0], s->size[1]);
    r->view.error_pixels = (float)s->error_pixels;
    for (int axis = 0; !isnan(s->camera[0]) && axis < 3; axis++) {
        r->view.eye[axis] = s->camera[axis];
        r->view.target[axis] = s->camera[3 + axis];
        r->view.ortho_height = 0;
    }
    weir_headless_desc desc = {.width = s->size[0],
                               .height = s->size[1],
                               .budget_bytes = s->budget,
                               .samples = s->samples == 1 ? 1 : 4,
                               .fetch = s->fetch,
                               .stream = {.decode = s->decode,
                                          .feedback_period = s->path == STILL ? 1 : 4,
                                          .upload_bytes = s->path == STILL ? 64 << 20 : 0}};
    TRY(weir_headless_create(&desc, &r->headless, error));
    weir_bytes bytes = r->bytes;
    r->bytes.close = NULL;
    TRY(weir_stream_open(weir_headless_stream(r->headless), &bytes, &r->pack, error));
    r->paint = isnan(s->paint[0]) ? NULL : s->paint;
    return weir_instance_create(weir_headless_stream(r->headless),
                                &(weir_instance_desc){.asset = weir_pack_scene(r->pack)}, &r->instance, error);
}

/* A pack that has not all arrived is drawn from what there is, if that is anything. */
static weir_status judge_length(run *r, weir_error *error) {
    uint64_t received;
    weir_status status = weir_pack_get_received(weir_headless_stream(r->headless), r->pack, &received, error);
    if (status == WEIR_NOT_READY && !r->bytes.size)
        return WEIR_OK;
    if (status == WEIR_NOT_READY)
        received = r->bytes.size;
    else
        TRY(status);
    weir_reach reach = weir_levels_reach(&r->info.levels, received);
    r->incomplete = !reach.complete;
    if (reach.complete)
        return WEIR_OK;
    weir_error_set(error, WEIR_TRUNCATED,
                   "%s: %s: it has %" PRIu64 " of its %" PRIu64 " bytes, and %u of its %u levels", r->bytes.name,
                   reach.level ? "incomplete" : "truncated before anything that can be drawn", received,
                   r->info.bytes, reach.level, r->info.levels.count);
    if (reach.level)
        cli_log().write(NULL, error->message);
    return reach.level ? WEIR_OK : WEIR_TRUNCATED;
}

static weir_status write_picture(const run *r, const settings *s, weir_error *error) {
    uint8_t *rgba = malloc((size_t)s->size[0] * s->size[1] * 4);
    weir_status status = rgba ? weir_headless_read(r->headless, rgba, error)
                              : weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    if (status == WEIR_OK)
        status = cli_write_png(s->output, rgba, s->size[0], s->size[1], error);
    free(rgba);
    return status;
}

static int report_run(const run *r, const settings *s, bool json) {
    static const char *const states[] = {"loading", "settled", "limited by the budget", "failed"};
    const weir_counters *total = &r->stats.residency.total;
    cli_report report = {.json = json};
    cli_report_text(&report, "device", weir_headless_device_name(r->headless));
    cli_report_text(&report, "state", r->incomplete ? "incomplete" : states[r->stats.state]);
    cli_report_bytes(&report, "budget_bytes", s->budget);
    cli_report_bytes(&report, "peak_bytes",
                     weir_vulkan_get_stats(weir_headless_vulkan(r->headless)).peak_device_bytes);
    cli_report_bytes(&report, "peak_used_bytes", r->peak_used_bytes);
    cli_report_bytes(&report, "wanted_bytes", r->stats.residency.choice.wanted_bytes);
    cli_report_bytes(&report, "read_bytes", r->stats.read_bytes);
    cli_report_bytes(&report, "first_picture_bytes", r->first_picture_bytes);
    cli_report_count(&report, "drawn_triangles", r->triangles);
    cli_report_count(&report, "loads", total->loads);
    cli_report_count(&report, "evictions", total->evictions);
    cli_report_count(&report, "frames", r->frames);
    if (r->settled_frame)
        cli_report_count(&report, "settled_frame", r->settled_frame);
    else
        cli_report_text(&report, "settled_frame", NULL);
    cli_report_count(&report, "loads_after_settled", r->settled_frame ? total->loads - r->loads_when_settled : 0);
    return cli_report_end(&report);
}

int cli_render(int argc, char **argv) {
    settings s = {.budget = 256 << 20, .size = {1280, 720}, .camera = {NAN}, .paint = {NAN}, .error_pixels = 1};
    const cli_option options[] = {
        {"output", "PNG", "the picture to write; its background is transparent", CLI_TEXT, &s.output, 'o', true},
        {"budget", "SIZE", "the ceiling on device memory, such as 64M (default 256M)", CLI_BYTES,
         .value = &s.budget},
        {"size", "WxH", "default 1280x720", CLI_SIZE, .value = s.size},
        {"camera", "ex,ey,ez,tx,ty,tz", "the eye and the target, in source coordinates (default: show it all)",
         CLI_NUMBERS, .value = s.camera},
        {"path", "orbit|fly", "move round the target or in towards it, over --frames or 120", CLI_CHOICE,
         .value = &s.path},
        {"frames", "N", "run just this many frames (default: until settled)", CLI_WHOLE, .value = &s.frames},
        {"shade", "lit|unlit", "default lit, for materials that are", CLI_CHOICE, .value = &s.shade},
        {"shadows", "on|off", "from the sun, on what is lit (default on)", CLI_CHOICE, .value = &s.shadows},
        {"error", "PIXELS", "how far the surface may stray from the source's (default 1)", CLI_NUMBERS,
         .value = &s.error_pixels},
        {"samples", "1|4", "for smooth edges (default 4)", CLI_CHOICE, .value = &s.samples},
        {"decode", "per-sample|on-residency", "where texture pages are decoded (default: per sample on a GPU)",
         CLI_CHOICE, .value = &s.decode},
        {"fetch", "atlas|buffer", "how the device holds them (default: atlases on a GPU)", CLI_CHOICE,
         .value = &s.fetch},
        {"paint", "u,v,radius,r,g,b", "mark every base-colour texture with a disc in UV; sRGB from 0 to 1",
         CLI_NUMBERS, .value = s.paint},
        {"allow-folder", "DIR", "as for `weir bake`", CLI_LIST, .value = &s.folders}};
    const cli_syntax syntax = {
        "PACK",
        "Streams a pack under a budget, with no window, and writes the last frame.\nPACK "
        "may also be a URL, or a model or an image, which is baked into ~/.cache/weir first.",
        options, CLI_COUNT(options)};
    cli_arguments arguments;
    if (!cli_parse(argc, argv, &syntax, &arguments))
        return arguments.status;
    if (!(s.error_pixels > 0))
        return cli_misuse(argv[0], "--error must be above 0");
    if (s.camera[0] == s.camera[3] && s.camera[1] == s.camera[4] && s.camera[2] == s.camera[5])
        return cli_misuse(argv[0], "--camera's eye and target must differ");
    if (!isnan(s.paint[0]) && (s.paint[2] <= 0 || fmin(fmin(s.paint[3], s.paint[4]), s.paint[5]) < 0 ||
                               fmax(fmax(s.paint[3], s.paint[4]), s.paint[5]) > 1))
        return cli_misuse(argv[0], "--paint's radius must be above 0, and its colour from 0 to 1");
    run r = {0};
    weir_error error;
    bool done = open_scene(&r, &s, arguments.operands[0], &error) == WEIR_OK &&
                run_frames(&r, &s, &error) == WEIR_OK && judge_length(&r, &error) == WEIR_OK &&
                write_picture(&r, &s, &error) == WEIR_OK;
    int status = done ? report_run(&r, &s, arguments.json) : cli_fail(&error);
    if (r.bytes.close)
        r.bytes.close(r.bytes.user);
    weir_headless_destroy(r.headless);
    return status;
}
