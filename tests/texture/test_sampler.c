/* The CPU sampler, against a texture without pages and across formats and SIMD levels. */
#include "support/sweep.h"
#include "texels.h"

enum { COUNT = 2003 };

typedef struct samples {
    float uvs[2 * COUNT], lods[COUNT];
} samples;

static samples *random_samples(uint64_t seed) {
    samples *points = keep(1, sizeof *points);
    for (size_t i = 0; i < 2 * COUNT; i++) {
        points->uvs[i] = (float)random_below(&seed, 5000000) / 1e6f - 2;
        points->lods[i / 2] = (float)random_below(&seed, 12000) / 1e3f * (i % 3 ? 0.25f : 1) - 0.5f;
    }
    return points;
}

static const char *bake_photo(picture image, weir_bake_desc settings) {
    return bake(write_png(scratch("photo.png"), image), &settings);
}

TEST(every_size_and_wrap_filters_as_an_unpaged_texture_does) {
    static const uint32_t sizes[][2] = {{256, 256}, {257, 131}, {1, 700}, {300, 1}, {1, 1}, {33, 5}, {130, 1301}};
    const samples *points = random_samples(1);
    for (uint32_t i = 0; i < WEIR_COUNT(sizes); i++) {
        const weir_wrap wrap[2] = {i % 3, i / 2 % 3};
        picture image = picture_generate(sizes[i][0], sizes[i][1], i);
        unpaged_texture expected = unpaged_create(image, wrap);
        texture_probe probe =
            probe_open(bake_photo(image, (weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS, .images.wrap = wrap}),
                       "photo", (weir_sampler_desc){0});
        for (weir_filter filter = WEIR_FILTER_TRILINEAR; filter <= WEIR_FILTER_BILINEAR; filter++) {
            const float *rgba = probe_sample(&probe, filter, COUNT, points->uvs, points->lods);
            for (size_t k = 0; k < 3 * COUNT; k++) {
                size_t at = k / 3;
                double lod = filter == WEIR_FILTER_TRILINEAR ? points->lods[at] : floor(points->lods[at] + 0.5);
                double wanted =
                    unpaged_sample(&expected, points->uvs[2 * at], points->uvs[2 * at + 1], lod, (int)(k % 3));
                assert_float_equal(255 * linear_to_srgb(rgba[4 * at + k % 3]), 255 * linear_to_srgb(wanted), 1.5);
            }
        }
        assert_int_equal(worst_difference(probe_level(&probe, 0), image), 0);
        probe_close(&probe);
    }
}

TEST(compressed_pages_and_every_instruction_set_give_the_same_values) {
    const char *pack = bake_photo(picture_generate(400, 300, 2), (weir_bake_desc){0});
    const samples *points = random_samples(2);
    const float *first = NULL;
    for (int i = 0; i < 6; i++) {
        weir_sampler_desc desc = {weir_layout_plan(i % 2, 32 << 20), .simd = WEIR_SIMD_BASELINE + i / 2};
        texture_probe probe = probe_open(pack, "photo", desc);
        const float *rgba = probe_sample(&probe, WEIR_FILTER_TRILINEAR, COUNT, points->uvs, points->lods);
        first = first ? first : rgba;
        assert_memory_equal(rgba, first, sizeof(float) * 4 * COUNT);
        probe_close(&probe);
    }
}

static uint32_t stripe(uint32_t x, uint32_t y) {
    return (x + y) % 2 ? 0xff0000ff : 0xff00ff00;
}

TEST(a_textures_own_nearest_filters_apply_by_default) {
    test_mesh sheet = mesh_sheet(1, 1, 0);
    picture image = picture_paint(200, 4, stripe);
    const samples *points = random_samples(3);
    for (int mipmapped = 0; mipmapped < 2; mipmapped++) {
        test_model model = {&sheet,
                            1,
                            TEXTURED_MATERIAL,
                            .textures = "{\"source\": 0, \"sampler\": 0}",
                            .samplers = text("{\"magFilter\": 9728, \"minFilter\": %d}", mipmapped ? 9987 : 9728),
                            .images = &image,
                            .image_count = 1};
        texture_probe probe =
            probe_open(bake(write_model("palette", &model), NULL), "palette-0", (weir_sampler_desc){0});
        const float *rgba = probe_sample(&probe, WEIR_FILTER_TRILINEAR, COUNT, points->uvs, points->lods);
        for (size_t i = 0; i < COUNT; i++) {
            if (!mipmapped || points->lods[i] <= 0)
                assert_float_equal(fabsf(rgba[4 * i] - rgba[4 * i + 1]), 1, 0.001);
            else if (points->lods[i] >= 1)
                assert_float_equal(rgba[4 * i], 0.5, 0.02);
        }
        probe_close(&probe);
    }
}

