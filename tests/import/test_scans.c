/* The importers of the formats that scans come in: OBJ with MTL, and PLY. */
#include "bake/import/import.h"
#include "import/samples.h"
#include "import/survey.h"

static imported obj(const char *content) {
    return import(write_text("model.obj", content), NULL);
}

static const char *with_library(const char *folder, const char *library) {
    write_text(text("%s/my library.mtl", folder),
               text("newmtl unused\nmap_Kd gone.png\nnewmtl my skin \n%s", library));
    return write_text(text("%s/model.obj", folder),
                      "mtllib my library.mtl\n" SQUARE "vt 0 0\nusemtl my skin\nf 1/1 2/1 3/1");
}

TEST(obj_reads_as_exporters_write_it) {
    static const char *const spellings[] = {
        SQUARE "f 1 2 3 4",
        "\xef\xbb\xbfv 0 0 0\r\nv 1 0 0\r\n\r\nv 1 1 0\r\nv 0 1 0\r\nf 1 2 3 4\r\n",
        "v 0 0 0\rv 1 0 0\rv 1 1 0\rv 0 1 0\rf 1 2 3 4\r",
        "# mixed\rv 0 0 0\nv 1 0 0\r\r\nv 1 1 0\rv 0 1 0\rf 1 2 3 4\n",
        "v 9 9 9\n" SQUARE "f -4 -3 -2 -1\nv 8 8 8\n",
        "f 1 2 3 4\n" SQUARE,
        "# from C:\\scans\\\n  v\t0 0 0 1\nv +1.0 -0 0 # east\nv 10E-1 .1e+1 0.\nv 0,0 1,000 0\ng\ns off\nf 1 2 "
        "\\\r\n 3 4 # top\n",
        SQUARE "vt 0\nvn 0 0 1\nf 1/1/1 2//1 3/1 \nf 1/ 3/0/0 4//\nl 1 2\n",
        SQUARE "f 1/1/1 2/2/2 3/3/3 4/4/4\n"};
    for (size_t i = 0; i < WEIR_COUNT(spellings); i++) {
        imported model = obj(spellings[i]);
        assert_int_equal(model.triangles, 2);
        assert_at(area_of(&model), 0, 0, 1);
        assert_at(model.corners[2].position, 1, 1, 0);
    }
}

TEST(numbers_are_read_as_the_c_library_reads_them) {
    enum { COUNT = 3000 };
    uint64_t seed = 1;
    double *expected = keep(COUNT, sizeof *expected);
    char *content = keep(COUNT, 96), *at = content;
    for (int i = 0; i < COUNT; i++) {
        double value = ((double)random_next(&seed) / 1e19 - 0.9) * pow(10, random_below(&seed, 12) - 4.0);
        char *number = text((const char *[]){"%.6f", "%.12e", "%.25f"}[i % 3], value);
        expected[i] = strtod(number, NULL);
        at += sprintf(at, "v %s 0 0\n%s", number, i % 3 == 2 ? "f -3 -2 -1\n" : "");
    }
    imported model = obj(content);
    for (int i = 0; i < COUNT; i++)
        assert_near(model.corners[i].position.x, expected[i], i % 3 == 2 ? fabs(expected[i]) * 5e-16 : 0);
    assert_true(isnan(obj("v -1.#IND00 nan inf\n" SQUARE "f 1 2 3").corners->position.x));
}

TEST(a_concave_polygon_is_cut_inside_its_outline) {
    imported model =
        obj("v 0 0 0\nv 3 0 0\nv 3 3 0\nv 2 3 0\nv 2 1 0\nv 1 1 0\nv 1 3 0\nv 0 3 0\nf 1 2 3 4 5 6 7 8\n");
    assert_int_equal(model.triangles, 6);
    assert_at(area_of(&model), 0, 0, 7);
    for (const corner *c = model.corners; c < model.corners + 18; c += 3)
        assert_true(triangle_normal(c[0].position, c[1].position, c[2].position).z >= 0);
}

