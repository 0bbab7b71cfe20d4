/* The options on images that `bake` and `convert` share. */
#ifndef WEIR_CLI_IMAGE_OPTIONS_H
#define WEIR_CLI_IMAGE_OPTIONS_H

#include "cli.h"

typedef struct cli_images {
    /* As they were given: */
    uint32_t meaning, normal_y;
    const char *wrap_text;
    double cutoff;
    cli_range deep;
    /* As the library takes them: */
    weir_image_options options;
    weir_wrap wrap[2]; /* which `options` points to */
} cli_images;

/* clang-format off */
#define CLI_IMAGE_OPTIONS(images) \
    {"meaning", "color|opaque|mask|data|normal", "of a lone image, which decides how it is filtered (default: color)", \
     CLI_CHOICE, .value = &(images).meaning}, \
    {"cutoff", "X", "the alpha at which a lone mask passes (default: 0.5)", CLI_NUMBERS, .value = &(images).cutoff}, \
    {"wrap", "MODE[,MODE]", "repeat, clamp or mirror, for a lone image's U and V (default: clamp)", CLI_TEXT, \
     .value = &(images).wrap_text}, \
    {"as-stored", NULL, "ignore a lone image's orientation and colour profile", CLI_FLAG, \
     .value = &(images).options.as_stored}, \
    {"normal-y", "up|down", "where green points in the normal maps: up in glTF (default), down in Direct3D", \
     CLI_CHOICE, .value = &(images).normal_y}, \
    {"dxt5nm", NULL, "BC3 normal maps hold X in alpha", CLI_FLAG, .value = &(images).options.dxt5nm}, \
    CLI_RANGE_OPTIONS((images).deep)
/* clang-format on */

/* Fills `options` after parsing. False after a message on bad usage. */
bool cli_images_finish(const char *command, cli_images *images);

#endif
