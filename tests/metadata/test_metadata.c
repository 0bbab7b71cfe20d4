/* Credit and georeferencing: from each format into a pack, through merges and shards, and out again by `info` and
 * `extract`. The expected placements are what gdalinfo reports for such files. */
#include "metadata/credited_files.h"
#include "pack/loose.h"
#include "support/program.h"
#include "support/sweep.h"
#include "support/world.h"

#include <jansson.h>
#include <unistd.h>
#include <weir/merge.h>

static const double UTM_PLACE[6] = {0.05, 0, 500000.123456789, 0, -0.05, 5400000.987654321};

#define UTM_WKT                                                                                                    \
    "PROJCS[\"WGS 84 / UTM zone 33N\",GEOGCS[\"WGS "                                                               \
    "84\",AUTHORITY[\"EPSG\",\"4326\"]],AUTHORITY[\"EPSG\",\"32633\"]]"

static weir_asset_list *lists[256];
static size_t list_count;

static const weir_metadata *metadata_of(const char *pack, size_t asset) {
    weir_bytes bytes;
    weir_error error;
    assert_true(list_count < WEIR_COUNT(lists));
    assert_ok(weir_bytes_open_file(pack, NULL, &bytes, &error));
    assert_ok(weir_pack_list_assets(&bytes, NULL, &lists[list_count], &error));
    return lists[list_count++]->assets[asset].metadata;
}

static const weir_metadata *baked(const char *input) {
    return metadata_of(bake(input, NULL), 0);
}

static const char *extracted(const char *pack, const char *images) {
    static int count;
    const char *folder = scratch(text("extracted%d", count++));
    succeeds(images ? WEIR("extract", pack, "-o", folder, "--images", images)
                    : WEIR("extract", pack, "-o", folder));
    return folder;
}

static const char *write_plain(const char *name, const char *content) {
    return write_file(scratch(name), content, strlen(content));
}

static void assert_placed(const weir_metadata *metadata, const double expected[6]) {
    assert_true(metadata->has_texel_to_map);
    for (int i = 0; i < 6; i++)
        assert_near(metadata->texel_to_map[i / 3][i % 3], expected[i], 2e-9);
}

static void assert_credited(const weir_metadata *metadata) {
    assert_string_equal(metadata->copyright, COPYRIGHT);
    assert_string_equal(metadata->author, AUTHOR);
}

TEST(every_format_keeps_its_credit_and_extract_gives_it_back) {
    for (int number = 0; number < CREDITED_EXR; number++) {
        const char *path = write_credited_file(number), *pack = bake(path, &(weir_bake_desc){.name = "a"});
        assert_credited(metadata_of(pack, 0));
        assert_credited(baked(text("%s/a.%s", extract(pack), inspect(pack).image ? "png" : "gltf")));
    }
    blob exr = read_file(write_credited_file(CREDITED_EXR));
    assert_true(reads_copyright("a.exr", exr.bytes, exr.size));
    json_t *gltf = json_load_file(text("%s/credited.gltf", extract(bake(scratch("credited.gltf"), NULL))), 0, NULL);
    assert_string_equal(json_string_value(json_object_get(json_object_get(gltf, "asset"), "copyright")), COPYRIGHT);
    json_decref(gltf);
}

static void assert_same_tags(const char *path, const geo_tag *tags) {
    for (const geo_tag *tag = tags; tag->tag; tag++) {
        geo_tag found = read_geo_tag(path, tag->tag);
        assert_int_equal(found.count, tag->count);
        assert_memory_equal(found.values, tag->values,
                            tag->count * (tag->tag == 34737   ? 1
                                          : tag->tag == 34735 ? 2
                                                              : 8));
    }
}

TEST(a_geotiff_of_any_byte_order_and_size_comes_back_with_its_tags) {
    static const char *const modes[][2] = {{"wl", NULL}, {"wb", "bigtiff"}, {"w8l", "tiff"}, {"w8b", NULL}};
    for (size_t i = 0; i < WEIR_COUNT(modes); i++) {
        const char *pack = bake(write_geotiff("ortho.tif", modes[i][0], 1, UTM_TAGS), NULL);
        const weir_metadata *metadata = metadata_of(pack, 0);
        assert_placed(metadata, UTM_PLACE);
        assert_int_equal(metadata->epsg, 32633);
        assert_string_equal(metadata->crs_name, "WGS 84 / UTM zone 33N");
        const char *folder = extracted(pack, modes[i][1]);
        assert_int_equal(count_files(folder), 1);
        assert_same_tags(text("%s/ortho.tif", folder), UTM_TAGS);
        assert_credited(baked(text("%s/ortho.tif", folder)));
        assert_string_equal(
            weir_annotations_find(baked(text("%s/ortho.tif", folder))->annotations, 306, &(size_t){0}), DATE);
    }
}

