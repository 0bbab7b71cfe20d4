/* Converts samples to RGBA8. Unsigned grey and RGB of 8 or 16 bits take a direct path, and the rest go through
 * floats. Little CMS applies profiles, with the relative colorimetric intent. */
#include "bake/image/samples.h"

#include "bake/image/libvips_session.h"
#include "bake/image/pixel_convert.h"
#include "bake/image/reader.h"
#include "base/srgb.h"

#include <lcms2.h>
#include <vips/vips.h>

enum { CHUNK = 256 }; /* texels that go through floats at once */

/* ICC.1, section 7.2: the header names the colour space of the device. */
static bool profile_fits(weir_mapping profile, weir_color_model model) {
    enum { SPACE_AT = 16, SIGNATURE_AT = 36, HEADER_BYTES = 128 };
    static const char *const spaces[] = {"GRAY", "RGB ", "RGB ", "Lab ", "CMYK"};
    return profile.size > HEADER_BYTES && memcmp(profile.bytes + SIGNATURE_AT, "acsp", 4) == 0 &&
           memcmp(profile.bytes + SPACE_AT, spaces[model], 4) == 0;
}

/* A profile leaves 16 bits. */
static weir_deep_samples describe_samples(const weir_sample_converter *converter) {
    const weir_sample_format *format = &converter->format;
    if (converter->needs_cms)
        return (weir_deep_samples){.bits = 16, .type = WEIR_SAMPLE_UNSIGNED};
    weir_deep_samples samples = {format->bits, format->type,
                                 format->has_nodata && !format->has_alpha && !format->inverted, format->nodata[0]};
    for (uint32_t c = 1; c < weir_color_bands(format->model); c++)
        samples.has_nodata &=
            format->nodata[c] == samples.nodata || (isnan(format->nodata[c]) && isnan(samples.nodata));
    return samples;
}

void weir_samples_open(weir_decoder *decoder, const weir_sample_format *format, weir_sample_converter *converter) {
    weir_image_facts *facts = &decoder->facts;
    const weir_read_options *reading = &decoder->reading;
    *converter = (weir_sample_converter){*format, reading->simd, .color = reading->color};
    facts->deep = format->bits > 8 && format->model != WEIR_COLORS_PALETTE;
    facts->hdr = format->type == WEIR_SAMPLE_FLOAT;
    facts->has_alpha = format->has_alpha || format->has_nodata;
    bool fits = profile_fits(format->profile, format->model);
    if (!fits)
        converter->format.profile = (weir_mapping){0};
    if (!fits && format->profile.size && reading->profile)
        weir_image_drop(facts, "a colour profile that does not fit its channels");
    bool always_converted = format->model == WEIR_COLORS_CMYK || format->model == WEIR_COLORS_LAB;
    facts->has_profile = fits && !always_converted && !facts->hdr;
    converter->needs_cms = always_converted || (facts->has_profile && reading->profile);
    converter->applies_profile = converter->needs_cms;
    facts->grey = format->model == WEIR_COLORS_GREY;
    facts->samples = (weir_deep_samples){0};
    if (facts->deep && !always_converted)
        facts->samples = describe_samples(converter);
    converter->raw = reading->raw && facts->samples.bits;
    converter->floats = facts->gives_floats =
        converter->raw || (reading->floats && facts->deep && !converter->needs_cms);
}

/* Whether the transform takes 16-bit samples. Otherwise it takes finished RGBA8 texels, or made the table. */
static bool transforms_words(const weir_sample_format *format) {
    return format->model > WEIR_COLORS_RGB || (format->model == WEIR_COLORS_RGB && format->bits > 8);
}

