/* What rounding keeps: small parts of large meshes, true counts of triangles, a true `quantisation_error`, and a
 * second UV set that no map uses. */
#include "base/closest_point.h"
#include "hierarchy/cuts.h"
#include "import/samples.h"
#include "pack/player.h"

#include <weir/merge.h>

enum { PART_CELLS = 20, PART_TRIANGLES = 2 * PART_CELLS * PART_CELLS };

/* Uneven ground, and a ring-shaped part above it. Lengths are in metres. */
typedef struct site {
    size_t cells; /* along each side of the ground */
    double width, part_width;
    vec3 corner;
    bool unshared; /* each corner of a triangle is a vertex of its own */
} site;

static const double PART_HEIGHT = 30;

static vec3 ground_point(const site *place, uint32_t i, uint32_t j) {
    double x = place->width * i / (double)place->cells, y = place->width * j / (double)place->cells;
    return vec3_add(place->corner, (vec3){x, y, 9 * sin(x / 170) * cos(y / 230) + sin(x + 3 * y) / 4});
}

/* Far from the centre, where the floats of an extracted mesh are coarsest. */
static vec3 part_centre(const site *place) {
    return vec3_add(place->corner, (vec3){0.9617 * place->width, 0.0313 * place->width, PART_HEIGHT});
}

static vec3 part_point(const site *place, uint32_t i, uint32_t j) {
    double u = 2 * M_PI * (i % PART_CELLS) / PART_CELLS, v = 2 * M_PI * (j % PART_CELLS) / PART_CELLS;
    double out = 0.35 + 0.15 * cos(v);
    return vec3_add_scaled(part_centre(place), (vec3){out * cos(u), out * sin(u), 0.15 * sin(v)},
                           place->part_width);
}

static void add_grid(weir_source_mesh *mesh, const site *place, uint32_t cells,
                     vec3 (*point)(const site *, uint32_t, uint32_t)) {
    static const uint32_t quad[6][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 0}, {1, 1}, {0, 1}};
    uint32_t first = (uint32_t)mesh->vertex_count, corners = 6 * cells * cells;
    for (uint32_t n = 0; n < corners; n++) {
        uint32_t i = n / 6 % cells + quad[n % 6][0], j = n / 6 / cells + quad[n % 6][1];
        uint32_t vertex = first + (place->unshared ? n : j * (cells + 1) + i);
        mesh->positions[vertex] = point(place, i, j);
        mesh->indices[3 * mesh->triangle_count + n] = vertex;
    }
    mesh->vertex_count += place->unshared ? corners : (cells + 1) * (cells + 1);
    mesh->triangle_count += corners / 3;
}

/* The part comes last. There is room for as many triangles again. */
static weir_source_mesh site_mesh(const site *place) {
    size_t corners = 12 * place->cells * place->cells + 6 * PART_TRIANGLES;
    weir_source_mesh mesh = {.positions = keep(corners, sizeof(vec3)), .indices = keep(corners, sizeof(uint32_t))};
    add_grid(&mesh, place, (uint32_t)place->cells, ground_point);
    if (place->part_width > 0)
        add_grid(&mesh, place, PART_CELLS, part_point);
    return mesh;
}

static void add_triangle(weir_source_mesh *mesh, vec3 a, vec3 b, vec3 c) {
    const vec3 corners[] = {a, b, c};
    for (size_t i = 0; i < 3; i++) {
        mesh->indices[3 * mesh->triangle_count + i] = (uint32_t)mesh->vertex_count;
        mesh->positions[mesh->vertex_count++] = corners[i];
    }
    mesh->triangle_count++;
}

static const char *write_obj(const weir_source_mesh *mesh) {
    const char *path = scratch("site.obj");
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    for (const vec3 *at = mesh->positions; at < mesh->positions + mesh->vertex_count; at++)
        fprintf(file, "v %.9f %.9f %.9f\n", at->x, at->y, at->z);
    for (const uint32_t *at = mesh->indices; at < mesh->indices + 3 * mesh->triangle_count; at += 3)
        fprintf(file, "f %u %u %u\n", at[0] + 1, at[1] + 1, at[2] + 1);
    assert_int_equal(fclose(file), 0);
    return path;
}

