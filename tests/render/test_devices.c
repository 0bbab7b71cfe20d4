/* The Vulkan back end on other devices than the one at hand, whose answers a loader here alters, and inside an
 * engine that has its own loader, allocator and pipeline cache. */
#define VK_NO_PROTOTYPES
#include "base/library.h"
#include "support/stage.h"
#include "vulkan/backend.h"
#include "vulkan/context.h"

#include <ctype.h>

/* As volk defines them. A library that linked to these names would jump into data. */
PFN_vkCreateBuffer vkCreateBuffer;
PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr;

static struct pretence {
    uint32_t samplers, failing_opens;
    VkDeviceSize heap_bytes, image_padding;
    bool is_discrete, lacks_multi_draw, renders_dynamically;
    /* What was seen: */
    uint32_t most_samplers, opens;
    VkInstanceCreateFlags instance_flags;
    VkBuffer indirect_buffer, copy_sources[256];
    uint32_t copy_count;
    VkPipelineCache pipeline_cache;
} pretend;

static gpu_calls real;

static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *heap,
                                VkInstance *instance) {
    pretend.instance_flags = info->flags;
    return real.CreateInstance(info, heap, instance);
}

/* The first one twice. */
static VkResult list_devices(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices) {
    VkResult result = real.EnumeratePhysicalDevices(instance, count, devices);
    devices[1] = devices[0];
    *count = 2;
    return result;
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties) {
    real.GetPhysicalDeviceProperties(physical, properties);
    VkPhysicalDeviceLimits *limits = &properties->limits;
    limits->maxPerStageDescriptorSamplers = WEIR_OR(pretend.samplers, limits->maxPerStageDescriptorSamplers);
    properties->deviceType = pretend.is_discrete ? VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU : properties->deviceType;
}

static void get_features(VkPhysicalDevice physical, VkPhysicalDeviceFeatures *features) {
    real.GetPhysicalDeviceFeatures(physical, features);
    features->multiDrawIndirect = !pretend.lacks_multi_draw;
}

static void get_memory(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties *memory) {
    real.GetPhysicalDeviceMemoryProperties(physical, memory);
    for (uint32_t i = 0; i < memory->memoryHeapCount; i++)
        memory->memoryHeaps[i].size = WEIR_OR(pretend.heap_bytes, memory->memoryHeaps[i].size);
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *heap, VkDevice *device) {
    if (pretend.opens++ < pretend.failing_opens)
        return VK_ERROR_INITIALIZATION_FAILED;
    VkPhysicalDeviceDynamicRenderingFeatures dynamic = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DYNAMIC_RENDERING_FEATURES, (void *)info->pNext, VK_TRUE};
    VkDeviceCreateInfo more = *info;
    more.pNext = &dynamic;
    more.enabledExtensionCount = 1;
    more.ppEnabledExtensionNames = &(const char *){VK_KHR_DYNAMIC_RENDERING_EXTENSION_NAME};
    return real.CreateDevice(physical, pretend.renders_dynamically ? &more : info, heap, device);
}

static void get_image_needs(VkDevice device, VkImage image, VkMemoryRequirements *needs) {
    real.GetImageMemoryRequirements(device, image, needs);
    needs->size += pretend.image_padding;
}

static VkResult create_set_layout(VkDevice device, const VkDescriptorSetLayoutCreateInfo *info,
                                  const VkAllocationCallbacks *heap, VkDescriptorSetLayout *layout) {
    uint32_t samplers = 0;
    for (uint32_t i = 0; i < info->bindingCount; i++)
        if (info->pBindings[i].descriptorType <= VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER)
            samplers += info->pBindings[i].descriptorCount;
    pretend.most_samplers = WEIR_MAX(pretend.most_samplers, samplers);
    return real.CreateDescriptorSetLayout(device, info, heap, layout);
}

static VkResult create_pipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                 const VkGraphicsPipelineCreateInfo *info, const VkAllocationCallbacks *heap,
                                 VkPipeline *pipelines) {
    pretend.pipeline_cache = cache;
    return real.CreateGraphicsPipelines(device, cache, count, info, heap, pipelines);
}

static void draw_indirect(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset, uint32_t count,
                          uint32_t stride) {
    pretend.indirect_buffer = buffer;
    real.CmdDrawIndexedIndirect(commands, buffer, offset, count, stride);
}

