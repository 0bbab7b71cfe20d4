/* Continues the hierarchy above meshes. This is all that the rest of the baker needs of this folder. */
#ifndef WEIR_BAKE_JOIN_JOINS_H
#define WEIR_BAKE_JOIN_JOINS_H

#include "bake/core/baked.h"

/* Once meshes and textures are baked: gives a join to the scene, each asset and each movable node that has several
 * static parts or materials. The outermost comes first. */
weir_status weir_joins_build(weir_baker *baker, weir_baked *baked, weir_error *error);

#endif
