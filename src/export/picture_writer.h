/* Writes 8-bit RGBA rows as a PNG or a JPEG, some at a time from the top down. */
#ifndef WEIR_EXPORT_PICTURE_WRITER_H
#define WEIR_EXPORT_PICTURE_WRITER_H

#include "export/sink.h"

enum { WEIR_JPEG_MOST_SIDE = 65500 };

typedef struct weir_picture_desc {
    uint32_t width, height;
    bool is_jpeg;      /* which has no alpha */
    bool halves_color; /* of a JPEG: its colour has half the resolution, which suits a photograph */
    bool is_data;      /* of a PNG: it is not marked as sRGB */
    weir_sink sink;
    /* Gives the rows from `top`, and how many those are. They are tightly packed, and last until the next call. */
    weir_status (*next_rows)(void *user, uint32_t top, const uint8_t **rgba, uint32_t *count, weir_error *error);
    void *user;
} weir_picture_desc;

weir_status weir_picture_write(const weir_picture_desc *desc, weir_error *error);

#endif
