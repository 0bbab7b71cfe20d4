/* Names that are not UTF-8. Older exporters and archives use their machine's code page, which no file states, so
 * the caller names it and Weir never guesses. */
#ifndef WEIR_BAKE_IMPORT_NAME_ENCODING_H
#define WEIR_BAKE_IMPORT_NAME_ENCODING_H

#include "bake/core/scene.h"

#define WEIR_ENCODING_ADVICE "name its encoding with --name-encoding, such as windows-1252, shift_jis or gbk"

/* Refuses an encoding that the system cannot convert from. */
weir_status weir_name_encoding_check(const weir_bake_desc *desc, weir_error *error);

bool weir_name_is_utf8(const char *name);

/* The name in UTF-8, from the bake's encoding, for g_free. NULL if there is none, or the name does not fit it. */
char *weir_name_decode(const weir_bake_desc *desc, const char *name);

/* Converts those names of the scene's nodes, meshes, materials and textures that are not UTF-8. */
weir_status weir_scene_decode_names(weir_scene *scene, weir_error *error);

#endif
