/* Carries out a stream's commands: creates and destroys slabs, copies pages into and between their slots through
 * the frame's upload buffer, and patches the page tables. */
#include "vulkan/backend.h"

/* Weir's shaders read these as texel buffers and index buffers; a caller's may prefer the other kinds. */
static const VkBufferUsageFlags SLAB_BUFFER_USAGE =
    VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
    VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
    VK_BUFFER_USAGE_TRANSFER_DST_BIT;

/* Where `srgb` is absent, both views have the stored format. */
static const struct {
    VkFormat stored, srgb;
} ATLAS_FORMATS[WEIR_FORMAT_END] = {[WEIR_FORMAT_BC7] = {VK_FORMAT_BC7_UNORM_BLOCK, VK_FORMAT_BC7_SRGB_BLOCK},
                                    [WEIR_FORMAT_BC5] = {.stored = VK_FORMAT_BC5_UNORM_BLOCK},
                                    [WEIR_FORMAT_RGBA8] = {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_R8G8B8A8_SRGB},
                                    [WEIR_FORMAT_BC1] = {.stored = VK_FORMAT_BC1_RGBA_UNORM_BLOCK},
                                    [WEIR_FORMAT_BC4] = {.stored = VK_FORMAT_BC4_UNORM_BLOCK},
                                    [WEIR_FORMAT_BC6H] = {.stored = VK_FORMAT_BC6H_UFLOAT_BLOCK},
                                    [WEIR_FORMAT_R8] = {.stored = VK_FORMAT_R8_UNORM},
                                    [WEIR_FORMAT_R16] = {.stored = VK_FORMAT_R16_UNORM},
                                    [WEIR_FORMAT_RG16] = {.stored = VK_FORMAT_R16G16_UNORM},
                                    [WEIR_FORMAT_RGBA16] = {.stored = VK_FORMAT_R16G16B16A16_UNORM},
                                    [WEIR_FORMAT_RGBA16F] = {.stored = VK_FORMAT_R16G16B16A16_SFLOAT}};

static const VkExtent3D PAGE_EXTENT = {WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, 1};

/* The states of an atlas. It is SAMPLED except during a copy. */
static const image_state UNDEFINED = {VK_IMAGE_LAYOUT_UNDEFINED, VK_PIPELINE_STAGE_TRANSFER_BIT, 0};
static const image_state SAMPLED = {VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL, VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT,
                                    VK_ACCESS_SHADER_READ_BIT};
static const image_state COPY_SOURCE = {VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                        VK_ACCESS_TRANSFER_READ_BIT};
static const image_state COPY_TARGET = {VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                        VK_ACCESS_TRANSFER_WRITE_BIT};

/* The arena */

/* Slabs, tables and feedback all come in multiples of this. */
enum { ARENA_GRANULARITY = 64 << 10 };

/* The budget, less the feedback buffer. */
static VkDeviceSize arena_size(const weir_vulkan *vulkan) {
    VkDeviceSize budget = vulkan->layout.budget_bytes / ARENA_GRANULARITY * ARENA_GRANULARITY;
    return WEIR_MAX(budget, FEEDBACK_BYTES + ARENA_GRANULARITY) - FEEDBACK_BYTES;
}

static weir_status create_arena_in(weir_vulkan *vulkan, memory_use use, weir_error *error) {
    gpu_resource *arena = &vulkan->arena;
    WEIR_TRY(weir_vk_buffer_create(&vulkan->device, arena_size(vulkan), SLAB_BUFFER_USAGE, use, arena, error));
    return weir_vk_word_view_create(&vulkan->device, arena->buffer, 0, arena->size, &arena->texel_view, error);
}

weir_status weir_vk_arena_create(weir_vulkan *vulkan, weir_error *error) {
    return create_arena_in(vulkan, vulkan->device.shares_memory ? MEMORY_DEVICE_MAPPED : MEMORY_DEVICE, error);
}

static VkDeviceSize table_bytes(const weir_vulkan *vulkan) {
    return (VkDeviceSize)vulkan->table_words * WORD_BYTES;
}

static buffer_address table_address(const weir_vulkan *vulkan) {
    if (uses_atlases(vulkan))
        return (buffer_address){vulkan->table.buffer, 0};
    return (buffer_address){vulkan->arena.buffer, vulkan->arena.size - table_bytes(vulkan)};
}

