/* The interface between codec.c and the SIMD kernels of the BCn formats. A kernel is given a batch: a rectangle
 * of whole 4x4 blocks, numbered row by row. */
#ifndef WEIR_CODEC_BLOCK_BATCH_H
#define WEIR_CODEC_BLOCK_BATCH_H

#include "base/kernel.h"
#include <weir/codec.h>

/* Enough for a 136x136 page, and small enough for a kernel to keep lists of blocks on its stack. */
#define WEIR_MAX_BATCH_BLOCKS 1280

typedef struct weir_block_batch {
    const uint8_t *from; /* the first texel when encoding, and the first block when decoding */
    uint8_t *to;
    size_t row_bytes;       /* from one row of texels to the next */
    size_t block_row_bytes; /* from one row of blocks to the next */
    uint32_t columns, rows; /* every block and its first texel lie within 4 GiB of the first */
    uint32_t block_bytes, texel_bytes;
    weir_block_format format;
    weir_effort effort;
} weir_block_batch;

static inline uint32_t weir_texel_bytes(weir_texels texels) {
    return texels == WEIR_TEXELS_RGBA16F ? 8 : 4;
}

/* The widest vector holds this many blocks of a row side by side, and weir_bc1_to_bc5_decode needs that many
 * columns. */
#define WEIR_MAX_RUN_BLOCKS 4

WEIR_KERNEL_DECLARE(void, weir_bc1_to_bc5_decode, (const weir_block_batch *batch));
/* Also encodes BC5 and the alpha of BC3, which are made of BC4 blocks. */
WEIR_KERNEL_DECLARE(void, weir_bc4_encode, (const weir_block_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc1_encode, (const weir_block_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc3_encode, (const weir_block_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc6h_encode, (const weir_block_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc6h_decode, (const weir_block_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc7_encode, (const weir_block_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc7_decode, (const weir_block_batch *batch));

/* Turns the RGBA8 texels in the second half of a row into the half floats that fill it. */
WEIR_KERNEL_DECLARE(void, weir_rgba8_row_to_half, (uint8_t * row, size_t width, bool is_signed));

#endif
