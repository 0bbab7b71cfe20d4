/* A bake in shards: their merge is the bake in one go, and a wrong set of them is refused. */
#include "saved/sites.h"
#include "support/program.h"
#include "support/sweep.h"

#include <weir/merge.h>

static const char *shard_of(weir_bake_desc desc, uint32_t shard, uint32_t count, const char *input) {
    desc.shard = shard;
    desc.shard_count = count;
    return bake(input, &desc);
}

static const char **shards_of(weir_bake_desc desc, uint32_t count, const char *input) {
    const char **shards = keep(count, sizeof *shards);
    for (uint32_t i = 0; i < count; i++)
        shards[i] = shard_of(desc, count - i, count, input);
    return shards;
}

static void assert_merge_is(const char *const *shards, size_t count, const char *pack) {
    weir_merge_desc desc = {.inputs = shards, .input_count = count, .output = scratch("merged.weir")};
    weir_error error;
    assert_ok(weir_merge(&desc, NULL, &error));
    assert_true(same_files(desc.output, pack));
}

TEST(shards_of_a_site_merge_into_the_same_pack_without_its_files) {
    const char *site = write_site("site"), *separate = "ring";
    weir_bake_desc desc = {.up = WEIR_UP_Z, .separate = &separate, .separate_count = 1};
    const char *pack = bake(site, &desc), **one = shards_of(desc, 1, site), **many = shards_of(desc, 19, site);
    const char **two = shards_of(desc, 2, site);
    assert_int_equal(rename(site, scratch("elsewhere")), 0);
    assert_merge_is(one, 1, pack);
    assert_merge_is(many, 19, pack);
    assert_merge_is(two, 2, pack);
    for (size_t i = 0; i < 2; i++)
        assert_in_range(read_file(two[i]).size, 1, read_file(one[0]).size * 6 / 10);
}

TEST(shards_share_one_large_mesh) {
    const char *model = write_large_mesh(), *pack = bake(model, NULL);
    const char **three = shards_of((weir_bake_desc){0}, 3, model);
    assert_merge_is(three, 3, pack);
    size_t sum = 0;
    for (size_t i = 0; i < 3; i++)
        sum += read_file(three[i]).size;
    for (size_t i = 0; i < 3; i++)
        assert_in_range(read_file(three[i]).size, sum / 6, sum * 6 / 10);
}

static const char *small_model(const char *name, float relief) {
    test_mesh meshes[] = {mesh_torus(60, 40, relief), mesh_sheet(50, 50, relief), mesh_torus(50, 50, 0)};
    return write_model(name, &(test_model){meshes, .mesh_count = 3});
}

TEST(a_shard_carries_a_scene_of_many_nodes) {
    enum { NODES = 2500, NODE_BYTES = 80 };
    char *nodes = keep(NODES, NODE_BYTES), *end = nodes;
    for (int i = 0; i < NODES; i++)
        end += snprintf(end, NODE_BYTES, "%s{\"name\": \"n%d\", \"mesh\": 0, \"translation\": [%d, 0, 0]}",
                        i ? ", " : "", i, 3 * i);
    test_mesh sheet = mesh_sheet(1, 1, 0);
    const char *model = write_model("row/model", &(test_model){&sheet, 1, .nodes = nodes});
    assert_merge_is(shards_of((weir_bake_desc){0}, 2, model), 2, bake(model, NULL));
}

static void assert_refused(const char *first, const char *second, const char *file, const char *cause) {
    const char *output = scratch("refused/pack.weir");
    assert_fails(second ? WEIR("merge", first, second, "-o", output) : WEIR("merge", first, "-o", output), 1, file,
                 cause);
    assert_int_equal(count_files(scratch("refused")), 0);
}

