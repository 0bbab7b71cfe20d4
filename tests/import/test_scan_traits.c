/* OBJ, PLY and STL files as scanners and modellers leave them: each comes out right, or says what it loses. */
#include "import/samples.h"
#include "support/stage.h"

#define UV_SQUARE "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl a\nf 1/1 2/2 3/3 4/4\n"
#define COLORS "property uchar red\nproperty uchar green\nproperty uchar blue\n"

static const char *with_map(const char *vertices, picture map) {
    write_png(scratch("map.png"), map);
    write_text("m.mtl", "newmtl a\nKd 0.64 0.64 0.64\nd 1\nmap_Kd map.png\nnewmtl plain\n");
    return write_text("model.obj", text("mtllib m.mtl\n%s" UV_SQUARE, vertices));
}

static void assert_pixels(const char *model, const uint8_t left[4], const uint8_t right[4]) {
    stage shown = stage_open(bake(model, &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS}),
                             (weir_headless_desc){.width = 64, .height = 64});
    stage_look(&shown, 0.5, 0.5, 1.3, 0.5, 0.5, 0);
    picture drawn = stage_settle(&shown);
    stage_close(&shown);
    assert_memory_equal(pixel_at(drawn, 19, 19), left, 4);
    assert_memory_equal(pixel_at(drawn, 44, 19), right, 4);
}

/* Green, with those alphas in its left half and, from row `from` on, in its right. */
static picture green_map(uint8_t left, uint8_t right, uint32_t from) {
    picture map = picture_create(32, 40);
    for (uint32_t y = 0; y < map.height; y++)
        for (uint32_t x = 0; x < map.width; x++)
            memcpy(pixel_at(map, x, y), (uint8_t[]){0, 200, 0, x >= 16 && y >= from ? right : left}, 4);
    return map;
}

static const uint8_t GREEN[4] = {0, 200, 0, 255}, CLEAR[4] = {0};

TEST(cut_outs_in_a_colour_map_are_cut_out) {
    assert_pixels(with_map(SQUARE, green_map(255, 0, 0)), GREEN, CLEAR);
    assert_int_equal(import(with_map(SQUARE, green_map(255, 0, 39)), NULL).materials->alpha, WEIR_ALPHA_MASK);
    const char *dae = write_text("model.dae", collada("<init_from>map.png</init_from>", "", COLLADA_TRIANGLE));
    assert_int_equal(import(dae, NULL).materials->alpha, WEIR_ALPHA_MASK);
}

TEST(other_alpha_leaves_a_material_opaque) {
    static const uint8_t alphas[][2] = {{255, 255}, {0, 0}, {200, 60}};
    for (size_t i = 0; i < WEIR_COUNT(alphas); i++) {
        imported model = import(with_map(SQUARE, green_map(alphas[i][0], alphas[i][1], 0)), NULL);
        assert_int_equal(model.materials->alpha, WEIR_ALPHA_OPAQUE);
        assert_int_equal(strstr(model.log, "its alpha is dropped") != NULL, i == 2);
    }
}

#define GREY_SQUARE "v 0 0 0 .5 .5 .5\nv 1 0 0 .5 .5 .5\nv 1 1 0 .5 .5 .5\nv 0 1 0 .5 .5 .5\n"

TEST(vertex_colours_give_way_to_a_texture_and_only_there) {
    assert_pixels(with_map(GREY_SQUARE, green_map(255, 255, 0)), GREEN, GREEN);
    imported model = import(with_map(GREY_SQUARE "usemtl plain\nf 1 2 3\n", green_map(255, 255, 0)), NULL);
    assert_int_equal(model.corners[0].attributes.color, 0xff808080);
    assert_int_equal(model.corners[3].attributes.color, UINT32_MAX);
    assert_contains(model.log, "colours are dropped where it has a texture");

    /* Its positions serve as its colours. */
    const char *dae = collada("<init_from>map.png</init_from>", "", COLLADA_TRIANGLE),
               *at = strstr(dae, "</vertices>");
    model = import(
        write_text("model.dae", text("%.*s<input semantic='COLOR' source='#p'/>%s", (int)(at - dae), dae, at)),
        NULL);
    assert_int_equal(model.corners[0].attributes.color, UINT32_MAX);
    assert_contains(model.log, "colours are dropped where it has a texture");
}

