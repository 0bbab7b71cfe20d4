// The structures of <weir/geometry.h>, which explains their fields, and the sRGB curve.

struct weir_item {
    ivec3 base;
    uint placement, first_word, attributes, slab, level; // `attributes` is `layout` there
};

struct weir_placement {
    mat3x4 to_view_origin; // by rows
    uvec2 id;
    uint node, unused;
};

// As unpackUnorm4x8, which GLSL 3.30 and ES 3.00 lack.
vec4 weir_unpack_bytes(uint word) {
    return vec4(uvec4(word, word >> 8, word >> 16, word >> 24) & 255u) / 255.0;
}

// Decodes sRGB to linear with the baker's polynomial fit, which is good to a fiftieth of an 8-bit step and
// cheaper than pow on software devices.
vec4 weir_from_srgb(vec4 stored) {
    vec3 x = stored.rgb;
    vec3 curve = 0.000926371223 +
                 x * (0.0324268966 + x * (0.522305906 + x * (0.657489541 + x * (-0.29467598 + x * 0.081607745))));
    return vec4(mix(curve, x * (1.0 / 12.92), lessThan(x, vec3(0.04045))), stored.a);
}

vec3 weir_to_srgb(vec3 linear) {
    return mix(1.055 * pow(max(linear, 1e-6), vec3(1.0 / 2.4)) - 0.055, linear * 12.92,
               lessThan(linear, vec3(0.0031308)));
}
