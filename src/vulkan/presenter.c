/* Presents to a window. Each part of the screen is one full-screen triangle under a scissor: first the picture over
 * the backdrop, then each layer blended on top. The swapchain is made again whenever the window's size changes. */
#include "vulkan/presenter.h"

#include "base/srgb.h"
#include "vulkan/pipeline.h"

#include "weir_present_fragment_buffer.h"
#include "weir_present_vertex_buffer.h"

enum { BIND_PICTURE, BIND_LAYER_PIXELS };

enum { PIXEL_BYTES = 4 };

/* Mirrors the push constants of present.frag. */
typedef struct present_block {
    float backdrop[2][4];
    int32_t layer_origin;
    int32_t layer_width;
} present_block;

/* A UNORM format, since the shader encodes to sRGB itself. */
static weir_status choose_format(window_presenter *presenter, weir_error *error) {
    const gpu_calls *vk = &presenter->context->device.calls;
    VkSurfaceFormatKHR formats[256];
    uint32_t count = WEIR_COUNT(formats);
    VK_TRY(GetPhysicalDeviceSurfaceFormatsKHR, presenter->context->physical, presenter->context->surface, &count,
           formats);
    for (uint32_t i = 0; i < count; i++) {
        presenter->format = formats[i];
        if (presenter->format.colorSpace == VK_COLOR_SPACE_SRGB_NONLINEAR_KHR &&
            (presenter->format.format == VK_FORMAT_B8G8R8A8_UNORM ||
             presenter->format.format == VK_FORMAT_R8G8B8A8_UNORM))
            return WEIR_OK;
    }
    return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the display does not take 8 bits a channel");
}

static weir_status create_pass(window_presenter *presenter, weir_error *error) {
    const gpu_calls *vk = &presenter->context->device.calls;
    VkAttachmentDescription attachment = {.format = presenter->format.format,
                                          .samples = VK_SAMPLE_COUNT_1_BIT,
                                          .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                          .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                          .finalLayout = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR};
    VkAttachmentReference colour = {0, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    VkSubpassDescription subpass = {.colorAttachmentCount = 1, .pColorAttachments = &colour};
    VkSubpassDependency acquired = {.srcSubpass = VK_SUBPASS_EXTERNAL,
                                    .srcStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
                                    .dstStageMask = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT,
                                    .dstAccessMask = VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT};
    VkRenderPassCreateInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                   .attachmentCount = 1,
                                   .pAttachments = &attachment,
                                   .subpassCount = 1,
                                   .pSubpasses = &subpass,
                                   .dependencyCount = 1,
                                   .pDependencies = &acquired};
    VK_TRY(CreateRenderPass, presenter->context->device.handle, &info, NULL, &presenter->pass);
    return WEIR_OK;
}

static weir_status create_layout(window_presenter *presenter, weir_error *error) {
    const gpu_calls *vk = &presenter->context->device.calls;
    const gpu_device *device = &presenter->context->device;
    WEIR_TRY(weir_vk_sampler_create(device, 0, &presenter->sampler, error));
    VkDescriptorSetLayoutBinding bindings[] = {
        {BIND_PICTURE, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 1, VK_SHADER_STAGE_FRAGMENT_BIT,
         &presenter->sampler},
        {BIND_LAYER_PIXELS, VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, 1, VK_SHADER_STAGE_FRAGMENT_BIT, NULL}};
    VkDescriptorSetLayoutCreateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .bindingCount = WEIR_COUNT(bindings),
                                           .pBindings = bindings};
    WEIR_TRY(weir_vk_descriptors_create(device, &set, 1, &presenter->descriptors, error));
    VkPushConstantRange range = {.stageFlags = VK_SHADER_STAGE_FRAGMENT_BIT, .size = sizeof(present_block)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &presenter->descriptors.layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &range};
    VK_TRY(CreatePipelineLayout, device->handle, &layout, NULL, &presenter->layout);
    return WEIR_OK;
}

