/* Graphics pipelines of the one shape that Weir draws with: triangle lists, no vertex input (shaders fetch their
 * vertices), and a dynamic viewport and scissor. */
#ifndef WEIR_VULKAN_PIPELINE_H
#define WEIR_VULKAN_PIPELINE_H

#include "vulkan/device.h"

typedef struct spirv_code {
    const uint32_t *words;
    size_t bytes;
} spirv_code;

/* An initialiser, from an array in one of the headers that weir_add_shader generates. */
#define SPIRV_CODE(array)                                                                                          \
    { array, sizeof(array) }

weir_status weir_vk_shader_create(const gpu_device *device, spirv_code code, VkShaderModule *module,
                                  weir_error *error);

enum {
    MOST_SHADER_CONSTANTS = 11,
    ALL_COLOR_COMPONENTS =
        VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT | VK_COLOR_COMPONENT_B_BIT | VK_COLOR_COMPONENT_A_BIT
};

typedef struct pipeline_desc {
    VkPipelineLayout layout;
    VkRenderPass render_pass;
    uint32_t subpass;
    const VkPipelineRenderingCreateInfo *formats; /* in place of those, for dynamic rendering */
    VkSampleCountFlagBits samples;                /* default 1 */
    VkShaderModule vertex_shader;
    VkShaderModule fragment_shader;            /* optional */
    VkBool32 constants[MOST_SHADER_CONSTANTS]; /* the fragment shader's specialisation constants, by constant_id */
    uint32_t constant_count;
    VkCullModeFlags cull_mode;
    VkFrontFace front_face;
    bool depth_test; /* depth is reversed, so the greater passes; and the equal, for drawing after a pre-pass */
    bool depth_write;
    float depth_bias, depth_bias_slope;
    const VkPipelineColorBlendAttachmentState *blend; /* NULL for a subpass without colour */
} pipeline_desc;

weir_status weir_vk_pipeline_create(const gpu_device *device, const pipeline_desc *desc, VkPipeline *pipeline,
                                    weir_error *error);

#endif