TEST(a_texture_gives_way_to_vertex_colours_if_there_are_no_uvs) {
    write_text("m.mtl", "newmtl a\nmap_Kd gone.png\n");
    const char *paths[] = {
        write_text("bare.obj", "mtllib m.mtl\nusemtl a\n" GREY_SQUARE "f 1 2 3\n"),
        write_text("bare.ply", "ply\nformat ascii 1.0\ncomment TextureFile gone.png\nelement vertex 1\n" XYZ COLORS
                               "element face 1\n" CORNERS "end_header\n0 0 0 128 128 128\n3 0 0 0\n")};
    for (size_t i = 0; i < WEIR_COUNT(paths); i++) {
        imported model = import(paths[i], NULL);
        assert_int_equal(model.corners->attributes.color, 0xff808080);
        assert_contains(model.log, "is dropped");
    }
}

TEST(faces_that_name_no_uvs_take_those_of_their_vertices) {
    imported model =
        import(write_text("paired.obj", SQUARE "vt 0 0\nvt 0.25 0\nvt 0.5 0\nvt 0.75 0\nf 4 2 3\n"), NULL);
    assert_near(model.corners[0].attributes.uv[0][0], 0.75, 0);
    assert_near(model.corners[1].attributes.uv[0][0], 0.25, 0);
    assert_contains(model.log, "the UV of its own number");
}

TEST(a_bmp_is_a_texture) {
    /* One green texel, after a file header and a BITMAPINFOHEADER. */
    const uint8_t bmp[58] = {
        'B', 'M', 58, [10] = 54, [14] = 40, [18] = 1, [22] = 1, [26] = 1, [28] = 24, [55] = 200};
    write_file(scratch("t.bmp"), bmp, sizeof bmp);
    write_text("m.mtl", "newmtl a\nmap_Kd t.bmp\n");
    assert_pixels(write_text("model.obj", "mtllib m.mtl\n" SQUARE UV_SQUARE), GREEN, GREEN);
}

TEST(an_stl_shows_its_headers_colour) {
    test_mesh sheet = mesh_sheet(1, 1, 0);
    blob file = stl_binary("STLB ATF 9.0 COLOR=\xff\x01\x01\xff", &sheet, NULL);
    const uint8_t red[4] = {255, 1, 1, 255};
    assert_pixels(write_file(scratch("red.stl"), file.bytes, file.size), red, red);
}

TEST(an_empty_last_solid_is_no_fault) {
    const char *path = write_text("two.stl", "solid a\n" STL_FACET "endsolid a\nsolid b\nendsolid b\n");
    assert_int_equal(inspect(bake(path, NULL)).triangles, 1);
}

/* Degrees */

typedef enum site_format { SITE_OBJ, SITE_PLY, SITE_STL, SITE_FORMATS } site_format;

static const char *site_point(int vertex, int side, double relief) {
    int row = vertex / side;
    return text("%.9f %.9f %.3f", 8.5412 + vertex % side * 1e-5, 47.3769 + row * 1e-5, 410 + relief * sin(vertex));
}

/* A grid of points 1e-5 degrees apart, with heights in metres. */
static const char *site(site_format format, int side, double relief) {
    static const char *const names[] = {"site.obj", "site.ply", "site.stl"};
    FILE *to = fopen(scratch(names[format]), "w");
    assert_non_null(to);
    int cells = (side - 1) * (side - 1);
    if (format == SITE_PLY)
        fprintf(to, "ply\nformat ascii 1.0\nelement vertex %d\n" XYZ "element face %d\n" CORNERS "end_header\n",
                side * side, 2 * cells);
    for (int i = 0; format != SITE_STL && i < side * side; i++)
        fprintf(to, "%s%s\n", format == SITE_OBJ ? "v " : "", site_point(i, side, relief));
    for (int t = 0; t < 2 * cells; t++) {
        int a = t / 2 + t / 2 / (side - 1), b = t % 2 ? a + side + 1 : a + 1, c = t % 2 ? a + side : a + side + 1;
        if (format == SITE_STL)
            fprintf(to, "facet\nvertex %s\nvertex %s\nvertex %s\nendfacet\n", site_point(a, side, relief),
                    site_point(b, side, relief), site_point(c, side, relief));
        else if (format == SITE_OBJ)
            fprintf(to, "f %d %d %d\n", a + 1, b + 1, c + 1);
        else
            fprintf(to, "3 %d %d %d\n", a, b, c);
    }
    fputs(format == SITE_STL ? "endsolid\n" : "", to);
    assert_int_equal(fclose(to), 0);
    return scratch(names[format]);
}

