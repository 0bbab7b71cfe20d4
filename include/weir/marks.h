/* Marks: paint on the streamed textures of one instance, and rays to place it. See docs/overlay.md.
 *
 *     weir_ray ray = weir_view_ray(&view, mouse_x, mouse_y);
 *     ray.wait = true;
 *     if (weir_stream_cast_ray(stream, &ray, &hit, &error) == WEIR_OK) {
 *         weir_ball ball = {{hit.position[0], hit.position[1], hit.position[2]}, radius, .wait = true};
 *         weir_mark_ball(stream, hit.instance, &paint, &ball, NULL, &error);
 *     }
 *
 * These are calls on the stream, so make them from one thread at a time. Those on an instance return WEIR_NOT_READY
 * until weir_pack_status is WEIR_OK. A call that fails changes no mark. Marks move with their instance and are
 * destroyed with it. Together they may take half of the stream's `host_bytes`; beyond that is WEIR_NO_MEMORY. */
#ifndef WEIR_MARKS_H
#define WEIR_MARKS_H

#include <weir/overlay.h>
#include <weir/stream.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rays. The device's triangles are not kept on the host, so a query reads the few pages that it meets and keeps
 * them for the next. Until they have arrived it returns WEIR_NOT_READY, or with `wait` it blocks for them. */

typedef struct weir_ray {
    double origin[3], direction[3]; /* in world space; the direction may have any length */
    double max_distance;            /* default: no limit */
    bool back_faces;                /* also hit the backs of one-sided materials, which are not drawn */
    bool wait;                      /* block for missing pages instead of returning WEIR_NOT_READY */
    /* If above 0, it meets a surface within this distance of the source's, whatever is resident. The pages along it
     * must fit in an eighth of `host_bytes`; after WEIR_NO_MEMORY, cast it in shorter parts. Even with `wait`,
     * it is WEIR_NOT_READY while a pack in its way is opening. */
    double max_error;
} weir_ray;

/* For `max_error`: the source's own triangles. */
#define WEIR_FINEST 1e-300

/* The ray through a point of a view, in pixels from its top left corner. An invalid view gives a ray that
 * weir_stream_cast_ray refuses. */
WEIR_API weir_ray weir_view_ray(const weir_view *view, double x, double y);

typedef struct weir_hit {
    weir_instance instance;
    uint64_t id; /* the instance's, as the caller gave it */
    uint32_t node;
    const weir_material *material;    /* the pack's; lasts until that is closed */
    double distance, position[3];     /* in world space */
    double normal[3];                 /* the triangle's, on the side that the ray came from */
    double uv[2][2];                  /* by UV set */
    double map_uv[WEIR_MAP_COUNT][2]; /* where each of the material's maps is sampled */
} weir_hit;

/* The nearest hit on the finest resident geometry of the instances that are not hidden, or WEIR_NOT_FOUND. Alpha is
 * not tested. */
WEIR_API weir_status weir_stream_cast_ray(weir_stream *stream, const weir_ray *ray, weir_hit *hit,
                                          weir_error *error);

typedef struct weir_value_query {
    uint32_t texture; /* its handle */
    double u, v;      /* from 0 to 1 */
    bool wait;        /* as for a ray */
} weir_value_query;

/* The source's number at a texel of a deep texture of one band, such as an elevation model's height, whatever is
 * resident. WEIR_UNSUPPORTED for any other texture, and WEIR_NOT_FOUND where it has no data. */
WEIR_API weir_status weir_stream_read_value(weir_stream *stream, const weir_value_query *query, float *value,
                                            weir_error *error);

/* Marking */

typedef struct weir_marks_desc {
    uint32_t undo_steps; /* how many can be undone; default none */
} weir_marks_desc;

/* Prepares an instance for marks. Optional, as its first mark does this with the defaults. From then on the host
 * caches the pack's colour pages that are in view, so that even a first mark shows in the next frame. WEIR_INVALID
 * if the instance is already prepared. */
WEIR_API weir_status weir_marks_start(weir_stream *stream, weir_instance instance, const weir_marks_desc *desc,
                                      weir_error *error);