/* Closes `source`. NULL if it is no usable profile. */
static cmsHTRANSFORM transform_to_srgb(cmsHPROFILE source, const weir_sample_converter *converter) {
    const weir_sample_format *format = &converter->format;
    cmsUInt32Number layout = TYPE_RGBA_8, flags = 0;
    if (format->model == WEIR_COLORS_GREY || format->model == WEIR_COLORS_LAB) {
        layout = format->model == WEIR_COLORS_GREY ? TYPE_GRAY_16 : TYPE_Lab_16 | EXTRA_SH(1);
        flags = cmsFLAGS_NOOPTIMIZE;
    } else if (format->model == WEIR_COLORS_CMYK) {
        layout = TYPE_CMYK_16;
    } else if (transforms_words(format)) {
        layout = TYPE_RGBA_16;
        flags = cmsFLAGS_CLUT_PRE_LINEARIZATION; /* or the shadows of a linear profile would be far off */
    }
    cmsHPROFILE srgb = cmsCreate_sRGBProfile();
    cmsHTRANSFORM transform = NULL;
    if (source && srgb)
        transform = cmsCreateTransform(source, layout, srgb, converter->raw ? TYPE_RGBA_16 : TYPE_RGBA_8,
                                       INTENT_RELATIVE_COLORIMETRIC, flags);
    if (source)
        cmsCloseProfile(source);
    if (srgb)
        cmsCloseProfile(srgb);
    return transform;
}

static cmsHTRANSFORM transform_from_bytes(weir_mapping profile, const weir_sample_converter *converter) {
    return transform_to_srgb(cmsOpenProfileFromMem(profile.bytes, (cmsUInt32Number)profile.size), converter);
}

/* For inks with no profile of their own, the press profile that libvips comes with. */
static cmsHTRANSFORM default_cmyk_transform(const weir_sample_converter *converter) {
    if (!weir_libvips_begin())
        return NULL;
    VipsBlob *blob = NULL;
    cmsHTRANSFORM transform = NULL;
    if (vips_profile_load("cmyk", &blob, NULL) == 0) {
        weir_mapping profile;
        profile.bytes = vips_blob_get(blob, &profile.size);
        transform = transform_from_bytes(profile, converter);
        vips_area_unref(VIPS_AREA(blob));
    }
    weir_libvips_end();
    return transform;
}

static uint32_t table_size(const weir_sample_format *format) {
    if (format->model == WEIR_COLORS_PALETTE)
        return 1u << WEIR_MIN(format->bits, 16);
    return format->bits > 8 ? 1 << 16 : 1 << 8;
}

static weir_status make_table(weir_decoder *decoder, weir_sample_converter *converter, weir_error *error) {
    uint32_t size = table_size(&converter->format);
    converter->table = WEIR_NEW(&decoder->memory, uint32_t, size);
    if (!converter->table)
        return WEIR_OUT_OF_MEMORY(error);
    if (converter->format.palette)
        cmsDoTransform(converter->transform, converter->format.palette, converter->table, size);
    for (uint32_t i = 0; !converter->format.palette && i < size; i++) {
        union {
            uint32_t texel;
            uint16_t words[4];
        } made = {0};
        cmsDoTransform(converter->transform, &(uint16_t){(uint16_t)(i * (UINT16_MAX / (size - 1)))}, &made, 1);
        converter->table[i] = converter->raw ? made.words[1] : made.texel;
    }
    return WEIR_OK;
}

weir_status weir_samples_start(weir_decoder *decoder, weir_sample_converter *converter, weir_error *error) {
    const weir_sample_format *format = &converter->format;
    if (!converter->needs_cms || converter->transform)
        return WEIR_OK;
    if (format->model == WEIR_COLORS_LAB)
        converter->transform = transform_to_srgb(cmsCreateLab4Profile(NULL), converter);
    else if (format->profile.size)
        converter->transform = transform_from_bytes(format->profile, converter);
    if (!converter->transform && format->model == WEIR_COLORS_CMYK)
        converter->transform = default_cmyk_transform(converter);
    if (!converter->transform && format->model > WEIR_COLORS_RGB)
        return WEIR_OUT_OF_MEMORY(error);
    converter->needs_cms = converter->transform != NULL; /* a damaged profile is ignored */
    return converter->needs_cms && format->model < WEIR_COLORS_RGB ? make_table(decoder, converter, error)
                                                                   : WEIR_OK;
}

void weir_samples_close(weir_sample_converter *converter) {
    if (converter->transform)
        cmsDeleteTransform(converter->transform);
    converter->transform = NULL;
}

