#include "vulkan/context.h"

static VKAPI_ATTR VkBool32 VKAPI_CALL pass_on(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                              VkDebugUtilsMessageTypeFlagsEXT types,
                                              const VkDebugUtilsMessengerCallbackDataEXT *data, void *user) {
    (void)severity, (void)types;
    const weir_log *log = user;
    log->write(log->user, data->pMessage);
    return VK_FALSE;
}

static weir_status create_instance(context *own, const weir_window *window, weir_error *error) {
    static const char *const layer = "VK_LAYER_KHRONOS_validation";
    enum { FOR_VALIDATION = 2, FOR_WINDOW = 8 };
    const char *extensions[FOR_VALIDATION + FOR_WINDOW] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                                           VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    if (window->extension_count > FOR_WINDOW)
        return WEIR_FAIL(error, WEIR_INVALID, "a window may need up to %d extensions", FOR_WINDOW);
    static const VkValidationFeatureEnableEXT synchronisation =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    VkValidationFeaturesEXT checks = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                      .enabledValidationFeatureCount = 1,
                                      .pEnabledValidationFeatures = &synchronisation};
    VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Weir", .apiVersion = VK_API_VERSION_1_2};
    bool validate = own->validation.write != NULL;
    uint32_t count = validate ? FOR_VALIDATION : 0;
    for (uint32_t i = 0; i < window->extension_count; i++)
        extensions[count++] = window->extensions[i];
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pNext = validate ? &checks : NULL,
                                 .pApplicationInfo = &application,
                                 .enabledLayerCount = validate,
                                 .ppEnabledLayerNames = &layer,
                                 .enabledExtensionCount = count,
                                 .ppEnabledExtensionNames = extensions};
    VK_TRY(vkCreateInstance, &info, NULL, &own->instance);
    if (window->create_surface)
        VK_TRY(window->create_surface, window->user, own->instance, &own->surface);
    if (!validate)
        return WEIR_OK;
    VkDebugUtilsMessengerCreateInfoEXT messenger = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType =
            VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = pass_on,
        .pUserData = &own->validation};
    PFN_vkCreateDebugUtilsMessengerEXT create_messenger =
        (PFN_vkCreateDebugUtilsMessengerEXT)vkGetInstanceProcAddr(own->instance, "vkCreateDebugUtilsMessengerEXT");
    VK_TRY(create_messenger, own->instance, &messenger, NULL, &own->messenger);
    return WEIR_OK;
}

static uint32_t graphics_family(VkPhysicalDevice physical, VkSurfaceKHR surface) {
    VkQueueFamilyProperties families[16];
    uint32_t count = WEIR_COUNT(families);
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        VkBool32 presents = !surface;
        if (surface)
            vkGetPhysicalDeviceSurfaceSupportKHR(physical, i, surface, &presents);
        if (presents && families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT)
            return i;
    }
    return WEIR_NONE;
}

static weir_status choose_device(context *own, weir_fetch_choice fetch, weir_error *error) {
    VkPhysicalDevice devices[16];
    uint32_t count = WEIR_COUNT(devices);
    VK_TRY(vkEnumeratePhysicalDevices, own->instance, &count, devices);
    int best = 0;
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        vkGetPhysicalDeviceProperties(devices[i], &properties);
        VkPhysicalDeviceType type = properties.deviceType;
        int rank = type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 3 : type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 1 : 2;
        if (rank > best && properties.apiVersion >= VK_API_VERSION_1_1 &&
            graphics_family(devices[i], own->surface) != WEIR_NONE &&
            (fetch != WEIR_CHOOSE_ATLAS || weir_vulkan_has_atlases(devices[i]))) {
            best = rank;
            own->physical = devices[i];
            own->properties = properties;
        }
    }
    if (!best && count && fetch == WEIR_CHOOSE_ATLAS)
        return WEIR_FAIL(
            error, WEIR_UNSUPPORTED,
            "no device here has the descriptor indexing and BC formats that atlases and decoding per sample need");
    if (!best)
        return WEIR_FAIL(error, WEIR_DEVICE,
                         "there is no Vulkan 1.1 device that can draw%s; Mesa's lavapipe needs no GPU",
                         own->surface ? " in this window" : "");
    own->fetch = fetch == WEIR_CHOOSE_BEST    ? weir_vulkan_best_fetch(own->physical)
                 : fetch == WEIR_CHOOSE_ATLAS ? WEIR_FETCH_ATLAS
                                              : WEIR_FETCH_BUFFER;
    own->family = graphics_family(own->physical, own->surface);
    return WEIR_OK;
}

weir_status weir_context_create(weir_fetch_choice fetch, weir_log validation, const weir_window *window,
                                context *own, weir_error *error) {
    *own = (context){.validation = validation};
    WEIR_TRY(create_instance(own, window, error));
    WEIR_TRY(choose_device(own, fetch, error));
    VkPhysicalDeviceFeatures features = {0};
    VkPhysicalDeviceVulkan12Features features12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    weir_vulkan_require(own->fetch, &features, &features12);
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = own->family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = own->fetch == WEIR_FETCH_ATLAS ? &features12 : NULL,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = own->surface != VK_NULL_HANDLE,
                               .ppEnabledExtensionNames = &(const char *){VK_KHR_SWAPCHAIN_EXTENSION_NAME},
                               .pEnabledFeatures = &features};
    VkDevice handle;
    VK_TRY(vkCreateDevice, own->physical, &info, NULL, &handle);
    weir_device_init(&own->device, own->physical, handle);
    vkGetDeviceQueue(handle, own->family, 0, &own->queue);
    return WEIR_OK;
}

void weir_context_destroy(const context *own) {
    vkDestroyDevice(own->device.handle, NULL);
    if (own->surface)
        vkDestroySurfaceKHR(own->instance, own->surface, NULL);
    if (own->messenger)
        ((PFN_vkDestroyDebugUtilsMessengerEXT)vkGetInstanceProcAddr(
            own->instance, "vkDestroyDebugUtilsMessengerEXT"))(own->instance, own->messenger, NULL);
    vkDestroyInstance(own->instance, NULL);
}
