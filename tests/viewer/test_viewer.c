/* `weir view` in a real window, driven as a user would. Every screenshot waits for the viewer to fall asleep. */
#include "delivery/server.h"
#include "support/model.h"
#include "viewer/desktop.h"

#include <math.h>
#include <unistd.h>
#include <weir/stream.h>

/* Colours that the viewer draws: its first paint, two states' badges, and a share of its memory bar. */
static const uint8_t PAINT[] = {240, 40, 75};
static const uint8_t SETTLED[] = {74, 222, 128};
static const uint8_t LIMITED[] = {251, 191, 36};
static const uint8_t BC7_POOL[] = {251, 146, 60};

static const char *model(void) {
    static const char *path;
    if (!path) {
        test_mesh mesh = mesh_torus(96, 40, 0.03f);
        picture map = picture_generate(1536, 1024, 1);
        path = write_model("torus", &(test_model){&mesh, 1, TEXTURED_MATERIAL, .images = &map, .image_count = 1});
    }
    return path;
}

static const char *torus(void) {
    static const char *path;
    if (!path)
        path = bake(model(), NULL);
    return path;
}

static picture crop(picture whole, uint32_t x, uint32_t y, uint32_t width, uint32_t height) {
    picture part = picture_create(width, height);
    for (uint32_t row = 0; row < height; row++)
        memcpy(pixel_at(part, 0, row), pixel_at(whole, x, y + row), (size_t)width * 4);
    return part;
}

static uint32_t count_colour(picture shot, const uint8_t colour[3]) {
    uint32_t count = 0;
    for (const uint8_t *pixel = shot.rgba; pixel < pixel_at(shot, 0, shot.height); pixel += 4)
        if (abs(pixel[0] - colour[0]) + abs(pixel[1] - colour[1]) + abs(pixel[2] - colour[2]) < 8)
            count++;
    return count;
}

/* Compares a screenshot with what `weir render` draws for the camera in the viewer's report, where both are
 * opaque. */
static double psnr_against_render(const char *pack, const char *report, picture shot) {
    char *camera = text("%s", strstr(report, "\"eye\""));
    double numbers[6]; /* the eye, and then the target */
    for (int i = 0; i < 6; i++)
        numbers[i] = strtod(camera + strcspn(camera, "-0123456789"), &camera);
    const char *path = scratch("render.png");
    assert_int_equal(WEIR("render", pack, "-o", path, "--size", text("%ux%u", shot.width, shot.height), "--samples",
                          "1", "--shade", "unlit", "--camera",
                          text("%.15g,%.15g,%.15g,%.15g,%.15g,%.15g", numbers[0], numbers[1], numbers[2],
                               numbers[3], numbers[4], numbers[5]))
                         .status,
                     0);
    picture drawn = read_png(path);
    uint32_t covered = 0;
    for (size_t i = 3; i < (size_t)shot.width * shot.height * 4; i += 4) {
        uint8_t alpha = drawn.rgba[i] & shot.rgba[i];
        drawn.rgba[i] = alpha;
        shot.rgba[i] = alpha;
        if (alpha)
            covered++;
    }
    assert_in_range(covered, shot.width * shot.height / 10, shot.width * shot.height);
    return psnr(drawn, shot);
}

TEST(the_camera_and_the_window_move_and_show_what_render_draws) {
    VIEW(torus(), "--size", "480x320", "--samples", "1", "--shade", "unlit");
    xdotool("mousemove 300 150 key Tab");
    picture first = viewer_wait_idle("Full detail", "first");
    xdotool("mousedown 1 mousemove 330 170 mousemove 370 200 mouseup 1");
    assert_true(psnr(first, viewer_wait_idle("Full detail", "orbited")) < 22);
    /* Frozen with the model out of view, the cut holds nothing. */
    xdotool("mousemove 470 10 mousedown 2 mousemove 1500 10 mouseup 2 mousemove 370 200 key c f");
    picture frozen = viewer_wait_idle("Full detail", "frozen");
    assert_memory_equal(pixel_at(frozen, 160, 160), pixel_at(frozen, 0, 160), 160 * 4);
    assert_memory_not_equal(pixel_at(first, 160, 160), pixel_at(first, 0, 160), 160 * 4);
    xdotool("key c");
    assert_true(psnr(crop(first, 0, 0, 480, 200), crop(viewer_wait_idle("Full detail", "fitted"), 0, 0, 480, 200)) >
                45);
    xdotool("click --repeat 2 --delay 1 4 mousedown 2 mousemove 350 190 mouseup 2 mousedown 3 mousemove 360 195 "
            "mouseup 3 "
            "keydown w sleep 0.1 keyup w windowsize WINDOW 560 400");
    picture resized = viewer_wait_idle("Full detail", "resized");
    assert_int_equal(resized.width, 560);
    assert_int_equal(resized.height, 400);
    xdotool("key Escape");
    /* A notice may lie over the rest. */
    memset(pixel_at(resized, 0, 290), 0, (size_t)560 * 110 * 4);
    assert_true(psnr_against_render(torus(), viewer_exit(0, NULL).out, resized) > 40);
}

