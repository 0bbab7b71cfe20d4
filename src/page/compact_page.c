/* The compact codec's entry in the table of codecs, and its priors, which tools/train_priors.c writes. */
#include "page/compact_page.h"

const weir_prior weir_texture_priors[TEXTURE_CONTEXTS] = {
#include "page/compact_priors.inc"
};

weir_status weir_compact_page_decode(const weir_decoder_context *context, weir_form form, uint8_t *page,
                                     size_t size, weir_error *error) {
    (void)form;
    weir_simd simd = weir_simd_resolve(context->simd);
    if (!WEIR_KERNEL_PICK(weir_compact_parse, simd)(page, size, context->tag == WEIR_TAG_RESIDUAL,
                                                    context->scratch))
        return WEIR_FAIL(error, WEIR_DAMAGED, "its image does not decode");
    WEIR_KERNEL_PICK(weir_compact_reconstruct, simd)(context->scratch, context->parent, context->texels);
    return WEIR_OK;
}