static void copy_buffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                        const VkBufferCopy *regions) {
    pretend.copy_sources[pretend.copy_count++ % WEIR_COUNT(pretend.copy_sources)] = from;
    real.CmdCopyBuffer(commands, from, to, count, regions);
}

static PFN_vkVoidFunction pretending_loader(VkInstance instance, const char *name) {
    PFN_vkGetInstanceProcAddr system =
        (PFN_vkGetInstanceProcAddr)weir_find_in_vulkan_loader("vkGetInstanceProcAddr");
    if (!real.CreateInstance)
        weir_vk_calls_load(&real, NULL, NULL);
#define ALTER(call, with)                                                                                          \
    {                                                                                                              \
        "vk" #call, (PFN_vkVoidFunction)(PFN_vk##call) {                                                           \
            with                                                                                                   \
        }                                                                                                          \
    }
    const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } altered[] = {ALTER(CreateInstance, create_instance),
                   ALTER(EnumeratePhysicalDevices, list_devices),
                   ALTER(GetPhysicalDeviceProperties, get_properties),
                   ALTER(GetPhysicalDeviceFeatures, get_features),
                   ALTER(GetPhysicalDeviceMemoryProperties, get_memory),
                   ALTER(CreateDevice, create_device),
                   ALTER(GetImageMemoryRequirements, get_image_needs),
                   ALTER(CreateDescriptorSetLayout, create_set_layout),
                   ALTER(CreateGraphicsPipelines, create_pipelines),
                   ALTER(CmdDrawIndexedIndirect, draw_indirect),
                   ALTER(CmdCopyBuffer, copy_buffer)};
    for (size_t i = 0; i < WEIR_COUNT(altered); i++)
        if (strcmp(name, altered[i].name) == 0)
            return altered[i].function;
    return system(instance, name);
}

static const char *pack(void) {
    static const char *path;
    test_mesh ring = mesh_torus(64, 32, 0.05f);
    picture map = picture_generate(1024, 512, 3);
    const test_model model = {&ring, 1, TEXTURED_MATERIAL, .images = &map, .image_count = 1};
    return path = path ? path : bake(write_model("ring", &model), NULL);
}

enum { WIDTH = 128, HEIGHT = 96 };
static const weir_lighting SHADOWED = {.shadows = true};

static stage open_as(struct pretence device, weir_headless_desc desc) {
    pretend = device;
    desc.loader = pretending_loader;
    desc.width = WIDTH;
    desc.height = HEIGHT;
    stage shown = stage_open(pack(), desc);
    shown.lighting = SHADOWED;
    return shown;
}

static void assert_looks_right(picture drawn) {
    static picture expected;
    if (!expected.rgba) {
        stage plain = stage_open(pack(), (weir_headless_desc){WIDTH, HEIGHT, .fetch = WEIR_CHOOSE_BEST});
        plain.lighting = SHADOWED;
        expected = stage_settle(&plain);
        stage_close(&plain);
    }
    assert_in_range((int)psnr(drawn, expected), 40, 100);
}

static uint64_t budget_of(const stage *shown) {
    return weir_vulkan_layout(weir_headless_vulkan(shown->headless)).budget_bytes;
}

static void need_atlases(void) {
    if (!getenv("WEIR_TEST_ATLAS"))
        skip();
}

TEST(sixteen_samplers_are_enough_for_a_large_budget) {
    need_atlases();
    stage shown = open_as((struct pretence){.samplers = 16}, (weir_headless_desc){.budget_bytes = 1 << 30});
    assert_int_equal(budget_of(&shown), 1 << 30);
    assert_int_equal(pretend.most_samplers, 1);
    assert_looks_right(stage_settle(&shown));
    stage_close(&shown);
}

TEST(a_budget_is_lowered_to_what_the_heap_holds) {
    stage shown = open_as((struct pretence){.heap_bytes = 32 << 20}, (weir_headless_desc){.budget_bytes = 1 << 30});
    assert_in_range(budget_of(&shown), 20 << 20, 24 << 20);
    shown.budget_bytes = 24 << 20;
    assert_looks_right(stage_settle(&shown));
    stage_close(&shown);
}

