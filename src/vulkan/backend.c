/* Creates the back end on the caller's device: how the budget maps onto the device's
 * limits, and the descriptor set that shaders/weir_vulkan.glsl declares. */
#include "vulkan/backend.h"

enum {
    MOST_ANISOTROPY = 4, /* what a page's border covers */
    DEFAULT_FRAMES_IN_FLIGHT = 3
};

static const uint64_t MOST_ARENA_BYTES = 1u << 31;

static weir_status charge_for_slab(weir_vulkan *vulkan, uint32_t pool, uint64_t *largest, weir_error *error) {
    gpu_resource trial;
    WEIR_TRY(weir_vk_slab_declare(vulkan, pool, &trial, error));
    *largest = WEIR_MAX(*largest, trial.memory_bytes);
    weir_vk_resource_destroy(&vulkan->device, &trial);
    return WEIR_OK;
}

/* Pools trade slabs one for one, so every slab is charged what the largest kind really costs on this device. A
 * caller's slab is a buffer of that size, which the device may round up in turn. */
static weir_status measure_slab_bytes(weir_vulkan *vulkan, weir_error *error) {
    uint64_t largest = 0;
    for (int format = 0; format < WEIR_FORMAT_END; format++)
        if (weir_layout_shape(&vulkan->layout, format).down)
            WEIR_TRY(charge_for_slab(vulkan, format, &largest, error));
    vulkan->layout.slab_bytes = largest;
    return charge_for_slab(vulkan, WEIR_FORMAT_COUNT, &vulkan->layout.slab_bytes, error);
}

/* A quarter of the heap is left for the caller. */
static uint64_t heap_share(const gpu_device *device) {
    return weir_vk_heap_bytes(device) / 4 * 3;
}

/* A slab takes an allocation and three descriptors. A quarter of the device's limits is left for the caller. */
static uint64_t most_slabs_within(const gpu_device *device, uint64_t slab_bytes) {
    const VkPhysicalDeviceLimits *limits = &device->limits;
    uint32_t descriptors =
        WEIR_MIN(limits->maxPerStageDescriptorSampledImages, limits->maxDescriptorSetSampledImages);
    uint64_t slabs = WEIR_MIN(descriptors, limits->maxPerStageResources) / (VIEWS_PER_ATLAS + 1);
    if (!device->allocator.allocate)
        slabs = WEIR_MIN(slabs, limits->maxMemoryAllocationCount);
    return WEIR_MIN(slabs, weir_vk_heap_bytes(device) / slab_bytes) * 3 / 4;
}

static weir_status plan_atlases(weir_vulkan *vulkan, weir_error *error) {
    weir_layout *layout = &vulkan->layout;
    *layout = weir_layout_plan(WEIR_FETCH_ATLAS, WEIR_MIN(vulkan->desc.budget_bytes, heap_share(&vulkan->device)));
    layout->samples =
        weir_vk_atlas_formats(&vulkan->device.calls, vulkan->desc.physical_device) | WEIR_SAMPLES_JOINT;
    WEIR_TRY(measure_slab_bytes(vulkan, error));
    /* The descriptor arrays cannot grow, so they are sized for the highest budget to come. */
    uint64_t wanted_slabs = WEIR_MAX(layout->budget_bytes, vulkan->desc.max_budget_bytes) / layout->slab_bytes + 1;
    vulkan->slab_count = (uint32_t)WEIR_MIN(most_slabs_within(&vulkan->device, layout->slab_bytes), wanted_slabs);
    vulkan->most_budget_bytes = vulkan->slab_count * layout->slab_bytes;
    layout->budget_bytes = WEIR_MIN(layout->budget_bytes, vulkan->most_budget_bytes);
    vulkan->slabs = weir_alloc(&vulkan->heap, vulkan->slab_count, sizeof *vulkan->slabs);
    if (!vulkan->slabs)
        return WEIR_OUT_OF_MEMORY(error);
    return weir_vk_sampler_create(&vulkan->device, VK_LOD_CLAMP_NONE, &vulkan->sampler, error);
}

