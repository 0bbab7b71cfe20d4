/* Reads WebP and TIFF through libvips, and also the PNG and JPEG files that the fast paths decline. Rows are pulled
 * from a sequential pipeline, so memory does not grow with the height unless the format needs the whole image. */
#include "bake/image/libvips_session.h"
#include "bake/image/pixel_convert.h"
#include "bake/image/reader.h"
#include "bake/image/tiff.h"

#include <vips/vips.h>

typedef enum image_kind { PNG, JPEG, WEBP, TIFF, UNKNOWN } image_kind;

typedef struct vips_reader {
    VipsImage *image;
    image_kind kind;
    bool lenient; /* libjpeg's warnings proved harmless, and no longer fail the read */
} vips_reader;

static image_kind identify(const uint8_t *start, size_t size) {
    /* Half of the signature is enough, so that a PNG with damaged line endings is reported as a damaged image. */
    if (size >= 4 && memcmp(start, WEIR_PNG_SIGNATURE, 4) == 0)
        return PNG;
    if (WEIR_STARTS_WITH(start, size, WEIR_JPEG_SIGNATURE))
        return JPEG;
    if (size >= 12 && memcmp(start + 8, "WEBP", 4) == 0)
        return WEBP;
    bool classic_tiff = WEIR_STARTS_WITH(start, size, "II*\0") || WEIR_STARTS_WITH(start, size, "MM\0*");
    bool big_tiff = WEIR_STARTS_WITH(start, size, "II+\0") || WEIR_STARTS_WITH(start, size, "MM\0+");
    return classic_tiff || big_tiff ? TIFF : UNKNOWN;
}

static bool recognise(const void *start, size_t size) {
    return identify(start, size) != UNKNOWN;
}

/* Reports the first line of libvips's error buffer, which is the root cause, and empties the buffer. `harmless` is
 * optional, and says whether that line is a libjpeg warning that loses no pixels. */
static weir_status vips_failure(weir_error *error, bool *harmless) {
    char *text = vips_error_buffer_copy();
    text[strcspn(text, "\n")] = 0;
    const char *after_domain = strstr(text, ": ");
    const char *cause = after_domain ? after_domain + 2 : text;
    if (harmless)
        *harmless = strstr(cause, "extraneous bytes") || strstr(cause, "Invalid SOS parameters") ||
                    strstr(cause, "unknown JFIF");
    weir_status status =
        strstr(cause, "out of memory")
            ? WEIR_FAIL(error, WEIR_NO_MEMORY, "there is not enough memory to decode it")
            : WEIR_FAIL(error, WEIR_DAMAGED, "the image is truncated or damaged%s%s", *cause ? ": " : "", cause);
    g_free(text);
    return status;
}

/* Each format's own loader is named, so that no file can reach libvips's others. libjpeg reports corrupt data only
 * as a warning, so warnings fail a JPEG unless they prove harmless. */
static weir_status load(const weir_image *image, vips_reader *reader, bool whole, weir_error *error) {
    static const char *const loaders[] = {"pngload_source", "jpegload_source", "webpload_source",
                                          "tiffload_source"};
    VIPS_UNREF(reader->image);
    VipsSource *source = image->path ? vips_source_new_from_file(image->path)
                                     : vips_source_new_from_memory(image->bytes, image->size);
    if (!source)
        return vips_failure(error, NULL);
    VipsFailOn fail_on = reader->kind == JPEG && !reader->lenient ? VIPS_FAIL_ON_WARNING : VIPS_FAIL_ON_ERROR;
    int failed =
        vips_call(loaders[reader->kind], source, &reader->image, "access",
                  whole ? VIPS_ACCESS_RANDOM : VIPS_ACCESS_SEQUENTIAL, "memory", whole, "fail_on", fail_on, NULL);
    g_object_unref(source);
    return failed ? vips_failure(error, NULL) : WEIR_OK;
}

/* Replaces `*image` with the result of an operation on it. `result` is a pointer because the operation that sets it
 * is another argument of the same call. */
static bool apply(int failed, VipsImage **image, VipsImage *const *result) {
    if (failed)
        return false;
    g_object_unref(*image);
    *image = *result;
    return true;
}

static bool is_grey_or_rgb(VipsImage *image) {
    VipsInterpretation space = vips_image_guess_interpretation(image);
    return vips_image_get_coding(image) == VIPS_CODING_NONE && space != VIPS_INTERPRETATION_CMYK &&
           space != VIPS_INTERPRETATION_LAB && space != VIPS_INTERPRETATION_LABS &&
           space != VIPS_INTERPRETATION_XYZ;
}

static bool cast_to_bytes_or_floats(VipsImage **image) {
    VipsImage *next = NULL;
    VipsBandFormat type = vips_image_get_format(*image);
    if (type == VIPS_FORMAT_UCHAR)
        return true;
    if (!vips_band_format_isint(type))
        return apply(vips_cast_float(*image, &next, NULL), image, &next);
    /* The type's whole range becomes 0..255. */
    double scale = 255 / (double)(((uint64_t)1 << 8 * vips_format_sizeof(type)) - 1);
    double offset = vips_band_format_isuint(type) ? 0.5 : 128;
    return apply(vips_linear1(*image, &next, scale, offset, "uchar", TRUE, NULL), image, &next);
}

