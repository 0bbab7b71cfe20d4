/* The glTF importer: accessors, compression, poses, materials and scenes, and the message for each kind of bad
 * file. */
#include "import/samples.h"

static imported load(const gltf_document *doc, const char *primitive, const char *rest) {
    return import(write_gltf(doc, primitive, rest), NULL);
}

static const char *with_material(const char *material) {
    gltf_document doc = triangle();
    return write_gltf(&doc, PLAIN ", 'material': 0", text("'materials': [{%s}]", material));
}

static const char *refusal(const gltf_document *doc, const char *primitive, const char *rest, weir_status status) {
    const char *sentence = bake_refusal(write_gltf(doc, primitive, rest), NULL, status);
    assert_contains(sentence, "model.gltf: ");
    return sentence;
}

TEST(a_sparse_accessor_replaces_values_or_zeros) {
    gltf_document doc = triangle();
    ADD_ARRAY(&doc, accessor_shape(U16, 1, 2), uint16_t, 1, 2);
    ADD_ARRAY(&doc, accessor_shape(F32, 3, 2), float, 5, 0, 0, 0, 7, 0);
    for (int based = 0; based < 2; based++) {
        doc.accessors = text("{%s%s, 'sparse': {'count': %d, 'indices': {'bufferView': 1, 'componentType': 5123}, "
                             "'values': {'bufferView': 2}}}",
                             based ? "'bufferView': 0, " : "", accessor_shape(F32, 3, 3), 2 - based);
        imported model = load(&doc, PLAIN, "");
        assert_at(model.corners[1].position, 5, 0, 0);
        assert_at(model.corners[2].position, 0, based ? 1 : 7, 0);
    }
}

TEST(primitives_take_only_their_own_of_the_vertices_that_they_share) {
    gltf_document doc = {0};
    ADD_ARRAY(&doc, accessor_shape(F32, 3, 5), float, 0, 0, 0, 1, 0, 0, 0, 1, 0, 2, 0, 0, 0, 9, 9);
    ADD_ARRAY(&doc, accessor_shape(U8, 1, 3), uint8_t, 0, 1, 2);
    ADD_ARRAY(&doc, accessor_shape(U8, 1, 3), uint8_t, 4, 0, 3);
    doc.accessors = text("%s, {'bufferView': 0, %s, 'sparse': {'count': 1, 'indices': {'bufferView': 2, "
                         "'componentType': 5121}, 'values': {'bufferView': 0, 'byteOffset': 24}}}",
                         doc.accessors, accessor_shape(F32, 3, 5));
    imported model = load(&doc, PLAIN ", 'indices': 1}, {'attributes': {'POSITION': 3}, 'indices': 2", "");
    assert_int_equal(model.vertices, 6);
    assert_at(model.corners[3].position, 0, 1, 0);
    assert_at(area_of(&model), 0, 0, 1.5);
}

TEST(a_long_list_of_triangles_reads_as_assimp_reads_it) {
    test_mesh torus = mesh_torus(80, 60, 0.1f);
    const char *path = with_scene(write_model("torus", &(test_model){&torus, 1, .materials = "{\"name\": \"a\"}"}));
    imported ours = import(path, NULL);
    imported theirs = import_by_assimp(path);
    assert_same_triangles(&theirs, &ours, 1e-6);
}

TEST(quantised_and_normalised_attributes_keep_their_values) {
    gltf_document doc = {0};
    add_array(&doc, (int16_t[]){-100, 0, 0, 9, 300, 0, 0, 9, 0, 200, -1, 9}, 24, ", 'byteStride': 8",
              accessor_shape(I16, 3, 3));
    add_array(&doc, (int8_t[]){-128, 0, 0, 0, 0, 127, 0, 0, 0, 0, 127, 0}, 12, ", 'byteStride': 4",
              normalised_shape(I8, 3, 3));
    ADD_ARRAY(&doc, normalised_shape(U16, 2, 3), uint16_t, 0, 65535, 13107, 0, 0, 0);
    ADD_ARRAY(&doc, normalised_shape(U8, 4, 3), uint8_t, 255, 55, 0, 128, 0, 0, 0, 0, 0, 0, 0, 0);
    imported model =
        load(&doc, "'attributes': {'POSITION': 0, 'NORMAL': 1, 'TEXCOORD_0': 2, 'COLOR_0': 3}",
             "'extensionsRequired': ['KHR_mesh_quantization'], 'nodes': [{'mesh': 0, 'scale': [0.5, 0.5, 0.5]}]");
    assert_at(model.corners[0].position, -50, 0, 0);
    assert_at(model.corners[2].position, 0, 100, -0.5);
    assert_at(weir_normal_unpack(model.corners[0].attributes.normal), -1, 0, 0);
    assert_near(model.corners[0].attributes.uv[0][1], 1, 1e-7);
    assert_near(model.corners[1].attributes.uv[0][0], 0.2, 1e-7);
    assert_int_equal(model.corners[0].attributes.color, 0x800080ff);
}

