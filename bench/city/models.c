/* Generates the city's meshes, writes them as glTF, and bakes them. They are made as an artist's would be, with no
 * thought for culling: a facade is a thin skin round thousands of loose boxes, and there are no occluder meshes. */
#include "city/models.h"

#include "city/plan.h"
#include "support/shapes.h"

#include <sys/stat.h>
#include <unistd.h>

enum { TOWER_TRIANGLES = 200000, MOST_MESHES = 128 };

enum { TEXTURED, STONE, BRICK, PANE, STEEL, WOOD, PAINT, RUBBER, CHROME, GLASS, LAMP, BRONZE };

#define MATERIAL(name, color, metallic, roughness, rest)                                                           \
    ", {\"name\": \"" name "\", \"pbrMetallicRoughness\": {\"baseColorFactor\": [" color                           \
    "], \"metallicFactor\": " #metallic ", \"roughnessFactor\": " #roughness "}" rest "}"

/* clang-format off */
static const char MATERIALS[] = TEXTURED_MATERIAL
    MATERIAL("stone", "0.6, 0.57, 0.5, 1", 0, 0.9, "")
    MATERIAL("brick", "0.42, 0.2, 0.14, 1", 0, 0.9, "")
    MATERIAL("pane", "0.04, 0.08, 0.12, 1", 0, 0.2, "")
    MATERIAL("steel", "0.2, 0.21, 0.23, 1", 0, 0.6, "")
    MATERIAL("wood", "0.5, 0.33, 0.15, 1", 0, 0.8, "")
    MATERIAL("paint", "0.6, 0.03, 0.03, 1", 0, 0.3, "")
    MATERIAL("rubber", "0.02, 0.02, 0.02, 1", 0, 0.9, "")
    MATERIAL("chrome", "0.9, 0.9, 0.9, 1", 1, 0.25, "")
    MATERIAL("glass", "0.3, 0.4, 0.45, 0.35", 0, 0.1, ", \"alphaMode\": \"BLEND\", \"doubleSided\": true")
    MATERIAL("lamp", "1, 0.9, 0.6, 1", 0, 0.3, "")
    MATERIAL("bronze", "0.6, 0.4, 0.15, 1", 1, 0.5, "");
/* clang-format on */

typedef struct mesh_list {
    test_mesh meshes[MOST_MESHES];
    uint32_t count;
} mesh_list;

static void add(mesh_list *list, test_mesh mesh) {
    assert_true(list->count < MOST_MESHES);
    list->meshes[list->count++] = mesh;
}

/* A point of the superellipse with that exponent: 2 is a circle, and more is squarer. */
static vec3 superellipse(double turns, double exponent) {
    double c = cos(2 * M_PI * fmod(turns, 1)), s = sin(2 * M_PI * fmod(turns, 1));
    double radius = pow(pow(fabs(c), exponent) + pow(fabs(s), exponent), -1 / exponent);
    return (vec3){radius * c, 0, -radius * s};
}

/* Smooth, from about -1 to 1, with features of a metre down to a decimetre. */
static double roughness_at(vec3 at) {
    double sum = 0;
    for (int octave = 1; octave <= 8; octave *= 2) {
        vec3 p = vec3_scale(at, octave);
        sum += sin(1.3 * p.x + 2 * sin(0.9 * p.y)) * sin(1.1 * p.y + 2 * sin(0.7 * p.z + octave)) *
               cos(1.2 * p.z + sin(p.x)) / octave;
    }
    return sum;
}

/* Towers with windows */

typedef struct windowed_tower {
    uint32_t storeys, bays, material;
    double recess;
} windowed_tower;

static const double STOREY_HEIGHT = 3.5;

