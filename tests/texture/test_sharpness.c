/* A lone image, shrunk to fit a view, against the light that it holds at each pixel. */
#include "support/stage.h"
#include "texels.h"

#include "base/common.h"

enum { WIDTH = 192, HEIGHT = 128 };

/* Waves of six pixels across and seven down. */
static double light_at(double x, double y) {
    return 0.5 + 0.15 * sin(2 * M_PI * x / 6) + 0.15 * sin(2 * M_PI * y / 7);
}

static picture draw_fitted(picture image) {
    const char *source = write_png(scratch("image.png"), image);
    stage scene = stage_open(bake(source, &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS}),
                             (weir_headless_desc){.width = WIDTH, HEIGHT});
    double x = image.width / 2.0, y = image.height / 2.0;
    scene.view = (weir_view){{x, y, y / tan(0.25)}, {x, y, 0},        .up = {0, 1, 0},
                             .width = WIDTH,        .height = HEIGHT, .fov_y = 0.5f};
    picture drawn = stage_settle(&scene);
    stage_close(&scene);
    return drawn;
}

TEST(fine_waves_keep_their_contrast_at_any_scale_and_across_pages) {
    static const double scales[] = {1.25, 1.875, 2.5, 3.75};
    for (size_t i = 0; i < WEIR_COUNT(scales); i++) {
        picture image = picture_flat((uint32_t)(WIDTH * scales[i]), (uint32_t)(HEIGHT * scales[i]), 0xff000000);
        for (uint32_t y = 0; y < image.height; y++)
            for (uint32_t x = 0; x < image.width; x++)
                *pixel_at(image, x, y) =
                    (uint8_t)lrint(255 * linear_to_srgb(light_at((x + 0.5) / scales[i], (y + 0.5) / scales[i])));
        picture drawn = draw_fitted(image);
        double worst = 0;
        for (uint32_t y = 2; y < HEIGHT - 2; y++)
            for (uint32_t x = 2; x < WIDTH - 2; x++)
                worst =
                    fmax(worst, fabs(srgb_to_linear(*pixel_at(drawn, x, y) / 255.0) - light_at(x + 0.5, y + 0.5)));
        /* Trilinear filtering is off by about 0.05. */
        if (worst > 0.02)
            fail_msg("shrunk by %g, a pixel is off by %g", scales[i], worst);
    }
}

static uint32_t white_bars_on_grey(uint32_t x, uint32_t y) {
    (void)y;
    return x % 31 < 9 ? 0xffffffff : 0xff404040;
}

TEST(white_has_no_black_halo) {
    picture drawn = draw_fitted(picture_paint(WIDTH * 3, HEIGHT * 3, white_bars_on_grey));
    for (uint32_t x = 0; x < WIDTH; x++)
        assert_in_range(*pixel_at(drawn, x, HEIGHT / 2), 0x34, 0xff);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fine_waves_keep_their_contrast_at_any_scale_and_across_pages),
        cmocka_unit_test(white_has_no_black_halo)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
