/* Every kind of image file, baked without loss and read back. */
#include "base/file.h"
#include "texels.h"

#include <ImfCRgbaFile.h>
#include <tiffio.h>
#include <unistd.h>
#include <vips/vips.h>
#include <weir/container.h>
#include <weir/convert.h>

static const weir_bake_desc LOSSLESS = {.quality = WEIR_QUALITY_LOSSLESS};

static VipsImage *wrap_picture(picture image) {
    return vips_image_new_from_memory(image.rgba, (size_t)4 * image.width * image.height, (int)image.width,
                                      (int)image.height, 4, VIPS_FORMAT_UCHAR);
}

/* `name` may end in the saver's [options]. */
static const char *save(VipsImage *image, const char *name) {
    if (vips_image_write_to_file(image, scratch(name), NULL))
        fail_msg("%s", vips_error_buffer());
    g_object_unref(image);
    return scratch(text("%.*s", (int)strcspn(name, "["), name));
}

static VipsImage *in_space(picture image, VipsInterpretation space) {
    VipsImage *rgba = wrap_picture(image), *rgb, *converted;
    assert_false(vips_extract_band(rgba, &rgb, 0, "n", 3, NULL));
    assert_false(vips_colourspace(rgb, &converted, space, "source_space", VIPS_INTERPRETATION_sRGB, NULL));
    g_object_unref(rgba);
    g_object_unref(rgb);
    return converted;
}

static picture converted(const char *input, weir_image_options options) {
    weir_convert_desc desc = {input, scratch("converted.png"), .image = options};
    weir_error error;
    assert_ok(weir_convert(&desc, NULL, &error));
    return read_png(desc.output);
}

static uint32_t four_colours(uint32_t x, uint32_t y) {
    return (const uint32_t[]){0xff405aa0, 0xff60a070, 0xffa07860, 0xff909090}[x / 32 % 2 + y / 16 % 2 * 2];
}

static uint32_t greys(uint32_t x, uint32_t y) {
    return 0xff000000 | (x * 3 + y) % 256 * 0x010101;
}

TEST(each_format_and_variant_gives_its_texels_whatever_its_name) {
    static const struct {
        const char *name;
        VipsInterpretation space;
        int tolerance;
        const char *warning;
    } cases[] = {{"a.png[palette,dither=0]", VIPS_INTERPRETATION_sRGB, 0, NULL},
                 {"a.png[interlace]", VIPS_INTERPRETATION_sRGB, 0, NULL},
                 {"a.png", VIPS_INTERPRETATION_B_W, 0, NULL},
                 {"a.png", VIPS_INTERPRETATION_GREY16, 1, NULL},
                 {"a.png", VIPS_INTERPRETATION_RGB16, 1, NULL},
                 {"a.jpg[Q=98,interlace]", VIPS_INTERPRETATION_sRGB, 2, NULL},
                 {"a.jpg[Q=98]", VIPS_INTERPRETATION_CMYK, 12, NULL},
                 {"a.webp[lossless]", VIPS_INTERPRETATION_sRGB, 0, NULL},
                 {"a.tif[tile,compression=deflate]", VIPS_INTERPRETATION_sRGB, 0, NULL},
                 {"a.tif[bigtiff]", VIPS_INTERPRETATION_sRGB, 0, NULL},
                 {"a.tif", VIPS_INTERPRETATION_CMYK, 12, NULL},
                 {"a.tif", VIPS_INTERPRETATION_scRGB, 0, NULL}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        bool grey = cases[i].space == VIPS_INTERPRETATION_B_W || cases[i].space == VIPS_INTERPRETATION_GREY16;
        picture image = picture_paint(70, 150, grey ? greys : four_colours);
        const char *path = scratch(text("misnamed%zu.tga", i)), *lines;
        assert_false(rename(save(in_space(image, cases[i].space), cases[i].name), path));
        weir_bake_desc settings = {.quality = WEIR_QUALITY_LOSSLESS, .log = log_into(&lines)};
        int worst = worst_difference(baked_level(path, &settings, 0), image);
        if (worst > cases[i].tolerance)
            fail_msg("case %zu is off by %d", i, worst);
        if (cases[i].warning)
            assert_contains(lines, cases[i].warning);
        else
            assert_string_equal(lines, "");
        blob file = read_file(path);
        assert_contains(bake_refusal(write_file(scratch("cut"), file.bytes, WEIR_MIN(file.size / 2, 20000)), NULL,
                                     WEIR_DAMAGED),
                        "cut: ");
    }
}

