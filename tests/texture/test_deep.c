/* Images of more than 8 bits, and line art: what is stored, what comes back, and the range that is shown. */
#include "support/stage.h"
#include "texture/texels.h"
#include "texture/tiff_files.h"

#include <weir/extract.h>

enum { WIDTH = 300, HEIGHT = 150 };

static weir_error error;

/* From 0 at the left to 1 at the right, in many more steps than 256. */
static double ramp(uint32_t x, uint32_t y) {
    return (x * HEIGHT + y) / (WIDTH * HEIGHT - 1.0);
}

static double heights(uint32_t x, uint32_t y, uint32_t sample) {
    return floor(9000 + 45000 * ramp(x, y)) + sample;
}

static double depths(uint32_t x, uint32_t y, uint32_t sample) {
    return floor(900 * ramp(x, y)) - 400 + sample;
}

static double elevations(uint32_t x, uint32_t y, uint32_t sample) {
    return x > 200 && x < 220 && y < 20 ? -9999 : (float)(310.5 + 2400 * ramp(x, y) + sample);
}

static double twelve_bits(uint32_t x, uint32_t y, uint32_t sample) {
    return floor(4095 * ramp(x, y) / (1 + (sample == 2)));
}

static double dim(uint32_t x, uint32_t y, uint32_t sample) {
    return floor(30000 * ramp(x, y) / (1 + (sample == 2)));
}

static double light(uint32_t x, uint32_t y, uint32_t sample) {
    return (float)(exp2(12 * ramp(x, y) - 6) / (1 + sample));
}

static const tiff_file HEIGHTS = {PHOTOMETRIC_MINISBLACK, 1, 16, .paint = heights},
                       DEPTHS = {PHOTOMETRIC_MINISBLACK, 1, 16, SAMPLEFORMAT_INT, .paint = depths},
                       ELEVATIONS = {PHOTOMETRIC_MINISBLACK, 1, 32, SAMPLEFORMAT_IEEEFP, .nodata = "-9999",
                                     .paint = elevations},
                       TWELVE_BITS = {PHOTOMETRIC_RGB, 3, 16, .paint = twelve_bits},
                       DIM = {PHOTOMETRIC_RGB, 3, 16, .paint = dim},
                       LIGHT = {PHOTOMETRIC_RGB, 3, 32, SAMPLEFORMAT_IEEEFP, .paint = light};

static const char *baked(tiff_file file, weir_bake_desc settings) {
    file.width = WIDTH;
    file.height = HEIGHT;
    blob bytes = tiff_generate(file);
    return bake(write_file(scratch("deep.tif"), bytes.bytes, bytes.size), &settings);
}

static void extract(const char *pack, weir_image_file images) {
    weir_bytes bytes;
    assert_ok(weir_bytes_open_file(pack, NULL, &bytes, &error));
    assert_ok(weir_pack_extract(&bytes, &(weir_extract_desc){scratch("out"), images, .overwrite = true}, &error));
}

/* The largest error of the extracted TIFF, as a share of each value. */
static double error_of_round_trip(tiff_file file, weir_quality quality) {
    extract(baked(file, (weir_bake_desc){.quality = quality}), WEIR_FILE_TIFF);
    TIFFSetWarningHandler(NULL);
    TIFF *tiff = TIFFOpen(scratch("out/deep.tif"), "r");
    uint16_t bits = 0, samples = 0;
    assert_true(TIFFGetField(tiff, TIFFTAG_BITSPERSAMPLE, &bits) &&
                TIFFGetField(tiff, TIFFTAG_SAMPLESPERPIXEL, &samples));
    assert_true(bits == file.bits && samples == file.samples);
    void *values = keep((size_t)TIFFScanlineSize(tiff), 1);
    double worst = 0;
    for (uint32_t y = 0; y < HEIGHT; y++) {
        assert_int_equal(TIFFReadScanline(tiff, values, y, 0), 1);
        for (uint32_t x = 0; x < WIDTH; x++) {
            for (uint32_t c = 0; c < samples; c++) {
                size_t at = (size_t)x * samples + c;
                double value = bits == 32                      ? (double)((float *)values)[at]
                               : file.type == SAMPLEFORMAT_INT ? ((int16_t *)values)[at]
                                                               : ((uint16_t *)values)[at];
                worst = fmax(worst, fabs(value - file.paint(x, y, c)) / fmax(fabs(file.paint(x, y, c)), 1e-9));
            }
        }
    }
    TIFFClose(tiff);
    return worst;
}

TEST(data_comes_back_exactly_and_light_closely) {
    const tiff_file files[] = {HEIGHTS, DEPTHS, ELEVATIONS, TWELVE_BITS, LIGHT};
    for (size_t i = 0; i < WEIR_COUNT(files); i++) {
        assert_true(error_of_round_trip(files[i], WEIR_QUALITY_LOSSLESS) == 0);
        assert_true(error_of_round_trip(files[i], WEIR_QUALITY_DEFAULT) <= (files[i].paint == light ? 0.03 : 0));
    }
}

