#include "renderer.h"
#include "check.h"
#include "picture.h"

#define VK(call) require((call) >= VK_SUCCESS, #call " failed")
#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name

static const VkFormat FORMATS[2] = {VK_FORMAT_R8G8B8A8_SRGB, VK_FORMAT_D32_SFLOAT};

void renderer_find_device(renderer *r) {
    VkApplicationInfo application = {TYPE(APPLICATION_INFO), .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {TYPE(INSTANCE_CREATE_INFO), .pApplicationInfo = &application};
    uint32_t count = 1;
    *r = (renderer){0};
    VK(vkCreateInstance(&info, NULL, &r->instance));
    VK(vkEnumeratePhysicalDevices(r->instance, &count, &r->physical_device));
    require(count, "there is no Vulkan device");
}

static VkDeviceMemory allocate(const renderer *r, VkMemoryRequirements needs, VkMemoryPropertyFlags flags) {
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(r->physical_device, &memory);
    VkMemoryAllocateInfo info = {TYPE(MEMORY_ALLOCATE_INFO), .allocationSize = needs.size};
    while (!(needs.memoryTypeBits >> info.memoryTypeIndex & 1) ||
           (memory.memoryTypes[info.memoryTypeIndex].propertyFlags & flags) != flags)
        require(++info.memoryTypeIndex < memory.memoryTypeCount, "the device lacks a kind of memory");
    VkDeviceMemory allocated;
    VK(vkAllocateMemory(r->device, &info, NULL, &allocated));
    return allocated;
}

static void create_targets(renderer *r) {
    VkMemoryRequirements needs;
    for (int depth = 0; depth < 2; depth++) {
        VkImageCreateInfo image = {TYPE(IMAGE_CREATE_INFO),
                                   .imageType = VK_IMAGE_TYPE_2D,
                                   .format = FORMATS[depth],
                                   .extent = {WIDTH, HEIGHT, 1},
                                   .mipLevels = 1,
                                   .arrayLayers = 1,
                                   .samples = VK_SAMPLE_COUNT_1_BIT,
                                   .usage = depth ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
                                                  : VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                                        VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
        VK(vkCreateImage(r->device, &image, NULL, &r->images[depth]));
        vkGetImageMemoryRequirements(r->device, r->images[depth], &needs);
        r->memory[depth] = allocate(r, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
        VK(vkBindImageMemory(r->device, r->images[depth], r->memory[depth], 0));
        VkImageViewCreateInfo view = {
            TYPE(IMAGE_VIEW_CREATE_INFO), .image = r->images[depth], .viewType = VK_IMAGE_VIEW_TYPE_2D,
            .format = FORMATS[depth],
            .subresourceRange = {depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
        VK(vkCreateImageView(r->device, &view, NULL, &r->views[depth]));
    }
    VkBufferCreateInfo buffer = {TYPE(BUFFER_CREATE_INFO), .size = WIDTH * HEIGHT * 4,
                                 .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VK(vkCreateBuffer(r->device, &buffer, NULL, &r->readback));
    vkGetBufferMemoryRequirements(r->device, r->readback, &needs);
    r->memory[2] = allocate(r, needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    VK(vkBindBufferMemory(r->device, r->readback, r->memory[2], 0));
}

static void create_pass(renderer *r) {
    VkAttachmentDescription attachments[2];
    VkAttachmentReference references[2];
    for (uint32_t i = 0; i < 2; i++) {
        attachments[i] = (VkAttachmentDescription){.format = FORMATS[i],
                                                   .samples = VK_SAMPLE_COUNT_1_BIT,
                                                   .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                                   .stencilLoadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                                   .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
        references[i] = (VkAttachmentReference){i, VK_IMAGE_LAYOUT_GENERAL};
    }
    VkSubpassDescription subpass = {
        .colorAttachmentCount = 1, .pColorAttachments = &references[0], .pDepthStencilAttachment = &references[1]};
    VkSubpassDependency after_last_frame = {.srcSubpass = VK_SUBPASS_EXTERNAL,
                                            .srcStageMask = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                            .dstStageMask = VK_PIPELINE_STAGE_ALL_GRAPHICS_BIT,
                                            .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                            .dstAccessMask =
                                                VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    VkRenderPassCreateInfo pass = {
        TYPE(RENDER_PASS_CREATE_INFO), .attachmentCount = 2, .pAttachments = attachments,       .subpassCount = 1,
        .pSubpasses = &subpass,        .dependencyCount = 1, .pDependencies = &after_last_frame};
    VK(vkCreateRenderPass(r->device, &pass, NULL, &r->pass));
    VkFramebufferCreateInfo framebuffer = {TYPE(FRAMEBUFFER_CREATE_INFO),
                                           .renderPass = r->pass,
                                           .attachmentCount = 2,
                                           .pAttachments = r->views,
                                           .width = WIDTH,
                                           .height = HEIGHT,
                                           .layers = 1};
    VK(vkCreateFramebuffer(r->device, &framebuffer, NULL, &r->framebuffer));
}

void renderer_start(renderer *r, const VkPhysicalDeviceFeatures2 *features) {
    VkQueueFamilyProperties family;
    vkGetPhysicalDeviceQueueFamilyProperties(r->physical_device, &(uint32_t){1}, &family);
    require(family.queueFlags & VK_QUEUE_GRAPHICS_BIT, "the device's first queue cannot draw");
    VkDeviceQueueCreateInfo queue = {TYPE(DEVICE_QUEUE_CREATE_INFO), .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo device = {TYPE(DEVICE_CREATE_INFO), .pNext = features, .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue};
    VK(vkCreateDevice(r->physical_device, &device, NULL, &r->device));
    vkGetDeviceQueue(r->device, 0, 0, &r->queue);
    create_targets(r);
    create_pass(r);

    VkCommandPoolCreateInfo pool = {TYPE(COMMAND_POOL_CREATE_INFO),
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    VK(vkCreateCommandPool(r->device, &pool, NULL, &r->pool));
    VkCommandBufferAllocateInfo buffers = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = r->pool,
                                           .commandBufferCount = FRAMES_IN_FLIGHT};
    VK(vkAllocateCommandBuffers(r->device, &buffers, r->command_buffers));
    VkFenceCreateInfo fence = {TYPE(FENCE_CREATE_INFO), .flags = VK_FENCE_CREATE_SIGNALED_BIT};
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        VK(vkCreateFence(r->device, &fence, NULL, &r->fences[i]));
}

void renderer_set_layout(renderer *r, VkDescriptorSetLayout set, uint32_t push_bytes) {
    VkPushConstantRange range = {VK_SHADER_STAGE_ALL_GRAPHICS, 0, push_bytes};
    VkPipelineLayoutCreateInfo info = {TYPE(PIPELINE_LAYOUT_CREATE_INFO), .setLayoutCount = 1, .pSetLayouts = &set,
                                       .pushConstantRangeCount = 1, .pPushConstantRanges = &range};
    VK(vkCreatePipelineLayout(r->device, &info, NULL, &r->layout));
}

VkPipeline renderer_pipeline(renderer *r, spirv vertex, spirv fragment) {
    VkPipelineShaderStageCreateInfo stages[2];
    uint32_t stage_count = fragment.words ? 2 : 1;
    for (uint32_t i = 0; i < stage_count; i++) {
        spirv code = i ? fragment : vertex;
        VkShaderModuleCreateInfo module = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = code.bytes,
                                           .pCode = code.words};
        stages[i] = (VkPipelineShaderStageCreateInfo){
            TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
            .stage = i ? VK_SHADER_STAGE_FRAGMENT_BIT : VK_SHADER_STAGE_VERTEX_BIT, .pName = "main"};
        VK(vkCreateShaderModule(r->device, &module, NULL, &stages[i].module));
    }
    VkPipelineVertexInputStateCreateInfo input = {TYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO)};
    VkPipelineInputAssemblyStateCreateInfo assembly = {TYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
                                                       .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    VkViewport y_up = {0, HEIGHT, WIDTH, -HEIGHT, 0, 1};
    VkRect2D scissor = {.extent = {WIDTH, HEIGHT}};
    VkPipelineViewportStateCreateInfo viewport = {TYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO), .viewportCount = 1,
                                                  .pViewports = &y_up, .scissorCount = 1, .pScissors = &scissor};
    VkPipelineRasterizationStateCreateInfo raster = {TYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO),
                                                     .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo samples = {TYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
                                                    .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    VkPipelineDepthStencilStateCreateInfo depth = {TYPE(PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO),
                                                   .depthTestEnable = true, .depthWriteEnable = !fragment.words,
                                                   .depthCompareOp = VK_COMPARE_OP_GREATER_OR_EQUAL};
    VkPipelineColorBlendAttachmentState colour = {.colorWriteMask = fragment.words ? 15 : 0};
    VkPipelineColorBlendStateCreateInfo blend = {TYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO), .attachmentCount = 1,
                                                 .pAttachments = &colour};
    VkGraphicsPipelineCreateInfo info = {TYPE(GRAPHICS_PIPELINE_CREATE_INFO),
                                         .stageCount = stage_count,
                                         .pStages = stages,
                                         .pVertexInputState = &input,
                                         .pInputAssemblyState = &assembly,
                                         .pViewportState = &viewport,
                                         .pRasterizationState = &raster,
                                         .pMultisampleState = &samples,
                                         .pDepthStencilState = &depth,
                                         .pColorBlendState = &blend,
                                         .layout = r->layout,
                                         .renderPass = r->pass};
    VK(vkCreateGraphicsPipelines(r->device, VK_NULL_HANDLE, 1, &info, NULL, &r->pipelines[r->pipeline_count]));
    for (uint32_t i = 0; i < stage_count; i++)
        vkDestroyShaderModule(r->device, stages[i].module, NULL);
    return r->pipelines[r->pipeline_count++];
}

VkCommandBuffer renderer_begin_frame(renderer *r) {
    uint64_t turn = ++r->frame % FRAMES_IN_FLIGHT;
    VK(vkWaitForFences(r->device, 1, &r->fences[turn], true, UINT64_MAX));
    VK(vkResetFences(r->device, 1, &r->fences[turn]));
    r->finished = r->frame > FRAMES_IN_FLIGHT ? r->frame - FRAMES_IN_FLIGHT : 0;
    VkCommandBufferBeginInfo begin = {TYPE(COMMAND_BUFFER_BEGIN_INFO)};
    VK(vkBeginCommandBuffer(r->command_buffers[turn], &begin));
    return r->command_buffers[turn];
}

void renderer_begin_pass(const renderer *r, VkCommandBuffer command_buffer) {
    static const VkClearValue zeros[2];
    VkRenderPassBeginInfo begin = {TYPE(RENDER_PASS_BEGIN_INFO),  .renderPass = r->pass,
                                   .framebuffer = r->framebuffer, .renderArea.extent = {WIDTH, HEIGHT},
                                   .clearValueCount = 2,          .pClearValues = zeros};
    vkCmdBeginRenderPass(command_buffer, &begin, VK_SUBPASS_CONTENTS_INLINE);
}

void renderer_end_frame(const renderer *r, VkCommandBuffer command_buffer) {
    VK(vkEndCommandBuffer(command_buffer));
    VkSubmitInfo submit = {TYPE(SUBMIT_INFO), .commandBufferCount = 1, .pCommandBuffers = &command_buffer};
    VK(vkQueueSubmit(r->queue, 1, &submit, r->fences[r->frame % FRAMES_IN_FLIGHT]));
}

static void wait_for_writes(VkCommandBuffer command_buffer, VkPipelineStageFlags stage) {
    VkMemoryBarrier barrier = {TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT};
    vkCmdPipelineBarrier(command_buffer, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, stage, 0, 1, &barrier, 0, NULL, 0,
                         NULL);
}

void renderer_save(renderer *r, const char *path) {
    VkCommandBuffer command_buffer = renderer_begin_frame(r);
    VkBufferImageCopy copy = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                              .imageExtent = {WIDTH, HEIGHT, 1}};
    wait_for_writes(command_buffer, VK_PIPELINE_STAGE_TRANSFER_BIT);
    vkCmdCopyImageToBuffer(command_buffer, r->images[0], VK_IMAGE_LAYOUT_GENERAL, r->readback, 1, &copy);
    wait_for_writes(command_buffer, VK_PIPELINE_STAGE_HOST_BIT);
    renderer_end_frame(r, command_buffer);
    VK(vkDeviceWaitIdle(r->device));
    void *rgba;
    VK(vkMapMemory(r->device, r->memory[2], 0, VK_WHOLE_SIZE, 0, &rgba));
    save_png(path, rgba, WIDTH, HEIGHT, false);
    vkUnmapMemory(r->device, r->memory[2]);
}

void renderer_destroy(const renderer *r) {
    for (uint32_t i = 0; i < r->pipeline_count; i++)
        vkDestroyPipeline(r->device, r->pipelines[i], NULL);
    for (int i = 0; i < FRAMES_IN_FLIGHT; i++)
        vkDestroyFence(r->device, r->fences[i], NULL);
    vkDestroyPipelineLayout(r->device, r->layout, NULL);
    vkDestroyCommandPool(r->device, r->pool, NULL);
    vkDestroyFramebuffer(r->device, r->framebuffer, NULL);
    vkDestroyRenderPass(r->device, r->pass, NULL);
    vkDestroyBuffer(r->device, r->readback, NULL);
    for (int i = 0; i < 2; i++) {
        vkDestroyImageView(r->device, r->views[i], NULL);
        vkDestroyImage(r->device, r->images[i], NULL);
    }
    for (int i = 0; i < 3; i++)
        vkFreeMemory(r->device, r->memory[i], NULL);
    vkDestroyDevice(r->device, NULL);
    vkDestroyInstance(r->instance, NULL);
}