/* The wall round one window, its reveals and its pane, in a frame whose Z points out of the wall. */
static void add_bay(test_mesh parts[3], const weir_transform *frame, double width, double recess, uint32_t bars) {
    test_mesh *wall = &parts[0], *panes = &parts[1], *metal = &parts[2];
    double left = 0.22 * width, right = 0.78 * width, low = 0.9, high = 2.9;
    vec3 outer[4] = {{0, 0, 0}, {width, 0, 0}, {width, STOREY_HEIGHT, 0}, {0, STOREY_HEIGHT, 0}};
    vec3 inner[4] = {{left, low, 0}, {right, low, 0}, {right, high, 0}, {left, high, 0}}, back[4];
    for (int i = 0; i < 4; i++)
        back[i] = vec3_add(inner[i], (vec3){0, 0, -recess});
    for (int i = 0; i < 4; i++) {
        int next = (i + 1) % 4;
        mesh_add_quad(wall, frame, outer[i], outer[next], inner[next], inner[i]);
        mesh_add_quad(wall, frame, inner[i], inner[next], back[next], back[i]);
    }
    mesh_add_quad(panes, frame, back[0], back[1], back[2], back[3]);
    mesh_add_box(wall, frame, (vec3){left - 0.1, low - 0.12, -0.02}, (vec3){right + 0.1, low - 0.01, 0.18});
    mesh_add_box(metal, frame, (vec3){width / 2 - 0.03, low, -recess},
                 (vec3){width / 2 + 0.03, high, 0.06 - recess});
    mesh_add_box(metal, frame, (vec3){left, 2.3, -recess}, (vec3){right, 2.36, 0.05 - recess});
    mesh_add_box(metal, frame, (vec3){left, low + 0.6, 0.1}, (vec3){right, low + 0.64, 0.15});
    for (uint32_t i = 0; i < bars; i++) {
        double x = left + (right - left) * (i + 0.5) / bars;
        mesh_add_box(metal, frame, (vec3){x - 0.012, low - 0.02, 0.11}, (vec3){x + 0.012, low + 0.61, 0.14});
    }
}

/* Each window's railing has as many bars as bring the tower to its triangles. */
static test_mesh make_windowed_tower(windowed_tower tower) {
    enum { BAY_TRIANGLES = 66, BOX_TRIANGLES = 12 };
    const double half = TOWER_HALF_WIDTH, width = 2 * half / tower.bays, top = tower.storeys * STOREY_HEIGHT;
    double per_bay = TOWER_TRIANGLES / (4.0 * tower.bays * tower.storeys);
    uint32_t bars = (uint32_t)rint((per_bay - BAY_TRIANGLES) / BOX_TRIANGLES),
             materials[3] = {tower.material, PANE, STEEL};
    test_mesh *parts = keep(3, sizeof *parts);
    for (int i = 0; i < 3; i++) {
        parts[i] = mesh_for_quads(TOWER_TRIANGLES / 2, materials[i]);
        parts[i].next = i < 2 ? &parts[i + 1] : NULL;
    }
    for (uint32_t side = 0; side < 4; side++) {
        weir_transform facade = place_turned(side * M_PI / 2, (vec3){0, 0, 0});
        for (uint32_t storey = 0; storey < tower.storeys; storey++) {
            double y = storey * STOREY_HEIGHT, ledge = y + STOREY_HEIGHT;
            mesh_add_box(parts, &facade, (vec3){-half, ledge - 0.2, half - 0.02},
                         (vec3){half + 0.3, ledge, half + 0.3});
            for (uint32_t bay = 0; bay < tower.bays; bay++) {
                weir_transform frame =
                    place_turned(side * M_PI / 2, transform_point(&facade, (vec3){bay * width - half, y, half}));
                add_bay(parts, &frame, width, tower.recess, bars);
            }
        }
    }
    mesh_add_box(parts, NULL, (vec3){-half, top, -half}, (vec3){half, top + 0.8, half});
    mesh_add_box(parts, NULL, (vec3){-4, top + 0.7, -6}, (vec3){5, top + 4, 2});
    return parts[0];
}

/* Towers of one displaced surface */

typedef struct sculpted_tower {
    double height, exponent, taper;
    double roughness, flutes, bands; /* depths */
    uint32_t material;
} sculpted_tower;

