/* Records the draws of shading/pbr_passes.h in Vulkan: forward shading after a depth pre-pass of the opaque
 * surfaces. Each pixel is then shaded once, and only what is visible writes feedback and so asks for texture pages.
 */
#include "vulkan/pbr.h"

/* Recording one list */

typedef struct list_recorder {
    pbr_recorder base;
    weir_pbr *pbr;
    VkCommandBuffer command_buffer;
    const weir_commands *commands;
    uint32_t list_index;
    uint32_t bound_key;           /* of the bound pipeline, or WEIR_NONE */
    VkDeviceSize material_offset; /* where the next material goes, in the frame's buffer */
    VkDeviceSize clip_offset;     /* where the list's clip planes are, in the same */
} list_recorder;

/* Each list has a fixed range of the material buffer, with room for its clip planes and for a material a batch.
 * `list_index` may be the count, which gives the size. */
static VkDeviceSize first_material_offset(const weir_commands *commands, uint32_t list_index) {
    VkDeviceSize materials = 0;
    for (uint32_t i = 0; i < list_index; i++)
        materials += 1 + commands->lists[i].batch_count;
    return materials * UPLOAD_ALIGNMENT;
}

/* Only a frame's first call can replace the buffer, as it makes room for all the frame's lists. */
static weir_status reserve_materials(weir_pbr *pbr, const weir_commands *commands, weir_error *error) {
    weir_vulkan *vulkan = pbr->vulkan;
    gpu_resource *materials = &pbr->materials[vulkan->current];
    VkDeviceSize size = first_material_offset(commands, commands->list_count);
    if (materials->size >= size)
        return WEIR_OK;
    WEIR_TRY(weir_vk_buffer_reserve(&vulkan->device, size, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, MEMORY_UPLOAD,
                                    materials, error));
    VkDescriptorBufferInfo one_material = {.buffer = materials->buffer, .range = sizeof(material_block)};
    weir_vk_descriptor_write(&vulkan->device, pbr->descriptors.sets[vulkan->current], BIND_MATERIAL, 0,
                             VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, &one_material);
    VkDescriptorBufferInfo clip_planes = {.buffer = materials->buffer, .range = sizeof(clip_block)};
    weir_vk_descriptor_write(&vulkan->device, pbr->descriptors.sets[vulkan->current], BIND_CLIP_PLANES, 0,
                             VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, &clip_planes);
    return WEIR_OK;
}

/* Puts a block in the list's next place, and binds that as the material. */
static void bind_block(list_recorder *recorder, const void *block, size_t size) {
    const gpu_calls *vk = &recorder->pbr->vulkan->device.calls;
    const weir_pbr *pbr = recorder->pbr;
    uint32_t frame = pbr->vulkan->current;
    memcpy(pbr->materials[frame].mapped + recorder->material_offset, block, size);
    uint32_t dynamic_offsets[] = {(uint32_t)recorder->material_offset, (uint32_t)recorder->clip_offset};
    vk->CmdBindDescriptorSets(recorder->command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, pbr->layout, PBR_SET, 1,
                              &pbr->descriptors.sets[frame], WEIR_COUNT(dynamic_offsets), dynamic_offsets);
    recorder->material_offset += UPLOAD_ALIGNMENT;
}

static void bind_material(pbr_recorder *base, const material_block *block) {
    bind_block((list_recorder *)base, block, sizeof *block);
}

static void bind_clip_planes(list_recorder *recorder, const weir_draw_list *list) {
    clip_block block = weir_pbr_clip_block(list);
    recorder->clip_offset = recorder->material_offset;
    bind_block(recorder, &block, sizeof block);
}