TEST(a_discrete_device_keeps_its_pages_when_a_buffer_s_budget_changes_and_reads_its_own_draw_lists) {
    weir_error error;
    stage shown = open_as((struct pretence){.is_discrete = true},
                          (weir_headless_desc){.budget_bytes = 32 << 20, .fetch = WEIR_CHOOSE_BUFFER});
    const picture before = stage_settle(&shown);
    assert_looks_right(before);
    for (uint32_t i = 0; i < WEIR_MIN(pretend.copy_count, WEIR_COUNT(pretend.copy_sources)); i++)
        assert_true(pretend.indirect_buffer && pretend.indirect_buffer != pretend.copy_sources[i]);
    const uint64_t loads = shown.stats.residency.total.loads;
    for (uint64_t budget = 16 << 20; budget <= 24 << 20; budget += 8 << 20) {
        assert_ok(weir_headless_set_budget(shown.headless, budget, &error));
        for (int frame = 0; frame < 8; frame++) {
            stage_frame(&shown);
            assert_true(psnr(stage_picture(&shown), before) == 100);
        }
        assert_in_range(weir_vulkan_get_stats(weir_headless_vulkan(shown.headless)).device_bytes,
                        budget - (1 << 20), budget);
    }
    assert_int_equal(shown.stats.residency.total.loads, loads);
    stage_close(&shown);
}

TEST(where_images_are_padded_a_callers_pool_has_room_for_all_its_slots) {
    need_atlases();
    weir_error error;
    stage shown =
        open_as((struct pretence){.image_padding = 200000}, (weir_headless_desc){.budget_bytes = 8 << 20});
    const weir_vulkan *vulkan = weir_headless_vulkan(shown.headless);
    const weir_layout layout = weir_vulkan_layout(vulkan);
    weir_residency *residency = weir_stream_residency(shown.stream);
    uint32_t pool;
    assert_ok(weir_pool_create(residency, &(weir_pool_desc){.slot_bytes = 4096, .fixed_slabs = 1}, &pool, &error));
    stage_step(&shown);
    VkMemoryRequirements needs = {0};
    for (size_t i = 0; i < shown.commands.slab_command_count; i++) {
        const weir_command *command = &shown.commands.slab_commands[i];
        if (command->kind == WEIR_COMMAND_CREATE_SLAB && command->pool == pool)
            real.GetBufferMemoryRequirements(
                vulkan->device.handle, weir_vulkan_slab_buffer(vulkan, command->place.slab, &(VkDeviceSize){0}),
                &needs);
    }
    assert_in_range(needs.size, layout.slab_bytes / 4096 * 4096, layout.slab_bytes);
    stage_close(&shown);
}

TEST(the_next_device_is_tried_one_can_be_named_and_a_missing_feature_is_named) {
    stage shown = open_as((struct pretence){.failing_opens = 1}, (weir_headless_desc){0});
    assert_true(pretend.opens == 2 && pretend.instance_flags == VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR);
    char *name = (char *)text("%.6s", weir_headless_device_name(shown.headless) + 1);
    stage_close(&shown);

    weir_error error;
    weir_headless *headless;
    weir_headless_desc desc = {8, 8, 8 << 20, .device = "abacus", .loader = pretending_loader};
    assert_int_equal(weir_headless_create(&desc, &headless, &error), WEIR_NOT_FOUND);
    assert_contains(error.message, name);
    name[0] = (char)toupper(name[0]);
    desc.device = name;
    assert_ok(weir_headless_create(&desc, &headless, &error));
    weir_headless_destroy(headless);
    pretend.lacks_multi_draw = true;
    assert_int_equal(weir_headless_create(&desc, &headless, &error), WEIR_DEVICE);
    assert_contains(error.message, "multiDrawIndirect");
}

/* An engine */

/* Hands out parts of one block, and never reuses any. */
typedef struct block_allocator {
    VkDeviceMemory memory;
    uint8_t *mapped;
    VkDeviceSize used;
    int live;
} block_allocator;

enum { BLOCK_BYTES = 96 << 20 };

static VkResult allocate_part(void *user, const VkMemoryRequirements *needs, bool mapped,
                              weir_device_memory *part) {
    block_allocator *block = user;
    const VkDeviceSize offset = weir_round_up(block->used + 1, WEIR_MAX(needs->alignment, 4096));
    block->used = offset + needs->size;
    assert_true(needs->memoryTypeBits == 1 && block->used <= BLOCK_BYTES);
    *part = (weir_device_memory){block->memory, offset, mapped ? block->mapped + offset : NULL, block};
    block->live++;
    return VK_SUCCESS;
}

static void release_part(void *user, const weir_device_memory *part) {
    assert_ptr_equal(part->allocation, user);
    ((block_allocator *)user)->live--;
}

