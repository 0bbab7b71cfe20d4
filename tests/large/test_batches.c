/* Reading large files: counting them on several threads, and loading them in batches. */
#include "bake/core/baked.h"
#include "bake/core/batches.h"
#include "import/samples.h"
#include "large/ring_file.h"

/* Enough for two batches, and for files of text and STL to be skimmed. */
enum { SIDE = 200, TRIANGLES = 2 * SIDE * SIDE };

/* Of a triangle's positions and attributes. */
static uint64_t hash_triangle(const weir_source_mesh *mesh, size_t triangle) {
    uint64_t hash = 0;
    for (size_t c = 3 * triangle; c < 3 * triangle + 3; c++) {
        hash = weir_hash_bytes(hash, &mesh->positions[mesh->indices[c]], sizeof(vec3)).low;
        hash = weir_hash_bytes(hash, &mesh->attributes[mesh->indices[c]], sizeof(weir_attributes)).low;
    }
    return hash;
}

typedef struct triangle_sum {
    _Atomic uint64_t hash, triangles, batches;
} triangle_sum;

static weir_status add_batch(void *context, size_t batch, weir_source_mesh *mesh, weir_scope *scope,
                             weir_error *error) {
    (void)batch;
    (void)scope;
    (void)error;
    triangle_sum *sum = context;
    for (size_t t = 0; t < mesh->triangle_count; t++)
        sum->hash += hash_triangle(mesh, t);
    sum->triangles += mesh->triangle_count;
    sum->batches++;
    return WEIR_OK;
}

typedef struct open_model {
    const char *path;
    weir_baker baker;
    weir_baked baked;
    weir_batch_reader reader;
} open_model;

static open_model *open_batches(const char *path, uint32_t threads) {
    open_model *model = keep(1, sizeof *model);
    weir_error error;
    model->path = path;
    weir_bake_desc desc = {
        .inputs = &model->path, .input_count = 1, .output = scratch("tables"), .threads = threads};
    weir_baker_init(&desc, &model->baker, &model->baked);
    assert_ok(weir_scene_import(&model->baked.scene, &error));
    model->baker.parallel = weir_parallel_create(&model->baker.heap, threads, (weir_progress){0});
    assert_ok(weir_batches_open(model->baked.scene.meshes.data, &model->baker.heap, &model->reader, &error));
    return model;
}

static void close_batches(open_model *model) {
    weir_batches_close(&model->reader);
    weir_baker_free(&model->baker, &model->baked);
}

/* Returns the area of the whole mesh. */
static double assert_batches_are_the_whole(const char *path, uint64_t triangles) {
    weir_error error;
    open_model *model = open_batches(path, 3);
    triangle_sum parts = {0}, whole = {0};
    assert_ok(weir_batches_visit(&model->baker, 0, &model->reader, UINT32_MAX, add_batch, &parts, &error));
    weir_source_mesh mesh;
    assert_ok(model->reader.mesh->load(model->reader.mesh, &model->reader.memory, &mesh, &error));
    add_batch(&whole, 0, &mesh, NULL, NULL);
    assert_in_range(parts.batches, 2, triangles / 1000);
    assert_int_equal(whole.triangles, triangles);
    assert_int_equal(parts.triangles, triangles);
    assert_int_equal(parts.hash, whole.hash);
    double area = 0;
    for (const uint32_t *at = mesh.indices; at < mesh.indices + 3 * triangles; at += 3)
        area +=
            vec3_length(triangle_normal(mesh.positions[at[0]], mesh.positions[at[1]], mesh.positions[at[2]])) / 2;
    close_batches(model);
    return area;
}

TEST(every_format_gives_the_ring_in_batches_whatever_its_order) {
    double area = 0;
    for (size_t t = 0; t < TRIANGLES; t++) {
        vec3 at[3];
        for (size_t c = 0; c < 3; c++)
            at[c] = ring_position(ring_corner(t, c, SIDE), SIDE);
        area += vec3_length(triangle_normal(at[0], at[1], at[2])) / 2;
    }
    write_png(scratch("map.png"), flat_picture(128, 128, 255, 255));
    for (ring_format format = 0; format < RING_FORMATS; format++) {
        const char *path = scratch(text("ring.%s", ring_extension(format)));
        bool is_stl = format == RING_STL || format == RING_STL_TEXT;
        assert_true(write_ring(path, (ring_file){format, SIDE, .shuffled = !is_stl, .map = "map.png"}));
        assert_near(assert_batches_are_the_whole(path, TRIANGLES), area, 1e-4);
    }
}

/* Concave pentagons of area 3, between which come other lines. Every 50th face is continued on a second line. */
static const char *write_pentagons(const char *name, size_t count, size_t bad) {
    FILE *to = fopen(scratch(name), "wb");
    assert_non_null(to);
    for (size_t i = 0; i < count; i++) {
        if (i % 9000 == 0)
            fprintf(to, "usemtl m%zu\r\n", i / 9000 % 2);
        fprintf(to, "# part\r\nv 0 0 %zu\r\nv 2 0 %zu\r\nv 2 2 %zu\r\nv 1 1 %zu\r\nv 0 2 %zu\r\nvt 0.5 0.%zu\r\n",
                i, i, i, i, i, i);
        fprintf(to, "f -3/-1 -2/1 %s-1/-1 -5/1 %d/1\r\n", i % 50 ? "" : "\\\r\n", i >= bad ? 0 : -4);
    }
    assert_int_equal(fclose(to), 0);
    return scratch(name);
}

