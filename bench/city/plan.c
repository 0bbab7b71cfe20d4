/* Lays the city out from a hash of each block's coordinates, and flies through it. */
#include "city/plan.h"

const char *const CITY_ASSET_NAMES[CITY_ASSETS] = {"ground",  "car",     "crate",   "wall",    "tower-0", "tower-1",
                                                   "tower-2", "tower-3", "tower-4", "tower-5", "tower-6", "tower-7",
                                                   "prop-0",  "prop-1",  "prop-2",  "prop-3"};

static const double EYE_HEIGHT = 1.7, METRES_A_FRAME = 15.0 / 60, PAVEMENT_HEIGHT = 0.12, STATUE_PITCH = 3;

/* The street's flight starts beside this row of blocks, whose first two towers are of known kinds. */
enum { START_ROW = 13, WINDOWS_KIND = 0, ROUGH_KIND = 4 };

/* From 0 to 1. */
static double block_random(int32_t column, int32_t row, uint32_t thing, uint32_t which) {
    int32_t key[4] = {column, row, (int32_t)thing, (int32_t)which};
    return (double)(weir_hash_bytes(0, key, sizeof key).low >> 11) * 0x1p-53;
}

/* A point that is `out` from the block's centre towards one of its four streets, and `along` that. */
static weir_transform beside_street(vec3 centre, uint32_t side, double along, double out, double turn) {
    weir_transform to_side = place_turned(side * M_PI / 2, centre);
    return place_turned(side * M_PI / 2 + turn, transform_point(&to_side, (vec3){along, 0, out}));
}

city_thing city_thing_at(uint32_t blocks_across, uint32_t number) {
    uint32_t block = number / BLOCK_THINGS, thing = number % BLOCK_THINGS;
    int32_t column = (int32_t)(block % blocks_across - blocks_across / 2);
    int32_t row = (int32_t)(block / blocks_across - blocks_across / 2);
    vec3 centre = {(column + 0.5) * BLOCK_PITCH, 0, (row + 0.5) * BLOCK_PITCH};
    double chance[3];
    for (uint32_t i = 0; i < WEIR_COUNT(chance); i++)
        chance[i] = block_random(column, row, thing, i);
    if (thing == 0)
        return (city_thing){CITY_GROUND, place_turned(0, centre)};
    if (thing < FIRST_CAR) {
        uint32_t kind = (uint32_t)(chance[0] * TOWER_KINDS);
        if (row == START_ROW && (column == 0 || column == -1))
            kind = column ? ROUGH_KIND : WINDOWS_KIND;
        return (city_thing){CITY_TOWER + kind, place_turned(floor(chance[1] * 4) * M_PI / 2, centre)};
    }
    if (thing < FIRST_CRATE) {
        uint32_t side = thing % 2 + (chance[0] < 0.5 ? 0 : 2);
        return (city_thing){CITY_CAR, beside_street(centre, side, 24 * chance[1] - 12, 18.8, 0.1 * chance[2])};
    }
    centre.y = PAVEMENT_HEIGHT;
    if (thing < FIRST_PROP) {
        double along = (3 + 10 * chance[0]) * (thing / 4 % 2 ? 1 : -1);
        return (city_thing){CITY_CRATE, beside_street(centre, thing % 4, along, 15.8, chance[1])};
    }
    uint32_t storey = (thing - FIRST_PROP) / 4;
    centre.y += 4.0 * storey;
    return (city_thing){CITY_PROP + (uint32_t)(chance[0] * PROP_KINDS),
                        beside_street(centre, thing % 4, 6 * chance[1] - 3, 6, 6 * chance[2])};
}

city_thing yard_thing_at(uint32_t number) {
    if (number == 0)
        return (city_thing){CITY_GROUND, place_scaled((vec3){2, 1, 2}, 0, (vec3){0, -PAVEMENT_HEIGHT, 30})};
    if (number == 1)
        return (city_thing){CITY_WALL, place_turned(0, (vec3){0, 0, 0})};
    uint32_t column = (number - YARD_FIRST_STATUE) % STATUES_ACROSS,
             row = (number - YARD_FIRST_STATUE) / STATUES_ACROSS;
    vec3 at = {(column - STATUES_ACROSS / 2.0) * STATUE_PITCH, 0, -(row + 1.0) * STATUE_PITCH};
    return (city_thing){CITY_PROP + number % PROP_KINDS, place_turned(number, at)};
}

