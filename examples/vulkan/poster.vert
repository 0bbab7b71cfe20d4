// The engine's own mesh: a square behind the models.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "scene.glsl"

layout(location = 0) out vec2 uv;
layout(location = 1) out vec3 light;
invariant gl_Position;

const vec2 CORNERS[6] = vec2[](vec2(0, 0), vec2(0, 1), vec2(1, 0), vec2(1, 0), vec2(0, 1), vec2(1, 1));

void main() {
    uv = CORNERS[gl_VertexIndex];
    light = vec3(1.0);
    gl_Position = scene.to_clip * vec4(vec3(8.0 * uv.x - 4.0, 4.0 - 8.0 * uv.y, -2.0) - scene.eye, 1.0);
}
