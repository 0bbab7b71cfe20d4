/* 3MF, against the 3MF Consortium's specifications and the files that slicers write. */
#include "import/cad_samples.h"

#include "base/srgb.h"

#define ITEM "<item objectid='1'/>"
#define PLAIN_SQUARE "<object id='1'>" THREEMF_SQUARE("", "") "</object>"

static imported import_parts(const char *parts) {
    return import(write_package("a.3mf", parts), NULL);
}

/* In sRGB, as it shows unlit. */
static uint32_t shown_color(const imported *model, size_t number) {
    const weir_attributes *attributes = &model->corners[number].attributes;
    float color[3];
    for (int c = 0; c < 3; c++)
        color[c] = model->materials[attributes->material].base_color[c] *
                   weir_srgb_decode((uint8_t)(attributes->color >> 8 * c));
    return weir_srgb_pack(color, 0);
}

TEST(base_materials_are_srgb_and_lit) {
    imported model = import_parts(ROOT_PART THREEMF(
        "<basematerials id='5'><base name='brown' displaycolor='#804020'/><base displaycolor='#80808040'/>"
        "</basematerials><object id='1' pid='5' pindex='0'>" THREEMF_SQUARE("", "pid='5' p1='1'") "</object>",
        ITEM));
    assert_int_equal(shown_color(&model, 0), 0x204080);
    assert_int_equal(shown_color(&model, 3), 0x808080);
    assert_string_equal(model.materials[0].name, "brown");
    assert_int_equal(model.materials[0].flags, WEIR_MATERIAL_TWO_SIDED);
    assert_int_equal(model.materials[1].alpha, WEIR_ALPHA_BLEND);
    assert_int_equal(model.up_axis, 2);
    assert_string_equal(model.log, "");
}

TEST(a_colour_group_colours_corners_and_leaves_other_triangles_plain) {
    imported model = import_parts(ROOT_PART THREEMF(
        "<m:colorgroup id='5'><m:color color='#FF0000FF'/><m:color color='#0080ff'/></m:colorgroup>"
        "<object id='1'>" THREEMF_SQUARE("pid='5' p1='0' p2='1'", "") "</object>",
        ITEM));
    const uint32_t expected[] = {0x0000ff, 0xff8000, 0x0000ff, 0xe7e7e7, 0xe7e7e7, 0xe7e7e7};
    for (size_t i = 0; i < WEIR_COUNT(expected); i++)
        assert_int_equal(shown_color(&model, i), expected[i]);
    assert_int_equal(model.materials[0].flags, WEIR_MATERIAL_TWO_SIDED);
}

TEST(a_texture_keeps_its_uvs_and_tiling) {
    imported model = import_parts("\f3D/Textures/t.png\n" ROOT_PART THREEMF(
        "<m:texture2d id='4' path='/3D/textures/t.png' tilestyleu='mirror' tilestylev='clamp'/>"
        "<m:texture2dgroup id='5' texid='4'><m:tex2coord u='0' v='0'/><m:tex2coord u='2' v='0.25'/>"
        "</m:texture2dgroup><object id='1' pid='5' pindex='0'>" THREEMF_SQUARE("p1='0' p2='1' p3='0'",
                                                                               "") "</object>",
        ITEM));
    assert_int_equal(model.texture_count, 1);
    assert_int_equal(model.textures->wrap[0], WEIR_WRAP_MIRROR);
    assert_int_equal(model.textures->wrap[1], WEIR_WRAP_CLAMP);
    assert_near(model.corners[1].attributes.uv[0][0], 2, 0);
    assert_near(model.corners[1].attributes.uv[0][1], 0.75, 0);
    assert_int_equal(shown_color(&model, 0), 0xffffff);
}

