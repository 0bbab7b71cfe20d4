/* Generates and bakes the town. */
#include "culling/town.h"

#include "support/shapes.h"

enum { STONE, PLASTER, BRONZE, PANE, LEAVES, CLOTH };

static const char MATERIALS[] =
    "{\"name\": \"stone\"}, {\"name\": \"plaster\", \"pbrMetallicRoughness\": {\"metallicFactor\": 0}},"
    "{\"name\": \"bronze\", \"pbrMetallicRoughness\": {\"baseColorFactor\": [0.6, 0.4, 0.1, 1]}},"
    "{\"name\": \"glass\", \"alphaMode\": \"BLEND\", \"pbrMetallicRoughness\": {\"baseColorFactor\": [1, 1, 1, "
    "0.3]}},"
    "{\"name\": \"leaves\", \"alphaMode\": \"MASK\", \"pbrMetallicRoughness\": {\"baseColorTexture\": {\"index\": "
    "0}}},"
    "{\"name\": \"cloth\", \"doubleSided\": true}";

static const double HALF = SCREEN_WIDTH / 2.0, HALF_DEPTH = 0.1;

static void add_slab(test_mesh *mesh, double left, double right, double bottom, double top) {
    mesh_add_box(mesh, NULL, (vec3){left, bottom, -HALF_DEPTH}, (vec3){right, top, HALF_DEPTH});
}

/* A sheet that is wider than a screen, so that it overlaps the next. */
static test_mesh upright_sheet(uint32_t quads, float relief, double angle, uint32_t material) {
    vec3 size = {HALF + 0.2, SCREEN_HEIGHT / 2.0 + 0.2, 1};
    return mesh_transformed(mesh_sheet(quads, quads, relief),
                            place_scaled(size, angle, (vec3){0, SCREEN_HEIGHT / 2.0, 0}), material);
}

static test_mesh make_screen(screen_kind kind) {
    if (kind == ROUGH_WALL)
        return upright_sheet(32, 0.08f, 0, PLASTER);
    if (kind == TWO_SIDED)
        return upright_sheet(4, 0, M_PI, CLOTH);
    test_mesh mesh = mesh_for_quads(6 * SCREEN_WIDTH, STONE);
    if (kind == WALL) {
        add_slab(&mesh, -HALF, HALF, -1, SCREEN_HEIGHT);
    } else if (kind == FENCE) {
        for (int board = 0; board < SCREEN_WIDTH; board++)
            mesh_add_box(&mesh, NULL, (vec3){board - HALF, -1, 0},
                         (vec3){board - HALF + 0.992, SCREEN_HEIGHT, 0.002});
    } else {
        add_slab(&mesh, -HALF, -1.6, -1, SCREEN_HEIGHT);
        add_slab(&mesh, -0.4, HALF, -1, SCREEN_HEIGHT);
        add_slab(&mesh, -1.6, -0.4, 2.4, SCREEN_HEIGHT);
    }
    if (kind == GLASS || kind == CUT_OUT) {
        test_mesh *pane = keep(1, sizeof *pane);
        *pane = mesh_transformed(mesh_sheet(1, 1, 0), place_scaled((vec3){0.7, 1.4, 1}, 0, (vec3){-1, 1.2, 0}),
                                 kind == GLASS ? PANE : LEAVES);
        mesh.next = pane;
    }
    return mesh;
}

/* An upright ring, 2 high. */
static test_mesh make_statue(uint32_t quads_round, float relief) {
    test_mesh mesh = mesh_torus(quads_round, quads_round / 2, relief);
    return mesh_transformed(mesh, (weir_transform){{{0.6, 0, 0, 0}, {0, 0, -0.7, 1}, {0, 0.7, 0, 0}}}, BRONZE);
}

weir_transform town_thing_at(uint32_t thing) {
    if (thing < SCREENS)
        return place_turned(0, (vec3){screen_x(thing), 0, 0});
    if (thing == TOWN_GROUND)
        return (weir_transform){{{40, 0, 0, 24}, {0, 0, 1, 0}, {0, -20, 0, 0}}};
    if (thing == TOWN_SIDE_WALL)
        return place_turned(M_PI / 2, (vec3){-HALF, 0, HALF});
    uint32_t screen = thing % SCREENS, rank = thing / SCREENS - 1;
    return place_turned(thing, (vec3){screen_x(screen) + (rank % 2 ? 2 : -1.2), 0, -2.5 - rank});
}

static uint32_t mesh_of(uint32_t thing) {
    if (thing >= TOWN_GROUND)
        return thing == TOWN_GROUND ? 2 * SCREENS : WALL;
    return thing < SCREENS ? thing : SCREENS + thing % SCREENS;
}

static const char *bake_model(const char *name, const test_mesh *meshes, size_t count, const char *nodes) {
    picture leaves = picture_generate(8, 8, 1);
    for (uint32_t i = 0; i < 8; i++)
        pixel_at(leaves, i, i)[3] = 0;
    test_model model = {meshes, count, MATERIALS, .nodes = nodes, .images = &leaves, .image_count = 1};
    return bake(write_model(name, &model), NULL);
}

const char *town_pack(void) {
    static const char *pack;
    if (pack)
        return pack;
    test_mesh meshes[2 * SCREENS + 1];
    for (uint32_t i = 0; i < SCREENS; i++) {
        meshes[i] = make_screen(i);
        meshes[SCREENS + i] = make_statue(48, 0.1f + 0.01f * (float)i);
    }
    meshes[2 * SCREENS] = mesh_sheet(4, 4, 0);
    char *json;
    size_t json_size;
    FILE *nodes = open_memstream(&json, &json_size);
    for (uint32_t i = 0; i < TOWN_THINGS; i++)
        node_write(nodes, town_thing_at(i), text("\"name\": \"%u\", \"mesh\": %u", i, mesh_of(i)));
    fclose(nodes);
    pack = bake_model("town", meshes, WEIR_COUNT(meshes), json);
    free(json);
    return pack;
}

weir_pack town_place(world *w) {
    weir_pack pack = world_open(w, town_pack());
    for (uint32_t thing = 0; thing < TOWN_THINGS; thing++)
        world_place(w, pack, text("%u", thing), town_thing_at(thing), thing);
    return pack;
}

const char *shrine_pack(void) {
    test_mesh shrine = mesh_for_quads(6 * 6, STONE), statue = make_statue(128, 0.1f);
    mesh_add_box(&shrine, NULL, (vec3){-2, 3, -2}, (vec3){2, 3.2, 2});
    mesh_add_box(&shrine, NULL, (vec3){-2, -1, -2}, (vec3){2, 0, 2});
    for (int side = 0; side < 4; side++) {
        weir_transform frame = place_turned(side * M_PI / 2, (vec3){0, 0, 0});
        mesh_add_box(&shrine, &frame, (vec3){-1.95, side == 1 ? 0.6 : -0.1, 1.8}, (vec3){1.95, 3.1, 2});
    }
    shrine.next = &statue;
    return bake_model("shrine", &shrine, 1, NULL);
}