TEST(a_frozen_cut_lacks_what_was_hidden_until_culling_is_switched_off) {
    static const uint8_t WHITE[] = {255, 255, 255};
    VIEW(bake(write_hidden_ring(), NULL), "--size", "400x300", "--shade", "unlit", "--camera", "0,0,9,0,0,0");
    /* From behind, the wall does not show either. */
    xdotool("mousemove 390 100 key Tab c mousedown 1 mousemove 200 100 mousemove 10 100 mouseup 1");
    uint32_t culled = count_colour(viewer_wait_idle("Full detail", "culled"), WHITE);
    xdotool("key o");
    assert_true(culled < 100 && count_colour(viewer_wait_idle("Full detail", "unculled"), WHITE) > 2000);
    xdotool("key Escape");
    viewer_exit(0, NULL);
}

TEST(a_model_is_baked_and_keys_and_buttons_change_its_shading) {
    VIEW(model(), "--size", "400x300");
    xdotool("mousemove 300 100 key Tab");
    picture lit = viewer_wait_idle("Full detail", "lit");
    xdotool("key h");
    assert_true(psnr(lit, viewer_wait_idle("Full detail", "shadowless")) < 60);
    xdotool("key l");
    picture unlit = viewer_wait_idle("Full detail", "unlit");
    assert_true(psnr(lit, unlit) < 32);
    xdotool("key v");
    assert_true(
        psnr(crop(unlit, 0, 0, 400, 200), crop(viewer_wait_idle("Full detail", "clusters"), 0, 0, 400, 200)) < 28);
    /* The last button is the help's. */
    xdotool("key Tab windowsize WINDOW 800 480");
    picture plain = viewer_wait_idle("Full detail", "toolbar");
    uint32_t edge = plain.width - 1;
    while (memcmp(pixel_at(plain, edge, 446), pixel_at(plain, 4 + edge % 4, 446), 3) == 0)
        edge--;
    xdotool(text("mousemove %u 446 click 1", edge - 20));
    assert_true(psnr(plain, viewer_wait_idle("Full detail", "help")) < 25);
    xdotool("key Escape Escape");
    viewer_exit(0, NULL);
}

TEST(a_pack_that_is_still_arriving_is_called_incomplete_until_it_is_whole) {
    blob file = read_file(torus());
    size_t part = inspect(torus()).first_picture_bytes;
    VIEW(write_file(scratch("arriving.weir"), file.bytes, part), "--size", "320x240", "--samples", "1");
    xdotool("search --sync --name Incomplete");
    FILE *rest = fopen(scratch("arriving.weir"), "ab");
    assert_true(rest && fwrite(file.bytes + part, file.size - part, 1, rest) && fclose(rest) == 0);
    viewer_wait_idle("Full detail", "arrived");
    xdotool("mousemove 300 100 key Escape");
    viewer_exit(0, NULL);
}

TEST(detail_that_a_server_could_not_give_comes_once_it_can_with_no_input) {
    blob file = read_file(torus());
    test_server *server = server_start((server_plan){.bytes = file.bytes, .size = file.size});
    VIEW(server_url(server), "--size", "320x240", "--samples", "1", "--shade", "unlit");
    viewer_wait_idle("Full detail", "served");
    server_set_plan(server,
                    (server_plan){.bytes = file.bytes, .size = file.size, .fault = FAULT_STATUS, .status = 404});
    xdotool("mousemove 300 120 click --repeat 8 --delay 10 4");
    xdotool("search --sync --name did.not.load");
    server_set_plan(server, (server_plan){.bytes = file.bytes, .size = file.size});
    viewer_wait_idle("Full detail", "served-again");
    assert_true(server_get_counts(server).sent_bytes > 10000);
    xdotool("key Escape");
    viewer_exit(0, NULL);
    server_stop(server);
}

