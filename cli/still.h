/* Writes a scene's picture at any size. A large one is drawn in tiles, each of which has the whole budget. */
#ifndef WEIR_CLI_STILL_H
#define WEIR_CLI_STILL_H

#include "notes.h"

#include <weir/headless.h>

enum { STILL_MOST_SIDE = 65500 };

typedef struct still_desc {
    weir_headless *headless;
    const shown_scene *scene; /* whose camera has the picture's size */
    weir_view view;
    /* Leaves the finished picture of a tile's view in `headless`, which has that size. */
    weir_status (*settle)(void *user, const weir_view *tile, weir_error *error);
    void *user;
    bool has_scale_bar, has_notes;
    const notes_file *notes;
} still_desc;

/* The side of the tiles in which a picture with this side is drawn. */
uint32_t still_tile_side(uint32_t side);

/* Whether the name is that of a PNG or a JPEG file. One with no extension is a PNG's. */
bool still_can_write(const char *path);
/* Without a background colour, a PNG is transparent and a JPEG white. */
weir_status still_write(const still_desc *still, const char *path, weir_error *error);

/* view/annotate.c, in the "viewer" module, which has the fonts. Draws over some rows, which have straight alpha. */
weir_status cli_annotate(const still_desc *still, uint32_t top, uint32_t count, uint8_t *rgba, weir_error *error);

#endif
