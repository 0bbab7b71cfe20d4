#include "files.h"
#include <zlib.h>
#include <zstd.h>

/* Byte offsets in the file, from the KTX 2.0 specification. */
enum { FORMAT = 12, WIDTH = 20, HEIGHT = 24, FACES = 36, LEVELS = 40, SCHEME = 44, INDEX = 80 };
enum { PLAIN, BASIS_LZ, ZSTD, ZLIB };
enum { R8 = 9, RGBA8 = 37, BC1_RGB = 131, BC4_SIGNED = 140, BC5 = 141, BC7 = 145 };

typedef struct recipe {
    uint32_t format, width, height, depth, layers, faces, levels, scheme;
    uint8_t model, flags;
    const char *key, *value;
    size_t level_bytes[3];
} recipe;

static test_file file;

/* Byte i of level l is i + 100 l, modulo 251. */
static void add_level(const recipe *made, uint32_t level) {
    static uint8_t raw[1 << 17], packed[1 << 18];
    size_t raw_size = made->level_bytes[level];
    for (size_t i = 0; i < raw_size; i++)
        raw[i] = (uint8_t)((i + 100 * level) % 251);
    uLongf size = made->scheme == ZLIB ? sizeof packed : raw_size;
    if (made->scheme == ZSTD)
        size = ZSTD_compress(packed, sizeof packed, raw, raw_size, 3);
    if (made->scheme == ZLIB)
        assert_int_equal(compress(packed, &size, raw, raw_size), Z_OK);
    memcpy(file.bytes + INDEX + 24 * level, (const uint64_t[]){file.size, size, raw_size}, 24);
    file_add(&file, made->scheme >= ZSTD ? packed : raw, size);
}

static void build(recipe made) {
    uint32_t levels = WEIR_OR(made.levels, 1), descriptor_at = INDEX + 24 * levels;
    uint32_t entry = made.key ? (uint32_t)(strlen(made.key) + strlen(made.value) + 2) : 0;
    memset(&file, 0, sizeof file);
    file_add(&file, "\xabKTX 20\xbb\r\n\x1a\n", 12);
    file_add(&file,
             (const uint32_t[]){made.format, 1, made.width, made.height, made.depth, made.layers,
                                WEIR_OR(made.faces, 1), made.levels, made.scheme, descriptor_at, 28,
                                descriptor_at + 28, entry ? 4 + entry : 0},
             52);
    file.size = descriptor_at;
    file_add(&file, (const uint8_t[28]){28, [8] = 2, 0, 24, 0, made.model, 1, 1, made.flags}, 28);
    if (entry) {
        file_add(&file, &entry, 4);
        file_add(&file, made.key, strlen(made.key) + 1);
        file_add(&file, made.value, strlen(made.value) + 1);
    }
    for (uint32_t level = levels; level-- > 0;)
        add_level(&made, level);
}

static const uint32_t schemes[] = {PLAIN, ZSTD, ZLIB};

TEST(a_level_count_of_zero_reads_as_one_level) {
    build((recipe){RGBA8, 2, 2, .level_bytes = {16}});
    assert_int_equal(file_info(&file).levels, 1);
    assert_first_texel(&file, (weir_container_band){.first_row = 1}, 0x08090a0b);
}

TEST(levels_hold_layers_then_faces_then_slices_in_every_scheme) {
    for (size_t i = 0; i < WEIR_COUNT(schemes); i++) {
        build((recipe){R8, 2, 2, 0, 2, 6, 2, schemes[i], .level_bytes = {48, 12}});
        assert_first_texel(&file, (weir_container_band){.layer = 1, .face = 2}, 0x202020ff);
        assert_first_texel(&file, (weir_container_band){.level = 1, .layer = 1, .face = 5}, 0x6f6f6fff);
        build((recipe){R8, 2, 2, 4, 2, 1, 2, schemes[i], .level_bytes = {32, 4}});
        assert_first_texel(&file, (weir_container_band){.layer = 1, .slice = 3}, 0x1c1c1cff);
        assert_first_texel(&file, (weir_container_band){.level = 1, .layer = 1, .slice = 1}, 0x676767ff);
    }
}

TEST(bands_and_blocks_come_in_any_order_in_every_scheme) {
    enum { ROW_BYTES = 70 * 16, ROWS = 10 };
    for (size_t i = 0; i < WEIR_COUNT(schemes); i++) {
        build((recipe){BC7, 277, 39, .layers = 2, .scheme = schemes[i], .level_bytes = {2 * ROWS * ROW_BYTES}});
        assert_bands_agree((weir_container_desc){.bytes = file.bytes, .size = file.size},
                           (weir_container_band){.layer = 1});
        weir_container *container = file_open(&file);
        for (uint32_t turn = 0; turn < 2 * ROWS; turn++) {
            uint32_t row = turn * 7 % (2 * ROWS);
            uint8_t blocks[ROW_BYTES];
            weir_container_band band = {.layer = row / ROWS, .first_row = row % ROWS * 4, .rows = 3};
            assert_int_equal(weir_container_read_blocks(container, &band, blocks, NULL), WEIR_OK);
            for (uint32_t at = 0; at < ROW_BYTES; at++)
                assert_int_equal(blocks[at], (row * ROW_BYTES + at) % 251);
        }
        weir_container_close(container);
    }
}

