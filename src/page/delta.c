/* Codes and decodes delta pages, a channel and a row at a time. Samples are held in the top bits of a word, so that
 * both depths wrap alike. */
#include "page/delta.h"

#define FOR_EACH_DEPTH static inline __attribute__((always_inline))

FOR_EACH_DEPTH void encode_channel(const uint8_t *from, size_t step, size_t bytes, uint8_t *planes) {
    uint32_t spare_bits = 32 - 8 * (uint32_t)bytes, above[WEIR_PAGE_SIDE] = {0}, down[1 + WEIR_PAGE_SIDE] = {0};
    for (size_t y = 0; y < WEIR_PAGE_SIDE; y++, planes += WEIR_PAGE_SIDE) {
        for (size_t x = 0; x < WEIR_PAGE_SIDE; x++, from += step) {
            uint32_t sample = 0;
            memcpy(&sample, from, bytes);
            down[1 + x] = (sample - above[x]) << spare_bits;
            above[x] = sample;
        }
        uint32_t coded[WEIR_PAGE_SIDE];
        for (size_t x = 0; x < WEIR_PAGE_SIDE; x++) {
            uint32_t difference = down[1 + x] - down[x];
            coded[x] = (difference << 1 ^ (0 - (difference >> 31))) >> spare_bits;
        }
        for (size_t byte = 0; byte < bytes; byte++)
            for (size_t x = 0; x < WEIR_PAGE_SIDE; x++)
                planes[byte * WEIR_PAGE_TEXELS + x] = (uint8_t)(coded[x] >> 8 * byte);
    }
}

FOR_EACH_DEPTH void decode_channel(const uint8_t *planes, size_t step, size_t bytes, uint8_t *to) {
    uint32_t above[WEIR_PAGE_SIDE] = {0};
    for (size_t y = 0; y < WEIR_PAGE_SIDE; y++, planes += WEIR_PAGE_SIDE) {
        uint32_t coded[WEIR_PAGE_SIDE] = {0}, down = 0;
        for (size_t byte = 0; byte < bytes; byte++)
            for (size_t x = 0; x < WEIR_PAGE_SIDE; x++)
                coded[x] |= (uint32_t)planes[byte * WEIR_PAGE_TEXELS + x] << 8 * byte;
        for (size_t x = 0; x < WEIR_PAGE_SIDE; x++, to += step) {
            down += coded[x] >> 1 ^ (0 - (coded[x] & 1));
            above[x] += down;
            memcpy(to, &above[x], bytes);
        }
    }
}

void weir_delta_page_encode(weir_form form, const uint8_t *page, uint8_t *coded) {
    size_t step = weir_form_describe(form)->block_bytes / 16, bytes = step / weir_form_describe(form)->channels;
    for (size_t at = 0; at < step; at += bytes) {
        if (bytes == 2)
            encode_channel(page + at, step, 2, coded + at * WEIR_PAGE_TEXELS);
        else
            encode_channel(page + at, step, 4, coded + at * WEIR_PAGE_TEXELS);
    }
}

weir_status weir_delta_page_decode(const weir_decoder_context *context, weir_form form, uint8_t *page, size_t size,
                                   weir_error *error) {
    (void)error;
    const uint8_t *coded = memcpy(context->scratch, page, size);
    size_t step = weir_form_describe(form)->block_bytes / 16, bytes = step / weir_form_describe(form)->channels;
    for (size_t at = 0; at < step; at += bytes) {
        if (bytes == 2)
            decode_channel(coded + at * WEIR_PAGE_TEXELS, step, 2, page + at);
        else
            decode_channel(coded + at * WEIR_PAGE_TEXELS, step, 4, page + at);
    }
    return WEIR_OK;
}
