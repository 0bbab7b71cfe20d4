/* The look that the parts of the window's interface share. Lengths are in points. */
#ifndef WEIR_VIEW_CARDS_H
#define WEIR_VIEW_CARDS_H

#include "canvas.h"
#include "viewer/scene.h"

static const uint32_t CARD_FILL = 0x12161ef0;
static const uint32_t CARD_EDGE = 0xffffff1c;
static const uint32_t SUBTLE_FILL = 0xffffff16;
static const uint32_t BRIGHT_TEXT = 0xeef1f6ff;
static const uint32_t DIM_TEXT = 0x98a2b3ff;
static const uint32_t ACCENT = 0x5aa9ffff;
static const uint32_t ACCENT_FILL = 0x5aa9ff30;

static const float MARGIN = 14;  /* outside a card */
static const float PADDING = 16; /* inside one */
static const float CARD_RADIUS = 10;
static const float ROW_HEIGHT = 20;
static const float PANEL_WIDTH = 256;
static const float TOOLBAR_HEIGHT = 40;

static inline uint32_t with_alpha(uint32_t colour, uint8_t alpha) {
    return (colour & 0xffffff00) | alpha;
}

static inline void begin_card(hud_canvas *canvas, float x, float y, float width, float height) {
    canvas_begin(canvas, x, y, width, height);
    canvas_box(canvas, 0, 0, width, height, CARD_RADIUS, CARD_FILL);
    canvas_outline(canvas, 0, 0, width, height, CARD_RADIUS, 1, CARD_EDGE);
}

/* A label at `x`, and its value against the right edge of a card of that width. Returns where the row ends. */
static inline float draw_row_in(hud_canvas *canvas, float width, float x, float y, const char *label,
                                const char *value) {
    canvas_text(canvas, x, y + ROW_HEIGHT / 2, width, TEXT_BODY, DIM_TEXT, label);
    canvas_text(canvas, width - PADDING - canvas_measure(canvas, TEXT_BODY, value), y + ROW_HEIGHT / 2, width,
                TEXT_BODY, BRIGHT_TEXT, value);
    return y + ROW_HEIGHT;
}

/* annotate.c. Leaves the canvas empty if there is nothing to draw. */
void annotate_window(const shown_scene *scene, bool has_scale_bar, hud_canvas *canvas);

#endif
