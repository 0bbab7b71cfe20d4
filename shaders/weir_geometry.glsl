// Unpacks a vertex. Any back end can use it, after including weir_types.glsl and defining:
//
//     uint weir_slab_word(uint slab, uint word)

const uint WEIR_VERTEX_WIDE = 1u, WEIR_VERTEX_NORMAL = 2u, WEIR_VERTEX_COLOR = 4u, WEIR_VERTEX_GLOW = 8u,
           WEIR_VERTEX_UV0 = 16u, WEIR_VERTEX_UV1 = 32u;

struct weir_vertex {
    vec3 position; // in world axes, with the eye at zero
    vec3 normal;   // zero where the source has none, which asks for flat shading
    vec4 tangent;  // as in glTF, or zero; the bitangent is cross(normal, tangent.xyz) * tangent.w
    vec4 color;    // linear
    vec3 glow;     // multiplies the material's emissive colour
    vec2 uv[2];
};

// The next word of the vertex if its layout has the attribute, and else `absent`.
uint weir_attribute(weir_item item, uint flag, inout uint word, uint absent) {
    if ((item.attributes & flag) == 0u)
        return absent;
    return weir_slab_word(item.slab, word++);
}

// A tangent is stored as a turn about the unit normal. `side` is -1 where the normal's octahedron was folded.
vec3 weir_tangent(vec3 n, float side, uint turn) {
    float a = -1.0 / (side + n.z), b = n.x * n.y * a;
    float quarters = float((turn - 1u) & 1023u) / 256.0, x = abs(quarters - 2.0) - 1.0;
    float y = quarters > 2.0 ? abs(x) - 1.0 : 1.0 - abs(x);
    return x * vec3(1.0 + side * n.x * n.x * a, side * b, -side * n.x) + y * vec3(b, side + n.y * n.y * a, -n.y);
}

weir_vertex weir_vertex_load(weir_item item, weir_placement placement, uint index) {
    uint stride = 2u + uint(bitCount(item.attributes) + bitCount(item.attributes >> 4));
    uint word = item.first_word + index * stride;
    uint xy = weir_slab_word(item.slab, word++), z = weir_slab_word(item.slab, word++);
    uint high = weir_attribute(item, WEIR_VERTEX_WIDE, word, 0u);
    uvec3 steps = uvec3(xy, xy >> 16, z) & 0xffffu | (uvec3(high, high >> 10, high >> 20) & 1023u) << 16;

    weir_vertex vertex;
    vertex.position = vec4(vec3(ivec3(steps) + item.base), 1.0) * placement.to_view_origin;

    uint normal = weir_attribute(item, WEIR_VERTEX_NORMAL, word, 0xffffffffu);
    vec3 n = vec3(vec2(normal & 0xffffu, normal >> 16) - 1023.0, 0.0);
    n.z = 1023.0 - abs(n.x) - abs(n.y);
    n.xy -= sign(n.xy) * max(-n.z, 0.0);
    // The cofactors turn normals rightly under any scale, once a mirror's sign is taken out.
    mat3 rows = mat3(placement.to_view_origin);
    rows *= 1.0 / length(rows[0]);
    mat3 cofactors = mat3(cross(rows[1], rows[2]), cross(rows[2], rows[0]), cross(rows[0], rows[1]));
    float mirror = sign(dot(rows[0], cofactors[0]));
    vertex.normal = normal == 0xffffffffu ? vec3(0.0) : normalize(n * cofactors) * mirror;
    vec3 tangent = weir_tangent(normalize(n), n.z < 0.0 ? -1.0 : 1.0, z >> 16);
    vertex.tangent = z >> 16 == 0u ? vec4(0.0) : vec4(normalize(tangent * rows), z >> 31 == 0u ? mirror : -mirror);

    vertex.color = weir_from_srgb(unpackUnorm4x8(weir_attribute(item, WEIR_VERTEX_COLOR, word, 0xffffffffu)));
    vertex.glow = weir_from_srgb(unpackUnorm4x8(weir_attribute(item, WEIR_VERTEX_GLOW, word, 0xffffffffu))).rgb;
    for (int set = 0; set < 2; set++)
        for (int axis = 0; axis < 2; axis++)
            vertex.uv[set][axis] = uintBitsToFloat(weir_attribute(item, WEIR_VERTEX_UV0 << set, word, 0u));
    return vertex;
}
