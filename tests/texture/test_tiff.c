/* TIFF: which band is alpha, every layout and depth, and what is dropped. Texels are written 0xAABBGGRR. */
#include "texture/decoding.h"
#include "texture/texels.h"
#include "texture/tiff_files.h"

enum {
    GREY = PHOTOMETRIC_MINISBLACK,
    RGB = PHOTOMETRIC_RGB,
    FLOAT = SAMPLEFORMAT_IEEEFP,
    SIGNED = SAMPLEFORMAT_INT
};

typedef struct tiff_case {
    tiff_file file;
    uint32_t hole, rest;
    const char *dropped;
    int tolerance;
} tiff_case;

static void check_case(tiff_case expected) {
    decoded result = decode_everywhere(tiff_generate(expected.file));
    assert_texel_near(texel_at(result.image, 4, 4), expected.hole, expected.tolerance);
    assert_texel_near(texel_at(result.image, 40, 8), expected.rest, expected.tolerance);
    assert_texel_near(texel_at(result.image, 47, 39), expected.rest, expected.tolerance);
    assert_int_equal(result.facts.has_alpha, (expected.hole & expected.rest) >> 24 != 255);
    assert_string_equal(result.facts.dropped, WEIR_OR(expected.dropped, ""));
}

/* Interleaved in a strip, and as tiles in planes of a big-endian BigTIFF. */
static void check_cases(const tiff_case *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        tiff_case planar = cases[i];
        planar.file.planar = true;
        planar.file.tile = 16;
        planar.file.mode = "wb8";
        check_case(cases[i]);
        check_case(planar);
    }
}

#define NAMED(sample, name) "<Item name=\"COLORINTERP\" sample=\"" #sample "\" role=\"colorinterp\">" name "</Item>"

TEST(extra_samples_say_which_band_is_alpha) {
    static const tiff_case cases[] = {
        {{RGB, 4, .extra = "0", .hole = {255, 0, 0, 0}, {1, 2, 3, 4}}, 0xff0000ff, 0xff030201, "band 4 of 4", 0},
        {{RGB, 4, .extra = "2", .hole = {255, 0, 0, 0}, {1, 2, 3, 4}}, 0xff, 0x04030201, NULL, 0},
        {{RGB, 4, .hole = {255, 0, 0, 0}, {1, 2, 3, 4}}, 0xff, 0x04030201, NULL, 0},
        {{RGB, 4, .extra = "1", .rest = {51, 10, 0, 51}}, 0, 0x330032ff, NULL, 0},
        {{RGB, 4, 16, .extra = "1", .rest = {100, 20, 0, 200}}, 0, 0x01001a80, NULL, 1},
        {{RGB, 4, 32, FLOAT, .extra = "1", .hole = {0.25, 0.05, 0.01, 1}, {0.125, 0.025, 0.005, 0.5}},
         0xff193f89,
         0x80193f89,
         NULL,
         0},
        {{RGB, 6, 16, .extra = "020", .rest = {65535, 0, 257, 9, 514, 9}},
         0,
         0x020100ff,
         "band 4 of 6, band 6 of 6",
         0},
        {{GREY, 2, .extra = "0", .rest = {7, 9}}, 0xff000000, 0xff070707, "band 2 of 2", 0},
        {{GREY, 3, .extra = "02", .rest = {7, 8, 9}}, 0, 0x09070707, "band 2 of 3", 0},
        {{PHOTOMETRIC_MINISWHITE, 2, .extra = "2", .rest = {255, 255}}, 0xffffff, 0xff000000, NULL, 0},
        {{PHOTOMETRIC_PALETTE, 2, .extra = "2", .rest = {1, 9}}, 0, 0x090000ff, NULL, 0},
        {{PHOTOMETRIC_SEPARATED, 6, .extra = "02", .rest = {0, 0, 0, 0, 9, 128}},
         0xffffff,
         0x80ffffff,
         "band 5 of 6",
         1},
        /* L 53.6 is sRGB's 128. */
        {{PHOTOMETRIC_CIELAB, 4, 16, .extra = "2", .rest = {35117, 0, 0, 65535}}, 0, 0xff808080, NULL, 1},
        {{PHOTOMETRIC_CIELAB, 4, .extra = "1", .rest = {69, 0, 0, 128}}, 0, 0x80808080, NULL, 1},
        /* Red is L 54.3, a 80.8 and b 69.9 under D50, and green is 87.8, -79.3 and 81. */
        {{PHOTOMETRIC_CIELAB, 3, 16, .hole = {35579, 20687, 17892}, {57552, -20294, 20735}},
         0xff0000ff,
         0xff00ff00,
         NULL,
         2},
        /* A multispectral orthophoto, whose float alpha is 255. */
        {{GREY, 6, 32, FLOAT, .extra = "00002", .metadata = NAMED(0, "Blue") NAMED(1, "Green") NAMED(2, "Red"),
          .rest = {0, 0.25, 1, 9, 9, 255}},
         0,
         0xff0089ff,
         "bands 4 to 5 of 6",
         0},
        {{GREY, 2, 16, SIGNED, .extra = "2", .hole = {-32768, 0}, {32767, 32767}}, 0, 0xffffffff, NULL, 0}};
    check_cases(cases, WEIR_COUNT(cases));
}

