/* Hierarchies that are built from leaves: they have no cracks or seams, and lose nothing that a whole mesh keeps.
 */
#include "bake/out_of_core/leaves.h"
#include "hierarchy/cuts.h"
#include "import/imported.h"
#include "large/ring_file.h"
#include "support/sweep.h"

/* Rings of three leaves, and of more than one chunk can take the remainders of. Under a sanitizer, those would take
 * too long, and both have two. */
#ifdef WEIR_SANITIZED
enum { SIDE = 262, LARGE_SIDE = SIDE, CUT_STEP = 3 };
#else
enum { SIDE = 375, LARGE_SIDE = 1100, CUT_STEP = 1 };
#endif
enum { TRIANGLES = 2 * SIDE * SIDE };

static const char *ring_at(ring_file ring) {
    const char *path = scratch(text("ring.%s", ring_extension(ring.format)));
    assert_true(write_ring(path, ring));
    return path;
}

/* A ring of triangles that share no vertices, to which a test appends more. */
static FILE *begin_soup(size_t side) {
    const char *path = ring_at((ring_file){.format = RING_STL, .side = side});
    FILE *to = fopen(path, "ab");
    assert_non_null(to);
    return to;
}

static void add_facet(FILE *to, vec3 a, vec3 b, vec3 c) {
    float facet[5][3] = {{0}};
    vec3_store_float(a, facet[1]);
    vec3_store_float(b, facet[2]);
    vec3_store_float(c, facet[3]);
    assert_int_equal(fwrite(facet, 50, 1, to), 1);
}

/* The ring again, of that size, about the origin. */
static void add_small_ring(FILE *to, size_t side, double scale) {
    for (size_t t = 0; t < 2 * side * side; t++) {
        vec3 at[3];
        for (size_t c = 0; c < 3; c++)
            at[c] = vec3_scale(ring_position(ring_corner(t, c, side), side), scale);
        add_facet(to, at[0], at[1], at[2]);
    }
}

static const char *end_soup(FILE *to) {
    assert_int_equal(fclose(to), 0);
    return scratch("ring.stl");
}

static void assert_every_cut_is_closed(hierarchy *dag) {
    size_t last = SIZE_MAX;
    for (int step = CUT_STEP - 1; step < 6; step += CUT_STEP) {
        double error = 2e-4 * pow(5, step);
        size_t triangles = hierarchy_cut(dag, NULL, error);
        assert_in_range(triangles, 1, last);
        assert_int_equal(count_open_edges(dag), 0);
        last = triangles;
        assert_true(hierarchy_cut(dag, &(vec3){0.3, 0.2, -1.7}, 4 * error) > 0);
        assert_int_equal(count_open_edges(dag), 0);
    }
    assert_in_range(last, 1, 1000);
}

TEST(a_closed_mesh_stays_closed_through_several_rounds) {
    hierarchy *dag = hierarchy_build_from_leaves(ring_at((ring_file){.format = RING_PLY, .side = LARGE_SIDE}));
    assert_int_equal(dag->built.mesh.triangles, 2 * LARGE_SIDE * LARGE_SIDE);
    assert_every_cut_is_closed(dag);
    hierarchy_free(dag);
}

/* The ring's UVs are mirrored, so a position has a tangent for each sign. */
TEST(generated_tangents_agree_across_leaves) {
    write_png(scratch("map.png"), flat_picture(128, 128, 255, 255));
    hierarchy *dag =
        hierarchy_build_from_leaves(ring_at((ring_file){RING_GLB, SIDE, .shuffled = true, .map = "map.png"}));
    assert_every_cut_is_closed(dag);
    assert_int_equal(hierarchy_cut(dag, NULL, 0), TRIANGLES);
    weir_heap heap = {0};
    weir_map firsts = {0};
    for (uint32_t i = 0; i < dag->corners.count; i++) {
        const weir_page_vertex *vertex = &dag->corners.data[i];
        assert_true(vertex->tangent[3] != 0);
        uint64_t key = weir_hash_bytes(vertex->tangent[3] > 0, vertex->position, sizeof vertex->position).low;
        const weir_page_vertex *first = &dag->corners.data[weir_map_put(&heap, &firsts, key, i)];
        assert_memory_equal(vertex->tangent, first->tangent, sizeof vertex->tangent);
        assert_memory_equal(vertex->normal, first->normal, sizeof vertex->normal);
    }
    weir_free(&heap, firsts.cells);
    hierarchy_free(dag);
}

TEST(detail_refines_the_lattice_of_every_leaf_without_a_crack) {
    FILE *to = begin_soup(SIDE);
    add_small_ring(to, 20, 1e-4);
    hierarchy *dag = hierarchy_build_from_leaves(end_soup(to));
    const weir_baked_mesh *mesh = &dag->built.mesh;
    assert_true(mesh->lattice.step < mesh->base_step / 16);
    assert_int_equal(mesh->small_parts.count + mesh->dropped.collapsed, 0);
    assert_int_equal(hierarchy_cut(dag, NULL, 0), TRIANGLES + 800);
    assert_int_equal(count_open_edges(dag), 0);
    assert_every_cut_is_closed(dag);
    hierarchy_free(dag);
}