static inline uint32_t read_bits(const uint8_t *row, size_t index, uint32_t bits) {
    if (bits % 8 == 0) {
        uint32_t value = 0;
        memcpy(&value, row + index * (bits / 8), bits / 8);
        return value;
    }
    uint64_t window = 0;
    size_t end = (index + 1) * bits;
    for (size_t at = index * bits / 8; at * 8 < end; at++)
        window = window << 8 | row[at];
    return (uint32_t)(window >> (-end & 7)) & ((1u << bits) - 1);
}

static float read_long_sample(const uint8_t *at, weir_sample_type type) {
    union {
        uint64_t whole;
        int64_t with_sign;
        double real;
    } value;
    memcpy(&value, at, sizeof value);
    if (type == WEIR_SAMPLE_FLOAT)
        return (float)value.real;
    return type == WEIR_SAMPLE_SIGNED ? (float)value.with_sign : (float)value.whole;
}

/* Inlined for each common depth. */
static inline __attribute__((always_inline)) void load_values(weir_band band, uint32_t bits, weir_sample_type type,
                                                              uint32_t count, float *to) {
    for (size_t x = 0; x < count; x++) {
        uint32_t value = read_bits(band.row, band.first + x * band.step, bits);
        if (type == WEIR_SAMPLE_UNSIGNED)
            to[x] = (float)value;
        else if (type == WEIR_SAMPLE_SIGNED)
            to[x] = (float)((int32_t)(value << (32 - bits)) >> (32 - bits));
        else if (bits == 32)
            memcpy(&to[x], &value, sizeof value);
        else
            to[x] = bits == 16 ? weir_small_float(value, 5, 10) : weir_small_float(value, 7, 16);
    }
}

/* The numbers as they are stored. */
static void load_band(weir_band band, uint32_t bits, weir_sample_type type, float absent, uint32_t count,
                      float *to) {
    if (!band.row) {
        for (size_t x = 0; x < count; x++)
            to[x] = absent;
    } else if (bits == 64) {
        for (size_t x = 0; x < count; x++)
            to[x] = read_long_sample(band.row + (band.first + x * band.step) * 8, type);
    } else if (bits == 32) {
        load_values(band, 32, type, count, to);
    } else if (bits == 16) {
        load_values(band, 16, type, count, to);
    } else if (bits == 8) {
        load_values(band, 8, type, count, to);
    } else {
        load_values(band, bits, type, count, to);
    }
}

float weir_samples_largest(const weir_sample_format *format, weir_band band, uint32_t count) {
    float values[CHUNK], largest = 0;
    for (uint32_t done = 0; done < count; done += CHUNK, band.first += CHUNK * band.step) {
        uint32_t size = WEIR_MIN(count - done, CHUNK);
        load_band(band, format->bits, format->type, 0, size, values);
        for (size_t x = 0; x < size; x++)
            largest = WEIR_MAX(largest, values[x]);
    }
    return largest;
}

/* The nodata of floats is written as rounded decimal text, so it may miss the samples by a little. */
static void find_nodata(const weir_sample_format *format, float values[][CHUNK], uint32_t count, bool *clear) {
    float precision = format->bits == 16 ? 0x1p-10f : 2e-6f;
    memset(clear, format->has_nodata, count);
    for (uint32_t c = 0; format->has_nodata && c < weir_color_bands(format->model); c++) {
        float nodata = format->nodata[c];
        float slack = format->type == WEIR_SAMPLE_FLOAT && isfinite(nodata) ? fabsf(nodata) * precision : 0;
        for (size_t x = 0; x < count; x++) {
            float value = values[c][x];
            clear[x] &= value == nodata || fabsf(value - nodata) <= slack || (isnan(value) && isnan(nodata));
        }
    }
}

static weir_sample_type band_type(const weir_sample_format *format, uint32_t band) {
    bool is_chroma = format->model == WEIR_COLORS_LAB && (band == 1 || band == 2);
    return is_chroma ? WEIR_SAMPLE_SIGNED : format->type;
}

