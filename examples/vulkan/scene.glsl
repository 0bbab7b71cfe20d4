layout(push_constant) uniform constants {
    mat4 to_clip;
    vec4 color;
    vec3 eye;
    uint map;
} scene;
