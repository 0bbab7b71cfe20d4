/* Golden hashes: what the baker makes of a few generated inputs must not change by accident, on any processor.
 *
 * The inputs come from whole numbers, so that no maths library can alter them. The packs are read by
 * docs/pack-format.md alone, with none of Weir's own parsing. Offsets and stored sizes are left out, as they depend
 * on zstd's version. A change that means to alter packs replaces the hashes, which a failure prints. */
#include "support/material.h"

#include <inttypes.h>
#include <weir/merge.h>
#include <zstd.h>

/* Offsets in an extent, which starts with the 8-byte position of its stored bytes. */
enum { STORED_SIZE_AT = 8, RAW_SIZE_AT = 12, HASH_AT = 16, EXTENT_BYTES = 32 };

enum { INDEX_PART_PAGES = 256, FORMATS = 4, LATER_FORMS = 9 };

/* Offsets in the header. */
enum {
    COUNTS_AT = 24,
    FORMAT_PAGES_AT = 64,
    CATALOG_AT = 152,
    LATTICE_AT = 184,
    PREVIEW_COUNT_AT = 236,
    PREVIEW_AT = 240,
    LATER_FORM_PAGES_AT = 1432
};

/* A little-endian number of `size` bytes. */
static uint64_t read_le(const uint8_t *bytes, size_t size) {
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

/* FNV-1a, in 64 bits. */
static const uint64_t FNV_OFFSET_BASIS = 0xcbf29ce484222325u, FNV_PRIME = 0x100000001b3u;

static void hash_bytes(uint64_t *hash, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        *hash = (*hash ^ bytes[i]) * FNV_PRIME;
}

/* The raw bytes of an extent whose offset counts from `start`. */
static blob unpack(const uint8_t *start, const uint8_t *extent) {
    const uint8_t *stored = start + read_le(extent, 8);
    size_t stored_size = read_le(extent + STORED_SIZE_AT, 4), size = read_le(extent + RAW_SIZE_AT, 3);
    blob raw = {keep(size, 1), size};
    if (stored_size == size)
        memcpy(raw.bytes, stored, size);
    else
        assert_int_equal(ZSTD_decompress(raw.bytes, size, stored, stored_size), size);
    return raw;
}

/* Hashes a page's bytes, and the hash that the pack gives it, which also depends on its format. */
static void hash_page(uint64_t *hash, const uint8_t *start, const uint8_t *extent) {
    blob page = unpack(start, extent);
    hash_bytes(hash, page.bytes, page.size);
    hash_bytes(hash, extent + HASH_AT, EXTENT_BYTES - HASH_AT);
}

/* What the annotations take at the catalog's end: a node, a size and the records, for each asset that has any. */
static size_t annotation_bytes(const char *path) {
    weir_bytes bytes;
    weir_asset_list *list;
    weir_error error;
    assert_ok(weir_bytes_open_file(path, NULL, &bytes, &error));
    assert_ok(weir_pack_list_assets(&bytes, NULL, &list, &error));
    size_t total = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        size_t size = list->assets[i].metadata->annotations.size;
        total += size ? 2 * sizeof(uint32_t) + size : 0;
    }
    weir_asset_list_destroy(list);
    return total;
}

/* Describes a pack by its page count, a hash of its pages, and a hash of its header and catalog. */
static const char *hashes_of(const char *path) {
    const uint8_t *file = read_file(path).bytes;
    const uint8_t *body = file + read_le(file + CATALOG_AT, 8) + read_le(file + CATALOG_AT + STORED_SIZE_AT, 4);
    uint64_t pages = FNV_OFFSET_BASIS, catalog = FNV_OFFSET_BASIS;
    size_t preview_pages = read_le(file + PREVIEW_COUNT_AT, 4);
    size_t page_count = 0;
    for (size_t format = 0; format < FORMATS; format++)
        page_count += read_le(file + FORMAT_PAGES_AT + 4 * format, 4);
    for (size_t form = 0; form < LATER_FORMS; form++)
        page_count += read_le(file + LATER_FORM_PAGES_AT + 8 * form, 4);
    size_t listed = page_count - preview_pages;
    size_t parts = (listed + INDEX_PART_PAGES - 1) / INDEX_PART_PAGES;
    /* The extents of the index's parts hold offsets, and so are not hashed. Only annotations follow them. */
    blob records = unpack(file, file + CATALOG_AT);
    size_t annotations = annotation_bytes(path);
    hash_bytes(&catalog, records.bytes + records.size - annotations, annotations);
    records.size -= parts * EXTENT_BYTES + annotations;

    hash_bytes(&catalog, file + COUNTS_AT, CATALOG_AT - COUNTS_AT);
    hash_bytes(&catalog, file + LATTICE_AT, PREVIEW_AT - LATTICE_AT);
    hash_bytes(&catalog, records.bytes, records.size);
    for (size_t page = 0; page < preview_pages; page++)
        hash_page(&pages, file, file + PREVIEW_AT + page * EXTENT_BYTES);
    for (size_t part = 0; part < parts; part++) {
        blob index = unpack(body, records.bytes + records.size + part * EXTENT_BYTES);
        for (size_t at = 0; at < index.size; at += EXTENT_BYTES)
            hash_page(&pages, body, index.bytes + at);
    }
    return text("%zu pages %016" PRIx64 ", catalog %016" PRIx64, page_count, pages, catalog);
}

