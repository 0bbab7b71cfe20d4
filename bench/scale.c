/* Times the run-time calls on scenes from one item to a million, in this process's CPU time. Costs are per item, so
 * one that rises with the count is a fault. */
#include "base/vector.h"
#include "bench.h"
#include "support/model.h"

#include <time.h>
#include <weir/marks.h>
#include <weir/merge.h>

/* A prime, so that its multiples visit the items in a scattered order. */
enum { SCATTER = 7919 };

static weir_error error;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double timer_start;

static void restart_timer(void) {
    timer_start = cpu_seconds();
}

/* Prints the timer's reading divided by `count`, and restarts it. */
static void report(const char *operation, const char *workload, uint32_t count) {
    double nanoseconds = (cpu_seconds() - timer_start) * 1e9 / count;
    bench_row(text("%s: %s", workload, operation), "ns", BENCH_COST, nanoseconds, NULL, 0);
    restart_timer();
}

typedef struct scene {
    weir_stream *stream;
    weir_view view;
    uint64_t frame;
} scene;

/* A stream, and a view along a square field of `item_count` items, three units apart. */
static scene create_scene(uint32_t item_count) {
    double side = 3 * sqrt(item_count);
    scene world = {.view = {.eye = {side / 2, -5, 10},
                            .target = {side / 2, side / 2, 0},
                            .up = {0, 0, 1},
                            .width = 1920,
                            .height = 1080,
                            .near_distance = 0.1}};
    weir_stream_desc desc = {.layout = weir_layout_plan(WEIR_FETCH_ATLAS, 512 << 20),
                             .jobs.threads = WEIR_NO_THREADS};
    assert_ok(weir_stream_create(&desc, &world.stream, &error));
    return world;
}

static vec3 position_of(uint32_t number, uint32_t item_count) {
    uint32_t across = (uint32_t)ceil(sqrt(item_count));
    uint32_t line = number / across;
    return (vec3){3.0 * (number % across), 3.0 * line, 0};
}

static void update(scene *world, int frames) {
    for (int i = 0; i < frames; i++) {
        weir_frame frame = {
            .number = world->frame + 1, .finished = world->frame, .views = &world->view, .view_count = 1};
        weir_commands commands;
        assert_ok(weir_stream_update(world->stream, &frame, &commands, &error));
        world->frame++;
    }
}

static void wait_for(scene *world, weir_pack pack) {
    while (weir_pack_status(world->stream, pack, NULL) == WEIR_NOT_READY)
        update(world, 1);
    assert_ok(weir_pack_status(world->stream, pack, &error));
}

static weir_pack open_pack(scene *world, blob file) {
    weir_bytes bytes;
    weir_pack pack;
    assert_ok(weir_bytes_open_memory(file.bytes, file.size, NULL, &bytes, &error));
    assert_ok(weir_stream_open(world->stream, &bytes, &pack, &error));
    return pack;
}

enum { RAYS = 1000 };

static void cast_rays(scene *world, uint32_t item_count) {
    for (uint32_t i = 0; i < RAYS; i++) {
        vec3 at = position_of(i * SCATTER % item_count, item_count);
        weir_ray ray = {.origin = {at.x - 0.5, at.y - 19.5, 10}, .direction = {0, 2, -1}, .wait = true};
        assert_ok(weir_stream_cast_ray(world->stream, &ray, &(weir_hit){0}, &error));
    }
}

static void time_frames_and_rays(scene *world, const char *workload, uint32_t item_count) {
    update(world, 40);
    restart_timer();
    update(world, 20);
    report("a still update", workload, 20);
    cast_rays(world, item_count); /* untimed, as it reads the pages */
    restart_timer();
    cast_rays(world, item_count);
    report("a ray", workload, RAYS);
}

/* Each node is one triangle, with a mesh, a material and a texture of its own. */
static const char *bake_items(uint32_t count) {
    test_mesh *meshes = keep(count, sizeof *meshes);
    picture *images = keep(count, sizeof *images);
    char *nodes_json, *materials_json;
    size_t nodes_size, materials_size;
    FILE *nodes = open_memstream(&nodes_json, &nodes_size);
    FILE *materials = open_memstream(&materials_json, &materials_size);
    for (uint32_t i = 0; i < count; i++) {
        meshes[i] = mesh_sheet(1, 1, 1e-3f + 1e-7f * (float)i);
        meshes[i].triangle_count = 1;
        meshes[i].material = i;
        images[i] = picture_generate(8, 8, i);
        vec3 at = position_of(i, count);
        fprintf(nodes, "%s{\"name\": \"%u\", \"mesh\": %u, \"translation\": [%g, %g, 0]}", i ? "," : "", i, i, at.x,
                at.y);
        fprintf(materials,
                "%s{\"name\": \"%u\", \"pbrMetallicRoughness\": {\"baseColorTexture\": {\"index\": %u}}}",
                i ? "," : "", i, i);
    }
    fclose(nodes);
    fclose(materials);
    test_model model = {.meshes = meshes,
                        .mesh_count = count,
                        .materials = materials_json,
                        .nodes = nodes_json,
                        .images = images,
                        .image_count = count};
    const char *path = write_model("items", &model);
    free(nodes_json);
    free(materials_json);
    return bake(path, NULL);
}

