// The ready-made fragment shader: glTF's metallic-roughness material, under a sun and an analytic environment. A back
// end first declares the booleans that pbr_passes.h lists. With MASKED it discards by alpha. With CASTING it writes no
// colour, for shadow maps, and with REPORTING it writes weir_reports.

AT(0) in vec3 position;
AT(1) in vec3 normal;
AT(2) in vec4 color;
AT(3) in vec3 glow;
AT(4) in vec4 uvs;
AT(5) in vec4 tangent;
AT(6) flat in uint group;
#if defined(CASTING) || defined(REPORTING)
vec4 result;
#else
layout(location = 0) out vec4 result;
#endif

// The bits of pbr_map's `uses`.
const uint BASE_COLOR = 1u, METAL_ROUGH = 2u, NORMAL = 4u, OCCLUSION = 8u, EMISSIVE = 16u, TRANSMISSION = 32u;
const uint SECOND_UV_SET = 64u;

const uint ALPHA_OPAQUE = 0u, ALPHA_MASK = 1u; // as in weir_alpha

const float LEAST_SOLID_OPACITY = 0.7; // as in pbr_passes.c

const float PI = 3.14159265;

const vec3 CLAY = vec3(0.62, 0.60, 0.57), CUT_LINE = vec3(1.0, 0.25, 0.02);

// The material at one pixel, with its maps applied. Both normals point to the side that is seen.
struct pbr_surface {
    vec4 base_color;
    vec3 normal;
    vec3 geometric_normal; // without the normal map
    vec3 emissive;
    float metallic, roughness, occlusion, transmission;
};

// MikkTSpace asks for the interpolated vectors as they are, neither normalised nor orthogonalised. A flat face has
// no tangents stored, and screen-space derivatives give it the same frame (Schueler, "Normal Mapping Without
// Precomputed Tangents").
vec3 apply_normal_map(vec3 n, vec2 texel, vec3 position_dx, vec3 position_dy, vec2 uv_dx, vec2 uv_dy) {
    vec2 xy = texel * 2.0 - 1.0;
    vec3 mapped = vec3(xy * material.normal_scale, sqrt(max(1.0 - dot(xy, xy), 1e-4)));
    if (tangent.w != 0.0)
        return normalize(mat3(tangent.xyz, cross(normal, tangent.xyz) * sign(tangent.w), normal) * mapped);
    float handedness = sign(uv_dx.x * uv_dy.y - uv_dx.y * uv_dy.x);
    vec3 along_u = (position_dx * uv_dy.y - position_dy * uv_dx.y) * handedness;
    vec3 along_v = (position_dy * uv_dx.x - position_dx * uv_dy.x) * handedness;
    along_u -= n * dot(n, along_u);
    float size = length(along_u);
    if (!(size > 0.0))
        return n;
    along_u /= size;
    // glTF's V runs down the image and its green points up.
    vec3 bitangent = cross(n, along_u);
    return normalize(mat3(along_u, dot(bitangent, along_v) > 0.0 ? -bitangent : bitangent, n) * mapped);
}

