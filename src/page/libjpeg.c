/* Decodes the colour of a JPEG page with libjpeg. */
#include "page/libjpeg.h"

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

static bool decompress(struct jpeg_decompress_struct *jpeg, const uint8_t *bytes, size_t size, uint32_t *texels) {
    if (setjmp(((weir_jpeg_exit *)jpeg->err)->to))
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

/* Each page gets a fresh decoder, so that none can lean on another's tables. */
weir_status weir_jpeg_colour_decode(const uint8_t *bytes, size_t size, uint32_t *texels, uint32_t sides[2]) {
    weir_jpeg_exit exit;
    struct jpeg_decompress_struct jpeg = {.err = weir_jpeg_exit_init(&exit)};
    bool decoded = decompress(&jpeg, bytes, size, texels);
    sides[0] = jpeg.image_width;
    sides[1] = jpeg.image_height;
    jpeg_destroy_decompress(&jpeg);
    if (decoded)
        return WEIR_OK;
    return exit.manager.msg_code == JERR_OUT_OF_MEMORY ? WEIR_NO_MEMORY : WEIR_DAMAGED;
}
