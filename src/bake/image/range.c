/* Finds a deep image's extremes, and reads it as RGBA8 over a range, through a decoder of its own that gives raw
 * numbers. */
#include "bake/image/range.h"

#include "bake/image/reader.h"

enum { STRIP_ROWS = 16 };

/* Elevation models mark their voids with these, often with no tag to say so. */
static int4 is_void(float4 values) {
    return (values == -9999.0f) | (values == -32767.0f) | (values == -32768.0f) |
           ~((values > -1e30f) & (values < 1e30f));
}

void weir_extremes_add(weir_extremes *extremes, const float *texels, size_t count) {
    float4 low = {INFINITY, INFINITY, INFINITY, INFINITY}, high = -low;
    bool translucent = false;
    for (size_t i = 0; i < count; i++) {
        float4 texel;
        memcpy(&texel, texels + 4 * i, sizeof texel);
        translucent |= texel[3] < 1;
        int4 counts = ~is_void(texel) & -(int32_t)(texel[3] > 0);
        low = float4_select(counts & (texel < low), texel, low);
        high = float4_select(counts & (texel > high), texel, high);
    }
    for (int c = 0; c < 3; c++)
        weir_extremes_join(extremes, (weir_extremes){low[c], high[c], translucent});
}

/* Adding 0 makes -0 the same as it, so that the order of joining does not show. */
void weir_extremes_join(weir_extremes *extremes, weir_extremes more) {
    extremes->low = fminf(extremes->low, more.low) + 0.0f;
    extremes->high = fmaxf(extremes->high, more.high) + 0.0f;
    extremes->translucent |= more.translucent;
}

static float *allocate_strip(weir_decoder *decoder) {
    return WEIR_NEW(&decoder->memory, float, (size_t)decoder->facts.width * 4 * STRIP_ROWS);
}

weir_status weir_extremes_read(weir_decoder *decoder, weir_extremes *extremes, weir_error *error) {
    size_t width = decoder->facts.width;
    float *strip = allocate_strip(decoder);
    if (!strip)
        return WEIR_OUT_OF_MEMORY(error);
    *extremes = WEIR_NO_EXTREMES;
    for (uint32_t y = 0; y < decoder->facts.height; y += STRIP_ROWS) {
        weir_rows rows = {y, WEIR_MIN(decoder->facts.height - y, STRIP_ROWS), (uint32_t *)strip, 4 * width, NULL};
        WEIR_TRY(weir_decoder_read(decoder, rows, error));
        weir_extremes_add(extremes, strip, width * rows.count);
    }
    return WEIR_OK;
}

void weir_texels_show(const float range[2], bool linear, const float *from, size_t count, uint32_t *to) {
    float scale = (float)(1 / ((double)range[1] - range[0]));
    for (size_t i = 0; i < count; i++, from += 4) {
        float rgba[4] = {(from[0] - range[0]) * scale, (from[1] - range[0]) * scale, (from[2] - range[0]) * scale,
                         from[3]};
        to[i] = weir_texel_from_floats(rgba, linear);
    }
}

typedef struct ranged_image {
    weir_decoder raw;
    float *strip;
} ranged_image;

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    ranged_image *image = decoder->state = WEIR_NEW(&decoder->memory, ranged_image, 1);
    if (!image)
        return WEIR_OUT_OF_MEMORY(error);
    weir_read_options reading = decoder->reading;
    reading.floats = reading.raw = true;
    reading.flip_green = false;
    WEIR_TRY(weir_decoder_open(&reading, &image->raw, error));
    decoder->facts = image->raw.facts;
    return WEIR_OK;
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    ranged_image *image = decoder->state;
    size_t width = decoder->facts.width;
    image->strip = WEIR_OR(image->strip, allocate_strip(decoder));
    if (!image->strip)
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t done = 0; done < rows.count; done += STRIP_ROWS) {
        weir_rows strip = {rows.first + done, WEIR_MIN(rows.count - done, STRIP_ROWS), (uint32_t *)image->strip,
                           4 * width, NULL};
        WEIR_TRY(weir_decoder_read(&image->raw, strip, error));
        for (size_t y = 0; y < strip.count; y++)
            weir_texels_show(decoder->reading.range, decoder->reading.linear, image->strip + y * strip.stride,
                             width, rows.texels + (done + y) * rows.stride);
    }
    return WEIR_OK;
}

static void close_image(void *state) {
    weir_decoder_close(&((ranged_image *)state)->raw);
}

const weir_image_reader weir_range_reader = {NULL, open_image, read_rows, close_image};
