/* Every allocation and every read fails in turn, and a pack ends at every byte. */
#include "base/file.h"
#include "pack/content.h"
#include "pack/loose.h"
#include "pack/player.h"
#include "support/sweep.h"

#include <unistd.h>
#include <weir/merge.h>

static weir_status verifying(weir_allocator allocator, void *path, weir_error *error) {
    weir_bytes whole, part;
    WEIR_TRY(weir_bytes_open_file(path, &allocator, &whole, error));
    WEIR_TRY(weir_bytes_open_part(&whole, 0, whole.size, &allocator, &part, error));
    return weir_pack_verify(&part, &(weir_verify_desc){1, .allocator = allocator}, &(uint64_t){0}, error);
}

static weir_status playing(weir_allocator allocator, void *path, weir_error *error) {
    weir_bytes bytes;
    WEIR_TRY(weir_bytes_open_file(path, &allocator, &bytes, error));
    return play(&bytes, (player_desc){WEIR_FETCH_ATLAS, .shadows = true, .allocator = allocator}, error);
}

static weir_status merging(weir_allocator allocator, void *path, weir_error *error) {
    static const char *output;
    output = WEIR_OR(output, scratch("merged.weir"));
    weir_merge_desc desc = {(const char *[]){path, IMAGE_FIXTURE}, 2, output, 1, .allocator = allocator};
    weir_status status = weir_merge(&desc, NULL, error);
    assert_int_equal(unlink(output) == 0, status == WEIR_OK);
    return status;
}

TEST(the_work_that_is_swept_draws_shadow_pages) {
    weir_bytes bytes = bytes_of(read_file(SCENE_FIXTURE));
    player *p = player_open(&bytes, (player_desc){.shadows = true});
    player_settle(p, 40);
    assert_true(weir_shadows_get_stats(p->shadows).drawn_pages > 0);
    assert_int_equal(player_close(p, NULL), WEIR_OK);
}

TEST(any_allocation_of_a_verify_a_stream_or_a_merge_may_fail) {
    assert_true(sweep_allocations(verifying, SCENE_FIXTURE) > 30);
    assert_true(sweep_allocations(playing, SCENE_FIXTURE) > 100);
    assert_true(sweep_allocations(merging, SCENE_FIXTURE) > 100);
}

/* The reads from `first` up to `end` fail. */
static struct { uint64_t count, first, end; } reads;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(weir_file_read) __real_weir_file_read, __wrap_weir_file_read;

weir_status __wrap_weir_file_read(weir_file file, uint64_t offset, void *bytes, size_t size, weir_error *error) {
    uint64_t number = reads.count++;
    return number >= reads.first && number < reads.end ? WEIR_FAIL(error, WEIR_IO, "the disk failed")
                                                       : __real_weir_file_read(file, offset, bytes, size, error);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Returns how many runs succeeded though a read failed. */
static uint64_t sweep_reads(sweep_work *work, bool for_good) {
    for (uint64_t first = 0, survived = 0;; first++) {
        reads.count = 0;
        reads.first = first;
        reads.end = for_good ? UINT64_MAX : first + 1;
        weir_error error;
        weir_status status = work((weir_allocator){0}, SCENE_FIXTURE, &error);
        reads.end = 0;
        if (reads.count <= first) {
            assert_true(status == WEIR_OK && first > 20);
            return survived;
        }
        survived += status == WEIR_OK;
        if (status != WEIR_OK) {
            assert_contains(error.message, ".weir: the disk failed");
            assert_int_equal(status, WEIR_IO);
        }
    }
}

TEST(any_read_may_fail_and_a_stream_tries_a_page_again) {
    assert_int_equal(sweep_reads(verifying, false), 0);
    /* A merge first peeks at each input for the mark of a shard. If that fails, it reads the input as a pack. */
    assert_int_equal(sweep_reads(merging, false), 2);
    assert_true(sweep_reads(playing, false) > 20);
    sweep_reads(playing, true);
}

static void check_prefix(blob file, size_t size, bool merge) {
    static const char *path;
    path = WEIR_OR(path, scratch("cut.weir"));
    /* A copy of just that size, so that a sanitizer sees a read past it. */
    blob cut = {memcpy(malloc(size), file.bytes, size), size};
    weir_error error;
    weir_bytes bytes = bytes_of(cut);
    assert_int_equal(weir_pack_verify(&bytes, &(weir_verify_desc){.threads = 1}, &(uint64_t){0}, &error),
                     WEIR_TRUNCATED);
    assert_true(strstr(error.message, "pack in memory: truncated"));
    if (merge)
        assert_int_equal(merging((weir_allocator){0}, (void *)write_file(path, cut.bytes, size), &error),
                         WEIR_TRUNCATED);
    bytes = bytes_of(cut);
    player *p = player_open(&bytes, (player_desc){0});
    player_settle(p, 100);
    assert_int_equal(p->stats.state, size < WEIR_HEADER_BYTES ? WEIR_STREAM_FAILED : WEIR_STREAM_SETTLED);
    weir_header header;
    if (weir_header_read(cut.bytes, size, &header, NULL) == WEIR_OK)
        assert_int_equal(p->commands.lists[0].triangles != 0,
                         size >= header.preview[0].offset + header.preview[0].stored);
    assert_int_equal(player_close(p, &error), size < WEIR_HEADER_BYTES ? WEIR_TRUNCATED : WEIR_OK);
    free(cut.bytes);
}

TEST(a_pack_may_end_at_any_byte) {
    /* The image's preview is most of it, so its root takes that place. */
    loose_pack image = loose_parse(read_file(IMAGE_FIXTURE));
    blob *geometry = image.pages[WEIR_FORMAT_GEOMETRY];
    for (uint32_t page = 0; page < image.header.preview_pages; page++)
        geometry[page] = geometry[image.header.preview_pages];
    blob small = loose_build(&image);
    for (size_t size = 1; size < small.size; size++)
        check_prefix(small, size, true);
    blob scene = read_file(SCENE_FIXTURE);
    for (size_t size = WEIR_HEADER_BYTES; size < scene.size; size += 193)
        check_prefix(scene, size, false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_work_that_is_swept_draws_shadow_pages),
        cmocka_unit_test(any_allocation_of_a_verify_a_stream_or_a_merge_may_fail),
        cmocka_unit_test(any_read_may_fail_and_a_stream_tries_a_page_again),
        cmocka_unit_test(a_pack_may_end_at_any_byte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
