/* Many instances: what updates do about them, which changes they report, and the memory that they give back. */
#include "base/vector.h"
#include "stream/sim.h"

#include <weir/marks.h>

#include <weir/shadow.h>

enum { SIDE = 128, CROWD = SIDE * SIDE };

static weir_pack open_pack(sim *s, blob file) {
    weir_bytes bytes = sim_bytes(s, file);
    weir_pack pack;
    assert_int_equal(weir_stream_open(s->stream, &bytes, &pack, NULL), WEIR_OK);
    return pack;
}

/* On a grid with ten units between them. */
static weir_transform place_of(uint32_t number) {
    uint32_t row = number / SIDE;
    return transform_scale_and_move(1, (vec3){10.0 * (number % SIDE), 10.0 * row, 0});
}

static weir_instance place(sim *s, weir_pack pack, uint32_t number) {
    weir_transform at = place_of(number);
    weir_instance instance;
    assert_int_equal(
        weir_instance_create(s->stream, &(weir_instance_desc){weir_pack_scene(pack), &at, number}, &instance, NULL),
        WEIR_OK);
    return instance;
}

static weir_instance *place_crowd(sim *s, weir_pack pack) {
    weir_instance *instances = keep(CROWD, sizeof *instances);
    for (uint32_t i = 0; i < CROWD; i++)
        instances[i] = place(s, pack, i);
    return instances;
}

/* Looks closely at one place of the grid, for one frame. */
static bool is_drawn(sim *s, uint32_t place_number, uint64_t id) {
    weir_transform at = place_of(place_number);
    sim_look(s, at.m[0][3], at.m[1][3] - 1, 20, at.m[0][3], at.m[1][3]);
    sim_frame(s);
    const weir_draw_list *list = &s->commands.lists[0];
    bool drawn = false;
    for (uint32_t i = 0; i < list->item_count; i++)
        drawn |= list->placements[list->items[i].placement].id == id;
    return drawn;
}

static bool exists(sim *s, weir_instance instance) {
    return weir_instance_hide(s->stream, instance, false, NULL) == WEIR_OK;
}

TEST(a_crowd_made_before_its_pack_opens_is_whole_once_the_pack_is_ready) {
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    weir_pack pack = open_pack(s, stored_pack("two"));
    /* Enough to take more updates to place than the pack takes to open. */
    enum { COUNT = 5 * CROWD };
    weir_instance *instances = keep(COUNT, sizeof *instances);
    for (uint32_t i = 0; i < COUNT; i++)
        instances[i] = place(s, pack, i);
    uint32_t destroyed = 0;
    while (weir_pack_status(s->stream, pack, NULL) == WEIR_NOT_READY) {
        sim_frame(s);
        /* Some go while they wait, the next to be placed among them. */
        for (uint32_t end = destroyed + (s->frame == 3 ? CROWD : 0); destroyed < end; destroyed++)
            assert_int_equal(weir_instance_destroy(s->stream, instances[COUNT - 1 - destroyed], NULL), WEIR_OK);
    }
    for (uint32_t i = 0; i < COUNT; i += 1237)
        assert_int_equal(is_drawn(s, i, i), i < COUNT - destroyed);
    sim_destroy(s);
}

static bool changes_reach(const weir_changes *changes, uint32_t place_number) {
    weir_transform at = place_of(place_number);
    bool reached = false;
    for (size_t i = 0; i < changes->count; i++)
        reached |=
            vec3_distance(VEC3(changes->spheres[i].centre), transform_column(&at, 3)) <= changes->spheres[i].radius;
    return reached;
}

TEST(changes_name_the_old_and_new_places_and_last_while_more_are_made) {
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    weir_pack pack = open_pack(s, stored_pack("two"));
    sim_settle(s);
    weir_instance *instances = place_crowd(s, pack);
    assert_true(weir_stream_take_changes(s->stream).everywhere);
    weir_transform away = place_of(2 * CROWD);
    assert_int_equal(weir_instance_move(s->stream, instances[10], &away, NULL), WEIR_OK);
    assert_int_equal(weir_instance_hide(s->stream, instances[20], true, NULL), WEIR_OK);
    assert_int_equal(weir_instance_destroy(s->stream, instances[30], NULL), WEIR_OK);
    weir_changes changes = weir_stream_take_changes(s->stream);
    for (uint32_t i = 1000; i < 2000; i++)
        assert_int_equal(weir_instance_destroy(s->stream, instances[i], NULL), WEIR_OK);
    assert_true(!changes.everywhere && changes.count == 4);
    assert_true(changes_reach(&changes, 10) && changes_reach(&changes, 2 * CROWD) && changes_reach(&changes, 20) &&
                changes_reach(&changes, 30));
    assert_true(vec3_distance(VEC3(changes.bounds.centre), transform_column(&away, 3)) <= changes.bounds.radius);
    assert_int_equal(weir_stream_take_changes(s->stream).count, 1000);
    sim_destroy(s);
}

