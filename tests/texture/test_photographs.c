/* Colour profiles in every format, JPEG as cameras write it, and animations. Texels are written 0xAABBGGRR. */
#include "texture/bitmap_files.h"
#include "texture/decoding.h"
#include "texture/jpeg_files.h"
#include "texture/texels.h"
#include "texture/tiff_files.h"

#include <lcms2.h>
#include <vips/vips.h>
#include <zlib.h>

static blob save_profile(cmsHPROFILE profile) {
    cmsUInt32Number size = 0;
    assert_true(cmsSaveProfileToMem(profile, NULL, &size));
    uint8_t *bytes = keep(size, 1);
    assert_true(cmsSaveProfileToMem(profile, bytes, &size));
    cmsCloseProfile(profile);
    return (blob){bytes, size};
}

/* Of linear light, in grey or with sRGB's primaries. */
static blob linear_profile(bool grey) {
    static const cmsCIExyY white = {0.3127, 0.3290, 1};
    static const cmsCIExyYTRIPLE primaries = {{0.64, 0.33, 1}, {0.3, 0.6, 1}, {0.15, 0.06, 1}};
    cmsToneCurve *line = cmsBuildGamma(NULL, 1);
    blob profile =
        save_profile(grey ? cmsCreateGrayProfile(cmsD50_xyY(), line)
                          : cmsCreateRGBProfile(&white, &primaries, (cmsToneCurve *[]){line, line, line}));
    cmsFreeToneCurve(line);
    return profile;
}

static blob insert(blob file, size_t at, blob part) {
    blob joined = {keep(file.size + part.size, 1), file.size + part.size};
    memcpy(joined.bytes, file.bytes, at);
    memcpy(joined.bytes + at, part.bytes, part.size);
    memcpy(joined.bytes + at + part.size, file.bytes + at, file.size - at);
    return joined;
}

/* After the header. libpng would refuse to write a profile that does not fit. */
static blob add_png_chunk(blob png, const char *name, blob data) {
    enum { AFTER_HEADER = 33 };
    blob chunk = insert(BYTES(0, 0, (uint8_t)(data.size >> 8), (uint8_t)data.size, [11] = 0), 8, data);
    memcpy(chunk.bytes + 4, name, 4); /* NOLINT(bugprone-not-null-terminated-result) */
    uint32_t crc = __builtin_bswap32((uint32_t)crc32(0, chunk.bytes + 4, (uInt)data.size + 4));
    memcpy(chunk.bytes + 8 + data.size, &crc, 4);
    return insert(png, AFTER_HEADER, chunk);
}

static blob add_png_profile(blob png, blob profile) {
    uint8_t data[4096] = "p";
    uLongf size = sizeof data - 3;
    assert_int_equal(compress2(data + 3, &size, profile.bytes, profile.size, 0), Z_OK);
    return add_png_chunk(png, "iCCP", (blob){data, size + 3});
}

static blob add_jpeg_segment(blob jpeg, uint8_t marker, blob data) {
    return insert(jpeg, 2,
                  insert(data, 0, BYTES(0xff, marker, (uint8_t)((data.size + 2) >> 8), (uint8_t)(data.size + 2))));
}

static blob add_jpeg_profile(blob jpeg, blob profile) {
    return add_jpeg_segment(jpeg, 0xe2, insert(profile, 0, (blob){(uint8_t *)"ICC_PROFILE\0\1\1", 14}));
}

static blob encode(VipsImage *image, const char *suffix) {
    void *bytes;
    size_t size;
    assert_false(vips_image_write_to_buffer(image, suffix, &bytes, &size, NULL));
    blob file = {memcpy(keep(size, 1), bytes, size), size};
    g_free(bytes);
    g_object_unref(image);
    return file;
}

/* 16 by 16 texels of one colour. */
static blob flat_file(const char *suffix, VipsInterpretation space, const double *samples, int bands) {
    bool deep = space == VIPS_INTERPRETATION_RGB16 || space == VIPS_INTERPRETATION_GREY16;
    VipsImage *black, *typed, *tagged;
    assert_false(vips_black(&black, 16, 16, NULL));
    assert_false(vips_cast(black, &typed, deep ? VIPS_FORMAT_USHORT : VIPS_FORMAT_UCHAR, NULL));
    VipsImage *filled = vips_image_new_from_image(typed, samples, bands);
    assert_false(vips_copy(filled, &tagged, "interpretation", space, NULL));
    g_object_unref(black);
    g_object_unref(typed);
    g_object_unref(filled);
    return encode(tagged, suffix);
}

