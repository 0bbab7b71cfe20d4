/* Renders baked models, to check that a cut at one pixel of error looks like the full mesh, that no change of
 * level shows, and that stored tangents shade correctly. */
#include "support/stage.h"

#include <math.h>

enum { WIDTH = 480, HEIGHT = 360 };

/* To half the size, with colours weighted by alpha. */
static picture downsample(picture large) {
    picture small = picture_create(large.width / 2, large.height / 2);
    for (uint32_t i = 0; i < small.width * small.height; i++) {
        uint32_t sums[4] = {0};
        for (uint32_t n = 0; n < 4; n++) {
            const uint8_t *from = pixel_at(large, i % small.width * 2 + n % 2, i / small.width * 2 + n / 2);
            for (int c = 0; c < 3; c++)
                sums[c] += (uint32_t)from[c] * from[3];
            sums[3] += from[3];
        }
        if (!sums[3])
            continue;
        for (uint32_t c = 0; c < 3; c++)
            small.rgba[4 * i + c] = (uint8_t)((sums[c] + sums[3] / 2) / sums[3]);
        small.rgba[4 * i + 3] = (uint8_t)((sums[3] + 2) / 4);
    }
    return small;
}

/* Compares a cut at one pixel with the full mesh, from near and from far. Returns the share of the triangles that
 * the far cut drew. */
static double check_near_and_far(const char *model) {
    stage scene =
        stage_open(bake(model, NULL), (weir_headless_desc){.width = WIDTH, .height = HEIGHT, .samples = 4});
    weir_view framing = scene.view;
    double share = 1;
    for (int far = 0; far < 2; far++) {
        for (int axis = 0; axis < 3; axis++)
            scene.view.eye[axis] =
                framing.target[axis] + (framing.eye[axis] - framing.target[axis]) * (far ? 2.5 : 0.6);
        scene.view.error_pixels = 1;
        picture coarse = stage_settle(&scene);
        share = (double)scene.commands.lists[0].triangles;
        scene.view.error_pixels = 0.001f;
        double decibels = psnr(downsample(coarse), downsample(stage_settle(&scene)));
        share /= (double)scene.commands.lists[0].triangles;
        print_message("%s, %s: %.1f dB from %.0f%% of the triangles\n", strrchr(model, '/') + 1,
                      far ? "far" : "near", decibels, 100 * share);
        assert_true(decibels >= 30);
    }
    stage_close(&scene);
    return share;
}

/* The largest change in the mean of an 8x8 block, in any channel, over a black background. */
static double worst_block_change(picture before, picture after) {
    enum { BLOCK = 8 };
    double worst = 0;
    for (uint32_t top = 0; top + BLOCK <= before.height; top += BLOCK) {
        for (uint32_t left = 0; left + BLOCK <= before.width; left += BLOCK) {
            for (int c = 0; c < 3; c++) {
                int sum = 0;
                for (uint32_t i = 0; i < BLOCK * BLOCK; i++) {
                    const uint8_t *a = pixel_at(before, left + i % BLOCK, top + i / BLOCK);
                    const uint8_t *b = pixel_at(after, left + i % BLOCK, top + i / BLOCK);
                    sum += a[c] * a[3] - b[c] * b[3];
                }
                worst = fmax(worst, abs(sum) / (255.0 * BLOCK * BLOCK));
            }
        }
    }
    return worst;
}

/* Backs away from a lit model in steps. At each stop it draws the cuts of half a step nearer and half a step
 * further, so the two pictures differ only by the changes of level that a slow dolly would make on the way. */
static void assert_no_popping(const char *model, uint32_t width, int stops) {
    stage scene =
        stage_open(bake(model, NULL), (weir_headless_desc){.width = width, .height = width * 3 / 4, .samples = 4});
    scene.lighting.unlit = false;
    const weir_view framing = scene.view;
    double worst = 0;
    int changes = 0;
    for (int stop = 0; stop < stops; stop++) {
        for (int axis = 0; axis < 3; axis++)
            scene.view.eye[axis] =
                framing.target[axis] + (framing.eye[axis] - framing.target[axis]) * 0.7 * pow(M_SQRT2, stop);
        scene.view.error_pixels = (float)sqrt(M_SQRT1_2);
        picture nearer = stage_settle(&scene);
        uint64_t triangles = scene.commands.lists[0].triangles;
        scene.view.error_pixels = (float)sqrt(M_SQRT2);
        worst = fmax(worst, worst_block_change(nearer, stage_settle(&scene)));
        changes += scene.commands.lists[0].triangles < triangles;
    }
    stage_close(&scene);
    print_message("%s: a block's mean moves by at most %.1f of 255\n", strrchr(model, '/') + 1, worst);
    assert_true(changes > 0);
    assert_true(worst <= 8);
}

TEST(no_change_of_level_shows_on_a_glossy_surface) {
    test_mesh torus = mesh_torus(160, 80, 0.05f);
    const char *gloss = "{\"pbrMetallicRoughness\": {\"roughnessFactor\": 0.25}}";
    assert_no_popping(write_model("glossy", &(test_model){.meshes = &torus, .mesh_count = 1, .materials = gloss}),
                      160, 5);
}

TEST(a_textured_mesh_at_one_pixel_looks_like_its_source) {
    test_mesh torus = mesh_torus(200, 100, 0.05f);
    picture image = picture_generate(256, 256, 3);
    test_model model = {
        .meshes = &torus, .mesh_count = 1, .materials = TEXTURED_MATERIAL, .images = &image, .image_count = 1};
    assert_true(check_near_and_far(write_model("textured", &model)) < 0.6);
}

