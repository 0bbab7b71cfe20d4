// weir_pbr's fragment shader.
#version 450
#extension GL_GOOGLE_include_directive : require
#define WEIR_FRAGMENT
#define WEIR_ANY_FORMAT ANY_FORMAT
layout(constant_id = 10) const bool ANY_FORMAT = true;
#include "weir_vulkan.glsl"
#include "pbr.glsl"

layout(set = 1, binding = 1) uniform usamplerBuffer shadow_table;

uvec4 weir_shadow_table(uint quad) {
    return texelFetch(shadow_table, int(quad));
}

#include "weir_shadow.glsl"

#ifndef MASKED
layout(early_fragment_tests) in;
#endif
// As the first PIPELINE_ bits in pbr_passes.h.
layout(constant_id = 0) const bool TEXTURED = true;
layout(constant_id = 1) const bool LIT = true;
layout(constant_id = 2) const bool BLENDED = false;
layout(constant_id = 3) const bool DEBUG = false;
layout(constant_id = 4) const bool SHADOWED = false;
layout(constant_id = 5) const bool CLIPPED = false;
layout(constant_id = 6) const bool TINTING = false;
layout(constant_id = 7) const bool SOLID = false;
layout(constant_id = 8) const bool BACKING = false;
layout(constant_id = 9) const bool IMAGE = false;

#include "../shading/pbr_fragment.glsl"