TEST(strips_and_fans_keep_one_winding_and_lines_are_listed_as_dropped) {
    gltf_document doc = {0};
    ADD_ARRAY(&doc, accessor_shape(F32, 3, 4), float, 0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0);
    ADD_ARRAY(&doc, accessor_shape(U8, 1, 4), uint8_t, 0, 1, 3, 2);
    imported strip = load(&doc, PLAIN ", 'mode': 5}, {" PLAIN ", 'mode': 1", "");
    imported fan = load(&doc, PLAIN ", 'mode': 6, 'indices': 1", "");
    assert_at(area_of(&strip), 0, 0, 1);
    assert_at(area_of(&fan), 0, 0, 1);
    assert_contains(strip.log, "has no triangles, and is dropped");
}

TEST(any_two_uv_sets_are_kept_and_a_third_is_listed) {
    gltf_document doc = triangle();
    for (int set = 0; set < 3; set++)
        ADD_ARRAY(&doc, accessor_shape(F32, 2, 3), float, (float)set + 1, 0, 0, 0, 0, 0);
    imported model = load(
        &doc, "'attributes': {'POSITION': 0, 'TEXCOORD_0': 1, 'TEXCOORD_1': 2, 'TEXCOORD_2': 3}, 'material': 0",
        "'materials': [{'pbrMetallicRoughness': {'baseColorTexture': {'index': 0, 'texCoord': 2}}, "
        "'occlusionTexture': {'index': 0}, 'emissiveTexture': {'index': 0, 'texCoord': 1}}]");
    const weir_material_map *maps = model.materials->maps;
    assert_near(model.corners->attributes.uv[maps[WEIR_MAP_BASE_COLOR].uv_set][0], 3, 0);
    assert_near(model.corners->attributes.uv[maps[WEIR_MAP_OCCLUSION].uv_set][0], 1, 0);
    assert_int_equal(maps[WEIR_MAP_EMISSIVE].texture, 0);
    assert_contains(model.log, "UV set 1 is dropped");
}

TEST(uv_sets_that_no_map_uses_keep_their_numbers_and_a_third_is_listed) {
    gltf_document doc = triangle();
    for (int set = 0; set < 3; set++)
        add_compressed_array(&doc, (float[]){(float)set + 1, 0, 0, 0, 0, 0}, 3, 8, "ATTRIBUTES", "NONE",
                             accessor_shape(F32, 2, 3));
    const char *materials[] = {"", "'emissiveTexture': {'index': 0}",
                               "'emissiveTexture': {'index': 0, 'texCoord': 1}"};
    for (size_t i = 0; i < WEIR_COUNT(materials); i++) {
        imported model = load(
            &doc, "'attributes': {'POSITION': 0, 'TEXCOORD_0': 1, 'TEXCOORD_1': 2, 'TEXCOORD_2': 3}, 'material': 0",
            text("'materials': [{%s}]", materials[i]));
        for (int set = 0; set < 2; set++)
            assert_near(model.corners->attributes.uv[set][0], set + 1, 0);
        assert_int_equal(model.materials->maps[WEIR_MAP_EMISSIVE].uv_set, i == 2);
        assert_contains(model.log, "model.gltf: TEXCOORD_2 is dropped");
    }
    doc = draco_triangle();
    const char *attributes = "'attributes': {'POSITION': 0, 'TEXCOORD_0': 1, 'TEXCOORD_1': 1}";
    imported model = load(
        &doc,
        text("%s, 'extensions': {'KHR_draco_mesh_compression': {'bufferView': 0, %s}}", attributes, attributes),
        "");
    assert_near(model.corners[2].attributes.uv[1][1], 0.2, 1e-7);
    assert_null(strstr(model.log, "TEXCOORD"));
}

