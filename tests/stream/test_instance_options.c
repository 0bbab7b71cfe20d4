/* Layers, shadows, occluders and replaced materials, as the draw lists show them. */
#include "base/vector.h"
#include "stream/sim.h"

#include <weir/marks.h>

static weir_error error;

static const weir_material RED = {.name = "red", .base_color = {1, 0, 0, 1}};

/* A pack with a textured ring, and a plain yard. */
typedef struct scene {
    sim *s;
    weir_pack pack;
    weir_asset ring, yard;
    const weir_material *textured;
} scene;

static scene open_scene(sim *s) {
    if (!s)
        s = sim_create(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    scene opened = {.s = s};
    weir_stream *stream = opened.s->stream;
    weir_bytes bytes = sim_bytes(opened.s, stored_pack("two"));
    assert_ok(weir_stream_open(stream, &bytes, &opened.pack, &error));
    sim_settle(opened.s);
    assert_ok(weir_pack_find_asset(stream, opened.pack, "ring", &opened.ring, &error));
    assert_ok(weir_pack_find_asset(stream, opened.pack, "yard", &opened.yard, &error));
    assert_ok(weir_pack_find_material(stream, opened.pack, "textured", &opened.textured, &error));
    return opened;
}

static weir_instance place(sim *s, weir_asset asset, uint64_t id) {
    weir_instance instance;
    assert_ok(weir_instance_create(s->stream, &(weir_instance_desc){asset, .id = id}, &instance, &error));
    return instance;
}

static void replace(sim *s, weir_instance instance, const weir_material *original, const weir_material *with) {
    assert_ok(weir_instance_replace_material(s->stream, instance, original, with, &error));
}

/* The material of the instance's last batch in that list, or NULL if it is not drawn. */
static const weir_material *material_in(const weir_draw_list *list, uint64_t id) {
    const weir_material *found = NULL;
    for (const weir_batch *batch = list->batches; batch < list->batches + list->batch_count; batch++)
        for (uint32_t i = 0; i < batch->draw_count; i++) {
            const weir_draw *draw = &list->draws[batch->first_draw + i];
            for (uint32_t item = draw->first_item; item < draw->first_item + draw->item_count; item++)
                found = list->placements[list->items[item].placement].id == id ? batch->material : found;
        }
    return found;
}

static const weir_material *drawn_with(sim *s, uint64_t id) {
    sim_frame(s);
    return material_in(&s->commands.lists[0], id);
}

static uint64_t host_bytes(const sim *s) {
    weir_stream_stats stats;
    weir_stream_get_stats(s->stream, &stats);
    return stats.host_bytes;
}

/* Then settles again. */
static void assert_noticed(sim *s, bool noticed) {
    assert_int_equal(weir_stream_take_changes(s->stream).count != 0, noticed);
    sim_frame(s);
    assert_int_equal(s->stats.state == WEIR_STREAM_LOADING, noticed);
    sim_settle(s);
}

TEST(each_change_unsettles_the_stream_and_reaches_caches_and_no_repeat_does) {
    scene shown = open_scene(NULL);
    sim *s = shown.s;
    weir_instance ring = place(s, shown.ring, 1);
    sim_settle(s);
    weir_stream_take_changes(s->stream);
    for (int step = 0; step < 10; step++) {
        if (step / 2 == 0)
            assert_ok(weir_instance_set_layers(s->stream, ring, 3, &error));
        else if (step / 2 == 1)
            assert_ok(weir_instance_cast_shadow(s->stream, ring, false, &error));
        else if (step / 2 == 2)
            assert_ok(weir_instance_occlude(s->stream, ring, false, &error));
        else if (step / 2 == 3)
            assert_ok(weir_material_occlude(s->stream, shown.textured, false, &error));
        else
            replace(s, ring, shown.textured, &RED);
        assert_noticed(s, step % 2 == 0);
    }
    sim_destroy(s);
}

static bool is_drawn_when_settled(sim *s, uint64_t id) {
    sim_settle(s);
    return drawn_with(s, id) != NULL;
}

TEST(a_wall_stops_hiding_things_when_it_or_its_material_says_so) {
    scene shown = open_scene(NULL);
    sim *s = shown.s;
    weir_asset sheet;
    assert_ok(weir_pack_find_asset(s->stream, shown.pack, "left", &sheet, &error));
    weir_instance wall = place(s, sheet, 1);
    weir_transform at = transform_scale_and_move(4, (vec3){0, 0, 2});
    assert_ok(weir_instance_move(s->stream, wall, &at, &error));
    place(s, shown.ring, 2);
    s->views[0] = (weir_view){.eye = {0, 0, 9}, .width = SIM_WIDTH, .height = SIM_HEIGHT, .occlusion = true};
    const weir_material *plain = drawn_with(s, 1);
    const weir_material others[] = {
        {.alpha = WEIR_ALPHA_BLEND}, {.alpha = WEIR_ALPHA_MASK}, {.flags = WEIR_MATERIAL_NO_OCCLUDER}};
    for (size_t i = 0; i < WEIR_COUNT(others); i++) {
        replace(s, wall, plain, &RED);
        assert_false(is_drawn_when_settled(s, 2));
        replace(s, wall, plain, &others[i]);
        assert_non_null(drawn_with(s, 2));
    }
    replace(s, wall, plain, NULL);
    assert_false(is_drawn_when_settled(s, 2));
    assert_ok(weir_instance_occlude(s->stream, wall, false, &error));
    assert_non_null(drawn_with(s, 2));
    assert_ok(weir_instance_occlude(s->stream, wall, true, &error));
    assert_false(is_drawn_when_settled(s, 2));
    assert_ok(weir_material_occlude(s->stream, plain, false, &error));
    assert_non_null(drawn_with(s, 2));
    sim_destroy(s);
}

TEST(one_material_or_all_are_replaced_and_restored) {
    scene shown = open_scene(NULL);
    sim *s = shown.s;
    weir_instance ring = place(s, shown.ring, 1), yard = place(s, shown.yard, 2);
    place(s, shown.ring, 3);
    const weir_material *plain = drawn_with(s, 2);
    char name[] = "mine";
    replace(s, ring, shown.textured, &(weir_material){.name = name});
    replace(s, yard, shown.textured, &RED);
    name[0] = 'w';
    assert_string_equal(drawn_with(s, 1)->name, "mine");
    assert_string_equal(drawn_with(s, 1)->extras, "");
    assert_true(drawn_with(s, 2) == plain && drawn_with(s, 3) == shown.textured);
    replace(s, yard, plain, shown.textured);
    assert_ptr_equal(drawn_with(s, 2), shown.textured);

    replace(s, yard, NULL, &RED);
    replace(s, ring, NULL, &RED);
    replace(s, ring, shown.textured, NULL);
    assert_string_equal(drawn_with(s, 2)->name, "red");
    assert_ptr_equal(drawn_with(s, 1), shown.textured);
    /* The list's materials outlast their last user. */
    const weir_material *red = drawn_with(s, 2);
    replace(s, ring, NULL, NULL);
    replace(s, yard, NULL, NULL);
    assert_string_equal(red->name, "red");
    assert_ptr_equal(drawn_with(s, 2), plain);
    sim_destroy(s);
}

TEST(a_crowd_in_one_paint_shares_its_draws_and_its_memory) {
    enum { CROWD = 2000 };
    scene shown = open_scene(NULL);
    sim *s = shown.s;
    static weir_instance crowd[CROWD];
    for (int i = 0; i < CROWD; i++)
        crowd[i] = place(s, shown.yard, i);
    const weir_material *plain = drawn_with(s, 0);
    for (int i = 0; i < CROWD; i++)
        replace(s, crowd[i], plain, &RED);
    uint64_t before = host_bytes(s);
    for (int i = 0; i < CROWD; i++)
        replace(s, crowd[i], plain, &(weir_material){.base_color = {(float)(i % 40) / 40}});
    assert_in_range(host_bytes(s) - before, 1, 40 * 600);
    sim_frame(s);
    const weir_draw_list *list = &s->commands.lists[0];
    assert_true(list->item_count == 2 * CROWD && list->batch_count == 40 && list->draw_count == 40);
    before = host_bytes(s);
    for (int i = 0; i < CROWD; i++)
        assert_ok(weir_instance_destroy(s->stream, crowd[i], &error));
    sim_frame(s);
    assert_true(host_bytes(s) + 40 * sizeof(weir_material) < before);
    sim_destroy(s);
}

TEST(replacements_from_a_pack_are_forgotten_when_it_closes) {
    scene shown = open_scene(NULL), other = open_scene(shown.s);
    sim *s = shown.s;
    weir_material tinted = *other.textured;
    tinted.base_color[0] = 0.5f;
    weir_instance rings[4];
    for (int i = 0; i < 4; i++)
        rings[i] = place(s, shown.ring, i);
    replace(s, rings[0], shown.textured, other.textured);
    replace(s, rings[1], NULL, &tinted);
    replace(s, rings[2], NULL, &RED);
    replace(s, rings[2], shown.textured, &tinted);
    replace(s, rings[3], NULL, other.textured);
    assert_ok(weir_marks_start(s->stream, rings[3], NULL, &error));
    uint32_t texture = tinted.maps[WEIR_MAP_BASE_COLOR].texture;
    for (int i = 0; i < 4; i++)
        assert_int_equal(drawn_with(s, i)->maps[WEIR_MAP_BASE_COLOR].texture, texture);

    weir_stream_close(s->stream, other.pack);
    assert_true(drawn_with(s, 0) == shown.textured && drawn_with(s, 1) == shown.textured);
    assert_string_equal(drawn_with(s, 2)->name, "red");
    assert_int_equal(drawn_with(s, 3)->maps[0].texture, shown.textured->maps[0].texture);
    assert_int_equal(weir_instance_replace_material(s->stream, rings[0], NULL, &tinted, &error), WEIR_INVALID);
    assert_contains(error.message, "handle of an open pack's texture");
    sim_destroy(s);
}

TEST(marks_show_on_a_replacement_that_keeps_their_texture_and_follow_its_flags) {
    scene shown = open_scene(NULL);
    sim *s = shown.s;
    weir_instance ring = place(s, shown.ring, 1);
    assert_ok(weir_mark_disc(s->stream, ring, &(weir_paint){0}, 0.5, 0.5, 0.1, NULL, &error));
    sim_settle(s);
    uint32_t base = shown.textured->maps[0].texture, marked = weir_marks_texture(s->stream, ring, base);
    assert_int_not_equal(marked, base);
    assert_ok(weir_material_occlude(s->stream, shown.textured, false, &error));
    assert_true(drawn_with(s, 1)->flags & WEIR_MATERIAL_NO_OCCLUDER);
    assert_ok(weir_material_occlude(s->stream, shown.textured, true, &error));
    assert_false(drawn_with(s, 1)->flags & WEIR_MATERIAL_NO_OCCLUDER);

    weir_material tinted = *shown.textured;
    tinted.base_color[0] = 0.5f;
    replace(s, ring, shown.textured, &tinted);
    const weir_material *drawn = drawn_with(s, 1);
    assert_true(drawn->base_color[0] == 0.5f && drawn->maps[0].texture == marked);
    assert_ok(weir_marks_clear(s->stream, ring, &error));
    drawn = drawn_with(s, 1);
    assert_true(drawn->base_color[0] == 0.5f && drawn->maps[0].texture == base);
    sim_destroy(s);
}

TEST(a_replacement_for_all_shows_on_the_preview) {
    sim *s = sim_on_ground(WEIR_FETCH_ATLAS, 0, (weir_stream_desc){0});
    replace(s, s->ground, NULL, &RED);
    uint32_t flags_seen = 0;
    while (weir_pack_status(s->stream, s->pack, NULL) == WEIR_NOT_READY) {
        sim_frame(s);
        for (uint32_t i = 0; i < s->commands.lists[0].batch_count; i++) {
            assert_string_equal(s->commands.lists[0].batches[i].material->name, "red");
            flags_seen |= s->commands.lists[0].batches[i].material->flags;
        }
    }
    assert_int_equal(flags_seen, WEIR_MATERIAL_PREVIEW);
    sim_destroy(s);
}

TEST(a_refused_replacement_changes_nothing) {
    scene shown = open_scene(NULL), other = open_scene(shown.s);
    sim *s = shown.s;
    weir_instance ring = place(s, shown.ring, 1);
    assert_int_equal(weir_instance_replace_material(s->stream, ring, other.textured, &RED, &error), WEIR_INVALID);
    assert_contains(error.message, "not one of the instance's pack");
    assert_int_equal(weir_instance_replace_material(s->stream, ring, NULL, &(weir_material){.alpha = 3}, NULL),
                     WEIR_INVALID);
    assert_int_equal(weir_material_occlude(s->stream, &RED, false, NULL), WEIR_INVALID);
    weir_status status = WEIR_NO_MEMORY;
    int64_t allowed = 0;
    for (; status == WEIR_NO_MEMORY; allowed++) {
        assert_ptr_equal(drawn_with(s, 1), shown.textured);
        s->allocations_left = allowed;
        status = weir_instance_replace_material(s->stream, ring, NULL, &RED, NULL);
        s->allocations_left = -1;
    }
    assert_true(status == WEIR_OK && allowed > 4);
    sim_destroy(s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_change_unsettles_the_stream_and_reaches_caches_and_no_repeat_does),
        cmocka_unit_test(a_wall_stops_hiding_things_when_it_or_its_material_says_so),
        cmocka_unit_test(one_material_or_all_are_replaced_and_restored),
        cmocka_unit_test(a_crowd_in_one_paint_shares_its_draws_and_its_memory),
        cmocka_unit_test(replacements_from_a_pack_are_forgotten_when_it_closes),
        cmocka_unit_test(marks_show_on_a_replacement_that_keeps_their_texture_and_follow_its_flags),
        cmocka_unit_test(a_replacement_for_all_shows_on_the_preview),
        cmocka_unit_test(a_refused_replacement_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
