/* Streams a pack through weir_gl until it settles, on OpenGL ES with no window, and saves the picture.
 *
 * Usage: gles_render PACK OUT.png MEBIBYTES [per-sample] */
#include "check.h"
#include "picture.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl3.h>
#include <inttypes.h>
#include <string.h>
#include <weir/gl.h>

enum { WIDTH = 480, HEIGHT = 360 };

static EGLDisplay start_egl(void) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    require(eglInitialize(display, NULL, NULL), "there is no surfaceless EGL display");
    EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    require(context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context),
            "the device lacks OpenGL ES 3.0");
    return display;
}

static GLuint create_framebuffer(void) {
    GLuint framebuffer, targets[2];
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glGenRenderbuffers(2, targets);
    for (int depth = 0; depth < 2; depth++) {
        glBindRenderbuffer(GL_RENDERBUFFER, targets[depth]);
        glRenderbufferStorage(GL_RENDERBUFFER, depth ? GL_DEPTH_COMPONENT32F : GL_SRGB8_ALPHA8, WIDTH, HEIGHT);
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, depth ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0,
                                  GL_RENDERBUFFER, targets[depth]);
    }
    glClearDepthf(0);
    return framebuffer;
}

static void draw_frame(weir_gl *gl, weir_stream *stream, uint64_t number, const weir_view *view,
                       GLuint framebuffer) {
    weir_error error;
    weir_lighting lighting = {.unlit = true};
    weir_frame frame = {number, weir_gl_feed(gl, stream, NULL), view, 1};
    weir_commands commands;
    CHECK(weir_stream_update(stream, &frame, &commands, &error));
    CHECK(weir_gl_begin(gl, &commands, &error));
    CHECK(weir_gl_draw_feedback(gl, 1, &lighting, &error));
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glViewport(0, 0, WIDTH, HEIGHT);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    CHECK(weir_gl_draw_pbr(gl, 0, &lighting, &error));
    weir_gl_end(gl);
}

int main(int argc, char **argv) {
    bool per_sample = argc == 5 && strcmp(argv[4], "per-sample") == 0;
    require(argc == 4 || per_sample, "Usage: gles_render PACK OUT.png MEBIBYTES [per-sample]");
    uint64_t budget = strtoull(argv[3], NULL, 10) << 20;
    EGLDisplay display = start_egl();
    GLuint framebuffer = create_framebuffer();

    weir_error error;
    weir_gl *gl;
    weir_stream *stream;
    weir_gl_desc device = {.get_function = eglGetProcAddress, .budget_bytes = budget, .no_blocks = !per_sample};
    CHECK(weir_gl_create(&device, &gl, &error));
    weir_stream_desc desc = weir_gl_stream_desc(gl);
    desc.feedback_period = 4;
    CHECK(weir_stream_create(&desc, &stream, &error));

    weir_bytes bytes;
    weir_pack_info info;
    weir_pack pack;
    weir_instance scene;
    CHECK(weir_bytes_open_file(argv[1], NULL, &bytes, &error));
    CHECK(weir_pack_peek(&bytes, &info, &error));
    CHECK(weir_stream_open(stream, &bytes, &pack, &error));
    CHECK(weir_instance_create(stream, &(weir_instance_desc){.asset = weir_pack_scene(pack)}, &scene, &error));

    weir_view view = weir_view_framing(&info, WIDTH, HEIGHT);
    view.occlusion = true;
    weir_stream_stats stats = {.state = WEIR_STREAM_LOADING};
    uint64_t frames = 0;
    while (stats.state == WEIR_STREAM_LOADING) {
        draw_frame(gl, stream, ++frames, &view, framebuffer);
        glFinish(); /* in place of a window's swap */
        weir_stream_get_stats(stream, &stats);
    }
    require(stats.state != WEIR_STREAM_FAILED, stats.failure.message);

    static uint8_t rgba[WIDTH * HEIGHT * 4];
    glReadPixels(0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, rgba);
    save_png(argv[2], rgba, WIDTH, HEIGHT, true);
    printf("{\"frames\": %" PRIu64 ", \"used_bytes\": %" PRIu64 ", \"limited\": %d}\n", frames,
           weir_gl_get_stats(gl).peak_device_bytes, stats.state == WEIR_STREAM_LIMITED);
    weir_stream_destroy(stream);
    weir_gl_destroy(gl);
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglTerminate(display);
    return 0;
}
