#include "pack/compact.h"

#include <jerror.h>

enum { PAGE_TEXELS = WEIR_PAGE_SIDE * WEIR_PAGE_SIDE };

struct weir_compact_decoder {
    struct jpeg_decompress_struct jpeg;
    weir_jpeg_exit exit;
    uint8_t alpha[PAGE_TEXELS];
    uint8_t texels[WEIR_PAGE_SIDE][WEIR_PAGE_SIDE][4];
};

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

weir_compact_decoder *weir_compact_decoder_create(weir_heap *heap) {
    return weir_alloc(heap, 1, sizeof(weir_compact_decoder));
}

void weir_compact_decoder_destroy(weir_heap *heap, weir_compact_decoder *decoder) {
    if (decoder)
        jpeg_destroy_decompress(&decoder->jpeg);
    weir_free(heap, decoder);
}

static bool decode_colour(weir_compact_decoder *own, const uint8_t *bytes, size_t size) {
    struct jpeg_decompress_struct *jpeg = &own->jpeg;
    /* A fresh decoder each time, so that no page can lean on another's tables. */
    jpeg_destroy_decompress(jpeg);
    jpeg->err = weir_jpeg_exit_init(&own->exit);
    if (setjmp(own->exit.to))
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
        memset(own->texels, 0, sizeof own->texels);
    jpeg_start_decompress(jpeg);
    JSAMPROW rows[WEIR_PAGE_SIDE];
    for (size_t y = 0; y < WEIR_PAGE_SIDE; y++)
        rows[y] = own->texels[y][0];
    while (jpeg->output_scanline < jpeg->output_height)
        jpeg_read_scanlines(jpeg, rows + jpeg->output_scanline, jpeg->output_height - jpeg->output_scanline);
    return true;
}

static bool decode_alpha(weir_compact_decoder *own, ZSTD_DCtx *zstd, const uint8_t *bytes, size_t size) {
    size_t width = own->jpeg.image_width, height = own->jpeg.image_height;
    if (ZSTD_decompressDCtx(zstd, own->alpha, sizeof own->alpha, bytes, size) != width * height)
        return false;
    for (size_t i = width; i < width * height; i++)
        own->alpha[i] += own->alpha[i - width];
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            own->texels[y][x][3] = own->alpha[y * width + x];
    return true;
}

weir_status weir_compact_decode(weir_compact_decoder *own, ZSTD_DCtx *zstd, weir_format format, weir_simd simd,
                                uint8_t *page, size_t size, weir_error *error) {
    weir_fields fields = weir_fields_read(page, size);
    uint16_t alpha_bytes = 0;
    WEIR_FIELD(&fields, alpha_bytes);
    own->exit.manager.msg_code = 0;
    if (!weir_fields_skip(&fields, alpha_bytes) || !decode_colour(own, page + fields.at, size - fields.at) ||
        (alpha_bytes && !decode_alpha(own, zstd, page + sizeof alpha_bytes, alpha_bytes)))
        return own->exit.manager.msg_code == JERR_OUT_OF_MEMORY
                   ? WEIR_OUT_OF_MEMORY(error)
                   : WEIR_FAIL(error, WEIR_DAMAGED, "its image does not decode");
    weir_codec_desc codec = {weir_block_format_of(format), WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, .simd = simd};
    return weir_codec_encode(&codec, own->texels[0][0], page, error);
}