static test_mesh in_floats(const weir_source_mesh *mesh) {
    test_mesh floats = {.positions = keep(3 * mesh->vertex_count, sizeof(float)),
                        .indices = mesh->indices,
                        .vertex_count = (uint32_t)mesh->vertex_count,
                        .triangle_count = (uint32_t)mesh->triangle_count};
    for (size_t i = 0; i < mesh->vertex_count; i++)
        vec3_store_float(mesh->positions[i], floats.positions + 3 * i);
    return floats;
}

static const char *bake_logged(const weir_source_mesh *mesh, const char **log) {
    *log = "";
    return bake(write_obj(mesh), &(weir_bake_desc){.log = log_into(log)});
}

static imported extracted(const char *pack, const char *asset) {
    return import(text("%s/%s.gltf", extract(pack), asset), NULL);
}

/* The farthest that a corner of `found` lies from the nearest corner of `source`. */
static double farthest_corner(const imported *source, const imported *found) {
    double farthest = 0;
    for (size_t i = 0; i < 3 * found->triangles; i++) {
        double nearest = HUGE_VAL;
        for (size_t j = 0; j < 3 * source->triangles && nearest > farthest; j++)
            nearest = fmin(nearest, vec3_distance(found->corners[i].position, source->corners[j].position));
        farthest = fmax(farthest, nearest);
    }
    return farthest;
}

static imported part_of(const site *place, imported model) {
    imported part = {.corners = keep(3 * model.triangles, sizeof(corner))};
    for (const corner *at = model.corners; at < model.corners + 3 * model.triangles; at += 3)
        if (vec3_distance(at->position, part_centre(place)) < 1)
            memcpy(part.corners + 3 * part.triangles++, at, 3 * sizeof *at);
    return part;
}

TEST(a_small_part_on_wide_ground_keeps_its_triangles_and_its_shape) {
    const site places[] = {{1, 2000, .part_width = 0.004},
                           {120, 2000, .part_width = 0.004},
                           {120, 2000, .part_width = 0.004, .corner = {500000.3, 4000000.7, 250}},
                           {120, 2000, .part_width = 0.004, .unshared = true},
                           {120, 2000, .part_width = 0.02},
                           {120, 30, .part_width = 0.0001},
                           {40, 9000, .part_width = 0.004},
                           {40, 900000, .part_width = 0.004, .unshared = true}};
    for (const site *place = places; place < places + WEIR_COUNT(places); place++) {
        weir_source_mesh mesh = site_mesh(place);
        const char *log, *pack = bake_logged(&mesh, &log);
        assert_null(strstr(log, "dropped"));
        assert_int_equal(inspect(pack).triangles, mesh.triangle_count);
        imported source = part_of(place, import(scratch("site.obj"), NULL));
        imported back = part_of(place, extracted(pack, "site"));
        assert_int_equal(back.triangles, PART_TRIANGLES);
        assert_near(farthest_corner(&source, &back), 0, place->part_width / 50);
    }
}

static double distance_to_cut(const hierarchy *dag, vec3 point) {
    double nearest = HUGE_VAL;
    for (size_t i = 0; i < dag->corners.count; i += 3) {
        vec3 a = corner_position(dag, i), b = corner_position(dag, i + 1), c = corner_position(dag, i + 2);
        nearest = fmin(nearest, vec3_distance(point, vec3_barycentric(a, b, c, triangle_nearest(point, a, b, c))));
    }
    return nearest;
}

/* The ground has only two triangles, so that two parts share its groups. */
TEST(a_cut_keeps_a_small_part_within_its_error) {
    const site place = {1, 2000, .part_width = 0.004};
    weir_source_mesh mesh = site_mesh(&place);
    add_grid(&mesh, &(site){1, 1000, .part_width = 0.004}, PART_CELLS, part_point);
    hierarchy *dag = hierarchy_build(&mesh, 1);
    for (int octave = 0; octave < 7; octave++) {
        double error = ldexp(5e-5, octave);
        hierarchy_cut(dag, NULL, error);
        for (uint32_t i = 0; i < PART_CELLS * PART_CELLS; i++)
            assert_near(distance_to_cut(dag, part_point(&place, i % PART_CELLS, i / PART_CELLS)), 0, 2 * error);
    }
    hierarchy_free(dag);
}