TEST(swizzle_orientation_and_alpha_are_honoured) {
    const weir_container_band second_row = {.first_row = 1};
    build((recipe){RGBA8, 1, 2, .key = "KTXswizzle", .value = "a0r1", .level_bytes = {8}});
    assert_first_texel(&file, second_row, 0x070004ff);
    assert_false(file_info(&file).has_alpha);
    build((recipe){RGBA8, 1, 2, .key = "KTXorientation", .value = "ru", .level_bytes = {8}});
    assert_true(file_info(&file).bottom_up);
    build((recipe){RGBA8, 1, 2, .flags = 1, .level_bytes = {8}});
    assert_first_texel(&file, second_row, 0x92b6db07);
    build((recipe){BC5, 4, 4, .key = "KTXswizzle", .value = "rg01", .level_bytes = {16}});
    assert_true(file_info(&file).has_blocks);
    build((recipe){BC4_SIGNED, 4, 4, .key = "KTXswizzle", .value = "r001", .level_bytes = {8}});
    assert_first_texel(&file, (weir_container_band){0}, 0x808080ff);
    build((recipe){BC1_RGB, 4, 4, .level_bytes = {8}}); /* the last row starts with code 3 of three colours */
    assert_first_texel(&file, (weir_container_band){.first_row = 3}, 0x000000ff);
}

TEST(what_is_not_read_is_refused_by_name) {
    static const struct {
        recipe made;
        weir_status status;
        const char *words;
    } cases[] = {
        {{0, 4, 4, .scheme = BASIS_LZ}, WEIR_UNSUPPORTED, "BasisLZ"},
        {{0, 4, 4, .model = 166}, WEIR_UNSUPPORTED, "UASTC"},
        {{157, .width = 4}, WEIR_UNSUPPORTED, "157 (ASTC)"},
        {{151, .width = 4}, WEIR_UNSUPPORTED, "ETC2"},
        {{R8, 4, 4, .scheme = 9}, WEIR_UNSUPPORTED, "scheme 9"},
        {{R8, 4, 4, .faces = 2}, WEIR_DAMAGED, "2 faces"},
        {{R8, 2, 2, .levels = 3}, WEIR_DAMAGED, "3 levels"},
        {{R8, 4, 4, .level_bytes = {15}}, WEIR_DAMAGED, "level 0 has 15 bytes"},
        {{R8, 1 << 20, 1 << 20, .scheme = ZSTD, .level_bytes = {9}}, WEIR_DAMAGED, "cannot hold"},
        {{R8, 1, 1, .key = "KTXswizzle", .value = "xyzw"}, WEIR_DAMAGED, "KTXswizzle"},
    };
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        build(cases[i].made);
        assert_refused(&file, cases[i].status, cases[i].words);
    }
    memcpy(file.bytes + 5, "11", 2);
    assert_refused(&file, WEIR_UNSUPPORTED, "KTX 1");
}

static void assert_decoding_finds_damage(void) {
    weir_container *container = file_open(&file);
    for (int attempt = 0; attempt < 2; attempt++)
        assert_int_equal(decode_everything(container), WEIR_DAMAGED);
    weir_container_close(container);
}

TEST(a_stream_of_the_wrong_length_or_checksum_is_damaged) {
    for (uint32_t scheme = ZSTD; scheme <= ZLIB; scheme++) {
        for (size_t size = 15; size <= 17; size += 2) {
            build((recipe){R8, 4, 4, .scheme = scheme, .level_bytes = {size}});
            assert_decoding_finds_damage();
        }
        build((recipe){R8, 4, 4, .scheme = scheme, .level_bytes = {16}});
        file.bytes[INDEX + 8]--;
        assert_decoding_finds_damage();
    }
    file.bytes[INDEX + 8]++;
    file.bytes[file.size - 1] ^= 1;
    assert_decoding_finds_damage();
}

TEST(a_cut_or_changed_file_is_refused_or_read_safely) {
    for (size_t i = 0; i < WEIR_COUNT(schemes); i++) {
        build((recipe){BC7, 8, 5, 0, 2, 1, 2, schemes[i], .key = "KTXswizzle", .value = "bgra",
                       .level_bytes = {128, 32}});
        assert_int_equal(assert_survives_damage(&file, file.size), 0);
    }
}

typedef struct rationed {
    int allowed;
    size_t held;
} rationed;

static void *ration(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    rationed *account = user;
    if (new_bytes && account->allowed-- <= 0)
        return NULL;
    account->held += new_bytes - old_bytes;
    if (new_bytes)
        return realloc(memory, new_bytes);
    free(memory);
    return NULL;
}

TEST(each_allocation_may_fail) {
    build((recipe){R8, 64, 64, .scheme = ZLIB, .level_bytes = {64 * 64}});
    weir_status status = WEIR_NO_MEMORY;
    int allowed = 0;
    for (; status == WEIR_NO_MEMORY; allowed++) {
        rationed account = {.allowed = allowed};
        weir_container *container;
        status = weir_container_open(
            &(weir_container_desc){.bytes = file.bytes, .size = file.size, .allocator = {ration, &account}},
            &container, NULL);
        if (status == WEIR_OK)
            status = decode_everything(container);
        weir_container_close(container);
        assert_int_equal(account.held, 0);
    }
    assert_int_equal(status, WEIR_OK);
    assert_true(allowed > 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_level_count_of_zero_reads_as_one_level),
        cmocka_unit_test(levels_hold_layers_then_faces_then_slices_in_every_scheme),
        cmocka_unit_test(bands_and_blocks_come_in_any_order_in_every_scheme),
        cmocka_unit_test(swizzle_orientation_and_alpha_are_honoured),
        cmocka_unit_test(what_is_not_read_is_refused_by_name),
        cmocka_unit_test(a_stream_of_the_wrong_length_or_checksum_is_damaged),
        cmocka_unit_test(a_cut_or_changed_file_is_refused_or_read_safely),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