TEST(corners_share_a_vertex_only_when_they_agree) {
    imported model = obj(SQUARE "vt 0 0\nvt 1 0.25\nvt 0 0\nvn 0 0 2\nf 1/1/1 2/2/1 3/1/1\nf 1/3/1 3/2/1 4/1/1\n");
    assert_int_equal(model.vertices, 5);
    assert_near(model.corners[2].attributes.uv[0][0], 0, 0);
    assert_near(model.corners[4].attributes.uv[0][1], 0.75, 0);
    assert_at(weir_normal_unpack(model.corners[4].attributes.normal), 0, 0, 1);
    model = obj(obj_of_seams(300));
    for (int i = 0; i < 900; i++)
        assert_int_equal(model.corners[i].attributes.uv[0][0], i / 3);
}

TEST(vertex_colours_run_to_1_or_to_255_and_show_unlit) {
    for (int bytes = 0; bytes < 2; bytes++) {
        imported model = obj(text("v 0 0 0 %s\nv 1 0 0 %s\nv 0 1 0 0 0 0\nf 1 2 3", bytes ? "1 0 0" : "0.004 0 0",
                                  bytes ? "255 51 0" : "1 0.2 0"));
        assert_int_equal(model.corners[0].attributes.color, 0xff000001);
        assert_int_equal(model.corners[1].attributes.color, 0xff0033ff);
        assert_int_equal(model.materials->flags,
                         WEIR_MATERIAL_UNLIT | WEIR_MATERIAL_SCAN | WEIR_MATERIAL_TWO_SIDED);
        assert_at(VEC3(model.materials->base_color), 1, 1, 1);
    }
    assert_int_equal(obj(SQUARE "f 1 2 3").materials->flags, WEIR_MATERIAL_TWO_SIDED);
}

TEST(a_scan_is_neither_darkened_nor_hidden_and_finds_its_image_however_it_is_spelt) {
    write_png(scratch("scan/Maps/My Photo.png"), flat_picture(9, 9, 9, 255));
    static const char *const names[] = {"Maps/My Photo.png", "maps\\my photo.PNG", "'.\\Maps\\My Photo.png'",
                                        "C:\\Users\\me\\scan\\maps\\My Photo.png",
                                        "-bm 1 -blendu on Maps/My Photo.png"};
    for (size_t i = 0; i < WEIR_COUNT(names); i++) {
        imported model =
            import(with_library("scan", text("Kd 0.64 0.64 0.64\r\nTr 1\r\nmap_Kd %s\r\n", names[i])), NULL);
        assert_int_equal(model.material_count, 1);
        assert_string_equal(model.materials->name, "my skin");
        assert_string_equal(model.textures->name, "My Photo");
        assert_int_equal(model.materials->flags,
                         WEIR_MATERIAL_UNLIT | WEIR_MATERIAL_SCAN | WEIR_MATERIAL_TWO_SIDED);
        assert_int_equal(model.materials->alpha, WEIR_ALPHA_OPAQUE);
        assert_at(VEC3(model.materials->base_color + 1), 1, 1, 1);
    }
}

