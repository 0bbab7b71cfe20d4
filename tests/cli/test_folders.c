/* A site that comes as a folder of tiles: which files are baked, what their assets are called, how `weir info`
 * lists them, and whether the cache and the depfile notice a change. */
#include "base/common.h"
#include "support/model.h"
#include "support/program.h"
#include "support/sweep.h"

#include <glob.h>
#include <jansson.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *write_text(const char *name, const char *lines) {
    return write_file(scratch(name), lines, strlen(lines));
}

/* One triangle, from x to x + 1. */
static const char *write_obj(const char *name, int x) {
    return write_text(name, text("v %d 0 0\nv %d 0 0\nv %d 1 0\nf 1 2 3\n", x, x + 1, x));
}

static const char *write_ply(const char *name) {
    return write_text(name, "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n"
                            "property float z\nelement face 1\nproperty list uchar int vertex_indices\n"
                            "end_header\n0 0 0\n9 0 0\n0 9 0\n3 0 1 2\n");
}

static json_t *parse_assets(outcome result) {
    json_t *report = json_loads(succeeds(result), JSON_REJECT_DUPLICATES, NULL);
    json_t *assets = json_incref(json_object_get(report, "asset_list"));
    assert_non_null(assets);
    json_decref(report);
    return assets;
}

static const char *name_of(const json_t *assets, size_t i) {
    return json_string_value(json_object_get(json_array_get(assets, i), "name"));
}

/* Bakes into site.weir, which must have the assets in `names`, each followed by a space. Gives the notices. */
#define BAKE_GIVES(names, ...) bake_gives(names, WEIR("bake", "-o", scratch("site.weir"), "--up=z", __VA_ARGS__))

static const char *bake_gives(const char *names, outcome baked) {
    succeeds(baked);
    json_t *assets = parse_assets(WEIR("info", scratch("site.weir"), "--json"));
    const char *found = "";
    for (size_t i = 0; i < json_array_size(assets); i++)
        found = text("%s%s ", found, name_of(assets, i));
    json_decref(assets);
    assert_string_equal(found, names);
    return baked.err;
}

TEST(a_folder_gives_the_pack_of_its_models_in_byte_order) {
    const char *last = write_obj("scan/a.OBJ", 2), *second = write_obj("scan/Data/Tile_-001/Tile_-001.obj", 1);
    const char *first = write_text("scan/Data/Tile_+000/Tile_+000.obj",
                                   "mtllib m.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n");
    write_text("scan/Data/Tile_+000/m.mtl", "newmtl m\nmap_Kd ../../maps/wall.png\n");
    write_png(scratch("scan/maps/wall.png"), picture_generate(8, 8, 1));
    write_text("scan/metadata.json", "{\"srs\": 4326}");
    write_text("scan/Data/._Tile.obj", "not a model");
    write_obj("scan/.trash/old.obj", 3);
    assert_string_equal(BAKE_GIVES("Tile_+000 Tile_-001 a ", scratch("scan")), "");
    const char *inside = scratch("scan/site.weir");
    succeeds(WEIR("bake", first, second, last, "--up=z", "--allow-folder", scratch("scan"), "-o", inside));
    assert_true(same_files(inside, scratch("site.weir")));
    succeeds(WEIR("bake", scratch("scan/"), "--up=z", "-o", inside));
    assert_true(same_files(inside, scratch("site.weir")));
    assert_true(
        json_number(succeeds(WEIR("outline", scratch("scan"), "-o", scratch("scan.ply"), "--cells=8", "--json")),
                    "source_triangles") == 3);
}