TEST(a_texture_never_cuts_holes_and_shows_the_layer_below_it) {
    static const char parts[] = "\ft.png\n" ROOT_PART THREEMF(
        "<basematerials id='3'><base displaycolor='#804020'/></basematerials><m:texture2d id='4' path='/t.png'/>"
        "<m:texture2dgroup id='5' texid='4'><m:tex2coord u='0' v='0'/></m:texture2dgroup>"
        "<m:multiproperties id='6' pids='3 5'><m:multi pindices='0 0'/></m:multiproperties>"
        "<object id='1'>" THREEMF_SQUARE("pid='6' p1='0'", "pid='5' p1='0'") "</object>",
        ITEM);
    picture decal = flat_picture(0, 0, 255, 255);
    memset(decal.rgba, 0, 32);
    uint8_t package[8 << 10];
    size_t size =
        zip_parts(parts, strlen(parts), read_file(write_png(scratch("t.png"), decal)), package, sizeof package);
    const char *path = write_file(scratch("decal.3mf"), package, size);
    imported model = import(path, NULL);
    assert_int_equal(model.materials[0].alpha, WEIR_ALPHA_OPAQUE);
    assert_int_equal(model.materials[1].alpha, WEIR_ALPHA_OPAQUE);
    assert_string_equal(model.log, "");
    weir_bake_desc exact = {.quality = WEIR_QUALITY_LOSSLESS, .keep_gutters = true};
    picture shown = read_png(text("%s/t.png", extract(bake(path, &exact))));
    assert_memory_equal(pixel_at(shown, 0, 0), "\x80\x40\x20\xff", 4);
    assert_memory_equal(pixel_at(shown, 3, 3), "\0\0\xff\xff", 4);
}

/* As Bambu Studio and OrcaSlicer write: ids repeat between parts, and a modifier is an object of type "other". */
TEST(meshes_in_other_parts_are_placed_by_components_and_items) {
    imported model = import_parts(ROOT_PART THREEMF(
        "<object id='1'><components>"
        "<component p:path='/3D/Objects/o.model' objectid='1' transform='0 1 0 -1 0 0 0 0 1 5 0 0'/>"
        "<component p:path='/3D/Objects/o.model' objectid='2'/></components></object>",
        "<item objectid='1' transform='2 0 0 0 2 0 0 0 2 0 0 7'/>" ITEM) "\f3D/Objects/"
                                                                         "o.model\n" THREEMF(
                                                                             PLAIN_SQUARE
                                                                             "<object "
                                                                             "id='2' "
                                                                             "type='"
                                                                             "other'"
                                                                             ">" THREEMF_SQUARE("", "") "<"
                                                                                                        "/"
                                                                                                        "o"
                                                                                                        "b"
                                                                                                        "j"
                                                                                                        "e"
                                                                                                        "c"
                                                                                                        "t"
                                                                                                        ">",
                                                                             ""));
    assert_int_equal(model.triangles, 4);
    assert_int_equal(model.mesh_count, 1);
    assert_at(model.corners[1].position, 10, 2, 7);
    assert_at(model.corners[7].position, 5, 1, 0);
    assert_contains(model.log, "modifiers");
}

TEST(prusaslicers_modifiers_are_left_out_of_its_mesh) {
    imported model = import_parts(ROOT_PART THREEMF(
        "<object id='1'>" THREEMF_SQUARE("", "slic3rpe:mmu_segmentation='4'") "</object>",
        ITEM) "\fMetadata/Slic3r_PE_model.config\n<config><object id='1'>"
              "<volume firstid='0' lastid='0'><metadata key='volume_type' value='ParameterModifier'/></volume>"
              "<volume firstid='1' lastid='1'><metadata key='volume_type' "
              "value='ModelPart'/></volume></object></config>");
    assert_int_equal(model.triangles, 1);
    assert_at(model.corners[2].position, 0, 1, 0);
    assert_contains(model.log, "modifiers");
    assert_contains(model.log, "painted");
}

TEST(a_component_that_only_orcaslicers_settings_call_a_modifier_is_left_out) {
    imported model = import_parts(ROOT_PART THREEMF(
        "<object id='2' type='model'>" THREEMF_SQUARE(
            "",
            "") "</object><object id='3' type='model'>" THREEMF_SQUARE("",
                                                                       "") "</object>"
                                                                           "<object id='1'><components><component "
                                                                           "objectid='2' transform='1 0 0 0 1 0 0 "
                                                                           "0 1 0 0 5'/><component "
                                                                           "objectid='3'/></components></object>",
        ITEM) "\fMetadata/model_settings.config\n<config><object id='1'><part id='2' subtype='modifier_part'/>"
              "<part id='3' subtype='normal_part'/></object></config>");
    assert_int_equal(model.triangles, 2);
    assert_at(model.corners[0].position, 0, 0, 0);
    assert_contains(model.log, "modifiers");
    assert_null(strstr(model.log, "not in its build"));
}

