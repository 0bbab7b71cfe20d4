/* Thin things keep their coverage and their colour at every distance. Each cut is drawn here, orthographically and
 * at one high resolution, so that the measure does not depend on how pixels sample it. */
#include "base/srgb.h"
#include "hierarchy/cuts.h"
#include "hierarchy/thin_models.h"
#include "support/test.h"

enum { SIDE = 320 };

static const double MODEL_WIDTH = 2, PICTURE_WIDTH = 3.2;

typedef struct coverage {
    double area;      /* in the model's units */
    double colour[3]; /* the mean over that, in sRGB from 0 to 255 */
} coverage;

typedef struct canvas {
    float depth[SIDE][SIDE];
    uint32_t colour[SIDE][SIDE];
    float light[SIDE][SIDE]; /* from 0 to 1 */
    bool two_sided;
} canvas;

/* Corners are in samples, with depth in z. A triangle has the colour of its nearest corner. One with no normals
 * shows both faces, unlit. One with normals shows its front, or on a two-sided canvas either face, lit from the
 * eye, which is in the direction `back`. */
static void draw_triangle(canvas *to, const vec3 corners[3], const weir_page_vertex *vertices, vec3 back) {
    box3 bounds = box3_add(box3_add((box3){corners[0], corners[0]}, corners[1]), corners[2]);
    double area = triangle_normal(corners[0], corners[1], corners[2]).z;
    bool lit = vec3_length(VEC3(vertices[0].normal)) > 0;
    if (area == 0 || (lit && area < 0 && !to->two_sided))
        return;
    for (int y = (int)fmax(ceil(bounds.low.y), 0); y <= bounds.high.y && y < SIDE; y++) {
        for (int x = (int)fmax(ceil(bounds.low.x), 0); x <= bounds.high.x && x < SIDE; x++) {
            double depth = 0, most = 0;
            vec3 normal = {0};
            int nearest = 0, inside = 0;
            for (int i = 0; i < 3; i++) {
                double weight =
                    triangle_normal((vec3){x, y, 0}, corners[(i + 1) % 3], corners[(i + 2) % 3]).z / area;
                if (weight < 0)
                    break;
                inside++;
                depth += weight * corners[i].z;
                normal = vec3_add_scaled(normal, VEC3(vertices[i].normal), weight);
                nearest = weight > most ? i : nearest;
                most = fmax(most, weight);
            }
            if (inside == 3 && (!to->colour[y][x] || depth > to->depth[y][x])) {
                to->depth[y][x] = (float)depth;
                to->colour[y][x] = vertices[nearest].color;
                to->light[y][x] = lit ? (float)fmax(vec3_dot(vec3_unit(normal), back) * copysign(1, area), 0) : 1;
            }
        }
    }
}

static coverage measure(const hierarchy *dag, vec3 towards_eye, bool two_sided) {
    static canvas drawn;
    memset(&drawn, 0, sizeof drawn);
    drawn.two_sided = two_sided;
    /* Tilted a little, so that no regular model lines up with the samples. */
    vec3 back = vec3_unit(towards_eye), right = vec3_unit(vec3_cross((vec3){0.07, 1, 0.02}, back));
    vec3 up = vec3_cross(back, right);
    for (size_t first = 0; first < dag->corners.count; first += 3) {
        vec3 corners[3];
        for (size_t i = 0; i < 3; i++) {
            vec3 at = vec3_scale(corner_position(dag, first + i), SIDE / PICTURE_WIDTH);
            corners[i] =
                (vec3){vec3_dot(at, right) + SIDE / 2.0, vec3_dot(at, up) + SIDE / 2.0, vec3_dot(at, back)};
        }
        draw_triangle(&drawn, corners, dag->corners.data + first, back);
    }
    double covered = 0, light[3] = {0};
    for (int i = 0; i < SIDE * SIDE; i++) {
        uint32_t colour = drawn.colour[i / SIDE][i % SIDE];
        covered += colour != 0;
        for (int c = 0; c < 3; c++)
            light[c] += weir_srgb_decode((uint8_t)(colour >> 8 * c)) * drawn.light[i / SIDE][i % SIDE];
    }
    coverage result = {.area = covered * pow(PICTURE_WIDTH / SIDE, 2)};
    for (int c = 0; c < 3; c++)
        result.colour[c] = weir_srgb_encode((float)(light[c] / fmax(covered, 1)));
    return result;
}

