/* Reads WebP through libvips, and also the PNG and TIFF files that their own readers decline. Rows are pulled from
 * a sequential pipeline, so memory does not grow with the height unless the format needs the whole image. */
#include "bake/image/libvips_session.h"
#include "bake/image/reader.h"
#include "bake/image/samples.h"
#include "bake/image/tiff.h"

#include <vips/vips.h>

typedef enum image_kind { PNG, WEBP, TIFF } image_kind;

typedef struct vips_reader {
    VipsImage *image;
    image_kind kind;
    weir_sample_converter samples;
} vips_reader;

/* Half of the signature is enough, so that a PNG with damaged line endings is reported as a damaged image. */
static bool is_png(const uint8_t *start, size_t size) {
    return size >= 4 && memcmp(start, WEIR_PNG_SIGNATURE, 4) == 0;
}

static bool recognise(const void *start, size_t size) {
    return is_png(start, size) || (size >= 12 && memcmp((const uint8_t *)start + 8, "WEBP", 4) == 0);
}

/* Reports the first line of libvips's error buffer, which is the root cause, and empties the buffer. */
static weir_status vips_failure(weir_error *error) {
    char *text = vips_error_buffer_copy();
    text[strcspn(text, "\n")] = 0;
    const char *after_domain = strstr(text, ": ");
    const char *cause = after_domain ? after_domain + 2 : text;
    weir_status status =
        strstr(cause, "out of memory")
            ? WEIR_FAIL(error, WEIR_NO_MEMORY, "there is not enough memory to decode it")
            : WEIR_FAIL(error, WEIR_DAMAGED, "the image is truncated or damaged%s%s", *cause ? ": " : "", cause);
    g_free(text);
    return status;
}

/* Each format's own loader is named, so that no file can reach libvips's others. */
static weir_status load(const weir_image *image, vips_reader *reader, bool whole, weir_error *error) {
    static const char *const loaders[] = {"pngload_source", "webpload_source", "tiffload_source"};
    VIPS_UNREF(reader->image);
    VipsSource *source = image->path ? vips_source_new_from_file(image->path)
                                     : vips_source_new_from_memory(image->bytes, image->size);
    if (!source)
        return vips_failure(error);
    int failed = vips_call(loaders[reader->kind], source, &reader->image, "access",
                           whole ? VIPS_ACCESS_RANDOM : VIPS_ACCESS_SEQUENTIAL, "memory", whole, "fail_on",
                           VIPS_FAIL_ON_ERROR, NULL);
    g_object_unref(source);
    return failed ? vips_failure(error) : WEIR_OK;
}

/* For the Lab and LogLuv that a TIFF may hold. */
static weir_status convert_to_srgb(vips_reader *reader, weir_error *error) {
    VipsInterpretation space = vips_image_guess_interpretation(reader->image);
    if (vips_image_get_coding(reader->image) == VIPS_CODING_NONE && space != VIPS_INTERPRETATION_LAB &&
        space != VIPS_INTERPRETATION_LABS && space != VIPS_INTERPRETATION_XYZ)
        return WEIR_OK;
    VipsImage *converted;
    if (vips_colourspace(reader->image, &converted, VIPS_INTERPRETATION_sRGB, NULL))
        return vips_failure(error);
    g_object_unref(reader->image);
    reader->image = converted;
    return WEIR_OK;
}

/* Alpha follows colour. Of a TIFF, its own reader has said whether there is any. */
static void open_samples(weir_decoder *decoder, vips_reader *reader) {
    VipsImage *image = reader->image;
    VipsBandFormat type = vips_image_get_format(image);
    uint32_t bands = (uint32_t)vips_image_get_bands(image);
    weir_sample_format format = {bands < 3 ? WEIR_COLORS_GREY : WEIR_COLORS_RGB,
                                 .bits = 8 * (uint32_t)vips_format_sizeof(type)};
    if (vips_image_guess_interpretation(image) == VIPS_INTERPRETATION_CMYK)
        format.model = WEIR_COLORS_CMYK;
    if (!vips_band_format_isuint(type))
        format.type = vips_band_format_isint(type) ? WEIR_SAMPLE_SIGNED : WEIR_SAMPLE_FLOAT;
    format.has_alpha = bands > weir_color_bands(format.model) && (reader->kind != TIFF || decoder->facts.has_alpha);
    const void *profile = NULL;
    if (vips_image_get_typeof(image, VIPS_META_ICC_NAME))
        vips_image_get_blob(image, VIPS_META_ICC_NAME, &profile, &format.profile.size);
    format.profile.bytes = profile;
    weir_samples_open(decoder, &format, &reader->samples);
}