/* The whole range of a type of integer becomes 0..1, except that signed alpha is clear at 0. */
static void normalise(const weir_sample_format *format, uint32_t band, uint32_t count, float *values) {
    bool is_alpha = band == weir_color_bands(format->model);
    weir_sample_type type = band_type(format, band);
    float half = ldexpf(1, (int)format->bits - 1), offset = 0, scale = 1;
    if (is_alpha && format->alpha_to_255) {
        scale = 1 / 255.0f;
    } else if (is_alpha && type == WEIR_SAMPLE_SIGNED) {
        scale = 1 / (half - 1);
    } else if (type != WEIR_SAMPLE_FLOAT) {
        offset = type == WEIR_SAMPLE_SIGNED ? half : 0;
        /* Little CMS has neutral a and b at 128/255, whatever the depth. */
        scale = type != format->type ? 128 / (255 * half) : 1 / (2 * half - 1);
    }
    bool inverted = format->inverted && !is_alpha;
    for (size_t x = 0; x < count; x++) {
        float value = (values[x] + offset) * scale;
        values[x] = inverted ? 1 - value : value;
    }
}

static uint16_t unorm16(float value) {
    /* NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative */
    return (uint16_t)((value > 0 ? WEIR_MIN(value, 1) : 0) * UINT16_MAX + 0.5f);
}

/* From normalised values, or a palette's indices. It leaves alpha undefined. */
static void pack_colors(const weir_sample_converter *converter, float values[][CHUNK], uint32_t count,
                        uint32_t *to) {
    const weir_sample_format *format = &converter->format;
    bool linear = converter->color && format->type == WEIR_SAMPLE_FLOAT;
    if (format->model == WEIR_COLORS_PALETTE) {
        const uint32_t *palette = WEIR_OR(converter->table, format->palette);
        float size = (float)table_size(format); /* nodata, which fills absent samples, may be no index */
        for (size_t x = 0; x < count; x++)
            to[x] = palette[values[0][x] > 0 && values[0][x] < size ? (size_t)values[0][x] : 0];
    } else if (converter->table) {
        for (size_t x = 0; x < count; x++)
            to[x] = converter->table[format->bits > 8 ? unorm16(values[0][x]) : weir_unorm8(values[0][x])];
    } else if (converter->transform && transforms_words(format)) {
        uint16_t words[CHUNK][4] = {0};
        for (uint32_t c = 0; c < weir_color_bands(format->model); c++)
            for (size_t x = 0; x < count; x++)
                words[x][c] = unorm16(values[c][x]);
        cmsDoTransform(converter->transform, words, to, count);
    } else if (format->model == WEIR_COLORS_GREY) {
        for (size_t x = 0; x < count; x++)
            to[x] = (linear ? weir_srgb_encode(values[0][x]) : weir_unorm8(values[0][x])) * 0x010101u;
    } else {
        for (size_t x = 0; x < count; x++)
            to[x] = weir_texel_from_floats((float[]){values[0][x], values[1][x], values[2][x], 0}, linear);
    }
}

/* Takes normalised grey or RGB back to whole numbers, through any profile. */
static void restore_numbers(const weir_sample_converter *converter, float values[][CHUNK], uint32_t count) {
    const weir_sample_format *format = &converter->format;
    uint16_t words[CHUNK][4] = {0};
    uint32_t colors = weir_color_bands(format->model);
    float half = ldexpf(1, (int)format->bits - 1), offset = format->type == WEIR_SAMPLE_SIGNED ? half : 0;
    bool has_profile = converter->applies_profile;
    for (uint32_t c = 0; c < colors; c++)
        for (size_t x = 0; x < count; x++)
            words[x][c] = unorm16(values[c][x]);
    if (converter->transform && !converter->table)
        cmsDoTransform(converter->transform, words, words, count);
    for (uint32_t c = 0; c < colors; c++) {
        for (size_t x = 0; x < count; x++) {
            if (has_profile)
                values[c][x] = (float)(converter->table ? converter->table[words[x][0]] : words[x][c]);
            else
                values[c][x] = rintf(values[c][x] * (2 * half - 1)) - offset;
        }
    }
}

