/* For formats that can be read only once, from start to end. Their meshes and images are spooled to the scene's
 * stash as they are read, and loaded from there, so that a mesh may be larger than memory. */
#ifndef WEIR_BAKE_IMPORT_SPOOL_H
#define WEIR_BAKE_IMPORT_SPOOL_H

#include "bake/core/vertex_table.h"
#include "bake/import/importer.h"

typedef struct weir_spool_triangle {
    uint32_t corners[3];
    uint16_t continues; /* it is of the same polygon as the last, which is a fan about its first corner */
    uint16_t material;  /* numbered within the mesh */
    uint32_t colors[3];
    float uvs[3][2];
} weir_spool_triangle;

/* What a mesh's triangles override in their vertices. Each includes those before it. */
typedef enum weir_spool_corners {
    WEIR_CORNERS_PLAIN,
    WEIR_CORNERS_MATERIAL,
    WEIR_CORNERS_COLOR,
    WEIR_CORNERS_UV
} weir_spool_corners;

typedef struct weir_spooled_mesh {
    const weir_scene *scene;
    uint64_t offset; /* in the stash, of its vertices. Its triangles follow. */
    uint64_t vertices, triangles;
    uint32_t parts; /* of a vertex's record */
    weir_spool_corners corners;
    bool has_polygons, has_seams, lacks_normals;
    const uint64_t *batch_ends; /* in triangles */
    size_t batch_count;
} weir_spooled_mesh;

typedef struct weir_spool weir_spool;

/* NULL when out of memory. Destroying, which takes NULL too, leaves the meshes and images. */
weir_spool *weir_spool_create(weir_scene *scene);
void weir_spool_destroy(weir_spool *spool);

/* A mesh is its vertices and then its triangles, with no other use of the stash between. Each is charged to the
 * scene, and a corner must be one of the vertices. `*mesh` lasts as long as the scene. */
void weir_spool_begin(weir_spool *spool, uint32_t parts, weir_spool_corners corners);
weir_status weir_spool_vertex(weir_spool *spool, vec3 position, const weir_attributes *attributes,
                              weir_error *error);
weir_status weir_spool_triangle_add(weir_spool *spool, const weir_spool_triangle *triangle, weir_error *error);
weir_status weir_spool_end(weir_spool *spool, const weir_spooled_mesh **mesh, weir_error *error);

/* Lets the stash take other items. Call it between a mesh and the adding of a material. */
void weir_spool_pause(weir_spool *spool);

/* Takes an image file of `size` bytes, which `read` gives piece by piece. `name` is its name in `model`. */
typedef weir_status weir_spool_source(void *user, void *bytes, size_t size, weir_error *error);
weir_status weir_spool_image(weir_spool *spool, const char *model, const char *name, uint64_t size,
                             weir_spool_source *read, void *user, weir_scene_texture *texture, weir_error *error);

/* Gives a scene's mesh its counts and the calls that load it. */
void weir_spooled_mesh_attach(const weir_spooled_mesh *spooled, weir_scene_mesh *mesh);

#endif
