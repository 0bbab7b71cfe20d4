/* `weir render`: its options, and its report of what the streaming cost. */
#include "render.h"

#include <stdlib.h>

enum { MAX_FRAMES = 1000000 };

static const char DISC_SYNTAX[] = "u,v,radius,r,g,b";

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
    return states[run->was_limited && run->stats.state == WEIR_STREAM_SETTLED ? WEIR_STREAM_LIMITED
                                                                              : run->stats.state];
}

static void report_picture(cli_report *report, const render_run *run) {
    const render_settings *settings = run->settings;
    const shown_scene *scene = &run->scene;
    if (settings->is_numbered)
        cli_report_count(report, "files", run->files);
    if (settings->scale != 0)
        cli_report_numbers(report, "size", (double[]){scene->camera.width, scene->camera.height}, 2);
    if ((settings->scale != 0 || settings->pick_count) && *unit_name(&scene->frame))
        cli_report_text(report, "unit", unit_name(&scene->frame));
    if (!settings->pick_count)
        return;
    cli_report_points(report, "picked", run->picked, settings->pick_count);
    vec3 points[CLI_LIST_ITEMS];
    measure path = {MEASURE_PATH, (uint32_t)settings->pick_count, points};
    for (uint32_t i = 0; i < path.count; i++)
        points[i] = VEC3(run->picked[i]);
    const double length = measure_length(&scene->frame, &path), area = measure_area(&scene->frame, &path);
    if (path.count > 1 && !isnan(length))
        cli_report_numbers(report, "picked_length", &length, 1);
    if (path.count > 2 && !isnan(area))
        cli_report_numbers(report, "picked_area", &area, 1);
}

static int report_run(const render_run *run, bool json) {
    const weir_counters *total = &run->stats.residency.total;
    cli_report report = {.json = json};
    cli_report_text(&report, "device", weir_headless_device_name(run->headless));
    cli_report_text(&report, "state", state_name(run));
    cli_report_bytes(&report, "budget_bytes", weir_vulkan_layout(weir_headless_vulkan(run->headless)).budget_bytes);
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
    report_picture(&report, run);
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

/* Checks what the parser cannot, and reads the lists. Returns the exit status so far. */
static int finish_settings(const char *command, const cli_list *discs, const cli_list *picks,
                           render_settings *settings) {
    settings->has_size = settings->show.size[0];
    if (!settings->has_size)
        memcpy(settings->show.size, (uint32_t[]){1280, 720}, sizeof settings->show.size);
    if (!(settings->error_pixels > 0))
        return cli_misuse(command, "--error must be above 0");
    if (settings->scale <= 0)
        return cli_misuse(command, "--scale must be above 0");
    settings->scale = isnan(settings->scale) ? 0 : settings->scale;
    settings->show.is_orthographic |= settings->scale != 0 || settings->has_scale_bar;
    settings->is_numbered = render_is_numbered(settings->output);
    settings->disc_count = discs->count;
    for (size_t i = 0; i < discs->count; i++)
        if (!read_disc(discs->items[i], &settings->discs[i]))
            return cli_misuse(command,
                              "--paint takes %s, with a radius above 0 and a colour from 0 to 1, not \"%s\"",
                              DISC_SYNTAX, discs->items[i]);
    settings->pick_count = picks->count;
    for (size_t i = 0; i < picks->count; i++)
        if (!cli_read_numbers(picks->items[i], "X,Y", settings->picks[i]))
            return cli_misuse(command, "--pick takes X,Y, not \"%s\"", picks->items[i]);
    return CLI_OK;
}

int cli_render(int argc, char **argv) {
    render_settings settings = {
        .show = {.budget = CLI_DEFAULT_BUDGET, .samples = CLI_FOUR_SAMPLES, CLI_SHOWING_UNSET},
        .error_pixels = 1,
        .scale = NAN};
    cli_list discs = {0}, picks = {0};
    const cli_option options[] = {
        {"output", "OUT.png|OUT.jpg",
         "the picture to write; a name such as f%03d.png gives a turntable, from frame 0", CLI_TEXT,
         &settings.output, 'o', .required = true},
        CLI_SHOWING_OPTIONS(settings.show, "256M", "1280x720", "on", "4", "transparent, or white in a JPEG"),
        {"scale", "UNITS", "that a pixel spans, in an orthographic view; with no --size, it holds the whole model",
         CLI_NUMBERS, .value = &settings.scale},
        {"scale-bar", NULL, "draw one, in an orthographic view", CLI_FLAG, .value = &settings.has_scale_bar},
        {"note", "N", "take the view of that note, from 1", CLI_WHOLE, .value = &settings.note},
        {"draw-notes", NULL, "draw the notes' pins, titles and measures", CLI_FLAG, .value = &settings.has_notes},
        {"no-marks", NULL, "leave out the painted marks", CLI_FLAG, .value = &settings.has_no_marks},
        {"pick", "X,Y", "report the source's point there, in pixels from the top left corner; may be repeated",
         CLI_LIST, .value = &picks},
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
    render_run run = {.settings = &settings};
    if (finish_settings(argv[0], &discs, &picks, &settings) != CLI_OK ||
        cli_showing_finish(argv[0], &settings.show, &run.scene) != CLI_OK)
        return CLI_USAGE;
    weir_error error;
    if (weir_file_check_spared(arguments.operands[0], settings.output, &error) != WEIR_OK)
        return cli_fail(&error);
    if (!still_can_write(settings.output))
        return cli_misuse(argv[0], "the output must end in .png, .jpg or .jpeg, and \"%s\" does not",
                          settings.output);

    bool rendered = render_shoot(&run, arguments.operands[0], &error) == WEIR_OK;
    int status = rendered ? report_run(&run, arguments.json) : cli_fail(&error);
    if (rendered && run.damage.status != WEIR_OK)
        status = cli_fail(&run.damage);
    if (run.bytes.close)
        run.bytes.close(run.bytes.user);
    weir_headless_destroy(run.headless);
    scene_free(&run.scene);
    notes_close(&run.notes);
    free(run.update_ms);
    return status;
}