TEST(each_reader_gets_every_change_and_shadows_take_none_from_the_engine) {
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    weir_pack pack = open_pack(s, stored_pack("two"));
    sim_settle(s);
    weir_instance *instances = place_crowd(s, pack);
    weir_error error;
    weir_shadows *shadows;
    uint32_t slow;
    assert_ok(weir_shadows_create(
        s->stream, &(weir_shadows_desc){.layout = weir_layout_plan(WEIR_FETCH_ATLAS, 64 << 20)}, &shadows, &error));
    assert_ok(weir_stream_add_change_reader(s->stream, &slow, &error));
    assert_true(weir_stream_take_changes(s->stream).everywhere &&
                weir_stream_read_changes(s->stream, slow).everywhere);
    for (uint32_t i = 0; i < 3; i++) {
        assert_ok(weir_instance_destroy(s->stream, instances[i], &error));
        weir_view views[WEIR_MAX_VIEWS];
        weir_shadows_plan(shadows, NULL, views, 0);
        weir_changes changes = weir_stream_take_changes(s->stream);
        assert_true(!changes.everywhere && changes.count == 1 && changes_reach(&changes, i));
    }
    assert_int_equal(weir_stream_read_changes(s->stream, slow).count, 3);
    while (weir_stream_add_change_reader(s->stream, &slow, NULL) == WEIR_OK)
        assert_in_range(slow, 3, WEIR_MAX_CHANGE_READERS - 1);
    weir_shadows_destroy(shadows);
    sim_destroy(s);
}

TEST(an_instance_that_a_view_leaves_out_is_no_part_of_a_proxy) {
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    weir_pack pack = open_pack(s, stored_pack("two"));
    weir_instance *instances = place_crowd(s, pack);
    sim_look(s, 640, 600, 50000, 640, 640);
    s->views[0].shadow = true;
    double areas[2];
    for (int pass = 0; pass < 2; pass++) {
        sim_settle(s);
        const weir_draw_list *list = &s->commands.lists[0];
        assert_in_range(list->placement_count, 1, CROWD / 4);
        areas[pass] = 0;
        for (const weir_placement *at = list->placements; at < list->placements + list->placement_count; at++) {
            assert_true(!pass || at->id % 4 == 0);
            areas[pass] += pow(vec3_length(VEC3(at->to_view_origin[0])), 2);
        }
        for (uint32_t i = 0; i < CROWD; i++) {
            assert_int_equal(weir_instance_set_layers(s->stream, instances[i], i % 2 ? 2 : 3, NULL), WEIR_OK);
            assert_int_equal(weir_instance_cast_shadow(s->stream, instances[i], i % 4 != 2, NULL), WEIR_OK);
        }
    }
    assert_true(fabs(areas[1] / areas[0] - 0.25) < 0.02);
    sim_destroy(s);
}

TEST(moving_and_respawning_show_in_the_next_update_which_allocates_nothing) {
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    weir_pack pack = open_pack(s, stored_pack("two"));
    weir_instance *instances = place_crowd(s, pack);
    sim_settle(s);
    uint64_t seed = 1;
    for (uint32_t frame = 0; frame < 60; frame++) {
        uint32_t number = 0, to = 0;
        for (int change = 0; change < 300; change++) {
            number = random_below(&seed, CROWD);
            assert_int_equal(weir_instance_destroy(s->stream, instances[number], NULL), WEIR_OK);
            instances[number] = place(s, pack, number);
            number = random_below(&seed, CROWD);
            to = random_below(&seed, CROWD);
            weir_transform at = place_of(to);
            assert_int_equal(weir_instance_move(s->stream, instances[number], &at, NULL), WEIR_OK);
        }
        if (frame == 20)
            s->allocations_in_update = 0;
        assert_true(is_drawn(s, to, number));
    }
    assert_int_equal(s->allocations_in_update, 0);
    sim_destroy(s);
}

