/* A small software rasteriser for the interface. Boxes take their coverage from a signed distance to their edge,
 * and text comes from stb_truetype through a cache of glyph bitmaps. Pixels have premultiplied alpha. */
#include "canvas.h"

#include <errno.h>
#include <math.h>
#include <stb_truetype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REGULAR, SEMIBOLD, WEIGHT_COUNT };

enum {
    CACHED_CODES = 128,
    SUBPIXEL_PHASES = 3, /* a glyph may start at any third of a pixel */
    ELLIPSIS = 0x2026
};

static const struct {
    int weight;
    float size; /* in points */
} STYLES[TEXT_STYLE_COUNT] = {[TEXT_BODY] = {REGULAR, 12.5f},
                              [TEXT_STRONG] = {SEMIBOLD, 12.5f},
                              [TEXT_TITLE] = {SEMIBOLD, 16},
                              [TEXT_SMALL] = {REGULAR, 11.5f},
                              [TEXT_KEY] = {SEMIBOLD, 10.5f}};

typedef struct cached_glyph {
    int code;
    float scale; /* of the canvas that it was made for */
    int x, y;    /* of the bitmap, from the pen */
    int width, height;
    uint8_t *coverage;
} cached_glyph;

struct typeface {
    uint8_t *files[WEIGHT_COUNT];
    stbtt_fontinfo fonts[WEIGHT_COUNT];
    cached_glyph glyphs[TEXT_STYLE_COUNT][CACHED_CODES][SUBPIXEL_PHASES]; /* direct-mapped by code point */
};

static weir_status load_font(typeface *face, int weight, const char *path, weir_error *error) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return weir_error_set(error, WEIR_IO, "%s: cannot open the viewer's font: %s", path, strerror(errno));
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    uint8_t *bytes = size > 0 ? malloc((size_t)size) : NULL;
    face->files[weight] = bytes;
    bool read = bytes && fseek(file, 0, SEEK_SET) == 0 && fread(bytes, (size_t)size, 1, file) == 1;
    fclose(file);
    if (!read || !stbtt_InitFont(&face->fonts[weight], bytes, 0))
        return weir_error_set(error, WEIR_IO, "%s: cannot read the viewer's font", path);
    return WEIR_OK;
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
    for (int style = 0; style < TEXT_STYLE_COUNT; style++)
        for (int code = 0; code < CACHED_CODES; code++)
            for (int phase = 0; phase < SUBPIXEL_PHASES; phase++)
                stbtt_FreeBitmap(face->glyphs[style][code][phase].coverage, NULL);
    for (int weight = 0; weight < WEIGHT_COUNT; weight++)
        free(face->files[weight]);
    free(face);
}

static int to_pixels(const hud_canvas *canvas, float points) {
    return (int)lroundf(points * canvas->scale);
}

void canvas_begin(hud_canvas *canvas, float x, float y, float width, float height) {
    free(canvas->rgba);
    uint32_t across = (uint32_t)to_pixels(canvas, fmaxf(width, 0));
    uint32_t down = (uint32_t)to_pixels(canvas, fmaxf(height, 0));
    canvas->rgba = across && down ? calloc((size_t)across * down, 4) : NULL;
    canvas->layer = (weir_layer){0};
    if (canvas->rgba)
        canvas->layer = (weir_layer){.rgba = canvas->rgba,
                                     .x = to_pixels(canvas, x),
                                     .y = to_pixels(canvas, y),
                                     .width = across,
                                     .height = down};
}

void canvas_free(hud_canvas *canvas) {
    canvas_begin(canvas, 0, 0, 0, 0);
}

/* The "over" operator. `coverage` is from 0 to 255. */
static void blend_pixel(hud_canvas *canvas, int x, int y, uint32_t colour, uint32_t coverage) {
    if (!coverage || (uint32_t)x >= canvas->layer.width || (uint32_t)y >= canvas->layer.height)
        return;
    uint8_t *pixel = canvas->rgba + ((size_t)y * canvas->layer.width + (size_t)x) * 4;
    uint32_t alpha = (colour & 255) * coverage / 255;
    uint32_t source[4] = {colour >> 24, colour >> 16 & 255, colour >> 8 & 255, 255};
    for (int i = 0; i < 4; i++)
        pixel[i] = (uint8_t)((source[i] * alpha + pixel[i] * (255 - alpha) + 127) / 255);
}

static float saturate(float x) {
    if (x < 0)
        return 0;
    return x > 1 ? 1 : x;
}

/* The signed distance to a rectangle, from a point that is `dx` and `dy` outside its nearest sides. */
static float rectangle_distance(float dx, float dy) {
    if (dx > 0 && dy > 0)
        return sqrtf(dx * dx + dy * dy);
    return dx > dy ? dx : dy;
}

/* A rounded box is all that lies within `radius` of a smaller rectangle. */
void canvas_outline(hud_canvas *canvas, float x, float y, float width, float height, float radius, float thickness,
                    uint32_t colour) {
    int left = to_pixels(canvas, x);
    int top = to_pixels(canvas, y);
    int across = to_pixels(canvas, x + width) - left;
    int down = to_pixels(canvas, y + height) - top;
    float half[2] = {(float)across / 2, (float)down / 2};
    float thickness_pixels = roundf(thickness * canvas->scale);
    float radius_pixels = fminf(radius * canvas->scale, fminf(half[0], half[1]));
    for (int row = 0; row < down; row++) {
        float dy = fabsf((float)row + 0.5f - half[1]) - half[1] + radius_pixels;
        for (int column = 0; column < across; column++) {
            float dx = fabsf((float)column + 0.5f - half[0]) - half[0] + radius_pixels;
            float inside = radius_pixels - rectangle_distance(dx, dy) + 0.5f;
            float coverage = saturate(inside) - saturate(inside - thickness_pixels);
            blend_pixel(canvas, left + column, top + row, colour, (uint32_t)(coverage * 255));
        }
    }
}

