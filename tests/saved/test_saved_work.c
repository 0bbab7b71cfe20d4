/* Bakes that stop and resume, and bakes of inputs that have changed. Work is measured in calls of the allocator. */
#include "saved/sites.h"
#include "support/program.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct timespec LONG_AGO[2] = {{.tv_sec = 1}, {.tv_sec = 1}};

typedef struct attempt {
    double stop_at; /* the progress at which it is cancelled, or 0 */
    weir_quality quality;
    const char *touched; /* a file whose time changes once it is under way */
    /* Results: */
    weir_status status;
    weir_error error;
    const char *log;
    _Atomic size_t work;
    double progress; /* the last; triangles with no area add nothing to it */
} attempt;

static void *count_work(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    (void)old_bytes;
    ((attempt *)user)->work++;
    return resize_block(memory, new_bytes);
}

static bool go_on(void *user, double fraction) {
    attempt *run = user;
    run->progress = fraction;
    if (run->touched)
        utimensat(AT_FDCWD, run->touched, LONG_AGO, 0);
    return run->stop_at == 0 || fraction < run->stop_at;
}

static attempt *try_bake(const char *input, const char *output, attempt settings) {
    attempt *run = memcpy(keep(1, sizeof *run), &settings, sizeof settings);
    run->log = "";
    weir_bake_desc desc = {.inputs = &input,
                           .input_count = 1,
                           .output = output,
                           .quality = run->quality,
                           .threads = run->stop_at > 0 ? 1 : 2,
                           .allocator = {count_work, run},
                           .log = log_into(&run->log),
                           .progress = {go_on, run}};
    run->status = weir_bake(&desc, NULL, &run->error);
    return run;
}

static attempt *finish(const char *input, const char *output) {
    attempt *run = try_bake(input, output, (attempt){0});
    if (run->status != WEIR_OK)
        fail_msg("%s", run->error.message);
    return run;
}

static attempt *cancel(const char *input, const char *output, double fraction) {
    attempt *run = try_bake(input, output, (attempt){.stop_at = fraction});
    assert_int_equal(run->status, WEIR_CANCELLED);
    return run;
}

static const char *work_file(const char *output) {
    return text("%s.weir-work", output);
}

/* An input, and its bake in one go. */
typedef struct reference {
    const char *input, *pack;
    size_t work;
    double progress;
} reference;

static reference bake_reference(const char *input, const char *name) {
    const char *pack = scratch(name);
    const attempt *run = finish(input, pack);
    return (reference){input, pack, run->work, run->progress};
}

static reference site;

static int set_up(void **state) {
    (void)state;
    site = bake_reference(write_site("site"), "site.weir");
    return 0;
}

TEST(a_cancelled_bake_says_where_its_work_is_and_resumes_to_the_same_pack) {
    const char *output = scratch("cancelled/site.weir");
    attempt *first = cancel(site.input, output, 0.6 * site.progress);
    double size = (double)read_file(work_file(output)).size / (1 << 20);
    assert_contains(first->log, text("saved in %s (%.1f MiB)", work_file(output), size));
    assert_int_equal(count_files(scratch("cancelled")), 1);
    attempt *second = finish(site.input, output);
    assert_contains(second->log, text("resuming the work that is saved in %s", work_file(output)));
    assert_true(same_files(output, site.pack));
    assert_in_range(second->work, 0, site.work * 9 / 10);
}

