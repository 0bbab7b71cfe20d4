/* Opaque surfaces go into the depth buffer first. Then each pixel is shaded once, and only what is seen asks for
 * pages. */
#include "base/vector.h"
#include "vulkan/backend.h"

#include "depth_atlas.h"
#include "depth_buffer.h"
#include "fragment_atlas.h"
#include "fragment_buffer.h"
#include "masked_atlas.h"
#include "masked_buffer.h"
#include "vertex_atlas.h"
#include "vertex_buffer.h"

typedef enum shader { DEPTH_SHADER, VERTEX_SHADER, FRAGMENT_SHADER, MASKED_SHADER, SHADERS } shader;

/* The bits of a pipeline's number. The first four are the fragment shader's constants. */
enum {
    TEXTURED = 1,
    LIT = 2,
    BLENDED = 4,
    DEBUG = 8,
    MASKED = 16,
    TWO_SIDED = 32,
    MIRRORED = 64,
    BIASED = 128,
    DEPTH_ONLY = 256,
    FEEDBACK_ONLY = 512,
    PIPELINES = 1024
};

/* As in pbr.glsl. */
typedef struct map_block {
    float to_u[3];
    uint32_t handle;
    float to_v[3];
    uint32_t uses;
} map_block;

typedef struct material_block {
    float base_color[4], emissive[3];
    float metallic, roughness, normal_scale, occlusion_strength, alpha_cutoff, transmission;
    uint32_t map_count, unused[2];
    map_block maps[WEIR_MAP_COUNT];
} material_block;

typedef struct view_block {
    float to_clip[16], to_eye[3], weight, up[3], texture_bias, sun[3];
    uint32_t shrink, debug;
} view_block;

_Static_assert(sizeof(material_block) <= UPLOAD_ALIGNMENT, "materials lie one alignment apart");

static const VkShaderStageFlags BOTH_STAGES = VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_FRAGMENT_BIT;

struct weir_pbr {
    weir_vulkan *vulkan;
    weir_pbr_desc desc;
    descriptors descriptors;
    VkPipelineLayout layout;
    VkShaderModule shaders[SHADERS];
    VkPipeline pipelines[PIPELINES];
    resource materials[MOST_FRAMES];
};

static weir_status start(weir_pbr *pbr, weir_error *error) {
    const weir_vulkan *vulkan = pbr->vulkan;
#define CODE(name)                                                                                                 \
    { name, sizeof(name) }
    static const struct {
        const uint32_t *words;
        size_t bytes;
    } code[2][SHADERS] = {
        [WEIR_FETCH_ATLAS] = {CODE(depth_atlas), CODE(vertex_atlas), CODE(fragment_atlas), CODE(masked_atlas)},
        [WEIR_FETCH_BUFFER] = {CODE(depth_buffer), CODE(vertex_buffer), CODE(fragment_buffer),
                               CODE(masked_buffer)}};
    for (int i = 0; i < SHADERS; i++) {
        VkShaderModuleCreateInfo module = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                           .codeSize = code[vulkan->desc.fetch][i].bytes,
                                           .pCode = code[vulkan->desc.fetch][i].words};
        VK_TRY(vkCreateShaderModule, vulkan->device.handle, &module, NULL, &pbr->shaders[i]);
    }
    VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1,
                                            VK_SHADER_STAGE_FRAGMENT_BIT, NULL};
    VkDescriptorSetLayoutCreateInfo set = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &binding};
    WEIR_TRY(
        weir_descriptors_create(&vulkan->device, &set, vulkan->desc.frames_in_flight, &pbr->descriptors, error));
    VkDescriptorSetLayout sets[2] = {weir_vulkan_set_layout(vulkan), pbr->descriptors.layout};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 2,
                                         .pSetLayouts = sets,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges =
                                             &(VkPushConstantRange){BOTH_STAGES, 0, sizeof(view_block)}};
    VK_TRY(vkCreatePipelineLayout, vulkan->device.handle, &layout, NULL, &pbr->layout);
    return WEIR_OK;
}

weir_status weir_pbr_create(weir_vulkan *vulkan, const weir_pbr_desc *desc, weir_pbr **created, weir_error *error) {
    weir_pbr *pbr = weir_alloc(&vulkan->heap, 1, sizeof *pbr);
    if (!pbr)
        return WEIR_OUT_OF_MEMORY(error);
    pbr->vulkan = vulkan;
    pbr->desc = *desc;
    weir_status status = start(pbr, error);
    if (status == WEIR_OK)
        *created = pbr;
    else
        weir_pbr_destroy(pbr);
    return status;
}