weir_status city_find_assets(weir_stream *stream, weir_pack pack, weir_asset *assets, weir_error *error) {
    for (int i = 0; i < CITY_ASSETS; i++)
        WEIR_TRY(weir_pack_find_asset(stream, pack, CITY_ASSET_NAMES[i], &assets[i], error));
    return WEIR_OK;
}

/* A heading of 0 is along -Z, and one of a quarter turn along -X. */
static weir_view stand(double x, double z, double heading) {
    return (weir_view){.eye = {x, EYE_HEIGHT, z},
                       .target = {x - 20 * sin(heading), EYE_HEIGHT, z - 20 * cos(heading)},
                       .width = 1920,
                       .height = 1080,
                       .near_distance = 0.1};
}

weir_view fly_street(int frame) {
    return stand(0.7, (START_ROW + 1) * BLOCK_PITCH - frame * METRES_A_FRAME, 0.15 * sin(frame * 0.02));
}

weir_view fly_corners(int frame) {
    enum { LEG_FRAMES = 120 };
    const double radius = 6, straight = (LEG_FRAMES * METRES_A_FRAME - radius * M_PI / 2) / 2;
    int leg = frame / LEG_FRAMES;
    /* Up to a crossing, through a left turn, and away. */
    double travelled = frame % LEG_FRAMES * METRES_A_FRAME - straight;
    double turn = WEIR_CLAMP(travelled / radius, 0, M_PI / 2), beyond = travelled - turn * radius;
    vec3 at = {radius * (cos(turn) - 1) - beyond * sin(turn), 0, radius * (1 - sin(turn)) - beyond * cos(turn)};
    vec3 crossing = {(leg * 7 % 21 - 5.0) * BLOCK_PITCH, 0, (leg * 11 % 23 - 11.0) * BLOCK_PITCH};
    weir_transform frame_of_leg = place_turned(leg * M_PI / 2, crossing);
    at = transform_point(&frame_of_leg, at);
    return stand(at.x, at.z, leg * M_PI / 2 + turn);
}

static weir_view face_tower(int frame, double side) {
    return stand(side * (BLOCK_PITCH / 2.0 - TOWER_HALF_WIDTH - 3),
                 (START_ROW + 0.5) * BLOCK_PITCH + sin(frame * 0.02), -side * M_PI / 2);
}

weir_view face_windows(int frame) {
    return face_tower(frame, 1);
}

weir_view face_rough_wall(int frame) {
    return face_tower(frame, -1);
}

weir_view face_yard_wall(int frame) {
    return stand(sin(frame * 0.02), 20, 0);
}

weir_view fly_over_statues(int frame) {
    weir_view view = stand(0, -100 - frame * METRES_A_FRAME, 0);
    view.eye[1] = 60;
    view.target[2] = view.eye[2];
    view.up[2] = -1;
    return view;
}

void city_cascades(const weir_view *camera, weir_view cascades[CASCADES]) {
    enum { TEXELS = 2048 };
    static const double widths[CASCADES] = {30, 120, 480}, reach = 500;
    vec3 sun = vec3_unit((vec3){0.45, 0.8, 0.35}), right = vec3_unit(vec3_cross((vec3){0, 1, 0}, sun));
    vec3 axes[3] = {right, vec3_cross(sun, right), sun};
    vec3 forward = vec3_unit(vec3_sub(VEC3(camera->target), VEC3(camera->eye)));
    for (int i = 0; i < CASCADES; i++) {
        vec3 centre = vec3_add_scaled(VEC3(camera->eye), forward, widths[i] * 0.4), snapped = {0, 0, 0};
        double texel = widths[i] / TEXELS;
        for (int axis = 0; axis < 3; axis++)
            snapped = vec3_add_scaled(snapped, axes[axis], rint(vec3_dot(centre, axes[axis]) / texel) * texel);
        cascades[i] = (weir_view){.width = TEXELS,
                                  .height = TEXELS,
                                  .ortho_height = widths[i],
                                  .occlusion = camera->occlusion,
                                  .shadow = true};
        vec3_store(snapped, cascades[i].target);
        vec3_store(vec3_add_scaled(snapped, sun, reach), cascades[i].eye);
    }
}
