/* One primitive of a glTF mesh: counting it, and loading any run of its triangles. */
#ifndef WEIR_BAKE_GLTF_PRIMITIVE_H
#define WEIR_BAKE_GLTF_PRIMITIVE_H

#include "bake/import/gltf.h"

/* The values of a primitive's "mode". Lower ones are points and lines. */
enum { TRIANGLES = 4, TRIANGLE_STRIP, TRIANGLE_FAN };

/* What is known of a primitive before its accessors are read. */
typedef struct primitive_plan {
    const json_t *json;
    const json_t *compression; /* its KHR_draco_mesh_compression, or NULL */
    gltf_view draco_data;      /* the Draco data */
    size_t mode;
    size_t indices, triangles;
    /* Primitives may share one long list of vertices. Each loads only those that it uses, which are `vertices` at
     * most. */
    size_t listed, vertices;
    uint32_t material; /* numbered within the mesh */
    const size_t *uv_sets;
    bool uses_tangents; /* its material has a normal map */
    bool drops_alpha;   /* of its vertices, which a renderer that blends glass would otherwise apply */
} primitive_plan;

bool weir_primitive_has_triangles(const json_t *primitive);
/* Fills all of the plan but what its material decides. */
weir_status weir_primitive_count(const gltf_importer *gltf, const json_t *json, primitive_plan *primitive,
                                 weir_error *error);

/* Consecutive triangles of a primitive, or all of one that is compressed. */
typedef struct primitive_slice {
    const primitive_plan *primitive;
    size_t first_triangle, triangles;
} primitive_slice;

/* The most that loading some slices holds besides their vertices and triangles, once this one is among them. */
uint64_t weir_slice_add_load_bytes(primitive_slice slice, const gltf_pose *pose, uint64_t so_far);

/* Joins the slices into one mesh, allocated from `scope`. */
weir_status weir_primitives_load(const gltf_importer *gltf, const gltf_pose *pose, const primitive_slice *slices,
                                 size_t count, weir_scope *scope, weir_source_mesh *mesh, weir_error *error);

#endif
