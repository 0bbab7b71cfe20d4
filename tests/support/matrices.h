/* Column-major camera matrices as a renderer makes them, written from OpenGL's and Direct3D's reference pages. */
#ifndef WEIR_TEST_MATRICES_H
#define WEIR_TEST_MATRICES_H

#include "base/vector.h"

#include <weir/geometry.h>

typedef struct matrix {
    double m[16];
} matrix;

static inline void matrix_apply(const double m[16], const double point[4], double result[4]) {
    for (int row = 0; row < 4; row++)
        result[row] = m[row] * point[0] + m[4 + row] * point[1] + m[8 + row] * point[2] + m[12 + row] * point[3];
}

static inline matrix matrix_multiply(matrix outer, matrix inner) {
    matrix product;
    for (size_t column = 0; column < 4; column++)
        matrix_apply(outer.m, inner.m + 4 * column, product.m + 4 * column);
    return product;
}

static inline matrix matrix_scale(double x, double y, double z) {
    return (matrix){{x, 0, 0, 0, 0, y, 0, 0, 0, 0, z, 0, 0, 0, 0, 1}};
}

/* gluLookAt */
static inline matrix matrix_look_at(vec3 eye, vec3 target, vec3 up) {
    vec3 f = vec3_unit(vec3_sub(target, eye)), s = vec3_unit(vec3_cross(f, up)), u = vec3_cross(s, f);
    return (matrix){{s.x, u.x, -f.x, 0, s.y, u.y, -f.y, 0, s.z, u.z, -f.z, 0, -vec3_dot(s, eye), -vec3_dot(u, eye),
                     vec3_dot(f, eye), 1}};
}

/* glFrustum. `f` may be infinite. */
static inline matrix matrix_gl_frustum(double l, double r, double b, double t, double n, double f) {
    double c = isinf(f) ? -1 : -(f + n) / (f - n), d = isinf(f) ? -2 * n : -2 * f * n / (f - n);
    return (matrix){{2 * n / (r - l), 0, 0, 0, 0, 2 * n / (t - b), 0, 0, (r + l) / (r - l), (t + b) / (t - b), c,
                     -1, 0, 0, d, 0}};
}

/* glOrtho */
static inline matrix matrix_gl_ortho(double l, double r, double b, double t, double n, double f) {
    return (matrix){{2 / (r - l), 0, 0, 0, 0, 2 / (t - b), 0, 0, 0, 0, -2 / (f - n), 0, -(r + l) / (r - l),
                     -(t + b) / (t - b), -(f + n) / (f - n), 1}};
}

/* D3DXMatrixPerspectiveOffCenterLH */
static inline matrix matrix_d3d_frustum(double l, double r, double b, double t, double n, double f) {
    return (matrix){{2 * n / (r - l), 0, 0, 0, 0, 2 * n / (t - b), 0, 0, (l + r) / (l - r), (t + b) / (b - t),
                     f / (f - n), 1, 0, 0, n * f / (n - f), 0}};
}

/* Makes a plane in view space the near plane of an OpenGL projection, and lets the far one fall where it may. */
static inline matrix matrix_gl_oblique(matrix projection, const double plane[4]) {
    for (int column = 0; column < 4; column++)
        projection.m[column * 4 + 2] = plane[column] - projection.m[column * 4 + 3];
    return projection;
}

static inline weir_view_matrices matrices_for_gl(matrix view, matrix projection) {
    weir_view_matrices matrices = {.depth_from_minus_one = true};
    memcpy(matrices.view, view.m, sizeof view.m);
    memcpy(matrices.projection, projection.m, sizeof projection.m);
    return matrices;
}

#endif
