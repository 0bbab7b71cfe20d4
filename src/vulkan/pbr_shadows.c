/* The render pass for shadow pages. A slab of shadows is a buffer, which cannot be drawn into, so a block of pages
 * is drawn into one depth attachment and copied from there. Overlapping copies give pages borders. */
#include "vulkan/pbr.h"

static const VkPipelineStageFlags DEPTH_STAGES =
    VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT | VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT;

static weir_status create_pass(const gpu_device *device, VkRenderPass *pass, weir_error *error) {
    const gpu_calls *vk = &device->calls;
    const VkAccessFlags write = VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT;
    VkAttachmentDescription attachment = {.format = VK_FORMAT_D32_SFLOAT,
                                          .samples = VK_SAMPLE_COUNT_1_BIT,
                                          .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                          .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                          .stencilStoreOp = VK_ATTACHMENT_STORE_OP_DONT_CARE,
                                          .finalLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
    VkSubpassDescription subpass = {
        .pDepthStencilAttachment = &(VkAttachmentReference){0, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL}};
    /* Drawing waits for the last pass's copies, and this pass's copies wait for the drawing. */
    VkSubpassDependency dependencies[] = {{.srcSubpass = VK_SUBPASS_EXTERNAL,
                                           .srcStageMask = VK_PIPELINE_STAGE_TRANSFER_BIT,
                                           .dstStageMask = DEPTH_STAGES,
                                           .dstAccessMask = write | VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_READ_BIT},
                                          {.dstSubpass = VK_SUBPASS_EXTERNAL,
                                           .srcStageMask = DEPTH_STAGES,
                                           .dstStageMask = VK_PIPELINE_STAGE_TRANSFER_BIT,
                                           .srcAccessMask = write,
                                           .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT}};
    VkRenderPassCreateInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                   .pAttachments = &attachment,
                                   .attachmentCount = 1,
                                   .pSubpasses = &subpass,
                                   .subpassCount = 1,
                                   .pDependencies = dependencies,
                                   .dependencyCount = WEIR_COUNT(dependencies)};
    VK_TRY(CreateRenderPass, device->handle, &info, NULL, pass);
    return WEIR_OK;
}

static weir_status create_target(gpu_device *device, shadow_target *target, weir_error *error) {
    VkImageCreateInfo image = {.format = VK_FORMAT_D32_SFLOAT,
                               .extent = {WEIR_SHADOW_PASS_SIDE, WEIR_SHADOW_PASS_SIDE, 1},
                               .usage =
                                   VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
    WEIR_TRY(weir_vk_image_create(device, image, MEMORY_ATTACHMENT, &target->depth, error));
    WEIR_TRY(create_pass(device, &target->pass, error));
    VkExtent2D extent = {WEIR_SHADOW_PASS_SIDE, WEIR_SHADOW_PASS_SIDE};
    return weir_vk_framebuffer_create(device, target->pass, &target->depth.view, 1, extent, &target->framebuffer,
                                      error);
}

void weir_shadow_target_destroy(const gpu_device *device, shadow_target *target) {
    const gpu_calls *vk = &device->calls;
    vk->DestroyFramebuffer(device->handle, target->framebuffer, NULL);
    vk->DestroyRenderPass(device->handle, target->pass, NULL);
    weir_vk_resource_destroy(device, &target->depth);
}

weir_status weir_shadow_pass_begin(weir_vulkan *vulkan, shadow_target *target, VkCommandBuffer command_buffer,
                                   const weir_draw_list *list, weir_error *error) {
    const gpu_calls *vk = &vulkan->device.calls;
    if (!target->framebuffer)
        WEIR_TRY(create_target(&vulkan->device, target, error));
    VkRenderPassBeginInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                  .renderPass = target->pass,
                                  .framebuffer = target->framebuffer,
                                  .renderArea.extent = {list->width, list->height},
                                  .clearValueCount = 1,
                                  .pClearValues = &(VkClearValue){.depthStencil.depth = 0}};
    vk->CmdBeginRenderPass(command_buffer, &info, VK_SUBPASS_CONTENTS_INLINE);
    return WEIR_OK;
}

void weir_shadow_pass_end(const weir_vulkan *vulkan, const shadow_target *target, VkCommandBuffer command_buffer,
                          const weir_shadow_pass *pass) {
    const gpu_calls *vk = &vulkan->device.calls;
    const uint32_t side = WEIR_SHADOW_PAGE_SIDE;
    vk->CmdEndRenderPass(command_buffer);
    /* A slot may have been read by the last frame, or moved into by this one. */
    weir_vk_barrier(vk, command_buffer, DRAW_STAGES | VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                    VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT);
    for (const weir_shadow_copy *copy = pass->copies; copy < pass->copies + pass->copy_count; copy++) {
        VkBufferImageCopy region = {.imageSubresource = only_layer(VK_IMAGE_ASPECT_DEPTH_BIT),
                                    .imageOffset = {(int32_t)copy->x, (int32_t)copy->y, 0},
                                    .imageExtent = {side, side, 1}};
        VkBuffer buffer = weir_vulkan_slab_buffer(vulkan, copy->place.slab, &region.bufferOffset);
        region.bufferOffset += (VkDeviceSize)copy->place.slot * side * side * sizeof(float);
        vk->CmdCopyImageToBuffer(command_buffer, target->depth.image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, buffer,
                                 1, &region);
    }
    weir_vk_barrier(vk, command_buffer, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, DRAW_STAGES,
                    VK_ACCESS_INDEX_READ_BIT | VK_ACCESS_SHADER_READ_BIT);
}

weir_status weir_shadow_table_create(gpu_device *device, shadow_table *table, weir_error *error) {
    const gpu_calls *vk = &device->calls;
    const VkDeviceSize size = WEIR_SHADOW_TABLE_WORDS * sizeof(uint32_t);
    const VkBufferUsageFlags usage = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    WEIR_TRY(weir_vk_buffer_create(device, size, usage, MEMORY_UPLOAD, &table->upload, error));
    if (!device->shares_memory)
        WEIR_TRY(weir_vk_buffer_create(device, size, usage, MEMORY_ATTACHMENT, &table->copy, error));
    gpu_resource *seen = table->copy.buffer ? &table->copy : &table->upload;
    VkBufferViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                   .buffer = seen->buffer,
                                   .format = VK_FORMAT_R32G32B32A32_UINT,
                                   .range = VK_WHOLE_SIZE};
    VK_TRY(CreateBufferView, device->handle, &info, NULL, &seen->texel_view);
    return WEIR_OK;
}

void weir_shadow_table_write(const gpu_device *device, const shadow_table *table, VkCommandBuffer command_buffer,
                             const weir_shadow_work *work) {
    const gpu_calls *vk = &device->calls;
    const size_t size = work->table_words * sizeof *work->table;
    memcpy(table->upload.mapped, work->table, size);
    if (!table->copy.buffer || !size)
        return;
    vk->CmdCopyBuffer(command_buffer, table->upload.buffer, table->copy.buffer, 1, &(VkBufferCopy){.size = size});
    weir_vk_barrier(vk, command_buffer, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                    VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT);
}
