/* Layouts with fixed pools (weir_layout_plan_fixed), as the OpenGL ES example uses. */
#include "support/model.h"

#include <weir/marks.h>

static const float SHARES[WEIR_FORMAT_COUNT] = {[WEIR_FORMAT_GEOMETRY] = 1, [WEIR_FORMAT_RGBA8] = 3};

TEST(fixed_pools_fill_the_budget_by_their_shares_and_are_numbered_in_order) {
    for (uint64_t budget = 2 << 20; budget < 1 << 30; budget += budget / 3) {
        weir_layout layout = weir_layout_plan_fixed(budget, SHARES, 100000);
        uint32_t geometry = layout.fixed_slabs[WEIR_FORMAT_GEOMETRY];
        uint32_t texels = layout.fixed_slabs[WEIR_FORMAT_RGBA8];
        /* The slabs are split 1 to 3, and take all but the room for 100,000 table words and for feedback. */
        assert_in_range(texels + 3, 3 * geometry, 3 * geometry + 4);
        assert_in_range((geometry + texels) * layout.slab_bytes, budget - layout.slab_bytes - (700 << 10),
                        budget - 400000);

        weir_stream *stream;
        weir_commands commands;
        weir_error error;
        assert_ok(weir_stream_create(&(weir_stream_desc){.layout = layout}, &stream, &error));
        assert_ok(weir_stream_update(stream, &(weir_frame){.number = 1}, &commands, &error));
        assert_int_equal(commands.slab_command_count, geometry + texels);
        for (uint32_t i = 0; i < geometry + texels; i++) {
            assert_int_equal(commands.slab_commands[i].place.slab, i);
            assert_int_equal(commands.slab_commands[i].pool,
                             i < geometry ? WEIR_FORMAT_GEOMETRY : WEIR_FORMAT_RGBA8);
        }
        weir_stream_destroy(stream);
    }
}

TEST(fixed_pools_need_a_share_and_a_slab_each) {
    weir_stream *stream;
    weir_stream_desc desc = {.layout = weir_layout_plan_fixed(1 << 20, SHARES, 0)};
    assert_int_equal(weir_stream_create(&desc, &stream, NULL), WEIR_OVER_BUDGET);
    desc.layout = weir_layout_plan_fixed(64 << 20, (float[WEIR_FORMAT_COUNT]){0}, 0);
    assert_int_equal(weir_stream_create(&desc, &stream, NULL), WEIR_INVALID);
}

static weir_stream *open_image(const float *shares, weir_pack *pack) {
    const char *path = bake(write_png(scratch("image.png"), picture_generate(200, 200, 1)), NULL);
    weir_stream *stream;
    weir_bytes bytes;
    weir_commands commands;
    weir_error error;
    weir_stream_desc desc = {.layout = weir_layout_plan_fixed(8 << 20, shares, 1000),
                             .jobs.threads = WEIR_NO_THREADS};
    assert_ok(weir_stream_create(&desc, &stream, &error));
    assert_ok(weir_bytes_open_file(path, NULL, &bytes, &error));
    assert_ok(weir_stream_open(stream, &bytes, pack, &error));
    for (uint64_t frame = 1; frame < 10; frame++)
        assert_ok(
            weir_stream_update(stream, &(weir_frame){.number = frame, .finished = frame - 1}, &commands, &error));
    return stream;
}

TEST(a_pack_that_needs_a_pool_with_no_share_is_refused) {
    weir_pack pack;
    weir_error error;
    weir_stream *stream = open_image(SHARES, &pack);
    assert_int_equal(weir_pack_status(stream, pack, &error), WEIR_UNSUPPORTED);
    assert_contains(error.message, "the fixed bc7 pool has 0 slots");
    weir_stream_destroy(stream);
}

TEST(a_mark_is_refused_if_its_pool_has_no_share) {
    for (int rgba8 = 0; rgba8 < 2; rgba8++) {
        const float shares[WEIR_FORMAT_COUNT] = {
            [WEIR_FORMAT_GEOMETRY] = 1, [WEIR_FORMAT_BC7] = 1, [WEIR_FORMAT_RGBA8] = (float)rgba8};
        weir_pack pack;
        weir_instance instance;
        weir_error error;
        weir_stream *stream = open_image(shares, &pack);
        assert_ok(
            weir_instance_create(stream, &(weir_instance_desc){.asset = weir_pack_scene(pack)}, &instance, &error));
        assert_int_equal(weir_mark_disc(stream, instance, &(weir_paint){0}, 0.5, 0.5, 0.1, NULL, &error),
                         rgba8 ? WEIR_OK : WEIR_UNSUPPORTED);
        weir_stream_destroy(stream);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_pools_fill_the_budget_by_their_shares_and_are_numbered_in_order),
        cmocka_unit_test(fixed_pools_need_a_share_and_a_slab_each),
        cmocka_unit_test(a_pack_that_needs_a_pool_with_no_share_is_refused),
        cmocka_unit_test(a_mark_is_refused_if_its_pool_has_no_share)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
