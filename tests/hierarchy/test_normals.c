/* Outside glTF, a mesh without normals shades smooth where it is smooth, and keeps its creases and groups. */
#include "hierarchy/cuts.h"
#include "import/samples.h"
#include "support/stage.h"

static FILE *create(const char *name) {
    FILE *file = fopen(scratch(name), "w");
    assert_non_null(file);
    return file;
}

/* Closed, about the Y axis, with a radius of 1, and polygons for its ends. `before` starts the faces of each half
 * of its side, and then of its ends. */
static const char *cylinder(int sides, int rings, const char *const before[3]) {
    FILE *to = create("cylinder.obj");
    for (int ring = 0; ring < rings; ring++)
        for (int i = 0; i < sides; i++)
            fprintf(to, "v %.9f %.9f %.9f\n", cos(2 * M_PI * i / sides), 2.0 * ring / (rings - 1),
                    -sin(2 * M_PI * i / sides));
    for (int i = 0; i < sides; i++) {
        fputs(i % (sides / 2) ? "" : before[i != 0], to);
        for (int low = 1, next = (i + 1) % sides; low < (rings - 1) * sides; low += sides)
            fprintf(to, "f %d %d %d %d\n", low + i, low + next, low + sides + next, low + sides + i);
    }
    fputs(before[2], to);
    for (int end = 0; end < 2; end++)
        for (int i = 0; i < sides; i++)
            fprintf(to, "%s %d%s", i ? "" : "f", end ? (rings - 1) * sides + 1 + i : sides - i,
                    i + 1 < sides ? "" : "\n");
    assert_int_equal(fclose(to), 0);
    return scratch("cylinder.obj");
}

static imported extracted(const char *model, const char *name) {
    return import(text("%s/%s.gltf", extract(bake(model, NULL)), name), NULL);
}

typedef struct normal_counts {
    size_t none, radial, axial, other;
} normal_counts;

static void count_normal(vec3 position, vec3 normal, double tolerance, normal_counts *counts) {
    if (vec3_length(normal) == 0)
        counts->none++;
    else if (vec3_distance(normal, vec3_unit((vec3){position.x, 0, position.z})) < tolerance)
        counts->radial++;
    else if (vec3_distance(normal, (vec3){0, position.y > 1 ? 1 : -1, 0}) < tolerance)
        counts->axial++;
    else
        counts->other++;
}

static void assert_cylinder_has(int sides, const char *const before[3], normal_counts expected) {
    imported model = extracted(cylinder(sides, 2, before), "cylinder");
    normal_counts counts = {0};
    for (const corner *at = model.corners; at < model.corners + 3 * model.triangles; at++)
        count_normal(at->position, weir_normal_unpack(at->attributes.normal), 0.005, &counts);
    assert_memory_equal(&counts, &expected, sizeof counts);
}

TEST(smoothing_groups_decide_where_they_are_given) {
    /* A hexagon's sides meet at 60 degrees. Its side has 36 corners, and its ends 24. */
    assert_cylinder_has(6, (const char *[]){"s 1\n", "", "s off\n"}, (normal_counts){.radial = 36, .none = 24});
    assert_cylinder_has(6, (const char *[]){"s 1\n", "s 2\n", "s 3\n"},
                        (normal_counts){.radial = 24, .other = 12, .axial = 24});
    assert_cylinder_has(24, (const char *[]){"s 0\n", "", ""}, (normal_counts){.none = 276});
    assert_cylinder_has(24, (const char *[]){"", "", "s 1\n"}, (normal_counts){.radial = 144, .axial = 132});
}

TEST(faces_without_normals_get_some_beside_those_that_have_their_own) {
    imported model = extracted(write_text("mixed.obj", SQUARE "v 2 0 0.2\nv 0 0 5\nvn 1 0 0\nf 1//1 4//1 6//1\n"
                                                              "g bare\nf 1 2 3\nf 2 5 3\n"),
                               "mixed");
    size_t given = 0, derived = 0;
    for (const corner *at = model.corners; at < model.corners + 3 * model.triangles; at++) {
        given += weir_normal_unpack(at->attributes.normal).x == 1;
        derived += weir_normal_unpack(at->attributes.normal).z > 0.97;
    }
    assert_int_equal(given, 3);
    assert_int_equal(derived, 6);
}

TEST(extract_leaves_out_the_normals_that_were_derived) {
    assert_cylinder_has(24, (const char *[]){"", "", ""}, (normal_counts){.none = 276});
}

TEST(creases_stay_at_every_level) {
    hierarchy *dag = hierarchy_build_from_leaves(cylinder(128, 100, (const char *[]){"", "", ""}));
    for (int step = 0; step < 3; step++) {
        size_t triangles = hierarchy_cut(dag, NULL, step * step * 0.002);
        assert_true(!step || triangles < 10000);
        normal_counts counts = {0};
        for (size_t i = 0; i < 3 * triangles; i++)
            count_normal(corner_position(dag, i), VEC3(dag->corners.data[i].normal), step ? 0.1 : 0.005, &counts);
        assert_int_equal(counts.none + counts.other, 0);
        assert_true(counts.radial && counts.axial);
    }
    hierarchy_free(dag);
}