TEST(an_authored_material_keeps_its_factors_and_maps) {
    write_png(scratch("made/color.png"), flat_picture(10, 20, 30, 255));
    write_png(scratch("made/normal.png"), flat_picture(128, 128, 255, 255));
    write_png(scratch("made/grey.png"), flat_picture(77, 77, 77, 255));
    write_png(scratch("made/mask.png"), flat_picture(0, 0, 0, 200));
    const char *path =
        with_library("made", "Kd 1 0.5 0\nKe 0 0 2\nd 0.5\nTr 0.9\nPm 0.25\nmap_Pr grey.png\nmap_d mask.png\n"
                             "map_Kd -s 2 4 -o 0.5 0.25 -clamp on color.png\nmap_Bump -bm 0.5 normal.png\n");
    imported model = import(path, NULL);
    const weir_material *material = model.materials;
    assert_int_equal(material->flags, WEIR_MATERIAL_TWO_SIDED);
    assert_int_equal(material->alpha, WEIR_ALPHA_BLEND);
    assert_at(VEC3(material->base_color + 1), 0.5, 0, 0.5);
    assert_at(VEC3(material->emissive), 0, 0, 2);
    assert_near(material->metallic, 0.25, 0);
    assert_near(material->normal_scale, 0.5, 0);
    assert_true(material->maps[WEIR_MAP_NORMAL].texture);
    assert_at(VEC3(material->maps[WEIR_MAP_BASE_COLOR].transform[1]), 0, 4, -3.25);
    assert_int_equal(model.textures->wrap[1], WEIR_WRAP_CLAMP);
    const char *folder = extract(bake(path, &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS}));
    assert_memory_equal(read_png(text("%s/color.png", folder)).rgba, ((uint8_t[]){10, 20, 30, 200}), 4);
    assert_int_equal(read_png(text("%s/grey.png", folder)).rgba[1], 77);
    model = import(with_library("made", "bump grey.png\n"), NULL);
    assert_int_equal(model.texture_count, 0);
    assert_contains(model.log, "height map is dropped");
}

TEST(a_material_is_found_however_its_accents_are_composed) {
    write_text("accents.mtl", "newmtl cafe\xcc\x81\nKd 1 0 0\n");
    assert_at(VEC3(obj("mtllib accents.mtl\nusemtl caf\xc3\xa9\n" SQUARE "f 1 2 3").materials->base_color), 1, 0,
              0);
}

static bool never_called(void *user, double fraction) {
    (void)user;
    fail_msg("the bake got to %g", fraction);
    return false;
}

TEST(a_missing_image_is_named_before_the_work_and_a_missing_library_is_listed) {
    const char *path = with_library("lost", "map_Kd photo.jpg\n");
    assert_contains(bake_refusal(path, &(weir_bake_desc){.progress = {.report = never_called}}, WEIR_NOT_FOUND),
                    "photo.jpg is missing");
    assert_contains(obj("mtllib gone.mtl\nusemtl a\n" SQUARE "f 1 2 3").log, "gone.mtl");
}

TEST(libraries_may_be_several_empty_or_in_a_folder_with_their_images) {
    write_png(scratch("shelf/lib/near.png"), flat_picture(9, 9, 9, 255));
    write_png(scratch("shelf/far.png"), flat_picture(9, 9, 9, 255));
    write_text("shelf/empty.mtl", "");
    write_text("shelf/lib/a.mtl",
               "newmtl a\rmap_Kd near.png\rnewmtl b\rmap_Ke -t 1 far.png\rmap_Pm far.png\rmap_d\rKd 1 2\r");
    imported model = import(
        write_text("shelf/a.obj", "mtllib\nmtllib empty.mtl lib\\a.mtl\nmtllib ./lib/a.mtl\n" SQUARE
                                  "usemtl a\nf 1 2 3\nusemtl b\nf 1 2 3\nusemtl c\nf 1 2 3\nusemtl a\nf 1 2 3\n"),
        NULL);
    assert_int_equal(model.material_count, 3);
    assert_int_equal(model.corners[9].attributes.material, 0);
    assert_string_equal(model.textures[0].name, "near");
    assert_string_equal(model.textures[1].name, "far");
    assert_at(VEC3(model.materials[1].emissive), 1, 1, 1);
    assert_near(model.materials[1].metallic, 1, 0);
    assert_contains(model.log, "the Kd of material \"b\" is not understood");
    assert_contains(model.log, "no library defines material \"c\"");
    assert_contains(import(with_library("shelf", "Kd\xc2\xa0"
                                                 "1 0 0\n"),
                           NULL)
                        .log,
                    "are not understood");
    assert_contains(bake_refusal(with_library("shelf", "Kd 1e300\n"), NULL, WEIR_DAMAGED), "not finite");
}

