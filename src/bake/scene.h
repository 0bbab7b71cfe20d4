/* What the importers make of the inputs. Names, nodes and materials are read at once; a mesh's vertices and an
 * image's texels are read when their turn comes. */
#ifndef WEIR_BAKE_SCENE_H
#define WEIR_BAKE_SCENE_H

#include "base/os.h"
#include "geometry/page.h"
#include "pack/format.h"

#include <weir/bake.h>

/* Attributes as a pack stores them. */
typedef struct weir_attributes {
    uint32_t normal, color, glow;
    uint32_t
        tangent; /* packed as a normal is, with WEIR_TANGENT_FLIPPED if glTF's w is negative; or WEIR_NO_NORMAL */
    float uv[2][2];
    uint32_t material; /* among the mesh's own; a triangle takes the one that most of its corners have */
} weir_attributes;

#define WEIR_NO_ATTRIBUTES                                                                                         \
    ((weir_attributes){.normal = WEIR_NO_NORMAL, .tangent = WEIR_NO_NORMAL, .color = UINT32_MAX})

typedef struct weir_source_mesh {
    vec3 *positions;
    weir_attributes *attributes;
    uint32_t *indices;
    size_t vertex_count, triangle_count;
} weir_source_mesh;

typedef struct weir_scene_mesh {
    const char *name, *extras, *file;
    uint64_t triangles, vertices;
    uint32_t first_material, material_count; /* in the scene's `mesh_materials` */
    /* Runs on any thread. Allocates from `scope`. */
    weir_status (*load)(const struct weir_scene_mesh *mesh, weir_scope *scope, weir_source_mesh *loaded,
                        weir_error *error);
    const void *importer, *item;
} weir_scene_mesh;

/* A file, or bytes within one. */
typedef struct weir_image {
    const char *label; /* for messages */
    const char *path;
    const uint8_t *bytes;
    size_t size;
    bool lone; /* an input by itself, whose orientation and profile count */
} weir_image;

typedef struct weir_scene_texture {
    weir_texture_info info; /* without its format */
    weir_image image;
    uint64_t decoder_bytes; /* what decoding holds beyond a few rows */
} weir_scene_texture;

typedef struct weir_scene_owner {
    void (*release)(void *importer);
    void *importer;
} weir_scene_owner;

typedef struct weir_scene {
    const weir_bake_desc *desc;
    weir_scope memory;
    WEIR_ARRAY(weir_node) nodes;
    WEIR_ARRAY(weir_scene_mesh) meshes;
    WEIR_ARRAY(uint32_t) mesh_materials;
    WEIR_ARRAY(weir_material) materials; /* a map names texture n as n + 1 */
    WEIR_ARRAY(weir_scene_texture) textures;
    WEIR_ARRAY(weir_mapping) mappings;
    WEIR_ARRAY(weir_scene_owner) owners;
    uint32_t up_axis;
    bool image;
} weir_scene;

/* Reads every input, and checks that each file that they name is there. */
weir_status weir_scene_import(weir_scene *scene, weir_error *error);
void weir_scene_free(weir_scene *scene);

/* For importers. Each adds nodes below the last one, its asset's, and may give that one a mesh. */

weir_status weir_import_gltf(weir_scene *scene, const char *path, weir_mapping file, weir_error *error);
weir_status weir_import_image(weir_scene *scene, const char *path, weir_error *error);

/* glTF's default material. */
weir_material weir_material_default(void);

/* How the material's map of that kind is filtered and stored. */
weir_meaning weir_map_meaning(const weir_material *material, weir_map_kind kind);

/* Gives the number of one of the scene's materials among those of the mesh, which is the next to be added. */
weir_status weir_scene_use_material(weir_scene *scene, weir_scene_mesh *mesh, uint32_t material, uint32_t *own,
                                    weir_error *error);

weir_status weir_source_mesh_allocate(weir_source_mesh *mesh, size_t vertices, size_t triangles, weir_scope *scope,
                                      weir_error *error);

/* Maps a file until the scene is freed. */
weir_status weir_scene_map(weir_scene *scene, const char *path, weir_mapping *mapping, weir_error *error);

/* The path of a file that a model names, if the model may use it. A failure names that file. */
weir_status weir_scene_resolve(weir_scene *scene, const char *model, const char *name, const char **path,
                               weir_error *error);

/* Reads the image's header for the texture's size, and adds it. `*number` is what a material's map takes. */
weir_status weir_scene_add_texture(weir_scene *scene, weir_scene_texture texture, uint32_t *number,
                                   weir_error *error);

/* The file's name without its folder and extension. NULL when out of memory. */
const char *weir_scene_stem(weir_scene *scene, const char *path);

#endif
