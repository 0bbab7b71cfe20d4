/* Compact geometry: any triangles come back, pages and levels agree where they meet, a source's own grid is kept,
 * the sizes hold, and damaged groups are refused. */
#include "hierarchy/cuts.h"
#include "hierarchy/source_meshes.h"
#include "pack/unpack.h"
#include "support/model.h"

static const weir_bake_desc COMPACT = {.quality = WEIR_QUALITY_COMPACT};

static uint64_t count_bytes(const hierarchy *dag) {
    uint64_t bytes = dag->built.mesh.root.usage.bytes;
    WEIR_EACH (const weir_extent, extent, &dag->built.mesh.pages.extents)
        bytes += extent->stored;
    return bytes;
}

static uint64_t position_key(const weir_page_vertex *vertex) {
    return weir_hash_bytes(0, vertex->position, sizeof vertex->position).low;
}

/* Of a corner and the two after it in its triangle. */
static uint64_t corner_key(const hierarchy *dag, size_t corner) {
    const weir_page_vertex *triangle = dag->corners.data + corner / 3 * 3;
    return position_key(&triangle[corner % 3]) + 3 * position_key(&triangle[(corner + 1) % 3]) +
           7 * position_key(&triangle[(corner + 2) % 3]);
}

/* The finest level has the triangles of a standard bake on the same lattice. Returns the share of its bytes. */
static double check_against_standard(weir_source_mesh mesh, uint32_t materials, uint32_t bits) {
    hierarchy *standard = hierarchy_build_as(&mesh, materials, (weir_bake_desc){.precision.position_bits = bits});
    hierarchy *compact = hierarchy_build_as(
        &mesh, materials, (weir_bake_desc){.quality = WEIR_QUALITY_COMPACT, .precision.position_bits = bits});
    assert_int_equal(hierarchy_cut(compact, NULL, 1e-12), hierarchy_cut(standard, NULL, 1e-12));
    assert_true(compact->corners.count > 2 * mesh.triangle_count);
    for (uint32_t page = 0; page <= compact->page_count; page++)
        assert_int_equal(compact->pages[page].bounded.page.groups->coding, WEIR_GROUP_COMPACT);
    weir_heap heap = {0};
    weir_map corners = {0};
    for (uint32_t i = 0; i < standard->corners.count; i++)
        weir_map_put(&heap, &corners, corner_key(standard, i), i);
    for (size_t i = 0; i < compact->corners.count; i++) {
        uint32_t found = weir_map_get(&corners, corner_key(compact, i));
        assert_int_not_equal(found, WEIR_NONE);
        const weir_page_vertex *wanted = &standard->corners.data[found], *got = &compact->corners.data[i];
        assert_int_equal(got->color, wanted->color);
        assert_true(vec3_distance(VEC3(got->normal), VEC3(wanted->normal)) < 0.07);
        assert_true(vec3_distance(VEC3(got->tangent), VEC3(wanted->tangent)) < 0.35 &&
                    got->tangent[3] == wanted->tangent[3]);
        for (int axis = 0; axis < 4; axis++)
            assert_true(fabsf(got->uv[axis / 2][axis % 2] - wanted->uv[axis / 2][axis % 2]) <=
                        (axis < 2 ? 1.1f / 8192 : 1.1f / 2048));
    }
    double share = (double)count_bytes(compact) / (double)count_bytes(standard);
    weir_free(&heap, corners.cells);
    hierarchy_free(standard);
    hierarchy_free(compact);
    return share;
}

TEST(a_smooth_mesh_comes_back_in_a_third_of_the_bytes) {
    assert_true(check_against_standard(make_torus((torus_desc){.side = 64}), 1, 14) < 1.0 / 3);
}

TEST(seams_materials_colours_and_both_uv_sets_come_back) {
    weir_source_mesh mesh = make_torus((torus_desc){.side = 48, .chart = 6, .materials = 3});
    for (size_t i = 0; i < mesh.vertex_count; i++) {
        vec3 at = mesh.positions[i];
        mesh.attributes[i].color =
            (uint32_t)(at.x * 80 + 128) | (uint32_t)(at.z * 80 + 128) << 16 | (uint32_t)(at.y * 200 + 128) << 24;
        mesh.attributes[i].uv[1][0] = (float)(-at.x * 3);
        mesh.attributes[i].uv[1][1] = (float)at.z;
    }
    assert_true(check_against_standard(mesh, 3, 14) < 0.4);
    check_against_standard(mesh, 3, 26);
}

