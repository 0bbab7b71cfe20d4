/* A model as plain triangles in the scene's coordinates, read by Weir's importers or by Assimp, and helpers to
 * compare two. Its memory lasts until the program ends. */
#ifndef WEIR_TEST_IMPORTED_H
#define WEIR_TEST_IMPORTED_H

#include "bake/import/files.h"
#include "bake/import/importer.h"
#include "support/model.h"

typedef struct corner {
    vec3 position;
    weir_attributes attributes; /* the normal is in the mesh's coordinates, and the material is among the model's */
} corner;

typedef struct imported {
    corner *corners;
    size_t triangles, vertices;
    weir_material *materials;
    weir_texture_info *textures;
    size_t material_count, texture_count, mesh_count, instances;
    uint32_t up_axis;
    const char *log;
} imported;

/* `settings` may be NULL. */
imported import(const char *path, const weir_bake_desc *settings);
/* Gives positions, the first UVs, and the materials' names and base colours. */
imported import_by_assimp(const char *path);

typedef struct import_outcome {
    uint64_t triangles;
    bool warned_of_cut; /* the log says that the file may have been cut short */
} import_outcome;

/* Imports and loads a model, and keeps nothing. Asserts that what the baker would be handed is sound. */
weir_status try_import(const char *path, weir_allocator allocator, import_outcome *outcome, weir_error *error);

/* Writes text into the scratch folder, with double quotes for single ones. */
const char *write_text(const char *name, const char *content);
/* Assimp reads only glTF that has a scene. This gives a written model one, of its first node. */
const char *with_scene(const char *path);
/* Extracts a pack into a new folder, and returns that. */
const char *extract(const char *pack);
/* 4 by 4 texels of one colour. */
picture flat_picture(uint8_t red, uint8_t green, uint8_t blue, uint8_t alpha);

#define assert_at(found, ...) assert_near(vec3_distance(found, (vec3){__VA_ARGS__}), 0, 1e-6)

/* The sum of the triangles' normals, each as long as its area. */
vec3 area_of(const imported *model);

/* Every triangle of `found` is one of `source`, with its winding, UVs and material, and within `error` at each
 * corner. Of the source's only those may be missing that have an edge too short for that error. */
void assert_same_triangles(const imported *source, const imported *found, double error);

#endif
