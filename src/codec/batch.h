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
    weir_effort effort;
} weir_batch;

WEIR_KERNEL_DECLARE(void, weir_bc5_encode, (const weir_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc5_decode, (const weir_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc7_encode, (const weir_batch *batch));
WEIR_KERNEL_DECLARE(void, weir_bc7_decode, (const weir_batch *batch));

#endif
