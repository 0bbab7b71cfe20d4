/* A small town for the tests of culling. A row of screens stands along the X axis and faces +Z, with statues behind
 * it. Those behind each screen have a mesh of their own, so hiding them saves pages. Y is up. */
#ifndef WEIR_TEST_TOWN_H
#define WEIR_TEST_TOWN_H

#include "support/placing.h"
#include "support/world.h"

enum { SCREEN_WIDTH = 8, SCREEN_HEIGHT = 6, STATUES_A_SCREEN = 4 };

/* In order along the row. */
typedef enum screen_kind {
    WALL,       /* a box */
    ROUGH_WALL, /* a bumpy sheet with levels of detail, which has a front only */
    DOORWAY,
    FENCE, /* with gaps that are a quarter of a pixel wide from 3 away */
    GLASS, /* a wall with a window, as is the next */
    CUT_OUT,
    TWO_SIDED, /* a sheet that faces -Z */
    SCREENS
} screen_kind;

/* The screens, then the statues of each in turn, the ground, and a wall that runs forward from the row's start. */
enum { TOWN_GROUND = SCREENS * (1 + STATUES_A_SCREEN), TOWN_SIDE_WALL, TOWN_THINGS };

static inline double screen_x(screen_kind screen) {
    return (double)screen * SCREEN_WIDTH;
}

weir_transform town_thing_at(uint32_t thing);

/* Each is baked once. The town has a node for each thing, named by its number, and the materials "stone", "plaster"
 * (of the rough wall), "bronze", "glass", "leaves" and "cloth". */
const char *town_pack(void);
/* Makes an instance of each of its things. */
weir_pack town_place(world *w);
/* One mesh: a box 4 wide round the origin, with a hatch low in its +X side and a statue inside. */
const char *shrine_pack(void);

#endif
