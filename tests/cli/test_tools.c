/* The tools of `weir render` on shapes of known size: seeing, measuring, and what is kept beside a pack. */
#include "support/model.h"
#include "support/program.h"

#include <jansson.h>
#include <unistd.h>
#include <weir/marks.h>

static const char *write_text(const char *name, const char *content) {
    return write_file(scratch(name), content, strlen(content));
}

#define RENDER(...) succeeds(WEIR("render", __VA_ARGS__, "-o", scratch("out.png"), "--json"))
#define SHOT(...) (RENDER(__VA_ARGS__), read_png(scratch("out.png")))

/* NAN for a miss. */
static vec3 picked(const char *report, size_t index) {
    json_t *json = json_loads(report, 0, NULL), *point = json_array_get(json_object_get(json, "picked"), index);
    vec3 found = {NAN, NAN, NAN};
    assert_true(json_is_null(point) || json_unpack(point, "[FFF!]", &found.x, &found.y, &found.z) == 0);
    json_decref(json);
    return found;
}

static void assert_at(vec3 found, vec3 expected, double tolerance) {
    if (!(vec3_distance(found, expected) <= tolerance))
        fail_msg("%.9f, %.9f, %.9f is not %.9f, %.9f, %.9f", found.x, found.y, found.z, expected.x, expected.y,
                 expected.z);
}

static uint32_t count_covered(picture image) {
    uint32_t count = 0;
    for (size_t i = 0; i < (size_t)image.width * image.height; i++)
        count += image.rgba[4 * i + 3] > 127;
    return count;
}

static const vec3 SITE = {500000, 5400000, 300};

enum { SIDE = 400 };

/* In metres, at whole numbers of them from SITE. */
static double height_at(int x, int y) {
    return 3 * sin(x * 0.05) * cos(y * 0.07) + 0.04 * ((x * 7 + y * 13) % 5);
}

static const char *terrain(void) {
    static const char *pack;
    if (pack)
        return pack;
    FILE *file = fopen(scratch("terrain.obj"), "w");
    for (int i = 0; i < (SIDE + 1) * (SIDE + 1); i++) {
        int x = i % (SIDE + 1), y = i / (SIDE + 1);
        fprintf(file, "v %.0f %.0f %.4f\n", SITE.x + x, SITE.y + y, SITE.z + height_at(x, y));
        if (x && y)
            fprintf(file, "f %d %d %d %d\n", i - SIDE - 1, i - SIDE, i + 1, i);
    }
    fclose(file);
    return pack = bake(scratch("terrain.obj"), &(weir_bake_desc){.up = WEIR_UP_Z});
}

TEST(a_pick_is_on_the_finest_surface_at_map_coordinates_under_a_tiny_budget) {
    const weir_pack_info info = inspect(terrain());
    const char *least =
        text("%" PRIu64, weir_layout_minimum_budget(WEIR_FETCH_BUFFER, WEIR_DECODE_ON_RESIDENCY, &info));
    /* A flat site opens from above, so pixel x, y is 5 x east and 5 y south of -50, 450. */
    const char *report = RENDER(terrain(), "--size=100x100", "--scale=5", "--budget", least, "--shadows=off",
                                "--pick=20.2,80.4", "--pick=80.2,80.4", "--pick=80.2,20.6", "--pick=3,3");
    assert_true(json_number(report, "drawn_triangles") < (double)info.triangles / 4);
    const int places[][2] = {{51, 48}, {351, 48}, {351, 347}};
    vec3 expected[3];
    for (size_t i = 0; i < 3; i++) {
        expected[i] = vec3_add(SITE, (vec3){places[i][0], places[i][1], height_at(places[i][0], places[i][1])});
        assert_at(picked(report, i), expected[i], info.quantisation_error + 1e-4);
    }
    assert_true(isnan(picked(report, 3).x));
    report = RENDER(terrain(), "--size=100x100", "--scale=5", "--shadows=off", "--pick=20.2,80.4",
                    "--pick=80.2,80.4", "--pick=80.2,20.6");
    assert_near(json_number(report, "picked_length"),
                vec3_distance(expected[0], expected[1]) + vec3_distance(expected[1], expected[2]), 0.01);
    assert_near(json_number(report, "picked_area"),
                vec3_length(triangle_normal(expected[0], expected[1], expected[2])) / 2, 1);
}