TEST(the_ground_stays_where_it_was_and_pays_little_for_a_part) {
    site place = {120, 2000, .part_width = 0.004};
    weir_source_mesh mesh = site_mesh(&place), ground = site_mesh(&(site){120, .width = 2000});
    const char *log, *with_part = bake_logged(&mesh, &log), *bare = bake_logged(&ground, &log);
    assert_in_range(inspect(with_part).bytes, 0, inspect(bare).bytes * 5 / 4);
    imported with_part_back = extracted(with_part, "site"), bare_back = extracted(bare, "site");
    assert_same_triangles(&with_part_back, &bare_back, 0.004);
    for (size_t i = 0; i < 3 * with_part_back.triangles; i++) {
        vec3 at = with_part_back.corners[i].position;
        if (at.z < PART_HEIGHT - 1)
            assert_true(fmod(at.x * 1024, 1) == 0 && fmod(at.y * 1024, 1) == 0 && fmod(at.z * 1024, 1) == 0);
    }
}

/* A cone whose rim has a coarse step and whose tip is finely divided. */
TEST(detail_that_is_joined_to_coarse_triangles_leaves_no_crack) {
    const site place = {120, 2000, .unshared = true};
    weir_source_mesh mesh = site_mesh(&place);
    hierarchy *dag = hierarchy_build(&mesh, 1);
    hierarchy_cut(dag, NULL, 1e-9);
    size_t ground_edges = count_open_edges(dag);
    hierarchy_free(dag);
    enum { SIDES = 24, RINGS = 12 };
    vec3 rings[RINGS][SIDES];
    for (int ring = 0; ring < RINGS; ring++)
        for (int side = 0; side < SIDES; side++)
            rings[ring][side] = vec3_add_scaled(
                part_centre(&place), (vec3){cos(side * 2 * M_PI / SIDES), sin(side * 2 * M_PI / SIDES), -1},
                ldexp(0.0005, ring));
    for (int ring = 0; ring + 1 < RINGS; ring++) {
        for (int side = 0; side < SIDES; side++) {
            int next = (side + 1) % SIDES;
            add_triangle(&mesh, rings[ring][side], rings[ring + 1][side], rings[ring + 1][next]);
            add_triangle(&mesh, rings[ring][side], rings[ring + 1][next], rings[ring][next]);
        }
    }
    dag = hierarchy_build(&mesh, 1);
    assert_int_equal(hierarchy_cut(dag, NULL, 1e-9), mesh.triangle_count);
    assert_int_equal(count_open_edges(dag), ground_edges + 2 * SIDES);
    hierarchy_free(dag);
}

TEST(slivers_leave_the_lattice_alone_and_are_counted_unless_they_had_no_area) {
    const site place = {120, .width = 2000};
    weir_source_mesh mesh = site_mesh(&place);
    size_t ground_triangles = mesh.triangle_count;
    for (int i = 0; i < 100; i++) {
        vec3 at = {10 + 7 * i, 500, 20}, beside = {at.x + 1e-4, at.y, at.z};
        add_triangle(&mesh, at, beside, (vec3){at.x, at.y + 1, at.z});
        add_triangle(&mesh, at, at, (vec3){at.x, at.y - 1, at.z});
        add_triangle(&mesh, at, beside, (vec3){at.x + 1, at.y, at.z});
    }
    hierarchy *dag = hierarchy_build(&mesh, 1);
    assert_near(dag->built.mesh.lattice.step, 1.0 / 1024, 0);
    hierarchy_free(dag);
    const char *log, *pack = bake_logged(&mesh, &log);
    assert_contains(log, "site.obj: dropped 100 thin or tiny triangles that rounding collapsed");
    assert_int_equal(inspect(pack).triangles, ground_triangles);
    assert_int_equal(extracted(pack, "site").triangles, ground_triangles);
}