pbr_surface read_surface(vec3 to_eye) {
    // Scaled alike, so that products of tiny or huge lengths stay in range.
    vec3 position_dx = dFdx(position), position_dy = dFdy(position);
    float scale = 1.0 / max(length(position_dx), 1e-30);
    position_dx *= scale;
    position_dy *= scale;
    vec4 uvs_dx = dFdx(uvs), uvs_dy = dFdy(uvs);
    // After the derivatives, which need the neighbours, and before any feedback.
    if (CLIPPED && is_clipped(position))
        discard;

    vec3 face_normal = normalize(cross(position_dx, position_dy));
    face_normal *= dot(face_normal, to_eye) < 0.0 ? -1.0 : 1.0;
    bool flat_shaded = !(dot(normal, normal) > 1e-8);
    float side = flat_shaded || gl_FrontFacing ? 1.0 : -1.0;
    vec3 n = flat_shaded ? face_normal : normalize(normal);

    pbr_surface surface = pbr_surface(material.base_color * color, n, n * side, material.emissive * glow,
                                      material.metallic, material.roughness, 1.0, material.transmission);
    if (TEXTURED) {
        // This stops at a null handle and not at map_count: for a loop that a uniform bounds, Mesa 22's lavapipe
        // compiles the shader again at every bind, and leaks each copy.
        uint i = 0u;
        do {
            pbr_map map = material.maps[i];
            bool second_set = (map.uses & SECOND_UV_SET) != 0u;
            mat2 uv_transform = mat2(map.to_u.xy, map.to_v.xy);
            vec2 uv_dx = (second_set ? uvs_dx.zw : uvs_dx.xy) * uv_transform;
            vec2 uv_dy = (second_set ? uvs_dy.zw : uvs_dy.xy) * uv_transform;
            vec2 uv = (second_set ? uvs.zw : uvs.xy) * uv_transform + vec2(map.to_u.z, map.to_v.z);
            vec4 texel = IMAGE ? weir_sample_image(map.handle, uv, uv_dx, uv_dy)
                               : weir_sample_grad(map.handle, uv, uv_dx, uv_dy);
            surface.base_color *= (map.uses & BASE_COLOR) != 0u ? texel : vec4(1.0);
            surface.emissive *= (map.uses & EMISSIVE) != 0u ? texel.rgb : vec3(1.0);
            surface.roughness *= (map.uses & METAL_ROUGH) != 0u ? texel.g : 1.0;
            surface.metallic *= (map.uses & METAL_ROUGH) != 0u ? texel.b : 1.0;
            surface.occlusion *= (map.uses & OCCLUSION) != 0u ? mix(1.0, texel.r, material.occlusion_strength) : 1.0;
            surface.transmission *= (map.uses & TRANSMISSION) != 0u ? texel.r : 1.0;
            if (LIT && (map.uses & NORMAL) != 0u)
                surface.normal = apply_normal_map(surface.normal, texel.rg, position_dx, position_dy, uv_dx, uv_dy);
        } while (++i < MOST_MAPS && material.maps[min(i, MOST_MAPS - 1u)].handle != 0u);
    }
    surface.normal *= side;
    if (LIT && (view.look & LOOK_PLAIN) != 0u)
        surface.base_color.rgb = CLAY;
    // Metal lets no light through.
    surface.transmission = clamp(surface.transmission, 0.0, 1.0) * (LIT ? 1.0 - clamp(surface.metallic, 0.0, 1.0) : 1.0);
    return surface;
}

// Stands in for a prefiltered map of a studio: a pale sky over a dark floor, and three soft boxes. One is behind the
// model, one to its side and one overhead, so that every side has a gradient to show its form, and metal has something
// to reflect. `blur` is from 0 to 1.
vec3 environment_light(vec3 direction, float blur) {
    const vec3 HORIZON = vec3(0.34), ZENITH = vec3(0.20, 0.23, 0.29), FLOOR = vec3(0.075, 0.068, 0.06);
    float height = dot(direction, view.up);
    float horizon_width = 0.02 + blur;
    vec3 sky = mix(HORIZON, ZENITH, clamp(height, 0.0, 1.0)) * (1.6 - 0.9 * blur);
    vec3 light = mix(FLOOR, sky, smoothstep(-horizon_width, horizon_width, height));
    vec3 ahead = view.sun - view.up * dot(view.sun, view.up);
    ahead *= inversesqrt(dot(ahead, ahead) + 1e-6);
    float along = dot(direction, ahead), across = dot(direction, cross(view.up, ahead));
    vec3 cosines = vec3(-0.66, 0.05, 0.0) * along + vec3(-0.56, 0.97, 0.0) * across + vec3(0.5, 0.24, 1.0) * height;
    // Each box is a spherical Gaussian, which dims as it widens.
    float sharpness = 1.0 / (0.03 + blur * blur * 0.3);
    vec3 boxes = exp((cosines - 1.0) * sharpness) * sharpness;
    light += boxes.x * vec3(0.155, 0.16, 0.175) + boxes.y * vec3(0.10, 0.10, 0.105) + boxes.z * 0.045;
    return light * (1.0 - float(view.look >> 8 & 255u) / 255.0);
}

// Leaves dark and middle colours as they are, and eases highlights towards white.
vec3 tone_map(vec3 light) {
    const float KNEE = 0.5;
    float peak = max(max(light.r, light.g), max(light.b, KNEE));
    float over = (peak - KNEE) / (1.0 - KNEE);
    float eased = KNEE + (1.0 - KNEE) * over / (1.0 + over);
    float desaturation = 1.0 - 1.0 / (1.0 + 0.2 * (peak - eased));
    return mix(light * (eased / peak), vec3(eased), desaturation);
}