TEST(the_panel_says_when_the_budget_is_the_limit) {
    uint64_t least = weir_layout_minimum_budget(getenv("WEIR_TEST_ATLAS") ? WEIR_FETCH_ATLAS : WEIR_FETCH_BUFFER,
                                                WEIR_DECODE_ON_RESIDENCY, (weir_pack_info[]){inspect(torus())});
    VIEW(torus(), "--size", "720x500", "--shade", "unlit", "--decode", "on-residency", "--budget",
         text("%llu", (unsigned long long)least * 16));
    xdotool("mousemove 500 100 key i");
    picture ample = viewer_wait_idle("Full detail", "ample");
    assert_true(count_colour(ample, SETTLED) > 30);
    xdotool("mousemove 500 100 key minus minus minus minus");
    picture tight = viewer_wait_idle("Limited by the budget", "tight");
    assert_true(count_colour(tight, LIMITED) > 30);
    assert_int_equal(count_colour(crop(tight, 0, 0, 270, 120), SETTLED), 0);
    double kept = psnr(crop(ample, 280, 0, 440, 380), crop(tight, 280, 0, 440, 380));
    assert_true(kept > 20 && kept < 50);
    xdotool("key plus plus plus");
    picture restored = viewer_wait_idle("Full detail", "restored");
    assert_true(psnr(crop(ample, 280, 0, 440, 380), crop(restored, 280, 0, 440, 380)) > 50);
    /* Only atlases can hold pages compressed. */
    xdotool("key m");
    picture switched = viewer_wait_idle("Full detail", "switched");
    assert_int_equal(count_colour(crop(switched, 20, 130, 240, 100), BC7_POOL) > 30,
                     getenv("WEIR_TEST_ATLAS") != NULL);
    xdotool("key Escape");
    const char *report = viewer_exit(0, NULL).out;
    /* Atlases keep the slabs of the first budget, and may refuse the last halving. */
    assert_in_range(json_number(report, "budget_bytes"), least * 8, least * (getenv("WEIR_TEST_ATLAS") ? 16 : 8));
    assert_in_range(json_number(report, "device_bytes"), 1, json_number(report, "budget_bytes"));
}

TEST(paint_follows_the_mouse_is_undone_and_comes_back_from_its_file) {
    const char *marks = text("%s.marks", torus());
    const char *const arguments[] = {torus(), "--size",   "400x300",     "--shade",
                                     "unlit", "--camera", "0,1,3,0,0,1", NULL};
    viewer_start(arguments);
    xdotool("mousemove 160 150 key Tab");
    assert_int_equal(count_colour(viewer_wait_idle("Full detail", "bare"), PAINT), 0);
    xdotool("key p mousedown 1 mousemove 240 150 mouseup 1 key p");
    picture painted = viewer_wait_idle("* - Full detail", "painted");
    /* The brush is 24 pixels wide. */
    assert_int_equal(count_colour(crop(painted, 160, 144, 80, 12), PAINT), 80 * 12);
    assert_int_equal(count_colour(crop(painted, 144, 134, 112, 32), PAINT), count_colour(painted, PAINT));
    xdotool("key p mousemove 200 110 mousedown 1 mousemove 200 190 mouseup 1 key p");
    assert_true(count_colour(viewer_wait_idle("Full detail", "crossed"), PAINT) >
                count_colour(painted, PAINT) + 800);
    xdotool("key ctrl+z");
    assert_true(psnr(painted, viewer_wait_idle("Full detail", "undone")) > 50);
    assert_int_not_equal(access(marks, F_OK), 0);
    viewer_interrupt();
    viewer_exit(0, NULL);

    viewer_start(arguments);
    xdotool("key Tab");
    assert_true(psnr(painted, viewer_wait_idle("Full detail", "reopened")) > 50);
    xdotool("key Escape");
    viewer_exit(0, NULL);
    unlink(marks);
}