/* Removes an instance's marks and their history, and so undoes weir_marks_start. */
WEIR_API weir_status weir_marks_clear(weir_stream *stream, weir_instance instance, weir_error *error);

typedef struct weir_paint {
    weir_brush brush; /* values are as stored, so sRGB for a colour; `channels` defaults to red, green and blue */
    uint32_t map;     /* the weir_map_kind of the textures to mark; default base colour */
    uint32_t texture; /* if not 0, marks only the texture with this handle */
} weir_paint;

/* weir_mark_disc and weir_mark_ball write the number of texels in the mark to the optional `touched`. */

/* Paints a disc in UV space, as weir_overlay_disc does: on the paint's `texture`, or else on its `map` of every
 * material that the instance draws. */
WEIR_API weir_status weir_mark_disc(weir_stream *stream, weir_instance instance, const weir_paint *paint, double u,
                                    double v, double radius, uint64_t *touched, weir_error *error);

/* A spherical brush. */
typedef struct weir_ball {
    double centre[3], radius; /* in world space */
    double facing[3];         /* if not zero, leaves out the triangles whose fronts face away from this direction */
    bool wait;                /* as for a ray */
} weir_ball;

/* Marks the texels of the instance's surface that lie in a ball, on either side of any UV seam. */
WEIR_API weir_status weir_mark_ball(weir_stream *stream, weir_instance instance, const weir_paint *paint,
                                    const weir_ball *ball, uint64_t *touched, weir_error *error);

/* The instance's overlay on one of its pack's textures, for strokes, stamps and reading; it is made if need be. It
 * has the texture's size and address modes and four 8-bit channels, and lasts until the marks are cleared or
 * loaded. Leave its frames and its list of changes to the stream. With undo, ask for it again in each step. */
WEIR_API weir_status weir_marks_overlay(weir_stream *stream, weir_instance instance, uint32_t texture,
                                        weir_overlay **overlay, weir_error *error);

/* The handle that the instance's materials use in place of `texture`, as of the last update. It differs from
 * `texture` once that is marked, and is 0 for an instance that does not exist. */
WEIR_API uint32_t weir_marks_texture(const weir_stream *stream, weir_instance instance, uint32_t texture);

/* Undo. A step is all the marks up to weir_marks_end_step, such as one drag of a brush. */

WEIR_API weir_status weir_marks_end_step(weir_stream *stream, weir_instance instance, weir_error *error);

/* Takes back the latest step, ended or not. WEIR_NOT_FOUND when none is remembered. */
WEIR_API weir_status weir_marks_undo(weir_stream *stream, weir_instance instance, weir_error *error);

/* Files. These calls block. */

/* Saves all of an instance's marks in one file, or leaves the file as it was. */
WEIR_API weir_status weir_marks_save(weir_stream *stream, weir_instance instance, const char *path,
                                     weir_error *error);

/* Replaces an instance's marks and their history with a file's. They find their textures after a new bake or merge.
 * Those whose texture has changed or gone are not shown, and are kept for the next save.
 * WEIR_INVALID if none finds its texture, as when they were saved from another pack. */
WEIR_API weir_status weir_marks_load(weir_stream *stream, weir_instance instance, const char *path,
                                     weir_error *error);
/* The same, from a file's bytes, which are not kept. */
WEIR_API weir_status weir_marks_load_memory(weir_stream *stream, weir_instance instance, const void *bytes,
                                            size_t size, weir_error *error);

/* How many textures that were marked in the loaded file have changed or gone. */
WEIR_API uint32_t weir_marks_unused(const weir_stream *stream, weir_instance instance);

/* The paths of a file of marks, and of the pack that it was made on. That is read only for a file of version 1. */
typedef struct weir_marks_source {
    const char *marks, *pack;
} weir_marks_source;

/* Writes the marks of all the sources in one file, for their packs' merge. Of two on one texture, the first stays.
 */
WEIR_API weir_status weir_marks_join(const weir_marks_source *sources, size_t count, const char *path,
                                     weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