TEST(a_buffer_may_be_a_data_uri) {
    gltf_document doc = triangle();
    imported model = load(&doc, PLAIN, DATA_URI_BUFFER);
    assert_at(area_of(&model), 0, 0, 3);
}

TEST(nodes_and_gpu_instances_place_one_mesh_many_times) {
    gltf_document doc = triangle();
    ADD_ARRAY(&doc, accessor_shape(F32, 3, 2), float, 0, 0, 0, 0, 0, 4);
    ADD_ARRAY(&doc, normalised_shape(I16, 4, 2), int16_t, 0, 0, 0, 32767, 0, 0, 23170, 23170);
    imported model =
        load(&doc, PLAIN,
             "'nodes': [{'translation': [10, 0, 0], 'scale': [-2, 1, 1], 'children': [1]}, {'mesh': 0, "
             "'matrix': [1,0,0,0, 0,1,0,0, 0,0,1,0, 0,3,0,1], "
             "'extensions': {'EXT_mesh_gpu_instancing': {'attributes': {'TRANSLATION': 1, 'ROTATION': 2}}}}]");
    assert_int_equal(model.mesh_count, 1);
    assert_int_equal(model.instances, 2);
    assert_at(model.corners[1].position, 8, 3, 0);
    assert_at(model.corners[4].position, 10, 4, 4);
}

TEST(meshopt_compression_decodes) {
    gltf_document doc = {0};
    add_compressed_array(&doc, (float[]){0, 0, 0, 4, 0, 0, 0, 1, 0}, 3, 12, "ATTRIBUTES", "NONE",
                         accessor_shape(F32, 3, 3));
    imported model = load(&doc, PLAIN, "'extensionsRequired': ['EXT_meshopt_compression']");
    assert_at(area_of(&model), 0, 0, 2);
    doc.bytes[0] = 0;
    assert_contains(refusal(&doc, PLAIN, "", WEIR_DAMAGED), "does not decode");
    static const char *const invalid[] = {"'mode': 'ATTRIBUTES'",
                                          "'mode': 'ATTRIBUTES', 'byteStride': 6",
                                          "'mode': 'ATTRIBUTES', 'byteStride': 260",
                                          "'mode': 'TRIANGLES', 'byteStride': 2, 'count': 4",
                                          "'mode': 'INDICES', 'byteStride': 3",
                                          "'mode': 'OTHER', 'byteStride': 4",
                                          "'mode': 'ATTRIBUTES', 'byteStride': 12, 'filter': 'OCTAHEDRAL'",
                                          "'mode': 'ATTRIBUTES', 'byteStride': 4, 'filter': 'QUATERNION'",
                                          "'mode': 'INDICES', 'byteStride': 2, 'filter': 'EXPONENTIAL'"};
    for (size_t i = 0; i < WEIR_COUNT(invalid); i++) {
        doc.views =
            text("{'extensions': {'EXT_meshopt_compression': {'buffer': 0, 'byteLength': 9, %s}}}", invalid[i]);
        assert_contains(refusal(&doc, PLAIN, "", WEIR_DAMAGED), "description is unsound");
    }
}

TEST(draco_compression_decodes) {
    const char *primitive = DRACO_PRIMITIVE;
    gltf_document doc = draco_triangle();
    imported model = load(&doc, primitive, "'extensionsRequired': ['KHR_draco_mesh_compression']");
    assert_at(area_of(&model), 0, 0, 0.5);
    assert_near(model.corners[2].attributes.uv[0][1], 0.2, 1e-7);
    doc.views = "{'buffer': 0, 'byteLength': 40}";
    assert_contains(refusal(&doc, primitive, "", WEIR_DAMAGED), "Draco data does not decode");
    doc.views = "{'buffer': 0, 'byteLength': 12}";
    assert_contains(refusal(&doc, primitive, "", WEIR_DAMAGED), "Draco data has no sound header");
    doc = draco_triangle();
    assert_contains(
        refusal(&doc,
                PLAIN
                ", 'extensions': {'KHR_draco_mesh_compression': {'bufferView': 0, 'attributes': {'POSITION': 7}}}",
                "", WEIR_DAMAGED),
        "lacks attribute 7");
    gltf_document square = draco_square();
    model = load(&square, DRACO_POSITIONS, "");
    assert_at(area_of(&model), 0, 0, 4);
    doc.bytes[5] = 1;
    assert_contains(refusal(&doc, primitive, "", WEIR_UNSUPPORTED), "version 1.2");
}

