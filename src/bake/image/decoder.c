#include "bake/image/decoder.h"

#include "bake/image/kernels.h"

#include <vips/vips.h>

typedef enum image_format { PNG, JPEG, WEBP, TIFF, UNKNOWN } image_format;

static image_format format_of(const uint8_t *start, size_t size) {
    static const struct {
        image_format format;
        size_t at, length;
        const char *magic;
    } signs[] = {{PNG, 0, 4, "\x89PNG"}, {JPEG, 0, 3, "\xff\xd8\xff"}, {WEBP, 8, 4, "WEBP"}, {TIFF, 0, 4, "II*\0"},
                 {TIFF, 0, 4, "MM\0*"},  {TIFF, 0, 4, "II+\0"},        {TIFF, 0, 4, "MM\0+"}};
    for (size_t i = 0; i < WEIR_COUNT(signs); i++)
        if (size >= signs[i].at + signs[i].length &&
            memcmp(start + signs[i].at, signs[i].magic, signs[i].length) == 0)
            return signs[i].format;
    return UNKNOWN;
}

bool weir_image_recognise(const uint8_t *start, size_t size) {
    return format_of(start, size) != UNKNOWN;
}

static void ignore_warning(const char *domain, GLogLevelFlags level, const char *message, void *user) {
    (void)domain, (void)level, (void)message, (void)user;
}

/* What matters in libvips's warnings comes back as errors; by default it would also print them. */
static void *start_vips(void *unused) {
    (void)unused;
    g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, ignore_warning, NULL);
    return VIPS_INIT("weir") == 0 ? "started" : NULL;
}

/* libvips keeps one list of errors for the process, whose first line is the root cause. */
static weir_status vips_failure(weir_error *error, bool *harmless) {
    char *text = vips_error_buffer_copy();
    text[strcspn(text, "\n")] = 0;
    const char *cause = strstr(text, ": ") ? strstr(text, ": ") + 2 : text;
    if (harmless)
        *harmless = strstr(cause, "extraneous bytes") || strstr(cause, "Invalid SOS parameters") ||
                    strstr(cause, "unknown JFIF");
    weir_error_set(error, WEIR_DAMAGED, "the image is truncated or damaged%s%s", *cause ? ": " : "", cause);
    g_free(text);
    return WEIR_DAMAGED;
}

/* Each format's own loader is named, so that no file can reach libvips's others. libjpeg reports corrupt data only
 * as a warning, so warnings fail a JPEG unless they prove harmless. */
static weir_status load(const weir_decoder *decoder, VipsAccess access, VipsImage **loaded, image_format *format,
                        weir_error *error) {
    static const char *const loaders[] = {"pngload_source", "jpegload_source", "webpload_source",
                                          "tiffload_source"};
    const weir_image *image = decoder->image;
    uint8_t start[12] = {0};
    uint64_t size = image->size;
    if (image->path) {
        weir_file file;
        WEIR_TRY(weir_file_open(image->path, &file, &size, error));
        weir_status status = weir_file_read(file, 0, start, WEIR_MIN(size, sizeof start), error);
        weir_file_close(&file);
        WEIR_TRY(status);
    } else if (image->bytes) {
        memcpy(start, image->bytes, WEIR_MIN(size, sizeof start));
    }
    *format = format_of(start, WEIR_MIN(size, sizeof start));
    if (*format == UNKNOWN)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not a " WEIR_IMAGE_FORMATS " image");
    VipsSource *source = image->path ? vips_source_new_from_file(image->path)
                                     : vips_source_new_from_memory(image->bytes, image->size);
    if (!source)
        return vips_failure(error, NULL);
    VipsFailOn fail_on = *format == JPEG && !decoder->lenient ? VIPS_FAIL_ON_WARNING : VIPS_FAIL_ON_ERROR;
    int failed =
        vips_call(loaders[*format], source, loaded, "access", access, "memory", TRUE, "fail_on", fail_on, NULL);
    g_object_unref(source);
    return failed ? vips_failure(error, NULL) : WEIR_OK;
}

/* Takes an operation's result in place of its input. */
static bool apply(int failed, VipsImage **image, VipsImage *const *result) {
    if (!failed) {
        g_object_unref(*image);
        *image = *result;
    }
    return !failed;
}

