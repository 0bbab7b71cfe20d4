/* Builds a glTF 2.0 document as a Jansson tree, and writes it as JSON or in a GLB container. The caller stores the
 * buffers' bytes, so a mesh can stream to its file while it is being described.
 *
 * Every function takes over the JSON values that it is given to store, and those that add an element return its
 * index. Running out of memory sets `failed`, which the writing functions report, so the calls between need no
 * checks. */
#ifndef WEIR_EXPORT_GLTF_WRITER_H
#define WEIR_EXPORT_GLTF_WRITER_H

#include "export/sink.h"

#include <jansson.h>
#include <weir/weir.h>

typedef struct weir_gltf_writer {
    json_t *root;
    bool failed;
} weir_gltf_writer;

/* `extras` is optional. */
void weir_gltf_writer_init(weir_gltf_writer *writer, json_t *generator, json_t *extras);
void weir_gltf_writer_destroy(weir_gltf_writer *writer);

/* JSON values. `object` may be NULL after a failure. */

void weir_gltf_set(weir_gltf_writer *writer, json_t *object, const char *key, json_t *value);
/* Appends to the array `key`, which it makes if need be: glTF allows no empty arrays. */
json_int_t weir_gltf_append(weir_gltf_writer *writer, json_t *object, const char *key, json_t *value);
/* Appends to one of the document's top-level arrays, such as "materials". */
json_int_t weir_gltf_add(weir_gltf_writer *writer, const char *key, json_t *value);
/* Also lists the extension in "extensionsUsed". */
void weir_gltf_set_extension(weir_gltf_writer *writer, json_t *object, const char *name, json_t *value);

/* Scenes, nodes and samplers. */

void weir_gltf_add_default_scene(weir_gltf_writer *writer, json_t *scene);
/* Adds the node, and lists it under `key` of `parent`: "nodes" of a scene, or "children" of a node. */
void weir_gltf_add_child(weir_gltf_writer *writer, json_t *parent, const char *key, json_t *node);
/* For a transform that is known to decompose. */
void weir_gltf_set_matrix(weir_gltf_writer *writer, json_t *node, const weir_transform *transform);
/* With the texture's wrap modes and filters. */
json_int_t weir_gltf_add_sampler(weir_gltf_writer *writer, const weir_texture_info *texture);
/* glTF allows no shear, so a transform whose axes are skewed by a cosine above `tolerance` takes a child node too.
 * Returns the node that has the whole transform. */
json_t *weir_gltf_set_transform(weir_gltf_writer *writer, json_t *node, const weir_transform *transform,
                                double tolerance);

/* Buffers, buffer views and accessors. Attributes are floats, and indices are 32 bits. */

/* `uri` is NULL for a GLB's binary chunk. */
json_int_t weir_gltf_add_buffer(weir_gltf_writer *writer, const char *uri, uint64_t size);

/* Vertices as they lie in memory, and where the caller stores those bytes. */
typedef struct weir_gltf_vertices {
    const void *bytes;
    size_t count, stride;
    json_int_t buffer;
    uint64_t buffer_offset;
} weir_gltf_vertices;

typedef struct weir_gltf_attribute {
    const char *name; /* such as "POSITION" */
    size_t components;
    size_t offset; /* in bytes, within a vertex */
} weir_gltf_attribute;

/* Adds a buffer view of the vertices and an accessor for each attribute, and names those in the primitive. */
void weir_gltf_set_attributes(weir_gltf_writer *writer, json_t *primitive, const weir_gltf_vertices *vertices,
                              const weir_gltf_attribute *attributes, size_t attribute_count);
/* Likewise for its indices. */
void weir_gltf_set_indices(weir_gltf_writer *writer, json_t *primitive, json_int_t buffer, uint64_t buffer_offset,
                           size_t count);

/* Output. The JSON is ASCII, so showing it on a terminal is safe whatever its names hold. */

weir_status weir_gltf_write_json(const weir_gltf_writer *writer, bool indented, weir_sink sink, weir_error *error);
/* Writes a GLB up to the content of its binary chunk. The caller goes on with those bytes, a multiple of four. */
weir_status weir_gltf_begin_glb(const weir_gltf_writer *writer, uint32_t binary_size, weir_sink sink,
                                weir_error *error);

#endif
