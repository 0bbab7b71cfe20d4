/* The fixture of weir_gl's tests: a context with no window, whose limits a test may lower, and one pack on it. The
 * sizes that reach OpenGL are counted apart from the back end's own figures, and any error there fails the test. */
#ifndef WEIR_TEST_GL_STAGE_H
#define WEIR_TEST_GL_STAGE_H

#include "support/model.h"

#include <weir/gl.h>

enum { GL_STAGE_WIDTH = 256, GL_STAGE_HEIGHT = 192 };

typedef struct gl_device {
    bool is_desktop;      /* OpenGL 3.3's core profile, and not ES 3.0 */
    int most_side, units; /* what it reports, if not 0 */
} gl_device;

typedef struct gl_stage {
    void *display, *context;
    unsigned framebuffer;
    weir_gl *gl;
    weir_stream *stream;
    weir_shadows *shadows;
    weir_pack pack;
    weir_instance scene;
    weir_view view;
    weir_lighting lighting; /* unlit */
    unsigned program;       /* if set, it draws in place of the ready-made renderer */
    weir_commands commands;
    weir_stream_stats stats;
    uint64_t frames, budget_bytes;
} gl_stage;

/* A budget of zero means 64 MiB. */
gl_stage gl_stage_open(const char *pack, gl_device device, weir_gl_desc desc);
void gl_stage_close(gl_stage *shown);
/* Draws a frame, waits for it and its loads, and checks the budget. */
void gl_stage_step(gl_stage *shown);
picture gl_stage_settle(gl_stage *shown);

#endif