static vec3 sculpted_tower_at(double u, double v, const void *shape) {
    const sculpted_tower *tower = shape;
    const double roof = 0.03; /* its share of v */
    double up = fmin((1 - v) / (1 - roof), 1), y = up * tower->height;
    vec3 out = superellipse(u, tower->exponent);
    double radius = TOWER_HALF_WIDTH * (1 - tower->taper * up);
    radius += tower->roughness * roughness_at(vec3_add((vec3){0, y, 0}, vec3_scale(out, radius)));
    radius -= tower->flutes * fabs(sin(40 * M_PI * fmod(u, 1))) +
              tower->bands * tanh(4 * sin(y * 2 * M_PI / STOREY_HEIGHT));
    return vec3_add((vec3){0, y, 0}, vec3_scale(out, radius * fmin(v / roof, 1)));
}

static test_mesh make_tower(uint32_t kind) {
    static const windowed_tower windowed[] = {
        {20, 10, BRICK, 0.3}, {30, 12, STONE, 0.2}, {12, 14, STONE, 0.5}, {36, 9, BRICK, 0.15}};
    static const sculpted_tower sculpted[] = {{55, 12, 0.03, 0.25, 0, 0, TEXTURED},
                                              {32, 5, 0.1, 0.5, 0, 0, STONE},
                                              {110, 2, 0.25, 0, 0.4, 0, STONE},
                                              {80, 30, 0, 0.01, 0, 0.15, STEEL}};
    if (kind < WEIR_COUNT(windowed))
        return make_windowed_tower(windowed[kind]);
    const sculpted_tower *tower = &sculpted[kind - WEIR_COUNT(windowed)];
    test_mesh mesh = mesh_surface(400, TOWER_TRIANGLES / 800, sculpted_tower_at, tower);
    mesh.material = tower->material;
    if (mesh.material != TEXTURED)
        mesh.uvs = NULL;
    return mesh;
}

/* The car */

static vec3 rounded_box_at(double u, double v, const void *exponent) {
    vec3 around = superellipse(u, *(const double *)exponent),
         profile = superellipse(v / 2, *(const double *)exponent);
    return (vec3){around.x * -profile.z, profile.x, around.z * -profile.z};
}

static void add_rounded(mesh_list *list, uint32_t quads_round, vec3 half_size, vec3 at, uint32_t material) {
    test_mesh mesh = mesh_surface(quads_round, quads_round / 2, rounded_box_at, &(double){4});
    mesh.uvs = NULL;
    add(list, mesh_transformed(mesh, place_scaled(half_size, 0, at), material));
}

/* A torus whose axis is Z. */
static void add_ring(mesh_list *list, uint32_t quads_round, double radius, double depth, vec3 at,
                     uint32_t material) {
    test_mesh mesh = mesh_torus(quads_round, quads_round / 3, material == RUBBER ? 0.01f : 0);
    mesh.uvs = NULL;
    weir_transform upright = {{{radius, 0, 0, at.x}, {0, 0, -radius, at.y}, {0, depth, 0, at.z}}};
    add(list, mesh_transformed(mesh, upright, material));
}

static void add_wheel(mesh_list *list, vec3 hub) {
    double out = copysign(1, hub.z);
    add_ring(list, 72, 0.24, 0.28, hub, RUBBER);
    add_ring(list, 48, 0.14, 0.2, vec3_add(hub, (vec3){0, 0, out * 0.03}), CHROME);
    add_rounded(list, 24, (vec3){0.13, 0.13, 0.02}, hub, STEEL);
    for (int i = 0; i < 10; i++) {
        double radius = i % 2 ? 0.05 : 0.13, size = i % 2 ? 0.012 : 0.03, angle = i * M_PI / 5;
        add_rounded(list, 12, (vec3){size, size, 0.03},
                    vec3_add(hub, (vec3){radius * cos(angle), radius * sin(angle), out * 0.1}), CHROME);
    }
}

