/* A frame of the back end: uploads its draw lists, has slabs.c record its copies, keeps its descriptor set current,
 * and reads its feedback back. Each frame in flight has its own buffers and set, taken in turn from a ring. */
#include "vulkan/backend.h"

/* Mirrors weir_frame_block in shaders/weir_vulkan.glsl. */
typedef struct frame_block {
    uint32_t feedback_phase[2];
    uint32_t feedback_mask;
    uint32_t slab_words;
    float anisotropy;
    float padding[3];
} frame_block;

/* The stream and the shadows each read every frame's feedback once. */
enum { READER_STREAM = 1, READER_SHADOWS = 2 };

/* The oldest feedback that a reader has not had, or NULL. */
static const uint32_t *take_feedback(weir_vulkan *vulkan, uint32_t reader, uint64_t finished_frame) {
    uint32_t count = vulkan->desc.frames_in_flight;
    for (uint32_t i = 1; i <= count; i++) {
        frame_resources *frame = &vulkan->frames[(vulkan->current + i) % count];
        if ((frame->unread_by & reader) && frame->number <= finished_frame) {
            frame->unread_by &= ~reader;
            return (const uint32_t *)frame->readback.mapped;
        }
    }
    return NULL;
}

void weir_vulkan_feed(weir_vulkan *vulkan, weir_stream *stream, uint64_t finished_frame) {
    const uint32_t *words;
    while ((words = take_feedback(vulkan, READER_STREAM, finished_frame)) != NULL)
        weir_stream_feedback(stream, words, WEIR_FEEDBACK_WORDS);
}

void weir_vulkan_feed_shadows(weir_vulkan *vulkan, weir_shadows *shadows, uint64_t finished_frame) {
    const uint32_t *words;
    while ((words = take_feedback(vulkan, READER_SHADOWS, finished_frame)) != NULL)
        weir_shadows_feedback(shadows, words, WEIR_FEEDBACK_WORDS);
}

/* Takes room in the upload buffer, and points a binding at it. */
static void *bind_upload(weir_vulkan *vulkan, uint32_t binding, VkDescriptorType type, VkDeviceSize size) {
    const frame_resources *frame = &vulkan->frames[vulkan->current];
    const gpu_resource *upload = &frame->upload;
    VkDescriptorBufferInfo info = {.buffer = as_shaders_see(upload, &frame->lists)->buffer,
                                   .offset = upload_allocate(vulkan, size),
                                   .range = size};
    weir_vk_descriptor_write(&vulkan->device, weir_vulkan_set(vulkan), binding, 0, type, &info);
    return upload->mapped + info.offset;
}

/* What all of a frame's lists take in the upload buffer. */
typedef struct list_sizes {
    size_t item_bytes, placement_bytes, draw_bytes;
} list_sizes;

static list_sizes measure_lists(const weir_commands *commands) {
    /* A descriptor's range may not be empty. */
    list_sizes sizes = {.item_bytes = sizeof(weir_item), .placement_bytes = sizeof(weir_placement)};
    for (uint32_t i = 0; i < commands->list_count; i++) {
        const weir_draw_list *list = &commands->lists[i];
        sizes.item_bytes += list->item_count * sizeof(weir_item);
        sizes.placement_bytes += list->placement_count * sizeof(weir_placement);
        sizes.draw_bytes += list->draw_count * sizeof(weir_draw) + UPLOAD_ALIGNMENT;
    }
    return sizes;
}

static weir_status reset_upload_buffer(weir_vulkan *vulkan, const weir_commands *commands, list_sizes sizes,
                                       weir_error *error) {
    frame_resources *frame = &vulkan->frames[vulkan->current];
    /* One alignment holds the frame's block, and two more pad the items and the placements. */
    VkDeviceSize size = sizes.item_bytes + sizes.placement_bytes + sizes.draw_bytes + 3 * UPLOAD_ALIGNMENT;
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                               VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT;
    frame->upload_used = 0;
    if (!vulkan->device.shares_memory)
        WEIR_TRY(weir_vk_buffer_reserve(&vulkan->device, size, usage, MEMORY_ATTACHMENT, &frame->lists, error));
    return weir_vk_buffer_reserve(&vulkan->device, size + weir_vk_slabs_staging_bytes(commands), usage,
                                  MEMORY_UPLOAD, &frame->upload, error);
}

