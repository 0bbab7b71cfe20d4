/* Packs, names and instances. */
#include "base/vector.h"
#include "stream/sim.h"

static weir_pack open_settled(sim *s, blob file) {
    weir_bytes bytes = sim_bytes(s, file);
    weir_pack pack;
    weir_error error;
    assert_ok(weir_stream_open(s->stream, &bytes, &pack, &error));
    sim_settle(s);
    return pack;
}

static weir_instance place(sim *s, weir_asset asset, double x, double y, double scale, uint64_t id) {
    weir_transform at = transform_scale_and_move(scale, (vec3){x, y, 0});
    weir_instance instance;
    weir_error error;
    assert_ok(weir_instance_create(s->stream, &(weir_instance_desc){asset, &at, id}, &instance, &error));
    return instance;
}

/* A bit for each instance id that is drawn. */
static uint64_t ids_drawn(sim *s) {
    sim_frame(s);
    uint64_t ids = 0;
    for (uint32_t i = 0; i < s->commands.lists[0].item_count; i++)
        ids |= (uint64_t)1 << s->commands.lists[0].placements[s->commands.lists[0].items[i].placement].id;
    return ids;
}

static blob two_assets(void) {
    return stored_pack("two");
}

TEST(things_are_found_by_name_once_they_have_arrived) {
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    weir_bytes bytes = sim_bytes(s, two_assets());
    weir_pack pack;
    weir_asset yard, left;
    weir_error error;
    assert_ok(weir_stream_open(s->stream, &bytes, &pack, &error));
    assert_int_equal(weir_pack_find_asset(s->stream, pack, "yard", &yard, NULL), WEIR_NOT_READY);
    sim_settle(s);
    assert_ok(weir_pack_find_asset(s->stream, pack, "yard", &yard, &error));
    assert_ok(weir_pack_find_asset(s->stream, pack, "left", &left, &error));
    assert_int_equal(weir_pack_find_asset(s->stream, pack, "barn", &left, &error), WEIR_NOT_FOUND);
    assert_contains(error.message, "sim.weir: it has no asset or node named \"barn\"");
    const weir_material *material;
    weir_texture_info info;
    uint32_t texture;
    assert_ok(weir_pack_find_material(s->stream, pack, "textured", &material, &error));
    assert_ok(weir_pack_find_texture(s->stream, pack, "ring-0", &texture, &info, &error));
    assert_true(material->maps[WEIR_MAP_BASE_COLOR].texture == texture && info.width == 200 && info.height == 100);
    uint32_t listed = 0, handle;
    const weir_material *each;
    for (uint32_t i = 0; weir_pack_get_material(s->stream, pack, i, &each, NULL) == WEIR_OK; i++)
        listed += each == material;
    for (uint32_t i = 0; weir_pack_get_texture(s->stream, pack, i, &handle, &info, NULL) == WEIR_OK; i++)
        listed += handle == texture && strcmp(info.name, "ring-0") == 0;
    assert_int_equal(listed, 2);

    place(s, yard, 0, 0, 1, 0);
    place(s, left, 0, 0, 1, 0);
    sim_frame(s);
    const weir_draw_list *list = &s->commands.lists[0];
    assert_true(list->item_count == 3 && list->draw_count == 1 && list->triangles == 24);
    sim_destroy(s);
}

TEST(of_many_names_each_is_found_and_of_equal_ones_the_first) {
    /* The asset is node 1, and its nodes follow. */
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    weir_pack pack = open_settled(s, stored_pack("crowd"));
    weir_asset found;
    weir_error error;
    for (int i = 0; i < CROWD_NAMES; i++) {
        assert_ok(weir_pack_find_asset(s->stream, pack, text("%d", i), &found, &error));
        assert_int_equal(found.node, 4 + i);
    }
    assert_ok(weir_pack_find_asset(s->stream, pack, "crowd", &found, &error));
    assert_int_equal(found.node, 1);
    assert_int_equal(weir_pack_find_asset(s->stream, pack, "", &found, NULL), WEIR_NOT_FOUND);
    assert_int_equal(weir_pack_find_material(s->stream, pack, "7", &(const weir_material *){0}, NULL),
                     WEIR_NOT_FOUND);
    assert_int_equal(weir_pack_find_texture(s->stream, pack, "7", &(uint32_t){0}, NULL, NULL), WEIR_NOT_FOUND);
    sim_destroy(s);
}

