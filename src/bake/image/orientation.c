/* Turns an image upright, by the Orientation tag of TIFF and Exif. A decoder of its own reads the image as it is
 * stored. */
#include "bake/image/reader.h"

typedef struct turned_image {
    weir_decoder stored;
    bool transposed;        /* stored rows are upright columns */
    bool mirrored, flipped; /* stored columns and rows are taken last to first */
    uint32_t *whole;
} turned_image;

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    turned_image *image = decoder->state = WEIR_NEW(&decoder->memory, turned_image, 1);
    if (!image)
        return WEIR_OUT_OF_MEMORY(error);
    weir_read_options reading = decoder->reading;
    reading.upright = reading.flip_green = reading.drop_alpha = false;
    WEIR_TRY(weir_decoder_open(&reading, &image->stored, error));
    weir_image_facts *facts = &decoder->facts;
    uint32_t orientation = facts->orientation;
    *facts = image->stored.facts;
    facts->gives_floats = true;
    image->transposed = orientation >= 5;
    image->mirrored = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
    image->flipped = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    if (image->transposed) {
        facts->width = image->stored.facts.height;
        facts->height = image->stored.facts.width;
    }
    if (image->transposed || image->flipped) {
        facts->extra_bytes += (uint64_t)facts->width * facts->height * 4 * weir_texel_words(&reading);
        facts->extra_reason = "an image that is stored turned";
    }
    return WEIR_OK;
}

static weir_status read_mirrored(turned_image *image, weir_rows rows, weir_error *error) {
    WEIR_TRY(weir_decoder_read(&image->stored, rows, error));
    for (size_t y = 0; y < rows.count; y++)
        weir_row_mirror(rows.texels + y * rows.stride, image->stored.facts.width,
                        weir_texel_words(&image->stored.reading));
    return WEIR_OK;
}

static weir_status read_whole(weir_decoder *decoder, turned_image *image, weir_error *error) {
    enum { BAND_ROWS = 64 };
    size_t stride = image->stored.facts.width * weir_texel_words(&decoder->reading);
    uint32_t height = image->stored.facts.height;
    image->whole = WEIR_NEW(&decoder->memory, uint32_t, stride * height);
    if (!image->whole)
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t y = 0; y < height; y += BAND_ROWS) {
        weir_rows band = {y, WEIR_MIN(height - y, BAND_ROWS), image->whole + y * stride, stride, NULL};
        WEIR_TRY(weir_decoder_read(&image->stored, band, error));
    }
    return WEIR_OK;
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    turned_image *image = decoder->state;
    if (!image->transposed && !image->flipped)
        return read_mirrored(image, rows, error);
    if (!image->whole)
        WEIR_TRY(read_whole(decoder, image, error));
    ptrdiff_t words = (ptrdiff_t)weir_texel_words(&decoder->reading);
    ptrdiff_t stride = image->stored.facts.width * words, height = image->stored.facts.height;
    const uint32_t *corner =
        image->whole + (image->flipped ? (height - 1) * stride : 0) + (image->mirrored ? stride - words : 0);
    ptrdiff_t along_row = image->mirrored ? -words : words, along_column = image->flipped ? -stride : stride;
    ptrdiff_t across = image->transposed ? along_column : along_row;
    ptrdiff_t down = image->transposed ? along_row : along_column;
    /* In narrow strips, so that a transposed image uses all of each cache line. */
    enum { STRIP = 64 };
    for (ptrdiff_t left = 0; left < decoder->facts.width; left += STRIP)
        for (ptrdiff_t y = 0; y < rows.count; y++)
            for (ptrdiff_t x = left; x < WEIR_MIN(left + STRIP, decoder->facts.width); x++)
                weir_texel_copy(rows.texels + y * (ptrdiff_t)rows.stride + x * words,
                                corner + (rows.first + y) * down + x * across, (size_t)words);
    return WEIR_OK;
}

static void close_image(void *state) {
    weir_decoder_close(&((turned_image *)state)->stored);
}

const weir_image_reader weir_orientation_reader = {NULL, open_image, read_rows, close_image};
