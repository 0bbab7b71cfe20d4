/* When a view is cut, and on which thread: side by side, again only if need be, and ahead only if it asks. Also,
 * the occluders that those cuts need. */
#include "culling/town.h"

#include <pthread.h>

enum { VIEWS = 4, AMPLE_BUDGET = 32 << 20 };

static world *town_world(weir_stream_desc desc) {
    world *w = world_create(AMPLE_BUDGET, desc);
    town_place(w);
    return w;
}

/* From before the row of screens, `x` along it. */
static weir_view view_at(double x) {
    return (weir_view){.eye = {x, 1.5, 6},
                       .target = {x + 2, 1.5, -14},
                       .width = 160,
                       .height = 90,
                       .near_distance = 0.1,
                       .error_pixels = 0.5f,
                       .occlusion = true};
}

static void spread_views(weir_view views[VIEWS], double x) {
    for (int i = 0; i < VIEWS; i++) {
        views[i] = view_at(x + 10 * i);
        views[i].no_look_ahead = true;
    }
}

static void assert_same_picture(world *a, uint32_t list_a, world *b, uint32_t list_b, const weir_view *view) {
    id_buffer_draw(&a->unculled, &a->device, view, &a->commands.lists[list_a], 2);
    id_buffer_draw(&b->culled, &b->device, view, &b->commands.lists[list_b], 2);
    assert_true(a->unculled.visible.triangles > 0);
    assert_int_equal(id_difference_total(id_buffer_compare(&a->unculled, &b->culled)), 0);
}

/* Threads */

TEST(the_updating_thread_makes_every_cut_while_all_workers_are_blocked) {
    world *blocked = town_world((weir_stream_desc){0}), *running = town_world((weir_stream_desc){0});
    weir_view views[VIEWS];
    spread_views(views, 0);
    world_settle(blocked, views, VIEWS);
    world_settle(running, views, VIEWS);
    blocked->workers_are_blocked = true;
    for (int frame = 0; frame < 2 * VIEWS; frame++) {
        weir_view first = views[0];
        memmove(views, views + 1, (VIEWS - 1) * sizeof *views);
        views[VIEWS - 1] = first;
        world_update(blocked, views, VIEWS);
        world_update(running, views, VIEWS);
        for (uint32_t i = 0; i < VIEWS; i++)
            assert_same_picture(running, i, blocked, i, &views[i]);
        /* Help was asked for, and is not asked for again while those jobs wait. */
        assert_int_equal(blocked->job_count, VIEWS - 1);
    }
    world_destroy(blocked);
    world_destroy(running);
}

typedef struct job {
    void (*run)(void *);
    void *argument;
} job;

static void *run_job(void *argument) {
    job taken = *(job *)argument;
    free(argument);
    taken.run(taken.argument);
    return NULL;
}

static void start_thread(void *user, void (*run)(void *), void *argument) {
    (void)user;
    job *given = malloc(sizeof *given);
    *given = (job){run, argument};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run_job, given), 0);
    pthread_detach(thread);
}

TEST(cuts_made_side_by_side_are_those_made_in_turn) {
    world *threaded = town_world((weir_stream_desc){.jobs.submit = start_thread});
    world *serial = town_world((weir_stream_desc){0});
    for (int place = 0; place < 6; place++) {
        weir_view views[VIEWS];
        spread_views(views, 3 * place);
        world_settle(threaded, views, VIEWS);
        world_settle(serial, views, VIEWS);
        for (uint32_t i = 0; i < VIEWS; i++) {
            assert_int_equal(threaded->commands.lists[i].triangles, serial->commands.lists[i].triangles);
            assert_same_picture(serial, i, threaded, i, &views[i]);
        }
    }
    world_destroy(threaded);
    world_destroy(serial);
}

/* Reuse */

/* Of a camera that goes by so much in each frame, how many frames were cut. Two cuts in one frame ask for a helper,
 * so the view is given twice. Each frame is also held against a fresh, unculled cut at full detail. */
static int count_frames_cut(weir_view view, vec3 step, double turn, int frames) {
    world *w = town_world((weir_stream_desc){0}), *fresh = town_world((weir_stream_desc){0});
    weir_view everything = {.eye = {24, 3, 100}, .target = {24, 3, 0}, .width = 160, .height = 90};
    everything.error_pixels = view.error_pixels = 1e-4f;
    view.no_look_ahead = true;
    /* With all of the town loaded, no page arrives to ask for a new cut. */
    world_settle(fresh, &everything, 1);
    world_settle(w, (weir_view[]){view, view, everything}, 3);
    int cut = 0;
    for (int frame = 0; frame < frames; frame++) {
        vec3_store(vec3_add(VEC3(view.eye), step), view.eye);
        vec3_store(vec3_add(VEC3(view.target), step), view.target);
        view.target[0] += turn;
        w->workers_are_blocked = true;
        world_update(w, (weir_view[]){view, view, everything}, 3);
        cut += w->job_count > 0;
        w->workers_are_blocked = false;
        world_run_jobs(w);
        weir_view exact = view;
        exact.transient = true;
        exact.occlusion = false;
        world_update(fresh, (weir_view[]){exact, everything}, 2);
        assert_same_picture(fresh, 0, w, 0, &view);
    }
    world_destroy(w);
    world_destroy(fresh);
    return cut;
}

