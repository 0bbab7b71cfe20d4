/* Draws a picture one row of tiles at a time, and writes it in the format that its file's name says. */
#include "still.h"

#include "export/picture_writer.h"

#include <stdlib.h>

static bool is_jpeg(const char *path) {
    return cli_has_extension(path, ".jpg") || cli_has_extension(path, ".jpeg");
}

bool still_can_write(const char *path) {
    const char *dot = strrchr(path, '.');
    return !dot || strchr(dot, '/') || is_jpeg(path) || cli_has_extension(path, ".png");
}

/* Every Vulkan device draws 4,096 pixels a side. Tiles are even, so that shaders take the same derivatives. */
uint32_t still_tile_side(uint32_t side) {
    enum { MOST_WHOLE = 4096, MOST_TILE = 2048 };
    return side <= MOST_WHOLE ? side
                              : (uint32_t)weir_round_up(weir_divide_up(side, weir_divide_up(side, MOST_TILE)), 2);
}

typedef struct still_writer {
    const still_desc *still;
    uint32_t tile_size[2];
    double background; /* 0xRRGGBB, or NAN */
    uint8_t *tile, *band;
} still_writer;

/* On the encoded values, as a window and a web page do. */
static void put_over(uint8_t *rgba, size_t pixels, uint32_t background) {
    for (; pixels--; rgba += 4) {
        for (int c = 0; c < 3; c++)
            rgba[c] =
                (uint8_t)((rgba[c] * rgba[3] + (background >> (16 - 8 * c) & 255) * (255 - rgba[3]) + 127) / 255);
        rgba[3] = 255;
    }
}

static weir_status draw_band(void *user, uint32_t top, const uint8_t **rgba, uint32_t *count, weir_error *error) {
    const still_writer *writer = user;
    const still_desc *still = writer->still;
    const size_t width = still->view.width, tile_width = writer->tile_size[0];
    *rgba = writer->band;
    *count = WEIR_MIN(writer->tile_size[1], still->view.height - top);
    for (size_t left = 0; left < width; left += tile_width) {
        weir_view tile =
            camera_view_part(&still->view, (uint32_t)left, top, writer->tile_size[0], writer->tile_size[1]);
        TRY(still->settle(still->user, &tile, error));
        TRY(weir_headless_read(still->headless, writer->tile ? writer->tile : writer->band, error));
        for (size_t y = 0; writer->tile && y < *count; y++)
            memcpy(writer->band + 4 * (y * width + left), writer->tile + 4 * y * tile_width,
                   4 * WEIR_MIN(tile_width, width - left));
    }
    if (!isnan(writer->background))
        put_over(writer->band, width * *count, (uint32_t)writer->background);
    if (!still->has_scale_bar && !still->has_notes)
        return WEIR_OK;
    typedef weir_status (*annotator)(const still_desc *, uint32_t, uint32_t, uint8_t *, weir_error *);
    annotator annotate = (annotator)cli_module_function("viewer", "cli_annotate", error);
    return annotate ? annotate(still, top, *count, writer->band, error) : WEIR_UNSUPPORTED;
}

weir_status still_write(const still_desc *still, const char *path, weir_error *error) {
    const uint32_t width = still->view.width, height = still->view.height;
    still_writer writer = {still,
                           {still_tile_side(width), still_tile_side(height)},
                           .background = still->scene->settings[SETTING_BACKGROUND]};
    if (isnan(writer.background) && is_jpeg(path))
        writer.background = 0xffffff;
    TRY(weir_headless_resize(still->headless, writer.tile_size[0], writer.tile_size[1], error));
    cli_buffer buffer;
    TRY(cli_buffer_open(&buffer, error));
    const bool is_tiled = writer.tile_size[0] < width;
    writer.band = malloc((size_t)4 * width * writer.tile_size[1]);
    writer.tile = is_tiled ? malloc((size_t)4 * writer.tile_size[0] * writer.tile_size[1]) : NULL;
    weir_picture_desc picture = {
        width, height, is_jpeg(path), .sink = {cli_buffer_write, &buffer}, .next_rows = draw_band, .user = &writer};
    weir_status status =
        writer.band && (writer.tile || !is_tiled) ? weir_picture_write(&picture, error) : WEIR_OUT_OF_MEMORY(error);
    free(writer.band);
    free(writer.tile);
    return cli_buffer_save(&buffer, status, path, error);
}
