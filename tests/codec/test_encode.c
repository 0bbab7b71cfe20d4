/* The block encoders: the same bytes everywhere, exact where they promise to be, and above floors of PSNR. */
#include "base/common.h"
#include "pictures.h"
#include "reference.h"
#include "support/test.h"
#include <math.h>
#include <png.h>
#include <sys/mman.h>

enum { PAGE = 136 };

/* A setting is a number that stands for a format and one of the three efforts. */
enum { BC5_FIRST = 3, BC1_FIRST = 6, BC3_FIRST = 9, BC4_FIRST = 12, ALL_SETTINGS = 15 };
enum { BC7_AND_BC5_SETTINGS = BC1_FIRST };

/* BC7, BC5, BC1, BC3 and BC4, each from the least effort to the most. */
static weir_codec_desc setting(int number, uint32_t width, uint32_t height) {
    static const weir_effort efforts[] = {WEIR_EFFORT_FAST, WEIR_EFFORT_DEFAULT, WEIR_EFFORT_HIGH};
    return (weir_codec_desc){
        .format = (weir_block_format)(number / 3), .width = width, .height = height, .effort = efforts[number % 3]};
}

static uint8_t *encode(weir_codec_desc desc, const uint8_t *texels) {
    uint8_t *blocks = malloc(weir_codec_block_bytes(&desc));
    assert_int_equal(weir_codec_encode(&desc, texels, blocks, NULL), WEIR_OK);
    return blocks;
}

static uint8_t *round_trip(weir_codec_desc desc, const uint8_t *texels) {
    uint8_t *blocks = encode(desc, texels), *decoded = malloc((size_t)4 * desc.width * desc.height);
    if (desc.format <= WEIR_BLOCK_BC5)
        reference_decode(&desc, blocks, decoded);
    else
        assert_int_equal(weir_codec_decode(&desc, blocks, decoded, NULL), WEIR_OK);
    free(blocks);
    return decoded;
}

/* Over red and green for BC5, and over the first `channels` otherwise. Infinite if nothing was lost. */
static double psnr(weir_codec_desc desc, const uint8_t *texels, size_t channels) {
    size_t count = (size_t)desc.width * desc.height, stored = desc.format == WEIR_BLOCK_BC5 ? 2 : channels;
    uint8_t *decoded = round_trip(desc, texels);
    double error = 0;
    for (size_t i = 0; i < 4 * count; i++)
        error += i % 4 < stored ? (decoded[i] - texels[i]) * (decoded[i] - texels[i]) : 0;
    free(decoded);
    return error > 0 ? 10 * log10(255.0 * 255.0 * (double)(count * stored) / error) : INFINITY;
}

static void assert_reaches(double decibels, double floor, const char *what, int number) {
    if (decibels < floor)
        fail_msg("%s with setting %d gives %.2f dB, under %.2f dB", what, number, decibels, floor);
}

TEST(every_simd_level_gives_the_same_bytes) {
    for (int i = 0; i < ALL_SETTINGS * PICTURE_KINDS; i++) {
        weir_codec_desc desc = setting(i % ALL_SETTINGS, 100, 68);
        uint8_t *texels = picture_make((picture_kind)(i / ALL_SETTINGS), desc.width, desc.height);
        uint8_t *best = encode(desc, texels);
        for (desc.simd = WEIR_SIMD_BASELINE; desc.simd <= weir_simd_resolve(WEIR_SIMD_BEST); desc.simd++) {
            uint8_t *blocks = encode(desc, texels);
            assert_memory_equal(blocks, best, weir_codec_block_bytes(&desc));
            free(blocks);
        }
        free(best);
        free(texels);
    }
}

