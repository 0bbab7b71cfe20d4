/* The city benchmark: what a view submits, loads and costs, with occlusion culling and without, against what an ID
 * buffer shows of it. docs/performance.md has the method. */
#include "bench.h"
#include "city/models.h"
#include "city/plan.h"
#include "geometry/page.h"
#include "support/world.h"

#include <getopt.h>

static const char USAGE[] = "usage: bench_city [OPTION]... [CASE]...\n"
                            "  -d FOLDER     where the packs are kept; delete them to bake again\n"
                            "  -s SCENE      only `instances` or `baked`\n"
                            "  -o on|off     only with occlusion, or without\n"
                            "  -n FRAMES     of each flight, or cameras of `random`; default 240\n"
                            "  -e STRIDE     `compare` draws one frame in this many; default 1\n"
                            "  -p PACK       for `random` and `lost`; default: the baked city\n"
                            "  -m MIB        the stream's cap on host memory; default 256\n"
                            "  -i            write the ID buffers that are counted, or differ, to the folder\n"
                            "Cases: street wall statues flight still teleport cascades million respawn open; and "
                            "if named, compare random lost\n";

enum {
    BUDGET_BYTES = 512 << 20,
    MILLION_ACROSS = 178,
    MOVERS = 10000,
    RESPAWNS_A_FRAME = 1000,
    LEAD_IN_FRAMES = 8
};

static struct {
    const char *folder, *scene, *occlusion, *pack;
    int frames, stride;
    uint64_t host_bytes;
    bool pictures;
} options = {CITY_FOLDER, .frames = 240, .stride = 1};

static weir_error error;
static int exit_status;

/* One run of a case. */
typedef struct trial {
    bool baked, occlusion;
    const char *name;
    world *world;
    weir_pack pack;
    weir_asset assets[CITY_ASSETS];
    weir_instance *instances;
    uint32_t blocks_across;
} trial;

static void open_assets(trial *t) {
    t->pack = world_open(t->world, city_assets_pack(options.folder));
    assert_ok(city_find_assets(t->world->stream, t->pack, t->assets, &error));
}

static weir_instance create(const trial *t, city_thing thing, uint32_t number) {
    weir_instance instance;
    assert_ok(weir_instance_create(
        t->world->stream, &(weir_instance_desc){t->assets[thing.asset], &thing.at, number}, &instance, &error));
    return instance;
}

static uint32_t thing_count(const trial *t) {
    return t->blocks_across * t->blocks_across * BLOCK_THINGS;
}

static void build_city(trial *t, uint32_t blocks_across) {
    if (t->baked) {
        t->pack = world_open(t->world, city_scene_pack(options.folder));
        world_place(t->world, t->pack, NULL, place_turned(0, (vec3){0, 0, 0}), 0);
        return;
    }
    open_assets(t);
    t->blocks_across = blocks_across;
    t->instances = calloc(thing_count(t), sizeof *t->instances);
    for (uint32_t i = 0; i < thing_count(t); i++)
        t->instances[i] = create(t, city_thing_at(blocks_across, i), i);
}

static void build_yard(const trial *t, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++)
        create(t, yard_thing_at(i), i);
}

static weir_view view_of(const trial *t, city_flight *flight, int frame) {
    weir_view view = flight(frame);
    view.occlusion = t->occlusion;
    return view;
}

static void write_picture(const id_buffer *drawn, const char *name) {
    if (options.pictures)
        write_png(text("%s/%s.png", options.folder, name), id_buffer_picture(drawn));
}

/* What is submitted and wanted */

