/* Occlusion culling never changes the picture, and removes much that is hidden. Each test flies through the town,
 * and compares ID buffers of a culled and an unculled view of one stream in every frame, from the first, before any
 * page has loaded. Two more streams fly alongside, with culling and without, to see what each loads. */
#include "culling/town.h"
#include "support/world.h"

enum { WIDTH = 128, HEIGHT = 72, SAMPLES_ACROSS = 2, AMPLE_BUDGET = 32 << 20 };

static weir_error error;

enum { BOTH_VIEWS, CULLED, UNCULLED, STREAMS };

typedef struct flight {
    world *worlds[STREAMS];
    weir_pack packs[STREAMS];
    weir_instance things[STREAMS][TOWN_THINGS];
    weir_view view;
    uint64_t triangles[STREAMS], wanted_bytes[STREAMS]; /* summed over the frames */
} flight;

static flight open_pack(const char *pack, uint64_t budget_bytes) {
    flight f = {.view = {.width = WIDTH, .height = HEIGHT, .near_distance = 0.1, .error_pixels = 0.5f}};
    for (int i = 0; i < STREAMS; i++) {
        f.worlds[i] = world_create(budget_bytes, (weir_stream_desc){0});
        f.packs[i] = world_open(f.worlds[i], pack);
    }
    return f;
}

static void place(flight *f, uint32_t thing, const char *name, weir_transform at, uint64_t id) {
    for (int i = 0; i < STREAMS; i++)
        f->things[i][thing] = world_place(f->worlds[i], f->packs[i], name, at, id);
}

static const weir_transform IN_PLACE = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

static void place_town(flight *f, weir_transform frame) {
    for (uint32_t thing = 0; thing < TOWN_THINGS; thing++) {
        weir_transform in_town = town_thing_at(thing);
        place(f, thing, text("%u", thing), transform_multiply(&frame, &in_town), thing);
    }
}

static flight open_town(void) {
    flight f = open_pack(town_pack(), AMPLE_BUDGET);
    place_town(&f, IN_PLACE);
    return f;
}

/* Makes a call on one thing in each stream. */
#define CHANGE(f, call, thing, ...)                                                                                \
    for (int each = 0; each < STREAMS; each++)                                                                     \
    assert_ok(call((f)->worlds[each]->stream, (f)->things[each][thing], __VA_ARGS__))

static void assert_no_difference(id_difference difference, const weir_view *view) {
    if (id_difference_total(difference))
        fail_msg("from %g, %g, %g: %" PRIu64 " samples of holes, %" PRIu64 " of intrusions and %" PRIu64
                 " of lost layers, first at %u, %u",
                 view->eye[0], view->eye[1], view->eye[2], difference.holes, difference.intrusions,
                 difference.lost_layers, difference.x, difference.y);
}

static void step(flight *f) {
    assert_no_difference(world_compare(f->worlds[BOTH_VIEWS], f->view, SAMPLES_ACROSS), &f->view);
    for (int i = CULLED; i <= UNCULLED; i++) {
        f->view.occlusion = i == CULLED;
        world_update(f->worlds[i], &f->view, 1);
        f->triangles[i] += f->worlds[i]->commands.lists[0].triangles;
        f->wanted_bytes[i] += f->worlds[i]->stats.residency.choice.wanted_bytes;
    }
}

static void look(flight *f, vec3 eye, vec3 direction) {
    vec3_store(eye, f->view.eye);
    vec3_store(vec3_add_scaled(eye, direction, 20), f->view.target);
    step(f);
}

static const vec3 AHEAD = {0, 0, -1};

static void fly(flight *f, vec3 from, vec3 to, vec3 direction, int frames) {
    for (int i = 0; i < frames; i++)
        look(f, vec3_add_scaled(from, vec3_sub(to, from), i / (frames - 1.0)), direction);
}

static vec3 before(screen_kind screen, double aside) {
    return (vec3){screen_x(screen) + aside, 1.5, 3};
}

static void fly_past(flight *f, screen_kind first, screen_kind last, int frames) {
    fly(f, before(first, -1), before(last, 1), AHEAD, frames);
}

