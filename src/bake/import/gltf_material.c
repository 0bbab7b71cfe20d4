/* Adds glTF materials to the scene on first use, with their textures and images. A pack's materials are glTF's
 * metallic-roughness ones, so most members carry straight over. "Info" is glTF's textureInfo: a material's
 * reference to a texture. */
#include "bake/import/convert_maps.h"
#include "bake/import/files.h"
#include "bake/import/gltf.h"

#include <stdio.h>

static weir_wrap wrap_of(const json_t *sampler, const char *key) {
    enum { CLAMP_TO_EDGE = 33071, MIRRORED_REPEAT = 33648 };
    size_t mode = weir_gltf_size(sampler, key);
    if (mode == CLAMP_TO_EDGE)
        return WEIR_WRAP_CLAMP;
    return mode == MIRRORED_REPEAT ? WEIR_WRAP_MIRROR : WEIR_WRAP_REPEAT;
}

/* The other filters are all drawn trilinearly. */
static void read_filters(const json_t *sampler, weir_texture_info *info) {
    enum { NEAREST = 9728, NEAREST_MIPMAP_NEAREST = 9984, NEAREST_MIPMAP_LINEAR = 9986 };
    size_t minify = weir_gltf_size(sampler, "minFilter");
    if (weir_gltf_size(sampler, "magFilter") == NEAREST)
        info->magnify = WEIR_MAGNIFY_NEAREST;
    if (minify == NEAREST)
        info->minify = WEIR_MINIFY_NEAREST;
    else if (minify == NEAREST_MIPMAP_NEAREST)
        info->minify = WEIR_MINIFY_NEAREST_MIPMAP_NEAREST;
    else if (minify == NEAREST_MIPMAP_LINEAR)
        info->minify = WEIR_MINIFY_NEAREST_MIPMAP_LINEAR;
}