/* Each edge has several triangles, either way round, and each position many normals. */
TEST(triangles_that_form_no_surface_come_back) {
    enum { POSITIONS = 60, TRIANGLES = 1500 };
    uint64_t seed = 3;
    vec3 positions[POSITIONS];
    for (int i = 0; i < POSITIONS; i++)
        positions[i] = (vec3){random_unit(&seed), random_unit(&seed), random_unit(&seed)};
    weir_source_mesh mesh = mesh_create(TRIANGLES);
    for (uint32_t t = 0; t < TRIANGLES; t++) {
        const uint32_t corners[3] = {t % 20, 20 + t / 20 % 20, 40 + (t / 400 * 5 + t * 7) % 20};
        for (uint32_t c = 0; c < 3; c++)
            add_corner(&mesh, positions[corners[t % 2 ? c : 2 - c]])->normal =
                t % 7 ? weir_normal_pack((vec3){(double)random_below(&seed, 3) - 1,
                                                (double)random_below(&seed, 7) - 3, t % 3 ? 0.5 : -2})
                      : WEIR_NO_NORMAL;
    }
    check_against_standard(mesh, 1, 12);
}

/* Two coordinates of each position lie on planes, as they do from marching cubes, but these are uneven. */
TEST(coordinates_on_planes_cost_little) {
    enum { SIDE = 70 };
    uint64_t seed = 5;
    double planes[2][SIDE + 1] = {{0}};
    for (int i = 2; i < 2 * (SIDE + 1); i++)
        planes[i % 2][i / 2] = planes[i % 2][i / 2 - 1] + 1 + 2 * random_unit(&seed);
    weir_source_mesh mesh = mesh_create(2 * SIDE * SIDE);
    for (int corner = 0; corner < 6 * SIDE * SIDE; corner++) {
        double x = planes[0][corner / 6 % SIDE + QUAD[corner % 6][0]],
               y = planes[1][corner / 6 / SIDE + QUAD[corner % 6][1]];
        add_corner(&mesh, (vec3){x, y, 5 * sin(x / 19) * cos(y / 23)});
    }
    assert_true(check_against_standard(mesh, 1, 15) < 0.3);
}

TEST(a_source_that_was_quantised_keeps_its_grid_and_pays_for_no_more) {
    const double step = 2.8 / 1023;
    weir_source_mesh exact = make_torus((torus_desc){.side = 80}), rounded = make_torus((torus_desc){.side = 80});
    for (vec3 *at = rounded.positions; at < rounded.positions + rounded.vertex_count; at++)
        *at = (vec3){(float)(rint(at->x / step) * step + 0.013), (float)(rint(at->y / step) * step),
                     (float)(rint(at->z / step) * step)};
    hierarchy *fine = hierarchy_build_as(&exact, 1, COMPACT), *coarse = hierarchy_build_as(&rounded, 1, COMPACT);
    assert_int_equal(hierarchy_cut(coarse, NULL, 1e-12), rounded.triangle_count);
    for (size_t i = 0; i < coarse->corners.count; i++) {
        double steps = (corner_position(coarse, i).x - 0.013) / step;
        assert_true(fabs(steps - rint(steps)) < 0.02);
    }
    assert_true(count_bytes(coarse) * 4 < count_bytes(fine) * 3);
    hierarchy_free(fine);
    hierarchy_free(coarse);
}

