/* The Vulkan back end, in the `weir_vulkan` library: carries out a stream's commands on the caller's device. Each
 * frame:
 *
 *     weir_vulkan_feed(vulkan, stream, finished_frame);
 *     weir_stream_update(stream, &frame, &commands, &error);
 *     weir_vulkan_begin(vulkan, command_buffer, &commands, &error);     outside a render pass
 *     weir_vulkan_draw(...) or weir_pbr_draw(...)                       inside one
 *     weir_vulkan_end(vulkan, command_buffer);                          outside again
 *
 * Submit the frames in order, to one queue. Call it from one thread at a time. */
#ifndef WEIR_VULKAN_H
#define WEIR_VULKAN_H

#include <vulkan/vulkan.h>
#include <weir/lighting.h>
#include <weir/shadow.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These two ask the system's Vulkan loader. With another, call weir_vulkan_probe. */

/* Whether the device can use WEIR_FETCH_ATLAS, which needs Vulkan 1.2, descriptor indexing and BC formats. */
WEIR_API bool weir_vulkan_has_atlases(VkPhysicalDevice physical_device);

/* Atlases where the device can use them, except on a software device, for which a buffer is faster. */
WEIR_API weir_fetch weir_vulkan_best_fetch(VkPhysicalDevice physical_device);

/* Switches on the features that the device must be created with. `features12` is needed for atlases only. */
WEIR_API void weir_vulkan_require(weir_fetch fetch, VkPhysicalDeviceFeatures *features,
                                  VkPhysicalDeviceVulkan12Features *features12);

typedef struct weir_vulkan weir_vulkan;

typedef struct weir_device_memory {
    VkDeviceMemory memory;
    VkDeviceSize offset;
    void *mapped;     /* the address of `offset`, if that was asked for */
    void *allocation; /* yours, such as a VmaAllocation */
} weir_device_memory;

/* `needs` allows one memory type. Default: vkAllocateMemory for each buffer and image. */
typedef struct weir_device_allocator {
    VkResult (*allocate)(void *user, const VkMemoryRequirements *needs, bool mapped, weir_device_memory *memory);
    void (*release)(void *user, const weir_device_memory *memory);
    void *user;
} weir_device_allocator;

typedef struct weir_vulkan_desc {
    VkPhysicalDevice physical_device;
    VkDevice device;
    weir_fetch fetch;
    uint64_t budget_bytes;     /* required; lowered to what the device can address, and to 3/4 of its heap */
    uint32_t frames_in_flight; /* the most by which a frame's number exceeds the last finished one's; default 3 */
    uint32_t anisotropy;       /* 1 to 4; default 4, the most that a page's border covers */
    weir_allocator allocator;
    uint64_t max_budget_bytes; /* with atlases, the most that the budget may be raised to; default: no more */
    /* Your vkGetInstanceProcAddr, through which all calls then go, and its instance. Default: the system's. */
    PFN_vkGetInstanceProcAddr loader;
    VkInstance instance;
    weir_device_allocator device_allocator;
    VkPipelineCache pipeline_cache; /* for weir_pbr */
} weir_vulkan_desc;

typedef struct weir_vulkan_support {
    bool can_draw; /* it has Vulkan 1.1, and what weir_vulkan_require switches on for WEIR_FETCH_BUFFER */
    bool has_atlases;
    weir_fetch best_fetch;
} weir_vulkan_support;

/* Reads only `physical_device`, `loader` and `instance`. */
WEIR_API weir_vulkan_support weir_vulkan_probe(const weir_vulkan_desc *desc);

/* The device stays the caller's, and must outlive the back end. */
WEIR_API weir_status weir_vulkan_create(const weir_vulkan_desc *desc, weir_vulkan **vulkan, weir_error *error);

/* No frame may be in flight. */
WEIR_API void weir_vulkan_destroy(weir_vulkan *vulkan);

/* The layout to put in weir_stream_desc. */
WEIR_API weir_layout weir_vulkan_layout(const weir_vulkan *vulkan);

/* Call it before raising the stream's budget, and after a lower one has taken effect there. With a buffer for
 * texels, no frame may be in flight: the buffer is made anew, and its content passes through host memory. On a
 * discrete GPU the next frames do that. */
