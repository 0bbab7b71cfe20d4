/* Marks as they are drawn, against packs that were baked with the same marks in their images. */
#include "base/vector.h"
#include "support/program.h"
#include "support/stage.h"

#include <weir/marks.h>

enum { SIDE = 1024 };

static weir_error error;
static const weir_paint RED = {.brush.value = {1, 0, 0}};

/* One disc lies on the corner of four pages, and one on the texture's edge. */
static const double DISCS[2][3] = {{0.5, 0.5, 0.06}, {0.02, 0.3, 0.08}};

/* Its texture repeats twice across, so that the edge runs down the middle. */
static const char *sheet_pack(bool marked) {
    static const char *packs[2];
    if (packs[marked])
        return packs[marked];
    test_mesh sheet = mesh_sheet(4, 4, 0);
    for (uint32_t i = 0; i < sheet.vertex_count; i++)
        sheet.uvs[2 * i] *= 2;
    picture image = picture_generate(SIDE, SIDE, 5);
    for (uint32_t y = 0; marked && y < SIDE; y++)
        for (uint32_t x = 0; x < SIDE; x++)
            for (int i = 0; i < 2; i++)
                if (hypot(remainder((x + 0.5) / SIDE - DISCS[i][0], 1), (y + 0.5) / SIDE - DISCS[i][1]) <=
                    DISCS[i][2])
                    memcpy(pixel_at(image, x, y), (uint8_t[]){255, 0, 0}, 3);
    return packs[marked] =
               bake(write_model(marked ? "marked" : "plain",
                                &(test_model){&sheet, 1, TEXTURED_MATERIAL, .images = &image, .image_count = 1}),
                    NULL);
}

/* Near the corner of pages, near the edge, the whole, and so far that the tail is drawn. */
static const double SIGHTS[][3] = {{-0.5, 0, 0.35}, {0, 0.4, 0.45}, {0, 0, 3}, {0, 0, 30}};

static picture look(stage *s, size_t sight) {
    stage_look(s, SIGHTS[sight][0], SIGHTS[sight][1], SIGHTS[sight][2], SIGHTS[sight][0], SIGHTS[sight][1], 0);
    return stage_settle(s);
}

static picture expected(size_t sight) {
    static picture pictures[WEIR_COUNT(SIGHTS)];
    if (!pictures[0].rgba) {
        stage s = stage_open(sheet_pack(true), (weir_headless_desc){0});
        for (size_t i = 0; i < WEIR_COUNT(SIGHTS); i++)
            pictures[i] = look(&s, i);
        stage_close(&s);
    }
    return pictures[sight];
}

static void assert_marked(picture image, size_t sight) {
    double quality = psnr(image, expected(sight));
    if (quality < 36)
        fail_msg("sight %zu is %.1f dB from the baked marks", sight, quality);
}

static void paint_discs(const stage *s) {
    for (int i = 0; i < 2; i++)
        assert_ok(weir_mark_disc(s->stream, s->scene, &RED, DISCS[i][0], DISCS[i][1], DISCS[i][2], NULL, &error));
}

TEST(a_mark_crosses_page_and_wrap_edges_near_and_far_from_the_next_frame) {
    stage s = stage_open(sheet_pack(false), (weir_headless_desc){0});
    for (size_t sight = 0; sight < WEIR_COUNT(SIGHTS); sight++)
        assert_true(psnr(look(&s, sight), expected(sight)) < 28);
    assert_ok(weir_marks_start(s.stream, s.scene, &(weir_marks_desc){.undo_steps = 1}, &error));
    picture plain = look(&s, 0);
    paint_discs(&s);
    stage_step(&s);
    assert_marked(stage_picture(&s), 0);
    for (size_t sight = WEIR_COUNT(SIGHTS); sight--;)
        assert_marked(look(&s, sight), sight);
    assert_ok(weir_marks_undo(s.stream, s.scene, &error));
    assert_true(psnr(stage_settle(&s), plain) == 100);
    stage_close(&s);
}

TEST(a_mark_survives_eviction_and_moves_with_its_instance) {
    stage s = stage_open(sheet_pack(false), (weir_headless_desc){.stream.host_bytes = 6 << 20});
    stage_settle(&s);
    paint_discs(&s);
    picture before = look(&s, 0);
    uint64_t resident = s.stats.residency.total.resident_pages;
    assert_ok(weir_headless_set_budget(s.headless, s.stats.residency.minimum_bytes, &error));
    assert_ok(weir_instance_move(s.stream, s.scene, &(weir_transform){{{1, 0, 0, 50}, {0, 1, 0, 0}, {0, 0, 1, 0}}},
                                 &error));
    stage_settle(&s);
    assert_in_range(s.stats.residency.total.resident_pages, 1, resident - 8);
    assert_ok(weir_headless_set_budget(s.headless, s.budget_bytes, &error));
    stage_look(&s, 50 + SIGHTS[0][0], 0, SIGHTS[0][2], 50 + SIGHTS[0][0], 0, 0);
    picture after = stage_settle(&s);
    assert_marked(after, 0);
    assert_true(psnr(after, before) > 60);
    stage_close(&s);
}

