/* The header's bound on how far rounding has moved any vertex of the scene. */
#include "bake/write/writer.h"

#include <float.h>

/* The side of a cube round each source vertex that holds the rounded one. In a lattice too wide for floats,
 * `extract` moves a vertex on an odd step by one step more, either way. */
static double rounding_cube_side(const weir_lattice *lattice) {
    return vec3_largest(VEC3(lattice->size)) > WEIR_FLOAT_LATTICE_STEPS ? 3 * lattice->step : lattice->step;
}

/* Half that cube's diagonal, at the largest scale that a node gives the mesh. */
double weir_quantisation_error(const weir_catalog *catalog, uint32_t nodes) {
    struct {
        weir_transform to_scene;
        uint32_t last_descendant;
    } ancestors[WEIR_MAX_NODE_DEPTH + 1] = {{transform_scale_and_move(1, (vec3){0, 0, 0}), nodes}};
    uint32_t depth = 0;
    double largest_side = 0;
    for (uint32_t i = 0; i < nodes; i++) {
        const weir_node *node = &catalog->nodes[i];
        while (ancestors[depth].last_descendant < i)
            depth--;
        weir_transform to_scene = transform_multiply(&ancestors[depth].to_scene, &node->transform);
        depth++;
        ancestors[depth].to_scene = to_scene;
        ancestors[depth].last_descendant = i + node->descendants;
        if (node->mesh == WEIR_NONE || !catalog->meshes[node->mesh].triangles)
            continue;
        const weir_mesh *mesh = &catalog->meshes[node->mesh];
        double side = fmax(rounding_cube_side(&mesh->lattice), mesh->base_step);
        largest_side = fmax(largest_side, side * transform_stretch(&to_scene));
    }
    return fmin(largest_side * sqrt(3) / 2, DBL_MAX);
}