/* To 8 bits of grey or RGB, with or without alpha. A model's images are taken as they are, as glTF asks. */
static bool normalise(VipsImage **image, bool lone) {
    VipsImage *next = NULL;
    VipsInterpretation space = vips_image_guess_interpretation(*image);
    bool rgb =
        space == VIPS_INTERPRETATION_sRGB || space == VIPS_INTERPRETATION_RGB || space == VIPS_INTERPRETATION_RGB16;
    bool plain = rgb || space == VIPS_INTERPRETATION_B_W || space == VIPS_INTERPRETATION_GREY16 ||
                 space == VIPS_INTERPRETATION_MULTIBAND;
    bool ok =
        !lone || vips_image_get_orientation(*image) == 1 || apply(vips_autorot(*image, &next, NULL), image, &next);
    if (ok && lone && rgb && vips_image_get_typeof(*image, VIPS_META_ICC_NAME))
        ok = apply(vips_icc_transform(*image, &next, "srgb", "embedded", TRUE, NULL), image, &next);
    else if (ok && !plain)
        ok = apply(vips_colourspace(*image, &next, VIPS_INTERPRETATION_sRGB, NULL), image, &next);
    VipsBandFormat type = vips_image_get_format(*image);
    double scale = type == VIPS_FORMAT_USHORT ? 1.0 / 257 : vips_band_format_isfloat(type) ? 255 : 1;
    return ok && (type == VIPS_FORMAT_UCHAR ||
                  apply(vips_linear1(*image, &next, scale, 0.5, "uchar", TRUE, NULL), image, &next));
}

static weir_status open_pipeline(weir_decoder *decoder, weir_error *error) {
    VipsImage *image;
    image_format format;
    WEIR_TRY(load(decoder, VIPS_ACCESS_SEQUENTIAL, &image, &format, error));
    bool turned = decoder->image->lone && vips_image_get_orientation(image) > 2;
    if (turned) {
        g_object_unref(image);
        WEIR_TRY(load(decoder, VIPS_ACCESS_RANDOM, &image, &format, error));
    }
    uint64_t whole = VIPS_IMAGE_SIZEOF_IMAGE(image);
    bool interlaced = vips_image_get_typeof(image, "interlaced") != 0;
    /* A progressive JPEG holds 16-bit coefficients. */
    decoder->held_bytes = (turned ? whole : 0) + (interlaced && format == PNG    ? whole
                                                  : interlaced || format == WEBP ? 2 * whole
                                                                                 : 0);
    decoder->deep = vips_image_get_format(image) != VIPS_FORMAT_UCHAR;
    bool ok = normalise(&image, decoder->image->lone);
    decoder->pipeline = image;
    decoder->width = (uint32_t)vips_image_get_width(image);
    decoder->height = (uint32_t)vips_image_get_height(image);
    decoder->has_alpha = vips_image_get_bands(image) == 2 || vips_image_get_bands(image) > 3;
    if (!ok)
        return vips_failure(error, NULL);
    if (WEIR_MAX(decoder->width, decoder->height) > WEIR_MAX_TEXTURE_SIDE)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is %u by %u texels, and the limit is %d a side",
                         decoder->width, decoder->height, WEIR_MAX_TEXTURE_SIDE);
    return WEIR_OK;
}

weir_status weir_decoder_open(const weir_image *image, weir_decoder *decoder, weir_error *error) {
    static GOnce once = G_ONCE_INIT;
    *decoder = (weir_decoder){.image = image};
    weir_status status = g_once_impl(&once, start_vips, NULL) ? open_pipeline(decoder, error)
                                                              : WEIR_FAIL(error, WEIR_IO, "libvips did not start");
    if (status != WEIR_OK)
        weir_decoder_close(decoder);
    return status;
}

static bool read_rows(const weir_decoder *decoder, uint32_t first_row, uint32_t row_count, uint32_t *const *rows) {
    /* Few enough rows to stay in the cache between decoding and widening. */
    enum { STRIP = 16 };
    VipsRegion *region = vips_region_new(decoder->pipeline);
    int bands = vips_image_get_bands(decoder->pipeline);
    bool ok = region != NULL;
    for (uint32_t done = 0; ok && done < row_count; done += STRIP) {
        VipsRect strip = {0, (int)(first_row + done), (int)decoder->width, (int)WEIR_MIN(row_count - done, STRIP)};
        ok = vips_region_prepare(region, &strip) == 0;
        for (int y = 0; ok && y < strip.height; y++)
            WEIR_KERNEL_PICK(weir_widen_row, decoder->simd)
        (VIPS_REGION_ADDR(region, 0, strip.top + y), bands, decoder->width, decoder->fill,
         rows[done + (uint32_t)y]);
    }
    VIPS_UNREF(region);
    return ok;
}

weir_status weir_decoder_read(weir_decoder *decoder, uint32_t first_row, uint32_t row_count, uint32_t *const *rows,
                              weir_error *error) {
    while (!read_rows(decoder, first_row, row_count, rows)) {
        bool harmless;
        weir_status status = vips_failure(error, &harmless);
        if (!harmless || decoder->lenient)
            return status;
        decoder->lenient = true;
        weir_decoder_close(decoder);
        WEIR_TRY(open_pipeline(decoder, error));
    }
    return WEIR_OK;
}

void weir_decoder_close(weir_decoder *decoder) {
    VIPS_UNREF(decoder->pipeline);
}
