/* FBX and DAE as exporters write them: precision, axes, materials and images. They hold for every Assimp. */
#include "import/fbx_files.h"

#define RED_PNG "iVBORw0KGgoAAAANSUhEUgAAAAIAAAABCAYAAAD0In+KAAAADklEQVR4nGP4z8AAQv8BD/kD/YURmXYAAAAASUVORK5CYII="

static fbx_file with_map(fbx_file fbx, const char *slot, const char *file) {
    fbx.objects = text("%sTexture: 40, 'Texture::t', '' {\nFileName: '%s'\nRelativeFilename: '%s'\n}\n",
                       WEIR_OR(fbx.objects, ""), file, file);
    fbx.connections = text("%sC: 'OP',40,30, '%s'\n", WEIR_OR(fbx.connections, ""), slot);
    return fbx;
}

static imported import_fbx(fbx_file fbx) {
    return import(write_fbx("a.fbx", fbx), NULL);
}

static char *replaced(const char *content, const char *old, const char *with) {
    const char *at = strstr(content, old);
    assert_non_null(at);
    return text("%.*s%s%s", (int)(at - content), content, with, at + strlen(old));
}

static const char *plain_dae(void) {
    write_sample_images();
    return collada("<init_from>map.png</init_from>", "", COLLADA_TRIANGLE);
}

TEST(an_fbx_keeps_its_coordinates_and_states_its_up_axis) {
    imported model = import_fbx((fbx_file){
        .settings = "P: 'UpAxis','int','','',2\nP: 'FrontAxis','int','','',1\nP: 'FrontAxisSign','int','','',-1\n"
                    "P: 'UnitScaleFactor','double','','',100"});
    assert_int_equal(model.up_axis, 2);
    assert_at(model.corners[2].position, 0, 2, 3);
}

TEST(map_coordinates_and_degrees_keep_their_shape) {
    assert_at(import_fbx((fbx_file){.vertices = ON_MAP}).corners[2].position, 500000.123, 5400000.823, 10);
    imported model =
        import_fbx((fbx_file){.vertices = "8.5000001,47.3000001,400,8.5000011,47.3,450,8.5,47.3000011,410"});
    assert_near(model.corners[2].position.y, 47.3000011, 1e-12);
    model =
        import_fbx((fbx_file){.model = "P: 'Lcl Translation','Lcl Translation','','A',500000.123,5400000.123,0"});
    assert_at(model.corners[2].position, 500000.123, 5400002.123, 3);
    model = import_fbx((fbx_file){.model = "P: 'GeometricTranslation','Vector3D','Vector','',0,5400000.123,0"});
    assert_at(model.corners[2].position, 0, 5400002.123, 3);
    model = import_fbx((fbx_file){.vertices = ON_MAP, .model = "P: 'Lcl Rotation','Lcl Rotation','','A',-90,0,0"});
    assert_at(model.corners[2].position, 500000.123, 10, -5400000.823);

    const char *far = "500000.123 5400000.123 0 500001.123 5400000.123 0\n500000.123 5400000.223 0";
    model = import(write_text("a.dae", replaced(plain_dae(), "0 0 0 1 0 0 0 1 0", far)), NULL);
    assert_at(model.corners[2].position, 500000.123, 5400000.223, 0);
    const char *moved = "<node><matrix>1 0 0 500000.123 0 1 0 5400000.123 0 0 1 0 0 0 0 1</matrix>";
    model = import(write_text("a.dae", replaced(plain_dae(), "<node>", moved)), NULL);
    assert_at(model.corners[2].position, 500000.123, 5400001.123, 0);
}

TEST(nodes_that_floats_cannot_tell_apart_are_refused_for_their_precision) {
    const char *nodes = "<node><translate>0 5400000.1 0</translate>" COLLADA_TRIANGLE "</node>"
                        "<node><translate>0 5400000.2 0</translate>" COLLADA_TRIANGLE "</node>";
    write_sample_images();
    const char *message = bake_refusal(write_text("a.dae", collada("<init_from>map.png</init_from>", "", nodes)),
                                       NULL, WEIR_UNSUPPORTED);
    assert_contains(message, "precision");
    assert_contains(message, "OBJ");
    const char *twice = "<node><translate>0 5400000.1 0</translate><translate>0 7 0</translate>";
    assert_contains(
        bake_refusal(write_text("a.dae", replaced(plain_dae(), "<node>", twice)), NULL, WEIR_UNSUPPORTED),
        "precision");
}

