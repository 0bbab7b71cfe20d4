// weir_pbr's vertex shader, which fetches its vertex from a slab. With DEPTH_ONLY it gives the position alone, for
// the depth pre-pass and for opaque shadow casters; with CLIPPED as well, it passes that on to pbr_clip.frag.
#version 450
#extension GL_GOOGLE_include_directive : require
#define WEIR_VERTEX
#include "weir_vulkan.glsl"
#include "pbr.glsl"

#if !defined(DEPTH_ONLY) || defined(CLIPPED)
layout(location = 0) out vec3 position;
#endif
#ifndef DEPTH_ONLY
layout(location = 1) out vec3 normal;
layout(location = 2) out vec4 color;
layout(location = 3) out vec3 glow;
layout(location = 4) out vec4 uvs;
layout(location = 5) out vec4 tangent;
layout(location = 6) flat out uint group; // for debug views: the level in five bits, and its address above
#endif

// The pre-pass and the shading pass must compute the very same depths.
invariant gl_Position;

void main() {
    weir_vertex vertex = weir_vertex_current();
    gl_Position = view.to_clip * vec4(vertex.position, 1.0);
#if !defined(DEPTH_ONLY) || defined(CLIPPED)
    position = vertex.position;
#endif
#ifndef DEPTH_ONLY
    normal = vertex.normal;
    tangent = vertex.tangent;
    color = vertex.color;
    weir_item item = weir_item_current();
    group = (item.slab << 20 ^ item.first_word) << 5 | item.level;
    glow = vertex.glow;
    uvs = vec4(vertex.uv[0], vertex.uv[1]);
#endif
}
