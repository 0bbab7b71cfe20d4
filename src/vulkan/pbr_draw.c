/* Records weir_pbr's draws: forward shading after a depth pre-pass of the opaque surfaces. Each pixel is then
 * shaded once, and only what is visible writes feedback and so asks for texture pages. */
#include "vulkan/pbr.h"

/* Materials and lighting, as the shaders take them */

/* The bits of map_block's `uses` below this are kinds of map. */
enum { UV_SET_SHIFT = WEIR_ALL_MAPS };

/* Where a blended surface stops this share of the light it casts a shadow, and glass hides its own far side. */
static const float LEAST_SOLID_OPACITY = 0.7f;

static bool is_same_sample(const map_block *a, const map_block *b) {
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal floats with other bits only cost a sample */
    return memcmp(a, b, offsetof(map_block, uses)) == 0 && a->uses >> UV_SET_SHIFT == b->uses >> UV_SET_SHIFT;
}

/* Maps that read one texture in one way, as occlusion and roughness often do, share a sample. */
static void add_map(material_block *block, const weir_material_map *map, int kind) {
    map_block sample = {.handle = map->texture, .uses = map->uv_set << UV_SET_SHIFT};
    memcpy(sample.to_u, map->transform[0], sizeof sample.to_u);
    memcpy(sample.to_v, map->transform[1], sizeof sample.to_v);
    uint32_t index = 0;
    while (index < block->map_count && !is_same_sample(&block->maps[index], &sample))
        index++;
    if (index == block->map_count)
        block->maps[block->map_count++] = sample;
    block->maps[index].uses |= 1u << kind;
}

/* Without lighting only transmission and the base colour are sampled, so that no other map's pages load. */
static material_block make_material_block(const weir_material *material, bool lit) {
    material_block block = {.metallic = material->metallic,
                            .roughness = material->roughness,
                            .normal_scale = material->normal_scale,
                            .occlusion_strength = material->occlusion_strength,
                            .alpha_cutoff = material->alpha_cutoff,
                            .transmission = material->transmission,
                            .coverage = weir_material_coverage(material)};
    memcpy(block.base_color, material->base_color, sizeof block.base_color);
    memcpy(block.emissive, material->emissive, sizeof block.emissive);
    for (int c = 0; c < 3; c++)
        block.absorption |= (uint32_t)lrintf(255 * fminf(fmaxf(material->absorption[c], 0), 1)) << 8 * c;
    if (material->transmission_map.texture)
        add_map(&block, &material->transmission_map, WEIR_TRANSMISSION_MAP);
    for (int kind = 0; kind < WEIR_MAP_COUNT; kind++)
        if (material->maps[kind].texture && (lit || kind == WEIR_MAP_BASE_COLOR))
            add_map(&block, &material->maps[kind], kind);
    return block;
}

static vec3 up_direction(const weir_lighting *lighting) {
    return vec3_length(VEC3(lighting->up)) > 0 ? vec3_unit(VEC3(lighting->up)) : (vec3){0, 1, 0};
}

static vec3 sun_direction(const weir_lighting *lighting) {
    if (vec3_length(VEC3(lighting->sun)) > 0)
        return vec3_unit(VEC3(lighting->sun));
    /* By default it is high, in front of the model, and a little to the left. */
    vec3 up = up_direction(lighting);
    vec3 front = fabs(up.z) > 0.9 ? (vec3){0, -1, 0} : (vec3){0, 0, 1};
    vec3 right = vec3_cross(up, front);
    return vec3_unit(vec3_add_scaled(vec3_add_scaled(up, front, 0.8), right, -0.35));
}

const float *weir_lighting_shadow_sun(const weir_lighting *lighting, float sun[3]) {
    vec3_store_float(sun_direction(lighting), sun);
    return lighting->shadows && !lighting->unlit && !lighting->debug ? sun : NULL;
}

static view_block make_view_block(const weir_draw_list *list, const weir_lighting *lighting) {
    view_block block = {.weight = list->weight,
                        .texture_bias = list->texture_bias,
                        .shrink = list->shrink,
                        .debug = lighting->debug};
    memcpy(block.to_clip, list->to_clip, sizeof block.to_clip);
    if (list->orthographic)
        vec3_store_float(vec3_scale(VEC3(list->forward), -1), block.to_eye);
    vec3_store_float(up_direction(lighting), block.up);
    vec3_store_float(sun_direction(lighting), block.sun);
    return block;
}

