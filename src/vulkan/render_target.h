/* The offscreen colour and depth images that weir_headless draws into, with their render pass. */
#ifndef WEIR_VULKAN_RENDER_TARGET_H
#define WEIR_VULKAN_RENDER_TARGET_H

#include "vulkan/device.h"

/* With several samples, drawing goes to the multisampled attachment and is resolved into the picture. */
enum { ATTACHMENT_PICTURE, ATTACHMENT_DEPTH, ATTACHMENT_MULTISAMPLED, MOST_ATTACHMENTS };

/* After the pass, the picture is sRGB with premultiplied alpha, in VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL. */
typedef struct render_target {
    VkExtent2D extent;
    VkSampleCountFlagBits samples;
    VkRenderPass pass;
    gpu_resource attachments[MOST_ATTACHMENTS];
    VkFramebuffer framebuffer;
} render_target;

/* Destroy it whatever the outcome. Destroying a zeroed one does nothing. */
weir_status weir_render_target_create(gpu_device *device, VkExtent2D extent, VkSampleCountFlagBits samples,
                                      render_target *target, weir_error *error);
void weir_render_target_destroy(const gpu_device *device, render_target *target);

/* Replaces the images, with the device idle. The render pass stays, and so do pipelines built for it. */
weir_status weir_render_target_resize(gpu_device *device, VkExtent2D extent, render_target *target,
                                      weir_error *error);

/* Begins the render pass, clearing colour to transparent and depth to 0. */
void weir_render_target_begin(const gpu_calls *vk, const render_target *target, VkCommandBuffer command_buffer);

#endif
