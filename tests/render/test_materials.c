/* How glass and unfiltered textures draw, against colours worked out from glTF's rules. */
#include "support/stage.h"

#define GLASS(color, members, transmission)                                                                        \
    "{\"pbrMetallicRoughness\": {\"baseColorFactor\": [" color                                                     \
    "], \"metallicFactor\": 0, \"roughnessFactor\": 0.2}" members                                                  \
    ", \"extensions\": {\"KHR_materials_transmission\": {" transmission "}}}"
#define CLEAR "\"transmissionFactor\": 1"
#define GREEN_WALL                                                                                                 \
    "{\"pbrMetallicRoughness\": {\"baseColorFactor\": [0, 1, 0, 1]}, \"extensions\": {\"KHR_materials_unlit\": "   \
    "{}}}"
#define WHITE_WALL "{\"extensions\": {\"KHR_materials_unlit\": {}}}"

/* From +Z, with the square from -1 to 1 filling `side` by `side` pixels. */
static picture draw(const test_model *model, uint32_t side, bool lit) {
    stage rig =
        stage_open(bake(write_model("model", model), NULL), (weir_headless_desc){.width = side, .height = side});
    stage_look(&rig, 0, 0, 5, 0, 0, 0);
    rig.view.ortho_height = 2;
    rig.lighting.unlit = !lit;
    picture drawn = stage_settle(&rig);
    stage_close(&rig);
    return drawn;
}

/* A sheet of the first material in front of one of the second. */
static test_model before_wall(const char *materials, const picture *image) {
    test_mesh *sheets = keep(2, sizeof *sheets);
    sheets[0] = sheets[1] = mesh_sheet(1, 1, 0);
    sheets[1].material = 1;
    return (test_model){sheets,          2,
                        materials,       .nodes = "{\"mesh\": 0}, {\"mesh\": 1, \"translation\": [0, 0, -0.1]}",
                        .images = image, .image_count = image ? 1 : 0};
}

/* Each letter says whether a channel is high, over 170, or low, under 80. */
static void assert_channels(picture image, uint32_t x, const char *expected) {
    const uint8_t *found = pixel_at(image, x, image.height / 2);
    for (int c = 0; c < 3; c++)
        if (expected[c] == 'h' ? found[c] <= 170 : found[c] >= 80)
            fail_msg("column %u is %d %d %d, not %s", x, found[0], found[1], found[2], expected);
}

TEST(glass_tints_what_is_behind_it) {
    test_model model = before_wall(GLASS("1, 0, 0, 1", "", CLEAR) "," WHITE_WALL, NULL);
    for (int lit = 0; lit < 2; lit++) {
        picture drawn = draw(&model, 16, lit);
        assert_channels(drawn, 8, "hll");
        assert_true(pixel_at(drawn, 8, 8)[0] > 200);
    }
    model = before_wall(GLASS("1, 1, 1, 1", "",
                              CLEAR "}, \"KHR_materials_volume\": {\"thicknessFactor\": 1, "
                                    "\"attenuationDistance\": 1, \"attenuationColor\": [0, 0, 1]") "," WHITE_WALL,
                        NULL);
    assert_channels(draw(&model, 16, true), 8, "llh");
    model = before_wall(GLASS("1, 0, 0, 1", "", CLEAR) "," GREEN_WALL, NULL);
    assert_channels(draw(&model, 16, true), 8, "lll");
}

TEST(glass_shows_its_colour_with_nothing_behind_it) {
    test_mesh sheet = mesh_sheet(1, 1, 0);
    assert_channels(draw(&(test_model){&sheet, 1, .materials = GLASS("1, 0, 0, 1", "", CLEAR)}, 16, true), 8,
                    "hll");
}

