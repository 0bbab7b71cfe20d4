/* Draws measures, pins and the scale bar on a canvas: over the window, or into the rows of a still. */
#include "../still.h"
#include "cards.h"

#include <stdio.h>

typedef struct annotator {
    hud_canvas *canvas;
    const shown_scene *scene;
    const notes_file *titles; /* optional: each pin then has its note's beside it */
    box3 bounds;              /* of the shapes, in pixels */
} annotator;

static void draw_label(hud_canvas *canvas, float left, float y, const char *text) {
    float width = fminf(canvas_measure(canvas, TEXT_STRONG, text), 260);
    canvas_box(canvas, left, y - 10, width + 12, 20, 5, CARD_FILL);
    canvas_text(canvas, left + 6, y, width, TEXT_STRONG, BRIGHT_TEXT, text);
}

static void draw_disc(hud_canvas *canvas, float x, float y, float radius, uint32_t colour) {
    canvas_line(canvas, x, y, x, y, 2 * radius, colour);
}

static void draw_pin(const annotator *state, float x, float y, const overlay_shape *pin) {
    hud_canvas *canvas = state->canvas;
    const uint8_t alpha = pin->kind == SHAPE_FAR_PIN ? 0x60 : 0xff;
    const bool is_open = pin->note == state->scene->open_note;
    char number[16];
    snprintf(number, sizeof number, "%u", pin->note + 1);
    draw_disc(canvas, x, y, PIN_RADIUS + 1.5f, with_alpha(BRIGHT_TEXT, alpha));
    draw_disc(canvas, x, y, PIN_RADIUS, with_alpha(is_open ? 0x1f6fd6ff : CARD_FILL, alpha));
    canvas_text(canvas, x - canvas_measure(canvas, TEXT_STRONG, number) / 2, y, INFINITY, TEXT_STRONG,
                with_alpha(BRIGHT_TEXT, alpha), number);
    const char *title = state->titles ? notes_get_text(state->titles, pin->note, "title") : "";
    if (*title && pin->kind == SHAPE_PIN)
        draw_label(canvas, x + PIN_RADIUS + 5, y, title);
}

/* Each is light on a dark edge, so that it shows against anything. */
static void draw_shape(void *user, const overlay_shape *shape) {
    const uint32_t MEASURE = 0xffc82dff, EDGE = 0x000000b0;
    const annotator *state = user;
    hud_canvas *canvas = state->canvas;
    const float x = (float)(shape->at[0] - canvas->layer.x) / canvas->scale;
    const float y = (float)(shape->at[1] - canvas->layer.y) / canvas->scale;
    if (shape->kind == SHAPE_LINE || shape->kind == SHAPE_RULE) {
        float to_x = (float)(shape->to[0] - canvas->layer.x) / canvas->scale;
        float to_y = (float)(shape->to[1] - canvas->layer.y) / canvas->scale;
        canvas_line(canvas, x, y, to_x, to_y, 4, EDGE);
        canvas_line(canvas, x, y, to_x, to_y, 2, shape->kind == SHAPE_LINE ? MEASURE : BRIGHT_TEXT);
    } else if (shape->kind == SHAPE_DOT) {
        draw_disc(canvas, x, y, 5, EDGE);
        draw_disc(canvas, x, y, 3.5f, MEASURE);
    } else if (shape->kind == SHAPE_LABEL) {
        draw_label(canvas, x - canvas_measure(canvas, TEXT_STRONG, shape->text) / 2 - 6, y, shape->text);
    } else {
        draw_pin(state, x, y, shape);
    }
}

static void bound_shape(void *user, const overlay_shape *shape) {
    annotator *state = user;
    state->bounds = box3_add(state->bounds, (vec3){shape->at[0], shape->at[1], 0});
    if (shape->kind == SHAPE_LINE || shape->kind == SHAPE_RULE)
        state->bounds = box3_add(state->bounds, (vec3){shape->to[0], shape->to[1], 0});
}

static void list_shapes(const shown_scene *scene, bool has_notes, bool has_scale_bar, shape_sink sink) {
    if (has_notes)
        overlay_draw_notes(scene, sink);
    if (has_scale_bar)
        overlay_draw_scale_bar(scene, sink);
}

void annotate_window(const shown_scene *scene, bool has_scale_bar, hud_canvas *canvas) {
    const double REACH_ACROSS = 80, REACH_DOWN = 20; /* of a label, in points */
    annotator state = {canvas, scene, .bounds = BOX3_EMPTY};
    list_shapes(scene, true, has_scale_bar, (shape_sink){bound_shape, &state});
    if (box3_empty(state.bounds))
        return;
    vec3 low = vec3_scale(state.bounds.low, 1 / canvas->scale),
         size = vec3_scale(box3_size(state.bounds), 1 / canvas->scale);
    canvas_begin(canvas, (float)(low.x - REACH_ACROSS), (float)(low.y - REACH_DOWN),
                 (float)(size.x + 2 * REACH_ACROSS), (float)(size.y + 2 * REACH_DOWN));
    list_shapes(scene, true, has_scale_bar, (shape_sink){draw_shape, &state});
}

/* `over` is premultiplied. */
static void composite(const uint8_t *over, uint8_t *under, size_t pixels) {
    for (; pixels--; over += 4, under += 4) {
        if (!over[3])
            continue;
        uint32_t kept = under[3] * (255u - over[3]), alpha = over[3] * 255u + kept;
        for (int c = 0; c < 3; c++)
            under[c] = (uint8_t)WEIR_MIN((over[c] * 255u * 255 + under[c] * kept + alpha / 2) / alpha, 255);
        under[3] = (uint8_t)((alpha + 127) / 255);
    }
}

weir_status cli_annotate(const still_desc *still, uint32_t top, uint32_t count, uint8_t *rgba, weir_error *error) {
    hud_canvas canvas = {.scale = 1};
    weir_status status = typeface_open(&canvas.face, error);
    canvas_begin(&canvas, 0, (float)top, (float)still->view.width, (float)count);
    canvas.scale = (float)still->scene->pixels_per_point;
    if (status == WEIR_OK && !canvas.rgba)
        status = WEIR_OUT_OF_MEMORY(error);
    if (status == WEIR_OK) {
        annotator state = {&canvas, still->scene, .titles = still->notes};
        list_shapes(still->scene, still->has_notes, still->has_scale_bar, (shape_sink){draw_shape, &state});
        composite(canvas.rgba, rgba, (size_t)still->view.width * count);
    }
    canvas_free(&canvas);
    typeface_close(canvas.face);
    return status;
}
