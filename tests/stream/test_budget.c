/* How a stream behaves when the budget, the disk or the host cap is the limit. */
#include "stream/sim.h"

static uint64_t loads(const sim *s) {
    return s->stats.residency.total.loads;
}

static uint32_t level_at(const sim *s, float u, float v) {
    weir_texel_source found;
    weir_error error;
    assert_ok(weir_stream_find_texel(s->stream, s->texture, u, v, 0, &found, &error));
    return found.level;
}

static sim *demanding(uint64_t budget) {
    sim *s = sim_on_ground(WEIR_FETCH_BUFFER, budget, (weir_stream_desc){.feedback_period = 64});
    s->views[0].width = 1920;
    s->views[0].height = 1080;
    s->views[0].error_pixels = 0.25f;
    sim_look(s, 0, -90, 50, 0, -10);
    return s;
}

TEST(a_still_camera_settles_whatever_it_wants) {
    sim *ample = demanding(0);
    sim_settle(ample);
    assert_int_equal(ample->stats.state, WEIR_STREAM_SETTLED);
    double wanted = (double)ample->stats.residency.choice.wanted_bytes;
    sim_destroy(ample);
    static const double shares[] = {1.25, 4, 20};
    for (size_t i = 0; i < 3; i++) {
        sim *s = demanding((uint64_t)(wanted / shares[i]));
        sim_settle(s);
        uint64_t before = loads(s);
        for (int frame = 0; frame < 1000; frame++)
            sim_frame(s);
        assert_int_equal(s->stats.state, WEIR_STREAM_LIMITED);
        assert_int_equal(loads(s), before);
        sim_destroy(s);
    }
}

TEST(it_says_that_it_has_settled_within_60_frames_of_its_last_load) {
    sim *s = sim_on_ground(WEIR_FETCH_BUFFER, 3 << 20, (weir_stream_desc){0});
    uint64_t last_load = 0;
    while (s->frame == 0 || s->stats.state == WEIR_STREAM_LOADING) {
        uint64_t before = loads(s);
        sim_frame(s);
        last_load = loads(s) > before ? s->frame : last_load;
        assert_in_range(s->frame - last_load, 0, 60);
    }
    assert_int_equal(s->stats.state, WEIR_STREAM_LIMITED);
    sim_destroy(s);
}

TEST(new_coarse_pages_displace_fine_ones_at_once) {
    sim *s = sim_on_ground(WEIR_FETCH_BUFFER, 3 << 20, (weir_stream_desc){0});
    sim_look(s, -70, -90, 12, -70, -70);
    sim_settle(s);
    assert_int_equal(s->stats.state, WEIR_STREAM_LIMITED);
    assert_in_range(level_at(s, 0.85f, 0.15f), 5, 7);
    sim_look(s, 70, 50, 12, 70, 70);
    /* Two frames for feedback, three for the index and the page, and two for an evicted slot to come free. */
    for (int frame = 0; frame < 8; frame++)
        sim_frame(s);
    assert_in_range(level_at(s, 0.85f, 0.15f), 0, 3);
    sim_destroy(s);
}

TEST(the_pool_in_demand_gets_most_of_the_budget) {
    enum { BUDGET = 4288 << 10 };
    sim *s = demanding(BUDGET);
    for (int turn = 0; turn < 4; turn++) {
        s->blind = turn % 2;
        s->views[0].error_pixels = s->blind ? 0.01f : 1000;
        sim_look(s, 0, -60, 250, 0, 0);
        sim_settle(s);
        const weir_counters *pool = &s->stats.residency.pools[s->blind ? WEIR_FORMAT_GEOMETRY : WEIR_FORMAT_RGBA8];
        assert_true((double)pool->slabs * (double)s->device.layout.slab_bytes >= 0.8 * BUDGET);
    }
    sim_destroy(s);
}

