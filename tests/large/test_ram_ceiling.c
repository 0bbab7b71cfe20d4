/* The weir program's resident memory stays under --max-ram, which changes nothing in the pack. */
#include "large/ring_file.h"
#include "support/model.h"
#include "support/program.h"

enum { CEILING = 128 << 20 };

static const char *ring_at(const char *name, ring_file ring) {
    const char *path = scratch(text("%s.%s", name, ring_extension(ring.format)));
    assert_true(write_ring(path, ring));
    return path;
}

static const char *bake_under_ceiling(const char *input, const char *threads) {
    const char *pack = scratch(text("on-%s.weir", threads));
    outcome result = WEIR("bake", input, "-o", pack, "--max-ram=128M", "--threads", threads);
    succeeds(result);
    assert_in_range(result.peak_bytes, 1, CEILING);
    return pack;
}

TEST(a_file_larger_than_the_ceiling_bakes_within_it) {
    enum { SIDE = 1170 };
    const char *path = ring_at("large", (ring_file){.format = RING_STL, .side = SIDE});
    assert_int_equal(inspect(bake_under_ceiling(path, "16")).triangles, 2 * SIDE * SIDE);
}

TEST(the_pack_is_the_same_at_any_ceiling_and_thread_count) {
    write_png(scratch("map.png"), picture_generate(256, 256, 1));
    const char *path = ring_at("mapped", (ring_file){.format = RING_GLB, .side = 520, .map = "map.png"});
    succeeds(WEIR("bake", path, "-o", scratch("ample.weir"), "--max-ram=4G", "--threads=5"));
    assert_true(same_files(bake_under_ceiling(path, "1"), scratch("ample.weir")));
}

/* Each fits alone, and malloc would keep what each thread had freed. */
TEST(threads_that_take_turns_at_meshes_do_not_add_up) {
    for (int i = 0; i < 4; i++)
        ring_at(text("tiles/%d", i), (ring_file){.format = RING_GLB, .side = 560});
    assert_int_equal(inspect(bake_under_ceiling(scratch("tiles"), "4")).meshes, 4);
}

static void assert_refused_early(const char *path, const char *cause) {
    outcome result = WEIR("bake", path, "-o", scratch("refused.weir"), "--max-ram=96M");
    assert_fails(result, 1, path, cause);
    assert_contains(result.err, "--max-ram allows");
    assert_in_range(result.peak_bytes, 1, 64 << 20);
}

TEST(what_cannot_fit_is_refused_before_the_memory_is_taken) {
    assert_refused_early(ring_at("chunks", (ring_file){.format = RING_PLY, .side = 800}), "its largest mesh needs");
    const char *compressed =
        "{\"asset\": {\"version\": \"2.0\"}, \"buffers\": [{\"byteLength\": 9000000, \"uri\": \"chunks.ply\"}], "
        "\"bufferViews\": [{\"extensions\": {\"EXT_meshopt_compression\": {\"buffer\": 0, \"byteLength\": 9000000, "
        "\"mode\": \"ATTRIBUTES\", \"count\": 9000000, \"byteStride\": 12}}}]}";
    assert_refused_early(write_file(scratch("packed.gltf"), compressed, strlen(compressed)), "meshopt-compressed");
    FILE *to = fopen(scratch("long.dae"), "wb");
    fputs("<COLLADA>", to);
    assert_int_equal(fseek(to, 100 << 20, SEEK_SET), 0);
    fputc('\n', to);
    assert_int_equal(fclose(to), 0);
    assert_refused_early(scratch("long.dae"), "Assimp cannot read a file in parts");
}

/* The indices are a hole in their file, and take no disk. */
TEST(the_disk_check_counts_scratch_files_and_any_number_of_triangles) {
    const uint64_t triangles = 100000000000, bytes = 3 * triangles;
    FILE *to = fopen(scratch("hole.bin"), "wb");
    assert_int_equal(fseeko(to, (off_t)bytes, SEEK_SET), 0);
    fputc(0, to);
    assert_int_equal(fclose(to), 0);
    char *json = text("{'asset': {'version': '2.0'}, 'scenes': [{'nodes': [0]}], 'nodes': [{'mesh': 0}], "
                      "'meshes': [{'primitives': [{'attributes': {'POSITION': 0}, 'indices': 1}]}], "
                      "'buffers': [{'uri': 'hole.bin', 'byteLength': %" PRIu64 "}], "
                      "'bufferViews': [{'buffer': 0, 'byteLength': %" PRIu64 "}], "
                      "'accessors': [{'componentType': 5126, 'type': 'VEC3', 'count': 3}, "
                      "{'bufferView': 0, 'componentType': 5121, 'type': 'SCALAR', 'count': %" PRIu64 "}]}",
                      bytes, bytes, bytes);
    for (char *quote = json; (quote = strchr(quote, '\'')) != NULL;)
        *quote = '"';
    const char *path = write_file(scratch("vast.gltf"), json, strlen(json));
    outcome result = WEIR("bake", path, "-o", scratch("vast.weir"), "--max-ram=1T");
    assert_fails(result, 1, "vast.weir", "bytes of disk space");
    /* Pages are taken as 20 bytes a triangle, and the indices are in two scratch files at 6 each. */
    const char *needed = strstr(result.err, "needs about ") + strlen("needs about ");
    assert_in_range(strtoull(needed, NULL, 10), 32 * triangles, 33 * triangles);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_cannot_fit_is_refused_before_the_memory_is_taken),
        cmocka_unit_test(a_file_larger_than_the_ceiling_bakes_within_it),
        cmocka_unit_test(the_pack_is_the_same_at_any_ceiling_and_thread_count),
        cmocka_unit_test(threads_that_take_turns_at_meshes_do_not_add_up),
        cmocka_unit_test(the_disk_check_counts_scratch_files_and_any_number_of_triangles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
