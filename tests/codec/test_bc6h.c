/* The BC6H encoder, held against the decoder, which test_mesa.c checks. Errors are in the bits of half floats. */
#include "base/common.h"
#include "pictures.h"
#include "reference.h"
#include "support/test.h"

#include <math.h>

enum { SIDE = 136, HALF_LARGEST = 0x7bff, HALF_SIGN = 0x8000, SETTINGS = 6 };

/* Unsigned and then signed, each from the least effort to the most. */
static weir_codec_desc setting(int number, uint32_t width, uint32_t height) {
    static const weir_effort efforts[] = {WEIR_EFFORT_FAST, WEIR_EFFORT_DEFAULT, WEIR_EFFORT_HIGH};
    return (weir_codec_desc){number < 3 ? WEIR_BLOCK_BC6H : WEIR_BLOCK_BC6H_SIGNED, width, height,
                             .effort = efforts[number % 3], .texels = WEIR_TEXELS_RGBA16F};
}

static uint8_t *encode(weir_codec_desc desc, const uint16_t *texels) {
    uint8_t *blocks = malloc(weir_codec_block_bytes(&desc));
    assert_int_equal(weir_codec_encode(&desc, texels, blocks, NULL), WEIR_OK);
    return blocks;
}

static uint16_t *round_trip(weir_codec_desc desc, const uint16_t *texels) {
    uint8_t *blocks = encode(desc, texels);
    uint16_t *decoded = malloc((size_t)8 * desc.width * desc.height);
    assert_int_equal(weir_codec_decode(&desc, blocks, decoded, NULL), WEIR_OK);
    free(blocks);
    return decoded;
}

static int rank_of(uint16_t half) {
    return half & HALF_SIGN ? HALF_SIGN - half : half;
}

static uint16_t half_of_rank(int rank) {
    return (uint16_t)(rank < 0 ? HALF_SIGN - rank : rank);
}

/* Each band of rows has its own contrast in each channel, which calls for every mode. A signed one crosses zero. */
static int contrast_at(uint32_t y, int channel) {
    uint32_t band = y / 4;
    return (1 << band % 8) * (band / 8 == (uint32_t)channel ? 3 : 1);
}

static uint16_t *make_picture(picture_kind kind, weir_codec_desc desc) {
    uint8_t *bytes = picture_make(kind, desc.width, desc.height);
    uint16_t *texels = calloc((size_t)desc.width * desc.height, 8);
    int middle = desc.format == WEIR_BLOCK_BC6H ? HALF_LARGEST / 2 : 0;
    for (uint32_t i = 0; i < 4 * desc.width * desc.height; i++)
        texels[i] = half_of_rank(middle + (bytes[i] - 128) * contrast_at(i / 4 / desc.width, (int)(i % 4)) / 4);
    free(bytes);
    return texels;
}

TEST(a_solid_block_of_any_value_is_exact) {
    enum { WIDTH = 4 * (HALF_LARGEST + 1) };
    uint16_t *texels = calloc(WIDTH, 8);
    for (int number = 0; number < SETTINGS; number++) {
        for (int x = 0; x < WIDTH; x++) {
            int ranks[3] = {x / 4, HALF_LARGEST - x / 4, (x / 4 * 7) % (HALF_LARGEST + 1) * (number < 3 ? 1 : -1)};
            for (int c = 0; c < 3; c++)
                texels[4 * x + c] = half_of_rank(ranks[c]);
            texels[4 * x + 3] = 0x3c00;
        }
        uint16_t *decoded = round_trip(setting(number, WIDTH, 1), texels);
        assert_memory_equal(decoded, texels, 8 * WIDTH);
        free(decoded);
    }
    free(texels);
}

TEST(what_the_format_lacks_becomes_the_nearest_that_it_has) {
    static const uint16_t texels[8] = {0x7c00, 0xfe01, 0xc000, 0, 0xfc00, 0x7fff, 0x8000, 0};
    static const uint16_t expected[2][2][3] = {{{HALF_LARGEST, 0, 0}, {0, 0, 0}},
                                               {{HALF_LARGEST, 0, 0xc000}, {HALF_SIGN | HALF_LARGEST, 0, 0}}};
    for (int i = 0; i < 4; i++) {
        uint16_t *decoded = round_trip(setting(i / 2 * 3 + 1, 1, 1), texels + 4 * (i % 2));
        assert_memory_equal(decoded, expected[i / 2][i % 2], sizeof expected[0][0]);
        free(decoded);
    }
}

