/* A compact page is a texture page that is shorter than its blocks: a 16-bit length, that many bytes of alpha as a
 * zstd frame, and a baseline JPEG. Pages are 128 texels apart and JPEG's blocks 8, with no subsampling, so the
 * texels that two pages share decode alike and no edge shows. */
#ifndef WEIR_PACK_COMPACT_H
#define WEIR_PACK_COMPACT_H

#include "pack/format.h"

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

typedef struct weir_compact_decoder weir_compact_decoder;

weir_compact_decoder *weir_compact_decoder_create(weir_heap *heap);
void weir_compact_decoder_destroy(weir_heap *heap, weir_compact_decoder *decoder);

/* Replaces the `size` bytes at `page` by a page of blocks. */
weir_status weir_compact_decode(weir_compact_decoder *decoder, ZSTD_DCtx *zstd, weir_format format, weir_simd simd,
                                uint8_t *page, size_t size, weir_error *error);

#endif
