/* The weir program, as a user runs it: exit statuses, reports, bad input and rendered pictures. */
#include "support/model.h"
#include "support/program.h"

#include <jansson.h>
#include <unistd.h>

static const char *model(void) {
    static const char *path;
    if (!path) {
        test_mesh meshes[] = {mesh_torus(160, 64, 0.03f), mesh_sheet(40, 40, 0.1f)};
        picture maps[] = {picture_generate(701, 530, 1), picture_generate(300, 300, 2)};
        for (size_t i = 3; i < 701 * 530 * 4; i += 4)
            maps[0].rgba[i] = maps[0].rgba[i - 1];
        const char *material =
            "{\"alphaMode\": \"MASK\", \"alphaCutoff\": 0.2, \"pbrMetallicRoughness\": {\"baseColorTexture\": "
            "{\"index\": 0}, \"metallicRoughnessTexture\": {\"index\": 1}}, \"normalTexture\": {\"index\": 1}}";
        path = write_model(
            "model",
            &(test_model){meshes, 2, material,
                          .nodes = "{\"mesh\": 0}, {\"mesh\": 1}, {\"mesh\": 1, \"translation\": [0, 0, 1]}",
                          .images = maps, .image_count = 2});
    }
    return path;
}

static const char *pack(void) {
    static const char *path;
    if (!path)
        path = bake(model(), NULL);
    return path;
}

/* The first `size` bytes, with a bit changed in the byte `flipped` if they have one. */
static const char *altered_copy(const char *from, const char *name, size_t size, size_t flipped) {
    blob content = read_file(from);
    if (flipped < size)
        content.bytes[flipped] ^= 0x10;
    return write_file(scratch(name), content.bytes, size);
}

TEST(help_version_and_misuse_have_their_statuses) {
    assert_contains(succeeds(WEIR("--help")), "verify");
    assert_contains(succeeds(WEIR("--version")), weir_version());
    assert_contains(succeeds(WEIR("bake", "--help")), "--max-ram SIZE");
    assert_fails(WEIR("cook"), 2, "cook", "--help");
    assert_fails(WEIR("bake", model()), 2, "-o PACK", "required");
    assert_fails(WEIR("info", "a", "b"), 2, "\"b\"", "second");
    assert_fails(WEIR("render", "a", "-o", "b", "--budget", "lots"), 2, "--budget", "lots");
    assert_fails(WEIR("render", "a", "-o", "b", "--size", "10x"), 2, "--size", "WxH");
    assert_fails(WEIR("render", "a", "-o", "b", "--camera", "1,2,3"), 2, "--camera", "ex,ey,ez");
    assert_fails(WEIR("verify", "a", "--frobnicate"), 2, "--frobnicate", "option");
    assert_fails(WEIR("verify", "a", "-xh"), 2, "-x is", "option");
}

TEST(bake_info_and_verify_agree) {
    const char *output = scratch("agree.weir"), *baked = succeeds(WEIR("bake", model(), "-o", output, "--json"));
    assert_string_equal(baked, succeeds(WEIR("info", output, "--json")));
    assert_true(json_number(baked, "triangles") == 160 * 64 * 2 + 2 * 40 * 40 * 2);
    assert_true(json_number(baked, "textures") == 3 && json_number(baked, "meshes") == 2);
    assert_true(json_number(baked, "bytes") == (double)read_file(output).size);
    assert_true(json_number(succeeds(WEIR("verify", output, "--json")), "bad_pages") == 0);
}

TEST(the_pack_is_the_same_at_any_thread_count_simd_level_and_memory_cap) {
    static const char *const settings[][2] = {{"--threads", "1"},     {"--threads", "2"}, {"--threads", "8"},
                                              {"--simd", "baseline"}, {"--simd", "avx2"}, {"--simd", "avx512"},
                                              {"--max-ram", "128M"}};
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        succeeds(WEIR("bake", model(), "-o", scratch("again.weir"), settings[i][0], settings[i][1]));
        if (!same_files(scratch("again.weir"), pack()))
            fail_msg("%s %s changes the pack", settings[i][0], settings[i][1]);
    }
}