/* Settles the two separate streams on the last view, and compares their pictures. Returns how many instances show.
 */
static uint32_t assert_settled_alike(flight *f) {
    id_buffer drawn[STREAMS] = {0};
    for (int i = CULLED; i <= UNCULLED; i++) {
        world *w = f->worlds[i];
        f->view.occlusion = i == CULLED;
        world_settle(w, &f->view, 1);
        assert_int_equal(w->stats.state, WEIR_STREAM_SETTLED);
        id_buffer_draw(&drawn[i], &w->device, &f->view, &w->commands.lists[0], SAMPLES_ACROSS);
    }
    assert_no_difference(id_buffer_compare(&drawn[UNCULLED], &drawn[CULLED]), &f->view);
    uint32_t instances = drawn[CULLED].visible.instances;
    id_buffer_free(&drawn[CULLED]);
    id_buffer_free(&drawn[UNCULLED]);
    return instances;
}

/* Culling must have left no more than that percentage of the flight's triangles, and of its wanted pages. */
static void finish(flight *f, uint64_t most_percent) {
    assert_in_range(100 * f->triangles[CULLED] / f->triangles[UNCULLED], 0, most_percent);
    assert_in_range(100 * f->wanted_bytes[CULLED] / f->wanted_bytes[UNCULLED], 0, most_percent);
    for (int i = 0; i < STREAMS; i++)
        world_destroy(f->worlds[i]);
}

/* The reference itself */

TEST(the_id_buffer_shows_a_wall_where_it_is_and_notices_when_it_goes) {
    world *w = world_create(AMPLE_BUDGET, (weir_stream_desc){0});
    weir_instance wall = world_place(w, world_open(w, town_pack()), text("%d", WALL), IN_PLACE, 0);
    /* At 4 pixels a unit, the wall's front is 32 by 28. */
    weir_view view = {.eye = {0, 0, 9}, .width = WIDTH, .height = HEIGHT, .ortho_height = HEIGHT / 4.0};
    id_buffer with = {0}, without = {0};
    world_settle(w, &view, 1);
    id_buffer_draw(&with, &w->device, &view, w->commands.lists, 3);
    assert_true(with.visible.triangles == 2 && with.visible.items == 1 && with.visible.instances == 1);
    assert_ok(weir_instance_hide(w->stream, wall, true, &error));
    world_update(w, &view, 1);
    id_buffer_draw(&without, &w->device, &view, w->commands.lists, 3);
    id_difference difference = id_buffer_compare(&with, &without);
    assert_int_equal(difference.holes, 32 * 28 * 3 * 3);
    assert_true(difference.x == (WIDTH / 2 - 16) * 3 && difference.y == (HEIGHT / 2 - 24) * 3);
    assert_int_equal(id_buffer_compare(&without, &with).intrusions, difference.holes);
    id_buffer_free(&with);
    id_buffer_free(&without);
    world_destroy(w);
}

/* The camera moves */

static void turn_the_corner(flight *f) {
    enum { FRAMES = 20 };
    for (int i = 0; i < FRAMES; i++) {
        double angle = M_PI * i / (FRAMES - 1);
        look(f, (vec3){screen_x(TWO_SIDED) + 3 + 2.5 * sin(angle), 1.5, 1.5 * cos(angle)},
             (vec3){-sin(angle / 2 + 0.3), 0, -cos(angle / 2 + 0.3)});
    }
}

TEST(nothing_is_late_as_the_camera_turns_a_corner) {
    flight f = open_town();
    fly(&f, before(TWO_SIDED, -1), before(TWO_SIDED, 2), (vec3){-0.3, 0, -1}, 20);
    turn_the_corner(&f);
    assert_in_range(assert_settled_alike(&f), 10, TOWN_THINGS);
    finish(&f, 70);
}

static void teleport(flight *f, int jumps) {
    uint64_t seed = 1;
    for (int jump = 0; jump < jumps; jump++) {
        vec3 eye = {random_below(&seed, 4800) / 100.0, 0.3 + random_below(&seed, 300) / 100.0,
                    jump % 4 == 3 ? -9 : 3};
        vec3 direction = {random_below(&seed, 200) / 100.0 - 1, -0.1, eye.z > 0 ? -1 : 1};
        fly(f, eye, eye, direction, 2);
    }
}

