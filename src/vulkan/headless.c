/* A complete renderer for programs without one: a device, the back end, weir_pbr, a stream and its shadows, drawing
 * into an offscreen target with two frames in flight. run_frame shows the order in which they are called. */
#include "base/clock.h"
#include "base/srgb.h"
#include "vulkan/backend.h"
#include "vulkan/presenter.h"
#include "vulkan/render_target.h"

enum { FRAMES_IN_FLIGHT = 2 };

struct weir_headless {
    weir_heap heap;
    weir_headless_desc desc;
    gpu_context context;
    render_target target;
    bool has_picture;           /* a frame has been drawn into the target since it was made */
    gpu_resource readback;      /* for weir_headless_read, which creates it */
    window_presenter presenter; /* zeroed without a window */

    /* Frames are numbered from 1, and frame N uses the buffer and the fence at N % FRAMES_IN_FLIGHT. */
    VkCommandPool pool;
    VkCommandBuffer command_buffers[FRAMES_IN_FLIGHT];
    VkFence fences[FRAMES_IN_FLIGHT];
    uint64_t submitted; /* the number of the last frame */
    uint64_t finished;  /* and of the last that has been waited for */

    weir_vulkan *vulkan;
    weir_pbr *pbr;
    weir_stream *stream;
    weir_shadows *shadows;
    double update_seconds; /* of the last frame */
};

static weir_status check_size(const weir_headless *headless, uint32_t width, uint32_t height, weir_error *error) {
    const VkPhysicalDeviceLimits *limits = &headless->context.device.limits;
    if (!width || width > limits->maxFramebufferWidth || !height || height > limits->maxFramebufferHeight ||
        (headless->desc.samples != 1 && headless->desc.samples != 4))
        return WEIR_FAIL(error, WEIR_INVALID,
                         "this device draws pictures of up to %u by %u pixels, with 1 or 4 samples",
                         limits->maxFramebufferWidth, limits->maxFramebufferHeight);
    return WEIR_OK;
}

weir_status weir_headless_resize(weir_headless *headless, uint32_t width, uint32_t height, weir_error *error) {
    const gpu_calls *vk = &headless->context.device.calls;
    if (width == headless->desc.width && height == headless->desc.height)
        return WEIR_OK;
    WEIR_TRY(check_size(headless, width, height, error));
    VK_TRY(DeviceWaitIdle, headless->context.device.handle);
    weir_vk_resource_destroy(&headless->context.device, &headless->readback);
    headless->has_picture = false;
    headless->desc.width = width;
    headless->desc.height = height;
    return weir_render_target_resize(&headless->context.device, (VkExtent2D){width, height}, &headless->target,
                                     error);
}

static weir_status create_command_buffers(weir_headless *headless, weir_error *error) {
    const gpu_calls *vk = &headless->context.device.calls;
    VkDevice handle = headless->context.device.handle;
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = headless->context.queue_family};
    VK_TRY(CreateCommandPool, handle, &pool, NULL, &headless->pool);
    VkCommandBufferAllocateInfo buffers = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = headless->pool,
                                           .commandBufferCount = FRAMES_IN_FLIGHT};
    VK_TRY(AllocateCommandBuffers, handle, &buffers, headless->command_buffers);
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        VK_TRY(CreateFence, handle, &(VkFenceCreateInfo){.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, NULL,
               &headless->fences[i]);
    return WEIR_OK;
}

/* A GPU can afford smooth edges, and to spread feedback over several frames. In software a frame is so slow that
 * each must load as much as it can. */
static void apply_window_defaults(weir_headless_desc *desc, bool is_software) {
    weir_stream_desc *stream = &desc->stream;
    if (is_software) {
        stream->feedback_period = WEIR_OR(stream->feedback_period, 1);
        stream->upload_bytes = WEIR_OR(stream->upload_bytes, 64 << 20);
        stream->prefetch_frames = WEIR_OR(stream->prefetch_frames, WEIR_NO_PREFETCH);
    } else {
        desc->samples = WEIR_OR(desc->samples, 4);
        stream->feedback_period = WEIR_OR(stream->feedback_period, 4);
    }
}