/* From values of grey or RGB, which are normalised unless they are raw. */
static void pack_floats(const weir_sample_converter *converter, float values[][CHUNK], const bool *clear,
                        uint32_t count, uint32_t *to) {
    const weir_sample_format *format = &converter->format;
    uint32_t colors = weir_color_bands(format->model);
    for (uint32_t c = 0; converter->color && !converter->raw && format->type != WEIR_SAMPLE_FLOAT && c < colors;
         c++)
        for (size_t x = 0; x < count; x++)
            values[c][x] = weir_srgb_to_linear(values[c][x]);
    for (size_t x = 0; x < count; x++) {
        float4 texel = {values[0][x], values[1 % colors][x], values[2 % colors][x],
                        format->has_alpha ? values[colors][x] : 1};
        if (clear[x])
            texel = converter->raw ? (float4){texel[0], texel[1], texel[2], 0} : (float4){0};
        memcpy(to + 4 * x, &texel, sizeof texel);
    }
}

static void convert_chunk(const weir_sample_converter *converter, const weir_band *bands, size_t start,
                          uint32_t count, uint32_t *to) {
    const weir_sample_format *format = &converter->format;
    uint32_t colors = weir_color_bands(format->model);
    float values[WEIR_MAX_BANDS][CHUNK] = {0};
    const float *alpha = values[colors];
    bool clear[CHUNK];
    for (uint32_t c = 0; c < colors + format->has_alpha; c++) {
        weir_band band = {bands[c].row, bands[c].first + start * bands[c].step, bands[c].step};
        float absent = format->has_nodata && c < colors ? format->nodata[c] : 0;
        load_band(band, format->bits, band_type(format, c), absent, count, values[c]);
    }
    find_nodata(format, values, count, clear);
    bool stays_raw = converter->raw && !format->inverted && !format->premultiplied && !converter->applies_profile;
    for (uint32_t c = stays_raw ? colors : format->model == WEIR_COLORS_PALETTE; c < colors + format->has_alpha;
         c++)
        normalise(format, c, count, values[c]);
    for (uint32_t c = 0; format->premultiplied && c < colors; c++) {
        float zero = 0; /* alpha multiplied the samples as they are stored */
        normalise(format, c, 1, &zero);
        for (size_t x = 0; x < count; x++)
            if (alpha[x] > 0 && alpha[x] < 1)
                values[c][x] = zero + (values[c][x] - zero) / alpha[x];
    }
    if (converter->raw && !stays_raw && format->type != WEIR_SAMPLE_FLOAT)
        restore_numbers(converter, values, count);
    if (converter->floats) {
        pack_floats(converter, values, clear, count, to);
        return;
    }
    pack_colors(converter, values, count, to);
    for (size_t x = 0; x < count; x++) {
        uint32_t opacity = format->has_alpha ? weir_unorm8(alpha[x]) : 255;
        to[x] = (to[x] & ~WEIR_OPAQUE) | (clear[x] ? 0 : opacity << 24);
    }
}

static inline __attribute__((always_inline)) uint32_t load_byte(const weir_band *band, size_t x, uint32_t bits) {
    uint32_t value = read_bits(band->row, band->first + x * band->step, bits);
    return bits == 8 ? value : (value + 128) / 257;
}

/* Inlined for 8 bits and for 16. */
static inline __attribute__((always_inline)) void gather(const weir_sample_format *format, const weir_band *bands,
                                                         uint32_t bits, uint32_t count, uint32_t *to) {
    bool rgb = format->model == WEIR_COLORS_RGB, has_alpha = format->has_alpha;
    weir_band red = bands[0], green = bands[rgb ? 1 : 0], blue = bands[rgb ? 2 : 0];
    weir_band alpha = bands[has_alpha ? weir_color_bands(format->model) : 0];
    for (size_t x = 0; x < count; x++)
        to[x] = load_byte(&red, x, bits) | load_byte(&green, x, bits) << 8 | load_byte(&blue, x, bits) << 16 |
                (has_alpha ? load_byte(&alpha, x, bits) << 24 : WEIR_OPAQUE);
}

