/* Small files that ask for much, and files just past each limit. */
#include "import/samples.h"

#include <unistd.h>

/* An allocator that fails the test if it ever holds more than 128 MiB. */
static void *capped_reallocate(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    size_t *held = user;
    *held += new_bytes - old_bytes;
    assert_in_range(*held, 0, 128 << 20);
    return resize_block(memory, new_bytes);
}

static void assert_refused(const char *path, weir_status status, const char *cause) {
    weir_error error = {0};
    weir_status found =
        try_import(path, (weir_allocator){capped_reallocate, &(size_t){0}}, &(import_outcome){0}, &error);
    assert_contains(error.message, cause);
    assert_int_equal(found, status);
}

/* `part` may hold one %d, for its number. */
static const char *repeat(const char *part, int count) {
    const char *placeholder = strstr(part, "%d");
    char *all = keep((size_t)count * (strlen(part) + 8) + 1, 1);
    char *at = all;
    for (int i = 1; i <= count; i++)
        at += placeholder ? sprintf(at, "%.*s%d%s", (int)(placeholder - part), part, i, placeholder + 2)
                          : sprintf(at, "%s", part);
    return all;
}

#define INSTANCED "{'mesh': 0, 'extensions': {'EXT_mesh_gpu_instancing': {'attributes': {'SCALE': 1}}}}"

/* Accessor 0 is a triangle, and accessor 1 is that many vectors of zeros. */
static const char *with_zeros(int count, const char *primitive, const char *rest) {
    gltf_document doc = triangle();
    doc.accessors = text("%s, {%s}", doc.accessors, accessor_shape(F32, 3, count));
    return write_gltf(&doc, primitive, rest);
}

static const char TOO_FAR[] = "expands too far";

TEST(accessors_without_bytes_cannot_make_a_vast_model) {
    assert_refused(with_zeros(INT32_MAX, "'attributes': {'POSITION': 1}", ""), WEIR_UNSUPPORTED, TOO_FAR);
    assert_refused(with_zeros(INT32_MAX, PLAIN, "'nodes': [" INSTANCED "]"), WEIR_UNSUPPORTED, TOO_FAR);
    imported model = import(with_zeros(INT32_MAX, "'attributes': {'POSITION': 0, 'NORMAL': 1}", ""), NULL);
    assert_at(area_of(&model), 0, 0, 0.5);
}

TEST(references_cannot_multiply_a_model_without_end) {
    const char *large = "'attributes': {'POSITION': 1}";
    assert_refused(with_zeros(300000, text("%s%s", repeat(text("%s}, {", large), 100), large), ""),
                   WEIR_UNSUPPORTED, TOO_FAR);
    assert_refused(
        with_zeros(300000, large, text("'nodes': [%s{}]", repeat("{'mesh': 0, 'weights': [%d]}, ", 100))),
        WEIR_UNSUPPORTED, TOO_FAR);
    assert_refused(with_zeros(300000, text("%s, 'targets': [%s{}]", large, repeat("{'POSITION': 1}, ", 100)),
                              text("'nodes': [{'mesh': 0, 'weights': [%s1]}]", repeat("1, ", 100))),
                   WEIR_UNSUPPORTED, TOO_FAR);
    assert_refused(with_zeros(100000, PLAIN, text("'nodes': [%s{}]", repeat(INSTANCED ", ", 20))), WEIR_UNSUPPORTED,
                   TOO_FAR);
    assert_refused(with_zeros(3, PLAIN, "'nodes': [{'children': [1, 1]}, {'mesh': 0}]"), WEIR_DAMAGED,
                   "two parents");
}

/* Gives the model a second buffer of a MiB, named again and again. */
static const char *with_ballast(int times) {
    write_file(scratch("ballast.bin"), keep(1 << 20, 1), 1 << 20);
    return text("'buffers': [{'uri': 'a b.bin'}%s]", repeat(", {'uri': './ballast.bin'}", times));
}

TEST(a_file_counts_once_however_often_it_is_named) {
    assert_refused(with_zeros(1 << 30, "'attributes': {'POSITION': 1}", with_ballast(100)), WEIR_UNSUPPORTED,
                   TOO_FAR);
}

TEST(compressed_data_cannot_state_a_vast_size) {
    gltf_document doc = draco_triangle();
    /* Its count of triangles, as a variable-length number. */
    memcpy(doc.bytes + 11, (uint8_t[]){0xff, 0xff, 0xff, 0x7f}, 4);
    assert_refused(write_gltf(&doc, DRACO_PRIMITIVE, ""), WEIR_UNSUPPORTED, TOO_FAR);
    doc.views = "{'extensions': {'EXT_meshopt_compression': {'buffer': 0, 'byteLength': 64, 'byteStride': 4, "
                "'count': 1000000000, 'mode': 'ATTRIBUTES'}}}";
    assert_refused(write_gltf(&doc, PLAIN, ""), WEIR_DAMAGED, "description is unsound");
}

