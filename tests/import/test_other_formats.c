/* The formats that Assimp reads for Weir, the program in which it does so, and STL and 3MF as it writes them. */
#include "import/samples.h"

#include "base/process.h"

#include <assimp/cexport.h>
#include <assimp/cimport.h>
#include <pthread.h>
#include <signal.h>

/* By Assimp's exporter, which drops a top node's transform from FBX and writes binary FBX that it cannot read. */
static const char *export(const char *source, const char *format, const char *name) {
    const struct aiScene *scene = aiImportFile(with_scene(source), 0);
    assert_non_null(scene);
    assert_int_equal(aiExportScene(scene, format, scratch(name), 0), aiReturn_SUCCESS);
    aiReleaseImport(scene);
    return scratch(name);
}

static const char *export_torus(const char *format, const char *name, const char *image) {
    test_mesh torus = mesh_torus(12, 8, 0);
    picture texture = flat_picture(200, 0, 0, 255);
    const char *source = write_model(
        "torus",
        &(test_model){&torus, 1, TEXTURED_MATERIAL,
                      .nodes = "{\"children\": [1]}, {\"mesh\": 0, \"name\": \"ring\", \"translation\": [0, 0, 5]}",
                      .images = &texture, .image_count = 1});
    char *json = (char *)read_file(source).bytes;
    char *uri = strstr(json, "torus-0.png");
    write_text("torus.gltf", text("%.*s%s%s", (int)(uri - json), json, image, uri + strlen("torus-0.png")));
    return export(source, format, name);
}

