/* The STL importer: both forms as exporters write them, colours, welding, and the memory that a bake takes. */
#include "bake/cluster/hierarchy.h"
#include "bake/import/hyperloglog.h"
#include "import/samples.h"

static const uint32_t RED = 0xff0000ff, GREEN = 0xff00ff00, BLUE = 0xffff0000, WHITE = 0xffffffff;

static const char *write_stl(blob file) {
    return write_sample(scratch("part.stl"), file.bytes, file.size);
}

static blob blob_of(const char *content) {
    return (blob){(uint8_t *)content, strlen(content)};
}

static imported stl(blob file) {
    return import(write_stl(file), NULL);
}

static blob with_count(blob file, uint32_t count) {
    memcpy(file.bytes + 80, &count, sizeof count);
    return file;
}

static blob with_ending(blob file, const void *bytes, size_t size) {
    blob longer = {keep(file.size + size, 1), file.size + size};
    memcpy(longer.bytes, file.bytes, file.size);
    memcpy(longer.bytes + file.size, bytes, size);
    return longer;
}

/* A scene whose meshes have been counted, and not yet loaded. */
typedef struct counted {
    const char *path;
    weir_bake_desc desc;
    weir_heap heap;
    weir_scene scene;
} counted;

static weir_scene *count(const char *path) {
    counted *model = keep(1, sizeof *model);
    model->path = path;
    model->desc = (weir_bake_desc){.inputs = &model->path, .input_count = 1, .threads = 3};
    model->scene = (weir_scene){.desc = &model->desc, .memory = {.heap = &model->heap}};
    weir_error error;
    assert_ok(weir_scene_import(&model->scene, &error));
    return &model->scene;
}

/* Each node below the scene's, as its name and its number of descendants. */
static const char *nodes_of(blob file) {
    weir_scene *scene = count(write_stl(file));
    const char *list = "";
    for (size_t i = 1; i < scene->nodes.count; i++) {
        const weir_node *node = &scene->nodes.data[i];
        if (node->mesh != WEIR_NONE)
            assert_string_equal(scene->meshes.data[node->mesh].name, node->name);
        list = text("%s[%s]%u", list, node->name, node->descendants);
    }
    weir_scene_free(scene);
    return list;
}

TEST(both_forms_read_as_assimp_reads_them_with_each_vertex_once) {
    test_mesh sheet = mesh_sheet(130, 130, 0.1f);
    blob files[] = {stl_binary("", &sheet, NULL), stl_text("sheet", &sheet)};
    for (size_t i = 0; i < WEIR_COUNT(files); i++) {
        imported ours = import(write_stl(files[i]), &(weir_bake_desc){.threads = 3});
        imported theirs = import_by_assimp(write_stl(files[i]));
        assert_int_equal(ours.vertices, sheet.vertex_count);
        assert_int_equal(ours.triangles, theirs.triangles);
        for (size_t c = 0; c < 3 * ours.triangles; c++)
            assert_near(vec3_distance(ours.corners[c].position, theirs.corners[c].position), 0, 1e-6);
        assert_true(same_files(bake(write_stl(files[i]), &(weir_bake_desc){.threads = 1}),
                               bake(write_stl(files[i]), &(weir_bake_desc){.threads = 5})));
    }
}