/* The second part is in the first one's region, and too far from it to share a lattice. There is no ground. */
TEST(parts_that_no_one_lattice_can_hold_get_their_own_under_every_instance) {
    const site places[] = {{1, 1, .part_width = 0.004},
                           {1, 1, .part_width = 0.004, .corner = {70000, 0, 0}},
                           {1, 1, .part_width = 0.004, .corner = {9e6, 0, 0}}};
    weir_source_mesh mesh = site_mesh(&(site){40, .width = 1});
    mesh.vertex_count = mesh.triangle_count = 0;
    for (size_t i = 0; i < WEIR_COUNT(places); i++)
        add_grid(&mesh, &places[i], PART_CELLS, part_point);
    const char *path = write_obj(&mesh), *pack = bake(path, NULL);
    assert_true(same_files(pack, bake(path, &(weir_bake_desc){.threads = 1})));
    weir_error error;
    assert_ok(weir_merge(&(weir_merge_desc){&pack, 1, .output = scratch("parts.weir")}, NULL, &error));
    imported source = import(path, NULL), back = extracted(scratch("parts.weir"), "site");
    assert_int_equal(back.triangles, 3 * PART_TRIANGLES);
    assert_near(farthest_corner(&source, &back), 0, 1e-6);

    /* Floats hold a small part only near their origin. */
    mesh = site_mesh(&(site){4, .width = 90000, .corner = {5, 5, 0}});
    add_grid(&mesh, &(site){.part_width = 0.004, .corner = {0, 0, 0.25 - PART_HEIGHT}}, PART_CELLS, part_point);
    test_mesh floats = in_floats(&mesh);
    path = write_model("twice", &(test_model){&floats, 1,
                                              .nodes = "{\"mesh\": 0, \"children\": [1]}, {\"mesh\": 0, "
                                                       "\"translation\": [0, 0, 30], \"scale\": [2, 2, 2]}"});
    pack = bake(path, NULL);
    assert_int_equal(inspect(pack).triangles, 2 * mesh.triangle_count);
    source = part_of(&(site){0}, import(path, NULL));
    back = part_of(&(site){0}, extracted(pack, "twice"));
    assert_int_equal(back.triangles, PART_TRIANGLES);
    assert_near(farthest_corner(&source, &back), 0, 1e-6);
}

TEST(a_part_that_no_lattice_can_hold_and_that_cannot_leave_is_counted_with_the_cause) {
    const site place = {10, 60000, .part_width = 0.004};
    weir_source_mesh mesh = site_mesh(&place);
    add_triangle(&mesh, part_point(&place, 0, 0), ground_point(&place, 0, 0), ground_point(&place, 0, 1));
    const char *log, *pack = bake_logged(&mesh, &log);
    size_t held = extracted(pack, "site").triangles;
    assert_int_equal(inspect(pack).triangles, held);
    assert_contains(log,
                    text("site.obj: dropped %zu triangles that rounding collapsed", mesh.triangle_count - held));
    assert_contains(log, "26 bits");
}

/* Also fails if the bound is so loose as to say little. */
static void assert_error_is_true(const char *pack, const char *path, const char *asset) {
    imported source = import(path, NULL), back = extracted(pack, asset);
    double stated = inspect(pack).quantisation_error, farthest = farthest_corner(&source, &back);
    if (farthest > stated || farthest < stated / 4)
        fail_msg("%s: a vertex moved by %g, and the pack states %g", path, farthest, stated);
}

TEST(the_stated_error_bounds_every_extracted_vertex) {
    const site places[] = {{37, .width = 3.1},
                           {37, 2000, .part_width = 0.004},
                           {100, 2000, .part_width = 0.004},
                           {37, .width = 50001},
                           {37, .width = 900001}};
    for (const site *place = places; place < places + WEIR_COUNT(places); place++) {
        weir_source_mesh mesh = site_mesh(place);
        const char *path = write_obj(&mesh);
        assert_error_is_true(bake(path, NULL), path, "site");
    }
}

TEST(the_stated_error_holds_under_nested_transforms_and_after_a_merge) {
    weir_source_mesh mesh = site_mesh(&(site){100, 31, .part_width = 0.001});
    test_mesh floats = in_floats(&mesh);
    /* A scale above a rotation shears. */
    const char *path =
        write_model("sheared", &(test_model){&floats, 1,
                                             .nodes = "{\"children\": [1], \"scale\": [-40, 3, 1]}, {\"mesh\": 0, "
                                                      "\"rotation\": [0, 0, 0.6, 0.8], \"scale\": [1, 2, 5]}"});
    weir_source_mesh small = site_mesh(&(site){4, .width = 1});
    const char *inputs[] = {bake(write_obj(&small), NULL), bake(path, NULL)};
    weir_error error;
    assert_ok(weir_merge(&(weir_merge_desc){inputs, 2, .output = scratch("merged.weir")}, NULL, &error));
    assert_error_is_true(scratch("merged.weir"), path, "sheared");
    assert_near(inspect(scratch("merged.weir")).quantisation_error, inspect(inputs[1]).quantisation_error, 0);
}

