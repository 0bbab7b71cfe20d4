/* One subpass over one set of images, which all frames in flight share. The pass's external dependencies keep a
 * frame from drawing until the last one has finished with them. */
#include "vulkan/render_target.h"

static bool is_multisampled(const render_target *target) {
    return target->samples > VK_SAMPLE_COUNT_1_BIT;
}

static uint32_t attachment_count(const render_target *target) {
    return is_multisampled(target) ? MOST_ATTACHMENTS : ATTACHMENT_MULTISAMPLED;
}

static VkImageCreateInfo describe_image(const render_target *target, uint32_t attachment) {
    VkImageCreateInfo info = {.extent = {target->extent.width, target->extent.height, 1},
                              .samples =
                                  attachment == ATTACHMENT_PICTURE ? VK_SAMPLE_COUNT_1_BIT : target->samples};
    if (attachment == ATTACHMENT_DEPTH) {
        info.format = VK_FORMAT_D32_SFLOAT;
        info.usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    } else {
        info.format = VK_FORMAT_R8G8B8A8_SRGB;
        info.usage =
            VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_SAMPLED_BIT;
    }
    return info;
}

static VkAttachmentDescription describe_attachment(const render_target *target, uint32_t attachment) {
    VkImageCreateInfo image = describe_image(target, attachment);
    return (VkAttachmentDescription){.format = image.format,
                                     .samples = image.samples,
                                     .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                     .storeOp = attachment == ATTACHMENT_PICTURE ? VK_ATTACHMENT_STORE_OP_STORE
                                                                                 : VK_ATTACHMENT_STORE_OP_DONT_CARE,
                                     .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                     .finalLayout = attachment == ATTACHMENT_DEPTH
                                                        ? VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL
                                                        : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
}

static weir_status create_pass(const gpu_device *device, render_target *target, weir_error *error) {
    const gpu_calls *vk = &device->calls;
    VkAttachmentDescription attachments[MOST_ATTACHMENTS];
    for (uint32_t i = 0; i < attachment_count(target); i++)
        attachments[i] = describe_attachment(target, i);

    VkAttachmentReference picture = {ATTACHMENT_PICTURE, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    VkAttachmentReference multisampled = {ATTACHMENT_MULTISAMPLED, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
    VkAttachmentReference depth = {ATTACHMENT_DEPTH, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL};
    VkSubpassDescription subpass = {
        .colorAttachmentCount = 1, .pColorAttachments = &picture, .pDepthStencilAttachment = &depth};
    if (is_multisampled(target)) {
        subpass.pColorAttachments = &multisampled;
        subpass.pResolveAttachments = &picture;
    }

    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT |
                                  VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT |
                                  VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT;
    VkAccessFlags writes = VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT | VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT;
    VkAccessFlags reads = VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_READ_BIT | VK_ACCESS_COLOR_ATTACHMENT_READ_BIT;
    VkSubpassDependency dependencies[] = {{.srcSubpass = VK_SUBPASS_EXTERNAL,
                                           .srcStageMask = stages | VK_PIPELINE_STAGE_TRANSFER_BIT,
                                           .dstStageMask = stages,
                                           .srcAccessMask = writes,
                                           .dstAccessMask = writes | reads},
                                          {.dstSubpass = VK_SUBPASS_EXTERNAL,
                                           .srcStageMask = stages,
                                           .dstStageMask = VK_PIPELINE_STAGE_TRANSFER_BIT,
                                           .srcAccessMask = writes,
                                           .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT}};
    VkRenderPassCreateInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                   .attachmentCount = attachment_count(target),
                                   .pAttachments = attachments,
                                   .subpassCount = 1,
                                   .pSubpasses = &subpass,
                                   .dependencyCount = WEIR_COUNT(dependencies),
                                   .pDependencies = dependencies};
    VK_TRY(CreateRenderPass, device->handle, &info, NULL, &target->pass);
    return WEIR_OK;
}

static weir_status create_images(gpu_device *device, render_target *target, weir_error *error) {
    VkImageView views[MOST_ATTACHMENTS];
    uint32_t count = attachment_count(target);
    for (uint32_t i = 0; i < count; i++) {
        WEIR_TRY(weir_vk_image_create(device, describe_image(target, i), MEMORY_ATTACHMENT, &target->attachments[i],
                                      error));
        views[i] = target->attachments[i].view;
    }
    return weir_vk_framebuffer_create(device, target->pass, views, count, target->extent, &target->framebuffer,
                                      error);
}

static void destroy_images(const gpu_device *device, render_target *target) {
    const gpu_calls *vk = &device->calls;
    vk->DestroyFramebuffer(device->handle, target->framebuffer, NULL);
    target->framebuffer = VK_NULL_HANDLE;
    for (int i = 0; i < MOST_ATTACHMENTS; i++)
        weir_vk_resource_destroy(device, &target->attachments[i]);
}

weir_status weir_render_target_create(gpu_device *device, VkExtent2D extent, VkSampleCountFlagBits samples,
                                      render_target *target, weir_error *error) {
    *target = (render_target){.extent = extent, .samples = samples};
    WEIR_TRY(create_pass(device, target, error));
    return create_images(device, target, error);
}

void weir_render_target_destroy(const gpu_device *device, render_target *target) {
    const gpu_calls *vk = &device->calls;
    destroy_images(device, target);
    vk->DestroyRenderPass(device->handle, target->pass, NULL);
}

weir_status weir_render_target_resize(gpu_device *device, VkExtent2D extent, render_target *target,
                                      weir_error *error) {
    destroy_images(device, target);
    target->extent = extent;
    return create_images(device, target, error);
}

void weir_render_target_begin(const gpu_calls *vk, const render_target *target, VkCommandBuffer command_buffer) {
    static const VkClearValue zeros[MOST_ATTACHMENTS];
    VkRenderPassBeginInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                  .renderPass = target->pass,
                                  .framebuffer = target->framebuffer,
                                  .renderArea.extent = target->extent,
                                  .clearValueCount = MOST_ATTACHMENTS,
                                  .pClearValues = zeros};
    vk->CmdBeginRenderPass(command_buffer, &info, VK_SUBPASS_CONTENTS_INLINE);
}
