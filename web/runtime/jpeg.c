/* Decodes the colour of a JPEG page with stb_image, since libjpeg needs setjmp, and is five times the size. */
#include "page/jpeg.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_JPEG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_NO_FAILURE_STRINGS
#define STBI_NO_THREAD_LOCALS
#define STBI_MAX_DIMENSIONS WEIR_PAGE_SIDE
#include <stb/stb_image.h>

weir_status weir_jpeg_colour_decode(const uint8_t *bytes, size_t size, uint32_t *texels, uint32_t sides[2]) {
    int width, height;
    stbi_uc *image = stbi_load_from_memory(bytes, (int)size, &width, &height, NULL, 4);
    if (!image)
        return WEIR_DAMAGED;
    sides[0] = (uint32_t)width;
    sides[1] = (uint32_t)height;
    memset(texels, 0, WEIR_RGBA8_PAGE_BYTES);
    for (size_t y = 0; y < sides[1]; y++)
        memcpy(texels + y * WEIR_PAGE_SIDE, image + y * sides[0] * sizeof *texels, sides[0] * sizeof *texels);
    stbi_image_free(image);
    return WEIR_OK;
}
