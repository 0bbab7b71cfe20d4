/* Encoders and decoders for BCn block compression, on the caller's buffers. The calls keep no state, never
 * allocate, use under 64 KiB of stack, and may run on any thread. The texels and the blocks need no alignment, and
 * must not overlap. */
#ifndef WEIR_CODEC_H
#define WEIR_CODEC_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* BC1 and BC4 take 8 bytes for each 4x4 texels, and the others 16. BC4 stores red, and decodes as opaque grey. BC5
 * stores red and green, and decodes with blue 0 and alpha 1. The first five and BC6H can be encoded. */
typedef enum weir_block_format {
    WEIR_BLOCK_BC7,
    WEIR_BLOCK_BC5,
    WEIR_BLOCK_BC1,
    WEIR_BLOCK_BC3,
    WEIR_BLOCK_BC4,
    WEIR_BLOCK_BC2,
    WEIR_BLOCK_BC4_SIGNED,
    WEIR_BLOCK_BC5_SIGNED,
    WEIR_BLOCK_BC6H,
    WEIR_BLOCK_BC6H_SIGNED
} weir_block_format;

/* What a decoder writes and an encoder reads. Neither applies or removes a transfer curve. */
typedef enum weir_texels {
    WEIR_TEXELS_RGBA8,  /* 4 bytes; -1..1 of a signed format maps to 0..255, and floats are clamped to 0..1 */
    WEIR_TEXELS_RGBA16F /* 4 half floats, which keep the sign and the range */
} weir_texels;

/* How hard an encoder searches. docs/performance.md gives the speed and quality of each. */
typedef enum weir_effort { WEIR_EFFORT_DEFAULT, WEIR_EFFORT_FAST, WEIR_EFFORT_HIGH } weir_effort;

typedef struct weir_codec_desc {
    weir_block_format format;
    uint32_t width, height; /* in texels, of any size; an encoder fills a partial block by repeating the edge */
    size_t row_bytes;       /* from one row of texels to the next; default: no padding */
    weir_effort effort;     /* encoding only */
    weir_simd simd;
    weir_texels texels; /* BC6H is encoded from half floats, and the others from RGBA8 */
} weir_codec_desc;

/* The size in bytes of an image's blocks, which lie in rows with no padding. SIZE_MAX if it overflows. */
WEIR_API size_t weir_codec_block_bytes(const weir_codec_desc *desc);

/* Minimises the squared error, with all channels weighted alike. BC7 and BC3 keep every alpha of 0 and of 255. BC1
 * makes a texel transparent black if its alpha is under 128. BC6H's error is that of the halves' bits, which are
 * nearly their logarithms; it drops alpha. A block's bytes depend on its own texels, the format
 * and the effort alone. */
WEIR_API weir_status weir_codec_encode(const weir_codec_desc *desc, const void *texels, uint8_t *blocks,
                                       weir_error *error);

/* Any bytes are valid blocks: a reserved mode gives black, which in BC7 is transparent. BC1 to BC5 round to the
 * nearest 8-bit value, also on the way to half floats. Only the `width` by `height` texels are written. */
WEIR_API weir_status weir_codec_decode(const weir_codec_desc *desc, const uint8_t *blocks, void *texels,
                                       weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