static double deep_alpha_ramp(uint32_t x, uint32_t y, uint32_t sample) {
    return sample && y ? (x + y - 1) * 255 : 0;
}

TEST(a_map_s_deep_alpha_may_run_to_255) {
    static const tiff_case cases[] = {
        {{GREY, 2, 16, .extra = "2", .metadata = "<GDALMetadata/>", .rest = {65535, 255}}, 0, 0xffffffff, NULL, 0},
        {{GREY, 2, 16, .extra = "2", .rest = {65535, 255}}, 0, 0x01ffffff, NULL, 0}};
    check_cases(cases, WEIR_COUNT(cases));
    picture ramp =
        decode_everywhere(tiff_generate((tiff_file){GREY, 2, 16, .extra = "2", .metadata = "<GDALMetadata/>",
                                                    .paint = deep_alpha_ramp}))
            .image;
    assert_int_equal(texel_at(ramp, 1, 1), 0x01000000);
    assert_int_equal(texel_at(ramp, 4, 4), 0x07000000);
}

TEST(a_texel_is_clear_if_all_of_its_colour_is_nodata) {
    static const tiff_case cases[] = {
        {{RGB, 3, .nodata = "0", .rest = {255, 0, 0}}, 0, 0xff0000ff, NULL, 0},
        {{RGB, 4, .extra = "2", .nodata = "255", .hole = {255, 255, 255, 255}, {255, 255, 0, 9}},
         0xffffff,
         0x0900ffff,
         NULL,
         0},
        {{RGB, 3, 16, .nodata = "0", .rest = {1, 0, 0}}, 0, 0xff000000, NULL, 0},
        {{GREY, 1, 16, SIGNED, .nodata = "-32768", .hole = {-32768}, {-32767}}, 0, 0xff000000, NULL, 0},
        {{GREY, 1, 32, FLOAT, .nodata = "-9999", .hole = {-9999}, {-9998}}, 0, 0xff000000, NULL, 0},
        {{GREY, 1, 16, FLOAT, .nodata = "-9999", .hole = {-9999}, {1}}, 0, 0xffffffff, NULL, 0},
        {{GREY, 1, 32, FLOAT, .nodata = "-3.40282e+38", .hole = {-0x1.fffffep127}}, 0, 0xff000000, NULL, 0},
        {{RGB, 3, 64, FLOAT, .nodata = "nan", .hole = {NAN, NAN, NAN}, {1, NAN, 0}}, 0, 0xff0000ff, NULL, 0},
        {{PHOTOMETRIC_PALETTE, 1, 4, .nodata = "1", .hole = {1}}, 0xff, 0xff000000, NULL, 0},
        {{RGB, 3, .metadata = "<Item name=\"NODATA_VALUES\">1 2 3</Item>", .hole = {1, 2, 3}, {1, 1, 1}},
         0x030201,
         0xff010101,
         NULL,
         0}};
    check_cases(cases, WEIR_COUNT(cases));
}

