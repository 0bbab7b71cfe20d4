/* Takes a JPEG page apart, and decodes its alpha. */
#include "page/jpeg.h"

#include <zstd.h>

/* Each row of alpha is stored as its difference from the one above. */
static bool decode_alpha(const weir_decoder_context *context, const uint8_t *bytes, size_t size,
                         const uint32_t sides[2]) {
    uint8_t *alpha = context->scratch;
    size_t width = sides[0], height = sides[1];
    if (ZSTD_decompressDCtx(context->zstd, alpha, WEIR_JPEG_SCRATCH_BYTES, bytes, size) != width * height)
        return false;
    for (size_t i = width; i < width * height; i++)
        alpha[i] += alpha[i - width];
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            ((uint8_t *)&context->texels[y * WEIR_PAGE_SIDE + x])[3] = alpha[y * width + x];
    return true;
}

weir_status weir_jpeg_page_decode(const weir_decoder_context *context, weir_form form, uint8_t *page, size_t size,
                                  weir_error *error) {
    (void)form;
    weir_fields fields = weir_fields_read(page, size);
    uint16_t alpha_bytes = 0;
    uint32_t sides[2];
    WEIR_FIELD(&fields, alpha_bytes);
    weir_status status = WEIR_DAMAGED;
    if (weir_fields_skip(&fields, alpha_bytes))
        status = weir_jpeg_colour_decode(page + fields.at, size - fields.at, context->texels, sides);
    if (status == WEIR_NO_MEMORY)
        return WEIR_OUT_OF_MEMORY(error);
    if (status != WEIR_OK || (alpha_bytes && !decode_alpha(context, page + sizeof alpha_bytes, alpha_bytes, sides)))
        return WEIR_FAIL(error, WEIR_DAMAGED, "its image does not decode");
    return WEIR_OK;
}
