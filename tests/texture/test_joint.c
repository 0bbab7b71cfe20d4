/* Materials whose maps are coded together, and pages that their parents predict, through each way of reading them.
 */
#include "support/material.h"
#include "support/stage.h"
#include "texture/texels.h"

#include <weir/extract.h>
#include <weir/marks.h>
#include <weir/merge.h>

enum { WIDTH = 1024, HEIGHT = 256 };

static weir_error error;

static const char *model(void) {
    static const char *path;
    return path = WEIR_OR(path, write_material("m", WIDTH, HEIGHT, false));
}

static const char *joint_pack(void) {
    static const char *path;
    return path = WEIR_OR(path, bake(model(), NULL));
}

/* Z is not stored. */
static double psnr_of_map(picture found, picture source, uint32_t map) {
    for (size_t i = 0; map == NORMAL_MAP && i < (size_t)found.width * found.height; i++)
        found.rgba[4 * i + 2] = source.rgba[4 * i + 2];
    return psnr(found, source);
}

static void assert_extracts(const char *pack, const char *name, bool small_orm) {
    weir_bytes bytes;
    assert_ok(weir_bytes_open_file(pack, NULL, &bytes, &error));
    assert_ok(weir_pack_extract(&bytes, &(weir_extract_desc){scratch("out"), .overwrite = true}, &error));
    for (uint32_t map = 0; map < MATERIAL_MAPS; map++) {
        uint32_t shift = small_orm && map == ORM_MAP;
        picture found = read_png(scratch(text("out/%s-%u.png", name, map)));
        assert_true(psnr_of_map(found, material_map(map, WIDTH >> shift, HEIGHT >> shift), map) > 40);
    }
}

TEST(maps_that_move_together_take_half_the_bits_and_say_so) {
    weir_pack_info info = inspect(joint_pack());
    assert_int_equal(info.joint_materials, 1);
    assert_true(info.joint_bits > 4 && info.joint_bits < 12 && info.joint_psnr > 39);
    assert_extracts(joint_pack(), "m", false);
    assert_int_equal(inspect(bake(model(), &(weir_bake_desc){.separate_maps = true})).joint_materials, 0);
    assert_int_equal(inspect(bake(model(), &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS})).joint_materials,
                     0);
}

TEST(maps_may_differ_in_size) {
    const char *pack = bake(write_material("mixed", WIDTH, HEIGHT, true), NULL);
    assert_int_equal(inspect(pack).joint_materials, 1);
    assert_extracts(pack, "mixed", true);
}

TEST(shards_and_merges_keep_joint_pages) {
    const char *parts[2];
    for (uint32_t i = 0; i < 2; i++)
        parts[i] = bake(model(), &(weir_bake_desc){.shard = i + 1, .shard_count = 2});
    weir_merge_desc desc = {parts, 2, .output = scratch("merged.weir")};
    assert_ok(weir_merge(&desc, NULL, &error));
    assert_true(same_files(desc.output, joint_pack()));
    parts[0] = bake(write_material("mixed", WIDTH, HEIGHT, true), NULL);
    parts[1] = joint_pack();
    assert_ok(weir_merge(&desc, NULL, &error));
    assert_int_equal(inspect(desc.output).joint_materials, 2);
    assert_extracts(desc.output, "m", false);
    assert_extracts(desc.output, "mixed", true);
}

TEST(the_cpu_sampler_gives_each_map_from_any_layout) {
    weir_layout layouts[] = {weir_layout_plan(WEIR_FETCH_BUFFER, 64 << 20),
                             weir_layout_plan(WEIR_FETCH_ATLAS, 64 << 20)};
    for (size_t i = 0; i < WEIR_COUNT(layouts) * MATERIAL_MAPS; i++) {
        uint32_t map = i % MATERIAL_MAPS;
        texture_probe probe =
            probe_open(joint_pack(), text("m-%u", map), (weir_sampler_desc){.layout = layouts[i / MATERIAL_MAPS]});
        assert_true(psnr_of_map(probe_level(&probe, 0), material_map(map, WIDTH, HEIGHT), map) > 39);
        probe_close(&probe);
    }
}

TEST(a_predicted_page_is_neither_stored_nor_loaded) {
    const char *pack = bake(write_png(scratch("flat.png"), picture_flat(2048, 2048, 0xff336699)), NULL);
    texture_probe probe = probe_open(pack, "flat", (weir_sampler_desc){0});
    assert_texel_near(texel_at(probe_level(&probe, 1), 700, 300), 0xff336699, 1);
    weir_stream_stats stats;
    weir_stream_get_stats(probe.stream, &stats);
    assert_in_range(stats.residency.pools[WEIR_FORMAT_RGBA8].resident_pages, 1, 3);
    weir_texel_source found;
    assert_ok(weir_stream_find_texel(probe.stream, probe.texture, 0.3f, 0.3f, 0, &found, &error));
    assert_true(found.level > 0 && found.finest);
    probe_close(&probe);
}

