/* DXF and OFF, against Autodesk's DXF Reference and Geomview's manual, and the spool that both are read into. */
#include "import/cad_samples.h"

#include "bake/core/batches.h"

#include <stdio.h>

static imported import_dxf(const char *words) {
    return import(write_text("a.dxf", dxf_of(words)), NULL);
}

static imported import_off(const char *content) {
    return import(write_text("a.off", content), NULL);
}

TEST(dxf_is_lit_and_z_up_with_or_without_colours) {
    imported model = import_dxf(DXF_ENTITIES("0 3DFACE 62 1 " DXF_FACE "0 LINE 0 TEXT 0 MTEXT 0 TEXT "));
    assert_at(area_of(&model), 0, 0, 0.5);
    assert_int_equal(model.up_axis, 2);
    assert_int_equal(model.corners->attributes.color, 0xff0000ff);
    assert_int_equal(model.materials->flags, WEIR_MATERIAL_TWO_SIDED);
    assert_contains(model.log, "points and lines are dropped");
    assert_contains(model.log, "dropped: TEXT, MTEXT\n");
    assert_int_equal(import_dxf(DXF_ENTITIES("0 3DFACE " DXF_FACE)).materials->flags, WEIR_MATERIAL_TWO_SIDED);
}

TEST(dxf_colours_come_from_entities_layers_and_insertions) {
    imported model = import_dxf(
        "0 SECTION 2 TABLES 0 LAYER 2 Walls 62 3 0 ENDSEC 0 SECTION 2 BLOCKS 0 BLOCK 2 b 0 3DFACE 62 0 " DXF_FACE
        "0 3DFACE 8 0 " DXF_FACE "0 ENDBLK 0 ENDSEC " DXF_ENTITIES(
            "0 3DFACE 8 WALLS " DXF_FACE "0 3DFACE 8 walls 62 30 " DXF_FACE "0 3DFACE 8 walls 62 151 " DXF_FACE
            "0 3DFACE 8 walls 62 1 420 8405024 " DXF_FACE "0 INSERT 8 walls 62 5 2 B "));
    const uint32_t expected[] = {0x00ff00, 0x007fff, 0xffbf7f, 0x204080, 0xff0000, 0x00ff00};
    assert_int_equal(model.triangles, WEIR_COUNT(expected));
    for (size_t i = 0; i < WEIR_COUNT(expected); i++)
        assert_int_equal(model.corners[3 * i].attributes.color, 0xff000000 | expected[i]);
}

TEST(dxf_blocks_are_instanced_turned_and_scaled_in_map_coordinates) {
    imported model =
        import_dxf("0 SECTION 2 BLOCKS 0 BLOCK 2 b 10 1 0 3DFACE " DXF_FACE "0 ENDBLK 0 ENDSEC " DXF_ENTITIES(
            "0 INSERT 2 b 10 500000.123 20 5400000.123 41 2 50 90 70 2 44 10 0 INSERT 2 b 10 5 230 -1 "));
    assert_int_equal(model.mesh_count, 1);
    assert_at(model.corners[0].position, 500000.123, 5399998.123, 0);
    assert_at(model.corners[4].position, 500000.123, 5400010.123, 0);
    assert_at(model.corners[7].position, -5, 0, 0);
}

TEST(each_of_dxfs_meshes_is_read) {
    static const char *const squares[] = {
        DXF_ENTITIES("0 SOLID 11 1 22 1 13 1 23 1 "),
        DXF_ENTITIES("0 POLYLINE 70 64 0 VERTEX 70 192 0 VERTEX 70 192 10 1 0 VERTEX 70 192 10 1 20 1 "
                     "0 VERTEX 70 192 20 1 0 VERTEX 70 128 71 1 72 -2 73 3 74 4 0 SEQEND "),
        DXF_ENTITIES("0 POLYLINE 70 16 71 2 72 2 0 VERTEX 70 64 0 VERTEX 70 64 20 1 0 VERTEX 70 64 10 1 "
                     "0 VERTEX 70 64 10 1 20 1 0 SEQEND "),
        DXF_ENTITIES("0 MESH 91 0 92 4 10 0 20 0 10 1 20 0 10 1 20 1 10 0 20 1 93 5 90 4 90 0 90 1 90 2 90 3 "
                     "94 1 90 0 90 1 95 0 90 0 ")};
    for (size_t i = 0; i < WEIR_COUNT(squares); i++) {
        imported model = import_dxf(squares[i]);
        assert_int_equal(model.triangles, 2);
        assert_at(area_of(&model), 0, 0, 1);
        assert_string_equal(model.log, "");
    }
    assert_contains(
        bake_refusal(write_text("s.dxf", dxf_of(DXF_ENTITIES("0 3DSOLID 1 x "))), NULL, WEIR_UNSUPPORTED), "ACIS");
}

