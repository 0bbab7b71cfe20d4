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

/* An atlas rests in SAMPLED between its copies. */
static const VkImageLayout SAMPLED = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
                           READ = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
                           WRITTEN = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;

static void change_layout(VkCommandBuffer command_buffer, VkImage atlas, VkImageLayout from, VkImageLayout to) {
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .srcAccessMask = from == WRITTEN ? VK_ACCESS_TRANSFER_WRITE_BIT : 0,
                                    .dstAccessMask = to == SAMPLED ? VK_ACCESS_SHADER_READ_BIT
                                                     : to == READ  ? VK_ACCESS_TRANSFER_READ_BIT
                                                                   : VK_ACCESS_TRANSFER_WRITE_BIT,
                                    .oldLayout = from,
                                    .newLayout = to,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = atlas,
                                    .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    vkCmdPipelineBarrier(command_buffer,
                         from == SAMPLED ? VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT : VK_PIPELINE_STAGE_TRANSFER_BIT,
                         to == SAMPLED ? VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT : VK_PIPELINE_STAGE_TRANSFER_BIT, 0,
                         0, NULL, 0, NULL, 1, &barrier);
}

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
    change_layout(command_buffer, own->image, VK_IMAGE_LAYOUT_UNDEFINED, SAMPLED);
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

static void fill_buffer_slot(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_command *command) {
    bool moved = command->kind == WEIR_COMMAND_MOVE;
    buffer_place from = moved ? slot_in_buffer(vulkan, command->slot_bytes, command->from)
                              : stage(vulkan, command->data, command->bytes);
    copy_buffer(command_buffer, from, slot_in_buffer(vulkan, command->slot_bytes, command->place),
                moved ? command->slot_bytes : command->bytes);
}

/* One call fills all of an atlas's slots that come from one place. */
static void fill_atlases(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_command *commands,
                         size_t count) {
    enum { MOST_SLOTS = 256 };
    weir_keyed *order = vulkan->atlas_copies.data;
    weir_sort(order, count);
    for (size_t first = 0, regions; first < count; first += regions) {
        const weir_command *command = &commands[order[first].value];
        bool moved = command->kind == WEIR_COMMAND_MOVE;
        VkBufferImageCopy uploads[MOST_SLOTS];
        VkImageCopy moves[MOST_SLOTS];
        for (regions = 0;
             regions < WEIR_MIN(count - first, MOST_SLOTS) && order[first + regions].key == order[first].key;
             regions++) {
            command = &commands[order[first + regions].value];
            VkOffset3D to = slot_in_atlas(vulkan, command->pool, command->place);
            if (moved)
                moves[regions] = (VkImageCopy){COLOR_LAYER, slot_in_atlas(vulkan, command->pool, command->from),
                                               COLOR_LAYER, to, PAGE_EXTENT};
            else
                uploads[regions] = (VkBufferImageCopy){
                    stage(vulkan, command->data, command->bytes).offset, 0, 0, COLOR_LAYER, to, PAGE_EXTENT};
        }
        VkImage atlas = vulkan->slabs[command->place.slab].own.image;
        change_layout(command_buffer, atlas, SAMPLED, WRITTEN);
        if (moved) {
            VkImage from = vulkan->slabs[command->from.slab].own.image;
            change_layout(command_buffer, from, SAMPLED, READ);
            vkCmdCopyImage(command_buffer, from, READ, atlas, WRITTEN, (uint32_t)regions, moves);
            change_layout(command_buffer, from, READ, SAMPLED);
        } else {
            vkCmdCopyBufferToImage(command_buffer, vulkan->frames[vulkan->current].upload.buffer, atlas, WRITTEN,
                                   (uint32_t)regions, uploads);
        }
        change_layout(command_buffer, atlas, WRITTEN, SAMPLED);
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
    size_t atlas_copies = 0;
    if (!WEIR_RESERVE(&vulkan->heap, &vulkan->atlas_copies, 2 * commands->slab_command_count))
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < commands->slab_command_count; i++) {
        const weir_command *command = &commands->slab_commands[i];
        vulkan->slabs_used = WEIR_MAX(vulkan->slabs_used, command->place.slab + 1);
        bool moved = command->kind == WEIR_COMMAND_MOVE, fills = moved || command->kind == WEIR_COMMAND_UPLOAD;
        if (fills && vulkan->slabs && is_atlas(command->pool))
            vulkan->atlas_copies.data[atlas_copies++] = (weir_keyed){
                (uint64_t)(moved ? command->from.slab : WEIR_NONE) << 32 | command->place.slab, (uint32_t)i};
        else if (fills)
            fill_buffer_slot(vulkan, command_buffer, command);
        else if (command->kind == WEIR_COMMAND_CREATE_SLAB && vulkan->slabs)
            WEIR_TRY(create_slab(vulkan, command_buffer, command, error));
        else if (command->kind == WEIR_COMMAND_DESTROY_SLAB && vulkan->slabs)
            weir_resource_destroy(&vulkan->device, &vulkan->slabs[command->place.slab].own);
    }
    fill_atlases(vulkan, command_buffer, commands->slab_commands, atlas_copies);
    return update_table(vulkan, command_buffer, commands, error);
}