TEST(nothing_is_late_after_a_teleport) {
    flight f = open_town();
    teleport(&f, 15);
    assert_settled_alike(&f);
    finish(&f, 75);
}

static void look_through(screen_kind screen) {
    flight f = open_town();
    fly(&f, before(screen, 2), before(screen, -0.995), AHEAD, 16);
    /* The screen, the ground, and a statue or more. */
    assert_in_range(assert_settled_alike(&f), 3, TOWN_THINGS);
    finish(&f, 70);
}

TEST(statues_show_through_a_doorway) {
    look_through(DOORWAY);
}

TEST(statues_show_through_glass) {
    look_through(GLASS);
}

TEST(statues_show_through_a_cut_out) {
    look_through(CUT_OUT);
}

TEST(statues_show_through_gaps_in_a_fence_that_are_under_a_pixel_wide) {
    look_through(FENCE);
}

TEST(a_wall_hides_nothing_once_the_near_plane_cuts_it) {
    flight f = open_town();
    f.view.near_distance = 0.5;
    for (screen_kind screen = WALL; screen <= ROUGH_WALL; screen++) {
        fly_past(&f, screen, screen, 8);
        fly(&f, (vec3){screen_x(screen), 1.5, 1.1}, (vec3){screen_x(screen), 1.5, 0.1}, (vec3){0.3, 0, -1}, 10);
        fly(&f, (vec3){screen_x(screen), 1.5, 0.9}, (vec3){screen_x(screen), 1.5, 0}, (vec3){1, 0, -0.2}, 6);
    }
    assert_settled_alike(&f);
    finish(&f, 70);
}

/* The occluders change */

TEST(what_a_wall_hid_shows_in_the_frame_in_which_it_moves_hides_or_is_destroyed) {
    flight f = open_town();
    fly_past(&f, WALL, WALL, 6);
    for (int i = 0; i <= 8; i++) {
        weir_transform at = place_turned(0.1 * (i % 8), (vec3){0.7 * (i % 8), 0, 0});
        CHANGE(&f, weir_instance_move, WALL, &at, &error);
        step(&f);
    }
    for (int i = 0; i < 8; i++) {
        CHANGE(&f, weir_instance_hide, WALL, i == 2, &error);
        CHANGE(&f, weir_instance_set_layers, WALL, i == 5 ? 2 : 1, &error);
        step(&f);
    }
    assert_int_equal(assert_settled_alike(&f), 1);
    CHANGE(&f, weir_instance_destroy, WALL, &error);
    step(&f);
    assert_in_range(assert_settled_alike(&f), 3, TOWN_THINGS);
    finish(&f, 30);
}

TEST(a_statue_shows_in_the_frame_in_which_it_comes_through_the_wall) {
    flight f = open_town();
    fly_past(&f, WALL, WALL, 6);
    for (int i = 0; i < 12; i++) {
        weir_transform at = place_turned(0, (vec3){1, 0.5, 0.05 * i - 0.6});
        CHANGE(&f, weir_instance_move, SCREENS, &at, &error);
        step(&f);
    }
    assert_int_equal(assert_settled_alike(&f), 2);
    finish(&f, 25);
}

static const weir_material *material_named(const flight *f, int stream, const char *name) {
    const weir_material *material;
    assert_ok(weir_pack_find_material(f->worlds[stream]->stream, f->packs[stream], name, &material, &error));
    return material;
}

TEST(an_instance_that_is_no_occluder_hides_nothing) {
    flight f = open_town();
    CHANGE(&f, weir_instance_destroy, WALL, &error);
    place(&f, WALL, text("%d", WALL), town_thing_at(WALL), ID_SEE_THROUGH);
    CHANGE(&f, weir_instance_occlude, WALL, false, &error);
    fly_past(&f, TWO_SIDED, TWO_SIDED, 8);
    fly_past(&f, WALL, WALL, 6);
    assert_in_range(assert_settled_alike(&f), 3, TOWN_THINGS);
    finish(&f, 50);
}

