// weir_pbr's vertex shader.
#version 450
#extension GL_GOOGLE_include_directive : require
#define WEIR_VERTEX
#include "weir_vulkan.glsl"
#include "pbr.glsl"

// The pre-pass and the shading pass must compute the very same depths.
invariant gl_Position;

#define weir_to_clip(position) (position)
#include "../shading/pbr_vertex.glsl"
