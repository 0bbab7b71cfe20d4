/* Every buffer and image gets an allocation, the caller's or a dedicated one. There is no suballocator, since slabs
 * are few and large, and freeing one must really give its memory back. */
#include "vulkan/device.h"

static const char *describe_result(VkResult result) {
    switch (result) {
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        return "the device is out of memory";
    case VK_ERROR_OUT_OF_HOST_MEMORY:
        return "out of memory";
    case VK_ERROR_DEVICE_LOST:
        return "the device was lost";
    case VK_ERROR_INCOMPATIBLE_DRIVER:
        return "there is no Vulkan driver; Mesa's lavapipe needs no GPU";
    case VK_ERROR_LAYER_NOT_PRESENT:
        return "the validation layer is not installed";
    default:
        return "Vulkan failed";
    }
}

weir_status weir_vk_check(VkResult result, const char *call, weir_error *error) {
    if (result >= VK_SUCCESS)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_DEVICE, "%s (%s gave %d)", describe_result(result), call, result);
}

void weir_vk_device_init(gpu_device *device, VkPhysicalDevice physical, VkDevice handle) {
    const gpu_calls *vk = &device->calls;
    VkPhysicalDeviceProperties properties;
    vk->GetPhysicalDeviceProperties(physical, &properties);
    device->handle = handle;
    device->limits = properties.limits;
    device->shares_memory = properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    vk->GetPhysicalDeviceMemoryProperties(physical, &device->memory);
}

static VkMemoryRequirements requirements_of(const gpu_device *device, const gpu_resource *resource) {
    const gpu_calls *vk = &device->calls;
    VkMemoryRequirements requirements;
    if (resource->buffer)
        vk->GetBufferMemoryRequirements(device->handle, resource->buffer, &requirements);
    else
        vk->GetImageMemoryRequirements(device->handle, resource->image, &requirements);
    return requirements;
}

weir_status weir_vk_buffer_declare(const gpu_device *device, VkDeviceSize size, VkBufferUsageFlags usage,
                                   gpu_resource *buffer, weir_error *error) {
    const gpu_calls *vk = &device->calls;
    *buffer = (gpu_resource){.size = size};
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage};
    VK_TRY(CreateBuffer, device->handle, &info, NULL, &buffer->buffer);
    buffer->memory_bytes = requirements_of(device, buffer).size;
    return WEIR_OK;
}

weir_status weir_vk_image_declare(const gpu_device *device, VkImageCreateInfo info, gpu_resource *image,
                                  weir_error *error) {
    const gpu_calls *vk = &device->calls;
    *image = (gpu_resource){0};
    info.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO;
    info.imageType = VK_IMAGE_TYPE_2D;
    info.extent.depth = 1;
    info.mipLevels = 1;
    info.arrayLayers = 1;
    info.samples = WEIR_OR(info.samples, VK_SAMPLE_COUNT_1_BIT);
    VK_TRY(CreateImage, device->handle, &info, NULL, &image->image);
    image->memory_bytes = requirements_of(device, image).size;
    return WEIR_OK;
}

/* The first allowed type with these properties, or WEIR_NONE. Vulkan lists those with the fewest others first. */
static uint32_t find_memory_type(const gpu_device *device, uint32_t allowed_types,
                                 VkMemoryPropertyFlags properties) {
    for (uint32_t type = 0; type < device->memory.memoryTypeCount; type++)
        if ((allowed_types >> type & 1) &&
            (device->memory.memoryTypes[type].propertyFlags & properties) == properties)
            return type;
    return WEIR_NONE;
}

static bool is_mapped(memory_use use) {
    return use != MEMORY_ATTACHMENT && use != MEMORY_DEVICE;
}

static uint32_t choose_memory_type(const gpu_device *device, uint32_t allowed_types, memory_use use) {
    static const VkMemoryPropertyFlags preferred[] = {
        [MEMORY_ATTACHMENT] = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
        [MEMORY_DEVICE] = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
        [MEMORY_DEVICE_MAPPED] = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
        [MEMORY_UPLOAD] = 0,
        [MEMORY_READBACK] = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    };
    VkMemoryPropertyFlags required =
        is_mapped(use) ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT : 0;
    uint32_t type = find_memory_type(device, allowed_types, required | preferred[use]);
    if (type == WEIR_NONE)
        type = find_memory_type(device, allowed_types, required);
    /* Vulkan promises a mappable type for every buffer, so one is found. */
    return type == WEIR_NONE ? 0 : type;
}

static uint64_t *counter_for(gpu_device *device, memory_use use) {
    if (use == MEMORY_ATTACHMENT)
        return &device->stats.attachment_bytes;
    if (use == MEMORY_UPLOAD || use == MEMORY_READBACK)
        return &device->stats.host_bytes;
    return &device->stats.device_bytes;
}

