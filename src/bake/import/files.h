/* The files that an import reads: mapping them, finding those that a model names, and taking paths apart. */
#ifndef WEIR_BAKE_IMPORT_FILES_H
#define WEIR_BAKE_IMPORT_FILES_H

#include "bake/core/file_extension.h"
#include "bake/core/scene.h"

/* The bytes of a file, until the scene is freed. Within one input, a file has one address. */
weir_status weir_scene_map_file(weir_scene *scene, const char *path, weir_mapping *mapping, weir_error *error);

/* What an import decodes or converts waits in a scratch file, the stash, unless it is smaller than this. */
enum { WEIR_LEAST_STASHED_BYTES = 32 << 10 };

/* Adds to the stash's latest item. The second ends an item of more than WEIR_MAX_COPIED_BYTES, and maps it until
 * the scene is freed. `offset` is optional, and is its place in the stash. */
weir_status weir_stash_append(weir_scene *scene, const void *bytes, size_t size, weir_error *error);
weir_status weir_stash_end(weir_scene *scene, weir_mapping *mapping, uint64_t *offset, weir_error *error);

/* Tells the caller that the pack depends on the file, and refuses if that is the output. */
weir_status weir_scene_add_dependency(const weir_scene *scene, const char *path, weir_error *error);

/* Tells the caller that it also depends on what is not at the path, or on what that folder has. */
weir_status weir_scene_add_lookup(const weir_scene *scene, weir_lookup kind, const char *path, weir_error *error);
/* The same for a UDIM set, which may gain a tile. */
weir_status weir_scene_add_udim_lookup(const weir_scene *scene, const char *pattern, weir_error *error);

/* Whether a resolved path lies in `folder`, or in one of those that the bake may also use. */
bool weir_path_is_allowed(const weir_bake_desc *desc, const char *folder, const char *resolved);

/* Passes a file, or each tile of a UDIM set, that lies in `folder` or an allowed one, and records the dependency.
 */
weir_status weir_scene_check_file(const weir_scene *scene, const char *folder, const char *path, weir_error *error);

/* The path of a file that the model at `model` names, if the model may use it. A failure names that file.
 * For an image, see image_search.h. */
weir_status weir_scene_find_file(weir_scene *scene, const char *model, const char *name, const char **path,
                                 weir_error *error);

/* The file's name without its folder and extension. NULL when out of memory. */
const char *weir_scene_stem(weir_scene *scene, const char *path);
/* The path's last dot, or its end if its file has no extension. */
const char *weir_stem_end(const char *path);

#endif
