/* Files, text and pictures for tests. Every function fails the test rather than return an error. What they return
 * is "kept": it lasts until the program ends, and is never freed. */
#ifndef WEIR_TEST_FILES_H
#define WEIR_TEST_FILES_H

#include "support/test.h"

#include <weir/pack.h>

/* Fails the test unless the call returns WEIR_OK, with the message of the variable named `error`. */
#define assert_ok(call)                                                                                            \
    do {                                                                                                           \
        if ((call) != WEIR_OK) {                                                                                   \
            fail_msg("%s: %s", #call, error.message);                                                              \
            abort();                                                                                               \
        }                                                                                                          \
    } while (0)

#define assert_near(found, expected, tolerance)                                                                    \
    do {                                                                                                           \
        if (!(fabs((double)(found) - (double)(expected)) <= (tolerance)))                                          \
            fail_msg("%s is %.12g, not %.12g", #found, (double)(found), (double)(expected));                       \
    } while (0)

void assert_contains(const char *text, const char *part);

/* Kept memory, zeroed, and a kept string, formatted as by printf. */
void *keep(size_t count, size_t size);
char *text(const char *format, ...) WEIR_PRINTF(1, 2);

/* A log that appends to the text at `*lines`. */
weir_log log_into(const char **lines);

/* A path in this program's temporary folder, which is removed when it ends. Folders in `name` are made. */
char *scratch(const char *name);

typedef struct blob {
    uint8_t *bytes; /* kept, and followed by a NUL */
    size_t size;
} blob;

/* Returns `path`, as write_png does. */
const char *write_file(const char *path, const void *bytes, size_t size);
blob read_file(const char *path);
bool same_files(const char *a, const char *b);
/* The entries of a folder, hidden ones too; 0 if there is no such folder. */
size_t count_files(const char *path);

/* What the header of the pack at that path says. */
weir_pack_info inspect(const char *pack);

typedef struct picture {
    uint8_t *rgba; /* kept */
    uint32_t width, height;
} picture;

/* Transparent black. */
picture picture_create(uint32_t width, uint32_t height);
/* Opaque, with smooth colour, fine grain and hard edges, like a photograph. */
picture picture_generate(uint32_t width, uint32_t height, uint64_t seed);
const char *write_png(const char *path, picture image);
/* Of 16-bit grey. */
const char *write_deep_png(const char *path, const uint16_t *values, uint32_t width, uint32_t height);
picture read_png(const char *path);

static inline uint8_t *pixel_at(picture image, uint32_t x, uint32_t y) {
    return image.rgba + ((size_t)y * image.width + x) * 4;
}

/* Peak signal-to-noise ratio in dB, of colour times alpha, over the pixels that either picture covers. At most 100,
 * which equal pictures give. */
double psnr(picture a, picture b);

#endif