VkDeviceSize weir_vk_heap_bytes(const gpu_device *device) {
    uint32_t type = choose_memory_type(device, UINT32_MAX, MEMORY_DEVICE);
    return device->memory.memoryHeaps[device->memory.memoryTypes[type].heapIndex].size;
}

static weir_status allocate_memory(const gpu_device *device, memory_use use, gpu_resource *resource,
                                   weir_error *error) {
    const gpu_calls *vk = &device->calls;
    const weir_device_allocator *allocator = &device->allocator;
    VkMemoryRequirements needs = requirements_of(device, resource);
    const uint32_t type = choose_memory_type(device, needs.memoryTypeBits, use);
    weir_device_memory *memory = &resource->memory, given = {0};
    if (allocator->allocate) {
        needs.memoryTypeBits = 1u << type;
        WEIR_TRY(weir_vk_check(allocator->allocate(allocator->user, &needs, is_mapped(use), &given),
                               "the allocator", error));
        *memory = given;
        return WEIR_OK;
    }
    VkMemoryAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type};
    VK_TRY(AllocateMemory, device->handle, &info, NULL, &given.memory);
    *memory = given;
    if (is_mapped(use))
        VK_TRY(MapMemory, device->handle, memory->memory, 0, VK_WHOLE_SIZE, 0, &memory->mapped);
    return WEIR_OK;
}

weir_status weir_vk_resource_allocate(gpu_device *device, memory_use use, gpu_resource *resource,
                                      weir_error *error) {
    const gpu_calls *vk = &device->calls;
    const weir_device_memory *memory = &resource->memory;
    WEIR_TRY(allocate_memory(device, use, resource, error));
    resource->mapped = is_mapped(use) ? memory->mapped : NULL;
    resource->counter = counter_for(device, use);
    *resource->counter += resource->memory_bytes;
    device->stats.peak_device_bytes = WEIR_MAX(device->stats.peak_device_bytes, device->stats.device_bytes);
    if (resource->buffer)
        VK_TRY(BindBufferMemory, device->handle, resource->buffer, memory->memory, memory->offset);
    else
        VK_TRY(BindImageMemory, device->handle, resource->image, memory->memory, memory->offset);
    return WEIR_OK;
}

void weir_vk_resource_destroy(const gpu_device *device, gpu_resource *resource) {
    const gpu_calls *vk = &device->calls;
    vk->DestroyBufferView(device->handle, resource->texel_view, NULL);
    vk->DestroyBuffer(device->handle, resource->buffer, NULL);
    vk->DestroyImageView(device->handle, resource->view, NULL);
    vk->DestroyImageView(device->handle, resource->srgb_view, NULL);
    vk->DestroyImage(device->handle, resource->image, NULL);
    if (!device->allocator.allocate)
        vk->FreeMemory(device->handle, resource->memory.memory, NULL);
    else if (resource->memory.memory)
        device->allocator.release(device->allocator.user, &resource->memory);
    if (resource->counter)
        *resource->counter -= resource->memory_bytes;
    *resource = (gpu_resource){0};
}

weir_status weir_vk_buffer_create(gpu_device *device, VkDeviceSize size, VkBufferUsageFlags usage, memory_use use,
                                  gpu_resource *buffer, weir_error *error) {
    WEIR_TRY(weir_vk_buffer_declare(device, size, usage, buffer, error));
    return weir_vk_resource_allocate(device, use, buffer, error);
}

weir_status weir_vk_image_create(gpu_device *device, VkImageCreateInfo info, memory_use use, gpu_resource *image,
                                 weir_error *error) {
    WEIR_TRY(weir_vk_image_declare(device, info, image, error));
    WEIR_TRY(weir_vk_resource_allocate(device, use, image, error));
    return weir_vk_image_view_create(device, image->image, info.format, (VkComponentMapping){0}, &image->view,
                                     error);
}

weir_status weir_vk_buffer_reserve(gpu_device *device, VkDeviceSize size, VkBufferUsageFlags usage, memory_use use,
                                   gpu_resource *buffer, weir_error *error) {
    if (buffer->size >= size)
        return WEIR_OK;
    weir_vk_resource_destroy(device, buffer);
    return weir_vk_buffer_create(device, size + size / 2, usage, use, buffer, error);
}

weir_status weir_vk_word_view_create(const gpu_device *device, VkBuffer buffer, VkDeviceSize offset,
                                     VkDeviceSize size, VkBufferView *view, weir_error *error) {
    const gpu_calls *vk = &device->calls;
    VkBufferViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                   .buffer = buffer,
                                   .format = VK_FORMAT_R32_UINT,
                                   .offset = offset,
                                   .range = size};
    VK_TRY(CreateBufferView, device->handle, &info, NULL, view);
    return WEIR_OK;
}