TEST(bad_input_names_the_file_and_leaves_the_output_alone) {
    const char *output = write_file(scratch("kept/out.weir"), "earlier", 7), *png = scratch("model-0.png");
    size_t json_size = read_file(model()).size, png_size = read_file(png).size;
    assert_fails(WEIR("bake", "absent.glb", "-o", output), 1, "absent.glb", "No such file");
    assert_fails(WEIR("bake", write_file(scratch("empty.glb"), "", 0), "-o", output), 1, "empty.glb", "empty");
    assert_fails(WEIR("bake", altered_copy(model(), "short.gltf", json_size / 2, SIZE_MAX), "-o", output), 1,
                 "short.gltf", "truncated");
    assert_fails(WEIR("bake", altered_copy(png, "short.png", png_size / 2, SIZE_MAX), "-o", output), 1, "short.png",
                 "truncated");
    assert_fails(WEIR("bake", altered_copy(png, "flipped.png", png_size, png_size / 2), "-o", output), 1,
                 "flipped.png", "damaged");

    const char *moved = altered_copy(model(), "moved/model.gltf", json_size, SIZE_MAX);
    assert_fails(WEIR("bake", moved, "-o", output), 1, "model.bin", "No such file");
    altered_copy(scratch("model.bin"), "moved/model.bin", 1000, SIZE_MAX);
    assert_fails(WEIR("bake", moved, "-o", output), 1, "model.bin", "truncated");
    altered_copy(scratch("model.bin"), "moved/model.bin", read_file(scratch("model.bin")).size, SIZE_MAX);
    assert_fails(WEIR("bake", moved, "-o", output), 1, "model-0.png", "is missing");

    assert_string_equal(read_file(output).bytes, "earlier");
    assert_int_equal(count_files(scratch("kept")), 1);
    assert_fails(WEIR("bake", model(), "-o", "/absent/out.weir"), 1, "/absent/out.weir", "No such file");
}

TEST(a_damaged_or_short_pack_fails_and_leaves_the_picture_alone) {
    size_t size = read_file(pack()).size;
    const char *output = write_file(scratch("earlier.png"), "earlier", 7);
    static const struct {
        size_t at;
        const char *cause;
    } flips[] = {{2, "not a Weir pack"}, {8, "format version 18"}, {40, "header is damaged"}};
    for (size_t i = 0; i < sizeof flips / sizeof *flips; i++) {
        const char *damaged = altered_copy(pack(), "damaged.weir", size, flips[i].at);
        assert_fails(WEIR("verify", damaged), 1, "damaged.weir", flips[i].cause);
        assert_fails(WEIR("render", damaged, "-o", output, "--size", "64x48"), 1, "damaged.weir", flips[i].cause);
    }
    outcome one_bad = WEIR("verify", altered_copy(pack(), "damaged.weir", size, size - 100), "--json");
    assert_fails(one_bad, 1, "damaged.weir", "is damaged");
    assert_true(json_number(one_bad.out, "bad_pages") == 1);
    assert_fails(WEIR("verify", altered_copy(pack(), "short.weir", size - 1, SIZE_MAX)), 1, "short.weir",
                 "truncated");
    assert_fails(WEIR("info", scratch("short.weir")), 1, "short.weir", "truncated");
    assert_fails(WEIR("render", altered_copy(pack(), "short.weir", 500, SIZE_MAX), "-o", output), 1, "short.weir",
                 "truncated");
    assert_string_equal(read_file(output).bytes, "earlier");
}

/* Of what the whole pack's picture covers, the share that `output` has too. */
static double share_covered(const char *output, picture whole) {
    picture image = read_png(output);
    double covered = 0, both = 0;
    for (size_t alpha = 3; alpha < (size_t)whole.width * whole.height * 4; alpha += 4) {
        covered += whole.rgba[alpha] == 255;
        both += whole.rgba[alpha] == 255 && image.rgba[alpha] > 0;
    }
    return both / covered;
}

TEST(render_draws_the_parent_of_a_damaged_page_and_still_fails) {
    const char *output = scratch("parent.png");
    succeeds(WEIR("render", pack(), "-o", output, "--size=128x96", "--shade=unlit"));
    picture whole = read_png(output);
    const char *no_preview = altered_copy(pack(), "no_preview.weir", read_file(pack()).size, 2500);
    assert_fails(WEIR("verify", no_preview), 1, "no_preview.weir", "page 0 is damaged");
    assert_fails(WEIR("render", no_preview, "-o", output, "--size=128x96", "--shade=unlit"), 1, "no_preview.weir",
                 "page 0 is damaged");
    assert_true(psnr(read_png(output), whole) > 50);
    /* Every page past the roots, and then all but the first two levels, which leaves the preview. */
    for (int intact_levels = 3; intact_levels >= 2; intact_levels--) {
        blob damaged = read_file(pack());
        size_t start = inspect(pack()).levels.ends[intact_levels - 1];
        memset(damaged.bytes + start, 0x55, damaged.size - start);
        assert_int_equal(unlink(output), 0);
        outcome result = WEIR("render", write_file(scratch("parent.weir"), damaged.bytes, damaged.size), "-o",
                              output, "--size=128x96", "--shade=unlit", "--json");
        assert_fails(result, 1, "parent.weir", "is damaged");
        assert_contains(result.out, "\"state\": \"failed\"");
        assert_true(share_covered(output, whole) > 0.9);
    }
}

