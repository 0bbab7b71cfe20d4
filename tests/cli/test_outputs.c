/* What becomes of files when the weir program is stopped, starved of disk or aimed at the wrong place. */
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier): for terminals */
#include "base/common.h"
#include "support/model.h"
#include "support/program.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

static const char *model, *texture, *pack;

static int make_inputs(void **state) {
    (void)state;
    test_mesh torus = mesh_torus(24, 12, 0);
    picture image = picture_generate(160, 140, 1);
    model = write_model("ring", &(test_model){&torus, 1, TEXTURED_MATERIAL, .images = &image, .image_count = 1});
    texture = scratch("ring-0.png");
    pack = bake(model, NULL);
    return 0;
}

/* A command that replaces `file`, which is alone in its folder and holds an earlier result. On one thread, it
 * has handled a signal before it does any more work. */
typedef struct writing_command {
    const char *arguments[8], *folder, *file;
} writing_command;

enum { BAKE, MERGE, CONVERT, EXTRACT, RENDER, OUTLINE, COMMAND_COUNT };

/* One whose output is a file, and one whose output is a folder. */
static const int FILE_AND_FOLDER_COMMANDS[] = {BAKE, EXTRACT};

static writing_command prepare_command(int kind) {
    static const char *const names[] = {"out.weir", "out.weir", "out.dds", "ring-0.png", "out.png", "out.ply"};
    static int made;
    const char *file = write_file(scratch(text("out%d/%s", ++made, names[kind])), "earlier", 7),
               *folder = scratch(text("out%d", made));
    writing_command all[] = {{.arguments = {"weir", "bake", "-o", file, model, "--threads=1"}},
                             {.arguments = {"weir", "merge", "-o", file, pack, "--threads=1"}},
                             {.arguments = {"weir", "convert", "-o", file, texture, "--threads=1"}},
                             {.arguments = {"weir", "extract", "-o", folder, pack, "--overwrite", "--threads=1"}},
                             {.arguments = {"weir", "render", "-o", file, pack, "--size=64x48", "--shade=unlit"}},
                             {.arguments = {"weir", "outline", "-o", file, model, "--cells=8"}}};
    all[kind].folder = folder;
    all[kind].file = file;
    return all[kind];
}

static void assert_untouched(const writing_command *command) {
    assert_string_equal(read_file(command->file).bytes, "earlier");
    assert_int_equal(count_files(command->folder), 1);
}

static void assert_replaced(const writing_command *command) {
    assert_true(read_file(command->file).size > 500);
    assert_int_equal(count_files(command->folder), strcmp(command->arguments[1], "extract") == 0 ? 3 : 1);
}

/* A pseudo-terminal. */
typedef struct terminal {
    int screen, program; /* the descriptors of its master and of its slave */
    const char *path;
} terminal;

static terminal open_terminal(void) {
    terminal opened = {.screen = posix_openpt(O_RDWR | O_NOCTTY)};
    assert_true(opened.screen >= 0 && grantpt(opened.screen) == 0 && unlockpt(opened.screen) == 0);
    opened.path = text("%s", ptsname(opened.screen));
    opened.program = open(opened.path, O_RDWR | O_NOCTTY);
    assert_true(opened.program >= 0);
    return opened;
}

static void close_terminal(terminal tty) {
    close(tty.program);
    close(tty.screen);
}

static bool is_asleep(process running) {
    char state = 0;
    FILE *status = fopen(text("/proc/%d/stat", (int)running.id), "r");
    assert_int_equal(fscanf(status, "%*s %*s %c", &state), 1);
    fclose(status);
    return state == 'S';
}

/* On a terminal that is paused, a command sticks at its first progress bar, with its output half made. */
static process start_stuck(const writing_command *command, terminal paused, const char *before) {
    assert_int_equal(tcflow(paused.program, TCOOFF), 0);
    process running = program_start((launch){before, paused.path}, command->arguments);
    for (int waited = 0; access(text("%s.weir-part", command->file), F_OK) != 0 || !is_asleep(running); waited++) {
        assert_in_range(waited, 0, 20000);
        usleep(3000);
    }
    return running;
}

static outcome resume_and_wait(process stuck, terminal paused) {
    assert_int_equal(tcflow(paused.program, TCOON), 0);
    return program_wait(stuck);
}

