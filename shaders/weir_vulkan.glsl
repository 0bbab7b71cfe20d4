// weir_vulkan's descriptor set. Define WEIR_VERTEX or WEIR_FRAGMENT, WEIR_ATLAS if the layout fetches from atlases,
// and WEIR_SET if the set is not number 0, and include this first.
//
// A vertex shader gets   weir_vertex weir_vertex_current()  and  weir_placement weir_placement_current().
// A fragment shader gets vec4 weir_sample(uint handle, vec2 uv), which also writes feedback. Give it early fragment
// tests unless it discards, or hidden surfaces will load their pages too.

// Weir's shaders prefer do-while loops, since lavapipe runs the body of a loop that tests first one extra time.
// Mesa 22's also goes on computing for a pixel that has left a loop while its neighbours stay, so a further turn
// must change no result.

#ifdef WEIR_ATLAS
#extension GL_EXT_nonuniform_qualifier : require
#endif
#ifndef WEIR_SET
#define WEIR_SET 0
#endif

#include "weir_types.glsl"

layout(set = WEIR_SET, binding = 0) uniform weir_frame_block {
    uvec2 feedback_phase;
    uint feedback_mask;
    uint slab_words; // from one slab to the next, where all are in one buffer
    float anisotropy;
} weir_frame;

// weir_slab_word needs a slab that is the same for a whole draw. weir_pixel_slab_word does not.
#ifdef WEIR_ATLAS
layout(set = WEIR_SET, binding = 1) uniform usamplerBuffer weir_slabs[];

uint weir_slab_word(uint slab, uint word) {
    return texelFetch(weir_slabs[slab], int(word)).x;
}

uint weir_pixel_slab_word(uint slab, uint word) {
    return texelFetch(weir_slabs[nonuniformEXT(slab)], int(word)).x;
}
#else
layout(set = WEIR_SET, binding = 1) uniform usamplerBuffer weir_slabs;

uint weir_slab_word(uint slab, uint word) {
    return texelFetch(weir_slabs, int(slab * weir_frame.slab_words + word)).x;
}
#define weir_pixel_slab_word weir_slab_word
#endif

#ifdef WEIR_VERTEX
#include "weir_geometry.glsl"

layout(set = WEIR_SET, binding = 2, std430) readonly buffer weir_item_block {
    weir_item weir_items[];
};
layout(set = WEIR_SET, binding = 3, std430) readonly buffer weir_placement_block {
    weir_placement weir_placements[];
};

weir_item weir_item_current() {
    return weir_items[gl_InstanceIndex];
}

weir_placement weir_placement_current() {
    return weir_placements[weir_items[gl_InstanceIndex].placement];
}

weir_vertex weir_vertex_current() {
    return weir_vertex_load(weir_items[gl_InstanceIndex], weir_placement_current(), uint(gl_VertexIndex));
}
#endif

#ifdef WEIR_FRAGMENT
layout(set = WEIR_SET, binding = 4) uniform usamplerBuffer weir_tables;
layout(set = WEIR_SET, binding = 5, std430) buffer weir_feedback_block {
    uint weir_feedback[];
};

uint weir_table(uint word) {
    return texelFetch(weir_tables, int(word)).x;
}

float weir_anisotropy() {
    return weir_frame.anisotropy;
}

#include "weir_feedback.glsl"

#ifdef WEIR_ATLAS
#define WEIR_JOINT
layout(set = WEIR_SET, binding = 6) uniform texture2D weir_atlases[]; // for each slab, as it is and as sRGB
layout(set = WEIR_SET, binding = 7) uniform sampler weir_atlas_sampler[1];
// The sampler's index is 0. Mesa 26's lavapipe crashes on a constant one beside a non-uniform image.
#define WEIR_ATLAS_VIEW(view) \
    nonuniformEXT(sampler2D(weir_atlases[nonuniformEXT(view)], weir_atlas_sampler[nonuniformEXT(view >> 31)]))

vec4 weir_fetch(uint slab, uvec2 slot, vec2 texel, bool srgb) {
    const uint PAGE_SIDE = 136u;
    uint view = 2u * slab + uint(srgb);
    vec2 size = vec2(textureSize(WEIR_ATLAS_VIEW(view), 0));
    return textureLod(WEIR_ATLAS_VIEW(view), (vec2(slot * PAGE_SIDE) + texel) / size, 0.0);
}
#else
// A shader that meets only RGBA8 slots is faster with this defined as false.
#ifndef WEIR_ANY_FORMAT
#define WEIR_ANY_FORMAT true
#endif

// `format` is a weir_format beyond version 1's.
vec4 weir_declared_texel(uint slab, uint format, uint texel, bool srgb) {
    const uint R8 = 19u, R16 = 20u, RG16 = 21u, RGBA16 = 22u;
    uint byte = texel << (clamp(format, R8, RGBA16) - R8);
    uint word = weir_slab_word(slab, byte >> 2) >> 8u * (byte & 3u);
    uint next = weir_slab_word(slab, byte >> 2 | uint(format >= RGBA16));
    vec4 grey = vec4(vec3(float(word & 255u) / 255.0), 1.0);
    vec4 whole = vec4(unpackUnorm2x16(word), unpackUnorm2x16(next));
    if (format == R8)
        return srgb ? weir_from_srgb(grey) : grey;
    if (format <= RG16)
        return vec4(whole.rrr, format == R16 ? 1.0 : whole.g);
    return format == RGBA16 ? whole : vec4(unpackHalf2x16(word), unpackHalf2x16(next));
}

vec4 weir_texel(uint slab, uint format, uint texel, bool srgb) {
    if (WEIR_ANY_FORMAT && format != 0u)
        return weir_declared_texel(slab, format, texel, srgb);
    vec4 stored = unpackUnorm4x8(weir_slab_word(slab, texel));
    return srgb ? weir_from_srgb(stored) : stored;
}

// A buffer has no sampler, so this filters by hand. Its slots form a single column, so an entry has the slot's format
// in place of that, or 0 for RGBA8.
vec4 weir_fetch(uint slab, uvec2 slot, vec2 texel, bool srgb) {
    const uint PAGE_SIDE = 136u;
    vec2 clamped = clamp(texel - 0.5, 0.0, 134.999); // just short of the last texel, which has no neighbour
    vec2 weights = fract(clamped);
    uvec2 corner = min(uvec2(clamped), PAGE_SIDE - 2u); // a NaN may survive the clamp
    uint top = (slot.y * PAGE_SIDE + corner.y) * PAGE_SIDE + corner.x;
    uint bottom = top + PAGE_SIDE;
    return mix(mix(weir_texel(slab, slot.x, top, srgb), weir_texel(slab, slot.x, top + 1u, srgb), weights.x),
               mix(weir_texel(slab, slot.x, bottom, srgb), weir_texel(slab, slot.x, bottom + 1u, srgb), weights.x),
               weights.y);
}
#endif

#include "weir_texture.glsl"
#endif
