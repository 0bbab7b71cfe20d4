/* The journal, files, and running out of memory. */
#include "overlay/helpers.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

enum { HEADER_BYTES = 88, ENTRY_BYTES = 28 };

static const weir_overlay_shape SMALL = {.tile_size = 5, .width = 12, .height = 9, .channels = 2};
static char path[] = "overlay-XXXXXX";

/* A hard disc, a soft stroke over several repeats, a stamp or an erasure. */
static weir_status scribble(weir_overlay *overlay, uint32_t step) {
    static const uint8_t image[] = {1, 2, 3, 4, 5, 6, 7, 8}, coverage[] = {0, 90, 200, 255};
    double u = 0.37 * step, v = 0.61 * step;
    weir_brush brush = {
        .value = {0.3f, (float)step / 50}, .softness = (float)(step % 4 == 1), .erase = step % 4 == 3};
    if (step % 4 == 1)
        return weir_overlay_stroke(overlay, &brush, (double[]){u, v, u + 3, v + 2}, 2, 0.05, NULL, NULL);
    if (step % 4 == 2)
        return weir_overlay_stamp(overlay, &brush,
                                  &(weir_stamp){{u, v}, {0.5, 0.1}, {0, 0.5}, 2, 2, image, coverage}, NULL, NULL);
    return weir_overlay_disc(overlay, &brush, u, v, 0.4, NULL, NULL);
}

/* One write a frame. `before` gets the fingerprint at the start of each. */
static weir_overlay *scribbled(uint32_t frames, uint64_t *before) {
    weir_overlay *overlay = CREATE(.shape = SMALL, .journal = true);
    for (uint32_t frame = 0; frame < frames; frame++) {
        assert_ok(weir_overlay_set_frame(overlay, frame, NULL));
        if (before)
            before[frame] = fingerprint(overlay);
        assert_ok(scribble(overlay, frame));
    }
    return overlay;
}

TEST(rollback_rewinds_and_replays_to_the_same_bytes) {
    uint64_t before[20];
    weir_overlay *overlay = scribbled(20, before);
    uint64_t end = fingerprint(overlay);
    size_t size = 0;
    uint8_t *journal = journal_from(overlay, 13, &size);
    for (int round = 0; round < 2; round++) {
        assert_ok(weir_overlay_rewind(overlay, 13, NULL));
        assert_int_equal(fingerprint(overlay), before[13]);
        assert_ok(weir_overlay_replay(overlay, journal, size, NULL));
        assert_int_equal(fingerprint(overlay), end);
        assert_int_equal(weir_overlay_describe(overlay).frame, 19);
    }
    assert_ok(weir_overlay_rewind(overlay, 16, NULL));
    assert_int_equal(fingerprint(overlay), before[16]);
    free(journal);
    weir_overlay_destroy(overlay);
}

TEST(a_rewind_touches_only_the_tiles_of_the_undone_frames) {
    weir_overlay *overlay = CREATE(.journal = true);
    weir_overlay_change changes[256];
    disc(overlay, WHITE, 0, 0, 1);
    assert_ok(weir_overlay_set_frame(overlay, 1, NULL));
    disc(overlay, ERASER, 0.1, 0.1, 0.001);
    assert_int_equal(weir_overlay_changes(overlay, changes, 256), 256);
    assert_ok(weir_overlay_rewind(overlay, 1, NULL));
    assert_int_equal(weir_overlay_changes(overlay, changes, 256), 1);
    assert_int_equal(written_at(overlay, 0.1, 0.1), 15);
    weir_overlay_destroy(overlay);
}

TEST(forgetting_frees_old_history_and_keeps_the_marks_and_the_rest) {
    uint64_t before[40];
    weir_overlay *overlay = scribbled(40, before), *plain = CREATE(0);
    uint64_t bytes = weir_overlay_describe(overlay).bytes, end = fingerprint(overlay);
    weir_overlay_forget(overlay, 35);
    assert_true(weir_overlay_describe(overlay).bytes < bytes / 2);
    assert_int_equal(fingerprint(overlay), end);
    assert_int_equal(weir_overlay_rewind(overlay, 34, NULL), WEIR_NOT_FOUND);
    assert_int_equal(weir_overlay_rewind(overlay, 40, NULL), WEIR_INVALID);
    assert_int_equal(weir_overlay_set_frame(overlay, 38, NULL), WEIR_INVALID);
    assert_int_equal(weir_overlay_rewind(plain, 0, NULL), WEIR_INVALID);
    assert_ok(weir_overlay_rewind(overlay, 35, NULL));
    assert_int_equal(fingerprint(overlay), before[35]);
    weir_overlay_destroy(overlay);
    weir_overlay_destroy(plain);
}

