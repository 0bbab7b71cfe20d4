/* Runs the programs in examples/ on a generated pack, and checks their reports and pictures. */
#include "support/material.h"
#include "support/program.h"
#include "support/stage.h"

#include <math.h>

#define RUN(...) succeeds_silently(run_program((const char *const[]){__VA_ARGS__, NULL}))

static const char *succeeds_silently(outcome result) {
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
    return result.out;
}

static const char *const OPENGL_PROGRAMS[] = {"gles_render", "own_backend"};

static picture texture; /* set by rings() */

/* A textured torus, and a mirrored copy of it. */
static const char *rings(void) {
    static const char *pack;
    if (!pack) {
        test_mesh torus = mesh_torus(192, 96, 0.03f);
        texture = picture_generate(1024, 1024, 5);
        test_model model = {.meshes = &torus,
                            .mesh_count = 1,
                            .materials = TEXTURED_MATERIAL,
                            .nodes = "{\"mesh\": 0, \"name\": \"ring\"}, "
                                     "{\"mesh\": 0, \"translation\": [0, 0.8, 0], \"scale\": [-0.6, 0.6, 0.6]}",
                            .images = &texture,
                            .image_count = 1};
        pack = bake(write_model("rings", &model), NULL);
    }
    return pack;
}

static picture vulkan_picture(void) {
    static picture drawn;
    if (!drawn.rgba) {
        stage shown = stage_open(rings(), (weir_headless_desc){.width = 480, .height = 360});
        drawn = stage_settle(&shown);
        stage_close(&shown);
    }
    return drawn;
}

/* Of the OpenGL ES example's last picture. */
static double psnr_against_vulkan(void) {
    double decibels = psnr(read_png(scratch("gles.png")), vulkan_picture());
    print_message("%.1f dB\n", decibels);
    return decibels;
}

TEST(opengl_and_vulkan_agree) {
    for (size_t i = 0; i < WEIR_COUNT(OPENGL_PROGRAMS); i++) {
        const char *report = RUN(OPENGL_PROGRAMS[i], rings(), scratch("gles.png"), "16");
        assert_int_equal(json_number(report, "limited"), 0);
        assert_true(psnr_against_vulkan() >= 35);
        RUN(OPENGL_PROGRAMS[i], rings(), scratch("gles.png"), i ? "4" : "8", "per-sample");
        assert_true(psnr_against_vulkan() >= 35);
    }
}

TEST(opengl_draws_joint_and_deep_packs_with_the_formats_of_version_1) {
    const char *inputs[] = {write_material("joint", 1024, 256, false), write_deep_image("heights", 700, 500, false),
                            write_deep_image("light", 700, 500, true)};
    for (size_t i = 0; i < WEIR_COUNT(inputs); i++) {
        const char *pack = bake(inputs[i], NULL);
        stage shown = stage_open(pack, (weir_headless_desc){.width = 480, .height = 360});
        picture drawn = stage_settle(&shown);
        stage_close(&shown);
        RUN("own_backend", pack, scratch("gles.png"), "32");
        assert_true(psnr(read_png(scratch("gles.png")), drawn) >= 40);
        RUN("own_backend", pack, scratch("gles.png"), "32", "per-sample");
        assert_true(psnr(read_png(scratch("gles.png")), drawn) >= 40);
    }
}

TEST(opengl_settles_without_holes_in_pools_that_are_too_small) {
    const char *report = RUN("own_backend", rings(), scratch("gles.png"), "2");
    assert_int_equal(json_number(report, "limited"), 1);
    assert_in_range(json_number(report, "used_bytes"), 1, 2 << 20);
    picture drawn = read_png(scratch("gles.png"));
    uint32_t covered = 0, different = 0;
    for (uint32_t i = 3; i < drawn.width * drawn.height * 4; i += 4) {
        if (drawn.rgba[i] != 0)
            covered++;
        if (drawn.rgba[i] != vulkan_picture().rgba[i])
            different++;
    }
    assert_in_range(different, 0, covered / 100);
    assert_true(psnr_against_vulkan() >= 20);
}

/* Where the engine's camera, 10 units from the origin with a field of 45 degrees, sees a point. */
static const uint8_t *seen_at(picture image, double x, double y, double z) {
    double scale = image.height / 2.0 / tan(M_PI / 8) / (10 - z);
    return pixel_at(image, (uint32_t)(image.width / 2.0 + x * scale), (uint32_t)(image.height / 2.0 - y * scale));
}