TEST(a_mask_is_alpha_and_overviews_are_no_loss) {
    static const tiff_case cases[] = {
        {{RGB, 3, .mask_bits = 1, .hole = {1, 2, 3}, {1, 2, 3}}, 0x030201, 0xff030201, NULL, 0},
        {{RGB, 4, 16, .extra = "2", .mask_bits = 8, .hole = {0, 0, 0, 65535}, {0, 0, 0, 514}},
         0,
         0x02000000,
         NULL,
         0},
        {{GREY, 1, .later_pages = 2}, 0xff000000, 0xff000000, "2 later pages", 0}};
    check_cases(cases, WEIR_COUNT(cases));
    check_case((tiff_case){
        {PHOTOMETRIC_YCBCR, 3, .compression = COMPRESSION_JPEG, .tile = 16, .mask_bits = 1, .rest = {200, 100, 0}},
        0,
        0xff0064c8,
        NULL,
        2});
}

TEST(a_mask_beside_the_image_is_alpha_unless_it_has_another_size) {
    blob file = tiff_generate((tiff_file){RGB, 3, .hole = {1, 2, 3}, {1, 2, 3}});
    const char *lines, *path = write_file(scratch("masked.tif"), file.bytes, file.size);
    for (uint32_t width = 48; width <= 49; width++) {
        blob mask = tiff_generate((tiff_file){GREY, 1, .compression = COMPRESSION_ADOBE_DEFLATE, .width = width,
                                              .tile = 16, .rest = {255}});
        write_file(scratch("masked.tif.msk"), mask.bytes, mask.size);
        weir_bake_desc settings = {.quality = WEIR_QUALITY_LOSSLESS, .log = log_into(&lines)};
        texture_probe probe = probe_open(bake(path, &settings), "masked", (weir_sampler_desc){0});
        picture image = probe_level(&probe, 0);
        probe_close(&probe);
        assert_int_equal(texel_at(image, 4, 4) >> 24, width == 48 ? 0 : 255);
        assert_int_equal(texel_at(image, 40, 8), 0xff030201);
        assert_int_equal(strstr(lines, ".msk file that does not fit") != NULL, width == 49);
    }
    write_file(scratch("masked.tif.msk"), "damaged", 7);
    assert_contains(bake_refusal(path, NULL, WEIR_DAMAGED), "masked.tif.msk");
}

TEST(blocks_that_a_sparse_file_leaves_out_are_nodata_or_zero) {
    static const tiff_case cases[] = {
        {{RGB, 3, .tile = 16, .sparse = true, .rest = {1, 2, 3}}, 0xff000000, 0xff030201, NULL, 0},
        {{RGB, 3, .tile = 16, .sparse = true, .nodata = "255", .rest = {1, 2, 3}}, 0xffffff, 0xff030201, NULL, 0},
        {{RGB, 4, .tile = 16, .extra = "2", .sparse = true, .rest = {1, 2, 3, 4}}, 0, 0x04030201, NULL, 0},
        {{GREY, 1, 32, FLOAT, .tile = 16, .sparse = true, .nodata = "nan", .rest = {1}}, 0, 0xffffffff, NULL, 0},
        {{GREY, 1, .tile = 16, .sparse = true, .mask_bits = 1, .rest = {1}}, 0, 0xff010101, NULL, 0}};
    check_cases(cases, WEIR_COUNT(cases));
    check_case(
        (tiff_case){{GREY, 1, .strip = 6, .sparse = true, .nodata = "0", .rest = {1}}, 0, 0xff010101, NULL, 0});
}

