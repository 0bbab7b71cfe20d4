/* The picture's target. A canvas blends sRGB values as they are and has coarse depths, so the model is drawn into a
 * texture, with its top row first, and a last pass puts that on the canvas. */
#include "web/runtime/web.h"

#include <GLES3/gl3.h>
#include <math.h>

static const char SHOW_VERTEX[] = "uniform vec4 drawn; out vec2 uv; void main() {"
                                  "vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0;"
                                  "uv = vec2(corner.x, 1.0 - corner.y) * drawn.xy;"
                                  "gl_Position = vec4(corner * 2.0 - 1.0, 0.0, 1.0); }";

/* The page takes colours that were multiplied by alpha after they were encoded. */
static const char SHOW_FRAGMENT[] = "uniform sampler2D picture; uniform vec4 drawn; in vec2 uv; out vec4 result;"
                                    "void main() { vec4 light = textureLod(picture, min(uv, drawn.zw), 0.0);"
                                    "vec3 straight = min(light.rgb / max(light.a, 1e-4), 1.0);"
                                    "result = vec4(weir_to_srgb(straight) * light.a, light.a); }";

void page_fit_canvas(uint32_t width, uint32_t height) WEB_IMPORT("fitCanvas");

enum { COLOR, DEPTH };

uint32_t picture_pixel_bytes(uint32_t samples) {
    return samples > 1 ? 4 + 8 * samples : 8;
}

void picture_limit(const web_picture *picture, uint32_t *width, uint32_t *height) {
    double area = (double)*width * *height * picture_pixel_bytes(1);
    double scale = fmin(
        fmin(sqrt((double)picture->most_bytes / area), (double)picture->most_side / WEIR_MAX(*width, *height)), 1);
    *width = (uint32_t)fmax(*width * scale, 1);
    *height = (uint32_t)fmax(*height * scale, 1);
}

static void attach_renderbuffer(const web_picture *picture, int which) {
    glBindRenderbuffer(GL_RENDERBUFFER, picture->renderbuffers[which]);
    glRenderbufferStorageMultisample(GL_RENDERBUFFER, picture->samples > 1 ? (GLsizei)picture->samples : 0,
                                     which == DEPTH ? GL_DEPTH_COMPONENT32F : GL_SRGB8_ALPHA8,
                                     (GLsizei)picture->width, (GLsizei)picture->height);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, which == DEPTH ? GL_DEPTH_ATTACHMENT : GL_COLOR_ATTACHMENT0,
                              GL_RENDERBUFFER, picture->renderbuffers[which]);
}

static void allocate(web_picture *picture) {
    GLuint framebuffers[] = {picture->resolved_framebuffer, picture->drawn_framebuffer};
    glDeleteFramebuffers(2, framebuffers);
    glDeleteRenderbuffers(2, picture->renderbuffers);
    glDeleteTextures(1, &picture->texture);
    glGenFramebuffers(1, &picture->resolved_framebuffer);
    glGenFramebuffers(1, &picture->drawn_framebuffer);
    glGenRenderbuffers(2, picture->renderbuffers);
    glGenTextures(1, &picture->texture);
    glBindTexture(GL_TEXTURE_2D, picture->texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_SRGB8_ALPHA8, (GLsizei)picture->width, (GLsizei)picture->height);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
    glBindFramebuffer(GL_FRAMEBUFFER, picture->resolved_framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, picture->texture, 0);
    glBindFramebuffer(GL_FRAMEBUFFER, picture->drawn_framebuffer);
    if (picture->samples > 1)
        attach_renderbuffer(picture, COLOR);
    else
        glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, picture->texture, 0);
    attach_renderbuffer(picture, DEPTH);
}

void picture_begin(web_picture *picture, const uint32_t size[2], const weir_view *view, uint32_t samples) {
    if ((uint64_t)size[0] * size[1] * picture_pixel_bytes(samples) > picture->most_bytes)
        samples = 1;
    if (size[0] != picture->width || size[1] != picture->height || samples != picture->samples) {
        picture->width = size[0];
        picture->height = size[1];
        picture->samples = samples;
        allocate(picture);
    }
    glBindFramebuffer(GL_FRAMEBUFFER, picture->drawn_framebuffer);
    glViewport(0, 0, (GLsizei)view->width, (GLsizei)view->height);
    glClearBufferfv(GL_COLOR, 0, (float[4]){0});
    glClearBufferfv(GL_DEPTH, 0, &(float){0});
}

weir_status picture_show(web_picture *picture, const weir_view *view, weir_error *error) {
    const GLint width = (GLint)view->width, height = (GLint)view->height;
    if (picture->samples > 1) {
        glBindFramebuffer(GL_DRAW_FRAMEBUFFER, picture->resolved_framebuffer);
        glBlitFramebuffer(0, 0, width, height, 0, 0, width, height, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    }
    if (!picture->program)
        WEIR_TRY(weir_gl_create_program(session.gl, SHOW_VERTEX, SHOW_FRAGMENT, &picture->program, error));
    page_fit_canvas(session.width, session.height);
    glBindFramebuffer(GL_FRAMEBUFFER, 0);
    glViewport(0, 0, (GLsizei)session.width, (GLsizei)session.height);
    glDisable(GL_CULL_FACE);
    glUseProgram(picture->program);
    glActiveTexture(GL_TEXTURE0);
    glBindTexture(GL_TEXTURE_2D, picture->texture);
    /* The part that was drawn, and the centre of its last texel. */
    const float across = (float)picture->width, down = (float)picture->height;
    glUniform4f(glGetUniformLocation(picture->program, "drawn"), (float)width / across, (float)height / down,
                ((float)width - 0.5f) / across, ((float)height - 0.5f) / down);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    return WEIR_OK;
}
