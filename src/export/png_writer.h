/* Writes a PNG: in one call from an image in memory, or band by band for one of any height.
 * It allocates nothing. */
#ifndef WEIR_EXPORT_PNG_WRITER_H
#define WEIR_EXPORT_PNG_WRITER_H

#include "export/band.h"
#include "export/sink.h"

typedef struct weir_png_desc {
    uint32_t width, height;
    uint32_t channels; /* 1 or 2 for grey, 3 or 4 for colour; the second of each has alpha */
    bool srgb;         /* adds the chunk that says so */
    weir_sink sink;
    const char *copyright, *author; /* optional, in UTF-8 */
    bool deep;                      /* 16 bits a sample, which only bands can have */
} weir_png_desc;

/* `pixels` are tightly packed, from the top row down, and `scratch` has weir_png_scratch_size bytes. */
weir_status weir_png_write_image(const weir_png_desc *desc, const uint8_t *pixels, uint8_t *scratch,
                                 weir_error *error);
size_t weir_png_scratch_size(const weir_png_desc *desc);

/* Band by band: begin, write the bands from the top down, and end. */

typedef struct weir_png_writer {
    weir_sink sink;
    uint32_t adler32; /* of the bands written so far */
} weir_png_writer;

typedef enum weir_png_filter { WEIR_PNG_FILTER_SUB = 1, WEIR_PNG_FILTER_PAETH = 4 } weir_png_filter;

/* Each row of a band starts with a byte that names its filter. */
static inline void weir_png_start_row(weir_band *band, weir_png_filter filter) {
    band->filtered[band->filtered_size++] = (uint8_t)filter;
}

weir_status weir_png_begin(weir_png_writer *writer, const weir_png_desc *desc, weir_error *error);
/* The band was deflated as WEIR_BAND_PART, or as WEIR_BAND_LAST_PART if it is the lowest. */
weir_status weir_png_write_band(weir_png_writer *writer, const weir_band *band, weir_error *error);
/* In place of bands: the next rows, as weir_png_write_image takes them, with the same scratch each time. */
weir_status weir_png_write_rows(weir_png_writer *writer, const weir_png_desc *desc, uint32_t first, uint32_t count,
                                const uint8_t *pixels, uint8_t *scratch, weir_error *error);
weir_status weir_png_end(const weir_png_writer *writer, weir_error *error);

#endif
