/* The engine's own Vulkan set-up: a device, one pass into a picture, and frames in flight. It knows nothing of
 * Weir. */
#ifndef ENGINE_RENDERER_H
#define ENGINE_RENDERER_H

#include <stdbool.h>
#include <vulkan/vulkan.h>

enum { WIDTH = 320, HEIGHT = 240, FRAMES_IN_FLIGHT = 2 };

typedef struct renderer {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkQueue queue;
    VkImage images[2]; /* colour and depth */
    VkImageView views[2];
    VkBuffer readback;
    VkDeviceMemory memory[3];
    VkRenderPass pass;
    VkFramebuffer framebuffer;
    VkCommandPool pool;
    VkCommandBuffer command_buffers[FRAMES_IN_FLIGHT];
    VkFence fences[FRAMES_IN_FLIGHT];
    VkPipelineLayout layout;
    VkPipeline pipelines[8];
    uint32_t pipeline_count;
    uint64_t frame, finished;
} renderer;

typedef struct spirv {
    const uint32_t *words;
    size_t bytes;
} spirv;

void renderer_find_device(renderer *r);
void renderer_start(renderer *r, const VkPhysicalDeviceFeatures2 *features);

/* Every pipeline has this set and these push constants. */
void renderer_set_layout(renderer *r, VkDescriptorSetLayout set, uint32_t push_bytes);

/* Nearer is greater. With no fragment shader it writes depth alone. */
VkPipeline renderer_pipeline(renderer *r, spirv vertex, spirv fragment);

/* Advances `frame`, and waits until `finished` is within FRAMES_IN_FLIGHT of it. */
VkCommandBuffer renderer_begin_frame(renderer *r);
void renderer_begin_pass(const renderer *r, VkCommandBuffer command_buffer);
void renderer_end_frame(const renderer *r, VkCommandBuffer command_buffer);

/* Waits for the device, and saves the last frame. */
void renderer_save(renderer *r, const char *path);
void renderer_destroy(const renderer *r);

#endif