/* One machine cannot run both x86 and NEON, or two compilers' builds. A change to an encoder changes these. */
TEST(every_machine_gives_the_same_bytes) {
    static const uint64_t digests[ALL_SETTINGS] = {
        0x411953ffb99f329au, 0x7588dd0436953ba7u, 0x05acfe322989e7a7u, 0x7bb770c79497f90eu, 0xab32d42dd09bf835u,
        0xe0ac1b0c169f3915u, 0x01bf6b7fddf68770u, 0x6f23b4e9b79a1fc1u, 0xe8c52206b3deb1c5u, 0x3e55a4994a872fd8u,
        0x47ff384868ab3d46u, 0xf7700ac988a86b9fu, 0x8f7310a2c4f4f052u, 0x279d31bf232f8facu, 0x42a95eaa3bec55d5u};
    uint8_t *texels = picture_make(PICTURE_MIXED, PAGE, PAGE);
    for (int number = 0; number < ALL_SETTINGS; number++) {
        weir_codec_desc desc = setting(number, PAGE, PAGE);
        uint8_t *blocks = encode(desc, texels);
        assert_int_equal(reference_digest(blocks, weir_codec_block_bytes(&desc)), digests[number]);
        free(blocks);
    }
    free(texels);
}

/* Compares some blocks of a picture, the last among them, with the same texels encoded alone. */
static void assert_blocks_stand_alone(weir_codec_desc desc, const uint8_t *texels) {
    uint8_t *blocks = encode(desc, texels);
    size_t columns = weir_divide_up(desc.width, 4), count = columns * weir_divide_up(desc.height, 4);
    size_t block_bytes = weir_codec_block_bytes(&desc) / count;
    size_t stride = count > 100 ? 23 : 1;
    for (size_t block = (count - 1) % stride; block < count; block += stride) {
        uint8_t square[16][4];
        for (size_t i = 0; i < 16; i++) {
            size_t x = WEIR_MIN(4 * (block % columns) + i % 4, desc.width - 1);
            size_t y = WEIR_MIN(4 * (block / columns) + i / 4, desc.height - 1);
            memcpy(square[i], texels + y * desc.row_bytes + 4 * x, 4);
        }
        uint8_t *alone =
            encode((weir_codec_desc){.format = desc.format, .width = 4, .height = 4, .effort = desc.effort},
                   (const uint8_t *)square);
        assert_memory_equal(blocks + block_bytes * block, alone, block_bytes);
        free(alone);
    }
    free(blocks);
}

TEST(a_block_depends_on_its_own_texels_alone_at_any_size_and_stride) {
    static const uint32_t sizes[][2] = {{1, 1}, {3, 2}, {5, 4}, {4, 7}, {37, 30}, {2, 301}, {150, 163}, {5130, 5}};
    for (size_t i = 0; i < WEIR_COUNT(sizes); i++) {
        size_t width = sizes[i][0], height = sizes[i][1], row_bytes = 4 * width + 5 * (i % 3);
        uint8_t *tight = picture_make(PICTURE_MIXED, sizes[i][0], sizes[i][1]);
        uint8_t *padded = malloc(row_bytes * (height - 1) + 4 * width);
        for (size_t y = 0; y < height; y++)
            memcpy(padded + y * row_bytes, tight + 4 * y * width, 4 * width);
        for (int number = 0; number < ALL_SETTINGS; number++) {
            weir_codec_desc desc = setting(number, sizes[i][0], sizes[i][1]);
            desc.row_bytes = row_bytes;
            assert_blocks_stand_alone(desc, padded);
        }
        free(padded);
        free(tight);
    }
}

TEST(rows_may_lie_further_apart_than_32_bits_reach) {
    weir_codec_desc desc = {.width = 8, .height = 12, .row_bytes = (size_t)1 << 29};
    size_t size = desc.row_bytes * desc.height;
    uint8_t *sparse = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (sparse == MAP_FAILED)
        skip();
    uint8_t *texels = picture_make(PICTURE_PHOTO, desc.width, desc.height);
    for (size_t y = 0; y < desc.height; y++)
        memcpy(sparse + y * desc.row_bytes, texels + 4 * y * desc.width, 4 * desc.width);
    assert_blocks_stand_alone(desc, sparse);
    free(texels);
    munmap(sparse, size);
}

