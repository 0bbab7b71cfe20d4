/* The outline, in the `weir_bake` library: a small, closed, coloured proxy mesh that lies just behind a model's
 * surface. A pack shows it as a preview until the model's own pages arrive. */
#ifndef WEIR_OUTLINE_H
#define WEIR_OUTLINE_H

#include <weir/bake.h>
#include <weir/texture.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Limits of weir_outline_desc. A cell is one voxel of the volume in which the model is voxelized. */
enum {
    WEIR_OUTLINE_DEFAULT_CELLS = 40,
    WEIR_OUTLINE_MIN_CELLS = 4,
    WEIR_OUTLINE_MAX_CELLS = 192,
    WEIR_OUTLINE_MAX_INSET = 1
};

/* A colour over a surface: the factor, times the image if there is one. */
typedef struct weir_outline_paint {
    float factor[3];     /* linear */
    const uint8_t *rgba; /* sRGB; a small level of the texture is best */
    uint32_t width, height;
    uint32_t wrap[2]; /* of weir_wrap */
    const float *uvs; /* two per vertex */
} weir_outline_paint;

/* An indexed triangle mesh to outline. Its arrays are read during the call only. */
typedef struct weir_outline_part {
    const float *positions; /* three per vertex; a triangle with a coordinate that is not finite is skipped */
    size_t vertex_count;
    const uint32_t *indices;
    size_t triangle_count;
    const weir_transform *transform; /* optional */
    const float *colors;             /* optional: three per vertex, linear, multiplying `color` */
    weir_outline_paint color, emissive;
} weir_outline_part;

typedef struct weir_outline_desc {
    const weir_outline_part *parts;
    size_t part_count;
    uint32_t cells; /* voxels along the model's longest side; default WEIR_OUTLINE_DEFAULT_CELLS */
    float inset;    /* how far behind the surface it lies, in voxels; default 0.07, and negative for none */
    weir_allocator allocator;
    weir_simd simd; /* a ceiling; the result is the same at every level */
} weir_outline_desc;

typedef struct weir_outline_vertex {
    float position[3]; /* from the outline's origin */
    float normal[3];
    float color[3], emissive[3]; /* linear */
} weir_outline_vertex;

typedef struct weir_outline {
    double origin[3];
    weir_outline_vertex *vertices;
    uint32_t *indices; /* counter-clockwise from outside */
    uint32_t vertex_count, triangle_count;
} weir_outline;

/* Blocks, and gives WEIR_NOT_FOUND when the parts have no area. weir_outline_destroy frees the outline together
 * with its arrays. */
WEIR_API weir_status weir_outline_create(const weir_outline_desc *desc, weir_outline **outline, weir_error *error);
WEIR_API void weir_outline_destroy(weir_outline *outline);

typedef struct weir_outline_report {
    uint64_t source_triangles; /* with instances counted */
    double build_seconds;      /* without reading the model */
} weir_outline_report;

/* The outline of the models that `source` names, read as weir_bake reads them. `source->output` is optional: it is
 * checked not to be an input, and a model too large for `max_ram` is simplified through scratch files beside it, or
 * else in the temporary folder. `source->quality` is unused, as are the parts, the allocator and the SIMD level
 * of `desc`. `report` is optional. */
WEIR_API weir_status weir_outline_create_from_files(const weir_bake_desc *source, const weir_outline_desc *desc,
                                                    weir_outline **outline, weir_outline_report *report,
                                                    weir_error *error);

/* Whether an outline is small enough to be worth showing in place of its source. */
WEIR_API bool weir_outline_pays(uint64_t outline_triangles, uint64_t source_triangles);

#ifdef __cplusplus
}
#endif
#endif