TEST(every_depth_is_scaled_to_8_bits) {
    static const tiff_case cases[] = {
        {{RGB, 3, 16, FLOAT, .rest = {1, 0.2159, 0}}, 0xff000000, 0xff0080ff, NULL, 0},
        {{RGB, 3, 24, FLOAT, .rest = {7, 0.2159, -1}}, 0xff000000, 0xff0080ff, NULL, 0},
        {{RGB, 3, 12, .rest = {4095, 2056, 16}}, 0xff000000, 0xff0180ff, NULL, 0},
        {{RGB, 3, 32, .rest = {0xffffffff, 0x80808080, 0}}, 0xff000000, 0xff0080ff, NULL, 0},
        {{GREY, 1, 2, .hole = {1}, {3}}, 0xff555555, 0xffffffff, NULL, 0},
        {{PHOTOMETRIC_MINISWHITE, 1, 1, .rest = {1}}, 0xffffffff, 0xff000000, NULL, 0}};
    check_cases(cases, WEIR_COUNT(cases));
    /* Red, by the equations of JFIF. */
    check_case((tiff_case){{PHOTOMETRIC_YCBCR,
                            3,
                            .compression = COMPRESSION_LZW,
                            .strip = 16,
                            .hole = {0, 0, 128, 128},
                            {76, 76, 85, 255}},
                           0xff000000,
                           0xff0000ff,
                           NULL,
                           2});
}

static double pattern(uint32_t x, uint32_t y, uint32_t sample) {
    return (x * (sample + 1) + y * 7 + sample * 50) % 251;
}

static uint32_t pattern_texel(uint32_t x, uint32_t y) {
    uint32_t texel = 0;
    for (uint32_t c = 0; c < 4; c++)
        texel |= (uint32_t)pattern(x, y, c) << 8 * c;
    return texel;
}

TEST(every_layout_gives_the_same_texels) {
    static const uint32_t blocks[][2] = {{0, 1}, {0, 11}, {0, 0}, {16, 0}, {32, 0}, {64, 0}};
    for (size_t i = 0; i < 2 * WEIR_COUNT(blocks); i++) {
        tiff_file file = {RGB,
                          4,
                          .compression = COMPRESSION_LZW,
                          .width = 51,
                          .extra = "2",
                          blocks[i / 2][0],
                          blocks[i / 2][1],
                          .planar = i % 2,
                          .paint = pattern};
        picture image = decode_everywhere(tiff_generate(file)).image;
        assert_int_equal(worst_difference(image, picture_paint(51, 40, pattern_texel)), 0);
    }
}

TEST(planes_that_are_one_strip_each_are_read_by_rows) {
    enum { WIDTH = 300, HEIGHT = 3600 };
    blob file = tiff_generate((tiff_file){RGB, 4, .compression = COMPRESSION_PACKBITS, .width = WIDTH, HEIGHT,
                                          .extra = "2", .planar = true, .paint = pattern});
    weir_bake_desc settings = {.quality = WEIR_QUALITY_LOSSLESS, .threads = 1, .max_ram = 6 << 20};
    picture image = baked_level(write_file(scratch("planes.tif"), file.bytes, file.size), &settings, 0);
    assert_int_equal(worst_difference(image, picture_paint(WIDTH, HEIGHT, pattern_texel)), 0);
    assert_int_equal(decode(file, WEIR_SIMD_BEST).facts.extra_bytes, 0);
}

TEST(each_orientation_is_turned_upright) {
    /* Where the first two texels of the first stored row belong, from TIFF 6.0's table. */
    static const uint32_t places[8][4] = {{0, 0, 1, 0}, {47, 0, 46, 0}, {47, 39, 46, 39}, {0, 39, 1, 39},
                                          {0, 0, 0, 1}, {39, 0, 39, 1}, {39, 47, 39, 46}, {0, 47, 0, 46}};
    for (uint16_t i = 0; i < 8; i++) {
        tiff_file file = {RGB, 4, .orientation = i + 1, .extra = "2", .paint = pattern};
        picture image = decode_everywhere(tiff_generate(file)).image;
        assert_int_equal(texel_at(image, places[i][0], places[i][1]), pattern_texel(0, 0));
        assert_int_equal(texel_at(image, places[i][2], places[i][3]), pattern_texel(1, 0));
    }
}

