/* Creates weir_pbr's shaders, descriptor sets and pipelines. Of the thousands of pipeline keys a scene uses a
 * handful, so each pipeline is built when it is first drawn with. */
#include "vulkan/pbr.h"

#include "vulkan/pipeline.h"

#include "weir_casting_atlas.h"
#include "weir_casting_buffer.h"
#include "weir_clip_fragment_atlas.h"
#include "weir_clip_fragment_buffer.h"
#include "weir_clip_vertex_atlas.h"
#include "weir_clip_vertex_buffer.h"
#include "weir_depth_atlas.h"
#include "weir_depth_buffer.h"
#include "weir_fragment_atlas.h"
#include "weir_fragment_buffer.h"
#include "weir_masked_atlas.h"
#include "weir_masked_buffer.h"
#include "weir_vertex_atlas.h"
#include "weir_vertex_buffer.h"

static const spirv_code ATLAS_SHADERS[SHADER_COUNT] = {
    [SHADER_DEPTH_VERTEX] = SPIRV_CODE(weir_depth_atlas),
    [SHADER_CLIP_VERTEX] = SPIRV_CODE(weir_clip_vertex_atlas),
    [SHADER_CLIP_FRAGMENT] = SPIRV_CODE(weir_clip_fragment_atlas),
    [SHADER_VERTEX] = SPIRV_CODE(weir_vertex_atlas),
    [SHADER_FRAGMENT] = SPIRV_CODE(weir_fragment_atlas),
    [SHADER_MASKED_FRAGMENT] = SPIRV_CODE(weir_masked_atlas),
    [SHADER_CASTING_FRAGMENT] = SPIRV_CODE(weir_casting_atlas),
};

static const spirv_code BUFFER_SHADERS[SHADER_COUNT] = {
    [SHADER_DEPTH_VERTEX] = SPIRV_CODE(weir_depth_buffer),
    [SHADER_CLIP_VERTEX] = SPIRV_CODE(weir_clip_vertex_buffer),
    [SHADER_CLIP_FRAGMENT] = SPIRV_CODE(weir_clip_fragment_buffer),
    [SHADER_VERTEX] = SPIRV_CODE(weir_vertex_buffer),
    [SHADER_FRAGMENT] = SPIRV_CODE(weir_fragment_buffer),
    [SHADER_MASKED_FRAGMENT] = SPIRV_CODE(weir_masked_buffer),
    [SHADER_CASTING_FRAGMENT] = SPIRV_CODE(weir_casting_buffer),
};

/* For PIPELINE_BIASED. Depth is reversed, so a negative bias is away from the eye. */
static const float PREVIEW_DEPTH_BIAS = -4096;
static const float PREVIEW_DEPTH_BIAS_SLOPE = -2;

static weir_status create_descriptors(weir_pbr *pbr, weir_error *error) {
    gpu_device *device = &pbr->vulkan->device;
    uint32_t frames = pbr->vulkan->desc.frames_in_flight;
    VkDescriptorSetLayoutBinding bindings[] = {
        {BIND_MATERIAL, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1, VK_SHADER_STAGE_FRAGMENT_BIT, NULL},
        {BIND_SHADOW_TABLE, VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, 1, VK_SHADER_STAGE_FRAGMENT_BIT, NULL},
        {BIND_CLIP_PLANES, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1, VK_SHADER_STAGE_FRAGMENT_BIT, NULL}};
    VkDescriptorSetLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            .bindingCount = WEIR_COUNT(bindings),
                                            .pBindings = bindings};
    WEIR_TRY(weir_vk_descriptors_create(device, &info, frames, &pbr->descriptors, error));
    for (uint32_t i = 0; i < frames; i++) {
        shadow_table *table = &pbr->shadow_tables[i];
        WEIR_TRY(weir_shadow_table_create(device, table, error));
        weir_vk_descriptor_write(device, pbr->descriptors.sets[i], BIND_SHADOW_TABLE, 0,
                                 VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
                                 &as_shaders_see(&table->upload, &table->copy)->texel_view);
    }
    return WEIR_OK;
}

