/* Decodes a JPEG page to RGBA8 with libjpeg. */
#include "page/jpeg.h"

#include <jerror.h>

static void leave(j_common_ptr jpeg) {
    longjmp(((weir_jpeg_exit *)jpeg->err)->to, 1);
}

static void leave_on_warning(j_common_ptr jpeg, int level) {
    if (level < 0)
        leave(jpeg);
}

struct jpeg_error_mgr *weir_jpeg_exit_init(weir_jpeg_exit *exit) {
    jpeg_std_error(&exit->manager);
    exit->manager.error_exit = leave;
    exit->manager.emit_message = leave_on_warning;
    return &exit->manager;
}

static bool decode_colour(weir_jpeg_page_scratch *scratch, const uint8_t *bytes, size_t size, uint32_t *texels) {
    struct jpeg_decompress_struct *jpeg = &scratch->jpeg;
    memset(jpeg, 0, sizeof *jpeg);
    jpeg->err = weir_jpeg_exit_init(&scratch->exit);
    if (setjmp(scratch->exit.to))
        return false;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, bytes, size);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->image_width > WEIR_PAGE_SIDE || jpeg->image_height > WEIR_PAGE_SIDE || jpeg->arith_code ||
        jpeg_has_multiple_scans(jpeg))
        return false;
    jpeg->out_color_space = JCS_EXT_RGBA;
    jpeg->dct_method = JDCT_ISLOW; /* the one whose SIMD forms all agree */
    if (jpeg->image_width < WEIR_PAGE_SIDE || jpeg->image_height < WEIR_PAGE_SIDE)
        memset(texels, 0, WEIR_RGBA8_PAGE_BYTES);
    jpeg_start_decompress(jpeg);
    JSAMPROW rows[WEIR_PAGE_SIDE];
    for (size_t y = 0; y < WEIR_PAGE_SIDE; y++)
        rows[y] = (JSAMPROW)(texels + y * WEIR_PAGE_SIDE);
    while (jpeg->output_scanline < jpeg->output_height)
        jpeg_read_scanlines(jpeg, rows + jpeg->output_scanline, jpeg->output_height - jpeg->output_scanline);
    return true;
}

/* Each row of alpha is stored as its difference from the one above. */
static bool decode_alpha(weir_jpeg_page_scratch *scratch, ZSTD_DCtx *zstd, const uint8_t *bytes, size_t size,
                         uint32_t *texels) {
    size_t width = scratch->jpeg.image_width, height = scratch->jpeg.image_height;
    if (ZSTD_decompressDCtx(zstd, scratch->alpha, sizeof scratch->alpha, bytes, size) != width * height)
        return false;
    for (size_t i = width; i < width * height; i++)
        scratch->alpha[i] += scratch->alpha[i - width];
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            ((uint8_t *)&texels[y * WEIR_PAGE_SIDE + x])[3] = scratch->alpha[y * width + x];
    return true;
}

weir_status weir_jpeg_page_decode(const weir_decoder_context *context, weir_form form, uint8_t *page, size_t size,
                                  weir_error *error) {
    (void)form;
    weir_jpeg_page_scratch *scratch = context->scratch;
    weir_fields fields = weir_fields_read(page, size);
    uint16_t alpha_bytes = 0;
    WEIR_FIELD(&fields, alpha_bytes);
    if (!weir_fields_skip(&fields, alpha_bytes))
        return WEIR_FAIL(error, WEIR_DAMAGED, "its image does not decode");
    bool decoded = decode_colour(scratch, page + fields.at, size - fields.at, context->texels) &&
                   (!alpha_bytes ||
                    decode_alpha(scratch, context->zstd, page + sizeof alpha_bytes, alpha_bytes, context->texels));
    /* Each page gets a fresh decoder, so that none can lean on another's tables. */
    jpeg_destroy_decompress(&scratch->jpeg);
    if (!decoded && scratch->exit.manager.msg_code == JERR_OUT_OF_MEMORY)
        return WEIR_OUT_OF_MEMORY(error);
    return decoded ? WEIR_OK : WEIR_FAIL(error, WEIR_DAMAGED, "its image does not decode");
}
