/* Puts a draw list's items and placements where vertex shaders read them, and draws its batches. */
#include "gl/backend.h"

/* Mirrors weir_gl.glsl's. */
typedef struct frame_block {
    uint32_t srgb_slabs, shadows_across, first_placement;
    float anisotropy;
    float depth_map[2], y_sign;
} frame_block;

/* The texture starts small, and doubles up to the rows that the budget has for it. */
static void upload_list(weir_gl *gl, const weir_draw_list *list) {
    uint32_t items = list->item_count * (uint32_t)sizeof(weir_item) / 4,
             placements = list->placement_count * (uint32_t)sizeof(weir_placement) / 4;
    uint32_t rows = (uint32_t)WEIR_CLAMP(weir_divide_up(items + placements, ROW_WORDS), 1, gl->list_rows);
    if (4 * rows * ROW_WORDS > gl->list.bytes) {
        weir_gl_texture_destroy(gl, &gl->list);
        gl->list = weir_gl_texture_create(gl, GL_RGBA32UI, ROW_WORDS / 4, WEIR_MIN(2 * rows, gl->list_rows));
    }
    weir_gl_upload_words(gl, gl->list.name, 4, (weir_span){0, items}, list->items);
    weir_gl_upload_words(gl, gl->list.name, 4, (weir_span){items, placements}, list->placements);
    gl->uploaded_list = list;
}

static void bind_sampled(const weir_gl *gl, GLenum unit, GLuint texture) {
    weir_gl_bind_texture(gl, unit, texture);
    gl->api.BindSampler(unit, 0);
}

void weir_gl_bind_list(weir_gl *gl, const weir_draw_list *list) {
    if (gl->uploaded_list != list)
        upload_list(gl, list);
    /* WebGL refuses a draw if an unused sampler of floats has a texture of integers, as geometry's is. */
    for (uint32_t i = 0; i < gl->slab_count; i++)
        bind_sampled(gl, gl->desc.first_unit + i, gl->slabs[i].buffer.name ? 0 : gl->slabs[i].texture.name);
    bind_sampled(gl, unit_of(gl, UNIT_TABLES), gl->tables.name);
    bind_sampled(gl, unit_of(gl, UNIT_SHADOW_TABLE), gl->shadow_table.name);
    bind_sampled(gl, unit_of(gl, UNIT_LIST), gl->list.name);
    bind_sampled(gl, unit_of(gl, UNIT_VERTICES), 0);
    gl->bound_slab = WEIR_NONE;
    gl->api.BindVertexArray(gl->vertex_array);
    bool from_zero = gl->desc.depth_from_zero;
    frame_block frame = {gl->srgb_slabs,
                         gl->shadows_across,
                         list->item_count * (uint32_t)sizeof(weir_item) / 16,
                         (float)gl->desc.anisotropy,
                         {from_zero ? 1.0f : 2.0f, from_zero ? 0.0f : -1.0f},
                         gl->desc.top_row_first ? -1.0f : 1.0f};
    weir_gl_bind_block(gl, BLOCK_FRAME, &frame, sizeof frame);
}

void weir_gl_use_program(weir_gl *gl, unsigned program, uint32_t list) {
    weir_gl_bind_list(gl, &gl->commands->lists[list]);
    gl->api.UseProgram(program);
    gl->first_item = gl->api.GetUniformLocation(program, "weir_first_item");
}

void weir_gl_draw(weir_gl *gl, const weir_batch *batch) {
    if (gl->bound_slab != batch->slab) {
        weir_gl_bind_texture(gl, unit_of(gl, UNIT_VERTICES), gl->slabs[batch->slab].texture.name);
        gl->api.BindBuffer(GL_ELEMENT_ARRAY_BUFFER, gl->slabs[batch->slab].buffer.name);
        gl->bound_slab = batch->slab;
    }
    const weir_draw *first = gl->uploaded_list->draws + batch->first_draw;
    for (const weir_draw *draw = first; draw < first + batch->draw_count; draw++) {
        uintptr_t offset = draw->first_index * sizeof(uint16_t);
        gl->api.Uniform1ui(gl->first_item, draw->first_item);
        gl->api.DrawElementsInstanced(GL_TRIANGLES, (GLsizei)draw->index_count, GL_UNSIGNED_SHORT,
                                      (const void *)offset, /* NOLINT(performance-no-int-to-ptr) */
                                      (GLsizei)draw->item_count);
    }
}