/* Extends the pipeline to give upright grey or RGB, with or without alpha, in bytes or floats. */
static bool convert_pixels(VipsImage **image, const weir_read_options *reading, weir_image_facts *facts) {
    bool grey_or_rgb = is_grey_or_rgb(*image);
    VipsBandFormat type = vips_image_get_format(*image);
    facts->deep = vips_format_sizeof(type) > 1;
    facts->hdr = vips_band_format_isfloat(type);
    facts->has_profile = grey_or_rgb && !facts->hdr && vips_image_get_typeof(*image, VIPS_META_ICC_NAME);

    VipsImage *next = NULL;
    bool ok = true;
    if (reading->upright && vips_image_get_orientation(*image) != 1)
        ok = apply(vips_autorot(*image, &next, NULL), image, &next);
    if (ok && reading->profile && facts->has_profile)
        ok = apply(vips_icc_transform(*image, &next, "srgb", "embedded", TRUE, "depth", 8, NULL), image, &next);
    else if (ok && !grey_or_rgb)
        ok = apply(vips_colourspace(*image, &next, VIPS_INTERPRETATION_sRGB, NULL), image, &next);
    return ok && cast_to_bytes_or_floats(image);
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

/* Counts the whole copies of the image that decoding holds. */
static void estimate_memory(const vips_reader *reader, bool rotated, bool interlaced, weir_image_facts *facts) {
    uint64_t copies = rotated ? 1 : 0;
    facts->extra_reason = "an image that is stored turned";
    if (reader->kind == WEBP) {
        copies += 3; /* a frame and a canvas, at four bytes a texel */
        facts->extra_reason = "a WebP image";
    } else if (interlaced) {
        copies += 2; /* a PNG is decoded whole and then copied, and a JPEG keeps 16-bit coefficients */
        facts->extra_reason = reader->kind == PNG ? "an interlaced PNG" : "a progressive JPEG";
    }
    facts->extra_bytes = copies * VIPS_IMAGE_SIZEOF_IMAGE(reader->image);
}

static weir_status open_pipeline(weir_decoder *decoder, weir_error *error) {
    static const char *const names[] = {"PNG", "JPEG", "WebP", "TIFF"};
    vips_reader *reader = decoder->state;
    weir_image_facts *facts = &decoder->facts;
    WEIR_TRY(load(&decoder->reading.image, reader, false, error));
    /* EXIF orientations 1 and 2 keep the order of the rows. */
    bool rotated = decoder->reading.upright && vips_image_get_orientation(reader->image) > 2;
    bool interlaced = vips_image_get_typeof(reader->image, "interlaced") != 0;
    /* Left to itself, libvips would put these in a temporary file, on a disk that nobody has checked. */
    if (rotated || (interlaced && reader->kind == PNG))
        WEIR_TRY(load(&decoder->reading.image, reader, true, error));
    estimate_memory(reader, rotated, interlaced, facts);
    if (reader->kind == WEBP)
        facts->extra_bytes += 2 * decoder->file.size; /* libvips and libwebp each hold the file */
    if (reader->kind == TIFF)
        WEIR_TRY(add_tiff_memory(decoder, reader->image, error));
    if (!convert_pixels(&reader->image, &decoder->reading, facts))
        return vips_failure(error, NULL);
    facts->width = (uint32_t)vips_image_get_width(reader->image);
    facts->height = (uint32_t)vips_image_get_height(reader->image);
    facts->has_alpha = vips_image_get_bands(reader->image) == 2 || vips_image_get_bands(reader->image) > 3;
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
    reader->kind = identify(decoder->file.bytes, decoder->file.size);
    return open_pipeline(decoder, error);
}

static void convert_float_row(const float *from, int bands, uint32_t width, bool color, uint32_t *to) {
    bool is_grey = bands < 3;
    int alpha_band = is_grey ? 1 : 3;
    for (uint32_t x = 0; x < width; x++, from += bands) {
        float rgba[4] = {from[0], from[is_grey ? 0 : 1], from[is_grey ? 0 : 2],
                         bands > alpha_band ? from[alpha_band] : 1};
        to[x] = weir_texel_from_floats(rgba, color);
    }
}

static bool read_strips(const weir_decoder *decoder, VipsImage *image, weir_rows rows) {
    /* Few enough rows to stay in the cache between decoding and converting. */
    enum { STRIP_ROWS = 16 };
    VipsRegion *region = vips_region_new(image);
    int bands = vips_image_get_bands(image);
    uint32_t width = decoder->facts.width;
    bool ok = region != NULL;
    for (uint32_t done = 0; ok && done < rows.count; done += STRIP_ROWS) {
        VipsRect strip = {0, (int)(rows.first + done), (int)width, (int)WEIR_MIN(rows.count - done, STRIP_ROWS)};
        ok = vips_region_prepare(region, &strip) == 0;
        for (int y = 0; ok && y < strip.height; y++) {
            const void *from = VIPS_REGION_ADDR(region, 0, strip.top + y);
            uint32_t *to = rows.texels + (done + (size_t)y) * rows.stride;
            if (vips_image_get_format(image) == VIPS_FORMAT_FLOAT)
                convert_float_row(from, bands, width, decoder->reading.color, to);
            else
                WEIR_KERNEL_PICK(weir_expand_to_rgba, decoder->reading.simd)(from, bands, width, to);
        }
    }
    VIPS_UNREF(region);
    return ok;
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    vips_reader *reader = decoder->state;
    while (!read_strips(decoder, reader->image, rows)) {
        bool harmless;
        weir_status status = vips_failure(error, &harmless);
        if (!harmless || reader->lenient)
            return status;
        reader->lenient = true;
        WEIR_TRY(open_pipeline(decoder, error));
    }
    return WEIR_OK;
}

static void close_image(void *state) {
    VIPS_UNREF(((vips_reader *)state)->image);
    weir_libvips_end();
}

const weir_image_reader weir_libvips_reader = {recognise, open_image, read_rows, close_image};
