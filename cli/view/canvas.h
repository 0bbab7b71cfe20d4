/* Anti-aliased rounded boxes and text, drawn on the host into a layer. Lengths are in points, each `scale` pixels
 * long. Colours are 0xRRGGBBAA. */
#ifndef WEIR_VIEW_CANVAS_H
#define WEIR_VIEW_CANVAS_H

#include <weir/headless.h>

typedef enum text_style { TEXT_BODY, TEXT_STRONG, TEXT_TITLE, TEXT_SMALL, TEXT_KEY, TEXT_STYLE_COUNT } text_style;

typedef struct typeface typeface;

weir_status typeface_open(typeface **face, weir_error *error);
void typeface_close(typeface *face);

/* Starts zeroed, but for `face` and `scale`. Out of memory, it is empty and draws nothing. */
typedef struct hud_canvas {
    typeface *face;
    float scale;
    uint8_t *rgba;
    weir_layer layer;
} hud_canvas;

/* Clears it, and gives it a place in the window. */
void canvas_begin(hud_canvas *canvas, float x, float y, float width, float height);
void canvas_free(hud_canvas *canvas);

void canvas_box(hud_canvas *canvas, float x, float y, float width, float height, float radius, uint32_t colour);
/* The same shape's edge, `thickness` inwards. */
void canvas_outline(hud_canvas *canvas, float x, float y, float width, float height, float radius, float thickness,
                    uint32_t colour);

/* With round ends. */
void canvas_line(hud_canvas *canvas, float x, float y, float to_x, float to_y, float thickness, uint32_t colour);

/* Text is UTF-8, and `y` is the middle of its line. What is wider than `room` ends in an ellipsis. */
void canvas_text(hud_canvas *canvas, float x, float y, float room, text_style style, uint32_t colour,
                 const char *text);
float canvas_measure(const hud_canvas *canvas, text_style style, const char *text);

#endif