/* Shaders see the whole arena as one texel buffer, so that limits the budget. */
static void plan_arena(weir_vulkan *vulkan) {
    uint64_t most_view_bytes = (uint64_t)vulkan->device.limits.maxTexelBufferElements * WORD_BYTES;
    vulkan->most_budget_bytes = WEIR_MIN(WEIR_MIN(most_view_bytes, MOST_ARENA_BYTES), heap_share(&vulkan->device));
    vulkan->layout =
        weir_layout_plan(WEIR_FETCH_BUFFER, WEIR_MIN(vulkan->desc.budget_bytes, vulkan->most_budget_bytes));
    vulkan->layout.samples = WEIR_SAMPLES_ALL; /* of which a buffer gets those that are not compressed */
}

static weir_status create_descriptors(weir_vulkan *vulkan, weir_error *error) {
    const VkShaderStageFlags vertex = VK_SHADER_STAGE_VERTEX_BIT;
    const VkShaderStageFlags fragment = VK_SHADER_STAGE_FRAGMENT_BIT;
    bool atlas = uses_atlases(vulkan);
    VkDescriptorSetLayoutBinding bindings[BINDING_COUNT] = {
        {BIND_FRAME, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1, vertex | fragment, NULL},
        {BIND_SLABS, VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, atlas ? vulkan->slab_count : 1, vertex | fragment,
         NULL},
        {BIND_ITEMS, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, vertex, NULL},
        {BIND_PLACEMENTS, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, vertex, NULL},
        {BIND_TABLES, VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER, 1, fragment, NULL},
        {BIND_FEEDBACK, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, fragment, NULL},
        {BIND_ATLASES, VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, VIEWS_PER_ATLAS * vulkan->slab_count, fragment, NULL},
        {BIND_SAMPLER, VK_DESCRIPTOR_TYPE_SAMPLER, 1, fragment, &vulkan->sampler}};
    /* A slab number is either a buffer or an atlas, or not in use, so both arrays have holes. */
    VkDescriptorBindingFlags flags[BINDING_COUNT] = {[BIND_SLABS] = VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT,
                                                     [BIND_ATLASES] = VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT};
    VkDescriptorSetLayoutBindingFlagsCreateInfo partially_bound = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO,
        .bindingCount = BINDING_COUNT,
        .pBindingFlags = flags};
    VkDescriptorSetLayoutCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                            .pNext = atlas ? &partially_bound : NULL,
                                            .bindingCount = atlas ? BINDING_COUNT : BIND_ATLASES,
                                            .pBindings = bindings};
    return weir_vk_descriptors_create(&vulkan->device, &info, vulkan->desc.frames_in_flight, &vulkan->descriptors,
                                      error);
}

static weir_status create_objects(weir_vulkan *vulkan, weir_error *error) {
    const weir_vulkan_desc *desc = &vulkan->desc;
    vulkan->device = (gpu_device){.allocator = desc->device_allocator, .pipeline_cache = desc->pipeline_cache};
    weir_vk_calls_load(&vulkan->device.calls, desc->loader, desc->instance);
    weir_vk_device_init(&vulkan->device, desc->physical_device, desc->device);
    if (uses_atlases(vulkan))
        WEIR_TRY(plan_atlases(vulkan, error));
    else
        plan_arena(vulkan);
    for (uint32_t i = 0; i < desc->frames_in_flight; i++)
        WEIR_TRY(weir_vk_buffer_create(&vulkan->device, FEEDBACK_BYTES, VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                       MEMORY_READBACK, &vulkan->frames[i].readback, error));
    return create_descriptors(vulkan, error);
}

