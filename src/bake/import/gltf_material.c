#include "bake/import/gltf.h"
#include "bake/import/remake.h"

#include <stdio.h>

static weir_wrap wrap_of(const json_t *sampler, const char *key) {
    enum { CLAMP_TO_EDGE = 33071, MIRRORED_REPEAT = 33648 };
    size_t mode = gltf_size(sampler, key);
    return mode == CLAMP_TO_EDGE ? WEIR_WRAP_CLAMP : mode == MIRRORED_REPEAT ? WEIR_WRAP_MIRROR : WEIR_WRAP_REPEAT;
}

/* Finds where the image of a texture lies. An extension's image is preferred to the plain one, but for DDS, which
 * has lost detail already. */
static weir_status find_image(gltf *g, const json_t *info, weir_scene_texture *found, json_t **image, size_t *index,
                              weir_error *error) {
    json_t *texture, *sampler = NULL;
    WEIR_TRY(gltf_follow(g, "textures", json_object_get(info, "index"), &texture, NULL, error));
    const json_t *holder = gltf_extension(texture, "EXT_texture_webp");
    if (!holder)
        holder = json_object_get(texture, "source") ? texture : gltf_extension(texture, "MSFT_texture_dds");
    WEIR_TRY(gltf_follow(g, "images", json_object_get(holder, "source"), image, index, error));
    if (json_object_get(texture, "sampler"))
        WEIR_TRY(gltf_follow(g, "samplers", json_object_get(texture, "sampler"), &sampler, NULL, error));
    *found = (weir_scene_texture){.info = {.wrap = {wrap_of(sampler, "wrapS"), wrap_of(sampler, "wrapT")}}};
    return WEIR_OK;
}

