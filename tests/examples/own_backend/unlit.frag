#version 320 es
precision highp float;
precision highp int;
precision highp sampler2D;

struct frame_state {
    uvec2 feedback_phase;
    uint feedback_mask;
};

layout(location = 3) uniform uvec4 first_slabs; // of each pool
layout(location = 4) uniform frame_state weir_frame;
layout(location = 6) uniform vec3 view; // shrink, texture bias, weight
layout(location = 7) uniform vec4 base_color;
layout(location = 8) uniform uvec2 map; // texture, UV set
layout(location = 9) uniform mat2x3 map_transform;
layout(location = 10) uniform vec3 alpha; // cutoff, 1 if blended, transmission
layout(binding = 1) uniform highp usamplerBuffer tables;
layout(binding = 2) uniform sampler2D bc7[2]; // as stored, and as sRGB
layout(binding = 4) uniform sampler2D bc5;
layout(binding = 6) uniform sampler2D rgba8[2];
layout(binding = 0, std430) buffer feedback_block { uint weir_feedback[]; };
in vec4 color, uvs;
out vec4 result;

uint weir_table(uint word) {
    return texelFetch(tables, int(word)).x;
}

float weir_anisotropy() {
    return 4.0;
}

vec4 tap(sampler2D atlas, uint first_row, uvec2 slot, vec2 texel) {
    return textureLod(atlas, (vec2(uvec2(slot.x, first_row + slot.y) * 136u) + texel) / vec2(textureSize(atlas, 0)), 0.0);
}

// A slab is four rows of compressed pages, or one of RGBA8.
vec4 weir_fetch(uint slab, uvec2 slot, vec2 texel, bool srgb) {
    if (slab >= first_slabs[3])
        return srgb ? tap(rgba8[1], slab - first_slabs[3], slot, texel)
                    : tap(rgba8[0], slab - first_slabs[3], slot, texel);
    if (slab >= first_slabs[2])
        return tap(bc5, 4u * (slab - first_slabs[2]), slot, texel);
    return srgb ? tap(bc7[1], 4u * (slab - first_slabs[1]), slot, texel)
                : tap(bc7[0], 4u * (slab - first_slabs[1]), slot, texel);
}

#include "weir_feedback.glsl"
#include "weir_texture.glsl"

void main() {
    weir_shrink = uint(view.x);
    weir_bias = view.y;
    weir_weight = view.z;
    vec4 base = base_color * color;
    if (map.x != 0u)
        base *= weir_sample(map.x, vec3(map.y == 0u ? uvs.xy : uvs.zw, 1.0) * map_transform);
    if (base.a < alpha.x)
        discard;
    result = vec4(base.rgb, 1.0) * mix(1.0, base.a * (1.0 - 0.8 * alpha.z), alpha.y);
}
