/* The hierarchy builder's promises: every cut is watertight and within its error, any mesh reaches a small root, UV
 * charts and tangents survive, and the result is deterministic. */
#include "base/closest_point.h"
#include "hierarchy/cuts.h"
#include "hierarchy/source_meshes.h"
#include "support/model.h"

/* Cuts from random eyes, at random errors, with up to a tenth of the pages missing. */
static void check_cuts_are_closed(weir_source_mesh mesh, uint32_t materials) {
    hierarchy *dag = hierarchy_build(&mesh, materials);
    assert_int_equal(hierarchy_cut(dag, NULL, 1e-9), mesh.triangle_count);
    uint64_t seed = mesh.triangle_count;
    size_t root = hierarchy_cut(dag, NULL, 1e3);
    size_t between = 0; /* cuts that are neither the root nor the finest level */
    for (int round = 0; round < 24; round++) {
        for (uint32_t page = 0; page < dag->page_count; page++)
            dag->pages[page].missing = random_below(&seed, 32) < (uint32_t)round % 4;
        vec3 eye = {random_unit(&seed) * 4 - 2, random_unit(&seed) - 0.5, -2.1};
        size_t triangles = hierarchy_cut(dag, &eye, pow(10, -3 * random_unit(&seed) - 0.5));
        assert_int_equal(count_open_edges(dag), 0);
        if (triangles > root && triangles < mesh.triangle_count)
            between++;
    }
    assert_in_range(between, 6, 24);
    hierarchy_free(dag);
}

TEST(cuts_of_a_closed_mesh_have_no_open_edge) {
    check_cuts_are_closed(make_torus((torus_desc){.side = 128}), 1);
}

TEST(cuts_are_closed_across_thousands_of_charts) {
    check_cuts_are_closed(make_torus((torus_desc){.side = 96, .chart = 2}), 1);
}

TEST(cuts_are_closed_between_materials) {
    check_cuts_are_closed(make_torus((torus_desc){.side = 96, .chart = 8, .materials = 5}), 5);
    check_cuts_are_closed(make_torus((torus_desc){.side = 64, .chart = 2, .materials = 100}), 100);
    check_cuts_are_closed(make_torus((torus_desc){.side = 48, .chart = 1, .materials = 2000}), 2000);
}

TEST(cuts_of_nested_shells_are_closed) {
    enum { SHELLS = 60, SIDE = 20 };
    weir_source_mesh mesh = mesh_create(SHELLS * SIDE * SIDE * 2);
    for (int shell = 0; shell < SHELLS; shell++)
        add_torus(&mesh, (torus_desc){.side = SIDE, .thickness = 0.4 + shell * 0.001});
    check_cuts_are_closed(mesh, 1);
}

TEST(cuts_of_separate_pieces_are_closed) {
    enum { PIECES = 4000 };
    static const int FACES[12] = {0, 2, 1, 0, 1, 3, 1, 2, 3, 2, 0, 3};
    weir_source_mesh mesh = mesh_create(PIECES * 4);
    uint64_t seed = 1;
    for (int piece = 0; piece < PIECES; piece++) {
        vec3 at = {random_unit(&seed), random_unit(&seed), random_unit(&seed)};
        for (const int *c = FACES; c < FACES + 12; c++)
            add_corner(&mesh, vec3_add_scaled(at, (vec3){*c == 1, *c == 2, *c == 3}, 0.01));
    }
    check_cuts_are_closed(mesh, 1);
}

/* The finest level has `kept` triangles, and all levels together at most eight times that. hierarchy_build checks
 * the root's size. */
static void check_reaches_root(weir_source_mesh mesh, size_t kept) {
    hierarchy *dag = hierarchy_build(&mesh, 1);
    assert_int_equal(hierarchy_cut(dag, NULL, 1e-9), kept);
    size_t stored = 0;
    for (uint32_t page = 0; page < dag->page_count; page++)
        stored += dag->pages[page].bounded.page.groups[0].triangles;
    assert_in_range(stored, kept, 8 * kept);
    hierarchy_free(dag);
}