/* The faces on one side of a vertex would give a normal that is 0.016 off. */
TEST(the_leaves_of_a_large_mesh_agree) {
    enum { SIDES = 200, RINGS = 400 };
    hierarchy *dag = hierarchy_build_from_leaves(cylinder(SIDES, RINGS, (const char *[]){"", "", ""}));
    normal_counts counts = {0};
    for (size_t i = 0, corners = 3 * hierarchy_cut(dag, NULL, 0); i < corners; i++)
        count_normal(corner_position(dag, i), VEC3(dag->corners.data[i].normal), 0.005, &counts);
    assert_int_equal(counts.radial, 6 * SIDES * (RINGS - 1));
    assert_int_equal(counts.axial, 6 * (SIDES - 2));
    hierarchy_free(dag);
}

/* Pictures */

typedef enum ball_format { OBJ_WITH_NORMALS, OBJ_FLAT, OBJ, PLY, PLY_WITH_ZERO_NORMALS, OFF } ball_format;

enum { BALL_ROWS = 64 };

/* Some of the 2 * BALL_ROWS columns of a unit sphere. */
static const char *ball(const char *name, ball_format format, int first, int columns) {
    FILE *to = create(name);
    int vertices = (columns + 1) * (BALL_ROWS + 1), faces = columns * BALL_ROWS;
    if (format == OFF)
        fprintf(to, "OFF\n%d %d 0\n", vertices, faces);
    else if (format >= PLY)
        fprintf(to, "ply\nformat ascii 1.0\nelement vertex %d\n" XYZ "%selement face %d\n" CORNERS "end_header\n",
                vertices, format == PLY ? "" : "property float nx\nproperty float ny\nproperty float nz\n", faces);
    fputs(format == OBJ_FLAT ? "s off\n" : "", to);
    for (int i = 0; i < vertices; i++) {
        int column = first + i / (BALL_ROWS + 1);
        double round = M_PI * column / BALL_ROWS, down = M_PI * (i % (BALL_ROWS + 1)) / BALL_ROWS;
        const char *at = text("%.7f %.7f %.7f", sin(down) * sin(round), cos(down), sin(down) * cos(round));
        fprintf(to, "%s%s%s\n", format < PLY ? "v " : "", at, format == PLY_WITH_ZERO_NORMALS ? " 0 0 0" : "");
        if (format == OBJ_WITH_NORMALS)
            fprintf(to, "vn %s\n", at);
    }
    for (int face = 0; face < faces; face++) {
        int a = face + face / BALL_ROWS + (format < PLY);
        const int corners[] = {a, a + 1, a + BALL_ROWS + 2, a + BALL_ROWS + 1};
        fputs(format < PLY ? "f" : "4", to);
        for (int c = 0; c < 4; c++)
            fprintf(to, format == OBJ_WITH_NORMALS ? " %d//%d" : " %d", corners[c], corners[c]);
        fputs("\n", to);
    }
    assert_int_equal(fclose(to), 0);
    return scratch(name);
}

/* Of its middle, at a coarse level. */
static picture coarse_picture(const char *model) {
    stage shown = stage_open(bake(model, NULL), (weir_headless_desc){.width = 96, .height = 96});
    shown.lighting.unlit = false;
    stage_look(&shown, 0, 0, 1.9, 0, 0, 0);
    shown.view.error_pixels = 4;
    picture drawn = stage_settle(&shown);
    stage_close(&shown);
    return drawn;
}

TEST(a_coarse_level_looks_as_with_true_normals_in_every_format_and_across_tiles) {
    picture truth = coarse_picture(ball("true.obj", OBJ_WITH_NORMALS, 0, 2 * BALL_ROWS));
    double faceted = psnr(truth, coarse_picture(ball("flat.obj", OBJ_FLAT, 0, 2 * BALL_ROWS)));
    ball("tiles/east.obj", OBJ, 0, BALL_ROWS);
    ball("tiles/west.ply", PLY, BALL_ROWS, BALL_ROWS);
    const char *models[] = {ball("zeros.ply", PLY_WITH_ZERO_NORMALS, 0, 2 * BALL_ROWS),
                            ball("ball.off", OFF, 0, 2 * BALL_ROWS), scratch("tiles")};
    for (size_t i = 0; i < WEIR_COUNT(models); i++) {
        double smooth = psnr(truth, coarse_picture(models[i]));
        assert_true(smooth > faceted + 12);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(smoothing_groups_decide_where_they_are_given),
        cmocka_unit_test(faces_without_normals_get_some_beside_those_that_have_their_own),
        cmocka_unit_test(extract_leaves_out_the_normals_that_were_derived),
        cmocka_unit_test(creases_stay_at_every_level),
        cmocka_unit_test(the_leaves_of_a_large_mesh_agree),
        cmocka_unit_test(a_coarse_level_looks_as_with_true_normals_in_every_format_and_across_tiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
