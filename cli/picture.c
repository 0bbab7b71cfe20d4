/* Writes a rendered picture in the format that its file's name says. */
#include "cli.h"
#include "export/png_writer.h"

#include <jpeglib.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

static bool is_jpeg(const char *path) {
    return cli_has_extension(path, ".jpg") || cli_has_extension(path, ".jpeg");
}

bool cli_can_write_picture(const char *path) {
    const char *dot = strrchr(path, '.');
    return !dot || strchr(dot, '/') || is_jpeg(path) || cli_has_extension(path, ".png");
}

static weir_status write_png(cli_buffer *buffer, const uint8_t *rgba, uint32_t width, uint32_t height,
                             weir_error *error) {
    weir_png_desc png = {width, height, .channels = 4, .srgb = true, .sink = {cli_buffer_write, buffer}};
    uint8_t *scratch = malloc(weir_png_scratch_size(&png));
    weir_status status = scratch ? weir_png_write_image(&png, rgba, scratch, error)
                                 : weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    free(scratch);
    return status;
}

static void jump_out(j_common_ptr jpeg) {
    longjmp(*(jmp_buf *)jpeg->client_data, 1);
}

/* Colour is not subsampled, as a render has thin coloured edges. */
static void compress_over_white(struct jpeg_compress_struct *jpeg, FILE *file, const uint8_t *rgba, uint32_t width,
                                uint32_t height) {
    enum { QUALITY = 92 };
    jpeg_create_compress(jpeg);
    jpeg_stdio_dest(jpeg, file);
    jpeg->image_width = width;
    jpeg->image_height = height;
    jpeg->input_components = 3;
    jpeg->in_color_space = JCS_RGB;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(jpeg, TRUE);
    JSAMPARRAY row = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE, width * 3, 1);
    for (uint32_t y = 0; y < height; y++) {
        for (size_t x = 0; x < width; x++, rgba += 4)
            for (size_t channel = 0; channel < 3; channel++)
                row[0][3 * x + channel] = (JSAMPLE)(255 - ((255 - rgba[channel]) * rgba[3] + 127) / 255);
        jpeg_write_scanlines(jpeg, row, 1);
    }
    jpeg_finish_compress(jpeg);
}

/* The size is within JPEG's, and the file is in memory, so only that can run out. */
static weir_status write_jpeg(cli_buffer *buffer, const uint8_t *rgba, uint32_t width, uint32_t height,
                              weir_error *error) {
    struct jpeg_error_mgr errors;
    jmp_buf failure;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors), .client_data = &failure};
    errors.error_exit = jump_out;
    if (setjmp(failure)) {
        jpeg_destroy_compress(&jpeg);
        return weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    }
    compress_over_white(&jpeg, buffer->file, rgba, width, height);
    jpeg_destroy_compress(&jpeg);
    return WEIR_OK;
}

weir_status cli_write_picture(const char *path, const uint8_t *rgba, uint32_t width, uint32_t height,
                              weir_error *error) {
    cli_buffer buffer;
    TRY(cli_buffer_open(&buffer, error));
    weir_status status = (is_jpeg(path) ? write_jpeg : write_png)(&buffer, rgba, width, height, error);
    return cli_buffer_save(&buffer, status, path, error);
}
