// Samples the sun's virtual shadow map: finds the finest resident page that covers a point, and filters it with
// percentage-closer filtering. Any back end can use it, after defining:
//
//     uvec4 weir_shadow_table(uint quad)               four words of weir_shadow_work's table
//     uint weir_pixel_slab_word(uint slab, uint word)  a word of a slab that may differ from pixel to pixel
//     void weir_report(uint word)                      as for textures
//
// In place of the second, it may define WEIR_SHADOW_DEPTHS as the name of a function like weir_shadow_words.

// The table, in quads of words:
//
//     0 to 2                   the map's axes: right, down, and towards the sun. The first two have, in w, a pixel's
//                              width at the eye and its growth with distance
//     3                        the finest level, the coarsest, and the mask of the entries' count
//     WEIR_SHADOW_EYES on      for each level, the page that holds the eye and where in that page it is
//     WEIR_SHADOW_ENTRIES on   a hash table of pages, with linear probing: key, slab and slot, and the offset
//                              and scale of the depths
const uint WEIR_SHADOW_EYES = 4u, WEIR_SHADOW_ENTRIES = 68u;

// A page's side in texels, with and without its border. A texel of level L is 2^(L - WEIR_SHADOW_UNIT_LEVEL) wide.
const uint WEIR_SHADOW_SIDE = 128u;
const float WEIR_SHADOW_CONTENT = 126.0;
const float WEIR_SHADOW_UNIT_LEVEL = 32.0;

// The normal-offset bias, in texels. The view and the sun draw different cuts of a surface, so a point is lifted
// this far along its normal, which shifts shadows a little, and half as far again by a depth bias, which does not.
const float WEIR_SHADOW_LIFT = 0.55;

#ifndef WEIR_SHADOW_DEPTHS
#define WEIR_SHADOW_DEPTHS weir_shadow_words
// Three texels in a row.
vec3 weir_shadow_words(uint slab, uint word) {
    return uintBitsToFloat(uvec3(weir_pixel_slab_word(slab, word), weir_pixel_slab_word(slab, word + 1u),
                                 weir_pixel_slab_word(slab, word + 2u)));
}
#endif

// How many of three texels in a row, by weight, are no nearer the sun than `depths`.
float weir_shadow_row(uint slab, uint word, vec3 depths, vec3 weights) {
    vec3 stored = WEIR_SHADOW_DEPTHS(slab, word);
    return dot(step(stored, max(depths, 0.0)), weights);
}

// The share of the sun that reaches a point, measured from weir_shadow_work's eye. `normal` is the surface's own,
// not a normal map's, as a unit vector on the side that is seen. It also asks for the page.
float weir_sunlight(vec3 position, vec3 normal) {
    vec4 right = uintBitsToFloat(weir_shadow_table(0u));
    vec4 down = uintBitsToFloat(weir_shadow_table(1u));
    mat3 to_map = mat3(right.xyz, down.xyz, uintBitsToFloat(weir_shadow_table(2u).xyz));
    uvec4 limits = weir_shadow_table(3u);
    uint finest_level = limits.x, coarsest_level = limits.y, entry_mask = limits.z;
    vec3 map_position = position * to_map;
    vec3 map_normal = normal * to_map;

    // The level whose texels are from 0.84 to 1.68 pixels wide. It is clamped as an integer, as a position may be
    // NaN.
    float pixel_width = right.w + down.w * length(position);
    float wanted_level = log2(pixel_width) + 0.75 + WEIR_SHADOW_UNIT_LEVEL;
    uint level = clamp(uint(max(wanted_level, 0.0)), finest_level, coarsest_level);

    // Each turn probes one entry, and an empty one moves the search a level up. This loop tests first: on Mesa 22's
    // lavapipe, a fetch in the last turn of a do-while is lost to a pixel whose neighbours go on.
    uint probes = 0u;
    uint wanted_key = 0u;
    uvec4 entry = uvec4(0u);
    vec3 biased = map_position; // x and y in pages from the eye's, and z in world units
    float texel_width = 0.0;
    for (bool searching = true; searching;) {
        texel_width = exp2(float(level) - WEIR_SHADOW_UNIT_LEVEL);
        biased = map_position + map_normal * (WEIR_SHADOW_LIFT * texel_width);
        uvec4 eye = weir_shadow_table(WEIR_SHADOW_EYES + level);
        biased.xy = biased.xy / (texel_width * WEIR_SHADOW_CONTENT) + uintBitsToFloat(eye.zw);
        // A key has 12 bits of each coordinate, and bit 30 tells it from a texture's page in the feedback.
        uvec2 page = (eye.xy + uvec2(ivec2(floor(biased.xy)))) & 4095u;
        uint key = 1u << 30 | level << 24 | page.y << 12 | page.x;
        wanted_key = wanted_key == 0u ? key : wanted_key;
        uint hash = (key * 0x9e3779b1u) >> 19;
        entry = weir_shadow_table(WEIR_SHADOW_ENTRIES + ((hash + probes) & entry_mask));
        bool absent = entry.x == 0u;
        searching = entry.x != key && !(absent && level >= coarsest_level);
        level += uint(absent);
        probes = absent ? 0u : probes + 1u;
    }
    weir_report(wanted_key);
    if (entry.x == 0u)
        return 1.0;

    // The weights of a quadratic B-spline over 3 by 3 texels.
    vec2 in_page = min(fract(biased.xy) * WEIR_SHADOW_CONTENT, WEIR_SHADOW_CONTENT - 1e-3);
    vec2 from_centre = fract(in_page) - 0.5;
    vec2 before = 0.5 * (0.5 - from_centre) * (0.5 - from_centre);
    vec2 after = 0.5 * (0.5 + from_centre) * (0.5 + from_centre);
    vec2 middle = 1.0 - before - after;
    vec3 row_weights = vec3(before.x, middle.x, after.x);

    // Receiver-plane depth bias: each texel is compared with the depth of the surface's plane at that texel.
    float depth_offset = uintBitsToFloat(entry.z), depth_scale = uintBitsToFloat(entry.w);
    float sun_cosine = max(map_normal.z, 0.25);
    vec2 slope = -map_normal.xy / sun_cosine * texel_width * depth_scale;
    float height = biased.z + WEIR_SHADOW_LIFT * 1.5 * texel_width / sun_cosine;
    float centre_depth = (height - depth_offset) * depth_scale + 1e-6 - dot(slope, from_centre);
    vec3 row_depths = centre_depth + vec3(-slope.x, 0.0, slope.x);

    uint slab = entry.y >> 16, slot = entry.y & 0xffffu;
    uvec2 corner = min(uvec2(in_page), WEIR_SHADOW_SIDE - 3u);
    uint word = (slot * WEIR_SHADOW_SIDE + corner.y) * WEIR_SHADOW_SIDE + corner.x;
    return before.y * weir_shadow_row(slab, word, row_depths - slope.y, row_weights) +
           middle.y * weir_shadow_row(slab, word + WEIR_SHADOW_SIDE, row_depths, row_weights) +
           after.y * weir_shadow_row(slab, word + 2u * WEIR_SHADOW_SIDE, row_depths + slope.y, row_weights);
}