void canvas_box(hud_canvas *canvas, float x, float y, float width, float height, float radius, uint32_t colour) {
    canvas_outline(canvas, x, y, width, height, radius, width + height, colour);
}

/* In each row, only the columns where the line passes are looked at. */
void canvas_line(hud_canvas *canvas, float x, float y, float to_x, float to_y, float thickness, uint32_t colour) {
    const float scale = canvas->scale, dx = (to_x - x) * scale, dy = (to_y - y) * scale,
                reach = thickness * scale / 2 + 0.5f;
    x *= scale;
    y *= scale;
    const int end_row = (int)fminf(fmaxf(y, y + dy) + reach + 1, (float)canvas->layer.height);
    for (int row = (int)fmaxf(fminf(y, y + dy) - reach, 0); row < end_row; row++) {
        const float down = (float)row + 0.5f - y;
        const float first = dy == 0 ? 0 : saturate((down - reach) / dy) * dx,
                    last = dy == 0 ? dx : saturate((down + reach) / dy) * dx;
        const int end = (int)(x + fmaxf(first, last) + reach + 1);
        for (int column = (int)(x + fminf(first, last) - reach); column < end; column++) {
            float across = (float)column + 0.5f - x;
            float along = saturate((across * dx + down * dy) / (dx * dx + dy * dy + 1e-9f));
            blend_pixel(canvas, column, row, colour,
                        (uint32_t)(255 * saturate(reach - hypotf(across - along * dx, down - along * dy))));
        }
    }
}

/* Decodes UTF-8. A broken sequence gives a wrong character, and never passes the text's end. */
static int next_code_point(const char **text) {
    const uint8_t *next = (const uint8_t *)*text;
    int code = *next++;
    int continuations = 0;
    if (code >= 0xf0)
        continuations = 3;
    else if (code >= 0xe0)
        continuations = 2;
    else if (code >= 0xc0)
        continuations = 1;
    if (continuations)
        code &= 0x3f >> continuations;
    for (; continuations > 0 && (*next & 0xc0) == 0x80; continuations--)
        code = code << 6 | (*next++ & 0x3f);
    *text = (const char *)next;
    return code;
}

static const stbtt_fontinfo *font_of(const hud_canvas *canvas, text_style style) {
    return &canvas->face->fonts[STYLES[style].weight];
}

static float advance_of(const hud_canvas *canvas, text_style style, int code) {
    int advance;
    stbtt_GetCodepointHMetrics(font_of(canvas, style), code, &advance, NULL);
    return (float)advance * stbtt_ScaleForMappingEmToPixels(font_of(canvas, style), STYLES[style].size);
}

float canvas_measure(const hud_canvas *canvas, text_style style, const char *text) {
    float width = 0;
    while (*text)
        width += advance_of(canvas, style, next_code_point(&text));
    return width;
}

static const cached_glyph *find_glyph(const hud_canvas *canvas, text_style style, int code, int phase) {
    cached_glyph *glyph = &canvas->face->glyphs[style][code % CACHED_CODES][phase];
    if (glyph->code == code && glyph->scale == canvas->scale)
        return glyph;
    stbtt_FreeBitmap(glyph->coverage, NULL);
    *glyph = (cached_glyph){.code = code, .scale = canvas->scale};
    const stbtt_fontinfo *font = font_of(canvas, style);
    float size = stbtt_ScaleForMappingEmToPixels(font, STYLES[style].size * canvas->scale);
    glyph->coverage = stbtt_GetCodepointBitmapSubpixel(font, size, size, (float)phase / SUBPIXEL_PHASES, 0, code,
                                                       &glyph->width, &glyph->height, &glyph->x, &glyph->y);
    /* Light text looks thin when blended on sRGB-encoded values, so a gamma thickens it. */
    for (int i = 0; glyph->coverage && i < glyph->width * glyph->height; i++)
        glyph->coverage[i] = (uint8_t)lroundf(255 * powf((float)glyph->coverage[i] / 255, 0.75f));
    return glyph;
}

static void draw_glyph(hud_canvas *canvas, float x, int baseline, text_style style, uint32_t colour, int code) {
    int subpixel_x = to_pixels(canvas, fmaxf(x, 0) * SUBPIXEL_PHASES);
    const cached_glyph *glyph = find_glyph(canvas, style, code, subpixel_x % SUBPIXEL_PHASES);
    if (!glyph->coverage)
        return;
    int left = subpixel_x / SUBPIXEL_PHASES + glyph->x;
    int top = baseline + glyph->y;
    for (int row = 0; row < glyph->height; row++)
        for (int column = 0; column < glyph->width; column++)
            blend_pixel(canvas, left + column, top + row, colour, glyph->coverage[row * glyph->width + column]);
}

void canvas_text(hud_canvas *canvas, float x, float y, float room, text_style style, uint32_t colour,
                 const char *text) {
    const float half_capital_height = 0.36f; /* in ems */
    int baseline = to_pixels(canvas, y + STYLES[style].size * half_capital_height);
    float end = INFINITY;
    if (canvas_measure(canvas, style, text) > room + 0.5f)
        end = x + room - advance_of(canvas, style, ELLIPSIS);
    while (*text) {
        int code = next_code_point(&text);
        float next = x + advance_of(canvas, style, code);
        if (next > end) {
            draw_glyph(canvas, x, baseline, style, colour, ELLIPSIS);
            return;
        }
        draw_glyph(canvas, x, baseline, style, colour, code);
        x = next;
    }
}
