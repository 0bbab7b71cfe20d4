/* Generated meshes, written as glTF and baked. */
#ifndef WEIR_TEST_MODEL_H
#define WEIR_TEST_MODEL_H

#include "base/vector.h"
#include "support/files.h"

#include <weir/bake.h>

/* All its arrays are kept. Normals, UVs and RGBA colours are optional. */
typedef struct test_mesh {
    float *positions, *normals, *uvs, *colors;
    uint32_t *indices;
    uint32_t vertex_count, triangle_count;
    uint32_t material;
    const struct test_mesh *next; /* optional: another primitive of the same mesh */
} test_mesh;

/* Samples `at` on `across` by `down` quads, with u and v from 0 to 1 as UVs. Seen from the front, u runs to the
 * right and v down. */
test_mesh mesh_surface(uint32_t across, uint32_t down, vec3 (*at)(double u, double v, const void *shape),
                       const void *shape);

/* From -1 to 1 in X and Y, facing +Z, with UVs from 0 to 1 and V down. `relief` is the height of its bumps. */
test_mesh mesh_sheet(uint32_t across, uint32_t down, float relief);

/* Closed, around the Y axis, with radii 1 and 0.4, and seams where its UVs wrap. */
test_mesh mesh_torus(uint32_t around, uint32_t across, float relief);

typedef struct test_model {
    const test_mesh *meshes;
    size_t mesh_count;
    /* JSON for the elements of these glTF arrays. By default there is one white material, one texture per image,
     * and one node per mesh. The scene is all the nodes that have no parent. */
    const char *materials, *textures, *samplers, *nodes;
    const picture *images; /* written beside it as NAME-0.png and so on */
    size_t image_count;
} test_model;

/* Material JSON with texture 0 as its base colour. */
#define TEXTURED_MATERIAL                                                                                          \
    "{\"name\": \"textured\", \"pbrMetallicRoughness\": {\"baseColorTexture\": {\"index\": 0}, "                   \
    "\"metallicFactor\": 0}}"

/* Writes NAME.gltf and NAME.bin in the scratch folder, and returns the first's path. */
const char *write_model(const char *name, const test_model *model);

/* Writes a model of a square wall at z = 2, from -3 to 3 and facing +Z, and behind it mesh_torus(64, 32). */
const char *write_hidden_ring(void);

/* Bakes one input into a new file of the scratch folder, and returns its path. `settings` may be NULL. */
const char *bake(const char *input, const weir_bake_desc *settings);

/* The error message of a bake that must fail with `status`. */
const char *bake_refusal(const char *input, const weir_bake_desc *settings, weir_status status);

#endif