static const char *chain(int depth) {
    return with_zeros(3, PLAIN, text("'nodes': [%s{'mesh': 0}]", repeat("{'children': [%d]}, ", depth - 1)));
}

TEST(nodes_are_limited_in_number_and_depth) {
    assert_refused(with_zeros(1 << 23, PLAIN, text("%s, 'nodes': [" INSTANCED "]", with_ballast(1))),
                   WEIR_UNSUPPORTED, "at most 8388608 nodes");
    assert_int_equal(inspect(bake(chain(253), NULL)).triangles, 1);
    assert_refused(chain(254), WEIR_UNSUPPORTED, "more than 253 deep");
    assert_refused(
        with_zeros(3, PLAIN, "'skins': [{'joints': [1]}], 'nodes': [{'mesh': 0, 'skin': 0}, {'children': [1]}]"),
        WEIR_UNSUPPORTED, "more than 253 deep");
    assert_refused(with_zeros(3, PLAIN, text("'extras': %s", repeat("[", 3000))), WEIR_UNSUPPORTED,
                   "more than 2048 deep");
}

TEST(materials_names_and_headers_are_limited) {
    assert_refused(write_text("many.obj", text(SQUARE "%s", repeat("usemtl %d\nf 1 2 3\n", 65536))),
                   WEIR_UNSUPPORTED, "more than 65535 materials");
    assert_refused(write_text("long.obj", text("mtllib %s\n", repeat("a/", 513))), WEIR_UNSUPPORTED,
                   "at most 1024 bytes");
    assert_refused(write_text("a.ply", text("ply\n%s", repeat("element e%d 0\n", 33))), WEIR_UNSUPPORTED,
                   "more than 32 kinds");
    assert_refused(write_text("a.ply", text("ply\nelement vertex 1\n%s", repeat("property int p%d\n", 1025))),
                   WEIR_UNSUPPORTED, "more than 1024 properties");
}

TEST(a_line_may_be_long_but_not_endless) {
    const char *path = write_text("line.obj", text("# %s\n" SQUARE "f 1 2 3\n", repeat("0123456789", 100000)));
    assert_int_equal(import(path, NULL).triangles, 1);

    assert_int_equal(truncate(write_text("line.obj", "#"), 65 << 20), 0);
    assert_refused(path, WEIR_UNSUPPORTED, "longer than 67108864 bytes");

    path =
        write_text("line.stl", text("solid a %s endsolid",
                                    repeat("facet normal 0 0 1 vertex 0 0 0 vertex 1 0 0 vertex 0 %d 0 ", 20000)));
    imported model = import(path, NULL);
    assert_int_equal(model.vertices, 20002);
    assert_at(area_of(&model), 0, 0, 20000 * 20001 / 4.0);
    assert_int_equal(truncate(write_text("line.stl", "solid\nfacet"), 65 << 20), 0);
    assert_refused(path, WEIR_UNSUPPORTED, "longer than 67108864 bytes");
}

TEST(a_count_that_assimp_would_believe_is_refused) {
    assert_refused(write_text("vast.off", "OFF\n2000000000 1 0\n0 0 0\n"), WEIR_TRUNCATED,
                   "vertices or faces that it counts");
    char *content = (char *)collada("", "", COLLADA_TRIANGLE);
    char *count = strstr(content, "count='9'");
    const char *path =
        write_text("vast.dae", text("%.*scount='4000000000'%s", (int)(count - content), content, count + 9));
    weir_error error = {0};
    try_import(path, (weir_allocator){0}, &(import_outcome){0}, &error);
    /* A sanitizer's allocator aborts where the usual one throws. */
    assert_contains(error.message, error.status == WEIR_DAMAGED ? "crashed" : TOO_FAR);
}

TEST(a_reader_that_crashes_gives_a_status) {
    const char *loop = "<node id='loop'><instance_node url='#loop'/></node>";
    assert_contains(
        bake_refusal(write_text("loop.dae", collada("", loop, "<instance_node url='#loop'/>")), NULL, WEIR_DAMAGED),
        "crashed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accessors_without_bytes_cannot_make_a_vast_model),
        cmocka_unit_test(references_cannot_multiply_a_model_without_end),
        cmocka_unit_test(a_file_counts_once_however_often_it_is_named),
        cmocka_unit_test(compressed_data_cannot_state_a_vast_size),
        cmocka_unit_test(nodes_are_limited_in_number_and_depth),
        cmocka_unit_test(materials_names_and_headers_are_limited),
        cmocka_unit_test(a_line_may_be_long_but_not_endless),
        cmocka_unit_test(a_count_that_assimp_would_believe_is_refused),
        cmocka_unit_test(a_reader_that_crashes_gives_a_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
