/* What the glTF importer applies, drops or refuses: versions, extensions, glass, filters, and files that only have
 * a model's name. */
#include "import/samples.h"

static const char *model_with(const char *primitive, const char *rest) {
    gltf_document doc = triangle();
    return write_gltf(&doc, primitive, rest);
}

static imported round_trip(const char *path) {
    return import(text("%s/model.gltf", extract(bake(path, NULL))), NULL);
}

TEST(a_required_extension_of_lights_or_finish_is_dropped_and_listed_once) {
    static const char *const names[] = {"KHR_lights_punctual",     "EXT_lights_image_based",
                                        "KHR_materials_clearcoat", "KHR_materials_variants",
                                        "KHR_animation_pointer",   "EXT_mesh_features"};
    for (size_t i = 0; i < WEIR_COUNT(names); i++) {
        imported model = import(
            model_with(PLAIN, text("'extensionsUsed': ['%s'], 'extensionsRequired': ['%s']", names[i], names[i])),
            NULL);
        assert_int_equal(model.triangles, 1);
        assert_contains(model.log, text("%s is dropped", names[i]));
        assert_null(strstr(strstr(model.log, names[i]) + 1, names[i]));
    }
    assert_contains(
        bake_refusal(model_with(PLAIN, "'extensionsRequired': ['KHR_texture_basisu']"), NULL, WEIR_UNSUPPORTED),
        "KHR_texture_basisu, which Weir lacks; export it with PNG");
}

TEST(extensions_that_move_or_hide_geometry_are_applied) {
    const char *path =
        model_with(PLAIN, "'extensionsRequired': ['CESIUM_RTC'], 'extensions': {'CESIUM_RTC': {'center': "
                          "[500000.125, 5400000, 0]}}, 'nodes': [{'mesh': 0, 'scale': [2, 2, 2]}]");
    weir_pack_info info = inspect(bake(path, NULL));
    assert_at(VEC3(info.low), 500000.125, 5400000, 0);
    assert_at(VEC3(info.high), 500002.125, 5400002, 0);
    assert_at(area_of((imported[]){round_trip(path)}), 0, 0, 2);

    imported model = import(model_with(PLAIN, "'nodes': [{'mesh': 0}, {'mesh': 0, 'children': [2], 'extensions': "
                                              "{'KHR_node_visibility': {'visible': false}}}, {'mesh': 0}]"),
                            NULL);
    assert_int_equal(model.instances, 1);
    assert_contains(model.log, "invisible nodes are dropped");

    gltf_document doc = {0};
    ADD_ARRAY(&doc,
              text("%s, 'extensions': {'WEB3D_quantized_attributes': {'decodeMatrix': [0.5,0,0,0, 0,2,0,0, "
                   "0,0,1,0, 7,8,9,1]}}",
                   accessor_shape(U16, 3, 3)),
              uint16_t, 0, 0, 0, 4, 0, 0, 0, 4, 0);
    model = import(write_gltf(&doc, PLAIN, ""), NULL);
    assert_at(model.corners[1].position, 9, 8, 9);
    assert_at(model.corners[2].position, 7, 16, 9);
}

TEST(a_morph_target_moves_uvs_too) {
    gltf_document doc = triangle();
    ADD_ARRAY(&doc, accessor_shape(F32, 2, 3), float, 0.5f, 0, 0, 0, 0, 0);
    imported model =
        import(write_gltf(&doc, "'attributes': {'POSITION': 0, 'TEXCOORD_0': 1}, 'targets': [{'TEXCOORD_0': 1}]",
                          "'nodes': [{'mesh': 0, 'weights': [0.5]}]"),
               NULL);
    assert_near(model.corners->attributes.uv[0][0], 0.75, 0);
}

