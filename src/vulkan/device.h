/* Thin wrappers over a Vulkan device: checked calls, buffers and images whose memory is counted, barriers and
 * descriptor sets. After a failure, destroy whatever was being created. */
#ifndef WEIR_VULKAN_DEVICE_H
#define WEIR_VULKAN_DEVICE_H

#include "base/heap.h"
#include "vulkan/calls.h"

enum { MOST_FRAMES_IN_FLIGHT = 8 };

/* For messages. */
#define DRAWING_NEEDS "Vulkan 1.1, fragmentStoresAndAtomics, multiDrawIndirect or drawIndirectFirstInstance"
#define ATLAS_NEEDS "the descriptor indexing and BC formats that atlases and decoding per sample need"

/* Shaders read slabs and page tables in 32-bit words. */
enum { WORD_BYTES = sizeof(uint32_t) };

typedef struct gpu_device {
    gpu_calls calls;
    VkDevice handle;
    weir_device_allocator allocator;
    VkPipelineCache pipeline_cache;
    bool shares_memory; /* with the host, as every device does but a discrete GPU */
    VkPhysicalDeviceMemoryProperties memory;
    VkPhysicalDeviceLimits limits;
    weir_vulkan_stats stats;
} gpu_device;

/* Decides a resource's memory type, whether it is mapped, and which of weir_vulkan_stats counts it. */
typedef enum memory_use {
    MEMORY_ATTACHMENT,    /* on the device, outside the budget */
    MEMORY_DEVICE,        /* on the device, within the budget */
    MEMORY_DEVICE_MAPPED, /* the same and mapped, on a device that shares the host's memory */
    MEMORY_UPLOAD,        /* mapped, for the host to write */
    MEMORY_READBACK       /* mapped and cached, for the host to read */
} memory_use;

/* A buffer or an image, with an allocation to itself. Zeroed, it is neither. */
typedef struct gpu_resource {
    VkBuffer buffer;
    VkBufferView texel_view;
    VkDeviceSize size; /* of the buffer */
    VkImage image;
    VkImageView view;
    VkImageView srgb_view; /* only an atlas has one */
    weir_device_memory memory;
    VkDeviceSize memory_bytes;
    uint8_t *mapped;
    uint64_t *counter; /* the statistic that includes `memory_bytes` */
} gpu_resource;

/* Turns a failed result into WEIR_DEVICE and a sentence. */
weir_status weir_vk_check(VkResult result, const char *call, weir_error *error);
/* Calls a Vulkan function, and returns on failure. A `gpu_calls *vk` and a `weir_error *error` must be in scope. */
#define VK_TRY(call, ...) WEIR_TRY(weir_vk_check(vk->call(__VA_ARGS__), "vk" #call, error))

/* Its `calls` are loaded already. */
void weir_vk_device_init(gpu_device *device, VkPhysicalDevice physical, VkDevice handle);
/* Of the heap that MEMORY_DEVICE comes from. */
VkDeviceSize weir_vk_heap_bytes(const gpu_device *device);

/* Declaring creates the object without memory, and sets `memory_bytes` to what allocating it would cost. An image
 * is 2D with one level and layer, so `info` needs only the format, extent, usage, and any flags or samples. */
weir_status weir_vk_buffer_declare(const gpu_device *device, VkDeviceSize size, VkBufferUsageFlags usage,
                                   gpu_resource *buffer, weir_error *error);
weir_status weir_vk_image_declare(const gpu_device *device, VkImageCreateInfo info, gpu_resource *image,
                                  weir_error *error);
weir_status weir_vk_resource_allocate(gpu_device *device, memory_use use, gpu_resource *resource,
                                      weir_error *error);
void weir_vk_resource_destroy(const gpu_device *device, gpu_resource *resource);

/* These declare and allocate. The image also gets its `view`. */
weir_status weir_vk_buffer_create(gpu_device *device, VkDeviceSize size, VkBufferUsageFlags usage, memory_use use,
                                  gpu_resource *buffer, weir_error *error);
weir_status weir_vk_image_create(gpu_device *device, VkImageCreateInfo info, memory_use use, gpu_resource *image,
                                 weir_error *error);
/* Replaces a buffer that is smaller than `size`, losing its content. */
weir_status weir_vk_buffer_reserve(gpu_device *device, VkDeviceSize size, VkBufferUsageFlags usage, memory_use use,
                                   gpu_resource *buffer, weir_error *error);

/* Shaders read a discrete GPU's copy of what the host writes each frame. Elsewhere there is none. */
static inline const gpu_resource *as_shaders_see(const gpu_resource *upload, const gpu_resource *copy) {
    return copy->buffer ? copy : upload;
}

/* A texel buffer view of a range, with one word a texel. */
weir_status weir_vk_word_view_create(const gpu_device *device, VkBuffer buffer, VkDeviceSize offset,
                                     VkDeviceSize size, VkBufferView *view, weir_error *error);
weir_status weir_vk_image_view_create(const gpu_device *device, VkImage image, VkFormat format,
                                      VkComponentMapping swizzle, VkImageView *view, weir_error *error);
/* Bilinear, and clamped to the edge. */
weir_status weir_vk_sampler_create(const gpu_device *device, float max_lod, VkSampler *sampler, weir_error *error);
weir_status weir_vk_framebuffer_create(const gpu_device *device, VkRenderPass pass, const VkImageView *views,
                                       uint32_t view_count, VkExtent2D extent, VkFramebuffer *framebuffer,
                                       weir_error *error);

static inline VkImageSubresourceRange whole_image(VkImageAspectFlags aspect) {
    return (VkImageSubresourceRange){.aspectMask = aspect, .levelCount = 1, .layerCount = 1};
}

static inline VkImageSubresourceLayers only_layer(VkImageAspectFlags aspect) {
    return (VkImageSubresourceLayers){.aspectMask = aspect, .layerCount = 1};
}

/* A global memory barrier. */
void weir_vk_barrier(const gpu_calls *vk, VkCommandBuffer command_buffer, VkPipelineStageFlags src_stages,
                     VkAccessFlags src_access, VkPipelineStageFlags dst_stages, VkAccessFlags dst_access);

/* One side of a layout transition: an image's layout, and how it is used while in that layout. */
typedef struct image_state {
    VkImageLayout layout;
    VkPipelineStageFlags stages;
    VkAccessFlags access;
} image_state;

/* Of a colour image. */
void weir_vk_transition(const gpu_calls *vk, VkCommandBuffer command_buffer, VkImage image, image_state from,
                        image_state to);

/* A set layout, and sets of it from a pool that holds nothing else. */
typedef struct descriptor_sets {
    VkDescriptorSetLayout layout;
    VkDescriptorPool pool;
    VkDescriptorSet sets[MOST_FRAMES_IN_FLIGHT];
} descriptor_sets;

weir_status weir_vk_descriptors_create(const gpu_device *device, const VkDescriptorSetLayoutCreateInfo *info,
                                       uint32_t set_count, descriptor_sets *descriptors, weir_error *error);
void weir_vk_descriptors_destroy(const gpu_device *device, const descriptor_sets *descriptors);

/* `content` is what the type takes: a VkDescriptorBufferInfo, a VkBufferView or a VkDescriptorImageInfo. */
void weir_vk_descriptor_write(const gpu_device *device, VkDescriptorSet set, uint32_t binding, uint32_t element,
                              VkDescriptorType type, const void *content);

#endif
