#version 450
#extension GL_GOOGLE_include_directive : require
#define WEIR_VERTEX
#include "weir_vulkan.glsl"
#include "scene.glsl"

layout(location = 0) out vec2 uv;
layout(location = 1) out vec3 light;
invariant gl_Position;

const vec3 TEAM_COLORS[3] = vec3[](vec3(1.0, 0.1, 0.1), vec3(0.1, 1.0, 0.1), vec3(0.1, 0.1, 1.0));

void main() {
    weir_vertex vertex = weir_vertex_current();
    gl_Position = scene.to_clip * vec4(vertex.position, 1.0);
    uv = vertex.uv[0];
    light = TEAM_COLORS[weir_placement_current().id.x % 3u] * (0.7 + 0.3 * vertex.normal.y);
}
