#version 320 es
#include "weir_types.glsl"

layout(location = 0) uniform mat4 to_clip;
layout(location = 1) uniform uint first_item;
layout(location = 2) uniform uint slab_words;
layout(binding = 0) uniform highp usamplerBuffer geometry;
layout(binding = 1, std430) readonly buffer item_block { weir_item items[]; };
layout(binding = 2, std430) readonly buffer placement_block { weir_placement placements[]; };
out vec4 color, uvs;

uint weir_slab_word(uint slab, uint word) {
    return texelFetch(geometry, int(slab * slab_words + word)).x;
}

#include "weir_geometry.glsl"

void main() {
    weir_item item = items[first_item + uint(gl_InstanceID)];
    weir_vertex vertex = weir_vertex_load(item, placements[item.placement], uint(gl_VertexID));
    color = vertex.color;
    uvs = vec4(vertex.uv[0], vertex.uv[1]);
    gl_Position = to_clip * vec4(vertex.position, 1.0);
    gl_Position.z = 2.0 * gl_Position.z - gl_Position.w; // OpenGL clips depth from -1
}