/* libvips caches two rows of tiles or strips, and its time grows with the square of their number. */
static weir_status add_tiff_memory(weir_decoder *decoder, VipsImage *image, weir_error *error) {
    enum { MAX_TILES_ACROSS = 8192 };
    weir_tiff_layout layout = weir_tiff_read_layout(decoder->file);
    uint64_t width = (uint64_t)vips_image_get_width(image);
    uint64_t rows = layout.rows;
    if (layout.tile_width && weir_divide_up(width, layout.tile_width) > MAX_TILES_ACROSS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is %" PRIu64 " tiles wide, and the limit is %d",
                         weir_divide_up(width, layout.tile_width), MAX_TILES_ACROSS);
    if (layout.tile_width)
        width = weir_round_up(width, layout.tile_width);
    else
        rows = WEIR_MIN(rows, (uint64_t)vips_image_get_height(image));
    uint64_t held = 2 * width * rows * VIPS_IMAGE_SIZEOF_PEL(image);
    if (held > width * WEIR_DECODER_BASE_ROWS * 4) {
        if (!decoder->facts.extra_bytes)
            decoder->facts.extra_reason = "a TIFF of such large tiles or strips";
        decoder->facts.extra_bytes += held;
    }
    return WEIR_OK;
}

static weir_status open_pipeline(weir_decoder *decoder, vips_reader *reader, weir_error *error) {
    static const char *const names[] = {"PNG", "WebP", "TIFF"};
    weir_image_facts *facts = &decoder->facts;
    WEIR_TRY(load(&decoder->reading.image, reader, false, error));
    if (reader->kind == PNG && vips_image_get_typeof(reader->image, "interlaced")) {
        /* Left to itself, libvips would put it in a temporary file, on a disk that nobody has checked. */
        WEIR_TRY(load(&decoder->reading.image, reader, true, error));
        facts->extra_bytes = 2 * VIPS_IMAGE_SIZEOF_IMAGE(reader->image); /* decoded whole, and then copied */
        facts->extra_reason = "an interlaced PNG";
    } else if (reader->kind == WEBP) {
        /* A frame and a canvas at four bytes a texel, and libvips and libwebp each hold the file. */
        facts->extra_bytes = 3 * VIPS_IMAGE_SIZEOF_IMAGE(reader->image) + 2 * decoder->file.size;
        facts->extra_reason = "a WebP image";
        weir_image_drop_frames(facts, (uint32_t)vips_image_get_n_pages(reader->image));
    } else if (reader->kind == TIFF) {
        WEIR_TRY(add_tiff_memory(decoder, reader->image, error));
    }
    bool hdr = vips_band_format_isfloat(vips_image_get_format(reader->image));
    WEIR_TRY(convert_to_srgb(reader, error));
    open_samples(decoder, reader);
    facts->hdr = hdr;
    facts->orientation = WEIR_OR(facts->orientation, (uint32_t)vips_image_get_orientation(reader->image));
    facts->width = (uint32_t)vips_image_get_width(reader->image);
    facts->height = (uint32_t)vips_image_get_height(reader->image);
    g_strlcpy(facts->format, names[reader->kind], sizeof facts->format);
    return WEIR_OK;
}

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    vips_reader *reader = WEIR_NEW(&decoder->memory, vips_reader, 1);
    if (!reader)
        return WEIR_OUT_OF_MEMORY(error);
    if (!weir_libvips_begin())
        return WEIR_FAIL(error, WEIR_IO, "libvips did not start");
    decoder->state = reader; /* from here on, close_image runs */
    reader->kind = is_png(decoder->file.bytes, decoder->file.size) ? PNG : WEBP;
    if (weir_libtiff_reader.recognise(decoder->file.bytes, decoder->file.size))
        reader->kind = TIFF;
    return open_pipeline(decoder, reader, error);
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    /* Few enough rows to stay in the cache between decoding and converting. */
    enum { STRIP_ROWS = 16 };
    vips_reader *reader = decoder->state;
    WEIR_TRY(weir_samples_start(decoder, &reader->samples, error));
    VipsRegion *region = vips_region_new(reader->image);
    size_t step = (size_t)vips_image_get_bands(reader->image);
    uint32_t width = decoder->facts.width;
    bool ok = region != NULL;
    for (uint32_t done = 0; ok && done < rows.count; done += STRIP_ROWS) {
        VipsRect strip = {0, (int)(rows.first + done), (int)width, (int)WEIR_MIN(rows.count - done, STRIP_ROWS)};
        ok = vips_region_prepare(region, &strip) == 0;
        for (int y = 0; ok && y < strip.height; y++)
            weir_samples_interleaved_to_rgba(&reader->samples, VIPS_REGION_ADDR(region, 0, strip.top + y), step,
                                             width, rows.texels + (done + (size_t)y) * rows.stride);
    }
    VIPS_UNREF(region);
    return ok ? WEIR_OK : vips_failure(error);
}

static void close_image(void *state) {
    vips_reader *reader = state;
    weir_samples_close(&reader->samples);
    VIPS_UNREF(reader->image);
    weir_libvips_end();
}

const weir_image_reader weir_libvips_reader = {recognise, open_image, read_rows, close_image};
