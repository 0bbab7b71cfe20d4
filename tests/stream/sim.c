/* The simulation's disk, allocator and job queue, and feedback from rays cast at the ground. */
#include "stream/sim.h"

#include "base/vector.h"
#include "texture/table.h"

blob sim_ground(void) {
    static blob pack;
    if (!pack.bytes)
        pack = stored_pack("ground");
    return pack;
}

static void *reallocate(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    sim *s = user;
    if (new_bytes > old_bytes && s->allocations_left-- == 0)
        return NULL;
    s->allocations_in_update += s->updating;
    s->host_bytes += new_bytes - old_bytes;
    s->host_peak = WEIR_MAX(s->host_peak, s->host_bytes);
    return resize_block(memory, new_bytes);
}

static void submit(void *user, void (*run)(void *), void *argument) {
    sim *s = user;
    assert_true(s->job_count < SIM_QUEUE);
    s->jobs[s->job_count].run = run;
    s->jobs[s->job_count++].argument = argument;
}

static void read_later(void *user, weir_read *read) {
    sim *s = ((sim_disk *)user)->owner;
    assert_true(s->waiting_count < SIM_QUEUE);
    s->reads++;
    s->reads_in_update += s->updating;
    s->waiting[s->waiting_count].read = read;
    s->waiting[s->waiting_count].disk = user;
    s->waiting[s->waiting_count++].due = s->frame + s->latency;
}

static void close_disk(void *user) {
    assert_int_equal(((sim_disk *)user)->closed++, 0);
}

weir_bytes sim_bytes(sim *s, blob pack) {
    sim_disk *disk = keep(1, sizeof *disk);
    *disk = (sim_disk){s, pack, 0};
    return (weir_bytes){read_later, close_disk, disk, pack.size, .name = "sim.weir"};
}

static void run_disk(sim *s, uint64_t now) {
    for (uint32_t i = 0; i < s->job_count; i++)
        s->jobs[i].run(s->jobs[i].argument);
    s->job_count = 0;
    for (uint32_t i = 0; i < s->waiting_count;) {
        if (s->waiting[i].due > now) {
            i++;
            continue;
        }
        weir_read *read = s->waiting[i].read;
        blob pack = s->waiting[i].disk->pack;
        s->waiting[i] = s->waiting[--s->waiting_count];
        if (read->offset >= s->bad_from && read->offset < s->bad_end) {
            read->finish(read, WEIR_IO);
            continue;
        }
        bool present = read->offset + read->size <= pack.size;
        if (present)
            memcpy(read->to, pack.bytes + read->offset, read->size);
        read->finish(read, present ? WEIR_OK : WEIR_TRUNCATED);
    }
}

sim *sim_create(weir_fetch fetch, uint64_t budget_bytes, weir_stream_desc desc) {
    sim *s = keep(1, sizeof *s);
    desc.layout = weir_layout_plan(fetch, WEIR_OR(budget_bytes, 256 << 20));
    desc.allocator = (weir_allocator){reallocate, s};
    desc.jobs = (weir_jobs){.submit = submit, .user = s};
    s->allocations_left = -1;
    s->device = (fake_device){desc.layout, .drops_bytes = true};
    for (int i = 0; i < 2; i++)
        s->feedback[i] = keep(WEIR_FEEDBACK_WORDS, 4);
    s->view_count = 1;
    s->views[0] = (weir_view){.up = {0, 0, 1}, .width = SIM_WIDTH, .height = SIM_HEIGHT, .near_distance = 0.1};
    sim_look(s, 0, -60, 30, 0, 0);
    weir_error error;
    assert_ok(weir_stream_create(&desc, &s->stream, &error));
    return s;
}

sim *sim_on_ground(weir_fetch fetch, uint64_t budget_bytes, weir_stream_desc desc) {
    sim *s = sim_create(fetch, budget_bytes, desc);
    weir_bytes bytes = sim_bytes(s, sim_ground());
    weir_error error;
    assert_ok(weir_stream_open(s->stream, &bytes, &s->pack, &error));
    assert_ok(weir_instance_create(s->stream, &(weir_instance_desc){.asset = weir_pack_scene(s->pack)}, &s->ground,
                                   &error));
    return s;
}

void sim_destroy(sim *s) {
    run_disk(s, UINT64_MAX);
    weir_stream_destroy(s->stream);
    device_free(&s->device);
    assert_int_equal(s->host_bytes, 0);
}

void sim_look(sim *s, double x, double y, double z, double target_x, double target_y) {
    vec3_store((vec3){x, y, z}, s->views[0].eye);
    vec3_store((vec3){target_x, target_y, 0}, s->views[0].target);
}