void weir_pbr_destroy(weir_pbr *pbr) {
    if (!pbr)
        return;
    const device *own = &pbr->vulkan->device;
    for (size_t i = 0; i < PIPELINES; i++)
        vkDestroyPipeline(own->handle, pbr->pipelines[i], NULL);
    for (size_t i = 0; i < SHADERS; i++)
        vkDestroyShaderModule(own->handle, pbr->shaders[i], NULL);
    for (size_t i = 0; i < MOST_FRAMES; i++)
        weir_resource_destroy(own, &pbr->materials[i]);
    vkDestroyPipelineLayout(own->handle, pbr->layout, NULL);
    weir_descriptors_destroy(own, &pbr->descriptors);
    weir_free(&pbr->vulkan->heap, pbr);
}

static weir_status create_pipeline(weir_pbr *pbr, uint32_t bits, weir_error *error) {
    static const VkSpecializationMapEntry entries[] = {{0, 0, 4}, {1, 4, 4}, {2, 8, 4}, {3, 12, 4}};
    static const VkDynamicState dynamic[] = {VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
    VkBool32 constants[] = {(bits & TEXTURED) != 0, (bits & LIT) != 0, (bits & BLENDED) != 0, (bits & DEBUG) != 0};
    VkPipelineShaderStageCreateInfo stages[] = {
        {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
         .stage = VK_SHADER_STAGE_VERTEX_BIT,
         .module = pbr->shaders[bits & DEPTH_ONLY ? DEPTH_SHADER : VERTEX_SHADER],
         .pName = "main"},
        {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
         .stage = VK_SHADER_STAGE_FRAGMENT_BIT,
         .module = pbr->shaders[bits & MASKED ? MASKED_SHADER : FRAGMENT_SHADER],
         .pName = "main",
         .pSpecializationInfo =
             &(VkSpecializationInfo){WEIR_COUNT(entries), entries, sizeof constants, constants}}};
    VkPipelineColorBlendAttachmentState blend = {(bits & BLENDED) != 0,
                                                 VK_BLEND_FACTOR_ONE,
                                                 VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
                                                 VK_BLEND_OP_ADD,
                                                 VK_BLEND_FACTOR_ONE,
                                                 VK_BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
                                                 VK_BLEND_OP_ADD,
                                                 bits & (DEPTH_ONLY | FEEDBACK_ONLY) ? 0 : 15};
    VkGraphicsPipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .stageCount = bits & DEPTH_ONLY ? 1 : 2,
        .pStages = stages,
        .pVertexInputState =
            &(VkPipelineVertexInputStateCreateInfo){.sType =
                                                        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO},
        .pInputAssemblyState =
            &(VkPipelineInputAssemblyStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
                .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState =
            &(VkPipelineViewportStateCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
                                                 .viewportCount = 1,
                                                 .scissorCount = 1},
        .pRasterizationState =
            &(VkPipelineRasterizationStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
                .cullMode = bits & TWO_SIDED ? VK_CULL_MODE_NONE : VK_CULL_MODE_BACK_BIT,
                .frontFace = bits & MIRRORED ? VK_FRONT_FACE_CLOCKWISE : VK_FRONT_FACE_COUNTER_CLOCKWISE,
                .depthBiasEnable = (bits & BIASED) != 0,
                .depthBiasConstantFactor = -4096,
                .depthBiasSlopeFactor = -2,
                .lineWidth = 1},
        .pMultisampleState =
            &(VkPipelineMultisampleStateCreateInfo){
                .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                .rasterizationSamples = WEIR_OR(pbr->desc.samples, VK_SAMPLE_COUNT_1_BIT)},
        .pDepthStencilState =
            &(VkPipelineDepthStencilStateCreateInfo){.sType =
                                                         VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
                                                     .depthTestEnable = VK_TRUE,
                                                     .depthWriteEnable = !(bits & BLENDED),
                                                     .depthCompareOp = VK_COMPARE_OP_GREATER_OR_EQUAL},
        .pColorBlendState = &(
            VkPipelineColorBlendStateCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
                                                 .attachmentCount = 1,
                                                 .pAttachments = &blend},
        .pDynamicState =
            &(VkPipelineDynamicStateCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO,
                                                .dynamicStateCount = WEIR_COUNT(dynamic),
                                                .pDynamicStates = dynamic},
        .layout = pbr->layout,
        .renderPass = pbr->desc.render_pass,
        .subpass = pbr->desc.subpass};
    VK_TRY(vkCreateGraphicsPipelines, pbr->vulkan->device.handle, VK_NULL_HANDLE, 1, &info, NULL,
           &pbr->pipelines[bits]);
    return WEIR_OK;
}

/* Maps that read one texture in one way, as occlusion and roughness often do, share a sample. */
static material_block describe_material(const weir_material *material, bool lit) {
    material_block block = {.metallic = material->metallic,
                            .roughness = material->roughness,
                            .normal_scale = material->normal_scale,
                            .occlusion_strength = material->occlusion_strength,
                            .alpha_cutoff = material->alpha_cutoff,
                            .transmission = material->transmission};
    memcpy(block.base_color, material->base_color, sizeof block.base_color);
    memcpy(block.emissive, material->emissive, sizeof block.emissive);
    for (int kind = 0; kind < (lit ? WEIR_MAP_COUNT : WEIR_MAP_BASE_COLOR + 1); kind++) {
        const weir_material_map *map = &material->maps[kind];
        if (!map->texture)
            continue;
        map_block own = {.handle = map->texture, .uses = map->uv_set << WEIR_MAP_COUNT};
        memcpy(own.to_u, map->transform[0], sizeof own.to_u);
        memcpy(own.to_v, map->transform[1], sizeof own.to_v);
        map_block *same = block.maps;
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): floats that differ only in their bits cost one
         * sample more */
        while (same < block.maps + block.map_count &&
               (memcmp(same, &own, offsetof(map_block, uses)) != 0 || same->uses >> WEIR_MAP_COUNT != map->uv_set))
            same++;
        if (same == block.maps + block.map_count)
            block.maps[block.map_count++] = own;
        same->uses |= 1u << kind;
    }
    return block;
}

