/* The Vulkan functions that the back end calls. They are all found while running, and none is linked to by name,
 * since a loader such as volk gives those names to variables. */
#ifndef WEIR_VULKAN_CALLS_H
#define WEIR_VULKAN_CALLS_H

#include <weir/vulkan.h>

/* clang-format off */
#define GPU_CALLS(X) \
    X(AcquireNextImageKHR) X(AllocateCommandBuffers) X(AllocateDescriptorSets) X(AllocateMemory) \
    X(BeginCommandBuffer) X(BindBufferMemory) X(BindImageMemory) X(CmdBeginRenderPass) \
    X(CmdBindDescriptorSets) X(CmdBindIndexBuffer) X(CmdBindPipeline) X(CmdClearAttachments) X(CmdCopyBuffer) \
    X(CmdCopyBufferToImage) X(CmdCopyImage) X(CmdCopyImageToBuffer) X(CmdDraw) X(CmdDrawIndexedIndirect) \
    X(CmdEndRenderPass) X(CmdFillBuffer) X(CmdPipelineBarrier) X(CmdPushConstants) X(CmdSetScissor) \
    X(CmdSetViewport) X(CreateBuffer) X(CreateBufferView) X(CreateCommandPool) X(CreateDebugUtilsMessengerEXT) \
    X(CreateDescriptorPool) X(CreateDescriptorSetLayout) X(CreateDevice) X(CreateFence) X(CreateFramebuffer) \
    X(CreateGraphicsPipelines) X(CreateImage) X(CreateImageView) X(CreateInstance) X(CreatePipelineLayout) \
    X(CreateRenderPass) X(CreateSampler) X(CreateSemaphore) X(CreateShaderModule) X(CreateSwapchainKHR) \
    X(DestroyBuffer) X(DestroyBufferView) X(DestroyCommandPool) X(DestroyDebugUtilsMessengerEXT) \
    X(DestroyDescriptorPool) X(DestroyDescriptorSetLayout) X(DestroyDevice) X(DestroyFence) \
    X(DestroyFramebuffer) X(DestroyImage) X(DestroyImageView) X(DestroyInstance) X(DestroyPipeline) \
    X(DestroyPipelineLayout) X(DestroyRenderPass) X(DestroySampler) X(DestroySemaphore) X(DestroyShaderModule) \
    X(DestroySurfaceKHR) X(DestroySwapchainKHR) X(DeviceWaitIdle) X(EndCommandBuffer) \
    X(EnumerateDeviceExtensionProperties) X(EnumerateInstanceExtensionProperties) X(EnumeratePhysicalDevices) \
    X(FreeMemory) X(GetBufferMemoryRequirements) X(GetDeviceQueue) X(GetImageMemoryRequirements) \
    X(GetPhysicalDeviceFeatures) \
    X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceFormatProperties) X(GetPhysicalDeviceMemoryProperties) \
    X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceQueueFamilyProperties) \
    X(GetPhysicalDeviceSurfaceCapabilitiesKHR) X(GetPhysicalDeviceSurfaceFormatsKHR) \
    X(GetPhysicalDeviceSurfaceSupportKHR) X(GetSwapchainImagesKHR) X(MapMemory) X(QueuePresentKHR) \
    X(QueueSubmit) X(ResetFences) X(UpdateDescriptorSets) X(WaitForFences)
/* clang-format on */

typedef struct gpu_calls {
#define GPU_CALL_FIELD(name) PFN_vk##name name;
    GPU_CALLS(GPU_CALL_FIELD)
} gpu_calls;

/* With no loader, it takes what the system's exports. A function that is missing is NULL. */
void weir_vk_calls_load(gpu_calls *vk, PFN_vkGetInstanceProcAddr loader, VkInstance instance);

#endif
