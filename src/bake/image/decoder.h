/* Reads an image from top to bottom, as RGBA8. Sentences give the cause and leave naming the image to the caller.
 */
#ifndef WEIR_BAKE_DECODER_H
#define WEIR_BAKE_DECODER_H

#include "bake/scene.h"

#define WEIR_IMAGE_FORMATS "PNG, JPEG, WebP or TIFF"

typedef struct weir_decoder {
    uint32_t width, height;
    bool has_alpha, deep; /* deep: the source has more than 8 bits a channel */
    uint64_t held_bytes;  /* what a form that cannot be read by rows holds in memory */
    /* The caller sets these before reading: */
    weir_simd simd; /* resolved */
    uint32_t fill;  /* bits to set in every texel */

    const weir_image *image;
    void *pipeline;
    bool lenient;
} weir_decoder;

bool weir_image_recognise(const uint8_t *start, size_t size);

weir_status weir_decoder_open(const weir_image *image, weir_decoder *decoder, weir_error *error);
/* Rows must be asked for in order, by one thread at a time. */
weir_status weir_decoder_read(weir_decoder *decoder, uint32_t first_row, uint32_t row_count, uint32_t *const *rows,
                              weir_error *error);
void weir_decoder_close(weir_decoder *decoder);

#endif
