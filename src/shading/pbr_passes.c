/* Turns a draw list's batches into draws, each with a pipeline's key. */
#include "shading/pbr_passes.h"

#include "base/srgb.h"
#include "shading/lighting.h"

/* Materials and lighting, as the shaders take them */

/* The bits of map_block's `uses` below this are kinds of map. */
enum { UV_SET_SHIFT = WEIR_ALL_MAPS };
/* As in pbr_blocks.glsl. */
enum { LOOK_PLAIN = 1 << 16, LOOK_CUTAWAY = 1 << 17 };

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

/* An unlit material's other factors mean nothing, so under light it is matt. Clay keeps only relief and outline. */
static weir_material as_lit(const weir_material *material, const weir_lighting *lighting) {
    weir_material shown = *material;
    if (!lighting->plain && !(material->flags & WEIR_MATERIAL_UNLIT))
        return shown;
    shown.metallic = 0;
    shown.roughness = lighting->plain ? 0.65f : 0.9f;
    shown.maps[WEIR_MAP_METAL_ROUGH].texture = shown.maps[WEIR_MAP_EMISSIVE].texture = 0;
    memset(shown.emissive, 0, sizeof shown.emissive);
    if (lighting->plain && material->alpha == WEIR_ALPHA_OPAQUE)
        shown.maps[WEIR_MAP_BASE_COLOR].texture = 0;
    return shown;
}

view_block weir_pbr_view_block(const weir_draw_list *list, const weir_lighting *lighting, vec3 shadow_eye) {
    view_block block = {.weight = list->weight,
                        .texture_bias = list->texture_bias,
                        .shrink = list->shrink,
                        .look = lighting->debug | (uint32_t)weir_unorm8(lighting->dimming) << 8 |
                                (lighting->plain ? LOOK_PLAIN : 0) | (lighting->cutaway ? LOOK_CUTAWAY : 0)};
    memcpy(block.to_clip, list->to_clip, sizeof block.to_clip);
    if (list->orthographic)
        vec3_store_float(vec3_scale(VEC3(list->forward), -1), block.to_eye);
    vec3_store_float(weir_lighting_up(lighting), block.up);
    vec3_store_float(weir_lighting_sun(lighting), block.sun);
    vec3_store_float(vec3_sub(VEC3(list->eye), shadow_eye), block.from_shadow_eye);
    return block;
}

clip_block weir_pbr_clip_block(const weir_draw_list *list) {
    clip_block block = {0};
    memcpy(block.planes, list->clip_planes, list->clip_plane_count * sizeof *block.planes);
    return block;
}

static weir_status draw_batch(pbr_recorder *recorder, uint32_t key, const weir_batch *batch, weir_error *error) {
    return recorder->draw(recorder, recorder->list->clip_plane_count ? key | PIPELINE_CLIPPED : key, batch, error);
}

/* Pictures */

/* The part of a key that the depth pre-pass and the shading pass must agree on. */
static uint32_t rasterization_key(const weir_batch *batch, const weir_lighting *lighting) {
    uint32_t key = 0;
    if (batch->material->flags & WEIR_MATERIAL_TWO_SIDED || lighting->cutaway)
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
static weir_status draw_depth_prepass(pbr_recorder *recorder, const weir_lighting *lighting, weir_error *error) {
    const weir_draw_list *list = recorder->list;
    for (uint32_t i = 0; i < list->batch_count && list->batches[i].material->alpha == WEIR_ALPHA_OPAQUE; i++) {
        const weir_batch *batch = &list->batches[i];
        WEIR_TRY(draw_batch(recorder, PIPELINE_DEPTH_ONLY | rasterization_key(batch, lighting), batch, error));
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

/* The passes that come before glass is blended; see blend_source in pbr_fragment.glsl. A batch's triangles are in
 * no order, so those parts of it that are nearly opaque first write their depth. */
static weir_status prepare_for_glass(pbr_recorder *recorder, uint32_t key, const weir_batch *batch,
                                     weir_error *error) {
    key &= ~(uint32_t)PIPELINE_SHADOWED;
    if (may_be_solid(batch->material, key & PIPELINE_LIT))
        WEIR_TRY(draw_batch(recorder, (key & ~(uint32_t)PIPELINE_BLENDED) | PIPELINE_MASKED | PIPELINE_SOLID, batch,
                            error));
    WEIR_TRY(draw_batch(recorder, key | PIPELINE_TINTING, batch, error));
    return draw_batch(recorder, key | PIPELINE_TINTING | PIPELINE_BACKING, batch, error);
}

static weir_status draw_shading_pass(pbr_recorder *recorder, pbr_pass pass, const weir_lighting *lighting,
                                     bool shadowed, weir_error *error) {
    const weir_draw_list *list = recorder->list;
    uint32_t key = 0;
    for (uint32_t i = 0; i < list->batch_count; i++) {
        const weir_batch *batch = &list->batches[i];
        const weir_material *material = batch->material;
        if (i == 0 || material != list->batches[i - 1].material) {
            bool lit = !lighting->unlit && !lighting->debug &&
                       (lighting->all_lit || lighting->plain || !(material->flags & WEIR_MATERIAL_UNLIT));
            weir_material shown = lit ? as_lit(material, lighting) : *material;
            material_block block = make_material_block(&shown, lit);
            recorder->bind_material(recorder, &block);
            key = shading_key(list, lighting, material, lit, shadowed) | material_key(material, &block);
            if (pass == PBR_FEEDBACK)
                key |= PIPELINE_FEEDBACK_ONLY;
        }
        if (material->transmission > 0 && (key & PIPELINE_BLENDED) && !(key & PIPELINE_FEEDBACK_ONLY))
            WEIR_TRY(prepare_for_glass(recorder, key | rasterization_key(batch, lighting), batch, error));
        bool has_no_effect = pass == PBR_PICTURE && (key & PIPELINE_FEEDBACK_ONLY) && !(key & PIPELINE_TEXTURED);
        if (!has_no_effect)
            WEIR_TRY(draw_batch(recorder, key | rasterization_key(batch, lighting), batch, error));
    }
    return WEIR_OK;
}

/* Shadows */

static weir_status draw_caster(pbr_recorder *recorder, const weir_batch *batch, weir_error *error) {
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
    recorder->bind_material(recorder, &block);
    if (block.map_count)
        key |= PIPELINE_TEXTURED;
    return draw_batch(recorder, key | PIPELINE_MASKED, batch, error);
}

weir_status weir_pbr_record(pbr_recorder *recorder, pbr_pass pass, const weir_lighting *lighting, bool has_shadows,
                            weir_error *error) {
    const weir_draw_list *list = recorder->list;
    if (pass == PBR_DEPTH)
        return draw_depth_prepass(recorder, lighting, error);
    if (pass != PBR_CASTERS)
        return draw_shading_pass(recorder, pass, lighting, has_shadows && lighting->shadows, error);
    for (uint32_t i = 0; i < list->batch_count; i++)
        WEIR_TRY(draw_caster(recorder, &list->batches[i], error));
    return WEIR_OK;
}