/* The error is in the units of the 8-bit picture, so that every band counts alike. */
TEST(every_mode_is_used_and_more_effort_gives_less_error) {
    static const int mode_counts[] = {4, 14, 14, 4, 13, 13};
    static const double most_errors[] = {6.7, 4.7, 4.5, 9.3, 8.4, 7.9};
    for (int number = 0; number < SETTINGS; number++) {
        weir_codec_desc desc = setting(number, 4 * SIDE, SIDE);
        uint16_t *texels = make_picture(PICTURE_PHOTO, desc), *decoded = round_trip(desc, texels);
        uint8_t *blocks = encode(desc, texels);
        uint32_t modes = 0;
        for (size_t at = 0; at < weir_codec_block_bytes(&desc); at += 16)
            modes |= 1u << (blocks[at] & (blocks[at] & 2 ? 31 : 3));
        double sum = 0;
        for (uint32_t i = 0; i < 4 * desc.width * desc.height; i++) {
            double error =
                4.0 * (rank_of(decoded[i]) - rank_of(texels[i])) / contrast_at(i / 4 / desc.width, (int)(i % 4));
            sum += i % 4 < 3 ? error * error : 0;
        }
        double rms = sqrt(sum / (3.0 * desc.width * desc.height));
        assert_int_equal(__builtin_popcount(modes), mode_counts[number]);
        assert_true(rms < most_errors[number]);
        free(blocks);
        free(decoded);
        free(texels);
    }
}

/* A change to the encoder changes these. */
TEST(every_simd_level_and_machine_gives_the_same_bytes) {
    static const uint64_t digests[SETTINGS] = {0x3190bc40c9c99efeu, 0x01ed72ec8bc34250u, 0xc15d043010097839u,
                                               0x58046f6269098376u, 0x687f502227b03225u, 0xd285e198b3f55382u};
    for (int number = 0; number < SETTINGS; number++) {
        weir_codec_desc desc = setting(number, SIDE, SIDE);
        uint16_t *texels = make_picture(PICTURE_MIXED, desc);
        for (desc.simd = WEIR_SIMD_BASELINE; desc.simd <= weir_simd_resolve(WEIR_SIMD_BEST); desc.simd++) {
            uint8_t *blocks = encode(desc, texels);
            assert_int_equal(reference_digest(blocks, weir_codec_block_bytes(&desc)), digests[number]);
            free(blocks);
        }
        free(texels);
    }
}

TEST(a_block_depends_on_its_own_texels_alone_even_at_an_edge) {
    enum { WIDTH = 37, HEIGHT = 30, COLUMNS = 10, ROWS = 8 };
    for (int number = 0; number < SETTINGS; number++) {
        weir_codec_desc desc = setting(number, WIDTH, HEIGHT);
        uint16_t *texels = make_picture(PICTURE_MIXED, desc), square[16][4];
        uint8_t *blocks = encode(desc, texels);
        for (int block = 0; block < COLUMNS * ROWS; block++) {
            for (int i = 0; i < 16; i++) {
                int x = WEIR_MIN(4 * (block % COLUMNS) + i % 4, WIDTH - 1);
                int y = WEIR_MIN(4 * (block / COLUMNS) + i / 4, HEIGHT - 1);
                memcpy(square[i], texels + 4 * (y * WIDTH + x), sizeof square[i]);
            }
            uint8_t *alone = encode(setting(number, 4, 4), (const uint16_t *)square);
            assert_memory_equal(blocks + 16 * block, alone, 16);
            free(alone);
        }
        free(blocks);
        free(texels);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_solid_block_of_any_value_is_exact),
        cmocka_unit_test(what_the_format_lacks_becomes_the_nearest_that_it_has),
        cmocka_unit_test(every_mode_is_used_and_more_effort_gives_less_error),
        cmocka_unit_test(every_simd_level_and_machine_gives_the_same_bytes),
        cmocka_unit_test(a_block_depends_on_its_own_texels_alone_even_at_an_edge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
