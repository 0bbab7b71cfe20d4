#ifndef WEIR_BASE_NEAREST_H
#define WEIR_BASE_NEAREST_H

#include "base/vector.h"

static inline vec3 vec3_blend(vec3 a, vec3 b, vec3 c, vec3 weights) {
    return vec3_step(vec3_step(vec3_scale(a, weights.x), b, weights.y), c, weights.z);
}

/* How far along a segment the nearest point lies, from the point's dot product with it and its own. */
static inline double segment_share(double along, double length_squared) {
    return along <= 0 ? 0 : along >= length_squared ? 1 : along / length_squared;
}

/* The barycentric weights of a triangle's point nearest to `p`: its projection, or else the best on the three
 * edges. */
static inline vec3 triangle_nearest(vec3 p, vec3 a, vec3 b, vec3 c) {
    vec3 u = vec3_sub(b, a), v = vec3_sub(c, a), d = vec3_sub(p, a);
    double uu = vec3_dot(u, u), uv = vec3_dot(u, v), vv = vec3_dot(v, v), du = vec3_dot(d, u), dv = vec3_dot(d, v);
    double area = uu * vv - uv * uv, s = du * vv - dv * uv, t = dv * uu - du * uv;
    if (area > 0 && s >= 0 && t >= 0 && s + t <= area)
        return (vec3){1 - (s + t) / area, s / area, t / area};
    double far = segment_share(dv - du - uv + uu, uu + vv - 2 * uv);
    double on_edges[3][2] = {{segment_share(du, uu), 0}, {0, segment_share(dv, vv)}, {1 - far, far}},
           least = HUGE_VAL;
    for (int i = 0; i < 3; i++) {
        double x = on_edges[i][0], y = on_edges[i][1],
               distance = x * (x * uu + 2 * (y * uv - du)) + y * (y * vv - 2 * dv);
        if (distance < least)
            least = distance, s = x, t = y;
    }
    return (vec3){1 - s - t, s, t};
}

#endif