TEST(a_solid_block_of_any_value_is_exact) {
    uint8_t texels[8][1024][4];
    for (int i = 0; i < 8 * 1024; i++) {
        int y = i / 1024, value = i % 1024 / 4;
        const uint8_t colour[4] = {(uint8_t)value, (uint8_t)(255 - value), (uint8_t)(37 * value),
                                   (uint8_t)(y < 4 ? 255 : 91 * value)};
        memcpy(texels[y][i % 1024], colour, 4);
    }
    for (int number = 0; number < BC7_AND_BC5_SETTINGS; number++)
        assert_reaches(psnr(setting(number, 1024, 8), (const uint8_t *)texels, 4), INFINITY, "solid blocks",
                       number);
}

TEST(bc5_is_exact_where_a_block_spans_eight_values) {
    uint64_t seed = 3;
    uint8_t texels[4][4 * 249][4];
    for (int i = 0; i < 4 * 4 * 249; i++)
        for (int c = 0; c < 4; c++)
            texels[i % 4][i / 4][c] = (uint8_t)(i / 16 + random_below(&seed, 1 + (uint32_t)(i / 16 + c) % 8));
    for (int number = BC5_FIRST; number < BC7_AND_BC5_SETTINGS; number++)
        assert_reaches(psnr(setting(number, 4 * 249, 4), (const uint8_t *)texels, 2), INFINITY, "narrow blocks",
                       number);
}

TEST(bc7_and_bc3_keep_every_clear_and_every_opaque_texel) {
    for (picture_kind kind = 0; kind < PICTURE_KINDS; kind++) {
        uint8_t *texels = picture_make(kind, PAGE, PAGE);
        for (int number = 0; number < 6; number++) {
            uint8_t *decoded =
                round_trip(setting(number < 3 ? number : BC3_FIRST + number % 3, PAGE, PAGE), texels);
            for (int i = 3; i < 4 * PAGE * PAGE; i += 4)
                if (texels[i] == 0 || texels[i] == 255)
                    assert_int_equal(decoded[i], texels[i]);
            free(decoded);
        }
        free(texels);
    }
}

TEST(bc1_clears_the_texels_under_half_alpha_and_keeps_the_colours_of_the_rest) {
    uint8_t *texels = picture_make(PICTURE_CUT_OUT, PAGE, PAGE), *opaque = picture_make(PICTURE_PHOTO, PAGE, PAGE);
    for (int number = BC1_FIRST; number < BC3_FIRST; number++) {
        uint8_t *decoded = round_trip(setting(number, PAGE, PAGE), texels);
        double error = 0, count = 0;
        for (int i = 0; i < 4 * PAGE * PAGE; i++) {
            if (texels[i | 3] < 128) {
                assert_int_equal(decoded[i], 0);
            } else if (i % 4 == 3) {
                assert_int_equal(decoded[i], 255);
            } else {
                error += (decoded[i] - texels[i]) * (decoded[i] - texels[i]);
                count++;
            }
        }
        /* Blocks on the rim have three colours instead of four. */
        double floor = psnr(setting(number, PAGE, PAGE), opaque, 3) - 1;
        assert_reaches(10 * log10(255 * 255 * count / error), floor, "the shown texels", number);
        free(decoded);
    }
    free(opaque);
    free(texels);
}

TEST(bc1_and_bc3_miss_a_solid_colour_by_at_most_two) {
    uint8_t texels[4][1024][4];
    for (int i = 0; i < 4 * 1024; i++) {
        int value = i % 1024 / 4;
        memcpy(texels[i / 1024][i % 1024],
               (uint8_t[]){(uint8_t)value, (uint8_t)(255 - value), (uint8_t)(37 * value), 255}, 4);
    }
    for (int number = BC1_FIRST; number < BC4_FIRST; number++) {
        uint8_t *decoded = round_trip(setting(number, 1024, 4), (const uint8_t *)texels);
        for (size_t i = 0; i < sizeof texels; i++)
            assert_in_range(abs(decoded[i] - ((const uint8_t *)texels)[i]), 0, 2);
        free(decoded);
    }
}

TEST(formats_without_an_encoder_for_rgba8_are_refused) {
    uint8_t bytes[256] = {0};
    for (weir_block_format format = WEIR_BLOCK_BC2; format <= WEIR_BLOCK_BC6H_SIGNED; format++)
        assert_int_equal(weir_codec_encode(&(weir_codec_desc){.format = format, .width = 4, .height = 4}, bytes,
                                           bytes + 128, NULL),
                         WEIR_UNSUPPORTED);
}