TEST(meshopt_needs_no_tag_on_its_fallback_buffer_under_either_name) {
    static const char *const names[] = {"EXT_meshopt_compression", "KHR_meshopt_compression"};
    for (size_t i = 0; i < WEIR_COUNT(names); i++) {
        gltf_document doc = {0};
        add_compressed_array(&doc, (float[]){0, 0, 0, 4, 0, 0, 0, 1, 0}, 3, 12, "ATTRIBUTES", "NONE",
                             accessor_shape(F32, 3, 3));
        memcpy(strstr(doc.views, names[0]), names[i], strlen(names[i]));
        const char *rest =
            text("'extensionsRequired': ['%s'], 'buffers': [{'uri': 'a b.bin'}, {'byteLength': 36}]", names[i]);
        imported model = import(write_gltf(&doc, PLAIN, rest), NULL);
        assert_at(area_of(&model), 0, 0, 2);
        doc.bytes[0] = 0xa1;
        assert_contains(bake_refusal(write_gltf(&doc, PLAIN, rest), NULL, WEIR_UNSUPPORTED),
                        "version 1 of meshoptimizer's vertex codec");
    }
}

TEST(glass_comes_back_with_its_map_and_its_alpha_mode) {
    static const char *const modes[] = {"OPAQUE", "MASK", "BLEND"};
    for (weir_alpha mode = WEIR_ALPHA_OPAQUE; mode <= WEIR_ALPHA_BLEND; mode++) {
        imported model = round_trip(model_with(
            PLAIN ", 'material': 0", text("'materials': [{'alphaMode': '%s', 'alphaCutoff': 0.25, 'extensions': "
                                          "{'KHR_materials_transmission': {'transmissionFactor': 0.5, "
                                          "'transmissionTexture': {'index': 0, 'texCoord': 1}}}}]",
                                          modes[mode])));
        const weir_material *material = model.materials;
        assert_int_equal(material->alpha, WEIR_ALPHA_BLEND);
        assert_int_equal(weir_material_coverage(material), mode);
        assert_near(material->transmission, 0.5, 0);
        assert_near(material->alpha_cutoff, mode == WEIR_ALPHA_MASK ? 0.25 : 0.5, 0);
        assert_int_equal(material->transmission_map.texture, 1);
        assert_int_equal(material->transmission_map.uv_set, 1);
        assert_int_equal(model.textures->meaning, WEIR_MEANING_DATA);
    }
}

TEST(a_volume_tints_glass_by_its_thickness_in_the_scene) {
    const char *path = model_with(
        PLAIN ", 'material': 0",
        "'nodes': [{'mesh': 0, 'scale': [4, 4, 4]}], 'materials': [{'pbrMetallicRoughness': {'metallicFactor': "
        "0}, 'extensions': {'KHR_materials_transmission': {'transmissionFactor': 1}, 'KHR_materials_volume': "
        "{'thicknessFactor': 1, 'attenuationDistance': 2, 'attenuationColor': [1, 0.5, 0]}}}]");
    imported model = import(path, NULL);
    assert_at(VEC3(model.materials->absorption), 0, 0.75, 1);
    assert_at(VEC3(round_trip(path).materials->absorption), 0, 0.75, 1);
    assert_contains(model.log, "KHR_materials_volume is dropped, but for its colour");
}

TEST(the_colour_of_a_technique_is_kept) {
    imported model =
        import(model_with(PLAIN ", 'material': 0}, {" PLAIN ", 'material': 1",
                          "'extensionsRequired': ['KHR_techniques_webgl'], 'materials': [{'extensions': "
                          "{'KHR_techniques_webgl': {'values': {'u_diffuse': {'index': 0}}}}}, {'extensions': "
                          "{'KHR_materials_common': {'values': {'diffuse': [1, 0, 0.5, 1]}}}}]"),
               NULL);
    assert_int_equal(model.materials[0].maps[WEIR_MAP_BASE_COLOR].texture, 1);
    assert_at(VEC3(model.materials[1].base_color), 1, 0, 0.5);
    assert_near(model.materials[1].metallic, 0, 0);
}

