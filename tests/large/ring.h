/* A scan-like mesh for tests and benchmarks: a closed, knobbly ring with uneven triangles. */
#ifndef WEIR_TEST_RING_H
#define WEIR_TEST_RING_H

#include "base/vector.h"

/* A vertex of a torus of `side` by `side`, jittered by a hash of its number and displaced by two waves. */
static inline vec3 ring_position(size_t vertex, size_t side) {
    uint32_t noise = (uint32_t)vertex * 2654435761u;
    noise = (noise ^ noise >> 15) * 2246822519u;
    size_t row = vertex / side;
    double u = ((double)(vertex % side) + (noise >> 24) / 512.0) * 2 * M_PI / (double)side;
    double v = ((double)row + (noise >> 16 & 255) / 512.0) * 2 * M_PI / (double)side;
    double radius = 0.5 + 0.08 * sin(7 * u) * sin(3 * v) + 0.01 * sin(41 * u + 3 * v) * sin(23 * v);
    return (vec3){(1 + radius * cos(v)) * cos(u), radius * sin(v), (1 + radius * cos(v)) * sin(u)};
}

/* The vertex at a corner. There are two triangles for each vertex. */
static inline uint32_t ring_corner(size_t triangle, size_t c, size_t side) {
    static const int OFFSETS[6][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 0}, {0, 1}, {1, 1}};
    const int *offset = OFFSETS[triangle % 2 * 3 + c];
    size_t vertex = triangle / 2;
    return (uint32_t)((vertex + offset[0]) % side + (vertex / side + offset[1]) % side * side);
}

/* Six for each of the side * side vertices. */
static inline void ring_indices(size_t side, uint32_t *indices) {
    for (size_t i = 0; i < 6 * side * side; i++)
        indices[i] = ring_corner(i / 3, i % 3, side);
}

#endif