TEST(a_warm_update_neither_allocates_nor_reads_even_when_the_disk_stalls) {
    enum { HOST_CAP = 6 << 20 };
    sim *s = sim_on_ground(WEIR_FETCH_BUFFER, 6 << 20, (weir_stream_desc){.host_bytes = HOST_CAP});
    for (int lap = 0; lap < 4; lap++) {
        s->allocations_in_update = 0;
        uint64_t before = loads(s);
        /* Whole periods of feedback, so that each lap looks ahead from the same places. */
        for (int frame = 0; frame < 352; frame++) {
            s->latency = frame > 100 && frame < 110 ? 60 : 2;
            sim_fly(s, frame * 3, true);
            sim_frame(s);
        }
        assert_true(loads(s) > before + 100);
    }
    assert_int_equal(s->allocations_in_update, 0);
    assert_int_equal(s->reads_in_update, 0);
    assert_in_range(s->host_peak, 1, HOST_CAP);
    sim_destroy(s);
}

TEST(uploads_are_spread_over_frames) {
    enum { CAP = 200000 };
    sim *s = sim_on_ground(WEIR_FETCH_BUFFER, 0, (weir_stream_desc){.upload_bytes = CAP});
    while (s->frame == 0 || s->stats.state == WEIR_STREAM_LOADING) {
        sim_frame(s);
        assert_in_range(s->device.uploaded_bytes, 0, CAP);
    }
    assert_true(s->stats.residency.total.resident_bytes > 20 * CAP);
    assert_int_equal(s->stats.residency.pools[WEIR_FORMAT_RGBA8].loads,
                     s->stats.residency.pools[WEIR_FORMAT_RGBA8].resident_pages);
    sim_destroy(s);
}

TEST(too_small_a_budget_is_refused_with_one_that_works) {
    for (int fetch = WEIR_FETCH_ATLAS; fetch <= WEIR_FETCH_BUFFER; fetch++) {
        uint64_t budget = 1000;
        for (int attempt = 0; attempt < 3; attempt++) {
            sim *s = sim_on_ground(fetch, budget - (attempt == 1), (weir_stream_desc){0});
            sim_settle(s);
            weir_error error;
            assert_int_equal(weir_pack_status(s->stream, s->pack, &error),
                             attempt == 2 ? WEIR_OK : WEIR_OVER_BUDGET);
            if (attempt < 2) {
                assert_int_equal(s->stats.state, WEIR_STREAM_FAILED);
                assert_contains(error.message,
                                text("sim.weir: its roots and page tables need a budget of %llu bytes",
                                     (unsigned long long)error.needed_bytes));
                budget = error.needed_bytes;
            }
            sim_destroy(s);
        }
    }
}

TEST(the_budget_can_shrink_and_grow_while_running) {
    sim *s = sim_on_ground(WEIR_FETCH_BUFFER, 32 << 20, (weir_stream_desc){0});
    sim_settle(s);
    assert_true(s->stats.residency.used_bytes > 6 << 20);
    weir_error error;
    assert_int_equal(weir_stream_set_budget(s->stream, s->stats.residency.minimum_bytes - 1, &error),
                     WEIR_OVER_BUDGET);
    assert_ok(weir_stream_set_budget(s->stream, 3 << 20, &error));
    for (int frame = 0; frame < 8; frame++)
        sim_frame(s);
    assert_true(s->stats.residency.within_budget && s->stats.residency.used_bytes <= 3 << 20);
    sim_settle(s);
    assert_int_equal(s->stats.state, WEIR_STREAM_LIMITED);
    assert_ok(weir_stream_set_budget(s->stream, 64 << 20, &error));
    sim_settle(s);
    assert_int_equal(s->stats.state, WEIR_STREAM_SETTLED);
    sim_destroy(s);
}

TEST(a_heavier_view_gets_more_of_a_small_budget) {
    for (int heavy = 0; heavy < 2; heavy++) {
        sim *s = sim_on_ground(WEIR_FETCH_BUFFER, 3 << 20, (weir_stream_desc){0});
        s->view_count = 2;
        sim_look(s, 50, -1, 30, 50, 0);
        s->views[1] = s->views[0];
        sim_look(s, -50, -1, 30, -50, 0);
        s->views[heavy].weight = 16;
        sim_settle(s);
        assert_true(level_at(s, heavy ? 0.76f : 0.24f, 0.49f) < level_at(s, heavy ? 0.24f : 0.76f, 0.49f));
        sim_destroy(s);
    }
}