static view_block describe_view(const weir_draw_list *list, const weir_lighting *lighting) {
    view_block block = {.weight = list->weight,
                        .texture_bias = list->texture_bias,
                        .shrink = list->shrink,
                        .debug = lighting->debug};
    memcpy(block.to_clip, list->to_clip, sizeof block.to_clip);
    vec3 up = vec3_length(VEC3(lighting->up)) > 0 ? vec3_unit(VEC3(lighting->up)) : (vec3){0, 1, 0};
    vec3 front = fabs(up.z) > 0.9 ? (vec3){0, -1, 0} : (vec3){0, 0, 1};
    vec3 sun = vec3_length(VEC3(lighting->sun)) > 0
                   ? VEC3(lighting->sun)
                   : vec3_step(vec3_step(up, front, 0.8), vec3_cross(up, front), -0.35);
    vec3_store_float(vec3_scale(VEC3(list->forward), -(double)list->orthographic), block.to_eye);
    vec3_store_float(up, block.up);
    vec3_store_float(vec3_unit(sun), block.sun);
    return block;
}

/* A frame's first call makes room for the materials of all its lists. A list drawn twice finds its own again. */
static weir_status find_material_room(weir_pbr *pbr, const weir_commands *commands, uint32_t list,
                                      VkDeviceSize *first, weir_error *error) {
    weir_vulkan *vulkan = pbr->vulkan;
    resource *buffer = &pbr->materials[vulkan->current];
    VkDeviceSize batches = 1;
    for (uint32_t i = 0; i < commands->list_count; i++) {
        *first = i == list ? batches * UPLOAD_ALIGNMENT : *first;
        batches += commands->lists[i].batch_count;
    }
    if (buffer->size >= batches * UPLOAD_ALIGNMENT)
        return WEIR_OK;
    WEIR_TRY(weir_buffer_fit(&vulkan->device, batches * UPLOAD_ALIGNMENT, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
                             buffer, error));
    weir_descriptor_write(&vulkan->device, pbr->descriptors.sets[vulkan->current], 0, 0,
                          VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC,
                          &(VkDescriptorBufferInfo){buffer->buffer, 0, sizeof(material_block)});
    return WEIR_OK;
}