TEST(missing_repeated_and_mismatched_shards_are_named) {
    const char *model = small_model("a/model", 0.1f);
    const weir_bake_desc plain = {0};
    const char *first = shard_of(plain, 1, 2, model), *second = shard_of(plain, 2, 2, model);
    assert_refused(first, NULL, first, "shard 2/2 of");
    const char *third = shard_of(plain, 3, 3, model);
    assert_refused(third, NULL, third, "2 shards of");
    assert_refused(second, second, second, "it is shard 2/2, and so is");
    assert_refused(first, third, third, "one of 3 shards");
    const char *other = shard_of((weir_bake_desc){.quality = WEIR_QUALITY_HIGH}, 2, 2, model);
    assert_refused(first, other, other, "other options");
    other = shard_of((weir_bake_desc){.name = "other"}, 2, 2, model);
    assert_refused(first, other, other, "another --name");
    other = shard_of(plain, 2, 2, small_model("b/model", 0.2f));
    assert_refused(first, other, other, "from other files");
    const char *pack = bake(model, NULL);
    assert_refused(pack, first, pack, "it is not a shard");
    assert_fails(WEIR("merge", first, second, "--remove", "model", "-o", pack), 1, first, "merge the shards first");
    assert_fails(WEIR("merge", first, second, "-o", first), 1, first, "would overwrite");
    assert_fails(WEIR("info", first), 1, first, "shard");
}

TEST(a_truncated_or_damaged_shard_is_named) {
    const char *model = small_model("c/model", 0.1f);
    const char **shards = shards_of((weir_bake_desc){0}, 2, model);
    blob bytes = read_file(shards[1]);
    const char *bad = scratch("bad.shard");
    assert_refused(shards[0], write_file(bad, bytes.bytes, bytes.size - 1), bad, "truncated");
    for (size_t at = 20; at < bytes.size; at += bytes.size / 23) {
        bytes.bytes[at] ^= 0x21;
        assert_refused(shards[0], write_file(bad, bytes.bytes, bytes.size), bad, "damaged");
        bytes.bytes[at] ^= 0x21;
    }
}

TEST(the_program_numbers_shards_from_one) {
    const char *model = small_model("d/model", 0.1f), *shard = scratch("numbered/1.shard");
    const char *json = succeeds(WEIR("bake", model, "--shard", "1/1", "-o", shard, "--json"));
    assert_int_equal(json_number(json, "bytes"), read_file(shard).size);
    assert_int_equal(count_files(scratch("numbered")), 1);
    const char *wrong[] = {"0/2", "3/2", "1", "1.5/2", "1/2/3", "-1/2"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_fails(WEIR("bake", model, "--shard", wrong[i], "-o", shard), 2, wrong[i], "I from 1 to N");
    assert_contains(bake_refusal(model, &(weir_bake_desc){.shard_count = 2}, WEIR_INVALID), "shard");
}

typedef struct swept_bake {
    const char *model, *pack;
} swept_bake;

static weir_status bake_and_merge(weir_allocator allocator, void *user, weir_error *error) {
    const swept_bake *swept = user;
    const char *shard = scratch("swept.shard"), *output = scratch("swept.weir");
    weir_bake_desc desc = {&swept->model,          1,          shard,           .threads = 1,
                           .allocator = allocator, .shard = 1, .shard_count = 1};
    weir_status status = weir_bake(&desc, NULL, error);
    if (status == WEIR_OK)
        status =
            weir_merge(&(weir_merge_desc){&shard, 1, output, .threads = 1, .allocator = allocator}, NULL, error);
    assert_true(status != WEIR_OK || same_files(output, swept->pack));
    remove(text("%s.weir-work", shard));
    return status;
}

TEST(a_shard_and_its_merge_survive_each_failed_allocation) {
    test_mesh sheet = mesh_sheet(1, 1, 0);
    picture image = picture_generate(40, 4, 1);
    const char *model =
        write_model("e/model", &(test_model){&sheet, 1, TEXTURED_MATERIAL, .images = &image, .image_count = 1});
    assert_in_range(sweep_allocations(bake_and_merge, &(swept_bake){model, bake(model, NULL)}), 100, 10000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shards_of_a_site_merge_into_the_same_pack_without_its_files),
        cmocka_unit_test(shards_share_one_large_mesh),
        cmocka_unit_test(a_shard_carries_a_scene_of_many_nodes),
        cmocka_unit_test(missing_repeated_and_mismatched_shards_are_named),
        cmocka_unit_test(a_truncated_or_damaged_shard_is_named),
        cmocka_unit_test(the_program_numbers_shards_from_one),
        cmocka_unit_test(a_shard_and_its_merge_survive_each_failed_allocation)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
