#include "bake/import/gltf.h"

#include <stdio.h>

static weir_wrap wrap_of(const json_t *sampler, const char *key) {
    enum { CLAMP_TO_EDGE = 33071, MIRRORED_REPEAT = 33648 };
    size_t mode = gltf_size(sampler, key);
    return mode == CLAMP_TO_EDGE ? WEIR_WRAP_CLAMP : mode == MIRRORED_REPEAT ? WEIR_WRAP_MIRROR : WEIR_WRAP_REPEAT;
}

/* A failure names the image. */
static weir_status add_image(gltf *g, const json_t *image, size_t index, weir_scene_texture texture,
                             uint32_t *number, weir_error *error) {
    const char *uri = gltf_string(image, "uri", NULL);
    gltf_view view = {0};
    WEIR_TRY(uri ? gltf_open_uri(g, uri, &view, &texture.image.path, error) : gltf_view_of(g, image, &view, error));
    texture.image.bytes = view.bytes;
    texture.image.size = view.size;
    char name[32];
    snprintf(name, sizeof name, "image %zu", index);
    size_t size = strlen(g->path) + sizeof name + 2;
    char *label = WEIR_NEW(&g->scene->memory, char, size);
    const char *path = texture.image.path, *stem = weir_scene_stem(g->scene, path ? path : name);
    if (!label || !stem)
        return WEIR_OUT_OF_MEMORY(error);
    snprintf(label, size, "%s: %s", g->path, name);
    texture.image.label = path ? path : label;
    texture.info.name = gltf_string(image, "name", stem);
    return weir_error_name(error, weir_scene_add_texture(g->scene, texture, number, error), path ? path : name);
}

/* An image becomes one texture for each way in which it is used. */
static weir_status add_texture(gltf *g, const json_t *reference, weir_meaning meaning, uint32_t *number,
                               weir_error *error) {
    json_t *texture, *image, *sampler = NULL;
    size_t index;
    WEIR_TRY(gltf_follow(g, "textures", reference, &texture, NULL, error));
    const json_t *webp = gltf_extension(texture, "EXT_texture_webp");
    WEIR_TRY(gltf_follow(g, "images", json_object_get(webp ? webp : texture, "source"), &image, &index, error));
    if (json_object_get(texture, "sampler"))
        WEIR_TRY(gltf_follow(g, "samplers", json_object_get(texture, "sampler"), &sampler, NULL, error));
    weir_scene_texture added = {
        .info = {.meaning = meaning, .wrap = {wrap_of(sampler, "wrapS"), wrap_of(sampler, "wrapT")}}};
    uint64_t key = (uint64_t)index << 16 | meaning << 8 | added.info.wrap[0] << 4 | added.info.wrap[1];
    *number = weir_map_get(&g->textures, key);
    if (*number != WEIR_NONE)
        return WEIR_OK;
    if (!weir_map_reserve(g->scene->memory.heap, &g->textures, g->textures.count + 1))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(add_image(g, image, index, added, number, error));
    weir_map_add(&g->textures, key, *number);
    return WEIR_OK;
}

static weir_status read_map(gltf *g, const json_t *info, weir_meaning meaning, weir_material_map *map,
                            weir_error *error) {
    if (!info)
        return WEIR_OK;
    const json_t *transform = gltf_extension(info, "KHR_texture_transform");
    size_t set = gltf_size(json_object_get(transform, "texCoord") ? transform : info, "texCoord");
    if (set > 1) {
        weir_log_write(&g->scene->desc->log, "%s: a map on UV set %zu is dropped, as a pack holds two sets",
                       g->path, set);
        return WEIR_OK;
    }
    double offset[2] = {0, 0}, scale[2] = {1, 1}, angle = gltf_number(transform, "rotation", 0);
    gltf_numbers(transform, "offset", offset, 2);
    gltf_numbers(transform, "scale", scale, 2);
    vec3_store_float((vec3){cos(angle) * scale[0], sin(angle) * scale[1], offset[0]}, map->transform[0]);
    vec3_store_float((vec3){-sin(angle) * scale[0], cos(angle) * scale[1], offset[1]}, map->transform[1]);
    map->uv_set = (uint32_t)set;
    return add_texture(g, json_object_get(info, "index"), meaning, &map->texture, error);
}