TEST(morphs_take_the_weights_of_the_node_or_else_of_the_mesh) {
    gltf_document doc = triangle();
    ADD_ARRAY(&doc, accessor_shape(F32, 3, 3), float, 0, 0, 8, 0, 0, 0, 0, 0, 0);
    imported model =
        load(&doc, "",
             "'meshes': [{'weights': [0.25], 'primitives': [{" PLAIN ", 'targets': [{'POSITION': 1}]}]}], "
             "'nodes': [{'mesh': 0}, {'mesh': 0, 'weights': [1]}, {'mesh': 0}]");
    assert_int_equal(model.mesh_count, 2);
    assert_at(model.corners[0].position, 0, 0, 2);
    assert_at(model.corners[3].position, 0, 0, 8);
}

TEST(a_skin_is_posed_by_its_joints_and_not_by_its_node) {
    gltf_document doc = triangle();
    ADD_ARRAY(&doc, accessor_shape(U8, 4, 3), uint8_t, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0);
    ADD_ARRAY(&doc, accessor_shape(F32, 4, 3), float, 1, 0, 0, 0, 1, 0, 0, 0, 0.5f, 0.5f, 0, 0);
    ADD_ARRAY(&doc, accessor_shape(F32, 16, 2), float, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0,
              0, 1, 0, 0, 0, 0, 1, 0, -1, 0, 0, 1);
    ADD_ARRAY(&doc, accessor_shape(F32, 3, 3), float, 1, 0, 0, 1, 0, 0, 1, 0, 0);
    const char *primitive = "'attributes': {'POSITION': 0, 'JOINTS_0': 1, 'WEIGHTS_0': 2, 'NORMAL': 4}";
    const char *nodes = "'nodes': [{'mesh': 0, 'skin': 0, 'translation': [99, 0, 0]}, {'translation': [0, 0, 5], "
                        "'children': [2]}, {'translation': [3, 0, 0], 'rotation': [0, 0, 1, 1]}]";
    imported model =
        load(&doc, primitive, text("%s, 'skins': [{'joints': [1, 2], 'inverseBindMatrices': 3}]", nodes));
    assert_at(model.corners[0].position, 0, 0, 5);
    assert_at(model.corners[1].position, 3, 0, 5);
    assert_at(model.corners[2].position, 1, 0, 5);
    assert_at(weir_normal_unpack(model.corners[1].attributes.normal), 0, 1, 0);
    assert_contains(refusal(&doc, primitive, text("%s, 'skins': [{'joints': [1]}]", nodes), WEIR_DAMAGED),
                    "joint 1 of 1");
}