void sim_fly(sim *s, int frame, bool orbit) {
    double angle = frame * 0.006, y = -110 + frame * 0.35;
    if (orbit)
        sim_look(s, 75 * cos(angle), 75 * sin(angle), 10, 55 * cos(angle), 55 * sin(angle));
    else
        sim_look(s, y / 4, y, 10, y / 4 + 5, y + 20);
}

/* Where a pixel's ray meets the ground, in texels. */
static bool hit_ground(const weir_draw_list *list, double x, double y, double texel[2]) {
    vec3 forward = VEC3(list->forward), up = VEC3(list->up);
    double unit = 2 / vec3_length((vec3){list->to_clip[1], list->to_clip[5], list->to_clip[9]}) / list->height;
    vec3 ray = vec3_add_scaled(vec3_add_scaled(forward, vec3_cross(forward, up), (x - list->width / 2.0) * unit),
                               up, (list->height / 2.0 - y) * unit);
    vec3 at = vec3_add_scaled(VEC3(list->eye), ray, -list->eye[2] / ray.z);
    texel[0] = (at.x + 100) / 200 * GROUND_TEXELS;
    texel[1] = (100 - at.y) / 200 * GROUND_TEXELS;
    return ray.z < 0 && fabs(at.x) < 100 && fabs(at.y) < 100;
}

/* The feedback buffer's own order is of no account to the stream, so pairs are simply appended. */
static void give_feedback(const sim *s, const weir_draw_list *list, uint32_t *words, size_t *count) {
    weir_pyramid pyramid = weir_pyramid_of(GROUND_TEXELS, GROUND_TEXELS);
    uint32_t step = list->shrink ? 1 : s->commands.feedback_mask + 1, pixels[2048] = {0};
    for (uint32_t y = list->shrink ? 0 : s->commands.feedback_phase[1]; y < list->height; y += step) {
        for (uint32_t x = list->shrink ? 0 : s->commands.feedback_phase[0]; x < list->width; x += step) {
            double here[2], beside[2];
            if (!hit_ground(list, x + 0.5, y + 0.5, here))
                continue;
            hit_ground(list, x + 1.5, y + 0.5, beside);
            uint32_t level = (uint32_t)ilogb(fmax(hypot(beside[0] - here[0], beside[1] - here[1]) *
                                                      exp2f(list->texture_bias) / WEIR_MAX(list->shrink, 1u),
                                                  1));
            if (level < pyramid.paged_levels)
                pixels[weir_pyramid_page(&pyramid, (weir_tile){level, ((uint32_t)here[0] >> level) / 128,
                                                               ((uint32_t)here[1] >> level) / 128})] +=
                    WEIR_MAX(list->shrink * list->shrink, 1u);
        }
    }
    for (uint32_t page = 0; page < weir_pyramid_pages(&pyramid); page++) {
        if (pixels[page]) {
            words[(*count)++] =
                (s->texture + weir_table_first_entry(&pyramid) + page) | (list->shrink ? 0x80000000u : 0);
            words[(*count)++] = pixels[page] * (uint32_t)(list->weight * WEIR_FEEDBACK_UNIT);
        }
    }
}

weir_status sim_try_frame(sim *s) {
    run_disk(s, s->frame++);
    uint32_t *words = s->feedback[s->frame % 2];
    s->updating = true;
    weir_stream_feedback(s->stream, words, WEIR_FEEDBACK_WORDS);
    weir_status status = weir_stream_update(
        s->stream, &(weir_frame){s->frame, WEIR_MAX(s->frame, 2) - 2, s->views, s->view_count}, &s->commands, NULL);
    s->updating = false;
    weir_stream_get_stats(s->stream, &s->stats);
    device_carry_out(&s->device, &s->commands);
    if (weir_pack_find_texture(s->stream, s->pack, "ground-0", &s->texture, NULL, NULL) != WEIR_OK)
        s->texture = 0;
    assert_true(s->device.held_bytes <= s->stats.residency.budget_bytes || !s->stats.residency.within_budget);
    if (s->texture)
        device_check_texture(&s->device, s->texture);
    memset(words, 0, WEIR_FEEDBACK_WORDS * 4);
    size_t count = 0;
    for (uint32_t i = 0; s->texture && !s->blind && i < s->commands.list_count; i++)
        give_feedback(s, &s->commands.lists[i], words, &count);
    return status;
}

void sim_frame(sim *s) {
    assert_int_equal(sim_try_frame(s), WEIR_OK);
}

void sim_settle(sim *s) {
    for (int frame = 0; frame == 0 || s->stats.state == WEIR_STREAM_LOADING; frame++) {
        assert_in_range(frame, 0, 2000);
        sim_frame(s);
    }
}
