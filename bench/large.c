/* Bakes a mesh that need not fit in memory on one thread, and reports the rate, the peak of resident memory, and
 * the serial share: that of the time which no number of threads could save.
 *
 *   bench_large [MILLIONS [FORMAT [MAX_RAM_MIB [VARIANT]]]]
 *
 * It writes a ring of that many triangles (default 4) as ring.* in the current folder, and bakes it to ring.weir.
 * FORMAT is ply, ply-text, obj, stl, stl-text or glb. With a ceiling of 0, it keeps the model and does not bake.
 * VARIANT is "shuffled", or the name of an image in the folder to map the ring with. */
#include "base/parallel_for.h"
#include "bench.h"
#include "large/ring_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <weir/bake.h>

static double processor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* The critical path. The linker sends every parallel loop here, and all of a loop but its longest task is taken off
 * a clock. */

static double parallel_seconds;

static double critical_seconds(void) {
    return processor_seconds() - parallel_seconds;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names */
weir_status __wrap_weir_parallel_for(weir_parallel *parallel, uint32_t thread, size_t count, weir_task task,
                                     void *context, weir_error *error);
weir_status __wrap_weir_parallel_for_in_lanes(weir_parallel *parallel, uint32_t thread, size_t count,
                                              uint32_t lanes, weir_task task, void *context, weir_error *error);

weir_status __wrap_weir_parallel_for(weir_parallel *parallel, uint32_t thread, size_t count, weir_task task,
                                     void *context, weir_error *error) {
    (void)parallel;
    double longest = 0;
    weir_error ignored;
    for (size_t i = 0; i < count; i++) {
        double start = critical_seconds();
        WEIR_TRY(task(context, i, thread, error ? error : &ignored));
        double taken = critical_seconds() - start;
        parallel_seconds += fmin(taken, longest);
        longest = fmax(taken, longest);
    }
    return WEIR_OK;
}

weir_status __wrap_weir_parallel_for_in_lanes(weir_parallel *parallel, uint32_t thread, size_t count,
                                              uint32_t lanes, weir_task task, void *context, weir_error *error) {
    (void)lanes;
    return __wrap_weir_parallel_for(parallel, thread, count, task, context, error);
}
/* NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming) */

static int bake(const char *path, uint64_t max_ram) {
    weir_bake_desc desc = {.inputs = &path,
                           .input_count = 1,
                           .output = "ring.weir",
                           .threads = 1,
                           .max_ram = max_ram,
                           .max_ram_is_for_process = true};
    weir_pack_info info;
    weir_error error;
    double start = processor_seconds();
    weir_status status = weir_bake(&desc, &info, &error);
    double seconds = processor_seconds() - start;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    remove(path);
    if (status != WEIR_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    remove(desc.output);
    double millions = (double)info.triangles * 1e-6;
    bench_row("bake, by processor time", "Mtriangle/s", BENCH_RATE, millions / seconds, NULL, 0);
    printf("%.1f million triangles, %.2f bytes each; %.1f%% serial; %ld MiB resident at the peak, of %" PRIu64 "\n",
           millions, (double)info.bytes / (double)info.triangles, 100 * (1 - parallel_seconds / seconds),
           usage.ru_maxrss >> 10, max_ram >> 20);
    return 0;
}

int main(int argc, char **argv) {
    static const char *const formats[RING_FORMATS] = {"ply", "ply-text", "obj", "stl", "stl-text", "glb"};
    double millions = argc > 1 ? strtod(argv[1], NULL) : 4;
    ring_file ring = {.side = (size_t)ceil(sqrt(fmin(fmax(millions, 0.001), 8000) * 5e5))};
    while (argc > 2 && ring.format < RING_FORMATS && strcmp(argv[2], formats[ring.format]) != 0)
        ring.format++;
    if (ring.format == RING_FORMATS) {
        fprintf(stderr, "%s is not one of the formats\n", argv[2]);
        return 1;
    }
    uint64_t max_ram = (argc > 3 ? strtoull(argv[3], NULL, 10) : 256) << 20;
    ring.shuffled = argc > 4 && strcmp(argv[4], "shuffled") == 0;
    ring.map = argc > 4 && !ring.shuffled ? argv[4] : NULL;
    char path[16];
    snprintf(path, sizeof path, "ring.%s", ring_extension(ring.format));
    if (!write_ring(path, ring)) {
        perror(path);
        return 1;
    }
    return max_ram ? bake(path, max_ram) : 0;
}
