/* The defaults of a weir_lighting. */
#include "shading/lighting.h"

vec3 weir_lighting_up(const weir_lighting *lighting) {
    return vec3_length(VEC3(lighting->up)) > 0 ? vec3_unit(VEC3(lighting->up)) : (vec3){0, 1, 0};
}

vec3 weir_lighting_sun(const weir_lighting *lighting) {
    if (vec3_length(VEC3(lighting->sun)) > 0)
        return vec3_unit(VEC3(lighting->sun));
    /* By default it is high, in front of the model, and a little to the left. */
    vec3 up = weir_lighting_up(lighting);
    vec3 front = fabs(up.z) > 0.9 ? (vec3){0, up.z > 0 ? -1 : 1, 0} : (vec3){0, 0, 1};
    vec3 right = vec3_cross(up, front);
    return vec3_unit(vec3_add_scaled(vec3_add_scaled(up, front, 0.8), right, -0.35));
}

const float *weir_lighting_shadow_sun(const weir_lighting *lighting, float sun[3]) {
    vec3_store_float(weir_lighting_sun(lighting), sun);
    return lighting->shadows && !lighting->unlit && !lighting->debug ? sun : NULL;
}
