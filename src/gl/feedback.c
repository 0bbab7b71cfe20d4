/* Feedback without atomics. Each view is drawn again, small, with the pages that its pixels would sample as their
 * colours. That comes back through a pixel buffer once the frame's fence has passed, and is counted here into the
 * pairs that the stream reads. Over a feedback period, the samples move round each square of pixels. */
#include "gl/backend.h"

enum { LEAST_SHRINK = 4 };

/* As in weir_feedback.glsl. */
#define WANTED_AHEAD 0x80000000u

typedef struct feedback_lists {
    const weir_draw_list *lists[2 * WEIR_MAX_VIEWS];
    uint32_t count;
} feedback_lists;

/* How many of a list's pixels, along a side, one of the feedback stands for. A prefetch list is small already. */
static uint32_t cell_side(const weir_draw_list *list, uint32_t shrink) {
    return (uint32_t)weir_divide_up(shrink, WEIR_MAX(list->shrink, 1));
}

static bool all_fit(const gl_feedback *feedback, const feedback_lists *drawn, uint32_t shrink) {
    uint64_t pixels = 0;
    for (uint32_t i = 0; i < drawn->count; i++) {
        const weir_draw_list *list = drawn->lists[i];
        uint64_t width = weir_divide_up(list->width, cell_side(list, shrink)),
                 height = weir_divide_up(list->height, cell_side(list, shrink));
        if (WEIR_MAX(width, height) > feedback->side)
            return false;
        pixels += width * height;
    }
    return pixels <= feedback->readback_pixels;
}

/* Stretches clip space so that each cell is one pixel, and moves it so that its centre is at `offset` in the cell.
 */
static void fit_axis(float to_clip[16], int axis, uint32_t pixels, uint32_t cells, uint32_t cell, float offset) {
    float scale = (float)pixels / (float)(cells * cell), shift = scale - 1 + (1 - 2 * offset) / (float)cells;
    for (int column = 0; column < 4; column++)
        to_clip[4 * column + axis] = to_clip[4 * column + axis] * scale + to_clip[4 * column + 3] * shift;
}

static weir_status draw_list(weir_gl *gl, const weir_draw_list *list, uint32_t shrink,
                             const weir_lighting *lighting, feedback_readback *readback, weir_error *error) {
    const gl_feedback *feedback = &gl->feedback;
    const uint32_t cell = cell_side(list, shrink), phases = list->shrink ? 1 : gl->commands->feedback_mask + 1;
    const uint32_t width = (uint32_t)weir_divide_up(list->width, cell),
                   height = (uint32_t)weir_divide_up(list->height, cell);
    const uint32_t column = feedback->drawn % phases, row = (feedback->drawn / phases + column) % phases;
    view_block view = weir_pbr_view_block(list, lighting, gl->shadow_eye);
    view.shrink = cell * WEIR_MAX(list->shrink, 1);
    fit_axis(view.to_clip, 0, list->width, width, cell, ((float)column + 0.5f) / (float)phases);
    fit_axis(view.to_clip, 1, list->height, height, cell, ((float)row + 0.5f) / (float)phases);
    weir_gl_begin_pass(gl, feedback->reports.name, feedback->depth.name, width, height);
    WEIR_TRY(weir_gl_draw_pass(gl, list, &view, PBR_FEEDBACK, lighting, error));

    uintptr_t offset = 0;
    for (uint32_t i = 0; i < readback->pass_count; i++)
        offset += (uintptr_t)readback->passes[i].pixels * FEEDBACK_PIXEL_BYTES;
    gl->api.BindBuffer(GL_PIXEL_PACK_BUFFER, readback->buffer.name);
    gl->api.ReadPixels(0, 0, (GLsizei)width, (GLsizei)height, GL_RGBA_INTEGER, GL_UNSIGNED_INT,
                       (void *)offset); /* NOLINT(performance-no-int-to-ptr) */
    gl->api.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    float count = WEIR_FEEDBACK_UNIT * list->weight * (float)(view.shrink * view.shrink) / (float)(phases * phases);
    readback->passes[readback->pass_count++] =
        (feedback_pass){width * height, (uint32_t)ceilf(count), list->shrink != 0};
    return WEIR_OK;
}

static bool samples_anything(const weir_gl *gl, const weir_draw_list *list, const weir_lighting *lighting) {
    for (const weir_batch *batch = list->batches; batch < list->batches + list->batch_count; batch++)
        for (int kind = 0; kind < WEIR_ALL_MAPS; kind++)
            if (weir_map_of(batch->material, kind)->texture)
                return true;
    return list->batch_count && gl->has_shadows && lighting->shadows && !list->shrink;
}

static void create_objects(weir_gl *gl, feedback_readback *readback) {
    gl_feedback *feedback = &gl->feedback;
    if (!feedback->reports.name) {
        feedback->reports = weir_gl_texture_create(gl, GL_RGBA32UI, feedback->side, feedback->side);
        feedback->depth = weir_gl_texture_create(gl, GL_DEPTH_COMPONENT32F, feedback->side, feedback->side);
    }
    if (!readback->buffer.name)
        readback->buffer = weir_gl_buffer_create(gl, GL_PIXEL_PACK_BUFFER,
                                                 feedback->readback_pixels * FEEDBACK_PIXEL_BYTES, GL_STREAM_READ);
}