static weir_status create_renderer(weir_headless *headless, weir_error *error) {
    weir_headless_desc *desc = &headless->desc;
    const gpu_context *context = &headless->context;
    weir_vulkan_desc vulkan = {.physical_device = context->physical,
                               .device = context->device.handle,
                               .fetch = context->fetch,
                               .budget_bytes = desc->budget_bytes,
                               .frames_in_flight = FRAMES_IN_FLIGHT,
                               .anisotropy = desc->anisotropy,
                               .allocator = desc->stream.allocator,
                               .max_budget_bytes = desc->max_budget_bytes,
                               .loader = context->loader,
                               .instance = context->instance};
    WEIR_TRY(weir_vulkan_create(&vulkan, &headless->vulkan, error));
    weir_pbr_desc pbr = {.render_pass = headless->target.pass, .samples = desc->samples};
    WEIR_TRY(weir_pbr_create(headless->vulkan, &pbr, &headless->pbr, error));
    desc->stream.layout = weir_vulkan_layout(headless->vulkan);
    WEIR_TRY(weir_stream_create(&desc->stream, &headless->stream, error));
    weir_shadows_desc shadows = {.layout = desc->stream.layout, .allocator = desc->stream.allocator};
    return weir_shadows_create(headless->stream, &shadows, &headless->shadows, error);
}

static weir_status create_objects(weir_headless *headless, weir_error *error) {
    weir_headless_desc *desc = &headless->desc;
    gpu_context *context = &headless->context;
    WEIR_TRY(weir_context_create(desc, context, error));
    if (context->surface)
        apply_window_defaults(desc, weir_headless_is_software(headless));
    desc->samples = WEIR_OR(desc->samples, 1);
    WEIR_TRY(check_size(headless, desc->width, desc->height, error));
    VkExtent2D extent = {desc->width, desc->height};
    WEIR_TRY(weir_render_target_create(&context->device, extent, desc->samples, &headless->target, error));
    WEIR_TRY(create_command_buffers(headless, error));
    if (context->surface)
        WEIR_TRY(weir_presenter_create(context, headless->pool, &headless->presenter, error));
    return create_renderer(headless, error);
}

weir_status weir_headless_create(const weir_headless_desc *desc, weir_headless **created, weir_error *error) {
    weir_headless *headless = weir_object_create(desc->stream.allocator, 0, sizeof *headless);
    if (!headless)
        return WEIR_OUT_OF_MEMORY(error);
    headless->desc = *desc;
    weir_status status = create_objects(headless, error);
    if (status == WEIR_OK)
        *created = headless;
    else
        weir_headless_destroy(headless);
    return status;
}

void weir_headless_destroy(weir_headless *headless) {
    if (!headless)
        return;
    const gpu_calls *vk = &headless->context.device.calls;
    const gpu_device *device = &headless->context.device;
    if (device->handle) {
        vk->DeviceWaitIdle(device->handle);
        vk->DestroyCommandPool(device->handle, headless->pool, NULL);
        weir_shadows_destroy(headless->shadows);
        weir_stream_destroy(headless->stream);
        weir_pbr_destroy(headless->pbr);
        weir_vulkan_destroy(headless->vulkan);
        for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
            vk->DestroyFence(device->handle, headless->fences[i], NULL);
        weir_presenter_destroy(&headless->presenter);
        weir_render_target_destroy(device, &headless->target);
        weir_vk_resource_destroy(device, &headless->readback);
    }
    weir_context_destroy(&headless->context);
    weir_object_destroy(headless);
}

weir_stream *weir_headless_stream(const weir_headless *headless) {
    return headless->stream;
}

const weir_vulkan *weir_headless_vulkan(const weir_headless *headless) {
    return headless->vulkan;
}

const weir_shadows *weir_headless_shadows(const weir_headless *headless) {
    return headless->shadows;
}

const char *weir_headless_device_name(const weir_headless *headless) {
    return headless->context.properties.deviceName;
}

