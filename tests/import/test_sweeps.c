/* Running out of memory at each allocation, and files that end at each byte. */
#include "import/cad_samples.h"
#include "support/sweep.h"

#include <weir/outline.h>

static const char *sample_path;
static size_t failures;

static weir_status import_with(weir_allocator allocator, void *path, weir_error *error) {
    return try_import(path, allocator, &(import_outcome){0}, error);
}

static void fail_each_allocation(const void *bytes, size_t size) {
    failures += sweep_allocations(import_with, (void *)write_sample(sample_path, bytes, size));
}

static void for_each_sample(sample_taker *take) {
    failures = 0;
    sample_path = scratch("sample.gltf");
    gltf_samples(take);
    sample_path = scratch("sample.obj");
    obj_samples(take);
    sample_path = scratch("sample.ply");
    ply_samples(take);
    sample_path = scratch("sample.stl");
    stl_samples(take);
    sample_path = scratch("sample.3mf");
    threemf_samples(take);
    sample_path = scratch("sample.dxf");
    dxf_samples(take);
    sample_path = scratch("sample.off");
    off_samples(take);
}

TEST(each_allocation_of_an_import_may_fail) {
    for_each_sample(fail_each_allocation);
    assert_true(failures > 500);
    assert_true(sweep_allocations(import_with, (void *)write_text("a.dae", collada("<init_from>map.png</init_from>",
                                                                                   "", COLLADA_TRIANGLE))) > 10);
    assert_true(sweep_allocations(import_with, (void *)write_text("seams.obj", obj_of_seams(40))) > 10);
}

static bool ends_a_solid(const char *content, size_t size) {
    while (size && strchr("\r\n", content[size - 1]))
        size--;
    size_t line = size;
    while (line && content[line - 1] != '\n')
        line--;
    const char *last = text("%.*s", (int)(size - line), content + line);
    return strstr(last, "endsolid") || strstr(last, "END SOLID");
}

/* Only an OBJ that ends between two lines, an STL that ends between two solids, and a line of text that ends inside
 * a number, can pass for whole. The last is warned of. */
static void truncate_at_each_byte(const void *bytes, size_t size) {
    import_outcome whole, part;
    weir_error error;
    bool obj = weir_has_extension(sample_path, "obj");
    assert_ok(try_import(write_sample(sample_path, bytes, size), (weir_allocator){0}, &whole, &error));
    const char *content = bytes;
    const char *library = obj ? memchr(bytes, '\f', size) : NULL;
    for (size_t cut = 1; cut < size; cut++) {
        if (try_import(write_sample(sample_path, bytes, cut), (weir_allocator){0}, &part, &error) != WEIR_OK) {
            assert_contains(error.message, sample_path);
            if (!obj && cut > strlen("ply"))
                assert_int_equal(error.status, WEIR_TRUNCATED);
            failures++;
        } else if (weir_has_extension(sample_path, "stl")) {
            assert_true(ends_a_solid(content, cut));
        } else if (obj && !(library && content + cut >= library)) {
            assert_true(part.warned_of_cut || strchr("\r\n", content[cut - 1]));
        } else {
            assert_int_equal(part.triangles, whole.triangles);
            assert_true(obj || part.warned_of_cut || content[cut - 1] == '\r');
        }
    }
}

TEST(a_file_cut_at_any_byte_is_refused_or_warned_of) {
    for_each_sample(truncate_at_each_byte);
    assert_true(failures > 10000);
}

typedef struct job {
    const char *input, *expected;
} job;

/* A bake that succeeds in spite of a refusal must still give the same pack. */
static weir_status bake_with(weir_allocator allocator, void *user, weir_error *error) {
    const job *bake_job = user;
    weir_bake_desc desc = {.inputs = &bake_job->input,
                           .input_count = 1,
                           .output = scratch("out/starved.weir"),
                           .threads = 1,
                           .allocator = allocator};
    weir_status status = weir_bake(&desc, NULL, error);
    if (status == WEIR_OK)
        assert_true(same_files(desc.output, bake_job->expected) && remove(desc.output) == 0);
    assert_int_equal(count_files(scratch("out")), 0);
    return status;
}

static const char *textured_torus(void) {
    test_mesh torus = mesh_torus(14, 10, 0);
    picture image = picture_generate(16, 16, 1);
    return write_model("torus", &(test_model){&torus, 1, TEXTURED_MATERIAL, .images = &image, .image_count = 1});
}

TEST(each_allocation_of_a_bake_may_fail_and_leaves_no_file) {
    const char *inputs[] = {textured_torus(), write_png(scratch("strip.png"), picture_generate(140, 8, 2))};
    for (size_t i = 0; i < WEIR_COUNT(inputs); i++)
        assert_true(sweep_allocations(bake_with, &(job){inputs[i], bake(inputs[i], NULL)}) > 30);
}

static weir_status outline_with(weir_allocator allocator, void *user, weir_error *error) {
    const char *input = user;
    weir_outline *outline = NULL;
    weir_status status = weir_outline_create_from_files(
        &(weir_bake_desc){.inputs = &input, .input_count = 1, .threads = 1, .allocator = allocator},
        &(weir_outline_desc){.cells = 8}, &outline, NULL, error);
    assert_true((outline != NULL) == (status == WEIR_OK));
    weir_outline_destroy(outline);
    return status;
}

TEST(each_allocation_of_outlining_a_model_may_fail) {
    assert_true(sweep_allocations(outline_with, (void *)textured_torus()) > 30);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_of_an_import_may_fail),
        cmocka_unit_test(a_file_cut_at_any_byte_is_refused_or_warned_of),
        cmocka_unit_test(each_allocation_of_a_bake_may_fail_and_leaves_no_file),
        cmocka_unit_test(each_allocation_of_outlining_a_model_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
