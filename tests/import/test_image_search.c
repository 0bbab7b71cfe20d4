/* Images that are not where their model says are found, or else all listed. */
#include "import/samples.h"
#include "support/program.h"

#include <assimp/cexport.h>
#include <assimp/cimport.h>
#include <unistd.h>

static int folder_number;

/* In the folder of the current case. */
static const char *here(const char *name) {
    return text("case%d/%s", folder_number, name);
}

/* Its width tells which file a texture came from. */
static void add_image(const char *name, uint32_t width) {
    write_png(scratch(here(name)), picture_generate(width, 1, 1));
}

static const char *as_obj(const char *name) {
    write_text(here("m.mtl"), text("newmtl a\nmap_Kd %s\n", name));
    return write_text(here("a.obj"), "mtllib m.mtl\nusemtl a\n" SQUARE "vt 0 0\nvt 1 1\nf 1/1 2/2 3/2\n");
}

static const char *as_ply(const char *name) {
    return write_text(here("a.ply"), text("ply\nformat ascii 1.0\ncomment TextureFile %s\nelement vertex 3\n" XYZ
                                          "element face 1\n" CORNERS "end_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n",
                                          name));
}

static const char *as_gltf(const char *name) {
    const char *escaped = "";
    for (const char *c = name; *c; c++)
        escaped = text("%s%%%02x", escaped, (uint8_t)*c);
    return write_text(here("a.gltf"),
                      text("{'asset': {'version': '2.0'}, 'images': [{'uri': '%s'}], 'textures': [{'source': 0}], "
                           "'materials': [{'emissiveFactor': [1, 1, 1], 'emissiveTexture': {'index': 0}}], "
                           "'accessors': [{%s}], 'meshes': [{'primitives': [{" PLAIN ", 'material': 0}]}], "
                           "'nodes': [{'mesh': 0}]}",
                           escaped, accessor_shape(F32, 3, 3)));
}

static const char *as_dae(const char *name) {
    return write_text(here("a.dae"), collada(text("<init_from>%s</init_from>", name), "", COLLADA_TRIANGLE));
}

static const char *as_fbx(const char *name) {
    const struct aiScene *scene = aiImportFile(as_obj(name), 0);
    const char *path = scratch(here("a.fbx"));
    assert_int_equal(aiExportScene(scene, "fbxa", path, 0), aiReturn_SUCCESS);
    aiReleaseImport(scene);
    return path;
}

static const char *(*const FORMATS_OF_MODEL[])(const char *) = {as_obj, as_ply, as_gltf, as_dae, as_fbx};

static void assert_takes(const char *model, const weir_bake_desc *settings, const char *file, uint32_t width) {
    imported found = import(model, settings);
    assert_int_equal(found.texture_count, 1);
    assert_int_equal(found.textures->width, width);
    assert_contains(found.log, text("taking %s for", scratch(here(file))));
}

