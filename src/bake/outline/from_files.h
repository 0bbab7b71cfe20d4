/* Loads model files as the input of an outline. This is a layer above the rest of the folder, which knows nothing
 * of files: it drives the importers, the tiler and the hierarchy builder. */
#ifndef WEIR_BAKE_OUTLINE_FROM_FILES_H
#define WEIR_BAKE_OUTLINE_FROM_FILES_H

#include "bake/outline/scene_parts.h"

typedef struct weir_loaded_model {
    weir_baker baker;
    weir_baked baked;
    weir_scene_parts flattened; /* in full detail, except for meshes with very many instances */
    uint32_t *instance_counts;  /* by mesh */
    uint64_t triangles;         /* with instances counted */
    bool fits_whole;            /* in memory, so that it need not be simplified */
    char temporary_path[WEIR_PATH_MAX];
} weir_loaded_model;

/* Close `model` whatever the outcome, and do not move it until then. */
weir_status weir_loaded_model_open(const weir_bake_desc *source, weir_loaded_model *model, weir_error *error);
void weir_loaded_model_close(weir_loaded_model *model);

#endif
