/* Runs a stream's frames on the fake device, with its jobs between them. */
#include "support/world.h"

#include "base/common.h"

#include <math.h>
#include <time.h>

enum { MOST_SETTLING_FRAMES = 2000 };

double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void submit(void *user, void (*run)(void *), void *argument) {
    world *w = user;
    assert_true(w->job_count < WORLD_JOBS);
    w->jobs[w->job_count].run = run;
    w->jobs[w->job_count++].argument = argument;
}

void world_run_jobs(world *w) {
    for (uint32_t i = 0; i < w->job_count; i++)
        w->jobs[i].run(w->jobs[i].argument);
    w->job_count = 0;
}

world *world_create(uint64_t budget_bytes, weir_stream_desc desc) {
    world *w = calloc(1, sizeof *w);
    desc.layout = w->device.layout = weir_layout_plan(WEIR_FETCH_ATLAS, budget_bytes);
    if (!desc.jobs.submit)
        desc.jobs = (weir_jobs){.submit = submit, .user = w};
    weir_error error;
    assert_ok(weir_stream_create(&desc, &w->stream, &error));
    return w;
}

void world_destroy(world *w) {
    world_run_jobs(w);
    weir_stream_destroy(w->stream);
    device_free(&w->device);
    id_buffer_free(&w->culled);
    id_buffer_free(&w->unculled);
    free(w);
}

weir_pack world_open(world *w, const char *path) {
    weir_bytes bytes;
    weir_pack pack;
    weir_error error;
    assert_ok(weir_bytes_open_file(path, NULL, &bytes, &error));
    assert_ok(weir_stream_open(w->stream, &bytes, &pack, &error));
    while (weir_pack_status(w->stream, pack, NULL) == WEIR_NOT_READY)
        world_update(w, NULL, 0);
    assert_ok(weir_pack_status(w->stream, pack, &error));
    return pack;
}

weir_instance world_place(world *w, weir_pack pack, const char *name, weir_transform at, uint64_t id) {
    weir_instance_desc desc = {weir_pack_scene(pack), &at, id};
    weir_instance instance;
    weir_error error;
    if (name)
        assert_ok(weir_pack_find_asset(w->stream, pack, name, &desc.asset, &error));
    assert_ok(weir_instance_create(w->stream, &desc, &instance, &error));
    return instance;
}

void world_update(world *w, const weir_view *views, uint32_t view_count) {
    weir_frame frame = {.number = w->frame + 1, .finished = w->frame, .views = views, .view_count = view_count};
    weir_error error;
    w->frame++;
    double start = thread_seconds();
    assert_ok(weir_stream_update(w->stream, &frame, &w->commands, &error));
    w->update_seconds = thread_seconds() - start;
    weir_stream_get_stats(w->stream, &w->stats);
    device_carry_out(&w->device, &w->commands);
    if (w->workers_are_blocked)
        return;
    world_run_jobs(w);
    weir_stream_wait(w->stream);
}

void world_settle(world *w, const weir_view *views, uint32_t view_count) {
    uint64_t last_frame = w->frame + MOST_SETTLING_FRAMES;
    do {
        assert_true(w->frame < last_frame);
        world_update(w, views, view_count);
    } while (w->stats.state == WEIR_STREAM_LOADING);
}

void world_update_pair(world *w, weir_view view) {
    weir_view views[2] = {view, view};
    views[0].occlusion = true;
    views[1].occlusion = false;
    world_update(w, views, WEIR_COUNT(views));
}

id_difference world_compare(world *w, weir_view view, uint32_t samples_across) {
    world_update_pair(w, view);
    assert_true(w->commands.lists[0].coarsening == 1 && w->commands.lists[1].coarsening == 1);
    id_buffer_draw(&w->culled, &w->device, &view, &w->commands.lists[0], samples_across);
    id_buffer_draw(&w->unculled, &w->device, &view, &w->commands.lists[1], samples_across);
    return id_buffer_compare(&w->unculled, &w->culled);
}

typedef struct part_samples {
    uint32_t count, missing;
    uint32_t low[2], high[2];
} part_samples;

static void add_sample(part_samples *part, const uint32_t at[2], bool missing) {
    for (int axis = 0; axis < 2; axis++) {
        part->low[axis] = part->count ? WEIR_MIN(part->low[axis], at[axis]) : at[axis];
        part->high[axis] = WEIR_MAX(part->high[axis], at[axis]);
    }
    part->count++;
    part->missing += missing;
}

lost_parts world_find_lost_parts(world *w, weir_view view) {
    enum { SAMPLES_ACROSS = 4 };
    const double missing_share = 0.95, slack_pixels = 3;
    weir_view views[2] = {view, view};
    views[1].error_pixels = WEIR_OR(view.error_pixels, 1) / 10;
    world_settle(w, views, WEIR_COUNT(views));
    const weir_draw_list *fine_list = &w->commands.lists[1];
    id_buffer coarse = {0}, fine = {0};
    id_buffer_draw(&coarse, &w->device, &view, &w->commands.lists[0], SAMPLES_ACROSS);
    id_buffer_draw(&fine, &w->device, &view, fine_list, SAMPLES_ACROSS);
    part_samples *parts = calloc(fine_list->placement_count + 1, sizeof *parts);
    for (uint32_t i = 0; i < fine.width * fine.height; i++) {
        id_sample expected = fine.samples[i], found = coarse.samples[i];
        if (expected.item != WEIR_NONE)
            add_sample(&parts[fine_list->items[expected.item].placement],
                       (uint32_t[]){i % fine.width, i / fine.width},
                       !found.layers && id_buffer_pixels_behind(&fine, expected.depth, found.depth) > slack_pixels);
    }
    lost_parts result = {0};
    for (const part_samples *part = parts; part < parts + fine_list->placement_count; part++) {
        double width =
            (WEIR_MIN(part->high[0] - part->low[0], part->high[1] - part->low[1]) + 1.0) / SAMPLES_ACROSS;
        bool is_lost = part->missing > missing_share * part->count;
        result.wide += width > 2;
        result.lost += width > 2 && is_lost;
        result.widest = fmax(result.widest, is_lost ? width : 0);
    }
    free(parts);
    id_buffer_free(&coarse);
    id_buffer_free(&fine);
    return result;
}
