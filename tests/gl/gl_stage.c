/* A stage on EGL. The back end gets its functions through a loader that wraps those which allocate or give limits.
 */
#include "gl/gl_stage.h"

#include "base/common.h"
#include "base/srgb.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>

#define GL(name) ((__typeof__(name) *)eglGetProcAddress(#name))

enum { MOST_NAMES = 4096, BC7_SRGB = 0x8e8d, BC5 = 0x8dbd };

static struct {
    gl_device device;
    uint64_t textures[MOST_NAMES], buffers[MOST_NAMES], bytes, peak;
} counted;

static void count(uint64_t *object, uint64_t bytes) {
    counted.bytes += bytes - *object;
    counted.peak = WEIR_MAX(counted.peak, counted.bytes);
    *object = bytes;
}

static GLuint bound(GLenum binding) {
    GLint name = 0;
    GL(glGetIntegerv)(binding, &name);
    assert_in_range(name, 1, MOST_NAMES - 1);
    return (GLuint)name;
}

static void get_integer(GLenum name, GLint *value) {
    GL(glGetIntegerv)(name, value);
    if (name == GL_MAX_TEXTURE_SIZE)
        *value = WEIR_OR(counted.device.most_side, *value);
    if (name == GL_MAX_TEXTURE_IMAGE_UNITS)
        *value = WEIR_OR(counted.device.units, *value);
}

static void texture_storage(GLenum target, GLsizei levels, GLenum format, GLsizei width, GLsizei height) {
    assert_in_range(WEIR_MAX(width, height), 1, WEIR_OR(counted.device.most_side, INT32_MAX));
    uint64_t texel_bytes = format == GL_RGBA32UI ? 16 : 4;
    count(&counted.textures[bound(GL_TEXTURE_BINDING_2D)],
          (uint64_t)width * (uint64_t)height * (format == BC7_SRGB || format == BC5 ? 1 : texel_bytes));
    GL(glTexStorage2D)(target, levels, format, width, height);
}

static void buffer_data(GLenum target, GLsizeiptr size, const void *data, GLenum usage) {
    static const GLenum BINDINGS[][2] = {{GL_UNIFORM_BUFFER, GL_UNIFORM_BUFFER_BINDING},
                                         {GL_ELEMENT_ARRAY_BUFFER, GL_ELEMENT_ARRAY_BUFFER_BINDING},
                                         {GL_PIXEL_PACK_BUFFER, GL_PIXEL_PACK_BUFFER_BINDING},
                                         {GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER_BINDING}};
    size_t i = 0;
    while (i + 1 < WEIR_COUNT(BINDINGS) && BINDINGS[i][0] != target)
        i++;
    count(&counted.buffers[bound(BINDINGS[i][1])], (uint64_t)size);
    GL(glBufferData)(target, size, data, usage);
}

static void delete_textures(GLsizei number, const GLuint *names) {
    for (GLsizei i = 0; i < number; i++)
        count(&counted.textures[names[i]], 0);
    GL(glDeleteTextures)(number, names);
}

static void delete_buffers(GLsizei number, const GLuint *names) {
    for (GLsizei i = 0; i < number; i++)
        count(&counted.buffers[names[i]], 0);
    GL(glDeleteBuffers)(number, names);
}

static weir_gl_function get_function(const char *name) {
    static const struct {
        const char *name;
        weir_gl_function function;
    } WRAPPED[] = {{"glGetIntegerv", (weir_gl_function)get_integer},
                   {"glTexStorage2D", (weir_gl_function)texture_storage},
                   {"glBufferData", (weir_gl_function)buffer_data},
                   {"glDeleteTextures", (weir_gl_function)delete_textures},
                   {"glDeleteBuffers", (weir_gl_function)delete_buffers}};
    for (size_t i = 0; i < WEIR_COUNT(WRAPPED); i++)
        if (strcmp(name, WRAPPED[i].name) == 0)
            return WRAPPED[i].function;
    return eglGetProcAddress(name);
}

/* Mesa gives the latest version that it has, unless it is told to give the least that Weir takes. */
static void create_context(gl_stage *shown, bool is_desktop) {
    setenv("MESA_GLES_VERSION_OVERRIDE", "3.0", 1);
    setenv("MESA_GL_VERSION_OVERRIDE", "3.3", 1);
    shown->display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    assert_true(eglInitialize(shown->display, NULL, NULL) &&
                eglBindAPI(is_desktop ? EGL_OPENGL_API : EGL_OPENGL_ES_API));
    EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, is_desktop ? 3 : 0, EGL_NONE};
    shown->context = eglCreateContext(shown->display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    assert_true(shown->context && eglMakeCurrent(shown->display, EGL_NO_SURFACE, EGL_NO_SURFACE, shown->context));
    GLuint targets[2];
    GL(glGenFramebuffers)(1, &shown->framebuffer);
    GL(glBindFramebuffer)(GL_FRAMEBUFFER, shown->framebuffer);
    GL(glGenRenderbuffers)(2, targets);
    for (int depth = 0; depth < 2; depth++) {
        GL(glBindRenderbuffer)(GL_RENDERBUFFER, targets[depth]);
        GL(glRenderbufferStorage)
        (GL_RENDERBUFFER, depth ? GL_DEPTH_COMPONENT32F : GL_SRGB8_ALPHA8, GL_STAGE_WIDTH, GL_STAGE_HEIGHT);
        GL(glFramebufferRenderbuffer)
        (GL_FRAMEBUFFER, depth ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, targets[depth]);
    }
}

