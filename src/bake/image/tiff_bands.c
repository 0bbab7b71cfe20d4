/* Interprets the tags of TIFF 6.0 that describe samples, and GDAL's two tags for nodata and metadata. */
#include "bake/image/tiff_bands.h"

#include "bake/image/pixel_convert.h"
#include "bake/image/reader.h"
#include "bake/image/tiff.h"

#include <glib.h>

/* Aperio's slides have the first and the last. */
static bool is_jpeg_2000_of_libvips(uint16_t compression) {
    return compression >= 33003 && compression <= 33005;
}

static weir_status check_compression(uint16_t compression, uint32_t bits, weir_error *error) {
    enum { JPEG_XL = 50002, JPEG_XL_OF_DNG = 52546 };
    if (compression == COMPRESSION_JPEG && bits != 8)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a TIFF that holds JPEG of %u bits is not supported", bits);
    if (TIFFIsCODECConfigured(compression) || is_jpeg_2000_of_libvips(compression))
        return WEIR_OK;
    const TIFFCodec *codec = TIFFFindCODEC(compression);
    const char *name = codec ? codec->name : "unknown";
    if (compression == COMPRESSION_JP2000)
        name = "JPEG 2000";
    else if (compression == JPEG_XL || compression == JPEG_XL_OF_DNG)
        name = "JPEG XL";
    return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                     "TIFF compression %u (%s) is not supported: save the image with Deflate or LZW", compression,
                     name);
}

static weir_status read_sample_type(TIFF *tiff, weir_sample_format *format, weir_error *error) {
    uint16_t type = weir_tiff_short(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    uint32_t bits = format->bits = weir_tiff_short(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    if (type == SAMPLEFORMAT_COMPLEXINT || type == SAMPLEFORMAT_COMPLEXIEEEFP)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a TIFF of complex numbers is not supported");
    if (type == SAMPLEFORMAT_IEEEFP)
        format->type = WEIR_SAMPLE_FLOAT;
    else if (type == SAMPLEFORMAT_INT && bits > 1)
        format->type = WEIR_SAMPLE_SIGNED;
    bool known = format->type == WEIR_SAMPLE_FLOAT ? bits == 16 || bits == 24 || bits == 32 : bits && bits <= 32;
    if (!known && bits != 64)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a TIFF of %u-bit %s is not supported", bits,
                         format->type == WEIR_SAMPLE_FLOAT ? "floats" : "integers");
    return WEIR_OK;
}

/* Entries have 16 bits, but some writers store 8. */
static weir_status read_palette(weir_decoder *decoder, TIFF *tiff, weir_sample_format *format, weir_error *error) {
    const uint16_t *red, *green, *blue;
    if (format->bits > 16 || !TIFFGetField(tiff, TIFFTAG_COLORMAP, &red, &green, &blue))
        return WEIR_FAIL(error, WEIR_DAMAGED, "the TIFF image's palette is missing");
    uint32_t size = 1u << format->bits, shift = 0;
    uint32_t *palette = WEIR_NEW(&decoder->memory, uint32_t, size);
    if (!palette)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < size; i++)
        shift |= (red[i] | green[i] | blue[i]) > UINT8_MAX ? 8 : 0;
    for (size_t i = 0; i < size; i++)
        palette[i] = WEIR_OPAQUE | red[i] >> shift | green[i] >> shift << 8 | blue[i] >> shift << 16;
    format->model = WEIR_COLORS_PALETTE;
    format->type = WEIR_SAMPLE_UNSIGNED;
    format->palette = palette;
    return WEIR_OK;
}