TEST(a_stated_scale_gives_the_picture_its_size_and_a_bar_of_a_round_length) {
    picture plan = SHOT(terrain(), "--scale=2", "--shadows=off");
    assert_true(plan.width == 200 && plan.height == 200);
    assert_int_equal(count_covered(plan), 200 * 200);
    /* 200 m are 100 pixels, from the 20th. */
    picture barred = SHOT(terrain(), "--scale=2", "--scale-bar", "--shadows=off", "--light=0,5");
    for (uint32_t x = 22; x < 118; x++)
        assert_true(pixel_at(barred, x, 44)[2] > 230);
    assert_true(pixel_at(barred, 124, 44)[2] < 200 && pixel_at(barred, 16, 44)[2] < 200);
    assert_fails(WEIR("render", terrain(), "-o", scratch("out.png"), "--scale=0.001"), 1, "400000", "limit");
}

static const char *ring(void) {
    static const char *pack;
    if (!pack) {
        test_mesh mesh = mesh_torus(96, 48, 0);
        picture map = picture_generate(256, 256, 1);
        pack =
            bake(write_model("ring", &(test_model){&mesh, 1, TEXTURED_MATERIAL, .images = &map, .image_count = 1}),
                 NULL);
    }
    return pack;
}

TEST(a_section_shows_and_picks_the_inside_and_each_side_is_along_its_axis) {
    const char *whole = RENDER(ring(), "--from=top", "--size=200x200", "--scale=0.02", "--pick=150,100");
    assert_at(picked(whole, 0), (vec3){1, 0.4, 0}, 0.002);
    const char *cut = RENDER(ring(), "--from=top", "--size=200x200", "--scale=0.02", "--pick=150,100",
                             "--pick=50,100", "--section=y=0", "--section=-x=0");
    assert_at(picked(cut, 0), (vec3){1, -0.4, 0}, 0.002);
    assert_true(isnan(picked(cut, 1).x));
    assert_near(count_covered(read_png(scratch("out.png"))), M_PI * (70 * 70 - 30 * 30) / 2, 100);
    static const struct {
        const char *side;
        vec3 nearest;
    } sides[] = {{"front", {0, 0, 1.4}}, {"back", {0, 0, -1.4}}, {"right", {1.4, 0, 0}}, {"left", {-1.4, 0, 0}}};
    for (size_t i = 0; i < WEIR_COUNT(sides); i++)
        assert_at(
            picked(RENDER(ring(), "--from", sides[i].side, "--size=32x32", "--shade=unlit", "--pick=16,16"), 0),
            sides[i].nearest, 0.002);
}

TEST(a_picture_of_any_size_is_drawn_in_tiles_that_meet) {
    picture whole = SHOT(ring(), "--size=4096x40", "--camera=0,0,30,0,0,0", "--shade=unlit", "--error=0.001");
    picture tiled = SHOT(ring(), "--size=8400x40", "--camera=0,0,30,0,0,0", "--shade=unlit", "--error=0.001");
    assert_int_equal(tiled.width, 8400);
    picture middle = picture_create(4096, 40);
    for (uint32_t y = 0; y < 40; y++)
        memcpy(pixel_at(middle, 0, y), pixel_at(tiled, (8400 - 4096) / 2, y), 4096 * 4);
    assert_true(count_covered(whole) > 2 && psnr(whole, middle) > 30);
    /* Here the seam between two rows of tiles crosses the model. */
    whole = SHOT(ring(), "--size=16x4096", "--camera=0,2,2,0,0,1", "--shade=unlit", "--samples=1");
    tiled = SHOT(ring(), "--size=16x8192", "--camera=0,2,2,0,0,1", "--shade=unlit", "--samples=1");
    for (uint32_t y = 0; y < 4096; y++)
        memcpy(pixel_at(tiled, 0, y), pixel_at(tiled, 0, 2 * y), 16 * 4);
    tiled.height = 4096;
    assert_true(psnr(whole, tiled) > 25);
}

