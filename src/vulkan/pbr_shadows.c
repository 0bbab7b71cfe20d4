/* Pages are drawn many at a time into a depth attachment, and copied from there, because slabs are buffers. That
 * also gives each page its border. */
#include "vulkan/pbr_shadows.h"

static const VkPipelineStageFlags DEPTH_STAGES =
    VK_PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT | VK_PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT;

static weir_status create_pass(const device *own, VkRenderPass *pass, weir_error *error) {
    const VkAccessFlags write = VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT;
    VkAttachmentDescription attachment = {.format = VK_FORMAT_D32_SFLOAT,
                                          .samples = VK_SAMPLE_COUNT_1_BIT,
                                          .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                          .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                          .stencilStoreOp = VK_ATTACHMENT_STORE_OP_DONT_CARE,
                                          .finalLayout = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};
    VkSubpassDescription subpass = {
        .pDepthStencilAttachment = &(VkAttachmentReference){0, VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL}};
    VkSubpassDependency dependencies[] = {{VK_SUBPASS_EXTERNAL, 0, VK_PIPELINE_STAGE_TRANSFER_BIT, DEPTH_STAGES, 0,
                                           write | VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_READ_BIT, 0},
                                          {0, VK_SUBPASS_EXTERNAL, DEPTH_STAGES, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                           write, VK_ACCESS_TRANSFER_READ_BIT, 0}};
    VkRenderPassCreateInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                   .pAttachments = &attachment,
                                   .attachmentCount = 1,
                                   .pSubpasses = &subpass,
                                   .subpassCount = 1,
                                   .pDependencies = dependencies,
                                   .dependencyCount = WEIR_COUNT(dependencies)};
    VK_TRY(vkCreateRenderPass, own->handle, &info, NULL, pass);
    return WEIR_OK;
}

static weir_status create_target(device *own, shadow_target *target, weir_error *error) {
    VkImageCreateInfo image = {.format = VK_FORMAT_D32_SFLOAT,
                               .extent = {WEIR_SHADOW_PASS_SIDE, WEIR_SHADOW_PASS_SIDE, 1},
                               .usage =
                                   VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
    WEIR_TRY(weir_image_declare(own, image, &target->depth, error));
    WEIR_TRY(weir_resource_allocate(own, AS_ATTACHMENT, &target->depth, error));
    WEIR_TRY(weir_image_view(own, target->depth.image, image.format, &target->depth.views[0], error));
    WEIR_TRY(create_pass(own, &target->pass, error));
    VkFramebufferCreateInfo framebuffer = {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                           .renderPass = target->pass,
                                           .attachmentCount = 1,
                                           .pAttachments = target->depth.views,
                                           .width = WEIR_SHADOW_PASS_SIDE,
                                           .height = WEIR_SHADOW_PASS_SIDE,
                                           .layers = 1};
    VK_TRY(vkCreateFramebuffer, own->handle, &framebuffer, NULL, &target->framebuffer);
    return WEIR_OK;
}

void weir_shadow_target_destroy(const device *own, shadow_target *target) {
    vkDestroyFramebuffer(own->handle, target->framebuffer, NULL);
    vkDestroyRenderPass(own->handle, target->pass, NULL);
    weir_resource_destroy(own, &target->depth);
}

weir_status weir_shadow_pass_begin(weir_vulkan *vulkan, shadow_target *target, VkCommandBuffer command_buffer,
                                   const weir_draw_list *list, weir_error *error) {
    if (!target->framebuffer)
        WEIR_TRY(create_target(&vulkan->device, target, error));
    VkRenderPassBeginInfo info = {.sType = VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                  .renderPass = target->pass,
                                  .framebuffer = target->framebuffer,
                                  .renderArea.extent = {list->width, list->height},
                                  .clearValueCount = 1,
                                  .pClearValues = &(VkClearValue){.depthStencil.depth = 0}};
    vkCmdBeginRenderPass(command_buffer, &info, VK_SUBPASS_CONTENTS_INLINE);
    return WEIR_OK;
}

void weir_shadow_pass_end(const weir_vulkan *vulkan, const shadow_target *target, VkCommandBuffer command_buffer,
                          const weir_shadow_pass *pass) {
    const uint32_t side = WEIR_SHADOW_PAGE_SIDE;
    vkCmdEndRenderPass(command_buffer);
    /* A slot may have been read by the last frame, or moved into by this one. */
    weir_barrier(command_buffer, DRAW_STAGES | VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                 VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT);
    for (const weir_shadow_copy *copy = pass->copies; copy < pass->copies + pass->copy_count; copy++) {
        VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_DEPTH_BIT, 0, 0, 1},
                                    .imageOffset = {(int32_t)copy->x, (int32_t)copy->y, 0},
                                    .imageExtent = {side, side, 1}};
        VkBuffer buffer = weir_vulkan_slab_buffer(vulkan, copy->place.slab, &region.bufferOffset);
        region.bufferOffset += (VkDeviceSize)copy->place.slot * side * side * sizeof(float);
        vkCmdCopyImageToBuffer(command_buffer, target->depth.image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, buffer, 1,
                               &region);
    }
    weir_barrier(command_buffer, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, DRAW_STAGES,
                 VK_ACCESS_INDEX_READ_BIT | VK_ACCESS_SHADER_READ_BIT);
}

weir_status weir_shadow_table_create(device *own, resource *table, weir_error *error) {
    WEIR_TRY(weir_buffer_create(own, WEIR_SHADOW_TABLE_WORDS * sizeof(uint32_t),
                                VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT, FOR_UPLOAD, table, error));
    VkBufferViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                   .buffer = table->buffer,
                                   .format = VK_FORMAT_R32G32B32A32_UINT,
                                   .range = VK_WHOLE_SIZE};
    VK_TRY(vkCreateBufferView, own->handle, &info, NULL, &table->words);
    return WEIR_OK;
}