static weir_status create_objects(weir_pbr *pbr, weir_error *error) {
    const gpu_calls *vk = &pbr->vulkan->device.calls;
    const weir_vulkan *vulkan = pbr->vulkan;
    const spirv_code *code = uses_atlases(vulkan) ? ATLAS_SHADERS : BUFFER_SHADERS;
    for (int i = 0; i < SHADER_COUNT; i++)
        WEIR_TRY(weir_vk_shader_create(&vulkan->device, code[i], &pbr->shaders[i], error));
    WEIR_TRY(create_descriptors(pbr, error));
    VkDescriptorSetLayout sets[SET_COUNT] = {
        [BACKEND_SET] = weir_vulkan_set_layout(vulkan), [PBR_SET] = pbr->descriptors.layout};
    VkPushConstantRange view = {.stageFlags = VIEW_BLOCK_STAGES, .size = sizeof(view_block)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = SET_COUNT,
                                         .pSetLayouts = sets,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &view};
    VK_TRY(CreatePipelineLayout, vulkan->device.handle, &layout, NULL, &pbr->layout);
    return WEIR_OK;
}

weir_status weir_pbr_create(weir_vulkan *vulkan, const weir_pbr_desc *desc, weir_pbr **created, weir_error *error) {
    weir_pbr *pbr = weir_alloc(&vulkan->heap, 1, sizeof *pbr);
    if (!pbr)
        return WEIR_OUT_OF_MEMORY(error);
    pbr->vulkan = vulkan;
    pbr->desc = *desc;
    weir_status status = create_objects(pbr, error);
    if (status == WEIR_OK)
        *created = pbr;
    else
        weir_pbr_destroy(pbr);
    return status;
}

void weir_pbr_destroy(weir_pbr *pbr) {
    if (!pbr)
        return;
    const gpu_calls *vk = &pbr->vulkan->device.calls;
    const gpu_device *device = &pbr->vulkan->device;
    WEIR_EACH (const keyed_pipeline, pipeline, &pbr->pipelines)
        vk->DestroyPipeline(device->handle, pipeline->handle, NULL);
    weir_free(&pbr->vulkan->heap, pbr->pipelines.data);
    for (size_t i = 0; i < SHADER_COUNT; i++)
        vk->DestroyShaderModule(device->handle, pbr->shaders[i], NULL);
    for (size_t i = 0; i < MOST_FRAMES_IN_FLIGHT; i++) {
        weir_vk_resource_destroy(device, &pbr->materials[i]);
        weir_vk_resource_destroy(device, &pbr->shadow_tables[i].upload);
        weir_vk_resource_destroy(device, &pbr->shadow_tables[i].copy);
    }
    weir_shadow_target_destroy(device, &pbr->shadow_target);
    vk->DestroyPipelineLayout(device->handle, pbr->layout, NULL);
    weir_vk_descriptors_destroy(device, &pbr->descriptors);
    weir_free(&pbr->vulkan->heap, pbr);
}

static VkShaderModule vertex_shader_for(const weir_pbr *pbr, uint32_t key) {
    if (key & PIPELINE_DEPTH_ONLY)
        return pbr->shaders[key & PIPELINE_CLIPPED ? SHADER_CLIP_VERTEX : SHADER_DEPTH_VERTEX];
    return pbr->shaders[SHADER_VERTEX];
}

static VkShaderModule fragment_shader_for(const weir_pbr *pbr, uint32_t key) {
    if (key & PIPELINE_DEPTH_ONLY)
        return key & PIPELINE_CLIPPED ? pbr->shaders[SHADER_CLIP_FRAGMENT] : VK_NULL_HANDLE;
    if (key & PIPELINE_CASTING)
        return pbr->shaders[SHADER_CASTING_FRAGMENT];
    return pbr->shaders[key & PIPELINE_MASKED ? SHADER_MASKED_FRAGMENT : SHADER_FRAGMENT];
}