TEST(nodes_that_share_a_skin_share_its_mesh_and_its_tangents_turn) {
    gltf_document doc = triangle();
    ADD_ARRAY(&doc, accessor_shape(U8, 4, 3), uint8_t, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    ADD_ARRAY(&doc, accessor_shape(F32, 4, 3), float, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0);
    imported model = load(
        &doc,
        "'attributes': {'POSITION': 0, 'NORMAL': 0, 'JOINTS_0': 1, 'WEIGHTS_0': 2, 'TANGENT': 2}, 'material': 0",
        "'materials': [{'alphaMode': 'BLEND', 'normalTexture': {'index': 0}}], 'skins': [{'joints': [2]}], "
        "'nodes': [{'mesh': 0, 'skin': 0}, {'mesh': 0, 'skin': 0}, {'skin': 0, 'rotation': [0, 0, 1, 1]}]");
    assert_int_equal(model.mesh_count, 1);
    assert_int_equal(model.instances, 2);
    assert_at(model.corners[1].position, 1, 0, 0);
    assert_at(weir_normal_unpack(model.corners->attributes.tangent), 0, 1, 0);
    assert_int_equal(model.materials->alpha, WEIR_ALPHA_BLEND);
}

TEST(tangents_are_read_with_their_handedness) {
    gltf_document doc = triangle();
    ADD_ARRAY(&doc, accessor_shape(F32, 3, 3), float, 0, 0, 1, 0, 0, 1, 0, 0, 1);
    ADD_ARRAY(&doc, accessor_shape(F32, 4, 3), float, 0, 1, 0, -1, 0, 1, 0, -1, 0, 1, 0, -1);
    const char *path = write_gltf(&doc, "'attributes': {'POSITION': 0, 'NORMAL': 1, 'TANGENT': 2}, 'material': 0",
                                  "'materials': [{'normalTexture': {'index': 0}}]");
    uint32_t tangent = import(path, NULL).corners->attributes.tangent;
    assert_true(tangent & WEIR_TANGENT_FLIPPED);
    assert_near(weir_normal_unpack(tangent & ~WEIR_TANGENT_FLIPPED).y, 1, 1e-4);
}

TEST(material_extensions_are_read_and_come_back_out) {
    const char *path = with_material(
        "'name': 'glass', 'extras': {'id': 9007199254740993, 'k': 0.1}, 'emissiveFactor': [1, 0.5, 0], "
        "'emissiveTexture': {'index': 0, 'extensions': {'KHR_texture_transform': {'offset': [0.25, 0.5], "
        "'rotation': 1.5707963268, 'scale': [2, -3], 'texCoord': 1}}}, 'extensions': {'KHR_materials_unlit': {}, "
        "'KHR_materials_emissive_strength': {'emissiveStrength': 4}, 'KHR_materials_transmission': "
        "{'transmissionFactor': 0.75}}");
    for (int back = 0; back < 2; back++) {
        const weir_material *material =
            import(back ? text("%s/model.gltf", extract(bake(path, NULL))) : path, NULL).materials;
        assert_string_equal(material->name, "glass");
        assert_string_equal(material->extras, "{\"id\":9007199254740993,\"k\":0.1}");
        assert_int_equal(material->flags, WEIR_MATERIAL_UNLIT | WEIR_MATERIAL_IGNORES_ALPHA);
        assert_int_equal(material->alpha, WEIR_ALPHA_BLEND);
        assert_near(material->transmission, 0.75, 0);
        assert_at(VEC3(material->emissive), 4, 2, 0);
        assert_int_equal(material->maps[WEIR_MAP_EMISSIVE].uv_set, 1);
        assert_at(VEC3(material->maps[WEIR_MAP_EMISSIVE].transform[0]), 0, -3, 0.25);
        assert_at(VEC3(material->maps[WEIR_MAP_EMISSIVE].transform[1]), -2, 0, 0.5);
    }
}

TEST(the_extras_of_the_file_its_nodes_and_its_meshes_survive) {
    gltf_document doc = triangle();
    const char *path = write_gltf(&doc, "",
                                  "'extras': {'by': 'me'}, 'nodes': [{'mesh': 0, 'extras': [1, true]}], "
                                  "'meshes': [{'extras': 'hull', 'primitives': [{" PLAIN "}]}]");
    const char *json = (const char *)read_file(text("%s/model.gltf", extract(bake(path, NULL)))).bytes;
    assert_contains(json, "\"extras\":{\"by\":\"me\"}");
    assert_contains(json, "\"extras\":[1,true]");
    assert_contains(json, "\"extras\":\"hull\"");
}

#define GLOSSY "'extensions': {'KHR_materials_pbrSpecularGlossiness': "

TEST(specular_glossiness_becomes_metallic_roughness) {
    const weir_material *gold =
        import(with_material(GLOSSY "{'diffuseFactor': [0, 0, 0, 1], "
                                    "'specularFactor': [1, 0.75, 0.25], 'glossinessFactor': 0.75}}"),
               NULL)
            .materials;
    assert_near(gold->metallic, 1, 1e-4);
    assert_near(gold->roughness, 0.25, 1e-6);
    assert_near(gold->base_color[1], 0.75, 1e-3);
    const weir_material *paint =
        import(with_material(GLOSSY "{'diffuseFactor': [0.5, 0, 0, 1], "
                                    "'specularFactor': [0.04, 0.04, 0.04], 'diffuseTexture': {'index': 0}}}"),
               NULL)
            .materials;
    assert_near(paint->metallic, 0, 1e-4);
    assert_near(paint->base_color[0], 0.5, 1e-3);
    assert_int_equal(paint->maps[WEIR_MAP_BASE_COLOR].texture, 1);

    const char *path =
        with_material(GLOSSY "{'diffuseFactor': [0, 0, 0, 1], 'specularGlossinessTexture': {'index': 0}}}");
    const char *folder = extract(bake(path, &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS}));
    assert_memory_equal(read_png(text("%s/map.png", folder)).rgba, ((uint8_t[]){200, 100, 50}), 3);
    assert_memory_equal(read_png(text("%s/map-2.png", folder)).rgba + 1, ((uint8_t[]){127, 255}), 2);
}