static void count_view(trial *t, const char *place, weir_view view) {
    world *w = t->world;
    world_settle(w, &view, 1);
    const weir_draw_list *list = &w->commands.lists[0];
    id_buffer drawn = {0};
    id_buffer_draw(&drawn, &w->device, &view, list, 1);
    page_counts pages = world_visible_pages(w, t->pack, t->baked, &drawn);
    double mib = 1 << 20, wanted = (double)w->stats.residency.choice.wanted_bytes / mib;
    double visible = pages.visible * (WEIR_GEOMETRY_BYTES / mib),
           needed = pages.with_ancestors * (WEIR_GEOMETRY_BYTES / mib);
    printf("%-24s %-22s triangles %9" PRIu64 ", visible %7" PRIu64
           "; items %6u, visible %5u; instances visible %u\n",
           t->name, place, list->triangles, drawn.visible.triangles, list->item_count, drawn.visible.items,
           drawn.visible.instances);
    printf("%47s wanted %.2f MiB: %.2f times the visible %.2f, and %.2f times the %.2f with their ancestors\n", "",
           wanted, wanted / visible, visible, wanted / needed, needed);
    if (list->coarsening > 1 || w->stats.state != WEIR_STREAM_SETTLED)
        printf("%47s limited: the error is %.2f times that asked for\n", "", list->coarsening);
    write_picture(&drawn, text("%s, %s", t->name, place));
    id_buffer_free(&drawn);
}

static void count_street(trial *t) {
    build_city(t, BLOCKS_ACROSS);
    for (int frame = 0; frame <= 240; frame += 120)
        count_view(t, text("street, frame %d", frame), view_of(t, fly_street, frame));
}

static void count_walls(trial *t) {
    build_city(t, BLOCKS_ACROSS);
    count_view(t, "wall with windows", view_of(t, face_windows, 0));
    count_view(t, "rough wall", view_of(t, face_rough_wall, 0));
}

static void count_statues(trial *t) {
    open_assets(t);
    build_yard(t, 0, YARD_FIRST_STATUE);
    count_view(t, "no statues", view_of(t, face_yard_wall, 0));
    build_yard(t, YARD_FIRST_STATUE, YARD_THINGS);
    count_view(t, "40,000 statues", view_of(t, face_yard_wall, 0));
}

/* What an update costs */

typedef struct timed_flight {
    const char *name;
    city_flight *flight;
    bool still, cascades;
    double (*change)(trial *t, int frame); /* optional; before each update. Returns the seconds of its calls. */
} timed_flight;

static uint32_t views_of(const trial *t, timed_flight timed, int frame, weir_view views[1 + CASCADES]) {
    views[0] = view_of(t, timed.flight, timed.still ? 0 : frame);
    city_cascades(views, views + 1);
    return timed.cascades ? 1 + CASCADES : 1;
}

/* Settles at the start, and then times each frame of the flight, as pages come and go. */
static void time_flight(trial *t, timed_flight timed) {
    world *w = t->world;
    weir_view views[1 + CASCADES];
    uint32_t view_count = views_of(t, timed, 0, views);
    world_update(w, views, view_count);
    double first = w->update_seconds, worst_loading = 0, sum = 0, changing = 0;
    while (w->stats.state == WEIR_STREAM_LOADING) {
        world_update(w, views, view_count);
        worst_loading = fmax(worst_loading, w->update_seconds);
    }
    double *seconds = keep((size_t)options.frames, sizeof *seconds);
    uint64_t most_triangles[1 + CASCADES] = {0};
    for (int frame = 0; frame < options.frames; frame++) {
        changing += timed.change ? timed.change(t, frame) : 0;
        world_update(w, views, views_of(t, timed, frame, views));
        sum += seconds[frame] = w->update_seconds;
        for (uint32_t i = 0; i < view_count; i++)
            most_triangles[i] = WEIR_MAX(most_triangles[i], w->commands.lists[i].triangles);
    }
    bench_sort(seconds, (size_t)options.frames);
    printf("%-24s %-22s update ms: median %.2f, mean %.2f, worst %.2f; first %.2f, worst while loading %.2f\n",
           t->name, timed.name, seconds[options.frames / 2] * 1e3, sum / options.frames * 1e3,
           seconds[options.frames - 1] * 1e3, first * 1e3, worst_loading * 1e3);
    printf("%47s most triangles", "");
    for (uint32_t i = 0; i < view_count; i++)
        printf(" %" PRIu64, most_triangles[i]);
    if (w->commands.lists->coarsening > 1)
        printf(", coarsened %.2f times", w->commands.lists->coarsening);
    printf("; %u lists; host peak %.0f MiB", w->commands.list_count, (double)w->stats.host_peak_bytes / (1 << 20));
    if (timed.change)
        printf("; the instances' calls take %.2f ms more", changing / options.frames * 1e3);
    weir_stream_close(w->stream, t->pack);
    world_settle(w, views, view_count);
    printf("; %.1f MiB once closed\n", (double)w->stats.host_bytes / (1 << 20));
}

