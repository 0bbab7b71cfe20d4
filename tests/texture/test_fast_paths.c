/* The PNG and JPEG readers that bypass libvips, against libpng's writer and libvips's own decoding. */
#include "texture/decoding.h"
#include "texture/jpeg_files.h"
#include "texture/png_files.h"
#include "texture/texels.h"

#include <png.h>
#include <vips/vips.h>

static void assert_decodes(blob file, weir_simd simd, const weir_image_reader *reader, picture expected) {
    decoded result = decode(file, simd);
    assert_int_equal(result.status, WEIR_OK);
    assert_ptr_equal(result.reader, reader);
    assert_int_equal(worst_difference(result.image, expected), 0);
}

TEST(every_png_filter_and_colour_type_decodes_at_every_simd_level) {
    static const uint32_t sizes[][2] = {{1, 9}, {67, 21}};
    for (int kind = 0; kind < PNG_KINDS; kind++) {
        for (int filter = PNG_FILTER_NONE; filter <= PNG_FILTER_PAETH; filter *= 2) {
            for (size_t i = 0; i < WEIR_COUNT(sizes); i++) {
                picture texels;
                blob file = read_file(write_noise_png(kind, filter, sizes[i][0], sizes[i][1], &texels));
                for (weir_simd simd = WEIR_SIMD_BASELINE; simd <= WEIR_SIMD_AVX512; simd++)
                    assert_decodes(file, simd, &weir_png_reader, texels);
            }
        }
    }
}

TEST(a_png_s_filters_carry_from_one_inflated_band_to_the_next) {
    picture texels;
    blob file = read_file(write_noise_png(7, PNG_FILTER_PAETH, 700, 150, &texels));
    assert_decodes(file, WEIR_SIMD_BEST, &weir_png_reader, texels);
    file = read_file(write_noise_png(7, PNG_FILTER_PAETH, 40000, 3, &texels));
    assert_decodes(file, WEIR_SIMD_BEST, &weir_png_reader, texels);
}

TEST(a_png_that_is_cut_or_changed_anywhere_is_refused_or_right) {
    picture texels;
    blob file = read_file(write_noise_png(4, PNG_ALL_FILTERS, 7, 9, &texels));
    size_t refusals = 0;
    for (size_t trial = 1; trial < 2 * file.size; trial++) {
        /* Odd trials flip a bit of byte `at`, and even ones cut the file there. */
        size_t at = trial / 2;
        uint8_t flip = trial % 2;
        file.bytes[at] ^= flip;
        decoded result = decode((blob){file.bytes, flip ? file.size : at}, WEIR_SIMD_BEST);
        file.bytes[at] ^= flip;
        refusals += result.status != WEIR_OK;
        if (result.status == WEIR_OK)
            assert_int_equal(worst_difference(result.image, texels), 0);
    }
    assert_in_range(refusals, file.size, 2 * file.size);
}

/* A JPEG of the photograph, and what libvips reads from it. */
static blob make_jpeg(int bands, VipsForeignSubsample subsample, picture *expected) {
    picture image = picture_generate(75, 45, 1);
    VipsImage *rgba = vips_image_new_from_memory(image.rgba, (size_t)75 * 45 * 4, 75, 45, 4, VIPS_FORMAT_UCHAR);
    VipsImage *extracted;
    const char *path = scratch("photo.jpg");
    assert_false(vips_extract_band(rgba, &extracted, 0, "n", bands, NULL));
    VipsImage *plain;
    assert_false(vips_copy(extracted, &plain, "interpretation",
                           bands == 1 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB, NULL));
    assert_false(vips_jpegsave(plain, path, "subsample_mode", subsample, NULL));
    blob file = read_file(path);
    VipsImage *read = vips_image_new_from_buffer(file.bytes, file.size, "", NULL);
    assert_false(vips_pngsave(read, scratch("photo.png"), NULL));
    *expected = read_png(scratch("photo.png"));
    VipsImage *made[] = {rgba, extracted, plain, read};
    for (size_t i = 0; i < WEIR_COUNT(made); i++)
        g_object_unref(made[i]);
    return file;
}

TEST(a_jpeg_gives_the_texels_that_libvips_does) {
    for (int kind = 0; kind < 3; kind++) {
        picture expected;
        blob file =
            make_jpeg(kind ? 3 : 1, kind == 2 ? VIPS_FOREIGN_SUBSAMPLE_ON : VIPS_FOREIGN_SUBSAMPLE_OFF, &expected);
        assert_decodes(file, WEIR_SIMD_BEST, &weir_jpeg_reader, expected);
        file.size -= 200;
        assert_int_equal(decode(file, WEIR_SIMD_BEST).status, WEIR_DAMAGED);
    }
}

TEST(a_jpeg_with_stray_bytes_between_its_markers_still_reads) {
    picture expected;
    blob clean = make_jpeg(3, VIPS_FOREIGN_SUBSAMPLE_ON, &expected);
    assert_decodes(jpeg_add_stray_bytes(clean), WEIR_SIMD_BEST, &weir_jpeg_reader, expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_png_filter_and_colour_type_decodes_at_every_simd_level),
        cmocka_unit_test(a_png_s_filters_carry_from_one_inflated_band_to_the_next),
        cmocka_unit_test(a_png_that_is_cut_or_changed_anywhere_is_refused_or_right),
        cmocka_unit_test(a_jpeg_gives_the_texels_that_libvips_does),
        cmocka_unit_test(a_jpeg_with_stray_bytes_between_its_markers_still_reads),
    };
    return VIPS_INIT("test") || cmocka_run_group_tests(tests, NULL, NULL);
}
