/* The delta page codec, which prepares 16- and 32-bit samples for zstd without loss. A sample's bits, as an
 * unsigned number, become their difference from left + above - above left, zigzag-coded. Each byte of those, of
 * each channel, then has a plane of its own. */
#ifndef WEIR_PAGE_DELTA_H
#define WEIR_PAGE_DELTA_H

#include "page/formats.h"

/* Both buffers have the form's size. */
void weir_delta_page_encode(weir_form form, const uint8_t *page, uint8_t *coded);

/* A weir_page_codec_row's `decode_texture`. Any bytes are valid. */
weir_status weir_delta_page_decode(const weir_decoder_context *context, weir_form form, uint8_t *page, size_t size,
                                   weir_error *error);

#endif
