/* A ruined round temple with a mosaic floor, and a gilded armillary sphere at its centre. */
#include "scene.h"

#define FLOOR_HEIGHT 0.6
#define FLOOR_RADIUS 3.1
#define COLUMN_HEIGHT 3.6
#define COLONNADE_RADIUS 3.55
#define GLOBE_RADIUS 0.56
enum { BAYS = 12 };

static const vec3 GOLD = {1, 0.68, 0.22}, LAPIS = {0.015, 0.07, 0.33}, TEAL = {0.03, 0.33, 0.36},
                  IVORY = {0.85, 0.76, 0.58}, BRICK = {0.55, 0.11, 0.04};

/* A point of an outline, which is reached at `v`. */
typedef struct knot {
    double v, radius, y;
} knot;

static knot trace(const knot *knots, size_t count, double v) {
    while (count-- > 2 && v > knots[1].v)
        knots++;
    double share = (v - knots[0].v) / (knots[1].v - knots[0].v);
    return (knot){v, mix(knots[0].radius, knots[1].radius, share), mix(knots[0].y, knots[1].y, share)};
}

/* How deep the stone has broken away, from 0 to about 1. */
static double chipped(vec3 at) {
    return ease(0.35, 0.8, fractal(at, 3.1, 4));
}

static finish marble(const spot *s) {
    double cloud = fractal(s->at, 1.7, 4), grain = noise(s->at, 70), vein = ease(0.05, 0, fabs(cloud));
    double stain = ease(0, 0.9, fractal((vec3){s->at.x, s->at.y * 0.2, s->at.z}, 5, 2) + 0.3 * cloud);
    vec3 color = blend((vec3){0.88, 0.8, 0.66}, (vec3){0.5, 0.38, 0.24}, stain);
    return (finish){vec3_scale(color, 1 - 0.25 * vein + 0.06 * grain), 0.01 * cloud + 0.0008 * grain,
                    0.6 + 0.25 * stain + 0.1 * grain, 0, 0.1 + 0.1 * grain};
}

static finish with_joint(finish f, double metres_away) {
    double joint = ease(0.016, 0.004, metres_away);
    f.color = blend(f.color, (vec3){0.12, 0.12, 0.05}, joint);
    f.bump -= 0.008 * joint;
    return f;
}

static vec3 steps_shape(double u, double v) {
    static const knot OUTLINE[] = {{0, 4.85, -0.3},  {0.12, 4.85, 0.2}, {0.26, 4.45, 0.2},  {0.36, 4.45, 0.4},
                                   {0.5, 4.05, 0.4}, {0.6, 4.05, 0.61}, {0.98, 3.05, 0.61}, {1, 3.04, 0.57}};
    knot k = trace(OUTLINE, WEIR_COUNT(OUTLINE), v);
    double wear = 0.035 * chipped(lathe(u, k.radius, k.y)) * ease(0.9, 0.7, v);
    return lathe(u, k.radius - wear, k.y - wear);
}

static finish steps_paint(const spot *s) {
    int course = (s->v > 0.26) + (s->v > 0.5);
    double along = s->u * 24 + course * 0.5;
    finish f = marble(s);
    f.color = vec3_scale(f.color, 0.72 + 0.28 * chance((int)along % 24, course));
    return with_joint(f, 0.5 - fabs(fraction(along) - 0.5));
}

static vec3 floor_shape(double u, double v) {
    vec3 at = vec3_scale(disc(u, v), FLOOR_RADIUS);
    at.y = FLOOR_HEIGHT - 0.01 + 0.006 * fractal(at, 2, 3);
    return at;
}

