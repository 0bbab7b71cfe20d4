/* Images and numbers past the limits, given to the weir program under a cap of 1 GiB. */
#include "base/fields.h"
#include "support/model.h"
#include "support/program.h"

#include <vips/vips.h>
#include <zlib.h>

/* A sanitizer reserves terabytes of addresses, so there only --max-ram stands for the cap. */
#ifdef WEIR_SANITIZED
#define CAPPED(...) WEIR(__VA_ARGS__)
#else
#define CAPPED(...) WEIR_AFTER("ulimit -v 1048576 && ulimit -t 5", __VA_ARGS__)
#endif

static void assert_refused(const char *path, const char *cause) {
    assert_fails(CAPPED("bake", path, "-o", scratch("refused.weir"), "--max-ram=700M"), 1, path, cause);
}

/* A small black image, whose header the caller makes claim more. */
static blob encode_black_image(const char *suffix) {
    VipsImage *image;
    void *bytes;
    size_t size;
    assert_false(vips_black(&image, 16, 16, "bands", 3, NULL));
    assert_false(vips_image_write_to_buffer(image, suffix, &bytes, &size, NULL));
    blob content = {memcpy(keep(size, 1), bytes, size), size};
    g_free(bytes);
    g_object_unref(image);
    return content;
}

/* Writes the image with `value` stored `offset` bytes after the start of the first `marker`. */
static const char *write_altered(blob image, const char *name, const char *marker, size_t offset, uint32_t value) {
    size_t at = 0;
    while (memcmp(image.bytes + at, marker, strlen(marker)) != 0)
        assert_in_range(++at, 0, image.size - 16);
    memcpy(image.bytes + at + offset, &value, sizeof value);
    return write_file(scratch(name), image.bytes, image.size);
}

enum {
    TAG_WIDTH = 256,
    TAG_HEIGHT = 257,
    TAG_BITS_PER_SAMPLE = 258,
    TAG_COMPRESSION = 259,
    TAG_PHOTOMETRIC = 262,
    TAG_STRIP_OFFSETS = 273,
    TAG_STRIP_SIZES = 279,
    TAG_TILE_WIDTH = 322,
    TAG_TILE_HEIGHT = 323,
    TAG_TILE_OFFSETS = 324,
    TAG_TILE_SIZES = 325
};
enum { TIFF_LONG = 4, COMPRESSION_PACKBITS = 32773 };

/* Each entry is a tag and its one value. They follow a few bytes that stand for the strip or tile. */
static const char *write_tiff(const char *name, const uint32_t (*entries)[2]) {
    enum { DIRECTORY = 16, FIRST_ENTRY = DIRECTORY + 2 };
    uint8_t bytes[256] = {'I', 'I', 42, 0, DIRECTORY};
    weir_fields fields = weir_fields_write(bytes + FIRST_ENTRY, sizeof bytes - FIRST_ENTRY);
    for (; (*entries)[0]; entries++) {
        uint32_t entry[] = {(*entries)[0] | TIFF_LONG << 16, 1, (*entries)[1]};
        WEIR_FIELD(&fields, entry);
        bytes[DIRECTORY]++; /* the count of entries */
    }
    return write_file(scratch(name), bytes, sizeof bytes);
}

#define TIFF(name, width, height, bits, ...)                                                                       \
    write_tiff(name, (const uint32_t[][2]){{TAG_WIDTH, width},                                                     \
                                           {TAG_HEIGHT, height},                                                   \
                                           {TAG_BITS_PER_SAMPLE, bits},                                            \
                                           {TAG_COMPRESSION, COMPRESSION_PACKBITS},                                \
                                           __VA_ARGS__,                                                            \
                                           {0}})

static void add_attribute(weir_fields *fields, const char *name, const char *type, const void *value,
                          uint32_t size) {
    weir_field_bytes(fields, (void *)name, strlen(name) + 1);
    weir_field_bytes(fields, (void *)type, strlen(type) + 1);
    WEIR_FIELD(fields, size);
    weir_field_bytes(fields, (void *)value, size);
}

/* The header of a tiled OpenEXR file with one channel, and no texels. */
static const char *write_exr(const char *name, uint32_t width, uint32_t height, uint32_t tile_side) {
    uint8_t bytes[256] = {0x76, 0x2f, 0x31, 1, 2, 2};
    weir_fields fields = weir_fields_write(bytes + 8, sizeof bytes - 8);
    add_attribute(&fields, "channels", "chlist", (uint8_t[19]){'R', 0, 1, [10] = 1, [14] = 1}, 19);
    add_attribute(&fields, "dataWindow", "box2i", (uint32_t[]){0, 0, width - 1, height - 1}, 16);
    add_attribute(&fields, "tiles", "tiledesc", (uint32_t[3]){tile_side, tile_side}, 9);
    return write_file(scratch(name), bytes, sizeof bytes);
}