TEST(instances_come_move_hide_and_go_in_the_next_frame) {
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    weir_pack pack = open_settled(s, two_assets());
    weir_instance instances[40];
    uint64_t expected = 0, seed = 1, alive = 0, hidden = 0, away = 0;
    for (int frame = 0; frame < 2000; frame++) {
        uint32_t id = random_below(&seed, 40), action = random_below(&seed, 3);
        uint64_t bit = (uint64_t)1 << id;
        weir_transform at = transform_scale_and_move(1, (vec3){id - 20.0, away & bit ? 0 : -500, 0});
        if (!(alive & bit)) {
            instances[id] = place(s, weir_pack_scene(pack), id - 20.0, 0, 1, id);
            alive |= bit, hidden &= ~bit, away &= ~bit;
        } else if (action == 0) {
            assert_int_equal(weir_instance_move(s->stream, instances[id], &at, NULL), WEIR_OK);
            away ^= bit;
        } else if (action == 1) {
            hidden ^= bit;
            assert_int_equal(weir_instance_hide(s->stream, instances[id], hidden & bit, NULL), WEIR_OK);
        } else {
            assert_int_equal(weir_instance_destroy(s->stream, instances[id], NULL), WEIR_OK);
            assert_int_equal(weir_instance_move(s->stream, instances[id], &at, NULL), WEIR_INVALID);
            alive &= ~bit;
        }
        expected = alive & ~hidden & ~away;
        assert_int_equal(ids_drawn(s), expected);
    }
    weir_stream_close(s->stream, pack);
    assert_int_equal(ids_drawn(s), 0);
    assert_int_equal(weir_pack_status(s->stream, pack, NULL), WEIR_INVALID);
    sim_destroy(s);
}

TEST(a_full_draw_list_coarsens_and_still_covers_the_crowd) {
    enum { MOST = 500, SIDE = 100 };
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){.max_items = MOST});
    weir_asset left;
    assert_int_equal(weir_pack_find_asset(s->stream, open_settled(s, two_assets()), "left", &left, NULL), WEIR_OK);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            place(s, left, x - SIDE / 2.0, y - SIDE / 2.0, 0.25, 0);
    sim_look(s, 0, -1, 200, 0, 0);
    sim_settle(s);
    const weir_draw_list *list = &s->commands.lists[0];
    assert_in_range(list->item_count, MOST / 5, MOST);
    /* Each is 2 by 2 before scaling, on a grid whose step is the matrix's unit. */
    double area = 0, unit = 1e30;
    for (uint32_t i = 0; i < list->placement_count; i++)
        area += pow(list->placements[i].to_view_origin[0][0], 2);
    sim_look(s, 0, -0.1, 3, 0, 0);
    for (int frame = 0; frame < 2; frame++)
        sim_frame(s);
    for (uint32_t i = 0; i < list->placement_count; i++)
        unit = fmin(unit, pow(list->placements[i].to_view_origin[0][0], 2));
    assert_true(fabs(area / unit / (SIDE * SIDE) - 1) < 0.05);
    sim_destroy(s);
}

TEST(a_crowd_of_previews_fits_the_draw_list_too) {
    sim *s = sim_on_ground(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){.max_items = 100});
    for (int y = 0; y < 30; y++)
        for (int x = 0; x < 30; x++)
            place(s, weir_pack_scene(s->pack), x - 15, y, 0.002, 0);
    while (!s->commands.lists || !s->commands.lists[0].item_count)
        sim_frame(s);
    assert_true(s->commands.lists[0].batches[0].material->flags & WEIR_MATERIAL_PREVIEW);
    assert_in_range(s->commands.lists[0].item_count, 10, 100);
    sim_destroy(s);
}

