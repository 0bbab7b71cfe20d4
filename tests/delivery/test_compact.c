/* Compact texture pages: their size and quality, their borders, their parents, and damaged ones. */
#include "sample.h"

#include <math.h>

static const weir_bake_desc COMPACT = {.quality = WEIR_QUALITY_COMPACT};

typedef struct decoded_level {
    picture image;
    uint32_t tags;          /* a bit for each that its pages have */
    uint32_t unequal_edges; /* texels that differ between a page and its neighbour's border */
} decoded_level;

static picture read_texels(opened_pack *opened, const weir_texture *texture, weir_tile tile, bool keeps_texels) {
    picture page = picture_create(WEIR_PAGE_SIDE, WEIR_PAGE_SIDE);
    opened->op = (weir_reader_op){.form = texture->info.format,
                                  .page = texture->first_page + weir_pyramid_page(&texture->pyramid, tile),
                                  .raw = opened->raw,
                                  .scratch = opened->scratch,
                                  .keeps_texels = keeps_texels};
    weir_error error;
    assert_ok(weir_reader_await(&opened->reader, weir_reader_read_page, &opened->op, &error));
    weir_page_convert(&(weir_conversion){opened->op.decoded_form, WEIR_FORM_RGBA8, .simd = WEIR_SIMD_BEST},
                      opened->raw, page.rgba);
    return page;
}

/* Puts a level together as a device would decode it, with or without block formats. */
static decoded_level read_level(const char *pack, uint32_t level, bool keeps_texels) {
    opened_pack *opened = pack_open(pack);
    const weir_texture *texture = opened->reader.catalog.textures;
    uint32_t width = weir_level_side(texture->info.width, level),
             height = weir_level_side(texture->info.height, level);
    uint32_t across = weir_level_pages(width, 0), count = across * weir_level_pages(height, 0);
    decoded_level result = {.image = picture_create(width, height)};
    picture *pages = keep(count, sizeof *pages);
    for (uint32_t page = 0; page < count; page++) {
        pages[page] = read_texels(opened, texture, (weir_tile){level, page % across, page / across}, keeps_texels);
        result.tags |= 1u << opened->op.extent.codec_tag;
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

static const char *bake_compact(picture image, weir_image_meaning meaning) {
    return bake(write_png(scratch("in.png"), image),
                &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT, .images = {.meaning = meaning}});
}

static picture round_trip(picture image, weir_image_meaning meaning) {
    decoded_level finest = read_level(bake_compact(image, meaning), 0, true);
    assert_true(finest.tags >> WEIR_TAG_RESIDUAL & 1);
    return finest.image;
}

static double channel_psnr(picture a, picture b, int channel) {
    double sum = 1e-9;
    for (size_t i = 0; i < (size_t)a.width * a.height; i++)
        sum += pow(a.rgba[4 * i + channel] - b.rgba[4 * i + channel], 2);
    return 10 * log10(255.0 * 255 * a.width * a.height / sum);
}

TEST(photos_take_two_and_a_half_bits_a_texel_at_40_db) {
    static const int numbers[] = {1, 3, 13, 23};
    double bits = 0;
    for (size_t i = 0; i < WEIR_COUNT(numbers); i++) {
        char path[1024];
        corpus_path(path, text("photos/kodim%02d.png", numbers[i]));
        const char *pack = bake(path, &COMPACT);
        picture source = read_png(path);
        assert_true(psnr(read_level(pack, 0, true).image, source) >= 40);
        bits += 8.0 * (double)inspect(pack).texture_bytes / source.width / source.height / 4;
    }
    assert_true(bits <= 2.5);
}

TEST(a_texture_reaches_the_psnr_that_is_asked_for_and_says_so) {
    picture image = picture_generate(384, 256, 2);
    const char *input = write_png(scratch("asked.png"), image);
    uint64_t bytes = 0;
    for (int wanted = 36; wanted <= 44; wanted += 4) {
        const char *pack = bake(input, &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT,
                                                         .precision = {.texture_psnr = (float)wanted}});
        weir_pack_info info = inspect(pack);
        double reached = psnr(read_level(pack, 0, true).image, image);
        assert_true(reached >= wanted && reached < wanted + 1.5 && fabs(reached - info.compact_psnr) < 0.05);
        assert_true(info.compact && info.texture_bytes > bytes);
        bytes = info.texture_bytes;
    }
    assert_contains(bake_refusal(input, &(weir_bake_desc){.precision = {.texture_psnr = 40}}, WEIR_INVALID),
                    "only for the compact");
    assert_contains(
        bake_refusal(input, &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT, .precision = {.texture_psnr = NAN}},
                     WEIR_INVALID),
        "from 25 to 55");
    assert_contains(bake_refusal(input, &(weir_bake_desc){.precision = {.position_bits = 27}}, WEIR_INVALID),
                    "from 8 to 26");
}

