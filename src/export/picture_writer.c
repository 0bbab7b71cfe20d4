/* Feeds a picture's rows to the PNG writer, or to libjpeg-turbo. */
#include "export/picture_writer.h"

#include "base/common.h"
#include "export/png_writer.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <jpeglib.h>

static weir_status write_png(const weir_picture_desc *desc, uint8_t *scratch, const weir_png_desc *png,
                             weir_error *error) {
    weir_png_writer writer;
    WEIR_TRY(weir_png_begin(&writer, png, error));
    for (uint32_t top = 0, count; top < desc->height; top += count) {
        const uint8_t *rgba;
        WEIR_TRY(desc->next_rows(desc->user, top, &rgba, &count, error));
        WEIR_TRY(weir_png_write_rows(&writer, png, top, count, rgba, scratch, error));
    }
    return weir_png_end(&writer, error);
}

typedef struct jpeg_writer {
    struct jpeg_compress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_destination_mgr destination;
    const weir_picture_desc *desc;
    weir_status status; /* of the sink */
    weir_error *error;
    jmp_buf failure;
    JOCTET buffer[1 << 16];
} jpeg_writer;

static void jump_out(j_common_ptr jpeg) {
    longjmp(((jpeg_writer *)jpeg)->failure, 1);
}

static void start_buffer(j_compress_ptr jpeg) {
    jpeg_writer *writer = (jpeg_writer *)jpeg;
    writer->destination.next_output_byte = writer->buffer;
    writer->destination.free_in_buffer = sizeof writer->buffer;
}

static void pass_on(jpeg_writer *writer, size_t size) {
    if (writer->status == WEIR_OK)
        writer->status = weir_sink_write(writer->desc->sink, writer->buffer, size, writer->error);
}

static boolean empty_buffer(j_compress_ptr jpeg) {
    pass_on((jpeg_writer *)jpeg, sizeof((jpeg_writer *)jpeg)->buffer);
    start_buffer(jpeg);
    return TRUE;
}

static void end_buffer(j_compress_ptr jpeg) {
    jpeg_writer *writer = (jpeg_writer *)jpeg;
    pass_on(writer, sizeof writer->buffer - writer->destination.free_in_buffer);
}

static weir_status compress_rows(jpeg_writer *writer, weir_error *error) {
    enum { QUALITY = 92 };
    const weir_picture_desc *desc = writer->desc;
    struct jpeg_compress_struct *jpeg = &writer->jpeg;
    jpeg_create_compress(jpeg);
    jpeg->dest = &writer->destination;
    jpeg->image_width = desc->width;
    jpeg->image_height = desc->height;
    jpeg->input_components = 4;
    jpeg->in_color_space = JCS_EXT_RGBX;
    jpeg_set_defaults(jpeg);
    jpeg_set_quality(jpeg, QUALITY, TRUE);
    jpeg->comp_info[0].h_samp_factor = jpeg->comp_info[0].v_samp_factor = desc->halves_color ? 2 : 1;
    jpeg_start_compress(jpeg, TRUE);
    for (uint32_t top = 0, count; top < desc->height; top += count) {
        const uint8_t *rgba;
        WEIR_TRY(desc->next_rows(desc->user, top, &rgba, &count, error));
        for (size_t y = 0; y < count; y++)
            jpeg_write_scanlines(jpeg, &(JSAMPROW){(JSAMPROW)rgba + y * desc->width * 4}, 1);
        WEIR_TRY(writer->status);
    }
    jpeg_finish_compress(jpeg);
    return writer->status;
}

/* The size is within JPEG's, so libjpeg can only run out of memory. */
static weir_status write_jpeg(jpeg_writer *writer, weir_error *error) {
    writer->jpeg.err = jpeg_std_error(&writer->errors);
    writer->errors.error_exit = jump_out;
    writer->destination = (struct jpeg_destination_mgr){
        .init_destination = start_buffer, .empty_output_buffer = empty_buffer, .term_destination = end_buffer};
    if (setjmp(writer->failure))
        return WEIR_OUT_OF_MEMORY(error);
    return compress_rows(writer, error);
}

weir_status weir_picture_write(const weir_picture_desc *desc, weir_error *error) {
    const weir_png_desc png = {desc->width, desc->height, .channels = 4, .srgb = !desc->is_data,
                               .sink = desc->sink};
    void *memory = calloc(1, desc->is_jpeg ? sizeof(jpeg_writer) : weir_png_scratch_size(&png));
    if (!memory)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status;
    if (desc->is_jpeg) {
        jpeg_writer *writer = memory;
        writer->desc = desc;
        writer->error = error;
        status = write_jpeg(writer, error);
        jpeg_destroy_compress(&writer->jpeg);
    } else {
        status = write_png(desc, memory, &png, error);
    }
    free(memory);
    return status;
}