TEST(a_part_too_small_for_any_lattice_leaves_whole) {
    FILE *to = begin_soup(SIDE);
    add_small_ring(to, 20, 1e-7);
    add_facet(to, (vec3){0, 0, NAN}, (vec3){1, 0, 0}, (vec3){0, 1, 0});
    hierarchy *dag = hierarchy_build_from_leaves(end_soup(to));
    const weir_baked_mesh *mesh = &dag->built.mesh;
    assert_int_equal(mesh->small_parts.count, 1);
    assert_int_equal(mesh->small_parts.data->triangles, 800);
    assert_int_equal(mesh->triangles, TRIANGLES);
    assert_int_equal(mesh->dropped.infinite, 1);
    assert_int_equal(mesh->dropped.collapsed, 0);
    hierarchy_free(dag);
}

TEST(a_small_part_may_span_leaves) {
    FILE *to = begin_soup(20);
    add_small_ring(to, SIDE, 1e-6);
    hierarchy *dag = hierarchy_build_from_leaves(end_soup(to));
    const weir_baked_mesh *mesh = &dag->built.mesh;
    uint64_t triangles = 0;
    WEIR_EACH (const weir_small_part, part, &mesh->small_parts) {
        assert_int_equal(part->region, mesh->small_parts.data->region);
        triangles += part->triangles;
    }
    assert_in_range(mesh->small_parts.count, 2, 4);
    assert_int_equal(triangles, TRIANGLES);
    assert_int_equal(hierarchy_cut(dag, NULL, 0), 800);
    assert_int_equal(count_open_edges(dag), 0);
    hierarchy_free(dag);
}

TEST(more_triangles_than_a_leaf_holds_may_share_one_vertex) {
    enum { SPOKES = LEAF_TRIANGLES * 9 / 8 };
    FILE *to = begin_soup(3);
    for (int i = 0; i < SPOKES; i++) {
        double from = 2 * M_PI * i / SPOKES, next = 2 * M_PI * ((i + 1) % SPOKES) / SPOKES;
        add_facet(to, (vec3){0, 0, 0}, (vec3){cos(from), sin(from), 0}, (vec3){cos(next), sin(next), 0});
    }
    hierarchy *dag = hierarchy_build_from_leaves(end_soup(to));
    assert_int_equal(dag->built.mesh.triangles, SPOKES + 18);
    hierarchy_free(dag);
}

static weir_status build_from_leaves(weir_allocator allocator, void *model, weir_error *error) {
    built_mesh built = {.material_count = 0};
    weir_status status = built_mesh_open_leaves(&built, model, scratch("pages"), allocator, error);
    built_mesh_close(&built);
    return status;
}

TEST(running_out_of_memory_anywhere_frees_everything) {
    write_png(scratch("map.png"), flat_picture(128, 128, 255, 255));
    FILE *to = begin_soup(4);
    add_small_ring(to, 4, 1e-4);
    add_small_ring(to, 4, 1e-9);
    const char *models[] = {end_soup(to), ring_at((ring_file){RING_OBJ, 4, .map = "map.png"}),
                            ring_at((ring_file){RING_GLB, 4, .map = "map.png"})};
    for (size_t i = 0; i < WEIR_COUNT(models); i++)
        assert_in_range(sweep_allocations(build_from_leaves, (void *)models[i]), 50, 5000);
}

TEST(the_tree_parts_samples_that_coincide_and_ignores_their_order) {
    enum { COUNT = 5000, MOST = 100 };
    kd_point *samples = keep(COUNT, sizeof *samples), *reversed = keep(COUNT, sizeof *samples);
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT; i++) {
        for (int axis = 0; axis < KD_AXES; axis++)
            samples[i].at[axis] = i % 2 && axis != KD_HASH_AXIS ? 77 : (uint32_t)random_next(&seed);
        reversed[COUNT - 1 - i] = samples[i];
    }
    weir_heap heap = {0};
    kd_tree tree = {.scale = 1}, other = tree;
    assert_true(weir_kd_tree_build(&heap, samples, COUNT, MOST, &tree));
    assert_true(weir_kd_tree_build(&heap, reversed, COUNT, MOST, &other));
    assert_int_equal(tree.leaves.count, other.leaves.count);
    assert_memory_equal(tree.leaves.data, other.leaves.data, tree.leaves.count * sizeof(kd_box));
    assert_in_range(tree.leaves.count, COUNT / MOST, 2 * COUNT / MOST);
    size_t *counts = keep(tree.leaves.count, sizeof *counts);
    for (size_t i = 0; i < COUNT; i++) {
        uint32_t leaf = kd_leaf_of(&tree, samples[i]);
        assert_true(kd_box_holds(&tree.leaves.data[leaf], samples[i]));
        assert_in_range(++counts[leaf], 1, MOST);
    }
    weir_kd_tree_free(&heap, &tree);
    weir_kd_tree_free(&heap, &other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_closed_mesh_stays_closed_through_several_rounds),
        cmocka_unit_test(generated_tangents_agree_across_leaves),
        cmocka_unit_test(detail_refines_the_lattice_of_every_leaf_without_a_crack),
        cmocka_unit_test(a_part_too_small_for_any_lattice_leaves_whole),
        cmocka_unit_test(a_small_part_may_span_leaves),
        cmocka_unit_test(more_triangles_than_a_leaf_holds_may_share_one_vertex),
        cmocka_unit_test(running_out_of_memory_anywhere_frees_everything),
        cmocka_unit_test(the_tree_parts_samples_that_coincide_and_ignores_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
