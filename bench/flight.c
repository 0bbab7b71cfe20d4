/* A 1080p flight over 100,000 instances of a pack, in 256 MiB on the best Vulkan device. It needs a GPU, so it is
 * run by hand: weir-flight PACK [--occlusion off] */
#include "base/vector.h"
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weir/headless.h>

enum { WIDTH = 1920, HEIGHT = 1080, INSTANCES_PER_ROW = 316, INSTANCES = 100000, WARM_FRAMES = 200, FRAMES = 1500 };

static weir_error error;

static void check(weir_status status) {
    if (status != WEIR_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void print_times(const char *name, double *seconds) {
    bench_sort(seconds, FRAMES);
    printf("%-34s median %.2f ms, 99th percentile %.2f ms\n", name, seconds[FRAMES / 2] * 1e3,
           seconds[FRAMES * 99 / 100] * 1e3);
}

/* In rows, two of the model's diagonals apart and a little out of line. */
static void place_instances(weir_stream *stream, weir_pack pack, double size) {
    for (uint32_t i = 0; i < INSTANCES; i++) {
        uint32_t column = i % INSTANCES_PER_ROW;
        uint32_t row = i / INSTANCES_PER_ROW;
        vec3 cell = {column - INSTANCES_PER_ROW / 2.0 + sin(i * 1.7) / 4, 0,
                     row - INSTANCES_PER_ROW / 2.0 + cos(i * 2.3) / 4};
        weir_transform transform = transform_scale_and_move(1, vec3_scale(cell, 2 * size));
        weir_instance instance;
        check(weir_instance_create(stream, &(weir_instance_desc){weir_pack_scene(pack), &transform, i}, &instance,
                                   &error));
    }
}

/* Low over the rows, rising, falling and looking from side to side. */
static weir_view view_at(int frame, double size) {
    double z = size * (200 - frame * 0.1);
    double height = size * (1.6 + sin(frame * 0.01));
    return (weir_view){.eye = {0, height, z}, .target = {size * 2 * sin(frame * 0.004), 0, z - size * 8}};
}

int main(int argc, char **argv) {
    bool unculled = argc == 4 && strcmp(argv[2], "--occlusion") == 0 && strcmp(argv[3], "off") == 0;
    if (argc != 2 && !unculled) {
        fputs("usage: weir-flight PACK [--occlusion off]\n", stderr);
        return 2;
    }
    weir_headless *headless;
    weir_bytes bytes;
    weir_pack_info info;
    weir_pack pack;
    check(weir_bytes_open_file(argv[1], NULL, &bytes, &error));
    check(weir_pack_inspect(&bytes, &info, &error));
    check(weir_headless_create(&(weir_headless_desc){.width = WIDTH, .height = HEIGHT, .budget_bytes = 256 << 20},
                               &headless, &error));
    weir_stream *stream = weir_headless_stream(headless);
    check(weir_bytes_open_file(argv[1], NULL, &bytes, &error));
    check(weir_stream_open(stream, &bytes, &pack, &error));
    double size = vec3_distance(VEC3(info.low), VEC3(info.high));
    place_instances(stream, pack, size);
    static double host[FRAMES], device[FRAMES];
    weir_commands commands;
    for (int frame = -WARM_FRAMES; frame < FRAMES; frame++) {
        weir_view view = view_at(frame, size);
        view.occlusion = !unculled;
        double start = bench_now();
        check(weir_headless_frame(headless, &view, &(weir_lighting){0}, &commands, &error));
        double submitted = bench_now();
        check(weir_headless_finish(headless, &error));
        if (frame >= 0) {
            host[frame] = submitted - start;
            device[frame] = bench_now() - submitted;
        }
    }
    printf("%s: %.1f billion triangles in the scene; %u items and %.1f million triangles drawn; peak %" PRIu64
           " bytes\n",
           weir_headless_device_name(headless), (double)info.triangles * INSTANCES * 1e-9,
           commands.lists[0].item_count, (double)commands.lists[0].triangles * 1e-6,
           weir_vulkan_get_stats(weir_headless_vulkan(headless)).peak_device_bytes);
    print_times("update, uploads and recording", host);
    print_times("waiting for the device", device);
    weir_headless_destroy(headless);
    return 0;
}