TEST(an_output_is_of_the_format_that_its_name_says) {
    const char *png = scratch("format.png"), *jpeg = scratch("format.JPG");
    succeeds(WEIR("render", pack(), "-o", png, "--size=100x75", "--shade=unlit"));
    succeeds(WEIR("render", pack(), "-o", jpeg, "--size=100x75", "--shade=unlit"));
    assert_memory_equal(read_file(jpeg).bytes, "\xff\xd8\xff", 3);
    succeeds(WEIR("convert", jpeg, "-o", scratch("decoded.png")));
    picture over_white = read_png(png);
    for (uint8_t *pixel = over_white.rgba; pixel < over_white.rgba + 100 * 75 * 4; pixel += 4)
        for (int channel = 0; channel < 4; channel++)
            pixel[channel] = channel < 3 ? (uint8_t)(255 - (255 - pixel[channel]) * pixel[3] / 255) : 255;
    assert_true(psnr(read_png(scratch("decoded.png")), over_white) > 35);

    assert_fails(WEIR("render", "absent.obj", "-o", scratch("none/a.webp")), 2, "a.webp", ".png, .jpg or .jpeg");
    assert_fails(WEIR("bake", model(), "-o", scratch("none/a.glb")), 2, ".glb", "is a pack");
    assert_fails(WEIR("merge", pack(), "-o", scratch("none/a.PNG")), 2, ".png", "is a pack");
    assert_int_equal(count_files(scratch("none")), 0);
}

TEST(render_refuses_too_small_a_budget_and_works_at_the_least) {
    const char *output = scratch("least.png");
    outcome refused = WEIR("render", pack(), "-o", output, "--budget", "100K", "--size", "64x48");
    assert_fails(refused, 1, pack(), "need a budget of ");
    assert_int_not_equal(access(output, F_OK), 0);
    double needed = strtod(strstr(refused.err, "budget of ") + 10, NULL);
    assert_true(needed > 100 << 10 &&
                needed <= json_number(succeeds(WEIR("info", pack(), "--json")), "min_budget_bytes"));
    const char *report = succeeds(WEIR("render", pack(), "-o", output, "--budget", text("%.0f", needed), "--size",
                                       "200x150", "--frames", "60", "--json"));
    assert_true(json_number(report, "peak_bytes") <= needed && json_number(report, "frames") == 60);
    assert_true(json_number(report, "settled_frame") < 60 && json_number(report, "loads_after_settled") == 0);
    assert_true(json_number(report, "first_picture_bytes") <= 128 << 10);
    picture image = read_png(output);
    assert_true(image.width == 200 && pixel_at(image, 0, 0)[3] == 0 && pixel_at(image, 100, 75)[3] == 255);
}

TEST(render_bakes_an_image_into_the_cache_and_again_when_it_changes) {
    for (uint64_t seed = 1; seed <= 2; seed++) {
        picture image = picture_generate(160, 120, seed);
        const char *input = write_png(scratch("photo.png"), image);
        for (int run = 0; run < 2; run++) {
            succeeds(WEIR("render", input, "-o", scratch("shown.png"), "--size", "160x120"));
            assert_true(psnr(read_png(scratch("shown.png")), image) > 40);
        }
    }
}

TEST(render_takes_a_udim_set_and_notices_a_new_tile) {
    picture tile = picture_generate(32, 32, 1);
    for (uint32_t tiles = 1; tiles <= 2; tiles++) {
        write_png(scratch(text("set.%u.png", 1000 + tiles)), tile);
        succeeds(WEIR("render", scratch("set.<UDIM>.png"), "-o", scratch("set.png"), "--size", "64x32"));
        assert_int_equal(pixel_at(read_png(scratch("set.png")), 60, 16)[3], tiles == 2 ? 255 : 0);
    }
}

TEST(a_rendered_picture_is_tagged_as_srgb) {
    enum { AFTER_IHDR = 33 };
    succeeds(WEIR("render", pack(), "-o", scratch("tagged.png"), "--size", "8x8"));
    assert_memory_equal(read_file(scratch("tagged.png")).bytes + AFTER_IHDR, "\0\0\0\1sRGB", 8);
}

TEST(render_paints_each_disc) {
    succeeds(WEIR("render", bake(write_png(scratch("wall.png"), picture_generate(64, 64, 1)), NULL), "-o",
                  scratch("painted.png"), "--size", "64x64", "--paint", "0.25,0.5,0.2,1,0,0", "--paint",
                  "0.75,0.5,0.2,0,0,1"));
    picture painted = read_png(scratch("painted.png"));
    assert_memory_equal(pixel_at(painted, 16, 32), "\xff\0\0\xff", 4);
    assert_memory_equal(pixel_at(painted, 48, 32), "\0\0\xff\xff", 4);
}

