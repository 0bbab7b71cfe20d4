/* What the readers share: the list of what is dropped, and conversions of rows. */
#include "bake/image/reader.h"

#include "base/srgb.h"

#include <stdarg.h>
#include <stdio.h>

void weir_image_drop(weir_image_facts *facts, const char *format, ...) {
    static const char more[] = ", and more";
    char *list = facts->dropped, item[sizeof facts->dropped - sizeof more];
    size_t used = strlen(list), more_length = sizeof more - 1;
    if (used >= more_length && strcmp(list + used - more_length, more) == 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    if (used && used + strlen(", ") + strlen(item) >= sizeof item)
        memcpy(list + used, more, sizeof more);
    else
        snprintf(list + used, sizeof facts->dropped - used, "%s%s", used ? ", " : "", item);
}

void weir_image_drop_frames(weir_image_facts *facts, uint32_t frames) {
    if (frames > 1)
        weir_image_drop(facts, "%u later frame%s of its animation", frames - 1, frames > 2 ? "s" : "");
}

void weir_row_mirror(uint32_t *row, uint32_t width, size_t words) {
    for (size_t x = 0; x < width / 2; x++) {
        uint32_t held[4], *left = row + x * words, *right = row + (width - 1 - x) * words;
        weir_texel_copy(held, left, words);
        weir_texel_copy(left, right, words);
        weir_texel_copy(right, held, words);
    }
}

uint32_t weir_texel_from_floats(const float rgba[4], bool color) {
    if (color)
        return weir_srgb_pack(rgba, rgba[3]);
    uint32_t texel = 0;
    for (int c = 0; c < 4; c++)
        texel |= (uint32_t)weir_unorm8(rgba[c]) << 8 * c;
    return texel;
}

void weir_row_from_floats(const weir_read_options *reading, const float *from, uint32_t width, bool premultiplied,
                          uint32_t *to) {
    for (uint32_t x = 0; x < width; x++, from += 4) {
        float rgba[4] = {from[0], from[1], from[2], from[3]};
        for (int c = 0; premultiplied && rgba[3] > 0 && rgba[3] < 1 && c < 3; c++)
            rgba[c] *= 1 / rgba[3];
        if (reading->floats)
            memcpy(to + 4 * (size_t)x, rgba, sizeof rgba);
        else
            to[x] = weir_texel_from_floats(rgba, reading->color);
    }
}

void weir_row_from_halves(const weir_read_options *reading, const uint16_t *from, uint32_t width, uint32_t *to) {
    for (uint32_t x = 0; x < width; x++, from += 4, to += weir_texel_words(reading)) {
        float rgba[4];
        for (int c = 0; c < 4; c++)
            rgba[c] = weir_small_float(from[c], 5, 10);
        weir_row_from_floats(reading, rgba, 1, false, to);
    }
}