static weir_status draw_pass(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_draw_list *list,
                             uint32_t number, bool depth_only, const weir_lighting *lighting, VkDeviceSize offset,
                             weir_error *error) {
    const weir_vulkan *vulkan = pbr->vulkan;
    const weir_material *bound_material = NULL;
    uint32_t bound_bits = PIPELINES, shading = 0;
    for (const weir_batch *batch = list->batches; batch < list->batches + list->batch_count; batch++) {
        const weir_material *material = batch->material;
        if (depth_only && material->alpha != WEIR_ALPHA_OPAQUE)
            break;
        if (!depth_only && material != bound_material) {
            bool lit = !lighting->unlit && !lighting->debug && !(material->flags & WEIR_MATERIAL_UNLIT);
            material_block block = describe_material(material, lit);
            memcpy(pbr->materials[vulkan->current].mapped + offset, &block, sizeof block);
            vkCmdBindDescriptorSets(command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, pbr->layout, 1, 1,
                                    &pbr->descriptors.sets[vulkan->current], 1, &(uint32_t){(uint32_t)offset});
            offset += UPLOAD_ALIGNMENT;
            bound_material = material;
            shading = (block.map_count ? TEXTURED : 0) |
                      (list->shrink      ? FEEDBACK_ONLY
                       : lit             ? LIT
                       : lighting->debug ? DEBUG
                                         : 0) |
                      (material->alpha == WEIR_ALPHA_BLEND  ? BLENDED
                       : material->alpha == WEIR_ALPHA_MASK ? MASKED
                                                            : 0);
        }
        uint32_t bits = (depth_only ? DEPTH_ONLY : shading) |
                        (material->flags & WEIR_MATERIAL_TWO_SIDED ? TWO_SIDED : 0) |
                        (material->flags & WEIR_MATERIAL_PREVIEW ? BIASED : 0) | (batch->mirrored ? MIRRORED : 0);
        if ((bits & (FEEDBACK_ONLY | TEXTURED)) == FEEDBACK_ONLY)
            continue;
        if (!pbr->pipelines[bits])
            WEIR_TRY(create_pipeline(pbr, bits, error));
        if (bits != bound_bits)
            vkCmdBindPipeline(command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, pbr->pipelines[bound_bits = bits]);
        weir_vulkan_draw(vulkan, command_buffer, number, batch);
    }
    return WEIR_OK;
}

static weir_status draw_list(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                             uint32_t number, const weir_lighting *lighting, weir_error *error) {
    const weir_draw_list *list = &commands->lists[number];
    if (!list->batch_count)
        return WEIR_OK;
    VkDeviceSize offset = 0;
    WEIR_TRY(find_material_room(pbr, commands, number, &offset, error));
    view_block view = describe_view(list, lighting);
    VkDescriptorSet set = weir_vulkan_set(pbr->vulkan);
    vkCmdBindDescriptorSets(command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, pbr->layout, 0, 1, &set, 0, NULL);
    vkCmdPushConstants(command_buffer, pbr->layout, BOTH_STAGES, 0, sizeof view, &view);
    /* Upside down, as Vulkan's Y points down. */
    vkCmdSetViewport(command_buffer, 0, 1,
                     &(VkViewport){0, (float)list->height, (float)list->width, -(float)list->height, 0, 1});
    vkCmdSetScissor(command_buffer, 0, 1, &(VkRect2D){.extent = {list->width, list->height}});
    WEIR_TRY(draw_pass(pbr, command_buffer, list, number, true, lighting, offset, error));
    WEIR_TRY(draw_pass(pbr, command_buffer, list, number, false, lighting, offset, error));
    if (list->shrink)
        vkCmdClearAttachments(command_buffer, 1, &(VkClearAttachment){.aspectMask = VK_IMAGE_ASPECT_DEPTH_BIT}, 1,
                              &(VkClearRect){.rect.extent = {list->width, list->height}, .layerCount = 1});
    return WEIR_OK;
}

weir_status weir_pbr_draw(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                          uint32_t list, const weir_lighting *lighting, weir_error *error) {
    if (list >= commands->list_count)
        return WEIR_FAIL(error, WEIR_INVALID, "the frame has no list %u", list);
    if (commands->lists[list].ahead)
        WEIR_TRY(draw_list(pbr, command_buffer, commands, commands->lists[list].ahead, lighting, error));
    return draw_list(pbr, command_buffer, commands, list, lighting, error);
}
