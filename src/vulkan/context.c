/* Creates an instance, with the validation layer if asked, and chooses and opens the best device that can draw. */
#define VK_ENABLE_BETA_EXTENSIONS /* for the portability subset */
#include "vulkan/context.h"

#include "base/library.h"

#include <ctype.h>
#include <stdio.h>

static VKAPI_ATTR VkBool32 VKAPI_CALL log_validation_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                             VkDebugUtilsMessageTypeFlagsEXT types,
                                                             const VkDebugUtilsMessengerCallbackDataEXT *data,
                                                             void *user) {
    (void)severity;
    (void)types;
    const weir_log *log = user;
    log->write(log->user, data->pMessage);
    return VK_FALSE;
}

/* Of a device, or with none of the instance. */
static bool has_extension(const gpu_context *context, VkPhysicalDevice physical, const char *name) {
    const gpu_calls *vk = &context->device.calls;
    VkExtensionProperties listed[512];
    uint32_t count = WEIR_COUNT(listed);
    VkResult result = physical ? vk->EnumerateDeviceExtensionProperties(physical, NULL, &count, listed)
                               : vk->EnumerateInstanceExtensionProperties(NULL, &count, listed);
    for (uint32_t i = 0; result >= VK_SUCCESS && i < count; i++)
        if (strcmp(listed[i].extensionName, name) == 0)
            return true;
    return false;
}

static weir_status create_instance(gpu_context *context, const weir_window *window, weir_error *error) {
    const gpu_calls *vk = &context->device.calls;
    static const char *const layer = "VK_LAYER_KHRONOS_validation";
    enum { VALIDATION_EXTENSIONS = 2, MOST_WINDOW_EXTENSIONS = 8 };
    const char *extensions[VALIDATION_EXTENSIONS + MOST_WINDOW_EXTENSIONS + 1] = {
        VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    if (window->extension_count > MOST_WINDOW_EXTENSIONS)
        return WEIR_FAIL(error, WEIR_INVALID, "a window may need up to %d extensions", MOST_WINDOW_EXTENSIONS);
    static const VkValidationFeatureEnableEXT synchronisation =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    VkValidationFeaturesEXT validation_features = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                                   .enabledValidationFeatureCount = 1,
                                                   .pEnabledValidationFeatures = &synchronisation};
    VkApplicationInfo application = {
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Weir", .apiVersion = VK_API_VERSION_1_2};
    bool validate = context->validation.write != NULL;
    uint32_t count = validate ? VALIDATION_EXTENSIONS : 0;
    for (uint32_t i = 0; i < window->extension_count; i++)
        extensions[count++] = window->extensions[i];
    /* Without this, the loader hides drivers such as MoltenVK. */
    const bool lists_portable = has_extension(context, NULL, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    if (lists_portable)
        extensions[count++] = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .flags = lists_portable ? VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR : 0,
                                 .pNext = validate ? &validation_features : NULL,
                                 .pApplicationInfo = &application,
                                 .enabledLayerCount = validate ? 1 : 0,
                                 .ppEnabledLayerNames = &layer,
                                 .enabledExtensionCount = count,
                                 .ppEnabledExtensionNames = extensions};
    VK_TRY(CreateInstance, &info, NULL, &context->instance);
    return WEIR_OK;
}

static weir_status attach_messenger(gpu_context *context, weir_error *error) {
    const gpu_calls *vk = &context->device.calls;
    VkDebugUtilsMessengerCreateInfoEXT messenger = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType =
            VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = log_validation_message,
        .pUserData = &context->validation};
    VK_TRY(CreateDebugUtilsMessengerEXT, context->instance, &messenger, NULL, &context->messenger);
    return WEIR_OK;
}

/* A queue family that can draw, and present to the surface if there is one; or WEIR_NONE. */
static uint32_t find_graphics_family(const gpu_context *context, VkPhysicalDevice physical) {
    const gpu_calls *vk = &context->device.calls;
    VkQueueFamilyProperties families[16];
    uint32_t count = WEIR_COUNT(families);
    vk->GetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        VkBool32 presents = !context->surface;
        if (context->surface)
            vk->GetPhysicalDeviceSurfaceSupportKHR(physical, i, context->surface, &presents);
        if (presents && (families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT))
            return i;
    }
    return WEIR_NONE;
}

static weir_status create_device(gpu_context *context, weir_error *error) {
    const gpu_calls *vk = &context->device.calls;
    VkPhysicalDeviceFeatures features = {0};
    VkPhysicalDeviceVulkan12Features features12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    weir_vulkan_require(context->fetch, &features, &features12);
    const char *extensions[2] = {VK_KHR_SWAPCHAIN_EXTENSION_NAME};
    uint32_t count = context->surface ? 1 : 0;
    /* A device that has this must be opened with it. Weir's atlases need its swizzles. */
    VkPhysicalDevicePortabilitySubsetFeaturesKHR subset = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PORTABILITY_SUBSET_FEATURES_KHR};
    if (has_extension(context, context->physical, VK_KHR_PORTABILITY_SUBSET_EXTENSION_NAME)) {
        extensions[count++] = VK_KHR_PORTABILITY_SUBSET_EXTENSION_NAME;
        vk->GetPhysicalDeviceFeatures2(
            context->physical,
            &(VkPhysicalDeviceFeatures2){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &subset});
        features12.pNext = &subset;
    }
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = context->queue_family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = context->fetch == WEIR_FETCH_ATLAS ? &features12 : NULL,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = count,
                               .ppEnabledExtensionNames = extensions,
                               .pEnabledFeatures = &features};
    VkDevice handle;
    VK_TRY(CreateDevice, context->physical, &info, NULL, &handle);
    weir_vk_device_init(&context->device, context->physical, handle);
    vk->GetDeviceQueue(handle, context->queue_family, 0, &context->queue);
    return WEIR_OK;
}

