#include "vulkan/device.h"

weir_status weir_vk_check(VkResult result, const char *call, weir_error *error) {
    if (result >= VK_SUCCESS)
        return WEIR_OK;
    const char *cause = result == VK_ERROR_OUT_OF_DEVICE_MEMORY ? "the device is out of memory"
                        : result == VK_ERROR_OUT_OF_HOST_MEMORY ? "out of memory"
                        : result == VK_ERROR_DEVICE_LOST        ? "the device was lost"
                        : result == VK_ERROR_INCOMPATIBLE_DRIVER
                            ? "there is no Vulkan driver; Mesa's lavapipe needs no GPU"
                        : result == VK_ERROR_LAYER_NOT_PRESENT ? "the validation layer is not installed"
                                                               : "Vulkan failed";
    return WEIR_FAIL(error, WEIR_DEVICE, "%s (%s gave %d)", cause, call, result);
}

void weir_device_init(device *own, VkPhysicalDevice physical, VkDevice handle) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(physical, &properties);
    *own = (device){.handle = handle, .limits = properties.limits};
    vkGetPhysicalDeviceMemoryProperties(physical, &own->memory);
}

static VkMemoryRequirements requirements_of(const device *own, const resource *declared) {
    VkMemoryRequirements requirements;
    if (declared->buffer)
        vkGetBufferMemoryRequirements(own->handle, declared->buffer, &requirements);
    else
        vkGetImageMemoryRequirements(own->handle, declared->image, &requirements);
    return requirements;
}

weir_status weir_buffer_declare(const device *own, VkDeviceSize size, VkBufferUsageFlags usage, resource *buffer,
                                weir_error *error) {
    *buffer = (resource){.size = size};
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage};
    VK_TRY(vkCreateBuffer, own->handle, &info, NULL, &buffer->buffer);
    buffer->allocated = requirements_of(own, buffer).size;
    return WEIR_OK;
}

weir_status weir_image_declare(const device *own, VkImageCreateInfo info, resource *image, weir_error *error) {
    *image = (resource){0};
    info.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO;
    info.imageType = VK_IMAGE_TYPE_2D;
    info.extent.depth = info.mipLevels = info.arrayLayers = 1;
    info.samples = WEIR_OR(info.samples, VK_SAMPLE_COUNT_1_BIT);
    VK_TRY(vkCreateImage, own->handle, &info, NULL, &image->image);
    image->allocated = requirements_of(own, image).size;
    return WEIR_OK;
}

/* Vulkan lists the types with the fewest extra properties first. */
static uint32_t find_type(const device *own, uint32_t allowed, VkMemoryPropertyFlags needed,
                          VkMemoryPropertyFlags liked) {
    for (int strict = 1; strict >= 0; strict--) {
        VkMemoryPropertyFlags flags = needed | (strict ? liked : 0);
        for (uint32_t type = 0; type < own->memory.memoryTypeCount; type++)
            if (allowed >> type & 1 && (own->memory.memoryTypes[type].propertyFlags & flags) == flags)
                return type;
    }
    return 0;
}

weir_status weir_resource_allocate(device *own, memory_use use, resource *declared, weir_error *error) {
    VkMemoryPropertyFlags needed =
        use <= ON_DEVICE ? 0 : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkMemoryPropertyFlags liked = use <= ON_SHARED_DEVICE ? VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
                                  : use == FOR_READING    ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT
                                                          : 0;
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .allocationSize = declared->allocated,
                                 .memoryTypeIndex =
                                     find_type(own, requirements_of(own, declared).memoryTypeBits, needed, liked)};
    VK_TRY(vkAllocateMemory, own->handle, &info, NULL, &declared->memory);
    declared->count = use == AS_ATTACHMENT      ? &own->stats.attachment_bytes
                      : use <= ON_SHARED_DEVICE ? &own->stats.device_bytes
                                                : &own->stats.host_bytes;
    *declared->count += info.allocationSize;
    own->stats.peak_device_bytes = WEIR_MAX(own->stats.peak_device_bytes, own->stats.device_bytes);
    if (declared->buffer)
        VK_TRY(vkBindBufferMemory, own->handle, declared->buffer, declared->memory, 0);
    else
        VK_TRY(vkBindImageMemory, own->handle, declared->image, declared->memory, 0);
    if (use > ON_DEVICE)
        VK_TRY(vkMapMemory, own->handle, declared->memory, 0, VK_WHOLE_SIZE, 0, (void **)&declared->mapped);
    return WEIR_OK;
}