// The specular BRDF times the light's cosine: the GGX distribution, Hammon's approximation of Smith's visibility
// term, and Schlick's Fresnel. `alpha` is the square of the roughness.
vec3 ggx_specular(vec3 f0, float alpha, float n_dot_v, float n_dot_l, float n_dot_h, float v_dot_h) {
    float d = alpha / (1.0 + n_dot_h * n_dot_h * (alpha * alpha - 1.0));
    vec3 fresnel = mix(f0, vec3(1.0), pow(clamp(1.0 - v_dot_h, 1e-6, 1.0), 5.0));
    return fresnel * (d * d / PI * 0.5 / mix(2.0 * n_dot_l * n_dot_v, n_dot_l + n_dot_v, alpha) * n_dot_l);
}

// The share of the environment that is reflected: an analytic fit of the split sum's BRDF term (Lazarov, 2013).
vec3 environment_brdf(vec3 f0, float roughness, float n_dot_v) {
    vec4 fit = roughness * vec4(-1.0, -0.0275, -0.572, 0.022) + vec4(1.0, 0.0425, 1.04, -0.04);
    vec2 scale_bias = vec2(-1.04, 1.04) * (min(fit.x * fit.x, exp2(-9.28 * n_dot_v)) * fit.x + fit.y) + fit.zw;
    return clamp(f0 * scale_bias.x + scale_bias.y, 0.0, 1.0);
}

// What a surface adds to the picture, tone-mapped, and the share of what lies behind it that still shows.
struct pbr_layer {
    vec3 light, transmittance;
};

float largest(vec3 rgb) {
    return max(rgb.r, max(rgb.g, rgb.b));
}

// What is left of light that has crossed glass of this colour.
vec3 tint_of(vec3 rgb) {
    return rgb * (1.0 - weir_unpack_bytes(material.absorption).rgb);
}

pbr_layer shade(pbr_surface surface, vec3 to_eye) {
    const vec3 DIELECTRIC_F0 = vec3(0.04);
    vec3 sunlight = vec3(1.0, 0.96, 0.9) * (2.0 + float(view.look >> 8 & 255u) / 100.0);
    if (SHADOWED) {
        // A surface that has turned from the sun shades itself, whatever its normal map says, and needs no page.
        float facing = dot(surface.geometric_normal, view.sun);
        vec3 shadow_position = position + view.from_shadow_eye;
        float visibility = facing > 0.0 ? weir_sunlight(shadow_position, surface.geometric_normal) : 1.0;
        sunlight *= visibility * smoothstep(0.0, 0.1, facing);
        // What hides the sun also hides the bright sky round it.
        surface.occlusion *= 1.0 - 0.55 * facing * (1.0 - visibility);
    }
    float roughness = clamp(surface.roughness, 0.06, 1.0);
    float alpha = roughness * roughness;
    float metallic = clamp(surface.metallic, 0.0, 1.0);
    vec3 n = surface.normal;
    vec3 halfway = normalize(to_eye + view.sun);
    float n_dot_v = clamp(dot(n, to_eye), 1e-3, 1.0);
    float n_dot_l = max(dot(n, view.sun), 0.0);
    float n_dot_h = max(dot(n, halfway), 0.0);
    vec3 albedo = surface.base_color.rgb;
    vec3 f0 = mix(DIELECTRIC_F0, albedo, metallic);

    vec3 specular = ggx_specular(f0, alpha, n_dot_v, n_dot_l, n_dot_h, dot(halfway, to_eye)) * sunlight;
    vec3 reflectance = environment_brdf(f0, roughness, n_dot_v);
    specular += reflectance * environment_light(reflect(-to_eye, n), alpha * (2.0 - alpha)) * surface.occlusion;

    vec3 diffuse = albedo * (1.0 - metallic - surface.transmission) * (1.0 - reflectance) *
                   (sunlight * (n_dot_l / PI) + environment_light(n, 1.0) * surface.occlusion);
    vec3 light = tone_map(diffuse + specular + surface.emissive);
    vec3 transmittance = surface.transmission * tint_of(albedo) * (1.0 - reflectance);
    // A highlight outshines what is behind it.
    return pbr_layer(light, transmittance * min((1.0 - largest(light)) / max(largest(transmittance), 1e-6), 1.0));
}

// `hue` goes once round the colour wheel from 0 to 1.
vec3 hue_color(float hue) {
    vec3 pure = clamp(abs(fract(hue + vec3(0.0, 2.0, 1.0) / 3.0) * 6.0 - 3.0) - 1.0, 0.0, 1.0);
    return mix(vec3(0.04), vec3(0.85), pure * pure);
}