TEST(a_model_s_tiff_keeps_its_mask_and_lists_its_losses) {
    const char *cut_out =
        "{\"alphaMode\": \"MASK\", \"pbrMetallicRoughness\": {\"baseColorTexture\": {\"index\": 0}}}";
    test_mesh sheet = mesh_sheet(1, 1, 0);
    picture dummy = picture_flat(1, 1, 0);
    const char *lines, *model = write_model("map", &(test_model){&sheet, 1, cut_out, .images = &dummy, 1});
    blob file = tiff_generate((tiff_file){RGB, 4, .extra = "0", .mask_bits = 1, .later_pages = 1, .rest = {255}});
    write_file(scratch("map-0.png"), file.bytes, file.size);
    weir_bake_desc settings = {.quality = WEIR_QUALITY_LOSSLESS, .log = log_into(&lines)};
    texture_probe probe = probe_open(bake(model, &settings), "map-0", (weir_sampler_desc){0});
    picture image = probe_level(&probe, 0);
    probe_close(&probe);
    assert_int_equal(texel_at(image, 4, 4), 0);
    assert_int_equal(texel_at(image, 40, 8), 0xff0000ff);
    assert_contains(lines, "map-0.png: not kept: 1 later page, band 4 of 4");
}

TEST(a_sound_tiff_that_is_not_read_is_refused_by_its_cause) {
    assert_refused_as(tiff_generate((tiff_file){GREY, 1, 64, .type = SAMPLEFORMAT_COMPLEXIEEEFP}), WEIR_UNSUPPORTED,
                      "complex numbers");
    assert_refused_as(tiff_generate((tiff_file){PHOTOMETRIC_CFA, .samples = 1}), WEIR_UNSUPPORTED, "raw mosaic");
    assert_refused_as(tiff_generate((tiff_file){PHOTOMETRIC_SEPARATED, .samples = 2}), WEIR_UNSUPPORTED,
                      "other inks");
    blob file = tiff_generate((tiff_file){GREY, 1, .compression = COMPRESSION_LZW});
    static const uint8_t entry[] = {3, 1, TIFF_SHORT, 0, 1, 0, 0, 0, COMPRESSION_LZW};
    size_t at = 0;
    while (memcmp(file.bytes + at, entry, sizeof entry) != 0)
        assert_in_range(++at, 0, file.size - sizeof entry);
    memcpy(file.bytes + at + 8, &(uint16_t){50002}, 2);
    assert_refused_as(file, WEIR_UNSUPPORTED, "JPEG XL");
}

TEST(a_tiff_survives_any_cut_and_any_failed_allocation) {
    sweep_image(
        tiff_generate((tiff_file){RGB, 3, 16, .compression = COMPRESSION_LZW, .orientation = 6, .width = 20, 17,
                                  .tile = 16, .planar = true, .mask_bits = 1, .rest = {9000, 5000, 700}}));
    sweep_image(tiff_generate((tiff_file){PHOTOMETRIC_PALETTE, 1, 2, .width = 20, 17, .strip = 4, .rest = {1}}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extra_samples_say_which_band_is_alpha),
        cmocka_unit_test(a_map_s_deep_alpha_may_run_to_255),
        cmocka_unit_test(a_texel_is_clear_if_all_of_its_colour_is_nodata),
        cmocka_unit_test(a_mask_is_alpha_and_overviews_are_no_loss),
        cmocka_unit_test(a_mask_beside_the_image_is_alpha_unless_it_has_another_size),
        cmocka_unit_test(blocks_that_a_sparse_file_leaves_out_are_nodata_or_zero),
        cmocka_unit_test(every_depth_is_scaled_to_8_bits),
        cmocka_unit_test(every_layout_gives_the_same_texels),
        cmocka_unit_test(planes_that_are_one_strip_each_are_read_by_rows),
        cmocka_unit_test(each_orientation_is_turned_upright),
        cmocka_unit_test(a_model_s_tiff_keeps_its_mask_and_lists_its_losses),
        cmocka_unit_test(a_sound_tiff_that_is_not_read_is_refused_by_its_cause),
        cmocka_unit_test(a_tiff_survives_any_cut_and_any_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