TEST(a_turntable_is_numbered_frames_whose_light_goes_round_with_the_camera) {
    const char *report = succeeds(WEIR("render", ring(), "-o", scratch("turn/f%%%03d.png"), "--frames=4",
                                       "--size=96x64", "--colors=off", "--background=102030", "--json"));
    assert_true(json_number(report, "files") == 4 && count_files(scratch("turn")) == 4);
    picture first = read_png(scratch("turn/f%000.png"));
    assert_memory_equal(first.rgba, "\x10\x20\x30\xff", 4);
    assert_true(psnr(first, read_png(scratch("turn/f%002.png"))) > 35);
    succeeds(WEIR("render", ring(), "-o", scratch("turn/g%d.png"), "--frames=2", "--size=96x64"));
    assert_true(psnr(read_png(scratch("turn/g0.png")), read_png(scratch("turn/g1.png"))) < 28);
}

static const char *write_scan(const char *name, int noise) {
    test_mesh mesh = mesh_torus(96, 48, 0.02f);
    uint64_t seed = 1;
    FILE *file = fopen(scratch(name), "w");
    for (size_t i = 0; i < mesh.vertex_count; i++) {
        const float *at = mesh.positions + 3 * i;
        double shade = 0.7 + (noise * sin(9.0 * at[0]) * cos(11.0 * at[2]) + random_below(&seed, 3)) / 255;
        fprintf(file, "v %f %f %f %f %f %f\n", at[0], at[1], at[2], shade, shade * 0.9, shade * 0.8);
    }
    for (const uint32_t *face = mesh.indices; face < mesh.indices + 3 * (size_t)mesh.triangle_count; face += 3)
        fprintf(file, "f %u %u %u\n", face[0] + 1, face[1] + 1, face[2] + 1);
    fclose(file);
    return bake(scratch(name), NULL);
}

TEST(a_scan_is_lit_by_default_only_if_its_colours_hold_no_shading_and_either_can_be_chosen) {
    const char *packs[] = {write_scan("even.obj", 0), write_scan("photographed.obj", 60)};
    for (int i = 0; i < 2; i++) {
        picture lit = SHOT(packs[i], "--size=96x64", "--shade=lit"),
                unlit = SHOT(packs[i], "--size=96x64", "--shade=unlit");
        assert_true(psnr(lit, unlit) < 22);
        assert_true(psnr(SHOT(packs[i], "--size=96x64"), i ? unlit : lit) == 100);
    }
    assert_true(
        psnr(SHOT(packs[0], "--size=96x64", "--colors=off"), SHOT(packs[1], "--size=96x64", "--colors=off")) > 24);
    picture from_right = SHOT(ring(), "--size=64x64", "--from=front", "--colors=off", "--light=90,0");
    assert_true(pixel_at(from_right, 52, 32)[1] > pixel_at(from_right, 12, 32)[1] + 60);
}

