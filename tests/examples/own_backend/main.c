/* Streams a pack through OpenGL ES until it settles, with no window, and saves the picture.
 *
 * Usage: gles_render PACK OUT.png MEBIBYTES [per-sample] */
#include "backend.h"
#include "check.h"
#include "picture.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <inttypes.h>
#include <string.h>

enum { WIDTH = 480, HEIGHT = 360 };

static EGLDisplay start_egl(void) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    require(eglInitialize(display, NULL, NULL), "there is no surfaceless EGL display");
    EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 2, EGL_NONE};
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    require(context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context),
            "the device lacks OpenGL ES 3.2");

    GLuint framebuffer, targets[2];
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glGenRenderbuffers(2, targets);
    for (int depth = 0; depth < 2; depth++) {
        glBindRenderbuffer(GL_RENDERBUFFER, targets[depth]);
        glRenderbufferStorage(GL_RENDERBUFFER, depth ? GL_DEPTH_COMPONENT24 : GL_SRGB8_ALPHA8, WIDTH, HEIGHT);
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, depth ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0,
                                  GL_RENDERBUFFER, targets[depth]);
    }
    glClearDepthf(0);
    return display;
}

int main(int argc, char **argv) {
    bool per_sample = argc == 5 && strcmp(argv[4], "per-sample") == 0;
    require(argc == 4 || per_sample, "Usage: gles_render PACK OUT.png MEBIBYTES [per-sample]");
    weir_bytes bytes;
    weir_pack_info info;
    weir_error error;
    CHECK(weir_bytes_open_file(argv[1], NULL, &bytes, &error));
    CHECK(weir_pack_inspect(&bytes, &info, &error));
    EGLDisplay display = start_egl();
    require(!per_sample || backend_has_blocks(), "the device cannot sample BC7 and BC5");

    float shares[WEIR_FORMAT_COUNT] = {[WEIR_FORMAT_GEOMETRY] = 1};
    for (int format = WEIR_FORMAT_BC7; format < WEIR_FORMAT_COUNT; format++)
        if (info.format_pages[format])
            shares[per_sample ? format : WEIR_FORMAT_RGBA8] = 3;
    weir_stream_desc desc = {
        .layout = weir_layout_plan_fixed(strtoull(argv[3], NULL, 10) << 20, shares, info.table_words),
        .decode = per_sample ? WEIR_DECODE_PER_SAMPLE : WEIR_DECODE_ON_RESIDENCY,
        .feedback_period = 4,
        .max_items = backend_max_items()};
    weir_stream *stream;
    weir_pack pack;
    weir_instance scene;
    backend gl;
    CHECK(weir_stream_create(&desc, &stream, &error));
    backend_create(&gl, &desc.layout);
    CHECK(weir_bytes_open_file(argv[1], NULL, &bytes, &error));
    CHECK(weir_stream_open(stream, &bytes, &pack, &error));
    CHECK(weir_instance_create(stream, &(weir_instance_desc){.asset = weir_pack_scene(pack)}, &scene, &error));

    weir_view view = weir_view_framing(&info, WIDTH, HEIGHT);
    view.occlusion = true; /* as the back end draws opaque materials as opaque */
    weir_stream_stats stats = {.state = WEIR_STREAM_LOADING};
    while (stats.state == WEIR_STREAM_LOADING) {
        weir_frame frame = {gl.frame + 1, backend_feed(&gl, stream), &view, 1};
        weir_commands commands;
        CHECK(weir_stream_update(stream, &frame, &commands, &error));
        backend_begin(&gl, &commands);
        glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
        backend_draw(&gl, &commands.lists[0]);
        backend_end(&gl);
        weir_stream_get_stats(stream, &stats);
    }
    require(stats.state != WEIR_STREAM_FAILED, stats.failure.message);

    static uint8_t rgba[WIDTH * HEIGHT * 4];
    glReadPixels(0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, rgba);
    save_png(argv[2], rgba, WIDTH, HEIGHT, true);
    printf("{\"frames\": %" PRIu64 ", \"used_bytes\": %" PRIu64 ", \"limited\": %d}\n", gl.frame,
           stats.residency.used_bytes, stats.state == WEIR_STREAM_LIMITED);
    weir_stream_destroy(stream);
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglTerminate(display);
    return 0;
}