TEST(a_material_hides_nothing_from_the_frame_in_which_it_is_marked_or_replaced_by_glass) {
    flight f = open_town();
    fly_past(&f, TWO_SIDED, TWO_SIDED, 8);
    assert_int_equal(assert_settled_alike(&f), 1);
    for (int i = 0; i < STREAMS; i++)
        assert_ok(weir_material_occlude(f.worlds[i]->stream, material_named(&f, i, "cloth"), false, &error));
    step(&f);
    assert_in_range(assert_settled_alike(&f), 3, TOWN_THINGS);
    fly_past(&f, WALL, WALL, 8);
    CHANGE(&f, weir_instance_replace_material, WALL, NULL, material_named(&f, each, "glass"), &error);
    step(&f);
    assert_in_range(assert_settled_alike(&f), 3, TOWN_THINGS);
    finish(&f, 25);
}

/* Which way they face */

TEST(a_sheet_hides_things_from_behind_only_if_it_is_two_sided) {
    flight f = open_town();
    fly_past(&f, TWO_SIDED, TWO_SIDED, 10);
    assert_int_equal(assert_settled_alike(&f), 1);
    weir_transform reversed = place_turned(M_PI, (vec3){screen_x(ROUGH_WALL), 0, 0});
    CHANGE(&f, weir_instance_move, ROUGH_WALL, &reversed, &error);
    fly_past(&f, ROUGH_WALL, ROUGH_WALL, 6);
    assert_in_range(assert_settled_alike(&f), 3, TOWN_THINGS);
    finish(&f, 55);
}

TEST(mirrored_instances_hide_things_with_their_fronts) {
    flight f = open_pack(town_pack(), AMPLE_BUDGET);
    place_town(&f, place_scaled((vec3){-1.25, 1, 1}, 0, (vec3){2.25 * screen_x(ROUGH_WALL), 0, 0}));
    fly(&f, before(ROUGH_WALL, -10), before(ROUGH_WALL, 10), AHEAD, 20);
    weir_transform reversed = place_scaled((vec3){1.25, 1, -1}, 0, (vec3){screen_x(ROUGH_WALL), 0, 0});
    CHANGE(&f, weir_instance_move, ROUGH_WALL, &reversed, &error);
    fly_past(&f, ROUGH_WALL, ROUGH_WALL, 4);
    assert_in_range(assert_settled_alike(&f), 3, TOWN_THINGS);
    finish(&f, 50);
}

/* Other views */

TEST(an_orthographic_view_is_culled_too) {
    flight f = open_town();
    f.view.ortho_height = 5;
    fly(&f, before(WALL, 0), before(TWO_SIDED, 0), (vec3){0.1, -0.1, -1}, 24);
    assert_settled_alike(&f);
    finish(&f, 65);
}

TEST(a_shadow_view_keeps_back_faces_and_sees_past_what_casts_no_shadow) {
    flight f = open_town();
    f.view.ortho_height = 4;
    f.view.shadow = true;
    weir_transform reversed = place_turned(M_PI, (vec3){screen_x(ROUGH_WALL), 0, 0});
    CHANGE(&f, weir_instance_move, ROUGH_WALL, &reversed, &error);
    fly_past(&f, WALL, TWO_SIDED, 20);
    look(&f, before(WALL, 0), AHEAD);
    assert_settled_alike(&f);
    CHANGE(&f, weir_instance_cast_shadow, WALL, false, &error);
    step(&f);
    assert_in_range(assert_settled_alike(&f), 3, TOWN_THINGS);
    finish(&f, 60);
}

TEST(what_a_clip_plane_removes_hides_nothing) {
    flight f = open_town();
    f.view.clip_plane_count = 1;
    /* The plane is slanted, so it takes more of the screens the further along the row they are. */
    for (int i = 0; i < 16; i++) {
        memcpy(f.view.clip_planes, (double[]){-0.2, 0, -1, 3 - 0.15 * i}, sizeof f.view.clip_planes[0]);
        look(&f, before(i < 8 ? WALL : ROUGH_WALL, 0), AHEAD);
    }
    assert_in_range(assert_settled_alike(&f), 3, TOWN_THINGS);
    finish(&f, 75);
}

