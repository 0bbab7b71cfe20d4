// The fragment shader of weir_pbr's depth pre-pass, in a view that has clip planes.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "pbr.glsl"

layout(location = 0) in vec3 position;

void main() {
    if (is_clipped(position))
        discard;
}
