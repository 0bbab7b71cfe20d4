/* The outline against meshopt_simplifySloppy to the same count of triangles, on one thread. The arguments are
 * models; without any, it takes a generated mesh. */
#include "bake/outline/from_files.h"
#include "bench.h"
#include "large/ring.h"
#include "outline/views.h"

#include <meshoptimizer.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct workload {
    weir_outline_desc desc;
    weir_outline *outline;
    plain_mesh source, sloppy;
} workload;

static void check(weir_status status, const weir_error *error) {
    if (status != WEIR_OK) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}

static void run_outline(void *user) {
    workload *work = user;
    weir_error error;
    weir_outline_destroy(work->outline);
    check(weir_outline_create(&work->desc, &work->outline, &error), &error);
}

static void run_sloppy(void *user) {
    workload *work = user;
    size_t target = WEIR_MIN(work->outline->triangle_count, work->source.triangle_count);
    size_t index_count = meshopt_simplifySloppy(work->sloppy.indices, work->source.indices,
                                                3 * work->source.triangle_count, work->source.positions,
                                                work->source.vertex_count, 3 * sizeof(float), 3 * target, 1, NULL);
    work->sloppy.triangle_count = index_count / 3;
}

static void print_likeness(const char *name, plain_mesh source, plain_mesh mesh) {
    likeness found = compare_views(source, mesh, 512);
    printf("    %-12s %6zu triangles, IoU %.4f, poke-through %.2f%%\n", name, mesh.triangle_count, found.iou,
           100 * found.poke_through);
}

static void compare(const char *name, const weir_outline_part *parts, size_t count) {
    workload work = {.desc = {.parts = parts, .part_count = count},
                     .source = plain_mesh_of_parts(parts, count),
                     .sloppy = plain_mesh_of_parts(parts, count)};
    bench_contender contenders[] = {{.name = "Weir", .run = run_outline, .user = &work},
                                    {.name = "simplifySloppy", .run = run_sloppy, .user = &work}};
    bench_compare((bench_case){name, "ms", 1e-3, BENCH_COST, 25}, contenders, 2);
    print_likeness("sloppy", work.source, work.sloppy);
    for (int inset = 1; inset >= 0; inset--) {
        work.desc.inset = inset ? 0 : -1;
        run_outline(&work);
        plain_mesh mesh = plain_mesh_of_outline(work.outline);
        print_likeness(inset ? "default" : "no inset", work.source, mesh);
        plain_mesh_free(mesh);
    }
    weir_outline_destroy(work.outline);
    plain_mesh_free(work.source);
    plain_mesh_free(work.sloppy);
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        weir_loaded_model model;
        weir_error error;
        const char *path = argv[i];
        const char *slash = strrchr(path, '/');
        check(weir_loaded_model_open(&(weir_bake_desc){.inputs = &path, .input_count = 1}, &model, &error), &error);
        compare(slash ? slash + 1 : path, model.flattened.parts.data, model.flattened.parts.count);
        weir_loaded_model_close(&model);
    }
    if (argc > 1)
        return 0;
    enum { SIDE = 400, VERTICES = SIDE * SIDE };
    static float positions[VERTICES][3];
    static uint32_t indices[VERTICES * 6];
    for (size_t i = 0; i < VERTICES; i++)
        vec3_store_float(ring_position(i, SIDE), positions[i]);
    ring_indices(SIDE, indices);
    compare("ring",
            &(weir_outline_part){.positions = positions[0],
                                 .vertex_count = VERTICES,
                                 .indices = indices,
                                 .triangle_count = 2 * VERTICES},
            1);
    return 0;
}
