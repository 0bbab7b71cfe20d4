/* A Vulkan instance and device of Weir's own, for programs that have none. */
#ifndef WEIR_VULKAN_CONTEXT_H
#define WEIR_VULKAN_CONTEXT_H

#include "vulkan/device.h"

#include <weir/headless.h>

/* Must not move once created. */
typedef struct context {
    weir_log validation;
    VkInstance instance;
    VkDebugUtilsMessengerEXT messenger;
    VkSurfaceKHR surface; /* if there is a window */
    VkPhysicalDevice physical;
    VkPhysicalDeviceProperties properties;
    weir_fetch fetch;
    device device;
    VkQueue queue;
    uint32_t family;
} context;

/* Destroy it whatever the outcome. */
weir_status weir_context_create(weir_fetch_choice fetch, weir_log validation, const weir_window *window,
                                context *created, weir_error *error);
void weir_context_destroy(const context *destroyed);

#endif