TEST(a_lone_image_s_profile_and_orientation_count) {
    picture image = picture_paint(64, 32, four_colours);
    VipsImage *srgb = in_space(image, VIPS_INTERPRETATION_sRGB), *wide, *turned;
    assert_false(vips_icc_transform(srgb, &wide, "p3", "input_profile", "srgb", NULL));
    assert_false(vips_copy(srgb, &turned, NULL));
    g_object_unref(srgb);
    const char *path = save(wide, "wide.png"), *lines;
    assert_in_range(worst_difference(baked_level(path, NULL, 0), image), 0, 3);
    picture stored = converted(path, (weir_image_options){.as_stored = true});
    assert_in_range(worst_difference(stored, image), 6, 255);
    weir_bake_desc exact = {.quality = WEIR_QUALITY_LOSSLESS, .log = log_into(&lines)};
    assert_int_equal(worst_difference(baked_level(path, &exact, 0), stored), 0);
    assert_contains(lines, "profile is dropped");

    vips_image_set_int(turned, VIPS_META_ORIENTATION, 6);
    picture upright = baked_level(save(turned, "turned.tif"), &LOSSLESS, 0);
    assert_int_equal(upright.width, 32);
    assert_int_equal(texel_at(upright, 31, 0), texel_at(image, 0, 0));
    assert_int_equal(texel_at(upright, 0, 63), texel_at(image, 63, 31));
}

TEST(exr_is_linear_and_premultiplied_and_clips_at_8_bits) {
    ImfRgba texels[40];
    for (int i = 0; i < 40; i++) {
        ImfFloatToHalf(i == 39 ? 0.5f : 1, &texels[i].a);
        ImfFloatToHalf(0.25f, &texels[i].r);
        ImfFloatToHalf(7, &texels[i].g);
        ImfFloatToHalf(-1, &texels[i].b);
    }
    ImfHeader *header = ImfNewHeader();
    ImfHeaderSetDataWindow(header, 0, 0, 0, 39);
    const char *path = scratch("light.exr"), *lines;
    ImfOutputFile *file = ImfOpenOutputFile(path, header, IMF_WRITE_RGBA);
    assert_true(ImfOutputSetFrameBuffer(file, texels, 1, 1) && ImfOutputWritePixels(file, 40) &&
                ImfCloseOutputFile(file));
    ImfDeleteHeader(header);
    picture image =
        baked_level(path, &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS, .log = log_into(&lines)}, 0);
    assert_int_equal(texel_at(image, 0, 0), 0xff00ff89);
    assert_int_equal(texel_at(image, 0, 39), 0x8000ffbc);
    assert_string_equal(lines, "");
    assert_int_equal(texel_at(converted(path, (weir_image_options){.meaning = WEIR_IMAGE_DATA}), 0, 0), 0xff00ff28);
    blob bytes = read_file(path);
    bake_refusal(write_file(scratch("cut.exr"), bytes.bytes, bytes.size - 9), NULL, WEIR_DAMAGED);
}

TEST(tga_is_read_from_any_corner_and_refused_when_cut) {
    /* Two by two in BGR: a run of two, then two literal texels. */
    uint8_t file[] = {0, 0, 10, [12] = 2, 0, 2, 0, 24, 0, 0x81, 1, 2, 3, 1, 4, 5, 6, 7, 8, 9};
    for (uint8_t corner = 0; corner < 4; corner++) {
        file[17] = (uint8_t)(corner << 4);
        picture image = baked_level(write_file(scratch("runs.bin"), file, sizeof file), &LOSSLESS, 0);
        assert_int_equal(texel_at(image, 0, corner < 2), 0xff010203);
        assert_int_equal(texel_at(image, corner % 2, corner / 2), 0xff040506);
    }
    for (size_t size = 19; size < sizeof file; size++)
        bake_refusal(write_file(scratch("cut.tga"), file, size), NULL, WEIR_TRUNCATED);
}

TEST(what_only_libvips_s_other_loaders_read_is_refused) {
    static const char *const files[] = {"<svg xmlns='http://www.w3.org/2000/svg' width='4' height='4'/>",
                                        "%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj", "P2 1 1 255 7\n"};
    for (size_t i = 0; i < WEIR_COUNT(files); i++) {
        weir_convert_desc desc = {write_file(scratch("other.png"), files[i], strlen(files[i])),
                                  .output = scratch("never.png")};
        weir_error error;
        assert_int_equal(weir_convert(&desc, NULL, &error), WEIR_UNSUPPORTED);
        assert_contains(error.message, "other.png: not a PNG");
    }
}

static const uint32_t TILE_COLOURS[3] = {0xff0000ff, 0xff00ff00, 0xffff0000};

