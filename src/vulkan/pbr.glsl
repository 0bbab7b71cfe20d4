// Where weir_pbr binds the blocks of the ready-made shaders.
#define MATERIAL_LAYOUT set = 1, binding = 0
#define CLIP_LAYOUT set = 1, binding = 2
#define VIEW_LAYOUT push_constant
#define AT(n) layout(location = n)
#include "../shading/pbr_blocks.glsl"