static weir_status read_color_model(weir_decoder *decoder, TIFF *tiff, weir_tiff_bands *bands, weir_error *error) {
    weir_sample_format *format = &bands->format;
    uint16_t photometric = weir_tiff_short(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    uint16_t compression = weir_tiff_short(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    bool planar = weir_tiff_short(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
    switch (photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK:
    case PHOTOMETRIC_MASK:
    case PHOTOMETRIC_LOGL:
        format->inverted = photometric == PHOTOMETRIC_MINISWHITE;
        return WEIR_OK;
    case PHOTOMETRIC_PALETTE:
        return read_palette(decoder, tiff, format, error);
    case PHOTOMETRIC_YCBCR:
    case PHOTOMETRIC_RGB:
    case PHOTOMETRIC_LOGLUV:
        format->model = bands->samples >= 3 ? WEIR_COLORS_RGB : WEIR_COLORS_GREY;
        bands->as_rgba =
            photometric == PHOTOMETRIC_YCBCR && bands->samples >= 3 && (compression != COMPRESSION_JPEG || planar);
        return WEIR_OK;
    case PHOTOMETRIC_CIELAB:
        format->model = bands->samples >= 3 ? WEIR_COLORS_LAB : WEIR_COLORS_GREY;
        if (format->type == WEIR_SAMPLE_FLOAT)
            return WEIR_DECLINED;
        format->type = WEIR_SAMPLE_UNSIGNED;
        return WEIR_OK;
    case PHOTOMETRIC_SEPARATED:
        format->model = WEIR_COLORS_CMYK;
        if (bands->samples < 4 || weir_tiff_short(tiff, TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a TIFF of other inks than CMYK is not supported");
        return WEIR_OK;
    default:
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "TIFF photometric interpretation %u%s is not supported",
                         photometric, photometric == PHOTOMETRIC_CFA ? ", a camera's raw mosaic," : "");
    }
}

/* Empty if it is absent. libtiff gives a tag that it does not know with a count. */
static const char *read_text(TIFF *tiff, uint32_t tag) {
    const TIFFField *field = TIFFFindField(tiff, tag, TIFF_ASCII);
    const char *text = NULL;
    if (field && !TIFFFieldPassCount(field))
        return TIFFGetField(tiff, tag, &text) && text ? text : "";
    uint32_t size = 0;
    return field && TIFFGetField(tiff, tag, &size, &text) && text && memchr(text, 0, size) ? text : "";
}

/* GDAL's metadata has items such as <Item name="COLORINTERP" sample="2" role="colorinterp">Red</Item>. */
static uint32_t find_named_band(const char *metadata, const char *name) {
    char ending[48];
    snprintf(ending, sizeof ending, "\" role=\"colorinterp\">%s<", name);
    const char *number = strstr(metadata, ending);
    if (!number)
        return WEIR_NONE;
    while (number > metadata && g_ascii_isdigit(number[-1]))
        number--;
    return (uint32_t)g_ascii_strtoull(number, NULL, 10);
}

/* Alpha is the first extra sample that says so. Some writers of RGBA leave the tag out, and libtiff then makes up
 * an unspecified sample. */
static uint32_t find_alpha(weir_mapping file, TIFF *tiff, weir_tiff_bands *bands) {
    uint16_t count = 0;
    const uint16_t *kinds = NULL;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    uint32_t colors = weir_color_bands(bands->format.model);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t sample = bands->samples - count + i;
        if (sample >= colors && kinds[i] != EXTRASAMPLE_UNSPECIFIED) {
            bands->format.premultiplied = kinds[i] == EXTRASAMPLE_ASSOCALPHA && !bands->format.palette;
            return sample;
        }
    }
    bool untagged = weir_tiff_read_tag(file, TIFFTAG_EXTRASAMPLES, WEIR_NONE) == WEIR_NONE;
    return untagged && bands->samples == colors + 1 ? colors : WEIR_NONE;
}

/* GDAL marks any bands but three or four of bytes as grey. As in a GIS, those that it names red, green and blue are
 * shown, or else the first three. */
static void choose_bands(const char *metadata, uint32_t alpha, weir_tiff_bands *bands) {
    weir_sample_format *format = &bands->format;
    if (format->model == WEIR_COLORS_GREY && !format->inverted && bands->samples >= 3 && alpha >= 3)
        format->model = WEIR_COLORS_RGB;
    uint32_t colors = weir_color_bands(format->model);
    uint32_t named[3] = {find_named_band(metadata, "Red"), find_named_band(metadata, "Green"),
                         find_named_band(metadata, "Blue")};
    bool all_named =
        format->model == WEIR_COLORS_RGB && WEIR_MAX(named[0], WEIR_MAX(named[1], named[2])) < bands->samples;
    for (uint32_t c = 0; c < colors; c++)
        bands->chosen[c] = (uint16_t)(all_named ? named[c] : c);
    format->has_alpha = alpha < bands->samples;
    bands->chosen[colors] = (uint16_t)alpha;
}

static void list_dropped_bands(weir_image_facts *facts, const weir_tiff_bands *bands) {
    uint32_t used = weir_color_bands(bands->format.model) + bands->format.has_alpha;
    for (uint32_t sample = 0, first = 0; sample <= bands->samples; sample++) {
        bool ends_run = sample == bands->samples;
        for (uint32_t c = 0; c < used; c++)
            ends_run |= bands->chosen[c] == sample;
        if (ends_run && sample == first + 1)
            weir_image_drop(facts, "band %u of %u", sample, bands->samples);
        else if (ends_run && sample > first)
            weir_image_drop(facts, "bands %u to %u of %u", first + 1, sample, bands->samples);
        first = ends_run ? sample + 1 : first;
    }
}

/* One value for all bands has a tag of its own. The metadata may instead have one for each. */
static void read_nodata(TIFF *tiff, const char *metadata, weir_tiff_bands *bands) {
    static const char item[] = "<Item name=\"NODATA_VALUES\">";
    const char *for_each = strstr(metadata, item);
    weir_sample_format *format = &bands->format;
    const char *text = for_each ? for_each + strlen(item) : read_text(tiff, TIFFTAG_GDAL_NODATA);
    for (uint32_t sample = 0; sample < bands->samples; sample++) {
        char *end;
        float value = (float)g_ascii_strtod(text, &end);
        format->has_nodata |= end != text;
        for (uint32_t c = 0; c < weir_color_bands(format->model); c++)
            format->nodata[c] = bands->chosen[c] == sample ? value : format->nodata[c];
        text = for_each ? end : text;
    }
}

weir_status weir_tiff_read_bands(weir_decoder *decoder, TIFF *tiff, weir_tiff_bands *bands, weir_error *error) {
    *bands = (weir_tiff_bands){.samples = weir_tiff_short(tiff, TIFFTAG_SAMPLESPERPIXEL, 1)};
    weir_sample_format *format = &bands->format;
    uint16_t compression = weir_tiff_short(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    WEIR_TRY(read_sample_type(tiff, format, error));
    WEIR_TRY(check_compression(compression, format->bits, error));
    weir_status status = read_color_model(decoder, tiff, bands, error);
    if (status != WEIR_DECLINED)
        WEIR_TRY(status);
    const char *metadata = read_text(tiff, TIFFTAG_GDAL_METADATA);
    uint32_t alpha = find_alpha(decoder->file, tiff, bands);
    choose_bands(metadata, WEIR_MIN(alpha, find_named_band(metadata, "Alpha")), bands);
    list_dropped_bands(&decoder->facts, bands);
    read_nodata(tiff, metadata, bands);
    uint32_t profile_bytes = 0;
    if (TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &profile_bytes, &format->profile.bytes))
        format->profile.size = profile_bytes;
    if (is_jpeg_2000_of_libvips(compression) || compression == COMPRESSION_SGILOG ||
        compression == COMPRESSION_SGILOG24)
        return WEIR_DECLINED;
    char cause[1024]; /* the size that libtiff asks for */
    if (bands->as_rgba && (bands->samples != 3 || format->bits != 8 || !TIFFRGBAImageOK(tiff, cause)))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a YCbCr TIFF must have three samples of 8 bits");
    return status;
}
