/* The interface between decoder.c and the reader of each file format, and what the readers share. */
#ifndef WEIR_BAKE_IMAGE_READER_H
#define WEIR_BAKE_IMAGE_READER_H

#include "bake/image/decoder.h"
#include "base/float4.h"
#include "page/convert.h"

typedef struct weir_image_reader {
    bool (*recognise)(const void *start, size_t size);
    /* Fills in `decoder->facts` from the header, and may set `decoder->state`. */
    weir_status (*open)(weir_decoder *decoder, weir_error *error);
    weir_status (*read)(weir_decoder *decoder, weir_rows rows, weir_error *error);
    void (*close)(void *state); /* optional */
} weir_image_reader;

extern const weir_image_reader weir_png_reader, weir_jpeg_reader, weir_libtiff_reader, weir_orientation_reader,
    weir_libvips_reader, weir_container_reader, weir_exr_reader, weir_radiance_reader, weir_bmp_reader,
    weir_tga_reader, weir_udim_reader, weir_range_reader;

/* The PNG reader is a fast path for the usual files, as libvips is slower and takes a third of a millisecond to
 * open one. For anything else, damaged files included, it returns this status and libvips takes over. So does the
 * TIFF reader, for the few encodings that libvips adds to libtiff. */
#define WEIR_DECLINED WEIR_CANCELLED

#define WEIR_PNG_SIGNATURE "\x89PNG\r\n\x1a\n"
#define WEIR_JPEG_SIGNATURE "\xff\xd8\xff"

/* Whether `size` bytes start with the string literal `signature`, which may contain NULs. */
#define WEIR_STARTS_WITH(bytes, size, signature)                                                                   \
    ((size) >= sizeof(signature) - 1 && memcmp(bytes, signature, sizeof(signature) - 1) == 0)

/* Refuses an image that is too large, or too large for its file. A reader calls it before work that grows with the
 * size. */
weir_status weir_image_check_size(const weir_image_facts *facts, weir_error *error);

/* For a reader that looks through the whole file, and has reached byte `at`: lets the system drop the pages behind
 * it. `*released_at` starts at 0. */
void weir_decoder_scanned(const weir_decoder *decoder, size_t at, size_t *released_at);

/* Adds an item to the list of what is dropped. A list that is full ends in "and more". */
void weir_image_drop(weir_image_facts *facts, const char *format, ...) WEIR_PRINTF(2, 3);
/* Lists all but the first frame of an animation. */
void weir_image_drop_frames(weir_image_facts *facts, uint32_t frames);

static inline void weir_texel_copy(uint32_t *to, const uint32_t *from, size_t words) {
    if (words == 1)
        *to = *from;
    else
        memcpy(to, from, sizeof(float4));
}

void weir_row_mirror(uint32_t *row, uint32_t width, size_t words);

/* Clamps to 0..1 and rounds to RGBA8. With `color`, the floats are linear light and are encoded as sRGB. */
uint32_t weir_texel_from_floats(const float rgba[4], bool color);

/* Both give a row of RGBA as `reading` asks. With `premultiplied`, colour is first divided by alpha. */
void weir_row_from_floats(const weir_read_options *reading, const float *from, uint32_t width, bool premultiplied,
                          uint32_t *to);
void weir_row_from_halves(const weir_read_options *reading, const uint16_t *from, uint32_t width, uint32_t *to);

#endif
