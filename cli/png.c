#include "cli.h"

#include <png.h>
#include <stdlib.h>

weir_status cli_write_png(const char *path, const uint8_t *rgba, uint32_t width, uint32_t height,
                          weir_error *error) {
    png_image image = {.version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGBA};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *bytes = malloc(size);
    weir_status status = bytes && png_image_write_to_memory(&image, bytes, &size, 0, rgba, 0, NULL)
                             ? weir_file_replace(path, bytes, size, error)
                             : weir_error_set(error, WEIR_NO_MEMORY, "%s: cannot make the PNG: %s", path,
                                              bytes ? image.message : "out of memory");
    free(bytes);
    return status;
}