/* From 640 pixels wide down to 10, at one pixel of error, from three sides. */
static void check_coverage(weir_source_mesh model, bool two_sided) {
    static const vec3 sides[] = {{0.05, 0.25, 1}, {0.7, 0.5, 0.8}, {-0.4, 1, -0.9}};
    /* How bright the last few ribbons of a lit model are depends on the angles at which they happen to lie. */
    double colour_limit = model.attributes->normal == WEIR_NO_NORMAL ? 8 : 12;
    hierarchy *dag = hierarchy_build(&model, 1);
    coverage full[WEIR_COUNT(sides)];
    assert_int_equal(hierarchy_cut(dag, NULL, 1e-9), model.triangle_count);
    for (size_t side = 0; side < WEIR_COUNT(sides); side++)
        full[side] = measure(dag, sides[side], two_sided);
    double worst_cover = 0, worst_colour = 0, worst_triangles = 0;
    for (int width = 640; width >= 10; width /= 2) {
        double pixel = MODEL_WIDTH / width, triangles = (double)hierarchy_cut(dag, NULL, pixel);
        for (size_t side = 0; side < WEIR_COUNT(sides); side++) {
            coverage seen = measure(dag, sides[side], two_sided);
            worst_cover = fmax(worst_cover, fabs(seen.area / full[side].area - 1));
            worst_triangles = fmax(worst_triangles, triangles / (2000 + 10 * seen.area / (pixel * pixel)));
            double off = 0;
            for (int c = 0; c < 3; c++)
                off = fmax(off, fabs(seen.colour[c] - full[side].colour[c]));
            worst_colour = fmax(worst_colour, off);
        }
    }
    hierarchy_free(dag);
    print_message("coverage off by %.1f%%, colour by %.0f of 255, %.2f of the triangles allowed\n",
                  100 * worst_cover, worst_colour, worst_triangles);
    assert_true(worst_cover <= 0.15);
    assert_true(worst_colour <= colour_limit);
    assert_true(worst_triangles <= 1);
}

static void assert_keeps_coverage(weir_source_mesh model) {
    check_coverage(model, false);
}

TEST(broad_leaves_and_their_blossoms) {
    assert_keeps_coverage(thin_leaves(15000));
}

TEST(needles_in_tufts) {
    assert_keeps_coverage(thin_needles(8000));
}

TEST(a_plant_of_pipes) {
    assert_keeps_coverage(thin_pipes(900));
}

TEST(smooth_cables_under_a_light) {
    assert_keeps_coverage(thin_cables(70));
}

TEST(flattened_cables_keep_their_tangents) {
    weir_source_mesh model = thin_cables(70);
    hierarchy *dag = hierarchy_build(&model, 1);
    assert_true(hierarchy_cut(dag, NULL, MODEL_WIDTH / 40) < model.triangle_count / 10);
    double along = 0;
    WEIR_EACH (const weir_page_vertex, corner, &dag->corners)
        along += corner->tangent[1] / (double)dag->corners.count;
    hierarchy_free(dag);
    print_message("mean cosine %.2f\n", along);
    assert_true(along > 0.9);
}

TEST(a_picket_fence) {
    assert_keeps_coverage(thin_picket_fence(700));
}

TEST(a_net_of_wires) {
    assert_keeps_coverage(thin_wire_net(90));
}

TEST(blades_of_grass) {
    assert_keeps_coverage(thin_grass(20000));
}

/* These are from 6 to 30 leaves deep, so most of their leaves are hidden. */
TEST(trees_with_deep_crowns) {
    static const tree_desc TREES[] = {
        {.seed = 11,
         .forks = 4,
         .leaves_per_twig = 90,
         .leaf = FOLDED_LEAF,
         .leaf_length = 0.09,
         .leaf_width = 0.06},
        {.seed = 12,
         .forks = 4,
         .leaves_per_twig = 350,
         .leaf = NEEDLE_LEAF,
         .leaf_length = 0.15,
         .leaf_width = 0.015},
        {.seed = 13,
         .forks = 4,
         .leaves_per_twig = 180,
         .leaf = QUAD_LEAF,
         .leaf_length = 0.2,
         .leaf_width = 0.03,
         .droop = 0.9},
    };
    for (size_t i = 0; i < WEIR_COUNT(TREES); i++)
        check_coverage(with_face_normals(thin_tree(TREES[i])), true);
}

TEST(a_bare_tree) {
    assert_keeps_coverage(with_face_normals(thin_tree((tree_desc){.seed = 14, .forks = 6})));
}

TEST(crowds_of_small_boxes) {
    assert_keeps_coverage(thin_boxes(2000, 0.01, 1.5));
    assert_keeps_coverage(with_face_normals(thin_boxes(2000, 0.04, 1.5)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(broad_leaves_and_their_blossoms),
        cmocka_unit_test(needles_in_tufts),
        cmocka_unit_test(a_plant_of_pipes),
        cmocka_unit_test(smooth_cables_under_a_light),
        cmocka_unit_test(flattened_cables_keep_their_tangents),
        cmocka_unit_test(a_picket_fence),
        cmocka_unit_test(a_net_of_wires),
        cmocka_unit_test(blades_of_grass),
        cmocka_unit_test(trees_with_deep_crowns),
        cmocka_unit_test(a_bare_tree),
        cmocka_unit_test(crowds_of_small_boxes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