static weir_status open_image(gltf_importer *gltf, const json_t *json, size_t index, weir_error *error) {
    const char *uri = weir_gltf_string(json, "uri", NULL);
    const char *path = NULL;
    gltf_view view = {0};
    WEIR_TRY(uri ? weir_gltf_open_uri(gltf, uri, true, &view, &path, error)
                 : weir_gltf_view_of(gltf, json, &view, error));
    /* A missing file's image keeps no label. */
    if (uri && !path && !view.bytes) {
        gltf->images[index].title = "";
        return WEIR_OK;
    }
    if (!path && !view.bytes)
        return WEIR_FAIL(error, WEIR_DAMAGED, "image %zu has no bytes", index);
    size_t size = strlen(gltf->path) + 32;
    char *label = WEIR_NEW(&gltf->scene->memory, char, size);
    if (!label)
        return WEIR_OUT_OF_MEMORY(error);
    snprintf(label, size, "%s: image %zu", gltf->path, index);
    gltf_image *opened = &gltf->images[index];
    opened->title = path ? path : label + strlen(gltf->path) + strlen(": ");
    opened->image = (weir_image){.label = path ? path : label,
                                 .path = path,
                                 .bytes = view.bytes,
                                 .size = view.size,
                                 .mapped_in = weir_gltf_file_of(gltf, view.bytes).mapping};
    bool named = weir_gltf_string(json, "name", NULL);
    opened->name = named ? weir_gltf_name(gltf, json) : weir_scene_stem(gltf->scene, opened->title);
    return opened->name ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* An extension's image is preferred to the plain one, but for DDS, which has lost detail already. NULL if the
 * texture has none that Weir reads. */
static const json_t *source_of(const json_t *texture) {
    const json_t *webp = json_object_get(weir_gltf_extension(texture, "EXT_texture_webp"), "source");
    const json_t *dds = json_object_get(weir_gltf_extension(texture, "MSFT_texture_dds"), "source");
    return WEIR_OR(webp, WEIR_OR(json_object_get(texture, "source"), dds));
}

/* `*index` is the image's. */
static weir_status open_texture(gltf_importer *gltf, const json_t *info, weir_scene_texture *found, size_t *index,
                                weir_error *error) {
    json_t *texture;
    json_t *image;
    json_t *sampler = NULL;
    WEIR_TRY(weir_gltf_follow(gltf, "textures", json_object_get(info, "index"), &texture, NULL, error));
    WEIR_TRY(weir_gltf_follow(gltf, "images", source_of(texture), &image, index, error));
    if (json_object_get(texture, "sampler"))
        WEIR_TRY(weir_gltf_follow(gltf, "samplers", json_object_get(texture, "sampler"), &sampler, NULL, error));
    const gltf_image *opened = &gltf->images[*index];
    if (!opened->title)
        WEIR_TRY(open_image(gltf, image, *index, error));
    *found =
        (weir_scene_texture){.info = {opened->name, .wrap = {wrap_of(sampler, "wrapS"), wrap_of(sampler, "wrapT")}},
                             .image = opened->image};
    read_filters(sampler, &found->info);
    return WEIR_OK;
}

/* An image becomes one texture for each way in which it is used. */
static weir_status add_texture(gltf_importer *gltf, const json_t *info, weir_meaning meaning, uint32_t *number,
                               weir_error *error) {
    weir_scene_texture added;
    size_t index;
    WEIR_TRY(open_texture(gltf, info, &added, &index, error));
    *number = 0;
    if (!added.image.label)
        return WEIR_OK;
    added.info.meaning = meaning;
    uint64_t key = (uint64_t)index << 24 | added.info.magnify << 20 | added.info.minify << 16 | meaning << 8 |
                   added.info.wrap[0] << 4 | added.info.wrap[1];
    *number = weir_map_get(&gltf->textures, key);
    if (*number == WEIR_NONE)
        WEIR_TRY(weir_error_name(error, weir_scene_add_texture(gltf->scene, added, number, error),
                                 gltf->images[index].title));
    if (weir_map_put(gltf->scene->memory.heap, &gltf->textures, key, *number) == WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    return WEIR_OK;
}

static size_t uv_set_of(const json_t *info) {
    const json_t *transform = weir_gltf_extension(info, "KHR_texture_transform");
    return weir_gltf_size(json_object_get(transform, "texCoord") ? transform : info, "texCoord");
}

/* A pack has two UV sets, so this picks the first two that the maps use, and takes maps on others out of `infos`.
 * Sets 0 and 1 keep their numbers. */
static void choose_uv_sets(const gltf_importer *gltf, const json_t *infos[WEIR_ALL_MAPS], size_t sets[2]) {
    size_t count = 0;
    sets[0] = sets[1] = SIZE_MAX;
    for (int map = 0; map < WEIR_ALL_MAPS; map++) {
        size_t set = uv_set_of(infos[map]);
        if (!infos[map] || set == sets[0] || set == sets[1])
            continue;
        if (count < 2) {
            sets[count++] = set;
            continue;
        }
        weir_log_write(&gltf->scene->desc->log, "%s: a map on UV set %zu is dropped, as a material keeps two sets",
                       gltf->path, set);
        infos[map] = NULL;
    }
    if (sets[0] == 1 || sets[1] == 0) {
        size_t first = sets[0];
        sets[0] = sets[1];
        sets[1] = first;
    }
    /* A place that no map needs keeps the set of its own number: marks are painted by set 0, and an engine's
     * lightmaps use set 1. */
    for (size_t set = 0; set < 2; set++)
        if (sets[set] == SIZE_MAX)
            sets[set] = set;
}

/* Sets the map's UV set and its KHR_texture_transform. */
static void place_map(gltf_importer *gltf, const json_t *info, const size_t sets[2], weir_material_map *map) {
    const json_t *transform = weir_gltf_extension(info, "KHR_texture_transform");
    double offset[2] = {0, 0};
    double scale[2] = {1, 1};
    double angle = weir_gltf_number(gltf, transform, "rotation", 0);
    weir_gltf_numbers(gltf, transform, "offset", offset, 2);
    weir_gltf_numbers(gltf, transform, "scale", scale, 2);
    vec3_store_float((vec3){cos(angle) * scale[0], sin(angle) * scale[1], offset[0]}, map->transform[0]);
    vec3_store_float((vec3){-sin(angle) * scale[0], cos(angle) * scale[1], offset[1]}, map->transform[1]);
    map->uv_set = info && uv_set_of(info) == sets[1];
}

/* KHR_materials_pbrSpecularGlossiness. Its two maps come in the places of base colour and metal-roughness in
 * `infos`, and those that are converted are taken out. */
static weir_status read_glossy(gltf_importer *gltf, const json_t *json, const json_t *infos[WEIR_ALL_MAPS],
                               weir_material *material, weir_error *error) {
    weir_spec_gloss factors = {.diffuse = {1, 1, 1, 1}, .specular = {1, 1, 1}};
    weir_gltf_floats(gltf, json, "diffuseFactor", factors.diffuse, 4);
    weir_gltf_floats(gltf, json, "specularFactor", factors.specular, 3);
    factors.glossiness = weir_gltf_number(gltf, json, "glossinessFactor", 1);
    const json_t *diffuse_info = infos[WEIR_MAP_BASE_COLOR];
    const json_t *specular_info = infos[WEIR_MAP_METAL_ROUGH];
    weir_scene_texture diffuse = {0}, specular = {0};
    size_t image;
    if (diffuse_info)
        WEIR_TRY(open_texture(gltf, diffuse_info, &diffuse, &image, error));
    if (specular_info)
        WEIR_TRY(open_texture(gltf, specular_info, &specular, &image, error));
    WEIR_TRY(weir_convert_spec_gloss(gltf->scene, &factors, diffuse.image.label ? &diffuse : NULL,
                                     specular.image.label ? &specular : NULL, material, error));
    if (material->maps[WEIR_MAP_BASE_COLOR].texture)
        infos[WEIR_MAP_BASE_COLOR] = NULL;
    if (material->maps[WEIR_MAP_METAL_ROUGH].texture)
        infos[WEIR_MAP_METAL_ROUGH] = NULL;
    return WEIR_OK;
}

static weir_status read_modes(gltf_importer *gltf, const json_t *json, weir_material *material, weir_error *error) {
    const char *mode = weir_gltf_string(json, "alphaMode", "OPAQUE");
    if (strcmp(mode, "OPAQUE") == 0)
        material->alpha = WEIR_ALPHA_OPAQUE;
    else if (strcmp(mode, "MASK") == 0)
        material->alpha = WEIR_ALPHA_MASK;
    else if (strcmp(mode, "BLEND") == 0)
        material->alpha = WEIR_ALPHA_BLEND;
    else
        return WEIR_FAIL(error, WEIR_DAMAGED, "the alphaMode \"%.40s\" is not OPAQUE, MASK or BLEND", mode);
    const json_t *double_sided = json_object_get(json, "doubleSided");
    if (double_sided && !json_is_boolean(double_sided))
        gltf->mistyped = "doubleSided";
    if (json_is_true(double_sided))
        material->flags |= WEIR_MATERIAL_TWO_SIDED;
    if (weir_gltf_extension(json, "KHR_materials_unlit"))
        material->flags |= WEIR_MATERIAL_UNLIT;
    return WEIR_OK;
}

static void read_factors(gltf_importer *gltf, const json_t *json, weir_material *material) {
    const json_t *pbr = json_object_get(json, "pbrMetallicRoughness");
    const json_t *normal = json_object_get(json, "normalTexture");
    const json_t *occlusion = json_object_get(json, "occlusionTexture");
    const json_t *emission = weir_gltf_extension(json, "KHR_materials_emissive_strength");
    const json_t *transmission = weir_gltf_extension(json, "KHR_materials_transmission");
    weir_gltf_floats(gltf, pbr, "baseColorFactor", material->base_color, 4);
    weir_gltf_floats(gltf, json, "emissiveFactor", material->emissive, 3);
    for (int c = 0; c < 3; c++)
        material->emissive[c] *= weir_gltf_number(gltf, emission, "emissiveStrength", 1);
    material->metallic = weir_gltf_number(gltf, pbr, "metallicFactor", material->metallic);
    material->roughness = weir_gltf_number(gltf, pbr, "roughnessFactor", material->roughness);
    material->normal_scale = weir_gltf_number(gltf, normal, "scale", material->normal_scale);
    material->occlusion_strength = weir_gltf_number(gltf, occlusion, "strength", material->occlusion_strength);
    material->alpha_cutoff = weir_gltf_number(gltf, json, "alphaCutoff", material->alpha_cutoff);
    material->transmission = weir_gltf_number(gltf, transmission, "transmissionFactor", 0);
}

/* KHR_materials_common and KHR_techniques_webgl came from glTF 1.0, and older 3D Tiles have no other colour. A
 * technique's uniforms may have any names, and these are the usual ones. Returns the colour's map, or NULL. */
static const json_t *read_shader_color(gltf_importer *gltf, const json_t *json, weir_material *material) {
    static const char *const names[] = {"diffuse", "u_diffuse", "u_tex", "u_diffuse_tex", "u_emission"};
    const json_t *common = weir_gltf_extension(json, "KHR_materials_common");
    const json_t *values =
        json_object_get(WEIR_OR(common, weir_gltf_extension(json, "KHR_techniques_webgl")), "values");
    if (values)
        material->metallic = 0;
    for (size_t i = 0; values && i < WEIR_COUNT(names); i++) {
        const json_t *value = json_object_get(values, names[i]);
        if (json_is_object(value))
            return value;
        if (json_array_size(value) == 4) {
            weir_gltf_floats(gltf, values, names[i], material->base_color, 4);
            break;
        }
    }
    return NULL;
}

/* glTF allows a texture to have no image. One whose image is in a format that Weir lacks is refused. */
static weir_status drop_maps_without_images(gltf_importer *gltf, const json_t *infos[WEIR_ALL_MAPS],
                                            weir_material *material, weir_error *error) {
    for (int map = 0; map < WEIR_ALL_MAPS; map++) {
        /* Some exporters write either for a map that is absent. */
        if (json_is_null(infos[map]) || json_number_value(json_object_get(infos[map], "index")) == -1)
            infos[map] = NULL;
        const json_t *texture =
            weir_gltf_element(gltf, "textures", weir_gltf_size_of(json_object_get(infos[map], "index")));
        if (!texture || source_of(texture))
            continue;
        const char *extension = json_object_iter_key(json_object_iter(json_object_get(texture, "extensions")));
        if (extension)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                             "a texture's only image needs the extension %s, which Weir lacks", extension);
        weir_gltf_note_loss(gltf, "its ", "maps that have no image", "are dropped");
        infos[map] = NULL;
        if (map == WEIR_MAP_EMISSIVE)
            memset(material->emissive, 0, sizeof material->emissive);
    }
    return WEIR_OK;
}

static weir_status read_maps(gltf_importer *gltf, const json_t *json, weir_material *material, size_t sets[2],
                             weir_error *error) {
    const json_t *pbr = json_object_get(json, "pbrMetallicRoughness");
    const json_t *glossy = weir_gltf_extension(json, "KHR_materials_pbrSpecularGlossiness");
    const json_t *infos[WEIR_ALL_MAPS] = {[WEIR_MAP_BASE_COLOR] = json_object_get(pbr, "baseColorTexture"),
                                          [WEIR_MAP_METAL_ROUGH] = json_object_get(pbr, "metallicRoughnessTexture"),
                                          [WEIR_MAP_NORMAL] = json_object_get(json, "normalTexture"),
                                          [WEIR_MAP_OCCLUSION] = json_object_get(json, "occlusionTexture"),
                                          [WEIR_MAP_EMISSIVE] = json_object_get(json, "emissiveTexture")};
    if (material->transmission > 0)
        infos[WEIR_TRANSMISSION_MAP] =
            json_object_get(weir_gltf_extension(json, "KHR_materials_transmission"), "transmissionTexture");
    if (glossy) {
        infos[WEIR_MAP_BASE_COLOR] = json_object_get(glossy, "diffuseTexture");
        infos[WEIR_MAP_METAL_ROUGH] = json_object_get(glossy, "specularGlossinessTexture");
    }
    if (!pbr && !glossy)
        infos[WEIR_MAP_BASE_COLOR] = read_shader_color(gltf, json, material);
    WEIR_TRY(drop_maps_without_images(gltf, infos, material, error));
    choose_uv_sets(gltf, infos, sets);
    for (int map = 0; map < WEIR_ALL_MAPS; map++)
        place_map(gltf, infos[map], sets, weir_map_of(material, map));
    if (glossy)
        WEIR_TRY(read_glossy(gltf, glossy, infos, material, error));
    for (int map = 0; map < WEIR_ALL_MAPS; map++)
        if (infos[map])
            WEIR_TRY(add_texture(gltf, infos[map], weir_map_meaning(material, map),
                                 &weir_map_of(material, map)->texture, error));
    /* Without its map, all of the surface would glow. */
    if (infos[WEIR_MAP_EMISSIVE] && !material->maps[WEIR_MAP_EMISSIVE].texture)
        memset(material->emissive, 0, sizeof material->emissive);
    return WEIR_OK;
}

/* KHR_materials_volume's colour, by Beer's law for one even thickness. A thickness map is taken to average a half.
 */
static void absorb(gltf_importer *gltf, const json_t *volume, weir_material *material) {
    float color[3] = {1, 1, 1};
    weir_gltf_floats(gltf, volume, "attenuationColor", color, 3);
    double depth = weir_gltf_number(gltf, volume, "thicknessFactor", 0) * gltf->node_scale /
                   weir_gltf_number(gltf, volume, "attenuationDistance", INFINITY);
    if (json_object_get(volume, "thicknessTexture"))
        depth /= 2;
    for (int c = 0; depth > 0 && c < 3; c++)
        material->absorption[c] = 1 - (float)pow(WEIR_CLAMP(color[c], 0, 1), depth);
}

/* Transmission is drawn by blending, so flags keep what alpha means. This comes after the maps, which depend on
 * that. */
static void make_glass(gltf_importer *gltf, const json_t *json, weir_material *material) {
    if (material->alpha == WEIR_ALPHA_OPAQUE)
        material->flags |= WEIR_MATERIAL_IGNORES_ALPHA;
    if (material->alpha == WEIR_ALPHA_MASK)
        material->flags |= WEIR_MATERIAL_TESTS_ALPHA;
    material->alpha = WEIR_ALPHA_BLEND;
    absorb(gltf, weir_gltf_extension(json, "KHR_materials_volume"), material);
}

static weir_status read_material(gltf_importer *gltf, const json_t *json, weir_material *material, size_t sets[2],
                                 weir_error *error) {
    material->name = weir_gltf_name(gltf, json);
    material->extras = weir_gltf_extras(gltf, json);
    weir_gltf_note_extensions(gltf, json);
    WEIR_TRY(read_modes(gltf, json, material, error));
    read_factors(gltf, json, material);
    WEIR_TRY(read_maps(gltf, json, material, sets, error));
    if (material->alpha == WEIR_ALPHA_OPAQUE)
        material->base_color[3] = 1;
    if (material->transmission > 0)
        make_glass(gltf, json, material);
    return WEIR_OK;
}

weir_status weir_gltf_add_material(gltf_importer *gltf, const json_t *reference, const gltf_material **material,
                                   weir_error *error) {
    size_t index = gltf->tables[GLTF_MATERIALS].count;
    if (reference)
        WEIR_TRY(weir_gltf_index(gltf, GLTF_MATERIALS, reference, &index, error));
    gltf_material *entry = &gltf->materials[index];
    *material = entry;
    if (entry->added)
        return WEIR_OK;
    weir_material read = weir_material_default();
    json_t *json = NULL;
    if (reference)
        WEIR_TRY(weir_gltf_parse(gltf, GLTF_MATERIALS, index, &json, error));
    weir_status status = read_material(gltf, json, &read, entry->uv_sets, error);
    json_decref(json);
    WEIR_TRY(status);
    entry->added = true;
    entry->number = (uint32_t)gltf->scene->materials.count;
    return weir_scene_add_material(gltf->scene, read, error);
}
