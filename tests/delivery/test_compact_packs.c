/* Whole compact packs: their pictures, their gutters, and making them from other packs and from shards. */
#include "sample.h"
#include "support/material.h"
#include "support/stage.h"

#include <weir/merge.h>

static const weir_bake_desc COMPACT = {.quality = WEIR_QUALITY_COMPACT};

static const char *merge_as(const char *const *inputs, size_t count, weir_merge_desc desc) {
    static int merges;
    desc.inputs = inputs;
    desc.input_count = count;
    desc.output = scratch(text("merged-%d.weir", merges++));
    weir_error error;
    assert_ok(weir_merge(&desc, NULL, &error));
    weir_bytes bytes;
    assert_ok(weir_bytes_open_file(desc.output, NULL, &bytes, &error));
    assert_ok(weir_pack_verify(&bytes, NULL, &(uint64_t){0}, &error));
    return desc.output;
}

static const char *convert(const char *pack) {
    return merge_as(&pack, 1, (weir_merge_desc){.quality = WEIR_QUALITY_COMPACT});
}

/* Framed as `like` is, and at full detail. */
static picture show(const char *pack, const char *like) {
    stage framing = stage_open(like, (weir_headless_desc){0}), viewer = stage_open(pack, (weir_headless_desc){0});
    viewer.view = framing.view;
    viewer.view.error_pixels = 0.01f;
    stage_close(&framing);
    picture image = stage_settle(&viewer);
    stage_close(&viewer);
    return image;
}

TEST(a_compact_pack_is_a_quarter_of_the_size_and_looks_the_same) {
    const char *standard = sample_pack(), *compact = bake(sample_model("sample", 1), &COMPACT);
    weir_pack_info info = inspect(compact);
    assert_true(info.bytes * 4 < inspect(standard).bytes && info.first_picture_bytes <= 32 << 10);
    assert_in_range(info.bytes - info.first_picture_bytes - info.geometry_bytes - info.texture_bytes, 100, 1000);
    assert_true(psnr(show(compact, standard), show(standard, standard)) > 40);
}

TEST(a_merge_converts_a_pack_to_about_what_a_bake_gives) {
    const char *model = sample_model("sample", 1),
               *exact = bake(model, &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS});
    weir_pack_info baked = inspect(bake(model, &COMPACT));
    picture wanted = show(exact, exact);
    const char *sources[] = {exact, sample_pack()};
    for (size_t i = 0; i < WEIR_COUNT(sources); i++) {
        const char *converted = convert(sources[i]);
        weir_pack_info info = inspect(converted);
        assert_true(info.compact && info.triangles == baked.triangles && info.bytes * 5 < baked.bytes * 6);
        assert_true(info.quantisation_error >= baked.quantisation_error);
        assert_true(psnr(show(converted, exact), wanted) > 39);
        assert_true(same_files(convert(converted), converted));
    }
}

TEST(joint_pages_and_packs_of_version_1_convert) {
    const char *sources[] = {bake(write_material("joint", 256, 256, true), NULL),
                             WEIR_SOURCE_DIR "/tests/fixtures/scene-1.weir",
                             WEIR_SOURCE_DIR "/tests/fixtures/image-1.weir"};
    for (size_t i = 0; i < WEIR_COUNT(sources); i++) {
        const char *converted = convert(sources[i]);
        weir_pack_info info = inspect(converted);
        assert_true(info.compact && info.compact_psnr >= 40 && !info.joint_materials &&
                    info.image == inspect(sources[i]).image);
        assert_true(psnr(show(converted, sources[i]), show(sources[i], sources[i])) > 36);
    }
}

TEST(a_merge_can_lower_the_precision_of_a_compact_pack) {
    const char *pack = bake(sample_model("sample", 1), &COMPACT);
    weir_pack_info before = inspect(pack);
    weir_pack_info fewer_bits = inspect(
        merge_as(&pack, 1, (weir_merge_desc){.quality = WEIR_QUALITY_COMPACT, .precision.position_bits = 10}));
    assert_true(fewer_bits.geometry_bytes < before.geometry_bytes &&
                fewer_bits.texture_bytes == before.texture_bytes);
    assert_true(fewer_bits.quantisation_error > 16 * before.quantisation_error);
    weir_pack_info noisier =
        inspect(merge_as(&pack, 1, (weir_merge_desc){.quality = WEIR_QUALITY_COMPACT, .precision = {0, 30}}));
    assert_true(noisier.geometry_bytes == before.geometry_bytes &&
                noisier.texture_bytes * 2 < before.texture_bytes);
    weir_error error;
    assert_int_equal(
        weir_merge(&(weir_merge_desc){&pack, 1, scratch("high.weir"), .quality = WEIR_QUALITY_HIGH}, NULL, &error),
        WEIR_INVALID);
}

TEST(shards_of_a_compact_bake_merge_to_its_pack) {
    const char *model = sample_model("sample", 1), *shards[2];
    for (uint32_t i = 0; i < 2; i++) {
        weir_error error;
        weir_bake_desc desc = {&model,
                               1,
                               shards[i] = scratch(text("%u.shard", i)),
                               .quality = WEIR_QUALITY_COMPACT,
                               .shard = i + 1,
                               .shard_count = 2};
        assert_ok(weir_bake(&desc, NULL, &error));
    }
    assert_true(same_files(merge_as(shards, 2, (weir_merge_desc){.threads = 1}), bake(model, &COMPACT)));
}

/* The one chart is the left 251 texels. Returns red just outside its edge at level 1, which filtering reaches. */
static uint8_t red_at_chart_edge(uint8_t gutter_red) {
    enum { SIDE = 512, CHART = 251 };
    picture map = picture_create(SIDE, 2 * SIDE);
    for (uint32_t i = 0; i < 2 * SIDE * SIDE; i++)
        memcpy(map.rgba + 4 * (size_t)i, (uint8_t[]){i % SIDE < CHART ? 200 : gutter_red, 90, 90, 255}, 4);
    test_mesh sheet = mesh_sheet(1, 1, 0);
    for (uint32_t i = 0; i < sheet.vertex_count; i++)
        sheet.uvs[2 * i] *= (CHART - 0.6f) / SIDE;
    opened_pack *opened = pack_open(
        bake(write_model("atlas", &(test_model){&sheet, 1, TEXTURED_MATERIAL, .images = &map, .image_count = 1}),
             &COMPACT));
    const weir_texture *texture = opened->reader.catalog.textures;
    weir_reader_op op = {.form = WEIR_FORM_BC7,
                         .page = texture->first_page + texture->pyramid.first_page[1],
                         .raw = opened->raw,
                         .scratch = opened->scratch,
                         .keeps_texels = true};
    weir_error error;
    assert_ok(weir_reader_await(&opened->reader, weir_reader_read_page, &op, &error));
    pack_close(opened);
    return opened->raw[4 * (60 * WEIR_PAGE_SIDE + WEIR_PAGE_BORDER + CHART / 2 + 2)];
}

TEST(a_bare_gutter_does_not_bleed_into_a_compact_atlas) {
    assert_in_range(red_at_chart_edge(0), 194, 206);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_compact_pack_is_a_quarter_of_the_size_and_looks_the_same),
        cmocka_unit_test(a_merge_converts_a_pack_to_about_what_a_bake_gives),
        cmocka_unit_test(joint_pages_and_packs_of_version_1_convert),
        cmocka_unit_test(a_merge_can_lower_the_precision_of_a_compact_pack),
        cmocka_unit_test(shards_of_a_compact_bake_merge_to_its_pack),
        cmocka_unit_test(a_bare_gutter_does_not_bleed_into_a_compact_atlas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