static weir_status read_material(gltf *g, const json_t *json, weir_material *material, weir_error *error) {
    const json_t *pbr = json_object_get(json, "pbrMetallicRoughness"),
                 *normal = json_object_get(json, "normalTexture"),
                 *occlusion = json_object_get(json, "occlusionTexture");
    const char *mode = gltf_string(json, "alphaMode", "OPAQUE");
    material->name = gltf_string(json, "name", "");
    material->alpha = strcmp(mode, "MASK") == 0    ? WEIR_ALPHA_MASK
                      : strcmp(mode, "BLEND") == 0 ? WEIR_ALPHA_BLEND
                                                   : WEIR_ALPHA_OPAQUE;
    material->flags = (json_is_true(json_object_get(json, "doubleSided")) ? WEIR_MATERIAL_TWO_SIDED : 0) |
                      (gltf_extension(json, "KHR_materials_unlit") ? WEIR_MATERIAL_UNLIT : 0);
    gltf_floats(pbr, "baseColorFactor", material->base_color, 4);
    gltf_floats(json, "emissiveFactor", material->emissive, 3);
    for (int c = 0; c < 3; c++)
        material->emissive[c] *=
            (float)gltf_number(gltf_extension(json, "KHR_materials_emissive_strength"), "emissiveStrength", 1);
    material->metallic = (float)gltf_number(pbr, "metallicFactor", material->metallic);
    material->roughness = (float)gltf_number(pbr, "roughnessFactor", material->roughness);
    material->normal_scale = (float)gltf_number(normal, "scale", material->normal_scale);
    material->occlusion_strength = (float)gltf_number(occlusion, "strength", material->occlusion_strength);
    material->alpha_cutoff = (float)gltf_number(json, "alphaCutoff", material->alpha_cutoff);
    material->transmission =
        (float)gltf_number(gltf_extension(json, "KHR_materials_transmission"), "transmissionFactor", 0);

    bool opaque = material->alpha == WEIR_ALPHA_OPAQUE;
    if (opaque)
        material->base_color[3] = 1;
    if (material->transmission > 0)
        material->alpha = WEIR_ALPHA_BLEND;
    weir_material_map *maps = material->maps;
    WEIR_TRY(read_map(g, json_object_get(pbr, "baseColorTexture"),
                      opaque ? WEIR_MEANING_OPAQUE_COLOR : WEIR_MEANING_COLOR, &maps[WEIR_MAP_BASE_COLOR], error));
    WEIR_TRY(read_map(g, json_object_get(pbr, "metallicRoughnessTexture"), WEIR_MEANING_DATA,
                      &maps[WEIR_MAP_METAL_ROUGH], error));
    WEIR_TRY(read_map(g, normal, WEIR_MEANING_NORMAL, &maps[WEIR_MAP_NORMAL], error));
    WEIR_TRY(read_map(g, occlusion, WEIR_MEANING_DATA, &maps[WEIR_MAP_OCCLUSION], error));
    return read_map(g, json_object_get(json, "emissiveTexture"), WEIR_MEANING_OPAQUE_COLOR,
                    &maps[WEIR_MAP_EMISSIVE], error);
}

weir_status gltf_add_material(gltf *g, const json_t *reference, uint32_t *number, weir_error *error) {
    json_t *json = NULL;
    size_t index = gltf_count(g, "materials");
    if (reference)
        WEIR_TRY(gltf_follow(g, "materials", reference, &json, &index, error));
    if (!g->materials[index]) {
        weir_material material = weir_material_default();
        WEIR_TRY(read_material(g, json, &material, error));
        if (!WEIR_PUSH(g->scene->memory.heap, &g->scene->materials, material))
            return WEIR_OUT_OF_MEMORY(error);
        g->materials[index] = (uint32_t)g->scene->materials.count;
    }
    *number = g->materials[index] - 1;
    return WEIR_OK;
}