TEST(every_format_finds_an_image_by_its_name_or_stem) {
    static const char *const cases[][2] = {{"../../old/t.png", "t.png"},
                                           {"t.png", "textures/t.png"},
                                           {"t.psd", "t.png"},
                                           {"D:\\art\\Wall.TGA", "maps/deep/wall.png"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        folder_number++;
        add_image(cases[i][1], 3);
        for (size_t format = 0; format < WEIR_COUNT(FORMATS_OF_MODEL); format++)
            assert_takes(FORMATS_OF_MODEL[format](cases[i][0]), NULL, cases[i][1], 3);
    }
}

TEST(the_closest_name_wins) {
    folder_number++;
    add_image("x/roof/t.png", 1);
    add_image("x/wall/t.png", 2);
    add_image("x/u.png", 3);
    add_image("u.jpg", 4);
    add_image("x/Tu\xcc\x88r.png", 5);
    add_image("x/set.1002.png", 6);
    add_image("art.png", 7);
    write_text(here("art.psd"), "8BPS and its layers");
    assert_takes(as_obj("..\\maps\\Wall\\t.png"), NULL, "x/wall/t.png", 2);
    assert_takes(as_obj("C:u.png"), NULL, "x/u.png", 3);
    assert_takes(as_obj("\"T\xc3\x9cR.png\""), NULL, "x/Tu\xcc\x88r.png", 5);
    assert_takes(as_obj("set.<UDIM>.tif"), NULL, "x/set.<UDIM>.png", 12);
    assert_takes(as_obj("art.psd"), NULL, "art.png", 7);
    const char *refusal = bake_refusal(as_obj("t.png"), NULL, WEIR_NOT_FOUND);
    assert_contains(refusal, "x/roof/t.png and");
    assert_contains(refusal, "x/wall/t.png could be it");
}

TEST(the_search_stays_in_the_allowed_folders) {
    const char *other = scratch("elsewhere");
    write_png(scratch("elsewhere/deep/t.png"), picture_generate(2, 1, 1));
    folder_number++;
    assert_int_equal(symlink(other, scratch(here("door"))), 0);
    assert_contains(bake_refusal(as_obj("t.png"), NULL, WEIR_NOT_FOUND), "t.png is missing");
    weir_bake_desc settings = {.folders = &other, .folder_count = 1};
    assert_int_equal(import(as_obj("t.png"), &settings).textures->width, 2);
}

TEST(missing_images_are_all_listed_or_left_out) {
    folder_number++;
    const char *first = as_obj("one.png\nmap_Ke two.png"), *second = as_gltf("three.png");
    const char *pack = scratch("missing.weir");
    outcome refused = WEIR("bake", first, second, "-o", pack);
    assert_fails(refused, 1, "one.png is missing; so is two.png; so is three.png", "--skip-missing-images");
    assert_contains(refused.err, "a.gltf: the image three.png is missing\n");
    succeeds(WEIR("bake", first, second, "-o", pack, "--skip-missing-images"));
    succeeds(WEIR("outline", first, "-o", scratch("outline.ply"), "--skip-missing-images"));
    for (size_t format = 0; format < WEIR_COUNT(FORMATS_OF_MODEL); format++) {
        imported model =
            import(FORMATS_OF_MODEL[format]("gone.png"), &(weir_bake_desc){.skip_missing_images = true});
        assert_int_equal(model.texture_count, 0);
        assert_true(model.materials->emissive[0] == 0);
        assert_contains(model.log, "gone.png is missing, so its map is dropped");
    }
}

TEST(an_encoding_is_named_and_never_guessed) {
    folder_number++;
    add_image("t\xc3\xbcr.png", 1);
    const char *refusal = bake_refusal(as_obj("t\xfcr.png"), NULL, WEIR_NOT_FOUND);
    assert_contains(refusal, "not UTF-8; name its encoding with --name-encoding");
    weir_bake_desc settings = {.name_encoding = "windows-1252"};
    assert_string_equal(import(as_obj("t\xfcr.png"), &settings).textures->name, "t\xc3\xbcr");
    succeeds(WEIR("bake", as_ply("t\xfcr.png"), "-o", scratch("door.weir"), "--name-encoding", "cp1252"));

    add_image("f\xfcr.png", 2);
    assert_contains(bake_refusal(as_gltf("f\xc3\xbcr.png"), NULL, WEIR_NOT_FOUND), "--name-encoding");
    assert_string_equal(import(as_gltf("f\xc3\xbcr.png"), &settings).textures->name, "f\xc3\xbcr");

    /* The second byte of this character is that of a backslash. */
    add_image("maps/\xe8\xa1\xa8.png", 3);
    settings.name_encoding = "shift_jis";
    assert_int_equal(import(as_obj("maps\\\x95\x5c.png"), &settings).textures->width, 3);
    settings.name_encoding = "unheard-of";
    assert_contains(bake_refusal(as_obj("a.png"), &settings, WEIR_INVALID), "unheard-of");
}

static weir_status note_path(void *user, const char *path, weir_error *error) {
    (void)error;
    const char **paths = user;
    *paths = text("%s%s\n", *paths, path);
    return WEIR_OK;
}

static weir_status note_lookup(void *paths, weir_lookup kind, const char *path, weir_error *error) {
    return kind == WEIR_LOOKUP_SIDECAR ? WEIR_OK : note_path(paths, path, error);
}

TEST(the_caller_is_told_where_an_image_was_looked_for) {
    folder_number++;
    add_image("maps/t.png", 1);
    const char *paths = "";
    bake(as_obj("t.png"), &(weir_bake_desc){.files_read = {note_path, &paths}, .lookups = {note_lookup, &paths}});
    static const char *const told[] = {"t.png", "maps", "maps/t.png"};
    for (size_t i = 0; i < WEIR_COUNT(told); i++)
        assert_contains(paths, text("%s\n", scratch(here(told[i]))));
    succeeds(WEIR("bake", as_obj("t.png"), "-o", scratch("told.weir"), "--depfile", scratch("told.d")));
    assert_null(strstr((const char *)read_file(scratch("told.d")).bytes, here("t.png")));
}

TEST(a_library_that_was_renamed_with_its_model_is_found) {
    write_text("renamed/statue.mtl", "newmtl stone\nKd 1 0 0\n");
    imported model = import(
        write_text("renamed/statue.obj", "mtllib scan 1.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl stone\nf 1 2 3\n"),
        NULL);
    assert_true(model.materials[0].base_color[0] == 1 && model.materials[0].base_color[1] == 0);
    assert_contains(model.log, "taking statue.mtl for the library scan 1.mtl");
    assert_null(strstr(model.log, "grey"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_that_was_renamed_with_its_model_is_found),
        cmocka_unit_test(every_format_finds_an_image_by_its_name_or_stem),
        cmocka_unit_test(the_closest_name_wins),
        cmocka_unit_test(the_search_stays_in_the_allowed_folders),
        cmocka_unit_test(missing_images_are_all_listed_or_left_out),
        cmocka_unit_test(an_encoding_is_named_and_never_guessed),
        cmocka_unit_test(the_caller_is_told_where_an_image_was_looked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