TEST(maps_of_two_sizes_merge_at_the_larger_within_the_memory_allowed) {
    picture stripes = picture_create(2, 1);
    memcpy(stripes.rgba, (uint8_t[]){10, 10, 10, 255, 90, 90, 90, 255}, 8);
    write_png(scratch("merged/rough.1001.png"), stripes);
    write_png(scratch("merged/metal.png"), flat_picture(50, 50, 50, 255));
    const char *path = with_library(
        "merged", "map_Pr -boost 1 -texres 4 rough.1001.png\nmap_Pm metal.png\nrefl metal.png\nKd 1 1 1 x\n");
    picture made = read_png(
        text("%s/rough.1001.png", extract(bake(path, &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS}))));
    assert_int_equal(made.height, 4);
    assert_memory_equal(pixel_at(made, 1, 3) + 1, ((uint8_t[]){10, 50}), 2);
    assert_memory_equal(pixel_at(made, 2, 0) + 1, ((uint8_t[]){90, 50}), 2);
    assert_contains(bake_refusal(path, &(weir_bake_desc){.max_ram = 100}, WEIR_NO_MEMORY), "converted whole");
    assert_contains(bake_refusal(with_library("merged", "map_Pr rough.<UDIM>.png\n"), NULL, WEIR_UNSUPPORTED),
                    "cannot be merged");
}

TEST(a_file_that_changes_between_the_two_passes_is_refused) {
    const char *path = write_text("moving.obj", SQUARE "f 1 2 3\n");
    weir_heap heap = {0};
    weir_scene scene = {.desc = &(weir_bake_desc){.inputs = &path, .input_count = 1}, .memory = {.heap = &heap}};
    weir_source_mesh mesh;
    weir_error error;
    assert_ok(weir_scene_import(&scene, &error));
    write_text("moving.obj", SQUARE "f 1 2 4\n");
    assert_int_equal(scene.meshes.data->load(scene.meshes.data, &scene.memory, &mesh, &error), WEIR_IO);
    write_text("moving.obj", SQUARE);
    assert_int_equal(scene.meshes.data->load(scene.meshes.data, &scene.memory, &mesh, &error), WEIR_TRUNCATED);
    weir_scene_free(&scene);
}

TEST(what_an_obj_loses_is_listed) {
    imported model =
        obj("o a\ncall other.obj\ncstype bezier\no b\n" SQUARE "p 1\ncurv 0 1 1 2\nsurf 0\nf 1 2\nf 1 2 3");
    assert_contains(model.log, "statements such as \"call\" are dropped");
    assert_contains(model.log, "4 points, lines and curves");
    assert_contains(model.log, "2 objects become one");
    assert_contains(model.log, "may have been cut short");
}

TEST(colours_to_255_are_known_after_a_black_start) {
    char *content = keep(1000, 32), *at = content;
    for (int i = 0; i < 999; i++)
        at += sprintf(at, "v 0 0 0 0 0 0\n");
    assert_int_equal(obj(text("%sv 0 0 0 51 0 0\nf -1 1 2\n", content)).corners->attributes.color, 0xff000033);
}

TEST(a_mesh_whose_triangles_all_collapse_bakes_beside_another) {
    const char *inputs[] = {write_text("speck.obj", "v 0 0 0\nf 1 1 1\n"),
                            write_text("whole.obj", SQUARE "f 1 2 3\n")};
    weir_pack_info info;
    weir_error error;
    assert_ok(weir_bake(&(weir_bake_desc){inputs, 2, .output = scratch("speck.weir")}, &info, &error));
    assert_int_equal(info.meshes, 2);
}

