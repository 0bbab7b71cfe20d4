/* The back end's state, shared by its files:
 *   backend.c  creation, and the descriptor set's layout
 *   slabs.c    slabs and page tables, and the copies into them
 *   frame.c    what each frame in flight has: its draw lists, descriptor set and feedback
 *
 * With WEIR_FETCH_ATLAS, each slab is an image or a buffer. With WEIR_FETCH_BUFFER there is one buffer, the arena:
 * slabs are ranges from its start, and the page tables are its end. */
#ifndef WEIR_VULKAN_BACKEND_H
#define WEIR_VULKAN_BACKEND_H

#include "base/sort.h"
#include "vulkan/device.h"

/* As shaders/weir_vulkan.glsl numbers them. */
enum {
    BIND_FRAME,
    BIND_SLABS,
    BIND_ITEMS,
    BIND_PLACEMENTS,
    BIND_TABLES,
    BIND_FEEDBACK,
    BIND_ATLASES,
    BIND_SAMPLER,
    BINDING_COUNT
};

enum {
    FEEDBACK_BYTES = WEIR_FEEDBACK_WORDS * WORD_BYTES,
    VIEWS_PER_ATLAS = 2,   /* as stored, and as sRGB */
    UPLOAD_ALIGNMENT = 256 /* the largest that Vulkan may ask of an offset */
};

/* The stages that read draw lists, slabs and page tables. */
static const VkPipelineStageFlags DRAW_STAGES =
    VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT | VK_PIPELINE_STAGE_VERTEX_INPUT_BIT | VK_PIPELINE_STAGE_VERTEX_SHADER_BIT |
    VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT;

typedef struct gpu_slab {
    gpu_resource resource;
    uint32_t stale_sets; /* a bit for each frame whose descriptor set does not point at it yet */
} gpu_slab;

typedef struct frame_resources {
    uint64_t number;
    gpu_resource upload; /* staged pages and patches, draw lists and uniforms; refilled each frame */
    VkDeviceSize upload_used;
    gpu_resource lists; /* on a discrete GPU, a copy of the draw lists, which start `upload` */
    VkDeviceSize draw_offsets[2 * WEIR_MAX_VIEWS]; /* of each list's indirect draws, in `upload` */
    gpu_resource readback;                         /* the host's copy of the frame's feedback */
    uint32_t unread_by;                            /* a bit for each reader that has not had that feedback */
} frame_resources;

struct weir_vulkan {
    weir_heap heap;
    weir_vulkan_desc desc;
    gpu_device device;
    weir_layout layout;
    uint64_t most_budget_bytes;
    descriptor_sets descriptors; /* one for each frame in flight */

    /* With WEIR_FETCH_ATLAS. */
    gpu_slab *slabs;
    uint32_t slab_count;
    VkSampler sampler;
    WEIR_ARRAY(weir_keyed) atlas_copies; /* a frame's commands, keyed by source slab and target slab */

    /* With WEIR_FETCH_BUFFER. */
    gpu_resource arena;
    uint32_t slabs_used;     /* one more than the highest slab number so far */
    bool has_declared_pages; /* some have come that are not RGBA8, so shaders must tell slots apart */
    gpu_resource old_arena, old_arena_table; /* kept until `old_arena_frame` has finished */
    uint64_t old_arena_frame;

    gpu_resource table; /* the page tables; only a view, if they are in the arena */
    uint32_t table_words;
    gpu_resource old_table; /* kept until `old_table_frame` has finished */
    uint64_t old_table_frame;

    gpu_resource feedback; /* what shaders write */
    bool keeps_feedback;   /* the next frame adds to the last one's, instead of clearing it */

    frame_resources frames[MOST_FRAMES_IN_FLIGHT];
    uint32_t current; /* indexes `frames`, and every other array of one thing a frame */
};

static inline bool uses_atlases(const weir_vulkan *vulkan) {
    return vulkan->desc.fetch == WEIR_FETCH_ATLAS;
}

typedef struct buffer_address {
    VkBuffer buffer;
    VkDeviceSize offset;
} buffer_address;

/* Of a slab that is not an atlas. */
static inline buffer_address slab_address(const weir_vulkan *vulkan, uint32_t slab) {
    if (uses_atlases(vulkan))
        return (buffer_address){vulkan->slabs[slab].resource.buffer, 0};
    return (buffer_address){vulkan->arena.buffer, slab * vulkan->layout.slab_bytes};
}

/* Takes room in the current frame's upload buffer, which was sized for the whole frame, and returns its offset. */
static inline VkDeviceSize upload_allocate(weir_vulkan *vulkan, VkDeviceSize size) {
    frame_resources *frame = &vulkan->frames[vulkan->current];
    VkDeviceSize offset = frame->upload_used;
    frame->upload_used += weir_round_up(size, UPLOAD_ALIGNMENT);
    assert(frame->upload_used <= frame->upload.size);
    return offset;
}

/* slabs.c */

/* The WEIR_SAMPLES bits of the formats that the device can filter. */
uint32_t weir_vk_atlas_formats(const gpu_calls *vk, VkPhysicalDevice physical_device);
/* Declares a slab of that pool, without allocating it. */
weir_status weir_vk_slab_declare(const weir_vulkan *vulkan, uint32_t pool, gpu_resource *slab, weir_error *error);
weir_status weir_vk_arena_create(weir_vulkan *vulkan, weir_error *error);
/* Fits the arena, if there is one, to the layout's budget. No frame may be in flight. On a discrete GPU that is
 * left to weir_vk_arena_migrate, which each frame calls before its other copies. */
weir_status weir_vk_arena_resize(weir_vulkan *vulkan, weir_error *error);
weir_status weir_vk_arena_migrate(weir_vulkan *vulkan, VkCommandBuffer command_buffer,
                                  const weir_commands *commands, weir_error *error);
/* How much of the upload buffer weir_vk_slabs_apply will take. */
VkDeviceSize weir_vk_slabs_staging_bytes(const weir_commands *commands);
/* Carries out the slab commands and the page tables' patches. The caller records the barriers around it. */
weir_status weir_vk_slabs_apply(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_commands *commands,
                                weir_error *error);

#endif