static void assert_keeps_its_grid(const char *model, int side) {
    imported back = import(text("%s/site.gltf", extract(bake(model, NULL))), NULL);
    assert_int_equal(back.triangles, 2 * (side - 1) * (side - 1));
    for (const corner *at = back.corners; at < back.corners + 3 * back.triangles; at++) {
        double x = (at->position.x - 8.5412) / 1e-5, y = (at->position.y - 47.3769) / 1e-5;
        assert_near(x, rint(x), 0.05);
        assert_near(y, rint(y), 0.05);
    }
}

TEST(a_model_in_degrees_keeps_its_shape_or_is_refused) {
    for (site_format format = 0; format < SITE_FORMATS; format++) {
        assert_keeps_its_grid(site(format, 21, 15), 21);
        assert_contains(bake_refusal(site(format, 21, 400), NULL, WEIR_UNSUPPORTED), "project it to metres");
    }
    assert_keeps_its_grid(site(SITE_OBJ, 60, 0.05), 60);
    assert_keeps_its_grid(text("%s/site.gltf", extract(bake(site(SITE_OBJ, 21, 15), NULL))), 21);
}

/* PLY */

TEST(strips_are_triangles_that_all_face_one_way) {
    for (int format = ASCII; format < FORMATS; format++) {
        ply_file file = ply_strips(format);
        imported model = import(ply_end(&file, file.size), NULL);
        assert_int_equal(model.triangles, 6);
        assert_at(area_of(&model), 0, 0, 3);
    }
}

TEST(a_record_of_strips_may_span_chunks) {
    enum { STRIPS = 30000 };
    FILE *to = fopen(scratch("long.ply"), "wb");
    assert_non_null(to);
    fputs("ply\nformat binary_little_endian 1.0\nelement vertex 4\n" XYZ
          "element tristrips 2\nproperty list int int vertex_indices\nend_header\n",
          to);
    fwrite((double[]){0, 1, 0, 0, 0, 0, 1, 1, 0, 1, 0, 0}, sizeof(double), 12, to);
    for (int i = 0; i < 2 * STRIPS; i++) {
        fwrite(&(int32_t){5 * STRIPS}, sizeof(int32_t), i % STRIPS == 0, to);
        fwrite((int32_t[]){0, 1, 2, 3, -1}, sizeof(int32_t), 5, to);
    }
    assert_int_equal(fclose(to), 0);
    imported model = import(scratch("long.ply"), NULL);
    assert_int_equal(model.triangles, 4 * STRIPS);
    assert_at(area_of(&model), 0, 0, 2 * STRIPS);
}

/* More vertices than are sampled, with that alpha on the last and `usual` on the rest. */
static imported with_alpha(int format, bool floats, double usual, double last) {
    enum { COUNT = 200 };
    ply_file file =
        ply_begin(format, text("element vertex %d\n" XYZ COLORS "property %s alpha\nelement face 1\n" CORNERS,
                               COUNT, floats ? "float" : "uchar"));
    for (int i = 0; i < COUNT; i++)
        RECORD(&file, floats ? "dddbbbf" : "dddbbbb", i, i % 2, 0, 255, 0, 0, i + 1 < COUNT ? usual : last);
    RECORD(&file, "biii", 3, 0, 2, COUNT - 1);
    return import(ply_end(&file, file.size), NULL);
}

TEST(vertex_alpha_blends_unless_it_is_all_opaque_or_all_clear) {
    for (int format = ASCII; format < FORMATS; format++) {
        imported blended[] = {with_alpha(format, false, 255, 51), with_alpha(format, true, 1, 0.2)};
        imported opaque[] = {with_alpha(format, false, 255, 254), with_alpha(format, false, 0, 0)};
        for (int i = 0; i < 2; i++) {
            assert_int_equal(blended[i].materials->alpha, WEIR_ALPHA_BLEND);
            assert_int_equal(blended[i].corners[2].attributes.color, 0x330000ff);
            assert_int_equal(opaque[i].materials->alpha, WEIR_ALPHA_OPAQUE);
            assert_int_equal(opaque[i].corners[2].attributes.color, 0xff0000ff);
        }
        assert_contains(opaque[1].log, "its alpha is dropped");
    }
}