bool weir_headless_is_software(const weir_headless *headless) {
    return headless->context.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

double weir_headless_update_seconds(const weir_headless *headless) {
    return headless->update_seconds;
}

static weir_status wait_for_fence(const weir_headless *headless, uint64_t frame, weir_error *error) {
    const gpu_calls *vk = &headless->context.device.calls;
    VK_TRY(WaitForFences, headless->context.device.handle, 1, &headless->fences[frame % FRAMES_IN_FLIGHT], VK_TRUE,
           UINT64_MAX);
    VK_TRY(ResetFences, headless->context.device.handle, 1, &headless->fences[frame % FRAMES_IN_FLIGHT]);
    return WEIR_OK;
}

static weir_status limit_frames_in_flight(weir_headless *headless, uint64_t most, weir_error *error) {
    for (; headless->submitted - headless->finished > most; headless->finished++)
        WEIR_TRY(wait_for_fence(headless, headless->finished + 1, error));
    return WEIR_OK;
}

weir_status weir_headless_finish(weir_headless *headless, weir_error *error) {
    return limit_frames_in_flight(headless, 0, error);
}

static weir_status set_device_budget(weir_headless *headless, uint64_t budget_bytes, weir_error *error) {
    WEIR_TRY(weir_headless_finish(headless, error));
    return weir_vulkan_set_budget(headless->vulkan, budget_bytes, error);
}

/* The back end's budget must never be below what the stream uses. So it rises first, and falls only afterwards, in
 * apply_lowered_budget. */
weir_status weir_headless_set_budget(weir_headless *headless, uint64_t budget_bytes, weir_error *error) {
    if (budget_bytes > weir_vulkan_layout(headless->vulkan).budget_bytes)
        WEIR_TRY(set_device_budget(headless, budget_bytes, error));
    return weir_stream_set_budget(headless->stream, budget_bytes, error);
}

static weir_status apply_lowered_budget(weir_headless *headless, weir_error *error) {
    weir_residency_stats stats;
    weir_residency_get_stats(weir_stream_residency(headless->stream), &stats);
    bool lowered = stats.within_budget && stats.budget_bytes < weir_vulkan_layout(headless->vulkan).budget_bytes;
    return lowered ? set_device_budget(headless, stats.budget_bytes, error) : WEIR_OK;
}

/* This and submit_commands use the buffer and the fence of the next frame. */
static weir_status begin_commands(const weir_headless *headless, VkCommandBuffer *command_buffer,
                                  weir_error *error) {
    const gpu_calls *vk = &headless->context.device.calls;
    *command_buffer = headless->command_buffers[(headless->submitted + 1) % FRAMES_IN_FLIGHT];
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VK_TRY(BeginCommandBuffer, *command_buffer, &info);
    return WEIR_OK;
}

static weir_status submit_commands(const weir_headless *headless, VkCommandBuffer command_buffer,
                                   weir_error *error) {
    const gpu_calls *vk = &headless->context.device.calls;
    VK_TRY(EndCommandBuffer, command_buffer);
    VkSubmitInfo info = {
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &command_buffer};
    VK_TRY(QueueSubmit, headless->context.queue, 1, &info,
           headless->fences[(headless->submitted + 1) % FRAMES_IN_FLIGHT]);
    return WEIR_OK;
}

static weir_status draw_picture(weir_headless *headless, VkCommandBuffer command_buffer,
                                const weir_commands *commands, const weir_lighting *lighting, weir_error *error) {
    const gpu_calls *vk = &headless->context.device.calls;
    weir_render_target_begin(vk, &headless->target, command_buffer);
    weir_status status = weir_pbr_draw(headless->pbr, command_buffer, commands, 0, lighting, error);
    vk->CmdEndRenderPass(command_buffer);
    return status;
}

/* Hands over the finished frames' feedback, and decides this frame's loads, draws and shadow passes. */
static weir_status update_stream(weir_headless *headless, const weir_view *view, const weir_lighting *lighting,
                                 weir_commands *commands, weir_shadow_work *shadow_work, weir_error *error) {
    weir_vulkan_feed(headless->vulkan, headless->stream, headless->finished);
    weir_vulkan_feed_shadows(headless->vulkan, headless->shadows, headless->finished);
    weir_view views[WEIR_MAX_VIEWS] = {*view};
    views[0].width = headless->desc.width;
    views[0].height = headless->desc.height;
    float sun[3];
    uint32_t shadow_views = weir_shadows_plan(headless->shadows, weir_lighting_shadow_sun(lighting, sun), views, 1);
    weir_frame frame = {headless->submitted + 1, headless->finished, views, 1 + shadow_views};
    double began = weir_clock_seconds();
    WEIR_TRY(weir_stream_update(headless->stream, &frame, commands, error));
    headless->update_seconds = weir_clock_seconds() - began;
    weir_shadows_follow(headless->shadows, commands, shadow_work);
    return WEIR_OK;
}

/* A frame that does not `draw` still loads pages and draws shadows. `commands` is optional. */
static weir_status run_frame(weir_headless *headless, const weir_view *view, const weir_lighting *lighting,
                             bool draw, weir_commands *commands, weir_error *error) {
    WEIR_TRY(limit_frames_in_flight(headless, FRAMES_IN_FLIGHT - 1, error));
    WEIR_TRY(apply_lowered_budget(headless, error));
    weir_commands local_commands;
    if (!commands)
        commands = &local_commands;
    weir_shadow_work shadow_work;
    WEIR_TRY(update_stream(headless, view, lighting, commands, &shadow_work, error));

    VkCommandBuffer command_buffer;
    WEIR_TRY(begin_commands(headless, &command_buffer, error));
    headless->vulkan->keeps_feedback = !draw && headless->submitted > 0;
    WEIR_TRY(weir_vulkan_begin(headless->vulkan, command_buffer, commands, error));
    WEIR_TRY(weir_pbr_draw_shadows(headless->pbr, command_buffer, commands, &shadow_work, error));
    if (draw)
        WEIR_TRY(draw_picture(headless, command_buffer, commands, lighting, error));
    weir_vulkan_end(headless->vulkan, command_buffer);
    WEIR_TRY(submit_commands(headless, command_buffer, error));
    headless->submitted++;
    headless->has_picture |= draw;
    return WEIR_OK;
}

weir_status weir_headless_frame(weir_headless *headless, const weir_view *view, const weir_lighting *lighting,
                                weir_commands *commands, weir_error *error) {
    return run_frame(headless, view, lighting, true, commands, error);
}

weir_status weir_headless_load(weir_headless *headless, const weir_view *view, const weir_lighting *lighting,
                               weir_commands *commands, weir_error *error) {
    return run_frame(headless, view, lighting, false, commands, error);
}

weir_status weir_headless_present(weir_headless *headless, const weir_screen *screen, weir_error *error) {
    if (!headless->context.surface || !headless->has_picture)
        return WEIR_FAIL(error, WEIR_INVALID, "presenting needs a window and a frame");
    return weir_presenter_show(&headless->presenter, &headless->target.attachments[ATTACHMENT_PICTURE], screen,
                               error);
}

static weir_status copy_picture_to_host(weir_headless *headless, weir_error *error) {
    const gpu_calls *vk = &headless->context.device.calls;
    if (!headless->readback.mapped) {
        weir_vk_resource_destroy(&headless->context.device, &headless->readback);
        WEIR_TRY(weir_vk_buffer_create(
            &headless->context.device, (VkDeviceSize)headless->desc.width * headless->desc.height * 4,
            VK_BUFFER_USAGE_TRANSFER_DST_BIT, MEMORY_READBACK, &headless->readback, error));
    }
    /* Reading must not change which frames the stream is told have finished. So it waits only as the next frame
     * would, and borrows that frame's buffer and fence. */
    WEIR_TRY(limit_frames_in_flight(headless, FRAMES_IN_FLIGHT - 1, error));
    VkCommandBuffer command_buffer;
    WEIR_TRY(begin_commands(headless, &command_buffer, error));
    VkBufferImageCopy copy = {.imageSubresource = only_layer(VK_IMAGE_ASPECT_COLOR_BIT),
                              .imageExtent = {headless->desc.width, headless->desc.height, 1}};
    vk->CmdCopyImageToBuffer(command_buffer, headless->target.attachments[ATTACHMENT_PICTURE].image,
                             VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, headless->readback.buffer, 1, &copy);
    weir_vk_barrier(vk, command_buffer, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                    VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    WEIR_TRY(submit_commands(headless, command_buffer, error));
    return wait_for_fence(headless, headless->submitted + 1, error);
}

weir_status weir_headless_read(weir_headless *headless, uint8_t *rgba, weir_error *error) {
    if (!headless->has_picture)
        return WEIR_FAIL(error, WEIR_INVALID, "no frame has been drawn");
    WEIR_TRY(copy_picture_to_host(headless, error));
    memcpy(rgba, headless->readback.mapped, headless->readback.size);
    weir_srgb_unpremultiply(rgba, headless->readback.size / 4);
    return WEIR_OK;
}