TEST(text_reads_as_exporters_write_it) {
    static const char *const files[] = {
        "\xef\xbb\xbfsolid a\r\n\tfacet normal 0 0 1\r\n\t\touter loop\r\n\t\tvertex\t0\t0\t0\r\n\t\tvertex 2 0 "
        "0\r\n\t\tvertex 0 3 0\r\n\t\tendloop\r\n\tendfacet\r\nendsolid a",
        "SOLID A\rFACET NORMAL 0 0 1\rOUTER LOOP\rVERTEX 0 0 -0.0E+000\rVERTEX +2.E0 0 0\rVERTEX 0 .03e2 "
        "0\rENDLOOP\rENDFACET\rENDSOLID\r",
        "\n  solid\nfacet\nouter loop\nvertex 0 0 0\nvertex 2,0 0 0\nvertex 0 3 "
        "0\nendloop\nendfacet\nendsolid\n\x1a",
        "solid vertex 1\ncolor 1 0 0\nfacet normal nan -1.#IND NaN\nouter loop\nvertex 0 0 0\nvertex 2 0 0\n# "
        "vertex 9 9 9\nvertex 0 3 0\nend loop\nend facet\nend solid vertex 1\n",
        "solid a facet normal 0 0 1 outer loop vertex 0 0 0 vertex 2 0 0 vertex 0 3 0 endloop endfacet endsolid a"};
    for (size_t i = 0; i < WEIR_COUNT(files); i++) {
        imported model = stl(blob_of(files[i]));
        assert_int_equal(model.triangles, 1);
        assert_at(area_of(&model), 0, 0, 3);
        const char *path = scratch("part.stl");
        const char *dropped = text("%s: its colours are dropped, as only binary STL defines them\n", path);
        assert_string_equal(model.log, text("%s%s: taking Z as up, as the format does not say; --up changes that\n",
                                            strstr(files[i], "color") ? dropped : "", path));
    }
}

TEST(a_facet_of_text_may_be_a_concave_polygon) {
    imported model = stl(blob_of("solid\n" STL_CONCAVE_FACET "endsolid\n"));
    assert_int_equal(model.triangles, 6);
    assert_at(area_of(&model), 0, 0, 7);
    for (const corner *c = model.corners; c < model.corners + 18; c += 3)
        assert_true(triangle_normal(c[0].position, c[1].position, c[2].position).z >= 0);
}

TEST(text_in_map_coordinates_keeps_its_shape) {
    const char *path =
        write_stl(blob_of("solid\nfacet\nvertex 500000.123 5400000.123 7\nvertex 5.00000223e5 5400000.123 "
                          "7\nvertex 500000.123 5.400000133e+06 7\nendfacet\nendsolid\n"));
    imported model = import(path, NULL);
    assert_at(model.corners[1].position, 500000.223, 5400000.123, 7);
    assert_at(model.corners[2].position, 500000.123, 5400000.133, 7);
    imported baked = import(text("%s/part.gltf", extract(bake(path, NULL))), NULL);
    assert_same_triangles(&model, &baked, 1e-5);
}

TEST(each_solid_that_has_triangles_is_a_mesh_and_a_node_of_its_name) {
    assert_string_equal(nodes_of(blob_of("solid a\n" STL_FACET "endsolid a\nsolid b\nendsolid b\n")),
                        "[part]2[]1[a]0");
    assert_int_equal(inspect(bake(scratch("part.stl"), NULL)).triangles, 1);
    assert_string_equal(
        nodes_of(blob_of("solid none\nendsolid\nsolid left  wing \r\n" STL_FACET "endsolid\nsolid\n" STL_FACET
                         "endsolid\nsolid b\n" STL_FACET STL_FACET "endsolid c\n")),
        "[part]4[<STL_ASCII>]3[left  wing]0[]0[b]0");
    assert_int_equal(import(scratch("part.stl"), NULL).triangles, 4);
    test_mesh square = mesh_sheet(1, 1, 0);
    assert_string_equal(nodes_of(stl_binary("solid a", &square, NULL)), "[part]2[<STL_BINARY>]1[]0");
    assert_contains(bake_refusal(write_stl(blob_of("solid a\nendsolid a\n")), NULL, WEIR_UNSUPPORTED),
                    "no triangles");
}

TEST(solids_of_many_chunks_keep_their_triangles_apart) {
    test_mesh small = mesh_sheet(2, 1, 0), large = mesh_sheet(70, 70, 0.1f);
    const char *pair = text("%s%s", stl_text("small", &small).bytes, stl_text("large", &large).bytes);
    imported model = stl(blob_of(text("%s%s", pair, pair)));
    assert_int_equal(model.mesh_count, 4);
    assert_int_equal(model.vertices, 2 * (small.vertex_count + large.vertex_count));
    assert_near(area_of(&model).z, 4 * 4, 1e-4);
}