TEST(a_transmission_map_says_where_a_surface_is_glass) {
    picture halves = picture_create(16, 16);
    for (uint32_t i = 0; i < 16 * 16; i++)
        memcpy(halves.rgba + 4 * i, (uint8_t[]){i % 16 < 8 ? 0 : 255, 255, 255, 255}, 4);
    test_model model = before_wall(
        GLASS("1, 1, 0, 1", "", CLEAR ", \"transmissionTexture\": {\"index\": 0}") "," GREEN_WALL, &halves);
    picture drawn = draw(&model, 16, true);
    assert_channels(drawn, 3, "hhl");
    assert_channels(drawn, 12, "lhl");
}

TEST(alpha_covers_glass_as_its_mode_says) {
    static const struct {
        const char *mode;
        uint8_t green[2]; /* of the wall, where the vertices' alpha is 0.25 and 0.75 */
    } cases[] = {{"OPAQUE", {0, 0}}, {"MASK", {255, 0}}, {"BLEND", {225, 137}}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        test_model model = before_wall(
            text(GLASS("1, 0, 0, 1", ", \"alphaMode\": \"%s\"", "\"transmissionFactor\": 0.1") "," WHITE_WALL,
                 cases[i].mode),
            NULL);
        ((test_mesh *)model.meshes)->colors = (float[]){1, 1, 1, 0, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1};
        picture drawn = draw(&model, 18, false);
        for (uint32_t side = 0; side < 2; side++) {
            const uint8_t *found = pixel_at(drawn, 4 + 9 * side, 9);
            assert_true(found[0] > 250 && abs(found[1] - cases[i].green[side]) <= 3);
        }
    }
}

TEST(nearly_opaque_glass_hides_its_own_far_parts_in_any_order) {
    for (int far = 0; far < 2; far++) {
        test_mesh triangles = {
            .positions = (float[]){-3, -1, 0, 3, -1, 0, 0, 3, 0, -3, -1, -1, 3, -1, -1, 0, 3, -1},
            .colors = (float[]){1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1},
            .indices = far ? (uint32_t[]){3, 4, 5, 0, 1, 2} : (uint32_t[]){0, 1, 2, 3, 4, 5},
            .vertex_count = 6,
            .triangle_count = 2};
        assert_channels(
            draw(&(test_model){&triangles, 1, .materials = GLASS("1, 1, 1, 1", "", "\"transmissionFactor\": 0.05")},
                 16, false),
            8, "hll");
    }
}

TEST(nearest_filtering_gives_a_palettes_own_colours_near_and_far) {
    static const uint8_t primaries[3][4] = {{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}};
    picture palette = picture_create(256, 4);
    for (uint32_t i = 0; i < 256 * 4; i++)
        memcpy(palette.rgba + 4 * i, primaries[i % 256 % 3], 4);
    test_mesh sheet = mesh_sheet(1, 1, 0);
    test_model model = {&sheet,
                        1,
                        TEXTURED_MATERIAL,
                        .textures = "{\"source\": 0, \"sampler\": 0}",
                        .samplers = "{\"magFilter\": 9728, \"minFilter\": 9728}",
                        .images = &palette,
                        .image_count = 1};
    static const uint32_t sides[] = {300, 23};
    for (size_t i = 0; i < WEIR_COUNT(sides); i++) {
        picture drawn = draw(&model, sides[i], false);
        uint32_t right = 0;
        for (uint32_t x = 0; x < sides[i]; x++) {
            const uint8_t *found = pixel_at(drawn, x, sides[i] / 2);
            assert_int_equal(found[0] + found[1] + found[2], 255);
            right += found[(2 * x + 1) * 128 / sides[i] % 3] == 255;
        }
        /* A few pixels' centres lie on a texel's edge. */
        assert_true(right >= sides[i] * 9 / 10);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(glass_tints_what_is_behind_it),
        cmocka_unit_test(glass_shows_its_colour_with_nothing_behind_it),
        cmocka_unit_test(a_transmission_map_says_where_a_surface_is_glass),
        cmocka_unit_test(alpha_covers_glass_as_its_mode_says),
        cmocka_unit_test(nearly_opaque_glass_hides_its_own_far_parts_in_any_order),
        cmocka_unit_test(nearest_filtering_gives_a_palettes_own_colours_near_and_far),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