static void time_merge(const char *path, uint32_t copies, const char *workload, uint32_t item_count) {
    const char **inputs = keep(copies, sizeof *inputs);
    for (uint32_t i = 0; i < copies; i++)
        inputs[i] = path;
    restart_timer();
    assert_ok(weir_merge(&(weir_merge_desc){inputs, copies, scratch("merged.weir"), .threads = 1}, NULL, &error));
    report("merge, each", workload, item_count);
}

static void time_pack_of_items(const char *path, uint32_t count) {
    const char *workload = text("%u meshes and textures", count);
    blob file = read_file(path);
    weir_bytes bytes;
    assert_ok(weir_bytes_open_memory(file.bytes, file.size, NULL, &bytes, &error));
    restart_timer();
    assert_ok(weir_pack_verify(&bytes, &(weir_verify_desc){.threads = 1}, &(uint64_t){0}, &error));
    report("verify, each", workload, count);
    scene world = create_scene(count);
    weir_pack pack = open_pack(&world, file);
    wait_for(&world, pack);
    report("open, each", workload, count);
    const char **names = keep(count, sizeof *names);
    for (uint32_t i = 0; i < count; i++)
        names[i] = text("%u", i);
    restart_timer();
    for (uint32_t i = 0; i < 100000; i++)
        assert_ok(weir_pack_find_asset(world.stream, pack, names[i * SCATTER % count], &(weir_asset){0}, &error));
    report("find a name", workload, 100000);
    assert_ok(weir_instance_create(world.stream, &(weir_instance_desc){.asset = weir_pack_scene(pack)},
                                   &(weir_instance){0}, &error));
    time_frames_and_rays(&world, workload, count);
    weir_stream_destroy(world.stream);
    time_merge(path, 1, workload, count);
}

/* `count` instances, spread over `pack_count` open copies of one pack. */
static void time_crowd(blob file, uint32_t pack_count, uint32_t count) {
    const char *workload = text("%u instances of %u packs", count, pack_count);
    scene world = create_scene(count);
    weir_pack *packs = keep(pack_count, sizeof *packs);
    weir_instance *instances = keep(count, sizeof *instances);
    restart_timer();
    for (uint32_t i = 0; i < pack_count; i++)
        packs[i] = open_pack(&world, file);
    for (uint32_t i = 0; i < pack_count; i++)
        wait_for(&world, packs[i]);
    report("open a pack", workload, pack_count);
    for (uint32_t i = 0; i < count; i++) {
        weir_transform at = transform_scale_and_move(1, position_of(i, count));
        assert_ok(weir_instance_create(world.stream,
                                       &(weir_instance_desc){weir_pack_scene(packs[i % pack_count]), &at, i},
                                       &instances[i], &error));
    }
    update(&world, 1);
    report("create one", workload, count);
    time_frames_and_rays(&world, workload, count);
    for (uint32_t i = 0; i < count; i++) {
        weir_transform at = transform_scale_and_move(1.1, position_of(i, count));
        assert_ok(weir_instance_move(world.stream, instances[i], &at, &error));
    }
    update(&world, 1);
    report("move one", workload, count);
    for (uint32_t i = 0; i < count / 2; i++)
        assert_ok(weir_instance_destroy(world.stream, instances[i], &error));
    update(&world, 1);
    report("destroy one", workload, count / 2);
    for (uint32_t i = 0; i < pack_count; i++)
        weir_stream_close(world.stream, packs[i]);
    update(&world, 1);
    report("close a pack", workload, pack_count);
    weir_stream_stats stats;
    weir_stream_get_stats(world.stream, &stats);
    bench_row(text("%s: host memory", workload), "MiB", BENCH_COST, (double)stats.host_peak_bytes / (1 << 20), NULL,
              0);
    weir_stream_destroy(world.stream);
}

/* A million instances that keep changing */

enum { MILLION = 1000000, CHANGING = 10000, CHANGING_FRAMES = 100, MOST_FRAMES = 1000 };

typedef struct busy_world {
    scene scene;
    weir_pack pack;
    weir_instance *instances;
    uint64_t seed;
    double updates[MOST_FRAMES], calls[MOST_FRAMES]; /* in milliseconds */
    uint32_t frames;
} busy_world;

static void spawn(busy_world *world, uint32_t number, uint32_t place) {
    weir_transform at = transform_scale_and_move(1, position_of(place, MILLION));
    assert_ok(weir_instance_create(world->scene.stream,
                                   &(weir_instance_desc){weir_pack_scene(world->pack), &at, number},
                                   &world->instances[number], &error));
}

static void move_to(busy_world *world, uint32_t number, vec3 position) {
    weir_transform at = transform_scale_and_move(1, position);
    assert_ok(weir_instance_move(world->scene.stream, world->instances[number], &at, &error));
}