TEST(a_binary_header_may_say_anything) {
    static const char *const headers[] = {"solid part", "solid part\nfacet normal\nendsolid\n", "\xff\xfeS",
                                          "\xef\xbb\xbf"};
    test_mesh sheet = mesh_sheet(3, 2, 0);
    for (size_t i = 0; i < WEIR_COUNT(headers); i++) {
        imported model = stl(stl_binary(headers[i], &sheet, NULL));
        assert_at(area_of(&model), 0, 0, 4);
    }
}

TEST(triangles_beyond_a_binary_files_count_are_baked) {
    static const uint32_t counts[] = {0, 1, 11, UINT32_MAX};
    test_mesh sheet = mesh_sheet(3, 2, 0);
    for (size_t i = 0; i < WEIR_COUNT(counts); i++) {
        imported model = stl(with_count(stl_binary("solid part", &sheet, NULL), counts[i]));
        assert_at(area_of(&model), 0, 0, 4);
        assert_contains(model.log, text("counts %u triangles, but it holds 12", counts[i]));
    }
}

TEST(bytes_after_the_triangles_are_dropped_and_listed) {
    test_mesh sheet = mesh_sheet(3, 2, 0);
    uint8_t endings[3][200] = {{0}};
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof *endings; i++) {
        endings[1][i] = (uint8_t)random_below(&seed, 256);
        endings[2][i] = (uint8_t)('A' + random_below(&seed, 6));
    }
    static const size_t sizes[] = {1, 50, 123, 200};
    for (size_t i = 0; i < WEIR_COUNT(endings) * WEIR_COUNT(sizes); i++) {
        size_t size = sizes[i % WEIR_COUNT(sizes)];
        imported model =
            stl(with_ending(stl_binary("solid part", &sheet, NULL), endings[i / WEIR_COUNT(sizes)], size));
        assert_int_equal(model.triangles, 12);
        assert_contains(model.log, text("the %zu bytes after the triangles", size));
    }
    blob whole = blob_of("solid\n" STL_FACET "endsolid\n");
    assert_contains(stl(with_ending(whole, "bye now\n", 8)).log, "the 8 bytes after its last \"endsolid\"");
    assert_int_equal(stl(with_ending(whole, endings[0], 200)).triangles, 1);
}

TEST(facets_have_colours_by_either_convention) {
    const uint32_t grey = 0xffe7e7e7; /* 0.8 in sRGB */
    const char *magics = "STLB ATF 9.0 COLOR=\xff\x01\x02\xff";
    const uint32_t part = 0xff0201ff;
    const struct {
        const char *header;
        uint16_t attributes[2];
        uint32_t colors[2];
    } cases[] = {{"VisCAM", {0xfc00, 0x801f}, {RED, BLUE}},       {"VisCAM", {0x8200, 0x001f}, {0xff008400, grey}},
                 {magics, {0x001f, 0x001f}, {RED, RED}},          {magics, {0x7c00, 0x83e0}, {BLUE, part}},
                 {magics, {0x03e0, 0x0000}, {GREEN, 0xff000000}}, {magics, {0x8000, 0x8000}, {part, part}},
                 {magics, {0xffff, 0xffff}, {part, part}},        {magics, {0x0000, 0x0000}, {part, part}},
                 {magics, {0x83e0, 0xfc00}, {GREEN, BLUE}}}; /* as MeshLab writes them */
    test_mesh square = mesh_sheet(1, 1, 0);
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        imported model = stl(stl_binary(cases[i].header, &square, cases[i].attributes));
        for (int c = 0; c < 6; c++)
            assert_int_equal(model.corners[c].attributes.color, cases[i].colors[c / 3]);
        assert_int_equal(model.vertices, cases[i].colors[0] == cases[i].colors[1] ? 4 : 6);
        assert_at(VEC3(model.materials->base_color), 1, 1, 1);
        assert_int_equal(model.materials->flags, WEIR_MATERIAL_TWO_SIDED);
    }
    imported plain = stl(stl_binary("", &square, (uint16_t[]){0x2020, 0x0001}));
    assert_int_equal(plain.corners->attributes.color, WHITE);
    assert_int_equal(plain.vertices, 4);
    assert_at(VEC3(plain.materials->base_color), 0.8, 0.8, 0.8);
}