TEST(a_binary_fbx_keeps_its_doubles_and_is_refused_when_cut) {
    for (uint32_t version = 7400; version <= 7500; version += 100)
        assert_at(import(write_binary_fbx(version), NULL).corners[2].position, 500000.123, 5400000.823,
                  4194314.125);
    blob whole = read_file(scratch("binary.fbx"));
    for (size_t cut = 1; cut < whole.size; cut += 61)
        assert_contains(bake_refusal(write_file(scratch("cut.fbx"), whole.bytes, cut), NULL, WEIR_DAMAGED),
                        "truncated");
}

TEST(a_sound_file_is_refused_for_its_true_cause) {
    assert_contains(bake_refusal(write_binary_fbx(6100), NULL, WEIR_UNSUPPORTED), "it is FBX 6.1");
    const char *const cases[][3] = {
        {"old.fbx", "; FBX 6.1.0 project file\nFBXHeaderExtension: {\nFBXVersion: 6100\n}\n", "it is FBX 6.1"},
        {"obj.fbx", SQUARE, "not an FBX"},
        {"blend.fbx", "BLENDER-v300", "Blender"},
        {"x3d.dae", "<X3D></X3D>", "not a DAE"},
        {"linked.dae", replaced(plain_dae(), "url='#g'", "url='other.dae#g'"), "Assimp, which reads this format"},
        {"a.3ds", "solid", "not a 3DS"},
        {"binary.dxf", "AutoCAD Binary DXF\r\n\x1a", "binary DXF"},
        {"binary.off", "OFF BINARY\n", "binary OFF"},
        {"a.dwg", "AC1032", "DWG"},
        {"a.stp", "ISO-10303-21;", "STEP"},
        {"a.usdz", "PK\3\4", "USD"},
        {"a.blend", "\x28\xb5\x2f\xfd", "Blender"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        const char *message = bake_refusal(write_text(cases[i][0], cases[i][1]), NULL, WEIR_UNSUPPORTED);
        assert_contains(message, cases[i][2]);
        assert_null(strstr(message, "damaged"));
    }
}

TEST(an_embedded_image_is_used_whatever_its_path) {
    fbx_file fbx = {
        .objects = "Video: 50, 'Video::t', 'Clip' {\nRelativeFilename: 'tex\\a.png'\nContent: , '" RED_PNG "'\n}\n",
        .connections = "C: 'OO',50,40\n"};
    imported model = import_fbx(with_map(fbx, "DiffuseColor", "m.fbm/b.png"));
    assert_int_equal(model.texture_count, 1);
    assert_string_equal(model.textures->name, "a");
    /* Only another texture is connected to the image. */
    fbx.objects = text("%sTexture: 41, 'Texture::u', '' {\nRelativeFilename: 'tex\\a.png'\n}\n", fbx.objects);
    fbx.connections = "C: 'OO',50,41\nC: 'OP',41,30, 'SpecularColor'\n";
    assert_int_equal(import_fbx(with_map(fbx, "DiffuseColor", "m.fbm/A.png")).textures->width, 2);
}

TEST(an_fbx_finds_an_image_that_has_moved_or_been_converted) {
    static const char *const cases[][3] = {{"up/a.fbx", "..\\..\\art\\t.png", "up/t.png"},
                                           {"down/a.fbx", "U:\\art\\t.png", "down/textures/t.png"},
                                           {"psd/a.fbx", "t.psd", "psd/t.png"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        write_png(scratch(cases[i][2]), flat_picture(255, 0, 0, 255));
        imported model = import(write_fbx(cases[i][0], with_map((fbx_file){0}, "DiffuseColor", cases[i][1])), NULL);
        assert_int_equal(model.materials->maps[WEIR_MAP_BASE_COLOR].texture, 1);
        assert_contains(model.log, cases[i][2]);
    }
}

TEST(each_exporters_slots_give_their_maps) {
    static const struct {
        const char *slot;
        weir_map_kind kind;
    } slots[] = {{"ShininessExponent", WEIR_MAP_METAL_ROUGH},
                 {"ReflectionFactor", WEIR_MAP_METAL_ROUGH},
                 {"NormalMap", WEIR_MAP_NORMAL},
                 {"Maya|normalCamera", WEIR_MAP_NORMAL},
                 {"Maya|specularRoughness", WEIR_MAP_METAL_ROUGH},
                 {"Maya|TEX_normal_map", WEIR_MAP_NORMAL},
                 {"Maya|TEX_emissive_map", WEIR_MAP_EMISSIVE},
                 {"3dsMax|Parameters|bump_map", WEIR_MAP_NORMAL},
                 {"3dsMax|Parameters|cutout_map", WEIR_MAP_BASE_COLOR},
                 {"3dsMax|main|roughness_map", WEIR_MAP_METAL_ROUGH}};
    write_png(scratch("t.png"), flat_picture(64, 128, 255, 255));
    for (size_t i = 0; i < WEIR_COUNT(slots); i++) {
        imported model = import_fbx(with_map((fbx_file){0}, slots[i].slot, "t.png"));
        assert_int_equal(model.materials->maps[slots[i].kind].texture, 1);
        assert_string_equal(model.log, "");
    }
    assert_contains(import_fbx(with_map((fbx_file){0}, "SpecularColor", "t.png")).log, "the map t.png is dropped");
}

TEST(shininess_is_roughness_from_blender_and_gloss_from_autodesk) {
    static const char *const creators[] = {"Blender (stable FBX IO) - 4.1.0", "FBX SDK/FBX Plugins version 2020.2"};
    write_png(scratch("t.png"), flat_picture(64, 64, 64, 255));
    for (int i = 0; i < 2; i++) {
        const char *path =
            write_fbx("a.fbx", with_map((fbx_file){.creator = creators[i]}, "ShininessExponent", "t.png"));
        const char *folder = extract(bake(path, &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS}));
        assert_int_equal(read_png(text("%s/t.png", folder)).rgba[1], i ? 255 - 64 : 64);
    }
    imported model = import_fbx((fbx_file){.creator = creators[0],
                                           .material = "P: 'ShininessExponent','Number','','A',25\n"
                                                       "P: 'ReflectionFactor','Number','','A',0.75"});
    assert_near(model.materials->roughness, 0.5, 1e-6);
    assert_near(model.materials->metallic, 0.75, 1e-6);
    model = import_fbx((fbx_file){.material = "P: 'Maya|baseColor','Vector3D','Vector','',1,0.5,0\n"
                                              "P: 'Maya|specularRoughness','float','','',0.25"});
    assert_near(model.materials->base_color[1], 0.5, 0);
    assert_near(model.materials->roughness, 0.25, 0);
}

TEST(a_dae_may_have_spaces_around_its_values_and_be_utf16) {
    static const char *const colors[] = {" 1 0 0 1 ", "\r\n\t1 0 0 1\r\n", "1 0 0"};
    for (size_t i = 0; i < WEIR_COUNT(colors); i++) {
        char *content =
            replaced(plain_dae(), "<texture texture='i'/>", text("<color sid='a>b'>%s</color>", colors[i]));
        content = replaced(content, "<library_images>", "<asset><up_axis> Z_UP </up_axis></asset><library_images>");
        imported model = import(write_text("a.dae", content), NULL);
        assert_at(VEC3(model.materials->base_color), 1, 0, 0);
        assert_at(model.corners[2].position, 0, 0, -1);
    }
    const char *spaced = replaced(plain_dae(), "map.png", "\n  map.png\n");
    uint16_t *wide = keep(strlen(spaced) + 1, sizeof *wide);
    wide[0] = 0xfeff;
    for (size_t i = 0; spaced[i]; i++)
        wide[i + 1] = (uint8_t)spaced[i];
    assert_int_equal(import(write_file(scratch("a.dae"), wide, 2 * strlen(spaced) + 2), NULL).texture_count, 1);
}

/* A wall of area 24 with two windows, which run opposite ways. */
TEST(a_dae_polygon_keeps_its_holes) {
    char *content = replaced(plain_dae(), "count='9'>0 0 0 1 0 0 0 1 0",
                             "count='36'>0 0 0 6 0 0 6 0 4 0 0 4 1 0 1 2 0 1 2 0 3 1 0 3 4 0 1 4 0 2 5 0 2 5 0 1");
    content = replaced(replaced(content, "count='3'", "count='12'"), "<triangles", "<polygons");
    content = replaced(content, "<p>0 1 2</p></triangles>",
                       "<ph><p> 0 1 2 3</p><h>4 5 6 7</h><h>8 9 10 11</h></ph></polygons>");
    imported model = import(write_text("a.dae", content), NULL);
    assert_at(area_of(&model), 0, -21, 0);
    for (const corner *c = model.corners; c < model.corners + 3 * model.triangles; c += 3)
        assert_true(triangle_normal(c[0].position, c[1].position, c[2].position).y <= 0);
}

TEST(sketchups_models_are_lit_and_show_each_side_of_a_face_from_that_side) {
    char *content = replaced(
        plain_dae(), "<library_images>",
        "<asset><contributor><authoring_tool>SketchUp 21.0</authoring_tool></contributor></asset><library_images>");
    assert_int_equal(import(write_text("a.dae", content), NULL).materials->flags, WEIR_MATERIAL_TWO_SIDED);
    content = replaced(content, "</triangles>",
                       "</triangles><triangles count='1' material='back'>"
                       "<input semantic='VERTEX' source='#v' offset='0'/><p>1 0 2</p></triangles>");
    imported model = import(write_text("a.dae", content), NULL);
    assert_int_equal(model.triangles, 2);
    for (size_t i = 0; i < model.material_count; i++)
        assert_int_equal(model.materials[i].flags, 0);
}

TEST(alpha_in_a_daes_colour_map_cuts_out) {
    picture leaf = flat_picture(0, 200, 0, 255);
    memset(leaf.rgba, 0, 32);
    write_png(scratch("leaf.png"), leaf);
    imported model = import(write_text("a.dae", replaced(plain_dae(), "map.png", "leaf.png")), NULL);
    assert_int_equal(model.materials->alpha, WEIR_ALPHA_MASK);
}

TEST(an_fbx_without_normals_is_given_them) {
    weir_heap heap = {0};
    const char *path = write_fbx("a.fbx", (fbx_file){0});
    weir_scene scene = {.desc = &(weir_bake_desc){.inputs = &path, .input_count = 1}, .memory = {.heap = &heap}};
    weir_error error;
    assert_ok(weir_scene_import(&scene, &error));
    assert_int_equal(scene.meshes.data->normals, WEIR_NORMALS_DERIVED);
    weir_scene_free(&scene);
}

static imported import_coloured_dae(const char *colors, const char *diffuse) {
    char *content = replaced(plain_dae(), "<texture texture='i'/>", diffuse);
    content = replaced(content, "<vertices id='v'>",
                       text("<source id='c'><float_array id='b' count='9'>%s</float_array><technique_common>"
                            "<accessor source='#b' count='3' stride='3'><param name='R' type='float'/><param "
                            "name='G' type='float'/>"
                            "<param name='B' type='float'/></accessor></technique_common></source>"
                            "<vertices id='v'><input semantic='COLOR' source='#c'/>",
                            colors));
    return import(write_text("a.dae", content), NULL);
}

TEST(faces_of_one_colour_are_lit_and_only_gradients_make_a_scan) {
    const char *grey = "<color>.5 .5 .5 1</color>";
    assert_int_equal(import_coloured_dae("1 0 0 1 0 0 1 0 0", grey).materials->flags, WEIR_MATERIAL_TWO_SIDED);
    assert_near(import_coloured_dae("1 1 1 1 1 1 1 1 1", grey).materials->base_color[0], 0.5, 0);
    assert_true(import_coloured_dae("1 0 0 0 1 0 0 0 1", grey).materials->flags & WEIR_MATERIAL_UNLIT);
    imported mapped = import_coloured_dae("0 0 0 0 0 0 0 0 0", "<texture texture='i'/>");
    assert_int_equal(mapped.corners->attributes.color, UINT32_MAX);
    assert_contains(mapped.log, "colours are dropped");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_fbx_keeps_its_coordinates_and_states_its_up_axis),
        cmocka_unit_test(map_coordinates_and_degrees_keep_their_shape),
        cmocka_unit_test(nodes_that_floats_cannot_tell_apart_are_refused_for_their_precision),
        cmocka_unit_test(a_binary_fbx_keeps_its_doubles_and_is_refused_when_cut),
        cmocka_unit_test(a_sound_file_is_refused_for_its_true_cause),
        cmocka_unit_test(an_embedded_image_is_used_whatever_its_path),
        cmocka_unit_test(an_fbx_finds_an_image_that_has_moved_or_been_converted),
        cmocka_unit_test(each_exporters_slots_give_their_maps),
        cmocka_unit_test(shininess_is_roughness_from_blender_and_gloss_from_autodesk),
        cmocka_unit_test(a_dae_may_have_spaces_around_its_values_and_be_utf16),
        cmocka_unit_test(a_dae_polygon_keeps_its_holes),
        cmocka_unit_test(sketchups_models_are_lit_and_show_each_side_of_a_face_from_that_side),
        cmocka_unit_test(alpha_in_a_daes_colour_map_cuts_out),
        cmocka_unit_test(an_fbx_without_normals_is_given_them),
        cmocka_unit_test(faces_of_one_colour_are_lit_and_only_gradients_make_a_scan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
