/* The cache that `render` and `view` bake into: when it is stale, what a hit prints, its cap, and how it behaves
 * without a home or beside another run. Also what --depfile says of files that were searched for. */
#include "import/imported.h"
#include "support/program.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RENDER(input, ...)                                                                                         \
    WEIR_COMMAND("render", input, "-o", scratch("shown.png"), "--size=8x8", "--samples=1", "--shade=unlit",        \
                 "--shadows=off", __VA_ARGS__)

enum { RED = 0xff0000, GREEN = 0x00ff00, BLUE = 0x0000ff };

static const char SQUARE[] = "mtllib m.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0.5 0.5\n"
                             "f 1/1 2/1 3/1 4/1\n";

/* Each test has a cache of its own, under its name. */
static const char *cache_name;

static const char *in_cache(const char *more) {
    return text("export XDG_CACHE_HOME='%s' %s", scratch(text("caches/%s", cache_name)), more);
}

static outcome render_after(const char *shell, const char *input) {
    return program_wait(program_start((launch){.before = shell}, RENDER(input, "--skip-missing-images")));
}

/* At the centre, with each channel rounded to 0 or 255. */
static uint32_t shown_color(const char *input) {
    succeeds(render_after(in_cache(""), input));
    const uint8_t *pixel = pixel_at(read_png(scratch("shown.png")), 4, 4);
    return (pixel[0] > 100 ? RED : 0) | (pixel[1] > 100 ? GREEN : 0) | (pixel[2] > 100 ? BLUE : 0);
}

static const char *write_color(const char *name, uint32_t color) {
    return write_png(scratch(name),
                     flat_picture((uint8_t)(color >> 16), (uint8_t)(color >> 8), (uint8_t)color, 255));
}

/* Returns how many packs the cache has, and gives the path of one. */
static size_t find_packs(const char **path) {
    glob_t found = {0};
    glob(scratch(text("caches/%s/weir/*.weir", cache_name)), 0, NULL, &found);
    size_t count = found.gl_pathc;
    *path = count ? text("%s", found.gl_pathv[0]) : "";
    globfree(&found);
    return count;
}

/* It changes with each bake. */
static int64_t pack_time(void) {
    const char *pack;
    struct stat file = {0};
    assert_true(find_packs(&pack) == 1 && stat(pack, &file) == 0);
    return file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec;
}

TEST(a_file_that_arrives_is_seen_and_a_hit_repeats_the_notices) {
    cache_name = "arrivals";
    const char *model = write_text("arrivals/model.obj", SQUARE);
    outcome first = render_after(in_cache(""), model);
    assert_contains(first.err, "m.mtl");
    int64_t baked = pack_time();
    write_color("arrivals/screenshot.png", RED);
    assert_string_equal(render_after(in_cache(""), model).err, first.err);
    assert_int_equal(pack_time(), baked);

    write_text("arrivals/M.MTL", "newmtl a\nKd 1 1 1\nmap_Kd old/wall.png\n");
    write_text("arrivals/maps/notes.txt", "");
    assert_int_equal(shown_color(model), RED | GREEN | BLUE);
    write_color("arrivals/maps/WALL.tga", GREEN);
    assert_int_equal(shown_color(model), GREEN);
    write_color("arrivals/maps/wall.png", BLUE);
    assert_int_equal(shown_color(model), BLUE);
    write_color("arrivals/old/wall.png", RED);
    assert_int_equal(shown_color(model), RED);
}

static void point_link(const char *name, const char *target) {
    unlink(scratch(name));
    assert_int_equal(symlink(target, scratch(name)), 0);
}

TEST(a_link_with_a_new_target_is_seen) {
    cache_name = "links";
    const char *model = write_text("links/model.obj", SQUARE);
    write_text("links/m.mtl", "newmtl a\nmap_Kd t.png\n");
    write_color("links/red.png", RED);
    write_color("links/green.png", GREEN);
    point_link("links/t.png", "red.png");
    assert_int_equal(shown_color(model), RED);
    point_link("links/t.png", "green.png");
    assert_int_equal(shown_color(model), GREEN);
    /* A link to the model finds the files beside the link. */
    write_text("linked/m.mtl", "newmtl a\nKd 0 0 1\n");
    point_link("linked/model.obj", model);
    assert_int_equal(shown_color(scratch("linked/model.obj")), BLUE);
}

