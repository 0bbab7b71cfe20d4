/* The importer of each format. import.c picks one, after it has added a node for the input: the asset's node. An
 * importer adds its nodes below that one, and its meshes, materials and textures to the scene's lists. `file` lasts
 * as long as the scene. The caller puts the input's name before the message of a failure. */
#ifndef WEIR_BAKE_IMPORT_FORMATS_H
#define WEIR_BAKE_IMPORT_FORMATS_H

#include "bake/import/importer.h"

#define WEIR_MODEL_FORMATS "glTF, GLB, OBJ, PLY, FBX, DAE, STL, 3DS, 3MF, OFF, DXF or LWO"

weir_status weir_import_gltf(weir_scene *scene, const char *path, weir_mapping file, weir_error *error);
weir_status weir_import_obj(weir_scene *scene, const char *path, weir_mapping file, weir_error *error);
weir_status weir_import_ply(weir_scene *scene, const char *path, weir_mapping file, weir_error *error);
weir_status weir_import_stl(weir_scene *scene, const char *path, weir_mapping file, weir_error *error);
weir_status weir_import_threemf(weir_scene *scene, const char *path, weir_mapping file, weir_error *error);
weir_status weir_import_off(weir_scene *scene, const char *path, weir_mapping file, weir_error *error);
weir_status weir_import_dxf(weir_scene *scene, const char *path, weir_mapping file, weir_error *error);
/* FBX, DAE, 3DS or LWO. */
weir_status weir_import_assimp(weir_scene *scene, const char *path, weir_mapping file, weir_error *error);

/* Adds no node, and gives the mesh to the asset's. */
weir_status weir_import_image(weir_scene *scene, const char *path, weir_error *error);

#endif
