#include "vulkan/backend.h"

static const VkBufferUsageFlags WORD_USAGE = VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
                                             VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                             VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
                                             VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

/* As stored, and as sRGB. */
static const VkFormat FORMATS[WEIR_FORMAT_COUNT][2] = {
    [WEIR_FORMAT_BC7] = {VK_FORMAT_BC7_UNORM_BLOCK, VK_FORMAT_BC7_SRGB_BLOCK},
    [WEIR_FORMAT_BC5] = {VK_FORMAT_BC5_UNORM_BLOCK, VK_FORMAT_BC5_UNORM_BLOCK},
    [WEIR_FORMAT_RGBA8] = {VK_FORMAT_R8G8B8A8_UNORM, VK_FORMAT_R8G8B8A8_SRGB}};

static const VkImageSubresourceLayers COLOR_LAYER = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
static const VkExtent3D PAGE_EXTENT = {WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, 1};

static bool is_atlas(uint32_t pool) {
    return pool != WEIR_FORMAT_GEOMETRY && pool < WEIR_FORMAT_COUNT;
}

weir_status weir_slab_declare(const weir_vulkan *vulkan, uint32_t pool, resource *declared, weir_error *error) {
    const struct weir_slab_shape *shape = &vulkan->layout.shapes[is_atlas(pool) ? pool : WEIR_FORMAT_GEOMETRY];
    if (!is_atlas(pool))
        return weir_buffer_declare(&vulkan->device,
                                   (VkDeviceSize)shape->down * weir_format_page_bytes(WEIR_FORMAT_GEOMETRY),
                                   WORD_USAGE, declared, error);
    VkImageCreateInfo info = {.flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
                              .format = FORMATS[pool][0],
                              .extent = {shape->width, shape->height, 1},
                              .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                       VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    return weir_image_declare(&vulkan->device, info, declared, error);
}

/* Slabs, tables and feedback all come in multiples of this. */
enum { ARENA_STEP = 64 << 10 };

static VkDeviceSize arena_size(const weir_vulkan *vulkan) {
    return WEIR_MAX(vulkan->layout.budget_bytes / ARENA_STEP * ARENA_STEP, FEEDBACK_BYTES + ARENA_STEP) -
           FEEDBACK_BYTES;
}

weir_status weir_arena_create(weir_vulkan *vulkan, weir_error *error) {
    WEIR_TRY(weir_buffer_create(&vulkan->device, arena_size(vulkan), WORD_USAGE,
                                vulkan->shares_memory ? ON_SHARED_DEVICE : ON_DEVICE, &vulkan->arena, error));
    return weir_words_view(&vulkan->device, vulkan->arena.buffer, 0, vulkan->arena.size, &vulkan->arena.words,
                           error);
}

/* Atlases stay in the general layout, since each is sampled in the frames in which its other slots are written. */
static weir_status create_slab(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_command *command,
                               weir_error *error) {
    if (command->place.slab >= vulkan->slab_count)
        return WEIR_FAIL(error, WEIR_INVALID, "the stream's budget is larger than the back end's");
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

static buffer_place slot_in_buffer(const weir_vulkan *vulkan, uint32_t slot_bytes, weir_place place) {
    buffer_place start = slab_start(vulkan, place.slab);
    return (buffer_place){start.buffer, start.offset + (VkDeviceSize)place.slot * slot_bytes};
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
    if (vulkan->arena.buffer || !is_atlas(format)) {
        buffer_place from = moved ? slot_in_buffer(vulkan, command->slot_bytes, command->from)
                                  : stage(vulkan, command->data, command->bytes);
        copy_buffer(command_buffer, from, slot_in_buffer(vulkan, command->slot_bytes, command->place),
                    moved ? command->slot_bytes : command->bytes);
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

/* The old arena goes before the new one comes, so that the two never pass the budget. Its content waits on the
 * host. */
weir_status weir_arena_resize(weir_vulkan *vulkan, weir_error *error) {
    if (!vulkan->arena.buffer || vulkan->arena.size == arena_size(vulkan))
        return WEIR_OK;
    size_t table_bytes = (size_t)vulkan->table_words * 4,
           slab_bytes = WEIR_MIN(vulkan->arena.size, arena_size(vulkan)) - table_bytes;
    slab_bytes = WEIR_MIN(slab_bytes, vulkan->slabs_used * vulkan->layout.slab_bytes);
    uint8_t *content = weir_resize(&vulkan->heap, NULL, 1, slab_bytes + table_bytes);
    if (!content)
        return WEIR_OUT_OF_MEMORY(error);
    memcpy(content, vulkan->arena.mapped, slab_bytes);
    memcpy(content + slab_bytes, vulkan->arena.mapped + table_start(vulkan).offset, table_bytes);
    resource *old[] = {&vulkan->table, &vulkan->old_table, &vulkan->arena};
    for (size_t i = 0; i < WEIR_COUNT(old); i++)
        weir_resource_destroy(&vulkan->device, old[i]);
    weir_status status = weir_arena_create(vulkan, error);
    if (status == WEIR_OK) {
        memcpy(vulkan->arena.mapped, content, slab_bytes);
        memcpy(vulkan->arena.mapped + table_start(vulkan).offset, content + slab_bytes, table_bytes);
        status = weir_words_view(&vulkan->device, vulkan->arena.buffer, table_start(vulkan).offset, table_bytes,
                                 &vulkan->table.words, error);
    }
    weir_free(&vulkan->heap, content);
    return status;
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
        vulkan->slabs_used = WEIR_MAX(vulkan->slabs_used, command->place.slab + 1);
        if (command->kind == WEIR_COMMAND_UPLOAD || command->kind == WEIR_COMMAND_MOVE)
            fill_slot(vulkan, command_buffer, command);
        else if (command->kind == WEIR_COMMAND_CREATE_SLAB && vulkan->slabs)
            WEIR_TRY(create_slab(vulkan, command_buffer, command, error));
        else if (command->kind == WEIR_COMMAND_DESTROY_SLAB && vulkan->slabs)
            weir_resource_destroy(&vulkan->device, &vulkan->slabs[command->place.slab].own);
    }
    return update_table(vulkan, command_buffer, commands, error);
}