/* Recording one list */

typedef struct list_recorder {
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
    WEIR_TRY(
        weir_vk_upload_buffer_reserve(&vulkan->device, size, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT, materials, error));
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
    const weir_pbr *pbr = recorder->pbr;
    uint32_t frame = pbr->vulkan->current;
    memcpy(pbr->materials[frame].mapped + recorder->material_offset, block, size);
    uint32_t dynamic_offsets[] = {(uint32_t)recorder->material_offset, (uint32_t)recorder->clip_offset};
    vkCmdBindDescriptorSets(recorder->command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, pbr->layout, PBR_SET, 1,
                            &pbr->descriptors.sets[frame], WEIR_COUNT(dynamic_offsets), dynamic_offsets);
    recorder->material_offset += UPLOAD_ALIGNMENT;
}

/* A plane of zeros clips nothing. */
static void bind_clip_planes(list_recorder *recorder, const weir_draw_list *list) {
    clip_block block = {0};
    memcpy(block.planes, list->clip_planes, list->clip_plane_count * sizeof *block.planes);
    recorder->clip_offset = recorder->material_offset;
    bind_block(recorder, &block, sizeof block);
}

static weir_status begin_list(list_recorder *recorder, const view_block *view, weir_error *error) {
    weir_pbr *pbr = recorder->pbr;
    VkCommandBuffer command_buffer = recorder->command_buffer;
    const weir_draw_list *list = &recorder->commands->lists[recorder->list_index];
    recorder->bound_key = WEIR_NONE;
    recorder->material_offset = first_material_offset(recorder->commands, recorder->list_index);
    WEIR_TRY(reserve_materials(pbr, recorder->commands, error));
    VkDescriptorSet set = weir_vulkan_set(pbr->vulkan);
    vkCmdBindDescriptorSets(command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, pbr->layout, BACKEND_SET, 1, &set, 0,
                            NULL);
    bind_clip_planes(recorder, list);
    vkCmdPushConstants(command_buffer, pbr->layout, VIEW_BLOCK_STAGES, 0, sizeof *view, view);
    /* Upside down, as Vulkan's Y points down. */
    VkViewport viewport = {
        .y = (float)list->height, .width = (float)list->width, .height = -(float)list->height, .maxDepth = 1};
    vkCmdSetViewport(command_buffer, 0, 1, &viewport);
    vkCmdSetScissor(command_buffer, 0, 1, &(VkRect2D){.extent = {list->width, list->height}});
    return WEIR_OK;
}

