/* Block codecs on plain buffers. The calls keep no state, never allocate, use under 64 KiB of stack, and may run on
 * any thread. The texels and the blocks need no alignment, and must not overlap. */
#ifndef WEIR_CODEC_H
#define WEIR_CODEC_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Both take 16 bytes for each 4x4 texels. BC5 stores red and green, and decodes with blue 0 and alpha 255. */
typedef enum weir_block_format { WEIR_BLOCK_BC7, WEIR_BLOCK_BC5 } weir_block_format;

/* docs/codecs.md gives the speed and quality of each. */
typedef enum weir_effort { WEIR_EFFORT_DEFAULT, WEIR_EFFORT_FAST, WEIR_EFFORT_HIGH } weir_effort;

typedef struct weir_codec_desc {
    weir_block_format format;
    uint32_t width, height; /* in texels, of any size; an encoder fills a partial block by repeating the edge */
    size_t row_bytes;       /* from one row of RGBA8 texels to the next; default 4 * width */
    weir_effort effort;     /* encoding only */
    weir_simd simd;
} weir_codec_desc;

/* The size of the blocks, which lie in rows with no padding. SIZE_MAX if that does not fit a size_t. */
size_t weir_codec_block_bytes(const weir_codec_desc *desc);

/* Minimises the squared error, with all channels weighted alike. A solid block is exact, and BC7 keeps every alpha
 * of 0 and of 255. A block's bytes depend on its own texels, the format and the effort alone. */
weir_status weir_codec_encode(const weir_codec_desc *desc, const uint8_t *rgba, uint8_t *blocks, weir_error *error);

/* Any bytes are valid blocks: BC7's reserved mode gives transparent black. BC5 rounds to the nearest value. Only
 * the `width` by `height` texels are written. */
weir_status weir_codec_decode(const weir_codec_desc *desc, const uint8_t *blocks, uint8_t *rgba, weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