static weir_status draw_batch(pbr_recorder *base, uint32_t key, const weir_batch *batch, weir_error *error) {
    list_recorder *recorder = (list_recorder *)base;
    weir_pbr *pbr = recorder->pbr;
    const gpu_calls *vk = &pbr->vulkan->device.calls;
    if (key & PIPELINE_TEXTURED && pbr->vulkan->has_declared_pages && !uses_atlases(pbr->vulkan))
        key |= PIPELINE_ANY_FORMAT;
    if (key != recorder->bound_key) {
        VkPipeline pipeline;
        WEIR_TRY(weir_pbr_pipeline(pbr, key, &pipeline, error));
        vk->CmdBindPipeline(recorder->command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    }
    recorder->bound_key = key;
    weir_vulkan_draw(pbr->vulkan, recorder->command_buffer, recorder->list_index, batch);
    return WEIR_OK;
}

static weir_status begin_list(list_recorder *recorder, const view_block *view, weir_error *error) {
    const gpu_calls *vk = &recorder->pbr->vulkan->device.calls;
    weir_pbr *pbr = recorder->pbr;
    VkCommandBuffer command_buffer = recorder->command_buffer;
    const weir_draw_list *list = &recorder->commands->lists[recorder->list_index];
    recorder->base = (pbr_recorder){list, bind_material, draw_batch};
    recorder->bound_key = WEIR_NONE;
    recorder->material_offset = first_material_offset(recorder->commands, recorder->list_index);
    WEIR_TRY(reserve_materials(pbr, recorder->commands, error));
    VkDescriptorSet set = weir_vulkan_set(pbr->vulkan);
    vk->CmdBindDescriptorSets(command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, pbr->layout, BACKEND_SET, 1, &set, 0,
                              NULL);
    bind_clip_planes(recorder, list);
    vk->CmdPushConstants(command_buffer, pbr->layout, VIEW_BLOCK_STAGES, 0, sizeof *view, view);
    /* Upside down, as Vulkan's Y points down. */
    VkViewport viewport = {
        .y = (float)list->height, .width = (float)list->width, .height = -(float)list->height, .maxDepth = 1};
    vk->CmdSetViewport(command_buffer, 0, 1, &viewport);
    vk->CmdSetScissor(command_buffer, 0, 1, &(VkRect2D){.extent = {list->width, list->height}});
    return WEIR_OK;
}

/* Pictures */

static weir_status draw_list(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                             uint32_t list_index, const weir_lighting *lighting, weir_error *error) {
    const gpu_calls *vk = &pbr->vulkan->device.calls;
    const weir_draw_list *list = &commands->lists[list_index];
    if (!list->batch_count)
        return WEIR_OK;
    list_recorder recorder = {
        .pbr = pbr, .command_buffer = command_buffer, .commands = commands, .list_index = list_index};
    view_block view = weir_pbr_view_block(list, lighting, pbr->shadow_eye);
    WEIR_TRY(begin_list(&recorder, &view, error));
    WEIR_TRY(weir_pbr_record(&recorder.base, PBR_DEPTH, lighting, false, error));
    WEIR_TRY(weir_pbr_record(&recorder.base, PBR_PICTURE, lighting, pbr->shadowed_frame == commands->frame, error));
    /* A list for feedback alone has borrowed a corner of the picture's depth buffer. */
    if (list->shrink) {
        VkClearAttachment depth = {.aspectMask = VK_IMAGE_ASPECT_DEPTH_BIT};
        VkClearRect corner = {.rect.extent = {list->width, list->height}, .layerCount = 1};
        vk->CmdClearAttachments(command_buffer, 1, &depth, 1, &corner);
    }
    return WEIR_OK;
}

weir_status weir_pbr_draw(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                          uint32_t list, const weir_lighting *lighting, weir_error *error) {
    if (list >= commands->list_count)
        return WEIR_FAIL(error, WEIR_INVALID, "the frame has no list %u", list);
    if (commands->lists[list].ahead)
        WEIR_TRY(draw_list(pbr, command_buffer, commands, commands->lists[list].ahead, lighting, error));
    return draw_list(pbr, command_buffer, commands, list, lighting, error);
}

/* Shadows */

static weir_status draw_casters(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                                uint32_t list_index, weir_error *error) {
    const weir_draw_list *list = &commands->lists[list_index];
    list_recorder recorder = {
        .pbr = pbr, .command_buffer = command_buffer, .commands = commands, .list_index = list_index};
    /* A shadow page is drawn once, not in every phase of feedback. So every one of its texels reports, as a nonzero
     * `shrink` makes it, but with no weight, so that the picture's pages rank first. */
    view_block view = weir_pbr_view_block(list, &(weir_lighting){0}, pbr->shadow_eye);
    view.shrink = 1;
    view.weight = 0;
    WEIR_TRY(begin_list(&recorder, &view, error));
    return weir_pbr_record(&recorder.base, PBR_CASTERS, NULL, false, error);
}

weir_status weir_pbr_draw_shadows(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                                  const weir_shadow_work *work, weir_error *error) {
    weir_shadow_table_write(&pbr->vulkan->device, &pbr->shadow_tables[pbr->vulkan->current], command_buffer, work);
    for (uint32_t i = 0; i < work->pass_count; i++) {
        const weir_shadow_pass *pass = &work->passes[i];
        WEIR_TRY(weir_shadow_pass_begin(pbr->vulkan, &pbr->shadow_target, command_buffer,
                                        &commands->lists[pass->list], error));
        weir_status status = draw_casters(pbr, command_buffer, commands, pass->list, error);
        weir_shadow_pass_end(pbr->vulkan, &pbr->shadow_target, command_buffer, pass);
        WEIR_TRY(status);
    }
    pbr->shadowed_frame = work->table_words ? commands->frame : 0;
    pbr->shadow_eye = VEC3(work->eye);
    return WEIR_OK;
}
