/* The tests' kept memory, scratch folder and pictures. PNG files go through libpng, independently of Weir's
 * readers. */
#define _XOPEN_SOURCE 700 /* NOLINT(bugprone-reserved-identifier): for nftw */
#include "support/files.h"

#include <dirent.h>
#include <ftw.h>
#include <math.h>
#include <png.h>
#include <sys/stat.h>

/* Kept blocks are linked through a header, so that LeakSanitizer finds them reachable. */
enum { KEPT_HEADER_BYTES = 16 };
static void **kept;

static char scratch_folder[256];

void assert_contains(const char *whole, const char *part) {
    if (!strstr(whole, part))
        fail_msg("\"%s\" is not in \"%s\"", part, whole);
}

void *keep(size_t count, size_t size) {
    void **block = calloc(1, count * size + KEPT_HEADER_BYTES);
    if (!block)
        abort();
    *block = kept;
    kept = block;
    return (char *)block + KEPT_HEADER_BYTES;
}

char *text(const char *format, ...) {
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    char *result = keep(size, 1);
    vsnprintf(result, size, format, again);
    va_end(again);
    va_end(arguments);
    return result;
}

static int remove_entry(const char *path, const struct stat *attributes, int type, struct FTW *walk) {
    (void)attributes;
    (void)type;
    (void)walk;
    return remove(path);
}

static void remove_folder(void) {
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

char *scratch(const char *name) {
    if (!*scratch_folder) {
        snprintf(scratch_folder, sizeof scratch_folder, "%s/weir-test-XXXXXX",
                 getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
        assert_non_null(mkdtemp(scratch_folder));
        atexit(remove_folder);
    }
    char *path = text("%s/%s", scratch_folder, name);
    for (char *slash = strchr(path + strlen(scratch_folder) + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
    return path;
}

const char *write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_true(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return path;
}

blob read_file(const char *path) {
    struct stat attributes = {0};
    if (stat(path, &attributes) != 0)
        fail_msg("%s is missing", path);
    blob content = {keep((size_t)attributes.st_size + 1, 1), (size_t)attributes.st_size};
    FILE *file = fopen(path, "rb");
    assert_true(file && fread(content.bytes, 1, content.size, file) == content.size && fclose(file) == 0);
    return content;
}

bool same_files(const char *a, const char *b) {
    blob first = read_file(a), second = read_file(b);
    return first.size == second.size && memcmp(first.bytes, second.bytes, first.size) == 0;
}

size_t count_files(const char *path) {
    DIR *listing = opendir(path);
    if (!listing)
        return 0;
    size_t count = 0;
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            count++;
    closedir(listing);
    return count;
}

picture picture_create(uint32_t width, uint32_t height) {
    return (picture){keep((size_t)width * height, 4), width, height};
}

picture picture_generate(uint32_t width, uint32_t height, uint64_t seed) {
    picture image = picture_create(width, height);
    float phase = (float)random_below(&seed, 100);
    /* The smooth part: a sum of two sines for each channel of each column, and then of each row. */
    float *waves = keep((size_t)width + height, 3 * sizeof *waves);
    for (size_t i = 0; i < ((size_t)width + height) * 3; i++) {
        size_t at = i / 3;
        waves[i] = 30 * sinf((float)at * (0.011f + 0.004f * (float)(i % 3)) + phase * (float)(i % 3 + 1)) +
                   9 * sinf((float)at * 0.13f);
    }
    for (uint32_t y = 0; y < height; y++) {
        for (uint32_t x = 0; x < width; x++) {
            /* A chequerboard gives the edges, and noise the grain. */
            float shade = 100.0f + (float)((x / 53 + y / 41) % 2 * 45 + random_below(&seed, 12));
            uint8_t *pixel = pixel_at(image, x, y);
            for (uint32_t c = 0; c < 3; c++)
                pixel[c] = (uint8_t)(shade + waves[x * 3 + c] + waves[(width + y) * 3 + c]);
            pixel[3] = 255;
        }
    }
    return image;
}

const char *write_png(const char *path, picture image) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = image.width,
                     .height = image.height,
                     .format = PNG_FORMAT_RGBA,
                     .flags = PNG_IMAGE_FLAG_FAST};
    assert_true(png_image_write_to_file(&png, path, 0, image.rgba, 0, NULL));
    return path;
}

const char *write_deep_png(const char *path, const uint16_t *values, uint32_t width, uint32_t height) {
    png_image png = {.version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_LINEAR_Y};
    assert_true(png_image_write_to_file(&png, path, 0, values, 0, NULL));
    return path;
}

picture read_png(const char *path) {
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_file(&png, path))
        fail_msg("%s: %s", path, png.message);
    png.format = PNG_FORMAT_RGBA;
    picture image = picture_create(png.width, png.height);
    assert_true(png_image_finish_read(&png, NULL, image.rgba, 0, NULL));
    return image;
}

double psnr(picture a, picture b) {
    assert_true(a.width == b.width && a.height == b.height);
    double sum = 0, count = 0;
    for (size_t i = 0; i < (size_t)a.width * a.height * 4; i += 4) {
        if (!a.rgba[i + 3] && !b.rgba[i + 3])
            continue;
        for (size_t c = 0; c < 3; c++) {
            double difference = (a.rgba[i + c] * a.rgba[i + 3] - b.rgba[i + c] * b.rgba[i + 3]) / 255.0;
            sum += difference * difference;
            count++;
        }
    }
    assert_true(count > 0);
    return sum > 0 ? fmin(10 * log10(255.0 * 255 * count / sum), 100) : 100;
}

static void append_line(void *user, const char *line) {
    const char **lines = user;
    *lines = text("%s%s\n", *lines, line);
}

weir_log log_into(const char **lines) {
    *lines = "";
    return (weir_log){append_line, lines};
}

weir_pack_info inspect(const char *pack) {
    weir_bytes bytes;
    weir_pack_info info;
    weir_error error;
    assert_ok(weir_bytes_open_file(pack, NULL, &bytes, &error));
    assert_ok(weir_pack_inspect(&bytes, &info, &error));
    return info;
}