/* Red as it is drawn at the left, the middle and the right. */
static void assert_shown(const char *pack, weir_stream_desc stream, int left, int middle, int right) {
    stage shown = stage_open(pack, (weir_headless_desc){.width = WIDTH, .height = HEIGHT, .stream = stream});
    shown.view = weir_view_framing(&shown.info, WIDTH, HEIGHT);
    picture drawn = stage_settle(&shown);
    uint32_t first = 0, last = WIDTH - 1;
    while (pixel_at(drawn, first, HEIGHT / 2)[3] < 255)
        first++;
    while (pixel_at(drawn, last, HEIGHT / 2)[3] < 255)
        last--;
    int found[] = {*pixel_at(drawn, first, HEIGHT / 2), *pixel_at(drawn, WIDTH / 2, HEIGHT / 2),
                   *pixel_at(drawn, last, HEIGHT / 2)};
    if (abs(found[0] - left) > 4 || abs(found[1] - middle) > 4 || abs(found[2] - right) > 4)
        fail_msg("%d, %d, %d is not %d, %d, %d", found[0], found[1], found[2], left, middle, right);
    stage_close(&shown);
}

TEST(data_and_short_samples_show_over_their_range_and_other_colour_keeps_its_exposure) {
    const tiff_file stretched[] = {HEIGHTS, DEPTHS, ELEVATIONS, TWELVE_BITS};
    for (size_t i = 0; i < WEIR_COUNT(stretched); i++)
        assert_shown(baked(stretched[i], (weir_bake_desc){0}), (weir_stream_desc){0}, 0, 128, 255);
    assert_shown(baked(DIM, (weir_bake_desc){0}), (weir_stream_desc){0}, 0, 58, 117);
    assert_shown(baked(LIGHT, (weir_bake_desc){0}), (weir_stream_desc){0}, 34, 255, 255);
}

TEST(a_bake_or_a_stream_gives_another_range_or_exposure) {
    assert_shown(baked(HEIGHTS, (weir_bake_desc){.images.range = {0, 65535}}), (weir_stream_desc){0}, 35, 123, 210);
    assert_shown(baked(HEIGHTS, (weir_bake_desc){0}), (weir_stream_desc){.range = {0, 65535}}, 35, 123, 210);
    assert_shown(baked(LIGHT, (weir_bake_desc){.images.exposure = -6}), (weir_stream_desc){0}, 1, 34, 254);
    assert_shown(baked(LIGHT, (weir_bake_desc){0}), (weir_stream_desc){.exposure = -6}, 1, 34, 254);
}

/* Red at a texel, in the source's numbers. */
static double sampled(const char *pack, weir_fetch fetch, uint32_t samples, uint32_t x, uint32_t y) {
    weir_layout layout = weir_layout_plan(fetch, 64 << 20);
    layout.samples = samples;
    texture_probe probe = probe_open(pack, "deep", (weir_sampler_desc){.layout = layout});
    float uv[] = {((float)x + 0.5f) / WIDTH, ((float)y + 0.5f) / HEIGHT};
    double value = *probe_sample(&probe, WEIR_FILTER_NEAREST, 1, uv, NULL);
    probe_close(&probe);
    return probe.info.range[0] + value * (probe.info.range[1] - probe.info.range[0]);
}

TEST(a_sampler_that_declares_deep_formats_gets_their_precision_and_range) {
    const char *map = baked(HEIGHTS, (weir_bake_desc){.images.meaning = WEIR_IMAGE_DATA}),
               *sky = baked(LIGHT, (weir_bake_desc){0});
    for (weir_fetch fetch = WEIR_FETCH_ATLAS; fetch <= WEIR_FETCH_BUFFER; fetch++) {
        assert_float_equal(sampled(map, fetch, WEIR_SAMPLES_ALL, 131, 77), heights(131, 77, 0), 1);
        assert_float_equal(sampled(map, fetch, 0, 131, 77), heights(131, 77, 0), 45000.0 / 255);
        assert_float_equal(sampled(sky, fetch, WEIR_SAMPLES_ALL, 280, 9), light(280, 9, 0), 1);
        assert_float_equal(sampled(sky, fetch, 0, 280, 9), 1, 0.01);
    }
}

static uint32_t crossing_lines(uint32_t x, uint32_t y) {
    return x % 7 == 0 ? 0xff0000ff : y % 5 == 0 ? 0xff00ff00 : (x + y) % 9 == 0 ? 0xffff0000 : 0xffffffff;
}

TEST(no_texel_of_line_art_is_far_off) {
    for (uint32_t side = 20; side <= 400; side *= 20) {
        picture lines = picture_paint(side, side, crossing_lines);
        const char *path = write_png(scratch("lines.png"), lines);
        assert_in_range(worst_difference(baked_level(path, NULL, 0), lines), 0, 48);
        extract(bake(path, NULL), WEIR_FILE_PNG);
        assert_in_range(worst_difference(read_png(scratch("out/lines.png")), lines), 0, 48);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_comes_back_exactly_and_light_closely),
        cmocka_unit_test(data_and_short_samples_show_over_their_range_and_other_colour_keeps_its_exposure),
        cmocka_unit_test(a_bake_or_a_stream_gives_another_range_or_exposure),
        cmocka_unit_test(a_sampler_that_declares_deep_formats_gets_their_precision_and_range),
        cmocka_unit_test(no_texel_of_line_art_is_far_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
