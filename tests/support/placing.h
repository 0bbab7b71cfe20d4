/* Transforms for things that stand on the ground, with Y up. */
#ifndef WEIR_TEST_PLACING_H
#define WEIR_TEST_PLACING_H

#include "base/vector.h"

/* Scales along each axis, turns about Y by `angle` radians, and moves to `at`. */
static inline weir_transform place_scaled(vec3 scale, double angle, vec3 at) {
    /* Rounded, so that quarter turns are exact. */
    double c = rint(cos(angle) * 0x1p40) * 0x1p-40, s = rint(sin(angle) * 0x1p40) * 0x1p-40;
    return (weir_transform){
        {{c * scale.x, 0, s * scale.z, at.x}, {0, scale.y, 0, at.y}, {-s * scale.x, 0, c * scale.z, at.z}}};
}

static inline weir_transform place_turned(double angle, vec3 at) {
    return place_scaled((vec3){1, 1, 1}, angle, at);
}

#endif