TEST(tangles_simplify_to_a_small_root) {
    enum { COUNT = 12000, POINTS = 3000 };
    static vec3 points[POINTS];
    uint64_t seed = 2;
    for (int i = 0; i < POINTS; i++)
        points[i] = (vec3){random_unit(&seed), random_unit(&seed), random_unit(&seed)};
    weir_source_mesh soup = mesh_create(COUNT);   /* between random points */
    weir_source_mesh dense = mesh_create(COUNT);  /* between only thirty points */
    weir_source_mesh book = mesh_create(COUNT);   /* all on one edge */
    weir_source_mesh copies = mesh_create(COUNT); /* all the same */
    for (uint32_t t = 0; t < COUNT; t++) {
        for (uint32_t c = 0; c < 3; c++) {
            add_corner(&soup, points[random_below(&seed, POINTS / 3) * 3 + c]);
            add_corner(&dense, points[random_below(&seed, 10) * 3 + c]);
            add_corner(&book, c < 2 ? points[c] : (vec3){cos(t), sin(t), t / (double)COUNT});
            add_corner(&copies, points[c]);
        }
    }
    check_reaches_root(soup, COUNT);
    check_reaches_root(dense, COUNT);
    check_reaches_root(book, COUNT);
    check_reaches_root(copies, COUNT);
}

TEST(only_triangles_that_vanish_or_are_not_finite_are_dropped) {
    weir_source_mesh mesh = make_torus((torus_desc){.side = 40});
    /* Of each three triangles, one has a repeated corner, one is not finite, and one, which stays, is collinear. */
    for (size_t t = 0; t < 900; t += 3) {
        mesh.positions[3 * t] = mesh.positions[3 * t + 1];
        mesh.positions[3 * t + 3].y = t % 2 ? NAN : INFINITY;
        mesh.positions[3 * t + 6] = vec3_scale(vec3_add(mesh.positions[3 * t + 7], mesh.positions[3 * t + 8]), 0.5);
    }
    check_reaches_root(mesh, mesh.triangle_count - 600);
}

TEST(a_bake_says_how_many_triangles_were_not_finite) {
    test_mesh sheets[2] = {mesh_sheet(2, 2, 0), mesh_sheet(2, 2, 0)};
    sheets[0].positions[0] = sheets[1].positions[12] = NAN; /* a corner, and the middle */
    const char *lines, *model = write_model("holed", &(test_model){.meshes = sheets, .mesh_count = 2});
    bake(model, &(weir_bake_desc){.log = log_into(&lines)});
    assert_contains(lines, "holed.gltf: dropped 7 triangles");
}

static double distance_to_cut(const hierarchy *dag, vec3 point) {
    double least = HUGE_VAL;
    for (size_t c = 0; c < dag->corners.count; c += 3) {
        vec3 at[3] = {corner_position(dag, c), corner_position(dag, c + 1), corner_position(dag, c + 2)};
        vec3 nearest = vec3_barycentric(at[0], at[1], at[2], triangle_nearest(point, at[0], at[1], at[2]));
        least = fmin(least, vec3_distance(point, nearest));
    }
    return least;
}

TEST(a_cut_lies_within_its_error_of_the_source) {
    weir_source_mesh mesh = make_torus((torus_desc){.side = 96});
    hierarchy *dag = hierarchy_build(&mesh, 1);
    for (int level = 0; level < 3; level++) {
        double allowed = 0.015 * pow(2.5, level);
        double worst = 0;
        assert_in_range(hierarchy_cut(dag, NULL, allowed), 1, mesh.triangle_count / 2);
        for (size_t i = 0; i < mesh.vertex_count; i += 199)
            worst = fmax(worst, distance_to_cut(dag, mesh.positions[i]));
        assert_in_range(100 * worst / allowed, 10, 100);
    }
    hierarchy_free(dag);
}

TEST(no_triangle_spans_two_charts) {
    weir_source_mesh mesh = make_torus((torus_desc){.side = 96, .chart = 3});
    hierarchy *dag = hierarchy_build(&mesh, 1);
    for (int level = 0; level < 8; level++) {
        hierarchy_cut(dag, NULL, ldexp(0.02, level));
        for (size_t c = 0; c < dag->corners.count; c++)
            assert_int_equal((int)dag->corners.data[c].uv[0][0], (int)dag->corners.data[c - c % 3].uv[0][0]);
    }
    hierarchy_free(dag);
}