TEST(a_still_is_the_picture_that_drawing_every_frame_settles_on) {
    const char *report =
        succeeds(WEIR("render", pack(), "-o", scratch("quick.png"), "--size=96x72", "--fetch=buffer", "--json"));
    assert_contains(report, "\"state\": \"settled\"");
    report = succeeds(WEIR("render", pack(), "-o", scratch("slow.png"), "--size=96x72", "--fetch=buffer", "--json",
                           "--frames", text("%.0f", json_number(report, "frames"))));
    assert_true(json_number(report, "settled_frame") > 0);
    assert_true(same_files(scratch("quick.png"), scratch("slow.png")));
}

TEST(render_leaves_out_what_is_hidden_unless_told_not_to) {
    const char *hidden = bake(write_hidden_ring(), NULL), *camera = "--camera=0,0,9,0,0,0";
    const char *culled = succeeds(
        WEIR("render", hidden, "-o", scratch("culled.png"), "--size=96x72", camera, "--shade=unlit", "--json"));
    const char *whole = succeeds(WEIR("render", hidden, "-o", scratch("whole.png"), "--size=96x72", camera,
                                      "--shade=unlit", "--json", "--occlusion=off"));
    assert_true(json_number(culled, "drawn_triangles") == 2 && json_number(whole, "drawn_triangles") > 50);
    assert_true(json_number(culled, "update_ms") > 0);
    assert_true(same_files(scratch("culled.png"), scratch("whole.png")));
}

static void assert_keys(outcome result, const char *keys) {
    json_t *object = json_loads(succeeds(result), JSON_REJECT_DUPLICATES, NULL);
    char *rest;
    for (char *key = strtok_r(text("%s", keys), " ", &rest); key; key = strtok_r(NULL, " ", &rest))
        if (!json_object_get(object, key))
            fail_msg("no \"%s\" in %s", key, result.out);
    json_decref(object);
}

TEST(every_command_prints_one_json_object_with_its_keys) {
    const char *image = write_png(scratch("tiny.png"), picture_generate(8, 8, 1)), *tiny = scratch("tiny.weir"),
               *of_pack = "triangles textures pages bytes min_budget_bytes";
    assert_keys(WEIR("bake", image, "-o", tiny, "--json"), of_pack);
    assert_keys(WEIR("info", tiny, "--json"), of_pack);
    assert_keys(WEIR("merge", tiny, "-o", scratch("merged.weir"), "--json"), of_pack);
    assert_keys(WEIR("verify", tiny, "--json"), "bad_pages");
    assert_keys(WEIR("render", tiny, "-o", scratch("shown.png"), "--size", "8x8", "--json"),
                "budget_bytes peak_bytes loads evictions frames settled_frame loads_after_settled "
                "first_picture_bytes device drawn_triangles update_ms");
    assert_keys(WEIR("outline", image, "-o", scratch("tiny.ply"), "--json"), "triangles source_triangles build_ms");
    assert_keys(WEIR("convert", image, "-o", scratch("tiny.dds"), "--json"), "width height format");
    assert_keys(WEIR("extract", tiny, "-o", scratch("back"), "--json"), "files");
}

TEST(a_path_moves_the_camera) {
    const char *report = succeeds(WEIR("render", pack(), "-o", scratch("flown.png"), "--size", "64x48", "--path",
                                       "fly", "--frames", "20", "--json"));
    assert_contains(report, "\"settled_frame\": null");
    succeeds(WEIR("render", pack(), "-o", scratch("still.png"), "--size", "64x48"));
    assert_true(psnr(read_png(scratch("flown.png")), read_png(scratch("still.png"))) < 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(help_version_and_misuse_have_their_statuses),
        cmocka_unit_test(bake_info_and_verify_agree),
        cmocka_unit_test(the_pack_is_the_same_at_any_thread_count_simd_level_and_memory_cap),
        cmocka_unit_test(bad_input_names_the_file_and_leaves_the_output_alone),
        cmocka_unit_test(a_damaged_or_short_pack_fails_and_leaves_the_picture_alone),
        cmocka_unit_test(render_draws_the_parent_of_a_damaged_page_and_still_fails),
        cmocka_unit_test(an_output_is_of_the_format_that_its_name_says),
        cmocka_unit_test(render_refuses_too_small_a_budget_and_works_at_the_least),
        cmocka_unit_test(render_bakes_an_image_into_the_cache_and_again_when_it_changes),
        cmocka_unit_test(render_takes_a_udim_set_and_notices_a_new_tile),
        cmocka_unit_test(a_rendered_picture_is_tagged_as_srgb),
        cmocka_unit_test(render_paints_each_disc),
        cmocka_unit_test(render_leaves_out_what_is_hidden_unless_told_not_to),
        cmocka_unit_test(a_still_is_the_picture_that_drawing_every_frame_settles_on),
        cmocka_unit_test(every_command_prints_one_json_object_with_its_keys),
        cmocka_unit_test(a_path_moves_the_camera),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