TEST(polygons_materials_and_relative_indices_cross_batches) {
    assert_near(assert_batches_are_the_whole(write_pentagons("parts.obj", 30000, SIZE_MAX), 90000), 90000, 1e-6);
}

TEST(the_first_fault_is_reported_at_any_thread_count) {
    const char *path = write_pentagons("bad.obj", 30000, 10001);
    for (uint32_t threads = 1; threads <= 4; threads += 3) {
        open_model *model = open_batches(path, threads);
        weir_error error;
        assert_int_equal(
            weir_batches_visit(&model->baker, 0, &model->reader, UINT32_MAX, add_batch, &(triangle_sum){0}, &error),
            WEIR_DAMAGED);
        /* Eight lines a face, two of materials, and 201 continuations. */
        assert_contains(error.message,
                        text("bad.obj: line %d names a vertex that the file lacks", 8 * 10002 + 2 + 201));
        close_batches(model);
    }
}

TEST(binary_faces_of_mixed_sizes_keep_their_own_uvs) {
    enum { FACES = 80000 };
    FILE *to = fopen(scratch("mixed.ply"), "wb");
    fprintf(to,
            "ply\nformat binary_little_endian 1.0\nelement vertex %d\nproperty double x\nproperty double y\n"
            "property double z\nproperty uchar red\nproperty uchar green\nproperty uchar blue\nelement face %d\n"
            "property list uchar int vertex_indices\nproperty list uchar float texcoord\nend_header\n",
            2 * FACES + 2, FACES);
    for (int i = 0; i < 2 * FACES + 2; i++) {
        fwrite((double[]){i >> 1, i & 1, 0.1}, sizeof(double), 3, to);
        fwrite(&i, 3, 1, to);
    }
    uint64_t triangles = 0;
    for (int i = 0; i < FACES; i++) {
        int corners = i > FACES / 2 && i % 997 == 0 ? 4 : 3;
        fputc(corners, to);
        fwrite((int[]){2 * i, 2 * i + 2, 2 * i + 3, 2 * i + 1}, sizeof(int), (size_t)corners, to);
        fputc(2 * corners, to);
        fwrite((float[]){(float)i, 0, 1, 0, 1, 1, 0, 1}, sizeof(float), 2 * (size_t)corners, to);
        triangles += (uint64_t)corners - 2;
    }
    assert_int_equal(fclose(to), 0);
    assert_near(assert_batches_are_the_whole(scratch("mixed.ply"), triangles), (double)triangles / 2, 1e-6);
}

TEST(strips_and_fans_keep_their_winding_across_batches) {
    enum { VERTICES = 70001 };
    float(*positions)[3] = keep(VERTICES, sizeof *positions);
    for (int i = 0; i < VERTICES; i++)
        vec3_store_float((vec3){i >> 1, i & 1, 0}, positions[i]);
    write_file(scratch("row.bin"), positions, VERTICES * sizeof *positions);
    gltf_document doc = triangle();
    const char *rest =
        text("'buffers': [{'uri': 'row.bin', 'byteLength': %d}], 'accessors': [{'bufferView': 0, %s}], "
             "'bufferViews': [{'buffer': 0, 'byteLength': %d}]",
             12 * VERTICES, accessor_shape(F32, 3, VERTICES), 12 * VERTICES);
    assert_batches_are_the_whole(write_gltf(&doc, PLAIN ", 'mode': 6", rest), VERTICES - 2);
    const char *strip = write_gltf(&doc, PLAIN ", 'mode': 5", rest);
    assert_batches_are_the_whole(strip, VERTICES - 2);
    imported model = import(strip, NULL);
    assert_at(area_of(&model), 0, 0, -(VERTICES - 2) / 2.0);
}

TEST(a_long_data_uri_is_decoded_through_a_scratch_file) {
    /* Every 16 letters are one position: 1, 1.9921875 and 0, then 1, 1.9921875 and 2, and then zeros. */
    static const char *const positions[] = {"AACAPwAA/z8AAAAA", "AACAPwAA\\/z8AAABA", "AAAAAAAAAAAAAAAA"};
    enum { VERTICES = 210000 };
    char *letters = keep(VERTICES, 18), *end = letters;
    for (int i = 0; i < VERTICES; i++)
        end = stpcpy(end, positions[i % 3]);
    gltf_document doc = triangle();
    const char *path = write_gltf(
        &doc, PLAIN,
        text("'buffers': [{'uri': 'data:application/gltf-buffer;base64,%s', 'byteLength': %d}], 'accessors': "
             "[{'bufferView': 0, %s}], 'bufferViews': [{'buffer': 0, 'byteLength': %d}]",
             letters, 12 * VERTICES, accessor_shape(F32, 3, VERTICES), 12 * VERTICES));
    open_model *model = open_batches(path, 1);
    assert_in_range(model->baker.heap.peak, 1, 12 * VERTICES / 2);
    close_batches(model);
    assert_near(assert_batches_are_the_whole(path, VERTICES / 3), VERTICES / 3.0 * hypot(1, 1.9921875), 1e-3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_ring_in_batches_whatever_its_order),
        cmocka_unit_test(polygons_materials_and_relative_indices_cross_batches),
        cmocka_unit_test(the_first_fault_is_reported_at_any_thread_count),
        cmocka_unit_test(binary_faces_of_mixed_sizes_keep_their_own_uvs),
        cmocka_unit_test(strips_and_fans_keep_their_winding_across_batches),
        cmocka_unit_test(a_long_data_uri_is_decoded_through_a_scratch_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
