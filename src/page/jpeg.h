/* The codec of version 1's compact pages, which Weir reads and no longer writes. A page is a 16-bit length, that
 * many bytes of alpha as a zstd frame, and a baseline JPEG. */
#ifndef WEIR_PAGE_JPEG_H
#define WEIR_PAGE_JPEG_H

#include "page/formats.h"

#include <setjmp.h>
#include <stdio.h>
#include <zstd.h>

#include <jpeglib.h>

/* libjpeg leaves a call that fails, or warns of bad data, by a jump. */
typedef struct weir_jpeg_exit {
    struct jpeg_error_mgr manager;
    jmp_buf to;
} weir_jpeg_exit;

struct jpeg_error_mgr *weir_jpeg_exit_init(weir_jpeg_exit *exit);

typedef struct weir_jpeg_page_scratch {
    struct jpeg_decompress_struct jpeg;
    weir_jpeg_exit exit;
    uint8_t alpha[WEIR_PAGE_SIDE * WEIR_PAGE_SIDE];
} weir_jpeg_page_scratch;

/* A weir_page_codec_row's `decode_texture`, for any block-compressed form. */
weir_status weir_jpeg_page_decode(const weir_decoder_context *context, weir_form form, uint8_t *page, size_t size,
                                  weir_error *error);

#endif