WEIR_API weir_status weir_vulkan_set_budget(weir_vulkan *vulkan, uint64_t budget_bytes, weir_error *error);

/* The buffer that holds a slab of geometry or of a pool of the caller's, and the slab's byte offset in it. Slot s
 * starts s times the pool's slot_bytes after that. Both hold for the current frame. */
WEIR_API VkBuffer weir_vulkan_slab_buffer(const weir_vulkan *vulkan, uint32_t number, VkDeviceSize *offset);

/* The descriptor set that shaders/weir_vulkan.glsl declares. The set is the current frame's. */
WEIR_API VkDescriptorSetLayout weir_vulkan_set_layout(const weir_vulkan *vulkan);
WEIR_API VkDescriptorSet weir_vulkan_set(const weir_vulkan *vulkan);

/* Gives the stream the feedback of the frames that have finished since the last call. */
WEIR_API void weir_vulkan_feed(weir_vulkan *vulkan, weir_stream *stream, uint64_t finished_frame);

/* The same for shadows. */
WEIR_API void weir_vulkan_feed_shadows(weir_vulkan *vulkan, weir_shadows *shadows, uint64_t finished_frame);

/* Creates and frees slabs, and records the copies with their barriers. After a failure, only destroy it. */
WEIR_API weir_status weir_vulkan_begin(weir_vulkan *vulkan, VkCommandBuffer command_buffer,
                                       const weir_commands *commands, weir_error *error);

/* Binds the index buffer for a batch of that list, and draws it with the caller's pipeline. */
WEIR_API void weir_vulkan_draw(const weir_vulkan *vulkan, VkCommandBuffer command_buffer, uint32_t list,
                               const weir_batch *batch);

/* Records the copy that brings the frame's feedback back. */
WEIR_API void weir_vulkan_end(weir_vulkan *vulkan, VkCommandBuffer command_buffer);

/* Sums of the sizes that were allocated. */
typedef struct weir_vulkan_stats {
    uint64_t device_bytes, peak_device_bytes; /* slabs, page tables and feedback: what the budget covers */
    uint64_t host_bytes;                      /* staging, draw lists and feedback on its way back */
    uint64_t attachment_bytes; /* what shadows are drawn into, and a discrete GPU's draw lists and shadow table */
} weir_vulkan_stats;

WEIR_API weir_vulkan_stats weir_vulkan_get_stats(const weir_vulkan *vulkan);

/* A ready-made renderer for glTF's materials, for callers with no shaders of their own. */

typedef struct weir_pbr weir_pbr;

typedef struct weir_pbr_desc {
    /* The subpass has one colour attachment, sRGB or float, which gets premultiplied alpha, and a depth attachment
     * cleared to 0. */
    VkRenderPass render_pass;
    uint32_t subpass;
    VkSampleCountFlagBits samples; /* default 1 */
    /* With no `render_pass` it uses dynamic rendering, into attachments of these formats. Stencil is optional. */
    VkFormat color_format, depth_format, stencil_format;
} weir_pbr_desc;

/* Destroy it before `vulkan`, with no frame in flight. */
WEIR_API weir_status weir_pbr_create(weir_vulkan *vulkan, const weir_pbr_desc *desc, weir_pbr **pbr,
                                     weir_error *error);
WEIR_API void weir_pbr_destroy(weir_pbr *pbr);

/* Carries out weir_shadows_follow's work, after weir_vulkan_begin and outside a render pass. The first pass creates
 * a depth attachment of 4 MiB, which keeps nothing between frames and, like the caller's, is outside the budget. */
WEIR_API weir_status weir_pbr_draw_shadows(weir_pbr *pbr, VkCommandBuffer command_buffer,
                                           const weir_commands *commands, const weir_shadow_work *work,
                                           weir_error *error);

/* Draws one list over the whole of its view's size, after its prefetch list if it has one. A prefetch list leaves
 * the colour as it was and the depth cleared. Builds each pipeline when it is first needed. */
WEIR_API weir_status weir_pbr_draw(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                                   uint32_t list, const weir_lighting *lighting, weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