static void upload_frame_block(weir_vulkan *vulkan, const weir_commands *commands) {
    frame_block *block = bind_upload(vulkan, BIND_FRAME, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, sizeof *block);
    *block = (frame_block){.feedback_phase = {commands->feedback_phase[0], commands->feedback_phase[1]},
                           .feedback_mask = commands->feedback_mask,
                           .slab_words = (uint32_t)(vulkan->layout.slab_bytes / WORD_BYTES),
                           .anisotropy = (float)vulkan->desc.anisotropy};
}

/* Returns the offset of the list's draws. `first_item` is where its items will be, among the frame's. */
static VkDeviceSize upload_draws(weir_vulkan *vulkan, const weir_draw_list *list, uint32_t first_item) {
    VkDeviceSize offset = upload_allocate(vulkan, list->draw_count * sizeof(weir_draw));
    weir_draw *draws = (weir_draw *)(vulkan->frames[vulkan->current].upload.mapped + offset);
    for (uint32_t i = 0; i < list->draw_count; i++) {
        weir_draw draw = list->draws[i];
        /* The slab's offset goes here, as Mesa 22's lavapipe ignores the index buffer's in an indirect draw. */
        VkDeviceSize slab_offset = slab_address(vulkan, list->items[draw.first_item].slab).offset;
        draw.first_index += (uint32_t)(slab_offset / sizeof(uint16_t));
        draw.first_item += first_item;
        draws[i] = draw;
    }
    return offset;
}

/* The lists' items and placements go end to end, so that one set serves every view. */
static void upload_lists(weir_vulkan *vulkan, const weir_commands *commands, list_sizes sizes) {
    weir_item *items = bind_upload(vulkan, BIND_ITEMS, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sizes.item_bytes);
    weir_placement *placements =
        bind_upload(vulkan, BIND_PLACEMENTS, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sizes.placement_bytes);
    uint32_t item_count = 0;
    uint32_t placement_count = 0;
    for (uint32_t list_index = 0; list_index < commands->list_count; list_index++) {
        const weir_draw_list *list = &commands->lists[list_index];
        vulkan->frames[vulkan->current].draw_offsets[list_index] = upload_draws(vulkan, list, item_count);
        for (uint32_t i = 0; i < list->item_count; i++) {
            weir_item item = list->items[i];
            item.placement += placement_count;
            items[item_count++] = item;
        }
        for (uint32_t i = 0; i < list->placement_count; i++)
            placements[placement_count++] = list->placements[i];
    }
}

static void bind_texel_buffer(const weir_vulkan *vulkan, uint32_t binding, uint32_t element, VkBufferView view) {
    weir_vk_descriptor_write(&vulkan->device, weir_vulkan_set(vulkan), binding, element,
                             VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, &view);
}

