/* BMP, TGA, Radiance, and the layers and parts of EXR. Texels are written 0xAABBGGRR. */
#include "texture/bitmap_files.h"
#include "texture/decoding.h"
#include "texture/texels.h"

#define BACK 0xff102030 /* the palette's first colour */
#define RED 0xff0000ff
#define GREEN 0xff00ff00
#define BLUE 0xffff0000

#define assert_texels(file, ...)                                                                                   \
    check_texels(file, (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}))

static void check_texels(blob file, const uint32_t *texels, size_t bytes) {
    picture image = decode_everywhere(file).image;
    assert_int_equal((size_t)image.width * image.height * 4, bytes);
    assert_memory_equal(image.rgba, texels, bytes);
}

#define BMP(...) bmp_generate((bmp_file){__VA_ARGS__})
#define TGA(...) tga_generate((tga_file){__VA_ARGS__})

TEST(a_bmp_of_any_header_and_direction_gives_its_texels) {
    static const uint32_t versions[] = {12, 16, 40, 52, 56, 64, 108, 124};
    for (size_t i = 0; i < WEIR_COUNT(versions); i++) {
        assert_texels(BMP(versions[i], 1, 2, 24, .pixels = BYTES(0, 0, 255, 9, 255, 0, 0, 9)), BLUE, RED);
        assert_texels(BMP(versions[i], 3, 1, 4, .pixels = BYTES(0x12, 0x30, 0, 0)), RED, GREEN, BLUE);
    }
    assert_texels(BMP(40, 1, -2, 8, .pixels = BYTES(1, 0, 0, 0, 200, 0, 0, 0)), RED, 0xff000000);
    assert_texels(BMP(40, 3, 1, 1, .pixels = BYTES(0xa0, 0, 0, 0)), RED, BACK, RED);
    assert_texels(BMP(40, 2, 1, 2, .pixels = BYTES(0xe0, 0, 0, 0)), BLUE, GREEN);
}

TEST(a_bmp_has_alpha_only_if_it_declares_and_uses_it) {
    blob pixels = BYTES(0, 0, 255, 128, 255, 0, 0, 0);
    assert_texels(BMP(40, 2, 1, 32, .pixels = pixels), RED, BLUE);
    assert_texels(BMP(40, 2, 1, 32, 3, .pixels = pixels, {0xff, 0xff00, 0xff0000}), BLUE, RED);
    assert_texels(BMP(40, 2, 1, 32, 6, .pixels = pixels, {0xff, 0xff00, 0xff0000, 0xff000000}), 0x80ff0000, 0xff);
    assert_texels(BMP(108, 2, 1, 32, 3, .pixels = pixels, {0xff0000, 0xff00, 0xff, 0xff000000}), 0x800000ff,
                  0xff0000);
    assert_texels(BMP(124, 1, 1, 32, 3, .pixels = BYTES(0, 0, 255, 0), {0xff0000, 0xff00, 0xff, 0xff000000}), RED);
    assert_texels(BMP(40, 2, 1, 16, .pixels = BYTES(0, 0x7c, 0x10, 0x80)), RED, 0xff840000);
    assert_texels(BMP(40, 2, 1, 16, 3, .pixels = BYTES(0, 0xf8, 0xe0, 7), {0xf800, 0x7e0, 0x1f}), RED, GREEN);
    assert_texels(BMP(56, 1, 1, 16, 3, .pixels = BYTES(0x23, 0x41, 0, 0), {0xf00, 0xf0, 0xf, 0xf000}), 0x44332211);
}

TEST(a_wide_bmp_is_the_same_at_every_simd_level) {
    enum { WIDTH = 132 };
    picture expected = picture_generate(WIDTH, 1, 1);
    blob pixels = {keep(WIDTH, 3), (size_t)WIDTH * 3};
    for (uint32_t i = 0; i < pixels.size; i++)
        pixels.bytes[i] = pixel_at(expected, i / 3, 0)[2 - i % 3];
    for (weir_simd simd = WEIR_SIMD_BASELINE; simd <= WEIR_SIMD_AVX512; simd++)
        assert_int_equal(worst_difference(decode(BMP(40, WIDTH, 1, 24, .pixels = pixels), simd).image, expected),
                         0);
}