/* Flat and facing +z, with U = |x| and V running down. */
static weir_source_mesh mirrored_sheet(int side, uint32_t tangent) {
    weir_source_mesh mesh = mesh_create(2 * (size_t)side * (size_t)side);
    for (int corner = 0; corner < side * side * 6; corner++) {
        int i = corner / 6 % side + QUAD[corner % 6][1], j = corner / 6 / side + QUAD[corner % 6][0];
        vec3 at = {2.0 * i / side - 1, (double)j / side, 0};
        weir_attributes *attributes = add_corner(&mesh, at);
        attributes->normal = weir_normal_pack((vec3){0, 0, 1});
        attributes->tangent = tangent;
        attributes->uv[0][0] = (float)fabs(at.x);
        attributes->uv[0][1] = (float)(1 - at.y);
    }
    return mesh;
}

TEST(mirrored_uvs_are_not_stretched_and_given_tangents_are_kept) {
    weir_source_mesh mesh = mirrored_sheet(64, weir_normal_pack((vec3){0.6, -0.8, 0}) | WEIR_TANGENT_FLIPPED);
    hierarchy *dag = hierarchy_build(&mesh, 1);
    assert_in_range(hierarchy_cut(dag, NULL, 0.01), 2, 256);
    for (size_t c = 0; c < dag->corners.count; c += 3) {
        double x = 0, u = 0;
        for (size_t i = c; i < c + 3; i++) {
            x += corner_position(dag, i).x / 3;
            u += dag->corners.data[i].uv[0][0] / 3;
        }
        assert_float_equal(u, fabs(x), 0.001);
        assert_true(vec3_distance(VEC3(dag->corners.data[c].tangent), (vec3){0.6, -0.8, 0}) < 0.005);
        assert_true(dag->corners.data[c].tangent[3] == -1);
    }
    hierarchy_free(dag);
}

TEST(made_tangents_follow_u_and_split_at_a_mirror) {
    weir_source_mesh mesh = mirrored_sheet(32, WEIR_NO_NORMAL);
    hierarchy *dag = hierarchy_build(&mesh, 1);
    for (int coarse = 0; coarse < 2; coarse++) {
        hierarchy_cut(dag, NULL, coarse ? 1 : 1e-9);
        for (size_t c = 0; c < dag->corners.count; c++) {
            size_t first = c - c % 3;
            double side = copysign(1, corner_position(dag, first).x + corner_position(dag, first + 1).x +
                                          corner_position(dag, first + 2).x);
            /* On both sides cross(normal, tangent) * w is +y, which is up the image. */
            assert_true(vec3_distance(VEC3(dag->corners.data[c].tangent), (vec3){side, 0, 0}) < 0.005);
            assert_true(dag->corners.data[c].tangent[3] == side);
        }
    }
    hierarchy_free(dag);
}

TEST(the_pack_is_the_same_at_any_thread_count_and_simd_level) {
    test_mesh torus = mesh_torus(160, 120, 0.05f);
    picture image = picture_generate(64, 64, 1);
    const char *model = write_model("same", &(test_model){.meshes = &torus,
                                                          .mesh_count = 1,
                                                          .materials = "{\"normalTexture\": {\"index\": 0}}",
                                                          .images = &image,
                                                          .image_count = 1});
    const char *first = bake(model, &(weir_bake_desc){.threads = 1, .simd = WEIR_SIMD_BASELINE});
    assert_true(same_files(first, bake(model, &(weir_bake_desc){.threads = 2, .simd = WEIR_SIMD_AVX2})));
    assert_true(same_files(first, bake(model, &(weir_bake_desc){.threads = 7})));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cuts_of_a_closed_mesh_have_no_open_edge),
        cmocka_unit_test(cuts_are_closed_across_thousands_of_charts),
        cmocka_unit_test(cuts_are_closed_between_materials),
        cmocka_unit_test(cuts_of_nested_shells_are_closed),
        cmocka_unit_test(cuts_of_separate_pieces_are_closed),
        cmocka_unit_test(tangles_simplify_to_a_small_root),
        cmocka_unit_test(a_bake_says_how_many_triangles_were_not_finite),
        cmocka_unit_test(only_triangles_that_vanish_or_are_not_finite_are_dropped),
        cmocka_unit_test(a_cut_lies_within_its_error_of_the_source),
        cmocka_unit_test(no_triangle_spans_two_charts),
        cmocka_unit_test(mirrored_uvs_are_not_stretched_and_given_tangents_are_kept),
        cmocka_unit_test(made_tangents_follow_u_and_split_at_a_mirror),
        cmocka_unit_test(the_pack_is_the_same_at_any_thread_count_and_simd_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
