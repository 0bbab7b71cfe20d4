/* Draw lists: how they grow, what happens when a cap binds, and their items' bounds. */
#include "culling/town.h"

enum { AMPLE_BUDGET = 32 << 20, ACROSS = 160, CROWD = ACROSS * ACROSS };

/* It shows each of the crowd about five pixels wide. */
static const weir_view OVER_CROWD = {.eye = {0, 0, 1500}, .width = 1280, .height = 1280, .fov_y = 1.2f};

static world *crowd_world(weir_stream_desc desc) {
    world *w = world_create(AMPLE_BUDGET, desc);
    weir_pack pack = world_open(w, town_pack());
    for (int row = 0; row < ACROSS; row++)
        for (int column = 0; column < ACROSS; column++) {
            vec3 at = {12.0 * column - 6 * ACROSS, 12.0 * row - 6 * ACROSS, 0};
            world_place(w, pack, text("%d", WALL), place_turned(0, at), (uint64_t)row * ACROSS + (uint64_t)column);
        }
    return w;
}

/* By the area of what is drawn, how many of the crowd each quarter of the picture stands for. */
static void assert_crowd_is_covered_evenly(const weir_draw_list *list) {
    double counts[4] = {0};
    for (uint32_t i = 0; i < list->item_count; i++) {
        const weir_item_bounds *box = &list->bounds[i];
        counts[(box->centre[0] > 0) + 2 * (box->centre[1] > 0)] += pow(2 * box->half_size[0] / SCREEN_WIDTH, 2);
    }
    for (int quarter = 0; quarter < 4; quarter++)
        assert_in_range(counts[quarter], 0.9 * CROWD / 4, 1.15 * CROWD / 4);
}

TEST(a_list_grows_to_hold_all_that_is_seen) {
    for (int occlusion = 0; occlusion < 2; occlusion++) {
        world *w = crowd_world((weir_stream_desc){0});
        weir_view view = OVER_CROWD;
        view.occlusion = occlusion;
        world_settle(w, &view, 1);
        assert_int_equal(w->stats.state, WEIR_STREAM_SETTLED);
        assert_true(w->commands.lists->coarsening == 1);
        assert_int_equal(w->commands.lists->placement_count, CROWD);
        world_destroy(w);
    }
}

static void check_cap_binds(weir_stream_desc desc, uint32_t most_items) {
    for (int occlusion = 0; occlusion < 2; occlusion++) {
        world *w = crowd_world(desc);
        weir_view view = OVER_CROWD;
        view.occlusion = occlusion;
        world_settle(w, &view, 1);
        assert_int_equal(w->stats.state, WEIR_STREAM_LIMITED);
        assert_true(w->commands.lists->coarsening > 1);
        assert_in_range(w->commands.lists->item_count, most_items / 16, most_items);
        assert_crowd_is_covered_evenly(w->commands.lists);
        /* Full detail returns once it fits. */
        view.eye[2] = 100;
        world_settle(w, &view, 1);
        assert_int_equal(w->stats.state, WEIR_STREAM_SETTLED);
        assert_true(w->commands.lists->coarsening == 1);
        world_destroy(w);
    }
}

TEST(under_max_items_detail_falls_evenly_and_the_state_says_so) {
    check_cap_binds((weir_stream_desc){.max_items = 8000}, 8000);
}

TEST(under_a_tight_host_cap_detail_falls_evenly_and_no_update_fails) {
    check_cap_binds((weir_stream_desc){.host_bytes = 12 << 20}, CROWD - 1);
}

TEST(closing_a_culled_world_gives_back_its_lists_occluders_and_pages) {
    world *w = world_create(AMPLE_BUDGET, (weir_stream_desc){0});
    weir_view view = {.eye = {24, 4, -20}, .target = {24, 0, 0}, .width = 1280, .height = 720, .occlusion = true};
    world_settle(w, &view, 1);
    uint64_t empty = w->stats.host_bytes;
    weir_pack pack = town_place(w);
    world_settle(w, &view, 1);
    uint64_t full = w->stats.host_bytes;
    weir_stream_close(w->stream, pack);
    world_settle(w, &view, 1);
    assert_in_range(w->stats.host_bytes, 0, empty + (full - empty) / 20);
    world_destroy(w);
}

/* Unprojects each sample that an item shows. */
static void assert_samples_lie_in_bounds(const id_buffer *drawn, const weir_draw_list *list) {
    weir_transform to_screen = {{{0}}};
    for (int axis = 0; axis < 3; axis++) {
        to_screen.m[0][axis] = list->to_clip[4 * axis];
        to_screen.m[1][axis] = list->to_clip[4 * axis + 1];
        to_screen.m[2][axis] = list->to_clip[4 * axis + 3];
    }
    for (uint32_t y = 0; y < drawn->height; y++)
        for (uint32_t x = 0; x < drawn->width; x++) {
            id_sample sample = drawn->samples[y * drawn->width + x];
            if (sample.item == WEIR_NONE)
                continue;
            double ahead = list->to_clip[14] / sample.depth;
            vec3 on_screen = {(2 * x + 1.0) / drawn->width - 1, 1 - (2 * y + 1.0) / drawn->height, 1};
            vec3 point = transform_point_inverse(&to_screen, vec3_scale(on_screen, ahead));
            const weir_item_bounds *box = &list->bounds[sample.item];
            double rounding = 0.1 * drawn->pixel_size * ahead;
            assert_true(vec3_distance(point, VEC3(box->centre)) <= box->radius + rounding);
            for (int axis = 0; axis < 3; axis++)
                assert_true(fabs(vec3_axis(point, axis) - box->centre[axis]) <= box->half_size[axis] + rounding);
        }
}

TEST(an_item_s_bounds_hold_all_that_it_shows_and_little_more) {
    world *w = world_create(AMPLE_BUDGET, (weir_stream_desc){0});
    town_place(w);
    /* The camera is slow at first, so that lists are reused. */
    for (int frame = 0; frame < 30; frame++) {
        weir_view view = {.eye = {10 + 0.001 * pow(frame, 3), 3, -12}, .width = 160, .height = 90};
        vec3_store(vec3_add(VEC3(view.eye), (vec3){3, -2, 10}), view.target);
        view.occlusion = frame >= 15;
        world_update(w, &view, 1);
        const weir_draw_list *list = w->commands.lists;
        id_buffer_draw(&w->culled, &w->device, &view, list, 1);
        assert_true(w->culled.visible.instances > 5);
        assert_samples_lie_in_bounds(&w->culled, list);
        /* A statue is 2 across. */
        for (uint32_t i = 0; i < list->item_count; i++) {
            uint64_t thing = list->placements[list->items[i].placement].id;
            assert_true(thing < SCREENS || thing >= TOWN_GROUND || list->bounds[i].radius < 2);
        }
    }
    world_destroy(w);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_grows_to_hold_all_that_is_seen),
        cmocka_unit_test(under_max_items_detail_falls_evenly_and_the_state_says_so),
        cmocka_unit_test(under_a_tight_host_cap_detail_falls_evenly_and_no_update_fails),
        cmocka_unit_test(closing_a_culled_world_gives_back_its_lists_occluders_and_pages),
        cmocka_unit_test(an_item_s_bounds_hold_all_that_it_shows_and_little_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