static weir_status create_pipeline(const window_presenter *presenter, bool for_layers, VkPipeline *pipeline,
                                   weir_error *error) {
    /* Premultiplied "over" for the colour. The window's alpha stays opaque. */
    VkPipelineColorBlendAttachmentState blend = {.blendEnable = for_layers,
                                                 .srcColorBlendFactor = VK_BLEND_FACTOR_ONE,
                                                 .dstColorBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
                                                 .dstAlphaBlendFactor = VK_BLEND_FACTOR_ONE,
                                                 .colorWriteMask = ALL_COLOR_COMPONENTS};
    pipeline_desc desc = {.layout = presenter->layout,
                          .render_pass = presenter->pass,
                          .vertex_shader = presenter->vertex_shader,
                          .fragment_shader = presenter->fragment_shader,
                          .constants = {for_layers},
                          .constant_count = 1,
                          .blend = &blend};
    return weir_vk_pipeline_create(&presenter->context->device, &desc, pipeline, error);
}

static weir_status create_pipelines(window_presenter *presenter, weir_error *error) {
    static const spirv_code vertex = SPIRV_CODE(weir_present_vertex_buffer);
    static const spirv_code fragment = SPIRV_CODE(weir_present_fragment_buffer);
    const gpu_device *device = &presenter->context->device;
    WEIR_TRY(weir_vk_shader_create(device, vertex, &presenter->vertex_shader, error));
    WEIR_TRY(weir_vk_shader_create(device, fragment, &presenter->fragment_shader, error));
    WEIR_TRY(create_pipeline(presenter, false, &presenter->picture_pipeline, error));
    return create_pipeline(presenter, true, &presenter->layer_pipeline, error);
}

static weir_status create_semaphore(const window_presenter *presenter, VkSemaphore *semaphore, weir_error *error) {
    const gpu_calls *vk = &presenter->context->device.calls;
    VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
    VK_TRY(CreateSemaphore, presenter->context->device.handle, &info, NULL, semaphore);
    return WEIR_OK;
}

weir_status weir_presenter_create(gpu_context *context, VkCommandPool pool, window_presenter *presenter,
                                  weir_error *error) {
    const gpu_calls *vk = &context->device.calls;
    presenter->context = context;
    WEIR_TRY(choose_format(presenter, error));
    WEIR_TRY(create_pass(presenter, error));
    WEIR_TRY(create_layout(presenter, error));
    WEIR_TRY(create_pipelines(presenter, error));
    VkCommandBufferAllocateInfo commands = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
    VK_TRY(AllocateCommandBuffers, context->device.handle, &commands, &presenter->command_buffer);
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO, .flags = VK_FENCE_CREATE_SIGNALED_BIT};
    VK_TRY(CreateFence, context->device.handle, &fence, NULL, &presenter->idle);
    return create_semaphore(presenter, &presenter->acquired, error);
}

static void destroy_swapchain(window_presenter *presenter) {
    const gpu_calls *vk = &presenter->context->device.calls;
    VkDevice handle = presenter->context->device.handle;
    for (swapchain_image *image = presenter->images; image < presenter->images + MOST_SWAPCHAIN_IMAGES; image++) {
        vk->DestroyFramebuffer(handle, image->framebuffer, NULL);
        vk->DestroyImageView(handle, image->view, NULL);
        vk->DestroySemaphore(handle, image->drawn, NULL);
        *image = (swapchain_image){0};
    }
    vk->DestroySwapchainKHR(handle, presenter->swapchain, NULL);
    presenter->swapchain = VK_NULL_HANDLE;
    presenter->requested_extent = (VkExtent2D){0};
}

void weir_presenter_destroy(window_presenter *presenter) {
    if (!presenter->context)
        return;
    const gpu_calls *vk = &presenter->context->device.calls;
    const gpu_device *device = &presenter->context->device;
    destroy_swapchain(presenter);
    vk->DestroySemaphore(device->handle, presenter->acquired, NULL);
    vk->DestroyFence(device->handle, presenter->idle, NULL);
    weir_vk_resource_destroy(device, &presenter->layer_pixels);
    vk->DestroyPipeline(device->handle, presenter->picture_pipeline, NULL);
    vk->DestroyPipeline(device->handle, presenter->layer_pipeline, NULL);
    vk->DestroyShaderModule(device->handle, presenter->vertex_shader, NULL);
    vk->DestroyShaderModule(device->handle, presenter->fragment_shader, NULL);
    vk->DestroyPipelineLayout(device->handle, presenter->layout, NULL);
    weir_vk_descriptors_destroy(device, &presenter->descriptors);
    vk->DestroySampler(device->handle, presenter->sampler, NULL);
    vk->DestroyRenderPass(device->handle, presenter->pass, NULL);
}