TEST(materials_share_a_texture_only_when_they_use_it_alike) {
    static const char *const uses[] = {
        GLOSSY "{'specularGlossinessTexture': {'index': 0}, 'glossinessFactor': ",
        "'alphaMode': 'MASK', 'pbrMetallicRoughness': {'baseColorTexture': {'index': 0}}, 'alphaCutoff': "};
    for (size_t i = 0; i < 2; i++) {
        gltf_document doc = triangle();
        const char *start = uses[i], *end = i ? "" : "}}";
        const char *path = write_gltf(&doc,
                                      PLAIN ", 'material': 0}, {" PLAIN ", 'material': 1}, {" PLAIN
                                            ", 'material': 2}, {" PLAIN ", 'material': 3",
                                      text("'materials': [{%s0.5%s}, {%s0.25%s}, {%s0.5%s}, {%s0.25%s}]", start,
                                           end, start, end, start, end, start, end));
        assert_int_equal(inspect(bake(path, NULL)).textures, i ? 2 : 4);
    }
}

TEST(only_the_default_scene_is_taken) {
    gltf_document doc = triangle();
    imported model =
        load(&doc, PLAIN,
             "'scene': 1, 'scenes': [{'nodes': [0]}, {'nodes': [1]}], 'extras': 99999999999999999999, "
             "'nodes': [{'mesh': 0}, {'mesh': 0, 'translation': [4, 0, 0], 'rotation': [0, 0, 0, 0]}]");
    assert_int_equal(model.instances, 1);
    assert_at(model.corners->position, 4, 0, 0);
    assert_contains(model.log, "all but its default scene");
}

TEST(a_dds_image_serves_when_a_texture_has_no_other) {
    uint32_t dds[34] = {0x20534444, 124, 0x1007, 4, 4, [19] = 32, 4, 0x31545844, [27] = 0x1000, [32] = 0xf800};
    write_file(scratch("red.dds"), dds, sizeof dds);
    gltf_document doc = triangle();
    const char *path = write_gltf(
        &doc, PLAIN ", 'material': 0",
        "'extensionsRequired': ['MSFT_texture_dds'], 'images': [{'uri': 'red.dds'}], "
        "'textures': [{'extensions': {'MSFT_texture_dds': {'source': 0}}}], 'materials': [" TEXTURED_MATERIAL "]");
    assert_true(psnr(read_png(text("%s/red.png", extract(bake(path, NULL)))), flat_picture(255, 0, 0, 255)) > 45);
}

TEST(an_unknown_extension_is_refused_if_required_and_listed_if_not) {
    gltf_document doc = triangle();
    assert_contains(refusal(&doc, PLAIN, "'extensionsRequired': ['ACME_voxels']", WEIR_UNSUPPORTED), "ACME_voxels");
    imported model = load(&doc, PLAIN, "'extensionsUsed': ['ACME_voxels'], 'animations': [{}]");
    assert_contains(model.log, "ACME_voxels is dropped");
    assert_contains(model.log, "animations are dropped");
}