weir_status weir_vulkan_create(const weir_vulkan_desc *desc, weir_vulkan **created, weir_error *error) {
    if (!desc->device || !desc->physical_device || !desc->budget_bytes ||
        desc->frames_in_flight > MOST_FRAMES_IN_FLIGHT || desc->anisotropy > MOST_ANISOTROPY)
        return WEIR_FAIL(
            error, WEIR_INVALID,
            "the back end needs a device and a budget, at most %d frames in flight and an anisotropy of at most %d",
            MOST_FRAMES_IN_FLIGHT, MOST_ANISOTROPY);
    if (!desc->loader != !desc->instance || !desc->device_allocator.allocate != !desc->device_allocator.release)
        return WEIR_FAIL(error, WEIR_INVALID, "a loader goes with its instance, and `allocate` with `release`");
    const weir_vulkan_support support = weir_vulkan_probe(desc);
    if (!support.can_draw || (desc->fetch == WEIR_FETCH_ATLAS && !support.has_atlases))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the device lacks %s",
                         support.can_draw ? ATLAS_NEEDS : DRAWING_NEEDS);
    weir_vulkan *vulkan = weir_object_create(desc->allocator, 0, sizeof *vulkan);
    if (!vulkan)
        return WEIR_OUT_OF_MEMORY(error);
    vulkan->desc = *desc;
    vulkan->desc.frames_in_flight = WEIR_OR(desc->frames_in_flight, DEFAULT_FRAMES_IN_FLIGHT);
    vulkan->desc.anisotropy = WEIR_OR(desc->anisotropy, MOST_ANISOTROPY);
    weir_status status = create_objects(vulkan, error);
    if (status == WEIR_OK)
        *created = vulkan;
    else
        weir_vulkan_destroy(vulkan);
    return status;
}

void weir_vulkan_destroy(weir_vulkan *vulkan) {
    if (!vulkan)
        return;
    const gpu_calls *vk = &vulkan->device.calls;
    const gpu_device *device = &vulkan->device;
    weir_vk_descriptors_destroy(device, &vulkan->descriptors);
    vk->DestroySampler(device->handle, vulkan->sampler, NULL);
    for (uint32_t i = 0; vulkan->slabs && i < vulkan->slab_count; i++)
        weir_vk_resource_destroy(device, &vulkan->slabs[i].resource);
    for (size_t i = 0; i < MOST_FRAMES_IN_FLIGHT; i++) {
        weir_vk_resource_destroy(device, &vulkan->frames[i].upload);
        weir_vk_resource_destroy(device, &vulkan->frames[i].lists);
        weir_vk_resource_destroy(device, &vulkan->frames[i].readback);
    }
    weir_vk_resource_destroy(device, &vulkan->table);
    weir_vk_resource_destroy(device, &vulkan->old_table);
    weir_vk_resource_destroy(device, &vulkan->feedback);
    weir_vk_resource_destroy(device, &vulkan->arena);
    weir_vk_resource_destroy(device, &vulkan->old_arena_table);
    weir_vk_resource_destroy(device, &vulkan->old_arena);
    weir_free(&vulkan->heap, vulkan->slabs);
    weir_free(&vulkan->heap, vulkan->atlas_copies.data);
    weir_object_destroy(vulkan);
}

weir_status weir_vulkan_set_budget(weir_vulkan *vulkan, uint64_t budget_bytes, weir_error *error) {
    if (budget_bytes > vulkan->most_budget_bytes)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "this back end's budget can be at most %" PRIu64 " bytes",
                         vulkan->most_budget_bytes);
    vulkan->layout.budget_bytes = budget_bytes;
    return weir_vk_arena_resize(vulkan, error);
}

VkBuffer weir_vulkan_slab_buffer(const weir_vulkan *vulkan, uint32_t number, VkDeviceSize *offset) {
    buffer_address address = slab_address(vulkan, number);
    *offset = address.offset;
    return address.buffer;
}

weir_layout weir_vulkan_layout(const weir_vulkan *vulkan) {
    return vulkan->layout;
}

VkDescriptorSetLayout weir_vulkan_set_layout(const weir_vulkan *vulkan) {
    return vulkan->descriptors.layout;
}

VkDescriptorSet weir_vulkan_set(const weir_vulkan *vulkan) {
    return vulkan->descriptors.sets[vulkan->current];
}

weir_vulkan_stats weir_vulkan_get_stats(const weir_vulkan *vulkan) {
    return vulkan->device.stats;
}