static void time_street(trial *t) {
    build_city(t, BLOCKS_ACROSS);
    time_flight(t, (timed_flight){.name = "flight", .flight = fly_street});
}

static void time_still(trial *t) {
    build_city(t, BLOCKS_ACROSS);
    time_flight(t, (timed_flight){.name = "still", .flight = fly_street, .still = true});
}

static void time_teleports(trial *t) {
    build_city(t, BLOCKS_ACROSS);
    time_flight(t, (timed_flight){.name = "corners and teleports", .flight = fly_corners});
}

static void time_cascades(trial *t) {
    build_city(t, BLOCKS_ACROSS);
    time_flight(t, (timed_flight){.name = "three cascades", .flight = fly_street, .cascades = true});
}

/* Cars from all over the city drive along their streets at 12 m/s. */
static double drive_cars(trial *t, int frame) {
    static weir_transform places[MOVERS];
    static weir_instance cars[MOVERS];
    for (uint32_t i = 0; i < MOVERS; i++) {
        uint32_t block = (uint32_t)((uint64_t)i * t->blocks_across * t->blocks_across / MOVERS);
        uint32_t number = block * BLOCK_THINGS + FIRST_CAR + i % 2;
        weir_transform parked = city_thing_at(t->blocks_across, number).at,
                       ahead = place_turned(0, (vec3){frame * 0.2, 0, 0});
        places[i] = transform_multiply(&parked, &ahead);
        cars[i] = t->instances[number];
    }
    double start = thread_seconds();
    for (uint32_t i = 0; i < MOVERS; i++)
        assert_ok(weir_instance_move(t->world->stream, cars[i], &places[i], &error));
    return thread_seconds() - start;
}

static void time_million(trial *t) {
    build_city(t, MILLION_ACROSS);
    time_flight(t, (timed_flight){.name = "million, 10,000 move", .flight = fly_street, .change = drive_cars});
}

/* Things from all over the city are destroyed, and made again in another order, so that handles change places. */
static double respawn_things(trial *t, int frame) {
    enum { SCATTER = 7919 }; /* a prime */
    static city_thing things[RESPAWNS_A_FRAME];
    uint32_t numbers[RESPAWNS_A_FRAME];
    for (uint32_t i = 0; i < RESPAWNS_A_FRAME; i++) {
        numbers[i] = (uint32_t)(((uint64_t)frame * RESPAWNS_A_FRAME + i) * SCATTER % thing_count(t));
        things[i] = city_thing_at(t->blocks_across, numbers[i]);
    }
    double start = thread_seconds();
    for (uint32_t i = 0; i < RESPAWNS_A_FRAME; i++)
        assert_ok(weir_instance_destroy(t->world->stream, t->instances[numbers[i]], &error));
    for (uint32_t i = 0; i < RESPAWNS_A_FRAME; i++)
        t->instances[numbers[i]] = create(t, things[i], numbers[i]);
    return thread_seconds() - start;
}

static void time_respawns(trial *t) {
    build_city(t, MILLION_ACROSS);
    time_flight(t,
                (timed_flight){.name = "million, 1,000 respawn", .flight = fly_street, .change = respawn_things});
}

static void time_open_field(trial *t) {
    open_assets(t);
    build_yard(t, YARD_FIRST_STATUE, YARD_THINGS);
    time_flight(t, (timed_flight){.name = "nothing hidden", .flight = fly_over_statues});
}

/* Whether culling loses anything */

typedef struct comparison {
    uint32_t frames, bad_frames;
    uint64_t culled_triangles, unculled_triangles;
} comparison;

