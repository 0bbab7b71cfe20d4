#version 450
// The result is sRGB-encoded here, so that layers blend as their authors drew them.

layout(constant_id = 0) const bool LAYER = false;

layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform usamplerBuffer layers;

layout(push_constant) uniform block {
    vec4 top, bottom;
    int origin, width; // of a layer: where the screen's first pixel would lie in the buffer, and a row's length
};

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main() {
    if (LAYER) {
        result = unpackUnorm4x8(texelFetch(layers, origin + int(gl_FragCoord.y) * width + int(gl_FragCoord.x)).r);
        return;
    }
    vec4 drawn = textureLod(picture, uv, 0.0);
    vec3 light = drawn.rgb + mix(top.rgb, bottom.rgb, uv.y) * (1.0 - drawn.a);
    vec3 encoded = mix(1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055, light * 12.92, lessThan(light, vec3(0.0031308)));
    // An ordered dither hides the backdrop's bands, and leaves what is opaque exact.
    float dither = fract(dot(gl_FragCoord.xy, vec2(0.75, 0.5))) - 0.5;
    result = vec4(encoded + dither / 255.0 * (1.0 - drawn.a), 1.0);
}