/* Other worlds */

TEST(culling_is_as_exact_at_map_coordinates) {
    const vec3 site = {512345.678, 2100.25, -5412345.678};
    flight f = open_pack(town_pack(), AMPLE_BUDGET);
    place_town(&f, place_turned(0, site));
    fly(&f, vec3_add(site, before(WALL, 0)), vec3_add(site, before(FENCE, 1)), AHEAD, 24);
    assert_settled_alike(&f);
    finish(&f, 55);
}

TEST(nothing_is_lost_in_a_budget_that_the_unculled_view_overflows) {
    flight f = open_pack(town_pack(), 5 << 18);
    place_town(&f, IN_PLACE);
    f.view.error_pixels = 0.1f;
    fly_past(&f, WALL, TWO_SIDED, 40);
    assert_true(f.worlds[BOTH_VIEWS]->stats.residency.total.evictions > 0);
    finish(&f, 50);
}

TEST(the_parts_of_one_baked_scene_hide_each_other) {
    flight f = open_pack(town_pack(), AMPLE_BUDGET);
    place(&f, 0, NULL, IN_PLACE, 0);
    fly(&f, (vec3){24, 3, 600}, (vec3){24, 3, 10}, AHEAD, 8);
    fly_past(&f, WALL, TWO_SIDED, 28);
    assert_settled_alike(&f);
    teleport(&f, 4);
    turn_the_corner(&f);
    assert_settled_alike(&f);
    finish(&f, 85);
}

TEST(one_mesh_hides_parts_of_itself) {
    flight f = open_pack(shrine_pack(), AMPLE_BUDGET);
    place(&f, 0, NULL, IN_PLACE, 0);
    f.view.error_pixels = 0.1f;
    for (int i = 0; i < 24; i++) {
        vec3 outward = {sin(-0.2 * i), 0, cos(-0.2 * i)};
        look(&f, vec3_add_scaled((vec3){0, 0.5, 0}, outward, 2.3 / fmax(fabs(outward.x), fabs(outward.z))),
             vec3_scale(outward, -1));
    }
    assert_settled_alike(&f);
    finish(&f, 90);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_id_buffer_shows_a_wall_where_it_is_and_notices_when_it_goes),
        cmocka_unit_test(nothing_is_late_as_the_camera_turns_a_corner),
        cmocka_unit_test(nothing_is_late_after_a_teleport),
        cmocka_unit_test(statues_show_through_a_doorway),
        cmocka_unit_test(statues_show_through_glass),
        cmocka_unit_test(statues_show_through_a_cut_out),
        cmocka_unit_test(statues_show_through_gaps_in_a_fence_that_are_under_a_pixel_wide),
        cmocka_unit_test(a_wall_hides_nothing_once_the_near_plane_cuts_it),
        cmocka_unit_test(what_a_wall_hid_shows_in_the_frame_in_which_it_moves_hides_or_is_destroyed),
        cmocka_unit_test(a_statue_shows_in_the_frame_in_which_it_comes_through_the_wall),
        cmocka_unit_test(an_instance_that_is_no_occluder_hides_nothing),
        cmocka_unit_test(a_material_hides_nothing_from_the_frame_in_which_it_is_marked_or_replaced_by_glass),
        cmocka_unit_test(a_sheet_hides_things_from_behind_only_if_it_is_two_sided),
        cmocka_unit_test(mirrored_instances_hide_things_with_their_fronts),
        cmocka_unit_test(an_orthographic_view_is_culled_too),
        cmocka_unit_test(a_shadow_view_keeps_back_faces_and_sees_past_what_casts_no_shadow),
        cmocka_unit_test(what_a_clip_plane_removes_hides_nothing),
        cmocka_unit_test(culling_is_as_exact_at_map_coordinates),
        cmocka_unit_test(nothing_is_lost_in_a_budget_that_the_unculled_view_overflows),
        cmocka_unit_test(the_parts_of_one_baked_scene_hide_each_other),
        cmocka_unit_test(one_mesh_hides_parts_of_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