TEST(marks_that_did_not_load_are_not_overwritten) {
    const char *marks = write_file(scratch("other.marks"), "something else", 14);
    VIEW(torus(), "--size", "400x300", "--shade", "unlit", "--camera", "0,1,3,0,0,1", "--marks", marks);
    xdotool("mousemove 200 150 key Tab");
    viewer_wait_idle("Full detail", "refused");
    xdotool("key p click 1 key ctrl+s Escape Escape");
    viewer_exit(1, "other.marks: not replaced");
    assert_string_equal(read_file(marks).bytes, "something else");
}

TEST(an_image_shows_under_a_plain_name_at_one_texel_a_pixel_on_a_dense_screen_and_pans) {
    picture source = picture_generate(1201, 901, 3);
    const char *pack = scratch("a\033[2J\xff\xe2\x80\x8f.weir");
    assert_false(rename(
        bake(write_png(scratch("photo.png"), source), &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS}), pack));
    desktop_set_dpi(192);
    VIEW(pack, "--size", "400x300");
    xdotool("mousemove 700 300 key i");
    picture fitted = viewer_wait_idle("a?[2J??.weir - Full detail", "dense");
    assert_int_equal(fitted.width, 800);
    /* The status's dot is 8 points wide. */
    assert_true(count_colour(crop(fitted, 80, 168, 16, 16), SETTLED) > 150);
    xdotool("mousemove 700 300 key Tab 1 mousedown 1 mousemove 660 330 mouseup 1");
    assert_true(psnr(viewer_wait_idle("Full detail", "texels"), crop(source, 201 + 40, 150 - 30, 800, 600)) > 50);
    xdotool("key Escape");
    viewer_exit(0, NULL);
}

static const char *notes_of(const char *pack) {
    return (const char *)read_file(text("%s.notes.json", pack)).bytes;
}

TEST(the_first_screen_has_only_the_model_clear_of_the_toolbar) {
    static const uint8_t WHITE[] = {255, 255, 255};
    test_mesh sheet = mesh_sheet(2, 2, 0);
    VIEW(bake(write_model("sheet", &(test_model){.meshes = &sheet, 1}), NULL), "--size", "640x400", "--shade",
         "unlit", "--from", "front");
    picture first = viewer_wait_idle("Full detail", "opening");
    assert_int_equal(count_colour(first, SETTLED), 0);
    assert_near(count_colour(crop(first, 0, 0, 640, 340), WHITE), 333 * 333, 1400);
    xdotool("mousemove 600 100 key b");
    assert_memory_equal(pixel_at(viewer_wait_idle("Full detail", "background"), 5, 5), WHITE, 3);
    xdotool("key Escape");
    viewer_exit(0, NULL);
}

TEST(the_light_is_dragged_a_section_is_moved_and_the_up_axis_is_kept) {
    static const uint8_t CUT_LINE[] = {255, 137, 39};
    const char *pack = bake(model(), NULL);
    VIEW(pack, "--size", "640x400", "--shadows", "off", "--screenshot-size", "300x200");
    xdotool("mousemove 320 170 key 1 k r mousedown 1 mousemove 480 200 mouseup 1");
    picture raked = viewer_wait_idle("Full detail", "raked");
    assert_true(pixel_at(raked, 480, 170)[1] > pixel_at(raked, 160, 170)[1] + 80);
    xdotool("key 5 0 j y");
    uint32_t line = count_colour(viewer_wait_idle("Full detail", "section"), CUT_LINE);
    xdotool("mousemove 320 250 mousedown 1 mousemove 320 20 mouseup 1");
    assert_true(line > 500 && count_colour(viewer_wait_idle("Full detail", "section-moved"), CUT_LINE) < line / 2);
    xdotool("key BackSpace Escape u u F12");
    viewer_wait_idle("Full detail", "turned");
    xdotool("key Escape");
    viewer_exit(0, NULL);
    assert_contains(notes_of(pack), "\"up\": \"-y\"");
    const char *saved = text("%s-001.png", strrchr(pack, '/') + 1);
    picture shot = read_png(saved);
    assert_true(shot.width == 300 && shot.height == 200 && !shot.rgba[3] && unlink(saved) == 0);
}