TEST(fbx_and_dae_keep_triangles_uvs_places_and_textures) {
    static const char *const formats[][2] = {{"fbxa", "a.fbx"}, {"collada", "a.DAE"}};
    for (size_t i = 0; i < WEIR_COUNT(formats); i++) {
        const char *path = export_torus(formats[i][0], formats[i][1], "torus-0.png");
        imported model = import(path, NULL);
        imported source = import(scratch("torus.gltf"), NULL);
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

TEST(their_images_must_exist_unless_they_hold_them) {
    assert_contains(bake_refusal(export_torus("collada", "b.dae", "gone.png"), NULL, WEIR_NOT_FOUND), "gone.png");
    assert_contains(bake_refusal(export_torus("fbxa", "inner/b.fbx", "../torus-0.png"), NULL, WEIR_INVALID),
                    "--allow-folder");
    gltf_document doc = triangle();
    blob image = read_file(scratch("torus-0.png"));
    add_array(&doc, image.bytes, image.size, "", accessor_shape(U8, 1, 3));
    const char *json =
        (char *)read_file(write_gltf(&doc, PLAIN ", 'material': 0", "'materials': [" TEXTURED_MATERIAL "]")).bytes;
    const char *uri = strstr(json, "\"uri\": \"map.png");
    const char *source = write_text("held.gltf", text("%.*s'bufferView': 1, 'mimeType': 'image/png'%s",
                                                      (int)(uri - json), json, strchr(uri, '}')));
    assert_int_equal(remove(scratch("map.png")), 0);
    assert_int_equal(rename(scratch("a b.bin"), scratch("a%20b.bin")), 0);
    assert_int_equal(import(export(source, "fbxa", "held.fbx"), NULL).textures->width, 4);
}

TEST(nodes_share_a_mesh) {
    write_sample_images();
    const char *nodes =
        "<node>" COLLADA_TRIANGLE "</node><node><translate>0 0 1</translate>" COLLADA_TRIANGLE "</node>";
    imported model = import(write_text("shared.dae", collada("<init_from>map.png</init_from>", "", nodes)), NULL);
    assert_int_equal(model.mesh_count, 1);
    assert_at(model.corners[3].position, 0, 0, 1);
}

typedef struct chunks {
    uint8_t bytes[512];
    size_t size;
} chunks;

static void put(chunks *file, const void *bytes, size_t size) {
    memcpy(file->bytes + file->size, bytes, size);
    file->size += size;
}

#define PUT(file, type, ...) put(file, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

/* The length of a 3DS chunk counts its header of six bytes. */
static void begin_3ds(chunks *file, uint16_t id, uint32_t content) {
    PUT(file, uint16_t, id);
    PUT(file, uint32_t, content + 6);
}

/* The format holds vertices where they lie in the scene, beside the matrix that put them there. Assimp's exporter
 * writes them unmoved, so an object's offset comes back negated from its files. */
static const char *write_3ds(void) {
    enum { MESH = 44 + 16 + 54, OBJECT = 2 + 6 + MESH, NODE = 14 + 38 };
    chunks file = {0};
    begin_3ds(&file, 0x4d4d, 12 + OBJECT + 12 + NODE);
    begin_3ds(&file, 0x3d3d, 6 + OBJECT);
    begin_3ds(&file, 0x4000, OBJECT);
    put(&file, "a", 2);
    begin_3ds(&file, 0x4100, MESH);
    begin_3ds(&file, 0x4110, 38);
    PUT(&file, uint16_t, 3);
    PUT(&file, float, 5, 6, 7, 6, 6, 7, 5, 7, 7);
    begin_3ds(&file, 0x4120, 10);
    PUT(&file, uint16_t, 1, 0, 1, 2, 0);
    begin_3ds(&file, 0x4160, 48);
    PUT(&file, float, 1, 0, 0, 0, 1, 0, 0, 0, 1, 5, 6, 7);
    begin_3ds(&file, 0xb000, 6 + NODE);
    begin_3ds(&file, 0xb002, NODE);
    begin_3ds(&file, 0xb010, 8);
    PUT(&file, uint16_t, 'a', 0, 0, 0xffff);
    begin_3ds(&file, 0xb020, 32);
    PUT(&file, uint16_t, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0);
    PUT(&file, float, 5, 6, 7);
    return write_file(scratch("moved.3ds"), file.bytes, file.size);
}

TEST(a_3ds_object_keeps_its_place_and_turns_to_y_up) {
    imported model = import(write_3ds(), NULL);
    assert_at(model.corners[0].position, 5, 7, -6);
    assert_at(area_of(&model), 0, 0.5, 0);
}

/* Big-endian: a triangle at Z = 2, clockwise from its front, which faces -Z in LightWave's left-handed space. */
static const char *write_lwo(void) {
    static const char lwo[] = "FORM\0\0\0\x5e"
                              "LWO2"
                              "LAYR\0\0\0\x12"
                              "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
                              "PNTS\0\0\0\x24"
                              "\0\0\0\0\0\0\0\0\x40\0\0\0"
                              "\0\0\0\0\x40\0\0\0\x40\0\0\0"
                              "\x40\0\0\0\0\0\0\0\x40\0\0\0"
                              "POLS\0\0\0\x0c"
                              "FACE\0\3\0\0\0\1\0\2";
    return write_file(scratch("flat.lwo"), lwo, sizeof lwo - 1);
}

TEST(lwo_turns_right_handed_and_keeps_its_front) {
    imported model = import(write_lwo(), NULL);
    assert_near(model.corners[0].position.z, -2, 0);
    assert_at(area_of(&model), 0, 0, 2);
}

TEST(a_cut_file_is_refused_or_loses_nothing) {

    const char *paths[] = {export_torus("fbxa", "c.fbx", "torus-0.png"),
                           export_torus("collada", "c.dae", "torus-0.png"),
                           export_torus("stlb", "c.stl", "torus-0.png"),
                           export_torus("stl", "d.stl", "torus-0.png"),
                           export_torus("3mf", "c.3mf", "torus-0.png"),
                           write_3ds(),
                           write_lwo()};
    for (size_t i = 0; i < WEIR_COUNT(paths); i++) {
        blob whole = read_file(paths[i]);
        imported expected = import(paths[i], NULL);

        for (size_t cut = 1; cut < whole.size; cut += whole.size < 256 ? 1 : whole.size / 16) {
            weir_error error;
            import_outcome part;
            if (try_import(write_file(paths[i], whole.bytes, cut), (weir_allocator){0}, &part, &error) != WEIR_OK) {
                assert_contains(error.message, paths[i]);

            } else if (!part.warned_of_cut) {
                assert_int_equal(part.triangles, expected.triangles);
                assert_memory_equal(import(paths[i], NULL).corners, expected.corners,
                                    3 * part.triangles * sizeof(corner));
            }
        }
    }
}

static int forks;

static void count_fork(void) {
    forks++;
}

TEST(the_caller_is_not_forked_and_may_ignore_its_children) {
    assert_int_equal(pthread_atfork(count_fork, NULL, NULL), 0);
    signal(SIGCHLD, SIG_IGN);
    size_t triangles = import(write_3ds(), NULL).triangles;
    signal(SIGCHLD, SIG_DFL);
    assert_int_equal(triangles, 1);
    assert_int_equal(forks, 0);
}

TEST(a_helper_that_is_absent_or_never_ends_gives_a_status) {
    char path[WEIR_PATH_MAX];
    weir_process helper;
    weir_error error;
    assert_false(weir_program_find("weir-absent", scratch(""), path));
    assert_int_equal(weir_process_start((const char *[]){scratch("absent"), NULL}, &helper, &error),
                     WEIR_NOT_FOUND);
    assert_ok(weir_process_start((const char *[]){"/proc/self/exe", "spin", NULL}, &helper, &error));
    assert_int_equal(fgetc(helper.output), EOF);
    assert_true(weir_process_finish(&helper));
}

TEST(unlisted_formats_are_refused) {
    assert_contains(bake_refusal(export_torus("x", "e.x", "torus-0.png"), NULL, WEIR_UNSUPPORTED), "OBJ, PLY, FBX");
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "spin") == 0 && weir_process_confine(1 << 20, 1))
        for (volatile uint64_t turns = 0;;)
            turns++;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fbx_and_dae_keep_triangles_uvs_places_and_textures),
        cmocka_unit_test(stl_is_flat_lit_and_z_up),
        cmocka_unit_test(their_images_must_exist_unless_they_hold_them),
        cmocka_unit_test(nodes_share_a_mesh),
        cmocka_unit_test(a_3ds_object_keeps_its_place_and_turns_to_y_up),
        cmocka_unit_test(lwo_turns_right_handed_and_keeps_its_front),
        cmocka_unit_test(a_cut_file_is_refused_or_loses_nothing),
        cmocka_unit_test(the_caller_is_not_forked_and_may_ignore_its_children),
        cmocka_unit_test(a_helper_that_is_absent_or_never_ends_gives_a_status),
        cmocka_unit_test(unlisted_formats_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
