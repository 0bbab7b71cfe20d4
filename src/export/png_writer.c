/* PNG's chunks. The image data is one zlib stream (RFC 1950), which may be split among IDAT chunks anywhere: here
 * its header, each band and its checksum have one each. */
#include "export/png_writer.h"

#include "base/common.h"
#include "export/isal.h"

#include <isa-l/crc.h>
#include <stdio.h>
#include <zlib.h>

static void store_big_endian(uint8_t to[4], uint32_t value) {
    for (int i = 0; i < 4; i++)
        to[i] = (uint8_t)(value >> (24 - 8 * i));
}

/* `head` is the chunk's type, and then any bytes of its data that come before the others. */
static weir_status write_chunk_from(weir_sink sink, const char *head, size_t head_size, const uint8_t *bytes,
                                    size_t size, weir_error *error) {
    uint8_t start[32];
    store_big_endian(start, (uint32_t)(head_size - 4 + size));
    memcpy(start + 4, head, head_size);
    uint8_t crc[4];
    store_big_endian(crc, crc32_gzip_refl(crc32_gzip_refl(0, start + 4, head_size), bytes, size));
    weir_isal_clean_registers();
    WEIR_TRY(weir_sink_write(sink, start, 4 + head_size, error));
    WEIR_TRY(weir_sink_write(sink, bytes, size, error));
    return weir_sink_write(sink, crc, sizeof crc, error);
}

static weir_status write_chunk(weir_sink sink, const char type[4], const uint8_t *bytes, size_t size,
                               weir_error *error) {
    return write_chunk_from(sink, type, 4, bytes, size, error);
}

/* The zeros after the keyword say that the text is uncompressed, and in no stated language. */
static weir_status write_text(weir_sink sink, const char *keyword, const char *text, weir_error *error) {
    enum { ZEROS = 5 };
    if (!text || !*text)
        return WEIR_OK;
    char head[24] = {0};
    size_t length = (size_t)snprintf(head, sizeof head, "iTXt%s", keyword);
    return write_chunk_from(sink, head, length + ZEROS, (const uint8_t *)text, strlen(text), error);
}

weir_status weir_png_begin(weir_png_writer *writer, const weir_png_desc *desc, weir_error *error) {
    static const uint8_t color_types[] = {0, 4, 2, 6};
    static const uint8_t signature[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};
    static const uint8_t perceptual_intent = 0;
    static const uint8_t zlib_header[] = {0x78, 0x01}; /* deflate, with a 32 KiB window */
    *writer = (weir_png_writer){.sink = desc->sink, .adler32 = 1};

    uint8_t header[13] = {0}; /* the zeros ask for the standard compression and filters, and no interlacing */
    store_big_endian(header, desc->width);
    store_big_endian(header + 4, desc->height);
    header[8] = desc->deep ? 16 : 8;
    header[9] = color_types[desc->channels - 1];
    WEIR_TRY(weir_sink_write(desc->sink, signature, sizeof signature, error));
    WEIR_TRY(write_chunk(desc->sink, "IHDR", header, sizeof header, error));
    if (desc->srgb)
        WEIR_TRY(write_chunk(desc->sink, "sRGB", &perceptual_intent, 1, error));
    WEIR_TRY(write_text(desc->sink, "Copyright", desc->copyright, error));
    WEIR_TRY(write_text(desc->sink, "Author", desc->author, error));
    return write_chunk(desc->sink, "IDAT", zlib_header, sizeof zlib_header, error);
}

weir_status weir_png_write_band(weir_png_writer *writer, const weir_band *band, weir_error *error) {
    writer->adler32 = (uint32_t)adler32_combine(writer->adler32, band->adler32, (z_off_t)band->filtered_size);
    return write_chunk(writer->sink, "IDAT", band->deflated, band->deflated_size, error);
}

weir_status weir_png_end(const weir_png_writer *writer, weir_error *error) {
    uint8_t checksum[4];
    store_big_endian(checksum, writer->adler32);
    WEIR_TRY(write_chunk(writer->sink, "IDAT", checksum, sizeof checksum, error));
    return write_chunk(writer->sink, "IEND", (const uint8_t *)"", 0, error);
}

/* A whole image has the row above at hand, so it takes the Paeth filter: a rendered picture is then about a seventh
 * smaller than with Sub. */

enum { IMAGE_BAND_ROWS = 128 };

static size_t row_size(const weir_png_desc *desc) {
    return (size_t)desc->width * desc->channels;
}

static size_t filtered_band_size(const weir_png_desc *desc) {
    return (1 + row_size(desc)) * WEIR_MIN(desc->height, IMAGE_BAND_ROWS);
}

/* The row above the next, and a band's two buffers. */
size_t weir_png_scratch_size(const weir_png_desc *desc) {
    return row_size(desc) + filtered_band_size(desc) + weir_band_deflate_bound(filtered_band_size(desc));
}

weir_status weir_png_write_rows(weir_png_writer *writer, const weir_png_desc *desc, uint32_t first, uint32_t count,
                                const uint8_t *pixels, uint8_t *scratch, weir_error *error) {
    const uint8_t *above = first ? scratch : memset(scratch, 0, row_size(desc));
    weir_band band = {.filtered = scratch + row_size(desc),
                      .deflated = scratch + row_size(desc) + filtered_band_size(desc),
                      .deflated_capacity = weir_band_deflate_bound(filtered_band_size(desc))};
    for (uint32_t top = 0; top < count; top += IMAGE_BAND_ROWS) {
        uint32_t bottom = WEIR_MIN(top + IMAGE_BAND_ROWS, count);
        band.filtered_size = 0;
        for (uint32_t y = top; y < bottom; y++) {
            const uint8_t *row = pixels + y * row_size(desc);
            weir_png_start_row(&band, WEIR_PNG_FILTER_PAETH);
            weir_band_append_paeth(&band, row, above, desc->width, desc->channels);
            above = row;
        }
        WEIR_TRY(weir_band_deflate(&band, first + bottom == desc->height ? WEIR_BAND_LAST_PART : WEIR_BAND_PART,
                                   true, error));
        WEIR_TRY(weir_png_write_band(writer, &band, error));
    }
    memmove(scratch, above, row_size(desc));
    return WEIR_OK;
}

weir_status weir_png_write_image(const weir_png_desc *desc, const uint8_t *pixels, uint8_t *scratch,
                                 weir_error *error) {
    weir_png_writer writer;
    WEIR_TRY(weir_png_begin(&writer, desc, error));
    WEIR_TRY(weir_png_write_rows(&writer, desc, 0, desc->height, pixels, scratch, error));
    return weir_png_end(&writer, error);
}
