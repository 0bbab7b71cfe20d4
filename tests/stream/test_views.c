/* Views from matrices, judged by where the matrices themselves put points, and the camera's culling tests. */
#include "geometry/camera.h"
#include "stream/sim.h"
#include "support/matrices.h"

#include <weir/marks.h>

enum { WIDTH = 1600, HEIGHT = 900, POINTS = 400 };

static weir_error error;

static double random_within(uint64_t *seed, double reach) {
    return ((double)(random_next(seed) >> 11) * 0x1p-52 - 1) * reach;
}

static vec3 random_point(uint64_t *seed, double reach) {
    double x = random_within(seed, reach), y = random_within(seed, reach);
    return (vec3){x, y, random_within(seed, reach)};
}

/* Where a point lands, from the top left, and how far inside the clip volume it is; negative if outside. */
typedef struct landing {
    double x, y, margin;
} landing;

static landing land_in_clip_space(const double clip[4], double least_z) {
    double w = clip[3];
    double margin = fmin(fmin(w - fabs(clip[0]), w - fabs(clip[1])), fmin(w - clip[2], clip[2] - least_z * w));
    return (landing){(clip[0] / w + 1) / 2 * WIDTH, (1 - clip[1] / w) / 2 * HEIGHT, margin};
}

static landing land_by_matrices(const weir_view_matrices *matrices, vec3 point) {
    double in_view[4], clip[4];
    matrix_apply(matrices->view, (double[]){point.x, point.y, point.z, 1}, in_view);
    matrix_apply(matrices->projection, in_view, clip);
    clip[1] *= matrices->y_down ? -1 : 1;
    return land_in_clip_space(clip, matrices->depth_from_minus_one ? -1 : 0);
}

static landing land_by_list(const weir_draw_list *list, vec3 point) {
    vec3 near_eye = vec3_sub(point, VEC3(list->eye));
    double to_clip[16], clip[4];
    for (int i = 0; i < 16; i++)
        to_clip[i] = list->to_clip[i];
    matrix_apply(to_clip, (double[]){near_eye.x, near_eye.y, near_eye.z, 1}, clip);
    landing found = land_in_clip_space(clip, 0);
    for (uint32_t i = 0; i < list->clip_plane_count; i++)
        found.margin = fmin(found.margin, vec3_dot(VEC3(list->clip_planes[i]), near_eye) + list->clip_planes[i][3]);
    return found;
}

/* The same camera in the conventions that the bits of `which` choose, rounded to floats. */
static weir_view_matrices in_conventions(matrix view, matrix gl_projection, int which) {
    bool zero_to_one = which & 1, reversed = which & 2, y_down = which & 4;
    matrix convert = matrix_scale(1, y_down ? -1 : 1, (reversed ? -1 : 1) * (zero_to_one ? 0.5 : 1));
    convert.m[14] = zero_to_one ? 0.5 : 0;
    weir_view_matrices matrices = matrices_for_gl(view, matrix_multiply(convert, gl_projection));
    matrices.depth_from_minus_one = !zero_to_one;
    matrices.reversed_depth = reversed;
    matrices.y_down = y_down;
    for (int i = 0; i < 16; i++) {
        matrices.view[i] = (float)matrices.view[i];
        matrices.projection[i] = (float)matrices.projection[i];
    }
    return matrices;
}