/* A projection by its parameters, on a datum that has a code, with texels as points. */
static const uint16_t CUSTOM_KEYS[] = {1, 1, 0,    6, 1024, 0,    1,    1, 1025, 0,     1,    2,     1026, 34737,
                                       7, 0, 2048, 0, 1,    4326, 3072, 0, 1,    32767, 3080, 34736, 1,    0};
static const double ROTATED[16] = {3, 1, 0, 1000, 2, -4, 0, 2000, 0, 0, 0, 0, 0, 0, 0, 1};
static const geo_tag CUSTOM_TAGS[] = {{34264, 16, ROTATED},
                                      {34735, WEIR_COUNT(CUSTOM_KEYS), CUSTOM_KEYS},
                                      {34736, 1, &(const double){15.5}},
                                      {34737, 8, "Quarry|"},
                                      {0}};

TEST(a_matrix_a_custom_crs_and_control_points_come_back) {
    const char *pack = bake(write_geotiff("custom.tif", "w", 1, CUSTOM_TAGS), NULL);
    assert_placed(metadata_of(pack, 0), (double[]){3, 1, 998, 2, -4, 2001});
    assert_int_equal(metadata_of(pack, 0)->epsg, 0);
    assert_same_tags(text("%s/custom.tif", extracted(pack, NULL)), CUSTOM_TAGS);
    assert_same_tags(text("%s/custom.tif", extracted(pack, "bigtiff")), CUSTOM_TAGS);
    assert_fails(WEIR("extract", pack, "-o", scratch("lossy"), "--images", "png"), 0, "custom.png",
                 "--images tiff");

    static const double points[] = {0, 0, 0, 10, 50, 0, 12, 0, 0, 11, 50, 0, 0, 8, 0, 10, 49, 0},
                        rpc[92] = {1, 2, 3};
    const geo_tag tags[] = {{33922, WEIR_COUNT(points), points}, {50844, WEIR_COUNT(rpc), rpc}, {0}};
    pack = bake(write_geotiff("points.tif", "w", 1, tags), NULL);
    assert_true(metadata_of(pack, 0)->control_points == 3 && !metadata_of(pack, 0)->has_texel_to_map);
    assert_same_tags(text("%s/points.tif", extracted(pack, NULL)), tags);
}

TEST(each_texel_keeps_its_place_when_the_image_is_turned_upright) {
    for (uint16_t orientation = 2; orientation <= 8; orientation++) {
        const char *pack = bake(write_geotiff("turned.tif", "w", orientation, CUSTOM_TAGS),
                                &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS});
        const uint8_t *stored = pixel_at(read_png(text("%s/turned.png", extract(pack))), 2, 1);
        const weir_metadata *metadata = metadata_of(pack, 0);
        for (size_t axis = 0; axis < 2; axis++) {
            const double *source = ROTATED + 4 * axis;
            assert_near(vec3_dot(VEC3(metadata->texel_to_map[axis]), (vec3){2.5, 1.5, 1}),
                        source[0] * stored[0] + source[1] * stored[1] + source[3], 1e-9);
        }
    }
}

TEST(a_png_takes_and_gives_back_its_sidecars) {
    const char *image = write_png(scratch("side/ortho.png"), flat_picture(1, 2, 3, 255));
    assert_false(baked(image)->has_texel_to_map);
    static const char *const world_files[][2] = {
        {"side/ortho.wld", "0.05\n0\n0\n-0.05\n500000.148456789\n5400000.962654321\n"},
        {"side/ortho.PGW", "\xef\xbb\xbf 5e-2\r\n0,0\r\n\r\n0\r\n-0,05\r\n500000,148456789\r\n5400000,962654321"}};
    for (size_t i = 0; i < WEIR_COUNT(world_files); i++) {
        const char *path = write_plain(world_files[i][0], world_files[i][1]);
        assert_placed(baked(image), UTM_PLACE);
        assert_int_equal(unlink(path), 0);
    }
    write_plain("side/ortho.pgw", "1\n2\n3\n");
    assert_contains(import(image, NULL).log, "ortho.pgw: its georeferencing is dropped");

    write_plain("side/ortho.png.aux.xml",
                "<PAMDataset>\n<SRS dataAxisToSRSAxisMapping=\"1,2\">" UTM_WKT "</SRS>\n"
                "<GeoTransform> 1.0e+03,  3.0,  1.0,  2.0e+03,  2.0, -4.0</GeoTransform>\n"
                "</PAMDataset>\n");
    const char *pack = bake(image, NULL);
    const char *const copies[] = {image, text("%s/ortho.png", extracted(pack, "png")),
                                  text("%s/ortho.tif", extracted(pack, NULL))};
    for (size_t i = 0; i < WEIR_COUNT(copies); i++) {
        const weir_metadata *metadata = baked(copies[i]);
        assert_placed(metadata, (double[]){3, 1, 1000, 2, -4, 2000});
        assert_int_equal(metadata->epsg, 32633);
    }
}