/* The larger error of the other asset hides the site's until that asset is removed. */
TEST(the_stated_error_holds_after_an_asset_is_removed) {
    weir_source_mesh mesh = site_mesh(&(site){100, 2000, .part_width = 0.004});
    test_mesh sheet = mesh_sheet(2, 2, 0);
    const char *huge =
        write_model("huge", &(test_model){&sheet, 1, .nodes = "{\"mesh\": 0, \"scale\": [999, 1, 1]}"});
    const char *path = write_obj(&mesh), *inputs[] = {bake(path, NULL), bake(huge, NULL)};
    const char *both = scratch("both.weir"), *rest = scratch("rest.weir");
    weir_error error;
    assert_ok(weir_merge(&(weir_merge_desc){inputs, 2, .output = both}, NULL, &error));
    assert_ok(weir_merge(
        &(weir_merge_desc){&both, 1, .output = rest, .removed = (const char *[]){"huge"}, .removed_count = 1}, NULL,
        &error));
    imported source = import(path, NULL), back = extracted(rest, "site");
    assert_near(farthest_corner(&source, &back), 0, inspect(rest).quantisation_error);
}

/* Two charts, which meet at x = 1/2 and lie two apart in U. V is curved, so that a flat sheet needs its vertices.
 */
static void lightmap_uv(double x, double y, bool right, float uv[2]) {
    uv[0] = (float)(x + 2 * right);
    uv[1] = (float)(y + sin(9 * x) * sin(7 * y) / 12);
}

TEST(a_uv_set_that_no_map_uses_neither_slides_nor_crosses_its_seams) {
    const site place = {64, 1, .unshared = true};
    weir_source_mesh mesh = site_mesh(&place);
    mesh.attributes = keep(mesh.vertex_count, sizeof *mesh.attributes);
    for (size_t i = 0; i < mesh.vertex_count; i++) {
        vec3 *at = &mesh.positions[i];
        at->z = 0;
        mesh.attributes[i] = WEIR_NO_ATTRIBUTES;
        lightmap_uv(at->x, at->y, i / 6 % place.cells >= place.cells / 2, mesh.attributes[i].uv[1]);
    }
    hierarchy *dag = hierarchy_build(&mesh, 1);
    for (int octave = 0; octave < 5; octave++) {
        double error = ldexp(0.0015, octave);
        assert_in_range(hierarchy_cut(dag, NULL, error), 1, mesh.triangle_count * 3 / 4);
        for (size_t i = 0; i < dag->corners.count; i += 3) {
            bool right = dag->corners.data[i].uv[1][0] > 1.5;
            vec3 centre = {0, 0, 0}, uv = {0, 0, 0};
            for (size_t c = i; c < i + 3; c++) {
                const float *stored = dag->corners.data[c].uv[1];
                assert_int_equal(stored[0] > 1.5, right);
                centre = vec3_add_scaled(centre, corner_position(dag, c), 1.0 / 3);
                uv = vec3_add_scaled(uv, (vec3){stored[0], stored[1], 0}, 1.0 / 3);
            }
            float expected[2];
            lightmap_uv(centre.x, centre.y, right, expected);
            assert_near(hypot(uv.x - expected[0], uv.y - expected[1]), 0, 2 * error);
        }
    }
    hierarchy_free(dag);
}

/* The model is the unit triangle, with UVs that are its x and y in set 0, and half of those in set 1. */
static void assert_both_sets_come_back(const char *path) {
    const char *pack = bake(path, NULL);
    imported back = extracted(pack, "model");
    for (const corner *at = back.corners; at < back.corners + 3; at++)
        for (int set = 0; set < 2; set++)
            assert_at(vec3_scale(at->position, 1.0 / (1 + set)), at->attributes.uv[set][0],
                      at->attributes.uv[set][1], 0);
    weir_bytes bytes = bytes_of(read_file(pack));
    player *shown = player_open(&bytes, (player_desc){.fetch = WEIR_FETCH_BUFFER});
    player_settle(shown, 100);
    weir_hit hit;
    weir_error error;
    assert_ok(
        weir_stream_cast_ray(shown->stream, &(weir_ray){{0.5, 0.25, 1}, {0, 0, -1}, .wait = true}, &hit, &error));
    for (int set = 0; set < 2; set++)
        assert_at(((vec3){hit.uv[set][0], hit.uv[set][1], 0}), 0.5 / (1 + set), 0.25 / (1 + set), 0);
    assert_ok(player_close(shown, &error));
}

