/* Which features the back end needs of a device, and whether one has them. */
#include "vulkan/calls.h"

static bool has_atlas_features(const gpu_calls *vk, VkPhysicalDevice physical_device) {
    VkPhysicalDeviceVulkan12Features features12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceFeatures2 features = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                          .pNext = &features12};
    vk->GetPhysicalDeviceFeatures2(physical_device, &features);
    return features.features.textureCompressionBC && features12.runtimeDescriptorArray &&
           features12.descriptorBindingPartiallyBound && features12.shaderSampledImageArrayNonUniformIndexing &&
           features12.shaderUniformTexelBufferArrayDynamicIndexing &&
           features12.shaderUniformTexelBufferArrayNonUniformIndexing;
}

weir_vulkan_support weir_vulkan_probe(const weir_vulkan_desc *desc) {
    weir_vulkan_support support = {.best_fetch = WEIR_FETCH_BUFFER};
    gpu_calls vk;
    weir_vk_calls_load(&vk, desc->loader, desc->instance);
    if (!vk.GetPhysicalDeviceProperties)
        return support;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceFeatures features;
    vk.GetPhysicalDeviceProperties(desc->physical_device, &properties);
    vk.GetPhysicalDeviceFeatures(desc->physical_device, &features);
    support.can_draw = properties.apiVersion >= VK_API_VERSION_1_1 && features.fragmentStoresAndAtomics &&
                       features.multiDrawIndirect && features.drawIndirectFirstInstance;
    support.has_atlases = support.can_draw && properties.apiVersion >= VK_API_VERSION_1_2 &&
                          vk.GetPhysicalDeviceFeatures2 && has_atlas_features(&vk, desc->physical_device);
    if (support.has_atlases && properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
        support.best_fetch = WEIR_FETCH_ATLAS;
    return support;
}

bool weir_vulkan_has_atlases(VkPhysicalDevice physical_device) {
    return weir_vulkan_probe(&(weir_vulkan_desc){.physical_device = physical_device}).has_atlases;
}

weir_fetch weir_vulkan_best_fetch(VkPhysicalDevice physical_device) {
    return weir_vulkan_probe(&(weir_vulkan_desc){.physical_device = physical_device}).best_fetch;
}

void weir_vulkan_require(weir_fetch fetch, VkPhysicalDeviceFeatures *features,
                         VkPhysicalDeviceVulkan12Features *features12) {
    features->fragmentStoresAndAtomics = VK_TRUE; /* for feedback */
    features->multiDrawIndirect = VK_TRUE;
    features->drawIndirectFirstInstance = VK_TRUE; /* a draw's instances are items */
    if (fetch != WEIR_FETCH_ATLAS)
        return;
    features->textureCompressionBC = VK_TRUE;
    features12->runtimeDescriptorArray = VK_TRUE;
    features12->descriptorBindingPartiallyBound = VK_TRUE;
    features12->shaderSampledImageArrayNonUniformIndexing = VK_TRUE;
    features12->shaderUniformTexelBufferArrayDynamicIndexing = VK_TRUE;
    features12->shaderUniformTexelBufferArrayNonUniformIndexing = VK_TRUE;
}