/* 97 meshes, along X. */
static void add_car(mesh_list *list) {
    add_rounded(list, 160, (vec3){2.2, 0.36, 0.86}, (vec3){0, 0.6, 0}, PAINT);
    add_rounded(list, 64, (vec3){1.2, 0.42, 0.76}, (vec3){-0.2, 1.05, 0}, GLASS);
    add_rounded(list, 64, (vec3){0.85, 0.04, 0.6}, (vec3){-0.2, 1.46, 0}, PAINT);
    add_rounded(list, 64, (vec3){0.4, 0.22, 0.4}, (vec3){1.4, 0.6, 0}, STEEL); /* the engine */
    add_rounded(list, 32, (vec3){0.15, 0.08, 0.65}, (vec3){0.7, 1, 0}, RUBBER);
    for (int corner = 0; corner < 4; corner++) {
        double x = corner & 1 ? 1 : -1, z = corner & 2 ? 1 : -1;
        add_wheel(list, (vec3){1.35 * x, 0.34, 0.78 * z});
        add_rounded(list, 32, (vec3){0.08, 0.3, 0.24}, (vec3){0.45 * x - 0.35, 1, 0.36 * z}, WOOD); /* a seat */
        add_rounded(list, 16, (vec3){0.05, 0.06, 0.1}, (vec3){0.45 * x - 0.35, 1.35, 0.36 * z}, WOOD);
        add_rounded(list, 24, (vec3){0.08, 0.07, 0.16}, (vec3){2.08 * x, 0.7, 0.45 * z}, LAMP);
        add_rounded(list, 16, (vec3){0.09, 0.015, 0.02}, (vec3){0.5 * x - 0.3, 0.78, 0.85 * z}, CHROME);
        add_rounded(list, 32, (vec3){0.1, 0.06, 0.4}, (vec3){2.12 * x, 0.42, 0.36 * z}, RUBBER); /* a bumper */
        add_rounded(list, 16, (vec3){0.04, 0.26, 0.04}, (vec3){0.8 * x - 0.2, 1.18, 0.62 * z}, PAINT);
    }
    for (int bar = 0; bar < 16; bar++)
        add_rounded(list, 12, (vec3){0.02, 0.09, 0.008}, (vec3){2.2, 0.62, 0.035 * (bar - 7.5)}, CHROME);
}

/* The rest */

static vec3 ground_at(double u, double v, const void *unused) {
    (void)unused;
    vec3 at = {(u - 0.5) * BLOCK_PITCH, 0, (v - 0.5) * BLOCK_PITCH};
    double from_kerb = fmax(fabs(at.x), fabs(at.z)) - 17, from_edge = BLOCK_PITCH / 2.0 - 17 - from_kerb;
    at.y = from_kerb < 0 ? 0.12 : 0.002 * from_edge * roughness_at(at);
    return at;
}

static test_mesh make_crate(void) {
    test_mesh mesh = mesh_for_quads(6 * 25, WOOD);
    mesh_add_box(&mesh, NULL, (vec3){-0.45, 0, -0.45}, (vec3){0.45, 0.95, 0.45});
    for (int side = 0; side < 4; side++) {
        weir_transform frame = place_turned(side * M_PI / 2, (vec3){0, 0, 0});
        mesh_add_box(&mesh, &frame, (vec3){0.42, 0, 0.42}, (vec3){0.5, 1, 0.5});
        for (int slat = 0; slat < 5; slat++)
            mesh_add_box(&mesh, &frame, (vec3){-0.43, 0.2 * slat + 0.02, 0.44},
                         (vec3){0.43, 0.2 * slat + 0.17, 0.48});
    }
    return mesh;
}

/* A carved ring of 30,000 to 54,000 triangles, which stands about 2 m high. */
static test_mesh make_prop(uint32_t kind) {
    test_mesh mesh = mesh_torus(150 + 40 * kind, 100, 0.04f + 0.02f * (float)kind);
    mesh.uvs = NULL;
    return mesh_transformed(mesh, (weir_transform){{{0.6, 0, 0, 0}, {0, 0, -0.7, 1}, {0, 0.8, 0, 0}}},
                            kind % 2 ? BRONZE : STONE);
}

