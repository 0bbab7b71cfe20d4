/* Times whole frames of the city on the best Vulkan device, with occlusion culling and without. It reads the packs
 * that bench_city baked, and needs no baker. It is meant for a GPU, so it is run by hand:
 * weir-city-frames FOLDER [FRAMES] */
#include "bench.h"
#include "city/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <weir/headless.h>

enum { MOST_FRAMES = 600, MOST_SETTLING_FRAMES = 300 };

typedef enum scene_kind { INSTANCES, BAKED, STATUES } scene_kind;

static const struct flight {
    const char *name;
    city_flight *view_at;
    scene_kind scene;
    bool shadows;
} FLIGHTS[] = {{"instances, street", fly_street, INSTANCES, false},
               {"instances, street, shadows", fly_street, INSTANCES, true},
               {"instances, wall", face_windows, INSTANCES, false},
               {"baked, street", fly_street, BAKED, false},
               {"baked, wall", face_windows, BAKED, false},
               {"nothing hidden", fly_over_statues, STATUES, false}};

static weir_error error;

static void check(weir_status status) {
    if (status != WEIR_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static weir_pack open_pack(weir_headless *headless, const char *folder, const char *name) {
    weir_stream *stream = weir_headless_stream(headless);
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    weir_bytes bytes;
    weir_pack pack;
    check(weir_bytes_open_file(path, NULL, &bytes, &error));
    check(weir_stream_open(stream, &bytes, &pack, &error));
    weir_view view = fly_street(0);
    while (weir_pack_status(stream, pack, NULL) == WEIR_NOT_READY) {
        check(weir_headless_load(headless, &view, &(weir_lighting){0}, NULL, &error));
        weir_stream_wait(stream);
    }
    check(weir_pack_status(stream, pack, &error));
    return pack;
}

static void build_scene(weir_headless *headless, const char *folder, scene_kind scene) {
    weir_stream *stream = weir_headless_stream(headless);
    weir_pack pack = open_pack(headless, folder, scene == BAKED ? CITY_SCENE_PACK : CITY_ASSETS_PACK);
    weir_instance instance;
    if (scene == BAKED) {
        check(
            weir_instance_create(stream, &(weir_instance_desc){.asset = weir_pack_scene(pack)}, &instance, &error));
        return;
    }
    weir_asset assets[CITY_ASSETS];
    check(city_find_assets(stream, pack, assets, &error));
    uint32_t count = scene == STATUES ? YARD_THINGS : BLOCKS_ACROSS * BLOCKS_ACROSS * BLOCK_THINGS;
    for (uint32_t i = 0; i < count; i++) {
        city_thing thing = scene == STATUES ? yard_thing_at(i) : city_thing_at(BLOCKS_ACROSS, i);
        check(weir_instance_create(stream, &(weir_instance_desc){assets[thing.asset], &thing.at, i}, &instance,
                                   &error));
    }
}

static void settle(weir_headless *headless, const weir_view *view, const weir_lighting *lighting) {
    weir_stream_stats stats = {.state = WEIR_STREAM_LOADING};
    for (int i = 0; i < MOST_SETTLING_FRAMES && stats.state == WEIR_STREAM_LOADING; i++) {
        check(weir_headless_load(headless, view, lighting, NULL, &error));
        check(weir_headless_finish(headless, &error));
        weir_stream_wait(weir_headless_stream(headless));
        weir_stream_get_stats(weir_headless_stream(headless), &stats);
    }
    /* Builds the pipelines. */
    check(weir_headless_frame(headless, view, lighting, NULL, &error));
    check(weir_headless_finish(headless, &error));
}

static double median_ms(double *seconds, int count) {
    bench_sort(seconds, (size_t)count);
    return seconds[count / 2] * 1e3;
}

/* Each frame is waited for, so that the host's time and the device's add up. */
static void time_flight(const char *folder, const struct flight *flight, bool occlusion, int frames) {
    weir_view view = flight->view_at(0);
    weir_lighting lighting = {.shadows = flight->shadows};
    weir_headless *headless;
    check(weir_headless_create(
        &(weir_headless_desc){.width = view.width, .height = view.height, .budget_bytes = 512 << 20}, &headless,
        &error));
    if (flight == FLIGHTS && !occlusion)
        printf("%s; medians in ms\n%-28s %-9s %10s %8s %8s %8s %8s\n", weir_headless_device_name(headless),
               "flight", "occlusion", "triangles", "host", "device", "frame", "worst");
    build_scene(headless, folder, flight->scene);
    view.occlusion = occlusion;
    settle(headless, &view, &lighting);
    double host[MOST_FRAMES], device[MOST_FRAMES], whole[MOST_FRAMES], worst = 0;
    uint64_t triangles = 0;
    for (int frame = 0; frame < frames; frame++) {
        view = flight->view_at(frame);
        view.occlusion = occlusion;
        weir_commands commands;
        double start = bench_now();
        check(weir_headless_frame(headless, &view, &lighting, &commands, &error));
        host[frame] = bench_now() - start;
        check(weir_headless_finish(headless, &error));
        whole[frame] = bench_now() - start;
        device[frame] = whole[frame] - host[frame];
        worst = fmax(worst, whole[frame]);
        triangles += commands.lists[0].triangles;
    }
    printf("%-28s %-9s %10" PRIu64 " %8.2f %8.2f %8.2f %8.2f\n", flight->name, occlusion ? "on" : "off",
           triangles / (uint64_t)frames, median_ms(host, frames), median_ms(device, frames),
           median_ms(whole, frames), worst * 1e3);
    fflush(stdout);
    weir_headless_destroy(headless);
}

int main(int argc, char **argv) {
    long frames = argc == 3 ? strtol(argv[2], NULL, 10) : MOST_FRAMES;
    if (argc < 2 || argc > 3 || frames < 1 || frames > MOST_FRAMES) {
        fprintf(stderr, "usage: weir-city-frames FOLDER [FRAMES, up to %d]\n", MOST_FRAMES);
        return 2;
    }
    for (const struct flight *flight = FLIGHTS; flight < FLIGHTS + WEIR_COUNT(FLIGHTS); flight++) {
        time_flight(argv[1], flight, false, (int)frames);
        time_flight(argv[1], flight, true, (int)frames);
    }
    return 0;
}
