/* The SIMD kernels that encode a compact page (see page/compact_page.h). */
#ifndef WEIR_BAKE_COMPACT_ENCODE_PAGE_H
#define WEIR_BAKE_COMPACT_ENCODE_PAGE_H

#include "page/compact_page.h"

/* The most that a page can make. */
enum { PAGE_TOKENS = (2 * COMPACT_CHANNELS + 3) * WEIR_PAGE_TEXELS + 4096 };

/* Fills the page, whose header is set, from a whole page of RGBA8. It clears `has_alpha` if all are opaque.
 * `parent` is optional. Returns the largest coefficient of the high bands after the first channel's, in levels of a
 * byte. */
WEIR_KERNEL_DECLARE(float, weir_compact_quantise,
                    (const uint32_t *texels, const weir_parent_page *parent, compact_page *page));

/* Returns the end of the tokens. */
WEIR_KERNEL_DECLARE(uint32_t *, weir_compact_list_tokens,
                    (compact_page * page, bool is_residual, uint32_t *tokens));

#endif