TEST(one_large_mesh_resumes_from_its_chunks_and_leaves_only_the_pack) {
    reference large = bake_reference(write_large_mesh(), "large.weir");
    assert_int_equal(inspect(large.pack).meshes, 2);
    const char *output = scratch("chunks/large.weir");
    const char *side_file = text("%s.1", work_file(output));
    assert_contains(cancel(large.input, output, 0.4)->log, text("saved in %s* (", work_file(output)));
    blob fragments = read_file(side_file);
    for (size_t at = 0; at < fragments.size; at += fragments.size / 50)
        fragments.bytes[at] ^= 1;
    write_file(side_file, fragments.bytes, fragments.size);
    cancel(large.input, output, 0.5);

    /* The mesh has been sorted afresh, and that serves from now on. */
    struct stat side;
    assert_int_equal(utimensat(AT_FDCWD, side_file, LONG_AGO, 0), 0);
    cancel(large.input, output, 0.7);
    assert_int_equal(stat(side_file, &side), 0);
    assert_int_equal(side.st_mtim.tv_sec, LONG_AGO[1].tv_sec);
    assert_in_range(finish(large.input, output)->work, 0, large.work * 2 / 3);
    assert_true(same_files(output, large.pack));
    assert_int_equal(count_files(scratch("chunks")), 1);
}

TEST(one_large_image_resumes_from_its_tiles) {
    picture image = picture_create(4096, 4096);
    for (uint32_t y = 0; y < image.height; y++)
        for (uint32_t x = 0; x < image.width; x++)
            memcpy(pixel_at(image, x, y), (uint8_t[]){(uint8_t)(x / 16), (uint8_t)(y / 16), 0, 255}, 4);
    const char *input = write_png(scratch("ramp.png"), image), *output = scratch("ramp.weir");
    cancel(input, output, 0.6);
    assert_contains(finish(input, output)->log, "resuming");
    assert_true(same_files(output, bake(input, NULL)));
}

TEST(a_bake_that_runs_out_of_disk_or_is_killed_resumes) {
    const char *output = scratch("killed/site.weir");
    const char *limit = text("ulimit -f %zu", read_file(site.pack).size / 512 / 2);
    outcome full = WEIR_AFTER(limit, "bake", site.input, "-o", output, "--threads", "1");
    assert_fails(full, 1, output, "File too large");
    assert_contains(full.err, text("saved in %s", work_file(output)));

    size_t saved = read_file(work_file(output)).size;
    process running = program_start((launch){0}, WEIR_COMMAND("bake", site.input, "-o", output, "--threads", "1"));
    siginfo_t ended = {0};
    for (struct stat file = {0}; (size_t)file.st_size <= saved && !ended.si_pid; stat(work_file(output), &file))
        waitid(P_PID, (id_t)running.id, &ended, WEXITED | WNOHANG | WNOWAIT);
    kill(running.id, SIGKILL);
    program_wait(running);
    succeeds(WEIR("bake", site.input, "-o", output));
    assert_true(same_files(output, site.pack));
    assert_int_equal(count_files(scratch("killed")), 2);
}

TEST(torn_or_damaged_saved_work_still_gives_the_same_pack) {
    const char *output = scratch("damaged.weir");
    cancel(site.input, output, 0.97 * site.progress);
    blob work = read_file(work_file(output));
    /* The header, the first link, pages and roots, and the last batch. */
    const size_t places[] = {3, 90, work.size / 3, work.size * 2 / 3, work.size - 40};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        work.bytes[places[i]] ^= 0x10;
        write_file(work_file(output), work.bytes, i == 2 ? work.size / 2 : work.size);
        work.bytes[places[i]] ^= 0x10;
        finish(site.input, output);
        assert_true(same_files(output, site.pack));
    }
}

TEST(work_that_was_saved_with_other_options_is_not_used) {
    const char *output = scratch("options.weir");
    attempt *other =
        try_bake(site.input, output, (attempt){.stop_at = 0.9 * site.progress, .quality = WEIR_QUALITY_LOSSLESS});
    assert_contains(other->log, "saved in");
    assert_null(strstr(finish(site.input, output)->log, "resuming"));
    assert_true(same_files(output, site.pack));
}

