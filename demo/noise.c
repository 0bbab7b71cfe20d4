#include "scene.h"

enum { SIDE = 64 };

/* One larger than its period, so that a look-up wraps once. */
static int8_t lattice[SIDE + 1][SIDE + 1][SIDE + 1];

static uint32_t scramble(int a, int b) {
    uint32_t h = (uint32_t)a * 0x9e3779b1u + (uint32_t)b * 0x85ebca77u + 1;
    h = (h ^ h >> 15) * 0x2c1b3c6du;
    h = (h ^ h >> 12) * 0x297a2d39u;
    return h ^ h >> 15;
}

double chance(int a, int b) {
    return scramble(a, b) * 0x1p-32;
}

void noise_prepare(void) {
    for (int z = 0; z <= SIDE; z++)
        for (int y = 0; y <= SIDE; y++)
            for (int x = 0; x <= SIDE; x++)
                lattice[z][y][x] = (int8_t)((int)(scramble(x % SIDE + y % SIDE * SIDE, z % SIDE) >> 24) - 128);
}

static inline int split(double x, float *weight) {
    x += 1 << 20;
    int whole = (int)x;
    float t = (float)(x - whole);
    *weight = t * t * (3 - 2 * t);
    return whole & (SIDE - 1);
}

double noise(vec3 at, double frequency) {
    /* Turned, so that the lattice lines up with no floor or wall. */
    at = vec3_scale(at, frequency);
    float tx, ty, tz, rows[4];
    int x = split(0.8 * at.y + 0.6 * at.z, &tx), y = split(-0.8 * at.x + 0.36 * at.y - 0.48 * at.z, &ty),
        z = split(-0.6 * at.x - 0.48 * at.y + 0.64 * at.z, &tz);
    for (int i = 0; i < 4; i++) {
        const int8_t *row = &lattice[z + i / 2][y + i % 2][x];
        rows[i] = (float)row[0] + (float)(row[1] - row[0]) * tx;
    }
    float near = rows[0] + (rows[1] - rows[0]) * ty, far = rows[2] + (rows[3] - rows[2]) * ty;
    return (near + (far - near) * tz) / 128;
}

double fractal(vec3 at, double frequency, int octaves) {
    double sum = 0, weight = 0.65;
    for (int i = 0; i < octaves; i++, frequency *= 2.3, weight *= 0.55)
        sum += weight * noise(at, frequency);
    return sum;
}

/* Worley, "A Cellular Texture Basis Function", over the eight nearest points of a jittered lattice. */
cell cells(vec3 at, double frequency) {
    at = vec3_step((vec3){4096, 4096, 4096}, at, frequency);
    double nearest = 9, next = 9;
    uint32_t owner = 0;
    for (int i = 0; i < 8; i++) {
        int x = (int)at.x + (i & 1), y = (int)at.y + (i >> 1 & 1), z = (int)at.z + (i >> 2);
        uint32_t h = scramble(x + y * 8191, z);
        vec3 jitter = {(h & 255) - 127.5, (h >> 8 & 255) - 127.5, (h >> 16 & 255) - 127.5};
        vec3 apart = vec3_sub(vec3_step((vec3){x, y, z}, jitter, 0.6 / 255), at);
        double square = vec3_dot(apart, apart), loser = WEIR_MAX(square, nearest);
        next = WEIR_MIN(next, loser);
        owner = square < nearest ? h : owner;
        nearest = WEIR_MIN(nearest, square);
    }
    return (cell){sqrt(nearest), sqrt(next) - sqrt(nearest), (owner >> 24) / 256.0};
}