TEST(every_part_is_in_the_roots_unit_and_what_is_not_kept_is_listed) {
    imported model = import_parts(THREEMF_SAMPLE);
    assert_int_equal(model.triangles, 6);
    assert_at(model.corners[13].position, 1 / 25.4, 0, 0);
    assert_int_equal(model.materials[model.corners[0].attributes.material].maps[WEIR_MAP_BASE_COLOR].texture, 1);
    assert_int_equal(shown_color(&model, 3), 0x14c05c); /* halfway between #804020 and #00ff00, in linear light */
    assert_contains(model.log, "the inch");
    assert_contains(model.log, "metadata");
}

TEST(its_copyright_and_designer_are_kept) {
    const char *path = write_package("credit.3mf", ROOT_PART
                                     "<model><metadata name='Copyright'>CC0 &amp; free</metadata>"
                                     "<metadata name='Designer'>The Weir authors</metadata><resources>" PLAIN_SQUARE
                                     "</resources><build>" ITEM "</build></model>");
    const char *gltf = (char *)read_file(text("%s/credit.gltf", extract(bake(path, NULL)))).bytes;
    assert_contains(gltf, "CC0 & free");
    assert_contains(gltf, "The Weir authors");
}

TEST(map_coordinates_keep_their_shape) {
    imported model = import_parts(
        ROOT_PART THREEMF("<object id='1'><mesh><vertices><vertex x='500000.123' y='5400000.123' z='0'/>"
                          "<vertex z='0' x=' 500001.123' y='5400000.123 '/><vertex x='500000.123' "
                          "y='5.400000223E6' z='0'/></vertices>"
                          "<triangles><triangle v1='0' v2='1' v3='2'/></triangles></mesh></object>",
                          ITEM));
    assert_at(model.corners[2].position, 500000.123, 5400000.223, 0);
}

TEST(each_refusal_names_its_cause) {
    static const struct {
        const char *parts, *cause;
        weir_status status;
    } cases[] = {
        {"\fa.txt\n", "no 3D model part", WEIR_UNSUPPORTED},
        {ROOT_PART "x\fSecure/keystore.xml\n", "encrypted", WEIR_UNSUPPORTED},
        {ROOT_PART THREEMF("<object id='1'><bo:booleanshape/></object>", ITEM), "boolean", WEIR_UNSUPPORTED},
        {ROOT_PART "<!DOCTYPE m [<!ENTITY a 'a'>]><model/>", "document type", WEIR_UNSUPPORTED},
        {ROOT_PART "<model>\n<a></model>", "3dmodel.model, line 2: it is not valid XML", WEIR_DAMAGED},
        {ROOT_PART THREEMF("", ITEM), "lacks the object 1", WEIR_DAMAGED},
        {ROOT_PART THREEMF("", "<item p:path='/b.model' objectid='1'/>"), "lacks the part /b.model", WEIR_DAMAGED},
        {ROOT_PART THREEMF("<object id='1'><mesh><triangle v1='0' v2='1' v3='2'/></mesh></object>", ITEM),
         "names vertex 0", WEIR_DAMAGED},
        {ROOT_PART THREEMF("<object id='1'><component objectid='1'/></object>", ITEM), "253 deep",
         WEIR_UNSUPPORTED}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++)
        assert_contains(bake_refusal(write_package("bad.3mf", cases[i].parts), NULL, cases[i].status),
                        cases[i].cause);
    blob package = read_file(write_package("bad.3mf", ROOT_PART THREEMF(PLAIN_SQUARE, ITEM)));
    strstr((char *)package.bytes + 64, "x='1'")[3] = '2';
    assert_contains(bake_refusal(write_file(scratch("bad.3mf"), package.bytes, package.size), NULL, WEIR_DAMAGED),
                    "CRC");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(base_materials_are_srgb_and_lit),
        cmocka_unit_test(a_colour_group_colours_corners_and_leaves_other_triangles_plain),
        cmocka_unit_test(a_texture_keeps_its_uvs_and_tiling),
        cmocka_unit_test(a_texture_never_cuts_holes_and_shows_the_layer_below_it),
        cmocka_unit_test(meshes_in_other_parts_are_placed_by_components_and_items),
        cmocka_unit_test(prusaslicers_modifiers_are_left_out_of_its_mesh),
        cmocka_unit_test(a_component_that_only_orcaslicers_settings_call_a_modifier_is_left_out),
        cmocka_unit_test(every_part_is_in_the_roots_unit_and_what_is_not_kept_is_listed),
        cmocka_unit_test(its_copyright_and_designer_are_kept),
        cmocka_unit_test(map_coordinates_keep_their_shape),
        cmocka_unit_test(each_refusal_names_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
