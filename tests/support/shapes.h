/* Meshes that are put together from quads and boxes, and nodes for them, for models of buildings. */
#ifndef WEIR_TEST_SHAPES_H
#define WEIR_TEST_SHAPES_H

#include "support/model.h"

/* Empty, with room for that many flat-shaded quads. A box takes six. */
test_mesh mesh_for_quads(uint32_t room, uint32_t material);
/* The corners run counter-clockwise. They, and a box's, are transformed by the optional `frame`. */
void mesh_add_quad(test_mesh *mesh, const weir_transform *frame, vec3 a, vec3 b, vec3 c, vec3 d);
void mesh_add_box(test_mesh *mesh, const weir_transform *frame, vec3 low, vec3 high);

/* Transforms a mesh in place, and returns it with that material. The transform must not mirror. */
test_mesh mesh_transformed(test_mesh mesh, weir_transform by, uint32_t material);

/* Writes the JSON of a node to a list of them, after a comma unless it is the first. `rest` has its other fields.
 */
void node_write(FILE *nodes, weir_transform at, const char *rest);

#endif
