/* The state of weir_pbr, the ready-made forward renderer for glTF's materials, shared by its files:
 *   pbr.c          creation, and a pipeline for each combination of features
 *   pbr_draw.c     recording draw lists, for pictures and for shadows
 *   pbr_shadows.c  the depth target of a shadow pass, and the copies from there into slots */
#ifndef WEIR_VULKAN_PBR_H
#define WEIR_VULKAN_PBR_H

#include "base/material.h"
#include "base/vector.h"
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

/* A pipeline's key is a set of these. */
enum {
    /* pbr.frag's specialisation constants: bit N is constant_id N. */
    PIPELINE_TEXTURED = 1 << 0,
    PIPELINE_LIT = 1 << 1,
    PIPELINE_BLENDED = 1 << 2,
    PIPELINE_DEBUG = 1 << 3,
    PIPELINE_SHADOWED = 1 << 4,
    PIPELINE_CLIPPED = 1 << 5,
    PIPELINE_TINTING = 1 << 6,     /* multiplies what is behind glass by its colour */
    PIPELINE_SOLID = 1 << 7,       /* with MASKED, writes only the depth of what stops most of the light */
    PIPELINE_BACKING = 1 << 8,     /* with TINTING, shows that colour where the picture is still transparent */
    PIPELINE_IMAGE = 1 << 9,       /* samples with weir_sample_image */
    PIPELINE_ANY_FORMAT = 1 << 10, /* a buffer has slots that are not RGBA8 */

    PIPELINE_MASKED = 1 << 11, /* alpha-tested */
    PIPELINE_TWO_SIDED = 1 << 12,
    PIPELINE_MIRRORED = 1 << 13,      /* front faces wind clockwise */
    PIPELINE_BIASED = 1 << 14,        /* pushed away from the eye, so that real geometry hides a preview */
    PIPELINE_DEPTH_ONLY = 1 << 15,    /* no fragment shader, unless it is clipped */
    PIPELINE_FEEDBACK_ONLY = 1 << 16, /* samples textures, and writes no colour */
    PIPELINE_CASTING = 1 << 17,       /* draws into the shadow target */
};

enum { PBR_CONSTANT_COUNT = 11 };

/* Set 0 is weir_vulkan's. Set 1 has these bindings. */
enum { BACKEND_SET, PBR_SET, SET_COUNT };
enum { BIND_MATERIAL, BIND_SHADOW_TABLE, BIND_CLIP_PLANES };

/* The next four mirror the blocks of pbr.glsl, which explains their fields. */

typedef struct map_block {
    float to_u[3];
    uint32_t handle;
    float to_v[3];
    uint32_t uses;
} map_block;

typedef struct material_block {
    float base_color[4];
    float emissive[3];
    float metallic, roughness, normal_scale, occlusion_strength, alpha_cutoff, transmission;
    uint32_t map_count;
    uint32_t coverage;
    uint32_t absorption;
    map_block maps[WEIR_ALL_MAPS];
} material_block;

typedef struct clip_block {
    float planes[WEIR_MAX_CLIP_PLANES][4];
} clip_block;

typedef struct view_block {
    float to_clip[16];
    float to_eye[3];
    float weight;
    float up[3];
    float texture_bias;
    float sun[3];
    uint32_t shrink;
    float from_shadow_eye[3];
    uint32_t debug;
} view_block;

_Static_assert(sizeof(material_block) <= UPLOAD_ALIGNMENT, "materials lie one alignment apart");

static const VkShaderStageFlags VIEW_BLOCK_STAGES = VK_SHADER_STAGE_VERTEX_BIT | VK_SHADER_STAGE_FRAGMENT_BIT;

/* Zeroed until the first shadow pass. */
typedef struct shadow_target {
    gpu_resource depth;
    VkRenderPass pass;
    VkFramebuffer framebuffer;
} shadow_target;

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
    gpu_resource shadow_tables[MOST_FRAMES_IN_FLIGHT];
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

/* Room for one frame's copy of weir_shadow_work's table, which shaders read four words at a time. */
weir_status weir_shadow_table_create(gpu_device *device, gpu_resource *table, weir_error *error);

#endif