TEST(a_killed_command_leaves_the_old_output_and_the_next_run_clears_up) {
    terminal tty = open_terminal();
    for (int kind = 0; kind < COMMAND_COUNT; kind++) {
        writing_command command = prepare_command(kind);
        if (kind < RENDER) {
            process stuck = start_stuck(&command, tty, NULL);
            kill(stuck.id, SIGKILL);
            assert_int_equal(program_wait(stuck).status, 128 + SIGKILL);
        } else {
            /* These write in one burst at their end, which a signal cannot be aimed at. */
            write_file(text("%s.weir-part", command.file), keep(1 << 20, 1), 1 << 20);
        }
        assert_string_equal(read_file(command.file).bytes, "earlier");
        succeeds(run_program(command.arguments));
        assert_replaced(&command);
        assert_true(read_file(command.file).size < 1 << 20);
    }
    close_terminal(tty);
}

TEST(an_interrupted_command_clears_up_at_once) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGINT};
    terminal tty = open_terminal();
    for (int kind = 0; kind < RENDER; kind++) {
        writing_command command = prepare_command(kind);
        process stuck = start_stuck(&command, tty, NULL);
        kill(stuck.id, signals[kind]);
        assert_int_equal(resume_and_wait(stuck, tty).status, 1);
        assert_untouched(&command);
    }
    close_terminal(tty);

    tty = open_terminal();
    writing_command command = prepare_command(RENDER);
    command.arguments[5] = "--frames=1000000";
    process running = program_start((launch){.terminal = tty.path}, command.arguments);
    char bar;
    assert_int_equal(read(tty.screen, &bar, 1), 1);
    kill(running.id, SIGINT);
    assert_int_equal(program_wait(running).status, 1);
    assert_untouched(&command);
    close_terminal(tty);
}

TEST(a_second_writer_is_refused_and_the_first_finishes_even_through_an_ignored_hangup) {
    terminal tty = open_terminal();
    for (size_t i = 0; i < WEIR_COUNT(FILE_AND_FOLDER_COMMANDS); i++) {
        int kind = FILE_AND_FOLDER_COMMANDS[i];
        writing_command command = prepare_command(kind);
        process first = start_stuck(&command, tty, "trap '' HUP");
        assert_fails(run_program(command.arguments), 1, command.folder, "another process is writing it");
        kill(first.id, SIGHUP);
        succeeds(resume_and_wait(first, tty));
        assert_replaced(&command);
        assert_true(kind != BAKE || same_files(command.file, pack));
    }
    close_terminal(tty);
}

TEST(running_out_of_disk_gives_a_sentence_and_leaves_the_old_output) {
    for (int kind = 0; kind < COMMAND_COUNT; kind++) {
        writing_command command = prepare_command(kind);
        assert_fails(program_wait(program_start((launch){.before = "ulimit -f 1"}, command.arguments)), 1,
                     command.file, "cannot write: File too large");
        assert_untouched(&command);
    }
}

TEST(only_a_regular_file_is_replaced) {
    terminal device = open_terminal();
    const char *pipe = scratch("odd/pipe"), *link = scratch("odd/link"),
               *kept = write_file(scratch("odd/kept"), "earlier", 7);
    assert_true(mkfifo(pipe, 0600) == 0 && symlink(kept, link) == 0);
    const char *const outputs[][2] = {
        {scratch("odd"), "a folder"}, {pipe, "a pipe"}, {device.path, "a device"}, {link, "a symbolic link"}};
    for (size_t i = 0; i < WEIR_COUNT(outputs); i++)
        assert_fails(WEIR("merge", pack, "-o", outputs[i][0]), 1, outputs[i][0], outputs[i][1]);
    close_terminal(device);

    /* Nor is anything written through what has been put under the temporary name. */
    assert_true(symlink(kept, scratch("odd/0.weir-part")) == 0 && mkfifo(scratch("odd/1.weir-part"), 0600) == 0 &&
                linkat(AT_FDCWD, kept, AT_FDCWD, scratch("odd/2.weir-part"), 0) == 0);
    weir_error error;
    for (int i = 0; i < 3; i++) {
        assert_int_equal(weir_file_replace(scratch(text("odd/%d", i)), "new", 3, &error), WEIR_IO);
        assert_contains(error.message, "weir-part is in the way");
    }
    assert_string_equal(read_file(kept).bytes, "earlier");
}

TEST(a_read_only_folder_is_refused) {
    /* Root's children lose the right to write there all the same. */
    if (geteuid() == 0 && prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) != 0)
        skip();
    for (size_t i = 0; i < WEIR_COUNT(FILE_AND_FOLDER_COMMANDS); i++) {
        int kind = FILE_AND_FOLDER_COMMANDS[i];
        writing_command command = prepare_command(kind);
        assert_int_equal(chmod(command.folder, 0500), 0);
        outcome refused = run_program(command.arguments);
        assert_int_equal(chmod(command.folder, 0700), 0);
        assert_fails(refused, 1, command.folder, "Permission denied");
        assert_untouched(&command);
    }
}

