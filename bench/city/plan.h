/* The city's plan: what stands where, and the flights through it. Lengths are in metres, and Y is up. Streets cross
 * wherever X and Z are both multiples of BLOCK_PITCH. */
#ifndef WEIR_BENCH_CITY_PLAN_H
#define WEIR_BENCH_CITY_PLAN_H

#include "support/placing.h"

#include <weir/stream.h>

enum { BLOCKS_ACROSS = 32, BLOCK_PITCH = 44, TOWER_HALF_WIDTH = 14, TOWER_KINDS = 8, PROP_KINDS = 4 };

/* The things of a block, in order: the ground, the tower, two cars, eight crates and twenty props. */
enum { FIRST_CAR = 2, FIRST_CRATE = 4, FIRST_PROP = 12, BLOCK_THINGS = 32 };

enum { STATUES_ACROSS = 200 };

typedef enum city_asset {
    CITY_GROUND,
    CITY_CAR,
    CITY_CRATE,
    CITY_WALL,
    CITY_TOWER,
    CITY_PROP = CITY_TOWER + TOWER_KINDS,
    CITY_ASSETS = CITY_PROP + PROP_KINDS
} city_asset;

extern const char *const CITY_ASSET_NAMES[CITY_ASSETS];

/* In the benchmark's folder: a pack of the assets, and one of the whole city. */
#define CITY_ASSETS_PACK "assets.weir"
#define CITY_SCENE_PACK "city.weir"

typedef struct city_thing {
    city_asset asset;
    weir_transform at;
} city_thing;

/* A city of any even number of blocks across has the same blocks round the origin. */
city_thing city_thing_at(uint32_t blocks_across, uint32_t number);
/* Things 0 and 1 are a yard's ground and its wall, and STATUES_ACROSS squared statues follow, behind the wall. */
city_thing yard_thing_at(uint32_t number);
enum { YARD_FIRST_STATUE = 2, YARD_THINGS = YARD_FIRST_STATUE + STATUES_ACROSS * STATUES_ACROSS };

/* Fills CITY_ASSETS of them. */
weir_status city_find_assets(weir_stream *stream, weir_pack pack, weir_asset *assets, weir_error *error);

/* A flight gives the view of each frame, at 1080p and 60 frames a second. */
typedef weir_view city_flight(int frame);

city_flight fly_street;      /* along a street at eye height and 15 m/s, with 1.3 km of the city ahead */
city_flight fly_corners;     /* likewise, but round a block, and to another part of the city every two seconds */
city_flight face_windows;    /* 3 m from a tower with recessed windows */
city_flight face_rough_wall; /* 3 m from a tower with a displaced surface */
city_flight face_yard_wall;
city_flight fly_over_statues; /* looking straight down, so that none hides another */

enum { CASCADES = 3 };

/* The sun's views for a camera, each moved in whole texels. */
void city_cascades(const weir_view *camera, weir_view cascades[CASCADES]);

#endif