/* Tiles 1001, 1002 and a smaller 1011; 1012 is missing. */
static const char *write_udim_set(void) {
    for (int i = 0; i < 3; i++)
        write_png(scratch(text("set.%d.png", i < 2 ? 1001 + i : 1011)),
                  picture_flat(i < 2 ? 100 : 50, i < 2 ? 100 : 25, TILE_COLOURS[i]));
    return scratch("set.<UDIM>.png");
}

TEST(a_udim_set_is_one_texture_that_is_clean_beside_a_missing_tile) {
    const char *set = write_udim_set();
    picture image = baked_level(set, &LOSSLESS, 0);
    assert_int_equal(image.width * image.height, 200 * 200);
    assert_int_equal(texel_at(image, 99, 100), TILE_COLOURS[0]);
    assert_int_equal(texel_at(image, 100, 100), TILE_COLOURS[1]);
    assert_int_equal(texel_at(image, 99, 99), TILE_COLOURS[2]);
    for (uint32_t level = 0; level < 5; level++) {
        image = baked_level(set, NULL, level);
        assert_texel_near(texel_at(image, image.width - 1, image.height / 2 - 1), TILE_COLOURS[1],
                          level < 4 ? 3 : 24);
    }
    assert_contains(bake_refusal(scratch("none.<UDIM>.png"), NULL, WEIR_NOT_FOUND), "none.<UDIM>.png");
}

TEST(a_model_s_uvs_find_their_udim_tiles) {
    write_udim_set();
    test_mesh sheet = mesh_sheet(1, 1, 0);
    picture dummy = picture_flat(1, 1, 0);
    const char *model = write_model("tiled", &(test_model){&sheet, 1, TEXTURED_MATERIAL, .images = &dummy, 1});
    char *json = (char *)read_file(model).bytes, *uri = strstr(json, "tiled-0.png");
    json = text("%.*sset.<UDIM>.png%s", (int)(uri - json), json, uri + strlen("tiled-0.png"));
    texture_probe probe =
        probe_open(bake(write_file(model, json, strlen(json)), &LOSSLESS), "set.<UDIM>", (weir_sampler_desc){0});
    const weir_material *material;
    weir_error error;
    assert_ok(weir_pack_find_material(probe.stream, probe.pack, "textured", &material, &error));
    for (int tile = 0; tile < 3; tile++) {
        float u = tile == 1 ? 1.02f : 0.98f, v = tile == 2 ? -0.02f : 0.02f, uv[2];
        for (int axis = 0; axis < 2; axis++) {
            const float *row = material->maps[WEIR_MAP_BASE_COLOR].transform[axis];
            uv[axis] = row[0] * u + row[1] * v + row[2];
        }
        assert_true(probe_sample(&probe, WEIR_FILTER_BILINEAR, 1, uv, NULL)[tile] > 0.999f);
    }
    probe_close(&probe);
}

TEST(a_model_takes_dds_and_webp_through_their_extensions) {
    picture placeholder = picture_flat(8, 8, 0xff000000), wanted = picture_flat(8, 8, 0xff3375b1);
    weir_convert_desc desc = {write_png(scratch("wanted.png"), wanted), scratch("wanted.dds"), .dds = true};
    weir_error error;
    assert_ok(weir_convert(&desc, NULL, &error));
    const char *const files[2][2] = {{"MSFT_texture_dds", desc.output},
                                     {"EXT_texture_webp", save(wrap_picture(wanted), "wanted.webp[lossless]")}};
    test_mesh sheet = mesh_sheet(1, 1, 0);
    for (int i = 0; i < 2; i++) {
        const char *textures = text("{\"extensions\": {\"%s\": {\"source\": 1}}}", files[i][0]);
        const char *model =
            write_model("extended", &(test_model){&sheet, 1, TEXTURED_MATERIAL, textures,
                                                  .images = (picture[]){placeholder, placeholder}, 2});
        assert_false(rename(files[i][1], scratch("extended-1.png")));
        texture_probe probe = probe_open(bake(model, NULL), "extended-1", (weir_sampler_desc){0});
        assert_in_range(worst_difference(probe_level(&probe, 0), wanted), 0, 1);
        probe_close(&probe);
    }
}

typedef struct usage {
    size_t current, peak;
} usage;

static void *count_bytes(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    usage *bytes = user;
    bytes->current += new_bytes - old_bytes;
    bytes->peak = WEIR_MAX(bytes->peak, bytes->current);
    return resize_block(memory, new_bytes);
}

static const char *save_black(const char *name, int height) {
    VipsImage *black;
    assert_false(vips_black(&black, 256, height, "bands", 3, NULL));
    return save(black, name);
}

