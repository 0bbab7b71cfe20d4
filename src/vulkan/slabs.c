#include "vulkan/backend.h"

static const VkBufferUsageFlags WORD_USAGE = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
                                             VK_BUFFER_USAGE_INDEX_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                             VK_BUFFER_USAGE_TRANSFER_DST_BIT;

/* As stored, and as sRGB. */
static const VkFormat FORMATS[WEIR_FORMAT_COUNT][2] = {
    [WEIR_FORMAT_BC7] = {VK_FORMAT_BC7_UNORM_BLOCK, VK_FORMAT_BC7_SRGB_BLOCK},
    [WEIR_FORMAT_BC5] = {VK_FORMAT_BC5_UNORM_BLOCK, VK_FORMAT_BC5_UNORM_BLOCK},
    [WEIR_FORMAT_RGBA8] = {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_R8G8B8A8_SRGB}};

static const VkImageSubresourceLayers COLOR_LAYER = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
static const VkExtent3D PAGE_EXTENT = {WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, 1};

weir_status weir_slab_declare(const weir_vulkan *vulkan, weir_format format, resource *declared,
                              weir_error *error) {
    const struct weir_slab_shape *shape = &vulkan->layout.shapes[format];
    if (format == WEIR_FORMAT_GEOMETRY)
        return weir_buffer_declare(&vulkan->device, (VkDeviceSize)shape->down * weir_format_page_bytes(format),
                                   WORD_USAGE, declared, error);
    VkImageCreateInfo info = {.flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
                              .format = FORMATS[format][0],
                              .extent = {shape->width, shape->height, 1},
                              .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                       VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    return weir_image_declare(&vulkan->device, info, declared, error);
}

/* Slabs, tables and feedback all come in multiples of this. */
enum { ARENA_STEP = 64 << 10 };

weir_status weir_arena_create(weir_vulkan *vulkan, weir_error *error) {
    VkDeviceSize size =
        WEIR_MAX(vulkan->layout.budget_bytes / ARENA_STEP * ARENA_STEP, FEEDBACK_BYTES + ARENA_STEP) -
        FEEDBACK_BYTES;
    WEIR_TRY(weir_buffer_create(&vulkan->device, size, WORD_USAGE, ON_DEVICE, &vulkan->arena, error));
    return weir_words_view(&vulkan->device, vulkan->arena.buffer, 0, size, &vulkan->arena.words, error);
}

/* Atlases stay in the general layout, since each is sampled in the frames in which its other slots are written. */
static weir_status create_slab(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_command *command,
                               weir_error *error) {
    slab *created = &vulkan->slabs[command->place.slab];
    resource *own = &created->own;
    WEIR_TRY(weir_slab_declare(vulkan, command->pool, own, error));
    WEIR_TRY(weir_resource_allocate(&vulkan->device, ON_DEVICE, own, error));
    created->stale_sets = UINT32_MAX;
    if (own->buffer)
        return weir_words_view(&vulkan->device, own->buffer, 0, own->size, &own->words, error);
    for (int srgb = 0; srgb < 2; srgb++)
        WEIR_TRY(
            weir_image_view(&vulkan->device, own->image, FORMATS[command->pool][srgb], &own->views[srgb], error));
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                    .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = own->image,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(command_buffer, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0,
                         NULL, 0, NULL, 1, &barrier);
    return WEIR_OK;
}

static buffer_place slot_in_buffer(const weir_vulkan *vulkan, weir_format format, weir_place place) {
    buffer_place start = slab_start(vulkan, place.slab);
    return (buffer_place){start.buffer, start.offset + (VkDeviceSize)place.slot * weir_format_page_bytes(format)};
}

static VkOffset3D slot_in_atlas(const weir_vulkan *vulkan, weir_format format, weir_place place) {
    uint32_t across = vulkan->layout.shapes[format].across;
    return (VkOffset3D){(int32_t)(place.slot % across * WEIR_PAGE_SIDE),
                        (int32_t)(place.slot / across * WEIR_PAGE_SIDE), 0};
}

static buffer_place stage(weir_vulkan *vulkan, const void *bytes, size_t size) {
    const resource *upload = &vulkan->frames[vulkan->current].upload;
    VkDeviceSize offset = upload_take(vulkan, size);
    memcpy(upload->mapped + offset, bytes, size);
    return (buffer_place){upload->buffer, offset};
}

static void copy_buffer(VkCommandBuffer command_buffer, buffer_place from, buffer_place to, VkDeviceSize size) {
    if (size)
        vkCmdCopyBuffer(command_buffer, from.buffer, to.buffer, 1, &(VkBufferCopy){from.offset, to.offset, size});
}

static void fill_slot(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_command *command) {
    weir_format format = command->pool;
    bool moved = command->kind == WEIR_COMMAND_MOVE;
    if (vulkan->arena.buffer || format == WEIR_FORMAT_GEOMETRY) {
        buffer_place from =
            moved ? slot_in_buffer(vulkan, format, command->from) : stage(vulkan, command->data, command->bytes);
        copy_buffer(command_buffer, from, slot_in_buffer(vulkan, format, command->place),
                    moved ? weir_format_page_bytes(format) : command->bytes);
        return;
    }
    VkImage atlas = vulkan->slabs[command->place.slab].own.image;
    VkOffset3D to = slot_in_atlas(vulkan, format, command->place);
    if (moved) {
        VkImageCopy copy = {COLOR_LAYER, slot_in_atlas(vulkan, format, command->from), COLOR_LAYER, to,
                            PAGE_EXTENT};
        vkCmdCopyImage(command_buffer, vulkan->slabs[command->from.slab].own.image, VK_IMAGE_LAYOUT_GENERAL, atlas,
                       VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
    } else {
        buffer_place from = stage(vulkan, command->data, command->bytes);
        vkCmdCopyBufferToImage(command_buffer, from.buffer, atlas, VK_IMAGE_LAYOUT_GENERAL, 1,
                               &(VkBufferImageCopy){from.offset, 0, 0, COLOR_LAYER, to, PAGE_EXTENT});
    }
}

static buffer_place table_start(const weir_vulkan *vulkan) {
    const resource *arena = &vulkan->arena;
    return arena->buffer ? (buffer_place){arena->buffer, arena->size - (VkDeviceSize)vulkan->table_words * 4}
                         : (buffer_place){vulkan->table.buffer, 0};
}

static weir_status update_table(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_commands *commands,
                                weir_error *error) {
    if (commands->table_words != vulkan->table_words) {
        VkDeviceSize size = (VkDeviceSize)commands->table_words * 4;
        vulkan->old_table = vulkan->table;
        vulkan->old_table_frame = commands->frame;
        vulkan->table = (resource){0};
        vulkan->table_words = commands->table_words;
        if (!vulkan->arena.buffer)
            WEIR_TRY(weir_buffer_create(&vulkan->device, size, WORD_USAGE, ON_DEVICE, &vulkan->table, error));
        WEIR_TRY(weir_words_view(&vulkan->device, table_start(vulkan).buffer, table_start(vulkan).offset, size,
                                 &vulkan->table.words, error));
    }
    for (const weir_span *patch = commands->patches; patch < commands->patches + commands->patch_count; patch++) {
        buffer_place to = table_start(vulkan);
        to.offset += (VkDeviceSize)patch->first * 4;
        copy_buffer(command_buffer, stage(vulkan, commands->table + patch->first, (size_t)patch->count * 4), to,
                    (VkDeviceSize)patch->count * 4);
    }
    return WEIR_OK;
}

VkDeviceSize weir_slabs_staging_bytes(const weir_commands *commands) {
    VkDeviceSize bytes = 0;
    for (size_t i = 0; i < commands->slab_command_count; i++)
        bytes += weir_round_up(commands->slab_commands[i].bytes, UPLOAD_ALIGNMENT);
    for (size_t i = 0; i < commands->patch_count; i++)
        bytes += weir_round_up((VkDeviceSize)commands->patches[i].count * 4, UPLOAD_ALIGNMENT);
    return bytes;
}

weir_status weir_slabs_apply(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_commands *commands,
                             weir_error *error) {
    if (commands->finished >= vulkan->old_table_frame)
        weir_resource_destroy(&vulkan->device, &vulkan->old_table);
    for (size_t i = 0; i < commands->slab_command_count; i++) {
        const weir_command *command = &commands->slab_commands[i];
        if (command->kind == WEIR_COMMAND_UPLOAD || command->kind == WEIR_COMMAND_MOVE)
            fill_slot(vulkan, command_buffer, command);
        else if (command->kind == WEIR_COMMAND_CREATE_SLAB && vulkan->slabs)
            WEIR_TRY(create_slab(vulkan, command_buffer, command, error));
        else if (command->kind == WEIR_COMMAND_DESTROY_SLAB && vulkan->slabs)
            weir_resource_destroy(&vulkan->device, &vulkan->slabs[command->place.slab].own);
    }
    return update_table(vulkan, command_buffer, commands, error);
}