static void walk_on(busy_world *world, uint32_t mover) {
    uint32_t number = mover * SCATTER % MILLION;
    vec3 heading = {cos(mover), sin(mover), 0};
    move_to(world, number, vec3_add_scaled(position_of(number, MILLION), heading, 0.25 * world->frames));
}

static void teleport(busy_world *world, uint32_t mover) {
    (void)mover;
    uint32_t number = random_below(&world->seed, MILLION);
    move_to(world, number, position_of(random_below(&world->seed, MILLION), MILLION));
}

static void respawn(busy_world *world, uint32_t mover) {
    (void)mover;
    uint32_t number = random_below(&world->seed, MILLION);
    assert_ok(weir_instance_destroy(world->scene.stream, world->instances[number], &error));
    spawn(world, number, random_below(&world->seed, MILLION));
}

/* The camera moves too, so that each frame is cut afresh. */
static void time_frame(busy_world *world, void (*change)(busy_world *world, uint32_t mover)) {
    assert_true(world->frames < MOST_FRAMES);
    double start = cpu_seconds();
    for (uint32_t mover = 0; change && mover < CHANGING; mover++)
        change(world, mover);
    world->scene.view.eye[1] += 0.25;
    world->scene.view.target[1] += 0.25;
    double changed = cpu_seconds();
    update(&world->scene, 1);
    world->calls[world->frames] = (changed - start) * 1e3;
    world->updates[world->frames++] = (cpu_seconds() - changed) * 1e3;
}

static void report_frames(busy_world *world, const char *what, bool with_calls) {
    bench_sort(world->updates, world->frames);
    bench_sort(world->calls, world->frames);
    const char *names[] = {"median update", "worst update", "a frame's calls"};
    double values[] = {world->updates[world->frames / 2], world->updates[world->frames - 1],
                       world->calls[world->frames / 2]};
    for (size_t i = 0; i < (with_calls ? 3 : 2); i++)
        bench_row(text("a million, %s: %s", what, names[i]), "ms", BENCH_COST, values[i], NULL, 0);
    world->frames = 0;
}

static void time_frames(busy_world *world, const char *what, void (*change)(busy_world *world, uint32_t mover)) {
    for (int i = 0; i < CHANGING_FRAMES; i++)
        time_frame(world, change);
    report_frames(world, what, change != NULL);
}

static void report_host_memory(const busy_world *world, const char *when) {
    weir_stream_stats stats;
    weir_stream_get_stats(world->scene.stream, &stats);
    bench_row(text("a million, %s: host memory", when), "MiB", BENCH_COST, (double)stats.host_bytes / (1 << 20),
              NULL, 0);
}

/* The view ends 200 units away, with about 3,000 instances in it, so that the rows show the cost of the million. */
static void time_busy_world(blob file) {
    busy_world *world = keep(1, sizeof *world);
    world->scene = create_scene(MILLION);
    world->scene.view.draw_distance = 200;
    world->instances = keep(MILLION, sizeof *world->instances);
    world->seed = 1;
    world->pack = open_pack(&world->scene, file);
    for (uint32_t i = 0; i < MILLION; i++)
        spawn(world, i, (uint32_t)((uint64_t)i * SCATTER % MILLION));
    while (weir_pack_status(world->scene.stream, world->pack, NULL) == WEIR_NOT_READY)
        time_frame(world, NULL);
    bench_row("a million, made before their pack opens: updates until ready", "", BENCH_COST, world->frames, NULL,
              0);
    report_frames(world, "made before their pack opens", false);
    weir_stream_close(world->scene.stream, world->pack);
    world->pack = open_pack(&world->scene, file);
    wait_for(&world->scene, world->pack);
    for (uint32_t i = 0; i < MILLION; i++)
        spawn(world, i, i);
    time_frames(world, "just made", NULL);
    report_host_memory(world, "just made");
    time_frames(world, "10,000 walking", walk_on);
    time_frames(world, "10,000 teleporting", teleport);
    time_frames(world, "10,000 respawning", respawn);
    time_frames(world, "after all that", NULL);
    report_host_memory(world, "after all that");
    weir_stream_close(world->scene.stream, world->pack);
    update(&world->scene, 10);
    report_host_memory(world, "closed");
    weir_stream_destroy(world->scene.stream);
}

int main(void) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    const char *one = bake_items(1);
    time_busy_world(read_file(one));
    time_pack_of_items(one, 1);
    for (uint32_t count = 1000; count <= 10000; count *= 10)
        time_pack_of_items(bake_items(count), count);
    for (uint32_t count = 100; count <= 10000; count *= 10)
        time_merge(one, count, text("%u packs", count), count);
    blob file = read_file(one);
    time_crowd(file, 1, 10000);
    time_crowd(file, 1, 1000000);
    time_crowd(file, 100, 10000);
    time_crowd(file, 1000, 10000);
    time_crowd(file, 1000, 500000);
    return 0;
}