static stage lit_stage(const char *pack) {
    stage shown = stage_open(pack, (weir_headless_desc){.width = 512, .height = 256});
    shown.lighting = (weir_lighting){0};
    stage_look(&shown, 0, 0, 1.2, 0, 0, 0);
    return shown;
}

static picture lit_picture(const char *pack, weir_stream_stats *stats) {
    stage shown = lit_stage(pack);
    picture drawn = stage_settle(&shown);
    *stats = shown.stats;
    stage_close(&shown);
    return drawn;
}

TEST(a_lit_picture_is_like_the_lossless_one_and_reads_each_page_once) {
    weir_stream_stats joint, separate;
    picture exact = lit_picture(bake(model(), &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS}), &separate);
    assert_true(psnr(lit_picture(joint_pack(), &joint), exact) > 40);
    assert_true(joint.read_bytes <= inspect(joint_pack()).bytes + 4096);
    lit_picture(bake(model(), &(weir_bake_desc){.separate_maps = true}), &separate);
    if (getenv("WEIR_TEST_ATLAS"))
        assert_true(joint.residency.total.resident_bytes < separate.residency.total.resident_bytes * 9 / 10);
}

TEST(a_mark_on_each_map_stays_through_switches_of_mode_and_is_undone) {
    stage shown = lit_stage(joint_pack());
    picture plain = stage_settle(&shown), marked = plain;
    assert_ok(weir_marks_start(shown.stream, shown.scene, &(weir_marks_desc){.undo_steps = 1}, &error));
    const weir_map_kind kinds[] = {WEIR_MAP_BASE_COLOR, WEIR_MAP_NORMAL, WEIR_MAP_METAL_ROUGH};
    for (size_t i = 0; i < WEIR_COUNT(kinds); i++) {
        weir_paint paint = {.brush = {.value = {0.9f, 0.1f, 1, 1}}, .map = kinds[i]};
        assert_ok(
            weir_mark_disc(shown.stream, shown.scene, &paint, 0.2 + 0.2 * (double)i, 0.5, 0.08, NULL, &error));
        picture before = marked;
        marked = stage_settle(&shown);
        assert_true(psnr(marked, before) < 38);
        assert_texel_near(texel_at(marked, 256, 10), texel_at(plain, 256, 10), 3);
    }
    for (int turn = 0; getenv("WEIR_TEST_ATLAS") && turn < 2; turn++) {
        assert_ok(
            weir_stream_set_decode(shown.stream, turn ? WEIR_DECODE_PER_SAMPLE : WEIR_DECODE_ON_RESIDENCY, &error));
        do {
            stage_step(&shown);
            assert_true(psnr(stage_picture(&shown), marked) > 45);
        } while (shown.stats.state == WEIR_STREAM_LOADING);
    }
    assert_ok(weir_marks_undo(shown.stream, shown.scene, &error));
    assert_true(psnr(stage_settle(&shown), plain) > 60);
    stage_close(&shown);
}

TEST(a_small_budget_still_draws_and_recovers) {
    stage shown = lit_stage(joint_pack());
    picture sharp = stage_settle(&shown);
    for (uint64_t spare = 0; spare <= 1 << 20; spare += 1 << 18) {
        assert_ok(weir_headless_set_budget(shown.headless, shown.stats.residency.minimum_bytes + spare, &error));
        assert_true(psnr(stage_settle(&shown), sharp) > 20);
    }
    assert_ok(weir_headless_set_budget(shown.headless, shown.budget_bytes, &error));
    assert_true(psnr(stage_settle(&shown), sharp) > 60);
    stage_close(&shown);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_that_move_together_take_half_the_bits_and_say_so),
        cmocka_unit_test(maps_may_differ_in_size),
        cmocka_unit_test(shards_and_merges_keep_joint_pages),
        cmocka_unit_test(the_cpu_sampler_gives_each_map_from_any_layout),
        cmocka_unit_test(a_predicted_page_is_neither_stored_nor_loaded),
        cmocka_unit_test(a_lit_picture_is_like_the_lossless_one_and_reads_each_page_once),
        cmocka_unit_test(a_mark_on_each_map_stays_through_switches_of_mode_and_is_undone),
        cmocka_unit_test(a_small_budget_still_draws_and_recovers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
