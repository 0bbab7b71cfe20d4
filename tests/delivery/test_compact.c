/* Compact texture pages, which are stored as JPEG: their size and quality, their borders, and damaged ones. */
#include "sample.h"

#include <math.h>

typedef struct finest_level {
    picture image;
    uint64_t stored_bytes; /* of the pages of every level */
    uint32_t compact_pages;
    uint32_t unequal_edges; /* texels that differ between a page and its neighbour's border */
} finest_level;

/* Puts the finest level together as a device would decode it. */
static finest_level read_finest(const char *pack) {
    opened_pack *opened = pack_open(pack);
    const weir_texture *texture = opened->reader.catalog.textures;
    uint32_t width = texture->info.width, height = texture->info.height, across = weir_level_pages(width, 0);
    finest_level result = {.image = picture_create(width, height)};
    picture *pages = keep(texture->pyramid.first_page[1], sizeof *pages);
    for (uint32_t page = 0; page < weir_pyramid_pages(&texture->pyramid); page++) {
        weir_extent extent = pack_read(opened, texture->info.format, texture->first_page + page);
        result.stored_bytes += extent.stored;
        result.compact_pages +=
            weir_page_codec_find(texture->info.format, extent.codec_tag, extent.raw)->decode_texture != NULL;
        if (page >= texture->pyramid.first_page[1])
            continue;
        pages[page] = picture_create(WEIR_PAGE_SIDE, WEIR_PAGE_SIDE);
        weir_codec_desc codec = {
            .format = weir_form_describe(texture->info.format)->block_format, WEIR_PAGE_SIDE, WEIR_PAGE_SIDE};
        assert_int_equal(weir_codec_decode(&codec, opened->raw, pages[page].rgba, NULL), WEIR_OK);
    }
    for (uint32_t y = 0; y < height; y++) {
        for (uint32_t x = 0; x < width; x++) {
            const picture *page = &pages[y / 128 * across + x / 128];
            const uint8_t *texel = pixel_at(*page, x % 128 + 4, y % 128 + 4);
            memcpy(pixel_at(result.image, x, y), texel, 4);
            if (x >= 128 && x % 128 < 4)
                result.unequal_edges += memcmp(texel, pixel_at(page[-1], x % 128 + 132, y % 128 + 4), 4) != 0;
            if (y >= 128 && y % 128 < 4)
                result.unequal_edges +=
                    memcmp(texel, pixel_at(*(page - across), x % 128 + 4, y % 128 + 132), 4) != 0;
        }
    }
    pack_close(opened);
    return result;
}

static finest_level bake_compact(picture image, weir_image_meaning meaning) {
    finest_level result =
        read_finest(bake(write_png(scratch("in.png"), image),
                         &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT, .images = {.meaning = meaning}}));
    assert_true(result.compact_pages > 0);
    return result;
}

static double channel_psnr(picture a, picture b, int channel) {
    double sum = 1e-9;
    for (size_t i = 0; i < (size_t)a.width * a.height; i++)
        sum += pow(a.rgba[4 * i + channel] - b.rgba[4 * i + channel], 2);
    return 10 * log10(255.0 * 255 * a.width * a.height / sum);
}

TEST(compact_photos_are_a_quarter_of_the_size_at_35_db) {
    static const int numbers[] = {1, 3, 13, 23};
    double plain_bytes = 0, compact_bytes = 0, mean = 0;
    for (size_t i = 0; i < WEIR_COUNT(numbers); i++) {
        char path[1024];
        corpus_path(path, text("photos/kodim%02d.png", numbers[i]));
        finest_level plain = read_finest(bake(path, NULL)),
                     compact = read_finest(bake(path, &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT}));
        double quality = psnr(compact.image, read_png(path));
        print_message("kodim%02d: %.2f dB, %.2f times smaller\n", numbers[i], quality,
                      (double)plain.stored_bytes / (double)compact.stored_bytes);
        plain_bytes += (double)plain.stored_bytes;
        compact_bytes += (double)compact.stored_bytes;
        assert_true(quality >= 35);
        mean += quality / 4;
    }
    print_message("all: %.2f dB, %.2f times smaller\n", mean, plain_bytes / compact_bytes);
    assert_true(plain_bytes >= 4 * compact_bytes);
}

TEST(neighbouring_pages_agree_on_every_texel_that_they_share) {
    for (weir_image_meaning meaning = WEIR_IMAGE_COLOR; meaning <= WEIR_IMAGE_NORMAL; meaning++)
        assert_int_equal(bake_compact(picture_generate(389, 270, meaning), meaning).unequal_edges, 0);
}

