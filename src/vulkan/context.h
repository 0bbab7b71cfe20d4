/* A Vulkan instance and device with one graphics queue, for programs that have none. */
#ifndef WEIR_VULKAN_CONTEXT_H
#define WEIR_VULKAN_CONTEXT_H

#include "vulkan/device.h"

#include <weir/headless.h>

/* Must not move once created, as the messenger points at `validation`. */
typedef struct gpu_context {
    weir_log validation;
    PFN_vkGetInstanceProcAddr loader;
    VkInstance instance;
    VkDebugUtilsMessengerEXT messenger;
    VkSurfaceKHR surface; /* if there is a window */
    VkPhysicalDevice physical;
    VkPhysicalDeviceProperties properties;
    weir_fetch fetch;
    gpu_device device;
    VkQueue queue;
    uint32_t queue_family;
} gpu_context;

/* Destroy it whatever the outcome. */
weir_status weir_context_create(const weir_headless_desc *desc, gpu_context *context, weir_error *error);
void weir_context_destroy(const gpu_context *context);

#endif
