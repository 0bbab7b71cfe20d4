/* Expands a pipeline_desc into Vulkan's state structures. */
#include "vulkan/pipeline.h"

weir_status weir_vk_shader_create(const gpu_device *device, spirv_code code, VkShaderModule *module,
                                  weir_error *error) {
    const gpu_calls *vk = &device->calls;
    VkShaderModuleCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.bytes, .pCode = code.words};
    VK_TRY(CreateShaderModule, device->handle, &info, NULL, module);
    return WEIR_OK;
}

static const VkPipelineVertexInputStateCreateInfo NO_VERTEX_INPUT = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};

static const VkPipelineInputAssemblyStateCreateInfo TRIANGLE_LISTS = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
    .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};

static const VkPipelineViewportStateCreateInfo ONE_VIEWPORT = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1, .scissorCount = 1};

static const VkDynamicState DYNAMIC_STATES[] = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};

static const VkPipelineDynamicStateCreateInfo DYNAMIC_VIEWPORT = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
    .dynamicStateCount = WEIR_COUNT(DYNAMIC_STATES),
    .pDynamicStates = DYNAMIC_STATES};

weir_status weir_vk_pipeline_create(const gpu_device *device, const pipeline_desc *desc, VkPipeline *pipeline,
                                    weir_error *error) {
    const gpu_calls *vk = &device->calls;
    VkSpecializationMapEntry entries[MOST_SHADER_CONSTANTS];
    for (uint32_t i = 0; i < MOST_SHADER_CONSTANTS; i++)
        entries[i] =
            (VkSpecializationMapEntry){.constantID = i, .offset = i * sizeof(VkBool32), .size = sizeof(VkBool32)};
    VkSpecializationInfo constants = {.mapEntryCount = desc->constant_count,
                                      .pMapEntries = entries,
                                      .dataSize = desc->constant_count * sizeof(VkBool32),
                                      .pData = desc->constants};
    VkPipelineShaderStageCreateInfo stages[] = {{.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                 .stage = VK_SHADER_STAGE_VERTEX_BIT,
                                                 .module = desc->vertex_shader,
                                                 .pName = "main"},
                                                {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                 .stage = VK_SHADER_STAGE_FRAGMENT_BIT,
                                                 .module = desc->fragment_shader,
                                                 .pName = "main",
                                                 .pSpecializationInfo = &constants}};
    VkPipelineRasterizationStateCreateInfo rasterization = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
        .cullMode = desc->cull_mode,
        .frontFace = desc->front_face,
        .depthBiasEnable = desc->depth_bias != 0 || desc->depth_bias_slope != 0,
        .depthBiasConstantFactor = desc->depth_bias,
        .depthBiasSlopeFactor = desc->depth_bias_slope,
        .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo multisample = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = WEIR_OR(desc->samples, VK_SAMPLE_COUNT_1_BIT)};
    VkPipelineDepthStencilStateCreateInfo depth = {.sType =
                                                       VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
                                                   .depthTestEnable = desc->depth_test,
                                                   .depthWriteEnable = desc->depth_write,
                                                   .depthCompareOp = VK_COMPARE_OP_GREATER_OR_EQUAL};
    VkPipelineColorBlendStateCreateInfo blend = {.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                 .attachmentCount = desc->blend ? 1 : 0,
                                                 .pAttachments = desc->blend};
    VkGraphicsPipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                         .pNext = desc->formats,
                                         .stageCount = desc->fragment_shader ? 2 : 1,
                                         .pStages = stages,
                                         .pVertexInputState = &NO_VERTEX_INPUT,
                                         .pInputAssemblyState = &TRIANGLE_LISTS,
                                         .pViewportState = &ONE_VIEWPORT,
                                         .pRasterizationState = &rasterization,
                                         .pMultisampleState = &multisample,
                                         .pDepthStencilState = &depth,
                                         .pColorBlendState = &blend,
                                         .pDynamicState = &DYNAMIC_VIEWPORT,
                                         .layout = desc->layout,
                                         .renderPass = desc->render_pass,
                                         .subpass = desc->subpass};
    VK_TRY(CreateGraphicsPipelines, device->handle, device->pipeline_cache, 1, &info, NULL, pipeline);
    return WEIR_OK;
}