TEST(alpha_survives) {
    picture image = picture_generate(300, 200, 5);
    for (uint32_t y = 0; y < image.height; y++) {
        for (uint32_t x = 0; x < image.width; x++) {
            uint32_t cut_out = (x * x + y * 7) % 23 < 9 ? 0 : 255;
            pixel_at(image, x, y)[3] = (uint8_t)(x < 150 ? cut_out : x + y / 2);
        }
    }
    picture back = bake_compact(image, WEIR_IMAGE_COLOR).image;
    for (size_t i = 3; i < (size_t)image.width * image.height * 4; i += 4)
        if (image.rgba[i] == 0 || image.rgba[i] == 255)
            assert_int_equal(back.rgba[i], image.rgba[i]);
    assert_true(channel_psnr(image, back, 3) > 42);
}

TEST(normals_survive_and_data_channels_stay_apart) {
    picture image = picture_create(256, 256);
    for (uint32_t i = 0; i < 256 * 256; i++) {
        double x = i % 256, y = i >> 8, dx = 0.6 * sin(x / 2 + y / 9), dy = (i >> 12 & 1) * 0.5 * cos(x / 7 - y);
        double scale = 127.5 / sqrt(dx * dx + dy * dy + 1);
        memcpy(image.rgba + 4 * i,
               (uint8_t[]){(uint8_t)(dx * scale + 128), (uint8_t)(dy * scale + 128), (uint8_t)(scale + 127.9), 255},
               4);
    }
    picture back = bake_compact(image, WEIR_IMAGE_NORMAL).image;
    picture plain =
        read_finest(bake(scratch("in.png"), &(weir_bake_desc){.images = {.meaning = WEIR_IMAGE_NORMAL}})).image;
    for (int channel = 0; channel < 2; channel++)
        assert_true(channel_psnr(image, back, channel) > channel_psnr(image, plain, channel) - 1.5);
    for (uint32_t i = 0; i < 256 * 256; i++)
        memset(image.rgba + 4 * i + 1, 100, 2);
    back = bake_compact(image, WEIR_IMAGE_DATA).image;
    assert_true(channel_psnr(image, back, 0) > 37 && channel_psnr(image, back, 1) > 48);
}

TEST(a_page_that_jpeg_would_enlarge_stays_in_blocks) {
    picture noise = picture_create(128, 128);
    uint64_t seed = 1;
    for (size_t i = 0; i < 128 * 128 * 4; i++)
        noise.rgba[i] = (uint8_t)random_next(&seed);
    const char *input = write_png(scratch("noise.png"), noise);
    assert_true(psnr(read_finest(bake(input, &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT})).image,
                     read_finest(bake(input, NULL)).image) == 100);
}

TEST(threads_and_instruction_sets_give_the_same_compact_pack) {
    const char *input = write_png(scratch("same.png"), picture_generate(400, 300, 6));
    assert_true(same_files(
        bake(input, &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT, .threads = 3}),
        bake(input, &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT, .threads = 1, .simd = WEIR_SIMD_BASELINE})));
}

TEST(a_mangled_compact_page_is_refused_or_decodes_within_its_buffers) {
    picture image = picture_generate(100, 100, 7);
    image.rgba[3] = 9;
    opened_pack *opened =
        pack_open(bake(write_png(scratch("small.png"), image), &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT}));
    uint8_t stored[WEIR_PAGE_SIDE * WEIR_PAGE_SIDE], page[sizeof stored];
    weir_reader_op op = {.form = WEIR_FORM_BC7, .page = 1, .raw = stored, .scratch = page, .as_stored = true};
    weir_error error;
    assert_ok(weir_reader_await(&opened->reader, weir_reader_read_page, &op, &error));
    uint64_t seed = 2;
    uint32_t size = op.extent.raw;
    for (uint32_t trial = 0; trial < 1000; trial++) {
        bool truncated = trial % 4 == 0; /* the other trials change a byte */
        memcpy(page, stored, size);
        uint32_t at = random_below(&seed, 400);
        if (!truncated)
            page[at] ^= (uint8_t)random_next(&seed);
        weir_status status = weir_unpack_texture(&opened->unpacker, op.codec, op.form, 0, page,
                                                 truncated ? random_below(&seed, size - 8) : size, &error);
        assert_true(status == WEIR_DAMAGED || (!truncated && status == WEIR_OK));
    }
    pack_close(opened);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compact_photos_are_a_quarter_of_the_size_at_35_db),
        cmocka_unit_test(neighbouring_pages_agree_on_every_texel_that_they_share),
        cmocka_unit_test(alpha_survives),
        cmocka_unit_test(normals_survive_and_data_channels_stay_apart),
        cmocka_unit_test(a_page_that_jpeg_would_enlarge_stays_in_blocks),
        cmocka_unit_test(threads_and_instruction_sets_give_the_same_compact_pack),
        cmocka_unit_test(a_mangled_compact_page_is_refused_or_decodes_within_its_buffers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
