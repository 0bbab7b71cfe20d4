/* Builders of small glTF, OBJ, PLY and DAE files, and samples that use every feature that Weir parses. */
#ifndef WEIR_TEST_SAMPLES_H
#define WEIR_TEST_SAMPLES_H

#include "import/imported.h"

/* glTF's component types. */
enum { I8 = 5120, U8, I16, U16, U32 = 5125, F32 };

/* The arrays of a glTF file. Array n is buffer view n and accessor n. All JSON here has single quotes. */
typedef struct gltf_document {
    uint8_t bytes[2048];
    size_t size, count;
    const char *views, *accessors;
} gltf_document;

/* Appends an array. `view` is further members of its buffer view, each after a comma, and `accessor` its
 * accessor's. */
void add_array(gltf_document *doc, const void *bytes, size_t size, const char *view, const char *accessor);
#define ADD_ARRAY(doc, accessor, type, ...)                                                                        \
    add_array(doc, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), "", accessor)
/* Compressed by meshoptimizer. Indices are given in 32 bits. */
void add_compressed_array(gltf_document *doc, const void *values, size_t count, size_t stride, const char *mode,
                          const char *filter, const char *accessor);
/* The members of an accessor that give its shape. */
const char *accessor_shape(int type, int width, int count);
const char *normalised_shape(int type, int width, int count);

gltf_document triangle(void);
gltf_document draco_triangle(void);
gltf_document draco_square(void);
#define DRACO_POSITIONS PLAIN ", 'extensions': {'KHR_draco_mesh_compression': {'bufferView': 0, " PLAIN "}}"
#define PLAIN "'attributes': {'POSITION': 0}"
#define DRACO_PRIMITIVE                                                                                            \
    "'attributes': {'POSITION': 0, 'TEXCOORD_0': 1}, 'extensions': {'KHR_draco_mesh_compression': "                \
    "{'bufferView': 0, 'attributes': {'POSITION': 0, 'TEXCOORD_0': 1}}}"
/* A triangle of area 3. */
#define DATA_URI_BUFFER                                                                                            \
    "'buffers': [{'byteLength': 36, 'uri': 'data:application/octet-stream;base64,"                                 \
    "AAAAAAAAAAAAAAAAAAAAQAAAAAAAAAAAAAAAAAAAQEAAAAAA'}]"

/* Members of `rest` replace those of the same name, as a later key does in JSON. */
const char *write_gltf(const gltf_document *doc, const char *primitive, const char *rest);
blob glb_of(const gltf_document *doc, const char *primitive, const char *rest);

/* Returns the size, which passes that of the two parts by less than the overhead. */
enum { GLB_OVERHEAD = 32 };
size_t glb_join(blob json, blob binary, uint8_t *to);

#define SQUARE "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"

/* Faces on the same three vertices, whose corners have the face's number as U. */
const char *obj_of_seams(int faces);

/* A polygon shaped like a U, of area 7. */
#define CONCAVE_OFF "OFF\n8 1 0\n0 0 0\n3 0 0\n3 3 0\n2 3 0\n2 1 0\n1 1 0\n1 3 0\n0 3 0\n8 0 1 2 3 4 5 6 7\n"

/* A DAE with that content in its image, its library of nodes and its scene's node. */
const char *collada(const char *image, const char *nodes, const char *scene);
#define COLLADA_TRIANGLE                                                                                           \
    "<instance_geometry url='#g'><bind_material><technique_common><instance_material symbol='s' "                  \
    "target='#m'/></technique_common></bind_material></instance_geometry>"

typedef struct ply_file {
    uint8_t *bytes;
    size_t size;
    int format;
} ply_file;

enum { ASCII, LITTLE, BIG, FORMATS };

#define XYZ "property double x\nproperty double y\nproperty double z\n"
#define CORNERS "property list uchar int vertex_indices\n"

ply_file ply_begin(int format, const char *header);
/* One record. Its types are b for uchar, i for int, f for float and d for double. */
void ply_add(ply_file *file, const char *types, const double *values);
#define RECORD(file, types, ...) ply_add(file, types, (double[]){__VA_ARGS__})
const char *ply_end(const ply_file *file, size_t size);

/* In map coordinates, with colours and normals on its vertices. */
ply_file ply_ribbon(int format, int quads);
/* Three unit squares that face +Z, as strips that are parted and joined, with alpha. */
ply_file ply_strips(int format);
/* Two triangles with UVs, textures and colours of their own. */
ply_file ply_painted(int format, bool textured);

#define STL_FACET "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\n"
/* The polygon of CONCAVE_OFF. */
#define STL_CONCAVE_FACET                                                                                          \
    "facet\nvertex 0 0 0\nvertex 3 0 0\nvertex 3 3 0\nvertex 2 3 0\nvertex 2 1 0\nvertex 1 1 0\nvertex 1 3 "       \
    "0\nvertex 0 3 0\nendfacet\n"

/* `attributes` has one for each triangle, or is NULL for zeros. */
blob stl_binary(const char *header, const test_mesh *mesh, const uint16_t *attributes);
blob stl_text(const char *name, const test_mesh *mesh);

/* "map.png" and "two maps.png" in the scratch folder. */
void write_sample_images(void);

/* Files that between them use every feature of a format. In an OBJ's, a form feed starts the library. */
typedef void sample_taker(const void *bytes, size_t size);
void gltf_samples(sample_taker *take);
void obj_samples(sample_taker *take);
void ply_samples(sample_taker *take);
void stl_samples(sample_taker *take);
/* `path`, which it returns, is in the scratch folder. */
const char *write_sample(const char *path, const void *bytes, size_t size);

#endif