TEST(a_damaged_file_is_refused_with_its_cause) {
    static const char cut[] = "part.stl: truncated: it lacks the triangles that it counts, or its \"endsolid\"";
    test_mesh sheet = mesh_sheet(3, 2, 0);
    blob noise = {keep(1000, 1), 1000};
    memset(noise.bytes, 0xfe, noise.size);
    noise.bytes[0] = 1;
    const struct {
        blob file;
        weir_status status;
        const char *cause;
    } cases[] = {{blob_of("solid\n" STL_FACET), WEIR_TRUNCATED, cut},
                 {blob_of("solid\n" STL_FACET "endsolid\nsolid b\n"), WEIR_TRUNCATED, cut},
                 {blob_of("solid\n" STL_FACET "endsolid\nsol"), WEIR_TRUNCATED, cut},
                 {with_count(stl_binary("solid", &sheet, NULL), 13), WEIR_TRUNCATED,
                  text("%s (its header counts 13, and it ends after 12)", cut)},
                 {with_count(stl_binary("", &sheet, NULL), 2000000000), WEIR_TRUNCATED, cut},
                 {with_ending(with_count(stl_binary("", &sheet, NULL), 0), "half", 4), WEIR_TRUNCATED, cut},
                 {with_count(noise, 2), WEIR_DAMAGED, "not an STL"},
                 {blob_of(text("%100s\n", "Not found")), WEIR_UNSUPPORTED, "not an STL"},
                 {blob_of(text("<html>%100s</html>\n", "Not found")), WEIR_UNSUPPORTED, "an HTML page"},
                 {blob_of("\xff\xfesolid"), WEIR_UNSUPPORTED, "UTF-16"},
                 {blob_of("solid\nfacet\nvertex 0 0 0\nvertx 1 0 0\nvertex 0 1 0\nendfacet\nendsolid\n"),
                  WEIR_DAMAGED, "line 6 ends a facet that has fewer than three"},
                 {blob_of("solid\nfacet\nvertex 0 0 0\nvertex 1 0\nvertex 0 1 0\nendfacet\nendsolid\n"),
                  WEIR_DAMAGED, "line 4 does not have three numbers: \"vertex 1 0\""},
                 {blob_of("solid\nfacet\nvertex 0 0 0\nvertex 1e99 0 0\nvertex 0 1 0\nendfacet\nendsolid\n"),
                  WEIR_UNSUPPORTED, "coordinates are too large"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++)
        assert_contains(bake_refusal(write_stl(cases[i].file), NULL, cases[i].status), cases[i].cause);
}

TEST(a_bad_line_stops_the_chunks_that_wait_behind_it) {
    test_mesh sheet = mesh_sheet(100, 100, 0);
    blob file = stl_text("sheet", &sheet);
    char *first = strstr((char *)file.bytes + file.size / 3, "vertex ");
    first[strlen("vertex ")] = '?';
    strstr(first + (300 << 10), "vertex ")[strlen("vertex ")] = '!';
    assert_contains(bake_refusal(write_stl(file), &(weir_bake_desc){.threads = 6}, WEIR_DAMAGED), "vertex ?");
}

TEST(the_bound_on_distinct_keys_is_never_under_and_little_over) {
    for (uint32_t stream = 0; stream < 8; stream++) {
        weir_hyperloglog *sketch = keep(1, sizeof *sketch);
        for (uint32_t distinct = 1, next_check = 1; distinct < 500000; distinct++) {
            for (int repeat = 0; repeat < 2; repeat++)
                weir_hyperloglog_add(sketch, stream, &distinct, sizeof distinct);
            if (distinct < next_check)
                continue;
            assert_in_range(weir_hyperloglog_bound(sketch), distinct, distinct + distinct / 8 + 256);
            next_check += next_check / 8 + 1;
        }
    }
}

typedef struct meter {
    size_t held, peak;
    size_t peak_before_preview;
} meter;

static void *metered_reallocate(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    meter *bytes = user;
    bytes->held += new_bytes - old_bytes;
    bytes->peak = WEIR_MAX(bytes->peak, bytes->held);
    return resize_block(memory, new_bytes);
}

static bool note_peak(void *user, double fraction) {
    (void)fraction;
    meter *bytes = user;
    bytes->peak_before_preview = bytes->peak;
    return true;
}

/* `vertices` is how many the file has that are distinct. */
static void assert_memory_is_known(blob file, size_t vertices) {
    const char *path = write_stl(file);
    weir_scene *scene = count(path);
    assert_in_range(scene->meshes.data->vertices, vertices, vertices + vertices / 8);
    uint64_t needed = weir_hierarchy_memory(scene, scene->meshes.data);
    weir_scene_free(scene);
    meter bytes = {0};
    weir_bake_desc desc = {
        .threads = WEIR_NO_THREADS, .max_ram = needed - 1, .allocator = {metered_reallocate, &bytes}};
    assert_contains(bake_refusal(path, &desc, WEIR_NO_MEMORY), "--max-ram");
    assert_in_range(bytes.peak, 0, 3 << 20);
    desc.max_ram = 0;
    desc.progress = (weir_progress){note_peak, &bytes};
    bake(path, &desc);
    assert_in_range(bytes.peak_before_preview, needed / 4, needed);
}

TEST(a_bake_takes_the_memory_that_it_asks_for_however_the_corners_are_shared) {
    test_mesh sheet = mesh_sheet(300, 300, 0.1f);
    uint64_t seed = 1;
    for (size_t t = sheet.triangle_count; t > 1; t--) {
        uint32_t *last = sheet.indices + 3 * (t - 1),
                 *other = sheet.indices + 3 * (size_t)random_below(&seed, (uint32_t)t), kept[3];
        memcpy(kept, last, sizeof kept);
        memmove(last, other, sizeof kept);
        memcpy(other, kept, sizeof kept);
    }
    assert_memory_is_known(stl_binary("", &sheet, NULL), sheet.vertex_count);
    assert_memory_is_known(stl_text("shuffled", &sheet), sheet.vertex_count);

    /* Each row has a colour, so two rows share no vertex. */
    sheet = mesh_sheet(300, 300, 0.1f);
    uint16_t *colors = keep(sheet.triangle_count, sizeof *colors);
    for (size_t t = 0; t < sheet.triangle_count; t++)
        colors[t] = (uint16_t)(0x8000 | t / 600);
    assert_memory_is_known(stl_binary("", &sheet, colors), (size_t)300 * 2 * 301);
}

TEST(a_mesh_never_outgrows_its_estimate) {
    weir_scene *scene = count(write_stl(blob_of("solid\n" STL_FACET "endsolid\n")));
    weir_scene_mesh *mesh = scene->meshes.data;
    weir_error error;
    mesh->vertices = 2;
    assert_int_equal(mesh->load(mesh, &scene->memory, &(weir_source_mesh){0}, &error), WEIR_UNSUPPORTED);
    assert_contains(error.message, "more distinct vertices than the 2");
    weir_scene_free(scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_forms_read_as_assimp_reads_them_with_each_vertex_once),
        cmocka_unit_test(text_reads_as_exporters_write_it),
        cmocka_unit_test(a_facet_of_text_may_be_a_concave_polygon),
        cmocka_unit_test(text_in_map_coordinates_keeps_its_shape),
        cmocka_unit_test(each_solid_that_has_triangles_is_a_mesh_and_a_node_of_its_name),
        cmocka_unit_test(solids_of_many_chunks_keep_their_triangles_apart),
        cmocka_unit_test(a_binary_header_may_say_anything),
        cmocka_unit_test(triangles_beyond_a_binary_files_count_are_baked),
        cmocka_unit_test(bytes_after_the_triangles_are_dropped_and_listed),
        cmocka_unit_test(facets_have_colours_by_either_convention),
        cmocka_unit_test(a_damaged_file_is_refused_with_its_cause),
        cmocka_unit_test(a_bad_line_stops_the_chunks_that_wait_behind_it),
        cmocka_unit_test(the_bound_on_distinct_keys_is_never_under_and_little_over),
        cmocka_unit_test(a_bake_takes_the_memory_that_it_asks_for_however_the_corners_are_shared),
        cmocka_unit_test(a_mesh_never_outgrows_its_estimate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