/* A smooth wave from -256 to 256, of two parabolas, with a period of 64. */
static int wave(uint32_t at) {
    int within = (int)(at % 32);
    int height = within * (32 - within);
    return at / 32 % 2 ? -height : height;
}

static int height_at(uint32_t x, uint32_t y) {
    return wave(x) * wave(y + 9) / 64 + wave(5 * x + 3 * y) / 4;
}

/* Smooth colour, grain and hard edges. With `holes`, alpha has them all too. */
static picture colour_map(uint32_t width, uint32_t height, bool holes) {
    picture image = picture_create(width, height);
    uint64_t seed = width;
    for (uint32_t y = 0; y < height; y++) {
        for (uint32_t x = 0; x < width; x++) {
            uint8_t *texel = pixel_at(image, x, y);
            int shade = 100 + (int)((x / 53 + y / 41) % 2 * 45 + random_below(&seed, 12));
            for (uint32_t c = 0; c < 3; c++)
                texel[c] = (uint8_t)(shade + wave(x / (c + 2)) / 8 + wave(y / (4 - c)) / 8);
            int cover = (x / 19 + y / 23) % 4 ? 128 + wave(x + y) / 3 : 0;
            texel[3] = holes ? (uint8_t)cover : 255;
        }
    }
    return image;
}

static picture normal_map(uint32_t width, uint32_t height) {
    picture image = picture_create(width, height);
    for (uint32_t y = 0; y < height; y++)
        for (uint32_t x = 0; x < width; x++)
            memcpy(pixel_at(image, x, y),
                   (uint8_t[]){(uint8_t)(128 + wave(3 * x) / 5), (uint8_t)(128 + wave(x + 2 * y) / 5), 235, 255},
                   4);
    return image;
}

/* Hills on a square of cells. Every float is a small whole number over a power of two, and so is exact. */
static test_mesh hills(uint32_t cells, uint32_t material) {
    test_mesh mesh = mesh_sheet(cells, cells, 0);
    for (uint32_t i = 0; i < mesh.vertex_count; i++) {
        uint32_t x = i % (cells + 1), y = i / (cells + 1);
        float position[] = {(float)x / 16, -(float)y / 16, (float)height_at(x, y) / 2048};
        float normal[] = {(float)(height_at(x, y) - height_at(x + 1, y)) / 128,
                          (float)(height_at(x, y + 1) - height_at(x, y)) / 128, 1};
        memcpy(mesh.positions + 3 * i, position, sizeof position);
        memcpy(mesh.normals + 3 * i, normal, sizeof normal);
        memcpy(mesh.uvs + 2 * i, (float[]){(float)x / 128, (float)y / 128}, 2 * sizeof(float));
    }
    mesh.material = material;
    return mesh;
}

static const char *textured_scene(void) {
    test_mesh meshes[] = {hills(112, 0), hills(24, 1), hills(3, 2)};
    meshes[2].normals = meshes[2].uvs = NULL;
    picture maps[] = {colour_map(520, 300, false), normal_map(256, 200), colour_map(150, 140, true)};
    return write_model(
        "scene",
        &(test_model){meshes, 3,
                      "{\"name\": \"land\", \"pbrMetallicRoughness\": {\"baseColorTexture\": {\"index\": 0}, "
                      "\"metallicRoughnessTexture\": {\"index\": 2}}, \"normalTexture\": {\"index\": 1}}, "
                      "{\"pbrMetallicRoughness\": {\"baseColorTexture\": {\"index\": 2}}, \"alphaMode\": \"MASK\", "
                      "\"doubleSided\": true}, {\"emissiveFactor\": [1, 0.5, 0], \"extras\": {\"lamp\": 1}}",
                      .nodes = "{\"name\": \"land\", \"mesh\": 0, \"children\": [1, 2]}, "
                               "{\"mesh\": 1, \"translation\": [1, -2, 1], \"rotation\": [0.5, 0.5, 0.5, 0.5]}, "
                               "{\"mesh\": 1, \"translation\": [5, -1, 1], \"scale\": [-1, 2, 1]}, "
                               "{\"name\": \"lamp\", \"mesh\": 2, \"translation\": [3, -3, 2]}",
                      .images = maps, .image_count = 3});
}

