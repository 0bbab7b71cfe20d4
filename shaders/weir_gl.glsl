// What weir_gl puts before each shader. It defines WEIR_VERTEX or WEIR_FRAGMENT, the count WEIR_SLABS, and
// WEIR_EACH_SLAB(F) as F(0) F(1) and so on.
//
// A vertex shader gets   weir_vertex weir_vertex_current(),  weir_placement weir_placement_current(),  and
// vec4 weir_to_clip(vec4), which takes the product of a list's `to_clip` to OpenGL's range of depths.
// A fragment shader gets vec4 weir_sample(uint handle, vec2 uv).
precision highp float;
precision highp int;
precision highp sampler2D;
precision highp usampler2D;

#include "weir_types.glsl"

layout(std140) uniform weir_frame_block {
    uint srgb_slabs;      // a bit for each that is an sRGB atlas
    uint shadows_across;  // slots in a row of a slab
    uint first_placement; // in texels of weir_list
    float anisotropy;
    vec2 depth_map; // from z and w
    float y_sign;
} weir_frame;

// OpenGL ES 3.0 has no texel buffers, so words lie in the rows of a texture, 2,048 in each.
uint weir_word(usampler2D words, uint word) {
    return texelFetch(words, ivec2(word & 2047u, word >> 11), 0).x;
}

uvec4 weir_quad(usampler2D quads, uint quad) {
    return texelFetch(quads, ivec2(quad & 511u, quad >> 9), 0);
}

#ifdef WEIR_VERTEX
uniform usampler2D weir_vertices; // the batch's slab
uniform usampler2D weir_list;     // its items, and then its placements
uniform uint weir_first_item;     // as OpenGL ES has no base instance

uint weir_slab_word(uint slab, uint word) {
    return weir_word(weir_vertices, word);
}

#include "weir_geometry.glsl"

weir_item weir_item_current() {
    uint quad = 2u * (weir_first_item + uint(gl_InstanceID));
    uvec4 first = weir_quad(weir_list, quad), second = weir_quad(weir_list, quad + 1u);
    return weir_item(ivec3(first.xyz), first.w, second.x, second.y, second.z, second.w);
}

weir_placement weir_placement_of(weir_item item) {
    uint quad = weir_frame.first_placement + 4u * item.placement;
    uvec4 last = weir_quad(weir_list, quad + 3u);
    return weir_placement(mat3x4(uintBitsToFloat(weir_quad(weir_list, quad)),
                                 uintBitsToFloat(weir_quad(weir_list, quad + 1u)),
                                 uintBitsToFloat(weir_quad(weir_list, quad + 2u))),
                          last.xy, last.z, 0u);
}

weir_placement weir_placement_current() {
    return weir_placement_of(weir_item_current());
}

weir_vertex weir_vertex_current() {
    weir_item item = weir_item_current();
    return weir_vertex_load(item, weir_placement_of(item), uint(gl_VertexID));
}

vec4 weir_to_clip(vec4 position) {
    return vec4(position.x, position.y * weir_frame.y_sign, dot(position.zw, weir_frame.depth_map), position.w);
}
#endif

#ifdef WEIR_FRAGMENT
uniform usampler2D weir_tables;
uniform sampler2D weir_slabs[WEIR_SLABS];

uint weir_table(uint word) {
    return weir_word(weir_tables, word);
}

float weir_anisotropy() {
    return weir_frame.anisotropy;
}

#define WEIR_OWN_REPORT
#include "weir_feedback.glsl"

uvec4 weir_reports = uvec4(0u);

// A pixel of the feedback has room for four reports. Of more, every other pixel keeps the first, and the rest the last.
void weir_report(uint word) {
    weir_last_page = word;
    if (weir_reports.w == 0u || (int(gl_FragCoord.x + gl_FragCoord.y) & 1) == 0)
        weir_reports = uvec4(word, weir_reports.xyz);
}

// An array of samplers can be indexed only by constants.
#define WEIR_TAP(n) case n: value = textureLod(weir_slabs[n], at / vec2(textureSize(weir_slabs[n], 0)), 0.0); break;

// WebGL cannot switch an atlas's sRGB decoding off, so for data it is undone.
vec4 weir_fetch(uint slab, uvec2 slot, vec2 texel, bool srgb) {
    vec2 at = vec2(slot * 136u) + texel;
    vec4 value = vec4(1.0);
#ifndef WEIR_NO_TEXELS
    switch (int(slab)) { WEIR_EACH_SLAB(WEIR_TAP) }
    if (!srgb && (weir_frame.srgb_slabs >> slab & 1u) != 0u)
        value.rgb = weir_to_srgb(value.rgb);
#endif
    return value;
}

#include "weir_texture.glsl"
#endif
