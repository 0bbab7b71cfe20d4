/* The Vulkan back end's use of host memory, and frames that load without drawing. */
#include "support/stage.h"
#include "support/sweep.h"
#include "vulkan/context.h"

#include <malloc.h>

static const char *pack(void) {
    static const char *path;
    if (!path) {
        test_mesh torus = mesh_torus(96, 48, 0.03f);
        picture map = picture_generate(512, 512, 1);
        path =
            bake(write_model("ring", &(test_model){&torus, 1, TEXTURED_MATERIAL, .images = &map, .image_count = 1}),
                 NULL);
    }
    return path;
}

/* A frame that makes a slab and fills a slot of it, and then a larger budget. */
static weir_status use_back_end(const gpu_calls *vk, weir_vulkan *vulkan, VkCommandBuffer command_buffer,
                                weir_error *error) {
    static const uint32_t words[64];
    weir_command fill[] = {
        {.kind = WEIR_COMMAND_CREATE_SLAB},
        {.kind = WEIR_COMMAND_UPLOAD, .data = words, .bytes = sizeof words, .slot_bytes = sizeof words}};
    weir_commands commands = {.frame = 1,
                              .slab_commands = fill,
                              .slab_command_count = WEIR_COUNT(fill),
                              .table = words,
                              .table_words = WEIR_COUNT(words)};
    VK_TRY(BeginCommandBuffer, command_buffer,
           &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
    WEIR_TRY(weir_vulkan_begin(vulkan, command_buffer, &commands, error));
    return weir_vulkan_set_budget(vulkan, 8 << 20, error);
}

static weir_status run_back_end(weir_allocator allocator, void *user, weir_error *error) {
    const gpu_context *context = user;
    const gpu_calls *vk = &context->device.calls;
    VkCommandPool pool;
    VkCommandBuffer command_buffer;
    VK_TRY(CreateCommandPool, context->device.handle,
           &(VkCommandPoolCreateInfo){VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                      .queueFamilyIndex = context->queue_family},
           NULL, &pool);
    VK_TRY(AllocateCommandBuffers, context->device.handle,
           &(VkCommandBufferAllocateInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
                                          .commandBufferCount = 1},
           &command_buffer);
    weir_vulkan_desc desc = {.physical_device = context->physical,
                             .device = context->device.handle,
                             .fetch = context->fetch,
                             .budget_bytes = 4 << 20,
                             .allocator = allocator,
                             .max_budget_bytes = 8 << 20};
    weir_vulkan *vulkan = NULL;
    weir_pbr *pbr = NULL;
    weir_status status = weir_vulkan_create(&desc, &vulkan, error);
    if (status == WEIR_OK)
        status = weir_pbr_create(vulkan, &(weir_pbr_desc){0}, &pbr, error);
    if (status == WEIR_OK)
        status = use_back_end(vk, vulkan, command_buffer, error);
    vkDestroyCommandPool(context->device.handle, pool, NULL);
    weir_pbr_destroy(pbr);
    weir_vulkan_destroy(vulkan);
    return status;
}

static void keep_message(void *last, const char *message) {
    *(const char **)last = text("%s", message);
}

/* The validation layer reports any object that outlives the device. */
TEST(each_refused_allocation_gives_a_status_and_leaks_nothing) {
    const char *message = "";
    gpu_context context;
    weir_error error;
    weir_headless_desc desc = {.fetch = getenv("WEIR_TEST_ATLAS") ? WEIR_CHOOSE_ATLAS : WEIR_CHOOSE_BEST,
                               .validation = {keep_message, &message}};
    assert_ok(weir_context_create(&desc, &context, &error));
    assert_in_range(sweep_allocations(run_back_end, &context), 4, 100);
    weir_context_destroy(&context);
    assert_string_equal(message, "");
}

static void load_until_quiet(stage *rig) {
    weir_error error;
    int frames = 0;
    do {
        assert_in_range(frames++, 0, 100);
        assert_ok(weir_headless_load(rig->headless, &rig->view, &rig->lighting, &rig->commands, &error));
        assert_ok(weir_headless_finish(rig->headless, &error));
        weir_stream_wait(rig->stream);
        weir_stream_get_stats(rig->stream, &rig->stats);
    } while (rig->stats.state == WEIR_STREAM_LOADING);
}

TEST(two_drawn_frames_with_loading_between_give_the_settled_picture) {
    stage every_frame = stage_open(pack(), (weir_headless_desc){0});
    stage two_frames = stage_open(pack(), (weir_headless_desc){0});
    every_frame.lighting = (weir_lighting){.shadows = true};
    two_frames.lighting = every_frame.lighting;
    picture settled = stage_settle(&every_frame);
    load_until_quiet(&two_frames);
    stage_step(&two_frames);
    picture first = stage_picture(&two_frames);
    assert_true(psnr(first, settled) < 40);
    load_until_quiet(&two_frames);
    assert_true(psnr(stage_picture(&two_frames), first) == 100);
    stage_step(&two_frames);
    /* In an atlas, a sampler rounds differently from slot to slot. */
    assert_in_range((int)psnr(stage_picture(&two_frames), settled), getenv("WEIR_TEST_ATLAS") ? 65 : 100, 100);
    stage_close(&two_frames);
    stage_close(&every_frame);
}

static size_t heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* Mesa 22's lavapipe compiles a shader at every bind if a uniform bounds a large loop, and leaks each copy. */
TEST(warm_frames_do_not_make_the_driver_compile_again) {
    enum { FRAMES = 8, SLACK_BYTES = 1 << 20 };
#ifdef WEIR_SANITIZED
    skip(); /* its allocator does not report here */
#endif
    /* With threads of its own, Mesa 26's lavapipe now and then takes another megabyte in a warm frame. */
    setenv("LP_NUM_THREADS", "0", 1);
    stage rig = stage_open(pack(), (weir_headless_desc){.width = 64, .height = 48});
    rig.lighting = (weir_lighting){.shadows = true};
    stage_settle(&rig);
    size_t warm = heap_in_use();
    for (int frame = 0; frame < FRAMES; frame++)
        stage_step(&rig);
    assert_in_range(heap_in_use(), 1, warm + SLACK_BYTES);
    stage_close(&rig);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_refused_allocation_gives_a_status_and_leaks_nothing),
        cmocka_unit_test(two_drawn_frames_with_loading_between_give_the_settled_picture),
        cmocka_unit_test(warm_frames_do_not_make_the_driver_compile_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