static weir_status create_framebuffers(window_presenter *presenter, weir_error *error) {
    const gpu_calls *vk = &presenter->context->device.calls;
    const gpu_device *device = &presenter->context->device;
    uint32_t count;
    VK_TRY(GetSwapchainImagesKHR, device->handle, presenter->swapchain, &count, NULL);
    if (count > MOST_SWAPCHAIN_IMAGES)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the display needs %u images for a window", count);
    VkImage handles[MOST_SWAPCHAIN_IMAGES];
    VK_TRY(GetSwapchainImagesKHR, device->handle, presenter->swapchain, &count, handles);
    for (uint32_t i = 0; i < count; i++) {
        swapchain_image *image = &presenter->images[i];
        WEIR_TRY(weir_vk_image_view_create(device, handles[i], presenter->format.format, (VkComponentMapping){0},
                                           &image->view, error));
        WEIR_TRY(weir_vk_framebuffer_create(device, presenter->pass, &image->view, 1, presenter->extent,
                                            &image->framebuffer, error));
        WEIR_TRY(create_semaphore(presenter, &image->drawn, error));
    }
    return WEIR_OK;
}

static weir_status replace_swapchain(window_presenter *presenter, VkExtent2D requested, weir_error *error) {
    const gpu_calls *vk = &presenter->context->device.calls;
    const gpu_context *context = presenter->context;
    VK_TRY(DeviceWaitIdle, context->device.handle);
    destroy_swapchain(presenter);
    VkSurfaceCapabilitiesKHR capabilities;
    VK_TRY(GetPhysicalDeviceSurfaceCapabilitiesKHR, context->physical, context->surface, &capabilities);
    VkExtent2D least = capabilities.minImageExtent;
    VkExtent2D most = capabilities.maxImageExtent;
    presenter->extent.width = WEIR_CLAMP(requested.width, least.width, most.width);
    presenter->extent.height = WEIR_CLAMP(requested.height, least.height, most.height);
    if (!presenter->extent.width || !presenter->extent.height)
        return WEIR_FAIL(error, WEIR_NOT_READY, "the window has no area");
    /* The lowest bit is taken, which is "opaque" if the surface offers that. */
    VkCompositeAlphaFlagsKHR alpha_modes = capabilities.supportedCompositeAlpha;
    VkSwapchainCreateInfoKHR info = {.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                                     .surface = context->surface,
                                     .minImageCount = capabilities.minImageCount,
                                     .imageFormat = presenter->format.format,
                                     .imageColorSpace = presenter->format.colorSpace,
                                     .imageExtent = presenter->extent,
                                     .imageArrayLayers = 1,
                                     .imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                                     .preTransform = capabilities.currentTransform,
                                     .compositeAlpha = alpha_modes & -alpha_modes,
                                     .presentMode = VK_PRESENT_MODE_FIFO_KHR,
                                     .clipped = VK_TRUE};
    VK_TRY(CreateSwapchainKHR, context->device.handle, &info, NULL, &presenter->swapchain);
    WEIR_TRY(create_framebuffers(presenter, error));
    presenter->requested_extent = requested;
    return WEIR_OK;
}

/* A swapchain that no longer suits the window is made again at the next call. */
static weir_status check_swapchain_result(window_presenter *presenter, VkResult result, const char *call,
                                          weir_error *error) {
    if (result == VK_ERROR_OUT_OF_DATE_KHR || result == VK_SUBOPTIMAL_KHR)
        presenter->requested_extent = (VkExtent2D){0};
    if (result == VK_ERROR_OUT_OF_DATE_KHR)
        return WEIR_FAIL(error, WEIR_NOT_READY, "the window has changed");
    return weir_vk_check(result, call, error);
}

