/* Makes the draws of shading/pbr_passes.h in OpenGL, for pictures, feedback and shadows. There is no depth
 * pre-pass: feedback does not need one, and it would fetch every vertex twice. */
#include "gl/backend.h"

/* For PIPELINE_BIASED. Depth is reversed, so a negative offset is away from the eye. */
static const float PREVIEW_OFFSET_SLOPE = -2, PREVIEW_OFFSET = -16;

typedef struct list_recorder {
    pbr_recorder base;
    weir_gl *gl;
    uint32_t bound_key; /* or WEIR_NONE */
} list_recorder;

static void bind_material(pbr_recorder *base, const material_block *block) {
    weir_gl_bind_block(((list_recorder *)base)->gl, BLOCK_MATERIAL, block, sizeof *block);
}

static void enable_if(const gl_functions *api, GLenum state, bool on) {
    if (on)
        api->Enable(state);
    else
        api->Disable(state);
}

static void set_state(const gl_functions *api, uint32_t key) {
    GLboolean writes = key & PIPELINE_FEEDBACK_ONLY || weir_pbr_writes_color(key);
    api->ColorMask(writes, writes, writes, writes);
    api->DepthMask(!(key & PIPELINE_BLENDED));
    api->FrontFace(key & PIPELINE_MIRRORED ? GL_CW : GL_CCW);
    enable_if(api, GL_CULL_FACE, !(key & PIPELINE_TWO_SIDED));
    enable_if(api, GL_POLYGON_OFFSET_FILL, key & PIPELINE_BIASED);
    enable_if(api, GL_BLEND, key & PIPELINE_BLENDED && !(key & PIPELINE_FEEDBACK_ONLY));
    if (key & PIPELINE_BACKING)
        api->BlendFuncSeparate(GL_ONE_MINUS_DST_ALPHA, GL_ONE, GL_ONE, GL_ONE_MINUS_SRC_ALPHA);
    else if (key & PIPELINE_TINTING)
        api->BlendFuncSeparate(GL_ZERO, GL_SRC_COLOR, GL_ONE, GL_ONE_MINUS_SRC_ALPHA);
    else
        api->BlendFuncSeparate(GL_ONE, GL_ONE_MINUS_SRC_ALPHA, GL_ONE, GL_ONE_MINUS_SRC_ALPHA);
}

static weir_status draw_batch(pbr_recorder *base, uint32_t key, const weir_batch *batch, weir_error *error) {
    list_recorder *recorder = (list_recorder *)base;
    weir_gl *gl = recorder->gl;
    if (key != recorder->bound_key) {
        const gl_program *program;
        WEIR_TRY(weir_gl_pbr_program(gl, key, &program, error));
        gl->api.UseProgram(program->name);
        gl->api.Uniform1ui(program->pipeline_key, key);
        gl->first_item = program->first_item;
        set_state(&gl->api, gl->desc.top_row_first ? key ^ PIPELINE_MIRRORED : key);
        recorder->bound_key = key;
    }
    weir_gl_draw(gl, batch);
    return WEIR_OK;
}

weir_status weir_gl_draw_pass(weir_gl *gl, const weir_draw_list *list, const view_block *view, pbr_pass pass,
                              const weir_lighting *lighting, weir_error *error) {
    list_recorder recorder = {{list, bind_material, draw_batch}, gl, WEIR_NONE};
    clip_block clip = weir_pbr_clip_block(list);
    weir_gl_bind_list(gl, list);
    weir_gl_bind_block(gl, BLOCK_VIEW, view, sizeof *view);
    weir_gl_bind_block(gl, BLOCK_CLIP, &clip, sizeof clip);
    /* WebGL wants a buffer for each block, even one that is not read. */
    bind_material(&recorder.base, &(material_block){0});
    gl->api.Enable(GL_DEPTH_TEST);
    gl->api.DepthFunc(GL_GEQUAL);
    gl->api.PolygonOffset(PREVIEW_OFFSET_SLOPE, PREVIEW_OFFSET);
    weir_status status = weir_pbr_record(&recorder.base, pass, lighting, gl->has_shadows, error);
    set_state(&gl->api, 0);
    return status;
}