TEST(a_mark_stays_through_a_switch_of_decode_mode) {
    stage s = stage_open(sheet_pack(false), (weir_headless_desc){0});
    stage_settle(&s);
    paint_discs(&s);
    look(&s, 1);
    for (weir_decode decode = WEIR_DECODE_ON_RESIDENCY; decode >= WEIR_DECODE_PER_SAMPLE; decode--) {
        weir_status status = weir_stream_set_decode(s.stream, decode, &error);
        assert_true(status == WEIR_OK || (status == WEIR_UNSUPPORTED && !getenv("WEIR_TEST_ATLAS")));
        do {
            stage_step(&s);
            assert_marked(stage_picture(&s), 1);
        } while (s.stats.state == WEIR_STREAM_LOADING);
    }
    stage_close(&s);
}

/* The sheet's halves are charts far apart, one of them turned and of another scale. A third chart, which lies
 * between them in the texture, belongs to a sheet above. */
static const char *seamed_pack(void) {
    test_mesh parts[3];
    for (int part = 0; part < 3; part++) {
        parts[part] = mesh_sheet(6, 6, 0);
        for (uint32_t i = 0; i < parts[part].vertex_count; i++) {
            float *position = parts[part].positions + 3 * i, *uv = parts[part].uvs + 2 * i, u = uv[0], v = uv[1];
            position[0] = part == 2 ? position[0] : position[0] / 2 + (float)part - 0.5f;
            position[1] = part == 2 ? position[1] / 4 + 1.3f : position[1];
            uv[0] = part == 0 ? 0.02f + 0.38f * u : part == 1 ? 0.62f + 0.36f * v : 0.43f + 0.16f * u;
            uv[1] = part == 1 ? 0.9f - 0.5f * u : part == 2 ? 0.48f + 0.08f * v : 0.02f + 0.96f * v;
        }
    }
    picture image = picture_create(512, 512);
    for (uint32_t i = 0; i < 512 * 512; i++)
        memcpy(image.rgba + 4 * i, (uint8_t[]){0, 90, 200, 255}, 4);
    return bake(
        write_model("seamed", &(test_model){parts, 3, TEXTURED_MATERIAL, .images = &image, .image_count = 1}),
        NULL);
}

TEST(a_mark_placed_by_a_ray_crosses_a_uv_seam_and_touches_no_other_chart) {
    const double RADIUS = 0.4;
    stage s = stage_open(seamed_pack(), (weir_headless_desc){0});
    stage_look(&s, 0.5, 0.3, 3.2, 0, 0.3, 0);
    stage_settle(&s);
    weir_ray ray = weir_view_ray(&s.view, 121, 112);
    ray.wait = true;
    weir_hit hit, under;
    assert_ok(weir_stream_cast_ray(s.stream, &ray, &hit, &error));
    weir_ball ball = {.radius = RADIUS, .wait = true};
    memcpy(ball.centre, hit.position, sizeof ball.centre);
    assert_ok(weir_mark_ball(s.stream, hit.instance, &RED, &ball, NULL, &error));
    picture image = stage_settle(&s);
    uint32_t red[2] = {0};
    for (uint32_t y = 0; y < image.height; y++) {
        for (uint32_t x = 0; x < image.width; x++) {
            ray = weir_view_ray(&s.view, x + 0.5, y + 0.5);
            ray.wait = true;
            const uint8_t *pixel = pixel_at(image, x, y);
            if (weir_stream_cast_ray(s.stream, &ray, &under, NULL) != WEIR_OK || !pixel[3])
                continue;
            double distance = vec3_distance(VEC3(under.position), VEC3(hit.position));
            if (fabs(distance - RADIUS) > 0.06 && (distance < RADIUS ? pixel[0] < 190 : pixel[0] > 8))
                fail_msg("pixel %u,%u at %.2f has red %u", x, y, distance, pixel[0]);
            red[under.position[0] > 0] += pixel[0] > 190;
        }
    }
    assert_true(red[0] > 500 && red[1] > 500);
    stage_close(&s);
}

TEST(the_render_command_paints_every_base_colour_texture) {
    const char *path = scratch("painted.png");
    assert_int_equal(WEIR("render", sheet_pack(false), "-o", path, "--size", "256x192", "--samples", "1", "--shade",
                          "unlit", "--camera", "-0.5,0,0.35,-0.5,0,0", "--paint", "0.5,0.5,0.06,1,0,0")
                         .status,
                     0);
    assert_marked(read_png(path), 0);
    outcome refused = WEIR("render", sheet_pack(false), "-o", path, "--paint", "0.5,0.5,0.1,255,0,0");
    assert_int_equal(refused.status, 2);
    assert_contains(refused.err, "from 0 to 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mark_crosses_page_and_wrap_edges_near_and_far_from_the_next_frame),
        cmocka_unit_test(a_mark_survives_eviction_and_moves_with_its_instance),
        cmocka_unit_test(a_mark_stays_through_a_switch_of_decode_mode),
        cmocka_unit_test(a_mark_placed_by_a_ray_crosses_a_uv_seam_and_touches_no_other_chart),
        cmocka_unit_test(the_render_command_paints_every_base_colour_texture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