static weir_status count_decodes(void *user, weir_format format, const uint8_t *blocks, uint8_t *rgba,
                                 weir_error *error) {
    (void)error;
    assert_int_equal(format, WEIR_FORMAT_BC7);
    memset(rgba, blocks[0], weir_format_page_bytes(WEIR_FORMAT_RGBA8));
    ++*(uint64_t *)user;
    return WEIR_OK;
}

TEST(the_decode_mode_switches_with_no_loss_of_detail) {
    uint64_t decodes = 0;
    sim *s = sim_on_ground(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){.decoder = {count_decodes, &decodes}});
    s->latency = 3;
    sim_settle(s);
    uint32_t level = level_at(s, 0.5f, 0.6f);
    uint64_t pages = s->stats.residency.pools[WEIR_FORMAT_BC7].resident_pages;
    for (int decoded = 1; decoded >= 0; decoded--) {
        weir_error error;
        assert_ok(
            weir_stream_set_decode(s->stream, decoded ? WEIR_DECODE_ON_RESIDENCY : WEIR_DECODE_PER_SAMPLE, &error));
        assert_int_equal(
            weir_stream_set_decode(s->stream, decoded ? WEIR_DECODE_PER_SAMPLE : WEIR_DECODE_ON_RESIDENCY, &error),
            WEIR_NOT_READY);
        do {
            sim_frame(s);
            assert_int_equal(level_at(s, 0.5f, 0.6f), level);
        } while (s->stats.state == WEIR_STREAM_LOADING);
        weir_texel_source found;
        assert_ok(weir_stream_find_texel(s->stream, s->texture, 0.5f, 0.6f, 0, &found, &error));
        assert_int_equal(found.decoded, decoded);
        assert_int_equal(s->stats.residency.pools[decoded ? WEIR_FORMAT_RGBA8 : WEIR_FORMAT_BC7].resident_pages,
                         pages);
        assert_int_equal(s->stats.residency.pools[decoded ? WEIR_FORMAT_BC7 : WEIR_FORMAT_RGBA8].slabs, 0);
        assert_int_equal(decodes, pages);
    }
    sim_destroy(s);
}

TEST(a_switch_whose_tails_do_not_fit_is_refused) {
    sim *s = sim_on_ground(WEIR_FETCH_ATLAS, 704 << 10, (weir_stream_desc){0});
    sim_settle(s);
    assert_int_equal(weir_stream_set_decode(s->stream, WEIR_DECODE_ON_RESIDENCY, NULL), WEIR_OVER_BUDGET);
    uint64_t before = loads(s);
    sim_settle(s);
    assert_true(s->stats.state == WEIR_STREAM_LIMITED && loads(s) == before);
    sim_destroy(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_still_camera_settles_whatever_it_wants),
        cmocka_unit_test(it_says_that_it_has_settled_within_60_frames_of_its_last_load),
        cmocka_unit_test(new_coarse_pages_displace_fine_ones_at_once),
        cmocka_unit_test(the_pool_in_demand_gets_most_of_the_budget),
        cmocka_unit_test(a_warm_update_neither_allocates_nor_reads_even_when_the_disk_stalls),
        cmocka_unit_test(uploads_are_spread_over_frames),
        cmocka_unit_test(too_small_a_budget_is_refused_with_one_that_works),
        cmocka_unit_test(the_budget_can_shrink_and_grow_while_running),
        cmocka_unit_test(a_heavier_view_gets_more_of_a_small_budget),
        cmocka_unit_test(the_decode_mode_switches_with_no_loss_of_detail),
        cmocka_unit_test(a_switch_whose_tails_do_not_fit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
