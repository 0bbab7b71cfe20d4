/* Fills the table of Vulkan's functions. */
#include "vulkan/calls.h"

#include "base/library.h"

static PFN_vkVoidFunction find(PFN_vkGetInstanceProcAddr loader, VkInstance instance, const char *name) {
    return loader ? loader(instance, name) : (PFN_vkVoidFunction)weir_find_in_vulkan_loader(name);
}

void weir_vk_calls_load(gpu_calls *vk, PFN_vkGetInstanceProcAddr loader, VkInstance instance) {
#define LOAD_CALL(name) vk->name = (PFN_vk##name)find(loader, instance, "vk" #name);
    GPU_CALLS(LOAD_CALL)
}
