/* The options that `render` and `view` share. */
#ifndef WEIR_CLI_SHOWING_H
#define WEIR_CLI_SHOWING_H

#include "cli.h"

#include <math.h>
#include <weir/headless.h>

enum { CLI_DEFAULT_BUDGET = 256 << 20, CLI_MAX_SIDE = 16384 };

/* The choices, as CLI_CHOICE numbers them. Zero is a choice that was not made. */
enum { CLI_LIT = 1, CLI_UNLIT };
enum { CLI_ON = 1, CLI_OFF };
enum { CLI_ONE_SAMPLE = 1, CLI_FOUR_SAMPLES };

typedef struct cli_showing {
    uint64_t budget;
    uint32_t size[2];
    uint32_t shade, shadows, occlusion, samples; /* the choices above */
    uint32_t decode, fetch;                      /* choices that number as the library's enums do */
    double camera[6]; /* the eye and then the target; starts with NAN if none was given */
    cli_range deep;
    cli_model_files files;
} cli_showing;

#define CLI_SHOWING_ABOUT                                                                                          \
    "PACK may also be a URL, or a model, image or folder, which is baked into ~/.cache/weir first."

/* The further arguments are the command's own defaults, in words. */
/* clang-format off */
#define CLI_SHOWING_OPTIONS(showing, budget_default, size_default, shadows_default, samples_default) \
    {"budget", "SIZE", "the ceiling on device memory (default: " budget_default ")", CLI_BYTES, .value = &(showing).budget}, \
    {"size", "WxH", "default: " size_default, CLI_SIZE, .value = (showing).size, .max = CLI_MAX_SIDE}, \
    {"camera", "ex,ey,ez,tx,ty,tz", "the eye and the target, in source coordinates (default: show it all)", \
     CLI_NUMBERS, .value = (showing).camera}, \
    {"shade", "lit|unlit", "default: lit, for materials that are", CLI_CHOICE, .value = &(showing).shade}, \
    {"shadows", "on|off", "from the sun (default: " shadows_default ")", CLI_CHOICE, .value = &(showing).shadows}, \
    {"occlusion", "on|off", "neither draw nor load what is hidden (default: on)", CLI_CHOICE, \
     .value = &(showing).occlusion}, \
    {"samples", "1|4", "for smooth edges (default: " samples_default ")", CLI_CHOICE, .value = &(showing).samples}, \
    {"decode", "per-sample|on-residency", "where texture pages are decoded (default: per sample on a GPU)", \
     CLI_CHOICE, .value = &(showing).decode}, \
    {"fetch", "atlas|buffer", "how the device holds them (default: atlases on a GPU)", CLI_CHOICE, \
     .value = &(showing).fetch}, \
    CLI_RANGE_OPTIONS((showing).deep), \
    CLI_MODEL_FILE_OPTIONS((showing).files)
/* clang-format on */

/* After parsing. False after a message on bad usage. */
static inline bool cli_showing_check(const char *command, const cli_showing *showing) {
    const double *eye = showing->camera, *target = showing->camera + 3;
    if (eye[0] != target[0] || eye[1] != target[1] || eye[2] != target[2])
        return cli_range_check(command, &showing->deep);
    cli_misuse(command, "--camera's eye and target must differ");
    return false;
}

static inline weir_headless_desc cli_showing_device(const cli_showing *showing) {
    return (weir_headless_desc){.width = showing->size[0],
                                .height = showing->size[1],
                                .budget_bytes = showing->budget,
                                .samples = showing->samples == CLI_FOUR_SAMPLES ? 4 : showing->samples,
                                .fetch = showing->fetch,
                                .stream = {.decode = showing->decode,
                                           .range = {(float)showing->deep.range[0], (float)showing->deep.range[1]},
                                           .exposure = (float)showing->deep.exposure}};
}

#endif
