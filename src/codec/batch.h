/* What a codec kernel is given: a rectangle of whole blocks, numbered row by row. */
#ifndef WEIR_CODEC_BATCH_H
#define WEIR_CODEC_BATCH_H

#include "base/kernel.h"
#include <weir/codec.h>

/* Enough for a 136x136 page, and small enough for a kernel to keep lists of blocks on its stack. */
#define WEIR_BATCH_BLOCKS 1280

typedef struct weir_batch {
    const uint8_t *from; /* the first texel when encoding, and the first block when decoding */
    uint8_t *to;
    size_t row_bytes;       /* from one row of texels to the next */
    size_t block_row_bytes; /* from one row of blocks to the next */
    uint32_t columns, rows; /* every block and its first texel lie within 4 GiB of the first */
    uint32_t block_bytes, texel_bytes;
    weir_block_format format;
    weir_effort effort;
} weir_batch;

static inline uint32_t weir_texel_bytes(weir_texels texels) {
    return texels == WEIR_TEXELS_RGBA16F ? 8 : 4;
}

/* The widest vector holds this many blocks of a row side by side, and weir_palette_decode needs that many. */
#define WEIR_BATCH_RUN 4

WEIR_KERNEL_DECLARE(void, weir_palette_decode, (const weir_batch *batch)); /* BC1 to BC5 */
WEIR_KERNEL_DECLARE(void, weir_ramp_encode, (const weir_batch *batch));    /* BC4, BC5 and the alpha of BC3 */
WEIR_KERNEL_DECLARE(void, weir_bc1_encode, (const weir_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc3_encode, (const weir_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc6h_decode, (const weir_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc7_encode, (const weir_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc7_decode, (const weir_batch *batch));

/* Turns the RGBA8 texels in the second half of a row into the half floats that fill it. */
WEIR_KERNEL_DECLARE(void, weir_row_to_halves, (uint8_t * row, size_t width, bool is_signed));

#endif
