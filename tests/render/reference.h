/* A plain rasteriser of source triangles and images, which shares no code with Weir: perspective-correct, depth
 * tested, back faces culled, and trilinear in linear light from box-filtered mips, as Vulkan's specification has
 * it. */
#ifndef WEIR_TEST_REFERENCE_H
#define WEIR_TEST_REFERENCE_H

#include "support/model.h"

#include <weir/geometry.h>

/* `texture` repeats, and its sides are powers of two. Every vertex must lie in front of the eye. */
picture reference_draw(const test_mesh *mesh, picture texture, const weir_view *view);

#endif