TEST(a_bmp_s_runs_literals_and_jumps_are_followed) {
    /* Three literals and their padding, the end of the line, a jump right and up, and a run that is too long. */
    blob bytes = BMP(40, 3, 3, 8, 1, .pixels = BYTES(0, 3, 1, 2, 3, 0, 0, 0, 0, 2, 1, 1, 9, 2, 0, 1));
    assert_texels(bytes, BACK, GREEN, GREEN, BACK, BACK, BACK, RED, GREEN, BLUE);
    blob nibbles = BMP(40, 6, 1, 4, 2, .pixels = BYTES(3, 0x12, 0, 3, 0x32, 0x10, 0, 1));
    assert_texels(nibbles, RED, GREEN, RED, BLUE, GREEN, RED);
    sweep_image(bytes);
    sweep_image(nibbles);
    sweep_image(
        BMP(124, 1, 2, 32, 3, .pixels = BYTES(1, 2, 3, 4, 5, 6, 7, 8), {0xff0000, 0xff00, 0xff, 0xff000000}));
    assert_refused_as(BMP(40, 1, 1, 0, 5, .pixels = BYTES(0x89)), WEIR_UNSUPPORTED, "wraps a JPEG or a PNG");
}

TEST(a_tga_s_descriptor_and_extension_say_whether_it_has_alpha) {
    blob pixels = BYTES(0, 0, 51, 51, 255, 0, 0, 0);
    assert_texels(TGA(2, 2, 32, 8, .pixels = pixels), 0x33000033, 0xff0000);
    assert_texels(TGA(2, 2, 32, 0, .pixels = pixels), 0xff000033, BLUE);
    assert_contains(decode_everywhere(TGA(2, 2, 32, 0, .pixels = pixels)).facts.dropped, "not declare as alpha");
    assert_string_equal(decode_everywhere(TGA(2, 1, 32, 0, .pixels = BYTES(1, 2, 3, 0))).facts.dropped, "");
    for (uint8_t type = 0; type < 3; type++)
        assert_texels(TGA(2, 2, 32, 8, pixels, .has_extension = true, type), 0xff000033, BLUE);
    assert_texels(TGA(2, 2, 32, 0, pixels, .has_extension = true, 3), 0x33000033, 0xff0000);
    assert_texels(TGA(2, 2, 32, 8, pixels, .has_extension = true, 4), 0x330000ff, 0);
    assert_texels(TGA(2, 2, 16, 1, .pixels = BYTES(0, 0xfc, 0x1f, 0)), RED, 0xff0000);
    assert_texels(TGA(2, 2, 16, 0, .pixels = BYTES(0, 0xfc, 0x1f, 0)), RED, BLUE);
    assert_texels(TGA(2, 2, 16, 1, .pixels = BYTES(0, 0x7c, 0x1f, 0)), RED, BLUE);
    assert_texels(TGA(3, 1, 16, 8, .pixels = BYTES(7, 9)), 0x09070707);
    assert_texels(TGA(3, 1, 16, 0, .pixels = BYTES(7, 9)), 0xff070707);
}

TEST(a_tga_s_colour_map_may_start_anywhere_or_be_unused) {
    blob runs = TGA(9, 4, 8, 0, BYTES(0x81, 3, 1, 5, 0), .map_bits = 24);
    assert_texels(runs, RED, RED, BLUE, 0xff000000);
    assert_texels(TGA(1, 1, 8, 0, BYTES(3), .map_bits = 32), 0x800000ff);
    assert_texels(TGA(2, 1, 24, 0, BYTES(0, 255, 0), .map_bits = 24), GREEN);
    sweep_image(runs);
    sweep_image(TGA(2, 1, 32, 0, BYTES(1, 2, 3, 4), .has_extension = true));
    /* One run over two rows. */
    assert_texels(BYTES(0, 0, 11, [12] = 2, 0, 2, 0, 8, 0x20, 0x82, 0, 0, 255), 0xff000000, 0xff000000, 0xff000000,
                  0xffffffff);
}

static void check_exr(const exr_file_part *parts, uint32_t count, uint32_t texel, const char *dropped) {
    decoded result = decode_everywhere(exr_generate(parts, count, 0));
    assert_int_equal(worst_difference(result.image, picture_flat(8, 8, texel)), 0);
    assert_string_equal(result.facts.dropped, dropped);
}

TEST(an_exr_gives_its_finished_picture_and_lists_its_other_layers) {
    static const exr_file_part blender = {.channels = {{"ViewLayer.AO.B", HALF_ONE},
                                                       {"ViewLayer.AO.R", 0},
                                                       {"ViewLayer.Combined.A", HALF_ONE},
                                                       {"ViewLayer.Combined.B", 0},
                                                       {"ViewLayer.Combined.G", HALF_SRGB_128},
                                                       {"ViewLayer.Combined.R", HALF_ONE},
                                                       {"ViewLayer.Depth.Z", 0}}};
    check_exr(&blender, 1, 0xff0080ff, "layer \"ViewLayer.AO\", layer \"ViewLayer.Depth\"");
    static const exr_file_part plain = {
        .channels = {{"A", HALF_HALF}, {"G", HALF_HALF}, {"Z", 0}, {"beauty.R", HALF_ONE}}};
    check_exr(&plain, 1, 0x8000ff00, "channel \"Z\", layer \"beauty\"");
    check_exr(&(exr_file_part){.channels = {{"Z", HALF_SRGB_128}}}, 1, 0xff808080, "");
    check_exr(&(exr_file_part){.channels = {{"N.X", HALF_ONE}, {"N.Y", 0}, {"N.Z", HALF_ONE}}}, 1, 0xffff00ff, "");
    static const exr_file_part parts[] = {
        {"depth", {{"Z", 0}}}, {"diffuse", {{"R", HALF_ONE}}}, {"rgba", {{"B", HALF_ONE}}}};
    check_exr(parts, 3, BLUE, "part \"depth\", part \"diffuse\"");
    sweep_image(exr_generate(parts, 2, 0));
    assert_refused_as(exr_generate(&plain, 1, 10), WEIR_UNSUPPORTED, "HTJ2K");
}