static weir_status create_table_view(weir_vulkan *vulkan, weir_error *error) {
    buffer_address table = table_address(vulkan);
    return weir_vk_word_view_create(&vulkan->device, table.buffer, table.offset, table_bytes(vulkan),
                                    &vulkan->table.texel_view, error);
}

static void copy_buffer(const gpu_calls *vk, VkCommandBuffer command_buffer, buffer_address from, buffer_address to,
                        VkDeviceSize size) {
    VkBufferCopy region = {.srcOffset = from.offset, .dstOffset = to.offset, .size = size};
    if (size)
        vk->CmdCopyBuffer(command_buffer, from.buffer, to.buffer, 1, &region);
}

/* The start of the arena that has slabs in it, and that a resized one has room for. */
static VkDeviceSize kept_slab_bytes(const weir_vulkan *vulkan) {
    VkDeviceSize room = WEIR_MIN(vulkan->arena.size, arena_size(vulkan)) - table_bytes(vulkan);
    return WEIR_MIN(room, vulkan->slabs_used * vulkan->layout.slab_bytes);
}

/* The old arena is freed before the new one is allocated, so that together they never pass the budget. Meanwhile
 * its content waits on the host. */
weir_status weir_vk_arena_resize(weir_vulkan *vulkan, weir_error *error) {
    gpu_resource *arena = &vulkan->arena;
    if (!arena->buffer || !vulkan->device.shares_memory || arena->size == arena_size(vulkan))
        return WEIR_OK;
    size_t table_size = table_bytes(vulkan);
    size_t slabs_size = kept_slab_bytes(vulkan);
    uint8_t *saved = weir_resize(&vulkan->heap, NULL, 1, slabs_size + table_size);
    if (!saved)
        return WEIR_OUT_OF_MEMORY(error);
    memcpy(saved, arena->mapped, slabs_size);
    memcpy(saved + slabs_size, arena->mapped + table_address(vulkan).offset, table_size);
    weir_vk_resource_destroy(&vulkan->device, &vulkan->table);
    weir_vk_resource_destroy(&vulkan->device, &vulkan->old_table);
    weir_vk_resource_destroy(&vulkan->device, arena);
    weir_status status = weir_vk_arena_create(vulkan, error);
    if (status == WEIR_OK) {
        memcpy(arena->mapped, saved, slabs_size);
        memcpy(arena->mapped + table_address(vulkan).offset, saved + slabs_size, table_size);
        status = create_table_view(vulkan, error);
    }
    weir_free(&vulkan->heap, saved);
    return status;
}

/* The host cannot read a discrete GPU's arena. So one frame copies it into host memory, and draws from there. When
 * that frame has finished and the old arena is freed, another copies it back. */
weir_status weir_vk_arena_migrate(weir_vulkan *vulkan, VkCommandBuffer command_buffer,
                                  const weir_commands *commands, weir_error *error) {
    const gpu_calls *vk = &vulkan->device.calls;
    const gpu_resource *arena = &vulkan->arena;
    if (!arena->buffer || vulkan->device.shares_memory || commands->finished < vulkan->old_arena_frame)
        return WEIR_OK;
    weir_vk_resource_destroy(&vulkan->device, &vulkan->old_arena_table);
    weir_vk_resource_destroy(&vulkan->device, &vulkan->old_arena);
    const bool fits = arena->size == arena_size(vulkan);
    if (fits && !arena->mapped)
        return WEIR_OK;
    const VkDeviceSize slabs_size = kept_slab_bytes(vulkan);
    const buffer_address slabs = slab_address(vulkan, 0), table = table_address(vulkan);
    vulkan->old_arena = vulkan->arena;
    vulkan->old_arena_table = vulkan->table;
    vulkan->old_arena_frame = commands->frame;
    vulkan->table = (gpu_resource){0};
    WEIR_TRY(create_arena_in(vulkan, fits ? MEMORY_DEVICE : MEMORY_UPLOAD, error));
    copy_buffer(vk, command_buffer, slabs, slab_address(vulkan, 0), slabs_size);
    copy_buffer(vk, command_buffer, table, table_address(vulkan), table_bytes(vulkan));
    weir_vk_barrier(vk, command_buffer, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                    VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);
    return create_table_view(vulkan, error);
}

/* Separate slabs */

static bool is_texture_pool(uint32_t pool) {
    return pool < WEIR_FORMAT_END && ATLAS_FORMATS[pool].stored;
}