TEST(destroying_most_instances_gives_their_memory_back_and_their_handles_stay_refused) {
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    weir_pack pack = open_pack(s, stored_pack("two"));
    sim_settle(s);
    uint64_t before = s->host_bytes;
    weir_instance *instances = place_crowd(s, pack);
    uint64_t taken = s->host_bytes - before;
    for (uint32_t i = 0; i < CROWD; i++)
        if (i % 50)
            assert_int_equal(weir_instance_destroy(s->stream, instances[i], NULL), WEIR_OK);
    assert_true(s->host_bytes - before < taken / 8);
    for (uint32_t i = 0; i < CROWD; i += 25 * 33)
        assert_int_equal(is_drawn(s, i, i), i % 50 == 0);
    place_crowd(s, pack);
    for (uint32_t i = 0; i < CROWD; i++)
        assert_int_equal(exists(s, instances[i]), i % 50 == 0);
    weir_stream_close(s->stream, pack);
    place_crowd(s, open_pack(s, stored_pack("two")));
    for (uint32_t i = 0; i < CROWD; i++)
        assert_false(exists(s, instances[i]));
    sim_destroy(s);
}

TEST(beside_a_crowd_that_takes_most_of_the_host_cap_loads_leave_room_for_the_frame) {
    enum { HOST_CAP = 16 << 20 };
    sim *s = sim_on_ground(WEIR_FETCH_BUFFER, 0, (weir_stream_desc){.host_bytes = HOST_CAP});
    for (uint32_t i = 0; s->host_bytes < HOST_CAP - (4 << 20); i++)
        assert_int_equal(weir_instance_hide(s->stream, place(s, s->pack, i), true, NULL), WEIR_OK);
    sim_settle(s);
    assert_true(s->stats.state == WEIR_STREAM_SETTLED && s->stats.residency.total.resident_pages > 20);
    assert_true(s->host_peak < HOST_CAP - (1 << 20));
    sim_destroy(s);
}

TEST(closing_a_large_world_gives_its_host_memory_back) {
    enum { PACKS = 40 };
    for (int keeps_one = 0; keeps_one < 2; keeps_one++) {
        sim *s = sim_create(WEIR_FETCH_BUFFER, 0, (weir_stream_desc){0});
        if (keeps_one)
            place(s, open_pack(s, stored_pack("two")), 0);
        sim_settle(s);
        uint64_t before = s->host_bytes;
        uint32_t table_words = s->commands.table_words;
        weir_pack packs[PACKS];
        for (uint32_t i = 0; i < PACKS; i++)
            packs[i] = s->pack = open_pack(s, sim_ground());
        weir_instance ground = place(s, s->pack, 1);
        weir_instance *crowd = place_crowd(s, packs[0]);
        for (uint32_t i = 0; i < CROWD; i++)
            assert_int_equal(weir_instance_hide(s->stream, crowd[i], true, NULL), WEIR_OK);
        sim_settle(s);
        weir_ray ray = {.origin = {0, 0, 10}, .direction = {0, 0, -1}};
        for (weir_hit hit; weir_stream_cast_ray(s->stream, &ray, &hit, NULL) == WEIR_NOT_READY;)
            sim_frame(s);
        weir_stream_take_changes(s->stream);
        uint64_t taken = s->host_bytes - before;
        assert_true(s->commands.table_words > table_words);
        for (uint32_t i = 0; i < PACKS; i++)
            weir_stream_close(s->stream, packs[i]);
        sim_settle(s);
        assert_true(s->host_bytes < before + taken / 16);
        assert_true(s->commands.table_words == table_words && !exists(s, ground));
        /* It all grows again. */
        place(s, s->pack = open_pack(s, sim_ground()), 1);
        sim_settle(s);
        assert_true(s->stats.state == WEIR_STREAM_SETTLED && is_drawn(s, 1, 1));
        sim_destroy(s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crowd_made_before_its_pack_opens_is_whole_once_the_pack_is_ready),
        cmocka_unit_test(changes_name_the_old_and_new_places_and_last_while_more_are_made),
        cmocka_unit_test(each_reader_gets_every_change_and_shadows_take_none_from_the_engine),
        cmocka_unit_test(an_instance_that_a_view_leaves_out_is_no_part_of_a_proxy),
        cmocka_unit_test(moving_and_respawning_show_in_the_next_update_which_allocates_nothing),
        cmocka_unit_test(destroying_most_instances_gives_their_memory_back_and_their_handles_stay_refused),
        cmocka_unit_test(beside_a_crowd_that_takes_most_of_the_host_cap_loads_leave_room_for_the_frame),
        cmocka_unit_test(closing_a_large_world_gives_its_host_memory_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
