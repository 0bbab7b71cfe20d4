/* Converts pages a strip at a time, so that it needs little stack. Forms of 8 bits meet in RGBA8, and deep ones in
 * floats. */
#include "page/convert.h"

#include <math.h>

weir_conversion weir_conversion_of(const weir_texture_info *info, const weir_texture_coding *coding, weir_form from,
                                   weir_form to, const float range[2]) {
    weir_conversion conversion = {from, to, .color = info->meaning <= WEIR_MEANING_OPAQUE_COLOR,
                                  .linear = coding->flags & WEIR_CODING_LINEAR};
    if (!weir_form_describe(from)->deep)
        return conversion;
    const float *shown = range ? range : info->range;
    /* The source's value is the stored one times `unit`, plus `zero`. BC6H is stored over its texture's range. */
    double unit = 1, zero = coding->flags & WEIR_CODING_SIGNED ? -WEIR_SIGNED_BIAS : 0;
    if (from == WEIR_FORM_BC6H) {
        unit = (double)info->range[1] - info->range[0];
        zero = info->range[0];
    }
    double span = (double)shown[1] - shown[0];
    conversion.scale = (float)WEIR_CLAMP(unit / span, -1e30, 1e30);
    conversion.offset = (float)WEIR_CLAMP((zero - shown[0]) / span, -1e30, 1e30);
    return conversion;
}

double weir_scale_by_power_of_two(double value, double power) {
    double whole = floor(power), root = 2;
    power -= whole;
    for (int bit = 0; bit < 20; bit++) {
        root = sqrt(root);
        power *= 2;
        value *= power >= 1 ? root : 1;
        power -= floor(power);
    }
    return ldexp(value, (int)whole);
}

weir_status weir_range_check(const float range[2], float stops, weir_error *error) {
    if (isfinite(range[0]) && isfinite(range[1]) && fabsf(stops) <= WEIR_MOST_STOPS)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_INVALID, "a range must be finite, and an exposure within %d stops",
                     WEIR_MOST_STOPS);
}

void weir_range_expose(float range[2], float stops, bool linear) {
    const double GAMMA = 2.2;
    if (stops != 0)
        range[1] =
            (float)(range[0] + weir_scale_by_power_of_two(range[1] - range[0], linear ? -stops : -stops / GAMMA));
}

static weir_codec_desc codec_of(weir_form form, uint32_t rows, weir_simd simd) {
    return (weir_codec_desc){weir_form_describe(form)->block_format, WEIR_PAGE_SIDE, rows, .simd = simd,
                             .texels = form == WEIR_FORM_BC6H ? WEIR_TEXELS_RGBA16F : WEIR_TEXELS_RGBA8};
}

static void to_rgba8(weir_form form, uint32_t rows, weir_simd simd, const uint8_t *restrict from,
                     uint32_t *restrict to) {
    size_t count = (size_t)rows * WEIR_PAGE_SIDE;
    weir_codec_desc codec = codec_of(form, rows, simd);
    if (form == WEIR_FORM_RGBA8)
        memcpy(to, from, count * sizeof *to);
    else if (form != WEIR_FORM_R8)
        weir_codec_decode(&codec, from, to, NULL);
    else
        for (size_t i = 0; i < count; i++)
            to[i] = from[i] * 0x010101u | 0xff000000u;
}

static void from_rgba8(weir_form form, uint32_t rows, weir_simd simd, const uint32_t *restrict from,
                       uint8_t *restrict to) {
    weir_codec_desc codec = codec_of(form, rows, simd);
    if (form != WEIR_FORM_R8)
        weir_codec_encode(&codec, from, to, NULL);
    else
        for (size_t i = 0; i < (size_t)rows * WEIR_PAGE_SIDE; i++)
            to[i] = (uint8_t)from[i];
}

static void convert_strip(weir_conversion conversion, const uint8_t *from, uint8_t *to) {
    uint32_t texels[2 * WEIR_STRIP_TEXELS];
    if (!weir_form_describe(conversion.from)->deep) {
        to_rgba8(conversion.from, WEIR_STRIP_ROWS, conversion.simd, from, texels);
        from_rgba8(conversion.to, WEIR_STRIP_ROWS, conversion.simd, texels, to);
        return;
    }
    if (conversion.from == WEIR_FORM_BC6H) {
        weir_codec_desc codec = codec_of(conversion.from, WEIR_STRIP_ROWS, conversion.simd);
        weir_codec_decode(&codec, from, texels, NULL);
        conversion.from = WEIR_FORM_RGBA16F;
        from = (const uint8_t *)texels;
    }
    WEIR_KERNEL_PICK(weir_deep_strip_convert, weir_simd_resolve(conversion.simd))(&conversion, from, to);
}

void weir_page_convert(const weir_conversion *conversion, const void *from, void *to) {
    enum { STRIPS = WEIR_PAGE_SIDE / WEIR_STRIP_ROWS };
    const weir_form_row *source = weir_form_describe(conversion->from),
                        *target = weir_form_describe(conversion->to);
    if (source == target && (!source->deep || source->block_compressed))
        memcpy(to, from, source->page_bytes);
    else if (!source->deep && conversion->to == WEIR_FORM_RGBA8)
        to_rgba8(conversion->from, WEIR_PAGE_SIDE, conversion->simd, from, to);
    else if (conversion->from == WEIR_FORM_RGBA8)
        from_rgba8(conversion->to, WEIR_PAGE_SIDE, conversion->simd, from, to);
    else
        for (size_t strip = 0; strip < STRIPS; strip++)
            convert_strip(*conversion, (const uint8_t *)from + strip * (source->page_bytes / STRIPS),
                          (uint8_t *)to + strip * (target->page_bytes / STRIPS));
}

float weir_deep_sample(weir_form form, const uint8_t *texel, size_t channel) {
    uint16_t word;
    float value;
    if (form >= WEIR_FORM_R32F && form <= WEIR_FORM_RGBA32F) {
        memcpy(&value, texel + channel * sizeof value, sizeof value);
        return value;
    }
    memcpy(&word, texel + channel * sizeof word, sizeof word);
    return form == WEIR_FORM_RGBA16F ? weir_small_float(word, 5, 10) : (float)word;
}
