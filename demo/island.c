/* A floating island: turf and a pond on layered rock, with boulders, shrubs and cypresses. */
#include "scene.h"

static const double WATER_LEVEL = -0.22;
static const vec3 POND = {-3.6, 0, 5.6};

static double coast(vec3 direction) {
    return 9 + 1.3 * noise(direction, 1.4) + 0.45 * noise(direction, 4.5);
}

/* Ignores the water, so it is the bed in the pond. */
static double land_height(vec3 at) {
    at.y = 0;
    double wild = ease(4.6, 7, radius_of(at)), pond = vec3_distance(at, POND) + 0.8 * noise(at, 0.6);
    double hills = 0.22 + 0.3 * fractal(at, 0.35, 3) + 1.1 * ease(2, -7, at.z + 0.5 * at.x);
    return mix(wild * hills, -0.8, ease(2.7, 0.2, pond) * ease(4.3, 5.4, radius_of(at)));
}

/* 1 on the path from the steps to the edge, and 0 beside it. */
static double on_path(vec3 at) {
    double along = 0.6 * at.x + 0.8 * at.z, across = 0.8 * at.x - 0.6 * at.z - 0.5 * sin(along * 0.9 - 4);
    return along > 0 ? ease(1.05, 0.6, fabs(across)) : 0;
}

static vec3 ground_shape(double u, double v) {
    vec3 d = disc(u, v), at = vec3_scale(d, mix(9, coast(vec3_unit(d)), ease(0.3, 0.9, radius_of(d))));
    double height = land_height(at), rim = ease(0.93, 1.04, radius_of(d));
    double tufts = 0.035 * fractal(at, 4, 3) * ease(WATER_LEVEL, 0, height) * (1 - on_path(at));
    at.y = fmax(height, WATER_LEVEL) + tufts - rim * (0.45 + 0.2 * noise(at, 2.5));
    return at;
}

static finish ground_paint(const spot *s) {
    vec3 at = {s->at.x, 0, s->at.z};
    double patches = fractal(at, 0.55, 3), clumps = noise(at, 11), blades = noise(at, 75);
    finish f = {blend((vec3){0.07, 0.17, 0.02}, (vec3){0.33, 0.40, 0.05}, ease(-0.6, 0.6, patches + 0.2 * clumps)),
                0.012 * clumps + 0.005 * blades, 0.9 + 0.1 * blades, 0, 0.2 - 0.2 * blades};
    f.color = vec3_scale(f.color, 1 + 0.35 * blades);
    if (patches > 0.1 && noise(at, 31) > 0.8)
        f.color = clumps > 0 ? (vec3){0.9, 0.88, 0.75} : (vec3){0.9, 0.6, 0.05};
    double path = on_path(at);
    if (path > 0) {
        cell flag = cells(at, 2.4);
        double stone = ease(0.04, 0.1, flag.edge + 0.03 * clumps - 0.5 * (1 - path)) * ease(0, 0.2, path);
        vec3 color = vec3_scale((vec3){0.6, 0.52, 0.4}, 0.7 + 0.45 * flag.chance + 0.1 * clumps + 0.07 * blades);
        f.color = blend(f.color, color, stone);
        f.bump = mix(f.bump, 0.025 + 0.15 * f.bump, stone);
    }
    if (vec3_distance(at, POND) < 3.4) {
        double depth = WATER_LEVEL - land_height(at);
        vec3 sand = vec3_scale((vec3){0.62, 0.52, 0.32}, 1 + 0.2 * blades);
        f.color = blend(f.color, sand, ease(-0.14, -0.06, depth + 0.04 * clumps));
        if (depth > 0) {
            vec3 water = blend((vec3){0.16, 0.6, 0.5}, (vec3){0.01, 0.2, 0.36}, ease(0, 0.55, depth));
            f = (finish){blend(sand, water, ease(-0.03, 0.08, depth)), 0.012 * noise(at, 5), 0.12, 0, 0};
        }
    }
    return f;
}

