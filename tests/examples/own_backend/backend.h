/* A back end for OpenGL ES 3.2, with one fixed atlas a pool. It draws materials unlit. */
#ifndef GLES_BACKEND_H
#define GLES_BACKEND_H

#include <GLES3/gl32.h>
#include <weir/stream.h>

enum { FRAMES_IN_FLIGHT = 2 };

typedef struct backend {
    weir_layout layout;
    uint32_t first_slab[WEIR_FORMAT_COUNT];
    GLuint pools[WEIR_FORMAT_COUNT]; /* textures; geometry's is a view of `geometry` */
    GLuint geometry, table, table_view, feedback, items, placements, samplers[2], program;
    uint32_t table_words;
    uint64_t frame, finished;
    struct flight {
        GLuint feedback;
        GLsync done;
    } flights[FRAMES_IN_FLIGHT];
} backend;

/* Whether the current context samples BC7 and BC5. */
bool backend_has_blocks(void);
uint32_t backend_max_items(void); /* for weir_stream_desc */

/* `layout` is from weir_layout_plan_fixed. The objects last as long as the current context. */
void backend_create(backend *gl, const weir_layout *layout);

/* Gives the stream the feedback of finished frames, and returns the number of the last. Waits only when
 * FRAMES_IN_FLIGHT are unfinished. */
uint64_t backend_feed(backend *gl, weir_stream *stream);

void backend_begin(backend *gl, const weir_commands *commands);

/* Into an sRGB target whose depth is cleared to 0. */
void backend_draw(const backend *gl, const weir_draw_list *list);

void backend_end(backend *gl);

/* Builds unlit.vert and unlit.frag, with their includes. */
GLuint program_create(void);

#endif