TEST(the_packs_that_were_used_longest_ago_make_room) {
    cache_name = "capped";
    const char *images[] = {write_color("a.png", RED), write_color("b.png", GREEN), write_color("c.png", BLUE)},
               *pack;
    shown_color(images[0]);
    find_packs(&pack);
    const char *first = pack, *foreign = write_text("caches/capped/weir/notes.txt", "");
    double entry_bytes = (double)(read_file(first).size + read_file(text("%s.files", first)).size);
    const char *capped = in_cache(text("WEIR_BAKE_CACHE_MIB=%f", 2.5 * entry_bytes / (1 << 20)));
    static const int order[] = {1, 0, 2};
    for (size_t i = 0; i < WEIR_COUNT(order); i++)
        succeeds(render_after(capped, images[order[i]]));
    assert_int_equal(find_packs(&pack), 2);
    assert_int_equal(access(first, F_OK), 0);
    succeeds(render_after(in_cache("WEIR_BAKE_CACHE_MIB=0"), images[1]));
    assert_int_equal(count_files(scratch("caches/capped/weir")), 3);
    assert_int_equal(access(foreign, F_OK), 0);
}

/* Not even the superuser can make a folder in a home that is a file. */
TEST(a_home_that_cannot_be_written_gives_way_to_a_private_temporary_folder) {
    const char *image = write_color("homeless.png", RED), *folder = scratch(text("temporary/weir-%u", geteuid()));
    const char *shell =
        text("unset XDG_CACHE_HOME; export HOME='%s' TMPDIR='%s'", write_text("home", ""), scratch("temporary"));
    assert_fails(render_after(shell, image), 0, folder, "cannot be written");
    assert_int_equal(count_files(folder), 2);
    assert_int_equal(chmod(folder, 0777), 0);
    assert_fails(render_after(shell, image), 1, "homeless.png", "set XDG_CACHE_HOME");
}

TEST(a_second_run_waits_for_the_first) {
    cache_name = "shared";
    const char *image = write_color("shared.png", RED), *pack;
    shown_color(image);
    find_packs(&pack);
    assert_int_equal(unlink(pack), 0);
    int lock =
        open(text("%.*s.lock", (int)(strlen(pack) - strlen(".weir")), pack), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    assert_true(lock >= 0 && flock(lock, LOCK_EX) == 0);
    process runs[2];
    for (int i = 0; i < 2; i++) {
        runs[i] =
            program_start((launch){.before = in_cache("")}, RENDER(image, "-o", scratch(text("run%d.png", i))));
        for (int tries = 0; tries < 6000 && !strstr((const char *)read_file(runs[i].err).bytes, "waiting"); tries++)
            usleep(10000);
    }
    assert_int_not_equal(access(pack, F_OK), 0);
    close(lock);
    for (int i = 0; i < 2; i++)
        assert_fails(program_wait(runs[i]), 0, "shared.png", "waiting for another process");
    assert_true(same_files(scratch("run0.png"), scratch("run1.png")));
    assert_int_equal(count_files(scratch("caches/shared/weir")), 2);
}

TEST(a_depfile_names_the_folder_where_a_file_is_missing_and_no_other) {
    const char *model = write_text("built/model.obj", SQUARE), *rule = scratch("model.d");
    succeeds(WEIR("bake", model, "-o", scratch("model.weir"), "--depfile", rule));
    assert_contains((const char *)read_file(rule).bytes, "/built\n");
    assert_null(strstr((const char *)read_file(rule).bytes, "m.mtl"));
    const char *library = write_text("built/m.mtl", "newmtl a\n");
    succeeds(WEIR("bake", model, "-o", scratch("model.weir"), "--depfile", rule));
    assert_string_equal(read_file(rule).bytes,
                        text("%s: \\\n  %s \\\n  %s\n", scratch("model.weir"), model, library));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_arrives_is_seen_and_a_hit_repeats_the_notices),
        cmocka_unit_test(a_link_with_a_new_target_is_seen),
        cmocka_unit_test(the_packs_that_were_used_longest_ago_make_room),
        cmocka_unit_test(a_home_that_cannot_be_written_gives_way_to_a_private_temporary_folder),
        cmocka_unit_test(a_second_run_waits_for_the_first),
        cmocka_unit_test(a_depfile_names_the_folder_where_a_file_is_missing_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
