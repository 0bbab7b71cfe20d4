/* The options that `render` and `view` share. */
#ifndef WEIR_CLI_SHOWING_H
#define WEIR_CLI_SHOWING_H

#include "notes.h"

#include <math.h>
#include <weir/headless.h>

enum { CLI_DEFAULT_BUDGET = 256 << 20, CLI_MAX_SIDE = 65500 };

/* The choices, as CLI_CHOICE numbers them. Zero is a choice that was not made. */
enum { CLI_ON = 1, CLI_OFF };
enum { CLI_ONE_SAMPLE = 1, CLI_FOUR_SAMPLES };

typedef struct cli_showing {
    uint64_t budget;
    uint32_t size[2];
    uint32_t shade, colors, shadows, occlusion, samples; /* the choices above, where lit is on */
    uint32_t up, from;                                   /* a direction and a camera_side, plus 1 */
    bool is_orthographic;
    double light[2];
    const char *device, *background, *image, *notes, *marks;
    cli_list sections;
    uint32_t decode, fetch; /* choices that number as the library's enums do */
    double camera[6];       /* the eye and then the target; starts with NAN if none was given */
    cli_range deep;
    cli_model_files files;
} cli_showing;

#define CLI_SHOWING_UNSET .light = {NAN, NAN}, .camera = {NAN}

#define CLI_SHOWING_ABOUT                                                                                          \
    "PACK may also be a URL, or a model, image or folder, which is baked into ~/.cache/weir first."

/* The further arguments are the command's own defaults, in words. */
/* clang-format off */
#define CLI_SHOWING_OPTIONS(showing, budget_default, size_default, shadows_default, samples_default, background_default) \
    {"budget", "SIZE", "the ceiling on device memory (default: " budget_default ")", CLI_BYTES, .value = &(showing).budget}, \
    {"size", "WxH", "default: " size_default, CLI_SIZE, .value = (showing).size, .max = CLI_MAX_SIDE}, \
    {"camera", "ex,ey,ez,tx,ty,tz", "the eye and the target, in source coordinates (default: show it all)", \
     CLI_NUMBERS, .value = (showing).camera}, \
    {"from", "front|back|right|left|top|bottom", "show it all along an axis", CLI_CHOICE, .value = &(showing).from}, \
    {"ortho", NULL, "an orthographic view, which sees as much at the target as perspective would", CLI_FLAG, \
     .value = &(showing).is_orthographic}, \
    {"up", "x|y|z|-x|-y|-z", "the up axis (default: that of the notes, or else the pack's)", CLI_CHOICE, \
     .value = &(showing).up}, \
    {"section", "AXIS=AT", "cut away what lies beyond AT, such as z=1.5, or before it with -z=1.5; may be repeated", \
     CLI_LIST, .value = &(showing).sections}, \
    {"image", "NAME", "of several that are shown one at a time (default: the first)", CLI_TEXT, .value = &(showing).image}, \
    {"shade", "lit|unlit", "default: lit, unless the colours hold their own shading", CLI_CHOICE, .value = &(showing).shade}, \
    {"colors", "on|off", "off shows plain clay (default: on)", CLI_CHOICE, .value = &(showing).colors}, \
    {"light", "AZIMUTH,ELEVATION", "a raking sun, in degrees from the front towards the right, and above the horizon", \
     CLI_NUMBERS, .value = (showing).light}, \
    {"background", "RRGGBB", "default: " background_default, CLI_TEXT, .value = &(showing).background}, \
    {"notes", "FILE", "where notes and measures are kept (default: PACK.notes.json)", CLI_TEXT, .value = &(showing).notes}, \
    {"marks", "FILE", "where paint is kept (default: PACK.marks)", CLI_TEXT, .value = &(showing).marks}, \
    {"shadows", "on|off", "from the sun (default: " shadows_default ")", CLI_CHOICE, .value = &(showing).shadows}, \
    {"occlusion", "on|off", "neither draw nor load what is hidden (default: on)", CLI_CHOICE, \
     .value = &(showing).occlusion}, \
    {"samples", "1|4", "for smooth edges (default: " samples_default ")", CLI_CHOICE, .value = &(showing).samples}, \
    {"decode", "per-sample|on-residency", "where texture pages are decoded (default: per sample on a GPU)", \
     CLI_CHOICE, .value = &(showing).decode}, \
    {"fetch", "atlas|buffer", "how the device holds them (default: atlases on a GPU)", CLI_CHOICE, \
     .value = &(showing).fetch}, \
    {"device", "NAME", "part of the name of the device to draw with (default: the best that opens)", CLI_TEXT, \
     .value = &(showing).device}, \
    CLI_RANGE_OPTIONS((showing).deep), \
    CLI_MODEL_FILE_OPTIONS((showing).files)
/* clang-format on */

/* After parsing: checks the options, and starts a scene with their settings. Returns the exit status so far. */
int cli_showing_finish(const char *command, const cli_showing *showing, shown_scene *scene);
void cli_showing_name_files(const cli_showing *showing, const char *input, notes_file *notes,
                            char marks[CLI_PATH_MAX]);
/* Once the scene has its `info`: takes up the notes' settings, and aims the camera. */
void cli_showing_prepare(const cli_showing *showing, const notes_file *notes, shown_scene *scene);
/* Once it has its catalog. */
weir_status cli_showing_choose_image(const cli_showing *showing, shown_scene *scene, weir_error *error);
/* Warns of those that do not find their texture. */
weir_status cli_showing_load_marks(const shown_scene *scene, const char *path, weir_error *error);

static inline weir_headless_desc cli_showing_device(const cli_showing *showing) {
    return (weir_headless_desc){.width = showing->size[0],
                                .height = showing->size[1],
                                .budget_bytes = showing->budget,
                                .samples = showing->samples == CLI_FOUR_SAMPLES ? 4 : showing->samples,
                                .fetch = showing->fetch,
                                .device = showing->device,
                                .stream = {.decode = showing->decode,
                                           .range = {(float)showing->deep.range[0], (float)showing->deep.range[1]},
                                           .exposure = (float)showing->deep.exposure}};
}

#endif
