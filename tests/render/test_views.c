/* Pictures of views from matrices, of clipped views, and of instances' options, lit and with shadows. One stage
 * serves them all: a ring above a floor at y = -1. */
#include "support/matrices.h"
#include "support/stage.h"

enum { WIDTH = 160, HEIGHT = 96 };

static weir_error error;
static stage rig;
static weir_instance ring, ground;

static const vec3 EYE = {0.5, 2, 5};

static weir_instance place(const char *name, weir_transform at) {
    weir_instance_desc desc = {.at = &at};
    weir_instance instance;
    assert_ok(weir_pack_find_asset(rig.stream, rig.pack, name, &desc.asset, &error));
    assert_ok(weir_instance_create(rig.stream, &desc, &instance, &error));
    return instance;
}

static void replace_ring(const weir_material *material) {
    assert_ok(weir_instance_replace_material(rig.stream, ring, NULL, material, &error));
}

static int open_stage(void **state) {
    (void)state;
    test_mesh meshes[] = {mesh_torus(32, 16, 0), mesh_sheet(1, 1, 0)};
    const test_model model = {meshes, 2, "{\"pbrMetallicRoughness\": {\"metallicFactor\": 0}}",
                              .nodes = "{\"name\": \"ring\", \"mesh\": 0}, {\"name\": \"floor\", \"mesh\": 1}"};
    rig = stage_open(bake(write_model("scene", &model), NULL),
                     (weir_headless_desc){.width = WIDTH, .height = HEIGHT});
    assert_ok(weir_instance_destroy(rig.stream, rig.scene, &error));
    rig.lighting = (weir_lighting){.sun = {1, 1.5f, 0.2f}, .shadows = true};
    stage_settle(&rig);
    ring = place("ring", transform_scale_and_move(1, (vec3){0, 0, 0}));
    ground = place("floor", (weir_transform){{{4, 0, 0, 0}, {0, 0, 4, -1}, {0, -4, 0, 0}}});
    return 0;
}

static int close_stage(void **state) {
    (void)state;
    stage_close(&rig);
    return 0;
}

static matrix looking(void) {
    return matrix_look_at(EYE, (vec3){0, 0, 0}, (vec3){0, 1, 0});
}

/* The whole picture is from -1 to 1. */
static matrix projection(double left, double right, double far_distance) {
    return matrix_gl_frustum(left * 0.6, right * 0.6, -0.45, 0.27, 1, far_distance);
}

static void set_view(uint32_t width, matrix view, matrix gl_projection) {
    weir_view_matrices matrices = matrices_for_gl(view, gl_projection);
    rig.view = (weir_view){.width = width, .height = HEIGHT, .error_pixels = 0.01f, .occlusion = true};
    assert_ok(weir_view_set_matrices(&rig.view, &matrices, &error));
    assert_ok(weir_headless_resize(rig.headless, width, HEIGHT, &error));
}

static picture draw(uint32_t width, matrix view, matrix gl_projection) {
    set_view(width, view, gl_projection);
    return stage_settle(&rig);
}

static picture draw_whole(void) {
    return draw(WIDTH, looking(), projection(-1, 1, INFINITY));
}

/* Of `part`, against the pixels of `whole` from column `first` on, in steps of 1 or -1. */
static uint32_t count_differences(picture part, picture whole, int first, int step) {
    uint32_t count = 0;
    for (uint32_t y = 0; y < part.height; y++)
        for (int x = 0; x < (int)part.width; x++) {
            const uint8_t *a = pixel_at(part, x, y), *b = pixel_at(whole, first + step * x, y);
            count += abs(a[0] - b[0]) > 4 || abs(a[1] - b[1]) > 4 || a[3] != b[3];
        }
    return count;
}

/* Rounding may move an edge across the centres of a few pixels. */
static void assert_same(picture part, picture whole, int first, int step) {
    assert_in_range(count_differences(part, whole, first, step), 0, 4);
}

static const uint8_t *pixel_of(picture image, vec3 point) {
    double clip[4];
    matrix_apply(matrix_multiply(projection(-1, 1, INFINITY), looking()).m,
                 (double[]){point.x, point.y, point.z, 1}, clip);
    return pixel_at(image, (uint32_t)((1 + clip[0] / clip[3]) / 2 * WIDTH),
                    (uint32_t)((1 - clip[1] / clip[3]) / 2 * HEIGHT));
}

/* On the floor, in the shadow of the ring's left side. */
static bool is_shaded(picture image) {
    const uint8_t *shade = pixel_of(image, (vec3){-1.67, -1, -0.13}), *open = pixel_of(image, (vec3){2, -1, 1});
    assert_true(shade[3] == 255 && open[3] == 255);
    return shade[1] < open[1] - 30;
}

TEST(the_halves_of_an_off_axis_pair_are_crops_of_the_whole) {
    picture whole = draw_whole();
    assert_true(is_shaded(whole));
    assert_same(draw(WIDTH / 2, looking(), projection(-1, 0, INFINITY)), whole, 0, 1);
    assert_same(draw(WIDTH / 2, looking(), projection(0, 1, 100)), whole, WIDTH / 2, 1);
}