TEST(the_notes_keep_the_up_axis_and_views_and_a_fault_in_them_is_named) {
    const char *notes = text("%s.notes.json", ring());
    const char *content = "\xef\xbb\xbf{\"up\": \"-Z\", \"metres_per_unit\": 0.001,\r\n\"notes\": [{\"title\": "
                          "\"Rim\", \"position\": [0, 0, 1.4],"
                          "\"view\": {\"eye\": [4, 0, 0], \"target\": [0, 0, 0]}}]}";
    picture upright = SHOT(ring(), "--size=64x64", "--shade=unlit"),
            turned = SHOT(ring(), "--size=64x64", "--shade=unlit", "--up=-z");
    write_file(notes, content, strlen(content));
    assert_true(psnr(SHOT(ring(), "--size=64x64", "--shade=unlit"), turned) == 100 && psnr(upright, turned) < 20);
    const char *report = RENDER(ring(), "--size=64x64", "--note=1", "--pick=32,32", "--pick=32,20");
    assert_at(picked(report, 0), (vec3){1.4, 0, 0}, 0.002);
    assert_true(picked(report, 1).z < -0.2);
    assert_contains(report, "\"unit\": \"mm\"");
    assert_true(psnr(SHOT(ring(), "--size=200x200", "--draw-notes"), SHOT(ring(), "--size=200x200")) < 30);
    write_text("ring.notes", "{\"metres_per_unit\": 0.25, \"notes\": []}");
    report = RENDER(ring(), "--notes", scratch("ring.notes"), "--from=top", "--size=200x200", "--scale=0.005",
                    "--pick=50,100", "--pick=150,100");
    assert_at(picked(report, 1), (vec3){1, 0.4, 0}, 0.002);
    assert_near(json_number(report, "picked_length"), 0.5, 1e-6);
    assert_contains(report, "\"unit\": \"m\"");
    static const char *const faults[][2] = {{"{\"notes\": [\n{},]}", "line 2"},
                                            {"{\"notes\": [{\"position\": [1]}]}", "note 1: its \"position\""},
                                            {"{\"up\": \"w\"}", "\"up\" must"},
                                            {"\xff\xfe{", "UTF-16"}};
    for (size_t i = 0; i < WEIR_COUNT(faults); i++) {
        write_file(notes, faults[i][0], strlen(faults[i][0]));
        assert_fails(WEIR("render", ring(), "-o", scratch("out.png")), 1, "notes.json", faults[i][1]);
    }
    unlink(notes);
}

static const char UTM[] = "PROJCS[\"UTM 33N\",GEOGCS[\"WGS 84\",UNIT[\"degree\",0.01745]],UNIT[\"metre\",1]]";

/* 100 by 50 texels of one grey. `corner` is the top left one's, on the map. */
static const char *write_map(const char *name, uint8_t grey, double texel, double east, double north,
                             const char *crs) {
    picture image = picture_create(100, 50);
    for (size_t i = 0; i < 100 * 50 * 4; i++)
        image.rgba[i] = i % 4 == 3 ? 255 : grey;
    if (crs) {
        write_text(text("%s.pgw", name),
                   text("%.9f\n0\n0\n%.9f\n%.9f\n%.9f\n", texel, -texel, east + texel / 2, north - texel / 2));
        write_text(text("%s.prj", name), crs);
    }
    return write_png(scratch(text("%s.png", name)), image);
}

TEST(images_are_placed_on_their_map_with_the_finer_in_front_or_else_shown_one_at_a_time) {
    const char *pack = scratch("maps.weir"), *fine = write_map("fine", 200, 0.5, 500100, 5400000, UTM);
    succeeds(WEIR("bake", fine, write_map("coarse", 60, 2, 500000, 5400000, UTM), "-o", pack));
    const char *report = RENDER(pack, "--scale=1", "--pick=10,20", "--pick=130,20");
    picture map = read_png(scratch("out.png"));
    assert_true(map.width == 200 && map.height == 100);
    assert_true(abs(pixel_at(map, 120, 10)[0] - 200) < 3 && abs(pixel_at(map, 90, 10)[0] - 60) < 3 &&
                abs(pixel_at(map, 120, 30)[0] - 60) < 3);
    assert_at(picked(report, 0), (vec3){500010, 5399980, 0}, 0.01);
    assert_near(json_number(report, "picked_length"), 120, 1e-6);
    succeeds(WEIR("merge", pack, "--remove=fine", "-o", pack));
    assert_at(picked(RENDER(pack, "--scale=1", "--pick=10,20"), 0), (vec3){500010, 5399980, 0}, 0.01);

    succeeds(WEIR("bake", fine, write_map("loose", 120, 0, 0, 0, NULL), "-o", pack));
    assert_near(pixel_at(SHOT(pack, "--size=40x20"), 20, 10)[0], 200, 2);
    assert_near(pixel_at(SHOT(pack, "--size=40x20", "--image=loose"), 20, 10)[0], 120, 2);
}