static finish rock_finish(vec3 at, vec3 color) {
    double grain = fractal(at, 3, 5), crack = ease(0.05, 0, fabs(fractal(at, 0.9, 2) + 0.12 * grain));
    return (finish){vec3_scale(color, 1 + 0.35 * grain - 0.3 * crack), 0.06 * grain - 0.012 * crack,
                    0.85 + 0.15 * grain, 0, 0.15 - 0.25 * grain};
}

/* Tall blocks, as the cliff breaks into. */
static cell crag(vec3 at) {
    return cells((vec3){at.x, at.y * 0.35, at.z}, 0.75);
}

static vec3 cliff_core(double u, double v) {
    vec3 out = lathe(u, 1, 0), rim = vec3_scale(out, coast(out) * 0.965);
    double rise = WEIR_CLAMP(v, 0, 1), width = sqrt(rise) * (1.25 - 0.25 * rise * rise) * mix(0.75, 1, rise);
    vec3 at = vec3_scale(rim, width);
    at.y = mix(-7, fmax(land_height(rim), 0) - 0.3, v);
    return at;
}

static vec3 cliff_shape(double u, double v) {
    vec3 at = cliff_core(u, v);
    cell block = crag(at);
    double bed = at.y + 0.35 * noise(at, 0.3), ledges = noise((vec3){0, bed, 0}, 3.5);
    double relief =
        (0.25 + 0.75 * block.chance) * ease(0, 0.22, block.edge) + 0.13 * ledges + 0.4 * fractal(at, 0.6, 5) - 0.25;
    relief = mix(relief * ease(0, 0.06, v), -0.35, ease(0.93, 1, v));
    return vec3_step(at, lathe(u, 1, -0.9 * (1 - v)), relief);
}

static finish cliff_paint(const spot *s) {
    double bed = s->at.y + 0.35 * noise(s->at, 0.3), layer = fractal((vec3){0, bed, 0}, 1.6, 4);
    finish f = rock_finish(s->at, blend((vec3){0.5, 0.22, 0.1}, (vec3){0.82, 0.6, 0.38}, ease(-0.5, 0.5, layer)));
    f.color = vec3_scale(f.color, mix(0.35, 1, ease(0, 0.2, crag(cliff_core(s->u, s->v)).edge)));
    double moss = ease(0.5, 0.8, s->normal.y + 3 * f.bump) * ease(0.6, 0.9, s->v);
    f.color = blend(f.color, (vec3){0.13, 0.22, 0.03}, moss);
    f.bump += 0.03 * layer;
    return f;
}

static vec3 ball(double u, double v) {
    return lathe(u, sin(v * M_PI), -cos(v * M_PI));
}

/* A ball cut by planes. */
static vec3 boulder_shape(double u, double v) {
    vec3 out = ball(u, v);
    double reach = 1.15;
    for (int i = 0; i < 22; i++) {
        double facing = vec3_dot(out, ball(i * 0.618, acos(1 - (i + 0.5) / 11) / M_PI));
        reach = fmin(reach, (0.68 + 0.3 * chance(i, 3)) / fmax(facing, 0.01));
    }
    vec3 at = vec3_scale(out, reach + 0.06 * fractal(out, 2.5, 4));
    return (vec3){at.x * 1.2, at.y * 0.85, at.z};
}

static finish boulder_paint(const spot *s) {
    finish f = rock_finish(s->at, (vec3){0.4, 0.37, 0.33});
    f.color = blend(f.color, (vec3){0.17, 0.24, 0.04}, ease(0.85, 1.1, s->normal.y + 9 * f.bump));
    return f;
}

static finish leaves(vec3 at, double frequency, vec3 dark, vec3 light, double growth) {
    cell leaf = cells(at, frequency);
    double lit = WEIR_CLAMP(growth * (0.4 + 0.9 * leaf.chance), 0, 1);
    return (finish){blend(dark, light, lit), -0.6 * leaf.distance / frequency, 0.8, 0, ease(0.3, 0, leaf.edge) / 2};
}

static double sprays(vec3 at) {
    return 1 - cells((vec3){at.x, at.y * 0.4, at.z}, 6.5).distance;
}

