#include "canvas.h"

#include <errno.h>
#include <math.h>
#include <stb_truetype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REGULAR, SEMIBOLD, WEIGHTS, CACHED = 128, PHASES = 3, ELLIPSIS = 0x2026 };

static const struct {
    int weight;
    float size;
} STYLES[TEXT_STYLES] = {{REGULAR, 12.5f}, {SEMIBOLD, 12.5f}, {SEMIBOLD, 16}, {REGULAR, 11.5f}, {SEMIBOLD, 10.5f}};

typedef struct glyph {
    int code, x, y, width, height;
    float scale;
    uint8_t *cover;
} glyph;

struct typeface {
    uint8_t *files[WEIGHTS];
    stbtt_fontinfo fonts[WEIGHTS];
    glyph glyphs[TEXT_STYLES][CACHED][PHASES]; /* by code, and by the third of a pixel at which they start */
};

static weir_status load_font(typeface *face, int weight, const char *path, weir_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return weir_error_set(error, WEIR_IO, "%s: cannot open the viewer's font: %s", path, strerror(errno));
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    uint8_t *bytes = face->files[weight] = size > 0 ? malloc((size_t)size) : NULL;
    bool read = bytes && fseek(file, 0, SEEK_SET) == 0 && fread(bytes, (size_t)size, 1, file) == 1;
    fclose(file);
    return read && stbtt_InitFont(&face->fonts[weight], bytes, 0)
               ? WEIR_OK
               : weir_error_set(error, WEIR_IO, "%s: cannot read the viewer's font", path);
}

weir_status typeface_open(typeface **face, weir_error *error) {
    *face = calloc(1, sizeof **face);
    if (!*face)
        return weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    weir_status status = load_font(*face, REGULAR, WEIR_FONT_REGULAR, error);
    return status == WEIR_OK ? load_font(*face, SEMIBOLD, WEIR_FONT_SEMIBOLD, error) : status;
}

void typeface_close(typeface *face) {
    if (!face)
        return;
    for (int i = 0; i < TEXT_STYLES * CACHED * PHASES; i++)
        stbtt_FreeBitmap(face->glyphs[i / PHASES / CACHED][i / PHASES % CACHED][i % PHASES].cover, NULL);
    for (int weight = 0; weight < WEIGHTS; weight++)
        free(face->files[weight]);
    free(face);
}

static int to_pixels(const canvas *c, float points) {
    return (int)lroundf(points * c->scale);
}

void canvas_begin(canvas *c, float x, float y, float width, float height) {
    free(c->rgba);
    uint32_t across = (uint32_t)to_pixels(c, fmaxf(width, 0)), down = (uint32_t)to_pixels(c, fmaxf(height, 0));
    c->rgba = across && down ? calloc((size_t)across * down, 4) : NULL;
    c->layer = c->rgba ? (weir_layer){c->rgba, to_pixels(c, x), to_pixels(c, y), across, down} : (weir_layer){0};
}

void canvas_free(canvas *c) {
    canvas_begin(c, 0, 0, 0, 0);
}

static void blend(canvas *c, int x, int y, uint32_t colour, uint32_t cover) {
    if (!cover || (uint32_t)x >= c->layer.width || (uint32_t)y >= c->layer.height)
        return;
    uint8_t *pixel = c->rgba + ((size_t)y * c->layer.width + (size_t)x) * 4;
    uint32_t alpha = (colour & 255) * cover / 255;
    for (int i = 0; i < 4; i++)
        pixel[i] =
            (uint8_t)((((colour | 255) >> (24 - 8 * i) & 255) * alpha + pixel[i] * (255 - alpha) + 127) / 255);
}

static float saturate(float x) {
    return x < 0 ? 0 : x > 1 ? 1 : x;
}

