/* The codec of version 1's compact pages, which Weir reads and no longer writes. A page is a 16-bit length, that
 * many bytes of alpha as a zstd frame, and a baseline JPEG. */
#ifndef WEIR_PAGE_JPEG_H
#define WEIR_PAGE_JPEG_H

#include "page/formats.h"

enum { WEIR_JPEG_SCRATCH_BYTES = WEIR_PAGE_SIDE * WEIR_PAGE_SIDE };

/* Fills a page of RGBA8 from its top left corner, with zeros beyond the image, and gives the image's `sides`. It is
 * in libjpeg.c, or for a browser in web/runtime/jpeg.c. */
weir_status weir_jpeg_colour_decode(const uint8_t *bytes, size_t size, uint32_t *texels, uint32_t sides[2]);

/* A weir_page_codec_row's `decode_texture`, for any block-compressed form. */
weir_status weir_jpeg_page_decode(const weir_decoder_context *context, weir_form form, uint8_t *page, size_t size,
                                  weir_error *error);

#endif