TEST(packs_share_one_budget_and_their_equal_pages) {
    sim *s = sim_on_ground(WEIR_FETCH_BUFFER, 0, (weir_stream_desc){0});
    s->blind = true;
    sim_settle(s);
    weir_counters one = s->stats.residency.total;
    place(s, weir_pack_scene(open_settled(s, sim_ground())), 0, 0, 1, 1);
    sim_settle(s);
    assert_int_equal(s->stats.residency.total.resident_pages, 2 * one.resident_pages);
    assert_int_equal(s->stats.residency.total.resident_bytes, one.resident_bytes);
    uint64_t triangles = s->commands.lists[0].triangles;
    weir_stream_close(s->stream, s->pack);
    assert_int_equal(ids_drawn(s), 2);
    assert_int_equal(s->commands.lists[0].triangles * 2, triangles);
    sim_destroy(s);
}

TEST(many_packs_grow_the_page_tables_within_a_full_budget) {
    sim *s = sim_on_ground(WEIR_FETCH_BUFFER, 6 << 20, (weir_stream_desc){0});
    sim_settle(s);
    uint32_t first_size = s->commands.table_words;
    for (int i = 0; i < 13; i++)
        assert_int_equal(weir_pack_status(s->stream, open_settled(s, sim_ground()), NULL), WEIR_OK);
    assert_true(s->commands.table_words > first_size);
    sim_destroy(s);
}

TEST(packs_that_open_at_once_leave_room_for_their_roots_and_close_with_their_own_instances) {
    enum { PACKS = 60 };
    blob file = two_assets();
    /* The roots of all take 3 MiB, and their previews more than that again. */
    sim *s = sim_create(WEIR_FETCH_ATLAS, 5 << 20, (weir_stream_desc){0});
    weir_pack packs[PACKS];
    for (int i = 0; i < PACKS; i++) {
        weir_bytes bytes = sim_bytes(s, file);
        assert_int_equal(weir_stream_open(s->stream, &bytes, &packs[i], NULL), WEIR_OK);
    }
    for (uint64_t i = 0; i < 3 * PACKS; i++)
        place(s, weir_pack_scene(packs[i % PACKS]), 0, 0, 1, i % PACKS);
    sim_settle(s);
    for (int i = 0; i < PACKS; i++) {
        assert_int_equal(ids_drawn(s), ((uint64_t)1 << PACKS) - ((uint64_t)1 << i));
        assert_int_equal(weir_pack_status(s->stream, packs[i], NULL), WEIR_OK);
        weir_stream_close(s->stream, packs[i]);
    }
    sim_destroy(s);
}

TEST(each_pack_that_fails_gives_its_own_cause) {
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    blob file = two_assets();
    file.bytes[inspect(stored_path("two")).levels.ends[2] - 1] ^= 1;
    weir_pack packs[2];
    for (int i = 0; i < 2; i++) {
        weir_bytes bytes = sim_bytes(s, file);
        bytes.name = i ? "second" : "first";
        assert_int_equal(weir_stream_open(s->stream, &bytes, &packs[i], NULL), WEIR_OK);
    }
    sim_settle(s);
    for (int i = 0; i < 2; i++) {
        weir_error error;
        assert_int_equal(weir_pack_status(s->stream, packs[i], &error), WEIR_DAMAGED);
        assert_contains(error.message, i ? "second: geometry page" : "first: geometry page");
    }
    sim_destroy(s);
}

