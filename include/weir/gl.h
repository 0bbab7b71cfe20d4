/* The OpenGL back end, in the `weir_gl` library, for OpenGL 3.3, OpenGL ES 3.0 and WebGL 2. Each frame:
 *
 *     frame.finished = weir_gl_feed(gl, stream, NULL);
 *     weir_stream_update(stream, &frame, &commands, &error);
 *     weir_gl_begin(gl, &commands, &error);
 *     weir_gl_draw_feedback(gl, 1, &lighting, &error);
 *     weir_gl_draw_pbr(...) or weir_gl_draw(...)              into your own framebuffer
 *     weir_gl_end(gl);
 *
 * Call it with its context current. It links no OpenGL library, and never waits for the device. Its calls change
 * the context's state and do not restore it; docs/opengl.md lists what they touch. */
#ifndef WEIR_GL_H
#define WEIR_GL_H

#include <weir/lighting.h>
#include <weir/shadow.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_gl weir_gl;

typedef void (*weir_gl_function)(void);

typedef struct weir_gl_desc {
    weir_gl_function (*get_function)(const char *name); /* required: eglGetProcAddress, glfwGetProcAddress or so */
    uint64_t budget_bytes; /* required: for all that it allocates on the device; lowered to what that can address */
    bool shadows;          /* sets aside the 4 MiB that weir_gl_draw_shadows needs */
    bool no_blocks;        /* decodes pages to RGBA8, even if the device samples BC7 and BC5 */
    bool depth_from_zero;  /* you have called glClipControl with GL_ZERO_TO_ONE, which gives finer depths */
    bool top_row_first;    /* draws upside down, as Vulkan's pictures lie in memory; that also turns front faces */
    uint32_t first_unit;   /* the texture units below this are yours */
    uint32_t first_block;  /* and so are the binding points of uniform blocks; Weir takes four */
    uint32_t anisotropy;   /* 1 to 4; default 4, the most that a page's border covers */
    weir_allocator allocator;
} weir_gl_desc;

WEIR_API weir_status weir_gl_create(const weir_gl_desc *desc, weir_gl **gl, weir_error *error);
WEIR_API void weir_gl_destroy(weir_gl *gl);

/* The `layout`, `decode` and `max_items` that its stream must have. Set the other fields as you like. The stream's
 * budget is what the back end leaves of its own; it may be lowered, and raised again to that. */
WEIR_API weir_stream_desc weir_gl_stream_desc(const weir_gl *gl);

/* Hands over the feedback of the frames that have finished since the last call, and returns the number of the last
 * of them. `shadows` is optional. */
WEIR_API uint64_t weir_gl_feed(weir_gl *gl, weir_stream *stream, weir_shadows *shadows);

/* Creates and frees slabs, and copies pages and tables. `commands` must last until weir_gl_end. After a failure,
 * only destroy it. */
WEIR_API weir_status weir_gl_begin(weir_gl *gl, const weir_commands *commands, weir_error *error);

/* Carries out weir_shadows_follow's work. Call it before the frame's other draws. */
WEIR_API weir_status weir_gl_draw_shadows(weir_gl *gl, const weir_shadow_work *work, weir_error *error);

/* Finds the pages that the materials' maps and the shadows need, by drawing again at a quarter of the width or
 * less. `views` has a bit for each view that needs them. Call it once a frame; in a frame without it, the stream
 * goes on wanting what it did. */
WEIR_API weir_status weir_gl_draw_feedback(weir_gl *gl, uint32_t views, const weir_lighting *lighting,
                                           weir_error *error);

/* Draws one list with glTF's materials, over the viewport of the bound framebuffer. That has an sRGB or float
 * colour attachment, which gets premultiplied alpha, and a depth attachment cleared to 0. Builds each program when
 * it is first needed. */
WEIR_API weir_status weir_gl_draw_pbr(weir_gl *gl, uint32_t list, const weir_lighting *lighting, weir_error *error);

WEIR_API void weir_gl_end(weir_gl *gl);

/* Shaders of your own */

/* Links a program, which is yours to delete, from the bodies of two shaders. Weir puts before each the #version,
 * and what shaders/weir_gl.glsl declares. */
WEIR_API weir_status weir_gl_create_program(weir_gl *gl, const char *vertex, const char *fragment,
                                            unsigned *program, weir_error *error);

/* Makes such a program current, and binds what it needs for that list. */
WEIR_API void weir_gl_use_program(weir_gl *gl, unsigned program, uint32_t list);

/* Draws a batch of that list. */
WEIR_API void weir_gl_draw(weir_gl *gl, const weir_batch *batch);

/* The buffer that holds a slab of a pool of yours, once a page has been uploaded to it. Slot s starts at s times
 * the pool's slot_bytes. */
WEIR_API unsigned weir_gl_slab_buffer(const weir_gl *gl, uint32_t number);

typedef struct weir_gl_stats {
    uint64_t budget_bytes;                    /* in force */
    uint64_t device_bytes, peak_device_bytes; /* sums of the sizes given to OpenGL */
    uint64_t feedback_frames;                 /* that weir_gl_feed has handed over */
} weir_gl_stats;

WEIR_API weir_gl_stats weir_gl_get_stats(const weir_gl *gl);

#ifdef __cplusplus
}
#endif
#endif