TEST(a_folder_without_models_gives_its_images_or_a_sentence) {
    const char *output = scratch("none.weir");
    write_text("photos/notes.txt", "notes");
    assert_fails(WEIR("bake", scratch("photos"), "-o", output), 1, "photos", "no model or image");
    write_png(scratch("photos/one.png"), picture_generate(8, 8, 1));
    assert_true(inspect(bake(scratch("photos"), NULL)).image);
    write_png(scratch("photos/more/two.png"), picture_generate(8, 8, 2));
    assert_contains(BAKE_GIVES("two one ", scratch("photos")), "its images are baked");
    write_text("photos/cut.glb", "");
    assert_fails(WEIR("bake", scratch("photos"), "-o", output), 1, "photos/cut.glb", "empty");
}

TEST(links_neither_loop_nor_repeat_nor_leave_the_folder) {
    write_obj("linked/real/tile.obj", 0);
    write_obj("linked/.store/0123", 1);
    write_obj("linked-not/far.obj", 2);
    static const char *const links[][2] = {{"..", "real/up"},
                                           {"real", "alias"},
                                           {"real/tile.obj", "copy.obj"},
                                           {"self", "self"},
                                           {".store/0123", "stored.obj"},
                                           {"../linked-not", "out"},
                                           {"../linked-not/far.obj", "far.obj"}};
    for (size_t i = 0; i < WEIR_COUNT(links); i++)
        assert_int_equal(symlink(links[i][0], scratch(text("linked/%s", links[i][1]))), 0);
    const char *said = BAKE_GIVES("tile stored ", scratch("linked"));
    assert_contains(said, "linked/out: left out, as the link leads outside");
    assert_contains(said, "linked/far.obj: left out, as the link leads outside");
    assert_contains(said, "linked/self: left out, as it is a broken link");
    BAKE_GIVES("far tile stored ", scratch("linked"), "--allow-folder", scratch("linked-not"));
    assert_int_equal(symlink("nowhere", scratch("linked/lost.obj")), 0);
    assert_fails(WEIR("bake", scratch("linked"), "-o", scratch("site.weir")), 1, "lost.obj", "No such file");
}

TEST(tiles_of_one_name_are_told_apart_by_their_folders) {
    const char *north = write_obj("named/north/tile.obj", 0), *south = write_obj("named/south/tile.obj", 1);
    write_obj("named/south/gate.obj", 2);
    assert_contains(BAKE_GIVES("tile tile ", north, south),
                    text("%s: two assets are named \"tile\", the first from %s", south, north));
    BAKE_GIVES("north/tile gate south/tile ", scratch("named/north"), scratch("named/south/"));
    assert_string_equal(BAKE_GIVES("north/tile gate south/tile ", scratch("named")), "");

    const char *site = scratch("site.weir"), *tile = scratch("tile.weir");
    succeeds(WEIR("bake", write_obj("named/north/tile.obj", 7), "--up=z", "-o", tile));
    assert_fails(WEIR("merge", site, tile, "--replace", "-o", site), 1, "north/tile", "--name");
    succeeds(WEIR("bake", north, "--name", "north/tile", "--up=z", "-o", tile));
    assert_string_equal(WEIR("merge", site, tile, "--replace", "-o", site).err, "");
    assert_true(inspect(site).assets == 3 && inspect(site).high[0] > 7.9);
    assert_fails(WEIR("bake", scratch("named"), "--name", "all", "-o", tile), 1, "--name", "there are 3");
}

TEST(a_tile_in_two_formats_is_baked_once_in_the_commoner) {
    write_obj("twice/a.obj", 0);
    write_ply("twice/a.ply");
    assert_contains(BAKE_GIVES("a ", scratch("twice")), text("a.ply: left out, as %s", scratch("twice/a.obj")));
    write_ply("twice/b.ply");
    assert_contains(BAKE_GIVES("a b ", scratch("twice")), "a.obj: left out");

    for (int i = 0; i < 5; i++) {
        write_obj(text("trees/export_obj/%d/%d.obj", i, i), i);
        write_ply(text("trees/export_PLY/%d/%d.ply", i, i));
    }
    assert_contains(BAKE_GIVES("0 1 2 3 4 ", scratch("trees")), "in all, 5 files are left out");

    write_obj("unsure/house/model.obj", 0);
    write_ply("unsure/barn/model.ply");
    assert_contains(BAKE_GIVES("barn/model house/model ", scratch("unsure")),
                    "if they are one tile in two formats");
}