TEST(generated_pictures_reach_their_floors) {
    static const struct {
        const char *name;
        size_t channels;
        double floors[BC7_AND_BC5_SETTINGS];
    } cases[] = {
        [PICTURE_PHOTO] = {"photo", 3, {37.9, 40.0, 41.3, 39.9, 40.6, 41.4}},
        [PICTURE_CUT_OUT] = {"cut-out", 4, {34.5, 35.0, 35.4, 39.9, 40.6, 41.4}},
        [PICTURE_SMOOTH_ALPHA] = {"smooth-alpha", 4, {37.2, 37.6, 38.2, 39.9, 40.6, 41.4}},
        [PICTURE_PACKED] = {"packed", 3, {40.0, 41.0, 41.5, 42.9, 43.5, 44.3}},
        [PICTURE_FLAT_ART] = {"flat-art", 3, {39.0, 47.6, 52.4, 47.7, 50.9, 53.0}},
        [PICTURE_EXTREMES] = {"extremes", 4, {14.7, 14.7, 14.8, 30.8, 31.8, 32.6}},
    };
    for (picture_kind kind = 0; kind < WEIR_COUNT(cases); kind++) {
        uint8_t *texels = picture_make(kind, PAGE, PAGE);
        for (int number = 0; number < BC7_AND_BC5_SETTINGS; number++)
            assert_reaches(psnr(setting(number, PAGE, PAGE), texels, cases[kind].channels),
                           cases[kind].floors[number], cases[kind].name, number);
        free(texels);
    }
}

TEST(corpus_photos_reach_their_floors) {
    static const char *const names[] = {"photos/kodim01.png", "photos/kodim03.png", "photos/kodim13.png",
                                        "photos/kodim23.png"};
    static const double floors[ALL_SETTINGS] = {43.4, 44.9, 45.5, 42.7, 43.5, 44.3, 35.5, 35.7,
                                                36.1, 35.5, 35.7, 36.1, 42.6, 43.4, 44.2};
    double sums[ALL_SETTINGS] = {0}, photos = 0;
    for (size_t i = 0; i < WEIR_COUNT(names); i++) {
        char path[1024];
        corpus_path(path, names[i]);
        png_image image = {.version = PNG_IMAGE_VERSION};
        assert_true(png_image_begin_read_from_file(&image, path));
        image.format = PNG_FORMAT_RGBA;
        uint8_t *texels = malloc((size_t)4 * image.width * image.height);
        assert_true(png_image_finish_read(&image, NULL, texels, 0, NULL));
        for (int number = 0; number < ALL_SETTINGS; number++)
            sums[number] += psnr(setting(number, image.width, image.height), texels, number < BC4_FIRST ? 3 : 1);
        photos++;
        free(texels);
    }
    for (int number = 0; number < ALL_SETTINGS; number++)
        assert_reaches(sums[number] / photos, floors[number], "the mean photo", number);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_simd_level_gives_the_same_bytes),
        cmocka_unit_test(every_machine_gives_the_same_bytes),
        cmocka_unit_test(a_block_depends_on_its_own_texels_alone_at_any_size_and_stride),
        cmocka_unit_test(rows_may_lie_further_apart_than_32_bits_reach),
        cmocka_unit_test(a_solid_block_of_any_value_is_exact),
        cmocka_unit_test(bc5_is_exact_where_a_block_spans_eight_values),
        cmocka_unit_test(bc7_and_bc3_keep_every_clear_and_every_opaque_texel),
        cmocka_unit_test(bc1_clears_the_texels_under_half_alpha_and_keeps_the_colours_of_the_rest),
        cmocka_unit_test(bc1_and_bc3_miss_a_solid_colour_by_at_most_two),
        cmocka_unit_test(formats_without_an_encoder_for_rgba8_are_refused),
        cmocka_unit_test(generated_pictures_reach_their_floors),
        cmocka_unit_test(corpus_photos_reach_their_floors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
