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
#include <weir/shadow.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Atlases where the device has descriptor indexing and BC formats, and Vulkan 1.2. */
bool weir_vulkan_has_atlases(VkPhysicalDevice physical_device);

/* Atlases where it has them, except on a software device, for which a buffer is faster. */
weir_fetch weir_vulkan_best_fetch(VkPhysicalDevice physical_device);

/* Switches on the features that the device must be created with. `features12` is needed for atlases only. */
void weir_vulkan_require(weir_fetch fetch, VkPhysicalDeviceFeatures *features,
                         VkPhysicalDeviceVulkan12Features *features12);

typedef struct weir_vulkan weir_vulkan;

typedef struct weir_vulkan_desc {
    VkPhysicalDevice physical_device;
    VkDevice device;
    weir_fetch fetch;
    uint64_t budget_bytes;     /* required; lowered to what the device can address */
    uint32_t frames_in_flight; /* the most by which a frame's number passes the finished one's; default 3 */
    uint32_t anisotropy;       /* 1 to 4, which is what a page's border covers and the default */
    weir_allocator allocator;
    uint64_t max_budget_bytes; /* with atlases, the most that the budget may be raised to; default: no more */
} weir_vulkan_desc;

weir_status weir_vulkan_create(const weir_vulkan_desc *desc, weir_vulkan **vulkan, weir_error *error);

/* No frame may be in flight. */
void weir_vulkan_destroy(weir_vulkan *vulkan);

/* For weir_stream_desc. */
weir_layout weir_vulkan_layout(const weir_vulkan *vulkan);

/* Call it before raising the stream's budget, and after a lower one has taken effect there. With a buffer for
 * texels, no frame may be in flight: the buffer is made anew, and its content passes through host memory. */
weir_status weir_vulkan_set_budget(weir_vulkan *vulkan, uint64_t budget_bytes, weir_error *error);

/* The slabs of geometry and of the caller's own pools are buffers, with slot s at s times the pool's slot_bytes. */
VkBuffer weir_vulkan_slab_buffer(const weir_vulkan *vulkan, uint32_t number, VkDeviceSize *offset);

/* The descriptor set that shaders/weir_vulkan.glsl declares. The set is the current frame's. */
VkDescriptorSetLayout weir_vulkan_set_layout(const weir_vulkan *vulkan);
VkDescriptorSet weir_vulkan_set(const weir_vulkan *vulkan);

/* Gives the stream the feedback of the frames that have finished since the last call. */
void weir_vulkan_feed(weir_vulkan *vulkan, weir_stream *stream, uint64_t finished_frame);

/* The same for shadows. */
void weir_vulkan_feed_shadows(weir_vulkan *vulkan, weir_shadows *shadows, uint64_t finished_frame);

/* Creates and frees slabs, and records the copies with their barriers. After a failure, only destroy it. */
weir_status weir_vulkan_begin(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_commands *commands,
                              weir_error *error);

/* Binds the index buffer for a batch of that list, and draws it with the caller's pipeline. */
void weir_vulkan_draw(const weir_vulkan *vulkan, VkCommandBuffer command_buffer, uint32_t list,
                      const weir_batch *batch);

/* Records the copy that brings the frame's feedback back. */
void weir_vulkan_end(weir_vulkan *vulkan, VkCommandBuffer command_buffer);

/* Sums of the sizes passed to vkAllocateMemory. */
typedef struct weir_vulkan_stats {
    uint64_t device_bytes, peak_device_bytes; /* slabs, page tables and feedback: what the budget covers */
    uint64_t host_bytes;                      /* staging, draw lists and feedback on its way back */
    uint64_t attachment_bytes;                /* what weir_pbr draws shadows into */
} weir_vulkan_stats;

weir_vulkan_stats weir_vulkan_get_stats(const weir_vulkan *vulkan);

/* A ready-made renderer for glTF's materials, for callers with no shaders of their own. */

typedef struct weir_pbr weir_pbr;

typedef struct weir_pbr_desc {
    /* The subpass has one colour attachment, sRGB or float, which gets premultiplied alpha, and a depth attachment
     * cleared to 0. */
    VkRenderPass render_pass;
    uint32_t subpass;
    VkSampleCountFlagBits samples; /* default 1 */
} weir_pbr_desc;

/* What to show in place of materials. Levels run from red, the finest, through yellow, green and blue to violet. */
typedef enum weir_debug {
    WEIR_DEBUG_OFF,
    WEIR_DEBUG_CLUSTERS, /* a colour for each group of clusters, which is what loads and refines as one */
    WEIR_DEBUG_DETAIL,   /* the level of the geometry */
    WEIR_DEBUG_PAGES,    /* a colour for each resident page of the base colour; grey for a mip tail or none */
    WEIR_DEBUG_MIPS,     /* the level of that page */
    WEIR_DEBUG_COUNT
} weir_debug;

typedef struct weir_lighting {
    bool unlit;   /* show base colours as they are */
    float up[3];  /* towards the sky; default +Y */
    float sun[3]; /* towards the sun; default high, and to the left of weir_view_framing's eye */
    weir_debug debug;
    bool shadows; /* the sun casts them, in a frame that has had weir_pbr_draw_shadows */
} weir_lighting;

/* For weir_shadows_plan: fills in `sun` and returns it, or returns NULL if this lighting shows no shadows. */
const float *weir_lighting_shadow_sun(const weir_lighting *lighting, float sun[3]);

/* Destroy it before `vulkan`, with no frame in flight. */
weir_status weir_pbr_create(weir_vulkan *vulkan, const weir_pbr_desc *desc, weir_pbr **pbr, weir_error *error);
void weir_pbr_destroy(weir_pbr *pbr);

/* Carries out weir_shadows_follow's work, after weir_vulkan_begin and outside a render pass. The first pass creates
 * a depth attachment of 4 MiB, which keeps nothing between frames and, like the caller's, is outside the budget. */
weir_status weir_pbr_draw_shadows(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                                  const weir_shadow_work *work, weir_error *error);

/* Draws one list over the whole of its view's size, after the list that looks ahead for it. A list that is for
 * feedback alone leaves the colour as it was and the depth cleared. Builds each pipeline when it is first needed.
 */
weir_status weir_pbr_draw(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                          uint32_t list, const weir_lighting *lighting, weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
