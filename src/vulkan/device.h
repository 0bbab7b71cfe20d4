/* Buffers and images, each with an allocation of its own that is counted. */
#ifndef WEIR_VULKAN_DEVICE_H
#define WEIR_VULKAN_DEVICE_H

#include "base/heap.h"

#include <weir/vulkan.h>

typedef struct device {
    VkDevice handle;
    VkPhysicalDeviceMemoryProperties memory;
    VkPhysicalDeviceLimits limits;
    weir_vulkan_stats stats;
} device;

enum { MOST_FRAMES = 8 }; /* in flight */

typedef enum memory_use { AS_ATTACHMENT, ON_DEVICE, ON_SHARED_DEVICE, FOR_UPLOAD, FOR_READING } memory_use;

/* A buffer or an image. Zeroed, it is neither. */
typedef struct resource {
    VkBuffer buffer;
    VkBufferView words;
    VkImage image;
    VkImageView views[2];
    VkDeviceMemory memory;
    VkDeviceSize size, allocated;
    uint8_t *mapped;
    uint64_t *count; /* the statistic that it is counted in */
} resource;

weir_status weir_vk_check(VkResult result, const char *call, weir_error *error);
#define VK_TRY(call, ...) WEIR_TRY(weir_vk_check(call(__VA_ARGS__), #call, error))

void weir_device_init(device *own, VkPhysicalDevice physical, VkDevice handle);

/* These make the object, and set `allocated` to what it will cost. */
weir_status weir_buffer_declare(const device *own, VkDeviceSize size, VkBufferUsageFlags usage, resource *buffer,
                                weir_error *error);
weir_status weir_image_declare(const device *own, VkImageCreateInfo info, resource *image, weir_error *error);
weir_status weir_resource_allocate(device *own, memory_use use, resource *declared, weir_error *error);
void weir_resource_destroy(const device *own, resource *destroyed);

weir_status weir_buffer_create(device *own, VkDeviceSize size, VkBufferUsageFlags usage, memory_use use,
                               resource *buffer, weir_error *error);
/* Replaces an upload buffer that is smaller than `size`, losing its content. */
weir_status weir_buffer_fit(device *own, VkDeviceSize size, VkBufferUsageFlags usage, resource *buffer,
                            weir_error *error);
weir_status weir_words_view(const device *own, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
                            VkBufferView *view, weir_error *error);
weir_status weir_image_view(const device *own, VkImage image, VkFormat format, VkImageView *view,
                            weir_error *error);

void weir_barrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkAccessFlags written,
                  VkPipelineStageFlags to, VkAccessFlags used);

/* A set layout whose bindings are numbered in order, and `count` sets of it from a pool of their own. */
typedef struct descriptors {
    VkDescriptorSetLayout layout;
    VkDescriptorPool pool;
    VkDescriptorSet sets[MOST_FRAMES];
} descriptors;

weir_status weir_descriptors_create(const device *own, const VkDescriptorSetLayoutCreateInfo *info, uint32_t count,
                                    descriptors *created, weir_error *error);
void weir_descriptors_destroy(const device *own, const descriptors *destroyed);

/* `content` is what the type takes: a VkDescriptorBufferInfo, a VkBufferView or a VkDescriptorImageInfo. */
void weir_descriptor_write(const device *own, VkDescriptorSet set, uint32_t binding, uint32_t element,
                           VkDescriptorType type, const void *content);

#endif
