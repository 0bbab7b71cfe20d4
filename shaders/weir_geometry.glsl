// Vertex pulling: unpacks a vertex from its page, whose layout docs/pack-format.md gives. Any back end can use it,
// after including weir_types.glsl and defining:
//
//     uint weir_slab_word(uint slab, uint word)

// The bits of weir_item's `attributes`. WIDE is ten more bits of each coordinate.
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

// A tangent is stored as an angle about the unit normal `n`, from 1 to 1024, measured along a diamond so as to need
// no sine. The axes are those of Duff et al., "Building an Orthonormal Basis, Revisited" (2017). `side` is -1 where
// the normal's octahedron was folded. The result is not normalised.
vec3 weir_tangent(vec3 n, float side, uint angle) {
    float a = -1.0 / (side + n.z);
    float b = n.x * n.y * a;
    float quarter_turns = float((angle - 1u) & 1023u) / 256.0;
    float x = abs(quarter_turns - 2.0) - 1.0;
    float y = quarter_turns > 2.0 ? abs(x) - 1.0 : 1.0 - abs(x);
    return x * vec3(1.0 + side * n.x * n.x * a, side * b, -side * n.x) + y * vec3(b, side + n.y * n.y * a, -n.y);
}

weir_vertex weir_vertex_load(weir_item item, weir_placement placement, uint index) {
    const uint ALL_ONES = 0xffffffffu; // no normal, or white
    // Two words, one more for each attribute, and a second for each UV set.
    uvec3 pairs = uvec3(item.attributes, item.attributes >> 2, item.attributes >> 4) & 3u;
    pairs -= pairs >> 1;
    uint stride = 2u + pairs.x + pairs.y + 2u * pairs.z;
    uint word = item.first_word + index * stride;
    weir_vertex vertex;

    // A position is a whole number of the mesh's quantisation steps.
    uint xy = weir_slab_word(item.slab, word++);
    uint z_and_tangent = weir_slab_word(item.slab, word++);
    uint wide = weir_attribute(item, WEIR_VERTEX_WIDE, word, 0u);
    uvec3 low_bits = uvec3(xy, xy >> 16, z_and_tangent) & 0xffffu;
    uvec3 high_bits = uvec3(wide, wide >> 10, wide >> 20) & 1023u;
    vertex.position = vec4(vec3(ivec3(low_bits | (high_bits << 16)) + item.base), 1.0) * placement.to_view_origin;

    // An octahedral normal, with each coordinate from 0 to 2046.
    uint packed_normal = weir_attribute(item, WEIR_VERTEX_NORMAL, word, ALL_ONES);
    vec3 n = vec3(vec2(packed_normal & 0xffffu, packed_normal >> 16) - 1023.0, 0.0);
    n.z = 1023.0 - abs(n.x) - abs(n.y);
    n.xy -= sign(n.xy) * max(-n.z, 0.0);
    // The cofactor matrix transforms normals under any scale, once a mirror's sign is taken out.
    mat3 rows = mat3(placement.to_view_origin);
    rows *= 1.0 / length(rows[0]);
    mat3 cofactors = mat3(cross(rows[1], rows[2]), cross(rows[2], rows[0]), cross(rows[0], rows[1]));
    float mirror = sign(dot(rows[0], cofactors[0]));
    vertex.normal = packed_normal == ALL_ONES ? vec3(0.0) : normalize(n * cofactors) * mirror;

    // 0 is no tangent, and the top bit is the sign of glTF's w.
    uint packed_tangent = z_and_tangent >> 16;
    vec3 tangent = weir_tangent(normalize(n), n.z < 0.0 ? -1.0 : 1.0, packed_tangent);
    float handedness = packed_tangent >> 15 == 0u ? mirror : -mirror;
    vertex.tangent = packed_tangent == 0u ? vec4(0.0) : vec4(normalize(tangent * rows), handedness);

    vertex.color = weir_from_srgb(weir_unpack_bytes(weir_attribute(item, WEIR_VERTEX_COLOR, word, ALL_ONES)));
    vertex.glow = weir_from_srgb(weir_unpack_bytes(weir_attribute(item, WEIR_VERTEX_GLOW, word, ALL_ONES))).rgb;
    for (int set = 0; set < 2; set++)
        for (int axis = 0; axis < 2; axis++)
            vertex.uv[set][axis] = uintBitsToFloat(weir_attribute(item, WEIR_VERTEX_UV0 << set, word, 0u));
    return vertex;
}