typedef struct engine {
    gpu_context context;
    VkCommandBuffer commands;
    gpu_resource color, depth, readback;
    weir_vulkan *vulkan;
    weir_pbr *pbr;
    weir_stream *stream;
} engine;

static weir_status draw_frame(engine *game, uint64_t frame, const weir_view *view, weir_error *error) {
    const gpu_calls *vk = &game->context.device.calls;
    VkCommandBuffer buffer = game->commands;
    weir_commands commands;
    weir_vulkan_feed(game->vulkan, game->stream, frame - 1);
    WEIR_TRY(weir_stream_update(game->stream, &(weir_frame){frame, frame - 1, view, 1}, &commands, error));
    VK_TRY(BeginCommandBuffer, buffer,
           &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
    WEIR_TRY(weir_vulkan_begin(game->vulkan, buffer, &commands, error));
    const VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
    const VkAccessFlags any = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VkRenderingAttachmentInfo attachments[2];
    for (int i = 0; i < 2; i++) {
        const gpu_resource *image = i ? &game->depth : &game->color;
        VkImageMemoryBarrier barrier = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                        .srcAccessMask = any,
                                        .dstAccessMask = any,
                                        .newLayout = general,
                                        .image = image->image,
                                        .subresourceRange =
                                            whole_image(i ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT)};
        vk->CmdPipelineBarrier(buffer, all, all, 0, 0, NULL, 0, NULL, 1, &barrier);
        attachments[i] =
            (VkRenderingAttachmentInfo){VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO, .imageView = image->view,
                                        .imageLayout = general, .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR};
    }
    VkRenderingInfo rendering = {VK_STRUCTURE_TYPE_RENDERING_INFO,
                                 .renderArea.extent = {WIDTH, HEIGHT},
                                 .layerCount = 1,
                                 .colorAttachmentCount = 1,
                                 .pColorAttachments = attachments,
                                 .pDepthAttachment = attachments + 1};
    ((PFN_vkCmdBeginRendering)pretending_loader(game->context.instance, "vkCmdBeginRenderingKHR"))(buffer,
                                                                                                   &rendering);
    WEIR_TRY(weir_pbr_draw(game->pbr, buffer, &commands, 0, &(weir_lighting){0}, error));
    ((PFN_vkCmdEndRendering)pretending_loader(game->context.instance, "vkCmdEndRenderingKHR"))(buffer);
    weir_vulkan_end(game->vulkan, buffer);
    const image_state source = {VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, all, any};
    weir_vk_transition(vk, buffer, game->color.image, (image_state){general, all, any}, source);
    vk->CmdCopyImageToBuffer(buffer, game->color.image, source.layout, game->readback.buffer, 1,
                             &(VkBufferImageCopy){.imageSubresource = only_layer(VK_IMAGE_ASPECT_COLOR_BIT),
                                                  .imageExtent = {WIDTH, HEIGHT, 1}});
    VK_TRY(EndCommandBuffer, buffer);
    VK_TRY(QueueSubmit, game->context.queue, 1,
           &(VkSubmitInfo){VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &buffer},
           NULL);
    VK_TRY(DeviceWaitIdle, game->context.device.handle);
    weir_stream_wait(game->stream);
    return WEIR_OK;
}