static weir_status draw_batch(list_recorder *recorder, uint32_t key, const weir_batch *batch, weir_error *error) {
    weir_pbr *pbr = recorder->pbr;
    if (recorder->commands->lists[recorder->list_index].clip_plane_count)
        key |= PIPELINE_CLIPPED;
    if (key & PIPELINE_TEXTURED && pbr->vulkan->has_declared_pages && !uses_atlases(pbr->vulkan))
        key |= PIPELINE_ANY_FORMAT;
    if (key != recorder->bound_key) {
        VkPipeline pipeline;
        WEIR_TRY(weir_pbr_pipeline(pbr, key, &pipeline, error));
        vkCmdBindPipeline(recorder->command_buffer, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    }
    recorder->bound_key = key;
    weir_vulkan_draw(pbr->vulkan, recorder->command_buffer, recorder->list_index, batch);
    return WEIR_OK;
}

/* Pictures */

/* The part of a key that the depth pre-pass and the shading pass must agree on. */
static uint32_t rasterization_key(const weir_batch *batch) {
    uint32_t key = 0;
    if (batch->material->flags & WEIR_MATERIAL_TWO_SIDED)
        key |= PIPELINE_TWO_SIDED;
    if (batch->material->flags & WEIR_MATERIAL_PREVIEW)
        key |= PIPELINE_BIASED;
    if (batch->mirrored)
        key |= PIPELINE_MIRRORED;
    return key;
}

static uint32_t material_key(const weir_material *material, const material_block *block) {
    uint32_t key = 0;
    if (block->map_count)
        key |= PIPELINE_TEXTURED;
    if (material->alpha == WEIR_ALPHA_BLEND)
        key |= PIPELINE_BLENDED;
    if (material->alpha == WEIR_ALPHA_MASK)
        key |= PIPELINE_MASKED;
    return key;
}

static uint32_t shading_key(const weir_draw_list *list, const weir_lighting *lighting,
                            const weir_material *material, bool lit, bool shadowed) {
    if (list->shrink)
        return PIPELINE_FEEDBACK_ONLY;
    if (lighting->debug)
        return PIPELINE_DEBUG;
    if (!lit)
        return material->flags & WEIR_MATERIAL_IMAGE ? PIPELINE_IMAGE : 0;
    return shadowed ? PIPELINE_LIT | PIPELINE_SHADOWED : PIPELINE_LIT;
}

/* A list has its opaque batches first. */
static weir_status draw_depth_prepass(list_recorder *recorder, const weir_draw_list *list, weir_error *error) {
    for (uint32_t i = 0; i < list->batch_count && list->batches[i].material->alpha == WEIR_ALPHA_OPAQUE; i++) {
        const weir_batch *batch = &list->batches[i];
        WEIR_TRY(draw_batch(recorder, PIPELINE_DEPTH_ONLY | rasterization_key(batch), batch, error));
    }
    return WEIR_OK;
}

/* Maps can only lower the alpha, and the transmission. Metal lowers that too. */
static bool may_be_solid(const weir_material *material, bool lit) {
    float transmission = material->transmission_map.texture ? 0 : material->transmission;
    if (lit)
        transmission *= 1 - material->metallic;
    float alpha = weir_material_coverage(material) == WEIR_ALPHA_MASK ? 1 : material->base_color[3];
    return alpha * (1 - transmission) >= LEAST_SOLID_OPACITY;
}

/* The passes that come before glass is blended; see blend_source in pbr.frag. A batch's triangles are in no order,
 * so those parts of it that are nearly opaque first write their depth. */
static weir_status prepare_for_glass(list_recorder *recorder, uint32_t key, const weir_batch *batch,
                                     weir_error *error) {
    key &= ~(uint32_t)PIPELINE_SHADOWED;
    if (may_be_solid(batch->material, key & PIPELINE_LIT))
        WEIR_TRY(draw_batch(recorder, (key & ~(uint32_t)PIPELINE_BLENDED) | PIPELINE_MASKED | PIPELINE_SOLID, batch,
                            error));
    WEIR_TRY(draw_batch(recorder, key | PIPELINE_TINTING, batch, error));
    return draw_batch(recorder, key | PIPELINE_TINTING | PIPELINE_BACKING, batch, error);
}

static weir_status draw_shading_pass(list_recorder *recorder, const weir_draw_list *list,
                                     const weir_lighting *lighting, weir_error *error) {
    bool shadowed = lighting->shadows && recorder->pbr->shadowed_frame == recorder->commands->frame;
    uint32_t key = 0;
    for (uint32_t i = 0; i < list->batch_count; i++) {
        const weir_batch *batch = &list->batches[i];
        const weir_material *material = batch->material;
        if (i == 0 || material != list->batches[i - 1].material) {
            bool lit = !lighting->unlit && !lighting->debug && !(material->flags & WEIR_MATERIAL_UNLIT);
            material_block block = make_material_block(material, lit);
            bind_block(recorder, &block, sizeof block);
            key = shading_key(list, lighting, material, lit, shadowed) | material_key(material, &block);
        }
        if (material->transmission > 0 && (key & PIPELINE_BLENDED) && !(key & PIPELINE_FEEDBACK_ONLY))
            WEIR_TRY(prepare_for_glass(recorder, key | rasterization_key(batch), batch, error));
        bool has_no_effect = (key & PIPELINE_FEEDBACK_ONLY) && !(key & PIPELINE_TEXTURED);
        if (!has_no_effect)
            WEIR_TRY(draw_batch(recorder, key | rasterization_key(batch), batch, error));
    }
    return WEIR_OK;
}

static weir_status draw_list(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                             uint32_t list_index, const weir_lighting *lighting, weir_error *error) {
    const weir_draw_list *list = &commands->lists[list_index];
    if (!list->batch_count)
        return WEIR_OK;
    list_recorder recorder = {
        .pbr = pbr, .command_buffer = command_buffer, .commands = commands, .list_index = list_index};
    view_block view = make_view_block(list, lighting);
    vec3_store_float(vec3_sub(VEC3(list->eye), pbr->shadow_eye), view.from_shadow_eye);
    WEIR_TRY(begin_list(&recorder, &view, error));
    WEIR_TRY(draw_depth_prepass(&recorder, list, error));
    WEIR_TRY(draw_shading_pass(&recorder, list, lighting, error));
    /* A list for feedback alone has borrowed a corner of the picture's depth buffer. */
    if (list->shrink) {
        VkClearAttachment depth = {.aspectMask = VK_IMAGE_ASPECT_DEPTH_BIT};
        VkClearRect corner = {.rect.extent = {list->width, list->height}, .layerCount = 1};
        vkCmdClearAttachments(command_buffer, 1, &depth, 1, &corner);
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

static weir_status draw_caster(list_recorder *recorder, const weir_batch *batch, weir_error *error) {
    const weir_material *material = batch->material;
    /* A preview's shape is too rough to cast. */
    if (material->flags & WEIR_MATERIAL_PREVIEW)
        return WEIR_OK;
    uint32_t key = PIPELINE_CASTING | PIPELINE_TWO_SIDED;
    if (material->alpha == WEIR_ALPHA_OPAQUE)
        return draw_batch(recorder, key | PIPELINE_DEPTH_ONLY, batch, error);
    material_block block = make_material_block(material, false);
    bool blended = material->alpha == WEIR_ALPHA_BLEND;
    if (blended ? !may_be_solid(material, false) : block.alpha_cutoff > block.base_color[3])
        return WEIR_OK;
    if (blended)
        key |= PIPELINE_SOLID;
    bind_block(recorder, &block, sizeof block);
    if (block.map_count)
        key |= PIPELINE_TEXTURED;
    return draw_batch(recorder, key | PIPELINE_MASKED, batch, error);
}

static weir_status draw_casters(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                                uint32_t list_index, weir_error *error) {
    const weir_draw_list *list = &commands->lists[list_index];
    list_recorder recorder = {
        .pbr = pbr, .command_buffer = command_buffer, .commands = commands, .list_index = list_index};
    /* A shadow page is drawn once, not in every phase of feedback. So every one of its texels reports, as a nonzero
     * `shrink` makes it, but with no weight, so that the picture's pages rank first. */
    view_block view = make_view_block(list, &(weir_lighting){0});
    view.shrink = 1;
    view.weight = 0;
    WEIR_TRY(begin_list(&recorder, &view, error));
    for (uint32_t i = 0; i < list->batch_count; i++)
        WEIR_TRY(draw_caster(&recorder, &list->batches[i], error));
    return WEIR_OK;
}

weir_status weir_pbr_draw_shadows(weir_pbr *pbr, VkCommandBuffer command_buffer, const weir_commands *commands,
                                  const weir_shadow_work *work, weir_error *error) {
    for (uint32_t i = 0; i < work->pass_count; i++) {
        const weir_shadow_pass *pass = &work->passes[i];
        WEIR_TRY(weir_shadow_pass_begin(pbr->vulkan, &pbr->shadow_target, command_buffer,
                                        &commands->lists[pass->list], error));
        weir_status status = draw_casters(pbr, command_buffer, commands, pass->list, error);
        weir_shadow_pass_end(pbr->vulkan, &pbr->shadow_target, command_buffer, pass);
        WEIR_TRY(status);
    }
    memcpy(pbr->shadow_tables[pbr->vulkan->current].mapped, work->table, work->table_words * sizeof *work->table);
    pbr->shadowed_frame = work->table_words ? commands->frame : 0;
    pbr->shadow_eye = VEC3(work->eye);
    return WEIR_OK;
}