static size_t layer_bytes(const weir_layer *layer) {
    return (size_t)layer->width * layer->height * PIXEL_BYTES;
}

static weir_status bind_sources(window_presenter *presenter, const gpu_resource *picture, const weir_screen *screen,
                                weir_error *error) {
    gpu_device *device = &presenter->context->device;
    size_t size = PIXEL_BYTES; /* a buffer may not be empty */
    for (uint32_t i = 0; i < screen->layer_count; i++)
        size += layer_bytes(&screen->layers[i]);
    /* The buffer is made half as large again, and must still be whole pixels. */
    WEIR_TRY(weir_vk_buffer_reserve(device, weir_round_up(size, 2 * PIXEL_BYTES),
                                    VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT, MEMORY_UPLOAD,
                                    &presenter->layer_pixels, error));
    if (!presenter->layer_pixels.texel_view)
        WEIR_TRY(weir_vk_word_view_create(device, presenter->layer_pixels.buffer, 0, presenter->layer_pixels.size,
                                          &presenter->layer_pixels.texel_view, error));
    VkDescriptorSet set = presenter->descriptors.sets[0];
    VkDescriptorImageInfo image = {.imageView = picture->view,
                                   .imageLayout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    weir_vk_descriptor_write(device, set, BIND_PICTURE, 0, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, &image);
    weir_vk_descriptor_write(device, set, BIND_LAYER_PIXELS, 0, VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
                             &presenter->layer_pixels.texel_view);
    return WEIR_OK;
}

static void draw_area(const window_presenter *presenter, const present_block *block, VkRect2D area) {
    const gpu_calls *vk = &presenter->context->device.calls;
    vk->CmdPushConstants(presenter->command_buffer, presenter->layout, VK_SHADER_STAGE_FRAGMENT_BIT, 0,
                         sizeof *block, block);
    vk->CmdSetScissor(presenter->command_buffer, 0, 1, &area);
    vk->CmdDraw(presenter->command_buffer, 3, 1, 0, 0);
}

/* The part of a layer that lies within the window. False if none does. */
static bool clip_layer(const weir_layer *layer, VkExtent2D window, VkRect2D *visible) {
    int32_t left = WEIR_MAX(layer->x, 0);
    int32_t top = WEIR_MAX(layer->y, 0);
    int64_t right = WEIR_MIN((int64_t)layer->x + layer->width, (int64_t)window.width);
    int64_t bottom = WEIR_MIN((int64_t)layer->y + layer->height, (int64_t)window.height);
    if (right <= left || bottom <= top)
        return false;
    *visible = (VkRect2D){.offset = {left, top}, .extent = {(uint32_t)(right - left), (uint32_t)(bottom - top)}};
    return true;
}

static void draw_picture(const window_presenter *presenter, const weir_screen *screen) {
    const gpu_calls *vk = &presenter->context->device.calls;
    present_block block = {0};
    for (int edge = 0; edge < 2; edge++)
        for (int channel = 0; channel < 3; channel++)
            block.backdrop[edge][channel] = weir_srgb_decode(screen->backdrop[edge][channel]);
    vk->CmdBindPipeline(presenter->command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, presenter->picture_pipeline);
    draw_area(presenter, &block, (VkRect2D){.extent = presenter->extent});
}

static void draw_layers(const window_presenter *presenter, const weir_screen *screen) {
    const gpu_calls *vk = &presenter->context->device.calls;
    vk->CmdBindPipeline(presenter->command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, presenter->layer_pipeline);
    size_t offset = 0;
    for (uint32_t i = 0; i < screen->layer_count; i++) {
        const weir_layer *layer = &screen->layers[i];
        VkRect2D visible;
        if (!clip_layer(layer, presenter->extent, &visible))
            continue;
        memcpy(presenter->layer_pixels.mapped + offset, layer->rgba, layer_bytes(layer));
        present_block block = {.layer_width = (int32_t)layer->width};
        block.layer_origin = (int32_t)(offset / PIXEL_BYTES) - layer->y * block.layer_width - layer->x;
        draw_area(presenter, &block, visible);
        offset += layer_bytes(layer);
    }
}

static weir_status record_commands(const window_presenter *presenter, const gpu_resource *picture,
                                   const weir_screen *screen, const swapchain_image *image, weir_error *error) {
    const gpu_calls *vk = &presenter->context->device.calls;
    /* Frames before and after this use the picture too, so its transitions wait for everything. */
    const VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    image_state between_frames = {VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                  any_access};
    image_state sampled = {VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           any_access};
    VkRenderPassBeginInfo pass = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                  .renderPass = presenter->pass,
                                  .framebuffer = image->framebuffer,
                                  .renderArea.extent = presenter->extent};
    VkViewport viewport = {
        .width = (float)presenter->extent.width, .height = (float)presenter->extent.height, .maxDepth = 1};

    VkCommandBuffer command_buffer = presenter->command_buffer;
    VK_TRY(BeginCommandBuffer, command_buffer,
           &(VkCommandBufferBeginInfo){.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO});
    weir_vk_transition(vk, command_buffer, picture->image, between_frames, sampled);
    vk->CmdBeginRenderPass(command_buffer, &pass, VK_SUBPASS_CONTENTS_INLINE);
    vk->CmdBindDescriptorSets(command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, presenter->layout, 0, 1,
                              presenter->descriptors.sets, 0, NULL);
    vk->CmdSetViewport(command_buffer, 0, 1, &viewport);
    draw_picture(presenter, screen);
    draw_layers(presenter, screen);
    vk->CmdEndRenderPass(command_buffer);
    weir_vk_transition(vk, command_buffer, picture->image, sampled, between_frames);
    VK_TRY(EndCommandBuffer, command_buffer);
    return WEIR_OK;
}