/* Each copy is in its team's colour, as summed around its ring, which has turned by one radian. */
static void assert_copies_have_team_colours(picture drawn) {
    for (int copy = 0; copy < 3; copy++) {
        uint32_t sums[3] = {0};
        for (int step = 0; step < 60; step++) {
            double across = cos(step * M_PI / 30), along = sin(step * M_PI / 30);
            for (int c = 0; c < 3; c++)
                sums[c] += seen_at(drawn, 3 * (copy - 1) + across, -2 - along * sin(1), along * cos(1))[c];
        }
        assert_true(sums[copy] > 2 * sums[(copy + 1) % 3] && sums[copy] > 2 * sums[(copy + 2) % 3]);
    }
}

/* The poster's top half, against the source's mean under each pixel. */
static void assert_poster_shows_texture(picture drawn) {
    enum { SIDE = 128, BOX = 5 };
    picture seen = picture_create(SIDE, SIDE / 2), source = picture_create(SIDE, SIDE / 2);
    /* The poster is 8 units wide and 12 from the camera. */
    double texels_per_pixel = texture.width * 12 * tan(M_PI / 8) * 2 / drawn.height / 8;
    for (uint32_t i = 0; i < SIDE * SIDE / 2; i++) {
        uint32_t x = (drawn.width - SIDE) / 2 + i % SIDE, y = (drawn.height - SIDE) / 2 + i / SIDE;
        uint32_t u = (uint32_t)lround(texture.width / 2.0 + (x - drawn.width / 2.0) * texels_per_pixel);
        uint32_t v = (uint32_t)lround(texture.height / 2.0 + (y - drawn.height / 2.0) * texels_per_pixel);
        memcpy(seen.rgba + 4 * i, pixel_at(drawn, x, y), 4);
        for (uint32_t c = 0; c < 4; c++) {
            uint32_t sum = 0;
            for (uint32_t k = 0; k < BOX * BOX; k++)
                sum += pixel_at(texture, u + k % BOX, v + k / BOX)[c];
            source.rgba[4 * i + c] = (uint8_t)(sum / (BOX * BOX));
        }
    }
    print_message("%.1f dB\n", psnr(seen, source));
    assert_true(psnr(seen, source) >= 30);
}

TEST(the_engine_draws_moved_instances_and_a_named_texture_with_its_own_hooks) {
    const char *pack = rings();
    setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation", 1);
    setenv("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT", 1);
    const char *report = RUN("vulkan_engine", pack, "ring", "rings-0", scratch("engine.png"));
    unsetenv("VK_INSTANCE_LAYERS");
    /* The layer writes to standard output. */
    assert_string_equal(report, strrchr(report, '{'));
    assert_in_range(json_number(report, "peak_bytes"), 1, 32 << 20);
    assert_true(json_number(report, "jobs") > 0 && json_number(report, "allocations") > 0);
    assert_int_equal(json_number(report, "leaked_bytes"), 0);

    picture drawn = read_png(scratch("engine.png"));
    assert_copies_have_team_colours(drawn);
    assert_poster_shows_texture(drawn);
}

TEST(terrain_and_a_pack_trade_slabs_within_one_budget) {
    const char *report = RUN("terrain", rings());
    print_message("%s", report);
    assert_int_equal(json_number(report, "wrong"), 0);
    assert_in_range(json_number(report, "late"), 0, 2);
    assert_in_range(json_number(report, "peak_bytes"), 3 << 20, 4 << 20);
    assert_true(json_number(report, "model_slabs_beside") > json_number(report, "model_slabs_away"));
    assert_true(json_number(report, "terrain_slabs_beside") < json_number(report, "terrain_slabs_away"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opengl_and_vulkan_agree),
        cmocka_unit_test(opengl_draws_joint_and_deep_packs_with_the_formats_of_version_1),
        cmocka_unit_test(opengl_settles_without_holes_in_pools_that_are_too_small),
        cmocka_unit_test(the_engine_draws_moved_instances_and_a_named_texture_with_its_own_hooks),
        cmocka_unit_test(terrain_and_a_pack_trade_slabs_within_one_budget)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
