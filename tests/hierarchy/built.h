/* One mesh's hierarchy, built from arrays with no pack round it. */
#ifndef WEIR_TEST_BUILT_H
#define WEIR_TEST_BUILT_H

#include "bake/core/baked.h"

typedef struct built_mesh {
    weir_baker baker;
    weir_baked baked; /* holds only the scene, whose memory the baker needs */
    weir_baked_mesh mesh;
    weir_material *materials; /* each with a colour map and, where the source has normals, a normal map */
    uint32_t *material_numbers;
    uint32_t material_count;
    uint64_t memory_estimate; /* what weir_hierarchy_memory predicted, in bytes */
} built_mesh;

/* The source's attributes may be NULL. Pages go to a scratch file beside the settings' output. */
weir_status built_mesh_open(built_mesh *built, const weir_source_mesh *source, uint32_t materials,
                            const weir_bake_desc *settings, weir_error *error);
/* The same for the first mesh of a model, as the leaves of a large mesh whatever its size. The caller
 * closes it whatever the outcome. */
weir_status built_mesh_open_leaves(built_mesh *built, const char *model, const char *path, weir_allocator allocator,
                                   weir_error *error);
void built_mesh_close(built_mesh *built);

#endif