/* Whether rendering the folder baked it, which replaces its pack in the cache. */
static bool render_bakes(const char *folder, const char *output) {
    static struct timespec last;
    succeeds(WEIR("render", folder, "-o", output, "--size=32x16", "--shade=unlit"));
    glob_t packs;
    struct stat pack = {0};
    assert_true(glob(scratch("cache/weir/*.weir"), 0, NULL, &packs) == 0 && stat(packs.gl_pathv[0], &pack) == 0);
    globfree(&packs);
    bool baked = pack.st_mtim.tv_sec != last.tv_sec || pack.st_mtim.tv_nsec != last.tv_nsec;
    last = pack.st_mtim;
    return baked;
}

TEST(the_cache_notices_a_tile_that_comes_or_goes_and_nothing_else) {
    write_obj("cached/a/a.obj", 0);
    const char *folder = scratch("cached"), *one = scratch("cached/one.png"), *later = scratch("later.png");
    assert_true(render_bakes(folder, one));
    assert_false(render_bakes(scratch("cached/"), later));
    const char *added = write_obj("cached/a/deeper/b.obj", 1);
    assert_true(render_bakes(folder, later));
    assert_false(same_files(one, later));
    assert_int_equal(unlink(added), 0);
    assert_true(render_bakes(folder, later));
    assert_true(same_files(one, later));
}

TEST(a_depfile_names_the_folders_and_lets_a_tile_go) {
    const char *tile = write_obj("built/a/a.obj", 0), *pack = scratch("built/site.weir"),
               *rule = scratch("built/d");
    const char *empty = scratch("built/b");
    assert_int_equal(mkdir(empty, 0700), 0);
    succeeds(WEIR("bake", scratch("built"), "-o", pack, "--depfile", rule));
    const char *folders[] = {scratch("built"), scratch("built/a"), empty};
    assert_string_equal(read_file(rule).bytes,
                        text("%s: \\\n  %s \\\n  %s \\\n  %s \\\n  %s\n%s:\n%s:\n%s:\n%s:\n", pack, folders[0],
                             folders[1], folders[2], tile, folders[0], folders[1], folders[2], tile));
    struct stat made = {0}, folder = {0};
    assert_true(stat(pack, &made) == 0 && stat(folders[0], &folder) == 0);
    assert_true(made.st_mtim.tv_sec * 1000000000 + made.st_mtim.tv_nsec >=
                folder.st_mtim.tv_sec * 1000000000 + folder.st_mtim.tv_nsec);
}

static double coordinate(const json_t *asset, const char *corner, size_t axis) {
    return json_number_value(json_array_get(json_object_get(asset, corner), axis));
}

TEST(info_gives_each_assets_triangles_and_bounds) {
    /* An eighth of a turn and back, which must not swell the box, and a second instance. */
    test_mesh sheet = mesh_sheet(2, 3, 0);
    const char *model = write_model(
        "turned", &(test_model){&sheet, 1,
                                .nodes = "{\"children\": [1], \"rotation\": [0, 0, 0.38268343, 0.92387953]},"
                                         "{\"mesh\": 0, \"rotation\": [0, 0, -0.38268343, 0.92387953]},"
                                         "{\"mesh\": 0, \"translation\": [5, 0, 2]}"});
    BAKE_GIVES("far turned ", write_obj("far.obj", 500000), model);
    json_t *assets = parse_assets(WEIR("info", scratch("site.weir"), "--json"));
    static const double expected[2][7] = {{500000, 0, 0, 500001, 1, 0, 1}, {-1, -1, 0, 6, 1, 2, 24}};
    for (size_t i = 0; i < 2; i++) {
        const json_t *asset = json_array_get(assets, i);
        assert_int_equal(json_integer_value(json_object_get(asset, "triangles")), expected[i][6]);
        for (size_t axis = 0; axis < 3; axis++)
            assert_true(fabs(coordinate(asset, "low", axis) - expected[i][axis]) < 1e-3 &&
                        fabs(coordinate(asset, "high", axis) - expected[i][3 + axis]) < 1e-3);
    }
    json_decref(assets);
    assert_contains(succeeds(WEIR("info", scratch("site.weir"))), "far: 1 triangle, from 500000, 0, 0 to 50000");
}

