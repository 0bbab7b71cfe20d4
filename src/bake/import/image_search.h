/* Finds the images that models name, also when they are not where the model says, and reports those that are
 * nowhere all at once. */
#ifndef WEIR_BAKE_IMPORT_IMAGE_SEARCH_H
#define WEIR_BAKE_IMPORT_IMAGE_SEARCH_H

#include "bake/core/scene.h"

/* The path of an image that the model at `model` names. `subfolder` is tried before the model's own folder, and is
 * "" or ends in a separator. A missing image is no failure yet: it is logged, and `*path` is NULL. */
weir_status weir_scene_find_image(weir_scene *scene, const char *model, const char *subfolder, const char *name,
                                  const char **path, weir_error *error);

/* Once all inputs are read: fails if images are missing, unless the bake may go on without them. */
weir_status weir_scene_check_images(const weir_scene *scene, weir_error *error);

#endif