/* The torus is smooth, so a position has one normal, whatever its chart, page and level. */
TEST(every_cut_is_closed_and_shades_alike_on_both_sides_of_each_border) {
    weir_source_mesh mesh = make_torus((torus_desc){.side = 128, .chart = 32});
    hierarchy *dag = hierarchy_build_as(&mesh, 1, COMPACT);
    uint64_t seed = 9;
    size_t root = hierarchy_cut(dag, NULL, 1e3), between = 0;
    for (int round = 0; round < 16; round++) {
        for (uint32_t page = 0; page < dag->page_count; page++)
            dag->pages[page].missing = random_below(&seed, 16) < (uint32_t)round % 4;
        size_t triangles =
            hierarchy_cut(dag, &(vec3){random_unit(&seed) * 4 - 2, 0, -2.1}, pow(10, -2.5 - random_unit(&seed)));
        between += triangles > root && triangles < mesh.triangle_count;
        assert_int_equal(count_open_edges(dag), 0);
        weir_heap heap = {0};
        weir_map firsts = {0};
        for (uint32_t i = 0; i < dag->corners.count; i++) {
            const weir_page_vertex *vertex = &dag->corners.data[i];
            uint64_t key =
                weir_hash_bytes(position_key(vertex), &(int){(int)(vertex->uv[0][0] + 0.5f)}, sizeof(int)).low;
            const weir_page_vertex *first = &dag->corners.data[weir_map_put(&heap, &firsts, key, i)];
            assert_memory_equal(vertex->normal, first->normal, sizeof first->normal);
            assert_memory_equal(vertex->uv, first->uv, sizeof first->uv);
        }
        weir_free(&heap, firsts.cells);
    }
    assert_in_range(between, 6, 16);
    hierarchy_free(dag);
}

TEST(the_corpus_takes_no_more_than_its_stated_bytes) {
    static const struct {
        const char *name;
        double bytes;
    } models[] = {{"three_graces/three_graces_draco.glb", 2.5},
                  {"flight_helmet/FlightHelmet.gltf", 3.6},
                  {"car_concept/car_concept.glb", 6}};
    for (size_t i = 0; i < WEIR_COUNT(models); i++) {
        char path[1024];
        corpus_path(path, text("models/%s", models[i].name));
        weir_pack_info info = inspect(bake(path, &COMPACT));
        assert_true((double)info.geometry_bytes <= models[i].bytes * (double)info.triangles);
        assert_in_range(info.first_picture_bytes, 4 << 10, 32 << 10);
    }
}

TEST(a_mangled_group_is_refused_or_stays_within_its_vertices) {
    weir_source_mesh mesh = make_torus((torus_desc){.side = 10, .chart = 3, .materials = 2});
    hierarchy *dag = hierarchy_build_as(&mesh, 2, COMPACT);
    const weir_baked_root *root = &dag->built.mesh.root;
    uint8_t *stored = keep(root->usage.bytes, 1), *changed = keep(root->usage.bytes, 1);
    weir_error error;
    assert_ok(weir_file_read(dag->built.baker.spill, root->offset, stored, root->usage.bytes, &error));
    weir_scratch workspace = {.heap = &dag->built.baker.heap};
    decoded_page *page = dag->pages;
    uint32_t refused = 0;
    for (uint32_t at = 0; at < root->usage.bytes; at++) {
        memcpy(changed, stored, root->usage.bytes);
        changed[at] ^= (uint8_t)(1 << at % 8);
        weir_status status = weir_geometry_decode(changed, root->usage.bytes, &workspace, &page->bounded.page,
                                                  page->device, &(uint32_t){0}, &error);
        refused += status == WEIR_DAMAGED;
        for (uint32_t g = 0; status != WEIR_DAMAGED && g < page->bounded.page.group_count; g++) {
            const weir_group *group = &page->bounded.page.groups[g];
            for (uint32_t i = 0; i < 3u * group->triangles; i++)
                assert_true(weir_geometry_indices(page->device, group)[i] < group->vertices);
        }
    }
    assert_true(refused > root->usage.bytes / 2);
    weir_free(workspace.heap, workspace.bytes);
    hierarchy_free(dag);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_smooth_mesh_comes_back_in_a_third_of_the_bytes),
        cmocka_unit_test(seams_materials_colours_and_both_uv_sets_come_back),
        cmocka_unit_test(triangles_that_form_no_surface_come_back),
        cmocka_unit_test(coordinates_on_planes_cost_little),
        cmocka_unit_test(a_source_that_was_quantised_keeps_its_grid_and_pays_for_no_more),
        cmocka_unit_test(every_cut_is_closed_and_shades_alike_on_both_sides_of_each_border),
        cmocka_unit_test(the_corpus_takes_no_more_than_its_stated_bytes),
        cmocka_unit_test(a_mangled_group_is_refused_or_stays_within_its_vertices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
