/* Decodes images to RGBA8 or floats on one thread, beside libvips or stb_image. It writes its files below TMPDIR.
 */
#include "bake/image/decoder.h"
#include "bench.h"

#include <stb_image.h>
#include <stb_image_write.h>
#include <stdlib.h>
#include <vips/vips.h>

enum { SIDE = 2048, BAND_ROWS = 64 };

static void exit_if(bool failed, const char *message) {
    if (failed) {
        fprintf(stderr, "bench_decode: %s\n", message);
        exit(1);
    }
}

static void decode(const char *path, bool floats) {
    static uint32_t band[BAND_ROWS * SIDE * 4];
    weir_heap heap = {0};
    weir_read_options reading = {
        {.path = path}, &heap, weir_simd_resolve(WEIR_SIMD_BEST), .color = true, .floats = floats};
    weir_decoder decoder;
    weir_error error;
    exit_if(weir_decoder_open(&reading, &decoder, &error), error.message);
    for (uint32_t y = 0; y < SIDE; y += BAND_ROWS)
        exit_if(weir_decoder_read(&decoder,
                                  (weir_rows){y, BAND_ROWS, band, SIDE * weir_texel_words(&reading), NULL}, &error),
                error.message);
    weir_decoder_close(&decoder);
}

static void run_weir(void *path) {
    decode(path, false);
}

static void run_weir_to_floats(void *path) {
    decode(path, true);
}

/* It stops at 8-bit RGB. */
static void run_libvips(void *path) {
    VipsImage *image = vips_image_new_from_file(path, "access", VIPS_ACCESS_SEQUENTIAL, NULL), *bytes = NULL;
    exit_if(!image || vips_colourspace(image, &bytes, VIPS_INTERPRETATION_sRGB, NULL), vips_error_buffer());
    VipsRegion *region = vips_region_new(bytes);
    for (int y = 0; y < SIDE; y += BAND_ROWS)
        exit_if(vips_region_prepare(region, &(VipsRect){0, y, SIDE, BAND_ROWS}), vips_error_buffer());
    g_object_unref(region);
    g_object_unref(bytes);
    g_object_unref(image);
}

static void run_stb(void *path) {
    int unused[3];
    uint8_t *texels = stbi_load(path, unused, unused + 1, unused + 2, 4);
    exit_if(!texels, "stb_image failed");
    stbi_image_free(texels);
}

static void run_stb_to_floats(void *path) {
    int unused[3];
    float *texels = stbi_loadf(path, unused, unused + 1, unused + 2, 4);
    exit_if(!texels, "stb_image failed");
    stbi_image_free(texels);
}

static void compare_with(const char *name, char *path, void (*run)(void *), bench_contender peer) {
    peer.user = path;
    bench_compare((bench_case){name, "Mtexel/s", SIDE * 1e-6 * SIDE, .kind = BENCH_RATE},
                  (bench_contender[]){{"weir", run, .user = path}, peer}, 2);
    remove(path);
}

static void compare(const char *name, char *path, bench_contender peer) {
    compare_with(name, path, run_weir, peer);
}

static void compare_tiffs(VipsImage *picture, char *path) {
    static const struct {
        const char *name;
        VipsInterpretation space;
        VipsForeignTiffCompression compression;
        int tiled;
    } kinds[] = {{"TIFF, strips", VIPS_INTERPRETATION_sRGB, VIPS_FOREIGN_TIFF_COMPRESSION_NONE, false},
                 {"TIFF, Deflate tiles", VIPS_INTERPRETATION_sRGB, VIPS_FOREIGN_TIFF_COMPRESSION_DEFLATE, true},
                 {"TIFF, JPEG tiles", VIPS_INTERPRETATION_sRGB, VIPS_FOREIGN_TIFF_COMPRESSION_JPEG, true},
                 {"TIFF, 16 bits", VIPS_INTERPRETATION_RGB16, VIPS_FOREIGN_TIFF_COMPRESSION_NONE, false},
                 {"TIFF, floats", VIPS_INTERPRETATION_scRGB, VIPS_FOREIGN_TIFF_COMPRESSION_NONE, false}};
    for (size_t i = 0; i < WEIR_COUNT(kinds); i++) {
        VipsImage *image = NULL;
        exit_if(vips_colourspace(picture, &image, kinds[i].space, NULL) ||
                    vips_tiffsave(image, path, "compression", kinds[i].compression, "tile", kinds[i].tiled, NULL),
                vips_error_buffer());
        g_object_unref(image);
        compare(kinds[i].name, path, (bench_contender){"libvips", .run = run_libvips});
    }
}

int main(int argc, char **argv) {
    (void)argc;
    char *folder = g_dir_make_tmp("weir-bench-XXXXXX", NULL);
    exit_if(VIPS_INIT(argv[0]) || !folder, "cannot start");
    vips_cache_set_max(0);
    char *path = g_build_filename(folder, "picture", NULL);
    /* Gradients, with grain in every other band of columns. */
    static uint8_t rgb[SIDE][SIDE][3];
    g_random_set_seed(1);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            for (int c = 0, grain = x & 64 ? g_random_int_range(0, 16) : 0; c < 3; c++)
                rgb[y][x][c] = (uint8_t)(x / 16 + y / 32 * c + grain);
    VipsImage *picture = vips_image_new_from_memory(rgb, sizeof rgb, SIDE, SIDE, 3, VIPS_FORMAT_UCHAR);
    compare_tiffs(picture, path);
    exit_if(!stbi_write_bmp(path, SIDE, SIDE, 3, rgb), "cannot write a BMP");
    compare("BMP", path, (bench_contender){"stb_image", .run = run_stb});
    exit_if(!stbi_write_tga(path, SIDE, SIDE, 3, rgb), "cannot write a TGA");
    compare("TGA, run lengths", path, (bench_contender){"stb_image", .run = run_stb});
    static float light[SIDE * SIDE * 3];
    for (size_t i = 0; i < WEIR_COUNT(light); i++)
        light[i] = (float)((const uint8_t *)rgb)[i] / 16;
    exit_if(!stbi_write_hdr(path, SIDE, SIDE, 3, light), "cannot write a Radiance image");
    compare_with("Radiance, to floats", path, run_weir_to_floats,
                 (bench_contender){"stb_image", .run = run_stb_to_floats});
    g_object_unref(picture);
    remove(folder);
    g_free(path);
    g_free(folder);
    return 0;
}
