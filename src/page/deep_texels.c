/* Takes deep texels from the source's values to those that a device samples, a vector at a time. */
#include "page/convert.h"

#include "base/srgb.h"
#include "codec/half.h"

typedef struct wide_texels {
    wide_float c[4];
} wide_texels;

/* Word `word` of each of WIDE_LANES texels that are `words` long. */
WIDE_INLINE wide_int load_word(const uint8_t *from, size_t words, size_t word) {
    uint32_t picked[WIDE_LANES];
    for (size_t i = 0; i < WIDE_LANES; i++)
        memcpy(&picked[i], from + (i * words + word) * 4, 4);
    return wide_load(picked);
}

WIDE_INLINE wide_texels grey_texels(wide_float grey, wide_float alpha) {
    return (wide_texels){{grey, grey, grey, alpha}};
}

/* Alpha is from 0 to 1, and colour as it is stored. */
WIDE_INLINE wide_texels load_texels(weir_form form, const uint8_t *from) {
    const float UNIT = 1.0f / UINT16_MAX;
    if (form == WEIR_FORM_R16) {
        uint16_t narrow[WIDE_LANES];
        int32_t widened[WIDE_LANES];
        memcpy(narrow, from, sizeof narrow);
        for (size_t i = 0; i < WIDE_LANES; i++)
            widened[i] = narrow[i];
        return grey_texels(wide_to_float(wide_load(widened)), wide_float_splat(1));
    }
    if (form == WEIR_FORM_RG16) {
        wide_pair pair = (wide_pair)wide_load(from);
        return grey_texels(wide_to_float(wide_pair_low(pair)), wide_to_float(wide_pair_high(pair)) * UNIT);
    }
    if (form == WEIR_FORM_R32F)
        return grey_texels((wide_float)wide_load(from), wide_float_splat(1));
    if (form == WEIR_FORM_RG32F)
        return grey_texels((wide_float)load_word(from, 2, 0), (wide_float)load_word(from, 2, 1));
    wide_texels texels;
    WIDE_UNROLL
    for (size_t c = 0; c < 4; c++) {
        if (form == WEIR_FORM_RGBA32F) {
            texels.c[c] = (wide_float)load_word(from, 4, c);
            continue;
        }
        wide_pair pair = (wide_pair)load_word(from, 2, c / 2);
        wide_int sample = c % 2 ? wide_pair_high(pair) : wide_pair_low(pair);
        texels.c[c] =
            form == WEIR_FORM_RGBA16F ? half_to_float(sample) : wide_to_float(sample) * (c == 3 ? UNIT : 1);
    }
    return texels;
}

/* NaN gives 0. */
WIDE_INLINE wide_float clamp_finite(wide_float value, float low, float high) {
    return wide_float_clamp((wide_float)((wide_int)value & (((wide_int)value & INT32_MAX) <= 0x7f800000)), low,
                            high);
}

WIDE_INLINE wide_float show(const weir_conversion *conversion, wide_float stored) {
    const float LARGEST_HALF = 65504;
    wide_float value = stored * conversion->scale + conversion->offset;
    if (conversion->to == WEIR_FORM_RGBA16F && (conversion->linear || !conversion->color))
        return clamp_finite(value, conversion->color ? 0 : -LARGEST_HALF, LARGEST_HALF);
    value = clamp_finite(value, 0, 1);
    bool wants_linear = conversion->to != WEIR_FORM_RGBA8;
    if (!conversion->color || conversion->linear == wants_linear)
        return value;
    if (wants_linear)
        value = wide_float_select(value < SRGB_LINEAR_KNEE * SRGB_SLOPE, value * (1 / SRGB_SLOPE),
                                  SRGB_CURVE_DECODE(value));
    else
        value = wide_float_select(value < SRGB_LINEAR_KNEE, value * SRGB_SLOPE,
                                  SRGB_CURVE_ENCODE(wide_sqrt(wide_sqrt(value))));
    return wide_float_min(value, wide_float_splat(1));
}

WIDE_INLINE void store_texels(weir_form form, wide_texels texels, uint8_t *to) {
    wide_int samples[4];
    WIDE_UNROLL
    for (int c = 0; c < 4; c++) {
        if (form == WEIR_FORM_RGBA16F)
            samples[c] = half_from_float(texels.c[c]);
        else
            samples[c] = wide_truncate(texels.c[c] * (form == WEIR_FORM_RGBA8 ? 255.0f : 65535.0f) + 0.5f);
    }
    if (form == WEIR_FORM_RGBA8) {
        wide_store(to, samples[0] | samples[1] << 8 | samples[2] << 16 | (wide_int)((wide_uint)samples[3] << 24));
    } else if (form == WEIR_FORM_RG16) {
        wide_store(to, (wide_int)wide_pair_join(samples[0], samples[3]));
    } else if (form == WEIR_FORM_R16) {
        uint16_t narrow[WIDE_LANES];
        for (size_t i = 0; i < WIDE_LANES; i++)
            narrow[i] = (uint16_t)samples[0][i];
        memcpy(to, narrow, sizeof narrow);
    } else {
        half_store_texels(to, samples);
    }
}

void WEIR_KERNEL(weir_deep_strip_convert)(const weir_conversion *conversion, const void *from, void *to) {
    const weir_form_row *source = weir_form_describe(conversion->from);
    size_t from_bytes = source->block_bytes / 16, to_bytes = weir_form_describe(conversion->to)->block_bytes / 16;
    for (size_t at = 0; at < WEIR_STRIP_TEXELS; at += WIDE_LANES) {
        wide_texels texels = load_texels(conversion->from, (const uint8_t *)from + at * from_bytes);
        texels.c[0] = show(conversion, texels.c[0]);
        for (int c = 1; c < 3; c++)
            texels.c[c] = source->channels < 3 ? texels.c[0] : show(conversion, texels.c[c]);
        texels.c[3] = clamp_finite(texels.c[3], 0, 1);
        store_texels(conversion->to, texels, (uint8_t *)to + at * to_bytes);
    }
}
