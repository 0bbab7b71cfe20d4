/* The `weir view` command: reads its options, opens the pack and a window for it, runs the loop, and reports. */
#include "viewer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The + key can raise the budget to this many times the first. */
static const uint64_t BUDGET_HEADROOM = 8;
/* Without a GPU, a larger model starts with its shadows off. */
static const uint64_t MOST_SOFTWARE_SHADOW_TRIANGLES = 500000;

typedef struct view_settings {
    cli_showing show;
    bool validate;
} view_settings;

static weir_status glfw_failure(const char *what, weir_error *error) {
    const char *cause = NULL;
    glfwGetError(&cause);
    return weir_error_set(error, WEIR_DEVICE, "%s (%s); `weir render` draws a picture without one", what,
                          cause ? cause : "no reason given");
}

static VkResult create_surface(void *window, VkInstance instance, VkSurfaceKHR *surface) {
    return glfwCreateWindowSurface(instance, window, NULL, surface);
}

static weir_status open_window(viewer *app, const view_settings *settings, weir_error *error) {
    glfwWindowHint(GLFW_CLIENT_API, GLFW_NO_API);
    glfwWindowHint(GLFW_SCALE_TO_MONITOR, GLFW_TRUE);
    glfwWindowHintString(GLFW_X11_CLASS_NAME, "Weir");
    glfwWindowHintString(GLFW_X11_INSTANCE_NAME, "weir");
    app->window = glfwCreateWindow((int)settings->show.size[0], (int)settings->show.size[1], "Weir", NULL, NULL);
    if (!app->window)
        return glfw_failure("cannot open a window", error);
    input_attach(app);
    notebook_reload(app);
    cli_showing_prepare(&settings->show, &app->notes, &app->shown);
    app->notebook.up = app->shown.camera.up;
    app->notebook.unit = app->shown.settings[SETTING_UNIT];
    return WEIR_OK;
}

static bool starts_with_shadows(const viewer *app, const view_settings *settings) {
    if (settings->show.shadows)
        return settings->show.shadows == CLI_ON;
    return !weir_headless_is_software(app->headless) || app->shown.info.triangles <= MOST_SOFTWARE_SHADOW_TRIANGLES;
}

static weir_status create_renderer(viewer *app, const view_settings *settings, weir_error *error) {
    uint64_t ample = 2 * weir_layout_minimum_budget(WEIR_FETCH_BUFFER, WEIR_DECODE_ON_RESIDENCY, &app->shown.info);
    weir_headless_desc desc = cli_showing_device(&settings->show);
    if (!desc.budget_bytes)
        desc.budget_bytes = ample > CLI_DEFAULT_BUDGET ? ample : CLI_DEFAULT_BUDGET;
    desc.max_budget_bytes = desc.budget_bytes * BUDGET_HEADROOM;
    desc.validation = settings->validate ? cli_log() : (weir_log){0};
    desc.window = (weir_window){.create_surface = create_surface, .user = app->window};
    desc.window.extensions = glfwGetRequiredInstanceExtensions(&desc.window.extension_count);
    if (!desc.window.extensions)
        return weir_error_set(error, WEIR_DEVICE,
                              "no Vulkan driver can draw in a window; Mesa's lavapipe needs no GPU");
    TRY(weir_headless_create(&desc, &app->headless, error));
    app->shown.stream = weir_headless_stream(app->headless);
    scene_set(&app->shown, SETTING_SHADOWS, starts_with_shadows(app, settings));
    app->occlusion = settings->show.occlusion != CLI_OFF;
    app->per_sample = weir_vulkan_layout(weir_headless_vulkan(app->headless)).fetch == WEIR_FETCH_ATLAS &&
                      settings->show.decode != WEIR_DECODE_ON_RESIDENCY;
    return WEIR_OK;
}

static void set_name(viewer *app, const char *input) {
    /* A URL's query may hold a secret, and is no part of its name. */
    size_t length = cli_is_url(input) ? strcspn(input, "?#") : strlen(input);
    while (length > 1 && input[length - 1] == '/')
        length--;
    snprintf(app->path, sizeof app->path, "%.*s", (int)length, input);
    char *slash = strrchr(app->path, '/');
    app->name = weir_text_make_plain(slash ? slash + 1 : app->path);
}