/* Colours of 2, which clip to the primaries. */
#define RGBE_RED 128, 0, 0, 130
#define RGBE_GREEN 0, 128, 0, 130
#define RGBE_BLUE 0, 0, 128, 130

TEST(a_radiance_scanline_may_be_plain_or_have_runs_of_texels_or_of_bytes) {
    assert_texels(radiance_generate("-Y 1 +X 3", BYTES(RGBE_RED, 110, 110, 110, 127, 9, 9, 9, 0)), RED, 0xff808080,
                  0xff000000);
    blob texel_runs = radiance_generate("-Y 1 +X 4", BYTES(RGBE_GREEN, 1, 1, 1, 2, RGBE_BLUE));
    assert_texels(texel_runs, GREEN, GREEN, GREEN, BLUE);
    blob byte_runs =
        radiance_generate("-Y 1 +X 8", BYTES(2, 2, 0, 8, 2, 128, 0, 134, 0, 136, 0, 129, 0, 135, 128, 136, 130));
    assert_texels(byte_runs, RED, BLUE, BLUE, BLUE, BLUE, BLUE, BLUE, BLUE);
    sweep_image(texel_runs);
    sweep_image(byte_runs);
    assert_refused_as(radiance_generate("-Y 1 +X 2", BYTES(RGBE_RED, 1, 1, 1, 2)), WEIR_DAMAGED, "a run");
    assert_refused_as(radiance_generate("-Y 1 +X 8", BYTES(2, 2, 0, 8, 137, 0)), WEIR_DAMAGED, "a run");
    assert_refused_as(radiance_generate("-Y 1 +Y 1", BYTES(RGBE_RED)), WEIR_DAMAGED, "no size");
}

TEST(a_radiance_image_is_turned_as_its_axes_say) {
    blob texels = BYTES(RGBE_RED, RGBE_GREEN, RGBE_BLUE, 0, 0, 0, 0);
    const uint32_t black = 0xff000000;
    assert_texels(radiance_generate("-Y 2 +X 2", texels), RED, GREEN, BLUE, black);
    assert_texels(radiance_generate("-Y 2 -X 2", texels), GREEN, RED, black, BLUE);
    assert_texels(radiance_generate("+Y 2 +X 2", texels), BLUE, black, RED, GREEN);
    assert_texels(radiance_generate("+Y 2 -X 2", texels), black, BLUE, GREEN, RED);
    assert_texels(radiance_generate("+X 2 -Y 2", texels), RED, BLUE, GREEN, black);
    assert_texels(radiance_generate("+X 2 +Y 2", texels), GREEN, black, RED, BLUE);
    assert_texels(radiance_generate("-X 2 -Y 2", texels), BLUE, RED, black, GREEN);
    assert_texels(radiance_generate("-X 2 +Y 2", texels), black, GREEN, BLUE, RED);
}

TEST(a_long_list_of_losses_is_cut_between_items) {
    weir_image_facts facts = {0};
    for (int i = 0; i < 100; i++)
        weir_image_drop(&facts, "layer %d.", i);
    assert_string_equal(facts.dropped + strlen(facts.dropped) - strlen("., and more"), "., and more");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bmp_of_any_header_and_direction_gives_its_texels),
        cmocka_unit_test(a_bmp_has_alpha_only_if_it_declares_and_uses_it),
        cmocka_unit_test(a_wide_bmp_is_the_same_at_every_simd_level),
        cmocka_unit_test(a_bmp_s_runs_literals_and_jumps_are_followed),
        cmocka_unit_test(a_tga_s_descriptor_and_extension_say_whether_it_has_alpha),
        cmocka_unit_test(a_tga_s_colour_map_may_start_anywhere_or_be_unused),
        cmocka_unit_test(an_exr_gives_its_finished_picture_and_lists_its_other_layers),
        cmocka_unit_test(a_radiance_scanline_may_be_plain_or_have_runs_of_texels_or_of_bytes),
        cmocka_unit_test(a_radiance_image_is_turned_as_its_axes_say),
        cmocka_unit_test(a_long_list_of_losses_is_cut_between_items),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
