/* The rate of building a hierarchy, pages and their compression included, and its size and peak memory. The
 * argument is millions of triangles; the scratch file goes in the current folder. */
#include "bench.h"
#include "hierarchy/built.h"
#include "ring.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct job {
    weir_source_mesh ring;
    uint32_t threads;
    uint64_t bytes, peak, estimate;
} job;

static void build(void *user) {
    job *j = user;
    built_mesh built;
    weir_error error;
    if (built_mesh_open(&built, &j->ring, 1, "hierarchy", j->threads, &error) != WEIR_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
    j->bytes = built.baker.spill_size;
    j->peak = built.baker.heap.peak;
    j->estimate = built.memory_estimate;
    built_mesh_close(&built);
}

int main(int argc, char **argv) {
    double millions = argc > 1 ? strtod(argv[1], NULL) : 1;
    size_t side = (size_t)sqrt(fmin(fmax(millions, 0.001), 500) * 5e5), vertices = side * side;
    job j = {.ring = {malloc(vertices * sizeof(vec3)), NULL, malloc(vertices * 24), vertices, 2 * vertices}};
    if (!j.ring.positions || !j.ring.indices)
        abort();
    for (size_t i = 0; i < vertices; i++)
        j.ring.positions[i] = ring_position(i, side);
    ring_indices(side, j.ring.indices);
    double triangles = (double)j.ring.triangle_count;
    for (j.threads = 1; j.threads <= 2; j.threads++)
        bench_compare((bench_case){j.threads == 1 ? "ring, one thread" : "ring, two threads", "Mtriangle/s",
                                   triangles * 1e-6, BENCH_RATE, millions > 5 ? 1 : 5},
                      &(bench_contender){.name = "Weir", .run = build, .user = &j}, 1);
    printf("Bytes a triangle: %.2f stored; %.1f of memory at the peak, estimated as %.1f\n",
           (double)j.bytes / triangles, (double)j.peak / triangles, (double)j.estimate / triangles);
    free(j.ring.positions);
    free(j.ring.indices);
    return 0;
}
