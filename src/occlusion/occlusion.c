/* The depth buffer, and tests against it. */
#include "occlusion/occlusion.h"

bool weir_occlusion_hides(const weir_occlusion *occlusion, float4 centre, float4 half_size) {
    (void)occlusion, (void)centre, (void)half_size;
    return false;
}
