/* What the delivery tests share. */
#ifndef WEIR_TEST_SAMPLE_H
#define WEIR_TEST_SAMPLE_H

#include "pack/reader.h"
#include "support/model.h"

#include <spawn.h>
#include <sys/wait.h>

extern char **environ;

/* A textured torus with several levels of both. */
static inline const char *sample_model(const char *name, uint64_t seed) {
    test_mesh torus = mesh_torus(128, 48, 0.03f);
    picture map = picture_generate(1024, 600, seed);
    return write_model(name, &(test_model){&torus, 1, TEXTURED_MATERIAL, .images = &map, .image_count = 1});
}

static inline const char *sample_pack(void) {
    static const char *path;
    return path = path ? path : bake(sample_model("sample", 1), NULL);
}

typedef struct opened_pack {
    weir_heap heap;
    weir_unpacker unpacker;
    weir_reader reader;
    weir_step step;
    uint8_t raw[WEIR_PAGE_SIDE * WEIR_PAGE_SIDE * 4], scratch[WEIR_PAGE_SIDE * WEIR_PAGE_SIDE * 4];
} opened_pack;

static inline opened_pack *pack_open(const char *path) {
    opened_pack *own = keep(1, sizeof *own);
    weir_bytes bytes;
    weir_error error;
    assert_ok(weir_bytes_open_file(path, NULL, &bytes, &error));
    weir_unpacker_init(&own->unpacker, &own->heap);
    weir_reader_init(&own->reader, &bytes, &own->unpacker, NULL);
    assert_ok(weir_reader_open(&own->reader, &error));
    return own;
}

/* Into `raw`. */
static inline weir_extent pack_read(opened_pack *own, uint32_t format, uint32_t page) {
    own->step = (weir_step){.format = format, .page = page, .raw = own->raw, .scratch = own->scratch};
    weir_error error;
    assert_ok(weir_reader_await(&own->reader, weir_reader_read_page, &own->step, &error));
    return own->step.extent;
}

static inline void pack_close(opened_pack *own) {
    weir_reader_destroy(&own->reader);
    weir_unpacker_destroy(&own->unpacker);
}

/* Runs a shell command that must succeed, and returns what it printed. */
static inline const char *shell(const char *command) {
    const char *log = scratch("shell.log");
    char *arguments[] = {"sh", "-c", text("(%s) >'%s' 2>&1", command, log), NULL};
    pid_t child;
    int status;
    assert_int_equal(posix_spawnp(&child, "sh", NULL, NULL, arguments, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    const char *printed = (const char *)read_file(log).bytes;
    if (status)
        fail_msg("%s: %s", command, printed);
    return printed;
}

#endif