TEST(a_still_view_is_not_cut_again_and_a_fast_one_always_is) {
    assert_int_equal(count_frames_cut(view_at(screen_x(DOORWAY)), (vec3){0, 0, 0}, 0, 8), 0);
    assert_int_equal(count_frames_cut(view_at(screen_x(DOORWAY)), (vec3){0.3, 0, 0}, 0, 8), 8);
}

TEST(a_slow_view_reuses_its_cut_and_misses_nothing) {
    weir_view view = view_at(screen_x(DOORWAY));
    assert_in_range(count_frames_cut(view, (vec3){0.0006, 0, -0.0003}, 0, 40), 2, 15);
    assert_in_range(count_frames_cut(view, (vec3){0, 0, 0}, 0.02, 40), 2, 15);
    view.ortho_height = 6;
    view.shadow = true;
    assert_in_range(count_frames_cut(view, (vec3){0.03, 0.01, 0}, 0, 40), 2, 15);
}

/* Looking ahead */

/* The most bytes that are wanted in any frame of a flight. */
static uint64_t fly_and_settle(bool no_look_ahead, uint32_t expected_lists) {
    world *w = town_world((weir_stream_desc){.prefetch_frames = 30});
    weir_view view;
    uint64_t most_wanted = 0;
    uint32_t most_lists = 0;
    for (int frame = 0; frame < 12; frame++) {
        view = view_at(-8 + 0.5 * frame);
        view.occlusion = false;
        view.no_look_ahead = no_look_ahead;
        world_update(w, &view, 1);
        most_wanted = WEIR_MAX(most_wanted, w->stats.residency.choice.wanted_bytes);
        most_lists = WEIR_MAX(most_lists, w->commands.list_count);
    }
    assert_int_equal(most_lists, expected_lists);
    world_settle(w, &view, 1);
    assert_int_equal(w->stats.state, WEIR_STREAM_SETTLED);
    world_destroy(w);
    return most_wanted;
}

TEST(a_view_that_declines_look_ahead_wants_less_and_settles) {
    assert_true(fly_and_settle(true, 1) < fly_and_settle(false, 2));
}

/* Occluders */

static uint64_t settled_triangles(world *w, weir_view view) {
    world_settle(w, &view, 1);
    assert_int_equal(w->stats.state, WEIR_STREAM_SETTLED);
    return w->commands.lists[0].triangles;
}

TEST(pages_that_loaded_before_any_view_culled_come_to_hide_things) {
    world *early = town_world((weir_stream_desc){0}), *late = town_world((weir_stream_desc){0});
    weir_view view = view_at(screen_x(ROUGH_WALL)), unculled = view;
    unculled.occlusion = false;
    uint64_t all = settled_triangles(late, unculled), culled = settled_triangles(late, view);
    assert_true(culled < all * 2 / 3);
    /* Triangles are sorted by facing only as they load, so a few more that face away may be drawn. */
    assert_in_range(culled, settled_triangles(early, view), settled_triangles(early, view) * 3 / 2);
    assert_same_picture(early, 0, late, 0, &view);
    world_destroy(early);
    world_destroy(late);
}

TEST(every_instruction_set_culls_the_same) {
    uint64_t expected = 0;
    for (weir_simd simd = WEIR_SIMD_BASELINE; simd <= weir_simd_resolve(WEIR_SIMD_BEST); simd++) {
        world *w = town_world((weir_stream_desc){.simd = simd});
        uint64_t triangles = 0;
        for (screen_kind screen = WALL; screen < SCREENS; screen++)
            triangles += settled_triangles(w, view_at(screen_x(screen)));
        expected = WEIR_OR(expected, triangles);
        assert_int_equal(triangles, expected);
        world_destroy(w);
    }
}

TEST(a_warm_update_that_culls_allocates_nothing) {
    world *w = town_world((weir_stream_desc){0});
    uint64_t peak = 0;
    for (int lap = 0; lap < 4; lap++) {
        peak = w->stats.host_peak_bytes;
        uint64_t held = w->stats.host_bytes;
        for (int frame = 0; frame < 40; frame++) {
            weir_view view = view_at(frame);
            world_update(w, &view, 1);
            assert_true(lap < 3 || w->stats.host_bytes == held);
        }
    }
    assert_int_equal(w->stats.host_peak_bytes, peak);
    world_destroy(w);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_updating_thread_makes_every_cut_while_all_workers_are_blocked),
        cmocka_unit_test(cuts_made_side_by_side_are_those_made_in_turn),
        cmocka_unit_test(a_still_view_is_not_cut_again_and_a_fast_one_always_is),
        cmocka_unit_test(a_slow_view_reuses_its_cut_and_misses_nothing),
        cmocka_unit_test(a_view_that_declines_look_ahead_wants_less_and_settles),
        cmocka_unit_test(pages_that_loaded_before_any_view_culled_come_to_hide_things),
        cmocka_unit_test(every_instruction_set_culls_the_same),
        cmocka_unit_test(a_warm_update_that_culls_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