static const char *save_one_row_strips(const char *name, int height) {
    TIFF *tiff = TIFFOpen(scratch(name), "w8");
    const int fields[][2] = {{TIFFTAG_IMAGEWIDTH, 256},
                             {TIFFTAG_IMAGELENGTH, height},
                             {TIFFTAG_ROWSPERSTRIP, 1},
                             {TIFFTAG_BITSPERSAMPLE, 8},
                             {TIFFTAG_SAMPLESPERPIXEL, 3},
                             {TIFFTAG_PLANARCONFIG, 1},
                             {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB},
                             {TIFFTAG_COMPRESSION, COMPRESSION_PACKBITS}};
    for (size_t i = 0; i < WEIR_COUNT(fields); i++)
        TIFFSetField(tiff, (uint32_t)fields[i][0], fields[i][1]);
    uint8_t row[256 * 3] = {0};
    for (int y = 0; y < height; y++)
        assert_int_equal(TIFFWriteScanline(tiff, row, (uint32_t)y, 0), 1);
    TIFFClose(tiff);
    return scratch(name);
}

/* Weir's peak, and whatever libvips adds to its own. */
static size_t memory_to_bake(const char *path) {
    usage bytes = {0};
    size_t before = vips_tracked_get_mem_highwater();
    bake(path, &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS,
                                 .threads = 1,
                                 .max_ram = 8 << 20,
                                 .allocator = {count_bytes, &bytes}});
    return bytes.peak + vips_tracked_get_mem_highwater() - before;
}

TEST(memory_does_not_grow_with_the_height_of_a_png_or_a_bigtiff_in_one_row_strips) {
    size_t peak = memory_to_bake(save_black("short.png", 1000)) + (1 << 20);
    assert_in_range(memory_to_bake(save_black("tall.png[compression=1]", 16000)), 1, peak);
    assert_in_range(memory_to_bake(save_one_row_strips("tall.tif", 16000)), 1, peak);
}

TEST(what_cannot_be_read_by_rows_is_refused_past_max_ram_by_its_cause) {
    weir_bake_desc settings = {.max_ram = 4 << 20};
    assert_contains(bake_refusal(save_black("whole.jpg[interlace]", 6000), &settings, WEIR_NO_MEMORY),
                    "whole.jpg: a progressive JPEG cannot be read by rows");
    assert_contains(bake_refusal(save_black("whole.png[interlace]", 6000), &settings, WEIR_NO_MEMORY),
                    "whole.png: an interlaced PNG cannot be read by rows");
}

/* A sparse file stands for a texture of 2^39 texels. */
TEST(a_bake_that_cannot_fit_the_disk_is_refused_at_once) {
    uint8_t header[WEIR_DDS_HEADER_BYTES];
    weir_dds_layout layout;
    weir_error error;
    weir_file file;
    assert_ok(weir_dds_write_header(&(weir_dds_desc){WEIR_BLOCK_BC1, 1 << 19, 1 << 20, 1, false}, header, &layout,
                                    &error));
    const char *path = write_file(scratch("vast.dds"), header, layout.level_at[0]);
    assert_ok(weir_file_scratch(path, &file, &error));
    uint64_t free_bytes = weir_file_free_bytes(file);
    weir_file_close(&file);
    if (free_bytes > 15 * layout.file_bytes || truncate(path, (off_t)layout.file_bytes) != 0)
        skip();
    assert_contains(bake_refusal(path, &LOSSLESS, WEIR_IO), "bytes of disk space");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_and_variant_gives_its_texels_whatever_its_name),
        cmocka_unit_test(a_lone_image_s_profile_and_orientation_count),
        cmocka_unit_test(exr_is_linear_and_premultiplied_and_clips_at_8_bits),
        cmocka_unit_test(tga_is_read_from_any_corner_and_refused_when_cut),
        cmocka_unit_test(what_only_libvips_s_other_loaders_read_is_refused),
        cmocka_unit_test(a_udim_set_is_one_texture_that_is_clean_beside_a_missing_tile),
        cmocka_unit_test(a_model_s_uvs_find_their_udim_tiles),
        cmocka_unit_test(a_model_takes_dds_and_webp_through_their_extensions),
        cmocka_unit_test(memory_does_not_grow_with_the_height_of_a_png_or_a_bigtiff_in_one_row_strips),
        cmocka_unit_test(what_cannot_be_read_by_rows_is_refused_past_max_ram_by_its_cause),
        cmocka_unit_test(a_bake_that_cannot_fit_the_disk_is_refused_at_once),
    };
    return VIPS_INIT("test") || cmocka_run_group_tests(tests, NULL, NULL);
}