weir_status weir_vk_image_view_create(const gpu_device *device, VkImage image, VkFormat format,
                                      VkComponentMapping swizzle, VkImageView *view, weir_error *error) {
    const gpu_calls *vk = &device->calls;
    VkImageAspectFlags aspect =
        format == VK_FORMAT_D32_SFLOAT ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = image,
                                  .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                  .format = format,
                                  .components = swizzle,
                                  .subresourceRange = whole_image(aspect)};
    VK_TRY(CreateImageView, device->handle, &info, NULL, view);
    return WEIR_OK;
}

weir_status weir_vk_sampler_create(const gpu_device *device, float max_lod, VkSampler *sampler, weir_error *error) {
    const gpu_calls *vk = &device->calls;
    VkSamplerCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                .magFilter = VK_FILTER_LINEAR,
                                .minFilter = VK_FILTER_LINEAR,
                                .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                .addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                .maxLod = max_lod};
    VK_TRY(CreateSampler, device->handle, &info, NULL, sampler);
    return WEIR_OK;
}

weir_status weir_vk_framebuffer_create(const gpu_device *device, VkRenderPass pass, const VkImageView *views,
                                       uint32_t view_count, VkExtent2D extent, VkFramebuffer *framebuffer,
                                       weir_error *error) {
    const gpu_calls *vk = &device->calls;
    VkFramebufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                    .renderPass = pass,
                                    .attachmentCount = view_count,
                                    .pAttachments = views,
                                    .width = extent.width,
                                    .height = extent.height,
                                    .layers = 1};
    VK_TRY(CreateFramebuffer, device->handle, &info, NULL, framebuffer);
    return WEIR_OK;
}

void weir_vk_barrier(const gpu_calls *vk, VkCommandBuffer command_buffer, VkPipelineStageFlags src_stages,
                     VkAccessFlags src_access, VkPipelineStageFlags dst_stages, VkAccessFlags dst_access) {
    VkMemoryBarrier barrier = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = src_access, .dstAccessMask = dst_access};
    vk->CmdPipelineBarrier(command_buffer, src_stages, dst_stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

void weir_vk_transition(const gpu_calls *vk, VkCommandBuffer command_buffer, VkImage image, image_state from,
                        image_state to) {
    /* Earlier reads need only the execution dependency. */
    const VkAccessFlags reads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_MEMORY_READ_BIT;
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .srcAccessMask = from.access & ~reads,
                                    .dstAccessMask = to.access,
                                    .oldLayout = from.layout,
                                    .newLayout = to.layout,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = image,
                                    .subresourceRange = whole_image(VK_IMAGE_ASPECT_COLOR_BIT)};
    vk->CmdPipelineBarrier(command_buffer, from.stages, to.stages, 0, 0, NULL, 0, NULL, 1, &barrier);
}

weir_status weir_vk_descriptors_create(const gpu_device *device, const VkDescriptorSetLayoutCreateInfo *info,
                                       uint32_t set_count, descriptor_sets *descriptors, weir_error *error) {
    const gpu_calls *vk = &device->calls;
    VkDescriptorPoolSize sizes[16];
    assert(info->bindingCount <= WEIR_COUNT(sizes) && set_count <= WEIR_COUNT(descriptors->sets));
    for (uint32_t i = 0; i < info->bindingCount; i++)
        sizes[i] = (VkDescriptorPoolSize){info->pBindings[i].descriptorType,
                                          info->pBindings[i].descriptorCount * set_count};
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = set_count,
                                       .poolSizeCount = info->bindingCount,
                                       .pPoolSizes = sizes};
    VK_TRY(CreateDescriptorSetLayout, device->handle, info, NULL, &descriptors->layout);
    VK_TRY(CreateDescriptorPool, device->handle, &pool, NULL, &descriptors->pool);
    VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorPool = descriptors->pool,
                                       .descriptorSetCount = 1,
                                       .pSetLayouts = &descriptors->layout};
    for (uint32_t i = 0; i < set_count; i++)
        VK_TRY(AllocateDescriptorSets, device->handle, &set, &descriptors->sets[i]);
    return WEIR_OK;
}

void weir_vk_descriptors_destroy(const gpu_device *device, const descriptor_sets *descriptors) {
    const gpu_calls *vk = &device->calls;
    vk->DestroyDescriptorPool(device->handle, descriptors->pool, NULL);
    vk->DestroyDescriptorSetLayout(device->handle, descriptors->layout, NULL);
}

void weir_vk_descriptor_write(const gpu_device *device, VkDescriptorSet set, uint32_t binding, uint32_t element,
                              VkDescriptorType type, const void *content) {
    const gpu_calls *vk = &device->calls;
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = set,
                                  .dstBinding = binding,
                                  .dstArrayElement = element,
                                  .descriptorCount = 1,
                                  .descriptorType = type};
    if (type == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER)
        write.pTexelBufferView = content;
    else if (type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER || type == VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE)
        write.pImageInfo = content;
    else
        write.pBufferInfo = content;
    vk->UpdateDescriptorSets(device->handle, 1, &write, 0, NULL);
}