TEST(filters_come_back) {
    static const int filters[] = {9987, 9728, 9984, 9986};
    for (size_t i = 0; i < 2 * WEIR_COUNT(filters); i++) {
        imported model = round_trip(model_with(
            PLAIN ", 'material': 0",
            text("'materials': [" TEXTURED_MATERIAL
                 "], 'textures': [{'source': 0, 'sampler': 0}], 'samplers': [{'magFilter': %d, 'minFilter': %d}]",
                 i % 2 ? 9728 : 9729, filters[i / 2])));
        assert_int_equal(model.textures->magnify, i % 2);
        assert_int_equal(model.textures->minify, i / 2);
    }
}

TEST(a_null_counts_as_absent_and_a_texture_may_have_no_image) {
    imported model =
        import(model_with(PLAIN ", 'material': 0",
                          "'bufferViews': [{'buffer': 0, 'byteOffset': null, 'byteLength': 36}], 'nodes': "
                          "[{'mesh': 0, 'scale': null}], 'textures': [{}], 'materials': [{'alphaCutoff': null, "
                          "'normalTexture': null, 'occlusionTexture': {'index': 0}}]"),
               NULL);
    assert_at(area_of(&model), 0, 0, 0.5);
    assert_contains(model.log, "maps that have no image are dropped");
    model = import(
        model_with(PLAIN ", 'material': 0", "'materials': [{'name': 'a\\u0000', 'normalTexture': {'index': -1}}]"),
        NULL);
    assert_string_equal(model.materials->name, "a");
    assert_int_equal(model.texture_count, 0);
    assert_contains(
        bake_refusal(model_with(PLAIN ", 'material': 0", "'textures': [{'extensions': {'KHR_texture_basisu': "
                                                         "{'source': 0}}}], 'materials': [" TEXTURED_MATERIAL "]"),
                     NULL, WEIR_UNSUPPORTED),
        "needs the extension KHR_texture_basisu");
}

TEST(base64_needs_no_padding_at_any_length) {
    static const size_t sizes[] = {37, 38, 60001, 60002};
    for (size_t i = 0; i < WEIR_COUNT(sizes); i++) {
        char *zeros = keep(2 * sizes[i], 1);
        memset(zeros, 'A', (4 * sizes[i] + 2) / 3);
        const char *buffer = text("'buffers': [{'byteLength': %zu, 'uri': 'data:;base64,%s'}]", sizes[i], zeros);
        assert_int_equal(import(model_with(PLAIN, buffer), NULL).triangles, 1);
    }
}

TEST(whatever_is_not_kept_is_listed) {
    imported model =
        import(model_with("", "'meshes': [{'primitives': [{'attributes': {'POSITION': 0, '_BATCHID': 0, 'COLOR_1': "
                              "0, 'TANGENT': 0}, 'extras': {'a': 1}, 'targets': [{}], 'extensions': {'ACME_ink': "
                              "{}}}]}, {}], 'materials': [{}, {}], 'nodes': [{'mesh': 0, 'extensions': "
                              "{'EXT_mesh_gpu_instancing': {'attributes': {'TRANSLATION': 0, '_COLOR_0': 0}}}}]"),
               NULL);
    static const char *const parts[] = {"attribute _BATCHID is dropped",
                                        "attribute COLOR_1 is dropped",
                                        "attribute _COLOR_0 is dropped",
                                        "TANGENT is dropped",
                                        "extras of its primitives",
                                        "morph targets",
                                        "ACME_ink is dropped",
                                        "meshes that nothing kept uses, which are dropped: 1",
                                        "materials that nothing kept uses, which are dropped: 2",
                                        "images that nothing kept uses"};
    for (size_t i = 0; i < WEIR_COUNT(parts); i++)
        assert_contains(model.log, parts[i]);
}

#define BYTES(literal) literal, sizeof(literal) - 1
#define LFS_POINTER "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"