#define FLAT(suffix, space, ...)                                                                                   \
    flat_file(suffix, VIPS_INTERPRETATION_##space, (double[]){__VA_ARGS__},                                        \
              sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static void assert_flat(blob file, uint32_t expected, const char *dropped) {
    decoded result = decode_everywhere(file);
    assert_texel_near(texel_at(result.image, 0, 0), expected, 1);
    assert_int_equal(texel_at(result.image, 0, 0) >> 24, expected >> 24);
    assert_string_equal(result.facts.dropped, dropped);
}

/* In sRGB, linear 55/255 is 128, and 199/65535 is 10. */
TEST(a_profile_changes_colour_at_full_depth_and_never_alpha) {
    blob rgb = linear_profile(false), grey = linear_profile(true);
    for (int interlaced = 0; interlaced < 2; interlaced++) {
        const char *png = interlaced ? ".png[strip,interlace]" : ".png[strip]";
        assert_flat(add_png_profile(FLAT(png, RGB16, 14146, 199, 14146, 32896), rgb), 0x80800a80, "");
        assert_flat(add_png_profile(FLAT(png, sRGB, 55, 0, 255, 77), rgb), 0x4dff0080, "");
        assert_flat(add_png_profile(FLAT(png, GREY16, 199, 32896), grey), 0x800a0a0a, "");
        assert_flat(add_png_profile(FLAT(png, B_W, 55, 77), grey), 0x4d808080, "");
    }
    assert_flat(add_jpeg_profile(FLAT(".jpg[strip]", B_W, 55), grey), 0xff808080, "");
    assert_flat(add_jpeg_profile(FLAT(".jpg[strip]", sRGB, 55, 55, 55), rgb), 0xff808080, "");
    assert_flat(bmp_generate(
                    (bmp_file){124, 1, 1, 32, 3, BYTES(255, 0, 55, 77), {0xff0000, 0xff00, 0xff, 0xff000000}, rgb}),
                0x4dff0080, "");
    assert_flat(
        tiff_generate((tiff_file){PHOTOMETRIC_RGB, 4, 16, .extra = "1", .profile = rgb, {7073, 100, 7073, 32768}}),
        0x80800a80, "");
    assert_flat(tiff_generate((tiff_file){PHOTOMETRIC_RGB, 3, .nodata = "55", .profile = rgb, {55, 55, 55}}),
                0x808080, "");
    assert_flat(tiff_generate((tiff_file){PHOTOMETRIC_PALETTE, 1, .profile = rgb, {1}}), 0xff0000ff, "");
    sweep_image(add_png_profile(FLAT(".png[strip]", GREY16, 0, 0), grey));
}

TEST(a_profile_that_does_not_fit_is_ignored) {
    const char *unfit = "a colour profile that does not fit its channels";
    blob rgb = linear_profile(false), grey = linear_profile(true);
    assert_flat(add_jpeg_profile(FLAT(".jpg[strip]", B_W, 100), rgb), 0xff646464, unfit);
    assert_flat(add_jpeg_profile(FLAT(".jpg[strip]", sRGB, 100, 100, 100), grey), 0xff646464, unfit);
    assert_flat(add_jpeg_profile(FLAT(".jpg[strip]", CMYK, 0, 0, 0, 0), rgb), 0xffffffff, unfit);
    assert_flat(add_png_profile(FLAT(".png[strip]", B_W, 100, 77), rgb), 0x4d646464, unfit);
    assert_flat(tiff_generate((tiff_file){PHOTOMETRIC_RGB, 3, .profile = grey, {1, 2, 3}}), 0xff030201, unfit);
    memcpy(rgb.bytes + 16, (char[]){'C', 'M', 'Y', 'K'}, 4);
    assert_flat(add_png_profile(FLAT(".png[strip]", RGB16, 65535, 0, 0, 32896), rgb), 0x800000ff, unfit);
    grey.size = 140; /* its header, and no curve */
    assert_flat(add_jpeg_profile(FLAT(".jpg[strip]", B_W, 100), grey), 0xff646464, "");
}

static size_t find_marker(blob jpeg, uint8_t marker) {
    size_t at = 0;
    while (jpeg.bytes[at] != 0xff || jpeg.bytes[at + 1] != marker)
        assert_in_range(++at, 0, jpeg.size - 2);
    return at;
}

/* A big-endian TIFF directory of one short. */
#define ONE_TAG(tag, value)                                                                                        \
    'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1, (tag) / 256, (tag) % 256, 0, 3, 0, 0, 0, 1, 0, value, 0, 0, 0, 0, 0, 0

TEST(a_phone_s_jpeg_reads_as_a_clean_one) {
    blob file = jpeg_generate();
    picture clean = decode_everywhere(file).image;
    file.bytes[find_marker(file, 0xda) + 12] = 0; /* the scan's last coefficient, which should be 63 */
    assert_int_equal(worst_difference(decode_everywhere(file).image, clean), 0);
    file.size -= 2; /* the end marker */
    assert_int_equal(worst_difference(decode_everywhere(file).image, clean), 0);

    file = add_jpeg_segment(file, 0xe1, BYTES('E', 'x', 'i', 'f', 0, 0, ONE_TAG(274, 6)));
    decoded turned = decode_everywhere(add_jpeg_segment(file, 0xe2, BYTES('M', 'P', 'F', 0, ONE_TAG(0xb001, 2))));
    assert_int_equal(texel_at(turned.image, clean.height - 1, 9), texel_at(clean, 9, 0));
    assert_contains(turned.facts.dropped, "further pictures");
}

TEST(a_jpeg_that_is_not_read_is_refused_by_its_cause) {
    blob file = jpeg_generate();
    assert_refused_as((blob){file.bytes, file.size - 100}, WEIR_DAMAGED, "the JPEG image is truncated");
    size_t frame = find_marker(file, 0xc0);
    file.bytes[frame + 1] = 0xc5;
    assert_refused_as(file, WEIR_UNSUPPORTED, "hierarchical");
    file.bytes[frame + 1] = 0xc1;
    file.bytes[frame + 4] = 12;
    assert_refused_as(file, WEIR_UNSUPPORTED, "12 bits");
    sweep_image(FLAT(".jpg[strip]", sRGB, 200, 100, 0));
    sweep_image(FLAT(".jpg[strip,interlace]", sRGB, 201, 100, 7));
}

TEST(later_frames_are_listed_and_a_png_is_turned_too) {
    blob png = FLAT(".png[strip]", sRGB, 255, 0, 0);
    blob first_frame = BYTES([7] = 16, [11] = 16, [25] = 0);
    assert_flat(add_png_chunk(add_png_chunk(png, "fcTL", first_frame), "acTL", BYTES([3] = 3, [7] = 0)), 0xff0000ff,
                "2 later frames of its animation");
    picture frames = picture_generate(16, 32, 1);
    VipsImage *image = vips_image_new_from_memory(frames.rgba, (size_t)16 * 32 * 4, 16, 32, 4, VIPS_FORMAT_UCHAR);
    assert_flat(encode(image, ".webp[lossless,page_height=16]"), texel_at(frames, 0, 0),
                "1 later frame of its animation");
    blob turned = add_png_chunk(read_file(write_png(scratch("tall.png"), frames)), "eXIf", BYTES(ONE_TAG(274, 8)));
    assert_int_equal(texel_at(decode_everywhere(turned).image, 31, 15), texel_at(frames, 0, 31));
}

TEST(an_image_of_another_format_is_named) {
    assert_refused_as(BYTES('G', 'I', 'F', '8', '9', 'a'), WEIR_UNSUPPORTED, "it is a GIF image");
    assert_refused_as(BYTES(0, 0, 0, 12, 'j', 'P', ' ', ' '), WEIR_UNSUPPORTED, "it is a JPEG 2000 image");
}

TEST(a_tiff_of_jpeg_2000_is_left_to_libvips) {
    if (!vips_type_find("VipsOperation", "jp2kload"))
        skip();
    blob file = FLAT(".tif[tile,tile_width=64,tile_height=64,compression=jp2k,lossless]", B_W, 100);
    assert_flat(file, 0xff646464, "");
    assert_ptr_equal(decode(file, WEIR_SIMD_BEST).reader, &weir_libvips_reader);
}

static void ignore_warning(const char *domain, GLogLevelFlags level, const char *message, void *user) {
    (void)domain, (void)level, (void)message, (void)user;
}

int main(void) {
    g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING, ignore_warning, NULL); /* one for each cut of a sweep */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_changes_colour_at_full_depth_and_never_alpha),
        cmocka_unit_test(a_profile_that_does_not_fit_is_ignored),
        cmocka_unit_test(a_phone_s_jpeg_reads_as_a_clean_one),
        cmocka_unit_test(a_jpeg_that_is_not_read_is_refused_by_its_cause),
        cmocka_unit_test(later_frames_are_listed_and_a_png_is_turned_too),
        cmocka_unit_test(an_image_of_another_format_is_named),
        cmocka_unit_test(a_tiff_of_jpeg_2000_is_left_to_libvips),
    };
    return VIPS_INIT("test") || cmocka_run_group_tests(tests, NULL, NULL);
}