TEST(an_image_that_claims_far_more_than_its_bytes_hold_is_refused) {
    const char *cause = "the limit is 32768 texels a byte";
    assert_refused(write_altered(encode_black_image(".jpg[strip]"), "vast.jpg", "\xff\xc0", 5, 0xf0f0f0f0), cause);
    uint8_t webp[32] = "RIFF\x18\0\0\0WEBPVP8L\x0c\0\0\0\x2f";
    assert_refused(write_altered((blob){webp, sizeof webp}, "vast.webp", "VP8L", 9, 8999 | 8999 << 14), cause);
    assert_refused(
        TIFF("vast.tif", 1000000, 200, 8, {TAG_PHOTOMETRIC, 1}, {TAG_STRIP_OFFSETS, 8}, {TAG_STRIP_SIZES, 8}),
        cause);
    assert_refused(write_exr("vast.exr", 100000, 100000, 64), cause);
    static const uint8_t tga[40] = {[2] = 10, [12] = 255, 255, 255, 255, 32};
    assert_refused(write_file(scratch("vast.tga"), tga, sizeof tga), "truncated");

    blob png = encode_black_image(".png[interlace]");
    memcpy(png.bytes + 16, (uint8_t[]){0, 0, 64, 0, 0, 0, 64, 0}, 8);
    assert_refused(
        write_altered(png, "vast.png", "IHDR", 17, __builtin_bswap32((uint32_t)crc32(0, png.bytes + 12, 17))),
        cause);
}

TEST(a_side_is_limited_and_so_is_that_of_a_udim_set) {
    assert_refused(write_exr("wide.exr", 1000000000, 1, 64), "the limit is 1048576 a side");
    write_png(scratch("tall.1001.png"), picture_create(1, 10486));
    write_png(scratch("tall.2000.png"), picture_create(1, 1));
    assert_refused(scratch("tall.<UDIM>.png"), "10 by 1048600 texels, and the limit is 1048576 a side");
    write_png(scratch("sparse.1001.png"), picture_create(1, 10000));
    write_png(scratch("sparse.2000.png"), picture_create(10000, 1));
    assert_refused(scratch("sparse.<UDIM>.png"), "texels a byte");
}

TEST(tiles_strips_and_blocks_count_towards_memory_before_any_is_read) {
    assert_refused(TIFF("tiles.tif", 200000, 16, 8, {TAG_PHOTOMETRIC, 1}, {TAG_TILE_WIDTH, 8192},
                        {TAG_TILE_HEIGHT, 8192}, {TAG_TILE_OFFSETS, 8}, {TAG_TILE_SIZES, 8}),
                   "such large tiles or strips");
    const char *blocks = write_exr("blocks.exr", 16, 16, 30000);
    assert_refused(blocks, "such large blocks");
    assert_refused(write_altered(read_file(blocks), "attribute.exr", "tiledesc", 9, INT32_MAX),
                   "header is truncated");
}

TEST(a_number_past_its_limit_is_bad_usage) {
    static const char *const cases[][3] = {{"render", "--size=65501x1", "from 1 to 65500"},
                                           {"render", "--size=1x0", "from 1 to 65500"},
                                           {"render", "--frames=1000001", "from 1 to 1000000"},
                                           {"render", "--budget=1025T", "up to 1024T"},
                                           {"render", "--budget=nan", "such as 64M"},
                                           {"render", "--paint=0,0,0,1,1,1", "radius above 0"},
                                           {"render", "--camera=1,2,3,1,2,3", "must differ"},
                                           {"bake", "--threads=257", "from 1 to 256"},
                                           {"outline", "--cells=18446744073709551656", "to 192"},
                                           {"outline", "--cells=3", "at least 4"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++)
        assert_fails(CAPPED(cases[i][0], "in", "-o", "out.ply", cases[i][1]), 2, "--help", cases[i][2]);
}

TEST(ordinary_work_fits_at_the_most_threads) {
    test_mesh torus = mesh_torus(64, 32, 0.03f);
    picture image = picture_generate(512, 512, 1);
    const char *model = write_model("ring", &(test_model){&torus, 1, TEXTURED_MATERIAL, .images = &image, 1}),
               *pack = scratch("ring.weir");
    succeeds(CAPPED("bake", model, "-o", pack, "--threads=256"));
    succeeds(CAPPED("verify", pack, "--threads=256"));
    succeeds(CAPPED("extract", pack, "-o", scratch("back"), "--threads=256"));
    assert_true(json_number(succeeds(CAPPED("info", pack, "--json")), "triangles") == torus.triangle_count);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_image_that_claims_far_more_than_its_bytes_hold_is_refused),
        cmocka_unit_test(a_side_is_limited_and_so_is_that_of_a_udim_set),
        cmocka_unit_test(tiles_strips_and_blocks_count_towards_memory_before_any_is_read),
        cmocka_unit_test(a_number_past_its_limit_is_bad_usage),
        cmocka_unit_test(ordinary_work_fits_at_the_most_threads),
    };
    return VIPS_INIT("test") || cmocka_run_group_tests(tests, NULL, NULL);
}