TEST(a_model_takes_and_gives_back_its_prj) {
    const char *model = write_plain("site/scan.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    const char *prj = write_plain("site/scan.prj", UTM_WKT), *pack = bake(model, NULL);
    assert_int_equal(metadata_of(pack, 0)->epsg, 32633);
    assert_string_equal(metadata_of(pack, 0)->crs_name, "WGS 84 / UTM zone 33N");
    assert_true(same_files(text("%s/scan.prj", extract(pack)), prj));
    assert_true(unlink(prj) == 0 && symlink(write_plain("outside.prj", UTM_WKT), prj) == 0);
    assert_string_equal(baked(model)->crs_wkt, "");
    assert_contains(import(model, NULL).log, "scan.prj: its georeferencing is dropped, as it lies outside");
}

TEST(an_opendronemap_model_keeps_its_zone_and_offset) {
    const char *model =
        write_plain("odm/odm_texturing/odm_textured_model_geo.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
    write_plain("odm/odm_georeferencing/coords.txt", "WGS84 UTM 16S\r\n367257 4759982\r\n-3.5 2.25 190\r\n");
    assert_contains(import(model, NULL).log, "pass --allow-folder");
    const char *pack = bake(scratch("odm"), NULL);
    assert_int_equal(inspect(pack).up_axis, WEIR_AXIS_Z);
    const char *const packs[] = {pack, bake(extract(pack), NULL)};
    for (size_t i = 0; i < WEIR_COUNT(packs); i++) {
        assert_int_equal(metadata_of(packs[i], 0)->epsg, 32716);
        assert_contains(metadata_of(packs[i], 0)->crs_wkt, "\"central_meridian\",-87]");
        assert_contains(succeeds(WEIR("info", packs[i], "--json")), "\"map_origin\": [367257, 4759982, 0]");
    }
}

static const char *merged(const char *const *inputs, size_t count, const char *removed) {
    weir_merge_desc desc = {.inputs = inputs, .input_count = count, .output = scratch("merged.weir")};
    desc.removed = &removed;
    desc.removed_count = removed != NULL;
    weir_error error;
    assert_ok(weir_merge(&desc, NULL, &error));
    return desc.output;
}

TEST(each_asset_keeps_its_own_through_merges_and_shards) {
    write_png(scratch("tiles/a.png"), flat_picture(1, 2, 3, 255));
    write_geotiff("tiles/b.tif", "w", 1, UTM_TAGS);
    write_geotiff("tiles/c.tif", "w", 1, CUSTOM_TAGS);
    const char *tiles = scratch("tiles"), *packs[] = {bake(tiles, NULL), bake(write_credited_file(8), NULL)};
    const char *shards[] = {bake(tiles, &(weir_bake_desc){.shard = 1, .shard_count = 2}),
                            bake(tiles, &(weir_bake_desc){.shard = 2, .shard_count = 2})};
    assert_true(same_files(merged(shards, 2, NULL), packs[0]));
    const char *pack = merged(packs, 2, "b");
    assert_string_equal(metadata_of(pack, 0)->copyright, "");
    assert_string_equal(metadata_of(pack, 1)->crs_name, "Quarry");
    assert_credited(metadata_of(pack, 2));
    assert_false(metadata_of(pack, 2)->has_texel_to_map);

    world *w = world_create(64 << 20, (weir_stream_desc){0});
    weir_pack handle = world_open(w, pack);
    weir_asset asset;
    weir_metadata metadata;
    weir_error error;
    assert_ok(weir_pack_find_asset(w->stream, handle, "credited", &asset, &error));
    assert_ok(weir_asset_get_metadata(w->stream, (weir_asset){handle, asset.node + 1}, &metadata, &error));
    assert_credited(&metadata);
    assert_ok(weir_asset_get_metadata(w->stream, weir_pack_scene(handle), &metadata, &error));
    assert_string_equal(metadata.copyright, "");
    assert_ok(weir_asset_get_metadata(w->stream, weir_pack_scene(world_open(w, packs[1])), &metadata, &error));
    assert_credited(&metadata);
    assert_int_equal(weir_asset_get_metadata(w->stream, (weir_asset){handle, 99}, &metadata, &error), WEIR_INVALID);
    world_destroy(w);
}

static const char *with_annotations(const char *pack, const char *bytes, size_t size) {
    loose_pack loose = loose_parse(read_file(pack));
    loose.catalog.nodes[1].annotations = (const uint8_t *)bytes;
    loose.catalog.nodes[1].annotation_bytes = (uint32_t)size;
    blob built = loose_build(&loose);
    return write_file(scratch("annotated.weir"), built.bytes, built.size);
}

TEST(a_record_of_an_unknown_kind_is_skipped_and_survives_a_merge) {
    static const char records[] = "\x3b\x01\0\0\x0d\0\0\0"
                                  "\"A\"\n\033[2J\\\xff"
                                  "AB\0"
                                  "\0\0\0\x7f\x03\0\0\0"
                                  "new";
    const char *plain = bake(write_png(scratch("plain.png"), flat_picture(1, 2, 3, 255)), NULL);
    const char *pack = with_annotations(plain, records, sizeof records - 1);
    size_t size;
    const void *found =
        weir_annotations_find(metadata_of(merged(&pack, 1, NULL), 0)->annotations, 0x7f000000, &size);
    assert_int_equal(size, 3);
    assert_memory_equal(found, "new", 3);
    assert_contains(succeeds(WEIR("info", pack)), "\"A\"??[2J\\?AB\n");
    assert_contains(succeeds(WEIR("info", pack, "--json")), "\"author\": \"\\\"A\\\"\\u000a\\u001b[2J\\\\?AB\"");
    assert_fails(WEIR("info", with_annotations(plain, records, sizeof records - 2)), 1, "annotated.weir",
                 "damaged");
}

TEST(info_shows_them_to_people_and_scripts) {
    const char *pack = bake(write_geotiff("shown.tif", "w", 1, UTM_TAGS), NULL);
    const char *const lines[] = {COPYRIGHT "\n", AUTHOR "\n", "WGS 84 / UTM zone 33N\n", "EPSG:32633\n",
                                 "500000.123456789, 0.05, 0, 5400000.987654321, 0, -0.05\n"};
    const char *shown = succeeds(WEIR("info", pack));
    for (size_t i = 0; i < WEIR_COUNT(lines); i++)
        assert_contains(shown, lines[i]);
    json_t *json = json_loads(succeeds(WEIR("info", pack, "--json")), 0, NULL);
    const char *copyright = "";
    int epsg = 0;
    double east = 0;
    assert_false(json_unpack(json, "{s[{ss si s[F]}]}", "asset_list", "copyright", &copyright, "epsg", &epsg,
                             "geotransform", &east));
    assert_string_equal(copyright, COPYRIGHT);
    assert_true(epsg == 32633 && east == UTM_PLACE[2]);
    json_decref(json);
}

static weir_status import_on(weir_allocator allocator, void *path, weir_error *error) {
    return try_import(path, allocator, &(import_outcome){0}, error);
}

TEST(any_cut_changed_byte_or_failed_allocation_is_survived) {
    for (int number = 0; number < CREDITED_FILES; number++) {
        const char *path = write_credited_file(number);
        blob file = read_file(path);
        assert_int_equal(reads_copyright(path, file.bytes, file.size), strstr(path, ".gltf") == NULL);
        for (size_t at = 0; at < file.size; at++) {
            reads_copyright(path, file.bytes, at);
            file.bytes[at] ^= 0xff;
            reads_copyright(path, file.bytes, file.size);
            file.bytes[at] ^= 0xff;
        }
    }
    write_plain("swept.pgw", "1\n0\n0\n-1\n5\n5\n");
    write_plain("swept.prj", UTM_WKT);
    assert_true(sweep_allocations(import_on, (void *)write_png(scratch("swept.png"), flat_picture(1, 2, 3, 4))) >
                5);
}

static int free_lists(void **state) {
    (void)state;
    while (list_count)
        weir_asset_list_destroy(lists[--list_count]);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_keeps_its_credit_and_extract_gives_it_back),
        cmocka_unit_test(a_geotiff_of_any_byte_order_and_size_comes_back_with_its_tags),
        cmocka_unit_test(a_matrix_a_custom_crs_and_control_points_come_back),
        cmocka_unit_test(each_texel_keeps_its_place_when_the_image_is_turned_upright),
        cmocka_unit_test(a_png_takes_and_gives_back_its_sidecars),
        cmocka_unit_test(a_model_takes_and_gives_back_its_prj),
        cmocka_unit_test(an_opendronemap_model_keeps_its_zone_and_offset),
        cmocka_unit_test(each_asset_keeps_its_own_through_merges_and_shards),
        cmocka_unit_test(a_record_of_an_unknown_kind_is_skipped_and_survives_a_merge),
        cmocka_unit_test(info_shows_them_to_people_and_scripts),
        cmocka_unit_test(any_cut_changed_byte_or_failed_allocation_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, free_lists);
}
