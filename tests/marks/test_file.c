/* The file of an instance's marks. */
#include "marks/fixture.h"
#include "support/sweep.h"

static weir_error error;

static void check_marks(const marked_scene *scene) {
    static const char *const names[] = {"card-0", "chart-0"};
    for (int i = 0; i < 2; i++) {
        uint32_t texture;
        weir_overlay *overlay;
        uint8_t texels[MAP_HEIGHT][MAP_WIDTH][4];
        memset(texels, 9, sizeof texels);
        assert_ok(weir_pack_find_texture(scene->stream, scene->pack, names[i], &texture, NULL, &error));
        assert_ok(weir_marks_overlay(scene->stream, scene->instance, texture, &overlay, &error));
        assert_ok(weir_overlay_composite(overlay, (weir_rect){0, 0, MAP_WIDTH, MAP_HEIGHT}, texels, 4,
                                         sizeof texels[0], &error));
        for (int y = 0; y < MAP_HEIGHT; y++) {
            for (int x = 0; x < MAP_WIDTH; x++) {
                bool inside = hypot((x + 0.5) / MAP_WIDTH - 0.5, (y + 0.5) / MAP_HEIGHT - 0.5) < FIXTURE_RADIUS;
                assert_memory_equal(texels[y][x], !inside ? "\t\t\t\t" : i ? "\0\xff\0\t" : "\xff\0\0\t", 4);
            }
        }
    }
}

TEST(marks_of_version_1_open_whole_and_a_newer_version_is_refused_by_number) {
    marked_scene scene = scene_open((weir_allocator){0});
    assert_ok(weir_marks_load(scene.stream, scene.instance, MARKS_FIXTURE, &error));
    check_marks(&scene);
    const char *copy = scratch("copy.marks");
    assert_ok(weir_marks_save(scene.stream, scene.instance, copy, &error));
    assert_ok(weir_marks_load(scene.stream, scene.instance, copy, &error));
    check_marks(&scene);

    /* A later header may well be shorter. */
    blob file = read_file(MARKS_FIXTURE);
    file.bytes[MARKS_VERSION_AT] = 3;
    write_file(copy, file.bytes, MARKS_VERSION_AT + 4);
    assert_int_equal(weir_marks_load(scene.stream, scene.instance, copy, &error), WEIR_UNSUPPORTED);
    assert_contains(error.message, "have version 3, and this build reads up to 2");
    weir_stream_destroy(scene.stream);
}

/* Asks the sweep's allocator for leave only while that is set, so that the scene opens whatever is refused. */
static void *reallocate(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    (void)old_bytes;
    const weir_allocator *swept = user;
    if (new_bytes && swept->reallocate) {
        void *granted = swept->reallocate(swept->user, NULL, 0, 1);
        if (!granted)
            return NULL;
        swept->reallocate(swept->user, granted, 1, 0);
    }
    return resize_block(memory, new_bytes);
}

static weir_status load_twice(weir_allocator allocator, void *user, weir_error *failure) {
    (void)user;
    weir_allocator swept = {0};
    marked_scene scene = scene_open((weir_allocator){reallocate, &swept});
    swept = allocator;
    weir_status first = weir_marks_load(scene.stream, scene.instance, MARKS_FIXTURE, failure);
    weir_status second = weir_marks_load(scene.stream, scene.instance, MARKS_FIXTURE, failure);
    swept = (weir_allocator){0};
    check_marks(&scene);
    weir_stream_destroy(scene.stream);
    return first != WEIR_OK ? first : second;
}

TEST(a_load_that_runs_out_of_memory_keeps_the_old_marks_and_works_next_time) {
    assert_true(sweep_allocations(load_twice, NULL) >= 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_of_version_1_open_whole_and_a_newer_version_is_refused_by_number),
        cmocka_unit_test(a_load_that_runs_out_of_memory_keeps_the_old_marks_and_works_next_time)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