static void check_point(const weir_view_matrices *matrices, const weir_camera *camera, const weir_draw_list *list,
                        vec3 point, uint32_t counts[2]) {
    landing expected = land_by_matrices(matrices, point), found = land_by_list(list, point);
    if (fabs(expected.margin) < 1e-3)
        return;
    bool inside = expected.margin > 0;
    vec3 near_eye = vec3_sub(point, camera->eye);
    counts[inside]++;
    assert_int_equal(found.margin > 0, inside);
    assert_int_equal(weir_camera_scale(camera, near_eye, 0) > 0, inside);
    assert_int_equal(weir_camera_sees_box(camera, float4_of(near_eye), (float4){0}), inside);
    if (!inside)
        return;
    assert_true(fabs(found.x - expected.x) < 0.01 && fabs(found.y - expected.y) < 0.01);
    weir_ray ray = weir_view_ray(&camera->view, expected.x, expected.y);
    assert_true(vec3_length(vec3_cross(vec3_sub(point, VEC3(ray.origin)), VEC3(ray.direction))) < 1e-4);
    /* Whatever holds a point that is in view is in view, wherever its centre. */
    vec3 away = vec3_scale(vec3_unit(point), 40), centre = vec3_add(near_eye, away);
    assert_true(weir_camera_scale(camera, centre, 40) > 0);
    assert_true(weir_camera_sees_box(camera, float4_of(centre), float4_abs(float4_of(away))));
}

static weir_view check_matrices(const weir_view_matrices *matrices, uint64_t *seed) {
    weir_view view = {.width = WIDTH, .height = HEIGHT};
    weir_camera camera;
    weir_draw_list list;
    assert_ok(weir_view_set_matrices(&view, matrices, &error));
    assert_ok(weir_camera_prepare(&view, &camera, &error));
    weir_camera_describe(&camera, &list);
    uint32_t counts[2] = {0};
    for (int i = 0; i < POINTS; i++)
        check_point(matrices, &camera, &list, random_point(seed, 12), counts);
    assert_true(counts[0] > 0 && counts[1] > 0);
    return view;
}

TEST(a_view_puts_and_clips_points_as_its_matrices_do_in_every_convention) {
    const matrix frustum = matrix_gl_frustum(-0.9, 0.3, -0.2, 0.8, 0.5, 9),
                 ortho = matrix_gl_ortho(-3, 9, -8, 2, -4, 9);
    const struct {
        matrix projection;
        uint32_t clip_planes;
    } cases[] = {{frustum, 0},
                 {matrix_gl_frustum(0.2, 1.4, -0.5, 0.5, 0.5, INFINITY), 0},
                 {ortho, 0},
                 {matrix_gl_oblique(frustum, (double[]){0.3, 0.2, -2.4, -5}), 2},
                 {matrix_gl_oblique(ortho, (double[]){0.05, 0.02, -0.2, 0.1}), 2}};
    uint64_t seed = 1;
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        for (int which = 0; which < 32; which++) {
            bool reflected = which & 8;
            double scale = which & 16 ? 1.5 : 1;
            matrix view = matrix_look_at(random_point(&seed, 4), (vec3){0, 0, 0}, random_point(&seed, 1));
            view = matrix_multiply(view, matrix_scale(scale, reflected ? -scale : scale, scale));
            weir_view_matrices matrices = in_conventions(view, cases[i].projection, which);
            weir_view made = check_matrices(&matrices, &seed);
            assert_int_equal(made.mirrored, reflected);
            assert_int_equal(made.clip_plane_count, cases[i].clip_planes);
        }
    }
}

TEST(direct3d_s_left_handed_camera_sees_the_world_mirrored) {
    weir_view_matrices matrices = matrices_for_gl(matrix_scale(1, 1, 1), matrix_d3d_frustum(-1, 3, -2, 1, 2, 10));
    matrices.depth_from_minus_one = false;
    weir_view view = check_matrices(&matrices, &(uint64_t){2});
    assert_true(view.mirrored && view.target[2] > 0);
    assert_true(fabs(view.near_distance - 2) < 1e-9 && fabs(view.draw_distance - 10) < 1e-9);
}

static void assert_refused(weir_view_matrices matrices, weir_status status, const char *words) {
    const weir_view before = {.width = WIDTH, .height = HEIGHT, .eye = {1, 2, 3}, .clip_plane_count = 1};
    weir_view view = before;
    assert_int_equal(weir_view_set_matrices(&view, &matrices, &error), status);
    assert_contains(error.message, words);
    assert_true(weir_views_equal(&view, &before));
}

