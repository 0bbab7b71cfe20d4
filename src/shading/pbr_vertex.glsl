// The ready-made vertex shader, which fetches its vertex from a slab. With DEPTH_ONLY it gives the position alone, for
// the depth pre-pass and for opaque shadow casters; with PASSES_POSITION as well, it passes that on to be clipped.

#if !defined(DEPTH_ONLY) || defined(PASSES_POSITION)
AT(0) out vec3 position;
#endif
#ifndef DEPTH_ONLY
AT(1) out vec3 normal;
AT(2) out vec4 color;
AT(3) out vec3 glow;
AT(4) out vec4 uvs;
AT(5) out vec4 tangent;
AT(6) flat out uint group; // for debug views: the level in five bits, and its address above
#endif

void main() {
    weir_vertex vertex = weir_vertex_current();
    gl_Position = weir_to_clip(view.to_clip * vec4(vertex.position, 1.0));
#if !defined(DEPTH_ONLY) || defined(PASSES_POSITION)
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