gl_stage gl_stage_open(const char *pack, gl_device device, weir_gl_desc desc) {
    memset(&counted, 0, sizeof counted);
    counted.device = device;
    desc.get_function = get_function;
    desc.budget_bytes = WEIR_OR(desc.budget_bytes, 64 << 20);
    desc.top_row_first = true;
    weir_pack_info info = inspect(pack);
    gl_stage shown = {.view = weir_view_framing(&info, GL_STAGE_WIDTH, GL_STAGE_HEIGHT),
                      .lighting = {.unlit = true},
                      .budget_bytes = desc.budget_bytes};
    create_context(&shown, device.is_desktop);
    weir_error error;
    weir_bytes bytes;
    assert_ok(weir_gl_create(&desc, &shown.gl, &error));
    weir_stream_desc stream = weir_gl_stream_desc(shown.gl);
    stream.feedback_period = 4;
    assert_ok(weir_stream_create(&stream, &shown.stream, &error));
    assert_ok(
        weir_shadows_create(shown.stream, &(weir_shadows_desc){.layout = stream.layout}, &shown.shadows, &error));
    assert_ok(weir_bytes_open_file(pack, NULL, &bytes, &error));
    assert_ok(weir_stream_open(shown.stream, &bytes, &shown.pack, &error));
    assert_ok(weir_instance_create(shown.stream, &(weir_instance_desc){.asset = weir_pack_scene(shown.pack)},
                                   &shown.scene, &error));
    return shown;
}

void gl_stage_close(gl_stage *shown) {
    weir_shadows_destroy(shown->shadows);
    weir_stream_destroy(shown->stream);
    weir_gl_destroy(shown->gl);
    assert_int_equal(counted.bytes, 0);
    assert_int_equal(GL(glGetError)(), GL_NO_ERROR);
    eglMakeCurrent(shown->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglDestroyContext(shown->display, shown->context);
    eglTerminate(shown->display);
}

static void draw_with_program(const gl_stage *shown) {
    const weir_draw_list *list = shown->commands.lists;
    weir_gl_use_program(shown->gl, shown->program, 0);
    GL(glUniformMatrix4fv)(GL(glGetUniformLocation)(shown->program, "to_clip"), 1, GL_FALSE, list->to_clip);
    for (const weir_batch *batch = list->batches; batch < list->batches + list->batch_count; batch++) {
        GL(glUniform1ui)
        (GL(glGetUniformLocation)(shown->program, "map"), batch->material->maps[WEIR_MAP_BASE_COLOR].texture);
        GL(glFrontFace)(batch->mirrored ? GL_CCW : GL_CW);
        weir_gl_draw(shown->gl, batch);
    }
}

void gl_stage_step(gl_stage *shown) {
    weir_error error;
    weir_view views[WEIR_MAX_VIEWS] = {shown->view};
    weir_shadow_work work;
    float sun[3];
    uint64_t finished = weir_gl_feed(shown->gl, shown->stream, shown->shadows);
    uint32_t count =
        1 + weir_shadows_plan(shown->shadows, weir_lighting_shadow_sun(&shown->lighting, sun), views, 1);
    assert_ok(weir_stream_update(shown->stream, &(weir_frame){++shown->frames, finished, views, count},
                                 &shown->commands, &error));
    weir_shadows_follow(shown->shadows, &shown->commands, &work);
    assert_ok(weir_gl_begin(shown->gl, &shown->commands, &error));
    assert_ok(weir_gl_draw_shadows(shown->gl, &work, &error));
    assert_ok(weir_gl_draw_feedback(shown->gl, 1, &shown->lighting, &error));
    GL(glBindFramebuffer)(GL_FRAMEBUFFER, shown->framebuffer);
    GL(glViewport)(0, 0, GL_STAGE_WIDTH, GL_STAGE_HEIGHT);
    GL(glClearBufferfv)(GL_COLOR, 0, (float[4]){0});
    GL(glClearBufferfv)(GL_DEPTH, 0, &(float){0});
    if (shown->program)
        draw_with_program(shown);
    else
        assert_ok(weir_gl_draw_pbr(shown->gl, 0, &shown->lighting, &error));
    weir_gl_end(shown->gl);
    GL(glFinish)();
    assert_int_equal(GL(glGetError)(), GL_NO_ERROR);
    weir_stream_wait(shown->stream);
    weir_stream_get_stats(shown->stream, &shown->stats);
    assert_int_equal(counted.peak, weir_gl_get_stats(shown->gl).peak_device_bytes);
    assert_in_range(counted.peak, 1, shown->budget_bytes);
}

picture gl_stage_settle(gl_stage *shown) {
    enum { MOST_FRAMES = 500 };
    for (int frame = 0; frame == 0 || shown->stats.state == WEIR_STREAM_LOADING; frame++) {
        assert_in_range(frame, 0, MOST_FRAMES);
        gl_stage_step(shown);
    }
    picture image = picture_create(GL_STAGE_WIDTH, GL_STAGE_HEIGHT);
    GL(glReadPixels)(0, 0, GL_STAGE_WIDTH, GL_STAGE_HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, image.rgba);
    weir_srgb_unpremultiply(image.rgba, (size_t)GL_STAGE_WIDTH * GL_STAGE_HEIGHT);
    return image;
}
