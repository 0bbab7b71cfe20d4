/* Weir's run time in a browser's worker, as WebAssembly. One instance shows one pack.
 *   session.c   opening the pack, its budget and its marks
 *   controls.c  what the page may ask
 *   frames.c    when to load and when to draw, and whether the picture has settled
 *   picture.c   the target that is drawn into, and showing it on the canvas
 *   fetch.c     the byte source: src/http's client, carried by `fetch`
 *   kept.c      pages that have been fetched once
 *   webgl.c     OpenGL ES's functions, on WebGL's
 *   jpeg.c      version 1's JPEG pages
 *   omitted.c   what stands in for the codecs that a build leaves out
 *   print.c     vsnprintf
 *   math.c      sines and powers
 * ../src/runtime.ts declares the exports and the imports for TypeScript. Nothing here may block. */
#ifndef WEIR_WEB_H
#define WEIR_WEB_H

#include "base/common.h"
#include "viewer/pacing.h"
#include "viewer/scene.h"

#include <weir/gl.h>

/* The linters read this as native code. */
#ifdef __wasm__
#define WEB_IMPORT(name) __attribute__((import_module("page"), import_name(name)))
#define WEB_EXPORT(name) __attribute__((export_name(name)))
#else
#define WEB_IMPORT(name)
#define WEB_EXPORT(name)
#endif

/* The bits of `device` in web_start. */
enum { DEVICE_SOFTWARE = 1, DEVICE_BLOCKS = 2, DEVICE_DEPTH_FROM_ZERO = 4, DEVICE_DENSE = 8 };

typedef struct web_picture {
    uint64_t most_bytes;
    uint32_t most_side;
    uint32_t width, height, samples; /* as allocated */
    unsigned program, texture, renderbuffers[2], drawn_framebuffer, resolved_framebuffer;
} web_picture;

/* The size of a screenshot, or zeros, and where the canvas's tile of it starts. */
typedef struct screenshot_part {
    uint32_t width, height, left, top;
} screenshot_part;

typedef struct web_session {
    uint32_t device;
    bool budget_is_exact;
    uint32_t width, height; /* of the canvas */
    uint64_t budget_bytes, screen_pixels;
    weir_bytes bytes;
    weir_error failure; /* that ends the session */

    bool is_open; /* so the rest is set */
    shown_scene shown;
    weir_gl *gl;
    weir_shadows *shadows;
    uint32_t feedback_period, samples;
    bool may_have_shadows;
    screenshot_part part;
    web_picture picture;
    frame_pacing pacing;
    bool has_changed; /* the camera or the lighting, since the last frame */
} web_session;

extern web_session session;

/* session.c. Starts the stream once the header has come. */
void session_advance(void);
/* A copy of the scene, whose camera has the size of any screenshot that is being taken. */
shown_scene session_whole_scene(void);

/* picture.c */

/* What a pixel takes on the device. */
uint32_t picture_pixel_bytes(uint32_t samples);
/* Shrinks a canvas's size to one that the picture's share of the budget holds. */
void picture_limit(const web_picture *picture, uint32_t *width, uint32_t *height);
/* Binds and clears a target for a view, on a canvas of the limited size. It gets fewer samples if those do not fit.
 */
void picture_begin(web_picture *picture, const uint32_t size[2], const weir_view *view, uint32_t samples);
/* Stretches what was drawn over the canvas. */
weir_status picture_show(web_picture *picture, const weir_view *view, weir_error *error);

/* fetch.c */

weir_bytes fetch_open(void);
/* Starts the requests that the reads so far need, and finishes those that need none. */
void fetch_advance(void);
/* How many reads have finished well. */
uint64_t fetch_finished_reads(void);
bool fetch_is_busy(void);
bool fetch_found_change(void);

/* kept.c */

bool kept_read(weir_read *read);
void kept_add(const weir_read *read);

/* omitted.c */

extern const bool web_has_all_codecs;
/* Has the page start again, with the larger build. */
_Noreturn void web_need_all_codecs(void);

/* webgl.c */
weir_gl_function webgl_function(const char *name);

#endif
