/* The state of weir_pbr, the ready-made forward renderer for glTF's materials, shared by its files:
 *   pbr.c          creation, and a pipeline for each combination of features
 *   pbr_draw.c     recording draw lists, for pictures and for shadows
 *   pbr_shadows.c  the depth target of a shadow pass, and the copies from there into slots */
#ifndef WEIR_VULKAN_PBR_H
#define WEIR_VULKAN_PBR_H

#include "shading/pbr_passes.h"
#include "vulkan/backend.h"

typedef enum pbr_shader {
    SHADER_DEPTH_VERTEX,
    SHADER_CLIP_VERTEX, /* these two are for the depth pre-pass of a view with clip planes */
    SHADER_CLIP_FRAGMENT,
    SHADER_VERTEX,
    SHADER_FRAGMENT,
    SHADER_MASKED_FRAGMENT,  /* may discard, and so has no early fragment tests */
    SHADER_CASTING_FRAGMENT, /* the same, with no colour output */
    SHADER_COUNT
} pbr_shader;

enum { PBR_CONSTANT_COUNT = 11 };

/* Set 0 is weir_vulkan's. Set 1 has these bindings. */
enum { BACKEND_SET, PBR_SET, SET_COUNT };
enum { BIND_MATERIAL, BIND_SHADOW_TABLE, BIND_CLIP_PLANES };

_Static_assert(sizeof(material_block) <= UPLOAD_ALIGNMENT, "materials lie one alignment apart");

static const VkShaderStageFlags VIEW_BLOCK_STAGES = VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_FRAGMENT_BIT;

/* Zeroed until the first shadow pass. */
typedef struct shadow_target {
    gpu_resource depth;
    VkRenderPass pass;
    VkFramebuffer framebuffer;
} shadow_target;

/* One frame's copy of weir_shadow_work's table, which shaders read four words at a time. */
typedef struct shadow_table {
    gpu_resource upload, copy; /* see as_shaders_see */
} shadow_table;

typedef struct keyed_pipeline {
    uint32_t key;
    VkPipeline handle;
} keyed_pipeline;

struct weir_pbr {
    weir_vulkan *vulkan;
    weir_pbr_desc desc;
    descriptor_sets descriptors; /* one for each frame in flight */
    VkPipelineLayout layout;
    VkShaderModule shaders[SHADER_COUNT];
    WEIR_ARRAY(keyed_pipeline) pipelines; /* the few that have been needed */
    gpu_resource materials[MOST_FRAMES_IN_FLIGHT];
    shadow_table shadow_tables[MOST_FRAMES_IN_FLIGHT];
    shadow_target shadow_target;
    uint64_t shadowed_frame; /* the last frame that had a shadow table */
    vec3 shadow_eye;         /* what that table's positions are measured from */
};

/* pbr.c */

/* Creates it if it is the first use of that key. */
weir_status weir_pbr_pipeline(weir_pbr *pbr, uint32_t key, VkPipeline *pipeline, weir_error *error);

/* pbr_shadows.c */

/* Begins the render pass for a list, creating the target if need be. */
weir_status weir_shadow_pass_begin(weir_vulkan *vulkan, shadow_target *target, VkCommandBuffer command_buffer,
                                   const weir_draw_list *list, weir_error *error);
/* Ends it, and copies its pages into their slots. */
void weir_shadow_pass_end(const weir_vulkan *vulkan, const shadow_target *target, VkCommandBuffer command_buffer,
                          const weir_shadow_pass *pass);
void weir_shadow_target_destroy(const gpu_device *device, shadow_target *target);

weir_status weir_shadow_table_create(gpu_device *device, shadow_table *table, weir_error *error);
void weir_shadow_table_write(const gpu_device *device, const shadow_table *table, VkCommandBuffer command_buffer,
                             const weir_shadow_work *work);

#endif
