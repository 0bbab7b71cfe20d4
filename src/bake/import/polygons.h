/* Turns polygons, whose corners may have attributes of their own, into indexed triangles. */
#ifndef WEIR_BAKE_POLYGONS_H
#define WEIR_BAKE_POLYGONS_H

#include "bake/core/vertex_table.h"
#include "bake/import/importer.h"

/* The importer fills `mesh` with the file's vertices, and with each polygon as a fan about its first corner. */
typedef struct weir_polygons {
    weir_source_mesh *mesh;
    weir_scope *scope;
    size_t vertex_room; /* how many the mesh's arrays can hold */
    bool *continues;    /* by triangle: it is of the same polygon as the last; NULL if all are triangles */
    /* Changes a vertex's attributes to those of a corner; NULL if no corner has its own. */
    void (*corner_attributes)(const void *context, size_t corner, weir_attributes *attributes);
    const void *context;
} weir_polygons;

/* Allocates the mesh from `scope` and the rest from `scratch`. Set the first two fields and the last two before. */
weir_status weir_polygons_begin(weir_polygons *polygons, uint64_t vertices, bool all_triangles, uint64_t triangles,
                                weir_scope *scratch, weir_error *error);

/* For a batch, which began with no vertices: gives it those of the table that its indices name. */
weir_status weir_polygons_gather(weir_polygons *polygons, const weir_table *vertices, weir_error *error);

/* Splits vertices whose corners differ, and triangulates concave polygons again by ear clipping. */
weir_status weir_polygons_end(weir_polygons *polygons, weir_error *error);

/* What the counting pass learns from a sample of the vertices: where they lie, and their colours' range. */
typedef struct weir_vertex_sample {
    box3 bounds;
    double brightest; /* the largest colour component */
    bool fractions;   /* some component is not a whole number */
    bool has_normals; /* of PLY: some vertex has one that is not zero */
    bool undecided;   /* all components are 0 or 1, which would suit either range */
} weir_vertex_sample;

/* The start of each chunk is sampled, and every record while the range of the colours is undecided. */
static inline bool weir_vertex_sample_wants(const weir_vertex_sample *sample, uint64_t in_chunk) {
    enum { SAMPLES_PER_CHUNK = 128 };
    return in_chunk < SAMPLES_PER_CHUNK || sample->undecided;
}

static inline void weir_vertex_sample_color(weir_vertex_sample *sample, vec3 color) {
    sample->brightest = fmax(sample->brightest, vec3_largest(color));
    sample->fractions |= color.x != floor(color.x) || color.y != floor(color.y) || color.z != floor(color.z);
    sample->undecided = sample->brightest <= 1 && !sample->fractions;
}

static inline void weir_vertex_sample_join(weir_vertex_sample *sample, const weir_vertex_sample *added) {
    sample->bounds = box3_join(sample->bounds, added->bounds);
    sample->brightest = fmax(sample->brightest, added->brightest);
    sample->fractions |= added->fractions;
    sample->has_normals |= added->has_normals;
    sample->undecided = (sample->undecided || added->undecided) && sample->brightest <= 1 && !sample->fractions;
}

/* Text does not say whether colours run to 1 or to 255. */
static inline double weir_vertex_sample_white(const weir_vertex_sample *sample) {
    return sample->brightest > 1.5 ? 255 : 1;
}

/* From sRGB values that run to `white`. */
uint32_t weir_color_pack(const double color[3], double white);

#endif