TEST(an_elevation_model_gives_heights_and_degrees_are_measured_in_metres) {
    enum { WIDTH = 700, HEIGHT = 300 };
    uint16_t *heights = keep(WIDTH * HEIGHT, sizeof *heights);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        heights[i] = (uint16_t)(1000 + i % WIDTH * 7 + i / WIDTH * 3 + i % 11);
    write_text("dem.pgw", "0.001\n0\n0\n-0.001\n10.0005\n0.1495\n");
    write_text("dem.prj", "GEOGCS[\"WGS 84\",UNIT[\"degree\",0.01745]]");
    const char *report = RENDER(bake(write_deep_png(scratch("dem.png"), heights, WIDTH, HEIGHT), NULL),
                                "--size=70x30", "--pick=5.05,15.05", "--pick=55.05,15.05");
    assert_at(picked(report, 1), (vec3){10.5505, -0.0005, heights[150 * WIDTH + 550]}, 1e-5);
    /* Half a degree of the equator. */
    assert_near(json_number(report, "picked_length"), 6378137 * M_PI / 360, 0.1);
}

static const char *write_tile(const char *name, float shift, uint64_t seed) {
    test_mesh mesh = mesh_sheet(4, 4, 0);
    picture map = picture_generate(256, 256, seed);
    return write_model(name, &(test_model){&mesh, 1, TEXTURED_MATERIAL, .images = &map, .image_count = 1,
                                           .nodes = text("{\"mesh\": 0, \"translation\": [%g, 0, 0]}", shift)});
}

/* Paints a disc on all its textures, as `weir view` would. */
static void mark(const char *pack) {
    weir_error error;
    weir_stream *stream;
    weir_bytes bytes;
    weir_pack opened;
    weir_instance instance;
    assert_ok(weir_stream_create(&(weir_stream_desc){.layout = weir_layout_plan(WEIR_FETCH_BUFFER, 16 << 20)},
                                 &stream, &error));
    assert_ok(weir_bytes_open_file(pack, NULL, &bytes, &error));
    assert_ok(weir_stream_open(stream, &bytes, &opened, &error));
    for (uint64_t frame = 1; weir_pack_status(stream, opened, NULL) == WEIR_NOT_READY; frame++) {
        assert_ok(
            weir_stream_update(stream, &(weir_frame){frame, .finished = frame - 1}, &(weir_commands){0}, &error));
        weir_stream_wait(stream);
    }
    assert_ok(
        weir_instance_create(stream, &(weir_instance_desc){.asset = weir_pack_scene(opened)}, &instance, &error));
    const char *path = text("%s.marks", pack);
    if (access(path, F_OK) == 0)
        assert_ok(weir_marks_load(stream, instance, path, &error));
    else
        assert_ok(
            weir_mark_disc(stream, instance, &(weir_paint){.brush.value = {1, 0, 1}}, 0.5, 0.5, 0.2, NULL, &error));
    assert_ok(weir_marks_save(stream, instance, path, &error));
    weir_stream_destroy(stream);
}

/* A bit for the west tile, and one for the east. */
static int marked_tiles(const char *pack) {
    picture both = SHOT(pack, "--from=front", "--scale=0.05", "--shade=unlit");
    return (memcmp(pixel_at(both, 20, 20), "\xff\0\xff", 3) == 0) |
           (memcmp(pixel_at(both, 60, 20), "\xff\0\xff", 3) == 0) << 1;
}