/* From the centre: a sun, a rosette of spirals, a band of waves, and a chequered border. */
static vec3 mosaic_design(double radius, double turns) {
    if (radius < 1.3)
        return radius < 0.8 + fabs(fraction(turns * 16) - 0.5) ? (vec3){0.85, 0.5, 0.08} : LAPIS;
    if (radius < 1.38 || (radius > 2.24 && radius < 2.32) || (radius > 2.72 && radius < 2.8))
        return BRICK;
    if (radius < 2.24) {
        double out = log(radius) * 3.6, left = turns * 20 + out, right = turns * 20 - out + 20;
        return ((int)left + (int)right) % 2 ? IVORY : blend(TEAL, LAPIS, ease(2.2, 1.4, radius));
    }
    if (radius < 2.72) {
        double x = (fraction(turns * 32) - 0.5) * 0.49, y = radius - 2.52,
               swirl = ease(0.22, 0, sqrt(x * x + y * y));
        return y * cos(swirl * 5) + x * sin(swirl * 5) > 0 ? IVORY : LAPIS;
    }
    return ((int)(turns * 160) + (int)((radius - 2.8) / 0.12)) % 2 ? IVORY : (vec3){0.06, 0.06, 0.07};
}

static finish floor_paint(const spot *s) {
    const double TILE = 0.04;
    double out = radius_of(s->at) / TILE, ring = floor(out) + 0.5, count = floor(ring * TURN);
    double along = (atan2f((float)s->at.z, (float)s->at.x) / TURN + 0.5) * count, tile = floor(along) + 0.5;
    double own = chance((int)ring, (int)tile), grain = noise(s->at, 130);
    double edge = WEIR_MAX(fabs(out - ring), fabs(along - tile)), face = ease(0.5, 0.36, edge + 0.05 * grain);
    vec3 centre = lathe(tile / count, ring * TILE, 0);
    if (fractal(centre, 1.1, 2) + 0.15 * own > 0.68)
        face = 0;
    vec3 color = vec3_scale(mosaic_design(ring * TILE, tile / count), 0.72 + 0.45 * own);
    return (finish){vec3_scale(blend((vec3){0.2, 0.17, 0.13}, color, face), 1 + 0.12 * grain),
                    face * (0.0015 + 0.002 * (own - 0.5) * (out - ring)) + 0.0004 * grain,
                    mix(0.95, 0.3 + 0.25 * own, face) + 0.05 * grain, 0, 0.35 * (1 - face) + 0.05 * grain};
}

static double flute(double u, double y) {
    return fabs(sin(u * M_PI * 20)) * ease(0.36, 0.42, y) * ease(3.14, 3.08, y);
}

static vec3 column_shape(double u, double v) {
    static const knot OUTLINE[] = {
        {0, 0.42, 0},       {0.03, 0.42, 0.12},   {0.04, 0.36, 0.12}, {0.055, 0.39, 0.17}, {0.07, 0.36, 0.22},
        {0.08, 0.31, 0.24}, {0.1, 0.335, 0.29},   {0.12, 0.29, 0.35}, {0.4, 0.28, 1.4},    {0.82, 0.235, 3.15},
        {0.83, 0.27, 3.18}, {0.84, 0.24, 3.21},   {0.88, 0.32, 3.32}, {0.91, 0.37, 3.44},  {0.92, 0.38, 3.45},
        {0.96, 0.38, 3.6},  {1, 0, COLUMN_HEIGHT}};
    knot k = trace(OUTLINE, WEIR_COUNT(OUTLINE), v);
    vec3 out = lathe(u, 1, 0);
    double square = ease(0.04, 0.032, v) + ease(0.91, 0.92, v);
    double radius = k.radius / mix(1, fmax(fabs(out.x), fabs(out.z)), square);
    double eggs = 0.03 * fabs(sin(u * M_PI * 16)) * ease(3.21, 3.3, k.y) * ease(3.45, 3.38, k.y);
    double cut = fmax(0.026 * flute(u, k.y), 0.04 * chipped(lathe(u, radius, k.y))) * ease(1, 0.97, v);
    return lathe(u, radius - cut + eggs, k.y);
}

static finish column_paint(const spot *s) {
    finish f = with_joint(marble(s), 1.6 * fabs(fraction(s->at.y / 0.8) - 0.5) + 0.002);
    f.color = vec3_scale(f.color, 1 - 0.22 * flute(s->u, s->at.y));
    return f;
}

