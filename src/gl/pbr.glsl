// The bodies of weir_gl's ready-made shaders. programs.c defines those booleans of pbr_fragment.glsl that save time as
// constants. The others are uniform, since a browser is slow to build each program.
#define MATERIAL_LAYOUT std140
#define CLIP_LAYOUT std140
#define VIEW_LAYOUT std140
#define AT(n)
#include "pbr_blocks.glsl"

#ifdef WEIR_VERTEX
#include "pbr_vertex.glsl"
#elif defined(DEPTH_ONLY)
in vec3 position;

void main() {
    if (CLIPPED && is_clipped(position))
        discard;
}
#else
uniform uint pipeline_key;
#define BLENDED ((pipeline_key & 4u) != 0u)
#define TINTING ((pipeline_key & 64u) != 0u)
#define SOLID ((pipeline_key & 128u) != 0u)
#define BACKING ((pipeline_key & 256u) != 0u)

uniform usampler2D shadow_table;

uvec4 weir_shadow_table(uint quad) {
    return weir_quad(shadow_table, quad);
}

#define SHADOW_TEXEL(n, x) texelFetch(weir_slabs[n], at + ivec2(x, 0), 0).r
#define SHADOW_ROW(n) case n: depths = vec3(SHADOW_TEXEL(n, 0), SHADOW_TEXEL(n, 1), SHADOW_TEXEL(n, 2)); break;

// A slab of shadows is a depth texture, whose slots are squares.
vec3 shadow_depths(uint slab, uint word) {
    uint slot = word >> 14;
    uvec2 corner = uvec2(slot % weir_frame.shadows_across, slot / weir_frame.shadows_across) * 128u;
    ivec2 at = ivec2(corner + (uvec2(word, word >> 7) & 127u));
    vec3 depths = vec3(0.0);
#ifndef REPORTING
    switch (int(slab)) { WEIR_EACH_SLAB(SHADOW_ROW) }
#endif
    return depths;
}

#define WEIR_SHADOW_DEPTHS shadow_depths
#include "weir_shadow.glsl"

#ifdef REPORTING
layout(location = 0) out uvec4 reports;

// A blended surface leaves half of its pixels, by a hash of its depth, to what lies behind.
void weir_write_reports(bool blended) {
    uint hash = floatBitsToUint(gl_FragCoord.z) + uint(gl_FragCoord.x) * 7919u + uint(gl_FragCoord.y) * 104729u;
    hash *= 0x9e3779b1u;
    if (blended && (hash ^ hash >> 15) * 0x9e3779b1u >= 0x80000000u)
        discard;
    reports = weir_reports;
}
#endif

#include "pbr_fragment.glsl"
#endif
