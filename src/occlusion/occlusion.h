/* Occlusion culling for one view: a coarse, conservative depth buffer of what that view has drawn so far. */
#ifndef WEIR_OCCLUSION_OCCLUSION_H
#define WEIR_OCCLUSION_OCCLUSION_H

#include "base/float4.h"

typedef struct weir_occlusion weir_occlusion;

/* Whether nothing can be seen of a box in world axes with the eye at zero. */
bool weir_occlusion_hides(const weir_occlusion *occlusion, float4 centre, float4 half_size);

#endif