static vec3 stump_shape(double u, double v) {
    vec3 at = column_shape(u, fmin(v, 0.8) * 0.45);
    double inward = v > 0.8 ? (1 - v) / 0.2 : 1;
    at.x *= inward, at.z *= inward;
    at.y += ease(0.45, 0.8, v) * (0.6 * at.x + 0.16 * fractal(at, 5, 4));
    return at;
}

/* One bay of the entablature, with flat ends. U runs along it, and V round its section. */
static vec3 lintel_shape(double u, double v) {
    static const knot SECTION[] = {{0, 0, 0},          {0.06, 0.3, 0},    {0.14, 0.3, 0.22},
                                   {0.16, 0.34, 0.24}, {0.18, 0.3, 0.27}, {0.3, 0.3, 0.52},
                                   {0.34, 0.44, 0.58}, {0.39, 0.47, 0.7}, {0.5, 0, 0.72}};
    double half = 0.5 - fabs(v - 0.5), along = WEIR_CLAMP((u - 0.08) / 0.84, 0, 1);
    knot k = trace(SECTION, WEIR_COUNT(SECTION), half);
    double dentil = ease(-0.3, 0.3, sin(along * TURN * 9)) * ease(0.21, 0.22, half) * ease(0.33, 0.3, half);
    double side = v < 0.5 ? 1 : -1, across = (k.radius + 0.06 * dentil) * side;
    double size = fmin(fmin(u, 1 - u) / 0.08, 1);
    size *= 1 - 0.12 * chipped(lathe(along / BAYS, COLONNADE_RADIUS + across, k.y));
    return lathe(along / BAYS, COLONNADE_RADIUS + across * size, 0.35 + (k.y - 0.35) * size);
}

static vec3 pedestal_shape(double u, double v) {
    static const knot OUTLINE[] = {{0, 0.66, -0.02},  {0.08, 0.66, 0.08}, {0.16, 0.55, 0.1},  {0.22, 0.53, 0.17},
                                   {0.4, 0.24, 0.28}, {0.5, 0.14, 0.42},  {0.55, 0.22, 0.48}, {0.62, 0.25, 0.56},
                                   {0.72, 0.11, 0.7}, {0.78, 0.17, 0.76}, {0.84, 0.07, 0.82}, {0.9, 0.03, 0.95},
                                   {1, 0.025, 1.6}};
    knot k = trace(OUTLINE, WEIR_COUNT(OUTLINE), v);
    double gadroon = fabs(sin((u * 24 + v * 8) * M_PI)) * ease(0.2, 0.24, v) * ease(0.74, 0.68, v);
    return lathe(u, k.radius * (1 + 0.12 * gadroon), k.y);
}

static finish gilt(const spot *s) {
    double tarnish = fractal(s->at, 9, 3), hammer = noise(s->at, 90);
    return (finish){vec3_scale(GOLD, 0.88 + 0.15 * tarnish), 0.0004 * hammer, 0.36 - 0.12 * tarnish, 1, 0};
}

static finish inlay(finish f, vec3 color, double share) {
    return (finish){blend(f.color, color, share), f.bump - 0.0015 * share, f.roughness, 1 - share, 0};
}

/* A flat band of radius 1, with beaded rims. */
static vec3 ring_shape(double u, double v) {
    static const knot SECTION[] = {{0, 1, -0.075},       {0.04, 1.018, -0.07}, {0.08, 1.006, -0.052},
                                   {0.42, 1.006, 0.052}, {0.46, 1.018, 0.07},  {0.5, 1, 0.075}};
    double half = 0.5 - fabs(v - 0.5);
    knot k = trace(SECTION, WEIR_COUNT(SECTION), half);
    double bead = 1 + 0.55 * fabs(sin(u * M_PI * 160)) * ease(0.05, 0.066, fabs(k.y));
    return lathe(u, 1 + (k.radius - 1) * bead * (v < 0.5 ? 1 : -1), k.y);
}

