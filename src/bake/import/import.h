/* Reads models and images into a scene. This is all that the rest of the baker needs of this folder. */
#ifndef WEIR_BAKE_IMPORT_IMPORT_H
#define WEIR_BAKE_IMPORT_IMPORT_H

#include "bake/core/scene.h"

/* Reads every input, and checks that each file that they name is there. */
weir_status weir_scene_import(weir_scene *scene, weir_error *error);

/* After the import: tells each texture how the materials use it, which decides how its levels are filtered. A
 * texture with several uses is duplicated, so this may add textures and change maps. */
weir_status weir_scene_assign_texture_uses(weir_scene *scene, weir_error *error);

/* After that: decides which maps of each material are coded together. */
void weir_scene_group_maps(weir_scene *scene);

#endif