void weir_resource_destroy(const device *own, resource *destroyed) {
    vkDestroyBufferView(own->handle, destroyed->words, NULL);
    vkDestroyBuffer(own->handle, destroyed->buffer, NULL);
    for (size_t i = 0; i < WEIR_COUNT(destroyed->views); i++)
        vkDestroyImageView(own->handle, destroyed->views[i], NULL);
    vkDestroyImage(own->handle, destroyed->image, NULL);
    vkFreeMemory(own->handle, destroyed->memory, NULL);
    if (destroyed->count)
        *destroyed->count -= destroyed->allocated;
    *destroyed = (resource){0};
}

weir_status weir_buffer_create(device *own, VkDeviceSize size, VkBufferUsageFlags usage, memory_use use,
                               resource *buffer, weir_error *error) {
    WEIR_TRY(weir_buffer_declare(own, size, usage, buffer, error));
    return weir_resource_allocate(own, use, buffer, error);
}

weir_status weir_buffer_fit(device *own, VkDeviceSize size, VkBufferUsageFlags usage, resource *buffer,
                            weir_error *error) {
    if (buffer->size >= size)
        return WEIR_OK;
    weir_resource_destroy(own, buffer);
    return weir_buffer_create(own, size + size / 2, usage, FOR_UPLOAD, buffer, error);
}

weir_status weir_words_view(const device *own, VkBuffer buffer, VkDeviceSize offset, VkDeviceSize size,
                            VkBufferView *view, weir_error *error) {
    VkBufferViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                   .buffer = buffer,
                                   .format = VK_FORMAT_R32_UINT,
                                   .offset = offset,
                                   .range = size};
    VK_TRY(vkCreateBufferView, own->handle, &info, NULL, view);
    return WEIR_OK;
}

weir_status weir_image_view(const device *own, VkImage image, VkFormat format, VkImageView *view,
                            weir_error *error) {
    VkImageAspectFlags aspect =
        format == VK_FORMAT_D32_SFLOAT ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = image,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = format,
                                  .subresourceRange = {aspect, 0, 1, 0, 1}};
    VK_TRY(vkCreateImageView, own->handle, &info, NULL, view);
    return WEIR_OK;
}

void weir_barrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkAccessFlags written,
                  VkPipelineStageFlags to, VkAccessFlags used) {
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = written, .dstAccessMask = used};
    vkCmdPipelineBarrier(commands, from, to, 0, 1, &barrier, 0, NULL, 0, NULL);
}

weir_status weir_descriptors_create(const device *own, const VkDescriptorSetLayoutCreateInfo *info, uint32_t count,
                                    descriptors *created, weir_error *error) {
    VkDescriptorPoolSize sizes[16];
    assert(info->bindingCount <= WEIR_COUNT(sizes) && count <= WEIR_COUNT(created->sets));
    for (uint32_t i = 0; i < info->bindingCount; i++)
        sizes[i] =
            (VkDescriptorPoolSize){info->pBindings[i].descriptorType, info->pBindings[i].descriptorCount * count};
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = count,
                                       .poolSizeCount = info->bindingCount,
                                       .pPoolSizes = sizes};
    VK_TRY(vkCreateDescriptorSetLayout, own->handle, info, NULL, &created->layout);
    VK_TRY(vkCreateDescriptorPool, own->handle, &pool, NULL, &created->pool);
    VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorPool = created->pool,
                                       .descriptorSetCount = 1,
                                       .pSetLayouts = &created->layout};
    for (uint32_t i = 0; i < count; i++)
        VK_TRY(vkAllocateDescriptorSets, own->handle, &set, &created->sets[i]);
    return WEIR_OK;
}

void weir_descriptors_destroy(const device *own, const descriptors *destroyed) {
    vkDestroyDescriptorPool(own->handle, destroyed->pool, NULL);
    vkDestroyDescriptorSetLayout(own->handle, destroyed->layout, NULL);
}

void weir_descriptor_write(const device *own, VkDescriptorSet set, uint32_t binding, uint32_t element,
                           VkDescriptorType type, const void *content) {
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = set,
                                  .dstBinding = binding,
                                  .dstArrayElement = element,
                                  .descriptorCount = 1,
                                  .descriptorType = type};
    if (type == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER)
        write.pTexelBufferView = content;
    else if (type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER)
        write.pImageInfo = content;
    else
        write.pBufferInfo = content;
    vkUpdateDescriptorSets(own->handle, 1, &write, 0, NULL);
}