/* `*title` names the image within the model. */
static weir_status open_image(gltf *g, const json_t *image, size_t index, weir_scene_texture *texture,
                              const char **title, weir_error *error) {
    const char *uri = gltf_string(image, "uri", NULL), *path = NULL;
    gltf_view view = {0};
    WEIR_TRY(uri ? gltf_open_uri(g, uri, &view, &path, error) : gltf_view_of(g, image, &view, error));
    size_t size = strlen(g->path) + 32;
    char *label = WEIR_NEW(&g->scene->memory, char, size);
    if (!label)
        return WEIR_OUT_OF_MEMORY(error);
    snprintf(label, size, "%s: image %zu", g->path, index);
    *title = path ? path : label + strlen(g->path) + 2;
    texture->image =
        (weir_image){.label = path ? path : label, .path = path, .bytes = view.bytes, .size = view.size};
    texture->info.name = gltf_string(image, "name", weir_scene_stem(g->scene, *title));
    return texture->info.name ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* An image becomes one texture for each way in which it is used. */
static weir_status add_texture(gltf *g, const json_t *info, weir_meaning meaning, uint32_t *number,
                               weir_error *error) {
    weir_scene_texture added;
    json_t *image;
    size_t index;
    const char *title;
    WEIR_TRY(find_image(g, info, &added, &image, &index, error));
    added.info.meaning = meaning;
    uint64_t key = (uint64_t)index << 16 | meaning << 8 | added.info.wrap[0] << 4 | added.info.wrap[1];
    *number = weir_map_get(&g->textures, key);
    if (*number != WEIR_NONE)
        return WEIR_OK;
    if (!weir_map_reserve(g->scene->memory.heap, &g->textures, g->textures.count + 1))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(open_image(g, image, index, &added, &title, error));
    WEIR_TRY(weir_error_name(error, weir_scene_add_texture(g->scene, added, number, error), title));
    weir_map_add(&g->textures, key, *number);
    return WEIR_OK;
}

static size_t uv_set_of(const json_t *info) {
    const json_t *transform = gltf_extension(info, "KHR_texture_transform");
    return gltf_size(json_object_get(transform, "texCoord") ? transform : info, "texCoord");
}

/* Keeps the first two sets that the maps use, and the numbers of sets 0 and 1. Maps on others are taken out. */
static void choose_uv_sets(const gltf *g, const json_t *infos[WEIR_MAP_COUNT], size_t sets[2]) {
    size_t count = 0;
    sets[0] = sets[1] = SIZE_MAX;
    for (int map = 0; map < WEIR_MAP_COUNT; map++) {
        size_t set = uv_set_of(infos[map]);
        if (!infos[map] || set == sets[0] || set == sets[1])
            continue;
        if (count < 2) {
            sets[count++] = set;
            continue;
        }
        weir_log_write(&g->scene->desc->log, "%s: a map on UV set %zu is dropped, as a material keeps two sets",
                       g->path, set);
        infos[map] = NULL;
    }
    if (sets[0] == 1 || sets[1] == 0) {
        size_t first = sets[0];
        sets[0] = sets[1];
        sets[1] = first;
    }
    /* Marks are painted by set 0, also where there is no map. */
    if (sets[0] == SIZE_MAX)
        sets[0] = 0;
}

static void place_map(const json_t *info, const size_t sets[2], weir_material_map *map) {
    const json_t *transform = gltf_extension(info, "KHR_texture_transform");
    double offset[2] = {0, 0}, scale[2] = {1, 1}, angle = gltf_number(transform, "rotation", 0);
    gltf_numbers(transform, "offset", offset, 2);
    gltf_numbers(transform, "scale", scale, 2);
    vec3_store_float((vec3){cos(angle) * scale[0], sin(angle) * scale[1], offset[0]}, map->transform[0]);
    vec3_store_float((vec3){-sin(angle) * scale[0], cos(angle) * scale[1], offset[1]}, map->transform[1]);
    map->uv_set = info && uv_set_of(info) == sets[1];
}

/* Takes the maps that it converts out of `infos`. Without a specular-glossiness map the factors suffice. */
static weir_status read_glossy(gltf *g, const json_t *json, const json_t *infos[WEIR_MAP_COUNT],
                               weir_material *material, weir_error *error) {
    weir_glossy factors = {{1, 1, 1, 1}, {1, 1, 1}, 1};
    gltf_floats(json, "diffuseFactor", factors.diffuse, 4);
    gltf_floats(json, "specularFactor", factors.specular, 3);
    factors.glossiness = (float)gltf_number(json, "glossinessFactor", 1);
    weir_scene_texture sources[2] = {0};
    const json_t **used[2] = {&infos[WEIR_MAP_BASE_COLOR], &infos[WEIR_MAP_METAL_ROUGH]};
    for (int i = 0; i < 2; i++) {
        json_t *image;
        size_t index;
        const char *title;
        if (!*used[i])
            continue;
        WEIR_TRY(find_image(g, *used[i], &sources[i], &image, &index, error));
        WEIR_TRY(open_image(g, image, index, &sources[i], &title, error));
    }
    WEIR_TRY(weir_glossy_convert(g->scene, &factors, *used[0] ? &sources[0] : NULL, *used[1] ? &sources[1] : NULL,
                                 material, error));
    for (int i = 0; i < 2; i++)
        if (material->maps[i ? WEIR_MAP_METAL_ROUGH : WEIR_MAP_BASE_COLOR].texture)
            *used[i] = NULL;
    return WEIR_OK;
}

static weir_status read_material(gltf *g, const json_t *json, weir_material *material, size_t sets[2],
                                 weir_error *error) {
    const json_t *pbr = json_object_get(json, "pbrMetallicRoughness"),
                 *normal = json_object_get(json, "normalTexture"),
                 *occlusion = json_object_get(json, "occlusionTexture");
    const char *mode = gltf_string(json, "alphaMode", "OPAQUE");
    material->name = gltf_string(json, "name", "");
    material->extras = gltf_extras(g, json);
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

    const json_t *glossy = gltf_extension(json, "KHR_materials_pbrSpecularGlossiness"),
                 *infos[WEIR_MAP_COUNT] = {glossy ? json_object_get(glossy, "diffuseTexture")
                                                  : json_object_get(pbr, "baseColorTexture"),
                                           glossy ? json_object_get(glossy, "specularGlossinessTexture")
                                                  : json_object_get(pbr, "metallicRoughnessTexture"),
                                           normal, occlusion, json_object_get(json, "emissiveTexture")};
    choose_uv_sets(g, infos, sets);
    for (int map = 0; map < WEIR_MAP_COUNT; map++)
        place_map(infos[map], sets, &material->maps[map]);
    if (glossy)
        WEIR_TRY(read_glossy(g, glossy, infos, material, error));
    for (int map = 0; map < WEIR_MAP_COUNT; map++)
        if (infos[map])
            WEIR_TRY(
                add_texture(g, infos[map], weir_map_meaning(material, map), &material->maps[map].texture, error));
    if (material->alpha == WEIR_ALPHA_OPAQUE)
        material->base_color[3] = 1;
    if (material->transmission > 0)
        material->alpha = WEIR_ALPHA_BLEND;
    return WEIR_OK;
}

weir_status gltf_add_material(gltf *g, const json_t *reference, const gltf_material **material, weir_error *error) {
    json_t *json = NULL;
    size_t index = gltf_count(g, "materials");
    if (reference)
        WEIR_TRY(gltf_follow(g, "materials", reference, &json, &index, error));
    gltf_material *own = &g->materials[index];
    *material = own;
    if (own->added)
        return WEIR_OK;
    weir_material read = weir_material_default();
    WEIR_TRY(read_material(g, json, &read, own->uv_sets, error));
    own->added = true;
    own->number = (uint32_t)g->scene->materials.count;
    return WEIR_PUSH(g->scene->memory.heap, &g->scene->materials, read) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}