vec3 hashed_color(uint number) {
    number = (number ^ number >> 15) * 0x9e3779b1u;
    number = (number ^ number >> 15) * 0x9e3779b1u;
    return mix(hue_color(float(number >> 22) / 1024.0), vec3(0.6), float(number >> 12 & 3u) * 0.12);
}

vec3 level_color(uint level, float coarsest) {
    return hue_color(0.8 * min(float(level) / coarsest, 1.0));
}

vec3 debug_color() {
    const uint CLUSTERS = 1u, DETAIL = 2u, PAGES = 3u; // as in weir_debug
    uint debug = view.look & 255u;
    if (debug == CLUSTERS)
        return hashed_color(group >> 5);
    if (debug == DETAIL)
        return level_color(group & 31u, 14.0);
    // Only the base colour has been sampled, so the last page is one of its.
    uint entry = weir_table(weir_last_page);
    if (entry == 0u)
        return vec3(0.35);
    return debug == PAGES ? hashed_color(entry) : level_color((entry & 31u) - 1u, 7.0);
}

// Without lighting, glass keeps a fifth of its colour, so that it can still be seen.
pbr_layer unlit(vec3 rgb, float transmission) {
    return pbr_layer(rgb * (1.0 - 0.8 * transmission), tint_of(rgb) * (0.8 * transmission));
}

// The share of the pixel that the surface covers.
float coverage_of(pbr_surface surface) {
    if (material.coverage == ALPHA_MASK)
        return float(surface.base_color.a >= material.alpha_cutoff);
    // The factor of such glass is 1, unless the caller has lowered it in a copy.
    return clamp(material.coverage == ALPHA_OPAQUE ? material.base_color.a : surface.base_color.a, 0.0, 1.0);
}

// Blending by a colour's own alpha cannot tint, so glass takes three passes. The first multiplies what is behind by
// the hue of the transmittance. The second shows that hue where nothing is behind, as a light grey backdrop would. The
// last dims all that by the rest of the transmittance, and adds the glass's own light.
vec4 blend_source(pbr_layer layer, float coverage) {
    const float BACKDROP = 0.6;
    vec3 transmittance = mix(vec3(1.0), clamp(layer.transmittance, 0.0, 1.0), coverage);
    float clearest = largest(transmittance);
    if (!TINTING)
        return vec4(layer.light * coverage, 1.0 - clearest);
    vec3 hue = clearest > 0.0 ? transmittance / clearest : vec3(1.0);
    float white = min(hue.r, min(hue.g, hue.b));
    return BACKING ? vec4(BACKDROP * (hue - white), 1.0 - white) : vec4(hue, 0.0);
}

// How much of the pixel is in the line where a clip plane meets the surface.
float cut_line(vec3 position_dx, vec3 position_dy) {
    float line = 0.0;
    for (int i = 0; i < 6; i++) {
        vec4 plane = clip.planes[i];
        float per_pixel = length(vec2(dot(plane.xyz, position_dx), dot(plane.xyz, position_dy)));
        line = per_pixel > 0.0 ? max(line, 2.5 - dot(plane, vec4(position, 1.0)) / per_pixel) : line;
    }
    return min(line, 1.0);
}

void main() {
    weir_shrink = view.shrink;
    weir_weight = view.weight;
    weir_bias = view.texture_bias;
    vec3 to_eye = normalize(view.to_eye == vec3(0.0) ? -position : view.to_eye);
    float line = CLIPPED && (view.look & LOOK_CUTAWAY) != 0u ? cut_line(dFdx(position), dFdy(position)) : 0.0;
    pbr_surface surface = read_surface(to_eye);
#ifdef MASKED
    float opacity = coverage_of(surface) * (1.0 - surface.transmission);
    if (SOLID ? opacity < LEAST_SOLID_OPACITY : surface.base_color.a < material.alpha_cutoff)
        discard;
#endif
    // Light does not change the hue that glass lets through, so the passes that tint need none.
    pbr_layer layer = unlit(surface.base_color.rgb, surface.transmission);
    if (LIT && !TINTING)
        layer = shade(surface, to_eye);
    if (LIT && TINTING)
        layer.transmittance = tint_of(surface.base_color.rgb) * surface.transmission;
    if (DEBUG)
        layer = unlit(debug_color() * (0.35 + 0.65 * abs(dot(surface.normal, to_eye))), surface.transmission);
    layer.light = CLIPPED ? mix(layer.light, CUT_LINE, line) : layer.light;
    result = BLENDED ? blend_source(layer, coverage_of(surface)) : vec4(layer.light, 1.0);
#ifdef REPORTING
    weir_write_reports(BLENDED);
#endif
}