TEST(a_missing_page_falls_back_and_bad_arguments_are_refused) {
    const weir_wrap wrap[2] = {WEIR_WRAP_REPEAT, WEIR_WRAP_MIRROR};
    texture_probe probe =
        probe_open(bake_photo(picture_flat(256, 256, 0xff0000ff), (weir_bake_desc){.images.wrap = wrap}), "photo",
                   (weir_sampler_desc){0});
    const float uvs[6] = {0.5f, 0.5f, NAN, INFINITY, -1e30f, 3e9f}, lods[3] = {0, NAN, INFINITY};
    float rgba[12];
    uint8_t missing[3];
    weir_error error;
    weir_sample_batch batch = {.texture = probe.texture,
                               .filter = WEIR_FILTER_TRILINEAR,
                               .count = 3,
                               .uvs = uvs,
                               .lods = lods,
                               .rgba = rgba,
                               .missing_levels = missing};
    assert_ok(weir_sampler_sample(probe.sampler, &batch, &error));
    assert_memory_equal(missing, "\1\1\0", 3); /* levels 0 and 1 are predicted from level 2 */
    for (int i = 0; i < 12; i++)
        assert_float_equal(rgba[i], (i % 4 == 0 || i % 4 == 3), 0.01);
    for (batch.texture = 0; batch.texture < 100000; batch.texture++)
        assert_int_equal(weir_sampler_sample(probe.sampler, &batch, NULL) == WEIR_OK,
                         batch.texture == probe.texture);
    probe_close(&probe);
}

static weir_status follow_a_stream(weir_allocator allocator, void *pack, weir_error *failure) {
    weir_sampler_desc desc = {weir_layout_plan(WEIR_FETCH_BUFFER, 4 << 20), .allocator = allocator};
    weir_sampler *sampler;
    WEIR_TRY(weir_sampler_create(&desc, &sampler, failure));
    weir_stream *stream;
    weir_bytes bytes;
    weir_pack opened;
    weir_error error;
    assert_ok(
        weir_stream_create(&(weir_stream_desc){desc.layout, .jobs.threads = WEIR_NO_THREADS}, &stream, &error));
    assert_ok(weir_bytes_open_file(pack, NULL, &bytes, &error));
    assert_ok(weir_stream_open(stream, &bytes, &opened, &error));
    weir_status status = WEIR_OK;
    for (uint64_t frame = 1; frame < 20 && status == WEIR_OK; frame++) {
        weir_commands commands;
        assert_ok(
            weir_stream_update(stream, &(weir_frame){.number = frame, .finished = frame - 1}, &commands, &error));
        status = weir_sampler_apply(sampler, &commands, failure);
    }
    if (status == WEIR_OK) {
        float rgba[4];
        weir_sample_batch batch = {.count = 1, .uvs = (float[2]){0}, .rgba = rgba};
        assert_ok(weir_pack_find_texture(stream, opened, "photo", &batch.texture, NULL, &error));
        assert_ok(weir_sampler_sample(sampler, &batch, &error));
        assert_float_equal(rgba[0], 1, 0.01);
    }
    weir_sampler_destroy(sampler);
    weir_stream_destroy(stream);
    return status;
}

TEST(each_allocation_may_fail) {
    const char *pack = bake_photo(picture_flat(1, 1, 0xff0000ff), (weir_bake_desc){0});
    assert_true(sweep_allocations(follow_a_stream, text("%s", pack)) >= 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_and_wrap_filters_as_an_unpaged_texture_does),
        cmocka_unit_test(compressed_pages_and_every_instruction_set_give_the_same_values),
        cmocka_unit_test(a_textures_own_nearest_filters_apply_by_default),
        cmocka_unit_test(a_missing_page_falls_back_and_bad_arguments_are_refused),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
