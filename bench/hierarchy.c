/* The rate of building a hierarchy, pages and their compression included, and its size and peak memory. The
 * argument is millions of triangles; the scratch file goes in the current folder. */
#include "bench.h"
#include "hierarchy/built.h"
#include "large/ring.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct workload {
    weir_source_mesh ring;
    uint32_t threads;
    uint64_t stored_bytes, peak_memory, estimated_memory; /* of the latest build */
} workload;

static void build(void *user) {
    workload *work = user;
    built_mesh built;
    weir_error error;
    if (built_mesh_open(&built, &work->ring, 1, &(weir_bake_desc){.output = "hierarchy", .threads = work->threads},
                        &error) != WEIR_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
    work->stored_bytes = built.baker.spill_size;
    work->peak_memory = built.baker.heap.peak;
    work->estimated_memory = built.memory_estimate;
    built_mesh_close(&built);
}

int main(int argc, char **argv) {
    double millions = argc > 1 ? strtod(argv[1], NULL) : 1;
    size_t side = (size_t)sqrt(fmin(fmax(millions, 0.001), 500) * 5e5);
    size_t vertices = side * side;
    workload work = {.ring = {.positions = malloc(vertices * sizeof(vec3)),
                              .indices = malloc(6 * vertices * sizeof(uint32_t)),
                              .vertex_count = vertices,
                              .triangle_count = 2 * vertices}};
    if (!work.ring.positions || !work.ring.indices)
        abort();
    for (size_t i = 0; i < vertices; i++)
        work.ring.positions[i] = ring_position(i, side);
    ring_indices(side, work.ring.indices);
    double triangles = (double)work.ring.triangle_count;
    for (work.threads = 1; work.threads <= 2; work.threads++)
        bench_compare((bench_case){work.threads == 1 ? "ring, one thread" : "ring, two threads", "Mtriangle/s",
                                   triangles * 1e-6, BENCH_RATE, millions > 5 ? 1 : 5},
                      &(bench_contender){.name = "Weir", .run = build, .user = &work}, 1);
    printf("Bytes a triangle: %.2f stored; %.1f of memory at the peak, estimated as %.1f\n",
           (double)work.stored_bytes / triangles, (double)work.peak_memory / triangles,
           (double)work.estimated_memory / triangles);
    free(work.ring.positions);
    free(work.ring.indices);
    return 0;
}
