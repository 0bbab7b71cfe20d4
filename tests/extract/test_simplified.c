/* `weir extract --triangles`: the count, closed surfaces, parts, textures and what is read. */
#include "extract/validator.h"
#include "import/imported.h"
#include "support/program.h"

static const char *written = "";

/* Returns the report. */
#define SIMPLIFY(pack, name, ...) succeeds(WEIR("extract", pack, "-o", scratch(name), "--json", __VA_ARGS__))

static int compare_edges(const void *a, const void *b) {
    return memcmp(a, b, 2 * sizeof(vec3));
}

/* Those whose opposite is missing, by the positions of their ends. */
static size_t count_open_edges(imported model) {
    const size_t count = 3 * model.triangles;
    vec3(*edges)[2] = keep(count, sizeof *edges);
    for (size_t i = 0; i < count; i++) {
        edges[i][0] = model.corners[i].position;
        edges[i][1] = model.corners[i - i % 3 + (i + 1) % 3].position;
    }
    qsort(edges, count, sizeof *edges, compare_edges);
    size_t open = 0;
    for (size_t i = 0; i < count; i++)
        open += !bsearch((vec3[]){edges[i][1], edges[i][0]}, edges, count, sizeof *edges, compare_edges);
    return open;
}

static double torus_distance(vec3 point) {
    return fabs(hypot(hypot(point.x, point.z) - 1, point.y) - 0.4);
}

/* A closed ring of 131,072 triangles, as four files with a texture each. */
static const char *tiled_ring(void) {
    static const char *pack;
    if (pack)
        return pack;
    const test_mesh whole = mesh_torus(512, 128, 0);
    const char *inputs[4];
    for (size_t tile = 0; tile < 4; tile++) {
        test_mesh part = whole;
        part.triangle_count /= 4;
        part.indices += 3 * tile * part.triangle_count;
        picture map = picture_generate(1024, 512, tile);
        inputs[tile] = write_model(text("tile%zu", tile),
                                   &(test_model){&part, 1, TEXTURED_MATERIAL, .images = &map, .image_count = 1});
    }
    succeeds(WEIR("bake", inputs[0], inputs[1], inputs[2], inputs[3], "-o", pack = scratch("ring.weir")));
    return pack;
}

TEST(it_has_the_triangles_asked_for_and_no_crack_between_tiles) {
    static const uint32_t counts[] = {150, 1000, 7000, 60000};
    for (size_t i = 0; i < WEIR_COUNT(counts); i++) {
        const char *name = text("ring%zu.%s", i, i == 2 ? "ply" : "glb");
        const char *report = SIMPLIFY(tiled_ring(), name, text("--triangles=%u", counts[i]), "--texture-size=256");
        imported back = import(scratch(name), NULL);
        assert_in_range(back.triangles, counts[i] * 9 / 10, counts[i]);
        assert_true(json_number(report, "triangles") == (double)back.triangles &&
                    json_number(report, "images") == 4);
        assert_int_equal(count_open_edges(back), 0);
        for (size_t c = 0; c < 3 * back.triangles; c++)
            assert_near(torus_distance(back.corners[c].position), 0, 40.0 / counts[i]);
        if (counts[i] < 10000)
            assert_true(json_number(report, "read_bytes") < (double)inspect(tiled_ring()).bytes / 5);
        if (i != 2)
            written = text("%s '%s'", written, scratch(name));
    }
    assert_true(json_number(SIMPLIFY(tiled_ring(), "all.glb", "--triangles=999999", "--texture-size=1"),
                            "triangles") == 131072);
}

static picture render(const char *input) {
    succeeds(WEIR("render", input, "-o", scratch("render.png"), "--size=240x160", "--camera=0,3,3,0,0,0",
                  "--shade=unlit"));
    return read_png(scratch("render.png"));
}

TEST(it_looks_like_the_source_in_both_formats) {
    SIMPLIFY(tiled_ring(), "full.glb", "--triangles=10000");
    SIMPLIFY(tiled_ring(), "full.ply", "--triangles=10000");
    picture source = render(tiled_ring());
    assert_true(psnr(source, render(bake(scratch("full.glb"), NULL))) > 32);
    assert_true(psnr(source, render(bake(scratch("full.ply"), NULL))) > 32);
}