static void add_asset(mesh_list *list, city_asset asset) {
    if (asset >= CITY_PROP) {
        add(list, make_prop(asset - CITY_PROP));
    } else if (asset >= CITY_TOWER) {
        add(list, make_tower(asset - CITY_TOWER));
    } else if (asset == CITY_CAR) {
        add_car(list);
    } else if (asset == CITY_CRATE) {
        add(list, make_crate());
    } else if (asset == CITY_GROUND) {
        add(list, mesh_surface(64, 64, ground_at, NULL));
    } else {
        test_mesh wall = mesh_for_quads(6, BRICK);
        mesh_add_box(&wall, NULL, (vec3){-40, -0.2, -0.3}, (vec3){40, 6, 0.3});
        add(list, wall);
    }
}

/* A grey photograph, for asphalt and concrete. */
static picture make_texture(void) {
    picture image = picture_generate(1024, 1024, 1);
    for (size_t i = 0; i < (size_t)image.width * image.height; i++)
        memset(image.rgba + 4 * i, 80 + image.rgba[4 * i + 1] / 4, 3);
    return image;
}

static const char *write_meshes(const char *name, const mesh_list *list, const char *nodes) {
    picture texture = make_texture();
    return write_model(name, &(test_model){.meshes = list->meshes,
                                           .mesh_count = list->count,
                                           .materials = MATERIALS,
                                           .nodes = nodes,
                                           .images = &texture,
                                           .image_count = 1});
}

static bool must_bake(const char *folder, const char *pack) {
    if (access(pack, R_OK) == 0)
        return false;
    mkdir(folder, 0777);
    fprintf(stderr, "Baking %s\n", pack);
    return true;
}

const char *city_assets_pack(const char *folder) {
    const char *pack = text("%s/" CITY_ASSETS_PACK, folder), *inputs[CITY_ASSETS];
    if (!must_bake(folder, pack))
        return pack;
    for (city_asset asset = 0; asset < CITY_ASSETS; asset++) {
        mesh_list list = {0};
        add_asset(&list, asset);
        inputs[asset] = write_meshes(CITY_ASSET_NAMES[asset], &list, NULL);
    }
    weir_error error;
    assert_ok(
        weir_bake(&(weir_bake_desc){.inputs = inputs, .input_count = CITY_ASSETS, .output = pack}, NULL, &error));
    return pack;
}

/* A thing of several meshes is a node with a child for each. */
static void write_things(FILE *nodes, const uint32_t *first_meshes) {
    uint32_t node_count = 0;
    for (uint32_t i = 0; i < BLOCKS_ACROSS * BLOCKS_ACROSS * BLOCK_THINGS; i++, node_count++) {
        city_thing thing = city_thing_at(BLOCKS_ACROSS, i);
        uint32_t first = first_meshes[thing.asset], count = first_meshes[thing.asset + 1] - first;
        char fields[MOST_MESHES * 10];
        int length = count > 1 ? sprintf(fields, "\"children\": [") : sprintf(fields, "\"mesh\": %u", first);
        for (uint32_t part = 0; count > 1 && part < count; part++) {
            node_write(nodes, place_turned(0, (vec3){0, 0, 0}), text("\"mesh\": %u", first + part));
            length += sprintf(fields + length, "%u%c", node_count++, part + 1 < count ? ',' : ']');
        }
        node_write(nodes, thing.at, fields);
    }
}

const char *city_scene_pack(const char *folder) {
    const char *pack = text("%s/" CITY_SCENE_PACK, folder);
    if (!must_bake(folder, pack))
        return pack;
    mesh_list list = {0};
    uint32_t first_meshes[CITY_ASSETS + 1] = {0};
    for (city_asset asset = 0; asset < CITY_ASSETS; asset++) {
        add_asset(&list, asset);
        first_meshes[asset + 1] = list.count;
    }
    char *json;
    size_t json_size;
    FILE *nodes = open_memstream(&json, &json_size);
    write_things(nodes, first_meshes);
    fclose(nodes);
    const char *model = write_meshes("city", &list, json), *files[] = {"city.gltf", "city.bin", "city-0.png"};
    free(json);
    for (size_t i = 0; i < WEIR_COUNT(files); i++) {
        blob file = read_file(scratch(files[i]));
        write_file(text("%s/%s", folder, files[i]), file.bytes, file.size);
    }
    return bake(model, &(weir_bake_desc){.output = pack});
}