static const char *painted_sheet(void) {
    test_mesh sheet = mesh_sheet(140, 140, 0);
    sheet.colors = keep(sheet.vertex_count, 4 * sizeof(float));
    for (size_t i = 0; i < 4 * (size_t)sheet.vertex_count; i++) {
        const float *at = sheet.positions + i / 4 * 3;
        sheet.colors[i] = i % 4 == 3 || sinf(9 * at[0] + (float)(i % 4)) * sinf(7 * at[1]) > 0.2f ? 1 : 0.1f;
    }
    return write_model("painted", &(test_model){.meshes = &sheet, .mesh_count = 1});
}

TEST(vertex_colours_on_a_plane_count_as_detail) {
    assert_true(check_near_and_far(painted_sheet()) < 0.6);
}

TEST(no_change_of_level_shows_on_vertex_colours) {
    assert_no_popping(painted_sheet(), 160, 5);
}

static const char *const CORPUS_MODELS[] = {
    "vase_flowers/GlassVaseFlowers.gltf",  "flight_helmet/FlightHelmet.gltf",
    "car_concept/car_concept.glb",         "littlest_tokyo/littlest_tokyo_draco.glb",
    "old_computers/old_computers.glb",     "race_car/race_car_meshopt.glb",
    "three_graces/three_graces_draco.glb", "venus/venus.gltf"};

/* All of them take minutes, so only with WEIR_TEST_ALL_MODELS set. */
static size_t corpus_model_count(void) {
    return getenv("WEIR_TEST_ALL_MODELS") ? sizeof CORPUS_MODELS / sizeof *CORPUS_MODELS : 1;
}

TEST(corpus_models_at_one_pixel_look_like_their_sources) {
    for (size_t i = 0; i < corpus_model_count(); i++) {
        char path[1024];
        corpus_path(path, text("models/%s", CORPUS_MODELS[i]));
        check_near_and_far(path);
    }
}

TEST(no_change_of_level_shows_on_corpus_models) {
    for (size_t i = 0; i < corpus_model_count(); i++) {
        char path[1024];
        corpus_path(path, text("models/%s", CORPUS_MODELS[i]));
        assert_no_popping(path, WIDTH, 9);
    }
}

/* Renders a mesh, lit, under a normal map of stripes both ways. */
static picture shade_bumps(const char *name, test_mesh mesh, const char *nodes) {
    picture image = picture_create(64, 64);
    for (uint32_t i = 0; i < 64 * 64; i++)
        memcpy(image.rgba + 4 * i, (uint8_t[]){i & 16 ? 60 : 200, i & 1024 ? 70 : 170, 220, 255}, 4);
    test_model model = {
        .meshes = &mesh,
        .mesh_count = 1,
        .materials = "{\"normalTexture\": {\"index\": 0}, \"pbrMetallicRoughness\": {\"metallicFactor\": 0}}",
        .nodes = nodes,
        .images = &image,
        .image_count = 1};
    stage scene =
        stage_open(bake(write_model(name, &model), NULL), (weir_headless_desc){.width = 128, .height = 96});
    scene.lighting.unlit = false;
    picture shaded = stage_settle(&scene);
    stage_close(&scene);
    return shaded;
}

/* A face without normals has no stored tangents: its frame comes from derivatives in the fragment shader. */
TEST(stored_tangents_shade_as_the_face_itself_does) {
    static const char *const NODES[] = {"{\"mesh\": 0}", "{\"mesh\": 0, \"scale\": [-1, 2, -1]}",
                                        "{\"mesh\": 0, \"scale\": [1, 1, -1]}"};
    for (int i = 0; i < 3; i++) {
        test_mesh sheet = mesh_sheet(4, 4, 0);
        test_mesh bare = sheet;
        bare.normals = NULL;
        for (size_t v = 0; v < sheet.vertex_count; v++) {
            float *at = sheet.positions + 3 * v;
            float side = i ? -1 : 1;
            float tilt = 0.6f * side;
            sheet.uvs[2 * v] = fabsf(at[0]);
            memcpy(at, (float[]){at[0] * 0.8f * side, at[1], -at[0] * tilt}, 12);
            memcpy(sheet.normals + 3 * v, (float[]){tilt, 0, 0.8f * side}, 12);
        }
        picture stored = shade_bumps("stored", sheet, NODES[i]);
        assert_true(psnr(stored, shade_bumps("derived", bare, NODES[i])) > 40);
        /* Without UVs there are no bumps, which shows that the comparison can fail. */
        bare.uvs = NULL;
        if (i == 0)
            assert_true(psnr(stored, shade_bumps("smooth", bare, NODES[i])) < 30);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_textured_mesh_at_one_pixel_looks_like_its_source),
        cmocka_unit_test(vertex_colours_on_a_plane_count_as_detail),
        cmocka_unit_test(corpus_models_at_one_pixel_look_like_their_sources),
        cmocka_unit_test(no_change_of_level_shows_on_a_glossy_surface),
        cmocka_unit_test(no_change_of_level_shows_on_vertex_colours),
        cmocka_unit_test(no_change_of_level_shows_on_corpus_models),
        cmocka_unit_test(stored_tangents_shade_as_the_face_itself_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