TEST(an_off_file_may_have_comments_blank_lines_and_no_space_after_its_keyword) {
    static const char *const starts[] = {"\xef\xbb\xbfOFF\r\n# 9 9\r\n3 1 0\r\n\r\n", "OFF3 1 0\r", "3 1\n"};
    for (size_t i = 0; i < WEIR_COUNT(starts); i++) {
        imported model = import_off(text("%s0 0 0\r\n1 0 0\r\n0 1 0\r\n3 0 1 2\r\n", starts[i]));
        assert_at(area_of(&model), 0, 0, 0.5);
        assert_int_equal(model.up_axis, 1);
    }
}

TEST(off_polygons_may_be_concave_and_long) {
    imported model = import_off(CONCAVE_OFF);
    assert_at(area_of(&model), 0, 0, 7);
    for (const corner *c = model.corners; c < model.corners + 18; c += 3)
        assert_true(triangle_normal(c[0].position, c[1].position, c[2].position).z >= 0);
    const char *points = "";
    for (int i = 0; i < 12; i++)
        points = text("%s%d %d 0\n", points, i, i * i);
    assert_int_equal(import_off(text("OFF 12 1\n%s12 0 1 2 3 4 5 6 7 8 9 10 11\n", points)).triangles, 10);
}

/* Surveyors' programs write colours under a plain OFF. */
TEST(off_keeps_map_coordinates_and_colours_of_either_range) {
    imported model =
        import_off("OFF\n3 1 0\n500000.123 5400000.123 0 1 0 0\n500001.123 5400000.123 0 128 64 32 255\n"
                   "500000.123 5400000.223 0 0 0 0\n3 0 1 2\n");
    assert_at(model.corners[2].position, 500000.123, 5400000.223, 0);
    assert_int_equal(model.up_axis, 2);
    assert_int_equal(model.corners[0].attributes.color, 0xff000001);
    assert_int_equal(model.corners[1].attributes.color, 0xff204080);
    assert_true(model.materials->flags & WEIR_MATERIAL_UNLIT);

    model = import_off("OFF\n3 2 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2 1 0 0\n3 2 1 0 0 0.5 0\n");
    assert_int_equal(model.corners[0].attributes.color, 0xff0000ff);
    assert_int_equal(model.corners[3].attributes.color, 0xff008000);
    assert_int_equal(model.materials->flags, WEIR_MATERIAL_TWO_SIDED);
}

/* A triangle comes first, so that the usual size of a batch would end inside a quad. */
static const char *write_coloured_ribbon(int quads) {
    FILE *to = fopen(scratch("ribbon.off"), "wb");
    fprintf(to, "OFF\n%d %d 0\n", 2 * quads + 2, quads + 1);
    for (int i = 0; i <= quads; i++)
        fprintf(to, "%d.1 5400000.1 0\n%d.1 5400001.1 0\n", i, i);
    fprintf(to, "3 0 2 1 0 0 255\n");
    for (int i = 0; i < quads; i++)
        fprintf(to, "4 %d %d %d %d %d 0 0\n", 2 * i, 2 * i + 2, 2 * i + 3, 2 * i + 1, i % 256);
    assert_int_equal(fclose(to), 0);
    return scratch("ribbon.off");
}

TEST(a_spooled_mesh_is_the_same_in_batches_as_whole) {
    const char *path = write_coloured_ribbon(WEIR_BATCH_TRIANGLES + 9);
    weir_heap heap = {0};
    weir_scene scene = {.desc = &(weir_bake_desc){.inputs = &path, .input_count = 1}, .memory = {.heap = &heap}};
    weir_source_mesh whole, batch;
    weir_batch_reader reader;
    weir_error error;
    assert_ok(weir_scene_import(&scene, &error));
    const weir_scene_mesh *mesh = scene.meshes.data;
    assert_ok(mesh->load(mesh, &scene.memory, &whole, &error));
    assert_ok(weir_batches_open(mesh, &heap, &reader, &error));
    assert_int_equal(reader.batch_count, 3);
    const uint32_t *expected = whole.indices;
    for (size_t number = 0; number < reader.batch_count; number++) {
        assert_ok(mesh->batches->load(&reader, number, &scene.memory, &batch, &error));
        for (const uint32_t *at = batch.indices; at < batch.indices + 3 * batch.triangle_count; at++, expected++) {
            assert_memory_equal(&batch.positions[*at], &whole.positions[*expected], sizeof(vec3));
            assert_int_equal(batch.attributes[*at].color, whole.attributes[*expected].color);
        }
    }
    assert_int_equal(expected - whole.indices, 3 * mesh->triangles);
    weir_batches_close(&reader);
    weir_scene_free(&scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dxf_is_lit_and_z_up_with_or_without_colours),
        cmocka_unit_test(dxf_colours_come_from_entities_layers_and_insertions),
        cmocka_unit_test(dxf_blocks_are_instanced_turned_and_scaled_in_map_coordinates),
        cmocka_unit_test(each_of_dxfs_meshes_is_read),
        cmocka_unit_test(an_off_file_may_have_comments_blank_lines_and_no_space_after_its_keyword),
        cmocka_unit_test(off_polygons_may_be_concave_and_long),
        cmocka_unit_test(off_keeps_map_coordinates_and_colours_of_either_range),
        cmocka_unit_test(a_spooled_mesh_is_the_same_in_batches_as_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