TEST(an_asset_or_a_box_is_taken_alone) {
    assert_true(json_number(SIMPLIFY(tiled_ring(), "tile.glb", "--triangles=500", "--asset=tile2"), "images") == 1);
    const char *report = SIMPLIFY(tiled_ring(), "box.glb", "--triangles=800", "--box=2,2,0.25,0.5,-2,-0.25");
    assert_true(json_number(report, "read_bytes") < (double)inspect(tiled_ring()).bytes / 3);
    imported back = import(scratch("box.glb"), NULL);
    assert_in_range(back.triangles, 720, 800);
    box3 bounds = BOX3_EMPTY;
    for (size_t c = 0; c < 3 * back.triangles; c++)
        bounds = box3_add(bounds, back.corners[c].position);
    assert_true(bounds.low.z == -0.25 && bounds.high.z == 0.25);
    assert_near(bounds.high.x, 1.4, 0.01);
    written = text("%s '%s'", written, scratch("box.glb"));
    assert_fails(WEIR("extract", tiled_ring(), "-o", scratch("no.glb"), "--triangles=9", "--box=5,5,5,6,6,6"), 1,
                 "ring.weir", "no triangles there");
    assert_fails(WEIR("extract", tiled_ring(), "-o", scratch("no.glb"), "--triangles=9", "--asset=roof"), 1,
                 "ring.weir", "roof");
}

TEST(mirrored_instances_at_map_coordinates_keep_their_place_and_their_outside) {
    test_mesh mesh = mesh_torus(64, 32, 0);
    const char *pack = bake(
        write_model("far",
                    &(test_model){&mesh, 1,
                                  .nodes = "{\"mesh\": 0, \"translation\": [500000, 300, 5400000]}, {\"mesh\": 0, "
                                           "\"translation\": [500004, 300, 5400000], \"scale\": [-1, 1, 1]}"}),
        NULL);
    for (int ply = 0; ply < 2; ply++) {
        const char *name = ply ? "far.ply" : "far.glb";
        SIMPLIFY(pack, name, "--triangles=3000");
        imported back = import(scratch(name), NULL);
        double volume = 0;
        for (const corner *at = back.corners; at < back.corners + 3 * back.triangles; at += 3) {
            vec3 local = vec3_sub(at->position, (vec3){at->position.x > 500002 ? 500004 : 500000, 300, 5400000});
            assert_near(torus_distance(local), 0, 0.02);
            volume += vec3_dot(local, triangle_normal(at[0].position, at[1].position, at[2].position)) / 6;
        }
        assert_near(volume, 2 * 2 * M_PI * M_PI * 0.16, 0.15);
    }
    written = text("%s '%s'", written, scratch("far.glb"));
}

TEST(it_replaces_its_own_file_and_no_other) {
    SIMPLIFY(tiled_ring(), "again.ply", "--triangles=300", "--texture-size=8");
    SIMPLIFY(tiled_ring(), "again.ply", "--triangles=400", "--texture-size=8");
    const char *source = write_file(scratch("source.glb"), "glTF", 4);
    assert_fails(WEIR("extract", tiled_ring(), "-o", source, "--triangles=300"), 1, "source.glb", "--overwrite");
    assert_int_equal(read_file(source).size, 4);
    assert_fails(WEIR("extract", tiled_ring(), "-o", scratch("uncounted.glb")), 2, "--triangles", ".glb");
}

TEST(the_validator_passes_them_all) {
    assert_int_equal(validate_gltf(written), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_has_the_triangles_asked_for_and_no_crack_between_tiles),
        cmocka_unit_test(it_looks_like_the_source_in_both_formats),
        cmocka_unit_test(an_asset_or_a_box_is_taken_alone),
        cmocka_unit_test(mirrored_instances_at_map_coordinates_keep_their_place_and_their_outside),
        cmocka_unit_test(it_replaces_its_own_file_and_no_other),
        cmocka_unit_test(the_validator_passes_them_all)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
