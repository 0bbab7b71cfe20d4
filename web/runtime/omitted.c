/* There are two builds. The smaller lacks the block encoders and JPEG, which most compact packs do without. Neither
 * has the encoders that only the baker uses. */
#include "codec/block_batch.h"
#include "page/jpeg.h"
#include "web/runtime/web.h"

void page_needs_all_codecs(void) WEB_IMPORT("needsAllCodecs");

void web_need_all_codecs(void) {
    page_needs_all_codecs();
    __builtin_trap();
}

#define OMIT(encoder, instead)                                                                                     \
    void encoder##_baseline(const weir_block_batch *batch) {                                                       \
        (void)batch;                                                                                               \
        instead();                                                                                                 \
    }

OMIT(weir_bc1_encode, __builtin_trap)
OMIT(weir_bc3_encode, __builtin_trap)
OMIT(weir_bc6h_encode, __builtin_trap)

#ifdef WEB_ALL_CODECS
const bool web_has_all_codecs = true;
#else
const bool web_has_all_codecs = false;

OMIT(weir_bc4_encode, web_need_all_codecs)
OMIT(weir_bc7_encode, web_need_all_codecs)

/* NOLINTNEXTLINE(readability-non-const-parameter) */
weir_status weir_jpeg_colour_decode(const uint8_t *bytes, size_t size, uint32_t *texels, uint32_t sides[2]) {
    (void)bytes, (void)size, (void)texels, (void)sides;
    web_need_all_codecs();
}
#endif