/* Opens the one that is in `physical` and `properties`. */
static weir_status try_device(gpu_context *context, weir_fetch_choice fetch, weir_error *error) {
    const char *name = context->properties.deviceName;
    const weir_vulkan_support support = weir_vulkan_probe(&(weir_vulkan_desc){
        .physical_device = context->physical, .loader = context->loader, .instance = context->instance});
    if (!support.can_draw)
        return WEIR_FAIL(error, WEIR_DEVICE, "%s lacks " DRAWING_NEEDS "; Mesa's lavapipe needs no GPU", name);
    if (fetch == WEIR_CHOOSE_ATLAS && !support.has_atlases)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "%s lacks " ATLAS_NEEDS, name);
    context->queue_family = find_graphics_family(context, context->physical);
    if (context->queue_family == WEIR_NONE)
        return WEIR_FAIL(error, WEIR_DEVICE, "%s cannot draw%s", name, context->surface ? " in this window" : "");
    context->fetch = fetch == WEIR_CHOOSE_BEST    ? support.best_fetch
                     : fetch == WEIR_CHOOSE_ATLAS ? WEIR_FETCH_ATLAS
                                                  : WEIR_FETCH_BUFFER;
    return create_device(context, error);
}

static bool contains_in_any_case(const char *whole, const char *part) {
    for (;; whole++) {
        size_t same = 0;
        while (part[same] && tolower((unsigned char)whole[same]) == tolower((unsigned char)part[same]))
            same++;
        if (!part[same] || !*whole)
            return !part[same];
    }
}

enum { RANK_DISCRETE, RANK_OTHER, RANK_SOFTWARE, RANK_COUNT };

static int rank_of(VkPhysicalDeviceType type) {
    return type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? RANK_DISCRETE
           : type == VK_PHYSICAL_DEVICE_TYPE_CPU        ? RANK_SOFTWARE
                                                        : RANK_OTHER;
}

/* If none opens, the error is the best one's. */
static weir_status open_best_device(gpu_context *context, const weir_headless_desc *desc, weir_error *error) {
    const gpu_calls *vk = &context->device.calls;
    const bool needs_atlases = desc->fetch == WEIR_CHOOSE_BEST && desc->stream.decode == WEIR_DECODE_PER_SAMPLE;
    VkPhysicalDevice devices[16];
    uint32_t count = WEIR_COUNT(devices);
    VK_TRY(EnumeratePhysicalDevices, context->instance, &count, devices);
    weir_status first = WEIR_OK;
    char others[256] = "";
    for (uint32_t i = 0; i < RANK_COUNT * count; i++) {
        context->physical = devices[i % count];
        vk->GetPhysicalDeviceProperties(context->physical, &context->properties);
        const char *name = context->properties.deviceName;
        if (rank_of(context->properties.deviceType) != (int)(i / count))
            continue;
        if (desc->device && !contains_in_any_case(name, desc->device)) {
            size_t length = strlen(others);
            snprintf(others + length, sizeof others - length, "%s%.80s", length ? "; " : "", name);
            continue;
        }
        weir_status status =
            try_device(context, needs_atlases ? WEIR_CHOOSE_ATLAS : desc->fetch, first ? NULL : error);
        if (status == WEIR_OK)
            return WEIR_OK;
        first = WEIR_OR(first, status);
    }
    if (first == WEIR_OK && count)
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "no device has \"%s\" in its name. There are: %s", desc->device,
                         others);
    return first ? first : WEIR_FAIL(error, WEIR_DEVICE, "there is no Vulkan device; Mesa's lavapipe needs no GPU");
}

weir_status weir_context_create(const weir_headless_desc *desc, gpu_context *context, weir_error *error) {
    const weir_window *window = &desc->window;
    *context = (gpu_context){.validation = desc->validation, .loader = desc->loader};
    if (!context->loader)
        context->loader = (PFN_vkGetInstanceProcAddr)weir_find_in_vulkan_loader("vkGetInstanceProcAddr");
    if (!context->loader)
        return WEIR_FAIL(error, WEIR_DEVICE, "Vulkan's loader is not installed");
    weir_vk_calls_load(&context->device.calls, context->loader, NULL);
    WEIR_TRY(create_instance(context, window, error));
    weir_vk_calls_load(&context->device.calls, context->loader, context->instance);
    if (window->create_surface)
        WEIR_TRY(weir_vk_check(window->create_surface(window->user, context->instance, &context->surface),
                               "creating the surface", error));
    if (desc->validation.write)
        WEIR_TRY(attach_messenger(context, error));
    return open_best_device(context, desc, error);
}

void weir_context_destroy(const gpu_context *context) {
    const gpu_calls *vk = &context->device.calls;
    if (!vk->DestroyInstance)
        return;
    vk->DestroyDevice(context->device.handle, NULL);
    if (context->surface)
        vk->DestroySurfaceKHR(context->instance, context->surface, NULL);
    if (context->messenger)
        vk->DestroyDebugUtilsMessengerEXT(context->instance, context->messenger, NULL);
    vk->DestroyInstance(context->instance, NULL);
}