static void bind_atlas_view(const weir_vulkan *vulkan, uint32_t element, VkImageView view) {
    VkDescriptorImageInfo info = {.imageView = view, .imageLayout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
    weir_vk_descriptor_write(&vulkan->device, weir_vulkan_set(vulkan), BIND_ATLASES, element,
                             VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, &info);
}

/* A set may not change while its frame is in flight, so each learns of a new slab when its turn comes. */
static void update_descriptor_set(weir_vulkan *vulkan) {
    bind_texel_buffer(vulkan, BIND_TABLES, 0, vulkan->table.texel_view);
    VkDescriptorBufferInfo feedback = {.buffer = vulkan->feedback.buffer, .range = FEEDBACK_BYTES};
    weir_vk_descriptor_write(&vulkan->device, weir_vulkan_set(vulkan), BIND_FEEDBACK, 0,
                             VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, &feedback);
    if (vulkan->arena.buffer)
        bind_texel_buffer(vulkan, BIND_SLABS, 0, vulkan->arena.texel_view);
    uint32_t set_bit = 1u << vulkan->current;
    for (uint32_t i = 0; i < vulkan->slab_count; i++) {
        gpu_slab *slab = &vulkan->slabs[i];
        if (!(slab->stale_sets & set_bit))
            continue;
        slab->stale_sets &= ~set_bit;
        if (slab->resource.buffer) {
            bind_texel_buffer(vulkan, BIND_SLABS, i, slab->resource.texel_view);
        } else if (slab->resource.image) {
            bind_atlas_view(vulkan, VIEWS_PER_ATLAS * i, slab->resource.view);
            bind_atlas_view(vulkan, VIEWS_PER_ATLAS * i + 1, slab->resource.srgb_view);
        }
    }
}

/* Nothing that the budget covers is allocated before the first frame. */
static weir_status allocate_for_first_frame(weir_vulkan *vulkan, weir_error *error) {
    VkBufferUsageFlags usage =
        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    WEIR_TRY(
        weir_vk_buffer_create(&vulkan->device, FEEDBACK_BYTES, usage, MEMORY_DEVICE, &vulkan->feedback, error));
    return uses_atlases(vulkan) ? WEIR_OK : weir_vk_arena_create(vulkan, error);
}

weir_status weir_vulkan_begin(weir_vulkan *vulkan, VkCommandBuffer command_buffer, const weir_commands *commands,
                              weir_error *error) {
    const gpu_calls *vk = &vulkan->device.calls;
    uint32_t next = (vulkan->current + 1) % vulkan->desc.frames_in_flight;
    if (vulkan->frames[next].number > commands->finished)
        return WEIR_FAIL(error, WEIR_INVALID, "more than %u frames are in flight", vulkan->desc.frames_in_flight);
    vulkan->current = next;
    vulkan->frames[next].number = commands->frame;
    vulkan->frames[next].unread_by = 0;
    if (!vulkan->feedback.buffer)
        WEIR_TRY(allocate_for_first_frame(vulkan, error));

    list_sizes sizes = measure_lists(commands);
    uint32_t most_bytes = vulkan->device.limits.maxStorageBufferRange;
    if (WEIR_MAX(sizes.item_bytes, sizes.placement_bytes) > most_bytes)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "a frame's draw lists are longer than this device's storage buffers of %u bytes; "
                         "set the stream's max_items",
                         most_bytes);
    WEIR_TRY(reset_upload_buffer(vulkan, commands, sizes, error));
    upload_frame_block(vulkan, commands);
    upload_lists(vulkan, commands, sizes);

    /* The copies wait for earlier frames' draws, and this frame's draws wait for the copies. */
    weir_vk_barrier(vk, command_buffer, DRAW_STAGES | VK_PIPELINE_STAGE_TRANSFER_BIT,
                    VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
                    VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT);
    WEIR_TRY(weir_vk_arena_migrate(vulkan, command_buffer, commands, error));
    const frame_resources *frame = &vulkan->frames[next];
    if (frame->lists.buffer)
        vk->CmdCopyBuffer(command_buffer, frame->upload.buffer, frame->lists.buffer, 1,
                          &(VkBufferCopy){.size = frame->upload_used});
    if (!vulkan->keeps_feedback)
        vk->CmdFillBuffer(command_buffer, vulkan->feedback.buffer, 0, FEEDBACK_BYTES, 0);
    WEIR_TRY(weir_vk_slabs_apply(vulkan, command_buffer, commands, error));
    weir_vk_barrier(vk, command_buffer, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, DRAW_STAGES,
                    VK_ACCESS_INDIRECT_COMMAND_READ_BIT | VK_ACCESS_INDEX_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT |
                        VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
    update_descriptor_set(vulkan);
    return WEIR_OK;
}

void weir_vulkan_draw(const weir_vulkan *vulkan, VkCommandBuffer command_buffer, uint32_t list,
                      const weir_batch *batch) {
    const gpu_calls *vk = &vulkan->device.calls;
    const frame_resources *frame = &vulkan->frames[vulkan->current];
    vk->CmdBindIndexBuffer(command_buffer, slab_address(vulkan, batch->slab).buffer, 0, VK_INDEX_TYPE_UINT16);
    for (uint32_t done = 0; done < batch->draw_count;) {
        uint32_t count = WEIR_MIN(batch->draw_count - done, vulkan->device.limits.maxDrawIndirectCount);
        vk->CmdDrawIndexedIndirect(command_buffer, as_shaders_see(&frame->upload, &frame->lists)->buffer,
                                   frame->draw_offsets[list] + (batch->first_draw + done) * sizeof(weir_draw),
                                   count, sizeof(weir_draw));
        done += count;
    }
}

void weir_vulkan_end(weir_vulkan *vulkan, VkCommandBuffer command_buffer) {
    const gpu_calls *vk = &vulkan->device.calls;
    frame_resources *frame = &vulkan->frames[vulkan->current];
    weir_vk_barrier(vk, command_buffer, VK_PIPELINE_STAGE_FRAGMENT_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
                    VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
                    VK_ACCESS_TRANSFER_READ_BIT);
    vk->CmdCopyBuffer(command_buffer, vulkan->feedback.buffer, frame->readback.buffer, 1,
                      &(VkBufferCopy){.size = FEEDBACK_BYTES});
    weir_vk_barrier(vk, command_buffer, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                    VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    frame->unread_by = READER_STREAM | READER_SHADOWS;
}
