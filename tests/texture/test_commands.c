/* `weir convert`, and the options on images that it shares with `weir bake`. */
#include "support/program.h"
#include "texels.h"
#include "texture/jpeg_files.h"

#include <vips/vips.h>

static picture convert_corpus(const char *name, const char *option) {
    char path[1024];
    corpus_path(path, text("textures/%s", name));
    assert_int_equal(WEIR("convert", path, "-o", scratch("out.png"), option).status, 0);
    return read_png(scratch("out.png"));
}

static picture corpus_picture(const char *name) {
    char path[1024];
    corpus_path(path, text("textures/%s", name));
    return read_png(path);
}

TEST(textures_become_their_pictures) {
    assert_int_equal(worst_difference(convert_corpus("image-dds/DX10_BC7_UNORM_SRGB.dds", NULL),
                                      corpus_picture("image-dds/DX10_BC7_UNORM_SRGB.png")),
                     0);
    assert_in_range(worst_difference(convert_corpus("image-dds/DX10_BC6H_UF16.dds", NULL),
                                     corpus_picture("image-dds/DX10_BC6H_UF16.png")),
                    0, 1);
    assert_true(psnr(convert_corpus("image-dds/DX9_BC3n_DXT5nm.dds", "--dxt5nm"),
                     corpus_picture("image-dds/DX9_BC3n_DXT5nm.png")) > 40);
}

TEST(a_bottom_up_file_is_turned_upright_unless_taken_as_stored) {
    char path[1024];
    corpus_path(path, "textures/ktx-cts/orient-up-metadata.ktx2");
    blob file = read_file(path);
    size_t at = 0;
    while (memcmp(file.bytes + at, "tion\0rd", 7) != 0)
        assert_true(++at + 7 < file.size);
    file.bytes[at + 6] = 'u';
    const char *up = write_file(scratch("up.ktx2"), file.bytes, file.size);
    assert_int_equal(WEIR("convert", up, "-o", scratch("stored.png"), "--as-stored").status, 0);
    picture stored = read_png(scratch("stored.png")),
            upright = baked_level(up, &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS}, 0);
    assert_int_equal(worst_difference(stored, corpus_picture("ktx-cts/orient-up-metadata.png")), 0);
    for (uint32_t y = 0; y < stored.height; y++)
        assert_memory_equal(pixel_at(upright, 0, y), pixel_at(stored, 0, stored.height - 1 - y), 4 * stored.width);
}

TEST(each_format_is_written_with_all_its_mips) {
    const char *source = write_png(scratch("flat.png"), picture_flat(70, 9, 0xff4080c0)),
               *dds = scratch("flat.dds");
    static const struct {
        const char *name;
        uint32_t texel;
    } formats[] = {
        {"bc1", 0xff4080c0}, {"bc3", 0xff4080c0}, {"bc4", 0xffc0c0c0}, {"bc5", 0xff0080c0}, {"bc7", 0xff4080c0}};
    for (size_t i = 0; i < WEIR_COUNT(formats); i++) {
        assert_contains(WEIR("convert", source, "-o", dds, "--format", formats[i].name, "--json").out,
                        formats[i].name);
        outcome back = WEIR("convert", dds, "-o", scratch("mip.png"), "--mip", "5", "--json");
        assert_int_equal(json_number(back.out, "width"), 2);
        assert_int_equal(json_number(back.out, "source_mips"), 7);
        assert_texel_near(texel_at(read_png(scratch("mip.png")), 1, 0), formats[i].texel, 2);
    }
}

TEST(bake_takes_a_meaning_and_a_wrap_for_each_axis) {
    const char *source = write_png(scratch("lone.png"), picture_generate(40, 40, 1)), *pack = scratch("lone.weir");
    assert_int_equal(WEIR("bake", source, "-o", pack, "--meaning", "normal", "--wrap", "mirror,repeat").status, 0);
    texture_probe probe = probe_open(pack, "lone", (weir_sampler_desc){0});
    assert_int_equal(probe.info.format, WEIR_FORMAT_BC5);
    assert_int_equal(probe.info.wrap[0], WEIR_WRAP_MIRROR);
    assert_int_equal(probe.info.wrap[1], WEIR_WRAP_REPEAT);
    probe_close(&probe);
    assert_int_equal(WEIR("bake", source, "-o", pack, "--wrap", "mirror,").status, 2);
    assert_int_equal(WEIR("convert", source, "-o", scratch("lone.jpg")).status, 2);
    assert_contains(WEIR("convert", source, "-o", source).err, "would overwrite");
}

TEST(a_jpeg_with_stray_bytes_becomes_the_same_png_as_a_clean_one) {
    blob clean = jpeg_generate(), stray = jpeg_add_stray_bytes(clean);
    const char *sources[] = {write_file(scratch("clean.jpg"), clean.bytes, clean.size),
                             write_file(scratch("stray.jpg"), stray.bytes, stray.size)};
    picture converted[2];
    for (int i = 0; i < 2; i++) {
        assert_int_equal(WEIR("convert", sources[i], "-o", scratch("out.png")).status, 0);
        converted[i] = read_png(scratch("out.png"));
    }
    assert_int_equal(worst_difference(converted[0], converted[1]), 0);
}

TEST(libvips_s_warnings_are_not_printed) {
    blob clean = read_file(write_png(scratch("whole.png"), picture_generate(200, 150, 1)));
    const char *source = write_file(scratch("cut.png"), clean.bytes, clean.size / 2);
    outcome runs[] = {WEIR("bake", source, "-o", scratch("cut.weir")),
                      WEIR("convert", source, "-o", scratch("cut.dds"))};
    for (int i = 0; i < 2; i++) {
        assert_contains(runs[i].err, "truncated or damaged");
        assert_string_equal(strchr(runs[i].err, '\n'), "\n");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(textures_become_their_pictures),
        cmocka_unit_test(a_bottom_up_file_is_turned_upright_unless_taken_as_stored),
        cmocka_unit_test(each_format_is_written_with_all_its_mips),
        cmocka_unit_test(bake_takes_a_meaning_and_a_wrap_for_each_axis),
        cmocka_unit_test(a_jpeg_with_stray_bytes_becomes_the_same_png_as_a_clean_one),
        cmocka_unit_test(libvips_s_warnings_are_not_printed),
    };
    return VIPS_INIT("test") || cmocka_run_group_tests(tests, NULL, NULL);
}