TEST(a_mirror_shows_what_an_eye_behind_it_would_but_flipped_and_nothing_that_is_behind_it) {
    /* The mirror is the plane z = 3.5. The real eye is the reflection of EYE, and a second ring is behind it. */
    matrix reflection = matrix_scale(1, 1, -1);
    reflection.m[14] = 7;
    matrix real = matrix_look_at((vec3){EYE.x, EYE.y, 7 - EYE.z}, (vec3){0, 0, 7}, (vec3){0, 1, 0});
    set_view(WIDTH, looking(), projection(-1, 1, INFINITY));
    rig.view.clip_plane_count = 1;
    memcpy(rig.view.clip_planes[0], (double[]){0, 0, -1, 3.5}, sizeof rig.view.clip_planes[0]);
    picture direct = stage_settle(&rig);

    weir_instance behind = place("ring", transform_scale_and_move(0.3, (vec3){0.5, 1.5, 4}));
    assert_ok(weir_instance_cast_shadow(rig.stream, behind, false, &error));
    double normal[4], point[4];
    matrix_apply(real.m, (double[]){0, 0, 1, 0}, normal);
    matrix_apply(real.m, (double[]){0, 0, 3.5, 1}, point);
    normal[3] = -vec3_dot(VEC3(normal), VEC3(point));
    matrix reflected = matrix_multiply(real, reflection), plain = projection(-1, 1, INFINITY);
    assert_same(draw(WIDTH, reflected, matrix_gl_oblique(plain, normal)), direct, WIDTH - 1, -1);
    assert_true(rig.view.mirrored);
    assert_true(count_differences(draw(WIDTH, reflected, plain), direct, WIDTH - 1, -1) > 500);
    assert_ok(weir_instance_destroy(rig.stream, behind, &error));
}

TEST(a_clip_plane_and_the_draw_distance_cut_through_a_model_and_show_what_was_behind) {
    const vec3 front_of_ring = {0, 0.4, 1}, far_floor = {-3, -1, -3.5};
    weir_material red = {.base_color = {1, 0, 0, 1}, .roughness = 1}, white = {.base_color = {1, 1, 1, 1}};
    replace_ring(&red);
    /* Its material is the newer, so it is drawn after the ring, whose clipped part must leave no depth. */
    assert_ok(weir_instance_replace_material(rig.stream, ground, NULL, &white, &error));
    picture whole = draw_whole();
    assert_true(pixel_of(whole, front_of_ring)[1] < 100 && pixel_of(whole, far_floor)[3] == 255);
    picture near_part = draw(WIDTH, looking(), projection(-1, 1, 7));
    assert_true(pixel_of(near_part, front_of_ring)[1] < 100 && pixel_of(near_part, far_floor)[3] == 0);

    /* The second plane leans, so that it takes the ring's middle but not the floor behind that. */
    set_view(WIDTH, looking(), projection(-1, 1, INFINITY));
    rig.view.clip_plane_count = 2;
    memcpy(rig.view.clip_planes, (double[]){0, 1, 0, 2, -2, -1, 0, -1}, 2 * sizeof rig.view.clip_planes[0]);
    picture cut = stage_settle(&rig);
    const vec3 left = {-1.1, 0.35, 0.3}, cut_away = {-0.2, 0, 1.4};
    assert_memory_equal(pixel_of(cut, left), pixel_of(whole, left), 4);
    assert_true(pixel_of(whole, cut_away)[1] < 100 && pixel_of(cut, cut_away)[1] > 100);
    assert_int_equal(pixel_of(cut, (vec3){2, -1, 1})[3], 0);
    for (red.alpha = WEIR_ALPHA_MASK; red.alpha <= WEIR_ALPHA_BLEND; red.alpha++) {
        replace_ring(&red);
        assert_same(stage_settle(&rig), cut, 0, 1);
    }
    replace_ring(NULL);
    assert_ok(weir_instance_replace_material(rig.stream, ground, NULL, NULL, &error));
}

TEST(cached_shadows_follow_an_instance_s_options) {
    picture whole = draw_whole();
    assert_ok(weir_instance_cast_shadow(rig.stream, ring, false, &error));
    assert_false(is_shaded(stage_settle(&rig)));
    assert_ok(weir_instance_cast_shadow(rig.stream, ring, true, &error));
    assert_ok(weir_instance_set_layers(rig.stream, ring, 2, &error));
    picture unseen = stage_settle(&rig);
    assert_true(is_shaded(unseen) && count_differences(unseen, whole, 0, 1) > 500);
    replace_ring(&(weir_material){.alpha = WEIR_ALPHA_BLEND, .base_color = {1, 1, 1, 0.2f}});
    assert_false(is_shaded(stage_settle(&rig)));
    replace_ring(NULL);
    rig.view.layers = 3;
    assert_same(stage_settle(&rig), whole, 0, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_halves_of_an_off_axis_pair_are_crops_of_the_whole),
        cmocka_unit_test(a_mirror_shows_what_an_eye_behind_it_would_but_flipped_and_nothing_that_is_behind_it),
        cmocka_unit_test(a_clip_plane_and_the_draw_distance_cut_through_a_model_and_show_what_was_behind),
        cmocka_unit_test(cached_shadows_follow_an_instance_s_options)};
    return cmocka_run_group_tests(tests, open_stage, close_stage);
}