uint32_t weir_vk_atlas_formats(const gpu_calls *vk, VkPhysicalDevice physical_device) {
    uint32_t formats = 0;
    for (uint32_t format = WEIR_FORMAT_BC1; format < WEIR_FORMAT_END; format++) {
        VkFormatProperties properties;
        vk->GetPhysicalDeviceFormatProperties(physical_device, ATLAS_FORMATS[format].stored, &properties);
        if (properties.optimalTilingFeatures & VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT)
            formats |= WEIR_SAMPLES(format);
    }
    return formats;
}

static VkComponentMapping swizzle_of(uint32_t pool) {
    const VkComponentSwizzle RED = VK_COMPONENT_SWIZZLE_R;
    if (pool == WEIR_FORMAT_RG16)
        return (VkComponentMapping){RED, RED, RED, VK_COMPONENT_SWIZZLE_G};
    if (pool == WEIR_FORMAT_BC4 || pool == WEIR_FORMAT_R8 || pool == WEIR_FORMAT_R16)
        return (VkComponentMapping){RED, RED, RED, VK_COMPONENT_SWIZZLE_ONE};
    return (VkComponentMapping){0};
}

weir_status weir_vk_slab_declare(const weir_vulkan *vulkan, uint32_t pool, gpu_resource *slab, weir_error *error) {
    if (!is_texture_pool(pool)) {
        VkDeviceSize geometry = (VkDeviceSize)vulkan->layout.shapes[WEIR_FORMAT_GEOMETRY].down *
                                weir_format_page_bytes(WEIR_FORMAT_GEOMETRY);
        /* A pool of the caller's may fill all that a slab is charged. */
        return weir_vk_buffer_declare(&vulkan->device,
                                      pool == WEIR_FORMAT_GEOMETRY ? geometry : vulkan->layout.slab_bytes,
                                      SLAB_BUFFER_USAGE, slab, error);
    }
    struct weir_slab_shape shape = weir_layout_shape(&vulkan->layout, pool);
    VkImageCreateInfo info = {.flags = ATLAS_FORMATS[pool].srgb ? VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT : 0,
                              .format = ATLAS_FORMATS[pool].stored,
                              .extent = {shape.width, shape.height, 1},
                              .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                       VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    return weir_vk_image_declare(&vulkan->device, info, slab, error);
}

static weir_status create_slab(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_command *command,
                               weir_error *error) {
    const gpu_calls *vk = &vulkan->device.calls;
    if (command->place.slab >= vulkan->slab_count)
        return WEIR_FAIL(error, WEIR_INVALID, "the stream's budget is larger than the back end's");
    gpu_device *device = &vulkan->device;
    gpu_resource *slab = &vulkan->slabs[command->place.slab].resource;
    WEIR_TRY(weir_vk_slab_declare(vulkan, command->pool, slab, error));
    WEIR_TRY(weir_vk_resource_allocate(device, MEMORY_DEVICE, slab, error));
    vulkan->slabs[command->place.slab].stale_sets = UINT32_MAX;
    if (slab->buffer)
        return weir_vk_word_view_create(device, slab->buffer, 0, slab->size, &slab->texel_view, error);
    VkFormat stored = ATLAS_FORMATS[command->pool].stored,
             srgb = WEIR_OR(ATLAS_FORMATS[command->pool].srgb, stored);
    VkComponentMapping swizzle = swizzle_of(command->pool);
    WEIR_TRY(weir_vk_image_view_create(device, slab->image, stored, swizzle, &slab->view, error));
    WEIR_TRY(weir_vk_image_view_create(device, slab->image, srgb, swizzle, &slab->srgb_view, error));
    weir_vk_transition(vk, command_buffer, slab->image, UNDEFINED, SAMPLED);
    return WEIR_OK;
}

/* Copies into buffers */

static buffer_address stage_bytes(weir_vulkan *vulkan, const void *bytes, size_t size) {
    const gpu_resource *upload = &vulkan->frames[vulkan->current].upload;
    VkDeviceSize offset = upload_allocate(vulkan, size);
    memcpy(upload->mapped + offset, bytes, size);
    return (buffer_address){upload->buffer, offset};
}

static buffer_address slot_address(const weir_vulkan *vulkan, uint32_t slot_bytes, weir_place place) {
    buffer_address slab = slab_address(vulkan, place.slab);
    return (buffer_address){slab.buffer, slab.offset + (VkDeviceSize)place.slot * slot_bytes};
}

static void fill_buffer_slot(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_command *command) {
    const gpu_calls *vk = &vulkan->device.calls;
    buffer_address to = slot_address(vulkan, command->slot_bytes, command->place);
    if (command->kind == WEIR_COMMAND_MOVE)
        copy_buffer(vk, command_buffer, slot_address(vulkan, command->slot_bytes, command->from), to,
                    command->slot_bytes);
    else
        copy_buffer(vk, command_buffer, stage_bytes(vulkan, command->data, command->bytes), to, command->bytes);
}

/* Copies into atlases. Each needs layout transitions, so those with the same source and target go in one call. */

enum { MOST_COPY_REGIONS = 256 };

static uint64_t atlas_copy_key(const weir_command *command) {
    uint32_t source_slab = command->kind == WEIR_COMMAND_MOVE ? command->from.slab : WEIR_NONE;
    return (uint64_t)source_slab << 32 | command->place.slab;
}

static VkOffset3D slot_in_atlas(const weir_vulkan *vulkan, weir_format format, weir_place place) {
    uint32_t across = weir_layout_shape(&vulkan->layout, format).across;
    return (VkOffset3D){.x = (int32_t)(place.slot % across * WEIR_PAGE_SIDE),
                        .y = (int32_t)(place.slot / across * WEIR_PAGE_SIDE)};
}

/* In this and the next, the values of `copies` index `commands`. */
static void upload_to_atlas(weir_vulkan *vulkan, VkCommandBuffer command_buffer, VkImage target,
                            const weir_command *commands, const weir_keyed *copies, uint32_t count) {
    const gpu_calls *vk = &vulkan->device.calls;
    VkBufferImageCopy regions[MOST_COPY_REGIONS];
    for (uint32_t i = 0; i < count; i++) {
        const weir_command *upload = &commands[copies[i].value];
        regions[i] = (VkBufferImageCopy){.bufferOffset = stage_bytes(vulkan, upload->data, upload->bytes).offset,
                                         .imageSubresource = only_layer(VK_IMAGE_ASPECT_COLOR_BIT),
                                         .imageOffset = slot_in_atlas(vulkan, upload->pool, upload->place),
                                         .imageExtent = PAGE_EXTENT};
    }
    vk->CmdCopyBufferToImage(command_buffer, vulkan->frames[vulkan->current].upload.buffer, target,
                             COPY_TARGET.layout, count, regions);
}

static void move_to_atlas(const weir_vulkan *vulkan, VkCommandBuffer command_buffer, VkImage target,
                          const weir_command *commands, const weir_keyed *copies, uint32_t count) {
    const gpu_calls *vk = &vulkan->device.calls;
    VkImageCopy regions[MOST_COPY_REGIONS];
    for (uint32_t i = 0; i < count; i++) {
        const weir_command *move = &commands[copies[i].value];
        regions[i] = (VkImageCopy){.srcSubresource = only_layer(VK_IMAGE_ASPECT_COLOR_BIT),
                                   .srcOffset = slot_in_atlas(vulkan, move->pool, move->from),
                                   .dstSubresource = only_layer(VK_IMAGE_ASPECT_COLOR_BIT),
                                   .dstOffset = slot_in_atlas(vulkan, move->pool, move->place),
                                   .extent = PAGE_EXTENT};
    }
    VkImage source = vulkan->slabs[commands[copies[0].value].from.slab].resource.image;
    weir_vk_transition(vk, command_buffer, source, SAMPLED, COPY_SOURCE);
    vk->CmdCopyImage(command_buffer, source, COPY_SOURCE.layout, target, COPY_TARGET.layout, count, regions);
    weir_vk_transition(vk, command_buffer, source, COPY_SOURCE, SAMPLED);
}

static void fill_atlas_slots(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_command *commands,
                             weir_keyed *copies, size_t copy_count) {
    const gpu_calls *vk = &vulkan->device.calls;
    weir_sort(copies, copy_count);
    for (size_t first = 0; first < copy_count;) {
        uint32_t count = 1;
        while (count < MOST_COPY_REGIONS && first + count < copy_count &&
               copies[first + count].key == copies[first].key)
            count++;
        const weir_command *command = &commands[copies[first].value];
        VkImage target = vulkan->slabs[command->place.slab].resource.image;
        weir_vk_transition(vk, command_buffer, target, SAMPLED, COPY_TARGET);
        if (command->kind == WEIR_COMMAND_MOVE)
            move_to_atlas(vulkan, command_buffer, target, commands, copies + first, count);
        else
            upload_to_atlas(vulkan, command_buffer, target, commands, copies + first, count);
        weir_vk_transition(vk, command_buffer, target, COPY_TARGET, SAMPLED);
        first += count;
    }
}

/* Page tables */

/* Frames in flight still read the old table, so it is only retired. This frame's patches fill the new one. */
static weir_status replace_table(weir_vulkan *vulkan, const weir_commands *commands, weir_error *error) {
    vulkan->old_table = vulkan->table;
    vulkan->old_table_frame = commands->frame;
    vulkan->table = (gpu_resource){0};
    vulkan->table_words = commands->table_words;
    if (uses_atlases(vulkan))
        WEIR_TRY(weir_vk_buffer_create(&vulkan->device, table_bytes(vulkan), SLAB_BUFFER_USAGE, MEMORY_DEVICE,
                                       &vulkan->table, error));
    return create_table_view(vulkan, error);
}

static void patch_table(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_commands *commands) {
    const gpu_calls *vk = &vulkan->device.calls;
    for (size_t i = 0; i < commands->patch_count; i++) {
        const weir_span *patch = &commands->patches[i];
        size_t size = (size_t)patch->count * WORD_BYTES;
        buffer_address to = table_address(vulkan);
        to.offset += (VkDeviceSize)patch->first * WORD_BYTES;
        copy_buffer(vk, command_buffer, stage_bytes(vulkan, commands->table + patch->first, size), to, size);
    }
}

/* A frame's commands */

VkDeviceSize weir_vk_slabs_staging_bytes(const weir_commands *commands) {
    VkDeviceSize bytes = 0;
    for (size_t i = 0; i < commands->slab_command_count; i++)
        bytes += weir_round_up(commands->slab_commands[i].bytes, UPLOAD_ALIGNMENT);
    for (size_t i = 0; i < commands->patch_count; i++)
        bytes += weir_round_up((VkDeviceSize)commands->patches[i].count * WORD_BYTES, UPLOAD_ALIGNMENT);
    return bytes;
}

weir_status weir_vk_slabs_apply(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_commands *commands,
                                weir_error *error) {
    if (commands->finished >= vulkan->old_table_frame)
        weir_vk_resource_destroy(&vulkan->device, &vulkan->old_table);
    /* Twice as many, for the sort's scratch space. */
    if (!WEIR_RESERVE(&vulkan->heap, &vulkan->atlas_copies, 2 * commands->slab_command_count))
        return WEIR_OUT_OF_MEMORY(error);
    weir_keyed *atlas_copies = vulkan->atlas_copies.data;
    size_t atlas_copy_count = 0;
    for (size_t i = 0; i < commands->slab_command_count; i++) {
        const weir_command *command = &commands->slab_commands[i];
        vulkan->slabs_used = WEIR_MAX(vulkan->slabs_used, command->place.slab + 1);
        vulkan->has_declared_pages |= command->pool >= WEIR_FORMAT_BC1;
        bool fills_slot = command->kind == WEIR_COMMAND_MOVE || command->kind == WEIR_COMMAND_UPLOAD;
        if (fills_slot && uses_atlases(vulkan) && is_texture_pool(command->pool))
            atlas_copies[atlas_copy_count++] = (weir_keyed){atlas_copy_key(command), (uint32_t)i};
        else if (fills_slot)
            fill_buffer_slot(vulkan, command_buffer, command);
        else if (command->kind == WEIR_COMMAND_CREATE_SLAB && uses_atlases(vulkan))
            WEIR_TRY(create_slab(vulkan, command_buffer, command, error));
        else if (command->kind == WEIR_COMMAND_DESTROY_SLAB && uses_atlases(vulkan))
            weir_vk_resource_destroy(&vulkan->device, &vulkan->slabs[command->place.slab].resource);
    }
    fill_atlas_slots(vulkan, command_buffer, commands->slab_commands, atlas_copies, atlas_copy_count);
    if (commands->table_words != vulkan->table_words)
        WEIR_TRY(replace_table(vulkan, commands, error));
    patch_table(vulkan, command_buffer, commands);
    return WEIR_OK;
}
