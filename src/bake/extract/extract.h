/* The state of an extraction, which turns a pack back into glTF models and images. Its files are:
 *   extract.c     the order of the work, and committing all the files together
 *   file_names.c  which files there will be, and a safe, distinct name for each
 *   texture.c     a texture as PNG or TIFF
 *   sidecars.c    the georeferencing that an asset's own file cannot hold
 *   model.c       an asset's nodes and materials as glTF
 *   mesh.c        a mesh as glTF primitives */
#ifndef WEIR_BAKE_EXTRACT_H
#define WEIR_BAKE_EXTRACT_H

#include "base/file.h"
#include "base/map.h"
#include "base/parallel_for.h"
#include "export/gltf_writer.h"
#include "pack/annotations.h"
#include "pack/reader.h"

#include <weir/extract.h>

typedef enum weir_sidecar {
    WEIR_NO_SIDECAR,
    WEIR_SIDECAR_WORLD_FILE,
    WEIR_SIDECAR_AUX_XML,
    WEIR_SIDECAR_PRJ,
    WEIR_SIDECAR_OFFSET,
    WEIR_SIDECAR_COUNT
} weir_sidecar;

typedef struct extract_file {
    char *path;
    const char *name; /* the end of `path` */
    weir_output output;
    weir_heap *heap; /* if set, its bytes go to `memory` instead */
    WEIR_ARRAY(uint8_t) memory;
    uint64_t size;          /* appended so far */
    weir_image_file kind;   /* of an image */
    const weir_node *asset; /* of an image that was baked by itself, or of a sidecar */
    weir_sidecar sidecar;
    struct extract_file *deeper; /* of a PNG that cannot hold its texture's numbers: the TIFF that does */
} extract_file;

typedef struct extract_model {
    const weir_node *asset;
    extract_file *bin, *gltf;
} extract_model;

typedef struct extraction {
    weir_heap heap;
    weir_scope memory;
    weir_extract_desc desc;
    weir_unpacker unpacker;
    weir_reader reader;
    weir_parallel *parallel;
    weir_map taken_names; /* from a name's key to the last number that was added to tell it from a duplicate */
    extract_file *files;  /* the textures' by their numbers, and then the models' and the sidecars */
    size_t file_count;
    extract_model *models;
    size_t model_count;
    weir_output lock; /* held against other extractions into the folder, and never committed */
} extraction;

/* extract.c */

/* Also closes the pack. */
void weir_extraction_free(extraction *job);

/* A file is written under a temporary name, until all of them are whole. Failures name it. */
weir_status weir_extract_open(extract_file *file, weir_error *error);
weir_sink weir_extract_sink(extract_file *file);
weir_status weir_extract_close(const extraction *job, extract_file *file, weir_error *error);

/* Blocks until the step's page is read, and counts it as progress. */
weir_status weir_extract_read_page(extraction *job, weir_reader_op *op, weir_error *error);

/* file_names.c */

/* Fills `files` and `models`, without touching the folder. */
weir_status weir_extract_name_files(extraction *job, weir_error *error);
/* Refuses a path that is the pack, is not a regular file, or exists and may not be overwritten. */
weir_status weir_extract_check_path(const extraction *job, const char *path, weir_error *error);

/* texture.c */

bool weir_extract_needs_tiff(const weir_texture *texture); /* it has floats, or signs */
weir_status weir_extract_texture(extraction *job, uint32_t thread, size_t number, weir_error *error);
/* Copies a tile's texels as RGBA8, to their place in rows of the level's width. */
weir_status weir_extract_tile(extraction *job, const weir_texture *texture, weir_tile tile, uint32_t *rows,
                              size_t width, weir_error *error);

/* sidecars.c */

/* `image` is the asset's file if it is one, and otherwise NULL. */
bool weir_extract_needs_sidecar(const weir_node *asset, const extract_file *image, weir_sidecar sidecar);
/* Logs what neither that image nor its sidecars can hold. */
void weir_extract_warn_of_losses(const extraction *job, const extract_file *image);
weir_status weir_extract_sidecar(const extraction *job, extract_file *file, weir_error *error);

/* model.c */

/* A model that is being written. Its vertices stream into the .bin, and its JSON is written at the end. */
typedef struct extract_document {
    extraction *job;
    weir_gltf_writer writer;
    extract_file *bin;
    weir_map materials, textures, meshes; /* from the pack's numbers to the document's indices */
    double node_scale;                    /* from the node being written to the scene */
} extract_document;

weir_status weir_extract_model(extraction *job, const extract_model *model, weir_error *error);
void weir_extract_document_free(extract_document *document);
/* Of that many assets in a row. */
void weir_extract_credit(weir_gltf_writer *writer, const weir_node *asset, uint32_t count);
/* The index in the document of the pack's material, which is added at its first use. */
json_int_t weir_extract_material(extract_document *document, uint32_t number);

/* mesh.c */

/* What the positions of the mesh's primitives are relative to. */
vec3 weir_extract_mesh_origin(const weir_mesh *mesh);

typedef struct extract_triangles {
    const weir_page_vertex *vertices;
    size_t vertex_count;
    const uint32_t *indices;
    const uint32_t *materials; /* by triangle: the pack's number */
    size_t count;
} extract_triangles;

/* Adds the "primitives" of `gltf_mesh`, if there are any: from these triangles on the mesh's lattice, or with NULL
 * from all of the mesh. */
weir_status weir_extract_triangles(extract_document *document, const weir_mesh *mesh,
                                   const extract_triangles *triangles, json_t *gltf_mesh, weir_error *error);

#endif