TEST(missing_and_damaged_parts_are_refused_with_their_cause) {
    gltf_document doc = triangle();
    ADD_ARRAY(&doc, accessor_shape(U8, 1, 3), uint8_t, 0, 1, 3);
    const struct {
        const char *primitive, *rest;
        weir_status status;
        const char *cause;
    } cases[] = {
        {PLAIN, "'buffers': [{'uri': 'gone.bin'}]", WEIR_NOT_FOUND, "gone.bin"},
        {PLAIN, "'buffers': [{'uri': 'a b.bin', 'byteLength': 99}]", WEIR_TRUNCATED, "40 of its 99 bytes"},
        {PLAIN ", 'material': 0", "'materials': [" TEXTURED_MATERIAL "], 'images': [{'uri': 'gone.png'}]",
         WEIR_NOT_FOUND, "gone.png"},
        {PLAIN ", 'indices': 1", "", WEIR_DAMAGED, "vertex 3 of 3"},
        {PLAIN ", 'material': 7", "", WEIR_DAMAGED, "materials[7]"},
        {PLAIN, text("'accessors': [{'bufferView': 0, %s}]", accessor_shape(F32, 3, 4)), WEIR_DAMAGED,
         "past the end"},
        {PLAIN, "'scenes': [{'nodes': [0]}], 'nodes': [{'children': [0]}]", WEIR_DAMAGED, "own ancestor"},
        {PLAIN, "'nodes': [{}]", WEIR_UNSUPPORTED, "no triangles"},
        {PLAIN, "'asset': {'version': '1.0'}", WEIR_UNSUPPORTED, "glTF 1.0"},
        {PLAIN, "'asset': {}", WEIR_DAMAGED, "no asset version"},
        {PLAIN, "'nodes': [{'mesh': 0, 'scale': [2, 2]}]", WEIR_DAMAGED, "\"scale\" is not of the type"},
        {PLAIN, "'nodes': [{'mesh': 0, 'scale': [2, 2, '2']}]", WEIR_DAMAGED, "\"scale\" is not of the type"},
        {PLAIN, "'nodes': [{'mesh': 0, 'rotation': [1e-160, 0, 0, 0]}]", WEIR_DAMAGED, "is not finite"},
        {PLAIN, "'nodes': [{'scale': [1e20, 1, 1], 'children': [1]}, {'mesh': 0, 'scale': [1e20, 1, 1]}]",
         WEIR_DAMAGED, "passes 1e+30"},
        {PLAIN, "'nodes': [{'mesh': 0.5}]", WEIR_DAMAGED, "is no index"},
        {PLAIN,
         "'nodes': [{'mesh': 0, 'extensions': {'EXT_mesh_gpu_instancing': {'attributes': {'ROTATION': 0}}}}]",
         WEIR_DAMAGED, "ROTATION of the wrong type"},
        {PLAIN, "'nodes': [{'mesh': 0, 'skin': 0}], 'skins': [{'joints': [0], 'inverseBindMatrices': 0}]",
         WEIR_DAMAGED, "matrices have the wrong type"},
        {PLAIN ", 'material': 0", "'materials': [{'alphaCutoff': '0.5'}]", WEIR_DAMAGED,
         "\"alphaCutoff\" is not of the type"},
        {PLAIN ", 'material': 0", "'materials': [{'alphaCutoff': 1e300}]", WEIR_DAMAGED, "not finite"},
        {PLAIN ", 'material': 0", "'materials': [{'emissiveFactor': [1e300, 0, 0]}]", WEIR_DAMAGED, "not finite"},
        {PLAIN ", 'material': 0", "'materials': [{'alphaMode': 'mask'}]", WEIR_DAMAGED, "\"mask\" is not OPAQUE"},
        {PLAIN ", 'material': 0", "'materials': [{'doubleSided': 1}]", WEIR_DAMAGED,
         "\"doubleSided\" is not of the type"},
        {PLAIN, text("'accessors': [{%s, 'normalized': 1}]", accessor_shape(U8, 3, 3)), WEIR_DAMAGED,
         "type or count is unsound"},
        {PLAIN, "'buffers': [{'byteLength': '40'}]", WEIR_DAMAGED, "not a whole number"},
        {PLAIN ", 'mode': 7", "", WEIR_DAMAGED, "mode is unsound"},
        {PLAIN ", 'indices': 0", "", WEIR_DAMAGED, "indices have the wrong type"},
        {"'attributes': {'POSITION': 1}", "", WEIR_DAMAGED, "POSITION has the wrong type"},
        {"'attributes': {'POSITION': 0, 'NORMAL': 1}",
         text("'accessors': [{%s}, {%s}]", accessor_shape(F32, 3, 3), accessor_shape(F32, 3, 2)), WEIR_DAMAGED,
         "2 elements where 3"},
        {PLAIN, "'accessors': [{'type': 'VEC5'}]", WEIR_DAMAGED, "type or count is unsound"},
        {PLAIN, "'accessors': [{'type': 'VEC3'}]", WEIR_DAMAGED, "type or count is unsound"},
        {PLAIN,
         "'accessors': [{'count': 3, 'sparse': {'count': 3, 'indices': {'bufferView': 1, 'componentType': 5121}}}]",
         WEIR_DAMAGED, "out of range or of order"},
        {PLAIN,
         "'accessors': [{'count': 3, 'sparse': {'count': 2, 'indices': {'bufferView': 0, 'componentType': 5121}}}]",
         WEIR_DAMAGED, "out of range or of order"},
        {PLAIN, "'bufferViews': [{'buffer': 0, 'byteLength': 36, 'byteStride': 4}]", WEIR_DAMAGED,
         "stride is unsound"},
        {PLAIN, "'bufferViews': [{'buffer': 0, 'byteLength': 41}]", WEIR_DAMAGED, "end of its buffer"},
        {PLAIN, "'buffers': [{'byteLength': 40, 'extensions': {'EXT_meshopt_compression': {'fallback': true}}}]",
         WEIR_DAMAGED, "end of its buffer view"},
        {PLAIN, "'buffers': [{'byteLength': 40}]", WEIR_TRUNCATED, "its buffer: truncated"},
        {PLAIN, "'buffers': [{'uri': 'data:,abc'}]", WEIR_DAMAGED, "not in base64"},
        {PLAIN, "oops", WEIR_DAMAGED, "JSON is broken"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++)
        assert_contains(refusal(&doc, cases[i].primitive, cases[i].rest, cases[i].status), cases[i].cause);
}

TEST(a_glb_reads_and_its_container_is_checked) {
    gltf_document doc = triangle();
    blob glb = glb_of(&doc, PLAIN, "");
    imported model = import(write_file(scratch("whole.glb"), glb.bytes, glb.size), NULL);
    assert_at(area_of(&model), 0, 0, 0.5);
    const struct {
        size_t at;
        weir_status status;
        const char *cause;
    } cases[] = {{4, WEIR_UNSUPPORTED, "GLB version 9"},
                 {14, WEIR_DAMAGED, "chunk reaches past"},
                 {16, WEIR_DAMAGED, "no JSON chunk"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        glb = glb_of(&doc, PLAIN, "");
        glb.bytes[cases[i].at] = 9;
        assert_contains(bake_refusal(write_file(scratch("bad.glb"), glb.bytes, glb.size), NULL, cases[i].status),
                        cases[i].cause);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sparse_accessor_replaces_values_or_zeros),
        cmocka_unit_test(primitives_take_only_their_own_of_the_vertices_that_they_share),
        cmocka_unit_test(a_long_list_of_triangles_reads_as_assimp_reads_it),
        cmocka_unit_test(quantised_and_normalised_attributes_keep_their_values),
        cmocka_unit_test(strips_and_fans_keep_one_winding_and_lines_are_listed_as_dropped),
        cmocka_unit_test(any_two_uv_sets_are_kept_and_a_third_is_listed),
        cmocka_unit_test(uv_sets_that_no_map_uses_keep_their_numbers_and_a_third_is_listed),
        cmocka_unit_test(a_buffer_may_be_a_data_uri),
        cmocka_unit_test(nodes_and_gpu_instances_place_one_mesh_many_times),
        cmocka_unit_test(meshopt_compression_decodes),
        cmocka_unit_test(draco_compression_decodes),
        cmocka_unit_test(morphs_take_the_weights_of_the_node_or_else_of_the_mesh),
        cmocka_unit_test(a_skin_is_posed_by_its_joints_and_not_by_its_node),
        cmocka_unit_test(nodes_that_share_a_skin_share_its_mesh_and_its_tangents_turn),
        cmocka_unit_test(tangents_are_read_with_their_handedness),
        cmocka_unit_test(material_extensions_are_read_and_come_back_out),
        cmocka_unit_test(the_extras_of_the_file_its_nodes_and_its_meshes_survive),
        cmocka_unit_test(specular_glossiness_becomes_metallic_roughness),
        cmocka_unit_test(materials_share_a_texture_only_when_they_use_it_alike),
        cmocka_unit_test(only_the_default_scene_is_taken),
        cmocka_unit_test(a_dds_image_serves_when_a_texture_has_no_other),
        cmocka_unit_test(an_unknown_extension_is_refused_if_required_and_listed_if_not),
        cmocka_unit_test(missing_and_damaged_parts_are_refused_with_their_cause),
        cmocka_unit_test(a_glb_reads_and_its_container_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