static const char *copy_of(const char *path, const char *name) {
    blob content = read_file(path);
    return write_file(scratch(name), content.bytes, content.size);
}

static void assert_spared(const char *input, const char *const *command) {
    const char *copy = copy_of(input, "spared");
    assert_fails(run_program(command), 1, "would overwrite", "the input");
    assert_true(same_files(input, copy));
}

TEST(no_command_overwrites_an_input_by_any_name) {
    const char *buffer = scratch("ring.bin"), *tile = copy_of(texture, "set.1002.png"),
               *set = scratch("set.<UDIM>.png"), *part = copy_of(pack, "taken.weir-part"),
               *out = scratch("new.weir");
    copy_of(texture, "set.1001.png");
    assert_true(symlink(texture, scratch("alias.png")) == 0 && symlink(".", scratch("here")) == 0 &&
                link(buffer, scratch("buffer.ply")) == 0);
    assert_spared(model, WEIR_COMMAND("bake", model, "-o", scratch("here/./ring.gltf")));
    assert_spared(buffer, WEIR_COMMAND("bake", model, "-o", buffer));
    assert_fails(WEIR("bake", set, "-o", tile), 2, ".png", "is a pack");
    assert_spared(texture, WEIR_COMMAND("bake", model, "-o", out, "--depfile", texture));
    assert_spared(part, WEIR_COMMAND("merge", part, "-o", scratch("taken")));
    assert_spared(texture, WEIR_COMMAND("convert", scratch("alias.png"), "-o", texture));
    assert_spared(tile, WEIR_COMMAND("convert", set, "-o", tile));
    assert_spared(buffer, WEIR_COMMAND("outline", model, "-o", scratch("buffer.ply")));
    assert_spared(pack, WEIR_COMMAND("render", pack, "-o", pack));
    assert_spared(tile, WEIR_COMMAND("render", set, "-o", tile));
    succeeds(WEIR("render", model, "-o", scratch("cached.png"), "--size=64x48", "--shade=unlit"));
    assert_spared(texture, WEIR_COMMAND("render", model, "-o", texture));
    const char *misnamed = copy_of(pack, "home/ring.bin");
    assert_spared(misnamed, WEIR_COMMAND("extract", misnamed, "-o", scratch("home"), "--overwrite"));

    const char *library = write_file(scratch("plain.mtl"), "newmtl a\n", 9),
               *lines = "mtllib plain.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n";
    assert_spared(library,
                  WEIR_COMMAND("bake", write_file(scratch("plain.obj"), lines, strlen(lines)), "-o", library));
    assert_int_not_equal(access(out, F_OK), 0);
    assert_fails(WEIR("bake", model, "-o", out, "--depfile", scratch("here/new.weir")), 1, "new.weir",
                 "would overwrite the pack");
    assert_true(same_files(out, pack));
}

TEST(extract_does_not_write_through_a_link_in_its_folder) {
    const char *outside = write_file(scratch("outside"), "earlier", 7), *folder = scratch("planted");
    assert_int_equal(symlink(outside, scratch("planted/ring.gltf")), 0);
    assert_fails(WEIR("extract", pack, "-o", folder, "--overwrite"), 1, "ring.gltf", "symbolic link");
    assert_int_equal(rename(scratch("planted/ring.gltf"), scratch("planted/ring.gltf.weir-part")), 0);
    assert_fails(WEIR("extract", pack, "-o", folder), 1, "ring.gltf", "in the way");
    assert_string_equal(read_file(outside).bytes, "earlier");
    assert_int_equal(count_files(folder), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_command_leaves_the_old_output_and_the_next_run_clears_up),
        cmocka_unit_test(an_interrupted_command_clears_up_at_once),
        cmocka_unit_test(a_second_writer_is_refused_and_the_first_finishes_even_through_an_ignored_hangup),
        cmocka_unit_test(running_out_of_disk_gives_a_sentence_and_leaves_the_old_output),
        cmocka_unit_test(only_a_regular_file_is_replaced),
        cmocka_unit_test(no_command_overwrites_an_input_by_any_name),
        cmocka_unit_test(extract_does_not_write_through_a_link_in_its_folder),
        cmocka_unit_test(a_read_only_folder_is_refused),
    };
    return cmocka_run_group_tests(tests, make_inputs, NULL);
}