TEST(other_versions_and_other_files_are_named_for_what_they_are) {
    static const struct {
        const char *name, *bytes;
        size_t size;
        const char *cause;
    } cases[] = {
        {"a.gltf", BYTES("{\"asset\": {\"version\": \"2.1\", \"minVersion\": \"2.1\"}}"), "minVersion is 2.1"},
        {"a.gltf", BYTES("{\"asset\": {\"version\": \"20.0\"}}"), "glTF 20.0"},
        {"a.gltf", BYTES("{\"asset\": {\"version\": 1}, \"meshes\": {\"box\": {}}}"), "it is glTF 1.0"},
        {"a.glb", BYTES("glTF\1\0\0\0\x16\0\0\0\2\0\0\0\0\0\0\0{}"), "binary glTF 1.0"},
        {"tileset.json", BYTES("{\"asset\": {\"version\": \"1.1\"}, \"geometricError\": 9, \"root\": {}}"),
         "3D Tiles tileset"},
        {"a.json", BYTES("{\"type\": \"FeatureCollection\"}"), "JSON but not glTF"},
        {"a.b3dm", BYTES("b3dm\1\0\0\0"), "b3dm tile"},
        {"a.glb", BYTES("\x1f\x8b\x08\0\0\0\0\0"), "gzip"},
        {"a.glb", BYTES("\r\n\n<!DOCTYPE html>\n<html>"), "HTML page"},
        {"a.dae", BYTES("<?xml version=\"1.0\"?>\n<Error><Code>AccessDenied</Code></Error>"),
         "server's error reply"},
        {"._a.glb", BYTES("\0\5\x16\7\0\2\0\0Mac OS X"), "macOS"},
        {"a.glb", BYTES(LFS_POINTER), "Git LFS pointer"},
        {"a.obj", BYTES(LFS_POINTER), "Git LFS pointer"},
        {"a.stl", BYTES(LFS_POINTER), "Git LFS pointer"},
        {"a.fbx", BYTES(LFS_POINTER), "Git LFS pointer"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++)
        assert_contains(
            bake_refusal(write_file(scratch(cases[i].name), cases[i].bytes, cases[i].size), NULL, WEIR_UNSUPPORTED),
            cases[i].cause);
    assert_int_equal(import(model_with(PLAIN, "'asset': {'version': '2.1', 'minVersion': '2.0'}"), NULL).triangles,
                     1);
}

TEST(a_pointer_in_place_of_a_buffer_an_image_or_a_pack_is_named) {
    const char *pointer = write_file(scratch("pointer.png"), BYTES(LFS_POINTER));
    static const char *const uses[] = {"'buffers': [{'uri': 'pointer.png', 'byteLength': 36}]",
                                       "'images': [{'uri': 'pointer.png'}]"};
    for (size_t i = 0; i < WEIR_COUNT(uses); i++)
        assert_contains(bake_refusal(model_with(PLAIN ", 'material': 0",
                                                text("'materials': [" TEXTURED_MATERIAL "], %s", uses[i])),
                                     NULL, WEIR_UNSUPPORTED),
                        "pointer.png: it is a Git LFS pointer");
    weir_error error;
    weir_bytes bytes;
    assert_ok(weir_bytes_open_file(pointer, NULL, &bytes, &error));
    assert_int_not_equal(weir_pack_inspect(&bytes, &(weir_pack_info){0}, &error), WEIR_OK);
    assert_contains(error.message, "Git LFS pointer");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_required_extension_of_lights_or_finish_is_dropped_and_listed_once),
        cmocka_unit_test(extensions_that_move_or_hide_geometry_are_applied),
        cmocka_unit_test(a_morph_target_moves_uvs_too),
        cmocka_unit_test(meshopt_needs_no_tag_on_its_fallback_buffer_under_either_name),
        cmocka_unit_test(glass_comes_back_with_its_map_and_its_alpha_mode),
        cmocka_unit_test(a_volume_tints_glass_by_its_thickness_in_the_scene),
        cmocka_unit_test(the_colour_of_a_technique_is_kept),
        cmocka_unit_test(filters_come_back),
        cmocka_unit_test(a_null_counts_as_absent_and_a_texture_may_have_no_image),
        cmocka_unit_test(base64_needs_no_padding_at_any_length),
        cmocka_unit_test(whatever_is_not_kept_is_listed),
        cmocka_unit_test(other_versions_and_other_files_are_named_for_what_they_are),
        cmocka_unit_test(a_pointer_in_place_of_a_buffer_an_image_or_a_pack_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
