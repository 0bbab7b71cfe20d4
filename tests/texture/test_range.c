/* Conversions to BC6H, which keep an image's whole range in every mip. */
#include "codec/halves.h"
#include "texture/bitmap_files.h"
#include "texture/texels.h"
#include "texture/tiff_files.h"

#include <weir/container.h>
#include <weir/convert.h>

enum { HALF_512 = 0x6000 };

static weir_error error;
static const char *notices;

static weir_convert_desc to_bc6h(blob file) {
    return (weir_convert_desc){write_file(scratch("image"), file.bytes, file.size), scratch("image.dds"),
                               .dds = true, .format = WEIR_BLOCK_BC6H, .log = log_into(&notices)};
}

typedef struct light {
    uint32_t width, height;
    uint16_t (*texels)[4];
} light;

static light convert(weir_convert_desc desc, uint32_t level) {
    assert_ok(weir_convert(&desc, NULL, &error));
    blob dds = read_file(desc.output);
    weir_container *container;
    assert_ok(weir_container_open(&(weir_container_desc){.bytes = dds.bytes, dds.size}, &container, &error));
    const weir_container_info *info = weir_container_describe(container);
    assert_int_equal(info->block_format, desc.format);
    light image = {.width = WEIR_MAX(info->width >> level, 1), WEIR_MAX(info->height >> level, 1)};
    image.texels = keep((size_t)image.width * image.height, sizeof *image.texels);
    weir_container_band band = {level, .texels = WEIR_TEXELS_RGBA16F};
    assert_ok(weir_container_decode(container, &band, image.texels, &error));
    weir_container_close(container);
    return image;
}

/* Within 2%, which allows for the steps of BC6H. */
static void assert_light(light image, uint32_t x, uint32_t y, int channel, double expected) {
    double value = half_value(image.texels[(size_t)y * image.width + x][channel]);
    if (fabs(value - expected) > 0.02 * fabs(expected) + 1e-4)
        fail_msg("channel %d at %u, %u is %g and not %g", channel, x, y, value, expected);
}

/* Red doubles every 16 texels to the right, and green every 16 down. Blue is negative. */
static double paint_exposures(uint32_t x, uint32_t y, uint32_t sample) {
    return sample == 2 ? -3 : ldexp(1, (int)((sample ? y : x) / 16) - 6);
}

static blob exposures(uint16_t orientation) {
    return tiff_generate((tiff_file){PHOTOMETRIC_RGB, 3, 32, SAMPLEFORMAT_IEEEFP, .orientation = orientation,
                                     .width = 320, 288, .tile = 48, .paint = paint_exposures});
}

TEST(floats_keep_their_range_over_several_tiles_and_mips_at_every_simd_level) {
    weir_convert_desc desc = to_bc6h(exposures(0));
    for (desc.simd = WEIR_SIMD_BEST; desc.simd <= WEIR_SIMD_AVX512; desc.simd++) {
        for (uint32_t level = 0; level < 3; level++) {
            light image = convert(desc, level);
            for (uint32_t y = 0; y < image.height; y += 3)
                for (uint32_t x = 0; x < image.width; x += 3)
                    for (int c = 0; c < 3; c++)
                        assert_light(image, x, y, c, fmax(paint_exposures(x << level, y << level, (uint32_t)c), 0));
        }
    }
    assert_string_equal(notices, "");
}

TEST(the_last_mip_holds_the_mean_light_and_a_signed_file_its_sign) {
    weir_convert_desc desc = to_bc6h(exposures(0));
    desc.format = WEIR_BLOCK_BC6H_SIGNED;
    light last = convert(desc, 8);
    assert_light(last, 0, 0, 0, (ldexp(1, 14) - ldexp(1, -6)) / 20);
    assert_light(last, 0, 0, 1, (ldexp(1, 12) - ldexp(1, -6)) / 18);
    assert_light(last, 0, 0, 2, -3);
}

TEST(a_turned_image_comes_out_upright) {
    light mirrored = convert(to_bc6h(exposures(ORIENTATION_TOPRIGHT)), 0);
    assert_light(mirrored, 0, 0, 0, 8192);
    light turned = convert(to_bc6h(exposures(ORIENTATION_RIGHTTOP)), 0);
    assert_int_equal(turned.width, 288);
    assert_light(turned, 0, 319, 0, 8192);
    assert_light(turned, 0, 319, 1, 2048);
}

TEST(radiance_exr_and_bc6h_itself_are_sources) {
    weir_convert_desc desc = to_bc6h(radiance_generate("-Y 1 +X 2", BYTES(200, 100, 0, 140, 1, 1, 1, 1)));
    assert_light(convert(desc, 0), 1, 0, 0, 3208);
    assert_light(convert(to_bc6h(read_file(desc.output)), 0), 1, 0, 1, 1608);
    exr_file_part part = {.channels = {{"A", HALF_HALF}, {"R", HALF_512}}};
    assert_light(convert(to_bc6h(exr_generate(&part, 1, 0)), 0), 7, 7, 0, 1024);
    assert_contains(notices, "alpha is dropped");
}

TEST(tiles_of_a_udim_set_keep_their_range) {
    for (int i = 1; i <= 2; i++) {
        blob tile = exr_generate(&(exr_file_part){.channels = {{"Y", (uint16_t)(HALF_512 + (i << 10))}}}, 1, 0);
        write_file(scratch(text("sky.100%d.exr", i)), tile.bytes, tile.size);
    }
    weir_convert_desc desc = {scratch("sky.<UDIM>.exr"), scratch("sky.dds"), .dds = true,
                              .format = WEIR_BLOCK_BC6H};
    light image = convert(desc, 0);
    assert_light(image, 0, 0, 1, 1024);
    assert_light(image, image.width - 1, 0, 1, 2048);
}

TEST(whole_numbers_become_linear_light_unless_they_are_data) {
    blob deep = tiff_generate((tiff_file){PHOTOMETRIC_MINISBLACK, 1, 16, .hole = {300}, .rest = {32768}});
    weir_convert_desc desc = to_bc6h(deep);
    assert_light(convert(desc, 0), 40, 30, 0, 0.214);
    desc.image.meaning = WEIR_IMAGE_DATA;
    assert_light(convert(desc, 0), 0, 0, 2, 300 / 65535.0);
    assert_string_equal(notices, "");
    desc = to_bc6h(bmp_generate((bmp_file){40, 1, 1, 24, .pixels = BYTES(0, 128, 255, 0)}));
    assert_light(convert(desc, 0), 0, 0, 0, 1);
    assert_light(convert(desc, 0), 0, 0, 1, 0.216);
    desc.image.meaning = WEIR_IMAGE_NORMAL;
    assert_int_equal(weir_convert(&desc, NULL, &error), WEIR_INVALID);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_keep_their_range_over_several_tiles_and_mips_at_every_simd_level),
        cmocka_unit_test(the_last_mip_holds_the_mean_light_and_a_signed_file_its_sign),
        cmocka_unit_test(a_turned_image_comes_out_upright),
        cmocka_unit_test(radiance_exr_and_bc6h_itself_are_sources),
        cmocka_unit_test(tiles_of_a_udim_set_keep_their_range),
        cmocka_unit_test(whole_numbers_become_linear_light_unless_they_are_data)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