/* Sides that are even and odd at each level, and one whose last page lies past its parent's end. */
TEST(neighbouring_pages_agree_on_every_texel_that_they_share) {
    static const uint32_t sides[][2] = {{640, 272}, {389, 270}, {514, 259}, {257, 130}, {1030, 3}};
    for (uint32_t i = 0; i < WEIR_COUNT(sides); i++) {
        picture image = picture_generate(sides[i][0], sides[i][1], i);
        weir_image_meaning meaning = i == 1 ? WEIR_IMAGE_NORMAL : i == 2 ? WEIR_IMAGE_DATA : WEIR_IMAGE_COLOR;
        const char *pack = bake_compact(image, meaning);
        const char *exact = bake(
            scratch("in.png"), &(weir_bake_desc){.quality = WEIR_QUALITY_LOSSLESS, .images = {.meaning = meaning}});
        for (uint32_t level = 0; level < 3; level++) {
            decoded_level texels = read_level(pack, level, true);
            assert_int_equal(texels.unequal_edges + read_level(pack, level, false).unequal_edges, 0);
            assert_true(channel_psnr(texels.image, read_level(exact, level, true).image, 1) > 37);
        }
    }
}

TEST(a_device_without_block_formats_gets_truer_texels) {
    picture image = picture_generate(256, 256, 8);
    const char *pack = bake_compact(image, WEIR_IMAGE_COLOR);
    assert_true(psnr(read_level(pack, 0, true).image, image) > psnr(read_level(pack, 0, false).image, image) + 0.1);
}

TEST(a_page_is_the_same_whether_its_parents_are_cached_or_read_again) {
    opened_pack *opened = pack_open(bake_compact(picture_generate(1024, 300, 4), WEIR_IMAGE_COLOR));
    const weir_texture *texture = opened->reader.catalog.textures;
    _Atomic uint64_t read_bytes = 0;
    opened->reader.read_bytes = &read_bytes;
    picture cold = read_texels(opened, texture, (weir_tile){0, 5, 1}, true);
    uint64_t cold_bytes = read_bytes;
    picture warm = read_texels(opened, texture, (weir_tile){0, 5, 1}, true);
    assert_int_equal(read_bytes - cold_bytes, opened->op.extent.stored);
    assert_true(cold_bytes > 2 * opened->op.extent.stored);
    assert_memory_equal(cold.rgba, warm.rgba, WEIR_RGBA8_PAGE_BYTES);
    weir_unpacker_trim(&opened->unpacker);
    assert_memory_equal(cold.rgba, read_texels(opened, texture, (weir_tile){0, 5, 1}, true).rgba,
                        WEIR_RGBA8_PAGE_BYTES);
    pack_close(opened);
}

TEST(a_damaged_parent_fails_its_child_and_is_named) {
    const char *pack = bake_compact(picture_generate(256, 256, 4), WEIR_IMAGE_COLOR);
    opened_pack *opened = pack_open(pack);
    const weir_texture *texture = opened->reader.catalog.textures;
    read_texels(opened, texture, (weir_tile){1, 0, 0}, true);
    blob bytes = read_file(pack);
    bytes.bytes[opened->op.read.offset + 40] ^= 1;
    uint32_t parent = opened->op.page, child = texture->first_page;
    pack_close(opened);
    opened = pack_open(write_file(scratch("damaged.weir"), bytes.bytes, bytes.size));
    weir_reader_op op = {.form = WEIR_FORM_BC7, .page = child, .raw = opened->raw, .scratch = opened->scratch};
    weir_error error;
    assert_int_equal(weir_reader_await(&opened->reader, weir_reader_read_page, &op, &error), WEIR_DAMAGED);
    assert_contains(error.message, text("damaged.weir: bc7 page %u is damaged: its hash is wrong", parent));
    pack_close(opened);
}

TEST(alpha_survives) {
    picture image = picture_generate(300, 200, 5);
    for (uint32_t y = 0; y < image.height; y++) {
        for (uint32_t x = 0; x < image.width; x++) {
            uint32_t cut_out = (x * x + y * 7) % 23 < 9 ? 0 : 255;
            pixel_at(image, x, y)[3] = (uint8_t)(x < 150 ? cut_out : x + y / 2);
        }
    }
    picture back = round_trip(image, WEIR_IMAGE_COLOR);
    for (size_t i = 3; i < (size_t)image.width * image.height * 4; i += 4)
        assert_int_equal(back.rgba[i], image.rgba[i]);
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
    picture back = round_trip(image, WEIR_IMAGE_NORMAL);
    assert_true(channel_psnr(image, back, 0) > 39 && channel_psnr(image, back, 1) > 39);
    for (uint32_t i = 0; i < 256 * 256; i++)
        memset(image.rgba + 4 * i + 1, 100, 2);
    back = round_trip(image, WEIR_IMAGE_DATA);
    assert_true(channel_psnr(image, back, 0) > 35 && channel_psnr(image, back, 1) > 48);
}

