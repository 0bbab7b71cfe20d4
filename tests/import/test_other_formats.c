/* The formats that Assimp reads for Weir. */
#include "import/imported.h"

#include <assimp/cexport.h>
#include <assimp/cimport.h>

/* A textured torus, by Assimp's own exporter, which drops a top node's transform from FBX and writes binary FBX
 * that it cannot read. */
static const char *export_torus(const char *format, const char *name, const char *image) {
    test_mesh torus = mesh_torus(12, 8, 0);
    picture texture = flat_picture(200, 0, 0, 255);
    const char *source = write_model(
        "torus",
        &(test_model){&torus, 1, TEXTURED_MATERIAL,
                      .nodes = "{\"children\": [1]}, {\"mesh\": 0, \"name\": \"ring\", \"translation\": [0, 0, 5]}",
                      .images = &texture, .image_count = 1});
    char *json = (char *)read_file(source).bytes, *uri = strstr(json, "torus-0.png");
    write_text("torus.gltf", text("%.*s%s%s", (int)(uri - json), json, image, uri + strlen("torus-0.png")));
    const struct aiScene *scene = aiImportFile(with_scene(source), 0);
    assert_non_null(scene);
    assert_int_equal(aiExportScene(scene, format, scratch(name), 0), aiReturn_SUCCESS);
    aiReleaseImport(scene);
    return scratch(name);
}

TEST(fbx_and_dae_keep_triangles_uvs_places_and_textures) {
    static const char *const formats[][2] = {{"fbxa", "a.fbx"}, {"collada", "a.DAE"}};
    for (size_t i = 0; i < WEIR_COUNT(formats); i++) {
        const char *path = export_torus(formats[i][0], formats[i][1], "torus-0.png");
        imported model = import(path, NULL), source = import(scratch("torus.gltf"), NULL);
        assert_contains(model.materials->name, "textured");
        model.materials->name = source.materials->name;
        assert_same_triangles(&source, &model, 1e-5);
        assert_string_equal(model.textures->name, "torus-0");
        assert_int_equal(inspect(bake(path, NULL)).triangles, 192);
    }
}

TEST(stl_is_flat_lit_and_z_up) {
    for (int binary = 0; binary < 2; binary++) {
        imported model = import(export_torus(binary ? "stlb" : "stl", "part.stl", "torus-0.png"), NULL);
        assert_int_equal(model.triangles, 192);
        assert_int_equal(model.corners->attributes.normal, WEIR_NO_NORMAL);
        assert_int_equal(model.materials->flags, WEIR_MATERIAL_TWO_SIDED);
        assert_int_equal(model.up_axis, 2);
        assert_contains(model.log, "taking Z as up");
    }
}

TEST(their_images_must_exist_and_lie_in_the_folder) {
    assert_contains(bake_refusal(export_torus("collada", "b.dae", "gone.png"), NULL, WEIR_NOT_FOUND), "gone.png");
    assert_contains(bake_refusal(export_torus("fbxa", "inner/b.fbx", "../torus-0.png"), NULL, WEIR_INVALID),
                    "--allow-folder");
}

TEST(cut_files_and_unlisted_formats_are_refused) {
    static const char *const formats[][2] = {
        {"fbxa", "c.fbx"}, {"collada", "c.dae"}, {"stlb", "c.stl"}, {"stl", "d.stl"}};
    for (size_t i = 0; i < WEIR_COUNT(formats); i++) {
        blob whole = read_file(export_torus(formats[i][0], formats[i][1], "torus-0.png"));
        const char *path = write_file(scratch(formats[i][1]), whole.bytes, whole.size / 2);
        assert_contains(bake_refusal(path, NULL, WEIR_DAMAGED), formats[i][1]);
    }
    assert_contains(bake_refusal(export_torus("x", "e.x", "torus-0.png"), NULL, WEIR_UNSUPPORTED), "OBJ, PLY, FBX");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fbx_and_dae_keep_triangles_uvs_places_and_textures),
        cmocka_unit_test(stl_is_flat_lit_and_z_up),
        cmocka_unit_test(their_images_must_exist_and_lie_in_the_folder),
        cmocka_unit_test(cut_files_and_unlisted_formats_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