static void compare_frame(const trial *t, comparison *all, const char *name, weir_view view,
                          uint32_t samples_across) {
    world *w = t->world;
    id_difference difference = world_compare(w, view, samples_across);
    all->frames++;
    all->culled_triangles += w->commands.lists[0].triangles;
    all->unculled_triangles += w->commands.lists[1].triangles;
    if (!id_difference_total(difference))
        return;
    all->bad_frames++;
    exit_status = 1;
    printf("%s: %" PRIu64 " samples of holes, %" PRIu64 " of intrusions and %" PRIu64
           " of lost layers, from %u, %u\n",
           name, difference.holes, difference.intrusions, difference.lost_layers, difference.x, difference.y);
    write_picture(&w->culled, text("%s, culled", name));
    write_picture(&w->unculled, text("%s, unculled", name));
}

static void report_comparison(const trial *t, const char *name, comparison all) {
    printf("%-24s %-22s %u of %u frames differ; culling left %.1f%% of the triangles\n", t->name, name,
           all.bad_frames, all.frames, 100.0 * (double)all.culled_triangles / (double)all.unculled_triangles);
}

static void compare_flight(trial *t, const char *name, city_flight *flight, bool cascades) {
    comparison all = {0};
    for (int frame = 0; frame < options.frames; frame++) {
        weir_view views[1 + CASCADES] = {view_of(t, flight, frame)};
        city_cascades(views, views + 1);
        weir_view view = views[cascades ? 1 + frame * CASCADES / options.frames : 0];
        if (frame % options.stride == 0)
            compare_frame(t, &all, text("%s, %s, frame %d", t->name, name, frame), view, 1);
        else
            world_update_pair(t->world, view);
    }
    report_comparison(t, name, all);
}

static void compare_flights(trial *t) {
    build_city(t, BLOCKS_ACROSS);
    compare_flight(t, "street", fly_street, false);
    compare_flight(t, "corners and teleports", fly_corners, false);
    compare_flight(t, "cascades", fly_street, true);
}

static vec3 random_point(uint64_t *seed, const weir_pack_info *info, double spread) {
    double at[3];
    for (int axis = 0; axis < 3; axis++) {
        double share = 0.5 + spread * (random_below(seed, 1 << 20) * 0x1p-20 - 0.5);
        at[axis] = info->low[axis] + share * (info->high[axis] - info->low[axis]);
    }
    return VEC3(at);
}

static weir_pack_info place_any_pack(const trial *t) {
    const char *path = options.pack ? options.pack : city_scene_pack(options.folder);
    world_place(t->world, world_open(t->world, path), NULL, place_turned(0, (vec3){0, 0, 0}), 0);
    return inspect(path);
}

/* Cameras within a pack's bounds and round them. Each is compared as it jumps in, and again after some loading. */
static void compare_random_cameras(trial *t) {
    weir_pack_info info = place_any_pack(t);
    comparison all = {0};
    for (int camera = 0; camera < options.frames; camera++) {
        uint64_t seed = (uint64_t)camera;
        weir_view view = {.width = 640, .height = 360, .occlusion = true, .shadow = camera % 8 == 7};
        view.up[info.up_axis] = 1;
        vec3_store(random_point(&seed, &info, camera % 3 ? 3 : 1), view.eye);
        vec3_store(random_point(&seed, &info, 0.7), view.target);
        if (camera % 4 == 3)
            view.ortho_height = vec3_distance(VEC3(view.eye), VEC3(view.target));
        compare_frame(t, &all, text("camera %d", camera), view, 2);
        for (int frame = 0; frame < LEAD_IN_FRAMES; frame++)
            world_update_pair(t->world, view);
        compare_frame(t, &all, text("camera %d, later", camera), view, 2);
    }
    report_comparison(t, "random cameras", all);
}

static void report_lost_parts(const trial *t, const char *place, weir_view view) {
    lost_parts parts = world_find_lost_parts(t->world, view);
    const weir_draw_list *list = &t->world->commands.lists[0];
    printf("%-24s %-22s lost %u of %u parts over two pixels wide; the widest lost has %.2f; triangles %" PRIu64
           ", items %u\n",
           t->name, place, parts.lost, parts.wide, parts.widest, list->triangles, list->item_count);
    exit_status |= parts.lost != 0;
}