static weir_status submit_and_present(window_presenter *presenter, uint32_t image_index, weir_error *error) {
    const gpu_calls *vk = &presenter->context->device.calls;
    const gpu_context *context = presenter->context;
    const VkSemaphore *drawn = &presenter->images[image_index].drawn;
    VkPipelineStageFlags wait_stage = VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .waitSemaphoreCount = 1,
                           .pWaitSemaphores = &presenter->acquired,
                           .pWaitDstStageMask = &wait_stage,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &presenter->command_buffer,
                           .signalSemaphoreCount = 1,
                           .pSignalSemaphores = drawn};
    VK_TRY(ResetFences, context->device.handle, 1, &presenter->idle);
    VK_TRY(QueueSubmit, context->queue, 1, &submit, presenter->idle);
    VkPresentInfoKHR present = {.sType = VK_STRUCTURE_TYPE_PRESENT_INFO_KHR,
                                .waitSemaphoreCount = 1,
                                .pWaitSemaphores = drawn,
                                .swapchainCount = 1,
                                .pSwapchains = &presenter->swapchain,
                                .pImageIndices = &image_index};
    return check_swapchain_result(presenter, vk->QueuePresentKHR(context->queue, &present), "vkQueuePresentKHR",
                                  error);
}

weir_status weir_presenter_show(window_presenter *presenter, const gpu_resource *picture, const weir_screen *screen,
                                weir_error *error) {
    const gpu_calls *vk = &presenter->context->device.calls;
    VkDevice handle = presenter->context->device.handle;
    VK_TRY(WaitForFences, handle, 1, &presenter->idle, VK_TRUE, UINT64_MAX);
    VkExtent2D requested = presenter->requested_extent;
    if (!requested.width || requested.width != screen->width || requested.height != screen->height)
        WEIR_TRY(replace_swapchain(presenter, (VkExtent2D){screen->width, screen->height}, error));
    WEIR_TRY(bind_sources(presenter, picture, screen, error));
    uint32_t image_index;
    VkResult result = vk->AcquireNextImageKHR(handle, presenter->swapchain, UINT64_MAX, presenter->acquired,
                                              VK_NULL_HANDLE, &image_index);
    WEIR_TRY(check_swapchain_result(presenter, result, "vkAcquireNextImageKHR", error));
    WEIR_TRY(record_commands(presenter, picture, screen, &presenter->images[image_index], error));
    return submit_and_present(presenter, image_index, error);
}