static weir_status create_targets(engine *game, VkCommandPool *pool, weir_error *error) {
    gpu_device *device = &game->context.device;
    const gpu_calls *vk = &device->calls;
    VK_TRY(CreateCommandPool, device->handle,
           &(VkCommandPoolCreateInfo){VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                      .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT},
           NULL, pool);
    VK_TRY(AllocateCommandBuffers, device->handle,
           &(VkCommandBufferAllocateInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = *pool,
                                          .commandBufferCount = 1},
           &game->commands);
    VkImageCreateInfo image = {.format = VK_FORMAT_R8G8B8A8_SRGB,
                               .extent = {WIDTH, HEIGHT, 1},
                               .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
    WEIR_TRY(weir_vk_image_create(device, image, MEMORY_ATTACHMENT, &game->color, error));
    image.format = VK_FORMAT_D32_SFLOAT;
    image.usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    WEIR_TRY(weir_vk_image_create(device, image, MEMORY_ATTACHMENT, &game->depth, error));
    return weir_vk_buffer_create(device, WIDTH * HEIGHT * 4, VK_BUFFER_USAGE_TRANSFER_DST_BIT, MEMORY_READBACK,
                                 &game->readback, error);
}

static void count_message(void *user, const char *message) {
    fprintf(stderr, "validation: %s\n", message);
    ++*(int *)user;
}

TEST(an_engine_brings_its_loader_its_allocator_and_dynamic_rendering) {
    stage plain = stage_open(pack(), (weir_headless_desc){WIDTH, HEIGHT, .fetch = WEIR_CHOOSE_BEST});
    plain.lighting = (weir_lighting){0};
    const picture expected = stage_settle(&plain);
    const bool is_software = weir_headless_is_software(plain.headless);
    stage_close(&plain);
    if (!is_software)
        skip(); /* the allocator here knows one memory type */

    weir_error error;
    engine game = {0};
    VkCommandPool pool;
    block_allocator block = {0};
    int messages = 0;
    pretend = (struct pretence){.renders_dynamically = true};
    assert_ok(weir_context_create(
        &(weir_headless_desc){.validation = {count_message, &messages}, .loader = pretending_loader}, &game.context,
        &error));
    const gpu_device *device = &game.context.device;
    assert_ok(create_targets(&game, &pool, &error));
    real.AllocateMemory(
        device->handle,
        &(VkMemoryAllocateInfo){VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = BLOCK_BYTES}, NULL,
        &block.memory);
    real.MapMemory(device->handle, block.memory, 0, BLOCK_BYTES, 0, (void **)&block.mapped);
    weir_vulkan_desc desc = {game.context.physical,
                             device->handle,
                             WEIR_FETCH_BUFFER,
                             16 << 20,
                             .loader = pretending_loader,
                             .instance = game.context.instance,
                             .device_allocator = {allocate_part, release_part, &block}};
    ((PFN_vkCreatePipelineCache)pretending_loader(desc.instance, "vkCreatePipelineCache"))(
        device->handle, &(VkPipelineCacheCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO}, NULL,
        &desc.pipeline_cache);
    assert_ok(weir_vulkan_create(&desc, &game.vulkan, &error));
    weir_pbr_desc formats = {.color_format = VK_FORMAT_R8G8B8A8_SRGB, .depth_format = VK_FORMAT_D32_SFLOAT};
    assert_ok(weir_pbr_create(game.vulkan, &formats, &game.pbr, &error));
    assert_ok(weir_stream_create(&(weir_stream_desc){weir_vulkan_layout(game.vulkan), .feedback_period = 1},
                                 &game.stream, &error));
    weir_bytes bytes;
    weir_pack opened;
    assert_ok(weir_bytes_open_file(pack(), NULL, &bytes, &error));
    assert_ok(weir_stream_open(game.stream, &bytes, &opened, &error));
    assert_ok(weir_instance_create(game.stream, &(weir_instance_desc){.asset = weir_pack_scene(opened)},
                                   &(weir_instance){0}, &error));
    for (uint64_t frame = 1; frame < 30; frame++)
        assert_ok(draw_frame(&game, frame, &plain.view, &error));
    assert_in_range((int)psnr((picture){game.readback.mapped, WIDTH, HEIGHT}, expected), 40, 100);
    assert_true(block.live > 5 && pretend.pipeline_cache == desc.pipeline_cache);

    real.DestroyCommandPool(device->handle, pool, NULL);
    weir_stream_destroy(game.stream);
    weir_pbr_destroy(game.pbr);
    weir_vulkan_destroy(game.vulkan);
    ((PFN_vkDestroyPipelineCache)pretending_loader(desc.instance, "vkDestroyPipelineCache"))(
        device->handle, desc.pipeline_cache, NULL);
    real.FreeMemory(device->handle, block.memory, NULL);
    weir_vk_resource_destroy(device, &game.color);
    weir_vk_resource_destroy(device, &game.depth);
    weir_vk_resource_destroy(device, &game.readback);
    weir_context_destroy(&game.context);
    assert_true(block.live == 0 && messages == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sixteen_samplers_are_enough_for_a_large_budget),
        cmocka_unit_test(a_budget_is_lowered_to_what_the_heap_holds),
        cmocka_unit_test(
            a_discrete_device_keeps_its_pages_when_a_buffer_s_budget_changes_and_reads_its_own_draw_lists),
        cmocka_unit_test(where_images_are_padded_a_callers_pool_has_room_for_all_its_slots),
        cmocka_unit_test(the_next_device_is_tried_one_can_be_named_and_a_missing_feature_is_named),
        cmocka_unit_test(an_engine_brings_its_loader_its_allocator_and_dynamic_rendering)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
