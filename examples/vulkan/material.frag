#version 450
#extension GL_GOOGLE_include_directive : require
#define WEIR_FRAGMENT
#include "weir_vulkan.glsl"
#include "scene.glsl"

layout(early_fragment_tests) in;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 light;
layout(location = 0) out vec4 result;

void main() {
    vec4 albedo = scene.map != 0u ? weir_sample(scene.map, uv) : vec4(1.0);
    result = vec4(albedo.rgb * scene.color.rgb * light, 1.0);
}