TEST(past_a_limit_a_call_is_refused_and_frames_go_on) {
    enum { HOST_CAP = 4 << 20 };
    sim *s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){.host_bytes = HOST_CAP});
    weir_instance_desc desc = {.asset = weir_pack_scene(open_settled(s, two_assets()))};
    weir_error error;
    weir_view views[WEIR_MAX_VIEWS + 1] = {0};
    assert_int_equal(weir_stream_update(s->stream, &(weir_frame){s->frame + 1, s->frame, views, WEIR_MAX_VIEWS + 1},
                                        &s->commands, &error),
                     WEIR_INVALID);
    assert_contains(error.message, "at most 16 views");
    assert_int_equal(weir_stream_set_budget(s->stream, (uint64_t)65 << 30, &error), WEIR_UNSUPPORTED);
    assert_contains(error.message, "at most 68719476736 bytes");
    uint32_t count = 0;
    for (weir_instance instance; weir_instance_create(s->stream, &desc, &instance, &error) == WEIR_OK; count++)
        assert_ok(weir_instance_hide(s->stream, instance, count != 0, &error));
    assert_true(error.status == WEIR_NO_MEMORY && count > HOST_CAP / 1024 && s->host_peak <= HOST_CAP);
    assert_int_equal(ids_drawn(s), 1);
    sim_destroy(s);
}

TEST(opening_and_closing_a_thousand_times_leaves_nothing) {
    sim *s = sim_create(WEIR_FETCH_BUFFER, 0, (weir_stream_desc){0});
    s->blind = true;
    uint64_t settled_bytes = 0;
    for (int round = 0; round <= 1000; round++) {
        weir_bytes bytes = sim_bytes(s, sim_ground());
        assert_int_equal(weir_stream_open(s->stream, &bytes, &s->pack, NULL), WEIR_OK);
        place(s, weir_pack_scene(s->pack), 0, 0, 1, 0);
        /* Closing at every stage, with reads and frames in flight. */
        s->latency = (uint32_t)round % 2;
        for (int frame = 0; frame < round % 13; frame++)
            sim_frame(s);
        weir_stream_close(s->stream, s->pack);
        if (round == 500 || round == 1000) {
            sim_settle(s);
            assert_int_equal(s->stats.residency.total.slabs, 0);
            assert_int_equal(((sim_disk *)bytes.user)->closed, 1);
            assert_true(!settled_bytes || s->host_bytes == settled_bytes);
            settled_bytes = s->host_bytes;
        }
    }
    sim_destroy(s);
}

TEST(a_region_or_a_predicted_view_loads_what_no_pixel_shows) {
    sim *s = sim_on_ground(WEIR_FETCH_BUFFER, 0, (weir_stream_desc){0});
    sim_look(s, -70, -90, 12, -70, -95);
    sim_settle(s);
    weir_texel_source found;
    for (int frame = 0; frame < 4; frame++) {
        assert_int_equal(
            weir_stream_want_region(s->stream,
                                    &(weir_region){s->texture, {0.8f, 0.1f}, {0.9f, 0.2f}, 200, 200, false}, NULL),
            WEIR_OK);
        sim_frame(s);
    }
    assert_true(weir_stream_find_texel(s->stream, s->texture, 0.85f, 0.15f, 0, &found, NULL) == WEIR_OK &&
                found.level == 1);

    weir_view shown = s->views[0];
    sim_look(s, -70, 60, 12, -70, 70);
    s->views[1] = s->views[0];
    s->views[1].predicted = true;
    s->views[0] = shown;
    s->view_count = 2;
    sim_settle(s);
    assert_true(weir_stream_find_texel(s->stream, s->texture, 0.15f, 0.15f, 0, &found, NULL) == WEIR_OK &&
                found.level == 0);
    sim_destroy(s);
}

TEST(damaged_pages_fall_back_to_their_parents_and_are_not_fetched_for_ever) {
    blob damaged = {keep(sim_ground().size, 1), sim_ground().size};
    memcpy(damaged.bytes, sim_ground().bytes, damaged.size);
    memset(damaged.bytes + damaged.size / 4, 0x55, damaged.size - damaged.size / 4);
    sim *s = sim_create(WEIR_FETCH_BUFFER, 0, (weir_stream_desc){0});
    s->pack = open_settled(s, damaged);
    place(s, weir_pack_scene(s->pack), 0, 0, 1, 0);
    sim_look(s, 0, -10, 8, 0, 0);
    sim_settle(s);
    assert_int_equal(s->stats.state, WEIR_STREAM_FAILED);
    assert_contains(s->stats.failure.message, "damaged");
    assert_true(s->commands.lists[0].triangles > 0);
    uint64_t reads = s->reads;
    for (int frame = 0; frame < 200; frame++)
        sim_frame(s);
    assert_int_equal(s->reads, reads);
    sim_destroy(s);
}

