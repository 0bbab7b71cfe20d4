/* The compact coding of a texture's page. docs/compact-pages.md is the specification.
 *
 * A page is 8x8 blocks of transform coefficients, of its texels or of their difference from its parent's, enlarged.
 * Pages are 128 texels apart and 136 wide, so neighbours share their outer blocks. Nothing about a block depends on
 * the others in its page, so those decode alike, and no edge shows.
 *
 * Coefficients lie in *planes*, one for each frequency, with a lane for each block. So every step but the entropy
 * decoder works on many blocks at once.
 *
 *   compact_symbols.h    the entropy coding, written once for both directions
 *   compact_transform.h  the transform, and the prediction from the parent
 *   compact_decode.c     the decoder; the encoder is in bake/compact */
#ifndef WEIR_PAGE_COMPACT_PAGE_H
#define WEIR_PAGE_COMPACT_PAGE_H

#include "base/kernel.h"
#include "entropy/coder.h"
#include "page/formats.h"

enum {
    BLOCK_SIDE = 8,
    BLOCK_TEXELS = BLOCK_SIDE * BLOCK_SIDE,
    MOST_BLOCKS_ACROSS = WEIR_PAGE_SIDE / BLOCK_SIDE,
    /* Those past the last block are zeros, which also serve as the neighbours of the next plane's first row. */
    PLANE_LANES = 320,
    COMPACT_CHANNELS = 3,
    STEP_UNITS = 32, /* in a step of 1 */
    BASIS_UNITS = 127
};

/* The low band is the 4x4 lowest frequencies, which a parent predicts. */
typedef enum compact_band { HIGH_BAND, LOW_BAND, BANDS } compact_band;

enum { INNER_LEVELS = 10, OUTER_LEVELS = 7, BAND_CLASSES = 4 };

/* The first context of each kind. */
enum {
    CONTEXT_EXTENT = 0,
    CONTEXT_COEFFICIENT = CONTEXT_EXTENT + 2 * 2 * 12 * 3,
    CONTEXT_MEAN = CONTEXT_COEFFICIENT + 2 * BAND_CLASSES * INNER_LEVELS * OUTER_LEVELS,
    CONTEXT_ALPHA_ROW = CONTEXT_MEAN + 10,
    CONTEXT_ALPHA = CONTEXT_ALPHA_ROW + 2,
    TEXTURE_CONTEXTS = CONTEXT_ALPHA + 10
};

extern const weir_prior weir_texture_priors[TEXTURE_CONTEXTS];
#define TEXTURE_PRIORS (&(const weir_priors){weir_texture_priors, TEXTURE_CONTEXTS, .rate = 7, .streams = 2})

typedef struct compact_header {
    uint32_t across, down; /* blocks, from 1 to MOST_BLOCKS_ACROSS */
    uint32_t channels;     /* 1 to COMPACT_CHANNELS */
    uint32_t has_alpha;
    uint32_t is_srgb;                   /* so its parent was averaged in linear light */
    uint32_t step;                      /* of every coefficient, in STEP_UNITS */
    int32_t basis[COMPACT_CHANNELS][3]; /* each channel's red, green and blue, in BASIS_UNITS */
} compact_header;

/* Too large for the stack. It needs no initial values. */
typedef struct compact_page {
    compact_header header;
    /* By block: 0 if the band is all zeros, and otherwise from 1, for its furthest diagonal that is not. */
    uint8_t extents[COMPACT_CHANNELS][BANDS][PLANE_LANES];
    int16_t zeros_before[2][PLANE_LANES];
    int16_t planes[COMPACT_CHANNELS][BLOCK_TEXELS][PLANE_LANES]; /* by vertical frequency, and then horizontal */
    int16_t zeros_after[PLANE_LANES];
    uint8_t alpha[WEIR_PAGE_SIDE + 1][WEIR_PAGE_SIDE + 2]; /* from the second row and column */
    weir_model models[TEXTURE_CONTEXTS + 1];
} compact_page;

/* Makes all of an RGBA8 page. `parent` is optional. What lies beyond the blocks is zero. */
WEIR_KERNEL_DECLARE(void, weir_compact_reconstruct,
                    (const compact_page *page, const weir_parent_page *parent, uint32_t *texels));

/* False if the bytes are unsound. */
WEIR_KERNEL_DECLARE(bool, weir_compact_parse,
                    (const uint8_t *bytes, size_t size, bool is_residual, compact_page *page));

/* A weir_page_codec_row's `decode_texture`. */
weir_status weir_compact_page_decode(const weir_decoder_context *context, weir_form form, uint8_t *page,
                                     size_t size, weir_error *error);

#endif