TEST(info_stays_short_for_people_and_exact_for_scripts) {
    for (int i = 0; i < 100; i++)
        write_obj(text("many/%03d.obj", i), i);
    const char *pack = bake(scratch("many"), NULL), *brief = succeeds(WEIR("info", pack));
    assert_contains(brief, "and 81 more");
    assert_null(strstr(brief, "019: "));
    assert_contains(succeeds(WEIR("info", pack, "--all")), "099: 1 triangle");
    json_t *assets = parse_assets(WEIR("info", pack, "--json"));
    assert_string_equal(name_of(assets, 99), "099");
    json_decref(assets);

    const char *sound = text("%0300d \"\\?\033[2J\n\xc2\x9b\xe2\x80\xa8 \xe6\xb0\xb4\xf0\x9f\x8c\x8a", 0);
    pack = bake(scratch("many/000.obj"), &(weir_bake_desc){.name = text("%s\xe9 \xe2\x80", sound)});
    assets = parse_assets(WEIR("info", pack, "--json"));
    assert_string_equal(name_of(assets, 0), text("%s? ??", sound));
    json_decref(assets);
    assert_contains(succeeds(WEIR("info", pack)), "0 \"\\??[2J??? \xe6\xb0\xb4\xf0\x9f\x8c\x8a? ??: 1");
}

static weir_status baking_and_listing(weir_allocator allocator, void *user, weir_error *error) {
    weir_bake_desc *desc = user;
    desc->allocator = allocator;
    weir_bytes bytes;
    weir_asset_list *list;
    WEIR_TRY(weir_bake(desc, NULL, error));
    WEIR_TRY(weir_bytes_open_file(desc->output, &allocator, &bytes, error));
    WEIR_TRY(weir_pack_list_assets(&bytes, &allocator, &list, error));
    assert_true(list->count == 3 && strcmp(list->assets[1].name, "b/tile") == 0);
    weir_asset_list_destroy(list);
    return WEIR_OK;
}

TEST(any_allocation_of_baking_a_folder_or_listing_its_assets_may_fail) {
    write_obj("swept/a/tile.obj", 0);
    write_ply("swept/a/tile.ply");
    write_obj("swept/b/tile.obj", 1);
    write_obj("swept/.hidden", 2);
    assert_int_equal(symlink(".hidden", scratch("swept/link.obj")), 0);
    weir_bake_desc desc = {(const char *[]){scratch("swept")}, 1, scratch("swept.weir"), .threads = 1};
    assert_true(sweep_allocations(baking_and_listing, &desc) > 60);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_gives_the_pack_of_its_models_in_byte_order),
        cmocka_unit_test(a_folder_without_models_gives_its_images_or_a_sentence),
        cmocka_unit_test(links_neither_loop_nor_repeat_nor_leave_the_folder),
        cmocka_unit_test(tiles_of_one_name_are_told_apart_by_their_folders),
        cmocka_unit_test(a_tile_in_two_formats_is_baked_once_in_the_commoner),
        cmocka_unit_test(the_cache_notices_a_tile_that_comes_or_goes_and_nothing_else),
        cmocka_unit_test(a_depfile_names_the_folders_and_lets_a_tile_go),
        cmocka_unit_test(info_gives_each_assets_triangles_and_bounds),
        cmocka_unit_test(info_stays_short_for_people_and_exact_for_scripts),
        cmocka_unit_test(any_allocation_of_baking_a_folder_or_listing_its_assets_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