void canvas_frame(canvas *c, float x, float y, float width, float height, float radius, float thickness,
                  uint32_t colour) {
    int left = to_pixels(c, x), top = to_pixels(c, y);
    int across = to_pixels(c, x + width) - left, down = to_pixels(c, y + height) - top;
    float half[2] = {(float)across / 2, (float)down / 2}, edge = roundf(thickness * c->scale);
    radius = fminf(radius * c->scale, fminf(half[0], half[1]));
    for (int row = 0; row < down; row++) {
        float dy = fabsf((float)row + 0.5f - half[1]) - half[1] + radius;
        for (int column = 0; column < across; column++) {
            float dx = fabsf((float)column + 0.5f - half[0]) - half[0] + radius;
            float depth = radius - (dx > 0 && dy > 0 ? sqrtf(dx * dx + dy * dy) : dx > dy ? dx : dy) + 0.5f;
            blend(c, left + column, top + row, colour,
                  (uint32_t)((saturate(depth) - saturate(depth - edge)) * 255));
        }
    }
}

void canvas_box(canvas *c, float x, float y, float width, float height, float radius, uint32_t colour) {
    canvas_frame(c, x, y, width, height, radius, width + height, colour);
}

/* A broken sequence gives a wrong character, and never passes the text's end. */
static int next_code(const char **text) {
    int code = (uint8_t) * (*text)++, more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
    for (code &= more ? 0x3f >> more : 0xff; more && ((uint8_t) * *text & 0xc0) == 0x80; more--)
        code = code << 6 | (*(*text)++ & 0x3f);
    return code;
}

static const stbtt_fontinfo *font_of(const canvas *c, text_style style) {
    return &c->face->fonts[STYLES[style].weight];
}

static float advance_of(const canvas *c, text_style style, int code) {
    int advance;
    stbtt_GetCodepointHMetrics(font_of(c, style), code, &advance, NULL);
    return (float)advance * stbtt_ScaleForMappingEmToPixels(font_of(c, style), STYLES[style].size);
}

float canvas_measure(const canvas *c, text_style style, const char *text) {
    float width = 0;
    while (*text)
        width += advance_of(c, style, next_code(&text));
    return width;
}

static void draw_glyph(canvas *c, float x, int baseline, text_style style, uint32_t colour, int code) {
    int thirds = to_pixels(c, fmaxf(x, 0) * PHASES), phase = thirds % PHASES;
    glyph *g = &c->face->glyphs[style][code % CACHED][phase];
    if (g->code != code || g->scale != c->scale) {
        stbtt_FreeBitmap(g->cover, NULL);
        *g = (glyph){.code = code, .scale = c->scale};
        float size = stbtt_ScaleForMappingEmToPixels(font_of(c, style), STYLES[style].size * c->scale);
        g->cover = stbtt_GetCodepointBitmapSubpixel(font_of(c, style), size, size, (float)phase / PHASES, 0, code,
                                                    &g->width, &g->height, &g->x, &g->y);
        /* Light text that is blended after encoding would look thin. */
        for (int i = 0; g->cover && i < g->width * g->height; i++)
            g->cover[i] = (uint8_t)lroundf(255 * powf((float)g->cover[i] / 255, 0.75f));
    }
    for (int i = 0; g->cover && i < g->width * g->height; i++)
        blend(c, thirds / PHASES + g->x + i % g->width, baseline + g->y + i / g->width, colour, g->cover[i]);
}

void canvas_text(canvas *c, float x, float y, float room, text_style style, uint32_t colour, const char *text) {
    int baseline = to_pixels(c, y + STYLES[style].size * 0.36f);
    float end = canvas_measure(c, style, text) > room + 0.5f ? x + room - advance_of(c, style, ELLIPSIS) : INFINITY;
    while (*text) {
        int code = next_code(&text);
        float next = x + advance_of(c, style, code);
        draw_glyph(c, x, baseline, style, colour, next > end ? ELLIPSIS : code);
        if (next > end)
            break;
        x = next;
    }
}