TEST(clicks_measure_at_map_coordinates_and_notes_are_typed_saved_and_opened) {
    test_mesh sheet = mesh_sheet(200, 200, 0);
    const char *pack =
        bake(write_model(
                 "yard",
                 &(test_model){
                     &sheet, 1,
                     .nodes = "{\"mesh\": 0, \"scale\": [50, 50, 50], \"translation\": [500000, 5400000, 300]}"}),
             NULL);
    /* A pixel is a quarter of a metre. */
    const char *camera = text("500000,5400000,%.9f,500000,5400000,300", 300 + 50 / tan(M_PI / 8));
    VIEW(pack, "--size", "800x400", "--shadows", "off", "--budget", "1M", "--camera", camera);
    viewer_wait_idle("Full detail", "yard");
    xdotool("mousemove 280 240 key t 9 click 1 mousemove 440 240 click 1 mousemove 440 160 click 1 mousemove 300 "
            "40 click 1 key BackSpace");
    viewer_wait_idle("Full detail", "area");
    xdotool("key Return type Plot<1>");
    xdotool("key Return type wet");
    xdotool("key shift+Return e x BackSpace");
    viewer_wait_idle("Full detail", "typing");
    xdotool("key Return n mousemove 260 100 click 1 type Well");
    xdotool("key Escape Escape t 8 mousemove 280 280 click 1 mousemove 400 280 click 1 mousemove 400 200 click 1");
    viewer_wait_idle("Full detail", "path");
    xdotool("key Escape Escape");
    assert_near(json_number(viewer_exit(0, NULL).out, "length"), 50, 1e-3);
    assert_contains(notes_of(pack), "\"title\": \"Plot<1>\",\n      \"text\": \"wet\\ne\"");
    assert_contains(notes_of(pack), "\"title\": \"Well\"");
    double at[3];
    char *next = strchr(strstr(notes_of(pack), "\"position\""), '[');
    for (int i = 0; i < 3; i++)
        at[i] = strtod(next + 1, &next);
    assert_near(vec3_distance(VEC3(at), (vec3){500000 - 119.5 / 4, 5400000 - 40.5 / 4, 300}), 0, 1e-3);

    VIEW(pack, "--size", "800x400", "--shadows", "off");
    viewer_wait_idle("Full detail", "pins");
    xdotool("mousemove 100 100 key period");
    viewer_wait_idle("Full detail", "note");
    xdotool("key Escape Escape");
    assert_contains(viewer_exit(0, NULL).out, "\"eye\": [500000, 5400000, 420.71");
}

TEST(what_cannot_be_shown_is_refused_with_a_sentence) {
    outcome missing = WEIR("view", scratch("absent.weir"));
    assert_int_equal(missing.status, 1);
    assert_contains(missing.err, "absent.weir");
    const char *display = text("%s", getenv("DISPLAY"));
    unsetenv("DISPLAY");
    outcome blind = WEIR("view", torus());
    setenv("DISPLAY", display, 1);
    assert_int_equal(blind.status, 1);
    assert_contains(blind.err, "no display");
    assert_contains(blind.err, "`weir render`");
}

#define VIEWER_TEST(name) cmocka_unit_test_teardown(name, viewer_stop)

int main(void) {
    const struct CMUnitTest tests[] = {
        VIEWER_TEST(the_camera_and_the_window_move_and_show_what_render_draws),
        VIEWER_TEST(a_frozen_cut_lacks_what_was_hidden_until_culling_is_switched_off),
        VIEWER_TEST(a_model_is_baked_and_keys_and_buttons_change_its_shading),
        VIEWER_TEST(a_pack_that_is_still_arriving_is_called_incomplete_until_it_is_whole),
        VIEWER_TEST(detail_that_a_server_could_not_give_comes_once_it_can_with_no_input),
        VIEWER_TEST(the_panel_says_when_the_budget_is_the_limit),
        VIEWER_TEST(paint_follows_the_mouse_is_undone_and_comes_back_from_its_file),
        VIEWER_TEST(marks_that_did_not_load_are_not_overwritten),
        VIEWER_TEST(an_image_shows_under_a_plain_name_at_one_texel_a_pixel_on_a_dense_screen_and_pans),
        VIEWER_TEST(the_first_screen_has_only_the_model_clear_of_the_toolbar),
        VIEWER_TEST(the_light_is_dragged_a_section_is_moved_and_the_up_axis_is_kept),
        VIEWER_TEST(clicks_measure_at_map_coordinates_and_notes_are_typed_saved_and_opened),
        VIEWER_TEST(what_cannot_be_shown_is_refused_with_a_sentence)};
    /* Screenshots go to the working directory. */
    if (chdir(scratch("")) != 0)
        return 1;
    return cmocka_run_group_tests(tests, desktop_start, desktop_stop);
}