/* A frame has none while the device is so far behind that no buffer is free. */
weir_status weir_gl_draw_feedback(weir_gl *gl, uint32_t views, const weir_lighting *lighting, weir_error *error) {
    const weir_commands *commands = gl->commands;
    gl_feedback *feedback = &gl->feedback;
    feedback_readback *readback = &feedback->readbacks[feedback->drawn % READBACKS];
    if (readback->frame)
        return WEIR_OK;
    feedback_lists drawn = {0};
    for (uint32_t view = 0; view < WEIR_MIN(commands->list_count, WEIR_MAX_VIEWS); view++) {
        const weir_draw_list *list = &commands->lists[view];
        if (!(views >> view & 1) || list->shrink)
            continue;
        if (samples_anything(gl, list, lighting))
            drawn.lists[drawn.count++] = list;
        if (list->ahead && samples_anything(gl, &commands->lists[list->ahead], lighting))
            drawn.lists[drawn.count++] = &commands->lists[list->ahead];
    }
    uint32_t shrink = LEAST_SHRINK;
    while (!all_fit(feedback, &drawn, shrink))
        shrink++;
    readback->frame = commands->frame;
    readback->pass_count = 0;
    weir_status status = WEIR_OK;
    for (uint32_t i = 0; status == WEIR_OK && i < drawn.count; i++) {
        create_objects(gl, readback);
        status = draw_list(gl, drawn.lists[i], shrink, lighting, readback, error);
    }
    feedback->drawn++;
    return status;
}

/* With no memory for a new page, its report is dropped. */
static void count_page(weir_gl *gl, uint32_t key, uint64_t count) {
    gl_feedback *feedback = &gl->feedback;
    uint32_t next = (uint32_t)feedback->words.count;
    uint32_t at = WEIR_RESERVE(&gl->heap, &feedback->words, 2)
                      ? weir_map_put(&gl->heap, &feedback->by_key, key, next)
                      : WEIR_NONE;
    if (at == WEIR_NONE)
        return;
    uint32_t *pair = feedback->words.data + at;
    if (at == next) {
        pair[0] = key;
        pair[1] = 0;
        feedback->words.count += 2;
    }
    pair[1] = (uint32_t)WEIR_MIN(pair[1] + count, INT32_MAX);
}

/* Neighbours mostly report the same pages, so runs are counted at once. */
static void count_pass(weir_gl *gl, const feedback_pass *pass, const uint32_t (*pixels)[4]) {
    for (uint32_t first = 0, end = 0; first < pass->pixels; first = end) {
        while (end < pass->pixels && memcmp(pixels[first], pixels[end], sizeof *pixels) == 0)
            end++;
        for (int i = 0; i < 4 && pixels[first][i]; i++)
            count_page(gl, pixels[first][i] | (pass->is_ahead ? WANTED_AHEAD : 0),
                       (uint64_t)(end - first) * pass->count);
    }
}

static void count_readback(weir_gl *gl, const feedback_readback *readback) {
    size_t bytes = 0;
    for (uint32_t i = 0; i < readback->pass_count; i++)
        bytes += (size_t)readback->passes[i].pixels * FEEDBACK_PIXEL_BYTES;
    gl->api.BindBuffer(GL_PIXEL_PACK_BUFFER, readback->buffer.name);
    const void *mapped = gl->api.MapBufferRange(GL_PIXEL_PACK_BUFFER, 0, (GLsizeiptr)bytes, GL_MAP_READ_BIT);
    const uint32_t(*pixels)[4] = (const uint32_t(*)[4])mapped;
    for (uint32_t i = 0; mapped && i < readback->pass_count; pixels += readback->passes[i++].pixels)
        count_pass(gl, &readback->passes[i], pixels);
    gl->api.UnmapBuffer(GL_PIXEL_PACK_BUFFER);
    gl->api.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
}

void weir_gl_feedback_read(weir_gl *gl, weir_stream *stream, weir_shadows *shadows) {
    gl_feedback *feedback = &gl->feedback;
    for (;; gl->stats.feedback_frames++) {
        feedback_readback *readback = &feedback->readbacks[gl->stats.feedback_frames % READBACKS];
        if (!readback->frame || readback->frame > gl->finished)
            return;
        feedback->words.count = 0;
        weir_map_clear(&feedback->by_key);
        if (readback->pass_count)
            count_readback(gl, readback);
        readback->frame = 0;
        weir_stream_feedback(stream, feedback->words.data, feedback->words.count);
        if (shadows)
            weir_shadows_feedback(shadows, feedback->words.data, feedback->words.count);
    }
}

void weir_gl_feedback_destroy(weir_gl *gl) {
    gl_feedback *feedback = &gl->feedback;
    weir_gl_texture_destroy(gl, &feedback->reports);
    weir_gl_texture_destroy(gl, &feedback->depth);
    for (size_t i = 0; i < READBACKS; i++)
        weir_gl_buffer_destroy(gl, &feedback->readbacks[i].buffer);
    weir_free(&gl->heap, feedback->words.data);
    weir_free(&gl->heap, feedback->by_key.cells);
}