static weir_status open_viewer(viewer *app, const view_settings *settings, const char *input, weir_error *error) {
    /* A missing display or font is reported before opening the input, which may mean a long bake. */
    if (!glfwInit())
        return glfw_failure("there is no display for a window", error);
    TRY(typeface_open(&app->face, error));
    weir_bytes bytes;
    TRY(cli_open_shown(input, &settings->show.files, settings->show.marks, &bytes, error));
    set_name(app, input);
    cli_showing_name_files(&settings->show, input, &app->notes, app->painter.path);
    weir_status status = weir_pack_peek(&bytes, &app->shown.info, error);
    if (status == WEIR_OK)
        status = open_window(app, settings, error);
    if (status == WEIR_OK)
        status = create_renderer(app, settings, error);
    if (status != WEIR_OK) {
        bytes.close(bytes.user);
        return status;
    }
    return scene_open(&app->shown, &bytes, error);
}

static int report_session(const viewer *app) {
    const shown_scene *scene = &app->shown;
    double eye[3], target[3];
    vec3_store(camera_eye(&scene->camera), eye);
    vec3_store(scene->camera.target, target);
    cli_report report = {.json = true};
    cli_report_text(&report, "device", weir_headless_device_name(app->headless));
    cli_report_numbers(&report, "eye", eye, 3);
    cli_report_numbers(&report, "target", target, 3);
    if (scene->measure.count > 1)
        cli_report_numbers(&report, "length", &(double){measure_length(&scene->frame, &scene->measure)}, 1);
    if (scene->measure.kind == MEASURE_AREA)
        cli_report_numbers(&report, "area", &(double){measure_area(&scene->frame, &scene->measure)}, 1);
    cli_report_count(&report, "frames", app->frames);
    cli_report_count(&report, "loads", app->stats.residency.total.loads);
    cli_report_bytes(&report, "budget_bytes", app->stats.residency.budget_bytes);
    cli_report_bytes(&report, "device_bytes",
                     weir_vulkan_get_stats(weir_headless_vulkan(app->headless)).device_bytes);
    return cli_report_end(&report);
}

/* Notes and marks are saved even after a failure to draw. */
static int run_and_save(viewer *app, bool json) {
    weir_error error;
    signals_watch(app->window);
    int status = viewer_run(app, &error) == WEIR_OK ? CLI_OK : cli_fail(&error);
    signals_stop();
    notebook_end_typing(app);
    if (app->notebook.is_unsaved && notes_write(&app->notes, &error) != WEIR_OK)
        status = cli_fail(&error);
    if (app->painter.unsaved && paint_save(app, &error) != WEIR_OK)
        status = cli_fail(&error);
    return status == CLI_OK && json ? report_session(app) : status;
}

int cli_view(int argc, char **argv) {
    view_settings settings = {.show = {.size = {1280, 800}, CLI_SHOWING_UNSET}};
    viewer app = {
        .options = &settings.show, .painter.radius = 12, .pacing = {.coarseness = 1, .downscale = 1}, .scale = 1};
    const cli_option options[] = {
        CLI_SHOWING_OPTIONS(settings.show, "256M, or twice the least that the pack needs", "1280x800 points",
                            "on, except for a large model with no GPU", "4 on a GPU", "a dark gradient"),
        {"screenshot-size", "WxH", "of the pictures that F12 saves (default: twice the window's)", CLI_SIZE,
         .value = app.screenshot_size, .max = CLI_MAX_SIDE},
        {"validate", NULL, "run Vulkan's validation layer", CLI_FLAG, .value = &settings.validate}};
    const cli_syntax syntax = {
        "PACK", "Streams a pack under a budget into a window, where F1 lists the controls.\n" CLI_SHOWING_ABOUT,
        options, CLI_COUNT(options)};
    cli_arguments arguments;
    if (!cli_parse(argc, argv, &syntax, &arguments))
        return arguments.status;
    if (cli_showing_finish(argv[0], &settings.show, &app.shown) != CLI_OK)
        return CLI_USAGE;
    weir_error error;
    weir_status opened = open_viewer(&app, &settings, arguments.operands[0], &error);
    int status = opened == WEIR_OK ? run_and_save(&app, arguments.json) : cli_fail(&error);
    weir_headless_destroy(app.headless);
    scene_free(&app.shown);
    notes_close(&app.notes);
    for (int i = 0; i < LAYER_COUNT; i++)
        canvas_free(&app.layers[i]);
    typeface_close(app.face);
    glfwTerminate();
    return status;
}