/* Graduations along one rim, and stars on enamel between. */
static finish ring_paint(const spot *s) {
    double y = s->at.y, degree = s->u * 360, major = fabs(fraction(degree / 5) - 0.5) < 0.1;
    double tick = ease(0.25, 0.12, fabs(fraction(degree) - 0.5)) * (y > -0.048 && y < (major ? -0.018 : -0.032));
    double x = (fraction(s->u * 72) - 0.5) * TURN / 72, star = sqrt(fabs(x)) + sqrt(fabs(y - 0.018));
    double enamel = ease(0.031, 0.028, fabs(y - 0.018)) * ease(0.165, 0.18, star);
    return inlay(inlay(gilt(s), LAPIS, enamel), (vec3){0.05, 0.03, 0.01}, tick);
}

static double continents(vec3 out) {
    return fractal(vec3_add(out, (vec3){3, 1, 0}), 1.9, 6) - 0.04;
}

static vec3 globe_shape(double u, double v) {
    vec3 out = lathe(u, sin(v * M_PI), -cos(v * M_PI));
    double land = continents(out);
    return vec3_scale(out, GLOBE_RADIUS + ease(0, 0.03, land) * (0.008 + 0.035 * land));
}

static finish globe_paint(const spot *s) {
    double land = continents(vec3_unit(s->at));
    double line = fmin(fabs(fraction(s->u * 24) - 0.5), fabs(fraction(s->v * 12) - 0.5));
    vec3 sea = blend(LAPIS, (vec3){0.03, 0.4, 0.5}, ease(-0.25, 0.05, land));
    finish f = inlay(gilt(s), sea, ease(0.005, -0.005, land) * ease(0.008, 0.02, line));
    f.bump += 0.004 * fractal(s->at, 30, 2) * ease(0, 0.1, land);
    return f;
}

static const surface STEPS = {"steps", steps_shape, steps_paint, {768, 100}, {4096, 512}, false},
                     FLOOR = {"floor", floor_shape, floor_paint, {256, 256}, {3072, 3072}, false},
                     COLUMN = {"column", column_shape, column_paint, {160, 300}, {768, 1536}, false},
                     STUMP = {"stump", stump_shape, column_paint, {160, 150}, {768, 768}, false},
                     LINTEL = {"lintel", lintel_shape, marble, {150, 100}, {1024, 1024}, false},
                     PEDESTAL = {"pedestal", pedestal_shape, gilt, {288, 100}, {1024, 512}, false},
                     RING = {"ring", ring_shape, ring_paint, {1280, 50}, {4096, 256}, true},
                     GLOBE = {"globe", globe_shape, globe_paint, {512, 256}, {2048, 1024}, true};

void place_temple(scene *s) {
    /* Whole columns carry the entablature round the back, and leave the front open. */
    static const char STANDING[BAYS + 1] = "s-ssCCCCCCCs";
    const vec3 origin = {0, 0, 0}, centre = {0, FLOOR_HEIGHT + 2.2, 0};
    scene_place(s, &STEPS, origin, 1, 0, 0);
    scene_place(s, &FLOOR, origin, 1, 0, 0);
    for (int i = 0; i < BAYS; i++) {
        double turns = (i + 0.7) / BAYS;
        vec3 foot = lathe(turns, COLONNADE_RADIUS, FLOOR_HEIGHT);
        if (STANDING[i] != '-')
            scene_place(s, STANDING[i] == 'C' ? &COLUMN : &STUMP, foot, 1, -turns * TURN, 0);
        if (STANDING[i] == 'C' && STANDING[i + 1] == 'C' && i != 9)
            scene_place(s, &LINTEL, (vec3){0, FLOOR_HEIGHT + COLUMN_HEIGHT, 0}, 1, -turns * TURN, 0);
    }
    scene_place(s, &STUMP, (vec3){5.6, 0.42, 0.6}, 1, 2.3, 1.6);
    scene_place(s, &PEDESTAL, (vec3){0, FLOOR_HEIGHT, 0}, 1, 0, 0);
    scene_place(s, &GLOBE, centre, 1, 0.4, 0.41);
    scene_place(s, &RING, centre, 1.38, 1.5, TURN / 4);
    scene_place(s, &RING, centre, 1.3, -0.3, 0.42);
    scene_place(s, &RING, centre, 1.12, 0.1, -0.9);
    scene_place(s, &RING, centre, 0.92, 2.6, 1.3);
}
