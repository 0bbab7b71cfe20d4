/* Packs that were written once must always open, and give what content.h says. */
#include "pack/content.h"
#include "pack/player.h"

static weir_error error;

static player *settled(const char *path) {
    weir_bytes bytes = bytes_of(read_file(path));
    player *p = player_open(&bytes, (player_desc){.fetch = WEIR_FETCH_BUFFER});
    player_settle(p, 100);
    assert_int_equal(p->stats.state, WEIR_STREAM_SETTLED);
    return p;
}

static void check_map(const player *p, const char *name, weir_format format, map_content content, int tolerance) {
    uint32_t handle;
    weir_texture_info info;
    assert_ok(weir_pack_find_texture(p->stream, p->pack, name, &handle, &info, &error));
    assert_true(info.format == format && info.height == MAP_HEIGHT);
    /* Level 2 is in most maps' tails, and its blocks are still the squares. */
    for (uint32_t level = 0; level <= 2; level += 2) {
        for (uint32_t y = 0; y < info.height >> level; y++) {
            for (uint32_t x = 0; x < info.width >> level; x++) {
                uint8_t expected[4];
                map_texel(content, x << level, y << level, expected);
                const uint8_t *texel = device_texel(&p->device, handle, level, x, y);
                for (int c = 0; c < (content == NORMALS ? 2 : 4); c++)
                    assert_in_range(abs(texel[c] - expected[c]), 0, tolerance);
            }
        }
    }
}

TEST(the_fixtures_verify_and_say_what_they_hold) {
    const char *paths[] = {SCENE_FIXTURE, IMAGE_FIXTURE};
    for (uint32_t image = 0; image < 2; image++) {
        blob file = read_file(paths[image]);
        weir_bytes bytes = bytes_of(file);
        weir_pack_info info;
        uint64_t bad_pages;
        assert_ok(weir_pack_peek(&bytes, &info, &error));
        assert_ok(weir_pack_verify(&bytes, NULL, &bad_pages, &error));
        assert_true(info.version == 1 && info.bytes == file.size && info.image == image && info.up_axis == 1);
        assert_int_equal(info.triangles, image ? 2 : 2 * HILL_CELLS * HILL_CELLS + 4);
        assert_true(info.assets == (image ? 1 : 3) && info.textures == (image ? 1 : 4));
        assert_float_equal(info.high[0] - info.low[0], image ? MAP_WIDTH : 8, 1e-3);
    }
}

TEST(their_textures_have_the_texels_that_were_baked) {
    player *p = settled(SCENE_FIXTURE);
    check_map(p, "hill-0", WEIR_FORMAT_BC7, COLORS, 2);
    check_map(p, "hill-1", WEIR_FORMAT_BC5, NORMALS, 1);
    check_map(p, "card-0", WEIR_FORMAT_BC7, FADING_COLORS, 24);
    check_map(p, "chart-0", WEIR_FORMAT_RGBA8, COLORS, 0);
    assert_ok(player_close(p, &error));
    p = settled(IMAGE_FIXTURE);
    check_map(p, "chart", WEIR_FORMAT_RGBA8, COLORS, 0);
    assert_ok(player_close(p, &error));
}

TEST(the_scene_has_its_surfaces_materials_and_names) {
    static const char *const names[] = {"hill", "card", "chart"};
    player *p = settled(SCENE_FIXTURE);
    assert_int_equal(p->commands.lists[0].triangles, p->info.triangles);
    for (int asset = 0; asset < 3; asset++) {
        weir_asset found, node;
        const weir_material *material;
        assert_ok(weir_pack_find_asset(p->stream, p->pack, names[asset], &found, &error));
        assert_ok(weir_pack_find_asset(p->stream, p->pack, text("%s square", names[asset]), &node, &error));
        assert_ok(weir_pack_find_material(p->stream, p->pack, names[asset], &material, &error));
        assert_true(found.node < node.node && material->roughness == 0.25f);
        assert_int_equal(material->alpha, asset == 1 ? WEIR_ALPHA_BLEND : WEIR_ALPHA_OPAQUE);
        assert_int_equal(material->flags, asset == 1 ? WEIR_MATERIAL_TWO_SIDED : 0);
        assert_string_equal(material->extras, asset == 2 ? "{\"page\":7}" : "");
        for (int i = 0; i < (HILL_CELLS - 1) * (HILL_CELLS - 1); i++) {
            int column = 1 + i % (HILL_CELLS - 1), row = 1 + i / (HILL_CELLS - 1);
            double u = (double)column / HILL_CELLS, v = (double)row / HILL_CELLS, x = 2 * u - 1, y = 1 - 2 * v;
            weir_hit hit;
            assert_ok(weir_stream_cast_ray(p->stream, &(weir_ray){{3 * asset + x, y, 1}, {0, 0, -1}, .wait = true},
                                           &hit, &error));
            assert_true(hit.node == node.node && hit.material == material);
            assert_float_equal(hit.position[2], asset ? 0 : hill_height(x, y), 2 * p->info.quantisation_error);
            assert_float_equal(hit.uv[0][0], u, 1e-3);
            assert_float_equal(hit.uv[0][1], v, 1e-3);
        }
    }
    assert_true(p->info.quantisation_error < 1e-3);
    assert_ok(player_close(p, &error));
}

TEST(the_preview_draws_before_the_catalog_has_come) {
    blob file = read_file(SCENE_FIXTURE);
    weir_bytes bytes = bytes_of(file);
    weir_pack_info info;
    assert_ok(weir_pack_inspect(&bytes, &info, &error));
    bytes = bytes_of((blob){file.bytes, info.first_picture_bytes});
    player *p = player_open(&bytes, (player_desc){0});
    player_settle(p, 100);
    const weir_draw_list *list = &p->commands.lists[0];
    assert_true(list->triangles > 100 && list->batches[0].material->flags & WEIR_MATERIAL_PREVIEW);
    assert_ok(player_close(p, &error));
}

TEST(a_newer_version_is_refused_by_its_number) {
    blob file = read_file(IMAGE_FIXTURE);
    file.bytes[8] = 3;
    /* Nothing else is known of its layout, not even its header's size. */
    for (size_t size = file.size; size >= 12; size = size == 12 ? 0 : 12) {
        weir_bytes bytes = bytes_of((blob){file.bytes, size});
        assert_int_equal(play(&bytes, (player_desc){0}, &error), WEIR_UNSUPPORTED);
        assert_string_equal(error.message,
                            "pack in memory: the pack has format version 3, and this Weir reads up to 2");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fixtures_verify_and_say_what_they_hold),
        cmocka_unit_test(their_textures_have_the_texels_that_were_baked),
        cmocka_unit_test(the_scene_has_its_surfaces_materials_and_names),
        cmocka_unit_test(the_preview_draws_before_the_catalog_has_come),
        cmocka_unit_test(a_newer_version_is_refused_by_its_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
