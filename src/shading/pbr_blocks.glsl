// The uniform blocks of the ready-made shaders, which pbr_passes.h mirrors. A back end first defines where they are
// bound, as MATERIAL_LAYOUT, CLIP_LAYOUT and VIEW_LAYOUT, and AT(n) for the location of a varying.

// One texture sample, which may serve several of a material's maps.
struct pbr_map {
    vec3 to_u;   // a row of the affine UV transform
    uint handle; // of the texture; 0 ends the list
    vec3 to_v;
    uint uses; // a bit for each weir_map_kind that reads this sample, one for transmission, and the UV set above them
};

const uint MOST_MAPS = 6u;

layout(MATERIAL_LAYOUT) uniform material_block {
    vec4 base_color;
    vec3 emissive;
    float metallic, roughness, normal_scale, occlusion_strength, alpha_cutoff, transmission;
    uint map_count; // not read here: see the loop in read_surface
    uint coverage;  // a weir_alpha: what the base colour's alpha means
    uint absorption; // in 8 bits a channel
    pbr_map maps[MOST_MAPS];
} material;

// The list's clip planes, and then zeros, which clip nothing.
layout(CLIP_LAYOUT) uniform clip_block {
    vec4 planes[6];
} clip;

// Fragments are discarded, as gl_ClipDistance is a feature that a device may lack.
bool is_clipped(vec3 point) {
    float least = 0.0;
    for (int i = 0; i < 6; i++)
        least = min(least, dot(clip.planes[i], vec4(point, 1.0)));
    return least < 0.0;
}

// Positions have the eye at zero. `weight`, `texture_bias` and `shrink` are as in weir_draw_list.
layout(VIEW_LAYOUT) uniform view_block {
    mat4 to_clip;
    vec3 to_eye; // of an orthographic view, and else zero
    float weight;
    vec3 up;
    float texture_bias;
    vec3 sun; // towards it
    uint shrink;
    vec3 from_shadow_eye; // this view's eye, measured from the shadow table's
    uint look;            // a weir_debug in the low byte, the dimming in the next, and then the bits below
} view;

const uint LOOK_PLAIN = 1u << 16, LOOK_CUTAWAY = 1u << 17;
