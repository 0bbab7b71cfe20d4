/* How many marks a second the streamed path holds: the host's time for placing and writing them, and for the
 * updates that paint and hand out their pages. All of the texture's levels up to 2048 texels a side stay wanted. */
#include "bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weir/marks.h>

enum { FRAMES = 32, WANTED_SIDE = 2048, RADIUS_TEXELS = 16 };

typedef struct scene {
    weir_stream *stream;
    weir_instance instance;
    weir_view view;
    uint64_t frame, uploads;
    uint32_t texture, count, marks_a_frame;
    double width;  /* of the texture */
    double radius; /* in the world */
    bool by_ray, scattered;
} scene;

static weir_error error;

static void check(weir_status status) {
    if (status != WEIR_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
}

static void update(scene *s) {
    weir_region all = {
        weir_marks_texture(s->stream, s->instance, s->texture), {0, 0}, {1, 1}, WANTED_SIDE, WANTED_SIDE, false};
    if (s->texture)
        check(weir_stream_want_region(s->stream, &all, &error));
    weir_commands commands;
    s->frame++;
    check(weir_stream_update(s->stream, &(weir_frame){s->frame, s->frame < 2 ? 0 : s->frame - 2, &s->view, 1},
                             &commands, &error));
    for (size_t i = 0; i < commands.slab_command_count; i++)
        s->uploads += commands.slab_commands[i].kind == WEIR_COMMAND_UPLOAD;
}

static void settle(scene *s) {
    weir_stream_stats stats;
    do {
        update(s);
        weir_stream_wait(s->stream);
        weir_stream_get_stats(s->stream, &stats);
    } while (stats.state == WEIR_STREAM_LOADING);
}

static weir_status cast(scene *s, double x, double y, weir_hit *hit) {
    weir_ray ray = weir_view_ray(&s->view, x * s->view.width, y * s->view.height);
    ray.wait = true;
    return weir_stream_cast_ray(s->stream, &ray, hit, &error);
}

/* Marks follow a curve, as a brush does, or land anywhere. A ray that misses the texture is cast again elsewhere.
 */
static void mark(scene *s) {
    for (weir_hit hit;;) {
        double n = ++s->count, u = s->scattered ? fmod(n * 0.7548776662, 1) : 0.5 + 0.45 * sin(n * 0.007);
        double v = s->scattered ? fmod(n * 0.5698402910, 1) : 0.5 + 0.45 * sin(n * 0.0113);
        weir_paint paint = {.brush = {.value = {(float)u, (float)v, (float)fmod(n * 0.37, 1)}, .softness = 0.5f},
                            .texture = s->texture};
        if (!s->by_ray) {
            check(weir_mark_disc(s->stream, s->instance, &paint, u, v, RADIUS_TEXELS / s->width, NULL, &error));
            return;
        }
        if (cast(s, 0.35 + 0.3 * u, 0.25 + 0.5 * v, &hit) == WEIR_OK &&
            hit.material->maps[WEIR_MAP_BASE_COLOR].texture == s->texture) {
            weir_ball ball = {{hit.position[0], hit.position[1], hit.position[2]}, s->radius, .wait = true};
            check(weir_mark_ball(s->stream, s->instance, &paint, &ball, NULL, &error));
            return;
        }
    }
}

static void run(void *user) {
    scene *s = user;
    s->uploads = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        for (uint32_t i = 0; i < s->marks_a_frame; i++)
            mark(s);
        update(s);
    }
}

static void prepare(void *user) {
    settle(user);
}

static void cast_rays(void *user) {
    weir_hit hit;
    for (int n = 0; n < 1000; n++)
        cast(user, 0.35 + 0.3 * fmod(n * 0.7548776662, 1), 0.25 + 0.5 * fmod(n * 0.5698402910, 1), &hit);
}

/* Takes the texture in the middle of the view, and a ball that covers as many texels there as a disc. */
static void aim(scene *s, uint64_t triangles) {
    weir_hit hit;
    check(cast(s, 0.5, 0.5, &hit));
    s->texture = hit.material->maps[WEIR_MAP_BASE_COLOR].texture;
    weir_overlay *overlay;
    check(weir_marks_overlay(s->stream, s->instance, s->texture, &overlay, &error));
    weir_ball ball = {{hit.position[0], hit.position[1], hit.position[2]}, hit.distance / 100, .wait = true};
    uint64_t touched;
    check(weir_mark_ball(s->stream, s->instance, &(weir_paint){.texture = s->texture}, &ball, &touched, &error));
    s->width = weir_overlay_describe(overlay).shape.width;
    printf("The texture is %.0f texels wide, and the model has %llu triangles.\n", s->width,
           (unsigned long long)triangles);
    s->radius = ball.radius * RADIUS_TEXELS / sqrt((double)touched / M_PI);
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("Usage: bench_marks PACK, of a model with a base-colour texture\n", stderr);
        return 2;
    }
    scene s = {0};
    weir_bytes bytes;
    weir_pack_info info;
    weir_pack pack;
    check(weir_bytes_open_file(argv[1], NULL, &bytes, &error));
    check(weir_pack_inspect(&bytes, &info, &error));
    s.view = weir_view_framing(&info, 1920, 1080);
    check(weir_stream_create(&(weir_stream_desc){.layout = weir_layout_plan(WEIR_FETCH_ATLAS, 256 << 20)},
                             &s.stream, &error));
    check(weir_bytes_open_file(argv[1], NULL, &bytes, &error));
    check(weir_stream_open(s.stream, &bytes, &pack, &error));
    check(
        weir_instance_create(s.stream, &(weir_instance_desc){.asset = weir_pack_scene(pack)}, &s.instance, &error));
    settle(&s);
    aim(&s, info.triangles);
    bench_compare((bench_case){"a ray", "us", 1e-3, BENCH_COST, 5},
                  &(bench_contender){"weir", cast_rays, .user = &s}, 1);
    for (int kind = 0; kind < 4; kind++) {
        for (s.marks_a_frame = 1; s.marks_a_frame <= 64; s.marks_a_frame *= 8) {
            s.by_ray = kind / 2;
            s.scattered = kind % 2;
            check(weir_marks_clear(s.stream, s.instance, &error));
            mark(&s);
            bench_contender weir = {"weir", run, &s, .prepare = prepare};
            bench_race(&weir, 1, 5);
            char name[96];
            snprintf(name, sizeof name, "%s, %s, %u a frame (%.0f pages)", s.by_ray ? "ray and ball" : "disc",
                     s.scattered ? "scattered" : "dragged", s.marks_a_frame, (double)s.uploads / FRAMES);
            bench_row(name, "marks/s", BENCH_RATE, FRAMES * s.marks_a_frame / weir.seconds, NULL, 0);
        }
    }
    weir_stream_destroy(s.stream);
    return 0;
}
