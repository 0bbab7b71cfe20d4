/* The state of an extraction of one simplified model. Its files are:
 *   simplified.c         the order of the work, and the GLB
 *   simplified_cut.c     streaming the cut of the hierarchy that has about the triangles asked for
 *   simplified_mesh.c    gathering its triangles, cropping them to the box, and removing any that are too many
 *   simplified_images.c  a level of each texture as a JPEG or a PNG
 *   simplified_ply.c     the PLY */
#ifndef WEIR_BAKE_EXTRACT_SIMPLIFIED_H
#define WEIR_BAKE_EXTRACT_SIMPLIFIED_H

#include "bake/extract/extract.h"

#include <weir/stream.h>

/* Near the start of each file, by which a later one knows that it may replace that. */
#define WEIR_SIMPLIFIED_MARK "Simplified by Weir"

/* Its position is on the job's lattice, in the scene's axes. */
typedef struct simplified_vertex {
    weir_page_vertex at;
    uint32_t material; /* the pack's number */
} simplified_vertex;

typedef struct simplified_image {
    const weir_texture *texture;
    uint32_t level;
    bool is_jpeg;
    bool *needed; /* by page of that level; NULL for all */
    extract_file encoded;
} simplified_image;

typedef struct simplification {
    extraction job;
    const weir_simplify_desc *desc;
    uint32_t node;   /* that is taken */
    box3 bounds;     /* of that, within the box */
    weir_mesh frame; /* only its lattice is set */
    WEIR_ARRAY(simplified_vertex) vertices;
    WEIR_ARRAY(uint32_t) indices;
    WEIR_ARRAY(simplified_image) images;
    uint64_t stream_bytes; /* read for the cut */
} simplification;

/* simplified_cut.c. Leaves the triangles in the job. They may be somewhat more than were asked for. */
weir_status weir_simplified_cut(simplification *state, weir_error *error);

/* simplified_mesh.c */

/* Replaces the job's triangles with a list's. `slabs` are by number, and `materials` the stream's array of them.
 * False when out of memory. */
bool weir_simplified_gather(simplification *state, const weir_draw_list *list, uint8_t *const *slabs,
                            const weir_material *materials);
/* Welds them, and leaves no more than were asked for. False when out of memory. */
bool weir_simplified_trim(simplification *state);

/* simplified_images.c */

/* Returns the image's number, or WEIR_NONE when out of memory. */
uint32_t weir_simplified_add_image(simplification *state, uint32_t texture);
weir_status weir_simplified_encode_images(simplification *state, weir_error *error);

/* Where a map is sampled at a vertex. */
static inline vec3 weir_simplified_map_uv(const weir_material_map *map, const simplified_vertex *vertex) {
    const float *uv = vertex->at.uv[map->uv_set != 0];
    return (vec3){vec3_dot(VEC3(map->transform[0]), (vec3){uv[0], uv[1], 1}),
                  vec3_dot(VEC3(map->transform[1]), (vec3){uv[0], uv[1], 1}), 0};
}

/* simplified_ply.c. Its images go beside it, and replace others only if `may_replace`. */
weir_status weir_simplified_write_ply(simplification *state, extract_file *file, bool may_replace,
                                      weir_error *error);

#endif