static void reseal(uint8_t *bytes, weir_hash body) {
    memcpy(bytes + HEADER_BYTES - 32, &body, sizeof body);
    weir_hash header = weir_hash_bytes(0, bytes, HEADER_BYTES - 16);
    memcpy(bytes + HEADER_BYTES - 16, &header, sizeof header);
}

TEST(a_cut_damaged_or_foreign_journal_changes_nothing) {
    weir_overlay *overlay = scribbled(4, NULL), *copy = CREATE(.shape = SMALL), *other = CREATE(0);
    size_t size = 0, refused = 0;
    uint8_t *journal = journal_from(overlay, 0, &size);
    assert_int_equal(weir_overlay_replay(other, journal, size, NULL), WEIR_INVALID);
    for (size_t at = 0; at < size; at++) {
        assert_int_equal(weir_overlay_replay(copy, journal, at, NULL), WEIR_TRUNCATED);
        journal[at] ^= 0x7f;
        assert_int_not_equal(weir_overlay_replay(copy, journal, size, NULL), WEIR_OK);
        journal[at] ^= 0x7f;
    }
    assert_int_equal(weir_overlay_describe(copy).tiles, 0);
    /* With its hashes made right, a changed write is either another valid write or refused whole. */
    for (size_t at = HEADER_BYTES; at < size; at++) {
        uint64_t before = fingerprint(copy);
        journal[at] ^= 0x7f;
        reseal(journal, weir_hash_bytes(0, journal + HEADER_BYTES, size - HEADER_BYTES));
        if (weir_overlay_replay(copy, journal, size, NULL) != WEIR_OK) {
            assert_int_equal(fingerprint(copy), before);
            refused++;
        }
        journal[at] ^= 0x7f;
        disc(copy, ERASER, 0, 0, 1);
    }
    assert_true(refused > 20);
    free(journal);
    weir_overlay_destroy(overlay);
    weir_overlay_destroy(copy);
    weir_overlay_destroy(other);
}

typedef struct rationed {
    int64_t grants, held;
} rationed;

static void *ration(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    rationed *rations = user;
    if (new_bytes && rations->grants-- <= 0)
        return NULL;
    rations->held += (int64_t)new_bytes - (int64_t)old_bytes;
    if (new_bytes)
        return realloc(memory, new_bytes);
    free(memory);
    return NULL;
}

TEST(each_failed_allocation_leaves_the_overlay_as_it_was) {
    weir_overlay *source = scribbled(8, NULL);
    size_t size = 0;
    uint8_t *journal = journal_from(source, 0, &size);
    for (int journaled = 0; journaled < 2; journaled++) {
        weir_status status = WEIR_NO_MEMORY;
        for (int64_t grants = 1; status != WEIR_OK; grants++) {
            rationed rations = {grants, 0};
            weir_overlay *overlay = CREATE(.shape = SMALL, .journal = journaled, .allocator = {ration, &rations});
            uint64_t before = 0;
            status = WEIR_OK;
            for (uint32_t step = 0; step <= 4 && status == WEIR_OK; step++) {
                before = fingerprint(overlay);
                status = step < 4 ? scribble(overlay, step) : weir_overlay_replay(overlay, journal, size, NULL);
            }
            assert_true(status == WEIR_OK || (status == WEIR_NO_MEMORY && fingerprint(overlay) == before));
            assert_int_equal(weir_overlay_describe(overlay).bytes, rations.held);
            rations.grants = 0;
            if (journaled) {
                assert_ok(weir_overlay_rewind(overlay, 0, NULL));
                assert_int_equal(weir_overlay_describe(overlay).tiles, 0);
            }
            weir_overlay_destroy(overlay);
            assert_int_equal(rations.held, 0);
        }
    }
    free(journal);
    weir_overlay_destroy(source);
}