TEST(a_page_that_would_grow_stays_in_blocks) {
    picture noise = picture_create(128, 128);
    uint64_t seed = 1;
    for (size_t i = 0; i < 128 * 128 * 4; i++)
        noise.rgba[i] = (uint8_t)(i % 4 == 3 ? 255 : 100 + random_below(&seed, 60));
    const char *pack = bake(write_png(scratch("noise.png"), noise),
                            &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT, .precision = {.texture_psnr = 50}});
    assert_int_equal(read_level(pack, 0, true).tags, 1 << WEIR_TAG_PLAIN);
}

TEST(a_drawing_is_no_larger_than_at_default_quality) {
    picture plan = picture_create(700, 500);
    memset(plan.rgba, 255, (size_t)plan.width * plan.height * 4);
    for (uint32_t line = 0; line < 24; line++)
        for (uint32_t x = 0; x < plan.width; x++)
            memcpy(pixel_at(plan, x, (x * line / 9 + 37 * line) % plan.height), (uint8_t[]){0, 0, line % 2 * 255},
                   3);
    const char *pack = bake_compact(plan, WEIR_IMAGE_COLOR);
    assert_true(psnr(read_level(pack, 0, false).image, plan) >= 40);
    assert_true(inspect(pack).bytes <= inspect(bake(scratch("in.png"), NULL)).bytes);
}

TEST(a_wide_image_keeps_its_size) {
    weir_pack_info info = inspect(bake_compact(picture_generate(70001, 3, 1), WEIR_IMAGE_COLOR));
    assert_true(info.high[0] == 70001 && info.high[1] == 3 && info.quantisation_error < 0.01);
}

TEST(threads_and_instruction_sets_give_the_same_compact_pack) {
    const char *input = write_png(scratch("same.png"), picture_generate(402, 300, 6));
    const char *pack = bake(input, &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT, .threads = 3});
    picture best = {0};
    for (weir_simd simd = WEIR_SIMD_BASELINE; simd <= WEIR_SIMD_AVX512; simd++) {
        assert_true(same_files(
            pack, bake(input, &(weir_bake_desc){.quality = WEIR_QUALITY_COMPACT, .threads = 1, .simd = simd})));
        opened_pack *opened = pack_open(pack);
        opened->unpacker.simd = simd;
        picture page = read_texels(opened, opened->reader.catalog.textures, (weir_tile){0, 3, 1}, true);
        best = best.rgba ? best : page;
        assert_memory_equal(page.rgba, best.rgba, WEIR_RGBA8_PAGE_BYTES);
        pack_close(opened);
    }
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
    for (uint32_t trial = 0; trial < 200; trial++) {
        bool truncated = trial % 4 == 0; /* the other trials change a byte */
        memcpy(page, stored, size);
        uint32_t at = random_below(&seed, 400);
        if (!truncated)
            page[at] ^= (uint8_t)random_next(&seed);
        weir_status status =
            weir_unpack_texture(&opened->unpacker, &(weir_texture_unpacking){op.codec, .form = op.form}, page,
                                truncated ? random_below(&seed, size - 8) : size, &error);
        assert_true(status == WEIR_DAMAGED || (!truncated && status == WEIR_OK));
    }
    pack_close(opened);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(photos_take_two_and_a_half_bits_a_texel_at_40_db),
        cmocka_unit_test(a_texture_reaches_the_psnr_that_is_asked_for_and_says_so),
        cmocka_unit_test(neighbouring_pages_agree_on_every_texel_that_they_share),
        cmocka_unit_test(a_device_without_block_formats_gets_truer_texels),
        cmocka_unit_test(a_page_is_the_same_whether_its_parents_are_cached_or_read_again),
        cmocka_unit_test(a_damaged_parent_fails_its_child_and_is_named),
        cmocka_unit_test(alpha_survives),
        cmocka_unit_test(normals_survive_and_data_channels_stay_apart),
        cmocka_unit_test(a_page_that_would_grow_stays_in_blocks),
        cmocka_unit_test(a_drawing_is_no_larger_than_at_default_quality),
        cmocka_unit_test(a_wide_image_keeps_its_size),
        cmocka_unit_test(threads_and_instruction_sets_give_the_same_compact_pack),
        cmocka_unit_test(a_mangled_compact_page_is_refused_or_decodes_within_its_buffers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