/* A scan in map coordinates, with colours and no normals, as PLY or as OBJ. */
static const char *coloured_scan(bool ply) {
    enum { CELLS = 80, SIDE = CELLS + 1 };
    const char *path = scratch(ply ? "scan.ply" : "site.obj");
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    if (ply)
        fprintf(
            file,
            "ply\nformat ascii 1.0\nelement vertex %d\nproperty double x\nproperty double y\nproperty double z\n"
            "property uchar red\nproperty uchar green\nproperty uchar blue\n"
            "element face %d\nproperty list uchar int vertex_indices\nend_header\n",
            SIDE * SIDE, CELLS * CELLS);
    for (uint32_t i = 0; i < SIDE * SIDE; i++) {
        uint32_t x = i % SIDE, y = i / SIDE;
        fprintf(file, "%s%u %u %de-2", ply ? "" : "v ", 500000 + x + (ply ? 0 : CELLS), 4000000 + y,
                height_at(x, y));
        fprintf(file, ply ? " %u %u %d\n" : " 0.%03u 0.%03u 0.%03d\n", 3 * x, 3 * y, 128 + wave(x + y) / 3);
    }
    for (uint32_t cell = 0; cell < CELLS * CELLS; cell++) {
        uint32_t corner = cell + cell / CELLS + (ply ? 0 : 1);
        fprintf(file, "%s %u %u %u %u\n", ply ? "4" : "f", corner, corner + 1, corner + SIDE + 1, corner + SIDE);
    }
    assert_int_equal(fclose(file), 0);
    return path;
}

/* Bakes with the defaults, and again on one thread with the baseline instruction set. */
static void assert_golden(const char *input, weir_quality quality, const char *expected) {
    assert_string_equal(hashes_of(bake(input, &(weir_bake_desc){.quality = quality})), expected);
    weir_bake_desc plainest = {.quality = quality, .threads = 1, .simd = WEIR_SIMD_BASELINE};
    assert_string_equal(hashes_of(bake(input, &plainest)), expected);
}

TEST(a_textured_scene) {
    assert_golden(textured_scene(), WEIR_QUALITY_DEFAULT, "89 pages 5c7e16875aa1eb04, catalog b4ee35252002dc47");
}

TEST(a_textured_scene_at_compact_quality) {
    assert_golden(textured_scene(), WEIR_QUALITY_COMPACT, "75 pages 84097c5af52d07dc, catalog fb61ddd1f0ffc8e2");
}

TEST(a_coloured_scan) {
    assert_golden(coloured_scan(true), WEIR_QUALITY_DEFAULT, "20 pages 6bb8b8f5009e6803, catalog b8ef29c2c67e956a");
}

TEST(a_coloured_scan_at_compact_quality) {
    assert_golden(coloured_scan(true), WEIR_QUALITY_COMPACT, "15 pages a453892ef85269c5, catalog b1491c41bf49ced1");
}

TEST(an_image_at_high_quality) {
    assert_golden(write_png(scratch("wall.png"), colour_map(333, 257, true)), WEIR_QUALITY_HIGH,
                  "20 pages ca8a0780fc3fa97a, catalog 4caf8d863c5670e4");
}

TEST(a_lossless_image) {
    assert_golden(write_png(scratch("chart.png"), colour_map(701, 129, true)), WEIR_QUALITY_LOSSLESS,
                  "27 pages 46dbd45aafce973f, catalog 7fa47df1e431363e");
}

TEST(a_joint_material) {
    assert_golden(write_material("joint", 1024, 200, false), WEIR_QUALITY_DEFAULT,
                  "81 pages 6d3b8d098fbc38d3, catalog 77ee3d71ff7fcea9");
}

TEST(deep_images) {
    assert_golden(write_deep_image("heights", 301, 140, false), WEIR_QUALITY_DEFAULT,
                  "17 pages b65eb8407cbd41fa, catalog 58a6f54a0b60b0dc");
    assert_golden(write_deep_image("light", 301, 140, true), WEIR_QUALITY_DEFAULT,
                  "17 pages 1d94f2337c2180ab, catalog 58473d5d6547a1e1");
}

TEST(two_scans_merged) {
    const char *inputs[] = {bake(coloured_scan(true), NULL), bake(coloured_scan(false), NULL)};
    weir_error error;
    assert_ok(weir_merge(&(weir_merge_desc){inputs, 2, .output = scratch("merged.weir")}, NULL, &error));
    assert_string_equal(hashes_of(scratch("merged.weir")), "35 pages 61c67665af4b9114, catalog d81e68c66d3e4921");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_textured_scene),
        cmocka_unit_test(a_textured_scene_at_compact_quality),
        cmocka_unit_test(a_coloured_scan),
        cmocka_unit_test(an_image_at_high_quality),
        cmocka_unit_test(a_lossless_image),
        cmocka_unit_test(two_scans_merged),
        cmocka_unit_test(a_joint_material),
        cmocka_unit_test(deep_images),
        cmocka_unit_test(a_coloured_scan_at_compact_quality),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