TEST(a_damaged_obj_is_refused_with_its_line) {
    const struct {
        const char *content;
        weir_status status;
        const char *cause;
    } cases[] = {{SQUARE "f 1 2 5\n", WEIR_DAMAGED, "line 5 names a vertex"},
                 {SQUARE "f 0 1 2\n", WEIR_DAMAGED, "line 5 names a vertex"},
                 {SQUARE "vt 0 0\nf 1/2 2/1 3/1\n", WEIR_DAMAGED, "line 6 names a UV"},
                 {SQUARE "f 1 2 x\n", WEIR_DAMAGED, "\"f 1 2 x\""},
                 {"v 1 2 3z\n" SQUARE "f 1 2 3\n", WEIR_DAMAGED, "line 1 does not have three"},
                 {SQUARE "f 1 2 3\nf 1 2", WEIR_TRUNCATED, "line 6"},
                 {SQUARE "f 1 2 3\nv 1 2", WEIR_TRUNCATED, "line 6"},
                 {SQUARE "f 1 2 3\n4\n", WEIR_DAMAGED, "line 6 is not understood"},
                 {"V 0 0 0\n", WEIR_DAMAGED, "line 1 is not understood"},
                 {"v\r\n" SQUARE "f 1 2 3\n", WEIR_DAMAGED, "line 1 does not have three"},
                 {SQUARE "vt x\r\nf 1 2 3\n", WEIR_DAMAGED, "line 5 is not a UV: \"vt x\""},
                 {SQUARE "f 1/1/1/1 2 3\n", WEIR_DAMAGED, "is not a face"},
                 {"v 1e 2 3\nf 1 1 1\n", WEIR_DAMAGED, "line 1 does not have three"},
                 {"\xfe\xffv 1", WEIR_UNSUPPORTED, "UTF-16"},
                 {"v 1e308 0 0\nv -1e308 0 0\nv 0 1 0\nf 1 2 3\n", WEIR_UNSUPPORTED, "coordinates are too large"},
                 {SQUARE, WEIR_UNSUPPORTED, "no faces"},
                 {"\xff\xfev 1", WEIR_UNSUPPORTED, "UTF-16"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++)
        assert_contains(bake_refusal(write_text("bad.obj", cases[i].content), NULL, cases[i].status),
                        cases[i].cause);
}

TEST(a_file_of_many_chunks_reads_as_assimp_reads_it) {
    write_png(scratch("0-field.png"), flat_picture(9, 9, 9, 255));
    write_png(scratch("1-field.png"), flat_picture(9, 9, 9, 255));
    assert_true(survey_write(&(survey){0, 0, 100, 140, {2, 1}, "field.png"}, scratch("field")));
    imported ours = import(scratch("field.obj"), &(weir_bake_desc){.threads = 3});
    imported theirs = import_by_assimp(scratch("field.obj"));
    assert_int_equal(ours.vertices, 142 * 141);
    assert_int_equal(ours.up_axis, 1);
    for (size_t i = 0; i < theirs.material_count; i++)
        vec3_store_float((vec3){1, 1, 1}, theirs.materials[i].base_color);
    assert_same_triangles(&theirs, &ours, 1e-4);
}

TEST(ply_reads_as_text_and_in_both_byte_orders) {
    for (int format = ASCII; format < FORMATS; format++) {
        ply_file file = ply_ribbon(format, 20000);
        imported model = import(ply_end(&file, file.size), NULL);
        assert_int_equal(model.triangles, 40000);
        assert_near(area_of(&model).z, 20000, 1e-3);
        const corner *last = &model.corners[3 * 40000 - 1];
        assert_at(last->position, 519999.123, 5000001.456, 7);
        assert_int_equal(last->attributes.color, 0xff030200 | 39999 % 256);
        assert_at(weir_normal_unpack(last->attributes.normal), 0, 0, 1);
        assert_int_equal(model.up_axis, 2);
        assert_true(model.materials->flags & WEIR_MATERIAL_UNLIT);
        assert_contains(model.log, "\"camera\" is dropped");
    }
}

TEST(ply_faces_carry_uvs_textures_or_colours) {
    write_sample_images();
    for (int i = 0; i < 2 * FORMATS; i++) {
        bool textured = i >= FORMATS;
        ply_file file = ply_painted(i % FORMATS, textured);
        imported model = import(ply_end(&file, file.size), NULL);
        assert_near(model.corners[2].attributes.uv[0][0], 0, 0);
        assert_at(((vec3){model.corners[5].attributes.uv[0][0], model.corners[5].attributes.uv[0][1], 0}), 1, 0.75,
                  0);
        assert_string_equal(model.materials[model.corners[5].attributes.material].name, textured ? "two maps" : "");
        assert_int_equal(model.corners[5].attributes.color, textured ? UINT32_MAX : 0xff0033ff);
        if (i <= FORMATS)
            continue;
        /* The last face's texnumber, which three colours follow. */
        memset(file.bytes + file.size - 16, 1, 4);
        const char *sentence = bake_refusal(ply_end(&file, file.size), NULL, WEIR_DAMAGED);
        assert_contains(sentence, text("the record at byte %zu names a texture", file.size - 54));
    }
}

TEST(ply_reads_every_type_of_number) {
    static const char header[] =
        "ply\rformat binary_big_endian 1.0\relement face 1\rproperty list ushort uint vertex_index\r"
        "element vertex 1\rproperty char x\rproperty short y\rproperty float z\rproperty uchar s\rproperty uchar "
        "t\r"
        "property ushort r\rproperty ushort g\rproperty ushort b\rproperty list uchar int x\rend_header\r";
    static const uint8_t records[] = {0, 3, [14] = 0xff, 0xfe, 0,    0x3f, 0x80, 0, 0,
                                      2, 1, 0xff,        0xff, 0x33, 0x33, 0,    0, 0};
    ply_file file = {keep(sizeof header + sizeof records, 1), sizeof header - 1 + sizeof records, BIG};
    memcpy(file.bytes, header, sizeof header);
    memcpy(file.bytes + sizeof header - 1, records, sizeof records);
    const corner *first = import(ply_end(&file, file.size), NULL).corners;
    assert_at(first->position, -1, -512, 1);
    assert_near(first->attributes.uv[0][0], 2, 0);
    assert_int_equal(first->attributes.color, 0xff0033ff);
}

#define ONE_VERTEX "1\n" XYZ "element face 1\n" CORNERS

TEST(records_that_a_ply_header_does_not_count_are_listed) {
    const char *start = "ply\nformat ascii 1.0\nelement vertex " ONE_VERTEX;
    const char *records = "end_header\n0 0 0\n3 0 0 0\n\n3 0 0 0\n";
    assert_contains(import(write_text("a.ply", text("%s%s", start, records)), NULL).log,
                    "9 bytes after the records");
    assert_null(
        strstr(import(write_text("a.ply", text("%selement edge 1\n%s", start, records)), NULL).log, "bytes after"));
}

TEST(a_damaged_ply_is_refused_with_its_line) {
    const struct {
        const char *content;
        weir_status status;
        const char *cause;
    } cases[] = {
        {"1\n" XYZ "end_header\n0 0 0\n", WEIR_UNSUPPORTED, "point cloud"},
        {"1\nproperty float x\nend_header\n", WEIR_DAMAGED, "x, y and z"},
        {"x\n", WEIR_DAMAGED, "element vertex x"},
        {"1 2\n", WEIR_DAMAGED, "element vertex 1 2"},
        {"1\n" XYZ "element face 1\nend_header\n", WEIR_UNSUPPORTED, "no list named vertex_indices"},
        {ONE_VERTEX "end_header\n0 0 0\n3 0 0 -1\n", WEIR_DAMAGED, "line 11 names a vertex"},
        {ONE_VERTEX "end_header\n0 0 0\n-3 0 0 0\n", WEIR_DAMAGED, "line 11 does not hold"},
        {"-1\n", WEIR_DAMAGED, "element vertex -1"},
        {"1\nformat ebcdic\n", WEIR_DAMAGED, "format ebcdic"},
        {"1\nproperty list float int a\n", WEIR_DAMAGED, "property list float"},
        {"1\nelement face 1\n" CORNERS "element vertex 0\n" XYZ "end_header\n", WEIR_DAMAGED, "x, y and z"},
        {"0\n" XYZ "element face 1\n" CORNERS "end_header\n3 0 0 0\n", WEIR_UNSUPPORTED, "counts no vertices"},
        {ONE_VERTEX "end_header\n0 0 0\n2 0 0\n", WEIR_UNSUPPORTED, "none of its faces"},
        {ONE_VERTEX "end_header\n0 0 0\n3.5 0 0 0\n", WEIR_DAMAGED, "line 11 does not hold"},
        {ONE_VERTEX "end_header\n0 0 0\n3 0 0.5 0\n", WEIR_DAMAGED, "line 11 names a vertex"},
        {ONE_VERTEX "end_header\n0 0 0\n3 0 x 0\n", WEIR_DAMAGED, "line 11 does not hold"},
        {ONE_VERTEX "property list uchar float texcoord\nend_header\n0 0 0\n3 0 0 0 2 0 0\n", WEIR_DAMAGED,
         "one UV for each corner"},
        {"1\nproperty real x\nend_header\n", WEIR_DAMAGED, "property real x"},
        {"999999999999\n" XYZ "element face 1\n" CORNERS "end_header\n0 0 0\n", WEIR_TRUNCATED,
         "1 of its 999999999999 vertices"},
        {"1\n" XYZ "element face 1\n" CORNERS "end_header\n0 0 0\n3 0 0 1\n", WEIR_DAMAGED,
         "line 11 names a vertex"},
        {"2\n" XYZ "element face 1\n" CORNERS "end_header\n0 0 0\n3 0 0 0\n", WEIR_DAMAGED,
         "line 11 does not hold"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        const char *path =
            write_text("bad.ply", text("ply\nformat ascii 1.0\nelement vertex %s", cases[i].content));
        assert_contains(bake_refusal(path, NULL, cases[i].status), cases[i].cause);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(obj_reads_as_exporters_write_it),
        cmocka_unit_test(numbers_are_read_as_the_c_library_reads_them),
        cmocka_unit_test(a_concave_polygon_is_cut_inside_its_outline),
        cmocka_unit_test(corners_share_a_vertex_only_when_they_agree),
        cmocka_unit_test(vertex_colours_run_to_1_or_to_255_and_show_unlit),
        cmocka_unit_test(a_scan_is_neither_darkened_nor_hidden_and_finds_its_image_however_it_is_spelt),
        cmocka_unit_test(an_authored_material_keeps_its_factors_and_maps),
        cmocka_unit_test(a_material_is_found_however_its_accents_are_composed),
        cmocka_unit_test(a_missing_image_is_named_before_the_work_and_a_missing_library_is_listed),
        cmocka_unit_test(libraries_may_be_several_empty_or_in_a_folder_with_their_images),
        cmocka_unit_test(maps_of_two_sizes_merge_at_the_larger_within_the_memory_allowed),
        cmocka_unit_test(a_file_that_changes_between_the_two_passes_is_refused),
        cmocka_unit_test(what_an_obj_loses_is_listed),
        cmocka_unit_test(colours_to_255_are_known_after_a_black_start),
        cmocka_unit_test(a_mesh_whose_triangles_all_collapse_bakes_beside_another),
        cmocka_unit_test(a_damaged_obj_is_refused_with_its_line),
        cmocka_unit_test(a_file_of_many_chunks_reads_as_assimp_reads_it),
        cmocka_unit_test(ply_reads_as_text_and_in_both_byte_orders),
        cmocka_unit_test(ply_faces_carry_uvs_textures_or_colours),
        cmocka_unit_test(ply_reads_every_type_of_number),
        cmocka_unit_test(records_that_a_ply_header_does_not_count_are_listed),
        cmocka_unit_test(a_damaged_ply_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