TEST(marks_and_notes_outlast_merges_and_bakes_wherever_their_texture_is_unchanged) {
    const char *site = scratch("site.weir"), *compact = scratch("compact.weir"),
               *east = bake(write_tile("east", 2, 2), NULL);
    succeeds(WEIR("merge", bake(write_tile("west", 0, 1), NULL), east, "-o", site));
    mark(site);
    write_text("site.weir.notes.json",
               "{\"notes\": [{\"title\": \"Gate\", \"position\": [0, 0, 0], \"mine\": 7}]}");
    assert_int_equal(marked_tiles(site), 3);
    succeeds(WEIR("merge", site, "--quality=compact", "-o", compact));
    assert_int_equal(marked_tiles(compact), 3);
    assert_contains((const char *)read_file(text("%s.notes.json", compact)).bytes,
                    "\"position\": [0, 0, 0],\n      \"mine\": 7");

    succeeds(WEIR("bake", write_tile("east", 2, 3), scratch("west.gltf"), "--quality=high", "-o", site));
    assert_int_equal(marked_tiles(site), 1);
    assert_contains(WEIR("render", site, "-o", scratch("out.png"), "--size=8x8").err,
                    "1 changed or missing texture");
    /* Saving keeps the marks that found no texture. */
    mark(site);
    succeeds(WEIR("merge", site, east, "--replace", "-o", site));
    assert_int_equal(marked_tiles(site), 3);
    assert_memory_not_equal(
        pixel_at(SHOT(site, "--from=front", "--scale=0.05", "--shade=unlit", "--no-marks"), 20, 20), "\xff\0\xff",
        3);
}

TEST(marks_of_version_1_go_along_with_a_merge) {
    const blob pack = read_file(WEIR_SOURCE_DIR "/tests/fixtures/scene-1.weir");
    const blob marks = read_file(WEIR_SOURCE_DIR "/tests/fixtures/version-1.marks");
    const char *old = write_file(scratch("old.weir"), pack.bytes, pack.size);
    picture bare = SHOT(old, "--size=128x96", "--shade=unlit");
    write_file(scratch("old.weir.marks"), marks.bytes, marks.size);
    picture marked = SHOT(old, "--size=128x96", "--shade=unlit");
    succeeds(WEIR("merge", old, "-o", scratch("new.weir")));
    assert_true(psnr(marked, bare) < 25 &&
                psnr(marked, SHOT(scratch("new.weir"), "--size=128x96", "--shade=unlit")) > 35);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pick_is_on_the_finest_surface_at_map_coordinates_under_a_tiny_budget),
        cmocka_unit_test(a_stated_scale_gives_the_picture_its_size_and_a_bar_of_a_round_length),
        cmocka_unit_test(a_section_shows_and_picks_the_inside_and_each_side_is_along_its_axis),
        cmocka_unit_test(a_picture_of_any_size_is_drawn_in_tiles_that_meet),
        cmocka_unit_test(a_turntable_is_numbered_frames_whose_light_goes_round_with_the_camera),
        cmocka_unit_test(a_scan_is_lit_by_default_only_if_its_colours_hold_no_shading_and_either_can_be_chosen),
        cmocka_unit_test(the_notes_keep_the_up_axis_and_views_and_a_fault_in_them_is_named),
        cmocka_unit_test(images_are_placed_on_their_map_with_the_finer_in_front_or_else_shown_one_at_a_time),
        cmocka_unit_test(an_elevation_model_gives_heights_and_degrees_are_measured_in_metres),
        cmocka_unit_test(marks_and_notes_outlast_merges_and_bakes_wherever_their_texture_is_unchanged),
        cmocka_unit_test(marks_of_version_1_go_along_with_a_merge)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
