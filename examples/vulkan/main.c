/* Weir inside an existing renderer, on its device, jobs and allocator and with its shaders. Three copies of an
 * asset about two units wide slide into a row, in front of a poster of the engine's own that shows one of the
 * pack's textures.
 *
 * Usage: vulkan_engine PACK ASSET TEXTURE OUT.png */
#include "check.h"
#include "renderer.h"
#include "services.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <weir/vulkan.h>

#include "material_atlas.h"
#include "material_buffer.h"
#include "model_atlas.h"
#include "model_buffer.h"
#include "poster_atlas.h"
#include "poster_buffer.h"

#define SHADER(name, fetch)                                                                                        \
    ((fetch) == WEIR_FETCH_ATLAS ? (spirv){name##_atlas, sizeof name##_atlas}                                      \
                                 : (spirv){name##_buffer, sizeof name##_buffer})

enum { COPIES = 3, MOVING_FRAMES = 12 };
typedef enum pass { DEPTH_PASS, COLOR_PASS, PASSES } pass;

/* As in scene.glsl. */
typedef struct constants {
    float to_clip[16], color[4], eye[3];
    uint32_t map;
} constants;

typedef struct game {
    renderer renderer;
    services services;
    VkPipeline model_pipelines[PASSES], poster_pipelines[PASSES];
    weir_vulkan *vulkan;
    weir_stream *stream;
    weir_pack pack;
    weir_asset asset;
    weir_instance copies[COPIES];
    uint32_t poster; /* 0 until the pack is ready */
    uint32_t age;    /* in frames, since then */
} game;

static void start(game *g, const char *path) {
    renderer *r = &g->renderer;
    renderer_find_device(r);
    weir_fetch fetch = weir_vulkan_best_fetch(r->physical_device);
    VkPhysicalDeviceVulkan12Features features12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          .pNext = &features12};
    weir_vulkan_require(fetch, &features.features, &features12);
    renderer_start(r, &features);
    services_start(&g->services);

    weir_error error;
    weir_allocator allocator = {services_reallocate, &g->services};
    weir_vulkan_desc vulkan = {.physical_device = r->physical_device,
                               .device = r->device,
                               .fetch = fetch,
                               .budget_bytes = 32 << 20,
                               .frames_in_flight = FRAMES_IN_FLIGHT,
                               .allocator = allocator};
    CHECK(weir_vulkan_create(&vulkan, &g->vulkan, &error));
    weir_stream_desc stream = {.layout = weir_vulkan_layout(g->vulkan),
                               .allocator = allocator,
                               .jobs = {.submit = services_submit, .user = &g->services}};
    CHECK(weir_stream_create(&stream, &g->stream, &error));

    weir_bytes bytes;
    CHECK(weir_bytes_open_file(path, &allocator, &bytes, &error));
    CHECK(weir_stream_open(g->stream, &bytes, &g->pack, &error));

    renderer_set_layout(r, weir_vulkan_set_layout(g->vulkan), sizeof(constants));
    for (pass p = DEPTH_PASS; p < PASSES; p++) {
        spirv fragment = p == COLOR_PASS ? SHADER(material, fetch) : (spirv){0};
        g->model_pipelines[p] = renderer_pipeline(r, SHADER(model, fetch), fragment);
        g->poster_pipelines[p] = renderer_pipeline(r, SHADER(poster, fetch), fragment);
    }
}

/* Frames go on while the pack arrives. */
static bool find_content(game *g, const char *asset, const char *texture) {
    weir_error error;
    weir_status status = weir_pack_status(g->stream, g->pack, &error);
    if (status == WEIR_NOT_READY)
        return false;
    CHECK(status);
    CHECK(weir_pack_find_texture(g->stream, g->pack, texture, &g->poster, NULL, &error));
    CHECK(weir_pack_find_asset(g->stream, g->pack, asset, &g->asset, &error));
    return true;
}

/* A copy appears in each of the first frames, and all of them turn and spread out from the middle. */
static void play(game *g) {
    weir_error error;
    double done = (double)g->age / MOVING_FRAMES, c = cos(done), s = sin(done);
    for (uint32_t i = 0; i < COPIES && i <= g->age; i++) {
        weir_transform at = {{{1, 0, 0, 3 * done * (i - 1.0)}, {0, c, -s, -2 * done}, {0, s, c, 0}}};
        weir_instance_desc desc = {.asset = g->asset, .at = &at, .id = i};
        if (i == g->age)
            CHECK(weir_instance_create(g->stream, &desc, &g->copies[i], &error));
        else
            CHECK(weir_instance_move(g->stream, g->copies[i], &at, &error));
    }
    g->age++;
}

static void push(const game *g, VkCommandBuffer command_buffer, const weir_draw_list *list, const float color[4],
                 uint32_t map) {
    constants values = {.eye = {(float)list->eye[0], (float)list->eye[1], (float)list->eye[2]}, .map = map};
    memcpy(values.to_clip, list->to_clip, sizeof values.to_clip);
    memcpy(values.color, color, sizeof values.color);
    vkCmdPushConstants(command_buffer, g->renderer.layout, VK_SHADER_STAGE_ALL_GRAPHICS, 0, sizeof values, &values);
}

static void draw(const game *g, VkCommandBuffer command_buffer, const weir_draw_list *list, pass p) {
    VkDescriptorSet set = weir_vulkan_set(g->vulkan);
    vkCmdBindDescriptorSets(command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, g->renderer.layout, 0, 1, &set, 0,
                            NULL);

    vkCmdBindPipeline(command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, g->model_pipelines[p]);
    for (uint32_t i = 0; i < list->batch_count; i++) {
        const weir_material *material = list->batches[i].material;
        push(g, command_buffer, list, material->base_color, material->maps[WEIR_MAP_BASE_COLOR].texture);
        weir_vulkan_draw(g->vulkan, command_buffer, 0, &list->batches[i]);
    }

    vkCmdBindPipeline(command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, g->poster_pipelines[p]);
    push(g, command_buffer, list, (float[]){1, 1, 1, 1}, g->poster);
    vkCmdDraw(command_buffer, 6, 1, 0, 0);
}

static void render(game *g) {
    renderer *r = &g->renderer;
    weir_view view = {.eye = {0, 0, 10}, .width = WIDTH, .height = HEIGHT};
    weir_commands commands;
    weir_error error;

    VkCommandBuffer command_buffer = renderer_begin_frame(r);
    weir_vulkan_feed(g->vulkan, g->stream, r->finished);
    CHECK(weir_stream_update(g->stream, &(weir_frame){r->frame, r->finished, &view, 1}, &commands, &error));
    CHECK(weir_vulkan_begin(g->vulkan, command_buffer, &commands, &error));
    renderer_begin_pass(r, command_buffer);
    draw(g, command_buffer, &commands.lists[0], DEPTH_PASS);
    draw(g, command_buffer, &commands.lists[0], COLOR_PASS);
    vkCmdEndRenderPass(command_buffer);
    weir_vulkan_end(g->vulkan, command_buffer);
    renderer_end_frame(r, command_buffer);
}

int main(int argc, char **argv) {
    require(argc == 5, "Usage: vulkan_engine PACK ASSET TEXTURE OUT.png");
    static game g;
    start(&g, argv[1]);
    weir_stream_stats stats = {0};
    while (g.age <= MOVING_FRAMES || stats.state == WEIR_STREAM_LOADING) {
        if (g.age <= MOVING_FRAMES && (g.poster || find_content(&g, argv[2], argv[3])))
            play(&g);
        render(&g);
        weir_stream_get_stats(g.stream, &stats);
    }
    require(stats.state != WEIR_STREAM_FAILED, stats.failure.message);
    renderer_save(&g.renderer, argv[4]);

    uint64_t peak_bytes = weir_vulkan_get_stats(g.vulkan).peak_device_bytes;
    weir_stream_destroy(g.stream);
    weir_vulkan_destroy(g.vulkan);
    services_stop(&g.services);
    renderer_destroy(&g.renderer);
    printf("{\"peak_bytes\": %" PRIu64 ", \"jobs\": %zu, \"allocations\": %zu, \"leaked_bytes\": %zu}\n",
           peak_bytes, (size_t)g.services.jobs_run, (size_t)g.services.allocations, (size_t)g.services.live_bytes);
    return 0;
}