weir_status weir_gl_draw_pbr(weir_gl *gl, uint32_t list, const weir_lighting *lighting, weir_error *error) {
    if (list >= gl->commands->list_count)
        return WEIR_FAIL(error, WEIR_INVALID, "the frame has no list %u", list);
    if (!gl->is_es)
        gl->api.Enable(GL_DESKTOP_FRAMEBUFFER_SRGB);
    view_block view = weir_pbr_view_block(&gl->commands->lists[list], lighting, gl->shadow_eye);
    return weir_gl_draw_pass(gl, &gl->commands->lists[list], &view, PBR_PICTURE, lighting, error);
}

void weir_gl_begin_pass(const weir_gl *gl, GLuint color, GLuint depth, uint32_t width, uint32_t height) {
    weir_gl_attach(gl, gl->to_framebuffer, color, depth);
    gl->api.Viewport(0, 0, (GLsizei)width, (GLsizei)height);
    gl->api.Disable(GL_SCISSOR_TEST);
    gl->api.Disable(GL_STENCIL_TEST);
    set_state(&gl->api, 0);
    gl->api.ClearBufferfv(GL_DEPTH, 0, &(float){0});
    if (color)
        gl->api.ClearBufferuiv(GL_COLOR, 0, (GLuint[4]){0});
}

static weir_status draw_shadow_pass(weir_gl *gl, const weir_shadow_pass *pass, weir_error *error) {
    const weir_draw_list *list = &gl->commands->lists[pass->list];
    if (!gl->shadow_depth.name)
        gl->shadow_depth =
            weir_gl_texture_create(gl, GL_DEPTH_COMPONENT32F, WEIR_SHADOW_PASS_SIDE, WEIR_SHADOW_PASS_SIDE);
    weir_gl_begin_pass(gl, 0, gl->shadow_depth.name, list->width, list->height);
    /* Upside down, as a page has its top row first. */
    view_block view = weir_pbr_view_block(list, &(weir_lighting){0}, gl->shadow_eye);
    for (int column = 0; column < 4 && !gl->desc.top_row_first; column++)
        view.to_clip[4 * column + 1] *= -1;
    WEIR_TRY(weir_gl_draw_pass(gl, list, &view, PBR_CASTERS, NULL, error));
    for (const weir_shadow_copy *page = pass->copies; page < pass->copies + pass->copy_count; page++) {
        texture_copy copy = {gl->shadow_depth.name, weir_gl_shadow_slab(gl, page->place.slab),
                             .from = {page->x, page->y}, .width = WEIR_SHADOW_PAGE_SIDE,
                             .height = WEIR_SHADOW_PAGE_SIDE};
        weir_gl_shadow_corner(gl, page->place.slot, copy.to);
        weir_gl_copy(gl, GL_DEPTH_BUFFER_BIT, &copy);
    }
    return WEIR_OK;
}

weir_status weir_gl_draw_shadows(weir_gl *gl, const weir_shadow_work *work, weir_error *error) {
    if (!work->pass_count && !work->table_words)
        return WEIR_OK;
    if (!gl->desc.shadows)
        return WEIR_FAIL(error, WEIR_INVALID, "the back end was created without `shadows`");
    for (uint32_t i = 0; i < work->pass_count; i++)
        WEIR_TRY(draw_shadow_pass(gl, &work->passes[i], error));
    weir_gl_upload_words(gl, gl->shadow_table.name, 4, (weir_span){0, work->table_words}, work->table);
    gl->has_shadows = work->table_words != 0;
    gl->shadow_eye = VEC3(work->eye);
    return WEIR_OK;
}