/* The whole pack in ever larger pictures. */
static void find_lost_parts(trial *t) {
    weir_pack_info info = place_any_pack(t);
    for (uint32_t width = 16; width < 1500; width += width / 2)
        report_lost_parts(t, text("%u pixels", width), weir_view_framing(&info, width, width * 9 / 16));
    if (!options.pack)
        report_lost_parts(t, "street", view_of(t, fly_street, 0));
}

enum { AS_INSTANCES = 1, AS_BAKED = 2, AS_BOTH = 3 };

static const struct city_case {
    const char *name;
    void (*run)(trial *t);
    uint32_t scenes;
    bool compares; /* it runs only if named, and makes its own views without occlusion */
} CASES[] = {{"street", count_street, AS_BOTH, false},        {"wall", count_walls, AS_BOTH, false},
             {"statues", count_statues, AS_INSTANCES, false}, {"flight", time_street, AS_BOTH, false},
             {"still", time_still, AS_BOTH, false},           {"teleport", time_teleports, AS_BOTH, false},
             {"cascades", time_cascades, AS_BOTH, false},     {"million", time_million, AS_INSTANCES, false},
             {"respawn", time_respawns, AS_INSTANCES, false}, {"open", time_open_field, AS_INSTANCES, false},
             {"compare", compare_flights, AS_BOTH, true},     {"random", compare_random_cameras, AS_BAKED, true},
             {"lost", find_lost_parts, AS_BAKED, true}};

static bool allows(const char *option, const char *choice) {
    return !option || !strcmp(option, choice);
}

static void run_case(const struct city_case *chosen) {
    for (int variant = 0; variant < 4; variant++) {
        trial t = {.baked = variant / 2, .occlusion = variant % 2};
        const char *scene = t.baked ? "baked" : "instances", *occlusion = t.occlusion ? "on" : "off";
        if (!(chosen->scenes & (t.baked ? AS_BAKED : AS_INSTANCES)) || (chosen->compares && !t.occlusion) ||
            !allows(options.scene, scene) || !allows(options.occlusion, occlusion))
            continue;
        t.name = text("%s, occlusion %s", scene, occlusion);
        /* The view to compare with must not be coarsened. */
        t.world =
            world_create(BUDGET_BYTES, (weir_stream_desc){.host_bytes = chosen->compares ? (uint64_t)4 << 30
                                                                                         : options.host_bytes});
        chosen->run(&t);
        world_destroy(t.world);
        free(t.instances);
    }
}

static bool read_options(int argc, char **argv) {
    for (int letter; (letter = getopt(argc, argv, "d:s:o:n:e:p:m:ih")) != -1;) {
        switch (letter) {
        case 'd':
            options.folder = optarg;
            break;
        case 's':
            options.scene = optarg;
            break;
        case 'o':
            options.occlusion = optarg;
            break;
        case 'n':
            options.frames = (int)strtol(optarg, NULL, 10);
            break;
        case 'e':
            options.stride = (int)strtol(optarg, NULL, 10);
            break;
        case 'p':
            options.pack = optarg;
            break;
        case 'm':
            options.host_bytes = strtoull(optarg, NULL, 10) << 20;
            break;
        case 'i':
            options.pictures = true;
            break;
        default:
            return false;
        }
    }
    return options.frames > 0 && options.stride > 0;
}

static const struct city_case *find_case(const char *name) {
    for (size_t i = 0; i < WEIR_COUNT(CASES); i++)
        if (!strcmp(name, CASES[i].name))
            return &CASES[i];
    return NULL;
}

int main(int argc, char **argv) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    setvbuf(stdout, NULL, _IOLBF, 0);
    bool understood = read_options(argc, argv);
    for (int i = optind; i < argc; i++)
        understood &= find_case(argv[i]) != NULL;
    if (!understood) {
        fputs(USAGE, stderr);
        return 2;
    }
    for (int i = optind; i < argc; i++)
        run_case(find_case(argv[i]));
    for (size_t i = 0; optind == argc && i < WEIR_COUNT(CASES); i++)
        if (!CASES[i].compares)
            run_case(&CASES[i]);
    return exit_status;
}