static void clear_nodata_bytes(const weir_sample_format *format, uint32_t count, uint32_t *to) {
    uint32_t color = 0;
    for (uint32_t c = 0; c < 3; c++) {
        float nodata = format->nodata[format->model == WEIR_COLORS_RGB ? c : 0];
        if (!(nodata >= 0 && nodata <= 255) || nodata != floorf(nodata))
            return;
        color |= (uint32_t)nodata << 8 * c;
    }
    for (size_t x = 0; x < count; x++)
        to[x] = (to[x] & ~WEIR_OPAQUE) == color ? color : to[x];
}

/* False if the samples need the path through floats. */
static bool convert_directly(const weir_sample_converter *converter, const weir_band *bands, uint32_t count,
                             uint32_t *to) {
    const weir_sample_format *format = &converter->format;
    bool plain = (format->model == WEIR_COLORS_GREY || format->model == WEIR_COLORS_RGB) &&
                 format->type == WEIR_SAMPLE_UNSIGNED && !format->inverted && !format->premultiplied &&
                 !format->alpha_to_255 &&
                 (format->bits == 8 || (format->bits == 16 && !converter->transform && !format->has_nodata));
    uint32_t band_count = weir_color_bands(format->model) + format->has_alpha;
    bool interleaved = format->bits == 8;
    for (uint32_t c = 0; c < band_count; c++) {
        plain &= bands[c].row != NULL;
        interleaved &= bands[c].row == bands[0].row && bands[c].first == c && bands[c].step == band_count;
    }
    if (!plain || converter->table || converter->floats)
        return false;
    if (interleaved)
        WEIR_KERNEL_PICK(weir_expand_to_rgba, converter->simd)(bands[0].row, (int)band_count, count, to);
    else if (format->bits == 8)
        gather(format, bands, 8, count, to);
    else
        gather(format, bands, 16, count, to);
    if (format->has_nodata)
        clear_nodata_bytes(format, count, to);
    return true;
}

void weir_samples_to_rgba(const weir_sample_converter *converter, const weir_band *bands, uint32_t count,
                          uint32_t *to) {
    const weir_sample_format *format = &converter->format;
    bool all_absent = true;
    for (uint32_t c = 0; c < weir_color_bands(format->model) + format->has_alpha; c++)
        all_absent &= !bands[c].row;
    uint32_t distinct = all_absent ? 1 : count;
    size_t words = converter->floats ? 4 : 1;
    if (!convert_directly(converter, bands, distinct, to))
        for (uint32_t done = 0; done < distinct; done += CHUNK)
            convert_chunk(converter, bands, done, WEIR_MIN(distinct - done, CHUNK), to + done * words);
    /* In place, Little CMS steps over alpha. */
    if (converter->transform && !converter->table && !transforms_words(format))
        cmsDoTransform(converter->transform, to, to, distinct);
    for (size_t x = distinct; x < count; x++)
        weir_texel_copy(to + x * words, to, words);
}

void weir_samples_interleaved_to_rgba(const weir_sample_converter *converter, const uint8_t *row, size_t step,
                                      uint32_t count, uint32_t *to) {
    weir_band bands[WEIR_MAX_BANDS];
    for (size_t c = 0; c < WEIR_MAX_BANDS; c++)
        bands[c] = (weir_band){row, c, step};
    weir_samples_to_rgba(converter, bands, count, to);
}

void weir_samples_convert_in_place(const weir_sample_converter *converter, weir_rows rows, uint32_t width) {
    for (size_t y = 0; converter->transform && y < rows.count; y++) {
        uint32_t *row = rows.texels + y * rows.stride;
        assert(row); /* or its bands would count as absent */
        if (converter->format.model == WEIR_COLORS_RGB) {
            cmsDoTransform(converter->transform, row, row, width);
            continue;
        }
        weir_band bands[WEIR_MAX_BANDS] = {0};
        uint32_t colors = weir_color_bands(converter->format.model);
        for (size_t c = 0; c <= colors; c++)
            bands[c] = (weir_band){(const uint8_t *)row, c < colors ? c : 3, 4};
        weir_samples_to_rgba(converter, bands, width, row);
    }
}