TEST(a_property_may_have_its_name_before_its_type) {
    const char *path =
        write_text("turned.ply", "ply\nformat ascii 1.0\nelement vertex 1\n" XYZ "property red uchar\n"
                                 "property green uchar\nproperty blue uchar\nelement face 1\n" CORNERS
                                 "end_header\n0 0 0 1 2 3\n3 0 0 0\n");
    assert_int_equal(import(path, NULL).corners->attributes.color, 0xff030201);
}

TEST(a_ply_that_is_no_mesh_is_called_what_it_is) {
    static const char *const cases[][2] = {
        {XYZ "element face 0\n" CORNERS, "a point cloud"},
        {XYZ "property float f_dc_0\nproperty float scale_0\nproperty float rot_0\n", "Gaussian splats"},
        {"property uint packed_position\nproperty uint packed_rotation\n", "Gaussian splats"},
        {XYZ "element range_grid 1\n" CORNERS, "a range scan"},
        {XYZ "element edge 1\nproperty int vertex1\nproperty int vertex2\n", "a set of lines"},
        {XYZ "element face 1\nproperty int a\n", "no list named vertex_indices"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        const char *header = text("ply\nformat ascii 1.0\nelement vertex 1\n%send_header\n", cases[i][0]);
        assert_contains(bake_refusal(write_text("other.ply", header), NULL, WEIR_UNSUPPORTED), cases[i][1]);
    }
}

TEST(what_is_not_kept_is_listed) {
    const char *log =
        import(write_text("more.ply",
                          "ply\nformat ascii 1.0\nelement vertex 1\n" XYZ "property float quality\n" COLORS
                          "property float scalar_Intensity\nelement face 1\n" CORNERS COLORS
                          "end_header\n0 0 0 1 2 3 4 5\n3 0 0 0 1 2 3\n"),
               NULL)
            .log;
    assert_contains(log, "\"vertex\" are dropped: quality, scalar_Intensity");
    assert_contains(log, "\"face\" are dropped: red, green, blue");
    write_text("m.mtl", "newmtl a\nmap_Ka ambient.png\ndecal logo.png\n");
    log =
        import(write_text("more.obj", "mtllib m.mtl\nusemtl a\nv 0 0 0 1 1 1 0.5\n#MRGB ff102030\nf 1 1 1\n"), NULL)
            .log;
    static const char *const lost[] = {"map_Ka", "decal", "polypaint", "numbers after"};
    for (size_t i = 0; i < WEIR_COUNT(lost); i++)
        assert_contains(log, lost[i]);
    assert_contains(import(write_text("more.stl", "solid\ncolor 1 0 0\n" STL_FACET "endsolid\n"), NULL).log,
                    "colours are dropped");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cut_outs_in_a_colour_map_are_cut_out),
        cmocka_unit_test(other_alpha_leaves_a_material_opaque),
        cmocka_unit_test(vertex_colours_give_way_to_a_texture_and_only_there),
        cmocka_unit_test(a_texture_gives_way_to_vertex_colours_if_there_are_no_uvs),
        cmocka_unit_test(faces_that_name_no_uvs_take_those_of_their_vertices),
        cmocka_unit_test(a_property_may_have_its_name_before_its_type),
        cmocka_unit_test(a_bmp_is_a_texture),
        cmocka_unit_test(an_stl_shows_its_headers_colour),
        cmocka_unit_test(an_empty_last_solid_is_no_fault),
        cmocka_unit_test(a_model_in_degrees_keeps_its_shape_or_is_refused),
        cmocka_unit_test(strips_are_triangles_that_all_face_one_way),
        cmocka_unit_test(a_record_of_strips_may_span_chunks),
        cmocka_unit_test(vertex_alpha_blends_unless_it_is_all_opaque_or_all_clear),
        cmocka_unit_test(a_ply_that_is_no_mesh_is_called_what_it_is),
        cmocka_unit_test(what_is_not_kept_is_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
