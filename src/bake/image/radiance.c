/* Reads Radiance pictures (.hdr), whose texels are three 8-bit mantissas with one exponent (Ward, "Real Pixels",
 * 1991). A scanline is plain, has runs of whole texels, or has runs in each of its four bytes apart. */
#include "bake/image/reader.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { EXPONENT = 3, MOST_HEADER_BYTES = 1 << 16 };

typedef struct radiance_reader {
    size_t at, released_at;
    uint8_t (*line)[4];
    float *floats;
    float scales[256]; /* of a mantissa, by the exponent */
} radiance_reader;

static bool recognise(const void *start, size_t size) {
    return WEIR_STARTS_WITH(start, size, "#?RADIANCE") || WEIR_STARTS_WITH(start, size, "#?RGBE");
}

static weir_status fail_short(weir_error *error) {
    return WEIR_FAIL(error, WEIR_TRUNCATED, "the Radiance image is truncated");
}

/* Copies the start of the next line, without its ending. */
static weir_status read_line(weir_mapping file, size_t *at, char *line, size_t room, weir_error *error) {
    size_t limit = WEIR_MIN(file.size, (size_t)MOST_HEADER_BYTES);
    const uint8_t *start = file.bytes + *at, *end = memchr(start, '\n', limit - *at);
    if (!end)
        return limit == file.size
                   ? fail_short(error)
                   : WEIR_FAIL(error, WEIR_UNSUPPORTED, "its Radiance header is over %d bytes", MOST_HEADER_BYTES);
    snprintf(line, room, "%.*s", (int)(end - start), (const char *)start);
    line[strcspn(line, "\r")] = 0;
    *at = (size_t)(end + 1 - file.bytes);
    return WEIR_OK;
}

/* "-Y 512 +X 1024" has 512 scanlines going down, each of 1024 texels going right. Y points up. */
static weir_status read_resolution(const char *line, weir_image_facts *facts, weir_error *error) {
    static const char *const orientations[] = {"-Y+X", "-Y-X", "+Y-X", "+Y+X", "+X-Y", "-X-Y", "-X+Y", "+X+Y"};
    char axes[5] = "";
    uint32_t sides[2] = {0};
    for (int i = 0; i < 2 && strlen(line) > 2; i++) {
        char *end;
        memcpy(axes + 2 * i, line, 2);
        unsigned long long side = strtoull(line + 2, &end, 10);
        sides[i] = (uint32_t)WEIR_MIN(side, UINT32_MAX);
        line = end + strspn(end, " ");
    }
    for (uint32_t i = 0; i < WEIR_COUNT(orientations); i++)
        if (strcmp(axes, orientations[i]) == 0)
            facts->orientation = i + 1;
    facts->height = sides[0];
    facts->width = sides[1];
    if (!facts->orientation || !facts->width || !facts->height)
        return WEIR_FAIL(error, WEIR_DAMAGED, "the Radiance image is damaged: its header gives no size");
    return WEIR_OK;
}

static weir_status open_image(weir_decoder *decoder, weir_error *error) {
    radiance_reader *reader = decoder->state = WEIR_NEW(&decoder->memory, radiance_reader, 1);
    if (!reader)
        return WEIR_OUT_OF_MEMORY(error);
    char line[64];
    do {
        WEIR_TRY(read_line(decoder->file, &reader->at, line, sizeof line, error));
        if (strncmp(line, "FORMAT=", 7) == 0 && !strstr(line, "32-bit_rle_rgbe"))
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is a Radiance file with %s, and Weir reads only RGBE",
                             line);
    } while (*line);
    WEIR_TRY(read_line(decoder->file, &reader->at, line, sizeof line, error));
    weir_image_facts *facts = &decoder->facts;
    memcpy(facts->format, "Radiance", 9);
    facts->deep = facts->hdr = facts->gives_floats = true;
    facts->samples = (weir_deep_samples){.bits = 32, .type = WEIR_SAMPLE_FLOAT};
    return read_resolution(line, facts, error);
}