static uint64_t fingerprint_of_file(void) {
    weir_overlay *loaded = NULL;
    assert_ok(weir_overlay_load(path, NULL, &loaded, NULL));
    uint64_t result = fingerprint(loaded);
    weir_overlay_destroy(loaded);
    return result;
}

TEST(a_saved_overlay_and_the_later_journal_give_the_same_bytes) {
    weir_overlay *early = scribbled(7, NULL), *late = scribbled(12, NULL), *loaded = NULL;
    assert_ok(weir_overlay_save(early, path, NULL));
    assert_int_equal(weir_overlay_load(path, &(weir_overlay_desc){.max_bytes = 1500}, &loaded, NULL),
                     WEIR_NO_MEMORY);
    assert_ok(weir_overlay_load(path, NULL, &loaded, NULL));
    assert_int_equal(fingerprint(loaded), fingerprint(early));
    assert_int_equal(weir_overlay_describe(loaded).frame, 6);
    size_t size = 0;
    uint8_t *journal = journal_from(late, 7, &size);
    assert_ok(weir_overlay_replay(loaded, journal, size, NULL));
    assert_int_equal(fingerprint(loaded), fingerprint(late));
    free(journal);
    weir_overlay_destroy(early);
    weir_overlay_destroy(late);
    weir_overlay_destroy(loaded);
}

TEST(a_save_that_fails_half_way_keeps_the_old_file) {
    weir_overlay *overlay = scribbled(3, NULL);
    assert_ok(weir_overlay_save(overlay, path, NULL));
    uint64_t saved = fingerprint(overlay);
    disc(overlay, WHITE, 0, 0, 1);
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){300, limit.rlim_max});
    weir_status status = weir_overlay_save(overlay, path, NULL);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(status, WEIR_IO);
    assert_int_equal(fingerprint_of_file(), saved);
    weir_overlay_destroy(overlay);
}

static weir_error refusal_of(const uint8_t *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    fclose(file);
    weir_overlay *loaded = NULL;
    weir_error error = {0};
    assert_int_not_equal(weir_overlay_load(path, NULL, &loaded, &error), WEIR_OK);
    assert_null(loaded);
    assert_non_null(strstr(error.message, path));
    return error;
}

TEST(a_cut_damaged_or_newer_file_is_refused_by_name) {
    weir_overlay *overlay = CREATE(.shape = SMALL);
    disc(overlay, (weir_brush){.value = {1}, .softness = 1}, 0.2, 0.3, 0.15);
    assert_int_equal(weir_overlay_describe(overlay).tiles, 1);
    assert_ok(weir_overlay_save(overlay, path, NULL));
    uint8_t bytes[1024], *tile = bytes + HEADER_BYTES + ENTRY_BYTES;
    FILE *file = fopen(path, "rb");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    for (size_t at = 0; at < size; at++) {
        assert_int_equal(refusal_of(bytes, at).status, WEIR_TRUNCATED);
        bytes[at] ^= 1;
        assert_int_equal(refusal_of(bytes, size).status, at / 4 == 2 ? WEIR_UNSUPPORTED : WEIR_DAMAGED);
        bytes[at] ^= 1;
    }
    tile[0] = 1; /* the corner texel, which is unwritten */
    weir_overlay_content content = weir_overlay_tile(overlay, 0, 0);
    weir_hash hash = weir_hash_bytes(content.format, tile, content.size);
    memcpy(tile - sizeof hash, &hash, sizeof hash);
    weir_error error = refusal_of(bytes, size);
    assert_non_null(strstr(error.message, "disagrees with its mask"));
    weir_overlay_destroy(overlay);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rollback_rewinds_and_replays_to_the_same_bytes),
        cmocka_unit_test(a_rewind_touches_only_the_tiles_of_the_undone_frames),
        cmocka_unit_test(forgetting_frees_old_history_and_keeps_the_marks_and_the_rest),
        cmocka_unit_test(a_cut_damaged_or_foreign_journal_changes_nothing),
        cmocka_unit_test(each_failed_allocation_leaves_the_overlay_as_it_was),
        cmocka_unit_test(a_saved_overlay_and_the_later_journal_give_the_same_bytes),
        cmocka_unit_test(a_save_that_fails_half_way_keeps_the_old_file),
        cmocka_unit_test(a_cut_damaged_or_newer_file_is_refused_by_name),
    };
    close(mkstemp(path));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
