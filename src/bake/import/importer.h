/* The calls with which importers add nodes, meshes, materials and textures to a scene, within a pack's limits. */
#ifndef WEIR_BAKE_IMPORT_IMPORTER_H
#define WEIR_BAKE_IMPORT_IMPORTER_H

#include "bake/import/import.h"

/* Allocates `size` zeroed bytes of state, which is released when the scene is freed. NULL when out of memory. */
void *weir_scene_new_importer(weir_scene *scene, size_t size, void (*release)(void *state));

/* Compression and references let a small file stand for a vast model. So an input may expand to this many elements
 * (vertices and triangles), and that many more for each byte of its files. Other work is charged in that unit. */
enum { WEIR_FREE_ELEMENTS = 1 << 21, WEIR_ELEMENTS_PER_BYTE = 256 };
enum { WEIR_ELEMENTS_PER_INSTANCE = 8 };
weir_status weir_scene_charge(weir_scene *scene, uint64_t elements, weir_error *error);

/* Refuses what the import cannot read in parts, unless it fits in the bake's memory. `what` starts the sentence. */
weir_status weir_scene_check_memory(const weir_scene *scene, const char *what, uint64_t bytes, weir_error *error);
/* The most that would pass. */
uint64_t weir_scene_memory_room(const weir_scene *scene);

/* Nodes are added depth first. `depth` is 0 for a child of the asset's node. */
weir_status weir_scene_check_depth(int depth, weir_error *error);
/* Refuses that many more at once if a pack could not hold them. */
weir_status weir_scene_reserve_nodes(weir_scene *scene, size_t count, weir_error *error);
/* A NULL name counts as a failed allocation. */
weir_status weir_scene_add_node(weir_scene *scene, weir_node node, weir_error *error);
/* With no transform. `mesh` may be WEIR_NONE. */
weir_status weir_scene_add_plain_node(weir_scene *scene, const char *name, uint32_t mesh, weir_error *error);
/* Makes every node that was added after that one its descendant. */
void weir_scene_close_node(weir_scene *scene, size_t node);

/* glTF's default material. */
weir_material weir_material_default(void);
/* How the material's map of that kind is filtered and stored. */
weir_meaning weir_map_meaning(const weir_material *material, weir_map_kind kind);
/* Refuses one with a number that is not finite. */
weir_status weir_scene_add_material(weir_scene *scene, weir_material material, weir_error *error);

/* Reads the image's header for the texture's size, and adds it. `*number` is what a material's map takes. */
weir_status weir_scene_add_texture(weir_scene *scene, weir_scene_texture texture, uint32_t *number,
                                   weir_error *error);

/* Lists one of the scene's materials among those of `mesh`, which is the next to be added, and gives its number
 * there. */
weir_status weir_scene_use_material(weir_scene *scene, weir_scene_mesh *mesh, uint32_t material, uint32_t *in_mesh,
                                    weir_error *error);
/* Adds a mesh, with a node of its name, and the materials from `first_material` on. */
weir_status weir_scene_add_mesh(weir_scene *scene, weir_scene_mesh mesh, size_t first_material, weir_error *error);
/* The same for a model's only mesh, which takes the asset's name. */
weir_status weir_scene_add_only_mesh(weir_scene *scene, weir_scene_mesh mesh, size_t first_material,
                                     weir_error *error);
/* Refuses a list of vertices, UVs or normals that is too long for 32-bit indices. */
weir_status weir_check_index_range(uint64_t count, weir_error *error);
/* For a mesh's `load`. */
weir_status weir_source_mesh_allocate(weir_source_mesh *mesh, size_t vertices, size_t triangles, weir_scope *scope,
                                      weir_error *error);

enum { WEIR_AXIS_X, WEIR_AXIS_Y, WEIR_AXIS_Z };

/* The first model decides the up axis, unless the caller did. */
void weir_scene_set_up_axis(weir_scene *scene, uint32_t axis);
/* For a format that does not say: Z if `sample`, the bounds of some vertices, looks like map coordinates, or else
 * the usual axis. The guess is logged. */
void weir_scene_guess_up_axis(weir_scene *scene, const char *path, box3 sample, uint32_t usual);

#endif
