/* The state of the OpenGL back end, shared by its files:
 *   backend.c   its life, its fixed objects, and the fences of frames
 *   layout.c    how the budget is divided, within the device's limits
 *   slabs.c     carrying out a stream's commands
 *   lists.c     binding a draw list, and drawing its batches
 *   programs.c  building programs
 *   pbr.c       the ready-made renderer, and shadow passes
 *   feedback.c  drawing feedback, and reading it back
 *
 * Each slab is a texture of its own, so memory can pass between pools. A shader sees them all at once, on a texture
 * unit each, which is why they are few and large. */
#ifndef WEIR_GL_BACKEND_H
#define WEIR_GL_BACKEND_H

#include "base/map.h"
#include "gl/functions.h"
#include "shading/pbr_passes.h"

#include <weir/gl.h>

enum {
    MOST_SLABS = 30,
    FEW_SLABS = 4,    /* programs that sample only so many are quicker to build and to run */
    ROW_WORDS = 2048, /* of a texture of words; as in weir_gl.glsl */
    BLOCK_RING_BYTES = 64 << 10,
    SHADOW_TABLE_ROWS = (WEIR_SHADOW_TABLE_WORDS + ROW_WORDS - 1) / ROW_WORDS,
    READBACKS = 3,
    MOST_FENCES = 8,
    FEEDBACK_PIXEL_BYTES = 16
};

/* Texture units, counted from the one after the slabs'. */
enum {
    UNIT_TABLES,
    UNIT_SHADOW_TABLE,
    FRAGMENT_UNITS,
    UNIT_VERTICES = FRAGMENT_UNITS,
    UNIT_LIST,
    UNIT_UPLOAD,
    OTHER_UNITS
};

/* Binding points, counted from `first_block`. */
typedef enum block_binding { BLOCK_FRAME, BLOCK_VIEW, BLOCK_CLIP, BLOCK_MATERIAL, BLOCK_COUNT } block_binding;

/* A texture or a buffer, and what it counts for against the budget. */
typedef struct gl_object {
    GLuint name;
    uint32_t bytes;
} gl_object;

/* WebGL keeps indices in a buffer that nothing else can read, so geometry has both a texture and a buffer. A pool
 * of the caller's has a buffer, or for shadows a depth texture. */
typedef struct gl_slab {
    gl_object texture, buffer;
} gl_slab;

/* One list's part of a readback. */
typedef struct feedback_pass {
    uint32_t pixels;
    uint32_t count; /* what each adds to a page's */
    bool is_ahead;
} feedback_pass;

typedef struct feedback_readback {
    gl_object buffer;
    uint64_t frame; /* 0 while it is free */
    feedback_pass passes[2 * WEIR_MAX_VIEWS];
    uint32_t pass_count;
} feedback_readback;

typedef struct gl_feedback {
    uint32_t side, readback_pixels;
    gl_object reports, depth;
    feedback_readback readbacks[READBACKS];
    uint32_t drawn; /* frames so far */
    WEIR_ARRAY(uint32_t) words;
    weir_map by_key;
} gl_feedback;

typedef struct gl_program {
    uint32_t key;
    GLuint name;
    GLint first_item, pipeline_key; /* the locations of those uniforms */
} gl_program;

typedef struct frame_fence {
    uint64_t frame;
    GLsync sync;
} frame_fence;

struct weir_gl {
    weir_heap heap;
    weir_gl_desc desc;
    gl_functions api;
    bool is_es, has_blocks;
    weir_gl_stats stats;

    weir_layout layout;
    uint32_t slab_count, list_rows, shadows_across, shadows_down, most_side;
    gl_slab slabs[MOST_SLABS];
    uint32_t srgb_slabs; /* a bit for each */
    bool samples_many;   /* a slab from FEW_SLABS on has been sampled */
    gl_object tables, list, blocks, shadow_table, shadow_depth;
    uint32_t block_offset, block_alignment;
    GLuint vertex_array, from_framebuffer, to_framebuffer;
    gl_feedback feedback;
    WEIR_ARRAY(gl_program) programs; /* the ready-made ones that have been needed */

    frame_fence fences[MOST_FENCES]; /* oldest first */
    uint32_t fence_count;
    uint64_t finished;

    /* Of the current frame. */
    const weir_commands *commands;
    const weir_draw_list *uploaded_list;
    GLint first_item;    /* the location of that uniform in the current program */
    uint32_t bound_slab; /* of geometry, or WEIR_NONE */
    bool has_shadows;
    vec3 shadow_eye;
};

static inline GLenum unit_of(const weir_gl *gl, uint32_t other) {
    return gl->desc.first_unit + gl->slab_count + other;
}

/* backend.c */

void weir_gl_bind_texture(const weir_gl *gl, GLenum unit, GLuint texture);
/* These leave the object bound; a texture on UNIT_UPLOAD. */
gl_object weir_gl_texture_create(weir_gl *gl, GLenum format, uint32_t width, uint32_t height);
gl_object weir_gl_buffer_create(weir_gl *gl, GLenum target, uint32_t bytes, GLenum usage);
void weir_gl_texture_destroy(weir_gl *gl, gl_object *texture);
void weir_gl_buffer_destroy(weir_gl *gl, gl_object *buffer);
/* To a texture whose texels are `channels` words, 1 or 4. */
void weir_gl_upload_words(const weir_gl *gl, GLuint texture, uint32_t channels, weir_span span, const void *words);
/* Binds a framebuffer with just these attachments, of which either may be 0. */
void weir_gl_attach(const weir_gl *gl, GLuint framebuffer, GLuint color, GLuint depth);
void weir_gl_bind_block(weir_gl *gl, block_binding binding, const void *block, size_t size);

/* layout.c. Fills `layout` and the sizes that follow from the budget. */
weir_status weir_gl_plan(weir_gl *gl, weir_error *error);

/* slabs.c */

void weir_gl_slab_destroy(weir_gl *gl, uint32_t number);
/* Creates it if need be. */
GLuint weir_gl_shadow_slab(weir_gl *gl, uint32_t number);

/* A rectangle of texels, between two textures of one format. */
typedef struct texture_copy {
    GLuint source, target;
    uint32_t from[2], to[2], width, height;
} texture_copy;

/* `what` is GL_COLOR_BUFFER_BIT or GL_DEPTH_BUFFER_BIT. */
void weir_gl_copy(const weir_gl *gl, GLbitfield what, const texture_copy *copy);
void weir_gl_shadow_corner(const weir_gl *gl, uint32_t slot, uint32_t corner[2]);

/* lists.c. Binds the textures, the blocks and the vertex array that any program needs for a list. */
void weir_gl_bind_list(weir_gl *gl, const weir_draw_list *list);

/* programs.c. Builds it if it is the first use of such a key. */
weir_status weir_gl_pbr_program(weir_gl *gl, uint32_t key, const gl_program **program, weir_error *error);

/* pbr.c */

/* Binds and clears a target of the back end's own. `color` is of integers, or 0. */
void weir_gl_begin_pass(const weir_gl *gl, GLuint color, GLuint depth, uint32_t width, uint32_t height);
weir_status weir_gl_draw_pass(weir_gl *gl, const weir_draw_list *list, const view_block *view, pbr_pass pass,
                              const weir_lighting *lighting, weir_error *error);

/* feedback.c */

void weir_gl_feedback_destroy(weir_gl *gl);
/* Hands over what the frames up to `finished` drew. */
void weir_gl_feedback_read(weir_gl *gl, weir_stream *stream, weir_shadows *shadows);

#endif
