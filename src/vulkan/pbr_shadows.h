/* Where weir_pbr draws a shadow pass, and the copies from there into slots. */
#ifndef WEIR_VULKAN_PBR_SHADOWS_H
#define WEIR_VULKAN_PBR_SHADOWS_H

#include "vulkan/backend.h"

/* Zeroed until the first pass. */
typedef struct shadow_target {
    resource depth;
    VkRenderPass pass;
    VkFramebuffer framebuffer;
} shadow_target;

void weir_shadow_target_destroy(const device *own, shadow_target *target);

weir_status weir_shadow_pass_begin(weir_vulkan *vulkan, shadow_target *target, VkCommandBuffer command_buffer,
                                   const weir_draw_list *list, weir_error *error);
void weir_shadow_pass_end(const weir_vulkan *vulkan, const shadow_target *target, VkCommandBuffer command_buffer,
                          const weir_shadow_pass *pass);

/* One frame's copy of weir_shadow_work's table, which shaders read four words at a time. */
weir_status weir_shadow_table_create(device *own, resource *table, weir_error *error);

#endif