static vec3 cypress_shape(double u, double v) {
    double t = WEIR_CLAMP((v - 0.06) / 0.94, 0, 1), crown = 1.25 * sqrt(t) * pow(1 - t, 0.8);
    vec3 at = lathe(u, crown, v * 4.4);
    double rough = 0.55 + 0.55 * sprays(at) + 0.25 * noise(at, 1.8) + 0.1 * noise(at, 22);
    return lathe(u, crown * rough + 0.09 * ease(0.2, 0, v), at.y);
}

static finish cypress_paint(const spot *s) {
    double t = WEIR_CLAMP((s->v - 0.06) / 0.94, 0, 1);
    vec3 core = lathe(s->u, 1.25 * sqrt(t) * pow(1 - t, 0.8), s->at.y);
    finish f = leaves((vec3){s->at.x, s->at.y * 0.4, s->at.z}, 40, (vec3){0.008, 0.035, 0.012},
                      (vec3){0.1, 0.22, 0.04}, ease(0.2, 0.85, sprays(core)));
    f.color = blend((vec3){0.12, 0.07, 0.04}, f.color, ease(0.055, 0.065, s->v));
    return f;
}

static vec3 shrub_shape(double u, double v) {
    vec3 out = ball(u, v);
    vec3 at = vec3_scale(out, 1.3 - 0.5 * cells(out, 1.9).distance - 0.2 * cells(out, 8).distance);
    return (vec3){at.x, at.y * 0.8, at.z};
}

static finish shrub_paint(const spot *s) {
    return leaves(s->at, 16, (vec3){0.015, 0.06, 0.01}, (vec3){0.2, 0.34, 0.04},
                  ease(0.55, 1.05, vec3_length(s->at)));
}

static finish blossom_paint(const spot *s) {
    finish f = shrub_paint(s);
    cell bloom = cells(s->at, 10);
    if (bloom.distance < 0.58 + 0.35 * noise(s->at, 2.5))
        f = (finish){blend((vec3){0.65, 0.04, 0.2}, (vec3){0.95, 0.42, 0.55}, bloom.chance),
                     0.02 - 0.04 * bloom.distance, 0.7, 0, 0};
    return f;
}

static const surface GROUND = {"ground", ground_shape, ground_paint, {480, 480}, {4096, 4096}, false},
                     CLIFF = {"cliff", cliff_shape, cliff_paint, {1024, 192}, {6144, 1280}, true},
                     BOULDER = {"boulder", boulder_shape, boulder_paint, {128, 64}, {1024, 512}, false},
                     CYPRESS = {"cypress", cypress_shape, cypress_paint, {128, 256}, {512, 1024}, false},
                     SHRUB = {"shrub", shrub_shape, shrub_paint, {160, 80}, {1024, 512}, false},
                     BLOSSOM = {"blossom", shrub_shape, blossom_paint, {160, 80}, {1024, 512}, false};

/* Tries `count` places between two bearings, and keeps those clear of the path and the pond. */
static void scatter(scene *s, const surface *what, int count, double from, double to, double small, double large) {
    int seed = (int)s->copy_count;
    for (int i = 0; i < count; i++) {
        vec3 out = lathe(mix(from, to, (i + chance(i, seed)) / count), 1, 0);
        vec3 at = vec3_scale(out, mix(5.7, coast(out) * 0.9, chance(i, seed + 1000)));
        at.y = land_height(at);
        double size = chance(i, seed + 2000);
        if (on_path(at) == 0 && at.y > WATER_LEVEL + 0.05)
            scene_place(s, what, at, mix(small, large, size * size), i * 2.4, 0);
    }
}

void place_island(scene *s) {
    scene_place(s, &GROUND, (vec3){0, 0, 0}, 1, 0, 0);
    scene_place(s, &CLIFF, (vec3){0, 0, 0}, 1, 0, 0);
    scatter(s, &CYPRESS, 13, 0.42, 0.95, 0.75, 1.3);
    scatter(s, &BOULDER, 9, 0.4, 1.05, 0.4, 1.1);
    scatter(s, &BOULDER, 40, 0, 1, 0.1, 0.4);
    scatter(s, &SHRUB, 26, 0, 1, 0.25, 0.75);
    scatter(s, &BLOSSOM, 17, 0, 1, 0.3, 0.8);
}
