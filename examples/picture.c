#include "picture.h"

#include <png.h>
#include <stdlib.h>

void save_png(const char *path, const void *rgba, uint32_t width, uint32_t height, bool bottom_up) {
    png_image image = {.version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGBA};
    if (!png_image_write_to_file(&image, path, 0, rgba, (png_int_32)width * (bottom_up ? -4 : 4), NULL)) {
        fprintf(stderr, "%s: %s\n", path, image.message);
        _Exit(1);
    }
}