TEST(a_uv_set_that_no_map_uses_comes_back_from_gltf) {
    gltf_document doc = {0};
    ADD_ARRAY(&doc, accessor_shape(F32, 3, 3), float, 0, 0, 0, 1, 0, 0, 0, 1, 0);
    ADD_ARRAY(&doc, accessor_shape(F32, 2, 3), float, 0, 0, 1, 0, 0, 1);
    ADD_ARRAY(&doc, accessor_shape(F32, 2, 3), float, 0, 0, 0.5f, 0, 0, 0.5f);
    assert_both_sets_come_back(
        write_gltf(&doc, "'attributes': {'POSITION': 0, 'TEXCOORD_0': 1, 'TEXCOORD_1': 2}", ""));
}

static const char *collada_source(const char *id, const char *values, int width, const char *params) {
    return text("<source id='%s'><float_array id='%s_' count='%d'>%s</float_array><technique_common><accessor "
                "source='#%s_' count='3' stride='%d'>%s</accessor></technique_common></source>",
                id, id, 3 * width, values, id, width, params);
}

/* COLLADA's V runs up. */
TEST(a_uv_set_that_no_map_uses_comes_back_from_collada) {
    const char *uv_params = "<param name='S'/><param name='T'/>";
    assert_both_sets_come_back(write_text(
        "model.dae",
        text("<COLLADA version='1.4.1'><library_geometries><geometry id='g'><mesh>%s%s%s<vertices id='v'><input "
             "semantic='POSITION' source='#p'/></vertices><triangles count='1'><input semantic='VERTEX' "
             "source='#v' offset='0'/><input semantic='TEXCOORD' source='#a' offset='0' set='0'/><input "
             "semantic='TEXCOORD' source='#b' offset='0' set='1'/><p>0 1 2</p></triangles></mesh></geometry>"
             "</library_geometries><library_visual_scenes><visual_scene id='top'><node><instance_geometry "
             "url='#g'/></node></visual_scene></library_visual_scenes><scene><instance_visual_scene url='#top'/>"
             "</scene></COLLADA>",
             collada_source("p", "0 0 0 1 0 0 0 1 0", 3, "<param name='X'/><param name='Y'/><param name='Z'/>"),
             collada_source("a", "0 1 1 1 0 0", 2, uv_params),
             collada_source("b", "0 1 0.5 1 0 0.5", 2, uv_params))));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_part_on_wide_ground_keeps_its_triangles_and_its_shape),
        cmocka_unit_test(a_cut_keeps_a_small_part_within_its_error),
        cmocka_unit_test(the_ground_stays_where_it_was_and_pays_little_for_a_part),
        cmocka_unit_test(detail_that_is_joined_to_coarse_triangles_leaves_no_crack),
        cmocka_unit_test(slivers_leave_the_lattice_alone_and_are_counted_unless_they_had_no_area),
        cmocka_unit_test(parts_that_no_one_lattice_can_hold_get_their_own_under_every_instance),
        cmocka_unit_test(a_part_that_no_lattice_can_hold_and_that_cannot_leave_is_counted_with_the_cause),
        cmocka_unit_test(the_stated_error_bounds_every_extracted_vertex),
        cmocka_unit_test(the_stated_error_holds_under_nested_transforms_and_after_a_merge),
        cmocka_unit_test(the_stated_error_holds_after_an_asset_is_removed),
        cmocka_unit_test(a_uv_set_that_no_map_uses_neither_slides_nor_crosses_its_seams),
        cmocka_unit_test(a_uv_set_that_no_map_uses_comes_back_from_gltf),
        cmocka_unit_test(a_uv_set_that_no_map_uses_comes_back_from_collada),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