/* A count over 128 repeats one byte, and any other is followed by so many. */
static weir_status read_byte_runs(weir_mapping file, radiance_reader *reader, uint32_t width, weir_error *error) {
    size_t at = reader->at + 4;
    for (int byte = 0; byte < 4; byte++) {
        for (uint32_t x = 0; x < width;) {
            if (at >= file.size)
                return fail_short(error);
            bool repeats = file.bytes[at] > 128;
            uint32_t count = file.bytes[at++] - (repeats ? 128 : 0), stored = repeats ? 1 : count;
            if (!count || count > width - x)
                return WEIR_FAIL(error, WEIR_DAMAGED,
                                 "the Radiance image is damaged: a run does not fit its scanline");
            if (stored > file.size - at)
                return fail_short(error);
            const uint8_t *from = file.bytes + at;
            for (uint32_t i = 0; i < count; i++)
                reader->line[x + i][byte] = from[repeats ? 0 : i];
            x += count;
            at += stored;
        }
    }
    reader->at = at;
    return WEIR_OK;
}

/* Mantissas of 1, 1, 1 repeat the last texel. The exponents of several in a row are the bytes of one count. */
static weir_status read_texel_runs(weir_mapping file, radiance_reader *reader, uint32_t width, weir_error *error) {
    for (uint32_t x = 0, shift = 0; x < width; reader->at += 4) {
        if (file.size - reader->at < 4)
            return fail_short(error);
        const uint8_t *texel = file.bytes + reader->at;
        if (memcmp(texel, "\1\1\1", 3) != 0) {
            memcpy(reader->line[x++], texel, 4);
            shift = 0;
            continue;
        }
        if (!x || shift > 24 || (uint32_t)texel[EXPONENT] << shift > width - x)
            return WEIR_FAIL(error, WEIR_DAMAGED, "the Radiance image is damaged: a run does not fit its scanline");
        for (uint32_t end = x + ((uint32_t)texel[EXPONENT] << shift); x < end; x++)
            memcpy(reader->line[x], reader->line[x - 1], 4);
        shift += 8;
    }
    return WEIR_OK;
}

static weir_status read_scanline(weir_mapping file, radiance_reader *reader, uint32_t width, weir_error *error) {
    const uint8_t mark[4] = {2, 2, (uint8_t)(width >> 8), (uint8_t)width};
    bool has_byte_runs = width >= 8 && width < 0x8000 && file.size - reader->at >= 4 &&
                         memcmp(file.bytes + reader->at, mark, 4) == 0;
    return has_byte_runs ? read_byte_runs(file, reader, width, error) : read_texel_runs(file, reader, width, error);
}

/* Writers round mantissas down, so each stands for the middle of its step. Zero stays zero. */
static void expand_scanline(const radiance_reader *reader, uint32_t width) {
    for (uint32_t x = 0; x < width; x++) {
        const uint8_t *texel = reader->line[x];
        int4 mantissas = {texel[0], texel[1], texel[2]};
        float4 value = float4_select(mantissas > 0, float4_of_ints(mantissas) + 0.5f, (float4){0}) *
                       reader->scales[texel[EXPONENT]];
        value[3] = 1;
        memcpy(reader->floats + 4 * (size_t)x, &value, sizeof value);
    }
}

static weir_status read_rows(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    radiance_reader *reader = decoder->state;
    uint32_t width = decoder->facts.width;
    if (!reader->floats) {
        reader->line = weir_scope_alloc(&decoder->memory, width, sizeof *reader->line);
        reader->floats = WEIR_NEW(&decoder->memory, float, 4 * (size_t)width);
        for (int exponent = 1; exponent < 256; exponent++)
            reader->scales[exponent] = ldexpf(1, exponent - 136);
    }
    if (decoder->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t y = 0; y < rows.count; y++, rows.texels += rows.stride) {
        WEIR_TRY(read_scanline(decoder->file, reader, width, error));
        expand_scanline(reader, width);
        if (decoder->reading.floats)
            memcpy(rows.texels, reader->floats, 4 * sizeof(float) * width);
        else
            for (size_t x = 0; x < width; x++)
                rows.texels[x] = weir_texel_from_floats(reader->floats + 4 * x, decoder->reading.color);
        weir_decoder_scanned(decoder, reader->at, &reader->released_at);
    }
    return WEIR_OK;
}

const weir_image_reader weir_radiance_reader = {recognise, open_image, read_rows, NULL};
