/* A weir_lighting's directions as unit vectors, with its defaults applied. */
#ifndef WEIR_SHADING_LIGHTING_H
#define WEIR_SHADING_LIGHTING_H

#include "base/vector.h"

#include <weir/lighting.h>

vec3 weir_lighting_up(const weir_lighting *lighting);
vec3 weir_lighting_sun(const weir_lighting *lighting);

#endif