static weir_status create_pipeline(const weir_pbr *pbr, uint32_t key, VkPipeline *pipeline, weir_error *error) {
    bool blended = key & PIPELINE_BLENDED;
    /* Early tests would write the depth of a fragment that is then clipped, and the pre-pass has the rest. */
    bool clipped_late = (key & PIPELINE_CLIPPED) && !(key & (PIPELINE_DEPTH_ONLY | PIPELINE_MASKED));
    /* Premultiplied alpha. */
    VkPipelineColorBlendAttachmentState blend = {.blendEnable = blended,
                                                 .srcColorBlendFactor = VK_BLEND_FACTOR_ONE,
                                                 .dstColorBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
                                                 .colorBlendOp = VK_BLEND_OP_ADD,
                                                 .srcAlphaBlendFactor = VK_BLEND_FACTOR_ONE,
                                                 .dstAlphaBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
                                                 .alphaBlendOp = VK_BLEND_OP_ADD,
                                                 .colorWriteMask =
                                                     weir_pbr_writes_color(key) ? ALL_COLOR_COMPONENTS : 0};
    if (key & PIPELINE_BACKING) {
        blend.srcColorBlendFactor = VK_BLEND_FACTOR_ONE_MINUS_DST_ALPHA;
        blend.dstColorBlendFactor = VK_BLEND_FACTOR_ONE;
    } else if (key & PIPELINE_TINTING) {
        blend.srcColorBlendFactor = VK_BLEND_FACTOR_ZERO;
        blend.dstColorBlendFactor = VK_BLEND_FACTOR_SRC_COLOR;
    }
    pipeline_desc desc = {.layout = pbr->layout,
                          .vertex_shader = vertex_shader_for(pbr, key),
                          .fragment_shader = fragment_shader_for(pbr, key),
                          .constant_count = PBR_CONSTANT_COUNT,
                          .cull_mode = key & PIPELINE_TWO_SIDED ? VK_CULL_MODE_NONE : VK_CULL_MODE_BACK_BIT,
                          .front_face =
                              key & PIPELINE_MIRRORED ? VK_FRONT_FACE_CLOCKWISE : VK_FRONT_FACE_COUNTER_CLOCKWISE,
                          .depth_test = true,
                          .depth_write = !blended && !clipped_late};
    for (uint32_t id = 0; id < PBR_CONSTANT_COUNT; id++)
        desc.constants[id] = key >> id & 1;
    if (key & PIPELINE_BIASED) {
        desc.depth_bias = PREVIEW_DEPTH_BIAS;
        desc.depth_bias_slope = PREVIEW_DEPTH_BIAS_SLOPE;
    }
    const VkPipelineRenderingCreateInfo formats = {.sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                                   .colorAttachmentCount = 1,
                                                   .pColorAttachmentFormats = &pbr->desc.color_format,
                                                   .depthAttachmentFormat = pbr->desc.depth_format,
                                                   .stencilAttachmentFormat = pbr->desc.stencil_format};
    if (key & PIPELINE_CASTING) {
        desc.render_pass = pbr->shadow_target.pass;
    } else {
        desc.render_pass = pbr->desc.render_pass;
        desc.subpass = pbr->desc.subpass;
        desc.formats = pbr->desc.render_pass ? NULL : &formats;
        desc.samples = pbr->desc.samples;
        desc.blend = &blend;
    }
    return weir_vk_pipeline_create(&pbr->vulkan->device, &desc, pipeline, error);
}

weir_status weir_pbr_pipeline(weir_pbr *pbr, uint32_t key, VkPipeline *pipeline, weir_error *error) {
    WEIR_EACH (const keyed_pipeline, each, &pbr->pipelines) {
        if (each->key == key) {
            *pipeline = each->handle;
            return WEIR_OK;
        }
    }
    if (!WEIR_RESERVE(&pbr->vulkan->heap, &pbr->pipelines, 1))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(create_pipeline(pbr, key, pipeline, error));
    pbr->pipelines.data[pbr->pipelines.count++] = (keyed_pipeline){key, *pipeline};
    return WEIR_OK;
}