TEST(only_the_tile_that_changed_is_baked_again_whatever_the_times_of_its_files) {
    const char *input = write_site("edited"), *output = scratch("edited.weir");
    finish(input, output);
    assert_in_range(read_file(work_file(output)).size, 1, read_file(output).size / 5);

    const char *buffer = scratch("edited/tile2.bin");
    struct stat before;
    assert_int_equal(stat(buffer, &before), 0);
    blob bytes = read_file(buffer);
    bytes.bytes[(size_t)PADDED_TRIANGLES * 3 * sizeof(uint32_t) + 1002] ^= 0x40;
    write_file(buffer, bytes.bytes, bytes.size);
    assert_int_equal(utimensat(AT_FDCWD, buffer, (struct timespec[]){before.st_atim, before.st_mtim}, 0), 0);
    attempt *again = finish(input, output);
    assert_contains(again->log, "9 of its 12 meshes and textures need not be baked again");
    assert_in_range(again->work, 0, site.work * 2 / 3);
    assert_false(same_files(output, site.pack));

    /* A new texture and a tile fewer, after a bake that was cancelled. */
    write_tile("edited", 1, 99);
    cancel(input, output, 0.01);
    assert_int_equal(remove(scratch("edited/tile0.gltf")), 0);
    assert_contains(finish(input, output)->log, "6 of its 9 ");
    assert_true(same_files(output, bake(input, NULL)));
}

TEST(a_pack_that_has_been_damaged_or_replaced_is_not_trusted) {
    const char *output = scratch("replaced.weir");
    blob pack = read_file(site.pack), journal = read_file(work_file(site.pack));
    for (size_t at = pack.size / 2; at < pack.size; at += pack.size / 20)
        pack.bytes[at] ^= 1;
    const blob packs[] = {pack, {(uint8_t *)"no pack", 7}};
    for (size_t i = 0; i < 2; i++) {
        write_file(output, packs[i].bytes, packs[i].size);
        write_file(work_file(output), journal.bytes, journal.size);
        finish(site.input, output);
        assert_true(same_files(output, site.pack));
    }
}

TEST(an_input_that_changes_during_the_bake_fails_it) {
    const char *texture = scratch("site/tile3-0.png");
    attempt *run = try_bake(site.input, scratch("changing.weir"), (attempt){.touched = texture});
    assert_int_equal(run->status, WEIR_IO);
    assert_contains(run->error.message, "tile3-0.png: it changed during the bake");
}

TEST(a_short_bake_leaves_no_work_file_and_a_link_is_not_written_through) {
    const char *output = scratch("short/tile.weir"), *input = scratch("site/tile0.gltf");
    write_file(work_file(output), "stale", 5);
    finish(input, output);
    assert_int_equal(count_files(scratch("short")), 1);
    assert_int_equal(symlink(input, work_file(output)), 0);
    size_t size = read_file(input).size;
    assert_int_not_equal(try_bake(input, output, (attempt){0})->status, WEIR_OK);
    assert_int_equal(read_file(input).size, size);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cancelled_bake_says_where_its_work_is_and_resumes_to_the_same_pack),
        cmocka_unit_test(one_large_mesh_resumes_from_its_chunks_and_leaves_only_the_pack),
        cmocka_unit_test(one_large_image_resumes_from_its_tiles),
        cmocka_unit_test(a_bake_that_runs_out_of_disk_or_is_killed_resumes),
        cmocka_unit_test(torn_or_damaged_saved_work_still_gives_the_same_pack),
        cmocka_unit_test(work_that_was_saved_with_other_options_is_not_used),
        cmocka_unit_test(only_the_tile_that_changed_is_baked_again_whatever_the_times_of_its_files),
        cmocka_unit_test(a_pack_that_has_been_damaged_or_replaced_is_not_trusted),
        cmocka_unit_test(an_input_that_changes_during_the_bake_fails_it),
        cmocka_unit_test(a_short_bake_leaves_no_work_file_and_a_link_is_not_written_through)};
    return cmocka_run_group_tests(tests, set_up, NULL);
}