static sim *fail_to_load_close_up(uint64_t bad_end) {
    sim *s = sim_on_ground(WEIR_FETCH_BUFFER, 0, (weir_stream_desc){0});
    sim_look(s, 0, -600, 300, 0, 0);
    sim_settle(s);
    s->bad_end = bad_end;
    sim_look(s, 0, -10, 8, 0, 0);
    sim_settle(s);
    assert_int_equal(s->stats.state, WEIR_STREAM_FAILED);
    return s;
}

TEST(pages_that_failed_in_an_outage_load_once_it_is_over) {
    sim *s = fail_to_load_close_up(UINT64_MAX);
    uint64_t reads = s->reads, coarse_triangles = s->commands.lists[0].triangles;
    for (int frame = 0; frame < 40 * 60; frame++) {
        sim_frame(s);
        assert_int_equal(s->stats.state, WEIR_STREAM_FAILED);
    }
    assert_in_range(s->reads - reads, 5, 40);
    s->bad_end = 0;
    for (int frame = 0; frame < 270 && s->stats.state == WEIR_STREAM_FAILED; frame++)
        sim_frame(s);
    sim_settle(s);
    assert_int_equal(s->stats.state, WEIR_STREAM_SETTLED);
    assert_true(s->commands.lists[0].triangles > coarse_triangles);
    sim_destroy(s);
}

TEST(pages_that_keep_failing_are_tried_only_while_wanted_and_the_state_says_so_between_tries) {
    sim *s = fail_to_load_close_up(sim_ground().size - 1);
    for (int attempt = 0; attempt < 3; attempt++) {
        for (int frame = 0; s->stats.state == WEIR_STREAM_FAILED; frame++) {
            assert_in_range(frame, 0, 270);
            sim_frame(s);
        }
        sim_settle(s);
        assert_int_equal(s->stats.state, WEIR_STREAM_FAILED);
    }
    sim_look(s, 0, -600, 300, 0, 0);
    sim_settle(s);
    uint64_t reads = s->reads;
    for (int frame = 0; frame < 600; frame++)
        sim_frame(s);
    assert_int_equal(s->reads, reads);
    sim_destroy(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(things_are_found_by_name_once_they_have_arrived),
        cmocka_unit_test(of_many_names_each_is_found_and_of_equal_ones_the_first),
        cmocka_unit_test(instances_come_move_hide_and_go_in_the_next_frame),
        cmocka_unit_test(a_full_draw_list_coarsens_and_still_covers_the_crowd),
        cmocka_unit_test(a_crowd_of_previews_fits_the_draw_list_too),
        cmocka_unit_test(packs_share_one_budget_and_their_equal_pages),
        cmocka_unit_test(many_packs_grow_the_page_tables_within_a_full_budget),
        cmocka_unit_test(packs_that_open_at_once_leave_room_for_their_roots_and_close_with_their_own_instances),
        cmocka_unit_test(each_pack_that_fails_gives_its_own_cause),
        cmocka_unit_test(past_a_limit_a_call_is_refused_and_frames_go_on),
        cmocka_unit_test(opening_and_closing_a_thousand_times_leaves_nothing),
        cmocka_unit_test(a_region_or_a_predicted_view_loads_what_no_pixel_shows),
        cmocka_unit_test(pages_that_failed_in_an_outage_load_once_it_is_over),
        cmocka_unit_test(pages_that_keep_failing_are_tried_only_while_wanted_and_the_state_says_so_between_tries),
        cmocka_unit_test(damaged_pages_fall_back_to_their_parents_and_are_not_fetched_for_ever),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