TEST(matrices_that_no_view_can_express_are_refused) {
    const matrix identity = matrix_scale(1, 1, 1), frustum = matrix_gl_frustum(-1, 1, -1, 1, 1, 100);
    matrix sheared = identity;
    sheared.m[4] = 0.01;
    assert_refused(matrices_for_gl(sheared, frustum), WEIR_UNSUPPORTED, "shear");
    assert_refused(matrices_for_gl(matrix_scale(1, 0, 1), frustum), WEIR_INVALID, "singular");
    assert_refused(matrices_for_gl(matrix_scale(1, NAN, 1), frustum), WEIR_INVALID, "finite");
    assert_refused((weir_view_matrices){0}, WEIR_INVALID, "positive w");
    assert_refused(matrices_for_gl(identity, matrix_scale(1, 1, 0)), WEIR_INVALID, "near and a far plane");
    assert_refused(matrices_for_gl(identity, matrix_gl_oblique(frustum, (double[]){0, 0, 1, -1})), WEIR_INVALID,
                   "cuts away all");
    weir_view_matrices matrices = matrices_for_gl(identity, frustum);
    assert_int_equal(weir_view_set_matrices(&(weir_view){0}, &matrices, NULL), WEIR_INVALID);
    matrices.reversed_depth = true;
    assert_refused(matrices, WEIR_INVALID, "depth conventions");
}

TEST(bad_planes_and_distances_are_refused) {
    const weir_view good = {.eye = {0, 0, 5}, .width = WIDTH, .height = HEIGHT, .clip_planes = {{1}}};
    weir_view bad[] = {good, good, good, good, good, good};
    bad[0].clip_plane_count = WEIR_MAX_CLIP_PLANES + 1;
    bad[1].clip_plane_count = 2;
    bad[2].clip_plane_count = 1;
    bad[2].clip_planes[0][3] = NAN;
    bad[3].draw_distance = 1e-6;
    bad[4].shift[1] = INFINITY;
    bad[5].pixel_aspect = -1;
    weir_camera camera;
    assert_ok(weir_camera_prepare(&good, &camera, &error));
    for (size_t i = 0; i < WEIR_COUNT(bad); i++) {
        assert_int_equal(weir_camera_prepare(&bad[i], &camera, NULL), WEIR_INVALID);
        assert_false(weir_views_equal(&bad[i], &good));
    }
}

TEST(an_off_axis_mirrored_view_looks_ahead_to_what_it_will_show) {
    enum { AHEAD = 4, FRAMES = 12 };
    sim *s = sim_on_ground(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){.prefetch_frames = AHEAD});
    sim_settle(s);
    weir_draw_list guess = {0};
    for (int frame = 0; frame <= FRAMES + AHEAD; frame++) {
        sim_fly(s, frame, true);
        s->views[0].shift[0] = 1.5;
        s->views[0].mirrored = true;
        sim_frame(s);
        if (frame == FRAMES)
            guess = s->commands.lists[s->commands.lists[0].ahead];
    }
    assert_true(guess.shrink > 1);
    /* The guess is a little wider, about the same middle. */
    for (int side = -1; side <= 1; side++) {
        weir_ray ray = weir_view_ray(&s->views[0], SIM_WIDTH * (1 + side) / 2.0, SIM_HEIGHT / 2.0);
        landing found = land_by_list(&guess, vec3_add_scaled(VEC3(ray.origin), VEC3(ray.direction), 10));
        assert_true(found.margin > 0 && fabs(found.x / WIDTH * 2 - 1 - side * 0.97) < 0.02);
    }
    sim_destroy(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_view_puts_and_clips_points_as_its_matrices_do_in_every_convention),
        cmocka_unit_test(direct3d_s_left_handed_camera_sees_the_world_mirrored),
        cmocka_unit_test(matrices_that_no_view_can_express_are_refused),
        cmocka_unit_test(bad_planes_and_distances_are_refused),
        cmocka_unit_test(an_off_axis_mirrored_view_looks_ahead_to_what_it_will_show)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
